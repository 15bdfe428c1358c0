//! Prints errors as `go` does, and explains crashes.

use gallop_base::{Diagnostic, Pos, crash};
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;

/// Why a command stopped early.
pub enum Failure {
    Message(String),
    Usage(String),
    Errors(Vec<Diagnostic>),
    /// All that there is to say has been printed.
    Reported,
    Help,
    /// The real `go` must do it, for this reason.
    HandOver(String),
}

impl From<gallop_load::Error> for Failure {
    fn from(error: gallop_load::Error) -> Failure {
        match error {
            gallop_load::Error::Fatal(text) => Failure::Message(text),
            gallop_load::Error::Unsupported(reason) => Failure::HandOver(reason),
            gallop_load::Error::Diagnostics(errors) => Failure::Errors(errors),
        }
    }
}

impl From<String> for Failure {
    fn from(message: String) -> Failure {
        Failure::Message(message)
    }
}

impl Failure {
    pub fn print(self) -> ExitCode {
        match self {
            Failure::Message(message) | Failure::HandOver(message) => note(&format!("gallop: {message}\n")),
            Failure::Usage(message) => {
                note(&format!("gallop: {message}\nRun 'gallop help' for usage.\n"));
                return ExitCode::from(2);
            }
            Failure::Errors(errors) => note(&render_all(&errors, &std::env::current_dir().unwrap_or_default(), true)),
            Failure::Reported | Failure::Help => {}
        }
        ExitCode::FAILURE
    }
}

/// Writes to standard error. There is nowhere left to report that it is closed.
pub fn note(text: &str) {
    _ = io::stderr().write_all(text.as_bytes());
}

pub fn warn(warnings: &[String]) {
    warnings.iter().for_each(|warning| note(&format!("gallop: warning: {warning}\n")));
}

/// Writes to standard output.
pub fn print(text: impl AsRef<[u8]>) -> Result<(), Failure> {
    io::stdout().write_all(text.as_ref()).map_err(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => Failure::Reported,
        _ => format!("cannot write to standard output: {error}").into(),
    })
}

/// Files are named from `dir`. Source lines are shown if the text is `for_stderr`, and that is a terminal.
pub fn render_all(errors: &[Diagnostic], dir: &Path, for_stderr: bool) -> String {
    let caret = for_stderr && io::stderr().is_terminal();
    errors.iter().map(|error| render(error, dir, caret)).collect()
}

/// One error, with its file named from `dir`, and with its source line if `caret` is set.
fn render(error: &Diagnostic, dir: &Path, caret: bool) -> String {
    if error.pos == Pos::NONE {
        return format!("{error}\n");
    }
    let mut position = error.pos.position();
    if let Ok(relative) = Path::new(position.file.as_str()).strip_prefix(dir) {
        let prefix = if relative.components().count() == 1 { "./" } else { "" };
        position.file = gallop_base::Name::new(&format!("{prefix}{}", relative.display()));
    }
    let mut text = format!("{position}: {}\n", error.message);
    if let Some((line, column)) = error.pos.source_line().filter(|_| caret) {
        let shown = |bytes| String::from_utf8_lossy(bytes).replace(|c: char| c.is_control() && c != '\t', "\u{fffd}");
        let blank = |c| {
            if c == '\t' { "\t".to_owned() } else { " ".repeat(unicode_width::UnicodeWidthChar::width(c).unwrap_or(0)) }
        };
        text += &format!("\t{}\n\t{}^\n", shown(line), shown(&line[..column]).chars().map(blank).collect::<String>());
    }
    text
}

/// Makes a panic say what was being compiled. No output exists at that stage, so the process can end at once; a panic
/// elsewhere unwinds, which removes a half-written file.
pub fn explain_crashes() {
    let default = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |info| {
        let current = crash::current();
        eprint!(
            "gallop: internal compiler error{}",
            current.map(|name| format!(" while compiling {name}")).unwrap_or_default()
        );
        default(info);
        eprintln!("This is a bug in gallop; please report it.");
        if current.is_some() {
            std::process::exit(2);
        }
    }));
}

#[cfg(test)]
mod tests {
    use super::*;
    use gallop_base::SourceFile;

    #[test]
    fn the_caret_lines_up_after_tabs_and_wide_characters() {
        let file = SourceFile::new("/app/main.go", "package main\r\n\tf(\"日本\", x)\r\n".into()).unwrap();
        let error = Diagnostic::new(file.pos(27), "undefined: x");
        assert_eq!(render(&error, Path::new("/app"), false), "./main.go:2:14: undefined: x\n");
        assert_eq!(
            render(&error, Path::new("/"), true),
            "app/main.go:2:14: undefined: x\n\t\tf(\"日本\", x)\n\t\t          ^\n"
        );
    }
}

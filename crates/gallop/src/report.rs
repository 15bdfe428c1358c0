//! Prints errors as `go` does, and explains crashes.

use gallop_base::{Diagnostic, Pos, crash};
use gallop_build::PackageErrors;
use std::io::{IsTerminal, Write};
use std::path::Path;
use std::process::{ExitCode, ExitStatus};

pub enum Failure {
    Message(String),
    Errors(Vec<Diagnostic>),
    Packages(Vec<PackageErrors>),
    /// The program that was run failed.
    Exited(ExitStatus),
}

impl From<gallop_load::Error> for Failure {
    fn from(error: gallop_load::Error) -> Failure {
        match error {
            gallop_load::Error::Fatal(text) | gallop_load::Error::Unsupported(text) => Failure::Message(text),
            gallop_load::Error::Diagnostics(errors) => Failure::Errors(errors),
        }
    }
}

impl From<String> for Failure {
    fn from(message: String) -> Failure {
        Failure::Message(message)
    }
}

impl From<Vec<Diagnostic>> for Failure {
    fn from(errors: Vec<Diagnostic>) -> Failure {
        Failure::Errors(errors)
    }
}

impl Failure {
    pub fn print(self) -> ExitCode {
        let (dir, terminal) = (std::env::current_dir().unwrap_or_default(), std::io::stderr().is_terminal());
        let render_all =
            |errors: &[Diagnostic]| errors.iter().map(|error| render(error, &dir, terminal)).collect::<String>();
        let text = match self {
            Failure::Message(message) => format!("gallop: {message}\n"),
            Failure::Exited(status) => {
                status.code().map_or(format!("{status}\n"), |code| format!("exit status {code}\n"))
            }
            Failure::Errors(errors) => render_all(&errors),
            Failure::Packages(packages) => {
                packages.iter().map(|package| format!("# {}\n{}", package.path, render_all(&package.errors))).collect()
            }
        };
        // There is nowhere left to report that standard error is closed.
        drop(std::io::stderr().write_all(text.as_bytes()));
        ExitCode::FAILURE
    }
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

//! Runs other programs.

use anyhow::{Context, Result, bail, ensure};
use std::io::{self, Read};
use std::process::{Command, ExitStatus, Output, Stdio};

/// More output than this closes the pipe, which ends a program that prints for ever.
const OUTPUT_LIMIT: u64 = 16 << 20;

/// The status with which `timeout` reports that time ran out.
const TIMED_OUT: i32 = 124;

/// Runs a command that must succeed, with its output on ours.
pub fn run_shown(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| cannot_run(command))?;
    ensure!(status.success(), "{}: {status}", command_line(command));
    Ok(())
}

pub fn cannot_run(command: &Command) -> String {
    format!("cannot run {}", command.get_program().display())
}

/// The program and its first few arguments.
pub fn command_line(command: &Command) -> String {
    let words = [command.get_program()].into_iter().chain(command.get_args().take(8));
    words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ")
}

/// The same command, stopped along with its children after `seconds`.
pub fn with_timeout(command: &Command, seconds: u32) -> Command {
    under("timeout", &["--kill-after=5", &seconds.to_string()], command)
}

/// The same command, started by a program such as `timeout`.
pub fn under(wrapper: &str, options: &[&str], command: &Command) -> Command {
    let mut wrapped = Command::new(wrapper);
    wrapped.args(options).arg(command.get_program()).args(command.get_args());
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => wrapped.env(name, value),
            None => wrapped.env_remove(name),
        };
    }
    if let Some(dir) = command.get_current_dir() {
        wrapped.current_dir(dir);
    }
    wrapped
}

pub struct Finished {
    pub status: ExitStatus,
    /// Standard output and standard error, in the order that they were written.
    pub output: Vec<u8>,
}

impl Finished {
    pub fn timed_out(&self) -> bool {
        self.status.code() == Some(TIMED_OUT)
    }
}

/// Runs a command that may fail or hang.
pub fn capture(command: &Command, seconds: u32) -> Result<Finished> {
    let (reader, writer) = io::pipe()?;
    let mut limited = with_timeout(command, seconds);
    limited.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
    let mut child = limited.spawn().with_context(|| cannot_run(&limited))?;
    drop(limited); // It holds the writing end, which would keep the pipe open.
    let mut output = Vec::new();
    reader.take(OUTPUT_LIMIT).read_to_end(&mut output)?;
    Ok(Finished { status: child.wait()?, output })
}

/// Runs a command that may fail or hang, and keeps its two streams apart.
pub fn output(command: &Command, seconds: u32) -> Result<Output> {
    let mut limited = with_timeout(command, seconds);
    limited.output().with_context(|| cannot_run(&limited))
}

/// Runs a command that must succeed, and gives what it prints.
pub fn stdout(command: &Command, seconds: u32) -> Result<String> {
    let ran = output(command, seconds)?;
    ensure!(ran.status.success(), "{}: {}: {}", command_line(command), ran.status, shorten(&ran.stderr));
    Ok(String::from_utf8(ran.stdout)?)
}

/// Fails unless two runs printed the same and ended the same way.
pub fn ensure_same(got: &Output, want: &Output) -> Result<()> {
    for (stream, got, want) in [("stderr", &got.stderr, &want.stderr), ("stdout", &got.stdout, &want.stdout)] {
        if let Some(difference) = first_difference(got, want) {
            bail!("{stream} {difference}");
        }
    }
    ensure!(got.status == want.status, "got {}, want {}", got.status, want.status);
    Ok(())
}

/// Says where two outputs first differ, if they do.
pub fn first_difference(got: &[u8], want: &[u8]) -> Option<String> {
    let lines = |text| <[u8]>::split_inclusive(text, |&byte| byte == b'\n');
    let show = |line: Option<&[u8]>| line.map_or("nothing".into(), |line| format!("{:?}", shorten(line)));
    (got != want).then(|| {
        let same = lines(got).zip(lines(want)).take_while(|(got, want)| got == want).count();
        format!("line {}: got {}, want {}", same + 1, show(lines(got).nth(same)), show(lines(want).nth(same)))
    })
}

/// As much of a line as suits a report.
pub fn shorten(line: &[u8]) -> String {
    String::from_utf8_lossy(line).chars().take(200).collect()
}

/// The line that best says what went wrong: a crash if there is one, else the first.
pub fn telling_line(output: &[u8]) -> String {
    let text = String::from_utf8_lossy(output);
    let lines: Vec<&str> = text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with("# ")).collect();
    let is_crash = |line: &&str| ["panic: ", "fatal error: ", "SIG"].iter().any(|start| line.starts_with(start));
    let at = lines.iter().position(is_crash).unwrap_or(0);
    // A line that ends in a colon, as a Rust panic's does, has its message on the next.
    let count = if lines.get(at).is_some_and(|line| line.ends_with(':')) { 2 } else { 1 };
    shorten(lines.into_iter().skip(at).take(count).collect::<Vec<_>>().join(" ").as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_is_summed_up_by_its_cause() {
        assert_eq!(telling_line(b"# main\na.go:1:2: undefined: x\nmore\n"), "a.go:1:2: undefined: x");
        assert_eq!(telling_line(b"1\n2\npanic: boom\n\ngoroutine 1 [running]:\n"), "panic: boom");
        assert_eq!(telling_line(b"\npanicked at a.rs:1:2:\nno type\nnote\n"), "panicked at a.rs:1:2: no type");
        assert_eq!(telling_line(b""), "");
    }

    #[test]
    fn capture_keeps_both_streams_in_order() {
        let mut shell = Command::new("sh");
        shell.args(["-c", "echo $WORD; pwd >&2; echo three; exit 3"]).env("WORD", "one").current_dir("/");
        let finished = capture(&shell, 60).unwrap();
        assert_eq!((finished.status.code(), &finished.output[..]), (Some(3), &b"one\n/\nthree\n"[..]));
    }

    #[test]
    fn capture_ends_endless_output() {
        let finished = capture(&Command::new("yes"), 60).unwrap();
        assert_eq!((finished.status.success(), finished.output.len() as u64), (false, OUTPUT_LIMIT));
    }

    #[test]
    fn differences_name_their_line() {
        assert_eq!(first_difference(b"a\n", b"a\n"), None);
        assert_eq!(first_difference(b"a\nb\n", b"a\nc\n").unwrap(), r#"line 2: got "b\n", want "c\n""#);
        assert_eq!(first_difference(b"a\n", b"a\nc").unwrap(), r#"line 2: got nothing, want "c""#);
    }
}

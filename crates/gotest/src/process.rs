//! Runs one test binary to its end, and ends it if it runs too long.

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid};
use std::io::{self, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{RecvTimeoutError, SyncSender, sync_channel};
use std::time::{Duration, Instant};

#[derive(Clone, Copy)]
pub struct Limits {
    /// After this the process is told to quit, which prints its goroutines.
    pub run: Duration,
    /// How long it then has, and how long its children may keep its output open.
    pub grace: Duration,
}

impl Limits {
    /// For a binary that should stop by itself after `timeout`.
    pub fn new(timeout: Duration) -> Limits {
        let grace = (timeout / 10).max(Duration::from_secs(5));
        Limits { run: timeout + grace.max(Duration::from_secs(60)), grace }
    }
}

pub struct Exit {
    pub status: ExitStatus,
    pub ran_too_long: bool,
    pub output_left_open: bool,
}

type Sink<'a> = &'a mut dyn FnMut(&[u8]);

enum Message {
    Output(Vec<u8>),
    Closed,
    Exited,
}

/// How a process ended, in the words of Go's `os` package.
pub fn describe(status: ExitStatus) -> String {
    const SIGNALS: &str = "hangup,interrupt,quit,illegal instruction,trace/breakpoint trap,aborted,bus error,\
        floating point exception,killed,user defined signal 1,segmentation fault,user defined signal 2,broken pipe,\
        alarm clock,terminated";
    let Some(signal) = status.signal() else { return format!("exit status {}", status.code().unwrap_or_default()) };
    let name = SIGNALS.split(',').nth(signal as usize - 1).map_or(format!("signal {signal}"), str::to_owned);
    format!("signal: {name}{}", if status.core_dumped() { " (core dumped)" } else { "" })
}

/// Both of the process's outputs go to `sink`, or else straight to our standard output.
pub fn run(mut command: Command, limits: Option<Limits>, mut sink: Option<Sink>) -> io::Result<Exit> {
    let (sender, messages) = sync_channel(16);
    let mut open = sink.is_some();
    if open {
        let (reader, writer) = io::pipe()?;
        command.stdout(writer.try_clone()?).stderr(writer);
        let sender = sender.clone();
        std::thread::spawn(move || forward(reader, &sender));
    } else {
        command.stderr(io::stdout());
    }
    let mut child = spawn(command)?;
    let pid = Pid::from_child(&child);
    // The process is not reaped here, so its number is not reused while it may still be signalled.
    std::thread::spawn(move || {
        _ = rustix::io::retry_on_intr(|| waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT));
        _ = sender.send(Message::Exited);
    });

    let after = |wait: fn(Limits) -> Duration| limits.map(|limits| Instant::now() + wait(limits));
    let (mut deadline, mut running, mut ran_too_long) = (after(|limits| limits.run), true, false);
    while running || open {
        let message = match deadline.map(|deadline| deadline.checked_duration_since(Instant::now())) {
            Some(None) => Err(RecvTimeoutError::Timeout),
            wait => messages.recv_timeout(wait.flatten().unwrap_or(Duration::MAX)),
        };
        match message {
            Ok(Message::Output(bytes)) => sink.iter_mut().for_each(|sink| sink(&bytes)),
            Ok(Message::Closed) => open = false,
            Ok(Message::Exited) => (running, deadline) = (false, after(|limits| limits.grace)),
            Err(_) if !running => break,
            Err(_) => {
                kill_process(pid, if ran_too_long { Signal::KILL } else { Signal::QUIT })?;
                (ran_too_long, deadline) = (true, after(|limits| limits.grace));
            }
        }
    }
    Ok(Exit { status: child.wait()?, ran_too_long, output_left_open: open })
}

/// Takes the command, so that our copies of the pipe's writing end are closed.
fn spawn(mut command: Command) -> io::Result<Child> {
    loop {
        match command.stdin(Stdio::null()).spawn() {
            // Another child, forked while this file was being written, holds it open until its own exec.
            Err(error) if error.kind() == io::ErrorKind::ExecutableFileBusy => std::thread::yield_now(),
            result => return result,
        }
    }
}

fn forward(mut reader: io::PipeReader, sender: &SyncSender<Message>) {
    let mut buffer = vec![0; 1 << 16];
    loop {
        match reader.read(&mut buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Ok(length @ 1..) if sender.send(Message::Output(buffer[..length].to_vec())).is_ok() => {}
            _ => return drop(sender.send(Message::Closed)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str, run_millis: u64) -> (Exit, String) {
        let (mut command, mut output) = (Command::new("sh"), Vec::new());
        command.args(["-c", script]);
        let limits = Limits { run: Duration::from_millis(run_millis), grace: Duration::from_millis(500) };
        let exit = run(command, Some(limits), Some(&mut |bytes| output.extend_from_slice(bytes))).unwrap();
        (exit, String::from_utf8(output).unwrap())
    }

    #[test]
    fn a_process_that_will_not_quit_is_killed() {
        let (exit, output) = shell("trap '' QUIT; echo out; echo err >&2; exec sleep 60", 1500);
        assert_eq!(
            (describe(exit.status).as_str(), exit.ran_too_long, output.as_str()),
            ("signal: killed", true, "out\nerr\n")
        );
    }

    #[test]
    fn a_child_that_keeps_the_output_open_is_not_waited_for() {
        let (exit, _) = shell("(while echo; do sleep 0.1; done) & exit 3", 60_000);
        assert_eq!(
            (describe(exit.status).as_str(), exit.ran_too_long, exit.output_left_open),
            ("exit status 3", false, true)
        );
    }
}

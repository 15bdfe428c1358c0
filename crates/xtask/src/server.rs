//! A server under test, with its log.

use crate::process;
use anyhow::{Context, Result, bail, ensure};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};
use tempfile::NamedTempFile;

pub const PATIENCE: Duration = Duration::from_secs(30);

/// It is killed if it is dropped.
pub struct Server {
    child: Child,
    log: NamedTempFile,
}

impl Server {
    pub fn start(command: &mut Command) -> Result<Server> {
        let log = NamedTempFile::new()?;
        command.stdin(Stdio::null()).stderr(log.reopen()?);
        Ok(Server { child: command.spawn().with_context(|| process::cannot_run(command))?, log })
    }

    /// Repeats `attempt` until it succeeds, the server ends or time runs out.
    pub fn wait_for<T>(&mut self, verb: &str, mut attempt: impl FnMut(&mut Server) -> Result<T>) -> Result<T> {
        let start = Instant::now();
        loop {
            let ended = self.child.try_wait()?;
            match (attempt(self), ended) {
                (Ok(value), _) => return Ok(value),
                (_, Some(status)) => bail!("the server did not {verb}, but ended with {status}:\n{}", self.excerpt()?),
                (Err(error), _) if start.elapsed() > PATIENCE => {
                    bail!("the server did not {verb} within {PATIENCE:?}: {error:#}\n{}", self.excerpt()?)
                }
                _ => thread::sleep(Duration::from_millis(10)),
            }
        }
    }

    /// Interrupts the server, and fails unless it ends well. Returns its log.
    pub fn stop(mut self) -> Result<String> {
        if self.child.try_wait()?.is_none() {
            process::run_shown(Command::new("sh").args(["-c", &format!("kill -INT {}", self.child.id())]))?;
        }
        let status = self.wait_for("stop", |server| server.child.try_wait()?.context("it still runs"))?;
        ensure!(status.success(), "the server ended with {status}:\n{}", self.excerpt()?);
        self.log()
    }

    pub fn log(&self) -> Result<String> {
        Ok(String::from_utf8_lossy(&fs::read(self.log.path())?).into_owned())
    }

    /// The start of a crash's report, or else the end of the log.
    fn excerpt(&self) -> Result<String> {
        const LINES: usize = 30;
        let log = self.log()?;
        let crash = log.lines().position(|line| line.starts_with("panic: ") || line.starts_with("fatal error: "));
        let first = crash.unwrap_or(log.lines().count().saturating_sub(LINES));
        Ok(Vec::from_iter(log.lines().skip(first).take(LINES)).join("\n"))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

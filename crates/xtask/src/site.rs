//! Starts the example site on a free loopback port, and speaks just enough HTTP/1.1 to it.

use crate::process;
use anyhow::{Context, Result, bail, ensure};
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::process::{Child, Command};
use std::thread;
use std::time::{Duration, Instant};
use tempfile::NamedTempFile;

const PATIENCE: Duration = Duration::from_secs(30);

/// A running site, which is killed if it is dropped.
pub struct Site {
    child: Child,
    log: NamedTempFile,
    pub address: SocketAddr,
}

impl Site {
    pub fn start(command: &mut Command) -> Result<Site> {
        let (log, address) = (NamedTempFile::new()?, SocketAddr::from(([127, 0, 0, 1], 0)));
        command.arg("-addr").arg(address.to_string()).stderr(log.reopen()?);
        let mut site = Site { child: command.spawn().with_context(|| process::cannot_run(command))?, log, address };
        let port = poll("listen", || {
            if let Some(status) = site.child.try_wait()? {
                bail!("the site ended at once ({status}): {}", site.complaint()?.unwrap_or_default());
            }
            let log = site.log()?;
            let port = log.split_once("url=http://127.0.0.1:").and_then(|(_, rest)| rest.split_once('\n'));
            Ok(port.map(|(port, _)| port.parse()).transpose()?)
        })?;
        site.address.set_port(port);
        Ok(site)
    }

    /// Interrupts the site, and fails unless it ends well and has logged no complaint. Returns its log.
    pub fn stop(mut self) -> Result<String> {
        process::run_shown(Command::new("sh").args(["-c", &format!("kill -INT {}", self.child.id())]))?;
        let status = poll("stop", || Ok(self.child.try_wait()?))?;
        if let Some(complaint) = self.complaint()? {
            bail!("the site logged: {complaint}");
        }
        ensure!(status.success(), "the site ended with {status}");
        self.log()
    }

    fn log(&self) -> Result<String> {
        Ok(String::from_utf8_lossy(&fs::read(self.log.path())?).into_owned())
    }

    /// The start of the part of the log that is not routine.
    fn complaint(&self) -> Result<Option<String>> {
        let log = self.log()?;
        let lines: Vec<&str> = log.lines().filter(|line| !line.contains(" level=INFO ")).take(30).collect();
        Ok((!lines.is_empty()).then(|| lines.join("\n")))
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

fn poll<T>(verb: &str, mut ready: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    let start = Instant::now();
    while start.elapsed() < PATIENCE {
        if let Some(value) = ready()? {
            return Ok(value);
        }
        thread::sleep(Duration::from_millis(5));
    }
    bail!("the site did not {verb} within {PATIENCE:?}")
}

#[derive(Default)]
pub struct Response {
    pub status: String,
    pub content_type: String,
    pub body: Vec<u8>,
}

/// One keep-alive connection.
pub struct Client(BufReader<TcpStream>);

impl Client {
    pub fn connect(address: SocketAddr) -> Result<Client> {
        let stream = TcpStream::connect(address).context("cannot connect to the site")?;
        stream.set_read_timeout(Some(PATIENCE))?;
        Ok(Client(BufReader::new(stream)))
    }

    /// The site gives every body a length, so a chunked one is an error.
    pub fn get(&mut self, path: &str) -> Result<Response> {
        self.0.get_mut().write_all(format!("GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n").as_bytes())?;
        let status = self.line()?.strip_prefix("HTTP/1.1 ").context("no status line")?.into();
        let (mut response, mut length) = (Response { status, ..Response::default() }, None);
        while let Some((name, value)) = self.line()?.split_once(": ") {
            match name {
                "Content-Length" => length = Some(value.parse()?),
                "Content-Type" => response.content_type = value.into(),
                _ => {}
            }
        }
        let length: usize = length.context("no Content-Length")?;
        let read = self.0.by_ref().take(length as u64).read_to_end(&mut response.body)?;
        ensure!(read == length, "the body ended after {read} of {length} bytes");
        Ok(response)
    }

    fn line(&mut self) -> Result<String> {
        let mut line = String::new();
        ensure!(self.0.read_line(&mut line)? > 0, "the site closed the connection");
        Ok(line.trim_end().into())
    }
}

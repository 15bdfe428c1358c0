//! Starts the example site on a free loopback port, and speaks just enough HTTP/1.1 to it.

use crate::server::{PATIENCE, Server};
use anyhow::{Context, Result, bail, ensure};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::process::Command;

/// A running site, which is killed if it is dropped.
pub struct Site {
    server: Server,
    pub address: SocketAddr,
}

impl Site {
    pub fn start(command: &mut Command) -> Result<Site> {
        let mut server = Server::start(command.args(["-addr", "127.0.0.1:0"]))?;
        let address = server.wait_for("listen", |server| {
            let log = server.log()?;
            let line = log.split_once("url=http://").and_then(|(_, rest)| rest.split_once('\n'));
            Ok(line.context("no address is logged")?.0.parse()?)
        })?;
        Ok(Site { server, address })
    }

    /// Interrupts the site, and fails unless it ends well and has logged no complaint. Returns its log.
    pub fn stop(self) -> Result<String> {
        let log = self.server.stop()?;
        let complaints: Vec<&str> = log.lines().filter(|line| !line.contains(" level=INFO ")).take(30).collect();
        if !complaints.is_empty() {
            bail!("the site logged: {}", complaints.join("\n"));
        }
        Ok(log)
    }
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

//! The Go programs that are built to measure and check gallop.

use crate::process;
use crate::tools::{self, Compiler, Tools};
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    Hello,
    Site,
    Gofmt,
    Go,
    Compile,
    Esbuild,
    Nats,
    Caddy,
    Prometheus,
    Ec2,
}

impl Subject {
    /// Those that `benchmarks/go.mod` pins.
    pub const PINNED: [Subject; 4] = [Subject::Esbuild, Subject::Nats, Subject::Caddy, Subject::Prometheus];

    pub fn name(self) -> &'static str {
        match self {
            Subject::Hello => "hello",
            Subject::Site => "site",
            Subject::Gofmt => "gofmt",
            Subject::Go => "cmd/go",
            Subject::Compile => "cmd/compile",
            Subject::Ec2 => "ec2",
            Subject::Esbuild => "esbuild",
            Subject::Nats => "nats-server",
            Subject::Caddy => "caddy",
            Subject::Prometheus => "prometheus",
        }
    }

    /// The module that pins other people's programs.
    pub fn pinned_dir() -> PathBuf {
        tools::checkout().join("benchmarks")
    }

    /// The folder to build in, and the package to build.
    pub fn source(self, tools: &Tools) -> (PathBuf, &'static str) {
        let pinned = Subject::pinned_dir();
        match self {
            Subject::Hello => (tools::checkout().join("examples/hello"), "."),
            Subject::Site => (tools::checkout().join("examples/site"), "."),
            Subject::Gofmt => (tools.goroot.join("src/cmd"), "cmd/gofmt"),
            Subject::Go => (tools.goroot.join("src/cmd"), "cmd/go"),
            Subject::Compile => (tools.goroot.join("src/cmd"), "cmd/compile"),
            Subject::Ec2 => (pinned, "./ec2"),
            Subject::Esbuild => (pinned, "github.com/evanw/esbuild/cmd/esbuild"),
            Subject::Nats => (pinned, "github.com/nats-io/nats-server/v2"),
            Subject::Caddy => (pinned, "github.com/caddyserver/caddy/v2/cmd/caddy"),
            Subject::Prometheus => (pinned, "github.com/prometheus/prometheus/cmd/prometheus"),
        }
    }

    /// Fetches the source of a pinned program and of its tests, if it is not in the module cache yet.
    pub fn download(self, tools: &Tools) -> Result<()> {
        let (dir, package) = self.source(tools);
        if dir != Subject::pinned_dir() {
            return Ok(());
        }
        tools.download(&dir, package)
    }

    /// Completes a command from [`Tools::build`], so that it builds this program as `program`.
    pub fn complete<'c>(self, tools: &Tools, build: &'c mut Command, program: &Path) -> Result<&'c mut Command> {
        let (dir, package) = self.source(tools);
        Ok(build.current_dir(dir).arg("-o").arg(program).arg(package))
    }

    /// Builds this program in `dir`, and returns its path.
    pub fn build(self, tools: &Tools, compiler: Compiler, dir: &Path) -> Result<PathBuf> {
        let program = dir.join(format!("{}-{}", compiler.name(), self.name().replace('/', "-")));
        process::run_shown(self.complete(tools, &mut tools.build(compiler), &program)?)?;
        Ok(program)
    }

    /// Fails unless `program` starts and gives a simple answer as this program does.
    pub fn ensure_starts(self, tools: &Tools, program: &Path) -> Result<()> {
        let (args, want): (&[&str], _) = match self {
            Subject::Hello => (&[], "Hello, world!"),
            Subject::Site => (&["-h"], "-addr host:port"),
            Subject::Gofmt => (&["-h"], "usage: gofmt"),
            Subject::Go => (&["version"], "go version go1."),
            Subject::Compile => (&["-V"], "version go1."),
            Subject::Ec2 => (&["-h"], "-region string"),
            Subject::Esbuild => (&["--version"], "0.28.2"),
            Subject::Nats => (&["--version"], "v2.15.3"),
            Subject::Caddy => (&["list-modules"], "http.handlers.reverse_proxy"),
            Subject::Prometheus => (&["--version"], "prometheus, version"),
        };
        let ran = process::capture(tools.command(program).args(args), 60).context(self.name())?;
        let works = ran.status.success() && String::from_utf8_lossy(&ran.output).contains(want);
        ensure!(works, "the built {} does not work ({}): {}", self.name(), ran.status, process::shorten(&ran.output));
        Ok(())
    }
}

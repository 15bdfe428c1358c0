//! The Go programs that are built to measure and check gallop.

use crate::process;
use crate::tools::{self, Compiler, Tools};
use anyhow::{Context, Result, ensure};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const ESBUILD_VERSION: &str = "0.28.2";
const ESBUILD_PACKAGE: &str = "github.com/evanw/esbuild/cmd/esbuild";

#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    Hello,
    Site,
    Gofmt,
    Go,
    Esbuild,
}

impl Subject {
    pub fn name(self) -> &'static str {
        match self {
            Subject::Hello => "hello",
            Subject::Site => "site",
            Subject::Gofmt => "gofmt",
            Subject::Go => "cmd/go",
            Subject::Esbuild => "esbuild",
        }
    }

    /// The folder to build in, and the package to build.
    fn source(self, tools: &Tools) -> Result<(PathBuf, &'static str)> {
        Ok(match self {
            Subject::Hello => (tools::checkout().join("examples/hello"), "."),
            Subject::Site => (tools::checkout().join("examples/site"), "."),
            Subject::Gofmt => (tools.goroot.join("src/cmd"), "cmd/gofmt"),
            Subject::Go => (tools.goroot.join("src/cmd"), "cmd/go"),
            Subject::Esbuild => (tools::state_dir()?.join(format!("esbuild-{ESBUILD_VERSION}")), ESBUILD_PACKAGE),
        })
    }

    /// Fetches the source, if it is not here yet. esbuild is vendored into a module that holds nothing else.
    pub fn download(self, tools: &Tools) -> Result<()> {
        let (dir, package) = self.source(tools)?;
        if self != Subject::Esbuild || dir.exists() {
            return Ok(());
        }
        let unfinished = tempfile::tempdir_in(tools::state_dir()?)?;
        fs::write(unfinished.path().join("go.mod"), format!("module scratch\n\ngo 1.26\n\ntool {package}\n"))?;
        for args in [["get", &format!("{package}@v{ESBUILD_VERSION}")], ["mod", "vendor"]] {
            // The user's settings name the module proxy.
            process::run_shown(tools.real("go").args(args).env_remove("GOENV").current_dir(&unfinished))?;
        }
        Ok(fs::rename(&unfinished, dir)?)
    }

    /// Completes a command from [`Tools::build`], so that it builds this program as `program`.
    pub fn complete<'c>(self, tools: &Tools, build: &'c mut Command, program: &Path) -> Result<&'c mut Command> {
        let (dir, package) = self.source(tools)?;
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
            Subject::Esbuild => (&["--version"], ESBUILD_VERSION),
        };
        let ran = process::capture(tools.command(program).args(args), 60).context(self.name())?;
        let works = ran.status.success() && String::from_utf8_lossy(&ran.output).contains(want);
        ensure!(works, "the built {} does not work ({}): {}", self.name(), ran.status, process::shorten(&ran.output));
        Ok(())
    }
}

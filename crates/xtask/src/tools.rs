//! The two toolchains, and the environment that both are run in.

use crate::process;
use anyhow::{Context, Result, anyhow};
use gallop_load::Goroot;
use pico_args::Arguments;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};
use tempfile::TempDir;

#[derive(Clone)]
pub struct Tools {
    /// Absolute.
    gallop: PathBuf,
    /// Whether `--gallop` named it.
    given: bool,
    pub goroot: PathBuf,
    pub go_version: String,
    /// Whether modules come from a writable cache of our own, and not from the user's.
    pub own_modules: bool,
}

#[derive(Clone, Copy)]
pub enum Compiler {
    Gallop,
    Go,
}

impl Compiler {
    pub fn name(self) -> &'static str {
        match self {
            Compiler::Gallop => "gallop",
            Compiler::Go => "go",
        }
    }
}

pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("this crate is two levels below the checkout")
}

fn target_dir() -> PathBuf {
    checkout().join(env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

/// A folder for what is kept between runs.
pub fn state_dir() -> Result<PathBuf> {
    let dir = target_dir().join("xtask");
    fs::create_dir_all(&dir).with_context(|| format!("cannot create {}", dir.display()))?;
    Ok(dir)
}

/// A folder that is removed when it is dropped.
pub fn scratch_dir() -> Result<TempDir> {
    TempDir::with_prefix("gallop-xtask-").context("cannot create a temporary folder")
}

pub fn write_script(path: &Path, text: &str) -> Result<()> {
    fs::write(path, text)?;
    Ok(fs::set_permissions(path, fs::Permissions::from_mode(0o755))?)
}

impl Tools {
    /// Takes `--gallop` from `args`.
    pub fn find(args: &mut Arguments) -> Result<Tools> {
        let given: Option<PathBuf> = args.opt_value_from_str("--gallop")?;
        let gallop = match &given {
            Some(path) => path.canonicalize().with_context(|| format!("cannot use --gallop {}", path.display()))?,
            None => target_dir().join("release/gallop"),
        };
        let goroot = Goroot::find().map_err(|message| anyhow!(message))?;
        Ok(Tools {
            gallop,
            given: given.is_some(),
            goroot: goroot.dir.into(),
            go_version: goroot.version,
            own_modules: false,
        })
    }

    /// Brings the release build up to date, unless `--gallop` named another.
    pub fn build_gallop(&self) -> Result<()> {
        if self.given {
            return Ok(());
        }
        let mut cargo = Command::new(env!("CARGO"));
        process::run_shown(cargo.args(["build", "--release", "--package", "gallop"]).current_dir(checkout()))
    }

    /// Fetches what the packages of `pattern` and their tests need, if it is not in the module cache yet.
    pub fn download(&self, module: &Path, pattern: &str) -> Result<()> {
        let proxy = process::stdout(self.real("go").args(["env", "GOPROXY"]).env_remove("GOENV"), 60)?;
        let mut list = self.real("go");
        list.args(["list", "-deps", "-test", "-f", "{{\"\"}}", pattern]).env("GOPROXY", proxy.trim());
        process::run_shown(list.current_dir(module))
    }

    /// `gallop` or `go`, with no arguments yet.
    pub fn toolchain(&self, compiler: Compiler) -> Command {
        match compiler {
            Compiler::Gallop => self.command(&self.gallop),
            Compiler::Go => self.real("go"),
        }
    }

    /// One of Go's own programs: `go` or `gofmt`.
    pub fn real(&self, name: &str) -> Command {
        self.command(&self.goroot.join("bin").join(name))
    }

    /// The start of a build. Go is told to leave out DWARF, since its own says much more than gallop's.
    pub fn build(&self, compiler: Compiler) -> Command {
        let mut command = self.toolchain(compiler);
        command.arg("build").args(matches!(compiler, Compiler::Go).then_some("-ldflags=-s -w"));
        command
    }

    /// A command that the user's own Go settings and gallop cache do not reach.
    pub fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.env("GOROOT", &self.goroot).env("GALLOP_CACHE", target_dir().join("xtask/cache")).envs([
            ("CGO_ENABLED", "0"),
            ("GALLOP_FALLBACK", "off"),
            ("GODEBUG", ""),
            ("GOENV", "off"),
            ("GOEXPERIMENT", ""),
            ("GOFLAGS", "-buildvcs=false"),
            ("GOTOOLCHAIN", "local"),
            ("GOWORK", "off"),
        ]);
        if self.own_modules {
            command.env("GOMODCACHE", target_dir().join("xtask/modules")).env("GOFLAGS", "-buildvcs=false -modcacherw");
        }
        command
    }
}

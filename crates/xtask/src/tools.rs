//! The two toolchains, and the environment that both are run in.

use crate::process;
use anyhow::{Context, Result, anyhow};
use gallop_load::Goroot;
use pico_args::Arguments;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};
use tempfile::TempDir;

pub struct Tools {
    /// Absolute.
    gallop: PathBuf,
    /// Whether `--gallop` named it.
    given: bool,
    pub goroot: PathBuf,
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

impl Tools {
    /// Takes `--gallop` from `args`.
    pub fn find(args: &mut Arguments) -> Result<Tools> {
        let given: Option<PathBuf> = args.opt_value_from_str("--gallop")?;
        let gallop = match &given {
            Some(path) => path.canonicalize().with_context(|| format!("cannot use --gallop {}", path.display()))?,
            None => target_dir().join("release/gallop"),
        };
        let goroot = Goroot::find().map_err(|message| anyhow!(message))?.dir.into();
        Ok(Tools { gallop, given: given.is_some(), goroot })
    }

    /// Brings the release build up to date, unless `--gallop` named another.
    pub fn build_gallop(&self) -> Result<()> {
        if self.given {
            return Ok(());
        }
        let mut cargo = Command::new(env!("CARGO"));
        process::run_shown(cargo.args(["build", "--release", "--package", "gallop"]).current_dir(checkout()))
    }

    pub fn gallop(&self) -> Command {
        self.command(&self.gallop)
    }

    /// A command that the user's own Go settings do not reach.
    pub fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.env("GOROOT", &self.goroot).envs([
            ("CGO_ENABLED", "0"),
            ("GALLOP_FALLBACK", "off"),
            ("GODEBUG", ""),
            ("GOENV", "off"),
            ("GOEXPERIMENT", ""),
            ("GOFLAGS", ""),
            ("GOTOOLCHAIN", "local"),
            ("GOWORK", "off"),
        ]);
        command
    }
}

//! Finds the Go installation whose runtime and standard library are used.

use crate::target::{GO_MINOR, minor_version};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

#[derive(Clone, Debug)]
pub struct Goroot {
    /// Absolute.
    pub dir: String,
    /// Such as `go1.26.8`.
    pub version: String,
}

/// Set for a `go` of unknown make while it is asked for its `GOROOT`. If it leads back to gallop, gallop must refuse.
pub const PROBE_VARIABLE: &str = "GALLOP_PROBE";

/// A Go installation of any release.
#[derive(Default)]
pub struct Installation {
    pub root: Option<PathBuf>,
    /// Its `go` command, which is never gallop under another name.
    pub go: Option<PathBuf>,
}

impl Installation {
    /// Uses `goroot` unless it is empty, or else the first real `go` on `PATH`.
    pub fn find(goroot: &str) -> Installation {
        let path = env::var_os("PATH").unwrap_or_default();
        let given = (!goroot.is_empty()).then(|| PathBuf::from(goroot));
        let dirs = given.iter().map(|root| root.join("bin")).chain(env::split_paths(&path));
        let found = dirs.filter(|dir| dir.is_absolute()).find_map(|dir| Installation::of(dir.join("go")));
        let found = found.unwrap_or_default();
        Installation { root: given.or(found.root), go: found.go }
    }

    fn of(go: PathBuf) -> Option<Installation> {
        let identity = |file: &Path| file.metadata().ok().filter(|it| it.is_file()).map(|it| (it.dev(), it.ino()));
        if Some(identity(&go)?) == env::current_exe().ok().and_then(|gallop| identity(&gallop)) {
            return None;
        }
        let real = go.canonicalize().ok()?;
        let root = match real.ancestors().nth(2) {
            Some(root) if root.join("src/runtime").is_dir() => root.to_owned(),
            // A version manager's shim can only be asked.
            _ => {
                let output = Command::new(&go).args(["env", "GOROOT"]).env(PROBE_VARIABLE, "1").output().ok()?;
                String::from_utf8(output.stdout).ok().filter(|_| output.status.success())?.trim().into()
            }
        };
        Some(Installation { root: Some(root), go: Some(go) })
    }

    pub fn goroot(&self) -> Result<Goroot, String> {
        let missing =
            || format!("cannot find Go's source: set GOROOT to a Go 1.{GO_MINOR} tree, or put its go on PATH");
        Goroot::at(self.root.as_ref().ok_or_else(missing)?)
    }
}

impl Goroot {
    /// Uses `$GOROOT`, or else the installation of the `go` on `PATH`.
    pub fn find() -> Result<Goroot, String> {
        Installation::find(&env::var("GOROOT").unwrap_or_default()).goroot()
    }

    /// Checks that `dir` holds the supported release. Only `VERSION`, `src` and `pkg/include` are ever read.
    pub fn at(dir: &Path) -> Result<Goroot, String> {
        let unusable = |why: String| format!("cannot use GOROOT {}: {why}", dir.display());
        let text = fs::read_to_string(dir.join("VERSION")).map_err(|error| unusable(format!("VERSION: {error}")))?;
        let version = text.split_whitespace().next().unwrap_or_default().to_owned();
        if version.strip_prefix("go").and_then(minor_version) != Some(GO_MINOR) {
            return Err(unusable(format!("it holds {version}, and gallop needs go1.{GO_MINOR}")));
        }
        if !dir.join("src/runtime").is_dir() {
            return Err(unusable("it has no src/runtime".into()));
        }
        let dir = std::path::absolute(dir).map_err(|error| unusable(error.to_string()))?;
        let dir = dir.to_str().ok_or_else(|| unusable("its path is not UTF-8".into()))?;
        Ok(Goroot { dir: crate::absolute("/", dir), version })
    }
}

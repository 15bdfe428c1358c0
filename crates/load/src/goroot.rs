//! Finds the Go installation whose runtime and standard library are used.

use crate::target::{GO_MINOR, minor_version};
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

impl Goroot {
    /// Uses `$GOROOT`, or else the installation of the `go` on `PATH`.
    pub fn find() -> Result<Goroot, String> {
        let dir = env::var_os("GOROOT").filter(|dir| !dir.is_empty()).map(PathBuf::from).or_else(from_path);
        let missing =
            || format!("cannot find Go's source: set GOROOT to a Go 1.{GO_MINOR} tree, or put its go on PATH");
        Goroot::at(&dir.ok_or_else(missing)?)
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

fn from_path() -> Option<PathBuf> {
    let go = env::split_paths(&env::var_os("PATH")?).map(|dir| dir.join("go")).find(|go| go.is_file())?;
    let go = go.canonicalize().ok()?;
    match go.ancestors().nth(2) {
        Some(root) if root.join("src/runtime").is_dir() => Some(root.to_owned()),
        // A version manager's shim can only be asked. If the shim is gallop itself, it must not ask again.
        _ if env::current_exe().is_ok_and(|gallop| gallop == go) => None,
        _ => {
            let output = Command::new(&go).args(["env", "GOROOT"]).output().ok().filter(|out| out.status.success())?;
            Some(String::from_utf8(output.stdout).ok()?.trim().into())
        }
    }
}

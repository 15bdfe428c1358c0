//! The settings that decide how modules are found, and what is known of each one.

use crate::GoVersion;
use std::path::PathBuf;

#[derive(Clone, Debug, Default)]
pub struct ModuleConfig {
    /// `GOMODCACHE`, with its default filled in.
    pub cache: String,
    /// `-mod`
    pub mode: Option<Mode>,
    /// `-modfile`, as it was given.
    pub mod_file: Option<String>,
    /// `GOWORK`, as it is set.
    pub work: String,
    /// The real `go`, which downloads what the cache lacks.
    pub go: Option<PathBuf>,
    /// The patterns are of the form `package@version`, and the working directory's module plays no part.
    pub versioned: bool,
    /// `-modcacherw`
    pub writable_cache: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Readonly,
    Vendor,
    /// Like `Readonly`, except that the real `go` takes over where `go.mod` or `go.sum` would have to change.
    Mod,
}

/// A module as `go list` shows it. What is unknown or does not apply is empty.
#[derive(Clone, Debug, Default)]
pub struct Module {
    pub path: String,
    pub version: String,
    pub replace: Option<Box<Module>>,
    pub main: bool,
    pub indirect: bool,
    pub dir: String,
    pub go_mod: String,
    /// As it is written, such as `1.21.3`.
    pub go_version: String,
    pub sum: String,
    pub go_mod_sum: String,
    /// The cache's file of facts about this version.
    pub(crate) info_file: String,
}

impl Module {
    /// The version of the language that its packages are written in.
    pub fn language(&self) -> GoVersion {
        GoVersion::of_module(&self.go_version)
    }

    /// Whether its files are the user's own: it is a main module, or is replaced by a folder.
    pub fn is_local(&self) -> bool {
        self.replace.as_deref().unwrap_or(self).version.is_empty()
    }

    /// When the version was made, as RFC 3339 text. It is read from the cache at each call.
    pub fn time(&self) -> Option<String> {
        let text = std::fs::read_to_string(&self.info_file).ok()?;
        Some(text.split_once("\"Time\"")?.1.split('"').nth(1)?.to_owned())
    }
}

/// What `GOTOOLCHAIN` is weighed against.
#[derive(Clone, Debug)]
pub struct Toolchain {
    /// The `go.work` or `go.mod`.
    pub file: String,
    /// Such as `1.26.0`.
    pub go: Option<String>,
    /// Such as `go1.26.11` or `default`.
    pub toolchain: Option<String>,
}

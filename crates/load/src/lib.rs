//! Finds the packages of a build, as `go` does, and parses them.
//!
//! Packages come from `GOROOT`, the main module and its `vendor` folder. They are read in parallel as their imports are
//! discovered, and put in order afterwards, so the result does not depend on timing.

mod build_info;
mod godebug;
mod goroot;
mod graph;
mod module;
mod pattern;
mod read;
mod resolve;
mod target;

pub use build_info::build_info;
use gallop_base::timing::{Phase, time};
use gallop_base::{Diagnostic, Name, Pos};
use gallop_go_syntax::ast::File;
pub use gallop_modules::{Mode, Module, ModuleConfig, Toolchain, find_go_mod, find_go_work, toolchain};
pub use goroot::Goroot;
pub use resolve::Error;
pub use target::GO_MINOR;

/// The import path of a package that is given as a list of files.
pub const COMMAND_LINE_PACKAGE: &str = "command-line-arguments";

pub struct Config {
    pub goroot: Goroot,
    /// The working directory, which is absolute.
    pub dir: String,
    /// Those of `-tags`.
    pub tags: Vec<String>,
    pub modules: ModuleConfig,
}

pub struct Program {
    /// Each comes after those that it imports. `runtime` is always there.
    pub packages: Vec<Package>,
    /// The packages that the patterns name, in their order.
    pub roots: Vec<usize>,
    /// The working directory.
    pub dir: String,
    pub warnings: Vec<String>,
}

pub struct Package {
    /// With its `vendor/` or `cmd/vendor/` prefix in `GOROOT`.
    pub path: Name,
    pub name: Name,
    pub dir: String,
    pub in_goroot: bool,
    /// None in `GOROOT`, and for files that are named on the command line.
    pub module: Option<&'static Module>,
    /// What `-trimpath` records in place of `dir`.
    pub trimmed_dir: String,
    /// In a main module or a replacement directory, or named as files on the command line.
    pub editable: bool,
    /// The `N` of the language version `go1.N`.
    pub go_version: u32,
    /// Sorted by name; `unsafe` has none. Function bodies are skipped in `GOROOT`, and parsed elsewhere.
    pub files: Vec<&'static File>,
    /// The parser's errors, which do not stop loading: see [`gallop_go_syntax::stops_checking`].
    pub syntax_errors: Vec<Diagnostic>,
    /// Absolute paths, sorted.
    pub asm_files: Vec<String>,
    /// Each import path as it is written, sorted, with the index of its package.
    pub imports: Vec<(Name, usize)>,
    /// For a main package, the value of `runtime.godebugDefault`.
    pub godebug_default: String,
}

impl Package {
    /// The index of the package that `path` means in an import of this one.
    pub fn import(&self, path: Name) -> Option<usize> {
        self.imports.iter().find(|import| import.0 == path).map(|import| import.1)
    }
}

/// Loads the packages that `patterns` name, and all that they import, on the current thread pool. No pattern means `.`.
pub fn load(config: &Config, patterns: &[String]) -> Result<Program, Error> {
    time(Phase::Load, || {
        let resolver = resolve::Resolver::new(config)?;
        let mut warnings = Vec::new();
        let roots = pattern::expand(&resolver, patterns, &mut warnings)?;
        let loaded = graph::load(&resolver, roots);
        resolver.finish(&mut warnings)?;
        let (mut packages, roots) = loaded?;
        godebug::apply(&resolver, &mut packages)?;
        Ok(Program { packages, roots, dir: config.dir.clone(), warnings })
    })
}

fn error(message: impl Into<String>) -> Diagnostic {
    Diagnostic::new(Pos::NONE, message)
}

/// What is left of a slash-separated `path` below `parent`: empty if they are the same.
fn below<'a>(path: &'a str, parent: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(parent)?;
    if rest.is_empty() || parent.is_empty() || parent.ends_with('/') { Some(rest) } else { rest.strip_prefix('/') }
}

/// Joins two slash-separated paths, either of which may be empty.
fn join(parent: &str, rest: &str) -> String {
    let slash = if parent.is_empty() || rest.is_empty() || parent.ends_with('/') { "" } else { "/" };
    [parent, slash, rest].concat()
}

/// The absolute form of `path`, as seen from `dir`, without `.` and `..`.
fn absolute(dir: &str, path: &str) -> String {
    let mut parts = Vec::new();
    for part in if path.starts_with('/') { "" } else { dir }.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    format!("/{}", parts.join("/"))
}

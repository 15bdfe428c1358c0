//! Decides which directory an import path means, and who may import it.

use crate::target::GO_MINOR;
use crate::{Config, Module, Package};
use gallop_base::{Diagnostic, Memo, Name};
use gallop_modules::paths::{self, below, has_go_files, is_relative, join, looks_standard};
use gallop_modules::{Found, Missing, Modules, Use, Vendor, find_go_mod};
use std::sync::OnceLock;

/// Where a package is.
#[derive(Clone)]
pub struct Location {
    pub path: Name,
    pub dir: String,
    pub in_goroot: bool,
    pub go_version: u32,
    pub module: Option<&'static Module>,
    /// The names of the files, if they were given on the command line.
    pub files: Option<Vec<String>>,
}

impl Location {
    /// A package that is in no module, nor in `GOROOT`.
    pub fn loose(path: &str, dir: String) -> Location {
        Location { path: Name::new(path), dir, in_goroot: false, go_version: GO_MINOR, module: None, files: None }
    }

    pub fn trimmed_dir(&self) -> String {
        let path = self.path.as_str();
        match self.module.filter(|module| !module.version.is_empty()) {
            Some(module) => {
                format!("{}@{}{}", module.path, module.version, path.strip_prefix(&module.path).unwrap_or(path))
            }
            None if self.files.is_some() => ".".into(),
            None => path.to_owned(),
        }
    }

    pub fn editable(&self) -> bool {
        self.files.is_some() || self.module.is_some_and(|module| module.is_local() && !module.dir.is_empty())
    }
}

/// Why nothing was loaded.
#[derive(Clone, Debug)]
pub enum Error {
    /// `go` prints this after `go: `.
    Fatal(String),
    Diagnostics(Vec<Diagnostic>),
    /// The real `go` must take over, for this reason.
    Unsupported(String),
}

impl From<String> for Error {
    fn from(message: String) -> Error {
        Error::Fatal(message)
    }
}

impl From<Vec<Diagnostic>> for Error {
    fn from(errors: Vec<Diagnostic>) -> Error {
        Error::Diagnostics(errors)
    }
}

impl From<gallop_modules::Error> for Error {
    fn from(error: gallop_modules::Error) -> Error {
        match error {
            gallop_modules::Error::Fatal(message) => Error::Fatal(message),
            gallop_modules::Error::Unsupported(reason) => Error::Unsupported(reason),
        }
    }
}

pub struct Resolver<'a> {
    pub config: &'a Config,
    /// `$GOROOT/src`
    pub source_root: String,
    pub modules: Modules,
    /// Those of the command line, without any `@version`.
    pub patterns: Vec<String>,
    /// What each path means outside `GOROOT`.
    found: Memo<Name, Result<Location, Missing>>,
    /// The `vendor` folders of `std` and `cmd`, each read when one of its packages is first needed.
    std: OnceLock<Option<Vendor>>,
    cmd: OnceLock<Option<Vendor>>,
}

/// What the language allows in an import.
pub fn check_literal(path: &str) -> Result<(), String> {
    let forbidden = |c: char| c.is_control() || c.is_whitespace() || "!\"#$%&'()*,:;<=>?[\\]^`{|}\u{fffd}".contains(c);
    if path.is_empty() {
        Err("invalid import path (empty string)".into())
    } else if let Some(c) = path.chars().find(|&c| forbidden(c)) {
        let shown = if c.is_control() { String::new() } else { format!(" '{c}'") };
        Err(format!("invalid import path (invalid character U+{:04X}{shown})", u32::from(c)))
    } else {
        Ok(())
    }
}

fn check_import_path(path: &str) -> Result<(), String> {
    if path.contains('@') {
        Err("can only use path@version syntax with 'go get' and 'go install' in module-aware mode".into())
    } else if is_relative(path) {
        Err(format!("{path:?} is relative, but relative import paths are not supported in module mode"))
    } else if path.starts_with('/') {
        Err(format!("{path:?} is not a package path; see 'go help packages'"))
    } else if matches!(path, "all" | "cmd" | "std" | "tool" | "work") {
        Err(format!("{path:?} is not an importable package; see 'go help packages'"))
    } else {
        paths::check("import", path)
    }
}

impl<'a> Resolver<'a> {
    pub fn new(config: &'a Config, patterns: &[String]) -> Result<Resolver<'a>, Error> {
        let source_root = join(&config.goroot.dir, "src");
        let (settings, dir, release) = (&config.modules, &config.dir, config.goroot.version.trim_start_matches("go"));
        let is_goroots = |file: String| matches!(below(&file, &source_root), Some("go.mod" | "cmd/go.mod"));
        let (modules, patterns) = if settings.versioned {
            Modules::open_versioned(settings, dir, release, patterns)?
        } else if below(dir, &source_root).is_some() && find_go_mod(dir).is_some_and(is_goroots) {
            (Modules::none(settings, dir, release), patterns.to_vec())
        } else {
            (Modules::open(settings, dir, release)?, patterns.to_vec())
        };
        let (std, cmd) = Default::default();
        Ok(Resolver { config, source_root, modules, patterns, found: Memo::new(), std, cmd })
    }

    /// Gives the errors that only show once all packages are found. They come before those of the packages.
    pub fn finish(&self, packages: &[Package], roots: &[usize], warnings: &mut Vec<String>) -> Result<(), Error> {
        warnings.extend_from_slice(&self.modules.warnings);
        let is_own = |package: &Package| package.module.is_some_and(|module| module.main);
        let tools = self.modules.tools();
        let mut needed: Vec<_> =
            packages.iter().map(|package| is_own(package) || tools.contains(&package.path.as_str())).collect();
        let mut importers = vec![None; packages.len()];
        for (index, package) in packages.iter().enumerate().rev() {
            for &(_, import) in &package.imports {
                needed[import] |= needed[index] || self.config.modules.versioned;
                importers[import] = is_own(package).then_some(package.path.as_str()).or(importers[import]);
            }
        }
        for &root in roots {
            needed[root] = true;
            self.modules.check_named(packages[root].path.as_str(), packages[root].module)?;
        }
        let uses = (0..packages.len()).filter(|&index| needed[index]).filter_map(|index| {
            let module = packages[index].module.filter(|module| !module.main)?;
            Some(Use { module, package: packages[index].path.as_str(), importer: importers[index] })
        });
        Ok(self.modules.finish(&Vec::from_iter(uses))?)
    }

    pub fn in_goroot(&self, path: &str) -> Location {
        let vendored = |vendor: &OnceLock<Option<Vendor>>, folder: &str| {
            let package = below(path, folder)?;
            let vendor = vendor.get_or_init(|| Vendor::read(join(&self.source_root, folder)).ok());
            Some(vendor.as_ref()?.go_version(package)?.minor)
        };
        let go_version =
            vendored(&self.std, "vendor").or_else(|| vendored(&self.cmd, "cmd/vendor")).unwrap_or(GO_MINOR);
        Location { in_goroot: true, go_version, ..Location::loose(path, join(&self.source_root, path)) }
    }

    /// The import path of the package in an absolute directory.
    pub fn path_of(&self, dir: &str) -> Result<String, String> {
        match below(dir, &self.source_root) {
            Some("") => Err("GOROOT/src is not an importable package".into()),
            Some("builtin") => Err("\"builtin\" is a pseudo-package, not an importable package".into()),
            Some(path) => Ok(path.to_owned()),
            None => self.modules.path_of(dir),
        }
    }

    /// The package that `path` means in `importer`, or on the command line.
    pub fn import(&self, path: &str, importer: Option<&Location>) -> Result<Location, String> {
        importer.map_or(Ok(()), |_| check_literal(path))?;
        if let Some(importer) = importer.and_then(|importer| below(&importer.dir, &self.source_root)) {
            check_import_path(path)?;
            let vendor = if below(importer, "cmd").is_some() { "cmd/vendor" } else { "vendor" };
            return Ok(self.in_goroot(&join(if looks_standard(path) { "" } else { vendor }, path)));
        }
        self.found.get_or_insert_with(Name::new(path), || self.find(path)).map_err(|missing| {
            let version = importer.and_then(|importer| importer.module).map_or("", |module| &module.version);
            let importer = importer.filter(|importer| importer.files.is_none());
            missing.message(path, importer.map(|importer| (importer.path.as_str(), version)), &self.source_root)
        })
    }

    fn find(&self, path: &str) -> Result<Location, Missing> {
        check_import_path(path).map_err(Missing::Other)?;
        let standard_dir = join(&self.source_root, path);
        if looks_standard(path) && has_go_files(&standard_dir) {
            return self.modules.check_standard(path, &standard_dir).map(|()| self.in_goroot(path));
        }
        let Found { module, dir } = self.modules.find(path)?;
        let go_version = module.map_or(GO_MINOR, |module| module.language().minor);
        Ok(Location { module, go_version, ..Location::loose(path, dir) })
    }

    /// Applies the rules for `internal` and `vendor` to an import that is written as `path`.
    pub fn check_visible(&self, path: &str, target: &Location, importer: &Location) -> Result<(), String> {
        if target.in_goroot && path.split('/').any(|element| element == "vendor") {
            return Err(format!("use of vendored package {path} not allowed"));
        }
        let full_path = target.path.as_str();
        let is_element = |&(at, _): &(usize, &str)| {
            (at == 0 || full_path[..at].ends_with('/')) && below(&full_path[at..], "internal").is_some()
        };
        let Some((at, _)) = full_path.rmatch_indices("internal").find(is_element) else { return Ok(()) };
        let parent = full_path[..at].trim_end_matches('/');
        let inside = if target.in_goroot {
            below(&importer.dir, &join(&self.source_root, parent)).is_some()
        } else if importer.files.is_some() {
            self.path_of(&importer.dir).is_ok_and(|home| below(&home, parent).is_some())
        } else {
            below(importer.path.as_str(), parent).is_some()
        };
        if inside { Ok(()) } else { Err(format!("use of internal package {full_path} not allowed")) }
    }
}

//! Decides which directory an import path means, and who may import it.

use crate::module::Module;
use crate::target::GO_MINOR;
use crate::{Config, below, join};
use gallop_base::{Diagnostic, Name};
use std::path::Path;
use std::sync::OnceLock;

pub const NO_MODULE: &str = "go.mod file not found in current directory or any parent directory; see 'go help modules'";

/// Where a package is.
#[derive(Clone)]
pub struct Location {
    pub path: Name,
    pub dir: String,
    pub in_goroot: bool,
    pub go_version: u32,
    pub module: Option<&'static crate::Module>,
    /// The names of the files, if they were given on the command line.
    pub files: Option<Vec<String>>,
}

impl Location {
    pub fn trimmed_dir(&self) -> String {
        self.path.to_string()
    }

    pub fn editable(&self) -> bool {
        !self.in_goroot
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

pub struct Resolver<'a> {
    pub config: &'a Config,
    /// `$GOROOT/src`
    pub source_root: String,
    pub module: Option<Module>,
    /// The modules `std` and `cmd`, read when a package of their `vendor` folders is first needed.
    std: OnceLock<Option<Module>>,
    cmd: OnceLock<Option<Module>>,
}

/// Whether the path could be the standard library's: its first element has no dot.
fn looks_standard(path: &str) -> bool {
    !path.split('/').next().unwrap_or(path).contains('.')
}

pub fn is_relative(path: &str) -> bool {
    matches!(path.split('/').next(), Some("." | ".."))
}

fn has_go_files(dir: &str) -> bool {
    let is_go = |entry: std::fs::DirEntry| entry.file_name().as_encoded_bytes().ends_with(b".go");
    std::fs::read_dir(dir).is_ok_and(|entries| entries.flatten().any(is_go))
}

fn check_import_path(path: &str) -> Result<(), String> {
    let forbidden = |c: char| c.is_control() || c.is_whitespace() || "!\"#$%&'()*,:;<=>?[\\]^`{|}\u{fffd}".contains(c);
    if path.is_empty() {
        Err("invalid import path (empty string)".into())
    } else if let Some(c) = path.chars().find(|&c| forbidden(c)) {
        let shown = if c.is_control() { String::new() } else { format!(" '{c}'") };
        Err(format!("invalid import path (invalid character U+{:04X}{shown})", u32::from(c)))
    } else if is_relative(path) {
        Err(format!("{path:?} is relative, but relative import paths are not supported in module mode"))
    } else if path.starts_with('/') {
        Err(format!("{path:?} is not a package path: an import path cannot be an absolute path"))
    } else if path.split('/').any(|element| matches!(element, "" | "." | "..")) {
        Err(format!("malformed import path {path:?}: it has an element that is empty or only dots"))
    } else {
        Ok(())
    }
}

impl<'a> Resolver<'a> {
    pub fn new(config: &'a Config) -> Result<Resolver<'a>, Error> {
        let source_root = join(&config.goroot.dir, "src");
        let module = Module::around(&config.dir, &config.goroot).map_err(|error| vec![error])?;
        Ok(Resolver { config, source_root, module, std: OnceLock::new(), cmd: OnceLock::new() })
    }

    /// Gives the errors that only show once all packages are found. They come before those of the packages.
    pub fn finish(&self, _warnings: &mut Vec<String>) -> Result<(), Error> {
        Ok(())
    }

    pub fn in_goroot(&self, path: &str) -> Location {
        let vendored = |module: &OnceLock<Option<Module>>, root: &str| {
            let package = below(path, &join(root, "vendor"))?;
            let read = || Module::read(&join(&self.source_root, root), &self.config.goroot).ok();
            Some(module.get_or_init(read).as_ref()?.dependency_of(package)?.go_version)
        };
        let go_version = vendored(&self.std, "").or_else(|| vendored(&self.cmd, "cmd")).unwrap_or(GO_MINOR);
        Location {
            path: Name::new(path),
            dir: join(&self.source_root, path),
            in_goroot: true,
            go_version,
            module: None,
            files: None,
        }
    }

    /// The package in an absolute directory.
    pub fn in_dir(&self, dir: &str) -> Result<Location, String> {
        if let Some(path) = below(dir, &self.source_root) {
            return Ok(self.in_goroot(path));
        }
        let module = self.module.as_ref().ok_or(NO_MODULE)?;
        let outside = || format!("directory {dir} is outside main module ({})", module.path);
        let rest = below(dir, &module.dir).ok_or_else(outside)?;
        let (path, go_version) = match rest.strip_prefix("vendor/") {
            Some(path) => {
                let unlisted = || format!("directory {dir} is not a package listed in vendor/modules.txt");
                (path.to_owned(), module.dependency_of(path).ok_or_else(unlisted)?.go_version)
            }
            None => (join(&module.path, rest), module.go_version),
        };
        let mut parents = Path::new(dir).ancestors().take_while(|parent| *parent != Path::new(&module.dir));
        if !rest.starts_with("vendor/") && parents.any(|parent| parent.join("go.mod").is_file()) {
            return Err(format!("main module ({}) does not contain package {path}", module.path));
        }
        Ok(Location {
            path: Name::new(&path),
            dir: dir.to_owned(),
            in_goroot: false,
            go_version,
            module: None,
            files: None,
        })
    }

    /// The package that `path` means in `importer`, or on the command line.
    pub fn import(&self, path: &str, importer: Option<&Location>) -> Result<Location, String> {
        check_import_path(path)?;
        if let Some(importer) = importer.and_then(|importer| below(&importer.dir, &self.source_root)) {
            let vendor = if below(importer, "cmd").is_some() { "cmd/vendor" } else { "vendor" };
            return Ok(self.in_goroot(&join(if looks_standard(path) { "" } else { vendor }, path)));
        }
        let standard_dir = join(&self.source_root, path);
        if looks_standard(path) && has_go_files(&standard_dir) {
            return Ok(self.in_goroot(path));
        }
        if let Some(module) = &self.module {
            let own = below(path, &module.path).map(|rest| join(&module.dir, rest)).filter(|dir| has_go_files(dir));
            if let Some(location) = own.and_then(|dir| self.in_dir(&dir).ok()) {
                return Ok(location);
            }
            if module.dependency_of(path).is_some() {
                return self.in_dir(&join(&module.dir, &join("vendor", path)));
            }
            if let Some(provider) = module.required.iter().filter(|required| below(path, required).is_some()).max() {
                return Err(format!(
                    "package {path} of module {provider} is not in the vendor folder, where gallop reads dependencies; \
                     to put it there:\n\tgo mod vendor"
                ));
            }
        }
        Err(match self.module {
            _ if looks_standard(path) => format!("package {path} is not in std ({standard_dir})"),
            Some(_) => format!("no required module provides package {path}; to add it:\n\tgo get {path}"),
            None => format!("no required module provides package {path}: {NO_MODULE}"),
        })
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
            self.in_dir(&importer.dir).is_ok_and(|home| below(home.path.as_str(), parent).is_some())
        } else {
            below(importer.path.as_str(), parent).is_some()
        };
        if inside { Ok(()) } else { Err(format!("use of internal package {full_path} not allowed")) }
    }
}

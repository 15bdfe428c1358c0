//! Go modules: which module, at which version and in which folder, provides a package.
//!
//! Loading is lazy. A tidy `go.mod` of Go 1.17 or later names every module that is needed, so only those that provide a
//! package are touched, each by the thread that first needs it. The whole graph is read only for older modules,
//! workspaces, wildcards, and to explain a failure. `go.mod` is never written, and nothing is used that `go.sum` rejects.

mod cache;
mod config;
mod find;
mod graph;
mod modfile;
pub mod paths;
mod sums;
mod syntax;
mod tidy;
pub mod vcs;
mod vendor;
mod version;
mod versioned;
mod workspace;

use cache::{Cache, Failure, Unlisted};
pub use config::{Mode, Module, ModuleConfig, Toolchain};
pub use find::{Found, Missing, Tree};
use gallop_base::leak;
use graph::Graph;
use modfile::{Id, Kind, ModFile};
use parking_lot::Mutex;
use paths::{absolute, describe, join, short};
use rustc_hash::FxHashMap;
use std::sync::OnceLock;
use sums::{Part, Sums};
pub use tidy::Use;
pub use vendor::Vendor;
pub use version::GoVersion;
use workspace::Workspace;
pub use workspace::{find_go_mod, find_go_work, toolchain};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Error {
    Fatal(String),
    /// The real `go` must take over, for this reason.
    Unsupported(String),
}

impl From<String> for Error {
    fn from(message: String) -> Error {
        Error::Fatal(message)
    }
}

/// The `go.mod` of a dependency.
type Summary = Result<&'static ModFile, String>;

/// Values that are each computed once, by the first thread to ask.
struct Table<V: 'static>(Mutex<FxHashMap<Id, &'static OnceLock<V>>>);

impl<V> Table<V> {
    fn get(&self, id: &Id, compute: impl FnOnce() -> V) -> &'static V {
        let cell = *self.0.lock().entry(id.clone()).or_insert_with(|| leak(OnceLock::new()));
        cell.get_or_init(compute)
    }
}

pub struct Modules {
    /// The working directory.
    dir: String,
    /// Such as `1.26.8`.
    release: String,
    mode: Option<Mode>,
    workspace: Workspace,
    /// For `package@version`: its module, whose requirements stand in for those of a main module.
    versioned: Option<(Id, &'static ModFile)>,
    /// The versions that the main modules require.
    roots: FxHashMap<String, String>,
    vendor: Option<Vendor>,
    /// Why the `vendor` folder is, or is not, used by default.
    vendor_reason: Option<String>,
    cache: Cache,
    graph: OnceLock<Result<Graph, String>>,
    summaries: Table<Summary>,
    located: Table<Result<&'static Module, Missing>>,
    complete: Table<Result<&'static Module, String>>,
    /// The errors that end the command, met while packages were looked for.
    stops: Mutex<Vec<Error>>,
    pub warnings: Vec<String>,
}

impl Modules {
    /// No main module, as in `GOROOT`.
    pub fn none(config: &ModuleConfig, dir: &str, release: &str) -> Modules {
        Modules {
            dir: dir.to_owned(),
            release: release.to_owned(),
            mode: config.mode,
            workspace: Workspace::default(),
            versioned: None,
            roots: FxHashMap::default(),
            vendor: None,
            vendor_reason: None,
            cache: Cache::new(config, Sums::default(), Unlisted::Accept),
            graph: OnceLock::new(),
            summaries: Table(Mutex::default()),
            located: Table(Mutex::default()),
            complete: Table(Mutex::default()),
            stops: Mutex::default(),
            warnings: Vec::new(),
        }
    }

    /// The modules as seen from the absolute `dir`, by the Go of `release`.
    pub fn open(config: &ModuleConfig, dir: &str, release: &str) -> Result<Modules, Error> {
        let mut modules = Modules::none(config, dir, release);
        modules.workspace = Workspace::open(config, dir, release, &mut modules.warnings)?;
        if modules.workspace.mains.is_empty() {
            return Ok(modules);
        }
        let in_workspace = modules.workspace.work.is_some();
        if in_workspace && config.mode == Some(Mode::Mod) {
            return Err(Error::Fatal(
                "-mod may only be set to readonly or vendor when in workspace mode, but it is set to \"mod\"\n\
                 \tRemove the -mod flag to use the default readonly value, \n\
                 \tor set GOWORK=off to disable workspace mode."
                    .into(),
            ));
        }
        modules.open_vendor()?;
        if modules.vendor.is_none() {
            let unlisted =
                if in_workspace || config.mode == Some(Mode::Mod) { Unlisted::Record } else { Unlisted::Refuse };
            let files = modules.workspace.sum_files().iter().map(|file| absolute(dir, file)).collect();
            modules.cache = Cache::new(config, Sums::read(files)?, unlisted);
        }
        modules.select_roots();
        Ok(modules)
    }

    fn open_vendor(&mut self) -> Result<(), String> {
        let dir = join(&self.workspace.root, "vendor");
        let in_workspace = self.workspace.work.is_some();
        let vendor = match (self.mode, self.workspace.ruling_file()) {
            (Some(Mode::Vendor), _) => Some(Vendor::read(dir)?),
            (None, Some((_, file))) if std::path::Path::new(&dir).is_dir() => {
                let vendor = Vendor::read(dir)?;
                let recent = GoVersion::parse(&file.go) >= Some(GoVersion::language(14));
                let used = recent && vendor.for_workspace == in_workspace;
                let start = format!("Go version in {} is", if in_workspace { "go.work" } else { "go.mod" });
                let go = if file.go.is_empty() { "unspecified" } else { &file.go };
                self.vendor_reason = Some(match (used, recent) {
                    (true, _) => format!("{start} at least 1.14 and vendor directory exists."),
                    (_, false) => format!("{start} {go}, so vendor directory was not used."),
                    _ if in_workspace => "In workspace mode, but vendor directory is not for a workspace".into(),
                    _ => "Outside workspace mode, but vendor directory is for a workspace.".into(),
                });
                used.then_some(vendor)
            }
            _ => None,
        };
        if let Some(vendor) = &vendor {
            let list = short(&self.dir, &join(&vendor.dir, "modules.txt"));
            for entry in &vendor.entries {
                workspace::check_release(&format!("{} in {list}", entry.id.path), &entry.go, &self.release)?;
            }
            vendor.check(&self.workspace, &self.dir)?;
        }
        self.vendor = vendor;
        Ok(())
    }

    fn select_roots(&mut self) {
        for required in self.root_files().iter().flat_map(|file| &file.require) {
            if !self.workspace.excludes(&required.id) {
                graph::select(&mut self.roots, &required.id);
            }
        }
    }

    /// The files whose requirements are the graph's roots.
    fn root_files(&self) -> Vec<&'static ModFile> {
        self.workspace.mains.iter().map(|main| main.file).chain(self.versioned.iter().map(|(_, file)| *file)).collect()
    }

    /// Whether the roots' versions can be taken for the selected ones.
    fn is_lazy(&self) -> bool {
        self.workspace.work.is_none() && self.root_files().iter().all(|file| file.is_pruned())
    }

    fn graph(&self) -> Result<&Graph, String> {
        self.graph.get_or_init(|| Graph::read(self)).as_ref().map_err(String::clone)
    }

    /// The module whose files are used for `id`: itself, or its replacement.
    fn actual<'a>(&'a self, id: &'a Id) -> &'a Id {
        self.workspace.replacement(id).map_or(id, |(new, _)| new)
    }

    /// The versions in the cache that stand for these modules.
    fn downloads(&self, ids: &[Id]) -> Vec<Id> {
        ids.iter().map(|id| self.actual(id).clone()).filter(|id| !id.version.is_empty()).collect()
    }

    /// Reads the `go.mod` of a dependency. If it must be downloaded, so are those of `others`.
    fn summary(&self, id: &Id, others: &[Id]) -> Summary {
        let read = || {
            let actual = self.actual(id);
            let (name, bytes) = if actual.version.is_empty() {
                let path = join(&absolute(&self.workspace.root, &actual.path), "go.mod");
                let name = short(&self.dir, &path);
                let unreadable = |error| format!("{actual}: reading {name}: open {path}: {}", describe(&error));
                let bytes = std::fs::read(&path).map_err(unreadable)?;
                (name, bytes)
            } else {
                let (_, bytes) = self.cache.get(actual, Part::GoMod, || self.downloads(others)).map_err(|failure| {
                    let hint = format!("to add it:\n\tgo mod download {}", id.path);
                    self.explain(failure)
                        .unwrap_or_else(|| format!("{actual}: missing go.sum entry for go.mod file; {hint}"))
                })?;
                ("go.mod".to_owned(), bytes)
            };
            let file = ModFile::parse(&name, &bytes, Kind::Dependency)
                .map_err(|errors| format!("{actual}: parsing {name}: {errors}"))?;
            match file.module.as_str() {
                declared if actual.version.is_empty() || declared == id.path || declared == actual.path => {
                    Ok(leak(file))
                }
                "" => Err(format!("{actual}: parsing go.mod: missing module line")),
                declared => Err(format!(
                    "{actual}: parsing go.mod:\n\tmodule declares its path as: {declared}\n\t        but was required as: {}",
                    id.path
                )),
            }
        };
        self.summaries.get(id, read).clone()
    }

    /// The message of a failure, unless it is for a missing sum. One that ends the command is kept for `finish`.
    fn explain(&self, failure: Failure) -> Option<String> {
        match failure {
            Failure::NoSum => None,
            Failure::Unavailable(message) => Some(message),
            Failure::Stop(error) => {
                self.stops.lock().push(error.clone());
                let (Error::Fatal(message) | Error::Unsupported(message)) = error;
                Some(message)
            }
        }
    }

    pub fn mains(&self) -> impl Iterator<Item = &'static Module> {
        self.workspace.mains.iter().map(|main| main.module)
    }

    pub fn in_workspace(&self) -> bool {
        self.workspace.work.is_some()
    }

    /// The packages of the main modules' `tool` lines, sorted.
    pub fn tools(&self) -> Vec<&str> {
        let tools = self.workspace.mains.iter().flat_map(|main| &main.file.tool).map(String::as_str);
        std::collections::BTreeSet::from_iter(tools).into_iter().collect()
    }

    /// The Go version whose behaviour programs get by default, unless it is today's.
    pub fn godebug_version(&self) -> Option<GoVersion> {
        let (file, default) = match (&self.versioned, self.workspace.ruling_file()) {
            (Some((_, file)), _) => (*file, 20),
            (_, Some((_, file))) => (file, if self.in_workspace() { 18 } else { 16 }),
            _ => return None,
        };
        Some(GoVersion::parse(&file.go).unwrap_or(GoVersion::language(default)))
    }

    /// The `godebug` lines that count, each with the start of a message about it.
    pub fn godebug_lines(&self) -> Vec<(&str, String)> {
        let Some((path, file)) = self.workspace.ruling_file() else { return Vec::new() };
        let (kind, name) = (if self.in_workspace() { "go.work" } else { "go.mod" }, short(&self.dir, path));
        file.godebug
            .iter()
            .map(|(text, line)| (text.as_str(), format!("error loading {kind}:\n{name}:{line}")))
            .collect()
    }

    /// The message for a command that needs a main module, and has none.
    pub fn no_main_module(&self) -> &'static str {
        match self.in_workspace() {
            true => "no modules were found in the current workspace; see 'go help work'",
            false => "go.mod file not found in current directory or any parent directory; see 'go help modules'",
        }
    }
}

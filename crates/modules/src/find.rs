//! From an import path to its folder, and back.

use crate::modfile::Id;
use crate::paths::{absolute, below, has_go_files, is_file, join, looks_standard, prefixes, short};
use crate::sums::Part;
use crate::version::{GoVersion, compare};
use crate::{Error, Mode, Module, Modules, find_go_mod};
use gallop_base::leak;
use rustc_hash::FxHashMap;

#[derive(Clone)]
pub struct Found {
    /// None for a package that is in `vendor` but not in its list, which is allowed before Go 1.23.
    pub module: Option<&'static Module>,
    pub dir: String,
}

/// Why a package was not found.
#[derive(Clone)]
pub enum Missing {
    /// These modules could provide it, but are not in `go.sum`. `found`: another one does provide it.
    Sum {
        modules: Vec<String>,
        found: bool,
    },
    /// No module provides it, and its path is one of the standard library's kind.
    Standard,
    Other(String),
}

impl Missing {
    /// `importer` is a package with its module's version.
    pub fn message(&self, path: &str, importer: Option<(&str, &str)>, source_root: &str) -> String {
        let (modules, found) = match self {
            Missing::Other(message) => return message.clone(),
            Missing::Standard => return format!("package {path} is not in std ({})", join(source_root, path)),
            Missing::Sum { modules, found } => (modules, found),
        };
        let (package, command) = match importer {
            Some((importer, version)) => {
                (format!("{path} (imported by {importer})"), format!("get {}", Id::new(importer, version)))
            }
            None => (path.to_owned(), format!("mod download {}", modules.join(" "))),
        };
        let what = match found {
            true => format!("needed to verify package {package} is provided by exactly one module"),
            false => format!("for module providing package {package}"),
        };
        format!("missing go.sum entry {what}; to add:\n\tgo {command}")
    }
}

/// A folder whose packages have the paths below `prefix`.
pub struct Tree {
    pub prefix: String,
    pub dir: String,
    /// The arguments of its module's `ignore` lines.
    pub ignored: &'static [String],
}

/// The folder of a package, if the module has it. A folder with its own `go.mod` is another module's.
fn provided(module: &Module, path: &str) -> Option<String> {
    let rest = below(path, &module.path)?;
    let nested = module.is_local() && prefixes(rest).any(|rest| is_file(&format!("{}/{rest}/go.mod", module.dir)));
    Some(join(&module.dir, rest)).filter(|dir| !nested && has_go_files(dir))
}

impl Modules {
    /// Finds the module that provides a package that is not in `GOROOT`.
    pub fn find(&self, path: &str) -> Result<Found, Missing> {
        if self.vendor.is_some() {
            return self.find_vendored(path);
        }
        let none = FxHashMap::default();
        let first = if self.is_lazy() {
            &self.roots
        } else if self.in_workspace() {
            &none
        } else {
            self.selected()?
        };
        match self.find_among(path, first)? {
            Some(found) => Ok(found),
            None => self.find_among(path, self.selected()?)?.ok_or_else(|| self.no_provider(path)),
        }
    }

    /// Refuses a package of the standard library that a main module has too.
    pub fn check_standard(&self, path: &str, dir: &str) -> Result<(), Missing> {
        let Some(own) = self.in_mains(path).next() else { return Ok(()) };
        Err(ambiguous(path, &[own, Found { module: None, dir: dir.to_owned() }], true))
    }

    fn in_mains(&self, path: &str) -> impl Iterator<Item = Found> {
        self.mains().filter_map(move |main| Some(Found { module: Some(main), dir: provided(main, path)? }))
    }

    fn selected(&self) -> Result<&FxHashMap<String, String>, Missing> {
        Ok(&self.graph().map_err(Missing::Other)?.selected)
    }

    fn find_among(&self, path: &str, versions: &FxHashMap<String, String>) -> Result<Option<Found>, Missing> {
        let (mut found, mut unlisted) = (Vec::new(), Vec::new());
        for prefix in prefixes(path) {
            let module = match self.module(prefix, versions) {
                None => continue,
                Some(Err(Missing::Sum { .. })) => {
                    unlisted.insert(0, prefix.to_owned());
                    continue;
                }
                Some(result) => result?,
            };
            if let Some(dir) = provided(module, path) {
                found.insert(0, Found { module: Some(module), dir });
            }
        }
        if found.len() > 1 {
            return Err(ambiguous(path, &found, true));
        } else if !unlisted.is_empty() {
            return Err(Missing::Sum { modules: unlisted, found: !found.is_empty() });
        }
        let Some(Found { module: Some(module), dir }) = found.pop() else { return Ok(None) };
        let module = if module.main { module } else { self.completed(module).map_err(Missing::Other)? };
        Ok(Some(Found { module: Some(module), dir }))
    }

    /// The module of this path, with its files in place, if it is a main module or among `versions`.
    fn module(&self, path: &str, versions: &FxHashMap<String, String>) -> Option<Result<&'static Module, Missing>> {
        if let Some(main) = self.workspace.main(path) {
            return Some(Ok(main.module));
        }
        let own = self.versioned.as_ref().filter(|(id, _)| id.path == path).map(|(id, _)| &id.version);
        let id = Id::new(path, own.or(versions.get(path))?);
        Some(self.located.get(&id, || self.locate(&id)).clone())
    }

    /// The modules that the main modules require, in order.
    fn root_ids(&self) -> Vec<Id> {
        let required = self.root_files().into_iter().flat_map(|file| &file.require).map(|required| &required.id);
        required
            .filter(|id| self.workspace.main(&id.path).is_none())
            .map(|id| {
                let graph = self.graph.get().and_then(|graph| graph.as_ref().ok());
                Id::new(&id.path, graph.and_then(|graph| graph.selected.get(&id.path)).unwrap_or(&id.version))
            })
            .collect()
    }

    /// Puts a dependency's files in place. What its `go.mod` says is left for `completed`.
    fn locate(&self, id: &Id) -> Result<&'static Module, Missing> {
        let actual = self.actual(id);
        let mut module = self.describe(actual);
        if actual.version.is_empty() {
            if !std::path::Path::new(&module.dir).exists() {
                return Err(Missing::Other(format!("{id}: replacement directory {actual} does not exist")));
            }
        } else {
            let stored = self.cache.get(actual, Part::Files, || self.downloads(&self.root_ids()));
            let no_sum = Missing::Sum { modules: Vec::new(), found: false };
            module.sum = stored.map_err(|failure| self.explain(failure).map_or(no_sum, Missing::Other))?.0;
            module.go_mod_sum = self.cache.sums.get(actual, Part::GoMod).unwrap_or_default().to_owned();
            module.dir = self.cache.dir(actual);
            module.go_mod = self.cache.file(actual, "mod");
            module.info_file = self.cache.file(actual, "info");
        }
        Ok(leak(self.as_required(id, module)))
    }

    fn describe(&self, actual: &Id) -> Module {
        let mut module = Module { path: actual.path.clone(), version: actual.version.clone(), ..Module::default() };
        if actual.version.is_empty() {
            module.dir = absolute(&self.workspace.root, &actual.path);
            module.go_mod = join(&module.dir, "go.mod");
        }
        module
    }

    /// The module `id`, given the one whose files it has.
    fn as_required(&self, id: &Id, actual: Module) -> Module {
        let mut required = self.workspace.mains.iter().flat_map(|main| &main.file.require);
        let indirect = !required.any(|required| required.id.path == id.path && !required.indirect);
        if self.workspace.replacement(id).is_none() {
            return Module { indirect, ..actual };
        }
        let mut module = Module { indirect, go_version: actual.go_version.clone(), ..self.describe(id) };
        if self.vendor.is_none() {
            (module.dir, module.go_mod) = (actual.dir.clone(), actual.go_mod.clone());
        }
        Module { replace: Some(Box::new(actual)), ..module }
    }

    /// The module with its Go version. Only one that provides a package needs its `go.mod` read.
    fn completed(&self, module: &Module) -> Result<&'static Module, String> {
        let id = Id::new(&module.path, &module.version);
        let complete = || {
            let go = &self.summary(&id, &[])?.go;
            if let Err(message) = crate::workspace::check_release(&id.to_string(), go, &self.release) {
                // With GOTOOLCHAIN=auto, go would change to that release.
                let switches = self.versioned.is_some() || self.mode == Some(Mode::Mod);
                self.stops.lock().push(if switches {
                    Error::Unsupported(message)
                } else {
                    Error::Fatal(format!("module {message}"))
                });
            }
            let mut module = Module { go_version: go.clone(), ..module.clone() };
            module.replace.iter_mut().for_each(|new| new.go_version.clone_from(go));
            Ok(leak(module))
        };
        self.complete.get(&id, complete).clone()
    }

    fn find_vendored(&self, path: &str) -> Result<Found, Missing> {
        let mut found: Vec<_> = self.in_mains(path).collect();
        if let Some(vendor) = &self.vendor
            && let Some(dir) = Some(join(&vendor.dir, path)).filter(|dir| has_go_files(dir))
        {
            let module = vendor.entry_of(path).and_then(|entry| {
                let actual = || Module { go_version: entry.go.clone(), ..self.describe(self.actual(&entry.id)) };
                self.complete.get(&entry.id, || Ok(leak(self.as_required(&entry.id, actual())))).clone().ok()
            });
            if module.is_some() || self.godebug_version() < Some(GoVersion::language(23)) {
                found.push(Found { module, dir });
            }
        }
        if found.len() > 1 {
            return Err(ambiguous(path, &found, false));
        }
        found.pop().ok_or_else(|| self.no_provider(path))
    }

    fn no_provider(&self, path: &str) -> Missing {
        let replaced = self.replaced_provider(path).filter(|_| self.vendor.is_none());
        if looks_standard(path) && replaced.is_none() {
            return Missing::Standard;
        }
        let has_main = !self.workspace.mains.is_empty();
        if self.versioned.is_some() || has_main && self.mode == Some(Mode::Mod) {
            self.stops.lock().push(Error::Unsupported(format!("a module that provides {path} must be looked up")));
        }
        Missing::Other(match (replaced, self.disabled_by()) {
            (Some(id), _) => format!(
                "module {} provides package {path} and is replaced but not required; to add it:\n\tgo get {id}",
                id.path
            ),
            _ if !has_main => format!("no required module provides package {path}: {}", self.no_main_module()),
            (_, Some(flag)) => format!("cannot find module providing package {path}: import lookup disabled by {flag}"),
            _ => format!("no required module provides package {path}; to add it:\n\tgo get {path}"),
        })
    }

    /// The `-mod` flag and its reason, if it is not the plain default.
    pub(crate) fn disabled_by(&self) -> Option<String> {
        let flag = format!("-mod={}", if self.vendor.is_some() { "vendor" } else { "readonly" });
        self.vendor_reason.as_ref().map(|reason| format!("{flag}\n\t({reason})")).or(self.mode.map(|_| flag))
    }

    /// A module that is replaced by a folder that has the package.
    fn replaced_provider(&self, path: &str) -> Option<&Id> {
        let provides = |old: &Id, new: &Id| {
            new.version.is_empty() && provided(&Module { path: old.path.clone(), ..self.describe(new) }, path).is_some()
        };
        let found = self.workspace.replacements.iter().filter(|(old, (new, _))| provides(old, new)).map(|(old, _)| old);
        found.max_by(|a, b| a.path.cmp(&b.path).then(compare(&a.version, &b.version)))
    }

    /// The import path that an absolute folder outside `GOROOT` would have.
    pub fn path_of(&self, dir: &str) -> Result<String, String> {
        let mut mains: Vec<_> = self.mains().filter_map(|main| Some((main, below(dir, &main.dir)?))).collect();
        mains.sort_by_key(|(_, rest)| rest.len());
        if let Some(path) =
            below(dir, &join(&self.workspace.root, "vendor")).filter(|path| !path.is_empty() && !mains.is_empty())
        {
            return match &self.vendor {
                None => Err(format!("without -mod=vendor, directory {dir} has no package path")),
                Some(vendor) if vendor.entry_of(path).is_some() => Ok(path.to_owned()),
                Some(_) => Err(format!("directory {dir} is not a package listed in vendor/modules.txt")),
            };
        }
        if let Some((main, rest)) = mains.first().filter(|(_, rest)| !rest.contains('@')) {
            let path = join(&main.path, rest);
            if prefixes(rest).any(|rest| is_file(&format!("{}/{rest}/go.mod", main.dir))) {
                return Err(format!("main module ({}) does not contain package {path}", main.path));
            }
            return Ok(path);
        }
        self.dependency_path(dir).ok_or_else(|| {
            let shown = short(&self.dir, dir);
            let what = if shown == "." { "current directory".to_owned() } else { format!("directory {shown}") };
            match find_go_mod(dir) {
                _ if !self.in_workspace() => format!("{what} outside main module or its selected dependencies"),
                Some(file) => format!(
                    "{what} is contained in a module that is not one of the workspace modules listed in go.work. \
                     You can add the module to the workspace using:\n\tgo work use {}",
                    short(&self.dir, &absolute(&file, ".."))
                ),
                None => format!("{what} outside modules listed in go.work or their selected dependencies"),
            }
        })
    }

    /// The import path of a folder in the module cache or in a replacement, if that is the selected version.
    fn dependency_path(&self, dir: &str) -> Option<String> {
        let among = |versions: &FxHashMap<String, String>| {
            let paths = versions.iter().filter_map(|(path, version)| {
                let id = Id::new(path, version);
                let actual = self.actual(&id);
                let root = if actual.version.is_empty() { self.describe(actual).dir } else { self.cache.dir(actual) };
                Some((below(dir, &root)?, path))
            });
            paths.min_by_key(|(rest, path)| (rest.len(), *path)).map(|(rest, path)| join(path, rest))
        };
        among(&self.roots).or_else(|| among(self.selected().ok().filter(|_| self.vendor.is_none())?))
    }

    pub fn main_trees(&self) -> Vec<Tree> {
        let tree = |module: &Module, ignored| Tree { prefix: module.path.clone(), dir: module.dir.clone(), ignored };
        self.workspace.mains.iter().map(|main| tree(main.module, &main.file.ignore)).collect()
    }

    /// The trees of the dependencies whose paths are `wanted`.
    pub fn dependency_trees(&self, wanted: impl Fn(&str) -> bool) -> Result<Vec<Tree>, String> {
        if let Some(vendor) = &self.vendor {
            return Ok(vec![Tree { prefix: String::new(), dir: vendor.dir.clone(), ignored: &[] }]);
        }
        let (paths, versions) = match &self.versioned {
            Some((id, _)) => (vec![&id.path], &self.roots),
            None => self.graph().map(|graph| (Vec::from_iter(graph.selected.keys()), &graph.selected))?,
        };
        let mut paths = Vec::from_iter(paths.into_iter().filter(|path| wanted(path)));
        paths.sort();
        let trees = paths.into_iter().filter_map(|path| {
            Some(match self.module(path, versions)? {
                Ok(module) => {
                    let ignored =
                        self.summary(&Id::new(path, &module.version), &[]).map_or(&[][..], |file| &file.ignore);
                    Ok(Tree { prefix: path.clone(), dir: module.dir.clone(), ignored })
                }
                Err(Missing::Other(message)) => Err(message),
                Err(_) => Err(format!("{}: missing go.sum entry", Id::new(path, &versions[path]))),
            })
        });
        trees.collect()
    }
}

fn ambiguous(path: &str, found: &[Found], name_modules: bool) -> Missing {
    let place = |Found { module, dir }: &Found| match module {
        _ if !name_modules => format!("\n\t{dir}"),
        Some(module) => format!("\n\t{} ({dir})", format!("{} {}", module.path, module.version).trim_end()),
        None => format!("\n\t ({dir})"),
    };
    let (kind, places) =
        (if name_modules { "modules" } else { "directories" }, String::from_iter(found.iter().map(place)));
    Missing::Other(format!("ambiguous import: found package {path} in multiple {kind}:{places}"))
}

//! The main modules: the one around the working directory, or those that `go.work` lists.

use crate::modfile::{Id, Kind, ModFile};
use crate::paths::{self, absolute, describe, is_file, join, prefixes, short};
use crate::version::GoVersion;
use crate::{Error, Module, ModuleConfig, Toolchain};
use gallop_base::leak;
use rustc_hash::FxHashMap;
use std::fs;

#[derive(Default)]
pub struct Workspace {
    pub mains: Vec<Main>,
    /// `go.work`, with its path.
    pub work: Option<(String, ModFile)>,
    /// The folder of `go.work`, or else of the main module.
    pub root: String,
    /// Folders are relative to `root`, unless they were written as absolute. Each has the file that it comes from.
    pub replacements: FxHashMap<Id, (Id, String)>,
}

pub struct Main {
    pub module: &'static Module,
    pub file: &'static ModFile,
}

/// `go env GOMOD`, if there is such a file.
pub fn find_go_mod(dir: &str) -> Option<String> {
    find_above(dir, "go.mod")
}

/// `go env GOWORK`, if there is such a file.
pub fn find_go_work(config: &ModuleConfig, dir: &str) -> Option<String> {
    match config.work.as_str() {
        "off" => None,
        "" | "auto" => find_above(dir, "go.work"),
        file => Some(file.to_owned()),
    }
}

fn find_above(dir: &str, name: &str) -> Option<String> {
    prefixes(dir).chain(["/"]).map(|dir| join(dir, name)).find(|file| is_file(file))
}

/// Reads the `go` and `toolchain` lines of the `go.work` or `go.mod` that rules `dir`, whatever else is in it.
pub fn toolchain(config: &ModuleConfig, dir: &str) -> Option<Toolchain> {
    let file = find_go_work(config, dir).filter(|file| is_file(file)).or_else(|| find_go_mod(dir))?;
    let bytes = fs::read(&file).ok()?;
    Some(Toolchain { go: lookup(&bytes, "go"), toolchain: lookup(&bytes, "toolchain"), file })
}

/// The first word after `verb`. A newer Go may have added syntax, so no other line is looked at.
pub fn lookup(bytes: &[u8], verb: &str) -> Option<String> {
    String::from_utf8_lossy(bytes).lines().find_map(|line| {
        let mut words = line.split("//").next()?.split_whitespace();
        words.next().filter(|word| *word == verb).and(words.next()).map(|word| word.trim_matches('"').to_owned())
    })
}

/// Refuses what needs a later Go than `release`.
pub fn check_release(what: &str, needed: &str, release: &str) -> Result<(), String> {
    if GoVersion::parse(needed) > GoVersion::parse(release) {
        return Err(format!("{what} requires go >= {needed} (running go {release})"));
    }
    Ok(())
}

impl Workspace {
    pub fn open(
        config: &ModuleConfig,
        dir: &str,
        release: &str,
        warnings: &mut Vec<String>,
    ) -> Result<Workspace, Error> {
        let mut workspace = Workspace::default();
        if let Some(path) = find_go_work(config, dir) {
            if !path.starts_with('/') {
                return Err(Error::Fatal("invalid GOWORK: not an absolute path".into()));
            } else if config.mod_file.is_some() {
                return Err(Error::Fatal("-modfile cannot be used in workspace mode".into()));
            }
            workspace.open_work(path, dir, release)?;
        } else if let Some(path) = find_go_mod(dir) {
            let root = absolute(&path, "..");
            if std::env::temp_dir() == std::path::Path::new(&root) {
                warnings.push(format!("ignoring go.mod in system temp root {root}"));
                return Ok(workspace);
            }
            if let Some(file) = config.mod_file.as_ref().filter(|file| !file.ends_with(".mod")) {
                return Err(format!("-modfile={file}: file does not have .mod extension").into());
            }
            workspace.mains.push(Main::read(&root, config.mod_file.as_ref().unwrap_or(&path), dir, release)?);
            workspace.root = root;
        } else if config.mod_file.is_some() {
            return Err(Error::Fatal(
                "cannot find main module, but -modfile was set.\n\
                \t-modfile cannot be used to set the module root directory."
                    .into(),
            ));
        }
        workspace.gather_replacements()?;
        Ok(workspace)
    }

    fn open_work(&mut self, path: String, dir: &str, release: &str) -> Result<(), Error> {
        let name = short(dir, &path);
        let bytes = fs::read(&path).map_err(|error| format!("reading go.work: open {name}: {}", describe(&error)))?;
        let work =
            ModFile::parse(&name, &bytes, Kind::Work).map_err(|errors| format!("errors parsing go.work:\n{errors}"))?;
        check_release(&name, &work.go, release)?;
        self.root = absolute(&path, "..");
        let (verb, go) = if work.go.is_empty() { ("implicitly requires", "1.18") } else { ("lists", work.go.as_str()) };
        for (used, line) in &work.uses {
            let root = absolute(&self.root, used);
            if self.mains.iter().any(|main| main.module.dir == root) {
                let place = format!("error loading go.work:\n{name}:{line}");
                return Err(format!("{place}: path {root} appears multiple times in workspace").into());
            }
            let shown = short(dir, &root);
            let main = Main::read(&root, &join(&root, "go.mod"), dir, release).map_err(|error| match error {
                Error::Fatal(cause) => format!("cannot load module {shown} listed in go.work file: {cause}").into(),
                other => other,
            })?;
            let needed = GoVersion::of_module(&main.file.go);
            if needed >= GoVersion::language(21) && needed > GoVersion::of_module(go) {
                let problem = format!("requires go >= {}, but go.work {verb} go {go}", main.file.go);
                return Err(
                    format!("module {shown} listed in go.work file {problem}; to update it:\n\tgo work use").into()
                );
            } else if self.main(&main.module.path).is_some() {
                return Err(format!("module {} appears multiple times in workspace", main.module.path).into());
            }
            self.mains.push(main);
        }
        self.work = Some((path, work));
        Ok(())
    }

    fn gather_replacements(&mut self) -> Result<(), String> {
        let overrides = self.work.as_ref().map_or(&[][..], |(_, work)| &work.replace);
        for main in &self.mains {
            for (old, new) in &main.file.replace {
                // A line of go.work overrides those that it covers, and settles any conflict over its path.
                let overriding = overrides.iter().filter(|(other, _)| other.path == old.path);
                if overriding.clone().any(|(other, _)| other.version.is_empty()) {
                    continue;
                }
                let mut new = new.clone();
                if self.work.is_some() && paths::is_relative(&new.path) {
                    let way = paths::relative(&self.root, &absolute(&main.module.dir, &new.path));
                    new.path = if paths::is_relative(&way) { way } else { format!("./{way}") };
                }
                let file = absolute(&main.module.dir, &main.module.go_mod);
                let full =
                    |id: &Id| if id.version.is_empty() { absolute(&self.root, &id.path) } else { id.to_string() };
                if let Some((earlier, from)) = self.replacements.insert(old.clone(), (new.clone(), file.clone()))
                    && full(&earlier) != full(&new)
                    && overriding.count() == 0
                {
                    let both = format!("conflicting replacements for {old}:\n\t{}\n\t{}", full(&earlier), full(&new));
                    if from != file {
                        return Err(format!("{both}\nuse \"go work edit -replace {old}=[override]\" to resolve"));
                    }
                }
            }
        }
        let Some((file, _)) = &self.work else { return Ok(()) };
        for (old, new) in overrides {
            if old.version.is_empty() && self.main(&old.path).is_some() {
                return Err(format!(
                    "workspace module {old} is replaced at all versions in the go.work file. To fix, remove the \
                     replacement from the go.work file or specify the version at which to replace the module."
                ));
            }
            self.replacements.insert(old.clone(), (new.clone(), file.clone()));
        }
        Ok(())
    }

    pub fn main(&self, path: &str) -> Option<&Main> {
        self.mains.iter().find(|main| main.module.path == path)
    }

    /// What stands in for a module, and the file that says so.
    pub fn replacement(&self, id: &Id) -> Option<&(Id, String)> {
        self.replacements.get(id).or_else(|| self.replacements.get(&Id::new(&id.path, "")))
    }

    pub fn excludes(&self, id: &Id) -> bool {
        self.mains.iter().any(|main| main.file.exclude.contains(id))
    }

    /// The path and contents of the file whose `go` and `godebug` lines count.
    pub fn ruling_file(&self) -> Option<(&str, &ModFile)> {
        let work = self.work.as_ref().map(|(path, work)| (path.as_str(), work));
        work.or_else(|| self.mains.first().map(|main| (main.module.go_mod.as_str(), main.file)))
    }

    /// `go.sum`, or `go.work.sum` and then the `go.sum` of each module.
    pub fn sum_files(&self) -> Vec<String> {
        let of_mains = self.mains.iter().map(|main| main.module.go_mod.strip_suffix("mod").unwrap_or_default());
        self.work
            .iter()
            .map(|(path, _)| format!("{path}.sum"))
            .chain(of_mains.map(|stem| format!("{stem}sum")))
            .collect()
    }
}

impl Main {
    fn read(root: &str, path: &str, dir: &str, release: &str) -> Result<Main, Error> {
        let name = short(dir, &absolute(dir, path));
        let bytes = fs::read(absolute(dir, path)).map_err(|error| format!("open {name}: {}", describe(&error)))?;
        check_release(&name, &lookup(&bytes, "go").unwrap_or_default(), release)?;
        let file =
            ModFile::parse(&name, &bytes, Kind::Main).map_err(|errors| format!("errors parsing {name}:\n{errors}"))?;
        if let Some(query) = &file.query {
            return Err(Error::Unsupported(format!("{name} has {query}, which is a query and not a version")));
        }
        match file.module.as_str() {
            "" => Err(format!(
                "error reading {name}: missing module declaration. To specify the module path:\n\
                 \tgo mod edit -module=example.com/mod"
            )),
            path @ ("go" | "toolchain") => Err(format!("error reading {name}: invalid module path: {path:?}")),
            path => paths::check("module", path),
        }?;
        file.tool.iter().try_for_each(|tool| paths::check("tool", tool))?;
        let module = Module {
            path: file.module.clone(),
            main: true,
            dir: root.to_owned(),
            go_mod: path.to_owned(),
            go_version: if file.go.is_empty() { "1.16".into() } else { file.go.clone() },
            ..Module::default()
        };
        Ok(Main { module: leak(module), file: leak(file) })
    }
}

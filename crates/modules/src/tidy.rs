//! Checks, once the packages are known, that the versions taken from `go.mod` on trust are those that the whole graph
//! would select, and that it lists all it should.

use crate::modfile::{Id, ModFile};
use crate::version::{GoVersion, compare};
use crate::{Error, Mode, Module, Modules};
use rustc_hash::FxHashMap;

/// A package of a dependency that the main modules need, or that the command line names.
pub struct Use<'a> {
    pub module: &'a Module,
    pub package: &'a str,
    /// A package of a main module that imports it.
    pub importer: Option<&'a str>,
}

impl Modules {
    /// Gives the error that ends the command, if there is one.
    pub fn finish(&self, uses: &[Use]) -> Result<(), Error> {
        let tidy = match self.root_files()[..] {
            [file] if !self.in_workspace() && self.vendor.is_none() => self.check_tidy(file, uses),
            _ => Ok(()),
        };
        self.stopped()?;
        tidy?;
        self.check_one_path_each()?;
        Ok(self.cache.save_sums()?)
    }

    /// The error that ends the command, of those met so far.
    fn stopped(&self) -> Result<(), Error> {
        self.stops.lock().iter().min().cloned().map_or(Ok(()), Err)
    }

    /// Refuses a replacement that would put the same code in a program under two paths.
    fn check_one_path_each(&self) -> Result<(), String> {
        let replaced = self.workspace.replacements.values().any(|(new, _)| !new.version.is_empty());
        let mut required =
            Vec::from_iter(self.roots.iter().filter(|_| replaced).map(|(path, version)| Id::new(path, version)));
        required.sort_by(|a, b| a.path.cmp(&b.path));
        let mut paths = FxHashMap::default();
        for id in required.iter().filter(|id| !self.actual(id).version.is_empty()) {
            if let Some(first) = paths.insert(self.actual(id), &id.path) {
                return Err(format!(
                    "{} used for two different module paths ({first} and {})",
                    self.actual(id),
                    id.path
                ));
            }
        }
        Ok(())
    }

    fn check_tidy(&self, file: &ModFile, uses: &[Use]) -> Result<(), Error> {
        let go = GoVersion::of_module(&file.go);
        let is_root = |module: &Module| {
            self.roots.contains_key(&module.path)
                || self.versioned.as_ref().is_some_and(|(id, _)| id.path == module.path)
        };
        let asks_for_more = |module: &Module| {
            self.summary(&Id::new(&module.path, &module.version), &[]).is_ok_and(|summary| {
                let mut required = summary.require.iter().map(|required| &required.id);
                let is_higher =
                    |id: &Id| self.roots.get(&id.path).is_some_and(|root| compare(&id.version, root).is_gt());
                summary.required_go() > Some(go) || required.any(|id| is_higher(id) && !self.workspace.excludes(id))
            })
        };
        let mut modules: Vec<_> = uses.iter().map(|used| used.module).collect();
        modules.sort_by_key(|module| &module.path);
        modules.dedup_by_key(|module| &module.path);

        let mut changes = file.is_pruned() && !modules.iter().all(|module| is_root(module));
        if !file.is_pruned() || self.graph.get().is_some() || modules.iter().any(|module| asks_for_more(module)) {
            let graph = self.graph()?;
            let raised =
                self.roots.iter().any(|(path, root)| graph.selected.get(path).is_some_and(|version| version != root));
            let newer_go = graph.go.as_ref().is_some_and(|(needed, _)| *needed > go);
            // Without a main module there is no file to update, and the graph's versions were the ones used.
            changes |= (raised || newer_go) && (self.versioned.is_none() || file.is_pruned());
        }
        if self.versioned.is_some() {
            return if changes { Err(Error::Unsupported("the module's go.mod is not tidy".into())) } else { Ok(()) };
        }
        // Repeated and excluded requirements would go, as would a toolchain line that says nothing.
        changes |= file.require.len() != self.roots.len() || file.toolchain.strip_prefix("go") == Some(&file.go);
        let direct = || uses.iter().filter(|used| used.importer.is_some());
        if self.mode == Some(Mode::Mod) && (changes || file.go.is_empty() || direct().any(|used| used.module.indirect))
        {
            return Err(Error::Unsupported("-mod=mod, and go.mod needs updates".into()));
        }
        if changes {
            let flag = self.disabled_by().map(|flag| {
                format!(", disabled by {flag}{}", if self.vendor_reason.is_some() { "\n\t" } else { "; " })
            });
            return Err(
                format!("updates to go.mod needed{}to update it:\n\tgo mod tidy", flag.unwrap_or("; ".into())).into()
            );
        }
        match direct().find(|used| !is_root(used.module)) {
            Some(Use { module, package, importer: Some(importer) }) => Err(Error::Fatal(format!(
                "package {importer} imports {package} from implicitly required module; \
                 to add missing requirements, run:\n\tgo get {}@{}",
                module.path, module.version
            ))),
            _ => Ok(()),
        }
    }
}

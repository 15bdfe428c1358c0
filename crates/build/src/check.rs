//! Type-checks the packages: declarations in import order, and every body that is not known to be right. Those in `GOROOT`
//! are, and those of a package that the cache has seen pass.

use crate::embed::{self, EmbeddedVar};
use crate::{Event, Session, keys};
use gallop_base::crash::working_on;
use gallop_base::timing::{Phase, time};
use gallop_base::{Diagnostic, Name, name};
use gallop_cache::Key;
use gallop_go_syntax::ast::File;
use gallop_go_syntax::stops_checking;
use gallop_go_types::{Config, Package, check_package};
use rayon::prelude::*;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

const PASSED: &str = "passed";
const OUTLINE: &str = "outline";

pub struct PackageErrors {
    pub index: usize,
    pub path: Name,
    pub errors: Vec<Diagnostic>,
}

#[derive(Default)]
pub struct Outcome {
    /// `None` if it or one that it imports is too broken to check.
    pub package: Option<&'static Package>,
    pub errors: Vec<Diagnostic>,
    pub embedded: Vec<EmbeddedVar>,
}

/// A package as its importers see it.
#[derive(Clone, Copy)]
struct Exported {
    /// `None` if its declarations have errors.
    package: Option<&'static Package>,
    outline: Key,
    /// It and all that it imports are known to have no errors.
    sound: bool,
}

struct Schedule<'a> {
    session: &'a Session<'a>,
    importers: Vec<Vec<usize>>,
    waiting: Vec<AtomicUsize>,
    exported: Vec<OnceLock<Exported>>,
    outcomes: Vec<OnceLock<Outcome>>,
}

pub fn check(session: &Session) -> Vec<Outcome> {
    let packages = &session.program.packages;
    let mut importers = vec![Vec::new(); packages.len()];
    let mut waiting = Vec::new();
    for (index, package) in packages.iter().enumerate() {
        // Working out an outline needs the runtime.
        let runtime = package.editable.then(|| crate::runtime_index(session.program));
        let awaited = package.imports.iter().map(|&(_, import)| import).chain(runtime);
        waiting.push(awaited.inspect(|&import| importers[import].push(index)).count().into());
    }
    let schedule = Schedule {
        session,
        importers,
        waiting,
        exported: packages.iter().map(|_| OnceLock::new()).collect(),
        outcomes: packages.iter().map(|_| OnceLock::new()).collect(),
    };
    let leaves: Vec<_> =
        (0..packages.len()).filter(|&index| schedule.waiting[index].load(Ordering::Relaxed) == 0).collect();
    rayon::scope(|scope| leaves.into_iter().for_each(|index| schedule.spawn(scope, index)));
    schedule.outcomes.into_iter().map(|outcome| outcome.into_inner().expect("imports have no cycles")).collect()
}

/// Parses in parallel the files that have been left for later, and that one thread would soon need.
fn parse(files: impl Iterator<Item = &'static File>) {
    Vec::from_iter(files.filter(|file| file.parsed.get().is_none())).into_par_iter().for_each(|file| _ = file.decls());
}

impl<'a> Schedule<'a> {
    fn spawn<'s>(&'s self, scope: &rayon::Scope<'s>, index: usize) {
        scope.spawn(move |scope| {
            let outcome = working_on(self.session.program.packages[index].path, || self.package(scope, index));
            self.outcomes[index].get_or_init(|| outcome);
            self.session.report(Event::Checked);
        });
    }

    fn import(&self, index: usize) -> Exported {
        *self.exported[index].get().expect("a package waits for its imports")
    }

    fn export<'s>(&'s self, scope: &rayon::Scope<'s>, index: usize, exported: Exported) {
        self.exported[index].get_or_init(|| exported);
        for &importer in &self.importers[index] {
            if self.waiting[importer].fetch_sub(1, Ordering::AcqRel) == 1 {
                self.spawn(scope, importer);
            }
        }
    }

    fn package<'s>(&'s self, scope: &rayon::Scope<'s>, index: usize) -> Outcome {
        let Session { program, store, options, .. } = self.session;
        let loaded = &program.packages[index];
        let imports = || loaded.imports.iter().map(|&(path, import)| (path, self.import(import).outline));
        let key = keys::package(self.session.sources.keys[index], imports());
        if !time(Phase::Cache, || store.open(index, key)) {
            self.session.report(Event::Compiling(loaded));
        }
        let passed = store.note(index, PASSED).is_some();
        let trusted = passed || loaded.in_goroot && !options.check_goroot;
        if !passed {
            if !loaded.asm_files.is_empty() {
                rayon::spawn(gallop_asm::prepare);
            }
            let imported = loaded.imports.iter().map(|&(_, import)| &program.packages[import]);
            parse(imported.chain([loaded]).flat_map(|package| package.files.iter().copied()));
        }
        let (package, mut errors) = time(Phase::Check, || self.declarations(loaded, trusted, passed));
        package.inspect(|package| store.bind(index, package));

        let usable = package.filter(|_| errors.is_empty());
        if let Some(package) = package.filter(|_| !trusted) {
            package.funcs().collect::<Vec<_>>().into_par_iter().for_each(|func| {
                working_on(func.name, || time(Phase::Check, || func.body()));
            });
            let more = package.finish();
            errors.retain(|_| !more.iter().any(stops_checking));
            errors.extend(more);
            errors.extend(package.missing_main().filter(|_| errors.is_empty() && !crate::compiles_all()));
        }
        let sound = usable.is_some()
            && errors.is_empty()
            && loaded.imports.iter().all(|&(_, import)| self.import(import).sound);
        if sound && !passed {
            store.add_note(index, PASSED, &[]);
        }
        let outlined = usable.filter(|_| sound && loaded.editable && !self.importers[index].is_empty());
        let outline = outlined.map_or(key, |package| keys::package(self.own_outline(index, package), imports()));
        self.export(scope, index, Exported { package: usable, outline, sound });

        let embedding = usable.filter(|_| !loaded.embeds.0.is_empty());
        let embedded = embedding.map(|package| embed::resolve(loaded, package, &mut errors)).unwrap_or_default();
        Diagnostic::sort(&mut errors);
        Outcome { package, errors, embedded }
    }

    fn own_outline(&self, index: usize, package: &'static Package) -> Key {
        let Session { program, store, .. } = self.session;
        if let Some(key) = store.note(index, OUTLINE).and_then(|note| note.try_into().ok()) {
            return Key(key);
        }
        let runtime = self.import(crate::runtime_index(program)).package.expect("the runtime has no errors");
        let key = keys::outline(&program.packages[index], package, self.session.units(runtime));
        if self.session.units(runtime).refusal().is_some() {
            return store.key(index);
        }
        store.add_note(index, OUTLINE, &key.0);
        key
    }

    fn declarations(
        &self,
        loaded: &gallop_load::Package,
        trusted: bool,
        passed: bool,
    ) -> (Option<&'static Package>, Vec<Diagnostic>) {
        let mut errors = loaded.syntax_errors.clone();
        if loaded.path == name!("unsafe") {
            return (Some(Package::unsafe_package()), errors);
        }
        if loaded.broken
            || errors.iter().any(stops_checking)
            || loaded.imports.iter().any(|&(_, import)| self.import(import).package.is_none())
        {
            return (None, errors);
        }
        let config = Config {
            version: loaded.go_version,
            std: loaded.in_goroot,
            has_assembly: !loaded.asm_files.is_empty(),
            trusted,
        };
        let path = if loaded.is_program() { loaded.name } else { loaded.path };
        let (files, import) = (loaded.files.clone(), &|path| self.import(loaded.import(path)?).package);
        if passed {
            return (Some(Package::unchecked(path, files, config, import)), errors);
        }
        let (package, more) = check_package(path, files, config, import);
        errors.extend(more);
        (Some(package), errors)
    }
}

//! Type-checks the packages: declarations in import order, then every body outside `GOROOT`.

use crate::embed::{self, EmbeddedVar};
use gallop_base::crash::working_on;
use gallop_base::timing::{Phase, time};
use gallop_base::{Diagnostic, Name, name};
use gallop_go_types::{Config, Package, check_package};
use gallop_load::Program;
use rayon::prelude::*;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

/// For each loaded package, what checking it gave.
pub struct Checked {
    pub(crate) packages: Vec<&'static Package>,
    pub(crate) embedded: Vec<Vec<EmbeddedVar>>,
}

pub struct PackageErrors {
    pub path: Name,
    pub errors: Vec<Diagnostic>,
}

/// A package, unless it or one that it imports is too broken to check, and its errors so far.
type Declared = (Option<&'static Package>, Vec<Diagnostic>);

struct Schedule<'a> {
    program: &'a Program,
    check_goroot: bool,
    importers: Vec<Vec<usize>>,
    waiting: Vec<AtomicUsize>,
    declared: Vec<OnceLock<Declared>>,
}

impl Checked {
    /// Bodies in `GOROOT` are left until they are needed, unless `check_goroot` is set.
    pub fn new(program: &Program, check_goroot: bool) -> Result<Checked, Vec<PackageErrors>> {
        let mut importers = vec![Vec::new(); program.packages.len()];
        for (index, package) in program.packages.iter().enumerate() {
            package.imports.iter().for_each(|&(_, import)| importers[import].push(index));
        }
        let waiting = program.packages.iter().map(|package| package.imports.len().into()).collect();
        let declared = program.packages.iter().map(|_| OnceLock::new()).collect();
        let schedule = &Schedule { program, check_goroot, importers, waiting, declared };
        rayon::scope(|scope| {
            let leaves = program.packages.iter().enumerate().filter(|(_, package)| package.imports.is_empty());
            leaves.for_each(|(index, _)| scope.spawn(move |scope| schedule.declare(scope, index)));
        });

        let finish = |(loaded, declared): (&gallop_load::Package, &OnceLock<Declared>)| {
            let (package, mut errors) = declared.get().cloned().expect("imports have no cycles");
            errors.extend(
                package
                    .filter(|package| !package.config.trusted)
                    .into_iter()
                    .flat_map(|package| time(Phase::Check, || package.finish())),
            );
            let embedded =
                package.filter(|_| errors.is_empty()).map(|package| embed::resolve(loaded, package, &mut errors));
            Diagnostic::sort(&mut errors);
            (package.zip(embedded), PackageErrors { path: loaded.path, errors })
        };
        let (results, mut errors): (Vec<_>, Vec<_>) =
            program.packages.par_iter().zip(&schedule.declared).map(finish).unzip();
        errors.retain(|package| !package.errors.is_empty());
        if !errors.is_empty() {
            return Err(errors);
        }
        let (packages, embedded) = results.into_iter().map(|result| result.expect("only errors stop checking")).unzip();
        Ok(Checked { packages, embedded })
    }
}

impl<'a> Schedule<'a> {
    fn declare(&'a self, scope: &rayon::Scope<'a>, index: usize) {
        let path = self.program.packages[index].path;
        let (package, _) =
            self.declared[index].get_or_init(|| working_on(path, || time(Phase::Check, || self.declarations(index))));
        if let Some(package) = package.filter(|package| !package.config.trusted) {
            scope.spawn(move |_| {
                package.funcs().collect::<Vec<_>>().into_par_iter().for_each(|func| {
                    working_on(func.name, || time(Phase::Check, || func.body()));
                });
            });
        }
        for &importer in &self.importers[index] {
            if self.waiting[importer].fetch_sub(1, Ordering::AcqRel) == 1 {
                scope.spawn(move |scope| self.declare(scope, importer));
            }
        }
    }

    fn declarations(&self, index: usize) -> Declared {
        let loaded = &self.program.packages[index];
        let usable = |index: usize| self.declared[index].get().filter(|(_, errors)| errors.is_empty())?.0;
        let mut errors = loaded.syntax_errors.clone();
        if loaded.path == name!("unsafe") {
            return (Some(Package::unsafe_package()), errors);
        }
        if errors.iter().any(gallop_go_syntax::stops_checking)
            || loaded.imports.iter().any(|&(_, import)| usable(import).is_none())
        {
            return (None, errors);
        }
        let config = Config {
            version: loaded.go_version,
            std: loaded.in_goroot,
            has_assembly: !loaded.asm_files.is_empty(),
            trusted: loaded.in_goroot && !self.check_goroot,
        };
        let path = if loaded.name == name!("main") { loaded.name } else { loaded.path };
        let (package, more) = check_package(path, loaded.files.clone(), config, &|path| usable(loaded.import(path)?));
        errors.extend(more);
        (Some(package), errors)
    }
}

//! What the runtime needs to be told about a program: its entry, the order of its init tasks, its version and settings.

use crate::assembly::{field_offset, integer_constant};
use gallop_base::timing::{Phase, time};
use gallop_base::{Diagnostic, crash::working_on};
use gallop_go_lower::{Context, InitTask, string_variable, table_variable};
use gallop_go_types::Package;
use gallop_link::Reach;
use gallop_load::Goroot;
use gallop_object::{Sym, Symbol};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use std::path::Path;

pub fn entry() -> Sym {
    Sym::plain("_rt0_amd64_linux")
}

pub fn link_time_strings(goroot: &Goroot, main: &gallop_load::Package) -> [Symbol; 3] {
    [
        ("runtime.buildVersion", &goroot.version),
        ("runtime.defaultGOROOT", &goroot.dir),
        ("runtime.godebugDefault", &main.godebug_default),
    ]
    .map(|(name, text)| string_variable(Sym::plain(name), text.as_bytes()))
}

fn package_at(packages: &[&'static Package], path: &str) -> &'static Package {
    packages
        .iter()
        .find(|package| package.path.as_str() == path)
        .expect("the runtime and its imports are in every program")
}

/// Adds the init tasks to `symbols`, and returns those of `main` and all that it imports, in the order that they run.
pub fn init_tasks(
    cx: &Context,
    packages: &[&'static Package],
    main: &'static Package,
    symbols: &mut Vec<Symbol>,
) -> Vec<Sym> {
    let make = |&package: &&'static Package| {
        (package, working_on(package.path, || time(Phase::Lower, || cx.init_task(package))))
    };
    let tasks: FxHashMap<&Package, InitTask> = packages.par_iter().map(make).collect();
    let [runtime, all] = [package_at(packages, "runtime"), main].map(|root| order(packages, &tasks, root));
    symbols.push(table_variable(Sym::plain("runtime.runtime_inittasks"), &runtime));
    symbols.extend(tasks.into_values().map(|task| task.symbol));
    all
}

/// Repeatedly takes the first by name of the packages whose imports are done. As with gc, a package that has nothing to
/// run, and imports none that has, holds up nobody.
fn order(packages: &[&'static Package], tasks: &FxHashMap<&Package, InitTask>, root: &'static Package) -> Vec<Sym> {
    let mut imported = FxHashSet::from_iter([root]);
    for package in packages.iter().rev() {
        if imported.contains(package) {
            imported.extend(package.imports());
        }
    }
    let mut waiting: FxHashMap<&Package, usize> = FxHashMap::default();
    let mut importers: FxHashMap<&Package, Vec<&Package>> = FxHashMap::default();
    for &package in packages.iter().filter(|package| imported.contains(*package)) {
        let awaited: Vec<_> = package.imports().iter().filter(|import| waiting.contains_key(*import)).collect();
        if !awaited.is_empty() || !tasks[package].is_empty {
            waiting.insert(package, awaited.len());
            awaited.into_iter().for_each(|&import| importers.entry(import).or_default().push(package));
        }
    }
    let key = |package| (tasks[package].symbol.sym.name().as_bytes(), package);
    let mut ready: BTreeMap<_, _> =
        waiting.iter().filter(|(_, count)| **count == 0).map(|(&package, _)| key(package)).collect();
    let mut order = Vec::new();
    while let Some((_, package)) = ready.pop_first() {
        order.extend((!tasks[package].is_empty).then_some(tasks[package].symbol.sym));
        for importer in importers.remove(package).unwrap_or_default() {
            let count = waiting.get_mut(importer).expect("an importer is waiting");
            *count -= 1;
            ready.extend((*count == 0).then(|| key(importer)));
        }
    }
    order
}

pub fn link(
    cx: &Context,
    goroot: &Goroot,
    packages: &[&'static Package],
    reach: &Reach,
    init_tasks: &[Sym],
    output: &Path,
) -> Result<(), Vec<Diagnostic>> {
    let (moduledata, abi) = (cx.runtime_type("runtime", "moduledata"), package_at(packages, "internal/abi"));
    let config = gallop_link::Config {
        entry: entry(),
        moduledata_size: moduledata.size(),
        moduledata_field: &|name| field_offset(moduledata, name),
        abi_constant: &|name| integer_constant(abi, name).map(|value| value as u64),
        init_tasks,
        version: &goroot.version,
        modinfo: &[],
        strip: false,
    };
    gallop_link::write(reach, &config, output)
}

//! What the runtime needs to be told about a program: its entry, the order of its init tasks, its version and settings.

use crate::assembly::integer_constant;
use crate::compile::Compilation;
use crate::{Link, Session};
use gallop_base::{Diagnostic, Name, Pos, leak, name};
use gallop_go_lower::{Context, string_variable, table_variable};
use gallop_go_types::{Object, Package, Type};
use gallop_link::Reach;
use gallop_object::{Class, Sym, Symbol};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use std::path::Path;

/// Tools find the build information between these.
const MODINFO_MARKERS: [u128; 2] = [0x3077af0c9274080241e1c107e6d618e6, 0xf932433186182072008242104116d8f2];

struct InitTask {
    sym: Sym,
    /// It has no functions, so the runtime must not be given it.
    is_empty: bool,
}

pub fn entry() -> Sym {
    Sym::plain("_rt0_amd64_linux")
}

/// The variable that lists the init tasks of the runtime. It is not defined on demand, but once those are known.
pub fn runtime_tasks() -> Sym {
    Sym::new(name!("runtime.runtime_inittasks"), Class::Plain)
}

fn modinfo(link: &Link) -> Vec<u8> {
    let [start, end] = MODINFO_MARKERS.map(u128::to_be_bytes);
    if link.modinfo.is_empty() { Vec::new() } else { [&start, link.modinfo.as_bytes(), &end].concat() }
}

/// The string variables that the link sets. Of two with one name, the first counts.
pub fn link_time_strings(
    cx: &Context,
    session: &Session,
    root: usize,
    link: &Link,
) -> Result<Vec<Symbol>, Vec<Diagnostic>> {
    let (goroot, main) = (session.goroot, &session.program.packages[root]);
    let mut symbols = Vec::new();
    for (name, value) in link.strings.iter().rev() {
        let Some(var) = name.rsplit_once('.').and_then(|(path, name)| cx.find_variable(path, name)) else { continue };
        if var.ty() != Type::STRING {
            return Err(vec![Diagnostic::new(
                Pos::NONE,
                format!("{name}: cannot set with -X: not a var of type string (type:{})", var.ty()),
            )]);
        }
        symbols.push(string_variable(cx.variable(var), value.as_bytes()));
    }
    let own: [(&str, &[u8]); _] = [
        ("runtime.buildVersion", session.program.release.as_bytes()),
        ("runtime.defaultGOROOT", if link.trimpath { b"" } else { goroot.dir.as_bytes() }),
        ("runtime.godebugDefault", main.godebug_default.as_bytes()),
        ("runtime.modinfo", &modinfo(link)),
        ("testing.testBinary", if link.test { b"1" } else { b"0" }),
    ];
    symbols.extend(own.map(|(name, text)| string_variable(Sym::plain(name), text)));
    Ok(symbols)
}

pub fn package_at(packages: &[&'static Package], path: &str) -> &'static Package {
    packages
        .iter()
        .find(|package| package.path.as_str() == path)
        .expect("the runtime and its imports are in every program")
}

/// Defines all that the program reaches. Returns the init tasks of `main` and all that it imports, in the order that they
/// run.
pub fn compile(
    compilation: &Compilation,
    cx: &Context,
    packages: &[&'static Package],
    main: &'static Package,
) -> Vec<Sym> {
    // All are named before any can be asked for.
    let named = Vec::from_iter(packages.iter().map(|&package| (package, cx.init_task(package))));
    let initialize = || {
        let task = |(package, sym)| {
            (package, InitTask { sym, is_empty: matches!(compilation.define(sym), [task] if task.size == 8) })
        };
        let tasks: FxHashMap<_, _> = named.into_par_iter().with_max_len(1).map(task).collect();
        let [runtime, all] = [package_at(packages, "runtime"), main].map(|root| order(packages, &tasks, root));
        compilation.give((None, leak([table_variable(runtime_tasks(), &runtime)])));
        compilation.reach(all.iter().copied());
        all
    };
    rayon::join(initialize, || compilation.reach([entry()].into_iter().chain(gallop_link::roots()))).0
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
        let awaited: Vec<_> = package.imports().filter(|import| waiting.contains_key(import)).collect();
        if !awaited.is_empty() || !tasks[package].is_empty {
            waiting.insert(package, awaited.len());
            awaited.into_iter().for_each(|import| importers.entry(import).or_default().push(package));
        }
    }
    let key = |package| (tasks[package].sym.name().as_bytes(), package);
    let mut ready: BTreeMap<_, _> =
        waiting.iter().filter(|(_, count)| **count == 0).map(|(&package, _)| key(package)).collect();
    let mut order = Vec::new();
    while let Some((_, package)) = ready.pop_first() {
        order.extend((!tasks[package].is_empty).then_some(tasks[package].sym));
        for importer in importers.remove(package).unwrap_or_default() {
            let count = waiting.get_mut(importer).expect("an importer is waiting");
            *count -= 1;
            ready.extend((*count == 0).then(|| key(importer)));
        }
    }
    order
}

/// What the linker must know of the runtime's source, as lines of a name and a number. The cache keeps it, so that a
/// build need not parse the runtime for this alone.
pub fn runtime_numbers(session: &Session, cx: &Context, members: &[usize]) -> String {
    const TOPIC: &str = "numbers";
    let index_of =
        |path| *members.iter().find(|&&index| session.package(index).path == path).expect("it is in every program");
    let runtime = index_of(name!("runtime"));
    if let Some(note) = session.store.note(runtime, TOPIC) {
        return String::from_utf8_lossy(note).into_owned();
    }
    let (moduledata, abi) =
        (cx.runtime_type("runtime", "moduledata"), session.package(index_of(name!("internal/abi"))));
    let mut text = format!("moduledata {}\n", moduledata.size());
    for (field, offset) in moduledata.as_struct().into_iter().flatten().zip(moduledata.field_offsets()) {
        text += &format!("moduledata.{} {offset}\n", field.name);
    }
    for name in abi.objects().map(Object::name).filter(|name| name.as_str().starts_with("FuncID")) {
        text.extend(integer_constant(abi, name.as_str()).map(|value| format!("{name} {value}\n")));
    }
    session.store.add_note(runtime, TOPIC, text.as_bytes());
    text
}

pub fn link(
    session: &Session,
    numbers: &str,
    members: &[usize],
    link: &Link,
    reach: &Reach,
    init_tasks: &[Sym],
    output: &Path,
) -> Result<(), Vec<Diagnostic>> {
    let numbers = FxHashMap::from_iter(numbers.lines().filter_map(|line| line.split_once(' ')));
    let number = |name: &str| numbers.get(name)?.parse().ok();
    let loaded = members.iter().map(|&index| &session.program.packages[index]).filter(|_| link.trimpath);
    let trimmed: FxHashMap<&Path, &str> =
        loaded.map(|package| (Path::new(&package.dir), &*package.trimmed_dir)).collect();
    let trim = |file: &Path| {
        let (dir, trimmed) = file.ancestors().find_map(|dir| Some((dir, trimmed.get(dir)?)))?;
        Some(Name::new(&format!("{trimmed}/{}", file.strip_prefix(dir).ok()?.display())))
    };
    let config = gallop_link::Config {
        entry: entry(),
        moduledata_size: number("moduledata").expect("the size is listed"),
        moduledata_field: &|name| number(&format!("moduledata.{name}")),
        abi_constant: &number,
        init_tasks,
        version: &session.program.release,
        modinfo: &modinfo(link),
        strip: link.strip,
        dwarf: link.dwarf,
        build_id: &link.build_id,
        file_name: &|file| trim(Path::new(file.as_str())).unwrap_or(file),
    };
    gallop_link::write(reach, &config, output)
}

//! What the cache's keys cover.
//!
//! A package's key covers gallop itself, the runtime, the package's sources and settings, and the *outline* of each
//! import: all that an importer's code can depend on. Sources count by their contents.
//!
//! For a package that is not edited in place, its key serves as its outline. Otherwise the outline leaves out the bodies
//! that cannot be inlined or instantiated, so that an edit there stops at its own package.

use gallop_base::timing::{Phase, time};
use gallop_cache::{Hasher, Key};
use gallop_go_ir::Outline;
use gallop_go_syntax::ast::Decl;
use gallop_go_types::{Func, Package};
use gallop_load::{Goroot, Program};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::path::{Path, PathBuf};

/// The switches that change the code or watch it being made.
const SWITCHES: [&str; 5] = ["GALLOP_COMPILE_ALL", "GALLOP_BISECT", "GALLOP_DUMP", "GALLOP_VERIFY", "GALLOP_CHECK_ALL"];

/// Loaded packages, each with a hash of all that its key covers but its imports.
pub struct Sources<'a> {
    pub(crate) goroot: &'a Goroot,
    pub(crate) program: &'a Program,
    pub(crate) keys: Vec<Key>,
    /// The part of each that is a hash of assembly.
    pub(crate) assembly: Vec<Key>,
}

impl<'a> Sources<'a> {
    pub fn new(goroot: &'a Goroot, program: &'a Program) -> Sources<'a> {
        let hash = |package| {
            let assembly = assembly(goroot, package);
            (source(package, assembly), assembly)
        };
        let (own, assembly): (Vec<_>, _) =
            program.packages.par_iter().map(|it| time(Phase::Cache, || hash(it))).unzip();
        let mut toolchain = Hasher::new("toolchain");
        for switch in SWITCHES {
            toolchain.add(std::env::var_os(switch).unwrap_or_default().as_encoded_bytes());
        }
        // A gallop that cannot tell which it is shares with no other run.
        let this_run = || Key::of(format!("{:?} {}", std::time::SystemTime::now(), std::process::id()).as_bytes());
        toolchain.add(program.gallop.unwrap_or_else(this_run)).add(program.assembly_defines.join(" "));
        for index in crate::members(program, crate::runtime_index(program)) {
            toolchain.add(own[index]);
        }
        let toolchain = toolchain.finish();
        Sources {
            goroot,
            program,
            assembly,
            keys: own.into_iter().map(|own| Key::of([toolchain.0, own.0].as_flattened())).collect(),
        }
    }
}

fn settings(purpose: &str, package: &gallop_load::Package) -> Hasher {
    let mut hasher = Hasher::new(purpose);
    hasher.add(package.path.as_bytes()).add(package.go_version.to_le_bytes()).add([
        package.in_goroot.into(),
        package.is_program().into(),
        package.asm_files.is_empty().into(),
    ]);
    hasher
}

fn source(package: &gallop_load::Package, assembly: Key) -> Key {
    let mut hasher = settings("source", package);
    for file in &package.files {
        hasher.add(file.source.path.as_bytes()).add(file.source.digest(|| Key::of(file.source.text()).0));
    }
    hasher.add(assembly).finish()
}

/// A hash of a package's assembly files and their headers, as they are now.
pub fn assembly(goroot: &Goroot, package: &gallop_load::Package) -> Key {
    let mut hasher = Hasher::new("assembly");
    let (include_dir, mut seen) = (crate::assembly::include_dir(goroot), FxHashSet::default());
    let mut pending: Vec<PathBuf> = package.asm_files.iter().map(PathBuf::from).collect();
    while let Some(path) = pending.pop() {
        let text = std::fs::read(&path);
        hasher
            .add(path.as_os_str().as_encoded_bytes())
            .add([text.is_ok().into()])
            .add(text.as_deref().unwrap_or_default());
        for name in included(text.as_deref().unwrap_or_default()).filter(|name| seen.insert(name.clone())) {
            pending.extend([Path::new(&package.dir).join(&name), include_dir.join(&name)]);
        }
    }
    hasher.finish()
}

/// The names that assembly may include, whatever its conditions say.
fn included(text: &[u8]) -> impl Iterator<Item = String> {
    let name = |at: usize| {
        Some(
            String::from_utf8_lossy(
                text[at..].split(|&byte| byte == b'\n').next()?.split(|&byte| byte == b'"').nth(1)?,
            )
            .into_owned(),
        )
    };
    memchr::memmem::find_iter(text, b"include").filter_map(name)
}

pub fn package(source: Key, imports: impl Iterator<Item = (gallop_base::Name, Key)>) -> Key {
    let mut hasher = Hasher::new("package");
    hasher.add(source);
    for (path, outline) in imports {
        hasher.add(path.as_bytes()).add(outline);
    }
    hasher.finish()
}

/// The part of an outline that comes from the package's own source, which must have no errors.
pub fn outline(loaded: &gallop_load::Package, package: &'static Package, units: &'static gallop_go_ir::Program) -> Key {
    let outline = |func: &'static Func| match func.init_ordinal {
        Some(_) => Outline::Digest(Vec::new()),
        None if func.source_len() <= gallop_go_lower::MAX_EVALUATED_BODY => Outline::Body,
        None => units.outline(func),
    };
    let funcs: Vec<_> = package.funcs().filter(|func| func.has_body).collect();
    let outlines: FxHashMap<_, _> = funcs.into_par_iter().map(|func| (func.pos, outline(func))).collect();
    let mut hasher = settings("outline", loaded);
    for file in &loaded.files {
        let (source, mut done) = (file.source, 0);
        // A linkname may stand inside a body.
        let linknames = Vec::from_iter(file.linknames.iter().map(|linkname| (linkname.local, linkname.target)));
        hasher.add(source.path.as_bytes()).add(format!("{linknames:?}"));
        for decl in file.decls() {
            let Decl::Func(func) = decl else { continue };
            let Some(body) = func.body else { continue };
            let (start, end) = (source.offset(body.lbrace) as usize, source.offset(body.rbrace) as usize);
            hasher.add(&source.text()[std::mem::replace(&mut done, end)..start]);
            if let Some(Outline::Digest(digest)) = outlines.get(&func.pos) {
                hasher.add([0]).add(digest);
                continue;
            }
            // A copy has the lines of the original, and its local types are named by their offsets.
            let text = &source.text()[start..end];
            let offset = if memchr::memmem::find(text, b"type").is_some() { start } else { 0 };
            hasher.add([1]).add(text).add(format!("{} {offset}", func.keyword.position()));
        }
        hasher.add(&source.text()[done..]);
    }
    hasher.finish()
}

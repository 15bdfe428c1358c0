//! Runs a build: checks the loaded packages, then compiles and links each program that is asked for, taking what it can
//! from the cache.
//!
//! All of it runs on the current thread pool, whose threads need deep stacks ([`STACK_SIZE`]).

mod assembly;
mod check;
mod compile;
mod current;
mod embed;
mod keys;
mod startup;
mod store;

pub use check::PackageErrors;
pub use current::Receipt;
pub use gallop_cache::{Cache, Hasher, Key};
pub use keys::Sources;

use check::Outcome;
use gallop_base::timing::{Phase, time};
use gallop_base::{Diagnostic, Memo, leak, name};
use gallop_go_lower::Context;
use gallop_go_types::Package;
use gallop_load::{Goroot, Program};
use std::path::Path;
use store::Store;

/// Enough for the deepest tree that the parser accepts. Only the pages that are touched cost anything.
pub const STACK_SIZE: usize = 1 << 30;

#[derive(Clone, Copy)]
pub enum Event<'a> {
    /// The cache has nothing for this package.
    Compiling(&'a gallop_load::Package),
    /// One more package has been checked.
    Checked,
    /// This many more functions have been compiled.
    Compiled(usize),
}

pub type Observer = Box<dyn Fn(Event) + Send + Sync>;

#[derive(Default)]
pub struct Options {
    pub cache: Option<Cache>,
    /// Takes nothing from the cache.
    pub rebuild: bool,
    /// Checks every body in `GOROOT` too, rather than those that are needed.
    pub check_goroot: bool,
    /// Called on any thread.
    pub observer: Option<Observer>,
}

/// What matters only at link time.
#[derive(Default, Clone, Debug)]
pub struct Link {
    /// `-X`: the names of string variables, and their values. The last for a name counts.
    pub strings: Vec<(String, String)>,
    /// The text of `debug.BuildInfo`.
    pub modinfo: String,
    /// Leaves out the symbol table.
    pub strip: bool,
    pub dwarf: bool,
    pub build_id: String,
    pub trimpath: bool,
    /// Makes `testing.Testing` true.
    pub test: bool,
}

/// Checked packages, from which any number of programs can be built. They share what is compiled. Dropping the session
/// brings the cache up to date.
pub struct Session<'a> {
    goroot: &'a Goroot,
    program: &'a Program,
    sources: &'a Sources<'a>,
    options: Options,
    store: &'static Store,
    /// The functions of the programs that use each runtime; a test of the runtime has its own.
    units: Memo<&'static Package, &'static gallop_go_ir::Program>,
    outcomes: Vec<Outcome>,
}

impl<'a> Session<'a> {
    /// Checks all the packages.
    pub fn new(sources: &'a Sources<'a>, mut options: Options) -> Session<'a> {
        let &Sources { goroot, program, .. } = sources;
        let store =
            leak(Store::new(options.cache.take(), options.rebuild, program.packages.len(), runtime_index(program)));
        let mut session =
            Session { goroot, program, sources, options, store, units: Memo::new(), outcomes: Vec::new() };
        session.outcomes = check::check(&session);
        if compiles_all() {
            for &root in &program.roots {
                let errors = session.failed(root).is_none().then(|| session.compile_all(root).err()).flatten();
                session.outcomes[root].errors.extend(errors.into_iter().flatten());
            }
        }
        session
    }

    /// The packages that have errors, each after those that it imports.
    pub fn errors(&self) -> Vec<PackageErrors> {
        let broken = self.outcomes.iter().zip(0..).filter(|(outcome, _)| !outcome.errors.is_empty());
        broken
            .map(|(outcome, index)| PackageErrors {
                index,
                path: self.program.packages[index].id,
                errors: outcome.errors.clone(),
            })
            .collect()
    }

    /// The first package with errors that keeps `root` from being built.
    pub fn failed(&self, root: usize) -> Option<usize> {
        members(self.program, root)
            .into_iter()
            .find(|&index| !self.outcomes[index].errors.is_empty() || self.outcomes[index].package.is_none())
    }

    /// A hash of all that goes into a program, but for [`Link`].
    pub fn key(&self, root: usize) -> std::io::Result<Key> {
        let mut hasher = Hasher::new("program");
        for index in members(self.program, root) {
            embed::add_to_key(hasher.add(self.store.key(index)), &self.outcomes[index].embedded)?;
        }
        Ok(hasher.finish())
    }

    /// Compiles the main package with index `root`, which has not [failed](Self::failed), and writes the executable.
    pub fn executable(&self, root: usize, link: &Link, output: &Path) -> Result<(), Vec<Diagnostic>> {
        let members = members(self.program, root);
        let packages: Vec<_> = members.iter().map(|&index| self.package(index)).collect();
        let stored = self.store.definitions(&members);
        let cx = self.context(&members, &stored)?;

        let mut given = startup::link_time_strings(&cx, self, root, link)?;
        given.extend(members.iter().flat_map(|&index| embed::symbols(&cx, &self.outcomes[index].embedded)));
        let compilation = compile::Compilation::new(self, &cx, &stored, given);
        let init_tasks = startup::compile(&compilation, &cx, &packages, self.package(root));
        let reach = compilation.finish()?;

        let numbers = startup::runtime_numbers(self, &cx, &members);
        let write = || startup::link(self, &numbers, &members, link, &reach, &init_tasks, output);
        let result = rayon::join(|| time(Phase::Link, write), || self.store.write(self.program.roots.len() == 1)).0;
        // If the process ends first, this is never done.
        rayon::spawn(move || drop((cx, reach)));
        result
    }

    /// Generates code for all of a package, and links nothing.
    fn compile_all(&self, root: usize) -> Result<(), Vec<Diagnostic>> {
        let members = members(self.program, root);
        let stored = self.store.definitions(&members);
        let cx = self.context(&members, &stored)?;
        let roots = if self.package(root) == Package::unsafe_package() {
            Vec::new()
        } else {
            cx.declared_symbols(self.package(root))
        };
        let compilation = compile::Compilation::new(self, &cx, &stored, Vec::new());
        compilation.reach(roots);
        compilation.finish()?;
        self.store.write(false);
        Ok(())
    }

    /// The context for a program of these packages, with their assembly.
    fn context(&self, members: &[usize], stored: &store::Definitions) -> Result<Context, Vec<Diagnostic>> {
        let packages: Vec<_> = members.iter().map(|&index| self.package(index)).collect();
        let assembled = assembly::assemble(self, stored, members)?;
        Ok(Context::new(self.units(startup::package_at(&packages, "runtime")), &packages, assembled))
    }

    fn package(&self, index: usize) -> &'static Package {
        self.outcomes[index].package.expect("only packages without errors are built")
    }

    fn units(&self, runtime: &'static Package) -> &'static gallop_go_ir::Program {
        self.units.get_or_insert_with(runtime, || leak(gallop_go_ir::Program::new(runtime, self.store)))
    }

    fn report(&self, event: Event) {
        self.options.observer.iter().for_each(|observer| observer(event));
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.store.write(true);
            self.store.trim();
        }
    }
}

/// Whether code is to be generated for everything in the named packages, reachable or not, as Go's own tests expect. A
/// main package then needs no `main` until it is linked.
fn compiles_all() -> bool {
    std::env::var_os("GALLOP_COMPILE_ALL").is_some()
}

/// The runtime that is not built for a test.
fn runtime_index(program: &Program) -> usize {
    program.packages.iter().position(|package| package.id == name!("runtime")).expect("the runtime is always loaded")
}

/// The packages of one program, each after those that it imports.
fn members(program: &Program, root: usize) -> Vec<usize> {
    let mut used = vec![false; program.packages.len()];
    let mut add = |root: usize| {
        used[root] = true;
        for (index, package) in program.packages[..=root].iter().enumerate().rev() {
            if used[index] {
                package.imports.iter().for_each(|&(_, import)| used[import] = true);
            }
        }
        (0..used.len()).filter(|&index| used[index]).collect::<Vec<_>>()
    };
    let imported = add(root);
    if imported.iter().any(|&index| program.packages[index].path == name!("runtime")) {
        imported
    } else {
        add(runtime_index(program))
    }
}

//! Runs a build: checks the loaded packages, then compiles and links each program that is asked for.
//!
//! All of it runs on the current thread pool, whose threads need deep stacks ([`STACK_SIZE`]).

mod assembly;
mod check;
mod compile;
mod embed;
mod startup;

pub use check::{Checked, PackageErrors};

use gallop_base::Diagnostic;
use gallop_base::timing::{Phase, time};
use gallop_go_lower::Context;
use gallop_load::{Goroot, Program};
use std::path::Path;

/// Enough for the deepest tree that the parser accepts. Only the pages that are touched cost anything.
pub const STACK_SIZE: usize = 1 << 30;

/// Compiles the main package with index `root`, and writes the executable.
pub fn executable(
    goroot: &Goroot,
    program: &Program,
    checked: &Checked,
    root: usize,
    output: &Path,
) -> Result<(), Vec<Diagnostic>> {
    let members = members(program, root);
    let packages: Vec<_> = members.iter().map(|&index| checked.packages[index]).collect();
    let mut given = assembly::assemble(goroot, program, checked, &members)?;
    let cx = Context::new(&packages, given.iter().map(|symbol| symbol.sym));
    given.iter_mut().for_each(|symbol| cx.complete_assembly(symbol));
    given.extend(members.iter().flat_map(|&index| embed::symbols(&cx, &checked.embedded[index])));
    given.extend(startup::link_time_strings(goroot, &program.packages[root]));
    let init_tasks = startup::init_tasks(&cx, &packages, checked.packages[root], &mut given);

    let roots = [startup::entry()].into_iter().chain(gallop_link::roots()).chain(init_tasks.iter().copied());
    let reach = compile::compile(&cx, given, roots)?;
    let result = time(Phase::Link, || startup::link(&cx, goroot, &packages, &reach, &init_tasks, output));
    // The process is about to end, or to build another program from the same tables.
    std::mem::forget((cx, reach));
    result
}

/// The packages of one program, each after those that it imports.
fn members(program: &Program, root: usize) -> Vec<usize> {
    let mut used: Vec<bool> = program.packages.iter().map(|package| package.path.as_str() == "runtime").collect();
    used[root] = true;
    for (index, package) in program.packages.iter().enumerate().rev() {
        if used[index] {
            package.imports.iter().for_each(|&(_, import)| used[import] = true);
        }
    }
    (0..used.len()).filter(|&index| used[index]).collect()
}

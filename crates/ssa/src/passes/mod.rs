//! The optimiser.

mod barriers;
mod combine;
mod dead;
mod divide;
mod facts;
mod intervals;
mod memory;
mod promote;
mod selects;
mod shape;
mod simplify;

use crate::debug::{after_pass, is_optimized};
use crate::ir::Func;

/// Every function must go through this before a back end takes it. Afterwards no operand is an alias.
pub fn optimize(func: &mut Func) {
    after_pass("building", func);
    let optimized = is_optimized(func);
    run("shape", func, shape::tidy);
    // A second round would shorten the standard library's code by less than a thousandth.
    if optimized && run("simplify", func, simplify::simplify) {
        run("shape", func, shape::tidy);
    }
    func.resolve_all();
    run("barriers", func, barriers::drop_for_stack);
    run("dead code", func, dead::remove_code);
    if optimized {
        if run("promote", func, promote::replace_slots) {
            func.resolve_all();
            run("dead code", func, dead::remove_code);
        }
        let changed = run("combine", func, combine::widen_accesses)
            | run("dead stores", func, dead::remove_stores)
            | run("intervals", func, intervals::merge_tests)
            | run("selects", func, selects::replace_branches);
        if changed {
            func.resolve_all();
            run("dead code", func, dead::remove_code);
        }
    }
}

fn run<T>(name: &str, func: &mut Func, pass: fn(&mut Func) -> T) -> T {
    let result = pass(func);
    after_pass(name, func);
    result
}

impl Func {
    /// Replaces every alias among the operands.
    pub(crate) fn resolve_all(&mut self) {
        if self.has_aliases {
            for block in self.blocks.keys() {
                (0..self[block].insts.len()).for_each(|i| self.resolve_args(self[block].insts[i]));
            }
            self.resolve_phis();
        }
    }

    /// Replaces the aliases among the operands of phis, which must be the only ones left.
    fn resolve_phis(&mut self) {
        for block in self.blocks.keys() {
            (0..self[block].phis.len()).for_each(|i| self.resolve_args(self[block].phis[i]));
        }
        self.has_aliases = false;
    }
}

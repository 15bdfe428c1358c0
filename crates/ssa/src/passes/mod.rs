//! The optimiser.

use crate::debug::{after_pass, is_optimized};
use crate::ir::*;

/// Every function must go through this before a back end takes it.
pub fn optimize(func: &mut Func) {
    after_pass("building", func);
    let _ = is_optimized(func);
}

impl Func {
    pub(crate) fn resolve_all(&mut self) {}
}

//! Turns SSA into amd64 machine code for Go's runtime.

use gallop_object::Symbol;
use gallop_ssa::Func;

/// The function's frame would be 1 GiB or more.
#[derive(Clone, Copy, Debug)]
pub struct FrameTooLarge {
    pub bytes: u64,
}

/// The function, then its jump tables.
pub fn compile(_func: Func) -> Result<Vec<Symbol>, FrameTooLarge> {
    unimplemented!()
}

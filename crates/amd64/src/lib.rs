//! Turns SSA into amd64 machine code for Go's runtime: ABIInternal, stack checks, exact stack maps and the tables that
//! describe each instruction. The code runs on any amd64 processor, at addresses below 2 GiB.

mod emit;
mod frame;
mod layout;
mod live_args;
mod liveness;
mod mir;
mod reg;
mod regalloc;
mod select;
mod stack_maps;

use gallop_object::Symbol;
use gallop_ssa::Func;

/// The function's frame would be 1 GiB or more.
#[derive(Clone, Copy, Debug)]
pub struct FrameTooLarge {
    pub bytes: u64,
}

/// The symbol of a function that has been through [`gallop_ssa::optimize`], then those of its jump tables.
pub fn compile(func: Func) -> Result<Vec<Symbol>, FrameTooLarge> {
    let blocks = layout::arrange(&func);
    let mut code = select::select(&func, blocks);
    let mut liveness = liveness::Liveness::new(&mut code);
    let allocation = regalloc::allocate(&mut code, &liveness);
    let frame = frame::Frame::new(&func, &code, &mut liveness, &allocation)?;
    if gallop_ssa::debug::is_dumped(&func) {
        eprintln!("=== after register allocation\n{code}");
    }
    Ok(emit::emit(&func, &code, &allocation, frame))
}

//! Drops the write barriers of stores to the stack. The runtime depends on this, so it runs even without optimisation.

use crate::ir::*;

pub fn drop_for_stack(func: &mut Func) {
    for block in func.blocks.keys() {
        for i in 0..func[block].insts.len() {
            let value = func[block].insts[i];
            let plain = match func[value].op {
                Op::StorePtr => Op::Store,
                Op::CopyPtrs(_) => Op::Copy,
                Op::ZeroPtrs(_) => Op::Zero,
                _ => continue,
            };
            if is_on_stack(func, func[value].args[0]) {
                func[value].op = plain;
            }
        }
    }
}

fn is_on_stack(func: &Func, mut addr: Value) -> bool {
    while func[addr].op == Op::Binary(Binary::Add) {
        addr = func[addr].args[0];
    }
    matches!(func[addr].op, Op::SlotAddr(_) | Op::Outgoing)
}

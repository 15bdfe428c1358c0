//! Turns a branch whose arms only compute an integer or two into choices, which cannot be mispredicted.
//!
//! A choice makes its users wait for the condition, where a branch lets the processor guess. That hurts most when it
//! decides what to load next, so values that lead to an address keep their branch.

use super::shape::join_blocks;
use crate::fold::Cursor;
use crate::ir::*;
use cranelift_entity::EntityRef;

const MOST_PHIS: usize = 2;
/// In each arm.
const MOST_INSTRUCTIONS: usize = 2;

/// Says whether it replaced any.
pub fn replace_branches(func: &mut Func) -> bool {
    let mut leads_to_address = None;
    let mut changed = false;
    for merge in func.blocks.keys() {
        if let Some(fork) = fork_of(func, merge) {
            let avoided = leads_to_address.get_or_insert_with(|| address_inputs(func));
            if !func[merge].phis.iter().any(|phi| avoided[phi.index()]) {
                replace(func, fork, merge);
                changed = true;
            }
        }
    }
    if changed {
        let order = func.prune();
        join_blocks(func, &order);
    }
    changed
}

/// The block whose branch has arms that are cheap, harmless, and meet again in `merge`.
fn fork_of(func: &Func, merge: Block) -> Option<Block> {
    let data = &func[merge];
    let [first, second] = data.preds[..] else { return None };
    if !(1..=MOST_PHIS).contains(&data.phis.len()) || data.phis.iter().any(|&phi| func[phi].ty.is_float()) {
        return None;
    }
    let is_cheap = |&value: &Value| match func[value].op {
        Op::Binary(Binary::Div | Binary::DivU | Binary::Rem | Binary::RemU) => false,
        Op::Binary(_) | Op::Unary(Unary::Neg | Unary::Not) | Op::Convert(_) | Op::Compare(_) | Op::Jump => {
            func[value].ty != Ty::Ptr
        }
        _ => false,
    };
    let above = |arm: Block| match &func[arm] {
        BlockData { preds, insts, cold: false, .. }
            if preds.len() == 1 && insts.len() <= MOST_INSTRUCTIONS + 1 && insts.iter().all(is_cheap) =>
        {
            preds[0]
        }
        _ => arm,
    };
    let fork = above(first);
    let arms_have_phis = [first, second].iter().any(|&arm| arm != fork && !func[arm].phis.is_empty());
    (fork == above(second) && fork != merge && !arms_have_phis && func[func.terminator(fork)].op == Op::Branch)
        .then_some(fork)
}

fn replace(func: &mut Func, fork: Block, merge: Block) {
    let branch = func[fork].insts.pop().expect("a fork ends in a branch");
    let succs = std::mem::replace(&mut func[fork].succs, [merge][..].into());
    let if_true = func.pred_index(merge, if succs[0] == merge { fork } else { succs[0] });
    for arm in succs.into_iter().filter(|&arm| arm != merge) {
        let mut insts = std::mem::take(&mut func[arm]).insts;
        insts.pop();
        insts.iter().for_each(|&value| func[value].block = fork);
        func[fork].insts.extend(insts);
    }
    func[merge].preds = [fork][..].into();
    let Inst { args: [condition, ..], loc, .. } = func[branch];
    for phi in std::mem::take(&mut func[merge].phis) {
        let args = [condition, func.args(phi)[if_true], func.args(phi)[1 - if_true]].map(|arg| func.resolve(arg));
        let select = Inst::new(Op::Select, func[phi].ty, &args, 0);
        let choice = Cursor { func, block: fork, loc }.emit(select);
        func.replace(phi, choice);
    }
    func[fork].insts.push(branch);
    func.set_terminator(fork, Op::Jump, &[]);
}

/// For each value, whether the address of a load is computed from it.
fn address_inputs(func: &Func) -> Vec<bool> {
    let mut marked = vec![false; func.insts.len()];
    let insts = func.blocks.values().flat_map(|data| &data.insts);
    let mut work: Vec<_> = insts.filter(|&&value| func[value].op == Op::Load).map(|&load| func[load].args[0]).collect();
    while let Some(value) = work.pop() {
        if !std::mem::replace(&mut marked[value.index()], true)
            && func[value].op != Op::Load
            && !func[value].op.is_call()
        {
            work.extend_from_slice(func.args(value));
        }
    }
    marked
}

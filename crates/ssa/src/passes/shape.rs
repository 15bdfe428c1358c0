//! Tidies the graph: drops unreachable blocks and phis that have only one input, joins straight lines of blocks, and
//! threads jumps.
//!
//! To thread is to send a predecessor straight to where a block that does nothing else would send it. An inlined
//! `if f() {` leaves such a block: a branch on a phi of constants. If its phis are used further on, as after
//! `if x, ok := f(); ok {`, they become variables for a moment, which get new phis where they need them.

use crate::fold::Cursor;
use crate::ir::*;
use crate::variables::Variables;
use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The edges of a wider jump table stay as they are, since finding one takes a search.
const MOST_SUCCS: usize = 256;

/// Each of these gets a phi wherever the threaded paths meet again.
const MOST_SHARED_PHIS: usize = 6;

pub fn tidy(func: &mut Func) {
    let mut order = func.prune();
    remove_trivial_phis(func, &order);
    join_blocks(func, &order);
    let mut repairs = Repairs::default();
    if order.len() > 2 && thread_jumps(func, &order, &mut repairs) {
        order = func.prune();
        repairs.apply(func, &order);
        remove_trivial_phis(func, &order);
        join_blocks(func, &order);
    }
}

/// Replaces the block's phis that have one input other than themselves. Says whether there were any.
pub fn remove_trivial_phis_in(func: &mut Func, block: Block) -> bool {
    if func[block].phis.is_empty() {
        return false;
    }
    let mut phis = std::mem::take(&mut func[block].phis);
    let before = phis.len();
    phis.retain(|&mut phi| {
        func.resolve_args(phi);
        let mut inputs = func.args(phi).iter().copied().filter(|&arg| arg != phi);
        let only = inputs.next().filter(|&first| inputs.all(|arg| arg == first));
        only.inspect(|&only| func.replace(phi, only)).is_none()
    });
    func[block].phis = phis;
    func[block].phis.len() != before
}

pub fn remove_trivial_phis(func: &mut Func, order: &[Block]) {
    while order.iter().fold(false, |changed, &block| remove_trivial_phis_in(func, block) | changed) {}
}

pub fn join_blocks(func: &mut Func, order: &[Block]) {
    for &block in &order[1..] {
        while let [next] = func[block].succs[..]
            && func[next].preds.len() == 1
            && func[next].phis.is_empty()
        {
            let data = std::mem::take(&mut func[next]);
            data.insts.iter().for_each(|&value| func[value].block = block);
            for &succ in &data.succs {
                func.set_pred(succ, func.pred_index(succ, next), block);
            }
            let joined = &mut func[block];
            joined.insts.pop();
            joined.insts.extend(data.insts);
            // A cold block that turns out to be the only way on is as warm as what leads to it.
            joined.succs = data.succs;
        }
    }
}

/// Branches on the operand of a negated condition instead.
pub fn strip_negation(func: &mut Func, block: Block) {
    let branch = func.terminator(block);
    while func[branch].op == Op::Branch
        && let condition = func.resolve(func[branch].args[0])
        && let Some((inner, 1)) = func.with_constant(condition, Binary::Xor)
    {
        func[branch].args[0] = inner;
        func[block].succs.swap(0, 1);
    }
}

/// The phis that no longer dominate their uses.
#[derive(Default)]
struct Repairs {
    /// A phi, a block that now goes around it, and what stands for it at the end of that block.
    bypasses: Vec<(Value, Block, Value)>,
}

impl Repairs {
    /// A block that goes around a phi was not dominated by it, so it can only use it on its way out.
    fn apply(self, func: &mut Func, order: &[Block]) {
        if self.bypasses.is_empty() {
            return;
        }
        let (mut variables, mut vars) = (Variables::default(), FxHashMap::default());
        let read = |variables: &mut Variables, vars: &FxHashMap<Value, Var>, func: &mut Func, block, value: Value| {
            let is_foreign = func[value].op == Op::Phi && func[value].block != block;
            let &var = is_foreign.then(|| vars.get(&value))??;
            variables.leave_block();
            Some(variables.read(func, block, var))
        };
        for (phi, block, value) in self.bypasses {
            let value = read(&mut variables, &vars, func, block, value).unwrap_or(value);
            let var = *vars.entry(phi).or_insert_with(|| {
                let var = variables.declare(func[phi].ty);
                variables.write(func[phi].block, var, phi);
                var
            });
            variables.leave_block();
            variables.write(block, var, value);
        }
        for &block in order {
            let phis = func[block].phis.len();
            for place in 0..phis + func[block].insts.len() {
                let user = if place < phis { func[block].phis[place] } else { func[block].insts[place - phis] };
                for i in 0..func.args(user).len() {
                    let (at, arg) = (if place < phis { func[block].preds[i] } else { block }, func.args(user)[i]);
                    if let Some(value) = read(&mut variables, &vars, func, at, arg) {
                        func.args_mut(user)[i] = value;
                    }
                }
            }
        }
        variables.into_values(func);
    }
}

fn thread_jumps(func: &mut Func, order: &[Block], repairs: &mut Repairs) -> bool {
    func.resolve_all();
    let mut used_elsewhere = vec![false; func.insts.len()];
    for &block in order {
        let data = &func[block];
        let phi_uses = data.phis.iter().flat_map(|&phi| func.args(phi).iter().zip(&data.preds));
        let uses = data.insts.iter().flat_map(|&value| func.args(value)).map(|arg| (arg, &block));
        phi_uses.chain(uses).for_each(|(&arg, &user)| used_elsewhere[arg.index()] |= func[arg].block != user);
    }
    let mut numbers = vec![0; func.blocks.len()];
    order.iter().enumerate().for_each(|(number, block)| numbers[block.index()] = number);
    let mut changed = false;
    // Chains of plain jumps go first and from their ends, so that each predecessor moves once.
    let (backwards, forwards) =
        (order[1..].iter().rev().map(|block| (block, 1)), order[1..].iter().map(|block| (block, 2)));
    for (&block, most_insts) in backwards.chain(forwards) {
        let data = &func[block];
        let is_local = |value: &Value| !used_elsewhere[value.index()];
        // Threading through a loop's header would give the loop a second entry.
        let forward = || data.preds.iter().all(|pred| numbers[pred.index()] < numbers[block.index()]);
        let small = data.insts.len() <= most_insts && data.succs.len() <= most_insts;
        if small && !data.cold && forward() && data.insts.iter().all(is_local) {
            let shared: SmallVec<[Value; 4]> = data.phis.iter().copied().filter(|phi| !is_local(phi)).collect();
            if shared.is_empty() || data.succs.len() == 2 && shared.len() <= MOST_SHARED_PHIS {
                changed |= thread_through(func, block, &shared, repairs);
            }
        }
    }
    changed
}

/// `shared` are the phis that are used further on.
fn thread_through(func: &mut Func, block: Block, shared: &[Value], repairs: &mut Repairs) -> bool {
    let Some(&last) = func[block].insts.last() else { return false };
    let first = func[block].insts[0];
    let negates = func.with_constant(first, Binary::Xor).is_some_and(|(_, mask)| mask == 1);
    let condition = match func[last].op {
        Op::Jump if first == last => None,
        Op::Branch if func[block].phis.is_empty() => return false,
        Op::Branch if first == last => Some(func[last].args[0]),
        Op::Branch if func[last].args[0] == first && (negates || matches!(func[first].op, Op::Compare(_))) => {
            Some(first)
        }
        _ => return false,
    };
    let before = func[block].preds.len();
    for index in (0..before).rev() {
        let pred = func[block].preds[index];
        if pred == Block::ROOT {
            continue;
        }
        let (preds, noted) = (func[block].preds.len(), repairs.bypasses.len());
        repairs.bypasses.extend(shared.iter().map(|&phi| (phi, pred, func.args(phi)[index])));
        match condition {
            None => redirect(func, block, index, func[block].succs[0], None),
            Some(condition) => match outcome(func, block, index, condition) {
                Some(holds) => {
                    let known = (condition, func.constant(Ty::I8, holds.into()));
                    redirect(func, block, index, func[block].succs[usize::from(!holds)], Some(known));
                }
                None if first == last && func[pred].succs.len() == 1 && shared.is_empty() => {
                    copy_branch(func, block, index)
                }
                None => {}
            },
        }
        if func[block].preds.len() == preds {
            repairs.bypasses.truncate(noted);
        }
    }
    func[block].preds.len() != before
}

/// What `value` is in `block` when that is entered from its predecessor at `index`.
fn along(func: &Func, block: Block, index: usize, value: Value) -> Value {
    if func[value].op == Op::Phi && func[value].block == block { func.args(value)[index] } else { value }
}

fn outcome(func: &mut Func, block: Block, index: usize, condition: Value) -> Option<bool> {
    let Inst { op, args, loc, .. } = func[condition];
    let arg = |i: usize| along(func, block, index, args[i]);
    match op {
        Op::Compare(cond) => {
            let (x, y) = (arg(0), arg(1));
            Cursor { func, block, loc }.decide(cond, x, y)
        }
        Op::Binary(Binary::Xor) => Some(func.as_int(arg(0))? != func.as_int(arg(1))?),
        _ => Some(func.as_int(along(func, block, index, condition))? != 0),
    }
}

/// Gives `target`, a successor of `block`, the predecessor at `index` as one of its own.
fn add_bypass(func: &mut Func, block: Block, index: usize, target: Block, known: Option<(Value, Value)>) {
    let (pred, through) = (func[block].preds[index], func.pred_index(target, block));
    for i in 0..func[target].phis.len() {
        let phi = func[target].phis[i];
        let arg = match (func.args(phi)[through], known) {
            (arg, Some((condition, constant))) if arg == condition => constant,
            (arg, _) => along(func, block, index, arg),
        };
        func.phi_args(phi).push(arg);
    }
    func.add_pred(target, pred);
}

fn redirect(func: &mut Func, block: Block, index: usize, target: Block, known: Option<(Value, Value)>) {
    let pred = func[block].preds[index];
    if func[pred].succs.len() <= MOST_SUCCS && !func[pred].succs.contains(&target) {
        add_bypass(func, block, index, target, known);
        func[pred].succs.iter_mut().filter(|succ| **succ == block).for_each(|succ| *succ = target);
        func.remove_pred(block, index);
    }
}

/// Makes the predecessor at `index`, which only jumps to `block`, do the branch itself.
fn copy_branch(func: &mut Func, block: Block, index: usize) {
    let (pred, branch) = (func[block].preds[index], func[func.terminator(block)]);
    let condition = along(func, block, index, branch.args[0]);
    let succs: SmallVec<_> = func[block].succs.clone();
    succs.iter().for_each(|&succ| add_bypass(func, block, index, succ, None));
    func[pred].succs = succs;
    func.set_terminator(pred, Op::Branch, &[condition]);
    func.remove_pred(block, index);
}

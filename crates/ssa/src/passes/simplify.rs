//! The main pass: one walk down the dominator tree that folds again, numbers values, forwards memory
//! ([`memory`](super::memory)), and drops the checks and branches that are known to pass ([`facts`](super::facts)).
//!
//! Nothing is ever moved, so a program panics on the same line and after the same effects. Arithmetic on pointers is
//! not merged across a call: the stack may have moved, and a pointer that was only passing through must not be seen by
//! the collector. Between two calls neither can happen, so there a cast is looked through.

use super::facts::Facts;
use super::memory::Memory;
use super::{divide, shape};
use crate::cfg::Cfg;
use crate::fold::Cursor;
use crate::ir::*;
use rustc_hash::FxHashMap;

struct Pass<'a> {
    func: &'a mut Func,
    cfg: &'a Cfg,
    facts: Facts,
    memory: Memory,
    numbers: FxHashMap<(Op, Ty, [Value; 3], u32), Value>,
    removed_edge: bool,
}

/// Says whether it removed an edge.
pub fn simplify(func: &mut Func) -> bool {
    func.resolve_all();
    let cfg = &Cfg::new(func);
    let numbers = FxHashMap::with_capacity_and_hasher(func.insts.len() / 4, Default::default());
    let (facts, memory) = (Facts::new(func, cfg), Memory::new(func, cfg));
    let mut pass = Pass { func, cfg, facts, memory, numbers, removed_edge: false };
    let mut scopes: Vec<(Block, usize)> = Vec::new();
    let mut spare = Vec::new();
    for block in cfg.preorder() {
        while let Some((_, mark)) = scopes.pop_if(|&mut (top, _)| !cfg.dominates(top, block)) {
            pass.facts.undo(mark);
        }
        if pass.is_dead(block) {
            pass.func.remove_block(block);
            continue;
        }
        scopes.push((block, pass.facts.mark()));
        pass.enter(block);
        let mut insts = std::mem::replace(&mut pass.func[block].insts, spare);
        pass.func[block].insts.reserve(insts.len());
        insts.drain(..).for_each(|value| pass.visit(block, value));
        spare = insts;
        pass.leave(block);
    }
    if pass.removed_edge {
        pass.func.prune();
    }
    pass.func.resolve_phis();
    pass.removed_edge
}

impl Pass<'_> {
    fn is_dead(&self, block: Block) -> bool {
        self.removed_edge
            && (self.func[self.cfg.idom(block)].insts.is_empty()
                || self.func[block].preds.iter().all(|&pred| self.cfg.dominates(block, pred)))
    }

    fn enter(&mut self, block: Block) {
        let is_visited = |pred: &Block| self.cfg.preorder_number(*pred) < self.cfg.preorder_number(block);
        // A cycle that lost its entry is still walked, and must not be folded into itself.
        if self.func[block].preds.iter().any(is_visited) {
            shape::remove_trivial_phis_in(self.func, block);
        }
        self.memory.enter(self.func, self.cfg, block);
        if let [pred] = self.func[block].preds[..]
            && is_visited(&pred)
            && let Inst { op: Op::Branch, args: [condition, ..], .. } = self.func[self.func.terminator(pred)]
        {
            self.facts.assume(self.func, condition, self.func[pred].succs[0] == block);
        }
        for i in 0..self.func[block].phis.len() {
            self.facts.define_phi(self.func, self.cfg, self.func[block].phis[i]);
        }
    }

    fn leave(&mut self, block: Block) {
        self.memory.leave(block);
        shape::strip_negation(self.func, block);
        let terminator = self.func.terminator(block);
        self.func.resolve_args(terminator);
        let Inst { op, args: [operand, ..], imm, .. } = self.func[terminator];
        let taken = match op {
            Op::Branch => self.facts.truth(self.func, operand).map(|holds| u32::from(!holds)),
            Op::Table => {
                self.func.as_int(operand).and_then(|i| self.func.tables[imm as usize].get(i as usize).copied())
            }
            _ => None,
        };
        if let Some(taken) = taken {
            self.func.keep_only_succ(block, self.func[block].succs[taken as usize]);
            self.removed_edge = true;
        }
    }

    fn visit(&mut self, block: Block, value: Value) {
        self.func.resolve_args(value);
        let mut inst = self.func[value];
        let start = self.func[block].insts.len();
        let replacement = self.improve(value, &mut inst);
        match replacement {
            Some(Value::NONE) => {}
            Some(other) => self.func.replace(value, other),
            None => {
                self.func[value] = inst;
                self.func[block].insts.push(value);
            }
        }
        for i in start..self.func[block].insts.len() {
            self.facts.define(self.func, self.func[block].insts[i]);
        }
    }

    /// What `value` is a cast of, if there has been no call since.
    fn cast_from(&self, value: Value) -> Option<Value> {
        let Inst { op: Op::Cast, args: [source, ..], imm, .. } = self.func[value] else { return None };
        (imm == self.memory.calls_so_far().into()).then_some(source)
    }

    /// Casting there and back, with an addition between, is pointer arithmetic.
    fn undo_cast(&mut self, cast: &mut Inst) -> Option<Value> {
        cast.imm = self.memory.calls_so_far().into();
        let original = |value| self.cast_from(value).filter(|&source| self.func[source].ty == cast.ty);
        let (Inst { op: Op::Binary(Binary::Add), args: [x, y, _], .. }, Ty::Ptr) = (self.func[cast.args[0]], cast.ty)
        else {
            return original(cast.args[0]);
        };
        let (base, offset) = original(x).zip(Some(y)).or(original(y).zip(Some(x)))?;
        let sum = Inst::new(Op::Binary(Binary::Add), Ty::Ptr, &[base, offset], 0);
        Some(Cursor { func: self.func, block: cast.block, loc: cast.loc }.emit(sum))
    }

    /// Takes a cast out of an address. Says whether `inst` is a nil check that is not needed.
    fn use_number_as_address(&mut self, inst: &mut Inst) -> bool {
        let Some(number) = self.cast_from(inst.args[0]).filter(|&number| self.func[number].ty == Ty::I64) else {
            return false;
        };
        inst.args[0] = number;
        if let Some((base, offset @ 0..0x10_0000)) = self.func.with_constant(number, Binary::Add) {
            (inst.args[0], inst.imm) = (base, inst.imm + offset);
            return inst.op == Op::NilCheck;
        }
        false
    }

    /// As [`Cursor::fold`].
    fn improve(&mut self, value: Value, inst: &mut Inst) -> Option<Value> {
        self.facts.strengthen(self.func, inst);
        let uncast = match inst.op {
            Op::Cast => self.undo_cast(inst),
            Op::Load | Op::Store | Op::NilCheck => self.use_number_as_address(inst).then_some(Value::NONE),
            _ => None,
        };
        if uncast.is_some() {
            return uncast;
        }
        let mut cursor = Cursor { func: self.func, block: inst.block, loc: inst.loc };
        if let Some(known) = cursor.fold(inst).or_else(|| self.facts.settle(cursor.func, inst)) {
            return Some(known);
        }
        match inst.op {
            Op::Binary(_) | Op::Unary(_) | Op::Convert(_) | Op::Select => {
                let moves = |&arg: &Value| cursor.func[arg].ty == Ty::Ptr || cursor.func[arg].op == Op::CallerSp;
                let is_address = inst.ty == Ty::Ptr || cursor.func.args(value).iter().any(moves);
                let key = (inst.op, inst.ty, inst.args, if is_address { self.memory.calls_so_far() } else { 0 });
                let entry = self.numbers.entry(key).or_insert(value);
                if *entry != value {
                    let earlier = cursor.func.resolve(*entry);
                    let block = cursor.func[earlier].block;
                    if block == Block::NONE || self.cfg.dominates(block, inst.block) {
                        return Some(earlier);
                    }
                    *entry = value;
                }
                let quotient = divide::by_constant(&mut cursor, inst)?;
                self.facts.define_as(self.func, quotient, inst);
                Some(quotient)
            }
            _ => self.memory.visit(&mut cursor, value, inst),
        }
    }
}

//! What is known about integers and pointers at a point of the walk down the dominator tree.
//!
//! Each value has a signed range, whether it is known not to be zero, and a list of the values that it is below. Facts
//! come from definitions, loop counters, branches taken and checks passed; a log takes them back when the walk leaves a
//! subtree. A question follows the lists for a bounded number of steps.

use crate::cfg::Cfg;
use crate::ir::Binary::*;
use crate::ir::*;
use cranelift_entity::EntityRef;

const END: u32 = u32::MAX;
/// How many relations one question may look at.
const PATIENCE: u32 = 16;
/// A counter that starts below 2^32 and goes up by at most this much would need decades to pass its limit.
const COUNTER_STEP: i64 = 8;
const COUNTER_LIMIT: i64 = 1 << 62;

#[derive(Clone, Copy, PartialEq)]
struct Fact {
    low: i64,
    high: i64,
    nonzero: bool,
    /// The first of the value's relations.
    relations: u32,
}

/// The value that owns this is below `other`, or not above it.
#[derive(Clone, Copy)]
struct Relation {
    other: Value,
    strict: bool,
    unsigned: bool,
    next: u32,
}

pub struct Facts {
    facts: Vec<Option<Fact>>,
    relations: Vec<Relation>,
    log: Vec<(Value, Option<Fact>)>,
}

fn limits(ty: Ty) -> (i64, i64) {
    (i64::MIN >> (64 - ty.bits()), i64::MAX >> (64 - ty.bits()))
}

impl Facts {
    pub fn new(func: &Func, cfg: &Cfg) -> Facts {
        let mut facts = Facts { facts: vec![None; func.insts.len() + 16], relations: Vec::new(), log: Vec::new() };
        facts.find_counters(func, cfg);
        facts
    }

    /// Finds the phis that only ever hold small numbers or other counters, plus small steps. It takes all to be such,
    /// and strikes out those that are not.
    fn find_counters(&mut self, func: &Func, cfg: &Cfg) {
        let phis = cfg.order.iter().flat_map(|&block| &func[block].phis);
        let mut phis: Vec<Value> = phis.copied().filter(|&phi| func[phi].ty == Ty::I64).collect();
        let counts = Some(Fact { low: 0, high: COUNTER_LIMIT, nonzero: false, relations: END });
        phis.iter().for_each(|phi| self.facts[phi.index()] = counts);
        for _ in 0..4 {
            let before = phis.len();
            phis.retain(|&phi| {
                let is_counter = func.args(phi).iter().all(|&arg| self.is_counted(func, arg));
                self.facts[phi.index()] = counts.filter(|_| is_counter);
                is_counter
            });
            if phis.len() == before {
                return;
            }
        }
        phis.iter().for_each(|phi| self.facts[phi.index()] = None);
    }

    fn is_counted(&self, func: &Func, mut value: Value) -> bool {
        for _ in 0..4 {
            match (func[value].op, func.with_constant(value, Add)) {
                (_, Some((earlier, 0..=COUNTER_STEP))) => value = earlier,
                (Op::Const, _) => return (0..1 << 32).contains(&func[value].imm),
                (op, _) => return op == Op::Convert(Convert::ZeroExtend) || self.facts[value.index()].is_some(),
            }
        }
        false
    }

    pub fn mark(&self) -> usize {
        self.log.len()
    }

    pub fn undo(&mut self, mark: usize) {
        self.log.drain(mark..).rev().for_each(|(value, fact)| self.facts[value.index()] = fact);
    }

    #[inline]
    fn get(&self, func: &Func, value: Value) -> Fact {
        if let Some(&Some(fact)) = self.facts.get(value.index()) {
            return fact;
        }
        let Inst { op, ty, imm, vouched, .. } = func[value];
        let ((low, high), nonzero) = match op {
            Op::Const => ((imm, imm), imm != 0),
            Op::Compare(_) | Op::CompareAndSwap => ((0, 1), false),
            Op::Addr(_) | Op::SlotAddr(_) => (limits(ty), true),
            _ if vouched && ty != Ty::Ptr => ((0, limits(ty).1), false),
            _ => (limits(ty), vouched),
        };
        Fact { low, high, nonzero, relations: END }
    }

    fn entry(&mut self, value: Value) -> &mut Option<Fact> {
        if self.facts.len() <= value.index() {
            self.facts.resize(value.index() + 1, None);
        }
        &mut self.facts[value.index()]
    }

    /// Adds to what is known of a value, for the current subtree.
    fn learn(&mut self, func: &Func, value: Value, change: impl FnOnce(&mut Fact)) {
        let before = self.get(func, value);
        let mut fact = before;
        change(&mut fact);
        fact.low += i64::from(fact.nonzero && fact.low == 0);
        fact.nonzero |= fact.low > 0 || fact.high < 0;
        // An empty range means that this code cannot run.
        if fact != before && fact.low <= fact.high && func[value].op != Op::Const {
            let old = self.entry(value).replace(fact);
            self.log.push((value, old));
        }
    }

    fn narrow(&mut self, func: &Func, value: Value, low: i64, high: i64) {
        self.learn(func, value, |fact| (fact.low, fact.high) = (fact.low.max(low), fact.high.min(high)));
    }

    fn relate(&mut self, func: &Func, x: Value, other: Value, strict: bool, unsigned: bool) {
        if func[x].op != Op::Const && func[other].op != Op::Const {
            self.relations.push(Relation { other, strict, unsigned, next: self.get(func, x).relations });
            let relation = self.relations.len() as u32 - 1;
            self.learn(func, x, |fact| fact.relations = relation);
        }
    }

    /// Takes a branch's condition to have this outcome.
    pub fn assume(&mut self, func: &Func, condition: Value, holds: bool) {
        self.narrow(func, condition, holds.into(), holds.into());
        if let Inst { op: Op::Compare(cond), args: [x, y, _], .. } = func[condition]
            && !func[x].ty.is_float()
        {
            let (cond, x, y) = if holds { (cond, x, y) } else { (cond.negated_and_swapped(), y, x) };
            self.assume_compare(func, cond, x, y);
        }
    }

    fn assume_compare(&mut self, func: &Func, cond: Cond, x: Value, y: Value) {
        let (left, right) = (self.get(func, x), self.get(func, y));
        let Some((strict, unsigned)) = cond.ordering() else {
            for (value, other, known) in [(x, y, right), (y, x, left)] {
                if cond == Cond::Eq {
                    self.narrow(func, value, known.low, known.high);
                    self.relate(func, value, other, false, false);
                } else if known.low == known.high {
                    self.learn(func, value, |fact| {
                        fact.nonzero |= known.low == 0;
                        fact.low = fact.low.saturating_add((fact.low == known.low).into());
                        fact.high = fact.high.saturating_sub((fact.high == known.low).into());
                    });
                }
            }
            return;
        };
        self.relate(func, x, y, strict, unsigned);
        if unsigned && right.low < 0 {
            return self.learn(func, y, |fact| fact.nonzero |= strict);
        }
        let low = if unsigned { left.low.max(0) } else { left.low };
        self.narrow(func, x, low, right.high.saturating_sub(strict.into()));
        self.narrow(func, y, low.saturating_add(strict.into()), i64::MAX);
    }

    /// Whether a boolean is known.
    pub fn truth(&self, func: &Func, condition: Value) -> Option<bool> {
        let fact = self.get(func, condition);
        (fact.nonzero || (fact.low, fact.high) == (0, 0)).then_some(fact.nonzero)
    }

    fn decide(&self, func: &Func, cond: Cond, x: Value, y: Value) -> Option<bool> {
        if matches!(cond, Cond::Eq | Cond::Ne) {
            let (left, right) = (self.get(func, x), self.get(func, y));
            let equal = left.low == right.high && left.high == right.low;
            let apart = left.high < right.low
                || right.high < left.low
                || left.nonzero && (right.low, right.high) == (0, 0)
                || self.holds(func, Cond::Lt, x, y)
                || self.holds(func, Cond::Lt, y, x);
            return (equal || apart).then_some(equal == (cond == Cond::Eq));
        }
        if self.holds(func, cond, x, y) {
            return Some(true);
        }
        self.holds(func, cond.negated_and_swapped(), y, x).then_some(false)
    }

    /// Whether an ordering can be proved.
    fn holds(&self, func: &Func, cond: Cond, x: Value, y: Value) -> bool {
        cond.ordering().is_some_and(|(strict, unsigned)| self.is_below(func, x, y, strict, unsigned, &mut { PATIENCE }))
    }

    fn is_below(&self, func: &Func, x: Value, y: Value, strict: bool, unsigned: bool, patience: &mut u32) -> bool {
        if x == y {
            return !strict;
        }
        let (left, right) = (self.get(func, x), self.get(func, y));
        // Above a number that is not negative, the two orders agree.
        let unsigned = unsigned && left.low < 0;
        if !unsigned && (left.high < right.low || !strict && left.high == right.low) {
            return true;
        }
        let mut next = left.relations;
        while next != END && *patience > 0 {
            *patience -= 1;
            let relation = self.relations[next as usize];
            let applies = match (relation.unsigned, unsigned) {
                (true, false) => self.get(func, relation.other).low >= 0,
                (given, wanted) => given == wanted,
            };
            if applies && self.is_below(func, relation.other, y, strict && !relation.strict, unsigned, patience) {
                return true;
            }
            next = relation.next;
        }
        // From a < y follows a + 1 <= y.
        !strict
            && func
                .with_constant(x, Add)
                .is_some_and(|(a, c)| c == 1 && self.is_below(func, a, y, true, unsigned, patience))
    }

    /// Picks the cheaper, unsigned form of an operation on a number that is not negative.
    pub fn strengthen(&self, func: &Func, inst: &mut Inst) {
        let (cheaper, operands) = match inst.op {
            Op::Binary(Div) if !inst.ty.is_float() => (Op::Binary(DivU), 2),
            Op::Binary(Rem) => (Op::Binary(RemU), 2),
            Op::Convert(Convert::SignExtend) => (Op::Convert(Convert::ZeroExtend), 1),
            _ => return,
        };
        if inst.args[..operands].iter().all(|&arg| self.get(func, arg).low >= 0) {
            inst.op = cheaper;
        }
    }

    /// What replaces a comparison, a choice or a check whose outcome is known, as in `Cursor::fold`.
    pub fn settle(&mut self, func: &mut Func, inst: &Inst) -> Option<Value> {
        let [x, y, z] = inst.args;
        match inst.op {
            Op::Compare(cond) if !func[x].ty.is_float() => {
                self.decide(func, cond, x, y).map(|holds| func.constant(Ty::I8, holds.into()))
            }
            Op::Select => Some(if self.truth(func, x)? { y } else { z }).filter(|&arg| func[arg].ty == inst.ty),
            Op::NilCheck => self.get(func, x).nonzero.then_some(Value::NONE),
            Op::BoundsCheck { kind, .. } => {
                self.narrow(func, y, 0, i64::MAX);
                self.holds(func, kind.cond(), x, y).then_some(Value::NONE)
            }
            // The mask that keeps an empty slice from pointing past its array: all ones if something is left.
            Op::Binary(Shr) if func.as_int(y) == Some((inst.ty.bits() - 1).into()) => {
                let fact = self.get(func, x);
                (fact.high < 0 || fact.low >= 0).then(|| func.constant(inst.ty, fact.low >> 63))
            }
            _ => None,
        }
    }

    /// Notes what an instruction that stays tells about its value or its operands.
    #[inline]
    pub fn define(&mut self, func: &Func, value: Value) {
        let inst = &func[value];
        match inst.op {
            Op::NilCheck => self.learn(func, inst.args[0], |fact| fact.nonzero = true),
            Op::BoundsCheck { kind, .. } => self.assume_compare(func, kind.cond(), inst.args[0], inst.args[1]),
            Op::AtMost => {
                self.narrow(func, inst.args[0], 0, i64::MAX);
                self.assume_compare(func, Cond::Le, inst.args[0], inst.args[1]);
            }
            Op::Binary(_) | Op::Unary(_) | Op::Convert(_) | Op::Select => self.define_as(func, value, inst),
            _ => {}
        }
    }

    /// Notes that `value` is what `inst` computes.
    pub fn define_as(&mut self, func: &Func, value: Value, inst: &Inst) {
        let [x, y, z] = inst.args;
        if inst.ty.is_float() || inst.ty == Ty::Ptr || func[x].ty.is_float() {
            return;
        }
        let left = self.get(func, x);
        let (least, greatest) = limits(inst.ty);
        let range = match inst.op {
            Op::Binary(op) => self.binary_range(func, value, op, inst.ty, x, y),
            Op::Unary(Unary::Neg) if left.low > least => Some((-left.high, -left.low)),
            Op::Unary(Unary::TrailingZeros) => Some((0, i64::from(inst.ty.bits()) - i64::from(left.nonzero))),
            Op::Unary(Unary::BitLength | Unary::CountOnes) => Some((0, inst.ty.bits().into())),
            Op::Convert(Convert::ZeroExtend) if left.low < 0 => Some((0, func[x].ty.unsigned(-1) as i64)),
            Op::Convert(_) => Some((left.low, left.high)),
            Op::Select => {
                let (first, second) = (self.get(func, y), self.get(func, z));
                let is_least = matches!(func[x].op, Op::Compare(Cond::Lt | Cond::Le)) && func[x].args[..2] == [y, z];
                if is_least {
                    [y, z].into_iter().for_each(|choice| self.relate(func, value, choice, false, false));
                }
                let high = if is_least { first.high.min(second.high) } else { first.high.max(second.high) };
                Some((first.low.min(second.low), high))
            }
            _ => None,
        };
        if let Some((low, high)) = range.filter(|&(low, high)| least <= low && high <= greatest) {
            self.narrow(func, value, low, high);
        }
    }

    /// The range that the result would have if it did not wrap around. Also relates it to its operands.
    fn binary_range(
        &mut self,
        func: &Func,
        value: Value,
        op: Binary,
        ty: Ty,
        x: Value,
        y: Value,
    ) -> Option<(i64, i64)> {
        let (left, right) = (self.get(func, x), self.get(func, y));
        let natural = left.low >= 0 && right.low >= 0;
        let count = func.as_int(y).filter(|count| (1..ty.bits().into()).contains(count));
        match op {
            Add => {
                let (low, high) = (left.low.checked_add(right.low)?, left.high.checked_add(right.high)?);
                if right.high < 0 && low >= limits(ty).0 {
                    self.relate(func, value, x, true, false);
                } else if right.low >= 0 && high <= limits(ty).1 {
                    self.relate(func, x, value, right.low > 0, false);
                }
                Some((low, high))
            }
            Sub if right.low >= 0 && self.holds(func, Cond::Le, y, x) => {
                let least = i64::from(self.holds(func, Cond::Lt, y, x));
                self.relate(func, value, x, right.low > 0, false);
                Some((least.max(left.low.saturating_sub(right.high)), left.high.saturating_sub(right.low)))
            }
            Sub => Some((left.low.checked_sub(right.high)?, left.high.checked_sub(right.low)?)),
            Mul if natural => Some((left.low.checked_mul(right.low)?, left.high.checked_mul(right.high)?)),
            Shl if natural => Some((0, left.high.checked_mul(1i64.checked_shl(count? as u32).filter(|&n| n > 0)?)?)),
            And if right.low >= 0 => {
                self.relate(func, value, y, false, false);
                Some((0, if natural { left.high.min(right.high) } else { right.high }))
            }
            And if left.low >= 0 => {
                self.relate(func, value, x, false, false);
                Some((0, left.high))
            }
            Or | Xor if natural => Some((0, i64::MAX >> ((left.high | right.high).leading_zeros() - 1))),
            Shr | ShrU if left.low >= 0 => {
                let count = count?;
                self.relate(func, value, x, left.low > 0, false);
                Some((left.low >> count, left.high >> count))
            }
            Shr => Some((left.low >> count?, left.high >> count?)),
            ShrU => Some((0, (ty.unsigned(-1) >> count?) as i64)),
            DivU if natural => {
                self.relate(func, value, x, false, false);
                Some((0, left.high / right.low.max(1)))
            }
            RemU => {
                self.relate(func, value, y, true, true);
                (right.low >= 0).then(|| (0, right.high - 1))
            }
            _ => None,
        }
    }

    pub fn define_phi(&mut self, func: &mut Func, cfg: &Cfg, phi: Value) {
        let block = func[phi].block;
        if func[phi].ty.is_float() {
            return;
        }
        if func[block].preds.iter().any(|&pred| cfg.preorder_number(pred) >= cfg.preorder_number(block)) {
            self.define_counter(func, cfg, phi);
            return;
        }
        // What was learnt on the way to each predecessor is gone, but constants and older values still tell something.
        let inputs = func.args(phi).iter().map(|&arg| self.get(func, arg));
        let (low, high, nonzero) = inputs.fold((i64::MAX, i64::MIN, true), |(low, high, nonzero), fact| {
            (low.min(fact.low), high.max(fact.high), nonzero && fact.nonzero)
        });
        self.learn(func, phi, |fact| {
            (fact.low, fact.high, fact.nonzero) = (fact.low.max(low), fact.high.min(high), nonzero);
        });
    }

    /// A counter that only moves one way stays on that side of its start, if the loop's test keeps it from wrapping.
    fn define_counter(&mut self, func: &mut Func, cfg: &Cfg, phi: Value) -> Option<()> {
        let header = func[phi].block;
        let (&[first, second], &[first_pred, _]) = (func.args(phi), &func[header].preds[..]) else { return None };
        let (start, next) = if cfg.dominates(header, first_pred) { (second, first) } else { (first, second) };
        let (Op::Binary(Add), Op::Branch) = (func[next].op, func[func.terminator(header)].op) else { return None };
        let test = func[func.terminator(header)].args[0];
        let Op::Compare(cond @ (Cond::Lt | Cond::Le)) = func[test].op else { return None };
        func.resolve_args(next);
        func.resolve_args(test);
        let (_, step) = func.with_constant(next, Add).filter(|&(counter, _)| counter == phi)?;
        let guards = |&body: &Block| func[body].preds.len() == 1 && cfg.dominates(body, func[next].block);
        let [x, y, _] = func[test].args;
        let (cond, x, y) = match func[header].succs.iter().position(guards)? {
            0 => (cond, x, y),
            _ => (cond.negated_and_swapped(), y, x),
        };
        let (slack, (least, greatest)) = (i64::from(cond == Cond::Lt), limits(func[phi].ty));
        let from = self.get(func, start);
        if step > 0 && x == phi && self.get(func, y).high.checked_add(step - slack)? <= greatest {
            self.narrow(func, phi, from.low, greatest);
            self.relate(func, start, phi, false, false);
        } else if step < 0 && y == phi && self.get(func, x).low.checked_add(step + slack)? >= least {
            self.narrow(func, phi, least, from.high);
            self.relate(func, phi, start, false, false);
        }
        Some(())
    }
}

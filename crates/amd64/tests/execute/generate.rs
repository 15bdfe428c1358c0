//! Makes random programs. Each function draws its own mix, so some have no calls, few variables or only one type.

use crate::program::*;
use gallop_ssa::Binary::*;
use gallop_ssa::{Atomic, Bounds, Cond, Ty, Unary};

const INTEGERS: [Ty; 4] = [Ty::I8, Ty::I16, Ty::I32, Ty::I64];
const TYPES: [Ty; 7] = [Ty::Ptr, Ty::I64, Ty::I8, Ty::I16, Ty::I32, Ty::F32, Ty::F64];

struct Generator {
    state: u64,
    /// The functions after the one in hand, which it may call.
    callees: Vec<Function>,
    count: usize,
    vars: Vec<Ty>,
    counters: Vec<usize>,
    types: Vec<Ty>,
    slots: usize,
    call_odds: usize,
    depth: usize,
}

/// The first function takes the heap and an `I64`, and returns an `I64`.
pub fn program(seed: u64) -> Vec<Function> {
    let (callees, vars, counters, types) = Default::default();
    let mut generator =
        Generator { state: seed, callees, count: 0, vars, counters, types, slots: 0, call_odds: 0, depth: 0 };
    generator.count = 1 + generator.below(3);
    for number in (0..generator.count).rev() {
        let function = generator.function(number == 0);
        generator.callees.insert(0, function);
    }
    generator.callees
}

impl Generator {
    fn next(&mut self) -> u64 {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.state ^ self.state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    fn below(&mut self, limit: usize) -> usize {
        (self.next() % limit as u64) as usize
    }

    fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn any_type(&mut self) -> Ty {
        let index = self.below(self.types.len());
        self.types[index]
    }

    fn function(&mut self, is_main: bool) -> Function {
        self.types = (0..1 + self.below(6)).map(|_| self.pick(&TYPES)).chain([Ty::I64]).collect();
        self.vars = vec![Ty::Ptr, Ty::I64];
        for _ in 0..self.pick(&[0, 3, 8, 20, 40]) {
            let ty = self.any_type();
            self.vars.push(ty);
        }
        let params = if is_main { 2 } else { self.vars.len().min(2 + self.below(8)) };
        let results = if is_main { vec![1] } else { (0..self.below(9)).map(|_| self.below(self.vars.len())).collect() };
        (self.slots, self.call_odds, self.depth) =
            (self.pick(&[0, 0, 1, SLOTS]), self.pick(&[3, 12, 1000]), self.below(4));
        let count = self.pick(&[1, 2, 4, 8, 14]);
        let mut blocks: Vec<_> = (0..count).map(|block| (self.statements(2), self.exit(block, count))).collect();
        let unset: Vec<_> =
            (params..self.vars.len()).map(|var| Stmt::Assign(var, self.first_value(self.vars[var]))).collect();
        blocks[0].0.splice(..0, unset);
        Function { vars: self.vars.clone(), params, results, slots: self.slots, blocks }
    }

    fn first_value(&mut self, ty: Ty) -> Expr {
        let offset = self.below(200) as i64;
        match ty {
            Ty::Ptr => Expr::Pointer(Box::new(self.constant(Ty::I8))),
            _ if ty.is_float() || self.one_in(2) => self.constant(ty),
            _ => Expr::Load(ty, Place { region: Region::Global, offset, index: None }),
        }
    }

    fn exit(&mut self, block: usize, count: usize) -> Exit {
        let target = |this: &mut Self| if this.one_in(2) { block + 1 } else { 1 + this.below(count) };
        match self.below(6) {
            0 => Exit::Jump(target(self)),
            1 => {
                let (ty, spread) = (self.pick(&INTEGERS), self.pick(&[8, 24, 300]));
                let value = Expr::Binary(Rem, Box::new(self.expr(ty, 1)), Box::new(Expr::Const(ty, ty.wrap(spread))));
                let cases =
                    (0..self.below(20)).map(|_| (self.below(spread as usize) as i64 - 4, target(self))).collect();
                Exit::Switch(value, cases, target(self))
            }
            _ => Exit::Branch(self.condition(), target(self), target(self)),
        }
    }

    fn var(&mut self, ty: Ty, assigned: bool) -> Option<usize> {
        let is_fit = |&var: &usize| self.vars[var] == ty && !(assigned && (var == 0 || self.counters.contains(&var)));
        let fit: Vec<_> = (0..self.vars.len()).filter(is_fit).collect();
        let counter = self.counters.last().copied().filter(|counter| fit.contains(counter) && self.one_in(2));
        counter.or_else(|| (!fit.is_empty()).then(|| self.pick(&fit)))
    }

    fn constant(&mut self, ty: Ty) -> Expr {
        let (random, count) = (self.next() as i64, self.below(64));
        let float =
            self.pick(&[0.0, -0.0, 1.0, 2.0, 0.25, -2.5, 3.5, 1e18, 1.5e19, f64::INFINITY, random as f64 / 1e17]);
        let bits = match (ty, self.below(8)) {
            (Ty::F32, _) => (float as f32).to_bits().into(),
            (Ty::F64, _) => float.to_bits() as i64,
            (_, 0) => random,
            (_, 1) => random >> count,
            (_, 2) => (1i64 << (count as u32 % ty.bits())).wrapping_sub(random & 1),
            (_, 3) => (i64::MAX >> (64 - ty.bits())).wrapping_add(random % 3),
            _ => (random & 15) - 3,
        };
        Expr::Const(ty, ty.wrap(bits))
    }

    fn place(&mut self, depth: usize) -> Place {
        let region = match self.below(3) {
            0 => Region::Global,
            1 if self.slots > 0 => Region::Slot(self.below(self.slots)),
            _ => Region::Heap(self.var(Ty::Ptr, false).expect("there is the heap")),
        };
        let is_indexed = region != Region::Slot(0) && self.one_in(4);
        let index = is_indexed.then(|| (Box::new(self.expr(Ty::I64, depth)), self.below(5) as i64));
        Place { region, offset: self.pick(&[0, 0, 8, 8, 16, 4, 1, 2, 130]), index }
    }

    fn cells(&mut self) -> Cells {
        self.below(self.slots + 1).checked_sub(1)
    }

    fn condition(&mut self) -> Expr {
        let (ty, depth) = (self.any_type(), self.below(self.depth + 1).min(1));
        let conds = [Cond::Eq, Cond::Ne, Cond::Lt, Cond::Le, Cond::LtU, Cond::LeU];
        let cond = self.pick(&conds[..if ty.is_float() { 4 } else { 6 }]);
        let compare = Expr::Compare(cond, Box::new(self.expr(ty, depth)), Box::new(self.expr(ty, 0)));
        if self.one_in(5) { Expr::Binary(Xor, Box::new(compare), Box::new(Expr::Const(Ty::I8, 1))) } else { compare }
    }

    fn expr(&mut self, ty: Ty, depth: usize) -> Expr {
        let Some(depth) = depth.checked_sub(1) else {
            let var = self.var(ty, false).filter(|_| ty == Ty::Ptr || !self.one_in(3));
            return var.map_or_else(|| self.constant(ty), Expr::Var);
        };
        let operand = |this: &mut Self, ty| {
            let depth = this.below(depth + 1);
            Box::new(this.expr(ty, depth))
        };
        match (ty, self.below(12)) {
            (_, 0) => Expr::Select(Box::new(self.condition()), operand(self, ty), operand(self, ty)),
            (Ty::Ptr, 1..6) => Expr::Pointer(operand(self, Ty::I8)),
            (Ty::Ptr, _) => Expr::LoadCell(self.cells(), self.below(CELLS)),
            (_, 1 | 2) => Expr::Load(ty, self.place(depth)),
            (_, 3 | 4) => {
                let from = self.pick(&TYPES[1..]);
                Expr::Convert(ty, self.one_in(2), operand(self, from))
            }
            (Ty::F32 | Ty::F64, 5) => {
                use Unary::*;
                Expr::Unary(self.pick(&[Neg, Abs, Sqrt, RoundToEven, Floor, Ceil, RoundToZero]), operand(self, ty))
            }
            (Ty::F32 | Ty::F64, _) => {
                Expr::Binary(self.pick(&[Add, Sub, Mul, Div]), operand(self, ty), operand(self, ty))
            }
            (_, 5) => {
                use Unary::*;
                Expr::Unary(self.pick(&[Neg, Not, TrailingZeros, BitLength, SwapBytes, CountOnes]), operand(self, ty))
            }
            (Ty::I8, 6) => self.condition(),
            (_, 6) if self.one_in(2) => Expr::Assemble(ty, self.place(0), self.one_in(2)),
            (_, 7) => {
                let count = self.pick(&INTEGERS);
                Expr::Binary(self.pick(&[Shl, Shr, ShrU, RotateLeft]), operand(self, ty), operand(self, count))
            }
            (_, 8) => {
                let ops = [Div, DivU, Rem, RemU, Mul, MulHigh, MulHighU];
                Expr::Binary(self.pick(&ops[..if ty == Ty::I64 { 7 } else { 5 }]), operand(self, ty), operand(self, ty))
            }
            _ => {
                Expr::Binary(self.pick(&[Add, Add, Sub, Mul, And, And, Or, Xor]), operand(self, ty), operand(self, ty))
            }
        }
    }

    fn statements(&mut self, nesting: usize) -> Vec<Stmt> {
        let most = self.pick(&[2, 4, 4 + nesting * 6]);
        (0..self.below(most)).filter_map(|_| self.statement(nesting)).collect()
    }

    fn statement(&mut self, nesting: usize) -> Option<Stmt> {
        if self.one_in(self.call_odds) {
            return self.call();
        }
        let (ty, integer, depth) = (self.any_type(), self.pick(&INTEGERS), self.depth);
        let size = self.pick(&[1, 3, 7, 8, 12, 16, 24, 33, 64, 100, 192, 200, 333, 1700]);
        Some(match self.below(26) {
            0..3 if ty != Ty::Ptr => Stmt::Store(self.place(1), self.expr(ty, depth)),
            0..3 => Stmt::StoreCell(self.cells(), self.below(CELLS), self.expr(ty, depth)),
            3 => {
                let place = self.place(0);
                let old = Box::new(Expr::Load(integer, place.clone()));
                Stmt::Store(
                    place,
                    Expr::Binary(self.pick(&[Add, Sub, And, Or, Xor]), old, Box::new(self.expr(integer, 0))),
                )
            }
            4 => Stmt::Scatter(self.place(0), self.expr(integer, 0), self.one_in(2)),
            5 | 6 => match (self.place(0), self.place(0)) {
                (to @ Place { region: Region::Heap(_), .. }, Place { region: Region::Heap(_), .. }) => {
                    Stmt::Zero(to, size)
                }
                (to, from) if to.region == from.region => Stmt::Zero(to, size),
                (to, from) => Stmt::Copy(to, from, size),
            },
            7 => Stmt::Reset(self.cells()?),
            8 => Stmt::CopyCells(self.cells(), self.cells()),
            9 => {
                let place = Place { region: Region::Global, offset: 8, index: None };
                if self.one_in(3) {
                    let old = if self.one_in(2) { Expr::Load(integer, place.clone()) } else { self.expr(integer, 0) };
                    return Some(Stmt::CompareAndSwap(self.var(Ty::I8, true)?, place, old, self.expr(integer, 0)));
                }
                let op = self.pick(&[Atomic::Swap, Atomic::Add, Atomic::And, Atomic::Or]);
                Stmt::Atomic(op, self.var(integer, true), place, self.expr(integer, 0))
            }
            10 => {
                let op = self.pick(&[Wide::Add, Wide::Sub, Wide::Mul, Wide::Div]);
                let steps = (0..1 + self.below(3)).map(|_| Some([self.var(Ty::I64, true)?, self.var(Ty::I64, false)?]));
                Stmt::Wide(op, steps.collect::<Option<_>>()?, self.var(Ty::I64, true)?)
            }
            11..14 => return self.check(),
            14 | 15 if nesting > 0 => {
                let counter = self.var(ty, true).filter(|_| INTEGERS.contains(&ty))?;
                let (start, limit) = (self.expr(ty, 0), self.expr(ty, 0));
                self.counters.push(counter);
                let body = self.statements(nesting - 1);
                self.counters.pop();
                Stmt::Count(
                    counter,
                    start,
                    self.pick(&[Cond::Lt, Cond::Le]),
                    limit,
                    self.pick(&[1, 1, -1, 2, -3]),
                    body,
                )
            }
            19 if nesting > 0 => {
                // Two bounds on one variable.
                let (var, conds) = (
                    Box::new(Expr::Var(self.var(integer, false)?)),
                    self.pick(&[[Cond::Lt, Cond::Le], [Cond::LtU, Cond::LeU]]),
                );
                let low = Expr::Compare(self.pick(&conds), Box::new(self.constant(integer)), var.clone());
                let high = Expr::Compare(self.pick(&conds), var, Box::new(self.constant(integer)));
                let (outer, inner) = if self.one_in(2) { (low, high) } else { (high, low) };
                Stmt::If(outer, false, vec![Stmt::If(inner, false, self.statements(0), Vec::new())], Vec::new())
            }
            20 => {
                let place = self.place(0);
                let clear =
                    |more| Stmt::Store(Place { offset: place.offset + more, ..place.clone() }, Expr::Const(Ty::I64, 0));
                Stmt::If(self.condition(), false, vec![clear(0), clear(8), clear(16)], Vec::new())
            }
            16..19 if nesting > 0 => {
                Stmt::If(self.condition(), self.one_in(4), self.statements(nesting - 1), self.statements(0))
            }
            _ => Stmt::Assign(self.var(ty, true)?, self.expr(ty, depth)),
        })
    }

    /// Mostly guarded by a comparison that nearly implies it.
    fn check(&mut self) -> Option<Stmt> {
        let kind = self.pick(&[Bounds::Index, Bounds::Index, Bounds::SliceLow, Bounds::Convert]);
        let mask = Box::new(Expr::Const(Ty::I64, self.pick(&[15, 255, i64::MAX])));
        let (x, y) = (self.expr(Ty::I64, 0), Expr::Binary(And, Box::new(self.expr(Ty::I64, 0)), mask));
        let nudge = Box::new(Expr::Const(Ty::I64, self.pick(&[0, 0, 0, 0, 0, 0, 1, -1])));
        let check = Stmt::Check(kind, Expr::Binary(Add, Box::new(x.clone()), nudge), y.clone());
        let cond = self.pick(&[Cond::LtU, Cond::LtU, Cond::LtU, Cond::LtU, Cond::LeU, Cond::Lt]);
        Some(Stmt::If(Expr::Compare(cond, Box::new(x), Box::new(y)), false, vec![check], Vec::new()))
    }

    fn call(&mut self) -> Option<Stmt> {
        if self.callees.is_empty() || !self.one_in(3) {
            return Some(Stmt::Collect(self.cells().filter(|&slot| slot == 1)));
        }
        let index = self.below(self.callees.len());
        let callee = self.callees[index].clone();
        let args = [Expr::Var(0)]
            .into_iter()
            .chain(callee.vars[1..callee.params].iter().map(|&ty| self.expr(ty, 0)))
            .collect();
        let results =
            callee.results.iter().map(|&var| self.var(callee.vars[var], true).unwrap_or(usize::MAX)).collect();
        Some(Stmt::Call(self.count - self.callees.len() + index, self.one_in(3), args, results))
    }
}

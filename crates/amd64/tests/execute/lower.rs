//! Builds the SSA of a program's functions.

use crate::program::*;
use gallop_base::Name;
use gallop_object::{PointerMask, Sym};
use gallop_ssa::Binary::*;
use gallop_ssa::*;

const CELL_BYTES: u64 = CELLS as u64 * 8;

struct Lowering<'a> {
    program: &'a [Function],
    function: &'a Function,
    b: Builder,
    vars: Vec<Var>,
    fuel: Var,
    /// Those of bytes, and those of pointers.
    slots: Vec<[Slot; 2]>,
}

pub fn entry(number: usize) -> Sym {
    Sym::internal(&format!("f{number}"))
}

pub fn function(program: &[Function], number: usize) -> Func {
    let function = &program[number];
    let mut b = Builder::new(Header::new(entry(number), Name::new("test"), 1, function.params as u32 * 8));
    let vars: Vec<_> = function.vars.iter().map(|&ty| b.declare_var(ty)).collect();
    for (i, &var) in vars[..function.params].iter().enumerate() {
        let value = b.param(function.vars[i], i as u32 * 8);
        b.def_var(var, value);
    }
    let (fuel, full) = (b.declare_var(Ty::I32), b.int(Ty::I32, FUEL));
    b.def_var(fuel, full);
    let mut pointers = PointerMask::default();
    (0..CELLS as u64).for_each(|word| pointers.set(word));
    let slots = (0..function.slots).map(|_| {
        [
            b.new_slot(BYTES as u64, PointerMask::default(), SlotKind::Local),
            b.new_slot(CELL_BYTES, pointers.clone(), SlotKind::Local),
        ]
    });
    let mut lowering = Lowering { program, function, slots: slots.collect(), b, vars, fuel };
    lowering.body();
    lowering.b.finish()
}

impl Lowering<'_> {
    fn body(&mut self) {
        let function = self.function;
        (0..function.slots).for_each(|slot| self.stmt(&Stmt::Reset(slot)));
        let blocks: Vec<_> = (0..=function.blocks.len()).map(|_| self.b.new_block()).collect();
        let end = blocks[function.blocks.len()];
        self.b.jump(blocks[0]);
        for (number, (body, exit)) in function.blocks.iter().enumerate() {
            // Jumps backwards go through a block that burns fuel.
            let mut targets = blocks.clone();
            for target in &mut targets[..=number] {
                let burner = self.b.new_block();
                self.b.switch_to(burner);
                self.burn(std::mem::replace(target, burner), end);
            }
            self.b.switch_to(blocks[number]);
            body.iter().for_each(|stmt| self.stmt(stmt));
            match exit {
                Exit::Jump(target) => self.b.jump(targets[*target]),
                Exit::Branch(condition, yes, no) => self.branch(condition, targets[*yes], targets[*no]),
                Exit::Switch(value, cases, default) => {
                    let (value, cases) =
                        (self.expr(value), cases.iter().map(|&(case, target)| (case, targets[target])));
                    self.b.switch(value, &cases.collect::<Vec<_>>(), targets[*default]);
                }
            }
        }
        self.b.switch_to(end);
        let mut sum = self.b.int(Ty::I64, 0);
        for var in (1..self.vars.len()).filter(|var| var % 4 != 3) {
            let value = self.b.use_var(self.vars[var]);
            let bits = self.bits(value);
            let (bits, rotated) = (self.b.resize(Ty::I64, bits, false), self.b.binary_int(RotateLeft, sum, 5));
            sum = self.b.binary(Xor, rotated, bits);
        }
        let checksum = self.b.addr(Sym::plain("globals"), BYTES as i64 - 8);
        let old = self.b.load(Ty::I64, checksum, 0);
        let new = self.b.binary(Xor, old, sum);
        self.b.store(checksum, 0, new);
        let results: Vec<_> = function.results.iter().map(|&var| self.b.use_var(self.vars[var])).collect();
        self.b.ret(&results);
    }

    fn burn(&mut self, left: Block, spent: Block) {
        let fuel = self.b.use_var(self.fuel);
        let fuel = self.b.binary_int(Sub, fuel, 1);
        self.b.def_var(self.fuel, fuel);
        let is_spent = self.b.compare_int(Cond::Lt, fuel, 0);
        self.b.branch(is_spent, spent, left);
    }

    /// Sometimes by way of a boolean variable, as an inlined call would.
    fn branch(&mut self, condition: &Expr, yes: Block, no: Block) {
        let mut value = self.expr(condition);
        if value.as_u32().is_multiple_of(3) {
            let (var, arms, merge) =
                (self.b.declare_var(Ty::I8), [self.b.new_block(), self.b.new_block()], self.b.new_block());
            self.b.branch(value, arms[0], arms[1]);
            let outcomes =
                [if value.as_u32().is_multiple_of(2) { value } else { self.b.bool(true) }, self.b.bool(false)];
            for (arm, outcome) in arms.into_iter().zip(outcomes) {
                self.b.switch_to(arm);
                self.b.def_var(var, outcome);
                self.b.jump(merge);
            }
            self.b.switch_to(merge);
            value = self.b.use_var(var);
        }
        self.b.branch(value, yes, no);
    }

    /// An integer that does not depend on where the heap is, or on which NaN a float is.
    fn bits(&mut self, value: Value) -> Value {
        match self.b.ty(value) {
            Ty::Ptr => {
                let address = self.b.ptr_to_int(value);
                self.b.binary_int(And, address, 255)
            }
            ty @ (Ty::F32 | Ty::F64) => {
                let tame = self.tame(value);
                self.b.convert(Convert::Bits, Ty::int(ty.bytes()), tame)
            }
            _ => value,
        }
    }

    fn tame(&mut self, value: Value) -> Value {
        let (is_number, zero) = (self.b.compare(Cond::Eq, value, value), self.b.zero_value(self.b.ty(value)));
        self.b.select(is_number, value, zero)
    }

    fn place(&mut self, place: &Place) -> Value {
        let mut base = match place.region {
            Region::Heap(var) => self.b.use_var(self.vars[var]),
            Region::Global => self.b.addr(Sym::plain("globals"), 0),
            Region::Slot(slot) => self.b.slot_addr(self.slots[slot][0]),
        };
        self.b.nil_check(base);
        if let Some((index, scale)) = &place.index {
            let index = self.expr(index);
            let index = self.b.binary_int(And, index, 7);
            let offset = self.b.binary_int(Shl, index, *scale);
            base = self.b.ptr_add(base, offset);
        }
        self.b.offset(base, place.offset)
    }

    fn cells(&mut self, cells: Cells) -> Value {
        match cells {
            Some(slot) => self.b.slot_addr(self.slots[slot][1]),
            None => self.b.addr(Sym::plain("cells"), 0),
        }
    }

    fn expr(&mut self, expr: &Expr) -> Value {
        let ty = self.function.ty(expr);
        match expr {
            Expr::Const(Ty::F32 | Ty::F64, bits) => {
                let bits = self.b.int(Ty::int(ty.bytes()), *bits);
                self.b.convert(Convert::Bits, ty, bits)
            }
            Expr::Const(_, bits) => self.b.int(ty, *bits),
            Expr::Var(var) => self.b.use_var(self.vars[*var]),
            Expr::Binary(op, x, y) => {
                let (x, mut y) = (self.expr(x), self.expr(y));
                if matches!(op, Shl | Shr | ShrU) {
                    y = self.b.binary_int(And, y, i64::from(ty.bits()) - 1);
                } else if matches!(op, Div | DivU | Rem | RemU) && !ty.is_float() {
                    let (is_zero, seven) = (self.b.compare_int(Cond::Eq, y, 0), self.b.int(ty, 7));
                    y = self.b.select(is_zero, seven, y);
                }
                self.b.binary(*op, x, y)
            }
            Expr::Unary(op, x) => {
                let x = self.expr(x);
                self.b.unary(*op, x)
            }
            Expr::Convert(_, signed, x) => {
                let x = self.expr(x);
                self.convert(ty, *signed, x)
            }
            Expr::Compare(cond, x, y) => {
                let (x, y) = (self.expr(x), self.expr(y));
                self.b.compare(*cond, x, y)
            }
            Expr::Select(condition, yes, no) => {
                let (condition, yes, no) = (self.expr(condition), self.expr(yes), self.expr(no));
                self.b.select(condition, yes, no)
            }
            Expr::Load(_, place) => {
                let addr = self.place(place);
                self.b.load(ty, addr, 0)
            }
            Expr::Assemble(_, place, big_endian) => {
                let (addr, zero) = (self.place(place), self.b.int(ty, 0));
                byte_shifts(ty, *big_endian).fold(zero, |number, (offset, shift)| {
                    let byte = self.b.load(Ty::I8, addr, offset);
                    let byte = self.b.resize(ty, byte, false);
                    let part = self.b.binary_int(Shl, byte, shift);
                    self.b.binary(Or, number, part)
                })
            }
            Expr::Pointer(offset) => {
                let (heap, offset) = (self.b.use_var(self.vars[0]), self.expr(offset));
                let offset = self.b.resize(Ty::I64, offset, false);
                self.b.ptr_add(heap, offset)
            }
            Expr::LoadCell(cells, index) => {
                let addr = self.cells(*cells);
                self.b.load(ty, addr, *index as i64 * 8)
            }
        }
    }

    fn convert(&mut self, ty: Ty, signed: bool, x: Value) -> Value {
        let from = self.b.ty(x);
        match (from.is_float(), ty.is_float()) {
            (true, true) => self.b.convert(Convert::FloatToFloat, ty, x),
            (false, true) => self.b.int_to_float(ty, x, signed),
            (false, false) => self.b.resize(ty, x, signed),
            (true, false) => {
                let (size, zero) = (self.b.unary(Unary::Abs, x), self.b.zero_value(from));
                let limit = self.b.float(from, 2f64.powi(ty.bits() as i32 - i32::from(signed)));
                let fits = self.b.compare(Cond::Lt, size, limit);
                let x = self.b.select(fits, if signed { x } else { size }, zero);
                self.b.float_to_int(ty, x, signed)
            }
        }
    }

    fn stmt(&mut self, stmt: &Stmt) {
        match stmt {
            Stmt::Assign(var, value) => {
                let value = self.expr(value);
                self.b.def_var(self.vars[*var], value);
            }
            Stmt::Store(place, value) => {
                let (value, addr) = (self.expr(value), self.place(place));
                let value = if self.b.ty(value).is_float() { self.tame(value) } else { value };
                self.b.store(addr, 0, value);
            }
            Stmt::Scatter(place, value, big_endian) => {
                let (value, addr) = (self.expr(value), self.place(place));
                for (offset, shift) in byte_shifts(self.b.ty(value), *big_endian) {
                    let part = self.b.binary_int(ShrU, value, shift);
                    let byte = self.b.resize(Ty::I8, part, false);
                    self.b.store(addr, offset, byte);
                }
            }
            Stmt::Copy(to, from, size) => {
                let (to, from) = (self.place(to), self.place(from));
                self.b.copy(to, from, *size);
            }
            Stmt::Zero(place, size) => {
                let addr = self.place(place);
                self.b.zero(addr, *size);
            }
            Stmt::Reset(slot) => {
                self.slots[*slot].into_iter().for_each(|slot| self.b.slot_init(slot));
                let [bytes, cells] = self.slots[*slot].map(|slot| self.b.slot_addr(slot));
                self.b.zero(bytes, BYTES as u64);
                let heap = self.b.use_var(self.vars[0]);
                (0..CELLS as i64).for_each(|index| self.b.store_ptr(cells, index * 8, heap));
            }
            Stmt::StoreCell(cells, index, value) => {
                let (value, addr) = (self.expr(value), self.cells(*cells));
                self.b.store_ptr(addr, *index as i64 * 8, value);
            }
            Stmt::CopyCells(to, from) => {
                let (to, from) = (self.cells(*to), self.cells(*from));
                self.b.copy_ptrs(to, from, CELL_BYTES, Sym::plain("globals"));
            }
            Stmt::Atomic(op, var, place, value) => {
                let (value, addr) = (self.expr(value), self.place(place));
                let old = self.b.atomic(*op, self.b.ty(value), addr, value);
                var.iter().for_each(|&var| self.b.def_var(self.vars[var], old));
            }
            Stmt::CompareAndSwap(var, place, old, new) => {
                let (addr, old, new) = (self.place(place), self.expr(old), self.expr(new));
                let swapped = self.b.compare_and_swap(addr, old, new);
                self.b.def_var(self.vars[*var], swapped);
            }
            Stmt::Wide(op, steps, last) => self.wide(*op, steps, self.vars[*last]),
            Stmt::Check(kind, x, y) => {
                let (x, y) = (self.expr(x), self.expr(y));
                self.b.bounds_check(*kind, x, y, true);
            }
            Stmt::Call(number, is_closure, args, vars) => {
                let (target, args) =
                    (&self.program[*number], args.iter().map(|arg| self.expr(arg)).collect::<Vec<_>>());
                let record = self.b.addr(Sym::plain("records"), *number as i64 * 8);
                let callee = if *is_closure { Callee::Closure(record) } else { Callee::Direct(entry(*number)) };
                let types: Vec<_> = target.results.iter().map(|&var| target.vars[var]).collect();
                for (&var, result) in vars.iter().zip(self.b.call(callee, &args, &types, target.params as u32 * 8)) {
                    self.vars.get(var).into_iter().for_each(|&var| self.b.def_var(var, result));
                }
            }
            Stmt::Collect(slot) => {
                let object = self.cells(*slot);
                self.b.call(Callee::Direct(Sym::internal("collect")), &[object], &[], 8);
            }
            Stmt::Count(var, start, cond, limit, step, body) => {
                let (var, limit, start) = (self.vars[*var], self.expr(limit), self.expr(start));
                let [test, burner, round, done] = [(); 4].map(|()| self.b.new_block());
                self.b.def_var(var, start);
                self.b.jump(test);
                self.b.switch_to(test);
                let counter = self.b.use_var(var);
                let more = if *step > 0 {
                    self.b.compare(*cond, counter, limit)
                } else {
                    self.b.compare(*cond, limit, counter)
                };
                self.b.branch(more, burner, done);
                self.b.switch_to(burner);
                self.burn(round, done);
                self.b.switch_to(round);
                body.iter().for_each(|stmt| self.stmt(stmt));
                let next = self.b.binary_int(Add, counter, *step);
                self.b.def_var(var, next);
                self.b.jump(test);
                self.b.switch_to(done);
            }
            Stmt::If(condition, cold, yes, no) => {
                let [first, second, done] = [(); 3].map(|()| self.b.new_block());
                self.branch(condition, first, second);
                if *cold {
                    self.b.mark_cold(first);
                }
                for (block, body) in [(first, yes), (second, no)] {
                    self.b.switch_to(block);
                    body.iter().for_each(|stmt| self.stmt(stmt));
                    self.b.jump(done);
                }
                self.b.switch_to(done);
            }
        }
    }

    fn wide(&mut self, op: Wide, steps: &[[usize; 2]], last: Var) {
        let extra = self.b.use_var(last);
        let mut extra = self.b.binary_int(And, extra, (steps.len() != 2).into());
        for step in steps {
            let [x, y] = step.map(|var| self.b.use_var(self.vars[var]));
            let first;
            (first, extra) = match op {
                Wide::Add => self.b.add_carry(x, y, extra),
                Wide::Sub => self.b.sub_borrow(x, y, extra),
                Wide::Mul => self.b.mul_wide(x, y),
                Wide::Div => {
                    let (high, divisor) = (self.b.binary_int(And, extra, 1), self.b.binary_int(Or, y, 2));
                    self.b.div_wide(high, x, divisor)
                }
            };
            self.b.def_var(self.vars[step[0]], first);
        }
        self.b.def_var(last, extra);
    }
}

/// The offset of each byte of a number, and its place in the number.
fn byte_shifts(ty: Ty, big_endian: bool) -> impl Iterator<Item = (i64, i64)> {
    let size = i64::from(ty.bytes());
    (0..size).map(move |offset| (offset, 8 * if big_endian { size - 1 - offset } else { offset }))
}

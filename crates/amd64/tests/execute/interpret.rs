//! Says what a program does. Shares nothing with the optimiser's own evaluation. Values are kept zero-extended.

use crate::program::*;
use gallop_ssa::{Atomic, Binary, Bounds, Cond, Ty, Unary};
use std::collections::BTreeSet;

struct World<'a> {
    program: &'a [Function],
    heap: Vec<u8>,
    globals: Vec<u8>,
    cells: [u64; CELLS],
    marked: BTreeSet<u64>,
}

struct Frame<'a, 'w> {
    world: &'w mut World<'a>,
    function: &'a Function,
    vars: Vec<u64>,
    slots: Vec<Vec<u8>>,
    cells: Vec<[u64; CELLS]>,
    fuel: i64,
}

pub fn run(program: &[Function], input: u64, barriers: bool) -> Outcome {
    let (heap, globals) = (initial_bytes(input), initial_bytes(!input));
    let mut world = World { program, heap, globals, cells: [0; CELLS], marked: BTreeSet::new() };
    let end = call(&mut world, 0, vec![0, input]).map_or_else(|end| end, |results| End::Returned(results[0]));
    let marked = if barriers { world.marked } else { BTreeSet::new() };
    Outcome { end, heap: world.heap, globals: world.globals, cells: world.cells, marked }
}

fn call(world: &mut World, number: usize, mut vars: Vec<u64>) -> Result<Vec<u64>, End> {
    let function = &world.program[number];
    vars.resize(function.vars.len(), 0);
    let (slots, cells) = (vec![vec![0; BYTES]; function.slots], vec![[0; CELLS]; function.slots]);
    let mut frame = Frame { world, function, vars, slots, cells, fuel: FUEL };
    let mut block = 0;
    while let Some((body, exit)) = function.blocks.get(block) {
        frame.run(body)?;
        let next = match exit {
            Exit::Jump(target) => *target,
            Exit::Branch(condition, yes, no) => *if frame.eval(condition) != 0 { yes } else { no },
            Exit::Switch(value, cases, default) => {
                let (ty, value) = (function.ty(value), frame.eval(value));
                cases.iter().find(|(case, _)| ty.unsigned(*case) == value).map_or(*default, |case| case.1)
            }
        };
        if next <= block && !frame.burn() {
            break;
        }
        block = next;
    }
    // Every other variable goes into a checksum, which keeps them all live.
    let is_summed = |var: &usize| var % 4 != 3;
    let sum = (1..frame.vars.len())
        .filter(is_summed)
        .fold(0u64, |sum, var| sum.rotate_left(5) ^ tame(function.vars[var], frame.vars[var]));
    frame.world.globals[BYTES - 8..].iter_mut().zip(sum.to_le_bytes()).for_each(|(byte, part)| *byte ^= part);
    Ok(function.results.iter().map(|&var| frame.vars[var]).collect())
}

fn float(ty: Ty, bits: u64) -> f64 {
    if ty == Ty::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

fn from_float(ty: Ty, value: f64) -> u64 {
    if ty == Ty::F32 { (value as f32).to_bits().into() } else { value.to_bits() }
}

/// The bits of a NaN are not specified, so it is seen as zero.
fn tame(ty: Ty, bits: u64) -> u64 {
    if ty.is_float() && float(ty, bits).is_nan() { 0 } else { bits }
}

fn signed(ty: Ty, bits: u64) -> i128 {
    ty.wrap(bits as i64).into()
}

fn binary(op: Binary, ty: Ty, x: u64, y: u64) -> u64 {
    use Binary::*;
    if ty.is_float() {
        let (x, y) = (float(ty, x), float(ty, y));
        return from_float(ty, [x + y, x - y, x * y, x / y][op as usize]);
    }
    let (divisor, count) = (if y == 0 { 7 } else { y }, y as u32 & (ty.bits() - 1));
    match op {
        Add => x.wrapping_add(y),
        Sub => x.wrapping_sub(y),
        Mul => x.wrapping_mul(y),
        Div => (signed(ty, x) / signed(ty, divisor)) as u64,
        Rem => (signed(ty, x) % signed(ty, divisor)) as u64,
        DivU => x / divisor,
        RemU => x % divisor,
        And => x & y,
        Or => x | y,
        Xor => x ^ y,
        Shl => x << count,
        ShrU => x >> count,
        Shr => (signed(ty, x) >> count) as u64,
        RotateLeft => x << count | (u128::from(x) >> (ty.bits() - count)) as u64,
        MulHigh => ((signed(ty, x) * signed(ty, y)) >> 64) as u64,
        MulHighU => ((u128::from(x) * u128::from(y)) >> 64) as u64,
    }
}

fn unary(op: Unary, ty: Ty, x: u64) -> u64 {
    use Unary::*;
    let through = |op: fn(f64) -> f64| from_float(ty, op(float(ty, x)));
    match op {
        Neg if ty.is_float() => through(|x| -x),
        Neg => x.wrapping_neg(),
        Not => !x,
        TrailingZeros => (0..ty.bits()).take_while(|bit| x >> bit & 1 == 0).count() as u64,
        BitLength => x.checked_ilog2().map_or(0, |log| log + 1).into(),
        SwapBytes => x.swap_bytes() >> (64 - ty.bits()),
        CountOnes => x.count_ones().into(),
        Sqrt => through(f64::sqrt),
        Abs => through(f64::abs),
        RoundToEven => through(f64::round_ties_even),
        Floor => through(f64::floor),
        Ceil => through(f64::ceil),
        RoundToZero => through(f64::trunc),
    }
}

fn convert(to: Ty, from: Ty, is_signed: bool, x: u64) -> u64 {
    let integer = if is_signed { signed(from, x) } else { x.into() };
    match (from.is_float(), to) {
        (true, Ty::F32 | Ty::F64) => from_float(to, float(from, x)),
        (false, Ty::F32) => from_float(to, (integer as f32).into()),
        (false, Ty::F64) => from_float(to, integer as f64),
        (false, _) => integer as u64,
        (true, _) => {
            let value = if is_signed { float(from, x) } else { float(from, x).abs() };
            if value.abs() < 2f64.powi(to.bits() as i32 - i32::from(is_signed)) { value as i128 as u64 } else { 0 }
        }
    }
}

fn compare(cond: Cond, ty: Ty, x: u64, y: u64) -> bool {
    let order = match cond {
        _ if ty.is_float() => float(ty, x).partial_cmp(&float(ty, y)),
        Cond::LtU | Cond::LeU => x.partial_cmp(&y),
        _ => signed(ty, x).partial_cmp(&signed(ty, y)),
    };
    order.map_or(cond == Cond::Ne, |order| match cond {
        Cond::Eq => order.is_eq(),
        Cond::Ne => order.is_ne(),
        Cond::Lt | Cond::LtU => order.is_lt(),
        Cond::Le | Cond::LeU => order.is_le(),
    })
}

impl Frame<'_, '_> {
    fn burn(&mut self) -> bool {
        self.fuel -= 1;
        self.fuel >= 0
    }

    fn bytes(&mut self, place: &Place, size: u64) -> &mut [u8] {
        let start =
            place.offset as u64 + place.index.as_ref().map_or(0, |(index, scale)| (self.eval(index) & 7) << scale);
        let bytes = match place.region {
            Region::Heap(var) => &mut self.world.heap[self.vars[var] as usize..],
            Region::Global => &mut self.world.globals[..],
            Region::Slot(slot) => &mut self.slots[slot][..],
        };
        &mut bytes[start as usize..][..size as usize]
    }

    fn load(&mut self, ty: Ty, place: &Place) -> u64 {
        self.bytes(place, ty.bytes().into()).iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
    }

    fn store(&mut self, ty: Ty, place: &Place, value: u64) {
        self.bytes(place, ty.bytes().into()).copy_from_slice(&value.to_le_bytes()[..ty.bytes() as usize]);
    }

    fn cells(&mut self, cells: Cells) -> &mut [u64; CELLS] {
        cells.map_or(&mut self.world.cells, |slot| &mut self.cells[slot])
    }

    fn eval(&mut self, expr: &Expr) -> u64 {
        let (function, ty) = (self.function, self.function.ty(expr));
        let bits = match expr {
            Expr::Const(_, bits) => *bits as u64,
            Expr::Var(var) => self.vars[*var],
            Expr::Binary(op, x, y) => binary(*op, ty, self.eval(x), self.eval(y)),
            Expr::Unary(op, x) => unary(*op, ty, self.eval(x)),
            Expr::Convert(_, is_signed, x) => convert(ty, function.ty(x), *is_signed, self.eval(x)),
            Expr::Compare(cond, x, y) => compare(*cond, function.ty(x), self.eval(x), self.eval(y)).into(),
            Expr::Select(condition, yes, no) => match self.eval(condition) {
                0 => self.eval(no),
                _ => self.eval(yes),
            },
            Expr::Load(_, place) | Expr::Assemble(_, place, false) => self.load(ty, place),
            Expr::Assemble(_, place, true) => unary(Unary::SwapBytes, ty, self.load(ty, place)),
            Expr::Pointer(offset) => self.eval(offset),
            Expr::LoadCell(cells, index) => self.cells(*cells)[*index],
        };
        ty.unsigned(bits as i64)
    }

    fn run(&mut self, body: &[Stmt]) -> Result<(), End> {
        body.iter().try_for_each(|stmt| self.step(stmt))
    }

    fn step(&mut self, stmt: &Stmt) -> Result<(), End> {
        let function = self.function;
        match stmt {
            Stmt::Assign(var, value) => self.vars[*var] = self.eval(value),
            Stmt::Store(place, value) | Stmt::Scatter(place, value, _) => {
                let (ty, bits) = (function.ty(value), self.eval(value));
                let swapped = matches!(stmt, Stmt::Scatter(.., true));
                self.store(ty, place, if swapped { unary(Unary::SwapBytes, ty, bits) } else { tame(ty, bits) });
            }
            Stmt::Copy(to, from, size) => {
                let bytes = self.bytes(from, *size).to_vec();
                self.bytes(to, *size).copy_from_slice(&bytes);
            }
            Stmt::Zero(place, size) => self.bytes(place, *size).fill(0),
            Stmt::Reset(slot) => (self.slots[*slot], self.cells[*slot]) = (vec![0; BYTES], [0; CELLS]),
            Stmt::StoreCell(cells, index, value) => {
                let new = self.eval(value);
                let old = std::mem::replace(&mut self.cells(*cells)[*index], new);
                self.world.marked.extend([old, new].into_iter().filter(|_| cells.is_none()));
            }
            Stmt::CopyCells(to, from) => {
                let new = *self.cells(*from);
                let old = std::mem::replace(self.cells(*to), new);
                self.world.marked.extend(old.into_iter().chain(new).filter(|_| to.is_none() && from.is_some()));
            }
            Stmt::Atomic(op, var, place, value) => {
                let (ty, value) = (function.ty(value), self.eval(value));
                let old = self.load(ty, place);
                let new = match op {
                    Atomic::Swap => value,
                    Atomic::Add => old.wrapping_add(value),
                    Atomic::And => old & value,
                    Atomic::Or => old | value,
                };
                self.store(ty, place, new);
                var.iter().for_each(|&var| self.vars[var] = old);
            }
            Stmt::CompareAndSwap(var, place, old, new) => {
                let (ty, new) = (function.ty(new), self.eval(new));
                let matches = self.load(ty, place) == self.eval(old);
                if matches {
                    self.store(ty, place, new);
                }
                self.vars[*var] = matches.into();
            }
            Stmt::Wide(op, steps, last) => {
                let mut extra = if steps.len() == 2 { 0 } else { u128::from(self.vars[*last] & 1) };
                for &[x, y] in steps {
                    let (a, b) = (u128::from(self.vars[x]), u128::from(self.vars[y]));
                    let (first, second) = match op {
                        Wide::Add => (a + b + extra, (a + b + extra) >> 64),
                        Wide::Sub => (a.wrapping_sub(b + extra), (a < b + extra).into()),
                        Wide::Mul => ((a * b) >> 64, a * b),
                        Wide::Div => (((extra & 1) << 64 | a) / (b | 2), ((extra & 1) << 64 | a) % (b | 2)),
                    };
                    (self.vars[x], extra) = (first as u64, (second as u64).into());
                }
                self.vars[*last] = extra as u64;
            }
            Stmt::Check(kind, x, y) => {
                let (x, y) = (self.eval(x), self.eval(y));
                if x > y || x == y && *kind == Bounds::Index {
                    return Err(End::OutOfBounds(*kind as i32, x, y));
                }
            }
            Stmt::Call(callee, _, args, vars) => {
                let args = args.iter().map(|arg| self.eval(arg)).collect();
                let results = call(self.world, *callee, args)?;
                vars.iter()
                    .zip(results)
                    .filter(|(var, _)| **var != usize::MAX)
                    .for_each(|(&var, result)| self.vars[var] = result);
            }
            Stmt::Collect(_) => {}
            Stmt::Count(var, start, cond, limit, step, body) => {
                let (ty, limit) = (function.vars[*var], self.eval(limit));
                self.vars[*var] = self.eval(start);
                while if *step > 0 {
                    compare(*cond, ty, self.vars[*var], limit)
                } else {
                    compare(*cond, ty, limit, self.vars[*var])
                } && self.burn()
                {
                    self.run(body)?;
                    self.vars[*var] = ty.unsigned((self.vars[*var] as i64).wrapping_add(*step));
                }
            }
            Stmt::If(condition, _, yes, no) => match self.eval(condition) {
                0 => self.run(no)?,
                _ => self.run(yes)?,
            },
        }
        Ok(())
    }
}

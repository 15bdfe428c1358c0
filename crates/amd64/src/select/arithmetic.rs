//! Arithmetic, conversions and comparisons. Where the upper bits do not matter, narrow integers use 32-bit instructions.

use super::memory::Address;
use super::{Draft, Selector};
use crate::mir::*;
use crate::reg::*;
use cranelift_entity::EntityRef;
use gallop_ssa::{self as ssa, Binary, Cond, Convert, Ty, Unary, Value};

const TEST: u32 = 0x85;
/// The group of `test`, `not`, `neg`, `mul`, `imul`, `div` and `idiv`.
const GROUP: u32 = 0xf7;
/// Older processors ignore the prefix, which makes it the faster `tzcnt` on others.
const BIT_SCAN_FORWARD: Opcode = Opcode { prefix: 0xf3, ..Opcode::sized(0x0fbc, Ty::I64) };
const BIT_SCAN_REVERSE: Opcode = Opcode::sized(0x0fbd, Ty::I64);
const WIDE_RESULT: RegSet = RegSet::of(&[RAX, RDX]);

fn word(ty: Ty) -> Ty {
    if ty.bytes() < 4 { Ty::I32 } else { ty }
}

pub fn alu(op: Binary) -> Option<Alu> {
    match op {
        Binary::Add => Some(Alu::Add),
        Binary::Sub => Some(Alu::Sub),
        Binary::And => Some(Alu::And),
        Binary::Or => Some(Alu::Or),
        Binary::Xor => Some(Alu::Xor),
        _ => None,
    }
}

fn extension(from: Ty, signed: bool) -> Opcode {
    match from {
        _ if !signed => Opcode::load(from),
        Ty::I8 => Opcode::sized(0x0fbe, Ty::I64),
        Ty::I16 => Opcode::sized(0x0fbf, Ty::I64),
        _ => Opcode::sized(0x63, Ty::I64),
    }
}

/// `movd` or `movq`: with 0x0f6e into an SSE register, with 0x0f7e out of one.
fn transfer(code: u32, ty: Ty) -> Opcode {
    Opcode { prefix: 0x66, ..Opcode::sized(code, ty) }
}

impl<'a> Selector<'a> {
    pub(super) fn binary(&mut self, op: Binary, ty: Ty, x: Value, y: Value, result: Virtual) {
        use Binary::*;
        if ty.is_float() {
            let opcode = Opcode::scalar([0x0f58, 0x0f5c, 0x0f59, 0x0f5e][op as usize], ty);
            return self.two_address(opcode, op.commutes(), x, y).defines(result);
        }
        match (op, self.immediate(y)) {
            (Add, _) => self.add(ty, x, y, result),
            (And, None) if self.func.as_int(y) == Some(0xffff_ffff) => {
                self.emit(Op::Compute(Opcode::load(Ty::I32))).reads(x).defines(result);
            }
            (Sub | And | Or | Xor, _) => self.arithmetic(alu(op).expect("it is listed"), ty, x, y).defines(result),
            (Mul, Some(factor @ (3 | 5 | 9))) => {
                let x = self.register(x);
                let address = Address::at(x).indexed(x, (factor - 1).ilog2() as u8);
                self.emit(Op::Compute(Opcode::sized(0x8d, word(ty)))).mem(address, Effect::None).defines(result);
            }
            (Mul, Some(factor)) => {
                let (code, size) = if i8::try_from(factor).is_ok() { (0x6b, 1) } else { (0x69, 4) };
                self.emit(Op::Compute(Opcode::sized(code, word(ty)).with_immediate(size)))
                    .reads(x)
                    .imm(factor)
                    .defines(result);
            }
            (Mul, None) => self.two_address(Opcode::sized(0x0faf, word(ty)), true, x, y).defines(result),
            (Shl, _) => self.shift(4, word(ty), ty, x, y, result),
            (ShrU, _) => self.shift(5, ty, ty, x, y, result),
            (Shr, _) => self.shift(7, ty, ty, x, y, result),
            (RotateLeft, _) => self.shift(0, ty, ty, x, y, result),
            (MulHigh | MulHighU, _) => _ = self.multiply_wide(op == MulHigh, x, y).defines_in(result, RDX),
            (Div | Rem | DivU | RemU, _) => {
                let signed = matches!(op, Div | Rem);
                let [x, y] = [x, y].map(|operand| match ty {
                    Ty::I8 | Ty::I16 => self.extend(operand, signed),
                    _ => self.register(operand),
                });
                let draft = if signed {
                    self.emit(Op::Divide(word(ty))).reads_in(y, RegSet::INTEGERS - WIDE_RESULT).reads_in(x, RAX)
                } else {
                    let high = self.constant(0);
                    self.divide_wide(word(ty), high, x, y)
                };
                draft.clobbers(WIDE_RESULT).defines_in(result, if matches!(op, Div | DivU) { RAX } else { RDX });
            }
        }
    }

    /// An instruction that overwrites its first operand and may take its second from memory.
    fn two_address(&mut self, opcode: Opcode, commutes: bool, x: Value, y: Value) -> Draft<'_, 'a> {
        let (x, y) = if commutes && self.can_absorb_load(x) && !self.can_absorb_load(y) { (y, x) } else { (x, y) };
        if self.can_absorb_load(y) && self.func[y].ty.bytes() >= 4 {
            return self.emit(Op::Update(opcode)).reads(x).reads_anywhere(y);
        }
        self.emit(if commutes { Op::Combine(opcode) } else { Op::Update(opcode) }).reads(x).reads(y)
    }

    fn arithmetic(&mut self, op: Alu, ty: Ty, x: Value, y: Value) -> Draft<'_, 'a> {
        match self.immediate(y) {
            Some(constant) => {
                let ty = if op == Alu::And && constant >= 0 { Ty::I32 } else { word(ty) };
                self.emit(Op::Modify(Opcode::alu_immediate(ty, constant.into()), op as u8)).reads(x).imm(constant)
            }
            None => self.two_address(op.reading(word(ty)), !matches!(op, Alu::Sub | Alu::SubBorrow), x, y),
        }
    }

    fn add(&mut self, ty: Ty, x: Value, y: Value, result: Virtual) {
        if let Some(constant) = self.immediate(y) {
            return self.emit(Op::Add(word(ty))).reads(x).imm(constant).defines(result);
        }
        for (base, scaled) in [(x, y), (y, x)] {
            if let Some((index, scale @ 1..=3)) = self.func.with_constant(scaled, Binary::Shl)
                && self.is_absorbable(scaled)
            {
                let address = Address::at(self.register(base)).indexed(self.register(index), scale as u8);
                return self
                    .emit(Op::Compute(Opcode::sized(0x8d, word(ty))))
                    .mem(address, Effect::None)
                    .defines(result);
            }
        }
        if ty.bytes() >= 4 && (self.can_absorb_load(x) || self.can_absorb_load(y)) {
            return self.arithmetic(Alu::Add, ty, x, y).defines(result);
        }
        self.emit(Op::Add(word(ty))).reads(x).reads(y).defines(result);
    }

    /// A shift or rotation, done at `width`, of a value of type `ty`.
    fn shift(&mut self, digit: u8, width: Ty, ty: Ty, x: Value, count: Value, result: Virtual) {
        if let Some(count) = self.func.as_int(count) {
            let opcode = Opcode::sized(0xc1, width).with_immediate(1);
            return self
                .emit(Op::Modify(opcode, digit))
                .reads(x)
                .imm(count as i32 & (ty.bits() as i32 - 1))
                .defines(result);
        }
        // The processor applies this mask itself.
        let mask = i64::from(word(ty).bits() - 1);
        let masked = self.func.with_constant(count, Binary::And).filter(|&(_, given)| given & mask == mask);
        let count = masked.map_or(count, |(count, _)| count);
        let draft = self.emit(Op::Modify(Opcode::sized(0xd3, width), digit)).reads(x).reads_at(count, RCX);
        draft.defines_in(result, RegSet::INTEGERS - RCX);
    }

    fn multiply_wide(&mut self, signed: bool, x: Value, y: Value) -> Draft<'_, 'a> {
        let op = Op::ApplyTo(Opcode::sized(GROUP, Ty::I64), 4 + u8::from(signed));
        self.emit(op).reads(x).reads_at(y, RAX).clobbers(WIDE_RESULT)
    }

    fn divide_wide(&mut self, ty: Ty, high: Virtual, low: Virtual, divisor: Virtual) -> Draft<'_, 'a> {
        let draft =
            self.emit(Op::ApplyTo(Opcode::sized(GROUP, ty), 6)).reads_in(divisor, RegSet::INTEGERS - WIDE_RESULT);
        draft.reads_in(low, RAX).reads_in(high, RDX).clobbers(WIDE_RESULT)
    }

    /// A wide multiplication or division; `next` is its second result if that is used.
    pub(super) fn wide(&mut self, value: Value, next: Value, result: Virtual) {
        let ssa::Inst { op, args: [x, y, z], .. } = self.func[value];
        let second = (self.func[next].op == ssa::Op::Second).then(|| self.register(next));
        let (draft, second_reg) = if op == ssa::Op::MulWide {
            (self.multiply_wide(false, x, y).defines_in(result, RDX), RAX)
        } else {
            let [high, low, divisor] = [x, y, z].map(|operand| self.register(operand));
            (self.divide_wide(Ty::I64, high, low, divisor).defines_in(result, RAX), RDX)
        };
        if let Some(second) = second {
            draft.defines_in(second, second_reg);
        }
    }

    pub(super) fn second(&mut self, first: Value, result: Virtual) {
        self.register(first);
        if matches!(self.func[first].op, ssa::Op::AddCarry | ssa::Op::SubBorrow) {
            let carry = self.emit(Op::Set(Flags::BELOW)).yields(Ty::I8);
            self.emit(Op::Compute(Opcode::load(Ty::I8))).reads_temporary(carry).defines(result);
        }
    }

    pub(super) fn with_carry(&mut self, value: Value, before: &[Value], result: Virtual) {
        let func = self.func;
        let ssa::Inst { op, args: [x, y, carry], .. } = func[value];
        let (plain, chained) =
            if op == ssa::Op::AddCarry { (Alu::Add, Alu::AddCarry) } else { (Alu::Sub, Alu::SubBorrow) };
        if func.as_int(carry) == Some(0) {
            return self.arithmetic(plain, Ty::I64, x, y).defines(result);
        }
        let last_to_set_flags =
            before.iter().rfind(|&&other| !matches!(func[other].op, ssa::Op::Load | ssa::Op::Second));
        match last_to_set_flags {
            Some(&first)
                if matches!(func[first].op, ssa::Op::AddCarry | ssa::Op::SubBorrow)
                    && (func[carry].op, func[carry].args[0]) == (ssa::Op::Second, first) =>
            {
                self.register(first);
            }
            _ => _ = self.emit(Op::Modify(Opcode::sized(GROUP, Ty::I32), 3)).reads(carry).yields(Ty::I32),
        }
        self.code.chains_carries = true;
        self.arithmetic(chained, Ty::I64, x, y).defines(result);
    }

    /// `x` in a whole register.
    fn extend(&mut self, x: Value, signed: bool) -> Virtual {
        let ty = self.func[x].ty;
        if ty.bytes() == 8 || !signed && self.is_zero_extended(x) {
            return self.register(x);
        }
        self.emit(Op::Compute(extension(ty, signed))).reads_anywhere(x).yields(Ty::I64)
    }

    pub(super) fn unary(&mut self, op: Unary, ty: Ty, x: Value, result: Virtual) {
        match op {
            Unary::Neg | Unary::Abs if ty.is_float() => {
                let sign = 1 << (ty.bits() - 1);
                let (code, mask) = if op == Unary::Neg { (0x0f57, sign) } else { (0x0f54, !sign) };
                let mask = self.constant(mask);
                self.emit(Op::Combine(Opcode::new(0, code))).reads(x).reads_in(mask, RegSet::FLOATS).defines(result);
            }
            Unary::Neg | Unary::Not | Unary::Abs => {
                let digit = if op == Unary::Not { 2 } else { 3 };
                self.emit(Op::Modify(Opcode::sized(GROUP, word(ty)), digit)).reads(x).defines(result);
            }
            Unary::SwapBytes if ty.bytes() >= 4 => self.emit(Op::SwapBytes(ty)).reads(x).defines(result),
            Unary::SwapBytes => {
                self.emit(Op::Modify(Opcode::sized(0xc1, ty).with_immediate(1), 0)).reads(x).imm(8).defines(result);
            }
            Unary::TrailingZeros if ty.bytes() == 8 => self.scan_bits(BIT_SCAN_FORWARD, x, 64).defines(result),
            Unary::TrailingZeros => {
                let set_bit = Op::Modify(Opcode::sized(0x0fba, Ty::I64).with_immediate(1), 5);
                let bounded = self.emit(set_bit).reads(x).imm(ty.bits() as i32).yields(Ty::I64);
                self.emit(Op::Compute(BIT_SCAN_FORWARD)).reads_temporary(bounded).defines(result);
            }
            Unary::BitLength if ty.bytes() == 8 => {
                let highest = self.scan_bits(BIT_SCAN_REVERSE, x, -1).yields(ty);
                self.emit(Op::Add(ty)).reads_temporary(highest).imm(1).defines(result);
            }
            Unary::BitLength => {
                let x = self.extend(x, false);
                let address = Address::at(x).indexed(x, 0).plus(1);
                let odd = self.emit(Op::Compute(Opcode::LEA)).mem(address, Effect::None).yields(Ty::I64);
                self.emit(Op::Compute(BIT_SCAN_REVERSE)).reads_temporary(odd).defines(result);
            }
            Unary::CountOnes => {
                let (x, opcode) = (self.extend(x, false), Opcode { prefix: 0xf3, ..Opcode::sized(0x0fb8, Ty::I64) });
                self.emit(Op::Compute(opcode)).reads_temporary(x).defines(result);
            }
            Unary::Sqrt => self.emit(Op::ComputeFresh(Opcode::scalar(0x0f51, ty))).reads(x).defines(result),
            Unary::RoundToEven | Unary::Floor | Unary::Ceil | Unary::RoundToZero => {
                let opcode = Opcode::new(0x66, 0x0f3a0a + u32::from(ty == Ty::F64)).with_immediate(1);
                self.emit(Op::ComputeFresh(opcode)).reads(x).imm(op as i32 - Unary::RoundToEven as i32).defines(result);
            }
        }
    }

    /// A scan that finds no bit leaves its result alone.
    fn scan_bits(&mut self, opcode: Opcode, x: Value, for_zero: i64) -> Draft<'_, 'a> {
        let for_zero = self.constant(for_zero);
        self.emit(Op::Update(opcode)).reads_temporary(for_zero).reads(x)
    }

    /// The instruction yields its second operand unless the first is less. Both orders together have the bits of a NaN
    /// or of -0.
    pub(super) fn float_min(&mut self, ty: Ty, x: Value, y: Value, result: Virtual) {
        let min = Op::Update(Opcode::scalar(0x0f5d, ty));
        let [first, second] = [(x, y), (y, x)].map(|(x, y)| self.emit(min).reads(x).reads(y).yields(ty));
        self.emit(Op::Combine(Opcode::new(0, 0x0f56))).reads_temporary(first).reads_temporary(second).defines(result);
    }

    pub(super) fn branch(&mut self, condition: Value) {
        if let ssa::Inst { op: ssa::Op::Compare(cond @ (Cond::Eq | Cond::Ne)), args: [x, y, _], .. } =
            self.func[condition]
            && self.func[x].ty.is_float()
            && self.is_nearby(condition)
        {
            self.compare(cond, x, y, false);
            self.emit(Op::Branch(if cond == Cond::Eq { Flags::EQUAL } else { Flags::NOT_EQUAL })).imm(1);
        } else {
            let flags = self.condition(condition);
            self.emit(Op::Branch(flags));
        }
    }

    pub(super) fn convert(&mut self, op: Convert, ty: Ty, x: Value, result: Virtual) {
        let from = self.func[x].ty;
        let op = match op {
            Convert::SignExtend | Convert::ZeroExtend => {
                return self
                    .emit(Op::Compute(extension(from, op == Convert::SignExtend)))
                    .reads_anywhere(x)
                    .defines(result);
            }
            Convert::Truncate => Op::Move,
            Convert::IntToFloat => Op::ComputeFresh(Opcode { wide: from.bytes() == 8, ..Opcode::scalar(0x0f2a, ty) }),
            Convert::FloatToInt => Op::Compute(Opcode { wide: ty.bytes() == 8, ..Opcode::scalar(0x0f2c, from) }),
            Convert::FloatToFloat => Op::ComputeFresh(Opcode::scalar(0x0f5a, from)),
            Convert::Bits if ty.is_float() => Op::Compute(transfer(0x0f6e, ty)),
            Convert::Bits => Op::Extract(transfer(0x0f7e, ty)),
        };
        self.emit(op).reads(x).defines(result);
    }

    /// A comparison's outcome as 0 or 1.
    pub(super) fn boolean(&mut self, cond: Cond, x: Value, y: Value, result: Virtual) {
        let ty = self.func[x].ty;
        if ty.is_float() && matches!(cond, Cond::Eq | Cond::Ne) {
            let compare = Op::Combine(Opcode::scalar(0x0fc2, ty).with_immediate(1));
            let mask = self.emit(compare).reads(x).reads(y).imm(if cond == Cond::Eq { 0 } else { 4 }).yields(ty);
            let mask = self.emit(Op::Extract(transfer(0x0f7e, Ty::I32))).reads_temporary(mask).yields(Ty::I32);
            let and = Op::Modify(Opcode::alu_immediate(Ty::I32, 1), Alu::And as u8);
            return self.emit(and).reads_temporary(mask).imm(1).defines(result);
        }
        let flags = self.compare(cond, x, y, self.notes[self.current.index()].uses == 1);
        self.emit(Op::Set(flags)).defines(result);
    }

    /// Sets the flags from a boolean.
    pub(super) fn condition(&mut self, value: Value) -> Flags {
        let ssa::Inst { op, args: [x, y, _], .. } = self.func[value];
        match op {
            ssa::Op::Compare(cond)
                if self.is_nearby(value) && !(self.func[x].ty.is_float() && matches!(cond, Cond::Eq | Cond::Ne)) =>
            {
                self.compare(cond, x, y, self.is_absorbable(value))
            }
            _ => {
                self.compare_with_zero(value, true);
                Flags::NOT_EQUAL
            }
        }
    }

    /// Sets the flags. Loads are absorbed only if the comparison is made just `once`.
    fn compare(&mut self, cond: Cond, x: Value, y: Value, once: bool) -> Flags {
        let ty = self.func[x].ty;
        if ty.is_float() {
            // "Above" fails for NaN, as it must.
            self.emit(Op::Apply(Opcode::new(if ty == Ty::F64 { 0x66 } else { 0 }, 0x0f2e))).reads(y).reads(x);
            return if cond == Cond::Lt { Flags::ABOVE } else { Flags::ABOVE_EQUAL };
        }
        let flags = [Flags::EQUAL, Flags::NOT_EQUAL, Flags::LESS, Flags::LESS_EQUAL, Flags::BELOW, Flags::BELOW_EQUAL];
        let rank =
            |value: Value| if self.func[value].op.floats() { 2 } else { u8::from(once && self.can_absorb_load(value)) };
        let (flags, x, y) =
            if rank(x) > rank(y) { (flags[cond as usize].swapped(), y, x) } else { (flags[cond as usize], x, y) };
        let (draft, last) = match self.symbolic_immediate(y) {
            Some((None, 0)) => {
                self.compare_with_zero(x, once);
                return flags;
            }
            Some((sym, constant)) => {
                let opcode = Opcode::alu_immediate(ty, sym.map_or(constant, |_| i32::MAX).into());
                (self.emit(Op::ApplyTo(opcode, Alu::Compare as u8)).imm(constant).imm_sym(sym), x)
            }
            None => (self.emit(Op::Apply(Alu::Compare.reading(ty))).reads(x), y),
        };
        _ = if once { draft.reads_anywhere(last) } else { draft.reads(last) };
        flags
    }

    fn compare_with_zero(&mut self, value: Value, once: bool) {
        let ssa::Inst { op, ty, args: [x, y, _], .. } = self.func[value];
        if once && self.can_absorb_load(value) {
            self.emit(Op::ApplyTo(Opcode::alu_immediate(ty, 0), Alu::Compare as u8)).reads_anywhere(value);
        } else if !(once && op == ssa::Op::Binary(Binary::And) && self.is_absorbable(value)) {
            self.emit(Op::Apply(Opcode::sized(TEST, ty))).reads(value).reads(value);
        } else if let Some(mask) = self.immediate(y) {
            let ty = if (0..128).contains(&mask) { Ty::I8 } else { ty };
            let opcode = Opcode::sized(GROUP, ty).with_immediate(ty.bytes().min(4) as u8);
            self.emit(Op::ApplyTo(opcode, 0)).reads_anywhere(x).imm(mask);
        } else {
            self.emit(Op::Apply(Opcode::sized(TEST, ty))).reads(x).reads_anywhere(y);
        }
    }
}

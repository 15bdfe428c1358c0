//! Local rewrites, which look at an instruction and the definitions of its operands. The builder and the optimiser both
//! add instructions through them.
//!
//! They keep constants on the right of commutative operations and constant offsets in loads and stores. They never
//! change whether the collector sees a value, and never trade a pointer for one that lies after it, which could be
//! past the end of its object.

use crate::eval;
use crate::ir::Binary::*;
use crate::ir::*;
use gallop_object::Class;

/// Whether an offset is small enough for an address, with room to add others like it.
pub(crate) fn is_near(offset: i64) -> bool {
    offset.unsigned_abs() < 1 << 28
}

impl Func {
    /// The operand and the constant of `value`, if it is this operation with a constant.
    #[inline]
    pub fn with_constant(&self, value: Value, op: Binary) -> Option<(Value, i64)> {
        let inst = &self[value];
        if inst.op != Op::Binary(op) {
            return None;
        }
        Some((inst.args[0], self.as_int(inst.args[1])?))
    }

    /// An address as a base and a constant. The base keeps alive whatever the address does.
    pub(crate) fn split_address(&mut self, addr: Value) -> (Value, i64) {
        let Inst { op, ty, imm, .. } = self[addr];
        match op {
            Op::Addr(_) | Op::SlotAddr(_) | Op::Outgoing if imm != 0 => (self.floating(op, ty, 0), imm),
            _ => self
                .with_constant(addr, Add)
                .filter(|&(base, offset)| self[base].ty == Ty::Ptr && offset >= 0 && is_near(offset))
                .unwrap_or((addr, 0)),
        }
    }
}

/// Adds instructions to the end of a block.
pub(crate) struct Cursor<'a> {
    pub func: &'a mut Func,
    pub block: Block,
    pub loc: Loc,
}

impl Cursor<'_> {
    #[inline]
    pub fn emit(&mut self, mut inst: Inst) -> Value {
        self.fold(&mut inst).unwrap_or_else(|| self.func.append(self.block, self.loc, inst))
    }

    pub fn binary(&mut self, op: Binary, x: Value, y: Value) -> Value {
        let ty = if self.func[x].ty == Ty::Ptr { Ty::I64 } else { self.func[x].ty };
        self.emit(Inst::new(Op::Binary(op), ty, &[x, y], 0))
    }

    pub fn binary_int(&mut self, op: Binary, x: Value, y: i64) -> Value {
        let y = self.func.constant(Ty::int(self.func[x].ty.bytes()), y);
        self.binary(op, x, y)
    }

    pub fn unary(&mut self, op: Unary, x: Value) -> Value {
        let ty = if self.func[x].ty == Ty::Ptr { Ty::I64 } else { self.func[x].ty };
        self.emit(Inst::new(Op::Unary(op), ty, &[x], 0))
    }

    pub fn compare(&mut self, cond: Cond, x: Value, y: Value) -> Value {
        self.emit(Inst::new(Op::Compare(cond), Ty::I8, &[x, y], 0))
    }

    pub fn convert(&mut self, op: Convert, ty: Ty, x: Value) -> Value {
        self.emit(Inst::new(Op::Convert(op), ty, &[x], 0))
    }

    pub fn resize(&mut self, ty: Ty, x: Value, signed: bool) -> Value {
        match ty.bytes().cmp(&self.func[x].ty.bytes()) {
            std::cmp::Ordering::Equal => x,
            std::cmp::Ordering::Less => self.convert(Convert::Truncate, ty, x),
            _ => self.convert(if signed { Convert::SignExtend } else { Convert::ZeroExtend }, ty, x),
        }
    }

    /// The value that replaces `inst`, which is [`Value::NONE`] for an effect that is not needed. Without one, `inst`
    /// may still have been improved in place.
    #[inline]
    pub fn fold(&mut self, inst: &mut Inst) -> Option<Value> {
        let [x, y, z] = inst.args;
        match inst.op {
            Op::Binary(op) => self.fold_binary(op, inst),
            Op::Compare(cond) => self.fold_compare(cond, x, y),
            Op::Convert(op) => self.fold_convert(op, inst.ty, x),
            Op::Load | Op::Store | Op::StorePtr => self.fold_access(inst),
            Op::Unary(op) => match self.func[x] {
                Inst { op: Op::Const, imm, .. } => Some(self.func.constant(inst.ty, eval::unary(op, inst.ty, imm)?)),
                inner if inner.op == inst.op && matches!(op, Unary::Neg | Unary::Not | Unary::SwapBytes) => {
                    self.retyped(inst.ty, inner.args[0])
                }
                _ => None,
            },
            Op::Select => match self.func.as_int(x) {
                Some(0) => self.retyped(inst.ty, z),
                Some(_) => self.retyped(inst.ty, y),
                None if y == z => self.retyped(inst.ty, y),
                None if (self.func.as_int(y), self.func.as_int(z)) == (Some(1), Some(0)) && inst.ty != Ty::Ptr => {
                    Some(self.resize(inst.ty, x, false))
                }
                None => None,
            },
            Op::Cast => self.func.as_int(x).map(|value| self.func.constant(inst.ty, value)),
            Op::Copy | Op::CopyPtrs(_) | Op::Zero | Op::ZeroPtrs(_) => (inst.imm == 0 || x == y).then_some(Value::NONE),
            Op::NilCheck => {
                let pointer = &self.func[x];
                let known = matches!(pointer.op, Op::Addr(_) | Op::SlotAddr(_) | Op::Outgoing | Op::Binary(Add))
                    || matches!(pointer.op, Op::GetG | Op::ClosurePtr)
                    || pointer.vouched && pointer.ty == Ty::Ptr;
                known.then_some(Value::NONE)
            }
            Op::BoundsCheck { kind, .. } => {
                let holds = self.decide(kind.cond(), x, y)?;
                holds.then_some(Value::NONE)
            }
            _ => None,
        }
    }

    /// `value` as a result of type `ty`, unless that changes what the collector sees.
    fn retyped(&mut self, ty: Ty, value: Value) -> Option<Value> {
        if self.func[value].ty == ty {
            return Some(value);
        }
        self.func.as_int(value).map(|value| self.func.constant(ty, value))
    }

    fn fold_binary(&mut self, op: Binary, inst: &mut Inst) -> Option<Value> {
        let ty = inst.ty;
        let [left, right] = [0, 1].map(|i| self.func[inst.args[i]]);
        if left.op == Op::Const && right.op == Op::Const {
            return Some(self.func.constant(ty, eval::binary(op, ty, left.imm, right.imm)?));
        }
        if op.commutes() && (left.op == Op::Const || right.ty == Ty::Ptr && left.ty != Ty::Ptr && right.op != Op::Const)
        {
            inst.args.swap(0, 1);
        }
        let [x, y, _] = inst.args;
        if ty.is_float() {
            return self.fold_float(op, ty, x, y);
        }
        if let Some(constant) = self.func.as_int(y) {
            return self.fold_with_constant(op, ty, x, constant);
        }
        match op {
            Sub | Xor if x == y => Some(self.func.constant(ty, 0)),
            And | Or if x == y => self.retyped(ty, x),
            Sub if self.func.as_int(x) == Some(0) => Some(self.unary(Unary::Neg, y)),
            Sub if left.op == Op::Binary(Add) && left.args[0] == y => self.retyped(ty, left.args[1]),
            Sub if left.op == Op::Binary(Add) && left.args[1] == y => self.retyped(ty, left.args[0]),
            Or | Xor | Add => self.fold_rotate(ty, x, y).or_else(|| self.fold_rotate(ty, y, x)),
            _ => None,
        }
    }

    fn fold_float(&mut self, op: Binary, ty: Ty, x: Value, y: Value) -> Option<Value> {
        let Inst { op: Op::Const, imm, .. } = self.func[y] else { return None };
        let constant = eval::float_value(ty, imm);
        let is_power_of_two = constant.to_bits().trailing_zeros() >= 52 && (1e-30..1e30).contains(&constant.abs());
        match op {
            Mul if constant == 2.0 => Some(self.binary(Add, x, x)),
            Div if is_power_of_two => {
                let inverse = self.func.constant(ty, eval::float_bits(ty, constant.recip()));
                Some(self.binary(Mul, x, inverse))
            }
            _ => None,
        }
    }

    fn fold_rotate(&mut self, ty: Ty, high: Value, low: Value) -> Option<Value> {
        let (x, left) = self.func.with_constant(high, Shl)?;
        let (other, right) = self.func.with_constant(low, ShrU)?;
        let whole = (1..ty.bits().into()).contains(&left) && right == i64::from(ty.bits()) - left;
        (x == other && whole && ty != Ty::Ptr).then(|| self.binary_int(RotateLeft, x, left))
    }

    fn fold_with_constant(&mut self, op: Binary, ty: Ty, x: Value, c: i64) -> Option<Value> {
        let unsigned = ty.unsigned(c);
        let log = i64::from(unsigned.trailing_zeros());
        let inner = self.func[x];
        match (op, c) {
            (Add | Sub | Or | Xor | Shl | Shr | ShrU | RotateLeft, 0) | (Mul | Div | DivU, 1) | (And, -1) => {
                self.retyped(ty, x)
            }
            (Mul | And, 0) | (Rem, 1 | -1) => Some(self.func.constant(ty, 0)),
            (Or, -1) => Some(self.func.constant(ty, -1)),
            (Xor, -1) => Some(self.unary(Unary::Not, x)),
            (Mul | Div, -1) => Some(self.unary(Unary::Neg, x)),
            (Sub, _) => Some(self.binary_int(Add, x, c.wrapping_neg())),
            (Mul, _) if unsigned.is_power_of_two() => Some(self.binary_int(Shl, x, log)),
            (DivU, _) if unsigned.is_power_of_two() => Some(self.binary_int(ShrU, x, log)),
            (RemU, _) if unsigned.is_power_of_two() => Some(self.binary_int(And, x, c.wrapping_sub(1))),
            (Add, _) if ty == Ty::Ptr => self.fold_offset(x, c),
            (Xor, 1) if matches!(inner.op, Op::Compare(_)) => {
                let (Op::Compare(cond), [a, b, _]) = (inner.op, inner.args) else { return None };
                let exact = !self.func[a].ty.is_float() || matches!(cond, Cond::Eq | Cond::Ne);
                exact.then(|| self.compare(cond.negated_and_swapped(), b, a))
            }
            (Add | Mul | And | Or | Xor, _) => {
                let (x, earlier) = self.func.with_constant(x, op).filter(|_| inner.ty != Ty::Ptr)?;
                Some(self.binary_int(op, x, eval::binary(op, ty, earlier, c)?))
            }
            (Shl | Shr | ShrU, 1..64) => {
                let (x, earlier) = self.func.with_constant(x, op)?;
                (0..i64::from(ty.bits()) - c).contains(&earlier).then(|| self.binary_int(op, x, earlier + c))
            }
            _ => None,
        }
    }

    fn fold_offset(&mut self, pointer: Value, offset: i64) -> Option<Value> {
        let Inst { op, imm, .. } = self.func[pointer];
        if matches!(op, Op::Addr(_) | Op::SlotAddr(_) | Op::Outgoing) {
            let total = imm.wrapping_add(offset);
            return is_near(total).then(|| self.func.floating(op, Ty::Ptr, total));
        }
        let (base, earlier) = self.func.split_address(pointer);
        (base != pointer).then(|| {
            let total = self.func.constant(Ty::I64, earlier.wrapping_add(offset));
            self.emit(Inst::new(Op::Binary(Add), Ty::Ptr, &[base, total], 0))
        })
    }

    fn fold_convert(&mut self, op: Convert, ty: Ty, x: Value) -> Option<Value> {
        use Convert::*;
        let inner = self.func[x];
        let source = inner.args[0];
        match (op, inner.op) {
            (_, Op::Const) => Some(self.func.constant(ty, eval::convert(op, ty, inner.ty, inner.imm)?)),
            (SignExtend | ZeroExtend | Truncate | FloatToFloat, _) if inner.ty == ty => Some(x),
            (Truncate, Op::Convert(first @ (SignExtend | ZeroExtend | Truncate))) => {
                Some(self.resize(ty, source, first == SignExtend))
            }
            (SignExtend | ZeroExtend, Op::Convert(ZeroExtend)) => Some(self.convert(ZeroExtend, ty, source)),
            (SignExtend, Op::Convert(SignExtend)) => Some(self.convert(SignExtend, ty, source)),
            (Bits, Op::Convert(Bits)) => self.retyped(ty, source),
            _ => None,
        }
    }

    fn fold_compare(&mut self, cond: Cond, x: Value, y: Value) -> Option<Value> {
        if let Some(holds) = self.decide(cond, x, y) {
            return Some(self.func.constant(Ty::I8, holds.into()));
        }
        match (cond, self.func[x].op, self.func.as_int(y)) {
            (Cond::Eq | Cond::Ne, Op::Const, _) => Some(self.compare(cond, y, x)),
            (Cond::Ne, Op::Compare(_), Some(0)) | (Cond::Eq, Op::Compare(_), Some(1)) => Some(x),
            (Cond::Eq, Op::Compare(_), Some(0)) | (Cond::Ne, Op::Compare(_), Some(1)) => {
                Some(self.binary_int(Xor, x, 1))
            }
            _ => None,
        }
    }

    /// The outcome of a comparison, if its operands' own forms settle it.
    pub fn decide(&self, cond: Cond, x: Value, y: Value) -> Option<bool> {
        let (left, right) = (&self.func[x], &self.func[y]);
        match (cond, left.op, right.op) {
            (_, Op::Const, Op::Const) => Some(eval::compare(cond, left.ty, left.imm, right.imm)),
            _ if left.ty.is_float() => None,
            _ if x == y => Some(eval::compare(cond, left.ty, 0, 0)),
            (Cond::LeU, Op::Const, _) if left.imm == 0 => Some(true),
            (Cond::LtU, _, Op::Const) if right.imm == 0 => Some(false),
            (Cond::Eq | Cond::Ne, op, Op::Const) if right.imm == 0 => {
                let is_object = matches!(op, Op::Addr(_) | Op::SlotAddr(_)) || left.vouched && left.ty == Ty::Ptr;
                is_object.then_some(cond == Cond::Ne)
            }
            _ => None,
        }
    }

    fn fold_access(&mut self, inst: &mut Inst) -> Option<Value> {
        let (base, offset) = self.func.split_address(inst.args[0]);
        if is_near(inst.imm + offset) {
            (inst.args[0], inst.imm) = (base, inst.imm + offset);
        }
        let Inst { op: Op::Addr(sym), imm: 0, .. } = self.func[inst.args[0]] else { return None };
        if inst.op != Op::Load || !matches!(sym.class(), Class::Bytes | Class::Words) {
            return None;
        }
        let bytes = sym.name().as_bytes().get(usize::try_from(inst.imm).ok()?..)?.get(..inst.ty.bytes() as usize)?;
        Some(self.func.constant(inst.ty, bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | i64::from(byte))))
    }
}

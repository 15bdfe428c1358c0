//! Division by a constant, as a multiplication by its scaled reciprocal (Granlund and Montgomery, 1994).

use crate::fold::Cursor;
use crate::ir::Binary::*;
use crate::ir::*;

/// The value of `inst`, if that is an integer division or remainder by a constant. It has been folded already.
pub fn by_constant(cursor: &mut Cursor, inst: &Inst) -> Option<Value> {
    let (Op::Binary(op @ (Div | DivU | Rem | RemU)), [x, y, _]) = (inst.op, inst.args) else { return None };
    let divisor = cursor.func.as_int(y).filter(|&divisor| divisor != 0)?;
    let quotient = if matches!(op, DivU | RemU) {
        unsigned(cursor, inst.ty, x, inst.ty.unsigned(divisor))
    } else {
        let quotient = signed(cursor, inst.ty, x, divisor.unsigned_abs());
        if divisor < 0 { cursor.unary(Unary::Neg, quotient) } else { quotient }
    };
    if matches!(op, Div | DivU) {
        return Some(quotient);
    }
    let product = cursor.binary(Mul, quotient, y);
    Some(cursor.binary(Sub, x, product))
}

/// The least `shift` from `least` on, with its multiplier, for which `x * multiplier >> shift` is `x / divisor` for
/// every `x` up to `2^bits`, that one excepted. The multiplier has at most `bits + 1` bits.
fn reciprocal(divisor: u64, bits: u32, least: u32) -> (u128, u32) {
    let divisor = u128::from(divisor);
    let attempt = |shift: u32| {
        let below_power = u128::MAX >> (128 - shift);
        let error = divisor - 1 - below_power % divisor;
        (error <= 1 << (shift - bits)).then_some((below_power / divisor + 1, shift))
    };
    (least..=128).find_map(attempt).expect("the error is below the divisor")
}

fn unsigned(cursor: &mut Cursor, ty: Ty, x: Value, divisor: u64) -> Value {
    let (multiplier, shift) = reciprocal(divisor, ty.bits(), ty.bits());
    let wide = cursor.resize(Ty::I64, x, false);
    let (high, shift) = if ty.bits() < 64 && multiplier < 1 << 32 {
        (cursor.binary_int(Mul, wide, multiplier as i64), shift)
    } else if ty.bits() < 64 {
        (cursor.binary_int(MulHighU, wide, (multiplier << (64 - shift)) as i64), 0)
    } else if multiplier < 1 << 64 {
        (cursor.binary_int(MulHighU, x, multiplier as i64), shift - 64)
    } else {
        // The multiplier's 65th bit adds x, which is done as an average so that it cannot overflow.
        let low = cursor.binary_int(MulHighU, x, multiplier as i64);
        let gap = cursor.binary(Sub, x, low);
        let half = cursor.binary_int(ShrU, gap, 1);
        (cursor.binary(Add, half, low), shift - 65)
    };
    let quotient = cursor.binary_int(ShrU, high, shift.into());
    cursor.resize(ty, quotient, false)
}

fn signed(cursor: &mut Cursor, ty: Ty, x: Value, divisor: u64) -> Value {
    let sign = cursor.binary_int(Shr, x, (ty.bits() - 1).into());
    if divisor.is_power_of_two() {
        let bias = cursor.binary_int(ShrU, sign, (ty.bits() - divisor.ilog2()).into());
        let biased = cursor.binary(Add, x, bias);
        return cursor.binary_int(Shr, biased, divisor.ilog2().into());
    }
    let (multiplier, shift) = reciprocal(divisor, ty.bits() - 1, ty.bits());
    let floor = if ty.bits() < 64 {
        let wide = cursor.resize(Ty::I64, x, true);
        let product = cursor.binary_int(Mul, wide, multiplier as i64);
        let floor = cursor.binary_int(Shr, product, shift.into());
        cursor.resize(ty, floor, true)
    } else {
        let high = cursor.binary_int(MulHigh, x, multiplier as i64);
        let high = if multiplier < 1 << 63 { high } else { cursor.binary(Add, high, x) };
        cursor.binary_int(Shr, high, (shift - 64).into())
    };
    cursor.binary(Sub, floor, sign)
}

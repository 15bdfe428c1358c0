//! Computes operations on constants, as the machine would. What may differ between machines, such as the bits of a NaN
//! or a conversion that overflows, is left for run time.

use crate::ir::{Binary, Cond, Convert, Ty, Unary};

pub fn float_bits(ty: Ty, value: f64) -> i64 {
    if ty == Ty::F32 { (value as f32).to_bits().into() } else { value.to_bits() as i64 }
}

pub fn float_value(ty: Ty, bits: i64) -> f64 {
    if ty == Ty::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits as u64) }
}

/// An `F32` operation done in `f64` and then rounded gives the same result as one done in `f32`.
fn number(ty: Ty, value: f64) -> Option<i64> {
    (!value.is_nan()).then(|| float_bits(ty, value))
}

pub fn binary(op: Binary, ty: Ty, x: i64, y: i64) -> Option<i64> {
    use Binary::*;
    if ty.is_float() {
        let (x, y) = (float_value(ty, x), float_value(ty, y));
        return number(ty, [x + y, x - y, x * y, x / y][op as usize]);
    }
    let (ux, uy, count) = (ty.unsigned(x), ty.unsigned(y), y as u32 % ty.bits());
    Some(match op {
        Add => x.wrapping_add(y),
        Sub => x.wrapping_sub(y),
        Mul => x.wrapping_mul(y),
        Div | DivU | Rem | RemU if y == 0 => return None,
        Div => x.wrapping_div(y),
        Rem => x.wrapping_rem(y),
        DivU => (ux / uy) as i64,
        RemU => (ux % uy) as i64,
        And => x & y,
        Or => x | y,
        Xor => x ^ y,
        Shl => x << count,
        ShrU => (ux >> count) as i64,
        Shr => x >> count,
        RotateLeft => (ux << count | ux >> ((ty.bits() - count) % ty.bits())) as i64,
        MulHigh => ((i128::from(x) * i128::from(y)) >> 64) as i64,
        MulHighU => ((u128::from(ux) * u128::from(uy)) >> 64) as i64,
    })
}

pub fn unary(op: Unary, ty: Ty, x: i64) -> Option<i64> {
    let (bits, float) = (ty.unsigned(x), float_value(ty, x));
    match op {
        Unary::Neg if ty.is_float() => number(ty, -float),
        Unary::Neg => Some(x.wrapping_neg()),
        Unary::Not => Some(!x),
        Unary::TrailingZeros => Some(bits.trailing_zeros().min(ty.bits()).into()),
        Unary::BitLength => Some((64 - bits.leading_zeros()).into()),
        Unary::SwapBytes => Some(x.swap_bytes() >> (64 - ty.bits())),
        Unary::CountOnes => Some(bits.count_ones().into()),
        Unary::Sqrt => number(ty, float.sqrt()),
        Unary::Abs => number(ty, float.abs()),
        Unary::RoundToEven => number(ty, float.round_ties_even()),
        Unary::Floor => number(ty, float.floor()),
        Unary::Ceil => number(ty, float.ceil()),
        Unary::RoundToZero => number(ty, float.trunc()),
    }
}

pub fn convert(op: Convert, to: Ty, from: Ty, x: i64) -> Option<i64> {
    match op {
        Convert::SignExtend | Convert::Truncate | Convert::Bits => Some(x),
        Convert::ZeroExtend => Some(from.unsigned(x) as i64),
        Convert::IntToFloat if to == Ty::F32 => number(to, (x as f32).into()),
        Convert::IntToFloat => number(to, x as f64),
        Convert::FloatToInt => {
            let float = float_value(from, x);
            (float.abs() < (1u64 << (to.bits() - 1)) as f64).then_some(float as i64)
        }
        Convert::FloatToFloat => number(to, float_value(from, x)),
    }
}

pub fn compare(cond: Cond, ty: Ty, x: i64, y: i64) -> bool {
    if ty.is_float() {
        let (x, y) = (float_value(ty, x), float_value(ty, y));
        return [x == y, x != y, x < y, x <= y][cond as usize];
    }
    // Sign extension keeps the unsigned order.
    [x == y, x != y, x < y, x <= y, (x as u64) < y as u64, x as u64 <= y as u64][cond as usize]
}

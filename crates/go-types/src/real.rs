//! The numbers behind floating-point constants: a fraction times a power of two.
//!
//! They are exact until a numerator or denominator grows past a limit, and are then rounded to 512 bits. The separate
//! exponent keeps `1e1000000` as cheap as `1e10`.

use dashu_int::ops::{BitTest, Gcd, UnsignedAbs};
use dashu_int::{IBig, Sign, UBig};
use std::cmp::Ordering;

const EXACT_BITS: usize = 4096;
const ROUNDED_BITS: i64 = 512;
/// Numbers with a greater binary exponent overflow; those with a lesser one than its negative become zero.
const MAX_EXPONENT: i64 = 1 << 31;

/// In lowest terms, with an odd numerator and denominator unless it is zero, so that equal numbers are equal here.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Real {
    num: IBig,
    den: UBig,
    exp: i64,
}

impl From<IBig> for Real {
    fn from(value: IBig) -> Real {
        Real::new(value, UBig::ONE, 0)
    }
}

impl Real {
    pub const ZERO: Real = Real { num: IBig::ZERO, den: UBig::ONE, exp: 0 };

    fn new(num: IBig, den: UBig, exp: i64) -> Real {
        let (sign, num) = num.into_parts();
        let (Some(up), Some(down)) = (num.trailing_zeros(), den.trailing_zeros()) else { return Real::ZERO };
        let (mut num, mut den) = (num >> up, den >> down);
        if !den.is_one() {
            let common = (&num).gcd(&den);
            (num, den) = (num / &common, den / &common);
        }
        let too_long = num.bit_len().max(den.bit_len()) > EXACT_BITS;
        let real = Real { num: IBig::from_parts(sign, num), den, exp: exp + up as i64 - down as i64 };
        if real.exp < -MAX_EXPONENT {
            Real::ZERO
        } else if too_long {
            real.round(ROUNDED_BITS, i64::MIN)
        } else {
            real
        }
    }

    /// `digits × 10^tens × 2^twos`
    pub fn scaled(digits: UBig, tens: i64, twos: i64) -> Real {
        let [tens, twos] = [tens, twos].map(|exponent| exponent.clamp(-2 * MAX_EXPONENT, 2 * MAX_EXPONENT));
        let (mut power, mut square) = (Real::from(IBig::ONE), Real::from(IBig::from(5)));
        for bit in 0..64 - tens.unsigned_abs().leading_zeros() {
            if tens.unsigned_abs() >> bit & 1 == 1 {
                power = power.mul(&square);
            }
            square = square.mul(&square);
        }
        let value = Real::new(digits.into(), UBig::ONE, tens + twos);
        if tens < 0 { value.div(&power) } else { value.mul(&power) }
    }

    pub fn is_zero(&self) -> bool {
        self.num.is_zero()
    }

    pub fn is_negative(&self) -> bool {
        self.num.sign() == Sign::Negative
    }

    pub fn overflows(&self) -> bool {
        self.magnitude() > MAX_EXPONENT
    }

    /// The binary logarithm, give or take one.
    fn magnitude(&self) -> i64 {
        self.exp + (&self.num).unsigned_abs().bit_len() as i64 - self.den.bit_len() as i64
    }

    pub fn neg(&self) -> Real {
        Real { num: -&self.num, ..self.clone() }
    }

    pub fn add(&self, other: &Real) -> Real {
        let gap = self.magnitude() - other.magnitude();
        if other.is_zero() || !self.is_zero() && gap > 2 * EXACT_BITS as i64 {
            return self.clone();
        }
        if self.is_zero() || -gap > 2 * EXACT_BITS as i64 {
            return other.clone();
        }
        let exp = self.exp.min(other.exp);
        let scaled = |a: &Real, b: &Real| (&a.num * &b.den) << (a.exp - exp) as usize;
        Real::new(scaled(self, other) + scaled(other, self), &self.den * &other.den, exp)
    }

    pub fn sub(&self, other: &Real) -> Real {
        self.add(&other.neg())
    }

    pub fn mul(&self, other: &Real) -> Real {
        Real::new(&self.num * &other.num, &self.den * &other.den, self.exp + other.exp)
    }

    /// Dividing by zero gives zero.
    pub fn div(&self, other: &Real) -> Real {
        let num = &self.num * &other.den * other.num.sign();
        Real::new(num, &self.den * (&other.num).unsigned_abs(), self.exp - other.exp)
    }

    pub fn compare(&self, other: &Real) -> Ordering {
        self.sub(other).num.cmp(&IBig::ZERO)
    }

    /// The integer that it is, unless that is absurdly long.
    pub fn to_integer(&self) -> Option<IBig> {
        (self.den.is_one() && (0..=EXACT_BITS as i64).contains(&self.exp)).then(|| &self.num << self.exp as usize)
    }

    /// The nearest number with this many significant bits, none of them below `2^least`. Ties go to the even one.
    fn round(&self, bits: i64, least: i64) -> Real {
        if self.is_zero() || self.magnitude() + 2 < least {
            return Real::ZERO;
        }
        let mut unit = (self.magnitude() - bits).max(least);
        loop {
            let (mut num, mut den) = ((&self.num).unsigned_abs(), self.den.clone());
            if self.exp >= unit {
                num <<= (self.exp - unit) as usize;
            } else {
                den <<= (unit - self.exp) as usize;
            }
            let (quotient, twice_rest) = (&num / &den, (&num % &den) << 1);
            if quotient.bit_len() as i64 <= bits {
                let up = twice_rest > den || twice_rest == den && quotient.bit(0);
                return Real::new(IBig::from_parts(self.num.sign(), quotient + u8::from(up)), UBig::ONE, unit);
            }
            unit += 1;
        }
    }

    /// The nearest `float32` or `float64`, if it is finite.
    pub fn round_to_float(&self, single: bool) -> Option<Real> {
        let (bits, least, limit) = if single { (24, -149, 128) } else { (53, -1074, 1024) };
        Some(self.round(bits, least)).filter(|rounded| rounded.magnitude() < limit)
    }

    pub fn to_f64(&self) -> f64 {
        let Some(rounded) = self.round_to_float(false) else {
            return if self.is_negative() { f64::NEG_INFINITY } else { f64::INFINITY };
        };
        // In two steps, because the power alone may be out of range. Both are exact.
        let power = |exp: i64| f64::from_bits(((exp + 1023) as u64) << 52);
        rounded.num.to_f64().value() * power(rounded.exp / 2) * power(rounded.exp - rounded.exp / 2)
    }
}

/// Six significant digits, as C's `%g` has them.
impl std::fmt::Display for Real {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let tens = (self.magnitude() as f64 * std::f64::consts::LOG10_2) as i64;
        let near_one = self.mul(&Real::scaled(UBig::ONE, -tens, 0)).to_f64();
        let text = format!("{near_one:.5e}");
        let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
        let (digits, exponent) =
            (digits.trim_end_matches('0').trim_end_matches('.'), exponent.parse().unwrap_or(0) + tens);
        match format!("{digits}e{exponent}").parse::<f64>() {
            // Rounding must not make it look like an integer.
            Ok(plain) if plain.fract() == 0.0 && self.to_integer().is_none() && (0..16).contains(&exponent) => {
                write!(f, "{}", self.to_f64())
            }
            Ok(plain) if (-4..6).contains(&exponent) => write!(f, "{plain}"),
            _ => write!(f, "{digits}e{exponent:+03}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimals_round_as_the_standard_parser_rounds_them() {
        let mut seed = 1u64;
        for _ in 0..2000 {
            seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            let (digits, tens) = (seed >> (seed % 61), (seed >> 20) as i64 % 680 - 350);
            let (text, real) = (format!("{digits}e{tens}"), Real::scaled(digits.into(), tens, 0));
            assert_eq!(real.to_f64(), text.parse::<f64>().unwrap(), "{text}");
            let single = real.round_to_float(true).map_or(f64::INFINITY, |rounded| rounded.to_f64());
            assert_eq!(single, text.parse::<f32>().unwrap().into(), "{text}");
        }
    }

    #[test]
    fn huge_numbers_are_cheap_and_print_briefly() {
        let huge = Real::scaled(15u8.into(), 100_000_000, 0);
        assert_eq!(huge.add(&Real::from(IBig::ONE)).to_string(), "1.5e+100000001");
        assert_eq!(Real::scaled(314159265u32.into(), -8, 0).to_string(), "3.14159");
    }
}

//! Exact constants. Integers that fit 64 bits need no memory; anything else is leaked, so that values are `Copy`.

use crate::Basic;
use crate::basic::Class;
use crate::real::Real;
use dashu_int::ops::{BitTest, UnsignedAbs};
use dashu_int::{IBig, UBig};
use gallop_base::{Name, leak};
use gallop_go_syntax::ast::{BinaryOp, LitKind};
use std::cmp::Ordering;
use std::fmt;
use std::sync::OnceLock;

/// The most bits that an untyped integer may have.
const INTEGER_BITS: usize = 512;

#[derive(Clone, Copy, Debug)]
pub enum Value {
    Bool(bool),
    Small(i64),
    /// An integer that is not `Small`.
    Big(&'static IBig),
    Float(&'static Real),
    Complex(&'static (Real, Real)),
    String(Name),
    Concat(&'static Concat),
}

/// A string that is put together only when wanted, so that a long chain of `+` takes linear time.
#[derive(Debug)]
pub struct Concat {
    parts: [Value; 2],
    len: u64,
    whole: OnceLock<Name>,
}

/// Why a type cannot hold a constant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unfit {
    WrongKind,
    Truncated,
    Overflows,
}

impl From<IBig> for Value {
    fn from(value: IBig) -> Value {
        i64::try_from(&value).map_or_else(|_| Value::Big(leak(value)), Value::Small)
    }
}

impl From<Real> for Value {
    fn from(value: Real) -> Value {
        Value::Float(leak(value))
    }
}

impl Value {
    /// The value of a well-formed number.
    pub(crate) fn parse_number(kind: LitKind, text: &[u8]) -> Value {
        if kind == LitKind::Int && text.len() < 16 {
            let small = |digits: &[u8], radix: u32| {
                digits
                    .iter()
                    .try_fold(0, |sum, &c| Some(sum * i64::from(radix) + i64::from(char::from(c).to_digit(radix)?)))
            };
            let value = match text {
                [b'0', b'x', digits @ ..] => small(digits, 16),
                [b'0', digits @ ..] => small(digits, 8),
                digits => small(digits, 10),
            };
            if let Some(value) = value {
                return Value::Small(value);
            }
        }
        let text = String::from_utf8_lossy(text).to_ascii_lowercase().replace(['_', 'i'], "");
        let (radix, text) = match text.as_bytes() {
            [b'0', b'x', ..] => (16, &text[2..]),
            [b'0', b'o', ..] => (8, &text[2..]),
            [b'0', b'b', ..] => (2, &text[2..]),
            [b'0', ..] if kind == LitKind::Int => (8, &text[..]),
            _ => (10, &text[..]),
        };
        let (mantissa, exponent) = text.split_once(if radix == 16 { 'p' } else { 'e' }).unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let digits = UBig::from_str_radix(&format!("{whole}{fraction}"), radix).unwrap_or_default();
        if kind == LitKind::Int {
            return IBig::from(digits).into();
        }
        let beyond = if exponent.starts_with('-') { -1 << 40 } else { 1 << 40 };
        let (exponent, places) = (exponent.parse::<i32>().map_or(beyond, i64::from), fraction.len() as i64);
        let real = match radix {
            16 => Real::scaled(digits, 0, exponent - 4 * places),
            _ => Real::scaled(digits, exponent - places, 0),
        };
        if kind == LitKind::Imag { Value::complex(Real::ZERO, real) } else { real.into() }
    }

    pub(crate) fn complex(real: Real, imaginary: Real) -> Value {
        Value::Complex(leak((real, imaginary)))
    }

    pub fn as_bool(self) -> Option<bool> {
        if let Value::Bool(value) = self { Some(value) } else { None }
    }

    /// The value of an integer that fits.
    pub fn as_integer(self) -> Option<i128> {
        match self {
            Value::Small(value) => Some(value.into()),
            Value::Big(value) => value.try_into().ok(),
            _ => None,
        }
    }

    pub fn as_string(self) -> Option<Name> {
        let concat = match self {
            Value::String(text) => return Some(text),
            Value::Concat(concat) => concat,
            _ => return None,
        };
        Some(*concat.whole.get_or_init(|| {
            let (mut bytes, mut rest) = (Vec::with_capacity(concat.len as usize), vec![self]);
            while let Some(part) = rest.pop() {
                match part {
                    Value::Concat(Concat { parts: [left, right], .. }) => rest.extend([*right, *left]),
                    _ => bytes.extend_from_slice(part.as_string().unwrap_or_default().as_bytes()),
                }
            }
            Name::from_bytes(&bytes)
        }))
    }

    pub(crate) fn string_len(self) -> Option<u64> {
        match self {
            Value::String(text) => Some(text.as_bytes().len() as u64),
            Value::Concat(concat) => Some(concat.len),
            _ => None,
        }
    }

    fn big(self) -> Option<IBig> {
        match self {
            Value::Small(value) => Some(value.into()),
            Value::Big(value) => Some(value.clone()),
            _ => None,
        }
    }

    /// The real and imaginary parts of a number.
    pub(crate) fn parts(self) -> Option<(Real, Real)> {
        match self {
            Value::Float(real) => Some((real.clone(), Real::ZERO)),
            Value::Complex(parts) => Some(parts.clone()),
            _ => Some((self.big()?.into(), Real::ZERO)),
        }
    }

    fn real(self) -> Option<Real> {
        self.parts().filter(|parts| parts.1.is_zero()).map(|parts| parts.0)
    }

    /// The integer that a number of any kind equals.
    #[inline]
    pub(crate) fn to_integer(self) -> Option<Value> {
        match self {
            Value::Small(_) | Value::Big(_) => Some(self),
            _ => Some(self.real()?.to_integer()?.into()),
        }
    }

    /// A complex number is also too small to divide by if the square of its length vanishes.
    pub(crate) fn is_zero_divisor(self) -> bool {
        match self {
            Value::Small(value) => value == 0,
            Value::Float(real) => real.is_zero(),
            Value::Complex((real, imaginary)) => real.mul(real).is_zero() && imaginary.mul(imaginary).is_zero(),
            _ => false,
        }
    }

    pub(crate) fn is_negative(self) -> bool {
        match self {
            Value::Small(value) => value < 0,
            _ => self.real().is_some_and(|real| real.is_negative()),
        }
    }

    /// Whether it is beyond what even an untyped constant may be.
    pub(crate) fn is_excessive(self) -> bool {
        match self {
            Value::Big(value) => value.unsigned_abs().bit_len() > INTEGER_BITS,
            Value::Float(real) => real.overflows(),
            Value::Complex((real, imaginary)) => real.overflows() || imaginary.overflows(),
            Value::Concat(concat) => concat.len > 2_000_000_000,
            _ => false,
        }
    }

    /// The value as one of type `basic`, rounded if need be.
    #[inline]
    pub(crate) fn fit(self, basic: Basic) -> Result<Value, Unfit> {
        match self {
            Value::Small(value) if basic.is_integer() => {
                if holds(basic, value.into()) {
                    Ok(self)
                } else {
                    Err(Unfit::Overflows)
                }
            }
            Value::Bool(_) if basic.is(Class::BOOL) => Ok(self),
            Value::String(_) | Value::Concat(_) if basic.is(Class::STRING) => Ok(self),
            _ => self.fit_number(basic),
        }
    }

    fn fit_number(self, basic: Basic) -> Result<Value, Unfit> {
        if !basic.is(Class::NUMERIC) || matches!(self, Value::Bool(_) | Value::String(_) | Value::Concat(_)) {
            return Err(Unfit::WrongKind);
        }
        if basic.is_integer() {
            let integer = self.to_integer().ok_or(Unfit::Truncated)?;
            let fits = basic.is_untyped() || integer.as_integer().is_some_and(|value| holds(basic, value));
            return match self {
                _ if fits => Ok(integer),
                Value::Big(_) => Err(Unfit::Overflows),
                _ => Err(Unfit::Truncated),
            };
        }
        let round = |real: Real| match basic {
            Basic::UntypedFloat | Basic::UntypedComplex => Ok(real),
            _ => real.round_to_float(matches!(basic, Basic::Float32 | Basic::Complex64)).ok_or(Unfit::Overflows),
        };
        if basic.is_float() {
            return Ok(round(self.real().ok_or(Unfit::Overflows)?)?.into());
        }
        let (real, imaginary) = self.parts().ok_or(Unfit::WrongKind)?;
        Ok(Value::complex(round(real)?, round(imaginary)?))
    }

    /// `^x` for an unsigned integer of this many bits.
    pub(crate) fn complement_in(self, bits: u64) -> Value {
        self.binary(BinaryOp::Xor, IBig::from(u64::MAX >> (64 - bits)).into())
    }

    /// An arithmetic or logical operation that suits the operands. Two integers divide as integers, and not by zero.
    pub(crate) fn binary(self, op: BinaryOp, other: Value) -> Value {
        use BinaryOp::*;
        if let (Value::Small(a), Value::Small(b)) = (self, other) {
            let small = match op {
                Add => a.checked_add(b),
                Sub => a.checked_sub(b),
                Mul => a.checked_mul(b),
                Div => a.checked_div(b),
                Rem => a.checked_rem(b),
                And => Some(a & b),
                Or => Some(a | b),
                Xor => Some(a ^ b),
                AndNot => Some(a & !b),
                Shl => (b < 63 && (a << b) >> b == a).then(|| a << b),
                _ => Some(a >> b.min(63)),
            };
            if let Some(value) = small {
                return Value::Small(value);
            }
        }
        if let (Value::Bool(a), Value::Bool(b)) = (self, other) {
            return Value::Bool(if op == AndAnd { a && b } else { a || b });
        }
        match (self.string_len(), other.string_len()) {
            (Some(0), Some(_)) => return other,
            (Some(_), Some(0)) => return self,
            (Some(a), Some(b)) => {
                return Value::Concat(leak(Concat { parts: [self, other], len: a + b, whole: OnceLock::new() }));
            }
            _ => {}
        }
        if let (Some(a), Some(b)) = (self.big(), other.big()) {
            let count = usize::try_from(&b).unwrap_or(0);
            return Value::from(match op {
                Add => a + b,
                Sub => a - b,
                Mul => a * b,
                Div => a / b,
                Rem => a % b,
                And => a & b,
                Or => a | b,
                Xor => a ^ b,
                AndNot => a & !b,
                Shl => a << count,
                _ => a >> count,
            });
        }
        let (Some((a, b)), Some((c, d))) = (self.parts(), other.parts()) else { return self };
        let (real, imaginary) = match op {
            Add => (a.add(&c), b.add(&d)),
            Sub => (a.sub(&c), b.sub(&d)),
            Mul => (a.mul(&c).sub(&b.mul(&d)), a.mul(&d).add(&b.mul(&c))),
            _ if d.is_zero() => (a.div(&c), b.div(&c)),
            _ => {
                let norm = c.mul(&c).add(&d.mul(&d));
                (a.mul(&c).add(&b.mul(&d)).div(&norm), b.mul(&c).sub(&a.mul(&d)).div(&norm))
            }
        };
        match (self, other) {
            (Value::Complex(_), _) | (_, Value::Complex(_)) => Value::complex(real, imaginary),
            _ => real.into(),
        }
    }

    /// Orders two values of one class. Only equality means anything for booleans and complex numbers.
    pub(crate) fn compare(self, other: Value) -> Ordering {
        match (self, other) {
            (Value::Small(a), Value::Small(b)) => a.cmp(&b),
            (Value::Bool(a), Value::Bool(b)) => a.cmp(&b),
            _ => match (self.parts(), other.parts()) {
                (Some(a), Some(b)) => a.0.compare(&b.0).then_with(|| a.1.compare(&b.1)),
                _ => self.as_string().map(Name::as_bytes).cmp(&other.as_string().map(Name::as_bytes)),
            },
        }
    }

    /// Something to hash that is equal for equal values.
    pub(crate) fn key(self) -> ValueKey {
        match self.to_integer().unwrap_or(self) {
            Value::Bool(value) => ValueKey::Small(value.into()),
            Value::Small(value) => ValueKey::Small(value),
            other => other.as_string().map_or_else(|| ValueKey::Number(other.parts().map(Box::new)), ValueKey::String),
        }
    }
}

#[derive(PartialEq, Eq, Hash)]
pub(crate) enum ValueKey {
    Small(i64),
    String(Name),
    Number(Option<Box<(Real, Real)>>),
}

#[inline]
fn holds(integer: Basic, value: i128) -> bool {
    let bits = integer.size() * 8;
    integer.is_untyped() || if integer.is_signed() { matches!(value >> (bits - 1), 0 | -1) } else { value >> bits == 0 }
}

/// As error messages have it: floats are rounded, and long strings are cut short.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Bool(value) => write!(f, "{value}"),
            Value::Small(value) => write!(f, "{value}"),
            Value::Big(value) => write!(f, "{value}"),
            Value::Float(value) => write!(f, "{value}"),
            Value::Complex((real, imaginary)) => write!(f, "({real} + {imaginary}i)"),
            Value::String(_) | Value::Concat(_) => {
                let quoted = format!("{:?}", self.as_string().unwrap_or_default());
                if quoted.chars().count() > 72 { write!(f, "{quoted:.69}...") } else { f.write_str(&quoted) }
            }
        }
    }
}

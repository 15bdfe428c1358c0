//! The values and types of numbers, characters and strings, for both `#if` and the checker.

use crate::types::Type;

pub enum Number {
    Int(u64, Type),
    Float(f64, Type),
}

pub fn number(text: &[u8]) -> Result<Number, String> {
    let (radix, body) = match text {
        [b'0', b'x' | b'X', rest @ ..] => (16u32, rest),
        [b'0', b'b' | b'B', rest @ ..] => (2, rest),
        [b'0', ..] => (8, text),
        _ => (10, text),
    };
    let count = body.iter().take_while(|&&byte| char::from(byte).is_digit(radix.max(10))).count();
    let (digits, suffix) = body.split_at(count);
    if matches!((radix, suffix), (8 | 10, [b'.' | b'e' | b'E', ..]) | (16, [b'.' | b'p' | b'P', ..])) {
        return float(body, radix == 16).ok_or_else(|| invalid(text));
    }
    let (unsigned, longs) = match suffix {
        [b'u' | b'U', rest @ ..] | [rest @ .., b'u' | b'U'] => (true, rest),
        _ => (false, suffix),
    };
    let longs = match longs {
        _ if digits.is_empty() => return Err(invalid(text)),
        b"" => 0,
        b"l" | b"L" => 1,
        b"ll" | b"LL" => 2,
        _ => return Err(invalid(text)),
    };
    let mut value = 0u64;
    for &digit in digits {
        let digit = char::from(digit).to_digit(radix).ok_or_else(|| invalid(text))?;
        let next = value.checked_mul(radix.into()).and_then(|value| value.checked_add(digit.into()));
        value = next.ok_or("integer constant is too large for its type")?;
    }
    let ranks = [(Type::INT, Type::UINT, 32), (Type::LONG, Type::ULONG, 64), (Type::LLONG, Type::ULLONG, 64)];
    for &(signed_type, unsigned_type, bits) in &ranks[longs..] {
        let needed = u64::BITS - value.leading_zeros();
        if !unsigned && needed < bits {
            return Ok(Number::Int(value, signed_type));
        } else if (unsigned || radix != 10) && needed <= bits {
            return Ok(Number::Int(value, unsigned_type));
        }
    }
    Ok(Number::Int(value, Type::INT128))
}

fn invalid(text: &[u8]) -> String {
    let suffix = text.iter().rev().take_while(|byte| byte.is_ascii_alphabetic());
    let imaginary = suffix.clone().count() <= 3 && suffix.clone().any(|byte| b"ijIJ".contains(byte));
    let shown = String::from_utf8_lossy(text);
    if imaginary { format!("complex numbers are not supported: {shown}") } else { format!("invalid number {shown}") }
}

fn float(text: &[u8], hex: bool) -> Option<Number> {
    let text = str::from_utf8(text).ok()?;
    let (text, ty) = match text.as_bytes().last()? {
        b'f' | b'F' => (&text[..text.len() - 1], Type::FLOAT),
        b'l' | b'L' => (&text[..text.len() - 1], Type::LDOUBLE),
        _ => (text, Type::DOUBLE),
    };
    let value = match (hex, ty == Type::FLOAT) {
        (true, true) => (hex_float(text, 24, -149)? as f32).into(),
        (true, false) => hex_float(text, 53, -1074)?,
        (false, true) => text.parse::<f32>().ok()?.into(),
        (false, false) => text.parse().ok()?,
    };
    Some(Number::Float(value, ty))
}

/// Rounds to `precision` bits, of which none is worth less than 2 to the power `least`.
fn hex_float(text: &str, precision: i64, least: i64) -> Option<f64> {
    let (digits, exponent) = text.split_once(['p', 'P'])?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mut exponent = i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64;
    let mut mantissa = None;
    for digit in whole.chars().chain(fraction.chars()) {
        let (digit, so_far) = (u128::from(digit.to_digit(16)?), mantissa.unwrap_or(0u128));
        let full = so_far >> 100 != 0;
        exponent += if full { 4 } else { 0 };
        mantissa = Some(if full { so_far | u128::from(digit != 0) } else { so_far << 4 | digit });
    }
    let mantissa = mantissa?;
    let excess = (i64::from(u128::BITS - mantissa.leading_zeros()) - precision).max(least - exponent).clamp(0, 120);
    let (kept, twice_lost) = (mantissa >> excess, (mantissa & ((1 << excess) - 1)) << 1);
    let rounded = kept + u128::from(twice_lost + (kept & 1) > 1 << excess);
    let exponent = (exponent + excess).clamp(-2000, 2000) as i32;
    Some(rounded as f64 * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2))
}

/// The type and size of the elements of a string or character literal.
pub fn element(text: &[u8]) -> (Type, usize) {
    match text {
        [b'L', ..] => (Type::INT, 4),
        [b'U', ..] => (Type::UINT, 4),
        [b'u', b'"' | b'\'', ..] => (Type::USHORT, 2),
        _ => (Type::CHAR, 1),
    }
}

/// Appends what is between a literal's quotes, as elements of `size` bytes: UTF-8, UTF-16 or UTF-32.
pub fn decode(text: &[u8], size: usize, out: &mut Vec<u8>) -> Result<(), String> {
    let open = text.iter().position(|byte| matches!(byte, b'"' | b'\'')).expect("a literal has quotes");
    let mut rest = &text[open + 1..text.len() - 1];
    let unit = |out: &mut Vec<u8>, code: u32| out.extend_from_slice(&code.to_le_bytes()[..size]);
    let encode = |out: &mut Vec<u8>, character: char| match size {
        1 => out.extend(character.encode_utf8(&mut [0; 4]).bytes()),
        2 => character.encode_utf16(&mut [0; 2]).iter().for_each(|&half| unit(out, half.into())),
        _ => unit(out, character.into()),
    };
    loop {
        let (plain, escape) = rest.split_at(memchr::memchr(b'\\', rest).unwrap_or(rest.len()));
        if size == 1 {
            out.extend_from_slice(plain);
        } else {
            let plain = str::from_utf8(plain).map_err(|_| "a wide literal must be valid UTF-8")?;
            plain.chars().for_each(|character| encode(out, character));
        }
        let &[_, letter, ..] = escape else { return Ok(()) };
        let (start, radix, most) = match letter {
            b'0'..=b'7' => (1, 8, 3),
            b'x' => (2, 16, usize::MAX),
            b'u' => (2, 16, 4),
            b'U' => (2, 16, 8),
            _ => (2, 16, 0),
        };
        let digits = escape[start..].iter().take(most).map_while(|&byte| char::from(byte).to_digit(radix));
        let (count, code) =
            digits.fold((0, 0u32), |(count, code), digit| (count + 1, code.wrapping_mul(radix) | digit));
        rest = &escape[start + count..];
        match letter {
            b'x' if count == 0 => return Err("\\x has no hexadecimal digits".into()),
            b'0'..=b'7' | b'x' => unit(out, code),
            b'u' | b'U' => {
                encode(out, char::from_u32(code).filter(|_| count == most).ok_or("invalid universal character name")?);
            }
            0x80.. => rest = &escape[1..],
            _ => {
                let known = b"abtnvfreE".iter().position(|&known| known == letter);
                unit(out, known.map_or(letter.into(), |index| [7, 8, 9, 10, 11, 12, 13, 27, 27][index]));
            }
        }
    }
}

pub fn character(text: &[u8]) -> Result<(i64, Type), String> {
    let (ty, size) = element(text);
    let mut bytes = Vec::new();
    decode(text, size, &mut bytes)?;
    let join = |value: u32, &byte: &u8| value << 8 | u32::from(byte);
    Ok(match bytes[..] {
        [] => return Err("empty character constant".into()),
        [byte] => ((byte as i8).into(), Type::INT),
        _ if size == 1 => ((bytes.iter().fold(0, join) as i32).into(), Type::INT),
        _ => {
            let last = bytes.iter().rev().take(size).fold(0, join);
            (if ty == Type::INT { (last as i32).into() } else { last.into() }, ty)
        }
    })
}

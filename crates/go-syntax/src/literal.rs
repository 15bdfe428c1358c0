//! The form and value of literals and identifiers.

use crate::ast::LitKind;
use gallop_base::Name;
use unicode_general_category::{GeneralCategory as Category, get_general_category};

/// A fault in a token: its offset from the token's start, and the message.
pub type Fault = (usize, String);

pub fn is_letter(c: char) -> bool {
    use Category::*;
    c == '_'
        || matches!(
            get_general_category(c),
            UppercaseLetter | LowercaseLetter | TitlecaseLetter | ModifierLetter | OtherLetter
        )
}

/// Whether `c` is a letter or a digit to Go.
pub fn is_identifier_part(c: char) -> bool {
    is_letter(c) || get_general_category(c) == Category::DecimalNumber
}

/// Whether an identifier starts with an upper-case letter.
pub fn is_exported(name: Name) -> bool {
    match name.as_bytes() {
        [first @ 0..0x80, ..] => first.is_ascii_uppercase(),
        bytes => first_char(bytes).is_some_and(|c| get_general_category(c) == Category::UppercaseLetter),
    }
}

pub fn first_char(bytes: &[u8]) -> Option<char> {
    bytes[..bytes.len().min(4)].utf8_chunks().next()?.valid().chars().next()
}

/// Go's `%#U`.
pub fn code_point(value: u32) -> String {
    use Category::*;
    let hidden = |c| {
        matches!(
            get_general_category(c),
            Control | Format | PrivateUse | Unassigned | SpaceSeparator | LineSeparator | ParagraphSeparator
        )
    };
    match char::from_u32(value).filter(|&c| !hidden(c)) {
        Some(c) => format!("U+{value:04X} '{c}'"),
        None => format!("U+{value:04X}"),
    }
}

fn base_name(base: u32) -> &'static str {
    match base {
        2 => "binary",
        8 => "octal",
        10 => "decimal",
        _ => "hexadecimal",
    }
}

/// Measures the number at the start of `text`, and finds its first fault.
pub fn scan_number(text: &[u8]) -> (usize, LitKind, Option<Fault>) {
    let lower = |at: usize| text.get(at).map_or(0, u8::to_ascii_lowercase);
    let (base, prefix) = match (text[0], lower(1)) {
        (b'0', b'x') => (16, 2),
        (b'0', b'o') => (8, 2),
        (b'0', b'b') => (2, 2),
        _ => (10, 0),
    };
    let is_digit = |byte: u8, hex: bool| if hex { byte.is_ascii_hexdigit() } else { byte.is_ascii_digit() };
    let run = |at: usize, hex: bool| at + text[at..].iter().take_while(|&&b| b == b'_' || is_digit(b, hex)).count();
    let mut fault = None;
    let mut complain = |at: usize, message: String| _ = fault.get_or_insert((at, message));

    let mut kind = LitKind::Int;
    let mut end = run(prefix, base == 16);
    if lower(end) == b'.' {
        if base < 10 {
            complain(end, format!("invalid radix point in {} literal", base_name(base)));
        }
        (kind, end) = (LitKind::Float, run(end + 1, base == 16));
    }
    if !text[prefix..end].iter().any(u8::is_ascii_hexdigit) {
        complain(end, format!("{} literal has no digits", base_name(base)));
    }
    if let mark @ (b'e' | b'p') = lower(end) {
        let needed = if mark == b'e' { 10 } else { 16 };
        if base != needed {
            complain(end, format!("'{}' exponent requires {} mantissa", text[end] as char, base_name(needed)));
        }
        let digits = end + 1 + usize::from(matches!(lower(end + 1), b'+' | b'-'));
        (kind, end) = (LitKind::Float, run(digits, false));
        if !text[digits..end].iter().any(u8::is_ascii_digit) {
            complain(end, "exponent has no digits".into());
        }
    } else if base == 16 && kind == LitKind::Float {
        complain(end, "hexadecimal mantissa requires a 'p' exponent".into());
    }
    if lower(end) == b'i' {
        (kind, end) = (LitKind::Imag, end + 1);
    }

    let int_base = if text[0] == b'0' && prefix == 0 { 8 } else { base };
    let bad_digit = || {
        let at = (prefix..end).find(|&at| text[at] != b'_' && !char::from(text[at]).is_digit(int_base))?;
        Some((at, format!("invalid digit '{}' in {} literal", text[at] as char, base_name(int_base))))
    };
    let bad_separator = || {
        let follows_digit = |at: usize| at == prefix || is_digit(text[at - 1], base == 16);
        let precedes_digit = |at: usize| lower(at + 1) == b'_' || is_digit(lower(at + 1), base == 16);
        let at = (1..end).find(|&at| text[at] == b'_' && !(follows_digit(at) && precedes_digit(at)))?;
        Some((at, "'_' must separate successive digits".into()))
    };
    (end, kind, fault.or_else(|| (kind == LitKind::Int).then(bad_digit)?).or_else(bad_separator))
}

/// Reads the escape that follows a backslash. Gives its value and length, or how far it is valid and why no further.
pub fn scan_escape(text: &[u8], quote: u8) -> Result<(u32, usize), Fault> {
    let (first, end, base) = match text.first().copied().unwrap_or(0) {
        b'0'..=b'7' => (0, 3, 8),
        b'x' => (1, 3, 16),
        b'u' => (1, 5, 16),
        b'U' => (1, 9, 16),
        byte if byte == quote || byte == b'\\' => return Ok((byte.into(), 1)),
        byte => {
            let control = b"abtnvfr".iter().position(|&letter| letter == byte);
            return control.map(|index| (index as u32 + 7, 1)).ok_or((0, "unknown escape".into()));
        }
    };
    let mut value = 0;
    for at in first..end {
        let c = first_char(&text[at..]).unwrap_or('\u{fffd}');
        let fault = || (at, format!("invalid character {c:?} in {} escape", base_name(base)));
        value = value * base + c.to_digit(base).ok_or_else(fault)?;
    }
    if base == 8 && value > 255 {
        Err((end, format!("octal escape value {value} > 255")))
    } else if char::from_u32(value).is_none() {
        Err((end, format!("escape is invalid Unicode code point {}", code_point(value))))
    } else {
        Ok((value, end))
    }
}

/// The value of a string literal, or `None` if `literal` is not exactly one.
pub fn unquote(literal: &[u8]) -> Option<Name> {
    let mut value = Vec::new();
    match literal {
        [b'`', inner @ .., b'`'] if !inner.contains(&b'`') => value.extend(inner.iter().filter(|&&byte| byte != b'\r')),
        [b'"', inner @ .., b'"'] => {
            let mut rest = inner;
            while let Some(at) = memchr::memchr3(b'\\', b'"', b'\n', rest) {
                value.extend_from_slice(&rest[..at]);
                let escape = rest[at..].strip_prefix(b"\\")?;
                let (code, length) = scan_escape(escape, b'"').ok()?;
                match escape[0] {
                    b'u' | b'U' => value.extend(char::from_u32(code)?.encode_utf8(&mut [0; 4]).bytes()),
                    _ => value.push(code as u8),
                }
                rest = &escape[length..];
            }
            if value.is_empty() {
                return Some(Name::from_bytes(rest));
            }
            value.extend_from_slice(rest);
        }
        _ => return None,
    }
    Some(Name::from_bytes(&value))
}

/// The value of a string literal in a tree.
pub fn string_value(literal: &[u8]) -> Name {
    unquote(literal).unwrap_or_default()
}

/// The value of a rune literal in a tree.
pub fn rune_value(literal: &[u8]) -> u32 {
    match &literal[1..] {
        [b'\\', escape @ ..] => scan_escape(escape, b'\'').map_or(0, |(value, _)| value),
        text => first_char(text).map_or(0, u32::from),
    }
}

/// A string literal for these bytes, as `strconv.Quote` writes it.
pub fn quote(text: &[u8]) -> String {
    let mut out = String::from('"');
    for chunk in text.utf8_chunks() {
        for c in chunk.valid().chars() {
            match "\x07\x08\x0c\n\r\t\x0b\\\"".find(c) {
                Some(index) => out.extend(['\\', b"abfnrtv\\\""[index] as char]),
                None if c.is_ascii_control() => out += &format!("\\x{:02x}", c as u32),
                None if c.is_control() || c.is_whitespace() && c != ' ' => out += &format!("\\u{:04x}", c as u32),
                None => out.push(c),
            }
        }
        out.extend(chunk.invalid().iter().map(|byte| format!("\\x{byte:02x}")));
    }
    out + "\""
}

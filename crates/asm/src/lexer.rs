//! Splits assembly into tokens. Literals are Go's, and names may hold `·` and `∕`.

use gallop_base::Name;
use std::fmt;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Token {
    Name(Name),
    Int(u64),
    Float(f64),
    String(Name),
    Punct(u8),
    ShiftLeft,
    ShiftRight,
    /// An error only if the preprocessor lets it through.
    Malformed(Name),
}

pub const NEWLINE: Token = Token::Punct(b'\n');

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            NEWLINE => f.write_str("newline"),
            Token::Name(text) | Token::Malformed(text) => write!(f, "{text}"),
            Token::Int(value) => write!(f, "{value}"),
            Token::Float(value) => write!(f, "{value:?}"),
            Token::String(text) => write!(f, "{text:?}"),
            Token::Punct(byte) => write!(f, "{}", byte.escape_ascii()),
            Token::ShiftLeft => f.write_str("<<"),
            Token::ShiftRight => f.write_str(">>"),
        }
    }
}

/// Calls `emit` with each token and its offset. The last token is a newline.
pub fn tokenize(text: &[u8], mut emit: impl FnMut(Token, u32)) {
    let mut rest = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    while let Some(&first) = rest.first() {
        let malformed = |length: usize| Token::Malformed(Name::from_bytes(&rest[..length]));
        let (token, length) = match (first, rest.get(1).copied().unwrap_or(0)) {
            (b' ' | b'\t' | b'\r', _) => (None, 1),
            (b'/', b'/') => (None, rest.iter().position(|&byte| byte == b'\n').unwrap_or(rest.len())),
            (b'/', b'*') => match rest[2..].windows(2).position(|pair| pair == b"*/") {
                Some(end) => (None, end + 4),
                None => (Some(malformed(2)), rest.len()),
            },
            (b'<', b'<') => (Some(Token::ShiftLeft), 2),
            (b'>', b'>') => (Some(Token::ShiftRight), 2),
            (b'0'..=b'9', _) | (b'.', b'0'..=b'9') => {
                let length = number_length(rest);
                (Some(number(&rest[..length]).unwrap_or_else(|| malformed(length))), length)
            }
            (b'"' | b'\'', _) => {
                let (token, length) = quoted(rest).unwrap_or_else(|| (malformed(1), 1));
                (Some(token), length)
            }
            (b'a'..=b'z' | b'A'..=b'Z' | b'_' | 0x80.., _) => {
                let length = rest.iter().take_while(|&&b| b.is_ascii_alphanumeric() || b == b'_' || b >= 0x80).count();
                let word = &rest[..length];
                let in_name = |c: char| c.is_alphanumeric() || matches!(c, '_' | '·' | '∕');
                let valid = word.is_ascii() || str::from_utf8(word).is_ok_and(|word| word.chars().all(in_name));
                (Some(if valid { Token::Name(Name::from_bytes(word)) } else { malformed(length) }), length)
            }
            _ => (Some(Token::Punct(first)), 1),
        };
        if let Some(token) = token {
            emit(token, (text.len() - rest.len()) as u32);
        }
        rest = &rest[length..];
    }
    emit(NEWLINE, text.len() as u32);
}

fn number_length(text: &[u8]) -> usize {
    let exponent = if matches!(text.get(1), Some(b'x' | b'X')) { b'p' } else { b'e' };
    let continues = |at: usize| match text[at] {
        b'+' | b'-' => text[at - 1].to_ascii_lowercase() == exponent,
        byte => byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'.',
    };
    (1..text.len()).find(|&at| !continues(at)).unwrap_or(text.len())
}

fn number(text: &[u8]) -> Option<Token> {
    let (radix, digits) = match text {
        [b'0', b'x' | b'X', digits @ ..] => (16, digits),
        [b'0', b'o' | b'O', digits @ ..] => (8, digits),
        [b'0', b'b' | b'B', digits @ ..] => (2, digits),
        _ if text.iter().any(|byte| b".eE".contains(byte)) => {
            return str::from_utf8(text).ok()?.replace('_', "").parse().ok().map(Token::Float);
        }
        [b'0', ..] => (8, text),
        _ => (10, text),
    };
    let mut digits = digits.iter().filter(|&&byte| byte != b'_').map(|&byte| char::from(byte).to_digit(radix));
    let first = digits.next()??.into();
    digits.try_fold(first, |sum: u64, digit| sum.checked_mul(radix.into())?.checked_add(digit?.into())).map(Token::Int)
}

/// A string or a character constant, and its length.
fn quoted(text: &[u8]) -> Option<(Token, usize)> {
    let (quote, mut at, mut value) = (text[0], 1, Vec::new());
    loop {
        at += 1;
        match *text.get(at - 1)? {
            b'\n' => return None,
            b'\\' => at += escape(&text[at..], &mut value)?,
            byte if byte == quote => break,
            byte => value.push(byte),
        }
    }
    let token = match value[..] {
        _ if quote == b'"' => Token::String(Name::from_bytes(&value)),
        [byte] => Token::Int(byte.into()),
        _ => Token::Int(str::from_utf8(&value).ok()?.parse::<char>().ok()?.into()),
    };
    Some((token, at))
}

/// Decodes what follows a backslash, and gives its length.
fn escape(text: &[u8], value: &mut Vec<u8>) -> Option<usize> {
    let (digits, radix) = match *text.first()? {
        b'0'..=b'7' => (0..3, 8),
        b'x' => (1..3, 16),
        b'u' => (1..5, 16),
        b'U' => (1..9, 16),
        letter => {
            value.push(b"\x07\x08\t\n\x0b\x0c\r\\'\""[b"abtnvfr\\'\"".iter().position(|&known| known == letter)?]);
            return Some(1);
        }
    };
    let code = u32::from_str_radix(str::from_utf8(text.get(digits.clone())?).ok()?, radix).ok()?;
    match digits.end {
        3 => value.push(code.try_into().ok()?),
        _ => value.extend(char::from_u32(code)?.encode_utf8(&mut [0; 4]).bytes()),
    }
    Some(digits.end)
}

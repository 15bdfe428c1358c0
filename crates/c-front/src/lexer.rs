//! Bytes to preprocessing tokens.
//!
//! Lines that end in a backslash are joined once, before lexing, so no other code knows of them; a list of the joints
//! takes positions back to the file. A carriage return is white space. Comments and literals may hold any bytes.

use crate::token::{Kind, LINE_START, Loc, SPACE, Token, Word, Words};
use gallop_base::{Pos, SourceFile};

const IN_NAME: [bool; 256] = {
    let mut table = [true; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$';
        byte += 1;
    }
    table
};

/// A copy reads on from the same place.
#[derive(Clone, Copy)]
pub struct Lexer {
    pub file: &'static SourceFile,
    text: &'static [u8],
    at: usize,
    /// For each joint ahead: its offset in `text`, and how many bytes have been taken out up to there.
    joints: &'static [(u32, u32)],
    removed: u32,
    /// For the next token.
    flags: u8,
    /// A comment that the file ended in.
    pub open_comment: Option<Pos>,
}

impl Lexer {
    pub fn new(file: &'static SourceFile) -> Lexer {
        let mut text = file.text();
        let (mut joined, mut joints, mut copied) = (Vec::new(), Vec::new(), 0);
        for backslash in memchr::memchr_iter(b'\\', text) {
            let blanks = text[backslash + 1..].iter().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r')).count();
            if text.get(backslash + 1 + blanks) == Some(&b'\n') {
                joined.extend_from_slice(&text[copied..backslash]);
                copied = backslash + blanks + 2;
                joints.push((joined.len() as u32, (copied - joined.len()) as u32));
            }
        }
        if copied > 0 {
            joined.extend_from_slice(&text[copied..]);
            text = joined.leak();
        }
        let at = if text.starts_with(b"\xEF\xBB\xBF") { 3 } else { 0 };
        Lexer { file, text, at, joints: joints.leak(), removed: 0, flags: LINE_START, open_comment: None }
    }

    /// Where the next byte is in the file.
    #[inline]
    pub fn pos(&mut self) -> Pos {
        while let [(at, removed), rest @ ..] = self.joints
            && *at as usize <= self.at
        {
            (self.removed, self.joints) = (*removed, rest);
        }
        self.file.pos(self.at as u32 + self.removed)
    }

    /// Skips white space and comments, and gives the next byte.
    #[inline]
    fn skip_space(&mut self, across_lines: bool) -> Option<u8> {
        loop {
            let byte = *self.text.get(self.at)?;
            match byte {
                b' ' | b'\t' | b'\r' | 0x0B | 0x0C => self.at += 1,
                b'\n' if across_lines => {
                    self.at += 1;
                    self.flags |= LINE_START;
                }
                b'/' if self.skip_comment() => {}
                _ => return Some(byte),
            }
            self.flags |= SPACE;
        }
    }

    /// At a slash.
    fn skip_comment(&mut self) -> bool {
        let rest = &self.text[self.at..];
        let length = match rest.get(1) {
            Some(b'/') => memchr::memchr(b'\n', rest),
            Some(b'*') => {
                let end = memchr::memchr_iter(b'/', rest).find(|&slash| slash > 2 && rest[slash - 1] == b'*');
                if end.is_none() {
                    self.open_comment = Some(self.pos());
                }
                end.map(|slash| slash + 1)
            }
            _ => return false,
        };
        self.at += length.unwrap_or(rest.len());
        true
    }

    /// Skips white space within the line.
    pub fn skip_blanks(&mut self) {
        self.skip_space(false);
    }

    /// The first byte of the next token.
    pub fn peek(&mut self) -> Option<u8> {
        self.skip_space(true)
    }

    #[inline]
    pub fn next(&mut self, words: &mut Words) -> Token {
        let more = self.skip_space(true).is_some();
        let loc = Loc { pos: self.pos(), from: 0 };
        if !more {
            return Token::new(Kind::Eof, Word::NONE, loc);
        }
        let (kind, word, length) = scan(&self.text[self.at..], words);
        self.at += length;
        Token { kind, flags: std::mem::take(&mut self.flags), word, loc }
    }

    pub fn next_in_line(&mut self, words: &mut Words) -> Option<Token> {
        self.skip_space(false).filter(|&byte| byte != b'\n').map(|_| self.next(words))
    }

    /// Reads `<name>` or `"name"`, if that comes next in the line, and gives it with its delimiters.
    pub fn header_name(&mut self) -> Option<&'static [u8]> {
        let close = match self.skip_space(false)? {
            b'<' => b'>',
            b'"' => b'"',
            _ => return None,
        };
        let rest = &self.text[self.at..];
        let name = &rest[..memchr::memchr2(close, b'\n', &rest[1..])? + 2];
        name.ends_with(&[close]).then(|| {
            self.at += name.len();
            name
        })
    }

    /// Moves to the end of the line without making tokens.
    pub fn skip_line(&mut self) {
        while let Some(&byte) = self.text.get(self.at) {
            match byte {
                b'\n' => return,
                b'/' if self.skip_comment() => {}
                b'"' | b'\'' => self.at += quoted(&self.text[self.at..], 0).1,
                _ => self.at += 1,
            }
        }
    }

    /// Skips the rest of this line, and all up to the `#` of the next directive, if there is one.
    pub fn skip_to_directive(&mut self, words: &mut Words) -> bool {
        loop {
            self.skip_line();
            match self.peek() {
                None => return false,
                Some(b'#' | b'%') if self.next(words).kind == Kind::Hash => return true,
                Some(_) => {}
            }
        }
    }
}

/// The kind and length of a literal whose quote is at `open`. One that is not closed takes the rest of its line.
fn quoted(text: &[u8], open: usize) -> (Kind, usize) {
    let mut at = open + 1;
    loop {
        match text.get(at) {
            None | Some(b'\n') => return (Kind::Stray, at),
            Some(b'\\') if text.get(at + 1).is_some_and(|&next| next != b'\n') => at += 2,
            Some(&byte) if byte == text[open] => return (if byte == b'"' { Kind::String } else { Kind::Char }, at + 1),
            Some(_) => at += 1,
        }
    }
}

/// The character and length of a `\u` or `\U` escape that may be part of a name.
fn universal(text: &[u8]) -> Option<(char, usize)> {
    let digits = match text {
        [b'\\', b'u', rest @ ..] => rest.get(..4)?,
        [b'\\', b'U', rest @ ..] => rest.get(..8)?,
        _ => return None,
    };
    let code = digits.iter().try_fold(0, |code, &digit| Some(code << 4 | char::from(digit).to_digit(16)?))?;
    char::from_u32(code).filter(|character| !character.is_ascii()).map(|character| (character, digits.len() + 2))
}

/// A name that has bytes beyond ASCII, or escapes.
#[cold]
fn unusual_name(text: &[u8], words: &mut Words) -> (Kind, Word, usize) {
    let (mut name, mut at) = (Vec::new(), 0);
    while let Some(&byte) = text.get(at) {
        if let Some((character, length)) = universal(&text[at..]) {
            name.extend(character.encode_utf8(&mut [0; 4]).bytes());
            at += length;
        } else if IN_NAME[byte as usize] {
            name.push(byte);
            at += 1;
        } else {
            break;
        }
    }
    (if str::from_utf8(&name).is_ok() { Kind::Ident } else { Kind::Stray }, words.intern_copy(&name), at)
}

/// The token that `text`, which is not empty, starts with, and its length.
#[inline]
pub fn scan(text: &'static [u8], words: &mut Words) -> (Kind, Word, usize) {
    let (kind, length) = match text {
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
            let continues = |pair: &&[u8]| {
                IN_NAME[pair[1] as usize] || matches!(pair, [_, b'.'] | [b'e' | b'E' | b'p' | b'P', b'+' | b'-'])
            };
            (Kind::Number, 1 + text.windows(2).take_while(continues).count())
        }
        [b'"' | b'\'', ..] => quoted(text, 0),
        [b'L' | b'u' | b'U', b'"' | b'\'', ..] => quoted(text, 1),
        [b'u', b'8', b'"', ..] => quoted(text, 2),
        [first, ..] if IN_NAME[*first as usize] => {
            let length = text.iter().position(|&byte| !IN_NAME[byte as usize]).unwrap_or(text.len());
            if !text[..length].is_ascii() || text.get(length) == Some(&b'\\') {
                return unusual_name(text, words);
            }
            (Kind::Ident, length)
        }
        [b'\\', ..] if universal(text).is_some() => return unusual_name(text, words),
        _ => match punctuator(text) {
            Some((kind, length)) => return (kind, Word::NONE, length),
            None => (Kind::Stray, 1),
        },
    };
    (kind, words.intern(&text[..length]), length)
}

#[inline]
fn punctuator(text: &[u8]) -> Option<(Kind, usize)> {
    use Kind::*;
    let at = |index: usize| text.get(index).copied().unwrap_or(0);
    let or_assign = |plain, assign, length| if at(length) == b'=' { (assign, length + 1) } else { (plain, length) };
    Some(match (at(0), at(1)) {
        (b'(', _) => (LParen, 1),
        (b')', _) => (RParen, 1),
        (b'[', _) => (LBracket, 1),
        (b']', _) => (RBracket, 1),
        (b'{', _) => (LBrace, 1),
        (b'}', _) => (RBrace, 1),
        (b';', _) => (Semi, 1),
        (b',', _) => (Comma, 1),
        (b'~', _) => (Tilde, 1),
        (b'?', _) => (Question, 1),
        (b'.', b'.') if at(2) == b'.' => (Ellipsis, 3),
        (b'.', _) => (Dot, 1),
        (b'-', b'>') => (Arrow, 2),
        (b'-', b'-') => (Dec, 2),
        (b'+', b'+') => (Inc, 2),
        (b'&', b'&') => (AndAnd, 2),
        (b'|', b'|') => (OrOr, 2),
        (b'#', b'#') => (HashHash, 2),
        (b'#', _) => (Hash, 1),
        (b'<', b':') => (LBracket, 2),
        (b':', b'>') => (RBracket, 2),
        (b'<', b'%') => (LBrace, 2),
        (b'%', b'>') => (RBrace, 2),
        (b'%', b':') if text.starts_with(b"%:%:") => (HashHash, 4),
        (b'%', b':') => (Hash, 2),
        (b':', _) => (Colon, 1),
        (b'<', b'<') => or_assign(Shl, ShlAssign, 2),
        (b'>', b'>') => or_assign(Shr, ShrAssign, 2),
        (b'<', _) => or_assign(Lt, Le, 1),
        (b'>', _) => or_assign(Gt, Ge, 1),
        (b'=', _) => or_assign(Assign, Eq, 1),
        (b'!', _) => or_assign(Bang, Ne, 1),
        (b'+', _) => or_assign(Plus, PlusAssign, 1),
        (b'-', _) => or_assign(Minus, MinusAssign, 1),
        (b'*', _) => or_assign(Star, StarAssign, 1),
        (b'/', _) => or_assign(Slash, SlashAssign, 1),
        (b'%', _) => or_assign(Percent, PercentAssign, 1),
        (b'&', _) => or_assign(Amp, AmpAssign, 1),
        (b'|', _) => or_assign(Pipe, PipeAssign, 1),
        (b'^', _) => or_assign(Caret, CaretAssign, 1),
        _ => return None,
    })
}

//! Splits source into tokens, one at a time, and inserts semicolons.
//!
//! The encoding is checked apart from that, in one fast pass, so that strings and comments can be crossed with `memchr`.

use crate::ast::{BinaryOp, LitKind};
use crate::directive::Directives;
use crate::literal::{self, Fault};
use crate::token::Token;
use gallop_base::{Diagnostic, Pos, SourceFile};

const BOM: &[u8] = "\u{feff}".as_bytes();
const MAX_ENCODING_ERRORS: usize = 100;

const fn byte_set(members: &[u8]) -> [bool; 256] {
    let mut set = [false; 256];
    let mut index = 0;
    while index < members.len() {
        set[members[index] as usize] = true;
        index += 1;
    }
    set
}

const IN_WORD: [bool; 256] = byte_set(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
const MATTERS_TO_NESTING: [bool; 256] = byte_set(b"{}\"'`/");

pub struct Lexer {
    pub source: &'static SourceFile,
    text: &'static [u8],
    /// The current token is `start..end`.
    start: usize,
    end: usize,
    pub token: Token,
    /// The current token is a literal with an error.
    pub malformed: bool,
    pub directives: Directives,
    pub errors: Vec<Diagnostic>,
}

impl Lexer {
    /// A lexer that stands before the token at `offset`.
    pub fn new(source: &'static SourceFile, offset: u32) -> Lexer {
        let (text, start) = (source.text(), offset as usize);
        let (directives, errors) = Default::default();
        Lexer { source, text, start, end: start, token: Token::Eof, malformed: false, directives, errors }
    }

    /// Makes the input end at `offset`.
    pub fn stop_at(&mut self, offset: u32) {
        self.text = &self.text[..offset as usize];
    }

    /// Gives up on the rest of the input.
    pub fn abandon(&mut self) {
        (self.start, self.end, self.token) = (self.text.len(), self.text.len(), Token::Eof);
    }

    /// Passes a leading byte order mark, and reports the first places of each kind of forbidden byte.
    pub fn check_encoding(&mut self) {
        if self.text.starts_with(BOM) {
            self.end = BOM.len();
        }
        let text = self.text;
        let mut checked = 0;
        let invalid = std::iter::from_fn(|| {
            let at = checked + str::from_utf8(&text[checked..]).err()?.valid_up_to();
            checked = at + 1;
            Some(at)
        });
        self.encoding_errors(invalid, "invalid UTF-8 encoding");
        self.encoding_errors(memchr::memchr_iter(0, text), "invalid NUL character");
        let marks = memchr::memchr_iter(BOM[0], text).filter(|&at| at > 0 && text[at..].starts_with(BOM));
        self.encoding_errors(marks, "invalid BOM in the middle of the file");
    }

    fn encoding_errors(&mut self, offsets: impl Iterator<Item = usize>, message: &str) {
        offsets.take(MAX_ENCODING_ERRORS).for_each(|at| self.error(at, message));
    }

    #[inline]
    pub fn pos(&self) -> Pos {
        self.source.pos(self.start as u32)
    }

    #[inline]
    pub fn token_text(&self) -> &'static [u8] {
        &self.text[self.start..self.end]
    }

    /// How messages name the current token.
    pub fn describe(&self) -> String {
        let text = String::from_utf8_lossy(self.token_text());
        match self.token {
            Token::Eof => "EOF".into(),
            Token::Name => format!("name {text}"),
            Token::Lit(_) => format!("literal {text}"),
            Token::Comma => "comma".into(),
            Token::Semi if text == ";" => "semicolon".into(),
            Token::Semi if text.is_empty() => "EOF".into(),
            Token::Semi => "newline".into(),
            _ if text.starts_with(char::is_alphabetic) => format!("keyword {text}"),
            _ => text.into(),
        }
    }

    #[cold]
    fn error(&mut self, offset: usize, message: impl Into<String>) {
        self.errors.push(Diagnostic::new(self.source.pos(offset as u32), message));
    }

    /// Reports the first fault of a literal.
    #[cold]
    fn fault(&mut self, (offset, message): Fault) {
        if !std::mem::replace(&mut self.malformed, true) {
            self.error(self.start + offset, message);
        }
    }

    #[inline]
    fn byte(&self, offset: usize) -> u8 {
        self.text.get(offset).copied().unwrap_or(0)
    }

    pub fn next(&mut self) {
        let wants_semi = self.token.may_end_line();
        self.token = loop {
            let mut at = self.end;
            while matches!(self.byte(at), b' ' | b'\t' | b'\r') || self.byte(at) == b'\n' && !wants_semi {
                at += 1;
            }
            self.start = at;
            self.end = at;
            let Some(&first) = self.text.get(at) else { break if wants_semi { Token::Semi } else { Token::Eof } };
            match first {
                b'a'..=b'z' | b'A'..=b'Z' | b'_' => break self.word(),
                b'0'..=b'9' => break self.number(),
                b'.' if self.byte(at + 1).is_ascii_digit() => break self.number(),
                b'"' | b'\'' | b'`' => break self.quoted(first),
                b'/' if matches!(self.byte(at + 1), b'/' | b'*') => {
                    self.comment();
                    if wants_semi && self.token_text().contains(&b'\n') {
                        break Token::Semi;
                    }
                }
                0x80.. if self.word_char().is_some() => break self.word(),
                _ => match self.punctuation() {
                    Some(token) => break token,
                    None => self.stray_byte(),
                },
            }
        };
    }

    #[inline]
    fn punctuation(&mut self) -> Option<Token> {
        use BinaryOp::*;
        let operator = |op, length: usize| match self.byte(self.start + length) {
            b'=' => (Token::OpAssign(op), length + 1),
            _ => (Token::Op(op), length),
        };
        let (token, length) = match (self.byte(self.start), self.byte(self.start + 1)) {
            (b'\n' | b';', _) => (Token::Semi, 1),
            (b'(', _) => (Token::LParen, 1),
            (b')', _) => (Token::RParen, 1),
            (b'[', _) => (Token::LBracket, 1),
            (b']', _) => (Token::RBracket, 1),
            (b'{', _) => (Token::LBrace, 1),
            (b'}', _) => (Token::RBrace, 1),
            (b',', _) => (Token::Comma, 1),
            (b'~', _) => (Token::Tilde, 1),
            (b':', b'=') => (Token::Define, 2),
            (b':', _) => (Token::Colon, 1),
            (b'.', b'.') if self.byte(self.start + 2) == b'.' => (Token::Dots, 3),
            (b'.', _) => (Token::Dot, 1),
            (b'=', b'=') => (Token::Op(Eq), 2),
            (b'=', _) => (Token::Assign, 1),
            (b'!', b'=') => (Token::Op(Ne), 2),
            (b'!', _) => (Token::Not, 1),
            (b'<', b'-') => (Token::Arrow, 2),
            (b'<', b'=') => (Token::Op(Le), 2),
            (b'<', b'<') => operator(Shl, 2),
            (b'<', _) => (Token::Op(Lt), 1),
            (b'>', b'=') => (Token::Op(Ge), 2),
            (b'>', b'>') => operator(Shr, 2),
            (b'>', _) => (Token::Op(Gt), 1),
            (b'+', b'+') => (Token::Step(Add), 2),
            (b'+', _) => operator(Add, 1),
            (b'-', b'-') => (Token::Step(Sub), 2),
            (b'-', _) => operator(Sub, 1),
            (b'&', b'&') => (Token::Op(AndAnd), 2),
            (b'&', b'^') => operator(AndNot, 2),
            (b'&', _) => operator(And, 1),
            (b'|', b'|') => (Token::Op(OrOr), 2),
            (b'|', _) => operator(Or, 1),
            (b'*', _) => operator(Mul, 1),
            (b'/', _) => operator(Div, 1),
            (b'%', _) => operator(Rem, 1),
            (b'^', _) => operator(Xor, 1),
            _ => return None,
        };
        self.end += length;
        Some(token)
    }

    /// Passes a byte that starts no token. Faults of encoding have been reported already.
    #[cold]
    fn stray_byte(&mut self) {
        let byte = self.byte(self.start);
        if (1..0x80).contains(&byte) {
            self.error(self.start, format!("invalid character {}", literal::code_point(byte.into())));
        }
        self.end += 1;
    }

    /// The next character, if it is beyond ASCII. All those are taken into identifiers, if only to refuse them there.
    fn word_char(&self) -> Option<char> {
        literal::first_char(&self.text[self.end..]).filter(|&c| !c.is_ascii() && c != '\u{feff}')
    }

    #[inline]
    fn word(&mut self) -> Token {
        loop {
            self.end += self.text[self.end..].iter().take_while(|&&byte| IN_WORD[byte as usize]).count();
            let Some(c) = (self.byte(self.end) >= 0x80).then(|| self.word_char()).flatten() else {
                return Token::of_word(self.token_text());
            };
            if !literal::is_identifier_part(c) {
                self.error(self.end, format!("invalid character {} in identifier", literal::code_point(c.into())));
            } else if self.end == self.start && !literal::is_letter(c) {
                self.error(self.end, format!("identifier cannot begin with digit {}", literal::code_point(c.into())));
            }
            self.end += c.len_utf8();
        }
    }

    fn number(&mut self) -> Token {
        let (length, kind, fault) = literal::scan_number(&self.text[self.start..]);
        self.end += length;
        self.malformed = false;
        if let Some(fault) = fault {
            self.fault(fault);
        }
        Token::Lit(kind)
    }

    /// Reads a string or rune literal.
    fn quoted(&mut self, quote: u8) -> Token {
        self.malformed = false;
        let text = &self.text[self.start..];
        let what = if quote == b'\'' { "rune literal" } else { "string" };
        let (mut at, mut characters) = (1, 0);
        loop {
            let rest = &text[at..];
            let stop = match quote {
                b'`' => memchr::memchr(quote, rest),
                _ => rest.iter().position(|&byte| byte == quote || byte == b'\\' || byte == b'\n'),
            };
            let Some(stop) = stop else {
                self.fault((0, format!("{what} not terminated")));
                at = text.len();
                break;
            };
            if quote == b'\'' {
                characters += rest[..stop].iter().filter(|&&byte| byte & 0xc0 != 0x80).count();
            }
            at += stop + 1;
            match rest[stop] {
                b'\n' => {
                    at -= 1;
                    self.fault((at, format!("newline in {what}")));
                    break;
                }
                b'\\' => {
                    characters += 1;
                    at += match literal::scan_escape(&text[at..], quote) {
                        Ok((_, length)) => length,
                        Err((length, message)) => {
                            self.fault((at + length, message));
                            length
                        }
                    };
                }
                _ => break,
            }
        }
        self.end = self.start + at;
        if quote != b'\'' {
            return Token::Lit(LitKind::String);
        }
        match characters {
            0 => self.fault((1, "empty rune literal or unescaped '".into())),
            1 => {}
            _ => self.fault((0, "more than one character in rune literal".into())),
        }
        Token::Lit(LitKind::Rune)
    }

    /// Reads the comment at `start`, up to the newline if it is a line comment.
    fn comment(&mut self) {
        let rest = &self.text[self.start + 2..];
        let length = if self.byte(self.start + 1) == b'/' {
            memchr::memchr(b'\n', rest).unwrap_or(rest.len())
        } else if let Some(slash) = memchr::memchr_iter(b'/', rest).find(|&at| at > 0 && rest[at - 1] == b'*') {
            slash + 1
        } else {
            self.end = self.text.len();
            return self.error(self.start, "comment not terminated");
        };
        self.end = self.start + 2 + length;
        if rest.starts_with(b"go:") || rest.starts_with(b"line ") {
            self.directives.read(self.source, self.start..self.end, &mut self.errors);
        }
    }

    /// Moves from an opening brace to its partner, or else to the end of the file.
    pub fn skip_to_closing_brace(&mut self) {
        let mut depth = 1;
        while let Some(gap) = self.text[self.end..].iter().position(|&byte| MATTERS_TO_NESTING[byte as usize]) {
            self.start = self.end + gap;
            self.end = self.start + 1;
            match self.text[self.start] {
                b'{' => depth += 1,
                b'}' if depth == 1 => {
                    self.token = Token::RBrace;
                    return;
                }
                b'}' => depth -= 1,
                b'/' if matches!(self.byte(self.end), b'/' | b'*') => self.comment(),
                b'/' => {}
                quote => _ = self.quoted(quote),
            }
        }
        self.abandon();
    }
}

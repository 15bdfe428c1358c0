//! Macro expansion, without hide sets.
//!
//! An expansion is pushed on the stack of pending tokens, above a marker. Its macro is *active* until the marker is
//! read, and a name that is read while its macro is active is painted, which takes one bit. An argument is expanded on
//! the same stack, above an `Eof`, and only if the body needs that. Buffers are reused, so a call allocates nothing.

use super::Preprocessor;
use crate::token::*;
use crate::{check, lexer, limits};
use gallop_base::{Name, Pos};
use smallvec::SmallVec;
use std::ops::Range;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Object,
    /// `params` counts the variadic one.
    Function {
        params: u32,
        variadic: bool,
    },
    /// The preprocessor computes its value.
    Special,
}

pub struct Macro {
    pub name: Word,
    pub pos: Pos,
    pub form: Form,
    /// In [`Preprocessor::bodies`].
    pub body: Range<usize>,
    pub active: bool,
}

const SPECIAL: &str = "__FILE__ __LINE__ __COUNTER__ __INCLUDE_LEVEL__ __BASE_FILE__ __FILE_NAME__ \
    __has_include __has_include_next __has_attribute __has_builtin";

type Ranges = SmallVec<[Range<usize>; 8]>;

/// Makes `text` a string literal.
fn quote(text: &[u8]) -> Vec<u8> {
    let mut quoted = vec![b'"'];
    escape(text, &mut quoted);
    quoted.push(b'"');
    quoted
}

fn escape(text: &[u8], out: &mut Vec<u8>) {
    for &byte in text {
        out.extend(matches!(byte, b'"' | b'\\').then_some(b'\\'));
        out.push(byte);
    }
}

impl Preprocessor {
    pub(super) fn define_special_macros(&mut self) {
        for name in [""].into_iter().chain(SPECIAL.split(' ')) {
            let name = self.words.intern(name.as_bytes());
            self.add_macro(Macro { name, pos: Pos::NONE, form: Form::Special, body: 0..0, active: false });
        }
    }

    pub(super) fn add_macro(&mut self, definition: Macro) {
        self.words.macros[definition.name.index()] = self.macros.len() as u32;
        self.macros.push(definition);
    }

    /// The next token that is no macro.
    #[inline]
    pub(super) fn next(&mut self) -> Token {
        let mut spacing = 0;
        loop {
            let mut token = self.raw();
            token.flags |= spacing;
            if token.kind != Kind::Ident || token.has(PAINTED) {
                return token;
            }
            let number = self.words.macros[token.word.index()];
            if number == 0 || !self.expand(number, token) {
                return token;
            }
            spacing = token.flags & (SPACE | LINE_START);
        }
    }

    /// Runs `read` with `tokens` as all the input.
    pub(super) fn reading<T>(&mut self, tokens: &[Token], end: Loc, read: impl FnOnce(&mut Self) -> T) -> T {
        let below = self.pending.len();
        self.pending.push(Token::new(Kind::Eof, Word::NONE, end));
        self.pending.extend(tokens.iter().rev());
        let result = read(self);
        while self.raw().kind != Kind::Eof {}
        self.pending.truncate(below);
        result
    }

    /// Appends the full expansion of `tokens`.
    pub(super) fn expand_all(&mut self, tokens: &[Token], loc: Loc, out: &mut Vec<Token>) {
        self.depth += 1;
        if self.depth > limits::MACRO_DEPTH {
            self.stop(loc, format!("macro calls are nested more than {} deep", limits::MACRO_DEPTH));
        }
        self.reading(tokens, loc, |this| {
            out.extend(std::iter::repeat_with(|| this.next()).take_while(|token| token.kind != Kind::Eof));
        });
        self.depth -= 1;
    }

    fn spend(&mut self, tokens: usize, loc: Loc) {
        self.expanded += tokens;
        if self.expanded > limits::MACRO_TOKENS {
            self.stop(loc, format!("macros expand to more than {} tokens", limits::MACRO_TOKENS));
        }
    }

    /// Pushes the expansion of the macro that `name` names, unless it wants arguments and has none.
    fn expand(&mut self, number: u32, name: Token) -> bool {
        let (mut written, mut args) = (self.spare.pop().unwrap_or_default(), Ranges::new());
        let mut out = self.spare.pop().unwrap_or_default();
        let mut expands = true;
        match self.macros[number as usize].form {
            Form::Special => out.push(self.special(name)),
            Form::Object => self.substitute(number, name.loc, &written, &args, &mut out),
            Form::Function { params, variadic } => {
                expands = self.take_paren();
                if expands && self.arguments(name, params as usize, variadic, &mut written, &mut args) {
                    self.substitute(number, name.loc, &written, &args, &mut out);
                }
            }
        }
        if let Some(first) = out.first_mut() {
            first.flags &= !SPACE;
            self.macros[number as usize].active = true;
            self.pending.push(Token::new(Kind::EndMacro, Word(number), name.loc));
            self.pending.extend(out.drain(..).rev());
        }
        written.clear();
        self.spare.extend([out, written]);
        expands
    }

    /// Reads a `(` if one is next. It does not look past a directive or the end of a file.
    fn take_paren(&mut self) -> bool {
        while let Some(marker) = self.pending.pop_if(|token| token.kind == Kind::EndMacro) {
            self.macros[marker.word.index()].active = false;
        }
        let found = match self.pending.last() {
            Some(token) => token.kind == Kind::LParen,
            None => self.frame.lexer.peek() == Some(b'('),
        };
        found && self.raw().kind == Kind::LParen
    }

    /// Reads up to the closing parenthesis. Variable arguments that were left out altogether get no range.
    fn arguments(
        &mut self,
        name: Token,
        params: usize,
        variadic: bool,
        out: &mut Vec<Token>,
        args: &mut Ranges,
    ) -> bool {
        let (mut depth, mut start) = (0, 0);
        loop {
            let mut token = self.raw();
            match token.kind {
                Kind::Eof => {
                    self.error(name.loc, format!("unterminated call of macro {}", self.words.show(name)));
                    return false;
                }
                Kind::LParen => depth += 1,
                Kind::RParen if depth == 0 => break,
                Kind::RParen => depth -= 1,
                Kind::Comma if depth == 0 && !(variadic && args.len() + 1 == params) => {
                    args.push(start..out.len());
                    start = out.len();
                    continue;
                }
                _ => {}
            }
            token.flags &= !LINE_START;
            out.push(token);
        }
        self.spend(out.len(), name.loc);
        let least = params - usize::from(variadic);
        if least > 0 || !out.is_empty() || !args.is_empty() {
            args.push(start..out.len());
        }
        let fits = (least..=params).contains(&args.len());
        if !fits {
            let (shown, more) = (self.words.show(name), if variadic { " or more" } else { "" });
            let plural = if least == 1 && !variadic { "" } else { "s" };
            self.error(name.loc, format!("macro {shown} takes {least}{more} argument{plural}, not {}", args.len()));
        }
        fits
    }

    fn substitute(&mut self, number: u32, site: Loc, written: &[Token], args: &Ranges, out: &mut Vec<Token>) {
        let Macro { form, ref body, .. } = self.macros[number as usize];
        let (body, loc) = (body.clone(), Loc { pos: site.pos, from: number });
        let mut expanded = self.spare.pop().unwrap_or_default();
        let mut ready: SmallVec<[Option<Range<usize>>; 8]> = smallvec::smallvec![None; args.len()];
        // Whether `##` came before, whether its left operand has tokens, and the space of an empty argument.
        let (mut pasting, mut has_left, mut space) = (false, false, 0);
        for at in body {
            let (token, start) = (self.bodies[at], out.len());
            if token.kind == Kind::Param {
                let index = token.word.index();
                let arg = args.get(index).map_or(&[][..], |range| &written[range.clone()]);
                let after_comma = pasting && self.bodies[at - 1].kind == Kind::Comma;
                if token.has(STRINGIZE) {
                    out.push(self.stringize(arg, loc));
                } else if after_comma && form == (Form::Function { params: index as u32 + 1, variadic: true }) {
                    // GNU's `, ## __VA_ARGS__` pastes nothing, and drops the comma if there are no such arguments.
                    out.truncate(start - usize::from(index == args.len()));
                    out.extend_from_slice(arg);
                    self.spend(arg.len(), loc);
                    (pasting, has_left) = (token.has(PASTE), !arg.is_empty());
                    continue;
                } else if pasting || token.has(PASTE) || arg.is_empty() {
                    out.extend_from_slice(arg);
                } else {
                    let range = ready[index].get_or_insert_with(|| {
                        let first = expanded.len();
                        self.expand_all(arg, site, &mut expanded);
                        first..expanded.len()
                    });
                    out.extend_from_slice(&expanded[range.clone()]);
                }
            } else {
                out.push(Token::new(token.kind, token.word, loc));
            }
            self.spend(out.len() - start + 1, loc);
            if self.stopped {
                break;
            }
            let has_right = out.len() > start;
            space |= if pasting { 0 } else { token.flags & SPACE };
            if has_right {
                out[start].flags = out[start].flags & !SPACE | std::mem::take(&mut space);
            }
            if pasting
                && has_left
                && has_right
                && let Some(pasted) = self.paste(out[start - 1], out[start], loc)
            {
                out[start - 1] = pasted;
                out.remove(start);
            }
            (pasting, has_left) = (token.has(PASTE), has_right || pasting && has_left);
        }
        expanded.clear();
        self.spare.push(expanded);
    }

    fn paste(&mut self, left: Token, right: Token, loc: Loc) -> Option<Token> {
        let text = Name::from_bytes(&[self.words.spelling(left), self.words.spelling(right)].concat()).as_bytes();
        self.spend(text.len(), loc);
        let (kind, word, length) = lexer::scan(text, &mut self.words);
        if length < text.len() {
            let (left, right) = (self.words.show(left), self.words.show(right));
            self.error(loc, format!("pasting '{left}' and '{right}' does not give one token"));
            return None;
        }
        Some(Token { kind, flags: left.flags & SPACE, word, loc })
    }

    fn stringize(&mut self, tokens: &[Token], loc: Loc) -> Token {
        let mut text = vec![b'"'];
        for (index, &token) in tokens.iter().enumerate() {
            text.extend((index > 0 && token.has(SPACE)).then_some(b' '));
            let spelling = self.words.spelling(token);
            match token.kind {
                Kind::String | Kind::Char => escape(spelling, &mut text),
                _ => text.extend_from_slice(spelling),
            }
            self.spend(spelling.len(), loc);
            if self.stopped {
                break;
            }
        }
        text.push(b'"');
        Token::new(Kind::String, self.words.intern_copy(&text), loc)
    }

    fn special(&mut self, name: Token) -> Token {
        let number = |value: u32| (Kind::Number, value.to_string().into_bytes());
        let path = self.frame.path.as_bytes();
        let (kind, text) = match self.words.text(name.word) {
            b"__FILE__" => (Kind::String, quote(path)),
            b"__FILE_NAME__" => (Kind::String, quote(path.rsplit(|&byte| byte == b'/').next().unwrap_or(path))),
            b"__BASE_FILE__" => (Kind::String, quote(self.files.read[0].path.as_bytes())),
            b"__LINE__" => number(self.frame.line_of(name.loc.pos)),
            b"__INCLUDE_LEVEL__" => number(self.outer.len() as u32),
            b"__COUNTER__" => {
                self.counter += 1;
                number(self.counter - 1)
            }
            _ => number(self.feature_test(name).into()),
        };
        Token::new(kind, self.words.intern_copy(&text), name.loc)
    }

    /// `__has_include` and its kin.
    fn feature_test(&mut self, name: Token) -> bool {
        let (mut tokens, mut args) = (Vec::new(), Ranges::new());
        if !self.take_paren() {
            self.error(name.loc, format!("expected '(' after {}", self.words.show(name)));
            return false;
        }
        if !self.arguments(name, 1, false, &mut tokens, &mut args) {
            return false;
        }
        match self.words.text(name.word) {
            b"__has_attribute" => check::has_attribute(&self.words.join(&tokens)),
            b"__has_builtin" => check::has_builtin(&self.words.join(&tokens)),
            test => {
                let header = self.computed_header(&tokens, name.loc);
                header.is_some_and(|header| self.find(&header, test.ends_with(b"_next"), name.loc).is_some())
            }
        }
    }
}

//! `#define`, `#include` and `#ifdef`.
//!
//! The input is one stack of tokens, with the next on top. Including a file or expanding a macro pushes more, which are
//! then read like any others. A token from a macro has the position of the macro's use.

use crate::Config;
use crate::lexer::{NEWLINE, Token, tokenize};
use gallop_base::{Diagnostic, Name, Pos, SourceFile, name};
use rustc_hash::FxHashMap;
use std::path::Path;
use std::rc::Rc;

/// Limits on includes and macros within each other, and on all the tokens that they bring.
const MAX_DEPTH: u32 = 100;
const MAX_TOKENS: usize = 10_000_000;

#[derive(Clone, Copy)]
struct Item {
    token: Token,
    pos: Pos,
    depth: u32,
}

struct Macro {
    params: Option<Vec<Name>>,
    body: Vec<Token>,
}

pub struct Preprocessor<'a> {
    config: &'a Config<'a>,
    dir: &'a Path,
    input: Vec<Item>,
    tokens_read: usize,
    /// `None` for a name that `go_asm.h` is known not to have.
    macros: FxHashMap<Name, Option<Rc<Macro>>>,
    has_go_macros: bool,
    /// For each open `#ifdef`, its position and whether its own current branch is taken.
    conditions: Vec<(Pos, bool)>,
    /// How many of `conditions` are not taken.
    skipping: usize,
}

fn plain_macro(text: &str) -> Rc<Macro> {
    let mut body = Vec::new();
    tokenize(text.as_bytes(), |token, _| body.push(token));
    body.pop();
    Rc::new(Macro { params: None, body })
}

impl<'a> Preprocessor<'a> {
    pub fn new(path: &'a str, config: &'a Config) -> Result<Preprocessor<'a>, Diagnostic> {
        let defines = config.defines.iter().map(|define| define.split_once('=').unwrap_or((define, "1")));
        let mut preprocessor = Preprocessor {
            config,
            dir: Path::new(path).parent().unwrap_or(Path::new("")),
            input: Vec::new(),
            tokens_read: 0,
            macros: defines.map(|(name, text)| (Name::new(name), Some(plain_macro(text)))).collect(),
            has_go_macros: false,
            conditions: Vec::new(),
            skipping: 0,
        };
        preprocessor.push_file(Path::new(path), 0).map_err(|message| Diagnostic::new(Pos::NONE, message))?;
        Ok(preprocessor)
    }

    /// Reads the tokens of the next statement that has any, and gives its position.
    pub fn statement(&mut self, tokens: &mut Vec<Token>) -> Result<Option<Pos>, Diagnostic> {
        tokens.clear();
        let mut start = None;
        while let Some(item) = self.input.pop() {
            self.tokens_read += 1;
            let fail = |message| Diagnostic::new(item.pos, message);
            if self.tokens_read + self.input.len() > MAX_TOKENS {
                return Err(fail(format!("the file expands to more than the limit of {MAX_TOKENS} tokens")));
            }
            match item.token {
                Token::Punct(b'#') if start.is_none() => self.directive(item).map_err(fail)?,
                _ if self.skipping > 0 => {}
                Token::Punct(b'\n' | b';') if start.is_some() => return Ok(start),
                Token::Punct(b'\n' | b';') => {}
                Token::Name(name) if self.expand(name, item).map_err(fail)? => {}
                token => {
                    start.get_or_insert(item.pos);
                    tokens.push(token);
                }
            }
        }
        self.conditions.last().map_or(Ok(None), |&(pos, _)| Err(Diagnostic::new(pos, "unclosed #ifdef or #ifndef")))
    }

    fn push_file(&mut self, path: &Path, depth: u32) -> Result<(), String> {
        let source = std::fs::read(path).and_then(|text| SourceFile::new(&path.to_string_lossy(), text));
        let source = source.map_err(|cause| format!("reading {}: {cause}", path.display()))?;
        let base = self.input.len();
        tokenize(source.text(), |token, offset| self.input.push(Item { token, pos: source.pos(offset), depth }));
        self.input[base..].reverse();
        Ok(())
    }

    fn next(&mut self) -> Token {
        self.input.pop().map_or(NEWLINE, |item| item.token)
    }

    fn eat(&mut self, punct: u8) -> bool {
        self.input.pop_if(|item| item.token == Token::Punct(punct)).is_some()
    }

    fn name(&mut self) -> Result<Name, String> {
        match self.next() {
            Token::Name(name) => Ok(name),
            other => Err(format!("expected a name, found {other}")),
        }
    }

    fn find(&mut self, name: Name) -> Option<Rc<Macro>> {
        match self.macros.get(&name) {
            Some(known) => known.clone(),
            None if self.has_go_macros && name.as_bytes().contains(&b'_') => {
                let found = (self.config.go_macro)(name.as_str()).as_deref().map(plain_macro);
                self.macros.entry(name).or_insert(found).clone()
            }
            None => None,
        }
    }

    fn directive(&mut self, hash: Item) -> Result<(), String> {
        let word = self.name()?;
        match word.as_bytes() {
            b"ifdef" | b"ifndef" => {
                let name = self.name()?;
                let taken = self.find(name).is_some() == (word == name!("ifdef"));
                self.conditions.push((hash.pos, taken));
                self.skipping += usize::from(!taken);
            }
            b"else" | b"endif" => {
                let (pos, taken) = self.conditions.pop().ok_or_else(|| format!("unmatched #{word}"))?;
                self.skipping -= usize::from(!taken);
                if word == name!("else") {
                    self.conditions.push((pos, !taken));
                    self.skipping += usize::from(taken);
                }
            }
            _ if self.skipping > 0 => return Ok(()),
            b"define" => return self.define(),
            b"include" => return self.include(hash.depth + 1),
            b"undef" => {
                let name = self.name()?;
                self.find(name).ok_or_else(|| format!("#undef for undefined macro: {name}"))?;
                self.macros.insert(name, None);
            }
            _ => return Err(format!("unexpected token after '#': {word}")),
        }
        if self.eat(b'\n') { Ok(()) } else { Err(format!("expected newline after #{word}")) }
    }

    fn include(&mut self, depth: u32) -> Result<(), String> {
        let (Token::String(name), NEWLINE) = (self.next(), self.next()) else {
            return Err("expected a string and a newline after #include".into());
        };
        if name == name!("go_asm.h") {
            self.has_go_macros = true;
            return Ok(());
        }
        if depth > MAX_DEPTH {
            return Err("recursive #include".into());
        }
        let dirs = std::iter::once(self.dir).chain(self.config.include_dirs.iter().map(AsRef::as_ref));
        let path = dirs.map(|dir| dir.join(name.to_string())).find(|path| path.is_file());
        self.push_file(&path.ok_or_else(|| format!("#include: cannot find {name}"))?, depth)
    }

    fn define(&mut self) -> Result<(), String> {
        let start = self.input.last().map_or(Pos::NONE, |item| item.pos);
        let name = self.name()?;
        // Only a parenthesis that touches the name opens a list of parameters.
        let touches = self.input.last().is_some_and(|next| next.pos == start.advance(name.as_bytes().len() as u32));
        let mut params = (touches && self.eat(b'(')).then(Vec::new);
        while let Some(params) = &mut params
            && !self.eat(b')')
        {
            if !params.is_empty() && !self.eat(b',') {
                return Err(format!("bad syntax in definition of macro {name}"));
            }
            params.push(self.name()?);
        }
        let mut body = Vec::new();
        loop {
            match self.next() {
                NEWLINE => break,
                Token::Punct(b'\\') if self.eat(b'\n') => body.push(NEWLINE),
                Token::Punct(b'\\') => return Err(format!("can only escape a newline in definition of macro {name}")),
                token => body.push(token),
            }
        }
        match self.macros.insert(name, Some(Rc::new(Macro { params, body }))) {
            Some(Some(_)) => Err(format!("redefinition of macro: {name}")),
            _ => Ok(()),
        }
    }

    /// Replaces a use of a macro with its body. Tells whether `name` was one.
    fn expand(&mut self, name: Name, Item { pos, depth, .. }: Item) -> Result<bool, String> {
        let Some(found) = self.find(name) else { return Ok(false) };
        let (params, args) = match &found.params {
            None => (&[][..], Vec::new()),
            Some(params) if self.eat(b'(') => (&params[..], self.arguments(name, params.len())?),
            Some(_) => return Ok(false),
        };
        if depth >= MAX_DEPTH {
            return Err(format!("recursive invocation of macro {name}"));
        }
        for token in found.body.iter().rev() {
            let param = params.iter().position(|&param| *token == Token::Name(param));
            let tokens = param.map_or(std::slice::from_ref(token), |index| &args[index]);
            self.input.extend(tokens.iter().rev().map(|&token| Item { token, pos, depth: depth + 1 }));
            if self.input.len() > MAX_TOKENS {
                break;
            }
        }
        Ok(true)
    }

    fn arguments(&mut self, name: Name, count: usize) -> Result<Vec<Vec<Token>>, String> {
        let (mut args, mut arg, mut nesting) = (Vec::new(), Vec::new(), 0);
        loop {
            let token = self.next();
            match token {
                NEWLINE => return Err(format!("unterminated arg list invoking macro {name}")),
                Token::Punct(b')') if nesting == 0 => break,
                Token::Punct(b',') if nesting == 0 => args.push(std::mem::take(&mut arg)),
                _ => {
                    nesting += i32::from(token == Token::Punct(b'(')) - i32::from(token == Token::Punct(b')'));
                    arg.push(token);
                }
            }
        }
        if count > 0 || !arg.is_empty() {
            args.push(arg);
        }
        if args.len() == count { Ok(args) } else { Err(format!("wrong arg count for macro {name}")) }
    }
}

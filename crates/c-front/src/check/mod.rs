//! The parser and the checker, which are one pass of recursive descent: C cannot be parsed without its scopes.
//!
//! Syntax is in `specifier`, `declarator`, `record`, `attribute`, `declaration`, `init`, `stmt` and `expr`. The rules
//! for operands are in `convert`, `operator` and `call`, and all of them make nodes through `fold`.
//!
//! A syntax error returns [`Stop`] up to the enclosing list of statements, members or declarations, which skips to its
//! next item. Any other error gives [`Type::ERROR`], about which nothing more is said.

mod atomic;
mod attribute;
mod builtin;
mod call;
mod convert;
mod data;
mod declaration;
mod declarator;
mod expr;
mod fold;
mod function;
mod init;
mod library;
mod operator;
mod preamble;
mod record;
mod scope;
mod specifier;
mod stmt;

pub use attribute::has_attribute;
pub use builtin::has_builtin;
pub use preamble::{Meaning, Preamble};

use crate::limits;
use crate::preprocess::Preprocessor;
use crate::token::{Kind, LINE_START, Token, Word};
use crate::tree::*;
use crate::types::{Length, Type, TypeKind, Types};
use cranelift_entity::PrimaryMap;
use gallop_base::Name;
use rustc_hash::FxHashMap;
use scope::{Entity, Scopes, Space};

/// A syntax error has been reported.
struct Stop;

type Parsed<T> = Result<T, Stop>;

struct Checker {
    input: Preprocessor,
    /// Ends in `Eof`, which is never passed.
    tokens: Vec<Token>,
    at: usize,
    /// The operator at hand: the position of new nodes, and of errors in operands.
    here: Loc,
    /// Its types are in `types` until the end.
    unit: Unit,
    types: Types,
    scopes: Scopes,
    /// What each name with linkage stands for, in scope or not.
    linked: FxHashMap<Word, GlobalId>,
    history: PrimaryMap<GlobalId, declaration::History>,
    /// The function whose body is being read.
    body: Option<function::Body>,
    /// The statements of the lists that are open, outermost first.
    open: Vec<Stmt>,
    /// Assignments of the lengths of variable arrays, which whatever holds the declarator has yet to evaluate.
    lengths: Vec<ExprId>,
    in_static_initializer: bool,
    depth: u32,
    open_expressions: u32,
    operators: u32,
    data_bytes: u64,
    range_values: u64,
}

/// Tokens and errors.
impl Checker {
    fn new(mut input: Preprocessor) -> Checker {
        let tokens = input.run();
        let mut checker = Checker {
            at: if input.stopped { tokens.len() - 1 } else { 0 },
            unit: Unit { exprs: PrimaryMap::with_capacity(tokens.len() / 2), ..Unit::default() },
            input,
            tokens,
            here: Loc::default(),
            types: Types::default(),
            scopes: Scopes::default(),
            linked: FxHashMap::default(),
            history: PrimaryMap::new(),
            body: None,
            open: Vec::new(),
            lengths: Vec::new(),
            in_static_initializer: false,
            depth: 0,
            open_expressions: 0,
            operators: 0,
            data_bytes: 0,
            range_values: 0,
        };
        for (name, ty) in
            [("__builtin_va_list", Type::CHAR_POINTER), ("__int128_t", Type::INT128), ("__uint128_t", Type::UINT128)]
        {
            let word = checker.input.words.intern(name.as_bytes());
            checker.scopes.bind(Space::Ordinary, word, Entity::Type(ty));
        }
        checker
    }

    #[inline]
    fn token(&self) -> Token {
        self.tokens[self.at]
    }

    #[inline]
    fn kind(&self) -> Kind {
        self.tokens[self.at].kind
    }

    #[inline]
    fn ahead(&self, count: usize) -> Token {
        self.tokens[(self.at + count).min(self.tokens.len() - 1)]
    }

    #[inline]
    fn advance(&mut self) -> Token {
        let token = self.token();
        if token.kind != Kind::Eof {
            self.at += 1;
        }
        token
    }

    #[inline]
    fn eat(&mut self, kind: Kind) -> bool {
        let found = self.kind() == kind;
        // Adding `usize::from(found)` instead makes rustc 1.95 optimise `while self.eat(kind) {}` into an endless loop.
        if found {
            self.at += 1;
        }
        found
    }

    #[inline]
    fn expect(&mut self, kind: Kind) -> Parsed<()> {
        if self.eat(kind) { Ok(()) } else { self.missing(kind) }
    }

    /// A semicolon that is missing at the end of a line is reported there, and nothing is skipped.
    #[cold]
    fn missing(&mut self, kind: Kind) -> Parsed<()> {
        let (last, next) = (self.tokens[self.at.saturating_sub(1)], self.token());
        if kind == Kind::Semi && (next.has(LINE_START) || next.kind == Kind::RBrace) {
            self.error(last.loc, format!("expected ';' after '{}'", self.show(last)));
            return Ok(());
        }
        self.expected(&format!("'{}'", kind.text()))
    }

    #[cold]
    fn expected<T>(&mut self, what: &str) -> Parsed<T> {
        let token = self.token();
        let shown = self.show(token);
        let message = match token.kind {
            Kind::Eof => format!("expected {what}, found the end of the file"),
            Kind::Stray if shown.contains(['"', '\'']) => "missing closing quote".into(),
            Kind::Stray if !shown.is_ascii() => "invalid UTF-8 outside a comment or literal".into(),
            Kind::Stray => format!("stray '{}' in the program", shown.escape_debug()),
            Kind::Colon if self.ahead(1).kind == Kind::Colon => "C++ is not supported: found '::'".into(),
            _ => format!("expected {what}, found '{shown}'"),
        };
        self.refuse(token.loc, message)
    }

    fn identifier(&mut self) -> Parsed<Token> {
        if self.kind() == Kind::Ident { Ok(self.advance()) } else { self.expected("a name") }
    }

    /// Reads what `read` does, in parentheses.
    fn parenthesized<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.expect(Kind::LParen)?;
        let result = self.nested(read)?;
        self.expect(Kind::RParen)?;
        Ok(result)
    }

    /// The index after the parentheses that open at `at`.
    fn after_parens(&self, mut at: usize) -> usize {
        let mut depth = 0;
        loop {
            match self.tokens[at].kind {
                Kind::LParen => depth += 1,
                Kind::RParen if depth == 1 => return at + 1,
                Kind::RParen if depth > 0 => depth -= 1,
                kind if kind == Kind::Eof || depth == 0 => return at,
                _ => {}
            }
            at += 1;
        }
    }

    fn text(&self, token: Token) -> &'static [u8] {
        self.input.words.text(token.word)
    }

    fn name(&self, token: Token) -> Name {
        Name::from_bytes(self.text(token))
    }

    fn show(&self, token: Token) -> std::borrow::Cow<'static, str> {
        self.input.words.show(token)
    }

    fn error(&mut self, loc: Loc, message: impl Into<String>) {
        self.input.error(loc, message);
    }

    /// Reports an error after which the construct cannot be read on.
    fn refuse<T>(&mut self, loc: Loc, message: impl Into<String>) -> Parsed<T> {
        self.error(loc, message);
        Err(Stop)
    }

    /// Reports that a limit was passed, which ends the unit.
    fn give_up<T>(&mut self, message: String) -> Parsed<T> {
        self.input.stop(self.token().loc, message);
        self.at = self.tokens.len() - 1;
        Err(Stop)
    }

    #[inline]
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == limits::NESTING {
            return self.give_up(format!("the program is nested more than {} deep", limits::NESTING));
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    fn scoped<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let (outer, array) = (self.scopes.open(), self.body.as_ref().and_then(|body| body.array));
        let result = read(self);
        self.scopes.close(outer);
        if let Some(body) = &mut self.body {
            body.close_arrays(array, self.at);
        }
        result
    }

    /// Reads one item of a list. After a syntax error, it skips the rest of the item.
    fn recovering(&mut self, read: impl FnOnce(&mut Self) -> Parsed<()>) {
        let (start, lengths) = (self.at, self.lengths.len());
        if read(self).is_ok() {
            return;
        }
        self.lengths.truncate(lengths);
        if self.input.stopped || self.kind() == Kind::Eof {
            self.at = self.tokens.len() - 1;
            return;
        }
        let failed = std::mem::replace(&mut self.at, start);
        // Whether the outermost braces are a block, rather than an initialiser or members.
        let (mut braces, mut block) = (0, true);
        loop {
            let kind = self.kind();
            if kind == Kind::Eof || kind == Kind::RBrace && braces == 0 && self.at > start && self.at >= failed {
                return;
            }
            self.at += 1;
            match kind {
                Kind::For => self.at = self.after_parens(self.at),
                Kind::Assign | Kind::Struct | Kind::Union | Kind::Enum | Kind::Do if braces == 0 => block = false,
                Kind::RParen if braces == 0 => block = true,
                Kind::LBrace => braces += 1,
                Kind::RBrace if braces > 0 => braces -= 1,
                _ => {}
            }
            let ends = kind == Kind::Semi || kind == Kind::RBrace && block;
            if ends && braces == 0 && self.at > failed && !matches!(self.kind(), Kind::Else | Kind::RParen) {
                return;
            }
        }
    }
}

//! A recursive-descent parser with one token of lookahead and no backtracking.
//!
//! After an error it skips to a token that may follow the broken construct, and every loop consumes a token or ends.
//! Lists are gathered on stacks that are reused, then copied to the arena.

mod decl;
mod expr;
mod stmt;
mod types;

use crate::ast::{Expr, ExprKind, ExprRef, Ident, Import, Stmt};
use crate::directive::{self, Pending};
use crate::lexer::Lexer;
use crate::token::Token;
use crate::{Arena, MAX_DEPTH};
use gallop_base::{Diagnostic, Name, Pos, SourceFile, name};
use std::collections::HashSet;

pub struct Parser<'a> {
    pub lexer: Lexer,
    arena: &'a Arena,
    exprs: Vec<Expr<'a>>,
    stmts: Vec<Stmt<'a>>,
    imports: Vec<Import>,
    /// Directly in the header of an `if`, `for` or `switch`, where a brace after a name opens the block.
    in_header: bool,
    in_function: bool,
    /// The depth in the tree of what is being parsed, and the greatest depth in the current chain of operators.
    depth: u32,
    deepest: u32,
    /// Each `.(type)` that no switch has claimed.
    stray_guards: Vec<Pos>,
}

impl<'a> Parser<'a> {
    pub fn new(source: &'static SourceFile, offset: u32, arena: &'a Arena) -> Parser<'a> {
        Parser {
            lexer: Lexer::new(source, offset),
            arena,
            exprs: Vec::new(),
            stmts: Vec::new(),
            imports: Vec::new(),
            in_header: false,
            in_function: false,
            depth: 0,
            deepest: 0,
            stray_guards: Vec::new(),
        }
    }

    /// The errors in source order. As in gc, a line has at most one syntax error.
    pub fn into_errors(self) -> Vec<Diagnostic> {
        let mut errors = self.lexer.errors;
        if errors.is_empty() {
            let stray = |pos| Diagnostic::new(pos, "invalid syntax tree: use of .(type) outside type switch");
            errors.extend(self.stray_guards.into_iter().map(stray));
        }
        let mut lines = HashSet::new();
        errors.retain(|error| {
            let position = error.pos.position();
            !crate::stops_checking(error) || lines.insert((position.file, position.line))
        });
        Diagnostic::sort(&mut errors);
        errors
    }

    #[inline]
    pub fn next(&mut self) {
        self.lexer.next();
    }

    #[inline]
    fn token(&self) -> Token {
        self.lexer.token
    }

    #[inline]
    fn pos(&self) -> Pos {
        self.lexer.pos()
    }

    #[inline]
    fn at(&self, token: Token) -> bool {
        self.token() == token
    }

    #[inline]
    fn eat(&mut self, token: Token) -> bool {
        let found = self.at(token);
        if found {
            self.next();
        }
        found
    }

    #[inline]
    fn expect(&mut self, token: Token) {
        if !self.at(token) {
            self.expected(token.expected_text());
        }
        self.next();
    }

    #[cold]
    fn error(&mut self, pos: Pos, message: impl Into<String>) {
        self.lexer.errors.push(Diagnostic::new(pos, message));
    }

    /// At the end of the file, a further error is only a consequence of the first.
    #[cold]
    fn syntax_error_at(&mut self, pos: Pos, message: &str) {
        if !self.at(Token::Eof) || self.lexer.errors.is_empty() {
            self.error(pos, format!("syntax error: {message}"));
        }
    }

    #[cold]
    fn syntax_error(&mut self, message: &str) {
        self.syntax_error_at(self.pos(), message);
    }

    #[cold]
    fn expected(&mut self, what: &str) {
        self.syntax_error(&format!("unexpected {}, expected {what}", self.lexer.describe()));
    }

    #[cold]
    fn unexpected(&mut self, place: &str) {
        self.syntax_error(&format!("unexpected {} {place}", self.lexer.describe()));
    }

    /// Skips to one of `stops`, or to the start of a statement.
    #[cold]
    fn recover(&mut self, stops: &[Token]) {
        while !(self.at(Token::Eof)
            || stops.contains(&self.token())
            || self.in_function && self.token().is_statement_keyword())
        {
            self.next();
        }
    }

    fn bad(&self) -> Expr<'a> {
        Expr { kind: ExprKind::Bad, pos: self.pos() }
    }

    #[inline]
    fn boxed(&self, expr: Expr<'a>) -> ExprRef<'a> {
        self.arena.alloc(expr)
    }

    /// Moves the expressions from `base` up off the stack.
    fn finish_exprs(&mut self, base: usize) -> &'a [Expr<'a>] {
        let list = self.arena.alloc_slice_copy(&self.exprs[base..]);
        self.exprs.truncate(base);
        list
    }

    #[inline]
    fn reach_depth(&mut self, depth: u32) {
        self.deepest = self.deepest.max(depth);
        if depth > MAX_DEPTH && !self.at(Token::Eof) {
            self.syntax_error(&format!("nesting is deeper than the limit of {MAX_DEPTH}"));
            self.lexer.abandon();
        }
    }

    /// Parses something one level further down. Every cycle of the grammar passes through here.
    #[inline]
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> T) -> T {
        self.depth += 1;
        self.reach_depth(self.depth);
        let result = parse(self);
        self.depth -= 1;
        result
    }

    /// Parses something inside brackets, where a composite literal is never ambiguous.
    #[inline]
    fn enclosed<T>(&mut self, parse: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.in_header, false);
        let result = parse(self);
        self.in_header = outer;
        result
    }

    /// Parses items up to and including `close`, and gives its position. An item returns false if it must be the last.
    #[inline]
    fn list(&mut self, what: &str, separator: Token, close: Token, mut item: impl FnMut(&mut Self) -> bool) -> Pos {
        let mut more = true;
        while more && !self.at(close) && !self.at(Token::Eof) {
            more = item(self);
            if !self.eat(separator) && !self.at(close) {
                let (separator, closer) = (separator.expected_text(), close.expected_text());
                self.unexpected(&format!("in {what}; possibly missing {separator} or {closer}"));
                self.recover(&[Token::RParen, Token::RBracket, Token::RBrace]);
                if !self.at(close) {
                    return self.pos();
                }
            }
        }
        let end = self.pos();
        self.expect(close);
        end
    }

    #[inline]
    fn ident(&mut self) -> Ident {
        let pos = self.pos();
        let name = if self.at(Token::Name) {
            Name::from_bytes(self.lexer.token_text())
        } else {
            self.expected("name");
            name!("_")
        };
        self.next();
        Ident { name, pos }
    }

    fn idents(&mut self, first: Ident) -> &'a [Ident] {
        if !self.at(Token::Comma) {
            return self.arena.alloc([first]);
        }
        let mut names = vec![first];
        while self.eat(Token::Comma) {
            names.push(self.ident());
        }
        self.arena.alloc_slice_copy(&names)
    }

    /// Takes the directives that wait for a declaration, and reports those that `accept` refuses.
    #[inline]
    fn take_directives(&mut self, mut accept: impl FnMut(Pos, &Pending) -> bool) {
        let Lexer { directives, errors, .. } = &mut self.lexer;
        for (pos, directive) in directives.pending.drain(..) {
            if !accept(pos, &directive) {
                errors.push(directive::misplaced(pos, Some(&directive)));
            }
        }
    }

    #[inline]
    fn refuse_directives(&mut self) {
        if !self.lexer.directives.pending.is_empty() {
            self.take_directives(|_, _| false);
        }
    }
}

impl From<Ident> for Expr<'_> {
    fn from(ident: Ident) -> Self {
        Expr { kind: ExprKind::Name(ident.name), pos: ident.pos }
    }
}

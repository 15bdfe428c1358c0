//! Statements.

use super::Parser;
use crate::ast::*;
use crate::print::List;
use crate::token::Token;
use gallop_base::{Pos, name};

/// A simple statement, or the range clause that may stand in its place after `for`.
enum Simple<'a> {
    Stmt(Stmt<'a>),
    Range { targets: Exprs<'a>, define: bool, pos: Pos, x: Expr<'a> },
}

/// What stands between `if` or `switch` and the block.
struct Header<'a> {
    init: Option<StmtRef<'a>>,
    subject: Option<Stmt<'a>>,
}

impl<'a> Parser<'a> {
    pub fn func_body(&mut self) -> &'a Block<'a> {
        let outer = std::mem::replace(&mut self.in_function, true);
        let block = self.enclosed(|p| p.block(""));
        self.in_function = outer;
        self.arena.alloc(block)
    }

    /// Parses the block that follows `context`.
    fn block(&mut self, context: &str) -> Block<'a> {
        let lbrace = self.pos();
        if !self.eat(Token::LBrace) {
            self.expected(&format!("{{ after {context}"));
            self.recover(&[Token::Name, Token::RBrace]);
        }
        let stmts = self.stmt_list();
        let rbrace = self.pos();
        self.expect(Token::RBrace);
        Block { stmts, lbrace, rbrace }
    }

    fn stmt_list(&mut self) -> &'a [Stmt<'a>] {
        let base = self.stmts.len();
        while let Some(stmt) = self.nested(Self::stmt) {
            self.refuse_directives();
            if !matches!(stmt.kind, StmtKind::Empty) {
                self.stmts.push(stmt);
            }
            if !self.eat(Token::Semi) && !self.at(Token::RBrace) {
                self.unexpected("at end of statement");
                self.recover(&[Token::Semi, Token::RBrace, Token::Case, Token::Default]);
                self.eat(Token::Semi);
            }
        }
        self.refuse_directives();
        let list = self.arena.alloc_slice_copy(&self.stmts[base..]);
        self.stmts.truncate(base);
        list
    }

    /// Parses a statement if one starts here.
    fn stmt(&mut self) -> Option<Stmt<'a>> {
        use {BinaryOp::*, Token::*};
        let (first, pos) = (self.token(), self.pos());
        if !matches!(first, Const | Type | Var) {
            self.refuse_directives();
        }
        let kind = match first {
            Name => {
                let left = self.expr_list();
                if let ([label], Colon) = (left, self.token())
                    && let Some(label) = label.ident()
                {
                    return self.labeled(label);
                }
                return Some(self.simple_from(left));
            }
            Lit(_) | Op(Add | Sub | Mul | And | Xor) | Not | Arrow | LParen | LBracket => return Some(self.simple()),
            Func | Struct | Map | Chan | Interface => return Some(self.simple()),
            Semi => StmtKind::Empty,
            LBrace => StmtKind::Block(self.arena.alloc(self.block(""))),
            Const | Type | Var => {
                let mut decls = Vec::new();
                self.decl_group(&mut decls);
                StmtKind::Decl(self.arena.alloc_slice_copy(&decls))
            }
            _ if first.is_statement_keyword() => {
                self.next();
                self.after_keyword(first)
            }
            _ => return None,
        };
        Some(Stmt { kind, pos })
    }

    fn after_keyword(&mut self, keyword: Token) -> StmtKind<'a> {
        match keyword {
            Token::If => self.if_stmt(),
            Token::For => self.for_stmt(),
            Token::Switch => self.switch_stmt(),
            Token::Select => {
                let (clauses, rbrace) = self.clauses("select", Self::simple);
                let clause = |(comm, body, pos, colon): (Option<Stmt<'a>>, _, _, _)| CommClause {
                    comm: comm.map(|comm| &*self.arena.alloc(comm)),
                    body,
                    pos,
                    colon,
                };
                StmtKind::Select(self.arena.alloc_slice_fill_iter(clauses.into_iter().map(clause)), rbrace)
            }
            Token::Go => StmtKind::Go(self.deferred_call("go")),
            Token::Defer => StmtKind::Defer(self.deferred_call("defer")),
            Token::Return if self.at(Token::Semi) || self.at(Token::RBrace) => StmtKind::Return(&[]),
            Token::Return => StmtKind::Return(self.expr_list()),
            Token::Break => StmtKind::Break(self.at(Token::Name).then(|| self.ident())),
            Token::Continue => StmtKind::Continue(self.at(Token::Name).then(|| self.ident())),
            Token::Goto => StmtKind::Goto(self.ident()),
            _ => StmtKind::Fallthrough,
        }
    }

    fn labeled(&mut self, label: Ident) -> Option<Stmt<'a>> {
        let pos = self.pos();
        self.next();
        let stmt = match self.token() {
            Token::RBrace => Some(Stmt { kind: StmtKind::Empty, pos: self.pos() }),
            _ => self.nested(Self::stmt),
        };
        if stmt.is_none() {
            self.syntax_error_at(pos, "missing statement after label");
        }
        Some(Stmt { kind: StmtKind::Labeled(label, self.arena.alloc(stmt?)), pos })
    }

    fn deferred_call(&mut self, keyword: &str) -> ExprRef<'a> {
        let x = self.primary();
        if let ExprKind::Paren(_) = x.kind {
            self.error(x.pos, format!("expression in {keyword} must not be parenthesized"));
        }
        self.boxed(*x.unparen())
    }

    fn simple(&mut self) -> Stmt<'a> {
        let left = self.expr_list();
        self.simple_from(left)
    }

    fn simple_from(&mut self, left: Exprs<'a>) -> Stmt<'a> {
        let (token, pos) = (self.token(), self.pos());
        let kind = match (left, token) {
            (_, Token::Assign | Token::Define) => {
                self.next();
                return self.assignment(left, token, pos);
            }
            ([target], Token::OpAssign(op) | Token::Step(op)) => {
                self.next();
                StmtKind::Update(op, target, (token != Token::Step(op)).then(|| self.boxed_expr()))
            }
            ([channel], Token::Arrow) => {
                self.next();
                StmtKind::Send(channel, self.boxed_expr())
            }
            _ => {
                if left.len() > 1 {
                    self.expected(":= or = or comma");
                    self.recover(&[Token::Semi, Token::RBrace]);
                }
                return Stmt { kind: StmtKind::Expr(&left[0]), pos: left[0].pos };
            }
        };
        Stmt { kind, pos }
    }

    /// Parses what follows `=` or `:=`.
    fn assignment(&mut self, left: Exprs<'a>, operator: Token, pos: Pos) -> Stmt<'a> {
        let right = self.expr_list();
        let kind =
            if operator == Token::Define { StmtKind::Define(left, right) } else { StmtKind::Assign(left, right) };
        Stmt { kind, pos }
    }

    fn simple_or_range(&mut self) -> Simple<'a> {
        let (mut targets, mut define) = (&[][..], false);
        if !self.at(Token::Range) {
            targets = self.expr_list();
            let (operator, pos) = (self.token(), self.pos());
            if !self.eat(Token::Assign) && !self.eat(Token::Define) {
                return Simple::Stmt(self.simple_from(targets));
            }
            if !self.at(Token::Range) {
                return Simple::Stmt(self.assignment(targets, operator, pos));
            }
            define = operator == Token::Define;
        }
        let pos = self.pos();
        self.next();
        Simple::Range { targets, define, pos, x: self.expr() }
    }

    fn in_header<T>(&mut self, keyword: &str, parse: impl FnOnce(&mut Self) -> T) -> T {
        if self.eat(Token::Var) {
            self.syntax_error(&format!("var declaration not allowed in {keyword} initializer"));
        }
        let outer = std::mem::replace(&mut self.in_header, true);
        let result = parse(self);
        self.in_header = outer;
        result
    }

    fn header_separator(&mut self) {
        if !self.eat(Token::Semi) {
            self.expected("{");
            self.recover(&[Token::LBrace, Token::RBrace]);
        }
    }

    fn header(&mut self, keyword: &str) -> Header<'a> {
        let is_if = keyword == "if";
        let first = (!self.at(Token::Semi) && !self.at(Token::LBrace)).then(|| self.simple());
        if self.at(Token::LBrace) {
            if is_if && first.is_none() {
                self.syntax_error("missing condition in if statement");
            }
            return Header { init: None, subject: first };
        }
        let (semi, written) = (self.pos(), self.lexer.token_text() == b";");
        self.header_separator();
        let subject = (!self.at(Token::LBrace)).then(|| self.simple());
        if is_if && subject.is_none() {
            let message = match written {
                true => "missing condition in if statement",
                false => "unexpected newline, expected { after if clause",
            };
            self.syntax_error_at(semi, message);
        }
        Header { init: first.map(|stmt| &*self.arena.alloc(stmt)), subject }
    }

    /// The expression that a condition or a tag must be.
    fn value_of(&mut self, stmt: Stmt<'a>) -> ExprRef<'a> {
        let emphasised = |side: Exprs| match side {
            [x @ Expr { kind: ExprKind::Binary(..), .. }] => format!("({x})"),
            _ => List(side).to_string(),
        };
        let text = match stmt.kind {
            StmtKind::Expr(x) => return x,
            StmtKind::Assign(left, right) => format!("assignment {} = {}", emphasised(left), emphasised(right)),
            StmtKind::Define(left, right) => format!("{} := {}", List(left), List(right)),
            StmtKind::Update(op, x, Some(y)) => format!("{x} {}= {y}", op.text()),
            StmtKind::Update(op, x, None) => format!("{x}{0}{0}", op.text()),
            StmtKind::Send(channel, value) => format!("{channel} <- {value}"),
            _ => "statement".into(),
        };
        self.syntax_error_at(stmt.pos, &format!("cannot use {text} as value"));
        self.boxed(self.bad())
    }

    fn if_stmt(&mut self) -> StmtKind<'a> {
        let Header { init, subject } = self.in_header("if", |p| p.header("if"));
        let cond = subject.map_or(self.bad(), |subject| *self.value_of(subject));
        let then = self.block("if clause");
        let mut otherwise = None;
        if self.eat(Token::Else) {
            if self.at(Token::If) || self.at(Token::LBrace) {
                otherwise = self.nested(Self::stmt).map(|stmt| &*self.arena.alloc(stmt));
            } else {
                self.syntax_error("else must be followed by if or statement block");
                self.recover(&[Token::Name, Token::RBrace]);
            }
        }
        StmtKind::If(self.arena.alloc(If { init, cond, then, otherwise }))
    }

    fn for_stmt(&mut self) -> StmtKind<'a> {
        let first =
            self.in_header("for", |p| (!p.at(Token::Semi) && !p.at(Token::LBrace)).then(|| p.simple_or_range()));
        let first = match first {
            Some(Simple::Range { targets, define, pos, x }) => {
                let body = self.block("for clause");
                return StmtKind::Range(self.arena.alloc(Range { targets, define, pos, x, body }));
            }
            Some(Simple::Stmt(stmt)) => Some(stmt),
            None => None,
        };
        let (init, (cond, post)) = match self.token() {
            Token::LBrace => (None, (first, None)),
            _ => (first, self.in_header("for", Self::condition_and_post)),
        };
        let cond = cond.map(|cond| self.value_of(cond));
        let [init, post] = [init, post].map(|stmt| stmt.map(|stmt| &*self.arena.alloc(stmt)));
        StmtKind::For(self.arena.alloc(For { init, cond, post, body: self.block("for clause") }))
    }

    fn condition_and_post(&mut self) -> (Option<Stmt<'a>>, Option<Stmt<'a>>) {
        self.header_separator();
        if self.at(Token::LBrace) {
            self.expected("for loop condition");
            return (None, None);
        }
        let cond = (!self.at(Token::Semi)).then(|| self.simple());
        self.expect(Token::Semi);
        let post = (!self.at(Token::LBrace)).then(|| self.simple());
        if let Some(Stmt { kind: StmtKind::Define(..), pos }) = post {
            self.syntax_error_at(pos, "cannot declare in post statement of for loop");
        }
        (cond, post)
    }

    /// Takes `x.(type)` or `name := x.(type)` apart.
    fn type_guard(&mut self, stmt: Stmt<'a>) -> Option<(Option<Ident>, ExprRef<'a>, Pos)> {
        let (name, guard) = match stmt.kind {
            StmtKind::Expr(guard) => (None, guard),
            StmtKind::Define([name], [guard]) => (Some(name.ident()?), guard),
            _ => return None,
        };
        let ExprKind::Assert(x, ty) = guard.kind else { return None };
        ty.ident().filter(|keyword| keyword.name == name!("type"))?;
        self.stray_guards.pop();
        Some((name, x, guard.pos))
    }

    fn switch_stmt(&mut self) -> StmtKind<'a> {
        let Header { init, subject } = self.in_header("switch", |p| p.header("switch"));
        let guard = subject.and_then(|subject| self.type_guard(subject));
        let tag = subject.filter(|_| guard.is_none()).map(|subject| self.value_of(subject));
        let (clauses, rbrace) = self.clauses("switch", Self::expr_list);
        let clauses =
            self.arena.alloc_slice_fill_iter(clauses.into_iter().map(|(values, body, pos, colon)| CaseClause {
                values: values.unwrap_or_default(),
                body,
                pos,
                colon,
            }));
        match guard {
            Some((name, x, pos)) => {
                StmtKind::TypeSwitch(self.arena.alloc(TypeSwitch { init, name, x, pos, clauses, rbrace }))
            }
            None => StmtKind::Switch(self.arena.alloc(Switch { init, tag, clauses, rbrace })),
        }
    }

    /// Parses the clauses of a `switch` or `select`, and gives the position of the closing brace.
    fn clauses<T>(&mut self, keyword: &str, case: fn(&mut Self) -> T) -> (Vec<Clause<'a, T>>, Pos) {
        if !self.eat(Token::LBrace) {
            self.syntax_error(&format!("missing {{ after {keyword} clause"));
            self.recover(&[Token::Case, Token::Default, Token::RBrace]);
        }
        let mut clauses = Vec::new();
        while !self.at(Token::RBrace) && !self.at(Token::Eof) {
            let pos = self.pos();
            let head = self.eat(Token::Case).then(|| case(self));
            if head.is_none() && !self.eat(Token::Default) {
                self.expected("case or default or }");
                self.recover(&[Token::Colon, Token::Case, Token::Default, Token::RBrace]);
            }
            let colon = self.pos();
            self.expect(Token::Colon);
            clauses.push((head, self.stmt_list(), pos, colon));
        }
        let rbrace = self.pos();
        self.expect(Token::RBrace);
        (clauses, rbrace)
    }
}

/// What follows `case`, the statements, and the positions of the keyword and the colon.
type Clause<'a, T> = (Option<T>, &'a [Stmt<'a>], Pos, Pos);

//! Expressions.

use super::Parser;
use crate::ast::*;
use crate::token::Token;
use gallop_base::name;

impl<'a> Parser<'a> {
    pub(super) fn expr(&mut self) -> Expr<'a> {
        self.binary(None, 0)
    }

    pub(super) fn boxed_expr(&mut self) -> ExprRef<'a> {
        let x = self.expr();
        self.boxed(x)
    }

    /// Parses the rest of an expression whose first operand has been read.
    pub(super) fn expr_from(&mut self, operand: Expr<'a>) -> Expr<'a> {
        self.binary(Some(operand), 0)
    }

    pub(super) fn expr_list(&mut self) -> Exprs<'a> {
        let base = self.exprs.len();
        loop {
            let x = self.expr();
            self.exprs.push(x);
            if !self.eat(Token::Comma) {
                return self.finish_exprs(base);
            }
        }
    }

    /// Parses operands joined by operators that bind tighter than `precedence`.
    fn binary(&mut self, operand: Option<Expr<'a>>, precedence: u8) -> Expr<'a> {
        let outer = std::mem::replace(&mut self.deepest, self.depth);
        let mut x = match operand {
            Some(operand) => self.suffixes(operand),
            None => self.unary(),
        };
        while let Token::Op(op) = self.token()
            && op.precedence() > precedence
        {
            let pos = self.pos();
            self.next();
            self.reach_depth(self.deepest + 1);
            let y = self.binary(None, op.precedence());
            x = Expr { kind: ExprKind::Binary(op, self.boxed(x), self.boxed(y)), pos };
        }
        self.deepest = self.deepest.max(outer);
        x
    }

    fn unary(&mut self) -> Expr<'a> {
        let op = match self.token() {
            Token::Op(BinaryOp::Add) => UnaryOp::Plus,
            Token::Op(BinaryOp::Sub) => UnaryOp::Neg,
            Token::Op(BinaryOp::Mul) => UnaryOp::Star,
            Token::Op(BinaryOp::And) => UnaryOp::AddrOf,
            Token::Op(BinaryOp::Xor) => UnaryOp::Complement,
            Token::Not => UnaryOp::Not,
            Token::Tilde => UnaryOp::Tilde,
            Token::Arrow => UnaryOp::Recv,
            _ => return self.primary(),
        };
        let pos = self.pos();
        self.next();
        let x = self.nested(Self::unary);
        match x.kind {
            ExprKind::ChanType(..) if op == UnaryOp::Recv => Expr { pos, ..self.receive_only(x) },
            _ => Expr { kind: ExprKind::Unary(op, self.boxed(x)), pos },
        }
    }

    /// The type `<-x`. The arrow of `<-chan<- chan T` that seemed to follow one `chan` goes before the next.
    fn receive_only(&mut self, x: Expr<'a>) -> Expr<'a> {
        let ExprKind::ChanType(direction, mut element) = x.kind else {
            self.syntax_error(&format!("unexpected {x}, expected chan"));
            return x;
        };
        match direction {
            ChanDir::Both => {}
            ChanDir::Recv => self.syntax_error("unexpected <-, expected chan"),
            ChanDir::Send => element = self.arena.alloc(self.receive_only(*element)),
        }
        Expr { kind: ExprKind::ChanType(ChanDir::Recv, element), pos: x.pos }
    }

    pub(super) fn primary(&mut self) -> Expr<'a> {
        let operand = match self.token() {
            Token::Name => self.ident().into(),
            Token::Lit(_) => self.literal(),
            _ => self.nested(Self::compound_operand),
        };
        self.suffixes(operand)
    }

    pub(super) fn literal(&mut self) -> Expr<'a> {
        let kind = match self.token() {
            Token::Lit(kind) if !self.lexer.malformed => ExprKind::Lit(kind, self.lexer.token_text()),
            _ => ExprKind::Bad,
        };
        let pos = self.pos();
        self.next();
        Expr { kind, pos }
    }

    fn compound_operand(&mut self) -> Expr<'a> {
        let pos = self.pos();
        if self.eat(Token::LParen) {
            let inner = self.enclosed(Self::boxed_expr);
            self.expect(Token::RParen);
            return Expr { kind: ExprKind::Paren(inner), pos };
        }
        match self.try_type() {
            Some(Expr { kind: ExprKind::FuncType(signature), .. }) if self.at(Token::LBrace) => {
                Expr { kind: ExprKind::FuncLit(signature, self.func_body()), pos }
            }
            Some(ty) => ty,
            None => {
                self.expected("expression");
                self.recover(&[Token::RParen, Token::RBracket, Token::RBrace]);
                Expr { kind: ExprKind::Bad, pos }
            }
        }
    }

    #[inline]
    fn suffixes(&mut self, mut x: Expr<'a>) -> Expr<'a> {
        loop {
            let suffix = match self.token() {
                Token::Dot => Self::dot_suffix,
                Token::LParen => Self::call,
                Token::LBracket => Self::bracket_suffix,
                Token::LBrace if self.takes_composite(&x) => Self::typed_composite,
                _ => return x,
            };
            let pos = self.pos();
            self.reach_depth(self.deepest + 1);
            x = Expr { kind: self.nested(|p| suffix(p, x)), pos };
        }
    }

    /// Whether a brace after `x` opens a composite literal.
    fn takes_composite(&self, x: &Expr) -> bool {
        use ExprKind::*;
        match x.unparen().kind {
            ArrayType(..) | SliceType(_) | StructType(_) | MapType(..) => true,
            Name(_) | Selector(..) => !self.in_header,
            Index(..) => !self.in_header && !is_value_only(x),
            _ => false,
        }
    }

    fn dot_suffix(&mut self, x: Expr<'a>) -> ExprKind<'a> {
        self.next();
        if self.at(Token::Name) {
            return ExprKind::Selector(self.boxed(x), self.ident());
        }
        if !self.eat(Token::LParen) {
            self.expected("name or (");
            self.recover(&[Token::Semi, Token::RParen]);
            return x.kind;
        }
        // The keyword stands as a name until a switch claims the guard.
        let keyword = Ident { name: name!("type"), pos: self.pos() };
        let ty = if self.eat(Token::Type) {
            self.stray_guards.push(x.start());
            self.boxed(keyword.into())
        } else {
            self.boxed_type()
        };
        self.expect(Token::RParen);
        ExprKind::Assert(self.boxed(x), ty)
    }

    fn call(&mut self, callee: Expr<'a>) -> ExprKind<'a> {
        self.next();
        let (base, mut dots) = (self.exprs.len(), None);
        let rparen = self.list("argument list", Token::Comma, Token::RParen, |p| {
            let arg = p.enclosed(Self::expr);
            p.exprs.push(arg);
            dots = Some(p.pos()).filter(|_| p.eat(Token::Dots));
            dots.is_none()
        });
        let args = self.finish_exprs(base);
        ExprKind::Call(self.arena.alloc(Call { callee, args, dots, rparen }))
    }

    fn bracket_suffix(&mut self, x: Expr<'a>) -> ExprKind<'a> {
        self.next();
        let x = self.boxed(x);
        let mut low = None;
        if self.at(Token::RBracket) {
            self.expected("operand");
            self.next();
            return ExprKind::Bad;
        }
        if !self.at(Token::Colon) {
            let (indices, has_comma) = self.type_list(Self::expr);
            if has_comma || self.at(Token::RBracket) {
                self.expect(Token::RBracket);
                return ExprKind::Index(x, indices);
            }
            low = indices.first();
        }
        if !self.eat(Token::Colon) {
            self.expected("comma, : or ]");
            self.recover(&[Token::Comma, Token::Colon, Token::RBracket]);
        }
        let high = (!self.at(Token::Colon) && !self.at(Token::RBracket)).then(|| self.enclosed(Self::boxed_expr));
        let mut slice = Slice { x, low, high, max: None };
        if self.at(Token::Colon) {
            slice.high = high.or_else(|| self.missing_index("middle"));
            self.next();
            slice.max = match self.token() {
                Token::RBracket => self.missing_index("final"),
                _ => Some(self.enclosed(Self::boxed_expr)),
            };
        }
        self.expect(Token::RBracket);
        ExprKind::Slice(self.arena.alloc(slice))
    }

    fn missing_index(&mut self, which: &str) -> Option<ExprRef<'a>> {
        self.error(self.pos(), format!("{which} index required in 3-index slice"));
        Some(self.boxed(self.bad()))
    }

    fn typed_composite(&mut self, ty: Expr<'a>) -> ExprKind<'a> {
        if let ExprKind::Paren(_) = ty.kind {
            self.syntax_error("cannot parenthesize type in composite literal");
        }
        self.composite(Some(self.boxed(ty)))
    }

    fn composite(&mut self, ty: Option<ExprRef<'a>>) -> ExprKind<'a> {
        self.next();
        let base = self.exprs.len();
        let rbrace = self.list("composite literal", Token::Comma, Token::RBrace, |p| {
            let mut element = p.element();
            let pos = p.pos();
            if p.eat(Token::Colon) {
                let value = p.element();
                element = Expr { kind: ExprKind::KeyValue(p.boxed(element), p.boxed(value)), pos };
            }
            p.exprs.push(element);
            true
        });
        let elements = self.finish_exprs(base);
        ExprKind::Composite(self.arena.alloc(Composite { ty, elements, rbrace }))
    }

    fn element(&mut self) -> Expr<'a> {
        let pos = self.pos();
        match self.token() {
            Token::LBrace => Expr { kind: self.nested(|p| p.composite(None)), pos },
            _ => self.enclosed(Self::expr),
        }
    }
}

/// Whether `x` cannot be a type, by its form.
fn is_value_only(x: &Expr) -> bool {
    use ExprKind::*;
    match x.kind {
        Lit(..) | Composite(_) | FuncLit(..) | Slice(_) | Assert(..) | Call(_) | Binary(..) => true,
        Unary(op, x) => op != UnaryOp::Star || is_value_only(x),
        Paren(x) => is_value_only(x),
        Index(x, [index]) => is_value_only(index) || is_value_only(x),
        _ => false,
    }
}

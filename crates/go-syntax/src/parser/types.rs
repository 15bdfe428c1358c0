//! Types, and the lists of fields and parameters in them.

use super::Parser;
use crate::ast::*;
use crate::string_value;
use crate::token::Token;
use gallop_base::{Name, Pos};

/// An entry of a parameter list, before the whole list tells whether a lone identifier is a name or a type.
#[derive(Clone, Copy)]
enum Param<'a> {
    Lone(Ident),
    Typed(Option<Ident>, ExprRef<'a>),
}

fn field<'a>(name: Option<Ident>, ty: ExprRef<'a>) -> Field<'a> {
    Field { name, ty, tag: Name::EMPTY, pos: name.map_or_else(|| ty.start(), |name| name.pos) }
}

impl<'a> Parser<'a> {
    fn ty(&mut self) -> Expr<'a> {
        self.try_type().unwrap_or_else(|| self.missing_type("type"))
    }

    fn missing_type(&mut self, expected: &str) -> Expr<'a> {
        use Token::*;
        let bad = self.bad();
        self.expected(expected);
        self.recover(&[Comma, Colon, Semi, RParen, RBracket, RBrace]);
        bad
    }

    pub(super) fn boxed_type(&mut self) -> ExprRef<'a> {
        let ty = self.ty();
        self.boxed(ty)
    }

    /// Parses a type if one starts here.
    pub(super) fn try_type(&mut self) -> Option<Expr<'a>> {
        use Token::*;
        match self.token() {
            Name => {
                let name = self.ident();
                Some(self.type_name(name))
            }
            Token::STAR | Arrow | Func | LBracket | Chan | Map | Struct | Interface | LParen => {
                Some(self.nested(Self::type_literal))
            }
            _ => None,
        }
    }

    fn type_literal(&mut self) -> Expr<'a> {
        let (first, pos) = (self.token(), self.pos());
        self.next();
        let kind = match first {
            Token::STAR => ExprKind::Unary(UnaryOp::Star, self.boxed_type()),
            Token::LBracket => return self.array_or_slice_type(pos),
            Token::Func => ExprKind::FuncType(self.arena.alloc(self.signature(Some("function type")).1)),
            Token::Struct => ExprKind::StructType(self.members("struct type", Self::struct_fields)),
            Token::Interface => ExprKind::InterfaceType(self.members("interface type", Self::interface_element)),
            Token::Arrow => {
                if !self.at(Token::Chan) {
                    self.expected("keyword chan");
                }
                self.next();
                self.chan_type(ChanDir::Recv)
            }
            Token::Chan if self.eat(Token::Arrow) => self.chan_type(ChanDir::Send),
            Token::Chan => self.chan_type(ChanDir::Both),
            Token::Map => {
                self.expect(Token::LBracket);
                let key = self.boxed_type();
                self.expect(Token::RBracket);
                ExprKind::MapType(key, self.boxed_type())
            }
            _ => {
                let inner = self.boxed_type();
                self.expect(Token::RParen);
                ExprKind::Paren(inner)
            }
        };
        Expr { kind, pos }
    }

    fn type_or_complain(&mut self, message: &str) -> ExprRef<'a> {
        let ty = self.try_type().unwrap_or_else(|| {
            self.syntax_error(message);
            self.bad()
        });
        self.boxed(ty)
    }

    fn chan_type(&mut self, direction: ChanDir) -> ExprKind<'a> {
        ExprKind::ChanType(direction, self.type_or_complain("missing channel element type"))
    }

    /// Parses what follows the first name of `T`, `p.T` or `p.T[A]`.
    fn type_name(&mut self, first: Ident) -> Expr<'a> {
        let mut ty = Expr::from(first);
        let pos = self.pos();
        if self.eat(Token::Dot) {
            ty = Expr { kind: ExprKind::Selector(self.boxed(ty), self.ident()), pos };
        }
        let pos = self.pos();
        if self.eat(Token::LBracket) {
            if self.at(Token::RBracket) {
                self.expected("type argument list");
            } else {
                ty = Expr { kind: ExprKind::Index(self.boxed(ty), self.nested(|p| p.type_list(Self::ty)).0), pos };
            }
            self.expect(Token::RBracket);
        }
        ty
    }

    /// Parses `first` and then any types after commas. Tells whether there was a comma.
    pub(super) fn type_list(&mut self, first: fn(&mut Self) -> Expr<'a>) -> (Exprs<'a>, bool) {
        self.enclosed(|p| {
            let (base, mut has_comma) = (p.exprs.len(), false);
            let mut next = Some(first(p));
            while let Some(ty) = next.take() {
                p.exprs.push(ty);
                if p.eat(Token::Comma) {
                    has_comma = true;
                    next = p.try_type();
                }
            }
            (p.finish_exprs(base), has_comma)
        })
    }

    /// Parses what follows the `[` at `pos`.
    pub(super) fn array_or_slice_type(&mut self, pos: Pos) -> Expr<'a> {
        if self.eat(Token::RBracket) {
            return Expr { kind: ExprKind::SliceType(self.boxed_type()), pos };
        }
        let length = (!self.eat(Token::Dots)).then(|| self.enclosed(Self::expr));
        self.array_type(pos, length)
    }

    /// Parses what follows an array's length.
    pub(super) fn array_type(&mut self, pos: Pos, length: Option<Expr<'a>>) -> Expr<'a> {
        if self.at(Token::Comma) {
            self.syntax_error("unexpected comma; expected ]");
            self.next();
        }
        self.expect(Token::RBracket);
        Expr { kind: ExprKind::ArrayType(length.map(|x| self.boxed(x)), self.boxed_type()), pos }
    }

    /// At the bracket after `name`, parses `name []E` or `name [N]E`, or else the unnamed `name[A]`.
    fn named_array_or_instance(&mut self, name: Ident) -> (Option<Ident>, Expr<'a>) {
        let pos = self.pos();
        self.next();
        if self.at(Token::RBracket) || self.at(Token::Dots) {
            return (Some(name), self.array_or_slice_type(pos));
        }
        let (args, has_comma) = self.type_list(Self::expr);
        let close = self.pos();
        self.expect(Token::RBracket);
        if let [length] = args
            && let Some(element) = self.try_type()
        {
            if has_comma {
                self.syntax_error_at(close, "unexpected comma; expected ]");
            }
            return (Some(name), Expr { kind: ExprKind::ArrayType(Some(length), self.boxed(element)), pos });
        }
        (None, Expr { kind: ExprKind::Index(self.boxed(name.into()), args), pos })
    }

    fn members(&mut self, what: &str, line: fn(&mut Self, &mut Vec<Field<'a>>)) -> &'a [Field<'a>] {
        let mut fields = Vec::new();
        self.expect(Token::LBrace);
        self.list(what, Token::Semi, Token::RBrace, |p| {
            line(p, &mut fields);
            true
        });
        self.arena.alloc_slice_copy(&fields)
    }

    /// Parses one line of a struct.
    fn struct_fields(&mut self, fields: &mut Vec<Field<'a>>) {
        let (names, ty): (&[Ident], _) = match self.token() {
            Token::Name => {
                let first = self.ident();
                match self.token() {
                    Token::Dot | Token::Lit(_) | Token::Semi | Token::RBrace => (&[], self.type_name(first)),
                    Token::LBracket => match self.named_array_or_instance(first) {
                        (Some(_), ty) => (self.arena.alloc([first]), ty),
                        (None, ty) => (&[], ty),
                    },
                    _ => (self.idents(first), self.ty()),
                }
            }
            Token::STAR | Token::LParen => (&[], self.embedded_type()),
            _ => {
                self.expected("field name or embedded type");
                return self.recover(&[Token::Semi, Token::RBrace]);
            }
        };
        let (ty, mut tag) = (self.boxed(ty), Name::EMPTY);
        if let Token::Lit(_) = self.token() {
            match self.literal() {
                Expr { kind: ExprKind::Lit(LitKind::String, text), .. } => tag = string_value(text),
                Expr { kind: ExprKind::Lit(..), pos } => self.syntax_error_at(pos, "struct field tag must be a string"),
                _ => {}
            }
        }
        if names.is_empty() {
            fields.push(Field { tag, ..field(None, ty) });
        }
        fields.extend(names.iter().map(|&name| Field { tag, ..field(Some(name), ty) }));
    }

    fn embedded_type(&mut self) -> Expr<'a> {
        let pos = self.pos();
        let pointer = self.eat(Token::STAR);
        let ty = if self.at(Token::LParen) {
            self.syntax_error("cannot parenthesize embedded type");
            self.next();
            let inner = self.nested(Self::embedded_type);
            self.eat(Token::RParen);
            inner
        } else if self.at(Token::Name) {
            self.ty()
        } else {
            self.expected("name");
            self.recover(&[Token::Dot, Token::Semi, Token::RBrace]);
            self.bad()
        };
        if pointer { Expr { kind: ExprKind::Unary(UnaryOp::Star, self.boxed(ty)), pos } } else { ty }
    }

    fn interface_element(&mut self, fields: &mut Vec<Field<'a>>) {
        let first = if self.at(Token::Name) {
            let name = self.ident();
            let pos = self.pos();
            let embedded = match self.token() {
                Token::LParen => None,
                Token::LBracket => self.instance_or_generic_method(name),
                _ => Some(self.type_name(name)),
            };
            let Some(embedded) = embedded else {
                let kind = ExprKind::FuncType(self.arena.alloc(self.signature(Some("interface method")).1));
                return fields.push(field(Some(name), self.boxed(Expr { kind, pos })));
            };
            embedded
        } else {
            self.term()
        };
        let union = self.union(first);
        fields.push(field(None, self.boxed(union)));
    }

    /// At the bracket after a name in an interface, parses an instance, or passes a method's type parameters.
    fn instance_or_generic_method(&mut self, name: Ident) -> Option<Expr<'a>> {
        let pos = self.pos();
        self.next();
        let first = self.pos();
        let list = self.parameters(None, Token::RBracket, false);
        let is_method = list.first().map_or(self.at(Token::LParen), |first| first.name.is_some());
        match (list.is_empty(), is_method) {
            (true, true) => self.error(first, "empty type parameter list"),
            (true, false) => self.error(first, "empty type argument list"),
            (false, true) => self.error(pos, "interface method must have no type parameters"),
            (false, false) => {
                let args = self.arena.alloc_slice_fill_iter(list.iter().map(|arg| *arg.ty));
                return Some(Expr { kind: ExprKind::Index(self.boxed(name.into()), args), pos });
            }
        }
        (!is_method).then(|| name.into())
    }

    /// Parses any further terms of a union.
    fn union(&mut self, mut union: Expr<'a>) -> Expr<'a> {
        let mut depth = self.depth;
        while self.at(Token::Op(BinaryOp::Or)) {
            let pos = self.pos();
            self.next();
            depth += 1;
            self.reach_depth(depth);
            let term = self.term();
            union = Expr { kind: ExprKind::Binary(BinaryOp::Or, self.boxed(union), self.boxed(term)), pos };
        }
        union
    }

    fn term(&mut self) -> Expr<'a> {
        let pos = self.pos();
        if self.eat(Token::Tilde) {
            return Expr { kind: ExprKind::Unary(UnaryOp::Tilde, self.boxed_type()), pos };
        }
        self.try_type().unwrap_or_else(|| self.missing_type("~ term or type"))
    }

    /// Parses type parameters, parameters and results. `not_generic` names what this is, if it may not have the first.
    pub(super) fn signature(&mut self, not_generic: Option<&str>) -> (&'a [Field<'a>], FuncType<'a>) {
        let mut type_params = &[][..];
        if self.at(Token::LBracket) {
            if let Some(what) = not_generic {
                self.syntax_error(&format!("{what} must have no type parameters"));
            }
            self.next();
            if self.at(Token::RBracket) {
                self.syntax_error("empty type parameter list");
            }
            type_params = self.parameters(None, Token::RBracket, true);
        }
        self.expect(Token::LParen);
        let params = self.parameter_list(None, Token::RParen, false);
        self.refuse_dots(&params[..params.len().saturating_sub(1)], "can only use ... with final parameter in list");
        let results = if self.eat(Token::LParen) {
            self.parameters(None, Token::RParen, false)
        } else {
            self.try_type().map_or(&[][..], |ty| self.arena.alloc([field(None, self.boxed(ty))]))
        };
        (type_params, FuncType { params, results })
    }

    fn refuse_dots(&mut self, fields: &[Field<'a>], message: &str) {
        if let Some(field) = fields.iter().find(|field| matches!(field.ty.kind, ExprKind::DotsType(_))) {
            self.error(field.ty.pos, message);
        }
    }

    /// Parses a list of parameters that cannot be variadic.
    pub(super) fn parameters(
        &mut self,
        first: Option<(Ident, Option<Expr<'a>>)>,
        close: Token,
        type_params: bool,
    ) -> &'a [Field<'a>] {
        let fields = self.parameter_list(first, close, type_params);
        self.refuse_dots(fields, "invalid use of ...");
        fields
    }

    /// Parses a list of parameters after its opening bracket. The caller may have read the first name and its type.
    fn parameter_list(
        &mut self,
        mut first: Option<(Ident, Option<Expr<'a>>)>,
        close: Token,
        type_params: bool,
    ) -> &'a [Field<'a>] {
        let mut params = Vec::new();
        if let Some((name, Some(ty))) = first {
            params.push(Param::Typed(Some(name), self.boxed(ty)));
            first = None;
            if !self.eat(Token::Comma) && !self.at(close) {
                self.unexpected("in parameter list; possibly missing comma or ]");
            }
        }
        let end = self.list("parameter list", Token::Comma, close, |p| {
            params.extend(p.enclosed(|p| p.parameter(first.take().map(|first| first.0), close)));
            true
        });

        if !type_params && !params.iter().any(|param| matches!(param, Param::Typed(Some(_), _))) {
            return self.arena.alloc_slice_fill_iter(params.iter().map(|&param| match param {
                Param::Lone(name) => field(None, self.boxed(name.into())),
                Param::Typed(_, ty) => field(None, ty),
            }));
        }
        self.check_named(&params, end, type_params);
        let mut ty = None;
        let fields = self.arena.alloc_slice_fill_iter(params.iter().rev().map(|&param| match param {
            Param::Lone(name) => field(Some(name), ty.get_or_insert_with(|| self.boxed(self.bad()))),
            Param::Typed(name, given) => field(name, ty.insert(given)),
        }));
        fields.reverse();
        fields
    }

    /// Reports the first entry without a name or a type in a list of named parameters.
    fn check_named(&mut self, params: &[Param], end: Pos, type_params: bool) {
        let unnamed = params.iter().find_map(|param| match param {
            Param::Typed(None, ty) => Some(ty.start()),
            _ => None,
        });
        let any_named = params.iter().any(|param| matches!(param, Param::Typed(Some(_), _)));
        let (pos, message) = match (unnamed, params.last()) {
            (Some(pos), _) if !type_params => (pos, "missing parameter name"),
            (Some(pos), _) if !any_named && params.len() == 1 => {
                (pos, "missing type parameter name or invalid array length")
            }
            (Some(pos), _) => (pos, "missing type parameter name"),
            (None, Some(Param::Lone(_))) if type_params => (end, "missing type constraint"),
            (None, Some(Param::Lone(_))) => (end, "missing parameter type"),
            _ => return,
        };
        self.syntax_error_at(pos, message);
    }

    fn parameter(&mut self, name: Option<Ident>, close: Token) -> Option<Param<'a>> {
        let unions = close == Token::RBracket;
        let name = name.or_else(|| self.at(Token::Name).then(|| self.ident()));
        let pos = self.pos();
        let (name, ty) = match (name, self.token()) {
            (Some(name), Token::LBracket) => self.named_array_or_instance(name),
            (Some(name), Token::Dot) => (None, self.type_name(name)),
            (Some(name), Token::Op(BinaryOp::Or)) if unions => (None, name.into()),
            (_, Token::Tilde) if unions => (name, self.term()),
            (_, Token::Dots) => {
                self.next();
                (name, Expr { kind: ExprKind::DotsType(self.type_or_complain("... is missing type")), pos })
            }
            _ => match self.try_type() {
                Some(ty) => (name, ty),
                None => {
                    if name.is_none() {
                        self.expected(close.expected_text());
                        self.recover(&[Token::Comma, close]);
                    }
                    return name.map(Param::Lone);
                }
            },
        };
        let ty = if unions { self.union(ty) } else { ty };
        Some(Param::Typed(name, self.boxed(ty)))
    }
}

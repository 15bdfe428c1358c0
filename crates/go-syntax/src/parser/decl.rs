//! Files and declarations.

use super::Parser;
use crate::ast::*;
use crate::directive::Pending;
use crate::token::Token;
use crate::{Bodies, string_value};
use gallop_base::{Name, Pos, name};
use std::sync::OnceLock;

const DECL_KEYWORDS: &[Token] = &[Token::Import, Token::Const, Token::Type, Token::Var, Token::Func];

impl Parser<'static> {
    pub fn file(&mut self, bodies: Bodies) -> File {
        self.lexer.check_encoding();
        self.next();
        let mut go_version = None;
        self.take_directives(|_, directive| {
            let Pending::Build { go_version: version } = *directive else { return false };
            go_version = version;
            true
        });
        let debug_settings = self.arena.alloc_slice_copy(&self.lexer.directives.debug_settings);
        let mut package = Ident { name: Name::EMPTY, pos: self.pos() };
        let mut decls = Vec::new();
        let earlier_errors = self.lexer.errors.len();
        if self.eat(Token::Package) {
            package = self.ident();
            self.expect(Token::Semi);
        } else {
            self.syntax_error("package statement must be first");
        }
        if self.lexer.errors.len() == earlier_errors {
            self.top_level(bodies, &mut decls);
        }
        if !self.imports(name!("unsafe")) {
            for linkname in std::mem::take(&mut self.lexer.directives.linknames) {
                self.error(linkname.pos, "//go:linkname only allowed in Go files that import \"unsafe\"");
            }
        }
        File {
            source: self.lexer.source,
            package,
            go_version,
            imports: self.arena.alloc_slice_copy(&self.imports),
            parsed: match bodies {
                Bodies::HeaderOnly => OnceLock::new(),
                _ => OnceLock::from(&*self.arena.alloc_slice_copy(&decls)),
            },
            linknames: self.arena.alloc_slice_copy(&self.lexer.directives.linknames),
            privileged: self.arena.alloc_slice_copy(&self.lexer.directives.privileged),
            debug_settings,
        }
    }

    fn top_level(&mut self, bodies: Bodies, decls: &mut Vec<Decl<'static>>) {
        let mut previous = Token::Import;
        while !self.at(Token::Eof) {
            let keyword = self.token();
            match keyword {
                Token::Import => {
                    if previous != Token::Import {
                        self.syntax_error("imports must appear before other declarations");
                    }
                    self.group(Self::import);
                }
                _ if bodies == Bodies::HeaderOnly => return,
                Token::Const | Token::Type | Token::Var => self.decl_group(decls),
                Token::Func => decls.push(self.func_decl(bodies)),
                _ => {
                    let after_header = matches!(decls.last(), Some(Decl::Func(FuncDecl { body: None, .. })));
                    self.syntax_error(match keyword {
                        Token::LBrace if after_header => "unexpected semicolon or newline before {",
                        _ => "non-declaration statement outside function body",
                    });
                    self.recover(DECL_KEYWORDS);
                    continue;
                }
            }
            previous = keyword;
            self.refuse_directives();
            if !self.at(Token::Eof) && !self.eat(Token::Semi) {
                self.unexpected("after top level declaration");
                self.recover(DECL_KEYWORDS);
            }
        }
        self.refuse_directives();
    }

    fn import(&mut self) {
        self.refuse_directives();
        let pos = self.pos();
        let name = match self.token() {
            Token::Name => Some(self.ident()),
            _ => self.eat(Token::Dot).then(|| Ident { name: name!("."), pos }),
        };
        let path_pos = self.pos();
        if !matches!(self.token(), Token::Lit(_)) {
            self.error(path_pos, "missing import path; require quoted string");
            return self.recover(&[Token::Semi, Token::RParen]);
        }
        match self.literal().kind {
            ExprKind::Lit(LitKind::String, text) => {
                let path = string_value(text);
                match str::from_utf8(path.as_bytes()) {
                    Ok(_) => self.imports.push(Import { name, path, path_pos }),
                    Err(_) => self.error(path_pos, "invalid import path (invalid character U+FFFD '\u{fffd}')"),
                }
            }
            ExprKind::Lit(..) => self.syntax_error_at(path_pos, "import path must be a string"),
            _ => {}
        }
    }

    fn func_decl(&mut self, bodies: Bodies) -> Decl<'static> {
        let keyword = self.pos();
        self.next();
        let pos = self.pos();
        let mut pragmas = Pragmas::default();
        self.take_directives(|_, directive| {
            let Pending::Func(more) = *directive else { return false };
            pragmas = pragmas | more;
            true
        });
        let is_method = self.eat(Token::LParen);
        let receivers = if is_method { self.parameters(None, Token::RParen, false) } else { &[] };
        match receivers.len() {
            0 if is_method => self.error(self.pos(), "method has no receiver"),
            2.. => self.error(self.pos(), "method has multiple receivers"),
            _ => {}
        }
        let mut name = Ident { name: name!("_"), pos: self.pos() };
        let (type_params, ty) = if self.at(Token::Name) {
            name = self.ident();
            self.signature(is_method.then_some("method"))
        } else {
            self.expected(if is_method { "name" } else { "name or (" });
            self.recover(&[Token::LBrace, Token::Semi]);
            (&[][..], FuncType { params: &[], results: &[] })
        };
        let body = self.at(Token::LBrace).then(|| self.body(bodies));
        let receiver = receivers.first().copied();
        Decl::Func(self.arena.alloc(FuncDecl { receiver, name, type_params, ty, body, pragmas, keyword, pos }))
    }

    fn body(&mut self, bodies: Bodies) -> Body {
        if bodies == Bodies::Parse {
            let block = self.func_body();
            return Body { lbrace: block.lbrace, rbrace: block.rbrace, parsed: Some(block) };
        }
        let lbrace = self.pos();
        self.refuse_directives();
        self.lexer.skip_to_closing_brace();
        self.refuse_directives();
        let rbrace = self.pos();
        self.expect(Token::RBrace);
        Body { lbrace, rbrace, parsed: None }
    }
}

impl<'a> Parser<'a> {
    fn imports(&self, path: Name) -> bool {
        self.imports.iter().any(|import| import.path == path)
    }

    /// Parses a keyword, then one specification or several in parentheses.
    fn group(&mut self, mut spec: impl FnMut(&mut Self)) {
        self.next();
        if !self.at(Token::LParen) {
            return spec(self);
        }
        self.refuse_directives();
        self.next();
        self.list("grouped declaration", Token::Semi, Token::RParen, |p| {
            spec(p);
            true
        });
    }

    /// Parses a `const`, `type` or `var` declaration.
    pub(super) fn decl_group(&mut self, decls: &mut Vec<Decl<'a>>) {
        let keyword = self.token();
        let mut previous = None;
        self.group(|p| {
            decls.push(match keyword {
                Token::Const => Decl::Const(previous.insert(p.const_spec(previous))),
                Token::Type => Decl::Type(p.type_spec()),
                _ => Decl::Var(p.var_spec()),
            });
        });
    }

    /// Passes `=`, or the `:=` that was written in its place.
    fn eat_equals(&mut self) -> bool {
        if self.at(Token::Define) {
            self.expected("=");
        }
        self.eat(Token::Assign) || self.eat(Token::Define)
    }

    fn const_spec(&mut self, previous: Option<&ConstDecl<'a>>) -> &'a ConstDecl<'a> {
        self.refuse_directives();
        let first = self.ident();
        let names = self.idents(first);
        let ty = self.try_type().map(|ty| self.boxed(ty));
        let values = if self.eat_equals() { self.expr_list() } else { &[] };
        let iota = previous.map_or(0, |previous| previous.iota + 1);
        self.arena.alloc(match previous {
            Some(&previous) if ty.is_none() && values.is_empty() => {
                ConstDecl { names, iota, inherited: true, ..previous }
            }
            _ => ConstDecl { names, ty, values, iota, inherited: false },
        })
    }

    fn var_spec(&mut self) -> &'a VarDecl<'a> {
        let (mut embeds, mut embed_pos) = (Vec::new(), None::<Pos>);
        self.take_directives(|pos, directive| {
            let Pending::Embed(patterns) = directive else { return false };
            embed_pos.get_or_insert(pos);
            embeds.extend_from_slice(patterns);
            true
        });
        let first = self.ident();
        let names = self.idents(first);
        let ty = (!self.at(Token::Assign) && !self.at(Token::Define)).then(|| self.boxed_type());
        let values = if self.eat_equals() { self.expr_list() } else { &[] };
        if let Some(pos) = embed_pos {
            let faults = [
                (
                    !self.imports(name!("embed")),
                    "requires import \"embed\" (or import _ \"embed\", if package is not used)",
                ),
                (names.len() > 1, "cannot apply to multiple vars"),
                (!values.is_empty(), "cannot apply to var with initializer"),
                (self.in_function, "cannot apply to var inside func"),
            ];
            if let Some((_, fault)) = faults.iter().find(|(found, _)| *found) {
                self.error(pos, format!("go:embed {fault}"));
                embeds.clear();
            }
        }
        self.arena.alloc(VarDecl { names, ty, values, embeds: self.arena.alloc_slice_copy(&embeds) })
    }

    fn type_spec(&mut self) -> &'a TypeDecl<'a> {
        self.refuse_directives();
        let name = self.ident();
        let pos = self.pos();
        let (mut type_params, mut array) = (&[][..], None);
        if self.eat(Token::LBracket) {
            if self.at(Token::Name) {
                // An array's length or the first type parameter: only the whole of it tells which.
                let mut x = Expr::from(self.ident());
                if !self.at(Token::LBracket) {
                    x = self.enclosed(|p| p.expr_from(x));
                }
                match self.split_type_param(x, self.at(Token::Comma)) {
                    Some(first) if first.1.is_some() || !self.at(Token::RBracket) => {
                        type_params = self.parameters(Some(first), Token::RBracket, true);
                    }
                    _ => array = Some(self.array_type(pos, Some(x))),
                }
            } else {
                array = Some(self.array_or_slice_type(pos));
            }
        }
        let alias = array.is_none() && self.eat_equals();
        let ty = array.or_else(|| self.try_type()).unwrap_or_else(|| {
            let bad = self.bad();
            self.unexpected("in type declaration");
            self.recover(&[Token::Semi, Token::RParen]);
            bad
        });
        self.arena.alloc(TypeDecl { name, type_params, alias, ty })
    }

    /// Reads `P`, `P *C`, `P (C)` or `P *C | D` as a type parameter and its constraint. What could as well be a value
    /// is one, unless the context is `certain`.
    fn split_type_param(&self, x: Expr<'a>, certain: bool) -> Option<(Ident, Option<Expr<'a>>)> {
        let (name, kind) = match x.kind {
            ExprKind::Name(_) => return Some((x.ident()?, None)),
            ExprKind::Binary(BinaryOp::Mul, name, base) if certain || is_type_only(base) => {
                (name.ident()?, ExprKind::Unary(UnaryOp::Star, base))
            }
            ExprKind::Call(Call { callee, args: [inner], dots: None, .. }) if certain || is_type_only(inner) => {
                (callee.ident()?, ExprKind::Paren(inner))
            }
            ExprKind::Binary(BinaryOp::Or, left, right) => {
                let (name, first) = self.split_type_param(*left, certain || is_type_only(right))?;
                (name, ExprKind::Binary(BinaryOp::Or, self.boxed(first?), right))
            }
            _ => return None,
        };
        Some((name, Some(Expr { kind, pos: x.pos })))
    }
}

/// Whether `x` has a part that no value has.
fn is_type_only(x: &Expr) -> bool {
    use ExprKind::*;
    match x.kind {
        ArrayType(..) | SliceType(_) | MapType(..) | ChanType(..) | FuncType(_) | StructType(_) | InterfaceType(_) => {
            true
        }
        Unary(op, x) => op == UnaryOp::Tilde || is_type_only(x),
        Binary(_, x, y) => is_type_only(y) || is_type_only(x),
        Paren(x) => is_type_only(x),
        _ => false,
    }
}

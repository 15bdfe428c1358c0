//! The syntax of expressions. What it gives may be a place: whoever uses one decides whether to load it.

use super::*;
use crate::literal::{self, Number};

impl Checker {
    pub(super) fn expression(&mut self) -> Parsed<ExprId> {
        let mut left = self.assignment()?;
        while self.kind() == Kind::Comma {
            let (loc, first) = (self.advance().loc, self.value(left));
            let second = self.assignment()?;
            let second = self.value(second);
            self.here = loc;
            left = self.node(ExprKind::Comma(first, second), self.ty(second));
            self.count_operator(left)?;
        }
        Ok(left)
    }

    /// Chains are read by loops, but whatever walks the tree recurses on them.
    #[inline]
    fn count_operator(&mut self, result: ExprId) -> Parsed<()> {
        self.operators += u32::from(!self.is_number(result));
        if self.operators > limits::OPERATORS {
            return self.give_up(format!("the expression has more than {} operators", limits::OPERATORS));
        }
        Ok(())
    }

    pub(super) fn assignment(&mut self) -> Parsed<ExprId> {
        let left = self.conditional()?;
        let Token { kind, loc, .. } = self.token();
        if !(Kind::Assign as u8..=Kind::PipeAssign as u8).contains(&(kind as u8)) {
            return Ok(left);
        }
        self.advance();
        let right = self.nested(Self::assignment)?;
        self.here = loc;
        Ok(match kind {
            Kind::Assign => self.assign(left, right),
            _ => self.update(left, right, false, |this, old, right| this.infix(kind, old, right)),
        })
    }

    fn conditional(&mut self) -> Parsed<ExprId> {
        let mut condition = self.operation(1)?;
        if self.kind() != Kind::Question {
            return Ok(condition);
        }
        let (loc, mut effects) = (self.advance().loc, Vec::new());
        let yes = if self.kind() == Kind::Colon {
            self.here = loc;
            let value = self.promote(condition);
            condition = self.reusable(value, &mut effects);
            condition
        } else {
            self.nested(Self::expression)?
        };
        self.expect(Kind::Colon)?;
        let no = self.nested(Self::conditional)?;
        self.here = loc;
        let chosen = self.choose(condition, yes, no);
        Ok(self.after(&effects, chosen))
    }

    /// `None` after an error.
    pub(super) fn integer_constant(&mut self) -> Parsed<Option<i128>> {
        let (loc, expr) = (self.token().loc, self.nested(Self::conditional)?);
        let value = self.as_int(expr).filter(|_| self.types.is_integer(self.ty(expr)));
        if value.is_none() {
            self.here = loc;
            self.invalid(&[expr], "expected an integer constant");
        }
        Ok(value)
    }

    /// Binary operators of at least this precedence.
    fn operation(&mut self, least: u8) -> Parsed<ExprId> {
        let mut left = self.operand()?;
        while self.kind().precedence() >= least {
            let operator = self.advance();
            let right = self.operation(operator.kind.precedence() + 1)?;
            self.here = operator.loc;
            left = self.infix(operator.kind, left, right);
            self.count_operator(left)?;
        }
        Ok(left)
    }

    /// A cast or a unary expression.
    fn operand(&mut self) -> Parsed<ExprId> {
        self.open_expressions += 1;
        let operand = self.nested(Self::prefixed);
        self.open_expressions -= 1;
        operand
    }

    fn at_parenthesized_type(&self) -> bool {
        self.kind() == Kind::LParen && self.starts_type(self.ahead(1))
    }

    fn prefixed(&mut self) -> Parsed<ExprId> {
        let Token { kind, loc, .. } = self.token();
        match kind {
            Kind::Plus | Kind::Minus | Kind::Tilde | Kind::Bang | Kind::Star | Kind::Amp | Kind::Inc | Kind::Dec => {
                self.advance();
                let operand = self.operand()?;
                self.here = loc;
                let result = self.prefix(kind, operand);
                self.check_type_limits(self.ty(result)).map(|()| result)
            }
            Kind::AndAnd => {
                self.here = self.advance().loc;
                self.identifier().map(|name| self.label_address(name))
            }
            Kind::Extension => {
                self.advance();
                self.operand()
            }
            Kind::Sizeof | Kind::Alignof => self.size_or_alignment(),
            Kind::ComplexPart => self.refuse(loc, "complex numbers are not supported"),
            _ if self.at_parenthesized_type() => {
                let from = self.lengths.len();
                let ty = self.parenthesized(Self::type_name)?;
                let lengths = self.lengths.split_off(from);
                if self.kind() == Kind::LBrace {
                    let literal = self.compound_literal(ty, loc)?;
                    let literal = self.after(&lengths, literal);
                    return self.postfixed(literal);
                }
                let operand = self.operand()?;
                self.here = loc;
                let cast = self.cast(operand, ty);
                Ok(self.after(&lengths, cast))
            }
            _ => {
                let primary = self.primary()?;
                self.postfixed(primary)
            }
        }
    }

    fn size_or_alignment(&mut self) -> Parsed<ExprId> {
        let (keyword, from) = (self.advance(), self.lengths.len());
        let (ty, operand) = if self.at_parenthesized_type() {
            let ty = self.parenthesized(Self::type_name)?;
            if self.kind() == Kind::LBrace {
                let literal = self.compound_literal(ty, keyword.loc)?;
                self.postfixed(literal).map(|operand| (self.ty(operand), Some(operand)))?
            } else {
                (ty, None)
            }
        } else {
            self.operand().map(|operand| (self.ty(operand), Some(operand)))?
        };
        let (mut effects, form) = (self.lengths.split_off(from), operand.map(|operand| self.form(operand)));
        self.here = keyword.loc;
        if let Some(ExprKind::BitField(..)) = form {
            return Ok(self.invalid(&[], &format!("{} cannot be applied to a bit-field", keyword.kind.text())));
        } else if keyword.kind == Kind::Alignof {
            let declared = match form {
                Some(ExprKind::Local(local)) => self.unit.locals[local].align,
                Some(ExprKind::Global(global)) => self.unit.globals[global].align,
                _ => 1,
            };
            if self.types.record(ty).is_some() {
                self.require_complete(ty, keyword.loc);
            }
            return Ok(self.int(self.types.align(ty).max(declared).into(), Type::ULONG));
        }
        let size = self.size_of(ty);
        if !self.types.has_variable_size(ty) {
            return Ok(size);
        }
        effects.extend(operand.map(|operand| self.value(operand)));
        Ok(self.after(&effects, size))
    }

    pub(super) fn postfixed(&mut self, mut expr: ExprId) -> Parsed<ExprId> {
        loop {
            let Token { kind, loc, .. } = self.token();
            expr = match kind {
                Kind::LParen => self.call(expr)?,
                Kind::LBracket => {
                    self.advance();
                    let index = self.expression()?;
                    self.expect(Kind::RBracket)?;
                    self.here = loc;
                    self.index(expr, index)
                }
                Kind::Dot | Kind::Arrow => {
                    self.here = self.advance().loc;
                    let name = self.identifier()?;
                    let whole = if kind == Kind::Arrow { self.dereference(expr) } else { expr };
                    self.member(whole, name)
                }
                Kind::Inc | Kind::Dec => {
                    self.here = self.advance().loc;
                    self.increment(kind, expr, true)
                }
                _ => return Ok(expr),
            };
            self.count_operator(expr)?;
        }
    }

    fn primary(&mut self) -> Parsed<ExprId> {
        let token = self.token();
        self.here = token.loc;
        let literal = match token.kind {
            Kind::Ident => return self.named(),
            Kind::String => return self.string(),
            Kind::Generic => return self.generic_selection(),
            Kind::LParen => {
                self.advance();
                let inner = if self.kind() == Kind::LBrace { self.statement_expression()? } else { self.expression()? };
                return self.expect(Kind::RParen).map(|()| inner);
            }
            Kind::Number => literal::number(self.text(token)).map(|number| match number {
                Number::Int(value, ty) => self.int(value.into(), ty),
                Number::Float(value, ty) => self.float(value, ty),
            }),
            Kind::Char => literal::character(self.text(token)).map(|(value, ty)| self.int(value.into(), ty)),
            _ => return self.expected("an expression"),
        };
        self.advance();
        Ok(literal.unwrap_or_else(|message| self.invalid(&[], &message)))
    }

    fn named(&mut self) -> Parsed<ExprId> {
        let name = self.token();
        let entity = self.scopes.find(Space::Ordinary, name.word);
        if let Some(Entity::Type(_)) = entity {
            return self.refuse(name.loc, format!("expected an expression, found the type '{}'", self.show(name)));
        }
        self.advance();
        Ok(match entity {
            Some(Entity::Local(local)) => self.node(ExprKind::Local(local), self.unit.locals[local].ty),
            Some(Entity::Global(global)) => self.node(ExprKind::Global(global), self.unit.globals[global].ty),
            Some(Entity::Constant(constant)) => self.node(self.form(constant), self.ty(constant)),
            _ if matches!(self.text(name), b"__func__" | b"__FUNCTION__" | b"__PRETTY_FUNCTION__") => {
                let function = self.body.as_ref().map_or(Name::EMPTY, |body| body.name);
                self.string_node(function.as_bytes().to_vec(), Type::CHAR.with(crate::types::CONST), 1)
            }
            _ if self.kind() == Kind::Colon && self.ahead(1).kind == Kind::Colon => {
                return self.expected("an operator");
            }
            _ if self.kind() == Kind::LParen => return self.undeclared_call(name),
            _ => {
                let error = self.invalid(&[], &format!("'{}' is not declared", self.show(name)));
                self.scopes.bind(Space::Ordinary, name.word, Entity::Constant(error));
                error
            }
        })
    }

    /// Reads string literals in a row. Gives their bytes, without a terminator, and the type and size of the elements.
    fn string_bytes(&mut self) -> Parsed<(Vec<u8>, Type, usize)> {
        let start = self.at;
        while self.eat(Kind::String) {}
        if self.at == start {
            return self.expected("a string");
        }
        let mut elements = self.tokens[start..self.at].iter().map(|&token| literal::element(self.text(token)));
        let (ty, size) = elements.find(|element| element.1 > 1).unwrap_or((Type::CHAR, 1));
        if elements.any(|other| other.1 > 1 && other.0 != ty) {
            self.error(self.tokens[start].loc, "cannot join string literals with different prefixes");
        }
        let mut bytes = Vec::new();
        for at in start..self.at {
            if let Err(message) = literal::decode(self.text(self.tokens[at]), size, &mut bytes) {
                self.error(self.tokens[at].loc, message);
            }
        }
        Ok((bytes, ty, size))
    }

    /// A string that names something, or is a message.
    pub(super) fn string_text(&mut self) -> Parsed<Name> {
        self.string_bytes().map(|(bytes, ..)| Name::new(&String::from_utf8_lossy(&bytes)))
    }

    fn string(&mut self) -> Parsed<ExprId> {
        self.string_bytes().map(|(bytes, element, size)| self.string_node(bytes, element, size))
    }

    fn string_node(&mut self, mut bytes: Vec<u8>, element: Type, size: usize) -> ExprId {
        bytes.resize(bytes.len() + size, 0);
        let ty = self.types.array(element, Length::Fixed((bytes.len() / size) as u64));
        self.node(ExprKind::String(Name::from_bytes(&bytes)), ty)
    }

    fn generic_selection(&mut self) -> Parsed<ExprId> {
        let loc = self.advance().loc;
        self.expect(Kind::LParen)?;
        let control = self.assignment()?;
        let control = self.value(control);
        let (mut matching, mut default) = (None, None);
        while self.eat(Kind::Comma) {
            let start = self.token().loc;
            let ty = if self.eat(Kind::Default) { None } else { Some(self.type_name()?) };
            self.expect(Kind::Colon)?;
            let value = self.assignment()?;
            let repeated = match ty {
                None => default.replace(value).is_some(),
                Some(ty) => self.types.compatible(ty, self.ty(control)) && matching.replace(value).is_some(),
            };
            if repeated && !self.ty(control).is_error() {
                self.error(start, "more than one association of _Generic applies");
            }
        }
        self.expect(Kind::RParen)?;
        self.here = loc;
        Ok(matching.or(default).unwrap_or_else(|| self.invalid(&[control], "_Generic has no association for {}")))
    }
}

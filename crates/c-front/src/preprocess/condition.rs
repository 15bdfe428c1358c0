//! The expression of an `#if`, evaluated in 64 bits as its macros are expanded.

use super::Preprocessor;
use crate::limits;
use crate::literal::{self, Number};
use crate::token::*;
use crate::types::Type;

#[derive(Clone, Copy)]
struct Value {
    bits: i64,
    unsigned: bool,
}

impl From<bool> for Value {
    fn from(truth: bool) -> Value {
        Value { bits: truth.into(), unsigned: false }
    }
}

type Evaluated = Result<Value, (Loc, String)>;

struct Evaluator<'a> {
    input: &'a mut Preprocessor,
    token: Token,
    depth: u32,
}

impl Preprocessor {
    pub(super) fn condition(&mut self, directive: Token) -> bool {
        let line = self.rest_of_line();
        let result = self.reading(&line, directive.loc, |input| {
            let mut evaluator = Evaluator { token: input.next(), input, depth: 0 };
            let value = evaluator.conditional(true)?;
            if evaluator.token.kind == Kind::Eof { Ok(value) } else { evaluator.expected("an operator") }
        });
        result.map_err(|(loc, message)| self.error(loc, message)).is_ok_and(|value| value.bits != 0)
    }
}

/// `live` is false in an operand that is not evaluated.
impl Evaluator<'_> {
    fn advance(&mut self) -> Token {
        std::mem::replace(&mut self.token, self.input.next())
    }

    fn expected(&self, what: &str) -> Evaluated {
        let found = match self.token.kind {
            Kind::Eof => "the end of the line".into(),
            _ => format!("'{}'", self.input.words.show(self.token)),
        };
        Err((self.token.loc, format!("expected {what} in #if, found {found}")))
    }

    fn nested(&mut self, read: impl FnOnce(&mut Self) -> Evaluated) -> Evaluated {
        if self.depth == limits::NESTING {
            return Err((self.token.loc, format!("#if is nested more than {} deep", limits::NESTING)));
        }
        self.depth += 1;
        let value = read(self);
        self.depth -= 1;
        value
    }

    fn conditional(&mut self, live: bool) -> Evaluated {
        let test = self.binary(1, live)?;
        if self.token.kind != Kind::Question {
            return Ok(test);
        }
        self.advance();
        let yes = self.nested(|this| this.conditional(live && test.bits != 0))?;
        if self.token.kind != Kind::Colon {
            return self.expected("':'");
        }
        self.advance();
        let no = self.nested(|this| this.conditional(live && test.bits == 0))?;
        Ok(Value { bits: if test.bits != 0 { yes.bits } else { no.bits }, unsigned: yes.unsigned || no.unsigned })
    }

    fn binary(&mut self, least: u8, live: bool) -> Evaluated {
        let mut left = self.nested(|this| this.operand(live))?;
        while self.token.kind.precedence() >= least {
            let operator = self.advance();
            let decided = matches!((operator.kind, left.bits != 0), (Kind::AndAnd, false) | (Kind::OrOr, true));
            let right = self.binary(operator.kind.precedence() + 1, live && !decided)?;
            let unsigned = left.unsigned || right.unsigned && !matches!(operator.kind, Kind::Shl | Kind::Shr);
            let [x, y] =
                [left.bits, right.bits].map(|bits| if unsigned { i128::from(bits as u64) } else { bits.into() });
            let number = |bits: i128| Value { bits: bits as i64, unsigned };
            left = match operator.kind {
                Kind::Slash | Kind::Percent if y == 0 && live => {
                    return Err((operator.loc, "division by zero in #if".into()));
                }
                Kind::Slash => number(x.checked_div(y).unwrap_or(0)),
                Kind::Percent => number(x.checked_rem(y).unwrap_or(0)),
                Kind::Star => number(x.wrapping_mul(y)),
                Kind::Plus => number(x + y),
                Kind::Minus => number(x - y),
                Kind::Shl => number(x << y.clamp(0, 64)),
                Kind::Shr => number(x >> y.clamp(0, 64)),
                Kind::Amp => number(x & y),
                Kind::Caret => number(x ^ y),
                Kind::Pipe => number(x | y),
                Kind::Lt => (x < y).into(),
                Kind::Gt => (x > y).into(),
                Kind::Le => (x <= y).into(),
                Kind::Ge => (x >= y).into(),
                Kind::Eq => (x == y).into(),
                Kind::Ne => (x != y).into(),
                Kind::AndAnd => (x != 0 && y != 0).into(),
                _ => (x != 0 || y != 0).into(),
            };
        }
        Ok(left)
    }

    fn operand(&mut self, live: bool) -> Evaluated {
        let Token { kind, word, loc, .. } = self.token;
        let text = self.input.words.text(word);
        let value = match kind {
            Kind::Plus | Kind::Minus | Kind::Tilde | Kind::Bang => {
                self.advance();
                let value = self.nested(|this| this.operand(live))?;
                return Ok(match kind {
                    Kind::Minus => Value { bits: value.bits.wrapping_neg(), ..value },
                    Kind::Tilde => Value { bits: !value.bits, ..value },
                    Kind::Bang => (value.bits == 0).into(),
                    _ => value,
                });
            }
            Kind::LParen => {
                self.advance();
                let value = self.conditional(live)?;
                if self.token.kind == Kind::RParen { value } else { self.expected("')'")? }
            }
            Kind::Ident if text == b"defined" => {
                let first = self.input.raw();
                let name = if first.kind == Kind::LParen { self.input.raw() } else { first };
                if name.kind != Kind::Ident || first.kind == Kind::LParen && self.input.raw().kind != Kind::RParen {
                    return Err((loc, "'defined' takes the name of a macro".into()));
                }
                (self.input.words.macros[name.word.index()] != 0).into()
            }
            Kind::Ident => false.into(),
            Kind::Number => match literal::number(text).map_err(|message| (loc, message))? {
                Number::Int(bits, _) => {
                    let suffixed = text.iter().any(|byte| matches!(byte, b'u' | b'U'));
                    Value { bits: bits as i64, unsigned: suffixed || bits > i64::MAX as u64 }
                }
                Number::Float(..) => self.expected("an integer")?,
            },
            Kind::Char => {
                let (bits, ty) = literal::character(text).map_err(|message| (loc, message))?;
                Value { bits, unsigned: ty != Type::INT }
            }
            _ => self.expected("a value")?,
        };
        self.advance();
        Ok(value)
    }
}

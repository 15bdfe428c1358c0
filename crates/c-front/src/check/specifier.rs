//! Declaration specifiers: storage class, qualifiers and the base type.

use super::attribute::Attributes;
use super::*;
use crate::types::{ATOMIC, CONST, RESTRICT, VOLATILE};

#[derive(Clone, Copy)]
pub struct Specifiers {
    pub ty: Type,
    /// `Typedef`, `Extern`, `Static`, `Auto` or `Register`.
    pub storage: Option<Kind>,
    pub thread_local: bool,
    pub inline: bool,
    /// `__auto_type`: the initialiser gives the type.
    pub inferred: bool,
    pub attributes: Attributes,
}

pub fn qualifier(kind: Kind) -> Option<u32> {
    Some(match kind {
        Kind::Const => CONST,
        Kind::Volatile => VOLATILE,
        Kind::Restrict => RESTRICT,
        Kind::Atomic => ATOMIC,
        _ => return None,
    })
}

/// The specifiers that make up a type.
#[derive(Default, PartialEq)]
struct Parts {
    base: Option<Type>,
    sign: Option<Kind>,
    shorts: u32,
    longs: u32,
    /// The base came from a keyword, which `long` and its kin may modify.
    keyword: bool,
    clash: bool,
}

impl Parts {
    fn set_base(&mut self, ty: Type, keyword: bool) {
        self.clash |= self.base.replace(ty).is_some();
        self.keyword = keyword;
    }

    fn combine(&self) -> Option<Type> {
        let base = self.base.unwrap_or(Type::INT);
        let signed = match (base, self.shorts, self.longs, self.sign) {
            _ if self.clash => return None,
            (_, 0, 0, None) => return Some(base),
            _ if self.base.is_some() && !self.keyword => return None,
            (Type::DOUBLE, 0, 1, None) => return Some(Type::LDOUBLE),
            (Type::CHAR, 0, 0, _) => Type::SCHAR,
            (Type::INT | Type::INT128, 0, 0, _) => base,
            (Type::INT, 1, 0, _) => Type::SHORT,
            (Type::INT, 0, 1, _) => Type::LONG,
            (Type::INT, 0, 2, _) => Type::LLONG,
            _ => return None,
        };
        Some(if self.sign == Some(Kind::Unsigned) { signed.to_unsigned() } else { signed })
    }
}

impl Checker {
    #[inline]
    pub(super) fn starts_type(&self, token: Token) -> bool {
        token.kind.is_specifier()
            || token.kind == Kind::Ident
                && matches!(self.scopes.find(Space::Ordinary, token.word), Some(Entity::Type(_)))
    }

    /// Whether the current token is a name that is not declared, and stands where only a type makes sense.
    pub(super) fn at_unknown_type(&self) -> bool {
        self.kind() == Kind::Ident
            && matches!(self.ahead(1).kind, Kind::Ident | Kind::Star)
            && self.scopes.find(Space::Ordinary, self.token().word).is_none()
    }

    /// With no type among them, the type is `int`.
    pub(super) fn specifiers(&mut self) -> Parsed<Specifiers> {
        let (storage, thread_local, inline, inferred, attributes) = Default::default();
        let mut specs = Specifiers { ty: Type::INT, storage, thread_local, inline, inferred, attributes };
        let (mut parts, mut qualifiers, start) = (Parts::default(), 0, self.token().loc);
        loop {
            let token = self.token();
            if token.kind == Kind::Ident && parts == Parts::default() {
                let Some(ty) = self.named_type()? else { break };
                parts.set_base(ty, false);
                continue;
            } else if token.kind == Kind::Attribute {
                self.attributes(&mut specs.attributes)?;
                continue;
            } else if !token.kind.is_specifier() && token.kind != Kind::Extension {
                break;
            }
            self.advance();
            match token.kind {
                Kind::Extern if self.kind() == Kind::String => return self.refuse_cpp(token),
                Kind::Typedef | Kind::Extern | Kind::Static | Kind::Auto | Kind::Register => {
                    if specs.storage.replace(token.kind).is_some() {
                        self.error(token.loc, "more than one storage class");
                    }
                }
                Kind::ThreadLocal => specs.thread_local = true,
                Kind::Inline => specs.inline = true,
                Kind::Noreturn => specs.attributes.noreturn = true,
                Kind::Alignas => {
                    let align = self.parenthesized(|this| match this.starts_type(this.token()) {
                        true => this.type_name().map(|ty| this.types.align(ty)),
                        false => this.alignment(),
                    })?;
                    specs.attributes.align = specs.attributes.align.max(align);
                }
                Kind::Atomic if self.kind() == Kind::LParen => {
                    parts.set_base(self.parenthesized(Self::type_name)?, false);
                    qualifiers |= ATOMIC;
                }
                Kind::Void => parts.set_base(Type::VOID, true),
                Kind::Bool => parts.set_base(Type::BOOL, true),
                Kind::CharType => parts.set_base(Type::CHAR, true),
                Kind::Int => parts.set_base(Type::INT, true),
                Kind::Int128 => parts.set_base(Type::INT128, true),
                Kind::Float => parts.set_base(Type::FLOAT, true),
                Kind::Double => parts.set_base(Type::DOUBLE, true),
                Kind::Short => parts.shorts += 1,
                Kind::Long => parts.longs += 1,
                Kind::Signed | Kind::Unsigned => parts.clash |= parts.sign.replace(token.kind).is_some(),
                Kind::Complex => self.error(token.loc, "complex numbers are not supported"),
                Kind::OtherFloat => {
                    self.error(token.loc, format!("type {} is not supported", self.show(token)));
                    parts.set_base(Type::ERROR, false);
                }
                Kind::Struct | Kind::Union | Kind::Enum => {
                    parts.set_base(self.nested(|this| this.tagged_type(token))?, false)
                }
                Kind::Typeof => parts.set_base(self.parenthesized(Self::type_of)?, false),
                Kind::AutoType => {
                    specs.inferred = true;
                    parts.set_base(Type::INT, false);
                }
                other => qualifiers |= qualifier(other).unwrap_or(0),
            }
        }
        let ty = parts.combine().unwrap_or_else(|| {
            self.error(start, "invalid combination of type specifiers");
            Type::ERROR
        });
        if qualifiers & ATOMIC != 0 && !matches!(self.types.size(ty), Some(1 | 2 | 4 | 8)) {
            self.error(start, format!("an atomic type must have 1, 2, 4 or 8 bytes, unlike '{}'", self.types.show(ty)));
        }
        specs.ty = self.types.qualified(ty, qualifiers);
        Ok(specs)
    }

    /// At a name, where a type may start: reads it if it is, or should be, a typedef.
    fn named_type(&mut self) -> Parsed<Option<Type>> {
        let token = self.token();
        let ty = match (self.scopes.find(Space::Ordinary, token.word), self.text(token), self.ahead(1).kind) {
            (Some(Entity::Type(ty)), ..) => ty,
            (None, b"class" | b"namespace" | b"template" | b"using", Kind::Ident | Kind::Lt | Kind::LBrace) => {
                return self.refuse_cpp(token);
            }
            (_, name, _) if self.at_unknown_type() => {
                let simd =
                    ["__m64", "__m128", "__m256", "__m512"].iter().any(|prefix| name.starts_with(prefix.as_bytes()));
                let cause = if simd { "SIMD intrinsics are not supported:" } else { "unknown type name" };
                self.error(token.loc, format!("{cause} '{}'", self.show(token)));
                Type::ERROR
            }
            _ => return Ok(None),
        };
        self.advance();
        Ok(Some(ty))
    }

    fn refuse_cpp<T>(&mut self, token: Token) -> Parsed<T> {
        let next = self.show(self.ahead(usize::from(token.kind == Kind::Ident)));
        self.input.stop(token.loc, format!("C++ is not supported: found '{} {next}'", self.show(token)));
        Err(Stop)
    }

    fn type_of(&mut self) -> Parsed<Type> {
        if self.starts_type(self.token()) {
            return self.type_name();
        }
        let operand = self.expression()?;
        let ty = self.ty(operand);
        if self.types.is_variably_modified(ty) {
            let evaluated = self.value(operand);
            self.lengths.push(evaluated);
        }
        Ok(ty)
    }
}

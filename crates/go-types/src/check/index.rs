//! Index and slice expressions, and the integers that they and `make` take.

use super::operand::{Mode, Operand};
use super::{Checker, explain};
use crate::basic::Class;
use crate::relations::common_under;
use crate::tree::{NodeId, Op};
use crate::{Basic, Type, TypeKind, Value};
use gallop_go_syntax::ast::{self, Expr, Exprs};

/// What indexing a value of some type does.
#[derive(Clone, Copy)]
struct Indexing {
    /// Present for a map.
    key: Option<Type>,
    elem: Type,
    len: Option<u64>,
    addressable: bool,
}

impl Indexing {
    fn of(ty: Type, is_variable: bool) -> Option<Indexing> {
        let plain = |elem, len, addressable| Some(Indexing { key: None, elem, len, addressable });
        match *ty.under().kind() {
            TypeKind::Slice(elem) => plain(elem, None, true),
            TypeKind::Array(elem, len) => plain(elem, Some(len), is_variable),
            TypeKind::Pointer(base) if matches!(base.under().kind(), TypeKind::Array(..)) => Indexing::of(base, true),
            TypeKind::Basic(basic) if basic.is(Class::STRING) => plain(Type::BYTE, None, false),
            TypeKind::Map(key, elem) => Some(Indexing { key: Some(key), elem, len: None, addressable: false }),
            TypeKind::Param(_) => ty.terms().map(|term| Indexing::of(term, is_variable)).reduce(|a, b| a?.meet(b?))?,
            _ => None,
        }
    }

    fn meet(self, other: Indexing) -> Option<Indexing> {
        let (len, addressable) = (self.len.into_iter().chain(other.len).min(), self.addressable && other.addressable);
        (self.key == other.key && self.elem == other.elem).then_some(Indexing { len, addressable, ..self })
    }
}

impl<'a> Checker<'a> {
    pub(super) fn index(&mut self, base: &'a Expr<'a>, args: Exprs<'a>, e: &'a Expr<'a>) -> Option<Operand<'a>> {
        let x = match self.raw(base, None) {
            Some(Operand { mode: Mode::GenericType(decl), .. }) => {
                return self
                    .instantiate_type(decl, e, args)
                    .filter(|&ty| ty != Type::INVALID)
                    .map(|ty| Operand::of_type(ty, e));
            }
            Some(Operand { mode: Mode::GenericFunc(func), .. }) if func.args().is_empty() => {
                return self.instantiate_func(func.func(), args, e);
            }
            Some(x @ Operand { mode: Mode::Type, .. }) => self.fail(x, format!("{} is not a generic type", x.ty)),
            x @ Some(Operand { mode: Mode::Builtin(_), .. }) => x,
            x => x.and_then(|x| self.as_value(x)),
        };
        let how = x.and_then(|x| Indexing::of(x.ty, x.is_variable()).or_else(|| self.cannot("index", x)));
        let (Some(x), Some(how)) = (x, how) else {
            self.use_all(args);
            return None;
        };
        if let Some(extra) = args.get(1) {
            self.error(extra, "invalid operation: more than one index");
        }
        let index = match how.key {
            Some(key) => self.source(&args[0], None).and_then(|index| self.assign(index, key, &"map index")),
            None => {
                self.index_value(&args[0], how.len.or(x.constant().and_then(Value::string_len))).map(|index| index.0)
            }
        };
        let kids = [self.default_node(x, &"index")?, self.or_hole(index)];
        let mode = match how {
            Indexing { key: Some(_), .. } => Mode::MapIndex,
            Indexing { addressable: true, .. } => Mode::Variable,
            _ => Mode::Value,
        };
        Some(Operand { mode, ..self.computed(Op::Index, how.elem, e, &kids) })
    }

    fn cannot<T>(&mut self, verb: &str, x: Operand<'a>) -> Option<T> {
        let is_broken = x.ty.pointee().is_some_and(|base| base.under() == Type::INVALID);
        if is_broken { None } else { self.fail(x, format!("cannot {verb} {x}")) }
    }

    /// An index below `limit`: its node, and its value if it is constant.
    pub(super) fn index_value(&mut self, e: &'a Expr<'a>, limit: Option<u64>) -> Option<(NodeId, Option<u64>)> {
        let x = self.value(e)?;
        let (x, constant) = self.integer(x, "index", false)?;
        if let Some((index, limit)) = constant.zip(limit).filter(|(index, limit)| index >= limit) {
            return self.fail(x, format!("invalid argument: index {index} out of bounds [0:{limit}]"));
        }
        Some((self.node(x), constant))
    }

    /// `x` as an integer of any type, with its value if it is a constant that is not negative.
    pub(super) fn integer(&mut self, x: Operand<'a>, what: &str, signed: bool) -> Option<(Operand<'a>, Option<u64>)> {
        let x = self.coerce(x, Type::INT)?;
        let problem = match x.constant() {
            _ if !x.ty.all(Class::INTEGER) => "must be integer",
            Some(value) if value.is_negative() && !signed => "must not be negative",
            Some(value) if value.fit(Basic::Int).is_err() => "overflows int",
            value => return Some((x, value.and_then(|value| value.as_integer()?.try_into().ok()))),
        };
        self.fail(x, format!("invalid argument: {what} {x} {problem}"))
    }

    pub(super) fn slice(&mut self, syntax: &'a ast::Slice<'a>, e: &'a Expr<'a>) -> Option<Operand<'a>> {
        let bounds = [syntax.low, syntax.high, syntax.max];
        let Some((operand, ty, len)) = self.value(syntax.x).and_then(|x| self.sliced(x, syntax.max)) else {
            self.use_all(bounds.into_iter().flatten());
            return None;
        };
        let (mut kids, mut least) = ([operand; 4], 0);
        for (kid, bound) in kids[1..].iter_mut().zip(bounds) {
            let Some(bound) = bound else {
                *kid = self.nop(e.pos);
                continue;
            };
            let index = self.index_value(bound, len.map(|len| len + 1));
            match index.and_then(|index| index.1) {
                Some(value) if value < least => self.error(bound, format!("invalid slice indices: {value} < {least}")),
                value => least = value.unwrap_or(least),
            }
            *kid = self.or_hole(index.map(|index| index.0));
        }
        Some(self.computed(Op::Slice, ty, e, &kids))
    }

    /// The operand's node, the type of the result, and the operand's length if it is constant.
    fn sliced(&mut self, x: Operand<'a>, max: Option<&Expr<'_>>) -> Option<(NodeId, Type, Option<u64>)> {
        let is_string = |ty: Type| ty.is(Class::STRING);
        let core = match x.ty.terms().any(is_string) {
            true => common_under(x.ty.terms().map(|term| if is_string(term) { Type::slice(Type::BYTE) } else { term }))
                .map(|_| Type::STRING),
            false => x.ty.core(),
        };
        let Some(core) = core else { return self.fail(x, format!("cannot slice {x}: {}", explain::no_core(x.ty))) };
        match (core.kind(), core.pointee().unwrap_or(core).under().kind()) {
            (TypeKind::Slice(_), _) => Some((x.node, x.ty, None)),
            _ if is_string(core) => match max {
                Some(max) => self.fail(max, "invalid operation: 3-index slice of string"),
                None => {
                    Some((self.default_node(x, &"slice")?, x.ty.or_default(), x.constant().and_then(Value::string_len)))
                }
            },
            (TypeKind::Pointer(_), &TypeKind::Array(elem, len)) => Some((x.node, Type::slice(elem), Some(len))),
            (&TypeKind::Array(elem, len), _) if x.is_variable() => {
                self.mark_mutated(x.node);
                let node = if x.ty.is_param() {
                    x.node
                } else {
                    self.add(Op::AddrOf, Type::pointer(x.ty), x.expr.pos, &[x.node])
                };
                Some((node, Type::slice(elem), Some(len)))
            }
            (TypeKind::Array(..), _) => self.fail(x, format!("cannot slice unaddressable value {x}")),
            _ => self.cannot("slice", x),
        }
    }
}

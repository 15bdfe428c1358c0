//! Expressions: the dispatch on their kind, names and literals, and the ways of asking for a value.

use super::Checker;
use super::operand::{Mode, Operand};
use super::scope::Meaning;
use crate::package::Import;
use crate::tree::{NodeId, Op};
use crate::universe::Predeclared;
use crate::{Basic, FuncRef, Object, Type, Value, lazy};
use cranelift_entity::EntityRef;
use gallop_go_syntax::ast::{Expr, ExprKind, Exprs, Ident, LitKind};
use gallop_go_syntax::{rune_value, string_value};
use rustc_hash::FxHashSet;
use std::sync::atomic::Ordering;

const MAX_NUMBER_LENGTH: usize = 10_000;
/// The name of a function literal repeats the names of all around it.
const MAX_LITERAL_DEPTH: u32 = 1_000;

impl Meaning {
    /// What to call it in a message, if it is sure not to be a type.
    pub fn non_type_kind(self) -> Option<&'static str> {
        Some(match self {
            Meaning::Local(_) => " (local variable)",
            Meaning::Object(Object::Var(_)) => " (package-level variable)",
            Meaning::Object(Object::Func(_)) => " (function)",
            Meaning::Import(_) => " (package name)",
            Meaning::Predeclared(Predeclared::Builtin(_)) => " (built-in)",
            Meaning::Predeclared(Predeclared::Nil) => " (untyped nil)",
            Meaning::Broken => return None,
            _ if self.may_be_constant() => " (constant)",
            _ => return None,
        })
    }

    pub fn may_be_constant(self) -> bool {
        use Predeclared::{Bool, Iota};
        matches!(
            self,
            Meaning::Const(..)
                | Meaning::Object(Object::Const(_))
                | Meaning::Predeclared(Bool(_) | Iota)
                | Meaning::Broken
        )
    }
}

impl<'a> Checker<'a> {
    /// Checks an expression of any mode. `hint` is the type of a composite literal that leaves its own out.
    #[inline]
    pub(super) fn raw(&mut self, e: &'a Expr<'a>, hint: Option<Type>) -> Option<Operand<'a>> {
        self.by_kind(e, hint).filter(|x| self.within_limit(x.ty, e).is_some())
    }

    fn by_kind(&mut self, e: &'a Expr<'a>, hint: Option<Type>) -> Option<Operand<'a>> {
        match e.kind {
            ExprKind::Name(name) => self.resolve(Ident { name, pos: e.pos }).and_then(|meaning| self.named(meaning, e)),
            ExprKind::Lit(kind, text) => self.basic_literal(kind, text, e),
            ExprKind::Composite(literal) => self.composite(literal, hint, e),
            ExprKind::FuncLit(syntax, block) => {
                let ty = self.func_type(syntax);
                if self.leave_gap() {
                    return Some(self.computed(Op::Zero, ty, e, &[]));
                }
                if self.literal_depth == MAX_LITERAL_DEPTH {
                    return self
                        .fail(e, format!("function literal is nested deeper than the limit of {MAX_LITERAL_DEPTH}"));
                }
                let saw_effect = self.saw_effect;
                self.literal_depth += 1;
                let (id, terminates) = self.scoped(|this| this.func(None, syntax, ty, block, e.pos));
                self.literal_depth -= 1;
                self.require_return(id, terminates);
                self.saw_effect = saw_effect;
                Some(self.computed(Op::Closure(id), ty, e, &[]))
            }
            ExprKind::Paren(inner) => {
                self.raw(inner, None).and_then(|x| self.instantiated(x)).map(|x| Operand { expr: e, ..x })
            }
            ExprKind::Selector(base, member) => match self.as_import(base) {
                Some(import) => self.resolve_qualified(import, member).and_then(|meaning| self.named(meaning, e)),
                None => self.selector(base, member, e),
            },
            ExprKind::Index(base, args) => self.index(base, args, e),
            ExprKind::Slice(slice) => self.slice(slice, e),
            ExprKind::Assert(x, ty) => self.assertion(x, ty, e),
            ExprKind::Call(call) => self.call(call, e),
            ExprKind::Unary(op, x) => self.unary(op, x, e),
            ExprKind::Binary(op, x, y) => {
                let (x, y) = (self.value(x), self.value(y));
                self.binary(op, x?, y?, e)
            }
            ExprKind::KeyValue(..) => self.fail(e, "no key:value expected"),
            ExprKind::Bad => self.bad_syntax(),
            _ => Some(Operand::of_type(self.ty(e), e)).filter(|x| x.ty != Type::INVALID),
        }
    }

    /// One value, which may be a generic function whose type arguments its destination will decide.
    #[inline]
    pub(super) fn source(&mut self, e: &'a Expr<'a>, hint: Option<Type>) -> Option<Operand<'a>> {
        self.raw(e, hint).and_then(|x| self.single(x))
    }

    /// One value.
    #[inline]
    pub(super) fn value(&mut self, e: &'a Expr<'a>) -> Option<Operand<'a>> {
        self.raw(e, None).and_then(|x| self.as_value(x))
    }

    #[inline]
    pub(super) fn as_value(&mut self, x: Operand<'a>) -> Option<Operand<'a>> {
        self.single(x).and_then(|x| self.instantiated(x))
    }

    #[inline]
    pub(super) fn single(&mut self, x: Operand<'a>) -> Option<Operand<'a>> {
        match x.mode {
            Mode::NoValue | Mode::Tuple | Mode::Builtin(_) | Mode::Type | Mode::GenericType(_) => self.not_a_value(x),
            _ => Some(x),
        }
    }

    #[cold]
    pub(super) fn not_a_value<T>(&mut self, x: Operand<'a>) -> Option<T> {
        let message = match x.mode {
            Mode::NoValue => format!("{x} used as value"),
            Mode::Tuple => format!("multiple-value {x} in single-value context"),
            Mode::Builtin(_) => format!("{x} must be called"),
            Mode::GenericType(_) => format!("cannot use generic type {} without instantiation", x.expr),
            _ if x.ty.is_broken() => return None,
            _ => format!("{x} is not an expression"),
        };
        self.fail(x.expr, message)
    }

    /// Refuses a generic type, and a generic function whose constraints do not give the missing type arguments.
    #[inline]
    pub(super) fn instantiated(&mut self, x: Operand<'a>) -> Option<Operand<'a>> {
        match x.mode {
            Mode::GenericFunc(_) => self.infer_from_target(x, None),
            Mode::GenericType(_) => self.not_a_value(x),
            _ => Some(x),
        }
    }

    /// Checks expressions whose context has an error, for their own errors and the names that they use.
    pub(super) fn use_all(&mut self, exprs: impl IntoIterator<Item = &'a Expr<'a>>) {
        for e in exprs {
            match e.kind {
                ExprKind::KeyValue(key, value) => {
                    // The key may be the name of a field.
                    match key.ident() {
                        Some(ident) => self.lookup(ident.name).into_iter().for_each(|meaning| self.mark_used(meaning)),
                        None => self.use_all([key]),
                    }
                    self.use_all([value]);
                }
                _ => drop(self.raw(e, Some(Type::INVALID))),
            }
        }
    }

    /// The parser has reported the error.
    pub(super) fn bad_syntax<T>(&self) -> Option<T> {
        self.package.failed.store(true, Ordering::Relaxed);
        None
    }

    /// The value that a new node computes for `e`.
    #[inline]
    pub(super) fn computed(&mut self, op: Op, ty: Type, e: &'a Expr<'a>, kids: &[NodeId]) -> Operand<'a> {
        Operand::new(Mode::Value, ty, self.add(op, ty, e.pos, kids), e)
    }

    #[inline]
    pub(super) fn as_import(&self, e: &Expr<'_>) -> Option<&'static Import> {
        let name = e.ident()?.name;
        let import = self.file.imports.iter().find(|import| import.name == name)?;
        (self.scopes.get(name).is_none() && name != super::blank()).then_some(import)
    }

    pub(super) fn mark_used(&mut self, meaning: Meaning) {
        match meaning {
            Meaning::Local(local) => self.unused[local.index()] = false,
            Meaning::Import(import) => import.used.store(true, Ordering::Relaxed),
            _ => {}
        }
    }

    /// Notes a reference for the order of initialisation.
    pub(super) fn mention(&mut self, object: Object) {
        if object.package() == Some(self.package) && self.mentions.last() != Some(&object) {
            self.mentions.push(object);
        }
    }

    /// The operand for a name, or a qualified one.
    pub(super) fn named(&mut self, meaning: Meaning, e: &'a Expr<'a>) -> Option<Operand<'a>> {
        let x = match meaning {
            Meaning::Local(local) => {
                self.mark_used(meaning);
                Operand::new(Mode::Variable, self.body.locals[local].ty, self.local_node(local, e.pos), e)
            }
            Meaning::Const(ty, value) => Operand::of_const(value, ty, e),
            Meaning::TypeParam(ty) => Operand::of_type(ty, e),
            Meaning::Object(Object::Const(constant)) => {
                constant.get().map(|(ty, value)| Operand::of_const(value, ty, e))?
            }
            Meaning::Object(object @ Object::Var(var)) => {
                self.mention(object);
                if !self.settled && !self.package.config.trusted && lazy::is_inside_type() {
                    lazy::through(object, || self.define_all(var.ty(), &mut FxHashSet::default()))?;
                }
                Operand { mode: Mode::Variable, ..self.computed(Op::Global(var), var.ty(), e, &[]) }
            }
            // In its own signature, a function has no parameters or results yet.
            Meaning::Object(object @ Object::Func(func))
                if !self.settled && lazy::is_about(object) && func.signature.is_in_progress() =>
            {
                self.computed(Op::Zero, Type::func([], [], false), e, &[])
            }
            Meaning::Object(object @ Object::Func(func)) => {
                self.mention(object);
                let (plain, ty) = (FuncRef::new(func, &[]), func.signature());
                match func.type_params() {
                    [] => self.computed(Op::Func(plain), ty, e, &[]),
                    _ => Operand::without_node(Mode::GenericFunc(plain), ty, e),
                }
            }
            Meaning::Object(Object::Type(decl)) if decl.is_generic() => {
                Operand::without_node(Mode::GenericType(decl), decl.ty(), e)
            }
            Meaning::Object(Object::Type(decl)) => Operand::of_type(decl.ty(), e),
            Meaning::Import(_) => return self.fail(e, format!("use of package {e} not in selector")),
            Meaning::Predeclared(predeclared) => self.predeclared(predeclared, e)?,
            Meaning::Broken => return None,
        };
        (x.ty != Type::INVALID).then_some(x)
    }

    /// Resolves every type of this package that `ty` leads to. The definition of a type must not use a variable whose
    /// own type leads back to it, even through a pointer.
    fn define_all(&self, ty: Type, seen: &mut FxHashSet<Type>) -> Option<()> {
        let mut result = Some(());
        if seen.insert(ty) {
            if let Some(named) = ty.as_named().filter(|named| named.decl.package == Some(self.package)) {
                self.define_all(named.decl.definition()?, seen)?;
            }
            ty.kind().for_each_part(|part| result = result.and_then(|()| self.define_all(part, seen)));
        }
        result
    }

    fn predeclared(&mut self, predeclared: Predeclared, e: &'a Expr<'a>) -> Option<Operand<'a>> {
        Some(match predeclared {
            Predeclared::Type(ty, since) => {
                self.require(since, e, format_args!("predeclared {e}")).then(|| Operand::of_type(ty, e))?
            }
            Predeclared::Bool(value) => Operand::of_const(Value::Bool(value), Type::basic(Basic::UntypedBool), e),
            Predeclared::Iota => match self.iota {
                Some(iota) => Operand::of_const(Value::Small(iota.into()), Type::basic(Basic::UntypedInt), e),
                None => return self.fail(e, "cannot use iota outside constant declaration"),
            },
            Predeclared::Nil => self.computed(Op::Zero, Type::basic(Basic::UntypedNil), e, &[]),
            Predeclared::Builtin(builtin) => Operand::without_node(Mode::Builtin(builtin), Type::void(), e),
        })
    }

    fn basic_literal(&mut self, kind: LitKind, text: &[u8], e: &'a Expr<'a>) -> Option<Operand<'a>> {
        let constant = |value, basic| Operand::of_const(value, Type::basic(basic), e);
        let basic = match kind {
            LitKind::String => return Some(constant(Value::String(string_value(text)), Basic::UntypedString)),
            LitKind::Rune => return Some(constant(Value::Small(rune_value(text).into()), Basic::UntypedRune)),
            LitKind::Int => Basic::UntypedInt,
            LitKind::Float => Basic::UntypedFloat,
            LitKind::Imag => Basic::UntypedComplex,
        };
        if text.len() > MAX_NUMBER_LENGTH {
            return self.fail(
                e,
                format!("excessively long constant: {}... ({} chars)", text[..10].escape_ascii(), text.len()),
            );
        }
        if self.file.version < 13 {
            let feature = match text {
                _ if text.contains(&b'_') => Some("underscore in numeric literal"),
                [b'0', b'b' | b'B', ..] => Some("binary literal"),
                [b'0', b'o' | b'O', ..] => Some("0o/0O-style octal literal"),
                [b'0', b'x' | b'X', ..] if kind != LitKind::Int => Some("hexadecimal floating-point literal"),
                _ => None,
            };
            feature.map(|feature| self.require(13, e, feature));
        }
        match Value::parse_number(kind, text) {
            value if kind != LitKind::Int && value.is_excessive() => self.fail(e, format!("malformed constant: {e}")),
            value => self.in_range(constant(value, basic), ""),
        }
    }

    /// Checks each expression as one value.
    pub(super) fn values(&mut self, exprs: Exprs<'a>) -> Vec<Option<Operand<'a>>> {
        exprs.iter().map(|e| self.value(e)).collect()
    }
}

//! What the checker knows about an expression that it has checked, and how messages describe that.

use super::Checker;
use super::explain::kind_name;
use super::scope::Meaning;
use super::type_expr::type_params_text;
use crate::display::parameter_list;
use crate::tree::{NodeId, Op};
use crate::universe::Builtin;
use crate::{Basic, FuncRef, Object, Type, TypeName, Value};
use cranelift_entity::packed_option::ReservedValue;
use gallop_go_syntax::ast::{Expr, ExprKind};
use smallvec::SmallVec;
use std::fmt;

#[derive(Clone, Copy)]
pub(super) enum Mode {
    /// It has no node until its type is settled.
    Const(Value),
    Value,
    /// It can be addressed.
    Variable,
    MapIndex,
    /// A receive or a type assertion.
    CommaOk,
    /// A call without results.
    NoValue,
    /// A call with several results. The operand's type is that of the function.
    Tuple,
    /// A function with fewer type arguments than it needs.
    GenericFunc(FuncRef),
    Builtin(Builtin),
    Type,
    GenericType(&'static TypeName),
}

/// What an expression amounts to as a statement.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Expression,
    Conversion,
    Statement,
}

#[derive(Clone, Copy)]
pub(super) struct Operand<'a> {
    pub mode: Mode,
    pub ty: Type,
    pub node: NodeId,
    pub role: Role,
    pub expr: &'a Expr<'a>,
}

/// `None` for each that has an error.
pub(super) type Operands<'a> = SmallVec<[Option<Operand<'a>>; 4]>;

impl<'a> Operand<'a> {
    #[inline]
    pub fn new(mode: Mode, ty: Type, node: NodeId, expr: &'a Expr<'a>) -> Self {
        Operand { mode, ty, node, role: Role::Expression, expr }
    }

    #[inline]
    pub fn without_node(mode: Mode, ty: Type, expr: &'a Expr<'a>) -> Self {
        Operand::new(mode, ty, NodeId::reserved_value(), expr)
    }

    #[inline]
    pub fn of_const(value: Value, ty: Type, expr: &'a Expr<'a>) -> Self {
        Operand::without_node(Mode::Const(value), ty, expr)
    }

    pub fn of_type(ty: Type, expr: &'a Expr<'a>) -> Self {
        Operand::without_node(Mode::Type, ty, expr)
    }

    #[inline]
    pub fn constant(self) -> Option<Value> {
        if let Mode::Const(value) = self.mode { Some(value) } else { None }
    }

    pub fn is_variable(self) -> bool {
        matches!(self.mode, Mode::Variable)
    }

    #[inline]
    pub fn is_nil(self) -> bool {
        self.ty == Type::basic(Basic::UntypedNil)
    }
}

/// `x (variable of type int)`
impl fmt::Display for Operand<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Aliased(*self, None).fmt(f)
    }
}

/// An operand, with the alias by which its type was written.
pub(super) struct Aliased<'a>(pub Operand<'a>, pub Option<&'a Expr<'a>>);

impl Aliased<'_> {
    pub fn type_text(&self) -> String {
        self.1.map_or_else(|| self.0.ty.to_string(), Expr::to_string)
    }
}

impl fmt::Display for Aliased<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (x, name) = (self.0, self.type_text());
        let (text, ty) = (x.expr.to_string(), x.ty);
        let what = match x.mode {
            _ if x.is_nil() => return f.write_str("nil"),
            Mode::NoValue => return write!(f, "{text} (no value)"),
            Mode::Builtin(_) => return write!(f, "{text} (built-in)"),
            Mode::Type | Mode::GenericType(_) => return write!(f, "{text} (type)"),
            Mode::Tuple => {
                let results = ty.as_signature().map_or(&[][..], |signature| &signature.results);
                return write!(f, "{text} (value of type {})", parameter_list(results, false));
            }
            Mode::GenericFunc(func) => {
                let params = type_params_text(func.func().type_params());
                return write!(f, "{text} (value of type func{params}{})", ty.signature_text());
            }
            Mode::Const(value) if value.to_string() != text => format!("constant {value}"),
            Mode::Const(_) => "constant".into(),
            Mode::Value => "value".into(),
            Mode::Variable => "variable".into(),
            Mode::MapIndex => "map index expression".into(),
            Mode::CommaOk => "comma, ok expression".into(),
        };
        match ty.as_param() {
            _ if ty.is_untyped() => write!(f, "{text} ({ty} {what})"),
            Some(param) => {
                let empty = if ty.has_empty_type_set() { " with empty type set" } else { "" };
                write!(f, "{text} ({what} of type {name} constrained by {}{empty})", param.bound_text(param.bound()))
            }
            None if ty.as_named().is_some() || self.1.is_some() => {
                write!(f, "{text} ({what} of {} type {name})", kind_name(ty))
            }
            None => write!(f, "{text} ({what} of type {ty})"),
        }
    }
}

impl<'a> Checker<'a> {
    /// Types do not remember aliases, so this looks at how a literal or the declaration of a variable writes its type.
    #[cold]
    pub(super) fn aliased(&self, x: Operand<'a>) -> Aliased<'a> {
        let written = || match x.expr.unparen().kind {
            ExprKind::Composite(literal) => literal.ty,
            ExprKind::Name(_) if x.is_variable() => match self.body.tree[x.node].op {
                Op::Global(var) => var.declared_type,
                Op::Local(local) => {
                    let pos = self.body.locals[local].pos;
                    let param = self.params.iter().find(|param| param.name.is_some_and(|name| name.pos == pos));
                    let var = || self.typed_vars.iter().find(|decl| decl.names.iter().any(|name| name.pos == pos))?.ty;
                    param.map(|param| param.ty).or_else(var)
                }
                _ => None,
            },
            _ => None,
        };
        let is_alias = |ty: &&Expr<'_>| {
            let base = if let ExprKind::Index(base, _) = ty.kind { base } else { ty };
            let meaning = base.ident().and_then(|base| self.lookup(base.name));
            matches!(meaning, Some(Meaning::Object(Object::Type(decl))) if decl.is_alias)
        };
        Aliased(x, written().filter(is_alias).filter(|_| !x.ty.is_broken()))
    }
}

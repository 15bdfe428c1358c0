//! Giving untyped operands their types, and constants their nodes.
//!
//! An untyped expression that is not constant, such as `1 << n` or `a == b`, is built with untyped nodes. When its
//! context decides the type, that is pushed down through them to the constants at the leaves.

use super::Checker;
use super::operand::{Mode, Operand};
use crate::basic::Class;
use crate::constant::Unfit;
use crate::tree::{BinaryOp, NodeId, Op};
use crate::{Basic, Type, Value};
use gallop_base::Pos;

/// Of two untyped types, the one that holds both.
pub(super) fn wider(a: Type, b: Type) -> Option<Type> {
    let numeric = a.is(Class::NUMERIC) && b.is(Class::NUMERIC);
    (numeric || a == b).then_some(if a.as_basic() > b.as_basic() { a } else { b })
}

/// The type and mode that the untyped `x` takes where a `target` is wanted.
pub(super) fn implicit(x: Operand<'_>, target: Type) -> Result<(Type, Mode), Unfit> {
    let allow = |allowed: bool| if allowed { Ok((target, x.mode)) } else { Err(Unfit::WrongKind) };
    if target.is_untyped() {
        let ty = wider(x.ty, target).ok_or(Unfit::WrongKind)?;
        return Ok((ty, fitted(x.mode, ty)?));
    }
    match target.as_basic() {
        _ if x.is_nil() => allow(target.has_nil()),
        Some(_) if x.constant().is_some() => Ok((target, fitted(x.mode, target)?)),
        Some(basic) => allow(basic.is(if x.ty.is(Class::BOOL) { Class::BOOL } else { Class::NUMERIC })),
        None if target.is_param() => allow(target.each(|term| implicit(x, term).is_ok())),
        None if target.as_interface().is_some_and(|interface| interface.methods.is_empty()) => {
            implicit(x, x.ty.or_default())
        }
        None => Err(Unfit::WrongKind),
    }
}

fn fitted(mode: Mode, ty: Type) -> Result<Mode, Unfit> {
    match (mode, ty.as_basic()) {
        (Mode::Const(value), Some(basic)) => value.fit(basic).map(Mode::Const),
        _ => Ok(mode),
    }
}

impl<'a> Checker<'a> {
    /// Gives `x` the type that [`implicit`] found.
    pub(super) fn settle(&mut self, x: Operand<'a>, (ty, mode): (Type, Mode)) -> Option<Operand<'a>> {
        let node = if x.constant().is_some() || ty.is_untyped() { x.node } else { self.retype(x.node, ty)? };
        Some(Operand { ty, mode, node, ..x })
    }

    /// Converts `x` to `target` if it is untyped.
    #[inline]
    pub(super) fn coerce(&mut self, x: Operand<'a>, target: Type) -> Option<Operand<'a>> {
        if !x.ty.is_untyped() {
            return Some(x);
        }
        match implicit(x, target) {
            Ok(found) => self.settle(x, found),
            Err(unfit) => self.unfit(x, target, unfit),
        }
    }

    pub(super) fn unfit<T>(&mut self, x: Operand<'a>, target: Type, unfit: Unfit) -> Option<T> {
        let under = target.under();
        match unfit {
            _ if target.is_broken() => None,
            Unfit::WrongKind => self.fail(x, format!("cannot convert {x} to type {under}")),
            Unfit::Truncated => self.fail(x, format!("{x} truncated to {under}")),
            Unfit::Overflows => self.fail(x, format!("{x} overflows {under}")),
        }
    }

    fn retype(&mut self, id: NodeId, ty: Type) -> Option<NodeId> {
        use BinaryOp::*;
        let node = self.body.tree[id];
        let untyped_kids = match node.op {
            // The `ok` of a comma-ok expression is untyped, but its temporary is not.
            _ if !node.ty.is_untyped() => return Some(self.converted(id, ty)),
            Op::Nop => {
                let leaf = self.untyped_leaves.remove(&id)?;
                return self.coerce(leaf, ty).map(|leaf| self.node(leaf));
            }
            Op::Binary(Eq | Ne | Lt | Le | Gt | Ge) => 0,
            Op::Binary(Shl | Shr) if !ty.all(Class::INTEGER) => {
                let left = self.body.tree.kids(id)[0];
                let text = self.untyped_leaves.get(&left).map_or(String::new(), |leaf| format!("{} ", leaf.expr));
                self.error(
                    self.body.tree[left].pos,
                    format!("invalid operation: shifted operand {text}(type {ty}) must be integer"),
                );
                0
            }
            Op::Binary(Shl | Shr) => 1,
            _ => self.body.tree.kids(id).len(),
        };
        for i in 0..untyped_kids {
            let kid = self.retype(self.body.tree.kids(id)[i], ty)?;
            self.body.tree.kids_mut(id)[i] = kid;
        }
        self.body.tree[id].ty = ty;
        Some(id)
    }

    /// `node` inside a `Convert`, unless it has the type already.
    #[inline]
    pub(super) fn converted(&mut self, node: NodeId, ty: Type) -> NodeId {
        let old = &self.body.tree[node];
        if old.ty == ty { node } else { self.add(Op::Convert, ty, old.pos, &[node]) }
    }

    /// The node of a single value. If that is untyped, so must be the node that takes it.
    #[inline]
    pub(super) fn node(&mut self, x: Operand<'a>) -> NodeId {
        let Mode::Const(value) = x.mode else { return x.node };
        if !x.ty.is_untyped() {
            return self.const_node(value, x.ty, x.expr.pos);
        }
        let leaf = self.add(Op::Nop, x.ty, x.expr.pos, &[]);
        self.untyped_leaves.insert(leaf, x);
        leaf
    }

    pub(super) fn const_node(&mut self, value: Value, ty: Type, pos: Pos) -> NodeId {
        let Some(basic) = ty.as_basic() else {
            use Basic::*;
            let carriers = [Bool, String, Int64, Uint64, Float64, Complex128];
            let carried = carriers.into_iter().find_map(|basic| Some((value.fit(basic).ok()?, Type::basic(basic))));
            let inner = carried.map(|(value, carrier)| self.const_node(value, carrier, pos));
            let inner = self.or_hole(inner);
            return self.converted(inner, ty);
        };
        let op = match value {
            Value::Bool(value) => Op::Int(value.into()),
            Value::Small(value) => Op::Int(value),
            Value::Big(_) => Op::Int(value.as_integer().unwrap_or_default() as i64),
            Value::Float(real) => Op::Float(real.to_f64()),
            Value::String(_) | Value::Concat(_) => Op::String(value.as_string().unwrap_or_default()),
            Value::Complex((real, imaginary)) => {
                let part = Type::basic(if basic == Basic::Complex64 { Basic::Float32 } else { Basic::Float64 });
                let parts = [real, imaginary].map(|value| self.add(Op::Float(value.to_f64()), part, pos, &[]));
                return self.add(Op::Complex, ty, pos, &parts);
            }
        };
        self.add(op, ty, pos, &[])
    }
}

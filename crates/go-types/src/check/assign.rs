//! Putting values in places: one value where a type is wanted, and lists of values in assignments and declarations.

use super::operand::{Mode, Operand, Operands};
use super::scope::Meaning;
use super::untyped::implicit;
use super::{Checker, blank, count, explain};
use crate::constant::Unfit;
use crate::tree::{NodeId, Op};
use crate::{Basic, Type, TypeKind, Var};
use gallop_base::{Name, Pos};
use gallop_go_syntax::ast::{Expr, ExprKind, Exprs, Ident};
use smallvec::{SmallVec, smallvec};
use std::fmt::Display;

/// The left side of an assignment. A variable without a type takes that of its value.
#[derive(Clone, Copy)]
pub(super) enum Target {
    /// A variable to declare, or `_`.
    New(Ident, Option<Type>),
    Global(&'static Var, Option<Type>),
    Place(NodeId),
    Broken,
}

pub(super) type Targets = SmallVec<[Target; 4]>;

impl<'a> Checker<'a> {
    /// Sees that `x` may be assigned to a `target`, and settles its type if it is untyped or generic.
    pub(super) fn assignable(&mut self, x: Operand<'a>, target: Type, context: &dyn Display) -> Option<Operand<'a>> {
        let x = self.suited(x, target, context)?;
        let why = if x.ty == target {
            return Some(x);
        } else if x.ty.is_untyped() {
            let wanted = if target.is_interface() && !x.is_nil() { x.ty.or_default() } else { target };
            match implicit(x, wanted) {
                Ok(found) if found.0.assignable_to(target) => return self.settle(x, found),
                Ok(found) => explain::mismatch(found.0, target),
                Err(unfit) if wanted != target => return self.unfit_in(x, wanted, unfit, context),
                Err(unfit) => return self.unfit_in(x, target, unfit, context),
            }
        } else if x.ty.assignable_to(target) {
            return Some(x);
        } else {
            let by_terms = !x.ty.has_name() && !x.ty.is_interface() || !target.has_name() && !target.is_interface();
            let terms = by_terms.then(|| explain::failing_terms("assign", x.ty, target, Type::assignable_to));
            terms.flatten().unwrap_or_else(|| explain::mismatch(x.ty, target))
        };
        if x.ty.strip_pointer().0.may_be_anything() || target.may_be_anything() {
            return None;
        }
        self.fail(x, format!("cannot use {} as {target} value in {context}{why}", self.aliased(x)))
    }

    /// `x`, instantiated if it is a generic function, so that it suits the type of the place called `name`.
    #[inline]
    pub(super) fn suited(&mut self, x: Operand<'a>, ty: Type, name: &dyn Display) -> Option<Operand<'a>> {
        if let Mode::GenericFunc(_) = x.mode { self.infer_from_target(x, Some((ty, name))) } else { Some(x) }
    }

    fn unfit_in<T>(&mut self, x: Operand<'a>, target: Type, unfit: Unfit, context: &dyn Display) -> Option<T> {
        let why = match unfit {
            _ if target.is_broken() => return None,
            Unfit::WrongKind => "",
            Unfit::Truncated => " (truncated)",
            Unfit::Overflows => " (overflows)",
        };
        self.fail(x, format!("cannot use {x} as {target} value in {context}{why}"))
    }

    /// The node of `x` as a value of exactly the type `target`.
    #[inline]
    pub(super) fn assign(&mut self, x: Operand<'a>, target: Type, context: &dyn Display) -> Option<NodeId> {
        let x = self.assignable(x, target, context)?;
        let node = self.node(x);
        Some(self.converted(node, target))
    }

    /// `x` with the type that it takes where none is wanted.
    pub(super) fn with_default(&mut self, x: Operand<'a>, context: &dyn Display) -> Option<Operand<'a>> {
        match x.mode {
            Mode::GenericFunc(_) => self.infer_from_target(x, None),
            _ if x.is_nil() => self.fail(x, format!("use of untyped nil in {context}")),
            _ => self.assignable(x, x.ty.or_default(), context),
        }
    }

    pub(super) fn default_node(&mut self, x: Operand<'a>, context: &dyn Display) -> Option<NodeId> {
        self.with_default(x, context).map(|x| self.node(x))
    }

    /// Moves the values of `x` into temporaries: the `Unpack`, and an operand for each.
    pub(super) fn unpack(&mut self, x: Operand<'a>) -> (NodeId, Operands<'a>) {
        let (pos, pair) = (x.expr.pos, [x.ty, Type::basic(Basic::UntypedBool)]);
        let types = match (x.mode, x.ty.as_signature()) {
            (Mode::Tuple, Some(signature)) => &signature.results[..],
            _ => &pair,
        };
        let base = self.kids.len();
        let temporary = |&ty: &Type| {
            let local = self.new_local(Name::EMPTY, ty.or_default(), pos);
            let declare = self.declare_node(local);
            self.kids.push(declare);
            Some(Operand::new(Mode::Value, ty, self.local_node(local, pos), x.expr)).filter(|_| ty != Type::INVALID)
        };
        let values = types.iter().map(temporary).collect();
        self.kids.push(x.node);
        (self.close(Op::Unpack, Type::void(), pos, base), values)
    }

    /// An operand for each value of `exprs`, where one expression may give several. Generic functions are left open.
    pub(super) fn spread(&mut self, exprs: Exprs<'a>, comma_ok: bool) -> Operands<'a> {
        let [only] = exprs else { return exprs.iter().map(|e| self.source(e, None)).collect() };
        let x = self.raw(only, None);
        let several =
            |x: &Operand| matches!(x.mode, Mode::Tuple) || comma_ok && matches!(x.mode, Mode::MapIndex | Mode::CommaOk);
        let Some(x) = x.filter(several) else { return smallvec![x.and_then(|x| self.single(x))] };
        let (unpack, mut values) = self.unpack(x);
        if let Some(first) = &mut values[0] {
            first.node = self.add(Op::Seq, first.ty, only.pos, &[unpack, first.node]);
        }
        values
    }

    /// Exactly `wanted` operands from the values of a variable declaration, whose number has been checked if it is not 1.
    pub(super) fn initial_values(&mut self, wanted: usize, exprs: Exprs<'a>) -> Operands<'a> {
        if exprs.len() == 1 && wanted > 1 {
            return self.values_for(wanted, exprs);
        }
        let mut values: Operands = exprs.iter().map(|e| self.source(e, None)).collect();
        values.resize(wanted, None);
        values
    }

    /// Exactly `wanted` operands from `exprs`.
    pub(super) fn values_for(&mut self, wanted: usize, exprs: Exprs<'a>) -> Operands<'a> {
        let values = self.spread(exprs, wanted == 2);
        if values.len() == wanted {
            return values;
        }
        if values.iter().all(Option::is_some) {
            let message = match (exprs, exprs[0].unparen().kind) {
                ([_], ExprKind::Call(call)) => {
                    let (wanted, got) = (count(wanted, "variable"), count(values.len(), "value"));
                    format!("assignment mismatch: {wanted} but {} returns {got}", call.callee)
                }
                _ => format!("assignment mismatch: {} but {}", count(wanted, "variable"), count(values.len(), "value")),
            };
            self.error(&exprs[0], message);
        }
        smallvec![None; wanted]
    }

    /// Notes that a place may change, so that the variable that it is part of is not taken for a constant one.
    pub(super) fn mark_mutated(&mut self, mut place: NodeId) {
        let tree = &self.body.tree;
        let is_array = |ty: Type| matches!(ty.under().kind(), TypeKind::Array(..));
        loop {
            place = match (tree[place].op, tree.kids(place)) {
                (Op::Local(local), _) => return self.body.locals[local].mutated = true,
                (Op::Field(_), &[whole]) => whole,
                (Op::Index, &[whole, _]) if is_array(tree[whole].ty) || tree[whole].ty.terms().any(is_array) => whole,
                _ => return,
            }
        }
    }

    /// The left side `e` of `=`.
    pub(super) fn target(&mut self, e: &'a Expr<'a>) -> Target {
        if let Some(ident) = e.unparen().ident() {
            if ident.name == blank() {
                return Target::New(ident, None);
            }
            // Assigning to a variable does not use it.
            if let Some((Meaning::Local(local), _)) = self.scopes.get(ident.name) {
                self.body.locals[local].mutated = true;
                return Target::Place(self.local_node(local, ident.pos));
            }
        }
        self.value(e).and_then(|x| self.place(x)).map_or(Target::Broken, Target::Place)
    }

    /// The node of `x` as something to assign to.
    pub(super) fn place(&mut self, x: Operand<'a>) -> Option<NodeId> {
        if matches!(x.mode, Mode::Variable | Mode::MapIndex) {
            self.mark_mutated(x.node);
            return Some(x.node);
        }
        let tree = &self.body.tree;
        let in_map = |whole: NodeId| {
            tree[whole].op == Op::Index && matches!(tree[tree.kids(whole)[0]].ty.core_kind(), TypeKind::Map(..))
        };
        if x.constant().is_none() && matches!(tree[x.node].op, Op::Field(_)) && in_map(tree.kids(x.node)[0]) {
            return self.fail(x, format!("cannot assign to struct field {} in map", x.expr));
        }
        self.fail(x, format!("cannot assign to {} (neither addressable nor a map index expression)", x.expr))
    }

    /// The left side of `:=`.
    pub(super) fn define_targets(&mut self, exprs: Exprs<'a>, pos: Pos) -> Targets {
        let repeats = if exprs.len() > 1 { self.repeats(exprs.iter().filter_map(Expr::ident)) } else { Vec::new() };
        let target = |e: &'a Expr<'a>| match e.ident() {
            None => {
                self.raw(e, None);
                self.error(e, format!("non-name {e} on left side of :="));
                Target::Broken
            }
            Some(ident) if repeats.iter().any(|repeat| repeat.0 == ident) => {
                self.error(e, format!("{e} repeated on left side of :="));
                Target::Broken
            }
            Some(ident) if self.scopes.in_this_block(ident.name).is_some() => self.target(e),
            Some(ident) => Target::New(ident, None),
        };
        let targets: Targets = exprs.iter().map(target).collect();
        let excused =
            |t: &Target| matches!(t, Target::Broken) || matches!(t, Target::New(ident, _) if ident.name != blank());
        if !targets.iter().any(excused) {
            self.error(pos, "no new variables on left side of :=");
        }
        targets
    }

    /// The `Assign` of as many values as there are targets. It declares the new variables.
    pub(super) fn assignment(
        &mut self,
        targets: &[Target],
        values: &[Option<Operand<'a>>],
        pos: Pos,
        context: &str,
    ) -> NodeId {
        let base = self.kids.len();
        let mut nodes: SmallVec<[Option<NodeId>; 4]> = SmallVec::new();
        for (&target, &x) in targets.iter().zip(values) {
            let wanted = match target {
                Target::New(_, ty) | Target::Global(_, ty) => ty,
                Target::Place(place) => Some(self.body.tree[place].ty),
                Target::Broken => Some(Type::INVALID),
            };
            let value = x.and_then(|x| match wanted {
                Some(ty) => match target {
                    Target::New(Ident { name, .. }, _) | Target::Global(&Var { name, .. }, _) => {
                        self.suited(x, ty, &name)
                    }
                    _ => Some(x),
                }
                .and_then(|x| self.assign(x, ty, &context)),
                None => self.default_node(x, &context),
            });
            let ty = wanted.or(value.map(|value| self.body.tree[value].ty)).unwrap_or(Type::INVALID);
            let place = match target {
                Target::New(Ident { name, pos }, _) | Target::Global(&Var { name, pos, .. }, _) if name == blank() => {
                    Some(self.add(Op::Blank, ty, pos, &[]))
                }
                Target::New(ident, _) => {
                    let local = self.declare_var(ident, ty);
                    Some(self.declare_node(local))
                }
                Target::Global(var, _) => Some(self.add(Op::Global(var), ty, var.pos, &[])),
                Target::Place(place) => Some(place),
                Target::Broken => None,
            };
            self.push(place);
            nodes.push(value);
        }
        nodes.into_iter().for_each(|value| self.push(value));
        self.close(Op::Assign, Type::void(), pos, base)
    }
}

//! Unary and binary operators, with their constant folding.

use super::operand::{Mode, Operand, Role};
use super::{Checker, explain};
use crate::basic::Class;
use crate::tree::{self, NodeId, Op};
use crate::{Basic, ChanDir, Type, TypeKind, Value};
use gallop_go_syntax::ast::{BinaryOp, Expr, ExprKind, UnaryOp};

/// Enough to reach the least `float64` by dividing by a shifted one.
const MAX_CONSTANT_SHIFT: i128 = 1074;
const UNTYPED_BOOL: Type = Type::basic(Basic::UntypedBool);

fn tree_op(op: BinaryOp) -> Op {
    macro_rules! same_name {
        ($($name:ident)*) => {
            match op {
                $(BinaryOp::$name => Op::Binary(tree::BinaryOp::$name),)*
                BinaryOp::AndAnd => Op::AndAnd,
                BinaryOp::OrOr => Op::OrOr,
            }
        };
    }
    same_name!(Add Sub Mul Div Rem And Or Xor AndNot Shl Shr Eq Ne Lt Le Gt Ge)
}

/// Whether an untyped operand could take the other's type, so that a failure is about its value and not its kind.
fn may_match(x: Operand<'_>, y: Operand<'_>) -> bool {
    let agree = |class| x.ty.all(class) == y.ty.all(class);
    match (x.is_nil(), y.is_nil()) {
        _ if x.ty.under() == Type::any() || y.ty.under() == Type::any() => true,
        (false, false) if x.ty.is_interface() || y.ty.is_interface() => false,
        (true, _) => y.ty.has_nil(),
        (_, true) => x.ty.has_nil(),
        _ => agree(Class::BOOL) && agree(Class::STRING) && agree(Class::NUMERIC),
    }
}

impl<'a> Checker<'a> {
    pub(super) fn unary(&mut self, op: UnaryOp, operand: &'a Expr<'a>, e: &'a Expr<'a>) -> Option<Operand<'a>> {
        if op == UnaryOp::Star {
            return self.indirection(operand, e);
        }
        let x = self.value(operand)?;
        let (class, tree_op) = match op {
            UnaryOp::AddrOf if matches!(operand.unparen().kind, ExprKind::Composite(_)) => {
                return Some(self.computed(Op::New, Type::pointer(x.ty), e, &[x.node]));
            }
            UnaryOp::AddrOf if x.is_variable() => {
                self.mark_mutated(x.node);
                return Some(self.computed(Op::AddrOf, Type::pointer(x.ty), e, &[x.node]));
            }
            UnaryOp::AddrOf => return self.fail(x, format!("invalid operation: cannot take address of {x}")),
            UnaryOp::Recv => {
                self.saw_effect = true;
                let elem = self.channel_element(x, ChanDir::Recv)?;
                return Some(Operand {
                    mode: Mode::CommaOk,
                    role: Role::Statement,
                    ..self.computed(Op::Recv, elem, e, &[x.node])
                });
            }
            UnaryOp::Tilde | UnaryOp::Star => {
                let hint = if x.ty.all(Class::INTEGER) { " (use ^ for bitwise complement)" } else { "" };
                return self.fail(e, format!("cannot use ~ outside of interface or type constraint{hint}"));
            }
            UnaryOp::Plus => (Class::NUMERIC, None),
            UnaryOp::Neg => (Class::NUMERIC, Some(Op::Neg)),
            UnaryOp::Not => (Class::BOOL, Some(Op::Not)),
            UnaryOp::Complement => (Class::INTEGER, Some(Op::Complement)),
        };
        if !x.ty.all(class) {
            return self.fail(x, format!("invalid operation: operator {} not defined on {x}", op.text()));
        }
        let Some(value) = x.constant() else {
            return Some(
                tree_op.map_or(Operand::new(Mode::Value, x.ty, x.node, e), |op| self.computed(op, x.ty, e, &[x.node])),
            );
        };
        let value = match (op, x.ty.as_basic()) {
            (UnaryOp::Neg, _) => Value::Small(0).binary(BinaryOp::Sub, value),
            (UnaryOp::Not, _) => Value::Bool(value.as_bool() == Some(false)),
            (UnaryOp::Complement, Some(basic)) if basic.is_unsigned() => value.complement_in(basic.size() * 8),
            (UnaryOp::Complement, _) => value.binary(BinaryOp::Xor, Value::Small(-1)),
            _ => value,
        };
        self.in_range(
            Operand::of_const(value, x.ty, e),
            if op == UnaryOp::Complement { "bitwise complement " } else { "" },
        )
    }

    fn indirection(&mut self, operand: &'a Expr<'a>, e: &'a Expr<'a>) -> Option<Operand<'a>> {
        let x = self.raw(operand, None)?;
        if let Mode::Type = x.mode {
            self.refuse_constraint(x.ty, operand);
            return Some(Operand::of_type(Type::pointer(x.ty), e));
        }
        if let Mode::Builtin(_) = x.mode {
            return self.fail(x, format!("invalid operation: cannot indirect {x}"));
        }
        let x = self.as_value(x)?;
        match *x.ty.core_kind() {
            TypeKind::Pointer(elem) => {
                Some(Operand { mode: Mode::Variable, ..self.computed(Op::Deref, elem, e, &[x.node]) })
            }
            _ if x.ty.is_param() && x.ty.each(|term| term.pointee().is_some()) => {
                self.fail(x, format!("invalid operation: pointers of {x} must have identical base types"))
            }
            _ => self.fail(x, format!("invalid operation: cannot indirect {x}")),
        }
    }

    /// The element type of the channel `x`, which must allow `direction`.
    pub(super) fn channel_element(&mut self, x: Operand<'a>, direction: ChanDir) -> Option<Type> {
        let (verb, wrong_way) = match direction {
            ChanDir::Send => ("send to", "receive-only channel"),
            _ => ("receive from", "send-only channel"),
        };
        let problem = |ty: Type| match *ty.under().kind() {
            TypeKind::Chan(_, dir) => (dir != ChanDir::Both && dir != direction).then_some(wrong_way),
            _ => Some("non-channel"),
        };
        let message = match (x.ty.core_kind(), x.ty.terms().find_map(|term| Some((problem(term)?, term)))) {
            (TypeKind::Chan(elem, dir), _) if [ChanDir::Both, direction].contains(dir) => return Some(*elem),
            (_, Some((what, term))) => format!("{x}: {what} {term}"),
            _ if x.ty.is_param() => format!("{x}: {}", explain::no_core(x.ty).replace("specific", "specific channel")),
            _ if problem(x.ty) == Some(wrong_way) => format!("{wrong_way} {} {x}", x.ty),
            _ => format!("non-channel {} {x}", x.ty),
        };
        self.fail(x, format!("invalid operation: cannot {verb} {message}"))
    }

    /// Refuses a constant result that its type cannot hold, and rounds one that it can.
    pub(super) fn in_range(&mut self, x: Operand<'a>, operation: &str) -> Option<Operand<'a>> {
        let (value, basic) = (x.constant()?, x.ty.as_basic()?);
        if value.is_excessive() && (basic.is_untyped() || basic.is(Class::STRING)) {
            return match value {
                Value::Big(_) => self.fail(x.expr.pos, format!("constant {operation}overflow")),
                Value::Concat(_) => self.fail(x.expr.pos, "constant string too long"),
                _ => self.fail(x.expr.pos, "constant result is not representable"),
            };
        }
        match value.fit(basic) {
            _ if basic.is_untyped() => Some(x),
            Ok(value) => Some(Operand { mode: Mode::Const(value), ..x }),
            Err(unfit) => self.unfit(x, x.ty, unfit),
        }
    }

    /// Gives an untyped operand the type of the other, where that makes sense.
    #[inline]
    pub(super) fn match_types(&mut self, x: Operand<'a>, y: Operand<'a>) -> Option<(Operand<'a>, Operand<'a>)> {
        if x.ty == y.ty || !x.ty.is_untyped() && !y.ty.is_untyped() || !may_match(x, y) {
            return Some((x, y));
        }
        let x = self.coerce(x, y.ty)?;
        Some((x, self.coerce(y, x.ty)?))
    }

    /// `e` is the whole expression, or the left side of `x op= y`.
    pub(super) fn binary(
        &mut self,
        op: BinaryOp,
        x: Operand<'a>,
        y: Operand<'a>,
        e: &'a Expr<'a>,
    ) -> Option<Operand<'a>> {
        use BinaryOp::*;
        let (class, operation) = match op {
            Shl | Shr => return self.shift(op, x, y, e),
            Eq | Ne | Lt | Le | Gt | Ge => {
                return match self.comparison(op, x, y, e)? {
                    Ok(result) => Some(result),
                    Err((culprit, why)) => self.fail(culprit, format!("invalid operation: {e} ({why})")),
                };
            }
            Add => (Class::ADDABLE, "addition "),
            Sub => (Class::NUMERIC, "subtraction "),
            Mul => (Class::NUMERIC, "multiplication "),
            Div => (Class::NUMERIC, ""),
            Xor => (Class::INTEGER, "bitwise XOR "),
            Rem | And | Or | AndNot => (Class::INTEGER, ""),
            AndAnd | OrOr => (Class::BOOL, ""),
        };
        let (x, y) = self.match_types(x, y)?;
        if x.ty != y.ty {
            let text = if std::ptr::eq(e, x.expr) { format!("{e} {}= {}", op.text(), y.expr) } else { e.to_string() };
            let [left, right] = [x, y].map(|operand| self.aliased(operand).type_text());
            let message = format!("invalid operation: {text} (mismatched types {left} and {right})");
            return if y.ty.is_broken() { None } else { self.fail(x, message) };
        }
        if !x.ty.all(class) {
            return self.fail(x, format!("invalid operation: operator {} not defined on {x}", op.text()));
        }
        if matches!(op, Div | Rem)
            && y.constant().is_some_and(Value::is_zero_divisor)
            && (x.constant().is_some() || x.ty.all(Class::INTEGER))
        {
            return self.fail(y, "invalid operation: division by zero");
        }
        if let (Some(a), Some(b)) = (x.constant(), y.constant()) {
            return self.in_range(Operand::of_const(a.binary(op, b), x.ty, e), operation);
        }
        let kids = [self.node(x), self.node(y)];
        Some(self.computed(tree_op(op), x.ty, e, &kids))
    }

    /// The result of a comparison, or the operand to blame and why.
    pub(super) fn comparison(
        &mut self,
        op: BinaryOp,
        x: Operand<'a>,
        y: Operand<'a>,
        e: &'a Expr<'a>,
    ) -> Option<Result<Operand<'a>, (Operand<'a>, String)>> {
        let with_nil = x.is_nil() != y.is_nil();
        let (x, y) = self.match_types(x, y)?;
        let common = match (x.ty, y.ty) {
            (a, b) if a == b => a,
            (a, b) if !a.is_untyped() && !b.is_untyped() && a.assignable_to(b) => b,
            (a, b) if !a.is_untyped() && !b.is_untyped() && b.assignable_to(a) => a,
            (a, b) if a.is_broken() || b.is_broken() => return None,
            (a, b) => return Some(Err((y, format!("mismatched types {a} and {b}")))),
        };
        let is_equality = matches!(op, BinaryOp::Eq | BinaryOp::Ne);
        let suits = |ty: Type| if is_equality { with_nil || ty.comparable() } else { ty.all(Class::ORDERED) };
        if let Some(culprit) = [x, y].into_iter().find(|operand| !suits(operand.ty)) {
            let why = match culprit.ty {
                ty if is_equality && !culprit.is_nil() => explain::incomparable(ty),
                ty if ty.is_param() => format!("type parameter {ty} cannot use operator {}", op.text()),
                ty => format!("operator {} not defined on {}", op.text(), explain::kind_name(ty)),
            };
            return Some(Err((culprit, why)));
        }
        if let (Some(a), Some(b)) = (x.constant(), y.constant()) {
            let order = a.compare(b);
            let holds = match op {
                BinaryOp::Eq => order.is_eq(),
                BinaryOp::Ne => order.is_ne(),
                BinaryOp::Lt => order.is_lt(),
                BinaryOp::Le => order.is_le(),
                BinaryOp::Gt => order.is_gt(),
                _ => order.is_ge(),
            };
            return Some(Ok(Operand::of_const(Value::Bool(holds), UNTYPED_BOOL, e)));
        }
        let [left, right] = [x, y].map(|operand| self.compared(operand, common.or_default()));
        Some(Ok(self.computed(tree_op(op), UNTYPED_BOOL, e, &[left?, right?])))
    }

    fn compared(&mut self, x: Operand<'a>, ty: Type) -> Option<NodeId> {
        let node = self.coerce(x, ty).map(|x| self.node(x))?;
        Some(self.converted(node, ty))
    }

    fn shift(&mut self, op: BinaryOp, x: Operand<'a>, y: Operand<'a>, e: &'a Expr<'a>) -> Option<Operand<'a>> {
        let whole = x.constant().and_then(Value::to_integer);
        if !(x.ty.all(Class::INTEGER) || x.ty.is_untyped() && whole.is_some()) {
            return self.fail(x, format!("invalid operation: shifted operand {x} must be integer"));
        }
        if y.constant().and_then(Value::to_integer).is_some_and(Value::is_negative) {
            return self.fail(y, format!("invalid operation: negative shift count {y}"));
        }
        // Like gc, take a whole number of any type as a count.
        let whole_count = y.constant().and_then(Value::to_integer).filter(|_| !y.ty.is(Class::INTEGER));
        let y = whole_count.map_or(y, |value| Operand::of_const(value, Type::basic(Basic::UntypedInt), y.expr));
        let count = self.coerce(y, Type::basic(Basic::Uint))?;
        if !count.ty.all(Class::INTEGER) {
            return self.fail(y, format!("invalid operation: shift count {y} must be integer"));
        }
        if self.file.version < 13 && count.constant().is_none() && !count.ty.all(Class::UNSIGNED) {
            self.require(13, y, format_args!("invalid operation: signed shift count {y}"));
        }
        if let (Some(value), Some(count)) = (whole, count.constant()) {
            if count.as_integer() > Some(MAX_CONSTANT_SHIFT) {
                return self.fail(y, format!("invalid operation: invalid shift count {y}"));
            }
            let ty = if x.ty.is(Class::INTEGER) { x.ty } else { Type::basic(Basic::UntypedInt) };
            return self.in_range(Operand::of_const(value.binary(op, count), ty, e), "shift ");
        }
        let kids = [self.node(x), self.node(count)];
        Some(self.computed(tree_op(op), x.ty, e, &kids))
    }
}

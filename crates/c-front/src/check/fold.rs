//! Makes nodes from operands that already have the right types, folding constants as it goes.
//!
//! So an integer constant expression is simply an `Int` node, and an address constant is an `Address` plus at most one
//! `Offset`. That accepts a little more than the standard does, as gcc does. Division by zero is left for run time.

use super::*;

impl Checker {
    #[inline]
    pub(super) fn node(&mut self, kind: ExprKind, ty: Type) -> ExprId {
        self.unit.exprs.push(Expr { kind, ty, loc: self.here })
    }

    #[inline]
    pub(super) fn ty(&self, expr: ExprId) -> Type {
        self.unit.exprs[expr].ty
    }

    #[inline]
    pub(super) fn loc(&self, expr: ExprId) -> Loc {
        self.unit.exprs[expr].loc
    }

    #[inline]
    pub(super) fn form(&self, expr: ExprId) -> ExprKind {
        self.unit.exprs[expr].kind
    }

    pub(super) fn int(&mut self, value: i128, ty: Type) -> ExprId {
        self.node(ExprKind::Int(Integer(self.types.wrap(ty, value))), ty)
    }

    pub(super) fn float(&mut self, value: f64, ty: Type) -> ExprId {
        self.node(ExprKind::Float(if ty == Type::FLOAT { (value as f32).into() } else { value }), ty)
    }

    #[inline]
    pub(super) fn as_int(&self, expr: ExprId) -> Option<i128> {
        if let ExprKind::Int(value) = self.form(expr) { Some(value.get()) } else { None }
    }

    pub(super) fn is_number(&self, expr: ExprId) -> bool {
        matches!(self.form(expr), ExprKind::Int(_) | ExprKind::Float(_))
    }

    /// Reports an error in the operator at hand, unless an operand already has one. Each `{}` is an operand's type.
    #[cold]
    pub(super) fn invalid(&mut self, operands: &[ExprId], message: &str) -> ExprId {
        if !operands.iter().any(|&operand| self.ty(operand).is_error()) {
            let fill =
                |text: String, &it: &ExprId| text.replacen("{}", &format!("'{}'", self.types.show(self.ty(it))), 1);
            self.error(self.here, operands.iter().fold(message.into(), fill));
        }
        self.erroneous()
    }

    pub(super) fn erroneous(&mut self) -> ExprId {
        self.int(0, Type::ERROR)
    }

    pub(super) fn unary(&mut self, op: Unary, x: ExprId) -> ExprId {
        let ty = self.ty(x);
        let value = match self.form(x) {
            ExprKind::Float(value) => return self.float(-value, ty),
            ExprKind::Int(value) => value.get(),
            _ => return self.node(ExprKind::Unary(op, x), ty),
        };
        let bits = 8 * self.types.size(ty).unwrap_or(16) as u32;
        let folded = match op {
            Unary::Neg => value.wrapping_neg(),
            Unary::Complement => !value,
            Unary::Not => value ^ 1,
            Unary::LeadingZeros => (value.leading_zeros() + bits).saturating_sub(128).into(),
            Unary::TrailingZeros => value.trailing_zeros().min(bits).into(),
            Unary::CountOnes => value.count_ones().into(),
            Unary::SwapBytes => value.swap_bytes() >> (128 - bits),
        };
        self.int(folded, ty)
    }

    pub(super) fn binary(&mut self, op: Binary, x: ExprId, y: ExprId) -> ExprId {
        let ty = self.ty(x);
        match (self.form(x), self.form(y)) {
            (ExprKind::Int(x), ExprKind::Int(y)) => {
                if let Some(value) = fold_integers(op, x.get(), y.get(), self.types.is_signed(ty)) {
                    return self.int(value, ty);
                }
            }
            (ExprKind::Float(x), ExprKind::Float(y)) => {
                let value = match op {
                    Binary::Add => x + y,
                    Binary::Sub => x - y,
                    Binary::Mul => x * y,
                    _ => x / y,
                };
                // The sign of a new NaN would depend on the host.
                return self.float(if value.is_nan() { f64::NAN } else { value }, ty);
            }
            _ if op == Binary::Sub => {
                if let (Some((first, x)), Some((second, y))) = (self.as_address(x), self.as_address(y))
                    && first == second
                {
                    return self.int(x.wrapping_sub(y).into(), ty);
                }
            }
            _ => {}
        }
        self.node(ExprKind::Binary(op, x, y), ty)
    }

    pub(super) fn binary_int(&mut self, op: Binary, x: ExprId, y: i128) -> ExprId {
        let y = self.int(y, self.ty(x));
        self.binary(op, x, y)
    }

    pub(super) fn compare(&mut self, op: Compare, x: ExprId, y: ExprId) -> ExprId {
        let order = match (self.form(x), self.form(y)) {
            (ExprKind::Int(a), ExprKind::Int(b)) if self.types.is_signed(self.ty(x)) => Some(a.get().cmp(&b.get())),
            (ExprKind::Int(a), ExprKind::Int(b)) => Some((a.get() as u128).cmp(&(b.get() as u128))),
            (ExprKind::Float(a), ExprKind::Float(b)) => a.partial_cmp(&b),
            (ExprKind::Address(_), ExprKind::Int(Integer(0)))
                if self.in_static_initializer && self.is_never_null(x) =>
            {
                Some(std::cmp::Ordering::Greater)
            }
            _ => return self.node(ExprKind::Compare(op, x, y), Type::BOOL),
        };
        let holds = order.map_or(op == Compare::Ne, |order| match op {
            Compare::Eq => order.is_eq(),
            Compare::Ne => order.is_ne(),
            Compare::Lt => order.is_lt(),
            Compare::Le => order.is_le(),
            Compare::Gt => order.is_gt(),
            Compare::Ge => order.is_ge(),
        });
        self.int(holds.into(), Type::BOOL)
    }

    pub(super) fn compare_zero(&mut self, op: Compare, x: ExprId) -> ExprId {
        let ty = self.ty(x);
        let zero = if self.types.is_float(ty) { self.float(0.0, ty) } else { self.int(0, ty) };
        self.compare(op, x, zero)
    }

    fn is_never_null(&self, address: ExprId) -> bool {
        !matches!(self.as_address(address), Some((Target::Global(id), _)) if self.unit.globals[id].weak)
    }

    /// `x && y`, or else `x || y`.
    pub(super) fn logical(&mut self, is_and: bool, x: ExprId, y: ExprId) -> ExprId {
        match self.as_int(x) {
            Some(value) if (value != 0) == is_and => y,
            Some(_) => x,
            None => self.node(if is_and { ExprKind::And(x, y) } else { ExprKind::Or(x, y) }, Type::BOOL),
        }
    }

    pub(super) fn select(&mut self, condition: ExprId, yes: ExprId, no: ExprId) -> ExprId {
        match self.as_int(condition) {
            Some(0) => no,
            Some(_) => yes,
            None => self.node(ExprKind::Conditional(condition, yes, no), self.ty(yes)),
        }
    }

    /// Adds a `long` number of bytes to a pointer, and gives the result the pointer type `ty`.
    pub(super) fn offset(&mut self, pointer: ExprId, bytes: ExprId, ty: Type) -> ExprId {
        match (self.form(pointer), self.as_int(bytes)) {
            (_, Some(0)) => self.convert(pointer, ty),
            (ExprKind::Int(base), Some(bytes)) => self.int(base.get() + bytes, ty),
            (ExprKind::Offset(base, first), Some(_)) if self.is_number(first) => {
                let sum = self.binary(Binary::Add, first, bytes);
                self.node(ExprKind::Offset(base, sum), ty)
            }
            _ => self.node(ExprKind::Offset(pointer, bytes), ty),
        }
    }

    /// The value as the linker could compute it.
    pub(super) fn as_address(&self, mut expr: ExprId) -> Option<(Target, i64)> {
        let mut addend = 0i64;
        // Sums of constants are folded, so only odd casts make a longer chain.
        for _ in 0..32 {
            if self.types.size(self.ty(expr)) != Some(8) {
                break;
            }
            let (inner, step) = match self.form(expr) {
                ExprKind::Address(place) => {
                    return match self.form(place) {
                        ExprKind::Global(id) if !self.unit.globals[id].thread_local => {
                            Some((Target::Global(id), addend))
                        }
                        ExprKind::String(text) => Some((Target::String(text), addend)),
                        _ => None,
                    };
                }
                ExprKind::Convert(Conversion::Resize, inner) => (inner, 0),
                ExprKind::Binary(Binary::Add, step, inner) if self.is_number(step) => (inner, self.as_int(step)?),
                ExprKind::Offset(inner, step) | ExprKind::Binary(Binary::Add, inner, step) => {
                    (inner, self.as_int(step)?)
                }
                ExprKind::Binary(Binary::Sub, inner, step) => (inner, -self.as_int(step)?),
                _ => break,
            };
            (expr, addend) = (inner, addend.wrapping_add(step as i64));
        }
        None
    }

    pub(super) fn intrinsic(&mut self, intrinsic: Intrinsic, args: &[ExprId], ty: Type) -> ExprId {
        let args = self.unit.args.add(args.iter().copied());
        self.node(ExprKind::Intrinsic(intrinsic, args), ty)
    }

    pub(super) fn temporary(&mut self, ty: Type) -> LocalId {
        self.new_local(Name::EMPTY, self.here, ty, LocalClass::Temporary)
    }

    /// Gives a node that can be used many times in place of `value`, once `effects` have been evaluated.
    pub(super) fn reusable(&mut self, value: ExprId, effects: &mut Vec<ExprId>) -> ExprId {
        if self.is_number(value) || self.as_address(value).is_some() {
            return value;
        }
        let ty = self.ty(value);
        let local = self.temporary(ty);
        let place = self.node(ExprKind::Local(local), ty);
        effects.push(self.node(ExprKind::Assign(place, value), ty));
        self.node(ExprKind::Load(place), ty)
    }

    /// Evaluates `effects` in order, and then `expr`, which may be a place.
    pub(super) fn after(&mut self, effects: &[ExprId], expr: ExprId) -> ExprId {
        let ty = self.ty(expr);
        if !effects.is_empty() && self.form(expr).is_place() {
            let address = self.address(expr);
            let address = self.after(effects, address);
            return self.node(ExprKind::Deref(address), ty);
        }
        effects.iter().rev().fold(expr, |rest, &effect| self.node(ExprKind::Comma(effect, rest), ty))
    }
}

fn fold_integers(op: Binary, x: i128, y: i128, signed: bool) -> Option<i128> {
    Some(match op {
        Binary::Add => x.wrapping_add(y),
        Binary::Sub => x.wrapping_sub(y),
        Binary::Mul => x.wrapping_mul(y),
        Binary::Div | Binary::Rem if y == 0 => return None,
        Binary::Div if signed => x.wrapping_div(y),
        Binary::Rem if signed => x.wrapping_rem(y),
        Binary::Div => (x as u128 / y as u128) as i128,
        Binary::Rem => (x as u128 % y as u128) as i128,
        Binary::And => x & y,
        Binary::Or => x | y,
        Binary::Xor => x ^ y,
        Binary::Shl => x.unbounded_shl(y.try_into().ok()?),
        Binary::Shr if signed => x.unbounded_shr(y.try_into().ok()?),
        Binary::Shr => (x as u128).unbounded_shr(y.try_into().ok()?) as i128,
    })
}

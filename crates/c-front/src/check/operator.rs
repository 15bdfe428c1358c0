//! What each operator asks of its operands, and the nodes that it becomes. Errors are at `Checker::here`.

use super::*;
use crate::types::Field;

pub fn arithmetic_operator(kind: Kind) -> Option<Binary> {
    Some(match kind {
        Kind::Plus | Kind::PlusAssign | Kind::Inc => Binary::Add,
        Kind::Minus | Kind::MinusAssign | Kind::Dec => Binary::Sub,
        Kind::Star | Kind::StarAssign => Binary::Mul,
        Kind::Slash | Kind::SlashAssign => Binary::Div,
        Kind::Percent | Kind::PercentAssign => Binary::Rem,
        Kind::Amp | Kind::AmpAssign => Binary::And,
        Kind::Pipe | Kind::PipeAssign => Binary::Or,
        Kind::Caret | Kind::CaretAssign => Binary::Xor,
        Kind::Shl | Kind::ShlAssign => Binary::Shl,
        Kind::Shr | Kind::ShrAssign => Binary::Shr,
        _ => return None,
    })
}

impl Checker {
    /// The usual arithmetic conversions, of two promoted values.
    fn balance(&mut self, x: ExprId, y: ExprId) -> (ExprId, ExprId) {
        let common = self.types.common(self.ty(x), self.ty(y));
        (self.convert(x, common), self.convert(y, common))
    }

    fn bad_operands(&mut self, operator: Kind, x: ExprId, y: ExprId) -> ExprId {
        self.invalid(&[x, y], &format!("invalid operands of '{}': {{}} and {{}}", operator.text()))
    }

    /// Any binary operator, or the operation of a compound assignment.
    pub(super) fn infix(&mut self, operator: Kind, x: ExprId, y: ExprId) -> ExprId {
        let truth = if let Some(op) = arithmetic_operator(operator) {
            return self.arithmetic(operator, op, x, y);
        } else if matches!(operator, Kind::AndAnd | Kind::OrOr) {
            let (x, y) = (self.truth(x), self.truth(y));
            self.logical(operator == Kind::AndAnd, x, y)
        } else {
            self.comparison(operator, x, y)
        };
        self.convert(truth, Type::INT)
    }

    fn arithmetic(&mut self, operator: Kind, op: Binary, x: ExprId, y: ExprId) -> ExprId {
        use TypeKind::{Float, Int, Pointer};
        let (x, y) = (self.promote(x), self.promote(y));
        match (op, self.types.kind(self.ty(x)), self.types.kind(self.ty(y))) {
            (Binary::Shl | Binary::Shr, Int { .. }, Int { .. }) => self.binary(op, x, y),
            (_, Int { .. }, Int { .. })
            | (
                Binary::Add | Binary::Sub | Binary::Mul | Binary::Div,
                Int { .. } | Float { .. },
                Int { .. } | Float { .. },
            ) => {
                let (x, y) = self.balance(x, y);
                self.binary(op, x, y)
            }
            (Binary::Add | Binary::Sub, Pointer(to), Int { .. }) => self.step(x, to, y, op == Binary::Sub),
            (Binary::Add, Int { .. }, Pointer(to)) => self.step(y, to, x, false),
            (Binary::Sub, Pointer(a), Pointer(b)) if self.same_but_for_qualifiers(a, b) => {
                let (x, y, size) = (self.convert(x, Type::LONG), self.convert(y, Type::LONG), self.size_of(a));
                let (bytes, size) = (self.binary(Binary::Sub, x, y), self.convert(size, Type::LONG));
                if self.as_int(size) == Some(1) { bytes } else { self.binary(Binary::Div, bytes, size) }
            }
            _ => self.bad_operands(operator, x, y),
        }
    }

    pub(super) fn same_but_for_qualifiers(&mut self, a: Type, b: Type) -> bool {
        let all = self.types.innermost(a).qualifiers() | self.types.innermost(b).qualifiers();
        let (a, b) = (self.types.qualified(a, all), self.types.qualified(b, all));
        self.types.compatible(a, b)
    }

    fn step(&mut self, pointer: ExprId, element: Type, count: ExprId, backwards: bool) -> ExprId {
        let (mut bytes, size) = (self.convert(count, Type::LONG), self.size_of(element));
        if self.as_int(size) != Some(1) {
            let size = self.convert(size, Type::LONG);
            bytes = self.binary(Binary::Mul, bytes, size);
        }
        if backwards {
            bytes = self.unary(Unary::Neg, bytes);
        }
        self.offset(pointer, bytes, self.ty(pointer))
    }

    /// Gives a `_Bool`.
    pub(super) fn comparison(&mut self, operator: Kind, x: ExprId, y: ExprId) -> ExprId {
        use TypeKind::{Float, Int, Pointer};
        let (x, y) = (self.promote(x), self.promote(y));
        let (x, y) = match (self.types.kind(self.ty(x)), self.types.kind(self.ty(y))) {
            (Int { .. } | Float { .. }, Int { .. } | Float { .. }) => self.balance(x, y),
            (Pointer(_), Pointer(_) | Int { .. }) => (x, self.convert(y, self.ty(x))),
            (Int { .. }, Pointer(_)) => (self.convert(x, self.ty(y)), y),
            _ => return self.bad_operands(operator, x, y),
        };
        let op = match operator {
            Kind::Eq => Compare::Eq,
            Kind::Ne => Compare::Ne,
            Kind::Lt => Compare::Lt,
            Kind::Le => Compare::Le,
            Kind::Gt => Compare::Gt,
            _ => Compare::Ge,
        };
        self.compare(op, x, y)
    }

    /// `+`, `-`, `~`, `!`, `*`, `&`, `++` or `--`.
    pub(super) fn prefix(&mut self, operator: Kind, operand: ExprId) -> ExprId {
        match operator {
            Kind::Star => return self.dereference(operand),
            Kind::Amp => return self.address_of(operand),
            Kind::Inc | Kind::Dec => return self.increment(operator, operand, false),
            Kind::Bang => {
                let truth = self.truth(operand);
                let opposite = self.unary(Unary::Not, truth);
                return self.convert(opposite, Type::INT);
            }
            _ => {}
        }
        let x = self.promote(operand);
        match (operator, self.types.kind(self.ty(x))) {
            (Kind::Plus, TypeKind::Int { .. } | TypeKind::Float { .. }) => self.cast(x, self.ty(x)),
            (Kind::Minus, TypeKind::Int { .. } | TypeKind::Float { .. }) => self.unary(Unary::Neg, x),
            (Kind::Tilde, TypeKind::Int { .. }) => self.unary(Unary::Complement, x),
            _ => self.invalid(&[x], &format!("invalid operand of '{}': {{}}", operator.text())),
        }
    }

    pub(super) fn dereference(&mut self, operand: ExprId) -> ExprId {
        let pointer = self.value(operand);
        match self.types.pointee(self.ty(pointer)) {
            Some(to) => self.node(ExprKind::Deref(pointer), to),
            None => self.invalid(&[pointer], "cannot dereference {}"),
        }
    }

    pub(super) fn index(&mut self, x: ExprId, y: ExprId) -> ExprId {
        let (x, y) = (self.value(x), self.value(y));
        let fits =
            |pointer, index| self.types.pointee(self.ty(pointer)).is_some() && self.types.is_integer(self.ty(index));
        if !fits(x, y) && !fits(y, x) {
            return self.invalid(&[x, y], "cannot index {} with {}");
        }
        let address = self.arithmetic(Kind::Plus, Binary::Add, x, y);
        self.dereference(address)
    }

    /// The class of the variable that a place is part of, if it is an lvalue. All but locals count as `Auto`.
    fn lvalue_class(&self, expr: ExprId) -> Option<LocalClass> {
        match self.form(expr) {
            ExprKind::Member(whole, _) | ExprKind::BitField(whole, ..) => self.lvalue_class(whole),
            ExprKind::Local(local) | ExprKind::Literal(local, _) => {
                Some(self.unit.locals[local].class).filter(|&class| class != LocalClass::Temporary)
            }
            kind => kind.is_place().then_some(LocalClass::Auto),
        }
    }

    fn address_of(&mut self, operand: ExprId) -> ExprId {
        let message = match self.lvalue_class(operand) {
            None => "cannot take the address of a value of type {}",
            Some(LocalClass::Register) => "cannot take the address of a register variable",
            _ if matches!(self.form(operand), ExprKind::BitField(..)) => "cannot take the address of a bit-field",
            _ => return self.address(operand),
        };
        self.invalid(&[operand], message)
    }

    /// The fields that lead to a member, through anonymous ones, each with its index.
    pub(super) fn find_member(&mut self, whole: Type, name: Token) -> Option<smallvec::SmallVec<[(u32, Field); 2]>> {
        let (wanted, mut ty, mut path) = (self.name(name), whole, smallvec::SmallVec::new());
        while let Some(record) = self.types.record(ty)
            && let Some(&index) = record.by_name.get(&wanted)
        {
            let field = record.fields[index as usize];
            path.push((index, field));
            if field.name == wanted {
                return Some(path);
            }
            ty = field.ty;
        }
        let hint = match self.types.kind(whole) {
            TypeKind::Error => return None,
            TypeKind::Record(record) if !self.types.records[record].complete => ": the type is incomplete",
            TypeKind::Pointer(to) if self.types.record(to).is_some() => ": use '->' on a pointer",
            _ => "",
        };
        self.error(name.loc, format!("'{}' has no member '{wanted}'{hint}", self.types.show(whole.plain())));
        None
    }

    pub(super) fn member(&mut self, whole: ExprId, name: Token) -> ExprId {
        let ty = self.ty(whole);
        let Some(path) = self.find_member(ty, name) else { return self.erroneous() };
        let (base, mut offset) = match self.form(whole) {
            ExprKind::Member(base, offset) => (base, offset),
            kind if kind.is_place() => (whole, 0),
            _ => (self.materialize(whole, ty), 0),
        };
        let mut qualifiers = ty.qualifiers();
        for (_, field) in &path {
            offset += field.offset;
            qualifiers |= field.ty.qualifiers();
        }
        let field = path[path.len() - 1].1;
        let ty = self.types.qualified(field.ty, qualifiers & (crate::types::CONST | crate::types::VOLATILE));
        let ty = if field.align == self.types.align(ty) { ty } else { ty.aligned(field.align) };
        self.node(field.bits.map_or(ExprKind::Member(base, offset), |bits| ExprKind::BitField(base, offset, bits)), ty)
    }

    fn is_assignable(&mut self, place: ExprId) -> bool {
        let ty = self.ty(place);
        let message = match self.types.kind(ty) {
            _ if self.lvalue_class(place).is_none() => "cannot assign to a value that is not an lvalue",
            TypeKind::Array(..) | TypeKind::Function(_) | TypeKind::Void | TypeKind::Error => "cannot assign to {}",
            _ if self.types.has_const(ty) => "cannot assign to read-only {}",
            _ => return true,
        };
        self.invalid(&[place], message);
        false
    }

    pub(super) fn assign(&mut self, place: ExprId, value: ExprId) -> ExprId {
        if !self.is_assignable(place) {
            return self.erroneous();
        }
        let value = self.assigned(value, self.ty(place), "assignment");
        self.node(ExprKind::Assign(place, value), self.ty(place).plain())
    }

    pub(super) fn increment(&mut self, operator: Kind, place: ExprId, gives_old: bool) -> ExprId {
        let one = self.int(1, Type::INT);
        self.update(place, one, gives_old, |this, old, one| this.infix(operator, old, one))
    }

    /// Stores what `compute` makes of the place's old value and the operand.
    pub(super) fn update(
        &mut self,
        place: ExprId,
        operand: ExprId,
        gives_old: bool,
        compute: impl FnOnce(&mut Self, ExprId, ExprId) -> ExprId,
    ) -> ExprId {
        if !self.is_assignable(place) {
            return self.erroneous();
        }
        let (ty, operand) = (self.ty(place).plain(), self.promote(operand));
        let old = self.node(ExprKind::Old, ty);
        let old = self.convert(old, self.promoted_type(place));
        let stand_in = if self.is_number(operand) { operand } else { self.node(ExprKind::Operand, self.ty(operand)) };
        let result = compute(self, old, stand_in);
        let result = self.assigned(result, ty, "assignment");
        self.node(ExprKind::Update { place, operand, result, gives_old }, ty)
    }

    fn is_null_constant(&self, value: ExprId) -> bool {
        self.as_int(value) == Some(0) && self.ty(value) == Type::VOID_POINTER
    }

    pub(super) fn choose(&mut self, condition: ExprId, yes: ExprId, no: ExprId) -> ExprId {
        use TypeKind::{Float, Int, Pointer, Record, Void};
        let (condition, yes, no) = (self.truth(condition), self.promote(yes), self.promote(no));
        let (a, b) = (self.ty(yes), self.ty(no));
        let ty = match (self.types.kind(a), self.types.kind(b)) {
            _ if self.ty(condition).is_error() => Type::ERROR,
            (Int { .. } | Float { .. }, Int { .. } | Float { .. }) => self.types.common(a, b),
            (Void, _) | (_, Void) => Type::VOID,
            (Record(_), Record(_)) if a == b => a,
            (Pointer(_), Int { .. }) => a,
            (Int { .. }, Pointer(_)) => b,
            (Pointer(_), Pointer(_)) if a == b || self.is_null_constant(no) => a,
            (Pointer(_), Pointer(_)) if self.is_null_constant(yes) => b,
            (Pointer(x), Pointer(y)) => {
                let qualifiers = self.types.innermost(x).qualifiers() | self.types.innermost(y).qualifiers();
                let to = if self.same_but_for_qualifiers(x, y) { self.types.composite(x, y) } else { Type::VOID };
                let to = self.types.qualified(to, qualifiers);
                self.types.pointer(to)
            }
            _ => return self.invalid(&[yes, no], "mismatched operands of '?:': {} and {}"),
        };
        let (yes, no) = (self.cast(yes, ty), self.cast(no, ty));
        self.select(condition, yes, no)
    }
}

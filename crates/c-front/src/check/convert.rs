//! From places to values and addresses, and between types: promotions, assignment and casts.

use super::*;

impl Checker {
    /// Loads a place, or lets it decay to a pointer. A value is left as it is.
    #[inline]
    pub(super) fn value(&mut self, expr: ExprId) -> ExprId {
        if self.form(expr).is_place() { self.load(expr) } else { expr }
    }

    fn load(&mut self, place: ExprId) -> ExprId {
        let Expr { kind, ty, loc } = self.unit.exprs[place];
        let outer = std::mem::replace(&mut self.here, loc);
        let value = match (self.types.kind(ty), kind) {
            (TypeKind::Array(element, _), _) => {
                let pointer = self.types.pointer(element);
                self.address_as(place, pointer)
            }
            (TypeKind::Function(_), _) => self.address(place),
            (TypeKind::Void, _) => {
                let address = self.address(place);
                self.convert(address, Type::VOID)
            }
            (TypeKind::Record(_), _) if !self.require_complete(ty, loc) => self.erroneous(),
            (_, ExprKind::Global(id)) if self.in_static_initializer && self.history[id].constant.is_some() => {
                self.history[id].constant.expect("it was just tested")
            }
            _ => self.node(ExprKind::Load(place), ty.plain()),
        };
        self.here = outer;
        value
    }

    pub(super) fn address(&mut self, place: ExprId) -> ExprId {
        let pointer = self.types.pointer(self.ty(place));
        self.address_as(place, pointer)
    }

    fn address_as(&mut self, place: ExprId, pointer: Type) -> ExprId {
        match self.form(place) {
            ExprKind::Deref(address) => return self.convert(address, pointer),
            ExprKind::Member(whole, offset) => {
                let (base, offset) = (self.address_as(whole, pointer), self.int(offset.into(), Type::LONG));
                return self.offset(base, offset, pointer);
            }
            ExprKind::Local(local) | ExprKind::Literal(local, _) => self.unit.locals[local].address_taken = true,
            _ => {}
        }
        self.node(ExprKind::Address(place), pointer)
    }

    /// The width of the bit-field that a place is, or that a value comes from.
    pub(super) fn bit_field_width(&self, expr: ExprId) -> Option<u8> {
        match self.form(expr) {
            ExprKind::BitField(.., bits) => Some(bits.width),
            ExprKind::Load(place) | ExprKind::Assign(place, _) | ExprKind::Update { place, .. } => {
                self.bit_field_width(place)
            }
            ExprKind::Comma(_, last) => self.bit_field_width(last),
            _ => None,
        }
    }

    /// The type after the integer promotions, which a bit-field gets by its width.
    pub(super) fn promoted_type(&self, expr: ExprId) -> Type {
        let ty = self.ty(expr);
        match self.bit_field_width(expr) {
            _ if !self.types.is_integer(ty) => ty.plain(),
            Some(..32) => Type::INT,
            Some(32) => Type::integer(4, self.types.is_signed(ty)),
            _ => self.types.promoted(ty),
        }
    }

    pub(super) fn promote(&mut self, expr: ExprId) -> ExprId {
        let value = self.value(expr);
        self.convert(value, self.promoted_type(value))
    }

    /// The value as a condition.
    pub(super) fn truth(&mut self, expr: ExprId) -> ExprId {
        let value = self.value(expr);
        if !self.types.is_scalar(self.ty(value)) {
            self.here = self.loc(value);
            return self.invalid(&[value], "a condition must be a number or a pointer, not {}");
        }
        self.convert(value, Type::BOOL)
    }

    /// Converts a scalar to a scalar type, or anything to `void` or to its own type.
    #[inline]
    pub(super) fn convert(&mut self, value: ExprId, to: Type) -> ExprId {
        if self.ty(value) == to {
            return value;
        }
        let loc = self.loc(value);
        let outer = std::mem::replace(&mut self.here, loc);
        let converted = self.change_type(value, to);
        self.here = outer;
        converted
    }

    fn change_type(&mut self, value: ExprId, to: Type) -> ExprId {
        let Expr { kind, ty: from, .. } = self.unit.exprs[value];
        let conversion = match (kind, self.types.is_float(from), self.types.is_float(to)) {
            _ if from.is_error() || to.is_error() => return self.erroneous(),
            _ if to == Type::VOID => Conversion::ToVoid,
            (ExprKind::Convert(Conversion::Resize, inner), ..) if to == Type::BOOL && self.ty(inner) == to => {
                return inner;
            }
            _ if to == Type::BOOL => return self.compare_zero(Compare::Ne, value),
            (ExprKind::Int(number), _, false) => return self.int(number.get(), to),
            (ExprKind::Int(number), _, true) => {
                let (negative, number) = (self.types.is_signed(from) && number.get() < 0, number.get());
                let size = if negative { number.unsigned_abs() } else { number as u128 };
                let size = if to == Type::FLOAT { (size as f32).into() } else { size as f64 };
                return self.float(if negative { -size } else { size }, to);
            }
            (ExprKind::Float(number), _, true) => return self.float(number, to),
            (ExprKind::Float(number), _, false) => {
                let most = u128::MAX >> (128 - 8 * self.types.size(to).unwrap_or(8));
                let half = (most / 2) as i128;
                let number = if self.types.is_signed(to) {
                    (number as i128).clamp(!half, half)
                } else {
                    (number as u128).min(most) as i128
                };
                return self.int(number, to);
            }
            (ExprKind::Address(_) | ExprKind::Offset(..), ..) if self.types.pointee(to).is_some() => {
                return self.node(kind, to);
            }
            (_, false, false) => Conversion::Resize,
            (_, false, true) => Conversion::IntToFloat,
            (_, true, false) => Conversion::FloatToInt,
            (_, true, true) => Conversion::FloatToFloat,
        };
        self.node(ExprKind::Convert(conversion, value), to)
    }

    fn converts(&self, from: Type, to: Type) -> bool {
        match (self.types.kind(from), self.types.kind(to)) {
            (TypeKind::Error, _) | (_, TypeKind::Error) => true,
            (TypeKind::Pointer(_), TypeKind::Float { .. }) | (TypeKind::Float { .. }, TypeKind::Pointer(_)) => false,
            (TypeKind::Record(_), _) => from == to,
            _ => self.types.is_scalar(from) && self.types.is_scalar(to),
        }
    }

    /// Converts as assignment does. `context` names the construct, for an error.
    pub(super) fn assigned(&mut self, expr: ExprId, to: Type, context: &str) -> ExprId {
        let (value, to) = (self.value(expr), to.plain());
        if self.converts(self.ty(value), to) {
            return self.convert(value, to);
        }
        let (from, to) = (self.types.show(self.ty(value)), self.types.show(to));
        self.error(self.loc(value), format!("cannot use '{from}' as '{to}' in {context}"));
        self.erroneous()
    }

    pub(super) fn cast(&mut self, expr: ExprId, to: Type) -> ExprId {
        let (value, to) = (self.value(expr), to.plain());
        let from = self.ty(value);
        if from == to && self.bit_field_width(value).is_some() {
            return self.node(ExprKind::Convert(Conversion::Resize, value), to);
        } else if to == Type::VOID || self.converts(from, to) {
            return self.convert(value, to);
        }
        let union = self.types.record(to).filter(|record| record.is_union);
        if union.is_some_and(|union| union.fields.iter().any(|field| self.types.compatible(field.ty.plain(), from))) {
            let place = self.materialize(value, to);
            return self.value(place);
        }
        self.invalid(&[value], &format!("cannot cast {{}} to '{}'", self.types.show(to)))
    }

    /// A temporary place of type `ty` that starts with `value`.
    pub(super) fn materialize(&mut self, value: ExprId, ty: Type) -> ExprId {
        let (local, stores) = (self.temporary(ty), self.single_store(value));
        self.node(ExprKind::Literal(local, stores), ty)
    }

    pub(super) fn single_store(&mut self, value: ExprId) -> List<Store> {
        self.unit.stores.add([Store { offset: 0, kind: StoreKind::Value(value) }])
    }

    /// The size of a type as an `unsigned long`. As in GNU C, that of `void` or a function is 1.
    pub(super) fn size_of(&mut self, ty: Type) -> ExprId {
        let size = match self.types.kind(ty) {
            TypeKind::Error => return self.erroneous(),
            TypeKind::Void | TypeKind::Function(_) => 1,
            TypeKind::Array(element, length) if self.types.has_variable_size(ty) => {
                let count = match length {
                    Length::Variable(local) => self.node(ExprKind::Local(local), Type::ULONG),
                    Length::Fixed(count) => self.int(count.into(), Type::ULONG),
                    Length::Unknown => unreachable!("an array of unknown length has no size"),
                };
                let (count, each) = (self.value(count), self.size_of(element));
                return self.binary(Binary::Mul, count, each);
            }
            _ if !self.require_complete(ty, self.here) => return self.erroneous(),
            _ => self.types.size(ty).unwrap_or(0),
        };
        self.int(size.into(), Type::ULONG)
    }
}

//! How types relate: type sets, comparability, implementing, assigning and converting.
//!
//! An operation is allowed on a type parameter if it is allowed on every term of its constraint. A constraint without
//! terms allows none.

use crate::basic::Class;
use crate::layout::cached;
use crate::types::Term;
use crate::{Basic, ChanDir, Field, Interface, Type, TypeKind};

impl Term {
    fn includes(self, ty: Type) -> bool {
        self.ty == if self.tilde { ty.under() } else { ty }
    }

    pub fn within(self, other: Term) -> bool {
        (other.tilde || !self.tilde) && other.includes(self.ty)
    }

    pub fn overlaps(self, other: Term) -> bool {
        self.within(other) || other.within(self)
    }
}

/// The terms, without those that another covers.
pub(crate) fn union(terms: impl IntoIterator<Item = Term>) -> Box<[Term]> {
    let mut kept: Vec<Term> = Vec::new();
    for term in terms {
        if !kept.iter().any(|&other| term.within(other)) {
            kept.retain(|other| !other.within(term));
            kept.push(term);
        }
    }
    kept.into()
}

pub(crate) fn intersection(left: &[Term], right: &[Term]) -> Box<[Term]> {
    let meet = |a: Term, b: Term| if a.within(b) { Some(a) } else { b.within(a).then_some(b) };
    union(left.iter().flat_map(|&a| right.iter().filter_map(move |&b| meet(a, b))))
}

impl Interface {
    /// The terms that are left once `comparable` has had its say. `None` means all types.
    pub(crate) fn type_set(&self) -> Option<impl Iterator<Item = Term> + Clone> {
        Some(self.terms.as_ref()?.iter().copied().filter(|term| !self.comparable || term.ty.strictly_comparable()))
    }

    pub(crate) fn is_empty_set(&self) -> bool {
        self.type_set().is_some_and(|mut terms| terms.next().is_none())
    }

    pub(crate) fn admits(&self, ty: Type) -> bool {
        let Some(terms) = self.type_set() else { return true };
        match ty.interface_or_bound() {
            Some(inner) => inner.type_set().is_some_and(|mut own| own.all(|a| terms.clone().any(|b| a.within(b)))),
            None => terms.clone().any(|term| term.includes(ty)),
        }
    }
}

impl Type {
    /// The types of the terms of a type parameter; none for any other type.
    pub(crate) fn terms(self) -> impl Iterator<Item = Type> {
        let bound = self.as_param().and_then(|param| param.bound().as_interface());
        bound.and_then(Interface::type_set).into_iter().flatten().map(|term| term.ty)
    }

    pub(crate) fn has_empty_type_set(self) -> bool {
        self.interface_or_bound().is_some_and(Interface::is_empty_set)
    }

    /// Whether `test` accepts this type or, for a type parameter, each of its terms.
    #[inline]
    pub(crate) fn each(self, mut test: impl FnMut(Type) -> bool) -> bool {
        if self.is_param() { self.terms().next().is_some() && self.terms().all(test) } else { test(self) }
    }

    #[inline]
    pub(crate) fn all(self, class: Class) -> bool {
        self.each(|ty| ty.is(class))
    }

    /// The underlying type or, for a type parameter, the one that all its terms share. Channels may differ in
    /// direction if one direction suits them all.
    #[inline]
    pub(crate) fn core(self) -> Option<Type> {
        if self.is_param() { common_under(self.terms()) } else { Some(self.under()) }
    }

    pub(crate) fn core_kind(self) -> &'static TypeKind {
        self.core().unwrap_or(Type::void()).kind()
    }

    pub(crate) fn is_bytes(self) -> bool {
        matches!(self.under().kind(), TypeKind::Slice(elem) if elem.under() == Type::BYTE)
    }

    pub(crate) fn has_nil(self) -> bool {
        self.each(|ty| match ty.under().kind() {
            TypeKind::Basic(basic) => *basic == Basic::UnsafePointer,
            TypeKind::Array(..) | TypeKind::Struct(_) | TypeKind::Void => false,
            _ => true,
        })
    }

    /// Whether `==` is defined on it.
    pub fn comparable(self) -> bool {
        *cached(&self.0.comparable, || self.incomparable_part(false).is_none())
    }

    /// Whether `==` is defined on it and cannot panic.
    pub(crate) fn strictly_comparable(self) -> bool {
        let work_out = || self.incomparable_part(true).is_none();
        // The answer for a generic type may rest on an assumption.
        if self.is_generic() { work_out() } else { *cached(&self.0.strictly_comparable, work_out) }
    }

    /// The field's type, element type or type itself that keeps it from being compared.
    pub(crate) fn incomparable_part(self, strict: bool) -> Option<Type> {
        let passes = |ty: Type| if strict { ty.strictly_comparable() } else { ty.comparable() };
        let passed = match self.solid().kind() {
            TypeKind::Struct(fields) => return fields.iter().map(|field| field.ty).find(|&ty| !passes(ty)),
            TypeKind::Array(elem, _) => return Some(*elem).filter(|&elem| !passes(elem)),
            TypeKind::Basic(basic) => *basic != Basic::UntypedNil,
            TypeKind::Pointer(_) | TypeKind::Chan(..) => true,
            TypeKind::Interface(_) if !strict => true,
            TypeKind::Interface(_) | TypeKind::Param(_) => self.only_comparable_types(),
            _ => false,
        };
        (!passed).then_some(self)
    }

    fn only_comparable_types(self) -> bool {
        thread_local! {
            /// A term may hold the parameter that it constrains: `[P struct{ f P }]`.
            static ASSUMED: std::cell::RefCell<Vec<Type>> = const { std::cell::RefCell::new(Vec::new()) };
        }
        let Some(interface) = self.interface_or_bound() else { return true };
        if interface.terms.is_none() {
            return interface.comparable;
        }
        if ASSUMED.with_borrow(|assumed| assumed.contains(&self)) {
            return true;
        }
        ASSUMED.with_borrow_mut(|assumed| assumed.push(self));
        let passed =
            !interface.is_empty_set() && interface.type_set().into_iter().flatten().all(|t| t.ty.strictly_comparable());
        ASSUMED.with_borrow_mut(Vec::pop);
        passed
    }

    /// Whether its type set lies in that of `interface`.
    pub fn implements(self, interface: Type) -> bool {
        interface.as_interface().is_some_and(|interface| {
            self.missing_method(interface).is_none()
                && interface.admits(self)
                && (!interface.comparable || self.strictly_comparable())
                || self.has_empty_type_set()
        })
    }

    /// Whether it has a name: basic types and type parameters do.
    pub(crate) fn has_name(self) -> bool {
        matches!(self.kind(), TypeKind::Basic(_) | TypeKind::Named(_) | TypeKind::Param(_))
    }

    /// Whether a value of this type, which is not untyped, may be assigned to a `target`.
    pub(crate) fn assignable_to(self, target: Type) -> bool {
        if self == target || self.implements(target) {
            return true;
        }
        match (self.has_name(), target.has_name()) {
            (true, true) => false,
            (false, _) if target.is_param() => target.each(|term| self.assignable_to(term)),
            (_, false) if self.is_param() => self.each(|term| term.assignable_to(target)),
            _ => match (self.under().kind(), target.under().kind()) {
                (TypeKind::Chan(a, ChanDir::Both), TypeKind::Chan(b, _)) => a == b,
                _ => self.under() == target.under(),
            },
        }
    }

    /// Whether a value of this type, which is not untyped, may be converted to `target` in language `version`.
    pub(crate) fn convertible_to(self, target: Type, version: u32) -> bool {
        if self.assignable_to(target) {
            return true;
        }
        if self.is_param() || target.is_param() {
            return self.each(|from| target.each(|to| from.convertible_to(to, version)));
        }
        let (from, to) = (self.under(), target.under());
        let is_text =
            |ty: Type| matches!(ty.kind(), TypeKind::Slice(e) if [Type::BYTE, Type::RUNE].contains(&e.under()));
        let is_address = |ty: Type| ty == Type::UINTPTR || ty.pointee().is_some();
        let array_of = |ty: Type, elem: Type| matches!(ty.under().kind(), TypeKind::Array(e, _) if *e == elem);
        from.is(Class::REAL) && to.is(Class::REAL)
            || from.is(Class::COMPLEX) && to.is(Class::COMPLEX)
            || to == Type::STRING && (from.is(Class::INTEGER) || is_text(from))
            || from == Type::STRING && is_text(to)
            || from == Type::UNSAFE_POINTER && is_address(to)
            || to == Type::UNSAFE_POINTER && is_address(from)
            || same_but_for_tags(from, to)
            || matches!((self.kind(), target.kind()), (TypeKind::Pointer(a), TypeKind::Pointer(b))
                if !a.is_param() && !b.is_param() && same_but_for_tags(a.under(), b.under()))
            || matches!(from.kind(), &TypeKind::Slice(elem)
                if version >= 20 && array_of(to, elem) || version >= 17 && to.pointee().is_some_and(|a| array_of(a, elem)))
    }
}

pub(crate) fn common_under(types: impl Iterator<Item = Type>) -> Option<Type> {
    let mut unders = types.map(Type::under);
    let first = unders.next()?;
    unders.try_fold(first, |common, under| match (common.kind(), under.kind()) {
        (TypeKind::Chan(a, ChanDir::Both), TypeKind::Chan(b, _)) if a == b => Some(under),
        (TypeKind::Chan(a, _), TypeKind::Chan(b, ChanDir::Both)) if a == b => Some(common),
        _ => (common == under).then_some(common),
    })
}

fn same_but_for_tags(a: Type, b: Type) -> bool {
    fn untagged(ty: Type) -> Type {
        if ty.has_name() {
            return ty;
        }
        let ty = ty.map_parts(&mut untagged);
        let TypeKind::Struct(fields) = ty.kind() else { return ty };
        Type::structure(fields.iter().map(|field| Field { tag: Default::default(), ..*field }).collect::<Box<_>>())
    }
    a == b || std::mem::discriminant(a.kind()) == std::mem::discriminant(b.kind()) && untagged(a) == untagged(b)
}

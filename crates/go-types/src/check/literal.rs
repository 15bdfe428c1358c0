//! Composite literals.

use super::operand::{Mode, Operand};
use super::{Checker, blank, explain};
use crate::members::Member;
use crate::tree::{NodeId, Op};
use crate::{Field, MethodKey, Type, TypeKind};
use gallop_base::Pos;
use gallop_go_syntax::ast::{Composite, Expr, ExprKind, Exprs};
use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};

fn key_and_value<'a>(element: &'a Expr<'a>) -> Option<(&'a Expr<'a>, &'a Expr<'a>)> {
    if let ExprKind::KeyValue(key, value) = element.kind { Some((key, value)) } else { None }
}

impl<'a> Checker<'a> {
    pub(super) fn composite(
        &mut self,
        literal: &'a Composite<'a>,
        hint: Option<Type>,
        e: &'a Expr<'a>,
    ) -> Option<Operand<'a>> {
        let (base, elements) = (self.kids.len(), literal.elements);
        // Where the type is left out and a pointer is wanted, so is the `&`.
        let pointer = hint.filter(|hint| literal.ty.is_none() && matches!(hint.core_kind(), TypeKind::Pointer(_)));
        let ty = match (literal.ty, hint) {
            (Some(&Expr { kind: ExprKind::ArrayType(None, elem), .. }), _) => {
                let elem = self.value_type(elem);
                let len = self.indexed_elements(elements, elem, None);
                let ty = self.refuse_too_large(Type::array(elem, len), e.pos);
                return Some(Operand::new(Mode::Value, ty, self.close(Op::ArrayLit, ty, e.pos, base), e));
            }
            (Some(syntax), _) => self.ty(syntax),
            (None, Some(hint)) => pointer.and_then(|pointer| pointer.core()?.pointee()).unwrap_or(hint),
            (None, None) => self.fail(e, "missing type in composite literal").unwrap_or(Type::INVALID),
        };
        let op = match *ty.core_kind() {
            TypeKind::Struct(ref fields) => {
                match elements.first().and_then(key_and_value) {
                    Some(_) => self.keyed_fields(elements, ty, fields),
                    None => self.listed_fields(elements, ty, fields, literal.rbrace),
                }
                Op::StructLit
            }
            TypeKind::Array(elem, len) => {
                self.indexed_elements(elements, elem, Some(len));
                Op::ArrayLit
            }
            TypeKind::Slice(elem) => Op::SliceLit(self.indexed_elements(elements, elem, None)),
            TypeKind::Map(key, elem) => {
                self.map_entries(elements, key, elem);
                Op::MapLit
            }
            _ => {
                self.use_all(elements);
                let what = if literal.ty.is_none() { " element" } else { "" };
                let why = if ty.is_param() { " (no common underlying type)" } else { "" };
                return if ty.is_broken() {
                    (!ty.may_be_anything()).then(|| self.computed(Op::Zero, ty, e, &[]))
                } else {
                    self.fail(e, format!("invalid composite literal{what} type {ty}{why}"))
                };
            }
        };
        let node = self.close(op, ty, e.pos, base);
        Some(
            pointer
                .map_or(Operand::new(Mode::Value, ty, node, e), |pointer| self.computed(Op::New, pointer, e, &[node])),
        )
    }

    /// Pushes the `Element` that puts `value` at `index`.
    pub(super) fn push_element(&mut self, index: u64, value: Option<NodeId>) {
        let value = self.or_hole(value);
        let node = self.body.tree[value];
        let element = self.add(Op::Element(index), node.ty, node.pos, &[value]);
        self.kids.push(element);
    }

    fn field_value(&mut self, index: usize, field: &Field, e: &'a Expr<'a>) {
        let value = self.source(e, None).and_then(|x| self.assign(x, field.ty, &"struct literal"));
        self.push_element(index as u64, value);
    }

    fn mixture(&mut self, element: &'a Expr<'a>) {
        self.error(element, "mixture of field:value and value elements in struct literal");
        self.use_all([element]);
    }

    fn keyed_fields(&mut self, elements: Exprs<'a>, ty: Type, fields: &[Field]) {
        let mut given: SmallVec<[bool; 64]> = smallvec![false; fields.len()];
        for element in elements {
            let Some((key, value)) = key_and_value(element) else {
                self.mixture(element);
                continue;
            };
            let name = key.ident().map(|ident| ident.name).filter(|&name| name != blank());
            let probe = name.map(|name| MethodKey::probe(name, self.package));
            match probe.and_then(|probe| ty.core()?.field_index(probe)) {
                Some(index) => {
                    if std::mem::replace(&mut given[index], true) {
                        self.error(key, format!("duplicate field name {key} in struct literal"));
                    }
                    self.field_value(index, &fields[index], value);
                }
                None => {
                    self.unknown_field(key, ty);
                    self.use_all([value]);
                }
            }
        }
    }

    fn unknown_field(&mut self, key: &Expr<'_>, ty: Type) {
        let Some(ident) = key.ident() else {
            return self.error(key, format!("invalid field name {key} in struct literal"));
        };
        let (own, place) = (MethodKey::new(ident.name, self.package), format!("in struct literal of type {ty}"));
        let message = match explain::likely_member(ty, own, self.package) {
            Some((other, Member::Field(..))) if other != own => match other.package().filter(|&p| p != self.package) {
                Some(_) if other.name() == ident.name => format!("cannot refer to unexported field {key} {place}"),
                Some(_) => format!("unknown field {key} {place}, but does have unexported {}", other.name()),
                None => format!("unknown field {key} {place}, but does have {}", other.name()),
            },
            _ => format!("unknown field {key} {place}"),
        };
        self.error(key, message);
    }

    fn listed_fields(&mut self, elements: Exprs<'a>, ty: Type, fields: &[Field], rbrace: Pos) {
        for (index, element) in elements.iter().enumerate() {
            match fields.get(index) {
                _ if key_and_value(element).is_some() => self.mixture(element),
                Some(field) if field.package.is_some_and(|package| package != self.package) => {
                    let name = field.name;
                    self.error(
                        element,
                        format!("implicit assignment to unexported field {name} in struct literal of type {ty}"),
                    );
                    self.use_all([element]);
                }
                Some(field) => self.field_value(index, field, element),
                None => {
                    self.error(element, format!("too many values in struct literal of type {ty}"));
                    return self.use_all(&elements[index..]);
                }
            }
        }
        if (1..fields.len()).contains(&elements.len()) {
            self.error(rbrace, format!("too few values in struct literal of type {ty}"));
        }
    }

    /// Pushes the elements of an array or slice, and gives the length that they need.
    fn indexed_elements(&mut self, elements: Exprs<'a>, elem: Type, len: Option<u64>) -> u64 {
        let mut taken = elements.iter().any(|element| key_and_value(element).is_some()).then(FxHashSet::default);
        let (mut next, mut end) = (0, 0);
        for element in elements {
            let (index, value) = match key_and_value(element) {
                Some((key, value)) => {
                    let index = self.index_value(key, len);
                    (
                        index.and_then(|i| {
                            i.1.or_else(|| self.fail(key, format!("index {key} must be integer constant")))
                        }),
                        value,
                    )
                }
                None => match len.filter(|&len| next >= len) {
                    Some(len) => (self.fail(element, format!("index {next} is out of bounds (>= {len})")), element),
                    None => (Some(next), element),
                },
            };
            if let Some(index) = index.filter(|&index| taken.as_mut().is_some_and(|taken| !taken.insert(index))) {
                self.error(element, format!("duplicate index {index} in array or slice literal"));
            }
            let index = index.unwrap_or(next);
            next = index + 1;
            end = end.max(next);
            let value = self.source(value, Some(elem)).and_then(|x| self.assign(x, elem, &"array or slice literal"));
            self.push_element(index, value);
        }
        end
    }

    fn map_entries(&mut self, elements: Exprs<'a>, key_type: Type, elem: Type) {
        let mut constants = FxHashSet::default();
        for element in elements {
            let Some((key, value)) = key_and_value(element) else {
                self.error(element, "missing key in map literal");
                self.use_all([element]);
                continue;
            };
            let key = self.source(key, Some(key_type)).and_then(|x| self.assignable(x, key_type, &"map literal"));
            if let Some((key, constant)) = key.and_then(|key| Some((key, key.constant()?)))
                && !self.package.config.trusted
                && !constants.insert((key.ty, constant.key()))
            {
                self.error(key, format!("duplicate key {constant} in map literal"));
            }
            let key = key.and_then(|key| self.assign(key, key_type, &"map literal"));
            self.push(key);
            let value = self.source(value, Some(elem)).and_then(|x| self.assign(x, elem, &"map literal"));
            self.push(value);
        }
    }
}

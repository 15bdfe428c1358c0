//! Composite literals, `new`, and closure records.

use super::Lower;
use super::variables::{captured_type, record_layout};
use crate::emit::{MapOp, Parts, Place};
use crate::layout;
use crate::statics::{Static, Writer};
use gallop_go_ir::{Source, TypeExt, Unit};
use gallop_go_types::tree::{FuncId, NodeId, Op};
use gallop_go_types::{MethodKey, Type, TypeKind};
use gallop_object::{Class, PointerMask, Section, Sym};
use gallop_ssa::Value;

/// A literal with more constant elements than this is copied from data.
const FEW_ELEMENTS: usize = 6;

impl<'a> Lower<'a> {
    /// The node as a link-time value, if it is one.
    pub(super) fn known(&self, id: NodeId) -> Option<Static<'a>> {
        let value = Static {
            tree: self.tree,
            id,
            once: self.once && self.inline.is_none(),
            copies: false,
            initializer: None,
            call: None,
        };
        value.is_known(self.cx).then_some(value)
    }

    pub(super) fn statics(&mut self) -> Writer<'_> {
        Writer { cx: self.emit.cx, owner: self.sym, count: &mut self.tables.statics, out: &mut self.out.data }
    }

    fn element(&self, element: NodeId) -> (u64, NodeId) {
        let Op::Element(index) = self.op(element) else { unreachable!("a literal has elements") };
        (index, self.kids(element)[0])
    }

    pub(super) fn literal(&mut self, id: NodeId) -> Place {
        let (ty, op) = (self.ty(id), self.op(id));
        let storage = match op {
            Op::MapLit => return self.map_literal(id),
            Op::New => ty.element(),
            Op::SliceLit(length) => Type::array(ty.element(), length),
            _ if layout::parts(ty).is_some() => return self.small_literal(id),
            _ => ty,
        };
        let contents = if op == Op::New { self.kids(id)[0] } else { id };
        let address = match self.once.then(|| self.known(id)).flatten() {
            Some(known) => {
                let sym = self.statics().nameless(Section::Data, storage, |writer, data| match op {
                    Op::New => writer.write(data, 0, Static { id: contents, ..known }),
                    _ => writer.elements(data, 0, storage, known),
                });
                self.symbol(sym)
            }
            None => {
                self.at(id);
                let address = if self.escapes(id) { self.allocate(storage) } else { self.zeroed_temporary(storage) };
                if op == Op::New {
                    self.fill(&Place::at(address), contents)
                } else {
                    self.fill_elements(&Place::at(address), storage, id)
                }
                address
            }
        };
        match op {
            Op::New => Place::of(&[address]),
            Op::SliceLit(length) => Place::of(&[address, self.word(length), self.word(length)]),
            _ => Place::at(address),
        }
    }

    fn small_literal(&mut self, id: NodeId) -> Place {
        let ty = self.ty(id);
        let mut parts = Parts::from_slice(self.zero_value(ty).parts());
        for &element in self.kids(id) {
            let (index, value) = self.element(element);
            let value = self.expr(value);
            match ty.as_struct() {
                Some(fields) if layout::is_blank(&fields[index as usize]) => {}
                Some(_) => parts[layout::field_parts(ty, index as usize)].copy_from_slice(value.parts()),
                None => return value,
            }
        }
        Place::Values(parts)
    }

    pub(super) fn is_composite(&self, id: NodeId) -> bool {
        matches!(self.op(id), Op::StructLit | Op::ArrayLit) && self.pinned(id).is_none()
    }

    /// Stores a value in zeroed memory that its operands do not read.
    pub(super) fn fill(&mut self, place: &Place, id: NodeId) {
        let ty = self.ty(id);
        match self.op(id) {
            Op::Nop | Op::Zero | Op::Int(0) => {}
            _ if self.is_composite(id) => self.fill_elements(place, ty, id),
            _ => {
                let value = self.expr(id);
                self.write_over_zeroes(place, ty, &value);
            }
        }
    }

    fn fill_elements(&mut self, place: &Place, ty: Type, literal: NodeId) {
        let elements = self.kids(literal);
        let &Place::Memory(address, offset) = place else { unreachable!("only memory is filled") };
        let dense = elements.len() > FEW_ELEMENTS && ty.size() <= 256 * elements.len() as u64;
        if dense && layout::parts(ty).is_none() && elements.iter().all(|&element| self.known(element).is_some()) {
            let known = Static { id: literal, ..self.known(elements[0]).expect("tested above") };
            let constant =
                self.statics().nameless(Section::ReadOnly, ty, |writer, data| writer.elements(data, 0, ty, known));
            let constant = Place::at(self.symbol(constant));
            return self.write(place, ty, &constant);
        }
        for &element in elements {
            let (index, value) = self.element(element);
            match ty.as_struct() {
                Some(fields) if layout::is_blank(&fields[index as usize]) => drop(self.expr(value)),
                Some(_) => self.fill(&place.field(ty, index as usize), value),
                None => self.fill(&Place::Memory(address, offset + (index * ty.element().size()) as i64), value),
            }
        }
    }

    fn map_literal(&mut self, id: NodeId) -> Place {
        let (ty, kids) = (self.ty(id), self.kids(id));
        let TypeKind::Map(key_type, element_type) = *ty.under().kind() else { unreachable!("{ty} is not a map") };
        self.at(id);
        let (hint, escapes) = (self.word(kids.len() as u64 / 2), self.escapes(id));
        let map = self.make_map(ty, hint, escapes);
        let insert = |emit: &mut crate::emit::Emit, key: &Place, element: &Place| {
            let slot = emit.map_op(MapOp::Write, ty, map, key)[0];
            emit.write(&Place::at(slot), element_type, element);
        };
        let known_entry = |entry: &[NodeId]| Some([self.known(entry[0])?, self.known(entry[1])?]);
        let mut known: Vec<Option<[Static; 2]>> = kids.chunks(2).map(known_entry).collect();
        let count = known.iter().flatten().count();
        if count > FEW_ELEMENTS {
            let [keys, elements] = [(0, key_type), (1, element_type)].map(|(side, ty)| {
                let table =
                    self.statics().nameless(Section::ReadOnly, Type::array(ty, count as u64), |writer, data| {
                        (0..)
                            .zip(known.iter().flatten())
                            .for_each(|(index, entry)| writer.write(data, index * ty.size(), entry[side]));
                    });
                (self.symbol(table), ty)
            });
            let count = self.word(count as u64);
            self.repeat(count, |emit, index| {
                let [key, element] = [keys, elements].map(|(table, ty)| {
                    let address = emit.element_address(table, index, ty);
                    emit.read(&Place::at(address), ty)
                });
                insert(emit, &key, &element);
            });
        } else {
            known.fill(None);
        }
        for (entry, _) in kids.chunks(2).zip(&known).filter(|(_, known)| known.is_none()) {
            self.hoist_all(entry);
            let (key, element) = (self.expr(entry[0]), self.expr(entry[1]));
            self.at(entry[0]);
            insert(self, &key, &element);
        }
        Place::of(&[map])
    }

    pub(super) fn func_value(&mut self, unit: &'static Unit) -> Value {
        self.emit.symbol(self.emit.cx.func_value(self.emit.cx.entry(unit)))
    }

    pub(super) fn closure(&mut self, id: NodeId, closure: FuncId) -> Value {
        let routine = &self.function.routines[closure];
        let code = Sym::new(routine.name, Class::Internal);
        self.tables.closures.push(closure);
        if routine.captures.is_empty() {
            return self.emit.symbol(self.emit.cx.func_value(code));
        }
        let capture = |&local| {
            let (place, ty) = (self.variable(local), self.local_type(local));
            let value = match self.function.locals[local].by_reference {
                true => Place::of(&[self.address(&place, ty)]),
                false => self.read(&place, ty),
            };
            (captured_type(self.function, local), value)
        };
        let captures: Vec<_> = routine.captures.iter().map(capture).collect();
        self.record(id, code, &captures)
    }

    pub(super) fn method_value(&mut self, id: NodeId) -> Value {
        let receiver = self.kids(id)[0];
        let (ty, value) = (self.ty(receiver), self.expr(receiver));
        self.at(id);
        let key = match self.op(id) {
            Op::MethodValue(func) => MethodKey::new(func.func().name, func.func().package),
            Op::Method(key) => {
                self.b.nil_check(value.parts()[0]);
                key
            }
            op => unreachable!("{op:?} is not a method value"),
        };
        let code = self.cx.entry(self.cx.program.unit(Source::Bound(ty, key)));
        self.record(id, code, &[(ty, value)])
    }

    /// Makes a closure record.
    fn record(&mut self, id: NodeId, code: Sym, captures: &[(Type, Place)]) -> Value {
        let (fields, size) = record_layout(captures.iter().map(|capture| capture.0));
        let mut pointers = PointerMask::default();
        fields.iter().for_each(|&(ty, offset)| layout::mark_pointers(ty, offset, &mut pointers));
        self.at(id);
        let record = match self.escapes(id) {
            true => self.emit.allocate_shape(self.emit.cx.shape_of(size, pointers)),
            false => self.raw_temporary(size, pointers),
        };
        let code = self.symbol(code);
        self.b.store(record, 0, code);
        for ((ty, offset), (_, value)) in fields.into_iter().zip(captures) {
            self.write(&Place::Memory(record, offset as i64), ty, value);
        }
        record
    }
}

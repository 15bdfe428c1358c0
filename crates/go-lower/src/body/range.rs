//! `for … range` over everything but functions.

use super::Lower;
use crate::emit::Place;
use crate::runtime;
use gallop_go_ir::TypeExt;
use gallop_go_types::tree::{Loop, NodeId, Op};
use gallop_go_types::{Type, TypeKind};
use gallop_ssa::{Binary, Block, Cond, Ty, Value};

impl Lower<'_> {
    pub(super) fn range(&mut self, id: NodeId, labels: Loop) {
        let &[_, value, subject, _] = self.kids(id) else { unreachable!("a range has four parts") };
        let ty = self.ty(subject);
        let wants_value = self.op(value) != Op::Nop;
        let subject = match *self.kids(subject) {
            // Nothing can write to these bytes, so they need no copy.
            [text]
                if self.op(subject) == Op::Convert
                    && self.ty(text).is_string()
                    && !ty.is_string()
                    && ty.element().size() == 1 =>
            {
                self.evaluate(text)
            }
            _ => self.evaluate(subject),
        };
        self.at(id);
        match *ty.pointee().unwrap_or(ty).under().kind() {
            TypeKind::Map(..) if self.empties_map(id) => self.call_with_map(runtime!("mapclear"), ty, subject.parts()),
            TypeKind::Map(key, element) => self.range_map(id, labels, ty, [key, element], subject.parts()[0]),
            TypeKind::Chan(element, _) => {
                let enter = |this: &mut Self, exit| {
                    let (received, ok) = this.receive_from(subject.parts()[0], element, true);
                    this.require(ok, exit);
                    this.bind(this.kids(id), &[received]);
                };
                self.run_loop(id, labels, self.kids(id)[3], enter, |_| {});
            }
            TypeKind::Array(element, length) => {
                let (length, by_pointer) = (self.word(length), !ty.is_array());
                let base = wants_value.then(|| match subject {
                    _ if by_pointer => subject.parts()[0],
                    Place::Memory(..) => {
                        let copy = self.snapshot(subject, ty);
                        self.address(&copy, ty)
                    }
                    _ => self.address(&subject, ty),
                });
                self.range_elements(id, labels, length, base.map(|base| (base, element, by_pointer)));
            }
            TypeKind::Slice(element) => {
                self.range_elements(
                    id,
                    labels,
                    subject.parts()[1],
                    wants_value.then_some((subject.parts()[0], element, false)),
                );
            }
            _ if ty.is_string() => self.range_string(id, labels, subject.parts()),
            _ => self.count(id, labels, subject.parts()[0], ty.is_unsigned(), |_, _| None),
        }
    }

    /// Loops over the integers below `limit`, with the value that `element` gives for each.
    fn count(
        &mut self,
        id: NodeId,
        labels: Loop,
        limit: Value,
        unsigned: bool,
        element: impl FnOnce(&mut Self, Value) -> Option<Place>,
    ) {
        let ty = self.b.ty(limit);
        let (counter, first) = (self.b.declare_var(ty), self.skip_clearing(id, limit));
        self.b.def_var(counter, first);
        let enter = |this: &mut Self, exit: Block| {
            let index = this.b.use_var(counter);
            let more = this.b.compare(if unsigned { Cond::LtU } else { Cond::Lt }, index, limit);
            this.require(more, exit);
            let values: Vec<Place> = [Place::of(&[index])].into_iter().chain(element(this, index)).collect();
            this.bind(this.kids(id), &values);
        };
        self.run_loop(id, labels, self.kids(id)[3], enter, |this| {
            let index = this.b.use_var(counter);
            let next = this.b.binary_int(Binary::Add, index, 1);
            this.b.def_var(counter, next);
        });
    }

    /// `elements` is their address, their type, and whether the address may be nil.
    fn range_elements(&mut self, id: NodeId, labels: Loop, length: Value, elements: Option<(Value, Type, bool)>) {
        self.count(id, labels, length, false, |this, index| {
            let (base, element, may_be_nil) = elements?;
            if may_be_nil {
                this.b.nil_check(base);
            }
            let address = this.element_address(base, index, element);
            Some(this.read(&Place::at(address), element))
        });
    }

    fn range_string(&mut self, id: NodeId, labels: Loop, string: &[Value]) {
        let (next, rune, zero) = (self.b.declare_var(Ty::I64), self.b.declare_var(Ty::I32), self.word(0));
        self.b.def_var(next, zero);
        let enter = |this: &mut Self, exit| {
            let index = this.b.use_var(next);
            let more = this.b.compare(Cond::Lt, index, string[1]);
            this.require(more, exit);
            let address = this.b.ptr_add(string[0], index);
            let byte = this.b.load(Ty::I8, address, 0);
            let (ascii, after) = (this.b.resize(Ty::I32, byte, false), this.b.binary_int(Binary::Add, index, 1));
            this.b.def_var(rune, ascii);
            this.b.def_var(next, after);
            let (wide, end) = (this.b.new_block(), this.b.new_block());
            let is_ascii = this.b.compare_int(Cond::LtU, ascii, 0x80);
            this.b.branch(is_ascii, end, wide);
            this.b.switch_to(wide);
            this.b.mark_cold(wide);
            let decoded =
                this.call_runtime(runtime!("decoderune"), &[string[0], string[1], index], &[Ty::I32, Ty::I64]);
            this.b.def_var(rune, decoded[0]);
            this.b.def_var(next, decoded[1]);
            this.join(end);
            let rune = this.b.use_var(rune);
            this.bind(this.kids(id), &[Place::of(&[index]), Place::of(&[rune])]);
        };
        self.run_loop(id, labels, self.kids(id)[3], enter, |_| {});
    }

    fn range_map(&mut self, id: NodeId, labels: Loop, ty: Type, entry: [Type; 2], map: Value) {
        let iterator = self.emit.zeroed_temporary(self.emit.cx.runtime_type("internal/runtime/maps", "Iter"));
        self.call_with_map(runtime!("mapIterStart"), ty, &[map, iterator]);
        let enter = |this: &mut Self, exit| {
            // The iterator starts with the addresses of the key and the element.
            let addresses = [0, 8].map(|offset| this.b.load(Ty::Ptr, iterator, offset));
            let more = this.b.compare_int(Cond::Ne, addresses[0], 0);
            this.require(more, exit);
            let values = [0, 1].map(|side| this.read(&Place::at(addresses[side]), entry[side]));
            this.bind(this.kids(id), &values);
        };
        self.run_loop(id, labels, self.kids(id)[3], enter, |this| {
            drop(this.call_runtime(runtime!("mapIterNext"), &[iterator], &[]))
        });
    }
}

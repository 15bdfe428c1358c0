//! The built-in functions, and those of package `unsafe`.

use super::Lower;
use super::collect::BUFFER_BYTES;
use crate::emit::{Buffer, MapOp, Place};
use crate::{layout, runtime};
use gallop_base::Name;
use gallop_go_ir::TypeExt;
use gallop_go_types::tree::{NodeId, Op};
use gallop_go_types::{Basic, Type, TypeKind};
use gallop_ssa::{Binary, Cond, Ty, Unary, Value};

impl Lower<'_> {
    pub(super) fn builtin(&mut self, id: NodeId) -> Place {
        let (op, ty, kids) = (self.op(id), self.ty(id), self.kids(id));
        if op == Op::AppendSlice {
            return self.append_slice(id);
        }
        if op == Op::Len
            && let Some(count) = self.count_in_string(id)
        {
            return Place::of(&[count]);
        }
        self.hoist_all(kids);
        match op {
            Op::Make => return self.make(id),
            Op::Len | Op::Cap => return Place::of(&[self.len_or_cap(id)]),
            Op::Print { newline } => return self.print(id, newline),
            Op::Delete => return Place::Values(self.map_entry(MapOp::Delete, id)),
            Op::Append => {
                let slice = self.place(kids[0]);
                return self.append(id, &slice, false);
            }
            _ => {}
        }
        let args = self.operands(kids);
        let first = args.first().map_or(&[][..], Place::parts);
        self.at(id);
        match op {
            Op::Copy => {
                let (element, source) = (self.ty(kids[0]).element(), args[1].parts());
                let count = self.min_or_max(false, Type::INT, &first[1..2], &source[1..2]);
                self.move_elements(element, first[0], source[0], count.parts()[0]);
                return count;
            }
            Op::Clear => match (self.ty(kids[0]), first) {
                (map, &[_]) => self.call_with_map(runtime!("mapclear"), map, first),
                (slice, _) => self.clear_elements(slice.element(), first[0], first[1]),
            },
            Op::Close => drop(self.call_runtime(runtime!("closechan"), first, &[])),
            Op::Panic => {
                self.call_runtime(runtime!("gopanic"), first, &[]);
                self.b.unreachable();
            }
            Op::Recover => return Place::Values(self.call_runtime(runtime!("gorecover"), &[], &[Ty::I64, Ty::Ptr])),
            Op::Min | Op::Max => {
                return args[1..].iter().fold(args[0].clone(), |best, next| {
                    self.min_or_max(op == Op::Max, ty, best.parts(), next.parts())
                });
            }
            Op::Complex => return Place::of(&[first[0], args[1].parts()[0]]),
            Op::Real | Op::UnsafeData => return Place::of(&first[..1]),
            Op::Imag => return Place::of(&first[1..]),
            Op::UnsafeAdd | Op::UnsafeSlice => {
                let count = self.emit.b.resize(Ty::I64, args[1].parts()[0], !self.tree[kids[1]].ty.is_unsigned());
                return if op == Op::UnsafeAdd {
                    Place::of(&[self.b.ptr_add(first[0], count)])
                } else {
                    self.unsafe_slice(ty, first[0], count)
                };
            }
            _ => unreachable!("{op:?} is not an expression"),
        }
        Place::of(&[])
    }

    fn unsafe_slice(&mut self, ty: Type, pointer: Value, length: Value) -> Place {
        let [bad_length, nil_pointer] = match ty.is_string() {
            true => [runtime!("panicunsafestringlen"), runtime!("panicunsafestringnilptr")],
            false => [runtime!("panicunsafeslicelen"), runtime!("panicunsafeslicenilptr")],
        };
        // The elements must fit between the pointer and the end of the address space, which for nil is no room.
        let size = ty.element().size();
        let sane = self.b.compare_int(Cond::LeU, length, (u64::MAX / size.max(1)).min(i64::MAX as u64) as i64);
        self.check(sane, bad_length, &[]);
        let (bytes, address) = (self.b.binary_int(Binary::Mul, length, size.max(1) as i64), self.b.ptr_to_int(pointer));
        let room = if size == 0 { address } else { self.b.unary(Unary::Neg, address) };
        let overflows = match size {
            0 => {
                let (is_nil, any) = (self.b.compare_int(Cond::Eq, room, 0), self.b.compare_int(Cond::Ne, bytes, 0));
                self.b.binary(Binary::And, is_nil, any)
            }
            _ => self.b.compare(Cond::LtU, room, bytes),
        };
        self.when(overflows, |emit| {
            let present = emit.b.compare_int(Cond::Ne, address, 0);
            emit.check(present, nil_pointer, &[]);
            emit.call_runtime(bad_length, &[], &[]);
            emit.b.unreachable();
        });
        Place::of(&[pointer, length, length][..if ty.is_string() { 2 } else { 3 }])
    }

    fn len_or_cap(&mut self, id: NodeId) -> Value {
        let (operand, len) = (self.kids(id)[0], self.op(id) == Op::Len);
        let ty = self.ty(operand);
        if let TypeKind::Array(_, length) = *ty.pointee().unwrap_or(ty).under().kind() {
            self.place(operand);
            return self.word(length);
        }
        let value = self.transient(operand);
        self.at(id);
        match ty.under().kind() {
            TypeKind::Map(..) => self.map_len(value.parts()[0]),
            TypeKind::Chan(..) => {
                self.call_for(if len { runtime!("chanlen") } else { runtime!("chancap") }, value.parts(), Ty::I64)
            }
            _ => value.parts()[if len { 1 } else { 2 }],
        }
    }

    /// How many elements of a slice whose size is not known may be kept in the frame.
    fn frame_elements(&self, id: NodeId) -> u64 {
        if self.escapes(id) { 0 } else { BUFFER_BYTES.checked_div(self.ty(id).element().size()).unwrap_or(0) }
    }

    fn make(&mut self, id: NodeId) -> Place {
        let (ty, escapes) = (self.ty(id), self.escapes(id));
        let [length, capacity] =
            [0, 1].map(|index| Some(self.kids(id)[index]).filter(|&size| self.op(size) != Op::Nop));
        let constant_capacity = capacity.or(length).and_then(|size| self.function.as_int(size));
        let length = length.map(|size| self.bound(size).0).unwrap_or_else(|| self.word(0));
        let capacity = capacity.map_or(length, |size| self.bound(size).0);
        self.at(id);
        let data = match (ty.under().kind(), constant_capacity) {
            (TypeKind::Map(..), _) => return Place::of(&[self.make_map(ty, length, escapes)]),
            (TypeKind::Chan(..), _) => {
                let descriptor = self.descriptor(ty);
                return Place::of(&[self.call_for_object(runtime!("makechan"), &[descriptor, length])]);
            }
            (_, Some(count @ 0..)) if !escapes => {
                let (positive, fits) = (self.is_not_negative(length), self.b.compare(Cond::LeU, length, capacity));
                self.check(positive, runtime!("panicmakeslicelen"), &[]);
                self.check(fits, runtime!("panicmakeslicecap"), &[]);
                self.zeroed_temporary(Type::array(ty.element(), count as u64))
            }
            _ => {
                let (room, data) = (self.frame_elements(id), self.b.declare_var(Ty::Ptr));
                let [heap, end] = [self.b.new_block(), self.b.new_block()];
                if room > 0 {
                    let tests = [
                        self.b.compare_int(Cond::LeU, capacity, room as i64),
                        self.b.compare(Cond::LeU, length, capacity),
                    ];
                    tests.into_iter().for_each(|test| self.require(test, heap));
                    let buffer = self.zeroed_temporary(Type::array(ty.element(), room));
                    self.b.def_var(data, buffer);
                    self.b.jump(end);
                    self.b.switch_to(heap);
                }
                let shape = self.shape(ty.element());
                let object = self.call_for_object(runtime!("makeslice"), &[shape, length, capacity]);
                self.b.def_var(data, object);
                self.join(end);
                self.b.use_var(data)
            }
        };
        Place::of(&[data, length, capacity])
    }

    /// Appends the elements of an `Append` node to the slice at `slice`, and stores the result there if `in_place`.
    pub(super) fn append(&mut self, id: NodeId, slice: &Place, in_place: bool) -> Place {
        let (ty, nodes) = (self.ty(id), &self.kids(id)[1..]);
        let element = ty.element();
        let old = self.read(slice, ty);
        if nodes.len() > 1 {
            nodes.iter().for_each(|&node| self.freeze(node));
        }
        let values = self.operands(nodes);
        self.at(id);
        let count = self.word(nodes.len() as u64);
        // As with gc, only the first append to a variable has a buffer.
        let first = |this: &mut Self| !matches!(this.op(this.kids(id)[0]), Op::Local(local) if !this.tables.appended.insert(local));
        let shared = self.buffer_of(self.kids(id)[0]).filter(|_| in_place);
        let elements = if shared.is_some() { BUFFER_BYTES / element.size() } else { self.frame_elements(id) };
        let fits = elements >= (nodes.len() as u64).max(1);
        let buffer = (fits && (shared.is_some() || first(self))).then_some(Buffer { elements, shared });
        let new = self.extend(ty, old.parts(), count, in_place.then_some(slice), buffer);
        let start = self.b.binary(Binary::Sub, new.parts()[1], count);
        for (index, value) in (0..).zip(&values) {
            let first = self.element_address(new.parts()[0], start, element);
            self.write(&Place::Memory(first, index * element.size() as i64), element, value);
        }
        new
    }

    fn append_slice(&mut self, id: NodeId) -> Place {
        let (ty, &[slice, more]) = (self.ty(id), self.kids(id)) else { unreachable!("two operands") };
        // `append(s, make([]T, n)...)` needs no second slice.
        let zeroes = (self.op(more) == Op::Make && self.op(self.kids(more)[1]) == Op::Nop).then(|| self.kids(more)[0]);
        self.hoist_all(&[slice, zeroes.unwrap_or(more)]);
        let old = self.expr(slice);
        let (source, count) = match zeroes {
            Some(length) => (None, self.bound(length).0),
            None => {
                let more = self.transient(more);
                (Some(more.parts()[0]), more.parts()[1])
            }
        };
        self.at(id);
        if zeroes.is_some() {
            let positive = self.is_not_negative(count);
            self.check(positive, runtime!("panicmakeslicelen"), &[]);
        }
        let new = self.extend(ty, old.parts(), count, None, None);
        let tail = self.tail(ty.element(), new.parts(), count);
        match source {
            Some(source) => self.move_elements(ty.element(), tail, source, count),
            None => self.clear_elements(ty.element(), tail, count),
        }
        new
    }

    fn print(&mut self, id: NodeId, newline: bool) -> Place {
        let kids = self.kids(id);
        let values = self.operands(kids);
        self.at(id);
        self.call_runtime(runtime!("printlock"), &[], &[]);
        // Constant text is joined, and so written at once.
        let mut text = Vec::new();
        let flush = |this: &mut Self, text: &mut Vec<u8>| match &std::mem::take(text)[..] {
            b"" => {}
            b" " => drop(this.call_runtime(runtime!("printsp"), &[], &[])),
            b"\n" => drop(this.call_runtime(runtime!("printnl"), &[], &[])),
            text => {
                let string = this.string(Name::from_bytes(text));
                this.print_value(Type::STRING, string.parts());
            }
        };
        for (index, (&kid, value)) in kids.iter().zip(&values).enumerate() {
            text.extend((newline && index > 0).then_some(b' '));
            match self.op(kid) {
                Op::String(constant) if self.ty(kid) == Type::STRING => text.extend(constant.as_bytes()),
                _ => {
                    flush(self, &mut text);
                    self.print_value(self.ty(kid), value.parts());
                }
            }
        }
        text.extend(newline.then_some(b'\n'));
        flush(self, &mut text);
        self.call_runtime(runtime!("printunlock"), &[], &[]);
        Place::of(&[])
    }

    fn print_value(&mut self, ty: Type, parts: &[Value]) {
        let runtime_name = ty
            .as_named()
            .filter(|named| named.decl.package == Some(self.cx.program.runtime))
            .map(|named| named.decl.name);
        let function = match ty.under().kind() {
            _ if runtime_name == Some(Name::new("quoted")) => runtime!("printquoted"),
            TypeKind::Basic(basic) if basic.is_integer() => {
                let wide = self.b.resize(Ty::I64, parts[0], basic.is_signed());
                let decimal = if basic.is_signed() { runtime!("printint") } else { runtime!("printuint") };
                self.call_runtime(
                    if runtime_name == Some(Name::new("hex")) { runtime!("printhex") } else { decimal },
                    &[wide],
                    &[],
                );
                return;
            }
            TypeKind::Basic(Basic::Bool) => runtime!("printbool"),
            TypeKind::Basic(Basic::Float32) => runtime!("printfloat32"),
            TypeKind::Basic(Basic::Float64) => runtime!("printfloat64"),
            TypeKind::Basic(Basic::Complex64) => runtime!("printcomplex64"),
            TypeKind::Basic(Basic::Complex128) => runtime!("printcomplex128"),
            TypeKind::Basic(Basic::String) => runtime!("printstring"),
            TypeKind::Slice(_) => runtime!("printslice"),
            TypeKind::Interface(interface) if interface.methods.is_empty() => runtime!("printeface"),
            TypeKind::Interface(_) => runtime!("printiface"),
            _ if layout::scalar(ty) == Ty::Ptr => runtime!("printpointer"),
            _ => runtime!("printuintptr"),
        };
        self.call_runtime(function, parts, &[]);
    }
}

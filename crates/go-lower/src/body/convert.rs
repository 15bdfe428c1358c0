//! Conversions.

use super::Lower;
use crate::emit::Place;
use crate::runtime;
use gallop_go_ir::TypeExt;
use gallop_go_types::tree::{NodeId, Op};
use gallop_go_types::{Basic, Type, TypeKind};
use gallop_object::Sym;
use gallop_ssa::{Bounds, Ty};

/// The elements that the runtime's scratch buffers hold.
const BUFFER: u64 = 32;
const MAX_FRAME_BYTES: u64 = 64 << 10;

impl Lower<'_> {
    pub(super) fn convert(&mut self, id: NodeId) -> Place {
        let operand = self.kids(id)[0];
        let (to, from, escapes) = (self.ty(id), self.ty(operand), self.escapes(id));
        if to.is_interface() && !from.is_interface() {
            return self.box_in_interface(id, operand);
        }
        if from.is_string() {
            self.hoist(operand);
        } else if to.under() == Type::UNSAFE_POINTER && matches!(self.op(operand), Op::Binary(_)) {
            self.freeze_for_uintptrs(&[operand]);
        }
        let value = self.expr(operand);
        self.at(id);
        let is_number = |basic: &Basic| basic.is_integer() || basic.is_float() || basic.is_complex();
        match (to.under().kind(), from.under().kind()) {
            (TypeKind::Interface(_), _) => self.convert_interface(to, from, value.parts()),
            (_, TypeKind::Interface(_)) => {
                self.b.nil_check(value.parts()[0]);
                self.unboxed(to, value.parts()[1])
            }
            (TypeKind::Basic(Basic::UnsafePointer), TypeKind::Basic(Basic::Uintptr)) => {
                Place::of(&[self.b.int_to_ptr(value.parts()[0])])
            }
            (TypeKind::Basic(Basic::Uintptr), TypeKind::Basic(Basic::UnsafePointer)) => {
                Place::of(&[self.b.ptr_to_int(value.parts()[0])])
            }
            (TypeKind::Basic(a), TypeKind::Basic(b)) if is_number(a) && is_number(b) => {
                self.convert_number(to, from, value.parts())
            }
            (TypeKind::Basic(Basic::String), TypeKind::Basic(basic)) if basic.is_integer() => {
                let args = [self.buffer(4, escapes), self.b.resize(Ty::I64, value.parts()[0], basic.is_signed())];
                Place::Values(self.call_runtime(runtime!("intstring"), &args, &[Ty::Ptr, Ty::I64]))
            }
            (TypeKind::Basic(Basic::String), TypeKind::Slice(element)) => {
                let (function, used) = if element.size() == 1 {
                    (runtime!("slicebytetostring"), 2)
                } else {
                    (runtime!("slicerunetostring"), 3)
                };
                let args = [&[self.buffer(BUFFER, escapes)], &value.parts()[..used]].concat();
                Place::Values(self.call_runtime(function, &args, &[Ty::Ptr, Ty::I64]))
            }
            (TypeKind::Slice(element), TypeKind::Basic(Basic::String)) => {
                self.string_to_slice(operand, *element, &value, escapes)
            }
            (TypeKind::Pointer(_) | TypeKind::Array(..), TypeKind::Slice(_)) => {
                let TypeKind::Array(_, length) = *to.pointee().unwrap_or(to).under().kind() else {
                    unreachable!("{to} has no length")
                };
                let (length, data) = (self.word(length), value.parts()[0]);
                self.b.bounds_check(Bounds::Convert, length, value.parts()[1], true);
                if to.is_array() { self.read(&Place::at(data), to) } else { Place::of(&[data]) }
            }
            _ => value,
        }
    }

    fn string_to_slice(&mut self, operand: NodeId, element: Type, value: &Place, escapes: bool) -> Place {
        let &[data, length] = value.parts() else { unreachable!("a string has two parts") };
        if let (Op::String(text), 1) = (self.op(operand), element.size())
            && let size @ ..=MAX_FRAME_BYTES = text.as_bytes().len() as u64
        {
            let array = Type::array(Type::BYTE, size);
            let bytes = if escapes { self.allocate(array) } else { self.temporary(array) };
            self.b.copy(bytes, data, size);
            return Place::of(&[bytes, length, length]);
        }
        let function = if element.size() == 1 { runtime!("stringtoslicebyte") } else { runtime!("stringtoslicerune") };
        let buffer = self.buffer(BUFFER * element.size(), escapes);
        Place::Values(self.call_runtime(function, &[buffer, data, length], &[Ty::Ptr, Ty::I64, Ty::I64]))
    }

    fn box_in_interface(&mut self, id: NodeId, operand: NodeId) -> Place {
        let (to, from) = (self.ty(id), self.ty(operand));
        let constant = match self.op(operand) {
            _ if from.is_direct() || from.size() == 0 => None,
            Op::Int(value) => Some(Sym::words(&value.to_le_bytes()[..from.size() as usize])),
            _ => self.known(operand).map(|value| self.statics().constant(value)),
        };
        let data = match constant {
            Some(constant) => self.symbol(constant),
            None => {
                let (value, escapes) = (self.expr(operand), self.escapes(id));
                self.at(id);
                self.boxed(from, &value, escapes)
            }
        };
        Place::of(&[self.interface_word(from, to), data])
    }
}

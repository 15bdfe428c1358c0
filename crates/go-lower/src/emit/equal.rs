//! `==`, as tests that go on when the values are equal and jump away when they differ.

use super::{Emit, Place};
use crate::{layout, runtime};
use gallop_go_ir::TypeExt;
use gallop_go_types::{Type, TypeKind};
use gallop_ssa::{Block, Cond, Ty, Value};

/// Memory of up to this many bytes is compared without a call.
const MAX_INLINE: u64 = 32;

/// Offsets and widths of loads that cover `size` bytes, overlapping if that takes fewer.
pub(super) fn chunks(size: u64) -> impl Iterator<Item = (u64, Ty)> {
    let width = 1 << size.clamp(1, 8).ilog2();
    (0..size.div_ceil(width)).map(move |index| ((index * width).min(size - width), Ty::int(width as u32)))
}

impl Emit<'_> {
    fn same(&mut self, x: Value, y: Value, differs: Block) {
        let same = self.b.compare(Cond::Eq, x, y);
        self.require(same, differs);
    }

    pub fn equal(&mut self, ty: Type, x: &Place, y: &Place, differs: Block) {
        if ty.size() == 0 {
            return;
        }
        if layout::parts(ty).is_none() {
            let (x, y) = (self.address(x, ty), self.address(y, ty));
            if layout::is_plain_memory(ty) {
                let size = self.word(ty.size());
                return self.bytes_equal(x, y, size, differs);
            }
            let same = self.call_for(self.cx.equal_function(ty), &[x, y], Ty::I8);
            return self.require(same, differs);
        }
        if let TypeKind::Struct(_) | TypeKind::Array(..) = ty.under().kind() {
            return self.members_equal(ty, x, y, differs);
        }
        let (x, y) = (self.read(x, ty), self.read(y, ty));
        let (x, y) = (x.parts(), y.parts());
        match ty.under().kind() {
            TypeKind::Interface(interface) => {
                self.same(x[0], y[0], differs);
                let function = if interface.methods.is_empty() { runtime!("efaceeq") } else { runtime!("ifaceeq") };
                let same = self.call_for(function, &[x[0], x[1], y[1]], Ty::I8);
                self.require(same, differs);
            }
            _ if ty.is_string() => {
                self.same(x[1], y[1], differs);
                self.bytes_equal(x[0], y[0], if self.b.as_int(x[1]).is_some() { x[1] } else { y[1] }, differs);
            }
            _ => x.iter().zip(y).for_each(|(&x, &y)| self.same(x, y, differs)),
        }
    }

    /// Compares the fields of structs or the elements of arrays, in order.
    pub fn members_equal(&mut self, ty: Type, x: &Place, y: &Place, differs: Block) {
        match *ty.under().kind() {
            TypeKind::Array(element, 1) => self.equal(element, x, y, differs),
            TypeKind::Array(element, length) => {
                let (x, y, length) = (self.address(x, ty), self.address(y, ty), self.word(length));
                self.repeat(length, |this, index| {
                    let [x, y] = [x, y].map(|base| Place::at(this.element_address(base, index, element)));
                    this.equal(element, &x, &y, differs);
                });
            }
            _ => {
                // The bytes of strings wait until the cheap fields agree, but not past a field that may panic.
                let may_panic = |ty| layout::equality(ty).may_panic;
                let fields: Vec<_> =
                    ty.fields().iter().enumerate().filter(|(_, field)| !layout::is_blank(field)).collect();
                for run in fields.chunk_by(|a, b| !may_panic(a.1.ty) && !may_panic(b.1.ty)) {
                    let mut strings = Vec::new();
                    for &(index, field) in run {
                        let (x, y) = (x.field(ty, index), y.field(ty, index));
                        if field.ty.is_string() {
                            let (x, y) = (self.read(&x, field.ty), self.read(&y, field.ty));
                            self.same(x.parts()[1], y.parts()[1], differs);
                            strings.push([x.parts()[0], y.parts()[0], x.parts()[1]]);
                        } else {
                            self.equal(field.ty, &x, &y, differs);
                        }
                    }
                    strings.into_iter().for_each(|[x, y, length]| self.bytes_equal(x, y, length, differs));
                }
            }
        }
    }

    fn bytes_equal(&mut self, x: Value, y: Value, size: Value, differs: Block) {
        if let Some(size) = self.b.as_int(size).map(|size| size as u64).filter(|&size| size <= MAX_INLINE) {
            for (offset, ty) in chunks(size) {
                let [x, y] = [x, y].map(|base| self.b.load(ty, base, offset as i64));
                self.same(x, y, differs);
            }
        } else {
            let same = self.call_for(runtime!("memequal"), &[x, y, size], Ty::I8);
            self.require(same, differs);
        }
    }

    /// Compares the bytes of a string whose length is known to be that of `text`.
    pub fn data_equals(&mut self, data: Value, text: gallop_base::Name, differs: Block) {
        let bytes = text.as_bytes();
        if bytes.len() as u64 > MAX_INLINE {
            let constant = self.string(text);
            return self.bytes_equal(data, constant.parts()[0], constant.parts()[1], differs);
        }
        for (offset, ty) in chunks(bytes.len() as u64) {
            let expected = bytes[offset as usize..][..ty.bytes() as usize]
                .iter()
                .rev()
                .fold(0, |word, &byte| word << 8 | i64::from(byte));
            let (actual, expected) = (self.b.load(ty, data, offset as i64), self.b.int(ty, expected));
            self.same(actual, expected, differs);
        }
    }
}

//! Sizes, alignments and offsets on a 64-bit target, as gc lays values out. Sizes stop at a limit and never overflow.

use crate::{Basic, Type, TypeKind};
use gallop_base::Name;
use std::sync::OnceLock;

const WORD: u64 = 8;
/// The least size that is too large for the address space.
const TOO_LARGE: u64 = 1 << 50;

pub(crate) struct Layout {
    size: u64,
    align: u64,
    offsets: Box<[u64]>,
}

/// Holds no lock while it works, because that may resolve declarations.
#[inline]
pub(crate) fn cached<T>(cell: &OnceLock<T>, work_out: impl FnOnce() -> T) -> &T {
    cell.get().unwrap_or_else(|| {
        let value = work_out();
        cell.get_or_init(|| value)
    })
}

impl Type {
    #[inline]
    fn layout(self) -> &'static Layout {
        cached(&self.0.layout, || self.lay_out())
    }

    fn lay_out(self) -> Layout {
        let plain = |size: u64, align| Layout { size: size.min(TOO_LARGE), align, offsets: Box::default() };
        if self.is_declared_as("sync/atomic", "align64") || self.is_declared_as("internal/runtime/atomic", "align64") {
            return plain(0, 8);
        }
        match self.solid().kind() {
            TypeKind::Basic(basic @ Basic::Complex64) => plain(basic.size(), 4),
            TypeKind::Basic(basic) => plain(basic.size(), basic.size().min(WORD)),
            TypeKind::Pointer(_) | TypeKind::Map(..) | TypeKind::Chan(..) | TypeKind::Func(_) => plain(WORD, WORD),
            TypeKind::Interface(_) => plain(2 * WORD, WORD),
            TypeKind::Slice(_) => plain(3 * WORD, WORD),
            TypeKind::Array(elem, len) => plain(elem.size().saturating_mul(*len), elem.align()),
            TypeKind::Struct(fields) => {
                let (mut size, mut align) = (0u64, 1);
                let offsets = fields.iter().map(|field| {
                    let offset = size.next_multiple_of(field.ty.align());
                    size = (offset + field.ty.size()).min(TOO_LARGE);
                    align = align.max(field.ty.align());
                    offset
                });
                let offsets = offsets.collect();
                // The address of an empty last field must not point past the object.
                let padding = size > 0 && fields.last().is_some_and(|last| last.ty.size() == 0);
                Layout { offsets, ..plain((size + u64::from(padding)).next_multiple_of(align), align) }
            }
            TypeKind::Named(_) | TypeKind::Param(_) | TypeKind::Void => plain(0, 1),
        }
    }

    /// Whether this is the type, or an instance of the type, that a package declares by this name.
    pub fn is_declared_as(self, path: &str, name: &str) -> bool {
        let is = |found: Name, text: &str| found.as_bytes() == text.as_bytes();
        self.as_named().is_some_and(|named| {
            is(named.decl.name, name) && !named.decl.is_local && named.decl.package.is_some_and(|p| is(p.path, path))
        })
    }

    #[inline]
    pub fn size(self) -> u64 {
        self.layout().size
    }

    #[inline]
    pub fn align(self) -> u64 {
        self.layout().align
    }

    /// Empty unless this is a struct.
    #[inline]
    pub fn field_offsets(self) -> &'static [u64] {
        &self.layout().offsets
    }

    /// Whether its values do not fit the address space.
    pub fn too_large(self) -> bool {
        self.size() >= TOO_LARGE
    }

    /// Whether a value holds, in itself or a field or element, one of a type that `test` accepts.
    fn holds(self, test: impl Fn(Type) -> bool) -> bool {
        match self.solid().kind() {
            TypeKind::Array(elem, _) => test(*elem),
            TypeKind::Struct(fields) => fields.iter().any(|field| test(field.ty)),
            _ => false,
        }
    }

    pub(crate) fn size_varies(self) -> bool {
        self.is_generic() && *cached(&self.0.size_varies, || self.is_param() || self.holds(Type::size_varies))
    }

    /// Whether the runtime has marked it as never being in the collected heap.
    pub fn not_in_heap(self) -> bool {
        *cached(&self.0.not_in_heap, || {
            self.is_declared_as("internal/runtime/sys", "nih") || self.holds(Type::not_in_heap)
        })
    }

    /// The length of the part of a value that ends with its last pointer.
    #[inline]
    pub fn ptr_bytes(self) -> u64 {
        *cached(&self.0.ptr_bytes, || match self.solid().kind() {
            TypeKind::Basic(Basic::String | Basic::UnsafePointer) => WORD,
            TypeKind::Pointer(elem) | TypeKind::Slice(elem) => u64::from(!elem.not_in_heap()) * WORD,
            TypeKind::Map(..) | TypeKind::Chan(..) | TypeKind::Func(_) => WORD,
            TypeKind::Interface(_) => 2 * WORD,
            TypeKind::Array(elem, 1..) if elem.ptr_bytes() > 0 => self.size() - elem.size() + elem.ptr_bytes(),
            TypeKind::Struct(fields) => {
                let last = fields.iter().zip(self.field_offsets()).rfind(|(field, _)| field.ty.ptr_bytes() > 0);
                last.map_or(0, |(field, offset)| offset + field.ty.ptr_bytes())
            }
            _ => 0,
        })
    }
}

//! How values of each type are split into machine scalars, and which of their words are pointers.

use gallop_base::{Memo, leak};
use gallop_go_ir::TypeExt;
use gallop_go_types::{Basic, Type, TypeKind};
use gallop_object::PointerMask;
use gallop_ssa::Ty;
use std::ops::Range;

pub const INT_REGISTERS: usize = 9;
pub const FLOAT_REGISTERS: usize = 15;

/// A scalar within a value, and its offset.
pub type Part = (Ty, u32);

/// The scalars of a type that fits in the argument registers. Values of such a type are handled as those scalars;
/// values of any other stay in memory.
#[inline]
pub fn parts(ty: Type) -> Option<&'static [Part]> {
    use Ty::*;
    Some(match ty.under().kind() {
        TypeKind::Basic(basic) => match basic {
            Basic::Bool | Basic::Int8 | Basic::Uint8 => &[(I8, 0)],
            Basic::Int16 | Basic::Uint16 => &[(I16, 0)],
            Basic::Int32 | Basic::Uint32 => &[(I32, 0)],
            Basic::Float32 => &[(F32, 0)],
            Basic::Float64 => &[(F64, 0)],
            Basic::Complex64 => &[(F32, 0), (F32, 4)],
            Basic::Complex128 => &[(F64, 0), (F64, 8)],
            Basic::String => &[(Ptr, 0), (I64, 8)],
            Basic::UnsafePointer => &[(Ptr, 0)],
            _ => &[(I64, 0)],
        },
        TypeKind::Pointer(target) if target.not_in_heap() => &[(I64, 0)],
        TypeKind::Pointer(_) | TypeKind::Map(..) | TypeKind::Chan(..) | TypeKind::Func(_) => &[(Ptr, 0)],
        TypeKind::Slice(element) if element.not_in_heap() => &[(I64, 0), (I64, 8), (I64, 16)],
        TypeKind::Slice(_) => &[(Ptr, 0), (I64, 8), (I64, 16)],
        // Descriptors and itabs are never collected, so the first word is not a pointer to the collector.
        TypeKind::Interface(_) => &[(I64, 0), (Ptr, 8)],
        TypeKind::Array(_, 0) | TypeKind::Void => &[],
        TypeKind::Array(element, 1) => return parts(*element),
        TypeKind::Array(..) => return None,
        TypeKind::Struct(_) => return struct_parts(ty.under()),
        TypeKind::Named(_) | TypeKind::Param(_) => unreachable!("{ty} is not a concrete type"),
    })
}

fn struct_parts(ty: Type) -> Option<&'static [Part]> {
    static PARTS: Memo<Type, Option<&'static [Part]>> = Memo::new();
    PARTS.get_or_insert_with(ty, || {
        let mut all = Vec::new();
        for (field, &offset) in ty.fields().iter().zip(ty.field_offsets()) {
            all.extend(parts(field.ty)?.iter().map(|&(part, at)| (part, at + offset as u32)));
        }
        let (ints, floats) = register_counts(&all);
        (ints <= INT_REGISTERS && floats <= FLOAT_REGISTERS).then(|| leak(all).as_slice())
    })
}

pub fn register_counts(parts: &[Part]) -> (usize, usize) {
    let floats = parts.iter().filter(|part| part.0.is_float()).count();
    (parts.len() - floats, floats)
}

/// The only scalar of a type that has one.
#[inline]
pub fn scalar(ty: Type) -> Ty {
    parts(ty).expect("a scalar type")[0].0
}

/// Which of a struct's scalars belong to a field.
pub fn field_parts(ty: Type, index: usize) -> Range<usize> {
    let count = |field: &gallop_go_types::Field| parts(field.ty).map_or(0, <[Part]>::len);
    let start = ty.fields()[..index].iter().map(count).sum();
    start..start + count(&ty.fields()[index])
}

pub fn pointers(ty: Type) -> PointerMask {
    let mut mask = PointerMask::default();
    mark_pointers(ty, 0, &mut mask);
    mask
}

/// Marks the pointers of a value at `offset`.
pub fn mark_pointers(ty: Type, offset: u64, mask: &mut PointerMask) {
    match ty.under().kind() {
        _ if !ty.has_pointers() => {}
        TypeKind::Struct(fields) => {
            fields.iter().zip(ty.field_offsets()).for_each(|(field, at)| mark_pointers(field.ty, offset + at, mask));
        }
        TypeKind::Array(element, length) => {
            (0..*length).for_each(|i| mark_pointers(*element, offset + i * element.size(), mask))
        }
        TypeKind::Interface(_) => mask.set(offset / 8 + 1),
        _ => mask.set(offset / 8),
    }
}

pub fn is_blank(field: &gallop_go_types::Field) -> bool {
    field.name == gallop_base::name!("_")
}

/// Whether values are equal exactly when their bytes are.
pub fn is_plain_memory(ty: Type) -> bool {
    match ty.under().kind() {
        TypeKind::Basic(basic) => !basic.is_float() && !basic.is_complex() && *basic != Basic::String,
        TypeKind::Pointer(_) | TypeKind::Chan(..) => true,
        TypeKind::Array(element, length) => is_plain_memory(*element) || *length == 0 && element.comparable(),
        TypeKind::Struct(fields) => {
            fields.iter().all(|field| !is_blank(field) && is_plain_memory(field.ty))
                && fields.iter().map(|field| field.ty.size()).sum::<u64>() == ty.size()
        }
        _ => false,
    }
}

/// Whether a value has a part, other than through a pointer, whose underlying type satisfies `test`.
pub fn contains(ty: Type, test: &impl Fn(&TypeKind) -> bool) -> bool {
    match ty.under().kind() {
        TypeKind::Array(element, _) => contains(*element, test),
        TypeKind::Struct(fields) => fields.iter().any(|field| contains(field.ty, test)),
        kind => test(kind),
    }
}

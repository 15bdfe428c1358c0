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

/// What comparing and hashing a value involves.
#[derive(Clone, Copy)]
pub struct Equality {
    /// Values are equal exactly when their bytes are.
    pub plain: bool,
    /// It holds an interface, whose dynamic type may not be comparable.
    pub may_panic: bool,
    /// Equal values can be told apart, as +0 and -0 or two copies of a string can.
    pub varies: bool,
}

pub fn equality(ty: Type) -> Equality {
    static STRUCTS: Memo<Type, Equality> = Memo::new();
    let leaf = |plain, may_panic, varies| Equality { plain, may_panic, varies };
    match ty.under().kind() {
        TypeKind::Basic(basic) if basic.is_float() || basic.is_complex() || *basic == Basic::String => {
            leaf(false, false, true)
        }
        TypeKind::Basic(_) | TypeKind::Pointer(_) | TypeKind::Chan(..) => leaf(true, false, false),
        TypeKind::Interface(_) => leaf(false, true, true),
        TypeKind::Array(element, 0) => Equality { plain: element.comparable(), ..equality(*element) },
        TypeKind::Array(element, _) => equality(*element),
        TypeKind::Struct(fields) => STRUCTS.get_or_insert_with(ty.under(), || {
            let packed = fields.iter().map(|field| field.ty.size()).sum::<u64>() == ty.size();
            fields.iter().fold(leaf(packed, false, false), |all, field| {
                let own = equality(field.ty);
                leaf(
                    all.plain && own.plain && !is_blank(field),
                    all.may_panic || own.may_panic,
                    all.varies || own.varies,
                )
            })
        }),
        _ => leaf(false, false, false),
    }
}

pub fn is_plain_memory(ty: Type) -> bool {
    equality(ty).plain
}

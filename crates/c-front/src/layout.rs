//! Places the members of a struct or union, as the x86-64 System V ABI says and as gcc extends it.
//!
//! A bit-field takes the next free bits, unless it would then span more aligned units of its type than the type has.
//! `packed` and `#pragma pack` lift that rule. Only a bit-field with a name adds to the record's alignment.

use crate::types::{Bits, Field, Type, Types};
use gallop_base::Name;

/// A member as it was declared.
pub struct Member {
    pub name: Name,
    pub ty: Type,
    pub width: Option<u8>,
    /// From an attribute or `_Alignas`, or 0.
    pub align: u32,
    pub packed: bool,
}

pub struct Rules {
    pub is_union: bool,
    pub packed: bool,
    /// The record's own least alignment, or 0.
    pub align: u32,
    /// From `#pragma pack`, or 0.
    pub pack: u32,
}

/// The fields, the size and the alignment.
pub fn lay_out(types: &Types, members: &[Member], rules: Rules) -> (Vec<Field>, u128, u32) {
    let capped = |align: u32| if rules.pack == 0 { align } else { align.min(rules.pack) };
    let round = |bit: u128, align: u32| bit.next_multiple_of(u128::from(align) * 8);
    let (mut fields, mut end, mut record_align) = (Vec::with_capacity(members.len()), 0u128, rules.align.max(1));
    for member in members {
        let (natural, size) = (types.align(member.ty), u128::from(types.size(member.ty).unwrap_or(0)) * 8);
        let packed = rules.packed || member.packed;
        let mut align = capped(member.align.max(if packed { 1 } else { natural }));
        let mut bit = if rules.is_union { 0 } else { end };
        match member.width {
            None => bit = round(bit, align),
            Some(0) => bit = round(bit, natural.max(member.align)),
            Some(width) => {
                if member.align != 0 {
                    bit = round(bit, capped(member.align));
                }
                let unit = u128::from(natural) * 8;
                if rules.pack != 0 {
                    align = capped(member.align.max(natural));
                } else if !packed && (bit % unit + u128::from(width)).div_ceil(unit) > size / unit {
                    bit = round(bit, natural);
                }
            }
        }
        end = end.max(bit + member.width.map_or(size, u128::from));
        if member.width.is_none() || member.name != Name::EMPTY {
            record_align = record_align.max(align);
            let bits = member.width.map(|width| Bits { shift: (bit % 8) as u8, width });
            fields.push(Field { name: member.name, ty: member.ty, offset: (bit / 8) as u64, align, bits });
        }
    }
    (fields, round(end, record_align) / 8, record_align)
}

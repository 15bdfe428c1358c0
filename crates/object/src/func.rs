//! What the runtime needs to know about a function, besides its code.

use crate::{Bytes, PointerMask};
use gallop_base::Name;
use std::ops::Range;

/// A value for each instruction of a function, built in the runtime's encoding.
#[derive(Clone, Debug)]
pub struct PcTable {
    bytes: Vec<u8>,
    written: i32,
    value: i32,
    since: u32,
}

impl PcTable {
    /// A table whose value at the entry is `value`.
    pub fn new(value: i32) -> PcTable {
        PcTable { bytes: Vec::new(), written: -1, value, since: 0 }
    }

    /// From `pc` on, the value is `value`. `pc` must not decrease.
    #[inline]
    pub fn set(&mut self, pc: u32, value: i32) {
        if value != self.value {
            self.flush(pc);
            self.value = value;
        }
    }

    /// The encoding for a function of `size` bytes; empty if the value is -1 throughout.
    pub fn finish(mut self, size: u32) -> Bytes {
        if !self.bytes.is_empty() || self.value != -1 {
            self.flush(size);
            self.bytes.push(0);
        }
        self.bytes.into()
    }

    /// Reads a finished table: each run of instructions, with its value.
    #[inline]
    pub fn runs(table: &[u8]) -> impl Iterator<Item = (Range<u32>, i32)> {
        let (mut bytes, mut pc, mut value) = (table.iter(), 0, -1i32);
        let mut varint = move || {
            let (mut number, mut shift) = (0, 0);
            loop {
                let byte = *bytes.next()?;
                number |= u32::from(byte & 0x7f) << shift;
                shift += 7;
                if byte < 0x80 {
                    return Some(number);
                }
            }
        };
        // The zero that ends the table has no length after it.
        std::iter::from_fn(move || {
            let (delta, start) = (varint()?, pc);
            pc += varint()?;
            value = value.wrapping_add((delta >> 1) as i32 ^ -((delta & 1) as i32));
            Some((start..pc, value))
        })
    }

    fn flush(&mut self, pc: u32) {
        if pc == self.since {
            return;
        }
        let mut length = pc - self.since;
        if self.value == self.written && !self.bytes.is_empty() {
            // A zero delta would end the table, so lengthen the last run instead.
            let start = self.bytes[..self.bytes.len() - 1].iter().rposition(|&byte| byte < 0x80).map_or(0, |at| at + 1);
            length += self.bytes.drain(start..).rev().fold(0, |sum, byte| sum << 7 | u32::from(byte & 0x7f));
        } else {
            let delta = self.value.wrapping_sub(self.written);
            self.varint((delta << 1 ^ delta >> 31) as u32);
        }
        self.varint(length);
        (self.written, self.since) = (self.value, pc);
    }

    fn varint(&mut self, mut value: u32) {
        while value >= 0x80 {
            self.bytes.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.bytes.push(value as u8);
    }
}

/// An entry of the inline tree.
#[derive(Clone, Debug)]
pub struct InlinedCall {
    pub name: Name,
    pub wrapper: bool,
    pub start_line: u32,
    /// An instruction whose position and inline index are those of the call.
    pub parent_pc: u32,
}

/// A variable in the frame whose address is taken and that holds pointers.
#[derive(Clone, Debug)]
pub struct StackObject {
    /// Negative offsets count from the saved frame pointer, others from the arguments.
    pub offset: i32,
    pub size: u32,
    pub pointers: PointerMask,
}

/// The tables are finished [`PcTable`]s; an empty table or map is absent.
#[derive(Clone, Debug, Default)]
pub struct FuncInfo {
    /// The size of the argument area; `None` if it is unknown.
    pub args_size: Option<u32>,
    pub start_line: u32,
    /// The offset of the call to `runtime.deferreturn` at which recovery resumes, or 0.
    pub deferreturn: u32,
    /// How far below the saved frame pointer the bits of pending defers are. Their closures start one word later.
    pub open_defers: Option<u32>,
    /// Hidden from tracebacks and `recover`. The linker gives the other function IDs by name.
    pub wrapper: bool,
    pub top_frame: bool,
    pub writes_sp: bool,
    pub assembly: bool,
    /// Has no stack check.
    pub nosplit: bool,
    /// The greatest value in `sp_delta`.
    pub frame_size: u32,
    /// Has a call whose target is in a register.
    pub calls_indirectly: bool,
    pub sp_delta: Bytes,
    /// Indices into `files`.
    pub file: Bytes,
    pub files: Vec<Name>,
    pub line: Bytes,
    pub unsafe_point: Bytes,
    pub stack_map_index: Bytes,
    pub inline_index: Bytes,
    pub panic_bounds: Bytes,
    /// Stack maps as the runtime reads them: count, bits in each, then the bitmaps.
    pub args_maps: Bytes,
    pub locals_maps: Bytes,
    /// By rising offset.
    pub stack_objects: Vec<StackObject>,
    pub inlined: Vec<InlinedCall>,
    /// How tracebacks print the arguments, as the runtime reads it.
    pub arg_info: Bytes,
    /// Which register arguments are in their spill space: its first offset, then bitmaps; and a table of their offsets.
    pub live_args: Bytes,
    pub live_args_index: Bytes,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_that_covers_no_bytes_leaves_no_trace() {
        let mut table = PcTable::new(0);
        table.set(200, 8);
        table.set(200, 0);
        table.set(300, -1);
        assert_eq!(*table.finish(301), [2, 0xac, 2, 1, 1, 0]);
        assert_eq!(Vec::from_iter(PcTable::runs(&[2, 0xac, 2, 1, 1, 0])), [(0..300, 0), (300..301, -1)]);
        assert!(PcTable::new(-1).finish(10).is_empty());
    }
}

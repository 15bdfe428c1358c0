//! Tells tracebacks which register parameters can be read from their spill space at each call. They print the others with
//! a question mark.

use crate::mir::{Code, Op};
use gallop_ssa::{Func, SlotKind};
use std::ops::Range;

/// The offset of the first bitmap, which holds wherever no other does.
pub const UNSURE: i32 = 1;
/// Tracebacks print no more values than this.
const PRINTED: usize = 10;

pub struct LiveArgs {
    /// The places of the calls that have a bitmap of their own, with its offset.
    calls: Vec<(u32, i32)>,
    /// As the runtime reads it; empty if no parameter arrives in a register.
    pub table: Vec<u8>,
}

impl LiveArgs {
    /// `spilled` has the parameters whose home is their spill space, by its offset, with where they are live.
    pub fn new(func: &Func, code: &Code, spilled: &[(u32, &[Range<u32>])]) -> LiveArgs {
        let Some(first) = func.params.first() else { return LiveArgs { calls: Vec::new(), table: Vec::new() } };
        let bits = |holds: &dyn Fn(u32) -> bool| -> u16 {
            func.params
                .iter()
                .take(PRINTED)
                .zip(0..)
                .map(|(param, bit)| u16::from(holds(param.spill_offset)) << bit)
                .sum()
        };
        let in_slot = bits(&|at| {
            func.slots.values().any(|slot| matches!(slot.kind, SlotKind::Param { offset } if offset <= at && u64::from(at - offset) < slot.size))
        });
        let (mut bitmaps, mut calls) = (vec![0], Vec::new());
        if in_slot != 0 || !spilled.is_empty() {
            for (_, place) in code.insts.iter().zip(0u32..).filter(|(inst, _)| matches!(inst.op, Op::Call(_))) {
                let crosses = |ranges: &[Range<u32>]| {
                    ranges
                        .get(ranges.partition_point(|range| range.end <= place * 2 + 1))
                        .is_some_and(|range| range.start <= place * 2)
                };
                let live =
                    in_slot | bits(&|at| spilled.iter().any(|&(offset, ranges)| offset == at && crosses(ranges)));
                let index = bitmaps.iter().position(|&known| known == live).unwrap_or(bitmaps.len());
                bitmaps.extend((index == bitmaps.len()).then_some(live));
                calls.extend((index > 0).then_some((place, UNSURE + 2 * index as i32)));
            }
        }
        let start = first.spill_offset.min(u8::MAX.into()) as u8;
        LiveArgs { calls, table: [start].into_iter().chain(bitmaps.into_iter().flat_map(u16::to_le_bytes)).collect() }
    }

    pub fn at(&self, place: u32) -> i32 {
        self.calls.binary_search_by_key(&place, |call| call.0).map_or(UNSURE, |index| self.calls[index].1)
    }
}

//! Tells the collector which words of the frame and of the arguments hold live pointers at each call.
//!
//! A call leaves nothing in registers, so the answer is the slots and the homes of pointers that are live across it.

use crate::frame::Position;
use crate::mir::{Code, Op, Virtual};
use gallop_object::PointerMask;
use gallop_ssa::{Func, Groups, Slot, SlotKind, Ty};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// Something in the frame that holds pointers.
pub struct Root<'a> {
    pub position: Position,
    /// Absent for a single pointer.
    pub pointers: Option<&'a PointerMask>,
    /// The points at which it is live.
    pub ranges: &'a [Range<u32>],
}

impl Root<'_> {
    fn words(&self) -> impl Iterator<Item = Position> {
        let words = self.pointers.into_iter().flat_map(PointerMask::iter).chain(self.pointers.is_none().then_some(0));
        words.map(|word| self.position.plus(word as u32 * 8))
    }
}

pub struct StackMaps {
    /// For each call in the order of the code, its place and the number of its map. Map 0 is that of the entry.
    calls: Vec<(u32, i32)>,
    /// The map for a call that panics, which leaves only the pinned slots live.
    pub panicking: i32,
    /// As the runtime reads them.
    pub args: Vec<u8>,
    pub locals: Vec<u8>,
}

impl StackMaps {
    /// `live_at_entry` are the parameters in memory that are needed.
    pub fn new(func: &Func, code: &Code, roots: &[Root], live_at_entry: &[Slot]) -> StackMaps {
        let mut entry = Vec::new();
        for (param, &register) in func.params.iter().zip(&code.params) {
            if param.ty == Ty::Ptr && register != Virtual::NONE {
                entry.push(Position::Incoming(param.spill_offset));
            }
        }
        for slot in live_at_entry.iter().map(|&slot| &func.slots[slot]) {
            if let SlotKind::Param { offset } = slot.kind {
                entry.extend(slot.pointers.iter().map(|word| Position::Incoming(offset + word as u32 * 8)));
            }
        }
        let mut table = Table::covering(roots.iter().flat_map(Root::words).chain(entry.iter().copied()));
        table.add(entry.into_iter());

        let places = code.insts.iter().zip(0..).filter(|(inst, _)| matches!(inst.op, Op::Call(_)));
        let mut calls: Vec<_> = places.map(|(_, place)| (place, 0)).collect();
        let mut crossings = Vec::new();
        for (root, number) in roots.iter().zip(0u32..) {
            for range in root.ranges {
                let first = calls.partition_point(|&(place, _)| place * 2 < range.start);
                let crossed = calls[first..].iter().take_while(|&&(place, _)| place * 2 + 1 < range.end);
                crossings.extend(crossed.zip(first as u32..).map(|(_, call)| (call, number)));
            }
        }
        let live = Groups::new(calls.len(), &crossings);
        for call in 0..calls.len() {
            let here = live.get(call as u32);
            calls[call].1 = match call.checked_sub(1) {
                Some(previous) if live.get(previous as u32) == here => calls[previous].1,
                _ => table.add(here.iter().flat_map(|&root| roots[root as usize].words())),
            };
        }
        let pinned = roots.iter().filter(|root| root.ranges.last().is_some_and(|range| range.end == u32::MAX));
        let checks_bounds = code.insts.iter().any(|inst| matches!(inst.op, Op::Bounds { .. }));
        let panicking = if checks_bounds { table.add(pinned.flat_map(Root::words)) } else { 0 };

        let count = table.numbers.len() as u32;
        let [args, locals] = table.maps.map(|mut maps| {
            maps[..4].copy_from_slice(&count.to_le_bytes());
            maps
        });
        StackMaps { calls, panicking, args, locals }
    }

    /// The number of the map for the call at this place.
    pub fn at(&self, place: u32) -> i32 {
        self.calls[self.calls.partition_point(|&(call, _)| call < place)].1
    }
}

/// The distinct pairs of maps.
struct Table {
    /// These two are for the arguments, then the locals.
    words: [u32; 2],
    maps: [Vec<u8>; 2],
    numbers: FxHashMap<smallvec::SmallVec<[u8; 16]>, i32>,
}

impl Table {
    fn covering(positions: impl Iterator<Item = Position>) -> Table {
        let words = positions.fold([0, 0], |[args, locals], position| match position {
            Position::Incoming(offset) => [args.max(offset / 8 + 1), locals],
            Position::Local(depth) => [args, locals.max(depth / 8)],
        });
        let maps = words.map(|count: u32| {
            let mut maps = Vec::with_capacity(32);
            maps.extend((u64::from(count) << 32).to_le_bytes());
            maps
        });
        Table { words, maps, numbers: FxHashMap::default() }
    }

    fn add(&mut self, live: impl Iterator<Item = Position>) -> i32 {
        let [args, locals] = self.words.map(|words| words.div_ceil(8) as usize);
        let mut bits = smallvec::smallvec![0; args + locals];
        for position in live {
            let bit = match position {
                Position::Incoming(offset) => offset as usize / 8,
                Position::Local(depth) => args * 8 + (self.words[1] - depth / 8) as usize,
            };
            bits[bit / 8] |= 1 << (bit % 8);
        }
        let next = self.numbers.len() as i32;
        *self.numbers.entry(bits).or_insert_with_key(|bits| {
            self.maps[0].extend_from_slice(&bits[..args]);
            self.maps[1].extend_from_slice(&bits[args..]);
            next
        })
    }
}

//! Knows what a few places in memory hold, so that loads can be answered from earlier loads, stores and copies.
//!
//! The knowledge is a short list that flows along forward edges, and is intersected where they meet. It enters a loop
//! only if the loop writes nothing. Calls and atomics end it, so no value gains a lifetime across a call.

use crate::cfg::{Cfg, Loops};
use crate::fold::{Cursor, is_near};
use crate::ir::*;
use cranelift_entity::EntityRef;

/// How many places are remembered.
const CAPACITY: usize = 12;

/// A run of bytes.
#[derive(Clone, Copy, PartialEq)]
pub struct Place {
    pub base: Value,
    pub start: i64,
    pub end: i64,
}

impl Place {
    /// What a load, store, copy or zeroing touches through its operand at `index`.
    pub fn of(func: &mut Func, inst: &Inst, index: usize) -> Place {
        let (base, start) = func.split_address(inst.args[index]);
        match inst.op {
            Op::Load | Op::Store | Op::StorePtr => {
                Place { base, start: start + inst.imm, end: start + inst.imm + i64::from(inst.ty.bytes()) }
            }
            _ => Place { base, start, end: start + inst.imm },
        }
    }

    pub fn contains(self, other: Place) -> bool {
        self.base == other.base && self.start <= other.start && other.end <= self.end
    }
}

/// Which places can overlap.
pub struct Aliasing {
    /// For each slot, whether its address is used other than to load, store, copy or zero.
    exposed: Vec<bool>,
}

impl Aliasing {
    pub fn new(func: &Func) -> Aliasing {
        let mut exposed = vec![false; func.slots.len()];
        if !exposed.is_empty() {
            for &value in func.blocks.values().flat_map(|data| data.phis.iter().chain(&data.insts)) {
                let addresses = match func[value].op {
                    Op::Load | Op::Store | Op::StorePtr | Op::Zero | Op::ZeroPtrs(_) => 1,
                    Op::Copy | Op::CopyPtrs(_) => 2,
                    _ => 0,
                };
                for &arg in &func.args(value)[addresses..] {
                    if let Op::SlotAddr(slot) = func[arg].op {
                        exposed[slot.index()] = true;
                    }
                }
            }
        }
        Aliasing { exposed }
    }

    pub fn is_exposed(&self, slot: Slot) -> bool {
        self.exposed[slot.index()]
    }

    /// Whether nothing but `base` itself leads to its memory.
    pub fn is_private(&self, func: &Func, base: Value) -> bool {
        matches!(func[base].op, Op::SlotAddr(slot) if !self.is_exposed(slot))
    }

    pub fn may_overlap(&self, func: &Func, a: Place, b: Place) -> bool {
        if a.base == b.base {
            return a.start < b.end && b.start < a.end;
        }
        let is_named = |base: Value| matches!(func[base].op, Op::Addr(_) | Op::SlotAddr(_) | Op::Outgoing);
        !(is_named(a.base) && is_named(b.base) || self.is_private(func, a.base) || self.is_private(func, b.base))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Contents {
    Value(Value),
    Zeros,
    SameAs(Place),
}

/// What holds at the end of a block.
#[derive(Clone, Default)]
struct Exit {
    known: std::ops::Range<usize>,
    calls: u32,
}

pub struct Memory {
    aliasing: Aliasing,
    /// For each block, whether it heads a loop that writes nothing.
    heads_quiet_loop: Vec<bool>,
    known: Vec<(Place, Contents)>,
    calls: u32,
    last_stamp: u32,
    exits: Vec<Option<Exit>>,
    saved: Vec<(Place, Contents)>,
}

impl Memory {
    pub fn new(func: &Func, cfg: &Cfg) -> Memory {
        let loops = Loops::new(func, cfg);
        let mut heads_quiet_loop: Vec<_> = func.blocks.keys().map(|block| loops.is_header(block)).collect();
        for &block in &cfg.order {
            let mut around = loops.of(block);
            if around.is_some() && func[block].insts.iter().any(|&value| func[value].op.writes()) {
                while let Some(header) = around.filter(|header| std::mem::take(&mut heads_quiet_loop[header.index()])) {
                    around = loops.parent(header);
                }
            }
        }
        Memory {
            aliasing: Aliasing::new(func),
            heads_quiet_loop,
            known: Vec::with_capacity(CAPACITY),
            calls: 1,
            last_stamp: 1,
            exits: vec![None; func.blocks.len()],
            saved: Vec::new(),
        }
    }

    /// A number that is equal at two points, one dominating the other, only if no call can run between them.
    pub fn calls_so_far(&self) -> u32 {
        self.calls
    }

    fn restamp(&mut self) {
        self.last_stamp += 1;
        self.calls = self.last_stamp;
    }

    pub fn enter(&mut self, func: &Func, cfg: &Cfg, block: Block) {
        self.known.clear();
        let (mut first, mut same_calls) = (true, true);
        for &pred in &func[block].preds {
            match &self.exits[pred.index()] {
                Some(exit) if std::mem::take(&mut first) => {
                    self.known.extend_from_slice(&self.saved[exit.known.clone()]);
                    self.calls = exit.calls;
                }
                Some(exit) => {
                    self.known.retain(|entry| self.saved[exit.known.clone()].contains(entry));
                    same_calls &= exit.calls == self.calls;
                }
                None if self.heads_quiet_loop[block.index()] && cfg.dominates(block, pred) => {}
                None => {
                    self.known.clear();
                    return self.restamp();
                }
            }
        }
        if first || !same_calls {
            self.restamp();
        }
    }

    pub fn leave(&mut self, block: Block) {
        let start = self.saved.len();
        self.saved.extend_from_slice(&self.known);
        self.exits[block.index()] = Some(Exit { known: start..self.saved.len(), calls: self.calls });
    }

    /// Notes what `inst`, which is `value`, does to memory. Returns the value that replaces a load.
    pub fn visit(&mut self, cursor: &mut Cursor, value: Value, inst: &mut Inst) -> Option<Value> {
        match inst.op {
            Op::Load => return self.load(cursor, value, inst),
            Op::Store | Op::StorePtr => self.write(cursor.func, inst, Contents::Value(inst.args[1])),
            Op::Zero | Op::ZeroPtrs(_) => self.write(cursor.func, inst, Contents::Zeros),
            Op::Copy | Op::CopyPtrs(_) => self.copy(cursor.func, inst),
            Op::SlotInit(slot) => {
                let base = cursor.func.floating(Op::SlotAddr(slot), Ty::Ptr, 0);
                self.forget(cursor.func, Place { base, start: i64::MIN, end: i64::MAX });
            }
            op if op.writes() => {
                self.known.clear();
                self.restamp();
            }
            _ => {}
        }
        None
    }

    fn find(&self, place: Place) -> Option<Contents> {
        self.known.iter().rev().find_map(|&(known, contents)| match contents {
            Contents::Value(_) => (known == place).then_some(contents),
            _ if !known.contains(place) => None,
            Contents::Zeros => Some(contents),
            Contents::SameAs(source) => {
                let shift = source.start - known.start;
                Some(Contents::SameAs(Place { base: source.base, start: place.start + shift, end: place.end + shift }))
            }
        })
    }

    fn load(&mut self, cursor: &mut Cursor, value: Value, inst: &mut Inst) -> Option<Value> {
        let place = Place::of(cursor.func, inst, 0);
        match self.find(place) {
            Some(Contents::Zeros) => return Some(cursor.func.constant(inst.ty, 0)),
            Some(Contents::Value(known)) => {
                let ty = cursor.func[known].ty;
                if ty == inst.ty {
                    return Some(known);
                }
                let op = if ty.is_float() || inst.ty.is_float() { Op::Convert(Convert::Bits) } else { Op::Cast };
                return Some(cursor.emit(Inst::new(op, inst.ty, &[known], 0)));
            }
            // Reading the original may leave a private copy unused.
            Some(Contents::SameAs(source))
                if self.aliasing.is_private(cursor.func, place.base) && is_near(source.start) =>
            {
                (inst.args[0], inst.imm) = (source.base, source.start);
                return self.load(cursor, value, inst);
            }
            _ => {}
        }
        self.remember(place, Contents::Value(value));
        None
    }

    fn copy(&mut self, func: &mut Func, inst: &mut Inst) {
        let (target, mut source) = (Place::of(func, inst, 0), Place::of(func, inst, 1));
        match self.find(source) {
            Some(Contents::Zeros) if inst.op == Op::Copy => {
                let zero = Inst::new(Op::Zero, inst.ty, &inst.args[..1], inst.imm);
                *inst = zero.at(inst.block, inst.loc);
                return self.write(func, inst, Contents::Zeros);
            }
            Some(Contents::SameAs(original)) if !self.aliasing.may_overlap(func, target, original) => {
                let Inst { op, ty, imm, .. } = func[original.base];
                if original.start == 0 {
                    (inst.args[1], source) = (original.base, original);
                } else if matches!(op, Op::Addr(_) | Op::SlotAddr(_) | Op::Outgoing) && is_near(original.start) {
                    (inst.args[1], source) = (func.floating(op, ty, imm + original.start), original);
                }
            }
            _ => {}
        }
        self.forget(func, target);
        if !self.aliasing.may_overlap(func, target, source) {
            self.remember(target, Contents::SameAs(source));
        }
    }

    fn write(&mut self, func: &mut Func, inst: &Inst, contents: Contents) {
        let place = Place::of(func, inst, 0);
        self.forget(func, place);
        self.remember(place, contents);
    }

    fn forget(&mut self, func: &Func, written: Place) {
        let hit = |place| self.aliasing.may_overlap(func, place, written);
        self.known
            .retain(|&(place, contents)| !hit(place) && !matches!(contents, Contents::SameAs(source) if hit(source)));
    }

    fn remember(&mut self, place: Place, contents: Contents) {
        if self.known.len() == CAPACITY {
            self.known.remove(0);
        }
        self.known.push((place, contents));
    }
}

//! Removes values that nothing needs, and stores that nothing reads.

use super::memory::{Aliasing, Place};
use crate::ir::*;
use cranelift_entity::EntityRef;

/// How many overwritten places are remembered.
const CAPACITY: usize = 8;

pub fn remove_code(func: &mut Func) {
    let mut needed = vec![false; func.insts.len()];
    let mut work = Vec::with_capacity(func.insts.len());
    for &value in func.blocks.values().flat_map(|data| &data.insts) {
        if func[value].op.has_effect() {
            needed[value.index()] = true;
            work.push(value);
        }
    }
    while let Some(value) = work.pop() {
        work.extend(func.args(value).iter().filter(|arg| !std::mem::replace(&mut needed[arg.index()], true)));
    }
    for data in func.blocks.values_mut() {
        data.phis.retain(|phi| needed[phi.index()]);
        data.insts.retain(|value| needed[value.index()]);
    }
}

/// Removes the stores to slots that are never read, and those that their block overwrites before anything can look,
/// which a panic can. Says whether there were any.
pub fn remove_stores(func: &mut Func) -> bool {
    let aliasing = Aliasing::new(func);
    let read = slots_read(func, &aliasing);
    let mut changed = false;
    let mut overwritten: Vec<Place> = Vec::new();
    for block in func.blocks.keys() {
        let mut insts = std::mem::take(&mut func[block].insts);
        overwritten.clear();
        for value in insts.iter_mut().rev() {
            let inst = func[*value];
            let dead = match inst.op {
                Op::SlotInit(slot) => !read[slot.index()],
                Op::Store | Op::Zero | Op::Copy => {
                    let place = Place::of(func, &inst, 0);
                    matches!(func[place.base].op, Op::SlotAddr(slot) if !read[slot.index()])
                        || !add_place(&mut overwritten, place)
                }
                _ => false,
            };
            match inst.op {
                _ if dead => (*value, changed) = (Value::NONE, true),
                _ if overwritten.is_empty() => {}
                Op::Store | Op::Zero | Op::SlotInit(_) => {}
                Op::Load | Op::Copy => {
                    let source = Place::of(func, &inst, usize::from(inst.op == Op::Copy));
                    overwritten.retain(|&place| !aliasing.may_overlap(func, place, source));
                }
                op if op.has_effect() => overwritten.clear(),
                _ => {}
            }
        }
        insts.retain(|&value| value != Value::NONE);
        func[block].insts = insts;
    }
    changed
}

/// Adds `place`, joined with its neighbours, unless it is covered already.
fn add_place(places: &mut Vec<Place>, mut place: Place) -> bool {
    if places.iter().any(|other| other.contains(place)) {
        return false;
    }
    places.retain(|other| {
        let touches = other.base == place.base && other.start <= place.end && place.start <= other.end;
        if touches {
            (place.start, place.end) = (place.start.min(other.start), place.end.max(other.end));
        }
        !touches
    });
    if places.len() == CAPACITY {
        places.remove(0);
    }
    places.push(place);
    true
}

fn slots_read(func: &Func, aliasing: &Aliasing) -> Vec<bool> {
    let is_seen =
        |(slot, data): (Slot, &SlotData)| data.pinned || data.kind != SlotKind::Local || aliasing.is_exposed(slot);
    let mut read: Vec<_> = func.slots.iter().map(is_seen).collect();
    if read.contains(&false) {
        for &value in func.blocks.values().flat_map(|data| &data.insts) {
            let source = match func[value].op {
                Op::Load => func[value].args[0],
                Op::Copy | Op::CopyPtrs(_) => func[value].args[1],
                _ => continue,
            };
            if let Op::SlotAddr(slot) = func[source].op {
                read[slot.index()] = true;
            }
        }
    }
    read
}

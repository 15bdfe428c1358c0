//! Lays out the stack frame.
//!
//! ```text
//! incoming arguments | return address | saved RBP | areas with pointers | other areas | outgoing arguments | <- RSP
//! ```
//!
//! Stack maps are exact at each call, so slots and spilled values of any types share an area if they are never live
//! together. A slot whose address gets into a register has an area to itself, since nothing tells when it is dead.

use crate::FrameTooLarge;
use crate::liveness::{Liveness, Mention};
use crate::mir::*;
use crate::regalloc::{Allocation, Storage};
use crate::stack_maps::{Root, StackMaps};
use cranelift_entity::EntityRef;
use gallop_object::StackObject;
use gallop_ssa::{Func, Groups, Slot, SlotKind, Ty};
use std::ops::Range;

const LIMIT: u64 = 1 << 30;
/// How many of the newest areas are tried for a tenant, which keeps the search linear.
const AREAS_TRIED: usize = 48;

/// A place in the frame.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Position {
    /// This many bytes below the saved RBP.
    Local(u32),
    /// At this offset in the incoming arguments.
    Incoming(u32),
}

impl Position {
    pub fn plus(self, bytes: u32) -> Position {
        match self {
            Position::Local(depth) => Position::Local(depth - bytes),
            Position::Incoming(offset) => Position::Incoming(offset + bytes),
        }
    }
}

pub struct Frame {
    /// From RSP to the saved RBP.
    pub size: u32,
    pub slots: Vec<Position>,
    /// For each virtual register that is ever stored.
    pub homes: Vec<Position>,
    /// The slots to clear on entry.
    pub cleared: Vec<Slot>,
    pub objects: Vec<StackObject>,
    pub maps: StackMaps,
}

#[derive(Clone, Copy)]
enum Owner {
    Slot(Slot),
    Value(Virtual),
}

/// Something that needs room.
struct Tenant {
    owner: Owner,
    size: u64,
    has_pointers: bool,
    /// Its part of the list of all live ranges.
    ranges: Range<usize>,
    exclusive: bool,
    /// Set if it lives in the argument area.
    incoming: Option<u32>,
    area: usize,
}

struct Area {
    size: u64,
    has_pointers: bool,
    /// When it is occupied, in order.
    occupied: Vec<Range<u32>>,
    depth: u32,
}

impl Area {
    fn is_free(&self, ranges: &[Range<u32>]) -> bool {
        ranges.iter().all(|range| {
            let next = self.occupied.partition_point(|other| other.end <= range.start);
            self.occupied.get(next).is_none_or(|other| range.end <= other.start)
        })
    }
}

impl Frame {
    pub fn new(
        func: &Func,
        code: &Code,
        liveness: &mut Liveness,
        allocation: &Allocation,
    ) -> Result<Frame, FrameTooLarge> {
        let mut ranges = Vec::new();
        let mut tenants = Vec::new();
        let mut cleared = Vec::new();
        let mut live_at_entry = Vec::new();
        let exposed = exposed_slots(func, code);
        let mentions = slot_mentions(func, code);
        for (slot, data) in func.slots.iter().filter(|(_, data)| data.size > 0) {
            let (mentions, has_pointers) = (mentions.get(slot.as_u32()), !data.pointers.is_empty());
            if mentions.is_empty() && !data.pinned {
                continue;
            }
            let incoming = match data.kind {
                SlotKind::Local => None,
                SlotKind::Param { offset } | SlotKind::Result { offset } => Some(offset),
            };
            let exclusive = data.pinned || exposed[slot.index()] || !mentions.iter().any(|mention| mention.defines);
            let first = ranges.len();
            if data.pinned {
                ranges.push(0..u32::MAX);
            }
            let matters = has_pointers || !exclusive && incoming.is_none();
            if data.pinned || matters && liveness.tracer.ranges(code, mentions, &mut ranges) && has_pointers {
                if matches!(data.kind, SlotKind::Param { .. }) { live_at_entry.push(slot) } else { cleared.push(slot) }
            }
            let (size, ranges) = (data.size.next_multiple_of(8), first..ranges.len());
            tenants.push(Tenant { owner: Owner::Slot(slot), size, has_pointers, ranges, exclusive, incoming, area: 0 });
        }
        tenants.sort_by_key(|tenant| std::cmp::Reverse(tenant.size));

        // Registers are numbered from the end of the code, roughly, and areas fill best from its start.
        for value in
            (0..code.types.len() as u32).rev().filter(|&value| allocation.storage[value as usize] != Storage::None)
        {
            let first = ranges.len();
            liveness.tracer.ranges(code, liveness.mentions.get(value), &mut ranges);
            tenants.push(Tenant {
                owner: Owner::Value(Virtual(value)),
                size: 8,
                has_pointers: code.types[value as usize] == Ty::Ptr,
                ranges: first..ranges.len(),
                exclusive: false,
                incoming: spill_space(func, code, Virtual(value)),
                area: 0,
            });
        }

        let mut areas = share_areas(code, &mut tenants, &ranges);
        let bytes =
            areas.iter().fold(code.outgoing_size.next_multiple_of(8), |sum, area| sum.saturating_add(area.size));
        if bytes.max(func.header.args_size.into()) >= LIMIT {
            return Err(FrameTooLarge { bytes });
        }
        // Pointers go first, to keep the maps short; small areas in the middle, to be near RSP if they can.
        let mut order: Vec<_> = areas.iter_mut().collect();
        order.sort_by_key(|area| if area.has_pointers { -(area.size as i64) } else { area.size as i64 });
        order.into_iter().fold(0, |depth, area| {
            area.depth = depth + area.size as u32;
            area.depth
        });

        let nowhere = Position::Local(bytes as u32);
        let (mut slots, mut homes) = (vec![nowhere; func.slots.len()], vec![nowhere; code.types.len()]);
        let (mut roots, mut objects) = (Vec::new(), Vec::new());
        for tenant in &tenants {
            let position =
                tenant.incoming.map_or_else(|| Position::Local(areas[tenant.area].depth), Position::Incoming);
            let pointers = match tenant.owner {
                Owner::Slot(slot) => {
                    slots[slot.index()] = position;
                    let data = &func.slots[slot];
                    if exposed[slot.index()] && tenant.has_pointers {
                        let offset =
                            tenant.incoming.map_or_else(|| -(areas[tenant.area].depth as i32), |offset| offset as i32);
                        objects.push(StackObject { offset, size: data.size as u32, pointers: data.pointers.clone() });
                    }
                    Some(&data.pointers)
                }
                Owner::Value(value) => {
                    homes[value.index()] = position;
                    None
                }
            };
            if tenant.has_pointers {
                roots.push(Root { position, pointers, ranges: &ranges[tenant.ranges.clone()] });
            }
        }
        objects.sort_by_key(|object| object.offset);
        let maps = StackMaps::new(func, code, &roots, &live_at_entry);
        Ok(Frame { size: bytes as u32, slots, homes, cleared, objects, maps })
    }
}

/// The place that the caller keeps for a value, if it is a parameter that fills it and no slot lies there.
fn spill_space(func: &Func, code: &Code, value: Virtual) -> Option<u32> {
    let param = func.params[code.params.iter().position(|&param| param == value)?];
    let start = u64::from(param.spill_offset);
    let is_covered = func.slots.values().any(|slot| {
        matches!(slot.kind, SlotKind::Param { offset } if (offset.into()..u64::from(offset) + slot.size).contains(&start))
    });
    (param.ty.bytes() == 8 && !is_covered).then_some(param.spill_offset)
}

fn slot_of(code: &Code, value: Virtual) -> Option<Slot> {
    let Constant::Address(Base::Slot(slot), _) = code.constant(value)? else { return None };
    Some(slot)
}

fn exposed_slots(func: &Func, code: &Code) -> Vec<bool> {
    let mut exposed = vec![false; func.slots.len()];
    for constant in &code.constants {
        if let Constant::Address(Base::Slot(slot), _) = constant {
            exposed[slot.index()] = true;
        }
    }
    exposed
}

fn slot_mentions(func: &Func, code: &Code) -> Groups<Mention> {
    let mut mentions = Vec::new();
    let results: Vec<_> =
        func.slots.keys().filter(|&slot| matches!(func.slots[slot].kind, SlotKind::Result { .. })).collect();
    for (data, block) in code.blocks.iter().zip(0..).take_while(|_| !func.slots.is_empty()) {
        for place in data.insts.clone() {
            let inst = &code.insts[place as usize];
            let mut mention =
                |slot: Slot, defines| mentions.push((slot.as_u32(), Mention::new(place * 2, block, defines)));
            match (inst.op, inst.mem) {
                (Op::SlotInit(slot), _) => mention(slot, true),
                (Op::Return, _) => results.iter().for_each(|&slot| mention(slot, false)),
                (_, Some(Mem { base: Base::Slot(slot), .. })) => mention(slot, false),
                _ => {}
            }
            code.uses(inst)
                .iter()
                .filter_map(|operand| slot_of(code, operand.value))
                .for_each(|slot| mention(slot, false));
        }
        for phi in &data.phis {
            for (&arg, &(pred, _)) in phi.args.iter().zip(&data.preds) {
                let end = Mention::new(code.blocks[pred as usize].insts.end * 2 - 1, pred, false);
                mentions.extend(slot_of(code, arg).map(|slot| (slot.as_u32(), end)));
            }
        }
    }
    mentions.sort_by_key(|(_, mention)| mention.point);
    Groups::new(func.slots.len(), &mentions)
}

/// Gives each local tenant the first area that is free whenever it is live. Larger tenants must come first.
fn share_areas(code: &Code, tenants: &mut [Tenant], ranges: &[Range<u32>]) -> Vec<Area> {
    let (mut areas, mut shared) = (Vec::<Area>::new(), Vec::new());
    if tenants.is_empty() {
        return areas;
    }
    // A phi and its inputs try each other's area first, which saves the copy between them.
    let mut kin: Vec<_> = (0..code.types.len()).collect();
    for phi in code.blocks.iter().flat_map(|block| &block.phis) {
        let eldest = phi
            .args
            .iter()
            .filter(|arg| arg.is_register())
            .map(|arg| kin[arg.index()])
            .find(|&kin| kin < phi.value.index());
        kin[phi.value.index()] = eldest.unwrap_or(kin[phi.value.index()]);
        phi.args.iter().filter(|arg| arg.is_register()).for_each(|arg| kin[arg.index()] = kin[phi.value.index()]);
    }
    let mut area_of_kin = vec![None; code.types.len()];
    for tenant in tenants.iter_mut().filter(|tenant| tenant.incoming.is_none()) {
        let ranges = &ranges[tenant.ranges.clone()];
        let family = if let Owner::Value(value) = tenant.owner { Some(kin[value.index()]) } else { None };
        let recent = shared[shared.len().saturating_sub(AREAS_TRIED)..].iter().rev().copied();
        let mut candidates = family.and_then(|family| area_of_kin[family]).into_iter().chain(recent);
        tenant.area =
            candidates.find(|&area: &usize| !tenant.exclusive && areas[area].is_free(ranges)).unwrap_or(areas.len());
        if tenant.area == areas.len() {
            areas.push(Area { size: tenant.size, has_pointers: false, occupied: Vec::new(), depth: 0 });
            shared.extend((!tenant.exclusive).then_some(tenant.area));
        }
        let area = &mut areas[tenant.area];
        area.has_pointers |= tenant.has_pointers;
        for range in ranges {
            area.occupied.insert(area.occupied.partition_point(|other| other.start < range.start), range.clone());
        }
        if let Some(family) = family {
            area_of_kin[family] = Some(tenant.area);
        }
    }
    areas
}

//! Lays out the stack frame.
//!
//! ```text
//! incoming arguments | return address | saved RBP | areas with pointers | other areas | outgoing arguments | <- RSP
//! ```
//!
//! Stack maps are exact at each call, so slots and spilled values of any types share an area if they are never live
//! together. A slot whose address gets into a register has an area to itself, since nothing tells when it is dead.

use crate::FrameTooLarge;
use crate::live_args::LiveArgs;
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
    pub live_args: LiveArgs,
}

#[derive(Clone, Copy, PartialEq)]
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
    occupied: Schedule,
    depth: u32,
}

/// Ranges of points, in order and without overlap.
#[derive(Clone, Default)]
struct Schedule(Vec<Range<u32>>);

impl Schedule {
    fn add(&mut self, ranges: &[Range<u32>]) {
        for range in ranges {
            self.0.insert(self.0.partition_point(|other| other.start < range.start), range.clone());
        }
    }

    fn is_free(&self, ranges: &[Range<u32>]) -> bool {
        ranges.iter().all(|range| {
            let next = self.0.partition_point(|other| other.end <= range.start);
            self.0.get(next).is_none_or(|other| range.end <= other.start)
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
        let values = tenants.iter().filter(|tenant| matches!(tenant.owner, Owner::Value(_)));
        let spilled: Vec<_> =
            values.filter_map(|tenant| Some((tenant.incoming?, &ranges[tenant.ranges.clone()]))).collect();
        let live_args = LiveArgs::new(func, code, &spilled);
        Ok(Frame { live_args, size: bytes as u32, slots, homes, cleared, objects, maps })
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
    let mut households = Households::new(code, tenants, ranges);
    let mut area_of_head = vec![None; tenants.len()];
    for (number, tenant) in tenants.iter_mut().enumerate().filter(|(_, tenant)| tenant.incoming.is_none()) {
        let head = households.head(number);
        tenant.area = *area_of_head[head].get_or_insert_with(|| {
            let ranges = households.joint[head].as_ref().map_or(&ranges[tenant.ranges.clone()], |joint| &joint.0);
            let mut recent = shared.iter().rev().take(AREAS_TRIED).copied();
            let free = recent.find(|&area: &usize| !tenant.exclusive && areas[area].occupied.is_free(ranges));
            let area = free.unwrap_or_else(|| {
                shared.extend((!tenant.exclusive).then_some(areas.len()));
                areas.push(Area { size: tenant.size, has_pointers: false, occupied: Schedule::default(), depth: 0 });
                areas.len() - 1
            });
            areas[area].occupied.add(ranges);
            area
        });
        areas[tenant.area].has_pointers |= tenant.has_pointers;
    }
    areas
}

/// Phis and their inputs that will have one home, which saves the copies between them.
struct Households {
    /// For each tenant, another that is nearer to the head of its household.
    links: Vec<usize>,
    /// For the head of several, when any of them is live.
    joint: Vec<Option<Schedule>>,
}

impl Households {
    fn new(code: &Code, tenants: &[Tenant], ranges: &[Range<u32>]) -> Households {
        let mut households = Households { links: (0..tenants.len()).collect(), joint: vec![None; tenants.len()] };
        // The values come last, by falling number.
        let values = tenants.partition_point(|tenant| matches!(tenant.owner, Owner::Slot(_)));
        let tenant_of = |value: Virtual| {
            let is_before = |tenant: &Tenant| matches!(tenant.owner, Owner::Value(other) if other.0 > value.0);
            let number = values + tenants[values..].partition_point(is_before);
            tenants
                .get(number)
                .filter(|tenant| tenant.owner == Owner::Value(value) && tenant.incoming.is_none())
                .map(|_| number)
        };
        let mut copies = Vec::new();
        for block in &code.blocks {
            for (phi, to) in block.phis.iter().filter_map(|phi| Some((phi, tenant_of(phi.value)?))) {
                let inputs = phi.args.iter().zip(&block.preds);
                copies.extend(inputs.filter_map(|(&arg, &(_, frequency))| Some((frequency, to, tenant_of(arg)?))));
            }
        }
        copies.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (_, to, from) in copies {
            let mut heads = [to, from].map(|tenant| households.head(tenant));
            let own = |head: usize| &ranges[tenants[head].ranges.clone()];
            heads.sort_by_key(|&head| households.joint[head].as_ref().map_or(own(head).len(), |joint| joint.0.len()));
            let [small, large] = heads;
            if small != large {
                let mut joint = households.joint[large].take().unwrap_or_else(|| Schedule(own(large).to_vec()));
                let added = households.joint[small].as_ref().map_or(own(small), |joint| &joint.0);
                if joint.is_free(added) {
                    joint.add(added);
                    households.links[small] = large;
                }
                households.joint[large] = Some(joint);
            }
        }
        households
    }

    fn head(&mut self, mut tenant: usize) -> usize {
        while self.links[tenant] != tenant {
            self.links[tenant] = self.links[self.links[tenant]];
            tenant = self.links[tenant];
        }
        tenant
    }
}

//! Turns the fields of a slot into SSA values, if its address goes nowhere. Inlining leaves many such slots: a struct
//! whose methods take a pointer, or a copy of a large one of which little is read.
//!
//! A field is what some load reads. Each write must miss a field or cover it, and nothing may copy from the slot. Needs
//! dead code and the barriers of stack stores gone.

use super::shape::remove_trivial_phis;
use crate::fold::Cursor;
use crate::ir::*;
use crate::variables::Variables;
use cranelift_entity::EntityRef;
use smallvec::SmallVec;

/// More would only be moved from one place in the frame to another.
const MOST_FIELDS: usize = 10;

#[derive(Clone, Copy)]
struct Field {
    start: i64,
    ty: Ty,
    var: Var,
}

impl Field {
    fn end(self) -> i64 {
        self.start + i64::from(self.ty.bytes())
    }
}

/// For each slot that can be promoted.
type Fields = Vec<Option<SmallVec<[Field; 4]>>>;

/// The slot that an instruction reads or writes through its first operand, and which bytes.
fn target(func: &Func, inst: &Inst) -> Option<(Slot, i64, i64)> {
    let (offset, size) = match inst.op {
        Op::SlotInit(slot) => return Some((slot, 0, i64::MAX)),
        Op::Load | Op::Store => (inst.imm, inst.ty.bytes().into()),
        Op::Zero | Op::Copy => (0, inst.imm),
        _ => return None,
    };
    let Inst { op: Op::SlotAddr(slot), imm: start, .. } = func[inst.args[0]] else { return None };
    Some((slot, start + offset, start + offset + size))
}

/// Says whether there were any.
pub fn replace_slots(func: &mut Func) -> bool {
    let mut variables = Variables::default();
    let Some(fields) = find_fields(func, &mut variables) else { return false };
    for block in func.blocks.keys() {
        variables.leave_block();
        for value in std::mem::take(&mut func[block].insts) {
            let inst = func[value];
            let Some((Some(fields), start, end)) =
                target(func, &inst).map(|(slot, start, end)| (&fields[slot.index()], start, end))
            else {
                func[block].insts.push(value);
                continue;
            };
            for field in fields.iter().filter(|field| (start..end).contains(&field.start)) {
                let contents = match inst.op {
                    Op::Load => {
                        let contents = variables.read(func, block, field.var);
                        func.replace(value, contents);
                        continue;
                    }
                    Op::Store => inst.args[1],
                    Op::Copy => {
                        let load = Inst::new(Op::Load, field.ty, &inst.args[1..2], field.start - start);
                        Cursor { func, block, loc: inst.loc }.emit(load)
                    }
                    _ => func.constant(field.ty, 0),
                };
                variables.write(block, field.var, contents);
            }
        }
    }
    variables.into_values(func);
    remove_trivial_phis(func, &func.blocks.keys().collect::<Vec<_>>());
    true
}

fn find_fields(func: &Func, variables: &mut Variables) -> Option<Fields> {
    let is_own = |slot: &SlotData| slot.kind == SlotKind::Local && !slot.pinned && slot.size < 1 << 16;
    let mut all: Fields = func.slots.values().map(|slot| is_own(slot).then(SmallVec::new)).collect();
    all.iter().find(|fields| fields.is_some())?;
    let mut writes = Vec::new();
    for &value in func.blocks.values().flat_map(|data| data.phis.iter().chain(&data.insts)) {
        let (inst, target) = (&func[value], target(func, &func[value]));
        for &arg in func.args(value).iter().skip(target.is_some().into()) {
            if let Op::SlotAddr(slot) = func[arg].op {
                all[slot.index()] = None;
            }
        }
        let Some((slot, start, end)) = target else { continue };
        let Some(fields) = &mut all[slot.index()] else { continue };
        if inst.op != Op::Load {
            writes.push((inst, slot, start, end));
            continue;
        }
        let holds_pointer = || func.slots[slot].pointers.iter().any(|word| word as i64 == start / 8);
        match fields.iter().find(|field| field.start < end && start < field.end()) {
            Some(field) if (field.start, field.ty) == (start, inst.ty) => {}
            None if fields.len() < MOST_FIELDS && holds_pointer() == (inst.ty == Ty::Ptr) => {
                fields.push(Field { start, ty: inst.ty, var: variables.declare(inst.ty) });
            }
            _ => all[slot.index()] = None,
        }
    }
    for (inst, slot, start, end) in writes {
        let suits = |field: &Field| match inst.op {
            _ if field.end() <= start || end <= field.start => true,
            Op::Store => {
                // The collector has no interest in a constant word, whichever type it has.
                let is_word = |ty| matches!(ty, Ty::I64 | Ty::Ptr);
                let is_fixed = matches!(func[inst.args[1]].op, Op::Const | Op::Addr(_));
                field.start == start && (inst.ty == field.ty || is_word(inst.ty) && is_word(field.ty) && is_fixed)
            }
            _ => start <= field.start && field.end() <= end,
        };
        all[slot.index()].take_if(|fields| !fields.iter().all(suits));
    }
    all.iter().flatten().any(|fields| !fields.is_empty()).then_some(all)
}

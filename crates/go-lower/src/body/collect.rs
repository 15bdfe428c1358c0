//! Slices that are collected in the frame, and moved to the heap when they are whole:
//!
//!     var s []T
//!     for … { s = append(s, x) }
//!     return s
//!
//! This saves the first few allocations. It applies to a variable that, but for one `return` or assignment that hands it
//! on, is only emptied, appended to, indexed and measured. So it holds the only pointer to its buffer until that
//! statement, which starts by moving it. Escape analysis need not know.

use super::Lower;
use crate::emit::Place;
use crate::runtime;
use gallop_go_ir::{Home, TypeExt};
use gallop_go_types::Type;
use gallop_go_types::tree::{Local, NodeId, Op};
use gallop_ssa::{Cond, Slot, SlotKind, Ty};
use rustc_hash::FxHashMap;

pub(super) const BUFFER_BYTES: u64 = 32;

#[derive(Default)]
struct Uses {
    declared: bool,
    /// An append in a loop counts twice.
    appends: u32,
    hand_over: Option<NodeId>,
    unsuited: bool,
}

/// Where the survey is.
#[derive(Clone, Copy)]
struct Around {
    /// The innermost statement that may hand a slice on.
    statement: Option<NodeId>,
    in_loop: bool,
}

#[derive(Default)]
pub(super) struct Collected {
    buffers: FxHashMap<Local, Slot>,
    hand_overs: FxHashMap<NodeId, Vec<Local>>,
}

impl Lower<'_> {
    /// The variable of `s = append(s, …)`.
    fn appended_to(&self, id: NodeId) -> Option<Local> {
        let (Op::Assign, &[target, value]) = (self.op(id), self.kids(id)) else { return None };
        let (Op::Local(local), Op::Append) = (self.op(target), self.op(value)) else { return None };
        (self.op(self.kids(value)[0]) == Op::Local(local)).then_some(local)
    }

    /// The variables that may turn out to be collected, in any routine of the function.
    pub(super) fn may_be_collected(&self) -> Vec<Local> {
        let appends = self.tree.nodes().iter().filter(|(_, node)| node.op == Op::Append);
        let escaping = appends.filter(|&(id, _)| self.escapes(id));
        let mut locals: Vec<Local> = escaping
            .filter_map(|(id, node)| match self.op(self.kids(id)[0]) {
                Op::Local(local) if (1..=BUFFER_BYTES).contains(&node.ty.element().size()) => Some(local),
                _ => None,
            })
            .filter(|&local| self.function.locals[local].home == Home::Anywhere)
            .collect();
        for captured in self.function.routines.values().flat_map(|routine| &routine.captures) {
            locals.retain(|local| local != captured);
        }
        locals.sort_unstable();
        locals.dedup();
        locals
    }

    pub(super) fn plan_collecting(&mut self, body: NodeId, candidates: &[Local]) {
        if candidates.is_empty() {
            return;
        }
        let mut all = candidates.iter().map(|&local| (local, Uses::default())).collect();
        self.survey(body, Around { statement: None, in_loop: false }, &mut all);
        for &local in candidates {
            if let Uses { declared: true, appends: 2.., hand_over: Some(statement), unsuited: false } = all[&local] {
                let element = self.local_type(local).element();
                let slot = self.slot(Type::array(element, BUFFER_BYTES / element.size()), SlotKind::Local);
                self.collected.buffers.insert(local, slot);
                self.collected.hand_overs.entry(statement).or_default().push(local);
            }
        }
    }

    fn survey(&self, id: NodeId, mut around: Around, all: &mut FxHashMap<Local, Uses>) {
        let mut kids = self.kids(id);
        let variable = |id| if let Op::Local(local) | Op::Declare(local) = self.op(id) { Some(local) } else { None };
        let mut note = |local: Option<Local>, change: &dyn Fn(&mut Uses)| {
            local.and_then(|local| all.get_mut(&local)).map(change).is_some()
        };
        match (self.op(id), kids) {
            (Op::Declare(local), _) => _ = note(Some(local), &|uses| uses.unsuited = true),
            (Op::Local(local), _) => {
                let is_handed_on = |statement| self.kids(statement).iter().any(|&kid| self.op(kid) == Op::Local(local));
                let statement = around.statement.filter(|&statement| is_handed_on(statement));
                note(Some(local), &|uses| {
                    uses.unsuited |=
                        statement.is_none() || uses.hand_over.is_some_and(|other| Some(other) != statement);
                    uses.hand_over = statement;
                });
            }
            (Op::Len, &[slice]) | (Op::Index, &[slice, _]) if matches!(self.op(slice), Op::Local(_)) => {
                kids = &kids[1..];
            }
            (Op::AddrOf, &[place]) => {
                let element = self.function.container(place);
                let slice = self.kids(element).first().filter(|_| self.op(element) == Op::Index);
                note(slice.and_then(|&slice| variable(slice)), &|uses| uses.unsuited = true);
            }
            (Op::Assign, &[_, value])
                if note(self.appended_to(id), &|uses| uses.appends += 1 + u32::from(around.in_loop)) =>
            {
                (kids, around.statement) = (&self.kids(value)[1..], None);
            }
            (Op::Assign, &[target, value]) if self.op(value) == Op::Zero && variable(target).is_some() => {
                note(variable(target), &|uses| uses.declared |= matches!(self.op(target), Op::Declare(_)));
                return;
            }
            (Op::Assign, _) => {
                kids[..kids.len() / 2]
                    .iter()
                    .for_each(|&target| _ = note(variable(target), &|uses| uses.unsuited = true));
                around.statement = Some(id).filter(|_| self.may_hand_on(id));
            }
            (Op::Return, _) => around.statement = Some(id).filter(|_| self.may_hand_on(id)),
            (Op::Block, _) => {
                for &kid in kids {
                    match self.op(kid) {
                        Op::Declare(local) => _ = all.get_mut(&local).map(|uses| uses.declared = true),
                        _ => self.survey(kid, Around { statement: None, ..around }, all),
                    }
                }
                return;
            }
            (Op::For(_) | Op::Range(_), _) => around = Around { statement: None, in_loop: true },
            _ => {}
        }
        kids.iter().for_each(|&kid| self.survey(kid, around, all));
    }

    /// No inlined code may append again between the move and the use.
    fn may_hand_on(&self, statement: NodeId) -> bool {
        fn is_plain(this: &Lower, id: NodeId) -> bool {
            this.op(id) != Op::Seq && this.kids(id).iter().all(|&kid| is_plain(this, kid))
        }
        self.kids(statement).len() <= 16 && is_plain(self, statement)
    }

    pub(super) fn buffer_of(&self, slice: NodeId) -> Option<Slot> {
        let Op::Local(local) = self.op(slice) else { return None };
        self.collected.buffers.get(&local).copied()
    }

    /// Moves to the heap the slices that a statement hands on.
    pub(super) fn hand_over(&mut self, statement: NodeId) {
        if self.collected.hand_overs.is_empty() {
            return;
        }
        for local in self.collected.hand_overs.remove(&statement).unwrap_or_default() {
            let (place, ty, buffer) = (self.variable(local), self.local_type(local), self.collected.buffers[&local]);
            let (slice, buffer) = (self.read(&place, ty), self.b.slot_addr(buffer));
            let in_frame = self.b.compare(Cond::Eq, slice.parts()[0], buffer);
            self.when(in_frame, |emit| {
                let (function, element) = match ty.element().has_pointers() {
                    true => (runtime!("moveSliceNoCap"), emit.shape(ty.element())),
                    false => (runtime!("moveSliceNoCapNoScan"), emit.word(ty.element().size())),
                };
                let args = [element, slice.parts()[0], slice.parts()[1]];
                let moved = emit.call_runtime(function, &args, &[Ty::Ptr, Ty::I64, Ty::I64]);
                emit.write(&place, ty, &Place::Values(moved));
            });
        }
    }
}

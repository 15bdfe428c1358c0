//! What statements assign, and how long their variables live.

use super::{Analysis, Hole, location};
use crate::TypeExt;
use gallop_go_types::TypeKind;
use gallop_go_types::tree::{Local, NodeId, Op};
use smallvec::SmallVec;

impl Analysis<'_> {
    pub(super) fn stmt(&mut self, id: NodeId) {
        let tree = &self.function.tree;
        let kids = tree.kids(id);
        match tree[id].op {
            Op::Nop | Op::Jump(_) | Op::Fallthrough | Op::Type => {}
            Op::Label(label) => self.rank += u32::from(self.function.labels[label]),
            // Blocks keep the rank that a label in them has raised: the label's loop may span several.
            Op::Block | Op::Inlined(_) | Op::If => kids.iter().for_each(|&kid| self.stmt(kid)),
            Op::Declare(_) => drop(self.target(id)),
            Op::Assign => {
                let (targets, values) = kids.split_at(kids.len() / 2);
                let holes: SmallVec<[Hole; 4]> = targets.iter().map(|&target| self.target(target)).collect();
                for ((&hole, &value), &target) in holes.iter().zip(values).zip(targets) {
                    self.assign(target, hole, value);
                }
                targets.iter().for_each(|&target| self.reassign(target));
            }
            Op::Update(_) => {
                self.target(kids[0]);
                self.expr(Hole::DISCARD, kids[1]);
                self.reassign(kids[0]);
            }
            Op::Unpack => {
                let (&source, targets) = kids.split_last().expect("an unpacking has a source");
                let holes: SmallVec<[Hole; 4]> = targets.iter().map(|&target| self.target(target)).collect();
                if tree[source].op == Op::Call { self.call(&holes, source) } else { self.expr(holes[0], source) }
            }
            Op::Send => {
                self.expr(Hole::DISCARD, kids[0]);
                self.expr(Hole::HEAP, kids[1]);
            }
            Op::Go => self.expr(Hole::HEAP, kids[0]),
            Op::Defer => {
                let once = kids.len() == 1 && self.rank % super::CLOSURE_RANK == 1;
                let record = self.allocate(if once { Hole::DISCARD } else { Hole::HEAP }, id, 0);
                self.expr(record, kids[0]);
                kids[1..].iter().for_each(|&token| self.expr(Hole::DISCARD, token));
            }
            Op::Return => {
                let results = &self.function.routines[self.open[self.open.len() - 1].id].results;
                results
                    .iter()
                    .zip(kids)
                    .for_each(|(&result, &value)| self.expr(Hole(Some(location(result)), 0), value));
            }
            Op::For(_) => {
                self.stmt(kids[0]);
                let outer = self.rank;
                self.rank += 1;
                // The variables carry their values from one iteration to the next, but not their storage.
                self.function.loop_variables(kids[0]).for_each(|local| self.declare(local, outer, outer + 1));
                [kids[2], kids[1], kids[3]].into_iter().for_each(|kid| self.stmt(kid));
                self.rank = outer;
            }
            Op::Range(_) => self.range(kids),
            Op::Switch(_) | Op::Select(_) => {
                let (tag, cases) = kids.split_at(usize::from(matches!(tree[id].op, Op::Switch(_))));
                let parts = || cases.iter().filter_map(|&case| tree.kids(case).split_last());
                tag.iter().chain(parts().flat_map(|(_, heads)| heads)).for_each(|&head| self.stmt(head));
                parts().for_each(|(&body, _)| self.stmt(body));
            }
            Op::TypeSwitch(_) => {
                let subject = self.graph.add(self.rank);
                self.expr(Hole(Some(subject), 0), kids[0]);
                for &case in &kids[1..] {
                    let parts = tree.kids(case);
                    if tree[parts[0]].ty.has_pointers() {
                        let hole = self.target(parts[0]);
                        self.flow(super::expr::unboxed(hole, tree[parts[0]].ty), subject);
                    } else {
                        self.stmt(parts[0]);
                    }
                    self.stmt(parts[parts.len() - 1]);
                }
            }
            _ => self.expr(Hole::DISCARD, id),
        }
    }

    fn range(&mut self, kids: &[NodeId]) {
        let (subject, outer) = (self.graph.add(self.rank), self.rank);
        self.expr(Hole(Some(subject), 0), kids[2]);
        self.rank += 1;
        let direct = matches!(self.function.tree[kids[2]].ty.under().kind(), TypeKind::Array(..));
        for &variable in &kids[..2] {
            let hole = self.target(variable);
            if self.function.tree[variable].ty.has_pointers() {
                self.flow(if direct { hole } else { hole.deref() }, subject);
            }
        }
        self.stmt(kids[3]);
        self.rank = outer;
    }

    fn assign(&mut self, target: NodeId, hole: Hole, value: NodeId) {
        if self.function.is_header_data(target) {
            self.uintptr(hole, value);
        } else if self.reslices_itself(target, value) {
            self.expr(Hole::DISCARD, value);
        } else {
            self.expr(hole, value);
        }
    }

    /// `p.buf = p.buf[i:j]` stores no pointer that was not there.
    fn reslices_itself(&self, target: NodeId, value: NodeId) -> bool {
        let tree = &self.function.tree;
        tree[value].op == Op::Slice
            && self.function.same_place(target, tree.kids(value)[0])
            && !self.function.has_calls(value)
    }

    /// Evaluates the operands of an assignment's target, and returns the hole for its value.
    fn target(&mut self, id: NodeId) -> Hole {
        let tree = &self.function.tree;
        let kids = tree.kids(id);
        match tree[id].op {
            Op::Nop | Op::Blank => Hole::DISCARD,
            Op::Declare(local) => {
                self.declare(local, self.rank, self.rank);
                Hole(Some(location(local)), 0)
            }
            Op::Local(local) => {
                self.mention(local);
                Hole(Some(location(local)), 0)
            }
            Op::Field(_) => self.target(kids[0]),
            Op::Index => {
                let kind = tree[kids[0]].ty.under().kind();
                let hole = if let TypeKind::Array(..) = kind {
                    self.target(kids[0])
                } else {
                    self.expr(Hole::DISCARD, kids[0]);
                    Hole::HEAP
                };
                self.expr(if let TypeKind::Map(..) = kind { Hole::HEAP } else { Hole::DISCARD }, kids[1]);
                hole
            }
            _ => {
                self.expr(Hole::DISCARD, id);
                Hole::HEAP
            }
        }
    }

    fn reassign(&mut self, target: NodeId) {
        if let Some(local) = self.variable_of(target) {
            self.usage[local].reassigned = true;
        }
    }

    /// The variable that a place is part of.
    pub(super) fn variable_of(&self, place: NodeId) -> Option<Local> {
        let root = self.function.container(place);
        if let Op::Local(local) = self.function.tree[root].op { Some(local) } else { None }
    }
}

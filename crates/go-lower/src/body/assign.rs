//! Assignments.

use super::Lower;
use crate::emit::{MapOp, Place};
use crate::layout;
use gallop_go_ir::{Home, TypeExt};
use gallop_go_types::tree::{BinaryOp, Local, NodeId, Op};
use gallop_go_types::{Type, TypeKind};

/// Whether a value of this type holds, in its own bytes, a slice whose elements have this size.
fn has_slice_of_size(ty: Type, size: u64) -> bool {
    match ty.under().kind() {
        TypeKind::Slice(element) => element.size() == size,
        TypeKind::Array(element, _) => has_slice_of_size(*element, size),
        TypeKind::Struct(fields) => fields.iter().any(|field| has_slice_of_size(field.ty, size)),
        _ => false,
    }
}

impl Lower<'_> {
    pub(super) fn assign(&mut self, id: NodeId) {
        let kids = self.kids(id);
        let (targets, values) = kids.split_at(kids.len() / 2);
        self.hand_over(id);
        if let (&[target], &[value]) = (targets, values)
            && (self.append_in_place(target, value) || self.append_in_map(target, value))
        {
            return;
        }
        self.hoist_all(kids);
        if targets.len() > 1 && !targets.iter().all(|&target| matches!(self.op(target), Op::Declare(_) | Op::Blank)) {
            targets.iter().for_each(|&target| self.freeze_operands(target));
            values.iter().for_each(|&value| self.freeze(value));
        }
        for (&target, &value) in targets.iter().zip(values) {
            match self.op(target) {
                Op::Declare(local) => self.define(local, value),
                _ => self.assign_one(target, value),
            }
        }
    }

    pub(super) fn define(&mut self, local: Local, value: NodeId) {
        let in_memory =
            self.function.locals[local].home != Home::Anywhere || layout::parts(self.local_type(local)).is_none();
        if in_memory && self.is_composite(value) {
            let place = self.declare_zeroed(local);
            return self.fill(&place, value);
        }
        let value = self.expr(value);
        self.declare(local, &value);
    }

    /// Evaluates the indices and pointers of a target, leaving the checks for when it is assigned.
    fn freeze_operands(&mut self, target: NodeId) {
        let kids = self.kids(target);
        let within =
            matches!(self.op(target), Op::Field(_)) || self.op(target) == Op::Index && self.ty(kids[0]).is_array();
        kids[..usize::from(within)].iter().for_each(|&base| self.freeze_operands(base));
        kids[usize::from(within)..].iter().for_each(|&operand| self.freeze(operand));
    }

    pub(super) fn is_map_entry(&self, id: NodeId) -> bool {
        self.op(id) == Op::Index && matches!(self.ty(self.kids(id)[0]).under().kind(), TypeKind::Map(..))
    }

    fn target(&mut self, id: NodeId) -> Place {
        if self.is_map_entry(id) { Place::at(self.map_entry(MapOp::Write, id)[0]) } else { self.place(id) }
    }

    fn assign_one(&mut self, target: NodeId, source: NodeId) {
        let ty = self.ty(source);
        if self.op(target) == Op::Blank {
            return drop(self.place(source));
        }
        let mut leaves = Vec::new();
        if self.op(source) == Op::Zero
            || layout::parts(ty).is_none() && self.is_composite(source) && self.few_leaves(source, &mut leaves)
        {
            // With its operands in hand, a literal is built where it goes.
            leaves.into_iter().for_each(|leaf| self.freeze(leaf));
            let place = self.target(target);
            self.clear(&place, ty);
            return self.fill(&place, source);
        }
        let value = self.expr(source);
        let place = self.target(target);
        self.at(target);
        if let (&Place::Memory(address, offset), Op::Slice, &[whole, low, _, max]) =
            (&place, self.op(source), self.kids(source))
            && matches!(self.op(low), Op::Nop | Op::Int(0))
            && self.function.same_place(target, whole)
            && !self.function.has_calls(source)
        {
            // `x = x[:n]` leaves the pointer alone. The runtime does this where it may have no write barrier.
            let changed = if self.op(max) == Op::Nop { 1..2 } else { 1..3 };
            return changed.for_each(|part| self.b.store(address, offset + 8 * part as i64, value.parts()[part]));
        }
        // Arrays made from slices can overlap in part.
        let indirect =
            |id| matches!(self.op(self.function.container(id)), Op::Deref | Op::Index | Op::Convert | Op::Seq);
        if let (Place::Memory(..), true) = (&value, ty.is_array() && indirect(target) && indirect(source)) {
            let (to, from, one) = (self.address(&place, ty), self.address(&value, ty), self.word(1));
            return self.move_elements(ty, to, from, one);
        }
        self.emit.write(&place, if self.function.is_header_data(target) { Type::UNSAFE_POINTER } else { ty }, &value);
    }

    /// Lists the operands of a literal and of those nested in it, if they are few and fit in registers.
    fn few_leaves(&self, id: NodeId, leaves: &mut Vec<NodeId>) -> bool {
        if self.is_composite(id) {
            return self.kids(id).iter().all(|&element| self.few_leaves(self.kids(element)[0], leaves));
        }
        leaves.push(id);
        leaves.len() <= 16 && layout::parts(self.ty(id)).is_some()
    }

    /// `x = append(x, …)` for an `x` in memory stores only the length, unless the slice moves.
    fn append_in_place(&mut self, target: NodeId, value: NodeId) -> bool {
        let applies = self.op(value) == Op::Append
            && self.function.same_place(target, self.kids(value)[0])
            // The length is stored before the elements are copied, so `x` must not be part of one.
            && !has_slice_of_size(self.ty(value).element(), self.ty(value).element().size());
        if applies {
            self.hoist_all(&self.kids(value)[1..]);
            let place = self.place(target);
            let result = self.append(value, &place, true);
            if let Place::Vars(_) = place {
                self.emit.write(&place, self.tree[target].ty, &result);
            }
        }
        applies
    }

    /// `target op= operand`
    pub(super) fn update(&mut self, id: NodeId, op: BinaryOp) {
        let &[target, operand] = self.kids(id) else { unreachable!("an update has two operands") };
        let (ty, operand_type) = (self.ty(target), self.ty(operand));
        self.hoist_all(self.kids(id));
        // An operation that panics must not have added the key.
        let reads_first =
            self.is_map_entry(target) && matches!(op, BinaryOp::Div | BinaryOp::Rem | BinaryOp::Shl | BinaryOp::Shr);
        if reads_first {
            self.freeze_operands(target);
        }
        let operand = self.expr(operand);
        let place = if reads_first { self.place(target) } else { self.target(target) };
        let old = self.read(&place, ty);
        self.at(id);
        let new = match ty.is_string() {
            true => self.concatenate(&[old, operand], true),
            false => self.arithmetic(op, ty, old.parts(), operand_type, operand.parts()),
        };
        let place = if reads_first { self.target(target) } else { place };
        self.write(&place, ty, &new);
    }

    /// Gives values to the variables that `targets` declare.
    pub(super) fn bind(&mut self, targets: &[NodeId], values: &[Place]) {
        for (&target, value) in targets.iter().zip(values) {
            if let Op::Declare(local) = self.op(target) {
                self.declare(local, value);
            }
        }
    }

    pub(super) fn unpack(&mut self, id: NodeId) {
        let (&source, targets) = self.kids(id).split_last().expect("an unpacking has a source");
        let ty = self.ty(source);
        let (value, ok) = match self.op(source) {
            Op::Call => {
                let results = self.call_node(source);
                return self.bind(targets, &results);
            }
            Op::Recv => self.receive(source, true),
            Op::Index => {
                self.hoist_all(self.kids(source));
                let entry = self.map_entry(MapOp::ReadOk, source);
                (self.read(&Place::at(entry[0]), ty), entry[1])
            }
            _ => {
                let operand = self.kids(source)[0];
                let (from, operand) = (self.ty(operand), self.evaluate(operand));
                let result =
                    if layout::parts(ty).is_some() { self.variables(ty) } else { Place::at(self.temporary(ty)) };
                self.clear(&result, ty);
                self.at(source);
                let ok = self.truth_of(|emit, fails| {
                    let value = emit.assert(ty, from, operand.parts(), Some(fails));
                    emit.write(&result, ty, &value);
                });
                (self.read(&result, ty), ok)
            }
        };
        self.bind(targets, &[value, Place::of(&[ok])]);
    }
}

//! Ways of writing something that has a faster form. Programs are written in the knowledge that gc finds these.

use super::Lower;
use crate::emit::{MapOp, Place};
use crate::{layout, runtime};
use gallop_go_ir::TypeExt;
use gallop_go_types::TypeKind;
use gallop_go_types::tree::{Local, NodeId, Op};
use gallop_ssa::{Binary, Cond, Ty, Value};

impl Lower<'_> {
    /// The statement in any blocks that hold nothing else.
    fn only(&self, id: NodeId) -> NodeId {
        if let (Op::Block, &[only]) = (self.op(id), self.kids(id)) { self.only(only) } else { id }
    }

    fn mentions(&self, id: NodeId, local: Local) -> bool {
        self.op(id) == Op::Local(local) || self.kids(id).iter().any(|&kid| self.mentions(kid, local))
    }

    fn is_zero(&self, id: NodeId) -> bool {
        match self.op(id) {
            Op::Zero | Op::Int(0) => true,
            Op::Float(value) => value.to_bits() == 0,
            Op::String(text) => text.as_bytes().is_empty(),
            Op::StructLit | Op::ArrayLit => self.kids(id).is_empty(),
            _ => false,
        }
    }

    /// The `x` of `for i := range x { x[i] = zero }`.
    fn cleared_by(&self, range: NodeId) -> Option<NodeId> {
        let &[key, value, subject, body] = self.kids(range) else { return None };
        let (Op::Declare(mut index), Op::Nop) = (self.op(key), self.op(value)) else { return None };
        let mut body = self.only(body);
        // Before Go 1.22, the body starts by assigning the key.
        if let (Op::Block, &[first, rest]) = (self.op(body), self.kids(body))
            && let first = self.only(first)
            && let (Op::Assign, &[target, source]) = (self.op(first), self.kids(first))
            && let Op::Local(variable) = self.op(target)
            && self.op(source) == Op::Local(index)
            && self.function.locals[variable].home == gallop_go_ir::Home::Anywhere
        {
            (index, body) = (variable, self.only(rest));
        }
        let (Op::Assign, &[target, zero]) = (self.op(body), self.kids(body)) else { return None };
        let (Op::Index, &[whole, at]) = (self.op(target), self.kids(target)) else { return None };
        let covers = match *self.ty(whole).under().kind() {
            TypeKind::Slice(_) => self.function.same_place(whole, subject),
            TypeKind::Array(_, length) => {
                self.op(subject) == Op::Int(length as i64) && self.function.same_place(whole, whole)
            }
            _ => false,
        };
        (covers && self.op(at) == Op::Local(index) && self.is_zero(zero) && !self.mentions(whole, index))
            .then_some(whole)
    }

    /// Clears at once what a loop of `length` rounds would, and returns the round to start at. The last one is left to
    /// run, as it may set a variable.
    pub(super) fn skip_clearing(&mut self, range: NodeId, length: Value) -> Value {
        let zero = self.emit.b.zero_value(self.emit.b.ty(length));
        let Some(whole) = self.cleared_by(range).filter(|_| self.b.ty(length) == Ty::I64) else { return zero };
        let (ty, first, end) = (self.ty(whole), self.b.declare_var(Ty::I64), self.b.new_block());
        self.b.def_var(first, zero);
        let any = self.b.compare(Cond::Lt, zero, length);
        self.require(any, end);
        let place = self.place(whole);
        if ty.is_array() {
            self.clear(&place, ty);
        } else {
            let start = self.read(&place, ty).parts()[0];
            self.clear_elements(ty.element(), start, length);
        }
        let last = self.b.binary_int(Binary::Sub, length, 1);
        self.b.def_var(first, last);
        self.join(end);
        self.b.use_var(first)
    }

    /// Whether this is `for k := range m { delete(m, k) }`, with keys that equal themselves.
    pub(super) fn empties_map(&self, range: NodeId) -> bool {
        let &[key, value, map, body] = self.kids(range) else { return false };
        let (body, ty) = (self.only(body), self.ty(key));
        matches!((self.op(key), self.op(body), self.kids(body)), (Op::Declare(local), Op::Delete, &[from, deleted])
            if self.op(deleted) == Op::Local(local) && self.function.same_place(from, map))
            && self.op(value) == Op::Nop
            && (layout::is_plain_memory(ty) || ty.is_string())
    }

    /// `m[k] = append(m[k], …)` looks the key up once.
    pub(super) fn append_in_map(&mut self, target: NodeId, value: NodeId) -> bool {
        let (Op::Append, &[old, ref elements @ ..]) = (self.op(value), self.kids(value)) else { return false };
        let same = |side: usize| self.function.same_place(self.kids(target)[side], self.kids(old)[side]);
        // A key that differs from itself would find nothing, which is also what its new entry holds.
        let applies = self.is_map_entry(target) && self.is_map_entry(old) && same(0) && same(1);
        if applies {
            self.hoist_all(elements);
            elements.iter().for_each(|&element| self.freeze(element));
            let entry = Place::at(self.map_entry(MapOp::Write, target)[0]);
            self.append(value, &entry, true);
        }
        applies
    }

    /// `len([]rune(s))` and `len([]byte(s))` make no slice.
    pub(super) fn count_in_string(&mut self, len: NodeId) -> Option<Value> {
        let slice = self.kids(len)[0];
        let (Op::Convert, &[text]) = (self.op(slice), self.kids(slice)) else { return None };
        if !self.ty(text).is_string() || self.ty(slice).is_string() {
            return None;
        }
        let text = self.evaluate(text);
        self.at(len);
        Some(match self.ty(slice).element().size() {
            1 => text.parts()[1],
            _ => self.call_for(runtime!("countrunes"), text.parts(), Ty::I64),
        })
    }

    /// In `x = make([]T, n); copy(x, y)`, what is copied over is not cleared first. Runs the first statement, or both,
    /// and says whether it was both.
    pub(super) fn make_and_copy(&mut self, first: NodeId, second: NodeId) -> bool {
        if let (Op::Copy, &[to, from]) = (self.op(second), self.kids(second))
            && let (Op::Assign, &[target, make]) = (self.op(first), self.kids(first))
            && let (Op::Local(local) | Op::Declare(local), Op::Local(source)) = (self.op(target), self.op(from))
            && let (Op::Make, &[length, capacity]) = (self.op(make), self.kids(make))
            && (self.op(to), self.op(capacity)) == (Op::Local(local), Op::Nop)
            && source != local
            && self.function.locals[local].home == gallop_go_ir::Home::Anywhere
            && self.escapes(make)
        {
            self.hoist(length);
            let (length, from, ty) = (self.bound(length).0, self.expr(from), self.ty(make));
            self.at(make);
            let args = [self.shape(ty.element()), length, from.parts()[1], from.parts()[0]];
            let data = self.call_for_object(runtime!("makeslicecopy"), &args);
            self.pin(make, Place::of(&[data, length, length]));
            self.stmt(first);
            return true;
        }
        self.stmt(first);
        false
    }
}

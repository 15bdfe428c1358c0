//! Expressions whose meaning depends on type arguments or on constants.

use super::Expander;
use crate::TypeExt;
use gallop_base::Pos;
use gallop_go_types::tree::{NodeId, Op};
use gallop_go_types::{FuncRef, MethodKey, MethodTarget, Type, TypeKind};

impl Expander<'_> {
    pub(super) fn convert(&mut self, operand: NodeId, ty: Type, pos: Pos) -> NodeId {
        if self.ty(operand) == ty {
            return operand;
        }
        match self.out.as_int(operand) {
            Some(value) if ty.is_integer() => {
                let unused = 64 - 8 * ty.size();
                let value = if ty.is_unsigned() {
                    ((value as u64) << unused >> unused) as i64
                } else {
                    value << unused >> unused
                };
                self.add(Op::Int(value), ty, pos, &[])
            }
            _ => self.add(Op::Convert, ty, pos, &[operand]),
        }
    }

    /// The value of a condition that is constant, though it may have effects.
    pub(super) fn truth(&self, id: NodeId) -> Option<bool> {
        self.out.as_int(self.out.origin(id)).map(|value| value != 0)
    }

    pub(super) fn logical(&mut self, id: NodeId) -> NodeId {
        let tree = &self.source().tree;
        let (op, ty, pos, kids) = (tree[id].op, self.subst(tree[id].ty), tree[id].pos, tree.kids(id));
        let left = self.copy(kids[0]);
        if op == Op::Not {
            return match self.truth(left) {
                Some(value) => self.constant_after(left, !value, ty, pos),
                None => self.add(op, ty, pos, &[left]),
            };
        }
        let decisive = op == Op::OrOr;
        if self.truth(left) == Some(decisive) {
            return left;
        }
        let right = self.copy(kids[1]);
        if self.out.as_int(left).is_some() {
            return right;
        }
        let both = self.add(op, ty, pos, &[left, right]);
        if self.truth(right) == Some(decisive) { self.constant_after(both, decisive, ty, pos) } else { both }
    }

    fn constant_after(&mut self, effects: NodeId, value: bool, ty: Type, pos: Pos) -> NodeId {
        let constant = self.add(Op::Int(value.into()), ty, pos, &[]);
        if self.out.as_int(effects).is_some() { constant } else { self.add(Op::Seq, ty, pos, &[effects, constant]) }
    }

    pub(super) fn index_or_slice(&mut self, id: NodeId) -> NodeId {
        let tree = &self.source().tree;
        let (op, pos) = (tree[id].op, tree[id].pos);
        let mut kids = self.copy_all(tree.kids(id));
        match (op, self.ty(kids[0]).under().kind()) {
            (Op::Index, &TypeKind::Pointer(array)) => kids[0] = self.add(Op::Deref, array, pos, &[kids[0]]),
            (Op::Slice, TypeKind::Array(..)) => kids[0] = self.address_of(kids[0], pos),
            _ => {}
        }
        self.add(op, self.subst(tree[id].ty), pos, &kids)
    }

    pub(super) fn offset_of(&self, field: NodeId, depth: u32) -> u64 {
        let tree = &self.source().tree;
        match tree[field].op {
            Op::Field(index) if depth > 0 => {
                let base = tree.kids(field)[0];
                self.subst(tree[base].ty).field_offsets()[index as usize] + self.offset_of(base, depth - 1)
            }
            _ => 0,
        }
    }

    fn address_of(&mut self, place: NodeId, pos: Pos) -> NodeId {
        self.add(Op::AddrOf, Type::pointer(self.ty(place)), pos, &[place])
    }

    fn deref_if_pointer(&mut self, id: NodeId, pos: Pos) -> NodeId {
        match *self.ty(id).under().kind() {
            TypeKind::Pointer(target) => self.add(Op::Deref, target, pos, &[id]),
            _ => id,
        }
    }

    /// Finds a method of `receiver`'s type. Returns the operand that it really takes, and the function unless that
    /// operand is an interface.
    pub(super) fn select_method(
        &mut self,
        mut receiver: NodeId,
        key: MethodKey,
        pos: Pos,
    ) -> (NodeId, Option<FuncRef>) {
        if self.ty(receiver).is_interface() {
            return (receiver, None);
        }
        let method = self.ty(receiver).method(key).expect("the checker found this method");
        for &index in &method.path {
            let base = self.deref_if_pointer(receiver, pos);
            let ty = self.ty(base).fields()[index as usize].ty;
            receiver = self.add(Op::Field(index), ty, pos, &[base]);
        }
        let MethodTarget::Concrete(func) = method.target else { return (receiver, None) };
        if func.receiver() != Some(self.ty(receiver)) {
            let is_pointer = matches!(self.ty(receiver).kind(), TypeKind::Pointer(_));
            receiver = if is_pointer { self.deref_if_pointer(receiver, pos) } else { self.address_of(receiver, pos) };
        }
        (receiver, Some(func))
    }

    /// `x.M` or `T.M`, other than in a call.
    pub(super) fn method_value(&mut self, id: NodeId) -> NodeId {
        let tree = &self.source().tree;
        let (ty, pos) = (self.subst(tree[id].ty), tree[id].pos);
        let mut kids = self.copy_all(tree.kids(id));
        let (op, name) = match tree[id].op {
            Op::Method(key) => {
                let func;
                (kids[0], func) = self.select_method(kids[0], key, pos);
                (func.map_or(Op::Method(key), Op::MethodValue), key.name())
            }
            Op::MethodValue(func) => {
                (Op::MethodValue(self.frames[self.frame].subst.apply_func(func)), func.func().name)
            }
            Op::MethodExpr(key) => match self.program.method(ty.signature().params[0], key).source {
                crate::Source::Declared(func) => (Op::Func(func), key.name()),
                _ => (Op::MethodExpr(key), key.name()),
            },
            op => unreachable!("{op:?} is not a method"),
        };
        self.note_reflection(name, ty, None);
        self.add(op, ty, pos, &kids)
    }
}

//! Expressions: places, operators and conditions.

use super::Lower;
use crate::emit::{Bound, MapOp, Place};
use crate::layout;
use gallop_go_ir::{Home, TypeExt};
use gallop_go_types::tree::{BinaryOp, NodeId, Op};
use gallop_go_types::{Type, TypeKind};
use gallop_ssa::{Block, Bounds, Cond, Ty, Unary, Value};

impl Lower<'_> {
    pub(super) fn expr(&mut self, id: NodeId) -> Place {
        match self.place(id) {
            value @ Place::Values(_) => value,
            place => self.emit.read(&place, self.tree[id].ty),
        }
    }

    pub(super) fn scalar(&mut self, id: NodeId) -> Value {
        self.expr(id).parts()[0]
    }

    /// An integer of any type, as a word.
    pub(super) fn bound(&mut self, id: NodeId) -> Bound {
        let (value, signed) = (self.scalar(id), !self.ty(id).is_unsigned());
        (self.b.resize(Ty::I64, value, signed), signed)
    }

    /// Finds a value without reading it.
    pub(super) fn place(&mut self, id: NodeId) -> Place {
        if let Some(value) = self.pinned(id) {
            return value.clone();
        }
        let kids = self.kids(id);
        match self.op(id) {
            Op::Local(local) => self.variable(local),
            Op::Global(var) => Place::at(self.emit.symbol(self.emit.cx.variable(var))),
            Op::Deref => {
                let pointer = self.scalar(kids[0]);
                self.at(id);
                self.b.nil_check(pointer);
                Place::at(pointer)
            }
            Op::Field(index) => self.place(kids[0]).field(self.ty(kids[0]), index as usize),
            Op::Index => self.index(id),
            _ => self.compute(id),
        }
    }

    fn index(&mut self, id: NodeId) -> Place {
        let (&[container, index], element) = (self.kids(id), self.ty(id)) else {
            unreachable!("an index has two operands")
        };
        let ty = self.ty(container);
        let (base, length) = match *ty.under().kind() {
            TypeKind::Map(..) => return Place::at(self.map_entry(MapOp::Read, id)[0]),
            TypeKind::Array(_, length) => (self.place(container), self.word(length)),
            _ => {
                let value = self.expr(container);
                (Place::at(value.parts()[0]), value.parts()[1])
            }
        };
        let (index, signed) = self.bound(index);
        self.at(id);
        self.b.bounds_check(Bounds::Index, index, length, signed);
        match (base, self.b.as_int(index)) {
            (Place::Memory(address, offset), Some(index @ 0..0x1000_0000)) if element.size() < 1 << 30 => {
                Place::Memory(address, offset + index * element.size() as i64)
            }
            (base @ Place::Memory(..), _) => {
                let base = self.address(&base, ty);
                Place::at(self.element_address(base, index, element))
            }
            // An array that is not in memory has one element at most.
            _ if self.b.as_int(length) == Some(0) => Place::at(self.nil()),
            (base, _) => base,
        }
    }

    /// Applies a map operation to the two operands of a node.
    pub(super) fn map_entry(&mut self, op: MapOp, id: NodeId) -> crate::emit::Parts {
        let &[map, key] = self.kids(id) else { unreachable!("a map and a key") };
        let (ty, map) = (self.ty(map), self.scalar(map));
        let key = if op == MapOp::Write { self.expr(key) } else { self.transient(key) };
        self.at(id);
        self.map_op(op, ty, map, &key)
    }

    /// Evaluates a node that is not a place.
    pub(super) fn compute(&mut self, id: NodeId) -> Place {
        let (ty, kids) = (self.ty(id), self.kids(id));
        let value = match self.op(id) {
            Op::Nop => return Place::of(&[]),
            Op::Int(value) => self.b.int(layout::scalar(ty), value),
            Op::Float(value) => self.b.float(layout::scalar(ty), value),
            Op::String(text) => return self.string(text),
            Op::Zero => return self.zero_value(ty),
            Op::Func(func) => self.func_value(self.cx.program.declared(func)),
            Op::MethodExpr(key) => self.func_value(self.cx.program.method(ty.signature().params[0], key)),
            Op::Closure(closure) => self.closure(id, closure),
            Op::Method(_) | Op::MethodValue(_) => self.method_value(id),
            Op::Neg => {
                let operand = self.expr(kids[0]);
                return Place::Values(operand.parts().iter().map(|&part| self.b.unary(Unary::Neg, part)).collect());
            }
            Op::Not => {
                let operand = self.scalar(kids[0]);
                self.b.not(operand)
            }
            Op::Complement => {
                let operand = self.scalar(kids[0]);
                self.b.unary(Unary::Not, operand)
            }
            Op::Binary(op) => return self.binary(id, op),
            Op::AndAnd | Op::OrOr => self.test(|this, fails| this.require_true(id, fails)),
            Op::AddrOf => {
                let (place, ty) = (self.place(kids[0]), self.ty(kids[0]));
                self.address(&place, ty)
            }
            Op::Slice => return self.slice(id),
            Op::Convert => return self.convert(id),
            Op::Assert => {
                let operand = self.evaluate(kids[0]);
                self.at(id);
                return self.emit.assert(ty, self.tree[kids[0]].ty, operand.parts(), None);
            }
            Op::Recv => return self.receive(id, false).0,
            Op::Call => return self.call_node(id).into_iter().next().unwrap_or(Place::of(&[])),
            Op::Seq => {
                let value = self.statements_of(id);
                let result = self.evaluate(value);
                // A named result whose address is out may change before this value is used.
                let shared =
                    matches!(self.op(value), Op::Local(local) if self.function.locals[local].home != Home::Anywhere);
                return if shared { self.snapshot(result, ty) } else { result };
            }
            Op::StructLit | Op::ArrayLit | Op::SliceLit(_) | Op::MapLit | Op::New => return self.literal(id),
            _ => return self.builtin(id),
        };
        Place::of(&[value])
    }

    /// Runs the statements of a `Seq`, and returns its last node.
    fn statements_of(&mut self, seq: NodeId) -> NodeId {
        let (&value, statements) = self.kids(seq).split_last().expect("a sequence has a value");
        statements.iter().for_each(|&statement| self.stmt(statement));
        value
    }

    fn slice(&mut self, id: NodeId) -> Place {
        let kids = self.kids(id);
        self.hoist_all(kids);
        let operand = self.expr(kids[0]);
        let bounds = [1, 2, 3].map(|index| (self.op(kids[index]) != Op::Nop).then(|| self.bound(kids[index])));
        let (parts, ty) = (operand.parts(), self.ty(id));
        self.at(id);
        let length = match self.ty(kids[0]).pointee().map(|array| array.under().kind()) {
            Some(&TypeKind::Array(_, length)) => {
                self.b.nil_check(parts[0]);
                self.word(length)
            }
            _ => parts[1],
        };
        let result = self.reslice(ty.element(), parts[0], length, parts.get(2).copied(), bounds);
        Place::of(&result[..if ty.is_string() { 2 } else { 3 }])
    }

    fn binary(&mut self, id: NodeId, op: BinaryOp) -> Place {
        let &[left, right] = self.kids(id) else { unreachable!("an operator has two operands") };
        let ty = self.ty(left);
        let value = match op {
            BinaryOp::Add if ty.is_string() => return self.concatenation(id),
            BinaryOp::Eq | BinaryOp::Ne => match self.scalar_equality(id) {
                Some(value) => value,
                None => {
                    let equal = self.test(|this, differs| this.require_equal(id, differs));
                    if op == BinaryOp::Eq { equal } else { self.b.not(equal) }
                }
            },
            BinaryOp::Lt | BinaryOp::Le | BinaryOp::Gt | BinaryOp::Ge => {
                let (x, y) = (self.transient(left), self.transient(right));
                self.at(id);
                self.order(op, ty, x.parts(), y.parts())
            }
            _ => {
                let (x, y) = (self.expr(left), self.expr(right));
                self.at(id);
                return self.emit.arithmetic(op, ty, x.parts(), self.tree[right].ty, y.parts());
            }
        };
        Place::of(&[value])
    }

    /// `==` or `!=`, if one comparison decides it.
    fn scalar_equality(&mut self, id: NodeId) -> Option<Value> {
        let kids = self.kids(id);
        let ty = self.ty(kids[0]);
        let either = |op| kids.iter().any(|&kid| self.op(kid) == op);
        let part = match ty.under().kind() {
            TypeKind::Struct(_) | TypeKind::Array(..) => return None,
            TypeKind::Interface(_) if !either(Op::Zero) => return None,
            TypeKind::Basic(basic) if basic.is_complex() => return None,
            _ if ty.is_string() => either(Op::String(gallop_base::Name::EMPTY)).then_some(1)?,
            _ => 0,
        };
        let [x, y] = [0, 1].map(|side| self.transient(kids[side]).parts()[part]);
        let cond = if self.op(id) == Op::Binary(BinaryOp::Eq) { Cond::Eq } else { Cond::Ne };
        Some(self.b.compare(cond, x, y))
    }

    fn require_equal(&mut self, id: NodeId, differs: Block) {
        let &[left, right] = self.kids(id) else { unreachable!("an operator has two operands") };
        let ty = self.ty(left);
        let concrete = |side: NodeId| {
            let operand = *self.kids(side).first().filter(|_| ty.is_interface() && self.op(side) == Op::Convert)?;
            (!self.ty(operand).is_interface() && self.ty(operand).comparable()).then_some(operand)
        };
        // An interface is compared with a concrete value without boxing that.
        let unboxed =
            concrete(right).map(|operand| (1, operand)).or_else(|| concrete(left).map(|operand| (0, operand)));
        let mut operands = [left, right];
        unboxed.into_iter().for_each(|(side, operand)| operands[side] = operand);
        let mut values = operands.map(|operand| self.transient(operand));
        self.at(id);
        if let Some((side, operand)) = unboxed {
            let concrete = self.ty(operand);
            values[1 - side] = self.assert(concrete, ty, values[1 - side].parts(), Some(differs));
            return self.equal(concrete, &values[0], &values[1], differs);
        }
        for side in [0, 1] {
            if let Op::String(text) = self.op(operands[side]) {
                let other = values[1 - side].parts();
                let same_length = self.b.compare_int(Cond::Eq, other[1], text.as_bytes().len() as i64);
                self.require(same_length, differs);
                return self.data_equals(other[0], text, differs);
            }
        }
        self.equal(ty, &values[0], &values[1], differs);
    }

    /// Whether `test` goes on rather than to the block that it is given.
    pub(super) fn test(&mut self, test: impl FnOnce(&mut Self, Block)) -> Value {
        let fails = self.b.new_block();
        test(self, fails);
        self.truth(fails)
    }

    /// Goes on if a condition holds, and otherwise to `fails`.
    pub(super) fn require_true(&mut self, id: NodeId, fails: Block) {
        let holds = self.b.new_block();
        self.condition(id, holds, fails);
        self.b.switch_to(holds);
    }

    pub(super) fn condition(&mut self, id: NodeId, yes: Block, no: Block) {
        let kids = self.kids(id);
        let value = match self.op(id) {
            Op::AndAnd => {
                self.require_true(kids[0], no);
                return self.condition(kids[1], yes, no);
            }
            Op::OrOr => {
                let second = self.b.new_block();
                self.condition(kids[0], yes, second);
                self.b.switch_to(second);
                return self.condition(kids[1], yes, no);
            }
            Op::Not => return self.condition(kids[0], no, yes),
            Op::Seq => {
                let value = self.statements_of(id);
                return self.condition(value, yes, no);
            }
            Op::Binary(op @ (BinaryOp::Eq | BinaryOp::Ne)) => {
                self.hoist_all(kids);
                let Some(value) = self.scalar_equality(id) else {
                    let (same, differs) = if op == BinaryOp::Eq { (yes, no) } else { (no, yes) };
                    self.require_equal(id, differs);
                    return self.b.jump(same);
                };
                value
            }
            _ => self.evaluate(id).parts()[0],
        };
        self.at(id);
        self.b.branch(value, yes, no);
    }

    fn concatenation(&mut self, id: NodeId) -> Place {
        let (mut operands, mut pending) = (Vec::new(), vec![id]);
        while let Some(next) = pending.pop() {
            match self.op(next) {
                Op::Binary(BinaryOp::Add) if self.pinned(next).is_none() => {
                    pending.extend(self.kids(next).iter().rev())
                }
                _ => operands.push(next),
            }
        }
        // With a constant that is not empty, the result is never one of the operands.
        let copies =
            operands.iter().any(|&operand| matches!(self.op(operand), Op::String(text) if !text.as_bytes().is_empty()));
        let strings: Vec<Place> =
            operands.iter().map(|&operand| if copies { self.transient(operand) } else { self.expr(operand) }).collect();
        self.at(id);
        self.emit.concatenate(&strings, self.function.escaping.contains(id))
    }

    /// Evaluates an operand that is only looked at, so that a string made from bytes can share them.
    pub(super) fn transient(&mut self, id: NodeId) -> Place {
        let is_bytes = |ty: Type| matches!(ty.under().kind(), TypeKind::Slice(element) if element.size() == 1);
        match self.kids(id) {
            &[bytes]
                if self.op(id) == Op::Convert
                    && self.ty(id).is_string()
                    && is_bytes(self.ty(bytes))
                    && self.pinned(id).is_none() =>
            {
                Place::of(&self.expr(bytes).parts()[..2])
            }
            elements if self.is_composite(id) => {
                for &element in elements {
                    let value = self.kids(element)[0];
                    if self.op(value) == Op::Convert || self.is_composite(value) {
                        let shared = self.transient(value);
                        self.pin(value, shared);
                    }
                }
                self.expr(id)
            }
            _ => self.expr(id),
        }
    }
}

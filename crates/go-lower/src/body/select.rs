//! Channel operations.

use super::Lower;
use crate::emit::Place;
use crate::runtime;
use gallop_go_ir::TypeExt;
use gallop_go_types::Type;
use gallop_go_types::tree::{Label, NodeId, Op};
use gallop_object::PointerMask;
use gallop_ssa::{Block, Ty, Value};

/// A case of a `select` whose operands have been evaluated.
struct Case {
    node: NodeId,
    channel: Value,
    /// What is sent, or where the received value goes: nil if nowhere.
    element: Value,
    sends: bool,
    block: Block,
}

impl Lower<'_> {
    /// The channel of a `Send`, and the address of a copy of its value.
    fn send_operands(&mut self, id: NodeId) -> (Value, Value) {
        let kids = self.kids(id);
        self.hoist_all(kids);
        let (channel, value, ty) = (self.scalar(kids[0]), self.expr(kids[1]), self.ty(kids[1]));
        (channel, self.copy_to_frame(&value, ty))
    }

    pub(super) fn send(&mut self, id: NodeId) {
        let (channel, element) = self.send_operands(id);
        self.at(id);
        self.call_runtime(runtime!("chansend1"), &[channel, element], &[]);
    }

    pub(super) fn receive(&mut self, id: NodeId, comma_ok: bool) -> (Place, Value) {
        let channel = self.evaluate(self.kids(id)[0]).parts()[0];
        self.at(id);
        self.receive_from(channel, self.ty(id), comma_ok)
    }

    pub(super) fn receive_from(&mut self, channel: Value, ty: Type, comma_ok: bool) -> (Place, Value) {
        let element = self.zeroed_temporary(ty);
        let ok = if comma_ok {
            self.call_for(runtime!("chanrecv2"), &[channel, element], Ty::I8)
        } else {
            self.call_runtime(runtime!("chanrecv1"), &[channel, element], &[]);
            self.b.bool(true)
        };
        (self.read(&Place::at(element), ty), ok)
    }

    pub(super) fn select(&mut self, id: NodeId, exit: Label) {
        let (clauses, exit) = (self.kids(id), self.label(exit));
        let default =
            clauses.iter().find(|&&clause| self.kids(clause).len() == 1).map(|&clause| (clause, self.b.new_block()));
        match *clauses {
            [] => {
                self.call_runtime(runtime!("block"), &[], &[]);
                self.b.unreachable();
            }
            [only] => self.kids(only).iter().for_each(|&kid| self.stmt(kid)),
            _ => {
                let waiting = clauses.iter().filter(|&&clause| Some(clause) != default.map(|default| default.0));
                let cases: Vec<Case> = waiting.map(|&clause| self.select_case(clause)).collect();
                self.at(id);
                let received = self.choose_case(&cases, default.map(|default| default.1));
                for case in cases {
                    let &[operation, body] = self.kids(case.node) else {
                        unreachable!("a case has an operation and a body")
                    };
                    self.b.switch_to(case.block);
                    if let (Op::Unpack, kids) = (self.op(operation), self.kids(operation)) {
                        let value = self.emit.read(&Place::at(case.element), self.tree[kids[kids.len() - 1]].ty);
                        self.bind(kids, &[value, Place::of(&[received])]);
                    }
                    self.stmt(body);
                    self.b.jump(exit);
                }
                if let Some((clause, block)) = default {
                    self.b.switch_to(block);
                    self.stmt(self.kids(clause)[0]);
                }
            }
        }
        self.join(exit);
    }

    fn select_case(&mut self, node: NodeId) -> Case {
        let operation = self.kids(node)[0];
        let (channel, element) = match (self.op(operation), self.kids(operation)) {
            (Op::Send, _) => self.send_operands(operation),
            (Op::Unpack, &[.., receive]) => {
                let channel = self.kids(receive)[0];
                (self.evaluate(channel).parts()[0], self.emit.zeroed_temporary(self.tree[channel].ty.element()))
            }
            (_, kids) => (self.evaluate(kids[0]).parts()[0], self.nil()),
        };
        Case { node, channel, element, sends: self.op(operation) == Op::Send, block: self.b.new_block() }
    }

    /// Jumps to the case that is chosen, and returns whether it received a value.
    fn choose_case(&mut self, cases: &[Case], default: Option<Block>) -> Value {
        if let ([only], Some(default)) = (cases, default) {
            self.at(self.kids(only.node)[0]);
            let results = match only.sends {
                true => self.call_runtime(runtime!("selectnbsend"), &[only.channel, only.element], &[Ty::I8]),
                false => self.call_runtime(runtime!("selectnbrecv"), &[only.element, only.channel], &[Ty::I8, Ty::I8]),
            };
            self.b.branch(results[0], only.block, default);
            return results[results.len() - 1];
        }
        let (sends, receives): (Vec<&Case>, Vec<&Case>) = cases.iter().partition(|case| case.sends);
        let table = self.temporary(Type::array(Type::UNSAFE_POINTER, 2 * cases.len() as u64));
        let mut targets = Vec::new();
        for (index, case) in (0..).zip(sends.iter().chain(&receives)) {
            self.b.store_ptr(table, 16 * index, case.channel);
            self.b.store_ptr(table, 16 * index + 8, case.element);
            targets.push((index, case.block));
        }
        let order = self.raw_temporary(4 * cases.len() as u64, PointerMask::default());
        let [sends, receives] = [sends, receives].map(|group| self.word(group.len() as u64));
        let args = [table, order, self.nil(), sends, receives, self.b.bool(default.is_none())];
        let results = self.call_runtime(runtime!("selectgo"), &args, &[Ty::I64, Ty::I8]);
        let otherwise = default.unwrap_or_else(|| targets.pop().expect("there are several cases").1);
        self.b.switch(results[0], &targets, otherwise);
        results[1]
    }
}

//! Functions that have no source: promoted methods, value methods reached through a pointer, and method values.

use super::closure::Scope;
use super::{Expander, Nodes};
use crate::TypeExt;
use gallop_base::{Pos, name};
use gallop_go_types::tree::{BinaryOp, Body, FuncId, Local, NodeId, Op};
use gallop_go_types::{MethodKey, MethodTarget, Subst, Type, TypeKind};
use std::sync::LazyLock;

const POS: Pos = Pos::NONE;

impl Expander<'_> {
    /// Forwards to a method of `receiver`. A `bound` wrapper finds the receiver in its closure.
    pub(super) fn wrapper(&mut self, receiver: Type, key: MethodKey, bound: bool) {
        static NO_SOURCE: LazyLock<Body> = LazyLock::new(Body::default);
        self.enter_top(&NO_SOURCE, Subst::default(), None, Scope::new(self.out.routines[FuncId::TOP].name, false));

        let method = receiver.method(key).expect("a wrapper is for a method of its type");
        let signature = method.signature.signature();
        let mut params: Vec<Local> =
            [receiver].iter().chain(&signature.params).map(|&ty| self.temporary(ty, POS)).collect();
        let results: Vec<Local> = signature.results.iter().map(|&ty| self.temporary(ty, POS)).collect();

        let mut statements = Nodes::new();
        if let (&TypeKind::Pointer(target), &MethodTarget::Concrete(func)) = (receiver.kind(), &method.target)
            && func.receiver() == Some(target)
        {
            statements.push(self.refuse_nil(params[0]));
        }
        let mut args: Nodes = params.iter().map(|&param| self.read(param, POS)).collect();
        let callee;
        (args[0], callee) = self.method_callee(args[0], key, true, POS);
        let ty = if let [only] = signature.results[..] { only } else { Type::void() };
        let called = self.call(callee, args, ty, POS);
        let values: Nodes = match results.len() {
            0 => {
                statements.push(called.0);
                Nodes::new()
            }
            1 => Nodes::from_slice(&[called.0]),
            _ => {
                let temporaries: Vec<Local> = signature.results.iter().map(|&ty| self.temporary(ty, POS)).collect();
                let targets = temporaries.iter().map(|&local| self.declaration(local, POS)).collect();
                statements.push(self.unpack(targets, called, POS));
                temporaries.iter().map(|&local| self.read(local, POS)).collect()
            }
        };
        statements.push(self.stmt(Op::Return, POS, &values));

        let body = Some(self.stmt(Op::Block, POS, &statements));
        let routine = &mut self.out.routines[FuncId::TOP];
        routine.captures.extend(params.drain(..usize::from(bound)));
        (routine.params, routine.results, routine.body, routine.wrapper) = (params, results, body, true);
    }

    fn refuse_nil(&mut self, pointer: Local) -> NodeId {
        let operands = [self.read(pointer, POS), self.add(Op::Zero, self.out.locals[pointer].ty, POS, &[])];
        let is_nil = self.add(Op::Binary(BinaryOp::Eq), Type::BOOL, POS, &operands);
        let kids = [is_nil, self.call_runtime(name!("panicwrap"), &[], POS), self.nop()];
        self.stmt(Op::If, POS, &kids)
    }
}

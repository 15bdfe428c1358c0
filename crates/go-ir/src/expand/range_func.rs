//! A range over a function becomes a call, with the loop's body as the yield function:
//!
//!     state, next := READY, 0
//!     iterate(func(key, value) bool {
//!         if state != READY { runtime.panicrangestate(state) }
//!         state = PANIC
//!         body // continue: state = READY; return true
//!              // break:    state = DONE; return false
//!              // return or a jump further out: next = its number, then as break
//!     })
//!     if state == PANIC { runtime.panicrangestate(MISSING_PANIC) }
//!     state = EXHAUSTED
//!     if next == 1 { return } else if next == 2 { goto … }

use super::call::{Called, Callee};
use super::closure::{Kind, Origin};
use super::{Exit, Expander, Locals, Nodes};
use crate::InlinedCall;
use crate::TypeExt;
use gallop_base::{Pos, name};
use gallop_go_types::Type;
use gallop_go_types::tree::{BinaryOp, Body, Label, Local, Loop, NodeId, Op};
use std::rc::Rc;

// As in `internal/abi`.
const DONE: i64 = 0;
const READY: i64 = 1;
const PANIC: i64 = 2;
const EXHAUSTED: i64 = 3;
const MISSING_PANIC: i64 = 4;

const RETURN: i64 = 1;
const FIRST_JUMP: i64 = 2;

pub(super) struct RangeBody {
    pub node: NodeId,
    labels: Loop,
    yield_type: Type,
    state: Local,
    next: Local,
    /// The labels outside the loop that its body jumps to.
    exits: Vec<Label>,
    /// The results of the function that the loop is in.
    pub results: Locals,
    pub defer_token: Option<Local>,
}

/// What a loop's body does that concerns the function around it.
#[derive(Default)]
struct Survey {
    jumps: Vec<Label>,
    owned: rustc_hash::FxHashSet<Label>,
    returns: bool,
    defers: bool,
}

impl Survey {
    fn visit(&mut self, body: &Body, id: NodeId) {
        match body.tree[id].op {
            Op::Return => self.returns = true,
            Op::Defer => self.defers = true,
            Op::Jump(label) => self.jumps.push(label),
            Op::For(labels) | Op::Range(labels) => self.owned.extend([labels.exit, labels.next]),
            Op::Label(label) | Op::Switch(label) | Op::TypeSwitch(label) | Op::Select(label) => {
                self.owned.extend([label])
            }
            _ => {}
        }
        body.tree.kids(id).iter().for_each(|&kid| self.visit(body, kid));
    }
}

impl Expander<'_> {
    pub(super) fn range_over_func(&mut self, node: NodeId, labels: Loop) -> NodeId {
        let body = self.source();
        let pos = body.tree[node].pos;
        let mut survey = Survey::default();
        survey.visit(body, node);
        survey.jumps.retain(|&label| survey.owned.insert(label));

        let mut statements = Nodes::new();
        let [state, next] = [READY, 0].map(|initial| {
            let local = self.temporary(Type::INT, pos);
            self.out.locals[local].mutated = true;
            let initial = self.int(initial, pos);
            statements.push(self.define(local, initial, pos));
            local
        });
        let exit = self.frames[self.frame].exit.clone();
        let (results, mut defer_token) = match &exit {
            Exit::Return(results) => (results.clone(), None),
            Exit::Inlined(inlined) => (inlined.results.clone(), None),
            Exit::Loop(outer, _) => (outer.results.clone(), outer.defer_token),
        };
        if survey.defers && defer_token.is_none() {
            let token = self.call_runtime(name!("deferrangefunc"), &[], pos);
            let local = *defer_token.insert(self.temporary(self.ty(token), pos));
            statements.push(self.define(local, token, pos));
            self.out.routines[self.routine].defers = true;
        }

        let iterator = self.copy(body.tree.kids(node)[2]);
        let yield_type = self.ty(iterator).signature().params[0];
        let range =
            Rc::new(RangeBody { node, labels, yield_type, state, next, exits: survey.jumps, results, defer_token });
        let yield_func = self.closure(Origin::Loop(range.clone()), Kind::Range, yield_type, pos);
        statements.push(self.call(Callee::Value(iterator), Nodes::from_slice(&[yield_func]), Type::void(), pos).0);

        let missing = self.int(MISSING_PANIC, pos);
        let panic = self.call_runtime(name!("panicrangestate"), &[missing], pos);
        statements.extend([self.when(state, BinaryOp::Eq, PANIC, panic, pos), self.set_int(state, EXHAUSTED, pos)]);
        if survey.returns {
            let leave = self.leave(&exit, &[], pos);
            statements.push(self.when(next, BinaryOp::Eq, RETURN, leave, pos));
        }
        for (number, &label) in (FIRST_JUMP..).zip(&range.exits) {
            let jump = self.jump(label, pos);
            statements.push(self.when(next, BinaryOp::Eq, number, jump, pos));
        }
        // The block must not seem to end in one of those jumps.
        statements.push(self.nop());
        self.stmt(Op::Block, pos, &statements)
    }

    /// The parameters and the result of the yield function.
    fn loop_signature(&mut self, range: &RangeBody) -> (Locals, Locals) {
        let tree = &self.source().tree;
        let (pos, signature) = (tree[range.node].pos, range.yield_type.signature());
        let params =
            signature.params.iter().zip(tree.kids(range.node)).map(|(&ty, &variable)| match tree[variable].op {
                Op::Declare(local) => self.declare(local),
                _ => self.temporary(ty, pos),
            });
        (params.collect(), Locals::from_slice(&[self.temporary(signature.results[0], pos)]))
    }

    pub(super) fn loop_routine(&mut self, range: &Rc<RangeBody>) {
        let (params, results) = self.loop_signature(range);
        let body = Some(self.loop_body(range, Exit::Return(results.clone())));
        let routine = &mut self.out.routines[self.routine];
        (routine.params, routine.results, routine.body) = (params.into_vec(), results.into_vec(), body);
    }

    pub(super) fn inline_loop(
        &mut self,
        range: &Rc<RangeBody>,
        info: InlinedCall,
        args: &[NodeId],
        pos: Pos,
    ) -> Called {
        let (params, results) = self.loop_signature(range);
        let params = params.iter().map(|&param| self.declaration(param, pos)).collect();
        let ty = self.out.locals[results[0]].ty;
        self.inline(params, args, results, Pos::NONE, info, ty, pos, |this, exit| this.loop_body(range, exit))
    }

    fn loop_body(&mut self, range: &Rc<RangeBody>, exit: Exit) -> NodeId {
        let tree = &self.source().tree;
        let pos = tree[range.node].pos;
        self.frames[self.frame].exit = Exit::Loop(range.clone(), Box::new(exit.clone()));
        let old = self.temporary(Type::INT, pos);
        let (state, argument) = (self.read(range.state, pos), self.read(old, pos));
        let panic = self.call_runtime(name!("panicrangestate"), &[argument], pos);
        let statements = [
            self.define(old, state, pos),
            self.set_int(range.state, PANIC, pos),
            self.when(old, BinaryOp::Ne, READY, panic, pos),
            self.copy(tree.kids(range.node)[3]),
            self.end_iteration(range, &exit, true, 0, pos),
        ];
        self.stmt(Op::Block, pos, &statements)
    }

    /// The code for a jump, if it leaves the loop's body.
    pub(super) fn jump_out_of_loop(
        &mut self,
        range: &RangeBody,
        exit: &Exit,
        label: Label,
        pos: Pos,
    ) -> Option<NodeId> {
        if label == range.labels.next || label == range.labels.exit {
            return Some(self.end_iteration(range, exit, label == range.labels.next, 0, pos));
        }
        let index = range.exits.iter().position(|&other| other == label)?;
        Some(self.end_iteration(range, exit, false, FIRST_JUMP + index as i64, pos))
    }

    pub(super) fn return_out_of_loop(&mut self, range: &RangeBody, exit: &Exit, pos: Pos) -> NodeId {
        self.end_iteration(range, exit, false, RETURN, pos)
    }

    fn end_iteration(&mut self, range: &RangeBody, exit: &Exit, more: bool, next: i64, pos: Pos) -> NodeId {
        let result = self.add(Op::Int(more.into()), range.yield_type.signature().results[0], pos, &[]);
        let statements = [
            if next == 0 { self.nop() } else { self.set_int(range.next, next, pos) },
            self.set_int(range.state, if more { READY } else { DONE }, pos),
            self.leave(exit, &[result], pos),
        ];
        self.stmt(Op::Block, pos, &statements)
    }

    fn int(&mut self, value: i64, pos: Pos) -> NodeId {
        self.add(Op::Int(value), Type::INT, pos, &[])
    }

    fn set_int(&mut self, local: Local, value: i64, pos: Pos) -> NodeId {
        let value = self.int(value, pos);
        self.set(local, value, pos)
    }

    /// `if local op value { then }`
    fn when(&mut self, local: Local, op: BinaryOp, value: i64, then: NodeId, pos: Pos) -> NodeId {
        let operands = [self.read(local, pos), self.int(value, pos)];
        let kids = [self.add(Op::Binary(op), Type::BOOL, pos, &operands), then, self.nop()];
        self.stmt(Op::If, pos, &kids)
    }
}

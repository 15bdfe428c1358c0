//! Closures: their names, their late copying, their inlining, and the ones that `go` and `defer` need.

use super::call::{Called, Callee};
use super::range_func::RangeBody;
use super::{Exit, Expander, Frame, Locals, Nodes};
use crate::TypeExt;
use crate::{InlinedCall, Routine, cost};
use cranelift_entity::EntityRef;
use gallop_base::{Name, Pos};
use gallop_go_types::tree::{FuncId, Local, NodeId, Op};
use gallop_go_types::{Type, TypeKind};
use std::rc::Rc;

const CLOSURE_BUDGET: u32 = 2 * cost::BUDGET;

/// Names closures as gc does: `F.func1`, then `F.func1.1` inside it, `F-range1` and `F.deferwrap1`.
#[derive(Clone, Copy)]
pub(super) struct Scope {
    name: Name,
    nested: bool,
    /// `name` is an inlined function's: closures are named after the routine, and numbered after its own.
    inlined: bool,
    counts: [usize; 3],
}

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Literal,
    Range,
    Wrapper(&'static str),
}

impl Scope {
    pub(super) fn new(name: Name, nested: bool) -> Scope {
        Scope { name, nested, inlined: false, counts: [0; 3] }
    }

    pub(super) fn inlined(name: Name) -> Scope {
        // A function called `func1` is marked, or its loop bodies would be named as those of the closure `F.func1` are.
        let like_closure = name.as_str().strip_prefix("func").is_some_and(|rest| rest.parse::<usize>().is_ok());
        let name = if like_closure { Name::new(&format!("{name}·")) } else { name };
        Scope { inlined: true, ..Scope::new(name, false) }
    }

    pub(super) fn after(self, literals: usize) -> Scope {
        Scope { counts: [literals, 0, 0], ..self }
    }
}

#[derive(Clone)]
pub(super) enum Origin {
    Literal(FuncId),
    Loop(Rc<RangeBody>),
}

/// A closure whose body is still source.
#[derive(Clone)]
pub(super) struct Closure {
    frame: usize,
    origin: Origin,
    node: NodeId,
}

impl Expander<'_> {
    pub(super) fn push_scope(&mut self, scope: Scope) -> usize {
        self.scopes.push(scope);
        self.scopes.len() - 1
    }

    fn closure_name(&mut self, kind: Kind) -> Name {
        let scope = &mut self.scopes[self.frames[self.frame].scope];
        let (slot, infix) = match kind {
            Kind::Literal => (0, if scope.nested { "." } else { ".func" }),
            Kind::Range => (1, "-range"),
            Kind::Wrapper(infix) => (2, infix),
        };
        let count = if scope.inlined { &mut self.inlined_closures } else { &mut scope.counts[slot] };
        *count += 1;
        let count = *count;
        Name::new(&if scope.inlined {
            format!("{}.{}{infix}{count}", self.out.routines[self.routine].name, scope.name)
        } else {
            format!("{}{infix}{count}", scope.name)
        })
    }

    pub(super) fn literal(&mut self, literal: FuncId, ty: Type, pos: Pos) -> NodeId {
        self.closure(Origin::Literal(literal), Kind::Literal, ty, pos)
    }

    pub(super) fn closure(&mut self, origin: Origin, kind: Kind, ty: Type, pos: Pos) -> NodeId {
        let name = self.closure_name(kind);
        let id = self.out.routines.push(Routine { name, uses: 1, pos, end: pos, ..Routine::default() });
        let node = self.add(Op::Closure(id), ty, pos, &[]);
        self.closures[id] = Some(Closure { frame: self.frame, origin, node });
        node
    }

    /// A frame for one copy of a closure's body.
    fn closure_frame(&mut self, closure: &Closure, caller: usize, scope: Scope) -> Frame {
        let parent = self.frames[closure.frame].clone();
        let (root, scope) = match &closure.origin {
            Origin::Literal(literal) => (parent.body.funcs[*literal].body, self.push_scope(scope)),
            Origin::Loop(range) => (parent.body.tree.kids(range.node)[3], parent.scope),
        };
        let (lexical, depth) = (Some(closure.frame), self.frames[caller].depth + 1);
        Frame {
            root: Some(root),
            lexical,
            caller: Some(caller),
            depth,
            scope,
            exit: Exit::Return(Locals::new()),
            ..parent
        }
    }

    /// Copies the bodies of the closures that are still used, which may use or make more, and erases the others.
    pub(super) fn copy_used_closures(&mut self) {
        let mut copied = true;
        while std::mem::take(&mut copied) {
            let mut id = FuncId::TOP;
            while id < self.next_routine() {
                if self.out.routines[id].uses > 0
                    && self.out.routines[id].body.is_none()
                    && let Some(closure) = self.closures[id].clone()
                {
                    let frame =
                        self.closure_frame(&closure, closure.frame, Scope::new(self.out.routines[id].name, true));
                    self.routine = id;
                    self.within(frame, |this| match &closure.origin {
                        Origin::Literal(literal) => this.literal_routine(*literal),
                        Origin::Loop(range) => this.loop_routine(range),
                    });
                    copied = true;
                }
                id = FuncId::new(id.index() + 1);
            }
        }
        for (id, closure) in self.closures.iter() {
            if let Some(closure) = closure.as_ref().filter(|_| self.out.routines[id].body.is_none()) {
                self.out.tree[closure.node].op = Op::Zero;
            }
        }
    }

    pub(super) fn inline_closure(
        &mut self,
        id: FuncId,
        callee: NodeId,
        args: &[NodeId],
        ty: Type,
        pos: Pos,
    ) -> Option<Called> {
        let closure = self.closures[id].clone()?;
        let frame = self.closure_frame(&closure, self.frame, Scope::inlined(gallop_base::name!("func")));
        let root = frame.root?;
        let single_use =
            callee == closure.node || self.out.tree[callee].op == Op::Seq || matches!(closure.origin, Origin::Loop(_));
        let budget = if single_use { cost::SINGLE_USE_BUDGET } else { CLOSURE_BUDGET };
        let cost = cost::of_body(self.program, frame.body, frame.subst, root, budget);
        if cost > budget || !self.admits(frame.body, root, cost) {
            return None;
        }
        let routine = &self.out.routines[id];
        let info = InlinedCall { name: routine.name, start: routine.pos };
        Some(self.within(frame, |this| match &closure.origin {
            Origin::Literal(literal) => this.inline_literal(*literal, info, args, ty, pos),
            Origin::Loop(range) => this.inline_loop(range, info, args, pos),
        }))
    }

    /// Evaluates the operands of a call now, and leaves the call to a `func()`.
    pub(super) fn go_or_defer(&mut self, op: Op, call: NodeId, pos: Pos) -> NodeId {
        let tree = &self.source().tree;
        let (call_op, ty, call_pos) = (tree[call].op, self.subst(tree[call].ty), tree[call].pos);
        let (callee, args) = if call_op == Op::Call {
            let (callee, args) = self.copy_operands(call, false);
            (Some(callee), args)
        } else {
            (None, self.copy_all(tree.kids(call)))
        };
        let plain = Type::func([], [], false);
        let mut statements = Nodes::new();
        let value = match callee {
            Some(Callee::Value(value)) if self.ty(value).under() == plain => value,
            Some(Callee::Func(func)) if func.signature() == plain => self.add(Op::Func(func), plain, call_pos, &[]),
            _ => {
                let uintptrs =
                    matches!(callee, Some(Callee::Func(func)) if self.program.declared(func).keeps_uintptrs_alive());
                let mut operands = args.clone();
                if let Some(Callee::Value(value)) = callee {
                    operands.insert(0, value);
                }
                let (mut targets, mut values) = (Nodes::new(), Nodes::new());
                operands.iter().for_each(|&operand| self.save_operand(operand, uintptrs, &mut values));
                let saved: Vec<Local> = values.iter().map(|&value| self.temporary(self.ty(value), pos)).collect();
                targets.extend(saved.iter().map(|&local| self.declaration(local, pos)));
                targets.extend(values);
                statements.push(self.assign(&targets, pos));
                if let Some(Callee::Method(key)) = callee {
                    // Making the method value panics here if the interface is nil.
                    let receiver = self.read(saved[0], pos);
                    statements.push(self.add(Op::Method(key), plain, pos, &[receiver]));
                }
                let name = self.closure_name(Kind::Wrapper(if op == Op::Go { ".gowrap" } else { ".deferwrap" }));
                let id = self.out.routines.push(Routine {
                    name,
                    uses: 1,
                    pos,
                    end: pos,
                    wrapper: true,
                    ..Routine::default()
                });
                let outer = std::mem::replace(&mut self.routine, id);
                let saved = &mut saved.into_iter();
                let mut args: Nodes =
                    operands.iter().map(|&operand| self.restore_operand(operand, uintptrs, saved)).collect();
                let body = match callee {
                    Some(Callee::Value(_)) => self.call(Callee::Value(args.remove(0)), args, ty, call_pos).0,
                    Some(callee) => self.call(callee, args, ty, call_pos).0,
                    None => self.add(call_op, ty, call_pos, &args),
                };
                self.routine = outer;
                self.out.routines[id].body = Some(body);
                self.add(Op::Closure(id), plain, pos, &[])
            }
        };
        let mut kids = Nodes::from_slice(&[value]);
        match self.frames[self.frame].exit.clone() {
            Exit::Loop(range, _) if op == Op::Defer => {
                kids.push(self.read(range.defer_token.expect("the loop defers"), pos))
            }
            _ => self.out.routines[self.routine].defers |= op == Op::Defer,
        }
        statements.push(self.stmt(op, pos, &kids));
        self.stmt(Op::Block, pos, &statements)
    }

    /// Whether the parts of an operand are saved instead of its value: the pointers in `uintptr(p)` must stay pointers.
    fn saves_parts(&self, operand: NodeId, uintptrs: bool) -> bool {
        let is_pointer = |kid: NodeId| self.ty(kid).under() == Type::UNSAFE_POINTER;
        uintptrs
            && match self.out.tree[operand].op {
                Op::SliceLit(_) => {
                    matches!(self.ty(operand).under().kind(), TypeKind::Slice(element) if element.is_integer())
                }
                Op::Element(_) => true,
                Op::Convert => is_pointer(self.out.tree.kids(operand)[0]),
                _ => false,
            }
    }

    fn save_operand(&self, operand: NodeId, uintptrs: bool, values: &mut Nodes) {
        if self.saves_parts(operand, uintptrs) {
            self.out.tree.kids(operand).iter().for_each(|&kid| self.save_operand(kid, uintptrs, values));
        } else {
            values.push(operand);
        }
    }

    fn restore_operand(&mut self, operand: NodeId, uintptrs: bool, saved: &mut dyn Iterator<Item = Local>) -> NodeId {
        let node = self.out.tree[operand];
        if !self.saves_parts(operand, uintptrs) {
            return self.read(saved.next().expect("each operand was saved"), node.pos);
        }
        let kids = Nodes::from_slice(self.out.tree.kids(operand));
        let kids: Nodes = kids.iter().map(|&kid| self.restore_operand(kid, uintptrs, saved)).collect();
        self.add(node.op, node.ty, node.pos, &kids)
    }
}

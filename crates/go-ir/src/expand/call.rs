//! Calls: finding the callee, and inlining it.

use super::closure::Scope;
use super::{Exit, Expander, Frame, InlinedExit, Locals, Nodes, checked_body};
use crate::TypeExt;
use crate::{InlinedCall, cost, looks_up_methods};
use gallop_base::{Name, Pos, name};
use gallop_go_types::tree::{Body, FuncId, Local, NodeId, Op};
use gallop_go_types::{Func, FuncRef, MethodKey, Type};
use std::rc::Rc;

/// A function of more nodes than this takes in only the smallest callees.
const BIG_FUNCTION: usize = 8000;
const BIG_FUNCTION_BUDGET: u32 = 20;
const MAX_DEPTH: u32 = 24;

/// What a call goes to. A receiver is the first argument.
#[derive(Clone, Copy)]
pub(super) enum Callee {
    Func(FuncRef),
    Method(MethodKey),
    Value(NodeId),
}

/// A call's node and, if it was inlined, the variables that hold its results.
pub(super) type Called = (NodeId, Option<Locals>);

impl Expander<'_> {
    pub(super) fn copy_call(&mut self, id: NodeId) -> Called {
        let node = &self.source().tree[id];
        let (callee, args) = self.copy_operands(id, true);
        self.call(callee, args, self.subst(node.ty), node.pos)
    }

    pub(super) fn copy_operands(&mut self, call: NodeId, now: bool) -> (Callee, Nodes) {
        let tree = &self.source().tree;
        let (&target, sources) = tree.kids(call).split_first().expect("a call has a callee");
        let mut args = Nodes::new();
        let (callee, name) = match tree[target].op {
            Op::Func(func) => (Callee::Func(self.frames[self.frame].subst.apply_func(func)), func.func().name),
            Op::Method(key) => {
                let receiver = self.copy(tree.kids(target)[0]);
                let (receiver, callee) = self.method_callee(receiver, key, now, tree[target].pos);
                args.push(receiver);
                (callee, key.name())
            }
            _ => (Callee::Value(self.copy(target)), Name::EMPTY),
        };
        args.extend(sources.iter().map(|&source| self.copy(source)));
        self.note_reflection(name, tree[target].ty, args.last().copied());
        (callee, args)
    }

    /// Resolves a method as far as the receiver's type, or the value that it is known to hold, allows. A call that
    /// is not made `now` stays dynamic, as it must not follow pointers in the receiver early.
    pub(super) fn method_callee(
        &mut self,
        mut receiver: NodeId,
        key: MethodKey,
        now: bool,
        pos: Pos,
    ) -> (NodeId, Callee) {
        let interface = self.ty(receiver);
        if let Some(concrete) = self
            .dynamic_type(receiver)
            .filter(|concrete| now && interface.is_interface() && concrete.implements(interface))
        {
            receiver = self.add(Op::Convert, concrete, pos, &[receiver]);
        }
        let (receiver, func) = self.select_method(receiver, key, pos);
        (receiver, func.map_or(Callee::Method(key), Callee::Func))
    }

    /// Notes a use of a method that may look up others by reflection, unless it is reflect's own implementation.
    pub(super) fn note_reflection(&mut self, name: Name, signature: Type, last_arg: Option<NodeId>) {
        let is_implementation = |func: &'static Func| {
            func.package.path == name!("reflect") && looks_up_methods(func.name, func.signature())
        };
        if looks_up_methods(name, self.subst(signature)) && !self.frames[self.frame].func.is_some_and(is_implementation)
        {
            let constant = last_arg.map(|arg| self.out.tree[arg].op);
            self.out.reflected.push(if let Some(Op::String(name)) = constant { Some(name) } else { None });
        }
    }

    pub(super) fn call(&mut self, callee: Callee, mut args: Nodes, ty: Type, pos: Pos) -> Called {
        let target = match callee {
            Callee::Func(func) => {
                if let Some(inlined) = self.inline_func(func, &args, ty, pos) {
                    return inlined;
                }
                self.add(Op::Func(func), func.signature(), pos, &[])
            }
            Callee::Method(key) => {
                let receiver = args.remove(0);
                let signature = self.ty(receiver).method(key).expect("the checker found this method").signature;
                self.add(Op::Method(key), signature, pos, &[receiver])
            }
            Callee::Value(value) => match self.out.tree[self.out.origin(value)].op {
                Op::Func(func) => {
                    let called = self.call(Callee::Func(func), args, ty, pos);
                    return self.after(value, called, pos);
                }
                Op::Closure(closure) => {
                    if let Some(inlined) = self.inline_closure(closure, value, &args, ty, pos) {
                        self.out.routines[closure].uses -= 1;
                        return self.after(value, inlined, pos);
                    }
                    self.out.routines[closure].calls += 1;
                    value
                }
                // A method value must not be taken for a dynamic call.
                Op::Method(_) => self.add(Op::Seq, self.ty(value), pos, &[value]),
                _ => value,
            },
        };
        args.insert(0, target);
        (self.add(Op::Call, ty, pos, &args), None)
    }

    /// Puts the effects of a callee expression, whose value is not needed, before the call.
    fn after(&mut self, callee: NodeId, (call, results): Called, pos: Pos) -> Called {
        if matches!(self.out.tree[callee].op, Op::Local(_) | Op::Closure(_) | Op::Func(_)) {
            return (call, results);
        }
        (self.add(Op::Seq, self.ty(call), pos, &[callee, call]), results)
    }

    pub(super) fn call_runtime(&mut self, name: Name, args: &[NodeId], pos: Pos) -> NodeId {
        let func = self.program.runtime_func(name);
        let ty = func.signature().signature().results.first().copied().unwrap_or(Type::void());
        let mut kids = Nodes::from_slice(args);
        kids.insert(0, self.add(Op::Func(func), func.signature(), pos, &[]));
        self.add(Op::Call, ty, pos, &kids)
    }

    pub(super) fn unpack_call(&mut self, sources: &[NodeId], pos: Pos) -> NodeId {
        let (&call, targets) = sources.split_last().expect("an unpacking has a source");
        let called = self.copy_call(call);
        let targets = self.copy_all(targets);
        self.unpack(targets, called, pos)
    }

    pub(super) fn unpack(&mut self, mut kids: Nodes, (call, results): Called, pos: Pos) -> NodeId {
        let statements = match results {
            Some(results) => {
                kids.extend(results.iter().map(|&result| self.read(result, pos)));
                [call, self.assign(&kids, pos)]
            }
            None if self.out.tree[call].op == Op::Seq => {
                let &[callee, call] = self.out.tree.kids(call) else { unreachable!("made by `after`") };
                [callee, self.unpack(kids, (call, None), pos)]
            }
            None => {
                kids.push(call);
                return self.stmt(Op::Unpack, pos, &kids);
            }
        };
        self.stmt(Op::Block, pos, &statements)
    }

    /// Whether a body of this cost may be inlined here.
    pub(super) fn admits(&self, body: &Body, root: NodeId, cost: u32) -> bool {
        let mut callers =
            std::iter::successors(Some(&self.frames[self.frame]), |frame| frame.caller.map(|at| &self.frames[at]));
        self.frames[self.frame].depth < MAX_DEPTH
            && (cost <= BIG_FUNCTION_BUDGET || self.out.tree.nodes().len() < BIG_FUNCTION)
            && !callers.any(|frame| std::ptr::eq(frame.body, body) && frame.root == Some(root))
    }

    fn inline_func(&mut self, func: FuncRef, args: &[NodeId], ty: Type, pos: Pos) -> Option<Called> {
        let unit = self.program.declared(func);
        let cost = cost::of_unit(self.program, unit).size;
        let is_hot = || self.frames[0].func.is_some_and(|top| cost::is_allocation_path(self.program, top, func.func()));
        if cost > cost::BUDGET && (cost >= cost::NEVER || !is_hot()) {
            return None;
        }
        let body = func.func().body();
        let top = &checked_body(func.func()).funcs[FuncId::TOP];
        if !self.admits(body, top.body, cost) {
            return None;
        }
        let frame = Frame {
            body,
            subst: func.subst(),
            func: Some(func.func()),
            root: Some(top.body),
            lexical: None,
            caller: Some(self.frame),
            depth: self.frames[self.frame].depth + 1,
            scope: self.push_scope(Scope::inlined(func.func().name)),
            exit: Exit::Return(Locals::new()),
        };
        let info = InlinedCall { name: unit.name(), start: top.pos };
        Some(self.within(frame, |this| this.inline_literal(FuncId::TOP, info, args, ty, pos)))
    }

    /// Inlines a function of the current frame's body.
    pub(super) fn inline_literal(
        &mut self,
        literal: FuncId,
        info: InlinedCall,
        args: &[NodeId],
        ty: Type,
        pos: Pos,
    ) -> Called {
        let body = self.source();
        let source = &body.funcs[literal];
        let params: Nodes = source.params.iter().map(|&param| self.declare_node(param, pos)).collect();
        let results: Locals = source.results.iter().map(|&result| self.declare(result)).collect();
        let last =
            body.tree.kids(source.body).last().map(|&last| &body.tree[last]).filter(|last| last.op == Op::Return);
        self.inline(params, args, results, last.map_or(Pos::NONE, |last| last.pos), info, ty, pos, |this, exit| {
            this.frames[this.frame].exit = exit;
            this.copy(source.body)
        })
    }

    fn declare_node(&mut self, source: Local, pos: Pos) -> NodeId {
        let local = self.declare(source);
        self.declaration(local, pos)
    }

    /// Binds the arguments, runs the body that `copy` makes, and yields the result.
    #[expect(clippy::too_many_arguments)]
    pub(super) fn inline(
        &mut self,
        mut params: Nodes,
        args: &[NodeId],
        results: Locals,
        last: Pos,
        info: InlinedCall,
        ty: Type,
        pos: Pos,
        copy: impl FnOnce(&mut Self, Exit) -> NodeId,
    ) -> Called {
        params.extend_from_slice(args);
        let mut kids = Nodes::from_slice(&[self.assign(&params, pos)]);
        let op = Op::Inlined(self.out.inlined.len() as u32);
        self.out.inlined.push(info);
        kids.extend(results.iter().map(|&result| self.declaration(result, pos)));
        let end = self.out.labels.push(false);
        let exit = Rc::new(InlinedExit {
            results: results.clone(),
            end,
            last,
            jumps: false.into(),
            returned: Vec::new().into(),
        });
        let body = copy(self, Exit::Inlined(exit.clone()));
        kids.push(self.stmt(op, pos, &[body]));
        if exit.jumps.get() {
            kids.push(self.stmt(Op::Label(end), pos, &[]));
        }
        self.note_results(&exit);
        kids.push(if let [result] = results[..] { self.read(result, pos) } else { self.nop() });
        (self.add(Op::Seq, ty, pos, &kids), Some(results))
    }

    /// Follows a result's value if there is one `return`, and its dynamic type if all that do not return nil agree.
    fn note_results(&mut self, exit: &InlinedExit) {
        let returned = exit.returned.borrow();
        for (index, &result) in
            exit.results.iter().enumerate().filter(|_| returned.iter().all(|values| !values.is_empty()))
        {
            let mut values = returned.iter().map(|values| values[index]);
            let agreed = if self.out.locals[result].ty.is_interface() {
                let mut present = values.filter(|&value| self.out.tree[value].op != Op::Zero);
                present
                    .next()
                    .filter(|&first| present.all(|value| self.dynamic_type(value) == self.dynamic_type(first)))
            } else if returned.len() == 1 && self.out.locals[result].name == Name::EMPTY {
                // A named result is left out: a closure may read it before the return.
                values.next().filter(|&value| !self.may_outlast_a_loop(value, exit))
            } else {
                None
            };
            agreed.into_iter().for_each(|value| self.note_value(result, value));
        }
    }

    /// Whether a returned value is a closure that may have been made in a loop. To inline that after the call would
    /// use the loop's variables outside it, where escape analysis takes them to be gone.
    fn may_outlast_a_loop(&self, value: NodeId, exit: &InlinedExit) -> bool {
        let mut jumped_back_to = self.out.labels.values().skip(exit.end.as_u32() as usize);
        matches!(self.out.tree[self.out.origin(value)].op, Op::Closure(_))
            && (exit.jumps.get() || jumped_back_to.any(|&label| label))
    }

    /// The only concrete type that an interface can hold.
    fn dynamic_type(&self, id: NodeId) -> Option<Type> {
        let origin = self.out.origin(id);
        let converted = self.out.tree[origin].op == Op::Convert && self.ty(origin).is_interface();
        converted.then(|| self.ty(self.out.tree.kids(origin)[0]))
    }
}

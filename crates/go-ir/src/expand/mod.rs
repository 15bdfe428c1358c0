//! Copies checked bodies into one [`Function`], in a single walk that substitutes type arguments, drops dead branches,
//! inlines calls, and turns range-over-func, `go` and `defer` into closures.
//!
//! Inlining is the same copy, made with a new [`Frame`]. A closure's body is copied last, and only if some use of the
//! closure was not inlined.

mod benchmark;
mod call;
mod closure;
mod expr;
mod range_func;
mod stmt;
mod wrapper;

use crate::{Function, Home, Program, Routine, Source, Unit, Variable};
use closure::{Closure, Scope};
use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use gallop_base::timing::{Phase, time};
use gallop_base::{Name, Pos};
use gallop_go_types::tree::{Body, FuncId, Label, Local, NodeId, Op};
use gallop_go_types::{Func, Subst, Type};
use range_func::RangeBody;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

type Nodes = SmallVec<[NodeId; 6]>;
type Locals = SmallVec<[Local; 2]>;

pub fn checked_body(func: &'static Func) -> &'static Body {
    let body = time(Phase::Check, || func.body());
    if let Some(error) = func.errors().first() {
        panic!("a function that was taken to be valid has an error: {error}");
    }
    body
}

pub fn expand(program: &Program, unit: &'static Unit) -> Function {
    let mut expander = Expander {
        program,
        out: Function::default(),
        frames: Vec::new(),
        frame: 0,
        routine: FuncId::TOP,
        locals: FxHashMap::default(),
        labels: FxHashMap::default(),
        placed: EntitySet::new(),
        closures: SecondaryMap::new(),
        scopes: Vec::new(),
        inlined_closures: 0,
    };
    expander.out.routines.push(Routine { name: unit.name(), ..Routine::default() });
    expander.top(unit);
    expander.copy_used_closures();
    expander.out
}

/// One copy of one function body, literal or loop body.
#[derive(Clone)]
struct Frame {
    body: &'static Body,
    subst: Subst<'static>,
    /// The declaration that the source is part of.
    func: Option<&'static Func>,
    /// The node being copied; with `body`, this tells when inlining would recurse.
    root: Option<NodeId>,
    /// The frame whose variables this one can see.
    lexical: Option<usize>,
    /// The frame that this copy was made for.
    caller: Option<usize>,
    depth: u32,
    scope: usize,
    exit: Exit,
}

/// What `return` does.
#[derive(Clone)]
enum Exit {
    Return(Locals),
    Inlined(Rc<InlinedExit>),
    /// Leaves the body of a range over a function, which is itself a function that returns as the second field says.
    Loop(Rc<RangeBody>, Box<Exit>),
}

/// A `return` in an inlined body assigns the results and jumps to its end.
struct InlinedExit {
    results: Locals,
    end: Label,
    /// The position of the body's last statement, which needs no jump.
    last: Pos,
    jumps: Cell<bool>,
    /// The operands of each `return`.
    returned: RefCell<Vec<Nodes>>,
}

struct Expander<'a> {
    program: &'a Program,
    out: Function,
    frames: Vec<Frame>,
    frame: usize,
    routine: FuncId,
    locals: FxHashMap<(usize, Local), Local>,
    labels: FxHashMap<(usize, Label), Label>,
    placed: EntitySet<Label>,
    closures: SecondaryMap<FuncId, Option<Closure>>,
    scopes: Vec<Scope>,
    inlined_closures: usize,
}

impl Expander<'_> {
    fn top(&mut self, unit: &'static Unit) {
        match unit.source {
            _ if self.program.refusal().is_some() => self.out.routines[FuncId::TOP].body = Some(self.nop()),
            Source::Declared(func) => {
                self.enter_top(
                    checked_body(func.func()),
                    func.subst(),
                    Some(func.func()),
                    Scope::new(unit.name(), false),
                );
                self.literal_routine(FuncId::TOP);
            }
            Source::Literal(package, index, literal) => {
                self.enter_top(
                    package.initializers()[index].body,
                    Subst::default(),
                    None,
                    Scope::new(unit.name(), true),
                );
                self.literal_routine(literal);
            }
            Source::Init(package, indices) => {
                let mut statements = Vec::new();
                let firsts = crate::names::first_literals(package);
                for &index in indices {
                    let body = package.initializers()[index].body;
                    self.enter_top(body, Subst::default(), None, Scope::new(unit.name(), false).after(firsts[index]));
                    self.inlined_closures = self.inlined_closures.max(firsts[firsts.len() - 1]);
                    statements.push(self.copy(body.funcs[FuncId::TOP].body));
                }
                let body = self.stmt(Op::Block, Pos::NONE, &statements);
                self.out.routines[FuncId::TOP].body = Some(body);
            }
            Source::Wrapper(receiver, key) => self.wrapper(receiver, key, false),
            Source::Bound(receiver, key) => self.wrapper(receiver, key, true),
        }
    }

    fn enter_top(&mut self, body: &'static Body, subst: Subst<'static>, func: Option<&'static Func>, scope: Scope) {
        self.inlined_closures = self.inlined_closures.max(body.funcs.len().saturating_sub(1));
        self.scopes.push(scope);
        self.frame = self.frames.len();
        self.frames.push(Frame {
            body,
            subst,
            func,
            root: body.funcs.get(FuncId::TOP).map(|top| top.body),
            lexical: None,
            caller: None,
            depth: 0,
            scope: self.scopes.len() - 1,
            exit: Exit::Return(Locals::new()),
        });
    }

    /// Runs `copy` in a new frame.
    fn within<T>(&mut self, frame: Frame, copy: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.frame, self.frames.len());
        self.frames.push(frame);
        let result = copy(self);
        self.frame = outer;
        result
    }

    /// Fills the current routine from a function of the current frame's body.
    fn literal_routine(&mut self, literal: FuncId) {
        let source = &self.source().funcs[literal];
        let params = source.params.iter().map(|&local| self.declare(local)).collect();
        let results: Locals = source.results.iter().map(|&local| self.declare(local)).collect();
        self.frames[self.frame].exit = Exit::Return(results.clone());
        let body = Some(self.copy(source.body));
        let routine = &mut self.out.routines[self.routine];
        (routine.params, routine.results, routine.body) = (params, results.into_vec(), body);
        (routine.pos, routine.end) = (source.pos, source.end);
    }

    fn source(&self) -> &'static Body {
        self.frames[self.frame].body
    }

    #[inline]
    fn subst(&self, ty: Type) -> Type {
        if !ty.is_generic() {
            return ty;
        }
        let Frame { subst, func, .. } = self.frames[self.frame];
        let ty = subst.apply(ty);
        self.program.admits(ty, func.map_or(Pos::NONE, |func| func.pos));
        ty
    }

    /// Gives a variable of the source a new copy in this frame.
    fn declare(&mut self, source: Local) -> Local {
        let data = self.source().locals[source];
        let local = self.temporary(self.subst(data.ty), data.pos);
        (self.out.locals[local].name, self.out.locals[local].mutated) = (data.name, data.mutated);
        self.locals.insert((self.frame, source), local);
        local
    }

    fn lookup(&self, source: Local) -> Local {
        std::iter::successors(Some(self.frame), |&frame| self.frames[frame].lexical)
            .find_map(|frame| self.locals.get(&(frame, source)).copied())
            .expect("a variable is declared before it is used")
    }

    fn temporary(&mut self, ty: Type, pos: Pos) -> Local {
        let (name, owner, home) = (Name::EMPTY, self.routine, Home::Anywhere);
        self.out.locals.push(Variable { name, ty, pos, owner, home, by_reference: false, mutated: false, value: None })
    }

    fn label(&mut self, source: Label) -> Label {
        *self.labels.entry((self.frame, source)).or_insert_with(|| self.out.labels.push(false))
    }

    #[inline]
    fn add(&mut self, op: Op, ty: Type, pos: Pos, kids: &[NodeId]) -> NodeId {
        self.out.tree.add(op, ty, pos, kids)
    }

    fn stmt(&mut self, op: Op, pos: Pos, kids: &[NodeId]) -> NodeId {
        self.add(op, Type::void(), pos, kids)
    }

    fn nop(&mut self) -> NodeId {
        self.stmt(Op::Nop, Pos::NONE, &[])
    }

    fn ty(&self, id: NodeId) -> Type {
        self.out.tree[id].ty
    }

    /// A node that reads a variable.
    fn read(&mut self, local: Local, pos: Pos) -> NodeId {
        let Variable { ty, value, .. } = self.out.locals[local];
        match value.map(|value| self.out.tree[value].op) {
            Some(constant @ (Op::Int(_) | Op::Float(_) | Op::String(_))) => return self.add(constant, ty, pos, &[]),
            Some(Op::Closure(closure)) => self.out.routines[closure].uses += 1,
            _ => {}
        }
        self.add(Op::Local(local), ty, pos, &[])
    }

    fn declaration(&mut self, local: Local, pos: Pos) -> NodeId {
        self.add(Op::Declare(local), self.out.locals[local].ty, pos, &[])
    }

    /// `local := value`
    fn define(&mut self, local: Local, value: NodeId, pos: Pos) -> NodeId {
        let target = self.declaration(local, pos);
        self.assign(&[target, value], pos)
    }

    /// `local = value`
    fn set(&mut self, local: Local, value: NodeId, pos: Pos) -> NodeId {
        let target = self.read(local, pos);
        self.stmt(Op::Assign, pos, &[target, value])
    }

    /// An `Assign`, which also notes what the variables that it declares will always hold.
    fn assign(&mut self, kids: &[NodeId], pos: Pos) -> NodeId {
        let (targets, values) = kids.split_at(kids.len() / 2);
        for (&target, &value) in targets.iter().zip(values) {
            if let Op::Declare(local) = self.out.tree[target].op {
                self.note_value(local, value);
            }
        }
        self.stmt(Op::Assign, pos, kids)
    }

    /// Notes the only value that a variable is given before it is read, unless it may change.
    fn note_value(&mut self, local: Local, value: NodeId) {
        let origin = self.out.origin(value);
        match self.out.tree[origin].op {
            _ if self.out.locals[local].mutated => return,
            Op::Closure(closure) => self.out.routines[closure].uses -= 1,
            Op::Int(_) | Op::Float(_) | Op::String(_) | Op::Func(_) => {}
            Op::Convert if self.ty(origin).is_interface() => {}
            _ => return,
        }
        self.out.locals[local].value = Some(origin);
    }

    fn copy_all(&mut self, sources: &[NodeId]) -> Nodes {
        sources.iter().map(|&source| self.copy(source)).collect()
    }

    fn copy(&mut self, id: NodeId) -> NodeId {
        let tree = &self.source().tree;
        let (node, kids) = (&tree[id], tree.kids(id));
        let (ty, pos) = (self.subst(node.ty), node.pos);
        let op = match node.op {
            Op::Local(local) => return self.read(self.lookup(local), pos),
            Op::Declare(local) => Op::Declare(self.declare(local)),
            Op::Func(func) => Op::Func(self.frames[self.frame].subst.apply_func(func)),
            Op::Closure(literal) => return self.literal(literal, ty, pos),
            Op::Method(_) | Op::MethodValue(_) | Op::MethodExpr(_) => return self.method_value(id),
            Op::Call => return self.copy_call(id).0,
            Op::Convert => {
                let operand = self.copy(kids[0]);
                return self.convert(operand, ty, pos);
            }
            Op::Not | Op::AndAnd | Op::OrOr => return self.logical(id),
            Op::Index | Op::Slice => return self.index_or_slice(id),
            Op::Sizeof(of) => Op::Int(self.subst(of).size() as i64),
            Op::Alignof(of) => Op::Int(self.subst(of).align() as i64),
            Op::Offsetof(depth) => return self.add(Op::Int(self.offset_of(kids[0], depth) as i64), ty, pos, &[]),
            Op::Block => return self.block(kids, pos),
            Op::Assign => return self.copy_assign(kids, pos),
            Op::Unpack if tree[kids[kids.len() - 1]].op == Op::Call => return self.unpack_call(kids, pos),
            Op::Go | Op::Defer => return self.go_or_defer(node.op, kids[0], pos),
            Op::Return => {
                let values = self.copy_all(kids);
                return self.leave(&self.frames[self.frame].exit.clone(), &values, pos);
            }
            Op::If => return self.copy_if(kids, pos),
            Op::For(labels) => return self.copy_for(labels, kids, pos),
            Op::Range(labels) => return self.copy_range(id, labels),
            Op::Switch(exit) => return self.copy_switch(exit, kids, pos),
            Op::TypeSwitch(exit) => Op::TypeSwitch(self.label(exit)),
            Op::Select(exit) => Op::Select(self.label(exit)),
            Op::Label(label) => {
                let label = self.label(label);
                self.placed.insert(label);
                Op::Label(label)
            }
            Op::Jump(label) => return self.jump(label, pos),
            op => op,
        };
        if kids.is_empty() {
            return self.add(op, ty, pos, &[]);
        }
        let kids = self.copy_all(kids);
        self.add(op, ty, pos, &kids)
    }

    fn next_routine(&self) -> FuncId {
        FuncId::new(self.out.routines.len())
    }
}

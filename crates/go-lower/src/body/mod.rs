//! Lowers a function's tree, and those of its closures, to SSA.
//!
//! Operands are evaluated in gc's order. In each statement, [`Lower::hoist`] first evaluates the calls, receives and other
//! ordered operations from left to right and pins their values; variables are read afterwards.

mod assign;
mod builtin;
mod call;
mod collect;
mod convert;
mod defer;
mod expr;
mod idiom;
mod intrinsic;
mod literal;
mod range;
mod select;
mod stmt;
mod switch;
mod variables;

use crate::abi::{Abi, Convention};
use crate::emit::{Emit, Place};
use crate::{Context, Definition};
use cranelift_entity::SecondaryMap;
use gallop_base::{Diagnostic, Pos};
use gallop_go_ir::{Function, Home, Routine, Source, Unit};
use gallop_go_types::tree::{FuncId, Label, Local, NodeId, Op, Tree};
use gallop_go_types::{Pragmas, Type};
use gallop_object::{Class, Fact, Sym};
use gallop_ssa::{Block, Header, Inline, Slot};
use std::ops::{Deref, DerefMut, Range};
use variables::Storage;

/// What the routines of one function share. Each entry is set before it is read, so nothing needs clearing between them.
#[derive(Default)]
struct Tables {
    storage: SecondaryMap<Local, Storage>,
    labels: SecondaryMap<Label, Option<Block>>,
    /// For a node that has been evaluated, one more than its place in `values`.
    pinned: SecondaryMap<NodeId, u32>,
    values: Vec<Place>,
    /// The closures that have been made and are yet to be lowered.
    closures: Vec<FuncId>,
    /// The slice variables that have been appended to.
    appended: cranelift_entity::EntitySet<Local>,
    /// Found when the first routine is lowered.
    may_be_collected: Option<Vec<Local>>,
    statics: u32,
}

struct Lower<'a> {
    emit: Emit<'a>,
    function: &'a Function,
    tree: &'a Tree,
    routine: &'a Routine,
    /// The symbol of the whole function.
    sym: Sym,
    abi: &'static Abi,
    result_slots: Vec<Option<Slot>>,
    open_defers: Option<defer::OpenDefers>,
    collected: collect::Collected,
    tables: &'a mut Tables,
    out: &'a mut Definition,
    /// This code runs at most once.
    once: bool,
    inline: Option<Inline>,
    /// The positions that the builder's location stands for.
    line: Range<Pos>,
    /// The body of the next case of the innermost switch.
    next_case: Option<Block>,
}

impl<'a> Deref for Lower<'a> {
    type Target = Emit<'a>;

    fn deref(&self) -> &Emit<'a> {
        &self.emit
    }
}

impl DerefMut for Lower<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.emit
    }
}

pub fn lower(cx: &Context, unit: &'static Unit, sym: Sym, out: &mut Definition) {
    let function = &*cx.program.take(unit);
    let in_runtime = unit.package().is_some_and(gallop_go_ir::is_runtime_package);
    if in_runtime {
        refuse_hidden_allocations(function, out);
    }
    let mut tables = Tables { closures: vec![FuncId::TOP], ..Tables::default() };
    while let Some(id) = tables.closures.pop() {
        let routine = &function.routines[id];
        let types = |locals: &[Local]| locals.iter().map(|&local| function.locals[local].ty).collect::<Vec<_>>();
        let abi = Abi::of(Type::func(types(&routine.params), types(&routine.results), false), Convention::Registers);
        let (top, start) = (id == FuncId::TOP, routine.pos.position());
        let header = Header {
            nosplit: top && unit.has(Pragmas::NOSPLIT),
            systemstack: top && unit.has(Pragmas::SYSTEMSTACK),
            unpreemptible: in_runtime,
            wrapper: routine.wrapper,
            ..Header::new(
                if top { sym } else { Sym::new(routine.name, Class::Internal) },
                start.file,
                start.line,
                abi.size,
            )
        };
        let mut lower = Lower {
            emit: Emit::new(cx, header),
            function,
            tree: &function.tree,
            routine,
            sym,
            abi,
            result_slots: Vec::new(),
            open_defers: None,
            collected: Default::default(),
            tables: &mut tables,
            out,
            once: top && matches!(unit.source, Source::Init(..)),
            inline: None,
            line: Pos::NONE..Pos::NONE,
            next_case: None,
        };
        lower.routine_body();
        let mut lowered = crate::Lowered { pos: routine.pos, arg_info: abi.arg_info(), ..lower.emit.finish() };
        if top {
            lowered.facts.extend(
                function.reflected.iter().map(|name| name.map_or(Fact::ReflectsAllMethods, Fact::ReflectsMethod)),
            );
            lowered.forbids_barriers = unit.has(Pragmas::NOWRITEBARRIER | Pragmas::NOWRITEBARRIERREC);
        }
        out.funcs.push(lowered);
    }
}

/// The runtime's code often runs where it cannot allocate.
fn refuse_hidden_allocations(function: &Function, out: &mut Definition) {
    let mut refuse = |pos, what: &str| {
        out.errors.push(Diagnostic::new(pos, format!("{what} escapes to heap, not allowed in runtime")))
    };
    for variable in function.locals.values().filter(|variable| variable.home == Home::Heap) {
        refuse(variable.pos, variable.name.as_str());
    }
    let nodes = || function.tree.nodes().iter();
    let is_started = |closure| nodes().any(|(id, node)| node.op == Op::Go && function.tree.kids(id)[0] == closure);
    for (id, node) in nodes() {
        if let Op::Closure(closure) = node.op
            && function.escaping.contains(id)
            && !function.routines[closure].captures.is_empty()
            && !is_started(id)
        {
            refuse(node.pos, "func literal");
        }
    }
}

impl<'a> Lower<'a> {
    #[inline]
    fn op(&self, id: NodeId) -> Op {
        self.tree[id].op
    }

    #[inline]
    fn ty(&self, id: NodeId) -> Type {
        self.tree[id].ty
    }

    #[inline]
    fn kids(&self, id: NodeId) -> &'a [NodeId] {
        self.tree.kids(id)
    }

    fn escapes(&self, id: NodeId) -> bool {
        self.function.escaping.contains(id)
    }

    /// Gives the following instructions the position of a node.
    #[inline]
    fn at(&mut self, id: NodeId) {
        self.at_pos(self.tree[id].pos);
    }

    #[inline]
    fn at_pos(&mut self, pos: Pos) {
        if !self.line.contains(&pos) && pos != Pos::NONE {
            let (position, line) = pos.position_and_extent();
            let loc = self.emit.b.add_location(position.file, position.line, self.inline);
            self.b.set_location(loc);
            self.line = line;
        }
    }

    fn label(&mut self, label: Label) -> Block {
        *self.tables.labels[label].get_or_insert_with(|| self.emit.b.new_block())
    }

    fn pin(&mut self, id: NodeId, value: Place) {
        self.tables.values.push(value);
        self.tables.pinned[id] = self.tables.values.len() as u32;
    }

    #[inline]
    fn pinned(&self, id: NodeId) -> Option<&Place> {
        self.tables.pinned[id].checked_sub(1).map(|index| &self.tables.values[index as usize])
    }

    /// Evaluates a node now, so that later evaluation yields today's value.
    fn freeze(&mut self, id: NodeId) {
        let (value, ty) = (self.expr(id), self.ty(id));
        let value = self.snapshot(value, ty);
        self.pin(id, value);
    }

    /// Evaluates the ordered operations in an expression.
    fn hoist(&mut self, id: NodeId) {
        use Op::*;
        let ordered = match self.op(id) {
            Local(_) | Int(_) | String(_) | Func(_) | Nop => return,
            Call | Seq | Recv | AndAnd | OrOr | Slice | Assert | MapLit | Make | Len | Cap | Append | AppendSlice
            | Copy => true,
            Min | Max | Recover | Complex | Real | Imag => true,
            Convert => match self.ty(self.kids(id)[0]).under() {
                from if from == gallop_go_types::Type::STRING => !self.ty(id).is_interface(),
                // A pointer that a call returns as a number must be seen by the collector before the next call.
                _ => {
                    self.ty(id).under() == gallop_go_types::Type::UNSAFE_POINTER
                        && matches!(self.op(self.kids(id)[0]), Call | Seq)
                }
            },
            _ => false,
        };
        if !ordered {
            self.hoist_all(self.kids(id));
        } else if self.pinned(id).is_none() {
            let value = self.compute(id);
            self.pin(id, value);
        }
    }

    fn hoist_all(&mut self, ids: &[NodeId]) {
        ids.iter().for_each(|&id| self.hoist(id));
    }

    /// Evaluates an expression that is not part of a larger one.
    fn evaluate(&mut self, id: NodeId) -> Place {
        self.hoist(id);
        self.expr(id)
    }
}

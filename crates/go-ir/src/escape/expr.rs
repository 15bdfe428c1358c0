//! Where the pointers in an expression come from.

use super::graph::{HEAP, UNREACHED};
use super::{Analysis, Hole, location, needs_summary};
use crate::Intrinsic;
use crate::TypeExt;
use gallop_go_types::tree::{BinaryOp, NodeId, Op};
use gallop_go_types::{Basic, FuncRef, Pragmas, Type, TypeKind};
use smallvec::SmallVec;

/// The hole for an interface whose value, of type `ty`, goes to `hole`.
pub(super) fn unboxed(hole: Hole, ty: Type) -> Hole {
    if ty.is_interface() || ty.is_direct() { hole } else { hole.deref() }
}

fn element_has_pointers(slice: Type) -> bool {
    matches!(slice.under().kind(), TypeKind::Slice(element) if element.has_pointers())
}

fn has_pointers_besides_strings(ty: Type) -> bool {
    match ty.under().kind() {
        _ if !ty.has_pointers() => false,
        TypeKind::Struct(fields) => fields.iter().any(|field| has_pointers_besides_strings(field.ty)),
        TypeKind::Array(element, length) => *length > 0 && has_pointers_besides_strings(*element),
        _ => !ty.is_string(),
    }
}

impl Analysis<'_> {
    fn discard(&mut self, ids: &[NodeId]) {
        ids.iter().for_each(|&id| self.expr(Hole::DISCARD, id));
    }

    pub(super) fn expr(&mut self, mut hole: Hole, id: NodeId) {
        let tree = &self.function.tree;
        let (ty, kids) = (tree[id].ty, tree.kids(id));
        if hole.0.is_some() && hole.1 >= 0 && ty.ptr_bytes() == 0 {
            hole = Hole::DISCARD;
        }
        match tree[id].op {
            Op::Local(local) => {
                self.mention(local);
                self.flow(hole, location(local));
            }
            Op::Closure(closure) => {
                let storage = self.allocate(hole, id, 0).0.expect("an allocation has a location");
                let captures = self.routine(closure);
                self.closed.push((closure, storage, captures));
            }
            Op::Method(_) => {
                self.allocate(hole, id, 0);
                self.expr(Hole::HEAP, kids[0]);
            }
            Op::MethodValue(func) => {
                let results = [Hole::HEAP; super::TRACKED_RESULTS];
                let holes = [self.allocate(hole, id, tree[kids[0]].ty.size()), self.parameter(func, 0, &results)];
                let hole = self.tee(&holes);
                self.expr(hole, kids[0]);
            }
            Op::Binary(BinaryOp::Add) if ty.is_string() => {
                self.allocate(hole, id, 0);
                self.discard(kids);
            }
            Op::AddrOf => {
                if let Some(local) = self.variable_of(kids[0]) {
                    self.usage[local].address_taken = true;
                }
                self.expr(hole.address(), kids[0]);
            }
            Op::Deref => self.expr(hole.deref(), kids[0]),
            Op::Field(_) | Op::Element(_) | Op::UnsafeData => self.expr(hole, kids[0]),
            Op::Index => {
                let hole = match tree[kids[0]].ty.under().kind() {
                    TypeKind::Array(..) => hole,
                    TypeKind::Slice(_) => hole.deref(),
                    _ => Hole::DISCARD,
                };
                self.expr(hole, kids[0]);
                self.discard(&kids[1..]);
            }
            Op::Slice | Op::UnsafeAdd | Op::UnsafeSlice => {
                self.expr(hole, kids[0]);
                self.discard(&kids[1..]);
            }
            Op::Convert => self.convert(hole, id, kids[0]),
            Op::Assert => self.expr(unboxed(hole, ty), kids[0]),
            Op::Call => self.call(&[hole], id),
            Op::Seq => {
                let (&value, statements) = kids.split_last().expect("a sequence has a value");
                let outer = self.rank;
                statements.iter().for_each(|&statement| self.stmt(statement));
                self.rank = outer;
                self.expr(hole, value);
            }
            Op::StructLit | Op::ArrayLit | Op::Min | Op::Max => kids.iter().for_each(|&kid| self.expr(hole, kid)),
            Op::SliceLit(_) | Op::New => {
                let size = match (tree[id].op, ty.under().kind()) {
                    (Op::SliceLit(length), TypeKind::Slice(element)) => element.size().saturating_mul(length),
                    (_, TypeKind::Pointer(target)) => target.size(),
                    _ => 0,
                };
                let contents = self.allocate(hole, id, size);
                kids.iter().for_each(|&kid| self.expr(contents, kid));
            }
            Op::MapLit => {
                self.allocate(hole, id, 0);
                kids.iter().for_each(|&kid| self.expr(Hole::HEAP, kid));
            }
            Op::Make => {
                let count =
                    kids.iter().rev().find(|&&kid| tree[kid].op != Op::Nop).and_then(|&kid| self.function.as_int(kid));
                let size = match (ty.under().kind(), count) {
                    (TypeKind::Slice(element), Some(count)) => element.size().saturating_mul(count as u64),
                    _ => 0,
                };
                self.allocate(hole, id, size);
                self.discard(kids);
            }
            Op::Append | Op::AppendSlice => {
                // It may start in a buffer in the frame, which is used once and so outlasts any loop.
                let rank = std::mem::replace(&mut self.rank, (self.open.len() as u32 - 1) * super::CLOSURE_RANK + 1);
                self.allocate(hole, id, 0);
                self.rank = rank;
                // Growing copies the old elements to the heap.
                let copied = if element_has_pointers(ty) { Hole::HEAP.deref() } else { Hole::DISCARD };
                let both = if copied.0.is_some() { self.tee(&[hole, copied]) } else { hole };
                self.expr(both, kids[0]);
                let added = if tree[id].op == Op::Append { Hole::HEAP } else { copied };
                kids[1..].iter().for_each(|&kid| self.expr(added, kid));
            }
            Op::Copy => {
                self.discard(&kids[..1]);
                self.expr(
                    if element_has_pointers(tree[kids[1]].ty) { Hole::HEAP.deref() } else { Hole::DISCARD },
                    kids[1],
                );
            }
            Op::Panic => self.expr(Hole::HEAP, kids[0]),
            _ => self.discard(kids),
        }
    }

    fn convert(&mut self, hole: Hole, id: NodeId, operand: NodeId) {
        let (to, from) = (self.function.tree[id].ty, self.function.tree[operand].ty);
        match (to.under().kind(), from.under().kind()) {
            (TypeKind::Interface(_), _) if !from.is_interface() && !from.is_direct() => {
                let contents = self.allocate(hole, id, from.size());
                self.expr(contents, operand);
            }
            (TypeKind::Basic(Basic::UnsafePointer), TypeKind::Basic(Basic::Uintptr)) => self.uintptr(hole, operand),
            (TypeKind::Array(..), TypeKind::Slice(_)) => self.expr(hole.deref(), operand),
            (TypeKind::Interface(_), _) | (_, TypeKind::Interface(_)) => self.expr(unboxed(hole, to), operand),
            _ if to.is_string() != from.is_string() => {
                self.allocate(hole, id, 0);
                self.discard(&[operand]);
            }
            _ => self.expr(hole, operand),
        }
    }

    /// Follows pointers through arithmetic on `uintptr`, within one expression.
    pub(super) fn uintptr(&mut self, hole: Hole, id: NodeId) {
        let tree = &self.function.tree;
        let kids = tree.kids(id);
        match tree[id].op {
            Op::Convert if tree[kids[0]].ty.under() == Type::UNSAFE_POINTER => self.expr(hole, kids[0]),
            Op::Convert if tree[kids[0]].ty.under() == tree[id].ty.under() => self.uintptr(hole, kids[0]),
            Op::Binary(BinaryOp::Shl | BinaryOp::Shr) => {
                self.uintptr(hole, kids[0]);
                self.discard(&kids[1..]);
            }
            Op::Neg | Op::Complement | Op::Binary(_) | Op::Element(_) => {
                kids.iter().for_each(|&kid| self.uintptr(hole, kid))
            }
            Op::Field(_) if self.function.is_header_data(id) => self.expr(hole.deref(), tree.kids(kids[0])[0]),
            _ => self.discard(&[id]),
        }
    }

    pub(super) fn call(&mut self, results: &[Hole], id: NodeId) {
        let tree = &self.function.tree;
        let (&callee, args) = tree.kids(id).split_first().expect("a call has a callee");
        match (tree[callee].op, tree[self.function.origin(callee)].op) {
            (Op::Func(func), _) => self.static_call(func, results, args),
            (Op::Method(_), _) => tree.kids(callee).iter().chain(args).for_each(|&arg| self.expr(Hole::HEAP, arg)),
            (_, Op::Closure(closure)) => {
                let routine = &self.function.routines[closure];
                self.discard(&[callee]);
                routine
                    .params
                    .iter()
                    .zip(args)
                    .for_each(|(&param, &arg)| self.expr(Hole(Some(location(param)), 0), arg));
                routine.results.iter().zip(results).for_each(|(&result, &hole)| self.flow(hole, location(result)));
            }
            _ => {
                self.discard(&[callee]);
                args.iter().for_each(|&arg| self.expr(Hole::HEAP, arg));
            }
        }
    }

    fn static_call(&mut self, func: FuncRef, results: &[Hole], args: &[NodeId]) {
        let tree = &self.function.tree;
        let unit = self.program.declared(func);
        for (index, &arg) in args.iter().enumerate() {
            let ty = tree[arg].ty;
            match unit.intrinsic {
                Some(Intrinsic::FuncPcAbi0 | Intrinsic::FuncPcInternal | Intrinsic::KeepAlive) => self.discard(&[arg]),
                Some(Intrinsic::EscapeNonString) => {
                    self.expr(if has_pointers_besides_strings(ty) { Hole::HEAP } else { Hole::DISCARD }, arg);
                }
                _ if unit.has(Pragmas::UINTPTR_ESCAPES) && ty.is_integer() => self.uintptr(Hole::HEAP, arg),
                _ if unit.has(Pragmas::UINTPTR_ESCAPES)
                    && matches!(tree[arg].op, Op::SliceLit(_))
                    && !element_has_pointers(ty) =>
                {
                    self.allocate(Hole::HEAP, arg, 0);
                    tree.kids(arg).iter().for_each(|&element| self.uintptr(Hole::HEAP, element));
                }
                _ if ty.ptr_bytes() == 0 => self.discard(&[arg]),
                _ => {
                    let hole = self.parameter(func, index, results);
                    self.expr(hole, arg);
                }
            }
        }
    }

    /// The hole for an argument of a call whose results go to `results`.
    fn parameter(&mut self, func: FuncRef, index: usize, results: &[Hole]) -> Hole {
        if !needs_summary(func) {
            let keeps = !func.func().has_body && !func.func().pragmas.has(Pragmas::NOESCAPE);
            return if keeps { Hole::HEAP } else { Hole::DISCARD };
        }
        let Some(leaks) = (self.summary_of)(self.program.declared(func)).0.get(index) else { return Hole::DISCARD };
        let holes: SmallVec<[Hole; 4]> = [(&Hole(Some(HEAP), 0), &leaks.heap)]
            .into_iter()
            .chain(results.iter().zip(&leaks.results))
            .filter(|&(hole, &derefs)| hole.0.is_some() && derefs != UNREACHED)
            .map(|(hole, &derefs)| Hole(hole.0, hole.1 + i32::from(derefs)))
            .collect();
        self.tee(&holes)
    }
}

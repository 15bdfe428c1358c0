//! Tests that a body keeps the promises of [`crate::tree`], on which code generation relies without looking.

use crate::basic::Class;
use crate::tree::{BinaryOp, Body, FuncId, NodeId, Op};
use crate::{MethodKey, Type, TypeKind};
use cranelift_entity::EntityRef;
use gallop_base::Diagnostic;

struct Verifier<'a> {
    body: &'a Body,
    func: FuncId,
    seen: Vec<bool>,
    declared: Vec<bool>,
    faults: Vec<Diagnostic>,
}

impl Body {
    /// The nodes that break a rule of the tree. Meant for a body without errors.
    pub fn verify(&self) -> Vec<Diagnostic> {
        let (seen, declared) = (vec![false; self.tree.nodes().len()], vec![false; self.locals.len()]);
        let mut verifier = Verifier { body: self, func: FuncId::TOP, seen, declared, faults: Vec::new() };
        verifier.function(FuncId::TOP);
        verifier.faults
    }
}

/// The type of an element of an array, slice, string or map, or of the array that a pointer points to.
fn element(ty: Type) -> Option<Type> {
    match *ty.core_kind() {
        TypeKind::Array(elem, _) | TypeKind::Slice(elem) | TypeKind::Map(_, elem) | TypeKind::Chan(elem, _) => {
            Some(elem)
        }
        TypeKind::Pointer(array) => element(array),
        _ => ty.is(Class::STRING).then_some(Type::BYTE),
    }
}

fn key(ty: Type) -> Option<Type> {
    if let TypeKind::Map(key, _) = ty.terms().next().unwrap_or(ty).under().kind() { Some(*key) } else { None }
}

fn method_type(receiver: Type, key: MethodKey) -> Option<Type> {
    receiver.select_method(key).map(|found| found.member.ty())
}

impl Verifier<'_> {
    fn function(&mut self, id: FuncId) {
        let (outer, func) = (std::mem::replace(&mut self.func, id), &self.body.funcs[id]);
        func.params.iter().chain(&func.results).for_each(|local| self.declared[local.index()] = true);
        self.walk(func.body);
        self.func = outer;
    }

    fn walk(&mut self, id: NodeId) {
        let (node, kids) = (self.body.tree[id], self.body.tree.kids(id));
        match node.op {
            Op::Declare(local) => self.declared[local.index()] = true,
            Op::Closure(func) => self.function(func),
            _ => {}
        }
        kids.iter().for_each(|&kid| self.walk(kid));
        let types: Vec<Type> = kids.iter().map(|&kid| self.body.tree[kid].ty).collect();
        let is_shared = std::mem::replace(&mut self.seen[id.index()], true);
        if is_shared || node.ty.is_untyped() || node.ty.is_broken() || !self.is_well_formed(id, &types) {
            self.faults.push(Diagnostic::new(
                node.pos,
                format!("bad {:?} of type {} with operands {types:?}", node.op, node.ty),
            ));
        }
    }

    fn is_place(&self, id: NodeId) -> bool {
        let tree = &self.body.tree;
        match (tree[id].op, tree.kids(id)) {
            (Op::Local(local), _) => self.body.locals[local].mutated,
            (Op::Global(_) | Op::Deref | Op::Declare(_) | Op::Blank, _) => true,
            (Op::Field(_), &[whole]) => self.is_place(whole),
            (Op::Index, &[whole, _]) => {
                !matches!(tree[whole].ty.under().kind(), TypeKind::Array(..)) || self.is_place(whole)
            }
            _ => false,
        }
    }

    fn is_well_formed(&self, id: NodeId, types: &[Type]) -> bool {
        use BinaryOp::*;
        let (tree, void) = (&self.body.tree, Type::void());
        let (op, ty, kids) = (tree[id].op, tree[id].ty, tree.kids(id));
        let is_index = |ty: &Type| *ty == void || ty.all(Class::INTEGER);
        let is_condition = |ty: Type| ty.all(Class::BOOL);
        match (op, types) {
            (Op::Nop, []) => ty == void && tree[id].pos != gallop_base::Pos::NONE,
            (Op::Int(_), []) => ty.is(Class::INTEGER.or(Class::BOOL)),
            (Op::Float(_), []) => ty.is(Class::FLOAT),
            (Op::String(_), []) => ty.is(Class::STRING),
            (Op::Zero, []) => ty.has_nil(),
            (Op::Local(local) | Op::Declare(local), []) => {
                self.declared[local.index()] && ty == self.body.locals[local].ty
            }
            (Op::Global(var), []) => ty == var.ty(),
            (Op::Func(func), []) => ty == func.signature() && func.args().len() == func.func().type_params().len(),
            (Op::Method(key), &[x]) => (x.is_interface() || x.is_param()) && method_type(x, key) == Some(ty),
            (Op::MethodValue(func), &[x]) => func.receiver() == Some(x) && func.method_signature() == ty,
            (Op::MethodExpr(key), []) => ty.as_signature().is_some_and(|s| method_type(s.params[0], key).is_some()),
            (Op::Neg | Op::Not | Op::Complement, &[x]) => x == ty,
            (Op::Binary(Shl | Shr), &[x, count]) => x == ty && x.all(Class::INTEGER) && count.all(Class::INTEGER),
            (Op::Binary(Eq | Ne | Lt | Le | Gt | Ge), &[x, y]) => x == y && is_condition(ty),
            (Op::Binary(_) | Op::AndAnd | Op::OrOr | Op::Min | Op::Max, [_, ..]) => types.iter().all(|&x| x == ty),
            (Op::Update(op), &[x, y]) => self.is_place(kids[0]) && (x == y || matches!(op, Shl | Shr)),
            (Op::AddrOf, &[x]) => ty == Type::pointer(x) && self.is_place(kids[0]),
            (Op::Deref, &[x]) => x.core().and_then(Type::pointee) == Some(ty),
            (Op::Field(index), &[x]) => x.as_struct().is_some_and(|fields| fields[index as usize].ty == ty),
            (Op::Index, &[x, index]) => {
                (x.is_param() || element(x) == Some(ty)) && key(x).map_or(is_index(&index), |key| key == index)
            }
            (Op::Slice, [x, bounds @ ..]) => {
                !matches!(x.under().kind(), TypeKind::Array(..)) && bounds.iter().all(is_index)
            }
            (Op::Convert, &[x]) => x != ty && (ty.is_param() || x.convertible_to(ty, crate::LATEST_VERSION)),
            (Op::Assert, &[x]) => x.is_interface(),
            (Op::Recv, &[x]) => element(x) == Some(ty),
            (Op::Send, &[channel, x]) => element(channel) == Some(x),
            (Op::Call, [callee, args @ ..]) => callee.core().and_then(Type::as_signature).is_some_and(|signature| {
                *signature.params == *args && ty == if let [only] = signature.results[..] { only } else { void }
            }),
            (Op::Seq | Op::Element(_), [.., last]) => *last == ty,
            (Op::StructLit, _) => kids.iter().all(|&kid| match (tree[kid].op, ty.core_kind()) {
                (Op::Element(index), TypeKind::Struct(fields)) => fields[index as usize].ty == tree[kid].ty,
                _ => false,
            }),
            (Op::ArrayLit | Op::SliceLit(_), _) => types.iter().all(|&x| element(ty) == Some(x)),
            (Op::MapLit, _) => types.chunks(2).all(|entry| key(ty) == Some(entry[0]) && element(ty) == Some(entry[1])),
            (Op::New, &[x]) => x == void || ty.core().and_then(Type::pointee) == Some(x),
            (Op::Make, [_, _]) => types.iter().all(is_index),
            (Op::Append, [slice, elems @ ..]) => *slice == ty && elems.iter().all(|&x| element(ty) == Some(x)),
            (Op::AppendSlice | Op::Copy, &[to, from]) => from.is_param() || element(to) == element(from),
            (Op::Delete, &[map, x]) => key(map) == Some(x),
            (Op::Panic, &[x]) => x == Type::any(),
            (Op::Complex, &[x, y]) => x == y && x.is(Class::FLOAT) && ty.size() == 2 * x.size(),
            (Op::Assign, _) => {
                let (targets, values) = types.split_at(types.len() / 2);
                targets == values && kids[..targets.len()].iter().all(|&target| self.is_place(target))
            }
            (Op::Unpack, [targets @ .., source]) => match tree.kids(kids[targets.len()]) {
                &[callee, ..] if *source == void => {
                    tree[callee].ty.core().and_then(Type::as_signature).is_some_and(|s| *s.results == *targets)
                }
                _ => targets == [*source, Type::BOOL],
            },
            (Op::Return, _) => {
                let results = self.body.funcs[self.func].results.iter().map(|&result| self.body.locals[result].ty);
                types.is_empty() || results.eq(types.iter().copied())
            }
            (Op::If, &[condition, _, _]) => is_condition(condition),
            (Op::For(_), &[_, condition, _, _]) => condition == void || is_condition(condition),
            (Op::Range(_), [_, _, _, _]) => {
                kids[..2].iter().all(|&kid| matches!(tree[kid].op, Op::Nop | Op::Declare(_)))
            }
            (Op::Switch(_), &[tag, ..]) => {
                kids[1..].iter().flat_map(|&case| tree.kids(case).iter().rev().skip(1)).all(|&value| {
                    let value = tree[value];
                    if tag == void {
                        is_condition(value.ty)
                    } else {
                        value.ty == tag && matches!(value.op, Op::Int(_) | Op::String(_))
                    }
                })
            }
            (Op::TypeSwitch(_), &[x, ..]) => x.is_interface(),
            (Op::Closure(_) | Op::Recover | Op::Sizeof(_) | Op::Alignof(_) | Op::Blank | Op::Type, []) => ty != void,
            (
                Op::Len | Op::Cap | Op::Real | Op::Imag | Op::UnsafeData | Op::Offsetof(_) | Op::Clear | Op::Close,
                &[x],
            ) => x != void,
            (Op::UnsafeAdd | Op::UnsafeSlice, &[_, count]) => count.all(Class::INTEGER),
            (Op::Fallthrough | Op::Label(_) | Op::Jump(_), []) | (Op::Go | Op::Defer, [_]) => ty == void,
            (Op::Block | Op::Case | Op::Select(_) | Op::Print { .. }, _) => ty == void,
            _ => false,
        }
    }
}

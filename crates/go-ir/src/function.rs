//! A function after expansion.
//!
//! Its tree has the checker's form, with these differences:
//! - No type is generic; `Sizeof`, `Alignof` and `Offsetof` are constants, and no `Convert` is between identical types.
//! - The receiver of a `Method` is an interface, and the operand of an `Index` is never a pointer.
//! - A `Convert` from an interface to a concrete type is an assertion that fails only for nil, as a method call does.
//! - No `Range` is over a function.
//! - The child of `Go` and `Defer` is a value of type `func()`. In the body of a range over a function, `Defer` has a
//!   second child: the token of the frame that it belongs to.
//! - Branches that constants rule out are gone, and calls may be replaced by `Inlined` bodies.

use cranelift_entity::{EntitySet, PrimaryMap};
use gallop_base::{Name, Pos, name};
use gallop_go_types::tree::{FuncId, Label, Local, NodeId, Op, Tree};
use gallop_go_types::{Type, TypeKind};

/// Where a variable has to live.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Home {
    /// Nothing takes its address.
    Anywhere,
    Frame,
    Heap,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: Name,
    pub ty: Type,
    pub pos: Pos,
    pub owner: FuncId,
    pub home: Home,
    /// Closures hold its address rather than a copy.
    pub by_reference: bool,
    /// It may change after its declaration.
    pub(crate) mutated: bool,
    /// The constant or function that it always holds, or a conversion from the only dynamic type that it can have.
    pub(crate) value: Option<NodeId>,
}

/// The function itself, or a closure in it.
#[derive(Clone, Debug, Default)]
pub struct Routine {
    pub name: Name,
    pub params: Vec<Local>,
    pub results: Vec<Local>,
    /// `None` for a closure that was inlined wherever it is used.
    pub body: Option<NodeId>,
    pub pos: Pos,
    pub end: Pos,
    pub wrapper: bool,
    pub defers: bool,
    /// In order of first use. The top routine has one only if it is a method value: the receiver.
    pub captures: Vec<Local>,
    /// How many expressions yield this closure, and how many of those are calls to it.
    pub(crate) uses: u32,
    pub(crate) calls: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct InlinedCall {
    pub name: Name,
    pub start: Pos,
}

#[derive(Default)]
pub struct Function {
    pub tree: Tree,
    pub locals: PrimaryMap<Local, Variable>,
    pub routines: PrimaryMap<FuncId, Routine>,
    /// Whether a later statement jumps back to each label.
    pub labels: PrimaryMap<Label, bool>,
    pub inlined: Vec<InlinedCall>,
    /// The nodes whose storage must be on the heap.
    pub escaping: EntitySet<NodeId>,
    /// The methods that it looks up by reflection; `None` stands for all of them.
    pub reflected: Vec<Option<Name>>,
}

impl Function {
    /// The node that gives `id` its value, looking through variables that never change and through conversions that
    /// keep the function or the dynamic type.
    pub fn origin(&self, mut id: NodeId) -> NodeId {
        loop {
            let kids = self.tree.kids(id);
            id = match self.tree[id].op {
                Op::Seq => kids[kids.len() - 1],
                Op::Local(local) => return self.locals[local].value.unwrap_or(id),
                Op::Convert | Op::Assert => {
                    match (self.tree[id].ty.under().kind(), self.tree[kids[0]].ty.under().kind()) {
                        (TypeKind::Func(_), TypeKind::Func(_)) | (TypeKind::Interface(_), TypeKind::Interface(_)) => {
                            kids[0]
                        }
                        _ => return id,
                    }
                }
                _ => return id,
            }
        }
    }

    /// The value of an integer or boolean node that is a constant.
    pub fn as_int(&self, id: NodeId) -> Option<i64> {
        if let Op::Int(value) = self.tree[id].op { Some(value) } else { None }
    }

    /// The outermost struct or array that a place is part of, or the place itself.
    pub fn container(&self, mut place: NodeId) -> NodeId {
        loop {
            match (self.tree[place].op, self.tree.kids(place)) {
                (Op::Field(_), &[base]) => place = base,
                (Op::Index, &[base, _]) if matches!(self.tree[base].ty.under().kind(), TypeKind::Array(..)) => {
                    place = base
                }
                _ => return place,
            }
        }
    }

    /// Whether two expressions have no effects and surely name the same place, or have the same value.
    pub fn same_place(&self, a: NodeId, b: NodeId) -> bool {
        let op = self.tree[a].op;
        let indexes_map =
            op == Op::Index && matches!(self.tree[self.tree.kids(a)[0]].ty.under().kind(), TypeKind::Map(..));
        op == self.tree[b].op
            && matches!(
                op,
                Op::Local(_) | Op::Global(_) | Op::Int(_) | Op::Field(_) | Op::Deref | Op::Index | Op::Binary(_)
            )
            && !indexes_map
            && self.tree.kids(a).iter().zip(self.tree.kids(b)).all(|(&a, &b)| self.same_place(a, b))
    }

    /// Whether other code may run while an expression is evaluated.
    pub fn has_calls(&self, id: NodeId) -> bool {
        matches!(self.tree[id].op, Op::Call | Op::Seq | Op::Recv)
            || self.tree.kids(id).iter().any(|&kid| self.has_calls(kid))
    }

    /// Whether this is `p.Data` for a `*reflect.SliceHeader` or `*reflect.StringHeader`: a pointer, despite its type.
    pub fn is_header_data(&self, id: NodeId) -> bool {
        let (Op::Field(0), &[base]) = (self.tree[id].op, self.tree.kids(id)) else { return false };
        let TypeKind::Named(named) = self.tree[base].ty.kind() else { return false };
        self.tree[base].op == Op::Deref
            && [name!("SliceHeader"), name!("StringHeader")].contains(&named.decl.name)
            && named.decl.package.is_some_and(|package| package.path == name!("reflect"))
    }

    /// The variables that a `for` statement's init statement declares.
    pub fn loop_variables(&self, init: NodeId) -> impl Iterator<Item = Local> {
        let targets = if self.tree[init].op == Op::Assign { self.tree.kids(init) } else { &[] };
        targets
            .iter()
            .filter_map(|&target| if let Op::Declare(local) = self.tree[target].op { Some(local) } else { None })
    }
}

/// Whether a method is reflect's `Method` or `MethodByName`, or like them, and so can reach methods that nothing names.
pub fn looks_up_methods(name: Name, signature: Type) -> bool {
    let from_reflect = |result: &Type| ["Method", "Value"].iter().any(|name| result.is_declared_as("reflect", name));
    (name == name!("Method") || name == name!("MethodByName"))
        && signature.as_signature().is_some_and(|signature| signature.results.first().is_some_and(from_reflect))
}

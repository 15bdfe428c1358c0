//! The typed tree: what the checker makes of a function body or a variable's initialiser.
//!
//! Every node has the same form, so that copying and walking need no case for each kind. The tree is explicit:
//! - A constant expression is one leaf, and no type is untyped.
//! - Wherever a value goes to a place of a type that is not identical, there is a `Convert`. So the operands of a
//!   comparison have one type, and arguments, results, elements, keys and sent values have exactly the wanted type.
//! - Selectors are spelled out with `Field`, `Deref` and `AddrOf`. Variadic arguments are packed in a `SliceLit`, or
//!   are `Zero` if there are none.
//! - An expression of several values appears only in `Unpack`, or as a statement. `f(g())`, `return g()`, `a, b = g()`
//!   and `v, ok = m[k]` all become one operand for each value: the first is `Seq[Unpack[t0, t1.., g()], t0]`, the others
//!   are `t1..`, each inside a `Convert` where needed.
//!
//! Types may mention type parameters, so `Convert`, `Index` and their like are told apart only after substitution.

use crate::{FuncRef, MethodKey, Type, Var};
use cranelift_entity::{PrimaryMap, entity_impl};
use gallop_base::{Name, Pos};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(u32);
entity_impl!(NodeId, "n");

/// A parameter, result, variable or temporary. Function literals use their parents' locals directly.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Local(u32);
entity_impl!(Local, "l");

/// The target of a `goto`, `break` or `continue`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Label(u32);
entity_impl!(Label, "L");

/// The function itself, which is number 0, or a literal in it. Literals are numbered in source order.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FuncId(u32);
entity_impl!(FuncId, "f");

impl FuncId {
    pub const TOP: FuncId = FuncId(0);
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    AndNot,
    /// The count has any integer type.
    Shl,
    Shr,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

/// Where `break` and `continue` go in a loop.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Loop {
    pub exit: Label,
    pub next: Label,
}

/// The kind of a node. Its children are in brackets; `x?` is `Nop` when absent.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Op {
    /// An absent operand, or an empty statement.
    Nop,

    /// An integer, extended to 64 bits as its type says, or a boolean as 0 or 1.
    ///
    /// A constant whose type is a type parameter is a `Convert` of one of type bool, string, int64, uint64, float64 or
    /// complex128: the first that holds it. A complex constant is a `Complex` of two `Float`s.
    Int(i64),
    /// Already rounded to its type.
    Float(f64),
    String(Name),
    /// The zero value of the type: `nil`.
    Zero,
    Local(Local),
    Global(&'static Var),
    /// A function or a concrete method, with its type arguments. A method is only ever the callee of a `Call`, whose
    /// first argument is the receiver, of exactly the declared type.
    Func(FuncRef),
    Closure(FuncId),
    /// `[receiver]` of an interface type or a type parameter. As the callee of a `Call`, a dynamic call; anywhere else,
    /// a method value.
    Method(MethodKey),
    /// `[receiver]` of exactly the declared type: the value `x.M` of a concrete method.
    MethodValue(FuncRef),
    /// `T.M`, where `T` is the first parameter of the node's type.
    MethodExpr(MethodKey),

    /// `[x]`
    Neg,
    /// `[x]`: `!x`
    Not,
    /// `[x]`: `^x`
    Complement,
    /// `[x, y]`
    Binary(BinaryOp),
    /// `[x, y]`
    AndAnd,
    /// `[x, y]`
    OrOr,
    /// `[place]`
    AddrOf,
    /// `[pointer]`
    Deref,
    /// `[struct]`
    Field(u32),
    /// `[x, index]` of an array, pointer to array, slice, string or map. A non-map index has any integer type.
    Index,
    /// `[x, low?, high?, max?]`. An array operand is wrapped in `AddrOf`, unless its type is a type parameter.
    Slice,
    /// `[x]`
    Convert,
    /// `[x]`: `x.(T)`, where `T` is the node's type.
    Assert,
    /// `[channel]`
    Recv,
    /// `[callee, arguments..]`. Its type is that of the only result, else `Type::void()`.
    Call,
    /// `[statements.., value]`
    Seq,

    /// `[Element..]` in source order.
    StructLit,
    /// `[Element..]` in source order.
    ArrayLit,
    /// `[Element..]` in source order, with the slice's length.
    SliceLit(u64),
    /// `[value]` for the field or element of this index.
    Element(u64),
    /// `[key, value, key, value..]`
    MapLit,

    /// `[value?]`: `new(T)`, `new(value)` and `&T{..}`.
    New,
    /// `[length?, capacity?]`, of any integer types.
    Make,
    /// `[x]`
    Len,
    /// `[x]`
    Cap,
    /// `[slice, elements..]`
    Append,
    /// `[slice, slice or string]`
    AppendSlice,
    /// `[slice, slice or string]`
    Copy,
    /// `[map, key]`
    Delete,
    /// `[map or slice]`
    Clear,
    /// `[channel]`
    Close,
    /// `[value of type any]`
    Panic,
    Recover,
    /// `[values..]`
    Print {
        newline: bool,
    },
    /// `[values..]`
    Min,
    /// `[values..]`
    Max,
    /// `[real, imaginary]`
    Complex,
    /// `[x]`
    Real,
    /// `[x]`
    Imag,
    /// `[pointer, offset]`
    UnsafeAdd,
    /// `[pointer, length]`: `unsafe.Slice` or `unsafe.String`, by the node's type.
    UnsafeSlice,
    /// `[slice or string]`: `unsafe.SliceData` or `unsafe.StringData`.
    UnsafeData,
    /// Of a type whose size depends on type parameters.
    Sizeof(Type),
    Alignof(Type),
    /// `[Field]`, not evaluated: the sum of the offsets of this many nested `Field`s.
    Offsetof(u32),

    /// `[statements..]`. An expression may stand as a statement.
    Block,
    /// Makes a new instance of a variable. As a statement it zeroes it; as a target it takes the assigned value.
    Declare(Local),
    /// The target `_`. It has the type of the value.
    Blank,
    /// `[targets.., values..]`, as many of each.
    Assign,
    /// `[target, value]`: `x op= y`, `x++` and `x--`.
    Update(BinaryOp),
    /// `[Declare.., source]`. The source is a `Call`, or in its comma-ok form an `Index`, `Assert` or `Recv`, which
    /// keeps the type of its first value. The targets are temporaries of exactly the values' types.
    Unpack,
    /// `[channel, value]`
    Send,
    /// `[call]`, which may be a built-in.
    Go,
    /// `[call]`, which may be a built-in.
    Defer,
    /// `[results..]`, or none for a bare return.
    Return,
    /// `[condition, then, else?]`. The init statement of an `if` or a switch comes before it in a `Block`.
    If,
    /// `[init?, condition?, post?, body]`: each iteration has its own copy of the variables that `init` declares.
    /// Before Go 1.22, `init` comes before the loop in a `Block` instead.
    For(Loop),
    /// `[key?, value?, x, body]`. Key and value are `Declare`s of exactly the iterated types, new in each iteration.
    /// For `=`, and for `:=` before Go 1.22, they are temporaries, and the body starts with an `Assign`. Where Go does
    /// not evaluate an array `x`, it is replaced by its length.
    Range(Loop),
    /// `[tag?, Case..]`, with the target of `break`. There is a tag only if every value is an `Int` or `String` leaf of
    /// the tag's type. Otherwise the tag is put in a temporary first, and the values are conditions.
    Switch(Label),
    /// `[x, Case..]`. Each case starts with its variable's `Declare`, or `Nop`; then come `Type`s, or `Nop` for `nil`.
    TypeSwitch(Label),
    /// `[Case..]`. Each case but the default has one of `Send`, `Recv` and `Unpack[value, ok, Recv]`; its body starts with
    /// the `Assign` from those temporaries.
    Select(Label),
    /// `[values.., body]` in source order; the default has no values.
    Case,
    /// The node's type, in a type switch.
    Type,
    /// The last statement of a case: goes on to the next case's body.
    Fallthrough,
    /// The place that a `goto` names.
    Label(Label),
    /// `goto`, `break` or `continue`.
    Jump(Label),
    /// `[body]` of the inlined call with this number. Only the inliner makes these.
    Inlined(u32),
}

/// `pos` is where gc reports the node: the operator, the opening parenthesis or bracket, the dot, or the keyword.
/// Statements have the type `Type::void()`.
#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub op: Op,
    pub ty: Type,
    pub pos: Pos,
    first_kid: u32,
    kid_count: u32,
}

/// Nodes and their lists of children.
#[derive(Clone, Debug, Default)]
pub struct Tree {
    nodes: PrimaryMap<NodeId, Node>,
    kids: Vec<NodeId>,
}

impl Tree {
    #[inline]
    pub fn add(&mut self, op: Op, ty: Type, pos: Pos, kids: &[NodeId]) -> NodeId {
        let first_kid = self.kids.len() as u32;
        self.kids.extend_from_slice(kids);
        self.nodes.push(Node { op, ty, pos, first_kid, kid_count: kids.len() as u32 })
    }

    /// Removes all nodes, and keeps their memory.
    pub fn clear(&mut self) {
        self.nodes.clear();
        self.kids.clear();
    }

    #[inline]
    pub fn kids(&self, id: NodeId) -> &[NodeId] {
        let node = &self.nodes[id];
        &self.kids[node.first_kid as usize..][..node.kid_count as usize]
    }

    #[inline]
    pub fn kids_mut(&mut self, id: NodeId) -> &mut [NodeId] {
        let node = &self.nodes[id];
        &mut self.kids[node.first_kid as usize..][..node.kid_count as usize]
    }

    /// All nodes, including any that are no longer part of the tree.
    pub fn nodes(&self) -> &PrimaryMap<NodeId, Node> {
        &self.nodes
    }
}

impl std::ops::Index<NodeId> for Tree {
    type Output = Node;

    #[inline]
    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id]
    }
}

impl std::ops::IndexMut<NodeId> for Tree {
    #[inline]
    fn index_mut(&mut self, id: NodeId) -> &mut Node {
        &mut self.nodes[id]
    }
}

#[derive(Clone, Copy, Debug)]
pub struct LocalData {
    /// Empty for a temporary or an unnamed parameter or result.
    pub name: Name,
    pub ty: Type,
    pub pos: Pos,
    /// It is the target of an `Assign` or `Update` other than by its `Declare`, in whole or in part (a field, or an
    /// element of an array), or its address or that of a part is taken. Returning values does not count.
    pub mutated: bool,
}

#[derive(Clone, Debug)]
pub struct FuncData {
    /// The receiver comes first. Unnamed and blank parameters and results have locals too.
    pub params: Vec<Local>,
    pub results: Vec<Local>,
    pub body: NodeId,
    /// The `func` keyword and the closing brace.
    pub pos: Pos,
    pub end: Pos,
}

/// A checked function with its literals. For a package-level initialiser, the top function has no parameters, and its
/// body is one `Assign` to `Global`s and `Blank`s.
#[derive(Clone, Debug, Default)]
pub struct Body {
    pub tree: Tree,
    pub locals: PrimaryMap<Local, LocalData>,
    pub funcs: PrimaryMap<FuncId, FuncData>,
    pub label_count: u32,
}

//! The typed tree: what the front end hands to lowering. No rule of C is left to apply.
//!
//! # Expressions
//!
//! A node is a *place* or a *value* ([`ExprKind::is_place`]). A place is an operand only of `Load`, `Address`,
//! `Assign`, `Update`, `Member` and `BitField`. Its type keeps its qualifiers, which say how to access it: see
//! [`Type::is_volatile`] and [`Type::is_atomic`]. An atomic place has 1, 2, 4 or 8 bytes, and every access to it is
//! sequentially consistent. The type of a value has no qualifiers, and is never an array or a function. A value of
//! struct or union type is a copy, made when the node is evaluated.
//!
//! Every conversion is a node, pointer arithmetic is scaled to bytes, conditions have type [`Type::BOOL`], and
//! operations on constants have been folded. Signedness comes from the operands' type, and signed arithmetic may wrap.
//! Operands may be evaluated in any order unless a node says otherwise. Only nodes without effects have two parents.
//!
//! # What lowering has to provide
//!
//! - **Memory.** A local that is [`Local::address_taken`] needs an address that does not move. The other scalars can be
//!   SSA variables, unless they are volatile and the function [`Function::calls_setjmp`].
//! - **Variable arguments.** The caller lays those past the signature's parameters side by side, each taking its size
//!   rounded up to 8, and passes their address, which is [`Intrinsic::VarArgs`]. `va_arg` is plain pointer arithmetic.
//! - **Calls without a prototype** have promoted arguments, which may not match the callee's parameters.
//! - **128-bit integers**, and access to bit-fields.
//!
//! Handles are numbered in the order of the source, so they may decide the order of output.

pub use crate::token::Loc;
use crate::types::{Bits, Type, Types};
use cranelift_entity::{PrimaryMap, entity_impl};
use gallop_base::{Name, Pos, SourceFile};
use std::marker::PhantomData;
use std::ops::Index;

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident $prefix:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);
        entity_impl!($name, $prefix);
    )*};
}

handles! {
    ExprId "e";
    GlobalId "g";
    /// Numbered through the unit; see [`Function::locals`].
    LocalId "l";
    /// Numbered within a function.
    LabelId "label";
    RecordId "record";
}

/// Neighbours in a [`Pool`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct List<T> {
    start: u32,
    length: u32,
    item: PhantomData<T>,
}

impl<T> List<T> {
    pub const EMPTY: List<T> = List { start: 0, length: 0, item: PhantomData };
}

pub struct Pool<T>(Vec<T>);

impl<T> Default for Pool<T> {
    fn default() -> Pool<T> {
        Pool(Vec::new())
    }
}

impl<T> Pool<T> {
    pub(crate) fn add(&mut self, items: impl IntoIterator<Item = T>) -> List<T> {
        let start = self.0.len();
        self.0.extend(items);
        List { start: start as u32, length: (self.0.len() - start) as u32, item: PhantomData }
    }
}

impl<T> Index<List<T>> for Pool<T> {
    type Output = [T];
    fn index(&self, list: List<T>) -> &[T] {
        &self.0[list.start as usize..][..list.length as usize]
    }
}

/// A translation unit.
#[derive(Default)]
pub struct Unit {
    pub types: Types,
    /// Most are declarations from headers that nothing uses.
    pub globals: PrimaryMap<GlobalId, Global>,
    pub locals: PrimaryMap<LocalId, Local>,
    pub exprs: PrimaryMap<ExprId, Expr>,
    pub args: Pool<ExprId>,
    pub stmts: Pool<Stmt>,
    pub stores: Pool<Store>,
    pub cases: Pool<Case>,
    /// The main file and the headers that came from disk: with `absent` and the configuration, a cache's key.
    pub files: Vec<&'static SourceFile>,
    /// The paths at which a header was looked for and not found.
    pub absent: Vec<Name>,
}

/// A function, or an object of static or thread storage. All the declarations of one are merged.
#[derive(Debug)]
pub struct Global {
    /// The name for the linker, which an `asm` label may have changed. Empty for a compound literal.
    pub name: Name,
    /// Of the definition, or else of the first declaration.
    pub pos: Pos,
    pub ty: Type,
    pub linkage: Linkage,
    pub definition: Definition,
    pub align: u32,
    pub thread_local: bool,
    pub weak: bool,
    pub noreturn: bool,
    pub returns_twice: bool,
    pub inlining: Inlining,
    /// The priority with which it runs before `main`, lowest first.
    pub constructor: Option<u16>,
    pub destructor: Option<u16>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Linkage {
    External,
    /// The name is unique within the unit.
    Internal,
    /// A static local or a compound literal. Only its [`GlobalId`] tells it from others.
    None,
    /// An inline definition: this unit's calls may use the body, but the function's address is that of an external
    /// symbol which another unit defines.
    Inline,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default, Debug)]
pub enum Inlining {
    #[default]
    Unspecified,
    Hinted,
    Always,
    Never,
}

#[derive(Debug)]
pub enum Definition {
    /// In another unit.
    None,
    /// A tentative definition has become zeros, as with `-fno-common`.
    Data(Data),
    Function(Box<Function>),
    /// Another name for a global that has data or a body.
    Alias(GlobalId),
}

#[derive(Clone, Default, Debug)]
pub struct Data {
    /// More than the type's size if a flexible array has elements.
    pub size: u64,
    /// The object's first bytes; the rest are zero.
    pub bytes: Vec<u8>,
    /// In order of offset.
    pub relocations: Vec<Relocation>,
}

/// The 8 bytes at `offset`, which need not be aligned, hold the target's address plus `addend`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Relocation {
    pub offset: u64,
    pub target: Target,
    pub addend: i64,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Target {
    Global(GlobalId),
    /// As [`ExprKind::String`].
    String(Name),
}

#[derive(Debug)]
pub struct Function {
    /// Their types are those in which arguments arrive, even in an old-style definition.
    pub params: Vec<LocalId>,
    /// The numbers of all its locals. Some, such as the parameters of prototypes, are never mentioned.
    pub locals: std::ops::Range<u32>,
    /// Control may reach its end, and then the result is unspecified.
    pub body: List<Stmt>,
    /// How many there are. One in an operand that is never evaluated may not be in the body.
    pub labels: u32,
    /// The labels whose address is taken. That of the first is the constant 1, and so on.
    pub label_table: Vec<LabelId>,
    pub calls_setjmp: bool,
    /// Whether it has [`Intrinsic::Alloca`] or [`StmtKind::Allocate`].
    pub allocates: bool,
    /// The closing brace.
    pub end: Pos,
}

/// An automatic variable, a parameter, a compound literal or a temporary. The last two have no name.
#[derive(Clone, Copy, Debug)]
pub struct Local {
    pub name: Name,
    pub pos: Pos,
    pub ty: Type,
    pub align: u32,
    pub address_taken: bool,
    pub(crate) class: LocalClass,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum LocalClass {
    Auto,
    Register,
    /// Holds a value that is no lvalue.
    Temporary,
}

/// An integer or pointer, extended to 128 bits as its type's signedness says.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(C, packed(4))]
pub struct Integer(pub(crate) i128);

impl Integer {
    pub fn get(self) -> i128 {
        self.0
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
    pub loc: Loc,
}

#[derive(Clone, Copy, Debug)]
pub enum ExprKind {
    Local(LocalId),
    Global(GlobalId),
    /// Read-only bytes, with their terminator, aligned to 4 if the elements are wide.
    String(Name),
    Deref(ExprId),
    /// The part of a place at this offset. In a packed struct it may be misaligned.
    Member(ExprId, u64),
    /// Likewise. A load extends the bits to the node's type, and a store truncates them.
    BitField(ExprId, u64, Bits),
    /// Performs the stores on the local, and is then that local.
    Literal(LocalId, List<Store>),

    /// With type `void`, it does nothing.
    Int(Integer),
    /// Already rounded, if the type is `float`.
    Float(f64),
    Load(ExprId),
    /// Of a `Local`, `Global`, `String` or `Literal`. The node may have any pointer type.
    Address(ExprId),
    /// A pointer plus a `long` number of bytes.
    Offset(ExprId, ExprId),
    Convert(Conversion, ExprId),
    Unary(Unary, ExprId),
    /// Both operands have the node's type, which is `int` or wider, except that a shift's count is any integer.
    Binary(Binary, ExprId, ExprId),
    /// The operands have one scalar type, and the result is a `_Bool`. Pointers are unsigned.
    Compare(Compare, ExprId, ExprId),
    /// This and the next evaluate their second operand only if needed. All three types are `_Bool`.
    And(ExprId, ExprId),
    Or(ExprId, ExprId),
    /// (condition, if true, if false): evaluates one of the two.
    Conditional(ExprId, ExprId, ExprId),
    /// Evaluates the first, drops its value, and gives the second.
    Comma(ExprId, ExprId),
    /// (place, value): gives what the place then holds, which for a bit-field is the truncated value.
    Assign(ExprId, ExprId),
    /// Compound assignments, `++`, `--` and atomic updates. Evaluates `operand`, finds and loads `place`, and stores
    /// `result`, which is made of `Old`, `Operand` and nodes without effects, so an atomic update may repeat it.
    /// Gives the old value, or else what `Assign` would.
    Update {
        place: ExprId,
        operand: ExprId,
        result: ExprId,
        gives_old: bool,
    },
    Old,
    Operand,
    /// `callee` points to a function; for a direct call it is the `Address` of a `Global`. Its type has the signature.
    Call {
        callee: ExprId,
        args: List<ExprId>,
        returns_twice: bool,
    },
    Intrinsic(Intrinsic, List<ExprId>),
    /// A statement expression. The statements may jump out of it.
    Block(List<Stmt>, ExprId),
}

impl ExprKind {
    pub fn is_place(self) -> bool {
        use ExprKind::*;
        matches!(self, Local(_) | Global(_) | String(_) | Deref(_) | Member(..) | BitField(..) | Literal(..))
    }
}

/// From the operand's type to the node's. A conversion to `_Bool` is a [`ExprKind::Compare`] instead.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Conversion {
    /// Among integers and pointers: truncates, extends as the operand's signedness says, or does nothing.
    Resize,
    IntToFloat,
    FloatToInt,
    /// The two formats may be the same.
    FloatToFloat,
    /// The bits of a `double`, as a `long`.
    FloatBits,
    ToVoid,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Unary {
    Neg,
    Complement,
    /// Of a `_Bool`.
    Not,
    /// These four take and give one unsigned type. The first two give its width for zero.
    LeadingZeros,
    TrailingZeros,
    CountOnes,
    SwapBytes,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
}

/// With a NaN, only `Ne` holds.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Compare {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

/// The built-in functions that cannot be written with other nodes.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Intrinsic {
    /// (size): memory, aligned to 16, that lasts until the function returns.
    Alloca,
    /// The address of the function's variable arguments.
    VarArgs,
    /// (value, constant): the value, which is likely to equal the constant.
    Expect,
    Unreachable,
    Trap,
    /// (pointer)
    Prefetch,
    /// (x, y), of one type, `int` or wider: whether the exact sum, difference or product does not fit in that type.
    Overflows(Binary),
    /// (pointer, expected, desired), on an integer or pointer: atomic, and gives the old contents.
    CompareAndSwap,
    Fence,
    /// This and the next are of the function itself.
    FrameAddress,
    ReturnAddress,
}

/// A step of an initialiser. The steps run in order, and a later one may overwrite an earlier.
#[derive(Clone, Copy, Debug)]
pub struct Store {
    pub offset: u64,
    pub kind: StoreKind,
}

#[derive(Clone, Copy, Debug)]
pub enum StoreKind {
    /// So many bytes. A list in braces starts with this, for all of an aggregate.
    Zero(u64),
    /// A scalar, struct or union, of the value's type.
    Value(ExprId),
    BitField(ExprId, Bits),
    /// The first so many bytes of a string.
    Bytes(Name, u64),
}

#[derive(Clone, Copy, Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    pub pos: Pos,
}

/// Blocks are flattened, and `break`, `continue` and `case` are labels. A jump may enter any `If` or `Loop`.
#[derive(Clone, Copy, Debug)]
pub enum StmtKind {
    Eval(ExprId),
    Init(LocalId, List<Store>),
    /// Gives a variable-length array its `size` bytes. `after` is the last such array that is still in scope: all that
    /// were allocated since that one, or since entry if there is none, are dead, and their memory must be reused.
    Allocate {
        local: LocalId,
        size: ExprId,
        after: Option<LocalId>,
    },
    Label(LabelId),
    Goto(LabelId),
    /// A switch on a pointer, over [`Function::label_table`].
    ComputedGoto(ExprId),
    If(ExprId, List<Stmt>, List<Stmt>),
    /// The condition is tested after each round, and before the first if `test_first`. A `for`'s step ends the body.
    Loop {
        condition: ExprId,
        test_first: bool,
        body: List<Stmt>,
    },
    /// Only jumps: the body follows it. The cases are in ascending order, and do not overlap.
    Switch {
        value: ExprId,
        cases: List<Case>,
        default: LabelId,
    },
    /// Without a value in a function that has a result, the result is unspecified.
    Return(Option<ExprId>),
}

/// From `low` to `high`, inclusive, in the type of the switch's value.
#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub low: Integer,
    pub high: Integer,
    pub label: LabelId,
}

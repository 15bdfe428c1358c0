//! The intermediate form: scalar SSA values in basic blocks.
//!
//! An instruction and its result are one [`Value`]. Memory has no SSA form: instructions with effects run in the order
//! of their block. Constants and fixed addresses *float*: they lie in no block, and each exists once. A block ends in
//! its terminator, and no two edges join the same two blocks.

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use gallop_base::Name;
use gallop_object::{PointerMask, Sym};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::{Index, IndexMut};

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident $prefix:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);
        entity_impl!($name, $prefix);
    )*};
}

handles! {
    Value "v";
    Block "b";
    /// A variable that the builder turns into SSA values.
    Var "var";
    /// A piece of the stack frame, or of the incoming argument area.
    Slot "slot";
    /// A source line, in a function that may have been inlined.
    Loc "loc";
    /// An inlined call.
    Inline "inline";
}

impl Value {
    pub const NONE: Value = Value(u32::MAX);
}

impl Block {
    pub const NONE: Block = Block(u32::MAX);
    /// Holds only [`Op::Enter`].
    pub const ROOT: Block = Block(0);
}

impl Loc {
    /// The line of the function's declaration.
    pub const START: Loc = Loc(0);
}

/// Booleans are `I8`, 0 or 1. `I64` and `Ptr` mix freely as operands; the collector sees the values of type `Ptr`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Ty {
    I8,
    I16,
    I32,
    I64,
    Ptr,
    F32,
    F64,
}

impl Ty {
    #[inline]
    pub fn bytes(self) -> u32 {
        [1, 2, 4, 8, 8, 4, 8][self as usize]
    }

    #[inline]
    pub fn bits(self) -> u32 {
        self.bytes() * 8
    }

    #[inline]
    pub fn is_float(self) -> bool {
        matches!(self, Ty::F32 | Ty::F64)
    }

    /// The integer type of 1, 2, 4 or 8 bytes.
    pub fn int(bytes: u32) -> Ty {
        [Ty::I8, Ty::I16, Ty::I32, Ty::I64][bytes.ilog2() as usize]
    }

    /// The low bits of `value`, sign-extended: the form in which constants are kept.
    #[inline]
    pub fn wrap(self, value: i64) -> i64 {
        let unused = 64 - self.bits();
        value << unused >> unused
    }

    /// The low bits of `value`, zero-extended.
    #[inline]
    pub fn unsigned(self, value: i64) -> u64 {
        value as u64 & u64::MAX >> (64 - self.bits())
    }
}

/// Operations on two values of the result's type. The first four also take floats.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    /// Signed. An integer divisor must not be zero; the least integer divided by -1 is itself.
    Div,
    DivU,
    Rem,
    RemU,
    And,
    Or,
    Xor,
    /// The count of a shift has any integer type. The result is unspecified unless it is below the width.
    Shl,
    ShrU,
    Shr,
    /// The count has any integer type, and is taken modulo the width.
    RotateLeft,
    /// The high half of the product of two `I64`.
    MulHigh,
    MulHighU,
}

impl Binary {
    #[inline]
    pub fn commutes(self) -> bool {
        use Binary::*;
        matches!(self, Add | Mul | And | Or | Xor | MulHigh | MulHighU)
    }
}

/// Operations whose result has the operand's type.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Unary {
    /// Integers and floats.
    Neg,
    /// Flips every bit. For booleans there is [`Builder::not`](crate::Builder::not).
    Not,
    /// The width for zero.
    TrailingZeros,
    /// The number of bits up to the highest that is set.
    BitLength,
    SwapBytes,
    /// Needs POPCNT.
    CountOnes,
    Sqrt,
    Abs,
    /// This and the next three need SSE4.1.
    RoundToEven,
    Floor,
    Ceil,
    RoundToZero,
}

/// Changes of type.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Convert {
    SignExtend,
    ZeroExtend,
    Truncate,
    /// From a signed `I32` or `I64`.
    IntToFloat,
    /// To a signed `I32` or `I64`, towards zero; the least integer if it does not fit.
    FloatToInt,
    FloatToFloat,
    /// The same bits, between an integer and a float.
    Bits,
}

/// Comparisons. The first four also take floats; with a NaN only `Ne` holds. For "greater", swap the operands.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Cond {
    Eq,
    Ne,
    Lt,
    Le,
    LtU,
    LeU,
}

impl Cond {
    /// Unless it tests equality: whether it is strict, and whether it is unsigned.
    pub fn ordering(self) -> Option<(bool, bool)> {
        use Cond::*;
        (!matches!(self, Eq | Ne)).then_some((matches!(self, Lt | LtU), matches!(self, LtU | LeU)))
    }

    /// For integers: the condition that holds for `(y, x)` exactly when this one fails for `(x, y)`.
    pub fn negated_and_swapped(self) -> Cond {
        use Cond::*;
        [Ne, Eq, Le, Lt, LeU, LtU][self as usize]
    }
}

/// Atomic updates. Each yields the old contents.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Atomic {
    Swap,
    Add,
    And,
    Or,
}

/// Which message a failed bounds check gives, in the runtime's numbering.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Bounds {
    /// `s[x]`: the one kind that needs x < y. The others need x <= y.
    Index,
    /// `s[?:x]` against the length.
    SliceLen,
    /// `s[?:x]` against the capacity.
    SliceCap,
    /// `s[x:y]`.
    SliceLow,
    /// `s[?:?:x]` against the length.
    Slice3Len,
    /// `s[?:?:x]` against the capacity.
    Slice3Cap,
    /// `s[?:x:y]`.
    Slice3High,
    /// `s[x:y:?]`.
    Slice3Low,
    /// `(*[x]T)(s)` with length y.
    Convert,
}

impl Bounds {
    pub fn cond(self) -> Cond {
        if self == Bounds::Index { Cond::LtU } else { Cond::LeU }
    }
}

/// What an instruction does. Comments give the operands, and the meaning of [`Inst::imm`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Op {
    /// Floats. `imm` is the value, or a float's bits.
    Const,
    /// These three float. `imm` is an offset.
    Addr(Sym),
    SlotAddr(Slot),
    Outgoing,
    /// Floats: the address of the incoming argument area.
    CallerSp,

    /// (value): left behind by an instruction that was replaced. In no block.
    Alias,
    /// One operand for each predecessor.
    Phi,
    /// `imm` indexes [`Func::params`].
    Param,
    ClosurePtr,
    CallerPc,
    GetG,
    /// (call): directly follows its call. `imm` counts the earlier results in the same kind of register.
    Result,
    /// (instruction): the other result of one of the four wide operations below, which it directly follows.
    Second,

    Binary(Binary),
    Unary(Unary),
    Convert(Convert),
    Compare(Cond),
    /// (condition, if true, if false)
    Select,
    /// Between `I64` and `Ptr`. Stays where it is. The optimiser uses `imm`.
    Cast,
    FloatMin,
    /// (x, y, z): `x * y + z`
    MulAdd,
    /// (x, y): tells the optimiser that `0 <= x <= y`. Nothing uses it, so it goes with the dead code.
    AtMost,
    /// (x, y, carry): the sum, and second the carry.
    AddCarry,
    /// (x, y, borrow): the difference, and second the borrow.
    SubBorrow,
    /// (x, y): the high half, and second the low.
    MulWide,
    /// (high, low, divisor): the quotient, and second the remainder.
    DivWide,

    /// (address), with the offset in `imm`.
    Load,
    /// (address, value), with the offset in `imm`; the type is that of the value.
    Store,
    /// As `Store`, with a write barrier.
    StorePtr,
    /// (destination, source) and (destination), with the size in `imm`. The symbol is a type descriptor.
    Copy,
    CopyPtrs(Sym),
    Zero,
    ZeroPtrs(Sym),
    AtomicLoad,
    /// (address, value)
    Atomic(Atomic),
    /// (address, old, new): whether it swapped.
    CompareAndSwap,
    Prefetch {
        streaming: bool,
    },
    SlotInit(Slot),
    KeepAlive,
    NilCheck,
    /// (x, y)
    BoundsCheck {
        kind: Bounds,
        signed: bool,
    },
    /// (arguments...), with the size of the argument area in `imm`.
    Call(Sym),
    /// As `Call`; the last operand is the callee.
    CallClosure,
    CallIndirect,

    /// Goes to the first successor. A second is the recover block.
    Enter,
    Jump,
    /// (condition): to the first successor if it holds.
    Branch,
    /// (index): `imm` picks one of [`Func::tables`], which the index is within.
    Table,
    Return,
    TailJump(Sym),
    Unreachable,
}

impl Op {
    #[inline]
    pub fn floats(self) -> bool {
        matches!(self, Op::Const | Op::Addr(_) | Op::SlotAddr(_) | Op::Outgoing | Op::CallerSp)
    }

    #[inline]
    pub fn is_call(self) -> bool {
        matches!(self, Op::Call(_) | Op::CallClosure | Op::CallIndirect)
    }

    #[inline]
    pub fn is_terminator(self) -> bool {
        matches!(self, Op::Enter | Op::Jump | Op::Branch | Op::Table | Op::Return | Op::TailJump(_) | Op::Unreachable)
    }

    /// Whether memory may read differently afterwards.
    #[inline]
    pub fn writes(self) -> bool {
        use Op::*;
        self.is_call()
            || matches!(self, Store | StorePtr | Copy | CopyPtrs(_) | Zero | ZeroPtrs(_) | SlotInit(_))
            || matches!(self, AtomicLoad | Atomic(_) | CompareAndSwap)
    }

    /// Whether the instruction is needed even if nothing uses its value.
    #[inline]
    pub fn has_effect(self) -> bool {
        self.writes()
            || self.is_terminator()
            || matches!(self, Op::Prefetch { .. } | Op::KeepAlive | Op::NilCheck | Op::BoundsCheck { .. })
    }
}

/// The `count` of an instruction whose operands are in [`Func::lists`].
const LISTED: u8 = u8::MAX;

#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub op: Op,
    pub ty: Ty,
    /// A `Ptr` is known not to be nil, an integer not to be negative.
    pub vouched: bool,
    count: u8,
    /// For phis, calls and returns use [`Func::args`].
    pub args: [Value; 3],
    pub imm: i64,
    pub loc: Loc,
    pub block: Block,
}

impl Inst {
    #[inline]
    pub fn new(op: Op, ty: Ty, operands: &[Value], imm: i64) -> Inst {
        let args = std::array::from_fn(|i| operands.get(i).copied().unwrap_or(Value::NONE));
        Inst { op, ty, vouched: false, count: operands.len() as u8, args, imm, loc: Loc::START, block: Block::NONE }
    }

    #[inline]
    pub(crate) fn at(self, block: Block, loc: Loc) -> Inst {
        Inst { block, loc, ..self }
    }
}

#[derive(Clone, Default, Debug)]
pub struct BlockData {
    pub phis: SmallVec<[Value; 4]>,
    pub insts: Vec<Value>,
    pub preds: SmallVec<[Block; 4]>,
    pub succs: SmallVec<[Block; 4]>,
    pub cold: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum SlotKind {
    Local,
    /// At this offset in the incoming argument area. It holds the caller's value on entry.
    Param {
        offset: u32,
    },
    /// At this offset in the incoming argument area. It is live at every return.
    Result {
        offset: u32,
    },
}

#[derive(Clone, Debug)]
pub struct SlotData {
    pub size: u64,
    pub pointers: PointerMask,
    pub kind: SlotKind,
    pub pinned: bool,
}

/// A parameter that arrives in a register.
#[derive(Clone, Copy, Debug)]
pub struct Param {
    pub ty: Ty,
    /// Its place in the incoming argument area.
    pub spill_offset: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Location {
    pub file: Name,
    pub line: u32,
    pub inline: Option<Inline>,
}

#[derive(Clone, Copy, Debug)]
pub struct InlineData {
    pub name: Name,
    pub wrapper: bool,
    pub start_line: u32,
    pub call_site: Loc,
}

/// What is known of a function before its body.
#[derive(Clone, Copy, Debug)]
pub struct Header {
    /// With [`Class::Plain`](gallop_object::Class) the function is entered from ABI0 code, and sets up g and the zero
    /// register itself.
    pub sym: Sym,
    pub file: Name,
    pub start_line: u32,
    /// The size of the whole incoming argument area, spill space included.
    pub args_size: u32,
    pub nosplit: bool,
    pub systemstack: bool,
    /// Never preempted asynchronously, as in the runtime's packages. `nosplit` implies it.
    pub unpreemptible: bool,
    pub wrapper: bool,
}

impl Header {
    /// An ordinary function.
    pub fn new(sym: Sym, file: Name, start_line: u32, args_size: u32) -> Header {
        let (nosplit, systemstack, unpreemptible, wrapper) = Default::default();
        Header { sym, file, start_line, args_size, nosplit, systemstack, unpreemptible, wrapper }
    }
}

#[derive(Clone, Debug)]
pub struct Func {
    pub header: Header,
    pub insts: PrimaryMap<Value, Inst>,
    /// A block that was removed has no instructions and no edges.
    pub blocks: PrimaryMap<Block, BlockData>,
    pub slots: PrimaryMap<Slot, SlotData>,
    pub defer_slot: Option<Slot>,
    pub params: Vec<Param>,
    pub locations: PrimaryMap<Loc, Location>,
    pub inlines: PrimaryMap<Inline, InlineData>,
    /// Jump tables, as indices into the successors of the block that uses them.
    pub tables: Vec<Vec<u32>>,
    lists: Vec<SmallVec<[Value; 4]>>,
    floating: FxHashMap<(Op, Ty, i64), Value>,
    /// For a block and a predecessor that is far down its list, the place there. Entries may be stale.
    pub(crate) far_preds: FxHashMap<(Block, Block), u32>,
    /// Whether an operand may be an alias.
    pub(crate) has_aliases: bool,
}

impl Index<Value> for Func {
    type Output = Inst;
    #[inline]
    fn index(&self, value: Value) -> &Inst {
        &self.insts[value]
    }
}

impl IndexMut<Value> for Func {
    #[inline]
    fn index_mut(&mut self, value: Value) -> &mut Inst {
        &mut self.insts[value]
    }
}

impl Index<Block> for Func {
    type Output = BlockData;
    #[inline]
    fn index(&self, block: Block) -> &BlockData {
        &self.blocks[block]
    }
}

impl IndexMut<Block> for Func {
    #[inline]
    fn index_mut(&mut self, block: Block) -> &mut BlockData {
        &mut self.blocks[block]
    }
}

impl Func {
    pub(crate) fn new(header: Header) -> Func {
        Func {
            header,
            insts: PrimaryMap::with_capacity(128),
            blocks: PrimaryMap::with_capacity(16),
            slots: PrimaryMap::new(),
            defer_slot: None,
            params: Vec::new(),
            locations: PrimaryMap::with_capacity(16),
            inlines: PrimaryMap::new(),
            tables: Vec::new(),
            lists: Vec::with_capacity(16),
            floating: FxHashMap::with_capacity_and_hasher(28, Default::default()),
            far_preds: FxHashMap::default(),
            has_aliases: true,
        }
    }

    #[inline]
    pub fn args(&self, value: Value) -> &[Value] {
        let inst = &self.insts[value];
        if inst.count == LISTED { &self.lists[inst.args[0].index()] } else { &inst.args[..inst.count as usize] }
    }

    #[inline]
    pub(crate) fn args_mut(&mut self, value: Value) -> &mut [Value] {
        let inst = &mut self.insts[value];
        if inst.count == LISTED { &mut self.lists[inst.args[0].index()] } else { &mut inst.args[..inst.count as usize] }
    }

    /// The operands of a phi, to add or remove one.
    pub(crate) fn phi_args(&mut self, phi: Value) -> &mut SmallVec<[Value; 4]> {
        &mut self.lists[self.insts[phi].args[0].index()]
    }

    /// An instruction with any number of operands.
    pub(crate) fn listed(&mut self, op: Op, ty: Ty, args: SmallVec<[Value; 4]>, imm: i64) -> Inst {
        self.lists.push(args);
        Inst { count: LISTED, ..Inst::new(op, ty, &[Value::new(self.lists.len() - 1)], imm) }
    }

    pub(crate) fn add_phi(&mut self, block: Block, ty: Ty, args: SmallVec<[Value; 4]>) -> Value {
        let inst = self.listed(Op::Phi, ty, args, 0);
        let phi = self.insts.push(Inst { block, ..inst });
        self[block].phis.push(phi);
        phi
    }

    /// Adds an instruction, as it is, to the end of a block.
    #[inline]
    pub(crate) fn append(&mut self, block: Block, loc: Loc, inst: Inst) -> Value {
        let value = self.insts.push(inst.at(block, loc));
        self[block].insts.push(value);
        value
    }

    pub(crate) fn floating(&mut self, op: Op, ty: Ty, imm: i64) -> Value {
        *self.floating.entry((op, ty, imm)).or_insert_with(|| self.insts.push(Inst::new(op, ty, &[], imm)))
    }

    /// An integer, or a float with these bits.
    pub(crate) fn constant(&mut self, ty: Ty, bits: i64) -> Value {
        self.floating(Op::Const, ty, ty.wrap(bits))
    }

    /// The value of an integer constant, sign-extended.
    #[inline]
    pub fn as_int(&self, value: Value) -> Option<i64> {
        let inst = &self[value];
        (matches!(inst.op, Op::Const) && !inst.ty.is_float()).then_some(inst.imm)
    }

    #[inline]
    pub fn terminator(&self, block: Block) -> Value {
        *self[block].insts.last().expect("a block ends in a terminator")
    }

    /// Makes `old` stand for `new`. The caller takes `old` out of its block.
    #[inline]
    pub(crate) fn replace(&mut self, old: Value, new: Value) {
        self.has_aliases = true;
        self[old] = Inst::new(Op::Alias, self[old].ty, &[new], 0);
    }

    #[inline]
    pub(crate) fn resolve(&mut self, value: Value) -> Value {
        let mut end = value;
        while matches!(self[end].op, Op::Alias) {
            end = self[end].args[0];
        }
        let mut link = value;
        while link != end {
            link = std::mem::replace(&mut self[link].args[0], end);
        }
        end
    }

    /// Replaces the aliases among an instruction's operands.
    #[inline]
    pub(crate) fn resolve_args(&mut self, value: Value) {
        let mut next = 0;
        while let Some(skipped) = self.args(value)[next..].iter().position(|&arg| matches!(self[arg].op, Op::Alias)) {
            next += skipped;
            self.args_mut(value)[next] = self.resolve(self.args(value)[next]);
            next += 1;
        }
    }

    /// Where the function has a write barrier. Ask after [`optimize`](crate::optimize).
    pub fn write_barrier(&self) -> Option<Location> {
        let mut insts = self.blocks.values().flat_map(|block| &block.insts).map(|&value| &self[value]);
        let barrier = insts.find(|inst| matches!(inst.op, Op::StorePtr | Op::CopyPtrs(_) | Op::ZeroPtrs(_)))?;
        Some(self.locations[barrier.loc])
    }
}

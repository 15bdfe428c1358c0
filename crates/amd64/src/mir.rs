//! Machine instructions on virtual registers, still in SSA form, in one array in the order of the blocks.
//!
//! Most instructions are an opcode and one of a few shapes. The flags are no operand: an instruction that reads them
//! follows the one that sets them, with at most moves between.

use crate::reg::{Reg, RegSet};
use gallop_object::Sym;
use gallop_ssa::{Bounds, Loc, Slot, Ty};
use smallvec::SmallVec;
use std::fmt;
use std::ops::Range;

/// A virtual register, or one of [`Code::constants`], which is computed anew for each use.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Virtual(pub u32);

impl Virtual {
    /// In an operand: a reserved register, which the allocator leaves alone.
    pub const NONE: Virtual = Virtual(u32::MAX);
    const CONSTANT: u32 = 1 << 31;

    #[inline]
    pub fn is_register(self) -> bool {
        self.0 < Virtual::CONSTANT
    }

    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Constant {
    /// An integer, or a float's bits.
    Bits(i64),
    Address(Base, i32),
}

/// What an address counts from.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Base {
    Register,
    Sym(Sym),
    Slot(Slot),
    Outgoing,
    Incoming,
    Goroutine,
}

/// A memory operand. Its base register and its index, where it has them, are the instruction's last uses.
#[derive(Clone, Copy, Debug)]
pub struct Mem {
    pub base: Base,
    /// The logarithm of the index's factor.
    pub scale: Option<u8>,
    pub offset: i32,
}

/// An opcode that takes a ModRM byte.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub struct Opcode {
    pub lock: bool,
    /// 0x66, 0xf2, 0xf3 or none.
    pub prefix: u8,
    pub wide: bool,
    /// Whether the register operand, and whether r/m, is a byte: SPL to DIL then need a REX prefix.
    pub byte_reg: bool,
    pub byte_rm: bool,
    /// With its escapes, as in `0x0f3a0b`.
    pub code: u32,
    /// The size of the immediate.
    pub immediate: u8,
}

impl Opcode {
    pub const fn new(prefix: u8, code: u32) -> Opcode {
        Opcode { lock: false, prefix, wide: false, byte_reg: false, byte_rm: false, code, immediate: 0 }
    }

    /// An integer operation of this width. `code` is that for words; the one for bytes comes just before it.
    pub const fn sized(code: u32, ty: Ty) -> Opcode {
        match ty {
            Ty::I8 => Opcode { byte_reg: true, byte_rm: true, ..Opcode::new(0, code - 1) },
            Ty::I16 => Opcode::new(0x66, code),
            Ty::I32 | Ty::F32 => Opcode::new(0, code),
            Ty::I64 | Ty::Ptr | Ty::F64 => Opcode { wide: true, ..Opcode::new(0, code) },
        }
    }

    /// A scalar SSE operation.
    pub const fn scalar(code: u32, ty: Ty) -> Opcode {
        Opcode::new(if matches!(ty, Ty::F32) { 0xf3 } else { 0xf2 }, code)
    }

    pub const fn with_immediate(self, immediate: u8) -> Opcode {
        // No byte operation has both a register operand and an immediate.
        Opcode { immediate, byte_reg: false, ..self }
    }

    /// Loads a whole register, zero-extending an integer.
    pub fn load(ty: Ty) -> Opcode {
        match ty {
            Ty::I8 => Opcode { byte_rm: true, ..Opcode::new(0, 0x0fb6) },
            Ty::I16 => Opcode::new(0, 0x0fb7),
            Ty::F32 | Ty::F64 => Opcode::scalar(0x0f10, ty),
            _ => Opcode::sized(0x8b, ty),
        }
    }

    pub fn store(ty: Ty) -> Opcode {
        if ty.is_float() { Opcode::scalar(0x0f11, ty) } else { Opcode::sized(0x89, ty) }
    }

    pub fn store_immediate(ty: Ty) -> Opcode {
        Opcode::sized(0xc7, ty).with_immediate(ty.bytes().min(4) as u8)
    }

    /// One of the [`Alu`] operations with an immediate, in its shortest form.
    pub fn alu_immediate(ty: Ty, value: i64) -> Opcode {
        let short = ty != Ty::I8 && i8::try_from(value).is_ok();
        Opcode::sized(if short { 0x83 } else { 0x81 }, ty).with_immediate(if short {
            1
        } else {
            ty.bytes().min(4) as u8
        })
    }

    pub const LEA: Opcode = Opcode::sized(0x8d, Ty::I64);
    pub const LOAD_VECTOR: Opcode = Opcode::new(0, 0x0f10);
    pub const STORE_VECTOR: Opcode = Opcode::new(0, 0x0f11);
    pub const XOR_VECTOR: Opcode = Opcode::new(0, 0x0f57);
}

impl fmt::Debug for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:02x}{}{:02x}", self.prefix, if self.wide { ".w." } else { "." }, self.code)
    }
}

/// The operations that share their encodings, by their number in them.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Alu {
    Add,
    Or,
    AddCarry,
    SubBorrow,
    And,
    Sub,
    Xor,
    Compare,
}

impl Alu {
    /// `op register, r/m`
    pub fn reading(self, ty: Ty) -> Opcode {
        Opcode::sized(self as u32 * 8 + 3, ty)
    }

    /// `op r/m, register`
    pub fn updating(self, ty: Ty) -> Opcode {
        Opcode::sized(self as u32 * 8 + 1, ty)
    }
}

/// A condition on the flags, by its number in the encodings.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Flags(pub u8);

impl Flags {
    pub const BELOW: Flags = Flags(2);
    pub const ABOVE_EQUAL: Flags = Flags(3);
    pub const EQUAL: Flags = Flags(4);
    pub const NOT_EQUAL: Flags = Flags(5);
    pub const BELOW_EQUAL: Flags = Flags(6);
    pub const ABOVE: Flags = Flags(7);
    pub const PARITY: Flags = Flags(10);
    pub const LESS: Flags = Flags(12);
    pub const LESS_EQUAL: Flags = Flags(14);

    pub fn negated(self) -> Flags {
        Flags(self.0 ^ 1)
    }

    /// The condition that means the same after comparing the operands the other way round.
    pub fn swapped(self) -> Flags {
        Flags(match self.0 {
            4 | 5 => self.0,
            0..8 => 9 - self.0,
            _ => 27 - self.0,
        })
    }
}

/// Which operand of a bounds check is the immediate.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Known {
    Neither,
    Index,
    Limit,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Callee {
    Direct(Sym),
    Closure,
    /// In R12.
    Indirect,
}

/// In the shapes, "r/m" is the memory operand if there is one, and else the use that comes next.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Op {
    /// `op result, r/m`
    Compute(Opcode),
    /// As `Compute`, for an operation that would wait for the old upper half of its SSE result.
    ComputeFresh(Opcode),
    /// `op result, use`, with the result in the r/m field.
    Extract(Opcode),
    /// `op result, r/m`, the result starting as the first use.
    Update(Opcode),
    /// As `Update`; the two uses may change places.
    Combine(Opcode),
    /// `op result`, with this number in the register field, the result starting as the first use.
    Modify(Opcode, u8),
    /// `op use, r/m` or `op r/m, use`. Any results are implicit.
    Apply(Opcode),
    /// `op r/m`, with this number in the register field. Any results are implicit.
    ApplyTo(Opcode, u8),

    Move,
    /// Of two uses, or one and the immediate. It may or may not set the flags.
    Add(Ty),
    SwapBytes(Ty),
    Set(Flags),
    /// The second use if the condition holds, and else the first.
    Choose(Flags),
    /// The first use plus the product of the other two.
    MulAdd,
    /// Signed, of RDX:RAX made from the second use, by the first.
    Divide(Ty),
    /// Applies the use to memory, and yields the old contents in RAX; the second result is scratch.
    Fetch(Alu, Ty),
    /// The immediate counts units of 64 bytes, from RSI to RDI.
    CopyBlocks,
    ZeroBlocks,

    /// Emits nothing: keeps its use, or the slot of its memory operand, alive.
    Keep,
    SlotInit(Slot),
    /// Defines the parameters.
    Enter,
    Call(Callee),
    Bounds {
        kind: Bounds,
        signed: bool,
        known: Known,
    },
    /// Tells the collector of the uses, and of the words at the offsets in [`Code::barriers`], which the immediate
    /// indexes. No preemption may happen until `EndBarrier`. With [`Effect::Read`] it stands for a nil check.
    Barrier,
    /// As `Barrier`, for a whole value of this type: the use is the destination, and the memory operand any source.
    BulkBarrier(Sym),
    EndBarrier,

    Jump,
    /// To the first successor if the condition holds. With an immediate of 1, unordered floats count as unequal.
    Branch(Flags),
    /// The immediate indexes the function's tables.
    Table,
    Return,
    TailJump(Sym),
    Trap,
}

impl Op {
    /// Whether the result is written before all uses are read, unless it takes the place of the first.
    #[inline]
    pub fn is_destructive(self) -> bool {
        matches!(self, Op::Update(_) | Op::Combine(_) | Op::Modify(..) | Op::SwapBytes(_) | Op::Choose(_) | Op::MulAdd)
    }

    /// Whether the result is cheapest in the register of the first use.
    #[inline]
    pub fn prefers_first_use(self) -> bool {
        self.is_destructive() || matches!(self, Op::Move | Op::Add(_))
    }

    #[inline]
    pub fn commutes(self) -> bool {
        matches!(self, Op::Combine(_) | Op::Choose(_) | Op::Add(_))
    }
}

/// How an instruction bears on a nil check before it.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Effect {
    None,
    /// These two fault on a bad address.
    Read,
    Write,
    /// The check must not move past it.
    Fence,
}

#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub value: Virtual,
    /// Empty for a use that may stay in memory.
    pub allowed: RegSet,
    /// Filled in by the allocator.
    pub reg: Reg,
    /// The value is not needed after this.
    pub dies: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub op: Op,
    pub effect: Effect,
    /// The uses, then the results, start here in [`Code::operands`].
    pub first_operand: u32,
    pub uses: u8,
    pub results: u8,
    pub mem: Option<Mem>,
    pub imm: i32,
    /// Its address is added to the immediate.
    pub imm_sym: Option<Sym>,
    /// The registers that it overwrites. For a barrier the allocator replaces them by those that are in use.
    pub clobbers: RegSet,
    pub loc: Loc,
}

impl Inst {
    #[inline]
    pub fn use_range(&self) -> Range<usize> {
        self.first_operand as usize..self.first_operand as usize + usize::from(self.uses)
    }

    #[inline]
    pub fn result_range(&self) -> Range<usize> {
        self.use_range().end..self.use_range().end + usize::from(self.results)
    }
}

#[derive(Clone, Debug)]
pub struct Phi {
    pub value: Virtual,
    pub args: SmallVec<[Virtual; 4]>,
}

/// Blocks are named by their place in [`Code::blocks`].
#[derive(Clone, Debug)]
pub struct Block {
    pub source: gallop_ssa::Block,
    pub insts: Range<u32>,
    pub phis: Vec<Phi>,
    /// With how often each edge is taken.
    pub preds: SmallVec<[(u32, f32); 2]>,
    pub succs: SmallVec<[u32; 4]>,
    /// A guess at how often it runs for each call of the function.
    pub frequency: f32,
    pub cold: bool,
    /// Not cold, but best kept out of the way of the blocks around it.
    pub unlikely: bool,
    pub calls: bool,
    /// The header of the innermost loop around it; for a header, that of the next loop out. Cold blocks are in none.
    pub enclosing: Option<u32>,
    /// Set in a loop's header: the loop is the blocks from here up to that one.
    pub loop_end: Option<u32>,
}

#[derive(Default)]
pub struct Code {
    /// The entry first, dominators before what they dominate, loops in one piece, and cold blocks last.
    pub blocks: Vec<Block>,
    pub insts: Vec<Inst>,
    pub operands: Vec<Operand>,
    /// The type of each virtual register.
    pub types: Vec<Ty>,
    pub constants: Vec<Constant>,
    pub barriers: Vec<SmallVec<[i32; 4]>>,
    /// For each parameter, its virtual register if it is used.
    pub params: Vec<Virtual>,
    pub uses_closure: bool,
    /// The carry flag lives across other instructions somewhere.
    pub chains_carries: bool,
    pub outgoing_size: u64,
}

impl Code {
    pub fn add_constant(&mut self, constant: Constant) -> Virtual {
        self.constants.push(constant);
        Virtual(Virtual::CONSTANT | (self.constants.len() as u32 - 1))
    }

    #[inline]
    pub fn constant(&self, value: Virtual) -> Option<Constant> {
        self.constants.get((value.0 ^ Virtual::CONSTANT) as usize).copied()
    }

    #[inline]
    pub fn uses(&self, inst: &Inst) -> &[Operand] {
        &self.operands[inst.use_range()]
    }

    #[inline]
    pub fn results(&self, inst: &Inst) -> &[Operand] {
        &self.operands[inst.result_range()]
    }

    /// The innermost loop that a block is in, or heads.
    #[inline]
    pub fn loop_of(&self, block: u32) -> Option<u32> {
        let data = &self.blocks[block as usize];
        data.loop_end.map(|_| block).or(data.enclosing)
    }

    /// The instructions of the loop with this header.
    pub fn loop_insts(&self, header: u32) -> Range<u32> {
        let data = &self.blocks[header as usize];
        data.insts.start..self.blocks[data.loop_end.expect("a header") as usize - 1].insts.end
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name =
            |value: Virtual| self.constant(value).map_or(format!("%{}", value.0), |constant| format!("{constant:?}"));
        let list = |operands: &[Operand]| -> String {
            operands.iter().map(|operand| format!(" {}:{:?}", name(operand.value), operand.reg)).collect()
        };
        for (number, block) in self.blocks.iter().enumerate() {
            writeln!(f, "{number} ({}): <- {:?} -> {:?}", block.source, block.preds, block.succs)?;
            for phi in &block.phis {
                writeln!(
                    f,
                    "  {} = Phi {:?}",
                    name(phi.value),
                    phi.args.iter().map(|&arg| name(arg)).collect::<Vec<_>>()
                )?;
            }
            for inst in &self.insts[block.insts.start as usize..block.insts.end as usize] {
                let mem = inst.mem.map_or(String::new(), |mem| format!(" [{:?}{:+}]", mem.base, mem.offset));
                writeln!(
                    f,
                    " {} = {:?}{}{mem} {}",
                    list(self.results(inst)),
                    inst.op,
                    list(self.uses(inst)),
                    inst.imm
                )?;
            }
        }
        Ok(())
    }
}

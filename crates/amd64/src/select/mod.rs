//! Chooses machine instructions.
//!
//! The walk goes backwards, so it meets every use before the definition. A user may absorb its operand: a constant, an
//! address computation, a comparison, or a load that nothing else uses and no write separates from it. A pure value
//! that no user asked to have in a register is skipped. A nil check becomes the access that follows it, if that is sure
//! to fault in its place.

mod arithmetic;
mod memory;

use crate::mir::*;
use crate::reg::*;
use cranelift_entity::EntityRef;
use gallop_object::Sym;
use gallop_ssa::{self as ssa, Binary, Convert, Func, Loc, Ty, Value};
use memory::{Address, Batch};
use smallvec::SmallVec;

/// An access at a lower offset from nil faults, and the runtime turns that into a nil panic.
const GUARD_PAGE: i32 = 4096;

/// What is known of an SSA value before the walk.
#[derive(Clone, Copy)]
struct Note {
    /// Set once something needs it in a register.
    register: Virtual,
    uses: u32,
    /// Two instructions have the same number only if they are in one block with no write, or no call, between them.
    writes: u32,
    calls: u32,
}

struct Selector<'a> {
    func: &'a Func,
    code: Code,
    notes: Vec<Note>,
    /// The SSA instruction in hand.
    current: Value,
    loc: Loc,
    /// The accesses that a nil check here could become: the pointer, and the place in the code.
    probes: Vec<(Virtual, usize)>,
    /// The nil check met last: its position, and the length of the code then.
    later_check: (Loc, usize),
    /// The place of the barrier met last.
    later_barrier: usize,
    batch: Batch,
    /// An instruction that a later one has taken care of.
    merged: Value,
}

pub fn select(func: &Func, blocks: Vec<Block>) -> Code {
    let size = func.insts.len();
    let code = Code {
        blocks,
        insts: Vec::with_capacity(size),
        operands: Vec::with_capacity(size * 2),
        types: Vec::with_capacity(size / 2),
        constants: Vec::with_capacity(size / 8),
        params: vec![Virtual::NONE; func.params.len()],
        ..Code::default()
    };
    let mut selector = Selector {
        func,
        notes: take_notes(func, &code.blocks),
        code,
        current: Value::NONE,
        loc: Loc::START,
        probes: Vec::new(),
        later_check: (Loc::START, 0),
        later_barrier: 0,
        batch: Batch::default(),
        merged: Value::NONE,
    };
    let count = selector.code.blocks.len();
    (0..count).for_each(|block| selector.phis(block));
    (0..count).rev().for_each(|block| selector.block(block));
    let mut code = selector.code;
    code.insts.reverse();
    let total = code.insts.len() as u32;
    code.blocks.iter_mut().for_each(|block| block.insts = total - block.insts.end..total - block.insts.start);
    code
}

fn take_notes(func: &Func, blocks: &[Block]) -> Vec<Note> {
    let mut notes = vec![Note { register: Virtual::NONE, uses: 0, writes: 0, calls: 0 }; func.insts.len()];
    let (mut writes, mut calls) = (0, 0);
    for block in blocks {
        (writes, calls) = (writes + 1, calls + 1);
        for &value in func[block.source].phis.iter().chain(&func[block.source].insts) {
            func.args(value).iter().for_each(|arg| notes[arg.index()].uses += 1);
            (notes[value.index()].writes, notes[value.index()].calls) = (writes, calls);
            // After a value's last `KeepAlive`, its finalizer may free what a load reads.
            writes += u32::from(func[value].op.writes() || func[value].op == ssa::Op::KeepAlive);
            calls += u32::from(func[value].op.is_call());
        }
    }
    notes
}

/// Adds operands to the newest instruction: first the uses, then the memory operand, then the results.
struct Draft<'s, 'a>(&'s mut Selector<'a>);

impl Draft<'_, '_> {
    #[inline]
    fn inst(&mut self) -> &mut Inst {
        self.0.code.insts.last_mut().expect("a draft has its instruction")
    }

    #[inline]
    fn reads_in(mut self, value: Virtual, allowed: impl Into<RegSet>) -> Self {
        self.0.code.operands.push(Operand { value, allowed: allowed.into(), reg: RAX, dies: false });
        self.inst().uses += 1;
        self
    }

    #[inline]
    fn reads(self, value: Value) -> Self {
        let (register, class) = (self.0.register(value), RegSet::class(self.0.func[value].ty.is_float()));
        self.reads_in(register, class)
    }

    fn reads_at(self, value: Value, allowed: impl Into<RegSet>) -> Self {
        let register = self.0.register(value);
        self.reads_in(register, allowed)
    }

    fn reads_temporary(self, value: Virtual) -> Self {
        let is_float = value.is_register() && self.0.code.types[value.index()].is_float();
        self.reads_in(value, RegSet::class(is_float))
    }

    fn reads_reserved(mut self, reg: Reg) -> Self {
        self.0.code.operands.push(Operand { value: Virtual::NONE, allowed: RegSet::EMPTY, reg, dies: false });
        self.inst().uses += 1;
        self
    }

    /// `value` as the r/m operand.
    fn reads_anywhere(self, value: Value) -> Self {
        match self.0.absorb_load(value) {
            Some(address) => self.mem(address, Effect::Read),
            None => self.reads(value),
        }
    }

    fn mem(self, address: Address, effect: Effect) -> Self {
        self.mem_in(address, effect, RegSet::INTEGERS)
    }

    #[inline]
    fn mem_in(mut self, address: Address, effect: Effect, allowed: RegSet) -> Self {
        (self.inst().mem, self.inst().effect) = (Some(address.mem), effect);
        for register in [address.base, address.index] {
            if register != Virtual::NONE {
                self = self.reads_in(register, allowed);
            }
        }
        self
    }

    fn imm(mut self, value: i32) -> Self {
        self.inst().imm = value;
        self
    }

    fn imm_sym(mut self, sym: Option<Sym>) -> Self {
        self.inst().imm_sym = sym;
        self
    }

    fn clobbers(mut self, regs: impl Into<RegSet>) -> Self {
        self.inst().clobbers |= regs;
        self
    }

    fn fence(mut self) -> Self {
        self.inst().effect = Effect::Fence;
        self
    }

    #[inline]
    fn defines_in(mut self, value: Virtual, allowed: impl Into<RegSet>) -> Self {
        self.0.code.operands.push(Operand { value, allowed: allowed.into(), reg: RAX, dies: false });
        self.inst().results += 1;
        self
    }

    #[inline]
    fn defines(self, value: Virtual) {
        let class = RegSet::class(self.0.code.types[value.index()].is_float());
        self.defines_in(value, class);
    }

    /// Gives the result a new register.
    fn yields(self, ty: Ty) -> Virtual {
        let temporary = self.0.temporary(ty);
        self.defines(temporary);
        temporary
    }
}

impl<'a> Selector<'a> {
    #[inline]
    fn emit(&mut self, op: Op) -> Draft<'_, 'a> {
        self.code.insts.push(Inst {
            op,
            effect: Effect::None,
            first_operand: self.code.operands.len() as u32,
            uses: 0,
            results: 0,
            mem: None,
            imm: 0,
            imm_sym: None,
            clobbers: RegSet::EMPTY,
            loc: self.loc,
        });
        Draft(self)
    }

    #[inline]
    fn temporary(&mut self, ty: Ty) -> Virtual {
        self.code.types.push(ty);
        Virtual(self.code.types.len() as u32 - 1)
    }

    fn constant(&mut self, bits: i64) -> Virtual {
        self.code.add_constant(Constant::Bits(bits))
    }

    /// Asks for `value` in a register.
    fn register(&mut self, value: Value) -> Virtual {
        let known = self.notes[value.index()].register;
        if known != Virtual::NONE {
            return known;
        }
        let ssa::Inst { op, ty, args: [source, ..], imm, .. } = self.func[value];
        match op {
            // Only the low half of a register matters for an `I32`, and that is the shorter one to set.
            ssa::Op::Const => self.constant(if ty.bytes() < 8 { imm & 0xffff_ffff } else { imm }),
            ssa::Op::Convert(Convert::Truncate) => self.register(source),
            ssa::Op::Convert(Convert::ZeroExtend) if self.is_zero_extended(source) => self.register(source),
            _ => match memory::fixed_base(op) {
                Some(base) => self.code.add_constant(Constant::Address(base, imm as i32)),
                None => {
                    self.notes[value.index()].register = self.temporary(ty);
                    self.notes[value.index()].register
                }
            },
        }
    }

    /// Whether the instruction chosen for `value` clears the rest of its register.
    fn is_zero_extended(&self, value: Value) -> bool {
        use Binary::*;
        match self.func[value].op {
            ssa::Op::Load => true,
            ssa::Op::Binary(Add | Sub | Mul | And | Or | Xor | Shl | Shr | ShrU | RotateLeft) => {
                self.func[value].ty == Ty::I32
            }
            _ => false,
        }
    }

    fn is_wanted(&self, value: Value) -> bool {
        self.notes[value.index()].register != Virtual::NONE
    }

    /// Whether `value` has one user, and no call or edge lies between it and the instruction in hand.
    fn is_absorbable(&self, value: Value) -> bool {
        self.notes[value.index()].uses == 1 && self.is_nearby(value)
    }

    fn is_nearby(&self, value: Value) -> bool {
        self.notes[value.index()].calls == self.notes[self.current.index()].calls
    }

    /// A constant that fits an instruction.
    fn immediate(&self, value: Value) -> Option<i32> {
        self.func.as_int(value)?.try_into().ok()
    }

    fn phis(&mut self, block: usize) {
        let (func, source) = (self.func, self.code.blocks[block].source);
        let phi = |&phi: &Value| Phi {
            value: self.register(phi),
            args: func.args(phi).iter().map(|&arg| self.register(arg)).collect(),
        };
        let phis = func[source].phis.iter().map(phi).collect();
        self.code.blocks[block].phis = phis;
    }

    fn block(&mut self, block: usize) {
        let insts = &self.func[self.code.blocks[block].source].insts[..];
        let start = self.code.insts.len();
        self.probes.clear();
        for (i, &value) in insts.iter().enumerate().rev() {
            if self.is_wanted(value) || self.func[value].op.has_effect() && value != self.merged {
                (self.current, self.loc) = (value, self.func[value].loc);
                let mark = self.code.insts.len();
                self.instruction(value, &insts[..i], &insts[i + 1..]);
                self.code.insts[mark..].reverse();
                (mark..self.code.insts.len()).for_each(|place| self.note_probe(place));
            }
        }
        if block == 0 {
            self.enter(insts);
        }
        self.code.blocks[block].insts = start as u32..self.code.insts.len() as u32;
    }

    fn enter(&mut self, insts: &[Value]) {
        let (func, mut arguments) = (self.func, Arguments::default());
        let regs: SmallVec<[Reg; 16]> = func.params.iter().map(|param| arguments.next(param.ty.is_float())).collect();
        self.loc = Loc::START;
        let mut draft = self.emit(Op::Enter);
        for &value in insts.iter().take_while(|&&value| matches!(func[value].op, ssa::Op::Param | ssa::Op::ClosurePtr))
        {
            let register = draft.0.register(value);
            if func[value].op == ssa::Op::Param {
                draft.0.code.params[func[value].imm as usize] = register;
                draft = draft.defines_in(register, regs[func[value].imm as usize]);
            } else {
                draft.0.code.uses_closure = true;
                draft = draft.defines_in(register, CLOSURE);
            }
        }
    }

    /// `before` and `after` are the rest of the block.
    fn instruction(&mut self, value: Value, before: &[Value], after: &[Value]) {
        let func = self.func;
        let ssa::Inst { op, ty, args: [x, y, _], imm, .. } = func[value];
        let result = self.notes[value.index()].register;
        match op {
            // Defined along with something earlier.
            ssa::Op::Param | ssa::Op::ClosurePtr | ssa::Op::Result => {}
            ssa::Op::Second => self.second(x, result),
            ssa::Op::GetG => self.emit(Op::Move).reads_reserved(G).defines(result),
            ssa::Op::CallerPc => {
                self.emit(Op::Compute(Opcode::load(ty)))
                    .mem(Address::fixed(Base::Incoming, -8), Effect::Read)
                    .defines(result);
            }
            ssa::Op::Cast => self.emit(Op::Move).reads(x).defines(result),
            ssa::Op::Binary(op) => self.binary(op, ty, x, y, result),
            ssa::Op::Unary(op) => self.unary(op, ty, x, result),
            ssa::Op::Convert(op) => self.convert(op, ty, x, result),
            ssa::Op::Compare(cond) => self.boolean(cond, x, y, result),
            ssa::Op::FloatMin => self.float_min(ty, x, y, result),
            ssa::Op::MulAdd => self.emit(Op::MulAdd).reads(func[value].args[2]).reads(x).reads(y).defines(result),
            ssa::Op::Select => {
                let flags = self.condition(x);
                self.emit(Op::Choose(flags)).reads(func[value].args[2]).reads(y).defines(result);
            }
            ssa::Op::AddCarry | ssa::Op::SubBorrow => self.with_carry(value, before, result),
            ssa::Op::MulWide | ssa::Op::DivWide => self.wide(value, after[0], result),
            ssa::Op::NilCheck => self.nil_check(x),
            ssa::Op::BoundsCheck { kind, signed } => {
                let (known, imm, operands) = match (self.immediate(x), self.immediate(y)) {
                    (_, Some(limit)) => (Known::Limit, limit, &[x][..]),
                    (Some(index @ 0..), _) => (Known::Index, index, &[y][..]),
                    _ => (Known::Neither, 0, &[x, y][..]),
                };
                let draft = self.emit(Op::Bounds { kind, signed, known }).imm(imm).fence();
                operands.iter().fold(draft, |draft, &operand| draft.reads(operand));
            }
            ssa::Op::Call(sym) => self.call(Callee::Direct(sym), value, after),
            ssa::Op::CallClosure => self.call(Callee::Closure, value, after),
            ssa::Op::CallIndirect => self.call(Callee::Indirect, value, after),
            ssa::Op::Jump => _ = self.emit(Op::Jump),
            ssa::Op::Branch if func[x].op == ssa::Op::CompareAndSwap && before.last() == Some(&x) => {
                self.emit(Op::Branch(Flags::EQUAL));
            }
            ssa::Op::Branch => self.branch(x),
            ssa::Op::Table => _ = self.emit(Op::Table).reads(x).imm(imm as i32),
            ssa::Op::Return => _ = self.with_arguments(Op::Return, func.args(value)),
            ssa::Op::TailJump(sym) => _ = self.emit(Op::TailJump(sym)),
            ssa::Op::Unreachable => _ = self.emit(Op::Trap),
            _ => self.memory(value, before),
        }
    }

    fn with_arguments(&mut self, op: Op, args: &[Value]) -> Draft<'_, 'a> {
        let (func, mut arguments) = (self.func, Arguments::default());
        args.iter()
            .fold(self.emit(op).fence(), |draft, &arg| draft.reads_at(arg, arguments.next(func[arg].ty.is_float())))
    }

    fn call(&mut self, callee: Callee, call: Value, after: &[Value]) {
        let func = self.func;
        self.code.outgoing_size = self.code.outgoing_size.max(func[call].imm as u64);
        let mut draft = match (callee, func.args(call)) {
            (Callee::Closure, [args @ .., closure]) => {
                self.with_arguments(Op::Call(callee), args).reads_at(*closure, CLOSURE)
            }
            (Callee::Indirect, [args @ .., code]) => self.with_arguments(Op::Call(callee), args).reads_at(*code, R12),
            (_, args) => self.with_arguments(Op::Call(callee), args),
        };
        for &result in after.iter().take_while(|&&value| func[value].op == ssa::Op::Result) {
            let register = draft.0.register(result);
            draft = draft.defines_in(register, Reg::argument(func[result].ty.is_float(), func[result].imm as usize));
        }
    }

    fn note_probe(&mut self, place: usize) {
        let inst = &self.code.insts[place];
        let pointer = match inst.mem {
            Some(Mem { base: Base::Register, scale: None, offset: 0..GUARD_PAGE }) => {
                self.code.uses(inst).last().map(|operand| operand.value)
            }
            _ => None,
        };
        match inst.effect {
            // A barrier can probe its own address before it does anything else.
            _ if inst.op == Op::Barrier => {
                self.later_barrier = place;
                return self.probes.retain(|&(probed, _)| Some(probed) == pointer);
            }
            Effect::None => return,
            Effect::Read if self.probes.len() < 16 => {}
            _ => self.probes.clear(),
        }
        if inst.effect != Effect::Fence {
            self.probes.extend(pointer.map(|pointer| (pointer, place)));
        }
    }

    fn nil_check(&mut self, pointer: Value) {
        // Checks may change places only if they would give the same panic.
        let (later_loc, later_place) = std::mem::replace(&mut self.later_check, (self.loc, self.code.insts.len()));
        if later_loc != self.loc {
            self.probes.retain(|&(_, place)| place >= later_place);
        }
        let register = self.register(pointer);
        match self.probes.iter().rfind(|&&(probed, _)| probed == register) {
            Some(&(_, place)) => {
                self.code.insts[place].loc = self.loc;
                if self.later_barrier > place {
                    let barrier = &mut self.code.insts[self.later_barrier];
                    (barrier.effect, barrier.loc) = (Effect::Read, self.loc);
                }
            }
            None => {
                let test = Op::Apply(Opcode::sized(0x85, Ty::I8));
                self.emit(test).reads_reserved(RAX).mem(Address::at(register), Effect::None);
            }
        }
    }
}

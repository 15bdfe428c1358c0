//! Addresses, loads, stores, copies, atomics and write barriers.

use super::Selector;
use super::arithmetic::alu;
use crate::mir::*;
use crate::reg::*;
use cranelift_entity::EntityRef;
use gallop_object::Sym;
use gallop_ssa::{self as ssa, Atomic, Binary, Ty, Value};
use smallvec::SmallVec;

/// Longer copies and clearings use a loop.
const UNROLLED_BYTES: i64 = 191;
/// The runtime's buffer takes eight words at a time: four old and four new.
const BATCHED_STORES: usize = 4;
/// How far apart the stores of a batch may lie, in instructions.
const BATCH_REACH: usize = 16;

#[derive(Clone, Copy)]
pub struct Address {
    pub mem: Mem,
    pub base: Virtual,
    pub index: Virtual,
}

impl Address {
    pub fn at(base: Virtual) -> Address {
        Address { base, ..Address::fixed(Base::Register, 0) }
    }

    pub fn fixed(base: Base, offset: i32) -> Address {
        Address { mem: Mem { base, scale: None, offset }, base: Virtual::NONE, index: Virtual::NONE }
    }

    pub fn indexed(self, index: Virtual, scale: u8) -> Address {
        Address { mem: Mem { scale: Some(scale), ..self.mem }, index, ..self }
    }

    pub fn plus(self, offset: i64) -> Address {
        Address { mem: Mem { offset: self.mem.offset + offset as i32, ..self.mem }, ..self }
    }
}

pub fn fixed_base(op: ssa::Op) -> Option<Base> {
    match op {
        ssa::Op::Addr(sym) => Some(Base::Sym(sym)),
        ssa::Op::SlotAddr(slot) => Some(Base::Slot(slot)),
        ssa::Op::Outgoing => Some(Base::Outgoing),
        ssa::Op::CallerSp => Some(Base::Incoming),
        _ => None,
    }
}

/// The pointer stores that share the barrier which the walk will reach next, latest first.
#[derive(Default)]
pub struct Batch(SmallVec<[Value; BATCHED_STORES]>);

impl Selector<'_> {
    /// The operands of an addition that an address may do instead. They then keep alive what the sum would have.
    fn summands(&self, sum: Value) -> Option<(Value, Value)> {
        let ssa::Inst { op: ssa::Op::Binary(Binary::Add), args: [x, y, _], .. } = self.func[sum] else { return None };
        let forwards = self.func.as_int(y).map_or(self.notes[sum.index()].uses == 1, |offset| offset >= 0);
        (self.is_nearby(sum) || self.func[x].ty == Ty::Ptr && forwards).then_some((x, y))
    }

    fn address(&mut self, mut base: Value, mut offset: i64) -> Address {
        let mut index = None;
        while let Some((x, y)) = self.summands(base) {
            match self.func.as_int(y) {
                Some(more) if more.saturating_add(offset).unsigned_abs() < 1 << 28 => offset += more,
                None if index.is_none() => index = Some(y),
                _ => break,
            }
            base = x;
        }
        let mut scale = 0;
        if let Some((inner, count @ 1..=3)) = index.and_then(|index| self.func.with_constant(index, Binary::Shl)) {
            (index, scale) = (Some(inner), count as u8);
        }
        if let Some(sum) = index.filter(|&index| self.is_absorbable(index))
            && let Some((inner, more @ -4096..4096)) = self.func.with_constant(sum, Binary::Add)
        {
            (index, offset) = (Some(inner), offset + (more << scale));
        }
        let start = self.func[base].imm;
        let address = match fixed_base(self.func[base].op) {
            Some(Base::Sym(_)) if start + offset < 0 => Address::at(self.register(base)),
            Some(fixed) => Address::fixed(fixed, start as i32),
            None if self.func[base].op == ssa::Op::GetG && self.is_nearby(base) => Address::fixed(Base::Goroutine, 0),
            None => Address::at(self.register(base)),
        };
        index.map_or(address, |index| address.indexed(self.register(index), scale)).plus(offset)
    }

    pub(super) fn can_absorb_load(&self, value: Value) -> bool {
        let (note, here) = (&self.notes[value.index()], &self.notes[self.current.index()]);
        match self.func[value].op {
            ssa::Op::Load => note.uses == 1 && note.writes == here.writes,
            ssa::Op::Const => self.func[value].ty.is_float(),
            _ => false,
        }
    }

    /// Where `value` can be read from, if it need not be in a register.
    pub(super) fn absorb_load(&mut self, value: Value) -> Option<Address> {
        let ssa::Inst { op, args: [addr, ..], imm, .. } = self.func[value];
        self.can_absorb_load(value).then(|| match op {
            ssa::Op::Load => self.address(addr, imm),
            _ => Address::fixed(Base::Sym(Sym::words(&imm.to_le_bytes())), 0),
        })
    }

    /// A constant, a float's bits or a symbol's address, if it fits an instruction.
    pub(super) fn symbolic_immediate(&self, value: Value) -> Option<(Option<Sym>, i32)> {
        match self.func[value] {
            ssa::Inst { op: ssa::Op::Const, imm, .. } => Some((None, imm.try_into().ok()?)),
            ssa::Inst { op: ssa::Op::Addr(sym), imm: imm @ 0.., .. } => Some((Some(sym), imm as i32)),
            _ => None,
        }
    }

    pub(super) fn memory(&mut self, value: Value, before: &[Value]) {
        let ssa::Inst { op, ty, args: [addr, operand, _], imm, .. } = self.func[value];
        let result = self.notes[value.index()].register;
        match op {
            ssa::Op::Load | ssa::Op::AtomicLoad => {
                let (address, effect) =
                    (self.address(addr, imm), if op == ssa::Op::Load { Effect::Read } else { Effect::Write });
                let result = self.register(value);
                self.emit(Op::Compute(Opcode::load(ty))).mem(address, effect).defines(result);
            }
            ssa::Op::Store => match before.last().filter(|&&earlier| self.clear_two_words(earlier, value)) {
                Some(&earlier) => {
                    self.merged = earlier;
                    let address = self.address(addr, imm - 8);
                    self.fill_piece(address, None, 16);
                }
                None => self.store(value),
            },
            ssa::Op::StorePtr => self.store_pointer(value, before),
            ssa::Op::Copy => self.fill(addr, Some(operand), imm),
            ssa::Op::Zero => self.fill(addr, None, imm),
            ssa::Op::CopyPtrs(descriptor) => self.fill_pointers(addr, Some(operand), imm, descriptor),
            ssa::Op::ZeroPtrs(descriptor) => self.fill_pointers(addr, None, imm, descriptor),
            ssa::Op::Atomic(op) => self.atomic(op, value),
            ssa::Op::CompareAndSwap => {
                let (address, new) = (self.address(addr, 0), self.func[value].args[2]);
                let opcode = Opcode { lock: true, ..Opcode::sized(0x0fb1, self.func[new].ty) };
                self.emit(Op::Apply(opcode))
                    .reads(new)
                    .reads_at(operand, RAX)
                    .mem(address, Effect::Write)
                    .clobbers(RAX);
                if result != Virtual::NONE {
                    self.emit(Op::Set(Flags::EQUAL)).defines(result);
                }
            }
            ssa::Op::Prefetch { streaming } => {
                let address = self.address(addr, 0);
                self.emit(Op::ApplyTo(Opcode::new(0, 0x0f18), u8::from(!streaming))).mem(address, Effect::None);
            }
            ssa::Op::SlotInit(slot) => _ = self.emit(Op::SlotInit(slot)),
            ssa::Op::KeepAlive => match fixed_base(self.func[addr].op) {
                Some(base) => self.keep_slot(base),
                None => _ = self.emit(Op::Keep).reads_at(addr, RegSet::EMPTY),
            },
            _ => unreachable!("{op:?} is in a block"),
        }
    }

    fn keep_slot(&mut self, base: Base) {
        self.emit(Op::Keep).mem(Address::fixed(base, 0), Effect::None);
    }

    /// Whether two stores put zero in neighbouring words, the lower first.
    fn clear_two_words(&self, first: Value, second: Value) -> bool {
        let [first, second] = [first, second].map(|store| &self.func[store]);
        let clears = |store: &ssa::Inst| {
            store.op == ssa::Op::Store && store.ty.bytes() == 8 && self.func.as_int(store.args[1]) == Some(0)
        };
        clears(second) && clears(first) && (first.args[0], first.imm + 8) == (second.args[0], second.imm)
    }

    fn store(&mut self, store: Value) {
        let ssa::Inst { ty, args: [addr, value, _], imm: offset, .. } = self.func[store];
        let address = self.address(addr, offset);
        let draft = if let Some((op, operand)) = self.as_update(store) {
            match self.immediate(operand) {
                Some(constant) => {
                    self.emit(Op::ApplyTo(Opcode::alu_immediate(ty, constant.into()), op as u8)).imm(constant)
                }
                None => self.emit(Op::Apply(op.updating(ty))).reads(operand),
            }
        } else if let Some((sym, constant)) = self.symbolic_immediate(value) {
            self.emit(Op::ApplyTo(Opcode::store_immediate(ty), 0)).imm(constant).imm_sym(sym)
        } else {
            self.emit(Op::Apply(Opcode::store(ty))).reads(value)
        };
        draft.mem(address, Effect::Write);
    }

    /// The operation and its other operand, if a store writes back what it has just loaded and changed.
    fn as_update(&self, store: Value) -> Option<(Alu, Value)> {
        let ssa::Inst { ty, args: [addr, value, _], imm: offset, .. } = self.func[store];
        let ssa::Inst { op: ssa::Op::Binary(op), args: [x, y, _], .. } = self.func[value] else { return None };
        if ty.is_float() || !self.is_absorbable(value) {
            return None;
        }
        let is_old = |load: Value| {
            self.can_absorb_load(load) && (self.func[load].args[0], self.func[load].imm) == (addr, offset)
        };
        Some((alu(op)?, if is_old(x) { y } else { (op.commutes() && is_old(y)).then_some(x)? }))
    }

    fn store_pointer(&mut self, store: Value, before: &[Value]) {
        let is_last = self.batch.0.is_empty();
        if is_last {
            self.gather_batch(store, before);
        }
        if self.batch.0.last() == Some(&store) {
            let func = self.func;
            let stores = std::mem::take(&mut self.batch.0);
            let address = self.address(func[store].args[0], func[store].imm);
            self.code.barriers.push(stores.iter().map(|&other| (func[other].imm - func[store].imm) as i32).collect());
            let number = self.code.barriers.len() as i32 - 1;
            // Constants, globals and the stack need no marking.
            let values = stores.iter().map(|&other| func[other].args[1]).filter(|&value| !func[value].op.floats());
            let allowed = RegSet::INTEGERS - R11;
            let draft = values.fold(self.emit(Op::Barrier), |draft, value| draft.reads_at(value, allowed));
            draft.mem_in(address, Effect::None, allowed).imm(number).clobbers(R11);
        }
        self.store(store);
        if is_last {
            self.emit(Op::EndBarrier);
        }
    }

    /// Finds the earlier stores through the same pointer that can share a barrier with `last`. The barrier comes before
    /// the first, so all the values must exist by then, and nothing on the way may leave the block or stop for long.
    fn gather_batch(&mut self, last: Value, before: &[Value]) {
        let func = self.func;
        self.batch.0.push(last);
        for &value in before.iter().rev().take(BATCH_REACH) {
            let is_stored = self.batch.0.iter().any(|&store| func[store].args[1] == value);
            match func[value].op {
                _ if is_stored || self.batch.0.len() == BATCHED_STORES => break,
                ssa::Op::StorePtr if func[value].args[0] == func[last].args[0] => self.batch.0.push(value),
                op if op.has_effect() && op != ssa::Op::Store => break,
                _ => {}
            }
        }
    }

    fn fill_pointers(&mut self, dst: Value, src: Option<Value>, size: i64, descriptor: Sym) {
        let source = src.map(|src| self.address(src, 0));
        let draft = self.emit(Op::BulkBarrier(descriptor)).reads(dst);
        source.into_iter().fold(draft, |draft, source| draft.mem(source, Effect::None)).fence();
        self.fill(dst, src, size);
        self.emit(Op::EndBarrier);
    }

    /// Copies from `src`, or clears. Pieces may overlap, but all start at multiples of 8 if the size is one.
    fn fill(&mut self, dst: Value, src: Option<Value>, size: i64) {
        let (mut target, mut source) = (self.address(dst, 0), src.map(|src| self.address(src, 0)));
        let (mut done, whole) = (0, [Some(target), source]);
        if size > UNROLLED_BYTES {
            let [to, from] = whole.map(|address| {
                address.map(|address| self.emit(Op::Compute(Opcode::LEA)).mem(address, Effect::None).yields(Ty::I64))
            });
            let (end, source_end) = (self.temporary(Ty::I64), self.temporary(Ty::I64));
            let draft = match from {
                Some(from) => self.emit(Op::CopyBlocks).reads_in(from, RSI).clobbers(X14),
                None => self.emit(Op::ZeroBlocks).clobbers(RAX),
            };
            // The loop leaves its pointers at the rest, which is never empty, so they stay within their objects.
            let blocks = (size - 1) / 64;
            let draft = draft.reads_in(to.expect("there is a target"), RDI).imm(blocks as i32).clobbers(RCX).fence();
            draft.defines_in(end, RDI).defines_in(source_end, RSI);
            done = blocks * 64;
            (target, source) = (Address::at(end), source.map(|_| Address::at(source_end)));
        }
        let rest = size - done;
        let piece = 1 << if done > 0 { 4 } else { rest.min(16).ilog2() };
        for start in (0..rest).step_by(piece as usize) {
            let left = rest - start;
            let piece = piece.min((left as u64).next_power_of_two() as i64);
            let start = start.min(rest - piece);
            self.fill_piece(target.plus(start), source.map(|source| source.plus(start)), piece as u32);
        }
        if done > 0 {
            let slots = whole.into_iter().flatten().filter(|address| matches!(address.mem.base, Base::Slot(_)));
            slots.for_each(|address| self.keep_slot(address.mem.base));
        }
    }

    fn fill_piece(&mut self, target: Address, source: Option<Address>, size: u32) {
        let ty = if size == 16 { Ty::F64 } else { Ty::int(size) };
        let (load, store) = if size == 16 {
            (Opcode::LOAD_VECTOR, Opcode::STORE_VECTOR)
        } else {
            (Opcode::load(ty), Opcode::store(ty))
        };
        let draft = match source {
            // The allocator would spill only half of a vector, so it is not told of them.
            Some(source) if size == 16 => {
                self.emit(Op::Apply(load)).reads_reserved(X14).mem(source, Effect::Read).clobbers(X14);
                self.emit(Op::Apply(store)).reads_reserved(X14)
            }
            Some(source) => {
                let piece = self.emit(Op::Compute(load)).mem(source, Effect::Read).yields(ty);
                self.emit(Op::Apply(store)).reads_temporary(piece)
            }
            None if size == 16 => self.emit(Op::Apply(store)).reads_reserved(ZERO),
            None => self.emit(Op::ApplyTo(Opcode::store_immediate(ty), 0)),
        };
        draft.mem(target, Effect::Write);
    }

    fn atomic(&mut self, op: Atomic, value: Value) {
        let ssa::Inst { ty, args: [addr, operand, _], .. } = self.func[value];
        let address = self.address(addr, 0);
        let locked = |opcode| Opcode { lock: true, ..opcode };
        let opcode = match op {
            Atomic::Swap => Opcode::sized(0x87, ty),
            Atomic::Add => locked(Opcode::sized(0x0fc1, ty)),
            Atomic::And | Atomic::Or => {
                let alu = if op == Atomic::And { Alu::And } else { Alu::Or };
                if !self.is_wanted(value) {
                    self.emit(Op::Apply(locked(alu.updating(ty)))).reads(operand).mem(address, Effect::Write);
                    return;
                }
                let (result, scratch) = (self.register(value), self.temporary(ty));
                let others = RegSet::INTEGERS - RAX - RDX;
                let draft =
                    self.emit(Op::Fetch(alu, ty)).reads_at(operand, others).mem_in(address, Effect::Write, others);
                draft.defines_in(result, RAX).defines_in(scratch, RDX);
                return;
            }
        };
        let result = self.register(value);
        self.emit(Op::Update(opcode)).reads(operand).mem(address, Effect::Write).defines(result);
    }
}

//! Builds a function, folding as it goes.
//!
//! Blocks may be filled in any order and joined into any graph; none needs sealing. Code after a terminator, or in a
//! block that nothing reaches, is dropped, and a block left without a terminator traps. A [`Value`] may be used wherever
//! its definition dominates, and constants and fixed addresses anywhere. A [`Var`] is for everything else: it folds
//! within a block at once, and across blocks in [`optimize`](crate::optimize).

mod switch;

use crate::fold::Cursor;
use crate::ir::*;
use crate::variables::Variables;
use cranelift_entity::EntityRef;
use gallop_base::Name;
use gallop_object::{PointerMask, Sym};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

#[derive(Clone, Copy, Debug)]
pub enum Callee {
    /// A symbol of class `Plain` is ABI0: g and the zero register are restored after the call.
    Direct(Sym),
    /// A func value: a pointer to a record that starts with the code's address. A nil one faults at the call.
    Closure(Value),
    /// The address of ABIInternal code.
    Indirect(Value),
}

pub struct Builder {
    func: Func,
    /// `Block::NONE` after a terminator.
    block: Block,
    loc: Loc,
    /// Parameters and the closure pointer, which go first in the first block.
    incoming: Vec<Value>,
    variables: Variables,
    locations: FxHashMap<Location, Loc>,
}

/// Structure: blocks, variables, positions, parameters and slots.
impl Builder {
    /// Starts in the function's first block, at [`Loc::START`].
    pub fn new(header: Header) -> Builder {
        let mut builder = Builder {
            func: Func::new(header),
            block: Block::ROOT,
            loc: Loc::START,
            incoming: Vec::new(),
            variables: Variables::default(),
            locations: FxHashMap::default(),
        };
        builder.add_location(header.file, header.start_line, None);
        let [_, first] = [builder.new_block(), builder.new_block()];
        builder.terminate(Inst::new(Op::Enter, Ty::I64, &[], 0), &[first]);
        builder.switch_to(first);
        builder
    }

    pub fn finish(mut self) -> Func {
        let first = self.func[Block::ROOT].succs[0];
        self.func[first].insts.splice(..0, self.incoming);
        for block in self.func.blocks.keys() {
            let last = self.func[block].insts.last().map(|&last| self.func[last]);
            if !last.is_some_and(|last| last.op.is_terminator()) {
                let loc = last.map_or(Loc::START, |last| last.loc);
                self.func.append(block, loc, Inst::new(Op::Unreachable, Ty::I64, &[], 0));
            }
        }
        self.func.prune();
        self.variables.into_values(&mut self.func);
        self.func
    }

    pub fn new_block(&mut self) -> Block {
        self.func.blocks.push(BlockData::default())
    }

    /// Continues at the end of `block`.
    pub fn switch_to(&mut self, block: Block) {
        let ended = self.func[block].insts.last().is_some_and(|&last| self.func[last].op.is_terminator());
        self.block = if ended { Block::NONE } else { block };
        self.variables.leave_block();
    }

    /// Says that the block rarely runs, and so neither does what only it leads to.
    pub fn mark_cold(&mut self, block: Block) {
        self.func[block].cold = true;
    }

    /// [`Self::mark_cold`] for the current block.
    pub fn mark_rest_cold(&mut self) {
        let block = self.open_block();
        self.mark_cold(block);
    }

    /// Whether the current block is open and some block so far jumps to it.
    pub fn is_reachable(&self) -> bool {
        self.block != Block::NONE && !self.func[self.block].preds.is_empty()
    }

    /// Names the block at which the runtime resumes after a recovered panic. Nothing may jump to it, it uses no earlier
    /// values or variables, and it starts with the call to `runtime.deferreturn`.
    pub fn set_recover_block(&mut self, block: Block) {
        self.mark_cold(block);
        self.func.add_edge(Block::ROOT, block);
    }

    pub fn declare_var(&mut self, ty: Ty) -> Var {
        self.variables.declare(ty)
    }

    pub fn def_var(&mut self, var: Var, value: Value) {
        let block = self.open_block();
        self.variables.write(block, var, value);
    }

    /// A variable that was never defined reads as zero.
    pub fn use_var(&mut self, var: Var) -> Value {
        let block = self.open_block();
        self.variables.read(&mut self.func, block, var)
    }

    pub fn ty(&self, value: Value) -> Ty {
        self.func[value].ty
    }

    /// The value of an integer constant, sign-extended from its type.
    pub fn as_int(&self, value: Value) -> Option<i64> {
        self.func.as_int(value)
    }

    /// Equal arguments give the same `Loc`.
    pub fn add_location(&mut self, file: Name, line: u32, inline: Option<Inline>) -> Loc {
        let location = Location { file, line, inline };
        *self.locations.entry(location).or_insert_with(|| self.func.locations.push(location))
    }

    /// The position of the instructions that follow.
    pub fn set_location(&mut self, loc: Loc) {
        self.loc = loc;
    }

    pub fn location(&self) -> Loc {
        self.loc
    }

    pub fn add_inlined_call(&mut self, name: Name, wrapper: bool, start_line: u32, call_site: Loc) -> Inline {
        self.func.inlines.push(InlineData { name, wrapper, start_line, call_site })
    }

    /// The next parameter that arrives in a register. Declare them all, used or not.
    pub fn param(&mut self, ty: Ty, spill_offset: u32) -> Value {
        self.func.params.push(Param { ty, spill_offset });
        self.add_incoming(Op::Param, ty, self.func.params.len() as i64 - 1)
    }

    /// The closure record that the function was called with. May be asked for anywhere.
    pub fn closure_ptr(&mut self) -> Value {
        let known = self.incoming.iter().copied().find(|&value| self.func[value].op == Op::ClosurePtr);
        known.unwrap_or_else(|| self.add_incoming(Op::ClosurePtr, Ty::Ptr, 0))
    }

    /// Slots are aligned to 8, like the stack. A `Param` slot may lie over the spill space of register parameters, if
    /// it is given [`slot_init`](Self::slot_init) and stored before any call.
    pub fn new_slot(&mut self, size: u64, pointers: PointerMask, kind: SlotKind) -> Slot {
        self.func.slots.push(SlotData { size, pointers, kind, pinned: false })
    }

    /// For deferring functions: the slot is live at every call, and holds what was stored to it whenever something
    /// panics. Unless it is a `Param`, it is zeroed on entry.
    pub fn pin_slot(&mut self, slot: Slot) {
        self.func.slots[slot].pinned = true;
    }

    /// Pins a slot, and tells the runtime that it holds a byte of pending defers and, from its second word, their closures.
    pub fn set_defer_slot(&mut self, slot: Slot) {
        self.pin_slot(slot);
        self.func.defer_slot = Some(slot);
    }

    /// The slot's old contents are dead, and all its pointer words will be stored before the next call.
    pub fn slot_init(&mut self, slot: Slot) {
        self.emit(Op::SlotInit(slot), Ty::I64, &[], 0);
    }

    fn add_incoming(&mut self, op: Op, ty: Ty, imm: i64) -> Value {
        let block = self.func[Block::ROOT].succs[0];
        let mut inst = Inst::new(op, ty, &[], imm);
        inst.block = block;
        let value = self.func.insts.push(inst);
        self.incoming.push(value);
        value
    }

    #[inline]
    fn open_block(&mut self) -> Block {
        if self.block == Block::NONE {
            self.block = self.new_block();
        }
        self.block
    }

    #[inline]
    fn cursor(&mut self) -> Cursor<'_> {
        let block = self.open_block();
        Cursor { func: &mut self.func, block, loc: self.loc }
    }

    #[inline]
    fn emit(&mut self, op: Op, ty: Ty, args: &[Value], imm: i64) -> Value {
        self.cursor().emit(Inst::new(op, ty, args, imm))
    }
}

/// Values.
impl Builder {
    /// The low bits of `value`, as an integer or a pointer.
    pub fn int(&mut self, ty: Ty, value: i64) -> Value {
        debug_assert!(!ty.is_float());
        self.func.constant(ty, value)
    }

    pub fn bool(&mut self, value: bool) -> Value {
        self.int(Ty::I8, value.into())
    }

    /// `value`, rounded if the type is `F32`.
    pub fn float(&mut self, ty: Ty, value: f64) -> Value {
        self.func.constant(ty, crate::eval::float_bits(ty, value))
    }

    /// The zero of any type.
    pub fn zero_value(&mut self, ty: Ty) -> Value {
        self.func.constant(ty, 0)
    }

    pub fn addr(&mut self, sym: Sym, offset: i64) -> Value {
        let start = self.func.floating(Op::Addr(sym), Ty::Ptr, 0);
        self.offset(start, offset)
    }

    pub fn slot_addr(&mut self, slot: Slot) -> Value {
        self.func.floating(Op::SlotAddr(slot), Ty::Ptr, 0)
    }

    /// An address in the argument area of the call that comes next, or came last.
    pub fn outgoing(&mut self, offset: u32) -> Value {
        self.func.floating(Op::Outgoing, Ty::Ptr, offset.into())
    }

    pub fn get_g(&mut self) -> Value {
        self.emit(Op::GetG, Ty::Ptr, &[], 0)
    }

    /// An `I64`.
    pub fn caller_pc(&mut self) -> Value {
        self.emit(Op::CallerPc, Ty::I64, &[], 0)
    }

    /// An `I64` that is computed anew at each use, so it follows the stack when that moves.
    pub fn caller_sp(&mut self) -> Value {
        self.func.floating(Op::CallerSp, Ty::I64, 0)
    }

    /// Promises that a load, parameter or call result *just made* is a non-nil `Ptr` (a fresh allocation) or a
    /// non-negative integer (a length or capacity). Does nothing for other values.
    pub fn vouch(&mut self, value: Value) {
        if matches!(self.func[value].op, Op::Load | Op::Param | Op::Result) {
            self.func[value].vouched = true;
        }
    }

    /// Promises that `0 <= x <= y`, as with a slice's length and capacity.
    pub fn vouch_at_most(&mut self, x: Value, y: Value) {
        if x != y {
            self.emit(Op::AtMost, Ty::I64, &[x, y], 0);
        }
    }

    /// Whether a value is a constant or the address of a symbol, in which the collector has no interest.
    pub fn is_fixed(&self, value: Value) -> bool {
        matches!(self.func[value].op, Op::Const | Op::Addr(_))
    }

    /// The result has the type of `x`, but is an `I64` if that is a `Ptr`: for a pointer use [`Self::ptr_add`].
    pub fn binary(&mut self, op: Binary, x: Value, y: Value) -> Value {
        self.cursor().binary(op, x, y)
    }

    /// [`Self::binary`] with a constant of the type of `x`.
    pub fn binary_int(&mut self, op: Binary, x: Value, y: i64) -> Value {
        self.cursor().binary_int(op, x, y)
    }

    /// `base + offset`, as a `Ptr`.
    pub fn ptr_add(&mut self, base: Value, offset: Value) -> Value {
        self.emit(Op::Binary(Binary::Add), Ty::Ptr, &[base, offset], 0)
    }

    /// [`Self::ptr_add`] with a constant.
    pub fn offset(&mut self, base: Value, offset: i64) -> Value {
        if offset == 0 && self.ty(base) == Ty::Ptr {
            return base;
        }
        let offset = self.int(Ty::I64, offset);
        self.ptr_add(base, offset)
    }

    pub fn unary(&mut self, op: Unary, x: Value) -> Value {
        self.cursor().unary(op, x)
    }

    /// The lesser of two floats, where -0 is below 0; a NaN if either is one.
    pub fn float_min(&mut self, x: Value, y: Value) -> Value {
        self.emit(Op::FloatMin, self.ty(x), &[x, y], 0)
    }

    /// `x * y + z` for `F64`, rounded once. Needs FMA.
    pub fn mul_add(&mut self, x: Value, y: Value, z: Value) -> Value {
        self.emit(Op::MulAdd, Ty::F64, &[x, y, z], 0)
    }

    /// Negates a boolean.
    pub fn not(&mut self, x: Value) -> Value {
        self.binary_int(Binary::Xor, x, 1)
    }

    pub fn compare(&mut self, cond: Cond, x: Value, y: Value) -> Value {
        self.cursor().compare(cond, x, y)
    }

    /// [`Self::compare`] with an integer constant of the type of `x`.
    pub fn compare_int(&mut self, cond: Cond, x: Value, y: i64) -> Value {
        let y = self.int(self.ty(x), y);
        self.compare(cond, x, y)
    }

    /// Free of branches for integers. A `Ptr` if either choice is one.
    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        let ty = if self.ty(if_false) == Ty::Ptr { Ty::Ptr } else { self.ty(if_true) };
        self.emit(Op::Select, ty, &[condition, if_true, if_false], 0)
    }

    pub fn convert(&mut self, op: Convert, ty: Ty, x: Value) -> Value {
        self.cursor().convert(op, ty, x)
    }

    /// Extends or truncates an integer, or leaves it alone. `signed` describes `x`.
    pub fn resize(&mut self, ty: Ty, x: Value, signed: bool) -> Value {
        self.cursor().resize(ty, x, signed)
    }

    /// From an integer of any width. `signed` describes `x`.
    pub fn int_to_float(&mut self, ty: Ty, x: Value, signed: bool) -> Value {
        if signed || self.ty(x).bytes() < 8 {
            let wide = self.resize(Ty::I64, x, signed);
            return self.convert(Convert::IntToFloat, ty, wide);
        }
        // Halve a number with its top bit set, keeping the lowest bit so that it rounds the same way.
        let large = self.compare_int(Cond::Lt, x, 0);
        let (high, low) = (self.binary_int(Binary::ShrU, x, 1), self.binary_int(Binary::And, x, 1));
        let half = self.binary(Binary::Or, high, low);
        let fitting = self.select(large, half, x);
        let float = self.convert(Convert::IntToFloat, ty, fitting);
        let double = self.binary(Binary::Add, float, float);
        self.select(large, double, float)
    }

    /// To an integer of any width, with gc's results for values that do not fit. `signed` describes the result.
    pub fn float_to_int(&mut self, ty: Ty, x: Value, signed: bool) -> Value {
        let through = if ty.bytes() < 4 || ty == Ty::I32 && signed { Ty::I32 } else { Ty::I64 };
        let direct = self.convert(Convert::FloatToInt, through, x);
        if signed || ty.bytes() < 8 {
            return self.resize(ty, direct, true);
        }
        let limit = self.float(self.ty(x), -(i64::MIN as f64));
        let excess = self.binary(Binary::Sub, x, limit);
        let excess = self.convert(Convert::FloatToInt, Ty::I64, excess);
        let large = self.binary_int(Binary::Or, excess, i64::MIN);
        let fits = self.compare(Cond::Lt, x, limit);
        self.select(fits, direct, large)
    }

    /// Never merged with another, nor moved across a call.
    pub fn ptr_to_int(&mut self, x: Value) -> Value {
        self.emit(Op::Cast, Ty::I64, &[x], 0)
    }

    /// Never merged with another, nor moved across a call.
    pub fn int_to_ptr(&mut self, x: Value) -> Value {
        self.emit(Op::Cast, Ty::Ptr, &[x], 0)
    }

    /// The sum and the carry. All are `I64`, and carries are 0 or 1.
    pub fn add_carry(&mut self, x: Value, y: Value, carry: Value) -> (Value, Value) {
        self.wide(Op::AddCarry, &[x, y, carry])
    }

    /// The difference and the borrow.
    pub fn sub_borrow(&mut self, x: Value, y: Value, borrow: Value) -> (Value, Value) {
        self.wide(Op::SubBorrow, &[x, y, borrow])
    }

    /// The high and the low half of an unsigned product.
    pub fn mul_wide(&mut self, x: Value, y: Value) -> (Value, Value) {
        self.wide(Op::MulWide, &[x, y])
    }

    /// The unsigned quotient and remainder. `high` must be below the divisor.
    pub fn div_wide(&mut self, high: Value, low: Value, divisor: Value) -> (Value, Value) {
        self.wide(Op::DivWide, &[high, low, divisor])
    }

    fn wide(&mut self, op: Op, args: &[Value]) -> (Value, Value) {
        let first = self.emit(op, Ty::I64, args, 0);
        (first, self.emit(Op::Second, Ty::I64, &[first], 0))
    }
}

/// Memory, checks and calls.
impl Builder {
    /// A load whose value is not used is dropped, so it is no nil check.
    pub fn load(&mut self, ty: Ty, addr: Value, offset: i64) -> Value {
        self.access(Op::Load, ty, [addr], offset)
    }

    pub fn store(&mut self, addr: Value, offset: i64, value: Value) {
        self.access(Op::Store, self.ty(value), [addr, value], offset);
    }

    /// A store with a write barrier, unless the address derives from the stack.
    pub fn store_ptr(&mut self, addr: Value, offset: i64, value: Value) {
        self.access(Op::StorePtr, self.ty(value), [addr, value], offset);
    }

    fn access<const N: usize>(&mut self, op: Op, ty: Ty, mut args: [Value; N], mut offset: i64) -> Value {
        if !crate::fold::is_near(offset) {
            args[0] = self.offset(args[0], std::mem::take(&mut offset));
        }
        self.emit(op, ty, &args, offset)
    }

    /// Copies between places that are equal or disjoint. Makes no call, and tears no aligned word.
    pub fn copy(&mut self, dst: Value, src: Value, size: u64) {
        self.emit(Op::Copy, Ty::I64, &[dst, src], size as i64);
    }

    /// [`Self::copy`] of a value of the type with this descriptor, with barriers unless `dst` derives from the stack.
    /// It leaves the outgoing area alone.
    pub fn copy_ptrs(&mut self, dst: Value, src: Value, size: u64, descriptor: Sym) {
        self.emit(Op::CopyPtrs(descriptor), Ty::I64, &[dst, src], size as i64);
    }

    pub fn zero(&mut self, dst: Value, size: u64) {
        self.emit(Op::Zero, Ty::I64, &[dst], size as i64);
    }

    pub fn zero_ptrs(&mut self, dst: Value, size: u64, descriptor: Sym) {
        self.emit(Op::ZeroPtrs(descriptor), Ty::I64, &[dst], size as i64);
    }

    /// Atomic operations have no write barriers. They fault on nil, and are never dropped or reordered.
    pub fn atomic_load(&mut self, ty: Ty, addr: Value) -> Value {
        self.emit(Op::AtomicLoad, ty, &[addr], 0)
    }

    pub fn atomic_store(&mut self, addr: Value, value: Value) {
        self.atomic(Atomic::Swap, self.ty(value), addr, value);
    }

    /// Yields the *old* contents.
    pub fn atomic(&mut self, op: Atomic, ty: Ty, addr: Value, value: Value) -> Value {
        self.emit(Op::Atomic(op), ty, &[addr, value], 0)
    }

    /// Yields whether it swapped.
    pub fn compare_and_swap(&mut self, addr: Value, old: Value, new: Value) -> Value {
        self.emit(Op::CompareAndSwap, Ty::I8, &[addr, old, new], 0)
    }

    pub fn prefetch(&mut self, addr: Value, streaming: bool) {
        self.emit(Op::Prefetch { streaming }, Ty::I64, &[addr], 0);
    }

    /// Uses a value. For a slot's address, keeps the slot live.
    pub fn keep_alive(&mut self, value: Value) {
        self.emit(Op::KeepAlive, Ty::I64, &[value], 0);
    }

    /// The result of pointer arithmetic counts as not nil.
    pub fn nil_check(&mut self, pointer: Value) {
        self.emit(Op::NilCheck, Ty::I64, &[pointer], 0);
    }

    /// Panics unless `x < y` (for [`Bounds::Index`]) or `x <= y`, unsigned. Both are `I64`; `signed` says how to print
    /// `x`. `y` must not be negative, so check a slice expression from right to left.
    pub fn bounds_check(&mut self, kind: Bounds, x: Value, y: Value, signed: bool) {
        self.emit(Op::BoundsCheck { kind, signed }, Ty::I64, &[x, y], 0);
    }

    /// Integers and floats take their registers in order. `area_size` is the callee's whole argument area.
    pub fn call(&mut self, callee: Callee, args: &[Value], results: &[Ty], area_size: u32) -> SmallVec<[Value; 4]> {
        let (op, target) = match callee {
            Callee::Direct(sym) => (Op::Call(sym), None),
            Callee::Closure(closure) => (Op::CallClosure, Some(closure)),
            Callee::Indirect(code) => (Op::CallIndirect, Some(code)),
        };
        let call = self.func.listed(op, Ty::I64, args.iter().copied().chain(target).collect(), area_size.into());
        let block = self.open_block();
        let call = self.func.append(block, self.loc, call);
        let mut taken = [0; 2];
        let result = |&ty: &Ty| {
            let count = &mut taken[usize::from(ty.is_float())];
            *count += 1;
            self.func.append(block, self.loc, Inst::new(Op::Result, ty, &[call], *count - 1))
        };
        results.iter().map(result).collect()
    }
}

/// Terminators. [`Builder::switch`] is one too.
impl Builder {
    pub fn jump(&mut self, target: Block) {
        self.terminate(Inst::new(Op::Jump, Ty::I64, &[], 0), &[target]);
    }

    pub fn branch(&mut self, condition: Value, if_true: Block, if_false: Block) {
        match self.as_int(condition) {
            Some(0) => self.jump(if_false),
            None if if_true != if_false => {
                self.terminate(Inst::new(Op::Branch, Ty::I64, &[condition], 0), &[if_true, if_false]);
            }
            _ => self.jump(if_true),
        }
    }

    /// Integers and floats take their result registers in order.
    pub fn ret(&mut self, values: &[Value]) {
        let inst = self.func.listed(Op::Return, Ty::I64, values.into(), 0);
        self.terminate(inst, &[]);
    }

    /// Ends a block whose last call does not return. Such a block is cold.
    pub fn unreachable(&mut self) {
        self.terminate(Inst::new(Op::Unreachable, Ty::I64, &[], 0), &[]);
    }

    /// Leaves the frame and jumps to a function that takes nothing in registers.
    pub fn tail_jump(&mut self, target: Sym) {
        self.terminate(Inst::new(Op::TailJump(target), Ty::I64, &[], 0), &[]);
    }

    fn terminate(&mut self, inst: Inst, succs: &[Block]) {
        let block = std::mem::replace(&mut self.block, Block::NONE);
        if block != Block::NONE {
            debug_assert!(succs.iter().all(|succ| succ.index() < self.func.blocks.len()));
            self.func.append(block, self.loc, inst);
            succs.iter().for_each(|&succ| self.func.add_edge(block, succ));
            self.variables.leave_block();
        }
    }
}

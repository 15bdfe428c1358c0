//! The code that Go's runtime prescribes: frames, stack checks, calls, failed bounds checks and write barriers.
//!
//! The last two call the runtime from out of line and make their own room on the stack. So they leave the outgoing
//! arguments alone, and a function with no other calls needs no frame.

use super::assembler::{Label, Rm};
use super::moves::word_type;
use super::tables::Table;
use super::{Aside, Emitter};
use crate::frame::Position;
use crate::mir::*;
use crate::reg::*;
use cranelift_entity::EntityRef;
use gallop_base::name;
use gallop_object::{Class, Sym};
use gallop_ssa::{Loc, Ty};
use std::sync::LazyLock;

/// A frame of up to this size may reach below the stack guard.
const SMALL_FRAME: i32 = 128;
/// Subtracting a frame of up to this size from RSP cannot wrap around.
const BIG_FRAME: i32 = 4096;
/// The offsets in g of the guards for goroutine and for system stacks.
const STACK_GUARD: i32 = 16;
const SYSTEM_STACK_GUARD: i32 = 24;
/// The argument area of `wbMove`, which is larger than that of `wbZero`.
const BULK_BARRIER_ARGS: i32 = 24;
const SAFE_POINT: i32 = -1;
const UNSAFE_POINT: i32 = -2;
/// `mov r14, fs:[-8]`
const LOAD_G: [u8; 9] = [0x64, 0x4c, 0x8b, 0x34, 0x25, 0xf8, 0xff, 0xff, 0xff];
/// The greatest constant that the description of a failed bounds check can hold, and the number of kinds of check.
const BOUNDS_CONSTANT: i32 = 31;
const BOUNDS_KINDS: i32 = 9;

/// The stack check, and the code that makes the stack grow.
#[derive(Clone, Copy)]
pub struct Growth {
    check: Label,
    grow: Label,
}

/// What a barrier saves around its call, and the room for the callee's arguments.
fn barrier_needs(inst: &Inst) -> (RegSet, i32) {
    if inst.op == Op::Barrier { (inst.clobbers & RegSet::FLOATS, 0) } else { (inst.clobbers, BULK_BARRIER_ARGS) }
}

impl<'a> Emitter<'a> {
    pub(super) fn set_preemptible(&mut self, preemptible: bool) {
        let header = &self.func.header;
        let safe = preemptible && !header.nosplit && !header.unpreemptible;
        self.set(Table::UnsafePoint, if safe { SAFE_POINT } else { UNSAFE_POINT });
    }

    fn restore_invariants(&mut self) {
        self.asm.clear(ZERO);
        self.asm.raw(&LOAD_G);
    }

    pub(super) fn prologue(&mut self, calls: bool) -> Option<Growth> {
        let header = &self.func.header;
        self.set_preemptible(false);
        if header.sym.class() == Class::Plain {
            self.restore_invariants();
        }
        let (mut deepest, mut is_leaf) = (self.body_delta, !calls || !header.unpreemptible && self.only_panics());
        for inst in self.code.insts.iter().filter(|inst| matches!(inst.op, Op::Barrier | Op::BulkBarrier(_))) {
            let (saved, args) = barrier_needs(inst);
            deepest = deepest.max(self.body_delta.max(8) + saved.count() as i32 * 8 + args);
            // The runtime's own chains of unchecked calls have no room for more.
            is_leaf &= inst.op == Op::Barrier && !header.unpreemptible;
        }
        // The margin is for a failed bounds check's saved RBP and return address.
        let is_exempt = header.nosplit || is_leaf && deepest + 16 <= SMALL_FRAME && !header.systemstack;
        let growth = (!is_exempt).then(|| self.check_stack(deepest));
        self.set_preemptible(true);
        if self.framed {
            self.save_frame_pointer();
            self.reserve(self.frame.size as i32);
        }
        for slot in std::mem::take(&mut self.frame.cleared) {
            let position = self.frame.slots[slot.index()];
            let size = self.func.slots[slot].size;
            self.clear_on_entry(
                position,
                if let Position::Local(_) = position { size.next_multiple_of(8) } else { size } as i32,
            );
        }
        growth
    }

    /// Whether every call is to one of the runtime's panics, which check the stack themselves.
    fn only_panics(&self) -> bool {
        self.code.insts.iter().all(|inst| match inst.op {
            Op::Call(Callee::Direct(sym)) => {
                sym.name() == name!("runtime.gopanic") || sym.name().as_bytes().starts_with(b"runtime.panic")
            }
            op => !matches!(op, Op::Call(_)),
        })
    }

    fn check_stack(&mut self, frame: i32) -> Growth {
        let growth = Growth { check: self.asm.label_here(), grow: self.asm.new_label() };
        if frame > BIG_FRAME {
            self.asm.mov(R12, RSP);
            self.asm.alu_imm(Alu::Sub, Ty::I64, R12, frame - SMALL_FRAME);
            self.asm.jump(growth.grow, Some(Flags::BELOW));
        } else if frame > SMALL_FRAME {
            self.asm.op(Opcode::LEA, R12, Rm::at(RSP, SMALL_FRAME - frame));
        }
        let guard = if self.func.header.systemstack { SYSTEM_STACK_GUARD } else { STACK_GUARD };
        self.asm.op(Alu::Compare.reading(Ty::I64), if frame > SMALL_FRAME { R12 } else { RSP }, Rm::at(G, guard));
        self.asm.jump(growth.grow, Some(Flags::BELOW_EQUAL));
        growth
    }

    pub(super) fn grow_stack(&mut self, growth: Growth) {
        self.set_delta(0);
        self.asm.bind(growth.grow);
        self.set_position(Loc::START);
        self.set_preemptible(false);
        self.move_params(Opcode::store);
        let routine = match (self.func.header.systemstack, self.code.uses_closure) {
            (true, _) => name!("runtime.morestackc"),
            (_, true) => name!("runtime.morestack"),
            _ => name!("runtime.morestack_noctxt"),
        };
        self.set(Table::StackMap, -1);
        self.asm.call(Sym::new(routine, Class::Plain));
        self.move_params(Opcode::load);
        self.asm.jump(growth.check, None);
    }

    fn move_params(&mut self, opcode: fn(Ty) -> Opcode) {
        let mut arguments = Arguments::default();
        for param in &self.func.params {
            self.asm.op(
                opcode(param.ty),
                arguments.next(param.ty.is_float()),
                self.at(Position::Incoming(param.spill_offset)),
            );
        }
    }

    fn save_frame_pointer(&mut self) {
        self.asm.short_op(false, false, 0x50, RBP);
        self.set_delta(8);
        self.asm.mov(RBP, RSP);
    }

    fn restore_frame_pointer(&mut self) {
        self.asm.short_op(false, false, 0x58, RBP);
        self.set_delta(0);
    }

    /// Moves RSP down, or for a negative size up.
    fn reserve(&mut self, size: i32) {
        if size != 0 {
            self.asm.alu_imm(if size > 0 { Alu::Sub } else { Alu::Add }, Ty::I64, RSP, size.abs());
            self.set_delta(self.delta + size);
        }
    }

    pub(super) fn epilogue(&mut self) {
        if self.framed {
            self.reserve(-(self.frame.size as i32));
            self.restore_frame_pointer();
        }
    }

    /// Uses only registers that carry no arguments.
    fn clear_on_entry(&mut self, position: Position, size: i32) {
        let (start, mut done) = (self.at(position), 0);
        if size > 256 {
            done = size / 32 * 32;
            self.asm.op(Opcode::LEA, R12, start);
            self.asm.mov_imm(R13, (size / 32).into());
            let again = self.asm.label_here();
            self.asm.op(Opcode::STORE_VECTOR, ZERO, Rm::at(R12, 0));
            self.asm.op(Opcode::STORE_VECTOR, ZERO, Rm::at(R12, 16));
            self.asm.alu_imm(Alu::Add, Ty::I64, R12, 32);
            self.asm.alu_imm(Alu::Sub, Ty::I32, R13, 1);
            self.asm.jump(again, Some(Flags::NOT_EQUAL));
        }
        while done < size {
            let piece = 1 << (size - done).min(16).ilog2();
            match piece {
                16 => self.asm.op(Opcode::STORE_VECTOR, ZERO, start.plus(done)),
                _ => self.asm.op_imm(Opcode::store_immediate(Ty::int(piece as u32)), Reg(0), start.plus(done), 0, None),
            }
            done += piece;
        }
    }

    pub(super) fn call(&mut self, callee: Callee, stack_map: i32, live_args: i32) {
        self.set(Table::StackMap, stack_map);
        self.set(Table::LiveArgs, live_args);
        match callee {
            Callee::Direct(sym) => self.asm.call(sym),
            Callee::Closure => self.asm.op(Opcode::new(0, 0xff), Reg(2), Rm::at(CLOSURE, 0)),
            Callee::Indirect => self.asm.op(Opcode::new(0, 0xff), Reg(2), R12),
        }
        self.return_address = Some(self.asm.mark());
        self.set(Table::LiveArgs, crate::live_args::UNSURE);
        if matches!(callee, Callee::Direct(sym) if sym.class() == Class::Plain) {
            self.restore_invariants();
        }
    }

    pub(super) fn panic_bounds(&mut self, inst: &Inst) {
        let Op::Bounds { kind, signed, known } = inst.op else { unreachable!("only a bounds check fails so") };
        self.set_position(inst.loc);
        if !self.framed {
            self.save_frame_pointer();
        }
        let uses = self.code.uses(inst);
        // Each operand is a register, or else the immediate.
        let other = match known {
            Known::Neither => Some(uses[1].reg),
            _ if (0..=BOUNDS_CONSTANT).contains(&inst.imm) => None,
            _ => {
                let spare = if uses[0].reg == RAX { RCX } else { RAX };
                self.asm.mov_imm(spare, inst.imm.into());
                Some(spare)
            }
        };
        let (x, y) = if known == Known::Index { (other, Some(uses[0].reg)) } else { (Some(uses[0].reg), other) };
        let x = x.map_or(inst.imm << 2, |reg| 1 | i32::from(signed) << 2 | i32::from(reg.0) << 3);
        let y = y.map_or(inst.imm << 7, |reg| 2 | i32::from(reg.0) << 7);
        self.set(Table::PanicBounds, (x | y) * BOUNDS_KINDS + kind as i32);
        self.call(
            Callee::Direct(Sym::new(name!("runtime.panicBounds"), Class::Internal)),
            self.frame.maps.panicking,
            crate::live_args::UNSURE,
        );
    }

    pub(super) fn test_barrier(&mut self, inst: &'a Inst) {
        self.set_preemptible(false);
        let flag = Sym::new(name!("runtime.writeBarrier"), Class::Plain);
        self.asm.alu_imm(Alu::Compare, Ty::I32, Rm::Sym(flag, None, 0), 0);
        let resume = self.asm.new_label();
        let label = self.put_aside(Aside::Barrier { inst, resume });
        self.asm.jump(label, Some(Flags::NOT_EQUAL));
        self.asm.bind(resume);
    }

    pub(super) fn barrier(&mut self, inst: &Inst, resume: Label) {
        self.set_position(inst.loc);
        self.set_preemptible(false);
        if inst.effect == Effect::Read {
            // A nil pointer must fault before room is taken in the buffer.
            let first = self.memory_operand(inst).expect("a barrier has an address");
            self.asm.op(Opcode::sized(0x85, Ty::I8), RAX, first);
        }
        if !self.framed {
            self.save_frame_pointer();
        }
        let (saved, args) = barrier_needs(inst);
        let room = saved.count() as i32 * 8 + args;
        let places = || saved.iter().zip(0..).map(|(reg, i)| (reg, Rm::at(RSP, args + i * 8)));
        self.reserve(room);
        places().for_each(|(reg, place)| self.asm.op(Opcode::store(word_type(reg)), reg, place));
        match inst.op {
            Op::BulkBarrier(descriptor) => self.record_value(inst, descriptor),
            _ => self.record_words(inst),
        }
        places().for_each(|(reg, place)| self.asm.op(Opcode::load(word_type(reg)), reg, place));
        self.reserve(-room);
        if !self.framed {
            self.restore_frame_pointer();
        }
        self.asm.jump(resume, None);
        self.set_preemptible(true);
    }

    fn record_words(&mut self, inst: &Inst) {
        let (mem, first) = inst.mem.zip(self.memory_operand(inst)).expect("a barrier has an address");
        let address_regs = usize::from(mem.base == Base::Register) + usize::from(mem.scale.is_some());
        let new = &self.code.uses(inst)[..usize::from(inst.uses) - address_regs];
        let old = &self.code.barriers[inst.imm as usize];
        static ROUTINES: LazyLock<[Sym; 8]> =
            LazyLock::new(|| std::array::from_fn(|i| Sym::internal(&format!("runtime.gcWriteBarrier{}", i + 1))));
        self.asm.call(ROUTINES[new.len() + old.len() - 1]);
        let mut entries = (0..).map(|i| Rm::at(R11, i * 8));
        new.iter().zip(&mut entries).for_each(|(value, entry)| self.asm.op(Opcode::store(Ty::I64), value.reg, entry));
        // The SSE registers in use were saved.
        let free = self
            .code
            .uses(inst)
            .iter()
            .fold(RegSet::INTEGERS - R11 - inst.clobbers, |free, operand| free - operand.reg);
        let scratch = free.first().unwrap_or(X14);
        for (&offset, entry) in old.iter().zip(entries) {
            self.asm.op(Opcode::load(word_type(scratch)), scratch, first.plus(offset));
            self.asm.op(Opcode::store(word_type(scratch)), scratch, entry);
        }
    }

    fn record_value(&mut self, inst: &Inst, descriptor: Sym) {
        let target = self.code.uses(inst)[0].reg;
        let routine = if let Some(source) = self.memory_operand(inst) {
            self.asm.op(Opcode::store(Ty::I64), target, Rm::at(RSP, 0));
            self.asm.op(Opcode::LEA, RCX, source);
            self.asm.op(Opcode::load(Ty::I64), RBX, Rm::at(RSP, 0));
            name!("runtime.wbMove")
        } else {
            self.asm.mov(RBX, target);
            name!("runtime.wbZero")
        };
        self.asm.mov_address(RAX, descriptor, 0);
        self.asm.call(Sym::new(routine, Class::Internal));
    }
}

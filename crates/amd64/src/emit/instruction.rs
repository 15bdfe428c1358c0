//! Encodes the instructions that neither leave their block nor call.

use super::assembler::Rm;
use super::{Aside, Emitter, TRAP};
use crate::mir::*;
use crate::reg::*;
use gallop_ssa::Ty;

/// From this many blocks of 64 bytes on, the string instructions beat a loop.
const STRING_BLOCKS: i32 = 24;

impl<'a> Emitter<'a> {
    pub(super) fn memory_operand(&self, inst: &Inst) -> Option<Rm> {
        let Mem { base, scale, offset } = inst.mem?;
        let mut regs = self.code.uses(inst).iter().rev().map(|operand| operand.reg);
        let index = scale.and_then(|scale| Some((regs.next()?, scale)));
        Some(
            match if base == Base::Register { Rm::at(regs.next()?, offset) } else { self.fixed_address(base, offset) } {
                Rm::Mem(base, _, offset) => Rm::Mem(base, index, offset),
                Rm::Sym(sym, _, offset) => Rm::Sym(sym, index, offset),
                register => register,
            },
        )
    }

    pub(super) fn instruction(&mut self, inst: &'a Inst) {
        let (uses, mem) = (self.code.uses(inst), self.memory_operand(inst));
        let result = self.code.results(inst).first().map_or(RAX, |result| result.reg);
        let rm = |index: usize| mem.unwrap_or_else(|| Rm::Reg(uses[index].reg));
        let asm = &mut self.asm;
        match inst.op {
            Op::Compute(opcode) => asm.op_imm(opcode, result, rm(0), inst.imm, None),
            Op::ComputeFresh(opcode) => {
                if result != uses[0].reg {
                    asm.clear(result);
                }
                asm.op_imm(opcode, result, rm(0), inst.imm, None);
            }
            Op::Extract(opcode) => asm.op(opcode, uses[0].reg, result),
            Op::Combine(opcode) if result == uses[1].reg => asm.op_imm(opcode, result, uses[0].reg, inst.imm, None),
            Op::Update(opcode) | Op::Combine(opcode) => {
                asm.mov(result, uses[0].reg);
                asm.op_imm(opcode, result, rm(1), inst.imm, None);
            }
            Op::Modify(opcode, digit) => {
                asm.mov(result, uses[0].reg);
                asm.op_imm(opcode, Reg(digit), result, inst.imm, None);
            }
            Op::Apply(opcode) => asm.op(opcode, uses[0].reg, rm(1)),
            Op::ApplyTo(opcode, digit) => asm.op_imm(opcode, Reg(digit), rm(0), inst.imm, inst.imm_sym),
            Op::Move => asm.mov(result, uses[0].reg),
            Op::Add(ty) => match (uses[0].reg, uses.get(1).map(|operand| operand.reg)) {
                (x, None) if x == result && inst.imm.unsigned_abs() == 1 => {
                    asm.op(Opcode::sized(0xff, ty), Reg(u8::from(inst.imm < 0)), result);
                }
                (x, None) if x == result => asm.alu_imm(Alu::Add, ty, result, inst.imm),
                (x, Some(y)) | (y, Some(x)) if x == result => asm.op(Alu::Add.reading(ty), result, y),
                (x, y) => asm.op(Opcode::sized(0x8d, ty), result, Rm::Mem(x, y.map(|y| (y, 0)), inst.imm)),
            },
            Op::SwapBytes(ty) => {
                asm.mov(result, uses[0].reg);
                asm.short_op(ty.bytes() == 8, true, 0xc8, result);
            }
            Op::Set(flags) => {
                asm.op(Opcode { byte_rm: true, ..Opcode::new(0, 0x0f90 | u32::from(flags.0)) }, Reg(0), result)
            }
            Op::Choose(flags) if result == uses[1].reg => self.choose(flags.negated(), result, result, uses[0].reg),
            Op::Choose(flags) => self.choose(flags, result, uses[0].reg, uses[1].reg),
            Op::MulAdd => {
                asm.mov(result, uses[0].reg);
                asm.mul_add(result, uses[1].reg, uses[2].reg);
            }
            Op::Divide(ty) => self.divide(ty, uses[0].reg),
            Op::Fetch(op, ty) => {
                asm.op(Opcode::load(ty), RAX, rm(1));
                let retry = asm.label_here();
                asm.mov(RDX, RAX);
                asm.op(op.reading(Ty::I64), RDX, uses[0].reg);
                asm.op(Opcode { lock: true, ..Opcode::sized(0x0fb1, ty) }, RDX, rm(1));
                asm.jump(retry, Some(Flags::NOT_EQUAL));
            }
            Op::CopyBlocks | Op::ZeroBlocks => self.fill_blocks(inst.op == Op::CopyBlocks, inst.imm),
            Op::Keep | Op::SlotInit(_) | Op::Enter => {}
            Op::Bounds { kind, known, .. } => {
                match known {
                    Known::Neither => asm.op(Alu::Compare.reading(Ty::I64), uses[0].reg, uses[1].reg),
                    _ if inst.imm == 0 => asm.op(Opcode::sized(0x85, Ty::I64), uses[0].reg, uses[0].reg),
                    _ => asm.alu_imm(Alu::Compare, Ty::I64, uses[0].reg, inst.imm),
                }
                let fails = if kind == gallop_ssa::Bounds::Index { Flags::ABOVE_EQUAL } else { Flags::ABOVE };
                let label = self.put_aside(Aside::Bounds(inst));
                self.asm.jump(label, Some(if known == Known::Index { fails.swapped() } else { fails }));
            }
            Op::Barrier | Op::BulkBarrier(_) => self.test_barrier(inst),
            Op::EndBarrier => self.set_preemptible(true),
            Op::Return => {
                self.epilogue();
                self.asm.raw(&[0xc3]);
            }
            Op::TailJump(target) => {
                self.epilogue();
                self.asm.tail_jump(target);
            }
            Op::Trap => asm.raw(&[TRAP]),
            Op::Call(_) | Op::Jump | Op::Branch(_) | Op::Table => {
                unreachable!("{:?} is written with its block", inst.op)
            }
        }
    }

    fn choose(&mut self, flags: Flags, result: Reg, otherwise: Reg, chosen: Reg) {
        self.asm.mov(result, otherwise);
        if !result.is_float() {
            return self.asm.op(Opcode::sized(0x0f40 | u32::from(flags.0), Ty::I64), result, chosen);
        }
        let done = self.asm.new_label();
        self.asm.jump(done, Some(flags.negated()));
        self.asm.mov(result, chosen);
        self.asm.bind(done);
    }

    /// The processor traps when the least integer is divided by -1, so that divisor is taken apart.
    fn divide(&mut self, ty: Ty, divisor: Reg) {
        let asm = &mut self.asm;
        let (ordinary, done) = (asm.new_label(), asm.new_label());
        asm.alu_imm(Alu::Compare, ty, divisor, -1);
        asm.jump(ordinary, Some(Flags::NOT_EQUAL));
        asm.op(Opcode::sized(0xf7, ty), Reg(3), RAX);
        asm.clear(RDX);
        asm.jump(done, None);
        asm.bind(ordinary);
        asm.short_op(ty.bytes() == 8, false, 0x99, RAX);
        asm.op(Opcode::sized(0xf7, ty), Reg(7), divisor);
        asm.bind(done);
    }

    /// Leaves RDI, and for a copy RSI, at the end.
    fn fill_blocks(&mut self, copies: bool, count: i32) {
        let asm = &mut self.asm;
        if count >= STRING_BLOCKS {
            asm.mov_imm(RCX, i64::from(count) * 8);
            if !copies {
                asm.clear(RAX);
            }
            return asm.raw(&[0xf3, 0x48, if copies { 0xa5 } else { 0xab }]);
        }
        asm.mov_imm(RCX, count.into());
        let again = asm.label_here();
        for offset in [0, 16, 32, 48] {
            if copies {
                asm.op(Opcode::LOAD_VECTOR, X14, Rm::at(RSI, offset));
            }
            asm.op(Opcode::STORE_VECTOR, if copies { X14 } else { ZERO }, Rm::at(RDI, offset));
        }
        if copies {
            asm.alu_imm(Alu::Add, Ty::I64, RSI, 64);
        }
        asm.alu_imm(Alu::Add, Ty::I64, RDI, 64);
        asm.alu_imm(Alu::Sub, Ty::I32, RCX, 1);
        asm.jump(again, Some(Flags::NOT_EQUAL));
    }
}

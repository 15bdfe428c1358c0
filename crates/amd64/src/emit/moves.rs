//! Moves values between registers and the frame. Each is moved as a whole word, whatever its type.
//!
//! No register is set aside for moves that must happen all at once. The few that need a scratch place borrow the zero
//! register: its low half to break a cycle, its high half to copy within memory. The collector would not find a pointer
//! there, so there is no preemption meanwhile.

use super::Emitter;
use super::assembler::Rm;
use super::tables::Table;
use crate::frame::Position;
use crate::mir::*;
use crate::reg::*;
use crate::regalloc::{Move, Place, Storage};
use gallop_object::Sym;
use gallop_ssa::Ty;
use smallvec::SmallVec;

const LOAD_LOW: Opcode = Opcode::new(0, 0x0f12);
const LOAD_HIGH: Opcode = Opcode::new(0, 0x0f16);
const STORE_HIGH: Opcode = Opcode::new(0, 0x0f17);
const INTO_VECTOR: Opcode = Opcode { wide: true, ..Opcode::new(0x66, 0x0f6e) };
const OUT_OF_VECTOR: Opcode = Opcode { wide: true, ..Opcode::new(0x66, 0x0f7e) };

#[derive(Clone, Copy, PartialEq, Eq)]
enum Spot {
    Reg(Reg),
    Frame(Position),
    Constant(Constant),
}

pub fn word_type(reg: Reg) -> Ty {
    if reg.is_float() { Ty::F64 } else { Ty::I64 }
}

impl Emitter<'_> {
    /// The destination and the source of a move that is needed.
    #[inline]
    fn spots(&self, step: &Move) -> Option<(Spot, Spot)> {
        if let Place::Home(value) = step.to
            && step.optional
            && self.allocation.storage[value.index()] == Storage::AtDefinition
        {
            return None;
        }
        let spot = |place| match place {
            Place::Reg(reg) => Spot::Reg(reg),
            Place::Home(value) => {
                self.code.constant(value).map_or_else(|| Spot::Frame(self.frame.homes[value.index()]), Spot::Constant)
            }
        };
        Some((spot(step.to), spot(step.from))).filter(|(to, from)| to != from)
    }

    pub(super) fn has_moves(&self, moves: &[Move]) -> bool {
        moves.iter().any(|step| self.spots(step).is_some())
    }

    #[inline]
    pub(super) fn store_definition(&mut self, value: Virtual, reg: Reg) {
        if self.allocation.storage[value.index()] == Storage::AtDefinition {
            self.transfer(Spot::Frame(self.frame.homes[value.index()]), Spot::Reg(reg), true);
        }
    }

    /// One move after the other.
    #[inline]
    pub(super) fn move_each(&mut self, moves: &[Move], keep_flags: bool) {
        for step in moves {
            if let Some((to, from)) = self.spots(step) {
                self.transfer(to, from, keep_flags);
            }
        }
    }

    /// As if every source were read before any destination is written.
    pub(super) fn move_all(&mut self, moves: &[Move]) {
        if moves.is_empty() {
            return;
        }
        let mut waiting: SmallVec<[(Spot, Spot); 16]> = moves.iter().filter_map(|step| self.spots(step)).collect();
        let (was, mut borrowed) = (self.tables.get(Table::UnsafePoint), false);
        let mut borrow = |emitter: &mut Self| {
            emitter.set_preemptible(false);
            borrowed = true;
        };
        while let Some(&(first_to, first_from)) = waiting.first() {
            let (before, mut i) = (waiting.len(), 0);
            while let Some(&(to, from)) = waiting.get(i) {
                if to != from && waiting.iter().any(|&(_, source)| source == to) {
                    i += 1;
                    continue;
                }
                if matches!((to, from), (Spot::Frame(_), Spot::Frame(_))) {
                    borrow(self);
                }
                self.transfer(to, from, false);
                waiting.swap_remove(i);
            }
            if waiting.len() < before {
                continue;
            }
            // Only cycles are left, so each spot is read exactly once.
            let reader = waiting.iter().position(|&(_, source)| source == first_to).expect("it is in a cycle");
            if let (Spot::Reg(to), Spot::Reg(from)) = (first_to, first_from)
                && !to.is_float()
            {
                self.asm.op(Opcode::sized(0x87, Ty::I64), to, from);
                waiting[reader].1 = first_from;
                waiting.swap_remove(0);
            } else {
                borrow(self);
                self.transfer(Spot::Reg(ZERO), first_to, false);
                waiting[reader].1 = Spot::Reg(ZERO);
            }
        }
        if borrowed {
            self.asm.clear(ZERO);
            self.set(Table::UnsafePoint, was);
        }
    }

    fn transfer(&mut self, to: Spot, from: Spot, keep_flags: bool) {
        match (to, from) {
            (Spot::Reg(to), Spot::Reg(from)) => match (to.is_float(), from.is_float()) {
                (true, false) => self.asm.op(INTO_VECTOR, to, from),
                (false, true) => self.asm.op(OUT_OF_VECTOR, from, to),
                _ => self.asm.mov(to, from),
            },
            (Spot::Reg(ZERO), Spot::Frame(from)) => self.asm.op(LOAD_LOW, ZERO, self.at(from)),
            (Spot::Reg(to), Spot::Frame(from)) => self.asm.op(Opcode::load(word_type(to)), to, self.at(from)),
            (Spot::Reg(to), Spot::Constant(constant)) => self.load_constant(to, constant, keep_flags),
            (Spot::Frame(to), Spot::Reg(from)) => self.asm.op(Opcode::store(word_type(from)), from, self.at(to)),
            (Spot::Frame(to), Spot::Frame(from)) => {
                self.asm.op(LOAD_HIGH, ZERO, self.at(from));
                self.asm.op(STORE_HIGH, ZERO, self.at(to));
            }
            (Spot::Frame(to), Spot::Constant(constant)) => self.store_constant(self.at(to), constant),
            (Spot::Constant(_), _) => unreachable!("nothing is moved into a constant"),
        }
    }

    fn load_constant(&mut self, to: Reg, constant: Constant, keep_flags: bool) {
        match constant {
            Constant::Bits(0) if to.is_float() || !keep_flags => self.asm.clear(to),
            Constant::Bits(bits) if to.is_float() => {
                self.asm.op(Opcode::load(Ty::F64), to, Rm::Sym(Sym::words(&bits.to_le_bytes()), None, 0));
            }
            Constant::Bits(bits) => self.asm.mov_imm(to, bits),
            Constant::Address(Base::Sym(sym), offset) => self.asm.mov_address(to, sym, offset),
            Constant::Address(base, offset) => self.asm.op(Opcode::LEA, to, self.fixed_address(base, offset)),
        }
    }

    /// Only edges do this, so the flags are free.
    fn store_constant(&mut self, to: Rm, constant: Constant) {
        let mut store = |ty, to, imm, sym| self.asm.op_imm(Opcode::store_immediate(ty), Reg(0), to, imm, sym);
        let offset = match constant {
            Constant::Bits(bits) if i32::try_from(bits).is_ok() => return store(Ty::I64, to, bits as i32, None),
            Constant::Bits(bits) => {
                store(Ty::I32, to, bits as i32, None);
                return store(Ty::I32, to.plus(4), (bits >> 32) as i32, None);
            }
            Constant::Address(base, offset) => match self.fixed_address(base, offset) {
                Rm::Sym(sym, _, offset) => {
                    self.asm.op_imm(Opcode::store_immediate(Ty::I64), Reg(0), to, offset.max(0), Some(sym));
                    offset.min(0)
                }
                Rm::Mem(base, _, offset) => {
                    self.asm.op(Opcode::store(Ty::I64), base, to);
                    offset
                }
                Rm::Reg(_) => unreachable!("an address is in memory"),
            },
        };
        if offset != 0 {
            self.asm.alu_imm(Alu::Add, Ty::I64, to, offset);
        }
    }
}

//! Encodes instructions. Jumps are written short, and lengthened at the end if they do not reach. The padding before a
//! loop is worked out along with them.

use crate::mir::{Alu, Flags, Opcode};
use crate::reg::*;
use gallop_object::{Reloc, RelocKind, Sym};
use gallop_ssa::Ty;

/// After this many rounds of lengthening, every jump that is left is made long.
const PATIENCE: usize = 8;
/// The processor fetches code in lines of this size, so a short loop is faster if it touches fewer.
pub const LINE: u32 = 64;
/// More padding would cost a loop of few rounds more than it saves.
const MOST_PADDING: u32 = 24;
const NOPS: [&[u8]; 8] = [
    b"\x90",
    b"\x66\x90",
    b"\x0f\x1f\x00",
    b"\x0f\x1f\x40\x00",
    b"\x0f\x1f\x44\x00\x00",
    b"\x66\x0f\x1f\x44\x00\x00",
    b"\x0f\x1f\x80\x00\x00\x00\x00",
    b"\x0f\x1f\x84\x00\x00\x00\x00\x00",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Label(pub u32);

/// The r/m operand.
#[derive(Clone, Copy)]
pub enum Rm {
    Reg(Reg),
    /// A base, an index with the logarithm of its factor, and an offset.
    Mem(Reg, Option<(Reg, u8)>, i32),
    Sym(Sym, Option<(Reg, u8)>, i32),
}

impl Rm {
    pub fn at(base: Reg, offset: i32) -> Rm {
        Rm::Mem(base, None, offset)
    }

    pub fn plus(self, more: i32) -> Rm {
        match self {
            Rm::Reg(_) => self,
            Rm::Mem(base, index, offset) => Rm::Mem(base, index, offset + more),
            Rm::Sym(sym, index, offset) => Rm::Sym(sym, index, offset + more),
        }
    }
}

impl From<Reg> for Rm {
    fn from(reg: Reg) -> Rm {
        Rm::Reg(reg)
    }
}

/// A place in the code as first written, and the number of jumps before it.
#[derive(Clone, Copy, Default)]
pub struct Mark {
    offset: u32,
    jumps: u32,
}

/// Padding may come to nothing, so it does not set two marks apart.
impl PartialEq for Mark {
    fn eq(&self, other: &Mark) -> bool {
        self.offset == other.offset
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Short,
    Long,
    /// No jump, but this much padding before a loop that ends at the target.
    Padding(u32),
}

struct Jump {
    offset: u32,
    target: Label,
    condition: Option<Flags>,
    form: Form,
}

impl Jump {
    fn growth(&self) -> u32 {
        match self.form {
            Form::Short => 0,
            Form::Long => 3 + u32::from(self.condition.is_some()),
            Form::Padding(bytes) => bytes,
        }
    }
}

pub struct Assembler {
    bytes: Vec<u8>,
    /// With the number of jumps before each.
    relocs: Vec<(Reloc, u32)>,
    jumps: Vec<Jump>,
    labels: Vec<Mark>,
}

/// Tells where things ended up.
pub struct Offsets {
    /// For each number of jumps, how much those have grown.
    growth: Vec<u32>,
    labels: Vec<Mark>,
}

impl Offsets {
    #[inline]
    pub fn of(&self, mark: Mark) -> u32 {
        mark.offset + self.growth[mark.jumps as usize]
    }

    pub fn of_label(&self, label: Label) -> u32 {
        self.of(self.labels[label.0 as usize])
    }
}

impl Assembler {
    /// The labels below `labels` exist from the start.
    pub fn new(labels: usize, instructions: usize) -> Assembler {
        Assembler {
            bytes: Vec::with_capacity(instructions * 8 + 64),
            relocs: Vec::with_capacity(instructions / 4 + 2),
            jumps: Vec::with_capacity(labels * 2),
            labels: vec![Mark::default(); labels],
        }
    }

    #[inline]
    pub fn mark(&self) -> Mark {
        Mark { offset: self.bytes.len() as u32, jumps: self.jumps.len() as u32 }
    }

    pub fn new_label(&mut self) -> Label {
        self.labels.push(Mark::default());
        Label(self.labels.len() as u32 - 1)
    }

    pub fn bind(&mut self, label: Label) {
        self.labels[label.0 as usize] = self.mark();
    }

    pub fn label_here(&mut self) -> Label {
        let label = self.new_label();
        self.bind(label);
        label
    }

    #[inline]
    pub fn raw(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    pub fn jump(&mut self, target: Label, condition: Option<Flags>) {
        self.jumps.push(Jump { offset: self.bytes.len() as u32, target, condition, form: Form::Short });
        self.raw(&[0, 0]);
    }

    /// Starts a loop that ends at `end`, and holds no other. The function must be aligned to [`LINE`].
    pub fn start_loop(&mut self, end: Label) {
        self.jumps.push(Jump { offset: self.bytes.len() as u32, target: end, condition: None, form: Form::Padding(0) });
    }

    /// `vfmadd231sd`
    pub fn mul_add(&mut self, sum: Reg, x: Reg, y: Reg) {
        let escapes = !((sum.0 & 8) << 4 | (y.0 & 8) << 2) & 0xe0 | 2;
        self.raw(&[0xc4, escapes, 0x81 | (!x.0 & 15) << 3, 0xb9, 0xc0 | (sum.0 & 7) << 3 | y.0 & 7]);
    }

    /// Four bytes for the linker to fill in.
    fn relocated(&mut self, kind: RelocKind, target: Sym, addend: i32) {
        let reloc = Reloc { offset: self.bytes.len() as u32, kind, target, addend: addend.into() };
        self.relocs.push((reloc, self.jumps.len() as u32));
        self.raw(&[0; 4]);
    }

    pub fn call(&mut self, target: Sym) {
        self.raw(&[0xe8]);
        self.relocated(RelocKind::Call, target, 0);
    }

    pub fn tail_jump(&mut self, target: Sym) {
        self.raw(&[0xe9]);
        self.relocated(RelocKind::Call, target, 0);
    }

    /// An instruction without an immediate.
    #[inline]
    pub fn op(&mut self, opcode: Opcode, reg: Reg, rm: impl Into<Rm>) {
        self.encode(opcode, reg, rm.into());
    }

    /// An instruction with an immediate, if its opcode takes one.
    #[inline]
    pub fn op_imm(&mut self, opcode: Opcode, reg: Reg, rm: impl Into<Rm>, imm: i32, sym: Option<Sym>) {
        self.encode(opcode, reg, rm.into());
        match (sym, opcode.immediate) {
            (_, 0) => {}
            (Some(sym), _) => self.relocated(RelocKind::Addr32, sym, imm),
            (None, 1) => self.bytes.push(imm as u8),
            (None, 2) => self.raw(&(imm as u16).to_le_bytes()),
            (None, _) => self.raw(&imm.to_le_bytes()),
        }
    }

    pub fn alu_imm(&mut self, op: Alu, ty: Ty, rm: impl Into<Rm>, imm: i32) {
        self.op_imm(Opcode::alu_immediate(ty, imm.into()), Reg(op as u8), rm, imm, None);
    }

    /// An opcode that has its register in its last byte.
    pub fn short_op(&mut self, wide: bool, escape: bool, code: u8, reg: Reg) {
        if wide || reg.0 >= 8 {
            self.bytes.push(0x40 | u8::from(wide) << 3 | reg.0 >> 3);
        }
        if escape {
            self.bytes.push(0x0f);
        }
        self.bytes.push(code | reg.0 & 7);
    }

    /// Copies a whole register, if the two differ.
    #[inline]
    pub fn mov(&mut self, to: Reg, from: Reg) {
        if to != from {
            self.op(if to.is_float() { Opcode::new(0, 0x0f28) } else { Opcode::load(Ty::I64) }, to, from);
        }
    }

    /// Leaves the flags alone.
    pub fn mov_imm(&mut self, to: Reg, value: i64) {
        if let Ok(value) = u32::try_from(value) {
            self.short_op(false, false, 0xb8, to);
            self.raw(&value.to_le_bytes());
        } else if let Ok(value) = i32::try_from(value) {
            self.op_imm(Opcode::store_immediate(Ty::I64), Reg(0), to, value, None);
        } else {
            self.short_op(true, false, 0xb8, to);
            self.raw(&value.to_le_bytes());
        }
    }

    pub fn mov_address(&mut self, to: Reg, sym: Sym, offset: i32) {
        if offset < 0 {
            return self.op(Opcode::LEA, to, Rm::Sym(sym, None, offset));
        }
        self.short_op(false, false, 0xb8, to);
        self.relocated(RelocKind::Addr32, sym, offset);
    }

    /// For an integer register this changes the flags.
    pub fn clear(&mut self, reg: Reg) {
        self.op(if reg.is_float() { Opcode::XOR_VECTOR } else { Alu::Xor.reading(Ty::I32) }, reg, reg);
    }

    /// The prefixes, the opcode and the operands, up to the immediate.
    fn encode(&mut self, opcode: Opcode, reg: Reg, rm: Rm) {
        let (base, index) = match rm {
            Rm::Reg(base) => (base, None),
            Rm::Mem(base, index, _) => (base, index),
            Rm::Sym(_, index, _) => (RBP, index),
        };
        let (index, scale) = index.unwrap_or((RSP, 0));
        if opcode.lock {
            self.bytes.push(0xf0);
        }
        if opcode.prefix != 0 {
            self.bytes.push(opcode.prefix);
        }
        let rex = u8::from(opcode.wide) << 3 | (reg.0 & 8) >> 1 | (index.0 & 8) >> 2 | (base.0 & 8) >> 3;
        if rex != 0 || opcode.byte_reg && reg.0 >= 4 || opcode.byte_rm && matches!(rm, Rm::Reg(Reg(4..))) {
            self.bytes.push(0x40 | rex);
        }
        match opcode.code.to_be_bytes() {
            [_, 0, 0, code] => self.bytes.push(code),
            [_, 0, escape, code] => self.raw(&[escape, code]),
            [_, escape, map, code] => self.raw(&[escape, map, code]),
        }
        let (reg, base) = ((reg.0 & 7) << 3, base.0 & 7);
        let sib = scale << 6 | (index.0 & 7) << 3 | base;
        match rm {
            Rm::Reg(_) => self.bytes.push(0xc0 | reg | base),
            Rm::Sym(sym, None, offset) => {
                self.bytes.push(reg | 5);
                self.relocated(RelocKind::PcRel, sym, offset - i32::from(opcode.immediate));
            }
            Rm::Sym(sym, Some(_), offset) => {
                self.raw(&[reg | 4, sib]);
                self.relocated(RelocKind::Addr32, sym, offset);
            }
            Rm::Mem(_, _, offset) => {
                let mode = match offset {
                    0 if base != 5 => 0,
                    -128..128 => 0x40,
                    _ => 0x80,
                };
                if index != RSP || base == 4 {
                    self.raw(&[mode | reg | 4, sib])
                } else {
                    self.bytes.push(mode | reg | base)
                }
                match mode {
                    0 => {}
                    0x40 => self.bytes.push(offset as u8),
                    _ => self.raw(&offset.to_le_bytes()),
                }
            }
        }
    }

    pub fn finish(mut self) -> (Vec<u8>, Vec<Reloc>, Offsets) {
        let mut offsets = Offsets { growth: vec![0; self.jumps.len() + 1], labels: self.labels };
        let reach = |offsets: &Offsets, jump: &Jump, number: usize| {
            offsets.of_label(jump.target) as i32 - (jump.offset + 2 + offsets.growth[number + 1]) as i32
        };
        for round in 0.. {
            for number in 0..self.jumps.len() {
                if let Jump { offset, target, form: Form::Padding(_), .. } = self.jumps[number] {
                    let end = offsets.labels[target.0 as usize];
                    let grown: u32 = self.jumps[number + 1..end.jumps as usize].iter().map(Jump::growth).sum();
                    let (size, start) = (end.offset - offset + grown, (offset + offsets.growth[number]) % LINE);
                    let helps = size <= 2 * LINE && (start + size).div_ceil(LINE) > size.div_ceil(LINE);
                    self.jumps[number].form =
                        Form::Padding(if helps && LINE - start <= MOST_PADDING { LINE - start } else { 0 });
                }
                offsets.growth[number + 1] = offsets.growth[number] + self.jumps[number].growth();
            }
            let mut grew = false;
            for (number, jump) in self.jumps.iter_mut().enumerate().filter(|(_, jump)| jump.form == Form::Short) {
                if round == PATIENCE || i8::try_from(reach(&offsets, jump, number)).is_err() {
                    (jump.form, grew) = (Form::Long, true);
                }
            }
            if !grew {
                break;
            }
        }
        let mut bytes = Vec::with_capacity(self.bytes.len() + offsets.growth[self.jumps.len()] as usize);
        let mut copied = 0;
        for (number, jump) in self.jumps.iter().enumerate() {
            bytes.extend_from_slice(&self.bytes[copied..jump.offset as usize]);
            copied = jump.offset as usize + if let Form::Padding(_) = jump.form { 0 } else { 2 };
            let reach = reach(&offsets, jump, number);
            match (jump.form, jump.condition) {
                (Form::Short, condition) => bytes.extend([condition.map_or(0xeb, |flags| 0x70 | flags.0), reach as u8]),
                (Form::Long, Some(flags)) => bytes.extend([0x0f, 0x80 | flags.0]),
                (Form::Long, None) => bytes.push(0xe9),
                (Form::Padding(size), _) => {
                    (1..=size as usize).rev().step_by(8).for_each(|left| bytes.extend(NOPS[left.min(8) - 1]));
                }
            }
            if jump.form == Form::Long {
                bytes.extend(reach.to_le_bytes());
            }
        }
        bytes.extend_from_slice(&self.bytes[copied..]);
        let moved =
            |&(reloc, jumps): &(Reloc, u32)| Reloc { offset: reloc.offset + offsets.growth[jumps as usize], ..reloc };
        (bytes, self.relocs.iter().map(moved).collect(), offsets)
    }
}

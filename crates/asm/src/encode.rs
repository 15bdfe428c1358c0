//! Encodes one instruction: puts its operands in Intel's order, tries each form that its mnemonic may mean, and keeps
//! the shortest. EVEX is used only where nothing else fits.

use crate::mnemonic::general_size;
use crate::operand::{Base, Memory, Operand};
use crate::register::Reg;
use gallop_object::{Reloc, RelocKind};
use iced_x86::{EncodingKind, Instruction, Mnemonic, OpCodeInfo, OpCodeOperandKind as Kind, OpKind};
use iced_x86::{Register, RoundingControl};
use smallvec::SmallVec;

/// Where the pointer to the current goroutine is, from `FS`.
const TLS_OFFSET: i64 = -8;

const X0: Operand = Operand::Reg(Reg::Exact(Register::XMM0));
const F0: Operand = Operand::Reg(Reg::Exact(Register::ST0));

/// What follows the dots in `VADDPD.RN_SAE.Z`.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Suffixes {
    zeroing: bool,
    broadcast: bool,
    no_exceptions: bool,
    rounding: RoundingControl,
}

impl Suffixes {
    pub fn add(&mut self, suffix: &str) -> Result<(), String> {
        match suffix {
            "Z" if !self.zeroing => self.zeroing = true,
            _ if *self != Suffixes::default() => return Err(format!("suffix .{suffix} cannot follow another")),
            "BCST" => self.broadcast = true,
            "SAE" => self.no_exceptions = true,
            "RN_SAE" => self.rounding = RoundingControl::RoundToNearest,
            "RD_SAE" => self.rounding = RoundingControl::RoundDown,
            "RU_SAE" => self.rounding = RoundingControl::RoundUp,
            "RZ_SAE" => self.rounding = RoundingControl::RoundTowardZero,
            _ => return Err(format!("unknown suffix .{suffix}")),
        }
        Ok(())
    }
}

pub struct Encoded {
    pub bytes: SmallVec<[u8; 16]>,
    /// Its offset is from the start of the instruction.
    pub reloc: Option<Reloc>,
}

pub struct Encoder(iced_x86::Encoder);

type Order<'a> = SmallVec<[&'a Operand; 6]>;

impl Encoder {
    pub fn new() -> Encoder {
        Encoder(iced_x86::Encoder::new(64))
    }

    /// `operands` are in Go's order, and none is relative to `FP` or the pseudo-register `SP`.
    pub fn encode(&mut self, forms: &[&OpCodeInfo], suffixes: Suffixes, operands: &[Operand]) -> Option<Encoded> {
        use Mnemonic::*;
        let order: Order = match (forms[0].mnemonic(), operands) {
            (Cmp | Fucom | Fucomp | Fucomi | Fucomip, _) | (Fxch, [F0, _]) => operands.iter().collect(),
            (Cmppd | Cmpps | Cmpsd | Cmpss, [source, target, test]) => [target, source, test].into_iter().collect(),
            (Imul, [factor @ Operand::Int(_), target]) => [target, target, factor].into_iter().collect(),
            (Blendvpd | Blendvps | Pblendvb | Sha256rnds2, [X0, rest @ ..]) if rest.len() == 2 => {
                rest.iter().rev().collect()
            }
            (Test | Xchg, [Operand::Memory(_), Operand::Reg(_)]) => operands.iter().collect(),
            _ => operands.iter().rev().collect(),
        };
        let mut best: Option<((bool, usize), Encoded)> = None;
        for form in forms {
            let is_evex = form.encoding() == EncodingKind::EVEX;
            if is_evex && best.as_ref().is_some_and(|((best_is_evex, _), _)| !best_is_evex) {
                continue;
            }
            let Some(encoded) = build(form, suffixes, &order).and_then(|built| self.finish(&built, operands)) else {
                continue;
            };
            let cost = (is_evex, encoded.bytes.len());
            if best.as_ref().is_none_or(|(least, _)| cost < *least) {
                best = Some((cost, encoded));
            }
        }
        best.map(|(_, encoded)| encoded)
    }

    fn finish(&mut self, instruction: &Instruction, operands: &[Operand]) -> Option<Encoded> {
        let result = self.0.encode(instruction, 0);
        let mut buffer = self.0.take_buffer();
        let mut bytes = SmallVec::from_slice(&buffer);
        buffer.clear();
        self.0.set_buffer(buffer);
        result.ok()?;
        let reloc = operands.iter().find_map(|operand| {
            let Operand::Memory(Memory { base: Base::Sym(target), offset: addend, index }) = *operand else {
                return None;
            };
            let at = self.0.get_constant_offsets().displacement_offset();
            bytes[at..at + 4].fill(0);
            let (kind, addend) = match index {
                Some(_) => (RelocKind::Addr32, addend),
                None => (RelocKind::PcRel, addend - (bytes.len() - at - 4) as i64),
            };
            Some(Reloc { offset: at as u32, kind, target, addend })
        });
        Some(Encoded { bytes, reloc })
    }
}

/// Fills in a form, if the operands fit it.
fn build(form: &OpCodeInfo, suffixes: Suffixes, operands: &Order) -> Option<Instruction> {
    use Mnemonic::*;
    let kinds = form.op_kinds();
    let mut instruction = Instruction::default();
    instruction.set_code(form.code());

    // What Go writes and the form does not list: a write mask, or the top of the x87's stack.
    let unlisted = match operands[..] {
        _ if operands.len() <= kinds.len() => 0..0,
        [_, Operand::Reg(mask), ..] if form.can_use_op_mask_register() => {
            instruction.set_op_mask(mask.among(Register::K1, 7)?);
            1..2
        }
        [_, &F0] | [&F0, _] if matches!(form.mnemonic(), Fcompp | Fucompp) => 0..2,
        [_, &F0] if matches!(form.mnemonic(), Fst | Fstp | Fist | Fistp | Fbstp) => 1..2,
        [&F0, _] if !matches!(form.mnemonic(), Fst | Fstp | Fist | Fistp | Fbstp) && is_x87(form) => 0..1,
        _ => return None,
    };
    let mut written = operands[..unlisted.start].iter().chain(&operands[unlisted.end..]);
    let uses_fixed_registers =
        matches!(form.mnemonic(), In | Out) || kinds.contains(&Kind::seg_rSI) || kinds.contains(&Kind::es_rDI);
    for (index, &kind) in (0..).zip(kinds) {
        match kind {
            Kind::seg_rSI => instruction.set_op_kind(index, OpKind::MemorySegRSI),
            Kind::es_rDI => instruction.set_op_kind(index, OpKind::MemoryESRDI),
            Kind::seg_rDI => instruction.set_op_kind(index, OpKind::MemorySegRDI),
            Kind::seg_rBX_al => {
                instruction.set_op_kind(index, OpKind::Memory);
                instruction.set_memory_base(Register::RBX);
                instruction.set_memory_index(Register::AL);
            }
            Kind::al | Kind::ax | Kind::eax | Kind::rax | Kind::dx if uses_fixed_registers => {
                instruction.set_op_register(index, registers(kind)?.0);
            }
            _ => set_operand(&mut instruction, form, index, written.next()?)?,
        }
    }
    if written.next().is_some() || form.require_op_mask_register() && !instruction.has_op_mask() {
        return None;
    }
    if suffixes != Suffixes::default() {
        let has_memory = operands.iter().any(|operand| matches!(operand, Operand::Memory(_)));
        let allowed = (!suffixes.zeroing || form.can_use_zeroing_masking() && instruction.has_op_mask())
            && (!suffixes.broadcast || form.can_broadcast() && has_memory)
            && (!suffixes.no_exceptions || form.can_suppress_all_exceptions() && !has_memory)
            && (suffixes.rounding == RoundingControl::None || form.can_use_rounding_control() && !has_memory);
        allowed.then_some(())?;
        instruction.set_zeroing_masking(suffixes.zeroing);
        instruction.set_is_broadcast(suffixes.broadcast);
        instruction.set_suppress_all_exceptions(suffixes.no_exceptions);
        instruction.set_rounding_control(suffixes.rounding);
    }
    (!form.requires_unique_reg_nums() || has_distinct_vectors(&instruction)).then_some(instruction)
}

fn is_x87(form: &OpCodeInfo) -> bool {
    form.instruction_string().starts_with('F')
}

/// A gather faults if its target, index and mask are not three registers.
fn has_distinct_vectors(instruction: &Instruction) -> bool {
    let number = |register: Register| (register as u32).checked_sub(Register::XMM0 as u32).map(|number| number % 32);
    let [target, mask, index] =
        [instruction.op0_register(), instruction.op2_register(), instruction.memory_index()].map(number);
    target != index && mask != index && target != mask
}

/// The first of the registers that an operand may be, and their number.
fn registers(kind: Kind) -> Option<(Register, u32)> {
    use Kind::*;
    Some(match kind {
        al => (Register::AL, 1),
        ax => (Register::AX, 1),
        eax => (Register::EAX, 1),
        rax => (Register::RAX, 1),
        cl => (Register::CL, 1),
        dx => (Register::DX, 1),
        fs => (Register::FS, 1),
        gs => (Register::GS, 1),
        st0 => (Register::ST0, 1),
        sti_opcode => (Register::ST0, 8),
        seg_reg => (Register::ES, 6),
        cr_reg => (Register::CR0, 16),
        dr_reg => (Register::DR0, 8),
        k_or_mem | k_reg | kp1_reg | k_rm | k_vvvv => (Register::K0, 8),
        mm_or_mem | mm_reg | mm_rm => (Register::MM0, 8),
        xmm_or_mem | xmm_reg | xmm_rm | xmm_vvvv | xmmp3_vvvv | xmm_is4 | mem_vsib32x | mem_vsib64x => {
            (Register::XMM0, 32)
        }
        ymm_or_mem | ymm_reg | ymm_rm | ymm_vvvv | ymm_is4 | mem_vsib32y | mem_vsib64y => (Register::YMM0, 32),
        zmm_or_mem | zmm_reg | zmm_rm | zmm_vvvv | zmmp3_vvvv | mem_vsib32z | mem_vsib64z => (Register::ZMM0, 32),
        _ => match general_size(kind)? {
            1 => (Register::AL, 20),
            2 => (Register::AX, 16),
            4 => (Register::EAX, 16),
            _ => (Register::RAX, 16),
        },
    })
}

fn set_operand(instruction: &mut Instruction, form: &OpCodeInfo, index: u32, operand: &Operand) -> Option<()> {
    use Kind::*;
    let kind = form.op_kind(index);
    let is_gather = matches!(kind, mem_vsib32x | mem_vsib64x | mem_vsib32y | mem_vsib64y | mem_vsib32z | mem_vsib64z);
    let takes_memory = matches!(kind, mem | r8_or_mem | r16_or_mem | r32_or_mem | r64_or_mem)
        || matches!(kind, mm_or_mem | xmm_or_mem | ymm_or_mem | zmm_or_mem | k_or_mem);
    match *operand {
        Operand::Reg(Reg::CX) if kind == cl => instruction.set_op_register(index, Register::CL),
        Operand::Reg(reg) | Operand::Quad(reg) => {
            let (first, count) = registers(kind).filter(|_| !is_gather)?;
            (matches!(kind, xmmp3_vvvv | zmmp3_vvvv) == matches!(operand, Operand::Quad(_))).then_some(())?;
            instruction.set_op_register(index, reg.among(first, count)?);
        }
        Operand::Memory(memory) if is_gather => set_memory(instruction, form, index, memory, Some(registers(kind)?.0))?,
        Operand::Memory(memory) if takes_memory => set_memory(instruction, form, index, memory, Option::None)?,
        // The predicate of `CMPPS` may lack its dollar sign.
        Operand::Memory(Memory { base: Base::None, offset: value, index: Option::None }) if index == 2 => {
            set_immediate(instruction, form, index, value)?;
        }
        Operand::Int(value) => set_immediate(instruction, form, index, value)?,
        _ => return Option::None,
    }
    Some(())
}

/// As in Go, an integer instruction takes any 32 bits, signed or not, and uses as many as it needs.
fn set_immediate(instruction: &mut Instruction, form: &OpCodeInfo, index: u32, value: i64) -> Option<()> {
    let has_32_bits = (i32::MIN.into()..=u32::MAX.into()).contains(&value);
    let is_byte_operation = form.op_kinds().first().is_some_and(|&kind| general_size(kind) == Some(1));
    let (kind, value) = match form.op_kind(index) {
        Kind::imm64 => (OpKind::Immediate64, value),
        _ if !has_32_bits => return None,
        Kind::imm8_const_1 if value == 1 => (OpKind::Immediate8, 1),
        Kind::imm8 if is_byte_operation || (-128..256).contains(&value) => (OpKind::Immediate8, value),
        Kind::imm8sex16 if i8::try_from(value as i16).is_ok() => (OpKind::Immediate8to16, value),
        Kind::imm8sex32 if i8::try_from(value as i32).is_ok() => (OpKind::Immediate8to32, value),
        Kind::imm8sex64 if i8::try_from(value).is_ok() => (OpKind::Immediate8to64, value),
        Kind::imm16 => (OpKind::Immediate16, value),
        Kind::imm32 => (OpKind::Immediate32, value),
        Kind::imm32sex64 => (OpKind::Immediate32to64, value),
        _ => return None,
    };
    instruction.set_op_kind(index, kind);
    instruction.set_immediate_i64(index, value);
    Some(())
}

/// `vectors` is the first of the registers that the index of a gather or a scatter must be.
fn set_memory(
    instruction: &mut Instruction,
    form: &OpCodeInfo,
    index: u32,
    memory: Memory,
    vectors: Option<Register>,
) -> Option<()> {
    let segment = |reg| match reg {
        Reg::Tls => Some((Register::FS, TLS_OFFSET)),
        _ => Some((reg.among(Register::ES, 6)?, 0)),
    };
    let Memory { mut base, mut offset, index: mut scaled } = memory;
    // `MOVQ TLS, r` assembles to nothing, so the `r` of `(r)(TLS*1)` means nothing.
    if let Some((Reg::Tls, _)) = scaled {
        (base, scaled) = (Base::Reg(Reg::Tls), None);
    }
    if let Base::Reg(reg) = base
        && let Some((prefix, start)) = segment(reg)
    {
        instruction.set_segment_prefix(prefix);
        (base, offset) = (Base::None, offset.checked_add(start)?);
    }
    match scaled {
        Some((reg, scale)) => {
            instruction
                .set_memory_index(vectors.map_or_else(|| reg.among(Register::RAX, 16), |first| reg.among(first, 32))?);
            instruction.set_memory_index_scale(scale.into());
        }
        None => vectors.is_none().then_some(())?,
    }
    // Only the low half of the sum matters to `LEAL`.
    let wraps = form.mnemonic() == Mnemonic::Lea && form.operand_size() == 32 && u32::try_from(offset).is_ok();
    let offset = if wraps { offset as i32 } else { i32::try_from(offset).ok()? };
    let (register, displacement_size) = match base {
        Base::Reg(reg) => (reg.among(Register::RAX, 16)?, u32::from(offset != 0)),
        Base::Sym(_) if scaled.is_none() => (Register::RIP, 8),
        _ => (Register::None, 8),
    };
    instruction.set_op_kind(index, OpKind::Memory);
    instruction.set_memory_base(register);
    instruction.set_memory_displ_size(displacement_size);
    instruction.set_memory_displacement64(if let Base::Sym(_) = base { 0 } else { i64::from(offset) as u64 });
    Some(())
}

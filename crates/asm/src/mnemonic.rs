//! What Go's mnemonics mean, in terms of the instruction forms that `iced-x86` knows.
//!
//! Most are Intel's mnemonic, perhaps with a letter that picks the size of the operands. The others are in a table.

use gallop_base::{Memo, Name, leak};
use iced_x86::{Code, Mnemonic, OpCodeInfo, OpCodeOperandKind as Kind};
use rustc_hash::FxHashMap;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

pub enum Meaning {
    /// The forms that it may be, of which the operands pick one.
    Forms(Vec<&'static OpCodeInfo>),
    /// These bytes, without operands.
    Bytes(&'static [u8]),
    /// Its operand, in this many bytes.
    Literal(usize),
    /// The opcodes that go before an 8-bit and a 32-bit distance; the first is empty if there is no such form.
    Branch {
        short: Vec<u8>,
        long: Vec<u8>,
    },
    Jump,
    Call,
    Return,
    AdjustSp,
    Nothing,
    Align,
    PcData,
    FuncData,
}

/// For each condition code, its names.
const CONDITIONS: [&str; 16] = [
    "OS O",
    "OC NO",
    "CS B C LO NAE",
    "CC AE HS NB NC",
    "EQ E Z",
    "NE NZ",
    "LS BE NA",
    "HI A NBE",
    "MI S",
    "PL NS",
    "PS P PE",
    "PC NP PO",
    "LT L NGE",
    "GE NL",
    "LE NG",
    "GT G NLE",
];
const INTEL_CONDITIONS: [&str; 16] =
    ["O", "NO", "B", "AE", "E", "NE", "BE", "A", "S", "NS", "P", "NP", "L", "GE", "LE", "G"];

/// `Go=Intel`, with `+` between several. After a colon come the sizes in bytes of the first general register, and
/// perhaps of the last; or, for the x87, of the memory operand.
const RENAMES: &str = "\
    MOVQ=MOV:8+MOVQ+MOVQ2DQ+MOVDQ2Q MOVD=MOV:8+MOVQ+MOVQ2DQ+MOVDQ2Q MOVL=MOV:4+MOVD MOVQOZX=MOVQ2DQ+MOVQ \
    MOVO=MOVDQA MOVOA=MOVDQA MOVOU=MOVDQU MOVNTO=MOVNTDQ MASKMOVOU=MASKMOVDQU \
    MOVBWSX=MOVSX:21 MOVBLSX=MOVSX:41 MOVBQSX=MOVSX:81 MOVWLSX=MOVSX:42 MOVWQSX=MOVSX:82 MOVSWW=MOVSX:22 \
    MOVBWZX=MOVZX:21 MOVBLZX=MOVZX:41 MOVBQZX=MOVZX:81 MOVWLZX=MOVZX:42 MOVWQZX=MOVZX:82 MOVZWW=MOVZX:22 \
    MOVLQSX=MOVSXD:84 MOVLQZX=MOV:4 MOVQL=MOV:4 MOVBEWW=MOVBE:2 MOVBELL=MOVBE:4 MOVBEQQ=MOVBE:8 \
    CRC32B=CRC32:41 CRC32W=CRC32:42 CRC32L=CRC32:44 CRC32Q=CRC32:88 IMUL3W=IMUL:2 IMUL3L=IMUL:4 IMUL3Q=IMUL:8 \
    SALB=SHL:1 SALW=SHL:2 SALL=SHL:4 SALQ=SHL:8 \
    SHLW=SHL:2+SHLD:2 SHLL=SHL:4+SHLD:4 SHLQ=SHL:8+SHLD:8 SHRW=SHR:2+SHRD:2 SHRL=SHR:4+SHRD:4 SHRQ=SHR:8+SHRD:8 \
    CMPSL=CMPSD INSL=INSD LODSL=LODSD MOVSL=MOVSD OUTSL=OUTSD SCASL=SCASD STOSL=STOSD \
    IRETW=IRET IRETL=IRETD POPFW=POPF PUSHFW=PUSHF SYSEXIT64=SYSEXITQ XLAT=XLATB ICEBP=INT1 UNDEF=UD2 \
    UMONITOR=UMONITOR:8 LLDT=LLDT:4 LTR=LTR:4 LMSW=LMSW:4 VERR=VERR:4 VERW=VERW:4 \
    CVTPD2PL=CVTPD2DQ+CVTPD2PI CVTPS2PL=CVTPS2DQ+CVTPS2PI CVTPL2PD=CVTDQ2PD+CVTPI2PD CVTPL2PS=CVTDQ2PS+CVTPI2PS \
    CVTTPD2PL=CVTTPD2DQ+CVTTPD2PI CVTTPS2PL=CVTTPS2DQ+CVTTPS2PI \
    CVTSD2SL=CVTSD2SI:4 CVTSD2SQ=CVTSD2SI:8 CVTSS2SL=CVTSS2SI:4 CVTSS2SQ=CVTSS2SI:8 \
    CVTTSD2SL=CVTTSD2SI:4 CVTTSD2SQ=CVTTSD2SI:8 CVTTSS2SL=CVTTSS2SI:4 CVTTSS2SQ=CVTTSS2SI:8 \
    CVTSL2SD=CVTSI2SD:4 CVTSQ2SD=CVTSI2SD:8 CVTSL2SS=CVTSI2SS:4 CVTSQ2SS=CVTSI2SS:8 \
    PACKSSLW=PACKSSDW PADDL=PADDD PSUBL=PSUBD PCMPEQL=PCMPEQD PCMPGTL=PCMPGTD PMADDWL=PMADDWD PMULULQ=PMULUDQ \
    PSHUFL=PSHUFD PSLLL=PSLLD PSRLL=PSRLD PSRAL=PSRAD PSLLO=PSLLDQ PSRLO=PSRLDQ \
    PUNPCKHLQ=PUNPCKHDQ PUNPCKHWL=PUNPCKHWD PUNPCKLLQ=PUNPCKLDQ PUNPCKLWL=PUNPCKLWD \
    FMOVD=FLD:8+FST:8 FMOVDP=FSTP:8 FMOVF=FLD:4+FST:4 FMOVFP=FSTP:4 FMOVX=FLD:a FMOVXP=FSTP:a FMOVB=FBLD FMOVBP=FBSTP \
    FMOVW=FILD:2+FIST:2 FMOVWP=FISTP:2 FMOVL=FILD:4+FIST:4 FMOVLP=FISTP:4 FMOVV=FILD:8 FMOVVP=FISTP:8 FXCHD=FXCH \
    FCOMDP=FCOMP:8 FCOMFP=FCOMP:4 FCOMLP=FICOMP:4 FCOMWP=FICOMP:2 FCOMDPP=FCOMPP \
    FCMOVCC=FCMOVNB FCMOVCS=FCMOVB FCMOVEQ=FCMOVE FCMOVHI=FCMOVNBE FCMOVLS=FCMOVBE FCMOVUN=FCMOVU \
    FCLEX=FNCLEX FINIT=FNINIT FSAVE=FNSAVE FSTCW=FNSTCW FSTENV=FNSTENV FSTSW=FNSTSW";

/// The forms of 64-bit mode, by Intel's mnemonic in upper case.
static INTEL: LazyLock<FxHashMap<String, Vec<&'static OpCodeInfo>>> = LazyLock::new(|| {
    let mut forms = vec![Vec::new(); Mnemonic::values().len()];
    for form in Code::values().map(Code::op_code).filter(|form| is_current(form)) {
        // Moves to and from a 64-bit address have no syntax, and the x87's state has only its larger layout.
        let is_small_state = matches!(x87_size(form), 14 | 94);
        if !form.op_kinds().contains(&Kind::mem_offs) && !is_small_state {
            forms[form.mnemonic() as usize].push(form);
        }
    }
    let named = Mnemonic::values().zip(forms).filter(|(_, forms)| !forms.is_empty());
    named.map(|(mnemonic, forms)| (format!("{mnemonic:?}").to_ascii_uppercase(), forms)).collect()
});

/// Makes the table of instructions, unless another thread has been asked to. That takes several milliseconds, for which
/// all threads that assemble would wait.
pub fn prepare() {
    static ASKED: AtomicBool = AtomicBool::new(false);
    if !ASKED.swap(true, Ordering::Relaxed) {
        LazyLock::force(&INTEL);
    }
}

/// Leaves out the forms of other modes, and of processors such as Xeon Phi, which a decoder must be told about.
fn is_current(form: &OpCodeInfo) -> bool {
    form.is_instruction() && form.mode64() && form.decoder_option() == 0
}

/// The size in bytes of an x87 instruction's memory operand, or 0.
fn x87_size(form: &OpCodeInfo) -> u32 {
    use iced_x86::MemorySize::*;
    match form.memory_size() {
        Int16 => 2,
        Int32 | Float32 => 4,
        Int64 | Float64 => 8,
        Float80 => 10,
        FpuEnv14 => 14,
        FpuState94 => 94,
        _ => 0,
    }
}

pub fn meaning(name: Name) -> Option<&'static Meaning> {
    static KNOWN: Memo<Name, Option<&'static Meaning>> = Memo::new();
    KNOWN.get_or_insert_with(name, || resolve(name.as_str()).map(leak))
}

/// The size in bytes of the general register that an operand may be.
pub fn general_size(kind: Kind) -> Option<u32> {
    use Kind::*;
    Some(match kind {
        r8_or_mem | r8_reg | r8_opcode | al => 1,
        r16_or_mem | r16_reg | r16_reg_mem | r16_rm | r16_opcode | ax => 2,
        r32_or_mem | r32_reg | r32_reg_mem | r32_rm | r32_opcode | r32_vvvv | eax => 4,
        r64_or_mem | r64_reg | r64_reg_mem | r64_rm | r64_opcode | r64_vvvv | rax => 8,
        _ => return Option::None,
    })
}

fn general_sizes(form: &OpCodeInfo) -> impl Iterator<Item = u32> {
    form.op_kinds().iter().filter_map(|&kind| general_size(kind))
}

fn condition(name: &str) -> Option<usize> {
    CONDITIONS.iter().position(|names| names.split(' ').any(|known| known == name))
}

fn resolve(name: &str) -> Option<Meaning> {
    // These have no long form: they jump to a long jump, which is otherwise stepped over.
    let counting =
        |opcode: &[u8]| Meaning::Branch { short: opcode.into(), long: [opcode, &[2, 0xeb, 5, 0xe9]].concat() };
    Some(match name {
        "JMP" => Meaning::Jump,
        "CALL" => Meaning::Call,
        "RET" => Meaning::Return,
        "ADJSP" => Meaning::AdjustSp,
        "NOP" | "END" => Meaning::Nothing,
        "PCALIGN" => Meaning::Align,
        "PCDATA" => Meaning::PcData,
        "FUNCDATA" => Meaning::FuncData,
        "BYTE" => Meaning::Literal(1),
        "WORD" => Meaning::Literal(2),
        "LONG" => Meaning::Literal(4),
        "QUAD" => Meaning::Literal(8),
        "LOCK" => Meaning::Bytes(&[0xf0]),
        "REP" | "XRELEASE" => Meaning::Bytes(&[0xf3]),
        "REPN" | "XACQUIRE" => Meaning::Bytes(&[0xf2]),
        "UD1" => Meaning::Bytes(&[0x0f, 0xb9]),
        "SYSENTER64" => Meaning::Bytes(&[0x48, 0x0f, 0x34]),
        "LOOPNE" => counting(&[0xe0]),
        "LOOPEQ" => counting(&[0xe1]),
        "LOOP" => counting(&[0xe2]),
        "JCXZQ" => counting(&[0xe3]),
        "JCXZL" => counting(&[0x67, 0xe3]),
        "XBEGIN" => Meaning::Branch { short: Vec::new(), long: vec![0xc7, 0xf8] },
        _ => match name.strip_prefix('J').and_then(condition) {
            Some(code) => Meaning::Branch { short: vec![0x70 + code as u8], long: vec![0x0f, 0x80 + code as u8] },
            None => Meaning::Forms(forms(name).filter(|forms| !forms.is_empty())?),
        },
    })
}

fn forms(name: &str) -> Option<Vec<&'static OpCodeInfo>> {
    if let Some(spec) = RENAMES.split(' ').find_map(|rename| rename.strip_prefix(name)?.strip_prefix('=')) {
        return Some(spec.split('+').flat_map(|spec| select(spec).unwrap_or_default()).collect());
    }
    if let Some(code) = name.strip_prefix("SET").and_then(condition) {
        return select(&format!("SET{}", INTEL_CONDITIONS[code]));
    }
    if let Some((letter, code)) = name.strip_prefix("CMOV").and_then(|rest| rest.split_at_checked(1)) {
        return forms_by_letter(&format!("CMOV{}", INTEL_CONDITIONS[condition(code)?]), letter);
    }
    if let Some(forms) = x87_arithmetic(name) {
        return Some(forms);
    }
    if let Some(all) = INTEL.get(name) {
        let has_size = |bits| all.iter().any(|form| form.operand_size() == bits);
        let has_32 = all.iter().any(|form| general_sizes(form).any(|size| size == 4));
        let is_default = |form: &&OpCodeInfo| !has_32 || general_sizes(form).all(|size| size != 8);
        // Such as `ADD`, which lacks its letter.
        return (!(has_size(16) && has_size(32))).then(|| all.iter().copied().filter(is_default).collect());
    }
    let (stem, letter) = name.split_at_checked(name.len().checked_sub(1)?)?;
    forms_by_letter(stem, letter)
}

fn forms_by_letter(intel: &str, letter: &str) -> Option<Vec<&'static OpCodeInfo>> {
    if let Some(length) = "XYZ".find(letter).filter(|_| intel.starts_with("VCVT") || intel.starts_with("VFPCLASS")) {
        return Some(INTEL.get(intel)?.iter().copied().filter(|form| form.l() == length as u32).collect());
    }
    select(&format!("{intel}:{}", 1 << "BWLQ".find(letter)?))
}

/// `FADDD`, `FSUBRF`, `FMULL`, `FDIVDP` and their kin.
fn x87_arithmetic(name: &str) -> Option<Vec<&'static OpCodeInfo>> {
    let split = |op| Some((op, name.strip_prefix('F')?.strip_prefix(op)?));
    let (op, kind) = ["ADD", "MUL", "SUBR", "SUB", "DIVR", "DIV", "COM"].into_iter().find_map(split)?;
    select(&match kind {
        "D" => format!("F{op}:8"),
        "F" => format!("F{op}:4"),
        "L" => format!("FI{op}:4"),
        "W" => format!("FI{op}:2"),
        "DP" => format!("F{op}P"),
        _ => return None,
    })
}

/// The forms that an entry of [`RENAMES`] stands for.
fn select(spec: &str) -> Option<Vec<&'static OpCodeInfo>> {
    let (intel, sizes) = spec.split_once(':').unwrap_or((spec, ""));
    let mut sizes = sizes.chars().filter_map(|digit| digit.to_digit(16));
    let (first, last) = (sizes.next(), sizes.next());
    let fits = |form: &&OpCodeInfo| match (first, general_sizes(form).next()) {
        (None, _) => true,
        (Some(size), Some(found)) => size == found && last.is_none_or(|last| general_sizes(form).last() == Some(last)),
        (Some(size), None) if intel.starts_with('F') => [0, size].contains(&x87_size(form)),
        (Some(size), None) => 8 * size == form.operand_size(),
    };
    Some(INTEL.get(intel)?.iter().copied().filter(fits).collect())
}

/// The forms of `JMP` and `CALL` that take a register or memory.
pub fn indirect_form(is_call: bool) -> &'static OpCodeInfo {
    if is_call { Code::Call_rm64 } else { Code::Jmp_rm64 }.op_code()
}

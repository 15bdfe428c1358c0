//! The names of registers.

use gallop_base::Name;
use iced_x86::Register;
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Reg {
    /// By its hardware number. The instruction gives it a size.
    General(u8),
    /// A register whose name fixes its size.
    Exact(Register),
    /// The pseudo-registers.
    Sb,
    Fp,
    Pc,
    Tls,
}

impl Reg {
    pub const CX: Reg = Reg::General(1);
    pub const SP: Reg = Reg::General(4);
    pub const BP: Reg = Reg::General(5);
    pub const R12: Reg = Reg::General(12);
    /// Holds the current goroutine.
    pub const G: Reg = Reg::General(14);

    pub fn named(name: Name) -> Option<Reg> {
        static REGISTERS: LazyLock<FxHashMap<Name, Reg>> = LazyLock::new(registers);
        REGISTERS.get(&name).copied()
    }

    /// This register in an operand that takes one of the `count` from `first` on.
    pub fn among(self, first: Register, count: u32) -> Option<Register> {
        let register = match (self, first) {
            (Reg::Exact(register), _) => register,
            // AH to BH come between BL and SPL.
            (Reg::General(number @ 4..), Register::AL) => first + u32::from(number + 4),
            (Reg::General(number), Register::AL | Register::AX | Register::EAX | Register::RAX) => {
                first + u32::from(number)
            }
            _ => return None,
        };
        (first as u32..first as u32 + count).contains(&(register as u32)).then_some(register)
    }
}

fn registers() -> FxHashMap<Name, Reg> {
    let mut table = FxHashMap::default();
    let mut add = |name: &str, reg| _ = table.insert(Name::new(name), reg);
    for (name, reg) in [("SB", Reg::Sb), ("FP", Reg::Fp), ("PC", Reg::Pc), ("TLS", Reg::Tls), ("g", Reg::G)] {
        add(name, reg);
    }
    for (name, number) in "AX CX DX BX SP BP SI DI R8 R9 R10 R11 R12 R13 R14 R15".split(' ').zip(0..) {
        add(name, Reg::General(number));
    }
    let bytes = "AL CL DL BL AH CH DH BH SPB BPB SIB DIB R8B R9B R10B R11B R12B R13B R14B R15B";
    for (names, first) in [(bytes, Register::AL), ("ES CS SS DS FS GS", Register::ES)] {
        names.split(' ').zip(0u32..).for_each(|(name, number)| add(name, Reg::Exact(first + number)));
    }
    for (prefix, first, count) in [
        ("X", Register::XMM0, 32u32),
        ("Y", Register::YMM0, 32),
        ("Z", Register::ZMM0, 32),
        ("K", Register::K0, 8),
        ("M", Register::MM0, 8),
        ("F", Register::ST0, 8),
        ("CR", Register::CR0, 16),
        ("DR", Register::DR0, 8),
    ] {
        (0..count).for_each(|number| add(&format!("{prefix}{number}"), Reg::Exact(first + number)));
    }
    table
}

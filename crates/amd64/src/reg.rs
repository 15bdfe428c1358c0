//! Registers, and their roles in Go's calling convention.

use std::fmt;
use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

/// The hardware number, plus 16 for the SSE registers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Reg(pub u8);

pub const RAX: Reg = Reg(0);
pub const RCX: Reg = Reg(1);
pub const RDX: Reg = Reg(2);
pub const RBX: Reg = Reg(3);
pub const RSP: Reg = Reg(4);
pub const RBP: Reg = Reg(5);
pub const RSI: Reg = Reg(6);
pub const RDI: Reg = Reg(7);
pub const R11: Reg = Reg(11);
pub const R12: Reg = Reg(12);
pub const R13: Reg = Reg(13);
/// Holds the goroutine.
pub const G: Reg = Reg(14);
pub const X14: Reg = Reg(30);
/// X15. Code that borrows it clears it again.
pub const ZERO: Reg = Reg(31);
pub const CLOSURE: Reg = RDX;

const INTEGER_ARGS: [Reg; 9] = [RAX, RBX, RCX, RDI, RSI, Reg(8), Reg(9), Reg(10), R11];

impl Reg {
    #[inline]
    pub fn is_float(self) -> bool {
        self.0 >= 16
    }

    #[inline]
    pub fn index(self) -> usize {
        usize::from(self.0 & 31)
    }

    /// The register of the integer or float argument, or result, with this number.
    pub fn argument(is_float: bool, number: usize) -> Reg {
        if is_float { Reg(16 + number as u8) } else { INTEGER_ARGS[number] }
    }
}

/// Hands out the argument registers in order.
#[derive(Default)]
pub struct Arguments([usize; 2]);

impl Arguments {
    pub fn next(&mut self, is_float: bool) -> Reg {
        let taken = &mut self.0[usize::from(is_float)];
        *taken += 1;
        Reg::argument(is_float, *taken - 1)
    }
}

impl fmt::Debug for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            0..8 => f.write_str(["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi"][self.index()]),
            8..16 => write!(f, "r{}", self.0),
            _ => write!(f, "x{}", self.0 - 16),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
pub struct RegSet(u32);

impl RegSet {
    pub const EMPTY: RegSet = RegSet(0);
    /// What the allocator may use: all but RSP, RBP, [`G`] and [`ZERO`].
    pub const INTEGERS: RegSet = RegSet(0xbfcf);
    pub const FLOATS: RegSet = RegSet(0x7fff_0000);

    pub const fn of(regs: &[Reg]) -> RegSet {
        match regs {
            [] => RegSet::EMPTY,
            [first, rest @ ..] => RegSet(1 << first.0 | RegSet::of(rest).0),
        }
    }

    #[inline]
    pub fn class(is_float: bool) -> RegSet {
        if is_float { RegSet::FLOATS } else { RegSet::INTEGERS }
    }

    #[inline]
    pub fn contains(self, reg: Reg) -> bool {
        self.0 >> reg.index() & 1 != 0
    }

    #[inline]
    pub fn first(self) -> Option<Reg> {
        (self.0 != 0).then(|| Reg(self.0.trailing_zeros() as u8))
    }

    /// The register, if there is exactly one.
    #[inline]
    pub fn only(self) -> Option<Reg> {
        self.first().filter(|_| self.0 & (self.0 - 1) == 0)
    }

    pub fn count(self) -> u32 {
        self.0.count_ones()
    }

    #[inline]
    pub fn iter(mut self) -> impl Iterator<Item = Reg> {
        std::iter::from_fn(move || self.first().inspect(|_| self.0 &= self.0 - 1))
    }
}

impl From<Reg> for RegSet {
    #[inline]
    fn from(reg: Reg) -> RegSet {
        RegSet(1 << reg.index())
    }
}

impl<T: Into<RegSet>> BitOr<T> for RegSet {
    type Output = RegSet;
    #[inline]
    fn bitor(self, other: T) -> RegSet {
        RegSet(self.0 | other.into().0)
    }
}

impl<T: Into<RegSet>> BitOrAssign<T> for RegSet {
    #[inline]
    fn bitor_assign(&mut self, other: T) {
        *self = *self | other;
    }
}

impl BitAnd for RegSet {
    type Output = RegSet;
    #[inline]
    fn bitand(self, other: RegSet) -> RegSet {
        RegSet(self.0 & other.0)
    }
}

impl<T: Into<RegSet>> Sub<T> for RegSet {
    type Output = RegSet;
    #[inline]
    fn sub(self, other: T) -> RegSet {
        RegSet(self.0 & !other.into().0)
    }
}

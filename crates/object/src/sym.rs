//! The names of symbols.

use gallop_base::Name;
use std::fmt;

/// The name spaces of symbols.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Class {
    /// Data, and functions that take their arguments on the stack (ABI0).
    Plain,
    /// Functions that take their arguments in registers (ABIInternal).
    Internal,
    /// Read-only bytes that are their own name. Nobody defines them: the linker lays them out.
    Bytes,
    /// As `Bytes`, aligned to 8 and padded with zeros to a multiple of 8.
    Words,
}

/// Names a symbol. Its number depends on timing: order symbols by [`Sym::sort_key`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Sym(u32);

impl Sym {
    #[inline]
    pub fn new(name: Name, class: Class) -> Sym {
        Sym(name.index() << 2 | class as u32)
    }

    pub fn plain(name: &str) -> Sym {
        Sym::new(Name::new(name), Class::Plain)
    }

    pub fn internal(name: &str) -> Sym {
        Sym::new(Name::new(name), Class::Internal)
    }

    pub fn bytes(contents: &[u8]) -> Sym {
        Sym::new(Name::from_bytes(contents), Class::Bytes)
    }

    pub fn words(contents: &[u8]) -> Sym {
        Sym::new(Name::from_bytes(contents), Class::Words)
    }

    #[inline]
    pub fn name(self) -> Name {
        Name::from_index(self.0 >> 2)
    }

    #[inline]
    pub fn class(self) -> Class {
        [Class::Plain, Class::Internal, Class::Bytes, Class::Words][self.0 as usize & 3]
    }

    /// A small number for indexing dense tables.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn sort_key(self) -> (&'static [u8], Class) {
        (self.name().as_bytes(), self.class())
    }
}

impl fmt::Debug for Sym {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.class() {
            Class::Plain => write!(f, "{}", self.name()),
            Class::Internal => write!(f, "{}<ABIInternal>", self.name()),
            Class::Bytes | Class::Words => write!(f, "{:?}", self.name()),
        }
    }
}

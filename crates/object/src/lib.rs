//! Symbols: what compilers and the assembler produce, and all that the linker knows.
//!
//! A symbol refers to others by name alone, and its contents never depend on what else the program reaches: references
//! that may be pruned are weak relocations. So a symbol can be stored and used in another link.

mod func;
mod mask;
mod sym;
mod symbol;

pub use func::{FuncInfo, InlinedCall, PcTable, StackObject};
pub use mask::PointerMask;
pub use sym::{Class, Sym};
pub use symbol::{Contents, Fact, Reloc, RelocKind, Section, Symbol};

/// Bytes that were just made, or that lie in the cache.
pub type Bytes = std::borrow::Cow<'static, [u8]>;

//! The definition of a symbol.

use crate::{Bytes, FuncInfo, PointerMask, Sym};
use gallop_base::Name;
use std::path::PathBuf;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Section {
    Text,
    ReadOnly,
    /// A type descriptor: read-only, and "used in an interface" spreads along relocations between these.
    Type,
    /// Read-only, and listed in the runtime's `itablinks`.
    Itab,
    /// Writable. The linker picks data, bss, noptrdata or noptrbss by the contents and the pointer mask.
    Data,
}

#[derive(Clone, Debug)]
pub enum Contents {
    /// The leading bytes; the rest of the symbol is zero.
    Bytes(Bytes),
    /// A whole file of the symbol's size, read when the output is written.
    File(PathBuf),
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum RelocKind {
    /// 8 bytes: the address.
    Addr,
    /// 4 bytes: the address, which is below 2 GiB.
    Addr32,
    /// 4 bytes: the address, less that of the end of these 4 bytes.
    PcRel,
    /// As `PcRel`, in a call or a jump to another function; the nosplit check follows these.
    Call,
    /// 4 bytes: the offset from the start of the type data, which covers every read-only section.
    TypeOff,
    /// As `TypeOff`, but keeps nothing alive; 0 if the target is not linked.
    WeakTypeOff,
    /// 4 bytes in a method table: a `TypeOff`, or for a function its offset in the text. Keeps nothing alive; -1 if
    /// the target is not linked.
    MethodOff,
    /// 8 bytes in an itab: the address. Keeps nothing alive; `runtime.unreachableMethod` if the target is not linked.
    MethodAddr,
    /// No bytes: keeps the target alive.
    Keep,
}

#[derive(Clone, Copy, Debug)]
pub struct Reloc {
    pub offset: u32,
    pub kind: RelocKind,
    pub target: Sym,
    pub addend: i64,
}

/// What a symbol means for the pruning of methods, once it is reached.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Fact {
    /// Values of this type are put in interfaces. Keeps the descriptor alive.
    UsedInInterface(Sym),
    /// A method is called through an interface. `signature` names a func type's descriptor and does not keep it alive.
    CallsMethod { name: Name, signature: Sym },
    /// Reflection looks up an exported method by this name.
    ReflectsMethod(Name),
    /// Reflection may look up any exported method.
    ReflectsAllMethods,
    /// On a type descriptor: one of its methods. If the type is used in an interface and the method may be called, the
    /// three symbols are kept, and `signature` counts as used in an interface.
    Method { name: Name, exported: bool, signature: Sym, interface_entry: Sym, direct_entry: Sym },
    /// On a type descriptor: it goes in `typelinks`, which is sorted by this type string.
    TypeLink(Name),
    /// From assembly: other files may define it too.
    MayRepeat,
}

#[derive(Clone, Debug)]
pub struct Symbol {
    pub sym: Sym,
    pub section: Section,
    pub align: u32,
    pub size: u64,
    pub contents: Contents,
    pub relocs: Vec<Reloc>,
    /// In `Section::Data`: the words that the collector scans.
    pub pointers: PointerMask,
    pub facts: Vec<Fact>,
    /// Set exactly in `Section::Text`.
    pub func: Option<Box<FuncInfo>>,
}

impl Symbol {
    /// Whether it is nothing but zeros.
    pub fn is_zero(&self) -> bool {
        self.relocs.is_empty()
            && matches!(&self.contents, Contents::Bytes(bytes) if bytes.iter().all(|&byte| byte == 0))
    }

    /// Whether no other definition with contents may have its name.
    pub fn is_exclusive(&self) -> bool {
        !self.is_zero() && !self.facts.contains(&Fact::MayRepeat)
    }

    /// A symbol of exactly these bytes, aligned to 8.
    pub fn new(sym: Sym, section: Section, bytes: Vec<u8>) -> Symbol {
        Symbol {
            sym,
            section,
            align: 8,
            size: bytes.len() as u64,
            contents: Contents::Bytes(bytes.into()),
            relocs: Vec::new(),
            pointers: PointerMask::default(),
            facts: Vec::new(),
            func: None,
        }
    }
}

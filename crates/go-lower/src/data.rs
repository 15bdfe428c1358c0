//! Writing data symbols.

use gallop_base::Name;
use gallop_object::{Class, Contents, Reloc, RelocKind, Section, Sym, Symbol};

/// A symbol being filled in. What is not written stays zero.
pub struct Data {
    pub symbol: Symbol,
    bytes: Vec<u8>,
}

impl Data {
    pub fn new(sym: Sym, section: Section, size: u64) -> Data {
        Data { symbol: Symbol { size, ..Symbol::new(sym, section, Vec::new()) }, bytes: Vec::new() }
    }

    pub fn bytes(&mut self, offset: u64, bytes: &[u8]) {
        let range = offset as usize..offset as usize + bytes.len();
        if self.bytes.len() < range.end {
            self.bytes.resize(range.end, 0);
        }
        self.bytes[range].copy_from_slice(bytes);
    }

    /// The low `size` bytes of `value`.
    pub fn int(&mut self, offset: u64, size: u64, value: u64) {
        if value != 0 {
            self.bytes(offset, &value.to_le_bytes()[..size as usize]);
        }
    }

    pub fn word(&mut self, offset: u64, value: u64) {
        self.int(offset, 8, value);
    }

    pub fn reloc(&mut self, offset: u64, kind: RelocKind, target: Sym, addend: i64) {
        let width = if matches!(kind, RelocKind::Addr | RelocKind::MethodAddr) { 8 } else { 4 };
        self.bytes(offset, &[0; 8][..width]);
        self.symbol.relocs.push(Reloc { offset: offset as u32, kind, target, addend });
    }

    pub fn address(&mut self, offset: u64, target: Sym) {
        self.reloc(offset, RelocKind::Addr, target, 0);
    }

    pub fn string(&mut self, offset: u64, text: Name) {
        if text != Name::EMPTY {
            self.address(offset, Sym::new(text, Class::Bytes));
            self.word(offset + 8, text.as_bytes().len() as u64);
        }
    }

    /// A slice of `length` elements that start `addend` bytes into `target`.
    pub fn slice(&mut self, offset: u64, target: Sym, addend: u64, length: u64) {
        self.reloc(offset, RelocKind::Addr, target, addend as i64);
        self.word(offset + 8, length);
        self.word(offset + 16, length);
    }

    pub fn finish(mut self) -> Symbol {
        self.symbol.size = self.symbol.size.max(self.bytes.len() as u64);
        self.symbol.contents = Contents::Bytes(self.bytes.into());
        self.symbol
    }
}

/// Defines a variable of type `string`.
pub fn string_variable(sym: Sym, text: &[u8]) -> Symbol {
    let mut data = Data::new(sym, Section::Data, 16);
    data.symbol.pointers.set(0);
    data.string(0, Name::from_bytes(text));
    data.finish()
}

/// Defines a variable that is a slice of the addresses of `targets`, and is never assigned.
pub fn table_variable(sym: Sym, targets: &[Sym]) -> Symbol {
    let mut data = Data::new(sym, Section::Data, 24);
    data.slice(0, sym, 24, targets.len() as u64);
    (24..).step_by(8).zip(targets).for_each(|(offset, &target)| data.address(offset, target));
    data.finish()
}

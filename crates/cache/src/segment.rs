//! What one build adds to a package's entry. An entry is its segments, one after another.
//!
//! A segment holds *records*, each the definition of one symbol with those that only it refers to, and *notes*, which are
//! small values under keys. Only the records' names are decoded until one is asked for.

use crate::Key;
use crate::codec::{Codec, Decoder, Encoder, LazyName};
use gallop_object::{Sym, Symbol};

#[derive(Default)]
pub struct SegmentWriter {
    /// The records.
    encoder: Encoder,
    count: u64,
    notes: Vec<(Key, Vec<u8>)>,
}

pub struct Segment {
    /// All of it, as it is stored.
    pub bytes: &'static [u8],
    pub records: Vec<Record>,
    pub notes: Vec<(Key, &'static [u8])>,
    names: Vec<LazyName>,
}

pub struct Record {
    pub sym: Sym,
    /// The keys of the other packages that the definition is made from.
    pub requires: Vec<Key>,
    symbols: &'static [u8],
}

impl SegmentWriter {
    pub fn is_empty(&self) -> bool {
        self.count == 0 && self.notes.is_empty()
    }

    pub fn note(&mut self, key: Key, value: Vec<u8>) {
        self.notes.push((key, value));
    }

    pub fn record(&mut self, sym: Sym, requires: &[Key], symbols: &[Symbol]) {
        self.count += 1;
        sym.put(&mut self.encoder);
        self.encoder.list(requires);
        // The length is not known yet, so it is a varint padded to five bytes.
        self.encoder.bytes.extend([0; 5]);
        let start = self.encoder.bytes.len();
        self.encoder.list(symbols);
        let length = self.encoder.bytes.len() - start;
        let padded =
            [0, 1, 2, 3, 4].map(|index| (length >> (7 * index)) as u8 & 0x7f | if index < 4 { 0x80 } else { 0 });
        self.encoder.bytes[start - 5..start].copy_from_slice(&padded);
    }

    pub fn finish(self) -> Vec<u8> {
        let mut out = Encoder::default();
        out.number(self.encoder.names.len() as u64);
        self.encoder.names.iter().for_each(|name| out.blob(name.as_bytes()));
        out.number(self.notes.len() as u64);
        for (key, value) in &self.notes {
            key.put(&mut out);
            out.blob(value);
        }
        out.number(self.count);
        out.bytes.extend_from_slice(&self.encoder.bytes);
        out.bytes
    }
}

impl Segment {
    pub fn parse_all(mut entry: &'static [u8]) -> impl Iterator<Item = Segment> {
        std::iter::from_fn(move || {
            let mut from = Decoder { bytes: Some(entry).filter(|rest| !rest.is_empty())?, names: &[] };
            let names: Vec<_> = (0..from.number()).map(|_| LazyName(from.blob(), 0.into())).collect();
            let mut from = Decoder { bytes: from.bytes, names: &names };
            let notes = (0..from.number()).map(|_| (Key::get(&mut from), from.blob())).collect();
            let count = from.number();
            let record = |_| Record { sym: Sym::get(&mut from), requires: Codec::get(&mut from), symbols: from.blob() };
            let records = (0..count).map(record).collect();
            let bytes;
            (bytes, entry) = entry.split_at(entry.len() - from.bytes.len());
            Some(Segment { bytes, records, notes, names })
        })
    }

    pub fn symbols(&self, record: &Record) -> Vec<Symbol> {
        Codec::get(&mut Decoder { bytes: record.symbols, names: &self.names })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use gallop_base::Name;
    use gallop_object::{Fact, FuncInfo, Reloc, RelocKind, Section};

    #[test]
    fn symbols_come_back_from_the_second_of_two_segments() {
        let (sym, key) = (Sym::internal("main.f"), crate::Hasher::new("test").finish());
        let mut symbol = Symbol::new(sym, Section::Text, vec![0x90; 300]);
        symbol.relocs.push(Reloc { offset: 200, kind: RelocKind::Call, target: Sym::bytes(b""), addend: i64::MIN });
        symbol.facts.push(Fact::CallsMethod { name: Name::new("M"), signature: Sym::plain("type:func()") });
        symbol.pointers.set(70);
        symbol.func =
            Some(Box::new(FuncInfo { args_size: Some(16), files: vec![Name::new("a.go")], ..FuncInfo::default() }));
        let [mut first, mut second] = [(); 2].map(|()| SegmentWriter::default());
        first.note(key, vec![7]);
        second.record(sym, &[key], std::slice::from_ref(&symbol));

        let segments: Vec<_> = Segment::parse_all([first.finish(), second.finish()].concat().leak()).collect();
        assert_eq!(segments[0].notes, [(key, &[7][..])]);
        let record = &segments[1].records[0];
        assert_eq!((record.sym, &record.requires[..]), (sym, &[key][..]));
        assert_eq!(format!("{:?}", segments[1].symbols(record)), format!("{:?}", [symbol]));
    }
}

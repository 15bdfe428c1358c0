//! What one build adds to a package's entry. An entry is its segments, one after another.
//!
//! A segment holds *records*, each the definition of one symbol with those that only it refers to, and *notes*, which are
//! small values under keys. Opening one decodes nothing: notes are searched in place, and a record is decoded when it is
//! asked for, into symbols that borrow its bytes.

use crate::Key;
use crate::codec::{Codec, Decoder, Encoder};
use gallop_base::Name;
use gallop_object::{Sym, Symbol};
use std::sync::OnceLock;

/// A key, and where its value ends.
const NOTE_SIZE: usize = size_of::<Key>() + 4;

pub struct Segment {
    /// All of it, as it is stored.
    pub bytes: &'static [u8],
    /// By key.
    notes: &'static [[u8; NOTE_SIZE]],
    values: &'static [u8],
    names: &'static [u8],
    /// Each record's name, requirements and length.
    heads: &'static [u8],
    bodies: &'static [u8],
    records: OnceLock<&'static [Record]>,
}

pub struct Record {
    pub sym: Sym,
    /// The keys of the other packages that the definition is made from.
    pub requires: Box<[Key]>,
    encoded: Decoder,
    symbols: OnceLock<&'static [Symbol]>,
}

impl Record {
    pub fn new(sym: Sym, requires: Box<[Key]>, symbols: &'static [Symbol]) -> Record {
        Record { sym, requires, encoded: Decoder::new(&[]), symbols: symbols.into() }
    }

    pub fn symbols(&self) -> &'static [Symbol] {
        self.symbols.get_or_init(|| Vec::get(&mut { self.encoded }).leak())
    }
}

impl Segment {
    /// The parts of a segment, to be written one after another.
    pub fn encode(records: &[&Record], notes: &mut [(Key, Vec<u8>)]) -> [Vec<u8>; 2] {
        let mut encoder = Encoder::default();
        let encode = |record: &&Record| {
            let start = encoder.bytes.len();
            encoder.list(record.symbols());
            encoder.bytes.len() - start
        };
        let lengths = Vec::from_iter(records.iter().map(encode));
        let bodies = std::mem::take(&mut encoder.bytes);
        encoder.number(records.len() as u64);
        for (record, length) in records.iter().zip(lengths) {
            record.sym.put(&mut encoder);
            encoder.list(&record.requires);
            encoder.number(length as u64);
        }
        let mut names = Encoder::default();
        names.number(encoder.names.len() as u64);
        encoder.names.iter().for_each(|name| names.blob(name.as_bytes()));

        notes.sort_unstable_by_key(|note| note.0);
        let (mut table, mut values) = (Vec::new(), Vec::new());
        for (key, value) in notes {
            values.extend_from_slice(value);
            table.extend(key.0.into_iter().chain((values.len() as u32).to_le_bytes()));
        }
        let mut front = Encoder::default();
        [table, values, names.bytes, encoder.bytes].iter().for_each(|part| front.blob(part));
        front.number(bodies.len() as u64);
        [front.bytes, bodies]
    }

    pub fn open_all(entry: &'static [u8]) -> impl Iterator<Item = Segment> {
        let mut from = Decoder::new(entry);
        std::iter::from_fn(move || {
            let rest = Some(from.bytes).filter(|rest| !rest.is_empty())?;
            let [notes, values, names, heads, bodies] = [(); 5].map(|()| from.blob());
            let (bytes, notes) = (&rest[..rest.len() - from.bytes.len()], notes.as_chunks().0);
            Some(Segment { bytes, notes, values, names, heads, bodies, records: OnceLock::new() })
        })
    }

    pub fn note(&self, key: Key) -> Option<&'static [u8]> {
        let at = self.notes.binary_search_by(|note| note[..key.0.len()].cmp(&key.0)).ok()?;
        let end = |at: usize| self.notes[at].last_chunk().map_or(0, |&end| u32::from_le_bytes(end) as usize);
        Some(&self.values[at.checked_sub(1).map_or(0, end)..end(at)])
    }

    pub fn records(&self) -> &'static [Record] {
        self.records.get_or_init(|| {
            let mut from = Decoder::new(self.names);
            let names = Name::from_lasting(&Vec::from_iter((0..from.number()).map(|_| from.blob()))).leak();
            let (mut from, mut bodies) = (Decoder { bytes: self.heads, names }, self.bodies);
            let count = from.number();
            let record = |_| {
                let (sym, requires, bytes);
                (sym, requires) = (Sym::get(&mut from), Vec::get(&mut from).into());
                (bytes, bodies) = bodies.split_at(from.number() as usize);
                Record { sym, requires, encoded: Decoder { bytes, names }, symbols: OnceLock::new() }
            };
            Vec::from_iter((0..count).map(record)).leak()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use gallop_object::{Fact, FuncInfo, Reloc, RelocKind, Section};

    #[test]
    fn symbols_come_back_from_the_second_of_two_segments() {
        let (sym, [key, other]) = (Sym::internal("main.f"), [b"1", b"2"].map(|text| Key::of(text)));
        let mut symbol = Symbol::new(sym, Section::Text, vec![0x90; 300]);
        symbol.relocs.push(Reloc { offset: 200, kind: RelocKind::Call, target: Sym::bytes(b""), addend: i64::MIN });
        symbol.facts.push(Fact::CallsMethod { name: Name::new("M"), signature: Sym::plain("type:func()") });
        symbol.pointers.set(70);
        symbol.func =
            Some(Box::new(FuncInfo { args_size: Some(16), files: vec![Name::new("a.go")], ..FuncInfo::default() }));
        let symbols = &*vec![symbol].leak();
        let first = Segment::encode(&[], &mut [(key, vec![7]), (other, vec![8, 9])]);
        let second = Segment::encode(&[&Record::new(sym, [key].into(), symbols)], &mut []);

        let segments: Vec<_> = Segment::open_all([first.concat(), second.concat()].concat().leak()).collect();
        assert_eq!([key, other].map(|key| segments[0].note(key)), [Some(&[7][..]), Some(&[8, 9])]);
        assert_eq!(segments[1].note(key), None);
        let record = &segments[1].records()[0];
        assert_eq!((record.sym, &record.requires[..]), (sym, &[key][..]));
        assert_eq!(format!("{:?}", record.symbols()), format!("{symbols:?}"));
    }
}

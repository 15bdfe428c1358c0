//! What earlier builds made, and what this one adds.
//!
//! Each package has one cache entry, under its key. A definition that is made from several packages, such as
//! `slices.Sort[main.T]`, is kept with the last of them and lists the keys of the others. The programs of a session share
//! the symbols themselves, which are encoded only when an entry is written.

use gallop_base::timing::{Phase, time};
use gallop_base::{Memo, leak};
use gallop_cache::{Cache, Hasher, Key, Record, Segment};
use gallop_go_ir::{Origins, Summaries, Unit};
use gallop_go_types::Package;
use gallop_object::{Sym, Symbol};
use parking_lot::Mutex;
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// An entry with more segments than this loses the older half of those after its first.
const MAX_SEGMENTS: usize = 256;
/// How much work a long session may lose if it is interrupted.
const WRITE_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Default)]
#[repr(align(64))]
struct Entry {
    /// The key, and what earlier builds have stored under it.
    opened: OnceLock<(Key, Vec<Segment>)>,
    added: Mutex<Added>,
}

#[derive(Default)]
struct Added {
    records: Vec<&'static Record>,
    notes: Vec<(Key, Vec<u8>)>,
    unwritten: bool,
}

pub struct Store {
    cache: Option<Cache>,
    rebuild: bool,
    entries: Vec<Entry>,
    indices: Memo<&'static Package, usize>,
    /// Holds the definitions that name no package.
    runtime: usize,
    written: Mutex<Instant>,
}

/// The stored definitions that hold in one program.
pub struct Definitions {
    records: Vec<&'static Record>,
    /// By [`slot`]: 1 more than the place in `records`, or 0.
    places: Vec<AtomicU32>,
}

/// Only functions and variables have records, so a name has at most two.
fn slot(sym: Sym) -> usize {
    2 * sym.name().index() as usize + sym.class() as usize
}

impl Definitions {
    pub fn get(&self, sym: Sym) -> Option<&'static Record> {
        Some(self.records[self.places.get(slot(sym))?.load(Relaxed).checked_sub(1)? as usize])
    }
}

impl Store {
    pub fn new(cache: Option<Cache>, rebuild: bool, packages: usize, runtime: usize) -> Store {
        let entries = (0..packages).map(|_| Entry::default()).collect();
        Store { cache, rebuild, entries, indices: Memo::new(), runtime, written: Instant::now().into() }
    }

    /// Reads a package's entry, and says whether there is one.
    pub fn open(&self, index: usize, key: Key) -> bool {
        let entry = self.cache.as_ref().filter(|_| !self.rebuild).and_then(|cache| cache.get(key));
        self.entries[index].opened.get_or_init(|| (key, entry.into_iter().flat_map(Segment::open_all).collect()));
        entry.is_some()
    }

    pub fn bind(&self, index: usize, package: &'static Package) {
        self.indices.insert(package, index);
    }

    fn opened(&self, index: usize) -> &(Key, Vec<Segment>) {
        self.entries[index].opened.get().expect("a package is opened before it is checked")
    }

    pub fn key(&self, index: usize) -> Key {
        self.opened(index).0
    }

    /// A note of an earlier build.
    fn stored_note(&self, index: usize, key: impl FnOnce() -> Key) -> Option<&'static [u8]> {
        let segments = &self.opened(index).1;
        let key = (!segments.is_empty()).then(key)?;
        segments.iter().find_map(|segment| segment.note(key))
    }

    pub fn note(&self, index: usize, topic: &str) -> Option<&'static [u8]> {
        self.stored_note(index, || Key::of(topic.as_bytes()))
    }

    pub fn add_note(&self, index: usize, topic: &str, value: &[u8]) {
        let note = (Key::of(topic.as_bytes()), value.to_vec());
        if !self.entries[index].added.lock().notes.contains(&note) {
            self.change(index, |added| added.notes.push(note));
        }
    }

    fn change(&self, index: usize, change: impl FnOnce(&mut Added)) {
        let added = &mut *self.entries[index].added.lock();
        change(added);
        added.unwritten = true;
    }

    /// The package that keeps what is made from `origins`, and the keys of the others.
    fn place(&self, origins: &Origins) -> (usize, Box<[Key]>) {
        let mut indices: SmallVec<[usize; 2]> =
            origins.0.iter().filter_map(|package| self.indices.get(package)).collect();
        indices.sort_unstable();
        let keeper = indices.pop().unwrap_or(self.runtime);
        (keeper, indices.into_iter().map(|index| self.key(index)).collect())
    }

    pub fn add(&self, sym: Sym, origins: &Origins, symbols: &'static [Symbol]) {
        let (keeper, requires) = self.place(origins);
        let record = leak(Record::new(sym, requires, symbols));
        self.change(keeper, |added| added.records.push(record));
    }

    pub fn definitions(&self, members: &[usize]) -> Definitions {
        let keys: FxHashSet<Key> = members.iter().map(|&index| self.key(index)).collect();
        let valid = |&index: &usize| {
            time(Phase::Cache, || {
                let mut records = self.entries[index].added.lock().records.clone();
                records.extend(self.opened(index).1.iter().flat_map(Segment::records));
                records.retain(|record| record.requires.iter().all(|key| keys.contains(key)));
                (records.iter().map(|record| slot(record.sym) + 1).max().unwrap_or(0), records)
            })
        };
        let (slots, records): (Vec<_>, Vec<_>) = members.par_iter().with_max_len(1).map(valid).unzip();
        time(Phase::Cache, || {
            let places = Vec::from_iter((0..slots.into_iter().max().unwrap_or(0)).map(|_| AtomicU32::new(0)));
            let records = records.concat();
            // Two records of one symbol are the same.
            let enter = |(at, record): (usize, &&Record)| places[slot(record.sym)].store(at as u32 + 1, Relaxed);
            records.par_iter().with_min_len(4096).enumerate().for_each(enter);
            Definitions { records, places }
        })
    }

    /// Writes out what has been added, if `now` is set or it is time to.
    pub fn write(&self, now: bool) {
        if let Some(cache) = self.cache.as_ref().filter(|_| now || self.written.lock().elapsed() > WRITE_INTERVAL) {
            let mut changed = Vec::from_iter(self.entries.iter().filter(|entry| entry.added.lock().unwritten));
            changed.sort_by_cached_key(|entry| std::cmp::Reverse(entry.added.lock().records.len()));
            changed.into_iter().par_bridge().for_each(|entry| time(Phase::Cache, || entry.write(cache)));
            *self.written.lock() = Instant::now();
        }
    }

    pub fn trim(&self) {
        _ = self.cache.as_ref().map(Cache::trim);
    }

    fn summary_key(unit: &Unit, others: &[Key]) -> Key {
        let mut hasher = Hasher::new("summary");
        others.iter().for_each(|key| _ = hasher.add(key));
        hasher.add(unit.name().as_bytes()).finish()
    }
}

impl Entry {
    fn write(&self, cache: &Cache) {
        let (Some((key, stored)), added) = (self.opened.get(), &mut *self.added.lock()) else { return };
        let new = Segment::encode(&added.records, &mut added.notes);
        added.unwritten = false;
        let mut parts = Vec::from_iter(stored.iter().map(|segment| segment.bytes));
        if parts.len() >= MAX_SEGMENTS {
            parts.drain(1..MAX_SEGMENTS / 2);
        }
        parts.extend(new.iter().map(Vec::as_slice));
        // With a full or read-only disk the build is still right, and the next one is no faster.
        _ = cache.put(*key, &parts);
    }
}

impl Summaries for Store {
    fn recall(&self, unit: &Unit) -> Option<&[u8]> {
        let (keeper, others) = self.place(&unit.origins());
        self.stored_note(keeper, || Store::summary_key(unit, &others))
    }

    fn remember(&self, unit: &Unit, summary: Vec<u8>) {
        let (keeper, others) = self.place(&unit.origins());
        let key = Store::summary_key(unit, &others);
        self.change(keeper, |added| added.notes.push((key, summary)));
    }
}

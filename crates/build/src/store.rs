//! What earlier builds made, and what this one adds.
//!
//! Each package has one cache entry, under its key. A definition that is made from several packages, such as
//! `slices.Sort[main.T]`, is kept with the last of them and lists the keys of the others.

use gallop_base::timing::{Phase, time};
use gallop_base::{Memo, leak};
use gallop_cache::{Cache, Hasher, Key, Record, Segment, SegmentWriter};
use gallop_go_ir::{Origins, Summaries, Unit};
use gallop_go_types::Package;
use gallop_object::{Sym, Symbol};
use parking_lot::Mutex;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

/// An entry with more segments than this loses the older half of those after its first.
const MAX_SEGMENTS: usize = 512;
/// How much work a long session may lose if it is interrupted.
const WRITE_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Default)]
struct Entry {
    key: OnceLock<Key>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    segments: Vec<&'static Segment>,
    pending: SegmentWriter,
    unwritten: bool,
}

pub struct Store {
    cache: Option<Cache>,
    rebuild: bool,
    entries: Vec<Entry>,
    indices: Memo<&'static Package, usize>,
    /// Holds the definitions that name no package.
    runtime: usize,
    notes: Memo<Key, &'static [u8]>,
    written: Mutex<Instant>,
}

/// The stored definitions that hold in one program.
pub struct Definitions(FxHashMap<Sym, (&'static Segment, &'static Record)>);

impl Definitions {
    pub fn get(&self, sym: Sym) -> Option<Vec<Symbol>> {
        self.0.get(&sym).map(|(segment, record)| time(Phase::Cache, || segment.symbols(record)))
    }
}

impl Store {
    pub fn new(cache: Option<Cache>, rebuild: bool, packages: usize, runtime: usize) -> Store {
        let entries = (0..packages).map(|_| Entry::default()).collect();
        Store {
            cache,
            rebuild,
            entries,
            indices: Memo::new(),
            runtime,
            notes: Memo::new(),
            written: Instant::now().into(),
        }
    }

    /// Reads a package's entry, and says whether there is one.
    pub fn open(&self, index: usize, key: Key) -> bool {
        self.entries[index].key.get_or_init(|| key);
        let entry = self.cache.as_ref().filter(|_| !self.rebuild).and_then(|cache| cache.get(key));
        entry.map(|entry| self.adopt(&mut self.entries[index].state.lock(), entry)).is_some()
    }

    fn adopt(&self, state: &mut State, segments: Vec<u8>) {
        for segment in Segment::parse_all(segments.leak()).map(leak) {
            segment.notes.iter().for_each(|&(key, value)| _ = self.notes.insert(key, value));
            state.segments.push(segment);
        }
    }

    pub fn bind(&self, index: usize, package: &'static Package) {
        self.indices.insert(package, index);
    }

    pub fn key(&self, index: usize) -> Key {
        *self.entries[index].key.get().expect("a package is opened before it is checked")
    }

    fn note_key(&self, index: usize, topic: &str) -> Key {
        Hasher::new(topic).add(self.key(index)).finish()
    }

    pub fn note(&self, index: usize, topic: &str) -> Option<&'static [u8]> {
        self.notes.get(&self.note_key(index, topic))
    }

    pub fn add_note(&self, index: usize, topic: &str, value: &[u8]) {
        self.entries[index].state.lock().pending.note(self.note_key(index, topic), value.to_vec());
    }

    /// The package that keeps what is made from `origins`, and the keys of the others.
    fn place(&self, origins: &Origins) -> (usize, SmallVec<[Key; 2]>) {
        let mut indices: SmallVec<[usize; 2]> =
            origins.0.iter().filter_map(|package| self.indices.get(package)).collect();
        indices.sort_unstable();
        let keeper = indices.pop().unwrap_or(self.runtime);
        (keeper, indices.into_iter().map(|index| self.key(index)).collect())
    }

    pub fn add(&self, sym: Sym, origins: &Origins, symbols: &[Symbol]) {
        time(Phase::Cache, || {
            let (keeper, requires) = self.place(origins);
            self.entries[keeper].state.lock().pending.record(sym, &requires, symbols);
        });
    }

    pub fn definitions(&self, members: &[usize]) -> Definitions {
        time(Phase::Cache, || {
            let keys: FxHashSet<Key> = members.iter().map(|&index| self.key(index)).collect();
            let segments: Vec<_> =
                members.iter().flat_map(|&index| self.entries[index].state.lock().segments.clone()).collect();
            let mut table = FxHashMap::with_capacity_and_hasher(
                segments.iter().map(|segment| segment.records.len()).sum(),
                Default::default(),
            );
            for segment in segments {
                let valid =
                    segment.records.iter().filter(|record| record.requires.iter().all(|key| keys.contains(key)));
                table.extend(valid.map(|record| (record.sym, (segment, record))));
            }
            Definitions(table)
        })
    }

    /// Makes what has been added available to later programs, and writes it out if `now` is set or it is time to.
    pub fn seal(&self, now: bool) {
        let write = now || self.written.lock().elapsed() > WRITE_INTERVAL;
        self.entries.par_iter().for_each(|entry| time(Phase::Cache, || self.seal_entry(entry, write)));
        if write {
            *self.written.lock() = Instant::now();
        }
    }

    fn seal_entry(&self, entry: &Entry, write: bool) {
        let state = &mut *entry.state.lock();
        if !state.pending.is_empty() {
            let segment = std::mem::take(&mut state.pending).finish();
            self.adopt(state, segment);
            state.unwritten = true;
        }
        if let (Some(cache), Some(&key)) = (&self.cache, entry.key.get())
            && write
            && std::mem::take(&mut state.unwritten)
        {
            if state.segments.len() > MAX_SEGMENTS {
                state.segments.drain(1..MAX_SEGMENTS / 2);
            }
            // With a full or read-only disk the build is still right, and the next one is no faster.
            _ = cache.put(key, &state.segments.iter().map(|segment| segment.bytes).collect::<Vec<_>>().concat());
        }
    }

    pub fn trim(&self) {
        _ = self.cache.as_ref().map(Cache::trim);
    }

    fn summary_place(&self, unit: &Unit) -> (usize, Key) {
        let (keeper, others) = self.place(&unit.origins());
        let mut hasher = Hasher::new("summary");
        others.into_iter().for_each(|key| _ = hasher.add(key));
        (keeper, hasher.add(self.key(keeper)).add(unit.name().as_bytes()).finish())
    }
}

impl Summaries for Store {
    fn recall(&self, unit: &Unit) -> Option<&[u8]> {
        self.notes.get(&self.summary_place(unit).1)
    }

    fn remember(&self, unit: &Unit, summary: Vec<u8>) {
        let (keeper, key) = self.summary_place(unit);
        self.entries[keeper].state.lock().pending.note(key, summary);
    }
}

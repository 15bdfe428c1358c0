//! Interned byte strings: identifiers, paths, symbol names and string constants.

use hashbrown::HashTable;
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;
use std::cell::Cell;
use std::fmt;
use std::hash::BuildHasher;

const SHARDS: usize = 64;
const RECENT: usize = 4096;
const CHUNK: usize = 16 << 10;

struct Shard {
    names: HashTable<(u64, Name)>,
    spare: &'static mut [u8],
}

static TEXTS: boxcar::Vec<&'static [u8]> = boxcar::Vec::new();
static TABLE: [Mutex<Shard>; SHARDS] =
    [const { Mutex::new(Shard { names: HashTable::new(), spare: &mut [] }) }; SHARDS];

thread_local! {
    /// Spares the lock for the names that a thread meets over and over.
    static SEEN: [Cell<(&'static [u8], Name)>; RECENT] = const { [const { Cell::new((&[], Name::EMPTY)) }; RECENT] };
}

/// An interned byte string. It has no `Ord` on purpose: sort by [`Name::as_bytes`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Default)]
pub struct Name(u32);

impl Name {
    pub const EMPTY: Name = Name(0);

    pub fn new(text: &str) -> Name {
        Name::from_bytes(text.as_bytes())
    }

    pub fn from_bytes(bytes: &[u8]) -> Name {
        if bytes.is_empty() {
            return Name::EMPTY;
        }
        let hash = FxBuildHasher.hash_one(bytes);
        SEEN.with(|seen| {
            let entry = &seen[hash as usize % RECENT];
            if entry.get().0 != bytes {
                let name = intern(bytes, hash);
                entry.set((name.as_bytes(), name));
            }
            entry.get().1
        })
    }

    #[inline]
    pub fn as_bytes(self) -> &'static [u8] {
        if self == Name::EMPTY { &[] } else { TEXTS[self.0 as usize - 1] }
    }

    /// The text of a name that is not a string constant; those need not be UTF-8.
    pub fn as_str(self) -> &'static str {
        str::from_utf8(self.as_bytes()).expect("a name used as text is UTF-8")
    }

    /// A small number for indexing dense tables.
    #[inline]
    pub fn index(self) -> u32 {
        self.0
    }

    #[inline]
    pub fn from_index(index: u32) -> Name {
        Name(index)
    }
}

fn intern(bytes: &[u8], hash: u64) -> Name {
    let mut shard = TABLE[(hash >> 32) as usize % SHARDS].lock();
    if let Some(&(_, name)) = shard.names.find(hash, |&(other, name)| other == hash && name.as_bytes() == bytes) {
        return name;
    }
    if shard.spare.len() < bytes.len() {
        shard.spare = vec![0; bytes.len().max(CHUNK)].leak();
    }
    let (text, rest) = std::mem::take(&mut shard.spare).split_at_mut(bytes.len());
    shard.spare = rest;
    text.copy_from_slice(bytes);
    let name = Name(TEXTS.push(text) as u32 + 1);
    shard.names.insert_unique(hash, (hash, name), |entry| entry.0);
    name
}

/// The [`Name`] of a literal, interned once.
#[macro_export]
macro_rules! name {
    ($text:expr) => {{
        static NAME: std::sync::LazyLock<$crate::Name> = std::sync::LazyLock::new(|| $crate::Name::new($text));
        *NAME
    }};
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&String::from_utf8_lossy(self.as_bytes()))
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", String::from_utf8_lossy(self.as_bytes()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_text_gives_one_name_on_every_thread() {
        let intern_all = || (0..10_000).map(|i| Name::new(&format!("n{i}"))).collect::<Vec<_>>();
        let other = std::thread::spawn(intern_all);
        let names = intern_all();
        assert_eq!(names, other.join().unwrap());
        assert_eq!(names[42].as_str(), "n42");
        assert_eq!(Name::new(""), Name::EMPTY);
    }
}

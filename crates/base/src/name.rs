//! Interned byte strings: identifiers, paths, symbol names and string constants.
//!
//! The table is a trie on the bits of a hash, under one wide root. It only gains leaves, so it needs no lock and is never
//! resized, and finding a name writes nothing that other threads read.

use rustc_hash::FxBuildHasher;
use std::cell::Cell;
use std::fmt;
use std::hash::BuildHasher;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU32};

const ROOT_BITS: u32 = 19;
/// A thread takes this many numbers at a time.
const BLOCK: u32 = 1024;
/// Symbols keep two bits of their own beside a name's number.
const MAX_NAMES: u32 = 1 << 30;
const RECENT: usize = 4096;
const CHUNK: usize = 16 << 10;

#[derive(Default)]
struct Entry {
    text: AtomicPtr<u8>,
    length: AtomicU32,
    /// The half of the hash that the root does not use.
    hash: AtomicU32,
    children: [AtomicU32; 4],
}

static ROOT: LazyLock<Box<[AtomicU32]>> = LazyLock::new(|| (0..1 << ROOT_BITS).map(|_| AtomicU32::new(0)).collect());
static BLOCKS: [AtomicPtr<Entry>; (MAX_NAMES / BLOCK) as usize] = [const { AtomicPtr::new(std::ptr::null_mut()) }; _];
/// The first block is not used, since 0 is the empty name.
static NEXT_BLOCK: AtomicU32 = AtomicU32::new(1);

thread_local! {
    /// The names that a thread meets over and over.
    static SEEN: [Cell<(&'static [u8], Name)>; RECENT] = const { [const { Cell::new((&[], Name::EMPTY)) }; RECENT] };
    /// The next number of this thread's block.
    static NEXT: Cell<u32> = const { Cell::new(0) };
    static SPARE: Cell<&'static mut [u8]> = const { Cell::new(&mut []) };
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
        let hash = FxBuildHasher.hash_one(bytes);
        SEEN.with(|seen| {
            let entry = &seen[hash as usize % RECENT];
            if entry.get().0 != bytes {
                let name = intern(bytes, hash, || copy(bytes));
                entry.set((name.as_bytes(), name));
            }
            entry.get().1
        })
    }

    /// Interns many texts without copying them. The memory that each needs is fetched for several at once.
    pub fn from_lasting(texts: &[&'static [u8]]) -> Vec<Name> {
        let mut names = Vec::with_capacity(texts.len());
        for batch in texts.chunks(32) {
            let mut hashes = [0; 32];
            hashes.iter_mut().zip(batch).for_each(|(hash, text)| *hash = FxBuildHasher.hash_one(text));
            let first = hashes.map(|hash| root(hash).load(Acquire));
            let second = std::array::from_fn::<_, 32, _>(|at| {
                (first[at] != 0).then(|| entry(first[at]).children[hashes[at] as usize % 4].load(Acquire))
            });
            std::hint::black_box(
                second.map(|link| link.filter(|&link| link != 0).map(|it| entry(it).hash.load(Relaxed))),
            );
            names.extend(batch.iter().zip(hashes).map(|(&text, hash)| intern(text, hash, || text)));
        }
        names
    }

    #[inline]
    pub fn as_bytes(self) -> &'static [u8] {
        if self == Name::EMPTY { &[] } else { entry(self.0).text() }
    }

    /// The text of a name that is not a string constant; those need not be UTF-8.
    pub fn as_str(self) -> &'static str {
        str::from_utf8(self.as_bytes()).expect("a name used as text is UTF-8")
    }

    /// A hash of the text, which unlike the number is the same in every run.
    #[inline]
    pub fn stable_hash(self) -> u32 {
        if self == Name::EMPTY { 0 } else { entry(self.0).hash.load(Relaxed) }
    }

    /// A small number for indexing dense tables.
    #[inline]
    pub fn index(self) -> u32 {
        self.0
    }

    /// The inverse of [`Name::index`].
    #[inline]
    pub fn from_index(index: u32) -> Name {
        Name(index)
    }
}

impl Entry {
    #[inline]
    #[allow(unsafe_code)]
    fn text(&self) -> &'static [u8] {
        let text = self.text.load(Acquire);
        assert!(!text.is_null(), "no name has this number");
        // SAFETY: `intern` stores the length of a static slice and then its address, and never changes either again.
        unsafe { std::slice::from_raw_parts(text, self.length.load(Relaxed) as usize) }
    }
}

#[inline]
#[allow(unsafe_code)]
fn entry(index: u32) -> &'static Entry {
    let block = BLOCKS[(index / BLOCK) as usize].load(Acquire);
    assert!(!block.is_null(), "no name has this number");
    // SAFETY: a block that is not null is a leaked slice of `BLOCK` entries.
    unsafe { &*block.add((index % BLOCK) as usize) }
}

fn root(hash: u64) -> &'static AtomicU32 {
    &ROOT[(hash >> 32) as usize % (1 << ROOT_BITS)]
}

/// Finds a name or adds it. `keep` gives the same bytes for good.
#[inline]
fn intern(bytes: &[u8], hash: u64, keep: impl Fn() -> &'static [u8]) -> Name {
    if bytes.is_empty() {
        return Name::EMPTY;
    }
    let (mut link, mut path, mut own) = (root(hash), hash, None);
    loop {
        let mut index = link.load(Acquire);
        if index == 0 {
            // If another thread adds the same name first, this number stays unused.
            let own = *own.get_or_insert_with(|| new_entry(keep(), hash));
            match link.compare_exchange(0, own, Release, Acquire) {
                Ok(_) => return Name(own),
                Err(other) => index = other,
            }
        }
        let entry = entry(index);
        if entry.hash.load(Relaxed) == hash as u32 && entry.text() == bytes {
            return Name(index);
        }
        link = &entry.children[path as usize % 4];
        path = path.rotate_right(2);
    }
}

fn new_entry(text: &'static [u8], hash: u64) -> u32 {
    if NEXT.get().is_multiple_of(BLOCK) {
        let number = NEXT_BLOCK.fetch_add(1, Relaxed);
        let block = Vec::from_iter((0..BLOCK).map(|_| Entry::default())).leak();
        BLOCKS[number as usize].store(block.as_mut_ptr(), Release);
        NEXT.set(number * BLOCK);
    }
    let index = NEXT.replace(NEXT.get() + 1);
    let entry = entry(index);
    entry.hash.store(hash as u32, Relaxed);
    entry.length.store(text.len().try_into().expect("a name is shorter than 4 GiB"), Relaxed);
    entry.text.store(text.as_ptr().cast_mut(), Release);
    index
}

fn copy(bytes: &[u8]) -> &'static [u8] {
    let spare = Some(SPARE.take()).filter(|spare| spare.len() >= bytes.len());
    let (text, rest) = spare.unwrap_or_else(|| vec![0; bytes.len().max(CHUNK)].leak()).split_at_mut(bytes.len());
    SPARE.set(rest);
    text.copy_from_slice(bytes);
    text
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
        assert_eq!(Name::from_lasting(&[b"n42", b"", b"unseen"]), [names[42], Name::EMPTY, Name::new("unseen")]);
    }
}

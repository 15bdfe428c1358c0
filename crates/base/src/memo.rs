//! A concurrent map that only grows.

use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::{BuildHasher, Hash};

const SHARDS: usize = 64;

/// Has a cache line of its own, so that threads which use different shards do not slow each other.
#[repr(align(64))]
struct Shard<K, V>(Mutex<FxHashMap<K, V>>);

/// Remembers one value for each key, for all threads.
pub struct Memo<K, V> {
    shards: [Shard<K, V>; SHARDS],
}

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K, V> Memo<K, V> {
    pub const fn new() -> Self {
        Memo { shards: [const { Shard(Mutex::new(FxHashMap::with_hasher(FxBuildHasher))) }; SHARDS] }
    }
}

impl<K: Hash + Eq, V: Clone> Memo<K, V> {
    fn shard(&self, key: &K) -> &Mutex<FxHashMap<K, V>> {
        &self.shards[(FxBuildHasher.hash_one(key) >> 32) as usize % SHARDS].0
    }

    pub fn get(&self, key: &K) -> Option<V> {
        self.shard(key).lock().get(key).cloned()
    }

    /// Stores `value` unless the key has one, and returns the value that stands.
    pub fn insert(&self, key: K, value: V) -> V {
        self.shard(&key).lock().entry(key).or_insert(value).clone()
    }

    /// `make` runs with no lock held, so it may use the map. Racing threads may each run it; all get the same result.
    pub fn get_or_insert_with(&self, key: K, make: impl FnOnce() -> V) -> V {
        self.get(&key).unwrap_or_else(|| self.insert(key, make()))
    }
}

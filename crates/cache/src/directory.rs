//! Entries on disk.
//!
//! An entry is written under another name and renamed into place, and ends in a checksum of its key and contents. So no
//! lock is needed: a reader sees a whole entry or none, whoever else is writing or was killed.

use crate::Key;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use xxhash_rust::xxh3::Xxh3Default;

const HOUR: Duration = Duration::from_secs(3600);
const TRIM_INTERVAL: Duration = Duration::from_secs(24 * 3600);
const UNUSED_LIMIT: Duration = Duration::from_secs(5 * 24 * 3600);
/// Only files with this ending are ever removed, in case the directory holds someone's other files.
const SUFFIX: &str = ".gallop";
/// Smaller entries are quicker to read than to map.
const MAPPED_SIZE: u64 = 32 << 10;
const STAMP: &str = "trimmed.gallop";

#[derive(Clone)]
pub struct Cache {
    dir: PathBuf,
}

fn checksum(key: Key, parts: &[&[u8]]) -> [u8; 16] {
    let mut hasher = Xxh3Default::new();
    parts.iter().chain([&&key.0[..]]).for_each(|part| hasher.update(part));
    hasher.digest128().to_le_bytes()
}

/// All of a file, for good.
#[allow(unsafe_code)]
fn contents(file: &File, size: u64) -> io::Result<&'static [u8]> {
    if size < MAPPED_SIZE {
        let contents = vec![0; size as usize].leak();
        return file.read_exact_at(contents, 0).map(|()| &*contents);
    }
    // SAFETY: an entry is never changed in place, only replaced or removed.
    Ok(gallop_base::leak(unsafe { memmap2::MmapOptions::new().len(size as usize).populate().map(file) }?))
}

fn is_older(metadata: io::Result<fs::Metadata>, age: Duration) -> bool {
    metadata
        .and_then(|metadata| metadata.modified())
        .is_ok_and(|time| time.elapsed().is_ok_and(|elapsed| elapsed > age))
}

impl Cache {
    /// Nothing is created until an entry is put.
    pub fn open(dir: &Path) -> Cache {
        Cache { dir: dir.to_owned() }
    }

    fn path(&self, key: Key) -> PathBuf {
        self.dir.join(format!("{key}{SUFFIX}"))
    }

    /// The contents of an entry, which stay in memory.
    pub fn get(&self, key: Key) -> Option<&'static [u8]> {
        let file = File::open(self.path(key)).ok()?;
        let metadata = file.metadata().ok()?;
        let (contents, sum) = contents(&file, metadata.len()).ok()?.split_last_chunk()?;
        // The time of change stands for the time of use. A cache that is read-only still serves.
        if is_older(Ok(metadata), HOUR) {
            drop(file.set_modified(SystemTime::now()));
        }
        (*sum == checksum(key, &[contents])).then_some(contents)
    }

    /// Makes an entry of `parts`, end to end. After an error the entry is as it was.
    pub fn put(&self, key: Key, parts: &[&[u8]]) -> io::Result<()> {
        let create = || {
            tempfile::Builder::new()
                .suffix(SUFFIX)
                .permissions(fs::Permissions::from_mode(0o666))
                .tempfile_in(&self.dir)
        };
        let mut file = create().or_else(|_| fs::create_dir_all(&self.dir).and_then(|()| create()))?;
        let sum = checksum(key, parts);
        parts.iter().chain([&&sum[..]]).try_for_each(|part| file.write_all(part))?;
        file.persist(self.path(key)).map(drop).map_err(|error| error.error)
    }

    /// Once a day, removes what has not been used for five days.
    pub fn trim(&self) -> io::Result<()> {
        let stamp = self.dir.join(STAMP);
        if stamp.exists() && !is_older(stamp.metadata(), TRIM_INTERVAL) {
            return Ok(());
        }
        self.remove(|entry| is_older(entry.metadata(), UNUSED_LIMIT))?;
        File::create(stamp)?.set_modified(SystemTime::now())
    }

    pub fn clear(&self) -> io::Result<()> {
        if self.dir.exists() { self.remove(|_| true) } else { Ok(()) }
    }

    fn remove(&self, unwanted: impl Fn(&fs::DirEntry) -> bool) -> io::Result<()> {
        for entry in fs::read_dir(&self.dir)? {
            let entry = entry?;
            if entry.file_name().as_encoded_bytes().ends_with(SUFFIX.as_bytes()) && unwanted(&entry) {
                match fs::remove_file(entry.path()) {
                    Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                    _ => {}
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Hasher;

    fn keys() -> [Key; 2] {
        ["one", "two"].map(|purpose| Hasher::new(purpose).finish())
    }

    #[test]
    fn a_damaged_or_misplaced_entry_is_a_miss() {
        let (dir, [one, two]) = (tempfile::tempdir().unwrap(), keys());
        let cache = Cache::open(&dir.path().join("new"));
        cache.put(one, &[b"con", b"tents"]).unwrap();
        assert_eq!(cache.get(one).unwrap(), b"contents");
        let whole = fs::read(cache.path(one)).unwrap();
        fs::write(cache.path(two), &whole).unwrap();
        assert_eq!(cache.get(two), None);
        for length in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[length] ^= 1;
            for damaged in [&whole[..length], &flipped] {
                fs::write(cache.path(one), damaged).unwrap();
                assert_eq!(cache.get(one), None);
            }
        }
    }

    #[test]
    fn trimming_keeps_what_was_used_and_what_is_not_ours() {
        let (dir, [used, unused]) = (tempfile::tempdir().unwrap(), keys());
        let (cache, other) = (Cache::open(dir.path()), dir.path().join("notes.txt"));
        fs::write(&other, "").unwrap();
        [used, unused].into_iter().for_each(|key| cache.put(key, &[]).unwrap());
        for path in [cache.path(used), cache.path(unused), other.clone()] {
            File::open(path).unwrap().set_modified(SystemTime::now() - 2 * UNUSED_LIMIT).unwrap();
        }
        cache.get(used).unwrap();
        cache.trim().unwrap();
        assert_eq!([cache.get(used).is_some(), cache.get(unused).is_some()], [true, false]);
        cache.clear().unwrap();
        assert_eq!([cache.get(used).is_some(), other.exists()], [false, true]);
    }
}

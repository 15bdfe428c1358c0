//! Entries on disk.
//!
//! An entry is written under another name and renamed into place, and ends in a checksum of its key and contents. So no
//! lock is needed: a reader sees a whole entry or none, whoever else is writing or was killed.

use crate::Key;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

const HOUR: Duration = Duration::from_secs(3600);
const TRIM_INTERVAL: Duration = Duration::from_secs(24 * 3600);
const UNUSED_LIMIT: Duration = Duration::from_secs(5 * 24 * 3600);
/// Only files with this ending are ever removed, in case the directory holds someone's other files.
const SUFFIX: &str = ".gallop";
const STAMP: &str = "trimmed.gallop";

#[derive(Clone)]
pub struct Cache {
    dir: PathBuf,
}

fn checksum(key: Key, contents: &[u8]) -> [u8; 16] {
    xxhash_rust::xxh3::xxh3_128_with_seed(contents, xxhash_rust::xxh3::xxh3_64(&key.0)).to_le_bytes()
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

    pub fn get(&self, key: Key) -> Option<Vec<u8>> {
        let (mut file, mut contents) = (File::open(self.path(key)).ok()?, Vec::new());
        file.read_to_end(&mut contents).ok()?;
        let sum = contents.split_off(contents.len().checked_sub(16)?);
        // The time of change stands for the time of use. A cache that is read-only still serves.
        if is_older(file.metadata(), HOUR) {
            drop(file.set_modified(SystemTime::now()));
        }
        (sum == checksum(key, &contents)).then_some(contents)
    }

    /// After an error the entry is as it was.
    pub fn put(&self, key: Key, contents: &[u8]) -> io::Result<()> {
        let create = || {
            tempfile::Builder::new()
                .suffix(SUFFIX)
                .permissions(fs::Permissions::from_mode(0o666))
                .tempfile_in(&self.dir)
        };
        let mut file = create().or_else(|_| fs::create_dir_all(&self.dir).and_then(|()| create()))?;
        file.write_all(contents)?;
        file.write_all(&checksum(key, contents))?;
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
        cache.put(one, b"contents").unwrap();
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
        [used, unused].into_iter().for_each(|key| cache.put(key, b"").unwrap());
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

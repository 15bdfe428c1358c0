//! What the file system says of a file, standing in for its contents.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime};

/// Some file systems keep times to two seconds.
const TICK: Duration = Duration::from_secs(2);

/// A hash of a file's place, size and times. No program can set the time of its inode's last change.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Stamp(pub [u8; 16]);

impl Stamp {
    pub fn of(file: &Metadata) -> Stamp {
        let times = [file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec()].map(|time| time as u64);
        let words = [[file.dev(), file.ino(), file.size(), file.mode().into()], times];
        let bytes = words.map(|words| words.map(u64::to_le_bytes));
        Stamp(xxhash_rust::xxh3::xxh3_128(bytes.as_flattened().as_flattened()).to_le_bytes())
    }

    /// `None` if the file has changed so lately that it could change again and keep its stamp.
    pub fn settled(file: &Metadata) -> Option<Stamp> {
        let changed = SystemTime::UNIX_EPOCH + Duration::new(file.ctime().try_into().ok()?, file.ctime_nsec() as u32);
        (changed.elapsed().ok()? > TICK).then(|| Stamp::of(file))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_file_has_not_settled() {
        let file = tempfile::tempfile().unwrap();
        let before = file.metadata().unwrap();
        assert_eq!(Stamp::settled(&before), None);
        file.set_len(1).unwrap();
        assert_ne!(Stamp::of(&before), Stamp::of(&file.metadata().unwrap()));
    }
}

//! Hashes of inputs.

use std::fmt;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Debug)]
pub struct Key(pub gallop_base::Digest);

/// Hashes a list of byte strings, so that different lists give different keys.
#[derive(Clone)]
pub struct Hasher(blake3::Hasher);

impl Hasher {
    /// `purpose` keeps keys of different kinds apart.
    pub fn new(purpose: &str) -> Hasher {
        let mut hasher = Hasher(blake3::Hasher::new());
        hasher.add(purpose);
        hasher
    }

    pub fn add(&mut self, bytes: impl AsRef<[u8]>) -> &mut Hasher {
        let bytes = bytes.as_ref();
        self.0.update(bytes).update(&(bytes.len() as u64).to_le_bytes());
        self
    }

    pub fn add_file(&mut self, path: &std::path::Path) -> std::io::Result<&mut Hasher> {
        let contents = blake3::Hasher::new().update_reader(std::fs::File::open(path)?)?.finalize();
        Ok(self.add(contents.as_bytes()))
    }

    pub fn finish(&self) -> Key {
        let mut key = Key([0; _]);
        self.0.finalize_xof().fill(&mut key.0);
        key
    }
}

impl AsRef<[u8]> for Key {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

impl Key {
    pub fn of(bytes: &[u8]) -> Key {
        Key(*blake3::hash(bytes).as_bytes().first_chunk().expect("a key is shorter than a hash"))
    }
}

//! Which words of an object hold pointers.

use smallvec::SmallVec;

/// One bit for each 8-byte word, lowest first, up to the last pointer.
#[derive(Clone, Default, PartialEq, Eq, Hash, Debug)]
pub struct PointerMask(SmallVec<[u8; 16]>);

impl PointerMask {
    /// The inverse of [`PointerMask::as_bytes`].
    pub fn from_bytes(bytes: &[u8]) -> PointerMask {
        PointerMask(SmallVec::from_slice(bytes))
    }

    pub fn set(&mut self, word: u64) {
        let byte = (word / 8) as usize;
        if self.0.len() <= byte {
            self.0.resize(byte + 1, 0);
        }
        self.0[byte] |= 1 << (word % 8);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The number of words up to and including the last pointer.
    pub fn words(&self) -> u64 {
        self.0.last().map_or(0, |last| self.0.len() as u64 * 8 - u64::from(last.leading_zeros()))
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// The words that hold pointers, in rising order.
    pub fn iter(&self) -> impl Iterator<Item = u64> + '_ {
        (0..self.words()).filter(|word| self.0[(word / 8) as usize] >> (word % 8) & 1 != 0)
    }
}

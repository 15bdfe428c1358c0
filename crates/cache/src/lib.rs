//! The build cache: a directory of entries named by hashes of their inputs, and the form in which symbols are kept there.
//!
//! The cache is disposable. An entry that is missing, damaged or cannot be written only costs time.

mod codec;
mod directory;
mod key;
mod segment;
mod stamp;

pub use codec::{Decoder, Encoder};
pub use directory::Cache;
pub use key::{Hasher, Key};
pub use segment::{Record, Segment};
pub use stamp::Stamp;

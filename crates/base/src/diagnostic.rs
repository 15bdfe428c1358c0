//! Errors in the user's input.

use crate::Pos;
use std::fmt;

/// One error. Further lines of the message start with a tab.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// [`Pos::NONE`] for an error that belongs to no file.
    pub pos: Pos,
    pub message: String,
}

impl Diagnostic {
    pub fn new(pos: Pos, message: impl Into<String>) -> Diagnostic {
        Diagnostic { pos, message: message.into() }
    }

    /// Puts errors in an order that does not depend on timing, and drops repeats.
    pub fn sort(errors: &mut Vec<Diagnostic>) {
        errors.sort_by_cached_key(|e| (e.pos.file().map(|f| (f.path.as_bytes(), f.offset(e.pos))), e.message.clone()));
        errors.dedup();
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.pos != Pos::NONE {
            write!(f, "{}: ", self.pos.position())?;
        }
        f.write_str(&self.message)
    }
}

//! What every front end shares: names, source files, positions, diagnostics and phase timing.
//!
//! Names and files live in tables for the whole process and are never freed. Their numbers depend on thread timing,
//! so they may be compared for equality and hashed, but must never decide an order or reach the output.

pub mod crash;
mod diagnostic;
mod json;
mod memo;
mod name;
mod source;
pub mod timing;

pub use diagnostic::Diagnostic;
pub use json::json_string;
pub use memo::Memo;
pub use name::Name;
pub use source::{Digest, LineDirective, Pos, Position, SourceFile};

/// Gives a value the lifetime of the process.
pub fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

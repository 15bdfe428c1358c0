//! From a checked body to a function that is ready for lowering: instantiated, simplified, inlined and analysed for
//! escapes.
//!
//! A [`Unit`] is one function of the program. What becomes of it depends only on its source and on what it calls, never
//! on who asked for it or when. This crate knows nothing of symbols or machines.

mod cost;
mod escape;
mod expand;
mod function;
mod intrinsic;
pub mod names;
mod origins;
mod program;
mod type_ext;

pub use function::{Function, Home, InlinedCall, Routine, Variable, looks_up_methods};
pub use intrinsic::{Atomic, Intrinsic};
pub use origins::Origins;
pub use program::{Outline, Program, Source, Summaries, Unit, is_runtime_package};
pub use type_ext::TypeExt;

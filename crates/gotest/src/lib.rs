//! Runs test binaries and reports on them as `go test` does. It knows nothing of how they are built.

mod duration;
mod events;
mod process;
mod results;
mod runner;

pub use duration::{format_duration, parse_duration};
pub use process::describe;
pub use results::{Entry, Results};
pub use runner::{Job, Mode, Runner, Work};

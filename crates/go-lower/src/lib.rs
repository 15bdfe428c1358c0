//! Defines Go's symbols on demand: functions as SSA, and variables, type descriptors and itabs as data.
//!
//! [`Context::define`] takes the name of a symbol that something refers to, and makes its definition. Definitions name
//! further symbols, so the program is built outwards from its entry point. Everything that depends on the runtime's data
//! structures and entry points is in this crate.

mod abi;
mod body;
mod context;
mod data;
mod descriptor;
mod duplicates;
mod embed;
mod emit;
mod helpers;
mod init;
mod layout;
mod resolve;
mod statics;

pub use context::{Context, Definition, Lowered, Validity};
pub use data::{string_variable, table_variable};
pub use embed::Embedded;
pub use resolve::Assembled;
pub use statics::MAX_EVALUATED_BODY;

/// The symbol of a function of the runtime.
macro_rules! runtime {
    ($name:literal) => {
        gallop_object::Sym::new(gallop_base::name!(concat!("runtime.", $name)), gallop_object::Class::Internal)
    };
}

/// The symbol of a variable of the runtime.
macro_rules! runtime_var {
    ($name:literal) => {
        gallop_object::Sym::new(gallop_base::name!(concat!("runtime.", $name)), gallop_object::Class::Plain)
    };
}

use {runtime, runtime_var};

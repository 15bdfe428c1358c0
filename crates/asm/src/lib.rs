//! The assembler: Go's dialect of Plan 9 assembly for amd64, to symbols.
//!
//! A file is preprocessed and parsed one statement at a time. A function is encoded when it ends, since its frame
//! depends on whether it calls anything.

mod encode;
mod file;
mod function;
mod jumps;
mod lexer;
mod mnemonic;
mod operand;
mod preprocess;
mod register;

use gallop_base::Diagnostic;
use gallop_base::timing::{Phase, time};
use gallop_object::Symbol;
pub use mnemonic::prepare;
use std::path::PathBuf;

pub struct Config<'a> {
    /// What `·name` starts with: the package's path as it is written in symbols.
    pub package_prefix: &'a str,
    /// Searched after the directory of the file.
    pub include_dirs: &'a [PathBuf],
    /// Macros, each `NAME` or `NAME=text`.
    pub defines: &'a [&'a str],
    /// Whether `<ABIInternal>` may be written.
    pub allow_abi: bool,
    /// The text of a macro of `go_asm.h` (`const_N`, `T__size`, `T_field`), if there is one of this name.
    pub go_macro: &'a dyn Fn(&str) -> Option<String>,
}

/// Assembles a file into its functions, then its variables, each in source order.
///
/// A function's `args_maps` and a variable's `pointers` are left for the caller to fill from the Go declaration. The
/// file-local `name<>` is called `prefix.file.s<>name`.
pub fn assemble(path: &str, config: &Config) -> Result<Vec<Symbol>, Vec<Diagnostic>> {
    time(Phase::Assemble, || file::assemble(path, config))
}

/// The flags of `textflag.h`.
mod flag {
    use gallop_object::Fact;

    pub const DUPOK: i64 = 2;
    pub const NOSPLIT: i64 = 4;
    pub const RODATA: i64 = 8;
    pub const WRAPPER: i64 = 32;
    pub const NEEDCTXT: i64 = 64;
    pub const NOFRAME: i64 = 512;
    pub const REFLECTMETHOD: i64 = 1024;
    pub const TOPFRAME: i64 = 2048;
    pub const ABIWRAPPER: i64 = 4096;

    pub fn facts(flags: i64) -> Vec<Fact> {
        let meanings = [(REFLECTMETHOD, Fact::ReflectsAllMethods), (DUPOK, Fact::MayRepeat)];
        meanings.into_iter().filter(|meaning| flags & meaning.0 != 0).map(|meaning| meaning.1).collect()
    }
}

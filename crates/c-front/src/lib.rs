//! The C front end: C11 with GNU extensions, for linux/amd64, from source text to an explicit typed tree.
//!
//! ```text
//! lexer ─ preprocess ─ one vector of tokens ─ check (parses, types and folds in one pass) ─ Unit
//! ```
//!
//! [`tree`] says what a [`Unit`] holds and what is left to lowering; start there. [`Preamble`] says what a name means,
//! as cgo needs to know. The headers of the C library are part of this crate, and the system's are never searched.
//!
//! # The dialect
//!
//! It is that of gcc 12 with `-std=gnu17 -w`: what gcc only warns about, such as implicit declarations, implicit `int`
//! and mismatched pointers, is accepted in silence. These things differ:
//!
//! - `long double` has the format of `double`, and `va_list` is a `char *`.
//! - An identifier may hold any character beyond ASCII, as Plan 9's `runtime·prints` does.
//! - A bit-field wider than `int` computes in its declared type, as with clang.
//! - Each of these is an error that names it: C++, inline assembly, vectors and SIMD intrinsics, complex and decimal
//!   numbers, nested functions, members of variable size, and the attributes that would change a program's meaning if
//!   ignored (`cleanup`, `ifunc`, `weakref`, `ms_struct`, `scalar_storage_order`, `transparent_union`).
//!
//! Parsing recurses, so it needs a large stack for input that nears [`limits::NESTING`].

mod check;
mod headers;
mod layout;
mod lexer;
mod literal;
mod preprocess;
mod token;
pub mod tree;
pub mod types;

pub use check::{Meaning, Preamble};
pub use tree::Unit;

use gallop_base::{Diagnostic, SourceFile};
use preprocess::Preprocessor;

/// Past any of these, a unit is refused with an error.
pub mod limits {
    /// The depth of expressions, statements, declarators and initialisers. A chain of `else if` counts its length.
    pub const NESTING: u32 = 10_000;
    /// Operators in one full expression, apart from those on constants.
    pub const OPERATORS: u32 = 100_000;
    /// The parts of a type when it is written out, a struct or union being one.
    pub const TYPE_PARTS: u32 = 10_000;
    /// Distinct types in a unit.
    pub const TYPES: usize = 4_000_000;
    /// The size of a type, in bytes.
    pub const OBJECT_BYTES: u64 = i64::MAX as u64;
    /// Bytes of static data in a unit, not counting the zeros that end an object.
    pub const DATA_BYTES: u64 = 1 << 28;
    /// Values in a unit that ranges such as `[0 ... 9] =` stand for.
    pub const RANGE_VALUES: u64 = 1 << 22;
    /// Files that include each other.
    pub const INCLUDE_DEPTH: usize = 200;
    /// Inclusions in a unit, apart from those that a guard or `#pragma once` makes empty.
    pub const INCLUDES: u32 = 100_000;
    /// Calls of macros within the arguments of each other.
    pub const MACRO_DEPTH: u32 = 1_000;
    /// Tokens in a unit that macros take and give, plus the bytes that `#` and `##` make.
    pub const MACRO_TOKENS: usize = 32_000_000;
    /// Errors that are reported for a unit.
    pub const ERRORS: usize = 100;
}

/// What a C compiler takes from its command line.
#[derive(Clone, Default, Debug)]
pub struct Config {
    /// As with `-I`. The embedded headers come after them.
    pub include_dirs: Vec<String>,
    /// As with `-D` and `-U`, in order.
    pub macros: Vec<MacroOption>,
}

#[derive(Clone, Debug)]
pub enum MacroOption {
    /// `NAME`, `NAME=body` or `NAME(x)=body`.
    Define(String),
    Undefine(String),
}

/// Checks one translation unit. The errors are in the order in which the unit is read, the preprocessor's first.
pub fn compile(file: &'static SourceFile, config: &Config) -> Result<Unit, Vec<Diagnostic>> {
    Preamble::new(file, config).map(Preamble::into_unit)
}

/// The unit after preprocessing, as text with a space or a newline between any two tokens.
pub fn preprocess(file: &'static SourceFile, config: &Config) -> Result<Vec<u8>, Vec<Diagnostic>> {
    let mut preprocessor = Preprocessor::new(file, config);
    let mut text = Vec::new();
    for token in preprocessor.run() {
        text.push(if token.has(token::LINE_START) { b'\n' } else { b' ' });
        text.extend(preprocessor.words.spelling(token));
    }
    if preprocessor.errors.is_empty() { Ok(text) } else { Err(preprocessor.errors) }
}

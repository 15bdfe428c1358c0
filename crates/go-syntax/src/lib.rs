//! Go's syntax: source text to a tree, with gc's error messages.

pub mod ast;

pub use bumpalo::Bump as Arena;
use gallop_base::{Diagnostic, Name, SourceFile};

/// What [`parse_file`] does with the bodies of declared functions.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Bodies {
    Skip,
    Parse,
}

/// Parses a file. There is a tree even if there are errors.
pub fn parse_file(_source: &'static SourceFile, _bodies: Bodies) -> (&'static ast::File, Vec<Diagnostic>) {
    unimplemented!()
}

/// Gives a function's body, on any thread. It is parsed into `arena` unless it was parsed with its file.
pub fn parse_body<'a>(_body: &ast::Body, _arena: &'a Arena) -> Result<&'a ast::Block<'a>, Vec<Diagnostic>> {
    unimplemented!()
}

/// The value of a string literal.
pub fn string_value(_literal: &[u8]) -> Name {
    unimplemented!()
}

/// The value of a rune literal.
pub fn rune_value(_literal: &[u8]) -> u32 {
    unimplemented!()
}

impl std::fmt::Display for ast::Expr<'_> {
    fn fmt(&self, _: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        unimplemented!()
    }
}

//! Go's syntax: source text to a tree, with gc's error messages.
//!
//! A file's declarations are parsed at once. The bodies of its functions may be skipped, at the cost of matching
//! braces, and parsed later on any thread. Broken input still gives a tree.

pub mod ast;
pub mod comments;
pub mod constraint;
mod directive;
mod lexer;
mod literal;
mod parser;
mod print;
mod token;

pub use bumpalo::Bump as Arena;
pub use directive::embed_patterns;
use gallop_base::timing::{Phase, time};
use gallop_base::{Diagnostic, SourceFile};
pub use literal::{is_exported, is_identifier_part, quote, rune_value, string_value, unquote};
use parser::Parser;

/// The greatest depth of a tree. A chain such as `a + b + c` or `else if` is as deep as it is long.
pub const MAX_DEPTH: u32 = 100_000;

/// What [`parse_file`] does with the bodies of declared functions.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Bodies {
    /// Leaves them for [`parse_body`], unless the rest of the file has errors, whose cause may lie in a body.
    Skip,
    Parse,
    /// Stops after the imports.
    HeaderOnly,
}

thread_local! {
    static FILE_ARENA: &'static Arena = Box::leak(Box::default());
}

/// Parses a file. There is a tree even if there are errors.
pub fn parse_file(source: &'static SourceFile, bodies: Bodies) -> (&'static ast::File, Vec<Diagnostic>) {
    time(Phase::Parse, || {
        let arena = FILE_ARENA.with(|arena| *arena);
        let mut parser = Parser::new(source, 0, arena);
        let file = parser.file(bodies);
        if bodies == Bodies::Skip && !parser.lexer.errors.is_empty() {
            return parse_file(source, Bodies::Parse);
        }
        source.set_line_directives(std::mem::take(&mut parser.lexer.directives.lines));
        (&*arena.alloc(file), parser.into_errors())
    })
}

/// Gives a function's body and its errors, on any thread. It is parsed into `arena` unless it was parsed with its file.
pub fn parse_body<'a>(body: &ast::Body, arena: &'a Arena) -> (&'a ast::Block<'a>, Vec<Diagnostic>) {
    if let Some(block) = body.parsed {
        return (block, Vec::new());
    }
    time(Phase::Parse, || {
        let source = body.lbrace.file().expect("a body lies in a file");
        let mut parser = Parser::new(source, source.offset(body.lbrace), arena);
        parser.lexer.stop_at(source.offset(body.rbrace) + 1);
        parser.next();
        let block = parser.func_body();
        (block, parser.into_errors())
    })
}

/// Whether an error of the parser leaves the tree too broken to check. After any other, such as a malformed literal or
/// a misplaced directive, gc goes on to report type errors as well.
pub fn stops_checking(error: &Diagnostic) -> bool {
    error.message.starts_with("syntax error")
}

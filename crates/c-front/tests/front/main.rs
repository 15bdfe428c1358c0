//! The front end, through its public interface.

mod files;
mod fixtures;
mod limits;
mod preprocessor;
mod tree;

use gallop_base::{Diagnostic, SourceFile};
use gallop_c_front::{Config, Unit, compile};

fn source(text: impl AsRef<[u8]>) -> &'static SourceFile {
    SourceFile::new("a.c", text.as_ref().to_vec()).unwrap()
}

fn show(errors: Vec<Diagnostic>) -> String {
    Vec::from_iter(errors.iter().map(Diagnostic::to_string)).join("\n")
}

fn accepted(text: impl AsRef<[u8]>) -> Unit {
    compile(source(text), &Config::default()).unwrap_or_else(|errors| panic!("{}", show(errors)))
}

fn errors(text: impl AsRef<[u8]>) -> String {
    compile(source(text), &Config::default()).err().map(show).unwrap_or_default()
}

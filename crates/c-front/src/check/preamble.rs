//! A checked unit that can still be asked what a name means at its end, which is what `C.name` needs in cgo.

use super::*;
use crate::Config;
use gallop_base::{Diagnostic, SourceFile};

/// What a name, or the macro of that name, stands for.
#[derive(Clone, PartialEq, Debug)]
pub enum Meaning {
    Type(Type),
    /// A constant of an integer or pointer type.
    Int(i128, Type),
    Float(f64, Type),
    /// A narrow string literal, without its terminator.
    String(Vec<u8>),
    Function(GlobalId),
    Variable(GlobalId),
    /// Any other expression, which has to be computed at run time.
    Value(Type),
}

pub struct Preamble(Checker);

impl Preamble {
    pub fn new(file: &'static SourceFile, config: &Config) -> Result<Preamble, Vec<Diagnostic>> {
        let mut checker = Checker::new(Preprocessor::new(file, config));
        checker.translation_unit();
        if checker.input.errors.is_empty() { Ok(Preamble(checker)) } else { Err(checker.input.errors) }
    }

    /// Reads `text`, such as `size_t`, `struct stat`, `EOF` or `sizeof(long)`, as if it came at the end of the unit.
    /// An error is a message without a position, since the caller knows where the question came from.
    pub fn meaning(&mut self, text: &str) -> Result<Meaning, String> {
        let checker = &mut self.0;
        checker.input.enter_text("<name>", text.into());
        (checker.tokens, checker.at, checker.operators) = (checker.input.run(), 0, 0);
        let meaning = checker.scoped(Checker::meaning);
        checker.lengths.clear();
        match (std::mem::take(&mut checker.input.errors).into_iter().next(), meaning) {
            (None, Ok(meaning)) => Ok(meaning),
            (error, _) => Err(error.map_or_else(|| "an earlier name passed a limit".into(), |error| error.message)),
        }
    }

    pub fn types(&self) -> &Types {
        &self.0.types
    }

    pub fn global(&self, id: GlobalId) -> &Global {
        &self.0.unit.globals[id]
    }

    /// The handles that [`Preamble::meaning`] gave hold in the unit.
    pub fn into_unit(self) -> Unit {
        let (files, absent) = self.0.input.dependencies();
        Unit { types: self.0.types, files, absent, ..self.0.unit }
    }
}

impl Checker {
    fn meaning(&mut self) -> Parsed<Meaning> {
        let meaning = if self.starts_type(self.token()) {
            Meaning::Type(self.type_name()?)
        } else {
            let expr = self.expression()?;
            let ty = self.ty(expr);
            match self.form(expr) {
                ExprKind::Int(value) => Meaning::Int(value.get(), ty),
                ExprKind::Float(value) => Meaning::Float(value, ty),
                ExprKind::String(text) if self.types.align(ty) == 1 => {
                    Meaning::String(text.as_bytes()[..text.as_bytes().len() - 1].to_vec())
                }
                ExprKind::Global(id) if self.types.signature(ty).is_some() => Meaning::Function(id),
                ExprKind::Global(id) => Meaning::Variable(id),
                _ => Meaning::Value(ty),
            }
        };
        if self.kind() == Kind::Eof { Ok(meaning) } else { self.expected("nothing more") }
    }
}

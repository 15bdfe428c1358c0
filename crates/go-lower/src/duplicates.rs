//! Refuses a name that Go code defines when assembly or other Go code, through `//go:linkname`, does too.
//!
//! As with Go's linker, only definitions with contents count: code, or data that is not all zero.

use crate::{Context, Definition, statics};
use gallop_base::Diagnostic;
use gallop_go_types::Object;
use gallop_object::{Class, Sym};

impl Context {
    pub(crate) fn has_contents(&self, sym: Sym, object: Object) -> bool {
        let Object::Var(var) = object else { return matches!(object, Object::Func(func) if func.has_body) };
        let mut definition = Definition::default();
        statics::variable(self, sym, var, &mut definition);
        definition.data.iter().any(|symbol| !symbol.is_zero())
    }

    pub(crate) fn redefinition(&self, sym: Sym) -> Option<Diagnostic> {
        let name = Some(sym.name()).filter(|&name| self.index.is_shared(name))?;
        let mut definitions = self.index.declarations(name).filter(|&object| self.has_contents(sym, object));
        let first = definitions.next()?;
        let duplicated = |other| {
            format!(
                "duplicated definition of symbol {name}, from {} and {other}",
                first.package().map_or(name, |it| it.path)
            )
        };
        if let Some(second) = definitions.next() {
            return Some(Diagnostic::new(second.pos(), duplicated(second.package()?.path)));
        }
        let (package, symbol) = self.index.assembled(name).into_iter().flatten().find(|it| it.1.is_exclusive())?;
        let message = match first {
            Object::Func(func) if func.package == package => format!("{} defined in both Go and assembly", func.name),
            // It stands in for the wrapper that calls Go code with arguments on the stack.
            Object::Func(_) if symbol.sym.class() == Class::Plain => return None,
            _ => duplicated(package.path),
        };
        Some(Diagnostic::new(first.pos(), message))
    }
}

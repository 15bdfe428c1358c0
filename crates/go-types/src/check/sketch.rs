//! Working out a fact about a declaration without the parts that cannot change it.
//!
//! The body of a function literal, and the signature of a function whose size is taken, may refer to the declaration in
//! progress. A sketch leaves them out. If it has left something out, only its result counts: the errors and the tree
//! come from a second, whole pass.

use super::scope::Meaning;
use super::{Checker, decl};
use crate::package::{FileScope, InitSpec};
use crate::{Object, Type};
use gallop_go_syntax::ast::{Expr, ExprKind};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pass {
    Whole,
    Sketch { has_gaps: bool },
}

/// Does `work` as a sketch, and if need be again once the declarations in progress are complete.
pub(super) fn sketched<T>(file: &'static FileScope, work: impl Fn(&mut Checker<'static>) -> T + Send + 'static) -> T {
    Checker::run(file, |checker| {
        let (result, has_gaps) = checker.sketch(&work);
        if has_gaps {
            checker.later(move |_| drop(Checker::run(file, work)));
        }
        result
    })
}

/// The types of the variables that `spec` initialises.
pub(super) fn initialized_types(spec: &'static InitSpec) -> Vec<Type> {
    if let Some(known) = spec.checked.get() {
        return known.1.clone();
    }
    Checker::run(spec.vars[0].file, |checker| {
        let (checked, has_gaps) = checker.sketch(|checker| decl::initializer(checker, spec));
        let types = checked.1.clone();
        if !has_gaps {
            spec.checked.offer(checked);
        }
        types
    })
}

impl<'a> Checker<'a> {
    /// Does `work` as a sketch, and tells whether that left gaps.
    pub(super) fn sketch<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (T, bool) {
        let outer = std::mem::replace(&mut self.pass, Pass::Sketch { has_gaps: false });
        let (errors, deferred) = (self.errors.len(), self.deferred.len());
        let result = work(self);
        let has_gaps = std::mem::replace(&mut self.pass, outer) == Pass::Sketch { has_gaps: true };
        if has_gaps {
            self.errors.truncate(errors);
            self.deferred.truncate(deferred);
        }
        (result, has_gaps)
    }

    /// Tells whether this is a sketch, in which case the caller leaves something out.
    pub(super) fn leave_gap(&mut self) -> bool {
        if let Pass::Sketch { has_gaps } = &mut self.pass {
            *has_gaps = true;
        }
        self.pass != Pass::Whole
    }

    /// Whether `e` names a function, an instance of one, or a variable that takes its type from one.
    pub(super) fn names_func(&self, e: &Expr<'_>) -> bool {
        fn name<'e>(e: &'e Expr<'e>) -> Option<gallop_base::Name> {
            let base = if let ExprKind::Index(base, _) = e.unparen().kind { base } else { e };
            Some(base.unparen().ident()?.name)
        }
        match name(e).and_then(|name| self.lookup(name)) {
            Some(Meaning::Object(Object::Func(_))) => true,
            Some(Meaning::Object(Object::Var(var))) if var.declared_type.is_none() => {
                let value = var.init_spec().and_then(|spec| var.package.lookup(name(spec.value)?));
                matches!(value, Some(Object::Func(_)))
            }
            _ => false,
        }
    }
}

//! The errors that show only when all of a package's bodies have been checked.

use super::flows::runaway_instantiation;
use crate::package::Import;
use crate::{Object, Package, TypeKind};
use gallop_base::timing::{Phase, time};
use gallop_base::{Diagnostic, name};
use gallop_go_syntax::stops_checking;
use std::sync::atomic::Ordering;

pub(super) const INCOMPLETE: &str = "this uses a declaration that has errors";

pub(crate) fn finish(package: &'static Package) -> Vec<Diagnostic> {
    let mut errors: Vec<Diagnostic> = package.funcs().flat_map(|func| func.errors()).cloned().collect();
    time(Phase::Check, || {
        if errors.iter().any(stops_checking) {
            errors.retain(|error| stops_checking(error) || is_found_by_parsing(error));
        } else {
            errors.append(&mut package.errors.lock());
            errors.extend(package.scope().files.iter().flat_map(|file| &file.imports).filter_map(unused_import));
            errors.extend(package.init_cycles());
            if errors.is_empty() && !package.failed.load(Ordering::Relaxed) {
                errors.extend(runaway_instantiation(package));
            }
            errors.extend(misused_embeds(package));
            errors.extend(missing_bodies(package));
        }
        if errors.is_empty() && !package.failed.load(Ordering::Relaxed) {
            errors.append(&mut package.late_errors.lock());
            if errors.is_empty() {
                errors.extend(incomplete_trees(package));
            }
        }
        Diagnostic::sort(&mut errors);
        errors
    })
}

/// gc finds these as it parses, and so reports them beside the syntax errors of other functions.
fn is_found_by_parsing(error: &Diagnostic) -> bool {
    let starts = [
        "label ",
        "goto ",
        "break ",
        "continue ",
        "invalid break ",
        "invalid continue ",
        "fallthrough ",
        "cannot fallthrough ",
    ];
    starts.iter().any(|start| error.message.starts_with(start)) || error.message.ends_with(" must not be parenthesized")
}

/// Keeps a tree with a hole from being compiled, though the error that left the hole is in another package.
fn incomplete_trees(package: &'static Package) -> impl Iterator<Item = Diagnostic> {
    let funcs = package.funcs().map(|func| (func.checked(), func.pos));
    let inits = package.scope().inits.iter().filter_map(|spec| Some((&spec.checked()?.0, spec.vars[0].pos)));
    funcs.chain(inits).filter(|(checked, _)| checked.incomplete).map(|(_, pos)| Diagnostic::new(pos, INCOMPLETE))
}

fn unused_import(import: &Import) -> Option<Diagnostic> {
    let written = import.syntax.path;
    let path = import.package.filter(|_| written.as_bytes().starts_with(b".")).map_or(written, |package| package.path);
    let plain = import.name == name!(".") || path.as_str().rsplit('/').next() == Some(import.name.as_str());
    let alias = if plain { String::new() } else { format!(" as {}", import.name) };
    (!import.used.load(Ordering::Relaxed))
        .then(|| Diagnostic::new(import.pos(), format!("{path:?} imported{alias} and not used")))
}

fn missing_bodies(package: &'static Package) -> impl Iterator<Item = Diagnostic> {
    let is_linked = |func| package.linknames().iter().any(|link| link.local == Object::Func(func));
    let complete = !package.config.has_assembly && !package.config.std;
    let bodyless = package.funcs().filter(|f| !f.has_body && f.init_ordinal.is_none() && f.decl.type_params.is_empty());
    bodyless
        .filter(move |&func| complete && !is_linked(func))
        .map(|func| Diagnostic::new(func.pos, "missing function body"))
}

fn misused_embeds(package: &'static Package) -> impl Iterator<Item = Diagnostic> {
    package.vars().filter(|var| !var.embeds.is_empty()).filter_map(|var| {
        let ty = var.ty();
        let holds_bytes = ty.is_bytes() || matches!(ty.under().kind(), TypeKind::Basic(crate::Basic::String));
        if var.file.version < 16 {
            let reason = format!("-lang was set to go1.{}; check go.mod", var.file.version);
            return Some(Diagnostic::new(var.embeds[0].pos, format!("go:embed requires go1.16 or later ({reason})")));
        }
        let fits = holds_bytes || ty.is_declared_as("embed", "FS") || ty.is_broken();
        (!fits).then(|| Diagnostic::new(var.pos, format!("go:embed cannot apply to var of type {ty}")))
    })
}

impl Package {
    /// The error for a main package that has no function `main`.
    pub fn missing_main(&self) -> Option<Diagnostic> {
        let missing =
            self.path == name!("main") && !self.scope().declared.iter().any(|object| object.name() == self.name);
        missing.then(|| Diagnostic::new(self.files[0].package.pos, "function main is undeclared in the main package"))
    }
}

//! The checker.
#![allow(dead_code)]

use crate::package::InitSpec;
use crate::tree::Body;
use crate::{Const, Func, Object, Package, Type, TypeName, TypeParam, Value, Var};
use gallop_base::{Diagnostic, Name};
use gallop_go_syntax::ast;

/// How to check a package.
#[derive(Clone, Copy, Debug)]
pub struct Config {
    /// The `N` of its module's language version `go1.N`.
    pub version: u32,
    /// It belongs to the standard library.
    pub std: bool,
    /// It has assembly or C files, which may define the functions that have no body.
    pub has_assembly: bool,
    /// It is known to be correct, so nothing in it is looked at until it is used.
    pub trusted: bool,
}

impl Default for Config {
    fn default() -> Config {
        Config { version: crate::LATEST_VERSION, std: false, has_assembly: false, trusted: false }
    }
}

/// Collects a package's declarations and, unless it is trusted, checks them and the initialisers of its variables.
/// `import` gives the package for a path as it is written, or `None` if there is none.
pub fn check_package(
    _path: Name,
    _files: Vec<&'static ast::File>,
    _config: Config,
    _import: &dyn Fn(Name) -> Option<&'static Package>,
) -> (&'static Package, Vec<Diagnostic>) {
    unimplemented!()
}

pub(crate) struct Checked {
    pub body: Body,
    pub errors: Vec<Diagnostic>,
    pub mentions: Vec<Object>,
}
pub(crate) struct Deferred;
pub(crate) struct Flow;
pub(crate) fn blank() -> Name {
    gallop_base::name!("_")
}
pub(crate) fn resolve_const(_: &'static Const) -> Option<(Type, Value)> {
    unimplemented!()
}
pub(crate) fn resolve_var(_: &'static Var) -> Type {
    unimplemented!()
}
pub(crate) fn resolve_signature(_: &'static Func) -> Type {
    unimplemented!()
}
pub(crate) fn resolve_type(_: &'static TypeName) -> Type {
    unimplemented!()
}
pub(crate) fn resolve_bound(_: &'static TypeParam, _: Object) -> Type {
    unimplemented!()
}
pub(crate) fn check_body(_: &'static Func) -> Checked {
    unimplemented!()
}
pub(crate) fn check_initializer(_: &'static InitSpec) -> (Checked, Vec<Type>) {
    unimplemented!()
}
pub(crate) fn finish(_: &'static Package) -> Vec<Diagnostic> {
    unimplemented!()
}

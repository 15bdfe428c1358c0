//! The checker: one walk of the syntax that finds errors and builds the typed tree.
//!
//! A [`Checker`] is short-lived and cheap to make. There is one for each body, and one for each fact about a declaration,
//! so checking one thing may start checkers for others. A method that gives `None` has reported why, or has met
//! something for which an error was reported before; its caller adds no error of its own.

mod assign;
mod builtin;
mod call;
mod collect;
mod convert;
mod decl;
mod explain;
mod expr;
mod finish;
mod flows;
mod index;
mod infer;
mod interface;
mod labels;
mod literal;
mod loops;
mod operand;
mod operators;
mod scope;
mod selector;
mod sketch;
mod stmt;
mod switch;
mod type_expr;
mod unify;
mod untyped;

pub use collect::check_package;
pub(crate) use collect::collect;
pub(crate) use decl::{
    check_body, check_initializer, resolve_bound, resolve_const, resolve_signature, resolve_type, resolve_var,
};
pub(crate) use finish::finish;
pub(crate) use flows::Flow;

use crate::display::{INVALID_MARK, seen_from};
use crate::package::FileScope;
use crate::tree::{Body, Local, LocalData, NodeId, Op};
use crate::{Object, Package, Type};
use gallop_base::{Diagnostic, Name, Pos, name};
use gallop_go_syntax::ast::{Expr, Field, Ident, VarDecl};
use operand::Operand;
use rustc_hash::FxHashMap;
use std::fmt::Display;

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

/// The outcome of checking a body or an initialiser.
pub(crate) struct Checked {
    pub body: Body,
    pub errors: Vec<Diagnostic>,
    /// Something is missing from the tree, because of an error here or in a declaration.
    pub incomplete: bool,
    /// The variables, functions and methods of its own package that it names.
    pub mentions: Vec<Object>,
    /// Where it declares defined types.
    pub local_types: Vec<Pos>,
}

/// A test that must wait until the declarations in progress are complete.
pub(crate) struct Deferred {
    file: &'static FileScope,
    test: Box<dyn FnOnce(&mut Checker<'_>) + Send>,
}

pub(crate) fn blank() -> Name {
    name!("_")
}

/// `'a` is the life of the syntax.
struct Checker<'a> {
    package: &'static Package,
    file: &'static FileScope,
    errors: Vec<Diagnostic>,
    /// Where to report errors instead: at a constant that inherits its expression.
    error_pos: Option<Pos>,
    /// Something has been left out of the tree.
    incomplete: bool,
    deferred: Vec<Deferred>,
    /// No declaration is in progress, so nothing needs to be deferred.
    settled: bool,
    pass: sketch::Pass,
    mentions: Vec<Object>,
    local_types: Vec<Pos>,

    scopes: scope::Scopes,
    /// Those of the function being checked.
    type_params: &'static [Type],
    iota: Option<u32>,
    in_interface_method: bool,
    /// How many function literals are open.
    literal_depth: u32,
    function: stmt::Function,
    /// There has been a call or a receive, which keeps `len` of an array from being constant.
    saw_effect: bool,

    body: Body,
    /// For each local, whether it has yet to be used.
    unused: Vec<bool>,
    /// The declarations of locals that have a type, for messages.
    typed_vars: Vec<&'a VarDecl<'a>>,
    /// Those of the declared function, for messages.
    params: &'a [Field<'a>],
    /// The children of the nodes that are being built.
    kids: Vec<NodeId>,
    /// The constants inside untyped expressions that are not constant themselves.
    untyped_leaves: FxHashMap<NodeId, Operand<'a>>,
}

/// Something to report an error at.
trait At {
    /// `None` if an error about it would only follow from another.
    fn at(self) -> Option<Pos>;
}

impl At for Pos {
    fn at(self) -> Option<Pos> {
        Some(self)
    }
}

impl At for Ident {
    fn at(self) -> Option<Pos> {
        Some(self.pos)
    }
}

impl At for &Expr<'_> {
    fn at(self) -> Option<Pos> {
        Some(self.start())
    }
}

impl At for Operand<'_> {
    fn at(self) -> Option<Pos> {
        (self.ty.under() != Type::INVALID).then(|| self.expr.start())
    }
}

impl<'a> Checker<'a> {
    /// Does `work` with a new checker, and leaves with the package any errors that `work` does not take.
    fn run<T>(file: &'static FileScope, work: impl FnOnce(&mut Checker<'a>) -> T) -> T {
        let mut checker = Checker {
            package: file.package,
            file,
            errors: Vec::new(),
            error_pos: None,
            incomplete: false,
            deferred: Vec::new(),
            settled: false,
            pass: sketch::Pass::Whole,
            mentions: Vec::new(),
            local_types: Vec::new(),
            scopes: scope::Scopes::default(),
            type_params: &[],
            iota: None,
            in_interface_method: false,
            literal_depth: 0,
            function: stmt::Function::default(),
            saw_effect: false,
            body: Body::default(),
            unused: Vec::new(),
            typed_vars: Vec::new(),
            params: &[],
            kids: Vec::new(),
            untyped_leaves: FxHashMap::default(),
        };
        let result = seen_from(file, || work(&mut checker));
        if !checker.errors.is_empty() || !checker.deferred.is_empty() {
            file.package.report(checker.errors);
            file.package.deferred.lock().append(&mut checker.deferred);
        }
        result
    }

    #[cold]
    fn error(&mut self, at: impl At, message: impl Into<String>) {
        let message = message.into();
        self.incomplete = true;

        if let Some(pos) = at.at().filter(|_| !message.contains(INVALID_MARK)) {
            self.errors.push(Diagnostic::new(self.error_pos.unwrap_or(pos), message));
        }
    }

    #[cold]
    fn fail<T>(&mut self, at: impl At, message: impl Into<String>) -> Option<T> {
        self.error(at, message);
        None
    }

    /// Refuses a feature that came with `go1.version` if the file is older.
    #[inline]
    fn require(&mut self, version: u32, at: impl At, feature: impl Display) -> bool {
        let allowed = self.file.version >= version;
        if !allowed {
            self.error(at, format!("{feature} {}", self.version_needed(version)));
        }
        allowed
    }

    fn version_needed(&self, version: u32) -> String {
        let reason = match self.file.syntax.go_version {
            Some(_) => format!("file declares //go:build go1.{}", self.file.version),
            None => format!("-lang was set to go1.{}; check go.mod", self.file.version),
        };
        format!("requires go1.{version} or later ({reason})")
    }

    /// Runs a test that looks into types, as soon as none of them can be half declared. It must only report errors.
    #[inline]
    fn later(&mut self, test: impl FnOnce(&mut Checker<'_>) + Send + 'static) {
        match self.settled {
            _ if self.package.config.trusted => {}
            true => test(self),
            false => self.deferred.push(Deferred { file: self.file, test: Box::new(test) }),
        }
    }

    #[inline]
    fn add(&mut self, op: Op, ty: Type, pos: Pos, kids: &[NodeId]) -> NodeId {
        self.body.tree.add(op, ty, pos, kids)
    }

    /// Adds a node whose children have been pushed since there were `base` of them.
    fn close(&mut self, op: Op, ty: Type, pos: Pos, base: usize) -> NodeId {
        let node = self.body.tree.add(op, ty, pos, &self.kids[base..]);
        self.kids.truncate(base);
        node
    }

    fn nop(&mut self, pos: Pos) -> NodeId {
        self.add(Op::Nop, Type::void(), pos, &[])
    }

    /// The node, or a stand-in for one that has errors.
    #[inline]
    fn or_hole(&mut self, node: Option<NodeId>) -> NodeId {
        node.unwrap_or_else(|| {
            self.incomplete = true;
            self.nop(Pos::NONE)
        })
    }

    #[inline]
    fn push(&mut self, node: Option<NodeId>) {
        let node = self.or_hole(node);
        self.kids.push(node);
    }

    fn new_local(&mut self, name: Name, ty: Type, pos: Pos) -> Local {
        self.unused.push(false);
        self.body.locals.push(LocalData { name, ty, pos, mutated: false })
    }

    fn local_node(&mut self, local: Local, pos: Pos) -> NodeId {
        self.add(Op::Local(local), self.body.locals[local].ty, pos, &[])
    }

    fn declare_node(&mut self, local: Local) -> NodeId {
        let LocalData { ty, pos, .. } = self.body.locals[local];
        self.add(Op::Declare(local), ty, pos, &[])
    }
}

/// `1 value`, `2 values`
fn count(n: usize, unit: &str) -> String {
    format!("{n} {unit}{}", if n == 1 { "" } else { "s" })
}

//! Packages and the scopes of their files. A scope is complete once the declarations have been collected.

use crate::check::{self, Checked, Deferred};
use crate::lazy::{Lazy, source_order};
use crate::tree::Body;
use crate::universe::UNIVERSE;
use crate::{Config, Func, Object, Type, Var};
use gallop_base::{Diagnostic, Name, Pos, leak, name};
use gallop_go_syntax::ast;
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;

static PACKAGES: boxcar::Vec<OnceLock<&'static Package>> = boxcar::Vec::new();

pub struct Package {
    pub path: Name,
    pub name: Name,
    pub files: Vec<&'static ast::File>,
    pub config: Config,
    /// Never 0. It depends on timing.
    pub(crate) number: u32,
    /// By their paths as they are written, in source order.
    pub(crate) imported: Vec<(Name, &'static Package)>,
    pub(crate) scope: OnceLock<Scope>,
    /// What resolving declarations has turned up, until it is handed on.
    pub(crate) errors: Mutex<Vec<Diagnostic>>,
    /// Whether the parser or `check_package` has given errors.
    pub(crate) failed: AtomicBool,
    /// Types that cannot be compiled. As in gc, they are reported only if there is no other error.
    pub(crate) late_errors: Mutex<Vec<Diagnostic>>,
    pub(crate) deferred: Mutex<Vec<Deferred>>,
    /// Each type argument that mentions a type parameter, in declarations.
    pub(crate) flows: Mutex<Vec<check::Flow>>,
    initializers: OnceLock<Vec<Initializer>>,
    local_types: OnceLock<Vec<Pos>>,
}

crate::identity!(Package);

#[derive(Default)]
pub(crate) struct Scope {
    pub names: FxHashMap<Name, Object>,
    /// All declarations in source order, with methods and blank ones.
    pub declared: Vec<Object>,
    pub inits: Vec<InitSpec>,
    pub linknames: Vec<Linkname>,
    pub files: Vec<&'static FileScope>,
}

pub(crate) struct FileScope {
    pub package: &'static Package,
    pub syntax: &'static ast::File,
    /// The `N` of its language version `go1.N`.
    pub version: u32,
    pub imports: Vec<Import>,
    /// It imports a name that the package declares, which is an error.
    pub has_clash: AtomicBool,
    /// For messages: whether it prefers `uint8` to `byte`, and `int32` to `rune`.
    pub spellings: OnceLock<[bool; 2]>,
}

pub(crate) struct Import {
    /// A name, `.` or `_`.
    pub name: Name,
    pub syntax: &'static ast::Import,
    /// `None` if it could not be imported.
    pub package: Option<&'static Package>,
    pub used: AtomicBool,
}

impl Import {
    pub fn pos(&self) -> Pos {
        self.syntax.name.map_or(self.syntax.path_pos, |name| name.pos)
    }
}

/// The variables that one expression initialises.
pub(crate) struct InitSpec {
    pub vars: Vec<&'static Var>,
    pub value: ast::ExprRef<'static>,
    /// With the variables' types.
    pub checked: Lazy<(Checked, Vec<Type>)>,
}

impl InitSpec {
    pub fn checked(&'static self) -> Option<&'static (Checked, Vec<Type>)> {
        self.checked.force(Object::Var(self.vars[0]), || check::check_initializer(self))
    }
}

pub struct Initializer {
    /// `None` stands for `_`.
    pub vars: Vec<Option<&'static Var>>,
    pub body: &'static Body,
}

/// A valid `//go:linkname`.
#[derive(Clone, Copy, Debug)]
pub struct Linkname {
    /// A function or a variable.
    pub local: Object,
    pub remote: Option<Name>,
}

impl Package {
    /// A package whose declarations are collected when one is first needed, without a report of their errors.
    /// `import` gives the package for a path as it is written, or `None` if there is none.
    pub fn unchecked(
        path: Name,
        files: Vec<&'static ast::File>,
        config: Config,
        import: &dyn Fn(Name) -> Option<&'static Package>,
    ) -> &'static Package {
        let mut seen = FxHashSet::default();
        let paths = files.iter().flat_map(|file| file.imports).map(|spec| spec.path).filter(|&path| seen.insert(path));
        let find = |path| if path == name!("unsafe") { Some(Package::unsafe_package()) } else { import(path) };
        let imported = paths.filter_map(|path| Some((path, find(path)?))).collect();
        Package::new(path, files.first().map_or(Name::EMPTY, |file| file.package.name), files, imported, config)
    }

    pub(crate) fn new(
        path: Name,
        name: Name,
        files: Vec<&'static ast::File>,
        imported: Vec<(Name, &'static Package)>,
        config: Config,
    ) -> &'static Package {
        let slot = PACKAGES.push(OnceLock::new());
        let package = Package {
            path,
            name,
            files,
            config,
            number: slot as u32 + 1,
            imported,
            scope: OnceLock::new(),
            errors: Mutex::default(),
            failed: AtomicBool::new(false),
            late_errors: Mutex::default(),
            deferred: Mutex::default(),
            flows: Mutex::default(),
            initializers: OnceLock::new(),
            local_types: OnceLock::new(),
        };
        PACKAGES[slot].get_or_init(|| leak(package))
    }

    pub(crate) fn numbered(number: u32) -> Option<&'static Package> {
        PACKAGES[number.checked_sub(1)? as usize].get().copied()
    }

    pub fn unsafe_package() -> &'static Package {
        UNIVERSE.unsafe_package
    }

    #[inline]
    pub(crate) fn scope(&self) -> &Scope {
        self.scope.get_or_init(|| check::collect(Package::numbered(self.number).expect("it has been made")).0)
    }

    pub(crate) fn report(&self, errors: impl IntoIterator<Item = Diagnostic>) {
        self.errors.lock().extend(errors);
    }

    #[inline]
    pub fn lookup(&self, name: Name) -> Option<Object> {
        self.scope().names.get(&name).copied()
    }

    /// What [`Package::lookup`] finds, in source order.
    pub fn objects(&self) -> impl Iterator<Item = Object> {
        self.scope().declared.iter().copied().filter(|&object| self.lookup(object.name()) == Some(object))
    }

    /// All functions and methods in source order, with those called `init` and `_`.
    pub fn funcs(&self) -> impl Iterator<Item = &'static Func> {
        self.scope()
            .declared
            .iter()
            .filter_map(|object| if let Object::Func(func) = object { Some(*func) } else { None })
    }

    /// The variables that have names, in source order.
    pub fn vars(&self) -> impl Iterator<Item = &'static Var> {
        self.objects().filter_map(|object| if let Object::Var(var) = object { Some(var) } else { None })
    }

    /// The imported packages, in source order.
    pub fn imports(&self) -> impl Iterator<Item = &'static Package> {
        self.imported.iter().map(|import| import.1)
    }

    pub fn linknames(&self) -> &[Linkname] {
        &self.scope().linknames
    }

    /// The initialisers of variables, in source order.
    pub fn initializers(&'static self) -> &'static [Initializer] {
        self.initializers.get_or_init(|| {
            let initializer = |spec: &'static InitSpec| Initializer {
                vars: spec.vars.iter().map(|&var| (var.name != check::blank()).then_some(var)).collect(),
                body: &spec.checked().expect("nothing is being resolved").0.body,
            };
            self.scope().inits.iter().map(initializer).collect()
        })
    }

    /// Where its functions declare defined types, in source order.
    pub(crate) fn local_types(&'static self) -> &'static [Pos] {
        self.local_types.get_or_init(|| {
            let funcs =
                self.funcs().filter(|func| memchr::memmem::find(func.source(), b"type").is_some()).map(Func::checked);
            let inits = self.scope().inits.iter().filter_map(|spec| Some(&spec.checked()?.0));
            let mut places: Vec<Pos> = funcs.chain(inits).flat_map(|checked| &checked.local_types).copied().collect();
            places.sort_by_key(|&pos| source_order(pos));
            places
        })
    }

    /// Checks whatever has not been checked, and gives the errors that `check_package` did not.
    pub fn finish(&'static self) -> Vec<Diagnostic> {
        check::finish(self)
    }
}

//! What loading gives: packages, their tests, and what is wrong with each.

use crate::resolve::check_literal;
use crate::{Error, Module, join};
use gallop_base::{Diagnostic, Name, Pos, name};
use gallop_embed::Embeds;
use gallop_go_syntax::ast::File;
use std::fmt::Write;
use std::path::Path;
use std::sync::Arc;

const BAD_PATH: &str = "invalid import path";

pub struct Program {
    /// Each comes after those that it imports. `runtime` is always there, before any variant of it.
    pub packages: Vec<Package>,
    pub assembly_defines: Vec<String>,
    /// What `runtime.Version` gives.
    pub release: String,
    /// The packages that the patterns name, in their order.
    pub roots: Vec<usize>,
    /// One for each root, if tests were asked for.
    pub tests: Vec<Test>,
    /// The working directory.
    pub dir: String,
    pub warnings: Vec<String>,
    /// Why the program would be another with cgo.
    pub cgo_use: Option<String>,
    /// A hash of gallop's executable, if there is a cache and the executable can be read.
    pub gallop: Option<gallop_cache::Key>,
    /// The first input that gallop cannot build with.
    pub(crate) foreign_input: Option<String>,
}

#[derive(Clone, Copy)]
pub struct Test {
    /// The package that is tested.
    pub package: usize,
    /// The generated program. `None` if there are no test files.
    pub main: Option<usize>,
    /// The package together with the test files that are inside it.
    pub internal: Option<usize>,
    /// The package of the test files that are outside it.
    pub external: Option<usize>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub enum Role {
    #[default]
    Plain,
    /// Compiled again for one program: with test files, against a package that has them, or with a profile.
    Variant,
    ExternalTest,
    TestMain,
}

#[derive(Clone, Default)]
pub struct Package {
    /// With its `vendor/` or `cmd/vendor/` prefix in `GOROOT`. Variants share it.
    pub path: Name,
    /// The path, or for a variant `p [q.test]`.
    pub id: Name,
    pub role: Role,
    /// The path of the package for whose test alone this is compiled.
    pub for_test: Option<Name>,
    /// It is named for its tests, so it is checked but never linked, and may lack a `main` function.
    pub tested: bool,
    pub name: Name,
    pub dir: String,
    pub in_goroot: bool,
    /// None in `GOROOT`, and for files that are named on the command line.
    pub module: Option<&'static Module>,
    /// What `-trimpath` records in place of `dir`.
    pub trimmed_dir: String,
    /// In a main module or a replacement directory, or named as files on the command line.
    pub editable: bool,
    /// The `N` of the language version `go1.N`.
    pub go_version: u32,
    /// In the order that the compiler takes them; `unsafe` has none. Function bodies are skipped.
    pub files: Vec<&'static File>,
    /// The parser's errors, which do not stop loading: see [`gallop_go_syntax::stops_checking`].
    pub syntax_errors: Vec<Diagnostic>,
    /// Absolute paths, sorted.
    pub asm_files: Vec<String>,
    pub embeds: Arc<Embeds>,
    /// Each import path as it is written, sorted, with the index of its package.
    pub imports: Vec<(Name, usize)>,
    /// All that it depends on directly, in `go`'s order. Unlike `imports`, these may repeat and form cycles.
    pub links: Vec<Link>,
    /// For a main package, the value of `runtime.godebugDefault`.
    pub godebug_default: String,
    pub error: Option<PackageError>,
    /// Loading it or one of its dependencies gave an error.
    pub incomplete: bool,
    /// It cannot be checked: it is incomplete, or on a cycle.
    pub broken: bool,
    /// The patterns that name it.
    pub matches: Vec<String>,
    pub unbuilt: Arc<Unbuilt>,
    /// What the internal and the external test files embed, once its test is loaded.
    pub test_embeds: [Arc<Embeds>; 2],
}

#[derive(Clone, Copy)]
pub struct Link {
    /// `None` for the runtime that every program needs.
    pub written: Option<Name>,
    pub pos: Pos,
    pub target: usize,
}

/// The files of a directory that are no part of its package's build. Only a listing has them all.
#[derive(Default)]
pub struct Unbuilt {
    /// The internal and the external test files.
    pub tests: [TestFiles; 2],
    /// Left out only because they import `C`.
    pub cgo_files: Vec<&'static File>,
    pub others: Vec<(FileKind, String)>,
}

#[derive(Default)]
pub struct TestFiles {
    pub files: Vec<&'static File>,
    pub syntax_errors: Vec<Diagnostic>,
    /// In a listing, the paths of the packages that they import, sorted.
    pub imports: Vec<Name>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum FileKind {
    IgnoredGo,
    InvalidGo,
    IgnoredOther,
    /// C, C++ or Objective-C.
    C,
    Header,
    Fortran,
    Swig,
    Syso,
}

#[derive(Clone, Default, PartialEq, Eq)]
pub struct PackageError {
    /// The packages that lead to it from a root, each with the import that names it.
    pub stack: Vec<(Name, Option<Pos>)>,
    pub pos: Option<Pos>,
    pub message: String,
    pub is_cycle: bool,
    /// The stack is shown even if there is a position.
    pub shows_stack: bool,
}

impl PackageError {
    /// The position, with the shorter of its file's path and the path from `dir`; empty if there is none.
    pub fn position(&self, dir: &str) -> String {
        let Some(mut position) = self.pos.map(Pos::position) else { return String::new() };
        let file = Path::new(position.file.as_str());
        let from_ancestor =
            |(steps, parent)| Some("../".repeat(steps) + file.strip_prefix::<&Path>(parent).ok()?.to_str()?);
        let relative = Path::new(dir).ancestors().enumerate().find_map(from_ancestor);
        if let Some(path) = relative.filter(|path| path.len() < position.file.as_bytes().len()) {
            position.file = Name::new(&path);
        }
        position.to_string()
    }

    /// The error as `go` prints it in the working directory `dir`, without a final newline.
    pub fn render(&self, dir: &str) -> String {
        let mut text = String::new();
        for &(path, pos) in self.stack.iter().filter(|_| self.pos.is_none() || self.shows_stack) {
            _ = write!(text, "{} {path}", if text.is_empty() { "package" } else { "\n\timports" });
            if let Some(file) = pos.filter(|_| self.is_cycle).and_then(Pos::file) {
                _ = write!(text, " from {}", file.path.as_str().rsplit('/').next().unwrap_or_default());
            }
        }
        if self.pos.is_some() {
            _ = write!(text, "{}{}", if text.is_empty() { "" } else { "\n\t" }, self.position(dir));
        }
        if text.is_empty() { self.message.clone() } else { format!("{text}: {}", self.message) }
    }
}

impl Package {
    /// The index of the package that `path` means in an import of this one.
    pub fn import(&self, path: Name) -> Option<usize> {
        self.imports.iter().find(|import| import.0 == path).map(|import| import.1)
    }

    /// Whether it is the top of an executable. A main package under test is a library.
    pub fn is_program(&self) -> bool {
        self.name == name!("main") && !self.tested && matches!(self.role, Role::Plain | Role::TestMain)
    }

    /// The last element of its path that is no major version, or the stem of the first file named on the command line.
    pub fn executable_name(&self) -> &'static str {
        let first_file = self.files.first().filter(|_| self.path.as_str() == crate::COMMAND_LINE_PACKAGE);
        let path = first_file.and_then(|file| file.source.path.as_str().strip_suffix(".go"));
        let is_version = |element: &str| {
            let digits = element.strip_prefix('v').filter(|digits| !digits.starts_with('0') && *digits != "1");
            digits.is_some_and(|digits| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()))
        };
        let mut elements = path.unwrap_or(self.path.as_str()).rsplit('/');
        let last = elements.next().unwrap_or_default();
        elements.next().filter(|_| path.is_none() && is_version(last)).unwrap_or(last)
    }

    /// The profile that `-pgo=auto` would build it with.
    pub(crate) fn profile(&self) -> Option<String> {
        self.is_program().then(|| join(&self.dir, "default.pgo")).filter(|file| Path::new(file).exists())
    }

    pub(crate) fn fail(&mut self, error: PackageError) {
        self.error.get_or_insert(error);
        self.incomplete = true;
    }
}

/// `roots` and all that they reach by links, in the order that a depth-first walk leaves them.
pub(crate) fn reached(packages: &[Package], roots: impl IntoIterator<Item = usize>) -> Vec<usize> {
    fn visit(packages: &[Package], index: usize, seen: &mut [bool], order: &mut Vec<usize>) {
        if !std::mem::replace(&mut seen[index], true) {
            packages[index].links.iter().for_each(|link| visit(packages, link.target, seen, order));
            order.push(index);
        }
    }
    let (mut seen, mut order) = (vec![false; packages.len()], Vec::new());
    roots.into_iter().for_each(|root| visit(packages, root, &mut seen, &mut order));
    order
}

impl Program {
    /// `roots` and their dependencies, in the order of `go list -deps`.
    pub fn reached(&self, roots: &[usize]) -> Vec<usize> {
        reached(&self.packages, roots.iter().copied())
    }

    /// The errors of loading `roots` and their dependencies.
    pub fn errors(&self, roots: &[usize]) -> Vec<&PackageError> {
        self.reached(roots).into_iter().filter_map(|index| self.packages[index].error.as_ref()).collect()
    }

    /// Fails if a root or one of its dependencies did not load.
    pub fn check(&self) -> Result<(), Error> {
        let errors = self.errors(&self.roots);
        if errors.is_empty() {
            return Ok(());
        }
        let mut causes = Vec::new();
        for package in self.packages.iter().filter(|package| package.incomplete || !package.syntax_errors.is_empty()) {
            // A path that the language forbids is an error at each place, and a syntax error may be its cause.
            let imports = package.files.iter().flat_map(|file| file.imports);
            causes.extend(
                imports.filter_map(|it| Some(Diagnostic::new(it.path_pos, check_literal(it.path.as_str()).err()?))),
            );
            let all = package.syntax_errors.iter().any(gallop_go_syntax::stops_checking);
            causes.extend(
                package.syntax_errors.iter().filter(|error| all || error.message.starts_with(BAD_PATH)).cloned(),
            );
        }
        Diagnostic::sort(&mut causes);
        let is_new = |error: &&&PackageError| causes.iter().all(|cause| cause.message != error.message);
        let others = Vec::from_iter(errors.iter().filter(is_new).map(|error| crate::error(error.render(&self.dir))));
        Err(Error::Diagnostics([causes, others].concat()))
    }

    /// The error for which `go test` says that the setup failed, with the index of its package.
    pub fn test_error(&self, test: &Test) -> Option<(usize, &PackageError)> {
        let own = |index: usize| Some((index, self.packages[index].error.as_ref()?));
        let mut parts = [Some(test.package), test.internal, test.external, test.main].into_iter().flatten();
        parts.find_map(|part| own(part).or_else(|| self.reached(&[part]).into_iter().find_map(own)))
    }

    /// Why only the real `go` can build this. `cgo_possible` says whether it would enable cgo.
    pub fn needs_go(&self, cgo_possible: bool) -> Option<String> {
        self.foreign_input.clone().or_else(|| self.cgo_use.clone().filter(|_| cgo_possible))
    }
}

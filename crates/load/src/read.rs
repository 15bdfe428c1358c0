//! Chooses and parses the files of one package.
//!
//! A build opens only the files that it may compile. Test files are read when they are asked for, and the rest only for
//! the packages that a listing shows. A listing parses no further than the imports.

use crate::index::{self, Folder, Found, Index, Selection};
use crate::resolve::Location;
use crate::target::{fits_name, has_tag};
use crate::{Config, FileKind, Package, Unbuilt, join};
use gallop_base::timing::{Phase, time};
use gallop_base::{Diagnostic, Name, SourceFile, leak, name};
use gallop_go_syntax::ast::File;
use gallop_go_syntax::constraint::Constraint;
use gallop_go_syntax::{Bodies, parse_file};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use std::{fs, io};

/// What is wrong with a package's directory.
pub enum Fault {
    /// It has no Go file for this build. `has_tests` tells of test files that were not read.
    Empty {
        message: String,
        has_tests: bool,
    },
    /// In the package clause or the imports of a file.
    Syntax(Diagnostic),
    Other(String),
}

#[derive(Default)]
pub struct Read {
    /// Without all that depends on other packages or on embedded files.
    pub package: Package,
    pub unbuilt: Unbuilt,
    pub fault: Option<Fault>,
    /// Of all its source files, built or not.
    pub names: Vec<String>,
    /// A file that cgo would add or take away.
    pub cgo_file: Option<String>,
}

enum Content {
    Unread,
    Excluded,
    Go(&'static File, Vec<Diagnostic>),
    Other,
}

/// The kind of a source file that is neither Go nor Go's assembly.
fn other_kind(name: &str) -> Option<FileKind> {
    Some(match name.rsplit_once('.')?.1 {
        "c" | "cc" | "cpp" | "cxx" | "m" => FileKind::C,
        "h" | "hh" | "hpp" | "hxx" => FileKind::Header,
        "f" | "F" | "for" | "f90" => FileKind::Fortran,
        "S" | "sx" => FileKind::IgnoredOther,
        "swig" | "swigcxx" => FileKind::Swig,
        "syso" => FileKind::Syso,
        _ => return None,
    })
}

/// A package of which only the place is known.
pub fn empty(location: &Location) -> Package {
    Package {
        path: location.path,
        id: location.path,
        dir: location.dir.clone(),
        in_goroot: location.in_goroot,
        module: location.module,
        trimmed_dir: location.trimmed_dir(),
        editable: location.editable(),
        go_version: location.go_version,
        ..Package::default()
    }
}

pub fn package(location: &Location, config: &Config, index: &Index, with_tests: bool) -> Read {
    let (dir, mut read) = (&location.dir, Read { package: empty(location), ..Read::default() });
    if location.in_goroot && location.path == name!("unsafe") && config.listing.is_none() {
        read.package.name = location.path;
        return read;
    }
    let mut names = match location.files.clone().map_or_else(|| source_names(dir), Ok) {
        Ok(names) => names,
        Err(cause) => return Read { fault: Some(Fault::Other(format!("open {dir}: {cause}"))), ..read },
    };
    names.retain(|name| !name.starts_with(['.', '_']));
    let is_wanted = |name: &str| match other_kind(name) {
        _ if config.listing.is_some() && with_tests => true,
        Some(FileKind::C | FileKind::Header | FileKind::IgnoredOther) => false,
        _ => with_tests || !name.ends_with("_test.go"),
    };
    // Files that are named on the command line are taken whatever their constraints say.
    let folder = if location.files.is_none() { index.folder(dir) } else { Folder::default() };
    let content = |name: &'_ String| {
        let mut record = None;
        let content = match is_wanted(name) {
            true => time(Phase::Load, || content(location, name, config, &folder, &mut record)),
            false => Ok((Content::Unread, false)),
        };
        (content, record)
    };
    let (contents, records): (Vec<_>, Vec<_>) = names.par_iter().map(content).unzip();
    if location.files.is_none() {
        index.update(dir, &folder, &Vec::from_iter(names.iter().map(String::as_str).zip(records)));
    }

    let mut first_file = "";
    for (name, content) in names.iter().zip(contents) {
        let is_go = name.ends_with(".go");
        let (content, needs_cgo) = content.unwrap_or_else(|cause| {
            read.refuse(name, Fault::Other(format!("{}: {cause}", join(dir, name))));
            (Content::Unread, false)
        });
        if needs_cgo {
            read.cgo_file.get_or_insert_with(|| join(dir, name));
        }
        match content {
            Content::Unread => {}
            Content::Excluded if is_go => read.note(FileKind::IgnoredGo, name),
            Content::Excluded => read.note(FileKind::IgnoredOther, name),
            Content::Other => match other_kind(name) {
                Some(kind) => read.note(kind, name),
                None => read.package.asm_files.push(join(dir, name)),
            },
            Content::Go(file, errors) => {
                // What is wrong with a directive is for the compiler to say.
                let is_syntax =
                    |error: &&Diagnostic| !error.message.contains("go:") && !error.message.contains("directive");
                if let Some(error) = errors.iter().find(is_syntax).filter(|_| config.listing.is_some()) {
                    read.refuse(name, Fault::Syntax(error.clone()));
                }
                if read.package.name == Name::EMPTY {
                    first_file = name;
                }
                read.add_go(name, file, errors, first_file);
            }
        }
    }
    if read.package.files.is_empty() && read.unbuilt.tests.iter().all(|tests| tests.files.is_empty()) {
        let go_files = || names.iter().filter(|name| name.ends_with(".go"));
        let why = match go_files().next() {
            None => "no",
            Some(_) if !with_tests && go_files().all(|name| name.ends_with("_test.go")) => "no non-test",
            Some(_) => "build constraints exclude all",
        };
        let has_tests = !with_tests && go_files().any(|name| name.ends_with("_test.go"));
        if !has_tests || config.listing.is_none() {
            read.fault.get_or_insert(Fault::Empty { message: format!("{why} Go files in {dir}"), has_tests });
        }
    }
    Read { names, ..read }
}

impl Read {
    fn note(&mut self, kind: FileKind, name: &str) {
        self.unbuilt.others.push((kind, name.to_owned()));
    }

    fn refuse(&mut self, name: &str, fault: Fault) {
        self.fault.get_or_insert(fault);
        if self.unbuilt.others.last().is_none_or(|last| last.1 != name) {
            self.note(FileKind::InvalidGo, name);
        }
    }

    /// `first_file` is the one that gives the package its name.
    fn add_go(&mut self, name: &str, file: &'static File, errors: Vec<Diagnostic>, first_file: &str) {
        let (is_test, known) = (name.ends_with("_test.go"), self.package.name);
        let tested = file.package.name.as_str().strip_suffix("_test").filter(|_| is_test && file.package.name != known);
        let declared = tested.map_or(file.package.name, Name::new);
        if known == Name::EMPTY {
            self.package.name = declared;
        } else if declared != known && errors.is_empty() && self.package.syntax_errors.is_empty() {
            let message =
                format!("found packages {known} ({first_file}) and {declared} ({name}) in {}", self.package.dir);
            self.refuse(name, Fault::Other(message));
        }
        if is_test {
            if imports_c(file) {
                self.refuse(name, Fault::Other(format!("use of cgo in test {name} not supported")));
            }
            let tests = &mut self.unbuilt.tests[usize::from(tested.is_some())];
            tests.files.push(file);
            tests.syntax_errors.extend(errors);
        } else if imports_c(file) {
            self.unbuilt.cgo_files.push(file);
            self.note(FileKind::IgnoredGo, name);
        } else {
            self.package.files.push(file);
            self.package.syntax_errors.extend(errors);
        }
    }
}

fn imports_c(file: &File) -> bool {
    file.imports.iter().any(|import| import.path == name!("C"))
}

fn source_names(dir: &str) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(dir)? {
        let entry = entry?;
        let name = entry.file_name().into_string().unwrap_or_else(|name| name.to_string_lossy().into_owned());
        if name.ends_with(".go") || name.ends_with(".s") || other_kind(&name).is_some() {
            let kind = entry.file_type()?;
            if kind.is_file() || kind.is_symlink() && !entry.path().is_dir() {
                names.push(name);
            }
        }
    }
    names.sort_unstable();
    Ok(names)
}

/// Finds out whether a file fits the target, and its header if it is Go. Also tells whether cgo would change its part.
/// Sets `record` if the index has something to learn.
fn content(
    location: &Location,
    name: &str,
    config: &Config,
    folder: &Folder,
    record: &mut Option<Vec<u8>>,
) -> io::Result<(Content, bool)> {
    let is_named = location.files.is_some();
    if !is_named && !fits_name(name, config) {
        return Ok((Content::Excluded, false));
    }
    if name.ends_with(".syso") {
        return Ok((Content::Other, false));
    }
    let path = join(&location.dir, name);
    let is_built = |selection: Selection| selection.fits && name.ends_with(".go");
    let recall = |known: index::Known, text| {
        let file = is_built(known.selection).then(|| known.file(&path, text)).transpose()?;
        io::Result::Ok((known.selection, file.map(|file| (leak(file), Vec::new()))))
    };
    let (Selection { fits, fits_cgo }, parsed) = match folder.find(name, &path, location.editable())? {
        Found::Untouched(known) => recall(known, None)?,
        Found::Read { text, identity, known: Some(known) } => {
            *record = identity.renewed(&known);
            recall(known, Some(text))?
        }
        Found::Read { text, identity, known: None } => {
            let constraint = Constraint::of_file(&text).map_err(io::Error::other)?;
            let holds = |cgo| is_named || constraint.holds(&|tag| cgo && tag == "cgo" || has_tag(tag, config));
            let selection = Selection { fits: holds(false), fits_cgo: holds(true) };
            let bodies = if config.listing.is_some() { Bodies::HeaderOnly } else { Bodies::Skip };
            let source = is_built(selection).then(|| SourceFile::new(&path, text)).transpose()?;
            let parsed =
                source.inspect(|source| _ = source.digest(|| identity.digest)).map(|it| parse_file(it, bodies));
            if parsed.as_ref().is_none_or(|(file, errors)| errors.is_empty() && index::can_defer(file)) {
                *record = Some(identity.record(selection, parsed.as_ref().map(|parsed| parsed.0)));
            }
            (selection, parsed)
        }
    };
    Ok(match parsed {
        None => (if fits { Content::Other } else { Content::Excluded }, fits != fits_cgo),
        Some((file, _)) if file.package.name == name!("documentation") => (Content::Excluded, false),
        Some((file, errors)) => (Content::Go(file, errors), !fits_cgo || imports_c(file)),
    })
}

/// Whether a tool that is given `name` as an argument cannot take it for a flag or the like.
pub fn is_safe_argument(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '/') || !c.is_ascii())
}

/// Refuses the names of input files that would not work on every system.
pub fn check_names<'a>(names: impl Iterator<Item = &'a str> + Clone) -> Result<(), String> {
    if names.clone().any(|name| name.bytes().any(|byte| byte.is_ascii_uppercase() || !byte.is_ascii())) {
        let mut folded = FxHashMap::default();
        for name in names.clone() {
            if let Some(other) = folded.insert(name.to_lowercase(), name).filter(|&other| other != name) {
                let (first, second) = (name.min(other), name.max(other));
                return Err(format!("case-insensitive file name collision: {first:?} and {second:?}"));
            }
        }
    }
    let unsafe_name = names.into_iter().find(|name| !is_safe_argument(name) || name.starts_with("_cgo_"));
    unsafe_name.map_or(Ok(()), |name| Err(format!("invalid input file name {name:?}")))
}

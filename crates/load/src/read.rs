//! Chooses and parses the files of one package.

use crate::resolve::Location;
use crate::target::{fits_name, has_tag};
use crate::{Package, join};
use gallop_base::timing::{Phase, time};
use gallop_base::{Diagnostic, Name, SourceFile, name};
use gallop_go_syntax::ast::File;
use gallop_go_syntax::constraint::Constraint;
use gallop_go_syntax::{Bodies, parse_file};
use rayon::prelude::*;
use std::{fs, io};

#[derive(Clone)]
pub enum Failure {
    /// The directory has no Go file for this build.
    Empty(String),
    Broken(String),
}

enum Chosen {
    Go(&'static File, Vec<Diagnostic>),
    Assembly(String),
}

/// Reads a package, all but its `imports` and `godebug_default`.
pub fn package(location: &Location, tags: &[String]) -> Result<Package, Failure> {
    let dir = &location.dir;
    let mut package = Package {
        path: location.path,
        name: Name::EMPTY,
        dir: dir.clone(),
        in_goroot: location.in_goroot,
        module: location.module,
        trimmed_dir: location.trimmed_dir(),
        editable: location.editable(),
        go_version: location.go_version,
        files: Vec::new(),
        syntax_errors: Vec::new(),
        asm_files: Vec::new(),
        imports: Vec::new(),
        godebug_default: String::new(),
    };
    if location.in_goroot && location.path == name!("unsafe") {
        return Ok(Package { name: location.path, ..package });
    }
    let mut names = match &location.files {
        Some(names) => names.clone(),
        None => source_names(dir).map_err(|cause| Failure::Broken(format!("reading {dir}: {cause}")))?,
    };
    let has_go_files = names.iter().any(|name| name.ends_with(".go"));
    names.retain(|name| !name.ends_with("_test.go"));
    let has_non_test_files = names.iter().any(|name| name.ends_with(".go"));
    names.retain(|name| location.files.is_some() || fits_name(name, tags));
    names.sort_unstable();
    names.dedup();

    let chosen: Vec<_> = names.par_iter().map(|name| time(Phase::Load, || file(location, name, tags))).collect();
    let mut first_name = "";
    for (name, chosen) in names.iter().zip(chosen) {
        match chosen.map_err(|cause| Failure::Broken(format!("{}: {cause}", join(dir, name))))? {
            Some(Chosen::Go(file, errors)) => {
                let declared = file.package.name;
                if package.name == Name::EMPTY {
                    (package.name, first_name) = (declared, name);
                } else if declared != package.name && errors.is_empty() && package.syntax_errors.is_empty() {
                    let message =
                        format!("found packages {} ({first_name}) and {declared} ({name}) in {dir}", package.name);
                    return Err(Failure::Broken(message));
                }
                package.files.push(file);
                package.syntax_errors.extend(errors);
            }
            Some(Chosen::Assembly(path)) => package.asm_files.push(path),
            None => {}
        }
    }
    if package.files.is_empty() {
        let why = match (has_go_files, has_non_test_files) {
            (_, true) => "build constraints exclude all",
            (true, _) => "no non-test",
            _ => "no",
        };
        return Err(Failure::Empty(format!("{why} Go files in {dir}")));
    }
    Ok(package)
}

fn source_names(dir: &str) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(dir)? {
        let entry = entry?;
        let name = entry.file_name();
        let bytes = name.as_encoded_bytes();
        if (bytes.ends_with(b".go") || bytes.ends_with(b".s")) && !matches!(bytes[0], b'.' | b'_') {
            let kind = entry.file_type()?;
            if kind.is_file() || kind.is_symlink() && !entry.path().is_dir() {
                names.push(name.into_string().map_err(|name| io::Error::other(format!("{name:?} is not UTF-8")))?);
            }
        }
    }
    Ok(names)
}

/// Reads a file, and parses it if it is Go and belongs to the build.
fn file(location: &Location, name: &str, tags: &[String]) -> io::Result<Option<Chosen>> {
    let path = join(&location.dir, name);
    let text = fs::read(&path)?;
    if location.files.is_none() {
        let constraint = Constraint::of_file(&text).map_err(io::Error::other)?;
        if !constraint.holds(&|tag| has_tag(tag, tags)) {
            return Ok(None);
        }
    }
    if name.ends_with(".s") {
        return Ok(Some(Chosen::Assembly(path)));
    }
    let bodies = if location.in_goroot { Bodies::Skip } else { Bodies::Parse };
    let (file, errors) = parse_file(SourceFile::new(&path, text)?, bodies);
    let needs_cgo = file.imports.iter().any(|import| import.path == name!("C"));
    Ok((!needs_cgo && file.package.name != name!("documentation")).then_some(Chosen::Go(file, errors)))
}

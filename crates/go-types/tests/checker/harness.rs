//! Checks source text against the installed standard library, and compares its errors with those it expects.

use gallop_base::{Diagnostic, Name, SourceFile};
use gallop_go_syntax::{Bodies, parse_file};
use gallop_go_types::{Config, Package, check_package};
use gallop_load::Goroot;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

pub fn goroot() -> PathBuf {
    Goroot::find().unwrap().dir.into()
}

/// Runs `test` with a stack like that of gallop's workers.
pub fn with_big_stack(test: impl FnOnce() + Send + 'static) {
    let thread = std::thread::Builder::new().stack_size(1 << 30).spawn(test).unwrap();
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
}

/// Collects the packages of `GOROOT` that `patterns` name, each with its errors so far. Unless they are trusted,
/// their tests come too.
pub fn collect(patterns: &[&str], trusted: bool) -> Vec<(&'static Package, Vec<Diagnostic>)> {
    let goroot = Goroot::find().unwrap();
    let dir = format!("{}/src", goroot.dir);
    let config = gallop_load::Config { tests: !trusted, ..gallop_load::Config::new(goroot, dir) };
    let program = gallop_load::load(&config, &patterns.iter().map(|p| p.to_string()).collect::<Vec<_>>()).unwrap();
    let mut checked: Vec<(&'static Package, Vec<Diagnostic>)> = Vec::new();
    for package in &program.packages {
        // A package that is only repeated for another's test has nothing new.
        let repeated = package.for_test.is_some_and(|tested| !package.path.as_str().starts_with(tested.as_str()));
        let trusted = trusted || repeated;
        let config = Config { version: package.go_version, std: true, has_assembly: true, trusted };
        let import = |path| Some(checked[package.import(path)?].0);
        checked.push(check_package(package.path, package.files.clone(), config, &import));
    }
    checked.retain(|(package, _)| package.config.trusted == trusted);
    checked
}

/// The errors that are left to find in a package. If there are none, the faults of its trees.
pub fn finish(package: &'static Package, mut errors: Vec<Diagnostic>) -> Vec<Diagnostic> {
    errors.extend(package.finish());
    if errors.is_empty() {
        let bodies = package.funcs().map(|func| func.body()).chain(package.initializers().iter().map(|init| init.body));
        errors.extend(bodies.flat_map(|body| body.verify()));
    }
    Diagnostic::sort(&mut errors);
    errors
}

/// Checks one file as a package. A first line with `-lang=go1.N` sets the language version.
pub fn check(path: &str, text: &[u8], has_assembly: bool) -> (&'static Package, Vec<Diagnostic>) {
    static STD: LazyLock<HashMap<Name, &'static Package>> =
        LazyLock::new(|| collect(&["std"], true).into_iter().map(|(package, _)| (package.path, package)).collect());
    let (file, mut errors) = parse_file(SourceFile::new(path, text.into()).unwrap(), Bodies::Parse);
    let first_line = String::from_utf8_lossy(text.split(|&byte| byte == b'\n').next().unwrap());
    let lang = first_line.split_once("-lang=go1.").and_then(|(_, rest)| rest.split(['.', ' ']).next()?.parse().ok());
    let config = Config { version: lang.unwrap_or(Config::default().version), has_assembly, ..Config::default() };
    let (package, more) = check_package(Name::new("p"), vec![file], config, &|path| STD.get(&path).copied());
    errors.extend(more);
    (package, finish(package, errors))
}

/// The Go files right inside `dir`, in order.
pub fn go_files(dir: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> =
        entries.filter(|path| path.is_file() && path.extension().is_some_and(|e| e == "go")).collect();
    files.sort();
    files
}

pub fn assert_none(problems: impl IntoIterator<Item = impl ToString>) {
    let problems: Vec<String> = problems.into_iter().map(|problem| problem.to_string()).collect();
    assert!(problems.is_empty(), "{} problems:\n{}", problems.len(), problems.join("\n"));
}

//! The test data of Go's type checkers, in `$GOROOT/src/internal/types/testdata`. A file or a folder is one package.
//!
//! Its marks are written for a harness that differs from the compiler: it checks types after a syntax error, leaves labels
//! to the checker, and has settings and built-in functions of its own. So where gallop misses the marks, `go build` is
//! asked. If that misses them too, gallop must give the errors that it gives.

use super::marks::{Errors, Marks};
use super::module::Module;
use super::recipe::Recipe;
use super::{Failure, Runner, Test, errors};
use crate::tools::Compiler;
use anyhow::{Context, Result};
use std::fs;
use std::path::Path;

pub const DIR: &str = "src/internal/types/testdata";

pub fn find(root: &Path) -> Result<Vec<Test>> {
    let mut tests = Vec::new();
    for entry in walkdir::WalkDir::new(root).min_depth(2).max_depth(2).sort_by_file_name() {
        let path = entry?.into_path();
        let source = if path.is_file() { fs::read_to_string(&path)? } else { String::new() };
        let mut flags = source.lines().next().unwrap_or_default().split(' ');
        let go_version = flags.find_map(|flag| flag.strip_prefix("-lang=go")).map(String::from);
        let name = path.strip_prefix(root)?.to_string_lossy().into_owned();
        tests.push(Test { name, recipe: Recipe { go_version, ..Recipe::default() }, check });
    }
    Ok(tests)
}

fn check(runner: &Runner, test: &Test) -> Result<Option<Failure>> {
    let (module, mut marks) = (Module::for_packages(test)?, Marks::default());
    for entry in walkdir::WalkDir::new(runner.dir.join(&test.name)) {
        let path = entry?.into_path();
        if path.is_file() {
            module.add(test, Path::new("p"), &path, &fs::read(&path)?)?;
        }
    }
    for (name, source) in module.sources()? {
        marks.read_checkers(&name, &source)?;
    }
    let built = module.build(runner, test)?;
    let Some(failure) = errors::judge(&marks, &built) else { return Ok(None) };

    let mut go = runner.tools.toolchain(Compiler::Go);
    let by_go =
        runner.step(test, go.args(["build", "-gcflags=-e", "-o", "/dev/null", "./..."]).current_dir(module.dir()))?;
    (!by_go.timed_out()).then_some(()).context("go build timed out")?;
    let go_errors = Errors::parse(&by_go.output);
    if marks.judge(&go_errors).is_none() {
        return Ok(Some(failure));
    }
    runner.by_go.lock().expect("no thread has panicked").insert(test.name.clone());
    Ok(errors::judge(&marks.fitted_to(&go_errors)?, &built))
}

//! The tests that are built where they stand. One that runs must end with status 0, and print what is in its `.out` file, or
//! nothing if it has none.

use super::{Failure, Runner, Test};
use crate::{process, tools};
use anyhow::Result;
use std::fs;
use std::path::Path;
use std::process::Command;

/// Builds a program with the arguments that `sources` adds, runs it, and returns what it printed.
fn output_of(
    runner: &Runner,
    test: &Test,
    args: &[String],
    sources: impl FnOnce(&mut Command) -> &mut Command,
) -> Result<Result<Vec<u8>, Failure>> {
    let scratch = tools::scratch_dir()?;
    let program = scratch.path().join("test.exe");
    let mut build = runner.build(&program);
    if let Some(failure) = Failure::of_step("build", &runner.step(test, sources(&mut build))?) {
        return Ok(Err(failure));
    }
    let mut run = runner.tools.command(&program);
    let ran = runner.step(test, run.current_dir(build.get_current_dir().unwrap_or(&runner.dir)).args(args))?;
    Ok(Failure::of_step("run", &ran).map_or(Ok(ran.output), Err))
}

pub fn program(
    runner: &Runner,
    test: &Test,
    args: &[String],
    sources: impl FnOnce(&mut Command) -> &mut Command,
) -> Result<Option<Failure>> {
    let output = match output_of(runner, test, args, sources)? {
        Ok(output) => output,
        Err(failure) => return Ok(Some(failure)),
    };
    let expected = runner.dir.join(&test.name).with_extension("out");
    let want = if expected.exists() { fs::read(expected)? } else { Vec::new() };
    let difference = process::first_difference(&output, &want);
    Ok(difference.map(|difference| Failure::new(format!("output {difference}"), output)))
}

/// `// run`
pub fn file(runner: &Runner, test: &Test) -> Result<Option<Failure>> {
    program(runner, test, &test.recipe.args, |build| build.arg(&test.name).args(&test.recipe.files))
}

/// What a test that writes another prints.
pub fn printed(runner: &Runner, test: &Test) -> Result<Result<Vec<u8>, Failure>> {
    let files = test.recipe.files.iter().map(|file| file.trim_start_matches("./"));
    output_of(runner, test, &test.recipe.args, |build| build.arg(&test.name).args(files))
}

/// `// runoutput`: the test prints the program to run.
pub fn generated(runner: &Runner, test: &Test) -> Result<Option<Failure>> {
    let scratch = tools::scratch_dir()?;
    let source = scratch.path().join("generated.go");
    match printed(runner, test)? {
        Ok(text) => fs::write(&source, text)?,
        Err(failure) => return Ok(Some(failure)),
    }
    program(runner, test, &[], |build| build.arg(&source))
}

/// `// build`
pub fn build(runner: &Runner, test: &Test) -> Result<Option<Failure>> {
    let scratch = tools::scratch_dir()?;
    let is_main = fs::read(runner.dir.join(&test.name))?.windows(13).any(|text| text == b"\npackage main");
    let output = if is_main { scratch.path().join("test.exe") } else { Path::new("/dev/null").into() };
    Ok(Failure::of_step("build", &runner.step(test, runner.build(&output).arg(&test.name))?))
}

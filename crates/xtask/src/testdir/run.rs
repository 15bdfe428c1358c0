//! `// run`: the test builds, ends with status 0, and prints what is in its `.out` file, or nothing if it has none.

use super::{Failure, Runner, Test};
use crate::process;
use crate::tools::{self, Compiler};
use anyhow::Result;
use std::fs;

pub fn check(runner: &Runner, test: &Test) -> Result<Option<Failure>> {
    let scratch = tools::scratch_dir()?;
    let program = scratch.path().join("test.exe");
    let mut build = runner.tools.build(Compiler::Gallop);
    build.arg("-o").arg(&program).arg(&test.name).args(&test.recipe.files);
    if let Some(failure) = Failure::of_step("build", &runner.step(test, &mut build)?) {
        return Ok(Some(failure));
    }
    let ran = runner.step(test, runner.tools.command(&program).args(&test.recipe.args))?;
    if let Some(failure) = Failure::of_step("run", &ran) {
        return Ok(Some(failure));
    }
    let expected = runner.dir.join(&test.name).with_extension("out");
    let want = if expected.exists() { fs::read(expected)? } else { Vec::new() };
    let difference = process::first_difference(&ran.output, &want);
    Ok(difference.map(|difference| Failure { summary: format!("output {difference}"), output: ran.output }))
}

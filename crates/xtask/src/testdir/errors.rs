//! The tests of `$GOROOT/test` that must be refused, with the errors that their comments mark.

use super::marks::{Errors, Marks};
use super::module::{self, Module};
use super::{Failure, Runner, Test, run};
use crate::process::Finished;
use anyhow::Result;
use std::fs;
use std::path::Path;

/// Judges a build, whose status must also say whether it found errors.
pub fn judge(marks: &Marks, built: &Finished) -> Option<Failure> {
    match (built.status.code(), marks.are_of_errors()) {
        (Some(0), true) => Some(Failure::new("accepted".into(), built.output.clone())),
        (Some(0), false) | (Some(1), true) => marks.judge(&Errors::parse(&built.output)),
        _ => Failure::of_step("build", built),
    }
}

fn refused(runner: &Runner, test: &Test, module: &Module) -> Result<Option<Failure>> {
    let mut marks = Marks::default();
    for (name, source) in module.sources()? {
        marks.read_compilers(&name, &source)?;
    }
    Ok(judge(&marks, &module.build(runner, test)?))
}

fn refused_alone(runner: &Runner, test: &Test, source: &[u8]) -> Result<Option<Failure>> {
    let module = Module::for_packages(test)?;
    module.add(test, Path::new("p"), Path::new(&test.name), source)?;
    refused(runner, test, &module)
}

/// `// errorcheck`
pub fn file(runner: &Runner, test: &Test) -> Result<Option<Failure>> {
    refused_alone(runner, test, &fs::read(runner.dir.join(&test.name))?)
}

/// `// errorcheckoutput`: the test prints the file to refuse.
pub fn generated(runner: &Runner, test: &Test) -> Result<Option<Failure>> {
    match run::printed(runner, test)? {
        Ok(source) => refused_alone(runner, test, &source),
        Err(failure) => Ok(Some(failure)),
    }
}

/// `// errorcheckdir`
pub fn packages(runner: &Runner, test: &Test) -> Result<Option<Failure>> {
    refused(runner, test, &module::packages(runner, test)?.0)
}

/// `// errorcheckandrundir`: the last package does not need the one that is refused.
pub fn packages_and_run(runner: &Runner, test: &Test) -> Result<Option<Failure>> {
    let (module, main) = module::packages(runner, test)?;
    let refusal = refused(runner, test, &module)?;
    Ok(module.run(runner, test, &main)?.or(refusal))
}

//! A little of each suite that needs no download, for `make test`.
//!
//! Packages of `std` are run whole, so their totals must be those of the record. Of the other suites only some tests are
//! run, so those must just have no failure that the record does not explain.

use super::gotest::Subject;
use super::record::{Record, Results};
use super::{Suite, compile};
use crate::testdir;
use crate::tools::Tools;
use anyhow::Result;

/// One in this many tests is run, of each of these parts.
const TESTDIR_STEP: usize = 16;
const TESTDIR: [&str; 4] = ["run", "rundir", "compile", "compiledir"];

/// These are quick, and skip nothing, so `go` need not be asked.
const STD: [&str; 10] = [
    "context",
    "crypto/sha256",
    "encoding/binary",
    "encoding/json",
    "iter",
    "math",
    "slices",
    "strings",
    "sync",
    "unique",
];

/// These do not import the runtime, which takes long to compile.
const COMPILE: [&str; 5] = ["container/list", "internal/runtime/maps", "internal/strconv", "math", "unicode"];

pub fn run(tools: &Tools) -> Result<bool> {
    let mut complaints = 0;
    let mut judge = |suite: Suite, part: &str, log: String| {
        let known = Record::read(&suite.record_path())?.entry(part);
        let results = match suite {
            Suite::Std => Subject::std(tools, part).results(&log, &known)?,
            _ => Results::from_lines(&log),
        };
        let (entry, mut problems) = known.judge(&results);
        if suite == Suite::Std && entry.passed < known.passed {
            problems.push(format!("{} passed before", known.passed));
        }
        println!("{}:{part}: {}", suite.name(), entry.totals());
        problems.iter().for_each(|problem| println!("    FAIL {problem}"));
        complaints += problems.len();
        anyhow::Ok(())
    };
    for part in TESTDIR {
        judge(Suite::Testdir, part, testdir::verdicts(tools, part, TESTDIR_STEP)?)?;
    }
    for package in STD {
        judge(Suite::Std, package, Subject::std(tools, package).run()?)?;
    }
    judge(Suite::Compile, compile::PART, compile::verdicts(tools, &COMPILE)?)?;
    println!("{complaints} new failures");
    Ok(complaints == 0)
}

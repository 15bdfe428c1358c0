//! How the two suites fall into the parts of their records. A part gives a line for each test: its name, and after a tab
//! what went wrong, if anything did.
//!
//! An error test is in one part for its lines. If those are right, it is in another for its wording as well.

use super::recipe::Exclusion;
use super::{ACTIONS, Failure, Runner, Test};
use crate::conformance;
use crate::tools::Tools;
use anyhow::Result;
use pico_args::Arguments;
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

const WORDING: &str = "wording";

/// The parts for the tests that are not plain.
const OTHERS: [(&str, Exclusion); 3] = [
    ("flags-ignored", Exclusion::Flags),
    ("gc-diagnostics", Exclusion::Diagnostics),
    ("go-command", Exclusion::RunsGo),
];

/// Those that start with `as-go` have the packages that are judged by what `go` prints.
pub const TYPES_PARTS: [&str; 4] = ["marked-lines", "marked-wording", "as-go-lines", "as-go-wording"];

pub fn parts() -> impl Iterator<Item = &'static str> {
    ACTIONS.into_iter().map(|(action, _)| action).chain([WORDING]).chain(OTHERS.map(|(part, _)| part))
}

/// The outcome of a test, and whether `go` was its judge. It is run once, however many parts it is in.
fn outcome(runner: &Runner, test: &Test) -> Result<(Option<Failure>, bool)> {
    static OUTCOMES: Mutex<BTreeMap<PathBuf, (Option<Failure>, bool)>> = Mutex::new(BTreeMap::new());
    let (outcomes, path) = (|| OUTCOMES.lock().expect("no thread has panicked"), runner.dir.join(&test.name));
    if let Some(known) = outcomes().get(&path) {
        return Ok(known.clone());
    }
    let failure = runner.check(test)?;
    let by_go = runner.by_go.lock().expect("no thread has panicked").contains(&test.name);
    Ok(outcomes().entry(path).or_insert((failure, by_go)).clone())
}

/// Empty if the test has no place in a part about wording.
fn line(runner: &Runner, test: &Test, of_wording: bool) -> Result<String> {
    Ok(match outcome(runner, test)?.0 {
        Some(failure) if failure.only_wording == of_wording => {
            format!("{}\t{}\n", test.name, failure.summary.replace('\n', " "))
        }
        Some(_) if of_wording => String::new(),
        _ => format!("{}\n", test.name),
    })
}

/// Runs one in `step` of the tests in a part of `$GOROOT/test`.
pub fn verdicts(tools: &Tools, part: &str, step: usize) -> Result<String> {
    let (runner, mut tests) = Runner::with_tests(tools, false)?;
    tests.retain(|Test { recipe, .. }| match recipe.exclusion {
        Some(why) => OTHERS.contains(&(part, why)),
        None => recipe.action == part || part == WORDING && recipe.action.starts_with("errorcheck"),
    });
    let verdict = |test: &Test| match test.recipe.exclusion {
        None | Some(Exclusion::Flags) => line(&runner, test, part == WORDING),
        Some(why) => Ok(format!("{}\tn/a: {}\n", test.name, why.describe())),
    };
    tests.par_iter().step_by(step).map(verdict).collect()
}

/// Runs a part of the type checkers' test data.
pub fn types_verdicts(tools: &Tools, part: &str) -> Result<String> {
    let (runner, tests) = Runner::with_tests(tools, true)?;
    let verdict = |test: &Test| {
        let line = line(&runner, test, part.ends_with(WORDING))?;
        Ok(if outcome(&runner, test)?.1 == part.starts_with("as-go") { line } else { String::new() })
    };
    tests.par_iter().map(verdict).collect()
}

/// Runs one in `step` of the tests of both suites that only build a wrong program. Gives how many that was, and the
/// failures that the records do not explain.
pub fn slice_of_error_tests(gallop: &Path, step: usize) -> Result<(usize, Vec<String>)> {
    let tools = Tools::find(&mut Arguments::from_vec(vec!["--gallop".into(), gallop.into()]))?;
    let (is_known, mut log) = (conformance::known_failures()?, Vec::new());
    for of_types in [false, true] {
        let (runner, mut tests) = Runner::with_tests(&tools, of_types)?;
        tests.retain(|Test { recipe, .. }| {
            of_types || recipe.exclusion.is_none() && ["errorcheck", "errorcheckdir"].contains(&recipe.action.as_str())
        });
        let run = |test: &Test| {
            let failure = runner.check(test)?.filter(|_| !is_known(&test.name));
            Ok(failure.map(|failure| format!("{}: {}", test.name, failure.summary)))
        };
        log.extend(tests.par_iter().step_by(step).map(run).collect::<Result<Vec<_>>>()?);
    }
    Ok((log.len(), log.into_iter().flatten().collect()))
}

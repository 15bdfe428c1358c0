//! Runs the tests of `$GOROOT/test`, and those of Go's type checkers, where they are installed.
//!
//! The first comment of each test is a recipe, which starts with an action. A [`Check`] carries out one action; finding,
//! selecting, scheduling and reporting are shared. The full output of each failure stays in `target/xtask/run/`
//! until the test passes, and those logs are also the list that `--failed` reads.

mod errors;
mod marks;
mod module;
mod parts;
mod recipe;
mod run;
mod types;

pub use parts::{TYPES_PARTS, parts, slice_of_error_tests, types_verdicts, verdicts};

use crate::process::{self, Finished};
use crate::tools::{self, Tools};
use crate::{Filter, conformance, isolate};
use anyhow::{Context, Result, bail};
use pico_args::Arguments;
use rayon::prelude::*;
use recipe::{Exclusion, Recipe};
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::time::Instant;

/// The folders that Go's own runner looks in.
const DIRS: &str = ". abi arenas chan codegen dwarf fixedbugs interface internal/runtime/sys ken simd syntax typeparam \
    typeparam/mdempsky";

/// The default for [`Runner::timeout`].
const TIMEOUT: u32 = 60;

/// Carries out one action. An error is a fault of the runner or the machine, and stops the whole run.
type Check = fn(&Runner, &Test) -> Result<Option<Failure>>;

const ACTIONS: [(&str, Check); 13] = [
    ("run", run::file),
    ("runoutput", run::generated),
    ("build", run::build),
    ("compile", module::compile_file),
    ("compiledir", module::compile_packages),
    ("rundir", module::run_packages),
    ("runindir", module::run_tree),
    ("builddir", module::compile_tree),
    ("buildrundir", module::run_tree),
    ("errorcheck", errors::file),
    ("errorcheckdir", errors::packages),
    ("errorcheckandrundir", errors::packages_and_run),
    ("errorcheckoutput", errors::generated),
];

struct Test {
    /// The path from [`Runner::dir`].
    name: String,
    recipe: Recipe,
    check: Check,
}

#[derive(Clone)]
struct Failure {
    summary: String,
    output: Vec<u8>,
    /// A wrong program was refused on the right lines.
    only_wording: bool,
}

impl Failure {
    fn new(summary: String, output: Vec<u8>) -> Failure {
        Failure { summary, output, only_wording: false }
    }

    /// The failure of one step of a test, if it did not succeed.
    fn of_step(step: &str, finished: &Finished) -> Option<Failure> {
        let how = if finished.timed_out() { "timed out".into() } else { finished.status.to_string() };
        (!finished.status.success()).then(|| {
            Failure::new(
                format!("{step} ({how}): {}", process::telling_line(&finished.output)),
                finished.output.clone(),
            )
        })
    }
}

struct Runner {
    tools: Tools,
    /// The folder of the suite.
    dir: PathBuf,
    /// Seconds for each step of a test whose recipe sets no limit.
    timeout: u32,
    /// The tests that have been judged by what `go` prints for them.
    by_go: Mutex<BTreeSet<String>>,
}

impl Runner {
    /// A runner for the test data of the type checkers, or else for `$GOROOT/test`, with all its tests.
    fn with_tests(tools: &Tools, of_types: bool) -> Result<(Runner, Vec<Test>)> {
        let dir = tools.goroot.join(if of_types { types::DIR } else { "test" });
        let tests = if of_types { types::find(&dir)? } else { find(&dir)? };
        Ok((Runner { tools: tools.clone(), dir, timeout: TIMEOUT, by_go: Mutex::default() }, tests))
    }

    fn check(&self, test: &Test) -> Result<Option<Failure>> {
        (test.check)(self, test).with_context(|| test.name.clone())
    }

    /// The start of a build that generates and verifies all of the test's code, reachable or not.
    fn build(&self, output: &Path) -> Command {
        let mut build = self.tools.build(tools::Compiler::Gallop);
        build.env("GALLOP_COMPILE_ALL", "1").env("GALLOP_VERIFY", "1").arg("-o").arg(output);
        build
    }

    /// Runs one step of a test, by default in the working directory that tests expect.
    fn step(&self, test: &Test, command: &mut Command) -> Result<Finished> {
        let dir = command.get_current_dir().unwrap_or(&self.dir).to_owned();
        command.current_dir(&dir).env("PWD", &dir).env("GODEBUG", &test.recipe.godebug);
        process::capture(command, test.recipe.timeout.unwrap_or(self.timeout))
    }
}

pub fn main(mut args: Arguments) -> Result<bool> {
    let tools = Tools::find(&mut args)?;
    let jobs = args.opt_value_from_str("--jobs")?.map_or(0, NonZero::get);
    let timeout = args.opt_value_from_str("--timeout")?.map_or(TIMEOUT, NonZero::get);
    let (only_failed, only_list) = (args.contains("--failed"), args.contains("--list"));
    let action: Option<String> = args.opt_value_from_str("--action")?;
    let filter = Filter::from_rest(args)?;

    let of_types = action.as_deref() == Some("types");
    let (mut runner, mut all) = Runner::with_tests(&tools, of_types)?;
    runner.timeout = timeout;
    all.retain(|test| of_types || action.as_ref().is_none_or(|action| *action == test.recipe.action));
    let is_known = conformance::known_failures()?;
    let logs = tools::state_dir()?.join("run");
    let log_of = |test: &Test| logs.join(&test.name).with_extension("log");
    let (mut tests, mut left_out) = (Vec::new(), BTreeMap::<Exclusion, usize>::new());
    for test in filter.select(all, |test| &test.name)? {
        match test.recipe.exclusion.filter(|&why| why != Exclusion::Flags) {
            Some(exclusion) => *left_out.entry(exclusion).or_default() += 1,
            None if only_failed && !log_of(&test).exists() => {}
            None => tests.push(test),
        }
    }
    let report_left_out = || left_out.iter().for_each(|(why, count)| eprintln!("left out {count}: {}", why.describe()));
    if only_list {
        tests.iter().for_each(|test| println!("{}", test.name));
        report_left_out();
        return Ok(true);
    }

    isolate::after(|| runner.tools.build_gallop())?;
    let start = Instant::now();
    let run_one = |test: &Test| {
        let failure = runner.check(test)?;
        record(test, failure.as_ref(), is_known(&test.name), &log_of(test))?;
        Ok(failure.map(|_| is_known(&test.name)))
    };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs).build()?;
    let outcomes = pool.install(|| tests.iter().par_bridge().map(run_one).collect::<Result<Vec<_>>>())?;
    let count = |wanted| outcomes.iter().filter(|&&outcome| outcome == wanted).count();
    let (passed, known, failed) = (count(None), count(Some(true)), count(Some(false)));

    report_left_out();
    let (total, seconds) = (tests.len(), start.elapsed().as_secs());
    let percent = if total == 0 { 100.0 } else { 100.0 * passed as f64 / total as f64 };
    println!("{passed} of {total} passed ({percent:.1}%), {known} are in the record, {failed} failed, in {seconds} s");
    if passed < total {
        println!("the output of each failure is under {}", logs.display());
    }
    Ok(failed == 0)
}

/// Every test of `$GOROOT/test`, sorted by name.
fn find(root: &Path) -> Result<Vec<Test>> {
    let mut tests = Vec::new();
    for dir in DIRS.split(' ') {
        let unreadable = || format!("cannot read {} (Go's archives from go.dev/dl have it)", root.join(dir).display());
        for entry in fs::read_dir(root.join(dir)).with_context(unreadable)? {
            let path = entry?.path();
            if path.extension().is_some_and(|extension| extension == "go") && path.is_file() {
                let name = path.strip_prefix(root)?.to_string_lossy().into_owned();
                let recipe = Recipe::read(&String::from_utf8_lossy(&fs::read(&path)?)).context(name.clone())?;
                let known = ACTIONS.into_iter().find(|(action, _)| *action == recipe.action);
                let unknown: Check = |_, test| bail!("unknown action {}", test.recipe.action);
                tests.push(Test { name, recipe, check: known.map_or(unknown, |(_, check)| check) });
            }
        }
    }
    tests.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(tests)
}

fn record(test: &Test, failure: Option<&Failure>, is_known: bool, log: &Path) -> Result<()> {
    if let Some(failure) = failure {
        println!("{} {}: {}", if is_known { "known" } else { "FAIL" }, test.name, failure.summary);
        fs::create_dir_all(log.parent().context("a log has a folder")?)?;
        fs::write(log, [failure.summary.as_bytes(), b"\n\n", &failure.output].concat())?;
    } else if log.exists() {
        fs::remove_file(log)?;
    }
    Ok(())
}

//! Runs the tests of `$GOROOT/test` where they are installed.
//!
//! The first comment of each test is a recipe, which starts with an action. A [`Check`] carries out one action; finding,
//! selecting, scheduling and reporting are shared. The full output of each failure stays in `target/xtask/run/`
//! until the test passes, and those logs are also the list that `--failed` reads.

mod module;
mod recipe;
mod run;

use crate::process::{self, Finished};
use crate::tools::{self, Tools};
use crate::{Filter, isolate};
use anyhow::{Context, Result};
use pico_args::Arguments;
use rayon::prelude::*;
use recipe::{Exclusion, Recipe};
use std::collections::BTreeMap;
use std::fs;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

/// The folders that Go's own runner looks in.
const DIRS: &str = ". abi arenas chan codegen dwarf fixedbugs interface internal/runtime/sys ken simd syntax typeparam \
    typeparam/mdempsky";

/// The default for [`Runner::timeout`].
const TIMEOUT: u32 = 60;

/// Carries out one action. An error is a fault of the runner or the machine, and stops the whole run.
type Check = fn(&Runner, &Test) -> Result<Option<Failure>>;

const ACTIONS: [(&str, Check); 9] = [
    ("run", run::file),
    ("runoutput", run::generated),
    ("build", run::build),
    ("compile", module::compile_file),
    ("compiledir", module::compile_packages),
    ("rundir", module::run_packages),
    ("runindir", module::run_tree),
    ("builddir", module::compile_tree),
    ("buildrundir", module::run_tree),
];

struct Test {
    /// The path from `$GOROOT/test`.
    name: String,
    recipe: Recipe,
    check: Check,
}

struct Failure {
    summary: String,
    output: Vec<u8>,
}

impl Failure {
    /// The failure of one step of a test, if it did not succeed.
    fn of_step(step: &str, finished: &Finished) -> Option<Failure> {
        let how = if finished.timed_out() { "timed out".into() } else { finished.status.to_string() };
        (!finished.status.success()).then(|| Failure {
            summary: format!("{step} ({how}): {}", process::telling_line(&finished.output)),
            output: finished.output.clone(),
        })
    }
}

struct Runner {
    tools: Tools,
    /// `$GOROOT/test`.
    dir: PathBuf,
    /// Seconds for each step of a test whose recipe sets no limit.
    timeout: u32,
}

impl Runner {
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

    let runner = Runner { dir: tools.goroot.join("test"), tools, timeout };
    let logs = tools::state_dir()?.join("run");
    let log_of = |test: &Test| logs.join(&test.name).with_extension("log");
    let (mut tests, mut left_out) = (Vec::new(), BTreeMap::<Exclusion, usize>::new());
    for test in filter.select(find(&runner.dir, action.as_deref())?, |test| &test.name)? {
        match test.recipe.exclusion {
            Some(exclusion) => *left_out.entry(exclusion).or_default() += 1,
            None if only_failed && !log_of(&test).exists() => {}
            None => tests.push(test),
        }
    }
    let report_left_out = || left_out.iter().for_each(|(why, count)| eprintln!("left out: {count} {}", why.describe()));
    if only_list {
        tests.iter().for_each(|test| println!("{}", test.name));
        report_left_out();
        return Ok(true);
    }

    isolate::after(|| runner.tools.build_gallop())?;
    let start = Instant::now();
    let run_one = |test: &Test| {
        let failure = (test.check)(&runner, test).with_context(|| test.name.clone())?;
        record(test, failure.as_ref(), &log_of(test))?;
        Ok(usize::from(failure.is_none()))
    };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs).build()?;
    let passed = pool.install(|| tests.iter().par_bridge().map(run_one).sum::<Result<usize>>())?;

    report_left_out();
    let (total, seconds) = (tests.len(), start.elapsed().as_secs());
    let percent = if total == 0 { 100.0 } else { 100.0 * passed as f64 / total as f64 };
    println!("{passed} of {total} passed ({percent:.1}%), {} failed, in {seconds} s", total - passed);
    if passed < total {
        println!("the output of each failure is under {}", logs.display());
    }
    Ok(passed == total)
}

pub fn actions() -> [&'static str; ACTIONS.len()] {
    ACTIONS.map(|(action, _)| action)
}

/// Runs the plain tests of one action. Gives a line for each: its name, and after a tab what went wrong, if anything did.
pub fn verdicts(tools: &Tools, action: &str, step: usize) -> Result<String> {
    let runner = Runner { dir: tools.goroot.join("test"), tools: tools.clone(), timeout: TIMEOUT };
    let line = |test: &Test| match (test.check)(&runner, test).with_context(|| test.name.clone())? {
        Some(failure) => Ok(format!("{}\t{}\n", test.name, failure.summary.replace('\n', " "))),
        None => Ok(format!("{}\n", test.name)),
    };
    find(&runner.dir, Some(action))?
        .par_iter()
        .step_by(step)
        .filter(|test| test.recipe.exclusion.is_none())
        .map(line)
        .collect()
}

/// The tests with any action that is known here, or with only one, sorted by name.
fn find(root: &Path, only: Option<&str>) -> Result<Vec<Test>> {
    let mut tests = Vec::new();
    for dir in DIRS.split(' ') {
        let unreadable = || format!("cannot read {} (Go's archives from go.dev/dl have it)", root.join(dir).display());
        for entry in fs::read_dir(root.join(dir)).with_context(unreadable)? {
            let path = entry?.path();
            if path.extension().is_some_and(|extension| extension == "go") && path.is_file() {
                let name = path.strip_prefix(root)?.to_string_lossy().into_owned();
                let source = String::from_utf8_lossy(&fs::read(&path)?).into_owned();
                for (action, check) in ACTIONS.into_iter().filter(|(action, _)| only.is_none_or(|only| only == *action))
                {
                    let recipe = Recipe::read(&source, action).context(name.clone())?;
                    tests.extend(recipe.map(|recipe| Test { name: name.clone(), recipe, check }));
                }
            }
        }
    }
    tests.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(tests)
}

fn record(test: &Test, failure: Option<&Failure>, log: &Path) -> Result<()> {
    if let Some(failure) = failure {
        println!("FAIL {}: {}", test.name, failure.summary);
        fs::create_dir_all(log.parent().context("a log has a folder")?)?;
        fs::write(log, [failure.summary.as_bytes(), b"\n\n", &failure.output].concat())?;
    } else if log.exists() {
        fs::remove_file(log)?;
    }
    Ok(())
}

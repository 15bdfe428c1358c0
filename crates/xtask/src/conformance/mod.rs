//! Runs the outside suites, and compares their results with the records in `conformance/`.
//!
//! A suite is made of parts, such as one package or one library. A part is run whole or not at all, so its totals in the
//! record always come from one complete run. What each part printed stays in `target/xtask/conformance/`.

mod compile;
mod events;
mod gotest;
mod record;
mod shadow;
mod slice;

use crate::tools::{self, Tools};
use crate::{Filter, isolate, testdir};
use anyhow::{Context, Result, ensure};
use gotest::Subject;
use pico_args::Arguments;
use record::{Record, Results};
use std::fs;
use std::path::PathBuf;

#[derive(Clone, Copy, PartialEq)]
enum Suite {
    Testdir,
    Types,
    Libraries,
    Compile,
    Std,
}

struct Part {
    suite: Suite,
    /// The name in the suite's record.
    name: String,
    /// `suite:name`, which filters are matched with.
    label: String,
}

impl Suite {
    const ALL: [Suite; 5] = [Suite::Testdir, Suite::Types, Suite::Libraries, Suite::Compile, Suite::Std];

    fn name(self) -> &'static str {
        match self {
            Suite::Testdir => "testdir",
            Suite::Types => "types",
            Suite::Libraries => "libraries",
            Suite::Compile => "compile",
            Suite::Std => "std",
        }
    }

    fn parts(self, tools: &Tools) -> Result<Vec<Part>> {
        let names = match self {
            Suite::Testdir => testdir::parts().map(String::from).collect(),
            Suite::Types => testdir::TYPES_PARTS.map(String::from).into(),
            Suite::Libraries => gotest::libraries(tools)?,
            Suite::Compile => vec![compile::PART.into()],
            Suite::Std => gotest::std_packages(tools)?,
        };
        Ok(names.into_iter().map(|name| Part { suite: self, label: format!("{}:{name}", self.name()), name }).collect())
    }

    fn record_path(self) -> PathBuf {
        tools::checkout().join("conformance").join(self.name()).with_extension("txt")
    }
}

impl Part {
    /// Runs the part, and gives what it printed.
    fn run(&self, tools: &Tools) -> Result<String> {
        match self.suite {
            Suite::Testdir => testdir::verdicts(tools, &self.name, 1),
            Suite::Types => testdir::types_verdicts(tools, &self.name),
            Suite::Compile => compile::verdicts(tools, &["std"]),
            Suite::Libraries => Subject::library(tools, &self.name)?.run(),
            Suite::Std => Subject::std(tools, &self.name).run(),
        }
    }

    fn log_path(&self) -> Result<PathBuf> {
        let dir = tools::state_dir()?.join("conformance").join(self.suite.name());
        fs::create_dir_all(&dir)?;
        Ok(dir.join(format!("{}.log", self.name.replace('/', "_"))))
    }
}

/// Tells whether the records explain why a test of `$GOROOT/test` or of the type checkers fails.
pub fn known_failures() -> Result<impl Fn(&str) -> bool + Sync> {
    let records = [Record::read(&Suite::Testdir.record_path())?, Record::read(&Suite::Types.record_path())?];
    Ok(move |test: &str| records.iter().any(|record| record.excuses(test)))
}

pub fn main(mut args: Arguments) -> Result<bool> {
    let tools = Tools::find(&mut args)?;
    if args.contains("--slice") {
        ensure!(args.finish().is_empty(), "--slice takes no option but --gallop");
        isolate::after(|| tools.build_gallop())?;
        return slice::run(&tools);
    }
    let (update, reuse) = (args.contains("--update"), args.contains("--reuse"));
    let filter = Filter::from_rest(args)?;
    let all = Suite::ALL.into_iter().map(|suite| suite.parts(&tools)).collect::<Result<Vec<_>>>()?;
    let parts = filter.select(all.into_iter().flatten(), |part| &part.label)?;
    isolate::after(|| {
        let mut libraries = parts.iter().filter(|part| part.suite == Suite::Libraries);
        libraries.try_for_each(|part| Subject::library(&tools, &part.name).map(drop))?;
        tools.build_gallop()
    })?;

    let mut complaints = 0;
    for part in &parts {
        let log_path = part.log_path()?;
        if !(reuse && log_path.exists()) {
            fs::write(&log_path, part.run(&tools).context(part.label.clone())?)?;
        }
        let log = fs::read_to_string(&log_path)?;
        let record_path = part.suite.record_path();
        let mut record = Record::read(&record_path)?;
        let known = record.entry(&part.name);
        let results = match part.suite {
            Suite::Testdir | Suite::Types | Suite::Compile => Results::from_lines(&log),
            Suite::Libraries => Subject::library(&tools, &part.name)?.results(&log, &known)?,
            Suite::Std => Subject::std(&tools, &part.name).results(&log, &known)?,
        };
        let (entry, mut problems) = known.judge(&results);
        println!("{}: {}", part.label, entry.totals());
        if update {
            record.set(&part.name, entry);
            record.write(&record_path)?;
        } else if entry.passed < known.passed {
            problems.push(format!("{} passed before", known.passed));
        } else if entry != known && problems.is_empty() {
            println!("    differs from the record, with no new failure: run with --update");
        }
        problems.iter().for_each(|problem| println!("    FAIL {problem}"));
        complaints += problems.len();
    }
    println!("{} parts, {complaints} new failures", parts.len());
    Ok(complaints == 0)
}

//! The suites that are run by `test -short`: the standard library, and other people's libraries.
//!
//! `go` is asked about each test or subtest that does not pass under gallop, and only about those. Its answers are kept.
//! Subtests are judged but not counted, since their number often depends on the machine.

use super::events::{self, Outcome, Outcomes};
use super::record::{Entry, Results, Verdict};
use super::shadow;
use crate::process;
use crate::tools::{self, Tools};
use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::process::Command;

const SECONDS: u32 = 3600;

/// Libraries whose tests need to be in the main module: for its version, its `GODEBUG` defaults or its requirements.
const AS_MAIN_MODULE: [&str; 3] =
    ["github.com/spf13/cobra", "github.com/stretchr/testify", "github.com/tetratelabs/wazero"];

/// A test that has more subtests in question is run whole, which keeps the `-run` pattern short.
const MOST_SUBTESTS: usize = 20;

/// The module that pins the libraries.
pub fn module_dir() -> PathBuf {
    tools::checkout().join("conformance/libraries")
}

/// The modules that are required directly.
pub fn libraries(tools: &Tools) -> Result<Vec<String>> {
    let text = process::stdout(tools.real("go").args(["mod", "edit", "-json"]).current_dir(module_dir()), SECONDS)?;
    let module: Value = serde_json::from_str(&text)?;
    let required = module["Require"].as_array().context("go.mod requires nothing")?;
    let direct = required.iter().filter(|module| module["Indirect"] != true);
    Ok(direct.filter_map(|module| module["Path"].as_str().map(String::from)).collect())
}

/// Those that have tests.
pub fn std_packages(tools: &Tools) -> Result<Vec<String>> {
    let format = "{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}}{{end}}";
    let text = process::stdout(tools.real("go").args(["list", "-f", format, "std"]), SECONDS)?;
    Ok(text.lines().map(String::from).collect())
}

/// Some packages, and where they are tested.
pub struct Subject {
    tools: Tools,
    dir: PathBuf,
    pattern: String,
}

impl Subject {
    pub fn std(tools: &Tools, package: &str) -> Subject {
        Subject { tools: tools.clone(), dir: module_dir(), pattern: package.into() }
    }

    /// Downloads the library if need be. Its copy is writable, since many tests write beside their source.
    pub fn library(tools: &Tools, module: &str) -> Result<Subject> {
        let mut tools = tools.clone();
        tools.own_modules = true;
        let (mut dir, pattern) = (module_dir(), format!("{module}/..."));
        tools.download(&dir, &pattern)?;
        if AS_MAIN_MODULE.contains(&module) {
            let mut list = tools.real("go");
            list.args(["list", "-m", "-f", "{{.Dir}}", module]).current_dir(&dir);
            dir = process::stdout(&list, SECONDS)?.trim_end().into();
            tools.download(&dir, &pattern)?;
        }
        Ok(Subject { tools, dir, pattern })
    }

    /// Gives the events of gallop's run.
    pub fn run(&self) -> Result<String> {
        self.events(shadow::gallop(&self.tools)?, &[&self.pattern])
    }

    fn events(&self, mut toolchain: Command, args: &[&str]) -> Result<String> {
        toolchain.args(["test", "-short", "-json", "-vet=off", "-count=1"]).args(args);
        toolchain.env("GOPROXY", "off").current_dir(&self.dir);
        // The namespace makes us root. Tests would then try what only the real root can do.
        let as_plain_user = process::under("unshare", &["--map-user=1000", "--map-group=1000"], &toolchain);
        let ran = process::output(&as_plain_user, SECONDS)?;
        let finished = matches!(ran.status.code(), Some(0 | 1)) && !ran.stdout.is_empty();
        let said = process::shorten(&ran.stderr);
        ensure!(finished, "{}: {}: {said}", process::command_line(&toolchain), ran.status);
        Ok(String::from_utf8(ran.stdout)?)
    }

    pub fn results(&self, log: &str, known: &Entry) -> Result<Results> {
        let mut results = Results::default();
        for (package, mut ours) in events::read(log)? {
            let name = |test: &str| if test.is_empty() { package.clone() } else { format!("{package}.{test}") };
            let applies = |test: &str| !known.is_not_applicable(&name(test));
            ours.retain(|test, _| ancestors(test).all(applies));
            let questions = ours.iter().filter(|(test, outcome)| match outcome {
                Outcome::Skipped(_) if test.is_empty() => false,
                _ => **outcome != Outcome::Passed && applies(test),
            });
            let theirs = self.ask_go(&package, &Vec::from_iter(questions.map(|(test, _)| test.as_str())))?;
            results.0.extend(compare(&ours, &theirs).map(|(test, verdict)| (name(test), verdict)));
        }
        Ok(results)
    }

    /// How `tests` end under `go`. Those that it does not run are left out.
    fn ask_go(&self, package: &str, tests: &[&str]) -> Result<Outcomes> {
        let path = self.answers_path(package)?;
        let mut answers: BTreeMap<String, Option<Outcome>> =
            if path.exists() { serde_json::from_slice(&fs::read(&path)?)? } else { BTreeMap::new() };
        let new = Vec::from_iter(tests.iter().copied().filter(|test| !answers.contains_key(*test)));
        if !new.is_empty() {
            let run = |only: &str| -> Result<_> {
                let log = self.events(self.tools.real("go"), &["-run", only, package])?;
                Ok(events::read(&log)?.remove(package).unwrap_or_default())
            };
            let mut seen = run(&run_pattern(&new))?;
            // A test that another one starts, or that comes after a crash, is not seen when it is asked for alone.
            if new.iter().any(|test| !test.is_empty() && !test.contains('/') && !seen.contains_key(*test)) {
                seen = run("")?;
            }
            answers.extend(new.into_iter().map(|test| (test.into(), seen.remove(test))));
            fs::write(&path, serde_json::to_vec_pretty(&answers)?)?;
        }
        Ok(answers.into_iter().filter_map(|(test, outcome)| Some((test, outcome?))).collect())
    }

    /// Answers hold for one Go release and, outside `std`, one set of pinned versions.
    fn answers_path(&self, package: &str) -> Result<PathBuf> {
        let mut pins = DefaultHasher::new();
        if self.tools.own_modules {
            fs::read(module_dir().join("go.mod"))?.hash(&mut pins);
        }
        let dir = tools::state_dir()?.join(format!("answers/{}-{:x}", self.tools.go_version, pins.finish()));
        fs::create_dir_all(&dir)?;
        Ok(dir.join(format!("{}.json", package.replace('/', "_"))))
    }
}

/// The names of the tests that a subtest is in.
fn ancestors(test: &str) -> impl Iterator<Item = &str> {
    test.match_indices('/').map(|(at, _)| &test[..at])
}

/// A `-run` pattern for `tests`. One that fails is run with all of its subtests.
fn run_pattern(tests: &[&str]) -> String {
    let mut by_top = BTreeMap::<&str, BTreeSet<&str>>::new();
    for test in tests {
        by_top.entry(ancestors(test).next().unwrap_or(test)).or_default().insert(test);
    }
    if by_top.contains_key("") {
        return String::new();
    }
    let quote = |c: char| if r"\.+*?()|[]{}^$".contains(c) { format!("\\{c}") } else { c.into() };
    let exactly = |test: &str| format!("^{}$", String::from_iter(test.chars().map(quote)).replace('/', "$/^"));
    let wanted = by_top.into_iter().flat_map(|(top, tests)| {
        if tests.contains(top) || tests.len() > MOST_SUBTESTS { BTreeSet::from([top]) } else { tests }
    });
    Vec::from_iter(wanted.map(exactly)).join("|")
}

/// A verdict for each top-level test. Where subtests differ from `go`'s, the innermost of those stand in its place.
fn compare<'a>(ours: &'a Outcomes, theirs: &Outcomes) -> impl Iterator<Item = (&'a str, Verdict)> {
    let verdict = |test: &str, outcome: &Outcome| match (outcome, theirs.get(test)) {
        (Outcome::Passed, _) => Verdict::Passed,
        (Outcome::Skipped(_), None | Some(Outcome::Skipped(_))) => Verdict::Skipped,
        (Outcome::Skipped(why), Some(_)) => Verdict::Failed(format!("skips, but not under go: {why}")),
        (Outcome::Failed(_), Some(Outcome::Failed(why))) => Verdict::FailedUnderGoToo(why.clone()),
        (Outcome::Failed(why), _) => Verdict::Failed(why.clone()),
    };
    let all = Vec::from_iter(ours.iter().map(|(test, outcome)| (test.as_str(), verdict(test, outcome))));
    let differs = |verdict: &Verdict| matches!(verdict, Verdict::Failed(_));
    let replaced = BTreeSet::from_iter(all.iter().filter(|one| differs(&one.1)).flat_map(|one| ancestors(one.0)));
    all.into_iter().filter(move |(test, verdict)| !replaced.contains(test) && (!test.contains('/') || differs(verdict)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outcomes(text: &str) -> Outcomes {
        let one = |word: &str| match word.split_at(1) {
            ("+", test) => (test.into(), Outcome::Passed),
            ("~", test) => (test.into(), Outcome::Skipped("idle".into())),
            (_, test) => (test.into(), Outcome::Failed("boom".into())),
        };
        text.split(' ').map(one).collect()
    }

    #[test]
    fn skips_and_subtests_are_compared_with_go() {
        let ours = outcomes("~A ~B +C ~C/x +C/y !D !D/x !D/y !E !E/x +F ~F/x");
        let theirs = outcomes("~A +B +C/x !D !D/x +D/y !E !E/x ~F/x");
        let skips = || Verdict::Failed("skips, but not under go: idle".into());
        let want = [
            ("A", Verdict::Skipped),
            ("B", skips()),
            ("C/x", skips()),
            ("D/y", Verdict::Failed("boom".into())),
            ("E", Verdict::FailedUnderGoToo("boom".into())),
            ("F", Verdict::Passed),
        ];
        assert_eq!(Vec::from_iter(compare(&ours, &theirs)), want);
    }

    #[test]
    fn go_is_asked_for_no_more_than_is_in_question() {
        assert_eq!(run_pattern(&["A", "A/x", "B/f(1)/y"]), r"^A$|^B$/^f\(1\)$/^y$");
        assert_eq!(run_pattern(&["", "A"]), "");
    }
}

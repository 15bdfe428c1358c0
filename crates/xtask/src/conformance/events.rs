//! Reads the output of `test -json`.

use crate::process;
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;

/// How a test ended, with the line that best says why.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Outcome {
    Passed,
    Skipped(String),
    Failed(String),
}

/// By test or subtest. The empty name stands for a package that has no test, or fails without one failing.
pub type Outcomes = BTreeMap<String, Outcome>;

#[derive(Default)]
struct Seen {
    /// The last of `pass`, `skip` and `fail`.
    end: String,
    output: String,
}

/// By package.
pub fn read(log: &str) -> Result<BTreeMap<String, Outcomes>> {
    let mut packages = BTreeMap::<String, BTreeMap<String, Seen>>::new();
    for line in log.lines() {
        let event: Value = serde_json::from_str(line).with_context(|| format!("not an event: {line}"))?;
        let [package, test, action, output] =
            ["Package", "Test", "Action", "Output"].map(|field| event[field].as_str().unwrap_or_default());
        if package.is_empty() {
            continue;
        }
        let seen = packages.entry(package.into()).or_default().entry(test.into()).or_default();
        seen.output += output;
        if matches!(action, "pass" | "skip" | "fail") {
            seen.end = action.into();
        }
    }
    Ok(packages.into_iter().map(|(package, tests)| (package, outcomes(tests))).collect())
}

fn outcomes(mut tests: BTreeMap<String, Seen>) -> Outcomes {
    let whole = tests.remove("").unwrap_or_default();
    let outcome = |seen: &Seen| match seen.end.as_str() {
        "skip" => Outcome::Skipped(cause(&seen.output)),
        // Tests of test frameworks print failures that they expect.
        end if end == "pass" || whole.end == "pass" => Outcome::Passed,
        _ => Outcome::Failed(cause(&seen.output)),
    };
    let mut outcomes: Outcomes = tests.iter().map(|(test, seen)| (test.clone(), outcome(seen))).collect();
    let any_failed = outcomes.values().any(|outcome| matches!(outcome, Outcome::Failed(_)));
    match outcome(&whole) {
        Outcome::Failed(why) if !any_failed => _ = outcomes.insert(String::new(), Outcome::Failed(why)),
        Outcome::Passed if outcomes.is_empty() => {
            _ = outcomes.insert(String::new(), Outcome::Skipped("no tests".into()))
        }
        _ => {}
    }
    outcomes
}

fn cause(output: &str) -> String {
    let lines = output.lines().map(str::trim).filter(|line| !line.starts_with("=== ") && !line.starts_with("--- "));
    let line = process::telling_line(lines.collect::<Vec<_>>().join("\n").as_bytes());
    if line.is_empty() { "it printed nothing".into() } else { line.replace('\t', " ") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_or_package_that_does_not_end_well_fails() {
        let log = r#"{"ImportPath":"broken","Action":"build-output","Output":"x"}
            {"Package":"broken","Action":"output","Output":"FAIL\tbroken [build failed]\n"}
            {"Package":"broken","Action":"fail"}
            {"Package":"p","Test":"Good","Action":"pass"}
            {"Package":"p","Test":"Idle","Action":"skip"}
            {"Package":"p","Test":"Crash/one","Action":"pass"}
            {"Package":"p","Test":"Crash/two","Action":"output","Output":"=== RUN Crash/two\nfatal error: boom\n"}
            {"Package":"p","Action":"fail"}"#;
        let got = read(log).unwrap();
        let failed = |why: &str| Outcome::Failed(why.into());
        assert_eq!(got["broken"], [(String::new(), failed("FAIL broken [build failed]"))].into());
        let want = [
            ("Crash/one", Outcome::Passed),
            ("Crash/two", failed("fatal error: boom")),
            ("Good", Outcome::Passed),
            ("Idle", Outcome::Skipped("it printed nothing".into())),
        ];
        assert_eq!(got["p"], want.map(|(test, outcome)| (test.to_owned(), outcome)).into());
    }
}

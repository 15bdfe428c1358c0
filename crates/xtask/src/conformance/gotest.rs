//! The suites that are run by `test -short`: the standard library, and other people's libraries.
//!
//! Only top-level tests are counted, since the subtests of many depend on the machine. `go` is run only on failures that
//! the record does not explain, to find out whether it shares them.

use super::record::{Entry, Results, Verdict};
use super::shadow;
use crate::process;
use crate::tools::{self, Tools};
use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

const SECONDS: u32 = 3600;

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

/// Gives the events of gallop's run.
pub fn run(tools: &Tools, pattern: &str) -> Result<String> {
    events(shadow::gallop(tools)?, &[pattern])
}

fn events(mut toolchain: Command, args: &[&str]) -> Result<String> {
    toolchain.args(["test", "-short", "-json", "-vet=off", "-count=1"]).args(args);
    toolchain.env("GOPROXY", "off").current_dir(module_dir());
    // The namespace makes us root. Tests would then write to the module cache, and try what only the real root can do.
    let as_plain_user = process::under("unshare", &["--map-user=1000", "--map-group=1000"], &toolchain);
    let ran = process::output(&as_plain_user, SECONDS)?;
    let finished = matches!(ran.status.code(), Some(0 | 1)) && !ran.stdout.is_empty();
    ensure!(finished, "{}: {}: {}", process::command_line(&toolchain), ran.status, process::shorten(&ran.stderr));
    Ok(String::from_utf8(ran.stdout)?)
}

pub fn results(tools: &Tools, log: &str, known: &Entry) -> Result<Results> {
    let mut results = Results::default();
    for (package, mut tests) in verdicts(log)? {
        let name = |test: &str| if test.is_empty() { package.clone() } else { format!("{package}.{test}") };
        let is_new =
            |test: &str, verdict: &Verdict| matches!(verdict, Verdict::Failed(_)) && !known.excuses(&name(test));
        let new: Vec<String> =
            tests.iter().filter(|(test, verdict)| is_new(test, verdict)).map(|new| new.0.clone()).collect();
        if !new.is_empty() {
            let under_go = verdicts_of_go(tools, &package, &new)?;
            for test in new {
                if let Some(Verdict::Failed(why)) = under_go.get(&test) {
                    tests.insert(test, Verdict::FailedUnderGoToo(why.clone()));
                }
            }
        }
        results.0.extend(tests.into_iter().map(|(test, verdict)| (name(&test), verdict)));
    }
    Ok(results)
}

/// Runs `tests` alone if it can. A failure of the package itself, or of a test that another one starts, needs them all.
fn verdicts_of_go(tools: &Tools, package: &str, tests: &[String]) -> Result<BTreeMap<String, Verdict>> {
    let run = |only: &str| -> Result<_> {
        Ok(verdicts(&events(tools.real("go"), &["-run", only, package])?)?.remove(package).unwrap_or_default())
    };
    let alone = run(&format!("^({})$", tests.join("|")))?;
    let is_settled = |test: &String| alone.get(test).is_some_and(|verdict| *verdict != Verdict::Skipped);
    if tests.iter().all(is_settled) { Ok(alone) } else { run("") }
}

/// What the events say of one test, subtests included.
#[derive(Default)]
struct Seen {
    /// The last of `pass`, `skip` and `fail`.
    end: String,
    output: String,
}

/// The verdicts by package and test. The empty name stands for a package that has no test, or fails without one failing.
fn verdicts(log: &str) -> Result<BTreeMap<String, BTreeMap<String, Verdict>>> {
    let mut packages = BTreeMap::<String, BTreeMap<String, Seen>>::new();
    for line in log.lines() {
        let event: Value = serde_json::from_str(line).with_context(|| format!("not an event: {line}"))?;
        let [package, test, action, output] =
            ["Package", "Test", "Action", "Output"].map(|field| event[field].as_str().unwrap_or_default());
        if package.is_empty() {
            continue;
        }
        let top = test.split('/').next().unwrap_or_default();
        let seen = packages.entry(package.into()).or_default().entry(top.into()).or_default();
        seen.output += output;
        if top == test && matches!(action, "pass" | "skip" | "fail") {
            seen.end = action.into();
        }
    }
    Ok(packages.into_iter().map(|(package, tests)| (package, package_verdicts(tests))).collect())
}

fn package_verdicts(mut tests: BTreeMap<String, Seen>) -> BTreeMap<String, Verdict> {
    let whole = tests.remove("").unwrap_or_default();
    let verdict = |seen: &Seen| match seen.end.as_str() {
        "skip" => Verdict::Skipped,
        // Tests of test frameworks print failures that they expect.
        end if end == "pass" || whole.end == "pass" => Verdict::Passed,
        _ => Verdict::Failed(cause(&seen.output)),
    };
    let mut verdicts: BTreeMap<_, _> = tests.iter().map(|(test, seen)| (test.clone(), verdict(seen))).collect();
    let any_failed = verdicts.values().any(|verdict| matches!(verdict, Verdict::Failed(_)));
    match verdict(&whole) {
        Verdict::Failed(why) if !any_failed => _ = verdicts.insert(String::new(), Verdict::Failed(why)),
        Verdict::Passed if verdicts.is_empty() => _ = verdicts.insert(String::new(), Verdict::Skipped),
        _ => {}
    }
    verdicts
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
        let got = verdicts(log).unwrap();
        let failed = |why: &str| Verdict::Failed(why.into());
        assert_eq!(got["broken"], [(String::new(), failed("FAIL broken [build failed]"))].into());
        let want = [("Crash", failed("fatal error: boom")), ("Good", Verdict::Passed), ("Idle", Verdict::Skipped)];
        assert_eq!(got["p"], want.map(|(test, verdict)| (test.to_owned(), verdict)).into());
    }
}

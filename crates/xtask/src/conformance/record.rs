//! The committed record of a suite: the totals of each part, and a line with a reason for each test that does not pass.
//!
//! ```text
//! runtime: 500 passed, 40 skipped, 2 listed
//!     fails runtime.TestOne: why
//!     n/a runtime.TestTwo: why
//! ```
//!
//! People write the reasons, and an update keeps them. A test that is not applicable never counts as passed.

use anyhow::{Context, Result, ensure};
use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::path::Path;

const FAILS: &str = "fails";
const GO_TOO: &str = "go-too";
const NOT_APPLICABLE: &str = "n/a";

/// Starts the reason of a failure that nobody has explained. Such a line excuses nothing.
const UNEXPLAINED: &str = "UNEXPLAINED";

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Passed,
    Skipped,
    /// With the line that best says why.
    Failed(String),
    FailedUnderGoToo(String),
    NotApplicable(String),
}

/// The verdict of each test of a part, by name.
#[derive(Debug, Default, PartialEq)]
pub struct Results(pub BTreeMap<String, Verdict>);

impl Results {
    /// Reads a line for each test: its name alone if it passed, else its name, a tab and what went wrong, or
    /// `n/a: ` and why it was not run.
    pub fn from_lines(log: &str) -> Results {
        let verdict = |line: &str| match line.split_once('\t') {
            Some((name, why)) => match why.strip_prefix("n/a: ") {
                Some(why) => (name.into(), Verdict::NotApplicable(why.into())),
                None => (name.into(), Verdict::Failed(why.into())),
            },
            None => (line.into(), Verdict::Passed),
        };
        Results(log.lines().map(verdict).collect())
    }
}

#[derive(Clone, Debug, PartialEq)]
struct Exception {
    kind: &'static str,
    reason: String,
}

/// What is recorded of one part.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entry {
    pub passed: usize,
    skipped: usize,
    listed: BTreeMap<String, Exception>,
}

impl Entry {
    pub fn totals(&self) -> String {
        format!("{} passed, {} skipped, {} listed", self.passed, self.skipped, self.listed.len())
    }

    pub fn is_not_applicable(&self, test: &str) -> bool {
        self.listed.get(test).is_some_and(|exception| exception.kind == NOT_APPLICABLE)
    }

    fn excuses(&self, test: &str) -> bool {
        self.listed.get(test).is_some_and(|exception| !exception.reason.starts_with(UNEXPLAINED))
    }

    /// The entry that describes `results`, and the failures among them that this one does not excuse.
    pub fn judge(&self, results: &Results) -> (Entry, Vec<String>) {
        let (mut entry, mut problems) = (Entry::default(), Vec::new());
        if results.0.is_empty() {
            problems.push("there are no results".into());
        }
        for (test, verdict) in &results.0 {
            let known = self.listed.get(test).filter(|_| self.excuses(test));
            let exception = match (verdict, known) {
                (_, Some(known)) if known.kind == NOT_APPLICABLE => known.clone(),
                (Verdict::Passed, _) => {
                    entry.passed += 1;
                    continue;
                }
                (Verdict::Failed(_), Some(known)) if known.kind == FAILS => known.clone(),
                (Verdict::FailedUnderGoToo(_), Some(known)) if known.kind == GO_TOO => known.clone(),
                (Verdict::Skipped, _) => {
                    entry.skipped += 1;
                    continue;
                }
                (Verdict::NotApplicable(why), _) => Exception { kind: NOT_APPLICABLE, reason: why.clone() },
                (Verdict::FailedUnderGoToo(why), _) => Exception { kind: GO_TOO, reason: why.clone() },
                (Verdict::Failed(why), _) => {
                    problems.push(format!("{test}: {why}"));
                    Exception { kind: FAILS, reason: format!("{UNEXPLAINED} {why}") }
                }
            };
            entry.listed.insert(test.clone(), exception);
        }
        (entry, problems)
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Record(BTreeMap<String, Entry>);

impl Record {
    /// A suite that has never been run has no file.
    pub fn read(path: &Path) -> Result<Record> {
        let text = if path.exists() { fs::read_to_string(path)? } else { String::new() };
        Record::parse(&text).with_context(|| path.display().to_string())
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        fs::write(path, self.text()).with_context(|| format!("cannot write {}", path.display()))
    }

    /// Whether any part excuses the test.
    pub fn excuses(&self, test: &str) -> bool {
        self.0.values().any(|entry| entry.excuses(test))
    }

    pub fn entry(&self, part: &str) -> Entry {
        self.0.get(part).cloned().unwrap_or_default()
    }

    pub fn set(&mut self, part: &str, entry: Entry) {
        self.0.insert(part.into(), entry);
    }

    fn parse(text: &str) -> Result<Record> {
        let mut parts = Vec::new();
        for (index, line) in text.trim_start_matches('\u{feff}').lines().enumerate() {
            if !line.trim().is_empty() && !line.starts_with('#') {
                parse_line(line, &mut parts).with_context(|| format!("line {}", index + 1))?;
            }
        }
        Ok(Record(parts.into_iter().collect()))
    }

    fn text(&self) -> String {
        let sum = |count: &dyn Fn(&Entry) -> usize| self.0.values().map(count).sum::<usize>();
        let of_kind = |kind| sum(&|entry| entry.listed.values().filter(|exception| exception.kind == kind).count());
        let mut text = format!(
            "# Written by `cargo xtask conformance --update`, which keeps the reasons. See docs/testing.md.\n\
             # Parts: {}. Passed: {}. Skipped: {}. Fail: {}. Fail under go too: {}. Not applicable: {}.\n\n",
            self.0.len(),
            sum(&|entry| entry.passed),
            sum(&|entry| entry.skipped),
            of_kind(FAILS),
            of_kind(GO_TOO),
            of_kind(NOT_APPLICABLE),
        );
        for (part, entry) in &self.0 {
            _ = writeln!(text, "{part}: {}", entry.totals());
            for (test, Exception { kind, reason }) in &entry.listed {
                _ = writeln!(text, "    {kind} {test}: {reason}");
            }
        }
        text
    }
}

fn parse_line(line: &str, parts: &mut Vec<(String, Entry)>) -> Result<()> {
    let (head, rest) = line.trim().split_once(": ").context("want a name, a colon, and totals or a reason")?;
    if line.starts_with([' ', '\t']) {
        let (word, test) = head.split_once(' ').unwrap_or_default();
        let kind = [FAILS, GO_TOO, NOT_APPLICABLE].into_iter().find(|kind| *kind == word);
        let exception = Exception { kind: kind.context("want fails, go-too or n/a")?, reason: rest.into() };
        let (_, entry) = parts.last_mut().context("a test comes before any part")?;
        ensure!(entry.listed.insert(test.into(), exception).is_none(), "{test} is listed twice");
    } else {
        let numbers: Vec<usize> = rest.split(' ').filter_map(|word| word.parse().ok()).collect();
        let [passed, skipped, _] = numbers.try_into().ok().context("want N passed, N skipped, N listed")?;
        parts.push((head.into(), Entry { passed, skipped, listed: BTreeMap::new() }));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str =
        "p: 1 passed, 0 skipped, 3 listed\r\n    fails Old: known\r\n\tn/a Gc: reads DWARF\r\n    fails Fixed: x";

    #[test]
    fn only_explained_failures_are_excused() {
        let results = Results::from_lines("Good\nFixed\nGc\nOld\tboom\nNew\tbang\n");
        let (entry, problems) = Record::parse(TEXT).unwrap().entry("p").judge(&results);
        assert_eq!(entry.totals(), "2 passed, 0 skipped, 3 listed");
        assert_eq!(problems, ["New: bang"]);
        assert_eq!(entry.listed["Old"].reason, "known");
        assert_eq!(entry.judge(&results).1, ["New: bang"], "an update alone must not excuse a failure");
        assert_eq!(entry.judge(&Results::default()).1, ["there are no results"]);
    }

    #[test]
    fn a_record_survives_being_written() {
        let record = Record::parse(TEXT).unwrap();
        assert_eq!(Record::parse(&record.text()).unwrap(), record);
    }

    #[test]
    fn a_failure_needs_a_reason() {
        let error = Record::parse("p: 1 passed, 0 skipped, 1 listed\n    fails T:\n").unwrap_err();
        assert_eq!(format!("{error:#}"), "line 2: want a name, a colon, and totals or a reason");
    }
}

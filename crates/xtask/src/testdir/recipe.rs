//! Reads what a test asks for, such as `// run -t 10 helper.go argument`, and decides whether it is plain: one that any
//! correct Go compiler for linux/amd64 without cgo must pass.

use anyhow::{Context, Result, anyhow};
use gallop_go_syntax::constraint::Constraint;
use gallop_load::GO_MINOR;

#[derive(Debug, Default, PartialEq)]
pub struct Recipe {
    pub action: String,
    /// More source files, from the working directory.
    pub files: Vec<String>,
    /// The program's own arguments.
    pub args: Vec<String>,
    /// In seconds.
    pub timeout: Option<u32>,
    pub godebug: String,
    /// Such as `1.21`.
    pub go_version: Option<String>,
    /// Every function must have a body.
    pub complete: bool,
    pub package_per_file: bool,
    pub exclusion: Option<Exclusion>,
}

/// Why a test is not plain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exclusion {
    Constraint,
    Skip,
    Diagnostics,
    /// It is run all the same, without them.
    Flags,
    RunsGo,
}

impl Exclusion {
    pub fn describe(self) -> &'static str {
        match self {
            Exclusion::Constraint => "is for another platform, or cgo",
            Exclusion::Skip => "is skipped by Go's own runner",
            Exclusion::Diagnostics => "matches the output of gc's -m, -live, -d or -S",
            Exclusion::Flags => "has flags for gc or a GOEXPERIMENT",
            Exclusion::RunsGo => "runs the go command",
        }
    }
}

impl Recipe {
    pub fn read(source: &str) -> Result<Recipe> {
        let lines = source.lines().filter(|line| !line.starts_with("//go:build "));
        let mut comments = lines.map(|line| line.trim_start_matches("//").trim());
        let mut words = comments.find(|text| !text.is_empty()).unwrap_or_default().split_whitespace().peekable();
        let mut recipe = Recipe { action: words.next().unwrap_or_default().into(), ..Recipe::default() };
        let (mut has_flags, mut asks_for_notes) = (false, false);
        while let Some(word) = words.next_if(|word| word.starts_with('-')) {
            let (flag, value) = word.split_once('=').unwrap_or((word, ""));
            match flag {
                "-t" => recipe.timeout = Some(words.next().unwrap_or_default().parse().context("-t needs seconds")?),
                "-godebug" => recipe.godebug = words.next().context("-godebug needs a value")?.into(),
                "-gomodversion" => recipe.go_version = words.next().map(|version| version.trim_matches('"').into()),
                "-lang" => recipe.go_version = value.strip_prefix("go").map(String::from),
                "-complete" => recipe.complete = true,
                "-s" => recipe.package_per_file = true,
                "-0" | "-1" | "-e" | "-p" => {}
                "-d" if value == "panic" => {}
                _ => {
                    has_flags = true;
                    asks_for_notes |= ["-m", "-live", "-d"].contains(&flag);
                    words.next_if(|_| flag == "-goexperiment" || flag == "-ldflags");
                }
            }
        }
        while let Some(file) = words.next_if(|word| word.ends_with(".go")) {
            recipe.files.push(file.into());
        }
        recipe.args = words.map(String::from).collect();
        recipe.exclusion = match recipe.action.as_str() {
            _ if !fits_target(source)? => Some(Exclusion::Constraint),
            "skip" => Some(Exclusion::Skip),
            "asmcheck" => Some(Exclusion::Diagnostics),
            action if action.starts_with("errorcheck") && asks_for_notes => Some(Exclusion::Diagnostics),
            // Every test that starts a process starts `go`.
            action if action.contains("run") && source.contains("\"os/exec\"") => Some(Exclusion::RunsGo),
            _ => has_flags.then_some(Exclusion::Flags),
        };
        Ok(recipe)
    }
}

/// Go's runner has its own set of tags, and pays no attention to a file's name.
fn fits_target(source: &str) -> Result<bool> {
    let is_release = |tag: &str| (1..=GO_MINOR).any(|minor| tag == format!("go1.{minor}"));
    let is_set = |tag: &str| ["linux", "amd64", "gc", "test_run"].contains(&tag) || is_release(tag);
    Ok(Constraint::of_file(source.as_bytes()).map_err(|message| anyhow!(message))?.holds(&is_set))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(source: &str) -> Recipe {
        Recipe::read(source).unwrap()
    }

    #[test]
    fn splits_flags_files_and_arguments() {
        let want = Recipe {
            files: vec!["more.go".into()],
            args: vec!["one".into(), "two.go".into()],
            timeout: Some(7),
            godebug: "a=1".into(),
            action: "run".into(),
            ..Recipe::default()
        };
        assert_eq!(read("//go:build linux\n\n// run -t 7 -godebug a=1 more.go one two.go\npackage main"), want);
        assert_eq!(read("// rundir\n\n// run\npackage main").action, "rundir");
    }

    #[test]
    fn tells_plain_tests_from_the_rest() {
        let exclusion = |source| read(source).exclusion;
        assert_eq!(exclusion("// run\n\n//go:build !wasm && go1.21\n\npackage main"), None);
        assert_eq!(exclusion("// run -race\n\n//go:build cgo\n\npackage main"), Some(Exclusion::Constraint));
        assert_eq!(exclusion("// run -gcflags='-N -l'\npackage main"), Some(Exclusion::Flags));
        assert_eq!(exclusion("// errorcheck -0 -m=2\npackage p"), Some(Exclusion::Diagnostics));
        assert_eq!(exclusion("// errorcheck -d=panic -lang=go1.17\npackage p"), None);
        assert_eq!(exclusion("// run\npackage main\nimport \"os/exec\""), Some(Exclusion::RunsGo));
    }
}

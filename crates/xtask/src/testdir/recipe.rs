//! Reads what a test asks for, such as `// run -t 10 helper.go argument`, and decides whether it is plain: one that any
//! correct Go compiler for linux/amd64 without cgo must pass.

use anyhow::{Context, Result, anyhow};
use gallop_go_syntax::constraint::Constraint;
use gallop_load::GO_MINOR;

#[derive(Debug, Default, PartialEq)]
pub struct Recipe {
    /// More source files, from the working directory.
    pub files: Vec<String>,
    /// The program's own arguments.
    pub args: Vec<String>,
    /// In seconds.
    pub timeout: Option<u32>,
    pub godebug: String,
    /// Such as `1.21`.
    pub go_version: Option<String>,
    pub exclusion: Option<Exclusion>,
}

/// Why a test is not plain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exclusion {
    Constraint,
    Flags,
    RunsGo,
}

impl Exclusion {
    pub fn describe(self) -> &'static str {
        match self {
            Exclusion::Constraint => "for another platform, or cgo",
            Exclusion::Flags => "with flags for gc or a GOEXPERIMENT",
            Exclusion::RunsGo => "that run the go command",
        }
    }
}

impl Recipe {
    /// The recipe of a test, if it has this action.
    pub fn read(source: &str, action: &str) -> Result<Option<Recipe>> {
        let lines = source.lines().filter(|line| !line.starts_with("//go:build "));
        let mut comments = lines.map(|line| line.trim_start_matches("//").trim());
        let mut words = comments.find(|text| !text.is_empty()).unwrap_or_default().split_whitespace().peekable();
        if words.next() != Some(action) {
            return Ok(None);
        }
        let (mut recipe, mut has_flags) = (Recipe::default(), false);
        while let Some(flag) = words.next_if(|word| word.starts_with('-')) {
            match flag {
                "-t" => recipe.timeout = Some(words.next().unwrap_or_default().parse().context("-t needs seconds")?),
                "-godebug" => recipe.godebug = words.next().context("-godebug needs a value")?.into(),
                "-gomodversion" => recipe.go_version = words.next().map(|version| version.trim_matches('"').into()),
                _ if flag.starts_with("-lang=go") => {
                    recipe.go_version = flag.strip_prefix("-lang=go").map(String::from)
                }
                _ => has_flags = true,
            }
        }
        while let Some(file) = words.next_if(|word| word.ends_with(".go")) {
            recipe.files.push(file.into());
        }
        recipe.args = words.map(String::from).collect();
        recipe.exclusion = if !fits_target(source)? {
            Some(Exclusion::Constraint)
        } else if has_flags {
            Some(Exclusion::Flags)
        } else {
            // Every test that starts a process starts `go`.
            source.contains("\"os/exec\"").then_some(Exclusion::RunsGo)
        };
        Ok(Some(recipe))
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

    fn read(source: &str) -> Option<Recipe> {
        Recipe::read(source, "run").unwrap()
    }

    #[test]
    fn splits_flags_files_and_arguments() {
        let want = Recipe {
            files: vec!["more.go".into()],
            args: vec!["one".into(), "two.go".into()],
            timeout: Some(7),
            godebug: "a=1".into(),
            go_version: None,
            exclusion: None,
        };
        assert_eq!(read("//go:build linux\n\n// run -t 7 -godebug a=1 more.go one two.go\npackage main"), Some(want));
        assert_eq!(read("// rundir\n\n// run\npackage main"), None);
    }

    #[test]
    fn tells_plain_tests_from_the_rest() {
        let exclusion = |source| read(source).unwrap().exclusion;
        assert_eq!(exclusion("// run\n\n//go:build !wasm && go1.21\n\npackage main"), None);
        assert_eq!(exclusion("// run -race\n\n//go:build cgo\n\npackage main"), Some(Exclusion::Constraint));
        assert_eq!(exclusion("// run -gcflags='-N -l'\npackage main"), Some(Exclusion::Flags));
        assert_eq!(exclusion("// run\npackage main\nimport \"os/exec\""), Some(Exclusion::RunsGo));
    }
}

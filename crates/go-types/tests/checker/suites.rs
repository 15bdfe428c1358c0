//! The suites that come with Go: correct programs are accepted, and wrong ones are refused on the marked lines.

use crate::harness::{assert_none, check, go_files, goroot, with_big_stack};
use gallop_base::SourceFile;
use gallop_go_syntax::{Bodies, parse_file, stops_checking};
use regex_lite::Regex;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// Each file of these folders of `GOROOT`, with its short name and text.
fn sources(root: &str, dirs: &[&str]) -> impl Iterator<Item = (String, Vec<u8>)> + use<> {
    let root = goroot().join(root);
    let files: Vec<PathBuf> = dirs.iter().flat_map(|dir| go_files(&root.join(dir))).collect();
    files
        .into_iter()
        .map(move |path| (path.strip_prefix(&root).unwrap().display().to_string(), std::fs::read(&path).unwrap()))
}

/// The compiler's tests whose first line is one of `actions`, with no flag that changes what is an error.
fn compiler_tests(actions: &'static [&str]) -> impl Iterator<Item = (String, Vec<u8>)> {
    let dirs = ["", "abi", "chan", "fixedbugs", "interface", "ken", "syntax", "typeparam", "typeparam/mdempsky"];
    sources("test", &dirs).filter(move |(_, text)| {
        let text = String::from_utf8_lossy(text);
        let mut words = text.lines().next().unwrap_or_default().split_whitespace().skip(1);
        words.next().is_some_and(|action| actions.contains(&action))
            && words.all(|flag| flag.starts_with("-lang") || flag == "-d=panic")
            && !text.contains("import \"C\"")
            && !text.lines().any(|line| line.starts_with("//go:build") && !line.starts_with("//go:build go1."))
    })
}

/// The lines on which errors and the patterns that `marker` captures do not go together.
fn disagreements(
    name: &str,
    text: &[u8],
    marker: &Regex,
    stop_at_syntax_errors: bool,
    matches: impl Fn(&str, &str) -> bool,
) -> Vec<(u32, String)> {
    let mut lines: BTreeMap<u32, (Vec<String>, Vec<String>)> = BTreeMap::new();
    for (line, number) in String::from_utf8_lossy(text).lines().zip(1..) {
        let is_comment =
            line.trim_start().strip_prefix("// ").is_some_and(|rest| !rest.trim_start().starts_with("ERROR"));
        let live = if is_comment { "" } else { line.split("////").next().unwrap_or_default() };
        marker.captures_iter(live).for_each(|found| lines.entry(number).or_default().0.push(found[1].to_string()));
    }
    let mut errors = check(name, text, true).1;
    if stop_at_syntax_errors && errors.iter().any(stops_checking) {
        errors = parse_file(SourceFile::new(name, text.to_vec()).unwrap(), Bodies::Parse).1;
    }
    for error in errors {
        lines.entry(error.pos.position().line).or_default().1.push(error.message);
    }
    let agrees = |(want, have): &(Vec<String>, Vec<String>)| {
        !want.is_empty() && want.iter().all(|pattern| have.iter().any(|message| matches(pattern, message)))
    };
    let wrong = lines.into_iter().filter(|line| !agrees(&line.1));
    wrong.map(|(line, (want, have))| (line, format!("{name}:{line}: want {} have {have:?}", want.join(" ")))).collect()
}

/// Exactly the files that `known` lists may disagree.
fn assert_known(results: impl Iterator<Item = (String, Vec<(u32, String)>)>, known: &str) {
    let known: Vec<&str> = known.lines().filter(|line| !line.starts_with('#')).collect();
    assert_none(results.flat_map(|(name, problems)| match (known.contains(&name.as_str()), problems.is_empty()) {
        (true, true) => vec![format!("{name} is listed as differing, but agrees")],
        (true, false) => Vec::new(),
        (false, _) => problems.into_iter().map(|problem| problem.1).collect(),
    }));
}

#[test]
fn correct_programs_are_accepted() {
    with_big_stack(|| {
        let tests: Vec<_> = compiler_tests(&["run", "compile", "build", "runoutput"]).collect();
        assert!(tests.len() > 1300);
        assert_none(tests.iter().flat_map(|(name, text)| check(name, text, true).1));
    });
}

#[test]
fn wrong_programs_are_refused_in_gcs_words() {
    with_big_stack(|| {
        let marker = Regex::new(r#"// (?:GC_)?ERROR (.*)"#).unwrap();
        let position = Regex::new(r"LINE([+-]\d+)?").unwrap();
        let matches = |patterns: &str, message: &str| {
            patterns.split(['"', '`']).skip(1).step_by(2).any(|pattern| {
                // `LINE+1` stands for a position near the marker.
                Regex::new(&position.replace_all(pattern, r"\S+")).map_or(true, |regex| regex.is_match(message))
            })
        };
        let results = compiler_tests(&["errorcheck"]).map(|(name, text)| {
            let problems = disagreements(name.rsplit('/').next().unwrap(), &text, &marker, true, matches);
            (name, problems)
        });
        assert_known(results, include_str!("errorcheck.known"));
    });
}

#[test]
fn the_type_checkers_test_data_is_refused_on_the_marked_lines() {
    with_big_stack(|| {
        let marker = Regex::new(r#"/[/*] ?ERRORx? (["`].*?["`]) ?(?:\*/|$)"#).unwrap();
        let files = sources("src/internal/types/testdata", &["check", "examples", "fixedbugs", "spec"]);
        let results = files.map(|(name, text)| {
            let mut problems = disagreements(&name, &text, &marker, false, |_, _| true);
            let lines: Vec<_> = text.split(|&byte| byte == b'\n').map(String::from_utf8_lossy).collect();
            // Only Go's own harness has `assert` and `trace`.
            problems.retain(|(line, _)| {
                !["assert", "trace"]
                    .iter()
                    .any(|word| lines.get(*line as usize - 1).is_some_and(|line| line.contains(word)))
            });
            (name, problems)
        });
        assert_known(results, include_str!("testdata.known"));
    });
}

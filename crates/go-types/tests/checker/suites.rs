//! The suites that come with Go: correct programs are accepted, and wrong ones are refused on the marked lines.

use crate::harness::{Source, assert_none, check, check_files, go_files, goroot, with_big_stack};
use gallop_base::{Diagnostic, Name, SourceFile};
use gallop_go_syntax::{Bodies, parse_file};
use regex_lite::Regex;
use std::collections::{BTreeMap, HashMap};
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
            && words.all(|flag| {
                flag.starts_with("-lang")
                    || ["-d=panic", "-s", "-1"].contains(&flag)
                    || flag.ends_with(".go") && actions == ["errorcheckoutput"]
            })
            && !text.contains("import \"C\"")
            && !text.lines().any(|line| line.starts_with("//go:build") && !line.starts_with("//go:build go1."))
    })
}

/// The lines on which errors and the patterns that `marker` captures do not go together.
fn disagreements(
    name: &str,
    text: &[u8],
    marker: &Regex,
    errors: &[Diagnostic],
    matches: impl Fn(&str, &str) -> bool,
) -> Vec<(u32, String)> {
    let mut lines: BTreeMap<u32, (Vec<String>, Vec<String>)> = BTreeMap::new();
    for (line, number) in String::from_utf8_lossy(text).lines().zip(1..) {
        let live = line.split("////").next().unwrap_or_default();
        marker.captures_iter(live).for_each(|found| lines.entry(number).or_default().0.push(found[1].to_string()));
    }
    for error in errors.iter().filter(|error| error.pos.file().is_some_and(|file| file.path.as_str() == name)) {
        lines.entry(error.pos.position().line).or_default().1.push(error.message.clone());
    }
    let agrees = |(want, have): &(Vec<String>, Vec<String>)| {
        !want.is_empty() && want.iter().all(|pattern| have.iter().any(|message| matches(pattern, message)))
    };
    let wrong = lines.into_iter().filter(|line| !agrees(&line.1));
    wrong.map(|(line, (want, have))| (line, format!("{name}:{line}: want {} have {have:?}", want.join(" ")))).collect()
}

/// Exactly the files that `known` lists may disagree.
fn assert_known(results: impl Iterator<Item = (String, Vec<(u32, String)>)>, known: &str) {
    let results: Vec<_> = results.collect();
    println!("{} of {} agree", results.iter().filter(|result| result.1.is_empty()).count(), results.len());
    let known: Vec<&str> = known.lines().filter(|line| !line.starts_with('#')).collect();
    assert_none(results.into_iter().flat_map(|(name, problems)| {
        match (known.contains(&name.as_str()), problems.is_empty()) {
            (true, true) => vec![format!("{name} is listed as differing, but agrees")],
            (true, false) => Vec::new(),
            (false, _) => problems.into_iter().map(|problem| problem.1).collect(),
        }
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

/// The lines of `sources` whose `errors` are not those that gc's markers ask for.
fn against_gc(sources: &[Source], errors: &[Diagnostic]) -> Vec<(u32, String)> {
    let marker = Regex::new(r#"// (?:GC_)?ERROR (.*)"#).unwrap();
    let position = Regex::new(r"LINE([+-]\d+)?").unwrap();
    let matches = |patterns: &str, message: &str| {
        patterns.split(['"', '`']).skip(1).step_by(2).any(|pattern| {
            // `LINE+1` stands for a position near the marker.
            Regex::new(&position.replace_all(pattern, r"\S+")).map_or(true, |regex| regex.is_match(message))
        })
    };
    sources.iter().flat_map(|(name, text)| disagreements(name, text, &marker, errors, matches)).collect()
}

fn one_file(name: &str, text: Vec<u8>) -> Vec<(u32, String)> {
    let sources = [(name.rsplit('/').next().unwrap().to_string(), text)];
    against_gc(&sources, &check_files("p", &sources, Bodies::Skip, true, &HashMap::new()).1)
}

/// Checks the packages of a test's folder, each of which may import those whose files come earlier.
fn folder(name: &str, text: &[u8]) -> Vec<(u32, String)> {
    let one_for_each_file = text.starts_with(b"// errorcheckdir -s");
    let mut packages: Vec<(Name, Vec<Source>)> = Vec::new();
    for (file, text) in sources(&format!("test/{}dir", name.strip_suffix("go").unwrap()), &[""]) {
        let package = parse_file(SourceFile::new(&file, text.clone()).unwrap(), Bodies::HeaderOnly).0.package.name;
        match packages.iter_mut().find(|known| known.0 == package && !one_for_each_file) {
            Some(known) => known.1.push((file, text)),
            None => packages.push((package, vec![(file, text)])),
        }
    }
    let (mut checked, mut problems) = (HashMap::new(), Vec::new());
    for (_, sources) in packages {
        let stem = sources[0].0.strip_suffix(".go").unwrap();
        let (package, errors) = check_files(&format!("test/{stem}"), &sources, Bodies::Skip, true, &checked);
        checked.insert(Name::new(&format!("./{stem}")), package);
        problems
            .extend(against_gc(&sources, &errors).into_iter().map(|(line, text)| (line, format!("{name}: {text}"))));
    }
    problems
}

/// What the program of a test prints, when `go` runs it with the other files that its first line names.
fn generated(name: &str, text: &[u8]) -> Vec<u8> {
    let first_line = String::from_utf8_lossy(text.split(|&byte| byte == b'\n').next().unwrap());
    let mut go = std::process::Command::new(goroot().join("bin/go"));
    go.current_dir(goroot().join("test")).args(["run", &format!("./{name}")]).args(first_line.split(' ').skip(2));
    let output = go.output().unwrap();
    assert!(output.status.success(), "{name}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

#[test]
fn wrong_programs_are_refused_in_gcs_words() {
    with_big_stack(|| {
        let files = compiler_tests(&["errorcheck"]).map(|(name, text)| (name.clone(), one_file(&name, text)));
        let folders = compiler_tests(&["errorcheckdir", "errorcheckandrundir"])
            .map(|(name, text)| (name.clone(), folder(&name, &text)));
        let outputs = compiler_tests(&["errorcheckoutput"])
            .map(|(name, text)| (name.clone(), one_file(&name, generated(&name, &text))));
        assert_known(files.chain(folders).chain(outputs), include_str!("errorcheck.known"));
    });
}

#[test]
fn the_type_checkers_test_data_is_refused_on_the_marked_lines() {
    with_big_stack(|| {
        let marker = Regex::new(r#"/[/*] ?ERRORx? (["`].*?["`]) ?(?:\*/|$)"#).unwrap();
        let files = sources("src/internal/types/testdata", &["check", "examples", "fixedbugs", "spec"]);
        let results = files.map(|(name, text)| {
            let mut problems = disagreements(&name, &text, &marker, &check(&name, &text, true).1, |_, _| true);
            let lines: Vec<_> = text.split(|&byte| byte == b'\n').map(String::from_utf8_lossy).collect();
            // A marker in code that is commented out is none, and only Go's own harness has `assert` and `trace`.
            problems.retain(|&(number, _)| {
                let line = lines.get(number as usize - 1).map_or("", |line| line.trim_start());
                let is_comment = line.strip_prefix("// ").is_some_and(|rest| !rest.trim_start().starts_with("ERROR"));
                !is_comment && !line.contains("assert") && !line.contains("trace")
            });
            (name, problems)
        });
        assert_known(results, include_str!("testdata.known"));
    });
}

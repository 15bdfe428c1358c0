//! The correct programs of `$GOROOT/test` are accepted, and give well-formed trees.

use crate::harness::{assert_none, check, go_files, goroot, with_big_stack};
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
            && words.all(|flag| flag.starts_with("-lang"))
            && !text.contains("import \"C\"")
            && !text.lines().any(|line| line.starts_with("//go:build") && !line.starts_with("//go:build go1."))
    })
}

#[test]
fn correct_programs_are_accepted() {
    with_big_stack(|| {
        let tests: Vec<_> = compiler_tests(&["run", "compile", "build", "runoutput"]).collect();
        assert!(tests.len() > 1300);
        assert_none(tests.iter().flat_map(|(name, text)| check(name, text, true).1));
    });
}

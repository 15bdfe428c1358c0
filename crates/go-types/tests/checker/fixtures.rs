//! Our own programs. In `fixtures`, each `/* ERROR "text" */` stands right before the place of an error that has this
//! text in it, and there must be no other error.

use crate::harness::{assert_none, check, go_files};
use regex_lite::Regex;
use std::path::Path;

#[test]
fn fixtures_have_exactly_the_marked_errors() {
    let marker = Regex::new(r#"/\* ERROR "(.*?)" \*/ ?"#).unwrap();
    let mut problems = Vec::new();
    for path in go_files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/checker/fixtures")) {
        let (name, text) = (path.file_name().unwrap().to_str().unwrap(), std::fs::read_to_string(&path).unwrap());
        let (package, mut errors) = check(name, text.as_bytes(), false);
        for found in marker.captures_iter(&text) {
            let pos = package.files[0].source.pos(found.get(0).unwrap().end() as u32);
            match errors.iter().position(|error| error.pos == pos && error.message.contains(&found[1])) {
                Some(index) => drop(errors.remove(index)),
                None => problems.push(format!("{}: missing {}", pos.position(), &found[1])),
            }
        }
        problems.extend(errors.iter().map(|error| error.to_string()));
    }
    assert_none(problems);
}

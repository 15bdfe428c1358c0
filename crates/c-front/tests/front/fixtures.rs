//! Each file in `fixtures/` must give exactly the errors that its `// ERROR "part of the message"` comments mark, one
//! to a line. Files without marks check themselves with `_Static_assert`.

use crate::source;
use gallop_c_front::{Config, compile};

fn fixtures() -> Vec<(String, String)> {
    let entries = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/front/fixtures")).unwrap();
    let mut paths = Vec::from_iter(entries.map(|entry| entry.unwrap().path()));
    paths.sort();
    Vec::from_iter(paths.iter().map(|path| (path.display().to_string(), std::fs::read_to_string(path).unwrap())))
}

fn mismatches(path: &str, text: &str) -> Vec<String> {
    let mut errors = compile(source(text), &Config::default()).err().unwrap_or_default();
    let mut found = Vec::new();
    for (line, text) in (1..).zip(text.lines()) {
        let Some(wanted) = text.split_once("// ERROR \"").and_then(|mark| mark.1.strip_suffix('"')) else { continue };
        match errors.iter().position(|error| error.pos.position().line == line && error.message.contains(wanted)) {
            Some(index) => drop(errors.remove(index)),
            None => found.push(format!("{path}:{line}: missing: {wanted}")),
        }
    }
    found.extend(errors.iter().map(|error| format!("{path}: unexpected: {error}")));
    found
}

#[test]
fn errors_are_those_marked() {
    let found = Vec::from_iter(fixtures().iter().flat_map(|(path, text)| mismatches(path, text)));
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
fn crlf_and_a_bom_change_nothing() {
    for (path, text) in fixtures() {
        assert_eq!(mismatches(&path, &format!("\u{feff}{}", text.replace('\n', "\r\n"))), mismatches(&path, &text));
    }
}

/// Swaps, drops and repeats words in a piece of each fixture. A refusal must come with a position.
#[test]
fn damaged_fixtures_do_not_panic() {
    let mut state = 1u64;
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % bound
    };
    for (_, text) in fixtures() {
        let text = Vec::from_iter(text.lines().filter(|line| !line.starts_with("#include"))).join("\n");
        let words = Vec::from_iter(text.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_'));
        for _ in 0..20 {
            let mut damaged = words.clone();
            for _ in 0..1 + words.len() / 100 {
                damaged[below(words.len())] = if below(3) == 0 { "" } else { words[below(words.len())] };
            }
            for error in compile(source(damaged.concat()), &Config::default()).err().unwrap_or_default() {
                assert!(error.pos.file().is_some(), "{error}");
            }
        }
    }
}

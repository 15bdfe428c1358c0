//! Builds and runs each program in `programs/`. A program checks itself: it prints nothing and exits with 0.

mod support;

use std::path::Path;
use support::{Project, text};

#[test]
fn programs_check_themselves() {
    let dir = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs");
    let files: Vec<_> = std::fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!files.is_empty());
    let project = Project::new(&[]);
    let failure = |file: &Path| {
        let output =
            project.command(&["run", "-a", file.to_str().unwrap()]).env("GALLOP_VERIFY", "1").output().unwrap();
        let printed = text(&output.stdout) + &text(&output.stderr);
        (!output.status.success() || !printed.is_empty()).then(|| format!("{}:\n{printed}", file.display()))
    };
    let failures: Vec<String> = files.iter().filter_map(|file| failure(file)).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

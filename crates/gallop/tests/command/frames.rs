//! Stacks have the functions and lines that they have with `go`, and DWARF agrees with them. `cargo xtask frames` asks the
//! tools that are slow to start or may be missing.

use crate::support::Project;
use crate::{MAIN, MOD, outcome};
use regex_lite::Regex;

#[test]
fn callers_and_panics_show_every_kind_of_frame() {
    let project = Project::new(&[MOD, ("frames.go", include_str!("../frames/frames.go"))]);
    let arguments_and_offsets = Regex::new(r"(?m)\([^()]*\)$| \+0x\w+$").unwrap();
    let stack = |mode| {
        let outcome = outcome(&mut project.command_of(&project.at("m"), &[mode]));
        arguments_and_offsets.replace_all(&(outcome.stdout + &outcome.stderr), "").into_owned()
    };
    let both = project.same_file(&[], "build", "m", || stack("callers") + &stack("panic"));
    assert_eq!(both.matches("frames.go:").count(), 2 * 18, "{both}");
}

#[test]
fn dwarf_says_what_the_runtime_does() {
    let project = Project::new(&[MOD, ("dwarf.go", include_str!("../frames/dwarf.go"))]);
    assert_eq!(project.gallop(&[], "build").stderr, "");
    assert_eq!(project.execute("m"), "true true\n");
}

#[test]
fn dwarf_is_left_out_as_with_go() {
    let project = Project::new(&[MOD, MAIN]);
    let has_dwarf = || memchr::memmem::find(&std::fs::read(project.at("m")).unwrap(), b".debug_line\0").is_some();
    for (flags, want) in [("", "true"), ("-w", "false"), ("-s", "false"), ("-s -w=false", "true")] {
        let line = format!("build '-ldflags={flags}'");
        assert_eq!(project.same_file(&[], &line, "m", || has_dwarf().to_string()), want, "{flags}");
    }
}

//! The flags of `list`. Its fields and templates are tested with the `list` crate.

use crate::{MAIN, MOD, Project};

#[test]
fn flags_are_read_alike() {
    let tagged = ("lib/tagged.go", "//go:build extra\n\npackage lib\n");
    let project =
        Project::new(&[MOD, MAIN, tagged, ("lib/lib.go", "package lib\n"), ("lib/a_test.go", "package lib\n")]);
    let cases = [
        ("list", 0),
        ("list -deps ./...", 0),
        ("list -test ./lib", 0),
        ("list -tags extra -f '{{.GoFiles}} {{.Target}}' ./...", 0),
        ("list -json=Name -json=Dir,ImportPath -find ./lib", 0),
        ("list -e ./none", 0),
        ("list ./none", 1),
        ("list -find -deps", 1),
        ("list -json -f x", 1),
    ];
    for (line, status) in cases {
        assert_eq!(project.same(&[], line).status, status, "{line}");
    }
}

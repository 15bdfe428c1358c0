//! `test`, on the module in `testdata`.

use crate::{Env, MOD, Project};
use std::fs::{self, File};
use std::time::{Duration, SystemTime};

const NO_VET: Env = &[("GOFLAGS", "-vet=off")];

fn project() -> Project {
    macro_rules! files {
        ($($name:literal)*) => { [MOD, $(($name, include_str!(concat!("testdata/", $name)))),*] };
    }
    let short = [
        ("none/none.go", "package none\n"),
        ("nomain/nomain.go", "package main\n"),
        ("broken/broken_test.go", "package broken\n\nvar x int = missing\n"),
        ("unloaded/unloaded_test.go", "package unloaded\n\nimport _ \"m/missing\"\n"),
    ];
    Project::new(
        &[
            &files!("pass/pass.go" "pass/pass_test.go" "pass/outside_test.go" "fail/fail_test.go" "probe/probe_test.go")
                [..],
            &short,
        ]
        .concat(),
    )
}

#[track_caller]
fn compare(project: &Project, cases: &[(&str, i32)]) {
    for (line, status) in cases {
        assert_eq!(project.same(NO_VET, line).status, *status, "{line}");
    }
}

#[test]
fn results_are_printed_alike() {
    let cases = [
        ("test ./...", 1),
        ("test -v -p 1 -count=1 ./pass ./none ./fail", 1),
        ("test -v -count=2 ./fail ./pass", 1),
        ("test -C pass", 0),
        ("test -C fail", 1),
        ("test -C none", 0),
        ("test -C broken", 1),
        ("test -C pass -run None", 0),
        ("test ./pass ./fail -run None", 0),
        ("test ./pass -v -short -skip 'Example|Fuzz' -cpu 1,2 -shuffle 7", 0),
        ("test ./pass ./fail -list .", 0),
        ("test -failfast -p 1 ./fail ./pass", 1),
        ("test -count=1 pass/pass.go pass/pass_test.go", 0),
        ("test ./fail -run Ends -how=exit0 -test.paniconexit0=false", 0),
        ("test ./fail -run Ends -how=silent", 1),
        ("test ./fail -run Ends -how=open", 1),
        ("test ./fail -run Ends -how=kill", 1),
        ("test ./pass ./fail -cpuprofile p", 1),
        ("test ./pass ./fail -o file", 1),
    ];
    compare(&project(), &cases);
}

#[test]
fn an_error_in_an_imported_package_is_printed_once() {
    let project = Project::new(&[
        MOD,
        ("a/a.go", "package a\n\nvar X int = missing\n"),
        ("a/a_test.go", "package a\n"),
        ("b/b.go", "package b\n\nimport _ \"m/a\"\n"),
        ("b/b_test.go", "package b\n"),
    ]);
    compare(&project, &[("test ./...", 1), ("test ./a", 1), ("test -json ./b", 1)]);
}

#[test]
fn arguments_reach_the_binary_alike() {
    let project = project();
    let lines = [
        "-v -timeout 90s -test.run Arguments -parallel=2",
        "-name value -v -timeout=0 -other word -short",
        "-v=1 -name=x word -count=1",
        "-v -args -name x ./pass",
        "-v -- -name",
        "-count 1 -v -exec 'env VIA=env' -outputdir out -fullpath=false",
    ];
    for line in lines {
        assert!(
            project.same(NO_VET, &format!("test ./probe -run Arguments {line}")).stdout.contains("-test.paniconexit0")
        );
    }
    let env: Env = &[("GOFLAGS", "-vet=off -v -short -count=3 -run=Arguments -ldflags=-X=m/probe.stamp=set")];
    assert!(project.same(env, "test -C probe -count=1").stdout.contains("stamp set"));
    for line in ["test -timeout 5", "test -shuffle x", "test -v=x", "test -count x", "test -c -odd", "test -run"] {
        assert_eq!([project.go(NO_VET, line).status, project.gallop(NO_VET, line).status], [2, 2], "{line}");
    }
}

#[test]
fn json_events_are_alike() {
    let cases = [
        ("test -json -p 1 ./pass ./none ./fail", 1),
        ("test -json ./pass", 0),
        ("test -json ./broken", 1),
        ("test -json ./unloaded", 1),
        ("test -C fail -json", 1),
        ("test -json ./fail -run Ends -how=open", 1),
        ("test -json ./pass -list .", 0),
        ("test -v=test2json ./fail", 1),
    ];
    compare(&project(), &cases);
}

#[test]
fn benchmarks_run_and_a_slow_test_is_stopped() {
    let project = project();
    for flag in ["", "-v"] {
        let line = format!("test {flag} ./pass ./none -run None -bench . -benchtime 3x");
        assert!(project.same(NO_VET, &line).stdout.contains("BenchmarkDouble"));
    }
    for tool in [Project::go, Project::gallop] {
        let outcome = tool(&project, NO_VET, "test ./fail -timeout 200ms -run Ends -how=hang");
        assert!(outcome.stdout.starts_with("panic: test timed out after 200ms\n"), "{outcome:?}");
        assert!(outcome.stdout.ends_with("FAIL\tm/fail\t_\nFAIL\n") && outcome.status == 1, "{outcome:?}");
    }
}

#[test]
fn binaries_and_profiles_are_kept() {
    let project = project();
    let cases = [
        ("test -c ./pass", "pass.test"),
        ("test -c -o out/ ./pass ./none", "out/pass.test"),
        ("test -o kept ./pass", "kept"),
        ("test -memprofile mem.out ./pass", "pass.test"),
    ];
    for (line, file) in cases {
        let inspect = || project.execute(file) + &project.go(&[], &format!("version -m {file}")).stdout;
        assert!(project.same_file(NO_VET, line, file, inspect).starts_with("PASS\n"));
    }
    project.same_file(NO_VET, "test -trace trace.out ./pass", "trace.out", || {
        project.at("pass.test").exists().to_string()
    });
    compare(&project, &[("test -c ./broken", 1), ("test -c ./unloaded", 1), ("test -c -o /dev/null ./pass ./fail", 0)]);
}

#[test]
fn results_are_cached_by_the_same_rules() {
    let project = project();
    let cache = project.at(".cache").display().to_string();
    let cached = |variable: (&str, &str), flags: &str| {
        let outcome = project
            .same(&[NO_VET[0], ("GALLOP_CACHE", &cache), variable], &format!("test ./probe -run Inputs {flags}"));
        assert_eq!(outcome.status, 0);
        outcome.stdout.contains("(cached)")
    };
    let twice = |variable, flags| [cached(variable, flags), cached(variable, flags)];
    let write = |name: &str, text: &str, age: u64| {
        fs::write(project.at(name), text).unwrap();
        File::open(project.at(name)).unwrap().set_modified(SystemTime::now() - Duration::from_secs(age)).unwrap();
    };
    let plain = ("READ", "a");
    write("probe/input", "one", 100);
    assert_eq!(twice(plain, ""), [false, true]);
    assert_eq!(twice(plain, "-v"), [false, true]);
    assert_eq!(twice(plain, "-count=1"), [false, false]);
    assert_eq!(twice(plain, "-name=x"), [false, false]);
    assert_eq!(twice(plain, "-ldflags=-X=m/probe.stamp=x"), [false, true]);
    assert_eq!(twice(("READ", "b"), ""), [false, true]);
    assert_eq!(
        [cached(("UNREAD", "a"), ""), cached(("UNREAD", "b"), ""), cached(("GODEBUG", "x=1"), "")],
        [false, true, false]
    );
    write("probe/input", "two", 50);
    assert_eq!(twice(plain, ""), [false, true]);
    write("probe/looked-for", "", 50);
    assert_eq!(twice(plain, ""), [false, true]);
    write("probe/more_test.go", "package probe\n\nfunc init() { stamp = \"more\" }\n", 50);
    assert_eq!(twice(plain, ""), [false, true]);

    let ours = |line| project.gallop(&[("GALLOP_CACHE", &cache), plain], line);
    assert_eq!(ours("test -x ./probe -run Inputs").stderr, "", "a cached result is neither linked nor run");
    assert_eq!(ours("clean -testcache").status, 0);
    assert!(!ours("test ./probe -run Inputs").stdout.contains("(cached)"));
}

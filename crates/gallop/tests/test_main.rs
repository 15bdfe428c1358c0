//! The packages of a test and its generated main function, against the real `go`.

mod support;

use std::process::Command;
use support::{Project, text};

const MAIN_TEST: &str = r#"//go:debug panicnil=1
package main

import (
	"fmt"
	"reflect"
	check "testing"
)

type T int

func TestPath(t *check.T) { t.Log(reflect.TypeOf(T(0)).PkgPath(), check.Testing()) }
func Test_debug(t *check.T) {
	defer func() { t.Log(recover()) }()
	panic(nil)
}
func Testify()                {}
func (T) TestMethod()         {}
func Fuzz(f *check.F)         { f.Add(1); f.Fuzz(func(*check.T, int) {}) }
func BenchmarkOne(b *check.B) {}

func ExampleT() {
	fmt.Println(`it's \ "日本" // Output: no`) // Not this.
	// Output:
	// it's \ "日本" // Output: no
}
func Example() {
	fmt.Println("b\na")
	/* unordered OUTPUT: a
b */
}
func Example_empty() {
	// Output:
}
func Example_notRun() {
	// Output: a

	// The last comment counts.
}
func Example_wrong() {
	//Output: a
	//
	//
	//  b
}
"#;

#[test]
fn tests_are_found_and_run_as_go_does() {
    let project = Project::new(&[
        ("go.mod", "module m\ngo 1.26\n"),
        ("cmd/main.go", "package main\nfunc main() {}"),
        ("cmd/main_test.go", &MAIN_TEST.replace("}\n", "}\r\n")),
        (
            "cmd/x_test.go",
            "package main_test\nimport (\"testing\"; _ \"m/cmd\")\nfunc TestMain(m *testing.M) { m.Run() }",
        ),
        ("a/a.go", "package a\ntype T struct{}\nvar Log = \"a\""),
        (
            "a/a_test.go",
            "package a\nimport _ \"embed\"\n//go:embed a.go\nvar s string\nfunc (T) S() string { return s }\nfunc init() { Log += \"t\" }",
        ),
        (
            "a/x_test.go",
            "package a_test\nimport (\"testing\"; \"m/a\"; \"m/b\")\nfunc TestMain(t *testing.T) { t.Log(b.V.S(), a.Log) }",
        ),
        ("b/b.go", "package b\nimport \"m/a\"\nvar V a.T\nfunc init() { a.Log += \"b\" }"),
        (
            "only/x_test.go",
            "package only_test\nimport (\"testing\"; \"m/a\"; _ \"m/b\")\nfunc Test(t *testing.T) { t.Log(a.Log) }",
        ),
    ]);
    for (args, expected) in [(["-v", "./..."], "var Log = \"a\" atb"), (["-list=.", "./..."], "BenchmarkOne")] {
        let args = [&["test", "-vet=off", "-count=1"][..], &args].concat();
        let mut go = Command::new("go");
        go.args(&args).current_dir(&project.dir).env("CGO_ENABLED", "0").env("GOFLAGS", "");
        let [found, wanted] = [project.command(&args), go].map(|mut command| {
            let output = command.output().unwrap();
            let is_time =
                |word: &str| word.trim_matches(['(', ')']).strip_suffix('s').is_some_and(|n| n.parse::<f64>().is_ok());
            let all = text(&output.stdout) + &text(&output.stderr);
            let words = all.split_inclusive(char::is_whitespace).filter(|word| !is_time(word.trim_end()));
            (output.status.code(), String::from_iter(words))
        });
        assert_eq!(found, wanted);
        assert!(found.1.contains(expected), "{}", found.1);
    }
}

#[test]
fn a_wrong_debug_line_fails_only_its_package() {
    let project = Project::new(&[
        ("go.mod", "module m\ngo 1.26\n"),
        ("a/a_test.go", "//go:debug unknown=1\npackage a"),
        ("b/b.go", "//go:debug panicnil=1\n//go:debug panicnil=0\npackage b"),
        ("c/c_test.go", "package c"),
    ]);
    let output = project.command(&["test", "./..."]).output().unwrap();
    let all = text(&output.stdout) + &text(&output.stderr);
    for part in
        ["a_test.go:1:3: invalid //go:debug: unknown", "b.go:2:3: repeated //go:debug for panicnil", "ok  \tm/c"]
    {
        assert!(all.contains(part), "{all}");
    }
}

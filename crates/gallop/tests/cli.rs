//! The command as a user sees it: flags, outputs, errors and embedded files.

mod support;

use support::{Project, text};

const MOD: (&str, &str) = ("go.mod", "module example.com/app/v2\n\ngo 1.26\n");
const HELLO: &str = "package main\n\nimport \"fmt\"\n\nfunc main() { fmt.Println(\"hello\") }\n";

impl Project {
    /// Runs gallop, which must succeed, and returns all that it printed.
    fn ok(&self, args: &[&str]) -> String {
        let output = self.command(args).output().unwrap();
        assert!(output.status.success(), "{}", text(&output.stderr));
        text(&output.stdout) + &text(&output.stderr)
    }

    /// Runs gallop, which must exit with `status`, and returns its errors.
    fn fails(&self, args: &[&str], status: i32) -> String {
        let output = self.command(args).output().unwrap();
        assert_eq!(output.status.code(), Some(status), "{}", text(&output.stderr));
        text(&output.stderr)
    }

    fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.dir.path().join(name)).unwrap()
    }

    fn execute(&self, name: &str) -> String {
        text(&std::process::Command::new(self.dir.path().join(name)).output().unwrap().stdout)
    }
}

#[test]
fn an_executable_is_named_as_go_names_it() {
    let project = Project::new(&[MOD, ("main.go", HELLO), ("cmd/tool/t.go", HELLO)]);
    project.ok(&["build"]);
    project.ok(&["build", "-C", "cmd/tool", "t.go"]);
    project.ok(&["build", "-o", "bin/", "./..."]);
    for name in ["app", "cmd/tool/t", "bin/app", "bin/tool"] {
        assert_eq!(project.execute(name), "hello\n", "{name}");
    }
}

#[test]
fn the_number_of_threads_does_not_change_the_output() {
    let source = "package main\nimport (\"encoding/json\"; \"os\")\nfunc main() { json.NewEncoder(os.Stdout).Encode(os.Args[1:]) }\n";
    let project = Project::new(&[MOD, ("main.go", source)]);
    for threads in ["1", "2", "7"] {
        project.ok(&["build", "-a", "-p", threads, "-o", threads]);
    }
    assert!(project.read("1") == project.read("2") && project.read("1") == project.read("7"));
    assert_eq!(project.execute("7"), "[]\n");
}

#[test]
fn run_passes_arguments_and_reports_the_status() {
    let source = "package main\nimport \"os\"\nfunc main() { println(os.Args[1], os.Args[2]); os.Exit(3) }\n";
    assert_eq!(
        Project::new(&[("main.go", source)]).fails(&["run", "main.go", "-p", "a b"], 1),
        "-p a b\nexit status 3\n"
    );
}

#[test]
fn tags_select_files() {
    let file = |constraint, value| format!("//go:build {constraint}\n\npackage main\nconst mode = {value:?}\n");
    let main = "package main\nfunc main() { println(mode) }\n";
    let project =
        Project::new(&[MOD, ("main.go", main), ("a.go", &file("fast", "fast")), ("b.go", &file("!fast", "slow"))]);
    assert_eq!(project.ok(&["run", "."]), "slow\n");
    assert_eq!(project.ok(&["run", "-tags", "other,fast", "."]), "fast\n");
}

#[test]
fn each_file_has_its_own_language_version() {
    let function = |name| {
        format!(
            "package main\nfunc {name}() int {{\n var f func() int\n for i := 0; i < 1; i++ {{ f = func() int {{ return i }} }}\n return f()\n}}\n"
        )
    };
    let old = "//go:build go1.21\n\n".to_owned() + &function("old");
    let main = function("current") + "func main() { println(old(), current()) }\n";
    assert_eq!(Project::new(&[MOD, ("old.go", &old), ("main.go", &main)]).ok(&["run", "."]), "1 0\n");
}

#[test]
fn every_error_is_reported_in_order_and_nothing_is_written() {
    let main = "package main\n\nimport (\n\t\"os\"\n\t_ \"example.com/app/v2/lib\"\n)\n\nfunc unused() { x := 1 }\n\nfunc main() { missing() }\n";
    let project = Project::new(&[MOD, ("main.go", main), ("lib/lib.go", "package lib\n\nfunc f() int { }\n")]);
    let expected = "# example.com/app/v2/lib\nlib/lib.go:3:16: missing return\n# example.com/app/v2\n\
        ./main.go:4:2: \"os\" imported and not used\n./main.go:8:17: declared and not used: x\n./main.go:10:15: undefined: missing\n";
    assert_eq!(project.fails(&["build", "-o", "out"], 1), expected);
    assert!(!project.dir.path().join("out").exists());
}

#[test]
fn a_file_that_is_not_an_executable_is_not_replaced() {
    let project = Project::new(&[MOD, ("main.go", HELLO)]);
    assert!(project.fails(&["build", "-o", "main.go"], 1).contains("already exists and is not an object file"));
    assert_eq!(text(&project.read("main.go")), HELLO);
}

#[test]
fn an_unknown_flag_is_a_usage_error() {
    assert!(Project::new(&[]).fails(&["build", "-fast"], 2).contains("flag provided but not defined: -fast"));
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let source = "\u{feff}package main\r\n\r\nfunc main() {\r\n\tprint(`a\r\nb`)\r\n}\r\n";
    assert_eq!(
        Project::new(&[("go.mod", &MOD.1.replace('\n', "\r\n")), ("main.go", source)]).ok(&["run", "."]),
        "a\nb"
    );
}

#[test]
fn files_are_embedded() {
    let main = r#"package main

import (
	"embed"
	"fmt"
	"io/fs"
)

//go:embed data/a.txt
var text string

//go:embed data/a.txt
var bytes []byte

//go:embed data
var files embed.FS

func main() {
	bytes[0] = 'A'
	fmt.Println(text, string(bytes))
	fs.WalkDir(files, ".", func(path string, _ fs.DirEntry, _ error) error {
		contents, _ := files.ReadFile(path)
		fmt.Printf("%s=%s\n", path, contents)
		return nil
	})
}
"#;
    let project =
        Project::new(&[MOD, ("main.go", main), ("data/a.txt", "alpha"), ("data/sub/empty", ""), ("data/.hidden", "x")]);
    assert_eq!(project.ok(&["run", "."]), "alpha Alpha\n.=\ndata=\ndata/a.txt=alpha\ndata/sub=\ndata/sub/empty=\n");
}

#[test]
fn a_vendored_module_with_assembly_is_built() {
    let project = Project::new(&[
        ("go.mod", "module app\n\ngo 1.26\n\nrequire example.com/add.v1 v1.0.0\n"),
        ("vendor/modules.txt", "# example.com/add.v1 v1.0.0\n## explicit; go 1.20\nexample.com/add.v1\n"),
        ("vendor/example.com/add.v1/add.go", "package add\nconst bias = 100\nfunc Add(a, b int) int\n"),
        (
            "vendor/example.com/add.v1/add_amd64.s",
            "#include \"go_asm.h\"\nTEXT ·Add(SB), 4, $0-24\n MOVQ a+0(FP), AX\n ADDQ b+8(FP), AX\n ADDQ $const_bias, AX\n MOVQ AX, ret+16(FP)\n RET\n",
        ),
        (
            "main.go",
            "package main\nimport \"example.com/add.v1\"\nvar f = add.Add\nfunc main() { println(add.Add(1, 2), f(3, 4)) }\n",
        ),
    ]);
    assert_eq!(project.ok(&["run", "."]), "103 107\n");
}

#[test]
fn types_and_instances_that_double_do_not_hang() {
    let chain = |link: &dyn Fn(usize) -> String| (1..44).map(link).collect::<String>();
    let types = chain(&|n| format!("type T{n} struct{{ a, b T{} }}\n", n - 1));
    let source = format!(
        "package main\ntype T0 struct{{}}\n{types}var v, w any = T43{{}}, T43{{}}\nfunc main() {{ println(v == w) }}\n"
    );
    assert_eq!(Project::new(&[("main.go", &source)]).ok(&["run", "main.go"]), "true\n");

    let funcs = chain(&|n| format!("func f{n}[T any]() {{ f{0}[[]T](); f{0}[*T]() }}\n", n - 1));
    let source = format!("package main\nfunc f0[T any]() {{}}\n{funcs}func main() {{ f43[int]() }}\n");
    assert!(
        Project::new(&[("main.go", &source)])
            .fails(&["run", "main.go"], 1)
            .ends_with("has more than 100000 instances\n")
    );
}

#[test]
fn an_instance_that_does_not_fit_the_address_space_is_refused() {
    for generic in [
        "func f[T any]() { sink = new([1 << 30]T) }",
        "func f[T any]() { var a [1 << 30]T; sink = a[0] }",
        "type Big[T any] struct{ p *[1 << 30]T }\nfunc f[T any]() { sink = Big[T]{} }",
        "type Big[T any] [1 << 30]T\nvar v Big[[1 << 30]int]\nfunc f[T any]() {}",
    ] {
        let source = format!("package main\nvar sink any\n{generic}\nfunc main() {{ f[[1 << 30]int]() }}\n");
        let errors = Project::new(&[("main.go", &source)]).fails(&["build", "main.go"], 1);
        assert!(errors.ends_with(" larger than address space\n"), "{errors}");
    }
}

#[test]
fn running_an_empty_file_reports_its_syntax() {
    assert!(Project::new(&[("main.go", "")]).fails(&["run", "main.go"], 1).contains("main.go:1:1: syntax error"));
}

#[test]
fn a_program_inherits_the_users_setting_of_huge_pages() {
    let main = "package main\nimport \"os\"\nfunc main() { text, _ := os.ReadFile(\"/proc/self/status\"); os.Stdout.Write(text) }\n";
    let project = Project::new(&[("main.go", main)]);
    let setting = |status: &str| status.lines().find(|line| line.starts_with("THP_enabled")).map(String::from);
    let own = setting(&std::fs::read_to_string("/proc/self/status").unwrap());
    // The second build compiles nothing.
    for _ in 0..2 {
        assert_eq!(setting(&text(&project.command(&["run", "main.go"]).output().unwrap().stdout)), own);
    }
}

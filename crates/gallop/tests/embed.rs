//! `//go:embed` against the real `go`. Each case is a package of one module, so each toolchain runs once for a table.

mod support;

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;
use std::process::{Command, Output};
use support::{Project, text};

/// What every case finds in its directory. Each file holds its own name; `->` makes a symbolic link.
const TREE: &str = "a.txt|b.txt|.top|_under|c d.txt|日本.txt|x[1].txt|[x]|q+(1)~1.md|s/x|s/.h|s/_u|s/_d/y|s/.d/y|s/.git/c|\
    s/.hg|s/m/go.mod|s/m/z|s/t/w|s/t/code.go|s/aux/n|s/testdata/t|s/vendor/v/v|s/link->../a.txt|s/dirlink->t|s/.b:d|\
    s-u/v|s.v/v|hidden/.h|odd/a:b|odd/ok|dot/end.|dev/Com1.txt|dev/com0|mark/e\u{301}|vowel/\u{915}\u{93e}|emoji/😀|\
    case/a|case/A|link->a.txt|dirlink->s|dangling->gone|links/l->../a.txt|+plus|_cgo_x|all:x|.svn/x";

/// Prints any embedded variable, in the order that it is stored.
const SHOW: &str = r#"package main

import (
	"io/fs"
	"reflect"
)

func show(name string, v any) {
	files, ok := v.(fs.FS)
	if !ok {
		value := reflect.ValueOf(v)
		println(name, value.Len(), value.Convert(reflect.TypeFor[string]()).String())
		return
	}
	err := fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		data, _ := fs.ReadFile(files, path)
		println(name, path, entry.IsDir(), string(data))
		return err
	})
	println(name, err == nil)
}
"#;

/// Patterns for an `embed.FS`, or whole declarations, which contain `var`.
const ACCEPTED: &[&str] = &[
    "a.txt",
    "a.txt b.txt a.txt",
    "*.txt",
    "?.txt",
    "[a-b].txt",
    "[^a].t?t",
    r"x\[1].txt",
    r"\a.txt",
    "\"c d.txt\"",
    "`c d.txt`  \"\\x61.txt\"",
    "\"\\u65e5本.txt\"\t日*",
    "a.txt\u{3000}b.txt\u{a0}",
    "*.md",
    ".top _under",
    "all:.top",
    "s",
    "all:s",
    "\"all:s\"",
    "s all:s/_d",
    "s/.h s/_u",
    "s/_d s/.d",
    "s/t/*",
    "s/[_x]*",
    "s*/v",
    "s*/t/w",
    "s s-u s.v",
    "s/t s/t/w",
    "s/testdata s/vendor",
    "all:hidden",
    "hidden/*",
    "odd/ok dev/com0",
    "case/a",
    "*.go",
    "//go:embed a.txt\n//go:embed s/t\nvar V embed.FS",
    "//go:embed a.txt\n\n// A comment.\n\n//go:embed b.txt\n\nvar V embed.FS",
    "var (\n\tw int\n\t//go:embed a.txt\n\tV string\n)",
    "\t //go:embed a.txt\nvar V []byte",
    "//go:embed a.txt \r\nvar V string\r\n",
    "//go:embed a.txt a.* a.txt\nvar V string",
    "//go:embed s-u\nvar V string",
    "//go:embed empty\nvar V []byte",
    "//go:embed empty\nvar V string",
    "//go:embed binary\nvar V []uint8",
    "type T string\n//go:embed a.txt\nvar V T",
    "type T []byte\n//go:embed a.txt\nvar V T",
    "type T = embed.FS\n//go:embed a.txt\nvar V T",
    "type B byte\n//go:embed a.txt\nvar v []B\nvar V = string(rune(v[0]))",
    "//go:embed a.txt\nvar v []byte\n//go:embed a.txt\nvar V []byte\nfunc init() { v[0] = '!' }",
    "var V = v + \"!\"\n//go:embed a.txt\nvar v string",
    "//go:embed a.txt\nvar _ string\nvar V embed.FS",
    "// go:embed gone\n/*go:embed gone*/\n//go:embedded gone\nvar V string",
    "/*\n//go:embed gone\n*/\nvar V = `\n//go:embed gone\n`",
];

/// Refused before anything is compiled.
const BAD_PATTERNS: &[&str] = &[
    "gone",
    "a.txt *.none",
    "z.gone a.gone",
    "A.TXT",
    ".",
    "..",
    "./a.txt",
    "../x",
    "s/../a.txt",
    "/etc",
    "s/",
    "s//x",
    "\"\"",
    "all:",
    "all:.",
    "all:all:x",
    "ALL:s",
    "[a",
    "[]",
    "[a-]",
    "a\\",
    "\"\\xff\"",
    "'a.txt'",
    "a.txt // comment",
    "a.txt,b.txt",
    "**/x/y",
    "a.txt/x",
    "*",
    "s/*",
    "s/m",
    "s/m/z",
    "s/m/go.mod",
    "s/.git",
    "s/.git/c",
    "all:.svn",
    "s/.hg",
    "s/aux/n",
    "hidden",
    "vacant",
    "links",
    "odd",
    "odd/a:b",
    "dot",
    "dev",
    "mark",
    "vowel",
    "emoji/*",
    "case",
    "+plus",
    r"\[x]",
    "*/t/w",
    "_cgo_x",
    "link",
    "dangling",
    "dirlink",
    "dirlink/x",
    "s/dirlink/*",
    "pipe",
    "//go:embed gone\nfunc f() {}",
    "func f() {\n\t//go:embed gone\n}",
    "var V string //go:embed gone",
    "//go:embed a.txt\nvar a string\n\n//go:embed gone\nvar b string\n//go:embed gone\nvar c string",
];

/// Refused by the compiler.
const MISUSES: &[&str] = &[
    "//go:embed\nvar V string",
    "//go:embed \nvar V string",
    "\"a.txt",
    "`a.txt",
    "\"a.txt\"b",
    "\"\\q\"",
    "//go:embed *.txt\nvar V string",
    "//go:embed a.txt\n//go:embed b.txt\nvar V []byte",
    "//go:embed s/t\nvar V string",
    "//go:embed a.txt\nvar V int",
    "//go:embed a.txt\nvar V []rune",
    "//go:embed a.txt\nvar V [5]byte",
    "//go:embed a.txt\nvar V *embed.FS",
    "//go:embed a.txt\nvar V any",
    "//go:embed a.txt\nvar V struct{ embed.FS }",
    "type T embed.FS\n//go:embed a.txt\nvar V T",
    "//go:embed a.txt\nvar V, W string",
    "//go:embed a.txt\nvar V = \"\"",
    "//go:embed a.txt\nvar V string = \"\"",
    "//go:embed a.txt\nconst C = \"\"",
    "//go:embed a.txt\ntype T string",
    "//go:embed a.txt\nfunc f() {}",
    "//go:embed a.txt\nvar (\n\tV string\n)",
    "var (\n\tV string\n\t//go:embed a.txt\n)",
    "var V string //go:embed a.txt",
    "var V string\n//go:embed a.txt",
    "func f() string {\n\t//go:embed a.txt\n\tvar v string\n\treturn v\n}",
    "func f() string {\n\t//go:embed a.txt\n\tv := \"\"\n\treturn v\n}",
    "var f = func() string {\n\t//go:embed a.txt\n\tvar v string\n\treturn v\n}",
    "type T struct {\n\t//go:embed a.txt\n\tv string\n}",
    "package p\n//go:embed a.txt\nvar V string",
    "package p\n//go:embed gone\nvar V string",
    "//go:embed a.txt\npackage p\nimport _ \"embed\"",
    "package p\n//go:embed a.txt\nimport _ \"embed\"",
];

fn write(project: &Project, name: &str, contents: impl AsRef<[u8]>) {
    let path = project.dir.path().join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, contents).unwrap();
}

/// A module with the packages `c0`, `c1` and so on.
fn module(cases: &[&str]) -> Project {
    let project = Project::new(&[("go.mod", "module m\ngo 1.26\n")]);
    for (number, case) in cases.iter().enumerate() {
        let head = "package p\nimport \"embed\"\nvar _ embed.FS\n";
        let source = match case {
            _ if case.contains("package p") => case.to_string(),
            _ if case.contains("go:embed") => format!("{head}{case}\n"),
            _ => format!("{head}//go:embed {case}\nvar V embed.FS\n"),
        };
        let dir = project.dir.path().join(format!("c{number}"));
        write(&project, &format!("c{number}/p.go"), source);
        for entry in TREE.split('|') {
            let (name, target) = entry.split_once("->").unwrap_or((entry, ""));
            fs::create_dir_all(dir.join(name).parent().unwrap()).unwrap();
            if target.is_empty() { fs::write(dir.join(name), name) } else { symlink(target, dir.join(name)) }.unwrap();
        }
        fs::write(dir.join("empty"), "").unwrap();
        fs::write(dir.join("binary"), b"\xef\xbb\xbf\0\r\n\x7f").unwrap();
        fs::create_dir(dir.join("vacant")).unwrap();
        if *case == "pipe" {
            assert!(Command::new("mkfifo").arg(dir.join("pipe")).status().unwrap().success());
        }
    }
    project
}

/// What gallop and `go` give for the same arguments and environment.
fn both(project: &Project, args: &[&str], debug: &str) -> [Output; 2] {
    let mut gallop = project.command(args);
    gallop.env("GODEBUG", debug);
    let mut go = Command::new("go");
    go.args(args).current_dir(&project.dir).envs(gallop.get_envs().filter_map(|(name, value)| Some((name, value?))));
    [gallop, go].map(|mut command| command.output().unwrap())
}

/// The lines of standard error, which must be the same. Compile errors come in any order of packages.
#[track_caller]
fn same_lines(outputs: [Output; 2], succeeds: bool) -> Vec<String> {
    let [found, expected] = outputs.map(|output| {
        assert_eq!(output.status.success(), succeeds, "{}", text(&output.stderr));
        let mut lines = Vec::from_iter(text(&output.stderr).lines().map(String::from));
        if !succeeds {
            lines.sort();
        }
        lines
    });
    let lacking = |a: &[String], b: &[String]| Vec::from_iter(a.iter().filter(|line| !b.contains(line)).cloned());
    assert!(found == expected, "gallop: {:#?}\ngo: {:#?}", lacking(&found, &expected), lacking(&expected, &found));
    found
}

fn add_main(project: &Project, packages: &[String]) {
    let each = |line: &dyn Fn(usize, &str) -> String| {
        String::from_iter(packages.iter().enumerate().map(|(at, path)| line(at, path)))
    };
    let imports = each(&|at, path| format!("import p{at} \"{path}\"\n"));
    let calls = each(&|at, path| format!("show(\"{path}\", p{at}.V)\n"));
    write(project, "main.go", format!("package main\n{imports}func main() {{\n{calls}}}\n"));
    write(project, "show.go", SHOW);
}

fn program(cases: &[&str]) -> Project {
    let project = module(cases);
    add_main(&project, &Vec::from_iter((0..cases.len()).map(|number| format!("m/c{number}"))));
    project
}

#[test]
fn accepted_patterns_give_the_same_files() {
    let project = program(ACCEPTED);
    assert!(same_lines(both(&project, &["run", "."], ""), true).len() > ACCEPTED.len());
    let [found, expected] = both(&project, &["list", "-deps", "-f={{.EmbedPatterns}} {{.EmbedFiles}}"], "");
    assert_eq!(text(&found.stdout), text(&expected.stdout));
}

#[test]
fn bad_patterns_are_refused_in_the_same_words() {
    let lines = same_lines(both(&program(BAD_PATTERNS), &["build", "."], ""), false);
    assert_eq!(lines.iter().filter(|line| !line.starts_with('\t')).count(), BAD_PATTERNS.len());
}

#[test]
fn misuses_are_refused_at_the_same_line() {
    let project = module(MISUSES);
    let packages = Vec::from_iter((0..MISUSES.len()).map(|number| format!("./c{number}")));
    let args = Vec::from_iter(["build"].into_iter().chain(packages.iter().map(String::as_str)));
    let [found, expected] = both(&project, &args, "").map(|output| {
        let errors = text(&output.stderr);
        BTreeSet::from_iter(errors.lines().filter_map(|line| Some(line.split_once(": ")?.0.to_owned())))
    });
    assert_eq!((&found, found.len()), (&expected, MISUSES.len()));
}

#[test]
fn an_old_language_version_cannot_embed() {
    let project = module(&["a.txt"]);
    write(&project, "go.mod", "module m\ngo 1.15\n");
    for output in both(&project, &["build", "./c0"], "") {
        let errors = text(&output.stderr);
        assert!(errors.starts_with("# m/c0\nc0/p.go:4:") && errors.contains("go:embed requires go1.16"), "{errors}");
    }
}

#[test]
fn a_setting_allows_links_to_files() {
    let debug = "embedfollowsymlinks=1";
    assert!(
        same_lines(both(&program(&["link", "links/*", "s"]), &["run", "."], debug), true)
            .contains(&"m/c0 link false a.txt".into())
    );
    assert_eq!(same_lines(both(&program(&["dirlink", "links"]), &["build", "."], debug), false).len(), 2);
}

#[test]
fn vendored_packages_embed() {
    let project = Project::new(&[
        ("go.mod", "module m\ngo 1.26\nrequire v.w/d v1.0.0\n"),
        ("vendor/modules.txt", "# v.w/d v1.0.0\n## explicit; go 1.18\nv.w/d\n"),
        ("vendor/v.w/d/d.go", "package d\nimport \"embed\"\n//go:embed data\nvar V embed.FS"),
        ("vendor/v.w/d/data/x", "1"),
    ]);
    add_main(&project, &["v.w/d".into()]);
    assert!(same_lines(both(&project, &["run", "."], ""), true).contains(&"v.w/d data/x false 1".into()));
}

#[test]
fn a_build_follows_files_that_change_appear_and_go() {
    let project = program(&["s-u *.md", "//go:embed a.*\nvar V string"]);
    let path = |name: &str| project.dir.path().join(name);
    let keeping_size_and_time = |name: &str, contents: &str| {
        let time = path(name).metadata().unwrap().modified().unwrap();
        write(&project, name, contents);
        fs::File::open(path(name)).unwrap().set_modified(time).unwrap();
    };
    let edits: [(&dyn Fn(), bool); 8] = [
        (&|| {}, true),
        (&|| keeping_size_and_time("c1/a.txt", "other"), true),
        (&|| keeping_size_and_time("c0/s-u/v", "other"), true),
        (&|| write(&project, "c0/s-u/new/n", "new"), true),
        (&|| fs::rename(path("c0/s-u/v"), path("c0/v.md")).unwrap(), true),
        (&|| write(&project, "c1/a.second", ""), false),
        (&|| fs::remove_file(path("c1/a.txt")).unwrap(), true),
        (&|| fs::remove_file(path("c1/a.second")).unwrap(), false),
    ];
    let mut seen = Vec::new();
    for (edit, succeeds) in edits {
        edit();
        let lines = same_lines(both(&project, &["run", "."], ""), succeeds);
        assert!(!seen.contains(&lines));
        seen.push(lines);
    }
}

#[test]
fn a_build_system_can_supply_the_files() {
    let project = Project::new(&[
        ("go.mod", "module m\ngo 1.26\n"),
        ("show.go", SHOW),
        ("main.go", "package main\nimport \"embed\"\n//go:embed d/*\nvar v embed.FS\nfunc main() { show(\"v\", v) }"),
        ("d/a", "1"),
        ("elsewhere", "2"),
    ]);
    let run = |config: &[u8]| {
        write(&project, "config.json", config);
        text(&project.command(&["run", "-embedcfg", "config.json", "."]).output().unwrap().stderr)
    };
    let listed = project.command(&["list", "-embedcfg"]).output().unwrap().stdout;
    assert_eq!(run(&listed), same_lines(both(&project, &["run", "."], ""), true).join("\n") + "\n");
    for (config, expected) in [
        (
            r#"{"Patterns": {"d/*": ["d/z", "d/b/c"]}, "Files": {"d/z": "d/a", "d/b/c": "elsewhere"}}"#,
            "v d/b/c false 2\nv d/z false 1\n",
        ),
        ("\u{feff}{\"patterns\": {\"d/*\": []},\r\n\"files\": {}}", "v . true \nv true\n"),
        (r#"{"Patterns": {}, "Files": {}}"#, "main.go:3:12: invalid go:embed: build system did not map pattern: d/*"),
        (
            r#"{"Patterns": {"d/*": ["x"]}, "Files": {}}"#,
            "main.go:3:12: invalid go:embed: build system did not map file: x",
        ),
        (r#"{"Patterns": {"d/*": ["x"]}, "Files": {"x": "gone"}}"#, "main.go:3:12: embed x: open "),
        (r#"{"Patterns": {}}"#, "config.json: invalid embedcfg: missing Files"),
        ("{", "config.json: invalid embedcfg: EOF"),
    ] {
        let found = run(config.as_bytes());
        assert!(found.contains(expected), "{config}: {found}");
    }
}

//! Compares output, errors and success with those of `go list`.

use gallop_list::{Format, Options};
use gallop_load::{Config, Error, Goroot};
use std::path::Path;
use std::process::Command;
use tempfile::TempDir;

fn tree(files: &[(&str, &str)]) -> TempDir {
    let dir = tempfile::Builder::new().prefix("a b 日本").tempdir().unwrap();
    for (name, text) in files {
        let path = dir.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    dir
}

/// Standard output, and the errors.
fn gallop(dir: &Path, args: &[&str]) -> Result<(String, String), Error> {
    let mut options = Options { bin_dir: "/bin dir".into(), gopath: "/go path".into(), ..Options::default() };
    let mut patterns = Vec::new();
    for &arg in args {
        match arg.split_once('=').unwrap_or((arg, "")) {
            ("-deps", _) => options.deps = true,
            ("-test", _) => options.test = true,
            ("-e", _) => options.keep_errors = true,
            ("-find", _) => options.find = true,
            ("-f", text) => options.format = Format::Template(text.into()),
            ("-json", names) => options.format = Format::Json(names.split_terminator(',').map(String::from).collect()),
            _ => patterns.push(arg.to_owned()),
        }
    }
    let (config, mut out) = (Config::new(Goroot::find().unwrap(), dir.to_str().unwrap().into()), Vec::new());
    let errors = match gallop_list::run(&config, &patterns, &options, &mut out) {
        Ok(outcome) => outcome.errors,
        Err(Error::Fatal(message)) => vec![format!("go: {message}")],
        Err(error) => return Err(error),
    };
    Ok((String::from_utf8(out).unwrap(), errors.iter().map(|error| format!("{error}\n")).collect()))
}

fn go(dir: &Path, args: &[&str]) -> (String, String) {
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("go-cache");
    let mut go = Command::new("go");
    go.envs([("CGO_ENABLED", "0"), ("GOFLAGS", ""), ("GOPROXY", "off"), ("GOBIN", "/bin dir"), ("GOPATH", "/go path")]);
    let output = go.env("GOCACHE", &cache).current_dir(dir).arg("list").args(args).output().unwrap();
    // `go` keeps the generated main file of a test in its cache.
    let same_form = |line: &str| match line.split_once(cache.to_str().unwrap()) {
        Some((before, after)) => format!("{before}_testmain.go{}\n", after.split_once("-d").unwrap().1),
        None if line.starts_with("\t\"Stale") => String::new(),
        None => format!("{line}\n"),
    };
    let errors = if output.status.success() { String::new() } else { String::from_utf8(output.stderr).unwrap() };
    (String::from_utf8(output.stdout).unwrap().lines().map(same_form).collect(), errors)
}

#[track_caller]
fn assert_same(dir: &Path, args: &[&str]) {
    let (found, expected) = (gallop(dir, args).unwrap(), go(dir, args));
    assert_ne!(expected, Default::default(), "{args:?}");
    assert_eq!(found.1, expected.1, "{args:?}");
    let [found, expected] = [&found.0, &expected.0].map(|text| Vec::from_iter(text.split('\n')));
    if let Some(at) = (0..found.len().max(expected.len())).find(|&at| found.get(at) != expected.get(at)) {
        let package = expected.iter().take(at).rfind(|line| line.contains("\"ImportPath\""));
        let around = |lines: &[&str]| lines[at.saturating_sub(3)..lines.len().min(at + 6)].join("\n");
        panic!("{args:?} in {package:?}\ngallop:\n{}\ngo:\n{}", around(&found), around(&expected));
    }
}

/// All but those for which `go` would hash every file.
const FIELDS: &str = "-json=Dir,ImportPath,ImportComment,Name,Doc,Target,Shlib,Root,ConflictDir,ForTest,Export,BuildID,\
    Module,Match,Goroot,Standard,DepOnly,BinaryOnly,Incomplete,DefaultGODEBUG,GoFiles,CgoFiles,CompiledGoFiles,\
    IgnoredGoFiles,InvalidGoFiles,IgnoredOtherFiles,CFiles,CXXFiles,MFiles,HFiles,FFiles,SFiles,SwigFiles,SwigCXXFiles,\
    SysoFiles,EmbedPatterns,EmbedFiles,CgoCFLAGS,CgoCPPFLAGS,CgoCXXFLAGS,CgoFFLAGS,CgoLDFLAGS,CgoPkgConfig,Imports,\
    ImportMap,Deps,Error,DepsErrors,TestGoFiles,TestImports,TestEmbedPatterns,TestEmbedFiles,XTestGoFiles,XTestImports,\
    XTestEmbedPatterns,XTestEmbedFiles";

#[test]
fn std_with_its_tests() {
    assert_same(tree(&[]).path(), &[FIELDS, "-deps", "-test", "std"]);
}

#[test]
fn cmd_with_its_tests() {
    assert_same(tree(&[]).path(), &[FIELDS, "-deps", "-test", "cmd"]);
}

fn module() -> TempDir {
    tree(&[
        ("go.mod", "module x.y/m/v2\ngo 1.22\n"),
        (
            "main.go",
            "// M does <things> for [io.Reader]\r\n// and ``[T]''. More.\r\n//go:debug panicnil=1\r\npackage main\r\nimport _ \"x.y/m/v2/a\"",
        ),
        ("main_test.go", "//go:debug http2client=0\npackage main"),
        ("gen.go", "//go:build ignore\npackage main\nimport _ \"os\""),
        ("a/a.go", "// Copyright me.\npackage a\nimport \"embed\"\n//go:embed *.txt \"d d\"\nvar f embed.FS"),
        ("a/doc.go", "/*\n\tPackage a is by A. Person. Yes.\n*/\npackage a"),
        ("a/a_test.go", "package a\nimport (_ \"embed\"; _ \"errors\")\n//go:embed 1.txt\nvar s string"),
        (
            "a/x_test.go",
            "package a_test\nimport (_ \"embed\"; _ \"x.y/m/v2/b\"; _ \"x.y/m/v2/a\")\n//go:embed 2.txt\nvar s string",
        ),
        ("a/1.txt", ""),
        ("a/2.txt", ""),
        ("a/d d/日本", ""),
        ("a/a_windows.go", "package a"),
        (
            "a/c.go",
            "package a\n// #cgo CFLAGS: -Iinc \"-DA=b c\" -I ${SRCDIR}/x\n// #cgo linux,!arm LDFLAGS: -lm\n// #cgo darwin LDFLAGS: -lz\nimport \"C\"",
        ),
        ("a/a.h", ""),
        ("a/a.c", ""),
        ("a/a.S", ""),
        ("a/a_amd64.s", ""),
        ("a/a_arm64.s", ""),
        ("a/a.syso", ""),
        ("a/_a.go", "package z"),
        ("b/b.go", "package b\nimport _ \"x.y/m/v2/a\"\nfunc f() { the body is wrong ( }\nvar and so is this"),
        ("only/o_test.go", "package only_test\nimport _ \"container/list\""),
        ("none/n_plan9.go", "package none"),
        ("tool/main.go", "package main"),
        ("tool/x_test.go", "package main_test"),
        ("tool/default.pgo", ""),
    ])
}

#[test]
fn a_module() {
    let dir = module();
    for args in [
        &["-json", "./a"][..],
        &[FIELDS, "-deps", "-test", "./..."],
        &[FIELDS, "-test", "./a", "x.y/m/v2/a", "."],
        &[FIELDS, "-deps", "gen.go"],
        &[FIELDS, "-test", "a/doc.go", "a/a.go", "a/a_test.go", "a/a_windows.go"],
        &[FIELDS, "-find", "./..."],
        &["-json=Name,Unknown", "./only"],
        &["-find", "-deps"],
        &["all"],
        &["-test", "all"],
        &[],
    ] {
        assert_same(dir.path(), args);
    }
}

#[test]
fn errors() {
    let import = |path: &str| format!("package p\n\nimport x \"{path}\"");
    let test = |text: &str| format!("package p\nimport \"testing\"\n{text}");
    let dir = tree(&[
        ("go.mod", "module m\ngo 1.26\n"),
        ("missing/a.go", &import("nope")),
        ("unprovided/a.go", &import("a.b/c")),
        ("indirect/a.go", &import("m/missing")),
        ("private/a.go", &import("internal/abi")),
        ("program/a.go", &import("m/tool")),
        ("tool/a.go", "//go:debug unknown=1\npackage main"),
        ("relative/a.go", &import("./x")),
        ("directive/a.go", "package a\n//go:embed a.go\nimport _ \"embed\""),
        ("tests/a.go", &import("m/t/embed")),
        ("cycle1/a.go", &import("m/cycle2")),
        ("cycle2/b.go", &import("m/cycle1")),
        ("mixed/a.go", "package a"),
        ("mixed/b.go", "package b"),
        ("amixed/a.go", &import("m/mixed")),
        ("none/a_plan9.go", "package a"),
        ("anone/a.go", &import("m/none")),
        ("embed/a.go", "package a\nimport _ \"embed\"\n//go:embed  a.go gone\nvar s string"),
        ("fold/a.go", "package a"),
        ("fold/A.go", "package a"),
        ("dash/-a.go", "package a"),
        ("fortran/a.go", "package a"),
        ("fortran/a.f90", ""),
        ("t/cycle/a.go", "package p"),
        ("t/cycle/a_test.go", &import("m/t/user")),
        ("t/user/a.go", &import("m/t/cycle")),
        ("t/missing/a_test.go", &import("nope2")),
        ("t/embed/a_test.go", "package a_test\nimport _ \"embed\"\n//go:embed gone\nvar s string"),
        ("t/signature/a_test.go", &test("func TestX(t testing.T) {}")),
        ("t/generic/a_test.go", &test("func BenchmarkX[T any](b *testing.B) {}")),
        ("t/twice/a_test.go", &test("func TestMain(*testing.M) {}")),
        ("t/twice/b_test.go", &test("func TestMain(*testing.M) {}")),
    ]);
    assert_same(dir.path(), &[FIELDS, "-e", "-deps", "./...", "./none", "nope3"]);
    assert_same(
        dir.path(),
        &["-f={{.ImportPath}} {{.Incomplete}} {{.Error}} {{.DepsErrors}}", "-e", "-test", "./t/..."],
    );
    assert_same(dir.path(), &["./..."]);
    assert_same(dir.path(), &["-json=Name", "./embed", "./indirect"]);
    assert_same(dir.path(), &["-deps", "./anone", "./amixed", "./indirect"]);
    for name in ["cycle", "missing", "embed", "signature"] {
        assert_same(dir.path(), &["-test", &format!("./t/{name}")]);
    }
}

#[test]
fn templates() {
    let templates = [
        r#"{{.Name}} {{.GoFiles}} {{.Standard}} {{.Module}} {{.Error}} {{.ImportMap}} {{len .Deps}}"#,
        r#"{{join .Imports "\n"}}{{join .CgoFiles `\`}}{{.Dir | printf "%5d|%%|%q" 3 | len | not}}"#,
        r#"{{if .Standard}}s{{else if eq .Name "x" "main"}}m{{else}}o{{end}}"#,
        r#"{{with .Module}}{{.Path}} {{.Main}} {{.Replace}} {{$.Name}}{{else with .Root}}{{.}}{{end}}"#,
        r#"{{range $i, $f := .GoFiles}}{{if gt $i 2}}{{break}}{{end}}{{if eq $i 1}}{{continue}}{{end}}{{$i}}={{$f}},{{end}}"#,
        r#"{{range $from, $to := .ImportMap}}{{$from}}>{{$to}} {{else}}none{{end}}{{index .ImportMap "x"}}"#,
        "a  {{- /* c */ -}}\n b {{- .Name -}} c {{-3}} {{range 3}}{{.}}{{end}}",
        r#"{{$n := 0}}{{range .GoFiles}}{{$n = .}}{{end}}{{$n}}{{with $n := .Name}}{{$n}}{{end}}{{$n}}"#,
        r#"{{and .Module .Module.Path}} {{or .ForTest .Name}} {{.Name | and 1}} {{not (or .TestGoFiles .XTestGoFiles)}}"#,
        r#"{{index .GoFiles 0}} {{slice .Name 1}} {{slice .GoFiles 0 1}} {{index .Name 0}} {{(index .GoFiles 0 | len)}}"#,
        r#"{{printf "%-20s|%6.2s|%q|%v|%t|%3d|%s" .Name .Name .GoFiles .Imports .Goroot 7 .Dir}}"#,
        r#"{{print 1 2 "a" 3 true .GoFiles}}{{println .Name 1}}{{lt .Name "b"}} {{ne 1 2}} {{le 2 2}} {{ge 1 2}}"#,
        r#"{{context.GOOS}}/{{(context).GOARCH}} {{context.ReleaseTags}} {{context.ToolTags}} {{context.GOPATH}}"#,
    ];
    let dir = module();
    assert_same(dir.path(), &[&format!("-f={}", templates.join("\n")), ".", "./a", "net/http"]);
    assert_same(dir.path(), &["-f={{if .TestGoFiles}}{{.Name}}{{end}}", "./..."]);
}

#[test]
fn what_is_unsupported_is_left_to_go() {
    let (dir, deep) = (module(), format!("-f={{{{{}", "(".repeat(100_000)));
    for format in [
        "-f={{.Stale}}",
        "-json=Stale",
        "-f={{.}}",
        "-f={{.Name",
        "-f={{if 1}}",
        "-f={{end}}",
        "-f={{break}}",
        "-f={{\"a\\",
        "-f={{if 0}}{{$x}}{{end}}",
        "-f={{if 0}}{{module .Name}}{{end}}",
        "-f={{define \"a\"}}{{end}}",
        "-f={{printf \"%x\" .Name}}",
        "-f={{1.5}}",
        "-f={{.Module.Replace.Path}}",
        "-f={{index .GoFiles 1}}",
        &deep,
    ] {
        assert!(matches!(gallop(dir.path(), &[format, "./a", "./b"]), Err(Error::Unsupported(_))), "{format}");
    }
}

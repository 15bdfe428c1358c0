use gallop_load::{Config, Goroot, Program, load};
use std::collections::BTreeSet;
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

fn load_in(dir: &Path, patterns: &str) -> Result<Program, String> {
    let config =
        Config { tags: vec!["t".into()], ..Config::new(Goroot::find().unwrap(), dir.to_str().unwrap().into()) };
    let patterns: Vec<_> = patterns.split_whitespace().map(String::from).collect();
    load(&config, &patterns).and_then(|program| program.check().map(|()| program)).map_err(|error| {
        match error {
            gallop_load::Error::Diagnostics(errors) => errors[0].to_string(),
            gallop_load::Error::Fatal(text) | gallop_load::Error::Unsupported(text) => text,
        }
        .replace(&config.dir, ".")
    })
}

/// Compares every package's files, imports, language version and default `GODEBUG` with those of `go list`.
fn assert_same_as_go(dir: &Path, patterns: &str) {
    let format = "{{if and .GoFiles (ne .ImportPath \"unsafe\")}}{{.ImportPath}} {{.Name}} {{.DepOnly}} \
        {{join .GoFiles \",\"}} {{join .SFiles \",\"}} {{join .Imports \",\"}} {{.DefaultGODEBUG}} \
        {{with .Module}}{{printf \"%.4s\" .GoVersion}}{{end}}{{end}}";
    let mut go = Command::new("go");
    go.current_dir(dir).env("CGO_ENABLED", "0").env("GOFLAGS", "").env("GOPROXY", "off");
    let output =
        go.args(["list", "-pgo=off", "-tags=t", "-deps", "-f", format]).args(patterns.split(' ')).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let expected: BTreeSet<_> = String::from_utf8(output.stdout).unwrap().lines().map(String::from).collect();

    let program = load_in(dir, patterns).unwrap();
    let names = |paths: Vec<&str>| Vec::from_iter(paths.iter().map(|path| path.rsplit('/').next().unwrap())).join(",");
    let mut found = BTreeSet::new();
    for (index, package) in program.packages.iter().enumerate().filter(|(_, package)| !package.files.is_empty()) {
        assert!(package.syntax_errors.is_empty() && package.imports.iter().all(|import| import.1 < index));
        let in_module = !package.in_goroot && package.path.as_str() != gallop_load::COMMAND_LINE_PACKAGE;
        found.insert(format!(
            "{} {} {} {} {} {} {} {}",
            package.path,
            package.name,
            !program.roots.contains(&index),
            names(package.files.iter().map(|file| file.source.path.as_str()).collect()),
            names(package.asm_files.iter().map(String::as_str).collect()),
            Vec::from_iter(package.imports.iter().map(|import| program.packages[import.1].path.as_str())).join(","),
            package.godebug_default,
            if in_module { format!("1.{}", package.go_version) } else { String::new() },
        ));
    }
    assert_eq!(Vec::from_iter(found.symmetric_difference(&expected)), [""; 0], "{patterns}");
}

#[test]
fn goroot_is_as_go_lists_it() {
    for patterns in ["std", "cmd/go cmd/gofmt", "net/..."] {
        assert_same_as_go(tree(&[]).path(), patterns);
    }
}

#[test]
fn a_module_is_as_go_lists_it() {
    let dir = tree(&[
        (
            "go.mod",
            "module \"x.y/m\" // c\r\ngo 1.21\r\nrequire (\r\n\tv.w/d v1.0.0\r\n)\r\ngodebug panicnil=1\r\nignore ./skip\r\n",
        ),
        ("vendor/modules.txt", "# v.w/d v1.0.0\n## explicit; go 1.18\nv.w/d/p\n"),
        ("vendor/v.w/d/p/p.go", "package p"),
        ("main.go", "//go:debug http2client=0\npackage main\nimport (_ \"v.w/d/p\"; _ \"x.y/m/internal/a\")"),
        ("gen.go", "//go:build ignore\npackage main\nimport _ \"x.y/m/internal/a\""),
        ("internal/a/a.go", "\u{feff}//go:build t && go1.26\r\npackage a"),
        ("internal/a/a_linux_arm64.go", "package other"),
        ("internal/a/a_windows_amd64.go", "package other"),
        ("internal/a/windows.go", "package a"),
        ("internal/a/_b.go", "package other"),
        ("internal/a/c.go", "package a\nimport \"C\""),
        ("internal/a/a_amd64.s", ""),
        ("internal/a/b.s", "//go:build !t\n"),
        ("only/x_test.go", "package only"),
        ("skip/x.go", "package skip"),
        ("testdata/x.go", "package x"),
        ("nested/go.mod", "module n"),
        ("nested/n.go", "package n"),
    ]);
    for patterns in [".", "./...", "x.y/m/...", "gen.go", "x.y/m v.w/d/p"] {
        assert_same_as_go(dir.path(), patterns);
    }
    assert_same_as_go(&dir.path().join("internal"), ".. ./a");
}

#[test]
fn errors_name_their_cause() {
    let main = |import: &str| format!("package main\nimport _ \"{import}\"");
    for (import, error) in [
        ("nope", "main.go:2:8: package nope is not in std"),
        ("a.b/c", "main.go:2:8: no required module provides package a.b/c"),
        ("internal/abi", "main.go:2:8: use of internal package internal/abi not allowed"),
        ("m/a/internal", "use of internal package m/a/internal not allowed"),
        ("m/a", "package m\n\timports m/a from main.go\n\timports m/a from a.go: import cycle not allowed"),
        ("m/mixed", "found packages a (a.go) and b (b.go) in ./mixed"),
        ("m/none", "build constraints exclude all Go files in ./none"),
        ("m/tool", "import \"m/tool\" is a program, not an importable package"),
        ("./a", "relative import paths are not supported"),
    ] {
        let dir = tree(&[
            ("go.mod", "module m\ngo 1.26"),
            ("main.go", &main(import)),
            ("a/a.go", "package a\nimport _ \"m/a\""),
            ("a/internal/i.go", "package i"),
            ("mixed/a.go", "package a"),
            ("mixed/b.go", "package b"),
            ("none/a_plan9.go", "package a"),
            ("tool/a.go", "package main"),
        ]);
        let found = load_in(dir.path(), "").err().unwrap();
        assert!(found.contains(error), "{found}");
    }
    let newer = tree(&[("go.mod", "module m\ngo 1.99"), ("VERSION", "go1.25.1\n")]);
    assert!(load_in(newer.path(), "").err().unwrap().starts_with("go.mod requires go >= 1.99"));
    assert!(Goroot::at(newer.path()).unwrap_err().ends_with("it holds go1.25.1, and gallop needs go1.26"));
}

//! What goes to the real `go`, and what never does. Most tests use a `GOROOT` whose `go` only prints its arguments.

use crate::{Env, MAIN, MOD, Outcome, Project, goroot, outcome, words};
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

const GALLOP: &str = env!("CARGO_BIN_EXE_gallop");

fn script(file: &Path, text: &str) {
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    // A file that this process had open for writing may be busy in another thread's child.
    let mut shell = std::process::Command::new("sh");
    assert!(
        shell.args(["-c", r#"printf '#!/bin/sh\n%s\n' "$1" > "$0""#]).arg(file).arg(text).status().unwrap().success()
    );
    fs::set_permissions(file, fs::Permissions::from_mode(0o755)).unwrap();
}

fn with_mock(files: &[(&str, &str)]) -> Project {
    let project = Project::new(files);
    script(&project.at(".root/bin/go"), r#"printf '%s|' "${PWD##*/}" "$@"; exit 42"#);
    ["src", "pkg"].into_iter().for_each(|name| symlink(goroot().join(name), project.at(".root").join(name)).unwrap());
    fs::write(project.at(".root/VERSION"), fs::read(goroot().join("VERSION")).unwrap()).unwrap();
    project
}

impl Project {
    fn mocked(&self, fallback: &str, env: Env, line: &str) -> Outcome {
        let root = self.at(".root").display().to_string();
        self.gallop(&[&[("GOROOT", &*root), ("GALLOP_FALLBACK", fallback)], env].concat(), line)
    }

    /// `reason` is part of the one line that a build command prints; the others print nothing.
    #[track_caller]
    fn hands_over(&self, env: Env, line: &str, reason: Option<&str>) {
        let Outcome { status, stdout, stderr } = self.mocked("", env, line);
        let dir = self.dir.path().file_name().unwrap().display();
        assert_eq!((status, stdout), (42, format!("{dir}|{}|", words(line).join("|"))), "{env:?} {line}: {stderr}");
        assert_eq!(stderr.lines().count(), usize::from(reason.is_some()), "{line}: {stderr}");
        assert!(stderr.contains(reason.unwrap_or_default()), "{line}: {stderr}");
        let refused = self.mocked("off", env, line);
        assert!(refused.status == 1 && refused.stdout.is_empty() && refused.stderr.contains("GALLOP_FALLBACK=off"));
    }

    #[track_caller]
    fn stays(&self, env: Env, line: &str, status: i32) {
        let outcome = self.mocked("", env, line);
        assert_eq!(outcome.status, status, "{env:?} {line}: {outcome:?}");
    }
}

#[test]
fn other_commands_go_quietly() {
    let project = with_mock(&[MOD, MAIN, ("sub/x", "")]);
    let lines = "mod tidy,vet ./...,generate,tool cover '' 'a b',-C sub fmt,get x,work sync,help build,version -m x,\
        env -w A=b,env -changed,clean,clean -cache -modcache,list -m all,list -export,list -race";
    let cache = project.at(".cache").display().to_string();
    lines.split(',').for_each(|line| project.hands_over(&[("GALLOP_CACHE", &cache)], line, None));
    project.hands_over(&[("GOOS", "windows")], "env GOEXE", None);
}

#[test]
fn no_flag_is_ignored() {
    let project = with_mock(&[MOD, MAIN, ("lib/lib.go", "package lib\n")]);
    let flags = "-race -msan -asan -cover -coverpkg=all -gcflags=-N -asmflags=-S -buildmode=pie -compiler=gccgo -n -work \
        -pgo=cpu.prof -overlay=o.json -toolexec=x -linkshared -pkgdir=d -installsuffix=cgo -ldflags=-H=linux \
        -ldflags=-linkmode=external -ldflags=m=-s -ldflags=-X=v -ldflags=-checklinkname=0";
    for flag in flags.split(' ') {
        for command in ["build", "install", "run", "test"] {
            project.hands_over(&[], &format!("{command} {flag} ."), flag.split('=').next());
        }
    }
    for flag in ["-fuzz=F", "-coverprofile=c", "-vet=all"] {
        project.hands_over(&[], &format!("test . {flag}"), flag.split('=').next());
    }
    project.hands_over(&[], "build -C lib -race", Some("-race"));
    project.hands_over(&[], "build -o lib.a ./lib", Some("archive"));
    project.hands_over(&[("GOFLAGS", "-race")], "build", Some("-race"));
}

#[test]
fn no_setting_is_ignored() {
    let project = with_mock(&[MOD, MAIN]);
    let settings = "GOOS=darwin GOARCH=arm64 GOAMD64=v9 CGO_ENABLED=1 GOEXPERIMENT=arenas GOFIPS140=latest GO111MODULE=off \
        GOTOOLCHAIN=go1.25.0 GOTOOLCHAIN=go1.99.0+auto GOSSAFUNC=main GOFLAGS=-insecure GODEBUG=installgoroot=all";
    for (name, value) in settings.split(' ').map(|setting| setting.split_once('=').unwrap()) {
        project.hands_over(&[(name, value)], "build", Some(name));
    }
    project.stays(&[("GOOS", "linux"), ("GO111MODULE", "auto"), ("GOTOOLCHAIN", "auto")], "build", 0);
    fs::remove_file(project.at("go.mod")).unwrap();
    project.hands_over(&[("GO111MODULE", "auto")], "build main.go", Some("GOPATH"));
    fs::write(project.at(".root/VERSION"), "go1.25.3\n").unwrap();
    project.hands_over(&[], "build main.go", Some("go1.25.3"));
}

#[test]
fn a_module_may_ask_for_another_release() {
    let project = with_mock(&[MAIN]);
    let write = |lines| fs::write(project.at("go.mod"), format!("module m\n{lines}\n")).unwrap();
    write("go 1.26.999");
    project.hands_over(&[("GOTOOLCHAIN", "auto")], "build", Some("go1.26.999"));
    project.stays(&[], "build", 1);
    write("go 1.26\ntoolchain go1.27rc1");
    project.hands_over(&[("GOTOOLCHAIN", "local+path")], "build", Some("go1.27rc1"));
    project.stays(&[], "build", 0);
    write("go 1.24\ntoolchain go1.25.1");
    project.stays(&[("GOTOOLCHAIN", "auto")], "build", 0);
}

#[test]
fn cgo_goes_only_where_go_would_use_it() {
    let project = with_mock(&[
        MOD,
        MAIN,
        ("c/main.go", MAIN.1),
        ("c/c.go", "package main\n\nimport \"C\"\n"),
        ("user/main.go", "package main\n\nimport _ \"os/user\"\n\nfunc main() {}\n"),
        ("plug/main.go", "package main\n\nimport _ \"plugin\"\n\nfunc main() {}\n"),
    ]);
    let (compiler, none): (Env, Env) =
        (&[("CGO_ENABLED", ""), ("CC", "cc")], &[("CGO_ENABLED", ""), ("CC", ""), ("PATH", "")]);
    project.hands_over(compiler, "run ./c", Some("cgo"));
    project.hands_over(compiler, "run ./plug", Some("plugin"));
    project.stays(compiler, "run ./user", 0);
    project.stays(none, "run ./c", 0);
    project.stays(&[("CC", "cc")], "run ./c", 0);
}

#[test]
fn foreign_inputs_go_and_compile_errors_do_not() {
    let project = with_mock(&[
        MOD,
        ("pgo/main.go", MAIN.1),
        ("pgo/default.pgo", ""),
        ("syso/main.go", MAIN.1),
        ("syso/x.syso", ""),
        ("bad/bad.go", "package bad\n\nvar x int = \"\"\n"),
    ]);
    project.hands_over(&[], "run ./pgo", Some("default.pgo"));
    project.stays(&[], "run -pgo=off ./pgo", 0);
    project.hands_over(&[], "run ./syso", Some("syso"));
    ["build ./bad", "build -o bad.a ./bad", "test ./bad"].into_iter().for_each(|line| project.stays(&[], line, 1));
}

#[test]
fn gallop_under_the_name_go_does_not_loop() {
    let project = Project::new(&[MOD, MAIN, ("link/x", "")]);
    symlink(GALLOP, project.at("link/go")).unwrap();
    script(&project.at("wrapper/go"), &format!("exec '{GALLOP}' \"$@\""));
    script(&project.at("shim/go"), &format!("exec '{}/bin/go' \"$@\"", goroot().display()));
    let run = |dirs: &[&Path], line| {
        let mut command = project.command_of(&project.at("link/go"), &words(line));
        command.env("PATH", std::env::join_paths(dirs).unwrap()).env_remove("GOROOT").env_remove("GALLOP_FALLBACK");
        outcome(&mut command)
    };
    let (link, wrapper) = (project.at("link"), project.at("wrapper"));
    for real in [goroot().join("bin"), project.at("shim")] {
        for line in ["version", "env GOROOT", "run .", "mod edit -json"] {
            assert_eq!(run(&[&link, &wrapper, &real], line), project.go(&[], line), "{line}");
        }
    }
    assert!(run(&[&link, &wrapper], "mod tidy").stderr.contains("no go command"));
    assert!(run(&[&link, &wrapper], "build").stderr.contains("cannot find Go's source"));
}

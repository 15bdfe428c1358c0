//! `build`, `run` and `install`.

use crate::{Env, MAIN, MOD, Project};

#[test]
fn flags_are_obeyed_and_recorded() {
    let project = Project::new(&[MOD, MAIN]);
    let cases: &[(Env, &str, &str)] = &[
        (&[], "", "unset unset"),
        (&[], "-ldflags '-X main.v=1 -X=main.w=a=b -X main.v=2 -X other.x=3'", "2 a=b"),
        (&[], "-ldflags '-s -w -X \"main.v=a b\" -extldflags -static' -tags b,a", "a b unset"),
        (&[], "-ldflags=-X=main.v=1 -ldflags all=-X=main.w=2 -tags 'x y'", "unset 2"),
        (
            &[],
            "-buildmode=exe -compiler gc -gcflags= -race=false -pgo=off -mod=readonly -buildvcs=false",
            "unset unset",
        ),
        (&[("GOFLAGS", "-ldflags=-X=main.v=3 --tags=a -count=1")], "-tags=b", "3 unset"),
        (&[("GOAMD64", "v2")], "-trimpath -ldflags=-X=main.v=4", "4 unset"),
    ];
    for (env, flags, printed) in cases {
        let inspect = || project.execute("m") + &project.go(&[], "version -m m").stdout;
        let seen = project.same_file(env, &format!("build {flags}"), "m", inspect);
        assert!(seen.starts_with(printed) && seen.contains("\tbuild\tCGO_ENABLED=0\n"), "{flags}: {seen}");
    }
}

#[test]
fn the_linker_strips_and_takes_a_build_id() {
    let project = Project::new(&[MOD, MAIN]);
    let has_symbols = || memchr::memmem::find(&std::fs::read(project.at("m")).unwrap(), b".symtab\0").is_some();
    let id = || project.go(&[], "tool buildid m").stdout;
    let inspect = || format!("{} {}", has_symbols(), id());
    assert_eq!(project.same_file(&[], "build -ldflags=-buildid=abc", "m", inspect), "true abc\n");
    assert_eq!(project.same_file(&[], "build -ldflags '-s -buildid x'", "m", inspect), "false x\n");
}

#[test]
fn install_writes_where_go_does() {
    let project = Project::new(&[MOD, MAIN, ("cmd/tool/v2/main.go", MAIN.1), ("lib/lib.go", "package lib\n")]);
    let (bin, gopath) = (project.at("out").display().to_string(), format!("{}:/other", project.at("gopath").display()));
    let cases: &[(Env, &str, &str)] = &[
        (&[("GOBIN", &bin)], "install", "out/m"),
        (&[("GOBIN", &bin)], "install main.go", "out/main"),
        (&[("GOBIN", ""), ("GOPATH", &gopath)], "install ./cmd/... ./lib", "gopath/bin/tool"),
        (&[], "-C cmd build -o ../out/ ./...", "out/tool"),
    ];
    for (env, line, file) in cases {
        assert_eq!(project.same_file(env, line, file, || project.execute(file)), "unset unset\n");
    }
    assert_eq!(project.same(&[("GOBIN", "relative")], "install").status, 1);
}

#[test]
fn run_passes_arguments_and_tells_how_the_program_ended() {
    let main = r#"package main

import (
	"os"
	"syscall"
)

func main() {
	println(len(os.Args), os.Getenv("VIA"), os.Getenv("PATH"))
	switch os.Args[1] {
	case "kill":
		syscall.Kill(os.Getpid(), syscall.SIGKILL)
	case "-fail":
		os.Exit(7)
	}
}
"#;
    let project = Project::new(&[MOD, ("main.go", main)]);
    for (line, status) in [(". a b", 0), ("main.go -fail x.go", 1), (". kill", 1), ("-exec 'env VIA=env' m ''", 0)] {
        assert_eq!(project.same(&[], &format!("run {line}")).status, status);
    }
}

#[test]
fn mistakes_are_refused_alike() {
    let files = [("lib/lib.go", "package lib\n"), ("b/main.go", MAIN.1), ("lib/a_test.go", "package lib\n")];
    let project = Project::new(&[&[MOD, MAIN][..], &files].concat());
    let lines = [
        "run",
        "run ./lib",
        "run ./...",
        "run ./lib/...",
        "run none.go",
        "run lib/a_test.go",
        "build -o out ./...",
        "build -o out/ ./lib",
    ];
    for line in lines.into_iter().chain(["build -mod=odd", "build -p 0", "build ./none"]) {
        assert_eq!(project.same(&[], line).status, 1, "{line}");
    }
    assert_eq!(project.same(&[("GOFLAGS", "word")], "build").status, 1);
    for line in [
        "build -odd",
        "build -tags 'a b,c'",
        "build -o",
        "build -a=2",
        "build -p x",
        "build -ldflags s",
        "build -a -C lib",
        "run -o x .",
    ] {
        let [theirs, ours] = [project.go(&[], line), project.gallop(&[], line)];
        assert_eq!([theirs.status, ours.status], [2, 2], "{line}");
    }
}

#[test]
fn a_broken_package_does_not_stop_the_others() {
    let broken = "package main\n\nfunc main() { a(); b() }\n";
    let project = Project::new(&[MOD, ("bad/main.go", broken), ("good/main.go", MAIN.1)]);
    assert_eq!(project.same(&[], "build ./...").status, 1);
    assert!(
        project
            .same(&[], "build -json ./...")
            .stdout
            .ends_with("{\"ImportPath\":\"m/bad\",\"Action\":\"build-fail\"}\n")
    );
    for tool in [Project::go, Project::gallop] {
        assert_eq!(tool(&project, &[], "build -o out/ ./...").status, 1);
        assert_eq!(project.execute("out/good"), "unset unset\n");
        std::fs::remove_dir_all(project.at("out")).unwrap();
    }
    std::fs::write(project.at("bad/main.go"), "package main\n\nimport _ \"m/none\"\n").unwrap();
    assert_eq!(project.same(&[], "build -json ./...").status, 1);
}

#[test]
fn verbose_names_what_is_not_in_the_cache() {
    let project = Project::new(&[MOD, MAIN]);
    let cache = project.at(".cache").display().to_string();
    let env: Env = &[("GALLOP_CACHE", &cache)];
    let names = |line| project.gallop(env, line).stderr.lines().filter(|name| ["m", "runtime"].contains(name)).count();
    assert_eq!(["build -v", "build -v", "build -v -a"].map(names), [2, 0, 2]);
    project.gallop(env, "clean -cache");
    assert_eq!(names("build -v"), 2);
    project.go(env, "build");
    std::fs::write(project.at("main.go"), MAIN.1.replace("unset", "other")).unwrap();
    assert_eq!(project.same(env, "build -v -o new").stderr, "m\n");
    assert_eq!(project.gallop(env, "build -x").stderr, "# link m to m\n");
}

#[test]
fn a_package_is_installed_and_run_at_a_version() {
    let archiver = r#"package main

import (
	"archive/zip"
	"os"
)

func main() {
	file, _ := os.Create("proxy/example.com/tool/@v/v1.2.0.zip")
	archive := zip.NewWriter(file)
	for _, name := range []string{"go.mod", "main.go"} {
		text, _ := os.ReadFile("source/" + name)
		entry, _ := archive.Create("example.com/tool@v1.2.0/" + name)
		entry.Write(text)
	}
	archive.Close()
}
"#;
    let go_mod = "module example.com/tool\n\ngo 1.26\n";
    let project = Project::new(&[
        ("go.mod", "not read"),
        ("archiver/go.mod", MOD.1),
        ("archiver/main.go", archiver),
        ("source/go.mod", go_mod),
        ("source/main.go", MAIN.1),
        ("proxy/example.com/tool/@v/list", "v1.2.0\n"),
        ("proxy/example.com/tool/@v/v1.2.0.info", r#"{"Version":"v1.2.0"}"#),
        ("proxy/example.com/tool/@v/v1.2.0.mod", go_mod),
    ]);
    assert_eq!(project.gallop(&[], "build -C archiver").status, 0);
    assert_eq!(project.execute("archiver/m"), "");
    let [proxy, cache, bin] = ["proxy", "modules", "bin"].map(|name| project.at(name).display().to_string());
    let proxy = format!("file://{}", proxy.replace(' ', "%20"));
    let env: Env = &[("GOPROXY", &proxy), ("GOSUMDB", "off"), ("GOMODCACHE", &cache), ("GOBIN", &bin)];

    let downloaded = project.gallop(env, "run example.com/tool@v1.2.0").stderr;
    assert!(downloaded.ends_with("unset unset\n"), "{downloaded}");
    assert_eq!(project.same(env, "run -ldflags=-X=main.v=1 example.com/tool@latest").stderr, "1 unset\n");
    let inspect = || project.go(&[], "version -m bin/tool").stdout;
    let info = project.same_file(env, "install example.com/tool@v1.2.0", "bin/tool", inspect);
    assert!(info.contains("\tmod\texample.com/tool\tv1.2.0\th1:"), "{info}");
    // Its files are read-only.
    project.go(env, "-C archiver clean -modcache");
}

#[test]
fn a_symbol_has_one_definition_with_contents() {
    let text = |flags| format!("TEXT ·f(SB), {flags}, $0\n\tRET\n");
    let (plain, repeatable) = (&*text(4), &*text(6));
    let (data, zeros) = ("DATA ·v(SB)/8, $2\nGLOBL ·v(SB), 16, $8\n", "GLOBL ·v(SB), 16, $8\n");
    let (declared, defined) = ("func f()\nfunc main() { f() }", "//go:noinline\nfunc f() {}\nfunc main() { f() }");
    let variable = "var v = 1\nfunc main() { println(v) }";
    let pushed = "//go:noinline\n//go:linkname g os.Getpid\nfunc g() int { return 1 }\nfunc main() { println(g()) }";
    for (code, [first, second], status, printed) in [
        (declared, [plain, plain], 1, "duplicated definition of symbol main.f"),
        (declared, [plain, repeatable], 0, ""),
        (defined, [plain, ""], 1, "main.go:5:6: f defined in both Go and assembly"),
        (variable, [data, ""], 1, "duplicated definition of symbol main.v"),
        (variable, [zeros, ""], 0, "1\n"),
        (pushed, ["", ""], 1, "duplicated definition of symbol os.Getpid, from os and main"),
    ] {
        let main = format!("package main\nimport _ \"os\"\nimport _ \"unsafe\"\n{code}\n");
        let ours = Project::new(&[MOD, ("main.go", &main), ("a.s", first), ("b.s", second)]).gallop(&[], "run .");
        assert!(ours.status == status && ours.stderr.contains(printed), "{code}: {ours:?}");
    }
}

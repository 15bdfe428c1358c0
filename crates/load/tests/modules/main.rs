//! Modules, compared with the real `go`. Nothing here uses the network.

mod world;

use world::{World, source};

const A: &str = "go 1.22\nrequire x.test/a v1.0.0";

fn drop_sum(world: &World, start: &str) {
    let sums = world.read("m/go.sum");
    let line = sums.lines().find(|line| line.starts_with(start)).unwrap();
    world.edit("m/go.sum", line, "");
}

#[test]
fn the_cache_is_read_and_filled_only_when_it_lacks_something() {
    let world = World::tidy("go 1.22.1\nrequire (\nx.test/a v1.0.0\nx.test/b v1.2.0\n)", "a a/sub b/v2");
    world.write("m/go.sum", &world.read("m/go.sum").replace('\n', "\r\n"));
    let files = || [world.read("m/go.mod"), world.read("m/go.sum")];
    let before = files();
    world.remove("cache");
    world.write("calls", "");
    assert!(world.load("m", "").is_ok());
    assert_eq!(world.read("calls").lines().count(), 1, "one download gets everything");
    world.write("calls", "");
    assert!(world.load("m", "").is_ok());
    assert_eq!((world.read("calls"), files()), (String::new(), before));
    world.agree("m", "");
    world.same_build_info("m", "", "dep\tx.test/Upper\tv1.0.0-RC\th1:");
    world.same_build_info("m", "main.go", "path\tcommand-line-arguments\n");

    world.write("cache/cache/download/x.test/a/@v/v1.0.0.partial", "");
    world.remove("cache/x.test/a@v1.0.0/sub");
    world.agree("m", "");
    world.remove("cache");
    std::fs::remove_file(format!("{}/proxy/x.test/b/v2/@v/v2.0.0.zip", world.root)).unwrap();
    world.refuse("m", "", "x.test/b/v2@v2.0.0: reading file://");
    world.agree("m", "x.test/a");
}

#[test]
fn sums_are_required_and_checked() {
    let world = World::tidy(A, "a");
    let sums = world.read("m/go.sum");
    for (line, patterns, cause) in [
        ("x.test/a v1.0.0 ", "", "missing go.sum entry for module providing package x.test/a (imported by x.test/m)"),
        ("x.test/a v1.0.0 ", "x.test/a", "go mod download x.test/a"),
        ("x.test/b v1.0.0 ", "", "go get x.test/a@v1.0.0"),
        ("x.test/b v1.0.0/go.mod", "", "missing go.sum entry for go.mod file"),
    ] {
        drop_sum(&world, line);
        world.refuse("m", patterns, cause);
        world.write("m/go.sum", &sums);
    }
    for part in ["", "/go.mod"] {
        let line = sums.lines().find(|line| line.starts_with(&format!("x.test/b v1.0.0{part} "))).unwrap();
        world.edit("m/go.sum", line, &format!("x.test/b v1.0.0{part} h1:{}=", "A".repeat(43)));
        world.refuse("m", "", "checksum mismatch");
        world.write("m/go.sum", &sums);
    }
    world.write("m/go.sum", &format!("{sums}<<<<<<< HEAD\n"));
    world.refuse("m", "", "wrong number of fields 2");

    world.write("m/go.sum", "");
    assert!(world.load("m", "-mod=mod").is_ok());
    assert_eq!(world.read("m/go.sum"), sums);

    world.edit("m/go.sum", sums.lines().next().unwrap(), &format!("x.test/a v1.0.0 h1:{}=", "A".repeat(43)));
    world.remove("cache");
    world.refuse("m", "", "checksum mismatch");
    assert_eq!(world.read("cache/x.test/a@v1.0.0/p.go"), "", "a bad download is not unpacked");
}

#[test]
fn an_untidy_go_mod_is_refused() {
    let world = World::tidy("go 1.22\nrequire x.test/a v1.1.0", "a");
    world.write("m/go.sum", &(world.read("m/go.sum") + &World::tidy(A, "a").read("m/go.sum")));
    let tidy = world.read("m/go.mod");
    for (old, new) in [
        ("x.test/b v1.1.0", "x.test/b v1.0.0"),
        ("require x.test/b", "// x.test/b"),
        ("go 1.22", "go 1.20"),
        ("go 1.22", "go 1.22\nrequire x.test/b v1.0.0"),
        ("go 1.22", "go 1.22.0\ntoolchain go1.22.0"),
    ] {
        world.edit("m/go.mod", old, new);
        world.refuse("m", "", "updates to go.mod needed; to update it");
        world.refuse("m", "-mod=readonly", "disabled by -mod=readonly");
        world.hands_over("m", "-mod=mod");
        world.write("m/go.mod", &tidy);
    }
    world.edit("m/go.mod", "go 1.22", "go 1.22\nrequire x.test/future v1.0.0");
    world.write("m/main.go", &source("main", "future"));
    world.hands_over("m", "-mod=mod");
    world.write("m/go.mod", &tidy);
    world.write("m/main.go", &source("main", "b"));
    world.agree("m", "");
    world.hands_over("m", "-mod=mod");
    world.write("m/main.go", &source("main", "fork"));
    world.refuse("m", "", "no required module provides package x.test/fork; to add it");
    world.refuse("m", "-mod=readonly", "import lookup disabled");
    world.hands_over("m", "-mod=mod");
}

#[test]
fn old_modules_are_resolved_in_the_whole_graph() {
    for go in ["", "go 1.16", "go 1.17"] {
        let world = World::tidy("go 1.16\nrequire x.test/old v1.0.0\nrequire x.test/b v1.2.0", "old");
        world.edit("m/go.mod", "go 1.16", go);
        if go == "go 1.17" {
            world.refuse("m", "", "updates to go.mod needed");
            continue;
        }
        world.remove("cache");
        world.agree("m", "");
        world.same_build_info("m", "", "dep\tx.test/b\tv1.2.0");
        world.write("m/main.go", &source("main", "a"));
        world.refuse("m", "", "");
        drop_sum(&world, "x.test/b v1.0.0/go.mod");
        world.refuse("m", "", "x.test/old@v1.0.0 requires\n\tx.test/a@v1.0.0 requires\n\tx.test/b@v1.0.0: missing");
    }
}

#[test]
fn replacements_and_exclusions_apply() {
    let world = World::new(&format!("{A}\nreplace x.test/b v1.0.0 => x.test/fork v0.1.0"), "a local");
    world.write("local/go.mod", "module whatever\ngo 1.20");
    world.write("local/p.go", "package p");
    world.edit("m/go.mod", "go 1.22", "go 1.22\nreplace x.test/local => ../local");
    world.run("m", "mod download x.test/a x.test/b");
    world.run("m", "get x.test/a@v1.0.0");
    world.refuse("m", "", "is replaced but not required");
    world.run("m", "mod tidy");
    for patterns in ["", "../local", "x.test/...", "x.test/a/...", "work"] {
        world.agree("m", patterns);
    }
    world.agree("m", "../cache/x.test/a@v1.0.0/sub");
    world.same_build_info("m", "", "=>\t../local\t(devel)\t\n\n");
    let program = world.load("m", "").unwrap();
    let editable = program.packages.iter().filter(|package| package.editable).map(|package| package.path.as_str());
    assert_eq!(Vec::from_iter(editable), ["x.test/local", "x.test/m"]);
    world.refuse("m", "../local/...", "outside module root");
    world.remove("local");
    world.refuse("m", "", "replacement directory ../local does not exist");

    let world = World::tidy("go 1.22\nrequire x.test/a v1.1.0\nrequire x.test/b v1.0.0\nexclude x.test/b v1.1.0", "a");
    world.same_build_info("m", "", "dep\tx.test/b\tv1.0.0");
    world.edit("m/go.mod", "go 1.22", "go 1.22\nrequire x.test/fork v0.1.0\nreplace x.test/fork => x.test/b v1.0.0");
    world.refuse("m", "", "used for two different module paths");
}

#[test]
fn a_package_has_one_provider() {
    let world = World::new(&format!("{A}\nrequire x.test/a/sub v1.0.0"), "a/sub");
    world.run("m", "mod download x.test/a x.test/b");
    world.refuse("m", "", "is provided by exactly one module");
    world.run("m", "mod download x.test/a/sub");
    world.refuse("m", "", "ambiguous import");
    world.write("m/main.go", &source("main", "a/internal/i"));
    world.refuse("m", "", "use of internal package");
    world.write("m/go.mod", "module fmt\ngo 1.22");
    world.refuse("m", "", "ambiguous import");
}

#[test]
fn vendoring_is_checked() {
    let world = World::tidy(&format!("{A}\nreplace x.test/b => x.test/fork v0.1.0"), "a");
    world.run("m", "mod vendor");
    for line in ["", "./...", "./vendor/...", "x.test/...", "./vendor/x.test/a", "-mod=readonly", "-mod=mod"] {
        world.agree("m", line);
    }
    world.same_build_info("m", "", "dep\tx.test/a\tv1.0.0\t\n");
    world.refuse("m", "-mod=readonly ./vendor/x.test/a", "has no package path");
    world.refuse("m", "x.test/a/sub", "import lookup disabled by -mod=vendor");
    let tidy = world.read("m/go.mod");
    for (old, new, cause) in [
        ("a v1.0.0", "a v1.1.0", "not marked as explicit"),
        ("fork v0.1.0", "fork v0.2.0", "but marked as replaced by"),
        ("replace", "//", "but not replaced in go.mod"),
        ("go 1.22", "go 1.22\nreplace x.test/a => ../a", "not marked as replaced"),
    ] {
        world.edit("m/go.mod", old, new);
        world.refuse("m", "", cause);
        world.write("m/go.mod", &tidy);
    }
    world.edit("m/go.mod", "go 1.22", "go 1.13");
    world.agree("m", "");
    world.agree("m", "-mod=vendor");
}

#[test]
fn workspaces_join_modules() {
    let world = World::tidy(A, "a");
    world.write("n/go.mod", "module x.test/n\ngo 1.21\nrequire x.test/b v1.2.0\ngodebug panicnil=1");
    world.write("n/n.go", &source("n", "b"));
    world.run("n", "mod tidy");
    world.write("other/go.mod", "module x.test/other");
    world.write("other/o.go", "package o");
    world.write("m/main.go", &source("main", "a n"));
    let work = "go 1.23\nuse (\n./m\n./n\n)\ngodebug http2client=0\n";
    world.write("go.work", work);
    for (dir, line) in [("m", ""), ("n", "../m/... ."), ("m", "work"), ("other", "x.test/m"), ("m", "x.test/...")] {
        world.agree(dir, line);
    }
    world.same_build_info("m", "", "dep\tx.test/n\t(devel)\t\n");
    world.refuse("other", "", "go work use .");
    world.refuse("other", "./...", "does not contain modules listed in go.work");
    world.refuse("m", "-mod=mod", "-mod may only be set to readonly or vendor");
    for (old, new, cause) in [
        ("1.23", "1.21", "but go.work lists go 1.21"),
        ("./n", "./m", "appears multiple times"),
        ("./n", "./gone", "cannot load module"),
        ("use", "require", "unknown block type"),
        ("http2client", "nope", "unknown godebug"),
        ("1.23", "1.23\nreplace x.test/n => ./other", "replaced at all versions"),
    ] {
        world.edit("go.work", old, new);
        world.refuse("m", "", cause);
        world.write("go.work", work);
    }

    world.write("n/go.sum", "");
    assert!(world.load("m", "").is_ok());
    assert!(world.read("go.work.sum").contains("x.test/b v1.2.0 h1:"));
    world.write("calls", "");
    assert!(world.load("m", "").is_ok() && world.read("calls").is_empty());

    world.edit("n/go.mod", "go 1.21", "go 1.21\nreplace x.test/b => ../other");
    world.agree("m", "");
    world.edit("m/go.mod", "go 1.22", "go 1.22\nreplace x.test/b => x.test/fork v0.1.0");
    world.refuse("m", "", "conflicting replacements");
    world.edit("go.work", "1.23", "1.23\nreplace x.test/b => ./other");
    world.agree("m", "");
    world.run("m", "work vendor");
    world.agree("m", "");
    world.same_build_info("m", "", "=>\t./other");
}

#[test]
fn patterns_name_what_go_names() {
    let world =
        World::new(&format!("{A}\ntool x.test/tool/cmd/u\nrequire x.test/tool v1.0.0\nignore ./z\nignore gen"), "a");
    for dir in ["p", "p/q", "p-q", "p/vendor", "p/vendor/v", "p/gen/g", "p/z", "z", "_u", "testdata", "nested/n"] {
        world.write(&format!("m/{dir}/p.go"), "package p");
    }
    world.write("m/nested/go.mod", "module nested");
    world.write("m/empty/README", "");
    world.run("m", "mod tidy");
    let all = "./... ./p... ./p/... ./.../q x.test/m/... x.test/m/p/ ./p//q/.. ./_u ./_u/... ./z/... tool work all \
        ./p/vendor/... x.test/.../sub container/... x.test/none/...";
    all.split(' ').for_each(|pattern| world.agree("m", pattern));
    world.agree("m/p", "../... .");
    world.agree("m", "../m/p/...");
    for (pattern, cause) in [
        ("./gone", "directory not found"),
        ("./gone/...", "no such file"),
        ("./empty", "no Go files"),
        ("./nested/n", "does not contain package"),
        ("./nested/...", "does not contain main module"),
        ("../...", "does not contain main module"),
        ("nope", "is not in std"),
        ("x.test/a:b", "invalid char ':'"),
    ] {
        world.refuse("m", pattern, cause);
    }
    world.refuse("proxy", "", "go.mod file not found");
    world.refuse("proxy", "./...", "does not contain main module");
    world.refuse("proxy", "x.test/a", "go.mod file not found");

    world.write("m/alt.mod", &world.read("m/go.mod").replace("go 1.22", "go 1.21"));
    world.refuse("m", "-modfile=alt.mod", "missing go.sum entry");
    world.write("m/alt.sum", &world.read("m/go.sum"));
    world.agree("m", "-modfile=alt.mod");
}

#[test]
fn bad_go_mod_files_are_refused() {
    let world = World::new("", "");
    for (text, cause) in [
        ("go 1.22", "missing module declaration"),
        ("module a b", "usage"),
        ("module \"a b\"", "malformed module path"),
        ("module m\nmodule n", "repeated"),
        ("module m\ngo 1.x\n  wat", "go.mod:3:3: unknown directive"),
        ("module m\ngo 1.22 1.23", "exactly one argument"),
        ("module m\ntoolchain 1.22", "invalid toolchain"),
        ("module m\nrequire (\n\tx.test/a\n)", "usage"),
        ("module m\nrequire x.test/a v2.0.0", "should be v0 or v1"),
        ("module m\nrequire x.test/b/v2 v1.0.0", "should be v2"),
        ("module m\nrequire (\n) x", "expected newline"),
        ("module m\nreplace x.test/a => b", "must be directory path"),
        ("module m\nreplace x.test/a => ./b v1.0.0", "cannot have version"),
        ("module m\nreplace x.test/a", "usage"),
        ("module m /* c */", "// comments"),
        ("module \"m\n", "unexpected newline"),
        ("module m\ngodebug nope=1", "unknown godebug"),
        ("module m\ngodebug nope", "usage"),
        ("module m\ntool ./t", "malformed tool path"),
    ] {
        world.write("m/go.mod", text);
        world.refuse("m", "", cause);
    }
    world.write("m/go.mod", "module \"m\" // c\r\n\r\ngo\t1.22\r\nrequire ()\r\nretract (\r\n[v1.0.0, v1.1.0]\r\n)");
    world.agree("m", "");
    world.write("m/go.mod", "\u{feff}module m");
    assert!(format!("{:?}", world.load("m", "").err()).contains("byte order mark"));
    world.write("m/go.mod", "module m\nrequire (\nx.test/a v1.0.0\n");
    assert!(format!("{:?}", world.load("m", "").err()).contains("go.mod:4: syntax error (unterminated block"));
    world.write("m/go.mod", "module m\nrequire x.test/a latest");
    world.hands_over("m", "");
}

#[test]
fn a_package_is_loaded_at_a_version() {
    let world = World::new("nonsense", "");
    world.same_build_info("m", "x.test/tool/cmd/t@v1.0.0", "mod\tx.test/tool\tv1.0.0\th1:");
    world.same_build_info("m", "x.test/tool/cmd/t@latest", "dep\tx.test/old\tv1.0.0");
    world.write("calls", "");
    assert_eq!(world.load("m", "x.test/tool/cmd/...@v1.0.0").unwrap().roots.len(), 2);
    assert_eq!(world.read("calls"), "");
    for (line, cause) in [
        ("x.test/tool/cmd/t@v0.9.0", "replace directives"),
        ("x.test/tool/cmd/u@latest", "found (v1.1.0), but does not contain package"),
        ("x.test/tool/cmd/t@v1.0.0 x.test/a/cmd/v@v1.0.0", "provided by the same module"),
        ("x.test/tool/cmd/t@v1.0.0 x.test/tool/cmd/u@v1.1.0", "same version"),
        ("x.test/tool/cmd/t@", "must not be empty"),
    ] {
        world.refuse("m", line, cause);
    }
    world.hands_over("m", "x.test/future@v1.0.0");
}

#[test]
fn the_repository_is_stamped() {
    let world = World::new("go 1.26", "");
    world.write("m/sub/go.mod", "module x.test/m/sub/v3\ngo 1.26");
    world.write("m/sub/main.go", "package main");
    world.same_build_info("m", "", "(devel)");
    for (commands, dir, part) in [
        ("init", "m", "vcs=git\nbuild\tvcs.modified=true"),
        ("add .;commit -m 1", "m", "\tv0.0.0-20210204060506-"),
        ("tag v1.2.3;tag -a v1.2.4 -m t;tag v2.0.0;tag v1.9", "m", "\tv1.2.4\t"),
        ("status", "m/sub", "\tv3.0.0-2021"),
        ("tag sub/v3.1.0", "m/sub", "\tv3.1.0\t"),
        ("commit --allow-empty -m 2", "m", "\tv1.2.5-0.2021"),
        ("tag v1.3.0-rc.1;commit --allow-empty -m 3", "m", "\tv1.3.0-rc.1.0.2021"),
        ("tag v1.4.0+meta", "m", "\tv1.4.1-0.2021"),
        ("tag v1.5.0;rm --cached main.go", "m", "\tv1.5.0+dirty\t"),
    ] {
        commands.split(';').for_each(|command| world.git(command));
        world.same_build_info(dir, "", part);
    }
}

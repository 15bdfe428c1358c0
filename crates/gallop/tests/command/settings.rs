//! Where settings come from, as `env` shows them, and `version`.

use crate::{Env, MAIN, MOD, Project};

#[test]
fn env_agrees_with_go() {
    let file = "GOPATH=/one:/two\nGOPRIVATE=it's.example\n# GOBIN=/no\nGOPROXY=off\nGOFLAGS=-tags=a\n";
    let project = Project::new(&[MOD, ("settings", file), ("work/go.work", "go 1.26\n")]);
    let (file, home) = (project.at("settings").display().to_string(), project.at("home").display().to_string());
    let envs: &[Env] = &[
        &[],
        &[("GOENV", &file), ("GOPATH", ""), ("GOMODCACHE", ""), ("GOPROXY", "direct")],
        &[("GOWORK", "off"), ("GOAMD64", "v3"), ("GOBIN", "/a<b>"), ("XDG_CACHE_HOME", &home), ("GOTOOLCHAIN", "")],
    ];
    for env in envs {
        for line in ["env", "env -json", "-C work env"] {
            let [theirs, ours] = [project.go(env, line), project.gallop(env, line)].map(|outcome| {
                let shared = |line: &&str| !line.contains("GOGCCFLAGS") && !line.contains("GALLOP_");
                outcome.stdout.lines().filter(shared).collect::<Vec<_>>().join("\n")
            });
            assert!(ours.contains("GOROOT"));
            assert_eq!(ours, theirs, "{env:?} {line}");
        }
        project.same(env, "env GOPATH HOME GOOS");
        project.same(env, "env -json GOOS GOARCH");
    }
    assert_eq!(project.gallop(&[("CGO_ENABLED", ""), ("CC", "cc")], "env CGO_ENABLED").stdout, "0\n");
}

#[test]
fn the_settings_file_reaches_a_build() {
    let project = Project::new(&[MOD, MAIN]);
    let file = project.at("settings").display().to_string();
    let env: Env = &[("GOENV", &file)];
    assert_eq!(project.go(env, "env -w GOFLAGS=-ldflags=-X=main.w=file").status, 0);
    assert_eq!(project.same(env, "run .").stderr, "unset file\n");
}

#[test]
fn the_cache_is_in_the_users_cache_directory_unless_it_is_off() {
    let project = Project::new(&[MOD, MAIN]);
    let home = project.at(".home").display().to_string();
    let build = |cache| project.gallop(&[("XDG_CACHE_HOME", &home), ("GALLOP_CACHE", cache)], "build").status;
    assert_eq!((build("relative"), build("off"), project.at(".home").exists()), (1, 0, false));
    assert_eq!((build(""), project.at(".home/gallop").exists()), (0, true));
}

#[test]
fn version_starts_as_gos_does() {
    let project = Project::new(&[]);
    let expected = format!("{} (gallop {})\n", project.go(&[], "version").stdout.trim(), env!("CARGO_PKG_VERSION"));
    assert_eq!(project.gallop(&[], "version").stdout, expected);
}

//! A few random programs print what they print when `go` builds them. `cargo xtask random` runs many more.

mod support;

use gallop_load::Goroot;
use std::path::Path;
use std::process::Command;
use support::{Project, text};

const PROGRAMS: u64 = 100;

fn checksums(run: &mut Command) -> String {
    let output = run.env("GODEBUG", "clobberfree=1").output().unwrap();
    assert!(output.status.success(), "{}", text(&output.stderr));
    text(&output.stderr)
}

#[test]
fn random_programs_agree_with_go() {
    let project = Project::new(&[("main.go", &gallop_gogen::batch(0..PROGRAMS))]);
    let mut go = Command::new(Path::new(&Goroot::find().unwrap().dir).join("bin/go"));
    go.args(["run", "-gcflags=-N -l", "main.go"]).current_dir(&project.dir);
    let want = checksums(go.envs([("GOENV", "off"), ("GOFLAGS", ""), ("GOTOOLCHAIN", "local"), ("CGO_ENABLED", "0")]));
    assert_eq!(want.lines().count() as u64, PROGRAMS);
    assert_eq!(checksums(project.command(&["run", "main.go"]).env("GALLOP_VERIFY", "1")), want);
}

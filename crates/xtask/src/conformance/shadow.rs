//! A copy of `GOROOT` whose `go` builds with gallop.
//!
//! `test` puts `$GOROOT/bin` first on a test's `PATH`, and many tests build programs with the `go` that they find there.
//! In the real tree they would pass by testing gc.

use crate::process;
use crate::tools::{self, Compiler, Tools};
use anyhow::Result;
use std::fs;
use std::process::Command;

/// Questions that gallop hands over, such as `go tool -n compile` and `go list -export`, are left to the real `go`.
const GO: &str = r#"#!/bin/sh
here=$(dirname "$0")
case " $* " in
" list"*" -export"* | " list"*" -compiled"* | " list"*" -m "*) exec "$here/go.real" "$@" ;;
esac
case $1 in
build | run | test | install | list) GALLOP_FALLBACK=off exec "$here/gallop" "$@" ;;
*) exec "$here/go.real" "$@" ;;
esac
"#;

/// gallop, with no arguments yet, set to use the copy. The copy is made once for each Go release.
pub fn gallop(tools: &Tools) -> Result<Command> {
    let root = tools::state_dir()?.join(format!("goroot-{}", tools.go_version));
    if !root.exists() {
        let copy = tempfile::tempdir_in(tools::state_dir()?)?;
        process::run_shown(Command::new("cp").arg("-RLp").arg(tools.goroot.join(".")).arg(copy.path()))?;
        fs::rename(copy.path().join("bin/go"), copy.path().join("bin/go.real"))?;
        fs::rename(copy.keep(), &root)?;
    }
    if !fs::read(root.join("bin/go")).is_ok_and(|script| script == GO.as_bytes()) {
        tools::write_script(&root.join("bin/go"), GO)?;
    }
    let mut command = tools.toolchain(Compiler::Gallop);
    process::run_shown(Command::new("ln").arg("-sf").arg(command.get_program()).arg(root.join("bin/gallop")))?;
    command.env("GOROOT", root);
    Ok(command)
}

//! Builds `cmd/compile` with gallop, and has it compile each package of `std` beside the real compiler.

use crate::process;
use crate::tools::{self, Compiler, Tools};
use anyhow::Result;
use std::fs;

pub const PART: &str = "cmd/compile";

const SECONDS: u32 = 3600;

/// For `-toolexec`. The real compiler runs last, so that a wrong archive cannot spoil the packages that import it.
const BOTH: &str = r#"#!/bin/sh
here=$(dirname "$0") tool=$1 output= package= previous=
shift
for argument; do
    case $previous in -o) output=$argument ;; -p) package=$argument ;; esac
    previous=$argument
done
if [ "${tool##*/}" != compile ] || [ -z "$output" ]; then exec "$tool" "$@"; fi
"$here/compile" "$@" && mv "$output" "$output.ours"
"$tool" "$@" || exit
if cmp -s "$output" "$output.ours"; then
    echo "$package"
else
    printf '%s\tits archive is missing or differs\n' "$package"
fi >>"$here/verdicts"
"#;

/// A line for each of the packages and their imports, as [`super::record::Results::from_lines`] reads them.
pub fn verdicts(tools: &Tools, packages: &[&str]) -> Result<String> {
    let scratch = tools::scratch_dir()?;
    let dir = scratch.path();
    let mut build = tools.build(Compiler::Gallop);
    build.args(["-pgo=off", "-o"]).arg(dir.join("compile")).arg(PART);
    process::stdout(build.current_dir(dir), SECONDS)?;

    tools::write_script(&dir.join("both"), BOTH)?;
    let mut go = tools.real("go");
    go.arg("build").arg(format!("-toolexec='{}'", dir.join("both").display())).args(packages);
    process::stdout(go.env("GOCACHE", dir.join("cache")).current_dir(dir), SECONDS)?;
    Ok(fs::read_to_string(dir.join("verdicts"))?)
}

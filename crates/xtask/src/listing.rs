//! Compares `list -json -deps -test` with that of `go`, field by field and in order.

use crate::process;
use crate::subject::Subject;
use crate::tools::{Compiler, Tools};
use anyhow::{Result, ensure};
use serde_json::{Map, Value};
use std::collections::BTreeSet;
use std::path::Path;

pub fn std(tools: &Tools, dir: &Path) -> Result<String> {
    compare(tools, dir, "std")
}

pub fn cmd(tools: &Tools, dir: &Path) -> Result<String> {
    compare(tools, dir, "cmd")
}

pub fn pinned(tools: &Tools, _: &Path) -> Result<String> {
    let results = Subject::PINNED.iter().map(|subject| {
        let (dir, package) = subject.source(tools);
        Ok(format!("{}: {}", subject.name(), compare(tools, &dir, package)?))
    });
    Ok(results.collect::<Result<Vec<_>>>()?.join("; "))
}

fn compare(tools: &Tools, dir: &Path, pattern: &str) -> Result<String> {
    let (got, want) = (list(tools, Compiler::Gallop, dir, pattern)?, list(tools, Compiler::Go, dir, pattern)?);
    for (got, want) in got.iter().zip(&want) {
        let fields = BTreeSet::from_iter(got.keys().chain(want.keys()).map(String::as_str));
        for field in ["ImportPath"].into_iter().chain(fields).filter(|field| got.get(*field) != want.get(*field)) {
            let [got_text, want_text] =
                [got, want].map(|package| format!("{:#}", package.get(field).unwrap_or(&Value::Null)));
            let difference = process::first_difference(got_text.as_bytes(), want_text.as_bytes());
            ensure!(difference.is_none(), "{field} of {}: {}", want["ImportPath"], difference.unwrap_or_default());
        }
    }
    ensure!(got.len() == want.len() && !want.is_empty(), "got {} packages, want {}", got.len(), want.len());
    Ok(format!("the same {} packages", want.len()))
}

/// Leaves out what tells of the toolchain's own cache: staleness, and the file of a test's generated main package.
fn list(tools: &Tools, compiler: Compiler, dir: &Path, pattern: &str) -> Result<Vec<Map<String, Value>>> {
    let mut command = tools.toolchain(compiler);
    let text = process::stdout(command.args(["list", "-json", "-deps", "-test", pattern]).current_dir(dir), 600)?;
    let packages = serde_json::Deserializer::from_str(&text).into_iter::<Map<String, Value>>().map(|package| {
        let mut package = package?;
        let path = package.get("ImportPath").and_then(Value::as_str).unwrap_or_default().to_owned();
        package.retain(|field, _| match field.as_str() {
            "Stale" | "StaleReason" => false,
            "GoFiles" => !path.ends_with(".test"),
            // If the program has its own copy of such a package, go may give that one's root.
            "Root" => !path.starts_with("vendor/"),
            _ => true,
        });
        Ok(package)
    });
    packages.collect()
}

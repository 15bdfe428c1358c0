//! Writes the main package of a test: tables of the tests, benchmarks, fuzz targets and examples, for `testing` to run.
//!
//! The file's path and text depend only on the test files, so that they can be hashed.

use crate::{COMMAND_LINE_PACKAGE, Package};
use gallop_base::{SourceFile, leak};
use gallop_go_syntax::ast::{Decl, ExprKind, File, FuncDecl, UnaryOp};
use gallop_go_syntax::comments::last_group;
use gallop_go_syntax::{Bodies, parse_file};
use std::fmt::Write;

pub const IMPORTS: [&str; 4] = ["os", "reflect", "testing", "testing/internal/testdeps"];

/// The names that the generated file gives to the internal and the external package.
const ALIASES: [&str; 2] = ["inside", "outside"];

/// The prefix of each kind of function, and the type that it takes.
const KINDS: [(&str, &str); 3] = [("Test", "T"), ("Benchmark", "B"), ("Fuzz", "F")];

#[derive(Default)]
struct Tables {
    /// The rows for each of [`KINDS`].
    rows: [String; 3],
    examples: String,
    test_main: Option<&'static str>,
}

pub fn generate(package: &Package) -> Result<&'static File, String> {
    let (mut tables, mut imports) = (Tables::default(), String::new());
    for ((tests, alias), suffix) in package.unbuilt.tests.iter().zip(ALIASES).zip(["", "_test"]) {
        let mut is_used = false;
        for decl in tests.files.iter().flat_map(|file| file.decls()) {
            if let Decl::Func(func @ FuncDecl { receiver: None, .. }) = decl {
                is_used |= tables.add(alias, func)?;
            }
        }
        if !tests.files.is_empty() || suffix.is_empty() && !package.files.is_empty() {
            let path = quoted(&format!("{}{suffix}", package.path));
            _ = writeln!(imports, "\t{} {path}", if is_used { alias } else { "_" });
        }
    }
    let Tables { rows: [tests, benchmarks, fuzz_targets], examples, test_main } = tables;
    let (reflect, run) = match test_main {
        // A `TestMain` that returns leaves the status of its run in `m`.
        Some(alias) => (
            "",
            format!("{alias}.TestMain(m)\n\tos.Exit(int(reflect.ValueOf(m).Elem().FieldByName(\"exitCode\").Int()))"),
        ),
        None => ("_ ", "os.Exit(m.Run())".to_owned()),
    };
    let module = quoted(package.module.map_or("", |module| &module.path));
    let path = quoted(Some(package.path.as_str()).filter(|&path| path != COMMAND_LINE_PACKAGE).unwrap_or_default());
    let text = format!(
        r#"package main

import (
	"os"
	{reflect}"reflect"
	"testing"
	"testing/internal/testdeps"
{imports})

var tests = []testing.InternalTest{{
{tests}}}

var benchmarks = []testing.InternalBenchmark{{
{benchmarks}}}

var fuzzTargets = []testing.InternalFuzzTarget{{
{fuzz_targets}}}

var examples = []testing.InternalExample{{
{examples}}}

func main() {{
	testdeps.ModulePath, testdeps.ImportPath = {module}, {path}
	m := testing.MainStart(testdeps.TestDeps{{}}, tests, benchmarks, fuzzTargets, examples)
	{run}
}}
"#
    );
    let source = SourceFile::new("_testmain.go", text.into_bytes()).map_err(|cause| cause.to_string())?;
    let files = package.files.iter().chain(package.unbuilt.tests.iter().flat_map(|tests| &tests.files));
    let debug_settings = Vec::from_iter(files.flat_map(|file| file.debug_settings).copied()).leak();
    Ok(leak(File { debug_settings, ..parse_file(source, Bodies::Skip).0.clone() }))
}

impl Tables {
    /// Tells whether the function has a part in the test.
    fn add(&mut self, alias: &'static str, func: &FuncDecl) -> Result<bool, String> {
        let name = func.name.name.as_str();
        let is = |prefix: &str| name.strip_prefix(prefix).is_some_and(|rest| !rest.starts_with(char::is_lowercase));
        if name == "TestMain" && !takes(func, "T") {
            check_signature(func, "M")?;
            if self.test_main.replace(alias).is_some() {
                return Err("multiple definitions of TestMain".into());
            }
        } else if let Some(kind) = KINDS.iter().position(|kind| is(kind.0)) {
            check_signature(func, KINDS[kind].1)?;
            _ = writeln!(self.rows[kind], "\t{{\"{name}\", {alias}.{name}}},");
        } else if let Some((output, unordered)) = is("Example").then(|| expected_output(func)).flatten() {
            _ = writeln!(self.examples, "\t{{\"{name}\", {alias}.{name}, {}, {unordered}}},", quoted(&output));
        } else {
            return Ok(false);
        }
        Ok(true)
    }
}

/// Whether the function looks like `func(*testing.T)`, under whatever name `testing` is imported.
fn takes(func: &FuncDecl, type_name: &str) -> bool {
    let ([param], []) = (func.ty.params, func.ty.results) else { return false };
    let ExprKind::Unary(UnaryOp::Star, base) = param.ty.kind else { return false };
    match base.kind {
        ExprKind::Name(name) => name.as_str() == type_name,
        ExprKind::Selector(_, member) => member.name.as_str() == type_name,
        _ => false,
    }
}

fn check_signature(func: &FuncDecl, type_name: &str) -> Result<(), String> {
    let name = func.name.name;
    let why = if !func.type_params.is_empty() {
        "test functions cannot have type parameters".to_owned()
    } else if !takes(func, type_name) {
        format!("must be: func {name}({} *testing.{type_name})", type_name.to_lowercase())
    } else {
        return Ok(());
    };
    Err(format!("{}: wrong signature for {name}, {why}", func.keyword.position()))
}

/// What the last comment of an example says that it prints, and whether in any order. Without that it is not run.
fn expected_output(func: &FuncDecl) -> Option<(String, bool)> {
    let body = func.body.filter(|_| func.ty.params.is_empty() && func.ty.results.is_empty())?;
    let source = body.lbrace.file()?;
    let comment =
        last_group(source.text().get(source.offset(body.lbrace) as usize..source.offset(body.rbrace) as usize)?)?;
    let (label, output) = comment.split_once(':')?;
    let unordered = match label.trim_ascii_start().to_lowercase().as_str() {
        "output" => false,
        "unordered output" => true,
        _ => return None,
    };
    let output = output.trim_start_matches(' ');
    Some((output.strip_prefix('\n').unwrap_or(output).to_owned(), unordered))
}

/// A Go string literal.
fn quoted(text: &str) -> String {
    format!("\"{}\"", text.as_bytes().escape_ascii()).replace("\\'", "'")
}

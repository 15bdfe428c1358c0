//! Compares gallop with `go` on random programs, a batch of them to an executable.

use crate::process;
use crate::tools::{self, Compiler, Tools};
use anyhow::{Context, Result, ensure};
use pico_args::Arguments;
use std::fs;
use std::ops::Range;
use std::path::Path;

const BATCH: u64 = 250;
const SECONDS: u32 = 600;

pub fn main(mut args: Arguments) -> Result<bool> {
    let tools = Tools::find(&mut args)?;
    let seeds = args.opt_value_from_fn("--seeds", parse_seeds)?.unwrap_or(0..2000);
    ensure!(args.finish().is_empty(), "random takes no options but --gallop and --seeds");
    tools.build_gallop()?;

    let mut failures = 0;
    for start in seeds.clone().step_by(BATCH as usize) {
        let batch = start..seeds.end.min(start + BATCH);
        let source = tools::state_dir()?.join(format!("random-{}-{}.go", batch.start, batch.end));
        fs::write(&source, gallop_gogen::batch(batch.clone()))?;
        match compare(&tools, &source) {
            Ok(()) => {
                println!("ok   {batch:?}");
                fs::remove_file(&source)?;
            }
            Err(error) => {
                println!("FAIL {}: {error:#}", source.display());
                failures += 1;
            }
        }
    }
    println!("{} programs; {failures} batches failed", seeds.count());
    Ok(failures == 0)
}

fn parse_seeds(text: &str) -> Result<Range<u64>> {
    let (start, end) = text.split_once("..").context("want a range such as 0..100")?;
    let seeds = start.parse()?..end.parse()?;
    ensure!(!seeds.is_empty(), "the range is empty");
    Ok(seeds)
}

fn compare(tools: &Tools, source: &Path) -> Result<()> {
    let want = checksums(tools, Compiler::Go, source).context("go")?;
    let got = checksums(tools, Compiler::Gallop, source).context("gallop")?;
    let differing = want.lines().zip(got.lines()).filter(|(want, got)| want != got);
    let seeds: Vec<&str> = differing.filter_map(|(want, _)| want.split(' ').next()).collect();
    ensure!(got == want, "the checksums differ for seeds {}", seeds.join(", "));
    Ok(())
}

/// Builds and runs a batch, with a collector that is quick to notice a stale pointer.
fn checksums(tools: &Tools, compiler: Compiler, source: &Path) -> Result<String> {
    let scratch = tools::scratch_dir()?;
    let program = scratch.path().join("random");
    let mut build = tools.build(compiler);
    match compiler {
        // Without its optimiser, gc is faster and has fewer faults of its own.
        Compiler::Go => build.arg("-gcflags=-N -l").env("GOCACHE", tools::state_dir()?.join("random-cache")),
        Compiler::Gallop => build.env("GALLOP_VERIFY", "1").env("GALLOP_CACHE", scratch.path()),
    };
    process::stdout(build.arg("-o").arg(&program).arg(source), SECONDS)?;

    let mut run = tools.command(&program);
    let ran =
        process::capture(run.env("GODEBUG", "clobberfree=1,invalidptr=1,gccheckmark=1").env("GOGC", "5"), SECONDS)?;
    let printed = String::from_utf8_lossy(&ran.output).into_owned();
    let complaint = printed.lines().find(|line| !line.starts_with(|c: char| c.is_ascii_digit()));
    ensure!(ran.status.success(), "{}: {}", ran.status, complaint.unwrap_or_default());
    Ok(printed)
}

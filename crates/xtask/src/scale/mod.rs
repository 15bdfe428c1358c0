//! Builds very large generated programs at a tenth of their size and in full, to show that time and memory are linear.
//!
//! Each build starts with a cache that holds only the runtime, and what an empty program then costs is taken off before the
//! two sizes are compared. Time in the kernel is left out: it is mostly the clearing of pages, which the memory shows.

mod shapes;

use crate::tools::{self, Compiler, Tools};
use crate::{Filter, process};
use anyhow::{Context, Result, ensure};
use pico_args::Arguments;
use shapes::{Generate, Source};
use std::fs::{self, File};
use std::num::NonZero;
use std::path::Path;
use std::process::Command;
use tempfile::TempDir;
use wait4::Wait4;

const SECONDS: u32 = 120;

/// Ten times the size would cost 10 times as much if cost were linear, and 100 times if it were quadratic. The margin is
/// for the processor's caches, and for sorting.
const WORST_RATIO: f64 = 25.0;

/// Smaller costs than these are mostly noise, so ratios are taken from these instead.
const LEAST: Cost = Cost { seconds: 0.02, mib: 8.0 };

/// A refusal is at once if it takes no more CPU time than this.
const REFUSAL_SECONDS: f64 = 1.0;

/// What comes first, what opens each level, what is innermost, and what closes each level.
const NESTS: [(&str, [&str; 4]); 8] = [
    ("nest/parentheses", ["var _ = ", "(", "1", ")"]),
    ("nest/unary", ["var _ = ", "^", "1", ""]),
    ("nest/sum", ["var _ = ", "1+", "1", ""]),
    ("nest/literals", ["var _ = ", "[]any{", "1", "}"]),
    ("nest/closures", ["var _ = ", "func() any { return ", "1", "}"]),
    ("nest/blocks", ["func _() ", "{", "", "}"]),
    ("nest/pointers", ["type _ ", "*", "int", ""]),
    ("nest/structs", ["type _ ", "struct{ f ", "int", "}"]),
];

#[derive(Clone, Copy)]
struct Cost {
    /// Of CPU time outside the kernel, on all threads.
    seconds: f64,
    mib: f64,
}

enum Case {
    Large(usize, Generate),
    Nest([&'static str; 4]),
}

struct Runner {
    tools: Tools,
    runs: usize,
    /// Its folder `cache` is what each build starts with.
    warm: TempDir,
}

pub fn main(mut args: Arguments) -> Result<bool> {
    let tools = Tools::find(&mut args)?;
    let runs = args.opt_value_from_str("--runs")?.map_or(3, NonZero::get);
    let large = shapes::ALL.map(|(name, size, generate)| (name, Case::Large(size, generate)));
    let cases = large.into_iter().chain(NESTS.map(|(name, parts)| (name, Case::Nest(parts))));
    let cases = Filter::from_rest(args)?.select(cases, |case| case.0)?;
    tools.build_gallop()?;

    let runner = Runner { tools, runs, warm: tools::scratch_dir()? };
    let mut source = Source::new("warm", 0)?;
    shapes::empty(&mut source, 0)?;
    runner.build_in(&source.finish()?, runner.warm.path())?;
    let empty = runner.build_and_run("empty", 0, shapes::empty)?;
    println!("An empty program: {:.2} s, {:.0} MiB\n", empty.seconds, empty.mib);
    println!("| Shape | Size | CPU, a tenth | CPU, full | Ratio | Memory, a tenth | Memory, full | Ratio |");
    println!("| --- | --: | --: | --: | --: | --: | --: | --: |");
    let mut failures = 0;
    for (name, case) in cases {
        let checked = match case {
            Case::Large(size, generate) => runner.compare_sizes(name, size, generate, empty),
            Case::Nest(parts) => runner.refuse(name, parts),
        };
        if let Err(error) = checked {
            println!("FAIL {name}: {error:#}");
            failures += 1;
        }
    }
    println!("\n{failures} failed; the sources are in {}", tools::state_dir()?.join("scale").display());
    Ok(failures == 0)
}

impl Runner {
    fn compare_sizes(&self, name: &str, size: usize, generate: Generate, empty: Cost) -> Result<()> {
        let tenth = self.build_and_run(name, size / 10, generate)?;
        let full = self.build_and_run(name, size, generate)?;
        let ratio = |of: fn(Cost) -> f64| (of(full) - of(empty)) / (of(tenth) - of(empty)).max(of(LEAST));
        let (time, memory) = (ratio(|cost| cost.seconds), ratio(|cost| cost.mib));
        println!(
            "| `{name}` | {size} | {:.2} s | {:.2} s | {time:.1} | {:.0} MiB | {:.0} MiB | {memory:.1} |",
            tenth.seconds, full.seconds, tenth.mib, full.mib
        );
        ensure!(time <= WORST_RATIO && memory <= WORST_RATIO, "it is not linear");
        Ok(())
    }

    /// Gives the median cost of the runs.
    fn build_and_run(&self, name: &str, size: usize, generate: Generate) -> Result<Cost> {
        let mut source = Source::new(name, size)?;
        let want = generate(&mut source, size)?;
        let dir = source.finish()?;
        let run = |_| {
            let scratch = self.scratch()?;
            let (cost, refusal) = self.build_in(&dir, scratch.path())?;
            ensure!(refusal.is_none(), "size {size}: {}", refusal.unwrap_or_default());
            let ran = process::capture(&self.tools.command(&scratch.path().join("program")), SECONDS)?;
            let got = process::telling_line(&ran.output);
            ensure!(ran.status.success() && got == want.to_string(), "size {size}: it printed {got:?}, want {want}");
            Ok(cost)
        };
        let mut costs = (0..self.runs).map(run).collect::<Result<Vec<_>>>()?;
        costs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        Ok(costs[self.runs / 2])
    }

    fn refuse(&self, name: &str, [start, open, middle, close]: [&str; 4]) -> Result<()> {
        const DEPTH: usize = 1_000_000;
        let mut source = Source::new(name, DEPTH)?;
        source.line(format_args!("func main() {{}}\n{start}{}{middle}{}", open.repeat(DEPTH), close.repeat(DEPTH)))?;
        let (cost, refusal) = self.build_in(&source.finish()?, self.scratch()?.path())?;
        let refusal = refusal.context("it is accepted")?;
        println!("| `{name}` | {DEPTH} | | {:.2} s | refused | | {:.0} MiB | |", cost.seconds, cost.mib);
        ensure!(refusal.contains("main.go:"), "the error has no position: {refusal}");
        ensure!(cost.seconds <= REFUSAL_SECONDS, "it is not refused at once");
        Ok(())
    }

    fn scratch(&self) -> Result<TempDir> {
        let scratch = tools::scratch_dir()?;
        process::run_shown(Command::new("cp").arg("-Rp").arg(self.warm.path().join("cache")).arg(scratch.path()))?;
        Ok(scratch)
    }

    /// Builds the module in `dir` to `scratch/program`. Gives the error too, if it does not build.
    fn build_in(&self, dir: &Path, scratch: &Path) -> Result<(Cost, Option<String>)> {
        let mut build = self.tools.build(Compiler::Gallop);
        build.arg("-o").arg(scratch.join("program")).env("GALLOP_CACHE", scratch.join("cache")).current_dir(dir);
        let mut limited = process::with_timeout(&build, SECONDS);
        let errors = scratch.join("errors");
        let used =
            limited.stderr(File::create(&errors)?).spawn().with_context(|| process::cannot_run(&build))?.wait4()?;
        let seconds = used.rusage.utime.as_secs_f64();
        let cost = Cost { seconds, mib: used.rusage.maxrss as f64 / f64::from(1 << 20) };
        let said = process::telling_line(&fs::read(errors)?);
        Ok((cost, (!used.status.success()).then(|| format!("{}: {said}", used.status))))
    }
}

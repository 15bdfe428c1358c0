//! Measures the speed of the code that gallop generates, beside gc's.
//!
//! Each toolchain builds the test binaries and the programs of [`cases`]. A benchmark runs in a process of its own, with
//! `-test.cpu=1`, and its figure is the time per operation that it reports. A program may use every core; its figure is
//! wall time, and it must print what gc's build does. In each round the two builds of every case take turns, so a spell
//! of load reaches both, and few rounds of any one case. Load only ever adds time, so the least of the rounds counts.
//!
//! The benchmarks that were held out from tuning, and our own generic code, each have a table and a mean to themselves.

mod cases;

use crate::subject::Subject;
use crate::tools::{self, Compiler, Tools};
use crate::{Filter, isolate, process};
use anyhow::{Context, Result, ensure};
use pico_args::Arguments;
use std::collections::HashSet;
use std::fs::{self, File};
use std::num::NonZero;
use std::path::PathBuf;
use std::process::Output;
use std::time::Instant;

const COMPILERS: [Compiler; 2] = [Compiler::Gallop, Compiler::Go];
/// Holds the largest script in `$GOROOT`, which every program gets on its standard input.
const PAGE: &str = "src/internal/trace/traceviewer/static/trace_viewer_full.html";

#[derive(Clone, Copy)]
enum Work {
    Benchmark(&'static str),
    /// With these arguments.
    Program(&'static str),
}

#[derive(Clone, Copy, PartialEq)]
enum Group {
    Main,
    HeldOut,
    Generics,
}

struct Case {
    name: String,
    package: &'static str,
    work: Work,
    group: Group,
    /// The least nanoseconds so far, in the order of [`COMPILERS`].
    best: [f64; 2],
}

fn all_cases() -> impl Iterator<Item = Case> {
    let case = |name, package, work, group| Case { name, package, work, group, best: [f64::INFINITY; 2] };
    let benchmarks = move |table: &'static [(&'static str, &'static str)], group| {
        table.iter().flat_map(move |&(package, names)| {
            let prefix = package.trim_start_matches("./");
            names.split(' ').map(move |name| case(format!("{prefix}.{name}"), package, Work::Benchmark(name), group))
        })
    };
    let programs = cases::PROGRAMS
        .iter()
        .map(move |&(name, package, args)| case(format!("run {name}"), package, Work::Program(args), Group::Main));
    let others = benchmarks(cases::HELD_OUT, Group::HeldOut).chain(benchmarks(cases::GENERICS, Group::Generics));
    benchmarks(cases::LIBRARY, Group::Main).chain(programs).chain(others)
}

pub fn main(mut args: Arguments) -> Result<bool> {
    let tools = Tools::find(&mut args)?;
    let runs = args.opt_value_from_str("--runs")?.map_or(5, NonZero::<u32>::get);
    let benchtime = args.opt_value_from_str("--benchtime")?.unwrap_or("150ms".to_owned());
    let mut cases = Filter::from_rest(args)?.select(all_cases(), |case| &case.name)?;
    let runner = Runner { dir: tools::state_dir()?.join("runtime"), tools, benchtime };
    isolate::after(|| {
        runner.tools.build_gallop()?;
        let mut built = HashSet::new();
        cases.iter().filter(|case| built.insert(case.package)).try_for_each(|case| runner.build(case))?;
        runner.write_script()
    })?;

    for round in 1..=runs {
        eprintln!("round {round} of {runs}");
        for case in &mut cases {
            let times = runner.time(case).with_context(|| case.name.clone())?;
            case.best = [0, 1].map(|side| case.best[side].min(times[side]));
        }
    }
    println!("The least of {runs} runs, with {}. Each ratio is gallop / go.\n", runner.tools.go_version);
    for group in [Group::Main, Group::HeldOut, Group::Generics] {
        print!("{}", table(&cases.iter().filter(|case| case.group == group).collect::<Vec<_>>()));
    }
    Ok(true)
}

struct Runner {
    tools: Tools,
    dir: PathBuf,
    benchtime: String,
}

impl Runner {
    fn binary(&self, case: &Case, compiler: Compiler) -> PathBuf {
        let toolchain = if matches!(compiler, Compiler::Go) { &self.tools.go_version } else { compiler.name() };
        self.dir.join(toolchain).join(case.package.trim_start_matches("./").replace('/', "-"))
    }

    fn build(&self, case: &Case) -> Result<()> {
        let (module, _) = Subject::Esbuild.source(&self.tools);
        let in_goroot = !case.package.starts_with('.') && self.tools.goroot.join("src").join(case.package).exists();
        if !in_goroot {
            self.tools.download(&module, case.package)?;
        }
        for compiler in COMPILERS {
            let binary = self.binary(case, compiler);
            if matches!(compiler, Compiler::Go) && in_goroot && binary.exists() {
                continue;
            }
            let mut build = self.tools.toolchain(compiler);
            match case.work {
                Work::Benchmark(_) => build.args(["test", "-c", "-vet=off"]),
                Work::Program(_) => build.arg("build"),
            };
            process::run_shown(build.args(["-ldflags=-w", "-o"]).arg(binary).arg(case.package).current_dir(&module))?;
        }
        Ok(())
    }

    fn write_script(&self) -> Result<()> {
        let page = fs::read_to_string(self.tools.goroot.join(PAGE)).context(PAGE)?;
        let script = page.split_once("<script>").and_then(|(_, rest)| rest.split_once("</script>"));
        let (script, _) = script.context("the trace viewer has no script")?;
        Ok(fs::write(self.dir.join("input.js"), script)?)
    }

    fn time(&self, case: &Case) -> Result<[f64; 2]> {
        let [gallop, go] = COMPILERS.map(|compiler| self.run(case, compiler).context(compiler.name()));
        let (gallop, go) = (gallop?, go?);
        if let Work::Program(_) = case.work {
            process::ensure_same(&gallop.1, &go.1)?;
        }
        Ok([gallop.0, go.0])
    }

    fn run(&self, case: &Case, compiler: Compiler) -> Result<(f64, Output)> {
        let (mut command, source) = (self.tools.command(&self.binary(case, compiler)), self.tools.goroot.join("src"));
        match case.work {
            Work::Benchmark(name) => command
                .args(["-test.run=^$", "-test.cpu=1", "-test.timeout=1m", "-test.benchtime", &self.benchtime])
                .arg(format!("-test.bench=^Benchmark{}$", name.replace('/', "$/^")))
                .current_dir(if case.package.starts_with('.') { source } else { source.join(case.package) }),
            Work::Program(args) => {
                command.args(args.split_whitespace()).current_dir(source).stdin(File::open(self.dir.join("input.js"))?)
            }
        };
        let start = Instant::now();
        let ran = command.output().with_context(|| process::cannot_run(&command))?;
        let wall = start.elapsed().as_nanos() as f64;
        ensure!(ran.status.success(), "{}", process::telling_line(&[ran.stderr, ran.stdout].concat()));
        let time = match case.work {
            Work::Benchmark(_) => reported(&String::from_utf8_lossy(&ran.stdout))?,
            Work::Program(_) => wall,
        };
        Ok((time, ran))
    }
}

/// The nanoseconds per operation of the one benchmark that ran.
fn reported(output: &str) -> Result<f64> {
    let times: Vec<_> =
        output.lines().filter_map(|line| line.split_once(" ns/op")?.0.rsplit([' ', '\t']).next()).collect();
    ensure!(times.len() == 1, "{} benchmarks ran, not one", times.len());
    Ok(times[0].parse()?)
}

fn duration(nanoseconds: f64) -> String {
    let units = [(1e6, "ms"), (1e3, "µs")];
    let (scale, unit) = units.into_iter().find(|&(scale, _)| nanoseconds >= scale).unwrap_or((1.0, "ns"));
    format!("{:.2} {unit}", nanoseconds / scale)
}

fn table(cases: &[&Case]) -> String {
    if cases.is_empty() {
        return String::new();
    }
    let ratio = |case: &Case| case.best[0] / case.best[1];
    let row = |case: &&Case| {
        format!("| {} | {} | {} | {:.2} |\n", case.name, duration(case.best[0]), duration(case.best[1]), ratio(case))
    };
    let mean = (cases.iter().map(|case| ratio(case).ln()).sum::<f64>() / cases.len() as f64).exp();
    let rows: String = cases.iter().map(row).collect();
    let header = "| Case | gallop | go | ratio |\n| --- | ---: | ---: | ---: |";
    format!("{header}\n{rows}| **Geometric mean of {}** | | | **{mean:.3}** |\n\n", cases.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exactly_one_benchmark_must_report() {
        let line = "BenchmarkA/b=1 \t 1000\t        12.5 ns/op\t 3.00 MB/s\n";
        assert_eq!(reported(&format!("goos: linux\n{line}PASS\n")).unwrap(), 12.5);
        assert!(reported("PASS\n").is_err());
        assert!(reported(&line.repeat(2)).is_err());
    }

    #[test]
    fn a_table_ends_in_the_geometric_mean() {
        let case = |best| Case { name: "x".into(), package: "", work: Work::Program(""), group: Group::Main, best };
        let table = table(&[&case([2e3, 500.0]), &case([3e6, 3e6])]);
        assert!(table.contains("| x | 2.00 µs | 500.00 ns | 4.00 |\n"), "{table}");
        assert!(table.ends_with("| **Geometric mean of 2** | | | **2.000** |\n\n"), "{table}");
    }
}

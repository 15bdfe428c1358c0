//! Measures gallop beside `go`: cold builds.
//!
//! The two take turns, so that a change in the machine's load reaches both, and each figure is the median of its runs.
//! A result counts only if the built program works. CPU time covers a command and all its children. Peak memory is that
//! of the largest single process, which flatters `go`, whose compilers run side by side.

use crate::subject::Subject;
use crate::tools::{self, Compiler, Tools};
use crate::{Filter, isolate, process};
use anyhow::{Context, Result, ensure};
use pico_args::Arguments;
use std::fs;
use std::num::NonZero;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Instant;
use wait4::Wait4;

const COMPILERS: [Compiler; 2] = [Compiler::Gallop, Compiler::Go];

struct Cost {
    wall_seconds: f64,
    cpu_seconds: f64,
    peak_mib: f64,
}

/// The costs of every run, in the order of [`COMPILERS`].
type Samples = [Vec<Cost>; 2];

pub fn main(mut args: Arguments) -> Result<bool> {
    let tools = Tools::find(&mut args)?;
    let runs = args.opt_value_from_str("--runs")?.map_or(5, NonZero::get);
    let builds = [Subject::Hello, Subject::Site, Subject::Go, Subject::Esbuild];
    let cases = builds.map(|subject| (format!("build {}", subject.name()), subject));
    let cases = Filter::from_rest(args)?.select(cases, |case| &case.0)?;
    isolate::after(|| {
        cases.iter().try_for_each(|(_, subject)| subject.download(&tools))?;
        tools.build_gallop()
    })?;

    // Rows are printed last, so that the progress on standard error does not break up the table.
    let (mut rows, mut all_worked) = (String::new(), true);
    for (name, subject) in cases {
        match alternate(&name, runs, |compiler| cold_build(&tools, subject, compiler)) {
            Ok(samples) => rows += &row(&name, &samples),
            Err(error) => {
                eprintln!("FAIL {name}: {error:#}");
                all_worked = false;
            }
        }
    }
    println!("Medians of {runs} runs, with {} on {}. Each ratio is go / gallop.\n", tools.go_version, machine()?);
    println!("| Case | Wall: gallop | go | ratio | CPU: gallop | go | ratio | Peak memory: gallop | go | ratio |");
    print!("| --- |{}\n{rows}", " ---: |".repeat(9));
    Ok(all_worked)
}

fn alternate(name: &str, runs: usize, mut run: impl FnMut(Compiler) -> Result<Cost>) -> Result<Samples> {
    let mut samples = Samples::default();
    for round in 1..=runs {
        for (compiler, costs) in COMPILERS.into_iter().zip(&mut samples) {
            let cost = run(compiler).context(compiler.name())?;
            eprintln!("{name}, {round} of {runs}: {} {:.3} s", compiler.name(), cost.wall_seconds);
            costs.push(cost);
        }
    }
    Ok(samples)
}

fn cold_build(tools: &Tools, subject: Subject, compiler: Compiler) -> Result<Cost> {
    let scratch = tools::scratch_dir()?;
    let (program, cache) = (scratch.path().join("program"), scratch.path().join("cache"));
    let mut build = tools.build(compiler);
    build.envs(["GOCACHE", "GALLOP_CACHE", "XDG_CACHE_HOME"].map(|name| (name, &cache)));
    let (status, cost) = measure(subject.complete(tools, &mut build, &program)?)?;
    ensure!(status.success(), "the build failed ({status})");
    subject.ensure_starts(tools, &program)?;
    Ok(cost)
}

fn measure(command: &mut Command) -> Result<(ExitStatus, Cost)> {
    let start = Instant::now();
    let used = command.stdin(Stdio::null()).spawn().with_context(|| process::cannot_run(command))?.wait4()?;
    let cost = Cost {
        wall_seconds: start.elapsed().as_secs_f64(),
        cpu_seconds: (used.rusage.utime + used.rusage.stime).as_secs_f64(),
        peak_mib: used.rusage.maxrss as f64 / f64::from(1 << 20),
    };
    Ok((used.status, cost))
}

fn row(name: &str, samples: &Samples) -> String {
    let cells = |figure: fn(&Cost) -> f64, digits: usize, unit: &str| {
        let [gallop, go] = samples.each_ref().map(|costs| median(costs.iter().map(figure).collect()));
        format!("{gallop:.digits$} {unit} | {go:.digits$} {unit} | {:.2}×", go / gallop)
    };
    let (wall, cpu) = (cells(|cost| cost.wall_seconds, 2, "s"), cells(|cost| cost.cpu_seconds, 2, "s"));
    format!("| {name} | {wall} | {cpu} | {} |\n", cells(|cost| cost.peak_mib, 0, "MiB"))
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}

fn machine() -> Result<String> {
    let info = fs::read_to_string("/proc/cpuinfo")?;
    let model = info.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    Ok(format!("{} cores of {}", std::thread::available_parallelism()?, model.map_or("an unknown CPU", |line| line.1)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_holds_medians_and_their_ratios() {
        let costs = |walls: &[f64]| {
            walls.iter().map(|&wall| Cost { wall_seconds: wall, cpu_seconds: 2.0 * wall, peak_mib: 100.0 }).collect()
        };
        assert_eq!(
            row("x", &[costs(&[9.0, 1.0, 2.0]), costs(&[12.0, 10.0, 1.0, 50.0])]),
            "| x | 2.00 s | 11.00 s | 5.50× | 4.00 s | 22.00 s | 5.50× | 100 MiB | 100 MiB | 1.00× |\n"
        );
    }
}

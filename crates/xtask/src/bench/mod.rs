//! Measures gallop's builds beside `go`'s. `docs/performance.md` gives the method.

mod checkout;
mod cost;
mod tables;

use crate::subject::Subject;
use crate::tools::{self, Compiler, Tools};
use crate::{Filter, isolate, process};
use anyhow::{Context, Result};
use checkout::{Checkout, Edit, Origin};
use cost::Cost;
use pico_args::Arguments;
use std::collections::BTreeMap;
use std::fs;
use std::num::NonZero;
use std::process::Stdio;
use tables::Table;

/// A command is not run again once its runs have taken this many seconds.
const PATIENCE: f64 = 4.0;
const CADDY: &str = "github.com/caddyserver/caddy/v2";
const NATS: &str = "github.com/nats-io/nats-server/v2";

struct Program {
    subject: Subject,
    origin: Origin,
    /// The file that has `main`.
    main: &'static str,
    /// A file of the program's own package that the most others import.
    shared: Option<&'static str>,
}

const fn program(subject: Subject, origin: Origin, main: &'static str, shared: Option<&'static str>) -> Program {
    Program { subject, origin, main, shared }
}

#[rustfmt::skip]
const PROGRAMS: [Program; 9] = [
    program(Subject::Hello, Origin::Local("examples/hello"), "main.go", None),
    program(Subject::Site, Origin::Local("examples/site"), "main.go", None),
    program(Subject::Go, Origin::Goroot, "go/main.go", Some("go/internal/base/base.go")),
    program(Subject::Compile, Origin::Goroot, "compile/main.go", Some("compile/internal/base/flag.go")),
    program(Subject::Esbuild, Origin::Pinned("github.com/evanw/esbuild"), "cmd/esbuild/main.go", Some("internal/logger/logger.go")),
    program(Subject::Nats, Origin::Pinned(NATS), "main.go", Some("server/gsl/gsl.go")),
    program(Subject::Caddy, Origin::Pinned(CADDY), "cmd/caddy/main.go", Some("caddy.go")),
    program(Subject::Prometheus, Origin::Pinned("github.com/prometheus/prometheus"), "cmd/prometheus/main.go", Some("discovery/targetgroup/targetgroup.go")),
    program(Subject::Ec2, Origin::Local("benchmarks"), "ec2/main.go", None),
];

/// The modules whose tests are built.
const TESTED: [(&str, &str); 3] = [
    ("test goldmark", "github.com/yuin/goldmark"),
    ("test protobuf", "google.golang.org/protobuf"),
    ("test nats", NATS),
];

struct Bench {
    tools: Tools,
    runs: usize,
    /// `go`'s figures by case: seconds, peak memory, and the size of its program. With `--reuse-go` they are given.
    go: BTreeMap<String, [f64; 3]>,
    cold: Table,
    edits: [Table; 3],
    unchanged: Table,
    tests: Table,
    threads: Table,
    serial: Table,
    memory: Table,
    size: Table,
}

pub fn main(mut args: Arguments) -> Result<bool> {
    let tools = Tools::find(&mut args)?;
    let runs = args.opt_value_from_str("--runs")?.map_or(5, NonZero::get);
    let (reuse, kept) = (args.contains("--reuse-go"), tools::state_dir()?.join("bench-go.json"));
    let names = PROGRAMS.iter().map(|program| program.subject.name()).chain(TESTED.map(|tested| tested.0));
    let names = Filter::from_rest(args)?.select(names, |name| name)?;
    let programs = || PROGRAMS.iter().filter(|program| names.contains(&program.subject.name()));
    let tested = || TESTED.into_iter().filter(|tested| names.contains(&tested.0));
    isolate::after(|| {
        programs().try_for_each(|program| program.subject.download(&tools))?;
        tested().try_for_each(|(_, module)| tools.download(&Subject::pinned_dir(), &format!("{module}/...")))?;
        tools.build_gallop()
    })?;

    let mut known: BTreeMap<_, _> =
        fs::read(&kept).map_or(Ok(BTreeMap::new()), |json| serde_json::from_slice(&json))?;
    let time = |title| Table::new(title, ["gallop", "go"], "s");
    let mut bench = Bench {
        tools,
        runs,
        go: if reuse { known.clone() } else { BTreeMap::new() },
        cold: time("Cold build"),
        edits: ["Edit in `main`", "Edit of a body in a shared package", "New function in a shared package"].map(time),
        unchanged: time("Nothing changed"),
        tests: time("Cold `test -run '^$'`"),
        threads: Table::new("Cold build by threads", ["two", "one"], "s"),
        serial: Table::new("Work on two threads", ["all", "serial"], "ms"),
        memory: Table::new("Peak memory, cold", ["go", "gallop"], "MiB"),
        size: Table::new("Stripped size", ["go", "gallop"], "MiB"),
    };
    let mut results = Vec::from_iter(programs().map(|it| bench.program(it).context(it.subject.name())));
    results.extend(tested().map(|(name, module)| bench.test(name, module).context(name)));
    known.append(&mut bench.go);
    fs::write(kept, serde_json::to_vec(&known)?)?;

    let reused = if reuse { " Figures of go are from earlier runs." } else { "" };
    println!("Medians of up to {runs} runs, with {} on {}.{reused}", bench.tools.go_version, machine()?);
    let Bench { cold, edits: [main, body, add], unchanged, tests, threads, serial, memory, size, .. } = bench;
    for table in [cold, main, body, add, unchanged, tests, threads, serial, memory, size] {
        print!("{}", table.render());
    }
    Ok(results.into_iter().filter_map(Result::err).inspect(|error| eprintln!("FAIL {error:#}")).count() == 0)
}

impl Bench {
    /// Lets two contestants take turns, and gives the median of each. One that is `absent` costs nothing.
    fn alternate(&self, absent: [bool; 2], mut run: impl FnMut(usize) -> Result<Cost>) -> Result<[Option<Cost>; 2]> {
        let mut costs: [Vec<Cost>; 2] = Default::default();
        for (round, turn) in (0..self.runs).flat_map(|round| [(round, 0), (round, 1)]) {
            // The first contestant has at least three runs, since it is the quicker and its runs vary more.
            let spent: f64 = costs[turn].iter().map(|cost| cost.seconds).sum();
            if !absent[turn] && (spent < PATIENCE || turn == 0 && round < 3) {
                costs[turn].push(run(turn)?);
            }
        }
        Ok(costs.map(|runs| (!runs.is_empty()).then(|| Cost::median(&runs))))
    }

    /// The seconds, peak memory and program size of gallop and of `go`.
    fn compare(
        &mut self,
        case: String,
        checkout: &Checkout,
        run: impl Fn(&Tools, Compiler) -> Result<Cost>,
    ) -> Result<[[f64; 2]; 3]> {
        let compilers = [Compiler::Gallop, Compiler::Go];
        let costs = self.alternate([false, self.go.contains_key(&case)], |turn| run(&self.tools, compilers[turn]))?;
        let [gallop, go] = [0, 1].map(|turn| {
            let size = checkout.program(compilers[turn]).metadata().map_or(0, |file| file.len());
            costs[turn].map_or([0.0; 3], |cost| [cost.seconds, cost.peak_mib, size as f64 / f64::from(1 << 20)])
        });
        let go = self.go.entry(case).or_insert(go);
        Ok([0, 1, 2].map(|figure| [gallop[figure], go[figure]]))
    }

    fn program(&mut self, program: &Program) -> Result<()> {
        let (checkout, name) = (&Checkout::new(&self.tools, program.origin)?, program.subject.name());
        let command = |tools: &Tools, compiler, flags: &[&str]| {
            let mut build = checkout.command(tools, compiler, "build");
            build.args(flags).arg("-o").arg(checkout.program(compiler)).arg(program.subject.source(tools).1);
            build
        };
        let build = |tools: &Tools, compiler, flags: &[&str]| {
            let cost = Cost::of(&mut command(tools, compiler, flags))?;
            program.subject.ensure_starts(tools, &checkout.program(compiler)).map(|()| cost)
        };
        let cold = |tools: &Tools, compiler, flags: &[&str]| {
            checkout.make_cold(compiler).and_then(|()| build(tools, compiler, flags))
        };

        let [seconds, [memory, go_memory], [size, go_size]] =
            self.compare(format!("{name} cold"), checkout, |tools, compiler| cold(tools, compiler, &[]))?;
        self.cold.add(name, seconds);
        self.memory.add(name, [go_memory, memory]);
        self.size.add(name, [go_size, size]);
        let [seconds, ..] = self.compare(format!("{name} same"), checkout, |tools, it| build(tools, it, &[]))?;
        self.unchanged.add(name, seconds);
        let edits = [(Some(program.main), Edit::Main), (program.shared, Edit::Body), (program.shared, Edit::Add)];
        for (index, (file, edit)) in edits.into_iter().enumerate() {
            let Some(file) = file else { continue };
            let rebuild = |tools: &Tools, compiler| {
                checkout.edit(compiler, file, edit).and_then(|()| build(tools, compiler, &[]))
            };
            let [seconds, ..] = self.compare(format!("{name} edit {index}"), checkout, rebuild)?;
            self.edits[index].add(name, seconds);
        }

        let threads =
            self.alternate([false; 2], |turn| cold(&self.tools, Compiler::Gallop, &[["-p=2", "-p=1"][turn]]))?;
        self.threads.add(name, threads.map(|cost| cost.map_or(0.0, |cost| cost.seconds)));
        checkout.make_cold(Compiler::Gallop)?;
        let timed = process::output(&command(&self.tools, Compiler::Gallop, &["-p=2", "-time"]), 600)?.stderr;
        let timed = String::from_utf8(timed)?;
        eprint!("{timed}");
        let figure =
            |label| timed.lines().find_map(|line| line.strip_prefix(label)?.split_whitespace().next()?.parse().ok());
        self.serial.add(name, [figure("work").context("-time has no work")?, figure("serial").context("nor serial")?]);
        Ok(())
    }

    fn test(&mut self, name: &'static str, module: &'static str) -> Result<()> {
        let checkout = &Checkout::new(&self.tools, Origin::Pinned(module))?;
        let [seconds, ..] = self.compare(name.into(), checkout, |tools, compiler| {
            checkout.make_cold(compiler)?;
            let mut test = checkout.command(tools, compiler, "test");
            Cost::of(test.args(["-vet=off", "-run=^$", &format!("{module}/...")]).stdout(Stdio::null()))
        })?;
        self.tests.add(name.trim_start_matches("test "), seconds);
        Ok(())
    }
}

pub fn machine() -> Result<String> {
    let info = fs::read_to_string("/proc/cpuinfo")?;
    let model = info.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    Ok(format!("{} cores of {}", std::thread::available_parallelism()?, model.map_or("an unknown CPU", |line| line.1)))
}

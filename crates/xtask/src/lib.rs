//! `cargo xtask`: the conformance, acceptance and benchmark runners. They use gallop only through its command line.

mod bench;
mod conformance;
mod demo;
mod frames;
mod isolate;
mod listing;
mod process;
mod programs;
mod random;
mod releases;
mod runtime;
mod scale;
mod server;
mod site;
mod subject;
mod testdir;
mod tools;

use anyhow::{Result, bail};
use pico_args::Arguments;
use std::process::ExitCode;
pub use testdir::slice_of_error_tests;

const USAGE: &str = "\
usage: cargo xtask COMMAND [--gallop PATH] [OPTION..] [FILTER..]

  conformance [--update] [--reuse]
      Runs the suites testdir, types, libraries, compile and std, and compares with the records in conformance/. Parts
      are named like std:net/http. --update rewrites their records. --reuse runs only those that have no log yet.
  conformance --slice
      Runs a little of testdir, std and compile, as `make test` does.
  run-tests [--action NAME] [--jobs N] [--timeout SECONDS] [--failed] [--list]
      Runs the tests of $GOROOT/test, or with --action types those of the type checkers, and shows each failure.
      --failed keeps to those that failed when last run.
  programs
      Builds the example site, gofmt and the go command, and checks them against the real ones. Builds esbuild,
      NATS, Caddy and Prometheus as they are released, and puts them to work. Compares `list` with go's.
  random [--seeds A..B]
      Runs a random program for each seed, and compares what it prints with go. Keeps the source of what differs.
  frames
      Compares the stacks that panics, runtime.Callers, pprof, trace, gdb and perf show with those of go's build.
  scale [--runs N]
      Builds huge functions, literals, switches and chains of packages at two sizes, and prints what they cost.
  bench [--runs N] [--reuse-go]
      Times builds by gallop and go, and prints Markdown tables. --reuse-go takes go's figures from earlier runs.
  runtime [--runs N] [--benchtime DURATION]
      Times benchmarks and programs as gallop and go compile them, and prints Markdown tables.
  demo
      Builds the example site, starts it and fetches a page.

Only names that contain a FILTER are run. Without --gallop, a release build of this checkout is made and used.";

pub fn main() -> ExitCode {
    match run(Arguments::from_env()) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("xtask: {error:#}");
            ExitCode::from(2)
        }
    }
}

/// Returns whether everything passed.
fn run(mut args: Arguments) -> Result<bool> {
    if args.contains(["-h", "--help"]) {
        println!("{USAGE}");
        return Ok(true);
    }
    match args.subcommand()?.as_deref() {
        Some("conformance") => conformance::main(args),
        Some("run-tests") => testdir::main(args),
        Some("programs") => programs::main(args),
        Some("random") => random::main(args),
        Some("frames") => frames::main(args),
        Some("scale") => scale::main(args),
        Some("bench") => bench::main(args),
        Some("runtime") => runtime::main(args),
        Some("demo") => demo::main(args),
        Some(command) => bail!("unknown command {command}\n{USAGE}"),
        None => bail!("no command\n{USAGE}"),
    }
}

/// The words left on the command line once the options are taken.
struct Filter(Vec<String>);

impl Filter {
    fn from_rest(args: Arguments) -> Result<Filter> {
        let words: Vec<String> = args.finish().iter().map(|word| word.to_string_lossy().into_owned()).collect();
        if let Some(option) = words.iter().find(|word| word.starts_with('-')) {
            bail!("unknown option {option}\n{USAGE}");
        }
        Ok(Filter(words))
    }

    /// Keeps the items whose name contains one of the words. To keep none is an error, so a typo cannot pass.
    fn select<T>(&self, items: impl IntoIterator<Item = T>, name: impl Fn(&T) -> &str) -> Result<Vec<T>> {
        let matches = |item: &T| self.0.is_empty() || self.0.iter().any(|word| name(item).contains(word));
        let selected: Vec<T> = items.into_iter().filter(matches).collect();
        if selected.is_empty() {
            bail!("nothing matches {}", self.0.join(" or "));
        }
        Ok(selected)
    }
}

//! `gallop test`: builds one binary after another in one session, while earlier ones run.

mod args;

use crate::builder::{Builder, Loaded, names_dir};
use crate::options::Options;
use crate::report::{self, Failure};
use crate::run::outlive_interrupts;
use crate::settings::Settings;
use args::TestArgs;
use gallop_build::Link;
use gallop_gotest::{Entry, Job, Mode, Results, Runner, Work};
use gallop_load::{COMMAND_LINE_PACKAGE, Package, Test};
use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;

pub fn test(settings: &Settings, args: &[OsString]) -> Result<(), Failure> {
    let args = TestArgs::parse(settings, args)?;
    let (flags, named) = (&args.flags, !args.patterns.is_empty());
    let mut options = Options::new(settings, flags, false)?;
    options.config.tests = true;
    let loaded = Loaded::new(settings, flags, options, &args.patterns)?;
    let plans = plan(&loaded, &args)?;

    let benchmarks = flags.text("bench").is_some();
    let runner = Runner::new(Mode {
        parallel: if benchmarks { 1 } else { loaded.options.threads.min(plans.len()) },
        json: flags.on("json"),
        marked: args.marked(),
        direct: benchmarks || !named,
        verbose: args.verbose(),
        fail_fast: flags.on("failfast"),
        timeout: args.timeout().filter(|_| !benchmarks),
    });
    let plans: Vec<Plan> = plans.into_iter().filter(|plan| set_up(&loaded, plan.test, &runner)).collect();
    let (exec, scratch) = (flags.words("exec")?, settings.temp_dir()?);
    let results = loaded.cache.clone().filter(|_| named && exec.is_empty() && !flags.on("c"));
    let results = results.and_then(|cache| Results::open(cache, &args.passed));
    let imports = loaded.program.roots.iter().flat_map(|&root| &loaded.program.packages[root].imports);
    let (builder, imported) = (loaded.check(), imports.map(|&(_, index)| index).collect());
    let mut maker = Maker { settings, args: &args, loaded: &loaded, builder, imported, exec, results, failed: false };

    outlive_interrupts(&runner.stop)?;
    let jobs = plans.iter().zip(0..).take_while(|_| !runner.stop.load(Relaxed));
    let jobs = jobs.map(|(plan, number)| maker.job(plan, scratch.path().join(number.to_string())));
    if flags.on("c") {
        jobs.filter(|job| matches!(job.work, Work::NoTestFiles)).for_each(|job| runner.run(job));
    } else if benchmarks {
        // Nothing is built while they run.
        let jobs: Vec<Job> = jobs.collect();
        loaded.log.progress.stop();
        runner.run_all(jobs.into_iter());
    } else {
        runner.run_all(jobs.inspect(|_| loaded.log.progress.stop()));
    }
    maker.builder.finish();
    if !(maker.failed || runner.failed() || runner.stop.load(Relaxed)) {
        return Ok(());
    }
    if named && !flags.on("json") && (runner.failed() || !flags.on("c")) {
        report::print("FAIL\n")?;
    }
    Err(Failure::Reported)
}

struct Plan {
    test: &'static Test,
    /// The main package and how to link it, if there are test files.
    main: Option<(usize, Link)>,
    name: String,
    /// Where the binary stays, if it does.
    kept: Option<PathBuf>,
}

/// Does all that can still refuse the command or hand it over.
fn plan(loaded: &Loaded, args: &TestArgs) -> Result<Vec<Plan>, Failure> {
    let (tests, output) = (&loaded.program.tests, args.flags.text("o"));
    match (tests.len(), args.profile(), output) {
        (0, ..) => return Err(Failure::Message("no packages to test".into())),
        (2.., Some(flag), _) => return Err(format!("cannot use -{flag} flag with multiple packages").into()),
        (2.., _, Some(file)) if file != "/dev/null" && !names_dir(file) => {
            return Err(Failure::Message("with multiple packages, -o must refer to a directory or /dev/null".into()));
        }
        _ => {}
    }
    let mut plans: Vec<Plan> = Vec::new();
    for test in tests {
        let package = &loaded.program.packages[test.package];
        let from_files = package.path.as_str() == COMMAND_LINE_PACKAGE;
        let name = format!("{}.test", if from_files { package.name.as_str() } else { package.executable_name() });
        let kept = match output {
            None => args.keeps_binary().then(|| name.clone().into()),
            Some("/dev/null") => None,
            Some(dir) if names_dir(dir) => Some(Path::new(dir).join(&name)),
            Some(file) => Some(file.into()),
        };
        if let Some(earlier) = kept.as_ref().and_then(|_| plans.iter().find(|plan| plan.kept == kept)) {
            let paths = format!("{}\n{}", loaded.program.packages[earlier.test.package].path, package.path);
            return Err(format!("cannot write test binary {name} for multiple packages:\n{paths}").into());
        }
        let link = |main| {
            let link = loaded.link(main, true)?;
            // The runtime's tests read their own symbols.
            let symbols = args.keeps_binary() || package.path.as_str() == "runtime";
            let Link { strip, dwarf, .. } = loaded.options.link;
            let (strip, dwarf) = (strip || !symbols, dwarf && args.keeps_binary());
            Ok::<_, Failure>((main, Link { test: true, strip, dwarf, ..link }))
        };
        plans.push(Plan {
            test,
            main: test.main.filter(|&main| !loaded.program.packages[main].broken).map(link).transpose()?,
            name,
            kept,
        });
    }
    Ok(plans)
}

/// Whether all that a test needs was loaded. If not, it fails at once.
fn set_up(loaded: &Loaded, test: &Test, runner: &Runner) -> bool {
    let program = loaded.program;
    let Some((culprit, error)) = program.test_error(test) else { return true };
    let (package, culprit) =
        (program.packages[test.package].path.to_string(), program.packages[culprit].id.to_string());
    loaded.log.failure(&culprit, &format!("# {package}\n{}", error.render(&program.dir)));
    runner.run(Job { package, work: Work::Failed { stage: "setup", culprit } });
    false
}

struct Maker<'a> {
    settings: &'a Settings,
    args: &'a TestArgs,
    loaded: &'a Loaded,
    builder: Builder,
    /// What the tested packages import.
    imported: HashSet<usize>,
    exec: Vec<String>,
    results: Option<Results>,
    failed: bool,
}

impl Maker<'_> {
    fn job(&mut self, plan: &Plan, scratch: PathBuf) -> Job {
        let packages = &self.loaded.program.packages;
        let work = self.work(plan, scratch).unwrap_or_else(|culprit| {
            self.failed = true;
            Work::Failed { stage: "build", culprit: packages[culprit].id.to_string() }
        });
        Job { package: packages[plan.test.package].path.to_string(), work }
    }

    /// Fails with the package that could not be built.
    fn work(&mut self, plan: &Plan, scratch: PathBuf) -> Result<Work, usize> {
        let package = &self.loaded.program.packages[plan.test.package];
        // The errors of a package that others import are printed once, and not again for its variant.
        let plain = Some(plan.test.package).filter(|&index| plan.main.is_none() || self.imported.contains(&index));
        plain.into_iter().chain(plan.test.main).find_map(|root| self.builder.failed(root)).map_or(Ok(()), Err)?;
        let Some((main, link)) = &plan.main else { return Ok(Work::NoTestFiles) };
        let entry = self.entry(package, *main, link);
        let cached = entry.as_ref().and_then(Entry::get);
        let executable =
            plan.kept.as_ref().map_or(scratch.join(&plan.name), |kept| Path::new(&self.settings.dir).join(kept));
        if (cached.is_none() || plan.kept.is_some()) && !self.builder.write(*main, link, &executable) {
            return Err(*main);
        }
        if let Some(output) = cached {
            return Ok(Work::Cached(output));
        }

        let mut command = self.settings.command(&self.exec, &executable);
        let keep = entry.map(|entry| (entry, scratch.with_extension("log")));
        command.args(keep.iter().map(|(_, log)| ["-test.testlogfile=".as_ref(), log.as_os_str()].join("".as_ref())));
        command.arg("-test.paniconexit0").args(&self.args.passed).current_dir(&package.dir).env("PWD", &package.dir);
        if !self.args.flags.on("c") {
            self.loaded.log.command(package.path.as_str(), &command);
        }
        Ok(Work::Run { command: Box::new(command), scratch, keep })
    }

    /// Results are kept only for packages in `GOROOT` or in a module's own directory.
    fn entry(&self, package: &Package, main: usize, link: &Link) -> Option<Entry> {
        let root = if package.in_goroot { &self.loaded.options.config.goroot.dir } else { &package.module?.dir };
        let results = self.results.as_ref().filter(|_| !root.is_empty())?;
        Some(results.entry(self.builder.key(main, link)?, package.dir.as_ref(), root.as_ref()))
    }
}

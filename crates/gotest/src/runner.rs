//! Runs the tests of several packages side by side, and prints what `go test` prints.
//!
//! Packages start in order. Output is shown as it comes where that cannot mix packages up, or where it is JSON. Otherwise
//! each package's is gathered, and printed once all before it have been.

use crate::duration::format_duration;
use crate::events::{Events, MARK};
use crate::process::{self, Exit, Limits, describe};
use crate::results::Entry;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

const NO_TESTS: &[u8] = b"testing: warning: no tests to run";

pub struct Mode {
    /// How many binaries run at once.
    pub parallel: usize,
    pub json: bool,
    /// The binaries mark their own lines, for a converter to JSON.
    pub marked: bool,
    /// Output is not looked at or kept: no packages were named, or benchmarks run.
    pub direct: bool,
    /// The output of tests that pass is shown too.
    pub verbose: bool,
    pub fail_fast: bool,
    /// When a binary should have stopped by itself.
    pub timeout: Option<Duration>,
}

pub struct Job {
    pub package: String,
    pub work: Work,
}

pub enum Work {
    NoTestFiles,
    /// `stage` is `setup` or `build`, and `culprit` the package with the error.
    Failed {
        stage: &'static str,
        culprit: String,
    },
    /// What [`Entry::get`] gave.
    Cached(Vec<u8>),
    /// `scratch` is removed afterwards. If the result may be kept, the command writes the named log.
    Run {
        command: Box<Command>,
        scratch: PathBuf,
        keep: Option<(Entry, PathBuf)>,
    },
}

pub struct Runner {
    mode: Mode,
    failed: AtomicBool,
    /// Once this is set, no more tests start.
    pub stop: Arc<AtomicBool>,
}

/// Where one package's output goes.
struct Output {
    events: Option<Events>,
    /// `None` if it is shown as it comes.
    gathered: Option<Vec<u8>>,
}

/// A reader that has gone away is no reason to leave tests running and files behind.
fn show(bytes: &[u8]) {
    let mut stdout = io::stdout().lock();
    _ = stdout.write_all(bytes).and_then(|()| stdout.flush());
}

impl Output {
    fn write(&mut self, bytes: impl AsRef<[u8]>) {
        match (&mut self.events, &mut self.gathered) {
            (Some(events), _) => show(events.write(bytes.as_ref()).as_bytes()),
            (None, Some(gathered)) => gathered.extend_from_slice(bytes.as_ref()),
            (None, None) => show(bytes.as_ref()),
        }
    }
}

impl Runner {
    pub fn new(mode: Mode) -> Runner {
        Runner { mode, failed: AtomicBool::new(false), stop: Arc::default() }
    }

    pub fn failed(&self) -> bool {
        self.failed.load(Relaxed)
    }

    /// Takes jobs on this thread, a few ahead of those that are running, so that making one overlaps with running others.
    pub fn run_all(&self, mut jobs: impl Iterator<Item = Job>) {
        let (sender, receiver) = mpsc::sync_channel::<Job>(self.mode.parallel);
        let queue = Mutex::new(receiver.into_iter().filter(|_| !self.stop.load(Relaxed)).enumerate());
        let finished = Mutex::new((0, BTreeMap::new()));
        // The queue stays locked until the job's first event is out.
        let next = || queue.lock().unwrap().next().map(|(index, job)| (index, self.begin(&job), job));
        std::thread::scope(|scope| {
            for _ in 0..self.mode.parallel {
                scope.spawn(|| {
                    while let Some((index, output, job)) = next() {
                        let gathered = self.complete(job, output);
                        let (due, waiting) = &mut *finished.lock().unwrap();
                        waiting.insert(index, gathered);
                        while let Some(gathered) = waiting.remove(due) {
                            show(&gathered);
                            *due += 1;
                        }
                    }
                });
            }
            while !self.stop.load(Relaxed) && jobs.next().is_some_and(|job| sender.send(job).is_ok()) {}
            drop(sender);
        });
    }

    /// Runs a job out of turn.
    pub fn run(&self, job: Job) {
        let output = self.begin(&job);
        show(&self.complete(job, output));
    }

    fn begin(&self, job: &Job) -> Output {
        let Mode { json, direct, verbose, parallel, .. } = self.mode;
        let streams = json || direct || verbose && parallel == 1;
        let mut output =
            Output { events: json.then(|| Events::new(&job.package)), gathered: (!streams).then(Vec::new) };
        output.write("");
        output
    }

    /// Returns what is still to be printed.
    fn complete(&self, Job { package, work }: Job, mut output: Output) -> Vec<u8> {
        let (result, culprit) = match work {
            Work::NoTestFiles => {
                output.write(format!("?   \t{package}\t[no test files]\n"));
                ("skip", None)
            }
            Work::Failed { stage, culprit } => {
                output.write(format!("FAIL\t{package} [{stage} failed]\n"));
                ("fail", Some(culprit))
            }
            Work::Cached(text) => {
                output.write(text);
                ("pass", None)
            }
            Work::Run { command, scratch, keep } => {
                let passed = self.execute(&package, *command, keep, &mut output);
                _ = std::fs::remove_dir_all(scratch);
                self.stop.fetch_or(!passed && self.mode.fail_fast, Relaxed);
                (if passed { "pass" } else { "fail" }, None)
            }
        };
        self.failed.fetch_or(result == "fail", Relaxed);
        output.events.into_iter().for_each(|events| show(events.finish(result, culprit.as_deref()).as_bytes()));
        output.gathered.unwrap_or_default()
    }

    fn execute(&self, package: &str, command: Command, keep: Option<(Entry, PathBuf)>, output: &mut Output) -> bool {
        let Mode { json, direct, verbose, marked, timeout, .. } = self.mode;
        let (limits, start, mut printed) = (timeout.map(Limits::new), Instant::now(), Vec::new());
        let mut sink = |bytes: &[u8]| {
            output.write(bytes);
            printed.extend_from_slice(if direct { &[] } else { bytes });
        };
        let exit = process::run(command, limits, if direct && !json { None } else { Some(&mut sink) });
        let time = format!("{:.3}s", start.elapsed().as_secs_f64());
        let end_of_line = if printed.last().is_some_and(|&last| last != b'\n') { "\n" } else { "" };
        if let Some(complaint) = complaint(exit, limits, printed.is_empty(), end_of_line) {
            let mark = if marked { char::from(MARK).to_string() } else { String::new() };
            output.write(format!("{complaint}{mark}FAIL\t{package}\t{time}\n"));
            return false;
        }

        let ran_nothing = printed.split(|&byte| byte == b'\n').any(|line| line == NO_TESTS);
        let note = if ran_nothing { " [no tests to run]" } else { "" };
        let shown = verbose || json;
        if !shown {
            printed.clear();
            output.gathered.iter_mut().for_each(Vec::clear);
        }
        let summary = |time: &str| format!("{}ok  \t{package}\t{time}{note}\n", if shown { end_of_line } else { "" });
        output.write(summary(&time));
        if let Some((entry, Ok(log))) = keep.map(|(entry, log)| (entry, std::fs::read(log))) {
            entry.put(&log, &[printed, summary("(cached)").into_bytes()].concat());
        }
        true
    }
}

/// What comes before the `FAIL` line, if the binary failed.
fn complaint(exit: io::Result<Exit>, limits: Option<Limits>, silent: bool, end_of_line: &str) -> Option<String> {
    let Exit { status, ran_too_long, output_left_open } = match exit {
        Ok(exit) => exit,
        Err(error) => return Some(format!("cannot run the test: {error}\n")),
    };
    let ending = if silent || status.code().is_none() { describe(status) + "\n" } else { end_of_line.to_owned() };
    match limits {
        Some(Limits { run, .. }) if ran_too_long => {
            Some(format!("*** Test killed with quit: ran too long ({}).\n{ending}", format_duration(run)))
        }
        Some(Limits { grace, .. }) if output_left_open && status.success() => Some(format!(
            "*** Test I/O incomplete {} after exiting.\nexec: WaitDelay expired before I/O complete\n",
            format_duration(grace)
        )),
        _ => (!status.success()).then_some(ending),
    }
}

//! What a build prints: errors, `-v` and `-x` lines and progress. With `-json`, all but progress are the events of
//! `go help buildjson`.

use crate::flags::Flags;
use crate::progress::Progress;
use crate::report;
use gallop_base::{Diagnostic, json_string};
use gallop_build::Event;
use std::path::PathBuf;
use std::process::Command;

pub struct Log {
    pub progress: Progress,
    dir: PathBuf,
    pub json: bool,
    /// `-v`
    names: bool,
    /// `-x`
    steps: bool,
}

impl Log {
    pub fn new(flags: &Flags, names: bool, dir: &str, progress: Progress) -> Log {
        Log { progress, dir: dir.into(), json: flags.on("json"), names, steps: flags.on("x") }
    }

    pub fn observe(&self, event: Event) {
        match event {
            Event::Compiling(package) if self.names || self.steps => {
                if self.names {
                    self.output(package.path.as_str(), &format!("{}\n", package.path));
                }
                self.step(package.path.as_str(), &format!("# compile {} in {}", package.path, package.dir));
            }
            Event::Compiling(_) => {}
            Event::Checked => self.progress.advance(1, 0),
            Event::Compiled(functions) => self.progress.advance(0, functions),
        }
    }

    pub fn step(&self, package: &str, step: &str) {
        if self.steps {
            self.output(package, &format!("{step}\n"));
        }
    }

    pub fn command(&self, package: &str, command: &Command) {
        let words = [command.get_program()].into_iter().chain(command.get_args());
        self.step(package, &words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" "));
    }

    pub fn errors(&self, package: &str, errors: &[Diagnostic]) {
        self.failure(package, &format!("# {package}\n{}", report::render_all(errors, &self.dir, !self.json)));
    }

    pub fn failure(&self, package: &str, text: &str) {
        self.output(package, &format!("{}\n", text.trim_end_matches('\n')));
        if self.json {
            self.event(package, "\"build-fail\"");
        }
    }

    fn output(&self, package: &str, text: &str) {
        if !self.json {
            return self.progress.hide(|| report::note(text));
        }
        for line in text.split_inclusive('\n') {
            self.event(package, &format!("\"build-output\",\"Output\":{}", json_string(line.as_bytes())));
        }
    }

    fn event(&self, package: &str, action: &str) {
        let line = format!("{{\"ImportPath\":{},\"Action\":{action}}}\n", json_string(package.as_bytes()));
        self.progress.hide(|| _ = report::print(&line));
    }
}

//! Gives the same command lines to gallop and to the real `go`, and compares what they print and leave behind.
//!
//! Every flag that `go` compiles with anew costs a build of the runtime, so few do.

mod build;
mod frames;
mod handover;
mod list;
mod settings;
#[path = "../support/mod.rs"]
mod support;
mod test;

use gallop_load::Goroot;
use regex_lite::Regex;
use std::path::{Path, PathBuf};
use std::process::Command;
use support::{Project, text};

const MOD: (&str, &str) = ("go.mod", "module m\n\ngo 1.26\n");
const MAIN: (&str, &str) =
    ("main.go", "package main\n\nvar v, w = \"unset\", \"unset\"\n\nfunc main() { println(v, w) }\n");

type Env<'a> = &'a [(&'a str, &'a str)];

#[derive(PartialEq, Debug)]
struct Outcome {
    status: i32,
    stdout: String,
    stderr: String,
}

fn goroot() -> PathBuf {
    Goroot::find().unwrap().dir.into()
}

/// Cuts a command line at spaces, but for those between single quotes.
fn words(line: &str) -> Vec<&str> {
    let pieces = line.split('\'').enumerate();
    pieces.flat_map(|(at, piece)| if at % 2 == 1 { vec![piece] } else { piece.split_whitespace().collect() }).collect()
}

/// Runs a command, and blanks out times and the name of the tool.
fn outcome(command: &mut Command) -> Outcome {
    let output = command.output().unwrap();
    let times = Regex::new(r#"\d+\.\d+s\b|"Time":"[^"]*",|"Elapsed":[\d.]+|[\d.]+ ns/op"#).unwrap();
    let tool = Regex::new(r"(?m)^(go|gallop):? ").unwrap();
    let clean = |bytes| tool.replace_all(&times.replace_all(&text(bytes), "_"), "").into_owned();
    Outcome { status: output.status.code().unwrap(), stdout: clean(&output.stdout), stderr: clean(&output.stderr) }
}

impl Project {
    fn at(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    fn gallop(&self, env: Env, line: &str) -> Outcome {
        outcome(self.command(&words(line)).envs(env.iter().copied()))
    }

    fn go(&self, env: Env, line: &str) -> Outcome {
        outcome(self.command_of(&goroot().join("bin/go"), &words(line)).envs(env.iter().copied()))
    }

    /// Another program, with gallop's environment.
    fn command_of(&self, program: &Path, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(args).current_dir(&self.dir);
        command.envs(self.command(&[]).get_envs().filter_map(|(name, value)| Some((name, value?))));
        command
    }

    #[track_caller]
    fn same(&self, env: Env, line: &str) -> Outcome {
        let (theirs, ours) = (self.go(env, line), self.gallop(env, line));
        let show = |it: &Outcome| format!("status {}\n{}-- stderr\n{}", it.status, it.stdout, it.stderr);
        assert!(ours == theirs, "{env:?} {line}\n==== go: {}==== gallop: {}", show(&theirs), show(&ours));
        ours
    }

    /// Both must succeed in writing `file`. `inspect` must say the same of both files, which is returned.
    #[track_caller]
    fn same_file(&self, env: Env, line: &str, file: &str, inspect: impl Fn() -> String) -> String {
        let [theirs, ours] = [Project::go, Project::gallop].map(|tool| {
            let outcome = tool(self, env, line);
            assert_eq!(outcome.status, 0, "{line}: {outcome:?}");
            let seen = inspect();
            std::fs::remove_file(self.at(file)).unwrap();
            (outcome, seen)
        });
        assert_eq!(ours, theirs, "{env:?} {line}");
        ours.1
    }

    /// All that an executable in the project prints.
    fn execute(&self, file: &str) -> String {
        let outcome = outcome(&mut self.command_of(&self.at(file), &[]));
        outcome.stdout + &outcome.stderr
    }
}

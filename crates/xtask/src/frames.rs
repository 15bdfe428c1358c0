//! Checks the functions and lines that each tool shows for one stack, against what is shown for `go`'s build.
//!
//! The stack is that of `crates/gallop/tests/frames/frames.go`, from `main.leaf` to `main.main`.

use crate::tools::{self, Compiler, Tools};
use crate::{Filter, process};
use anyhow::{Context, Result, ensure};
use pico_args::Arguments;
use regex_lite::Regex;
use std::path::Path;

/// Go builds `pprof` and `trace` when they are first used.
const SECONDS: u32 = 600;

const CPU_PROFILE: &str = "./frames cpu >cpu && $GO tool pprof -traces -lines -focus=main.spin cpu";

/// For each tool, a script that prints the stack.
const VIEWS: [(&str, &str); 7] = [
    ("callers", "./frames callers"),
    ("panic", "! ./frames panic"),
    ("pprof-cpu", CPU_PROFILE),
    ("pprof-heap", "./frames heap >heap && $GO tool pprof -traces -lines -focus=main.leaf heap"),
    (
        "trace",
        "./frames trace >trace && $GO tool trace -pprof=syscall trace >calls &&
        $GO tool pprof -traces -lines -focus=main.leaf calls",
    ),
    (
        "gdb",
        "gdb -nx -batch -iex 'set auto-load off' -ex \"break frames.go:$(grep -n boom \"$SOURCE\" | cut -d: -f1)\" \
        -ex 'set print frame-arguments none' -ex 'run panic' -ex 'echo STACK\\n' -ex backtrace ./frames | sed 1,/STACK/d",
    ),
    (
        "perf",
        "perf record -q -N -F 100 -e cpu-clock:u --call-graph dwarf -o perf ./frames cpu >/dev/null &&
        perf script -i perf --inline -F ip,sym,srcline | sed -n '/main.spin/,$p'",
    ),
];

pub fn main(mut args: Arguments) -> Result<bool> {
    let tools = Tools::find(&mut args)?;
    let views = Filter::from_rest(args)?.select(VIEWS, |view| view.0)?;
    tools.build_gallop()?;
    let dirs = [tools::scratch_dir()?, tools::scratch_dir()?];
    let [ours, theirs] = dirs.each_ref().map(|dir| dir.path());
    let source = tools::checkout().join("crates/gallop/tests/frames/frames.go");
    for (compiler, dir) in [(Compiler::Gallop, ours), (Compiler::Go, theirs)] {
        process::stdout(tools.toolchain(compiler).arg("build").arg(&source).current_dir(dir), SECONDS)?;
    }

    let stack_in = |dir: &Path, script: &str| {
        let mut shell = tools.command(Path::new("sh"));
        shell.args(["-c", script]).env("GO", tools.real("go").get_program()).env("SOURCE", &source);
        let finished = process::capture(shell.current_dir(dir), SECONDS)?;
        stack(&String::from_utf8_lossy(&finished.output)).with_context(|| process::telling_line(&finished.output))
    };
    let mut failures = 0;
    for (name, script) in views {
        let compare = || {
            // perf cannot always read go's DWARF or unwind its stacks, so it is held to what pprof shows for go's build.
            let want = stack_in(theirs, if name == "perf" { CPU_PROFILE } else { script }).context("go")?;
            let got = stack_in(ours, script).context("gallop")?;
            ensure!(got == want, "got {got:#?}, want {want:#?}");
            Ok(got.len())
        };
        match compare() {
            Ok(frames) => println!("ok   {name}: {frames} frames"),
            Err(error) => {
                println!("FAIL {name}: {error:#}");
                failures += 1;
            }
        }
    }
    Ok(failures == 0)
}

/// The first stack in a tool's output. A function's name is on the line of its position, or on the line before.
fn stack(output: &str) -> Result<Vec<String>> {
    let frame = Regex::new(r"(?m)(?:^|\s)(main\.(?:\(\*|\)\.|[\w.-]|\[.*?\])+)[^<\n]*?\n?[^<\n]*?\bframes\.go:(\d+)")?;
    // Where gallop has type arguments, gc has their shapes.
    let arguments = Regex::new(r"\[.*\]")?;
    let frames =
        frame.captures_iter(output).map(|frame| format!("{} {}", arguments.replace(&frame[1], "[...]"), &frame[2]));
    let mut frames = Vec::from_iter(frames.skip_while(|frame| !frame.starts_with("main.leaf ")));
    frames.truncate(1 + frames.iter().position(|frame| frame.starts_with("main.main ")).context("no whole stack")?);
    Ok(frames)
}

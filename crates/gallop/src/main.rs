//! The `gallop` command, which takes `go`'s command line.
//!
//! A command either does all that `go` would, or fails with [`Failure::HandOver`] before it has written any output, and
//! the process then becomes the real `go`.

mod build;
mod builder;
mod env;
mod flags;
mod handover;
mod list;
mod log;
mod options;
mod pages;
mod progress;
mod report;
mod run;
mod settings;
mod stopwatch;
mod test;

use report::Failure;
use settings::Settings;
use std::ffi::OsString;
use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const USAGE: &str = include_str!("usage.txt");

fn main() -> ExitCode {
    if std::env::var_os(gallop_load::PROBE_VARIABLE).is_some() {
        return ExitCode::FAILURE;
    }
    report::explain_crashes();
    let args: Vec<OsString> = std::env::args_os().skip(1).collect();
    dispatch(&args).map_or_else(Failure::print, |()| ExitCode::SUCCESS)
}

fn dispatch(typed: &[OsString]) -> Result<(), Failure> {
    let mut args = typed.to_vec();
    let start = change_dir(&mut args)?;
    let (command, args) = args.split_first().ok_or(Failure::Usage("no command given".into()))?;
    let (command, settings) = (command.to_string_lossy(), Settings::read()?);
    let result = match &*command {
        "build" => build::build(&settings, args),
        "install" => build::install(&settings, args),
        "run" => run::run(&settings, args),
        "test" => test::test(&settings, args),
        "list" => list::list(&settings, args),
        "env" => env::env(&settings, args),
        "version" => env::version(&settings, args),
        "clean" => env::clean(&settings, args),
        "--version" => report::print(concat!("gallop ", env!("CARGO_PKG_VERSION"), "\n")),
        "help" | "-h" | "-help" | "--help" if args.is_empty() => Err(Failure::Help),
        "help" => Err(Failure::HandOver("help on a topic is go's".into())),
        _ => Err(Failure::HandOver(format!("{command} is not one of gallop's commands"))),
    };
    match result {
        Err(Failure::Help) => report::print(USAGE),
        Err(Failure::HandOver(reason)) => {
            let announce = matches!(&*command, "build" | "install" | "run" | "test");
            Err(handover::exec(&settings, typed, start.as_deref(), &reason, announce))
        }
        result => result,
    }
}

/// Obeys and removes a `-C` just before or after the command's name, and then returns the directory that was left.
fn change_dir(args: &mut Vec<OsString>) -> Result<Option<std::path::PathBuf>, Failure> {
    let at = usize::from(args.first().is_some_and(|first| flags::split(first).is_none()));
    let Some(("C", given)) = args.get(at).and_then(|arg| flags::split(arg)) else { return Ok(None) };
    let (dir, used) = match given {
        Some(dir) => (dir.into(), 1),
        None => (args.get(at + 1).ok_or(Failure::Usage("flag needs an argument: -C".into()))?.clone(), 2),
    };
    args.drain(at..at + used);
    let start = std::env::current_dir().ok();
    std::env::set_current_dir(&dir).map_err(|error| format!("chdir {}: {error}", dir.display()))?;
    Ok(start)
}

//! The `gallop` command.

mod args;
mod commands;
mod report;

use args::Command;
use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    report::explain_crashes();
    let result = match args::parse(std::env::args_os().skip(1)) {
        Ok(Command::Build(options)) => commands::build(&options),
        Ok(Command::Run(options, args)) => commands::run(&options, &args),
        Ok(Command::Print(text)) => {
            println!("{text}");
            Ok(())
        }
        Err(message) => {
            eprintln!("gallop: {message}\nRun 'gallop help' for usage.");
            return ExitCode::from(2);
        }
    };
    result.map_or_else(report::Failure::print, |()| ExitCode::SUCCESS)
}

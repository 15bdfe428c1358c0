//! The command line. Flags are Go's: words with one or two dashes, before the operands, with `-flag value` or
//! `-flag=value`.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

const USAGE: &str = "gallop builds Go programs for linux/amd64.

Usage:
    gallop build [flags] [-o file] [packages | files]
    gallop run [flags] (package | files) [arguments]
    gallop version

Flags:
    -C dir      change to dir first
    -o file     write the executable to file, or into it if it is a directory
    -p n        use n threads (default: one for each core)
    -tags list  satisfy these comma-separated build tags
    -time       print the time spent in each phase

GOROOT names a Go 1.26 installation; by default, that of the go command on PATH.";

pub enum Command {
    Build(Options),
    Run(Options, Vec<OsString>),
    Print(String),
}

#[derive(Default)]
pub struct Options {
    pub dir: Option<PathBuf>,
    pub output: Option<PathBuf>,
    pub tags: Vec<String>,
    pub threads: Option<NonZeroUsize>,
    pub time: bool,
    pub patterns: Vec<String>,
}

fn text(arg: OsString) -> Result<String, String> {
    arg.into_string().map_err(|arg| format!("argument {arg:?} is not UTF-8"))
}

pub fn parse(args: impl Iterator<Item = OsString>) -> Result<Command, String> {
    let mut args = args.peekable();
    let run = match text(args.next().ok_or("no command given")?)?.as_str() {
        "build" => false,
        "run" => true,
        "help" | "-h" | "-help" | "--help" => return Ok(Command::Print(USAGE.to_owned())),
        "version" | "--version" => {
            return Ok(Command::Print(format!("gallop version {} linux/amd64", env!("CARGO_PKG_VERSION"))));
        }
        other => return Err(format!("unknown command {other:?}")),
    };
    let mut options = Options::default();
    while let Some(arg) = args.next_if(|arg| arg.len() > 1 && arg.as_encoded_bytes()[0] == b'-') {
        let arg = text(arg)?;
        let flag = arg.strip_prefix("--").unwrap_or(&arg[1..]);
        let (name, given) = flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value)));
        let mut value = || match given {
            Some(value) => Ok(value.to_owned()),
            None => text(args.next().ok_or(format!("flag needs an argument: -{name}"))?),
        };
        match name {
            "" => break,
            "h" | "help" => return Ok(Command::Print(USAGE.to_owned())),
            "C" => options.dir = Some(value()?.into()),
            "o" if !run => options.output = Some(value()?.into()),
            "p" => options.threads = Some(value()?.parse().map_err(|_| "-p must be a positive integer")?),
            "tags" => {
                options.tags = value()?.split([',', ' ']).filter(|tag| !tag.is_empty()).map(str::to_owned).collect()
            }
            "time" => options.time = given.map_or(Ok(true), str::parse).map_err(|_| "-time must be true or false")?,
            _ => return Err(format!("flag provided but not defined: -{name}")),
        }
    }
    if !run {
        options.patterns = args.map(text).collect::<Result<_, _>>()?;
        return Ok(Command::Build(options));
    }
    while let Some(file) = args.next_if(|arg| arg.as_encoded_bytes().ends_with(b".go")) {
        options.patterns.push(text(file)?);
    }
    if options.patterns.is_empty() {
        options.patterns.push(text(args.next().ok_or("no package or files to run")?)?);
    }
    Ok(Command::Run(options, args.collect()))
}

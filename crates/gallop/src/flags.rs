//! Go's flag syntax: words with one or two dashes, as `-flag`, `-flag=value` or `-flag value`, with defaults in `GOFLAGS`.
//!
//! The tables hold all of `go`'s flags, also those that gallop hands over, so that a command line is cut up as `go` cuts it.

use crate::report::Failure;
use crate::settings::Settings;
use std::ffi::{OsStr, OsString};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Bool,
    /// Stands alone like a `Bool`, but takes other values after `=`.
    Switch,
    Int,
    Text,
}

/// Names, separated by spaces.
pub type Table = &'static [(Kind, &'static str)];

use Kind::*;
pub const BUILD: Table = &[
    (Bool, "a asan cover linkshared modcacherw msan n race trimpath work x"),
    (Switch, "buildvcs"),
    (Int, "p"),
    (Text, "C asmflags buildmode compiler covermode coverpkg gccgoflags gcflags installsuffix ldflags mod modfile"),
    (Text, "overlay pgo pkgdir tags toolexec debug-actiongraph debug-runtime-trace debug-trace"),
];
pub const COMPILE: Table = &[(Bool, "json time v"), (Text, "embedcfg")];
pub const OUTPUT: Table = &[(Text, "o")];
pub const EXEC: Table = &[(Text, "exec")];
pub const TEST: Table = &[(Bool, "c json"), (Text, "embedcfg vet")];
/// These reach the test binary, and may also be spelled with `test.` in front.
pub const TEST_BINARY: Table = &[
    (Bool, "artifacts benchmem failfast fullpath short"),
    (Switch, "v"),
    (Int, "count parallel"),
    (Text, "bench benchtime blockprofile blockprofilerate coverprofile cpu cpuprofile fuzz fuzzminimizetime fuzztime"),
    (Text, "list memprofile memprofilerate mutexprofile mutexprofilefraction outputdir run shuffle skip timeout trace"),
];
pub const LIST: Table = &[
    (Bool, "compiled deps e embedcfg export find m retracted test u v versions"),
    (Switch, "json"),
    (Text, "f reuse"),
];

pub fn look_up(tables: &[Table], name: &str) -> Option<(&'static str, Kind)> {
    let name = match name.strip_prefix("test.") {
        Some(short) if tables.contains(&TEST_BINARY) && look_up(&[TEST_BINARY], short).is_some() => short,
        _ => name,
    };
    let mut rows = tables.iter().copied().flatten();
    rows.find_map(|&(kind, names)| Some((names.split(' ').find(|known| *known == name)?, kind)))
}

/// The name of a flag and what follows its `=`, if `arg` is a flag.
pub fn split(arg: &OsStr) -> Option<(&str, Option<&str>)> {
    let flag = arg.to_str()?.strip_prefix('-')?;
    let flag = Some(flag.strip_prefix('-').unwrap_or(flag)).filter(|flag| !flag.is_empty())?;
    Some(flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value))))
}

pub fn text(arg: &OsString) -> Result<String, Failure> {
    arg.to_str().map(str::to_owned).ok_or_else(|| Failure::Usage(format!("argument {arg:?} is not UTF-8")))
}

pub fn texts(args: &[OsString]) -> Result<Vec<String>, Failure> {
    args.iter().map(text).collect()
}

pub fn boolean(value: &str) -> Option<bool> {
    match value {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

/// Cuts a list such as that of `-ldflags` at white space. Quotes count only around a whole word, and nothing is escaped.
pub fn words(list: &str) -> Result<Vec<String>, String> {
    const SPACE: [char; 4] = [' ', '\t', '\n', '\r'];
    let (mut words, mut rest) = (Vec::new(), list.trim_start_matches(SPACE));
    while let Some(first) = rest.chars().next() {
        let (word, after) = match first {
            '"' | '\'' => rest[1..].split_once(first).ok_or(format!("unterminated {first} string"))?,
            _ => rest.split_once(SPACE).unwrap_or((rest, "")),
        };
        words.push(word.to_owned());
        rest = after.trim_start_matches(SPACE);
    }
    Ok(words)
}

pub struct Flags {
    tables: &'static [Table],
    /// In order, with those of `GOFLAGS` first. A `Bool` is `true` or `false`.
    pub given: Vec<(&'static str, String)>,
}

impl Flags {
    pub fn new(tables: &'static [Table]) -> Flags {
        Flags { tables, given: Vec::new() }
    }

    /// Starts from those flags in `GOFLAGS` that are in `tables`.
    pub fn with_defaults(settings: &Settings, tables: &'static [Table]) -> Result<Flags, Failure> {
        let mut flags = Flags::new(tables);
        for word in words(&settings.get("GOFLAGS")).map_err(|error| format!("parsing $GOFLAGS: {error}"))? {
            let (name, _) = split(word.as_ref()).ok_or_else(|| format!("parsing $GOFLAGS: non-flag {word:?}"))?;
            if look_up(&[BUILD, COMPILE, OUTPUT, EXEC, TEST, TEST_BINARY, LIST], name).is_none() {
                return Err(Failure::HandOver(format!("GOFLAGS has -{name}")));
            }
            flags.take(&mut &[word.into()][..])?;
        }
        Ok(flags)
    }

    /// Takes a known flag and its value from the front of `args`, if one is there.
    pub fn take(&mut self, args: &mut &[OsString]) -> Result<bool, Failure> {
        let Some((name, given)) = args.first().and_then(|arg| split(arg)) else { return Ok(false) };
        let Some((name, kind)) = look_up(self.tables, name) else {
            return if matches!(name, "h" | "help") { Err(Failure::Help) } else { Ok(false) };
        };
        args.split_off_first();
        let value = match (given, kind) {
            (Some(value), _) => value.to_owned(),
            (None, Bool | Switch) => "true".to_owned(),
            (None, Int | Text) => {
                text(args.split_off_first().ok_or(Failure::Usage(format!("flag needs an argument: -{name}")))?)?
            }
        };
        let checked = match kind {
            Bool => boolean(&value).map(|value| value.to_string()).ok_or("parse error"),
            Int => value.parse::<i64>().map(|value| value.to_string()).map_err(|_| "parse error"),
            Text if name == "C" => Err("-C flag must be first flag on command line"),
            Switch | Text => Ok(value.clone()),
        };
        self.given.push((name, checked.map_err(|why| invalid(name, &value, why))?));
        Ok(true)
    }

    /// Takes the flags at the front of `args`, and returns the operands.
    pub fn parse<'a>(&mut self, mut args: &'a [OsString]) -> Result<&'a [OsString], Failure> {
        while self.take(&mut args)? {}
        match args.first().and_then(|arg| split(arg)) {
            Some((name, _)) => Err(Failure::Usage(format!("flag provided but not defined: -{name}"))),
            None if args.first().is_some_and(|arg| arg == "--") => Ok(&args[1..]),
            None => Ok(args),
        }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.given.iter().rfind(|flag| flag.0 == name).map(|flag| flag.1.as_str())
    }

    /// The value, unless it is empty.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.get(name).filter(|value| !value.is_empty())
    }

    pub fn on(&self, name: &str) -> bool {
        self.get(name).and_then(boolean) == Some(true)
    }

    pub fn words(&self, name: &str) -> Result<Vec<String>, Failure> {
        let list = self.get(name).unwrap_or_default();
        words(list).map_err(|why| invalid(name, list, &why))
    }

    /// Hands over if one of these flags, separated by spaces, asks for anything.
    pub fn refuse(&self, names: &str) -> Result<(), Failure> {
        let asks = |name: &&str| self.text(name).is_some_and(|value| value != "false");
        names.split(' ').find(asks).map_or(Ok(()), |name| Err(Failure::HandOver(format!("-{name} is not supported"))))
    }
}

pub fn invalid(name: &str, value: &str, why: &str) -> Failure {
    Failure::Usage(format!("invalid value {value:?} for flag -{name}: {why}"))
}

#[cfg(test)]
mod tests {
    use super::words;

    #[test]
    fn quotes_count_only_around_a_word() {
        assert_eq!(words(" -X 'a=b c'\t-X d=\"e\" \"\"").unwrap(), ["-X", "a=b c", "-X", "d=\"e\"", ""]);
        assert_eq!(words("-X 'a").unwrap_err(), "unterminated ' string");
    }
}

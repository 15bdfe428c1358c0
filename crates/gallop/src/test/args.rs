//! Cuts up the command line of `gallop test`, where flags may follow the packages, and whatever is not known goes to the
//! test binary.

use crate::flags::{self, BUILD, EXEC, Flags, OUTPUT, TEST, TEST_BINARY, invalid};
use crate::report::Failure;
use crate::settings::Settings;
use gallop_gotest::{format_duration, parse_duration};
use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

const PROFILES: [&str; 5] = ["blockprofile", "cpuprofile", "memprofile", "mutexprofile", "trace"];
const DEFAULT_TIMEOUT: &str = "10m0s";

pub struct TestArgs {
    pub flags: Flags,
    pub patterns: Vec<String>,
    /// The test binary's arguments.
    pub passed: Vec<OsString>,
}

impl TestArgs {
    pub fn parse(settings: &Settings, mut args: &[OsString]) -> Result<TestArgs, Failure> {
        let mut flags = Flags::with_defaults(settings, &[BUILD, OUTPUT, EXEC, TEST, TEST_BINARY])?;
        let defaults = flags.given.len();
        let (mut patterns, mut typed) = (Vec::new(), Vec::new());
        // Packages form one run of words, before any unknown flag. A word just after such a flag may be its value.
        let (mut list_ended, mut value_may_follow) = (false, false);
        while let Some(arg) = args.first() {
            let may_be_value = std::mem::take(&mut value_may_follow);
            if flags.take(&mut args)? {
                list_ended |= !patterns.is_empty();
                typed.extend(flags.given.last().and_then(|flag| for_binary(settings, flag)).transpose()?);
                continue;
            }
            match flags::split(arg) {
                Some(("args", None)) => {
                    args = &args[1..];
                    break;
                }
                Some(_) if flags.on("c") => {
                    return Err(Failure::Usage(format!("unknown flag {} cannot be used with -c", arg.display())));
                }
                Some((_, value)) => {
                    (list_ended, value_may_follow) = (true, value.is_none());
                    typed.push(arg.clone());
                }
                None if arg == "--" || list_ended && !may_be_value => break,
                None if list_ended => typed.push(arg.clone()),
                None => patterns.push(flags::text(arg)?),
            }
            args = &args[1..];
        }
        typed.extend_from_slice(args);
        let mut parsed = TestArgs { flags, patterns, passed: Vec::new() };
        parsed.passed = [parsed.implied(settings, defaults)?, typed].concat();
        Ok(parsed)
    }

    /// The binary's flags that were not typed. The first `defaults` flags are from `GOFLAGS`.
    fn implied(&self, settings: &Settings, defaults: usize) -> Result<Vec<OsString>, Failure> {
        let (given, json) = (&self.flags.given, self.flags.on("json"));
        let overridden =
            |at: usize| given[at + 1..].iter().any(|later| later.0 == given[at].0) || json && given[at].0 == "v";
        let mut implied: Vec<_> = (0..defaults).filter(|&at| !overridden(at)).map(|at| given[at].clone()).collect();
        implied.sort();
        if json {
            implied.insert(0, ("v", "test2json".into()));
        }
        if self.flags.get("timeout").is_none() {
            implied.push(("timeout", DEFAULT_TIMEOUT.into()));
        }
        if (self.profile().is_some() || self.flags.on("artifacts")) && self.flags.get("outputdir").is_none() {
            implied.push(("outputdir", settings.dir.clone()));
        }
        implied.iter().filter_map(|flag| for_binary(settings, flag)).collect()
    }

    /// The first flag that asks for a profile.
    pub fn profile(&self) -> Option<&'static str> {
        PROFILES.into_iter().find(|name| self.flags.text(name).is_some())
    }

    /// Whether the binary is wanted for itself, or to read a profile with.
    pub fn keeps_binary(&self) -> bool {
        self.flags.on("c") || self.flags.text("o").is_some() || self.profile().is_some_and(|name| name != "trace")
    }

    /// Whether the output of a test that passes is of interest.
    pub fn verbose(&self) -> bool {
        let mut own = self.passed.iter().take_while(|arg| *arg != "--");
        let asks_for_help = own.any(|arg| matches!(flags::split(arg), Some(("h" | "help", None))));
        self.flags.on("v") || self.marked() || self.flags.text("list").is_some() || asks_for_help
    }

    pub fn marked(&self) -> bool {
        self.flags.on("json") || self.flags.get("v") == Some("test2json")
    }

    pub fn timeout(&self) -> Option<Duration> {
        parse_duration(self.flags.get("timeout").unwrap_or(DEFAULT_TIMEOUT)).filter(|timeout| !timeout.is_zero())
    }
}

/// A flag as the test binary takes it, if it does.
fn for_binary(settings: &Settings, (name, value): &(&str, String)) -> Option<Result<OsString, Failure>> {
    flags::look_up(&[TEST_BINARY], name)?;
    let checked = match (*name, value.as_str()) {
        ("v", "test2json") | ("shuffle", "on" | "off") | ("outputdir", "") => Some(value.clone()),
        ("v", _) => flags::boolean(value).map(|on| on.to_string()),
        ("shuffle", _) => value.parse().ok().map(|seed: i64| seed.to_string()),
        ("timeout", _) => parse_duration(value).map(format_duration),
        ("outputdir", _) => Some(Path::new(&settings.dir).join(value).display().to_string()),
        _ => Some(value.clone()),
    };
    Some(checked.map(|value| format!("-test.{name}={value}").into()).ok_or_else(|| invalid(name, value, "parse error")))
}

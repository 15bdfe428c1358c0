//! What the build flags mean. One that gallop cannot obey is never ignored: it hands the command over.

use crate::flags::{self, Flags, Kind, Table, invalid};
use crate::handover;
use crate::report::Failure;
use crate::settings::Settings;
use gallop_build::Link;
use gallop_load::{Config, Mode, ModuleConfig};

const UNSUPPORTED: &str = "asan cover covermode coverpkg coverprofile debug-actiongraph debug-runtime-trace debug-trace \
    fuzz gccgoflags installsuffix linkshared msan n overlay pkgdir race toolexec work";

/// Flags that gallop obeys with these values only.
const LIMITED: &[(&str, &[&str])] = &[
    ("buildmode", &["default", "exe"]),
    ("compiler", &["gc"]),
    ("pgo", &["auto", "off"]),
    ("vet", &["", "off"]),
    ("asmflags", &[]),
];

const LINKER: Table = &[(Kind::Bool, "s w"), (Kind::Text, "X buildid extldflags linkmode")];

pub struct Options {
    pub config: Config,
    /// Without `modinfo`, which differs from program to program.
    pub link: Link,
    /// The `build` lines of the build information.
    pub recorded: Vec<(String, String)>,
    /// `None` for `auto`.
    pub build_vcs: Option<bool>,
    pub threads: usize,
}

impl Options {
    /// `versioned` is set if the packages are named as `path@version`.
    pub fn new(settings: &Settings, flags: &Flags, versioned: bool) -> Result<Options, Failure> {
        let mode = match flags.text("mod") {
            None => None,
            Some("readonly") => Some(Mode::Readonly),
            Some("vendor") => Some(Mode::Vendor),
            Some("mod") => Some(Mode::Mod),
            Some(other) => {
                return Err(format!("-mod={other} not supported (can be '', 'mod', 'readonly', or 'vendor')").into());
            }
        };
        let mod_file = flags.text("modfile").map(str::to_owned);
        let modules =
            ModuleConfig { mode, mod_file, versioned, writable_cache: flags.on("modcacherw"), ..settings.modules() };
        let goroot = handover::native_goroot(settings, &modules)?;
        refuse_unsupported(flags)?;

        let tags = match flags.get("tags").unwrap_or_default() {
            list if list.contains([' ', '\'']) => flags.words("tags")?,
            list => list.split(',').filter(|tag| !tag.is_empty()).map(str::to_owned).collect(),
        };
        if tags.iter().any(|tag| tag.contains(',')) {
            return Err(Failure::Usage("-tags space-separated list contains comma".into()));
        }
        let build_vcs = match flags.text("buildvcs").filter(|value| *value != "auto") {
            Some(value) => Some(flags::boolean(value).ok_or(invalid(
                "buildvcs",
                value,
                "value is neither 'auto' nor a valid bool",
            ))?),
            None => None,
        };
        let threads = match flags.get("p") {
            Some(number) => number.parse().map_err(|_| format!("-p must be a positive integer: {number}"))?,
            None => settings
                .get("GOMAXPROCS")
                .parse()
                .or_else(|_| std::thread::available_parallelism())
                .unwrap_or(std::num::NonZero::<usize>::MIN),
        };
        let link = Link { trimpath: flags.on("trimpath"), ..linker_flags(flags)? };
        let recorded = [
            ("-buildmode", "exe"),
            ("-compiler", "gc"),
            ("-ldflags", flags.get("ldflags").filter(|_| !link.trimpath).unwrap_or_default()),
            ("-tags", &tags.join(",")),
            ("-trimpath", if link.trimpath { "true" } else { "" }),
            ("CGO_ENABLED", "0"),
            ("GOARCH", "amd64"),
            ("GOEXPERIMENT", &settings.get("GOEXPERIMENT")),
            ("GOOS", "linux"),
            ("GOAMD64", &settings.get("GOAMD64")),
        ]
        .map(|(name, value)| (name.to_owned(), value.replace('\n', " ")));
        let recorded = recorded.into_iter().filter(|(_, value)| !value.is_empty()).collect();
        let config = Config {
            tags,
            modules,
            amd64_level: settings.get("GOAMD64")[1..].parse().expect("any other level has been handed over"),
            leak_profile: settings.get("GOEXPERIMENT").ends_with(gallop_load::LEAK_PROFILE),
            pgo: flags.get("pgo") != Some("off"),
            ..Config::new(goroot, settings.dir.clone())
        };
        Ok(Options { config, link, recorded, build_vcs, threads: threads.get() })
    }
}

/// Whether an operand of `install` or `run` has the form `path@version`.
pub fn is_versioned(pattern: &str) -> bool {
    pattern.contains('@') && !pattern.ends_with(".go") && !matches!(pattern.split('/').next(), Some("" | "." | ".."))
}

fn refuse_unsupported(flags: &Flags) -> Result<(), Failure> {
    flags.refuse(UNSUPPORTED)?;
    // Each -gcflags may be for other packages, so a later one does not undo it.
    if flags.given.iter().any(|(name, value)| *name == "gcflags" && !value.is_empty()) {
        return Err(Failure::HandOver("-gcflags is not supported".into()));
    }
    for (name, obeyed) in LIMITED {
        if let Some(value) = flags.get(name).filter(|value| !obeyed.contains(value)) {
            return Err(Failure::HandOver(format!("-{name}={value} is not supported")));
        }
    }
    Ok(())
}

/// Reads the last `-ldflags`. Without cgo, `go` runs no external linker, so `-extldflags` has no effect there either.
fn linker_flags(flags: &Flags) -> Result<Link, Failure> {
    let unsupported = |what: &str| Failure::HandOver(format!("-ldflags {what} is not supported"));
    let mut words = Vec::new();
    for (_, value) in flags.given.iter().filter(|flag| flag.0 == "ldflags") {
        let list = value.trim();
        let list = match list.split_once('=') {
            _ if list.is_empty() || list.starts_with('-') => list,
            Some(("all", list)) => list,
            Some(_) => return Err(unsupported("with a package pattern")),
            None => return Err(invalid("ldflags", value, "missing =<value> in <pattern>=<value>")),
        };
        words = flags::words(list).map_err(|why| invalid("ldflags", value, &why))?;
    }
    let words: Vec<_> = words.into_iter().map(Into::into).collect();
    let (mut linker, mut rest) = (Flags::new(&[LINKER]), &words[..]);
    while let Some(word) = rest.first() {
        if !matches!(linker.take(&mut rest), Ok(true)) {
            return Err(unsupported(&word.to_string_lossy()));
        }
    }
    // `-s` implies `-w`, unless that is given too.
    let dwarf = !linker.on(if linker.get("w").is_some() { "w" } else { "s" });
    let mut link = Link { strip: linker.on("s"), dwarf, ..Link::default() };
    for (name, value) in linker.given {
        match (name, value.split_once('=')) {
            ("X", Some((variable, text))) if variable.contains('.') => {
                link.strings.push((variable.into(), text.into()))
            }
            ("buildid", _) => link.build_id = value,
            ("s" | "w" | "extldflags", _) => {}
            ("linkmode", _) if value == "internal" || value == "auto" => {}
            _ => return Err(unsupported(&format!("-{name}={value}"))),
        }
    }
    Ok(link)
}

//! `gallop env`, `gallop version` and `gallop clean`.

use crate::flags::{self, Flags, Kind, Table};
use crate::handover::native_goroot;
use crate::report::{self, Failure};
use crate::settings::Settings;
use gallop_base::json_string;
use gallop_load::{Goroot, find_go_mod, find_go_work};
use std::ffi::OsString;
use std::path::Path;

/// All that `go env` lists, but for `GOGCCFLAGS`, which takes a C compiler to work out.
const NAMES: &str = "AR CC CGO_CFLAGS CGO_CPPFLAGS CGO_CXXFLAGS CGO_ENABLED CGO_FFLAGS CGO_LDFLAGS CXX GALLOP_CACHE \
    GALLOP_FALLBACK GCCGO GO111MODULE GOAMD64 GOARCH GOAUTH GOBIN GOCACHE GOCACHEPROG GODEBUG GOENV GOEXE GOEXPERIMENT \
    GOFIPS140 GOFLAGS GOHOSTARCH GOHOSTOS GOINSECURE GOMOD GOMODCACHE GONOPROXY GONOSUMDB GOOS GOPATH GOPRIVATE GOPROXY \
    GOROOT GOSUMDB GOTELEMETRY GOTELEMETRYDIR GOTMPDIR GOTOOLCHAIN GOTOOLDIR GOVCS GOVERSION GOWORK PKG_CONFIG";

const ENV: Table = &[(Kind::Bool, "changed json n u w x")];
const CLEAN: Table = &[(Kind::Bool, "cache testcache")];

pub fn env(settings: &Settings, args: &[OsString]) -> Result<(), Failure> {
    let mut flags = Flags::new(&[ENV]);
    let asked = flags::texts(flags.parse(args)?)?;
    flags.refuse("changed n u w x")?;
    if asked.iter().any(|name| name == "GOGCCFLAGS") {
        return Err(Failure::HandOver("GOGCCFLAGS depends on the C compiler".into()));
    }
    let goroot = native_goroot(settings, &settings.modules())?;
    let value = |name: &str| value(settings, &goroot, name);
    let mut names: Vec<&str> =
        if asked.is_empty() { NAMES.split(' ').collect() } else { asked.iter().map(String::as_str).collect() };
    let text: String = if flags.on("json") {
        names.sort_unstable();
        names.dedup();
        let line = |name: &str| format!("\t{}: {}", json_string(name.as_bytes()), json_string(value(name).as_bytes()));
        format!("{{\n{}\n}}\n", names.into_iter().map(line).collect::<Vec<_>>().join(",\n"))
    } else if asked.is_empty() {
        names.into_iter().map(|name| format!("{name}='{}'\n", value(name).replace('\'', r"'\''"))).collect()
    } else {
        names.into_iter().map(|name| value(name) + "\n").collect()
    };
    report::print(&text)
}

fn value(settings: &Settings, goroot: &Goroot, name: &str) -> String {
    match name {
        "CGO_ENABLED" => "0".into(),
        "GOENV" => settings.env_file(),
        "GOEXE" => String::new(),
        "GOHOSTARCH" => "amd64".into(),
        "GOHOSTOS" => "linux".into(),
        "GOMOD" => find_go_mod(&settings.dir).unwrap_or("/dev/null".into()),
        "GOROOT" => goroot.dir.clone(),
        "GOTELEMETRY" => {
            let mode = std::fs::read_to_string(settings.get("GOTELEMETRYDIR") + "/mode").unwrap_or_default();
            mode.split_whitespace().next().unwrap_or("local").into()
        }
        "GOTOOLDIR" => format!("{}/pkg/tool/linux_amd64", goroot.dir),
        "GOVERSION" => goroot.version.clone(),
        "GOWORK" if settings.get(name) != "off" => find_go_work(&settings.modules(), &settings.dir).unwrap_or_default(),
        _ if NAMES.split(' ').any(|known| known == name) => settings.get(name),
        _ => String::new(),
    }
}

/// Scripts read Go's release from this line, so it starts as `go`'s does, and under the name `go` it is `go`'s.
pub fn version(settings: &Settings, args: &[OsString]) -> Result<(), Failure> {
    if !args.is_empty() {
        return Err(Failure::HandOver("reading an executable's version is go's".into()));
    }
    let goroot = native_goroot(settings, &settings.modules())?;
    let named_go = std::env::args_os().next().is_some_and(|name| Path::new(&name).ends_with("go"));
    let own = if named_go { "" } else { concat!(" (gallop ", env!("CARGO_PKG_VERSION"), ")") };
    report::print(format!("go version {} linux/amd64{own}\n", goroot.version))
}

/// Cleans gallop's cache. `go`'s is left alone, unless more is asked for than gallop can do: then `go` gets it all too.
pub fn clean(settings: &Settings, args: &[OsString]) -> Result<(), Failure> {
    let (mut flags, mut rest, mut others) = (Flags::new(&[CLEAN]), args, Vec::new());
    while !rest.is_empty() {
        if !flags.take(&mut rest)? {
            others.extend(rest.split_off_first());
        }
    }
    let dry_run = others.iter().any(|arg| matches!(flags::split(arg), Some(("n", _))));
    let result = match settings.cache()? {
        Some(cache) if !dry_run && flags.on("cache") => cache.clear(),
        Some(cache) if !dry_run && flags.on("testcache") => gallop_gotest::Results::expire(&cache),
        _ => Ok(()),
    };
    result.map_err(|error| format!("cannot clean {}: {error}", settings.get("GALLOP_CACHE")))?;
    if others.is_empty() && (flags.on("cache") || flags.on("testcache")) {
        return Ok(());
    }
    Err(Failure::HandOver("gallop cleans only with -cache or -testcache".into()))
}

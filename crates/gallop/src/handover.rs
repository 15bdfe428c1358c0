//! Decides from the settings whether the real `go` must do the work, and runs it. Flags are judged in `options`, and
//! packages by the loader.

use crate::report::{self, Failure};
use crate::settings::Settings;
use gallop_load::{GoVersion, Goroot, ModuleConfig, find_go_mod, find_go_work, toolchain};
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

/// Settings that change what `go` builds, and the values with which they do not.
const NEUTRAL: &[(&str, &[&str])] = &[
    ("GOOS", &["linux"]),
    ("GOARCH", &["amd64"]),
    ("GOAMD64", &["v1", "v2", "v3", "v4"]),
    ("CGO_ENABLED", &["", "0"]),
    ("GO111MODULE", &["", "on", "auto"]),
    ("GOEXPERIMENT", &["", "goroutineleakprofile", ",goroutineleakprofile"]),
    ("GOFIPS140", &["off"]),
    ("GO_EXTLINK_ENABLED", &["", "0"]),
    ("GOCOMPILEDEBUG", &[""]),
    ("GOSSAFUNC", &[""]),
    ("GOCLOBBERDEADHASH", &[""]),
];

/// Those of `GODEBUG` that change what the `go` command does.
const COMMAND_DEBUG: &[&str] = &["gotestjsonbuildtext", "installgoroot"];

/// The tree to build from, if gallop does what `go` would with these settings.
pub fn native_goroot(settings: &Settings, modules: &ModuleConfig) -> Result<Goroot, Failure> {
    let unusable = if settings.installation.go.is_some() { Failure::HandOver } else { Failure::Message };
    let goroot = settings.installation.goroot().map_err(unusable)?;
    let reason = unusual_setting(settings, modules).or_else(|| other_toolchain(settings, modules, &goroot.version));
    reason.map_or(Ok(goroot), |reason| Err(Failure::HandOver(reason)))
}

fn unusual_setting(settings: &Settings, modules: &ModuleConfig) -> Option<String> {
    for (name, neutral) in NEUTRAL {
        let value = settings.get(name);
        if !neutral.contains(&value.as_str()) {
            return Some(format!("{name}={value} is not supported"));
        }
    }
    let debug = settings.get("GODEBUG");
    let changes_command =
        |setting: &&str| setting.split_once('=').is_some_and(|(name, _)| COMMAND_DEBUG.contains(&name));
    if let Some(setting) = debug.split(',').find(changes_command) {
        return Some(format!("GODEBUG={setting} is not supported"));
    }
    let outside = || find_go_mod(&settings.dir).or_else(|| find_go_work(modules, &settings.dir)).is_none();
    if settings.get("GO111MODULE") == "auto" && !modules.versioned && outside() {
        return Some("GOPATH mode is not supported".into());
    }
    // `go` refuses these.
    let is_relative = |dir: &str| !dir.is_empty() && !dir.starts_with('/');
    let relative = ["GOPATH", "GOMODCACHE"].into_iter().find(|name| settings.get(name).split(':').any(is_relative));
    relative.map(|name| format!("{name} is not an absolute path"))
}

/// Whether `GOTOOLCHAIN` makes `go` switch to a release other than `local`, such as `go1.26.8`.
fn other_toolchain(settings: &Settings, modules: &ModuleConfig, local: &str) -> Option<String> {
    let setting = settings.get("GOTOOLCHAIN");
    let (least, mode) = match setting.as_str() {
        "" => return None,
        mode @ ("auto" | "path") => ("local", Some(mode)),
        other => other.split_once('+').map_or((other, None), |(least, mode)| (least, Some(mode))),
    };
    if least != "local" && least != local || !matches!(mode, None | Some("auto" | "path")) {
        return Some(format!("GOTOOLCHAIN={setting} selects another release than {local}"));
    }
    mode.filter(|_| !modules.versioned)?;
    let wanted = toolchain(modules, &settings.dir).filter(|wanted| wanted.toolchain.as_deref() != Some("default"))?;
    let version = |name: &str| GoVersion::parse(name.strip_prefix("go")?.split('-').next()?);
    let mut names = wanted.toolchain.into_iter().chain(wanted.go.map(|go| format!("go{go}")));
    let newer = names.find(|name| version(name) > version(local))?;
    Some(format!("{} asks for {newer}, and GOROOT holds {local}", wanted.file))
}

/// Becomes the real `go`, in `dir` if `-C` has left it. Returns only if that is forbidden or fails.
pub fn exec(settings: &Settings, args: &[OsString], dir: Option<&Path>, reason: &str, announce: bool) -> Failure {
    if settings.get("GALLOP_FALLBACK") == "off" {
        return format!("{reason}, and GALLOP_FALLBACK=off forbids handing over to go").into();
    }
    let Some(go) = &settings.installation.go else {
        return format!("{reason}, and there is no go command to hand over to").into();
    };
    if announce {
        report::note(&format!("gallop: handing over to go: {reason}\n"));
    }
    crate::pages::restore();
    let error = Command::new(go).args(args).current_dir(dir.unwrap_or(".".as_ref())).exec();
    format!("cannot run {}: {error}", go.display()).into()
}

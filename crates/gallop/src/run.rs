//! `gallop run`.

use crate::builder::Loaded;
use crate::flags::{self, BUILD, COMPILE, EXEC, Flags};
use crate::options::{Options, is_versioned};
use crate::report::{self, Failure};
use crate::settings::Settings;
use signal_hook::consts::{SIGINT, SIGQUIT};
use std::ffi::OsString;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub fn run(settings: &Settings, args: &[OsString]) -> Result<(), Failure> {
    let mut flags = Flags::with_defaults(settings, &[BUILD, COMPILE, EXEC])?;
    let operands = flags.parse(args)?;
    let files = operands.iter().take_while(|operand| operand.as_encoded_bytes().ends_with(b".go")).count();
    let (patterns, args) = operands.split_at_checked(files.max(1)).ok_or("no go files listed".to_owned())?;
    let (patterns, exec) = (flags::texts(patterns)?, flags.words("exec")?);
    if let Some(file) = patterns.iter().find(|file| file.ends_with("_test.go")) {
        return Err(format!("cannot run *_test.go files ({file})").into());
    }
    if let Some(file) = patterns[..files].iter().find(|file| !std::path::Path::new(file).exists()) {
        return Err(format!("stat {file}: no such file or directory").into());
    }
    let loaded = Loaded::new(settings, &flags, Options::new(settings, &flags, is_versioned(&patterns[0]))?, &patterns)?;
    loaded.refuse_load_errors()?;
    let root = only_main(&loaded, &patterns[0])?;
    let (package, link) = (&loaded.program.packages[root], loaded.link(root, true)?);

    let mut builder = loaded.check();
    let dir = settings.temp_dir()?;
    let executable = dir.path().join(package.executable_name());
    let written = builder.failed(root).is_none() && builder.write(root, &link, &executable);
    builder.finish();
    if !written {
        return Err(Failure::Reported);
    }
    let mut command = settings.command(&exec, &executable);
    loaded.log.command(package.path.as_str(), command.args(args));
    outlive_interrupts(&Arc::default())?;
    let status =
        command.status().map_err(|error| format!("cannot run {}: {error}", command.get_program().display()))?;
    if status.success() {
        return Ok(());
    }
    report::note(&(gallop_gotest::describe(status) + "\n"));
    Err(Failure::Reported)
}

/// The terminal sends these signals to our children too. From now on they only set `interrupted`, so that we can say how
/// the children ended and remove their files.
pub fn outlive_interrupts(interrupted: &Arc<AtomicBool>) -> Result<(), String> {
    let register = |signal| signal_hook::flag::register(signal, interrupted.clone()).map(drop);
    [SIGINT, SIGQUIT].into_iter().try_for_each(register).map_err(|error| format!("cannot handle signals: {error}"))
}

fn only_main(loaded: &Loaded, pattern: &str) -> Result<usize, String> {
    let (packages, mut roots) = (&loaded.program.packages, loaded.program.roots.clone());
    if pattern.contains("...") && !roots.is_empty() {
        roots.retain(|&root| packages[root].is_program());
        if roots.is_empty() {
            report::warn(&[format!("{pattern:?} matched only non-main packages")]);
        }
    }
    match roots[..] {
        [] => Err(format!("no packages loaded from {pattern}")),
        // Its syntax errors say more than that it has no name.
        [root] if packages[root].is_program() || !packages[root].syntax_errors.is_empty() => Ok(root),
        [root] => Err(format!("package {} is not a main package", packages[root].path)),
        _ => {
            let paths: String = roots.iter().map(|&root| format!("\n\t{}", packages[root].path)).collect();
            Err(format!("pattern {pattern} matches multiple packages:{paths}"))
        }
    }
}

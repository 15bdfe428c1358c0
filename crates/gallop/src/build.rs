//! `gallop build` and `gallop install`: which executables to write, and where.

use crate::builder::{Loaded, names_dir};
use crate::flags::{self, BUILD, COMPILE, Flags, OUTPUT};
use crate::options::{Options, is_versioned};
use crate::report::Failure;
use crate::settings::Settings;
use gallop_build::Receipt;
use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

type Outputs = Vec<(usize, PathBuf)>;

pub fn build(settings: &Settings, args: &[OsString]) -> Result<(), Failure> {
    let mut flags = Flags::with_defaults(settings, &[BUILD, COMPILE, OUTPUT])?;
    let patterns = flags::texts(flags.parse(args)?)?;
    let loaded = Loaded::new(settings, &flags, Options::new(settings, &flags, false)?, &patterns)?;
    loaded.refuse_load_errors()?;
    let roots = &loaded.program.roots[..];
    let outputs = match (flags.text("o"), roots) {
        (None, [_]) => mains_in(&loaded, Path::new("")),
        (None | Some("/dev/null"), _) => Vec::new(),
        (Some(dir), _) if names_dir(dir) => {
            let outputs = mains_in(&loaded, Path::new(dir));
            if outputs.is_empty() {
                return Err(Failure::Message("no main packages to build".into()));
            }
            return write(&loaded, &outputs.iter().map(|output| output.0).collect::<Vec<_>>(), &outputs);
        }
        (Some(_), []) => return Err(Failure::Message("no packages to build".into())),
        (Some(file), &[only]) if loaded.program.packages[only].is_program() => vec![(only, file.into())],
        (Some(_), [_]) => {
            // A compile error is never handed over.
            write(&loaded, roots, &Vec::new())?;
            return Err(Failure::HandOver("-o with a package that is not main asks for an archive".into()));
        }
        (Some(file), _) => return Err(format!("cannot write multiple packages to non-directory {file}").into()),
    };
    write(&loaded, roots, &outputs)
}

pub fn install(settings: &Settings, args: &[OsString]) -> Result<(), Failure> {
    let mut flags = Flags::with_defaults(settings, &[BUILD, COMPILE])?;
    let patterns = flags::texts(flags.parse(args)?)?;
    let options = Options::new(settings, &flags, patterns.iter().any(|pattern| is_versioned(pattern)))?;
    let loaded = Loaded::new(settings, &flags, options, &patterns)?;
    loaded.refuse_load_errors()?;
    let outputs = mains_in(&loaded, &settings.bin_dir()?);
    if outputs.iter().any(|&(main, _)| loaded.program.packages[main].in_goroot) {
        return Err(Failure::HandOver("Go's own commands are installed into GOROOT".into()));
    }
    write(&loaded, &loaded.program.roots, &outputs)?;
    if let ([], [(main, installed)]) = (&patterns[..], &outputs[..]) {
        remove_stale(loaded.program.packages[*main].executable_name(), installed);
    }
    Ok(())
}

/// As `go install` does, removes the executable that an earlier `build` left in the package's directory.
fn remove_stale(name: &str, installed: &Path) {
    let (Ok(left), Ok(installed)) = (std::fs::metadata(name), installed.metadata()) else { return };
    if left.is_file() && left.mode() & 0o111 != 0 && (left.dev(), left.ino()) != (installed.dev(), installed.ino()) {
        _ = std::fs::remove_file(name);
    }
}

fn mains_in(loaded: &Loaded, dir: &Path) -> Outputs {
    let roots = loaded.program.roots.iter().map(|&root| (root, &loaded.program.packages[root]));
    let mains = roots.filter(|(_, package)| package.is_program());
    mains.map(|(root, package)| (root, dir.join(package.executable_name()))).collect()
}

/// Checks `roots`, and writes those of `outputs` that have no errors.
fn write(loaded: &Loaded, roots: &[usize], outputs: &Outputs) -> Result<(), Failure> {
    let links: Vec<_> = outputs.iter().map(|&(root, _)| loaded.link(root, false)).collect::<Result<_, _>>()?;
    let executables = Vec::from_iter(outputs.iter().zip(&links).map(|((root, path), link)| (*root, link, &**path)));
    let receipt = loaded.receipt(roots, &executables);
    if receipt.as_ref().is_some_and(Receipt::renew) {
        loaded.log.progress.stop();
        loaded.report_time();
        return Ok(());
    }
    let mut builder = loaded.check();
    let mut failures = roots.iter().filter_map(|&root| builder.failed(root)).count();
    for &(root, link, output) in &executables {
        failures += usize::from(builder.failed(root).is_some() || !builder.write(root, link, output));
    }
    receipt.iter().filter(|_| failures == 0).for_each(Receipt::keep);
    builder.finish();
    if failures == 0 { Ok(()) } else { Err(Failure::Reported) }
}

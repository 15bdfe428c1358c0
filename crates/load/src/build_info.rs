//! The text that `debug.ReadBuildInfo` and `go version -m` read.

use crate::{Error, Module, Program};
use gallop_modules::vcs::{self, Stamp};
use std::collections::BTreeMap;
use std::fmt::Write;

/// The build information of the main package `root`, without its markers. `settings` are the `build` lines up to
/// `GOAMD64`, in order. `DefaultGODEBUG` is put in before `CGO_ENABLED`, and the state of the repository at the end.
///
/// `build_vcs` is the value of `-buildvcs`, with `None` for `auto`.
pub fn build_info(
    program: &Program,
    root: usize,
    settings: &[(String, String)],
    build_vcs: Option<bool>,
) -> Result<String, Error> {
    let package = &program.packages[root];
    let mut reached = vec![false; root + 1];
    reached[root] = true;
    let mut dependencies = BTreeMap::new();
    for (index, other) in program.packages[..=root].iter().enumerate().rev() {
        if reached[index] {
            other.imports.iter().for_each(|&(_, import)| reached[import] = true);
            dependencies.extend(other.module.map(|module| (&module.path, module)));
        }
    }
    let stamp = match package.module {
        Some(main) if main.main && build_vcs != Some(false) => {
            vcs::stamp(&program.dir, main, &package.dir, build_vcs.is_some())?
        }
        _ => Stamp::default(),
    };

    let mut text = format!("path\t{}\n", package.path);
    if let Some(main) = package.module {
        dependencies.remove(&main.path);
        write_module(&mut text, "mod", main, stamp.version.as_deref());
    }
    dependencies.values().for_each(|module| write_module(&mut text, "dep", module, None));
    let given = settings.iter().map(|(key, value)| (key.as_str(), value));
    for (key, value) in given.chain(stamp.settings.iter().map(|(key, value)| (*key, value))) {
        if key == "CGO_ENABLED" && !package.godebug_default.is_empty() {
            write_setting(&mut text, "DefaultGODEBUG", &package.godebug_default);
        }
        write_setting(&mut text, key, value);
    }
    Ok(text)
}

fn write_module(text: &mut String, word: &str, module: &Module, version: Option<&str>) {
    let version = version.unwrap_or(if module.version.is_empty() { "(devel)" } else { &module.version });
    _ = write!(text, "{word}\t{}\t{version}", module.path);
    match &module.replace {
        Some(replacement) => write_module(text, "\n=>", replacement, None),
        None => _ = write!(text, "\t{}", module.sum),
    }
    text.push('\n');
}

fn write_setting(text: &mut String, key: &str, value: &str) {
    let value = value.replace('\n', " ");
    let quoted = value.contains([' ', '\t', '\r', '"', '`']);
    _ = writeln!(text, "build\t{key}={}", if quoted { gallop_go_syntax::quote(value.as_bytes()) } else { value });
}

//! Turns the command line's patterns into packages.

use crate::resolve::{Location, NO_MODULE, Resolver, is_relative};
use crate::target::GO_MINOR;
use crate::{COMMAND_LINE_PACKAGE, absolute, below, join};
use gallop_base::Name;
use std::fs;
use std::path::Path;

pub struct Root {
    pub location: Location,
    /// A wildcard matched it, so it is dropped if it has no files to build.
    pub optional: bool,
    pub pattern: String,
    pub error: Option<String>,
    pub all: bool,
}

pub fn expand(resolver: &Resolver, patterns: &[String], warnings: &mut Vec<String>) -> Result<Vec<Root>, String> {
    let cwd = &resolver.config.dir;
    if patterns.iter().any(|pattern| pattern.ends_with(".go") && Path::new(&absolute(cwd, pattern)).is_file()) {
        return Ok(vec![Root {
            location: file_list(resolver, patterns)?,
            optional: false,
            pattern: patterns[0].clone(),
            error: None,
            all: false,
        }]);
    }
    let mut roots = Vec::new();
    for pattern in patterns.iter().map(String::as_str).chain(patterns.is_empty().then_some(".")) {
        let is_dir = is_relative(pattern) || pattern.starts_with('/');
        if pattern.contains("...") || matches!(pattern, "std" | "cmd") {
            let matches = wildcard(resolver, pattern, is_dir)?;
            if matches.is_empty() {
                warnings.push(format!("{pattern:?} matched no packages"));
            }
            roots.extend(matches.into_iter().map(|location| Root {
                location,
                optional: true,
                pattern: pattern.into(),
                error: None,
                all: false,
            }));
            continue;
        }
        let dir = absolute(cwd, pattern);
        let location = if (is_dir || pattern.ends_with(".go")) && !Path::new(&dir).exists() {
            resolver.import(pattern, None).map_err(|_| format!("stat {dir}: no such file or directory"))?
        } else if is_dir {
            resolver.in_dir(&dir)?
        } else {
            resolver.import(pattern.trim_end_matches('/'), None)?
        };
        roots.push(Root { location, optional: false, pattern: pattern.into(), error: None, all: false });
    }
    Ok(roots)
}

fn file_list(resolver: &Resolver, paths: &[String]) -> Result<Location, String> {
    let (mut dir, mut files) = (None, Vec::new());
    for path in paths {
        if !path.ends_with(".go") {
            return Err(format!("named files must be .go files: {path}"));
        }
        let path = absolute(&resolver.config.dir, path);
        let (parent, name) = (absolute(&path, ".."), path.rsplit('/').next().unwrap_or_default());
        let dir = dir.get_or_insert(parent.clone());
        if *dir != parent {
            return Err(format!("named files must all be in one directory; have {dir} and {parent}"));
        }
        files.push(name.to_owned());
    }
    let (path, dir) = (Name::new(COMMAND_LINE_PACKAGE), dir.unwrap_or_default());
    Ok(Location { path, dir, in_goroot: false, go_version: GO_MINOR, module: None, files: Some(files) })
}

/// The packages that match, in the order of a walk of their folders.
fn wildcard(resolver: &Resolver, pattern: &str, is_dir: bool) -> Result<Vec<Location>, String> {
    let goroot = &resolver.source_root;
    // The pattern as one for directories, in each tree where it could match.
    let dir_patterns = match pattern {
        "std" => vec![join(goroot, "..."), join(goroot, "vendor/...")],
        "cmd" => vec![join(goroot, "cmd/..."), join(goroot, "cmd/vendor/...")],
        _ if is_dir => vec![absolute(&resolver.config.dir, pattern)],
        _ => {
            let own = resolver.module.iter().filter_map(|module| match below(pattern, &module.path) {
                Some(rest) => Some(join(&module.dir, rest)),
                None => matches(pattern, &module.path).then(|| join(&module.dir, "...")),
            });
            let vendored = resolver.module.iter().map(|module| join(&module.dir, &join("vendor", pattern)));
            std::iter::once(join(goroot, pattern)).chain(own).chain(vendored).collect()
        }
    };
    let mut found = Vec::new();
    for dir_pattern in dir_patterns {
        let literal = dir_pattern.split("...").next().unwrap_or_default();
        let top = literal.rsplit_once('/').map_or("/", |(top, _)| top);
        if is_dir && below(top, goroot).is_none() {
            let module = resolver.module.as_ref().ok_or(NO_MODULE)?;
            let outside = || format!("pattern {pattern}: directory prefix {top} does not contain main module");
            below(top, &module.dir).ok_or_else(outside)?;
        }
        let mut dirs = Vec::new();
        walk(resolver, top, &mut dirs);
        found.extend(dirs.iter().filter(|dir| matches(&dir_pattern, dir)).filter_map(|dir| resolver.in_dir(dir).ok()));
    }
    // These two only document, or need cgo.
    found.retain(|location| !(location.in_goroot && matches!(location.path.as_str(), "builtin" | "runtime/cgo")));
    Ok(found)
}

/// Lists the folders with Go files from `dir` down, in the same module and outside `vendor`.
fn walk(resolver: &Resolver, dir: &str, found: &mut Vec<String>) {
    let Ok(entries) = fs::read_dir(dir) else { return };
    let entry = |entry: fs::DirEntry| Some((entry.file_name().into_string().ok()?, entry.file_type().ok()?.is_dir()));
    let mut entries: Vec<_> = entries.flatten().filter_map(entry).collect();
    entries.sort();
    if entries.iter().any(|(name, is_dir)| !is_dir && name.ends_with(".go")) {
        found.push(dir.to_owned());
    }
    for (name, _) in entries.iter().filter(|(name, is_dir)| *is_dir && !name.starts_with(['.', '_'])) {
        let child = join(dir, name);
        let skipped = matches!(name.as_str(), "testdata" | "vendor") || is_ignored(resolver, &child);
        if !skipped && !Path::new(&child).join("go.mod").exists() {
            walk(resolver, &child, found);
        }
    }
}

/// Whether an `ignore` line of `go.mod` names the folder.
fn is_ignored(resolver: &Resolver, dir: &str) -> bool {
    let Some(module) = &resolver.module else { return false };
    let Some(rest) = below(dir, &module.dir) else { return false };
    module.ignored.iter().map(|path| path.trim_end_matches('/')).any(|path| match path.strip_prefix("./") {
        Some(from_root) => rest == from_root,
        None => format!("/{rest}").ends_with(&format!("/{path}")),
    })
}

/// In a pattern, `...` stands for any text, and a final `/...` for none as well.
fn matches(pattern: &str, path: &str) -> bool {
    let matches_exactly = |pattern: &str| {
        let Some((first, rest)) = pattern.split_once("...") else { return pattern == path };
        let (middle, last) = rest.rsplit_once("...").unwrap_or(("", rest));
        let inner = path.strip_prefix(first).and_then(|path| path.strip_suffix(last));
        inner
            .and_then(|inner| middle.split("...").try_fold(inner, |rest, part| Some(rest.split_once(part)?.1)))
            .is_some()
    };
    matches_exactly(pattern) || pattern.strip_suffix("/...").is_some_and(matches_exactly)
}

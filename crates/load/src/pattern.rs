//! Turns the command line's patterns into packages.

use crate::COMMAND_LINE_PACKAGE;
use crate::resolve::{Location, Resolver};
use gallop_modules::paths::{absolute, below, has_go_files, is_dir_path, join, short};
use gallop_modules::{Tree, find_go_mod};
use rayon::prelude::*;
use std::fs;
use std::path::Path;

pub struct Root {
    pub location: Location,
    /// A wildcard matched it, so it is dropped if it has no files to build.
    pub optional: bool,
    /// The pattern that names it, cleaned.
    pub pattern: String,
    /// Why there is no such package. `location` then has only the path to show for it.
    pub error: Option<String>,
    /// The pattern is `all`: what this package imports, directly or not, is named too; in a main module, with its tests.
    pub all: bool,
}

pub fn expand(resolver: &Resolver, warnings: &mut Vec<String>) -> Result<Vec<Root>, String> {
    let (cwd, patterns) = (&resolver.config.dir, &resolver.patterns);
    let mut roots = Vec::new();
    if patterns.iter().any(|pattern| pattern.ends_with(".go") && Path::new(&absolute(cwd, pattern)).is_file()) {
        let location = file_list(resolver, patterns)?;
        return Ok(vec![Root { location, optional: false, pattern: patterns[0].clone(), error: None, all: false }]);
    }
    for pattern in patterns.iter().map(|pattern| clean(pattern)).chain(patterns.is_empty().then(|| ".".into())) {
        let root = |shown: &str, optional: bool, found: Result<Location, String>| {
            let error = found.as_ref().err().cloned();
            let location = found.unwrap_or_else(|_| Location::loose(shown, String::new()));
            Root { location, optional, pattern: pattern.clone(), error, all: pattern == "all" }
        };
        let count = roots.len();
        if pattern.contains("...") || matches!(pattern.as_str(), "std" | "cmd" | "all" | "work") {
            match wildcard(resolver, &pattern) {
                Ok(paths) => {
                    roots.par_extend(paths.par_iter().map(|path| root(path, true, resolver.import(path, None))))
                }
                Err(cause) => roots.push(root(&pattern, false, Err(format!("pattern {pattern}: {cause}")))),
            }
        } else if is_dir_path(&pattern) {
            let dir = absolute(cwd, &pattern);
            if resolver.modules.mains().next().is_none() && below(&dir, &resolver.source_root).is_none() {
                return Err(resolver.modules.no_main_module().into());
            }
            roots.push(root(&pattern, false, in_dir(resolver, &dir)));
        } else if pattern != "tool" {
            roots.push(root(&pattern, false, resolver.import(&pattern, None)));
        }
        if matches!(pattern.as_str(), "all" | "tool") {
            roots.extend(resolver.modules.tools().iter().map(|tool| root(tool, false, resolver.import(tool, None))));
        }
        if roots.len() == count {
            warnings.push(format!("{pattern:?} matched no packages"));
        }
    }
    Ok(roots)
}

/// Drops needless slashes and dots, but not a leading `./`.
fn clean(pattern: &str) -> String {
    let mut parts = Vec::new();
    for part in pattern.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part == ".." && parts.last().is_some_and(|last| *last != "..") {
            parts.pop();
        } else {
            parts.push(part);
        }
    }
    let start = ["/", "./"].into_iter().find(|start| pattern.starts_with(start)).unwrap_or_default();
    if parts.is_empty() && start != "/" { ".".into() } else { start.to_owned() + &parts.join("/") }
}

fn in_dir(resolver: &Resolver, dir: &str) -> Result<Location, String> {
    if !Path::new(dir).exists() {
        return Err(format!("stat {dir}: directory not found"));
    } else if !has_go_files(dir) {
        return Err(format!("no Go files in {dir}"));
    }
    resolver.import(&resolver.path_of(dir)?, None)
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
    Ok(Location { files: Some(files), ..Location::loose(COMMAND_LINE_PACKAGE, dir.unwrap_or_default()) })
}

/// The import paths that match: in the order of a walk for folders and for `GOROOT`'s two modules, or else sorted.
fn wildcard(resolver: &Resolver, pattern: &str) -> Result<Vec<String>, String> {
    let modules = &resolver.modules;
    let in_goroot =
        |prefix: &str| Tree { prefix: prefix.into(), dir: join(&resolver.source_root, prefix), ignored: &[] };
    let search = |trees: &[Tree], vendor: bool, start: &str| -> Vec<String> {
        trees.iter().flat_map(|tree| Walk { tree, vendor, start }.packages("")).collect()
    };
    let start = pattern.split("...").next().unwrap_or_default();
    let mut paths = match pattern {
        "std" => search(&[in_goroot("")], true, ""),
        "cmd" => search(&[in_goroot("cmd")], true, ""),
        "all" | "work" => search(&modules.main_trees(), false, ""),
        _ if is_dir_path(pattern) => in_folders(resolver, pattern)?,
        _ => {
            let own = [in_goroot(""), in_goroot("cmd")].into_iter().chain(modules.main_trees());
            let trees = Vec::from_iter(own.chain(modules.dependency_trees(|path| may_lead_to(path, start))?));
            let mut paths = search(&trees, pattern.split('/').any(|element| element == "vendor"), start);
            paths.retain(|path| matches(pattern, path));
            paths
        }
    };
    if !is_dir_path(pattern) && !matches!(pattern, "std" | "cmd") {
        paths.sort();
        paths.dedup();
    }
    // These two only document, or need cgo.
    paths.retain(|path| !matches!(path.as_str(), "" | "builtin" | "runtime/cgo"));
    Ok(paths)
}

fn in_folders(resolver: &Resolver, pattern: &str) -> Result<Vec<String>, String> {
    let cwd = &resolver.config.dir;
    let (start, _) = pattern.split_once("...").unwrap_or_default();
    let (top, rest) = pattern.split_at(start.rfind('/').map_or(0, |slash| slash + 1));
    let top = absolute(cwd, top);
    let root = find_go_mod(&top).map(|file| absolute(&file, ".."));
    let main = resolver.modules.main_trees().into_iter().find(|tree| Some(&tree.dir) == root.as_ref());
    if main.is_none() && below(&top, &resolver.source_root).is_none() {
        let scope = match resolver.modules.in_workspace() {
            true => "modules listed in go.work or their",
            false => "main module or its",
        };
        let outside =
            |_| format!("directory prefix {} does not contain {scope} selected dependencies", short(cwd, &top));
        resolver.path_of(root.as_ref().unwrap_or(&top)).map_err(outside)?;
        let roots = Vec::from_iter(resolver.modules.mains().map(|main| main.dir.as_str()));
        let plural = if roots.len() > 1 { "s" } else { "" };
        return Err(format!("directory {top} is outside module root{plural} ({})", roots.join(", ")));
    }
    fs::metadata(&top)
        .map_err(|_| format!("lstat {}: no such file or directory", &pattern[..pattern.len() - rest.len()]))?;
    let tree = Tree {
        prefix: String::new(),
        ..main.unwrap_or(Tree { prefix: String::new(), dir: top.clone(), ignored: &[] })
    };
    let from = below(&top, &tree.dir).unwrap_or_default();
    let walk = Walk { tree: &tree, vendor: join(from, rest).split('/').any(|element| element == "vendor"), start: "" };
    let named = pattern[..pattern.len() - rest.len()].trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    let found = if !matches!(named, "." | "..") && is_hidden(named) { Vec::new() } else { walk.packages(from) };
    let matching =
        found.iter().filter(|path| matches(&format!("./{rest}"), &join(".", below(path, from).unwrap_or_default())));
    let dirs = matching.map(|path| join(&tree.dir, path));
    dirs.filter(|dir| !matches!(below(dir, &resolver.source_root), Some("" | "builtin")))
        .map(|dir| resolver.path_of(&dir))
        .collect()
}

fn is_hidden(name: &str) -> bool {
    name.starts_with(['.', '_']) || name == "testdata"
}

/// Whether `path`, or one below it, can start with `start`.
fn may_lead_to(path: &str, start: &str) -> bool {
    path.starts_with(start) || below(start, path).is_some()
}

struct Walk<'a> {
    tree: &'a Tree,
    /// Whether to look inside `vendor` folders.
    vendor: bool,
    /// Only paths that start like this are of interest.
    start: &'a str,
}

impl Walk<'_> {
    /// The paths of the folders with Go files from `rest` down, in the same module.
    fn packages(&self, rest: &str) -> Vec<String> {
        let path = join(&self.tree.prefix, rest);
        if !may_lead_to(&path, self.start) || self.is_ignored(rest) {
            return Vec::new();
        }
        let dir = join(&self.tree.dir, rest);
        let entry =
            |entry: fs::DirEntry| Some((entry.file_name().into_string().ok()?, entry.file_type().ok()?.is_dir()));
        let mut entries: Vec<_> = fs::read_dir(&dir).into_iter().flatten().flatten().filter_map(entry).collect();
        entries.sort();
        let has_go = entries.iter().any(|(name, is_dir)| !is_dir && name.ends_with(".go") && !is_hidden(name));
        let closed = !self.vendor && rest.rsplit('/').next() == Some("vendor") && !self.tree.dir.ends_with("/vendor");
        entries.retain(|(name, is_dir)| *is_dir && !closed && !is_hidden(name));
        let inner = entries.par_iter().filter(|(name, _)| {
            self.tree.dir.ends_with("/vendor") || !Path::new(&format!("{dir}/{name}/go.mod")).is_file()
        });
        let inner: Vec<_> = inner.map(|(name, _)| self.packages(&join(rest, name))).collect();
        has_go.then_some(path).into_iter().chain(inner.into_iter().flatten()).collect()
    }

    /// Whether an `ignore` line of `go.mod` covers the folder.
    fn is_ignored(&self, rest: &str) -> bool {
        self.tree.ignored.iter().map(|path| path.trim_matches('/')).any(|path| match path.strip_prefix("./") {
            Some(from_root) => below(rest, from_root).is_some(),
            None => format!("/{rest}/").contains(&format!("/{path}/")),
        })
    }
}

/// In a pattern, `...` stands for any text but a `vendor` folder that has more below it, and a final `/...` for none as
/// well.
fn matches(pattern: &str, path: &str) -> bool {
    let piece_matches = |(pattern, path): (&str, &str)| {
        let Some((first, rest)) = pattern.split_once("...") else { return pattern == path };
        let (middle, last) = rest.rsplit_once("...").unwrap_or(("", rest));
        let inner = path.strip_prefix(first).and_then(|path| path.strip_suffix(last));
        inner
            .and_then(|inner| middle.split("...").try_fold(inner, |rest, part| Some(rest.split_once(part)?.1)))
            .is_some()
    };
    let matches_exactly = |pattern: &str| {
        let [pattern, path] = [pattern, path].map(|text| format!("/{text}"));
        let [patterns, paths] = [&pattern, &path].map(|text| text.split("/vendor/"));
        patterns.clone().count() == paths.clone().count() && patterns.zip(paths).all(piece_matches)
    };
    matches_exactly(pattern) || pattern.strip_suffix("/...").is_some_and(matches_exactly)
}

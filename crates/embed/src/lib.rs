//! Finds the files that `//go:embed` patterns name, by Go's rules. No file is opened: the linker streams them.

mod glob;

use gallop_base::{Diagnostic, Pos};
use glob::Glob;
use std::collections::BTreeMap;
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    /// Relative to the package's directory, with slashes.
    pub name: String,
    pub path: PathBuf,
    pub size: u64,
}

/// The files that the patterns of one variable name in the package at `dir`, sorted by name, each once.
pub fn resolve<'a>(dir: &Path, patterns: impl IntoIterator<Item = (&'a [u8], Pos)>) -> Result<Vec<File>, Diagnostic> {
    let mut sizes = BTreeMap::new();
    for (pattern, pos) in patterns {
        let mut search = Search { dir, hidden_too: false, found: Vec::new() };
        let fail = |cause| Diagnostic::new(pos, format!("pattern {}: {cause}", String::from_utf8_lossy(pattern)));
        search.pattern(pattern).map_err(fail)?;
        sizes.extend(search.found);
    }
    Ok(sizes.into_iter().map(|(name, size)| File { path: dir.join(&name), name, size }).collect())
}

/// The entries of an `embed.FS`, in the order that its binary search needs: the files, and each folder above them,
/// whose name ends in a slash.
pub fn fs_entries(files: &[File]) -> Vec<(&str, Option<&File>)> {
    let mut entries = Vec::new();
    for file in files {
        entries.push((file.name.as_str(), Some(file)));
        entries.extend(file.name.match_indices('/').map(|(slash, _)| (&file.name[..=slash], None)));
    }
    entries.sort_by_key(|(name, _)| {
        let name = name.trim_end_matches('/');
        name.rsplit_once('/').unwrap_or((".", name))
    });
    entries.dedup_by_key(|entry| entry.0);
    entries
}

struct Search<'a> {
    dir: &'a Path,
    /// The pattern starts with `all:`.
    hidden_too: bool,
    found: Vec<(String, u64)>,
}

fn refuse<T>(message: impl Into<String>) -> io::Result<T> {
    Err(io::Error::other(message.into()))
}

fn child(parent: &str, name: &str) -> String {
    if parent.is_empty() { name.to_owned() } else { format!("{parent}/{name}") }
}

impl Search<'_> {
    fn pattern(&mut self, pattern: &[u8]) -> io::Result<()> {
        self.hidden_too = pattern.starts_with(b"all:");
        let element = |text| Glob::parse(text).filter(|_| !matches!(text, "" | "." | ".."));
        let text = str::from_utf8(pattern.strip_prefix(b"all:").unwrap_or(pattern)).ok();
        let Some(globs) = text.and_then(|text| text.split('/').map(element).collect::<Option<Vec<_>>>()) else {
            return refuse("invalid pattern syntax");
        };
        let mut matches = vec![String::new()];
        for glob in globs {
            let in_parent = |parent: &String| {
                let names = glob.literal().map_or_else(|| self.names_in(parent).unwrap_or_default(), |name| vec![name]);
                Vec::from_iter(names.iter().filter(|name| glob.matches(name)).map(|name| child(parent, name)))
            };
            matches = matches.iter().flat_map(in_parent).collect();
        }
        for name in matches {
            if let Ok(metadata) = fs::symlink_metadata(self.dir.join(&name)) {
                self.add_match(name, &metadata)?;
            }
        }
        if self.found.is_empty() { refuse("no matching files found") } else { Ok(()) }
    }

    fn names_in(&self, folder: &str) -> io::Result<Vec<String>> {
        let names = fs::read_dir(self.dir.join(folder))?.map(|entry| Ok(entry?.file_name().to_string_lossy().into()));
        let mut names = names.collect::<io::Result<Vec<String>>>()?;
        names.sort();
        Ok(names)
    }

    fn starts_module(&self, folder: &str) -> bool {
        self.dir.join(folder).join("go.mod").exists()
    }

    fn add_match(&mut self, name: String, metadata: &Metadata) -> io::Result<()> {
        let what = if metadata.is_dir() { "directory" } else { "file" };
        let ends = std::iter::once(name.len()).chain(name.rmatch_indices('/').map(|(slash, _)| slash));
        for prefix in ends.map(|end| &name[..end]) {
            let (last, is_parent) = (prefix.rsplit('/').next().unwrap_or(prefix), prefix != name);
            let why = if self.starts_module(prefix) {
                "in different module".into()
            } else if is_parent && !fs::symlink_metadata(self.dir.join(prefix))?.is_dir() {
                format!("in non-directory {prefix}")
            } else if !is_valid_name(last) {
                format!("{} {last}", if is_parent { "in invalid directory" } else { "invalid name" })
            } else {
                continue;
            };
            return refuse(format!("cannot embed {what} {name}: {why}"));
        }
        let before = self.found.len();
        if metadata.is_file() {
            self.found.push((name, metadata.len()));
        } else if metadata.is_dir() {
            self.add_tree(&name)?;
            if self.found.len() == before {
                return refuse(format!("cannot embed directory {name}: contains no embeddable files"));
            }
        } else {
            return refuse(format!("cannot embed irregular file {name}"));
        }
        Ok(())
    }

    fn add_tree(&mut self, folder: &str) -> io::Result<()> {
        for last in self.names_in(folder)? {
            let (hidden, valid) = (last.starts_with(['.', '_']), is_valid_name(&last));
            if hidden && !(self.hidden_too && valid) {
                continue;
            }
            let name = child(folder, &last);
            match fs::symlink_metadata(self.dir.join(&name)) {
                Ok(metadata) if metadata.is_dir() => {
                    if valid && !self.starts_module(&name) {
                        self.add_tree(&name)?;
                    }
                }
                _ if !valid => return refuse(format!("cannot embed file {name}: invalid name {last}")),
                Ok(metadata) if !metadata.is_file() => {}
                metadata => self.found.push((name, metadata?.len())),
            }
        }
        Ok(())
    }
}

/// Whether a module may hold a file or folder of this name, on every system.
fn is_valid_name(name: &str) -> bool {
    let allowed = |c: char| c.is_alphabetic() || c.is_ascii_digit() || "!#$%&()+,-.=@[]^_{}~ ".contains(c);
    let stem = name.split('.').next().unwrap_or(name).to_ascii_uppercase();
    let is_device = matches!(
        stem.as_bytes(),
        b"CON" | b"PRN" | b"AUX" | b"NUL" | [b'C', b'O', b'M', b'1'..=b'9'] | [b'L', b'P', b'T', b'1'..=b'9']
    );
    name.chars().all(allowed) && !name.ends_with('.') && !is_device && !matches!(name, ".bzr" | ".hg" | ".git" | ".svn")
}

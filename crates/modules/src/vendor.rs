//! `vendor/modules.txt`: which module each vendored package belongs to, and whether that agrees with `go.mod`.

use crate::modfile::Id;
use crate::paths::{describe, join, short};
use crate::version::{GoVersion, Semver};
use crate::workspace::Workspace;
use rustc_hash::{FxHashMap, FxHashSet};
use std::{fs, io};

#[derive(Default)]
pub struct Vendor {
    pub dir: String,
    pub(crate) for_workspace: bool,
    pub(crate) entries: Vec<Entry>,
    /// For each package, an index into `entries`.
    packages: FxHashMap<String, usize>,
}

#[derive(Default)]
pub(crate) struct Entry {
    pub id: Id,
    pub go: String,
    replacement: Option<Id>,
    explicit: bool,
    has_packages: bool,
}

impl Vendor {
    /// A missing list is an empty one.
    pub fn read(dir: String) -> Result<Vendor, String> {
        let path = join(&dir, "modules.txt");
        let text = match fs::read_to_string(&path) {
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                String::new()
            }
            result => result.map_err(|error| format!("open {path}: {}", describe(&error)))?,
        };
        let mut vendor = Vendor { dir, ..Vendor::default() };
        for line in text.lines().map(str::trim) {
            let index = vendor.entries.len().wrapping_sub(1);
            if let Some(header) = line.strip_prefix("# ") {
                let id = |text: &str| {
                    let mut words = text.split_whitespace();
                    let path = words.next().unwrap_or_default();
                    Id::new(path, words.next().filter(|word| Semver::parse(word).is_some()).unwrap_or_default())
                };
                let replacement = header.split_once(" => ").map(|(_, new)| id(new));
                vendor.entries.push(Entry { id: id(header), replacement, ..Entry::default() });
            } else if let Some(notes) = line.strip_prefix("## ") {
                for note in notes.split(';').map(str::trim) {
                    match (vendor.entries.last_mut(), note.strip_prefix("go ")) {
                        (Some(entry), Some(go)) => entry.go = go.to_owned(),
                        (Some(entry), None) => entry.explicit |= note == "explicit",
                        (None, _) => vendor.for_workspace |= note == "workspace",
                    }
                }
            } else if let Some(entry) = vendor.entries.last_mut().filter(|_| !line.is_empty()) {
                entry.has_packages = true;
                vendor.packages.insert(line.to_owned(), index);
            }
        }
        Ok(vendor)
    }

    pub(crate) fn entry_of(&self, package: &str) -> Option<&Entry> {
        self.packages.get(package).map(|&index| &self.entries[index])
    }

    /// The language version of a listed package.
    pub fn go_version(&self, package: &str) -> Option<GoVersion> {
        self.entry_of(package).map(|entry| GoVersion::of_module(&entry.go))
    }

    /// Refuses a folder that was made from other requirements or replacements than today's.
    pub(crate) fn check(&self, workspace: &Workspace, dir: &str) -> Result<(), String> {
        let in_workspace = workspace.work.is_some();
        // Before Go 1.14, the list held only the modules that provide packages.
        let old = !in_workspace && workspace.mains[0].module.language() < GoVersion::language(14);
        let by_id: FxHashMap<_, _> = self.entries.iter().map(|entry| (&entry.id, entry)).collect();
        let used = || self.entries.iter().filter(|entry| entry.has_packages);
        let required = || workspace.mains.iter().flat_map(|main| &main.file.require).map(|required| &required.id);
        let mut problems = Vec::new();

        for id in required().filter(|id| !by_id.get(id).is_some_and(|entry| entry.explicit)) {
            let start = format!("{id}: is explicitly required in go.mod, but");
            if !old {
                problems.push(format!("{start} not marked as explicit in vendor/modules.txt"));
            } else if let Some(other) = used().find(|entry| entry.id.path == id.path && entry.id != *id) {
                problems.push(format!("{start} vendor/modules.txt indicates {}", other.id));
            }
        }
        let files = workspace.mains.iter().map(|main| main.file).chain(workspace.work.iter().map(|(_, work)| work));
        let mut seen = FxHashSet::default();
        for (id, _) in files.flat_map(|file| &file.replace).filter(|(id, _)| seen.insert(id)) {
            let Some((new, file)) = workspace.replacement(id) else { continue };
            let file = short(dir, file);
            match by_id.get(id).and_then(|entry| entry.replacement.as_ref()) {
                Some(listed) if listed == new => {}
                Some(listed) => problems.push(format!(
                    "{id}: is replaced by {new} in {file}, but marked as replaced by {listed} in vendor/modules.txt"
                )),
                None if old && !used().any(|entry| entry.id == *id) => {}
                None if id.version.is_empty() && workspace.main(&id.path).is_some() => {}
                None => problems
                    .push(format!("{id}: is replaced in {file}, but not marked as replaced in vendor/modules.txt")),
            }
        }
        let required: FxHashSet<_> = required().collect();
        let (any_go_mod, replacer, command) =
            if in_workspace { ("a go.mod", "the workspace", "work") } else { ("go.mod", "go.mod", "mod") };
        for Entry { id, .. } in used().filter(|entry| entry.explicit && !required.contains(&entry.id)) {
            problems.push(format!(
                "{id}: is marked as explicit in vendor/modules.txt, but not explicitly required in {any_go_mod}"
            ));
        }
        for Entry { id, replacement, .. } in &self.entries {
            if replacement.is_some() && workspace.replacement(id).is_none() {
                problems
                    .push(format!("{id}: is marked as replaced in vendor/modules.txt, but not replaced in {replacer}"));
            }
        }
        if problems.is_empty() {
            return Ok(());
        }
        Err(format!(
            "inconsistent vendoring in {}:\n\t{}\n\n\tTo ignore the vendor directory, use -mod=readonly or -mod=mod.\n\
             \tTo sync the vendor directory, run:\n\t\tgo {command} vendor",
            workspace.root,
            problems.join("\n\t")
        ))
    }
}

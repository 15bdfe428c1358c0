//! `go.sum` and `go.work.sum`: what each module's files, and each `go.mod`, must hash to.

use crate::modfile::Id;
use crate::paths::describe;
use crate::version::compare;
use base64::prelude::{BASE64_STANDARD, Engine};
use rustc_hash::FxHashMap;
use sha2::{Digest, Sha256};
use std::{fs, io};

/// What of a module is hashed, and downloaded, on its own.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Files,
    GoMod,
}

impl Part {
    fn suffix(self) -> &'static str {
        if self == Part::GoMod { "/go.mod" } else { "" }
    }
}

#[derive(Default)]
pub struct Sums {
    /// The file that new sums go to, then those of a workspace's modules.
    files: Vec<String>,
    /// By path and version with its suffix: each hash, with the index of its file.
    hashes: FxHashMap<(&'static str, &'static str), Vec<(&'static str, usize)>>,
}

impl Sums {
    pub fn read(files: Vec<String>) -> Result<Sums, String> {
        let mut hashes = FxHashMap::<_, Vec<_>>::default();
        for (index, file) in files.iter().enumerate() {
            for (number, line) in (1..).zip(read(file)?.leak().lines()) {
                match Vec::from_iter(line.split_ascii_whitespace())[..] {
                    [path, version, hash] if hash.starts_with("h1:") => {
                        hashes.entry((path, version)).or_default().push((hash, index));
                    }
                    [] | [_, _, _] => {}
                    ref words => {
                        let count = words.len();
                        return Err(format!("malformed go.sum:\n{file}:{number}: wrong number of fields {count}"));
                    }
                }
            }
        }
        Ok(Sums { files, hashes })
    }

    fn recorded(&self, id: &Id, part: Part) -> Vec<(&str, usize)> {
        let version = [&id.version, part.suffix()].concat();
        let hashes: &FxHashMap<(&str, &str), _> = &self.hashes;
        hashes.get(&(id.path.as_str(), version.as_str())).cloned().unwrap_or_default()
    }

    pub fn get(&self, id: &Id, part: Part) -> Option<&str> {
        self.recorded(id, part).first().map(|entry| entry.0)
    }

    /// Refuses a hash that is not the recorded one.
    pub fn check(&self, id: &Id, part: Part, hash: &str) -> Result<(), String> {
        for (recorded, index) in self.recorded(id, part) {
            if recorded != hash {
                let own = if self.files[0].ends_with("go.work.sum") { "go.work.sum" } else { "go.sum" };
                let (file, suffix) = (if index == 0 { own } else { &self.files[index] }, part.suffix());
                return Err(format!(
                    "verifying {id}{suffix}: checksum mismatch\n\tdownloaded: {hash}\n\t{file}:     {recorded}\n\n\
                     SECURITY ERROR\nThis download does NOT match an earlier download recorded in go.sum.\n\
                     The bits may have been replaced on the origin server, or an attacker may\n\
                     have intercepted the download attempt.\n\nFor more information, see 'go help module-auth'."
                ));
            } else if index == 0 {
                break;
            }
        }
        Ok(())
    }

    /// Adds lines, which the real `go` has verified, to the first file.
    pub fn add(&self, new: &[String]) -> Result<(), String> {
        let Some(file) = self.files.first().filter(|_| !new.is_empty()) else { return Ok(()) };
        let old = read(file)?;
        let mut lines: Vec<Vec<_>> = old
            .lines()
            .chain(new.iter().map(String::as_str))
            .map(|line| line.split_ascii_whitespace().collect())
            .collect();
        lines.retain(|words| words.len() == 3);
        lines.sort_by(|a, b| {
            let [version_a, version_b] = [a[1], b[1]].map(|version| version.trim_end_matches("/go.mod"));
            a[0].cmp(b[0]).then(compare(version_a, version_b)).then(a.cmp(b))
        });
        lines.dedup();
        let text: String = lines.iter().map(|words| words.join(" ") + "\n").collect();
        let temporary = format!("{file}.{}.tmp", std::process::id());
        let written = fs::write(&temporary, text).and_then(|()| fs::rename(&temporary, file));
        written.map_err(|error| {
            _ = fs::remove_file(&temporary);
            format!("updating {file}: {}", describe(&error))
        })
    }
}

pub fn line(id: &Id, part: Part, hash: &str) -> String {
    format!("{} {}{} {hash}", id.path, id.version, part.suffix())
}

fn read(file: &str) -> Result<String, String> {
    match fs::read_to_string(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        result => result.map_err(|error| format!("open {file}: {}", describe(&error))),
    }
}

/// The hash of a list of files, when the only one is this `go.mod`.
pub fn hash_go_mod(bytes: &[u8]) -> String {
    let list = format!("{:x}  go.mod\n", Sha256::digest(bytes));
    format!("h1:{}", BASE64_STANDARD.encode(Sha256::digest(list)))
}

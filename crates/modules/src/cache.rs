//! The module cache. It is only read here: the real `go` downloads what is missing, and verifies it.
//!
//! That `go` runs in a scratch module which holds just the sums that are known, so it can change none of the user's
//! files. Nothing is handed out whose hash differs from the recorded one.

use crate::modfile::Id;
use crate::paths::{self, describe, is_file};
use crate::sums::{self, Part, Sums, hash_go_mod};
use crate::{Error, ModuleConfig};
use parking_lot::Mutex;
use std::fs;
use std::process::{Command, Output};

/// What happens to a module that has no recorded sum.
#[derive(Clone, Copy, PartialEq)]
pub enum Unlisted {
    Refuse,
    /// The real `go` verifies it, and its sum is recorded.
    Record,
    /// There is no file of sums. It was verified when it was downloaded.
    Accept,
}

pub struct Cache {
    config: ModuleConfig,
    pub sums: Sums,
    unlisted: Unlisted,
    /// The lines for the sums that downloads have verified. Its lock also lets only one download run at a time.
    verified: Mutex<Vec<String>>,
}

pub enum Failure {
    NoSum,
    /// It spoils the imports that need this module.
    Unavailable(String),
    /// It ends the command.
    Stop(Error),
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Error {
        match failure {
            Failure::NoSum => Error::Fatal("missing go.sum entry".into()),
            Failure::Unavailable(message) => Error::Fatal(message),
            Failure::Stop(error) => error,
        }
    }
}

impl Cache {
    pub fn new(config: &ModuleConfig, sums: Sums, unlisted: Unlisted) -> Cache {
        Cache { config: config.clone(), sums, unlisted, verified: Mutex::default() }
    }

    pub fn dir(&self, id: &Id) -> String {
        paths::join(&self.config.cache, &escape(&id.to_string()))
    }

    /// The module's `mod`, `info`, `ziphash` or `partial` file.
    pub fn file(&self, id: &Id, extension: &str) -> String {
        let name = escape(&format!("cache/download/{}/@v/{}.{extension}", id.path, id.version));
        paths::join(&self.config.cache, &name)
    }

    /// The hash of a part that is all there, and for a `go.mod` its text.
    pub fn stored(&self, id: &Id, part: Part) -> Option<(String, Vec<u8>)> {
        if part == Part::GoMod {
            return fs::read(self.file(id, "mod")).ok().map(|bytes| (hash_go_mod(&bytes), bytes));
        }
        let hash = fs::read_to_string(self.file(id, "ziphash")).ok()?;
        let complete = fs::exists(self.dir(id)).ok()? && !is_file(&self.file(id, "partial"));
        (complete && hash.starts_with("h1:")).then(|| (hash.trim().to_owned(), Vec::new()))
    }

    /// Like `stored`, but downloads and checks it. If a download is needed, those of `others` that are missing too are
    /// fetched along with it, which is much faster than one by one.
    pub fn get(&self, id: &Id, part: Part, others: impl FnOnce() -> Vec<Id>) -> Result<(String, Vec<u8>), Failure> {
        let listed = self.sums.get(id, part).is_some();
        if !listed && self.unlisted == Unlisted::Refuse {
            return Err(Failure::NoSum);
        }
        paths::check("module", &id.path).map_err(Failure::Unavailable)?;
        let (hash, bytes) = match self.usable(id, part, &[]) {
            Some(stored) => stored,
            None => self.download(id, part, others())?,
        };
        self.sums.check(id, part, &hash).map_err(|message| Failure::Stop(Error::Fatal(message)))?;
        Ok((hash, bytes))
    }

    fn usable(&self, id: &Id, part: Part, verified: &[String]) -> Option<(String, Vec<u8>)> {
        let trusted = |hash: &str| {
            self.unlisted == Unlisted::Accept
                || self.sums.get(id, part).is_some()
                || verified.contains(&sums::line(id, part, hash))
        };
        self.stored(id, part).filter(|(hash, _)| trusted(hash))
    }

    fn download(&self, id: &Id, part: Part, mut batch: Vec<Id>) -> Result<(String, Vec<u8>), Failure> {
        let mut verified = self.verified.lock();
        if let Some(stored) = self.usable(id, part, &verified) {
            return Ok(stored);
        }
        let allowed = |other: &Id| self.unlisted == Unlisted::Accept || self.sums.get(other, part).is_some();
        batch.retain(|other| other != id && allowed(other) && self.stored(other, part).is_none());
        batch.push(id.clone());
        if part == Part::Files {
            let absent = batch.iter().filter(|id| self.stored(id, part).is_none());
            absent.for_each(|id| eprintln!("go: downloading {} {}", id.path, id.version));
        }
        let command: &[_] = if part == Part::Files { &["mod", "download"] } else { &["list", "-m", "-mod=mod"] };
        let mut output = self.go(command, &batch).map_err(Failure::Stop)?;
        if !output.status.success() && batch.len() > 1 {
            output = self.go(command, std::slice::from_ref(id)).map_err(Failure::Stop)?;
        }
        let Some((hash, bytes)) = self.stored(id, part).filter(|_| output.status.success()) else {
            let text = String::from_utf8_lossy(&output.stderr);
            let text = text.trim().trim_start_matches("go: ").to_owned();
            return Err(match text {
                _ if text.contains("SECURITY ERROR") => Failure::Stop(Error::Fatal(text)),
                _ if text.contains(" requires go >= ") => Failure::Stop(Error::Unsupported(text)),
                _ if text.is_empty() => Failure::Unavailable(format!("{id}: go could not download it")),
                _ => Failure::Unavailable(text),
            });
        };
        if self.sums.get(id, part).is_none() {
            verified.push(sums::line(id, part, &hash));
        }
        Ok((hash, bytes))
    }

    /// Runs a command of the real `go` on some modules.
    pub fn go(&self, command: &[&str], ids: &[Id]) -> Result<Output, Error> {
        let no_go =
            || format!("{} is not in the module cache, and there is no go command to download it", ids[ids.len() - 1]);
        let go = self.config.go.as_ref().ok_or_else(no_go)?;
        let mut known = String::new();
        for (id, part) in ids.iter().flat_map(|id| [(id, Part::Files), (id, Part::GoMod)]) {
            known.extend(self.sums.get(id, part).map(|hash| sums::line(id, part, hash) + "\n"));
        }
        let run = || {
            let scratch = tempfile::tempdir()?;
            fs::write(scratch.path().join("go.mod"), "module download\ngo 1.21\n")?;
            fs::write(scratch.path().join("go.sum"), known)?;
            // An empty GOFLAGS would not override that of `go env -w`.
            let flags = if self.config.writable_cache { "-modcacherw" } else { "-modcacherw=false" };
            let settings =
                [("GOWORK", "off"), ("GOTOOLCHAIN", "local"), ("GOFLAGS", flags), ("GOMODCACHE", &self.config.cache)];
            Command::new(go)
                .args(command)
                .args(ids.iter().map(Id::to_string))
                .envs(settings)
                .current_dir(&scratch)
                .output()
        };
        Ok(run().map_err(|error| format!("running {}: {}", go.display(), describe(&error)))?)
    }

    /// Records the sums that were missing.
    pub fn save_sums(&self) -> Result<(), String> {
        self.sums.add(&self.verified.lock())
    }
}

/// File systems may ignore case, so the cache writes a capital as `!` and its small letter.
fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        escaped.extend(c.is_ascii_uppercase().then_some('!'));
        escaped.push(c.to_ascii_lowercase());
    }
    escaped
}

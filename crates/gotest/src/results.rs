//! The results of tests that passed, kept by `go`'s rules (`go help test`).
//!
//! A binary logs the variables and files that it looks at. That log is kept under the key of the binary and its arguments,
//! and the output under a key that adds what those variables and files held. Beyond `go`'s rules, the contents of an opened
//! file count, and not only its size and time.

use gallop_cache::{Cache, Hasher, Key};
use std::ffi::{OsStr, OsString};
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

const CACHEABLE: &str = "benchtime cpu failfast fullpath list outputdir parallel run short skip timeout v";
/// A file that changed more recently may have changed after the test read it.
const SETTLED: Duration = Duration::from_secs(2);

pub struct Results {
    cache: Cache,
    /// Has the arguments, and a value that `gallop clean -testcache` changes.
    hasher: Hasher,
}

/// The results of one binary.
pub struct Entry {
    cache: Cache,
    key: Key,
    dir: PathBuf,
    root: PathBuf,
}

fn epoch_key() -> Key {
    Hasher::new("test epoch").finish()
}

impl Results {
    /// `None` if one of the binary's arguments rules caching out.
    pub fn open(cache: Cache, args: &[OsString]) -> Option<Results> {
        let mut hasher = Hasher::new("test log");
        for arg in args {
            let (name, _) = arg.to_str()?.strip_prefix("-test.")?.split_once('=')?;
            CACHEABLE.split(' ').find(|cacheable| *cacheable == name)?;
            if name != "outputdir" {
                hasher.add(arg.as_bytes());
            }
        }
        hasher.add(cache.get(epoch_key()).unwrap_or_default());
        Some(Results { cache, hasher })
    }

    /// Puts all results out of reach by starting a new epoch.
    pub fn expire(cache: &Cache) -> io::Result<()> {
        cache.put(epoch_key(), &[format!("{:?}", SystemTime::now()).as_bytes()])
    }

    /// `binary` stands for all of the binary's inputs. It runs in `dir`, and only files below `root` count.
    pub fn entry(&self, binary: Key, dir: &Path, root: &Path) -> Entry {
        let key = self.hasher.clone().add(binary).add(dir.as_os_str().as_bytes()).finish();
        Entry { cache: self.cache.clone(), key, dir: dir.to_owned(), root: root.to_owned() }
    }
}

impl Entry {
    pub fn get(&self) -> Option<Vec<u8>> {
        self.cache.get(self.output_key(self.cache.get(self.key)?)?).map(<[u8]>::to_vec)
    }

    pub(crate) fn put(&self, log: &[u8], output: &[u8]) {
        if let Some(key) = self.output_key(log) {
            // A result that cannot be kept only costs time.
            _ = self.cache.put(key, &[output]).and_then(|()| self.cache.put(self.key, &[log]));
        }
    }

    fn output_key(&self, log: &[u8]) -> Option<Key> {
        let lines = log.strip_prefix(b"# test log\n").filter(|_| log.ends_with(b"\n"))?.split(|&byte| byte == b'\n');
        let (mut hasher, mut dir) = (Hasher::new("test output"), self.dir.clone());
        let mut seen = std::collections::HashSet::new();
        let root = self.root.canonicalize().ok()?;
        hasher.add(self.key);
        // The runtime reads GODEBUG without logging it.
        for line in lines.filter(|line| !line.is_empty()).chain([&b"getenv GODEBUG"[..]]) {
            let (operation, name) = line.split_at(line.iter().position(|&byte| byte == b' ')?);
            let name = OsStr::from_bytes(&name[1..]);
            let path = dir.join(name);
            if operation != b"chdir" && !seen.insert((operation, path.clone().into_os_string())) {
                continue;
            }
            let counts =
                || path.starts_with(&self.root) || path.canonicalize().is_ok_and(|path| path.starts_with(&root));
            hasher.add(line);
            match operation {
                b"getenv" => _ = hasher.add(format!("{:?}", std::env::var_os(name))),
                b"chdir" => {
                    add_status(&mut hasher, path.metadata());
                    dir = path;
                }
                b"stat" | b"open" if !counts() => {}
                b"stat" => {
                    [path.metadata(), path.symlink_metadata()].into_iter().for_each(|it| add_status(&mut hasher, it))
                }
                b"open" => add_opened(&mut hasher, &path)?,
                _ => return None,
            }
        }
        Some(hasher.finish())
    }
}

fn add_status(hasher: &mut Hasher, metadata: io::Result<Metadata>) {
    let status = metadata.map(|it| (it.size(), it.mode(), it.mtime(), it.mtime_nsec())).map_err(|error| error.kind());
    hasher.add(format!("{status:?}"));
}

fn add_opened(hasher: &mut Hasher, path: &Path) -> Option<()> {
    add_status(hasher, path.metadata());
    match path.metadata() {
        Ok(metadata) if metadata.is_dir() => {
            let mut entries: Vec<_> = fs::read_dir(path).ok()?.collect::<Result<_, _>>().ok()?;
            entries.sort_by_cached_key(fs::DirEntry::file_name);
            entries.iter().for_each(|entry| add_status(hasher.add(entry.file_name().as_bytes()), entry.metadata()));
        }
        Ok(metadata) if metadata.is_file() => {
            metadata.modified().ok()?.elapsed().ok().filter(|age| *age >= SETTLED)?;
            hasher.add_file(path).ok()?;
        }
        _ => {}
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_that_keeps_size_and_time_is_seen() {
        let (dir, cache) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let write = |text: &str| {
            fs::write(dir.path().join("input"), text).unwrap();
            fs::File::open(dir.path().join("input")).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        };
        let entry = Results::open(Cache::open(cache.path()), &[]).unwrap().entry(Key::of(b""), dir.path(), dir.path());
        write("one");
        entry.put(b"# test log\nopen input\n", b"passed");
        assert_eq!(entry.get().unwrap(), b"passed");
        write("two");
        assert_eq!(entry.get(), None);
    }
}

//! What earlier builds learned about source files, so that this one need not parse those that are the same.
//!
//! A file that is edited in place is known by the hash of its text. Any other is known by its stamp, and is not even
//! read unless something needs its declarations. The index is one cache entry for each main module and set of tags.

use crate::{Config, find_go_mod};
use gallop_base::{Digest, Name, SourceFile};
use gallop_cache::{Cache, Decoder, Encoder, Hasher, Key, Stamp};
use gallop_go_syntax::ast::{DebugSetting, File, Ident, Import, Linkname};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::path::Path;
use std::sync::OnceLock;
use std::{fs, io};

/// The most folders that the index keeps beside those that the last build to change it has read.
const SPARE_FOLDERS: usize = 5000;
/// Stands for a file that has no settled stamp, and is equal to none.
const NO_STAMP: &[u8] = &[];

#[derive(Default)]
pub struct Index {
    place: Option<(Cache, Key)>,
    /// Each folder's entry, most lately used first.
    stored: Vec<(&'static [u8], &'static [u8])>,
    folders: FxHashMap<&'static [u8], &'static [u8]>,
    /// The folders of this build, with a new entry if they have changed.
    read: Mutex<Vec<(String, Option<Vec<u8>>)>>,
    /// A hash of gallop's executable, if it can be read.
    pub gallop: Option<Key>,
}

/// What is known of one folder's files, by name.
#[derive(Default)]
pub struct Folder(Vec<(&'static [u8], &'static [u8])>);

/// A file as it was when it was last parsed.
pub struct Known {
    stamp: &'static [u8],
    size: usize,
    digest: Digest,
    pub selection: Selection,
    /// Empty unless it is a Go file that fits.
    header: &'static [u8],
}

/// What a file's build constraint says.
#[derive(Clone, Copy)]
pub struct Selection {
    pub fits: bool,
    pub fits_cgo: bool,
}

/// The state of a file in this build.
pub enum Found {
    /// Its stamp is that of what is known.
    Untouched(Known),
    Read {
        text: Vec<u8>,
        identity: Identity,
        known: Option<Known>,
    },
}

pub struct Identity {
    stamp: Option<Stamp>,
    size: usize,
    pub digest: Digest,
}

fn pairs(bytes: &'static [u8]) -> impl Iterator<Item = (&'static [u8], &'static [u8])> {
    let mut from = Decoder::new(bytes);
    std::iter::from_fn(move || (!from.bytes.is_empty()).then(|| (from.blob(), from.blob())))
}

fn encode_pairs<'a>(pairs: impl Iterator<Item = (&'a [u8], &'a [u8])>) -> Vec<u8> {
    let mut to = Encoder::default();
    pairs.flat_map(<[_; 2]>::from).for_each(|bytes| to.blob(bytes));
    to.bytes
}

impl Index {
    pub fn open(config: &Config) -> Index {
        let executable = Path::new("/proc/self/exe");
        let (Some(cache), None, Ok(gallop)) = (&config.cache, config.listing, executable.metadata()) else {
            return Index::default();
        };
        let mut hasher = Hasher::new("index");
        hasher.add(Stamp::of(&gallop).0).add(&config.goroot.dir).add(find_go_mod(&config.dir).unwrap_or_default());
        let key = hasher.add(format!("{:?}", (&config.tags, config.amd64_level, config.leak_profile))).finish();
        let entry = cache.get(key).and_then(<[u8]>::split_first_chunk);
        let hash_gallop = || Some(Hasher::new("gallop").add_file(executable).ok()?.finish());
        let stored = Vec::from_iter(entry.into_iter().flat_map(|entry| pairs(entry.1)));
        Index {
            place: Some((cache.clone(), key)),
            folders: stored.iter().copied().collect(),
            stored,
            read: Mutex::default(),
            gallop: entry.map(|entry| Key(*entry.0)).or_else(hash_gallop),
        }
    }

    pub fn folder(&self, dir: &str) -> Folder {
        Folder(self.folders.get(dir.as_bytes()).into_iter().flat_map(|entry| pairs(entry)).collect())
    }

    /// Takes note of a folder that has these files, in order. Each has a new record unless what is known stands.
    pub fn update(&self, dir: &str, folder: &Folder, files: &[(&str, Option<Vec<u8>>)]) {
        let records =
            files.iter().filter_map(|(name, new)| Some((name.as_bytes(), new.as_deref().or(folder.get(name))?)));
        let entry = files.iter().any(|file| file.1.is_some()).then(|| encode_pairs(records));
        self.read.lock().push((dir.to_owned(), entry));
    }

    /// Writes the index if it has changed. If that fails, the next build is no faster.
    pub fn save(&self) {
        let read = self.read.lock();
        let (Some((cache, key)), Some(gallop)) = (&self.place, self.gallop) else { return };
        if read.iter().any(|folder| folder.1.is_some()) {
            let current = FxHashMap::from_iter(read.iter().filter_map(|(dir, new)| {
                Some((dir.as_bytes(), new.as_deref().or(self.folders.get(dir.as_bytes()).copied())?))
            }));
            let others = self.stored.iter().copied().filter(|folder| !current.contains_key(folder.0));
            let folders = current.iter().map(|(&dir, &entry)| (dir, entry)).chain(others.take(SPARE_FOLDERS));
            _ = cache.put(*key, &[&gallop.0, &encode_pairs(folders)]);
        }
    }
}

impl Folder {
    fn get(&self, name: &str) -> Option<&'static [u8]> {
        Some(self.0[self.0.binary_search_by_key(&name.as_bytes(), |file| file.0).ok()?].1)
    }

    /// Looks at the file of this name, which is at `path`.
    pub fn find(&self, name: &str, path: &str, editable: bool) -> io::Result<Found> {
        let known = self.get(name).map(Known::decode);
        let is_untouched = |known: &Known| fs::metadata(path).is_ok_and(|file| Stamp::of(&file).0 == known.stamp);
        let known = match known {
            Some(known) if !editable && is_untouched(&known) => return Ok(Found::Untouched(known)),
            known => known,
        };
        let (text, stamp) = read(path)?;
        let identity = Identity { stamp: stamp.filter(|_| !editable), size: text.len(), digest: Key::of(&text).0 };
        Ok(Found::Read { known: known.filter(|known| known.digest == identity.digest), text, identity })
    }
}

/// A file's text, and its stamp before that was read.
fn read(path: &str) -> io::Result<(Vec<u8>, Option<Stamp>)> {
    let file = fs::File::open(path)?;
    let metadata = file.metadata()?;
    let mut text = Vec::with_capacity(metadata.len() as usize + 1);
    // `File::read_to_end` would ask for the size and the offset again.
    io::Read::read_to_end(&mut io::Read::take(file, u64::MAX), &mut text)?;
    Ok((text, Stamp::settled(&metadata)))
}

impl Identity {
    /// The record of a file. `parsed` is the file if it is Go and fits, and then has no errors.
    pub fn record(&self, selection: Selection, parsed: Option<&File>) -> Vec<u8> {
        self.encode(selection, &parsed.map(encode_header).unwrap_or_default())
    }

    /// The record of a file whose text is known, if its stamp is not.
    pub fn renewed(&self, known: &Known) -> Option<Vec<u8>> {
        self.stamp.filter(|stamp| stamp.0 != known.stamp).map(|_| self.encode(known.selection, known.header))
    }

    fn encode(&self, selection: Selection, header: &[u8]) -> Vec<u8> {
        let mut to = Encoder::default();
        to.blob(self.stamp.as_ref().map_or(NO_STAMP, |stamp| &stamp.0));
        to.blob(&self.digest);
        [self.size as u64, selection.fits.into(), selection.fits_cgo.into()].into_iter().for_each(|n| to.number(n));
        to.blob(header);
        to.bytes
    }
}

impl Known {
    fn decode(record: &'static [u8]) -> Known {
        let mut from = Decoder::new(record);
        let (stamp, digest) = (from.blob(), from.blob().try_into().expect("a digest was written"));
        let [size, fits, fits_cgo] = [(); 3].map(|()| from.number());
        let selection = Selection { fits: fits != 0, fits_cgo: fits_cgo != 0 };
        Known { stamp, digest, size: size as usize, selection, header: from.blob() }
    }

    /// The file, with its declarations left for later. Without `text` it is read later too, and must be the same then.
    pub fn file(&self, path: &str, text: Option<Vec<u8>>) -> io::Result<File> {
        let (digest, name) = (self.digest, Name::new(path));
        let read_later = move || {
            fs::read(name.as_str()).ok().filter(|text| Key::of(text).0 == digest).unwrap_or_else(|| {
                eprintln!("gallop: {name} changed during the build");
                std::process::exit(1)
            })
        };
        let source = match text {
            Some(text) => SourceFile::new(path, text)?,
            None => SourceFile::unread(path, self.size, read_later)?,
        };
        source.digest(|| digest);
        Ok(decode_header(self.header, source))
    }
}

/// Whether a file's header says all that is needed until its declarations are. A line directive among the imports
/// would change their positions.
pub fn can_defer(file: &File) -> bool {
    let end = file.imports.last().map_or(file.package.pos, |import| import.path_pos);
    let header = &file.source.text()[..file.source.offset(end) as usize];
    ["//line ", "/*line "].iter().all(|mark| memchr::memmem::find(header, mark.as_bytes()).is_none())
}

fn encode_header(file: &File) -> Vec<u8> {
    let mut to = Encoder::default();
    let put = |to: &mut Encoder, name: Option<Name>, pos| {
        to.blob(name.unwrap_or_default().as_bytes());
        to.number(file.source.offset(pos).into());
    };
    let counts = [file.imports.len(), file.linknames.len(), file.privileged.len(), file.debug_settings.len()];
    counts.into_iter().for_each(|count| to.number(count as u64));
    to.number(file.go_version.map_or(0, |version| u64::from(version) + 1));
    put(&mut to, Some(file.package.name), file.package.pos);
    for import in file.imports {
        put(&mut to, import.name.map(|ident| ident.name), import.name.map_or(import.path_pos, |ident| ident.pos));
        put(&mut to, Some(import.path), import.path_pos);
    }
    for linkname in file.linknames {
        [Some(linkname.local), linkname.target].into_iter().for_each(|name| put(&mut to, name, linkname.pos));
    }
    file.privileged.iter().for_each(|&(pos, message)| put(&mut to, Some(message), pos));
    file.debug_settings.iter().for_each(|setting| put(&mut to, Some(setting.text), setting.pos));
    to.bytes
}

fn decode_header(header: &'static [u8], source: &'static SourceFile) -> File {
    fn list<T>(count: u64, mut item: impl FnMut() -> T) -> &'static [T] {
        Vec::from_iter((0..count).map(|_| item())).leak()
    }
    let mut from = Decoder::new(header);
    let [imports, linknames, privileged, debug_settings, go_version] = [(); 5].map(|()| from.number());
    let mut get = || Ident { name: Name::from_bytes(from.blob()), pos: source.pos(from.number() as u32) };
    let present = |ident: Ident| (ident.name != Name::EMPTY).then_some(ident);
    File {
        source,
        go_version: go_version.checked_sub(1).map(|version| version as u32),
        package: get(),
        imports: list(imports, || {
            let (name, path) = (present(get()), get());
            Import { name, path: path.name, path_pos: path.pos }
        }),
        linknames: list(linknames, || {
            let (local, target) = (get(), present(get()));
            Linkname { local: local.name, target: target.map(|target| target.name), pos: local.pos }
        }),
        privileged: list(privileged, || {
            let Ident { name, pos } = get();
            (pos, name)
        }),
        debug_settings: list(debug_settings, || {
            let Ident { name, pos } = get();
            DebugSetting { text: name, pos }
        }),
        parsed: OnceLock::new(),
    }
}

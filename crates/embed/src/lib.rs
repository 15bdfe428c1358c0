//! Finds the files that `//go:embed` patterns name, by Go's rules. No file is opened: the linker streams them.

mod config;
mod glob;

pub use config::EmbedConfig;
use gallop_base::{Diagnostic, name};
use gallop_go_syntax::ast::{self, EmbedPattern};
use gallop_go_syntax::comments::comments;
use gallop_go_syntax::embed_patterns;
use glob::Glob;
use std::collections::BTreeMap;
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use unicode_general_category::{GeneralCategory as Category, get_general_category};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    /// Relative to the package's directory, with slashes.
    pub name: String,
    pub path: PathBuf,
    pub size: u64,
}

/// The files of each pattern of a package, sorted by name.
#[derive(Clone, Debug, Default)]
pub struct Embeds(pub BTreeMap<Vec<u8>, Vec<File>>);

impl Embeds {
    /// The files that any of `patterns` name, sorted by name, each once.
    pub fn select<'a>(&self, patterns: impl IntoIterator<Item = &'a [u8]>) -> Vec<File> {
        distinct(patterns.into_iter().filter_map(|pattern| self.0.get(pattern)).flatten().cloned().collect())
    }

    pub fn all(&self) -> Vec<File> {
        self.select(self.0.keys().map(Vec::as_slice))
    }
}

fn distinct(mut files: Vec<File>) -> Vec<File> {
    files.sort_by(|a, b| a.name.cmp(&b.name));
    files.dedup_by(|a, b| a.name == b.name);
    files
}

/// What gives patterns their meaning.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    /// The package's directory. `follow_symlinks` lets a pattern itself match a link to a file.
    Dir {
        dir: &'a Path,
        follow_symlinks: bool,
    },
    Config(&'a EmbedConfig),
}

/// Finds the files of a package's patterns, and stops at the first that is wrong.
pub fn resolve(source: Source, patterns: &[EmbedPattern]) -> Result<Embeds, Diagnostic> {
    let files = |pattern: &[u8]| match source {
        Source::Dir { dir, follow_symlinks } => {
            let mut search = Search { dir, follow_symlinks, hidden_too: false, found: Vec::new() };
            let shown = String::from_utf8_lossy(pattern);
            search.pattern(pattern).map_err(|cause| format!("pattern {shown}: {cause}"))?;
            Ok(search.found.into_iter().map(|(name, size)| File { path: dir.join(&name), name, size }).collect())
        }
        Source::Config(config) => config.files(&String::from_utf8_lossy(pattern)),
    };
    let entry = |EmbedPattern { pattern, pos }: &EmbedPattern| match files(pattern.as_bytes()) {
        Ok(files) => Ok((pattern.as_bytes().to_vec(), distinct(files))),
        Err(message) => Err(Diagnostic::new(*pos, message)),
    };
    patterns.iter().map(entry).collect::<Result<_, _>>().map(Embeds)
}

/// The patterns in the comments of `files`, sorted, each at its first place. As for `go`, a directive counts wherever
/// it stands in a file that imports `embed`; the compiler refuses those that are misplaced or malformed.
pub fn patterns(files: &[&'static ast::File]) -> Vec<EmbedPattern> {
    const MARK: &str = "//go:embed";
    let mut patterns = Vec::new();
    for file in files.iter().filter(|file| file.imports.iter().any(|import| import.path == name!("embed"))) {
        for comment in comments(file.source.text()) {
            let pos = file.source.pos((comment.start + MARK.len()) as u32);
            let args = str::from_utf8(&file.source.text()[comment]).ok().and_then(|text| text.strip_prefix(MARK));
            let args = args.filter(|args| args.starts_with(char::is_whitespace));
            patterns.extend(args.and_then(|args| embed_patterns(args, pos).ok()).into_iter().flatten());
        }
    }
    patterns.sort_by_key(|embed| embed.pattern.as_bytes());
    patterns.dedup_by_key(|embed| embed.pattern);
    patterns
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
    follow_symlinks: bool,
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
        let target = (self.follow_symlinks && metadata.is_symlink()).then(|| fs::metadata(self.dir.join(&name)));
        if let Some(file) = target.transpose()?.iter().chain([metadata]).find(|metadata| metadata.is_file()) {
            self.found.push((name, file.len()));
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
    use Category::{LowercaseLetter, ModifierLetter, OtherLetter, TitlecaseLetter, UppercaseLetter};
    let is_letter = |c| {
        matches!(
            get_general_category(c),
            UppercaseLetter | LowercaseLetter | TitlecaseLetter | ModifierLetter | OtherLetter
        )
    };
    let allowed = |c: char| is_letter(c) || c.is_ascii_digit() || "!#$%&()+,-.=@[]^_{}~ ".contains(c);
    let stem = name.split('.').next().unwrap_or(name).to_ascii_uppercase();
    let is_device = matches!(
        stem.as_bytes(),
        b"CON" | b"PRN" | b"AUX" | b"NUL" | [b'C', b'O', b'M', b'1'..=b'9'] | [b'L', b'P', b'T', b'1'..=b'9']
    );
    name.chars().all(allowed) && !name.ends_with('.') && !is_device && !matches!(name, ".bzr" | ".hg" | ".git" | ".svn")
}

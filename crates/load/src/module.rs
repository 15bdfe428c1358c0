//! Reads `go.mod` and `vendor/modules.txt`.

use crate::target::{GO_MINOR, minor_version};
use crate::{Goroot, error, join};
use gallop_base::{Diagnostic, Pos, SourceFile};
use gallop_go_syntax::unquote;
use rustc_hash::FxHashMap;
use std::path::Path;
use std::{fs, io};

/// The language version of a module that names none.
const DEFAULT_GO_VERSION: u32 = 16;

pub struct Module {
    pub path: String,
    pub dir: String,
    /// The `N` of `go 1.N`.
    pub go_version: u32,
    /// The modules in `vendor`.
    pub dependencies: Vec<Dependency>,
    /// For each vendored package, an index into `dependencies`.
    pub(crate) vendored: FxHashMap<String, usize>,
    pub(crate) required: Vec<&'static str>,
    pub(crate) ignored: Vec<&'static str>,
    pub(crate) godebug: Vec<(&'static str, Pos)>,
}

pub struct Dependency {
    pub go_version: u32,
}

impl Module {
    /// The module that holds `dir`, if there is one.
    pub(crate) fn around(dir: &str, goroot: &Goroot) -> Result<Option<Module>, Diagnostic> {
        let root = Path::new(dir).ancestors().find(|dir| dir.join("go.mod").is_file());
        root.and_then(Path::to_str).map(|root| Module::read(root, goroot)).transpose()
    }

    pub(crate) fn read(dir: &str, goroot: &Goroot) -> Result<Module, Diagnostic> {
        let path = join(dir, "go.mod");
        let source = fs::read_to_string(&path).and_then(|text| SourceFile::new(&path, text.into_bytes()));
        let source = source.map_err(|cause| error(format!("reading {path}: {cause}")))?;
        let mut module = Module {
            path: String::new(),
            dir: dir.to_owned(),
            go_version: DEFAULT_GO_VERSION,
            dependencies: Vec::new(),
            vendored: FxHashMap::default(),
            required: Vec::new(),
            ignored: Vec::new(),
            godebug: Vec::new(),
        };
        let (mut block, mut offset) = (None, 0);
        for line in str::from_utf8(source.text).unwrap_or_default().split_inclusive('\n') {
            let pos = source.pos(offset);
            offset += line.len() as u32;
            let words = words(line.trim_start_matches('\u{feff}')).map_err(|message| Diagnostic::new(pos, message))?;
            let result = match (block, words.as_slice()) {
                (_, []) | (None, [_, "(", ")"]) => Ok(()),
                (None, &[verb, "("]) => {
                    block = Some((verb, pos));
                    Ok(())
                }
                (Some(_), [")"]) => {
                    block = None;
                    Ok(())
                }
                (Some((verb, _)), args) => module.directive(verb, args, pos, goroot),
                (None, [verb, args @ ..]) => module.directive(verb, args, pos, goroot),
            };
            result.map_err(|message| Diagnostic::new(pos, message))?;
        }
        if let Some((_, pos)) = block {
            return Err(Diagnostic::new(pos, "syntax error (unterminated block)"));
        }
        if module.path.is_empty() {
            return Err(Diagnostic::new(source.pos(0), "missing module declaration"));
        }
        let path = join(dir, "vendor/modules.txt");
        match fs::read_to_string(&path) {
            Ok(text) => module.read_vendor_list(&text),
            Err(cause) if matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {}
            Err(cause) => return Err(error(format!("reading {path}: {cause}"))),
        }
        Ok(module)
    }

    fn directive(&mut self, verb: &str, args: &[&'static str], pos: Pos, goroot: &Goroot) -> Result<(), String> {
        match (verb, args) {
            ("module", [path]) => self.path = path.to_string(),
            ("go", [version]) => {
                let malformed = || format!("invalid go version '{version}': must match format 1.23.0");
                self.go_version = minor_version(version).ok_or_else(malformed)?;
                let patch = |version: &str| version.split('.').nth(2).and_then(|patch| patch.parse::<u32>().ok());
                if (self.go_version, patch(version)) > (GO_MINOR, patch(&goroot.version)) {
                    return Err(format!("go.mod requires go >= {version} (GOROOT holds {})", goroot.version));
                }
            }
            ("godebug", [setting]) => self.godebug.push((setting, pos)),
            ("require", [path, _]) => self.required.push(path),
            ("ignore", [path]) => self.ignored.push(path),
            ("toolchain" | "exclude" | "replace" | "retract" | "tool", _) => {}
            ("module" | "go" | "godebug" | "require" | "ignore", _) => {
                return Err(format!("malformed {verb} directive"));
            }
            _ => return Err(format!("unknown directive: {verb}")),
        }
        Ok(())
    }

    fn read_vendor_list(&mut self, text: &str) {
        for line in text.lines().map(str::trim) {
            if let Some(notes) = line.strip_prefix("## ") {
                let version = notes.split(';').find_map(|note| minor_version(note.trim().strip_prefix("go ")?));
                if let (Some(version), Some(dependency)) = (version, self.dependencies.last_mut()) {
                    dependency.go_version = version;
                }
            } else if let Some(header) = line.strip_prefix("# ") {
                let mut words = header.split(' ').map(str::to_owned);
                let (_, version) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
                if version != "=>" {
                    self.dependencies.push(Dependency { go_version: DEFAULT_GO_VERSION });
                }
            } else if let Some(index) = self.dependencies.len().checked_sub(1) {
                self.vendored.insert(line.to_owned(), index);
            }
        }
    }

    /// The vendored module that provides a package.
    pub fn dependency_of(&self, package: &str) -> Option<&Dependency> {
        self.vendored.get(package).map(|&index| &self.dependencies[index])
    }
}

/// Splits a line into words, strings and parentheses, up to any comment.
fn words(line: &'static str) -> Result<Vec<&'static str>, &'static str> {
    let mut words = Vec::new();
    let mut rest = line.trim_start();
    while let Some(first) = rest.chars().next().filter(|_| !rest.starts_with("//")) {
        let length = match first {
            '(' | ')' => 1,
            '"' | '`' => rest[1..].find(first).ok_or("unexpected newline in string")? + 2,
            _ => {
                let word = rest.split(|c: char| c.is_whitespace() || c == '(' || c == ')').next().unwrap_or(rest);
                word.find("//").unwrap_or(word.len())
            }
        };
        let word = &rest[..length];
        words.push(unquote(word.as_bytes()).and_then(|value| str::from_utf8(value.as_bytes()).ok()).unwrap_or(word));
        rest = rest[length..].trim_start();
    }
    Ok(words)
}

//! The meaning of `go.mod` and `go.work`.

use crate::paths::is_dir_path;
use crate::syntax::{Directive, directives};
use crate::version::{GoVersion, Semver, compare, major_of};
use std::fmt;

/// A module at a version. A main module, a replacement folder and a replaced path at all its versions have none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Id {
    pub path: String,
    pub version: String,
}

impl Id {
    pub fn new(path: &str, version: &str) -> Id {
        Id { path: path.to_owned(), version: version.to_owned() }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.path, if self.version.is_empty() { "" } else { "@" }, self.version)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Main,
    /// Only `module`, `go`, `require` and `ignore` count in it, and other lines may be anything.
    Dependency,
    Work,
}

#[derive(Default)]
pub struct ModFile {
    pub module: String,
    /// Empty if there is no such line.
    pub go: String,
    pub toolchain: String,
    /// Each `key=value`, with its line.
    pub godebug: Vec<(String, usize)>,
    pub require: Vec<Requirement>,
    pub exclude: Vec<Id>,
    pub replace: Vec<(Id, Id)>,
    /// Closed ranges of versions.
    pub retract: Vec<(String, String)>,
    pub tool: Vec<String>,
    pub ignore: Vec<String>,
    /// Each folder, with its line.
    pub uses: Vec<(String, usize)>,
    /// A version such as `v1.2` or `main`, which only a query can resolve.
    pub query: Option<Id>,
}

pub struct Requirement {
    pub id: Id,
    pub indirect: bool,
}

impl ModFile {
    /// Errors name the file as `name`, one to a line.
    pub fn parse(name: &str, bytes: &[u8], kind: Kind) -> Result<ModFile, String> {
        let text = String::from_utf8_lossy(bytes);
        let mut file = ModFile::default();
        let mut errors = Vec::new();
        for directive in directives(&text).map_err(|error| format!("{name}:{error}"))? {
            let Directive { verb, block, .. } = directive;
            let known = match verb {
                "go" => block.is_none(),
                "module" | "require" | "ignore" => kind != Kind::Work,
                _ if kind == Kind::Dependency => false,
                "toolchain" => block.is_none(),
                "godebug" | "replace" => true,
                "exclude" | "retract" | "tool" => kind == Kind::Main,
                _ => verb == "use" && kind == Kind::Work,
            };
            match block {
                _ if known => {
                    let error = file.add(&directive, kind).err();
                    errors.extend(error.map(|error| format!("{name}:{}", directive.error(&error))));
                }
                _ if kind == Kind::Dependency => {}
                Some(start) => errors.push(format!("{name}:{start}: unknown block type: {verb}")),
                None => errors.push(format!("{name}:{}", directive.error(&format!("unknown directive: {verb}")))),
            }
        }
        errors.dedup();
        if errors.is_empty() { Ok(file) } else { Err(errors.join("\n")) }
    }

    /// Whether it lists all that its packages need, so that the requirements of its requirements can be left unread.
    pub fn is_pruned(&self) -> bool {
        GoVersion::of_module(&self.go) >= GoVersion::language(17)
    }

    /// From Go 1.21 on, the `go` line binds the modules that use this one.
    pub fn required_go(&self) -> Option<GoVersion> {
        GoVersion::parse(&self.go).filter(|go| *go >= GoVersion::language(21))
    }

    pub fn retracts(&self, version: &str) -> bool {
        self.retract.iter().any(|(low, high)| compare(low, version).is_le() && compare(version, high).is_le())
    }

    fn add(&mut self, directive: &Directive, kind: Kind) -> Result<(), String> {
        let Directive { verb, line, comment, .. } = *directive;
        match (verb, directive.args.as_slice()) {
            ("module", _) if !self.module.is_empty() => return Err("repeated module statement".into()),
            ("go", _) if !self.go.is_empty() => return Err("repeated go statement".into()),
            ("toolchain", _) if !self.toolchain.is_empty() => return Err("repeated toolchain statement".into()),
            ("module", [path]) => self.module = string(path)?,
            ("go", [version]) => {
                let language = || {
                    let (major, rest) = version.trim_start_matches('v').split_once('.')?;
                    Some(format!("{major}.{}", rest.split(|c: char| !c.is_ascii_digit()).next()?))
                };
                let forms = [Some(version.to_string()), (kind == Kind::Dependency).then(language).flatten()];
                let valid = forms.into_iter().flatten().find(|form| GoVersion::parse(form).is_some());
                self.go = valid.ok_or_else(|| format!("invalid go version '{version}': must match format 1.23.0"))?;
            }
            ("toolchain", [name]) if matches!(*name, "default" | "go1") || name.starts_with("go1.") => {
                self.toolchain = name.to_string();
            }
            ("toolchain", [name]) => {
                return Err(format!("invalid toolchain version '{name}': must match format go1.23.0 or default"));
            }
            ("godebug", [setting]) if setting.contains('=') && !setting.contains(['"', '`', '\'']) => {
                self.godebug.push((setting.to_string(), line));
            }
            ("require", [path, version]) => {
                let indirect = comment == "indirect" || comment.starts_with("indirect; ");
                let id = self.id(verb, path, version, kind)?;
                self.require.push(Requirement { id, indirect });
            }
            ("exclude", [path, version]) => {
                let id = self.id(verb, path, version, kind)?;
                self.exclude.push(id);
            }
            ("replace", args) => self.add_replacement(args, kind)?,
            ("retract", [low @ high] | ["[", low, ",", high, "]"]) => self.retract.push((string(low)?, string(high)?)),
            ("tool", [path]) => self.tool.push(string(path)?),
            ("ignore", [path]) => self.ignore.push(string(path)?),
            ("use", [dir]) => self.uses.push((string(dir)?, line)),
            ("module", _) => return Err("usage: module module/path".into()),
            ("godebug", _) => return Err("usage: godebug key=value".into()),
            ("require" | "exclude", _) => return Err(format!("usage: {verb} module/path v1.2.3")),
            ("retract", _) => return Err("expected '[' or version".into()),
            ("use", _) => return Err("usage: use local/dir".into()),
            _ => return Err(format!("{verb} directive expects exactly one argument")),
        }
        Ok(())
    }

    fn add_replacement(&mut self, args: &[&str], kind: Kind) -> Result<(), String> {
        let mut sides = args.splitn(2, |word| *word == "=>");
        let (Some(old @ ([_] | [_, _])), Some(new @ ([_] | [_, _]))) = (sides.next(), sides.next()) else {
            return Err("usage: replace module/path [v1.2.3] => other/module v1.4\n\t \
                or replace module/path [v1.2.3] => ../local/directory"
                .into());
        };
        let old = match old {
            [path, version] => self.id("replace", path, version, kind)?,
            _ => Id::new(&string(old[0])?, ""),
        };
        let path = string(new[0])?;
        let new = match (new.get(1), is_dir_path(&path)) {
            (None, true) => Id::new(&path, ""),
            (Some(version), false) => self.id("replace", new[0], version, kind)?,
            (Some(_), true) => return Err(format!("replacement module directory path {path:?} cannot have version")),
            (None, false) if path.contains('@') => {
                return Err("replacement module must match format 'path version', not 'path@version'".into());
            }
            (None, false) => {
                return Err("replacement module without version must be directory path \
                    (rooted or starting with . or ..)"
                    .into());
            }
        };
        self.replace.push((old, new));
        Ok(())
    }

    fn id(&mut self, verb: &str, path: &str, version: &str, kind: Kind) -> Result<Id, String> {
        let id = Id { path: string(path)?, version: string(version)? };
        let invalid = |why: String| format!("{verb} {}: version {:?} invalid: {why}", id.path, id.version);
        match Semver::parse(&id.version).map(|parsed| (parsed.canonical(), parsed)) {
            Some((version, parsed)) if version == id.version || kind != Kind::Main => {
                if !parsed.fits(&id.path) {
                    let wanted = major_of(&id.path).unwrap_or("0 or v1");
                    return Err(invalid(format!("should be v{wanted}, not v{}", parsed.numbers[0])));
                }
                Ok(Id { path: id.path, version })
            }
            _ if kind == Kind::Main => Ok(self.query.insert(id).clone()),
            _ => Err(invalid("must be of the form v1.2.3".into())),
        }
    }
}

fn string(word: &str) -> Result<String, String> {
    if word.starts_with('"') {
        let value = gallop_go_syntax::unquote(word.as_bytes()).ok_or("invalid quoted string: invalid syntax")?;
        Ok(String::from_utf8_lossy(value.as_bytes()).into_owned())
    } else if word.contains(['"', '\'', '`']) {
        Err("invalid quoted string: unquoted string cannot contain quote".into())
    } else {
        Ok(word.to_owned())
    }
}

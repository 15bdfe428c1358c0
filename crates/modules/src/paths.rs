//! Slash-separated paths, of files and of packages, as text.

/// What is left of `path` below `parent`: empty if they are the same.
pub fn below<'a>(path: &'a str, parent: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(parent)?;
    if rest.is_empty() || parent.is_empty() || parent.ends_with('/') { Some(rest) } else { rest.strip_prefix('/') }
}

/// Joins two paths, either of which may be empty.
pub fn join(parent: &str, rest: &str) -> String {
    let slash = if parent.is_empty() || rest.is_empty() || parent.ends_with('/') { "" } else { "/" };
    [parent, slash, rest].concat()
}

/// The absolute form of `path`, as seen from `dir`, without `.` and `..`.
pub fn absolute(dir: &str, path: &str) -> String {
    let mut parts = Vec::new();
    for part in if path.starts_with('/') { "" } else { dir }.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    format!("/{}", parts.join("/"))
}

/// The way from one absolute path to another.
pub fn relative(dir: &str, path: &str) -> String {
    let (ups, rest) = prefixes(dir)
        .chain(["/"])
        .enumerate()
        .find_map(|(ups, top)| Some((ups, below(path, top)?)))
        .unwrap_or((0, path));
    let way = join(&vec![".."; ups].join("/"), rest);
    if way.is_empty() { ".".into() } else { way }
}

/// A path as messages show it: relative to `dir`, if that is shorter.
pub fn short(dir: &str, path: &str) -> String {
    Some(relative(dir, path)).filter(|way| way.len() < path.len()).unwrap_or_else(|| path.to_owned())
}

/// The path and those above it, longest first.
pub fn prefixes(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| Some(path.rsplit_once('/')?.0)).filter(|path| !path.is_empty())
}

pub fn is_relative(path: &str) -> bool {
    matches!(path.split('/').next(), Some("." | ".."))
}

/// Whether the path names a folder rather than a package or a module.
pub fn is_dir_path(path: &str) -> bool {
    is_relative(path) || path.starts_with('/')
}

/// Whether the path could be the standard library's: its first element has no dot.
pub fn looks_standard(path: &str) -> bool {
    !path.split('/').next().unwrap_or(path).contains('.')
}

pub fn is_file(path: &str) -> bool {
    std::path::Path::new(path).is_file()
}

pub fn has_go_files(dir: &str) -> bool {
    let is_go = |entry: std::fs::DirEntry| {
        entry.file_name().as_encoded_bytes().ends_with(b".go")
            && entry.file_type().is_ok_and(|kind| kind.is_file() || entry.path().is_file())
    };
    std::fs::read_dir(dir).is_ok_and(|entries| entries.flatten().any(is_go))
}

/// Checks the spelling of a path. `kind` is `import`, `module` or `tool`.
pub fn check(kind: &str, path: &str) -> Result<(), String> {
    let flaw = match path {
        "" => Some("empty string".into()),
        _ if path.starts_with('-') => Some("leading dash".into()),
        _ if path.contains("//") => Some("double slash".into()),
        _ if path.ends_with('/') => Some("trailing slash".into()),
        _ => path.split('/').find_map(element_flaw),
    };
    flaw.map_or(Ok(()), |flaw| Err(format!("malformed {kind} path {path:?}: {flaw}")))
}

fn element_flaw(element: &str) -> Option<String> {
    let stem = element.split('.').next().unwrap_or(element);
    let is_device = matches!(stem.len(), 3 | 4)
        && matches!(
            stem.to_ascii_uppercase().as_bytes(),
            b"CON" | b"PRN" | b"AUX" | b"NUL" | [b'C', b'O', b'M', b'1'..=b'9'] | [b'L', b'P', b'T', b'1'..=b'9']
        );
    Some(if element.is_empty() {
        "empty path element".into()
    } else if element.bytes().all(|byte| byte == b'.') {
        format!("invalid path element {element:?}")
    } else if element.ends_with('.') {
        "trailing dot in path element".into()
    } else if let Some(c) = element.chars().find(|&c| !c.is_ascii_alphanumeric() && !"-._~+".contains(c)) {
        format!("invalid char {c:?}")
    } else if is_device {
        format!("{stem:?} disallowed as path element component on Windows")
    } else {
        let (_, tail) = stem.rsplit_once('~')?;
        let is_short_name = !tail.is_empty() && tail.bytes().all(|byte| byte.is_ascii_digit());
        is_short_name.then(|| "trailing tilde and digits in path element".into())?
    })
}

/// An error of the system, worded as Go words it.
pub fn describe(error: &std::io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or(&text).to_lowercase()
}

//! The field `Doc`: the first sentence of a package's comment, as plain text on one line.

use gallop_go_syntax::ast::File;
use gallop_go_syntax::comments::doc_comment;
use gallop_load::Goroot;
use std::path::Path;

/// The first of the files, by name, that has a synopsis gives it.
pub fn of_package(mut files: Vec<&File>, goroot: &Goroot) -> String {
    files.sort_by_key(|file| file.source.path.as_bytes());
    let of_file = |file: &File| {
        let before_name = &file.source.text()[..file.source.offset(file.package.pos) as usize];
        let comment = doc_comment(before_name.trim_ascii_end().strip_suffix(b"package")?)?;
        Some(synopsis(&comment, goroot)).filter(|text| !text.is_empty())
    };
    files.into_iter().find_map(of_file).unwrap_or_default()
}

fn synopsis(comment: &str, goroot: &Goroot) -> String {
    let sentence = first_sentence(comment);
    if ["copyright", "all rights", "author"].iter().any(|prefix| sentence.to_lowercase().starts_with(prefix)) {
        return String::new();
    }
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let margin = sentence.lines().filter(|line| !line.is_empty()).map(indent).min();
    let paragraph: Vec<_> =
        sentence.lines().take_while(|line| !line.is_empty() && Some(indent(line)) == margin).collect();
    if matches!(paragraph[..], [heading] if heading.trim_start().starts_with("# ")) {
        return String::new();
    }
    let text = Vec::from_iter(paragraph.iter().flat_map(|line| line.split_whitespace())).join(" ");
    without_links(&text, goroot).replace("``", "“").replace("''", "”")
}

/// Up to a full stop before a space, unless that follows an initial.
fn first_sentence(text: &str) -> &str {
    let mut recent = [' '; 3];
    for (at, c) in text.char_indices() {
        let [before, letter, stop] = recent;
        let is_initial = letter.is_uppercase() && !before.is_uppercase();
        if matches!(stop, '。' | '．') || stop == '.' && matches!(c, ' ' | '\t' | '\n') && !is_initial {
            return &text[..at];
        }
        recent = [letter, stop, c];
    }
    text
}

/// Drops the brackets of links to other packages, such as `[io.Reader]`.
fn without_links(text: &str, goroot: &Goroot) -> String {
    let is_edge = |c: Option<char>| c.is_none_or(|c| !c.is_alphanumeric() && !"$+<=>^`|~".contains(c));
    let is_link = |inner: &str| {
        let mut package = inner.strip_prefix('*').unwrap_or(inner);
        for _ in 0..2 {
            let is_name = |name: &str| {
                name.starts_with(char::is_uppercase) && name.chars().all(gallop_go_syntax::is_identifier_part)
            };
            package = package.rsplit_once('.').filter(|(_, name)| is_name(name)).map_or(package, |(rest, _)| rest);
        }
        let is_element = |element: &str| {
            !element.is_empty()
                && !element.starts_with('.')
                && !element.ends_with('.')
                && element.chars().all(|c| c.is_ascii_alphanumeric() || "-._~+".contains(c))
        };
        let is_standard = || {
            let entries = Path::new(&goroot.dir).join("src").join(package).read_dir().into_iter().flatten().flatten();
            package != "builtin"
                && entries.into_iter().any(|entry| entry.path().extension().is_some_and(|extension| extension == "go"))
        };
        package.split('/').all(is_element) && (package.contains('/') || is_standard())
    };
    let mut result = String::new();
    let mut rest = text;
    while let Some((head, after)) = rest.split_once(']') {
        match head.rsplit_once('[') {
            Some((before, inner))
                if is_edge(before.chars().next_back()) && is_edge(after.chars().next()) && is_link(inner) =>
            {
                result.extend([before, inner]);
            }
            _ => result.extend([head, "]"]),
        }
        rest = after;
    }
    result + rest
}

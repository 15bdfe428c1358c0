//! The flags in `#cgo` lines, which `go list` shows even for files that it leaves out because cgo is off.

use gallop_go_syntax::ast::File;
use gallop_go_syntax::comments::doc_comment;
use gallop_go_syntax::constraint::Constraint;
use gallop_load::{Config, Package, has_tag};
use gallop_modules::paths::absolute;

/// The arguments of the lines for this target whose last word before the colon is `verb`.
pub fn flags(package: &Package, verb: &str, config: &Config) -> Vec<String> {
    let holds = |condition: &str| {
        let is_set = |tag: &str| has_tag(tag, config);
        condition.split(',').all(|term| Constraint::parse(term).is_ok_and(|term| term.holds(&is_set)))
    };
    let arguments = |line: &str| {
        let (head, text) = line.trim().strip_prefix("#cgo")?.strip_prefix([' ', '\t'])?.split_once(':')?;
        let mut conditions: Vec<_> = head.split_whitespace().collect();
        let applies = conditions.pop()? == verb && (conditions.is_empty() || conditions.into_iter().any(holds));
        applies.then(|| words(text))
    };
    let preambles: String = package.unbuilt.cgo_files.iter().flat_map(|file| preambles(file)).collect();
    let mut flags: Vec<String> = Vec::new();
    for flag in preambles.lines().filter_map(arguments).flatten() {
        let flag = flag.replace("${SRCDIR}", &package.dir);
        let follows_option = flags.last().is_some_and(|last| last == "-I" || last == "-L");
        let has_path = flag.len() > 2 && (flag.starts_with("-I") || flag.starts_with("-L"));
        let (option, path) = flag.split_at(if has_path && !follows_option { 2 } else { 0 });
        let is_relative = (has_path || follows_option) && !path.starts_with('/') && verb != "pkg-config";
        flags.push(if is_relative { option.to_owned() + &absolute(&package.dir, path) } else { flag });
    }
    flags
}

/// The comments before the file's imports of `C`.
fn preambles(file: &'static File) -> impl Iterator<Item = String> {
    file.imports.iter().filter(|import| import.path.as_str() == "C").filter_map(|import| {
        let before = &file.source.text()[..file.source.offset(import.path_pos) as usize];
        let keyword = before.trim_ascii_end();
        let keyword = keyword.strip_suffix(b"(").unwrap_or(keyword).trim_ascii_end();
        doc_comment(before).or_else(|| doc_comment(keyword.strip_suffix(b"import")?))
    })
}

/// Splits at spaces that are neither quoted nor escaped.
fn words(text: &str) -> Vec<String> {
    let (mut words, mut word, mut quote, mut chars) = (Vec::new(), None::<String>, None, text.chars());
    while let Some(c) = chars.next() {
        match c {
            '\\' => word.get_or_insert_default().extend(chars.next()),
            _ if quote == Some(c) => quote = None,
            '"' | '\'' if quote.is_none() => (quote, _) = (Some(c), word.get_or_insert_default()),
            _ if quote.is_none() && c.is_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(c),
        }
    }
    words.extend(word);
    words
}

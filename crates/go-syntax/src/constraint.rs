//! Build constraints: `//go:build` expressions, and the older `// +build` lines.

use std::iter::Peekable;

/// Go's limit on the number of terms in an expression.
const MAX_TERMS: usize = 1000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Constraint<'a> {
    Tag(&'a str),
    Not(Box<Constraint<'a>>),
    All(Vec<Constraint<'a>>),
    Any(Vec<Constraint<'a>>),
}

use Constraint::*;

fn is_tag_char(c: char) -> bool {
    crate::is_identifier_part(c) || c == '.'
}

impl<'a> Constraint<'a> {
    /// The constraint in the comments at the top of a Go or assembly file.
    pub fn of_file(text: &'a [u8]) -> Result<Constraint<'a>, String> {
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        let (mut expression, mut old_lines) = (None, Vec::new());
        // A `+build` line counts only if a blank line follows it, with nothing but line comments before that.
        let (mut old_count, mut only_line_comments, mut in_block) = (0, true, false);
        let mut rest = text;
        'lines: while !rest.is_empty() {
            let line;
            (line, rest) = rest.split_at(memchr::memchr(b'\n', rest).map_or(rest.len(), |at| at + 1));
            let mut line = line.trim_ascii();
            if line.is_empty() && only_line_comments {
                old_count = old_lines.len();
            } else if let Some(comment) = line.strip_prefix(b"//").filter(|_| !in_block) {
                if let Some(args) = arguments(comment, "go:build") {
                    if expression.replace(args).is_some() {
                        return Err("multiple //go:build comments".into());
                    }
                } else {
                    old_lines.extend(arguments(comment.trim_ascii_start(), "+build"));
                }
                continue;
            }
            while !line.is_empty() && (in_block || !line.starts_with(b"//")) {
                only_line_comments = false;
                let mark =
                    if in_block { memchr::memmem::find(line, b"*/") } else { line.starts_with(b"/*").then_some(0) };
                match mark {
                    Some(at) => (line, in_block) = (line[at + 2..].trim_ascii_start(), !in_block),
                    None if in_block => break,
                    None => break 'lines,
                }
            }
        }
        match expression {
            Some(text) => Constraint::parse(text).map_err(|error| format!("parsing //go:build line: {error}")),
            None => Ok(All(old_lines[..old_count].iter().map(|line| Constraint::parse_old(line)).collect())),
        }
    }

    /// Parses what follows `//go:build`.
    pub fn parse(text: &'a str) -> Result<Constraint<'a>, String> {
        let mut tokens = Vec::new();
        let mut rest = text.trim_start();
        while let Some(first) = rest.chars().next() {
            let length = match first {
                '(' | ')' | '!' => 1,
                _ if rest.starts_with("&&") || rest.starts_with("||") => 2,
                _ if is_tag_char(first) => rest.find(|c| !is_tag_char(c)).unwrap_or(rest.len()),
                _ => return Err(format!("invalid syntax at {first}")),
            };
            tokens.push(&rest[..length]);
            rest = rest[length..].trim_start();
        }
        if tokens.iter().filter(|token| !matches!(**token, "&&" | "||" | ")" | "!")).count() > MAX_TERMS {
            return Err("build expression too large".into());
        }
        let mut tokens = tokens.into_iter().peekable();
        let constraint = Constraint::parse_any(&mut tokens)?;
        tokens.next().map_or(Ok(constraint), |token| Err(format!("unexpected token {token}")))
    }

    fn parse_any(tokens: &mut Peekable<impl Iterator<Item = &'a str>>) -> Result<Constraint<'a>, String> {
        let (mut any, mut all) = (Vec::new(), Vec::new());
        loop {
            let negated = tokens.next_if_eq(&"!").is_some();
            let term = match tokens.next().ok_or("unexpected end of expression")? {
                "!" => return Err("double negation not allowed".into()),
                "(" => {
                    let inner = Constraint::parse_any(tokens)?;
                    tokens.next_if_eq(&")").ok_or("missing close paren")?;
                    inner
                }
                token @ ("&&" | "||" | ")") => return Err(format!("unexpected token {token}")),
                tag => Tag(tag),
            };
            all.push(if negated { Not(Box::new(term)) } else { term });
            if tokens.next_if_eq(&"&&").is_none() {
                any.push(All(std::mem::take(&mut all)));
                if tokens.next_if_eq(&"||").is_none() {
                    return Ok(Any(any));
                }
            }
        }
    }

    fn parse_old(line: &'a str) -> Constraint<'a> {
        let term = |term: &'a str| match term.strip_prefix('!') {
            Some(tag) if !tag.is_empty() && !tag.starts_with('!') => Not(Box::new(Tag(tag))),
            _ => Tag(term),
        };
        Any(line.split_whitespace().map(|option| All(option.split(',').map(term).collect())).collect())
    }

    pub fn holds(&self, is_set: &impl Fn(&str) -> bool) -> bool {
        match self {
            Tag(tag) => is_set(tag),
            Not(inner) => !inner.holds(is_set),
            All(terms) => terms.iter().all(|term| term.holds(is_set)),
            Any(terms) => terms.iter().any(|term| term.holds(is_set)),
        }
    }

    /// The `N` of the least `go1.N` that must be set for this to hold, judged by its structure alone.
    pub fn go_version(&self) -> Option<u32> {
        self.version_to_be(true)
    }

    fn version_to_be(&self, wanted: bool) -> Option<u32> {
        match self {
            Tag("go1") if wanted => Some(0),
            Tag(tag) => tag.strip_prefix("go1.").filter(|_| wanted)?.parse().ok(),
            Not(inner) => inner.version_to_be(!wanted),
            All(terms) | Any(terms) => {
                let versions = terms.iter().map(|term| term.version_to_be(wanted));
                if matches!(self, All(_)) == wanted { versions.max()? } else { versions.min()? }
            }
        }
    }
}

/// What follows `word` in a comment, if that is its first word.
fn arguments<'a>(comment: &'a [u8], word: &str) -> Option<&'a str> {
    let rest = comment.strip_prefix(word.as_bytes())?;
    str::from_utf8(rest).ok().filter(|_| rest.first().is_none_or(u8::is_ascii_whitespace))
}

//! Splits `go.mod` and `go.work` into directives. The lines of a block each get the block's verb.

pub struct Directive<'a> {
    pub verb: &'a str,
    /// Strings still have their quotes.
    pub args: Vec<&'a str>,
    pub line: usize,
    /// The line that opens the block around it.
    pub block: Option<usize>,
    /// What follows `//` on its line.
    pub comment: &'a str,
    indentation: &'a str,
}

impl Directive<'_> {
    pub fn error(&self, message: &str) -> String {
        error(self.line, self.indentation, message)
    }
}

/// An error starts with its line, and its column unless that is the first.
pub fn directives(text: &str) -> Result<Vec<Directive<'_>>, String> {
    let mut found = Vec::new();
    let mut block = None;
    let mut last = (1, "");
    for (line, source) in (1..).zip(text.split('\n')) {
        last = (line, source);
        let (mut args, comment) = words(source).map_err(|(at, message)| error(line, &source[..at], &message))?;
        let indentation = &source[..source.len() - source.trim_start().len()];
        match (block, args.as_slice()) {
            (_, []) | (None, [_, "(", ")"]) => {}
            (None, &[verb, "("]) => block = Some((verb, line)),
            (Some(_), [")"]) => block = None,
            (Some(_), [")", next, ..]) => {
                let end = source.find(next).unwrap_or_default() + next.len();
                return Err(error(line, &source[..end], "syntax error (expected newline after closing paren)"));
            }
            (Some((verb, start)), _) => {
                found.push(Directive { verb, args, line, block: Some(start), comment, indentation })
            }
            (None, _) => found.push(Directive { verb: args.remove(0), args, line, block: None, comment, indentation }),
        }
    }
    match block {
        Some((_, start)) => {
            Err(error(last.0, last.1, &format!("syntax error (unterminated block started at line {start})")))
        }
        None => Ok(found),
    }
}

fn error(line: usize, before: &str, message: &str) -> String {
    match before.chars().count() {
        0 => format!("{line}: {message}"),
        count => format!("{line}:{}: {message}", count + 1),
    }
}

/// The words, strings and punctuation of a line, and its comment; or an error with its offset.
fn words(line: &str) -> Result<(Vec<&str>, &str), (usize, String)> {
    let is_punctuation = |c: char| matches!(c, '(' | ')' | '[' | ']' | '{' | '}' | ',');
    let ends_word = |c: char| is_punctuation(c) || c.is_whitespace() || c.is_control() || c == '\u{feff}';
    let mut words = Vec::new();
    let mut rest = line;
    loop {
        rest = rest.trim_start_matches([' ', '\t', '\r']);
        let at = line.len() - rest.len();
        let length = match rest.chars().next() {
            None => return Ok((words, "")),
            Some('/') if rest.starts_with("//") => return Ok((words, rest[2..].trim())),
            Some(quote @ ('"' | '`')) => {
                let mut escaped = false;
                let closes = |c: char| {
                    let was_escaped = escaped;
                    escaped = !escaped && c == '\\' && quote == '"';
                    !was_escaped && c == quote
                };
                rest[1..].find(closes).ok_or_else(|| (line.len(), "unexpected newline in string".to_owned()))? + 2
            }
            Some(c) if is_punctuation(c) => 1,
            Some('\u{feff}') => return Err((at, r"unexpected input character '\ufeff' (a byte order mark)".into())),
            Some(c) if ends_word(c) => return Err((at, format!("unexpected input character {c:?}"))),
            Some(_) => {
                let word = rest.split(ends_word).next().unwrap_or(rest);
                let word = word.split("//").next().unwrap_or(word);
                if let Some(start) = word.find("/*") {
                    return Err((at + start, "mod files must use // comments (not /* */ comments)".into()));
                }
                word.len()
            }
        };
        words.push(&rest[..length]);
        rest = &rest[length..];
    }
}

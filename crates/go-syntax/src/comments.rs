//! Comments as Go's tools see them: one by one, in groups, and as plain text. The parser keeps none, so this reads the
//! source again, from any point between two tokens.

use std::ops::Range;

/// The place of each comment, without the newline that ends it.
pub fn comments(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let start = at + text.get(at..)?.iter().position(|byte| b"/\"'`".contains(byte))?;
            let find = |from: usize, mark: &[u8]| memchr::memmem::find(&text[from..], mark).map(|length| from + length);
            at = start + 1;
            match text[start..] {
                [b'/', b'/', ..] => at = find(start, b"\n").unwrap_or(text.len()),
                [b'/', b'*', ..] => at = find(start + 2, b"*/")? + 2,
                [b'/', ..] => continue,
                [b'`', ..] => at = find(at, b"`")? + 1,
                _ => {
                    while ![text[start], b'\n'].contains(text.get(at)?) {
                        at += if text[at] == b'\\' { 2 } else { 1 };
                    }
                    at += 1;
                }
            }
            if text[start] == b'/' {
                return Some(start..at);
            }
        }
    })
}

/// The number of line ends in a gap that holds only white space.
fn blank_lines(gap: &[u8]) -> Option<usize> {
    gap.trim_ascii().is_empty().then(|| gap.iter().filter(|&&byte| byte == b'\n').count())
}

/// The last run of comments with no token or empty line in it, and whether it follows a token on its line. Such a run
/// ends with that line.
fn last_run(text: &[u8]) -> Option<(Range<usize>, bool)> {
    comments(text).fold(None, |last: Option<(Range<usize>, bool)>, comment| {
        let gap = &text[last.as_ref().map_or(0, |last| last.0.end)..comment.start];
        match (last, blank_lines(gap)) {
            (Some((run, trails)), Some(lines)) if lines <= usize::from(!trails) => {
                Some((run.start..comment.end, trails))
            }
            _ => {
                let line = gap.rsplit(|&byte| byte == b'\n').next().unwrap_or(gap);
                Some((comment, !line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii().is_empty()))
            }
        }
    })
}

/// The text of the last group of comments.
pub fn last_group(text: &[u8]) -> Option<String> {
    Some(plain_text(&text[last_run(text)?.0]))
}

/// The text of the group that documents the token which comes after `before`.
pub fn doc_comment(before: &[u8]) -> Option<String> {
    let (run, trails) = last_run(before)?;
    (!trails && blank_lines(&before[run.end..]) == Some(1)).then(|| plain_text(&before[run]))
}

/// A group without its markers, directives, trailing spaces and spare empty lines. Each line ends in a newline.
fn plain_text(group: &[u8]) -> String {
    let (mut result, mut gap) = (String::new(), false);
    for comment in comments(group) {
        let comment = String::from_utf8_lossy(&group[comment]).replace('\r', "");
        let inner = match comment.strip_prefix("//") {
            Some(inner) if is_directive(inner) => continue,
            Some(inner) => inner.strip_prefix(' ').unwrap_or(inner),
            None => comment.get(2..comment.len() - 2).unwrap_or_default(),
        };
        for line in inner.split('\n').map(|line| line.trim_end_matches([' ', '\t'])) {
            if !line.is_empty() {
                result.extend([if gap { "\n" } else { "" }, line, "\n"]);
            }
            gap = line.is_empty() && !result.is_empty();
        }
    }
    result
}

fn is_directive(comment: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let has_tool =
        |(tool, rest): (&str, &str)| !tool.is_empty() && tool.chars().all(is_plain) && rest.starts_with(is_plain);
    ["line ", "extern ", "export "].iter().any(|word| comment.starts_with(word))
        || comment.split_once(':').is_some_and(has_tool)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn literals_hide_comments_and_gaps_split_groups() {
        let last = |text: &str| last_group(text.as_bytes());
        assert_eq!(last("// a\nf(\"//\\\"//\", '\"', `\n// b`, 1/2)").unwrap(), "a\n");
        assert_eq!(last("f() // a\r\n// b\r\n//\r\n//\r\n//go:x\r\n//  c ").unwrap(), "b\n\n c\n");
        assert_eq!(last("// a\n\n/* b\n*/ // c").unwrap(), " b\n\nc\n");
        assert_eq!(last("\"//"), None);
        assert_eq!(doc_comment(b"// a\n\n"), None);
        assert_eq!(doc_comment("\u{feff}// a\n".as_bytes()).unwrap(), "a\n");
    }
}

//! Compares the errors that a build prints with the `ERROR` comments of its source files.
//!
//! Lines and wording are judged apart. The lines are right if exactly the marked ones have errors. The wording is right
//! if, on each of them, every mark matches a message and every message matches a mark.

use super::Failure;
use anyhow::{Context, Result};
use regex_lite::{Captures, Regex};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

macro_rules! regex {
    ($pattern:literal) => {{
        static REGEX: LazyLock<Regex> = LazyLock::new(|| Regex::new($pattern).expect("the pattern is valid"));
        &*REGEX
    }};
}

/// The name of a file without its folder, and a line.
type Place = (String, usize);

/// The messages of a build. One that names no file is at line 0.
pub struct Errors(BTreeMap<Place, Vec<String>>);

impl Errors {
    pub fn parse(output: &[u8]) -> Errors {
        let mut errors = BTreeMap::<Place, Vec<String>>::new();
        let output = String::from_utf8_lossy(output);
        for error in regex!(r"(?m)^[^#\t\n].*(?:\n\t.*)*").find_iter(&output) {
            let error = regex!(r"^(?:go|gallop): |(?:[^\s:(]*/)?([^\s:/]+\.\w+:\d+)").replace_all(error.as_str(), "$1");
            let (place, message) = match regex!(r"(?s)^([^\s:]+):(\d+)(?::\d+)?: (.*)").captures(&error) {
                Some(parts) => ((parts[1].into(), parts[2].parse().unwrap_or(0)), parts[3].into()),
                None => (Place::default(), error.to_string()),
            };
            errors.entry(place).or_default().push(message);
        }
        Errors(errors)
    }
}

#[derive(Default)]
pub struct Marks(BTreeMap<Place, Vec<Regex>>);

/// Go's regular expressions take a brace that starts no count as itself.
fn compile(pattern: &str) -> Result<Regex> {
    let escape = |found: &Captures| if &found[0] == "{" { r"\{".into() } else { found[0].to_string() };
    Regex::new(&regex!(r"\\.|\{\d+(?:,\d*)?\}|\{").replace_all(pattern, escape)).with_context(|| pattern.to_string())
}

/// A mark may leave out the columns of the positions in a message.
fn fits(mark: &Regex, message: &str) -> bool {
    mark.is_match(message) || mark.is_match(&regex!(r"(\.\w+:\d+):\d+").replace_all(message, "$1"))
}

impl Marks {
    fn add(&mut self, file: &str, line: usize, pattern: &str) -> Result<()> {
        self.0.entry((file.into(), line)).or_default().push(compile(pattern)?);
        Ok(())
    }

    /// Reads the marks of `$GOROOT/test`: `// ERROR "pattern" "pattern"`, in which `LINE+1` is the next line's position.
    pub fn read_compilers(&mut self, file: &str, source: &str) -> Result<()> {
        for (text, line) in source.split('\n').zip(1usize..).filter(|(text, _)| !text.contains("////")) {
            let Some(mark) = regex!(r"// (?:GC_)?ERROR (.*)").captures(text) else { continue };
            let position = |found: &Captures| {
                let offset = found.get(1).map_or(0, |offset| offset.as_str().parse().unwrap_or(0));
                format!("{file}:{}", line.saturating_add_signed(offset))
            };
            for quoted in regex!(r#""([^"]*)""#).captures_iter(&mark[1]) {
                self.add(file, line, &regex!(r"LINE([+-]\d+)?").replace_all(&quoted[1], position))?;
            }
        }
        Ok(())
    }

    /// Reads the marks of the type checkers' test data: a comment `ERROR "text"` or `ERRORx "pattern"`, which is about the
    /// token before it.
    pub fn read_checkers(&mut self, file: &str, source: &str) -> Result<()> {
        let pieces = regex!(r#"//(.*)|/\*((?s:.*?))\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`[^`]*`|\w+|\S|\n"#);
        let (mut line, mut token_line) = (1, 1);
        for piece in pieces.captures_iter(source) {
            match piece.get(1).or(piece.get(2)).map(|comment| regex!(r"^ ERROR(x?) (.*)").captures(comment.as_str())) {
                Some(Some(mark)) => {
                    let text = gallop_go_syntax::unquote(mark[2].trim().as_bytes());
                    let text = text.with_context(|| format!("{file}:{line}: bad mark"))?.to_string();
                    self.add(file, token_line, &if mark[1].is_empty() { regex_lite::escape(&text) } else { text })?;
                }
                None if &piece[0] != "\n" => token_line = line,
                _ => {}
            }
            line += piece[0].matches('\n').count();
        }
        Ok(())
    }

    /// The marks that describe `errors`: those of these that fit, and the whole first line of any other message.
    pub fn fitted_to(&self, errors: &Errors) -> Result<Marks> {
        let mut fitted = Marks::default();
        for (place, messages) in &errors.0 {
            for message in messages {
                let mark = self.0.get(place).into_iter().flatten().find(|mark| fits(mark, message));
                let whole = regex_lite::escape(message.lines().next().unwrap_or_default());
                fitted.add(&place.0, place.1, mark.map_or(&whole, |mark| mark.as_str()))?;
            }
        }
        Ok(fitted)
    }

    pub fn are_of_errors(&self) -> bool {
        self.0.values().flatten().any(|mark| !mark.as_str().starts_with("warning: "))
    }

    pub fn judge(&self, errors: &Errors) -> Option<Failure> {
        let (mut lines, mut wording) = (Vec::new(), Vec::new());
        for place @ (file, line) in self.0.keys().chain(errors.0.keys()).collect::<BTreeSet<_>>() {
            let marks = self.0.get(place).map_or(&[][..], |marks| marks);
            let messages = errors.0.get(place).map_or(&[][..], |messages| messages);
            if !marks.iter().all(|mark| messages.iter().any(|message| fits(mark, message)))
                || !messages.iter().all(|message| marks.iter().any(|mark| fits(mark, message)))
            {
                let want: Vec<_> = marks.iter().map(Regex::as_str).collect();
                let list = if marks.is_empty() || messages.is_empty() { &mut lines } else { &mut wording };
                list.push(format!("{file}:{line}: want {want:?}, have {messages:?}"));
            }
        }
        let only_wording = lines.is_empty();
        lines.append(&mut wording);
        Some(Failure { summary: lines.first()?.clone(), output: lines.join("\n").into(), only_wording })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `None` if all is right, else whether the lines are.
    fn verdict(marks: &Marks, output: &str) -> Option<bool> {
        marks.judge(&Errors::parse(output.as_bytes())).map(|failure| failure.only_wording)
    }

    #[test]
    fn lines_and_wording_are_judged_apart() {
        let mut marks = Marks::default();
        marks.read_compilers("a.go", "x\nx // ERROR \"again\\s+LINE-1\" \"T{}\"\n//// ERROR \"off\"\n").unwrap();
        let right = "# p\np/a.go:2:1: again\n\t/tmp/p/a.go:1:1: first\np/a.go:2:5: bad T{}\n";
        assert_eq!(verdict(&marks, right), None);
        assert_eq!(verdict(&marks, "p/a.go:2:5: bad T{}\n"), Some(true));
        assert_eq!(verdict(&marks, &format!("{right}p/a.go:2:9: more\n")), Some(true));
        assert_eq!(verdict(&marks, &format!("{right}p/a.go:3:1: off\n")), Some(false));
        assert_eq!(verdict(&marks, &format!("{right}internal compiler error\n")), Some(false));
        assert_eq!(verdict(&marks, ""), Some(false));
    }

    #[test]
    fn a_checkers_mark_belongs_to_the_token_before_it() {
        let mut marks = Marks::default();
        let source = "x\n/* ERROR \"a.b\" */ y // ERRORx `c.d`\n// z /* ERROR \"off\" */\n`// ERROR \"off\"`";
        marks.read_checkers("a.go", source).unwrap();
        assert_eq!(verdict(&marks, "a.go:1:1: a.b\na.go:2:1: c-d\n"), None);
        assert_eq!(verdict(&marks, "a.go:1:1: a-b\na.go:2:1: c-d\n"), Some(true));
    }
}

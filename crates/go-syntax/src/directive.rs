//! Comments that speak to the compiler: `//line` and `//go:`.
//!
//! Those that apply to the next declaration wait in [`Directives::pending`]; the parser takes the ones that fit, and
//! reports the rest as misplaced.

use crate::ast::{DebugSetting, EmbedPattern, Linkname, Pragmas};
use crate::constraint::Constraint;
use crate::literal::unquote;
use gallop_base::{Diagnostic, LineDirective, Name, Pos, Position, SourceFile};
use std::ops::Range;

/// The greatest line or column that a directive may name.
const MAX_POSITION: u64 = 1 << 30;

pub enum Pending {
    Build { go_version: Option<u32> },
    Func(Pragmas),
    Embed(Vec<EmbedPattern>),
}

#[derive(Default)]
pub struct Directives {
    pub pending: Vec<(Pos, Pending)>,
    pub lines: Vec<LineDirective>,
    pub linknames: Vec<Linkname>,
    pub privileged: Vec<(Pos, Name)>,
    pub debug_settings: Vec<DebugSetting>,
}

impl Directives {
    /// Takes note of a whole comment whose text starts with `go:` or `line `.
    pub fn read(&mut self, source: &'static SourceFile, comment: Range<usize>, errors: &mut Vec<Diagnostic>) {
        let Ok(text) = str::from_utf8(&source.text()[comment.clone()]) else { return };
        let before = &source.text()[..comment.start];
        let starts_line = |before: &[u8]| before.ends_with(b"\n") || before.is_empty() || before == b"\xef\xbb\xbf";
        let pos = source.pos(comment.start as u32 + 2);
        let result = if let Some(text) = text.strip_prefix("/*line ") {
            self.line(source, &text[..text.len() - 2], pos.advance(5), comment.end)
        } else if let Some(text) = text.strip_prefix("//line ").filter(|_| starts_line(before)) {
            self.line(source, text.trim_end_matches('\r'), pos.advance(5), comment.end + 1)
        } else if text.starts_with("//go:") {
            let indent = before.iter().rev().take_while(|byte| b" \t\r".contains(byte)).count();
            match starts_line(&before[..before.len() - indent]) {
                true => self.go(text[2..].trim_end(), pos),
                false => Err(misplaced(pos, None)),
            }
        } else {
            Ok(())
        };
        errors.extend(result.err());
    }

    /// Reads `file:line` or `file:line:column`, which is the position of the byte at `offset`.
    fn line(&mut self, source: &SourceFile, text: &str, pos: Pos, offset: usize) -> Result<(), Diagnostic> {
        let is_number = |digits: &str| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
        let number = |head: &str, digits: &str, what: &str| match digits.parse::<u64>() {
            Ok(value @ 1..=MAX_POSITION) if is_number(digits) => Ok(value as u32),
            _ => Err(Diagnostic::new(pos.advance(head.len() as u32 + 1), format!("invalid {what} number: {digits}"))),
        };
        let Some((head, last)) = text.rsplit_once(':') else { return Ok(()) };
        let position = match head.rsplit_once(':').filter(|(_, line)| is_number(line) && is_number(last)) {
            Some((file, line)) => {
                let previous = self.lines.last().map_or(source.path, |line| line.position.file);
                let column = number(head, last, "column")?;
                let line = number(file, line, "line")?;
                Position { file: if file.is_empty() { previous } else { Name::new(file) }, line, column }
            }
            None => {
                let file = Name::new(if head.is_empty() { "??" } else { head });
                Position { file, line: number(head, last, "line")?, column: 0 }
            }
        };
        self.lines.push(LineDirective { offset: offset as u32, position });
        Ok(())
    }

    fn go(&mut self, text: &str, pos: Pos) -> Result<(), Diagnostic> {
        let (verb, args) = text.split_once([' ', '\t']).unwrap_or((text, ""));
        let args_pos = pos.advance(verb.len() as u32 + 1);
        let verb = &verb["go:".len()..];
        self.privileged.extend(privilege(verb, args).map(|message| (pos, Name::new(&message))));
        if let Some(usage) = cgo_usage(verb, args) {
            return Err(Diagnostic::new(pos, format!("usage: //go:{verb} {usage}")));
        }
        let pending = match verb {
            "build" => Pending::Build { go_version: Constraint::parse(args).ok().and_then(|c| c.go_version()) },
            "embed" => Pending::Embed(embed_patterns(args, args_pos).map_err(|message| Diagnostic::new(pos, message))?),
            "debug" => {
                self.debug_settings.push(DebugSetting { text: Name::new(args.trim()), pos });
                return Ok(());
            }
            "linkname" if !args.is_empty() => {
                let mut words = args.split_whitespace().map(Name::new);
                let (Some(local), target, None) = (words.next(), words.next(), words.next()) else {
                    return Err(Diagnostic::new(pos, "usage: //go:linkname localname [linkname]"));
                };
                self.linknames.push(Linkname { local, target, pos });
                return Ok(());
            }
            verb => match pragmas(verb) {
                Some(pragmas) => Pending::Func(pragmas),
                None => return Ok(()),
            },
        };
        self.pending.push((pos, pending));
        Ok(())
    }
}

pub fn misplaced(pos: Pos, directive: Option<&Pending>) -> Diagnostic {
    let what = if matches!(directive, Some(Pending::Embed(_))) { "go:embed" } else { "compiler" };
    Diagnostic::new(pos, format!("misplaced {what} directive"))
}

/// The error for a directive outside the standard library, if it is not for everyone.
fn privilege(verb: &str, args: &str) -> Option<String> {
    match verb {
        "systemstack" | "nowritebarrier" | "nowritebarrierrec" | "yeswritebarrierrec" => {
            Some(format!("//go:{verb} only allowed in runtime"))
        }
        "uintptrkeepalive" => Some(format!("//go:{verb} is only allowed in the standard library")),
        "cgo_import_dynamic" if cgo_form(args).len() >= 3 => {
            let library = args.split('"').nth(1)?;
            let looks_like_flag =
                library.starts_with(|c: char| c.is_ascii() && !c.is_alphanumeric() && !"._/".contains(c));
            looks_like_flag.then(|| format!("invalid library name {library:?} in {verb} directive"))
        }
        _ => verb
            .starts_with("cgo_")
            .then(|| format!("//{} only allowed in cgo-generated code", format!("go:{verb} {args}").trim_end())),
    }
}

/// A `w` for each word of a cgo directive's arguments, and a `q` for each quoted string.
fn cgo_form(args: &str) -> String {
    let piece = |(index, text): (usize, &str)| match index % 2 {
        0 => "w".repeat(text.split_whitespace().count()),
        _ => "q".into(),
    };
    // A quote that is never closed counts for nothing.
    args.split('"').enumerate().take(args.matches('"').count() / 2 * 2 + 1).map(piece).collect()
}

/// The arguments that a cgo directive takes, if `args` do not suit it.
fn cgo_usage(verb: &str, args: &str) -> Option<&'static str> {
    let (usage, forms): (_, &[&str]) = match verb {
        "cgo_export_static" | "cgo_export_dynamic" => ("local [remote]", &["w", "ww"]),
        "cgo_import_dynamic" => ("local [remote [\"library\"]]", &["w", "ww", "wwq"]),
        "cgo_import_static" => ("local", &["w"]),
        "cgo_dynamic_linker" => ("\"path\"", &["q"]),
        "cgo_ldflag" => ("\"arg\"", &["q"]),
        _ => return None,
    };
    (!forms.contains(&cgo_form(args).as_str())).then_some(usage)
}

fn pragmas(verb: &str) -> Option<Pragmas> {
    Some(match verb {
        "noescape" => Pragmas::NOESCAPE,
        "norace" => Pragmas::NORACE,
        "nosplit" => Pragmas::NOSPLIT | Pragmas::NOCHECKPTR,
        "noinline" => Pragmas::NOINLINE,
        "nocheckptr" => Pragmas::NOCHECKPTR,
        "systemstack" => Pragmas::SYSTEMSTACK,
        "nowritebarrier" => Pragmas::NOWRITEBARRIER,
        "nowritebarrierrec" => Pragmas::NOWRITEBARRIERREC | Pragmas::NOWRITEBARRIER,
        "yeswritebarrierrec" => Pragmas::YESWRITEBARRIERREC,
        "cgo_unsafe_args" => Pragmas::CGO_UNSAFE_ARGS | Pragmas::NOCHECKPTR,
        "uintptrkeepalive" => Pragmas::UINTPTR_KEEPALIVE,
        "uintptrescapes" => Pragmas::UINTPTR_ESCAPES | Pragmas::UINTPTR_KEEPALIVE,
        "registerparams" => Pragmas::REGISTER_PARAMS,
        _ => return None,
    })
}

/// Splits the patterns of `//go:embed`, each of which is a word or a string literal.
pub fn embed_patterns(args: &str, pos: Pos) -> Result<Vec<EmbedPattern>, String> {
    let mut patterns = Vec::new();
    let mut rest = args.trim_start();
    while !rest.is_empty() {
        let quote = rest.chars().next().filter(|c| matches!(c, '"' | '`'));
        let mut escaped = false;
        let mut closes = |c: char| match quote {
            Some('"') => {
                let was_escaped = std::mem::replace(&mut escaped, false);
                escaped = c == '\\' && !was_escaped;
                c == '"' && !was_escaped
            }
            _ => Some(c) == quote,
        };
        let length = match quote {
            Some(_) => rest[1..].find(&mut closes).map(|at| at + 2),
            None => rest.find(char::is_whitespace),
        };
        let (word, after) = rest.split_at(length.unwrap_or(rest.len()));
        let pattern = if quote.is_some() { unquote(word.as_bytes()) } else { Some(Name::new(word)) }
            .filter(|_| after.chars().next().is_none_or(char::is_whitespace))
            .ok_or_else(|| format!("invalid quoted string in //go:embed: {rest}"))?;
        patterns.push(EmbedPattern { pattern, pos: pos.advance((args.len() - rest.len()) as u32) });
        rest = after.trim_start();
    }
    if patterns.is_empty() { Err("usage: //go:embed pattern...".into()) } else { Ok(patterns) }
}

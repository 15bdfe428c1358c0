//! Parses a template by recursive descent, straight from its text, and binds its variables.

use super::functions::NAMES;
use super::{Base, Control, Flow, Node, Operand, Pipeline};
use gallop_go_syntax::{is_identifier_part, unquote};

const MAX_DEPTH: usize = 200;
const SPACE: [char; 4] = [' ', '\t', '\r', '\n'];

struct Parser<'t> {
    rest: &'t str,
    /// The variables in scope, with their slots.
    scope: Vec<(&'t str, usize)>,
    slots: usize,
    depth: usize,
    loops: usize,
}

/// What ends a list of nodes.
#[derive(PartialEq)]
enum Stop {
    Eof,
    End,
    /// The action is still open.
    Else,
}

pub fn template(text: &str) -> Result<Vec<Node>, String> {
    match (Parser { rest: text, scope: vec![("", 0)], slots: 1, depth: 0, loops: 0 }).nodes()? {
        (nodes, Stop::Eof) => Ok(nodes),
        _ => Err("{{end}} or {{else}} without a start".into()),
    }
}

impl<'t> Parser<'t> {
    fn eat(&mut self, mark: &str) -> bool {
        self.rest.strip_prefix(mark).map(|rest| self.rest = rest).is_some()
    }

    /// Skips spaces, and tells whether there were any.
    fn space(&mut self) -> bool {
        let before = self.rest;
        self.rest = before.trim_start_matches(SPACE);
        self.rest.len() < before.len()
    }

    fn word(&mut self) -> &'t str {
        let word;
        (word, self.rest) = self.rest.split_at(self.rest.find(|c| !is_identifier_part(c)).unwrap_or(self.rest.len()));
        word
    }

    fn unexpected<T>(&self) -> Result<T, String> {
        Err(format!("cannot read {:?}", String::from_iter(self.rest.chars().take(20))))
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T, String>) -> Result<T, String> {
        self.depth += 1;
        let result = if self.depth > MAX_DEPTH { Err("nested too deeply".into()) } else { parse(self) };
        self.depth -= 1;
        result
    }

    fn close(&mut self) -> Result<(), String> {
        if self.space() && self.eat("-}}") {
            self.space();
        } else if !self.eat("}}") {
            return self.unexpected();
        }
        Ok(())
    }

    fn nodes(&mut self) -> Result<(Vec<Node>, Stop), String> {
        let mut nodes = Vec::new();
        while let Some((text, action)) = self.rest.split_once("{{") {
            let trimmed = action.strip_prefix('-').and_then(|action| action.strip_prefix(SPACE));
            nodes.push(Node::Text(if trimmed.is_some() { text.trim_end_matches(SPACE) } else { text }.into()));
            self.rest = trimmed.unwrap_or(action);
            if self.eat("/*") {
                self.rest = self.rest.split_once("*/").ok_or("unclosed comment")?.1;
                self.close()?;
                continue;
            }
            self.space();
            let start = self.rest;
            nodes.push(match self.word() {
                "end" => return self.close().map(|()| (nodes, Stop::End)),
                "else" => return Ok((nodes, Stop::Else)),
                "if" => self.nested(|parser| parser.control(Control::If))?,
                "with" => self.nested(|parser| parser.control(Control::With))?,
                "range" => self.nested(|parser| parser.control(Control::Range))?,
                "break" if self.loops > 0 => self.close().map(|()| Node::Jump(Flow::Break))?,
                "continue" if self.loops > 0 => self.close().map(|()| Node::Jump(Flow::Continue))?,
                _ => {
                    self.rest = start;
                    let pipeline = self.pipeline(1)?;
                    self.close().map(|()| Node::Action(pipeline))?
                }
            });
        }
        nodes.push(Node::Text(self.rest.into()));
        Ok((nodes, Stop::Eof))
    }

    fn control(&mut self, kind: Control) -> Result<Node, String> {
        let (outer_scope, is_loop) = (self.scope.len(), usize::from(kind == Control::Range));
        let pipeline = self.pipeline(1 + is_loop)?;
        self.close()?;
        self.loops += is_loop;
        let (body, mut stop) = self.nodes()?;
        self.loops -= is_loop;
        let mut otherwise = Vec::new();
        if stop == Stop::Else {
            let start = self.rest;
            self.space();
            if matches!((kind, self.word()), (Control::If, "if") | (Control::With, "with")) {
                (otherwise, stop) = (vec![self.nested(|parser| parser.control(kind))?], Stop::End);
            } else {
                self.rest = start;
                self.close()?;
                (otherwise, stop) = self.nodes()?;
            }
        }
        self.scope.truncate(outer_scope);
        if stop == Stop::End {
            Ok(Node::Control { kind, pipeline, body, otherwise })
        } else {
            Err("missing {{end}}".into())
        }
    }

    fn slot(&self, name: &str) -> Result<usize, String> {
        let variable = self.scope.iter().rfind(|variable| variable.0 == name);
        variable.map(|variable| variable.1).ok_or_else(|| format!("undefined variable ${name}"))
    }

    /// Reads `$a, $b :=` or `$a =` if that comes next, and gives the names and whether they are new.
    fn targets(&mut self, most: usize) -> (Vec<&'t str>, bool) {
        let (start, mut names) = (self.rest, Vec::new());
        while names.len() < most && self.eat("$") {
            names.push(self.word());
            self.space();
            let declares = self.eat(":=");
            if declares || self.eat("=") {
                return (names, declares);
            } else if !self.eat(",") {
                break;
            }
            self.space();
        }
        self.rest = start;
        (Vec::new(), false)
    }

    fn pipeline(&mut self, most_targets: usize) -> Result<Pipeline, String> {
        self.space();
        let (names, declares) = self.targets(most_targets);
        let mut commands = vec![Vec::new()];
        self.space();
        loop {
            commands.last_mut().expect("there is always a command").push(self.operand()?);
            let (end, spaced) = (self.rest, self.space());
            if self.eat("|") {
                self.space();
                commands.push(Vec::new());
            } else if !spaced || ["}}", "-}}", ")"].iter().any(|mark| self.rest.starts_with(mark)) {
                self.rest = end;
                break;
            }
        }
        for name in names.iter().filter(|_| declares) {
            self.scope.push((name, self.slots));
            self.slots += 1;
        }
        Ok(Pipeline { targets: names.iter().map(|name| self.slot(name)).collect::<Result<_, _>>()?, commands })
    }

    fn at_field(&self) -> bool {
        self.rest
            .strip_prefix('.')
            .is_some_and(|rest| rest.starts_with(|c: char| is_identifier_part(c) && !c.is_ascii_digit()))
    }

    fn operand(&mut self) -> Result<Operand, String> {
        let base = if self.at_field() || self.eat(".") {
            Base::Dot
        } else if self.eat("$") {
            let name = self.word();
            Base::Variable(self.slot(name)?)
        } else if self.eat("(") {
            let pipeline = self.nested(|parser| parser.pipeline(1))?;
            self.space();
            if self.eat(")") { Base::Nested(pipeline) } else { return self.unexpected() }
        } else if self.rest.starts_with(['"', '`']) {
            self.string()?
        } else {
            self.atom()?
        };
        let mut fields = Vec::new();
        while self.at_field() && self.eat(".") {
            fields.push(self.word().to_owned());
        }
        Ok(Operand { base, fields })
    }

    fn string(&mut self) -> Result<Base, String> {
        let (bytes, mut end) = (self.rest.as_bytes(), 1);
        while *bytes.get(end).ok_or("unclosed string")? != bytes[0] {
            end += if bytes[end] == b'\\' && bytes[0] == b'"' { 2 } else { 1 };
        }
        let Some(text) = unquote(&bytes[..=end]).and_then(|text| str::from_utf8(text.as_bytes()).ok()) else {
            return self.unexpected();
        };
        self.rest = &self.rest[end + 1..];
        Ok(Base::Str(text.into()))
    }

    /// A decimal integer, a Boolean or a function.
    fn atom(&mut self) -> Result<Base, String> {
        let (start, negative, word) = (self.rest, self.eat("-"), self.word());
        let text = &start[..word.len() + usize::from(negative)];
        let number = text.parse().ok().filter(|_| word == "0" || !word.starts_with('0')).map(Base::Int);
        let function = || NAMES.iter().find(|name| **name == text).map(|name| Base::Function(name));
        number.or_else(|| text.parse().ok().map(Base::Bool)).or_else(function).map_or_else(
            || {
                self.rest = start;
                self.unexpected()
            },
            Ok,
        )
    }
}

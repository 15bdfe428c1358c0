//! Turns what a test binary prints under `-test.v=test2json` into the events of `go doc test2json`.
//!
//! The binary starts each line of its own with a mark, even in the middle of a line that a test left open. Once a mark has
//! been seen, lines without one are plain output, whatever they look like. A test's result is held back until the next
//! line of the binary's, since output after `--- FAIL` still belongs to that test.

use gallop_base::json_string;
use std::fmt::Write;
use std::time::{Instant, SystemTime};

pub const MARK: u8 = 0x16;
/// A line that is still open at this length is passed on in pieces.
const LONG_LINE: usize = 4096;
/// No event holds more output than this, so that readers can have a limit on lines.
const PIECE: usize = 1024;

/// The longest start of `bytes`, within `limit`, that does not end inside a character.
fn whole_characters(bytes: &[u8], limit: usize) -> usize {
    let starts_character = |&at: &usize| bytes.get(at).is_none_or(|byte| byte & 0xc0 != 0x80);
    (limit - 3..=limit).rfind(starts_character).unwrap_or(limit).min(bytes.len())
}

struct Verdict {
    action: String,
    test: String,
    seconds: Option<f64>,
}

enum Line<'a> {
    /// `=== RUN   TestName` and the like: the action, and the rest.
    Step(&'a str, &'a str),
    /// `--- PASS: TestName (0.00s)` and the like, with its depth of indentation.
    Verdict(usize, Verdict),
    /// `PASS` or `FAIL` for the whole binary.
    Summary,
    Text {
        depth: usize,
    },
}

fn classify(line: &str) -> Line<'_> {
    const STEPS: [&str; 9] = ["RUN", "PAUSE", "CONT", "NAME", "PASS", "FAIL", "SKIP", "ATTR", "ARTIFACTS"];
    let line = line.trim_end_matches(['\n', '\r']);
    if line == "PASS" || line == "FAIL" || line.starts_with("FAIL\t") {
        return Line::Summary;
    }
    let step = line.strip_prefix("=== ").map(|rest| rest.split_once(' ').unwrap_or((rest, "")));
    if let Some((action, rest)) = step.filter(|(action, _)| STEPS.contains(action)) {
        return Line::Step(action, rest.trim());
    }
    let bare = line.trim_start_matches("    ");
    let depth = (line.len() - bare.len()) / 4;
    match bare.strip_prefix("--- ").and_then(|rest| rest.split_once(": ")) {
        Some((action @ ("PASS" | "FAIL" | "SKIP" | "BENCH"), rest)) => {
            let (test, time) = rest.trim().split_once(" (").unwrap_or((rest.trim(), ""));
            let seconds = time.strip_suffix("s)").and_then(|time| time.parse().ok());
            Line::Verdict(depth, Verdict { action: action.to_lowercase(), test: test.to_owned(), seconds })
        }
        _ => Line::Text { depth },
    }
}

/// The events of one package. Each method returns whole lines of JSON.
pub struct Events {
    package: String,
    start: Instant,
    /// The start of a line.
    open: Vec<u8>,
    /// Part of the current line has been passed on.
    continued: bool,
    marked: bool,
    /// The test that output belongs to.
    test: String,
    /// Of a test and the subtests that it is nested in, outermost first.
    held: Vec<Verdict>,
    json: String,
}

impl Events {
    pub fn new(package: &str) -> Events {
        let (open, test, held, json) = Default::default();
        let (package, start) = (json_string(package.as_bytes()), Instant::now());
        let mut events = Events { package, start, open, continued: false, marked: false, test, held, json };
        events.emit("start", "");
        events
    }

    pub fn write(&mut self, bytes: &[u8]) -> String {
        for &byte in bytes {
            if byte == MARK {
                self.end_line();
            }
            self.open.push(byte);
            if byte == b'\n' {
                self.end_line();
            } else if self.open.len() > LONG_LINE {
                self.pass_on(whole_characters(&self.open, LONG_LINE));
            }
        }
        // A benchmark's name is printed before it runs, and its results later on the same line.
        if !self.continued && self.open.starts_with(b"Benchmark") && self.open.ends_with(b"\t") {
            self.pass_on(self.open.len());
        }
        std::mem::take(&mut self.json)
    }

    /// `action` is the package's result, and `failed_build` the package that kept its test from being built.
    pub fn finish(mut self, action: &str, failed_build: Option<&str>) -> String {
        self.pass_on(self.open.len());
        self.release(0);
        let mut fields = format!(",\"Elapsed\":{}", self.start.elapsed().as_millis() as f64 / 1e3);
        fields.extend(failed_build.map(|id| field("FailedBuild", id.as_bytes())));
        self.emit(action, &fields);
        self.json
    }

    fn pass_on(&mut self, length: usize) {
        let part: Vec<u8> = self.open.drain(..length).collect();
        self.output(part.strip_prefix(&[MARK]).unwrap_or(&part));
        self.continued = true;
    }

    fn end_line(&mut self) {
        let line = std::mem::take(&mut self.open);
        let (marked, line) = line.strip_prefix(&[MARK]).map_or((false, &line[..]), |rest| (true, rest));
        if std::mem::take(&mut self.continued) || line.is_empty() || self.marked && !marked {
            return self.output(line);
        }
        match classify(&String::from_utf8_lossy(line)) {
            Line::Summary => {
                self.marked = marked;
                self.release(0);
                self.output(line);
            }
            Line::Step(action, rest) => {
                self.marked = marked;
                self.release(0);
                self.step(action, rest, line);
            }
            Line::Verdict(depth, verdict) if depth <= self.held.len() => {
                self.marked = marked;
                self.release(depth);
                self.test.clone_from(&verdict.test);
                self.held.push(verdict);
                self.output(line);
            }
            Line::Text { depth } if (1..=self.held.len()).contains(&depth) => {
                self.test.clone_from(&self.held[depth - 1].test);
                self.output(line);
            }
            Line::Verdict(..) | Line::Text { .. } => self.output(line),
        }
    }

    fn step(&mut self, action: &str, rest: &str, line: &[u8]) {
        let names: &[&str] = match action {
            "ATTR" => &["Key", "Value"],
            "ARTIFACTS" => &["Path"],
            _ => &[],
        };
        let mut words = rest.splitn(1 + names.len(), ' ');
        self.test = words.next().unwrap_or_default().to_owned();
        let fields: String = names.iter().zip(words).map(|(name, word)| field(name, word.as_bytes())).collect();
        match action {
            "NAME" => {}
            "PAUSE" => {
                self.output(line);
                self.emit("pause", "");
            }
            _ => {
                self.emit(&action.to_lowercase(), &fields);
                self.output(line);
            }
        }
    }

    /// Emits the results that are nested `depth` deep or more.
    fn release(&mut self, depth: usize) {
        for Verdict { action, test, seconds } in self.held.split_off(depth).into_iter().rev() {
            self.test = test;
            self.emit(&action, &seconds.map(|seconds| format!(",\"Elapsed\":{seconds}")).unwrap_or_default());
        }
        self.test.clear();
    }

    fn output(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let (piece, rest) = bytes.split_at(whole_characters(bytes, PIECE));
            self.emit("output", &field("Output", piece));
            bytes = rest;
        }
    }

    fn emit(&mut self, action: &str, fields: &str) {
        let (time, package) = (humantime::format_rfc3339_nanos(SystemTime::now()), &self.package);
        let test = field("Test", self.test.as_bytes());
        _ = writeln!(self.json, r#"{{"Time":"{time}","Action":"{action}","Package":{package}{test}{fields}}}"#);
    }
}

/// Nothing if the value is empty.
fn field(name: &str, value: &[u8]) -> String {
    if value.is_empty() { String::new() } else { format!(",\"{name}\":{}", json_string(value)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The events after `start`, without their time and package.
    fn convert(input: &[u8], step: usize) -> Vec<String> {
        let mut events = Events::new("p");
        let json: String = input.chunks(step).map(|chunk| events.write(chunk)).collect();
        let short = |line: &str| line.split_once("\"Action\":").unwrap().1.replace(",\"Package\":\"p\"", "");
        json.lines().skip(1).map(short).collect()
    }

    #[test]
    fn only_marked_lines_count_however_the_input_is_cut() {
        let input = b"\x16=== RUN   T\n--- FAIL: U (0.00s)\n<\xff\x16--- PASS: T (0.25s)\n\x16=== NAME  \n\x16PASS\n";
        let expected = [
            r#""run","Test":"T"}"#,
            r#""output","Test":"T","Output":"=== RUN   T\n"}"#,
            r#""output","Test":"T","Output":"--- FAIL: U (0.00s)\n"}"#,
            r#""output","Test":"T","Output":"\u003c\ufffd"}"#,
            r#""output","Test":"T","Output":"--- PASS: T (0.25s)\n"}"#,
            r#""pass","Test":"T","Elapsed":0.25}"#,
            r#""output","Output":"PASS\n"}"#,
        ];
        (1..=input.len()).for_each(|step| assert_eq!(convert(input, step), expected));
    }

    #[test]
    fn a_long_line_is_cut_between_characters() {
        let line = "語".repeat(5000);
        let events = convert(format!("{line}\n").as_bytes(), 100);
        assert!(events.iter().all(|event| event.len() < PIECE + 30));
        let text = |event: &String| event["\"output\",\"Output\":\"".len()..event.len() - 2].to_owned();
        assert_eq!(events.iter().map(text).collect::<String>(), line + "\\n");
    }
}

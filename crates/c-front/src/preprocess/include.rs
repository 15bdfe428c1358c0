//! Finds, enters and leaves files. Each is read once for a unit, and one with an include guard is lexed once.

use super::Preprocessor;
use crate::lexer::Lexer;
use crate::token::*;
use crate::{Config, headers, limits};
use gallop_base::{LineDirective, Name, Pos, Position, SourceFile};
use rustc_hash::{FxHashMap, FxHashSet};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

/// An `#if` whose `#endif` has not been read.
#[derive(Clone, Copy)]
pub struct Conditional {
    pub loc: Loc,
    pub taken: bool,
    pub has_else: bool,
}

/// A file that is being read.
pub struct Frame {
    pub lexer: Lexer,
    /// As `#line` has it.
    pub path: Name,
    pub conditionals: Vec<Conditional>,
    /// Where `#include_next` starts among the folders.
    next_dir: usize,
    /// An offset in the file, and its line. `__LINE__` counts from there, and moves it.
    line: (u32, u32),
    directives: Vec<LineDirective>,
    /// Once the file's first conditional is known: its position if it has one group and ends the file, or else none.
    wrapped: Option<Pos>,
    start: Lexer,
}

impl Frame {
    pub fn new(lexer: Lexer) -> Frame {
        let (conditionals, directives) = Default::default();
        Frame {
            lexer,
            path: lexer.file.path,
            conditionals,
            next_dir: 0,
            line: (0, 1),
            directives,
            wrapped: None,
            start: lexer,
        }
    }

    pub fn line_of(&mut self, pos: Pos) -> u32 {
        let (file, (from, line)) = (self.lexer.file, self.line);
        if !pos.file().is_some_and(|own| std::ptr::eq(own, file)) {
            return pos.position().line;
        }
        let to = file.offset(pos);
        let lines =
            memchr::memchr_iter(b'\n', &file.text()[from.min(to) as usize..from.max(to) as usize]).count() as u32;
        self.line = (to, if to < from { line.wrapping_sub(lines) } else { line.wrapping_add(lines) });
        self.line.1
    }

    /// At the end of a line, numbers the next.
    pub fn renumber(&mut self, line: u32, path: Name) {
        let file = self.lexer.file;
        let offset = (file.offset(self.lexer.pos()) + 1).min(file.text().len() as u32);
        (self.line, self.path) = ((offset, line), path);
        self.directives.push(LineDirective { offset, position: Position { file: path, line, column: 1 } });
    }

    /// Notes the end of a group of the conditional that opened at `opened`.
    pub fn end_group(&mut self, opened: Loc, is_endif: bool) {
        if self.conditionals.len() == 1 && self.wrapped.is_none() {
            let mut rest = self.lexer;
            rest.skip_line();
            self.wrapped = Some(if is_endif && rest.peek().is_none() { opened.pos } else { Pos::NONE });
        }
    }

    /// The macro that makes this file, which has been read, empty.
    fn guard(&self, words: &mut Words) -> Option<Word> {
        let mut lexer = self.start;
        let [hash, directive, name] = std::array::from_fn(|_| lexer.next(words));
        let guarded = hash.kind == Kind::Hash && self.wrapped == Some(directive.loc.pos);
        (guarded && words.text(directive.word) == b"ifndef").then_some(name.word)
    }
}

pub struct Files {
    /// The main file, and then each that was found on disk.
    pub read: Vec<&'static SourceFile>,
    /// The paths that were tried in vain.
    pub absent: Vec<Name>,
    dirs: Vec<String>,
    by_path: FxHashMap<PathBuf, Option<Lexer>>,
    guards: FxHashMap<Name, Word>,
    /// The texts of the files with `#pragma once`, which many paths may lead to.
    once: FxHashSet<&'static [u8]>,
    entered: u32,
}

impl Files {
    pub fn new(config: &Config, main: &'static SourceFile) -> Files {
        let (absent, by_path, guards, once) = Default::default();
        Files { read: vec![main], absent, dirs: config.include_dirs.clone(), by_path, guards, once, entered: 0 }
    }

    pub fn include_once(&mut self, file: &'static SourceFile) {
        self.once.insert(file.text());
    }

    fn open(&mut self, path: &Path) -> io::Result<Option<Lexer>> {
        if let Some(&known) = self.by_path.get(path) {
            return Ok(known);
        }
        let shown = path.to_string_lossy();
        let lexer = match std::fs::metadata(path) {
            Ok(metadata) if metadata.is_file() => {
                let file = SourceFile::new(&shown, std::fs::read(path)?)?;
                self.read.push(file);
                Some(Lexer::new(file))
            }
            Err(error) if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Err(error),
            _ => {
                self.absent.push(Name::new(&shown));
                None
            }
        };
        self.by_path.insert(path.into(), lexer);
        Ok(lexer)
    }
}

fn why_missing(name: &str) -> String {
    if name.ends_with("intrin.h") || ["arm_neon.h", "altivec.h", "cpuid.h"].contains(&name) {
        format!("SIMD intrinsics are not supported: {name}")
    } else if !name.contains('.') || name.ends_with(".hpp") {
        format!("cannot find {name}, which looks like a C++ header: C++ is not supported")
    } else if name == "complex.h" || name == "tgmath.h" {
        format!("complex numbers are not supported: {name}")
    } else {
        format!("cannot find {name} in the include folders or among the built-in headers")
    }
}

impl Preprocessor {
    /// The files that were read from disk, and the paths at which none was found.
    pub fn dependencies(&self) -> (Vec<&'static SourceFile>, Vec<Name>) {
        (self.files.read.clone(), self.files.absent.clone())
    }

    /// Refuses a file that would otherwise give errors that hide their cause.
    pub(super) fn check_file(&mut self, file: &'static SourceFile) {
        let (text, path) = (file.text(), file.path.as_bytes());
        let message = if text.starts_with(b"\xFF\xFE") || text.starts_with(b"\xFE\xFF") {
            "the file is in UTF-16: save it as UTF-8"
        } else if !text.contains(&b'\n') && text.trim_ascii_end().contains(&b'\r') {
            "lines end in a carriage return alone: save the file with LF or CRLF"
        } else if [".cc", ".cpp", ".cxx"].iter().any(|extension| path.ends_with(extension.as_bytes())) {
            "C++ is not supported"
        } else {
            return;
        };
        self.stop(Loc { pos: file.pos(0), from: 0 }, message);
    }

    pub(super) fn enter(&mut self, frame: Frame) {
        self.outer.push(std::mem::replace(&mut self.frame, frame));
    }

    /// At the end of a file: whether there is another to go on with.
    pub(super) fn leave(&mut self) -> bool {
        if let Some(pos) = self.frame.lexer.open_comment.take() {
            self.stop(Loc { pos, from: 0 }, "unterminated comment");
        }
        for open in std::mem::take(&mut self.frame.conditionals) {
            self.error(open.loc, "#if without #endif");
        }
        let file = self.frame.lexer.file;
        file.set_line_directives(std::mem::take(&mut self.frame.directives));
        if let Some(guard) = self.frame.guard(&mut self.words) {
            self.files.guards.insert(file.path, guard);
        }
        self.outer.pop().map(|outer| self.frame = outer).is_some()
    }

    pub(super) fn include(&mut self, directive: Token, next: bool) {
        self.frame.lexer.skip_blanks();
        let loc = Loc { pos: self.frame.lexer.pos(), from: 0 };
        let written = self.frame.lexer.header_name().map(|name| String::from_utf8_lossy(name).into_owned());
        let line = self.rest_of_line();
        let Some(header) = written.or_else(|| self.computed_header(&line, directive.loc)) else { return };
        let Some((lexer, next_dir)) = self.find(&header, next, loc) else {
            return self.stop(loc, why_missing(&header[1..header.len() - 1]));
        };
        let guard = self.files.guards.get(&lexer.file.path);
        if guard.is_some_and(|guard| self.words.macros[guard.index()] != 0)
            || self.files.once.contains(lexer.file.text())
        {
            return;
        }
        self.files.entered += 1;
        if self.outer.len() >= limits::INCLUDE_DEPTH {
            self.stop(loc, format!("#include is nested more than {} deep", limits::INCLUDE_DEPTH));
        } else if self.files.entered > limits::INCLUDES {
            self.stop(loc, format!("more than {} files are included", limits::INCLUDES));
        }
        self.check_file(lexer.file);
        self.enter(Frame { next_dir, ..Frame::new(lexer) });
    }

    /// The name, with its delimiters, that `tokens` are or expand to.
    pub(super) fn computed_header(&mut self, tokens: &[Token], loc: Loc) -> Option<String> {
        let mut expanded = Vec::new();
        match tokens.first() {
            Some(first) if first.kind == Kind::Lt => expanded.extend_from_slice(tokens),
            _ => self.expand_all(tokens, loc, &mut expanded),
        }
        let header = self.words.join(&expanded);
        if !matches!(header.as_bytes(), [b'"', .., b'"'] | [b'<', .., b'>']) {
            self.error(loc, "expected \"file\" or <file>");
            return None;
        }
        Some(header)
    }

    /// The file for a name with its delimiters, and the folder after the one that has it.
    pub(super) fn find(&mut self, header: &str, next: bool, loc: Loc) -> Option<(Lexer, usize)> {
        let name = &header[1..header.len() - 1];
        let own = self.frame.lexer.file.path.to_string();
        let beside = (header.starts_with('"') && !next).then(|| (Path::new(&own).with_file_name(name), 0));
        let first = if next { self.frame.next_dir } else { 0 };
        let listed =
            self.files.dirs.iter().enumerate().skip(first).map(|(at, dir)| (Path::new(dir).join(name), at + 1));
        for (path, next_dir) in Vec::from_iter(beside.into_iter().chain(listed)) {
            match self.files.open(&path) {
                Ok(Some(lexer)) => return Some((lexer, next_dir)),
                Ok(None) => {}
                Err(error) => self.stop(loc, format!("cannot read {}: {error}", path.display())),
            }
        }
        headers::find(name).map(|lexer| (lexer, self.files.dirs.len()))
    }
}

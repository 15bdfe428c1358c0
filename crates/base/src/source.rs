//! Source files and positions in them.
//!
//! Each file takes a range of one 32-bit space, so a position is four bytes and knows its file.

use crate::{Name, leak};
use std::fmt;
use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{LazyLock, OnceLock};

const PAGE_BITS: u32 = 12;
const PAGES: usize = 1 << (32 - PAGE_BITS);

static FILES: boxcar::Vec<&'static SourceFile> = boxcar::Vec::new();
static FILE_OF_PAGE: [AtomicU32; PAGES] = [const { AtomicU32::new(0) }; PAGES];
static NEXT_PAGE: AtomicU32 = AtomicU32::new(1);

/// A byte of a source file. The order means something only within one file.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Default, Debug)]
pub struct Pos(u32);

/// A position as people read it. Lines and byte columns count from 1; column 0 is unknown.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Position {
    pub file: Name,
    pub line: u32,
    pub column: u32,
}

/// Says that the byte at `offset` is at `position`, and that later bytes follow on from there.
#[derive(Clone, Copy, Debug)]
pub struct LineDirective {
    pub offset: u32,
    pub position: Position,
}

/// A hash of a file's text.
pub type Digest = [u8; 20];

enum Text {
    Read(&'static [u8]),
    Unread(LazyLock<Vec<u8>, Box<dyn FnOnce() -> Vec<u8> + Send>>),
}

pub struct SourceFile {
    pub path: Name,
    text: Text,
    digest: OnceLock<Digest>,
    start: u32,
    line_starts: OnceLock<Vec<u32>>,
    directives: OnceLock<Vec<LineDirective>>,
}

impl SourceFile {
    /// Registers a file. Fails when the process holds 4 GiB of source.
    pub fn new(path: &str, text: Vec<u8>) -> io::Result<&'static SourceFile> {
        SourceFile::register(path, text.len(), Text::Read(text.leak()))
    }

    /// Registers a file whose text, of `size` bytes, is read if something needs it.
    pub fn unread(
        path: &str,
        size: usize,
        read: impl FnOnce() -> Vec<u8> + Send + 'static,
    ) -> io::Result<&'static SourceFile> {
        SourceFile::register(path, size, Text::Unread(LazyLock::new(Box::new(read))))
    }

    fn register(path: &str, size: usize, text: Text) -> io::Result<&'static SourceFile> {
        let pages = (size >> PAGE_BITS) + 1;
        let claim = |first: u32| (first as usize + pages <= PAGES).then(|| first + pages as u32);
        let first = NEXT_PAGE
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, claim)
            .map_err(|_| io::Error::other("more than 4 GiB of source in one build"))?;
        let file = leak(SourceFile {
            path: Name::new(path),
            text,
            digest: OnceLock::new(),
            start: first << PAGE_BITS,
            line_starts: OnceLock::new(),
            directives: OnceLock::new(),
        });
        let number = FILES.push(file) as u32;
        for page in &FILE_OF_PAGE[first as usize..][..pages] {
            page.store(number, Ordering::Release);
        }
        Ok(file)
    }

    #[inline]
    pub fn text(&self) -> &[u8] {
        match &self.text {
            Text::Read(text) => text,
            Text::Unread(text) => text,
        }
    }

    /// The hash of the text. Only the first caller's `hash` is asked.
    pub fn digest(&self, hash: impl FnOnce() -> Digest) -> Digest {
        *self.digest.get_or_init(hash)
    }

    /// The position of a byte; the length of the file is a valid offset.
    #[inline]
    pub fn pos(&self, offset: u32) -> Pos {
        Pos(self.start + offset)
    }

    #[inline]
    pub fn offset(&self, pos: Pos) -> u32 {
        pos.0 - self.start
    }

    /// Records the file's line directives, in order of offset. Only the first call counts.
    pub fn set_line_directives(&self, directives: Vec<LineDirective>) {
        self.directives.get_or_init(|| directives);
    }

    fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            std::iter::once(0).chain(memchr::memchr_iter(b'\n', self.text()).map(|at| at as u32 + 1)).collect()
        })
    }

    /// The number of the physical line that holds `offset`, and its bytes, newline included.
    fn line_at(&self, offset: u32) -> (u32, Range<u32>) {
        let starts = self.line_starts();
        let line = starts.partition_point(|&start| start <= offset);
        (line as u32, starts[line - 1]..starts.get(line).copied().unwrap_or(self.text().len() as u32 + 1))
    }
}

impl Pos {
    pub const NONE: Pos = Pos(0);

    pub fn file(self) -> Option<&'static SourceFile> {
        (self != Pos::NONE)
            .then(|| FILES[FILE_OF_PAGE[(self.0 >> PAGE_BITS) as usize].load(Ordering::Acquire) as usize])
    }

    /// The position `bytes` further on in the same file.
    pub fn advance(self, bytes: u32) -> Pos {
        Pos(self.0 + bytes)
    }

    /// Where this is, with line directives applied.
    pub fn position(self) -> Position {
        self.position_and_extent().0
    }

    /// [`Pos::position`], and a range around `self` that has the same file and line.
    pub fn position_and_extent(self) -> (Position, Range<Pos>) {
        let Some(file) = self.file() else {
            return (Position { file: crate::name!("<autogenerated>"), line: 1, column: 0 }, Pos(0)..Pos(1));
        };
        let offset = file.offset(self);
        let (line, bytes) = file.line_at(offset);
        let column = offset - bytes.start + 1;
        let directives = file.directives.get().map_or(&[][..], Vec::as_slice);
        let extent =
            if directives.is_empty() { file.pos(bytes.start)..file.pos(bytes.end) } else { self..self.advance(1) };
        let Some(directive) = directives[..directives.partition_point(|d| d.offset <= offset)].last() else {
            return (Position { file: file.path, line, column }, extent);
        };
        let (base, base_line) = (directive.position, file.line_at(directive.offset).0);
        let column = match base.column {
            0 => 0,
            first if line == base_line => first + (offset - directive.offset),
            _ => column,
        };
        (Position { file: base.file, line: base.line + (line - base_line), column }, extent)
    }

    /// The physical line around this position, without its ending, and the position's index in it.
    pub fn source_line(self) -> Option<(&'static [u8], usize)> {
        let file = self.file()?;
        let bytes = file.line_at(file.offset(self)).1;
        let line = file.text()[bytes.start as usize..bytes.end as usize - 1].trim_ascii_end();
        Some((line, ((file.offset(self) - bytes.start) as usize).min(line.len())))
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)?;
        if self.column > 0 { write!(f, ":{}", self.column) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_follow_lines_and_directives() {
        let file = SourceFile::new("a.go", b"ab\r\ncd\nef\ngh".to_vec()).unwrap();
        let position = Position { file: Name::new("b.y"), line: 10, column: 0 };
        file.set_line_directives(vec![LineDirective { offset: 7, position }]);
        assert_eq!(file.pos(5).position().to_string(), "a.go:2:2");
        assert_eq!(file.pos(11).position().to_string(), "b.y:11");
        assert_eq!(file.pos(1).source_line(), Some((&b"ab"[..], 1)));
    }
}

//! `.debug_info`: an entry for each function, and under it the tree of its inlined calls, with the code of each.

use super::{ADDRESS_SIZE, Func, VERSION, put_name, with_length};
use crate::Table;
use gallop_base::Name;
use gallop_object::PcTable;
use rustc_hash::FxHashMap;
use std::ops::Range;

const COMPILE_UNIT: u8 = 1;
const LANGUAGE_GO: u8 = 0x16;
const OFFSET_PAIR: u8 = 4;

/// The kinds of entry. Entries that have children are followed by those, and then by a zero.
#[derive(Clone, Copy)]
enum Kind {
    Unit = 1,
    Function,
    /// A function that is inlined somewhere in the unit.
    Origin,
    /// An inlined call whose code is in one piece.
    Call,
    ScatteredCall,
}

pub fn abbreviations() -> Vec<u8> {
    // Each is an attribute and its form.
    let (name, language, producer, lines) = ([0x03, 0x08], [0x13, 0x0b], [0x25, 0x08], [0x10, 0x17]);
    let (start, size, ranges) = ([0x11, 0x01], [0x12, 0x0f], [0x55, 0x17]);
    let (external, inlined, origin) = ([0x3f, 0x19], [0x20, 0x0b], [0x31, 0x13]);
    let (file, line, call_file, call_line) = ([0x3a, 0x0f], [0x3b, 0x0f], [0x58, 0x0f], [0x59, 0x0f]);
    // Without this, binutils names the innermost inlined function by the symbol that it lies in.
    let linkage_name = [0x6e, 0x08];
    let (compile_unit, subprogram, inlined_subroutine) = (0x11, 0x2e, 0x1d);
    let kinds: [(Kind, u8, bool, &[[u8; 2]]); 5] = [
        (Kind::Unit, compile_unit, true, &[lines, name, producer, language, start, size]),
        (Kind::Function, subprogram, true, &[name, external, start, size, file, line]),
        (Kind::Origin, subprogram, false, &[name, linkage_name, external, inlined, line]),
        (Kind::Call, inlined_subroutine, true, &[origin, call_file, call_line, start, size]),
        (Kind::ScatteredCall, inlined_subroutine, true, &[origin, call_file, call_line, ranges]),
    ];
    let mut bytes = Vec::new();
    for (kind, tag, has_children, attributes) in kinds {
        bytes.extend([kind as u8, tag, has_children.into()].iter().chain(attributes.as_flattened()).chain(&[0, 0]));
    }
    bytes.push(0);
    bytes
}

/// A unit's part of `.debug_info`, and of `.debug_rnglists`.
#[derive(Default)]
pub struct Entries {
    pub bytes: Vec<u8>,
    pub ranges: Vec<u8>,
    /// Where `bytes` has the offset of the line program, and offsets in `ranges`.
    lines_at: usize,
    ranges_at: Vec<usize>,
}

/// The inlined calls of one function, by their index. It is used again for the next function, which saves allocations.
#[derive(Default)]
struct Calls {
    /// The caller of each is -1 for the function itself.
    callers: Vec<i32>,
    /// The file and line of each call.
    sites: Vec<[i32; 2]>,
    /// The code of each, with that of the calls in it.
    code: Vec<Vec<Range<u32>>>,
    /// Pairs of a caller and a call, in order.
    children: Vec<(i32, i32)>,
    by_pc: Vec<(u32, usize)>,
}

struct Writer<'a> {
    address: u64,
    bytes: &'a mut Vec<u8>,
    ranges: &'a mut Vec<u8>,
    ranges_at: &'a mut Vec<usize>,
    origins: FxHashMap<Name, u32>,
}

impl Entries {
    pub fn new(address: u64, size: u32, name: Name, funcs: &[Func]) -> Entries {
        let mut entries = Entries::default();
        let Entries { bytes, ranges, lines_at, ranges_at } = &mut entries;
        with_length(ranges, |ranges| {
            ranges.extend(VERSION.into_iter().chain([ADDRESS_SIZE, 0, 0, 0, 0, 0]));
            with_length(bytes, |bytes| {
                bytes.extend(VERSION.into_iter().chain([COMPILE_UNIT, ADDRESS_SIZE, 0, 0, 0, 0, Kind::Unit as u8]));
                *lines_at = bytes.len();
                bytes.put32(0);
                put_name(bytes, name);
                bytes.extend(b"gallop\0".iter().chain(&[LANGUAGE_GO]));
                let mut writer = Writer { address, bytes, ranges, ranges_at, origins: FxHashMap::default() };
                writer.extent(0..size);
                let mut calls = Calls::default();
                funcs.iter().for_each(|func| writer.function(func, &mut calls));
                bytes.push(0);
            });
        });
        entries
    }

    /// Takes the offsets of the unit's line program and ranges in their sections.
    pub fn place(&mut self, lines: u32, ranges: u32) {
        for (at, start) in self.ranges_at.iter().map(|&at| (at, ranges)).chain([(self.lines_at, lines)]) {
            let word = self.bytes[at..].first_chunk_mut().expect("an offset was written here");
            *word = (u32::from_le_bytes(*word) + start).to_le_bytes();
        }
    }
}

impl Writer<'_> {
    fn extent(&mut self, code: Range<u32>) {
        self.bytes.put64(self.address + u64::from(code.start));
        self.bytes.put_varint(code.len());
    }

    fn function(&mut self, func: &Func, calls: &mut Calls) {
        for call in &func.info.inlined {
            self.origins.entry(call.name).or_insert_with(|| {
                let offset = self.bytes.len() as u32;
                self.bytes.push(Kind::Origin as u8);
                put_name(self.bytes, call.name);
                put_name(self.bytes, call.name);
                self.bytes.push(1);
                self.bytes.put_varint(call.start_line as usize);
                offset
            });
        }
        self.bytes.push(Kind::Function as u8);
        put_name(self.bytes, func.name);
        self.extent(func.start..func.start + func.size);
        self.bytes.put_varint(func.file(0) as usize);
        self.bytes.put_varint(func.info.start_line as usize);
        calls.read(func);
        self.calls_in(-1, func, calls);
    }

    fn calls_in(&mut self, caller: i32, func: &Func, calls: &Calls) {
        let children = &calls.children[calls.children.partition_point(|child| child.0 < caller)..];
        for &(_, call) in children.iter().take_while(|child| child.0 == caller) {
            let (code, [file, line]) = (&calls.code[call as usize], calls.sites[call as usize]);
            self.bytes.push(if code.len() == 1 { Kind::Call } else { Kind::ScatteredCall } as u8);
            self.bytes.put32(self.origins[&func.info.inlined[call as usize].name]);
            self.bytes.put_varint(func.file(file) as usize);
            self.bytes.put_varint(line.max(0) as usize);
            if let [only] = &code[..] {
                self.extent(only.clone());
            } else {
                self.ranges_at.push(self.bytes.len());
                self.bytes.put32(self.ranges.len() as u32);
                for piece in code {
                    self.ranges.push(OFFSET_PAIR);
                    self.ranges.put_varint(piece.start as usize);
                    self.ranges.put_varint(piece.end as usize);
                }
                self.ranges.push(0);
            }
            self.calls_in(call, func, calls);
        }
        self.bytes.push(0);
    }
}

impl Calls {
    fn read(&mut self, func: &Func) {
        let (info, count) = (func.info, func.info.inlined.len());
        self.by_pc.clear();
        self.by_pc.extend(info.inlined.iter().map(|call| call.parent_pc).zip(0..));
        self.by_pc.sort_unstable();
        self.callers.resize(count, -1);
        self.sites.resize(count, [0; 2]);
        let mut tables = [&info.inline_index, &info.file, &info.line].map(|table| PcTable::runs(table).peekable());
        for &(pc, call) in &self.by_pc {
            let [caller, file, line] = tables.each_mut().map(|runs| {
                while runs.next_if(|(run, _)| run.end <= pc).is_some() {}
                runs.peek().map_or(-1, |run| run.1)
            });
            (self.callers[call], self.sites[call]) = (caller, [file, line]);
        }

        self.code.resize(count.max(self.code.len()), Vec::new());
        self.code[..count].iter_mut().for_each(Vec::clear);
        for (run, mut call) in PcTable::runs(&info.inline_index) {
            let run = func.start + run.start..func.start + run.end;
            while let Ok(index) = usize::try_from(call) {
                match self.code[index].last_mut() {
                    Some(last) if last.end == run.start => last.end = run.end,
                    _ => self.code[index].push(run.clone()),
                }
                call = self.callers[index];
            }
        }
        self.children.clear();
        self.children.extend(self.callers.iter().copied().zip(0..));
        self.children.sort_unstable();
    }
}

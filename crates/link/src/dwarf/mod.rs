//! DWARF 5 for profilers and debuggers: functions, inlined calls, lines and frames, but no variables or types.
//!
//! It says what the runtime's tables say, and is made from the same pc tables. A compilation unit is a run of functions in
//! the text. Units share nothing, so threads make them on their own; their few offsets into other sections are set when
//! they are joined. Needs only the addresses of the text.

mod frames;
mod info;
mod lines;

use crate::Table;
use crate::layout::{Member, Region};
pub use frames::index as frames_index;
use gallop_base::Name;
use gallop_base::timing::{Phase, time};
use gallop_object::FuncInfo;
use rayon::prelude::*;
use std::ops::Range;

/// The one section that is loaded, with [`frames_index`] after it.
pub const FRAMES: &str = ".eh_frame";

const VERSION: [u8; 2] = [5, 0];
const ADDRESS_SIZE: u8 = 8;

/// Larger units repeat fewer names of files and inlined functions. With smaller ones, tools read less for one address.
const UNIT_FUNCS: usize = 256;

/// A function, with its offset in its unit.
struct Func<'a> {
    name: Name,
    start: u32,
    size: u32,
    info: &'a FuncInfo,
    /// The unit's number for each of `info.files`.
    files: Vec<u32>,
}

impl Func<'_> {
    /// The unit's number for a value of the table of files; 0 for none.
    fn file(&self, index: i32) -> u32 {
        self.files.get(index as usize).copied().unwrap_or(0)
    }
}

struct Unit {
    addresses: Range<u64>,
    info: info::Entries,
    lines: Vec<u8>,
    frames: Vec<u8>,
}

/// The sections, with their names.
pub fn sections(text: &Region, file_name: &(dyn Fn(Name) -> Name + Sync)) -> Vec<(&'static str, Vec<u8>)> {
    let unit = |members| time(Phase::Link, || Unit::new(text.address, members, file_name));
    let units: Vec<Unit> = text.members.par_chunks(UNIT_FUNCS).map(unit).collect();
    let room = |part: fn(&Unit) -> &Vec<u8>| Vec::with_capacity(units.iter().map(|unit| part(unit).len()).sum());
    let (mut info, mut ranges) = (room(|unit| &unit.info.bytes), room(|unit| &unit.info.ranges));
    let (mut lines, mut frames, mut index) = (room(|unit| &unit.lines), room(|unit| &unit.frames), Vec::new());
    for mut unit in units {
        with_length(&mut index, |index| {
            index.extend([2, 0]);
            index.put32(info.len() as u32);
            index.extend([ADDRESS_SIZE, 0, 0, 0, 0, 0]);
            let Range { start, end } = unit.addresses;
            [start, end - start, 0, 0].into_iter().for_each(|word| index.put64(word));
        });
        unit.info.place(lines.len() as u32, ranges.len() as u32);
        info.extend_from_slice(&unit.info.bytes);
        ranges.extend_from_slice(&unit.info.ranges);
        lines.extend_from_slice(&unit.lines);
        frames.extend_from_slice(&unit.frames);
    }
    frames.put32(0);
    frames.align(8);
    vec![
        (FRAMES, frames),
        (".debug_abbrev", info::abbreviations()),
        (".debug_aranges", index),
        (".debug_info", info),
        (".debug_rnglists", ranges),
        (".debug_line", lines),
    ]
}

impl Unit {
    fn new(text: u64, members: &[Member], file_name: &dyn Fn(Name) -> Name) -> Unit {
        let first = members[0].offset;
        // File 0 stands for the unit itself.
        let (mut files, mut numbers) = (vec![Name::new("go")], rustc_hash::FxHashMap::default());
        let mut number = |&file: &Name| {
            *numbers.entry(file).or_insert_with(|| {
                files.push(file_name(file));
                files.len() as u32 - 1
            })
        };
        let funcs = Vec::from_iter(members.iter().filter_map(|&Member { symbol, offset }| {
            let info = symbol.func.as_deref()?;
            let (name, files) = (crate::pclntab::shown_name(symbol.sym, info), info.files.iter().map(&mut number));
            Some(Func { name, start: (offset - first) as u32, size: symbol.size as u32, info, files: files.collect() })
        }));
        let (address, size) = (text + first, funcs.last().map_or(0, |last| last.start + last.size));
        Unit {
            addresses: address..address + u64::from(size),
            info: info::Entries::new(address, size, files[0], &funcs),
            lines: lines::program(address, size, &files, &funcs),
            frames: frames::of(address, &funcs),
        }
    }
}

/// Appends what `write` does, after its length.
fn with_length(bytes: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    bytes.put32(0);
    let start = bytes.len();
    write(bytes);
    let length = (bytes.len() - start) as u32;
    bytes[start - 4..start].copy_from_slice(&length.to_le_bytes());
}

fn put_name(bytes: &mut Vec<u8>, name: Name) {
    bytes.extend_from_slice(name.as_bytes());
    bytes.push(0);
}

//! `.debug_line`: the file and line of each instruction, as one sequence for a unit.

use super::{ADDRESS_SIZE, Func, VERSION, put_name, with_length};
use crate::Table;
use gallop_base::Name;
use gallop_object::PcTable;

/// One byte can add a row, and move by `LINE_BASE..LINE_BASE + LINE_RANGE` lines and by a few bytes of code.
const LINE_BASE: i32 = -4;
const LINE_RANGE: u32 = 10;
/// How many operands each standard opcode has. The one-byte rows come after those.
const OPERANDS: [u8; 12] = [0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1];
const FIRST_SPECIAL: u32 = OPERANDS.len() as u32 + 1;
const LONGEST_STEP: u32 = (256 - FIRST_SPECIAL) / LINE_RANGE - 1;

const ADVANCE_PC: u8 = 2;
const ADVANCE_LINE: u8 = 3;
const SET_FILE: u8 = 4;
const SET_ADDRESS: [u8; 3] = [0, 1 + ADDRESS_SIZE, 2];
const END_SEQUENCE: [u8; 3] = [0, 1, 1];

/// A list of entries that have only a path, written in place.
const ONLY_PATHS: [u8; 3] = [1, 1, 0x08];

struct Row {
    pc: u32,
    file: u32,
    line: i32,
}

pub fn program(address: u64, size: u32, files: &[Name], funcs: &[Func]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(size as usize / 4);
    with_length(&mut bytes, |bytes| {
        bytes.extend(VERSION.into_iter().chain([ADDRESS_SIZE, 0]));
        with_length(bytes, |bytes| {
            // Instructions are counted in bytes, have one operation, and each row is a place for a breakpoint.
            bytes.extend([1, 1, 1, LINE_BASE as u8, LINE_RANGE as u8, FIRST_SPECIAL as u8]);
            bytes.extend(OPERANDS.into_iter().chain(ONLY_PATHS).chain([1, b'.', 0]).chain(ONLY_PATHS));
            bytes.put_varint(files.len());
            files.iter().for_each(|&file| put_name(bytes, file));
        });
        bytes.extend(SET_ADDRESS);
        bytes.put64(address);
        let mut last = Row { pc: 0, file: 1, line: 1 };
        for func in funcs {
            let mut files = PcTable::runs(&func.info.file).peekable();
            for (mut run, line) in PcTable::runs(&func.info.line) {
                while let Some((of_file, file)) = files.peek().filter(|_| !run.is_empty()) {
                    last.move_to(Row { pc: func.start + run.start, file: func.file(*file), line: line.max(0) }, bytes);
                    run.start = of_file.end.min(run.end);
                    files.next_if(|(of_file, _)| of_file.end == run.start);
                }
            }
        }
        bytes.push(ADVANCE_PC);
        bytes.put_varint((size - last.pc) as usize);
        bytes.extend(END_SEQUENCE);
    });
    bytes
}

impl Row {
    #[inline]
    fn move_to(&mut self, next: Row, bytes: &mut Vec<u8>) {
        if next.file != self.file {
            bytes.push(SET_FILE);
            bytes.put_varint(next.file as usize);
        }
        let (mut lines, mut step) = (next.line - self.line, next.pc - self.pc);
        if !(LINE_BASE..LINE_BASE + LINE_RANGE as i32).contains(&lines) {
            bytes.push(ADVANCE_LINE);
            while !(-0x40..0x40).contains(&lines) {
                bytes.push(lines as u8 | 0x80);
                lines >>= 7;
            }
            bytes.push(std::mem::take(&mut lines) as u8 & 0x7f);
        }
        if step > LONGEST_STEP {
            bytes.push(ADVANCE_PC);
            bytes.put_varint(std::mem::take(&mut step) as usize);
        }
        bytes.push((FIRST_SPECIAL + (lines - LINE_BASE) as u32 + LINE_RANGE * step) as u8);
        *self = next;
    }
}

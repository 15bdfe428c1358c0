//! `.eh_frame`: at each instruction, how far the return address is from the stack pointer.
//!
//! Frame pointers are not enough, since a function that has no frame does not set one. `.debug_frame` would do for a
//! debugger, but `perf` reads only this form, and only if it is loaded and has an index.

use super::{Func, with_length};
use crate::Table;
use gallop_base::name;
use gallop_object::PcTable;

const RSP: u8 = 7;
const RETURN_ADDRESS: u8 = 16;

const ADVANCE_LOC: u8 = 0x40;
const OFFSET: u8 = 0x80;
const ADVANCE_LOC4: u8 = 0x04;
const UNDEFINED: u8 = 0x07;
const DEF_CFA: u8 = 0x0c;
const DEF_CFA_OFFSET: u8 = 0x0e;

/// How addresses are written: in 4 bytes, and as they are or from the start of the index.
const ABSOLUTE: u8 = 0x03;
const FROM_INDEX: u8 = 0x3b;

/// An entry for what holds at the start of every function, and then one for each function.
pub fn of(address: u64, funcs: &[Func]) -> Vec<u8> {
    const MINUS_8: u8 = 0x78;
    let mut bytes = Vec::new();
    with_length(&mut bytes, |bytes| {
        bytes.put32(0);
        // The version, what extra data follows, the units of code and of data, and the column of the return address.
        bytes.extend([1, b'z', b'R', 0, 1, MINUS_8, RETURN_ADDRESS, 1, ABSOLUTE]);
        bytes.extend([DEF_CFA, RSP, 8, OFFSET | RETURN_ADDRESS, 1]);
        bytes.align(4);
    });
    for func in funcs {
        with_length(&mut bytes, |bytes| {
            bytes.put32(bytes.len() as u32);
            bytes.put32(address as u32 + func.start);
            bytes.put32(func.size);
            bytes.push(0);
            // The runtime's tracebacks end at the signal handler, but a debugger can go on through the kernel's frame.
            if func.info.top_frame && func.name != name!("runtime.sigtramp") {
                bytes.extend([UNDEFINED, RETURN_ADDRESS]);
            }
            let mut pc = 0;
            for (run, delta) in PcTable::runs(&func.info.sp_delta).filter(|(run, delta)| run.start > 0 || *delta != 0) {
                match run.start - std::mem::replace(&mut pc, run.start) {
                    step @ ..0x40 => bytes.push(ADVANCE_LOC | step as u8),
                    step => {
                        bytes.push(ADVANCE_LOC4);
                        bytes.put32(step);
                    }
                }
                bytes.push(DEF_CFA_OFFSET);
                bytes.put_varint(delta.max(0) as usize + 8);
            }
            bytes.align(4);
        });
    }
    bytes
}

/// `.eh_frame_hdr`, for finding entries by address. It lies at `address`, and `frames` just before it.
pub fn index(frames: &[u8], address: u64) -> Vec<u8> {
    let (words, start) = (frames.as_chunks::<4>().0, address as u32 - frames.len() as u32);
    let word = |at: usize| u32::from_le_bytes(words[at]);
    let entries = std::iter::successors(Some(0), |&at| Some(at + 1 + word(at) as usize / 4));
    let functions = Vec::from_iter(entries.take_while(|&at| word(at) != 0).filter(|&at| word(at + 1) != 0));
    let mut bytes = vec![1, ABSOLUTE, ABSOLUTE, FROM_INDEX];
    bytes.put32(start);
    bytes.put32(functions.len() as u32);
    for target in functions.into_iter().flat_map(|at| [word(at + 2), start + 4 * at as u32]) {
        bytes.put32(target.wrapping_sub(address as u32));
    }
    bytes
}

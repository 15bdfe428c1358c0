//! `.debug_frame`: at each instruction, how far the return address is from the stack pointer.
//!
//! Frame pointers are not enough for a debugger, since a function that has no frame does not set one.

use super::{Func, with_length};
use crate::Table;
use gallop_object::PcTable;

const RSP: u8 = 7;
const RETURN_ADDRESS: u8 = 16;

const ADVANCE_LOC: u8 = 0x40;
const OFFSET: u8 = 0x80;
const ADVANCE_LOC4: u8 = 0x04;
const UNDEFINED: u8 = 0x07;
const DEF_CFA: u8 = 0x0c;
const DEF_CFA_OFFSET: u8 = 0x0e;

/// What holds at the entry of every function. It starts the section.
pub fn common() -> Vec<u8> {
    const MINUS_8: u8 = 0x78;
    let mut bytes = Vec::new();
    with_length(&mut bytes, |bytes| {
        bytes.put32(u32::MAX);
        // The version, no augmentation, the units of code and of data, and the column of the return address.
        bytes.extend([3, 0, 1, MINUS_8, RETURN_ADDRESS]);
        bytes.extend([DEF_CFA, RSP, 8, OFFSET | RETURN_ADDRESS, 1]);
        bytes.align(8);
    });
    bytes
}

pub fn of(address: u64, funcs: &[Func]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for func in funcs {
        with_length(&mut bytes, |bytes| {
            bytes.put32(0);
            bytes.put64(address + u64::from(func.start));
            bytes.put64(func.size.into());
            if func.info.top_frame {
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
            bytes.align(8);
        });
    }
    bytes
}

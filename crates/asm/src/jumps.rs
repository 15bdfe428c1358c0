//! Gives offsets to the pieces of a function, making each branch short if it can be.
//!
//! Branches start short and only grow, so the passes come to an end.

/// After this many passes, all branches are made long.
const MAX_PASSES: u32 = 32;

/// The recommended encodings of no operation, by length.
const NOPS: [&[u8]; 8] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0],
    &[0x0f, 0x1f, 0x40, 0],
    &[0x0f, 0x1f, 0x44, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
    &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
    &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
];

pub enum Code {
    Bytes(smallvec::SmallVec<[u8; 16]>),
    /// `target` is an index of a piece. `short` is emptied when the distance needs 32 bits.
    Branch {
        short: &'static [u8],
        long: &'static [u8],
        target: usize,
    },
    Align(u32),
}

/// The function's bytes, and the offset of each piece and of the end.
pub fn lay_out(pieces: &mut [Code]) -> (Vec<u8>, Vec<u32>) {
    let mut offsets = vec![0u32; pieces.len() + 1];
    let distance = |offsets: &[u32], from: usize, to: usize| offsets[to].wrapping_sub(offsets[from + 1]) as i32;
    for pass in 0.. {
        for (index, piece) in pieces.iter().enumerate() {
            offsets[index + 1] = match *piece {
                Code::Bytes(ref bytes) => offsets[index] + bytes.len() as u32,
                Code::Branch { short: [], long, .. } => offsets[index] + long.len() as u32 + 4,
                Code::Branch { short, .. } => offsets[index] + short.len() as u32 + 1,
                Code::Align(align) => offsets[index].next_multiple_of(align),
            };
        }
        let mut grew = false;
        for (index, piece) in pieces.iter_mut().enumerate() {
            if let Code::Branch { short: short @ [_, ..], target, .. } = piece
                && (pass == MAX_PASSES || i8::try_from(distance(&offsets, index, *target)).is_err())
            {
                (*short, grew) = (&[], true);
            }
        }
        if !grew {
            break;
        }
    }

    let mut code = Vec::with_capacity(offsets[pieces.len()] as usize);
    for (index, piece) in pieces.iter().enumerate() {
        match *piece {
            Code::Bytes(ref bytes) => code.extend_from_slice(bytes),
            Code::Branch { short, long, target } => {
                let (opcode, size) = if short.is_empty() { (long, 4) } else { (short, 1) };
                code.extend(opcode.iter().chain(&distance(&offsets, index, target).to_le_bytes()[..size]));
            }
            Code::Align(_) => {
                while let left @ 1.. = offsets[index + 1] as usize - code.len() {
                    code.extend_from_slice(NOPS[left.min(NOPS.len()) - 1]);
                }
            }
        }
    }
    (code, offsets)
}

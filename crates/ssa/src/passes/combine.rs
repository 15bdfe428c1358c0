//! Merges loads and stores of single bytes into one of 2, 4 or 8, in either byte order. This is how portable code reads
//! and writes numbers:
//!
//! ```text
//! uint16(b[0]) | uint16(b[1])<<8        b[0], b[1] = byte(x>>8), byte(x)
//! ```
//!
//! The target must be little-endian and allow unaligned access. Needs dead code gone.

use crate::fold::Cursor;
use crate::ir::*;
use smallvec::SmallVec;

/// One byte of a number.
#[derive(Clone, Copy)]
struct Byte {
    access: Value,
    /// The address is the sum of these, the second being optional, and `offset`.
    terms: [Value; 2],
    offset: i64,
    /// Where in the number it lies, in bits.
    shift: i64,
}

type Bytes = SmallVec<[Byte; 8]>;

impl Byte {
    fn new(func: &Func, access: Value, shift: i64) -> Byte {
        let Inst { args: [addr, ..], imm: offset, .. } = func[access];
        let Inst { op: Op::Binary(Binary::Add), args: [base, index, _], .. } = func[addr] else {
            return Byte { access, terms: [addr, Value::NONE], offset, shift };
        };
        let (index, more) = func.with_constant(index, Binary::Add).unwrap_or((index, 0));
        Byte { access, terms: [base, index], offset: offset.wrapping_add(more), shift }
    }
}

/// Sorts the bytes by address. If they make up a number: its lowest shift, and whether it is big-endian.
fn as_number(bytes: &mut [Byte]) -> Option<(i64, bool)> {
    bytes.sort_unstable_by_key(|byte| byte.offset);
    let [first, .., last] = *bytes else { return None };
    let step = if first.shift < last.shift { 8 } else { -8 };
    let in_line = |(byte, i): (&Byte, i64)| {
        byte.terms == first.terms && byte.offset == first.offset.wrapping_add(i) && byte.shift == first.shift + step * i
    };
    (matches!(bytes.len(), 2 | 4 | 8) && bytes.iter().zip(0..).all(in_line))
        .then_some((first.shift.min(last.shift), step < 0))
}

/// Says whether it merged anything.
pub fn widen_accesses(func: &mut Func) -> bool {
    let mut changed = false;
    for block in func.blocks.keys() {
        let is_byte = |&&value: &&Value| func[value].ty == Ty::I8 && matches!(func[value].op, Op::Load | Op::Store);
        if func[block].insts.iter().filter(is_byte).nth(1).is_some() {
            changed |= widen_in(func, block);
        }
    }
    if changed {
        func.resolve_all();
    }
    changed
}

fn widen_in(func: &mut Func, block: Block) -> bool {
    let insts = std::mem::take(&mut func[block].insts);
    // The loads of bytes since the last write, and the stores that are waiting to be merged with the next.
    let (mut loads, mut stores) = (Vec::new(), Vec::new());
    let (mut merged, mut changed) = (Vec::new(), false);
    for value in insts {
        let Inst { op, ty, loc, .. } = func[value];
        let mut cursor = Cursor { func, block, loc };
        let stores_byte = op == Op::Store && ty == Ty::I8;
        if !stores_byte && (op.has_effect() || op == Op::Load) {
            changed |= flush_stores(&mut cursor, &mut stores);
        }
        match op {
            Op::Load if ty == Ty::I8 => loads.push(value),
            Op::Binary(Binary::Or) => {
                // A whole number and its first half both match; dead code removal drops the half.
                if let Some(number) = merge_loads(&mut cursor, value, &loads[loads.len().saturating_sub(16)..]) {
                    merged.push((value, number));
                }
            }
            _ if op.writes() => loads.clear(),
            _ => {}
        }
        if stores_byte { stores.push(value) } else { func[block].insts.push(value) }
    }
    if merged.is_empty() {
        return changed;
    }
    merged.into_iter().for_each(|(value, number)| func.replace(value, number));
    let mut insts = std::mem::take(&mut func[block].insts);
    insts.retain(|&value| func[value].op != Op::Alias);
    func[block].insts = insts;
    true
}

fn merge_loads(cursor: &mut Cursor, root: Value, loads: &[Value]) -> Option<Value> {
    let ty = cursor.func[root].ty;
    let (mut bytes, mut terms) = (Bytes::new(), SmallVec::<[Value; 8]>::from_slice(&[root]));
    while let Some(term) = terms.pop() {
        let func = &*cursor.func;
        if func[term].op == Op::Binary(Binary::Or) && terms.len() + bytes.len() < 7 {
            terms.extend_from_slice(&func[term].args[..2]);
            continue;
        }
        let (extended, shift) = func.with_constant(term, Binary::Shl).unwrap_or((term, 0));
        let Inst { op: Op::Convert(Convert::ZeroExtend), args: [load, ..], .. } = func[extended] else { return None };
        if !loads.contains(&load) || !(0..ty.bits().into()).contains(&shift) {
            return None;
        }
        bytes.push(Byte::new(func, load, shift));
    }
    let (shift, big_endian) = as_number(&mut bytes)?;
    let first = cursor.func[bytes[0].access];
    let number = cursor.emit(Inst::new(Op::Load, Ty::int(bytes.len() as u32), &first.args[..1], first.imm));
    let number = if big_endian { cursor.unary(Unary::SwapBytes, number) } else { number };
    let number = cursor.resize(ty, number, false);
    Some(cursor.binary_int(Binary::Shl, number, shift))
}

/// Emits the waiting stores, in order but merged where they can be.
fn flush_stores(cursor: &mut Cursor, stores: &mut Vec<Value>) -> bool {
    let (mut rest, mut changed) = (&stores[..], false);
    while let Some(&store) = rest.first() {
        let merged = [8, 4, 2].into_iter().find(|&n| rest.get(..n).and_then(|run| merge_stores(cursor, run)).is_some());
        if merged.is_none() {
            cursor.func[cursor.block].insts.push(store);
        }
        changed |= merged.is_some();
        rest = &rest[merged.unwrap_or(1)..];
    }
    stores.clear();
    changed
}

fn merge_stores(cursor: &mut Cursor, stores: &[Value]) -> Option<()> {
    let func = &*cursor.func;
    let ty = Ty::int(stores.len() as u32);
    let source = |store: Value| {
        let Inst { op: Op::Convert(Convert::Truncate), args: [wide, ..], .. } = func[func[store].args[1]] else {
            return None;
        };
        let shifted = func.with_constant(wide, Binary::ShrU).or(func.with_constant(wide, Binary::Shr));
        Some(shifted.unwrap_or((wide, 0)))
            .filter(|(_, shift)| (0..=i64::from(func[wide].ty.bits()) - 8).contains(shift))
    };
    let (number, _) = source(stores[0])?;
    let byte =
        |&store: &Value| source(store).filter(|part| part.0 == number).map(|part| Byte::new(func, store, part.1));
    let mut bytes = stores.iter().map(byte).collect::<Option<Bytes>>()?;
    let (shift, big_endian) = as_number(&mut bytes)?;
    let first = func[bytes[0].access];
    cursor.loc = first.loc;
    let number = cursor.binary_int(Binary::ShrU, number, shift);
    let number = cursor.resize(ty, number, false);
    let number = if big_endian { cursor.unary(Unary::SwapBytes, number) } else { number };
    cursor.emit(Inst::new(Op::Store, ty, &[first.args[0], number], first.imm));
    Some(())
}

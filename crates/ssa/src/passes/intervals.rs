//! Makes one test of two that bound a number from both sides: `'a' <= c && c <= 'z'` becomes `c - 'a' <= 25`, unsigned.
//!
//! Runs after the checks have been removed, which learn more from the two tests than from the one.

use super::shape::join_blocks;
use crate::fold::Cursor;
use crate::ir::*;

/// What taking an edge says of a value: it is at least, or at most, a constant.
struct Bound {
    value: Value,
    unsigned: bool,
    is_lower: bool,
    limit: i128,
}

/// Says whether it merged any.
pub fn merge_tests(func: &mut Func) -> bool {
    let changed = func.blocks.keys().fold(false, |changed, block| merge(func, block).is_some() | changed);
    if changed {
        let order = func.prune();
        join_blocks(func, &order);
    }
    changed
}

fn bound(func: &Func, block: Block, succ: Block) -> Option<Bound> {
    let Inst { op: Op::Branch, args: [condition, ..], .. } = func[func.terminator(block)] else { return None };
    let Inst { op: Op::Compare(cond), args: [x, y, _], .. } = func[condition] else { return None };
    let (cond, x, y) = if func[block].succs[0] == succ { (cond, x, y) } else { (cond.negated_and_swapped(), y, x) };
    let (strict, unsigned) = cond.ordering()?;
    let number =
        |constant| func.as_int(constant).map(|c| if unsigned { func[x].ty.unsigned(c).into() } else { i128::from(c) });
    Some(match number(x) {
        Some(limit) => Bound { value: y, unsigned, is_lower: true, limit: limit + i128::from(strict) },
        None => Bound { value: x, unsigned, is_lower: false, limit: number(y)? - i128::from(strict) },
    })
}

/// `second` is the block of the second test.
fn merge(func: &mut Func, second: Block) -> Option<()> {
    let (&[first], &[test, branch], &[a, b]) =
        (&func[second].preds[..], &func[second].insts[..], &func[second].succs[..])
    else {
        return None;
    };
    let (outside, inside) = if func[first].succs.contains(&a) { (a, b) } else { (b, a) };
    if func[branch].args[0] != test || !func[first].succs.contains(&outside) || !func[second].phis.is_empty() {
        return None;
    }
    let (earlier, later) = (bound(func, first, second)?, bound(func, second, inside)?);
    if (earlier.value, earlier.unsigned, !earlier.is_lower) != (later.value, later.unsigned, later.is_lower) {
        return None;
    }
    let (low, high) = if later.is_lower { (later.limit, earlier.limit) } else { (earlier.limit, later.limit) };
    let edges = [first, second].map(|pred| func.pred_index(outside, pred));
    if low > high || func[outside].phis.iter().any(|&phi| func.args(phi)[edges[0]] != func.args(phi)[edges[1]]) {
        return None;
    }
    func.keep_only_succ(first, second);
    func[second].insts.pop();
    let mut cursor = Cursor { loc: func[branch].loc, func, block: second };
    let offset = cursor.binary_int(Binary::Sub, later.value, low as i64);
    let span = cursor.func.constant(cursor.func[offset].ty, (high - low) as i64);
    func[branch].args[0] = cursor.compare(Cond::LeU, offset, span);
    func[second].insts.push(branch);
    func[second].succs = [inside, outside][..].into();
    Some(())
}

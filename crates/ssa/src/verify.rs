//! Checks that a function is well formed:
//!
//! - every block is reachable, ends in its only terminator, and has the successors that this needs;
//! - edges are listed once at both ends, and phis have an operand for each;
//! - an instruction lies in one block, which it names, and its definition dominates its uses;
//! - operands have the types that the operation needs, and results directly follow their call.

use crate::cfg::Cfg;
use crate::ir::*;
use cranelift_entity::EntityRef;
use rustc_hash::FxHashSet;

/// The first fault, if there is one.
pub fn verify(func: &Func) -> Result<(), String> {
    let mut places = vec![None; func.insts.len()];
    for (block, data) in &func.blocks {
        check_edges(func, block).map_err(|fault| format!("{block} {fault}"))?;
        for (place, &value) in data.phis.iter().chain(&data.insts).enumerate() {
            let misplaced = func[value].block != block || (func[value].op == Op::Phi) != (place < data.phis.len());
            if places[value.index()].replace(place).is_some() || misplaced {
                return Err(format!("{value} is misplaced"));
            }
        }
    }
    let cfg = Cfg::new(func);
    if cfg.order.len() != func.blocks.values().filter(|data| !data.insts.is_empty()).count() {
        return Err("a block is unreachable".into());
    }
    for &block in &cfg.order {
        let data = &func[block];
        for &value in data.phis.iter().chain(&data.insts) {
            for (i, &arg) in func.args(value).iter().enumerate() {
                let (user, place) = if func[value].op == Op::Phi {
                    (data.preds[i], Some(usize::MAX))
                } else {
                    (block, places[value.index()])
                };
                let defined = places[arg.index()].is_some()
                    && cfg.dominates(func[arg].block, user)
                    && (func[arg].block != user || places[arg.index()] < place);
                if !defined && !func[arg].op.floats() {
                    return Err(format!("{value} uses {arg}, which does not dominate it"));
                }
            }
            if !is_well_typed(func, value) {
                return Err(format!("{value} has an operand or a result of the wrong type"));
            }
        }
        let follows = |pair: &[Value]| func[pair[0]].op == Op::Result || pair[0] == func[pair[1]].args[0];
        if let Some(pair) = data.insts.windows(2).find(|pair| func[pair[1]].op == Op::Result && !follows(pair)) {
            return Err(format!("{} does not follow its call", pair[1]));
        }
    }
    Ok(())
}

fn check_edges(func: &Func, block: Block) -> Result<(), &'static str> {
    let data = &func[block];
    let distinct = |list: &[Block]| list.iter().collect::<FxHashSet<_>>().len() == list.len();
    let edges_in = data.preds.iter().all(|&pred| func[pred].succs.contains(&block));
    let edges_out = data.succs.iter().all(|&succ| func.find_pred(succ, block).is_some());
    if !(edges_in && edges_out && distinct(&data.preds) && distinct(&data.succs)) {
        return Err("has an edge that is not listed once at both ends");
    }
    if data.phis.iter().any(|&phi| func.args(phi).len() != data.preds.len()) {
        return Err("has a phi with the wrong number of operands");
    }
    let Some((&last, body)) = data.insts.split_last() else {
        return if data.preds.is_empty() && data.succs.is_empty() { Ok(()) } else { Err("is empty") };
    };
    let fits = match func[last].op {
        Op::Enter => block == Block::ROOT && matches!(data.succs.len(), 1 | 2),
        Op::Jump => data.succs.len() == 1,
        Op::Branch => data.succs.len() == 2,
        Op::Table => func.tables[func[last].imm as usize].iter().all(|&i| (i as usize) < data.succs.len()),
        op => op.is_terminator() && data.succs.is_empty(),
    };
    if fits && !body.iter().any(|&value| func[value].op.is_terminator()) { Ok(()) } else { Err("ends wrongly") }
}

fn is_well_typed(func: &Func, value: Value) -> bool {
    use Ty::*;
    let plain = |ty| if ty == Ptr { I64 } else { ty };
    let ty = plain(func[value].ty);
    let args: Vec<_> = func.args(value).iter().map(|&arg| plain(func[arg].ty)).collect();
    match (func[value].op, &args[..]) {
        (Op::Phi, _) => args.iter().all(|&arg| arg == ty),
        (Op::Binary(Binary::Shl | Binary::Shr | Binary::ShrU | Binary::RotateLeft), &[x, count]) => {
            x == ty && !ty.is_float() && !count.is_float()
        }
        (Op::Binary(Binary::MulHigh | Binary::MulHighU), _) => args == [I64, I64],
        (Op::Binary(op), _) => args == [ty, ty] && (!ty.is_float() || op as u8 <= Binary::Div as u8),
        (Op::Unary(op), _) => args == [ty] && (op == Unary::Neg || ty.is_float() == (op as u8 >= Unary::Sqrt as u8)),
        (Op::Convert(op), &[from]) => match (op, from.is_float(), ty.is_float()) {
            (Convert::SignExtend | Convert::ZeroExtend, false, false) => from.bytes() < ty.bytes(),
            (Convert::Truncate, false, false) => from.bytes() > ty.bytes(),
            (Convert::IntToFloat, false, true) => from.bytes() >= 4,
            (Convert::FloatToInt, true, false) => ty.bytes() >= 4,
            (Convert::FloatToFloat, true, true) => from != ty,
            (Convert::Bits, from_float, to_float) => from_float != to_float && from.bytes() == ty.bytes(),
            _ => false,
        },
        (Op::Compare(cond), &[x, y]) => x == y && !(x.is_float() && matches!(cond, Cond::LtU | Cond::LeU)),
        (Op::Select, _) => args == [I8, ty, ty],
        (Op::FloatMin | Op::MulAdd, _) => ty.is_float() && args.iter().all(|&arg| arg == ty),
        (Op::Branch, _) => args == [I8],
        (Op::Store | Op::Atomic(_), _) => args == [I64, ty],
        (Op::CompareAndSwap, &[addr, old, new]) => addr == I64 && old == new && !old.is_float(),
        (Op::CallClosure | Op::CallIndirect, _) => args.last() == Some(&I64),
        (Op::Call(_) | Op::Return | Op::KeepAlive, _) => true,
        (Op::Alias, _) => false,
        (op, _) => !op.floats() && args.iter().all(|&arg| arg == I64),
    }
}

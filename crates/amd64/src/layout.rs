//! Orders the blocks, and guesses how often each runs.
//!
//! The order is reverse postorder, except that each loop is in one piece and cold blocks come last. So every block but
//! the entries follows one of its predecessors, and all its dominators.

use crate::mir::Block;
use cranelift_entity::EntityRef;
use gallop_ssa::{self as ssa, Cfg, Cond, Func, Groups, Loops, Op};

/// How often a loop goes round.
const ITERATIONS: f32 = 8.0;
/// The odds of an edge to a cold block, out of a loop, and to a block with a call, against an ordinary one.
const COLD_ODDS: f32 = 1.0 / 256.0;
const EXIT_ODDS: f32 = 1.0 / (ITERATIONS - 1.0);
/// Lower than that of a special case: where the two disagree, registers should suit the side that has no call to lose them.
const CALL_ODDS: f32 = 0.35;
/// Further factors: for a block that returns at once, and for the side of a branch on which a number equals a constant
/// or a global flag is set.
const RETURN_ODDS: f32 = 0.6;
const SPECIAL_CASE_ODDS: f32 = 0.45;
/// A block is unlikely if it has less than this share of its predecessor's runs. For one that returns, and so needs no
/// jump back, the second suffices.
const UNLIKELY: f32 = 0.2;
const UNLIKELY_RETURN: f32 = 0.4;

/// The blocks, without their instructions and phis.
pub fn arrange(func: &Func) -> Vec<Block> {
    let cfg = Cfg::new(func);
    let loops = Loops::new(func, &cfg);
    let cold = find_cold(func, &cfg);
    let mut blocks = Vec::with_capacity(cfg.order.len());
    let mut places = vec![u32::MAX; func.blocks.len()];
    let mut place = |source: ssa::Block, enclosing, blocks: &mut Vec<Block>| {
        places[source.index()] = blocks.len() as u32;
        blocks.push(Block {
            source,
            insts: 0..0,
            phis: Vec::new(),
            preds: Default::default(),
            succs: Default::default(),
            frequency: 0.0,
            cold: cold[source.index()],
            unlikely: false,
            calls: func[source].insts.iter().any(|&value| func[value].op.is_call()),
            enclosing,
            loop_end: None,
        });
    };

    let member = |&block: &ssa::Block| {
        let around = if loops.is_header(block) { loops.parent(block) } else { loops.of(block) };
        (around.unwrap_or(ssa::Block::ROOT).as_u32(), block)
    };
    let hot: Vec<_> = cfg.order[1..].iter().filter(|block| !cold[block.index()]).map(member).collect();
    let members = Groups::new(func.blocks.len(), &hot);
    let mut open = vec![(None, members.get(ssa::Block::ROOT.as_u32()).iter())];
    while let Some((header, rest)) = open.last_mut() {
        if let Some(&block) = rest.next() {
            place(block, *header, &mut blocks);
            if loops.is_header(block) {
                open.push((Some(blocks.len() as u32 - 1), members.get(block.as_u32()).iter()));
            }
        } else if let Some((Some(header), _)) = open.pop() {
            blocks[header as usize].loop_end = Some(blocks.len() as u32);
        }
    }
    cfg.order.iter().filter(|block| cold[block.index()]).for_each(|&block| place(block, None, &mut blocks));

    for block in &mut blocks {
        let data = &func[block.source];
        block.succs.extend(data.succs.iter().map(|succ| places[succ.index()]));
        let preds = data.preds.iter().filter(|&&pred| pred != ssa::Block::ROOT);
        block.preds.extend(preds.map(|pred| (places[pred.index()], 0.0)));
    }
    estimate_frequencies(func, &mut blocks);
    find_unlikely(&mut blocks);
    blocks
}

/// A block is cold if it is marked so, does not return, leads only to cold blocks or is reached only from them.
fn find_cold(func: &Func, cfg: &Cfg) -> Vec<bool> {
    let mut cold = vec![false; func.blocks.len()];
    let entry = func[ssa::Block::ROOT].succs[0];
    for &block in cfg.order[1..].iter().rev().filter(|&&block| block != entry) {
        let data = &func[block];
        cold[block.index()] = data.cold
            || func[func.terminator(block)].op == Op::Unreachable
            || !data.succs.is_empty() && data.succs.iter().all(|succ| cold[succ.index()]);
    }
    for &block in &cfg.order[1..] {
        let is_cold_or_later = |&pred: &ssa::Block| cold[pred.index()] || cfg.number(pred) >= cfg.number(block);
        cold[block.index()] |= func[block].preds.iter().all(is_cold_or_later);
    }
    cold
}

/// Which successor of a block its condition suggests to be the rarer.
fn special_case(func: &Func, block: ssa::Block) -> Option<usize> {
    let ssa::Inst { op: Op::Branch, args: [condition, ..], .. } = func[func.terminator(block)] else { return None };
    let is_global =
        |value: ssa::Value| func[value].op == Op::Load && matches!(func[func[value].args[0]].op, Op::Addr(_));
    let ssa::Inst { op: Op::Compare(cond @ (Cond::Eq | Cond::Ne)), args: [x, y, _], .. } = func[condition] else {
        return is_global(condition).then_some(0);
    };
    let is_flag = func.as_int(y)? == 0 && is_global(x) && func[x].ty != ssa::Ty::Ptr;
    Some(usize::from((cond == Cond::Ne) != is_flag))
}

fn leaves_loop(blocks: &[Block], from: usize, to: u32) -> bool {
    let header = blocks[from].loop_end.map(|_| from as u32).or(blocks[from].enclosing);
    header.is_some_and(|header| to < header || Some(to) >= blocks[header as usize].loop_end)
}

fn odds(blocks: &[Block], special: &[Option<u32>], from: usize, to: u32) -> f32 {
    let target = &blocks[to as usize];
    let factor = |applies: bool, odds: f32| if applies { odds } else { 1.0 };
    if target.cold {
        COLD_ODDS
    } else if leaves_loop(blocks, from, to) {
        EXIT_ODDS
    } else {
        factor(target.calls && target.preds.len() == 1, CALL_ODDS)
            * factor(target.succs.is_empty() && target.preds.len() == 1, RETURN_ODDS)
            * factor(special[from] == Some(to), SPECIAL_CASE_ODDS)
    }
}

/// A block is also unlikely if only such blocks lead to it.
fn find_unlikely(blocks: &mut [Block]) {
    for number in 1..blocks.len() {
        let block = &blocks[number];
        let is_rare = |&(pred, frequency): &(u32, f32)| {
            let from = &blocks[pred as usize];
            let (share, leaves) = (frequency / from.frequency, leaves_loop(blocks, pred as usize, number as u32));
            let is_rare = match block.succs[..] {
                _ if from.succs.len() != 2 || leaves && from.loop_end.is_some() => false,
                [] => share < UNLIKELY_RETURN,
                _ => share < UNLIKELY && !leaves && block.preds.len() == 1,
            };
            is_rare || from.unlikely || from.cold || pred as usize >= number
        };
        blocks[number].unlikely = !block.cold && block.preds.iter().all(is_rare);
    }
}

fn estimate_frequencies(func: &Func, blocks: &mut [Block]) {
    let special: Vec<_> = blocks.iter().map(|block| Some(block.succs[special_case(func, block.source)?])).collect();
    let odds = |blocks: &[Block], from, to| odds(blocks, &special, from, to);
    // For each block, its frequency divided by the sum of its edges' odds.
    let mut shares = vec![0.0; blocks.len()];
    for number in 0..blocks.len() {
        let block = &blocks[number];
        let inflow =
            block.preds.iter().map(|&(pred, _)| shares[pred as usize] * odds(blocks, pred as usize, number as u32));
        let mut frequency = if number == 0 { 1.0 } else { inflow.sum::<f32>() };
        if block.loop_end.is_some() {
            frequency *= ITERATIONS;
        }
        frequency = frequency.clamp(1e-9, 1e18);
        shares[number] = frequency / block.succs.iter().map(|&succ| odds(blocks, number, succ)).sum::<f32>();
        blocks[number].frequency = frequency;
    }
    for number in 0..blocks.len() {
        for i in 0..blocks[number].preds.len() {
            let pred = blocks[number].preds[i].0 as usize;
            blocks[number].preds[i].1 = shares[pred] * odds(blocks, pred, number as u32);
        }
    }
}

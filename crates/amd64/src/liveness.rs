//! Where virtual registers and stack slots are live.
//!
//! Each is traced on its own, from its uses back to its definitions, so the cost follows the size of the answer. Time
//! is counted in *points*: instruction `i` reads at `2i` and writes at `2i + 1`. A phi is written at its block's first
//! point, and read at the last point of each predecessor.

use crate::mir::{Code, Virtual};
use gallop_ssa::Groups;
use std::ops::Range;

#[derive(Clone, Copy)]
pub struct Mention {
    pub point: u32,
    pub block: u32,
    /// Ends the life of the old contents.
    pub defines: bool,
    /// Its place in [`Code::operands`], if it has one.
    operand: u32,
}

impl Mention {
    pub fn new(point: u32, block: u32, defines: bool) -> Mention {
        Mention { point, block, defines, operand: u32::MAX }
    }
}

/// For each block, the latest trace that found something to be so.
#[derive(Clone, Copy, Default)]
struct Marks {
    defines: u32,
    live_in: u32,
    live_out: u32,
}

pub struct Tracer {
    marks: Vec<Marks>,
    trace: u32,
    /// The blocks at whose start the latest subject is live.
    live_in: Vec<u32>,
}

impl Tracer {
    /// `mentions` are in order.
    fn trace(&mut self, code: &Code, mentions: &[Mention]) {
        self.trace += 1;
        self.live_in.clear();
        for mention in mentions {
            let marks = &mut self.marks[mention.block as usize];
            if mention.defines {
                marks.defines = self.trace;
            } else if marks.defines != self.trace && marks.live_in != self.trace {
                marks.live_in = self.trace;
                self.live_in.push(mention.block);
            }
        }
        let mut next = 0;
        while let Some(&block) = self.live_in.get(next) {
            for &(pred, _) in &code.blocks[block as usize].preds {
                let marks = &mut self.marks[pred as usize];
                marks.live_out = self.trace;
                if marks.defines != self.trace && marks.live_in != self.trace {
                    marks.live_in = self.trace;
                    self.live_in.push(pred);
                }
            }
            next += 1;
        }
    }

    fn is_live_out(&self, block: u32) -> bool {
        self.marks[block as usize].live_out == self.trace
    }

    /// Appends the points at which the subject of `mentions` is live, as rising ranges that do not touch. Says whether
    /// it is live at the function's entry.
    pub fn ranges(&mut self, code: &Code, mut mentions: &[Mention], ranges: &mut Vec<Range<u32>>) -> bool {
        self.trace(code, mentions);
        let first = ranges.len();
        let mut add = |range: Range<u32>| match ranges[first..].last_mut() {
            Some(last) if last.end >= range.start => last.end = last.end.max(range.end),
            _ => ranges.push(range),
        };
        self.live_in.extend(mentions.iter().filter(|mention| mention.defines).map(|mention| mention.block));
        self.live_in.sort_unstable();
        self.live_in.dedup();
        for &block in &self.live_in {
            let insts = &code.blocks[block as usize].insts;
            let mut start = insts.start * 2;
            while let Some((mention, rest)) = mentions.split_first().filter(|(mention, _)| mention.block == block) {
                if mention.defines {
                    start = mention.point;
                }
                add(start..mention.point + 1);
                mentions = rest;
            }
            if self.is_live_out(block) {
                add(start..insts.end * 2);
            }
        }
        self.marks[0].live_in == self.trace
    }
}

pub struct Liveness {
    /// For each virtual register: its definition, then its uses in order.
    pub mentions: Groups<Mention>,
    /// For each block, the registers that are live at its start, other than its phis.
    pub live_in: Groups<Virtual>,
    pub tracer: Tracer,
}

impl Liveness {
    /// Also marks the operands at which values die.
    pub fn new(code: &mut Code) -> Liveness {
        let mentions = gather_mentions(code);
        let mut tracer = Tracer { marks: vec![Marks::default(); code.blocks.len()], trace: 0, live_in: Vec::new() };
        let mut live_in = Vec::with_capacity(code.blocks.len() * 8);
        for value in 0..code.types.len() as u32 {
            let mentions = mentions.get(value);
            let (Some(first), Some(last)) = (mentions.first(), mentions.last()) else { continue };
            debug_assert!(first.defines, "%{value} is used before it is defined");
            let is_local = first.block == last.block;
            if !is_local {
                tracer.trace(code, mentions);
                live_in.extend(tracer.live_in.iter().map(|&block| (block, Virtual(value))));
            }
            for (i, mention) in mentions.iter().enumerate() {
                if mentions.get(i + 1).is_none_or(|next| next.block != mention.block)
                    && (is_local || !tracer.is_live_out(mention.block))
                    && let Some(operand) = code.operands.get_mut(mention.operand as usize)
                {
                    operand.dies = true;
                }
            }
        }
        Liveness { mentions, live_in: Groups::new(code.blocks.len(), &live_in), tracer }
    }
}

fn gather_mentions(code: &Code) -> Groups<Mention> {
    // The operands of phis, by the predecessor that supplies them.
    let phi_args = code.blocks.iter().flat_map(|block| {
        block.phis.iter().flat_map(|phi| block.preds.iter().map(|&(pred, _)| pred).zip(phi.args.iter().copied()))
    });
    let mut phi_args: Vec<_> = phi_args.filter(|(_, arg)| arg.is_register()).collect();
    phi_args.sort_unstable_by_key(|&(pred, _)| std::cmp::Reverse(pred));
    let mut mentions = Vec::with_capacity(code.operands.len() + phi_args.len() * 2);
    for (data, block) in code.blocks.iter().zip(0..) {
        mentions.extend(data.phis.iter().map(|phi| (phi.value.0, Mention::new(data.insts.start * 2, block, true))));
        for place in data.insts.clone() {
            let inst = &code.insts[place as usize];
            let results = inst.result_range();
            for operand in inst.use_range().start..results.end {
                let (value, defines) = (code.operands[operand].value, operand >= results.start);
                if value.is_register() {
                    let point = place * 2 + u32::from(defines);
                    mentions.push((value.0, Mention { point, block, defines, operand: operand as u32 }));
                }
            }
        }
        while let Some((_, arg)) = phi_args.pop_if(|&mut (pred, _)| pred == block) {
            mentions.push((arg.0, Mention::new(data.insts.end * 2 - 1, block, false)));
        }
    }
    Groups::new(code.types.len(), &mentions)
}

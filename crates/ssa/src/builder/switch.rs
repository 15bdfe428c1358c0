//! Turns a switch into a binary search whose dense parts are jump tables.

use super::Builder;
use crate::ir::*;
use rustc_hash::FxHashMap;

/// Fewer runs than this are faster to search than to look up.
const TABLE_RUNS: usize = 6;
/// A table may have this many entries for each run.
const TABLE_SPARSENESS: u64 = 8;
const LINEAR_RUNS: usize = 3;

/// Neighbouring values with one target.
struct Run {
    low: i64,
    high: i64,
    target: Block,
}

impl Builder {
    /// Only the low bits of a case count, as many as `value` has. Of equal cases the first wins.
    pub fn switch(&mut self, value: Value, cases: &[(i64, Block)], default: Block) {
        let ty = self.ty(value);
        let mut runs: Vec<_> =
            cases.iter().map(|&(case, target)| Run { low: ty.wrap(case), high: ty.wrap(case), target }).collect();
        runs.sort_by_key(|run| run.low);
        runs.dedup_by(|next, run| {
            if next.target == run.target && next.low.wrapping_sub(1) == run.high {
                run.high = next.high;
            }
            next.high == run.high
        });
        self.search(value, &runs, default);
    }

    fn search(&mut self, value: Value, runs: &[Run], default: Block) {
        let [first, .., last] = runs else { return self.test_each(value, runs, default) };
        if runs.len() <= LINEAR_RUNS {
            return self.test_each(value, runs, default);
        }
        if runs.len() >= TABLE_RUNS && last.high.abs_diff(first.low) < runs.len() as u64 * TABLE_SPARSENESS {
            return self.look_up(value, runs, default);
        }
        let (lower, upper) = runs.split_at(runs.len() / 2);
        let halves = [(self.new_block(), lower), (self.new_block(), upper)];
        let below = self.compare_int(Cond::Lt, value, upper[0].low);
        self.branch(below, halves[0].0, halves[1].0);
        for (block, runs) in halves {
            self.switch_to(block);
            self.search(value, runs, default);
        }
    }

    fn test_each(&mut self, value: Value, runs: &[Run], default: Block) {
        for run in runs {
            let matches = if run.low == run.high {
                self.compare_int(Cond::Eq, value, run.low)
            } else {
                let offset = self.binary_int(Binary::Sub, value, run.low);
                self.compare_int(Cond::LeU, offset, run.high.wrapping_sub(run.low))
            };
            let next = self.new_block();
            self.branch(matches, run.target, next);
            self.switch_to(next);
        }
        self.jump(default);
    }

    fn look_up(&mut self, value: Value, runs: &[Run], default: Block) {
        let low = runs[0].low;
        let offset = self.binary_int(Binary::Sub, value, low);
        let index = self.resize(Ty::I64, offset, false);
        let mut targets = Vec::new();
        for run in runs {
            targets.resize((run.low - low) as usize, default);
            targets.resize((run.high - low) as usize + 1, run.target);
        }
        let within = self.compare_int(Cond::LtU, index, targets.len() as i64);
        let table = self.new_block();
        self.branch(within, table, default);
        self.switch_to(table);
        let (mut succs, mut numbers) = (Vec::new(), FxHashMap::default());
        let number = |&target: &Block| {
            *numbers.entry(target).or_insert_with(|| {
                succs.push(target);
                succs.len() as u32 - 1
            })
        };
        self.func.tables.push(targets.iter().map(number).collect());
        self.terminate(Inst::new(Op::Table, Ty::I64, &[index], self.func.tables.len() as i64 - 1), &succs);
    }
}

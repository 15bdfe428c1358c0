//! Chooses the state in which each block starts, and the moves that lead to it along each edge.
//!
//! A block starts as its most frequent predecessor ended, less what is not worth fetching on the other edges. A loop
//! starts with what it uses in registers and, if it needs the room, without what it does not use, so that loads and
//! stores happen outside it.

use super::*;

/// Registers that a loop is assumed to need for values that live within one block.
const LOOP_SCRATCH: usize = 3;

pub fn find_calls_ahead(code: &Code) -> Vec<u32> {
    let mut ahead = vec![u32::MAX; code.blocks.len()];
    for (number, block) in code.blocks.iter().enumerate().rev() {
        ahead[number] = if block.calls || block.succs.is_empty() {
            let is_call = |&place: &u32| matches!(code.insts[place as usize].op, Op::Call(_));
            block.insts.clone().find(is_call).unwrap_or(block.insts.end)
        } else {
            let likely = block.succs.iter().filter(|&&succ| !code.blocks[succ as usize].cold);
            likely.map(|&succ| ahead[succ as usize]).max().unwrap_or(u32::MAX)
        };
    }
    ahead
}

impl Allocator<'_> {
    fn mark_live_in(&mut self, block: u32) {
        self.liveness.live_in.get(block).iter().for_each(|value| self.values[value.index()].live_at = block + 1);
    }

    fn is_live_in(&self, value: Virtual, block: u32) -> bool {
        self.values[value.index()].live_at == block + 1
    }

    fn is_used_by(&self, value: Virtual, horizon: u32) -> bool {
        self.next_use(value, self.place).is_some_and(|next| next <= horizon)
    }

    pub(super) fn enter(&mut self, block: u32) {
        self.state.taken.iter().for_each(|reg| _ = self.release(reg));
        let data = &self.code.blocks[block as usize];
        (self.block, self.place) = (block, data.insts.start);
        let earlier = data.preds.iter().enumerate().filter(|&(_, &(pred, _))| pred < block);
        if let Some((index, &(main, _))) = earlier.max_by(|(_, a), (_, b)| a.1.total_cmp(&b.1)) {
            let is_merge = data.preds.len() > 1 || !data.phis.is_empty();
            self.mark_live_in(block);
            for reg in self.exits[main as usize].taken.iter() {
                let exit = &self.exits[main as usize];
                if self.is_live_in(exit.values[reg.index()], block) {
                    self.assign(reg, exit.values[reg.index()], exit.stored.contains(reg));
                }
            }
            if is_merge {
                self.merge(index, main);
            }
        }
        self.entries.push(self.state.clone());
        self.avoided = self.code.loop_of(block).map_or(RegSet::EMPTY, |header| self.entries[header as usize].taken);
    }

    /// `main` is the predecessor, at `index`, that the state comes from.
    fn merge(&mut self, index: usize, main: u32) {
        let block = self.block as usize;
        for reg in self.state.taken.iter() {
            let value = self.state.values[reg.index()];
            if !self.is_worth_fetching(value, |_| value) {
                self.release(reg);
            }
        }
        let loop_horizon = self.code.blocks[block].loop_end.map(|end| self.make_room_for_loop(end));
        let horizon = loop_horizon.unwrap_or(self.call_ahead[block]);

        let phis = std::mem::take(&mut self.code.blocks[block].phis);
        let is_wanted =
            |phi: &&Phi| loop_horizon.is_some() || self.is_worth_fetching(phi.value, |index| phi.args[index]);
        let wanted_phis: SmallVec<[&Phi; 8]> = phis.iter().filter(is_wanted).collect();
        for phi in &wanted_phis {
            if let Some(reg) = self.exits[main as usize].find(phi.args[index])
                && !self.state.taken.contains(reg)
                && self.is_used_by(phi.value, loop_horizon.unwrap_or(u32::MAX))
            {
                self.assign(reg, phi.value, false);
            }
        }
        for phi in wanted_phis {
            if self.values[phi.value.index()].reg.is_none() && self.is_used_by(phi.value, horizon) {
                self.fetch(phi.value);
            }
        }
        if loop_horizon.is_some() {
            let wanted = self.liveness.live_in.get(self.block).iter().copied();
            let mut wanted: Vec<_> = wanted
                .filter(|&value| self.values[value.index()].reg.is_none() && self.is_used_by(value, horizon))
                .collect();
            wanted.sort_by_cached_key(|&value| self.distance(value));
            for value in wanted {
                let class = RegSet::class(self.code.types[value.index()].is_float());
                if (class - self.state.taken).count() > 1 {
                    self.fetch(value);
                }
            }
        }
        for phi in &phis {
            let tracked = &mut self.values[phi.value.index()];
            self.out.phi_regs[phi.value.index()] = tracked.reg;
            tracked.wish = tracked.reg.or(tracked.wish);
            if tracked.reg.is_none() {
                tracked.eviction_cost = f32::INFINITY;
            }
        }
        self.code.blocks[block].phis = phis;
        self.note_stored();
    }

    /// Whether a value should start in a register, given what stands for it on each edge: not if edges would have to
    /// fetch it and it is needed only after a call or, where most of them would, only in some later block.
    fn is_worth_fetching(&self, value: Virtual, incoming: impl Fn(usize) -> Virtual) -> bool {
        let data = &self.code.blocks[self.block as usize];
        let (mut missing, mut total) = (0.0, 0.0);
        for (index, &(pred, frequency)) in data.preds.iter().enumerate().filter(|(_, pred)| pred.0 < self.block) {
            total += frequency;
            if incoming(index).is_register() && self.exits[pred as usize].find(incoming(index)).is_none() {
                missing += frequency;
            }
        }
        let ahead = self.call_ahead[self.block as usize];
        let horizon = if missing * 2.0 >= total { ahead.min(data.insts.end - 1) } else { ahead };
        // A phi's use is at the jump, which needs no register itself.
        let horizon =
            horizon - u32::from(self.code.insts.get(horizon as usize).is_some_and(|inst| inst.op == Op::Jump));
        missing == 0.0 || horizon == u32::MAX || self.is_used_by(value, horizon)
    }

    /// Drops what would only be evicted inside the loop. Returns the last instruction whose uses are worth a register.
    fn make_room_for_loop(&mut self, end: u32) -> u32 {
        let header = &self.code.blocks[self.block as usize];
        let (mut calls, mut pressure) = (0.0, 0);
        for block in self.block..end {
            let data = &self.code.blocks[block as usize];
            calls += if data.calls { data.frequency } else { 0.0 };
            pressure = pressure.max(self.liveness.live_in.get(block).len() + data.phis.len());
        }
        let horizon = if calls < header.frequency * 0.6 {
            self.code.loop_insts(self.block).end - 1
        } else {
            // Most rounds make a call, so only what comes before the first one counts.
            let first = (self.block..end).find(|&block| self.code.blocks[block as usize].calls);
            self.call_ahead[first.unwrap_or(self.block) as usize]
        };
        if calls > 0.0 || pressure + LOOP_SCRATCH > RegSet::INTEGERS.count() as usize {
            for reg in self.state.taken.iter() {
                if !self.is_used_by(self.state.values[reg.index()], horizon) {
                    self.release(reg);
                }
            }
        }
        horizon
    }

    /// Has a value start in a register, if one is free or holds something that is needed later.
    fn fetch(&mut self, value: Virtual) {
        let class = RegSet::class(self.code.types[value.index()].is_float());
        let reg = self.free_register(class, value).or_else(|| {
            let victim = self.furthest(class)?;
            (self.distance(self.state.values[victim.index()]) > self.distance(value)).then(|| {
                self.release(victim);
                victim
            })
        });
        if let Some(reg) = reg {
            self.assign(reg, value, false);
        }
    }

    /// A value counts as stored if it is so on every edge seen so far. The other edges will be made to agree.
    fn note_stored(&mut self) {
        let preds = &self.code.blocks[self.block as usize].preds;
        let is_stored = |reg: &Reg| {
            let value = self.state.values[reg.index()];
            let exits = preds.iter().filter_map(|&(pred, _)| self.exits.get(pred as usize));
            self.is_live_in(value, self.block) && { exits }
                .all(|exit| exit.find(value).is_none_or(|reg| exit.stored.contains(reg)))
        };
        self.state.stored = self.state.taken.iter().filter(is_stored).fold(RegSet::EMPTY, |set, reg| set | reg);
    }

    pub(super) fn connect_edges(&mut self) {
        self.state.taken.iter().for_each(|reg| _ = self.release(reg));
        for block in 0..self.code.blocks.len() as u32 {
            let data = &self.code.blocks[block as usize];
            if data.preds.len() > 1 || !data.phis.is_empty() {
                let count = data.preds.len();
                self.mark_live_in(block);
                (0..count).for_each(|index| self.connect(block, index));
            }
        }
    }

    fn connect(&mut self, block: u32, index: usize) {
        let data = &self.code.blocks[block as usize];
        let (pred, frequency) = data.preds[index];
        let (exit, entry) = (&self.exits[pred as usize], &self.entries[block as usize]);
        let start = self.out.moves.len() as u32;
        let source = |value| exit.find(value).map_or(Place::Home(value), Place::Reg);
        for phi in &data.phis {
            let to = self.out.phi_regs[phi.value.index()].map_or(Place::Home(phi.value), Place::Reg);
            self.out.moves.extend(Some(Move::new(to, source(phi.args[index]))).filter(|step| step.to != step.from));
        }
        for reg in entry.taken.iter() {
            let value = entry.values[reg.index()];
            if self.is_live_in(value, block) && !(exit.taken.contains(reg) && exit.values[reg.index()] == value) {
                self.out.moves.push(Move::new(Place::Reg(reg), source(value)));
            }
        }
        let is_due = |reg: &Reg| {
            let value = exit.values[reg.index()];
            self.is_live_in(value, block) && entry.find(value).is_none_or(|reg| entry.stored.contains(reg))
        };
        for reg in (exit.taken - exit.stored).iter().filter(is_due).fold(RegSet::EMPTY, |set, reg| set | reg).iter() {
            self.store(reg, self.exits[pred as usize].values[reg.index()], frequency);
        }
        if self.out.moves.len() as u32 > start {
            self.out.edges[pred as usize].push((block, start..self.out.moves.len() as u32));
        }
    }
}

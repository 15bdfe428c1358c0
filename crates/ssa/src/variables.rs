//! Turns variables into SSA values.
//!
//! While a function is built, a read that its own block cannot answer yields a placeholder. Once the graph is whole,
//! each variable is settled on its own: the iterated dominance frontier of its writes says where phis *may* be needed,
//! and one is made only when a read reaches it. So the form is pruned, and the cost follows the number of mentions
//! rather than variables times blocks.

use crate::cfg::Cfg;
use crate::groups::Groups;
use crate::ir::*;
use cranelift_entity::{EntityRef, PrimaryMap};
use smallvec::SmallVec;

#[derive(Clone, Copy)]
struct Mention {
    block: Block,
    value: Value,
    is_write: bool,
}

struct State {
    ty: Ty,
    /// The latest mention, which is current if `visit` is.
    mention: usize,
    visit: u32,
    has_placeholder: bool,
}

#[derive(Default)]
pub struct Variables {
    states: PrimaryMap<Var, State>,
    mentions: Vec<(u32, Mention)>,
    visit: u32,
}

impl Variables {
    pub fn declare(&mut self, ty: Ty) -> Var {
        self.states.push(State { ty, mention: 0, visit: u32::MAX, has_placeholder: false })
    }

    pub fn leave_block(&mut self) {
        self.visit += 1;
    }

    pub fn write(&mut self, block: Block, var: Var, value: Value) {
        match self.current(var) {
            Some(mention) if mention.is_write => mention.value = value,
            _ => self.mention(var, Mention { block, value, is_write: true }),
        }
    }

    pub fn read(&mut self, func: &mut Func, block: Block, var: Var) -> Value {
        if let Some(mention) = self.current(var) {
            return mention.value;
        }
        let value = func.insts.push(Inst::new(Op::Alias, self.states[var].ty, &[Value::NONE], 0));
        self.states[var].has_placeholder = true;
        self.mention(var, Mention { block, value, is_write: false });
        value
    }

    fn current(&mut self, var: Var) -> Option<&mut Mention> {
        let state = &self.states[var];
        (state.visit == self.visit).then(|| &mut self.mentions[state.mention].1)
    }

    fn mention(&mut self, var: Var, mention: Mention) {
        (self.states[var].mention, self.states[var].visit) = (self.mentions.len(), self.visit);
        self.mentions.push((var.as_u32(), mention));
    }

    /// Makes each placeholder an alias. Unreachable blocks must be gone.
    pub fn into_values(mut self, func: &mut Func) {
        func.has_aliases = true;
        self.mentions.retain(|(var, mention)| {
            self.states[Var::from_u32(*var)].has_placeholder && !func[mention.block].insts.is_empty()
        });
        if self.mentions.is_empty() {
            return;
        }
        let mentions = Groups::new(self.states.len(), &self.mentions);
        let cfg = Cfg::new(func);
        let mut solver = Solver {
            frontiers: frontiers(func, &cfg),
            site_of: vec![(u32::MAX, 0); func.blocks.len()],
            func,
            cfg,
            sites: Vec::new(),
            reads: Vec::new(),
            unfilled: Vec::new(),
        };
        for (var, state) in self.states.iter().filter(|(_, state)| state.has_placeholder) {
            solver.settle(var.as_u32(), state.ty, mentions.get(var.as_u32()));
        }
    }
}

fn frontiers(func: &Func, cfg: &Cfg) -> Groups<Block> {
    let mut pairs = Vec::new();
    let mut latest = vec![Block::NONE; func.blocks.len()];
    for &merge in cfg.order.iter().filter(|&&block| func[block].preds.len() > 1) {
        for &pred in &func[merge].preds {
            let mut block = pred;
            while block != cfg.idom(merge) && std::mem::replace(&mut latest[block.index()], merge) != merge {
                pairs.push((block.as_u32(), merge));
                block = cfg.idom(block);
            }
        }
    }
    Groups::new(func.blocks.len(), &pairs)
}

/// A block in which the variable may change: by a write, at a merge, or both.
#[derive(Clone, Copy)]
struct Site {
    block: Block,
    last_write: Option<Value>,
    merges: bool,
    phi: Option<Value>,
    /// The nearest site that dominates this one.
    above: Option<usize>,
}

struct Solver<'a> {
    func: &'a mut Func,
    cfg: Cfg,
    frontiers: Groups<Block>,
    /// For each block: a variable, and its site there, until the sites are sorted.
    site_of: Vec<(u32, u32)>,
    sites: Vec<Site>,
    reads: Vec<Mention>,
    unfilled: Vec<Value>,
}

impl Solver<'_> {
    fn settle(&mut self, var: u32, ty: Ty, mentions: &[Mention]) {
        self.sites.clear();
        for &mention in mentions {
            let (owner, site) = self.site_of[mention.block.index()];
            if mention.is_write {
                self.site(var, mention.block).last_write = Some(mention.value);
            } else if owner == var {
                self.func[mention.value].args[0] = self.sites[site as usize].last_write.expect("only writes so far");
            } else {
                self.reads.push(mention);
            }
        }
        // A first write that dominates all else is a declaration: what the variable holds elsewhere is never read.
        let first = self.sites.first().map(|site| site.block).filter(|&first| {
            self.reads.iter().all(|read| read.block != first && self.cfg.dominates(first, read.block))
                && self.sites.iter().all(|site| self.cfg.dominates(first, site.block))
        });
        if let (Some(_), &[Site { last_write: Some(value), .. }]) = (first, &self.sites[..]) {
            return self.reads.drain(..).for_each(|read| self.func[read.value].args[0] = value);
        }
        self.add_merges(var, first.unwrap_or(Block::ROOT));
        self.link_sites();
        while let Some(read) = self.reads.pop() {
            self.func[read.value].args[0] = self.value_in(read.block, ty, false);
        }
        while let Some(phi) = self.unfilled.pop() {
            let block = self.func[phi].block;
            for i in 0..self.func[block].preds.len() {
                let value = self.value_in(self.func[block].preds[i], ty, true);
                self.func.phi_args(phi).push(value);
            }
        }
    }

    fn site(&mut self, var: u32, block: Block) -> &mut Site {
        let entry = &mut self.site_of[block.index()];
        if entry.0 != var {
            *entry = (var, self.sites.len() as u32);
            self.sites.push(Site { block, last_write: None, merges: false, phi: None, above: None });
        }
        &mut self.sites[entry.1 as usize]
    }

    /// Only below `top` in the dominator tree.
    fn add_merges(&mut self, var: u32, top: Block) {
        let mut next = 0;
        while let Some(&Site { block, .. }) = self.sites.get(next) {
            for i in 0..self.frontiers.get(block.as_u32()).len() {
                let merge = self.frontiers.get(block.as_u32())[i];
                if merge != top && self.cfg.dominates(top, merge) {
                    self.site(var, merge).merges = true;
                }
            }
            next += 1;
        }
    }

    fn link_sites(&mut self) {
        self.sites.sort_unstable_by_key(|site| self.cfg.preorder_number(site.block));
        for i in 1..self.sites.len() {
            self.sites[i].above = self.dominating_site(Some(i - 1), self.sites[i].block);
        }
    }

    fn dominating_site(&self, start: Option<usize>, block: Block) -> Option<usize> {
        std::iter::successors(start, |&i| self.sites[i].above).find(|&i| self.cfg.dominates(self.sites[i].block, block))
    }

    /// The variable's value at the start or the end of a block.
    fn value_in(&mut self, block: Block, ty: Ty, at_end: bool) -> Value {
        let number = self.cfg.preorder_number(block);
        let before = self.sites.partition_point(|site| self.cfg.preorder_number(site.block) <= number);
        let mut found = self.dominating_site(before.checked_sub(1), block);
        while let Some(site) = found.map(|i| &mut self.sites[i]) {
            if let Some(value) = site.last_write.filter(|_| at_end || site.block != block) {
                return value;
            }
            if site.merges {
                return *site.phi.get_or_insert_with(|| {
                    let phi = self.func.add_phi(site.block, ty, SmallVec::new());
                    self.unfilled.push(phi);
                    phi
                });
            }
            found = site.above;
        }
        self.func.constant(ty, 0)
    }
}

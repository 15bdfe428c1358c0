//! The control-flow graph: editing its edges, and its order, dominators and loops.

use crate::ir::*;
use cranelift_entity::EntityRef;

const UNREACHED: u32 = u32::MAX;
/// This many of a block's predecessors are searched, and the others looked up.
const NEAR_PREDS: usize = 16;

impl Func {
    /// The caller gives the phis of `to` their operands.
    pub(crate) fn add_edge(&mut self, from: Block, to: Block) {
        self[from].succs.push(to);
        self.add_pred(to, from);
    }

    pub(crate) fn add_pred(&mut self, block: Block, pred: Block) {
        self[block].preds.push(pred);
        self.set_pred(block, self[block].preds.len() - 1, pred);
    }

    #[inline]
    pub(crate) fn set_pred(&mut self, block: Block, index: usize, pred: Block) {
        self[block].preds[index] = pred;
        if index >= NEAR_PREDS {
            self.far_preds.insert((block, pred), index as u32);
        }
    }

    #[inline]
    pub(crate) fn find_pred(&self, block: Block, pred: Block) -> Option<usize> {
        let preds = &self[block].preds;
        preds.iter().take(NEAR_PREDS).position(|&other| other == pred).or_else(|| {
            Some(*self.far_preds.get(&(block, pred))? as usize).filter(|&index| preds.get(index) == Some(&pred))
        })
    }

    /// The position of `pred` among the predecessors of `block`, and so among the operands of its phis.
    #[inline]
    pub(crate) fn pred_index(&self, block: Block, pred: Block) -> usize {
        self.find_pred(block, pred).expect("an edge is listed at both ends")
    }

    /// Forgets the predecessor at `index`, with its phi operands. The last one takes its place.
    pub(crate) fn remove_pred(&mut self, block: Block, index: usize) {
        self[block].preds.swap_remove(index);
        if let Some(&moved) = self[block].preds.get(index) {
            self.set_pred(block, index, moved);
        }
        for i in 0..self[block].phis.len() {
            self.phi_args(self[block].phis[i]).swap_remove(index);
        }
    }

    /// Turns the block's terminator into a jump to one of its successors.
    pub(crate) fn keep_only_succ(&mut self, block: Block, kept: Block) {
        for succ in std::mem::replace(&mut self[block].succs, [kept][..].into()) {
            if succ != kept {
                self.remove_pred(succ, self.pred_index(succ, block));
            }
        }
        self.set_terminator(block, Op::Jump, &[]);
    }

    pub(crate) fn set_terminator(&mut self, block: Block, op: Op, args: &[Value]) {
        let terminator = self.terminator(block);
        self[terminator] = Inst::new(op, Ty::I64, args, 0).at(block, self[terminator].loc);
    }

    /// Empties a block that cannot run. Edges into it go when their own blocks do.
    pub(crate) fn remove_block(&mut self, block: Block) {
        for succ in std::mem::take(&mut self[block]).succs {
            if let Some(index) = self.find_pred(succ, block) {
                self.remove_pred(succ, index);
            }
        }
    }

    /// Removes the blocks that cannot run, and returns the others in reverse postorder.
    pub(crate) fn prune(&mut self) -> Vec<Block> {
        let (order, numbers) = self.reverse_postorder();
        for block in self.blocks.keys() {
            if numbers[block.index()] == UNREACHED && !self[block].insts.is_empty() {
                self.remove_block(block);
            }
        }
        order
    }

    /// The order, in which a first successor tends to follow its block, and each block's place in it.
    fn reverse_postorder(&self) -> (Vec<Block>, Vec<u32>) {
        let mut numbers = vec![UNREACHED; self.blocks.len()];
        let mut order = Vec::with_capacity(self.blocks.len());
        let mut stack = Vec::with_capacity(self.blocks.len());
        stack.push((Block::ROOT, self[Block::ROOT].succs.iter()));
        while let Some((block, succs)) = stack.last_mut() {
            match succs.next_back() {
                Some(&succ) if numbers[succ.index()] == UNREACHED => {
                    numbers[succ.index()] = 0;
                    stack.push((succ, self[succ].succs.iter()));
                }
                Some(_) => {}
                None => {
                    order.push(*block);
                    stack.pop();
                }
            }
        }
        order.reverse();
        order.iter().zip(0..).for_each(|(block, number)| numbers[block.index()] = number);
        (order, numbers)
    }
}

#[derive(Clone, Copy)]
struct Node {
    idom: Block,
    /// The block's subtree of the dominator tree has the preorder numbers `first..first + size`.
    first: u32,
    size: u32,
}

/// The order and the dominators of a function whose unreachable blocks are gone.
pub struct Cfg {
    /// Reverse postorder.
    pub order: Vec<Block>,
    numbers: Vec<u32>,
    nodes: Vec<Node>,
}

impl Cfg {
    pub fn new(func: &Func) -> Cfg {
        let (order, numbers) = func.reverse_postorder();
        let idoms = immediate_dominators(func, &order, &numbers);
        let mut nodes = vec![Node { idom: Block::NONE, first: 0, size: 1 }; func.blocks.len()];
        for (number, block) in order.iter().enumerate().skip(1).rev() {
            // For now `first` counts the nodes under the later siblings.
            let idom = order[idoms[number] as usize];
            let later = nodes[idom.index()].size - 1;
            (nodes[block.index()].idom, nodes[block.index()].first) = (idom, later);
            nodes[idom.index()].size += nodes[block.index()].size;
        }
        for block in &order[1..] {
            let node = nodes[block.index()];
            let parent = nodes[node.idom.index()];
            nodes[block.index()].first = parent.first + parent.size - node.first - node.size;
        }
        Cfg { order, numbers, nodes }
    }

    /// The block's place in [`Cfg::order`].
    #[inline]
    pub fn number(&self, block: Block) -> u32 {
        self.numbers[block.index()]
    }

    #[inline]
    pub fn idom(&self, block: Block) -> Block {
        self.nodes[block.index()].idom
    }

    /// A block dominates itself.
    #[inline]
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        let above = self.nodes[above.index()];
        self.preorder_number(below).wrapping_sub(above.first) < above.size
    }

    #[inline]
    pub(crate) fn preorder_number(&self, block: Block) -> u32 {
        self.nodes[block.index()].first
    }

    /// A preorder of the dominator tree. Outside irreducible loops, only back edges go backwards in it.
    pub(crate) fn preorder(&self) -> Vec<Block> {
        let mut preorder = vec![Block::ROOT; self.order.len()];
        self.order.iter().for_each(|&block| preorder[self.preorder_number(block) as usize] = block);
        preorder
    }
}

/// By place in `order`: each block's dominator is the meeting point of its predecessors', to a fixed point.
fn immediate_dominators(func: &Func, order: &[Block], numbers: &[u32]) -> Vec<u32> {
    let mut idoms = vec![UNREACHED; order.len()];
    idoms[0] = 0;
    let (mut first_round, mut preds) = (true, Vec::new());
    loop {
        let (mut changed, mut cyclic) = (false, false);
        for (number, &block) in order.iter().enumerate().skip(1) {
            let mut idom = UNREACHED;
            // Starting from the latest predecessor, which tends to lie deepest, climbs the tree only once.
            preds.extend(func[block].preds.iter().map(|pred| numbers[pred.index()]));
            preds.sort_unstable();
            while let Some(mut other) = preds.pop() {
                if idoms[other as usize] == UNREACHED {
                    cyclic = true;
                    continue;
                }
                while idom != UNREACHED && idom != other {
                    let deeper = if idom > other { &mut idom } else { &mut other };
                    *deeper = idoms[*deeper as usize];
                }
                idom = other;
            }
            changed |= std::mem::replace(&mut idoms[number], idom) != idom;
        }
        if !changed || first_round && !cyclic {
            return idoms;
        }
        first_round = false;
    }
}

/// The natural loops, each named by its header. An irreducible cycle is no loop.
pub struct Loops {
    innermost: Vec<Block>,
    parents: Vec<Block>,
}

impl Loops {
    pub fn new(func: &Func, cfg: &Cfg) -> Loops {
        let mut innermost = vec![Block::NONE; func.blocks.len()];
        let mut parents = innermost.clone();
        let mut work = Vec::new();
        for &header in cfg.order.iter().rev() {
            work.extend(func[header].preds.iter().filter(|&&pred| cfg.dominates(header, pred)));
            if !work.is_empty() {
                innermost[header.index()] = header;
            }
            while let Some(block) = work.pop() {
                let mut inner = innermost[Block::index(block)];
                if inner == Block::NONE {
                    innermost[block.index()] = header;
                    work.extend_from_slice(&func[block].preds);
                    continue;
                }
                while parents[inner.index()] != Block::NONE {
                    inner = parents[inner.index()];
                }
                if inner != header {
                    parents[inner.index()] = header;
                    work.extend_from_slice(&func[inner].preds);
                }
            }
        }
        Loops { innermost, parents }
    }

    /// The innermost loop that the block is in.
    #[inline]
    pub fn of(&self, block: Block) -> Option<Block> {
        Some(self.innermost[block.index()]).filter(|&header| header != Block::NONE)
    }

    #[inline]
    pub fn is_header(&self, block: Block) -> bool {
        self.innermost[block.index()] == block
    }

    /// The loop around a loop.
    #[inline]
    pub fn parent(&self, header: Block) -> Option<Block> {
        Some(self.parents[header.index()]).filter(|&parent| parent != Block::NONE)
    }
}

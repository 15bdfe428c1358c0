//! Statements: dead branches, loops, and the ways out of a body.

use super::{Exit, Expander, Nodes};
use gallop_base::Pos;
use gallop_go_types::TypeKind;
use gallop_go_types::tree::{Label, Loop, NodeId, Op};

impl Expander<'_> {
    pub(super) fn block(&mut self, sources: &[NodeId], pos: Pos) -> NodeId {
        let tree = &self.source().tree;
        let mut kids = Nodes::new();
        let mut last_label = None;
        for (index, &source) in sources.iter().enumerate() {
            let statement = self.copy(source);
            kids.push(statement);
            if index + 1 < sources.len() && self.leaves(statement) {
                let find = || sources.iter().rposition(|&source| self.starts_with_label(source)).unwrap_or(0);
                if *last_label.get_or_insert_with(find) <= index
                    && tree[sources[sources.len() - 1]].op != Op::Fallthrough
                {
                    break;
                }
            }
        }
        self.stmt(Op::Block, pos, &kids)
    }

    fn starts_with_label(&self, source: NodeId) -> bool {
        let tree = &self.source().tree;
        match tree[source].op {
            Op::Label(_) => true,
            Op::Block => tree.kids(source).first().is_some_and(|&first| self.starts_with_label(first)),
            _ => false,
        }
    }

    /// Whether control plainly never passes the end of a statement.
    fn leaves(&self, id: NodeId) -> bool {
        match self.out.tree[id].op {
            Op::Return | Op::Jump(_) | Op::Panic => true,
            Op::Block => self.out.tree.kids(id).last().is_some_and(|&last| self.leaves(last)),
            _ => false,
        }
    }

    pub(super) fn copy_assign(&mut self, sources: &[NodeId], pos: Pos) -> NodeId {
        let kids = self.copy_all(sources);
        self.assign(&kids, pos)
    }

    pub(super) fn copy_if(&mut self, sources: &[NodeId], pos: Pos) -> NodeId {
        let condition = self.copy(sources[0]);
        if let Some(value) = self.truth(condition) {
            let taken = self.copy(sources[if value { 1 } else { 2 }]);
            return self.stmt(Op::Block, pos, &[condition, taken]);
        }
        let (then, otherwise) = (self.copy(sources[1]), self.copy(sources[2]));
        self.stmt(Op::If, pos, &[condition, then, otherwise])
    }

    fn loop_labels(&mut self, labels: Loop) -> Loop {
        Loop { exit: self.label(labels.exit), next: self.label(labels.next) }
    }

    pub(super) fn copy_for(&mut self, labels: Loop, sources: &[NodeId], pos: Pos) -> NodeId {
        let tree = &self.source().tree;
        let labels = self.loop_labels(labels);
        // Each iteration has new variables, so a closure made here must not be inlined there: follow no values.
        let init = if tree[sources[0]].op == Op::Assign {
            let kids = self.copy_all(tree.kids(sources[0]));
            self.stmt(Op::Assign, tree[sources[0]].pos, &kids)
        } else {
            self.copy(sources[0])
        };
        let mut kids = self.copy_all(&sources[1..]);
        kids.insert(0, init);
        if self.is_benchmark_loop(sources[1]) {
            kids[3] = self.keep_values(kids[3]);
        }
        self.stmt(Op::For(labels), pos, &kids)
    }

    pub(super) fn copy_range(&mut self, id: NodeId, labels: Loop) -> NodeId {
        let tree = &self.source().tree;
        if let TypeKind::Func(_) = self.subst(tree[tree.kids(id)[2]].ty).under().kind() {
            return self.range_over_func(id, labels);
        }
        let labels = self.loop_labels(labels);
        let kids = self.copy_all(tree.kids(id));
        self.stmt(Op::Range(labels), tree[id].pos, &kids)
    }

    /// Copies a switch without the cases that constants rule out.
    pub(super) fn copy_switch(&mut self, exit: Label, sources: &[NodeId], pos: Pos) -> NodeId {
        let tree = &self.source().tree;
        let exit = self.label(exit);
        let tag = self.copy(sources[0]);
        let tag_op = self.out.tree[tag].op;
        let mut decided = false;
        let mut cases = Vec::new();
        for &case in &sources[1..] {
            let (&body, values) = tree.kids(case).split_last().expect("a case has a body");
            let values = self.copy_all(values);
            let mut possible = false;
            for &value in &values {
                let matches = match (tag_op, self.out.tree[value].op) {
                    (Op::Nop, Op::Int(truth)) => Some(truth != 0),
                    (Op::Int(_) | Op::String(_), constant) => Some(constant == tag_op),
                    _ => None,
                };
                possible |= !decided && matches != Some(false);
                decided |= matches == Some(true);
            }
            cases.push((tree[case].pos, values, body, possible));
        }
        let mut kids = vec![tag];
        let mut falls_in = false;
        for (pos, mut values, body, possible) in cases {
            if falls_in || possible || values.is_empty() && !decided {
                falls_in = self.falls_through(body);
                values.push(self.copy(body));
                kids.push(self.stmt(Op::Case, pos, &values));
            }
        }
        self.stmt(Op::Switch(exit), pos, &kids)
    }

    fn falls_through(&self, source: NodeId) -> bool {
        let tree = &self.source().tree;
        match tree[source].op {
            Op::Fallthrough => true,
            Op::Block => tree
                .kids(source)
                .iter()
                .rfind(|&&kid| tree[kid].op != Op::Nop)
                .is_some_and(|&last| self.falls_through(last)),
            _ => false,
        }
    }

    pub(super) fn jump(&mut self, source: Label, pos: Pos) -> NodeId {
        if let Exit::Loop(range, inner) = self.frames[self.frame].exit.clone()
            && let Some(statement) = self.jump_out_of_loop(&range, &inner, source, pos)
        {
            return statement;
        }
        let label = self.label(source);
        self.out.labels[label] |= self.placed.contains(label);
        self.stmt(Op::Jump(label), pos, &[])
    }

    /// `return values`
    pub(super) fn leave(&mut self, exit: &Exit, values: &[NodeId], pos: Pos) -> NodeId {
        match exit {
            Exit::Return(_) => self.stmt(Op::Return, pos, values),
            Exit::Inlined(inlined) => {
                inlined.returned.borrow_mut().push(values.into());
                let assign = self.set_results(&inlined.results, values, pos);
                if pos == inlined.last {
                    return assign;
                }
                inlined.jumps.set(true);
                let jump = self.stmt(Op::Jump(inlined.end), pos, &[]);
                self.stmt(Op::Block, pos, &[assign, jump])
            }
            Exit::Loop(range, inner) => {
                let assign = self.set_results(&range.results, values, pos);
                let stop = self.return_out_of_loop(range, inner, pos);
                self.stmt(Op::Block, pos, &[assign, stop])
            }
        }
    }

    fn set_results(&mut self, results: &[gallop_go_types::tree::Local], values: &[NodeId], pos: Pos) -> NodeId {
        let mut kids: Nodes = results.iter().take(values.len()).map(|&result| self.read(result, pos)).collect();
        kids.extend_from_slice(values);
        self.stmt(Op::Assign, pos, &kids)
    }
}

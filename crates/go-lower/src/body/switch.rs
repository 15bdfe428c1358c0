//! Expression switches and type switches.

use super::Lower;
use crate::descriptor::{self, HASH};
use crate::emit::Place;
use gallop_base::Name;
use gallop_go_ir::TypeExt;
use gallop_go_types::Type;
use gallop_go_types::tree::{Label, NodeId, Op};
use gallop_ssa::{Block, Cond, Ty, Value};
use std::collections::BTreeMap;

/// Up to this many candidates are simply tried in turn.
const FEW: usize = 4;

struct Case<'a> {
    values: &'a [NodeId],
    body: NodeId,
    block: Block,
}

impl<'a> Lower<'a> {
    /// The cases, without the first `skip` children of each, and the block for when none matches.
    fn cases(&mut self, id: NodeId, skip: usize, exit: Block) -> (Vec<Case<'a>>, Block) {
        let nodes = self.kids(id);
        let case = |&case: &NodeId| {
            let (&body, values) = self.kids(case)[skip..].split_last().expect("a case has a body");
            Case { values, body, block: self.b.new_block() }
        };
        let cases: Vec<Case> = nodes[1..].iter().map(case).collect();
        let default = cases.iter().find(|case| case.values.is_empty()).map_or(exit, |case| case.block);
        (cases, default)
    }

    pub(super) fn switch(&mut self, id: NodeId, exit: Label) {
        let (tag, exit) = (self.kids(id)[0], self.label(exit));
        let (cases, default) = self.cases(id, 0, exit);
        let tree = self.tree;
        let choices = cases.iter().flat_map(|case| case.values.iter().map(|&value| (value, case.block)));
        if self.op(tag) == Op::Nop {
            for (condition, block) in choices {
                let next = self.b.new_block();
                self.condition(condition, block, next);
                self.b.switch_to(next);
            }
            self.b.jump(default);
        } else {
            self.hoist(tag);
            let value = self.transient(tag);
            self.at(id);
            if self.ty(tag).is_string() {
                let text = |id: NodeId| {
                    if let Op::String(text) = tree[id].op { text } else { unreachable!("a case is constant") }
                };
                self.choose_string(value.parts(), choices.map(|(id, block)| (text(id), block)).collect(), default);
            } else if let Some(&value) = value.parts().first() {
                let ty = self.b.ty(value);
                let number = |id| ty.wrap(self.function.as_int(id).expect("a case is constant"));
                let mut choices: Vec<_> = choices.map(|(id, block)| (number(id), block)).collect();
                choices.sort_by_key(|choice| choice.0);
                choices.dedup_by_key(|choice| choice.0);
                if choices.is_empty() { self.b.jump(default) } else { self.b.switch(value, &choices, default) }
            } else {
                self.b.jump(default);
            }
        }
        let outer = self.next_case;
        for (index, case) in cases.iter().enumerate() {
            self.next_case = cases.get(index + 1).map(|next| next.block);
            self.b.switch_to(case.block);
            self.stmt(case.body);
            self.b.jump(exit);
        }
        self.next_case = outer;
        self.b.switch_to(exit);
    }

    /// Sorts candidates by a number, jumps on `value`, and lets `choose` tell apart those that share it.
    fn dispatch<T>(
        &mut self,
        value: Value,
        candidates: Vec<T>,
        key: impl Fn(&T) -> i64,
        default: Block,
        mut choose: impl FnMut(&mut Self, Vec<T>),
    ) {
        let mut groups: BTreeMap<i64, Vec<T>> = BTreeMap::new();
        for candidate in candidates {
            groups.entry(self.b.ty(value).wrap(key(&candidate))).or_default().push(candidate);
        }
        let targets: Vec<(i64, Block)> = groups.keys().map(|&key| (key, self.b.new_block())).collect();
        self.b.switch(value, &targets, default);
        for (group, (_, block)) in groups.into_values().zip(targets) {
            self.b.switch_to(block);
            choose(self, group);
        }
    }

    fn choose_string(&mut self, string: &[Value], candidates: Vec<(Name, Block)>, default: Block) {
        let length = |candidate: &(Name, Block)| candidate.0.as_bytes().len() as i64;
        self.dispatch(string[1], candidates, length, default, |this, group| {
            this.choose_bytes(string[0], group, default)
        });
    }

    /// Chooses among strings of one length, by the byte in which they differ most.
    fn choose_bytes(&mut self, data: Value, candidates: Vec<(Name, Block)>, default: Block) {
        let variety = |&at: &usize| {
            candidates
                .iter()
                .map(|candidate| candidate.0.as_bytes()[at])
                .collect::<std::collections::BTreeSet<_>>()
                .len()
        };
        let best =
            (candidates.len() > FEW).then(|| (0..candidates[0].0.as_bytes().len()).max_by_key(variety)).flatten();
        if let Some(at) = best.filter(|at| variety(at) > 1) {
            let byte = self.b.load(Ty::I8, data, at as i64);
            let key = |candidate: &(Name, Block)| candidate.0.as_bytes()[at].into();
            return self
                .dispatch(byte, candidates, key, default, |this, group| this.choose_bytes(data, group, default));
        }
        for (text, block) in candidates {
            let next = self.b.new_block();
            self.data_equals(data, text, next);
            self.b.jump(block);
            self.b.switch_to(next);
        }
        self.b.jump(default);
    }

    pub(super) fn type_switch(&mut self, id: NodeId, exit: Label) {
        let (subject, exit) = (self.kids(id)[0], self.label(exit));
        let (cases, default) = self.cases(id, 1, exit);
        let (interface, value) = (self.ty(subject), self.evaluate(subject));
        let &[word, data] = value.parts() else { unreachable!("an interface has two words") };
        self.at(id);
        let tree = self.tree;
        let choices = || cases.iter().flat_map(|case| case.values.iter().map(|&value| (tree[value], case.block)));
        let present = self.b.compare_int(Cond::Ne, word, 0);
        self.require(present, choices().find(|(node, _)| node.op != Op::Type).map_or(default, |(_, block)| block));
        let (dynamic, itab) = (self.dynamic_type(interface, word), self.b.declare_var(Ty::I64));
        let mut concrete = Vec::new();
        for (node, block) in choices().filter(|(node, _)| node.op == Op::Type) {
            if !node.ty.is_interface() {
                concrete.push((node.ty, block));
                continue;
            }
            self.choose_type(dynamic, std::mem::take(&mut concrete));
            let (found, next) = (self.word_for(node.ty, dynamic, true), self.b.new_block());
            self.b.def_var(itab, found);
            let matches = self.b.compare_int(Cond::Ne, found, 0);
            self.b.branch(matches, block, next);
            self.b.switch_to(next);
        }
        self.choose_type(dynamic, concrete);
        self.b.jump(default);

        for (case, &node) in cases.iter().zip(&self.kids(id)[1..]) {
            self.b.switch_to(case.block);
            if let Op::Declare(local) = self.op(self.kids(node)[0]) {
                self.at(node);
                let bound = match *case.values {
                    [only] if tree[only].op == Op::Type && tree[only].ty.is_interface() => {
                        Place::of(&[self.b.use_var(itab), data])
                    }
                    [only] if tree[only].op == Op::Type => self.unboxed(tree[only].ty, data),
                    _ => value.clone(),
                };
                self.declare(local, &bound);
            }
            self.stmt(case.body);
            self.b.jump(exit);
        }
        self.b.switch_to(exit);
    }

    /// Jumps to the first candidate that is the dynamic type, or goes on.
    fn choose_type(&mut self, dynamic: Value, candidates: Vec<(Type, Block)>) {
        let (none, cx) = (self.b.new_block(), self.cx);
        let in_turn = |this: &mut Self, candidates: Vec<(Type, Block)>| {
            for (ty, block) in candidates {
                let wanted = this.descriptor(ty);
                let differs = this.b.compare(Cond::Ne, dynamic, wanted);
                this.require(differs, block);
            }
            this.b.jump(none);
        };
        if candidates.len() <= FEW {
            in_turn(self, candidates);
        } else {
            let hash = self.b.load(Ty::I32, dynamic, HASH as i64);
            self.dispatch(
                hash,
                candidates,
                |candidate| descriptor::hash(cx.descriptor(candidate.0)).into(),
                none,
                in_turn,
            );
        }
        self.b.switch_to(none);
    }
}

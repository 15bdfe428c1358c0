//! Keeps the optimiser from deleting the work in a `for b.Loop()` body, as package `testing` promises: the variables that
//! it assigns and the results of its calls are kept alive.

use super::{Expander, Nodes};
use crate::TypeExt;
use gallop_base::name;
use gallop_go_types::Type;
use gallop_go_types::tree::{NodeId, Op};

impl Expander<'_> {
    /// Whether a condition in the source is a call of `(*testing.B).Loop`.
    pub(super) fn is_benchmark_loop(&self, condition: NodeId) -> bool {
        let tree = &self.source().tree;
        let (Op::Call, &[callee, ..]) = (tree[condition].op, tree.kids(condition)) else { return false };
        matches!(tree[callee].op, Op::Func(func) if func.func().name == name!("Loop") && func.func().package.path == name!("testing"))
    }

    /// Rewrites a copied statement, and those nested in it, to keep their values.
    pub(super) fn keep_values(&mut self, id: NodeId) -> NodeId {
        let (node, kids) = (self.out.tree[id], Nodes::from_slice(self.out.tree.kids(id)));
        let (nested, targets) = match node.op {
            Op::Block => (0..kids.len(), 0),
            Op::If | Op::Switch(_) | Op::TypeSwitch(_) => (1..kids.len(), 0),
            Op::For(_) | Op::Range(_) | Op::Case => (kids.len() - 1..kids.len(), 0),
            Op::Assign => (0..0, kids.len() / 2),
            Op::Update(_) => (0..0, 1),
            Op::Unpack => (0..0, kids.len() - 1),
            Op::Call | Op::Seq if node.ty != Type::void() => return self.keep_alive(id),
            _ => return id,
        };
        for index in nested {
            self.out.tree.kids_mut(id)[index] = self.keep_values(kids[index]);
        }
        let mut statements = Nodes::from_slice(&[id]);
        for &target in &kids[..targets] {
            if let Op::Local(local) | Op::Declare(local) = self.out.tree[self.out.container(target)].op
                && self.out.locals[local].ty.as_signature().is_none()
            {
                let value = self.read(local, node.pos);
                statements.push(self.keep_alive(value));
            }
        }
        if statements.len() == 1 { id } else { self.stmt(Op::Block, node.pos, &statements) }
    }

    fn keep_alive(&mut self, value: NodeId) -> NodeId {
        let pos = self.out.tree[value].pos;
        let any = self.program.runtime_func(name!("KeepAlive")).signature().signature().params[0];
        let argument = self.convert(value, any, pos);
        self.call_runtime(name!("KeepAlive"), &[argument], pos)
    }
}

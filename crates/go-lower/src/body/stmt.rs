//! Statements, and the plain kinds of control flow.

use super::Lower;
use gallop_base::Pos;
use gallop_go_ir::Home;
use gallop_go_types::Type;
use gallop_go_types::tree::{BinaryOp, Loop, NodeId, Op};

impl Lower<'_> {
    pub(super) fn stmt(&mut self, id: NodeId) {
        let kids = self.kids(id);
        match self.op(id) {
            Op::Nop | Op::Int(_) => return,
            Op::Block => return self.block(kids),
            _ => self.at(id),
        }
        match self.op(id) {
            Op::Declare(local) => drop(self.declare_zeroed(local)),
            Op::Assign => self.assign(id),
            Op::Update(op) => self.update(id, op),
            Op::Unpack => self.unpack(id),
            Op::Send => self.send(id),
            Op::Go | Op::Defer => self.go_or_defer(id),
            Op::Return => self.return_values(id),
            Op::If => self.if_else(kids),
            Op::For(labels) => self.for_loop(id, labels),
            Op::Range(labels) => self.range(id, labels),
            Op::Switch(exit) => self.switch(id, exit),
            Op::TypeSwitch(exit) => self.type_switch(id, exit),
            Op::Select(exit) => self.select(id, exit),
            Op::Fallthrough => self.emit.b.jump(self.next_case.expect("a case follows")),
            Op::Label(label) => {
                let block = self.label(label);
                self.join(block);
            }
            Op::Jump(label) => {
                let block = self.label(label);
                self.b.jump(block);
            }
            Op::Inlined(index) => self.inlined(index, kids[0]),
            Op::Call | Op::Seq | Op::Recv => drop(self.compute(id)),
            _ => drop(self.evaluate(id)),
        }
    }

    fn block(&mut self, mut statements: &[NodeId]) {
        while let &[first, second, ..] = statements {
            statements = &statements[1 + usize::from(self.make_and_copy(first, second))..];
        }
        statements.iter().for_each(|&last| self.stmt(last));
    }

    fn inlined(&mut self, index: u32, body: NodeId) {
        let call = self.function.inlined[index as usize];
        let (site, outer) = (self.b.location(), self.inline);
        let line = std::mem::replace(&mut self.line, Pos::NONE..Pos::NONE);
        self.inline = Some(self.b.add_inlined_call(call.name, false, call.start.position().line, site));
        self.stmt(body);
        (self.inline, self.line) = (outer, line);
        self.b.set_location(site);
    }

    fn return_values(&mut self, id: NodeId) {
        let kids = self.kids(id);
        self.hand_over(id);
        self.hoist_all(kids);
        if kids.len() > 1 {
            kids.iter().for_each(|&kid| self.freeze(kid));
        }
        for (&result, &kid) in self.routine.results.iter().zip(kids) {
            let (value, ty) = (self.expr(kid), self.ty(kid));
            let place = self.variable(result);
            self.write(&place, ty, &value);
        }
        self.at(id);
        self.leave();
    }

    fn if_else(&mut self, kids: &[NodeId]) {
        let end = self.b.new_block();
        let otherwise = if self.op(kids[2]) == Op::Nop { end } else { self.b.new_block() };
        self.require_true(kids[0], otherwise);
        if let (Op::Binary(BinaryOp::Ne), &[value, other]) = (self.op(kids[0]), self.kids(kids[0]))
            && self.op(other) == Op::Zero
            && self.ty(value) == Type::error()
        {
            self.b.mark_rest_cold();
        }
        self.stmt(kids[1]);
        if otherwise != end {
            self.b.jump(end);
            self.b.switch_to(otherwise);
            self.stmt(kids[2]);
        }
        self.join(end);
    }

    fn for_loop(&mut self, id: NodeId, labels: Loop) {
        let &[init, condition, post, body] = self.kids(id) else { unreachable!("a loop has four parts") };
        self.stmt(init);
        let test = |this: &mut Self, exit| {
            if this.op(condition) != Op::Nop {
                this.require_true(condition, exit);
            }
        };
        self.run_loop(id, labels, body, test, |this| {
            // Only a variable on the heap can be seen after its iteration.
            for local in
                this.function.loop_variables(init).filter(|&local| this.function.locals[local].home == Home::Heap)
            {
                let (old, ty) = (this.variable(local), this.local_type(local));
                let value = this.read(&old, ty);
                this.declare(local, &value);
            }
            this.stmt(post);
        });
    }

    /// Repeats `enter`, which may leave for the block that it is given, then `body`, then `step`.
    pub(super) fn run_loop(
        &mut self,
        id: NodeId,
        labels: Loop,
        body: NodeId,
        enter: impl FnOnce(&mut Self, gallop_ssa::Block),
        step: impl FnOnce(&mut Self),
    ) {
        let (head, next, exit) = (self.b.new_block(), self.label(labels.next), self.label(labels.exit));
        self.join(head);
        enter(self, exit);
        self.stmt(body);
        self.join(next);
        self.at(id);
        step(self);
        self.b.jump(head);
        self.b.switch_to(exit);
    }
}

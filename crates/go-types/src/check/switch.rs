//! Statements with cases: expression switches, type switches and `select`.

use super::operand::{Mode, Operand};
use super::scope::Meaning;
use super::{Checker, blank};
use crate::basic::Class;
use crate::tree::{Local, NodeId, Op};
use crate::universe::Predeclared;
use crate::{Type, Value};
use cranelift_entity::EntityRef;
use gallop_base::{Name, Pos};
use gallop_go_syntax::ast::{self, BinaryOp, CaseClause, CommClause, Expr, ExprKind, Stmt, StmtKind, UnaryOp};
use rustc_hash::FxHashMap;

fn unlabeled<'a>(stmt: &'a Stmt<'a>) -> &'a Stmt<'a> {
    if let StmtKind::Labeled(_, inner) = stmt.kind { unlabeled(inner) } else { stmt }
}

/// Where the clause at `index` ends.
fn clause_end(clauses: &[CaseClause<'_>], index: usize, rbrace: Pos) -> Pos {
    clauses.get(index + 1).map_or(rbrace, |next| next.pos)
}

impl<'a> Checker<'a> {
    /// Refuses all defaults but the first, and tells whether there is one.
    fn one_default(&mut self, mut defaults: impl Iterator<Item = Pos>) -> bool {
        let Some(first) = defaults.next() else { return false };
        defaults.for_each(|pos| self.error(pos, format!("multiple defaults (first at {})", first.position())));
        true
    }

    fn has_default(&mut self, clauses: &[CaseClause<'_>]) -> bool {
        self.one_default(clauses.iter().filter(|clause| clause.values.is_empty()).map(|clause| clause.pos))
    }

    /// The body of a case, in the current scope. `no_fallthrough` says why it must not end in `fallthrough`.
    fn case_body(
        &mut self,
        clause: &'a CaseClause<'a>,
        end: Pos,
        no_fallthrough: Option<&'static str>,
    ) -> (NodeId, bool) {
        let last = clause.body.last().map(|last| (unlabeled(last).pos, no_fallthrough));
        let outer = std::mem::replace(&mut self.function.labels.last_of_case, last);
        let base = self.kids.len();
        let terminates = self.stmts(clause.body, clause.pos..=end);
        self.function.labels.last_of_case = outer;
        (self.close(Op::Block, Type::void(), clause.colon, base), terminates)
    }

    fn switch_tag(&mut self, e: &'a Expr<'a>) -> Option<Operand<'a>> {
        let x = self.value(e).and_then(|x| self.with_default(x, &"switch expression"))?;
        if x.ty.comparable() || x.ty.has_nil() { Some(x) } else { self.fail(x, format!("cannot switch on {x}")) }
    }

    pub(super) fn switch(&mut self, syntax: &'a ast::Switch<'a>, label: Option<Name>, pos: Pos) -> bool {
        let tag = syntax.tag.and_then(|tag| self.switch_tag(tag));
        let (exit, mut terminates) = (self.new_label(), self.has_default(syntax.clauses));
        let (cases, is_left) = self.breakable(label, exit, None, |this| {
            let case = |(index, clause): (usize, &'a CaseClause<'a>)| {
                let values = this.values(clause.values);
                let no_fallthrough =
                    (index + 1 == syntax.clauses.len()).then_some("cannot fallthrough final case in switch");
                let end = clause_end(syntax.clauses, index, syntax.rbrace);
                let (body, ends) = this.scoped(|this| this.case_body(clause, end, no_fallthrough));
                terminates &= ends;
                (values, body)
            };
            syntax.clauses.iter().enumerate().map(case).collect::<Vec<_>>()
        });

        let is_leaf = |x: &Operand| x.constant().is_some();
        let has_leaves = tag.is_some_and(|tag| tag.ty.is(Class::INTEGER.or(Class::STRING)))
            && cases.iter().flat_map(|case| case.0.iter().flatten()).all(is_leaf);
        let mut tag_node = tag.map(|tag| self.node(tag));
        let temporary = tag_node.take_if(|_| !has_leaves).map(|value| {
            let local = self.new_local(Name::EMPTY, self.body.tree[value].ty, pos);
            let declare = self.declare_node(local);
            self.emit(Op::Assign, pos, &[declare, value]);
            local
        });
        let base = self.kids.len();
        let first = tag_node.unwrap_or_else(|| self.nop(pos));
        self.kids.push(first);
        let mut seen = FxHashMap::default();
        for ((values, body), clause) in cases.into_iter().zip(syntax.clauses) {
            let case_base = self.kids.len();
            for x in values {
                let x = x.filter(|_| tag.is_some() == syntax.tag.is_some());
                let tested = x.and_then(|x| self.case_value(x, tag, temporary));
                if let Some((x, value)) = tested.and_then(|(x, _)| Some((x, x.constant()?)))
                    && !matches!(value, Value::Bool(_) | Value::Complex(_))
                    && let Some(first) = seen.insert((x.ty, value.key()), x.expr.start())
                {
                    self.error(
                        x,
                        format!("duplicate case {x} in expression switch\n\t{}: previous case", first.position()),
                    );
                }
                self.push(tested.map(|tested| tested.1));
            }
            self.close_case(body, clause.pos, case_base);
        }
        self.incomplete |= tag.is_some() != syntax.tag.is_some();
        let node = self.close(Op::Switch(exit), Type::void(), pos, base);
        self.kids.push(node);
        terminates && !is_left
    }

    fn close_case(&mut self, body: NodeId, pos: Pos, base: usize) {
        self.kids.push(body);
        let case = self.close(Op::Case, Type::void(), pos, base);
        self.kids.push(case);
    }

    /// A case's value with its type settled, and its node: a condition, unless there is a tag and no temporary.
    fn case_value(
        &mut self,
        x: Operand<'a>,
        tag: Option<Operand<'a>>,
        temporary: Option<Local>,
    ) -> Option<(Operand<'a>, NodeId)> {
        let e = x.expr;
        let subject = match (tag, temporary) {
            (Some(tag), Some(local)) => Operand::new(Mode::Value, tag.ty, self.local_node(local, e.pos), tag.expr),
            (Some(tag), None) => Operand::of_const(x.constant()?, tag.ty, tag.expr),
            (None, _) => Operand::of_const(Value::Bool(true), Type::BOOL, e),
        };
        let typed = if x.is_nil() { x } else { self.match_types(x, subject)?.0 };
        if temporary.is_none() && typed.ty == subject.ty {
            return Some((typed, self.node(typed)));
        }
        match self.comparison(BinaryOp::Eq, subject, typed, e)? {
            Ok(condition) => Some((typed, self.default_node(condition, &"case")?)),
            Err((_, why)) => {
                let why = if why.starts_with("mismatched") {
                    format!("mismatched types {} and {}", typed.ty, subject.ty)
                } else {
                    why
                };
                let on = tag.map_or(String::new(), |tag| format!(" on {}", tag.expr));
                self.fail(x, format!("invalid case {e} in switch{on} ({why})"))
            }
        }
    }

    pub(super) fn type_switch(&mut self, syntax: &'a ast::TypeSwitch<'a>, label: Option<Name>, pos: Pos) -> bool {
        let name = syntax.name.and_then(|name| match name.name == blank() {
            true => self.fail(name, "no new variable on left side of :="),
            false => Some(name),
        });
        let x = self.dynamic_operand(syntax.x, "switch");
        let (exit, mut terminates) = (self.new_label(), self.has_default(syntax.clauses));
        let (base, mut seen, mut is_used) = (self.kids.len(), FxHashMap::default(), false);
        self.push(x.map(|x| x.node));
        let ((), is_left) = self.breakable(label, exit, None, |this| {
            for (index, clause) in syntax.clauses.iter().enumerate() {
                let case_base = this.kids.len();
                this.emit(Op::Nop, clause.pos, &[]);
                let types: Vec<_> = clause.values.iter().map(|e| this.case_type(e, x, &mut seen)).collect();
                let ty = if let [Some(only)] = types[..] { only } else { x.map_or(Type::INVALID, |x| x.ty) };
                let (body, ends) = this.scoped(|this| {
                    let local = name.map(|name| this.declare_var(name, ty));
                    local.into_iter().for_each(|local| this.kids[case_base] = this.declare_node(local));
                    let end = clause_end(syntax.clauses, index, syntax.rbrace);
                    let body = this.case_body(clause, end, Some("cannot fallthrough in type switch"));
                    is_used |= local.is_some_and(|local| !std::mem::take(&mut this.unused[local.index()]));
                    body
                });
                terminates &= ends;
                this.close_case(body, clause.pos, case_base);
            }
        });
        if let Some(name) = name.filter(|_| !is_used) {
            self.error(name, format!("{} declared and not used", name.name));
        }
        let node = self.close(Op::TypeSwitch(exit), Type::void(), pos, base);
        self.kids.push(node);
        terminates && !is_left
    }

    /// Pushes the node for a type of a type switch, and gives the type, or `None` for `nil`.
    fn case_type(
        &mut self,
        e: &'a Expr<'a>,
        x: Option<Operand<'a>>,
        seen: &mut FxHashMap<Option<Type>, Pos>,
    ) -> Option<Type> {
        let meaning = e.unparen().ident().and_then(|ident| self.lookup(ident.name));
        let ty = (!matches!(meaning, Some(Meaning::Predeclared(Predeclared::Nil)))).then(|| self.value_type(e));
        if let Some(first) = seen.insert(ty, e.start()) {
            let text = ty.map_or("nil".into(), |ty| ty.to_string());
            self.error(e, format!("duplicate case {text} in type switch\n\t{}: previous case", first.position()));
        } else if let Some((x, ty)) = x.zip(ty)
            && let Some(why) = self.impossible(x, ty)
        {
            self.error(e, format!("impossible type switch case: {e}\n\t{x} cannot have dynamic type {ty} {why}"));
        }
        let node = self.add(if ty.is_some() { Op::Type } else { Op::Nop }, ty.unwrap_or(Type::void()), e.pos, &[]);
        self.kids.push(node);
        ty
    }

    pub(super) fn select_stmt(
        &mut self,
        clauses: &'a [CommClause<'a>],
        label: Option<Name>,
        pos: Pos,
        rbrace: Pos,
    ) -> bool {
        self.one_default(clauses.iter().filter(|clause| clause.comm.is_none()).map(|clause| clause.pos));
        let (base, exit, mut terminates) = (self.kids.len(), self.new_label(), true);
        let ((), is_left) = self.breakable(label, exit, None, |this| {
            for (index, clause) in clauses.iter().enumerate() {
                let (case_base, mut operation) = (this.kids.len(), None);
                let end = clauses.get(index + 1).map_or(rbrace, |next| next.pos);
                let (body, ends) = this.in_block(clause.colon, |this| {
                    operation = clause.comm.map(|comm| this.communication(comm));
                    this.stmts(clause.body, clause.pos..=end)
                });
                terminates &= ends;
                operation.into_iter().for_each(|operation| this.push(operation));
                this.close_case(body, clause.pos, case_base);
            }
        });
        let node = self.close(Op::Select(exit), Type::void(), pos, base);
        self.kids.push(node);
        terminates && !is_left
    }

    /// The operation of a case of `select`. Pushes the assignment of what it receives.
    fn communication(&mut self, stmt: &'a Stmt<'a>) -> Option<NodeId> {
        let is_receive = |e: &Expr<'_>| matches!(e.unparen().kind, ExprKind::Unary(UnaryOp::Recv, _));
        match stmt.kind {
            StmtKind::Send(channel, value) => self.send(channel, value, stmt.pos),
            StmtKind::Expr(e) if is_receive(e) => Some(self.value(e)?.node),
            StmtKind::Assign(left, [e]) | StmtKind::Define(left, [e]) if is_receive(e) && left.len() <= 2 => {
                let targets = self.targets(left, matches!(stmt.kind, StmtKind::Define(..)), stmt.pos);
                let unpacked = self.value(e).map(|x| self.unpack(x));
                let values = unpacked.as_ref().map_or(&[None, None][..], |unpacked| &unpacked.1);
                let assign = self.assignment(&targets, values, stmt.pos, "assignment");
                self.kids.push(assign);
                Some(unpacked?.0)
            }
            _ => {
                let errors = self.errors.len();
                self.stmt(stmt, None);
                self.errors.truncate(errors);
                self.fail(stmt.start(), "select case must be receive, send or assign recv")
            }
        }
    }
}

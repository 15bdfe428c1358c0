//! Functions, blocks and the simple statements.
//!
//! A statement pushes its nodes as children of the block around it, and tells whether it is a terminating statement.

use super::Checker;
use super::assign::Target;
use super::call::have_and_want;
use super::labels::Labels;
use super::operand::{Mode, Operand, Role};
use super::scope::Meaning;
use crate::basic::Class;
use crate::tree::{FuncData, FuncId, Local, NodeId, Op};
use crate::universe::{Builtin, Predeclared};
use crate::{Basic, ChanDir, Type, Value};
use gallop_base::{Diagnostic, Name, Pos};
use gallop_go_syntax::ast::{self, BinaryOp, Block, Expr, ExprKind, Exprs, Ident, Stmt, StmtKind};
use std::ops::RangeInclusive;

/// The state of the innermost function or literal.
#[derive(Default)]
pub(super) struct Function {
    id: Option<FuncId>,
    results: &'static [Type],
    pub labels: Labels,
    /// The extent of the innermost list of statements.
    pub block: (Pos, Pos),
    /// The latest variable that the list itself declares.
    pub last_var: Option<Ident>,
}

impl<'a> Checker<'a> {
    /// Checks a function in the current scope. Tells whether it ends in a terminating statement.
    pub(super) fn func(
        &mut self,
        receiver: Option<(&ast::Field<'_>, Type)>,
        syntax: &ast::FuncType<'_>,
        ty: Type,
        block: &'a Block<'a>,
        pos: Pos,
    ) -> (FuncId, bool) {
        let (param_types, result_types) = ty.as_signature().map_or((&[][..], &[][..]), |s| (&s.params, &s.results));
        let mut declare = |(field, ty): (&ast::Field<'_>, Type)| {
            let ident = field.name.unwrap_or(Ident { name: Name::EMPTY, pos: field.pos });
            let local = self.new_local(ident.name, ty, ident.pos);
            field.name.into_iter().for_each(|ident| self.scopes.bind(ident, Meaning::Local(local)));
            local
        };
        let params = receiver
            .into_iter()
            .chain(syntax.params.iter().zip(param_types.iter().copied()))
            .map(&mut declare)
            .collect();
        let results = syntax.results.iter().zip(result_types.iter().copied()).map(&mut declare).collect();
        let body = self.nop(pos);
        let id = self.body.funcs.push(FuncData { params, results, body, pos, end: block.rbrace });

        let outer = std::mem::replace(
            &mut self.function,
            Function { id: Some(id), results: result_types, ..Function::default() },
        );
        let base = self.kids.len();
        let terminates = self.stmts(block.stmts, block.lbrace..=block.rbrace);
        self.body.funcs[id].body = self.close(Op::Block, Type::void(), block.lbrace, base);
        let inner = std::mem::replace(&mut self.function, outer);
        self.verify_labels(inner.labels);
        (id, terminates)
    }

    pub(super) fn require_return(&mut self, id: FuncId, terminates: bool) {
        let func = &self.body.funcs[id];
        if !terminates && !func.results.is_empty() {
            self.error(func.end, "missing return");
        }
    }

    pub(super) fn stmts(&mut self, stmts: &'a [Stmt<'a>], extent: RangeInclusive<Pos>) -> bool {
        let outer = (
            std::mem::replace(&mut self.function.block, extent.into_inner()),
            std::mem::take(&mut self.function.last_var),
        );
        let terminates = stmts.iter().fold(false, |_, stmt| self.stmt(stmt, None));
        (self.function.block, self.function.last_var) = outer;
        terminates
    }

    /// Does `work` in a new scope, and makes a `Block` of what it pushes.
    pub(super) fn in_block(&mut self, pos: Pos, work: impl FnOnce(&mut Self) -> bool) -> (NodeId, bool) {
        let (base, last_var) = (self.kids.len(), self.function.last_var);
        let terminates = self.scoped(work);
        self.function.last_var = last_var;
        (self.close(Op::Block, Type::void(), pos, base), terminates)
    }

    pub(super) fn block(&mut self, block: &'a Block<'a>) -> (NodeId, bool) {
        self.in_block(block.lbrace, |this| this.stmts(block.stmts, block.lbrace..=block.rbrace))
    }

    /// Pushes a statement's node.
    pub(super) fn emit(&mut self, op: Op, pos: Pos, kids: &[NodeId]) {
        let node = self.add(op, Type::void(), pos, kids);
        self.kids.push(node);
    }

    /// Pushes the one node that `work` pushes, or a `Block` if there are several, all in a scope of their own.
    fn compound(&mut self, pos: Pos, init: Option<&'a Stmt<'a>>, work: impl FnOnce(&mut Self) -> bool) -> bool {
        let (block, terminates) = self.in_block(pos, |this| {
            init.map(|init| this.stmt(init, None));
            work(this)
        });
        self.kids.push(if let &[only] = self.body.tree.kids(block) { only } else { block });
        terminates
    }

    /// `label` is the one that stands right before the statement.
    pub(super) fn stmt(&mut self, stmt: &'a Stmt<'a>, label: Option<Name>) -> bool {
        let pos = stmt.pos;
        match stmt.kind {
            StmtKind::Empty => {}
            StmtKind::Decl(decls) => decls.iter().for_each(|decl| self.local_decl(decl)),
            StmtKind::Labeled(name, inner) => {
                self.define_label(name);
                return self.stmt(inner, Some(name.name).filter(|&name| name != super::blank()));
            }
            StmtKind::Block(block) => {
                let (node, terminates) = self.block(block);
                self.kids.push(node);
                return terminates;
            }
            StmtKind::Expr(e) => {
                let node = self.expr_stmt(e);
                self.push(node);
                return self.is_panic(e);
            }
            StmtKind::Send(channel, value) => {
                let node = self.send(channel, value, pos);
                self.push(node);
            }
            StmtKind::Assign(left, right) | StmtKind::Define(left, right) => {
                let targets = self.targets(left, matches!(stmt.kind, StmtKind::Define(..)), pos);
                let mut values = self.values_for(left.len(), right);
                for ((value, target), e) in values.iter_mut().zip(&targets).zip(left) {
                    if let (Some(x @ Operand { mode: Mode::GenericFunc(_), .. }), &Target::Place(place)) =
                        (*value, target)
                    {
                        *value = self.suited(x, self.body.tree[place].ty, e);
                    }
                }
                let node = self.assignment(&targets, &values, pos, "assignment");
                self.kids.push(node);
            }
            StmtKind::Update(op, target, value) => {
                let node = self.update(op, target, value, pos);
                self.push(node);
            }
            StmtKind::Go(call) => self.suspended(Op::Go, "go", call, pos),
            StmtKind::Defer(call) => self.suspended(Op::Defer, "defer", call, pos),
            StmtKind::Return(values) => {
                self.return_stmt(values, pos);
                return true;
            }
            StmtKind::Break(label) => self.leave(label, false, pos),
            StmtKind::Continue(label) => self.leave(label, true, pos),
            StmtKind::Goto(label) => {
                self.goto(label, pos);
                return true;
            }
            StmtKind::Fallthrough => {
                self.fallthrough(pos);
                return true;
            }
            StmtKind::If(syntax) => return self.compound(pos, syntax.init, |this| this.if_stmt(syntax, pos)),
            StmtKind::For(syntax) => return self.compound(pos, None, |this| this.for_stmt(syntax, label, pos)),
            StmtKind::Range(syntax) => return self.compound(pos, None, |this| this.range_stmt(syntax, label, pos)),
            StmtKind::Switch(syntax) => return self.compound(pos, syntax.init, |this| this.switch(syntax, label, pos)),
            StmtKind::TypeSwitch(syntax) => {
                return self.compound(pos, syntax.init, |this| this.type_switch(syntax, label, pos));
            }
            StmtKind::Select(clauses, rbrace) => return self.select_stmt(clauses, label, pos, rbrace),
        }
        false
    }

    pub(super) fn targets(&mut self, left: Exprs<'a>, define: bool, pos: Pos) -> super::assign::Targets {
        if !define {
            return left.iter().map(|e| self.target(e)).collect();
        }
        self.function.last_var = left.iter().find_map(Expr::ident).map(|ident| Ident { pos, ..ident });
        self.define_targets(left, pos)
    }

    fn is_panic(&self, e: &Expr<'_>) -> bool {
        let ExprKind::Call(call) = e.unparen().kind else { return false };
        let name = call.callee.unparen().ident().filter(|ident| ident.name == gallop_base::name!("panic"));
        matches!(
            name.and_then(|ident| self.lookup(ident.name)),
            Some(Meaning::Predeclared(Predeclared::Builtin(Builtin::Panic)))
        )
    }

    fn expr_stmt(&mut self, e: &'a Expr<'a>) -> Option<NodeId> {
        let x = self.raw(e, None)?;
        if x.role == Role::Statement {
            return Some(x.node);
        }
        self.as_value(x).and_then(|x| self.fail(x, format!("{x} is not used")))
    }

    pub(super) fn send(&mut self, channel: &'a Expr<'a>, value: &'a Expr<'a>, pos: Pos) -> Option<NodeId> {
        let (channel, value) = (self.value(channel), self.source(value, None));
        let elem = self.channel_element(channel?, ChanDir::Send)?;
        let kids = [channel?.node, self.assign(value?, elem, &"send")?];
        Some(self.add(Op::Send, Type::void(), pos, &kids))
    }

    fn update(&mut self, op: BinaryOp, target: &'a Expr<'a>, value: Option<&'a Expr<'a>>, pos: Pos) -> Option<NodeId> {
        let one = Operand::of_const(Value::Small(1), Type::basic(Basic::UntypedInt), target);
        let (x, y) = (self.value(target), value.map_or(Some(one), |value| self.value(value)));
        let x = x?;
        if value.is_none() && !x.ty.all(Class::NUMERIC) {
            return self.fail(x, format!("invalid operation: {target}{0}{0} (non-numeric type {1})", op.text(), x.ty));
        }
        let result = self.binary(op, x, y?, target)?.node;
        self.place(x)?;
        let node = &mut self.body.tree[result];
        let Op::Binary(op) = node.op else { return None };
        (node.op, node.ty, node.pos) = (Op::Update(op), Type::void(), pos);
        Some(result)
    }

    /// `go` or `defer`.
    fn suspended(&mut self, op: Op, keyword: &str, call: &'a Expr<'a>, pos: Pos) {
        let x = self.raw(call, None);
        let node = x.and_then(|x| match x.role {
            _ if !matches!(call.kind, ExprKind::Call(_)) => {
                self.fail(call, format!("expression in {keyword} must be function call"))
            }
            Role::Statement => Some(self.add(op, Type::void(), pos, &[x.node])),
            Role::Conversion => self.fail(x, format!("{keyword} requires function call, not conversion {x}")),
            Role::Expression => self.fail(x, format!("{keyword} discards result of {x}")),
        });
        self.push(node);
    }

    fn return_stmt(&mut self, exprs: Exprs<'a>, pos: Pos) {
        let (base, wanted) = (self.kids.len(), self.function.results);
        let values = self.spread(exprs, false);
        let results = self.function.id.map_or(&[][..], |id| &self.body.funcs[id].results);
        let is_named = results.first().is_some_and(|&first| self.body.locals[first].name != Name::EMPTY);
        if exprs.is_empty() && is_named {
            let hidden = results.iter().filter_map(|&result| self.hidden_result(result, pos));
            self.errors.extend(hidden.collect::<Vec<_>>());
        } else if values.len() == wanted.len() {
            for (x, &ty) in values.into_iter().zip(wanted) {
                let node = x
                    .and_then(|x| self.suited(x, ty, &"result variable"))
                    .and_then(|x| self.assign(x, ty, &"return statement"));
                self.push(node);
            }
        } else if values.iter().all(Option::is_some) {
            let how = if values.len() < wanted.len() { "not enough" } else { "too many" };
            let at = values.get(wanted.len()).or(values.last()).copied().flatten().map_or(pos, |x| x.expr.start());
            self.error(at, format!("{how} return values{}", have_and_want(&values, false, wanted, false)));
        } else {
            self.push(None);
        }
        let node = self.close(Op::Return, Type::void(), pos, base);
        self.kids.push(node);
    }

    /// The error if a bare `return` at `pos` cannot see `result`.
    fn hidden_result(&self, result: Local, pos: Pos) -> Option<Diagnostic> {
        let name = self.body.locals[result].name;
        let is_other = |(meaning, _): &(Meaning, Pos)| !matches!(meaning, Meaning::Local(local) if *local == result);
        let detail = format!("{}: inner declaration of {name}", self.scopes.get(name).filter(is_other)?.1.position());
        Some(Diagnostic::new(pos, format!("result parameter {name} not in scope at return\n\t{detail}")))
    }

    pub(super) fn condition(&mut self, e: &'a Expr<'a>, keyword: &str) -> NodeId {
        let node = self.value(e).and_then(|x| match x.ty.all(Class::BOOL) {
            true => self.default_node(x, &keyword),
            false => self.fail(x, format!("non-boolean condition in {keyword} statement")),
        });
        self.or_hole(node)
    }

    fn if_stmt(&mut self, syntax: &'a ast::If<'a>, pos: Pos) -> bool {
        let base = self.kids.len();
        let condition = self.condition(&syntax.cond, "if");
        let (then, then_terminates) = self.block(&syntax.then);
        self.kids.extend([condition, then]);
        let else_terminates = syntax.otherwise.is_some_and(|otherwise| self.stmt(otherwise, None));
        if syntax.otherwise.is_none() {
            self.emit(Op::Nop, pos, &[]);
        }
        let node = self.close(Op::If, Type::void(), pos, base);
        self.kids.push(node);
        then_terminates && else_terminates
    }
}

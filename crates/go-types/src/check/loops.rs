//! `for` statements, with the variables that each iteration has to itself from Go 1.22.

use super::assign::{Target, Targets};
use super::builtin::array_length;
use super::operand::{Mode, Operand, Operands};
use super::scope::Meaning;
use super::{Checker, blank, explain};
use crate::basic::Class;
use crate::subst::Types;
use crate::tree::{Loop, NodeId, Op};
use crate::{ChanDir, Type, TypeKind};
use gallop_base::{Name, Pos};
use gallop_go_syntax::ast::{self, Stmt, StmtKind};
use smallvec::smallvec;

/// The first version in which each iteration has its own variables.
const FRESH_VARIABLES: u32 = 22;
/// Each loop's variables are live in all the loops inside it, so the work grows with the square of this.
const MAX_LOOP_DEPTH: u32 = 1_000;

/// The types of the values that a function yields, or why it is not an iterator.
fn yielded(function: Type) -> Result<Types, String> {
    let signature = function.as_signature().ok_or("not a function")?;
    let ([yield_type], []) = (&signature.params[..], &signature.results[..]) else {
        return Err(if signature.params.len() == 1 { "unexpected results" } else { "wrong argument count" }.into());
    };
    let core = yield_type.core().ok_or_else(|| format!("in yield type, {}", explain::no_core(*yield_type)))?;
    let callback = core.as_signature().ok_or("argument is not func")?;
    match callback.results[..] {
        _ if callback.params.len() > 2 => Err("yield func has too many parameters".into()),
        [result] if result == Type::BOOL => Ok(callback.params[..].into()),
        [result] if result.is(Class::BOOL) => Err("yield func returns user-defined boolean, not bool".into()),
        _ => Err("yield func does not return bool".into()),
    }
}

impl<'a> Checker<'a> {
    /// The node of a simple statement, or `Nop`.
    fn clause(&mut self, stmt: Option<&'a Stmt<'a>>, pos: Pos) -> NodeId {
        let base = self.kids.len();
        stmt.map(|stmt| self.stmt(stmt, None));
        let node = self.kids.drain(base..).next_back();
        node.unwrap_or_else(|| self.nop(pos))
    }

    pub(super) fn for_stmt(&mut self, syntax: &'a ast::For<'a>, label: Option<Name>, pos: Pos) -> bool {
        let mut init = self.clause(syntax.init, pos);
        if self.file.version < FRESH_VARIABLES && syntax.init.is_some() {
            self.kids.push(init);
            init = self.nop(pos);
        }
        let condition = match syntax.cond {
            Some(condition) => self.condition(condition, "for"),
            None => self.nop(pos),
        };
        let post = self.scoped(|this| {
            let declares = |post: &&Stmt<'_>| matches!(post.kind, StmtKind::Define(..));
            this.clause(syntax.post.filter(|post| !declares(post)), pos)
        });
        let labels = Loop { exit: self.new_label(), next: self.new_label() };
        let (body, is_left) = self.loop_body(&syntax.body, label, labels, pos);
        self.emit(Op::For(labels), pos, &[init, condition, post, body]);
        syntax.cond.is_none() && !is_left
    }

    /// Also says whether a `break` leaves the loop.
    fn loop_body(&mut self, body: &'a ast::Block<'a>, label: Option<Name>, labels: Loop, pos: Pos) -> (NodeId, bool) {
        if self.function.labels.loops == MAX_LOOP_DEPTH {
            self.error(pos, format!("loop is nested deeper than the limit of {MAX_LOOP_DEPTH}"));
        }
        self.function.labels.loops += 1;
        let checked = self.breakable(label, labels.exit, Some(labels.next), |this| this.block(body).0);
        self.function.labels.loops -= 1;
        checked
    }

    pub(super) fn range_stmt(&mut self, syntax: &'a ast::Range<'a>, label: Option<Name>, pos: Pos) -> bool {
        let exprs = &syntax.targets[..syntax.targets.len().min(2)];
        let targets = if exprs.is_empty() { Targets::new() } else { self.targets(exprs, syntax.define, syntax.pos) };
        let is_blank = |target: &Target| matches!(target, Target::New(ident, _) if ident.name == blank());

        let outer_effect = std::mem::take(&mut self.saw_effect);
        let x = self.value(&syntax.x);
        let types = x.and_then(|x| self.iterated_types(x, syntax.targets));
        let x = x.filter(|_| types.is_some()).and_then(|x| match targets.first() {
            Some(&Target::Place(key)) if x.ty.core().is_some_and(|core| core.is(Class::INTEGER)) => {
                let ty = self.body.tree[key].ty;
                let x = self.assignable(x, ty, &"range clause")?;
                match x.ty.core().is_some_and(|core| core.is(Class::INTEGER)) {
                    true => Some(x),
                    false => self.fail(&exprs[0], format!("cannot use iteration variable of type {ty}")),
                }
            }
            _ => self.with_default(x, &"range clause"),
        });
        // An untyped count has now been given its type.
        let types = x.zip(types).map(|(x, types)| if x.ty.is(Class::INTEGER) { smallvec![x.ty] } else { types });
        let only_counts = !self.saw_effect && targets.get(1).is_none_or(is_blank);
        self.saw_effect = outer_effect;
        let operand = x.map(|x| match array_length(x.ty).filter(|_| only_counts) {
            Some(len) => self.add(Op::Int(len as i64), Type::INT, syntax.x.pos, &[]),
            None => self.node(x),
        });

        let mut kids = [self.nop(pos), self.nop(pos), self.or_hole(operand.filter(|_| types.is_some())), self.nop(pos)];
        let (mut assigned, mut values) = (Targets::new(), Operands::new());
        for (index, (mut target, e)) in
            targets.into_iter().zip(exprs).enumerate().filter(|(_, (target, _))| !is_blank(target))
        {
            let ty = types.as_ref().and_then(|types| types.get(index).copied()).unwrap_or(Type::INVALID);
            if let Target::New(ident, _) = target {
                let local = self.declare_var(ident, ty);
                if ty == Type::INVALID {
                    self.mark_used(Meaning::Local(local));
                }
                kids[index] = self.declare_node(local);
                if self.file.version >= FRESH_VARIABLES {
                    continue;
                }
                self.kids.push(kids[index]);
                self.body.locals[local].mutated = true;
                target = Target::Place(self.local_node(local, ident.pos));
            }
            let temporary = self.new_local(Name::EMPTY, ty, e.pos);
            kids[index] = self.declare_node(temporary);
            assigned.push(target);
            values.push(
                (ty != Type::INVALID).then(|| Operand::new(Mode::Value, ty, self.local_node(temporary, e.pos), e)),
            );
        }
        let assign = (!assigned.is_empty()).then(|| self.assignment(&assigned, &values, syntax.pos, "assignment"));
        let labels = Loop { exit: self.new_label(), next: self.new_label() };
        let (body, _) = self.loop_body(&syntax.body, label, labels, pos);
        kids[3] = assign.map_or(body, |assign| self.add(Op::Block, Type::void(), syntax.body.lbrace, &[assign, body]));
        self.emit(Op::Range(labels), pos, &kids);
        false
    }

    /// The types of the key and value that ranging over `x` gives, as far as there are any.
    fn iterated_types(&mut self, x: Operand<'a>, targets: ast::Exprs<'a>) -> Option<Types> {
        let Some(core) = x.ty.core() else {
            return self.fail(x, format!("cannot range over {x}: {}", explain::no_core(x.ty)));
        };
        let since = |version: u32| {
            if self.file.version >= version { Ok(()) } else { Err(format!(": {}", self.version_needed(version))) }
        };
        let array = core.pointee().filter(|_| array_length(core).is_some());
        let types: Result<Types, String> = match *array.unwrap_or(core).under().kind() {
            TypeKind::Array(elem, _) | TypeKind::Slice(elem) => Ok(smallvec![Type::INT, elem]),
            TypeKind::Map(key, elem) => Ok(smallvec![key, elem]),
            TypeKind::Chan(_, ChanDir::Send) => Err(format!(": receive from send-only channel {}", x.ty)),
            TypeKind::Chan(elem, _) => Ok(smallvec![elem]),
            TypeKind::Basic(basic) if basic.is(Class::STRING) => Ok(smallvec![Type::INT, Type::RUNE]),
            TypeKind::Basic(basic) if basic.is(Class::INTEGER) => since(22).map(|()| smallvec![x.ty]),
            TypeKind::Func(_) => {
                since(23).and(yielded(core).map_err(|why| format!(": func must be func(yield func(...) bool): {why}")))
            }
            _ => Err(String::new()),
        };
        let types = types.map_or_else(|why| self.fail(x, format!("cannot range over {x}{why}")), Some)?;
        if let Some(extra) = targets.get(types.len()) {
            self.error(
                extra,
                match types.len() {
                    0 => format!("range over {x} permits no iteration variables"),
                    1 => format!("range over {x} permits only one iteration variable"),
                    _ => "range clause permits at most two iteration variables".into(),
                },
            );
        }
        Some(types)
    }
}

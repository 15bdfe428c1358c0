//! Selectors `x.f`: fields, method values and method expressions, with every implicit step spelled out.

use super::operand::{Mode, Operand};
use super::{Checker, explain};
use crate::members::{Member, Miss};
use crate::tree::{NodeId, Op};
use crate::{Field, MethodKey, Object, Type, lazy};
use gallop_base::Pos;
use gallop_go_syntax::ast::{Expr, Ident};

/// Whether the type of a field is being defined, in which case the cycle through its `owner` has been reported.
fn closes_cycle(owner: Type, field: Type) -> bool {
    let (Some(owner), Some(named)) = (owner.strip_pointer().0.as_named(), field.as_named()) else { return false };
    named.decl.definition.is_in_progress() && lazy::through(Object::Type(owner.decl), || field.under()) == Type::INVALID
}

impl<'a> Checker<'a> {
    pub(super) fn selector(&mut self, base: &'a Expr<'a>, member: Ident, e: &'a Expr<'a>) -> Option<Operand<'a>> {
        let x = self.raw(base, None)?;
        let x = match x.mode {
            Mode::Type => x,
            Mode::Builtin(_) => return self.fail(e, format!("invalid use of {x} in selector expression")),
            _ => self.as_value(x)?,
        };
        self.select(x, member, e)
    }

    /// The member of a value or a type.
    pub(super) fn select(&mut self, x: Operand<'a>, member: Ident, e: &'a Expr<'a>) -> Option<Operand<'a>> {
        let key = MethodKey::probe(member.name, self.package);
        let found = match x.ty.select(key).ok().filter(|_| member.name != super::blank()) {
            Some(found) => found,
            None => return self.explain_selector(x, member, e),
        };
        if let Member::Concrete(_, func) = found.member {
            self.mention(Object::Func(func.func()));
        }
        let ty = found.member.ty();
        if ty == Type::INVALID || !self.settled && closes_cycle(x.ty, ty) {
            return None;
        }
        if let Mode::Type = x.mode {
            return match found.member {
                Member::Field(..) => {
                    self.fail(member, format!("{e} undefined (type {} has no method {})", x.ty, member.name))
                }
                _ if found.needs_address() => self.fail(
                    member,
                    format!("invalid method expression {e} (needs pointer receiver (*{}).{})", x.ty, member.name),
                ),
                Member::Concrete(key, _) | Member::Abstract(key, _) => {
                    Some(self.computed(Op::MethodExpr(key), ty.with_receiver(x.ty), e, &[]))
                }
            };
        }
        if found.needs_address() && !x.is_variable() {
            return self.fail(x, format!("cannot call pointer method {} on {}", member.name, x.ty));
        }
        let start = self.node(x);
        let owner = found.path.iter().fold(start, |node, &index| self.field(node, index, e.pos));
        Some(match found.member {
            Member::Field(index, _) => {
                let mode = if found.indirect || x.is_variable() { Mode::Variable } else { Mode::Value };
                Operand::new(mode, ty, self.field(owner, index, e.pos), e)
            }
            Member::Abstract(key, _) => self.computed(Op::Method(key), ty, e, &[owner]),
            Member::Concrete(_, func) => {
                let have = self.body.tree[owner].ty;
                let receiver = match (have.strip_pointer(), func.func().has_pointer_receiver()) {
                    ((base, true), false) => self.add(Op::Deref, base, e.pos, &[owner]),
                    ((_, false), true) => {
                        self.mark_mutated(owner);
                        self.add(Op::AddrOf, Type::pointer(have), e.pos, &[owner])
                    }
                    _ => owner,
                };
                self.computed(Op::MethodValue(func), ty, e, &[receiver])
            }
        })
    }

    /// A field of a struct, or of the struct that a pointer points to.
    fn field(&mut self, mut whole: NodeId, index: u32, pos: Pos) -> NodeId {
        if let Some(base) = self.body.tree[whole].ty.pointee() {
            whole = self.add(Op::Deref, base, pos, &[whole]);
        }
        let fields = self.body.tree[whole].ty.as_struct().expect("a selection's path leads through structs");
        self.add(Op::Field(index), fields[index as usize].ty, pos, &[whole])
    }

    #[cold]
    fn explain_selector<T>(&mut self, x: Operand<'a>, member: Ident, e: &Expr<'_>) -> Option<T> {
        let ty = x.ty;
        let (name, key) = (member.name, MethodKey::new(member.name, self.package));
        let base = ty.pointee().unwrap_or(ty);
        let hides_members = |field: &Field| field.embedded && field.ty.strip_pointer().0.is_broken();
        if base.under() == Type::INVALID
            || base.as_struct().is_some_and(|fields| fields.iter().any(hides_members))
            || ty.as_param().is_some_and(|param| param.bound().is_broken())
        {
            return None;
        }
        if ty.select(key).err() == Some(Miss::Ambiguous) && name != super::blank() {
            return self.fail(member, format!("ambiguous selector {e}"));
        }
        let absent = format!("type {} has no field or method {name}", self.aliased(x).type_text());
        let why =
            explain::pointer_to_interface(ty).unwrap_or_else(|| match explain::likely_member(ty, key, self.package) {
                Some((other, member)) if other != key => {
                    let kind = if matches!(member, Member::Field(..)) { "field" } else { "method" };
                    match other.package().filter(|&package| package != self.package) {
                        Some(_) if other.name() == name => format!("cannot refer to unexported {kind} {name}"),
                        Some(_) => format!("{absent}, but does have unexported {kind} {}", other.name()),
                        None => format!("{absent}, but does have {kind} {}", other.name()),
                    }
                }
                _ => absent,
            });
        self.fail(member, format!("{e} undefined ({why})"))
    }
}

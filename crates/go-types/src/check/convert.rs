//! Conversions `T(x)` and type assertions `x.(T)`.

use super::operand::{Mode, Operand, Role};
use super::untyped::implicit;
use super::{Checker, explain};
use crate::basic::Class;
use crate::constant::Unfit;
use crate::tree::Op;
use crate::{Basic, LATEST_VERSION, Type, Value};
use gallop_base::{Name, name};
use gallop_go_syntax::ast::{Call, Expr};

/// The constant `x` converted to a basic type.
fn convert_const(x: Operand<'_>, value: Value, basic: Basic) -> Result<Value, Unfit> {
    if basic == Basic::String && x.ty.is(Class::INTEGER) {
        let rune = value.as_integer().and_then(|code| char::from_u32(code.try_into().ok()?));
        return Ok(Value::String(Name::new(&rune.unwrap_or(char::REPLACEMENT_CHARACTER).to_string())));
    }
    value.fit(basic)
}

impl<'a> Checker<'a> {
    pub(super) fn conversion(&mut self, ty: Type, call: &'a Call<'a>, e: &'a Expr<'a>) -> Option<Operand<'a>> {
        let [arg] = call.args else {
            self.use_all(call.args);
            return match call.args.last() {
                Some(last) => self.fail(last, format!("too many arguments in conversion to {ty}")),
                None => self.fail(call.rparen, format!("missing argument in conversion to {ty}")),
            };
        };
        let x = self.value(arg)?;
        if ty.as_interface().is_some_and(|interface| interface.is_constraint()) {
            let why = "contains specific type constraints or is comparable";
            return self.fail(e, format!("cannot use interface {ty} in conversion ({why})"));
        }
        if call.dots.is_some() {
            return self.fail(arg, format!("invalid use of ... in conversion to {ty}"));
        }
        Some(Operand { role: Role::Conversion, ..self.convert(x, ty, e)? })
    }

    fn convert(&mut self, x: Operand<'a>, ty: Type, e: &'a Expr<'a>) -> Option<Operand<'a>> {
        let version = self.file.version;
        let as_const =
            |to: Type| Some(convert_const(x, x.constant()?, to.as_basic().filter(|b| b.is(Class::CONSTANT))?));
        let mut why = String::new();
        let node = match (x.constant(), as_const(ty)) {
            (_, Some(Ok(value))) => return Some(Operand::of_const(value, ty, e)),
            (Some(value), Some(Err(Unfit::Overflows))) if x.ty.is(Class::INTEGER) && ty.is(Class::INTEGER) => {
                return self.fail(x, format!("constant {value} overflows {ty}"));
            }
            (_, Some(Err(_))) => None,
            (Some(value), None) if ty.is_param() => {
                let suits = |term: Type| {
                    as_const(term)
                        .map_or(x.ty.is(Class::STRING) && x.ty.or_default().convertible_to(term, version), |r| {
                            r.is_ok()
                        })
                };
                if !ty.each(suits) && !ty.as_param()?.bound().is_broken() {
                    let why = match ty.terms().find(|&term| !suits(term)) {
                        Some(term) if x.ty.is(Class::INTEGER) && term.is(Class::INTEGER) => {
                            format!("constant {value} overflows {term} (in {ty})")
                        }
                        Some(term) => format!("cannot convert {x} to type {term} (in {ty})"),
                        None => format!("{ty} does not contain specific types"),
                    };
                    return self
                        .fail(x, format!("cannot convert {} to type {ty}: {why}", Operand { mode: Mode::Value, ..x }));
                }
                Some(self.const_node(value, ty, e.pos))
            }
            // The shift inside will say that it needs an integer.
            (None, _) if x.ty.is_untyped() && x.ty.is(Class::INTEGER) && ty.is(Class::STRING) => {
                Some(self.settle(x, (ty, x.mode))?.node)
            }
            (None, _) if x.ty.is_untyped() && !ty.is_interface() || x.is_nil() => match implicit(x, ty) {
                Ok(found) => Some(self.settle(x, found)?.node),
                Err(_) => None,
            },
            _ if x.ty.or_default().convertible_to(ty, version) => Some(self.default_node(x, &"conversion")?),
            _ if x.ty.convertible_to(ty, LATEST_VERSION) => {
                let (what, since) = if ty.pointee().is_some() { ("array pointer", 17) } else { ("array", 20) };
                why = format!(": conversion of slice to {what} {}", self.version_needed(since));
                None
            }
            _ => {
                let terms = explain::failing_terms("convert", x.ty, ty, |from, to| from.convertible_to(to, version));
                why = terms.filter(|_| !ty.is_interface()).unwrap_or_else(|| explain::mismatch(x.ty.or_default(), ty));
                None
            }
        };
        match node {
            Some(node) if self.body.tree[node].ty == ty => Some(Operand::new(Mode::Value, ty, node, e)),
            Some(node) => Some(self.computed(Op::Convert, ty, e, &[node])),
            None if ty.is_broken() && (x.constant().is_none() || crate::lazy::is_inside_type()) || x.ty.is_broken() => {
                None
            }
            None => self.fail(x, format!("cannot convert {x} to type {ty}{why}")),
        }
    }

    /// The operand of a type assertion or a type switch, as `what` says.
    pub(super) fn dynamic_operand(&mut self, e: &'a Expr<'a>, what: &str) -> Option<Operand<'a>> {
        let x = self.value(e)?;
        if x.ty.is_param() {
            return self.fail(x, format!("invalid operation: cannot use type {what} on type parameter value {x}"));
        }
        if x.ty.is_interface() { Some(x) } else { self.fail(x, format!("invalid operation: {x} is not an interface")) }
    }

    /// Why the interface value `x` can never hold a `ty`.
    pub(super) fn impossible(&self, x: Operand<'a>, ty: Type) -> Option<String> {
        if self.package.config.trusted || ty.is_interface() || ty.is_param() || ty.is_broken() {
            return None;
        }
        explain::missing_method(ty, x.ty.as_interface()?)
    }

    pub(super) fn assertion(
        &mut self,
        operand: &'a Expr<'a>,
        ty: &'a Expr<'a>,
        e: &'a Expr<'a>,
    ) -> Option<Operand<'a>> {
        // The parser has refused a guard that is outside a type switch.
        if ty.ident().is_some_and(|keyword| keyword.name == name!("type")) {
            self.use_all([operand]);
            return self.bad_syntax();
        }
        let (x, ty) = (self.dynamic_operand(operand, "assertion"), self.value_type(ty));
        let x = x.filter(|_| ty != Type::INVALID)?;
        if let Some(why) = self.impossible(x, ty) {
            self.error(e, format!("impossible type assertion: {e}\n\t{ty} does not implement {} {why}", x.ty));
        }
        Some(Operand { mode: Mode::CommaOk, ..self.computed(Op::Assert, ty, e, &[x.node]) })
    }
}

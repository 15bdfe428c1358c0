//! The reasons that error messages give for why one type does not suit another.

use crate::display::{qualified, union_text};
use crate::members::{Member, Miss};
use crate::types::Term;
use crate::{Interface, MethodKey, Package, Type, TypeKind, TypeParam};
use gallop_go_syntax::ast::{BinaryOp, Expr, ExprKind};

/// A member of `ty` whose name differs from `key` only in case, or only in its package.
fn lookalike(ty: Type, key: MethodKey) -> Option<(MethodKey, Member)> {
    let folded = key.name().as_str().to_lowercase();
    let mut alike = ty.member_keys().into_iter().filter(|other| other.name().as_str().to_lowercase() == folded);
    alike.find_map(|other| Some((other, ty.select(other).ok()?.member)))
}

/// A [`lookalike`] that is likely to be what was meant: of another package, a name that is not exported must differ from
/// the written one in its first letter at most.
pub(super) fn likely_member(ty: Type, key: MethodKey, from: &'static Package) -> Option<(MethodKey, Member)> {
    let is_own = ty.pointee().unwrap_or(ty).as_named().is_none_or(|named| named.decl.package == Some(from));
    let tail = |key: MethodKey| key.name().as_str().chars().skip(1);
    lookalike(ty, key).filter(|&(other, _)| {
        is_own
            || other.package() == Some(from)
            || key.package().or(other.package()).is_none()
            || tail(key).eq(tail(other))
    })
}

pub(super) fn pointer_to_interface(ty: Type) -> Option<String> {
    let base = ty.pointee().filter(|base| base.is_interface() || base.is_param())?;
    let what = if base.is_param() { "type parameter" } else { "interface" };
    Some(format!("type {ty} is pointer to {what}, not {what}"))
}

/// Why `ty` lacks a method of `interface`, in parentheses, if it does.
pub(super) fn missing_method(ty: Type, interface: &Interface) -> Option<String> {
    let (key, want) = ty.missing_method(interface)?;
    let name = key.name();
    let have_and_want = |other: MethodKey, have: Type| {
        format!("\n\t\thave {}{}\n\t\twant {name}{}", other.name(), have.signature_text(), want.signature_text())
    };
    Some(match ty.select(key) {
        Ok(found) if matches!(found.member, Member::Field(..)) => format!("({ty}.{name} is a field, not a method)"),
        Ok(found) if found.needs_address() => format!("(method {name} has pointer receiver)"),
        Ok(found) => format!("(wrong type for method {name}){}", have_and_want(key, found.member.ty())),
        Err(Miss::Ambiguous) => format!("(ambiguous selector {ty}.{name})"),
        Err(Miss::Absent) => match (pointer_to_interface(ty), lookalike(ty, key)) {
            (Some(why), _) => format!("({why})"),
            (_, None | Some((_, Member::Field(..)))) => format!("(missing method {name})"),
            (_, Some((other, _))) if other.name() == name => format!("(unexported method {name})"),
            (_, Some((other, member))) => format!("(missing method {name}){}", have_and_want(other, member.ty())),
        },
    })
}

/// Why a type argument does not satisfy its constraint in language `version`, if it does not.
pub(super) fn unsatisfied(arg: Type, param: &'static TypeParam, bound: Type, version: u32) -> Option<String> {
    let interface = bound.as_interface()?;
    if arg.implements(bound)
        || arg.is_broken()
        || bound.is_broken()
        || arg
            .missing_method(interface)
            .and_then(|(key, _)| arg.select_method(key))
            .is_some_and(|found| found.member.ty().is_broken())
        || arg.as_param().is_some_and(|p| p.bound().is_broken())
    {
        return None;
    }
    let shown = param.bound_text(bound);
    if interface.is_empty_set() {
        return Some(format!("cannot satisfy {shown} (empty type set)"));
    }
    let why = if let Some(why) = missing_method(arg, interface) {
        format!(" {why}")
    } else if interface.admits(arg) {
        return match arg.comparable() {
            true if version >= 20 => None,
            true => Some(format!("{arg} to satisfy comparable requires go1.20 or later")),
            false => Some(format!("{arg} does not satisfy comparable")),
        };
    } else if arg.interface_or_bound().is_some() {
        String::new()
    } else {
        let terms: Vec<Term> = interface.type_set()?.collect();
        match terms.iter().find(|term| term.ty == arg.under()) {
            Some(term) => format!(" (possibly missing ~ for {term} in {shown})"),
            None if is_mentioned(arg, bound) => {
                format!(" ({shown} mentions {arg}, but {arg} is not in the type set of {shown})")
            }
            None => format!(" ({arg} missing in {})", qualified(|| union_text(&terms))),
        }
    };
    Some(format!("{arg} does not satisfy {shown}{why}"))
}

/// Whether the declaration of the constraint `bound` has the term `ty` or `~ty`.
fn is_mentioned(ty: Type, bound: Type) -> bool {
    fn has_term(e: &Expr<'_>, text: &str) -> bool {
        match e.kind {
            ExprKind::InterfaceType(elements) => elements.iter().any(|it| it.name.is_none() && has_term(it.ty, text)),
            ExprKind::Binary(BinaryOp::Or, left, right) => has_term(left, text) || has_term(right, text),
            _ => e.to_string().trim_start_matches('~') == text,
        }
    }
    let source = bound.as_named().and_then(|named| named.decl.source);
    source.is_some_and(|(_, syntax)| has_term(&syntax.ty, &ty.to_string()))
        || bound
            .as_interface()
            .and_then(|it| it.terms.as_ref())
            .is_some_and(|terms| terms.iter().any(|term| term.ty == ty))
}

/// The first pair of terms of two types, of which one at least is a type parameter, that `verb` does not work for.
pub(super) fn failing_terms(verb: &str, from: Type, to: Type, works: impl Fn(Type, Type) -> bool) -> Option<String> {
    let terms = |ty: Type| ty.terms().chain((!ty.is_param()).then_some(ty));
    let within = |ty: Type| if ty.is_param() { format!(" (in {ty})") } else { String::new() };
    let mut pairs = terms(from).flat_map(|a| terms(to).map(move |b| (a, b)));
    let (a, b) = pairs.find(|&(a, b)| !works(a, b)).filter(|_| from.is_param() || to.is_param())?;
    let kind = if verb == "convert" { "type " } else { "" };
    Some(format!(": cannot {verb} {a}{} to {kind}{b}{}", within(from), within(to)))
}

/// What to add to a message that a `from` cannot be assigned or converted to a `to`.
pub(super) fn mismatch(from: Type, to: Type) -> String {
    let why = match to.as_interface() {
        Some(interface) => missing_method(from, interface).map(|why| format!("{from} does not implement {to} {why}")),
        None if from.is_interface() && to.implements(from) => Some("need type assertion".into()),
        None => pointer_to_interface(to).map(|why| format!("{from} does not implement {to} ({why})")),
    };
    why.map_or(String::new(), |why| format!(": {why}"))
}

pub(super) fn kind_name(ty: Type) -> &'static str {
    match ty.under().kind() {
        TypeKind::Basic(basic) => basic.name(),
        TypeKind::Pointer(_) => "pointer",
        TypeKind::Slice(_) => "slice",
        TypeKind::Array(..) => "array",
        TypeKind::Map(..) => "map",
        TypeKind::Chan(..) => "chan",
        TypeKind::Func(_) => "func",
        TypeKind::Struct(_) => "struct",
        TypeKind::Interface(_) => "interface",
        TypeKind::Named(_) | TypeKind::Param(_) | TypeKind::Void => "type parameter",
    }
}

pub(super) fn incomparable(ty: Type) -> String {
    match (ty.under().kind(), ty.incomparable_part(false)) {
        (TypeKind::Slice(_) | TypeKind::Func(_) | TypeKind::Map(..), _) => {
            format!("{} can only be compared to nil", kind_name(ty))
        }
        (TypeKind::Struct(_), Some(part)) => format!("struct containing {part} cannot be compared"),
        (TypeKind::Param(_), _) if ty.has_empty_type_set() => "empty type set".into(),
        (TypeKind::Param(_), _) => "incomparable types in type set".into(),
        _ => format!("{ty} cannot be compared"),
    }
}

/// Why a type parameter has no common underlying type.
pub(super) fn no_core(ty: Type) -> String {
    let Some(first) = ty.terms().next() else { return "no specific type".into() };
    let clashes = |&other: &Type| crate::relations::common_under([first, other].into_iter()).is_none();
    let other = ty.terms().find(clashes).or(ty.terms().last()).unwrap_or(first);
    match (first.under().kind(), other.under().kind()) {
        (TypeKind::Chan(a, _), TypeKind::Chan(b, _)) if a != b => {
            format!("channels {first} and {other} have different element types")
        }
        (TypeKind::Chan(..), TypeKind::Chan(..)) => format!("channels {first} and {other} have conflicting directions"),
        _ => format!("{first} and {other} have different underlying types"),
    }
}

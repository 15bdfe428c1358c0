//! Interface types and constraints. What an interface embeds is merged in at once, so it needs no more resolving.

use super::{Checker, blank};
use crate::display::qualified;
use crate::relations::{intersection, union};
use crate::types::Term;
use crate::universe::UNIVERSE;
use crate::{Interface, MethodKey, Object, Type, lazy};
use gallop_base::Pos;
use gallop_go_syntax::ast::{self, BinaryOp, Expr, ExprKind, UnaryOp};

const MAX_TERMS: usize = 100;

fn is_union(e: &Expr<'_>) -> bool {
    matches!(e.kind, ExprKind::Binary(BinaryOp::Or, ..) | ExprKind::Unary(UnaryOp::Tilde, _))
}

fn restricted_to(terms: Option<Box<[Term]>>) -> Type {
    Type::interface(Interface { terms, ..Interface::default() })
}

impl<'a> Checker<'a> {
    pub(super) fn interface_type(&mut self, elements: &'a [ast::Field<'a>]) -> Option<Type> {
        let mut whole = Interface::default();
        let mut broken = false;
        // With where each is written, and whether it is written there itself rather than embedded.
        let mut methods: Vec<(MethodKey, Type, Pos, bool)> = Vec::new();
        for element in elements {
            if let Some(name) = element.name {
                let outer = std::mem::replace(&mut self.in_interface_method, true);
                let signature = self.ty(element.ty);
                self.in_interface_method = outer;
                match name.name == blank() {
                    true => self.error(name, "methods must have a unique non-blank name"),
                    false => methods.push((MethodKey::new(name.name, self.package), signature, name.pos, true)),
                }
                continue;
            }
            let ty = self.element(element.ty, "term cannot be a type parameter");
            let Some(embedded) = ty.as_interface() else {
                broken = true;
                continue;
            };
            let what = if is_union(element.ty) {
                "interface element"
            } else if ty.as_named().is_some() {
                "constraint interface"
            } else {
                "non-interface type"
            };
            if embedded.is_constraint()
                && !self.require(18, element.ty, format_args!("embedding {what} {}", element.ty))
            {
                continue;
            }
            methods
                .extend(embedded.methods.iter().map(|&(key, signature)| (key, signature, element.ty.start(), false)));
            whole.comparable |= embedded.comparable;
            whole.terms = match (whole.terms, &embedded.terms) {
                (Some(mine), Some(theirs)) => Some(intersection(&mine, theirs)),
                (mine, theirs) => mine.or_else(|| theirs.clone()),
            };
        }
        methods.sort_by_cached_key(|method| (method.0.order(), !method.3));
        methods.dedup_by(|&mut (key, signature, pos, written), first| {
            if key == first.0 && (written || signature != first.1 || self.file.version < 14) {
                let (name, other) = (key.name(), first.2.position());
                self.error(pos, format!("duplicate method {name}\n\t{other}: other declaration of method {name}"));
            }
            key == first.0
        });
        whole.methods = methods.into_iter().map(|method| (method.0, method.1)).collect();
        (!broken).then(|| Type::interface(whole))
    }

    /// The constraint of a type parameter, as an interface.
    pub(super) fn constraint(&mut self, e: &'a Expr<'a>) -> Type {
        self.element(e, "cannot use a type parameter as constraint")
    }

    /// An interface whose type set is that of the element `e`, or the invalid type.
    fn element(&mut self, e: &'a Expr<'a>, if_param: &str) -> Type {
        if is_union(e) {
            return self.union(e).unwrap_or(Type::INVALID);
        }
        let ty = self.ty(e);
        if ty.is_param() {
            self.error(e, if_param);
            Type::INVALID
        } else if let Some(named) =
            ty.as_named().filter(|named| self.in_interface_method && named.decl.definition.is_in_progress())
        {
            if named.decl.definition.take_blame() {
                lazy::refuse_knot(Object::Type(named.decl));
            }
            Type::INVALID
        } else if self.in_interface_method && lazy::in_method(|| ty.under()) == Type::INVALID {
            Type::INVALID
        } else if ty.is_interface() || ty.under() == Type::INVALID {
            ty
        } else {
            restricted_to(Some([Term { tilde: false, ty }].into()))
        }
    }

    fn union(&mut self, e: &'a Expr<'a>) -> Option<Type> {
        let mut parts = vec![e];
        while let Some(&Expr { kind: ExprKind::Binary(BinaryOp::Or, left, right), .. }) = parts.last().copied() {
            parts.pop();
            parts.extend([right, left]);
        }
        parts.reverse();
        if let Some(&excess) = parts.get(MAX_TERMS) {
            return self.too_many_terms(excess);
        }
        let (mut terms, mut written) = (Vec::new(), Vec::<Term>::new());
        let (mut unrestricted, mut broken) = (false, false);
        for part in parts {
            let Some(term) = self.term(part) else {
                broken = true;
                continue;
            };
            match term.ty.as_interface() {
                // No type has a defined type as its underlying one.
                None if term.tilde && term.ty != term.ty.under() => {
                    let (ty, under) = (term.ty, term.ty.under());
                    self.error(part, format!("invalid use of ~ (underlying type of {ty} is {under})"));
                }
                Some(Interface { terms: Some(inner), .. }) => terms.extend(inner),
                Some(_) => unrestricted = true,
                None => {
                    if let Some(other) = written.iter().find(|other| other.overlaps(term)) {
                        self.error(part, qualified(|| format!("overlapping terms {term} and {other}")));
                    }
                    written.push(term);
                    terms.push(term);
                }
            }
            if terms.len() > MAX_TERMS {
                terms = if unrestricted { Vec::new() } else { union(terms).into() };
            }
            if terms.len() > MAX_TERMS {
                return self.too_many_terms(part);
            }
        }
        (!broken).then(|| restricted_to((!unrestricted).then(|| union(terms))))
    }

    fn too_many_terms(&mut self, at: &Expr<'_>) -> Option<Type> {
        self.fail(at, format!("cannot handle more than {MAX_TERMS} union terms (implementation limitation)"))
    }

    fn term(&mut self, e: &'a Expr<'a>) -> Option<Term> {
        let (tilde, syntax) =
            if let ExprKind::Unary(UnaryOp::Tilde, inner) = e.kind { (true, inner) } else { (false, e) };
        let ty = self.ty(syntax);
        let term = Term { tilde, ty };
        let problem = match ty.as_interface() {
            _ if ty.under() == Type::INVALID => return None,
            _ if ty.is_param() && tilde => format!("type in term {e} cannot be a type parameter"),
            _ if ty.is_param() => "term cannot be a type parameter".into(),
            Some(_) if tilde => format!("invalid use of ~ ({ty} is an interface)"),
            Some(inner) if !inner.methods.is_empty() => {
                qualified(|| format!("cannot use {ty} in union ({ty} contains methods)"))
            }
            Some(_) if ty == UNIVERSE.comparable => "cannot use comparable in union".into(),
            Some(inner) if inner.comparable && inner.terms.is_none() => {
                qualified(|| format!("cannot use {ty} in union ({ty} embeds comparable)"))
            }
            _ => return Some(term),
        };
        self.fail(e, problem)
    }
}

//! Solving equations between types for the type arguments that are not known, by the specification's rules.
//!
//! The unknowns are type parameters of no declaration, so a function that calls itself cannot confuse its own
//! parameters with those that it is solving for.

use crate::lazy::Lazy;
use crate::{ChanDir, Interface, Subst, Type, TypeKind, TypeParam};
use gallop_base::{Name, Pos, leak};
use parking_lot::RwLock;

/// Stops equations such as `P = []P` from being followed for ever.
const MAX_DEPTH: u32 = 1000;

/// The first `count` unknowns.
pub(super) fn unknowns(count: usize) -> &'static [Type] {
    static MADE: RwLock<&[Type]> = RwLock::new(&[]);
    if let Some(enough) = MADE.read().get(..count) {
        return enough;
    }
    let mut made = MADE.write();
    let more = (made.len()..2 * count).map(|index| {
        let param = TypeParam { name: Name::new("?"), pos: Pos::NONE, index, owner: None, bound: Lazy::default() };
        Type::unique(TypeKind::Param(leak(param)))
    });
    *made = made.iter().copied().chain(more).collect::<Vec<_>>().leak();
    &made[..count]
}

pub(super) fn as_unknown(ty: Type) -> Option<usize> {
    ty.as_param().filter(|param| param.owner.is_none()).map(|param| param.index)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Match {
    Exact,
    /// A defined type matches its underlying type, and a type an interface whose methods it has.
    Loose,
    /// Loose at the top, and exact for elements.
    Assign,
}

pub(super) struct Unifier {
    /// For each unknown, the one that holds the solution for all that are known to be equal to it.
    leader: Vec<usize>,
    solutions: Vec<Option<Type>>,
    /// Whether the methods of interfaces take part, as they do from Go 1.21.
    uses_methods: bool,
    depth: u32,
}

impl Unifier {
    pub fn new(count: usize, uses_methods: bool) -> Unifier {
        Unifier { leader: (0..count).collect(), solutions: vec![None; count], uses_methods, depth: 0 }
    }

    pub fn get(&self, unknown: usize) -> Option<Type> {
        self.solutions[self.leader[unknown]]
    }

    pub fn set(&mut self, unknown: usize, ty: Type) {
        self.solutions[self.leader[unknown]] = Some(ty);
    }

    pub fn unsolved(&self) -> usize {
        (0..self.leader.len()).filter(|&unknown| self.get(unknown).is_none()).count()
    }

    /// Each solution with the others put into it. One that is missing or circular still has unknowns.
    pub fn solved(&self) -> Vec<Type> {
        let unknowns = unknowns(self.leader.len());
        let mut types = unknowns.to_vec();
        // Each round finishes those that mention only finished ones.
        loop {
            let finished = |unknown: usize| {
                let solution = Subst::new(unknowns, &types).apply(self.get(unknown)?);
                (types[unknown].has_unknown() && !solution.has_unknown()).then_some((unknown, solution))
            };
            match (0..types.len()).find_map(finished) {
                Some((unknown, solution)) => types[unknown] = solution,
                None => return types,
            }
        }
    }

    pub fn unify(&mut self, x: Type, y: Type, how: Match) -> bool {
        if x == y {
            return true;
        }
        self.depth += 1;
        let unified = self.depth < MAX_DEPTH && self.unify_distinct(x, y, how);
        self.depth -= 1;
        unified
    }

    fn unify_distinct(&mut self, x: Type, y: Type, how: Match) -> bool {
        match (as_unknown(x), as_unknown(y)) {
            (Some(a), Some(b)) => return self.join(a, b, how),
            (Some(a), None) => return self.solve(a, y, how),
            (None, Some(b)) => return self.solve(b, x, how),
            (None, None) => {}
        }
        if how != Match::Exact {
            let is_literal = |ty: Type| ty.as_named().is_none() && !ty.is_param();
            for (named, literal) in [(x, y), (y, x)] {
                if named.as_named().is_some() && is_literal(literal) && !(self.uses_methods && literal.is_interface()) {
                    return self.unify(named.under(), literal, how);
                }
            }
            match (x.as_interface(), y.as_interface()) {
                _ if !self.uses_methods => {}
                (Some(a), Some(b)) => {
                    let (fewer, more) = if a.methods.len() <= b.methods.len() { (a, y) } else { (b, x) };
                    return a.comparable == b.comparable && a.terms == b.terms && self.has_methods(more, fewer);
                }
                (Some(interface), None) => return self.has_methods(y, interface),
                (None, Some(interface)) => return self.has_methods(x, interface),
                (None, None) => {}
            }
        }
        // A parameter of the function around the call stands for the structure that all its types share.
        for (param, other) in [(x, y), (y, x)] {
            if let Some(core) = param.core().filter(|_| param.is_param()) {
                return self.unify(core, other, Match::Assign);
            }
        }
        self.unify_parts(x, y, how)
    }

    fn join(&mut self, a: usize, b: usize, how: Match) -> bool {
        let (a, b) = (self.leader[a], self.leader[b]);
        if let (Some(x), Some(y)) = (self.get(a), self.get(b)) {
            return self.unify(x, y, how);
        }
        self.solutions[a] = self.get(a).or(self.get(b));
        self.leader.iter_mut().filter(|leader| **leader == b).for_each(|leader| *leader = a);
        true
    }

    fn solve(&mut self, unknown: usize, ty: Type, how: Match) -> bool {
        let Some(known) = self.get(unknown) else {
            self.set(unknown, ty);
            return true;
        };
        if !self.unify(known, ty, how) {
            return false;
        }
        // The answer must not depend on the order of the arguments, so neither may be merely assignable to the other.
        let (known_is_named, is_named) = (known.as_named().is_some(), ty.as_named().is_some());
        match (known.as_interface(), ty.as_interface()) {
            (Some(_), Some(_)) if known_is_named && is_named => return known == ty,
            (Some(a), Some(b)) if a.methods.len() != b.methods.len() => return false,
            (Some(_), None) | (None, Some(_)) => return false,
            _ => {}
        }
        let is_directed = matches!(ty.kind(), TypeKind::Chan(_, ChanDir::Send | ChanDir::Recv));
        if how != Match::Exact && !known_is_named && (is_named || is_directed) {
            self.set(unknown, ty);
        }
        true
    }

    /// Whether `ty` has each method of `interface`, with a signature that unifies.
    pub fn has_methods(&mut self, ty: Type, interface: &Interface) -> bool {
        interface.methods.iter().all(|&(key, wanted)| {
            ty.select_method(key).is_some_and(|found| self.unify(wanted, found.member.ty(), Match::Exact))
        })
    }

    fn unify_all(&mut self, xs: &[Type], ys: &[Type], how: Match) -> bool {
        xs.len() == ys.len() && xs.iter().zip(ys).all(|(&x, &y)| self.unify(x, y, how))
    }

    fn unify_parts(&mut self, x: Type, y: Type, how: Match) -> bool {
        use TypeKind::*;
        let inner = if how == Match::Assign { Match::Exact } else { how };
        match (x.kind(), y.kind()) {
            (Pointer(a), Pointer(b)) | (Slice(a), Slice(b)) => self.unify(*a, *b, inner),
            (Array(a, n), Array(b, m)) => n == m && self.unify(*a, *b, inner),
            (Map(k, a), Map(l, b)) => self.unify_all(&[*k, *a], &[*l, *b], inner),
            (Chan(a, d), Chan(b, e)) => (d == e || how != Match::Exact) && self.unify(*a, *b, inner),
            (Func(a), Func(b)) => {
                a.variadic == b.variadic
                    && self.unify_all(&a.params, &b.params, inner)
                    && self.unify_all(&a.results, &b.results, inner)
            }
            (Struct(a), Struct(b)) => {
                a.len() == b.len()
                    && a.iter()
                        .zip(b)
                        .all(|(f, g)| *f == crate::Field { ty: f.ty, ..*g } && self.unify(f.ty, g.ty, inner))
            }
            (Interface(a), Interface(b)) => {
                a.comparable == b.comparable
                    && a.terms == b.terms
                    && a.methods.len() == b.methods.len()
                    && self.has_methods(y, a)
            }
            (Named(a), Named(b)) => a.decl == b.decl && self.unify_all(&a.args, &b.args, how),
            _ => false,
        }
    }
}

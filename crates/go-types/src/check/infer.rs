//! Instantiating generic functions, with the type arguments that calls and assignments leave out.
//!
//! A callee and the generic functions among its arguments are solved together: first from typed arguments, then from
//! constraints, and last from the default types of untyped constants.

use super::operand::{Mode, Operand, Operands};
use super::unify::{Match, Unifier, as_unknown, unknowns};
use super::untyped::wider;
use super::{Checker, explain};
use crate::relations::common_under;
use crate::tree::Op;
use crate::{Func, FuncRef, Subst, Type};
use gallop_base::Pos;
use gallop_go_syntax::ast::{Call, Expr, ExprKind, Exprs};
use std::fmt::Display;
use std::ops::Range;

/// The type parameters of some generic functions, numbered as one list of unknowns.
#[derive(Default)]
struct Problem {
    params: Vec<Type>,
    /// In terms of the unknowns.
    bounds: Vec<Type>,
    given: Vec<(usize, Type)>,
    /// What the function is assigned to, if it is not called.
    target: Option<String>,
}

/// A generic function's share of a problem.
struct Share {
    func: &'static Func,
    unknowns: Range<usize>,
    /// In terms of the unknowns.
    signature: Type,
}

impl Problem {
    fn add(&mut self, x: Operand<'_>) -> Option<Share> {
        let Mode::GenericFunc(partial) = x.mode else { return None };
        let (func, first) = (partial.func(), self.params.len());
        let params = func.type_params();
        self.params.extend(params);
        let rename = Subst::new(params, &unknowns(self.params.len())[first..]);
        self.bounds.extend(params.iter().filter_map(|param| param.as_param()).map(|param| rename.apply(param.bound())));
        self.given.extend((first..).zip(partial.args().iter().copied()));
        Some(Share { func, unknowns: first..self.params.len(), signature: rename.apply(func.signature()) })
    }

    /// `ty` with the parameters' own names, for a message.
    fn named(&self, ty: Type) -> Type {
        Subst::new(unknowns(self.params.len()), &self.params).apply(ty)
    }

    /// Solves for arguments passed to parameters. A failure comes with the index of the argument to blame, if any.
    fn solve(&self, pairs: &[(Type, Operand<'_>)], version: u32) -> Result<Vec<Type>, (Option<usize>, String)> {
        let mut unifier = Unifier::new(self.params.len(), version >= 21);
        self.given.iter().for_each(|&(unknown, ty)| unifier.set(unknown, ty));
        // What is written is not inferred: an argument need only be assignable to it, which the caller checks.
        let written = if self.given.is_empty() { Vec::new() } else { unifier.solved() };
        let given = Subst::new(unknowns(written.len()), &written);
        for (index, &(param, arg)) in pairs.iter().enumerate() {
            let (param, arg) = (given.apply(param), Operand { ty: given.apply(arg.ty), ..arg });
            let matters = !arg.ty.is_untyped() && (param.has_unknown() || arg.ty.has_unknown());
            if matters && !unifier.unify(param, arg.ty, Match::Assign) {
                return Err((Some(index), self.mismatch(&unifier, param, arg)));
            }
        }
        self.apply_constraints(&mut unifier).map_err(|message| (None, message))?;

        let mut untyped: Vec<Option<Type>> = vec![None; self.params.len()];
        for (index, &(param, arg)) in
            pairs.iter().enumerate().filter(|(_, (_, arg))| arg.ty.is_untyped() && !arg.is_nil())
        {
            if let Some(unknown) = as_unknown(param).filter(|&unknown| unifier.get(unknown).is_none()) {
                let (so_far, name) = (untyped[unknown].unwrap_or(arg.ty), self.params[unknown]);
                let clash = || (Some(index), format!("mismatched types {so_far} and {} (cannot infer {name})", arg.ty));
                untyped[unknown] = Some(wider(so_far, arg.ty).ok_or_else(clash)?);
            }
        }
        for (unknown, ty) in untyped.into_iter().enumerate() {
            ty.into_iter().for_each(|ty| unifier.set(unknown, ty.or_default()));
        }
        let solved = unifier.solved();
        match solved.iter().position(|ty| ty.has_unknown()).and_then(|unknown| self.params[unknown].as_param()) {
            Some(param) => Err((None, format!("cannot infer {} (declared at {})", param.name, param.pos.position()))),
            None => Ok(solved),
        }
    }

    fn mismatch(&self, unifier: &Unifier, param: Type, arg: Operand<'_>) -> String {
        let inferred = Subst::new(unknowns(self.params.len()), &unifier.solved()).apply(param);
        let (is_new, inferred, param) = (inferred != param, self.named(inferred), self.named(param));
        let source = format!("type {} of {}", self.named(arg.ty), self.target.clone().unwrap_or(arg.expr.to_string()));
        if unifier.unsolved() == self.params.len() {
            format!("{source} does not match {param} (cannot infer {})", crate::display::joined(&self.params, " and "))
        } else if !is_new {
            format!("{source} does not match {param}")
        } else if self.target.is_some() {
            format!("inferred type {inferred} for {param} does not match {source}")
        } else {
            format!("{source} does not match inferred type {inferred} for {param}")
        }
    }

    /// Uses the structure and the methods that constraints ask for, until that tells nothing new.
    fn apply_constraints(&self, unifier: &mut Unifier) -> Result<(), String> {
        loop {
            let unsolved = unifier.unsolved();
            for (unknown, bound) in self.bounds.iter().enumerate() {
                let Some(interface) = bound.as_interface() else { continue };
                let terms = interface.terms.as_deref().unwrap_or_default();
                let exact = if let [only] = terms { Some(only.ty).filter(|_| !only.tilde) } else { None };
                let Some(known) = unifier.get(unknown) else {
                    exact.into_iter().for_each(|ty| unifier.set(unknown, ty));
                    continue;
                };
                let core = exact.or_else(|| common_under(terms.iter().map(|term| term.ty)));
                let shape = if terms.iter().any(|term| term.tilde) { known.under() } else { known };
                let has_other_core = || {
                    let core = common_under(interface.type_set().into_iter().flatten().map(|term| term.ty));
                    core.is_some() && core != known.core()
                };
                let why = if core.is_some_and(|core| {
                    core.has_unknown() | known.has_unknown() && !unifier.unify(shape, core, Match::Loose)
                }) || !bound.has_unknown()
                    && !known.has_unknown()
                    && !known.is_broken()
                    && !interface.admits(known)
                    && has_other_core()
                {
                    String::new()
                } else if bound.has_unknown() && !known.has_unknown() && !unifier.has_methods(known, interface) {
                    let why = self.named(*bound).as_interface().and_then(|named| explain::missing_method(known, named));
                    format!(" {}", why.unwrap_or_default())
                } else {
                    continue;
                };
                let (param, known) = (self.params[unknown], self.named(known));
                let bound = param.as_param().map_or(String::new(), |param| param.bound_text(self.named(*bound)));
                return Err(format!("{param} (type {known}) does not satisfy {bound}{why}"));
            }
            if unifier.unsolved() == unsolved {
                return Ok(());
            }
        }
    }
}

/// The type arguments that are written in `e`.
fn written_args<'a>(e: &'a Expr<'a>) -> Exprs<'a> {
    if let ExprKind::Index(_, args) = e.unparen().kind { args } else { &[] }
}

impl<'a> Checker<'a> {
    /// `func[args]`, which may leave some arguments to be inferred.
    pub(super) fn instantiate_func(
        &mut self,
        func: &'static Func,
        syntax: Exprs<'a>,
        e: &'a Expr<'a>,
    ) -> Option<Operand<'a>> {
        self.require(18, e.pos, "function instantiation");
        let (args, wanted) = (self.type_args(syntax)?, func.type_params().len());
        match syntax.get(wanted) {
            Some(extra) => self.fail(
                extra,
                format!("got {} type arguments but {} has {wanted} type parameters", args.len(), func.name),
            ),
            None if args.len() == wanted => Some(self.instance(func, &args, e, e.start())),
            None => Some(Operand::without_node(Mode::GenericFunc(FuncRef::new(func, &args)), func.signature(), e)),
        }
    }

    fn instance(&mut self, func: &'static Func, args: &[Type], e: &'a Expr<'a>, pos: Pos) -> Operand<'a> {
        self.verify_instance(func.type_params(), args, 0, written_args(e), pos);
        let instance = FuncRef::new(func, args);
        self.computed(Op::Func(instance), instance.signature(), e, &[])
    }

    /// Instantiates whichever of a callee and its arguments are generic. There are as many arguments as it needs.
    pub(super) fn infer_call(
        &mut self,
        callee: &mut Operand<'a>,
        args: &mut Operands<'a>,
        call: &'a Call<'a>,
    ) -> Option<()> {
        let mut problem = Problem::default();
        let own = problem.add(*callee);
        if own.is_some() {
            self.require(18, call.rparen, "implicit function instantiation");
        }
        let signature = own.as_ref().map_or(callee.ty.core()?, |share| share.signature).as_signature()?;
        let (mut pairs, mut shares) = (Vec::with_capacity(args.len()), Vec::new());
        for (index, arg) in args.iter().enumerate() {
            let mut arg = arg.filter(|arg| !arg.ty.may_be_anything())?;
            if let Some(share) = problem.add(arg) {
                if written_args(arg.expr).is_empty() {
                    self.require(21, arg, "implicitly instantiated function as argument");
                }
                arg.ty = share.signature;
                shares.push((index, share));
            }
            pairs.push((signature.param_for(index, call.dots.is_some()), arg));
        }
        let solved = match problem.solve(&pairs, self.file.version) {
            Ok(solved) => solved,
            Err(_)
                if problem.bounds.iter().any(|bound| bound.is_broken())
                    || pairs.iter().any(|pair| pair.0.is_broken()) =>
            {
                return None;
            }
            Err((culprit, why)) => {
                let pos = culprit.map_or(call.rparen, |index| pairs[index].1.expr.start());
                return self.fail(pos, format!("in call to {}, {why}", call.callee));
            }
        };
        if let Some(share) = own {
            *callee = self.instance(share.func, &solved[share.unknowns], callee.expr, callee.expr.start());
        }
        for (index, share) in shares {
            let e = pairs[index].1.expr;
            args[index] = Some(self.instance(share.func, &solved[share.unknowns], e, e.start()));
        }
        Some(())
    }

    /// Instantiates the generic function `x` so that it suits `target`.
    pub(super) fn infer_from_target(
        &mut self,
        x: Operand<'a>,
        target: Option<(Type, &dyn Display)>,
    ) -> Option<Operand<'a>> {
        let (target, name) = target.unzip();
        if target.is_some_and(Type::is_broken) {
            return None;
        }
        let mut problem = Problem { target: name.map(ToString::to_string), ..Problem::default() };
        let share = problem.add(x)?;
        let target = target.and_then(Type::core).filter(|target| target.as_signature().is_some());
        if target.is_some() {
            let how = if problem.given.is_empty() { "implicitly" } else { "partially" };
            if self.require(18, x, "function instantiation") {
                self.require(21, x, format_args!("{how} instantiated function in assignment"));
            }
        } else if problem.given.is_empty() {
            return self.fail(x, format!("cannot use generic function {} without instantiation", x.expr));
        }
        let pair = target.map(|ty| (share.signature, Operand { ty, ..x }));
        match problem.solve(pair.as_slice(), self.file.version) {
            Ok(solved) => Some(self.instance(share.func, &solved, x.expr, x.expr.start())),
            Err((_, why)) => self.fail(x, why),
        }
    }
}

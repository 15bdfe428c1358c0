//! Calls of functions and methods.

use super::Checker;
use super::operand::{Mode, Operand, Operands, Role};
use crate::basic::Class;
use crate::display::{INVALID_MARK, joined, parameter_list};
use crate::tree::Op;
use crate::{Signature, Type, TypeKind};
use gallop_go_syntax::ast::{Call, Expr};

impl Signature {
    /// The type that the argument at `index` must have, unless the call has `...`.
    pub(super) fn param_for(&self, index: usize, dots: bool) -> Type {
        let param = self.params[index.min(self.params.len() - 1)];
        match param.kind() {
            TypeKind::Slice(elem) if self.variadic && !dots && index + 1 >= self.params.len() => *elem,
            _ => param,
        }
    }
}

/// The lines that set the types of `values` against those that are wanted.
pub(super) fn have_and_want(values: &[Option<Operand<'_>>], dots: bool, wanted: &[Type], variadic: bool) -> String {
    let have = values.iter().map(|x| match x.map_or(Type::INVALID, |x| x.ty) {
        ty if ty.is_untyped() && ty.is(Class::NUMERIC) => "number".to_string(),
        ty => ty.to_string().replace("untyped ", ""),
    });
    format!(
        "\n\thave ({}{})\n\twant {}",
        joined(have, ", "),
        if dots { "..." } else { "" },
        parameter_list(wanted, variadic)
    )
    .replace(INVALID_MARK, "unknown type")
}

impl<'a> Checker<'a> {
    pub(super) fn call(&mut self, call: &'a Call<'a>, e: &'a Expr<'a>) -> Option<Operand<'a>> {
        let callee = match self.raw(&call.callee, None) {
            Some(Operand { mode: Mode::Type, ty, .. }) => return self.conversion(ty, call, e),
            Some(Operand { mode: Mode::Builtin(builtin), .. }) => return self.builtin(builtin, call, e),
            callee => callee.and_then(|callee| self.single(callee)),
        };
        let signature = callee.and_then(|x| match x.ty.core().map(Type::kind) {
            Some(TypeKind::Func(signature)) => Some(signature),
            _ => {
                let culprit =
                    x.ty.terms().chain((!x.ty.is_param()).then_some(x.ty)).find(|ty| ty.as_signature().is_none());
                let why = culprit.map_or_else(|| super::explain::no_core(x.ty), |ty| format!("{ty} is not a function"));
                self.fail(x, format!("invalid operation: cannot call {x}: {why}"))
            }
        });
        let (Some(mut callee), Some(mut signature)) = (callee, signature) else {
            self.use_all(call.args);
            return None;
        };
        let mut args = self.spread(call.args, false);
        self.saw_effect = true;
        let counted = self.count_arguments(call, signature, &args).is_some();
        let is_generic = |x: &Operand| matches!(x.mode, Mode::GenericFunc(_));
        if is_generic(&callee) || counted && args.iter().flatten().any(is_generic) {
            counted.then(|| self.infer_call(&mut callee, &mut args, call))??;
            signature = callee.ty.core()?.as_signature()?;
        }

        let base = self.kids.len();
        match (self.body.tree[callee.node].op, self.body.tree.kids(callee.node)) {
            (Op::MethodValue(method), &[receiver]) => {
                let func = self.add(Op::Func(method), method.signature(), callee.expr.pos, &[]);
                self.kids.extend([func, receiver]);
            }
            _ => self.kids.push(callee.node),
        }
        match counted {
            true => self.push_arguments(call, signature, &args, e),
            false => self.push(None),
        }
        let (mode, ty, node_type) = match signature.results[..] {
            [] => (Mode::NoValue, Type::void(), Type::void()),
            [result] => (Mode::Value, result, result),
            _ => (Mode::Tuple, callee.ty.core()?, Type::void()),
        };
        let node = self.close(Op::Call, node_type, e.pos, base);
        (ty != Type::INVALID).then_some(Operand { mode, ty, node, role: Role::Statement, expr: e })
    }

    fn count_arguments(&mut self, call: &'a Call<'a>, signature: &Signature, args: &Operands<'a>) -> Option<()> {
        let (have, want, callee) = (args.len(), signature.params.len(), &call.callee);
        match call.dots {
            Some(dots) if !signature.variadic => {
                self.fail(dots, format!("cannot use ... in call to non-variadic {callee}"))
            }
            Some(dots) if have > call.args.len() => {
                self.fail(dots, format!("cannot use ... with {have}-valued {}", call.args[0]))
            }
            None if signature.variadic && have + 1 >= want => Some(()),
            _ if have == want => Some(()),
            _ => {
                let lists = have_and_want(args, call.dots.is_some(), &signature.params, signature.variadic);
                match call.args.get(want).or(call.args.last()).filter(|_| have > want) {
                    Some(extra) => self.fail(extra, format!("too many arguments in call to {callee}{lists}")),
                    None => self.fail(call.rparen, format!("not enough arguments in call to {callee}{lists}")),
                }
            }
        }
    }

    fn push_arguments(&mut self, call: &'a Call<'a>, signature: &Signature, args: &Operands<'a>, e: &Expr<'_>) {
        let packs = signature.variadic && call.dots.is_none();
        let fixed = signature.params.len() - usize::from(packs);
        let base = self.kids.len() + fixed;
        for (index, arg) in args.iter().enumerate() {
            let wanted = signature.param_for(index, !packs);
            let node = arg.and_then(|x| self.assign(x, wanted, &format_args!("argument to {}", call.callee)));
            match index.checked_sub(fixed) {
                Some(position) => self.push_element(position as u64, node),
                None => self.push(node),
            }
        }
        if packs {
            let op = if args.len() == fixed { Op::Zero } else { Op::SliceLit((args.len() - fixed) as u64) };
            let rest = self.close(op, signature.params[fixed], e.pos, base);
            self.kids.push(rest);
        }
    }
}

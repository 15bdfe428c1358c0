//! Calls of the built-in functions, and of those in package `unsafe`.

use super::operand::{Mode, Operand, Role};
use super::untyped::wider;
use super::{Checker, explain};
use crate::basic::Class;
use crate::tree::{NodeId, Op};
use crate::universe::Builtin;
use crate::{Basic, ChanDir, MethodKey, Type, TypeKind, Value};
use gallop_go_syntax::ast::{Call, Expr, ExprKind, Exprs};
use smallvec::SmallVec;

/// Each complex type with the type of its parts.
const COMPLEX_PARTS: [(Basic, Basic); 3] = [
    (Basic::Complex64, Basic::Float32),
    (Basic::Complex128, Basic::Float64),
    (Basic::UntypedComplex, Basic::UntypedFloat),
];

fn slice_elem(ty: Type) -> Option<Type> {
    if let TypeKind::Slice(elem) = ty.core_kind() { Some(*elem) } else { None }
}

/// Whether each of its types is a string or a slice of bytes, and some are strings.
fn is_text(ty: Type) -> bool {
    let is_string = |ty: Type| ty.is(Class::STRING);
    ty.each(|term| is_string(term) || slice_elem(term) == Some(Type::BYTE))
        && (is_string(ty) || ty.terms().any(is_string))
}

impl<'a> Checker<'a> {
    pub(super) fn builtin(&mut self, builtin: Builtin, call: &'a Call<'a>, e: &'a Expr<'a>) -> Option<Operand<'a>> {
        let outer_effect = std::mem::take(&mut self.saw_effect);
        let result = self.builtin_call(builtin, call, e);
        let is_constant = result.is_some_and(|x| x.constant().is_some());
        self.saw_effect = outer_effect || !is_constant;
        let role = if builtin.info().statement { Role::Statement } else { Role::Expression };
        result.map(|x| Operand { role, mode: if x.ty == Type::void() { Mode::NoValue } else { x.mode }, expr: e, ..x })
    }

    fn builtin_call(&mut self, builtin: Builtin, call: &'a Call<'a>, e: &'a Expr<'a>) -> Option<Operand<'a>> {
        let (info, name) = (builtin.info(), builtin.info().name);
        self.require(info.since, e, format_args!("{}{name}", if builtin < Builtin::Add { "built-in " } else { "" }));
        if let Some(dots) = call.dots.filter(|_| builtin != Builtin::Append) {
            self.use_all(call.args);
            return self.fail(dots, format!("invalid operation: invalid use of ... with built-in {name}"));
        }
        if let (Builtin::Sizeof | Builtin::Alignof, [arg]) = (builtin, call.args)
            && self.names_func(arg)
            && self.leave_gap()
        {
            let func = Type::func([], [], false);
            return self.measure(Op::Sizeof(func), func.size(), func, e, &[]);
        }
        let takes_syntax = matches!(builtin, Builtin::Make | Builtin::New | Builtin::Offsetof);
        let mut args: SmallVec<[Operand<'a>; 4]> = SmallVec::new();
        if !takes_syntax {
            for x in self.spread(call.args, false) {
                args.push(self.instantiated(x?)?);
            }
        }
        let (found, expected) = (if takes_syntax { call.args.len() } else { args.len() }, info.least_args);
        if found < expected || found > expected && !info.variadic {
            let (how, pos) = if found < expected { ("not enough", call.rparen) } else { ("too many", e.start()) };
            self.use_all(call.args.iter().filter(|_| takes_syntax));
            return self
                .fail(pos, format!("invalid operation: {how} arguments for {e} (expected {expected}, found {found})"));
        }
        let context = &format_args!("argument to built-in {name}");
        match builtin {
            Builtin::Append => self.append(&args, call, e),
            Builtin::Cap | Builtin::Len => self.length(builtin, args[0], e),
            Builtin::Clear => match args[0] {
                x if x.ty.each(|ty| matches!(ty.under().kind(), TypeKind::Map(..) | TypeKind::Slice(_))) => {
                    Some(self.computed(Op::Clear, Type::void(), e, &[x.node]))
                }
                x => self.fail(
                    x,
                    format!("invalid argument: cannot clear {x}: argument must be (or constrained by) map or slice"),
                ),
            },
            Builtin::Close => self.close_channel(args[0], e),
            Builtin::Complex | Builtin::Real | Builtin::Imag if args.iter().any(|x| x.ty.is_param()) => {
                let x = *args.iter().find(|x| x.ty.is_param())?;
                self.fail(
                    x,
                    format!("{x} not supported as argument to built-in {name} for go1.18 (see go.dev/issue/50937)"),
                )
            }
            Builtin::Complex => self.complex(args[0], args[1], e),
            Builtin::Copy => self.copy(args[0], args[1], e),
            Builtin::Delete => self.delete(args[0], args[1], e),
            Builtin::Real | Builtin::Imag => self.complex_part(builtin, args[0], e),
            Builtin::Make => self.make(call.args, e),
            Builtin::Max | Builtin::Min => self.extreme(builtin, &args, e),
            Builtin::New => self.new_variable(&call.args[0], e),
            Builtin::Panic => {
                let value = self.assign(args[0], Type::any(), &"argument to panic")?;
                Some(self.computed(Op::Panic, Type::void(), e, &[value]))
            }
            Builtin::Print | Builtin::Println => {
                let values: Vec<_> = args.iter().map(|&x| self.default_node(x, context)).collect();
                let values: Vec<_> = values.into_iter().collect::<Option<_>>()?;
                let is_printable = |ty: Type| !matches!(ty.under().kind(), TypeKind::Struct(_) | TypeKind::Array(..));
                if let Some(x) = args.iter().find(|x| !is_printable(x.ty)) {
                    self.error(e, format!("illegal types for operand: print\n\t{}", x.ty));
                }
                Some(self.computed(Op::Print { newline: builtin == Builtin::Println }, Type::void(), e, &values))
            }
            Builtin::Recover => Some(self.computed(Op::Recover, Type::any(), e, &[])),
            Builtin::Alignof | Builtin::Sizeof => {
                let ty = self.with_default(args[0], context)?.ty;
                let (op, value) = if builtin == Builtin::Sizeof {
                    (Op::Sizeof(ty), ty.size())
                } else {
                    (Op::Alignof(ty), ty.align())
                };
                self.measure(op, value, ty, e, &[])
            }
            Builtin::Offsetof => self.offset(&call.args[0], e),
            _ => self.unsafe_pointers(builtin, &args, e),
        }
    }

    fn not_a_slice<T>(&mut self, x: Operand<'a>, builtin: &str) -> Option<T> {
        let elems: Option<Vec<Type>> = x.ty.terms().map(slice_elem).collect();
        if let Some([first, rest @ ..]) = elems.as_deref()
            && let Some(other) = rest.iter().find(|&other| other != first)
        {
            return self
                .fail(x, format!("invalid {builtin}: mismatched slice element types {first} and {other} in {x}"));
        }
        let have = if x.is_nil() { "untyped nil".into() } else { x.to_string() };
        self.fail(x, format!("invalid {builtin}: argument must be a slice; have {have}"))
    }

    fn append(&mut self, args: &[Operand<'a>], call: &Call<'_>, e: &'a Expr<'a>) -> Option<Operand<'a>> {
        let slice = args[0];
        let Some(elem) = slice_elem(slice.ty) else {
            return self.not_a_slice(slice, "append");
        };
        let context = &"argument to append";
        let Some(dots) = call.dots else {
            let base = self.kids.len();
            self.kids.push(slice.node);
            for &x in &args[1..] {
                let node = self.assign(x, elem, context);
                self.push(node);
            }
            return Some(Operand::new(Mode::Value, slice.ty, self.close(Op::Append, slice.ty, e.pos, base), e));
        };
        let rest = match *args {
            _ if args.len() > call.args.len() => {
                self.fail(dots, format!("cannot use ... with {}-valued {}", args.len(), call.args[0]))
            }
            [_, rest] if elem == Type::BYTE && is_text(rest.ty) => self.default_node(rest, context),
            [_, rest] => self.assign(rest, Type::slice(elem), context),
            [_, _, extra, ..] => self.fail(extra, "too many arguments in call to append"),
            _ => self.fail(call.rparen, "not enough arguments in call to append"),
        };
        let kids = [slice.node, self.or_hole(rest)];
        Some(self.computed(Op::AppendSlice, slice.ty, e, &kids))
    }

    fn length(&mut self, builtin: Builtin, x: Operand<'a>, e: &'a Expr<'a>) -> Option<Operand<'a>> {
        let is_len = builtin == Builtin::Len;
        let has_one = |ty: Type| match ty.under().kind() {
            TypeKind::Slice(_) | TypeKind::Chan(..) => true,
            TypeKind::Map(..) => is_len,
            _ => array_length(ty).is_some() || is_len && ty.is(Class::STRING),
        };
        if !x.ty.each(has_one) {
            let broken = x.ty.strip_pointer().0.is_broken();
            return if broken {
                None
            } else {
                self.fail(x, format!("invalid argument: {x} for built-in {}", builtin.info().name))
            };
        }
        Some(match x.constant().and_then(Value::string_len).or(array_length(x.ty).filter(|_| !self.saw_effect)) {
            Some(len) => Operand::of_const(Value::Small(len as i64), Type::INT, e),
            None => self.computed(if is_len { Op::Len } else { Op::Cap }, Type::INT, e, &[x.node]),
        })
    }

    fn close_channel(&mut self, x: Operand<'a>, e: &'a Expr<'a>) -> Option<Operand<'a>> {
        if !x.ty.each(|ty| matches!(ty.under().kind(), TypeKind::Chan(..))) {
            return self.fail(x, format!("invalid operation: cannot close non-channel {x}"));
        }
        if !x.ty.each(|ty| !matches!(ty.under().kind(), TypeKind::Chan(_, ChanDir::Recv))) {
            return self.fail(x, format!("invalid operation: cannot close receive-only channel {x}"));
        }
        Some(self.computed(Op::Close, Type::void(), e, &[x.node]))
    }

    fn complex(&mut self, x: Operand<'a>, y: Operand<'a>, e: &'a Expr<'a>) -> Option<Operand<'a>> {
        let as_float = |x: Operand<'a>| match x.constant().map(|value| value.fit(Basic::UntypedFloat)) {
            Some(Ok(value)) => Operand::of_const(value, Type::basic(Basic::UntypedFloat), x.expr),
            _ => x,
        };
        let (x, y) = match (x.ty.is_untyped(), y.ty.is_untyped()) {
            (true, true) if x.constant().is_some() && y.constant().is_some() => (as_float(x), as_float(y)),
            (true, true) => {
                (self.coerce(x, Type::basic(Basic::Float64))?, self.coerce(y, Type::basic(Basic::Float64))?)
            }
            _ => (self.coerce(x, y.ty)?, self.coerce(y, x.ty)?),
        };
        if x.ty != y.ty {
            return self.fail(x, format!("invalid operation: {e} (mismatched types {} and {})", x.ty, y.ty));
        }
        let Some(&(whole, _)) = COMPLEX_PARTS.iter().find(|pair| Some(pair.1) == x.ty.as_basic()) else {
            return self.fail(x, format!("invalid argument: arguments have type {}, expected floating-point", x.ty));
        };
        if let (Some(real), Some(imaginary)) = (x.constant(), y.constant()) {
            return Some(Operand::of_const(
                Value::complex(real.parts()?.0, imaginary.parts()?.0),
                Type::basic(whole),
                e,
            ));
        }
        let kids = [self.node(x), self.node(y)];
        Some(self.computed(Op::Complex, Type::basic(whole), e, &kids))
    }

    fn complex_part(&mut self, builtin: Builtin, x: Operand<'a>, e: &'a Expr<'a>) -> Option<Operand<'a>> {
        let x = match x.constant() {
            Some(_) if x.ty.is(Class::NUMERIC) => self.coerce(x, Type::basic(Basic::UntypedComplex))?,
            Some(_) => x,
            None => self.coerce(x, Type::basic(Basic::Complex128))?,
        };
        let Some(&(_, part)) = COMPLEX_PARTS.iter().find(|pair| Some(pair.0) == x.ty.as_basic()) else {
            return self.fail(x, format!("invalid argument: argument has type {}, expected complex type", x.ty));
        };
        let (is_real, ty) = (builtin == Builtin::Real, Type::basic(part));
        Some(match x.constant().and_then(Value::parts) {
            Some((real, imaginary)) => Operand::of_const(if is_real { real } else { imaginary }.into(), ty, e),
            None => self.computed(if is_real { Op::Real } else { Op::Imag }, ty, e, &[x.node]),
        })
    }

    fn copy(&mut self, to: Operand<'a>, from: Operand<'a>, e: &'a Expr<'a>) -> Option<Operand<'a>> {
        let from_elem = if is_text(from.ty) { Some(Type::BYTE) } else { slice_elem(from.ty) };
        match (slice_elem(to.ty), from_elem) {
            (Some(a), Some(b)) if a == b => {
                let kids = [to.node, self.default_node(from, &"argument to copy")?];
                Some(self.computed(Op::Copy, Type::INT, e, &kids))
            }
            (Some(a), Some(b)) => self
                .fail(to, format!("invalid copy: arguments {to} and {from} have different element types {a} and {b}")),
            (elem, _) => self.not_a_slice(if elem.is_none() { to } else { from }, "copy"),
        }
    }

    fn delete(&mut self, map: Operand<'a>, key: Operand<'a>, e: &'a Expr<'a>) -> Option<Operand<'a>> {
        let key_of = |ty: Type| if let TypeKind::Map(key, _) = ty.under().kind() { Some(*key) } else { None };
        let Some(key_type) =
            key_of(map.ty.terms().next().unwrap_or(map.ty)).filter(|_| map.ty.each(|ty| key_of(ty).is_some()))
        else {
            return self.fail(map, format!("invalid argument: {map} is not a map"));
        };
        if !map.ty.each(|ty| key_of(ty) == Some(key_type)) {
            return self.fail(map, format!("invalid argument: maps of {map} must have identical key types"));
        }
        let kids = [map.node, self.assign(key, key_type, &"argument to delete")?];
        Some(self.computed(Op::Delete, Type::void(), e, &kids))
    }

    fn make(&mut self, args: Exprs<'a>, e: &'a Expr<'a>) -> Option<Operand<'a>> {
        let (syntax, ty) = (&args[0], self.value_type(&args[0]));
        let least = match ty.core().map(Type::kind) {
            _ if ty.under() == Type::INVALID => None,
            Some(TypeKind::Slice(_)) => Some(2),
            Some(TypeKind::Map(..) | TypeKind::Chan(..)) => Some(1),
            None if ty.terms().all(|term| {
                matches!(term.under().kind(), TypeKind::Slice(_) | TypeKind::Map(..) | TypeKind::Chan(..))
            }) =>
            {
                self.fail(syntax, format!("invalid argument: cannot make {syntax}: {}", explain::no_core(ty)))
            }
            _ => self
                .fail(syntax, format!("invalid argument: cannot make {syntax}: type must be slice, map, or channel")),
        };
        let sizes: SmallVec<[_; 2]> = args[1..].iter().map(|size| self.index_value(size, None)).collect();
        let (least, found) = (least?, args.len());
        if !(least..=least + 1).contains(&found) {
            return self
                .fail(e, format!("invalid operation: {e} expects {least} or {} arguments; found {found}", least + 1));
        }
        if matches!(sizes[..], [Some((_, Some(len))), Some((_, Some(cap)))] if len > cap) {
            self.error(&args[1], "invalid argument: length and capacity swapped");
        }
        let kids = [0, 1].map(|i| match sizes.get(i) {
            Some(size) => self.or_hole(size.map(|size| size.0)),
            None => self.nop(e.pos),
        });
        Some(self.computed(Op::Make, ty, e, &kids))
    }

    fn extreme(&mut self, builtin: Builtin, args: &[Operand<'a>], e: &'a Expr<'a>) -> Option<Operand<'a>> {
        let mut ty = args[0].ty;
        for &x in args {
            if !x.ty.all(Class::ORDERED) {
                return self.fail(x, format!("invalid argument: {x} cannot be ordered"));
            }
            let agree = [Class::STRING, Class::NUMERIC].into_iter().all(|class| ty.all(class) == x.ty.all(class));
            let common = match (ty.is_untyped(), x.ty.is_untyped()) {
                (true, true) => wider(ty, x.ty),
                (true, false) => Some(x.ty).filter(|_| agree),
                (false, untyped) => Some(ty).filter(|_| ty == x.ty || untyped && agree),
            };
            let clash = || {
                format!("invalid argument: mismatched types {ty} (previous argument) and {} (type of {})", x.ty, x.expr)
            };
            ty = common.or_else(|| self.fail(x, clash()))?;
        }
        let is_constant = args.iter().all(|x| x.constant().is_some());
        let ty = if is_constant { ty } else { ty.or_default() };
        let args: Vec<_> = args.iter().map(|&x| self.coerce(x, ty)).collect::<Option<_>>()?;
        if is_constant {
            let (values, order) = (args.iter().filter_map(|x| x.constant()), |a: &Value, b: &Value| a.compare(*b));
            return Some(Operand::of_const(
                if builtin == Builtin::Min { values.min_by(order) } else { values.max_by(order) }?,
                ty,
                e,
            ));
        }
        let kids: Vec<_> = args.into_iter().map(|x| self.node(x)).collect();
        Some(self.computed(if builtin == Builtin::Min { Op::Min } else { Op::Max }, ty, e, &kids))
    }

    fn new_variable(&mut self, arg: &'a Expr<'a>, e: &'a Expr<'a>) -> Option<Operand<'a>> {
        let x = self.raw(arg, None)?;
        let (ty, value) = if let Mode::Type = x.mode {
            self.refuse_constraint(x.ty, arg);
            (x.ty, self.nop(e.pos))
        } else if let Mode::NoValue = x.mode {
            return self.fail(x, format!("{x} used as value or type"));
        } else {
            let value = self.single(x).and_then(|x| self.default_node(x, &"argument to new"))?;
            self.require(26, e, format_args!("new({arg})"));
            (self.body.tree[value].ty, value)
        };
        Some(self.computed(Op::New, Type::pointer(ty), e, &[value]))
    }

    /// A `value` that follows from the layout of `ty`, or `op` if that depends on type parameters.
    fn measure(&mut self, op: Op, value: u64, ty: Type, e: &'a Expr<'a>, kids: &[NodeId]) -> Option<Operand<'a>> {
        if ty.size_varies() {
            return Some(self.computed(op, Type::UINTPTR, e, kids));
        }
        if ty.too_large() && !matches!(op, Op::Alignof(_)) {
            return self.fail(e, format!("invalid argument: type {ty} is too large"));
        }
        (ty.solid() != Type::INVALID).then(|| Operand::of_const(Value::Small(value as i64), Type::UINTPTR, e))
    }

    fn offset(&mut self, arg: &'a Expr<'a>, e: &'a Expr<'a>) -> Option<Operand<'a>> {
        let ExprKind::Selector(base, member) = arg.unparen().kind else {
            self.use_all([arg]);
            return self.fail(arg, format!("invalid argument: {arg} is not a selector expression"));
        };
        let owner = self.value(base)?;
        let (field, whole) = (self.select(owner, member, arg)?.node, owner.ty.pointee().unwrap_or(owner.ty));
        let found = whole.select(MethodKey::probe(member.name, self.package)).ok()?;
        if !matches!(self.body.tree[field].op, Op::Field(_)) {
            return self.fail(arg, format!("invalid argument: {arg} is a method value"));
        }
        if found.indirect {
            return self
                .fail(arg, format!("invalid argument: field {} is embedded via a pointer in {whole}", member.name));
        }
        let (tree, depth) = (&self.body.tree, found.path.len() + 1);
        let offset_of = |node: NodeId| match tree[node].op {
            Op::Field(index) => tree[tree.kids(node)[0]].ty.field_offsets().get(index as usize).copied(),
            _ => None,
        };
        let offset = std::iter::successors(Some(field), |&node| tree.kids(node).first().copied())
            .take(depth)
            .filter_map(offset_of)
            .sum();
        self.measure(Op::Offsetof(depth as u32), offset, whole, e, &[field])
    }

    /// The functions of `unsafe` that make or take apart pointers, slices and strings.
    fn unsafe_pointers(&mut self, builtin: Builtin, args: &[Operand<'a>], e: &'a Expr<'a>) -> Option<Operand<'a>> {
        let (x, bytes) = (args[0], Type::pointer(Type::BYTE));
        let (op, wanted, result) = match (builtin, x.ty.core_kind()) {
            (Builtin::Add, _) => (Op::UnsafeAdd, Type::UNSAFE_POINTER, Type::UNSAFE_POINTER),
            (Builtin::String, _) => (Op::UnsafeSlice, bytes, Type::STRING),
            (Builtin::StringData, _) => (Op::UnsafeData, Type::STRING, bytes),
            (Builtin::Slice, TypeKind::Pointer(elem)) => (Op::UnsafeSlice, x.ty, Type::slice(*elem)),
            (Builtin::Slice, _) => return self.fail(x, format!("invalid argument: {x} is not a pointer")),
            (_, TypeKind::Slice(elem)) => (Op::UnsafeData, x.ty, Type::pointer(*elem)),
            _ => return self.fail(x, format!("invalid argument: {x} is not a slice")),
        };
        let first = self.assign(x, wanted, &format_args!("argument to {}", builtin.info().name))?;
        let Some(&length) = args.get(1) else { return Some(self.computed(op, result, e, &[first])) };
        let (length, _) = self.integer(length, "length", builtin == Builtin::Add)?;
        let kids = [first, self.node(length)];
        Some(self.computed(op, result, e, &kids))
    }
}

/// The length of an array, or of the array that a pointer points to.
pub(super) fn array_length(ty: Type) -> Option<u64> {
    if let TypeKind::Array(_, len) = ty.pointee().unwrap_or(ty).under().kind() { Some(*len) } else { None }
}

//! Expressions that stand for types. None of this looks into a defined type at once, since it may be half declared.

use super::operand::{Mode, Operand};
use super::scope::redeclared;
use super::{Checker, explain};
use crate::basic::Class;
use crate::display::joined;
use crate::subst::Types;
use crate::types::{MAX_TYPE_DEPTH, MAX_TYPE_PARTS};
use crate::{Basic, Field, Subst, Type, TypeKind, TypeName};
use gallop_base::{Diagnostic, Pos};
use gallop_go_syntax::ast::{self, Expr, ExprKind, Exprs, Ident, UnaryOp};
use gallop_go_syntax::is_exported;
use std::sync::atomic::Ordering;

/// The runtime keeps the size of a channel's element in 16 bits.
const MAX_CHANNEL_ELEMENT: u64 = 0xffff;

impl TypeName {
    /// `T[P any]`
    pub(super) fn generic_text(&'static self) -> String {
        format!("{}{}", self.name, type_params_text(&self.params()[self.implicit_params..]))
    }
}

pub(super) fn type_params_text(params: &[Type]) -> String {
    let params = params.iter().filter_map(|param| param.as_param());
    format!("[{}]", joined(params.map(|param| format!("{} {}", param.name, param.bound_text(param.bound()))), ", "))
}

pub(super) fn too_many_parts() -> String {
    format!("type has more than the limit of {MAX_TYPE_PARTS} parts when written out")
}

/// The name that an embedded field takes from its type.
fn embedded_name(ty: &Expr<'_>) -> Option<Ident> {
    match ty.kind {
        ExprKind::Unary(UnaryOp::Star, inner) | ExprKind::Index(inner, _) => embedded_name(inner),
        ExprKind::Selector(_, name) => Some(name),
        _ => ty.ident(),
    }
}

impl<'a> Checker<'a> {
    /// The type that `e` stands for, which may be a constraint, or the invalid type.
    pub(super) fn ty(&mut self, e: &'a Expr<'a>) -> Type {
        let ty = match e.kind {
            ExprKind::Paren(inner) => Some(self.ty(inner)),
            ExprKind::Unary(UnaryOp::Star, elem) => {
                Some(self.value_type(elem)).filter(|&t| t != Type::INVALID).map(Type::pointer)
            }
            ExprKind::SliceType(elem) => Some(Type::slice(self.value_type(elem))),
            ExprKind::ArrayType(len, elem) => self.array_type(e, len, elem),
            ExprKind::MapType(key, elem) => Some(self.map_type(key, elem)),
            ExprKind::ChanType(dir, elem) => {
                let (elem, pos) = (self.value_type(elem), e.pos);
                self.later(move |this| {
                    if elem.size() > MAX_CHANNEL_ELEMENT && !elem.too_large() {
                        this.package
                            .late_errors
                            .lock()
                            .push(Diagnostic::new(pos, "channel element type too large (>64kB)"));
                    }
                });
                self.refuse_not_in_heap(elem, pos, "chan element type");
                Some(Type::chan(elem, dir))
            }
            ExprKind::FuncType(syntax) => Some(self.func_type(syntax)),
            ExprKind::StructType(fields) => Some(self.struct_type(fields, e.pos)),
            ExprKind::InterfaceType(elements) => self.interface_type(elements),
            ExprKind::DotsType(_) => self.fail(e, "invalid use of ..."),
            ExprKind::Index(base, args) => match self.type_or_generic(base) {
                Some(Operand { mode: Mode::GenericType(decl), .. }) => self.instantiate_type(decl, e, args),
                other => {
                    other.into_iter().for_each(|x| self.error(x, format!("{} is not a generic type", x.ty)));
                    self.use_all(args);
                    None
                }
            },
            ExprKind::Name(_) | ExprKind::Selector(..) => self.type_or_generic(e).and_then(|x| match x.mode {
                Mode::GenericType(decl) => {
                    self.fail(e, format!("cannot use generic type {} without instantiation", decl.generic_text()))
                }
                _ => Some(x.ty),
            }),
            ExprKind::Bad => self.bad_syntax(),
            _ => {
                self.raw(e, None);
                self.fail(e, format!("{e} is not a type"))
            }
        };
        self.incomplete |= ty.is_none();
        ty.and_then(|ty| self.within_limit(ty, e)).unwrap_or(Type::INVALID)
    }

    #[inline]
    pub(super) fn within_limit(&mut self, ty: Type, e: &Expr<'_>) -> Option<Type> {
        match ty.too_complex() {
            true if ty.parts() > MAX_TYPE_PARTS => self.fail(e, too_many_parts()),
            true => self.fail(e, format!("type is nested deeper than the limit of {MAX_TYPE_DEPTH}")),
            false => Some(ty),
        }
    }

    /// A type, or the name of a generic one.
    pub(super) fn type_or_generic(&mut self, e: &'a Expr<'a>) -> Option<Operand<'a>> {
        let meaning = match e.kind {
            ExprKind::Name(name) => self.resolve(Ident { name, pos: e.pos })?,
            ExprKind::Selector(base, member) => match self.as_import(base) {
                Some(import) => self.resolve_qualified(import, member)?,
                None => {
                    let x = self.raw(base, None)?;
                    // A type that selects from itself is a cycle.
                    let is_cycle = matches!(x.mode, Mode::Type)
                        && x.ty.as_named().is_some_and(|named| named.args.is_empty())
                        && x.ty.under() == Type::INVALID;
                    return if is_cycle { None } else { self.fail(e, format!("{e} is not a type")) };
                }
            },
            _ => return Some(Operand::of_type(self.ty(e), e)).filter(|x| x.ty != Type::INVALID),
        };
        match meaning.non_type_kind() {
            Some(kind) => {
                self.mark_used(meaning);
                self.fail(e, format!("{e}{kind} is not a type"))
            }
            None => self.named(meaning, e),
        }
    }

    /// A type that values may have.
    pub(super) fn value_type(&mut self, e: &'a Expr<'a>) -> Type {
        let ty = self.ty(e);
        self.refuse_constraint(ty, e);
        ty
    }

    pub(super) fn refuse_constraint(&mut self, ty: Type, e: &Expr<'_>) {
        if !matches!(ty.kind(), TypeKind::Named(_) | TypeKind::Interface(_)) {
            return;
        }
        let pos = e.start();
        self.later(move |this| {
            if let Some(interface) = ty.as_interface().filter(|interface| interface.is_constraint())
                && !ty.as_named().is_some_and(|named| named.decl.heads_cycle.load(Ordering::Relaxed))
            {
                let why =
                    if interface.terms.is_none() { "is (or embeds) comparable" } else { "contains type constraints" };
                this.error(pos, format!("cannot use type {ty} outside a type constraint: interface {why}"));
            }
        });
    }

    fn array_type(&mut self, e: &'a Expr<'a>, len: Option<&'a Expr<'a>>, elem: &'a Expr<'a>) -> Option<Type> {
        let len = match len {
            Some(len) => self.array_length(len),
            None => self.fail(e, "invalid use of [...] array (outside a composite literal)"),
        };
        let elem = self.value_type(elem);
        Some(self.refuse_too_large(Type::array(elem, len?), e.pos))
    }

    pub(super) fn refuse_too_large(&mut self, ty: Type, pos: Pos) -> Type {
        self.later(move |this| {
            let mut first_to_be = ty.too_large();
            ty.kind().for_each_part(|part| first_to_be = first_to_be && !part.too_large());
            if first_to_be {
                this.package
                    .late_errors
                    .lock()
                    .push(Diagnostic::new(pos, format!("type {ty} larger than address space")));
            }
        });
        ty
    }

    fn array_length(&mut self, e: &'a Expr<'a>) -> Option<u64> {
        if let ExprKind::Name(name) = e.kind {
            match self.lookup(name) {
                None => return self.fail(e, format!("undefined array length {name} or missing type constraint")),
                Some(meaning) if !meaning.may_be_constant() => {
                    self.mark_used(meaning);
                    return self.fail(e, format!("invalid array length {name}"));
                }
                Some(_) => {}
            }
        }
        let x = self.value(e)?;
        let Some(value) = x.constant() else { return self.fail(x, format!("array length {x} must be constant")) };
        let fitted = value.fit(Basic::Int).ok().filter(|_| x.ty.is_untyped() || x.ty.is(Class::INTEGER));
        fitted.and_then(|value| value.as_integer()?.try_into().ok()).or_else(|| match x.ty.is(Class::INTEGER) {
            true => self.fail(x, format!("invalid array length {x}")),
            false => self.fail(x, format!("array length {x} must be integer")),
        })
    }

    fn map_type(&mut self, key_syntax: &'a Expr<'a>, elem: &'a Expr<'a>) -> Type {
        let (key, pos) = (self.value_type(key_syntax), key_syntax.start());
        self.later(move |this| {
            if !key.comparable() && !key.is_broken() {
                let why = if key.is_param() { " (missing comparable constraint)" } else { "" };
                this.error(pos, format!("invalid map key type {key}{why}"));
            }
        });
        let elem = self.value_type(elem);
        self.refuse_not_in_heap(key, pos, "map key");
        self.refuse_not_in_heap(elem, pos, "map value");
        Type::map(key, elem)
    }

    fn refuse_not_in_heap(&mut self, ty: Type, pos: Pos, what: &'static str) {
        self.later(move |this| {
            if ty.not_in_heap() {
                this.error(pos, format!("{what} can't be incomplete (or unallocatable)"));
            }
        });
    }

    /// The type of each field. Fields that share a type expression have it checked once.
    fn field_types(&mut self, fields: &'a [ast::Field<'a>]) -> Vec<Type> {
        let mut types: Vec<Type> = Vec::with_capacity(fields.len());
        for (i, field) in fields.iter().enumerate() {
            let shared = i > 0 && std::ptr::eq(field.ty, fields[i - 1].ty);
            types.push(match field.ty.kind {
                _ if shared => types[i - 1],
                ExprKind::DotsType(elem) => Type::slice(self.value_type(elem)),
                _ => self.value_type(field.ty),
            });
        }
        types
    }

    pub(super) fn func_type(&mut self, syntax: &'a ast::FuncType<'a>) -> Type {
        let ast::FuncType { params, results } = *syntax;
        let is_dots = |field: &&ast::Field<'_>| matches!(field.ty.kind, ExprKind::DotsType(_));
        for (ident, first) in self.repeats(params.iter().chain(results).filter_map(|field| field.name)) {
            self.error(ident, redeclared(ident.name, first));
        }
        Type::func(
            self.field_types(params),
            self.field_types(results),
            params.last().is_some_and(|last| is_dots(&last)),
        )
    }

    fn struct_type(&mut self, syntax: &'a [ast::Field<'a>], pos: Pos) -> Type {
        let name_of = |field: &ast::Field<'_>| field.name.or_else(|| embedded_name(field.ty));
        for (ident @ Ident { name, .. }, first) in self.repeats(syntax.iter().filter_map(name_of)) {
            self.error(ident, format!("{name} redeclared\n\t{}: other declaration of {name}", first.position()));
        }
        let mut fields = Vec::with_capacity(syntax.len());
        for (field, ty) in syntax.iter().zip(self.field_types(syntax)) {
            let Some(Ident { name, .. }) = name_of(field) else { continue };
            let (package, embedded) = ((!is_exported(name)).then_some(self.package), field.name.is_none());
            if embedded {
                let pos = field.ty.start();
                self.later(move |this| this.validate_embedded(ty, pos));
            }
            fields.push(Field { name, package, ty, embedded, tag: field.tag });
        }
        self.refuse_too_large(Type::structure(fields), pos)
    }

    fn validate_embedded(&mut self, ty: Type, pos: Pos) {
        let (base, pointer) = ty.strip_pointer();
        let what = match base.under().kind() {
            TypeKind::Basic(Basic::UnsafePointer) => "unsafe.Pointer",
            TypeKind::Pointer(_) => "a pointer",
            TypeKind::Param(_) => "a (pointer to a) type parameter",
            TypeKind::Interface(_) if pointer => "a pointer to an interface",
            _ => return,
        };
        self.error(pos, format!("embedded field type cannot be {what}"));
    }

    pub(super) fn type_args(&mut self, args: Exprs<'a>) -> Option<Types> {
        let types: Types = args.iter().map(|arg| self.value_type(arg)).collect();
        (!types.contains(&Type::INVALID)).then_some(types)
    }

    pub(super) fn instantiate_type(
        &mut self,
        decl: &'static TypeName,
        e: &'a Expr<'a>,
        syntax: Exprs<'a>,
    ) -> Option<Type> {
        self.require(18, e.pos, "type instantiation");
        let (implicit, own) = decl.params().split_at(decl.implicit_params);
        let given = self.type_args(syntax)?;
        if given.len() != own.len() {
            let (how, have, want) =
                (if given.len() < own.len() { "not enough" } else { "too many" }, given.len(), own.len());
            self.error(e, format!("{how} type arguments for type {}: have {have}, want {want}", decl.name));
            return Some(Type::named(decl.stand_in(), &given[..]));
        }
        let args: Types = implicit.iter().chain(&given).copied().collect();
        self.verify_instance(decl.params(), &args, implicit.len(), syntax, e.start());
        let ty = if decl.is_alias {
            Subst::new(decl.params(), &args).apply(decl.ty())
        } else {
            Type::named(decl, &args[..])
        };
        let ty = self.within_limit(ty, e)?;
        Some(if ty.is_generic() { ty } else { self.refuse_too_large(ty, e.start()) })
    }

    /// Sees that type arguments satisfy their constraints. Those from `first` on were written as `syntax`, as far as it
    /// goes, and inferred at `pos` beyond.
    pub(super) fn verify_instance(
        &mut self,
        params: &'static [Type],
        args: &[Type],
        first: usize,
        syntax: Exprs<'a>,
        pos: Pos,
    ) {
        if self.package.config.trusted {
            return;
        }
        let args = Types::from(args);
        let places: Vec<Pos> = (0..args.len() - first).map(|i| syntax.get(i).map_or(pos, Expr::start)).collect();
        self.later(move |this| {
            for ((&param, &arg), pos) in params.iter().zip(&args).skip(first).zip(places) {
                let Some(declared) = param.as_param() else { continue };
                let bound = Subst::new(params, &args).apply(declared.bound());
                if let Some(why) = explain::unsatisfied(arg, declared, bound, this.file.version) {
                    return this.error(pos, why);
                }
                if arg.not_in_heap() {
                    this.error(pos, format!("cannot use incomplete (or unallocatable) type as type argument: {arg}"));
                }
                this.package.note_flow(param, arg, pos);
            }
        });
    }
}

//! Putting type arguments in place of type parameters, and instances of functions.

use crate::relations::union;
use crate::types::Term;
use crate::{Field, Func, Interface, Type, TypeKind};
use gallop_base::{Memo, leak};
use smallvec::SmallVec;
use std::fmt;
use std::sync::OnceLock;

/// Arguments for the type parameters of one declaration. The default replaces nothing.
#[derive(Clone, Copy, Default, Debug)]
pub struct Subst<'a> {
    params: &'a [Type],
    args: &'a [Type],
}

impl<'a> Subst<'a> {
    /// `params` is a declaration's whole list, so that each parameter is found by its index.
    pub fn new(params: &'a [Type], args: &'a [Type]) -> Subst<'a> {
        Subst { params, args }
    }

    pub fn is_empty(self) -> bool {
        self.args.is_empty()
    }

    #[inline]
    pub fn apply(self, ty: Type) -> Type {
        if !ty.is_generic() || self.is_empty() { ty } else { self.rebuild(ty) }
    }

    #[inline]
    pub fn apply_func(self, func: FuncRef) -> FuncRef {
        if self.is_empty() || !func.args().iter().any(|arg| arg.is_generic()) {
            return func;
        }
        FuncRef::new(func.func(), &func.args().iter().map(|&arg| self.apply(arg)).collect::<Types>())
    }

    fn rebuild(self, ty: Type) -> Type {
        match ty.kind() {
            TypeKind::Param(param) if self.params.get(param.index) == Some(&ty) => self.args[param.index],
            _ => ty.map_parts(&mut |part| self.apply(part)),
        }
    }
}

pub(crate) type Types = SmallVec<[Type; 4]>;

impl Type {
    /// The type of the same form whose parts are those that `map` gives.
    pub(crate) fn map_parts(self, map: &mut impl FnMut(Type) -> Type) -> Type {
        let mut all = |types: &[Type]| types.iter().map(|&ty| map(ty)).collect::<Box<[Type]>>();
        match self.kind() {
            TypeKind::Basic(_) | TypeKind::Param(_) | TypeKind::Void => self,
            TypeKind::Func(signature) => {
                Type::func(all(&signature.params), all(&signature.results), signature.variadic)
            }
            TypeKind::Named(named) => Type::named(named.decl, all(&named.args)),
            &TypeKind::Pointer(elem) => Type::pointer(map(elem)),
            &TypeKind::Slice(elem) => Type::slice(map(elem)),
            &TypeKind::Array(elem, len) => Type::array(map(elem), len),
            &TypeKind::Map(key, elem) => Type::map(map(key), map(elem)),
            &TypeKind::Chan(elem, dir) => Type::chan(map(elem), dir),
            TypeKind::Struct(fields) => {
                Type::structure(fields.iter().map(|field| Field { ty: map(field.ty), ..*field }).collect::<Box<_>>())
            }
            TypeKind::Interface(interface) => Type::interface(Interface {
                methods: interface.methods.iter().map(|&(key, ty)| (key, map(ty))).collect(),
                terms: interface.terms.as_ref().map(|terms| union(terms.iter().map(|t| Term { ty: map(t.ty), ..*t }))),
                comparable: interface.comparable,
            }),
        }
    }
}

/// A function with its type arguments, or a method with those of its receiver.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FuncRef(&'static Instance);

struct Instance {
    func: &'static Func,
    args: Box<[Type]>,
    signature: OnceLock<Type>,
}

crate::identity!(Instance);

static INSTANCES: Memo<(&'static Func, Types), FuncRef> = Memo::new();

impl FuncRef {
    pub fn new(func: &'static Func, args: &[Type]) -> FuncRef {
        let make = || FuncRef(leak(Instance { func, args: args.into(), signature: OnceLock::new() }));
        if args.is_empty() {
            *func.plain.get_or_init(make)
        } else {
            INSTANCES.get_or_insert_with((func, args.into()), make)
        }
    }

    #[inline]
    pub fn func(self) -> &'static Func {
        self.0.func
    }

    #[inline]
    pub fn args(self) -> &'static [Type] {
        &self.0.args
    }

    pub fn subst(self) -> Subst<'static> {
        if self.args().is_empty() { Subst::default() } else { Subst::new(self.func().type_params(), self.args()) }
    }

    pub fn receiver(self) -> Option<Type> {
        Some(self.subst().apply(self.func().receiver()?))
    }

    /// Its type, with the receiver as the first parameter.
    pub fn signature(self) -> Type {
        if let Some(&known) = self.0.signature.get() {
            return known;
        }
        let own = self.method_signature();
        let whole = self.receiver().map_or(own, |receiver| own.with_receiver(receiver));
        *self.0.signature.get_or_init(|| whole)
    }

    /// Its type without the receiver.
    pub fn method_signature(self) -> Type {
        self.subst().apply(self.func().signature())
    }
}

impl Type {
    /// This function type with one more parameter in front.
    pub fn with_receiver(self, receiver: Type) -> Type {
        let Some(signature) = self.as_signature() else { return self };
        Type::func([&[receiver], &*signature.params].concat(), &*signature.results, signature.variadic)
    }
}

impl fmt::Debug for FuncRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let func = self.func();
        match self.receiver() {
            Some(receiver) => write!(f, "({receiver}).{}", func.name),
            None if self.args().is_empty() => write!(f, "{}.{}", func.package.name, func.name),
            None => write!(f, "{}.{}{:?}", func.package.name, func.name, self.args()),
        }
    }
}

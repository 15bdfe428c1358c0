//! What package-level names, local type names and type parameters stand for.
//!
//! An object holds its syntax, and has the checker resolve it when its type or value is first wanted.

use crate::check::{self, Checked};
use crate::lazy::{Lazy, through};
use crate::package::{FileScope, InitSpec};
use crate::subst::FuncRef;
use crate::tree::Body;
use crate::{EmbedPattern, MethodKey, Package, Pragmas, Type, TypeKind, Value};
use gallop_base::{Diagnostic, Memo, Name, Pos, leak};
use gallop_go_syntax::ast;
use std::fmt;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Object {
    Const(&'static Const),
    Var(&'static Var),
    Func(&'static Func),
    Type(&'static TypeName),
}

impl Object {
    pub fn name(self) -> Name {
        match self {
            Object::Const(constant) => constant.name,
            Object::Var(var) => var.name,
            Object::Func(func) => func.name,
            Object::Type(decl) => decl.name,
        }
    }

    pub fn pos(self) -> Pos {
        match self {
            Object::Const(constant) => constant.pos,
            Object::Var(var) => var.pos,
            Object::Func(func) => func.decl.name.pos,
            Object::Type(decl) => decl.pos,
        }
    }

    pub fn package(self) -> Option<&'static Package> {
        match self {
            Object::Const(constant) => Some(constant.file.package),
            Object::Var(var) => Some(var.package),
            Object::Func(func) => Some(func.package),
            Object::Type(decl) => decl.package,
        }
    }
}

pub struct Const {
    pub name: Name,
    pub pos: Pos,
    pub(crate) file: &'static FileScope,
    pub(crate) decl: &'static ast::ConstDecl<'static>,
    /// Its place among the names of `decl`.
    pub(crate) index: usize,
    pub(crate) resolved: Lazy<Option<(Type, Value)>>,
}

impl Const {
    /// The type, which may be untyped, and the value. `None` if the declaration has an error.
    pub fn get(&'static self) -> Option<(Type, Value)> {
        *self.resolved.force(Object::Const(self), || check::resolve_const(self))?
    }

    pub fn value(&'static self) -> Option<Value> {
        Some(self.get()?.1)
    }
}

pub struct Var {
    pub name: Name,
    pub package: &'static Package,
    pub pos: Pos,
    pub embeds: &'static [EmbedPattern],
    pub(crate) file: &'static FileScope,
    /// Its place among the package's declarations.
    pub(crate) order: usize,
    pub(crate) declared_type: Option<ast::ExprRef<'static>>,
    /// The index of its initialiser in the package, and its place among that one's variables.
    pub(crate) init: Option<(usize, usize)>,
    pub(crate) ty: Lazy<Type>,
}

impl Var {
    pub fn ty(&'static self) -> Type {
        self.ty.force(Object::Var(self), || check::resolve_var(self)).copied().unwrap_or(Type::INVALID)
    }

    /// The index of its initialiser in [`Package::initializers`].
    pub fn initializer(&self) -> Option<usize> {
        Some(self.init?.0)
    }

    pub(crate) fn init_spec(&self) -> Option<&'static InitSpec> {
        Some(&self.package.scope().inits[self.initializer()?])
    }
}

/// A declared function or method.
pub struct Func {
    pub name: Name,
    pub package: &'static Package,
    pub pos: Pos,
    pub pragmas: Pragmas,
    pub has_body: bool,
    /// For a function called `init`, how many come before it in the package.
    pub init_ordinal: Option<u32>,
    pub(crate) file: &'static FileScope,
    pub(crate) decl: &'static ast::FuncDecl<'static>,
    /// For a method, the type that it belongs to, and whether its receiver is a pointer.
    pub(crate) owner: Option<(&'static TypeName, bool)>,
    pub(crate) own_params: OnceLock<Box<[Type]>>,
    pub(crate) signature: Lazy<Type>,
    pub(crate) plain: OnceLock<FuncRef>,
    pub(crate) checked: OnceLock<Box<Checked>>,
}

impl Func {
    /// Its type parameters. A method shares those of its receiver's type, whatever it calls them.
    pub fn type_params(&'static self) -> &'static [Type] {
        match self.owner {
            Some((owner, _)) => owner.params(),
            None if self.decl.type_params.is_empty() => &[],
            None => self.own_params.get_or_init(|| TypeParam::list(&[], self.decl.type_params, Object::Func(self))),
        }
    }

    pub fn receiver(&self) -> Option<Type> {
        let (owner, pointer) = self.owner?;
        Some(if pointer { Type::pointer(owner.ty()) } else { owner.ty() })
    }

    pub(crate) fn has_pointer_receiver(&self) -> bool {
        self.owner.is_some_and(|owner| owner.1)
    }

    /// Its type, without the receiver.
    pub fn signature(&'static self) -> Type {
        self.signature.force(Object::Func(self), || check::resolve_signature(self)).copied().unwrap_or(Type::INVALID)
    }

    /// The text of its body.
    pub(crate) fn source(&self) -> &'static [u8] {
        let source = self.file.syntax.source;
        self.decl.body.map_or(&[], |body| {
            &source.text()[source.offset(body.lbrace) as usize..source.offset(body.rbrace) as usize]
        })
    }

    /// The size of its body's source, in bytes.
    pub fn source_len(&self) -> u32 {
        self.source().len() as u32
    }

    pub(crate) fn checked(&'static self) -> &'static Checked {
        self.checked.get_or_init(|| Box::new(check::check_body(self)))
    }

    /// Parses and checks the body, once. The tree is meaningless if there are [`Func::errors`]. A function without a
    /// body has its parameters and results, and an empty block.
    pub fn body(&'static self) -> &'static Body {
        &self.checked().body
    }

    /// The errors in the body.
    pub fn errors(&'static self) -> &'static [Diagnostic] {
        &self.checked().errors
    }
}

/// The declaration of a defined type or an alias.
pub struct TypeName {
    pub name: Name,
    /// `None` for the predeclared types.
    pub package: Option<&'static Package>,
    pub pos: Pos,
    /// Declared in a function, so that only `pos` tells it from others of its name.
    pub is_local: bool,
    pub is_alias: bool,
    /// It stands in for a generic type that was given the wrong number of arguments.
    pub(crate) is_stand_in: bool,
    /// A cycle has been reported at it.
    pub(crate) heads_cycle: AtomicBool,
    /// How many of its type parameters are those of the function around it.
    pub implicit_params: usize,
    /// Absent for local types, which the checker resolves as it meets them.
    pub(crate) source: Option<(&'static FileScope, &'static ast::TypeDecl<'static>)>,
    pub(crate) params: OnceLock<Box<[Type]>>,
    pub(crate) definition: Lazy<Type>,
    /// The type after the name of a defined type, once it has a definition.
    pub(crate) written: OnceLock<Type>,
    /// In order of the names' numbers, which serves only to search them.
    pub(crate) methods: OnceLock<Box<[(MethodKey, &'static Func)]>>,
    pub(crate) ty: OnceLock<Type>,
    pub(crate) held_params: Lazy<Option<Box<[bool]>>>,
}

impl TypeName {
    pub(crate) fn new(name: Name, package: Option<&'static Package>, pos: Pos, is_alias: bool) -> TypeName {
        TypeName {
            name,
            package,
            pos,
            is_local: false,
            is_alias,
            is_stand_in: false,
            heads_cycle: AtomicBool::new(false),
            implicit_params: 0,
            source: None,
            params: OnceLock::new(),
            definition: Lazy::default(),
            written: OnceLock::new(),
            methods: OnceLock::new(),
            ty: OnceLock::new(),
            held_params: Lazy::default(),
        }
    }

    /// A type of the same name that takes any arguments and has no definition.
    pub(crate) fn stand_in(&'static self) -> &'static TypeName {
        static STAND_INS: Memo<&'static TypeName, &'static TypeName> = Memo::new();
        let blank = || TypeName::new(self.name, self.package, self.pos, false);
        STAND_INS.get_or_insert_with(self, || leak(TypeName { is_stand_in: true, ..blank() }))
    }

    /// Its type parameters, the implicit ones first.
    pub fn params(&'static self) -> &'static [Type] {
        self.params.get_or_init(|| {
            TypeParam::list(&[], self.source.map_or(&[], |source| source.1.type_params), Object::Type(self))
        })
    }

    /// The number that gc gives a local defined type: its place among those of its package, from 1. Checks the bodies
    /// of the package that may declare one.
    pub fn local_ordinal(&self) -> Option<usize> {
        Some(self.package.filter(|_| self.is_local)?.local_types().iter().position(|&pos| pos == self.pos)? + 1)
    }

    /// Whether it must be given type arguments.
    pub fn is_generic(&'static self) -> bool {
        self.params().len() > self.implicit_params
    }

    /// The type that the name stands for, with its own parameters as arguments.
    pub fn ty(&'static self) -> Type {
        if self.is_alias {
            return self.definition().unwrap_or(Type::INVALID);
        }
        *self.ty.get_or_init(|| Type::named(self, self.params()))
    }

    /// The underlying type of a defined type, or the target of an alias.
    pub(crate) fn definition(&'static self) -> Option<Type> {
        self.definition.force(Object::Type(self), || check::resolve_type(self)).copied()
    }

    pub(crate) fn methods(&self) -> &[(MethodKey, &'static Func)] {
        self.methods.get().map_or(&[], |methods| methods)
    }

    /// For each type parameter, whether a value of this type contains one of that. `None` if it contains itself.
    pub(crate) fn held_params(&'static self) -> Option<&'static [bool]> {
        let work_out = || {
            let mut held = vec![false; self.params().len()];
            let under = self.definition()?;
            mark_held(
                *self.written.get().filter(|_| under != Type::INVALID).unwrap_or(&under),
                self.package,
                &mut held,
            )?;
            Some(held.into())
        };
        self.held_params.force(Object::Type(self), work_out)?.as_deref()
    }
}

fn mark_held(ty: Type, package: Option<&Package>, held: &mut [bool]) -> Option<()> {
    match ty.kind() {
        TypeKind::Param(param) => held.iter_mut().skip(param.index).take(1).for_each(|flag| *flag = true),
        TypeKind::Array(elem, _) => mark_held(*elem, package, held)?,
        TypeKind::Struct(fields) => {
            // No short cut: each field may close a cycle of its own.
            let cyclic = fields.iter().filter(|field| mark_held(field.ty, package, held).is_none()).count();
            (cyclic == 0).then_some(())?
        }
        TypeKind::Interface(interface) => {
            interface.terms.iter().flatten().try_for_each(|term| mark_held(term.ty, package, held))?
        }
        TypeKind::Named(named) => {
            for (arg, _) in named.args.iter().zip(named.decl.held_params()?).filter(|pair| *pair.1) {
                // A type of another package is named in a cycle that passes through it.
                match named.decl.package == package {
                    true => mark_held(*arg, package, held)?,
                    false => through(Object::Type(named.decl), || mark_held(*arg, package, held))?,
                }
            }
        }
        _ => {}
    }
    Some(())
}

pub struct TypeParam {
    pub name: Name,
    pub pos: Pos,
    /// Its place in its owner's list.
    pub index: usize,
    /// `None` for the unknowns of type inference.
    pub(crate) owner: Option<Object>,
    pub(crate) bound: Lazy<Type>,
}

impl TypeParam {
    /// The parameters `outer`, and a new one for each field.
    pub(crate) fn list(outer: &[Type], fields: &[ast::Field<'_>], owner: Object) -> Box<[Type]> {
        let own = fields.iter().zip(outer.len()..).map(|(field, index)| {
            let (name, pos) = field.name.map_or((Name::EMPTY, field.pos), |ident| (ident.name, ident.pos));
            let param = TypeParam { name, pos, index, owner: Some(owner), bound: Lazy::default() };
            Type::unique(TypeKind::Param(leak(param)))
        });
        outer.iter().copied().chain(own).collect()
    }

    /// The constraint as it is written. That of a local type's parameter is not kept.
    pub(crate) fn bound_syntax(&self) -> Option<ast::ExprRef<'static>> {
        let fields = match self.owner? {
            Object::Func(func) => func.decl.type_params,
            Object::Type(decl) => decl.source?.1.type_params,
            _ => return None,
        };
        Some(fields[self.index].ty)
    }

    /// The constraint: an interface, or the invalid type.
    pub(crate) fn bound(&'static self) -> Type {
        let Some(owner) = self.owner else { return Type::any() };
        self.bound.force(owner, || check::resolve_bound(self, owner)).copied().unwrap_or(Type::INVALID)
    }
}

crate::identity!(Const, Var, Func, TypeName, TypeParam);

macro_rules! debug_as_name {
    ($($ty:ty),*) => {$(
        impl fmt::Debug for $ty {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}", self.name)
            }
        }
    )*};
}
debug_as_name!(Const, Var, Func, TypeName, TypeParam, Package);

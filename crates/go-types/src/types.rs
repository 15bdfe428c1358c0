//! Types, interned so that `==` is Go's type identity.
//!
//! A defined type is only a handle to its declaration and arguments: making one resolves nothing, which is what lets
//! types refer to each other. [`Type::under`] resolves the declaration and expands an instance when first asked.

use crate::basic::{BASICS, Class};
use crate::layout::Layout;
use crate::universe::UNIVERSE;
use crate::{Basic, ChanDir, Method, MethodKey, Package, Subst, TypeName, TypeParam};
use gallop_base::{Name, leak};
use hashbrown::HashTable;
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;
use std::sync::{LazyLock, OnceLock};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type(pub(crate) &'static TypeData);

#[derive(PartialEq, Eq, Hash, Debug)]
pub enum TypeKind {
    Basic(Basic),
    Pointer(Type),
    Slice(Type),
    Array(Type, u64),
    /// The key and the element.
    Map(Type, Type),
    Chan(Type, ChanDir),
    Func(Signature),
    Struct(Box<[Field]>),
    Interface(Interface),
    Named(Named),
    Param(&'static TypeParam),
    /// The type of statements, and of calls that do not have exactly one result.
    Void,
}

#[derive(PartialEq, Eq, Hash, Debug)]
pub struct Signature {
    /// The last is a slice if the function is variadic.
    pub params: Box<[Type]>,
    pub results: Box<[Type]>,
    pub variadic: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Field {
    pub name: Name,
    /// Present if the name is not exported.
    pub package: Option<&'static Package>,
    pub ty: Type,
    pub embedded: bool,
    pub tag: Name,
}

/// An interface with everything that it embeds merged in.
#[derive(PartialEq, Eq, Hash, Debug, Default)]
pub struct Interface {
    /// In the runtime's order.
    pub methods: Box<[(MethodKey, Type)]>,
    /// The types that a constraint is restricted to.
    pub(crate) terms: Option<Box<[Term]>>,
    /// It embeds `comparable`.
    pub(crate) comparable: bool,
}

/// `T` or `~T`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Term {
    pub tilde: bool,
    pub ty: Type,
}

#[derive(PartialEq, Eq, Hash, Debug)]
pub struct Named {
    pub decl: &'static TypeName,
    /// One for each of [`TypeName::params`].
    pub args: Box<[Type]>,
}

const GENERIC: u8 = 1;
const BROKEN: u8 = 2;
const UNKNOWN: u8 = 4;
const STAND_IN: u8 = 8;

/// The most parts that a type may have when it is written out in full. Aliases and type arguments can double them at
/// each step.
pub(crate) const MAX_TYPE_PARTS: u32 = 1_000_000;
/// The deepest that those parts may nest. The name of each repeats the names of all inside it.
pub(crate) const MAX_TYPE_DEPTH: u16 = 2_000;

pub(crate) struct TypeData {
    kind: TypeKind,
    flags: u8,
    parts: u32,
    depth: u16,
    under: OnceLock<Type>,
    pointer: OnceLock<Type>,
    slice: OnceLock<Type>,
    pub comparable: OnceLock<bool>,
    pub strictly_comparable: OnceLock<bool>,
    pub size_varies: OnceLock<bool>,
    pub not_in_heap: OnceLock<bool>,
    pub ptr_bytes: OnceLock<u64>,
    pub layout: OnceLock<Layout>,
    pub methods: OnceLock<Box<[Method]>>,
    pub member_index: OnceLock<Box<FxHashMap<Name, usize>>>,
}

crate::identity!(TypeData);

impl TypeData {
    const fn new(kind: TypeKind, flags: u8) -> TypeData {
        TypeData {
            kind,
            flags,
            parts: 1,
            depth: 0,
            under: OnceLock::new(),
            pointer: OnceLock::new(),
            slice: OnceLock::new(),
            comparable: OnceLock::new(),
            strictly_comparable: OnceLock::new(),
            size_varies: OnceLock::new(),
            not_in_heap: OnceLock::new(),
            ptr_bytes: OnceLock::new(),
            layout: OnceLock::new(),
            methods: OnceLock::new(),
            member_index: OnceLock::new(),
        }
    }
}

static VOID: TypeData = TypeData::new(TypeKind::Void, 0);
static BASIC_TYPES: [TypeData; BASICS.len()] = {
    let mut types = [const { TypeData::new(TypeKind::Basic(Basic::Invalid), BROKEN) }; BASICS.len()];
    let mut i = 0;
    while i < Basic::Invalid as usize {
        std::mem::forget(std::mem::replace(&mut types[i], TypeData::new(TypeKind::Basic(BASICS[i].0), 0)));
        i += 1;
    }
    types
};

const SHARDS: usize = 32;
static TABLE: [Mutex<HashTable<(u64, Type)>>; SHARDS] = [const { Mutex::new(HashTable::new()) }; SHARDS];

impl TypeKind {
    /// Visits the types that this one is written with.
    pub fn for_each_part(&self, mut visit: impl FnMut(Type)) {
        match self {
            TypeKind::Basic(_) | TypeKind::Param(_) | TypeKind::Void => {}
            &(TypeKind::Pointer(elem) | TypeKind::Slice(elem) | TypeKind::Array(elem, _) | TypeKind::Chan(elem, _)) => {
                visit(elem)
            }
            &TypeKind::Map(key, elem) => [key, elem].into_iter().for_each(visit),
            TypeKind::Func(signature) => signature.params.iter().chain(&signature.results).copied().for_each(visit),
            TypeKind::Struct(fields) => fields.iter().for_each(|field| visit(field.ty)),
            TypeKind::Interface(interface) => {
                interface.methods.iter().for_each(|method| visit(method.1));
                interface.terms.iter().flatten().for_each(|term| visit(term.ty));
            }
            TypeKind::Named(named) => named.args.iter().copied().for_each(visit),
        }
    }
}

impl Type {
    pub(crate) const INVALID: Type = Type::basic(Basic::Invalid);
    pub const BOOL: Type = Type::basic(Basic::Bool);
    pub const INT: Type = Type::basic(Basic::Int);
    pub const BYTE: Type = Type::basic(Basic::Uint8);
    pub const RUNE: Type = Type::basic(Basic::Int32);
    pub const UINTPTR: Type = Type::basic(Basic::Uintptr);
    pub const STRING: Type = Type::basic(Basic::String);
    pub const UNSAFE_POINTER: Type = Type::basic(Basic::UnsafePointer);

    /// A type that the caller makes only once.
    pub(crate) fn unique(kind: TypeKind) -> Type {
        let mut flags = match kind {
            TypeKind::Param(TypeParam { owner: None, .. }) => GENERIC | UNKNOWN,
            TypeKind::Param(_) => GENERIC,
            TypeKind::Named(Named { decl, .. }) if decl.is_stand_in => STAND_IN,
            _ => 0,
        };
        let (mut parts, mut depth) = (1u32, 0);
        kind.for_each_part(|part| {
            flags |= part.0.flags;
            parts = parts.saturating_add(part.0.parts);
            depth = depth.max(part.0.depth.saturating_add(1));
        });
        Type(leak(TypeData { parts, depth, ..TypeData::new(kind, flags) }))
    }

    fn intern(kind: TypeKind) -> Type {
        let hash = FxBuildHasher.hash_one(&kind);
        let mut shard = TABLE[(hash >> 32) as usize % SHARDS].lock();
        if let Some(&(_, ty)) = shard.find(hash, |&(other, ty)| other == hash && *ty.kind() == kind) {
            return ty;
        }
        let ty = Type::unique(kind);
        shard.insert_unique(hash, (hash, ty), |entry| entry.0);
        ty
    }

    #[inline]
    pub const fn void() -> Type {
        Type(&VOID)
    }

    #[inline]
    pub const fn basic(basic: Basic) -> Type {
        Type(&BASIC_TYPES[basic as usize])
    }

    pub fn any() -> Type {
        static ANY: LazyLock<Type> = LazyLock::new(|| Type::interface(Interface::default()));
        *ANY
    }

    pub fn error() -> Type {
        UNIVERSE.error
    }

    #[inline]
    pub fn pointer(elem: Type) -> Type {
        *elem.0.pointer.get_or_init(|| Type::unique(TypeKind::Pointer(elem)))
    }

    #[inline]
    pub fn slice(elem: Type) -> Type {
        *elem.0.slice.get_or_init(|| Type::unique(TypeKind::Slice(elem)))
    }

    pub fn array(elem: Type, len: u64) -> Type {
        Type::intern(TypeKind::Array(elem, len))
    }

    pub fn map(key: Type, elem: Type) -> Type {
        Type::intern(TypeKind::Map(key, elem))
    }

    pub fn chan(elem: Type, dir: ChanDir) -> Type {
        Type::intern(TypeKind::Chan(elem, dir))
    }

    pub fn func(params: impl Into<Box<[Type]>>, results: impl Into<Box<[Type]>>, variadic: bool) -> Type {
        Type::intern(TypeKind::Func(Signature { params: params.into(), results: results.into(), variadic }))
    }

    pub fn structure(fields: impl Into<Box<[Field]>>) -> Type {
        Type::intern(TypeKind::Struct(fields.into()))
    }

    pub(crate) fn interface(interface: Interface) -> Type {
        Type::intern(TypeKind::Interface(interface))
    }

    pub(crate) fn named(decl: &'static TypeName, args: impl Into<Box<[Type]>>) -> Type {
        Type::intern(TypeKind::Named(Named { decl, args: args.into() }))
    }

    #[inline]
    pub fn kind(self) -> &'static TypeKind {
        &self.0.kind
    }

    /// Whether it mentions a type parameter.
    #[inline]
    pub fn is_generic(self) -> bool {
        self.0.flags & GENERIC != 0
    }

    /// How many types are written in it, itself included.
    pub(crate) fn parts(self) -> u32 {
        self.0.parts
    }

    /// Whether it is past a limit, so that it must not be walked or written.
    #[inline]
    pub(crate) fn too_complex(self) -> bool {
        self.0.parts > MAX_TYPE_PARTS || self.0.depth > MAX_TYPE_DEPTH
    }

    /// Whether it mentions a type argument that is being inferred.
    pub(crate) fn has_unknown(self) -> bool {
        self.0.flags & UNKNOWN != 0
    }

    /// Whether an error has been reported for it or for a part, so that further errors about it would be noise.
    pub(crate) fn is_broken(self) -> bool {
        (self.0.flags | self.under().0.flags) & (BROKEN | STAND_IN) != 0
    }

    /// Whether it is broken, and is not known to differ from other types even so.
    pub(crate) fn may_be_anything(self) -> bool {
        (self.0.flags | self.under().0.flags) & BROKEN != 0
            && !self.as_named().is_some_and(|named| named.decl.is_stand_in)
    }

    /// The underlying type. That of a type parameter is itself.
    #[inline]
    pub fn under(self) -> Type {
        match self.kind() {
            TypeKind::Named(named) => self.0.under.get().copied().unwrap_or_else(|| self.expand(named)),
            _ => self,
        }
    }

    fn expand(self, named: &'static Named) -> Type {
        let Some(generic) = named.decl.definition() else { return Type::INVALID };
        let under = Subst::new(named.decl.params(), &named.args).apply(generic);
        *self.0.under.get_or_init(|| under)
    }

    /// The underlying type, or the invalid type if values would contain themselves. A walk through fields and array
    /// elements that uses this always ends.
    pub(crate) fn solid(self) -> Type {
        match self.kind() {
            TypeKind::Named(named) if named.decl.held_params().is_none() => Type::INVALID,
            _ => self.under(),
        }
    }

    /// The underlying basic type.
    #[inline]
    pub fn as_basic(self) -> Option<Basic> {
        if let TypeKind::Basic(basic) = self.under().kind() { Some(*basic) } else { None }
    }

    /// The underlying function type.
    #[inline]
    pub fn as_signature(self) -> Option<&'static Signature> {
        if let TypeKind::Func(signature) = self.under().kind() { Some(signature) } else { None }
    }

    /// The underlying interface. A type parameter has none.
    #[inline]
    pub fn as_interface(self) -> Option<&'static Interface> {
        if let TypeKind::Interface(interface) = self.under().kind() { Some(interface) } else { None }
    }

    /// The fields of the underlying struct.
    #[inline]
    pub fn as_struct(self) -> Option<&'static [Field]> {
        if let TypeKind::Struct(fields) = self.under().kind() { Some(fields) } else { None }
    }

    /// What the underlying pointer points to.
    #[inline]
    pub fn pointee(self) -> Option<Type> {
        if let TypeKind::Pointer(elem) = self.under().kind() { Some(*elem) } else { None }
    }

    #[inline]
    pub fn as_named(self) -> Option<&'static Named> {
        if let TypeKind::Named(named) = self.kind() { Some(named) } else { None }
    }

    #[inline]
    pub(crate) fn as_param(self) -> Option<&'static TypeParam> {
        if let TypeKind::Param(param) = self.kind() { Some(param) } else { None }
    }

    #[inline]
    pub fn is_interface(self) -> bool {
        self.as_interface().is_some()
    }

    #[inline]
    pub(crate) fn is_param(self) -> bool {
        self.as_param().is_some()
    }

    #[inline]
    pub(crate) fn is_untyped(self) -> bool {
        matches!(self.kind(), TypeKind::Basic(basic) if basic.is_untyped())
    }

    /// Whether the underlying type is a basic type of this class.
    #[inline]
    pub(crate) fn is(self, class: Class) -> bool {
        self.as_basic().is_some_and(|basic| basic.is(class))
    }

    /// The type that an untyped value takes where nothing decides.
    pub(crate) fn or_default(self) -> Type {
        match self.kind() {
            TypeKind::Basic(Basic::UntypedBool) => Type::BOOL,
            TypeKind::Basic(Basic::UntypedInt) => Type::INT,
            TypeKind::Basic(Basic::UntypedRune) => Type::RUNE,
            TypeKind::Basic(Basic::UntypedFloat) => Type::basic(Basic::Float64),
            TypeKind::Basic(Basic::UntypedComplex) => Type::basic(Basic::Complex128),
            TypeKind::Basic(Basic::UntypedString) => Type::STRING,
            _ => self,
        }
    }
}

impl Interface {
    /// Whether it may only be used as a constraint.
    pub(crate) fn is_constraint(&self) -> bool {
        self.terms.is_some() || self.comparable
    }
}

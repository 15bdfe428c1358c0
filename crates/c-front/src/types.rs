//! Types, interned for a unit, with their sizes on linux/amd64 and C's rules of compatibility.
//!
//! A [`Type`] holds its qualifiers and any alignment from a typedef in its own bits, so adding or dropping those needs
//! no table. An array is never qualified: its elements are. An enumeration is an integer type with its own identity.

use crate::tree::{List, LocalId, Pool, RecordId};
use cranelift_entity::PrimaryMap;
use gallop_base::Name;
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Type(u32);

pub(crate) const CONST: u32 = 1;
pub(crate) const VOLATILE: u32 = 2;
pub(crate) const RESTRICT: u32 = 4;
pub(crate) const ATOMIC: u32 = 8;
const QUALIFIERS: u32 = 15;
/// Above the qualifiers, five bits hold one more than the logarithm of an alignment, or 0.
const ALIGN_SHIFT: u32 = 4;
const INDEX_SHIFT: u32 = 9;

const fn int(bytes: u8, signed: bool, rank: u8) -> TypeKind {
    TypeKind::Int { bytes, signed, rank }
}

macro_rules! basic_types {
    ($($index:literal $name:ident $text:literal $kind:expr;)*) => {
        impl Type {
            $(pub const $name: Type = Type($index << INDEX_SHIFT);)*
        }
        const BASIC: &[(&str, TypeKind)] = &[$(($text, $kind)),*];
    };
}

basic_types! {
    0 ERROR "invalid type" TypeKind::Error;
    1 VOID "void" TypeKind::Void;
    2 BOOL "_Bool" int(1, false, 0);
    3 CHAR "char" int(1, true, 1);
    4 SCHAR "signed char" int(1, true, 1);
    5 UCHAR "unsigned char" int(1, false, 1);
    6 SHORT "short" int(2, true, 2);
    7 USHORT "unsigned short" int(2, false, 2);
    8 INT "int" int(4, true, 3);
    9 UINT "unsigned int" int(4, false, 3);
    10 LONG "long" int(8, true, 4);
    11 ULONG "unsigned long" int(8, false, 4);
    12 LLONG "long long" int(8, true, 5);
    13 ULLONG "unsigned long long" int(8, false, 5);
    14 INT128 "__int128" int(16, true, 6);
    15 UINT128 "unsigned __int128" int(16, false, 6);
    16 FLOAT "float" TypeKind::Float { bytes: 4 };
    17 DOUBLE "double" TypeKind::Float { bytes: 8 };
    18 LDOUBLE "long double" TypeKind::Float { bytes: 8 };
    19 VOID_POINTER "void *" TypeKind::Pointer(Type::VOID);
    20 CHAR_POINTER "char *" TypeKind::Pointer(Type::CHAR);
}

impl Type {
    /// Without qualifiers and alignment.
    #[inline]
    pub fn plain(self) -> Type {
        Type(self.0 >> INDEX_SHIFT << INDEX_SHIFT)
    }

    pub fn is_const(self) -> bool {
        self.0 & CONST != 0
    }

    pub fn is_volatile(self) -> bool {
        self.0 & VOLATILE != 0
    }

    pub fn is_atomic(self) -> bool {
        self.0 & ATOMIC != 0
    }

    pub(crate) fn is_error(self) -> bool {
        self.plain() == Type::ERROR
    }

    pub(crate) fn qualifiers(self) -> u32 {
        self.0 & QUALIFIERS
    }

    /// Not for arrays: see [`Types::qualified`].
    pub(crate) fn with(self, qualifiers: u32) -> Type {
        Type(self.0 | qualifiers)
    }

    pub(crate) fn aligned(self, align: u32) -> Type {
        Type(self.plain().0 | self.qualifiers() | (align.ilog2() + 1) << ALIGN_SHIFT)
    }

    /// The usual integer type of 1, 2, 4, 8 or 16 bytes.
    pub fn integer(bytes: u64, signed: bool) -> Type {
        let ty = [Type::SCHAR, Type::SHORT, Type::INT, Type::LONG, Type::INT128][bytes.ilog2() as usize];
        if signed { ty } else { ty.to_unsigned() }
    }

    /// For a basic signed type other than `char`.
    pub(crate) fn to_unsigned(self) -> Type {
        Type(self.0 + (1 << INDEX_SHIFT))
    }

    #[inline]
    fn index(self) -> usize {
        (self.0 >> INDEX_SHIFT) as usize
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum TypeKind {
    /// Never in a unit that was accepted.
    Error,
    Void,
    /// Also `_Bool`, whose values are 0 and 1, and enumerations.
    Int {
        bytes: u8,
        signed: bool,
        rank: u8,
    },
    Float {
        bytes: u8,
    },
    Pointer(Type),
    Array(Type, Length),
    Function(Signature),
    Record(RecordId),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Length {
    Fixed(u64),
    Unknown,
    /// The local holds the number of elements.
    Variable(LocalId),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Signature {
    pub result: Type,
    /// In [`Types::params`]. Empty without a prototype.
    pub params: List<Type>,
    pub variadic: bool,
    pub prototyped: bool,
}

/// A struct or union.
#[derive(Default, Debug)]
pub struct Record {
    pub tag: Name,
    pub is_union: bool,
    pub complete: bool,
    pub size: u64,
    pub align: u32,
    /// Without the bit-fields that have no name. A field without one is an anonymous struct or union.
    pub fields: Vec<Field>,
    /// The field that has each name, or that holds it.
    pub(crate) by_name: FxHashMap<Name, u32>,
    pub(crate) has_const: bool,
    /// Its definition has begun.
    pub(crate) defined: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub name: Name,
    pub ty: Type,
    pub offset: u64,
    pub align: u32,
    pub bits: Option<Bits>,
}

/// A bit-field starts at bit `shift`, from 0 to 7, of the byte at its offset. A store may write only the bytes that hold
/// its bits, since the next may be another thread's.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Bits {
    pub shift: u8,
    pub width: u8,
}

#[derive(Clone, Copy, Debug)]
pub struct Enumeration {
    pub tag: Name,
    /// The basic type that it is compatible with.
    pub underlying: Type,
    pub(crate) defined: bool,
}

struct Entry {
    kind: TypeKind,
    /// How large the type is when written out, which bounds every walk over it.
    parts: u32,
}

pub struct Types {
    entries: Vec<Entry>,
    interned: FxHashMap<TypeKind, Type>,
    pub params: Pool<Type>,
    param_lists: FxHashMap<Box<[Type]>, List<Type>>,
    pub records: PrimaryMap<RecordId, Record>,
    pub(crate) enumerations: FxHashMap<Type, Enumeration>,
}

impl Default for Types {
    fn default() -> Types {
        let (entries, interned, params, param_lists, records, enumerations) = Default::default();
        let mut types = Types { entries, interned, params, param_lists, records, enumerations };
        for &(_, kind) in BASIC {
            let ty = types.add(kind, 1);
            types.interned.insert(kind, ty);
        }
        types
    }
}

/// Making types.
impl Types {
    fn add(&mut self, kind: TypeKind, parts: u32) -> Type {
        self.entries.push(Entry { kind, parts });
        Type((self.entries.len() as u32 - 1) << INDEX_SHIFT)
    }

    fn intern(&mut self, kind: TypeKind, inner_parts: u32) -> Type {
        if let Some(&known) = self.interned.get(&kind) {
            return known;
        }
        let ty = self.add(kind, inner_parts.saturating_add(1));
        self.interned.insert(kind, ty);
        ty
    }

    pub(crate) fn count(&self) -> usize {
        self.entries.len()
    }

    pub(crate) fn parts(&self, ty: Type) -> u32 {
        self.entries[ty.index()].parts
    }

    pub(crate) fn pointer(&mut self, to: Type) -> Type {
        if to.is_error() { Type::ERROR } else { self.intern(TypeKind::Pointer(to), self.parts(to)) }
    }

    pub(crate) fn array(&mut self, element: Type, length: Length) -> Type {
        if element.is_error() {
            Type::ERROR
        } else {
            self.intern(TypeKind::Array(element, length), self.parts(element))
        }
    }

    /// `params` is `None` for a function without a prototype.
    pub(crate) fn function(&mut self, result: Type, params: Option<&[Type]>, variadic: bool) -> Type {
        let (prototyped, params) = (params.is_some(), params.unwrap_or_default());
        let parts = params.iter().fold(self.parts(result), |parts, &param| parts.saturating_add(self.parts(param)));
        let params = match self.param_lists.get(params) {
            Some(&list) => list,
            None => *self.param_lists.entry(params.into()).or_insert(self.params.add(params.iter().copied())),
        };
        self.intern(TypeKind::Function(Signature { result: result.plain(), params, variadic, prototyped }), parts)
    }

    pub(crate) fn new_record(&mut self, tag: Name, is_union: bool) -> Type {
        let record = self.records.push(Record { tag, is_union, align: 1, ..Record::default() });
        self.add(TypeKind::Record(record), 1)
    }

    pub(crate) fn new_enumeration(&mut self, tag: Name) -> Type {
        let ty = self.add(self.kind(Type::UINT), 1);
        self.enumerations.insert(ty, Enumeration { tag, underlying: Type::UINT, defined: false });
        ty
    }

    pub(crate) fn define_enumeration(&mut self, ty: Type, underlying: Type) {
        self.entries[ty.index()].kind = self.kind(underlying);
        self.enumerations.entry(ty).and_modify(|known| (known.underlying, known.defined) = (underlying, true));
    }

    pub(crate) fn qualified(&mut self, ty: Type, qualifiers: u32) -> Type {
        match self.kind(ty) {
            _ if qualifiers == 0 => ty,
            TypeKind::Array(element, length) => {
                let element = self.qualified(element, qualifiers);
                Type(self.array(element, length).0 | (ty.0 - ty.plain().0))
            }
            TypeKind::Function(_) => ty,
            _ => ty.with(qualifiers),
        }
    }

    /// What two compatible types say together.
    pub(crate) fn composite(&mut self, a: Type, b: Type) -> Type {
        let merged = match (self.kind(a), self.kind(b)) {
            _ if a == b => return a,
            (TypeKind::Pointer(x), TypeKind::Pointer(y)) => {
                let to = self.composite(x, y);
                self.pointer(to)
            }
            (TypeKind::Array(x, first), TypeKind::Array(y, second)) => {
                let element = self.composite(x, y);
                self.array(
                    element,
                    if first == Length::Unknown || matches!(second, Length::Fixed(_)) { second } else { first },
                )
            }
            (TypeKind::Function(x), TypeKind::Function(y)) if x.prototyped && y.prototyped => {
                let pairs =
                    Vec::from_iter(self.params[x.params].iter().copied().zip(self.params[y.params].iter().copied()));
                let params = Vec::from_iter(pairs.into_iter().map(|(x, y)| self.composite(x, y)));
                let result = self.composite(x.result, y.result);
                self.function(result, Some(&params), x.variadic)
            }
            (TypeKind::Function(x), _) if !x.prototyped => return b,
            _ => return a,
        };
        Type(merged.0 | (a.0 - a.plain().0))
    }
}

/// Questions.
impl Types {
    #[inline]
    pub fn kind(&self, ty: Type) -> TypeKind {
        self.entries[ty.index()].kind
    }

    #[inline]
    pub fn is_integer(&self, ty: Type) -> bool {
        matches!(self.kind(ty), TypeKind::Int { .. })
    }

    #[inline]
    pub fn is_signed(&self, ty: Type) -> bool {
        matches!(self.kind(ty), TypeKind::Int { signed: true, .. })
    }

    #[inline]
    pub fn is_float(&self, ty: Type) -> bool {
        matches!(self.kind(ty), TypeKind::Float { .. })
    }

    pub fn is_arithmetic(&self, ty: Type) -> bool {
        matches!(self.kind(ty), TypeKind::Int { .. } | TypeKind::Float { .. })
    }

    pub fn is_scalar(&self, ty: Type) -> bool {
        matches!(self.kind(ty), TypeKind::Int { .. } | TypeKind::Float { .. } | TypeKind::Pointer(_))
    }

    pub fn is_aggregate(&self, ty: Type) -> bool {
        matches!(self.kind(ty), TypeKind::Array(..) | TypeKind::Record(_))
    }

    pub fn pointee(&self, ty: Type) -> Option<Type> {
        if let TypeKind::Pointer(to) = self.kind(ty) { Some(to) } else { None }
    }

    pub fn signature(&self, ty: Type) -> Option<Signature> {
        if let TypeKind::Function(signature) = self.kind(ty) { Some(signature) } else { None }
    }

    pub fn record(&self, ty: Type) -> Option<&Record> {
        if let TypeKind::Record(record) = self.kind(ty) { Some(&self.records[record]) } else { None }
    }

    pub fn enumeration(&self, ty: Type) -> Option<Enumeration> {
        (ty.index() >= BASIC.len() && self.is_integer(ty)).then(|| self.enumerations[&ty.plain()])
    }

    /// `None` if the type is incomplete, a function, or of variable size.
    pub fn size(&self, ty: Type) -> Option<u64> {
        match self.kind(ty) {
            TypeKind::Error => Some(1),
            TypeKind::Int { bytes, .. } | TypeKind::Float { bytes } => Some(bytes.into()),
            TypeKind::Pointer(_) => Some(8),
            TypeKind::Array(element, Length::Fixed(length)) => Some(self.size(element)?.saturating_mul(length)),
            TypeKind::Record(record) => Some(&self.records[record]).filter(|it| it.complete).map(|it| it.size),
            TypeKind::Void | TypeKind::Array(..) | TypeKind::Function(_) => None,
        }
    }

    pub fn align(&self, ty: Type) -> u32 {
        match (self.kind(ty), (ty.0 - ty.plain().0) >> ALIGN_SHIFT) {
            (_, given @ 1..) => 1 << (given - 1),
            (TypeKind::Array(element, _), _) => self.align(element),
            (TypeKind::Record(record), _) if !ty.is_atomic() => self.records[record].align,
            _ => self.size(ty).filter(|size| size.is_power_of_two()).unwrap_or(1) as u32,
        }
    }

    /// Whether it is an array whose size is known only at run time.
    pub fn has_variable_size(&self, ty: Type) -> bool {
        match self.kind(ty) {
            TypeKind::Array(_, Length::Variable(_)) => true,
            TypeKind::Array(element, Length::Fixed(_)) => self.has_variable_size(element),
            _ => false,
        }
    }

    pub(crate) fn is_complete(&self, ty: Type) -> bool {
        self.size(ty).is_some() || self.has_variable_size(ty)
    }

    pub(crate) fn is_variably_modified(&self, ty: Type) -> bool {
        match self.kind(ty) {
            TypeKind::Array(_, Length::Variable(_)) => true,
            TypeKind::Array(inner, _) | TypeKind::Pointer(inner) => self.is_variably_modified(inner),
            _ => false,
        }
    }

    /// The type of the innermost elements of an array, or else the type itself.
    pub fn innermost(&self, ty: Type) -> Type {
        if let TypeKind::Array(element, _) = self.kind(ty) { self.innermost(element) } else { ty }
    }

    /// Whether any part of an object of this type is `const`.
    pub(crate) fn has_const(&self, ty: Type) -> bool {
        let ty = self.innermost(ty);
        ty.is_const() || self.record(ty).is_some_and(|record| record.has_const)
    }

    /// The integer promotions.
    pub(crate) fn promoted(&self, ty: Type) -> Type {
        match self.kind(ty) {
            TypeKind::Int { rank: ..3, .. } => Type::INT,
            _ => self.enumeration(ty).map_or(ty.plain(), |enumeration| enumeration.underlying),
        }
    }

    /// The type in which an argument is passed without a prototype.
    pub(crate) fn argument(&self, ty: Type) -> Type {
        if ty.plain() == Type::FLOAT { Type::DOUBLE } else { self.promoted(ty) }
    }

    /// The usual arithmetic conversions, of two promoted types.
    pub(crate) fn common(&self, a: Type, b: Type) -> Type {
        // The basic types are listed by rank, with each unsigned one after its signed one, and floats last.
        let (low, high) = if a.0 < b.0 { (a, b) } else { (b, a) };
        let loses = self.is_signed(high) && !self.is_signed(low) && self.size(low) == self.size(high);
        if loses { high.to_unsigned() } else { high }
    }

    /// Wraps a number into an integer or pointer type.
    pub(crate) fn wrap(&self, ty: Type, value: i128) -> i128 {
        let (bytes, signed) =
            if let TypeKind::Int { bytes, signed, .. } = self.kind(ty) { (bytes, signed) } else { (8, false) };
        let unused = 128 - 8 * u32::from(bytes);
        if signed { value << unused >> unused } else { ((value as u128) << unused >> unused) as i128 }
    }

    pub fn compatible(&self, a: Type, b: Type) -> bool {
        if a.is_error() || b.is_error() {
            return true;
        } else if a.qualifiers() != b.qualifiers() {
            return false;
        }
        let (a, b) = (a.plain(), b.plain());
        match (self.kind(a), self.kind(b)) {
            _ if a == b => true,
            (TypeKind::Int { .. }, TypeKind::Int { .. }) => {
                let is_over = |x, y| self.enumeration(x).is_some_and(|it| it.underlying == y);
                is_over(a, b) || is_over(b, a)
            }
            (TypeKind::Pointer(x), TypeKind::Pointer(y)) => self.compatible(x, y),
            (TypeKind::Array(_, Length::Fixed(m)), TypeKind::Array(_, Length::Fixed(n))) if m != n => false,
            (TypeKind::Array(x, _), TypeKind::Array(y, _)) => self.compatible(x, y),
            (TypeKind::Function(x), TypeKind::Function(y)) => {
                let (xs, ys) = (&self.params[x.params], &self.params[y.params]);
                let params_agree = if x.prototyped && y.prototyped {
                    xs.len() == ys.len() && xs.iter().zip(ys).all(|(&x, &y)| self.compatible(x, y))
                } else {
                    xs.iter().chain(ys).all(|&param| self.compatible(param, self.argument(param)))
                };
                params_agree && x.variadic == y.variadic && self.compatible(x.result, y.result)
            }
            _ => false,
        }
    }

    /// The type as C spells it.
    pub fn show(&self, ty: Type) -> String {
        self.declaration(ty, String::new())
    }

    fn declaration(&self, ty: Type, inner: String) -> String {
        let names = [(CONST, "const "), (VOLATILE, "volatile "), (RESTRICT, "restrict "), (ATOMIC, "_Atomic ")];
        let qualifiers = String::from_iter(names.iter().filter(|name| ty.0 & name.0 != 0).map(|name| name.1));
        let tight = if inner.starts_with('*') { format!("({})", inner.trim_end()) } else { inner.clone() };
        let tagged = |keyword: &str, tag: Name| {
            if tag == Name::EMPTY { format!("{keyword} <anonymous>") } else { format!("{keyword} {tag}") }
        };
        let base = match self.kind(ty) {
            TypeKind::Pointer(to) => return self.declaration(to, format!("*{qualifiers}{inner}")),
            TypeKind::Array(element, Length::Fixed(length)) => {
                return self.declaration(element, format!("{tight}[{length}]"));
            }
            TypeKind::Array(element, Length::Unknown) => return self.declaration(element, tight + "[]"),
            TypeKind::Array(element, Length::Variable(_)) => return self.declaration(element, tight + "[*]"),
            TypeKind::Function(signature) => {
                let mut params = Vec::from_iter(self.params[signature.params].iter().map(|&param| self.show(param)));
                params.extend(signature.variadic.then(|| "...".into()));
                params.extend((params.is_empty() && signature.prototyped).then(|| "void".into()));
                return self.declaration(signature.result, format!("{tight}({})", params.join(", ")));
            }
            TypeKind::Record(record) => {
                tagged(if self.records[record].is_union { "union" } else { "struct" }, self.records[record].tag)
            }
            _ => self.enumeration(ty).map_or_else(|| BASIC[ty.index()].0.into(), |it| tagged("enum", it.tag)),
        };
        format!("{qualifiers}{base} {inner}").trim_end().into()
    }
}

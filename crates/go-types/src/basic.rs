//! The predeclared types without parts, and the classes that operators ask for.

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Debug)]
pub enum Basic {
    Bool,
    Int,
    Int8,
    Int16,
    Int32,
    Int64,
    Uint,
    Uint8,
    Uint16,
    Uint32,
    Uint64,
    Uintptr,
    Float32,
    Float64,
    Complex64,
    Complex128,
    String,
    UnsafePointer,
    // The rest never appear in a tree that has no errors. Untyped numbers are in order of rank.
    UntypedBool,
    UntypedInt,
    UntypedRune,
    UntypedFloat,
    UntypedComplex,
    UntypedString,
    UntypedNil,
    Invalid,
}

/// A set of classes of basic types.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Class(u8);

impl Class {
    const NONE: Class = Class(0);
    pub const BOOL: Class = Class(1);
    pub const SIGNED: Class = Class(2);
    pub const UNSIGNED: Class = Class(4);
    pub const FLOAT: Class = Class(8);
    pub const COMPLEX: Class = Class(16);
    pub const STRING: Class = Class(32);
    pub const INTEGER: Class = Class::SIGNED.or(Class::UNSIGNED);
    pub const REAL: Class = Class::INTEGER.or(Class::FLOAT);
    pub const NUMERIC: Class = Class::REAL.or(Class::COMPLEX);
    pub const ORDERED: Class = Class::REAL.or(Class::STRING);
    pub const ADDABLE: Class = Class::NUMERIC.or(Class::STRING);
    pub const CONSTANT: Class = Class::ADDABLE.or(Class::BOOL);

    pub const fn or(self, other: Class) -> Class {
        Class(self.0 | other.0)
    }
}

/// Each basic type in order, with its name, class and size.
pub(crate) const BASICS: [(Basic, &str, Class, u8); 26] = [
    (Basic::Bool, "bool", Class::BOOL, 1),
    (Basic::Int, "int", Class::SIGNED, 8),
    (Basic::Int8, "int8", Class::SIGNED, 1),
    (Basic::Int16, "int16", Class::SIGNED, 2),
    (Basic::Int32, "int32", Class::SIGNED, 4),
    (Basic::Int64, "int64", Class::SIGNED, 8),
    (Basic::Uint, "uint", Class::UNSIGNED, 8),
    (Basic::Uint8, "uint8", Class::UNSIGNED, 1),
    (Basic::Uint16, "uint16", Class::UNSIGNED, 2),
    (Basic::Uint32, "uint32", Class::UNSIGNED, 4),
    (Basic::Uint64, "uint64", Class::UNSIGNED, 8),
    (Basic::Uintptr, "uintptr", Class::UNSIGNED, 8),
    (Basic::Float32, "float32", Class::FLOAT, 4),
    (Basic::Float64, "float64", Class::FLOAT, 8),
    (Basic::Complex64, "complex64", Class::COMPLEX, 8),
    (Basic::Complex128, "complex128", Class::COMPLEX, 16),
    (Basic::String, "string", Class::STRING, 16),
    (Basic::UnsafePointer, "unsafe.Pointer", Class::NONE, 8),
    (Basic::UntypedBool, "untyped bool", Class::BOOL, 1),
    (Basic::UntypedInt, "untyped int", Class::SIGNED, 8),
    (Basic::UntypedRune, "untyped rune", Class::SIGNED, 4),
    (Basic::UntypedFloat, "untyped float", Class::FLOAT, 8),
    (Basic::UntypedComplex, "untyped complex", Class::COMPLEX, 16),
    (Basic::UntypedString, "untyped string", Class::STRING, 16),
    (Basic::UntypedNil, "untyped nil", Class::NONE, 8),
    (Basic::Invalid, "invalid type", Class::NONE, 1),
];

impl Basic {
    pub fn name(self) -> &'static str {
        BASICS[self as usize].1
    }

    #[inline]
    pub fn size(self) -> u64 {
        BASICS[self as usize].3.into()
    }

    #[inline]
    pub(crate) fn is(self, class: Class) -> bool {
        BASICS[self as usize].2.0 & class.0 != 0
    }

    #[inline]
    pub fn is_integer(self) -> bool {
        self.is(Class::INTEGER)
    }

    #[inline]
    pub fn is_signed(self) -> bool {
        self.is(Class::SIGNED)
    }

    #[inline]
    pub fn is_unsigned(self) -> bool {
        self.is(Class::UNSIGNED)
    }

    #[inline]
    pub fn is_float(self) -> bool {
        self.is(Class::FLOAT)
    }

    #[inline]
    pub fn is_complex(self) -> bool {
        self.is(Class::COMPLEX)
    }

    #[inline]
    pub(crate) fn is_untyped(self) -> bool {
        (Basic::UntypedBool..=Basic::UntypedNil).contains(&self)
    }
}

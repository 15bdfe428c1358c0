//! Questions about types whose answers the checker has already made sure of.

use gallop_go_types::{Basic, Field, Signature, Type, TypeKind};

pub trait TypeExt: Copy {
    fn signature(self) -> &'static Signature;
    fn fields(self) -> &'static [Field];
    /// The element of an array, slice, map or channel, or what a pointer points to. For a string, `byte`.
    fn element(self) -> Type;
    fn is_integer(self) -> bool;
    fn is_unsigned(self) -> bool;
    fn is_string(self) -> bool;
    fn is_array(self) -> bool;
    fn has_pointers(self) -> bool;
    /// Whether an interface holds a value of this type itself, rather than a pointer to a copy.
    fn is_direct(self) -> bool;
}

impl TypeExt for Type {
    #[inline]
    fn signature(self) -> &'static Signature {
        self.as_signature().unwrap_or_else(|| unreachable!("{self} is not a function"))
    }

    #[inline]
    fn fields(self) -> &'static [Field] {
        self.as_struct().unwrap_or_else(|| unreachable!("{self} is not a struct"))
    }

    #[inline]
    fn element(self) -> Type {
        use TypeKind::{Array, Chan, Map, Pointer, Slice};
        match *self.under().kind() {
            Pointer(element) | Slice(element) | Array(element, _) | Map(_, element) | Chan(element, _) => element,
            TypeKind::Basic(Basic::String) => Type::BYTE,
            _ => unreachable!("{self} has no elements"),
        }
    }

    #[inline]
    fn is_integer(self) -> bool {
        self.as_basic().is_some_and(Basic::is_integer)
    }

    #[inline]
    fn is_unsigned(self) -> bool {
        self.as_basic().is_some_and(Basic::is_unsigned)
    }

    #[inline]
    fn is_string(self) -> bool {
        self.under() == Type::STRING
    }

    #[inline]
    fn is_array(self) -> bool {
        matches!(self.under().kind(), TypeKind::Array(..))
    }

    #[inline]
    fn has_pointers(self) -> bool {
        self.ptr_bytes() > 0
    }

    #[inline]
    fn is_direct(self) -> bool {
        self.size() == 8 && self.ptr_bytes() == 8
    }
}

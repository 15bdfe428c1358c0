//! Go's types and its type checker, which turns syntax into the typed [`tree`].
//!
//! Everything here lives as long as the process and may be used from any thread. A declaration is resolved when it is
//! first asked about, so there is no order of declarations, and what nobody uses in a trusted package costs nothing.
//! [`check_package`] asks about all the declarations of any other package.

mod basic;
mod check;
mod constant;
mod display;
mod init_order;
mod layout;
mod lazy;
mod members;
mod objects;
mod package;
mod real;
mod relations;
mod subst;
pub mod tree;
mod types;
mod universe;
mod verify;

pub use basic::Basic;
pub use check::{Config, check_package};
pub use constant::Value;
pub use gallop_go_syntax::ast::{ChanDir, EmbedPattern, Pragmas};
pub use gallop_go_syntax::is_exported;
pub use members::{Method, MethodKey, MethodTarget};
pub use objects::{Const, Func, Object, TypeName, TypeParam, Var};
pub use package::{Initializer, Linkname, Package};
pub use subst::{FuncRef, Subst};
pub use types::{Field, Interface, Named, Signature, Type, TypeKind};

/// The `N` of the newest language version `go1.N` that the checker knows.
pub const LATEST_VERSION: u32 = 26;

/// Gives a type whose values are never copied the equality of its address.
macro_rules! identity {
    ($($ty:ty),*) => {$(
        impl PartialEq for $ty {
            #[inline]
            fn eq(&self, other: &Self) -> bool {
                std::ptr::eq(self, other)
            }
        }

        impl Eq for $ty {}

        impl std::hash::Hash for $ty {
            #[inline]
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                std::ptr::hash(self, state)
            }
        }
    )*};
}
use identity;

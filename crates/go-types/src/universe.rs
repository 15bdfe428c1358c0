//! The predeclared names, and package `unsafe`.

use crate::basic::BASICS;
use crate::lazy::Lazy;
use crate::package::Scope;
use crate::{Basic, Config, Interface, MethodKey, Package, Type, TypeName};
use gallop_base::{Name, Pos, leak};
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Builtin {
    Append,
    Cap,
    Clear,
    Close,
    Complex,
    Copy,
    Delete,
    Imag,
    Len,
    Make,
    Max,
    Min,
    New,
    Panic,
    Print,
    Println,
    Real,
    Recover,
    // The rest belong to package `unsafe`.
    Add,
    Alignof,
    Offsetof,
    Sizeof,
    Slice,
    SliceData,
    String,
    StringData,
}

pub(crate) struct BuiltinInfo {
    builtin: Builtin,
    pub name: &'static str,
    pub least_args: usize,
    pub variadic: bool,
    /// A call may stand as a statement.
    pub statement: bool,
    /// The first language version that has it.
    pub since: u32,
}

const BUILTINS: [BuiltinInfo; 26] = {
    const fn entry(builtin: Builtin, name: &'static str, least_args: usize, variadic: bool) -> BuiltinInfo {
        use Builtin::*;
        let statement = matches!(builtin, Clear | Close | Copy | Delete | Panic | Print | Println | Recover);
        let since = match builtin {
            Add | Slice => 17,
            SliceData | String | StringData => 20,
            Clear | Max | Min => 21,
            _ => 0,
        };
        BuiltinInfo { builtin, name, least_args, variadic, statement, since }
    }
    [
        entry(Builtin::Append, "append", 1, true),
        entry(Builtin::Cap, "cap", 1, false),
        entry(Builtin::Clear, "clear", 1, false),
        entry(Builtin::Close, "close", 1, false),
        entry(Builtin::Complex, "complex", 2, false),
        entry(Builtin::Copy, "copy", 2, false),
        entry(Builtin::Delete, "delete", 2, false),
        entry(Builtin::Imag, "imag", 1, false),
        entry(Builtin::Len, "len", 1, false),
        entry(Builtin::Make, "make", 1, true),
        entry(Builtin::Max, "max", 1, true),
        entry(Builtin::Min, "min", 1, true),
        entry(Builtin::New, "new", 1, false),
        entry(Builtin::Panic, "panic", 1, false),
        entry(Builtin::Print, "print", 0, true),
        entry(Builtin::Println, "println", 0, true),
        entry(Builtin::Real, "real", 1, false),
        entry(Builtin::Recover, "recover", 0, false),
        entry(Builtin::Add, "unsafe.Add", 2, false),
        entry(Builtin::Alignof, "unsafe.Alignof", 1, false),
        entry(Builtin::Offsetof, "unsafe.Offsetof", 1, false),
        entry(Builtin::Sizeof, "unsafe.Sizeof", 1, false),
        entry(Builtin::Slice, "unsafe.Slice", 2, false),
        entry(Builtin::SliceData, "unsafe.SliceData", 1, false),
        entry(Builtin::String, "unsafe.String", 2, false),
        entry(Builtin::StringData, "unsafe.StringData", 1, false),
    ]
};

impl Builtin {
    pub fn info(self) -> &'static BuiltinInfo {
        &BUILTINS[self as usize]
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Predeclared {
    /// With the first language version that has it.
    Type(Type, u32),
    Bool(bool),
    Iota,
    Nil,
    Builtin(Builtin),
}

pub(crate) struct Universe {
    pub names: FxHashMap<Name, Predeclared>,
    pub unsafe_names: FxHashMap<Name, Predeclared>,
    pub unsafe_package: &'static Package,
    pub error: Type,
    pub comparable: Type,
}

pub(crate) static UNIVERSE: LazyLock<Universe> = LazyLock::new(|| {
    let define = |name, interface| {
        let mut decl = TypeName::new(Name::new(name), None, Pos::NONE, false);
        decl.definition = Lazy::ready(Type::interface(interface));
        leak(decl).ty()
    };
    let name = Name::new("unsafe");
    let unsafe_package = Package::new(name, name, Vec::new(), Vec::new(), Config { std: true, ..Config::default() });
    unsafe_package.scope.get_or_init(Scope::default);
    let method = (MethodKey::new(Name::new("Error"), unsafe_package), Type::func([], [Type::STRING], false));
    let error = define("error", Interface { methods: [method].into(), ..Interface::default() });
    let comparable = define("comparable", Interface { comparable: true, ..Interface::default() });

    let basics = BASICS[..=Basic::UnsafePointer as usize].iter().map(|b| (b.1, Predeclared::Type(Type::basic(b.0), 0)));
    let builtins = BUILTINS.iter().map(|info| (info.name, Predeclared::Builtin(info.builtin)));
    let others = [
        ("byte", Predeclared::Type(Type::BYTE, 0)),
        ("rune", Predeclared::Type(Type::RUNE, 0)),
        ("error", Predeclared::Type(error, 0)),
        ("any", Predeclared::Type(Type::any(), 18)),
        ("comparable", Predeclared::Type(comparable, 18)),
        ("true", Predeclared::Bool(true)),
        ("false", Predeclared::Bool(false)),
        ("iota", Predeclared::Iota),
        ("nil", Predeclared::Nil),
    ];
    let (mut names, mut unsafe_names) = (FxHashMap::default(), FxHashMap::default());
    for (name, meaning) in basics.chain(builtins).chain(others) {
        match name.strip_prefix("unsafe.") {
            Some(name) => unsafe_names.insert(Name::new(name), meaning),
            None => names.insert(Name::new(name), meaning),
        };
    }
    Universe { names, unsafe_names, unsafe_package, error, comparable }
});

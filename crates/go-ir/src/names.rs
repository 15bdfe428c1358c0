//! The names of functions and types, as symbols and as reflection shows them.

use crate::{Source, TypeExt};
use cranelift_entity::EntityRef;
use gallop_base::{Memo, Name, Pos};
use gallop_go_types::{ChanDir, Field, MethodKey, Named, Package, Signature, Type, TypeKind};
use std::fmt::Write;

/// An import path as it starts a symbol: dots after the last slash, and unusual bytes, are escaped.
pub fn prefix(package: &Package) -> String {
    let path = package.path.as_bytes();
    let last = path.iter().rposition(|&byte| byte == b'/').unwrap_or(0);
    let mut out = String::with_capacity(path.len() + 32);
    for (at, &byte) in path.iter().enumerate() {
        if byte <= b' ' || byte >= 0x7f || matches!(byte, b'%' | b'"') || byte == b'.' && at >= last {
            write!(out, "%{byte:02x}").expect("a string takes any text");
        } else {
            out.push(byte as char);
        }
    }
    out
}

pub fn qualified(package: &Package, name: Name) -> Name {
    Name::new(&(prefix(package) + "." + name.as_str()))
}

/// For each initialiser, and for their end, how many function literals come before it.
pub fn first_literals(package: &'static Package) -> &'static [usize] {
    static FIRSTS: Memo<&Package, &[usize]> = Memo::new();
    FIRSTS.get_or_insert_with(package, || {
        let mut firsts = vec![0];
        for initializer in package.initializers() {
            firsts.push(firsts[firsts.len() - 1] + initializer.body.funcs.len() - 1);
        }
        firsts.leak()
    })
}

pub fn function(source: Source) -> Name {
    let mut out = Printer { out: String::new(), style: Style::Symbol };
    match source {
        Source::Declared(instance) => {
            let func = instance.func();
            if let Some(receiver) = instance.receiver() {
                out.method(receiver, MethodKey::new(func.name, func.package));
            } else {
                out.out = prefix(func.package) + "." + func.name.as_str();
                out.arguments(instance.args(), 0);
                out.out.extend(func.init_ordinal.map(|ordinal| format!(".{ordinal}")));
            }
        }
        Source::Wrapper(receiver, key) => out.method(receiver, key),
        Source::Bound(receiver, key) => {
            out.method(receiver, key);
            out.push("-fm");
        }
        Source::Init(package, _) => out.out = prefix(package) + ".init",
        Source::Literal(package, index, literal) => {
            out.out = format!("{}.init.func{}", prefix(package), first_literals(package)[index] + literal.index());
        }
    }
    Name::new(&out.out)
}

/// Text that only identical types share.
pub fn type_identity(ty: Type) -> String {
    Printer::print(ty, Style::Symbol)
}

/// What `reflect.Type.String` gives.
pub fn type_string(ty: Type) -> String {
    Printer::print(ty, Style::Reflect)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    Symbol,
    Reflect,
    /// A type argument within `Reflect`, which has import paths like `Symbol`.
    Argument,
}

struct Printer {
    out: String,
    style: Style,
}

impl Printer {
    fn print(ty: Type, style: Style) -> String {
        let mut printer = Printer { out: String::with_capacity(64), style };
        printer.ty(ty);
        printer.out
    }

    fn push(&mut self, text: &str) {
        self.out.push_str(text);
    }

    fn package(&mut self, package: Option<&Package>) {
        let Some(package) = package else { return };
        match self.style {
            Style::Reflect => self.push(package.name.as_str()),
            _ => self.push(&prefix(package)),
        }
        self.push(".");
    }

    fn method(&mut self, receiver: Type, key: MethodKey) {
        let pointee = if let TypeKind::Pointer(pointee) = *receiver.kind() { Some(pointee) } else { None };
        let base = pointee.unwrap_or(receiver);
        let package = base.as_named().and_then(|named| named.decl.package);
        self.package(package);
        self.push(if package.is_none() { "go:" } else { "" });
        self.push(if pointee.is_some() { "(*" } else { "" });
        match base.as_named() {
            Some(named) => self.unqualified(named),
            None => self.ty(base),
        }
        self.push(if pointee.is_some() { ")." } else { "." });
        self.package(key.package().filter(|&owner| Some(owner) != package));
        self.push(key.name().as_str());
    }

    fn unqualified(&mut self, named: &Named) {
        self.push(named.decl.name.as_str());
        let outer = self.style;
        self.style = if outer == Style::Reflect { Style::Argument } else { outer };
        self.arguments(&named.args, named.decl.implicit_params);
        self.style = outer;
        if let (true, Style::Symbol, Some(package)) = (named.decl.is_local, self.style, named.decl.package) {
            self.place(package, named.decl.pos);
        } else if let Some(ordinal) = (self.style == Style::Argument).then(|| named.decl.local_ordinal()).flatten() {
            self.push(&format!("·{ordinal}"));
        }
    }

    fn place(&mut self, package: &Package, pos: Pos) {
        let source = pos.file().expect("a local type has a position");
        let file = package.files.iter().position(|file| std::ptr::eq(file.source, source)).unwrap_or(0);
        self.push(&format!("·{file}_{}", source.offset(pos)));
    }

    fn arguments(&mut self, args: &[Type], implicit: usize) {
        for (index, &arg) in args.iter().enumerate() {
            self.push(match index {
                0 => "[",
                _ if index == implicit => ";",
                _ => ",",
            });
            self.ty(arg);
        }
        self.push(if args.is_empty() { "" } else { "]" });
    }

    fn ty(&mut self, ty: Type) {
        match ty.kind() {
            TypeKind::Basic(_) if ty == Type::UNSAFE_POINTER => self.push("unsafe.Pointer"),
            TypeKind::Basic(basic) => self.push(basic.name()),
            TypeKind::Pointer(element) => self.prefixed("*", *element),
            TypeKind::Slice(element) => self.prefixed("[]", *element),
            TypeKind::Array(element, length) => self.prefixed(&format!("[{length}]"), *element),
            TypeKind::Map(key, element) => {
                self.prefixed("map[", *key);
                self.prefixed("]", *element);
            }
            TypeKind::Chan(element, ChanDir::Recv) => self.prefixed("<-chan ", *element),
            TypeKind::Chan(element, ChanDir::Send) => self.prefixed("chan<- ", *element),
            TypeKind::Chan(element, ChanDir::Both) if matches!(element.kind(), TypeKind::Chan(_, ChanDir::Recv)) => {
                self.prefixed("chan (", *element);
                self.push(")");
            }
            TypeKind::Chan(element, ChanDir::Both) => self.prefixed("chan ", *element),
            TypeKind::Func(signature) => {
                self.push("func");
                self.signature(signature);
            }
            TypeKind::Struct(fields) => self.braces("struct", fields, Self::field),
            TypeKind::Interface(interface) => {
                self.braces("interface", &interface.methods, |this, &(key, signature)| {
                    this.package(key.package());
                    this.push(key.name().as_str());
                    this.signature(signature.signature());
                })
            }
            TypeKind::Named(named) => {
                self.package(named.decl.package);
                self.unqualified(named);
            }
            TypeKind::Param(_) | TypeKind::Void => unreachable!("{ty} has no values"),
        }
    }

    fn prefixed(&mut self, text: &str, ty: Type) {
        self.push(text);
        self.ty(ty);
    }

    fn braces<T>(&mut self, keyword: &str, items: &[T], print: impl Fn(&mut Self, &T)) {
        self.push(keyword);
        for (index, item) in items.iter().enumerate() {
            self.push(if index == 0 { " { " } else { "; " });
            print(self, item);
        }
        self.push(if items.is_empty() { " {}" } else { " }" });
    }

    fn field(&mut self, field: &Field) {
        let embedded = if let TypeKind::Pointer(pointee) = *field.ty.kind() { pointee } else { field.ty };
        let named_after_type = match embedded.kind() {
            TypeKind::Named(named) => {
                named.decl.name == field.name && (field.package.is_none() || field.package == named.decl.package)
            }
            TypeKind::Basic(basic) => self.style != Style::Symbol && basic.name() == field.name.as_str(),
            _ => false,
        };
        if !(field.embedded && named_after_type) {
            self.package(field.package.filter(|_| self.style != Style::Reflect));
            self.push(field.name.as_str());
            self.push(if field.embedded { " = " } else { " " });
        }
        self.ty(field.ty);
        if field.tag != Name::EMPTY {
            self.push(" ");
            self.push(&gallop_go_syntax::quote(field.tag.as_bytes()));
        }
    }

    fn signature(&mut self, signature: &Signature) {
        self.list(&signature.params, signature.variadic);
        match signature.results[..] {
            [] => {}
            [only] => self.prefixed(" ", only),
            _ => {
                self.push(" ");
                self.list(&signature.results, false);
            }
        }
    }

    fn list(&mut self, types: &[Type], variadic: bool) {
        self.push("(");
        for (index, &ty) in types.iter().enumerate() {
            self.push(if index > 0 { ", " } else { "" });
            match *ty.kind() {
                TypeKind::Slice(element) if variadic && index + 1 == types.len() => self.prefixed("...", element),
                _ => self.ty(ty),
            }
        }
        self.push(")");
    }
}

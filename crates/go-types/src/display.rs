//! Types as error messages write them. Types do not remember aliases or the names of parameters.

use crate::package::FileScope;
use crate::types::Term;
use crate::universe::UNIVERSE;
use crate::{Basic, ChanDir, Interface, Package, Signature, Type, TypeKind, TypeParam};
use gallop_go_syntax::ast::{Expr, ExprKind, Exprs, Ident};
use rustc_hash::FxHashSet;
use std::cell::Cell;
use std::fmt::{self, Display, Formatter};

thread_local! {
    static VIEWPOINT: Cell<Option<&'static FileScope>> = const { Cell::new(None) };
    /// The type parameters of the method being checked, and the names that its receiver gives them.
    static RENAMED: Cell<(&'static [Type], Exprs<'static>)> = const { Cell::new((&[], &[])) };
}

/// How the invalid type is written. No source text or quoted constant has this character.
pub(crate) const INVALID_MARK: char = '\0';

/// Runs `work` with types written as `file` would write them.
pub(crate) fn seen_from<T>(file: &'static FileScope, work: impl FnOnce() -> T) -> T {
    let outer = (VIEWPOINT.replace(Some(file)), RENAMED.take());
    let result = work();
    VIEWPOINT.set(outer.0);
    RENAMED.set(outer.1);
    result
}

/// Has `params` written as `names` for the rest of [`seen_from`].
pub(crate) fn rename(params: &'static [Type], names: Exprs<'static>) {
    RENAMED.set((params, names));
}

thread_local! {
    static QUALIFY_ALL: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work` with the current package's types qualified too, as gc writes the terms of a union.
pub(crate) fn qualified(work: impl FnOnce() -> String) -> String {
    let outer = QUALIFY_ALL.replace(true);
    let text = work();
    QUALIFY_ALL.set(outer);
    text
}

/// Writes `items` with `separator` between them.
pub(crate) fn joined<T: Display>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// A list of types, with `...` for the last if it is variadic.
pub(crate) fn parameter_list(types: &[Type], variadic: bool) -> String {
    let params = types.iter().enumerate().map(|(i, param)| match param.kind() {
        TypeKind::Slice(elem) if variadic && i + 1 == types.len() => format!("...{elem}"),
        _ => param.to_string(),
    });
    format!("({})", joined(params, ", "))
}

pub(crate) fn union_text(terms: &[Term]) -> String {
    if terms.is_empty() { "∅".into() } else { joined(terms, " | ") }
}

/// The name of a package, or its path if that would be unclear.
fn qualifier(package: &'static Package) -> String {
    let viewpoint = VIEWPOINT.get().map(|file| file.package);
    if viewpoint == Some(package) && !QUALIFY_ALL.get() {
        return String::new();
    }
    let (mut seen, mut work) = (FxHashSet::default(), Vec::from_iter(viewpoint));
    while let Some(importer) = work.pop() {
        // The standard library's own imports are out of the user's sight.
        let in_sight = Some(importer) == viewpoint || !importer.config.std;
        work.extend(importer.imports().filter(|&import| in_sight && seen.insert(import)));
    }
    if seen.iter().any(|&other| other != package && other.name == package.name) {
        format!("\"{}\".", package.path)
    } else {
        format!("{}.", package.name)
    }
}

/// Whether the current file writes `uint8` or `int32` by that name more often than by its alias.
fn file_spells(basic: Basic) -> bool {
    VIEWPOINT.get().is_none_or(|file| {
        let uses = |word: &str| memchr::memmem::find_iter(file.syntax.source.text(), word).count();
        let spellings = file
            .spellings
            .get_or_init(|| [uses("uint8") > uses("byte"), uses("int32") > uses("rune") + uses("uint32")]);
        spellings[usize::from(basic == Basic::Int32)]
    })
}

impl Type {
    /// A function type without the word `func`.
    pub(crate) fn signature_text(self) -> String {
        let Some(Signature { params, results, variadic }) = self.as_signature() else { return String::new() };
        let params = parameter_list(params, *variadic);
        match &results[..] {
            [] => params,
            [result] => format!("{params} {result}"),
            _ => format!("{params} {}", parameter_list(results, false)),
        }
    }

    /// A constraint, without `interface{}` around a lone union.
    fn constraint_text(self) -> String {
        match self.kind() {
            TypeKind::Interface(Interface { methods, terms: Some(terms), comparable: false }) if methods.is_empty() => {
                union_text(terms)
            }
            _ => self.to_string(),
        }
    }
}

impl TypeParam {
    /// Its constraint, which is `bound` once type arguments are put in.
    pub(crate) fn bound_text(&'static self, bound: Type) -> String {
        match self.bound_syntax() {
            _ if bound.as_named().is_some() => bound.to_string(),
            Some(syntax) if bound == self.bound() && !bound.is_broken() => syntax.to_string(),
            Some(Expr { kind: ExprKind::InterfaceType(_), .. }) => bound.to_string(),
            _ => bound.constraint_text(),
        }
    }
}

impl Display for Term {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.tilde { "~" } else { "" }, self.ty)
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match *self.kind() {
            _ if self.too_complex() => f.write_str("…"),
            TypeKind::Basic(Basic::Invalid) => write!(f, "{INVALID_MARK}"),
            TypeKind::Basic(Basic::Uint8) if !file_spells(Basic::Uint8) => f.write_str("byte"),
            TypeKind::Basic(Basic::Int32) if !file_spells(Basic::Int32) => f.write_str("rune"),
            TypeKind::Basic(basic) => f.write_str(basic.name()),
            TypeKind::Pointer(elem) => write!(f, "*{elem}"),
            TypeKind::Slice(elem) if elem == Type::BYTE => f.write_str("[]byte"),
            TypeKind::Slice(elem) => write!(f, "[]{elem}"),
            TypeKind::Array(elem, len) if elem == Type::BYTE => write!(f, "[{len}]byte"),
            TypeKind::Array(elem, len) => write!(f, "[{len}]{elem}"),
            TypeKind::Map(key, elem) => write!(f, "map[{key}]{elem}"),
            TypeKind::Chan(elem, ChanDir::Send) => write!(f, "chan<- {elem}"),
            TypeKind::Chan(elem, ChanDir::Recv) => write!(f, "<-chan {elem}"),
            TypeKind::Chan(elem, ChanDir::Both) => match elem.kind() {
                TypeKind::Chan(_, ChanDir::Recv) => write!(f, "chan ({elem})"),
                _ => write!(f, "chan {elem}"),
            },
            TypeKind::Func(_) => write!(f, "func{}", self.signature_text()),
            TypeKind::Struct(ref fields) => {
                let fields = fields.iter().map(|field| {
                    let name = if field.embedded { String::new() } else { format!("{} ", field.name) };
                    let tag = if field.tag.as_bytes().is_empty() { String::new() } else { format!(" {:?}", field.tag) };
                    format!("{name}{}{tag}", field.ty)
                });
                write!(f, "struct{{{}}}", joined(fields, "; "))
            }
            TypeKind::Interface(_) if *self == Type::any() => f.write_str("any"),
            TypeKind::Interface(ref interface) => {
                let methods = interface.methods.iter().map(|m| format!("{}{}", m.0.name(), m.1.signature_text()));
                let comparable = interface.comparable.then(|| "comparable".to_string());
                let terms = interface.terms.as_deref().map(union_text);
                write!(f, "interface{{{}}}", joined(methods.chain(comparable).chain(terms), "; "))
            }
            TypeKind::Named(ref named) => {
                write!(f, "{}{}", named.decl.package.map_or(String::new(), qualifier), named.decl.name)?;
                match &named.args[named.decl.implicit_params..] {
                    [] => Ok(()),
                    args => write!(f, "[{}]", joined(args, ", ")),
                }
            }
            TypeKind::Param(param) => {
                let (params, names) = RENAMED.get();
                let renamed = names.get(param.index).filter(|_| params.get(param.index) == Some(self));
                let Ident { name, pos } =
                    renamed.and_then(Expr::ident).unwrap_or(Ident { name: param.name, pos: param.pos });
                match UNIVERSE.names.contains_key(&name) {
                    true => write!(f, "{name} /* with {name} declared at {} */", pos.position()),
                    false => write!(f, "{name}"),
                }
            }
            TypeKind::Void => f.write_str("()"),
        }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

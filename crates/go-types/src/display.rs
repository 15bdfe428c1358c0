//! Types as error messages write them. Types do not remember aliases or the names of parameters.

use crate::types::Term;
use crate::{ChanDir, Interface, Package, Signature, Type, TypeKind};
use std::fmt::{self, Display, Formatter};

/// A type as seen from a package, whose own names need no qualifier.
#[derive(Clone, Copy)]
pub(crate) struct Shown {
    pub ty: Type,
    pub from: Option<&'static Package>,
}

/// Writes `items` with `separator` between them.
pub(crate) fn joined<T: Display>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

impl Shown {
    fn of(self, ty: Type) -> Shown {
        Shown { ty, ..self }
    }

    fn list(self, types: &[Type]) -> String {
        joined(types.iter().map(|&ty| self.of(ty)), ", ")
    }

    /// A function type without the word `func`.
    pub fn signature(self) -> String {
        let Some(Signature { params, results, variadic }) = self.ty.as_signature() else { return String::new() };
        let params = params.iter().enumerate().map(|(i, &param)| match param.kind() {
            TypeKind::Slice(elem) if *variadic && i + 1 == params.len() => format!("...{}", self.of(*elem)),
            _ => self.of(param).to_string(),
        });
        let params = joined(params, ", ");
        match results.len() {
            0 => format!("({params})"),
            1 => format!("({params}) {}", self.list(results)),
            _ => format!("({params}) ({})", self.list(results)),
        }
    }

    pub fn terms(self, terms: &[Term]) -> String {
        if terms.is_empty() {
            return "∅".into();
        }
        joined(terms.iter().map(|term| format!("{}{}", if term.tilde { "~" } else { "" }, self.of(term.ty))), " | ")
    }

    /// A constraint, without `interface{}` around a lone union.
    pub fn constraint(self) -> String {
        match self.ty.kind() {
            TypeKind::Interface(Interface { methods, terms: Some(terms), comparable: false }) if methods.is_empty() => {
                self.terms(terms)
            }
            _ => self.to_string(),
        }
    }

    /// The name of a package, or its path if that would be unclear.
    fn qualifier(self, package: &'static Package) -> String {
        let imports = self.from.map_or(&[][..], |from| from.imports());
        if self.from == Some(package) {
            String::new()
        } else if imports.iter().any(|&other| other != package && other.name == package.name) {
            format!("\"{}\".", package.path)
        } else {
            format!("{}.", package.name)
        }
    }
}

impl Display for Shown {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match *self.ty.kind() {
            TypeKind::Basic(basic) => f.write_str(basic.name()),
            TypeKind::Pointer(elem) => write!(f, "*{}", self.of(elem)),
            TypeKind::Slice(elem) if elem == Type::BYTE => f.write_str("[]byte"),
            TypeKind::Slice(elem) => write!(f, "[]{}", self.of(elem)),
            TypeKind::Array(elem, len) if elem == Type::BYTE => write!(f, "[{len}]byte"),
            TypeKind::Array(elem, len) => write!(f, "[{len}]{}", self.of(elem)),
            TypeKind::Map(key, elem) => write!(f, "map[{}]{}", self.of(key), self.of(elem)),
            TypeKind::Chan(elem, ChanDir::Send) => write!(f, "chan<- {}", self.of(elem)),
            TypeKind::Chan(elem, ChanDir::Recv) => write!(f, "<-chan {}", self.of(elem)),
            TypeKind::Chan(elem, ChanDir::Both) => match elem.kind() {
                TypeKind::Chan(_, ChanDir::Recv) => write!(f, "chan ({})", self.of(elem)),
                _ => write!(f, "chan {}", self.of(elem)),
            },
            TypeKind::Func(_) => write!(f, "func{}", self.signature()),
            TypeKind::Struct(ref fields) => {
                let fields = fields.iter().map(|field| {
                    let name = if field.embedded { String::new() } else { format!("{} ", field.name) };
                    let tag = if field.tag.as_bytes().is_empty() { String::new() } else { format!(" {:?}", field.tag) };
                    format!("{name}{}{tag}", self.of(field.ty))
                });
                write!(f, "struct{{{}}}", joined(fields, "; "))
            }
            TypeKind::Interface(_) if self.ty == Type::any() => f.write_str("any"),
            TypeKind::Interface(ref interface) => {
                let methods = interface.methods.iter().map(|m| format!("{}{}", m.0.name(), self.of(m.1).signature()));
                let comparable = interface.comparable.then(|| "comparable".to_string());
                let terms = interface.terms.as_ref().map(|terms| self.terms(terms));
                write!(f, "interface{{{}}}", joined(methods.chain(comparable).chain(terms), "; "))
            }
            TypeKind::Named(ref named) => {
                let qualifier = named.decl.package.map_or(String::new(), |package| self.qualifier(package));
                write!(f, "{qualifier}{}", named.decl.name)?;
                match &named.args[named.decl.implicit_params..] {
                    [] => Ok(()),
                    args => write!(f, "[{}]", self.list(args)),
                }
            }
            TypeKind::Param(param) => write!(f, "{}", param.name),
            TypeKind::Void => f.write_str("()"),
        }
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Shown { ty: *self, from: None }.fmt(f)
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

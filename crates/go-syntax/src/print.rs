//! Expressions as error messages show them: on one line, without the contents of literals' braces.

use crate::ast::{ChanDir, Expr, ExprKind::*, Field, FuncType};
use std::fmt::{self, Display, Formatter};

/// Shows expressions with commas between them.
pub struct List<'a>(pub &'a [Expr<'a>]);

impl Display for List<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(index, x)| write!(f, "{}{x}", if index > 0 { ", " } else { "" }))
    }
}

struct Optional<'a>(Option<&'a Expr<'a>>);

impl Display for Optional<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.map_or(Ok(()), |x| x.fmt(f))
    }
}

fn braces(empty: bool) -> &'static str {
    if empty { "{}" } else { "{…}" }
}

fn write_fields(f: &mut Formatter<'_>, fields: &[Field], separator: &str, methods: bool) -> fmt::Result {
    for (index, field) in fields.iter().enumerate() {
        let next = fields.get(index + 1);
        match (field.name, field.ty.kind) {
            (Some(name), _) if next.is_some_and(|next| std::ptr::eq(next.ty, field.ty)) => {
                write!(f, "{}, ", name.name)?;
                continue;
            }
            (Some(name), FuncType(signature)) if methods => write!(f, "{}{signature}", name.name)?,
            (Some(name), _) => write!(f, "{} {}", name.name, field.ty)?,
            (None, _) => field.ty.fmt(f)?,
        }
        if !field.tag.as_bytes().is_empty() {
            write!(f, " {:?}", field.tag)?;
        }
        if next.is_some() {
            f.write_str(separator)?;
        }
    }
    Ok(())
}

/// The signature, without `func`.
impl Display for FuncType<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str("(")?;
        write_fields(f, self.params, ", ", false)?;
        match self.results {
            [] => {}
            [Field { name: None, ty, .. }] => return write!(f, ") {ty}"),
            results => {
                f.write_str(") (")?;
                write_fields(f, results, ", ", false)?;
            }
        }
        f.write_str(")")
    }
}

impl Display for Expr<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.kind {
            Bad => f.write_str("<bad expr>"),
            Name(name) => write!(f, "{name}"),
            Lit(_, text) => f.write_str(&String::from_utf8_lossy(text)),
            Composite(literal) => write!(f, "{}{}", Optional(literal.ty), braces(literal.elements.is_empty())),
            KeyValue(key, value) => write!(f, "{key}: {value}"),
            FuncLit(signature, body) => write!(f, "func{signature} {}", braces(body.stmts.is_empty())),
            Paren(x) => write!(f, "({x})"),
            Selector(x, selected) => write!(f, "{x}.{}", selected.name),
            Index(x, indices) => write!(f, "{x}[{}]", List(indices)),
            Slice(slice) => {
                let colon = if slice.max.is_some() { ":" } else { "" };
                write!(f, "{}[{}:{}{colon}{}]", slice.x, Optional(slice.low), Optional(slice.high), Optional(slice.max))
            }
            Assert(x, ty) => write!(f, "{x}.({ty})"),
            Call(call) => write!(f, "{}({}{})", call.callee, List(call.args), call.dots.map_or("", |_| "...")),
            Unary(op, x) => write!(f, "{}{x}", op.text()),
            Binary(op, x, y) => write!(f, "{x} {} {y}", op.text()),
            ArrayType(Some(length), element) => write!(f, "[{length}]{element}"),
            ArrayType(None, element) => write!(f, "[...]{element}"),
            SliceType(element) => write!(f, "[]{element}"),
            DotsType(element) => write!(f, "...{element}"),
            MapType(key, value) => write!(f, "map[{key}]{value}"),
            ChanType(ChanDir::Both, element) => write!(f, "chan {element}"),
            ChanType(ChanDir::Send, element) => write!(f, "chan<- {element}"),
            ChanType(ChanDir::Recv, element) => write!(f, "<-chan {element}"),
            FuncType(signature) => write!(f, "func{signature}"),
            StructType(fields) | InterfaceType(fields) => {
                let methods = matches!(self.kind, InterfaceType(_));
                f.write_str(if methods { "interface{" } else { "struct{" })?;
                write_fields(f, fields, "; ", methods)?;
                f.write_str("}")
            }
        }
    }
}

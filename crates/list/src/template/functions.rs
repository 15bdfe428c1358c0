//! The functions of templates. `None` means arguments that gallop has no answer for.

use crate::value::Value;
use std::cmp::Ordering;
use std::fmt::Write;

pub const NAMES: &[&str] = &[
    "and", "or", "not", "len", "index", "slice", "eq", "ne", "lt", "le", "gt", "ge", "print", "println", "printf",
    "join", "context",
];

/// Go's `fmt` refuses a greater width or precision.
const MAX_WIDTH: usize = 1_000_000;

pub fn call<'a>(name: &str, arguments: &[Value<'a>], context: &Value<'a>) -> Option<Value<'a>> {
    let texts = |values: &[Value]| values.iter().map(Value::text).collect::<Option<Vec<_>>>();
    Some(match (name, arguments) {
        // An earlier argument that decides the result has ended the call already.
        ("and" | "or", [.., last]) => last.clone(),
        ("not", [value]) => (!value.is_true()).into(),
        ("len", [value]) => Value::Int(value.len()? as i64),
        ("index", [value, keys @ ..]) => keys.iter().try_fold(value.clone(), |value, key| index(&value, key))?,
        ("slice", [value, bounds @ ..]) if bounds.len() <= 2 => {
            let bound = |at: usize, default| bounds.get(at).map_or(Some(default), position);
            let range = bound(0, 0)?..bound(1, value.len()?)?;
            match value {
                Value::Str(text) => text.get(range)?.into(),
                Value::List(items) => Value::List(items.get(range)?.into()),
                _ => return None,
            }
        }
        ("eq", [left, rights @ ..]) if !rights.is_empty() => {
            rights.iter().try_fold(false, |found, right| Some(found || equal(left, right)?))?.into()
        }
        ("ne", [left, right]) => (!equal(left, right)?).into(),
        ("lt", [left, right]) => compare(left, right)?.is_lt().into(),
        ("le", [left, right]) => compare(left, right)?.is_le().into(),
        ("gt", [left, right]) => compare(left, right)?.is_gt().into(),
        ("ge", [left, right]) => compare(left, right)?.is_ge().into(),
        ("print", _) => {
            let mut parts = texts(arguments)?;
            for (part, pair) in parts.iter_mut().zip(arguments.windows(2)) {
                part.extend(pair.iter().all(|value| !matches!(value, Value::Str(_))).then_some(' '));
            }
            parts.concat().into()
        }
        ("println", _) => (texts(arguments)?.join(" ") + "\n").into(),
        ("printf", [Value::Str(format), values @ ..]) => printf(format, values)?.into(),
        ("join", [Value::List(items), Value::Str(separator)])
            if items.iter().all(|item| matches!(item, Value::Str(_))) =>
        {
            texts(items)?.join(separator).into()
        }
        ("context", []) => context.clone(),
        _ => return None,
    })
}

fn position(value: &Value) -> Option<usize> {
    if let Value::Int(number) = *value { number.try_into().ok() } else { None }
}

fn index<'a>(value: &Value<'a>, key: &Value) -> Option<Value<'a>> {
    match (value, key) {
        (Value::List(items), _) => items.get(position(key)?).cloned(),
        (Value::Str(text), _) => text.as_bytes().get(position(key)?).map(|&byte| Value::Int(byte.into())),
        // The only map that a template sees holds strings.
        (Value::Map(entries), Value::Str(key)) => {
            Some(entries.iter().find(|entry| entry.0 == **key).map_or("".into(), |entry| entry.1.clone()))
        }
        _ => None,
    }
}

fn compare(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Value::Int(left), Value::Int(right)) => Some(left.cmp(right)),
        (Value::Str(left), Value::Str(right)) => Some(left.cmp(right)),
        _ => None,
    }
}

fn equal(left: &Value, right: &Value) -> Option<bool> {
    match (left, right) {
        (Value::Bool(left), Value::Bool(right)) => Some(left == right),
        _ => compare(left, right).map(Ordering::is_eq),
    }
}

/// Knows `%v`, `%s`, `%q`, `%d` and `%t`, with `-`, a width, and a precision for strings.
fn printf(mut format: &str, values: &[Value]) -> Option<String> {
    let (mut out, mut values) = (String::new(), values.iter());
    while let Some((text, rest)) = format.split_once('%') {
        out.push_str(text);
        let (options, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && !"-.".contains(c))?);
        let verb;
        (verb, format) = rest.split_at_checked(1)?;
        if verb == "%" {
            out.push('%');
            continue;
        }
        let (left, options) = options.strip_prefix('-').map_or((false, options), |options| (true, options));
        let number = |digits: &str| format!("0{digits}").parse().ok().filter(|&number| number <= MAX_WIDTH);
        let (width, precision) = match options.split_once('.') {
            _ if options.starts_with('0') => return None,
            Some((width, precision)) => (number(width)?, Some(number(precision)?)),
            None => (number(options)?, None),
        };
        let leaf = |leaf: &Value| {
            let cut = |text: &str| String::from_iter(text.chars().take(precision.unwrap_or(usize::MAX)));
            let text = match (verb, leaf, precision) {
                ("v" | "s", Value::Str(text), _) => cut(text),
                ("q", Value::Str(text), _) => quote(&cut(text))?,
                ("v", _, None) | ("d", Value::Int(_), None) | ("t", Value::Bool(_), None) => leaf.text()?,
                _ => return None,
            };
            let padding = " ".repeat(width.saturating_sub(text.chars().count()));
            Some(if left { text + &padding } else { padding + &text })
        };
        out += &values.next()?.format(&leaf)?;
    }
    values.next().is_none().then(|| out + format)
}

fn quote(text: &str) -> Option<String> {
    let mut out = String::from('"');
    for c in text.chars() {
        match "\"\\\x07\x08\x0c\n\r\t\x0b".find(c) {
            Some(at) => out.extend(['\\', b"\"\\abfnrtv"[at].into()]),
            None if c.is_ascii_control() => _ = write!(out, "\\x{:02x}", u32::from(c)),
            None if c.is_ascii() || c.escape_debug().len() == 1 => out.push(c),
            None => return None,
        }
    }
    Some(out + "\"")
}

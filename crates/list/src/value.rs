//! The values that templates work on, and their forms as text and as JSON, which are Go's.

use std::rc::Rc;

#[derive(Clone)]
pub enum Value<'a> {
    /// A nil pointer.
    Nil,
    Bool(bool),
    Int(i64),
    Str(Rc<str>),
    /// A string in JSON, and in a template something of a type that gallop does not model.
    Opaque(Rc<str>),
    List(Rc<[Value<'a>]>),
    /// Sorted by key.
    Map(Rc<[(String, Value<'a>)]>),
    Record(Record<'a>),
}

/// A pointer to a struct, whose fields are computed on demand.
#[derive(Clone)]
pub struct Record<'a> {
    /// The names of the fields that JSON shows, with spaces between them.
    pub names: &'static str,
    /// JSON shows empty fields too.
    pub complete: bool,
    /// Gives a field or the result of a method. `String` is how the record prints.
    pub get: Rc<Getter<'a>>,
}

type Getter<'a> = dyn Fn(&str) -> Option<Value<'a>> + 'a;

impl From<&str> for Value<'_> {
    fn from(text: &str) -> Self {
        Value::Str(text.into())
    }
}

impl From<String> for Value<'_> {
    fn from(text: String) -> Self {
        Value::Str(text.into())
    }
}

impl From<bool> for Value<'_> {
    fn from(value: bool) -> Self {
        Value::Bool(value)
    }
}

impl<'a, T: Into<Value<'a>>> FromIterator<T> for Value<'a> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Value::List(items.into_iter().map(Into::into).collect())
    }
}

impl<'a> Value<'a> {
    pub fn record(names: &'static str, complete: bool, get: impl Fn(&str) -> Option<Value<'a>> + 'a) -> Value<'a> {
        Value::Record(Record { names, complete, get: Rc::new(get) })
    }

    pub fn map(entries: impl IntoIterator<Item = (String, Value<'a>)>) -> Value<'a> {
        Value::Map(std::collections::BTreeMap::from_iter(entries).into_iter().collect())
    }

    pub fn len(&self) -> Option<usize> {
        match self {
            Value::Str(text) => Some(text.len()),
            Value::List(items) => Some(items.len()),
            Value::Map(entries) => Some(entries.len()),
            _ => None,
        }
    }

    /// Whether it is other than the zero value, or an empty one.
    pub fn is_true(&self) -> bool {
        !matches!(self, Value::Nil | Value::Bool(false) | Value::Int(0)) && self.len() != Some(0)
    }

    /// What `fmt` prints, given how it prints the values that hold no others.
    pub fn format(&self, leaf: &dyn Fn(&Value) -> Option<String>) -> Option<String> {
        let all = |parts: &mut dyn Iterator<Item = Option<String>>| Some(parts.collect::<Option<Vec<_>>>()?.join(" "));
        match self {
            Value::List(items) => Some(format!("[{}]", all(&mut items.iter().map(|item| item.format(leaf)))?)),
            Value::Map(entries) => {
                let entry =
                    |(key, value): &(String, Value)| Some(leaf(&key.as_str().into())? + ":" + &value.format(leaf)?);
                Some(format!("map[{}]", all(&mut entries.iter().map(entry))?))
            }
            Value::Record(record) => leaf(&(record.get)("String")?),
            _ => leaf(self),
        }
    }

    /// What `%v` prints.
    pub fn text(&self) -> Option<String> {
        self.format(&|leaf| match leaf {
            Value::Nil => Some("<nil>".into()),
            Value::Bool(value) => Some(value.to_string()),
            Value::Int(value) => Some(value.to_string()),
            Value::Str(text) => Some(text.to_string()),
            _ => None,
        })
    }

    /// Indented with tabs. If `only` is not empty, it names the fields to show of the outermost record.
    pub fn json(&self, only: &[String]) -> String {
        let mut out = String::new();
        self.write_json(&mut out, only, "\n");
        out
    }

    fn write_json(&self, out: &mut String, only: &[String], line_start: &str) {
        let mut members = |[open, close]: [char; 2], members: &mut dyn Iterator<Item = (Option<&str>, Value)>| {
            let inner = format!("{line_start}\t");
            out.push(open);
            let start = out.len();
            for (key, value) in members {
                out.extend([if out.len() > start { "," } else { "" }, &inner]);
                if let Some(key) = key {
                    write_string(out, key);
                    out.push_str(": ");
                }
                value.write_json(out, &[], &inner);
            }
            if out.len() > start {
                out.push_str(line_start);
            }
            out.push(close);
        };
        match self {
            Value::List(items) => members(['[', ']'], &mut items.iter().map(|item| (None, item.clone()))),
            Value::Map(entries) => {
                members(['{', '}'], &mut entries.iter().map(|(key, value)| (Some(key.as_str()), value.clone())));
            }
            Value::Record(Record { names, complete, get }) => {
                let names = names.split(' ').filter(|name| only.is_empty() || only.iter().any(|wanted| wanted == name));
                let fields = names.filter_map(|name| Some((Some(name), get(name)?)));
                members(['{', '}'], &mut fields.filter(|field| *complete || field.1.is_true()));
            }
            Value::Str(text) | Value::Opaque(text) => write_string(out, text),
            Value::Nil => out.push_str("null"),
            Value::Bool(_) | Value::Int(_) => out.extend(self.text()),
        }
    }
}

fn write_string(out: &mut String, text: &str) {
    out.push_str(&gallop_base::json_string(text.as_bytes()));
}

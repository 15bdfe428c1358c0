//! The language of Go's `text/template`, as far as `list -f` has use for it.
//!
//! Named templates, floating-point numbers and the functions `call`, `html`, `js`, `urlquery` and `module` are left out.
//! An error only says that gallop cannot go on: whether the template is wrong is for `go` to say.

mod functions;
mod parse;

use crate::value::Value;

pub struct Template(Vec<Node>);

enum Node {
    Text(String),
    Action(Pipeline),
    Control { kind: Control, pipeline: Pipeline, body: Vec<Node>, otherwise: Vec<Node> },
    Jump(Flow),
}

#[derive(Clone, Copy, PartialEq)]
enum Control {
    If,
    With,
    Range,
}

#[derive(Clone, Copy, PartialEq)]
enum Flow {
    Next,
    Break,
    Continue,
}

struct Pipeline {
    /// The slots of the variables that it declares or assigns.
    targets: Vec<usize>,
    /// Each command's value is the last argument of the next.
    commands: Vec<Vec<Operand>>,
}

struct Operand {
    base: Base,
    fields: Vec<String>,
}

enum Base {
    Dot,
    /// Each declaration has its own slot; `$` has the first.
    Variable(usize),
    Function(&'static str),
    Bool(bool),
    Int(i64),
    Str(String),
    Nested(Pipeline),
}

struct Run<'a, 'c> {
    out: String,
    variables: Vec<Value<'a>>,
    context: &'c Value<'a>,
}

impl Template {
    pub fn parse(text: &str) -> Result<Template, String> {
        parse::template(text).map(Template).map_err(|why| format!("template: {why}"))
    }

    /// `context` is the value of the function of that name.
    pub fn run<'a>(&self, data: Value<'a>, context: &Value<'a>) -> Result<String, String> {
        let mut run = Run { out: String::new(), variables: vec![data.clone()], context };
        run.nodes(&self.0, &data).map_err(|why| format!("template: {why}"))?;
        Ok(run.out)
    }
}

impl<'a> Run<'a, '_> {
    fn nodes(&mut self, nodes: &[Node], dot: &Value<'a>) -> Result<Flow, String> {
        for node in nodes {
            match node {
                Node::Text(text) => self.out.push_str(text),
                Node::Action(pipeline) => {
                    let value = self.pipeline(pipeline, dot)?;
                    if pipeline.targets.is_empty() {
                        self.out += &value.text().ok_or("cannot print a value of this type")?;
                    }
                }
                Node::Jump(flow) => return Ok(*flow),
                Node::Control { kind, pipeline, body, otherwise } => {
                    let value = self.pipeline(pipeline, dot)?;
                    let flow = match kind {
                        Control::Range if self.range(&value, &pipeline.targets, body)? => Flow::Next,
                        Control::If if value.is_true() => self.nodes(body, dot)?,
                        Control::With if value.is_true() => self.nodes(body, &value)?,
                        _ => self.nodes(otherwise, dot)?,
                    };
                    if flow != Flow::Next {
                        return Ok(flow);
                    }
                }
            }
        }
        Ok(Flow::Next)
    }

    /// Tells whether there was anything to range over.
    fn range(&mut self, value: &Value<'a>, targets: &[usize], body: &[Node]) -> Result<bool, String> {
        let mut entries: Box<dyn Iterator<Item = (Value<'a>, Value<'a>)>> = match value {
            Value::List(items) => Box::new((0..).map(Value::Int).zip(items.iter().cloned())),
            Value::Map(entries) => Box::new(entries.iter().map(|(key, value)| (key.as_str().into(), value.clone()))),
            Value::Int(count) if targets.len() < 2 => {
                Box::new((0..*count).map(|number| (Value::Nil, Value::Int(number))))
            }
            _ => return Err("cannot range over a value of this type".into()),
        };
        let mut any = false;
        for (key, item) in &mut entries {
            any = true;
            targets.iter().rev().zip([&item, &key]).for_each(|(&slot, value)| self.set(slot, value));
            if self.nodes(body, &item)? == Flow::Break {
                break;
            }
        }
        Ok(any)
    }

    fn set(&mut self, slot: usize, value: &Value<'a>) {
        self.variables.resize(self.variables.len().max(slot + 1), Value::Nil);
        self.variables[slot] = value.clone();
    }

    fn pipeline(&mut self, pipeline: &Pipeline, dot: &Value<'a>) -> Result<Value<'a>, String> {
        let mut piped = None;
        for command in &pipeline.commands {
            piped = Some(self.command(&command[0], &command[1..], piped, dot)?);
        }
        let value = piped.expect("a pipeline has a command");
        pipeline.targets.iter().for_each(|&slot| self.set(slot, &value));
        Ok(value)
    }

    fn command(
        &mut self,
        head: &Operand,
        operands: &[Operand],
        piped: Option<Value<'a>>,
        dot: &Value<'a>,
    ) -> Result<Value<'a>, String> {
        let takes_arguments = matches!(head.base, Base::Function(_)) && head.fields.is_empty();
        if !takes_arguments && (!operands.is_empty() || piped.is_some()) {
            return Err("only a function takes arguments".into());
        }
        let base = match &head.base {
            Base::Dot => dot.clone(),
            Base::Variable(slot) => self.variables.get(*slot).ok_or("a variable has no value")?.clone(),
            Base::Bool(value) => Value::Bool(*value),
            Base::Int(value) => Value::Int(*value),
            Base::Str(text) => text.as_str().into(),
            Base::Nested(pipeline) => self.pipeline(pipeline, dot)?,
            Base::Function(name) => {
                let mut arguments = Vec::new();
                for operand in operands {
                    let value = self.command(operand, &[], None, dot)?;
                    if *name == if value.is_true() { "or" } else { "and" } {
                        return Ok(value);
                    }
                    arguments.push(value);
                }
                arguments.extend(piped);
                functions::call(name, &arguments, self.context)
                    .ok_or_else(|| format!("cannot call {name} with these arguments"))?
            }
        };
        head.fields.iter().try_fold(base, |value, name| {
            let field = match &value {
                Value::Record(record) => (record.get)(name),
                Value::Map(entries) => entries.iter().find(|entry| entry.0 == *name).map(|entry| entry.1.clone()),
                _ => None,
            };
            field.ok_or_else(|| format!("the field {name} is not available"))
        })
    }
}

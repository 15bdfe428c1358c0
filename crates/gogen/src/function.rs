//! Functions, methods and closures, and the statements that call them.

use crate::Generator;
use crate::types::{Kind, Signature, Ty};
use std::mem;

/// What statements need to know of the function that they are in.
#[derive(Default)]
pub struct Frame {
    pub results: Vec<Ty>,
    pub named_results: bool,
    /// False in a program's own body, which goes on to the end.
    pub may_leave: bool,
    /// Whether a deferred call stops panics.
    pub recovers: bool,
    /// The jumps that are allowed here, such as `continue L`.
    pub jumps: Vec<String>,
}

#[derive(Clone)]
pub struct Helper {
    name: String,
    /// The struct that it is a method of.
    receiver: Option<Ty>,
    signature: Signature,
}

impl Generator {
    /// Declares a function or a method.
    pub fn helper(&mut self) {
        let (name, signature) = (self.name("f"), self.signature(self.pick(&[2, 3, 12])));
        let receiver = self.pick_where(&self.types, |ty| matches!(ty.kind, Kind::Struct(_)) && self.one_in(2));
        let outer = self.scope.len();
        let clause = receiver.as_ref().map_or(String::new(), |ty| {
            let variable = self.declare(ty, true);
            let pointer = self.one_in(2);
            if pointer {
                self.scope[outer].name = format!("(*{variable})");
            }
            format!("({variable} {}{ty}) ", if pointer { "*" } else { "" })
        });
        self.budget = 2;
        let function = self.function(&signature, self.below(4));
        self.scope.truncate(outer);
        let directive = if self.one_in(3) { "//go:noinline\n" } else { "" };
        self.declarations += &format!("{directive}func {clause}{name}{function}\n");
        self.helpers.push(Helper { name, receiver, signature });
    }

    /// A block that makes closures over shared variables and calls them in a loop. They are never assigned, so a
    /// compiler can follow them from the function that makes them to their calls.
    pub fn local_closures(&mut self) -> String {
        let (start, outer) = (self.scope.len(), mem::take(&mut self.helpers));
        let shared = self.repeat(1 + self.below(2), "", Self::definition);
        let uses: String = self.scope[start..].iter().map(|variable| format!("_ = {}\n", variable.name)).collect();
        let (mut made, mut types, mut literals) = (Vec::new(), Vec::new(), Vec::new());
        for _ in 0..1 + self.below(2) {
            let signature = self.signature(2);
            types.push(format!("func{signature}"));
            literals.push(format!("func{}", self.function(&signature, 1 + self.below(2))));
            made.push(Helper { name: self.name("f"), receiver: None, signature });
        }
        self.scope.truncate(start);
        let names = made.iter().map(|helper| &*helper.name).collect::<Vec<_>>().join(", ");
        let unused = vec!["_"; made.len()].join(", ");
        let (around, types, literals) = (self.pick(&["", "for"]), types.join(", "), literals.join(", "));
        let maker = format!("func() ({types}) {{\n{around} {{\n{shared}{uses}return {literals}\n}}\n}}");

        self.helpers = made;
        let calls = self.repeat(2, "", |g| g.definition() + &g.call_statement()) + &self.checksums(start);
        self.helpers = outer;
        format!("{{\n{names} := {maker}()\n{unused} = {names}\nfor range 3 {{\n{calls}}}\n}}\n")
    }

    /// A signature and a body of about `length` statements.
    pub fn function(&mut self, signature: &Signature, length: usize) -> String {
        let recovers = length > 0 && self.one_in(4);
        let named_results = recovers || self.one_in(2);
        let results = signature.results.clone();
        let frame = Frame { results, named_results, may_leave: true, recovers, jumps: Vec::new() };
        let outer = (mem::replace(&mut self.frame, frame), mem::take(&mut self.risky), self.scope.len());

        let params: String = signature.params.iter().map(|ty| format!("{} {ty}, ", self.declare(ty, true))).collect();
        let (mut results, mut body) = (String::new(), String::new());
        for ty in &signature.results {
            if named_results {
                let value = self.operand(ty, 0);
                let name = self.declare(ty, true);
                if !ty.zero_is_usable() || self.one_in(2) {
                    body += &format!("{name} = {value}\n");
                }
                results += &name;
            }
            results += &format!(" {ty}, ");
        }
        if recovers {
            body += &format!("defer func() {{\ncaught(recover())\n{}}}()\n", self.assignment());
        }
        let length = if self.budget > 0 { length } else { length.min(1) };
        self.budget = self.budget.saturating_sub(1);
        body += &self.repeat(length, "", Self::statement);
        let exit = self.exit();
        let locals = outer.2 + signature.params.len();
        body += &self.checksums(if length > 1 { outer.2 } else { locals });

        (self.frame, self.risky) = (outer.0, outer.1);
        self.scope.truncate(outer.2);
        format!("({params}) ({results}) {{\n{body}{exit}}}")
    }

    pub fn exit(&mut self) -> String {
        if self.frame.named_results && self.one_in(3) {
            return "return\n".into();
        }
        format!("return {}\n", self.operands(&self.frame.results.clone(), self.below(2)))
    }

    /// A call that may have effects, and the types of its results.
    pub fn call(&mut self) -> (String, Vec<Ty>) {
        let (callee, signature) = self.callee();
        (format!("{callee}({})", self.operands(&signature.params, 1)), signature.results)
    }

    fn callee(&mut self) -> (String, Signature) {
        if let Some(ty) = self.pick_where(&self.types, |ty| matches!(ty.kind, Kind::Func(_)) && self.one_in(2))
            && let Kind::Func(signature) = &ty.kind
        {
            return (self.expr(&ty, 1), signature.clone());
        }
        let Some(Helper { name, receiver, signature }) = self.pick_where(&self.helpers, |_| !self.one_in(3)) else {
            let signature = self.signature(2);
            return (format!("func{}", self.function(&signature, self.below(4))), signature);
        };
        let callee = match receiver {
            None => name,
            Some(ty) => {
                let place = self.place(&ty, 1, true).unwrap_or_else(|| format!("(*new({}))", self.literal(&ty, 0)));
                match self.below(4) {
                    0 => format!("interface{{ {name}{signature} }}(&{place}).{name}"),
                    1 => format!("(struct{{ int; *{ty} }}{{1, &{place}}}).{name}"),
                    _ => format!("{place}.{name}"),
                }
            }
        };
        (
            if self.one_in(3) { format!("{}({callee})", self.pick(&["same", "shaken", "reflected"])) } else { callee },
            signature,
        )
    }

    pub fn call_statement(&mut self) -> String {
        let (call, results) = self.call();
        let start = self.scope.len();
        let text = if results.is_empty() || self.one_in(8) {
            format!("{call}\n")
        } else if results == self.frame.results && self.frame.may_leave {
            format!("return {call}\n")
        } else {
            // Only whole variables are assigned: the call might change what any other operand refers to.
            let target =
                |ty: &Ty| self.pick_where(&self.scope, |v| v.ty == *ty && v.writable && v.name.starts_with('v'));
            match results.iter().map(|ty| Some(target(ty)?.name)).collect::<Option<Vec<_>>>() {
                Some(names) if self.one_in(2) => format!("{} = {call}\n", names.join(", ")),
                _ => {
                    let names: Vec<_> = results.iter().map(|ty| self.declare(ty, true)).collect();
                    format!("{} := {call}\n{}", names.join(", "), self.assignment())
                }
            }
        };
        format!("if spend() {{\n{text}{}}}\n", self.checksums(start))
    }
}

//! Statements. Each ends in a newline, and leaves the variables that it declares in scope.

use crate::Generator;
use crate::types::{Kind, Signature, Ty, basic};

impl Generator {
    /// Up to `most` statements, whose variables then go out of scope.
    pub fn block(&mut self, most: usize) -> String {
        let start = self.scope.len();
        self.repeat(most - self.below(most / 2 + 1), "", Self::statement) + &self.checksums(start)
    }

    pub fn statement(&mut self) -> String {
        if self.budget > 0 && self.one_in(2) {
            self.budget -= 1;
            return self.compound();
        }
        match self.below(16) {
            0..3 => self.definition(),
            3 | 4 => self.tuple(),
            5..8 => self.update(),
            8 | 9 if !self.frame.jumps.is_empty() => {
                format!("if {} {{ {} }}\n", self.condition(1), self.pick(&self.frame.jumps))
            }
            10 if self.frame.may_leave => format!("if {} {{\n{}}}\n", self.condition(1), self.exit()),
            11 if self.frame.recovers => format!("if {} {{ panic({}) }}\n", self.condition(1), self.below(99)),
            12 => "upset()\n".into(),
            _ => {
                self.risky = self.frame.recovers;
                let text = self.assignment();
                self.risky = false;
                text
            }
        }
    }

    pub fn definition(&mut self) -> String {
        let ty = self.any_type();
        if ty.zero_is_usable() && self.one_in(8) {
            return format!("var {} {ty}\n", self.declare(&ty, true));
        }
        let value = self.operand(&ty, 2);
        format!("{} := {value}\n", self.declare(&ty, true))
    }

    fn target(&mut self, ty: &Ty) -> String {
        self.place(ty, 2, true).unwrap_or("_".into())
    }

    pub fn assignment(&mut self) -> String {
        let ty = self.any_type();
        format!("{} = {}\n", self.target(&ty), self.operand(&ty, 1 + self.below(3)))
    }

    fn tuple(&mut self) -> String {
        let types: Vec<Ty> = (0..2 + self.below(3)).map(|_| self.any_type()).collect();
        let targets: Vec<String> = types.iter().map(|ty| self.target(ty)).collect();
        if types.len() == 2 && self.one_in(2) {
            return format!("{}, {} = swap({})\n", targets[1], targets[0], self.operands(&types, 1));
        }
        format!("{} = {}\n", targets.join(", "), self.operands(&types, self.below(2)))
    }

    /// Changes a value in a way that is particular to its type.
    fn update(&mut self) -> String {
        let ty = self.any_type();
        let Some(place) = self.place(&ty, 1, true) else { return self.definition() };
        match (&ty.kind, self.below(5)) {
            (Kind::Int { .. } | Kind::Float, 0) => format!("{place}{}\n", self.pick(&["++", "--"])),
            (Kind::Int { .. }, _) => {
                format!("{place} {}= {}\n", self.pick(&["+", "-", "*", "^", "|", "&", "&^"]), self.operand(&ty, 2))
            }
            (Kind::Float | Kind::Complex, _) => format!("{place} += {}\n", self.operand(&ty, 2)),
            (Kind::Slice(element), 0) if element.zero_is_usable() => format!("clear({place}[1:])\n"),
            (Kind::Slice(_), 0 | 1) => format!("mix(uint64(copy({place}, {})))\n", self.expr(&ty, 2)),
            (Kind::Slice(element), 2) => {
                format!("{place} = append({place}[:len({place})-1], {})\n", self.operand(element, 1))
            }
            (Kind::Slice(element), _) => {
                let start = self.pick(&["nil", "make(T, 0)", "make(T, 0, 2)", "make(T, 0, fuel&3)"]);
                let (start, value) = (start.replace('T', &ty.to_string()), self.operand(element, 1));
                let fill = format!("for range {} {{ s = append(s, {value}) }}", 1 + self.below(5));
                format!("{{\nvar s {ty} = {start}\n{fill}\n{place} = s\n}}\n")
            }
            (Kind::Map(key, _), 0) if !self.one_in(4) => format!("delete({place}, {})\n", self.operand(key, 0)),
            (Kind::Map(..), 0) => format!("clear({place})\n"),
            (Kind::Map(key, value), 1) => {
                format!("if e, ok := {place}[{}]; ok {{ {} = e }}\n", self.operand(key, 0), self.target(value))
            }
            (Kind::Map(key, value), form) => {
                let operator = if form == 2 && matches!(value.kind, Kind::Int { .. }) { "+=" } else { "=" };
                format!("{place}[{}] {operator} {}\n", self.operand(key, 1), self.operand(value, 1))
            }
            (Kind::Counter, 0) => format!("same({place}.Add)({})\n", self.operand(&basic("int"), 1)),
            (Kind::Counter, _) => format!("{place}.Add({})\n", self.operand(&basic("int"), 1)),
            (_, 0) => format!("sink = {}{place}\n", self.pick(&["", "&"])),
            (_, 1) => format!("{{\nvar h Holder[{ty}]\nh.Set({})\n{place} = h.Get()\n}}\n", self.operand(&ty, 1)),
            _ => format!("{place} = {}\n", self.literal(&ty, 1)),
        }
    }

    fn compound(&mut self) -> String {
        match self.below(22) {
            0 | 1 => format!("if {} {{\n{}}}\n", self.condition(2), self.block(2)),
            2 => format!("if {} {{\n{}}} else {{\n{}}}\n", self.condition(1), self.block(2), self.block(2)),
            3 => format!("if {} {{\n{}}}\n", self.condition(0), self.assignment()),
            4..9 => self.repetition(),
            9 => self.switch(),
            10 => self.type_switch(),
            11 => self.select(),
            12 => {
                let label = self.name("L");
                let skip = format!("if {} {{ goto {label} }}", self.condition(1));
                let body = self.block_with_jumps(&[format!("goto {label}")]);
                format!("{skip}\n{{\n{body}}}\n{label}:\nmix(4)\n")
            }
            16 => self.tangle(),
            18 | 19 => self.local_closures(),
            17 if self.one_in(2) => format!("apart(func{})\n", self.function(&Signature::default(), 2)),
            13 | 14 => format!("if spend() {{\ndefer {}\n}}\n", self.call().0),
            15 => format!("func{}()\n", self.function(&Signature::default(), 3)),
            _ => self.call_statement(),
        }
    }

    /// A loop with two entries.
    fn tangle(&mut self) -> String {
        let (top, middle, condition) = (self.name("L"), self.name("L"), self.condition(0));
        let (first, second) = (self.block_with_jumps(&[format!("goto {middle}")]), self.block(2));
        let body = format!("{top}:\n{{\n{first}}}\n{middle}:\n{{\n{second}}}\n");
        format!("{{\nn := 0\nif {condition} {{ goto {middle} }}\n{body}if n++; n < 3 {{ goto {top} }}\n}}\n")
    }

    fn block_with_jumps(&mut self, jumps: &[String]) -> String {
        let outer = self.frame.jumps.len();
        self.frame.jumps.extend_from_slice(jumps);
        let body = self.block(3);
        self.frame.jumps.truncate(outer);
        body
    }

    fn repetition(&mut self) -> String {
        let start = self.scope.len();
        let header = self.loop_header();
        let variables = self.scope[start..].iter().map(|variable| format!("_ = {}\n", variable.name));
        let uses: String = variables.collect();
        let label = self.name("L");
        let jumps = [format!("break {label}"), format!("continue {label}"), "break".into(), "continue".into()];
        let body = self.block_with_jumps(&jumps) + &self.checksums(start);
        let label = if body.contains(&label) { format!("{label}:\n") } else { String::new() };
        format!("{label}for {header} {{\n{uses}{body}}}\n")
    }

    fn loop_header(&mut self) -> String {
        let (ty, int) = (self.any_type(), basic("int"));
        let (sequence, element) = match (&ty.kind, self.below(4)) {
            (Kind::String, _) => (format!("cut({})", self.expr(&ty, 1)), basic("int32")),
            (Kind::Slice(element), 0) => (format!("each({})", self.expr(&ty, 1)), element.clone()),
            (Kind::Slice(element) | Kind::Array(_, element), _) => (self.expr(&ty, 1), element.clone()),
            (Kind::Int { .. }, 0) => {
                let count = self.expr(&ty, 1);
                return format!("{} := range {count} % 5", self.declare(&ty, true));
            }
            (&Kind::Int { bits, signed }, 1 | 2) => {
                // The counter stops short of wrapping around, often only just.
                let (step, top) = (1 + self.below(3) as i128, (1i128 << (bits - u32::from(signed))) - 1);
                let low = self.number(bits, signed).min(top - 8).max(if signed { 3 - top } else { 3 });
                let (high, i, equal) = (low + 5, self.declare(&ty, false), self.pick(&["", "="]));
                return match self.one_in(2) {
                    true => format!("{i} := {ty}({low}); {i} <{equal} {high}; {i} += {step}"),
                    false => format!("{i} := {ty}({high}); {i} >{equal} {low}; {i} -= {step}"),
                };
            }
            (_, 0) => (format!("twice({})", self.expr(&ty, 1)), ty.clone()),
            (_, 1) => (format!("each([]{ty}{{{}}})", self.repeat(2, ", ", |g| g.operand(&ty, 1))), ty.clone()),
            _ => {
                let first = self.operand(&ty, 1);
                let (i, carried) = (self.declare(&int, false), self.declare(&ty, true));
                return format!("{i}, {carried} := 0, {first}; {i} < 3; {i}++");
            }
        };
        format!("{}, {} := range {sequence}", self.declare(&int, true), self.declare(&element, true))
    }

    fn switch(&mut self) -> String {
        let ty = self.integer_type();
        let (tag, mut cases): (String, Vec<String>) = match self.below(4) {
            0 => (String::new(), (0..3).map(|_| self.condition(1)).collect()),
            1 => (
                self.expr(&basic("string"), 1),
                ["\"\", \"b\"", "\"ab\", \"zz\"", "\"a\"", "\"abc\""].map(From::from).into(),
            ),
            _ => {
                let mut values: Vec<usize> = (0..12).filter(|_| !self.one_in(4)).collect();
                self.random.borrow_mut().shuffle(&mut values);
                let list = |values: &[usize]| values.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
                (format!("{} % 13", self.expr(&ty, 1)), values.chunks(3).map(list).collect())
            }
        };
        cases.iter_mut().for_each(|case| case.insert_str(0, "case "));
        cases.insert(self.below(cases.len() + 1), "default".into());
        let mut text = format!("switch {tag} {{\n");
        for (i, case) in cases.iter().enumerate() {
            let falls = if i + 1 < cases.len() && self.one_in(3) { "fallthrough\n" } else { "" };
            text += &format!("{case}:\n{}{falls}", self.block(1));
        }
        text + "}\n"
    }

    fn type_switch(&mut self) -> String {
        let (first, second) = (self.any_type(), self.any_type());
        let (condition, left, right) = (self.condition(0), self.operand(&first, 1), self.operand(&second, 1));
        let mut text = format!("switch x := choose[any]({condition}, {left}, {right}).(type) {{\n");
        for ty in [&first, &second].into_iter().take(if first == second { 1 } else { 2 }) {
            text += &format!("case {ty}:\n{} = x\n{}", self.target(ty), self.block(1));
        }
        text + "case nil, *Cell:\nmix(5)\n}\n"
    }

    /// At most one case is ever ready.
    fn select(&mut self) -> String {
        let ty = self.any_type();
        let fill = format!("if {} {{ c <- {} }}", self.condition(0), self.operand(&ty, 1));
        let other = match self.one_in(2) {
            true => format!("case c <- {}:\n{} = <-c\n", self.operand(&ty, 1), self.target(&ty)),
            false => "default:\n".into(),
        };
        let receive = format!("case {} = <-c:\n{}", self.target(&ty), self.block(1));
        format!("{{\nc := make(chan {ty}, 1)\n{fill}\nselect {{\n{receive}{other}{}}}\n}}\n", self.block(1))
    }
}

//! Functions that test what an optimiser deduces about integers and memory: a few numbers are compared, stepped and
//! used as indices into overlapping bytes, with no guard but the function's own tests. Each is called with many
//! arguments, and most calls end in a fault, which must come after exactly the right effects.

use crate::Generator;
use crate::expr::COMPARISONS;
use crate::types::{Kind, basic};

const NUMBERS: [&str; 4] = ["a", "b", "c", "d"];

/// The type of the numbers.
#[derive(Clone, Copy)]
struct Number<'a> {
    name: &'a str,
    bits: u32,
    signed: bool,
}

impl Generator {
    /// Declares such a function, and gives the statements that call it.
    pub fn range_puzzle(&mut self) -> String {
        let ty = if self.one_in(3) { basic("int") } else { self.integer_type() };
        let Kind::Int { bits, signed } = ty.kind else { unreachable!("{ty} is an integer") };
        let (name, spelling) = (self.name("puzzle"), ty.to_string());
        let number = Number { name: &spelling, bits, signed };
        let body = self.steps(number, 6, 3);
        self.declarations += &format!(
            "func {name}(a, b, c {ty}, s, t []byte, p *[12]byte) {{\nd, steps := {}, 0\nvar own [12]byte\n{body}\
             mix(uint64(a^b^c^d) + uint64(steps) + hashString(string(own[:])))\n}}\n",
            self.term(number, &NUMBERS[..3]),
        );
        let values: String = (0..3).map(|_| format!("{}, ", self.number(bits, signed))).collect();
        format!("solve({name}, {values})\n")
    }

    fn steps(&self, number: Number, most: usize, depth: usize) -> String {
        (0..=self.below(most)).map(|_| self.step(number, depth)).collect()
    }

    fn step(&self, number: Number, depth: usize) -> String {
        let (variable, bytes) = (self.pick(&NUMBERS), self.pick(&["s", "s", "t", "p", "own"]));
        let (term, test) = (|| self.term(number, &NUMBERS), || self.test(number));
        let inner = || self.steps(number, 3, depth - 1);
        match self.below(if depth == 0 { 11 } else { 18 }) {
            0 | 1 => format!("{variable} = {}\n", term()),
            2 => format!("mix(hashBool({}))\n", test()),
            3 => format!("mix(uint64({bytes}[{}]))\n", term()),
            4 => format!("{bytes}[{}] = byte({})\n", term(), term()),
            5 => {
                let (target, low, high) = (self.pick(&["s", "t"]), term(), term());
                let bounds = [format!("{low}:"), format!(":{high}"), format!("{low}:{high}"), format!(":{low}:{high}")];
                format!("{target} = {bytes}[{}]\nmix(uint64(len({target})<<8 + cap({target})))\n", self.pick(&bounds))
            }
            6 => format!("if {} {{ {variable} = {} }}\n", test(), term()),
            7 => format!("mix(uint64({}))\n", term()),
            8 | 9 => self.byte_run(number, bytes),
            10 => self.pick(&["own = *p\n", "*p = own\n", "own = [12]byte{}\n", "copy(s, t)\n", "p[3]++\n"]).into(),
            11 | 12 => format!("if {} {{\n{}}}\n", test(), inner()),
            13 => format!("if {} {{\n{}}} else {{\n{}}}\n", test(), inner(), inner()),
            14 => format!("if {} {{ return }}\n", test()),
            15 => {
                format!("for i := range {bytes} {{\n{variable} := {}(i)\n_ = {variable}\n{}}}\n", number.name, inner())
            }
            _ => {
                let (order, step) =
                    self.pick(&[("<", "+"), ("<=", "+"), (">", "-"), (">=", "-"), ("<", "-"), ("!=", "+")]);
                let limit = if self.one_in(3) { self.constant(number) } else { term() };
                let post = format!("{variable} {step}= {}", self.pick(&[1, 1, 2, 3, 100]));
                let header = format!("{variable} := {}; {variable} {order} {limit}; {post}", term());
                format!("for {header} {{\nif steps++; steps > 20 {{ break }}\n{}}}\n", inner())
            }
        }
    }

    /// Reads or writes a number byte by byte, sometimes with one byte out of line.
    fn byte_run(&self, number: Number, bytes: &str) -> String {
        let (count, reversed, variable) = (self.pick(&[2, 2, 3, 4, 8]), self.one_in(2), self.pick(&NUMBERS));
        let base = self.pick(&["0", "1", &format!("{variable}&3"), variable]).to_string();
        let (odd, low) = (self.below(4 * count), self.pick(&[0, 0, 0, 4, 8]));
        let parts = (0..count).map(|i| {
            let shift = low + 8 * if reversed { count - 1 - i } else { i };
            (format!("{bytes}[{base}+{}]", i + usize::from(i == odd)), shift)
        });
        let proof = if self.one_in(4) { String::new() } else { format!("_ = {bytes}[{base}+{}]\n", count - 1) };
        if self.one_in(2) {
            let source = self.pick(&NUMBERS);
            return proof
                + &parts.map(|(byte, shift)| format!("{byte} = byte({source} >> {shift})\n")).collect::<String>();
        }
        let terms: Vec<_> = parts.map(|(byte, shift)| format!("{}({byte})<<{shift}", number.name)).collect();
        format!("{proof}mix(uint64({}))\n", terms.join(" | "))
    }

    fn constant(&self, number: Number) -> String {
        self.number(number.bits, number.signed).to_string()
    }

    fn term(&self, number: Number, variables: &[&str]) -> String {
        let (x, y, ty) = (self.pick(variables), self.pick(variables), number.name);
        match self.below(14) {
            0..4 => x.into(),
            4 => format!("{ty}(len({})){}", self.pick(&["s", "t"]), self.pick(&["", "-1", "/2"])),
            5 | 6 => format!("({x} {} {})", self.pick(&["+", "-"]), 1 + self.below(2)),
            7 => format!("({x} {} {y})", self.pick(&["+", "-", "-", "&", "|", "^", "*", "%", "/", ">>", "<<"])),
            8 => format!("({x} {} {})", self.pick(&["+", "-", "&", "|", "*", "^"]), self.constant(number)),
            9 => format!("({x} {} {})", self.pick(&["%", "/", "&", ">>", "<<"]), 1 + self.below(15)),
            10 => format!("({x} >> {})", number.bits - 1 - self.below(4) as u32),
            11 => format!("{ty}({}({x}))", self.integer_type()),
            12 => format!("{}({x}, {})", self.pick(&["min", "max"]), self.term(number, variables)),
            _ => format!("({}{})", self.pick(&["- ", "^"]), self.term(number, variables)),
        }
    }

    fn test(&self, number: Number) -> String {
        let (left, order) = (self.term(number, &NUMBERS), self.pick(&COMPARISONS));
        match self.below(7) {
            0 | 1 => format!("{left} {order} {}", self.constant(number)),
            2 => {
                let (other, wide) = (self.term(number, &NUMBERS), self.integer_type());
                format!("{wide}({left}) {order} {wide}({other})")
            }
            3 => {
                let (low, high, x) = (self.constant(number), self.constant(number), self.pick(&NUMBERS));
                format!("({x} {order} {low} {} {x} {} {high})", self.pick(&["&&", "||"]), self.pick(&COMPARISONS))
            }
            4 => format!("({} {} {})", self.test(number), self.pick(&["&&", "||"]), self.test(number)),
            _ => format!("{left} {order} {}", self.term(number, &NUMBERS)),
        }
    }
}

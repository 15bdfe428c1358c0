//! Expressions, which have no effects. `depth` bounds their nesting.
//!
//! Go refuses constant expressions that overflow, so `expr` never gives a constant, and each operator has one.

use crate::Generator;
use crate::types::{Kind, LONG, Ty, basic};

pub const COMPARISONS: [&str; 6] = ["==", "!=", "<", "<=", ">", ">="];

impl Generator {
    pub fn expr(&mut self, ty: &Ty, depth: usize) -> String {
        if depth == 0 || self.one_in(5) {
            return self.place(ty, depth, false).unwrap_or_else(|| format!("same[{ty}]({})", self.literal(ty, 0)));
        }
        let depth = depth - 1;
        if self.one_in(6) {
            return self.passed_through(ty, depth);
        }
        match &ty.kind {
            Kind::Bool => self.condition(depth),
            &Kind::Int { bits, signed } => self.integer(ty, bits, signed, depth),
            Kind::Float | Kind::Complex => self.inexact(ty, depth),
            Kind::String => self.string(ty, depth),
            Kind::Slice(element) => self.slice(ty, element, depth),
            _ if self.one_in(3) => self.expr(ty, 0),
            _ => self.literal(ty, depth),
        }
    }

    /// An expression, or a constant.
    pub fn operand(&mut self, ty: &Ty, depth: usize) -> String {
        if self.one_in(3) { self.literal(ty, depth.saturating_sub(1)) } else { self.expr(ty, depth) }
    }

    pub fn operands(&mut self, types: &[Ty], depth: usize) -> String {
        types.iter().map(|ty| self.operand(ty, depth)).collect::<Vec<_>>().join(", ")
    }

    /// An addressable expression of this type, if a variable leads to one.
    pub fn place(&mut self, ty: &Ty, depth: usize, write: bool) -> Option<String> {
        let root = self.pick_where(&self.scope, |variable| variable.ty.reaches(ty) && (variable.writable || !write))?;
        let (mut text, mut at) = (root.name, root.ty);
        while at != *ty {
            let parts: Vec<usize> = (0..at.parts().len()).collect();
            let part = self.pick_where(&parts, |&part| at.parts()[part].reaches(ty))?;
            text = match at.kind {
                Kind::Pointer(_) if self.risky && self.one_in(3) => {
                    format!("(*choose({}, {text}, nil))", self.condition(0))
                }
                Kind::Pointer(_) => format!("(*{text})"),
                Kind::Struct(_) => format!("{text}.f{part}"),
                Kind::Array(len, _) if depth == 0 || self.one_in(2) => format!("{text}[{}]", self.below(len)),
                _ if depth == 0 => format!("{text}[0]"),
                _ => format!("{text}[{}]", self.index(&text, depth - 1)),
            };
            at = at.parts()[part].clone();
        }
        Some(text)
    }

    /// An index into `sequence`, which is not empty.
    pub fn index(&mut self, sequence: &str, depth: usize) -> String {
        let number = self.expr(&self.integer_type(), depth);
        match self.below(3) {
            0 if self.risky => number,
            1 if self.risky => format!("{number}%4"),
            _ => format!("uint({number})%uint(len({sequence}))"),
        }
    }

    /// A value that takes a detour, for the inliner, escape analysis and stack maps to follow.
    fn passed_through(&mut self, ty: &Ty, depth: usize) -> String {
        let value = self.operand(ty, depth);
        match self.below(13) {
            0 => format!("opaque[{ty}]({value})"),
            1 | 2 => format!("shaken[{ty}]({value})"),
            3 => format!("choose[{ty}]({}, {value}, {})", self.condition(depth), self.operand(ty, depth)),
            4 => format!("second(swap(({ty})({value}), {}))", self.expr(&self.any_type(), depth)),
            5 => format!("last[{ty}]({}, {value})", self.operand(ty, depth)),
            6 => format!("(*boxed[{ty}]({value}))"),
            7 => format!("any({value}).({ty})"),
            8 => format!("func() {ty} {{ return {value} }}()"),
            9 => format!("(Holder[{ty}]{{1, {value}}}).Get()"),
            10 => format!("([2]{ty}{{{value}, {}}})[{}]", self.operand(ty, depth), self.index("\"ab\"", depth)),
            11 => format!("interface{{ Get() {ty} }}(&Holder[{ty}]{{held: {value}}}).Get()"),
            _ => {
                let holds = |map: &Ty| matches!(&map.kind, Kind::Map(_, element) if element == ty);
                match self.pick_where(&self.types, holds).as_ref().map(|map| (map, &map.kind)) {
                    Some((map, Kind::Map(key, _))) if ty.zero_is_usable() => {
                        format!("{}[{}]", self.expr(map, depth), self.operand(key, 0))
                    }
                    _ => format!("(map[int]{ty}{{1: {value}}})[1]"),
                }
            }
        }
    }

    pub fn condition(&mut self, depth: usize) -> String {
        match self.below(6) {
            0 | 1 if depth > 0 => {
                format!("({} {} {})", self.condition(depth - 1), self.pick(&["&&", "||"]), self.condition(depth - 1))
            }
            2 if depth > 0 => format!("!{}", self.expr(&basic("bool"), depth - 1)),
            _ => {
                let ty = self.pick_where(&self.types, |ty| ty.comparable()).expect("int is comparable");
                let ordered = matches!(ty.kind, Kind::Int { .. } | Kind::Float | Kind::String);
                let operator = self.pick(&COMPARISONS[..if ordered { 6 } else { 2 }]);
                let (left, right) = self.pair(&ty, depth);
                if !ordered && self.one_in(4) {
                    return format!("(any({left}) {operator} any({right}))");
                }
                format!("({left} {operator} {right})")
            }
        }
    }

    /// Two operands, of which at most one is constant.
    fn pair(&mut self, ty: &Ty, depth: usize) -> (String, String) {
        let (variable, other) = (self.expr(ty, depth), self.operand(ty, depth));
        if self.one_in(4) { (other, variable) } else { (variable, other) }
    }

    fn integer(&mut self, ty: &Ty, bits: u32, signed: bool, depth: usize) -> String {
        match self.below(18) {
            0..6 => {
                let (left, right) = self.pair(ty, depth);
                format!("({left} {} {right})", self.pick(&["+", "+", "-", "-", "*", "&", "|", "^", "&^"]))
            }
            6 | 7 => {
                let divisor = match self.below(3) {
                    0 if self.risky => self.expr(ty, depth),
                    0 => format!("({} | 1)", self.expr(ty, depth)),
                    _ => self.number(bits, signed).to_string(),
                };
                let divisor = if divisor == "0" { "3" } else { &divisor };
                format!("({} {} {divisor})", self.expr(ty, depth), self.pick(&["/", "%"]))
            }
            8 | 9 => {
                let count = match self.below(5) {
                    0 if self.risky => self.expr(&self.integer_type(), depth),
                    0 => format!("uint{}({})", self.pick(&[8, 16, 32, 64]), self.expr(&self.integer_type(), depth)),
                    1 => format!("({} & {})", self.expr(&self.integer_type(), depth), self.pick(&[7, 15, 31, 63, 127])),
                    _ => self.below(bits as usize + 2).to_string(),
                };
                format!("({} {} {count})", self.expr(ty, depth), self.pick(&["<<", ">>"]))
            }
            10 => {
                let (value, count) = (self.expr(ty, 0), self.below(bits as usize));
                format!("({value}<<{count} {} {value}>>{})", self.pick(&["|", "^", "+"]), bits as usize - count)
            }
            11 => format!("({}{})", self.pick(&["-", "^"]), self.expr(ty, depth)),
            12 => self.extreme(ty, depth),
            13 => {
                let (value, high) = (self.expr(&basic(self.pick(&["float32", "float64"])), depth), 0.99);
                let high = high * 2f64.powi((bits - u32::from(signed)) as i32);
                format!("{ty}(within({value}, {:e}, {high:e}))", if signed { -high } else { 0.0 })
            }
            14 => {
                let other = self.any_type();
                let value = self.expr(&other, depth);
                match other.kind {
                    Kind::String | Kind::Slice(_) | Kind::Map(..) if self.one_in(2) => format!("{ty}(len({value}))"),
                    _ => format!("{ty}({})", other.hash(&value)),
                }
            }
            15 => {
                let (width, value) = (self.pick(&[8, 16, 32, 64]), self.expr(ty, depth));
                let name = self.pick(&["Len", "LeadingZeros", "TrailingZeros", "OnesCount", "Reverse", "RotateLeft"]);
                let count = if name == "RotateLeft" { self.operand(&basic("int"), depth) } else { String::new() };
                format!("{ty}(bits.{name}{width}(uint{width}({value}), {count}))")
            }
            _ => format!("{ty}({})", self.expr(&self.integer_type(), depth)),
        }
    }

    fn extreme(&mut self, ty: &Ty, depth: usize) -> String {
        let (left, right) = self.pair(ty, depth);
        format!("{}({left}, {right})", self.pick(&["min", "max"]))
    }

    /// Conversions around each operation forbid fusing it with the next.
    fn inexact(&mut self, ty: &Ty, depth: usize) -> String {
        let (float, complex) = match ty.is("float32") || ty.is("complex64") {
            true => (basic("float32"), basic("complex64")),
            false => (basic("float64"), basic("complex128")),
        };
        match (self.below(10), *ty == float) {
            (0, _) => format!("(-{})", self.expr(ty, depth)),
            (1, true) => format!("{ty}({})", self.expr(&self.integer_type(), depth)),
            (2, true) => format!("{ty}({})", self.expr(&basic(self.pick(&["float32", "float64"])), depth)),
            (3, true) => format!("{}({})", self.pick(&["real", "imag"]), self.expr(&complex, depth)),
            (6, true) => {
                let name = self.pick(&["Abs", "Sqrt", "Floor", "Ceil", "Trunc", "RoundToEven"]);
                format!("{ty}(math.{name}(float64({})))", self.expr(ty, depth))
            }
            (4, true) => self.extreme(ty, depth),
            (1 | 2, false) => format!("complex({}, {})", self.expr(&float, depth), self.operand(&float, depth)),
            (3, false) => format!("{ty}({})", self.expr(&basic(self.pick(&["complex64", "complex128"])), depth)),
            (5, _) => format!("{ty}({} / {})", self.operand(ty, depth), self.expr(ty, depth)),
            _ => {
                let (left, right) = self.pair(ty, depth);
                format!("{ty}({left} {} {right})", self.pick(&["+", "-", "*"]))
            }
        }
    }

    fn string(&mut self, ty: &Ty, depth: usize) -> String {
        let text = self.expr(ty, depth);
        match self.below(8) {
            0 => format!("string([]byte({text}))"),
            1 => format!("string([]rune({text}))"),
            2 => format!("string(rune({}))", self.expr(&self.integer_type(), depth)),
            3 => format!("{text}[min(len({text}), {}):]", self.below(4)),
            4 => self.extreme(ty, depth),
            5 => format!("string(append([]byte({text}), {}...))[:len({text})]", self.operand(ty, 0)),
            _ => format!("cut({text} + {})", self.repeat(1 + self.below(5), " + ", |g| g.operand(ty, depth / 2))),
        }
    }

    fn slice(&mut self, ty: &Ty, element: &Ty, depth: usize) -> String {
        let slice = self.expr(ty, depth);
        match self.below(7) {
            0 => format!("{slice}[{}:]", self.index(&slice, 0)),
            1 => format!("clip({slice})[:1+{}]", self.index(&format!("clip({slice})"), 0)),
            2 => format!("append(clip({slice}), {})", self.operand(element, depth)),
            3 => format!("append(clip({slice}), clip({})...)", self.expr(ty, depth)),
            4 | 5 => {
                let fits = |array: &Ty| matches!(&array.kind, Kind::Array(1.., part) if part == element);
                let array = self.pick_where(&self.types, fits).and_then(|array| self.place(&array, depth, true));
                array.map_or(slice, |array| format!("{array}[:]"))
            }
            _ => self.literal(ty, depth),
        }
    }

    /// A number that fits, and is likely to be near a boundary.
    pub fn number(&self, bits: u32, signed: bool) -> i128 {
        let raw = match self.below(6) {
            0..3 => self.below(12) as i128 - 2,
            3 => self.pick(&[1, -1]) * (1i128 << self.below(bits as usize)) + self.below(3) as i128 - 1,
            4 => (1i128 << (bits - 1)) - self.below(2) as i128,
            _ => (self.below(usize::MAX) >> self.below(64)) as i128,
        };
        let unused = 128 - bits;
        if signed { raw << unused >> unused } else { ((raw as u128) << unused >> unused) as i128 }
    }

    pub fn literal(&mut self, ty: &Ty, depth: usize) -> String {
        const FLOATS: [&str; 10] = ["0", "1", "-1", "2", "0.5", "0.1", "-3.75", "1e30", "1e-40", "16777217"];
        const STRINGS: [&str; 8] =
            ["", "a", "b", "ab", "abc", "héllo, 世界", "\\xff\\x80z", "a text that is longer than a buffer"];
        match &ty.kind {
            Kind::Bool => self.one_in(2).to_string(),
            &Kind::Int { bits, signed } => format!("{ty}({})", self.number(bits, signed)),
            Kind::Float => format!("{ty}({})", self.pick(&FLOATS)),
            Kind::Complex => format!("{ty}(complex({}, {}))", self.pick(&FLOATS), self.pick(&FLOATS)),
            Kind::String => format!("\"{}\"", self.pick(&STRINGS)),
            Kind::Counter => format!("Counter({})", self.counter(depth)),
            Kind::Pointer(target) => match self.place(target, depth, true) {
                Some(place) if !self.one_in(3) => format!("(&{place})"),
                _ if self.one_in(2) => format!("new({})", self.operand(target, depth)),
                _ => format!("boxed[{target}]({})", self.operand(target, depth)),
            },
            Kind::Array(..) | Kind::Struct(_) if ty.zero_is_usable() && self.one_in(6) => format!("({ty}{{}})"),
            Kind::Slice(element) => {
                format!("({ty}{{{}}})", self.repeat(1 + self.below(3), ", ", |g| g.operand(element, depth)))
            }
            Kind::Array(len @ LONG.., element) => {
                let (first, last) = (self.operand(element, depth), self.operand(element, depth));
                format!("({ty}{{{}: {first}, {}: {last}}})", self.below(len - 1), len - 1)
            }
            Kind::Array(len, element) => {
                format!("({ty}{{{}}})", self.repeat(*len, ", ", |g| g.operand(element, depth / 2)))
            }
            Kind::Map(key, value) => format!("({ty}{{{}: {}}})", self.operand(key, 0), self.operand(value, depth)),
            Kind::Struct(fields) => {
                let mut list = String::new();
                for (i, field) in fields.iter().enumerate() {
                    if !(field.zero_is_usable() && self.one_in(5)) {
                        list += &format!("f{i}: {}, ", self.operand(field, depth));
                    }
                }
                format!("({ty}{{{list}}})")
            }
            Kind::Func(signature) => format!("(func{})", self.function(signature, depth)),
        }
    }

    fn counter(&mut self, depth: usize) -> String {
        let int = basic("int");
        let number = self.operand(&int, depth);
        match self.below(8) {
            0 => format!("Small({})", self.operand(&basic("int8"), depth)),
            1 => "Empty{}".into(),
            2 => format!("Thin{{&Cell{{{number}}}}}"),
            3 => format!("&Inner{{Cell: Cell{{{number}}}}}"),
            4 => format!("Nested{{1, {}}}", self.counter(depth)),
            5 | 6 => {
                let target = self.place(&int, 0, true).map_or("new(int)".into(), |place| format!("&{place}"));
                format!("Wide{{[11]int{{10: {number}}}, {target}}}")
            }
            _ => format!("&Cell{{{number}}}"),
        }
    }
}

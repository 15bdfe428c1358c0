//! A program's types, and the Go functions that hash their values. No type refers to itself.

use crate::Generator;
use std::fmt;
use std::rc::Rc;

pub type Ty = Rc<Type>;

pub struct Type {
    pub kind: Kind,
    /// As Go spells it.
    name: String,
    /// The function that hashes a composite value.
    hasher: String,
}

pub enum Kind {
    Bool,
    Int { bits: u32, signed: bool },
    Float,
    Complex,
    String,
    Counter,
    Pointer(Ty),
    Slice(Ty),
    Array(usize, Ty),
    Map(Ty, Ty),
    Struct(Vec<Ty>),
    Func(Signature),
}

#[derive(Clone, Default)]
pub struct Signature {
    pub params: Vec<Ty>,
    pub results: Vec<Ty>,
}

/// The least length of a long array.
pub const LONG: usize = 18;

const INTEGERS: [&str; 11] =
    ["int", "int8", "int16", "int32", "int64", "uint", "uint8", "uint16", "uint32", "uint64", "uintptr"];
const PADDING: [&str; 7] = ["byte", "[2]byte", "[0]int64", "[2]struct{}", "struct{}", "float32", "*int"];
const OTHERS: [&str; 9] =
    ["bool", "float32", "float64", "complex64", "complex128", "string", "string", "Counter", "Counter"];

/// A type that needs no declaration.
pub fn basic(name: &str) -> Ty {
    let kind = match name {
        "bool" => Kind::Bool,
        "float32" | "float64" => Kind::Float,
        "complex64" | "complex128" => Kind::Complex,
        "string" => Kind::String,
        "Counter" => Kind::Counter,
        _ => Kind::Int {
            bits: name.trim_start_matches(char::is_alphabetic).parse().unwrap_or(64),
            signed: name.starts_with('i'),
        },
    };
    Rc::new(Type { kind, name: name.into(), hasher: String::new() })
}

impl PartialEq for Type {
    fn eq(&self, other: &Type) -> bool {
        self.name == other.name
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let list = |types: &[Ty]| types.iter().map(Ty::to_string).collect::<Vec<_>>().join(", ");
        write!(f, "({}) ({})", list(&self.params), list(&self.results))
    }
}

impl Type {
    pub fn is(&self, name: &str) -> bool {
        self.name == name
    }

    /// A Go expression for the hash of `value`.
    pub fn hash(&self, value: &str) -> String {
        match self.kind {
            Kind::Bool => format!("hashBool({value})"),
            Kind::Int { .. } => format!("uint64({value})"),
            Kind::Float => format!("hashFloat(float64({value}))"),
            Kind::Complex => format!("hashComplex(complex128({value}))"),
            Kind::String => format!("hashString({value})"),
            Kind::Counter => format!("uint64({value}.Get())"),
            _ => format!("{}({value})", self.hasher),
        }
    }

    /// The types of the variables that one selector, index or indirection reaches.
    pub fn parts(&self) -> &[Ty] {
        match &self.kind {
            Kind::Pointer(part) | Kind::Slice(part) | Kind::Array(1.., part) => std::slice::from_ref(part),
            Kind::Struct(fields) => fields,
            _ => &[],
        }
    }

    pub fn reaches(&self, wanted: &Type) -> bool {
        self == wanted || self.parts().iter().any(|part| part.reaches(wanted))
    }

    /// The number of scalars in a literal.
    fn weight(&self) -> usize {
        match &self.kind {
            Kind::Array(LONG.., element) => 8 * element.weight(),
            Kind::Array(len, element) => len * element.weight(),
            Kind::Struct(fields) => fields.iter().map(|field| field.weight()).sum(),
            Kind::Pointer(target) => 1 + target.weight(),
            Kind::Slice(element) => 1 + 2 * element.weight(),
            Kind::Map(key, value) => 1 + key.weight() + value.weight(),
            Kind::Func(_) => 6,
            _ => 1,
        }
    }

    /// Whether `==` is allowed and its result is specified, which it is not for pointers to nothing.
    pub fn comparable(&self) -> bool {
        match &self.kind {
            Kind::Slice(_) | Kind::Map(..) | Kind::Func(_) => false,
            Kind::Pointer(target) => target.weight() > 0,
            Kind::Array(_, element) => element.comparable(),
            _ => self.parts().iter().all(|part| part.comparable()),
        }
    }

    /// Whether the zero value has nothing nil in it.
    pub fn zero_is_usable(&self) -> bool {
        match &self.kind {
            Kind::Slice(_) | Kind::Map(..) | Kind::Func(_) | Kind::Pointer(_) | Kind::Counter => false,
            _ => self.parts().iter().all(|part| part.zero_is_usable()),
        }
    }
}

impl Generator {
    pub fn any_type(&self) -> Ty {
        self.pick(&self.types)
    }

    /// Usually one that the program has variables of.
    pub fn integer_type(&self) -> Ty {
        let known = self.pick_where(&self.types, |ty| matches!(ty.kind, Kind::Int { .. }));
        known.filter(|_| !self.one_in(5)).unwrap_or_else(|| basic(self.pick(&INTEGERS)))
    }

    pub fn signature(&self, most_params: usize) -> Signature {
        let list = |most: usize| (0..self.below(most + 1)).map(|_| self.any_type()).collect();
        Signature { params: list(most_params), results: list(3) }
    }

    pub fn invent_types(&mut self) {
        self.types = vec![basic("int"), basic(self.pick(&INTEGERS)), basic(self.pick(&INTEGERS))];
        for _ in 0..self.below(4) {
            self.types.push(basic(self.pick(&OTHERS)));
        }
        for _ in 0..self.below(9) {
            let ty = self.composite();
            if ty.weight() <= 24 {
                self.declare_type(&ty);
                self.types.push(ty);
            }
        }
    }

    fn composite(&mut self) -> Ty {
        let part = self.any_type();
        let (name, kind) = match self.below(12) {
            0..3 => (format!("*{part}"), Kind::Pointer(part)),
            3..5 => (format!("[]{part}"), Kind::Slice(part)),
            5..7 => {
                let len = self.pick(&[0, 1, 1, 2, 2, 3, 4, 5, 7, 9, 17]);
                // A long array's literals are sparse.
                let len = if part.zero_is_usable() && self.one_in(4) { LONG + self.below(150) } else { len };
                (format!("[{len}]{part}"), Kind::Array(len, part))
            }
            7 => {
                let key = self.pick_where(&self.types, |ty| ty.comparable()).expect("int is comparable");
                (format!("map[{key}]{part}"), Kind::Map(key, part))
            }
            8 => {
                let signature = self.signature(2);
                (format!("(func{signature})"), Kind::Func(signature))
            }
            _ => {
                let fields = (0..self.pick(&[0, 1, 2, 2, 3, 3, 4, 5, 7, 11])).map(|_| self.any_type()).collect();
                (self.name("S"), Kind::Struct(fields))
            }
        };
        Rc::new(Type { kind, name, hasher: self.name("hash") })
    }

    fn declare_type(&mut self, ty: &Type) {
        let body = match &ty.kind {
            Kind::Pointer(target) => format!("h = {}", target.hash("(*x)")),
            Kind::Slice(element) | Kind::Array(_, element) => {
                format!("for _, e := range x {{ h = join(h, {}) }}", element.hash("e"))
            }
            Kind::Map(key, value) => {
                format!("for k, e := range x {{ h += join({}, {}) }}", key.hash("k"), value.hash("e"))
            }
            Kind::Struct(fields) => {
                let blank = || if self.one_in(8) { format!("_ {}; ", self.pick(&PADDING)) } else { String::new() };
                let list: String =
                    fields.iter().enumerate().map(|(i, field)| format!("f{i} {field}; {}", blank())).collect();
                self.declarations += &format!("type {ty} struct {{ {list}}}\n");
                let step = |(i, field): (usize, &Ty)| format!("h = join(h, {}); ", field.hash(&format!("x.f{i}")));
                fields.iter().enumerate().map(step).collect()
            }
            Kind::Func(_) => String::new(),
            _ => unreachable!("{ty} is not composite"),
        };
        self.declarations += &format!("func {}(x {ty}) (h uint64) {{ {body}; return }}\n", ty.hasher);
    }
}

//! The large programs. Each prints one number, which its generator works out as it writes.
//!
//! Source goes straight to its file: a child's peak memory is never reported as less than its parent's.

use crate::tools;
use anyhow::Result;
use std::fmt::Arguments;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::PathBuf;

/// Writes a program of some size, and gives what it must print.
pub type Generate = fn(&mut Source, usize) -> Result<u64>;

const LINES: usize = 50_000;
const ELEMENTS: usize = 1_000_000;
const CASES: usize = 10_000;

pub const ALL: [(&str, usize, Generate); 17] = [
    ("function/straight", LINES, straight),
    ("function/branches", LINES, branches),
    ("function/errors", LINES, errors),
    ("function/loops", LINES, loops),
    ("function/defers", LINES, defers),
    ("function/registry", LINES, registry),
    ("literal/ints", ELEMENTS, |out, size| literal(out, size, "[]uint64", "v", |_, k| (k.to_string(), k))),
    ("literal/strings", ELEMENTS, |out, size| literal(out, size, "[]string", "uint64(len(v))", |_, k| text(k))),
    ("literal/structs", ELEMENTS, |out, size| literal(out, size, "[]item", "v.n", item)),
    ("literal/pointers", ELEMENTS, |out, size| literal(out, size, "[]*item", "v.n", item)),
    ("literal/map", ELEMENTS, |out, size| {
        literal(out, size, "map[string]uint64", "v", |i, k| (format!("\"k{i}\": {k}"), k))
    }),
    ("literal/local", ELEMENTS, local_literal),
    ("switch/dense", CASES, |out, size| switch(out, size, "int", |i| i.to_string())),
    ("switch/sparse", CASES, |out, size| switch(out, size, "int", |i| (i * i * 7 + i).to_string())),
    ("switch/strings", CASES, |out, size| switch(out, size, "string", |i| format!("\"{}-{i}\"", number(i)))),
    ("switch/types", CASES, type_switch),
    ("packages/chain", 2_000, chain),
];

/// What any program may use.
const PRELUDE: &str = "package main

type item struct {
	name string
	n    uint64
}

var sum uint64

//go:noinline
func opaque(x uint64) uint64 { return x }
";

/// A module that is being written.
pub struct Source {
    dir: PathBuf,
    main: BufWriter<File>,
}

impl Source {
    pub fn new(name: &str, size: usize) -> Result<Source> {
        let dir = tools::state_dir()?.join(format!("scale/{name}-{size}"));
        fs::create_dir_all(&dir)?;
        fs::write(dir.join("go.mod"), "module m\n\ngo 1.26\n")?;
        let mut main = BufWriter::new(File::create(dir.join("main.go"))?);
        main.write_all(PRELUDE.as_bytes())?;
        Ok(Source { dir, main })
    }

    pub fn line(&mut self, text: Arguments) -> Result<()> {
        Ok(writeln!(self.main, "{text}")?)
    }

    fn file(&self, package: &str, name: &str, text: &str) -> Result<()> {
        fs::create_dir_all(self.dir.join(package))?;
        Ok(fs::write(self.dir.join(package).join(name), text)?)
    }

    pub fn finish(mut self) -> Result<PathBuf> {
        self.main.flush()?;
        Ok(self.dir)
    }
}

macro_rules! put {
    ($out:ident, $($text:tt)*) => { $out.line(format_args!($($text)*))? };
}

/// An arbitrary number below 2^24.
fn number(index: usize) -> u64 {
    let mixed = (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 40
}

pub fn empty(out: &mut Source, _: usize) -> Result<u64> {
    put!(out, "func main() {{ println(sum) }}");
    Ok(0)
}

/// A new variable on each line. Most are used again soon, and one in a hundred from anywhere.
fn straight(out: &mut Source, lines: usize) -> Result<u64> {
    put!(out, "func main() {{\nv0 := opaque(1)");
    let mut values = vec![1u64];
    for i in 1..lines {
        let (k, previous) = (number(i), i - 1);
        let other = previous - k as usize % if i % 100 == 0 { i } else { i.min(30) };
        let call = if i % 10 == 0 { "opaque" } else { "" };
        put!(out, "v{i} := v{previous}*31 + {call}(v{other}^{k})");
        values.push(values[previous].wrapping_mul(31).wrapping_add(values[other] ^ k));
    }
    put!(out, "println(v{})\n}}", lines - 1);
    Ok(values[lines - 1])
}

/// A hundred variables that stay live through every branch.
fn branches(out: &mut Source, lines: usize) -> Result<u64> {
    const VARIABLES: usize = 100;
    put!(out, "func main() {{");
    let mut values: [u64; VARIABLES] = std::array::from_fn(number);
    for (i, value) in values.iter().enumerate() {
        put!(out, "v{i} := opaque({value})");
    }
    for i in 0..lines / 5 {
        let ([a, b, c], k) = ([0, 1, 2].map(|at| number(3 * i + at) as usize % VARIABLES), number(i));
        put!(out, "if v{a}&4 == 0 {{\nv{b} += opaque(v{c})\n}} else {{\nv{c} ^= v{a} + {k}\n}}");
        if values[a] & 4 == 0 {
            values[b] = values[b].wrapping_add(values[c]);
        } else {
            values[c] ^= values[a].wrapping_add(k);
        }
    }
    put!(out, "println({})\n}}", Vec::from_iter((0..VARIABLES).map(|i| format!("v{i}"))).join(" ^ "));
    Ok(values.iter().fold(0, |all, value| all ^ value))
}

/// Inlined calls that return a pointer and an error, which is checked each time.
fn errors(out: &mut Source, lines: usize) -> Result<u64> {
    put!(out, "var failure error\nfunc step(from *item, k uint64) (*item, error) {{");
    put!(out, "if from.n == 0 {{ return nil, failure }}\nreturn &item{{from.name, from.n + k}}, nil\n}}");
    put!(out, "func main() {{ n, _ := run(&item{{n: opaque(1)}}); println(n) }}");
    put!(out, "func run(v0 *item) (uint64, error) {{");
    let steps = lines / 4;
    for i in 0..steps {
        put!(out, "v{}, err := step(v{i}, {})\nif err != nil {{\nreturn {i}, err\n}}", i + 1, number(i));
    }
    put!(out, "return v{steps}.n, nil\n}}");
    Ok(1 + (0..steps).map(number).sum::<u64>())
}

fn loops(out: &mut Source, lines: usize) -> Result<u64> {
    put!(out, "func main() {{\nlist := []uint64{{opaque(1), 2, 3}}\nvar kept []uint64");
    for i in 0..lines / 5 {
        put!(out, "for i, v := range list {{\nif uint64(i) == opaque({}) {{", i % 3);
        put!(out, "kept = append(kept, v+{})\n}}\n}}", number(i));
    }
    put!(out, "for _, v := range kept {{ sum += v }}\nprintln(sum)\n}}");
    Ok((0..lines / 5).map(|i| i as u64 % 3 + 1 + number(i)).sum())
}

/// Variables whose addresses are taken, by deferred calls and by closures.
fn defers(out: &mut Source, lines: usize) -> Result<u64> {
    put!(out, "func (it *item) close() {{ sum += it.n }}\nfunc main() {{ run(); println(sum) }}\nfunc run() {{");
    for i in 0..lines / 5 {
        put!(out, "v{i} := item{{\"v{i}\", opaque({})}}\ndefer v{i}.close()", number(i));
        put!(out, "defer func() {{\nv{i}.n *= 2\n}}()");
    }
    put!(out, "}}");
    Ok((0..lines / 5).map(|i| 2 * number(i)).sum())
}

/// As generated code fills a table: allocations, conversions to interfaces, stores in a map, and function literals.
fn registry(out: &mut Source, lines: usize) -> Result<u64> {
    put!(out, "type entry struct {{ value any; run func(uint64) uint64 }}\nvar table = map[string]*entry{{}}");
    put!(out, "func main() {{\nbase := opaque(1)");
    for i in 0..lines / 4 {
        put!(out, "table[\"k{i}\"] = &entry{{\nvalue: item{{\"v{i}\", base}},");
        put!(out, "run: func(x uint64) uint64 {{ return x + base*{} }},\n}}", number(i));
    }
    put!(out, "for _, e := range table {{ sum += e.run(e.value.(item).n) }}\nprintln(sum)\n}}");
    Ok((0..lines / 4).map(|i| 1 + number(i)).sum())
}

fn text(k: u64) -> (String, u64) {
    (format!("\"s{k}\""), format!("s{k}").len() as u64)
}

fn item(index: usize, k: u64) -> (String, u64) {
    (format!("{{\"s{index}\", {k}}}"), k)
}

/// `element` gives the source of each, and what `worth` makes of it as `v`.
fn literal(
    out: &mut Source,
    size: usize,
    ty: &str,
    worth: &str,
    element: fn(usize, u64) -> (String, u64),
) -> Result<u64> {
    put!(out, "func main() {{\nfor _, v := range all {{ sum += {worth} }}\nprintln(sum)\n}}\nvar all = {ty}{{");
    let mut sum = 0;
    for (source, value) in (0..size).map(|i| element(i, number(i))) {
        put!(out, "{source},");
        sum += value;
    }
    put!(out, "}}");
    Ok(sum)
}

/// In a function, and with one element in a thousand that is not constant.
fn local_literal(out: &mut Source, size: usize) -> Result<u64> {
    put!(out, "func main() {{\nall := []uint64{{");
    for i in 0..size {
        put!(out, "{}({}),", if i % 1000 == 0 { "opaque" } else { "" }, number(i));
    }
    put!(out, "}}\nfor _, v := range all {{ sum += v }}\nprintln(sum)\n}}");
    Ok((0..size).map(number).sum())
}

fn switch(out: &mut Source, cases: usize, ty: &str, key: fn(usize) -> String) -> Result<u64> {
    put!(out, "func pick(key {ty}) (n uint64) {{\nswitch key {{");
    for i in 0..cases {
        put!(out, "case {}:\nn = opaque({})", key(i), number(i));
    }
    put!(out, "}}\nreturn n\n}}");
    pick_each(out, cases, ty, key)
}

fn type_switch(out: &mut Source, cases: usize) -> Result<u64> {
    for i in 0..cases {
        put!(out, "type t{i} struct{{ n uint64; name string }}");
    }
    put!(out, "func pick(key any) (n uint64) {{\nswitch v := key.(type) {{");
    for i in 0..cases {
        put!(out, "case t{i}:\nn = opaque(v.n + {})", number(i));
    }
    put!(out, "}}\nreturn n\n}}");
    pick_each(out, cases, "any", |i| format!("t{i}{{}}"))
}

/// Ends a program that has `pick`, by trying every case.
fn pick_each(out: &mut Source, cases: usize, ty: &str, key: fn(usize) -> String) -> Result<u64> {
    put!(out, "func main() {{\nfor i, key := range keys {{ sum += uint64(i) * pick(key) }}\nprintln(sum)\n}}");
    put!(out, "var keys = []{ty}{{");
    for i in 0..cases {
        put!(out, "{},", key(i));
    }
    put!(out, "}}");
    Ok((0..cases).map(|i| i as u64 * number(i)).sum())
}

/// Each package uses the types, functions, methods, generics and variables of the one before.
fn chain(out: &mut Source, length: usize) -> Result<u64> {
    const SHARED: &str = "type Valuer interface{ Value() uint64 }
func Twice[V Valuer](v V) uint64 { return 2 * v.Value() }
func Show(t *T) Valuer { return t }";
    let first =
        "type T struct{}\nfunc New() *T { return &T{} }\nfunc (*T) Value() uint64 { return 0 }\nvar Depth uint64";
    out.file("p0", "p.go", &format!("package p0\n{SHARED}\n{first}\n"))?;
    for i in 1..length {
        let (previous, k) = (i - 1, number(i));
        let text = format!(
            "package p{i}\nimport prev \"m/p{previous}\"\n{SHARED}
type T struct {{ inner *prev.T; shown prev.Valuer; n uint64 }}
var Depth = prev.Depth + 1
func New() *T {{ inner := prev.New(); return &T{{inner, prev.Show(inner), {k}}} }}
func (t *T) Value() uint64 {{ if t.n == 0 {{ return t.shown.Value() }}; return prev.Twice(t.inner) + t.n + Depth }}\n"
        );
        out.file(&format!("p{i}"), "p.go", &text)?;
    }
    let last = format!("package main\nimport last \"m/p{}\"\nvar value = last.Show(last.New()).Value()\n", length - 1);
    out.file(".", "last.go", &last)?;
    put!(out, "func main() {{ println(value) }}");
    Ok((1..length).fold(0u64, |value, i| value.wrapping_mul(2).wrapping_add(number(i) + i as u64)))
}

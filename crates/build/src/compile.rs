//! Compiles what a program reaches: each symbol that becomes needed is a task, whose definition needs more.

use gallop_base::crash::working_on;
use gallop_base::timing::{Phase, time};
use gallop_base::{Diagnostic, Pos};
use gallop_go_lower::{Context, Definition, Lowered};
use gallop_link::Reach;
use gallop_object::{Sym, Symbol};
use parking_lot::Mutex;

struct Compilation<'a> {
    cx: &'a Context,
    reach: Mutex<Reach>,
    errors: Mutex<Vec<Diagnostic>>,
}

/// `given` are the symbols that are not defined on demand.
pub fn compile(cx: &Context, given: Vec<Symbol>, roots: impl Iterator<Item = Sym>) -> Result<Reach, Vec<Diagnostic>> {
    let (mut reach, mut missing) = (Reach::default(), Vec::new());
    given.into_iter().for_each(|symbol| reach.define(symbol, &mut missing));
    roots.for_each(|root| reach.need(root, &mut missing));
    let compilation = Compilation { cx, reach: Mutex::new(reach), errors: Mutex::default() };
    rayon::scope(|scope| compilation.spawn(scope, missing));
    let mut errors = compilation.errors.into_inner();
    Diagnostic::sort(&mut errors);
    if errors.is_empty() { Ok(compilation.reach.into_inner()) } else { Err(errors) }
}

impl<'a> Compilation<'a> {
    fn spawn(&'a self, scope: &rayon::Scope<'a>, syms: Vec<Sym>) {
        for sym in syms {
            scope.spawn(move |scope| self.spawn(scope, working_on(sym.name(), || self.define(sym))));
        }
    }

    /// Returns the symbols that have become needed.
    fn define(&self, sym: Sym) -> Vec<Sym> {
        let Definition { funcs, data: mut symbols, mut errors } = self.cx.define(sym);
        for func in funcs {
            match generate(func) {
                Ok(more) => symbols.extend(more),
                Err(error) => errors.push(error),
            }
        }
        if !errors.is_empty() {
            self.errors.lock().extend(errors);
        }
        time(Phase::Link, || {
            let (mut reach, mut missing) = (self.reach.lock(), Vec::new());
            symbols.into_iter().for_each(|symbol| reach.define(symbol, &mut missing));
            missing.retain(|&sym| !reach.is_defined(sym));
            missing
        })
    }
}

fn generate(Lowered { mut func, facts, pos, forbids_barriers }: Lowered) -> Result<Vec<Symbol>, Diagnostic> {
    time(Phase::Optimize, || gallop_ssa::optimize(&mut func));
    if let Some(barrier) = forbids_barriers.then(|| func.write_barrier()).flatten() {
        return Err(Diagnostic::new(Pos::NONE, format!("{}:{}: write barrier prohibited", barrier.file, barrier.line)));
    }
    let mut symbols = time(Phase::Codegen, || gallop_amd64::compile(func))
        .map_err(|_| Diagnostic::new(pos, "stack frame too large (>1GB)"))?;
    symbols[0].facts = facts;
    Ok(symbols)
}

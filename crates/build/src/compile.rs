//! Compiles what a program reaches: each symbol that becomes needed is a task, whose definition needs more.
//!
//! A definition comes from the store if it can. Stored code refers to instances, wrappers and descriptors by name alone;
//! if one of those is not stored, the code that names it is lowered again, which tells the context what the name means.

use crate::store::Definitions;
use crate::{Event, Session, startup};
use gallop_base::crash::working_on;
use gallop_base::timing::{Phase, time};
use gallop_base::{Diagnostic, Pos};
use gallop_cache::Record;
use gallop_go_lower::{Context, Definition, Lowered, Validity};
use gallop_link::Reach;
use gallop_object::{Fact, Sym, Symbol};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

/// How many stored definitions one task takes.
const BATCH: usize = 128;

pub struct Compilation<'a> {
    session: &'a Session<'a>,
    cx: &'a Context,
    stored: &'a Definitions,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    reach: Reach,
    errors: Vec<Diagnostic>,
    /// The stored definitions that have been used and are not yet in `referrers`, in order of use.
    recalled: Vec<Sym>,
    /// For each symbol that stored definitions name, the first of those.
    referrers: FxHashMap<Sym, Sym>,
}

impl<'a> Compilation<'a> {
    /// `given` are the symbols that are not defined on demand. Of two with one name, the first counts.
    pub fn new(session: &'a Session, cx: &'a Context, stored: &'a Definitions, given: Vec<Symbol>) -> Compilation<'a> {
        let compilation = Compilation { session, cx, stored, state: Mutex::default() };
        compilation.add(&[(None, given.leak())]);
        compilation
    }

    /// Defines all that the roots reach. Several threads may do this at once.
    pub fn reach(&self, roots: impl IntoIterator<Item = Sym>) {
        let mut missing = Vec::new();
        roots.into_iter().for_each(|root| self.state.lock().reach.need(root, &mut missing));
        rayon::scope(|scope| self.spawn(scope, missing));
    }

    pub fn finish(self) -> Result<Reach, Vec<Diagnostic>> {
        let State { reach, mut errors, .. } = self.state.into_inner();
        Diagnostic::sort(&mut errors);
        if errors.is_empty() { Ok(reach) } else { Err(errors) }
    }

    /// Each symbol that must be compiled is a task. Stored ones take so little time that many share one.
    fn spawn<'s>(&'s self, scope: &rayon::Scope<'s>, syms: Vec<Sym>) {
        let mut recalled = Vec::new();
        for sym in syms.into_iter().filter(|&sym| sym != startup::runtime_tasks()) {
            match self.recall(sym) {
                Some(record) => recalled.push((sym, record)),
                None => scope.spawn(move |scope| self.spawn(scope, self.add(&[(None, self.compile(sym))]))),
            }
        }
        for batch in recalled.chunks(BATCH).map(<[_]>::to_vec) {
            scope.spawn(move |scope| {
                let decode = |(sym, record): (Sym, &Record)| (Some(sym), record.symbols());
                self.spawn(scope, self.add(&time(Phase::Cache, || Vec::from_iter(batch.into_iter().map(decode)))));
            });
        }
    }

    fn recall(&self, sym: Sym) -> Option<&'static Record> {
        self.stored.get(self.cx.shared_name(sym).map_or(sym, |shared| shared.0))
    }

    /// Defines a symbol, whether or not it is needed, and returns its definition.
    pub fn define(&self, sym: Sym) -> &'static [Symbol] {
        let definition = self.recall(sym).map_or_else(|| (None, self.compile(sym)), |it| (Some(sym), it.symbols()));
        self.give(definition);
        definition.1
    }

    /// Takes a definition, and defines all that becomes needed.
    pub fn give(&self, definition: (Option<Sym>, &'static [Symbol])) {
        rayon::scope(|scope| self.spawn(scope, self.add(&[definition])));
    }

    /// Takes definitions, each with its name if it was stored. Returns the symbols that have become needed.
    fn add(&self, definitions: &[(Option<Sym>, &'static [Symbol])]) -> Vec<Sym> {
        time(Phase::Link, || {
            let (state, mut missing) = (&mut *self.state.lock(), Vec::new());
            for &(recalled, symbols) in definitions {
                state.recalled.extend(recalled);
                symbols.iter().for_each(|symbol| state.reach.define(symbol, &mut missing));
            }
            missing.retain(|&sym| !state.reach.is_defined(sym));
            missing
        })
    }

    fn compile(&self, sym: Sym) -> &'static [Symbol] {
        working_on(sym.name(), || {
            let Definition { validity, funcs, data: mut symbols, mut errors } = self.lower(sym);
            if !funcs.is_empty() {
                self.session.report(Event::Compiled(funcs.len()));
            }
            for func in funcs {
                match generate(func) {
                    Ok(more) => symbols.extend(more),
                    Err(error) => errors.push(error),
                }
            }
            let symbols = &*Box::leak(symbols.into_boxed_slice());
            match (self.cx.shared_name(sym), validity) {
                _ if !errors.is_empty() => self.state.lock().errors.extend(errors),
                (_, Validity::Unknown) => {}
                (Some((name, origins)), _) => self.session.store.add(name, &origins, symbols),
                (None, Validity::With(origins)) => self.session.store.add(sym, &origins, symbols),
                (None, Validity::ThisProgram) => {}
            }
            symbols
        })
    }

    fn lower(&self, sym: Sym) -> Definition {
        let definition = self.cx.define(sym);
        // A function may be named only through its closure record, which is not stored.
        let find = || self.referrer(sym).or_else(|| self.referrer(self.cx.func_value(sym)));
        let referrer = matches!(definition.validity, Validity::Unknown).then(find).flatten();
        referrer.map_or(definition, |referrer| {
            self.lower(referrer);
            self.cx.define(sym)
        })
    }

    /// A stored definition that names `sym`, and was used before `sym` was. So a chain of these ends.
    fn referrer(&self, sym: Sym) -> Option<Sym> {
        let State { recalled, referrers, .. } = &mut *self.state.lock();
        if !referrers.contains_key(&sym) {
            for root in recalled.drain(..) {
                referrers.entry(root).or_insert(root);
                for symbol in self.recall(root).into_iter().flat_map(Record::symbols) {
                    let used = symbol
                        .facts
                        .iter()
                        .filter_map(|fact| if let Fact::UsedInInterface(ty) = *fact { Some(ty) } else { None });
                    symbol
                        .relocs
                        .iter()
                        .map(|reloc| reloc.target)
                        .chain(used)
                        .for_each(|target| _ = referrers.entry(target).or_insert(root));
                }
            }
        }
        referrers.get(&sym).copied().filter(|&referrer| referrer != sym)
    }
}

fn generate(Lowered { mut func, facts, arg_info, pos, forbids_barriers }: Lowered) -> Result<Vec<Symbol>, Diagnostic> {
    time(Phase::Optimize, || gallop_ssa::optimize(&mut func));
    if let Some(barrier) = forbids_barriers.then(|| func.write_barrier()).flatten() {
        return Err(Diagnostic::new(Pos::NONE, format!("{}:{}: write barrier prohibited", barrier.file, barrier.line)));
    }
    let mut symbols = time(Phase::Codegen, || gallop_amd64::compile(func))
        .map_err(|_| Diagnostic::new(pos, "stack frame too large (>1GB)"))?;
    symbols[0].facts = facts;
    symbols[0].func.as_mut().expect("the function comes first").arg_info = arg_info.into();
    Ok(symbols)
}

//! Reachability, computed as definitions arrive.
//!
//! A symbol may become *needed* and *used in an interface*. Neither mark is ever taken back, and the consequences of
//! each are drawn once, when the symbol has both the mark and a definition. So the result is a least fixed point, and
//! does not depend on the order of arrival.
//!
//! A method of a type that is used in an interface waits, under its name, until something may call it.

use crate::{is_constant, runtime};
use gallop_base::Name;
use gallop_object::{Class, Fact, RelocKind, Section, Sym, Symbol};
use rustc_hash::{FxHashMap, FxHashSet};

const NEEDED: u32 = 1;
const IN_INTERFACE: u32 = 2;
const MARK_BITS: u32 = 2;

#[derive(Clone, Copy)]
struct Method {
    exported: bool,
    signature: Sym,
    entries: [Sym; 2],
}

#[derive(Default)]
pub struct Reach {
    /// By [`Sym::index`]: the marks, and above them 1 more than the index in `symbols`, or 0.
    states: Vec<u32>,
    symbols: Vec<&'static Symbol>,
    /// Every sym that was handed out to be defined.
    requested: Vec<Sym>,
    /// Marks whose consequences are yet to be drawn, with the indices of their symbols.
    work: Vec<(usize, u32)>,
    called: FxHashSet<(Name, Sym)>,
    reflected: FxHashSet<Name>,
    reflects_all: bool,
    waiting: FxHashMap<Name, FxHashMap<Sym, Vec<Method>>>,
}

fn is_strong(kind: RelocKind) -> bool {
    !matches!(kind, RelocKind::WeakTypeOff | RelocKind::MethodOff | RelocKind::MethodAddr)
}

impl Reach {
    /// Makes `sym` a root. Pushes each sym that is now needed for the first time and has no definition, apart from
    /// constants and those that the linker [`provides`](crate::provides).
    pub fn need(&mut self, sym: Sym, missing: &mut Vec<Sym>) {
        self.settle(missing, |reach| reach.mark(sym, NEEDED));
    }

    /// Adds a definition, unless there is one, and pushes what [`Reach::need`] does.
    pub fn define(&mut self, symbol: &'static Symbol, missing: &mut Vec<Sym>) {
        if self.is_defined(symbol.sym) || runtime::provides(symbol.sym) {
            return;
        }
        let index = self.symbols.len();
        let state = self.state_mut(symbol.sym);
        let marks = *state;
        *state |= (index as u32 + 1) << MARK_BITS;
        self.symbols.push(symbol);
        self.settle(missing, |reach| reach.work.push((index, marks)));
    }

    pub fn is_defined(&self, sym: Sym) -> bool {
        self.index_of(sym).is_some()
    }

    pub fn is_needed(&self, sym: Sym) -> bool {
        self.state(sym) & NEEDED != 0
    }

    /// The symbols that are defined and needed, in an order that depends on timing.
    pub fn linked(&self) -> impl Iterator<Item = &Symbol> {
        self.symbols.iter().copied().filter(|symbol| self.is_needed(symbol.sym))
    }

    pub(crate) fn symbols(&self) -> &[&'static Symbol] {
        &self.symbols
    }

    /// Above the index of every symbol that is needed, though not of every constant.
    pub(crate) fn sym_limit(&self) -> usize {
        self.states.len()
    }

    pub(crate) fn index_of(&self, sym: Sym) -> Option<usize> {
        ((self.state(sym) >> MARK_BITS) as usize).checked_sub(1)
    }

    fn state(&self, sym: Sym) -> u32 {
        self.states.get(sym.index()).copied().unwrap_or(0)
    }

    fn state_mut(&mut self, sym: Sym) -> &mut u32 {
        if self.states.len() <= sym.index() {
            self.states.resize((sym.index() + 1).next_multiple_of(1 << 16), 0);
        }
        &mut self.states[sym.index()]
    }

    #[inline]
    fn mark(&mut self, sym: Sym, marks: u32) {
        let new = marks & !self.state(sym);
        if new == 0 || is_constant(sym) {
            return;
        }
        *self.state_mut(sym) |= new;
        match self.index_of(sym) {
            Some(index) => self.work.push((index, new)),
            None if new & NEEDED != 0 && !runtime::provides(sym) => self.requested.push(sym),
            None => {}
        }
    }

    fn settle(&mut self, missing: &mut Vec<Sym>, change: impl FnOnce(&mut Reach)) {
        let requested = self.requested.len();
        change(self);
        while let Some((index, marks)) = self.work.pop() {
            let symbol = self.symbols[index];
            if marks & NEEDED != 0 {
                self.follow_needed(symbol);
            }
            if marks & IN_INTERFACE != 0 && symbol.section == Section::Type {
                self.follow_in_interface(symbol);
            }
        }
        missing.extend_from_slice(&self.requested[requested..]);
    }

    fn follow_needed(&mut self, symbol: &Symbol) {
        for reloc in symbol.relocs.iter().filter(|reloc| is_strong(reloc.kind)) {
            self.mark(reloc.target, NEEDED);
        }
        for &fact in &symbol.facts {
            match fact {
                Fact::UsedInInterface(ty) => self.mark(ty, NEEDED | IN_INTERFACE),
                Fact::CallsMethod { name, signature } if self.called.insert((name, signature)) => {
                    let methods = self.waiting.get_mut(&name).and_then(|by_signature| by_signature.remove(&signature));
                    methods.into_iter().flatten().for_each(|method| self.keep(method));
                }
                Fact::ReflectsMethod(name) if self.reflected.insert(name) => self.keep_exported(name),
                Fact::ReflectsAllMethods if !self.reflects_all => {
                    self.reflects_all = true;
                    Vec::from_iter(self.waiting.keys().copied()).into_iter().for_each(|name| self.keep_exported(name));
                }
                _ => {}
            }
        }
    }

    fn follow_in_interface(&mut self, ty: &Symbol) {
        for reloc in ty.relocs.iter().filter(|reloc| is_strong(reloc.kind) || reloc.kind == RelocKind::WeakTypeOff) {
            self.mark(reloc.target, NEEDED | IN_INTERFACE);
        }
        for &fact in &ty.facts {
            let Fact::Method { name, exported, signature, interface_entry, direct_entry } = fact else { continue };
            let method = Method { exported, signature, entries: [interface_entry, direct_entry] };
            if self.called.contains(&(name, signature))
                || exported && (self.reflects_all || self.reflected.contains(&name))
            {
                self.keep(method);
            } else {
                self.waiting.entry(name).or_default().entry(signature).or_default().push(method);
            }
        }
    }

    fn keep(&mut self, method: Method) {
        self.mark(method.signature, NEEDED | IN_INTERFACE);
        method.entries.into_iter().for_each(|entry| self.mark(entry, NEEDED));
    }

    fn keep_exported(&mut self, name: Name) {
        let lists = self.waiting.get_mut(&name).into_iter().flat_map(|by_signature| by_signature.values_mut());
        let methods: Vec<_> = lists.flat_map(|list| list.extract_if(.., |method| method.exported)).collect();
        methods.into_iter().for_each(|method| self.keep(method));
    }

    /// Reports each needed symbol that has no definition, with the first by name of those that refer to it.
    pub(crate) fn check_defined(&self, roots: impl Iterator<Item = Sym>) -> Result<(), Vec<String>> {
        let is_missing = |sym: &Sym| !(self.is_defined(*sym) && self.is_needed(*sym));
        let missing = self.requested.iter().copied().chain(roots).filter(is_missing);
        let mut users: FxHashMap<Sym, Option<Sym>> = missing.map(|sym| (sym, None)).collect();
        if users.is_empty() {
            return Ok(());
        }
        for symbol in self.linked() {
            for reloc in &symbol.relocs {
                if let Some(user) = users.get_mut(&reloc.target)
                    && user.is_none_or(|user| symbol.sym.sort_key() < user.sort_key())
                {
                    *user = Some(symbol.sym);
                }
            }
        }
        let message = |(sym, user): (Sym, Option<Sym>)| {
            let (other, abi) = match sym.class() {
                Class::Plain => (Class::Internal, " for ABI0 (but is defined for ABIInternal)"),
                _ => (Class::Plain, " for ABIInternal (but is defined for ABI0)"),
            };
            let abi = if self.is_defined(Sym::new(sym.name(), other)) { abi } else { "" };
            match user {
                Some(user) => format!("{}: relocation target {} not defined{abi}", user.name(), sym.name()),
                None => format!("symbol {} not defined{abi}", sym.name()),
            }
        };
        let mut messages: Vec<_> = users.into_iter().map(message).collect();
        messages.sort();
        Err(messages)
    }
}

//! The functions of a program, and the order in which they are analysed.
//!
//! Escape analysis of a function needs the summaries of the functions that it passes pointers to. Any thread that wants
//! a function walks those calls depth first and analyses each finished cycle. Summaries are the least solution for the
//! cycle, so it does not matter which thread gets there first or where it enters.

use crate::cost::Cost;
use crate::escape::{self, Summary};
use crate::{Function, Intrinsic, Origins, cost, expand, names};
use gallop_base::crash::working_on;
use gallop_base::timing::{Phase, time};
use gallop_base::{Diagnostic, Memo, Name, Pos, leak};
use gallop_go_types::tree::{FuncId, Node, Op};
use gallop_go_types::{Func, FuncRef, MethodKey, MethodTarget, Object, Package, Pragmas, Type};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Generic functions that each call the next in two ways would need exponentially many.
const MAX_INSTANCES: usize = 100_000;

/// A search that has met this many functions is worth sharing.
const LONG_SEARCH: usize = 24;

/// Where a function's code comes from.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Source {
    Declared(FuncRef),
    /// A method that a type has by promotion or through a pointer.
    Wrapper(Type, MethodKey),
    /// The code of the method value `x.M`, for `x` of this type.
    Bound(Type, MethodKey),
    /// Runs these initialisers of a package, in this order.
    Init(&'static Package, &'static [usize]),
    /// A function literal in the initialiser with this index.
    Literal(&'static Package, usize, FuncId),
}

#[derive(Default)]
enum Stage {
    /// Not expanded yet, or handed over.
    #[default]
    Absent,
    Expanded(Box<Function>),
    Analysed(Box<Function>),
}

/// Keeps escape summaries from one build to the next.
pub trait Summaries: Sync {
    fn recall(&self, unit: &Unit) -> Option<&[u8]>;
    fn remember(&self, unit: &Unit, summary: Vec<u8>);
}

/// What a function's callers depend on, besides its declaration.
pub enum Outline {
    /// They may copy its body.
    Body,
    /// They depend only on these bytes.
    Digest(Vec<u8>),
}

pub struct Unit {
    pub source: Source,
    pub intrinsic: Option<Intrinsic>,
    name: OnceLock<Name>,
    pub(crate) cost: OnceLock<Cost>,
    /// The functions whose summaries it needs; set by expansion.
    callees: OnceLock<Vec<&'static Unit>>,
    stage: Mutex<Stage>,
    summary: OnceLock<Summary>,
}

impl Unit {
    /// The name in the source, before any `//go:linkname`.
    pub fn name(&self) -> Name {
        *self.name.get_or_init(|| names::function(self.source))
    }

    pub fn declaration(&self) -> Option<&'static Func> {
        if let Source::Declared(func) = self.source { Some(func.func()) } else { None }
    }

    pub fn package(&self) -> Option<&'static Package> {
        match self.source {
            Source::Declared(func) => Some(func.func().package),
            Source::Init(package, _) | Source::Literal(package, ..) => Some(package),
            Source::Wrapper(..) | Source::Bound(..) => None,
        }
    }

    pub fn has(&self, pragma: Pragmas) -> bool {
        self.declaration().is_some_and(|func| func.pragmas.has(pragma))
    }

    /// Whether the pointers behind `uintptr(p)` arguments must stay alive during a call.
    pub fn keeps_uintptrs_alive(&self) -> bool {
        self.has(Pragmas::UINTPTR_KEEPALIVE)
            || self.has(Pragmas::UINTPTR_ESCAPES)
            || self.declaration().is_some_and(|func| !func.has_body)
    }

    /// The packages whose sources, with what they import, decide its code.
    pub fn origins(&self) -> Origins {
        let mut origins = Origins::default();
        origins.add(self.package());
        match self.source {
            Source::Declared(func) => func.args().iter().for_each(|&arg| origins.add_type(arg)),
            Source::Wrapper(receiver, _) | Source::Bound(receiver, _) => origins.add_type(receiver),
            Source::Init(..) | Source::Literal(..) => {}
        }
        origins
    }

    fn key(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}

/// The packages that run with the world stopped or without a processor: they must not allocate unasked, and cannot be
/// preempted between instructions.
pub fn is_runtime_package(package: &Package) -> bool {
    const INTERNAL: &str = "abi bytealg byteorder chacha8rand coverage/rtcov cpu goarch godebugs goexperiment goos \
        profilerecord strconv stringslite runtime/atomic runtime/cgroup runtime/exithook runtime/gc runtime/gc/scan \
        runtime/maps runtime/math runtime/sys runtime/syscall/linux";
    let path = package.path.as_str();
    let listed = |rest| INTERNAL.split_ascii_whitespace().any(|name| name == rest);
    package.config.std && (path == "runtime" || path.strip_prefix("internal/").is_some_and(listed))
}

pub struct Program {
    pub runtime: &'static Package,
    units: Memo<Source, &'static Unit>,
    summaries: &'static dyn Summaries,
    instances: Memo<&'static Func, &'static AtomicUsize>,
    refusal: OnceLock<Diagnostic>,
}

impl Program {
    pub fn new(runtime: &'static Package, summaries: &'static dyn Summaries) -> Program {
        Program { runtime, units: Memo::new(), summaries, instances: Memo::new(), refusal: OnceLock::new() }
    }

    pub fn unit(&self, source: Source) -> &'static Unit {
        self.units.get_or_insert_with(source, || {
            if let Source::Declared(func) = source
                && !func.args().is_empty()
            {
                self.count_instance(func.func());
            }
            leak(Unit {
                source,
                intrinsic: if let Source::Declared(func) = source { Intrinsic::of(func.func()) } else { None },
                name: OnceLock::new(),
                cost: OnceLock::new(),
                callees: OnceLock::new(),
                stage: Mutex::default(),
                summary: OnceLock::new(),
            })
        })
    }

    fn count_instance(&self, func: &'static Func) {
        if self.instances.get_or_insert_with(func, || leak(0.into())).fetch_add(1, Ordering::Relaxed) == MAX_INSTANCES {
            self.refusal.get_or_init(|| {
                Diagnostic::new(func.pos, format!("{} has more than {MAX_INSTANCES} instances", func.name))
            });
        }
    }

    /// Tells whether values of `ty` fit the address space, and refuses the program if not. The checker sees to all types
    /// but those that type arguments give.
    pub fn admits(&self, ty: Type, pos: Pos) -> bool {
        if ty.too_large() {
            self.refusal.get_or_init(|| Diagnostic::new(pos, format!("type {ty} larger than address space")));
        }
        !ty.too_large()
    }

    /// Why the program cannot be compiled. Once there is a reason, functions come out empty and must not be kept.
    pub fn refusal(&self) -> Option<&Diagnostic> {
        self.refusal.get()
    }

    pub fn declared(&self, func: FuncRef) -> &'static Unit {
        self.unit(Source::Declared(func))
    }

    /// The function for a method of `receiver` that takes exactly that type.
    pub fn method(&self, receiver: Type, key: MethodKey) -> &'static Unit {
        match receiver.method(key).map(|method| &method.target) {
            Some(&MethodTarget::Concrete(func)) if func.receiver() == Some(receiver) => self.declared(func),
            _ => self.unit(Source::Wrapper(receiver, key)),
        }
    }

    pub fn runtime_func(&self, name: Name) -> FuncRef {
        match self.runtime.lookup(name) {
            Some(Object::Func(func)) => FuncRef::new(func, &[]),
            _ => panic!("the runtime has no function {name}"),
        }
    }

    /// Hands over the finished function of a unit that has a body.
    pub fn take(&'static self, unit: &'static Unit) -> Box<Function> {
        if !self.has_summary(unit) {
            self.search(unit);
        }
        let stage = std::mem::take(&mut *unit.stage.lock());
        let mut function = match stage {
            Stage::Analysed(function) => return function,
            Stage::Expanded(function) => function,
            Stage::Absent => self.expand(unit),
        };
        // Its own summary was known already, so it is on no cycle that is still to be solved.
        for callee in self.find_callees(&function).into_iter().filter(|callee| !self.has_summary(callee)) {
            self.search(callee);
        }
        let summary_of = |unit: &'static Unit| unit.summary.get().expect("found above");
        time(Phase::Escape, || escape::analyse(self, &mut function, &summary_of));
        function
    }

    pub fn outline(&'static self, func: &'static Func) -> Outline {
        if !func.type_params().is_empty() {
            return Outline::Body;
        }
        let unit = self.declared(FuncRef::new(func, &[]));
        let Cost { size, recursive } = cost::of_unit(self, unit);
        if size <= cost::BUDGET {
            return Outline::Body;
        }
        let mut digest = vec![recursive.into()];
        if escape::needs_summary(FuncRef::new(func, &[])) {
            if !self.has_summary(unit) {
                self.search(unit);
            }
            digest.extend(unit.summary.get().expect("found above").to_bytes());
        }
        Outline::Digest(digest)
    }

    fn search(&'static self, unit: &'static Unit) {
        Search { program: self, order: FxHashMap::default(), stack: Vec::new() }.visit(unit);
    }

    fn has_summary(&self, unit: &Unit) -> bool {
        if unit.summary.get().is_none() && unit.callees.get().is_none() {
            self.summaries.recall(unit).map(|bytes| unit.summary.get_or_init(|| Summary::from_bytes(bytes)));
        }
        unit.summary.get().is_some()
    }

    fn expand(&self, unit: &'static Unit) -> Box<Function> {
        Box::new(working_on(unit.name(), || time(Phase::Inline, || expand::expand(self, unit))))
    }

    fn find_callees(&self, function: &Function) -> Vec<&'static Unit> {
        let callee = |node: &Node| match node.op {
            Op::Func(func) | Op::MethodValue(func) if escape::needs_summary(func) => Some(self.declared(func)),
            _ => None,
        };
        function.tree.nodes().values().filter_map(callee).collect()
    }

    fn callees(&self, unit: &'static Unit) -> &'static [&'static Unit] {
        unit.callees.get_or_init(|| {
            let function = self.expand(unit);
            let callees = self.find_callees(&function);
            *unit.stage.lock() = Stage::Expanded(function);
            callees
        })
    }

    /// Analyses functions that call each other. Another thread may have seen a larger cycle and be publishing it.
    fn analyse(&self, cycle: &mut [&'static Unit]) {
        cycle.sort_unstable_by_key(|unit| unit.key());
        let mut members: Vec<_> = cycle.iter().map(|&unit| (unit, unit.stage.lock())).collect();
        members.retain(|(unit, _)| unit.summary.get().is_none());
        let index: FxHashMap<usize, usize> = members.iter().enumerate().map(|(i, (unit, _))| (unit.key(), i)).collect();
        let mut callers = vec![Vec::new(); members.len()];
        for (caller, (unit, _)) in members.iter().enumerate() {
            let callees = unit.callees.get().expect("the search expanded it");
            callees
                .iter()
                .filter_map(|callee| index.get(&callee.key()))
                .for_each(|&callee| callers[callee].push(caller));
        }
        let mut summaries = vec![Summary::default(); members.len()];
        let mut stale = vec![true; members.len()];
        while stale.contains(&true) {
            for (i, (unit, stage)) in members.iter_mut().enumerate() {
                let (true, Stage::Expanded(function)) = (std::mem::take(&mut stale[i]), &mut **stage) else { continue };
                let summary_of =
                    |unit: &'static Unit| unit.summary.get().unwrap_or_else(|| &summaries[index[&unit.key()]]);
                let summary = working_on(unit.name(), || escape::analyse(self, function, &summary_of));
                if summary != summaries[i] {
                    summaries[i] = summary;
                    callers[i].iter().for_each(|&caller| stale[caller] = true);
                }
            }
        }
        for ((unit, stage), summary) in members.iter_mut().zip(summaries) {
            if let Stage::Expanded(function) = std::mem::take(&mut **stage) {
                **stage = Stage::Analysed(function);
            }
            if matches!(unit.source, Source::Declared(func) if escape::needs_summary(func)) && self.refusal().is_none()
            {
                self.summaries.remember(unit, summary.to_bytes());
            }
            unit.summary.get_or_init(|| summary);
        }
    }
}

/// Tarjan's search for cycles, over the units that have no summary yet.
struct Search {
    program: &'static Program,
    /// The place on `stack` of each unit that is there.
    order: FxHashMap<usize, usize>,
    stack: Vec<&'static Unit>,
}

impl Search {
    /// Returns the lowest place on the stack that `unit` reaches.
    fn visit(&mut self, unit: &'static Unit) -> usize {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        thread_local!(static THREAD: usize = THREADS.fetch_add(1, Ordering::Relaxed));

        let place = self.stack.len();
        self.order.insert(unit.key(), place);
        self.stack.push(unit);
        if self.order.len() == LONG_SEARCH && rayon::current_thread_index().is_some() {
            // A thread that has nothing else to do makes the same search, in its own order.
            let (program, root) = (self.program, self.stack[0]);
            rayon::spawn(move || _ = (!program.has_summary(root)).then(|| program.search(root)));
        }
        let callees = self.program.callees(unit);
        // Threads start at different callees, so that they do not queue behind each other.
        let (early, late) = callees.split_at(THREAD.with(|thread| thread * 5 % 8) * callees.len() / 8);
        let mut lowest = place;
        for &callee in late.iter().chain(early) {
            if !self.program.has_summary(callee) {
                lowest = lowest.min(self.order.get(&callee.key()).copied().unwrap_or_else(|| self.visit(callee)));
            }
        }
        if lowest == place {
            time(Phase::Escape, || self.program.analyse(&mut self.stack[place..]));
            self.stack.truncate(place);
        }
        lowest
    }
}

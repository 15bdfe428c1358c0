//! Decides which variables and allocations can stay in the frame.
//!
//! One walk turns a function and its closures into a graph of assignments, without regard to order or to fields. A
//! store through a pointer counts as a store to the heap. A call does what its callee's [`Summary`] says.
//!
//! The runtime relies on this being no weaker than gc's analysis, and in two places no stronger: a pointer kept in a
//! `uintptr` variable is forgotten, and a branch on a global is taken to run.

mod expr;
mod graph;
mod stmt;

use crate::TypeExt;
use crate::{Function, Home, Program, Unit};
use cranelift_entity::{EntityRef, SecondaryMap};
use gallop_go_types::FuncRef;
use gallop_go_types::tree::{FuncId, Local, NodeId};
use graph::{Graph, HEAP, Location, UNREACHED};

const MAX_FRAME_VARIABLE: u64 = 128 << 10;
const MAX_FRAME_ALLOCATION: u64 = 64 << 10;
const MAX_CAPTURED_COPY: u64 = 128;
/// A frame holds this many allocations, and this many variables whose address is taken; the rest go to the heap. Each can
/// add a stack map and widen all the others, so the maps of a huge function would grow with the square of its size.
const MAX_FRAME_OBJECTS: usize = 1024;
/// Flows to later results count as flows to the heap.
const TRACKED_RESULTS: usize = 7;
/// A closure's ranks start this far above its parent's, past those of any loops.
const CLOSURE_RANK: u32 = 1 << 16;

/// The fewest dereferences with which a parameter reaches the heap and each result.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
struct Leaks {
    heap: u8,
    results: [u8; TRACKED_RESULTS],
}

/// Where a function's parameters go; empty if nowhere.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub struct Summary(Vec<Leaks>);

impl Summary {
    pub fn to_bytes(&self) -> Vec<u8> {
        self.0.iter().flat_map(|leaks| [leaks.heap].into_iter().chain(leaks.results)).collect()
    }

    pub fn from_bytes(bytes: &[u8]) -> Summary {
        Summary(
            bytes
                .as_chunks::<{ TRACKED_RESULTS + 1 }>()
                .0
                .iter()
                .map(|&[heap, results @ ..]| Leaks { heap, results })
                .collect(),
        )
    }
}

pub fn needs_summary(func: FuncRef) -> bool {
    func.func().has_body && func.signature().signature().params.iter().any(|param| param.has_pointers())
}

/// Where a value goes: to a location after some dereferences, or nowhere.
#[derive(Clone, Copy)]
struct Hole(Option<Location>, i32);

impl Hole {
    const DISCARD: Hole = Hole(None, 0);
    const HEAP: Hole = Hole(Some(HEAP), 0);

    fn deref(self) -> Hole {
        Hole(self.0, self.1 + 1)
    }

    fn address(self) -> Hole {
        Hole(self.0, self.1 - 1)
    }
}

#[derive(Clone, Copy, Default)]
struct Usage {
    address_taken: bool,
    captured: bool,
    /// Assigned, other than before its first capture in the same iteration.
    reassigned: bool,
}

/// A routine whose body is being walked.
struct Open {
    id: FuncId,
    /// The rank at which the closure is made.
    made_at: u32,
    captures: Vec<Local>,
    allocations: usize,
}

struct Analysis<'a> {
    program: &'a Program,
    function: &'a Function,
    summary_of: &'a dyn Fn(&'static Unit) -> &'a Summary,
    graph: Graph,
    rank: u32,
    usage: SecondaryMap<Local, Usage>,
    open: Vec<Open>,
    captured: rustc_hash::FxHashSet<(FuncId, Local)>,
    /// The closures that have been walked, with their locations and captures.
    closed: Vec<(FuncId, Location, Vec<Local>)>,
    allocations: Vec<(NodeId, Location)>,
}

fn location(local: Local) -> Location {
    local.index() as Location + 1
}

/// Records in `function` what escapes, given the summaries of its callees.
pub fn analyse<'a>(
    program: &Program,
    function: &mut Function,
    summary_of: &dyn Fn(&'static Unit) -> &'a Summary,
) -> Summary {
    let mut analysis = Analysis {
        program,
        function,
        summary_of: &|unit| summary_of(unit),
        graph: Graph::new(function.locals.len() + 1),
        rank: 0,
        usage: SecondaryMap::new(),
        open: Vec::new(),
        captured: Default::default(),
        closed: Vec::new(),
        allocations: Vec::new(),
    };
    function.routines[FuncId::TOP].captures.iter().for_each(|&receiver| analysis.declare(receiver, 1, 1));
    analysis.routine(FuncId::TOP);
    let Analysis { mut graph, mut usage, closed, allocations, .. } = analysis;

    for (id, closure, captures) in closed {
        for &local in &captures {
            let variable = &mut function.locals[local];
            let Usage { address_taken, reassigned, .. } = usage[local];
            variable.by_reference = address_taken || reassigned || variable.ty.size() > MAX_CAPTURED_COPY;
            usage[local].address_taken |= variable.by_reference;
            graph.flow(closure, location(local), -i32::from(variable.by_reference));
        }
        function.routines[id].captures = captures;
    }
    if function.locals.len() > MAX_FRAME_OBJECTS {
        let mut counts = SecondaryMap::<FuncId, usize>::new();
        for (local, variable) in function.locals.iter().filter(|&(local, _)| usage[local].address_taken) {
            counts[variable.owner] += 1;
            if counts[variable.owner] > MAX_FRAME_OBJECTS {
                graph.flow(HEAP, location(local), -1);
            }
        }
    }
    let to_heap = graph.solve();
    for (local, variable) in function.locals.iter_mut() {
        let in_frame = if usage[local].address_taken { Home::Frame } else { Home::Anywhere };
        variable.home = if graph.escapes(location(local)) { Home::Heap } else { in_frame };
    }
    for (node, _) in allocations.into_iter().filter(|&(_, location)| graph.escapes(location)) {
        function.escaping.insert(node);
    }
    summarise(function, &mut graph, &to_heap)
}

fn summarise(function: &Function, graph: &mut Graph, to_heap: &[u8]) -> Summary {
    let top = &function.routines[FuncId::TOP];
    let has_pointers = |local: Local| function.locals[local].ty.has_pointers();
    if !top.params.iter().any(|&param| has_pointers(param)) {
        return Summary::default();
    }
    let at = |reached: &[u8], param| reached[location(param) as usize];
    let mut leaks: Vec<_> =
        top.params.iter().map(|&param| Leaks { heap: at(to_heap, param), results: [UNREACHED; _] }).collect();
    for (index, &result) in top.results.iter().enumerate().filter(|&(_, &result)| has_pointers(result)) {
        let reached = graph.reaching(location(result));
        for (leaks, &param) in leaks.iter_mut().zip(&top.params) {
            let slot = leaks.results.get_mut(index).unwrap_or(&mut leaks.heap);
            *slot = at(&reached, param).min(*slot);
        }
    }
    let leaks_nothing = leaks.iter().all(|leaks| leaks.heap == UNREACHED && leaks.results == [UNREACHED; _]);
    Summary(if leaks_nothing { Vec::new() } else { leaks })
}

impl Analysis<'_> {
    /// Walks a routine's body and returns what it captures.
    fn routine(&mut self, id: FuncId) -> Vec<Local> {
        let routine = &self.function.routines[id];
        let (outer, base) = (self.rank, self.open.len() as u32 * CLOSURE_RANK);
        self.open.push(Open { id, made_at: outer, captures: Vec::new(), allocations: 0 });
        self.rank = base + 1;
        routine.params.iter().for_each(|&param| self.declare(param, self.rank, self.rank));
        for &result in &routine.results {
            self.declare(result, base, self.rank);
            // Every return assigns it, so no capture may copy it.
            self.usage[result] = Usage { captured: true, reassigned: true, ..Usage::default() };
            if id != FuncId::TOP && routine.uses > routine.calls {
                self.graph.flow(HEAP, location(result), 0);
            }
        }
        self.stmt(routine.body.expect("a closure that is used has a body"));
        self.rank = outer;
        self.open.pop().expect("pushed above").captures
    }

    fn declare(&mut self, local: Local, holds: u32, lives: u32) {
        self.graph.set_ranks(location(local), holds, lives);
        if self.function.locals[local].ty.size() > MAX_FRAME_VARIABLE {
            self.graph.flow(HEAP, location(local), -1);
        }
    }

    /// Notes that the current routine mentions a variable.
    #[inline]
    fn mention(&mut self, local: Local) {
        let owner = self.function.locals[local].owner;
        let innermost = self.open[self.open.len() - 1].id;
        if owner != innermost && !self.captured.contains(&(innermost, local)) {
            self.capture(local, owner);
        }
    }

    fn capture(&mut self, local: Local, owner: FuncId) {
        let first =
            self.open.iter().rposition(|open| open.id == owner).expect("a variable's owner is around its uses") + 1;
        let usage = &mut self.usage[local];
        if !std::mem::replace(&mut usage.captured, true)
            && self.open[first].made_at == self.graph.lives(location(local))
        {
            usage.reassigned = false;
        }
        for open in &mut self.open[first..] {
            if self.captured.insert((open.id, local)) {
                open.captures.push(local);
            }
        }
    }

    fn flow(&mut self, hole: Hole, source: Location) {
        if let Hole(Some(holder), derefs) = hole {
            self.graph.flow(holder, source, derefs);
        }
    }

    /// Gives a node storage whose address goes to `hole`, and returns the hole for its contents.
    fn allocate(&mut self, hole: Hole, node: NodeId, size: u64) -> Hole {
        let storage = self.graph.add(self.rank);
        self.allocations.push((node, storage));
        let routine = self.open.last_mut().expect("a node is in a routine");
        routine.allocations += 1;
        let fits = size <= MAX_FRAME_ALLOCATION && routine.allocations <= MAX_FRAME_OBJECTS;
        self.flow(if fits { hole } else { Hole::HEAP }.address(), storage);
        Hole(Some(storage), 0)
    }

    /// A hole that feeds all of `holes`.
    fn tee(&mut self, holes: &[Hole]) -> Hole {
        match *holes {
            [] => Hole::DISCARD,
            [only] => only,
            _ => {
                let junction = self.graph.add(u32::MAX);
                holes.iter().for_each(|&hole| self.flow(hole, junction));
                Hole(Some(junction), 0)
            }
        }
    }
}

//! The order in which a package's variables are initialised, and the cycles that leave it without one.
//!
//! Initialisers and functions form a graph by the names that they mention. Functions that call each other are taken
//! as one node, and the earliest variable whose needs are met always goes next. One without an initialiser takes its turn
//! too, and so holds back those that mention it.

use crate::lazy::cycle_error;
use crate::{Object, Package, Var};
use gallop_base::Diagnostic;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

/// The initialisers come first, in source order; then the functions and other variables that have been reached.
struct Graph {
    objects: Vec<Object>,
    needs: Vec<Vec<usize>>,
    initializers: usize,
}

impl Graph {
    /// Has the edges of `roots` and of all that they lead to.
    fn new(package: &'static Package, roots: impl Iterator<Item = usize>) -> Graph {
        let inits = &package.scope().inits;
        let mut objects: Vec<Object> = inits.iter().map(|init| Object::Var(init.vars[0])).collect();
        let mut needs: Vec<Option<Vec<usize>>> = vec![None; inits.len()];
        let mut numbers: FxHashMap<Object, usize> = FxHashMap::default();
        let mut work: Vec<usize> = roots.collect();
        while let Some(node) = work.pop() {
            if needs[node].is_some() {
                continue;
            }
            let mentions = match objects[node] {
                Object::Func(func) => &func.checked().mentions[..],
                _ if node >= inits.len() => &[],
                _ => inits[node].checked().map_or(&[][..], |checked| &checked.0.mentions),
            };
            let number = |&object: &Object| match object {
                Object::Var(&Var { init: Some((index, _)), .. }) => index,
                _ => *numbers.entry(object).or_insert_with(|| {
                    objects.push(object);
                    objects.len() - 1
                }),
            };
            let edges: Vec<usize> = mentions.iter().map(number).collect();
            needs.resize(objects.len(), None);
            work.extend(&edges);
            needs[node] = Some(edges);
        }
        Graph { objects, needs: needs.into_iter().map(Option::unwrap_or_default).collect(), initializers: inits.len() }
    }

    /// The shortest way from `start` back to itself.
    fn cycle_through(&self, start: usize, component: &[usize]) -> Option<Vec<Object>> {
        let (mut came_from, mut queue) = (FxHashMap::default(), VecDeque::from([start]));
        while let Some(node) = queue.pop_front() {
            for &next in self.needs[node].iter().filter(|&&next| component[next] == component[start]) {
                if next == start {
                    let back = std::iter::successors(Some(node), |at| came_from.get(at).copied());
                    let mut cycle: Vec<Object> = back.map(|at| self.objects[at]).collect();
                    cycle.reverse();
                    return Some(cycle);
                }
                came_from.entry(next).or_insert_with(|| {
                    queue.push_back(next);
                    node
                });
            }
        }
        None
    }
}

/// For each node of a graph, a node that stands for all those that it both reaches and is reached from.
pub(crate) fn components(edges: &[Vec<usize>]) -> Vec<usize> {
    const NONE: usize = usize::MAX;
    let (mut component, mut depth) = (vec![NONE; edges.len()], vec![NONE; edges.len()]);
    // The nodes without a component yet, and the depths among them where a component may start.
    let (mut open, mut starts) = (Vec::new(), Vec::new());
    for root in 0..edges.len() {
        let mut path = if depth[root] == NONE { vec![(root, 0)] } else { continue };
        while let Some((node, edge)) = path.pop() {
            if edge == 0 {
                depth[node] = open.len();
                starts.push(open.len());
                open.push(node);
            }
            if let Some(&next) = edges[node].get(edge) {
                path.push((node, edge + 1));
                if depth[next] == NONE {
                    path.push((next, 0));
                } else if component[next] == NONE {
                    starts.truncate(starts.partition_point(|&start| start <= depth[next]));
                }
            } else if starts.pop_if(|start| *start == depth[node]).is_some() {
                open.drain(depth[node]..).for_each(|member| component[member] = node);
            }
        }
    }
    component
}

impl Package {
    /// The `wanted` ones of [`Package::initializers`], in the order in which they must run. Checks only the bodies that
    /// they lead to.
    pub fn init_order(&'static self, wanted: &[usize]) -> Vec<usize> {
        if wanted.len() <= 1 {
            return wanted.to_vec();
        }
        let graph = Graph::new(self, wanted.iter().copied());
        let component = components(&graph.needs);
        let mut unmet = vec![0; component.len()];
        let mut waiting = vec![Vec::new(); component.len()];
        for (node, needs) in graph.needs.iter().enumerate() {
            for &need in needs.iter().filter(|&&need| component[need] != component[node]) {
                unmet[component[node]] += 1;
                waiting[component[need]].push(component[node]);
            }
        }
        let mut is_wanted = vec![false; component.len()];
        wanted.iter().for_each(|&index| is_wanted[index] = true);
        // Functions take no turn of their own.
        let turn = |node: usize| {
            Reverse((if let Object::Var(var) = graph.objects[node] { Some(var.order) } else { None }, node))
        };
        let mut ready: BinaryHeap<_> = (0..component.len()).filter(|&node| unmet[node] == 0).map(turn).collect();
        let mut order = Vec::with_capacity(wanted.len());
        while let Some(Reverse((_, node))) = ready.pop() {
            order.extend(is_wanted[node].then_some(node));
            for &other in &waiting[node] {
                unmet[other] -= 1;
                ready.extend((unmet[other] == 0).then(|| turn(other)));
            }
        }
        order
    }

    pub(crate) fn init_cycles(&'static self) -> Vec<Diagnostic> {
        let graph = Graph::new(self, 0..self.scope().inits.len());
        let component = components(&graph.needs);
        let mut reported = vec![false; component.len()];
        let first_of_its_kind = |&node: &usize| !std::mem::replace(&mut reported[component[node]], true);
        let cycles =
            (0..graph.initializers).filter(first_of_its_kind).filter_map(|n| graph.cycle_through(n, &component));
        cycles.map(cycle_error).collect()
    }
}

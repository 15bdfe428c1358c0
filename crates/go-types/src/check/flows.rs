//! How type arguments pass from one declaration of a package to another. Every instance is compiled, so arguments must
//! not grow for ever around a cycle, or past the limit along a chain.

use super::type_expr::too_many_parts;
use crate::init_order::components;
use crate::lazy::source_order;
use crate::types::MAX_TYPE_PARTS;
use crate::{Package, Type};
use gallop_base::{Diagnostic, Pos};
use rustc_hash::FxHashMap;

/// `arg` is given for the parameter `to`.
pub(crate) struct Flow {
    /// The parameters in `arg`, each as often as it is written.
    from: Vec<Type>,
    to: Type,
    arg: Type,
    pos: Pos,
}

impl Package {
    /// Records that `arg` is given for `param`.
    pub(super) fn note_flow(&self, param: Type, arg: Type, pos: Pos) {
        fn visit(part: Type, found: &mut Vec<Type>) {
            if part.is_param() {
                found.push(part);
            } else if part.is_generic() && !part.too_complex() {
                part.kind().for_each_part(|inner| visit(inner, found));
            }
        }
        let mut from = Vec::new();
        visit(arg, &mut from);
        if !from.is_empty() {
            self.flows.lock().push(Flow { from, to: param, arg, pos });
        }
    }
}

/// The type parameters, in groups whose members all pass their arguments to each other.
struct Groups<'f> {
    of: FxHashMap<Type, usize>,
    inflows: Vec<Vec<&'f Flow>>,
    most_parts: Vec<Option<u32>>,
}

impl<'f> Groups<'f> {
    fn new(flows: &'f [Flow]) -> Groups<'f> {
        let mut of = FxHashMap::default();
        for &param in flows.iter().flat_map(|flow| flow.from.iter().chain([&flow.to])) {
            let next = of.len();
            of.entry(param).or_insert(next);
        }
        let mut edges = vec![Vec::new(); of.len()];
        flows.iter().for_each(|flow| edges[of[&flow.to]].extend(flow.from.iter().map(|from| of[from])));
        let component = components(&edges);
        of.values_mut().for_each(|number| *number = component[*number]);
        let mut groups = Groups { inflows: vec![Vec::new(); of.len()], most_parts: vec![None; of.len()], of };
        for flow in flows {
            if !groups.is_circular(flow) {
                groups.inflows[groups.of[&flow.to]].push(flow);
            }
        }
        groups
    }

    fn is_circular(&self, flow: &Flow) -> bool {
        flow.from.iter().any(|from| self.of[from] == self.of[&flow.to])
    }

    /// The parts of the largest argument that reaches `param`.
    fn parts_of(&mut self, param: Type) -> u32 {
        let group = self.of[&param];
        if let Some(known) = self.most_parts[group] {
            return known;
        }
        let inflows = std::mem::take(&mut self.inflows[group]);
        let most = inflows.into_iter().map(|flow| self.parts_through(flow)).max().unwrap_or(1);
        *self.most_parts[group].insert(most)
    }

    fn parts_through(&mut self, flow: &Flow) -> u32 {
        flow.from.iter().fold(flow.arg.parts(), |sum, &from| sum.saturating_add(self.parts_of(from) - 1))
    }
}

/// Finds a type parameter whose argument is built from itself, or else the place where arguments outgrow the limit.
pub(super) fn runaway_instantiation(package: &'static Package) -> Option<Diagnostic> {
    let flows = package.flows.lock();
    let mut groups = Groups::new(&flows);
    let endless = flows.iter().filter(|flow| !flow.arg.is_param() && groups.is_circular(flow));
    if let Some(flow) = endless.min_by_key(|flow| source_order(flow.pos)) {
        let detail = format!("{}: {} instantiated as {}", flow.pos.position(), flow.to, flow.arg);
        return Some(Diagnostic::new(flow.to.as_param()?.pos, format!("instantiation cycle:\n\t{detail}")));
    }
    let sizes = flows.iter().map(|flow| (groups.parts_through(flow), flow.pos));
    let (_, pos) =
        sizes.filter(|size| size.0 > MAX_TYPE_PARTS).min_by_key(|&(parts, pos)| (parts, source_order(pos)))?;
    Some(Diagnostic::new(pos, format!("in some instance, {}", too_many_parts())))
}

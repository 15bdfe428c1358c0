//! Which functions are worth inlining.
//!
//! A body's cost is about its number of nodes, where a call costs what its callee does if that is inlined. The limits
//! admit at least what gc inlines, because programs count on the allocations that inlining removes.

use crate::{Intrinsic, Program, Unit};
use gallop_base::name;
use gallop_go_types::tree::{Body, NodeId, Op};
use gallop_go_types::{Func, Pragmas, Subst, Type};

pub const BUDGET: u32 = 80;
/// For a closure that is called where it is made, and for a loop body: inlining these does not grow the program.
pub const SINGLE_USE_BUDGET: u32 = 800;
const CALL: u32 = 57;
/// A call of a parameter, which inlining may turn into a direct call.
const PARAMETER_CALL: u32 = 17;
const CLOSURE: u32 = 15;
pub const NEVER: u32 = 1 << 20;

#[derive(Clone, Copy, Debug)]
pub struct Cost {
    pub size: u32,
    /// It leads to a cycle of small functions. Callers count it as a plain call, which keeps every cost independent of
    /// where the cycle was entered.
    pub recursive: bool,
}

/// Whether a function is on the path of nearly every allocation, and so is inlined into `caller` whatever its size.
pub fn is_allocation_path(program: &Program, caller: &Func, callee: &Func) -> bool {
    let parts = [
        name!("mallocgc"),
        name!("mallocgcTiny"),
        name!("mallocgcSmallNoscan"),
        name!("mallocgcSmallScanNoHeader"),
        name!("heapSetTypeNoHeader"),
        name!("writeHeapBitsSmall"),
    ];
    caller.package == program.runtime
        && callee.package == program.runtime
        && [name!("newobject"), name!("mallocgc")].contains(&caller.name)
        && parts.contains(&callee.name)
}

pub fn of_unit(program: &Program, unit: &'static Unit) -> Cost {
    evaluate(program, unit, &mut Vec::new())
}

/// The cost of a function literal's or a loop's body, or more than `limit`.
pub fn of_body(program: &Program, body: &Body, subst: Subst, root: NodeId, limit: u32) -> u32 {
    let mut walk = Walk { program, body, subst, limit, size: 0, callees: Vec::new() };
    walk.node(root);
    walk.add_callees(&mut Vec::new()).size
}

fn evaluate(program: &Program, unit: &'static Unit, active: &mut Vec<&'static Unit>) -> Cost {
    if let Some(&cost) = unit.cost.get() {
        return cost;
    }
    if active.iter().any(|&other| std::ptr::eq(other, unit)) {
        return Cost { size: NEVER, recursive: true };
    }
    let forbidden = unit.keeps_uintptrs_alive()
        || [Pragmas::NOINLINE, Pragmas::YESWRITEBARRIERREC, Pragmas::CGO_UNSAFE_ARGS].into_iter().any(|p| unit.has(p));
    let cost = match unit.source {
        crate::Source::Declared(func) if !forbidden && unit.intrinsic.is_none() && program.refusal().is_none() => {
            let (body, subst) = (crate::expand::checked_body(func.func()), func.subst());
            let mut walk = Walk { program, body, subst, limit: BUDGET, size: 0, callees: Vec::new() };
            walk.node(body.funcs[gallop_go_types::tree::FuncId::TOP].body);
            active.push(unit);
            let cost = walk.add_callees(active);
            active.pop();
            cost
        }
        _ => Cost { size: NEVER, recursive: false },
    };
    *unit.cost.get_or_init(|| cost)
}

struct Walk<'a> {
    program: &'a Program,
    body: &'a Body,
    subst: Subst<'a>,
    limit: u32,
    size: u32,
    callees: Vec<&'static Unit>,
}

impl Walk<'_> {
    fn add_callees(self, active: &mut Vec<&'static Unit>) -> Cost {
        let mut cost = Cost { size: self.size, recursive: false };
        if self.size <= self.limit {
            for callee in self.callees {
                let Cost { size, recursive } = evaluate(self.program, callee, active);
                cost.size += if recursive || size > BUDGET { CALL } else { size };
                cost.recursive |= recursive;
            }
        }
        cost
    }

    fn node(&mut self, id: NodeId) {
        if self.size > self.limit {
            return;
        }
        let tree = &self.body.tree;
        let mut kids = tree.kids(id);
        self.size += match tree[id].op {
            Op::Go | Op::Defer | Op::Recover => NEVER,
            Op::Nop | Op::Block | Op::Seq | Op::Element(_) | Op::Unpack | Op::Blank | Op::Type | Op::Fallthrough => 0,
            Op::Convert => 0,
            Op::Local(local) | Op::Declare(local) if self.body.locals[local].name.as_bytes().is_empty() => 0,
            Op::Declare(_) => 2,
            // Selectors spell these out.
            Op::Deref | Op::AddrOf if matches!(tree[kids[0]].op, Op::Local(_) | Op::Field(_) | Op::Convert) => 0,
            Op::Return if self.returns_iterator(kids) => {
                kids = &[];
                CLOSURE
            }
            Op::Closure(literal) => {
                self.node(self.body.funcs[literal].body);
                CLOSURE
            }
            Op::If => {
                if let Some(taken) = self.constant(kids[0]) {
                    return self.node(kids[if taken { 1 } else { 2 }]);
                }
                1
            }
            Op::Switch(_) if matches!(tree[kids[0]].op, Op::Int(_) | Op::String(_)) => {
                let values = |case| tree.kids(case).split_last().map_or(&[][..], |(_, values)| values);
                let matches = |&&case: &&NodeId| values(case).iter().any(|&value| tree[value].op == tree[kids[0]].op);
                let taken = kids[1..].iter().find(matches).or(kids[1..].iter().find(|&&case| values(case).is_empty()));
                kids = taken.map_or(&[], std::slice::from_ref);
                0
            }
            Op::Call => self.call(kids[0]),
            _ => 1,
        };
        for &kid in kids {
            self.node(kid);
            if tree[id].op == Op::Block && self.returns_early(kid) {
                break;
            }
        }
    }

    /// Whether these results are a literal that a range statement would take in. The caller pays for its body there, and
    /// would otherwise put it, the loop's body and all their variables on the heap.
    fn returns_iterator(&self, results: &[NodeId]) -> bool {
        let (tree, &[mut result]) = (&self.body.tree, results) else { return false };
        if tree[result].op == Op::Convert {
            result = tree.kids(result)[0];
        }
        let (Op::Closure(literal), Some(signature)) = (tree[result].op, tree[result].ty.as_signature()) else {
            return false;
        };
        let mut walk = Walk { limit: SINGLE_USE_BUDGET, size: 0, callees: Vec::new(), ..*self };
        let is_yield = |ty: Type| ty.as_signature().is_some_and(|callback| callback.results[..] == [Type::BOOL]);
        matches!((&signature.params[..], &signature.results[..]), (&[callback], []) if is_yield(callback)) && {
            walk.node(self.body.funcs[literal].body);
            walk.size <= SINGLE_USE_BUDGET
        }
    }

    fn call(&mut self, callee: NodeId) -> u32 {
        match self.body.tree[callee].op {
            Op::Func(func) => {
                let unit = self.program.declared(self.subst.apply_func(func));
                let func = func.func();
                match unit.intrinsic {
                    Some(Intrinsic::CallerPc | Intrinsic::CallerSp | Intrinsic::ClosurePtr) => NEVER,
                    Some(_) => 0,
                    None if func.package == self.program.runtime && func.name == name!("throw") => BUDGET,
                    None => {
                        self.callees.push(unit);
                        1
                    }
                }
            }
            Op::Local(local) if self.body.funcs.values().any(|func| func.params.contains(&local)) => PARAMETER_CALL,
            Op::Closure(_) => 1,
            _ => CALL,
        }
    }

    fn constant(&self, id: NodeId) -> Option<bool> {
        let kid = |index: usize| self.constant(self.body.tree.kids(id)[index]);
        match self.body.tree[id].op {
            Op::Int(value) => Some(value != 0),
            Op::Not => kid(0).map(|value| !value),
            Op::AndAnd => kid(0).filter(|&value| !value).or_else(|| kid(1).filter(|&value| !value)),
            Op::OrOr => kid(0).filter(|&value| value),
            _ => None,
        }
    }

    /// Whether this is an `if` on a constant that ends in a return, so that the rest of its block is dead.
    fn returns_early(&self, id: NodeId) -> bool {
        let tree = &self.body.tree;
        let kids = tree.kids(id);
        tree[id].op == Op::If
            && self.constant(kids[0]) == Some(true)
            && tree.kids(kids[1]).last().is_some_and(|&last| tree[last].op == Op::Return)
            && !tree.nodes().values().take(4 * BUDGET as usize).any(|node| matches!(node.op, Op::Label(_)))
    }
}

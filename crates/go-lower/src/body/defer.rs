//! `go` and `defer`.
//!
//! A function with few defers, none in a loop, keeps them in its frame: a byte with a bit for each that is pending, then
//! their closures. It calls them itself when it returns, and the runtime finds them there when it panics. Any other
//! function gives the runtime a record for each.

use super::Lower;
use crate::emit::field_offset;
use crate::runtime;
use gallop_go_types::tree::{NodeId, Op};
use gallop_object::PointerMask;
use gallop_ssa::{Binary, Callee, Cond, Slot, SlotKind, Ty, Value, Var};

const MAX_OPEN: usize = 8;
/// Limits the calls that are written out: one for each defer at each return.
const MAX_CALLS: usize = 15;

#[derive(Clone, Copy)]
pub(super) struct OpenDefers {
    slot: Slot,
    /// A copy of the pending bits, which the optimiser can see through.
    pending: Var,
    /// The `defer` statements lowered so far. No jump leads back from a later one.
    seen: i64,
}

#[derive(Default)]
struct Census {
    defers: usize,
    returns: usize,
    needs_records: bool,
}

impl Lower<'_> {
    fn take_census(&self, id: NodeId, census: &mut Census) {
        match self.op(id) {
            Op::Return => census.returns += 1,
            Op::Defer => {
                census.defers += 1;
                census.needs_records |= self.escapes(id);
            }
            Op::Func(func) => census.needs_records |= func.func().name == gallop_base::name!("deferrangefunc"),
            _ => {}
        }
        self.kids(id).iter().for_each(|&kid| self.take_census(kid, census));
    }

    pub(super) fn plan_defers(&mut self, body: NodeId) {
        let mut census = Census::default();
        self.take_census(body, &mut census);
        if census.needs_records || census.defers > MAX_OPEN || census.defers * census.returns > MAX_CALLS {
            return;
        }
        let mut pointers = PointerMask::default();
        (1..=census.defers as u64).for_each(|word| pointers.set(word));
        let slot = self.b.new_slot(8 + 8 * census.defers as u64, pointers, SlotKind::Local);
        self.b.set_defer_slot(slot);
        let (open, none) =
            (OpenDefers { slot, pending: self.b.declare_var(Ty::I8), seen: 0 }, self.b.zero_value(Ty::I8));
        self.set_pending(open, none);
        self.open_defers = Some(open);
    }

    fn set_pending(&mut self, open: OpenDefers, bits: Value) {
        let address = self.b.slot_addr(open.slot);
        self.b.def_var(open.pending, bits);
        self.b.store(address, 0, bits);
    }

    /// Runs the deferred calls at a return.
    pub(super) fn run_defers(&mut self) {
        let Some(open) = self.open_defers else { return drop(self.call_runtime(runtime!("deferreturn"), &[], &[])) };
        for index in (0..open.seen).rev() {
            let (bits, skip) = (self.b.use_var(open.pending), self.b.new_block());
            let bit = self.b.binary_int(Binary::And, bits, 1 << index);
            let pending = self.b.compare_int(Cond::Ne, bit, 0);
            self.require(pending, skip);
            let (rest, address) = (self.b.binary_int(Binary::And, bits, !(1 << index)), self.b.slot_addr(open.slot));
            self.set_pending(open, rest);
            let function = self.b.load(Ty::Ptr, address, 8 + 8 * index);
            self.b.call(Callee::Closure(function), &[], &[], 0);
            self.join(skip);
        }
    }

    pub(super) fn go_or_defer(&mut self, id: NodeId) {
        let kids = self.kids(id);
        let function = self.evaluate(kids[0]).parts()[0];
        self.at(id);
        if let Some(&token) = kids.get(1) {
            let token = self.expr(token);
            self.call_runtime(runtime!("deferprocat"), &[function, token.parts()[0], token.parts()[1]], &[]);
        } else if self.op(id) == Op::Go {
            self.call_runtime(runtime!("newproc"), &[function], &[]);
        } else if let Some(open) = self.open_defers {
            let (address, bits) = (self.b.slot_addr(open.slot), self.b.use_var(open.pending));
            self.b.store(address, 8 + 8 * open.seen, function);
            let bits = self.b.binary_int(Binary::Or, bits, 1 << open.seen);
            self.set_pending(open, bits);
            self.open_defers = Some(OpenDefers { seen: open.seen + 1, ..open });
        } else if self.escapes(id) {
            self.call_runtime(runtime!("deferproc"), &[function], &[]);
        } else {
            // The runtime scans and adjusts the records on its list itself.
            let ty = self.cx.runtime_type("runtime", "_defer");
            let record = self.raw_temporary(ty.size(), PointerMask::default());
            self.b.store(record, field_offset(ty, "fn"), function);
            self.call_runtime(runtime!("deferprocStack"), &[record], &[]);
        }
    }
}

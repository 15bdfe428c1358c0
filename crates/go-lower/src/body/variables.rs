//! Where a routine's variables live, and how it is entered and left.

use super::Lower;
use crate::emit::Place;
use crate::layout;
use gallop_go_ir::{Function, Home};
use gallop_go_types::Type;
use gallop_go_types::tree::Local;
use gallop_ssa::{Slot, SlotKind, Ty, Value, Var};

#[derive(Clone, Copy, Default)]
pub(super) enum Storage {
    #[default]
    Unassigned,
    Vars(usize),
    Slot(Slot),
    /// On the heap or in a closure, at the address in this variable.
    Pointer(Var),
    /// On the heap, at an address that survives a recovered panic.
    PinnedPointer(Slot),
}

/// The type of each word or value that a closure record holds, with its offset, and the record's size.
pub(super) fn record_layout(types: impl Iterator<Item = Type>) -> (Vec<(Type, u64)>, u64) {
    let mut end = 8u64;
    let place = |ty: Type| {
        let offset = end.next_multiple_of(ty.align());
        // No field may start at the very end, or its address would point at the next object.
        end = offset + ty.size().max(1);
        (ty, offset)
    };
    (types.map(place).collect(), end.next_multiple_of(8))
}

pub(super) fn captured_type(function: &Function, local: Local) -> Type {
    let variable = &function.locals[local];
    if variable.by_reference { Type::UNSAFE_POINTER } else { variable.ty }
}

impl Lower<'_> {
    pub(super) fn local_type(&self, local: Local) -> Type {
        self.function.locals[local].ty
    }

    fn storage(&mut self, local: Local) -> Storage {
        if let Storage::Unassigned = self.tables.storage[local] {
            let variable = &self.function.locals[local];
            self.tables.storage[local] = match variable.home {
                Home::Heap => Storage::Pointer(self.b.declare_var(Ty::Ptr)),
                Home::Anywhere if layout::parts(variable.ty).is_some() => self.new_vars(variable.ty),
                _ => Storage::Slot(self.slot(variable.ty, SlotKind::Local)),
            };
        }
        self.tables.storage[local]
    }

    fn new_vars(&mut self, ty: Type) -> Storage {
        let Place::Vars(first) = self.variables(ty) else { unreachable!("these are variables") };
        Storage::Vars(first)
    }

    pub(super) fn variable(&mut self, local: Local) -> Place {
        match self.storage(local) {
            Storage::Vars(first) => Place::Vars(first),
            Storage::Slot(slot) => Place::at(self.b.slot_addr(slot)),
            Storage::Pointer(var) => Place::at(self.b.use_var(var)),
            Storage::PinnedPointer(slot) => {
                let address = self.b.slot_addr(slot);
                Place::at(self.b.load(Ty::Ptr, address, 0))
            }
            Storage::Unassigned => unreachable!("assigned above"),
        }
    }

    /// Starts a new instance of a variable. Unless it is on the heap, it must be written before the next call.
    fn instantiate(&mut self, local: Local) -> Place {
        let ty = self.local_type(local);
        match self.storage(local) {
            Storage::Slot(slot) => self.b.slot_init(slot),
            Storage::Pointer(var) => {
                let object = self.allocate(ty);
                self.b.def_var(var, object);
            }
            Storage::PinnedPointer(slot) => {
                let (object, address) = (self.allocate(ty), self.b.slot_addr(slot));
                self.b.store(address, 0, object);
            }
            _ => {}
        }
        self.variable(local)
    }

    pub(super) fn declare_zeroed(&mut self, local: Local) -> Place {
        let (place, ty) = (self.instantiate(local), self.local_type(local));
        match place {
            _ if self.function.locals[local].home == Home::Heap => {}
            Place::Memory(address, _) => self.b.zero(address, ty.size()),
            _ => self.clear(&place, ty),
        }
        place
    }

    pub(super) fn declare(&mut self, local: Local, value: &Place) {
        let (place, ty) = (self.instantiate(local), self.local_type(local));
        self.write(&place, ty, value);
    }

    pub(super) fn routine_body(&mut self) {
        let routine = self.routine;
        let body = routine.body.expect("a routine that is lowered has a body");
        if routine.defers {
            self.plan_defers(body);
        }
        let candidates = self.tables.may_be_collected.take().unwrap_or_else(|| self.may_be_collected());
        let own = |&local: &Local| std::ptr::eq(&self.function.routines[self.function.locals[local].owner], routine);
        self.plan_collecting(body, &candidates.iter().copied().filter(own).collect::<Vec<_>>());
        self.tables.may_be_collected = Some(candidates);
        let incoming: Vec<Place> = self.abi.params.iter().map(|&param| self.incoming(param)).collect();
        if !routine.captures.is_empty() {
            let record = self.b.closure_ptr();
            self.load_captures(record);
        }
        let params = || routine.params.iter().zip(&incoming);
        // The caller has left room for each, so one whose address is taken goes there, before anything can be called.
        for ((&param, value), argument) in params().zip(&self.abi.params) {
            if self.function.locals[param].home == Home::Frame && argument.in_registers && argument.ty.align() == 8 {
                self.tables.storage[param] =
                    Storage::Slot(self.slot(argument.ty, SlotKind::Param { offset: argument.offset }));
                self.declare(param, value);
            }
        }
        for (&param, value) in params() {
            match *value {
                Place::Memory(address, _) if self.function.locals[param].home != Home::Heap => {
                    self.point(param, address)
                }
                _ if matches!(self.tables.storage[param], Storage::Slot(_)) => {}
                _ => self.declare(param, value),
            }
        }
        self.result_slots = self.abi.results.iter().map(|&result| self.result_slot(result)).collect();
        for (index, &result) in routine.results.iter().enumerate() {
            self.place_result(index, result);
        }
        self.stmt(body);
        self.at_pos(routine.end);
        self.leave();
        if routine.defers {
            let recover = self.b.new_block();
            self.b.set_recover_block(recover);
            self.b.switch_to(recover);
            self.open_defers = None;
            self.leave();
        }
    }

    fn point(&mut self, local: Local, address: Value) {
        let var = self.b.declare_var(Ty::Ptr);
        self.b.def_var(var, address);
        self.tables.storage[local] = Storage::Pointer(var);
    }

    fn load_captures(&mut self, record: Value) {
        let captures = &self.routine.captures;
        let (fields, _) = record_layout(captures.iter().map(|&local| captured_type(self.function, local)));
        for (&local, (ty, offset)) in captures.iter().zip(fields) {
            match self.read(&Place::Memory(record, offset as i64), ty) {
                value if self.function.locals[local].by_reference => self.point(local, value.parts()[0]),
                value @ Place::Values(_) => {
                    self.tables.storage[local] = self.new_vars(ty);
                    self.declare(local, &value);
                }
                value => {
                    let address = self.address(&value, ty);
                    self.point(local, address);
                }
            }
        }
    }

    fn place_result(&mut self, index: usize, result: Local) {
        let (ty, defers) = (self.local_type(result), self.routine.defers);
        let on_heap = self.function.locals[result].home == Home::Heap;
        let slot = match self.result_slots[index] {
            _ if on_heap => defers.then(|| self.slot(Type::UNSAFE_POINTER, SlotKind::Local)),
            Some(slot) if defers || layout::parts(ty).is_none() => Some(slot),
            _ => defers.then(|| self.slot(ty, SlotKind::Local)),
        };
        if let Some(slot) = slot {
            self.tables.storage[result] = if on_heap { Storage::PinnedPointer(slot) } else { Storage::Slot(slot) };
            if defers {
                self.b.pin_slot(slot);
            }
        }
        if on_heap || !defers {
            self.declare_zeroed(result);
        }
    }

    /// Runs deferred calls, and returns what the result variables hold.
    pub(super) fn leave(&mut self) {
        if self.routine.defers {
            self.run_defers();
        }
        let (results, slots) = (&self.routine.results, std::mem::take(&mut self.result_slots));
        let value_of = |(&result, &slot): (&Local, &Option<Slot>)| {
            let in_place = matches!(self.storage(result), Storage::Slot(own) if Some(own) == slot);
            let (place, ty) = (self.variable(result), self.local_type(result));
            (!in_place).then(|| self.read(&place, ty))
        };
        let values: smallvec::SmallVec<[_; 2]> = results.iter().zip(&slots).map(value_of).collect();
        self.emit.ret(self.abi, &slots, values.into_iter());
        self.result_slots = slots;
    }
}

//! Both sides of a call.

use super::{Emit, Parts, Place, has_length};
use crate::abi::{Abi, Argument};
use crate::layout;
use gallop_object::Sym;
use gallop_ssa::{Callee, Slot, SlotKind, Ty, Value};
use smallvec::SmallVec;

pub type Results = SmallVec<[Place; 2]>;

fn register_parts(argument: &Argument) -> &'static [layout::Part] {
    layout::parts(argument.ty).filter(|_| argument.in_registers).unwrap_or(&[])
}

impl Emit<'_> {
    /// Calls a function whose arguments and results all fit in registers.
    pub fn call_runtime(&mut self, sym: Sym, args: &[Value], results: &[Ty]) -> Parts {
        let spill =
            args.iter().map(|&arg| self.b.ty(arg).bytes()).fold(0, |end: u32, size| end.next_multiple_of(size) + size);
        self.b.call(Callee::Direct(sym), args, results, spill.next_multiple_of(8))
    }

    pub fn call_for(&mut self, sym: Sym, args: &[Value], result: Ty) -> Value {
        self.call_runtime(sym, args, &[result])[0]
    }

    /// Calls a function that returns a pointer which is never nil.
    pub fn call_for_object(&mut self, sym: Sym, args: &[Value]) -> Value {
        let object = self.call_for(sym, args, Ty::Ptr);
        self.b.vouch(object);
        object
    }

    pub fn call(&mut self, callee: Callee, abi: &Abi, args: &[Place]) -> Results {
        let mut registers = SmallVec::<[Value; 12]>::new();
        for (param, arg) in abi.params.iter().zip(args) {
            if param.in_registers {
                registers.extend_from_slice(arg.parts());
            } else {
                let address = self.b.outgoing(param.offset);
                self.write(&Place::at(address), param.ty, arg);
            }
        }
        let types: SmallVec<[Ty; 12]> = abi.results.iter().flat_map(register_parts).map(|part| part.0).collect();
        let mut returned = self.b.call(callee, &registers, &types, abi.size).into_iter();
        let mut take = |result: &Argument| {
            if result.in_registers {
                return self.received(result, returned.by_ref().take(register_parts(result).len()).collect());
            }
            let place = Place::at(self.b.outgoing(result.offset));
            match layout::parts(result.ty) {
                Some(_) => self.read(&place, result.ty),
                None => Place::at(self.copy_to_frame(&place, result.ty)),
            }
        };
        abi.results.iter().map(&mut take).collect()
    }

    fn received(&mut self, argument: &Argument, values: Parts) -> Place {
        if has_length(argument.ty) {
            values[1..].iter().for_each(|&length| self.b.vouch(length));
        }
        Place::Values(values)
    }

    /// The value of the next parameter.
    pub fn incoming(&mut self, param: Argument) -> Place {
        if param.in_registers {
            let values = register_parts(&param).iter().map(|&(ty, at)| self.b.param(ty, param.offset + at)).collect();
            return self.received(&param, values);
        }
        let slot = self.slot(param.ty, SlotKind::Param { offset: param.offset });
        let address = self.b.slot_addr(slot);
        self.read(&Place::at(address), param.ty)
    }

    /// Where a result goes if not in registers.
    pub fn result_slot(&mut self, result: Argument) -> Option<Slot> {
        (!result.in_registers && result.ty.size() > 0)
            .then(|| self.slot(result.ty, SlotKind::Result { offset: result.offset }))
    }

    /// Returns. A result without a value is in its slot already.
    pub fn ret(&mut self, abi: &Abi, slots: &[Option<Slot>], values: impl Iterator<Item = Option<Place>>) {
        let mut registers = SmallVec::<[Value; 12]>::new();
        for ((result, slot), value) in abi.results.iter().zip(slots).zip(values) {
            match (*slot, value) {
                (Some(slot), Some(value)) => {
                    self.b.slot_init(slot);
                    let address = self.b.slot_addr(slot);
                    self.write(&Place::at(address), result.ty, &value);
                }
                (_, Some(value)) if result.in_registers => registers.extend_from_slice(value.parts()),
                _ => {}
            }
        }
        self.b.ret(&registers);
    }
}

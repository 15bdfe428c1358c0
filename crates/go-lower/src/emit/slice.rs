//! Slices and strings: cutting, growing, copying and clearing them.

use super::{Emit, Place};
use crate::runtime;
use gallop_go_ir::TypeExt;
use gallop_go_types::Type;
use gallop_object::PointerMask;
use gallop_ssa::{Binary, Bounds, Cond, Slot, Ty, Unary, Value};

/// An index, widened to a word, and whether its type is signed.
pub type Bound = (Value, bool);

/// Room in the frame that an empty slice may start in.
#[derive(Clone, Copy)]
pub struct Buffer {
    pub elements: u64,
    /// Its slot, if it belongs to a variable that holds the only pointer to it. Otherwise it is used just once.
    pub shared: Option<Slot>,
}

impl Emit<'_> {
    /// `[low:high:max]` of elements at `base`. Only a slice has a capacity other than its length.
    pub fn reslice(
        &mut self,
        element: Type,
        base: Value,
        length: Value,
        capacity: Option<Value>,
        bounds: [Option<Bound>; 3],
    ) -> [Value; 3] {
        let [low, high, max] = bounds;
        let mut limit = capacity.unwrap_or(length);
        self.b.vouch_at_most(length, limit);
        let kinds = match (max.is_some(), capacity.is_some()) {
            (true, true) => [Bounds::Slice3Cap, Bounds::Slice3High, Bounds::Slice3Low],
            (true, false) => [Bounds::Slice3Len, Bounds::Slice3High, Bounds::Slice3Low],
            (false, true) => [Bounds::SliceCap, Bounds::SliceCap, Bounds::SliceLow],
            (false, false) => [Bounds::SliceLen, Bounds::SliceLen, Bounds::SliceLow],
        };
        let mut bound = |bound: Option<Bound>, kind, limit, default| {
            bound
                .inspect(|&(value, signed)| self.b.bounds_check(kind, value, limit, signed))
                .map_or(default, |bound| bound.0)
        };
        limit = bound(max, kinds[0], limit, limit);
        let end = bound(high, kinds[1], limit, length);
        if low.is_none() {
            return [base, end, limit];
        }
        let start = bound(low, kinds[2], end, end);
        let (length, capacity) = (self.b.binary(Binary::Sub, end, start), self.b.binary(Binary::Sub, limit, start));
        self.b.vouch_at_most(length, capacity);
        let mut offset = self.b.binary_int(Binary::Mul, start, element.size() as i64);
        if self.b.as_int(offset) != Some(0) {
            // With nothing left, the pointer must not move past the end of its object.
            let negated = self.b.unary(Unary::Neg, capacity);
            let mask = self.b.binary_int(Binary::Shr, negated, 63);
            offset = self.b.binary(Binary::And, offset, mask);
        }
        [if self.b.as_int(offset) == Some(0) { base } else { self.b.ptr_add(base, offset) }, length, capacity]
    }

    /// A slice with `count` more elements, which are not cleared. If `home` holds the slice, it is updated there.
    pub fn extend(
        &mut self,
        ty: Type,
        slice: &[Value],
        count: Value,
        home: Option<&Place>,
        buffer: Option<Buffer>,
    ) -> Place {
        let length = self.b.binary(Binary::Add, slice[1], count);
        let result = self.variables(ty);
        self.write(&result, ty, &Place::of(&[slice[0], length, slice[2]]));
        let full = self.b.compare(Cond::LtU, slice[2], length);
        let [grow, end] = [self.b.new_block(), self.b.new_block()];
        self.b.branch(full, grow, end);
        self.b.switch_to(grow);
        self.b.mark_cold(grow);
        let finish = |this: &mut Self, grown: &[Value]| {
            this.write(&result, ty, &Place::of(grown));
            if let Some(&Place::Memory(address, offset)) = home {
                this.b.store(address, offset + 16, grown[2]);
                this.b.store_ptr(address, offset, grown[0]);
            }
        };
        if let Some(Buffer { elements, shared }) = buffer {
            let (array, heap) = (Type::array(ty.element(), elements), self.b.new_block());
            for (cond, value, limit) in [(Cond::Eq, slice[1], 0), (Cond::LeU, length, elements as i64)] {
                let test = self.b.compare_int(cond, value, limit);
                self.require(test, heap);
            }
            let start = if let Some(slot) = shared {
                self.b.slot_init(slot);
                let start = self.b.slot_addr(slot);
                self.b.zero(start, array.size());
                start
            } else {
                let (used, yes) = (self.b.declare_var(Ty::I8), self.b.bool(true));
                let was_used = self.b.use_var(used);
                let is_free = self.b.not(was_used);
                self.require(is_free, heap);
                self.b.def_var(used, yes);
                self.zeroed_temporary(array)
            };
            let room = [start, length, self.word(elements)];
            finish(self, &room);
            self.b.jump(end);
            self.b.switch_to(heap);
        }
        let shape = self.shape(ty.element());
        let grown = self.call_runtime(
            runtime!("growslice"),
            &[slice[0], length, slice[2], count, shape],
            &[Ty::Ptr, Ty::I64, Ty::I64],
        );
        finish(self, &grown);
        self.join(end);
        let result = self.read(&result, ty);
        if let Some(&Place::Memory(address, offset)) = home {
            self.b.store(address, offset + 8, result.parts()[1]);
        }
        result
    }

    /// The address of the last `count` elements of a slice, or its start if there are none.
    pub fn tail(&mut self, element: Type, slice: &[Value], count: Value) -> Value {
        let (index, any, zero) =
            (self.b.binary(Binary::Sub, slice[1], count), self.b.compare_int(Cond::Ne, count, 0), self.word(0));
        let index = self.b.select(any, index, zero);
        self.element_address(slice[0], index, element)
    }

    /// Copies `count` elements between places that may overlap.
    pub fn move_elements(&mut self, element: Type, to: Value, from: Value, count: Value) {
        if element.has_pointers() {
            let shape = self.shape(element);
            self.call_runtime(runtime!("typedslicecopy"), &[shape, to, count, from, count], &[Ty::I64]);
            return;
        }
        let size = self.b.binary_int(Binary::Mul, count, element.size() as i64);
        match self.b.as_int(size) {
            Some(size @ 0..=32) => {
                let load = |(offset, ty)| (offset as i64, self.b.load(ty, from, offset as i64));
                let pieces: Vec<_> = super::equal::chunks(size as u64).map(load).collect();
                pieces.into_iter().for_each(|(offset, value)| self.b.store(to, offset, value));
            }
            _ => drop(self.call_runtime(runtime!("memmove"), &[to, from, size], &[])),
        }
    }

    pub fn clear_elements(&mut self, element: Type, start: Value, count: Value) {
        let size = self.b.binary_int(Binary::Mul, count, element.size() as i64);
        if let Some(size @ 0..=128) = self.b.as_int(size).filter(|_| !element.has_pointers()) {
            return self.b.zero(start, size as u64);
        }
        let any = self.b.compare_int(Cond::Ne, size, 0);
        let function =
            if element.has_pointers() { runtime!("memclrHasPointers") } else { runtime!("memclrNoHeapPointers") };
        self.when(any, |this| drop(this.call_runtime(function, &[start, size], &[])));
    }

    /// Scratch space for the result of a string operation that stays in the function, or nil.
    pub fn buffer(&mut self, size: u64, escapes: bool) -> Value {
        if escapes { self.nil() } else { self.raw_temporary(size, PointerMask::default()) }
    }

    pub fn concatenate(&mut self, strings: &[Place], escapes: bool) -> Place {
        let mut args = vec![self.buffer(32, escapes)];
        let function = match strings.len() {
            2 => runtime!("concatstring2"),
            3 => runtime!("concatstring3"),
            4 => runtime!("concatstring4"),
            _ => runtime!("concatstrings"),
        };
        if strings.len() <= 4 {
            args.extend(strings.iter().flat_map(Place::parts));
        } else {
            let (array, count) =
                (self.temporary(Type::array(Type::STRING, strings.len() as u64)), self.word(strings.len() as u64));
            (0..)
                .step_by(16)
                .zip(strings)
                .for_each(|(offset, string)| self.write(&Place::Memory(array, offset), Type::STRING, string));
            args.extend([array, count, count]);
        }
        Place::Values(self.call_runtime(function, &args, &[Ty::Ptr, Ty::I64]))
    }
}

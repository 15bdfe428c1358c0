//! Operations on Go values in SSA, whatever tree they come from: moving them, calling with them, comparing and boxing
//! them.

mod arith;
mod call;
mod equal;
mod interface;
mod map;
mod slice;

use crate::{Context, Lowered, layout, runtime, runtime_var};
use gallop_base::Name;
use gallop_go_ir::TypeExt;
use gallop_go_types::Type;
use gallop_object::{Class, Fact, PointerMask, Sym};
use gallop_ssa::{Binary, Block, Builder, Cond, Header, Slot, SlotKind, Ty, Value, Var};
use smallvec::SmallVec;

pub use call::Results;
pub use map::{MapOp, field_offset};
pub use slice::{Bound, Buffer};

/// A temporary that is larger than this and has no pointers goes on the heap.
const MAX_TEMPORARY: u64 = 1 << 20;

pub type Parts = SmallVec<[Value; 4]>;

/// Where a value is.
///
/// An expression yields `Values` if its type has [`layout::parts`], and otherwise the `Memory` that it was found in. That
/// memory is not a copy: it is good until the next assignment or call of Go code.
#[derive(Clone, Debug)]
pub enum Place {
    Values(Parts),
    /// SSA variables, from this one on in [`Emit::vars`].
    Vars(usize),
    /// An address and an offset from it.
    Memory(Value, i64),
}

impl Place {
    pub fn at(address: Value) -> Place {
        Place::Memory(address, 0)
    }

    pub fn of(values: &[Value]) -> Place {
        Place::Values(Parts::from_slice(values))
    }

    /// The scalars of a value that has been read.
    #[inline]
    pub fn parts(&self) -> &[Value] {
        if let Place::Values(parts) = self { parts } else { unreachable!("{self:?} has not been read") }
    }

    pub fn field(&self, ty: Type, index: usize) -> Place {
        match self {
            Place::Values(parts) => Place::of(&parts[layout::field_parts(ty, index)]),
            Place::Vars(first) => Place::Vars(first + layout::field_parts(ty, index).start),
            Place::Memory(address, offset) => Place::Memory(*address, offset + ty.field_offsets()[index] as i64),
        }
    }
}

pub struct Emit<'a> {
    pub cx: &'a Context,
    pub b: Builder,
    pub facts: Vec<Fact>,
    vars: Vec<Var>,
}

impl<'a> Emit<'a> {
    pub fn new(cx: &'a Context, header: Header) -> Emit<'a> {
        Emit { cx, b: Builder::new(header), facts: Vec::new(), vars: Vec::new() }
    }

    pub fn finish(self) -> Lowered {
        Lowered {
            func: self.b.finish(),
            facts: self.facts,
            arg_info: Vec::new(),
            pos: gallop_base::Pos::NONE,
            forbids_barriers: false,
        }
    }

    pub fn word(&mut self, value: u64) -> Value {
        self.b.int(Ty::I64, value as i64)
    }

    pub fn nil(&mut self) -> Value {
        self.b.zero_value(Ty::Ptr)
    }

    pub fn symbol(&mut self, sym: Sym) -> Value {
        self.b.addr(sym, 0)
    }

    pub fn descriptor(&mut self, ty: Type) -> Value {
        self.symbol(self.cx.descriptor(ty))
    }

    pub fn shape(&mut self, ty: Type) -> Value {
        self.symbol(self.cx.shape(ty))
    }

    pub fn string(&mut self, text: Name) -> Place {
        let data = if text == Name::EMPTY { self.nil() } else { self.symbol(Sym::new(text, Class::Bytes)) };
        Place::of(&[data, self.word(text.as_bytes().len() as u64)])
    }

    /// New SSA variables for a type that has parts.
    pub fn variables(&mut self, ty: Type) -> Place {
        let first = self.vars.len();
        let parts = layout::parts(ty).expect("only a value with parts fits in variables");
        self.vars.extend(parts.iter().map(|part| self.b.declare_var(part.0)));
        Place::Vars(first)
    }

    pub fn slot(&mut self, ty: Type, kind: SlotKind) -> Slot {
        self.b.new_slot(ty.size(), layout::pointers(ty), kind)
    }

    /// Memory in the frame whose pointers must all be stored before the next call.
    pub fn raw_temporary(&mut self, size: u64, pointers: PointerMask) -> Value {
        if size == 0 {
            return self.symbol(runtime_var!("zerobase"));
        }
        let slot = self.b.new_slot(size, pointers, SlotKind::Local);
        self.b.slot_init(slot);
        self.b.slot_addr(slot)
    }

    /// Memory in the frame for a value that must be stored before the next call.
    pub fn temporary(&mut self, ty: Type) -> Value {
        self.raw_temporary(ty.size(), layout::pointers(ty))
    }

    pub fn zeroed_temporary(&mut self, ty: Type) -> Value {
        if ty.size() > MAX_TEMPORARY && !ty.has_pointers() {
            return self.allocate(ty);
        }
        let address = self.temporary(ty);
        self.b.zero(address, ty.size());
        address
    }

    /// A zeroed variable on the heap.
    pub fn allocate(&mut self, ty: Type) -> Value {
        if ty.size() == 0 { self.symbol(runtime_var!("zerobase")) } else { self.allocate_shape(self.cx.shape(ty)) }
    }

    pub fn allocate_shape(&mut self, shape: Sym) -> Value {
        let shape = self.symbol(shape);
        self.call_for_object(runtime!("newobject"), &[shape])
    }

    pub fn zero_value(&mut self, ty: Type) -> Place {
        match layout::parts(ty) {
            Some(parts) => Place::Values(parts.iter().map(|part| self.b.zero_value(part.0)).collect()),
            None => Place::at(self.zeroed_temporary(ty)),
        }
    }

    /// Gives a value the form that an expression yields.
    pub fn read(&mut self, place: &Place, ty: Type) -> Place {
        match (place, layout::parts(ty)) {
            (&Place::Vars(first), Some(parts)) => {
                Place::Values(self.vars[first..][..parts.len()].iter().map(|&var| self.b.use_var(var)).collect())
            }
            (&Place::Memory(address, offset), Some(parts)) => {
                let sized = has_length(ty);
                let load = |&(part, at): &layout::Part| {
                    let value = self.b.load(part, address, offset + i64::from(at));
                    if sized && at > 0 {
                        self.b.vouch(value);
                    }
                    value
                };
                Place::Values(parts.iter().map(load).collect())
            }
            _ => place.clone(),
        }
    }

    /// Assigns a value that has been read.
    pub fn write(&mut self, place: &Place, ty: Type, value: &Place) {
        match (place, value) {
            (&Place::Vars(first), Place::Values(values)) => {
                self.vars[first..].iter().zip(values).for_each(|(&var, &value)| self.b.def_var(var, value));
            }
            (&Place::Memory(address, offset), Place::Values(values)) => {
                let parts = layout::parts(ty).expect("only a value with parts is read").iter().zip(values);
                // Pointers last and together, so that they share a barrier.
                for (&(_, at), &value) in parts.clone().filter(|(part, _)| part.0 != Ty::Ptr) {
                    self.b.store(address, offset + i64::from(at), value);
                }
                for (&(_, at), &value) in parts.filter(|(part, _)| part.0 == Ty::Ptr) {
                    self.b.store_ptr(address, offset + i64::from(at), value);
                }
            }
            (Place::Memory(..), Place::Memory(..)) => {
                let (to, from) = (self.address(place, ty), self.address(value, ty));
                if ty.has_pointers() {
                    self.b.copy_ptrs(to, from, ty.size(), self.cx.shape(ty))
                } else {
                    self.b.copy(to, from, ty.size())
                }
            }
            _ => unreachable!("cannot assign {value:?} to {place:?}"),
        }
    }

    /// [`Self::write`] to memory that holds no pointers yet, where those that the collector ignores need no barrier.
    pub fn write_over_zeroes(&mut self, place: &Place, ty: Type, value: &Place) {
        if let (&Place::Memory(address, offset), Place::Values(values), Some(parts)) = (place, value, layout::parts(ty))
            && parts.iter().zip(values).all(|(part, &value)| part.0 != Ty::Ptr || self.b.is_fixed(value))
        {
            return parts
                .iter()
                .zip(values)
                .for_each(|(part, &value)| self.b.store(address, offset + i64::from(part.1), value));
        }
        self.write(place, ty, value);
    }

    pub fn clear(&mut self, place: &Place, ty: Type) {
        if layout::parts(ty).is_some() {
            let zero = self.zero_value(ty);
            return self.write(place, ty, &zero);
        }
        let address = self.address(place, ty);
        if ty.has_pointers() {
            self.b.zero_ptrs(address, ty.size(), self.cx.shape(ty))
        } else {
            self.b.zero(address, ty.size())
        }
    }

    /// The address of a value, or of a copy if it is not in memory.
    pub fn address(&mut self, place: &Place, ty: Type) -> Value {
        match *place {
            Place::Memory(address, 0) => address,
            Place::Memory(address, offset) => self.b.offset(address, offset),
            _ => self.copy_to_frame(place, ty),
        }
    }

    pub fn copy_to_frame(&mut self, place: &Place, ty: Type) -> Value {
        let value = self.read(place, ty);
        let address = self.temporary(ty);
        self.write(&Place::at(address), ty, &value);
        address
    }

    /// A value that later assignments cannot change.
    pub fn snapshot(&mut self, value: Place, ty: Type) -> Place {
        match value {
            Place::Memory(..) if ty.size() > MAX_TEMPORARY && !ty.has_pointers() => {
                let copy = Place::at(self.allocate(ty));
                self.write(&copy, ty, &value);
                copy
            }
            Place::Memory(..) => Place::at(self.copy_to_frame(&value, ty)),
            _ => value,
        }
    }

    pub fn element_address(&mut self, base: Value, index: Value, element: Type) -> Value {
        let offset = self.b.binary_int(Binary::Mul, index, element.size() as i64);
        self.b.ptr_add(base, offset)
    }

    /// Goes on if `condition` holds, and otherwise to `otherwise`.
    pub fn require(&mut self, condition: Value, otherwise: Block) {
        let next = self.b.new_block();
        self.b.branch(condition, next, otherwise);
        self.b.switch_to(next);
    }

    /// Calls a function that panics unless `condition` holds.
    pub fn check(&mut self, condition: Value, panic: Sym, args: &[Value]) {
        if self.b.as_int(condition).is_none_or(|holds| holds == 0) {
            let fails = self.b.not(condition);
            self.when(fails, |this| {
                this.call_runtime(panic, args, &[]);
                this.b.unreachable();
            });
        }
    }

    pub fn when(&mut self, condition: Value, then: impl FnOnce(&mut Self)) {
        let end = self.b.new_block();
        self.require(condition, end);
        then(self);
        self.join(end);
    }

    /// Goes on in `block`, which others may jump to as well.
    pub fn join(&mut self, block: Block) {
        self.b.jump(block);
        self.b.switch_to(block);
    }

    /// The value that `then` makes if `condition` holds, else `otherwise`.
    pub fn value_if(&mut self, condition: Value, otherwise: Value, then: impl FnOnce(&mut Self) -> Value) -> Value {
        let result = self.b.declare_var(self.b.ty(otherwise));
        self.b.def_var(result, otherwise);
        self.when(condition, |this| {
            let value = then(this);
            this.b.def_var(result, value);
        });
        self.b.use_var(result)
    }

    /// Whether `test` goes on rather than to the block that it is given.
    pub fn truth_of(&mut self, test: impl FnOnce(&mut Self, Block)) -> Value {
        let fails = self.b.new_block();
        test(self, fails);
        self.truth(fails)
    }

    /// True if control is here, false if it is at `fails`.
    pub fn truth(&mut self, fails: Block) -> Value {
        let (result, end) = (self.b.declare_var(Ty::I8), self.b.new_block());
        for holds in [true, false] {
            let value = self.b.bool(holds);
            self.b.def_var(result, value);
            self.b.jump(end);
            self.b.switch_to(if holds { fails } else { end });
        }
        self.b.use_var(result)
    }

    /// Runs `body` for each index below `count`.
    pub fn repeat(&mut self, count: Value, body: impl FnOnce(&mut Self, Value)) {
        let (counter, head, end, zero) =
            (self.b.declare_var(Ty::I64), self.b.new_block(), self.b.new_block(), self.word(0));
        self.b.def_var(counter, zero);
        self.join(head);
        let index = self.b.use_var(counter);
        let more = self.b.compare(Cond::Lt, index, count);
        self.require(more, end);
        body(self, index);
        let next = self.b.binary_int(Binary::Add, index, 1);
        self.b.def_var(counter, next);
        self.b.jump(head);
        self.b.switch_to(end);
    }
}

/// Whether the words after the first are lengths.
fn has_length(ty: Type) -> bool {
    matches!(ty.under().kind(), gallop_go_types::TypeKind::Slice(_)) || ty.is_string()
}

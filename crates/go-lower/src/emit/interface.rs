//! Putting values in interfaces, and taking them out.

use super::{Emit, Place};
use crate::context::Item;
use crate::descriptor::{HASH, ITAB_TYPE};
use crate::{layout, runtime, runtime_var};
use gallop_go_ir::{TypeExt, names};
use gallop_go_types::{Type, TypeKind};
use gallop_object::{Class, Fact};
use gallop_ssa::{Binary, Block, Cond, Ty, Value};

const LARGE: u64 = 256;

impl Emit<'_> {
    /// The first word of an interface that is being given a `ty`.
    pub fn interface_word(&mut self, ty: Type, interface: Type) -> Value {
        self.facts.push(Fact::UsedInInterface(self.cx.descriptor(ty)));
        self.symbol(self.cx.interface_word(ty, interface))
    }

    /// The second word of an interface that holds `value`.
    pub fn boxed(&mut self, ty: Type, value: &Place, escapes: bool) -> Value {
        let parts = if let Place::Values(parts) = value { &parts[..] } else { &[] };
        let function = match (parts, ty.under().kind()) {
            (&[pointer], _) if ty.is_direct() => return pointer,
            _ if ty.is_direct() => {
                let address = self.address(value, ty);
                return self.b.load(Ty::Ptr, address, 0);
            }
            (&[byte], _) if ty.size() == 1 => {
                let (table, index) = (self.symbol(runtime_var!("staticuint64s")), self.b.resize(Ty::I64, byte, false));
                return self.element_address(table, index, Type::INT);
            }
            _ if !escapes || ty.size() == 0 => return self.copy_to_frame(value, ty),
            (&[int], _) if u64::from(self.b.ty(int).bytes()) == ty.size() && !self.b.ty(int).is_float() => {
                match ty.size() {
                    2 => runtime!("convT16"),
                    4 => runtime!("convT32"),
                    _ => runtime!("convT64"),
                }
            }
            (&[float], _) if ty.size() == u64::from(self.b.ty(float).bytes()) => {
                let bits = self.b.convert(gallop_ssa::Convert::Bits, Ty::int(ty.size() as u32), float);
                return self
                    .call_for_object(if ty.size() == 4 { runtime!("convT32") } else { runtime!("convT64") }, &[bits]);
            }
            _ if ty.is_string() => runtime!("convTstring"),
            (_, TypeKind::Slice(_)) => runtime!("convTslice"),
            // This does not clear what it is about to fill.
            _ if ty.size() > LARGE && !ty.has_pointers() => {
                let args = [self.shape(ty), self.address(value, ty)];
                return self.call_for_object(runtime!("convTnoptr"), &args);
            }
            _ => {
                let copy = self.allocate(ty);
                self.write(&Place::at(copy), ty, value);
                return copy;
            }
        };
        self.call_for_object(function, parts)
    }

    /// The value of type `ty` that an interface with this data word holds.
    pub fn unboxed(&mut self, ty: Type, data: Value) -> Place {
        match (ty.is_direct(), layout::parts(ty)) {
            (true, Some(_)) => Place::of(&[data]),
            (true, None) => Place::at(self.copy_to_frame(&Place::of(&[data]), Type::UNSAFE_POINTER)),
            (false, _) => self.read(&Place::at(data), ty),
        }
    }

    /// The descriptor behind the first word of an interface that is not nil.
    pub fn dynamic_type(&mut self, interface: Type, word: Value) -> Value {
        if interface.methods().is_empty() { word } else { self.b.load(Ty::I64, word, ITAB_TYPE) }
    }

    /// The first word of `target` for a value of this dynamic type. If the type lacks a method: nil, or a panic.
    pub fn word_for(&mut self, target: Type, dynamic: Value, may_fail: bool) -> Value {
        if target.methods().is_empty() {
            return dynamic;
        }
        let name = format!("type:.assert{}.{}", u8::from(may_fail), names::type_identity(target));
        let site = self.cx.name(&name, Class::Plain, Item::AssertCache(target, may_fail));
        let site = self.symbol(site);

        // The runtime keeps an open hash table of (type, itab), with its mask first.
        let cache = self.b.atomic_load(Ty::Ptr, site);
        let (mask, hash) = (self.b.load(Ty::I64, cache, 0), self.b.load(Ty::I32, dynamic, HASH as i64));
        let (probe, result) = (self.b.declare_var(Ty::I64), self.b.declare_var(Ty::I64));
        let [head, other, missing, end] = [(); 4].map(|()| self.b.new_block());
        let hash = self.b.resize(Ty::I64, hash, false);
        self.b.def_var(probe, hash);
        self.join(head);
        let index = self.b.use_var(probe);
        let slot = self.b.binary(Binary::And, index, mask);
        let entry = self.element_address(cache, slot, Type::STRING);
        let cached = self.b.load(Ty::I64, entry, 8);
        let hit = self.b.compare(Cond::Eq, cached, dynamic);
        self.require(hit, other);
        let itab = self.b.load(Ty::I64, entry, 16);
        self.b.def_var(result, itab);
        self.b.jump(end);

        self.b.switch_to(other);
        let (next, taken) = (self.b.binary_int(Binary::Add, index, 1), self.b.compare_int(Cond::Ne, cached, 0));
        self.b.def_var(probe, next);
        self.b.branch(taken, head, missing);
        self.b.switch_to(missing);
        self.b.mark_cold(missing);
        let itab = self.call_for(runtime!("typeAssert"), &[site, dynamic], Ty::I64);
        self.b.def_var(result, itab);
        self.join(end);
        self.b.use_var(result)
    }

    pub fn convert_interface(&mut self, to: Type, from: Type, value: &[Value]) -> Place {
        if to.methods().is_empty() && from.methods().is_empty() {
            return Place::of(value);
        }
        let (present, nil) = (self.b.compare_int(Cond::Ne, value[0], 0), self.word(0));
        let word = self.value_if(present, nil, |this| {
            let dynamic = this.dynamic_type(from, value[0]);
            this.word_for(to, dynamic, false)
        });
        Place::of(&[word, value[1]])
    }

    /// Whether an interface with this first word holds the concrete type `ty`.
    pub fn holds(&mut self, interface: Type, word: Value, ty: Type) -> Value {
        if !ty.implements(interface) {
            return self.b.bool(false);
        }
        let wanted = self.symbol(self.cx.interface_word(ty, interface));
        self.b.compare(Cond::Eq, word, wanted)
    }

    /// `value.(to)`. It goes to `fails` if the assertion does not hold; without that, it panics.
    pub fn assert(&mut self, to: Type, from: Type, value: &[Value], fails: Option<Block>) -> Place {
        let holds =
            if to.is_interface() { self.b.compare_int(Cond::Ne, value[0], 0) } else { self.holds(from, value[0], to) };
        match fails {
            Some(fails) => self.require(holds, fails),
            None if to.is_interface() => {
                let wanted = self.descriptor(to);
                self.check(holds, runtime!("panicnildottype"), &[wanted]);
            }
            None => {
                let panic =
                    if from.methods().is_empty() { runtime!("panicdottypeE") } else { runtime!("panicdottypeI") };
                let args = [value[0], self.descriptor(to), self.descriptor(from)];
                self.check(holds, panic, &args);
            }
        }
        if !to.is_interface() {
            return self.unboxed(to, value[1]);
        }
        let dynamic = self.dynamic_type(from, value[0]);
        let word = self.word_for(to, dynamic, fails.is_some());
        if let Some(fails) = fails {
            let found = self.b.compare_int(Cond::Ne, word, 0);
            self.require(found, fails);
        }
        Place::of(&[word, value[1]])
    }
}

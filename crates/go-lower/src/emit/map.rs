//! Maps.

use super::{Emit, Parts, Place};
use crate::context::Item;
use crate::descriptor::{MAX_MAP_INLINE, map_group};
use crate::{layout, runtime};
use gallop_base::Name;
use gallop_go_ir::TypeExt;
use gallop_go_types::{Type, TypeKind};
use gallop_object::{Class, Sym};
use gallop_ssa::{Cond, Ty, Value};

/// A failed lookup of a larger element needs zeroes other than the runtime's.
const RUNTIME_ZEROES: u64 = 1024;
const GROUP_SLOTS: i64 = 8;
const EMPTY_CONTROL: u64 = 0x8080_8080_8080_8080;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MapOp {
    /// Yields the element's address.
    Read,
    /// Yields the element's address, and whether it was there.
    ReadOk,
    /// Yields the address to store the element at.
    Write,
    Delete,
}

impl Emit<'_> {
    pub fn map_op(&mut self, op: MapOp, ty: Type, map: Value, key: &Place) -> Parts {
        let TypeKind::Map(key_type, element) = *ty.under().kind() else { unreachable!("{ty} is not a map") };
        macro_rules! family {
            ($($name:literal),*) => { [$(runtime!($name)),*][op as usize] };
        }
        let mut args = Parts::from_slice(&[self.descriptor(ty), map]);
        let fast = match layout::parts(key_type).filter(|_| element.size() <= MAX_MAP_INLINE) {
            Some(_) if key_type.is_string() => {
                Some(family!("mapaccess1_faststr", "mapaccess2_faststr", "mapassign_faststr", "mapdelete_faststr"))
            }
            Some(&[(part, _)]) if layout::is_plain_memory(key_type) => match part {
                Ty::I32 => {
                    Some(family!("mapaccess1_fast32", "mapaccess2_fast32", "mapassign_fast32", "mapdelete_fast32"))
                }
                Ty::I64 => {
                    Some(family!("mapaccess1_fast64", "mapaccess2_fast64", "mapassign_fast64", "mapdelete_fast64"))
                }
                Ty::Ptr => {
                    Some(family!("mapaccess1_fast64", "mapaccess2_fast64", "mapassign_fast64ptr", "mapdelete_fast64"))
                }
                _ => None,
            },
            _ => None,
        };
        match fast {
            Some(_) => args.extend_from_slice(key.parts()),
            None => args.push(self.address(key, key_type)),
        }
        let function = match fast {
            Some(function) => function,
            None if element.size() > RUNTIME_ZEROES && matches!(op, MapOp::Read | MapOp::ReadOk) => {
                let size = element.size().next_power_of_two();
                args.push(self.symbol(self.cx.name(&format!("go:map.zero{size}"), Class::Plain, Item::Zeroes(size))));
                if op == MapOp::Read { runtime!("mapaccess1_fat") } else { runtime!("mapaccess2_fat") }
            }
            None => family!("mapaccess1", "mapaccess2", "mapassign", "mapdelete"),
        };
        let results: &[Ty] = match op {
            MapOp::Read | MapOp::Write => &[Ty::Ptr],
            MapOp::ReadOk => &[Ty::Ptr, Ty::I8],
            MapOp::Delete => &[],
        };
        self.call_runtime(function, &args, results)
    }

    pub fn make_map(&mut self, ty: Type, hint: Value, escapes: bool) -> Value {
        let small = self.b.compare_int(Cond::Le, hint, GROUP_SLOTS);
        let known_small = self.b.as_int(small).is_some_and(|small| small != 0);
        if escapes && known_small {
            return self.call_for_object(runtime!("makemap_small"), &[]);
        }
        let mut storage = self.nil();
        if !escapes {
            let header = self.cx.runtime_type("internal/runtime/maps", "Map");
            let offset = |name| field_offset(header, name);
            storage = self.zeroed_temporary(header);
            self.when(small, |this| {
                let (group, control) = (this.zeroed_temporary(map_group(this.cx, ty)), this.word(EMPTY_CONTROL));
                this.b.store(group, 0, control);
                this.b.store_ptr(storage, offset("dirPtr"), group);
            });
            if known_small {
                let seed = self.call_for(runtime!("rand"), &[], Ty::I64);
                self.b.store(storage, offset("seed"), seed);
                return storage;
            }
        }
        let descriptor = self.descriptor(ty);
        self.call_for_object(runtime!("makemap"), &[descriptor, hint, storage])
    }

    pub fn map_len(&mut self, map: Value) -> Value {
        let (present, zero) = (self.b.compare_int(Cond::Ne, map, 0), self.word(0));
        self.value_if(present, zero, |this| this.b.load(Ty::I64, map, 0))
    }

    /// Calls a function that takes a map's descriptor and the map first.
    pub fn call_with_map(&mut self, function: Sym, ty: Type, args: &[Value]) {
        let mut args = Parts::from_slice(args);
        args.insert(0, self.descriptor(ty));
        self.call_runtime(function, &args, &[]);
    }
}

/// The offset of a field in one of the runtime's structs.
pub fn field_offset(ty: Type, name: &str) -> i64 {
    let index = ty.fields().iter().position(|field| field.name == Name::new(name));
    ty.field_offsets()[index.unwrap_or_else(|| panic!("in this Go release {ty} has no field {name}"))] as i64
}

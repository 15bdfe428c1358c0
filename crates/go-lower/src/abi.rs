//! Go's calling conventions: where each parameter and result goes.

use crate::layout::{self, FLOAT_REGISTERS, INT_REGISTERS};
use gallop_base::{Memo, leak};
use gallop_go_ir::TypeExt;
use gallop_go_types::{Type, TypeKind};
use gallop_object::{Class, PointerMask};
use std::ops::ControlFlow;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Convention {
    /// ABIInternal.
    Registers,
    /// ABIInternal, with an interface's data word before the parameters.
    Interface,
    /// ABI0.
    Stack,
}

impl From<Class> for Convention {
    fn from(class: Class) -> Convention {
        if class == Class::Plain { Convention::Stack } else { Convention::Registers }
    }
}

#[derive(Clone, Copy)]
pub struct Argument {
    pub ty: Type,
    pub in_registers: bool,
    /// Its place in the argument area; for a parameter in registers, where it is spilled.
    pub offset: u32,
}

pub struct Abi {
    pub params: Vec<Argument>,
    pub results: Vec<Argument>,
    /// Of the whole argument area.
    pub size: u32,
}

impl Abi {
    pub fn of(signature: Type, convention: Convention) -> &'static Abi {
        static ABIS: Memo<(Type, Convention), &'static Abi> = Memo::new();
        ABIS.get_or_insert_with((signature, convention), || {
            let signature = signature.signature();
            let receiver = (convention == Convention::Interface).then_some(&Type::UNSAFE_POINTER);
            let mut end = 0;
            let mut params = assign(receiver.into_iter().chain(&signature.params), convention, &mut end);
            let results = assign(signature.results.iter(), convention, &mut end);
            params
                .iter_mut()
                .filter(|param| param.in_registers)
                .for_each(|param| param.offset = place(param.ty, &mut end));
            leak(Abi { params, results, size: end.next_multiple_of(8).min(u64::from(u32::MAX / 2)) as u32 })
        })
    }

    /// How tracebacks print the parameters, as the runtime reads it: the offset and size of each scalar, with marks for
    /// braces and for what is left out.
    pub fn arg_info(&self) -> Vec<u8> {
        let mut printed = Printed::default();
        _ = self.params.iter().try_for_each(|param| printed.value(param.ty, param.offset.into(), 0));
        printed.bytes.extend((!self.params.is_empty()).then_some(Printed::END));
        printed.bytes
    }

    /// The argument maps of an assembly function: before, and after, its results are set.
    pub fn stack_maps(&self) -> Vec<u8> {
        let words = self.size / 8;
        let mut maps = [2, words].map(u32::to_le_bytes).concat();
        let mut mask = PointerMask::default();
        for group in [&self.params, &self.results] {
            group.iter().for_each(|argument| layout::mark_pointers(argument.ty, argument.offset.into(), &mut mask));
            let end = maps.len() + words.div_ceil(8) as usize;
            maps.extend(mask.as_bytes());
            maps.resize(end, 0);
        }
        maps
    }
}

fn place(ty: Type, end: &mut u64) -> u32 {
    let offset = end.next_multiple_of(ty.align());
    *end = offset + ty.size();
    offset as u32
}

fn assign<'a>(types: impl Iterator<Item = &'a Type>, convention: Convention, end: &mut u64) -> Vec<Argument> {
    let (mut ints, mut floats) = (0, 0);
    let mut assign_one = |ty: Type| {
        let counts =
            layout::parts(ty).filter(|_| convention != Convention::Stack && ty.size() > 0).map(layout::register_counts);
        match counts {
            Some((i, f)) if ints + i <= INT_REGISTERS && floats + f <= FLOAT_REGISTERS => {
                (ints, floats) = (ints + i, floats + f);
                Argument { ty, in_registers: true, offset: 0 }
            }
            _ => Argument { ty, in_registers: false, offset: place(ty, end) },
        }
    };
    let arguments = types.map(|&ty| assign_one(ty)).collect();
    *end = end.next_multiple_of(8);
    arguments
}

#[derive(Default)]
struct Printed {
    bytes: Vec<u8>,
    count: usize,
}

impl Printed {
    const END: u8 = 0xff;
    const OPEN: u8 = 0xfe;
    const CLOSE: u8 = 0xfd;
    const MORE: u8 = 0xfc;
    const TOO_FAR: u8 = 0xfb;
    const MAX_OFFSET: u64 = 0xef;
    const MAX_COUNT: usize = 10;
    const MAX_DEPTH: usize = 5;

    /// Breaks once there is no room for more.
    fn value(&mut self, ty: Type, offset: u64, depth: usize) -> ControlFlow<()> {
        if self.count >= Printed::MAX_COUNT {
            self.bytes.push(Printed::MORE);
            return ControlFlow::Break(());
        }
        let members: Vec<(Type, u64)> = match (ty.under().kind(), layout::parts(ty)) {
            (TypeKind::Struct(fields), _) => {
                fields.iter().map(|field| field.ty).zip(ty.field_offsets().iter().copied()).collect()
            }
            (&TypeKind::Array(element, length), _) => {
                (0..length).take(Printed::MAX_COUNT + 1).map(|i| (element, i * element.size())).collect()
            }
            (_, Some(parts @ [_, _, ..])) => {
                let word = |part: gallop_ssa::Ty| if part.bytes() == 4 { Type::RUNE } else { Type::INT };
                parts.iter().map(|&(part, at)| (word(part), at.into())).collect()
            }
            _ => {
                self.bytes.extend(if offset > Printed::MAX_OFFSET {
                    vec![Printed::TOO_FAR]
                } else {
                    vec![offset as u8, ty.size() as u8]
                });
                self.count += 1;
                return ControlFlow::Continue(());
            }
        };
        self.bytes.push(Printed::OPEN);
        if depth + 1 >= Printed::MAX_DEPTH {
            self.bytes.push(Printed::MORE);
        } else {
            _ = members.iter().try_for_each(|&(member, at)| self.value(member, offset + at, depth + 1));
        }
        self.count += usize::from(members.is_empty() || depth + 1 >= Printed::MAX_DEPTH);
        self.bytes.push(Printed::CLOSE);
        ControlFlow::Continue(())
    }
}

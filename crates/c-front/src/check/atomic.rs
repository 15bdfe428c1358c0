//! The `__atomic_` and `__sync_` functions, as accesses to an atomic place. Every order is taken as the strongest.

use super::*;
use crate::types::ATOMIC;

/// The generic forms take and give their values through pointers.
#[derive(Clone, Copy)]
pub enum Operation {
    Load {
        generic: bool,
    },
    Store {
        generic: bool,
    },
    Exchange {
        generic: bool,
    },
    CompareExchange {
        generic: bool,
    },
    /// `Tilde` stands for nand.
    Fetch {
        operator: Kind,
        gives_old: bool,
    },
    SyncSwap {
        gives_old: bool,
    },
    TestAndSet,
    Clear,
    Fence,
    LockFree,
}

/// What a name is, and how many arguments it takes.
pub fn find(name: &str) -> Option<(Operation, std::ops::RangeInclusive<usize>)> {
    use Operation::*;
    let (operation, count) = match name {
        "__atomic_load_n" => (Load { generic: false }, 2),
        "__atomic_load" => (Load { generic: true }, 3),
        "__atomic_store_n" => (Store { generic: false }, 3),
        "__atomic_store" => (Store { generic: true }, 3),
        "__atomic_exchange_n" => (Exchange { generic: false }, 3),
        "__atomic_exchange" => (Exchange { generic: true }, 4),
        "__atomic_compare_exchange_n" => (CompareExchange { generic: false }, 6),
        "__atomic_compare_exchange" => (CompareExchange { generic: true }, 6),
        "__atomic_test_and_set" => (TestAndSet, 2),
        "__atomic_clear" => (Clear, 2),
        "__atomic_thread_fence" | "__atomic_signal_fence" => (Fence, 1),
        "__atomic_always_lock_free" | "__atomic_is_lock_free" => (LockFree, 2),
        "__sync_bool_compare_and_swap" => (SyncSwap { gives_old: false }, 3),
        "__sync_val_compare_and_swap" => (SyncSwap { gives_old: true }, 3),
        "__sync_lock_test_and_set" => (Exchange { generic: false }, 2),
        "__sync_lock_release" => (Clear, 1),
        "__sync_synchronize" => (Fence, 0),
        _ => {
            let (operator, gives_old, count) = match Vec::from_iter(name.strip_prefix("__")?.split('_'))[..] {
                ["atomic", "fetch", operator] => (operator, true, 3),
                ["atomic", operator, "fetch"] => (operator, false, 3),
                ["sync", "fetch", "and", operator] => (operator, true, 2),
                ["sync", operator, "and", "fetch"] => (operator, false, 2),
                _ => return None,
            };
            let operator = match operator {
                "add" => Kind::Plus,
                "sub" => Kind::Minus,
                "and" => Kind::Amp,
                "or" => Kind::Pipe,
                "xor" => Kind::Caret,
                "nand" => Kind::Tilde,
                _ => return None,
            };
            (Fetch { operator, gives_old }, count)
        }
    };
    Some((operation, count..=count))
}

impl Checker {
    pub(super) fn atomic(&mut self, operation: Operation, args: &[ExprId]) -> ExprId {
        let mut effects = Vec::new();
        let (result, used) = match operation {
            Operation::Fence => (self.intrinsic(Intrinsic::Fence, &[], Type::VOID), 0),
            Operation::LockFree => {
                let size = self.assigned(args[0], Type::ULONG, "argument");
                (self.int(matches!(self.as_int(size), Some(1 | 2 | 4 | 8)).into(), Type::BOOL), 2)
            }
            _ => self.atomic_access(operation, args, &mut effects),
        };
        self.evaluate_too(&args[used..], &mut effects);
        self.after(&effects, result)
    }

    /// What `pointer` points to, as a place of type `ty`.
    fn viewed_as(&mut self, pointer: ExprId, ty: Type) -> ExprId {
        let to = self.types.pointer(ty);
        let pointer = self.assigned(pointer, to, "argument");
        self.dereference(pointer)
    }

    /// Gives the result, and how many of the arguments it has used.
    fn atomic_access(&mut self, operation: Operation, args: &[ExprId], effects: &mut Vec<ExprId>) -> (ExprId, usize) {
        use Operation::*;
        let pointer = self.value(args[0]);
        let generic = matches!(
            operation,
            Load { generic: true }
                | Store { generic: true }
                | Exchange { generic: true }
                | CompareExchange { generic: true }
        );
        let on_byte = matches!((operation, args.len()), (TestAndSet, _) | (Clear, 2));
        let target = self.types.pointee(self.ty(pointer)).map(|to| if on_byte { Type::UCHAR } else { to.plain() });
        let ty = match target.map(|to| (to, self.types.size(to))) {
            Some((_, Some(size @ (1 | 2 | 4 | 8)))) if generic => Type::integer(size, false),
            Some((to, Some(1 | 2 | 4 | 8))) if self.types.is_scalar(to) && !self.types.is_float(to) => to,
            _ => return (self.invalid(&[pointer], "an atomic operation cannot work through {}"), args.len()),
        };
        let place = self.viewed_as(pointer, ty.with(ATOMIC));
        let operand = |this: &mut Self, index: usize| {
            let source = if generic { this.viewed_as(args[index], ty) } else { args[index] };
            this.assigned(source, ty, "argument")
        };
        let (result, used) = match operation {
            Load { .. } => (self.value(place), 1),
            Store { .. } | Clear => {
                let is_clear = matches!(operation, Clear);
                let value = if is_clear { self.int(0, ty) } else { operand(self, 1) };
                let assign = self.assign(place, value);
                return (self.convert(assign, Type::VOID), 2 - usize::from(is_clear));
            }
            Exchange { .. } => {
                let value = operand(self, 1);
                (self.update(place, value, true, |_, _, new| new), 2)
            }
            TestAndSet => {
                let one = self.int(1, ty);
                let old = self.update(place, one, true, |_, _, new| new);
                (self.truth(old), 1)
            }
            Fetch { operator, gives_old } => {
                // The operand is not scaled, even for a pointer.
                let number = if self.types.is_integer(ty) { ty } else { Type::ULONG };
                let value = self.assigned(args[1], number, "argument");
                let compute = |this: &mut Self, old, value| {
                    let old = this.convert(old, number);
                    let result = this.infix(if operator == Kind::Tilde { Kind::Amp } else { operator }, old, value);
                    if operator == Kind::Tilde { this.prefix(Kind::Tilde, result) } else { result }
                };
                (self.update(place, value, gives_old, compute), 2)
            }
            SyncSwap { gives_old } => {
                let (expected, desired) = (operand(self, 1), operand(self, 2));
                let (old, swapped) = self.compare_and_swap(place, expected, desired, effects);
                (if gives_old { old } else { swapped }, 3)
            }
            _ => {
                let holder = self.value(args[1]);
                let holder = self.reusable(holder, effects);
                let holder = self.viewed_as(holder, ty);
                let (expected, desired) = (self.value(holder), operand(self, 2));
                let (old, swapped) = self.compare_and_swap(place, expected, desired, effects);
                let (update, failure) = (self.assign(holder, old), self.int(0, Type::BOOL));
                let failure = self.after(&[update], failure);
                return (self.logical(false, swapped, failure), 3);
            }
        };
        if !generic {
            return (result, used);
        }
        let out = self.viewed_as(args[used], ty);
        let assign = self.assign(out, result);
        (self.convert(assign, Type::VOID), used + 1)
    }

    /// Gives the old contents, and whether they were those expected.
    fn compare_and_swap(
        &mut self,
        place: ExprId,
        expected: ExprId,
        desired: ExprId,
        effects: &mut Vec<ExprId>,
    ) -> (ExprId, ExprId) {
        let (address, expected) = (self.address(place), self.reusable(expected, effects));
        let old = self.intrinsic(Intrinsic::CompareAndSwap, &[address, expected, desired], self.ty(expected));
        let old = self.reusable(old, effects);
        (old, self.compare(Compare::Eq, old, expected))
    }
}

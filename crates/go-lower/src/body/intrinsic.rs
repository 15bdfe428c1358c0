//! The instructions behind [`Intrinsic`]s.

use super::Lower;
use crate::emit::{Place, Results};
use crate::{layout, runtime, runtime_var};
use gallop_go_ir::{Atomic, Intrinsic, TypeExt};
use gallop_go_types::FuncRef;
use gallop_go_types::tree::{NodeId, Op};
use gallop_object::{Class, Sym};
use gallop_ssa::{Binary, Builder, Cond, Convert, Ty, Unary, Value};
use smallvec::{SmallVec, smallvec};

type Values = SmallVec<[Value; 2]>;

impl Lower<'_> {
    pub(super) fn intrinsic(&mut self, id: NodeId, func: FuncRef, intrinsic: Intrinsic) -> Results {
        let nodes = &self.kids(id)[1..];
        let values = match intrinsic {
            Intrinsic::FuncPcAbi0 => smallvec![self.func_pc(nodes[0], Class::Plain)],
            Intrinsic::FuncPcInternal => smallvec![self.func_pc(nodes[0], Class::Internal)],
            Intrinsic::KeepAlive | Intrinsic::EscapeNonString => {
                self.keep_alive(nodes[0]);
                smallvec![]
            }
            _ => {
                let args: SmallVec<[Value; 3]> = nodes.iter().map(|&node| self.scalar(node)).collect();
                self.at(id);
                self.instruction(func, intrinsic, &args)
            }
        };
        values.into_iter().take(func.signature().signature().results.len()).map(|value| Place::of(&[value])).collect()
    }

    /// The operand of a conversion to `any`, which need not be boxed.
    fn unconverted(&self, id: NodeId) -> NodeId {
        if self.op(id) == Op::Convert && self.ty(id).is_interface() && self.pinned(id).is_none() {
            self.kids(id)[0]
        } else {
            id
        }
    }

    fn keep_alive(&mut self, id: NodeId) {
        let operand = self.unconverted(id);
        let (ty, value) = (self.ty(operand), self.expr(operand));
        match value {
            Place::Values(parts) => parts.into_iter().for_each(|part| self.b.keep_alive(part)),
            _ => {
                let address = self.address(&value, ty);
                self.b.keep_alive(address);
            }
        }
    }

    fn func_pc(&mut self, id: NodeId, class: Class) -> Value {
        let operand = self.unconverted(id);
        let unit = match self.op(operand) {
            Op::Func(func) => self.cx.program.declared(func),
            _ => {
                let value = self.expr(operand);
                return self.b.load(Ty::I64, value.parts()[value.parts().len() - 1], 0);
            }
        };
        let code = self.emit.symbol(Sym::new(self.emit.cx.entry(unit).name(), class));
        self.b.ptr_to_int(code)
    }

    fn instruction(&mut self, func: FuncRef, intrinsic: Intrinsic, args: &[Value]) -> Values {
        let result = func.signature().signature().results.first().map(|&ty| layout::scalar(ty));
        let pair = |(first, second)| smallvec![first, second];
        let b = &mut self.emit.b;
        let value = match intrinsic {
            Intrinsic::GetG => b.get_g(),
            Intrinsic::CallerPc => b.caller_pc(),
            Intrinsic::CallerSp => b.caller_sp(),
            Intrinsic::ClosurePtr => {
                let record = b.closure_ptr();
                b.ptr_to_int(record)
            }
            Intrinsic::SameBits if result == Some(b.ty(args[0])) => args[0],
            Intrinsic::SameBits => b.convert(Convert::Bits, result.expect("it has a result"), args[0]),
            Intrinsic::Select => {
                let chosen = b.compare_int(Cond::Ne, args[0], 0);
                b.select(chosen, args[1], args[2])
            }
            Intrinsic::Prefetch => {
                b.prefetch(args[0], false);
                return smallvec![];
            }
            Intrinsic::Atomic(op) => return self.atomic(op, result, args),
            Intrinsic::TrailingZeros | Intrinsic::BitLength => {
                let count = b.unary(
                    if intrinsic == Intrinsic::BitLength { Unary::BitLength } else { Unary::TrailingZeros },
                    args[0],
                );
                b.resize(Ty::I64, count, false)
            }
            Intrinsic::SwapBytes => b.unary(Unary::SwapBytes, args[0]),
            Intrinsic::RotateLeft => b.binary(Binary::RotateLeft, args[0], args[1]),
            Intrinsic::WideMul => return pair(b.mul_wide(args[0], args[1])),
            Intrinsic::MulOverflow => {
                let (high, low) = b.mul_wide(args[0], args[1]);
                return pair((low, b.compare_int(Cond::Ne, high, 0)));
            }
            Intrinsic::WideDiv => {
                let tests = [b.compare_int(Cond::Ne, args[2], 0), b.compare(Cond::LtU, args[0], args[2])];
                self.check(tests[0], runtime!("panicdivide"), &[]);
                self.check(tests[1], runtime!("panicoverflow"), &[]);
                return pair(self.b.div_wide(args[0], args[1], args[2]));
            }
            Intrinsic::PublicationBarrier => return smallvec![],
            Intrinsic::MulAdd => {
                self.if_supported(runtime_var!("x86HasFMA"), func, args, |b| b.mul_add(args[0], args[1], args[2]))
            }
            Intrinsic::AddCarry => return pair(b.add_carry(args[0], args[1], args[2])),
            Intrinsic::SubBorrow => return pair(b.sub_borrow(args[0], args[1], args[2])),
            Intrinsic::Sqrt => b.unary(Unary::Sqrt, args[0]),
            Intrinsic::Abs => b.unary(Unary::Abs, args[0]),
            Intrinsic::OnesCount => self.if_supported(runtime_var!("x86HasPOPCNT"), func, args, |b| {
                let wide = b.resize(Ty::I64, args[0], false);
                b.unary(Unary::CountOnes, wide)
            }),
            Intrinsic::Floor => self.round(Unary::Floor, func, args),
            Intrinsic::Ceil => self.round(Unary::Ceil, func, args),
            Intrinsic::Trunc => self.round(Unary::RoundToZero, func, args),
            Intrinsic::RoundToEven => self.round(Unary::RoundToEven, func, args),
            Intrinsic::FuncPcAbi0 | Intrinsic::FuncPcInternal | Intrinsic::KeepAlive | Intrinsic::EscapeNonString => {
                unreachable!("{intrinsic:?} takes more than scalars")
            }
        };
        smallvec![value]
    }

    fn round(&mut self, op: Unary, func: FuncRef, args: &[Value]) -> Value {
        self.if_supported(runtime_var!("x86HasSSE41"), func, args, |b| b.unary(op, args[0]))
    }

    /// Uses an instruction if the processor has it, and otherwise calls the function.
    fn if_supported(
        &mut self,
        flag: Sym,
        func: FuncRef,
        args: &[Value],
        fast: impl Fn(&mut Builder) -> Value,
    ) -> Value {
        let ty = if self.b.ty(args[0]).is_float() { Ty::F64 } else { Ty::I64 };
        let (result, missing, end, flag) =
            (self.b.declare_var(ty), self.b.new_block(), self.b.new_block(), self.symbol(flag));
        let supported = self.b.load(Ty::I8, flag, 0);
        self.require(supported, missing);
        let fast = fast(&mut self.b);
        self.b.def_var(result, fast);
        self.b.jump(end);
        self.b.switch_to(missing);
        self.b.mark_cold(missing);
        let args: Vec<Place> = args.iter().map(|&arg| Place::of(&[arg])).collect();
        let slow = self.call_unit(func, self.cx.program.declared(func), &args)[0].parts()[0];
        self.b.def_var(result, slow);
        self.join(end);
        self.b.use_var(result)
    }

    fn atomic(&mut self, op: Atomic, result: Option<Ty>, args: &[Value]) -> Values {
        let b = &mut self.emit.b;
        let mut update = |op| b.atomic(op, result.unwrap_or(b.ty(args[1])), args[0], args[1]);
        smallvec![match op {
            Atomic::Swap => update(gallop_ssa::Atomic::Swap),
            Atomic::And => update(gallop_ssa::Atomic::And),
            Atomic::Or => update(gallop_ssa::Atomic::Or),
            Atomic::Add => {
                let old = update(gallop_ssa::Atomic::Add);
                b.binary(Binary::Add, old, args[1])
            }
            Atomic::Load => b.atomic_load(result.expect("a load has a result"), args[0]),
            Atomic::CompareAndSwap => b.compare_and_swap(args[0], args[1], args[2]),
            Atomic::Store => {
                b.atomic_store(args[0], args[1]);
                return smallvec![];
            }
        }]
    }
}

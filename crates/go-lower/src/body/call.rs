//! Calls.

use super::Lower;
use crate::abi::{Abi, Convention};
use crate::descriptor::ITAB_METHODS;
use crate::emit::{Place, Results};
use gallop_base::name;
use gallop_go_ir::{TypeExt, Unit};
use gallop_go_types::tree::{NodeId, Op};
use gallop_go_types::{FuncRef, Type};
use gallop_object::Fact;
use gallop_ssa::{Callee, Ty, Value};
use smallvec::SmallVec;

pub(super) type Args = SmallVec<[Place; 4]>;

impl Lower<'_> {
    pub(super) fn operands(&mut self, ids: &[NodeId]) -> Args {
        ids.iter().map(|&id| self.expr(id)).collect()
    }

    pub(super) fn call_node(&mut self, id: NodeId) -> Results {
        let (&callee, args) = self.kids(id).split_first().expect("a call has a callee");
        self.hoist_all(self.kids(id));
        match self.op(callee) {
            Op::Func(func) => {
                let unit = self.cx.program.declared(func);
                if let Some(intrinsic) = unit.intrinsic {
                    return self.intrinsic(id, func, intrinsic);
                }
                let kept = if unit.keeps_uintptrs_alive() { self.freeze_for_uintptrs(args) } else { Vec::new() };
                let args = match *args {
                    // It copies the string if it keeps it, and promises that `Make(string(bytes))` allocates nothing.
                    [text] if func.func().name == name!("Make") && func.func().package.path == name!("unique") => {
                        [self.transient(text)].into_iter().collect()
                    }
                    _ => self.operands(args),
                };
                self.at(id);
                let results = self.call_unit(func, unit, &args);
                if [name!("throw"), name!("fatal")].contains(&func.func().name)
                    && func.func().package.config.std
                    && func.receiver().is_none()
                {
                    if func.func().package == self.cx.program.runtime {
                        self.b.unreachable()
                    } else {
                        self.b.mark_rest_cold()
                    }
                }
                kept.into_iter().for_each(|pointer| self.b.keep_alive(pointer));
                results
            }
            Op::Method(key) => {
                let receiver = self.kids(callee)[0];
                let (methods, receiver) = (self.ty(receiver).methods(), self.expr(receiver));
                let index = methods.iter().position(|method| method.key == key).expect("the checker found this method");
                let signature = methods[index].signature;
                let mut args = self.operands(args);
                args.insert(0, Place::of(&receiver.parts()[1..]));
                self.at(id);
                self.b.nil_check(receiver.parts()[0]);
                let code = self.b.load(Ty::I64, receiver.parts()[0], ITAB_METHODS as i64 + 8 * index as i64);
                self.emit
                    .facts
                    .push(Fact::CallsMethod { name: key.name(), signature: self.emit.cx.descriptor(signature) });
                self.call(Callee::Indirect(code), Abi::of(signature, Convention::Interface), &args)
            }
            _ => {
                let (abi, value) = (Abi::of(self.ty(callee), Convention::Registers), self.scalar(callee));
                let args = self.operands(args);
                self.at(id);
                self.call(Callee::Closure(value), abi, &args)
            }
        }
    }

    pub(super) fn call_unit(&mut self, func: FuncRef, unit: &'static Unit, args: &[Place]) -> Results {
        let sym = self.cx.callee(unit);
        self.call(Callee::Direct(sym), Abi::of(func.signature(), sym.class().into()), args)
    }

    /// Evaluates operands up to their conversions from pointer to `uintptr`, so that no stack can move after those, and
    /// returns the pointers.
    pub(super) fn freeze_for_uintptrs(&mut self, args: &[NodeId]) -> Vec<Value> {
        let mut pointers = Vec::new();
        for &arg in args {
            match (self.op(arg), self.kids(arg)) {
                (Op::Convert, &[pointer])
                    if self.ty(arg).is_integer() && self.ty(pointer).under() == Type::UNSAFE_POINTER =>
                {
                    self.freeze(pointer);
                    pointers.push(self.scalar(pointer));
                }
                (Op::SliceLit(_) | Op::Element(_), kids) => pointers.extend(self.freeze_for_uintptrs(kids)),
                (Op::Binary(_), kids) if self.ty(arg).is_integer() => pointers.extend(self.freeze_for_uintptrs(kids)),
                _ => self.freeze(arg),
            }
        }
        pointers
    }
}

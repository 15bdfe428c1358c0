//! The text form of a function, for people to read.

use crate::ir::*;
use std::fmt::{self, Display, Formatter};

impl Func {
    fn write_operand(&self, f: &mut Formatter<'_>, value: Value) -> fmt::Result {
        let Inst { op, ty, imm, .. } = self[value];
        match op {
            Op::Const if ty.is_float() => write!(f, " {:?}", crate::eval::float_value(ty, imm)),
            Op::Const => write!(f, " {imm}"),
            Op::Addr(sym) => write!(f, " &{sym:?}{imm:+}"),
            Op::SlotAddr(slot) => write!(f, " &{slot}{imm:+}"),
            Op::Outgoing | Op::CallerSp => write!(f, " {op:?}{imm:+}"),
            _ => write!(f, " {value}"),
        }
    }

    fn write_inst(&self, f: &mut Formatter<'_>, value: Value) -> fmt::Result {
        let Inst { op, ty, imm, loc, .. } = self[value];
        write!(f, "  {:>5}  {value} {ty:?} = ", self.locations[loc].line)?;
        match op {
            Op::Binary(op) => write!(f, "{op:?}"),
            Op::Unary(op) => write!(f, "{op:?}"),
            Op::Convert(op) => write!(f, "{op:?}"),
            Op::Compare(cond) => write!(f, "{cond:?}"),
            Op::BoundsCheck { kind, .. } => write!(f, "BoundsCheck({kind:?})"),
            _ => write!(f, "{op:?}"),
        }?;
        self.args(value).iter().try_for_each(|&arg| self.write_operand(f, arg))?;
        if imm != 0 {
            write!(f, " [{imm}]")?;
        }
        if op.is_terminator() && !self[self[value].block].succs.is_empty() {
            write!(f, " -> {:?}", self[self[value].block].succs)?;
        }
        writeln!(f)
    }
}

impl Display for Func {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "func {:?}", self.header.sym)?;
        for (slot, SlotData { size, pointers, kind, pinned }) in &self.slots {
            let (words, pinned) = (pointers.iter().collect::<Vec<_>>(), if *pinned { ", pinned" } else { "" });
            writeln!(f, "{slot}: {kind:?}, {size} bytes, pointers {words:?}{pinned}")?;
        }
        for (block, data) in self.blocks.iter().filter(|(_, data)| !data.insts.is_empty()) {
            writeln!(f, "{block}: <- {:?}{}", data.preds, if data.cold { " cold" } else { "" })?;
            data.phis.iter().chain(&data.insts).try_for_each(|&value| self.write_inst(f, value))?;
        }
        Ok(())
    }
}

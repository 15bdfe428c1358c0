//! Arithmetic, ordering and conversion of numbers.

use super::{Emit, Place};
use crate::{layout, runtime};
use gallop_go_ir::TypeExt;
use gallop_go_types::Type;
use gallop_go_types::tree::BinaryOp;
use gallop_ssa::{Binary, Cond, Convert, Ty, Unary, Value};

impl Emit<'_> {
    /// `x op y` for numbers of type `ty`. Only a shift's count may have another type.
    pub fn arithmetic(&mut self, op: BinaryOp, ty: Type, x: &[Value], y_type: Type, y: &[Value]) -> Place {
        let (&[x], &[y]) = (x, y) else { return self.complex(op, x, y) };
        let unsigned = ty.is_unsigned();
        let result = match op {
            BinaryOp::Add => self.b.binary(Binary::Add, x, y),
            BinaryOp::Sub => self.b.binary(Binary::Sub, x, y),
            BinaryOp::Mul => self.b.binary(Binary::Mul, x, y),
            BinaryOp::And => self.b.binary(Binary::And, x, y),
            BinaryOp::Or => self.b.binary(Binary::Or, x, y),
            BinaryOp::Xor => self.b.binary(Binary::Xor, x, y),
            BinaryOp::AndNot => {
                let mask = self.b.unary(Unary::Not, y);
                self.b.binary(Binary::And, x, mask)
            }
            BinaryOp::Div | BinaryOp::Rem => {
                if ty.is_integer() {
                    let nonzero = self.b.compare_int(Cond::Ne, y, 0);
                    self.check(nonzero, runtime!("panicdivide"), &[]);
                }
                let ops = if op == BinaryOp::Div { [Binary::Div, Binary::DivU] } else { [Binary::Rem, Binary::RemU] };
                self.b.binary(ops[usize::from(unsigned)], x, y)
            }
            BinaryOp::Shl => self.shift(Binary::Shl, x, y, y_type),
            BinaryOp::Shr => self.shift(if unsigned { Binary::ShrU } else { Binary::Shr }, x, y, y_type),
            _ => unreachable!("{op:?} is a comparison"),
        };
        Place::of(&[result])
    }

    pub fn is_not_negative(&mut self, x: Value) -> Value {
        let zero = self.b.zero_value(self.b.ty(x));
        self.b.compare(Cond::Le, zero, x)
    }

    fn shift(&mut self, op: Binary, x: Value, count: Value, count_type: Type) -> Value {
        if !count_type.is_unsigned() {
            let valid = self.is_not_negative(count);
            self.check(valid, runtime!("panicshift"), &[]);
        }
        let (ty, bits) = (self.b.ty(x), i64::from(self.b.ty(x).bits()));
        let small = self.b.compare_int(Cond::LtU, count, bits);
        if op == Binary::Shr {
            let most = self.b.int(self.b.ty(count), bits - 1);
            let count = self.b.select(small, count, most);
            return self.b.binary(op, x, count);
        }
        let (shifted, zero) = (self.b.binary(op, x, count), self.b.zero_value(ty));
        self.b.select(small, shifted, zero)
    }

    fn float_as(&mut self, ty: Ty, x: Value) -> Value {
        if self.b.ty(x) == ty { x } else { self.b.convert(Convert::FloatToFloat, ty, x) }
    }

    fn complex(&mut self, op: BinaryOp, x: &[Value], y: &[Value]) -> Place {
        if let BinaryOp::Add | BinaryOp::Sub = op {
            let op = if op == BinaryOp::Add { Binary::Add } else { Binary::Sub };
            return Place::of(&[0, 1].map(|part| self.b.binary(op, x[part], y[part])));
        }
        // Products and quotients are worked out in double precision.
        let ty = self.b.ty(x[0]);
        let [a, b, c, d] = [x[0], x[1], y[0], y[1]].map(|part| self.float_as(Ty::F64, part));
        let wide = if op == BinaryOp::Mul {
            let [ac, bd, ad, bc] = [(a, c), (b, d), (a, d), (b, c)].map(|(x, y)| self.b.binary(Binary::Mul, x, y));
            [self.b.binary(Binary::Sub, ac, bd), self.b.binary(Binary::Add, ad, bc)]
        } else {
            let quotient = self.call_runtime(runtime!("complex128div"), &[a, b, c, d], &[Ty::F64; 2]);
            [quotient[0], quotient[1]]
        };
        Place::of(&wide.map(|part| self.float_as(ty, part)))
    }

    /// `x op y` for one of the four orderings.
    pub fn order(&mut self, op: BinaryOp, ty: Type, x: &[Value], y: &[Value]) -> Value {
        let (x, y) = match ty.is_string() {
            true => (self.call_for(runtime!("cmpstring"), &[x[0], x[1], y[0], y[1]], Ty::I64), self.word(0)),
            false => (x[0], y[0]),
        };
        let (less, at_most) = if ty.is_unsigned() { (Cond::LtU, Cond::LeU) } else { (Cond::Lt, Cond::Le) };
        match op {
            BinaryOp::Lt => self.b.compare(less, x, y),
            BinaryOp::Le => self.b.compare(at_most, x, y),
            BinaryOp::Gt => self.b.compare(less, y, x),
            _ => self.b.compare(at_most, y, x),
        }
    }

    pub fn min_or_max(&mut self, max: bool, ty: Type, x: &[Value], y: &[Value]) -> Place {
        if self.b.ty(x[0]).is_float() {
            let mirror = |this: &mut Self, value| if max { this.b.unary(Unary::Neg, value) } else { value };
            let [x, y] = [x[0], y[0]].map(|value| mirror(self, value));
            let least = self.b.float_min(x, y);
            return Place::of(&[mirror(self, least)]);
        }
        let second = self.order(if max { BinaryOp::Gt } else { BinaryOp::Lt }, ty, y, x);
        Place::Values(x.iter().zip(y).map(|(&x, &y)| self.b.select(second, y, x)).collect())
    }

    pub fn convert_number(&mut self, to: Type, from: Type, value: &[Value]) -> Place {
        let parts = layout::parts(to).expect("a number has parts");
        let convert = |(index, &(ty, _)): (usize, &layout::Part)| match value.get(index) {
            None => self.b.zero_value(ty),
            Some(&x) => match (ty.is_float(), self.b.ty(x).is_float()) {
                (true, true) => self.float_as(ty, x),
                (true, false) => self.b.int_to_float(ty, x, !from.is_unsigned()),
                (false, true) => self.b.float_to_int(ty, x, !to.is_unsigned()),
                (false, false) => self.b.resize(ty, x, !from.is_unsigned()),
            },
        };
        Place::Values(parts.iter().enumerate().map(convert).collect())
    }
}

//! The `__builtin_` functions that are not library calls. Most become ordinary nodes, and so fold like any other.

use super::*;

#[derive(Clone, Copy)]
enum Builtin {
    Offsetof,
    TypesCompatible,
    VaArg,
    VaStart,
    VaCopy,
    VaEnd,
    Choose,
    IsConstant,
    ClassifyType,
    ObjectSize,
    Expect,
    AssumeAligned,
    Prefetch,
    Alloca,
    /// It takes nothing and gives nothing.
    Plain(Intrinsic),
    Frame(Intrinsic),
    Bits(Unary, Type),
    FindFirst(Type),
    Parity(Type),
    RedundantSign(Type),
    /// With the type of the operands, unless they keep their own, and whether it stores the result.
    Overflow(Binary, Option<Type>, bool),
    Number(f64, Type),
    Test(FloatTest),
    FloatCompare(Kind),
}

#[derive(Clone, Copy, PartialEq)]
enum FloatTest {
    Nan,
    Infinite,
    Finite,
    Normal,
    Sign,
    Classify,
    Unordered,
    LessOrGreater,
}

/// What a name without its prefix is, and how many arguments it takes.
fn find(name: &str) -> Option<(Builtin, std::ops::RangeInclusive<usize>)> {
    use Builtin::*;
    let (builtin, count) = match name {
        "offsetof" => (Offsetof, 2),
        "types_compatible_p" => (TypesCompatible, 2),
        "va_arg" => (VaArg, 2),
        "va_start" => (VaStart, 2),
        "va_copy" => (VaCopy, 2),
        "va_end" => (VaEnd, 1),
        "choose_expr" => (Choose, 3),
        "constant_p" => (IsConstant, 1),
        "classify_type" => (ClassifyType, 1),
        "object_size" => (ObjectSize, 2),
        "expect" => (Expect, 2),
        "expect_with_probability" => (Expect, 3),
        "assume_aligned" => return Some((AssumeAligned, 2..=3)),
        "prefetch" => return Some((Prefetch, 1..=3)),
        "alloca" => (Alloca, 1),
        "unreachable" => (Plain(Intrinsic::Unreachable), 0),
        "trap" => (Plain(Intrinsic::Trap), 0),
        "frame_address" => (Frame(Intrinsic::FrameAddress), 1),
        "return_address" => (Frame(Intrinsic::ReturnAddress), 1),
        "bswap16" => (Bits(Unary::SwapBytes, Type::USHORT), 1),
        "bswap32" => (Bits(Unary::SwapBytes, Type::UINT), 1),
        "bswap64" => (Bits(Unary::SwapBytes, Type::ULONG), 1),
        "inf" | "huge_val" => (Number(f64::INFINITY, Type::DOUBLE), 0),
        "inff" | "huge_valf" => (Number(f64::INFINITY, Type::FLOAT), 0),
        "infl" | "huge_vall" => (Number(f64::INFINITY, Type::LDOUBLE), 0),
        "nan" => (Number(f64::NAN, Type::DOUBLE), 1),
        "nanf" => (Number(f64::NAN, Type::FLOAT), 1),
        "nanl" => (Number(f64::NAN, Type::LDOUBLE), 1),
        "isnan" | "isnanf" | "isnanl" => (Test(FloatTest::Nan), 1),
        "isinf" | "isinff" | "isinfl" | "isinf_sign" => (Test(FloatTest::Infinite), 1),
        "isfinite" | "finite" => (Test(FloatTest::Finite), 1),
        "isnormal" => (Test(FloatTest::Normal), 1),
        "signbit" | "signbitf" | "signbitl" => (Test(FloatTest::Sign), 1),
        "fpclassify" => (Test(FloatTest::Classify), 6),
        "isunordered" => (Test(FloatTest::Unordered), 2),
        "islessgreater" => (Test(FloatTest::LessOrGreater), 2),
        "isgreater" => (FloatCompare(Kind::Gt), 2),
        "isgreaterequal" => (FloatCompare(Kind::Ge), 2),
        "isless" => (FloatCompare(Kind::Lt), 2),
        "islessequal" => (FloatCompare(Kind::Le), 2),
        _ => return find_sized(name).map(|(builtin, count)| (builtin, count..=count)),
    };
    Some((builtin, count..=count))
}

/// Those with `l` and `ll` in their names.
fn find_sized(name: &str) -> Option<(Builtin, usize)> {
    let (name, suffix) = name.split_once('_').unwrap_or((name, ""));
    [("", Type::INT), ("l", Type::LONG), ("ll", Type::LLONG)].into_iter().find_map(|(longs, signed)| {
        let (stem, unsigned) = (name.strip_suffix(longs)?, signed.to_unsigned());
        let operation = |name| {
            [("add", Binary::Add), ("sub", Binary::Sub), ("mul", Binary::Mul)].into_iter().find(|it| it.0 == name)
        };
        Some(match (stem, suffix) {
            ("clz", "") => (Builtin::Bits(Unary::LeadingZeros, unsigned), 1),
            ("ctz", "") => (Builtin::Bits(Unary::TrailingZeros, unsigned), 1),
            ("popcount", "") => (Builtin::Bits(Unary::CountOnes, unsigned), 1),
            ("ffs", "") => (Builtin::FindFirst(unsigned), 1),
            ("parity", "") => (Builtin::Parity(unsigned), 1),
            ("clrsb", "") => (Builtin::RedundantSign(signed), 1),
            ("add" | "sub" | "mul", "overflow" | "overflow_p") if longs.is_empty() => {
                (Builtin::Overflow(operation(stem)?.1, None, suffix == "overflow"), 3)
            }
            (_, "overflow") => match stem.split_at_checked(1)? {
                ("s", rest) => (Builtin::Overflow(operation(rest)?.1, Some(signed), true), 3),
                ("u", rest) => (Builtin::Overflow(operation(rest)?.1, Some(unsigned), true), 3),
                _ => return None,
            },
            _ => return None,
        })
    })
}

pub fn has_builtin(name: &str) -> bool {
    let is_known = |name: &str| find(name).is_some() || library::find(name.as_bytes()).is_some();
    name.strip_prefix("__builtin_").is_some_and(is_known) || atomic::find(name).is_some()
}

impl Checker {
    /// At the parenthesis after `name`. Reads the call if the function is built in.
    pub(super) fn builtin(&mut self, name: Token) -> Parsed<Option<ExprId>> {
        let text = self.show(name);
        if let Some((operation, counts)) = atomic::find(&text) {
            let args = self.counted_arguments(name, counts)?;
            return Ok(Some(self.atomic(operation, &args)));
        }
        let stem = if text == "alloca" { Some("alloca") } else { text.strip_prefix("__builtin_") };
        let Some((builtin, counts)) = stem.and_then(find) else { return Ok(None) };
        Ok(Some(match builtin {
            Builtin::Offsetof => self.parenthesized(Self::offset_of)?,
            Builtin::VaArg => self.parenthesized(Self::va_arg)?,
            Builtin::TypesCompatible => self.parenthesized(|this| {
                let first = this.type_name()?;
                this.expect(Kind::Comma)?;
                let second = this.type_name()?;
                let same = this.same_but_for_qualifiers(first, second);
                Ok(this.int(same.into(), Type::INT))
            })?,
            _ => {
                let (args, mut effects) = (self.counted_arguments(name, counts)?, Vec::new());
                let result = self.apply(builtin, &args, &mut effects);
                self.after(&effects, result)
            }
        }))
    }

    fn counted_arguments(&mut self, name: Token, counts: std::ops::RangeInclusive<usize>) -> Parsed<call::Args> {
        let args = self.arguments()?;
        self.here = name.loc;
        if counts.contains(&args.len()) {
            return Ok(args);
        }
        let amount = if args.len() < *counts.start() { "not enough" } else { "too many" };
        self.refuse(name.loc, format!("{amount} arguments in call to '{}'", self.show(name)))
    }

    fn offset_of(&mut self) -> Parsed<ExprId> {
        let ty = self.type_name()?;
        self.expect(Kind::Comma)?;
        let name = self.identifier()?;
        self.here = name.loc;
        let pointer = self.types.pointer(ty);
        let null = self.int(0, pointer);
        let whole = self.dereference(null);
        let member = self.member(whole, name);
        let place = self.postfixed(member)?;
        let address = self.prefix(Kind::Amp, place);
        Ok(self.convert(address, Type::ULONG))
    }

    fn va_arg(&mut self) -> Parsed<ExprId> {
        let list = self.assignment()?;
        self.expect(Kind::Comma)?;
        let from = self.lengths.len();
        let ty = self.type_name()?;
        let lengths = self.lengths.split_off(from);
        self.here = self.loc(list);
        if self.ty(list).plain() != Type::CHAR_POINTER {
            return Ok(self.invalid(&[list], "va_arg needs a va_list, not {}"));
        }
        let Some(size) = self.types.size(ty).filter(|_| self.types.is_scalar(ty) || self.types.record(ty).is_some())
        else {
            let shown = self.types.show(ty);
            return Ok(if ty.is_error() {
                self.erroneous()
            } else {
                self.invalid(&[], &format!("va_arg cannot read '{shown}'"))
            });
        };
        let step = self.int(size.next_multiple_of(8).into(), Type::LONG);
        let slot = self.update(list, step, true, |this, old, step| this.infix(Kind::Plus, old, step));
        let pointer = self.types.pointer(ty.plain());
        let slot = self.convert(slot, pointer);
        let place = self.dereference(slot);
        let value = self.value(place);
        Ok(self.after(&lengths, value))
    }

    fn apply(&mut self, builtin: Builtin, args: &[ExprId], effects: &mut Vec<ExprId>) -> ExprId {
        match builtin {
            Builtin::Offsetof | Builtin::VaArg | Builtin::TypesCompatible => unreachable!("these take types"),
            Builtin::VaStart if !self.body.as_ref().is_some_and(|body| body.variadic) => {
                self.invalid(&[], "va_start is used in a function without variable arguments")
            }
            Builtin::VaStart | Builtin::VaCopy => {
                let is_start = matches!(builtin, Builtin::VaStart);
                let source =
                    if is_start { self.intrinsic(Intrinsic::VarArgs, &[], Type::CHAR_POINTER) } else { args[1] };
                let assign = self.assign(args[0], source);
                self.convert(assign, Type::VOID)
            }
            Builtin::VaEnd => self.cast(args[0], Type::VOID),
            Builtin::Choose => match self.as_int(args[0]) {
                Some(choice) => args[if choice != 0 { 1 } else { 2 }],
                None => self.invalid(&[args[0]], "__builtin_choose_expr needs an integer constant"),
            },
            Builtin::IsConstant => {
                let value = self.value(args[0]);
                let constant = self.is_number(value) || matches!(self.as_address(value), Some((Target::String(_), 0)));
                self.int(constant.into(), Type::INT)
            }
            Builtin::ClassifyType => {
                let value = self.value(args[0]);
                let class = match self.types.kind(self.ty(value)) {
                    TypeKind::Int { .. } => 1,
                    TypeKind::Pointer(_) => 5,
                    TypeKind::Float { .. } => 8,
                    TypeKind::Record(record) => 12 + i128::from(self.types.records[record].is_union),
                    _ => 0,
                };
                self.int(class, Type::INT)
            }
            // The answer for "not known", which is always allowed.
            Builtin::ObjectSize => {
                self.int(if self.as_int(args[1]).unwrap_or(0) & 2 == 0 { -1 } else { 0 }, Type::ULONG)
            }
            Builtin::Expect => {
                let [value, likely] = [args[0], args[1]].map(|arg| self.assigned(arg, Type::LONG, "argument"));
                self.evaluate_too(&[likely], effects);
                if self.is_number(value) || !self.is_number(likely) {
                    value
                } else {
                    self.intrinsic(Intrinsic::Expect, &[value, likely], Type::LONG)
                }
            }
            Builtin::AssumeAligned => {
                self.evaluate_too(&args[1..], effects);
                self.assigned(args[0], Type::VOID_POINTER, "argument")
            }
            Builtin::Prefetch => {
                let address = self.assigned(args[0], Type::VOID_POINTER, "argument");
                self.intrinsic(Intrinsic::Prefetch, &[address], Type::VOID)
            }
            Builtin::Alloca => {
                let size = self.assigned(args[0], Type::ULONG, "argument");
                self.body.iter_mut().for_each(|body| body.allocates = true);
                self.intrinsic(Intrinsic::Alloca, &[size], Type::VOID_POINTER)
            }
            Builtin::Plain(intrinsic) => self.intrinsic(intrinsic, &[], Type::VOID),
            Builtin::Frame(intrinsic) if self.as_int(args[0]) == Some(0) => {
                self.intrinsic(intrinsic, &[], Type::VOID_POINTER)
            }
            Builtin::Frame(_) => {
                self.invalid(&[], "addresses of frames other than the function's own are not supported")
            }
            Builtin::Bits(_, ty) | Builtin::FindFirst(ty) | Builtin::Parity(ty) | Builtin::RedundantSign(ty) => {
                let x = self.assigned(args[0], ty, "argument");
                if self.ty(x).is_error() { x } else { self.count_bits(builtin, x, effects) }
            }
            Builtin::Overflow(op, ty, stores) => self.overflow(op, ty, stores, args, effects),
            Builtin::Number(value, ty) => self.float(value, ty),
            Builtin::FloatCompare(operator) => self.infix(operator, args[0], args[1]),
            Builtin::Test(test) => {
                let result = self.test_float(test, args, effects);
                self.assigned(result, Type::INT, "argument")
            }
        }
    }

    /// Keeps the effects of arguments whose values do not matter.
    pub(super) fn evaluate_too(&mut self, args: &[ExprId], effects: &mut Vec<ExprId>) {
        for &arg in args {
            let value = self.value(arg);
            effects.extend((!self.is_number(value)).then_some(value));
        }
    }

    fn count_bits(&mut self, builtin: Builtin, x: ExprId, effects: &mut Vec<ExprId>) -> ExprId {
        let count = match builtin {
            Builtin::Bits(Unary::SwapBytes, _) => return self.unary(Unary::SwapBytes, x),
            Builtin::Bits(op, _) => self.unary(op, x),
            Builtin::Parity(_) => {
                let ones = self.unary(Unary::CountOnes, x);
                self.binary_int(Binary::And, ones, 1)
            }
            Builtin::RedundantSign(ty) => {
                let x = self.reusable(x, effects);
                let sign = self.binary_int(Binary::Shr, x, if ty == Type::INT { 31 } else { 63 });
                let magnitude = self.binary(Binary::Xor, x, sign);
                let magnitude = self.convert(magnitude, ty.to_unsigned());
                let zeros = self.unary(Unary::LeadingZeros, magnitude);
                self.binary_int(Binary::Sub, zeros, 1)
            }
            _ => {
                let x = self.reusable(x, effects);
                let (any, zeros) = (self.truth(x), self.unary(Unary::TrailingZeros, x));
                let first = self.binary_int(Binary::Add, zeros, 1);
                self.select(any, first, x)
            }
        };
        self.convert(count, Type::INT)
    }

    /// Whether `to` has every value of the integer type `from`, or else the one that is `known`.
    fn holds(&self, to: Type, from: Type, known: Option<i128>) -> bool {
        match (known, self.types.is_signed(from), self.types.is_signed(to)) {
            (Some(number @ 0..), ..) => self.types.wrap(to, number) == number,
            (_, true, false) => false,
            (_, false, true) => self.types.size(from) < self.types.size(to),
            _ => self.types.size(from) <= self.types.size(to),
        }
    }

    /// Computes in a type that holds both operands and any result, and then sees whether the result's own type does.
    fn overflow(
        &mut self,
        op: Binary,
        fixed: Option<Type>,
        stores: bool,
        args: &[ExprId],
        effects: &mut Vec<ExprId>,
    ) -> ExprId {
        let [x, y] = [args[0], args[1]].map(|arg| match fixed {
            Some(ty) => self.assigned(arg, ty, "argument"),
            None => self.value(arg),
        });
        let out = if stores { self.dereference(args[2]) } else { self.value(args[2]) };
        if [x, y, out].iter().any(|&it| !self.types.is_integer(self.ty(it))) {
            return self.invalid(&[x, y, out], "an overflow check needs integers, not {}, {} and {}");
        }
        let ty = self.ty(out).plain();
        let choices = [self.types.promoted(ty), Type::LONG, Type::ULONG, Type::INT128];
        let needs = [(self.ty(x), self.as_int(x)), (self.ty(y), self.as_int(y)), (ty, None)];
        let Some(wide) = choices.into_iter().find(|&wide| needs.iter().all(|need| self.holds(wide, need.0, need.1)))
        else {
            return self
                .invalid(&[], "overflow checks that mix 'unsigned __int128' with signed types are not supported");
        };
        let [x, y] = [x, y].map(|operand| {
            let converted = self.convert(operand, wide);
            self.reusable(converted, effects)
        });
        let exact = self.binary(op, x, y);
        let narrow = self.convert(exact, ty);
        let mut overflows = match (self.as_int(x), self.as_int(y), self.as_int(exact)) {
            (Some(x), Some(y), Some(wrapped)) if wide != Type::UINT128 => {
                let checked = if op == Binary::Add {
                    x.checked_add(y)
                } else if op == Binary::Sub {
                    x.checked_sub(y)
                } else {
                    x.checked_mul(y)
                };
                self.int((checked != Some(wrapped)).into(), Type::BOOL)
            }
            _ => self.intrinsic(Intrinsic::Overflows(op), &[x, y], Type::BOOL),
        };
        if wide != ty {
            let back = self.convert(narrow, wide);
            let changed = self.compare(Compare::Ne, back, exact);
            overflows = self.logical(false, overflows, changed);
        }
        if stores {
            effects.push(self.assign(out, narrow));
        } else {
            self.evaluate_too(&[out], effects);
        }
        overflows
    }

    fn test_float(&mut self, test: FloatTest, args: &[ExprId], effects: &mut Vec<ExprId>) -> ExprId {
        let last = self.value(args[args.len() - 1]);
        let least = if self.ty(last) == Type::FLOAT { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
        let mut real = |arg: ExprId| {
            let value = self.assigned(arg, Type::DOUBLE, "argument");
            self.reusable(value, effects)
        };
        let other = (args.len() == 2).then(|| real(args[0]));
        let x = real(last);
        let nan = self.compare(Compare::Ne, x, x);
        match (test, other) {
            (FloatTest::Nan, _) => nan,
            (FloatTest::Unordered, Some(other)) => {
                let other = self.compare(Compare::Ne, other, other);
                self.logical(false, other, nan)
            }
            (_, Some(other)) => {
                let (less, greater) = (self.compare(Compare::Lt, other, x), self.compare(Compare::Gt, other, x));
                self.logical(false, less, greater)
            }
            (FloatTest::Sign, _) => {
                let bits = match self.form(x) {
                    ExprKind::Float(number) => self.int(number.to_bits().into(), Type::LONG),
                    _ => self.node(ExprKind::Convert(Conversion::FloatBits, x), Type::LONG),
                };
                self.compare_zero(Compare::Lt, bits)
            }
            (FloatTest::Infinite, _) => {
                let [above, below] = [f64::INFINITY, f64::NEG_INFINITY].map(|end| {
                    let end = self.float(end, Type::DOUBLE);
                    self.compare(Compare::Eq, x, end)
                });
                self.infix(Kind::Minus, above, below)
            }
            _ => {
                let [finite, tiny] = [f64::INFINITY, least].map(|bound| {
                    let (low, high) = (self.float(-bound, Type::DOUBLE), self.float(bound, Type::DOUBLE));
                    let (above, below) = (self.compare(Compare::Gt, x, low), self.compare(Compare::Lt, x, high));
                    self.logical(true, above, below)
                });
                if test != FloatTest::Classify {
                    let large = self.unary(Unary::Not, tiny);
                    return if test == FloatTest::Finite { finite } else { self.logical(true, finite, large) };
                }
                let nonzero = self.truth(x);
                let class = self.choose(nonzero, args[3], args[4]);
                let class = self.choose(tiny, class, args[2]);
                let class = self.choose(finite, class, args[1]);
                self.choose(nan, args[0], class)
            }
        }
    }
}

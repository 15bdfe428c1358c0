//! What the optimiser must remove, and what it must leave. That it keeps a program's meaning is tested by running code,
//! in the back end.

use gallop_base::Name;
use gallop_object::{PointerMask, Sym};
use gallop_ssa::Binary::*;
use gallop_ssa::*;

/// Optimises a function of a pointer, a length and an integer, which returns what `body` yields.
fn optimized(body: impl FnOnce(&mut Builder, [Value; 3]) -> Value) -> Func {
    let mut b = Builder::new(Header::new(Sym::internal("f"), Name::new("f.go"), 1, 24));
    let params = [b.param(Ty::Ptr, 0), b.param(Ty::I64, 8), b.param(Ty::I64, 16)];
    b.vouch(params[1]);
    let result = body(&mut b, params);
    b.ret(&[result]);
    let mut func = b.finish();
    optimize(&mut func);
    verify(&func).unwrap();
    func
}

#[track_caller]
fn assert_count(func: &Func, op: Op, expected: usize) {
    let insts = func.blocks.values().flat_map(|block| block.phis.iter().chain(&block.insts));
    assert_eq!(insts.filter(|&&value| func[value].op == op).count(), expected, "{op:?} in\n{func}");
}

const INDEX: Op = Op::BoundsCheck { kind: Bounds::Index, signed: true };

fn call(b: &mut Builder) {
    b.call(Callee::Direct(Sym::internal("g")), &[], &[], 0);
}

/// `for i := start; test(i); i += step { _ = s[i] }`
fn index_loop(
    b: &mut Builder,
    len: Value,
    start: Value,
    step: i64,
    test: impl FnOnce(&mut Builder, Value) -> Value,
) -> Value {
    let (var, [header, body, done]) = (b.declare_var(Ty::I64), [(); 3].map(|()| b.new_block()));
    b.def_var(var, start);
    b.jump(header);
    b.switch_to(header);
    let i = b.use_var(var);
    let more = test(b, i);
    b.branch(more, body, done);
    b.switch_to(body);
    let i = b.use_var(var);
    b.bounds_check(Bounds::Index, i, len, true);
    let next = b.binary_int(Add, i, step);
    b.def_var(var, next);
    b.jump(header);
    b.switch_to(done);
    b.use_var(var)
}

#[test]
fn a_counter_needs_no_bounds_check_unless_it_can_wrap() {
    for (cond, step, checks) in
        [(Cond::Lt, 1, 0), (Cond::Lt, 2, 0), (Cond::Lt, 1 << 40, 1), (Cond::Le, 1, 1), (Cond::Lt, -1, 1)]
    {
        let func = optimized(|b, [_, len, _]| {
            let zero = b.int(Ty::I64, 0);
            index_loop(b, len, zero, step, |b, i| b.compare(cond, i, len))
        });
        assert_count(&func, INDEX, checks);
    }
    for (before_end, checks) in [(1, 0), (0, 1)] {
        let func = optimized(|b, [_, len, _]| {
            let (last, zero) = (b.binary_int(Sub, len, before_end), b.int(Ty::I64, 0));
            index_loop(b, len, last, -1, |b, i| b.compare(Cond::Le, zero, i))
        });
        assert_count(&func, INDEX, checks);
    }
}

#[test]
fn bytes_checked_once_are_loaded_at_once() {
    let func = optimized(|b, [p, len, _]| {
        [3, 2, 1, 0].into_iter().fold(b.int(Ty::I32, 0), |number, i| {
            let index = b.int(Ty::I64, i);
            b.bounds_check(Bounds::Index, index, len, true);
            let byte = b.load(Ty::I8, p, i);
            let byte = b.resize(Ty::I32, byte, false);
            let part = b.binary_int(Shl, byte, 24 - 8 * i);
            b.binary(Or, number, part)
        })
    });
    assert_count(&func, INDEX, 1);
    assert_count(&func, Op::Load, 1);
    assert_count(&func, Op::Unary(Unary::SwapBytes), 1);
}

#[test]
fn a_masked_count_needs_no_guard() {
    let func = optimized(|b, [_, x, count]| {
        let count = b.binary_int(And, count, 63);
        let (small, shifted, zero) = (b.compare_int(Cond::LtU, count, 64), b.binary(Shl, x, count), b.int(Ty::I64, 0));
        b.select(small, shifted, zero)
    });
    assert_count(&func, Op::Select, 0);
}

#[test]
fn a_call_ends_what_is_known_of_memory_and_addresses_but_not_of_nil() {
    for calls in [false, true] {
        let func = optimized(|b, [p, _, x]| {
            let read = |b: &mut Builder| {
                b.nil_check(p);
                let addr = b.ptr_add(p, x);
                b.load(Ty::I64, addr, 0)
            };
            let first = read(b);
            if calls {
                call(b);
            }
            let second = read(b);
            b.binary(Mul, first, second)
        });
        assert_count(&func, Op::NilCheck, 1);
        assert_count(&func, Op::Load, 1 + usize::from(calls));
        assert_count(&func, Op::Binary(Add), 1 + usize::from(calls));
    }
}

#[test]
fn a_pointer_is_not_traded_for_one_past_it() {
    let func = optimized(|b, [p, len, _]| {
        let end = b.ptr_add(p, len);
        let last = b.offset(end, -1);
        call(b);
        b.load(Ty::I8, last, 0)
    });
    assert_count(&func, Op::Binary(Add), 2);
}

#[test]
fn a_store_to_a_pinned_slot_outlives_a_check_that_may_panic() {
    let func = optimized(|b, [p, len, x]| {
        let slot = b.new_slot(8, PointerMask::default(), SlotKind::Local);
        b.pin_slot(slot);
        let addr = b.slot_addr(slot);
        b.store(addr, 0, p);
        b.store(addr, 0, x);
        b.bounds_check(Bounds::Index, x, len, true);
        b.store(addr, 0, len);
        x
    });
    assert_count(&func, Op::Store, 2);
}

#[test]
fn only_stores_off_the_stack_keep_their_barrier() {
    for on_stack in [true, false] {
        let func = optimized(|b, [p, _, x]| {
            let slot = b.new_slot(64, PointerMask::default(), SlotKind::Local);
            let base = if on_stack { b.slot_addr(slot) } else { p };
            let (addr, line) = (b.ptr_add(base, x), b.add_location(Name::new("f.go"), 7, None));
            b.set_location(line);
            b.store_ptr(addr, 8, p);
            x
        });
        assert_eq!(func.write_barrier().map(|location| location.line), (!on_stack).then_some(7));
    }
}

#[test]
fn a_branch_on_constants_is_threaded() {
    let func = optimized(|b, [_, len, x]| {
        let (found, [yes, no, merge, then, done]) = (b.declare_var(Ty::I8), [(); 5].map(|()| b.new_block()));
        let less = b.compare(Cond::Lt, x, len);
        b.branch(less, yes, no);
        for (block, outcome) in [(yes, true), (no, false)] {
            b.switch_to(block);
            call(b);
            let outcome = b.bool(outcome);
            b.def_var(found, outcome);
            b.jump(merge);
        }
        b.switch_to(merge);
        let found = b.use_var(found);
        let missing = b.not(found);
        b.branch(missing, then, done);
        b.switch_to(then);
        call(b);
        b.jump(done);
        b.switch_to(done);
        x
    });
    assert_count(&func, Op::Branch, 1);
    assert_count(&func, Op::Phi, 0);
}

#[test]
fn a_slot_becomes_values_unless_its_address_is_used() {
    for exposed in [false, true] {
        let func = optimized(|b, [p, _, _]| {
            let slot = b.new_slot(256, PointerMask::default(), SlotKind::Local);
            let addr = b.slot_addr(slot);
            b.copy(addr, p, 256);
            let args = [addr];
            b.call(Callee::Direct(Sym::internal("g")), &args[..exposed.into()], &[], 8);
            b.load(Ty::I64, addr, 16)
        });
        assert_count(&func, Op::Copy, exposed.into());
        assert_count(&func, Op::Load, 1);
    }
}

#[test]
fn casts_cancel_out_unless_a_call_comes_between() {
    for calls in [false, true] {
        let func = optimized(|b, [p, _, x]| {
            let number = b.ptr_to_int(p);
            let sum = b.binary(Add, number, x);
            if calls {
                call(b);
            }
            b.int_to_ptr(sum)
        });
        assert_count(&func, Op::Cast, if calls { 2 } else { 0 });
    }
}

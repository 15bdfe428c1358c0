//! What the runtime is told about a function, where running code under a stand-in cannot show it.

use gallop_base::Name;
use gallop_object::{Contents, FuncInfo, PointerMask, RelocKind, Sym, Symbol};
use gallop_ssa::*;

#[path = "execute/decode.rs"]
mod decode;
use decode::{look_up, marked_words};

fn header() -> Header {
    Header::new(Sym::internal("f"), Name::new("f.go"), 1, 32)
}

fn compile(b: Builder) -> (Symbol, FuncInfo) {
    let mut func = b.finish();
    optimize(&mut func);
    let mut symbol = gallop_amd64::compile(func).unwrap().remove(0);
    let info = *symbol.func.take().unwrap();
    (symbol, info)
}

fn call(b: &mut Builder, name: &str, args: &[Value]) {
    b.call(Callee::Direct(Sym::internal(name)), args, &[], args.len() as u32 * 8);
}

/// The offset of the call to `name`.
fn call_to(symbol: &Symbol, name: &str) -> usize {
    let found =
        symbol.relocs.iter().find(|reloc| reloc.kind == RelocKind::Call && reloc.target.name().as_str() == name);
    found.unwrap().offset as usize - 1
}

/// The words of the arguments, and the number of locals, that are marked at the call to `name`.
fn live_at(symbol: &Symbol, info: &FuncInfo, name: &str) -> (Vec<usize>, usize) {
    let index = look_up(&info.stack_map_index, call_to(symbol, name)).max(0);
    (marked_words(&info.args_maps, index).1, marked_words(&info.locals_maps, index).1.len())
}

fn pointer_slot(b: &mut Builder, kind: SlotKind) -> (Slot, Value) {
    let mut pointers = PointerMask::default();
    pointers.set(0);
    let slot = b.new_slot(8, pointers, kind);
    (slot, b.slot_addr(slot))
}

fn at_line(b: &mut Builder, line: u32, inline: Option<Inline>) -> Loc {
    let loc = b.add_location(Name::new("f.go"), line, inline);
    b.set_location(loc);
    loc
}

#[test]
fn arguments_are_marked_only_while_they_are_needed() {
    let mut b = Builder::new(header());
    let (_, on_stack) = pointer_slot(&mut b, SlotKind::Param { offset: 0 });
    let (result_slot, result) = pointer_slot(&mut b, SlotKind::Result { offset: 8 });
    let [kept, _unused] = [16, 24].map(|offset| b.param(Ty::Ptr, offset));
    call(&mut b, "first", &[]);
    let loaded = b.load(Ty::Ptr, on_stack, 0);
    call(&mut b, "second", &[loaded]);
    b.slot_init(result_slot);
    b.store_ptr(result, 0, kept);
    call(&mut b, "third", &[]);
    b.ret(&[]);
    let (symbol, info) = compile(b);
    let live = ["runtime.morestack_noctxt", "first", "second", "third"].map(|name| live_at(&symbol, &info, name).0);
    assert_eq!(live, [vec![0, 2], vec![0, 2], vec![2], vec![1]]);
}

#[test]
fn pinned_slots_are_live_wherever_recovery_may_follow() {
    let mut b = Builder::new(header());
    let [index, len] = [0, 8].map(|offset| b.param(Ty::I64, offset));
    let (slot, result) = pointer_slot(&mut b, SlotKind::Local);
    b.pin_slot(slot);
    b.bounds_check(Bounds::Index, index, len, true);
    call(&mut b, "runtime.gopanic", &[]);
    b.unreachable();
    let recover = b.new_block();
    b.set_recover_block(recover);
    b.switch_to(recover);
    call(&mut b, "runtime.deferreturn", &[]);
    let value = b.load(Ty::Ptr, result, 0);
    b.ret(&[value]);
    let (symbol, info) = compile(b);
    assert_eq!(info.deferreturn as usize, call_to(&symbol, "runtime.deferreturn"));
    for name in ["runtime.panicBounds", "runtime.gopanic", "runtime.deferreturn"] {
        assert_eq!(live_at(&symbol, &info, name).1, 1, "{name}");
        assert_eq!(look_up(&info.sp_delta, call_to(&symbol, name) + 5), info.frame_size as i32, "{name}");
    }
    assert_eq!(live_at(&symbol, &info, "runtime.morestack_noctxt").1, 0);
}

#[test]
fn the_stack_pointer_and_preemption_are_described_at_every_instruction() {
    let mut b = Builder::new(header());
    let zero = b.int(Ty::I64, 0);
    call(&mut b, "g", &[zero]);
    b.ret(&[]);
    let (symbol, info) = compile(b);
    // cmp, jbe | push | mov, sub | xor, call, add | pop | ret | call, jmp, int3
    let runs = [(6, 0, -2), (1, 0, -1), (7, 8, -1), (11, 16, -1), (1, 8, -1), (1, 0, -1), (8, 0, -2)];
    let expected: Vec<_> = runs.into_iter().flat_map(|(bytes, delta, point)| vec![(delta, point); bytes]).collect();
    let found = (0..symbol.size as usize).map(|pc| (look_up(&info.sp_delta, pc), look_up(&info.unsafe_point, pc)));
    assert_eq!(found.collect::<Vec<_>>(), expected);
}

#[test]
fn a_near_access_takes_the_place_and_the_line_of_its_nil_check() {
    for (offset, code) in [(8, &[0x48, 0x8b, 0x40, 8][..]), (4096, &[0x84, 0, 0x48, 0x8b, 0x80, 0, 16, 0, 0])] {
        let mut b = Builder::new(header());
        let pointer = b.param(Ty::Ptr, 0);
        at_line(&mut b, 5, None);
        b.nil_check(pointer);
        at_line(&mut b, 6, None);
        let value = b.load(Ty::I64, pointer, offset);
        b.ret(&[value]);
        let (symbol, info) = compile(b);
        assert!(matches!(&symbol.contents, Contents::Bytes(bytes) if bytes.starts_with(code)), "{symbol:x?}");
        assert_eq!(look_up(&info.line, 0), 5);
    }
}

#[test]
fn each_inlined_call_has_an_instruction_at_its_call_site() {
    let mut b = Builder::new(Header { nosplit: true, ..header() });
    let pointer = b.param(Ty::Ptr, 0);
    let site = at_line(&mut b, 2, None);
    let [_vanished, outer] = ["vanished", "outer"].map(|name| b.add_inlined_call(Name::new(name), false, 10, site));
    let site = at_line(&mut b, 11, Some(outer));
    let inner = b.add_inlined_call(Name::new("inner"), true, 20, site);
    at_line(&mut b, 21, Some(inner));
    b.store(pointer, 0, pointer);
    at_line(&mut b, 3, None);
    b.ret(&[]);
    let (symbol, info) = compile(b);
    assert_eq!(look_up(&info.inline_index, 0), -1);
    let (mut pc, mut frames) = (1, Vec::new());
    while let Some(call) = info.inlined.get(look_up(&info.inline_index, pc) as usize) {
        frames.push((call.name.as_str(), look_up(&info.line, pc)));
        pc = call.parent_pc as usize;
        assert!(pc + 1 < symbol.size as usize);
    }
    assert_eq!((frames, look_up(&info.line, pc), info.inlined.len()), (vec![("inner", 21), ("outer", 11)], 2, 2));
}

#[test]
fn a_frame_of_a_gibibyte_is_refused() {
    let mut b = Builder::new(header());
    let slot = b.new_slot(1 << 40, PointerMask::default(), SlotKind::Local);
    let addr = b.slot_addr(slot);
    b.zero(addr, 1 << 40);
    call(&mut b, "g", &[addr]);
    b.ret(&[]);
    let mut func = b.finish();
    optimize(&mut func);
    assert_eq!(gallop_amd64::compile(func).unwrap_err().bytes, (1 << 40) + 8);
}

/// Each step has a variable, a slot, a call and a way out, as in generated code.
#[test]
fn a_huge_function_has_a_small_frame() {
    let mut b = Builder::new(header());
    let (pointer, exit, total) = (b.param(Ty::Ptr, 0), b.new_block(), b.declare_var(Ty::I64));
    for step in 0..30_000 {
        let (local, (slot, addr), next) =
            (b.declare_var(Ty::I64), pointer_slot(&mut b, SlotKind::Local), b.new_block());
        let value = b.load(Ty::I64, pointer, step * 8);
        b.def_var(local, value);
        b.slot_init(slot);
        b.store_ptr(addr, 0, pointer);
        let failed = b.compare_int(Cond::Eq, value, step);
        b.branch(failed, exit, next);
        b.switch_to(next);
        call(&mut b, "g", &[]);
        let (value, sum, kept) = (b.use_var(local), b.use_var(total), b.load(Ty::Ptr, addr, 0));
        let sum = b.binary(Binary::Add, sum, value);
        b.def_var(total, sum);
        b.store(kept, 0, sum);
        b.keep_alive(addr);
    }
    b.jump(exit);
    b.switch_to(exit);
    let sum = b.use_var(total);
    b.ret(&[sum]);
    assert_eq!(compile(b).1.frame_size, 32);
}

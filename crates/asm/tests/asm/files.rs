//! The preprocessor, the runtime's tables and errors.

use crate::common::{assemble_text, code};
use gallop_object::{PcTable, Section, Sym};

fn table(changes: &[(u32, i32)], size: usize) -> Vec<u8> {
    let mut table = PcTable::new(-1);
    changes.iter().for_each(|&(pc, value)| table.set(pc, value));
    table.finish(size as u32).into_owned()
}

#[test]
fn tables_follow_the_stack_pointer_and_the_lines() {
    let text = "#include \"funcdata.h\"\nTEXT ·f(SB),$16-8\nNO_LOCAL_POINTERS\nPUSHQ AX\nPOPQ AX\nGO_RESULTS_INITIALIZED\nCALL AX\nRET";
    let [symbol] = &assemble_text(text).unwrap()[..] else { panic!() };
    let (func, size) = (symbol.func.as_ref().unwrap(), code(symbol).len());
    // 15 bytes of stack check, 8 of prologue, 4 of body, 6 of epilogue, and the call to morestack.
    assert_eq!(func.sp_delta, table(&[(0, 0), (16, 8), (23, 24), (24, 32), (25, 24), (31, 8), (32, 0)], size));
    assert_eq!(func.line, table(&[(0, 2), (23, 4), (24, 5), (25, 7), (27, 8), (33, 2)], size));
    assert_eq!(func.stack_map_index, table(&[(25, 1), (33, -1)], size));
    assert_eq!((func.frame_size, func.args_size, func.locals_maps.len()), (32, Some(8), 8));
    assert!(func.calls_indirectly && !func.nosplit && !func.writes_sp);
    assert_eq!((symbol.sym, symbol.relocs[0].target), (Sym::plain("p.f"), Sym::plain("runtime.morestack_noctxt")));
}

#[test]
fn only_a_plain_write_to_sp_is_flagged() {
    for (instruction, expected) in
        [("MOVQ AX, SP", true), ("CMPQ AX, SP", false), ("NOP SP", false), ("ADJSP $8", false)]
    {
        let symbols = assemble_text(&format!("TEXT f<ABIInternal>(SB),4,$0; {instruction}")).unwrap();
        assert_eq!((symbols[0].sym, symbols[0].func.as_ref().unwrap().writes_sp), (Sym::internal("f"), expected));
    }
}

#[test]
fn macros_work_in_a_file_with_bom_and_crlf() {
    let text = "\u{feff}#include \"textflag.h\"\n#include \"go_asm.h\"\n#define D(at, v) \\\n\tDATA t<>+at(SB)/1, $v \\ // 日本\n\n\
        #ifdef GOOS_linux\n#ifndef const_n\nwrong 1x\n#else\nD(0, (const_n<<1|1))\n#endif\n#endif\nD(2, 'a')\n\
        DATA t<>+3(SB)/3, $\"\\x01b\"\nGLOBL t<>(SB), RODATA|NOPTR, $24";
    let [symbol] = &assemble_text(&text.replace('\n', "\r\n")).unwrap()[..] else { panic!() };
    assert_eq!(
        (symbol.sym, symbol.section, symbol.size, symbol.align),
        (Sym::plain("p.a.s<>t"), Section::ReadOnly, 24, 16)
    );
    assert_eq!(code(symbol), b"\x0f\0a\x01b\0");
}

#[test]
fn errors_name_their_line_and_cause() {
    for (text, error) in [
        ("ADD AX, BX", "unrecognized instruction \"ADD\""),
        ("ADDQ AX, X0", "invalid instruction: ADDQ does not take these operands"),
        ("JMP nowhere", "undefined label nowhere"),
        ("JMP 9(PC)", "branch to 9(PC) leaves the function"),
        ("PUSHQ AX; RET", "f: unbalanced PUSH/POP"),
        ("MOVQ $(1/0), AX", "division by zero"),
        ("MOVQ g_m(AX), AX", "g_m is not defined, or lacks (SB), (FP) or (SP)"),
        ("TEXT f(SB),$0", "symbol f redeclared"),
        ("DATA x(SB)/8, $1; GLOBL x(SB), $4", "DATA for x goes beyond its size"),
        ("#include \"a.s\"", "recursive #include"),
        ("#include \"none.h\"", "#include: cannot find none.h"),
        ("#ifdef X", "unclosed #ifdef or #ifndef"),
        (&format!("BYTE ${}", "(".repeat(2000)), "nesting is deeper than the limit of 1000"),
    ] {
        let header = if text.contains("a.s") { "" } else { "TEXT f(SB),$0" };
        assert_eq!(assemble_text(&format!("{header}\n{text}")).unwrap_err(), [format!("2: {error}")]);
    }
    assert_eq!(assemble_text("#define A A\nA").unwrap_err(), ["2: recursive invocation of macro A"]);
}

#[test]
fn every_deletion_gives_symbols_or_errors() {
    let text = "#define M(a, b) a b, AX\nTEXT ·f<ABIInternal>(SB), 4, $8-16\nl: M(MOVQ, x+8(FP)); JNE l; PCALIGN $16\n\
        VADDPD.BCST.Z -8(AX)(BX*8), Z2, K1, Z1; JMP -1(PC)\nRET\nDATA x<>+0(SB)/8, $-1.5\nGLOBL x<>(SB), 8, $8";
    assert_eq!(assemble_text(text).unwrap().len(), 2);
    for (at, c) in text.char_indices() {
        let result = assemble_text(&format!("{}{}", &text[..at], &text[at + c.len_utf8()..]));
        assert!(result.map_or_else(|errors| !errors.is_empty(), |symbols| !symbols.is_empty()));
    }
}

#[test]
fn the_runtime_s_morestack_is_never_local() {
    let symbols = assemble_text("TEXT ·f(SB),4,$0; CALL runtime·morestack_noctxt<>(SB); CALL runtime·other<>(SB); RET");
    let targets: Vec<Sym> = symbols.unwrap()[0].relocs.iter().map(|reloc| reloc.target).collect();
    assert_eq!(targets, [Sym::plain("runtime.morestack_noctxt"), Sym::plain("p.a.s<>runtime.other")]);
}

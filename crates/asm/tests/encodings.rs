//! Compares with the encodings that Go's own assembler is tested on, where they are installed.

mod common;

use common::{assemble_text, code, goroot};
use iced_x86::{Decoder, Instruction, Mnemonic, OpKind};

/// What an encoding does: its mnemonic and its operands, whichever of several forms it uses.
fn meaning(bytes: &[u8]) -> String {
    let decoded = Decoder::new(64, bytes, 0).decode();
    assert!(decoded.len() == bytes.len() || decoded.is_invalid(), "{bytes:x?}");
    let mut operands = Vec::from_iter((0..decoded.op_count()).map(|index| operand(&decoded, index)));
    if matches!(decoded.mnemonic(), Mnemonic::Xchg | Mnemonic::Test) {
        operands.sort();
    }
    let decorations =
        (decoded.op_mask(), decoded.zeroing_masking(), decoded.rounding_control(), decoded.suppress_all_exceptions());
    if decoded.is_invalid() {
        format!("{bytes:x?}")
    } else {
        format!("{:?} {operands:?} {decorations:?}", decoded.mnemonic())
    }
}

fn operand(decoded: &Instruction, index: u32) -> String {
    match decoded.op_kind(index) {
        OpKind::Register => format!("{:?}", decoded.op_register(index)),
        OpKind::Memory => {
            let address = (decoded.memory_base(), decoded.memory_index(), decoded.memory_index_scale());
            format!(
                "{:?} {:?} {address:?} {}",
                decoded.memory_size(),
                decoded.segment_prefix(),
                decoded.memory_displacement64()
            )
        }
        kind => decoded.try_immediate(index).map_or(format!("{kind:?}"), |value| value.to_string()),
    }
}

#[test]
fn instructions_mean_what_they_do_to_go() {
    let dir = goroot().join("src/cmd/asm/internal/asm/testdata");
    let avx512 = dir.join("avx512enc").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let (mut count, mut wrong) = (0, Vec::new());
    for path in avx512.chain(["amd64enc.s", "amd64enc_extra.s"].map(|name| dir.join(name))) {
        let text = std::fs::read_to_string(&path).unwrap();
        let cases = text.lines().filter_map(|line| line.split_once("//")).filter(|case| !case.0.trim().is_empty());
        let cases: Vec<_> = cases.collect();
        let source = cases.iter().enumerate().map(|(index, case)| format!("TEXT f{index}(SB),516,$0; {}\n", case.0));
        let symbols = assemble_text(&source.collect::<String>()).unwrap_or_else(|errors| {
            let line = |error: &String| cases[error.split(':').next().unwrap().parse::<usize>().unwrap() - 1].0;
            wrong.extend(errors.iter().map(|error| format!("{}: {error}", line(error))));
            Vec::new()
        });
        for ((instruction, comment), symbol) in cases.iter().zip(&symbols) {
            let bytes = |hex: &str| {
                (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(hex.get(at..at + 2)?, 16).ok()).collect()
            };
            let expected: Vec<Vec<u8>> = comment.split_whitespace().filter_map(bytes).collect();
            let code = if instruction.contains("CALL") { code(symbol).split_last().unwrap().1 } else { code(symbol) };
            count += 1;
            if !expected.iter().any(|bytes| bytes == code || meaning(bytes) == meaning(code)) {
                wrong.push(format!("{instruction}: {code:02x?}, not{comment}"));
            }
        }
    }
    assert!(wrong.is_empty() && count > 20_000, "{} of {count}:\n{}", wrong.len(), wrong.join("\n"));
}

#[test]
fn what_go_refuses_is_refused() {
    let text = std::fs::read_to_string(goroot().join("src/cmd/asm/internal/asm/testdata/amd64error.s")).unwrap();
    let cases: Vec<_> = text.lines().filter_map(|line| Some(line.split_once("// ERROR")?.0.trim())).collect();
    let accepted = cases.iter().filter(|case| assemble_text(&format!("TEXT f(SB),$0; {case}")).is_ok());
    assert!(cases.len() > 100);
    assert_eq!(Vec::from_iter(accepted.copied()), [""; 0]);
}

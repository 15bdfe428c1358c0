//! Compares with the encodings that Go's own assembler is tested on, where they are installed.

use crate::common::{assemble_text, code, describe, goroot};
use iced_x86::Decoder;

fn meaning(bytes: &[u8]) -> String {
    let decoded = Decoder::new(64, bytes, 0).decode();
    if decoded.is_invalid() || decoded.len() != bytes.len() { format!("{bytes:x?}") } else { describe(&decoded) }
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
            let code = if instruction.trim().starts_with("CALL") {
                code(symbol).split_last().unwrap().1
            } else {
                code(symbol)
            };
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
    // The machine has these, and their meaning is plain.
    let extras = ["EXTRACTPS $4, X2, (BX)", "EXTRACTPS $-1, X2, (BX)"];
    assert_eq!(Vec::from_iter(accepted.copied()), extras);
}

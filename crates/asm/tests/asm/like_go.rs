//! Compares whole files with the listing of `go tool asm -S`, instruction by instruction.

use crate::common::{code, describe, goroot};
use gallop_asm::{Config, assemble};
use gallop_object::{Class, Section};
use iced_x86::{Decoder, Instruction, Mnemonic, OpKind};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

#[derive(Default)]
struct Listed {
    is_text: bool,
    nosplit: bool,
    bytes: Vec<u8>,
    /// Offsets, and targets with their addends.
    relocs: Vec<(u64, String)>,
}

/// Go's assembler calls a file's own symbols by their bare names, and has names for float constants.
fn plain(name: &str) -> &str {
    if name.starts_with("$f") { "constant" } else { name.rsplit("<>").next().unwrap().trim_end_matches("<1>") }
}

fn parse_listing(listing: &str) -> BTreeMap<String, Listed> {
    let (mut symbols, mut name) = (BTreeMap::<String, Listed>::new(), String::new());
    for line in listing.lines() {
        let words: Vec<_> = line.split_whitespace().collect();
        if !line.starts_with('\t') {
            name = plain(words[0]).to_owned();
            let listed = Listed {
                is_text: words[1].starts_with("STEXT"),
                nosplit: words.contains(&"nosplit"),
                ..Listed::default()
            };
            symbols.insert(name.clone(), listed);
            continue;
        }
        let symbol = symbols.get_mut(&name).unwrap();
        if words[0] == "rel" {
            let (offset, size) = words[1].split_once('+').unwrap();
            let offset: usize = offset.parse().unwrap();
            if words[2] == "t=R_TLS_LE" {
                symbol.bytes[offset..][..4].copy_from_slice(&(-8i32).to_le_bytes());
            } else if size != "0" {
                let (target, addend) = words[3].rsplit_once('+').unwrap();
                symbol.relocs.push((offset as u64, format!("{}+{addend}", plain(target))));
            }
        } else if words[1].len() == 2 {
            let hex = line.trim_start().split_once(' ').unwrap().1;
            symbol.bytes.extend(hex[..47].split_whitespace().map(|byte| u8::from_str_radix(byte, 16).unwrap()));
        }
    }
    symbols
}

/// One line for each instruction but padding. A branch names the instruction where it ends up after any jumps.
fn lines(symbol: &Listed) -> Vec<String> {
    if !symbol.is_text {
        let length = symbol.bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        return vec![format!("{:x?} {:?}", &symbol.bytes[..length], symbol.relocs)];
    }
    let mut decoded: Vec<_> = Decoder::new(64, &symbol.bytes, 0).into_iter().collect();
    decoded.retain(|instruction| !matches!(instruction.mnemonic(), Mnemonic::Nop | Mnemonic::Int3));
    let reloc = |at: &Instruction| symbol.relocs.iter().find(|reloc| (at.ip()..at.next_ip()).contains(&reloc.0));
    let target = |at: &Instruction| {
        let is_branch = at.op_count() > 0 && at.op0_kind() == OpKind::NearBranch64 && reloc(at).is_none();
        is_branch.then(|| decoded.partition_point(|other| other.ip() < at.near_branch64()))
    };
    let follow = |&index: &usize| decoded.get(index).filter(|at| at.mnemonic() == Mnemonic::Jmp).and_then(target);
    let line = |at: &Instruction| {
        let end = std::iter::successors(target(at), follow).take(10).last();
        format!("{} {:?} {end:?}", describe(at), reloc(at).map(|reloc| &reloc.1))
    };
    decoded.iter().map(line).chain([format!("nosplit {}", symbol.nosplit)]).collect()
}

/// Gives the differences. The macros of `go_asm.h` get made-up values, the same for both assemblers.
fn compare(package: &str, path: &Path, go_source: &str) -> Vec<String> {
    let header = RefCell::new(String::new());
    let go_macro = |name: &str| {
        let owner = name.split_once('_')?.0;
        let exists = owner == "const" || go_source.contains(&format!("\ntype {owner} struct"));
        let value = (8 * name.len()).to_string();
        exists.then(|| header.borrow_mut().push_str(&format!("#define {name} {value}\n"))).map(|()| value)
    };
    let (include, defines) = (goroot().join("pkg/include"), ["GOOS_linux", "GOARCH_amd64", "GOAMD64_v1"]);
    let include_dirs = std::slice::from_ref(&include);
    let config =
        Config { package_prefix: package, include_dirs, defines: &defines, allow_abi: true, go_macro: &go_macro };
    let symbols = match assemble(path.to_str().unwrap(), &config) {
        Ok(symbols) => symbols,
        Err(errors) => return errors.iter().map(ToString::to_string).collect(),
    };

    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("go_asm.h"), header.into_inner()).unwrap();
    let mut go = Command::new("go");
    go.current_dir(&dir).args(["tool", "asm", "-S", "-o", "a.o", "-p", package, "-I", ".", "-I"]).arg(include);
    let output = go.args(defines.iter().flat_map(|name| ["-D", name])).arg(path).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let listed = parse_listing(&String::from_utf8_lossy(&output.stdout));
    assert_eq!(
        listed.values().filter(|listed| listed.is_text).count(),
        symbols.iter().filter(|s| s.func.is_some()).count()
    );

    let mut differences = Vec::new();
    for symbol in symbols {
        let reloc = |reloc: &gallop_object::Reloc| {
            let name =
                if reloc.target.class() == Class::Words { "constant" } else { plain(reloc.target.name().as_str()) };
            (reloc.offset.into(), format!("{name}+{}", reloc.addend))
        };
        let ours = lines(&Listed {
            is_text: symbol.section == Section::Text,
            nosplit: symbol.func.as_ref().is_some_and(|func| func.nosplit),
            bytes: code(&symbol).to_vec(),
            relocs: symbol.relocs.iter().map(reloc).collect(),
        });
        let theirs = lines(&listed[plain(symbol.sym.name().as_str())]);
        let first = ours.iter().zip(&theirs).find(|(ours, theirs)| ours != theirs);
        differences.extend(first.map(|(ours, theirs)| format!("{:?}:\n  {ours}, not\n  {theirs}", symbol.sym)));
    }
    differences
}

#[test]
fn the_standard_library_assembles_as_with_go() {
    let format = "{{range .SFiles}}{{$.ImportPath}} {{.}}\n{{end}}";
    let listed =
        Command::new("go").env("CGO_ENABLED", "0").args(["list", "-f", format, "std"]).output().unwrap().stdout;
    let (listed, mut differences, mut sources) = (String::from_utf8(listed).unwrap(), Vec::new(), BTreeMap::new());
    for (package, file) in listed.lines().filter_map(|line| line.split_once(' ')) {
        let dir = goroot().join("src").join(package);
        let go_source: &String = sources.entry(package).or_insert_with(|| {
            let paths = dir.read_dir().unwrap().map(|entry| entry.unwrap().path());
            paths.filter(|path| path.extension() == Some("go".as_ref())).flat_map(std::fs::read_to_string).collect()
        });
        differences.extend(compare(package, &dir.join(file), go_source));
    }
    assert!(sources.len() > 30 && differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn rare_forms_assemble_as_with_go() {
    let mut cases = Vec::from_iter(
        "FMOVD (AX), F0; FMOVD F0, (AX); FMOVD F2, F0; FMOVD F0, F2; FMOVDP F0, F2; FMOVF (AX), F0; FMOVFP F0, (AX)
        FMOVV (AX), F0; FMOVVP F0, (AX); FMOVL F0, (AX); FMOVW (AX), F0; FMOVX (AX), F0; FMOVXP F0, (AX); FMOVD $1.5, F0
        FXCHD F0, F2; FXCHD F2, F0; FUCOM F0, F2; FUCOMP F0, F2; FUCOMI F0, F2; FUCOMIP F0, F2; FUCOMPP F0, F1
        FCOMDP (AX), F0; FCOMDPP F0, F1; FCOMFP (AX), F0; FCOML (AX), F0; FCMOVEQ F1, F0; FCMOVCC F1, F0; FCMOVHI F1, F0
        FSTSW AX; FSTCW (AX); FSAVE (AX); FINIT; FCLEX
        IMULQ $300, AX; SHLL CX, R11:AX; SHRQ $3, DX, AX; SALQ $1, AX; CMPPD X1, X2, 4; CMPB AH, $200; MOVB $-1, SI
        MOVQ $-1, AX; MOVQ $0xffffffff, AX; MOVQ $0x100000000, AX; MOVQ $0xffffffff, (AX); ANDQ $0xffffffff, AX
        MOVQ X1, M1; MOVQOZX M1, X1; MOVL X1, AX; MOVD X1, AX; MOVD (AX), X1; MOVLQZX AX, BX; MOVQL AX, BX; MOVW DS, AX
        MOVQ $x-8(SP), AX; MOVQ $8(BX), AX; MOVL $x+4(SB), AX; CMPL x+4(SB), $7; MOVQ 8(GS), AX; MOVQ 8, AX
        MOVSS $(-0.5), X1; ADDSD $1e3, X1; CALL *x(SB); CALL (AX); JMP *8(AX); RET x(SB)
        INB; OUTL; INW $3; XLAT; MOVSL; INT $3; PINSRB $1, AX, X1; CVTPL2PD X1, X2; CVTPS2PL X1, X2; PSRLO $1, X1
        LOOP 0(PC); JCXZQ 1(PC); XBEGIN 1(PC); ADJSP $128; PUSHQ $1; PUSHW AX; POPQ x+8(FP); PUSHFQ"
            .split([';', '\n'])
            .map(String::from),
    );
    for op in ["ADD", "MUL", "SUB", "SUBR", "DIV", "DIVR"] {
        let forms = ["D F2, F0", "D F0, F2", "DP F0, F2", "D (AX), F0", "F (AX), F0", "L (AX), F0", "W (AX), F0"];
        cases.extend(forms.map(|form| format!("F{op}{form}")));
    }
    let function = |(index, case): (usize, &String)| {
        let frame = [0, 8, 120, 128, 4088, 4096][index % 6];
        format!("TEXT f{index}_{}(SB),${frame}-8; {case}; MOVQ x+0(FP), AX\n", case.split_whitespace().next().unwrap())
    };
    let file = tempfile::NamedTempFile::with_suffix(".s").unwrap();
    std::fs::write(&file, cases.iter().enumerate().map(function).collect::<String>()).unwrap();
    let differences = compare("p", file.path(), "");
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

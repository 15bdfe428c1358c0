use gallop_asm::{Config, assemble};
use gallop_object::{Contents, Symbol};
use iced_x86::{Instruction, Mnemonic, OpKind, Register};
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

pub fn goroot() -> &'static PathBuf {
    static GOROOT: LazyLock<PathBuf> = LazyLock::new(|| {
        let ask = |_| String::from_utf8(Command::new("go").args(["env", "GOROOT"]).output().unwrap().stdout).unwrap();
        std::env::var("GOROOT").unwrap_or_else(ask).trim().into()
    });
    &GOROOT
}

/// Assembles `a.s` of the package `p`, whose only Go declaration is the constant `n = 7`. Errors start with their line.
pub fn assemble_text(text: &str) -> Result<Vec<Symbol>, Vec<String>> {
    let dir = tempfile::Builder::new().prefix("a b 日本").tempdir().unwrap();
    let path = dir.path().join("a.s");
    std::fs::write(&path, text).unwrap();
    let config = Config {
        package_prefix: "p",
        include_dirs: &[goroot().join("pkg/include")],
        defines: &["GOOS_linux"],
        allow_abi: true,
        go_macro: &|name| (name == "const_n").then(|| "7".into()),
    };
    let result = assemble(path.to_str().unwrap(), &config);
    result.map_err(|errors| errors.iter().map(|e| format!("{}: {}", e.pos.position().line, e.message)).collect())
}

pub fn code(symbol: &Symbol) -> &[u8] {
    let Contents::Bytes(bytes) = &symbol.contents else { panic!("{:?} is a file", symbol.sym) };
    bytes
}

/// What an instruction does, whichever of several encodings it has, but for distances from the instruction pointer.
pub fn describe(decoded: &Instruction) -> String {
    let operand = |index| match decoded.op_kind(index) {
        OpKind::Register => format!("{:?}", decoded.op_register(index)),
        OpKind::Memory => {
            let address = (decoded.segment_prefix(), decoded.memory_base(), decoded.memory_index());
            let offset = if address.1 == Register::RIP { 0 } else { decoded.memory_displacement64() as i64 };
            format!("{:?} {address:?}*{}+{offset}", decoded.memory_size(), decoded.memory_index_scale())
        }
        kind => match decoded.try_immediate(index) {
            Ok(value) if kind == OpKind::Immediate8to16 => (value as u16).to_string(),
            Ok(value) if kind == OpKind::Immediate8to32 => (value as u32).to_string(),
            Ok(value) => value.to_string(),
            Err(_) => format!("{kind:?}"),
        },
    };
    let mut operands = Vec::from_iter((0..decoded.op_count()).map(operand));
    if matches!(decoded.mnemonic(), Mnemonic::Xchg | Mnemonic::Test) {
        operands.sort();
    }
    let prefixes = (decoded.has_lock_prefix(), decoded.has_rep_prefix(), decoded.has_repne_prefix());
    let masking = (decoded.op_mask(), decoded.zeroing_masking());
    let rounding = (decoded.rounding_control(), decoded.suppress_all_exceptions());
    format!("{:?} {operands:?} {prefixes:?} {masking:?} {rounding:?}", decoded.mnemonic())
}

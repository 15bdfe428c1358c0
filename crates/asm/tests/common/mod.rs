use gallop_asm::{Config, assemble};
use gallop_object::{Contents, Symbol};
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

//! `cargo xtask`. It is not a binary, so that `cargo install --git` finds only gallop.

fn main() -> std::process::ExitCode {
    xtask::main()
}

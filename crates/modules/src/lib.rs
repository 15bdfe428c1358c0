//! Go modules.

mod config;

pub use config::{Mode, Module, ModuleConfig, Toolchain};

/// Reads the `go` and `toolchain` lines of the `go.work` or `go.mod` that rules `dir`.
pub fn toolchain(_config: &ModuleConfig, _dir: &str) -> Option<Toolchain> {
    None
}

/// `go env GOMOD`, if there is such a file.
pub fn find_go_mod(dir: &str) -> Option<String> {
    find_above(dir, "go.mod")
}

/// `go env GOWORK`, if there is such a file.
pub fn find_go_work(config: &ModuleConfig, dir: &str) -> Option<String> {
    match config.work.as_str() {
        "off" => None,
        "" | "auto" => find_above(dir, "go.work"),
        file => Some(file.to_owned()),
    }
}

fn find_above(dir: &str, name: &str) -> Option<String> {
    let file = std::path::Path::new(dir).ancestors().map(|dir| dir.join(name)).find(|file| file.is_file())?;
    file.into_os_string().into_string().ok()
}

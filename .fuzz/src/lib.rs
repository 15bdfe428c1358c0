//! What the targets share. Gallop never frees memory, so run them with `-fork=1`, which starts afresh now and then.

/// Writes `bytes` to the file `name` in a folder of this process's own, and gives the folder.
pub fn folder_with(name: &str, bytes: &[u8]) -> String {
    let dir = format!("{}/target/inputs/{}", env!("CARGO_MANIFEST_DIR"), std::process::id());
    std::fs::create_dir_all(&dir).unwrap();
    std::fs::write(format!("{dir}/{name}"), bytes).unwrap();
    dir
}

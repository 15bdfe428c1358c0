//! Runs the `gallop` binary in a scratch directory.

use std::process::Command;
use tempfile::TempDir;

pub struct Project {
    pub dir: TempDir,
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

impl Project {
    /// A directory, with an awkward name, that holds these files.
    pub fn new(files: &[(&str, &str)]) -> Project {
        let dir = tempfile::Builder::new().prefix("日本語 dir").tempdir().unwrap();
        for (name, contents) in files {
            let path = dir.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, contents).unwrap();
        }
        Project { dir }
    }

    /// gallop with none of the user's settings, and with a cache that the tests share.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_gallop"));
        command.args(args).current_dir(&self.dir).env("GALLOP_FALLBACK", "off");
        command.env("GALLOP_CACHE", concat!(env!("CARGO_TARGET_TMPDIR"), "/gallop-cache"));
        command.env("GOENV", "off").env("GOFLAGS", "").env("GOTOOLCHAIN", "local").env("CGO_ENABLED", "0");
        command
    }
}

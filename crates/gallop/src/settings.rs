//! `go`'s settings. The environment comes first, then the file that `go env -w` writes, then `$GOROOT/go.env`, then the
//! defaults. An empty variable counts as unset.

use crate::report::Failure;
use gallop_build::Cache;
use gallop_load::{Installation, ModuleConfig};
use std::collections::HashMap;
use std::env;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

pub struct Settings {
    /// The working directory.
    pub dir: String,
    pub installation: Installation,
    from_files: HashMap<String, String>,
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// `name` in one of the user's XDG directories.
fn user_file(xdg: &str, in_home: &str, name: &str) -> Option<String> {
    let dir = variable(xdg).or_else(|| Some(format!("{}/{in_home}", variable("HOME")?)))?;
    dir.starts_with('/').then(|| join(&dir, name))
}

fn join(dir: &str, name: &str) -> String {
    format!("{}/{name}", dir.trim_end_matches('/'))
}

fn env_file() -> Option<String> {
    variable("GOENV").or_else(|| user_file("XDG_CONFIG_HOME", ".config", "go/env")).filter(|file| file != "off")
}

fn read_file(file: impl AsRef<Path>) -> HashMap<String, String> {
    let text = std::fs::read_to_string(file).unwrap_or_default();
    let lines = text.trim_start_matches('\u{feff}').lines();
    lines.filter_map(|line| line.split_once('=')).map(|(name, value)| (name.into(), value.into())).collect()
}

/// As the shell spells it in `$PWD`, with its symbolic links, if that is still true.
fn working_dir() -> Result<String, String> {
    let identity = |dir: &str| std::fs::metadata(dir).ok().map(|metadata| (metadata.dev(), metadata.ino()));
    let plain = |dir: &str| dir.starts_with('/') && dir[1..].split('/').all(|part| !matches!(part, "" | "." | ".."));
    if let Some(dir) = variable("PWD").filter(|dir| plain(dir) && identity(dir) == identity(".")) {
        return Ok(dir);
    }
    let dir = env::current_dir().map_err(|error| format!("cannot find the working directory: {error}"))?;
    dir.into_os_string().into_string().map_err(|dir| format!("the working directory {dir:?} is not UTF-8"))
}

impl Settings {
    pub fn read() -> Result<Settings, Failure> {
        let user = env_file().map(read_file).unwrap_or_default();
        let goroot = variable("GOROOT").or_else(|| user.get("GOROOT").cloned());
        let installation = Installation::find(&goroot.unwrap_or_default());
        let mut from_files = installation.root.as_ref().map(|root| read_file(root.join("go.env"))).unwrap_or_default();
        from_files.extend(user);
        Ok(Settings { dir: working_dir()?, installation, from_files })
    }

    pub fn get(&self, name: &str) -> String {
        let set = variable(name).or_else(|| self.from_files.get(name).filter(|value| !value.is_empty()).cloned());
        set.or_else(|| self.default(name)).unwrap_or_default()
    }

    fn default(&self, name: &str) -> Option<String> {
        let fixed = match name {
            "GOPATH" => {
                let gopath = join(&variable("HOME")?, "go");
                return (self.installation.root.as_deref() != Some(gopath.as_ref())).then_some(gopath);
            }
            "GOMODCACHE" => return self.in_gopath("pkg/mod"),
            "GONOPROXY" | "GONOSUMDB" => return Some(self.get("GOPRIVATE")),
            "GOCACHE" => return user_file("XDG_CACHE_HOME", ".cache", "go-build").or(Some("off".into())),
            "GALLOP_CACHE" => return user_file("XDG_CACHE_HOME", ".cache", "gallop").or(Some("off".into())),
            "GOTELEMETRYDIR" => return user_file("XDG_CONFIG_HOME", ".config", "go/telemetry"),
            "AR" => "ar",
            "CC" => "gcc",
            "CXX" => "g++",
            "CGO_CFLAGS" | "CGO_CXXFLAGS" | "CGO_FFLAGS" | "CGO_LDFLAGS" => "-O2 -g",
            "GALLOP_FALLBACK" => "on",
            "GCCGO" => "gccgo",
            "GOAMD64" => "v1",
            "GOARCH" => "amd64",
            "GOAUTH" => "netrc",
            "GOFIPS140" => "off",
            "GOOS" => "linux",
            "PKG_CONFIG" => "pkg-config",
            _ => return None,
        };
        Some(fixed.to_owned())
    }

    pub fn env_file(&self) -> String {
        env_file().unwrap_or_default()
    }

    fn in_gopath(&self, name: &str) -> Option<String> {
        self.get("GOPATH").split(':').next().filter(|dir| !dir.is_empty()).map(|dir| join(dir, name))
    }

    /// Where `install` writes.
    pub fn bin_dir(&self) -> Result<PathBuf, String> {
        match self.get("GOBIN") {
            dir if dir.starts_with('/') => Ok(dir.into()),
            dir if dir.is_empty() => {
                Ok(self.in_gopath("bin").ok_or("no install location: set GOBIN or GOPATH")?.into())
            }
            _ => Err("cannot install, GOBIN must be an absolute path".into()),
        }
    }

    pub fn cache(&self) -> Result<Option<Cache>, String> {
        match self.get("GALLOP_CACHE") {
            dir if dir == "off" => Ok(None),
            dir if dir.starts_with('/') => Ok(Some(Cache::open(dir.as_ref()))),
            dir => Err(format!("GALLOP_CACHE must be an absolute path or off, not {dir:?}")),
        }
    }

    /// As it is without flags.
    pub fn modules(&self) -> ModuleConfig {
        let go = self.installation.go.clone();
        ModuleConfig { cache: self.get("GOMODCACHE"), work: self.get("GOWORK"), go, ..Default::default() }
    }

    /// Whether `go` would enable cgo without being told to.
    pub fn cgo_possible(&self) -> bool {
        let on_path = |path| env::split_paths(&path).any(|dir| dir.join("gcc").is_file());
        self.get("CGO_ENABLED") != "0" && (variable("CC").is_some() || env::var_os("PATH").is_some_and(on_path))
    }

    pub fn temp_dir(&self) -> Result<tempfile::TempDir, String> {
        let parent = Some(self.get("GOTMPDIR")).filter(|dir| !dir.is_empty()).map_or_else(env::temp_dir, PathBuf::from);
        let dir = tempfile::Builder::new().prefix("gallop-build").tempdir_in(Path::new(&self.dir).join(parent));
        dir.map_err(|error| format!("cannot make a temporary directory: {error}"))
    }

    /// Runs a program that was built, through the words of `-exec`. As under `go`, the `go` on its `PATH` is `GOROOT`'s.
    pub fn command(&self, exec: &[String], executable: &Path) -> Command {
        crate::pages::restore();
        let mut words = exec.iter().map(Path::new).chain([executable]);
        let mut command = Command::new(words.next().unwrap_or(executable));
        let mut path = self.installation.root.clone().unwrap_or_default().join("bin").into_os_string();
        if let Some(rest) = env::var_os("PATH").filter(|rest| !rest.is_empty()) {
            path.extend([":".as_ref(), rest.as_os_str()]);
        }
        command.args(words).env("PATH", path);
        command
    }
}

//! The Go release and the platform that gallop builds for, as build constraints see them.

use crate::Config;

/// The `N` of the supported release, `go1.N`.
pub const GO_MINOR: u32 = 26;

const TAGS: &[&str] = &["linux", "unix", "amd64", "gc"];
pub const LEAK_PROFILE: &str = "goroutineleakprofile";
const EXPERIMENTS: &[&str] = &["regabiwrappers", "regabiargs", "dwarf5", "greenteagc", "randomizedheapbase64"];

const SYSTEMS: &str = "aix android darwin dragonfly freebsd hurd illumos ios js linux nacl netbsd openbsd plan9 \
    solaris wasip1 windows zos";
const ARCHITECTURES: &str = "386 amd64 amd64p32 arm armbe arm64 arm64be loong64 mips mipsle mips64 mips64le mips64p32 \
    mips64p32le ppc ppc64 ppc64le riscv riscv64 s390 s390x sparc sparc64 wasm";

impl Config {
    pub fn experiments(&self) -> impl Iterator<Item = &'static str> {
        EXPERIMENTS.iter().copied().chain(self.leak_profile.then_some(LEAK_PROFILE))
    }

    /// The macros that tell assembly about the target.
    pub(crate) fn assembly_defines(&self) -> Vec<String> {
        let target = ["GOOS_linux".into(), "GOARCH_amd64".into(), format!("GOAMD64_v{}", self.amd64_level)];
        target.into_iter().chain(self.experiments().map(|name| format!("GOEXPERIMENT_{name}"))).collect()
    }

    /// What `runtime.Version` gives.
    pub(crate) fn release(&self) -> String {
        let version = &self.goroot.version;
        let separator = if version.contains('-') { ' ' } else { '-' };
        if self.leak_profile { format!("{version}{separator}X:{LEAK_PROFILE}") } else { version.clone() }
    }
}

pub fn has_tag(tag: &str, config: &Config) -> bool {
    let is_release = |minor: &str| !minor.starts_with('0') && minor.parse::<u32>().is_ok_and(|minor| minor <= GO_MINOR);
    TAGS.contains(&tag)
        || tag.strip_prefix("goexperiment.").is_some_and(|name| config.experiments().any(|on| on == name))
        || tag.strip_prefix("go1.").is_some_and(is_release)
        || matches!(tag.as_bytes().strip_prefix(b"amd64.v"), Some(&[level @ b'1'..=b'4']) if u32::from(level - b'0') <= config.amd64_level)
        || config.tags.iter().any(|user_tag| user_tag == tag)
}

/// Whether any `_system`, `_architecture` or `_system_architecture` at the end of a file's name is this target's.
pub fn fits_name(name: &str, config: &Config) -> bool {
    let stem = name.split('.').next().unwrap_or(name);
    let Some((_, suffixes)) = stem.split_once('_') else { return true };
    let mut words = suffixes.strip_suffix("_test").unwrap_or(suffixes).rsplit('_').peekable();
    [ARCHITECTURES, SYSTEMS].iter().all(|known| {
        words.next_if(|word| known.split(' ').any(|name| name == *word)).is_none_or(|word| has_tag(word, config))
    })
}

/// The `N` of `1.N`, `1.N.P` or `1.NrcP`.
pub fn minor_version(version: &str) -> Option<u32> {
    version.strip_prefix("1.")?.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

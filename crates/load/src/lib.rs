//! Finds the packages of a build, as `go` does, and parses them.
//!
//! Packages come from `GOROOT`, the main modules and their dependencies. They are read in parallel as their imports are
//! discovered, and put in order afterwards, so the result does not depend on timing.

mod build_info;
mod discover;
mod godebug;
mod goroot;
mod graph;
mod index;
mod pattern;
mod program;
mod read;
mod resolve;
mod target;
mod test_main;
mod variants;

pub use build_info::build_info;
use gallop_base::timing::{Phase, time};
use gallop_base::{Diagnostic, Pos};
pub use gallop_embed::EmbedConfig;
use gallop_modules::paths::{absolute, join};
pub use gallop_modules::{GoVersion, Mode, Module, ModuleConfig, Toolchain, find_go_mod, find_go_work, toolchain};
pub use goroot::{Goroot, Installation, PROBE_VARIABLE};
pub use program::{FileKind, Link, Package, PackageError, Program, Role, Test, TestFiles, Unbuilt};
pub use resolve::Error;
pub use target::{GO_MINOR, LEAK_PROFILE, has_tag};

/// The import path of a package that is given as a list of files.
pub const COMMAND_LINE_PACKAGE: &str = "command-line-arguments";

#[derive(Clone)]
pub struct Config {
    pub goroot: Goroot,
    /// The working directory, which is absolute.
    pub dir: String,
    /// Those of `-tags`.
    pub tags: Vec<String>,
    pub modules: ModuleConfig,
    /// The `N` of `GOAMD64=vN`.
    pub amd64_level: u32,
    /// `GOEXPERIMENT=goroutineleakprofile`, which changes only which files are chosen.
    pub leak_profile: bool,
    /// Loads the tests of the roots as well.
    pub tests: bool,
    /// A main package's `default.pgo` counts, as with `-pgo=auto`.
    pub pgo: bool,
    /// Supplies the embedded files of the roots, in place of their directories.
    pub embedcfg: Option<EmbedConfig>,
    /// `GODEBUG=embedfollowsymlinks=1`
    pub embed_symlinks: bool,
    /// Gathers what only `list` shows. Such a program cannot be built.
    pub listing: Option<Listing>,
    /// Keeps what is learned about source files.
    pub cache: Option<gallop_cache::Cache>,
}

#[derive(Clone, Copy)]
pub struct Listing {
    /// Imports are followed.
    pub imports: bool,
    /// Dependencies are shown too, so all their files are read.
    pub dependencies: bool,
    pub embedded_files: bool,
}

impl Config {
    /// The settings of a build with no flags.
    pub fn new(goroot: Goroot, dir: String) -> Config {
        let debug = std::env::var("GODEBUG").unwrap_or_default();
        Config {
            goroot,
            dir,
            tags: Vec::new(),
            modules: ModuleConfig::default(),
            amd64_level: 1,
            leak_profile: false,
            tests: false,
            pgo: true,
            embedcfg: None,
            embed_symlinks: debug.rsplit(',').find_map(|item| item.strip_prefix("embedfollowsymlinks=")) == Some("1"),
            listing: None,
            cache: None,
        }
    }
}

/// Loads the packages that `patterns` name, and all that they import, on the current thread pool. No pattern means `.`.
///
/// What is wrong with single packages is kept with them: ask [`Program::needs_go`], and then [`Program::check`].
pub fn load(config: &Config, patterns: &[String]) -> Result<Program, Error> {
    time(Phase::Load, || {
        let (resolver, index) = rayon::join(|| resolve::Resolver::new(config, patterns), || index::Index::open(config));
        let (resolver, index) = (resolver?, gallop_base::leak(index));
        let mut warnings = Vec::new();
        let roots = pattern::expand(&resolver, &mut warnings)?;
        let mut program = graph::load(&resolver, index, roots, warnings);
        let finish = || {
            resolver.finish(&program.packages, &program.roots, &mut program.warnings)?;
            godebug::apply(&resolver, &mut program.packages)
        };
        rayon::join(finish, || time(Phase::Cache, || index.save())).0?;
        if config.listing.is_none() {
            program.tests.iter().for_each(|test| program.packages[test.package].tested = true);
        }
        Ok(program)
    })
}

fn error(message: impl Into<String>) -> Diagnostic {
    Diagnostic::new(Pos::NONE, message)
}

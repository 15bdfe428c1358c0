//! The steps that all build commands share: load, check, and write executables.
//!
//! What is loaded is never freed, since the process ends soon after. Only the session is dropped, which writes the cache.

use crate::flags::Flags;
use crate::log::Log;
use crate::options::Options;
use crate::progress::Progress;
use crate::report::{self, Failure};
use crate::settings::Settings;
use crate::stopwatch::Stopwatch;
use gallop_base::leak;
use gallop_build::{Cache, Event, Key, Link, PackageErrors, Receipt, Session, Sources};
use gallop_load::{EmbedConfig, Program};
use rayon::ThreadPool;
use std::io::Read;
use std::path::Path;
use std::time::Instant;

/// `-p` may be far above the number of cores, to run tests that mostly wait.
const MAX_THREADS: usize = 256;

pub fn thread_pool(threads: usize) -> Result<&'static ThreadPool, String> {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(threads.min(MAX_THREADS))
        .stack_size(gallop_build::STACK_SIZE)
        .build();
    Ok(leak(pool.map_err(|error| format!("cannot start threads: {error}"))?))
}

/// Packages that have been loaded, and that gallop can build.
#[derive(Clone)]
pub struct Loaded {
    pub options: &'static Options,
    pub program: &'static Program,
    sources: &'static Sources<'static>,
    pub log: &'static Log,
    pub cache: Option<Cache>,
    pool: &'static ThreadPool,
    rebuild: bool,
    /// Set by `-time`.
    stopwatch: Option<Stopwatch>,
}

impl Loaded {
    pub fn new(
        settings: &Settings,
        flags: &Flags,
        mut options: Options,
        patterns: &[String],
    ) -> Result<Loaded, Failure> {
        options.config.embedcfg =
            flags.text("embedcfg").map(|file| EmbedConfig::read(&settings.dir, file)).transpose()?;
        crate::pages::start_small();
        options.config.cache = settings.cache()?;
        let (start, options) = (Instant::now(), leak(options));
        let stopwatch = flags.on("time").then(Stopwatch::start);
        let (pool, cache) = (thread_pool(options.threads)?, options.config.cache.clone());
        let program = leak(pool.install(|| gallop_load::load(&options.config, patterns))?);
        if let Some(reason) = program.needs_go(settings.cgo_possible()) {
            return Err(Failure::HandOver(reason));
        }
        report::warn(&program.warnings);
        let progress = Progress::new(start, program.packages.len());
        let log = leak(Log::new(flags, !options.config.tests && flags.on("v"), &settings.dir, progress));
        Ok(Loaded {
            options,
            program,
            sources: leak(pool.install(|| Sources::new(&options.config.goroot, program))),
            log,
            cache,
            pool,
            rebuild: flags.on("a"),
            stopwatch,
        })
    }

    /// How to link the main package `root`. This may still hand over, so it comes before any output.
    ///
    /// A `temporary` executable has no symbol table or DWARF, and records the repository's state only if that is demanded.
    pub fn link(&self, root: usize, temporary: bool) -> Result<Link, Failure> {
        let Options { link, recorded, build_vcs, .. } = self.options;
        let modinfo = gallop_load::build_info(self.program, root, recorded, build_vcs.or(temporary.then_some(false)))?;
        Ok(Link { modinfo, strip: link.strip || temporary, dwarf: link.dwarf && !temporary, ..link.clone() })
    }

    /// What tells whether checking `roots` and writing `executables` has been done already.
    pub fn receipt(&self, roots: &[usize], executables: &[(usize, &Link, &Path)]) -> Option<Receipt<'_>> {
        Receipt::new(self.cache.as_ref().filter(|_| !self.rebuild)?, self.sources, roots, executables)
    }

    /// Prints what `-time` asks for.
    pub fn report_time(&self) {
        self.stopwatch.iter().for_each(|stopwatch| stopwatch.report(self.pool.current_num_threads()));
    }

    pub fn check(&self) -> Builder {
        let Loaded { sources, log, .. } = *self;
        let build = gallop_build::Options {
            cache: self.cache.clone(),
            rebuild: self.rebuild,
            check_goroot: std::env::var_os("GALLOP_CHECK_ALL").is_some(),
            observer: Some(Box::new(|event| {
                if let Event::Compiling(_) = event {
                    crate::pages::count_package();
                }
                log.observe(event);
            })),
        };
        let session = self.pool.install(|| Session::new(sources, build));
        Builder { loaded: self.clone(), unreported: session.errors(), session }
    }

    /// Fails if a root or something that it needs did not load.
    pub fn refuse_load_errors(&self) -> Result<(), Failure> {
        let Loaded { program, log, .. } = self;
        program.check().map_err(|error| {
            if !log.json {
                return error.into();
            }
            for package in program.reached(&program.roots).into_iter().map(|index| &program.packages[index]) {
                package.error.iter().for_each(|error| log.failure(package.id.as_str(), &error.render(&program.dir)));
            }
            Failure::Reported
        })
    }
}

pub struct Builder {
    loaded: Loaded,
    session: Session<'static>,
    unreported: Vec<PackageErrors>,
}

impl Builder {
    /// Prints the errors that keep `root` from being built, unless that has been done, and returns the first package
    /// that has any.
    pub fn failed(&mut self, root: usize) -> Option<usize> {
        let culprit = self.session.failed(root)?;
        let needed = self.loaded.program.reached(&[root, culprit]);
        for broken in self.unreported.extract_if(.., |broken| needed.contains(&broken.index)) {
            let id = self.loaded.program.packages[broken.index].id.as_str();
            self.loaded.log.errors(id, &broken.errors);
        }
        Some(culprit)
    }

    /// A hash of all that goes into an executable.
    pub fn key(&self, root: usize, link: &Link) -> Option<Key> {
        let Link { strings, modinfo, strip, dwarf, build_id, trimpath, test } = link;
        let program = self.loaded.pool.install(|| self.session.key(root)).ok()?;
        Some(Key::of(format!("{:?}", (program, strings, modinfo, strip, dwarf, build_id, trimpath, test)).as_bytes()))
    }

    /// Writes the executable of a main package that has not failed, or prints why it cannot.
    pub fn write(&self, root: usize, link: &Link, output: &Path) -> bool {
        let (Loaded { log, pool, .. }, id) = (&self.loaded, self.loaded.program.packages[root].id.as_str());
        log.step(id, &format!("# link {id} to {}", output.display()));
        if let Err(why) = prepare(output) {
            log.failure(id, &format!("gallop: {why}"));
            return false;
        }
        let result = pool.install(|| self.session.executable(root, link, output));
        result.inspect_err(|errors| log.errors(id, errors)).is_ok()
    }

    pub fn finish(self) {
        let Builder { loaded, session, .. } = self;
        loaded.pool.install(|| drop(session));
        loaded.log.progress.stop();
        loaded.report_time();
    }
}

/// Makes the output's directory, and refuses to replace anything but an earlier executable or an empty file.
fn prepare(path: &Path) -> Result<(), String> {
    if path.is_dir() {
        return Err(format!("build output {path:?} already exists and is a directory"));
    }
    let mut magic = Vec::new();
    let replaceable = !path.exists()
        || path.is_file() && std::fs::File::open(path).and_then(|file| file.take(4).read_to_end(&mut magic)).is_ok();
    if !replaceable || !magic.is_empty() && magic != b"\x7fELF" {
        return Err(format!("build output {path:?} already exists and is not an object file"));
    }
    path.parent().map_or(Ok(()), std::fs::create_dir_all).map_err(|error| format!("{}: {error}", path.display()))
}

/// Whether `-o` names a directory to write into.
pub fn names_dir(output: &str) -> bool {
    output.ends_with('/') || Path::new(output).is_dir()
}

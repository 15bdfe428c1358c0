//! `gallop build` and `gallop run`.

use crate::args::Options;
use crate::report::Failure;
use gallop_base::timing;
use gallop_build::{Cache, Link, Session};
use gallop_load::{COMMAND_LINE_PACKAGE, Config, Goroot, Package, Program};
use signal_hook::consts::{SIGINT, SIGQUIT};
use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Instant;

pub fn build(options: &Options) -> Result<(), Failure> {
    compile(options, |program| {
        let mains: Vec<usize> =
            program.roots.iter().copied().filter(|&root| is_main(&program.packages[root])).collect();
        let in_dir = |dir: &Path| {
            mains.iter().map(|&main| (main, dir.join(default_name(options, &program.packages[main])))).collect()
        };
        let outputs: Vec<(usize, PathBuf)> = match (&options.output, &program.roots[..]) {
            (None, [_]) => in_dir(Path::new("")),
            (None, _) => Vec::new(),
            (Some(path), _) if path == Path::new("/dev/null") => Vec::new(),
            (Some(_), _) if mains.is_empty() => return Err("no main packages to build".into()),
            (Some(dir), _) if dir.is_dir() || dir.as_os_str().as_encoded_bytes().ends_with(b"/") => in_dir(dir),
            (Some(path), &[only]) => vec![(only, path.clone())],
            (Some(path), _) => {
                return Err(format!("cannot write multiple packages to non-directory {}", path.display()));
            }
        };
        outputs.iter().try_for_each(|(_, path)| prepare(path))?;
        Ok(outputs)
    })
}

pub fn run(options: &Options, args: &[OsString]) -> Result<(), Failure> {
    let dir = tempfile::tempdir().map_err(|error| format!("cannot make a temporary directory: {error}"))?;
    let mut executable = PathBuf::new();
    compile(options, |program| match program.roots[..] {
        [root] if is_main(&program.packages[root]) => {
            executable = dir.path().join(default_name(options, &program.packages[root]));
            Ok(vec![(root, executable.clone())])
        }
        [root] => Err(format!("package {} is not a main package", program.packages[root].path)),
        _ => Err(format!("{} does not match exactly one package", options.patterns[0])),
    })?;
    // The terminal sends these to the program too; outlive it, to remove its file.
    let mut command = std::process::Command::new(&executable);
    let ignored = signal_hook::iterator::Signals::new([SIGINT, SIGQUIT]);
    match ignored.and_then(|_ignored| command.args(args).status()) {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(Failure::Exited(status)),
        Err(error) => Err(format!("cannot run {}: {error}", executable.display()).into()),
    }
}

fn is_main(package: &Package) -> bool {
    package.name.as_str() == "main"
}

/// The name of the first file, or the last element of the import path that is not a major version.
fn default_name<'a>(options: &'a Options, package: &Package) -> &'a str {
    if package.path.as_str() == COMMAND_LINE_PACKAGE {
        let file = options.patterns[0].rsplit('/').next().unwrap_or_default();
        return file.strip_suffix(".go").unwrap_or(file);
    }
    let is_major = |element: &str| {
        element.strip_prefix('v').is_some_and(|number| number.parse().is_ok_and(|major: u32| major > 1))
    };
    let mut elements = package.path.as_str().rsplit('/');
    let last = elements.next().unwrap_or_default();
    elements.next().filter(|_| is_major(last)).unwrap_or(last)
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

/// Loads and checks the packages, and writes the executables that `choose` lists.
fn compile(
    options: &Options,
    choose: impl FnOnce(&Program) -> Result<Vec<(usize, PathBuf)>, String> + Send,
) -> Result<(), Failure> {
    let start = Instant::now();
    if options.time {
        timing::enable();
    }
    if let Some(dir) = &options.dir {
        std::env::set_current_dir(dir).map_err(|error| format!("chdir {}: {error}", dir.display()))?;
    }
    let dir = std::env::current_dir().map_err(|error| format!("cannot find the working directory: {error}"))?;
    let dir =
        dir.into_os_string().into_string().map_err(|dir| format!("the working directory {dir:?} is not UTF-8"))?;
    let config = Config { tags: options.tags.clone(), ..Config::new(Goroot::find()?, dir) };
    let threads = options.threads.map_or(0, usize::from);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(gallop_build::STACK_SIZE).build();
    let pool = gallop_base::leak(pool.map_err(|error| format!("cannot start threads: {error}"))?);
    pool.install(|| {
        let program = gallop_base::leak(gallop_load::load(&config, &options.patterns)?);
        program.check()?;
        program.warnings.iter().for_each(|warning| eprintln!("gallop: warning: {warning}"));
        let check_goroot = std::env::var_os("GALLOP_CHECK_ALL").is_some();
        let cache = std::env::var_os("GALLOP_CACHE").map(|dir| Cache::open(Path::new(&dir)));
        let session =
            Session::new(&config.goroot, program, gallop_build::Options { cache, check_goroot, ..Default::default() });
        let errors = session.errors();
        if !errors.is_empty() {
            return Err(Failure::Packages(errors));
        }
        for (root, output) in choose(program)? {
            session.executable(root, &Link::default(), &output)?;
        }
        Ok::<(), Failure>(())
    })?;
    if options.time {
        timing::totals().for_each(|(phase, time)| {
            eprintln!("{:<9}{:>8.1} ms", format!("{phase:?}").to_lowercase(), time.as_secs_f64() * 1e3)
        });
        eprintln!(
            "{:<9}{:>8.1} ms on {} threads",
            "wall",
            start.elapsed().as_secs_f64() * 1e3,
            pool.current_num_threads()
        );
    }
    Ok(())
}

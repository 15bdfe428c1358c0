//! The tests that Go's runner feeds to the compiler package by package. Here they are copied into a scratch module.

use super::{Failure, Runner, Test, run};
use crate::process::Finished;
use crate::tools;
use anyhow::{Context, Result};
use std::fs;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

pub struct Module(TempDir);

impl Module {
    fn new(test: &Test, path: &str, default_version: &str) -> Result<Module> {
        let module = Module(tools::scratch_dir()?);
        let version = test.recipe.go_version.as_deref().unwrap_or(default_version);
        module.write(Path::new("go.mod"), format!("module {path}\n\ngo {version}\n").as_bytes())?;
        Ok(module)
    }

    /// A module of packages that the compiler would be given one at a time.
    pub fn for_packages(test: &Test) -> Result<Module> {
        Module::new(test, "test", &format!("1.{}", gallop_load::GO_MINOR))
    }

    fn write(&self, name: &Path, contents: &[u8]) -> Result<()> {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().context("a file has a folder")?)?;
        Ok(fs::write(path, contents)?)
    }

    /// Adds a file to a package, which like one given to the compiler alone may have functions without bodies.
    pub fn add(&self, test: &Test, package: &Path, file: &Path, source: &[u8]) -> Result<()> {
        if !test.recipe.complete {
            self.write(&package.join("empty.s"), b"")?;
        }
        let name = file.file_name().context("a file has a name")?.to_string_lossy();
        self.write(&package.join(name.replace("_test.go", "test.go")), source)
    }

    pub fn dir(&self) -> &Path {
        self.0.path()
    }

    /// The name and the text of each Go file.
    pub fn sources(&self) -> Result<Vec<(String, String)>> {
        let mut sources = Vec::new();
        for entry in walkdir::WalkDir::new(&self.0) {
            let entry = entry?;
            if entry.path().extension().is_some_and(|extension| extension == "go") {
                let text = String::from_utf8_lossy(&fs::read(entry.path())?).into_owned();
                sources.push((entry.file_name().to_string_lossy().into_owned(), text));
            }
        }
        Ok(sources)
    }

    pub fn build(&self, runner: &Runner, test: &Test) -> Result<Finished> {
        runner.step(test, runner.build(Path::new("/dev/null")).current_dir(&self.0).args(["-tags=test_run", "./..."]))
    }

    fn compile(&self, runner: &Runner, test: &Test) -> Result<Option<Failure>> {
        Ok(Failure::of_step("build", &self.build(runner, test)?))
    }

    pub fn run(&self, runner: &Runner, test: &Test, package: &Path) -> Result<Option<Failure>> {
        run::program(runner, test, &test.recipe.args, |build| {
            build.current_dir(&self.0).arg(Path::new(".").join(package))
        })
    }
}

fn folder(runner: &Runner, test: &Test) -> PathBuf {
    runner.dir.join(&test.name).with_extension("dir")
}

/// Makes a package of each run of files that have one package name, called after its first file. Returns the last.
pub fn packages(runner: &Runner, test: &Test) -> Result<(Module, PathBuf)> {
    let module = Module::for_packages(test)?;
    let (mut clause, mut package) = (None, PathBuf::new());
    for entry in walkdir::WalkDir::new(folder(runner, test)).max_depth(1).sort_by_file_name() {
        let path = entry?.into_path();
        if path.extension().is_some_and(|extension| extension == "go") {
            let source = fs::read_to_string(&path)?.replace("\"./", "\"test/");
            let name = source
                .lines()
                .find_map(|line| line.strip_prefix("package ")?.split_whitespace().next().map(String::from));
            if name != std::mem::replace(&mut clause, name.clone()) || test.recipe.package_per_file {
                package = path.file_stem().context("a file has a name")?.into();
            }
            module.add(test, &package, &path, source.as_bytes())?;
        }
    }
    Ok((module, package))
}

fn tree(runner: &Runner, test: &Test) -> Result<Module> {
    let root = folder(runner, test);
    let module = Module::new(test, &root.file_name().context("a folder has a name")?.to_string_lossy(), "1.14")?;
    for entry in walkdir::WalkDir::new(&root) {
        let path = entry?.into_path();
        if path.is_file() {
            module.write(path.strip_prefix(&root)?, &fs::read(&path)?)?;
        }
    }
    Ok(module)
}

/// `// compile`
pub fn compile_file(runner: &Runner, test: &Test) -> Result<Option<Failure>> {
    let module = Module::for_packages(test)?;
    module.add(test, Path::new("p"), Path::new("p.go"), &fs::read(runner.dir.join(&test.name))?)?;
    module.compile(runner, test)
}

/// `// compiledir`
pub fn compile_packages(runner: &Runner, test: &Test) -> Result<Option<Failure>> {
    packages(runner, test)?.0.compile(runner, test)
}

/// `// rundir`
pub fn run_packages(runner: &Runner, test: &Test) -> Result<Option<Failure>> {
    let (module, main) = packages(runner, test)?;
    module.run(runner, test, &main)
}

/// `// builddir`
pub fn compile_tree(runner: &Runner, test: &Test) -> Result<Option<Failure>> {
    tree(runner, test)?.compile(runner, test)
}

/// `// runindir` and `// buildrundir`
pub fn run_tree(runner: &Runner, test: &Test) -> Result<Option<Failure>> {
    tree(runner, test)?.run(runner, test, Path::new(""))
}

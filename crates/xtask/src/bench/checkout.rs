//! Sources as their own developers have them: in a folder that is edited in place.

use crate::process;
use crate::subject::Subject;
use crate::tools::{self, Compiler, Tools};
use anyhow::{Context, Result};
use gallop_base::SourceFile;
use gallop_go_syntax::ast::Decl;
use gallop_go_syntax::{Bodies, parse_file};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

/// Where a program's sources come from.
#[derive(Clone, Copy)]
pub enum Origin {
    /// A module of this repository.
    Local(&'static str),
    /// `$GOROOT/src/cmd`
    Goroot,
    /// A module that `benchmarks/go.mod` pins. Its dependencies stay in the module cache.
    Pinned(&'static str),
}

pub struct Checkout {
    scratch: TempDir,
    goroot: PathBuf,
    /// Where commands are run.
    dir: PathBuf,
    /// What is edited.
    sources: PathBuf,
    /// Each edited file as each compiler is to see it, so that neither meets the edits made for the other.
    versions: RefCell<BTreeMap<PathBuf, [String; 2]>>,
}

#[derive(Clone, Copy)]
pub enum Edit {
    /// Adds a statement, on a new line, at the start of `main`.
    Main,
    /// Does that to the file's longest function.
    Body,
    /// Adds an exported function at the end of the file.
    Add,
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    process::run_shown(Command::new("cp").args(["-R", "-L", "--no-preserve=mode"]).arg(from).arg(to))
}

impl Checkout {
    pub fn new(tools: &Tools, origin: Origin) -> Result<Checkout> {
        let scratch = tools::scratch_dir()?;
        let (top, mut goroot) = (scratch.path().join("top"), tools.goroot.clone());
        let (dir, sources) = match origin {
            Origin::Local(folder) => {
                copy(&tools::checkout().join(folder), &top)?;
                (top.clone(), top)
            }
            Origin::Goroot => {
                fs::create_dir(&top)?;
                copy(&goroot.join("src"), &top.join("src"))?;
                for name in ["VERSION", "go.env", "bin", "lib", "pkg"] {
                    std::os::unix::fs::symlink(goroot.join(name), top.join(name))?;
                }
                goroot = top;
                (goroot.join("src/cmd"), goroot.join("src/cmd"))
            }
            Origin::Pinned(module) => {
                copy(&Subject::pinned_dir(), &top)?;
                let go = |args: &[&str]| process::stdout(tools.real("go").args(args).current_dir(&top), 60);
                copy(go(&["list", "-m", "-f", "{{.Dir}}", module])?.trim().as_ref(), &top.join("edited"))?;
                go(&["mod", "edit", &format!("-replace={module}=./edited")])?;
                (top.clone(), top.join("edited"))
            }
        };
        Ok(Checkout { scratch, goroot, dir, sources, versions: RefCell::default() })
    }

    fn cache(&self, compiler: Compiler) -> PathBuf {
        self.scratch.path().join(format!("{}-cache", compiler.name()))
    }

    pub fn program(&self, compiler: Compiler) -> PathBuf {
        self.scratch.path().join(compiler.name())
    }

    /// Empties a compiler's cache and removes its program. What is still to be written to disk is written now.
    pub fn make_cold(&self, compiler: Compiler) -> Result<()> {
        process::run_shown(Command::new("rm").arg("-rf").args([self.cache(compiler), self.program(compiler)]))?;
        process::run_shown(Command::new("sync").arg("-f").arg(self.scratch.path()))
    }

    /// A `build` or a `test`, with the flags that both compilers get.
    pub fn command(&self, tools: &Tools, compiler: Compiler, verb: &str) -> Command {
        let mut command = tools.toolchain(compiler);
        command.args([verb, "-trimpath", "-ldflags=-s -w", "-pgo=off"]).current_dir(&self.dir);
        command.envs(["GOCACHE", "GALLOP_CACHE"].map(|name| (name, self.cache(compiler))));
        command.env("GOROOT", &self.goroot).env("PWD", &self.dir);
        command
    }

    pub fn edit(&self, compiler: Compiler, file: &str, edit: Edit) -> Result<()> {
        let (path, mut versions) = (self.sources.join(file), self.versions.borrow_mut());
        let present = fs::read_to_string(&path)?;
        let text = &mut versions.entry(path).or_insert([present.clone(), present])[compiler as usize];
        *text = edited(text.clone(), edit).with_context(|| format!("{file} has no function to edit"))?;
        Ok(versions.iter().try_for_each(|(path, texts)| fs::write(path, &texts[compiler as usize]))?)
    }
}

fn edited(mut text: String, edit: Edit) -> Option<String> {
    let source = SourceFile::new("edited.go", text.clone().into_bytes()).ok()?;
    let body = |decl: &Decl| match decl {
        Decl::Func(func) if !matches!(edit, Edit::Main) || func.name.name.as_str() == "main" => func.body,
        _ => None,
    };
    let bodies = parse_file(source, Bodies::Skip).0.decls().iter().filter_map(body);
    let longest = bodies.max_by_key(|body| source.offset(body.rbrace) - source.offset(body.lbrace))?;
    match edit {
        Edit::Add => text += &format!("\nfunc Added{0}() int {{ return {0} }}\n", text.len()),
        Edit::Main | Edit::Body => text.insert_str(source.offset(longest.lbrace) as usize + 1, "\n\tprint(\"\")"),
    }
    Some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_edit_changes_its_own_place() {
        let text = "package main\nfunc main() {\n}\nfunc f() {\n\tf()\n}\n";
        let [main, body, add] = [Edit::Main, Edit::Body, Edit::Add].map(|edit| edited(text.into(), edit).unwrap());
        assert_eq!(main, text.replace("main() {", "main() {\n\tprint(\"\")"));
        assert_eq!(body, text.replace("f() {", "f() {\n\tprint(\"\")"));
        assert_eq!(add, format!("{text}\nfunc Added47() int {{ return 47 }}\n"));
    }
}

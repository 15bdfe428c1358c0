//! What a program's build information says of the repository that it was built in. Only Git is asked.

use crate::modfile::{Kind, ModFile};
use crate::paths::{below, join, prefixes};
use crate::version::{Semver, compare, major_of};
use crate::workspace::lookup;
use crate::{Error, Module};
use gallop_base::Memo;
use std::path::Path;
use std::process::Command;
use std::{fs, io};

#[derive(Clone, Default)]
pub struct Stamp {
    /// `vcs`, `vcs.revision` and so on.
    pub settings: Vec<(&'static str, String)>,
    /// The main module's version, from its tags.
    pub version: Option<String>,
}

/// Describes the repository that holds the working directory `dir`, a main module and its package alike. `required`
/// makes it an error if they are in different ones, or Git is not installed.
pub fn stamp(dir: &str, module: &'static Module, package_dir: &str, required: bool) -> Result<Stamp, Error> {
    let failed = |cause: String| {
        Error::Fatal(format!("error obtaining VCS status: {cause}\n\tUse -buildvcs=false to disable VCS stamping."))
    };
    let Some(root) = repository(dir)?.filter(|root| below(&module.dir, root).or(below(root, &module.dir)).is_some())
    else {
        return Ok(Stamp::default());
    };
    for (what, other) in [("package", package_dir), ("module", &module.dir)] {
        match repository(other)? {
            Some(other) if other == root => {}
            Some(_) if !required => return Ok(Stamp::default()),
            Some(other) => {
                let places = format!("is in repository {other:?} but current directory is in repository {root:?}");
                return Err(failed(format!("main {what} {places}")));
            }
            None => return Err(failed(format!("directory {other:?} is not using a known version control system"))),
        }
    }
    // Git is asked once for each main module of a load, however many programs it has.
    static STAMPS: Memo<usize, Result<Stamp, String>> = Memo::new();
    let read = || describe(root, module, required).map_err(|error| error.to_string());
    STAMPS.get_or_insert_with(std::ptr::from_ref(module).addr(), read).map_err(failed)
}

fn describe(root: &str, module: &Module, required: bool) -> io::Result<Stamp> {
    let mut stamp = Stamp { settings: vec![("vcs", "git".into())], version: None };
    let status = std::thread::scope(|scope| {
        scope.spawn(|| {
            let date = "--date=format-local:%Y-%m-%dT%H:%M:%SZ";
            let commit = git(root, &["-c", "log.showsignature=false", "log", "-1", "--format=%H %cd", date]);
            // There may be no commit yet.
            if let Some((revision, time)) = commit.unwrap_or_default().trim().split_once(' ') {
                stamp.settings.extend([("vcs.revision", revision.to_owned()), ("vcs.time", time.to_owned())]);
                stamp.version = version(root, module, revision, time);
            }
        });
        git(root, &["status", "--porcelain"])
    });
    let modified = match status {
        Err(error) if error.kind() == io::ErrorKind::NotFound && !required => return Ok(Stamp::default()),
        status => !status?.is_empty(),
    };
    stamp.version.iter_mut().filter(|_| modified).for_each(|version| version.push_str("+dirty"));
    stamp.settings.push(("vcs.modified", modified.to_string()));
    Ok(stamp)
}

/// The root of the nearest repository. As for Go 1.26, a `.git` file, which a worktree or submodule has, marks none.
fn repository(dir: &str) -> Result<Option<&str>, Error> {
    let mut found = None;
    for dir in prefixes(dir).chain(["/"]) {
        let has = |name: &str| Path::new(dir).join(name);
        let folders = [".hg", ".svn", ".bzr"].into_iter().find(|name| has(name).is_dir());
        if let Some(name) = folders.or([".fslckout", "_FOSSIL_"].into_iter().find(|name| has(name).is_file())) {
            return Err(Error::Unsupported(format!("-buildvcs reads only Git, and {dir} has {name}")));
        }
        found = found.or(has(".git").is_dir().then_some(dir));
    }
    Ok(found)
}

fn git(root: &str, args: &[&str]) -> io::Result<String> {
    let output = Command::new("git").args(args).current_dir(root).env("TZ", "UTC").output()?;
    match output.status.code() {
        Some(0) => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        code => Err(io::Error::other(format!("exit status {}", code.unwrap_or(-1)))),
    }
}

/// The commit's highest tag, or else a pseudo-version that follows the highest tag before it.
fn version(root: &str, module: &Module, revision: &str, time: &str) -> Option<String> {
    fn without_major(path: &str) -> &str {
        major_of(path).map_or(path, |major| &path[..path.trim_end_matches("-unstable").len() - major.len() - 2])
    }
    // A module's tags start with the folder that its path implies.
    let top = lookup(&fs::read(join(root, "go.mod")).ok()?, "module")?;
    let folder = below(without_major(&module.path), without_major(&top))?;
    let committed =
        |folder: &str| git(root, &["cat-file", "blob", &format!("{revision}:{}", join(folder, "go.mod"))]).ok();
    let major = major_of(&module.path);
    let go_mod = major.and_then(|major| committed(&join(folder, &format!("v{major}")))).or_else(|| committed(folder));
    match go_mod.as_ref().and_then(|text| lookup(text.as_bytes(), "module")) {
        Some(declared) if major_of(&declared) == major => {}
        None if folder.is_empty() && major.is_none() => {}
        _ => return None,
    }

    let prefix = join("refs/tags", folder) + "/";
    // Each tag that is a version of the module, and whether it is spelled as one.
    let tags = |filter: &[&str]| {
        let names =
            git(root, &[&["for-each-ref", "--format=%(refname)"], filter, &[&prefix]].concat()).unwrap_or_default();
        let versions = names.lines().filter_map(|name| {
            let tag = name.strip_prefix(&prefix)?;
            let version =
                Semver::parse(tag.split('+').next()?).filter(|version| version.fits(&module.path))?.canonical();
            tag.starts_with(&version).then(|| (tag == version, version))
        });
        let mut versions = Vec::from_iter(versions);
        versions.sort_by(|a, b| compare(&b.1, &a.1));
        versions
    };
    // The latest release says which ones are retracted.
    let all = tags(&[]);
    let latest = all.iter().find(|(exact, version)| *exact && !version.contains('-')).or(all.first());
    let retractions = latest.and_then(|(_, version)| {
        let text = git(root, &["cat-file", "blob", &format!("{prefix}{version}:{}", join(folder, "go.mod"))]).ok()?;
        ModFile::parse("go.mod", text.as_bytes(), Kind::Main).ok()
    });
    let highest = |filter: &str, exact_only: bool| {
        let mut tags = if all.is_empty() { Vec::new() } else { tags(&[filter, revision]) }.into_iter();
        let stands = |version: &str| !retractions.as_ref().is_some_and(|file| file.retracts(version));
        tags.find(|(exact, version)| (*exact || !exact_only) && stands(version)).map(|(_, version)| version)
    };
    if let Some(version) = highest("--points-at", true) {
        return Some(version);
    }
    let commit = format!("{}-{}", time.replace(['-', ':', 'T', 'Z'], ""), revision.get(..12)?);
    Some(match highest("--merged", false) {
        None => format!("v{}.0.0-{commit}", major.unwrap_or("0")),
        Some(base) if base.contains('-') => format!("{base}.0.{commit}"),
        Some(base) => {
            let (start, patch) = base.rsplit_once('.')?;
            format!("{start}.{}-0.{commit}", patch.parse::<u128>().ok()?.checked_add(1)?)
        }
    })
}

//! Reads packages in parallel, each as soon as an import names it. Nothing here depends on the order of that.

use crate::index::Index;
use crate::read::{self, Fault};
use crate::resolve::{Location, Resolver};
use crate::{Config, FileKind, Package};
use gallop_base::timing::{Phase, time};
use gallop_base::{Diagnostic, Name, Pos, name};
use gallop_embed::{Embeds, Source};
use gallop_go_syntax::ast::File;
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::hash_map::Entry;
use std::path::Path;
use std::sync::Arc;

/// An import, at its first place in the package.
#[derive(Clone)]
pub struct Edge {
    pub written: Name,
    pub pos: Pos,
    /// The path of the package that it means, or why there is none.
    pub target: Result<Name, String>,
    /// Why the importer may not use it.
    pub forbidden: Option<String>,
}

pub struct Node {
    pub location: Location,
    pub package: Package,
    pub fault: Option<Fault>,
    /// What is wrong with its embedded files or the names of its inputs.
    pub input_error: Option<Diagnostic>,
    pub cgo_file: Option<String>,
    pub edges: Vec<Edge>,
    /// Those of the internal and the external test files, once they are followed.
    pub test_edges: Option<[Vec<Edge>; 2]>,
}

pub struct Discovery<'a> {
    pub resolver: &'a Resolver<'a>,
    pub index: &'a Index,
    /// The packages that the command line names.
    pub roots: FxHashSet<Name>,
    /// The packages whose test files are read; `None` for all.
    pub tested: Option<FxHashSet<Name>>,
    /// `None` while a package is being read.
    pub nodes: Mutex<FxHashMap<Name, Option<Node>>>,
}

/// The imports of `files`, sorted, each at its first place.
fn imports(files: &[&'static File]) -> Vec<(Name, Pos)> {
    let all = files.iter().flat_map(|file| file.imports);
    let mut imports: Vec<_> =
        all.map(|import| (import.path, import.name.map_or(import.path_pos, |name| name.pos))).collect();
    imports.sort_by_key(|import| import.0.as_bytes());
    imports.dedup_by_key(|import| import.0);
    imports
}

impl Discovery<'_> {
    pub fn config(&self) -> &Config {
        self.resolver.config
    }

    /// Reads these packages and all that they import, and also all that the test files of `tested` import.
    pub fn read(&self, locations: Vec<Location>, tested: &[Name]) {
        rayon::scope(|scope| {
            locations.into_iter().for_each(|location| self.spawn(scope, location));
            for path in tested {
                scope.spawn(move |scope| _ = self.follow_tests(scope, *path));
            }
        });
    }

    fn follow_tests<'s>(&'s self, scope: &rayon::Scope<'s>, path: Name) -> Option<()> {
        let parts = |node: &Node| (node.location.clone(), node.package.unbuilt.clone());
        let (location, unbuilt) = self.nodes.lock().get(&path)?.as_ref().map(parts)?;
        let edges = unbuilt.tests.each_ref().map(|tests| self.follow(scope, &location, &tests.files));
        self.nodes.lock().get_mut(&path)?.as_mut()?.test_edges = Some(edges);
        Some(())
    }

    fn spawn<'s>(&'s self, scope: &rayon::Scope<'s>, location: Location) {
        match self.nodes.lock().entry(location.path) {
            Entry::Occupied(_) => return,
            Entry::Vacant(entry) => entry.insert(None),
        };
        scope.spawn(move |scope| {
            let node = time(Phase::Load, || self.node(scope, location));
            self.nodes.lock().insert(node.location.path, Some(node));
        });
    }

    fn node<'s>(&'s self, scope: &rayon::Scope<'s>, location: Location) -> Node {
        let with_tests = self.tested.as_ref().is_none_or(|tested| tested.contains(&location.path));
        let read::Read { mut package, mut unbuilt, fault, names, cgo_file } =
            read::package(&location, self.config(), self.index, with_tests);
        let edges = self.follow(scope, &location, &package.files);
        if self.config().listing.is_some_and(|listing| listing.imports) {
            for tests in &mut unbuilt.tests {
                // Only in `GOROOT` does an import mean another path than it says.
                let resolve = |path: Name| {
                    location.in_goroot.then(|| self.resolver.import(path.as_str(), Some(&location)).ok())?
                };
                tests.imports.extend(
                    imports(&tests.files).iter().map(|&(path, _)| resolve(path).map_or(path, |target| target.path)),
                );
                tests.imports.sort_by_key(|path| path.as_bytes());
            }
        }
        let inputs = self.embeds(&package, &package.files).and_then(|embeds| {
            package.embeds = embeds;
            let embedded = package.embeds.0.values().flatten().map(|file| file.name.as_str());
            read::check_names(names.iter().map(String::as_str).chain(embedded)).map_err(crate::error)?;
            check_place(&package, &unbuilt.others).map_err(crate::error)
        });
        package.unbuilt = Arc::new(unbuilt);
        Node { location, package, fault, input_error: inputs.err(), cgo_file, edges, test_edges: None }
    }

    /// Finds what some of a package's files embed.
    pub fn embeds(&self, package: &Package, files: &[&'static File]) -> Result<Arc<Embeds>, Diagnostic> {
        let config = self.config();
        let source = match &config.embedcfg {
            _ if config.listing.is_some_and(|listing| !listing.embedded_files) => return Ok(Arc::default()),
            Some(embedcfg) if self.roots.contains(&package.path) => Source::Config(embedcfg),
            _ => Source::Dir { dir: Path::new(&package.dir), follow_symlinks: config.embed_symlinks },
        };
        gallop_embed::resolve(source, &gallop_embed::patterns(files)).map(Arc::new)
    }

    fn follow<'s>(&'s self, scope: &rayon::Scope<'s>, location: &Location, files: &[&'static File]) -> Vec<Edge> {
        if self.config().listing.is_some_and(|listing| !listing.imports) {
            return Vec::new();
        }
        let edge = |(written, pos): (Name, Pos)| {
            let mut forbidden = None;
            let target = self.resolver.import(written.as_str(), Some(location)).map(|target| {
                forbidden = self.resolver.check_visible(written.as_str(), &target, location).err();
                let path = target.path;
                self.spawn(scope, target);
                path
            });
            Edge { written, pos, target, forbidden }
        };
        imports(files).into_iter().filter(|import| import.0 != name!("C")).map(edge).collect()
    }
}

fn check_place(package: &Package, others: &[(FileKind, String)]) -> Result<(), String> {
    let last = package.path.as_str().rsplit('/').next().unwrap_or_default();
    let fortran = Vec::from_iter(others.iter().filter(|file| file.0 == FileKind::Fortran).map(|file| file.1.as_str()));
    if !read::is_safe_argument(last) {
        Err(format!("invalid input directory name {last:?}"))
    } else if package.dir.contains(['\r', '\n']) {
        Err(format!("invalid package directory {:?}", package.dir))
    } else if !fortran.is_empty() {
        Err(format!("Fortran source files not allowed when not using cgo or SWIG: {}", fortran.join(" ")))
    } else {
        Ok(())
    }
}

//! Reads all packages that the roots reach, in parallel, then puts them in order by a depth-first walk.

use crate::Package;
use crate::pattern::Root;
use crate::read::{self, Failure};
use crate::resolve::{Location, Resolver};
use gallop_base::timing::{Phase, time};
use gallop_base::{Diagnostic, Name, Pos, name};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;
use std::fmt::Write;

/// An import, at its first place in the package, and the path of the package that it means.
struct Edge {
    written: Name,
    pos: Pos,
    target: Result<Name, String>,
}

enum Node {
    Reading,
    Read(Box<Package>, Vec<Edge>),
    Failed(Failure),
    /// On the walk's current path.
    Open,
    Placed(usize),
    Reported,
}

type Nodes = FxHashMap<Name, Node>;

/// Gives the packages in dependency order, and the indices of the roots.
pub fn load(resolver: &Resolver, roots: Vec<Root>) -> Result<(Vec<Package>, Vec<usize>), Vec<Diagnostic>> {
    let nodes = Mutex::default();
    rayon::scope(|scope| {
        for location in roots.iter().map(|root| root.location.clone()).chain([resolver.in_goroot("runtime")]) {
            discover(scope, resolver, &nodes, location);
        }
    });
    let mut walk = Walk { nodes: nodes.into_inner(), packages: Vec::new(), trail: Vec::new(), errors: Vec::new() };
    walk.visit(name!("runtime"), Pos::NONE);
    let mut indices = Vec::new();
    for Root { location, optional } in roots {
        if !(optional && matches!(walk.nodes[&location.path], Node::Failed(Failure::Empty(_)))) {
            let index = walk.visit(location.path, Pos::NONE).filter(|index| !indices.contains(index));
            indices.extend(index);
        }
    }
    if walk.errors.is_empty() {
        return Ok((walk.packages, indices));
    }
    // A syntax error may be the cause of a wrong import.
    walk.errors.extend(walk.packages.into_iter().flat_map(|package| package.syntax_errors));
    Diagnostic::sort(&mut walk.errors);
    Err(walk.errors)
}

fn discover<'s>(scope: &rayon::Scope<'s>, resolver: &'s Resolver, nodes: &'s Mutex<Nodes>, location: Location) {
    match nodes.lock().entry(location.path) {
        Entry::Occupied(_) => return,
        Entry::Vacant(entry) => entry.insert(Node::Reading),
    };
    scope.spawn(move |scope| {
        let read = || {
            let package = read::package(&location, &resolver.config.tags)?;
            let mut imports: Vec<_> = package.files.iter().flat_map(|file| file.imports).collect();
            imports.sort_by_key(|import| import.path.as_bytes());
            imports.dedup_by_key(|import| import.path);
            let follow = |path: &str| {
                let target = resolver.import(path, Some(&location))?;
                resolver.check_visible(path, &target, &location)?;
                let path = target.path;
                discover(scope, resolver, nodes, target);
                Ok(path)
            };
            let edges = imports.iter().map(|import| Edge {
                written: import.path,
                pos: import.path_pos,
                target: follow(import.path.as_str()),
            });
            Ok(Node::Read(Box::new(package), edges.collect()))
        };
        let node = time(Phase::Load, read).unwrap_or_else(Node::Failed);
        nodes.lock().insert(location.path, node);
    });
}

struct Walk {
    nodes: Nodes,
    packages: Vec<Package>,
    /// The open packages, each with the import that led to it.
    trail: Vec<(Name, Pos)>,
    errors: Vec<Diagnostic>,
}

impl Walk {
    /// Places the package that is imported at `pos` after its imports, and gives its index.
    fn visit(&mut self, path: Name, pos: Pos) -> Option<usize> {
        let (node, index) = match self.nodes.insert(path, Node::Open)? {
            Node::Read(package, edges) => {
                self.trail.push((path, pos));
                let index = self.place(*package, edges);
                self.trail.pop();
                (Node::Placed(index), Some(index))
            }
            Node::Placed(index) => (Node::Placed(index), Some(index)),
            Node::Open => {
                self.report_cycle(path, pos);
                (Node::Open, None)
            }
            Node::Failed(Failure::Empty(message) | Failure::Broken(message)) => {
                self.errors.push(Diagnostic::new(pos, message));
                (Node::Reported, None)
            }
            Node::Reading | Node::Reported => (Node::Reported, None),
        };
        self.nodes.insert(path, node);
        index
    }

    fn place(&mut self, mut package: Package, edges: Vec<Edge>) -> usize {
        for Edge { written, pos, target } in edges {
            match target.map(|target| self.visit(target, pos)) {
                Ok(Some(index)) if self.packages[index].name == name!("main") => {
                    let message = format!("import \"{written}\" is a program, not an importable package");
                    self.errors.push(Diagnostic::new(pos, message));
                }
                Ok(index) => package.imports.extend(index.map(|index| (written, index))),
                Err(message) => self.errors.push(Diagnostic::new(pos, message)),
            }
        }
        self.packages.push(package);
        self.packages.len() - 1
    }

    fn report_cycle(&mut self, path: Name, pos: Pos) {
        let mut message = format!("package {}", self.trail[0].0);
        for &(path, pos) in self.trail[1..].iter().chain([&(path, pos)]) {
            let file = pos.file().map_or("", |file| file.path.as_str());
            _ = write!(message, "\n\timports {path} from {}", file.rsplit('/').next().unwrap_or(file));
        }
        self.errors.push(Diagnostic::new(pos, message + ": import cycle not allowed"));
    }
}

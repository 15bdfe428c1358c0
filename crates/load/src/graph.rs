//! Joins the packages that were read into a graph, by a depth-first walk from the roots in their order.
//!
//! The walk gives each error the chain of imports that leads to it. Variants for tests are added after it, and then all
//! packages are put in dependency order.

use crate::discover::{Discovery, Edge, Node};
use crate::index::Index;
use crate::pattern::Root;
use crate::program::reached;
use crate::read::{self, Fault};
use crate::resolve::Resolver;
use crate::{FileKind, Link, Package, PackageError, Program, Test, join, test_main, variants};
use gallop_base::{Name, Pos, name};
use rustc_hash::{FxHashMap, FxHashSet};

pub struct Graph<'a> {
    pub discovery: Discovery<'a>,
    /// In the order that the walk meets them.
    pub packages: Vec<Package>,
    indices: FxHashMap<Name, usize>,
    /// By their paths in lower case.
    folded: FxHashMap<String, Name>,
    /// The packages on the walk's current path, each with the import that led to it.
    pub stack: Vec<(Name, Option<Pos>)>,
    open: FxHashSet<usize>,
    cgo_use: Option<String>,
}

pub fn load<'a>(resolver: &'a Resolver<'a>, index: &'a Index, roots: Vec<Root>, mut warnings: Vec<String>) -> Program {
    let config = resolver.config;
    let found = || roots.iter().filter(|root| root.error.is_none());
    let under_all: Vec<_> = found().filter(|root| root.all && root.optional).map(|root| root.location.path).collect();
    let shows_tests = config.tests || config.listing.is_some();
    let reads_all_tests =
        config.listing.is_some_and(|listing| listing.dependencies) || shows_tests && !under_all.is_empty();
    let tested = found().filter(|root| shows_tests || root.all && root.optional).map(|root| root.location.path);
    let discovery = Discovery {
        resolver,
        index,
        roots: found().map(|root| root.location.path).collect(),
        tested: (!reads_all_tests).then(|| tested.collect()),
        nodes: Default::default(),
    };
    let implied = ["runtime"].iter().chain(test_main::IMPORTS.iter().filter(|_| config.tests));
    let locations = found().map(|root| root.location.clone()).chain(implied.map(|path| resolver.in_goroot(path)));
    discovery.read(locations.collect(), &[]);
    discovery.read(Vec::new(), &under_all);

    let mut graph = Graph {
        discovery,
        packages: Vec::new(),
        indices: FxHashMap::default(),
        folded: FxHashMap::default(),
        stack: Vec::new(),
        open: FxHashSet::default(),
        cgo_use: None,
    };
    let mut indices = Vec::new();
    for group in roots.chunk_by(|a, b| a.pattern == b.pattern && (a.optional || a.all)) {
        let matched = graph.roots(group);
        let warning = format!("{:?} matched no packages", group[0].pattern);
        let mut has_tests = |root: &Root| {
            root.error.is_none()
                && matches!(graph.node(root.location.path).fault, Some(Fault::Empty { has_tests: true, .. }))
        };
        if matched.is_empty() && !group.iter().any(&mut has_tests) && !warnings.contains(&warning) {
            warnings.push(warning);
        }
        for index in matched {
            if graph.packages[index].matches.is_empty() {
                indices.push(index);
            }
            graph.packages[index].matches.push(group[0].pattern.clone());
        }
    }
    let runtime = graph.visit(name!("runtime"), None);
    let profiled: Vec<_> =
        indices.iter().copied().filter(|&root| config.pgo && graph.packages[root].profile().is_some()).collect();
    if config.listing.is_some() && indices.len() > 1 {
        profiled.iter().for_each(|&root| variants::split_for_profile(&mut graph.packages, root));
    }
    let mut tests = Vec::new();
    if config.tests {
        graph.discovery.read(Vec::new(), &Vec::from_iter(indices.iter().map(|&root| graph.packages[root].path)));
        let has_profile = |root| config.listing.is_some() && profiled.contains(root);
        tests.extend(indices.iter().map(|root| variants::test(&mut graph, *root, has_profile(root))));
    }
    let profile = profiled.first().and_then(|&root| graph.packages[root].profile());
    let foreign_input =
        graph.packages.iter().find_map(foreign_file).or(profile.map(|file| format!("{file} is a PGO profile")));
    let Graph { packages, cgo_use, .. } = graph;
    ordered(
        Program {
            packages,
            roots: indices,
            tests,
            dir: config.dir.clone(),
            assembly_defines: config.assembly_defines(),
            release: config.release(),
            warnings,
            cgo_use,
            foreign_input,
            gallop: index.gallop,
        },
        runtime,
    )
}

fn foreign_file(package: &Package) -> Option<String> {
    package.unbuilt.others.iter().filter(|_| !package.in_goroot).find_map(|(kind, name)| match kind {
        FileKind::Syso => Some(format!("{} is a system object file", join(&package.dir, name))),
        FileKind::Swig => Some(format!("{} needs SWIG", join(&package.dir, name))),
        _ => None,
    })
}

/// Puts each package after its imports, fills those in, and drops the packages that nothing needs.
fn ordered(mut program: Program, runtime: usize) -> Program {
    let of_tests = program.tests.iter().flat_map(|test| [test.main, test.internal, test.external]).flatten();
    let order = reached(&program.packages, [runtime].into_iter().chain(program.roots.iter().copied()).chain(of_tests));
    let mut places = vec![0; program.packages.len()];
    order.iter().enumerate().for_each(|(place, &index)| places[index] = place);
    let place_package = |&index: &usize| {
        let mut package = std::mem::take(&mut program.packages[index]);
        package.links.iter_mut().for_each(|link| link.target = places[link.target]);
        let earlier = || package.links.iter().filter(|link| link.target < places[index]);
        package.broken = package.incomplete || earlier().count() < package.links.len();
        package.imports = earlier().filter_map(|link| Some((link.written?, link.target))).collect();
        package.imports.sort_by_key(|import| import.0.as_bytes());
        package.imports.dedup();
        package
    };
    program.packages = order.iter().map(place_package).collect();
    let parts = program.tests.iter_mut().flat_map(|Test { package, main, internal, external }| {
        [Some(package), main.as_mut(), internal.as_mut(), external.as_mut()]
    });
    parts.flatten().chain(&mut program.roots).for_each(|index| *index = places[*index]);
    program
}

impl Graph<'_> {
    pub fn node(&mut self, path: Name) -> &mut Node {
        self.discovery.nodes.get_mut().get_mut(&path).and_then(Option::as_mut).expect("it has been read")
    }

    pub fn add(&mut self, package: Package) -> usize {
        self.packages.push(package);
        self.packages.len() - 1
    }

    /// An error of the package at the top of the stack.
    pub fn error(&self, message: String, pos: Option<Pos>) -> PackageError {
        PackageError {
            stack: self.stack.clone(),
            pos: pos.filter(|&pos| pos != Pos::NONE),
            message,
            ..Default::default()
        }
    }

    /// The packages that one pattern matches.
    fn roots(&mut self, group: &[Root]) -> Vec<usize> {
        let mut matched = Vec::new();
        for root in group {
            let path = root.location.path;
            if let Some(message) = &root.error {
                matched.push(self.missing(path, message, None));
            } else if root.optional && matches!(self.node(path).fault, Some(Fault::Empty { .. })) {
                self.note_cgo(path);
            } else {
                let index = self.visit(path, None);
                // Vendored programs are not among Go's commands.
                let is_vendored = root.pattern == "cmd" && path.as_str().starts_with("cmd/vendor/");
                matched.extend((!is_vendored || !self.packages[index].is_program()).then_some(index));
            }
        }
        if group[0].all {
            let is_own = |index: &usize| self.packages[*index].module.is_some_and(|module| module.main);
            for index in Vec::from_iter(matched.iter().copied().filter(is_own)) {
                let node = self.discovery.nodes.get_mut().get(&self.packages[index].path).and_then(Option::as_ref);
                let edges = node.and_then(|node| node.test_edges.clone()).unwrap_or_default().concat();
                matched.extend(edges.iter().map(|edge| self.target(edge)));
            }
            matched = self.imported_by(matched);
        }
        if self.discovery.config().listing.is_none() && !self.discovery.config().tests && group[0].optional {
            let has_code = |package: &Package| {
                package.unbuilt.tests.iter().all(|tests| tests.files.is_empty()) || !package.files.is_empty()
            };
            matched.retain(|&index| has_code(&self.packages[index]));
        }
        matched
    }

    /// These packages and all that their sources import, sorted by path.
    fn imported_by(&self, mut pending: Vec<usize>) -> Vec<usize> {
        let mut found = std::collections::BTreeMap::new();
        while let Some(index) = pending.pop() {
            let package = &self.packages[index];
            if found.insert(package.path.as_str(), index).is_none() {
                pending.extend(package.links.iter().filter(|link| link.written.is_some()).map(|link| link.target));
            }
        }
        found.into_values().collect()
    }

    fn note_cgo(&mut self, path: Name) {
        let node = self.node(path);
        if let Some(file) = node.cgo_file.take().filter(|_| !node.location.in_goroot) {
            self.cgo_use.get_or_insert(format!("{file} depends on whether cgo is enabled"));
        }
    }

    /// Stands for a package that was not found.
    fn missing(&mut self, path: Name, message: &str, pos: Option<Pos>) -> usize {
        let error = self.error(message.to_owned(), pos);
        // The same path may be found from elsewhere, so it is kept under another name.
        let key = Name::new(&format!("{path} (missing)"));
        if !self.indices.contains_key(&key) {
            let index =
                self.add(Package { path, id: path, error: Some(error), incomplete: true, ..Package::default() });
            self.indices.insert(key, index);
        }
        self.indices[&key]
    }

    /// Adds the package that is imported at `pos`, with all that it imports, and gives its index.
    pub fn visit(&mut self, path: Name, pos: Option<Pos>) -> usize {
        if let Some(&index) = self.indices.get(&path) {
            self.revisit(index, pos);
            return index;
        }
        self.note_cgo(path);
        let node = self.node(path);
        let (mut package, edges) = (std::mem::take(&mut node.package), std::mem::take(&mut node.edges));
        // Its tests may yet be followed.
        node.package.unbuilt = package.unbuilt.clone();
        let input_error = node.input_error.take();
        let (own_error, importer_error) = match &node.fault {
            Some(Fault::Empty { message, has_tests: true }) if pos.is_none() => {
                (None, Some(format!("{path}: {message}")))
            }
            Some(Fault::Empty { message, .. }) => (Some(crate::error(message.clone())), None),
            Some(Fault::Syntax(error)) => (Some(error.clone()), None),
            Some(Fault::Other(message)) => (input_error, Some(message.clone())),
            None => (input_error, None),
        };
        let other = *self.folded.entry(path.as_str().to_lowercase()).or_insert(path);
        let collision = || format!("case-insensitive import collision: \"{path}\" and \"{other}\"");
        let invalid = || (!read::is_safe_argument(path.as_str())).then(|| format!("invalid import path \"{path}\""));
        if let Some(message) = importer_error.or_else(|| (other != path).then(collision)).or_else(invalid) {
            package.fail(self.error(message, pos));
        }
        self.stack.push((path, pos));
        if let Some(error) = own_error {
            package.fail(self.error(error.message, Some(error.pos)));
        }
        let index = self.add(package);
        self.indices.insert(path, index);
        self.open.insert(index);
        self.link(index, &edges);
        let follows_imports = self.discovery.config().listing.is_none_or(|listing| listing.imports);
        if self.packages[index].is_program()
            && follows_imports
            && edges.iter().all(|edge| edge.written != name!("runtime"))
        {
            let target = self.visit(name!("runtime"), None);
            self.packages[index].links.push(Link { written: None, pos: Pos::NONE, target });
        }
        self.open.remove(&index);
        self.stack.pop();
        index
    }

    /// Finds cycles, and keeps the shortest chain of imports that leads to an error.
    fn revisit(&mut self, index: usize, pos: Option<Pos>) {
        let package = &mut self.packages[index];
        let stack = || [&self.stack[..], &[(package.path, pos)]].concat();
        if self.open.contains(&index) {
            let message = "import cycle not allowed".into();
            package.fail(PackageError { stack: stack(), message, is_cycle: true, ..Default::default() });
        } else if package.error.as_ref().is_some_and(|error| !error.is_cycle) {
            let stack = stack();
            let rank = |stack: &[(Name, _)]| (stack.len(), Vec::from_iter(stack.iter().map(|entry| entry.0.as_str())));
            if let Some(error) = package.error.as_mut().filter(|error| rank(&stack) < rank(&error.stack)) {
                error.stack = stack;
            }
        }
    }

    fn target(&mut self, edge: &Edge) -> usize {
        match &edge.target {
            Ok(path) => self.visit(*path, Some(edge.pos)),
            Err(message) => self.missing(edge.written, message, Some(edge.pos)),
        }
    }

    /// Gives the package at the top of the stack, which has this index, more imports.
    pub fn link(&mut self, index: usize, edges: &[Edge]) {
        for edge in edges {
            let (Edge { written, pos, .. }, target) = (edge, self.target(edge));
            let (package, imported) = (&self.packages[index], &self.packages[target]);
            let (elsewhere, incomplete) = (imported.dir != package.dir, imported.incomplete);
            let only_tests =
                imported.files.is_empty() && imported.unbuilt.tests.iter().any(|tests| !tests.files.is_empty());
            let message = if edge.forbidden.is_some() && imported.error.is_none() {
                edge.forbidden.clone()
            } else if edge.target.is_err() && written.as_str().starts_with('.') {
                Some(format!("local import \"{written}\" in non-local package"))
            } else if imported.name == name!("main") && elsewhere {
                Some(format!("import \"{written}\" is a program, not an importable package"))
            } else {
                (only_tests && elsewhere && self.discovery.config().listing.is_none())
                    .then(|| format!("no non-test Go files in {}", imported.dir))
            };
            if let Some(message) = message {
                let shows_stack = message.starts_with("use of internal");
                let error = PackageError { shows_stack, ..self.error(message, Some(*pos)) };
                self.packages[index].fail(error);
            }
            if *written == name!("plugin") && !self.packages[index].in_goroot {
                self.cgo_use.get_or_insert(format!("{} imports plugin, which needs cgo", self.packages[index].path));
            }
            self.packages[index].incomplete |= incomplete;
            self.packages[index].links.push(Link { written: Some(*written), pos: *pos, target });
        }
    }
}

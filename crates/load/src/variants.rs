//! Packages that exist for one program alone.
//!
//! A test of `p` has `p` with its internal test files, `p_test` with the external ones, and a generated main package.
//! Whatever else in that program imports `p`, directly or not, is copied so that it imports the former.

use crate::discover::Edge;
use crate::graph::Graph;
use crate::program::reached;
use crate::{GO_MINOR, Link, Package, PackageError, Role, Test, test_main};
use gallop_base::{Name, Pos, name};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::sync::Arc;

fn for_test(package: Package, role: Role, tested: Name) -> Package {
    Package { id: Name::new(&format!("{} [{tested}.test]", package.path)), role, for_test: Some(tested), ..package }
}

/// A package without files, in the same place as `package`.
fn beside(package: &Package, path: Name, name: Name) -> Package {
    Package {
        path,
        id: path,
        name,
        dir: package.dir.clone(),
        in_goroot: package.in_goroot,
        module: package.module,
        trimmed_dir: package.trimmed_dir.clone(),
        editable: package.editable,
        go_version: package.go_version,
        ..Package::default()
    }
}

/// Adds the packages that test `root`. With a profile, nothing in the program is shared with others.
pub fn test(graph: &mut Graph, root: usize, has_profile: bool) -> Test {
    let Package { path, name, ref unbuilt, .. } = graph.packages[root];
    let unbuilt = unbuilt.clone();
    let [inside, outside] = &unbuilt.tests;
    if inside.files.is_empty() && outside.files.is_empty() {
        return Test { package: root, main: None, internal: None, external: None };
    }
    let edges = graph.node(path).test_edges.take().unwrap_or_default();
    let additions = test_files(graph, root, 0, &edges[0], Name::new(&format!("{path} (test)")));
    let external = test_files(graph, root, 1, &edges[1], Name::new(&format!("{path}_test")));

    let internal = (!inside.files.is_empty() || name == name!("main")).then(|| {
        let (mut package, more) = (graph.packages[root].clone(), std::mem::take(&mut graph.packages[additions]));
        package.files.extend(more.files);
        package.syntax_errors.extend(more.syntax_errors);
        package.links.splice(..0, more.links);
        Arc::make_mut(&mut package.embeds).0.extend(more.embeds.0.clone());
        package.error = package.error.or(more.error);
        package.incomplete |= more.incomplete;
        graph.add(for_test(package, Role::Variant, path))
    });
    let external = (!outside.files.is_empty()).then(|| {
        let mut package = std::mem::take(&mut graph.packages[external]);
        package.name = Name::new(&format!("{name}_test"));
        package.links.sort_by_key(|link| link.target == root);
        graph.add(for_test(package, Role::ExternalTest, path))
    });
    let main = main_package(graph, root, internal.unwrap_or(root), external);
    let test = Test { package: root, main: Some(main), internal, external };
    recompile(&mut graph.packages, test, main, has_profile);
    if let Some((internal, error)) = internal.and_then(|index| Some((index, cycle(&graph.packages, index)?))) {
        graph.packages[internal].error = None;
        graph.packages[internal].fail(error);
    }
    test
}

/// Adds a package of the internal (0) or external (1) test files alone.
fn test_files(graph: &mut Graph, root: usize, side: usize, edges: &[Edge], path: Name) -> usize {
    let tested = &graph.packages[root];
    let (files, mut package) = (&tested.unbuilt.tests[side], beside(tested, path, tested.name));
    let embeds = graph.discovery.embeds(tested, &files.files);
    (package.files, package.syntax_errors) = (files.files.clone(), files.syntax_errors.clone());
    let index = graph.add(package);
    graph.stack.push((path, None));
    graph.link(index, edges);
    match embeds {
        Ok(embeds) => (graph.packages[index].embeds, graph.packages[root].test_embeds[side]) = (embeds.clone(), embeds),
        Err(error) => {
            let error = graph.error(error.message, Some(error.pos));
            graph.packages[index].fail(error);
        }
    }
    graph.stack.pop();
    index
}

fn main_package(graph: &mut Graph, root: usize, internal: usize, external: Option<usize>) -> usize {
    let link = |written, target| Link { written, pos: Pos::NONE, target };
    let mut links = Vec::from(test_main::IMPORTS.map(Name::new).map(|path| link(Some(path), graph.visit(path, None))));
    links.push(link(None, graph.visit(name!("runtime"), None)));
    let parts = [Some(internal).filter(|&index| !graph.packages[index].files.is_empty()), external];
    links.extend(parts.into_iter().flatten().map(|index| link(Some(graph.packages[index].path), index)));

    let tested = &graph.packages[root];
    let place = beside(tested, Name::new(&format!("{}.test", tested.path)), name!("main"));
    let mut package =
        Package { role: Role::TestMain, links, in_goroot: false, editable: false, go_version: GO_MINOR, ..place };
    match test_main::generate(tested) {
        Ok(file) => package.files.push(file),
        Err(message) => package.fail(PackageError { message, ..Default::default() }),
    }
    graph.add(package)
}

/// Makes the program `main` use the package under test only in the form that has its test files.
fn recompile(packages: &mut Vec<Package>, test: Test, main: usize, has_profile: bool) {
    let tested = packages[test.package].path;
    let mut copies = FxHashMap::from_iter(test.internal.map(|internal| (test.package, internal)));
    let mut profiled = vec![!has_profile; packages.len()];
    if has_profile {
        reached(packages, [test.package]).into_iter().for_each(|index| profiled[index] = true);
    }
    for mut index in reached(packages, [main]).into_iter().filter(|&index| index != test.package) {
        if ![test.main, test.internal, test.external].contains(&Some(index)) {
            if profiled[index] && packages[index].links.iter().all(|link| !copies.contains_key(&link.target)) {
                continue;
            }
            copies.insert(index, packages.len());
            packages.push(for_test(packages[index].clone(), Role::Variant, tested));
            index = packages.len() - 1;
        }
        packages[index]
            .links
            .iter_mut()
            .for_each(|link| link.target = *copies.get(&link.target).unwrap_or(&link.target));
    }
}

/// The shortest chain of imports by which the package with its test files needs itself.
fn cycle(packages: &[Package], internal: usize) -> Option<PackageError> {
    let (mut importers, mut queue) = (FxHashMap::default(), VecDeque::from([internal]));
    while !importers.contains_key(&internal) {
        let importer = queue.pop_front()?;
        for link in &packages[importer].links {
            importers.entry(link.target).or_insert_with(|| {
                queue.push_back(link.target);
                (importer, link.pos)
            });
        }
    }
    let chain =
        std::iter::successors(Some(internal), |index| Some(importers[index].0).filter(|&next| next != internal));
    let mut stack: Vec<_> = chain.map(|index| (packages[index].path, Some(importers[&index].1))).collect();
    stack.push((packages[internal].path, None));
    stack.reverse();
    Some(PackageError {
        stack,
        message: "import cycle not allowed in test".into(),
        is_cycle: true,
        ..Default::default()
    })
}

/// Gives a main package that has a profile its own copy of each dependency, as `go list` shows it.
pub fn split_for_profile(packages: &mut Vec<Package>, root: usize) {
    let mut copies = FxHashMap::from_iter([(root, root)]);
    for index in reached(packages, [root]).into_iter().filter(|&index| index != root) {
        let id = Name::new(&format!("{} [{}]", packages[index].path, packages[root].path));
        copies.insert(index, packages.len());
        packages.push(Package { id, role: Role::Variant, ..packages[index].clone() });
    }
    for &copy in copies.values() {
        packages[copy].links.iter_mut().for_each(|link| link.target = copies[&link.target]);
    }
}

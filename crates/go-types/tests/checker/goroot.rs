//! All of the standard library and the commands is correct Go, and gives well-formed trees.

use crate::harness::{assert_none, collect, finish, with_big_stack};

#[test]
fn std_and_cmd_are_accepted() {
    with_big_stack(|| {
        let packages = collect(&["std", "cmd"], false);
        assert!(packages.len() > 500);
        assert_none(packages.into_iter().flat_map(|(package, errors)| finish(package, errors)));
    });
}

#[test]
fn trusted_packages_resolve_from_racing_threads() {
    let packages = collect(&["net/http"], true);
    std::thread::scope(|scope| {
        for backwards in [false, true, true] {
            let mut funcs: Vec<_> = packages.iter().flat_map(|(package, _)| package.funcs()).collect();
            if backwards {
                funcs.reverse();
            }
            scope.spawn(move || {
                assert_none(funcs.iter().flat_map(|f| f.errors().iter().cloned().chain(f.body().verify())))
            });
        }
    });
}

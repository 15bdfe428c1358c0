//! The Go parser and checker, as a build uses them. What they accept must have well-formed trees.
#![no_main]

use gallop_base::{Name, SourceFile};
use gallop_go_syntax::{Bodies, parse_file, stops_checking};
use gallop_go_types::{Config, check_package};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let (file, mut errors) = parse_file(SourceFile::new("p.go", text.to_vec()).unwrap(), Bodies::Skip);
    if !errors.iter().any(stops_checking) {
        let (package, more) = check_package(Name::new("p"), vec![file], Config::default(), &|_| None);
        errors.extend(more.into_iter().chain(package.finish()));
        if errors.is_empty() {
            let initializers = package.initializers().iter().map(|init| init.body);
            for body in package.funcs().map(|func| func.body()).chain(initializers) {
                body.verify().into_iter().for_each(|fault| panic!("{fault}"));
            }
        }
    }
    errors.iter().for_each(|error| assert!(error.to_string().contains(':')));
});

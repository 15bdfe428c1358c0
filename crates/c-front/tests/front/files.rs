//! Includes, the embedded headers, encodings, and what is refused outright.

use crate::{accepted, errors, show, source};
use gallop_base::SourceFile;
use gallop_c_front::{Config, preprocess};

#[test]
fn includes_search_in_order() {
    let root = tempfile::Builder::new().prefix("c 日本語").tempdir().unwrap();
    for (path, text) in [
        ("src/own.h", "#pragma once\nown"),
        ("src/guard.h", "#ifndef G\n#define G\nguard\n#endif\n"),
        ("src/else.h", "#ifndef E\n#define E\nfirst\n#else\nagain\n#endif\n"),
        ("one/own.h", "angled"),
        ("one/stdbool.h", "one\n#include_next <stdbool.h>"),
        ("two/stdbool.h", "two\n#include_next <stdbool.h>\n"),
    ] {
        let path = root.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    let at = |path: &str| root.path().join(path).display().to_string();
    let names =
        ["\"own.h\"", "\"../src/own.h\"", "<own.h>", "\"guard.h\"", "\"guard.h\"", "\"else.h\"", "\"else.h\"", "B"];
    let text = format!(
        "#define B <stdbool.h>\n{}bool\n#undef G\n#include \"guard.h\"",
        names.map(|it| format!("#include {it}\n")).concat()
    );
    let config = Config { include_dirs: vec![at("one"), at("two")], ..Config::default() };
    let output = preprocess(SourceFile::new(&at("src/a.c"), text.into()).unwrap(), &config).map_err(show).unwrap();
    let output = String::from_utf8(output).unwrap();
    assert_eq!(Vec::from_iter(output.split_whitespace()).join(" "), "own angled guard first again one two _Bool guard");

    std::fs::write(at("one/self.h"), "#include <self.h>\n#include <self.h>\n").unwrap();
    assert!(show(preprocess(source("#include <self.h>"), &config).unwrap_err()).ends_with("nested more than 200 deep"));
}

#[test]
fn every_header_stands_alone_and_with_the_others() {
    let mut all = String::new();
    for folder in ["", "sys/"] {
        for entry in std::fs::read_dir(format!("{}/include/{folder}", env!("CARGO_MANIFEST_DIR"))).unwrap() {
            let name = entry.unwrap().file_name().into_string().unwrap();
            if name.ends_with(".h") {
                let line = format!("#include <{folder}{name}>\n");
                accepted(line.repeat(2));
                all += &line;
            }
        }
    }
    assert!(accepted(all).globals.len() > 500);
}

#[test]
fn bytes_that_are_not_utf8() {
    accepted(b"/* \xE9 */ // \xFF\n_Static_assert(sizeof \"\xE9\x82\" == 3 && '\xE9' == -23, \"\xE9\");");
    assert_eq!(errors(b"int caf\xE9;"), "a.c:1:5: invalid UTF-8 outside a comment or literal");
    assert_eq!(errors(b"\xFF\xFEi\0"), "a.c:1:1: the file is in UTF-16: save it as UTF-8");
    assert!(errors("// a\rint a;\r").contains("carriage return"));
}

#[test]
fn errors_that_end_the_unit_name_their_cause() {
    for (text, cause) in [
        ("#include <vector>\nint a = b;", "C++ is not supported"),
        ("namespace a { int b; }", "C++ is not supported: found 'namespace a'"),
        ("extern \"C\" { int b; }", "C++ is not supported: found 'extern \"C\"'"),
        ("template <class T> T f();", "C++ is not supported"),
        ("#include <immintrin.h>", "SIMD intrinsics are not supported"),
        ("typedef int v __attribute__((vector_size(16))); v a = {1}, b = a[0];", "SIMD vector types"),
        ("void f(void) { int g(void) { return 1; } }", "nested functions"),
        ("#include <nowhere.h>\nT a;", "a.c:1:10: cannot find nowhere.h"),
        ("int a; /* b", "a.c:1:8: unterminated comment"),
        ("void f(void) { if (1) {", "found the end of the file"),
    ] {
        let errors = errors(text);
        assert!(errors.contains(cause) && errors.lines().count() == 1, "{text}: {errors}");
    }
}

use gallop_base::{Diagnostic, SourceFile};
use gallop_go_syntax::ast::{Decl, File, Pragmas};
use gallop_go_syntax::constraint::Constraint;
use gallop_go_syntax::{Arena, Bodies, MAX_DEPTH, parse_body, parse_file, rune_value, string_value};
use std::path::{Path, PathBuf};

/// Parses a file, then each of its bodies.
fn parse(text: impl Into<Vec<u8>>) -> (&'static File, Vec<String>) {
    let (file, mut errors) = parse_file(SourceFile::new("f.go", text.into()).unwrap(), Bodies::Skip);
    for decl in file.decls() {
        if let Decl::Func(func) = decl
            && let Some(body) = &func.body
        {
            errors.extend(parse_body(body, &Arena::new()).1);
        }
    }
    (file, errors.iter().map(Diagnostic::to_string).collect())
}

fn go_files(dir: &Path, found: &mut Vec<PathBuf>) {
    for entry in dir.read_dir().unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() && !path.ends_with("testdata") {
            go_files(&path, found);
        } else if path.is_file() && path.extension().is_some_and(|extension| extension == "go") {
            found.push(path);
        }
    }
}

#[test]
fn all_of_goroot_parses() {
    let goroot = std::env::var("GOROOT").unwrap_or_else(|_| {
        String::from_utf8(std::process::Command::new("go").args(["env", "GOROOT"]).output().unwrap().stdout).unwrap()
    });
    let mut files = Vec::new();
    go_files(&Path::new(goroot.trim()).join("src"), &mut files);
    assert!(files.len() > 5000);
    for path in files {
        assert_eq!(parse(std::fs::read(&path).unwrap()).1, [""; 0], "{path:?}");
    }
}

#[test]
fn errors_are_worded_and_placed_as_by_gc() {
    for (source, error) in [
        ("func f() { x := }", "2:17: syntax error: unexpected }, expected expression"),
        ("func f() { if x = 1 {} }", "2:17: syntax error: cannot use assignment x = 1 as value"),
        ("func f()\n{}", "3:1: syntax error: unexpected semicolon or newline before {"),
        ("func f() { g(1\n) }", "2:15: syntax error: unexpected newline in argument list; possibly missing comma or )"),
        ("func f() {", "2:11: syntax error: unexpected EOF, expected }"),
        ("func f(a, b int, []int)", "2:18: syntax error: missing parameter name"),
        ("x := 1", "2:1: syntax error: non-declaration statement outside function body"),
        ("var x = 08", "2:10: invalid digit '8' in octal literal"),
        ("var x = 1__0", "2:11: '_' must separate successive digits"),
        ("var x = 'ab'", "2:9: more than one character in rune literal"),
        ("var x = \"\\q\"", "2:11: unknown escape"),
        ("var x… int", "2:6: invalid character U+2026 '…' in identifier"),
        ("// \u{feff}", "2:4: invalid BOM in the middle of the file"),
        ("//go:noinline\nvar x int", "2:3: misplaced compiler directive"),
        ("func f() {\n//go:nosplit\n}", "3:3: misplaced compiler directive"),
        ("//go:linkname f g\nfunc f()", "2:3: //go:linkname only allowed in Go files that import \"unsafe\""),
        ("var x = y.(type)", "2:9: invalid syntax tree: use of .(type) outside type switch"),
    ] {
        assert_eq!(parse(format!("package p\n{source}")).1, [format!("f.go:{error}")]);
    }
}

#[test]
fn expressions_print_as_they_are_written() {
    for text in [
        "a + b * (c - d[1:2:3]).e.(T)",
        "<-chan <-chan int",
        "func(a, b int, c ...T) (x map[K]*V) {}",
        "struct{a, b int; T[int]; c [2]int; *p.T}{}",
        "interface{m(int) bool; ~int | []T; G[A, B]}",
        "f[int, string](x...)",
    ] {
        let (file, errors) = parse(format!("package p; var _ = {text}"));
        let [Decl::Var(var)] = file.decls() else { panic!("{errors:?}") };
        assert_eq!(var.values[0].to_string(), text);
    }
}

#[test]
fn a_bracket_after_a_type_name_is_an_array_when_it_can_be() {
    for (text, params) in [
        ("[P]int", 0),
        ("[P *C]int", 0),
        ("[P *C,]int", 1),
        ("[P *[]C]int", 1),
        ("[P *C | ~D]int", 1),
        ("[P, Q any]P", 2),
    ] {
        let (file, errors) = parse(format!("package p; type T{text}"));
        let [Decl::Type(decl)] = file.decls() else { panic!() };
        assert_eq!((decl.type_params.len(), errors), (params, vec![]), "{text}");
    }
}

#[test]
fn directives_are_read_in_a_file_with_bom_and_crlf() {
    let text = "\u{feff}//go:build go1.21 && (linux || go1.23)\n//go:debug a=1\npackage p\nimport (\"embed\"; _ \"unsafe\")\n\
        //go:embed a \"b \\\"c\"\nvar x embed.FS\n//go:nosplit\nfunc f() { _ = '}' /* } */\n//line y.y:7\n}\n//go:linkname f q.g\n";
    let (file, errors) = parse(text.replace('\n', "\r\n"));
    let [Decl::Var(var), Decl::Func(func)] = file.decls() else { panic!("{errors:?}") };
    assert_eq!((file.go_version, file.debug_settings[0].text.as_str()), (Some(21), "a=1"));
    assert_eq!(var.embeds.iter().map(|embed| embed.pattern.as_str()).collect::<Vec<_>>(), ["a", "b \"c"]);
    assert!(func.pragmas.has(Pragmas::NOSPLIT));
    assert_eq!(func.body.unwrap().rbrace.position().to_string(), "y.y:7");
    assert_eq!(file.linknames[0].target.unwrap().as_str(), "q.g");
}

#[test]
fn literals_are_decoded() {
    assert_eq!(string_value(r#""a\n\xff\u00e9\101é""#.as_bytes()).as_bytes(), b"a\n\xff\xc3\xa9A\xc3\xa9");
    assert_eq!(string_value(b"`a\r\n\\n`").as_str(), "a\n\\n");
    assert_eq!([r"'\''", "'é'", r"'\U0001F600'"].map(|text| rune_value(text.as_bytes())), [39, 0xe9, 0x1f600]);
}

#[test]
fn constraints_count_only_at_the_top() {
    let holds = |text: &str| Constraint::of_file(text.as_bytes()).map(|found| found.holds(&|tag| tag == "a"));
    assert_eq!(holds("/* c */\n//go:build b || !(a && !b)\npackage p"), Ok(false));
    assert_eq!(holds("package p\n//go:build b"), Ok(true));
    assert_eq!(holds("/*\n//go:build b\n*/"), Ok(true));
    assert_eq!(holds("// +build b a,c\n\npackage p"), Ok(false));
    assert_eq!(holds("// +build b\npackage p"), Ok(true));
    assert_eq!(holds("//go:build a &&"), Err("parsing //go:build line: unexpected end of expression".into()));
}

#[test]
fn deep_nesting_is_refused() {
    let check = || {
        for piece in ["(", "!", "1+", "[]", "f().", "T{", "func(){"] {
            let errors = parse(format!("package p; var _ = {}x", piece.repeat(MAX_DEPTH as usize + 2))).1;
            assert!(errors.len() == 1 && errors[0].contains("nesting is deeper"), "{piece}: {errors:?}");
        }
    };
    std::thread::Builder::new().stack_size(1 << 30).spawn(check).unwrap().join().unwrap();
}

#[test]
fn every_truncation_and_deletion_ends() {
    let text = "package p\nimport \"a\"\ntype T[P *C | ~int, Q any] struct{ a [2]int `t`; *b.C }\nconst (a = 0x1p-2i; b)\n\
        func (t T[P]) m(a, b int, c ...interface{ m() }) (r <-chan int) {\nL: for i := range x[1:2] { switch v := y.(type) \
        { case int: goto L; default: select { case <-c: } } }\nif x := '\\n'; x { go f(T{a: \"\\u00e9\"}) } else { return }\n}";
    assert_eq!(parse(text).1, [""; 0]);
    for at in 0..text.len() {
        parse(&text[..at]);
        parse(format!("{}{}", &text[..at], &text[at + 1..]));
    }
}

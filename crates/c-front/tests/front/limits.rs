//! Past each limit there is one error, and no overflow of a worker's stack.

use crate::errors;

#[test]
fn limits_are_errors() {
    let nest =
        |before: &str, open: &str, close: &str| format!("{before}{}x{}", open.repeat(10_001), close.repeat(10_001));
    let chain =
        |first: &str, link: fn(usize) -> String, count| first.to_owned() + &String::from_iter((0..count).map(link));
    let cases = [
        (nest("int a = ", "(", ")"), "nested more than 10000 deep"),
        (nest("int a = ", "-~", ""), "nested more than 10000 deep"),
        (nest("int a = ", "{", "}"), "nested more than 10000 deep"),
        (nest("int ", "(", ")"), "nested more than 10000 deep"),
        (nest("", "struct {", "};"), "nested more than 10000 deep"),
        (nest("void f(int x) {", "if (x); else ", ""), "nested more than 10000 deep"),
        (nest("#if ", "(", ")") + "\n#endif", "nested more than 10000 deep"),
        (nest("int ", "*", ""), "more than 10000 parts"),
        (format!("int f(int x) {{ return x{}; }}", "+x".repeat(100_001)), "more than 100000 operators"),
        (format!("#define f(x) x\n{}1{}", "f(".repeat(1001), ")".repeat(1001)), "nested more than 1000 deep"),
        (
            format!("#define d(x) x##x\n#define e(x) d(x)\n{}a{}", "e(".repeat(40), ")".repeat(40)),
            "macros expand to more",
        ),
        (
            chain("typedef int t0;", |n| format!("typedef void t{}(t{n} *, t{n} *);", n + 1), 40),
            "more than 10000 parts",
        ),
        ("char a[1L << 40] = {[1L << 39] = 1};".into(), "bytes of static data"),
        ("char a[] = {[0 ... 1L << 39] = 1};".into(), "ranges in initialisers"),
        ("char a[1L << 62][4];".into(), "too large"),
    ];
    let run = move || {
        for (text, cause) in cases {
            let errors = errors(&text);
            assert!(errors.contains(cause) && errors.matches("\na.c").count() == 0, "{cause}: {errors}");
        }
        assert_eq!(errors(format!("int a = {}1{};", "(".repeat(9_000), ")".repeat(9_000))), "");
        assert_eq!(errors("char sparse[1L << 40] = {1};"), "");
        let many = errors("_Static_assert(0, \"\");\n".repeat(500));
        assert!(many.lines().count() == 101 && many.ends_with("too many errors"));
    };
    std::thread::Builder::new().stack_size(1 << 30).spawn(run).unwrap().join().unwrap();
}

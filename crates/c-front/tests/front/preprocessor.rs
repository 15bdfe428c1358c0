//! What macros and conditions expand to.

use crate::{errors, show, source};
use gallop_c_front::{Config, MacroOption, preprocess};

#[track_caller]
fn expands(text: &str, tokens: &str) {
    let macros = ["ONE", "TWICE(x)=x x", "GONE"].map(|text| MacroOption::Define(text.into()));
    let macros = macros.into_iter().chain([MacroOption::Undefine("GONE".into())]).collect();
    let output = preprocess(source(text), &Config { macros, ..Config::default() }).map_err(show).unwrap();
    assert_eq!(String::from_utf8(output).unwrap().replace('\n', " ").trim(), tokens);
}

#[test]
fn options_define_macros() {
    expands("TWICE(ONE) GONE", "1 1 GONE");
}

#[test]
fn a_macro_is_not_expanded_within_itself() {
    expands("#define a a b\n#define b a\na b", "a a a b");
    expands("#define id(x) x\n#define me id(me)\nid(id(me))", "me");
    expands("#define f(x) x+g\n#define g(x) f(x)\nf(1)(2)", "1 + 2 + g");
    expands("#define id(x) x\nid(id)(1) id", "id ( 1 ) id");
    expands("#define f(x) [x]\n#define open f(\nopen 1) f\n(2)", "[ 1 ] [ 2 ]");
}

#[test]
fn pasting() {
    expands("#define j(a,b,c) a##b##c\nj(1,2,3) j(,x,) j(,,) j(a,,b) j(<,<,=) j(a b,c d,e)", "123 x ab <<= a bc de");
    expands("#define j(a,b) a##b\n#define k(a,b) j(a,b)\nj(ONE,2) k(ONE,2) j(O,NE) j(L,\"s\")", "ONE2 12 1 L\"s\"");
}

#[test]
fn stringizing() {
    expands("#define s(x) #x\ns(  a  +\nb/**/c ) s() s(\"\\n\" '\"') s(ONE)", r#""a + b c" "" "\"\\n\" '\"'" "ONE""#);
    expands("#define s(x) #x\n#define t(x) s(x)\n#define E\nt(a E+ONE( ONE))", "\"a +1( 1)\"");
}

#[test]
fn variable_arguments() {
    expands("#define f(a, ...) g(a, ##__VA_ARGS__)\nf(1) f(1,) f(1,2,ONE)", "g ( 1 ) g ( 1 , ) g ( 1 , 2 , 1 )");
    expands("#define f(rest...) #rest rest\nf() f(a,(b,c))", "\"\" \"a,(b,c)\" a , ( b , c )");
}

#[test]
fn conditions() {
    let holds = |condition: &str| expands(&format!("#if {condition}\nyes\n#else\nno\n#endif"), "yes");
    holds("-1 > 0u && -1 < 0 && 0xffffffff > -1 && (1 ? -1 : 0u) > 0");
    holds("1 || 1 / 0");
    holds("defined ONE && !defined(GONE) && unknown == 0 && 'a' == 97 && 1 << 62 > 0 && -7 / 2 == -3");
    holds("__has_include(<stdio.h>) && !__has_include(\"nowhere.h\") && __has_builtin(__builtin_clzll)");
    holds("__has_attribute(__packed__) && !__has_attribute(cleanup)");
    expands("#if 0\ndon't\n#if 1\n#else\n#endif\n/*\n#endif */\n#elif 1\na\n#elif 1/0\nb\n#else\nc\n#endif", "a");
}

#[test]
fn lines_and_pragmas() {
    expands(
        "a\\\nb __LINE__ // \\\n c\n#line 40 \"b.y\"\n\n__LINE__ __FILE__ __COUNTER__ __COUNTER__",
        "ab 2 41 \"b.y\" 0 1",
    );
    expands("#pragma push_macro(\"ONE\")\n#undef ONE\nONE _Pragma(\"pop_macro(\\\"ONE\\\")\") ONE", "ONE 1");
    assert_eq!(errors("#line 7 \"b.y\"\nint a = \\\n  b;"), "b.y:8:3: 'b' is not declared");
}

#[test]
fn an_error_names_its_macro() {
    let wanted = "a.c:2:23: cannot dereference 'int'\n\tin the expansion of macro GET, defined at a.c:1:9";
    assert_eq!(errors("#define GET(p) (*p)\nint f(int x) { return GET(x); }"), wanted);
}

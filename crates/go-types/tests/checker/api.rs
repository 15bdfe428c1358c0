//! What later phases ask about a checked package.

use crate::harness::{assert_none, check, with_big_stack};
use gallop_base::{Name, SourceFile};
use gallop_go_syntax::{Bodies, parse_file};
use gallop_go_types::tree::{Body, FuncId, NodeId, Op};
use gallop_go_types::{Config, FuncRef, MethodTarget, Object, Package, Type, check_package};

fn package(declarations: &str) -> &'static Package {
    let (package, errors) = check("p.go", format!("package p\n{declarations}").as_bytes(), false);
    assert_none(errors);
    package
}

fn ty(package: &Package, name: &str) -> Type {
    match package.lookup(Name::new(name)) {
        Some(Object::Type(decl)) => decl.ty(),
        other => panic!("{name} is {other:?}"),
    }
}

/// The tree of the last function, with the names of operations only.
fn outline(declarations: &str) -> String {
    fn write(body: &Body, id: NodeId) -> String {
        let kids: Vec<_> = body.tree.kids(id).iter().map(|&kid| write(body, kid)).collect();
        let op = match body.tree[id].op {
            Op::Local(local) if body.locals[local].name != Name::EMPTY => body.locals[local].name.to_string(),
            Op::Int(value) => value.to_string(),
            op => format!("{op:?}").split('(').next().unwrap().to_string(),
        };
        if kids.is_empty() { op } else { format!("{op}[{}]", kids.join(" ")) }
    }
    let body = package(declarations).funcs().last().unwrap().body();
    write(body, body.funcs[FuncId::TOP].body)
}

#[test]
fn implicit_steps_are_spelled_out() {
    assert_eq!(
        outline("func g() (int, bool) { return 0, false }; func h(...any) {}; func f() { h(g()) }"),
        "Block[Call[Func SliceLit[Element[Convert[Seq[Unpack[Declare Declare Call[Func]] Local]]] Element[Convert[Local]]]]]"
    );
    assert_eq!(
        outline("type A struct{}; func (*A) m() {}; type B struct{ A }; func f(b *B) { b.m() }"),
        "Block[Call[Func AddrOf[Field[Deref[b]]]]]"
    );
    assert_eq!(outline("func f(p *[3]int) { for range p {} }"), "Block[Range[Nop Nop 3 Block]]");
    assert_eq!(outline("func f[T ~float32](x T) T { return x * 2 }"), "Block[Return[Binary[x Convert[2]]]]");
    assert_eq!(outline("func f(n int) uint8 { return 1.0 << n }"), "Block[Return[Binary[1 n]]]");
}

#[test]
fn the_verifier_finds_a_missing_conversion() {
    let mut body = package("func f(x int) any { return x }").funcs().last().unwrap().body().clone();
    let statement = body.tree.kids(body.funcs[FuncId::TOP].body)[0];
    let unconverted = body.tree.kids(body.tree.kids(statement)[0])[0];
    body.tree.kids_mut(statement)[0] = unconverted;
    assert_eq!(body.verify().len(), 1);
}

#[test]
fn a_skipped_body_gives_its_syntax_errors_and_no_others() {
    for (statement, message) in [("x := := 1", "syntax error"), ("_ = 08", "invalid digit")] {
        let text = format!("package p; import \"unsafe\"; func f() uintptr {{ {statement}; return unsafe.Sizeof(0) }}");
        let (file, _) = parse_file(SourceFile::new("p.go", text.into()).unwrap(), Bodies::Skip);
        let errors = check_package(Name::new("p"), vec![file], Config::default(), &|_| None).0.finish();
        assert!(matches!(&errors[..], [only] if only.message.contains(message)), "{errors:?}");
    }
}

#[test]
fn identical_types_are_equal() {
    let p = package(
        "type R interface{ Read() }; type A = interface{ R; close(x byte) }; type B = interface{ close(uint8); Read() }
         type G[T any] struct{ f T }; type C = G[any]; type D = G[interface{}]",
    );
    assert_eq!((ty(p, "A"), ty(p, "C")), (ty(p, "B"), ty(p, "D")));
    assert_ne!(ty(p, "A"), ty(package("type A = interface{ close(uint8); Read() }"), "A"));
}

#[test]
fn layouts_are_those_of_gc() {
    let s = ty(package("type S struct{ a bool; p *int; c complex64; s [2]string; n int16; end struct{} }"), "S");
    assert_eq!((s.size(), s.align(), s.ptr_bytes()), (64, 8, 48));
    assert_eq!(s.field_offsets(), [0, 8, 16, 24, 56, 58]);
    assert!(Type::array(Type::array(s, u64::MAX), u64::MAX).too_large());
}

#[test]
fn method_sets_have_promoted_methods_in_the_runtimes_order() {
    let s = ty(package("type A int; func (A) b() {}; func (*A) Z() {}; type S struct{ n int; A; error }"), "S");
    let set = |ty: Type| ty.methods().iter().map(|m| format!("{:?}{:?}", m.key, m.path)).collect::<Vec<_>>();
    assert_eq!(set(s), ["Error[2]", "b[1]"]);
    assert_eq!(set(Type::pointer(s)), ["Error[2]", "Z[1]", "b[1]"]);
    assert_eq!(s.methods()[0].target, MethodTarget::Interface);
}

#[test]
fn a_local_type_differs_between_instances() {
    let f = package("func f[P any]() { type L int; var x L; _ = x }").funcs().last().unwrap();
    let local = f.body().locals.values().last().unwrap().ty;
    let [a, b] = [Type::INT, Type::BOOL].map(|arg| FuncRef::new(f, &[arg]).subst().apply(local));
    assert!(a != b && a.under() == b.under() && !a.is_generic());
}

#[test]
fn local_types_are_numbered_in_source_order() {
    let p = package(
        "var _ = func() { type A int }; func f() { type B = int; type C int }; func g() { type D int; var _ D }",
    );
    let local = p.funcs().last().unwrap().body().locals.values().last().unwrap().ty;
    assert_eq!(local.as_named().unwrap().decl.local_ordinal(), Some(3));
}

#[test]
fn variables_are_initialised_in_gos_order() {
    let p = package(
        "var a, b, c, d = x, even(), len(e), 0
         var x int
         var e = [1]int{}
         var f = T.m
         var g = 0
         type T int
         func (T) m() { _ = g }
         func even() int { return odd() }
         func odd() int { return even() + d }",
    );
    let order = p.init_order(&Vec::from_iter(0..p.initializers().len()));
    let names: String = order.iter().map(|&index| p.initializers()[index].vars[0].unwrap().name.as_str()).collect();
    assert_eq!(names, "dbaecgf");
}

#[test]
fn constants_are_exact() {
    let p = package(
        "const a, b, c, d = 1 << 200 >> 137, -7 / 2, -7 % 2, ^uint64(1)
         const e, f = int(1e30 / 1e28), int(imag((1 + 2i) * (3 + 4i)))
         const g, h, i = 0x_1p4 >> 1, -1 << 70 >> 69, 0o17 + 017 + 0b11",
    );
    let value = |object| if let Object::Const(constant) = object { constant.value()?.as_integer() } else { None };
    let values: Vec<_> = p.objects().filter_map(value).collect();
    assert_eq!(values, [1 << 63, -3, -1, (1 << 64) - 2, 100, 10, 8, -2, 33]);
}

/// These would take minutes if any step were quadratic.
#[test]
fn generated_code_of_great_size_is_accepted() {
    fn each(item: impl Fn(usize) -> String) -> String {
        (1..50_000).map(item).collect()
    }
    with_big_stack(|| {
        package(&format!("func f(v0 int) int {{\n{}return v49999 }}", each(|i| format!("v{i} := v{} + 1\n", i - 1))));
        package(&format!("{}const c50000 = 0", each(|i| format!("const c{i} = c{} + 1\n", i + 1))));
        package(&format!("{}var v50000 = 0", each(|i| format!("var v{i} = v{} + 1\n", i + 1))));
        package(&format!("var s = {}\"\"", each(|i| format!("\"piece {i}\" +\n"))));
        package(&format!("func f(x int) {{ switch x {{\n{}}} }}", each(|i| format!("case {i}: L{i}: goto L{i}\n"))));
        let (fields, values) = (each(|i| format!("f{i} int\n")), each(|i| format!("f{i}: 1,\n")));
        let methods = each(|i| format!("func (s *S) m{i}() int {{ return s.f{i} }}\n"));
        let interface = each(|i| format!("m{i}() int\n"));
        package(&format!("type S struct{{ {fields} }}\n{methods}var _ interface{{ {interface} }} = &S{{ {values} }}"));
        let doubling: String = (1..40).map(|i| format!("type T{i} struct{{ a, b T{} }}\n", i - 1)).collect();
        package(&format!("type T0 struct{{}}\n{doubling}func f[P comparable]() {{}}\nvar _ = f[T39]"));
    });
}

fn messages(declarations: &str) -> Vec<(u32, String)> {
    let errors = check("p.go", format!("package p\n{declarations}").as_bytes(), false).1;
    errors.into_iter().map(|error| (error.pos.position().line, error.message)).collect()
}

#[test]
fn privileged_directives_are_refused_where_they_stand() {
    for (directive, message) in [
        ("systemstack", "//go:systemstack only allowed in runtime"),
        ("uintptrkeepalive", "//go:uintptrkeepalive is only allowed in the standard library"),
        ("cgo_ldflag \"-lm\"", "//go:cgo_ldflag \"-lm\" only allowed in cgo-generated code"),
        ("cgo_import_dynamic a b \"-x\"", "invalid library name \"-x\" in cgo_import_dynamic directive"),
        ("cgo_import_dynamic a b c", "usage: //go:cgo_import_dynamic local [remote [\"library\"]]"),
    ] {
        assert_eq!(messages(&format!("//go:{directive}\nfunc f() {{}}")), [(2, message.into())]);
    }
    package("//go:cgo_import_dynamic a b \"libc.so.6\"\n//go:uintptrescapes\nfunc f(uintptr) {}");
}

#[test]
fn types_that_double_at_each_step_are_refused() {
    let steps = |step: &str| -> String {
        (1..60).map(|i| step.replace('#', &i.to_string()).replace('@', &(i - 1).to_string()) + "\n").collect()
    };
    let pair = "type Pair[A, B any] struct{}\nfunc pair[T any](T) (_ Pair[T, T]) { return }\n";
    for program in [
        format!("type T0 = int\n{}var _ string = T59{{}}", steps("type T# = struct{ a, b T@ }")),
        format!("type T0[P any] = []P\n{}var _ T59[int]", steps("type T#[P any] = func(T@[P]) T@[P]")),
        format!("{pair}func f0[T any]() {{}}\n{}", steps("func f#[T any]() { f@[Pair[T, T]]() }")),
        format!("{pair}type G0[T any] int\n{}", steps("type G#[T any] *G@[Pair[T, T]]")),
        format!("{pair}func f[T any](v0 T) {{\n{}_ = v59 }}", steps("v# := pair(v@)")),
        format!(
            "{pair}type G[T any] struct{{ next *H[Pair[T, T]] }}\ntype H[T any] struct{{ next *G[Pair[T, T]] }}\n\
             func f[T any](v0 G[T]) {{\n{}pair(v59) }}",
            steps("v# := v@.next")
        ),
    ] {
        let messages = messages(&program);
        assert!(messages.first().is_some_and(|first| first.1.contains("limit of 1000000 parts")), "{messages:?}");
    }
}

#[test]
fn nesting_past_the_limit_is_refused() {
    with_big_stack(|| {
        let times = |text: &str| text.repeat(gallop_go_syntax::MAX_DEPTH as usize + 1);
        for program in [
            format!("var _ = {}1{}", times("("), times(")")),
            format!("var _ = 1{}", times("+1")),
            format!("var _ {}int", times("[]")),
            format!("var _ {}int", "[]".repeat(2_001)),
            format!("func f() {{ {}{} }}", "func() {".repeat(1_001), "}()".repeat(1_001)),
            format!("func f() {{ {}{} }}", "for {".repeat(1_001), "}".repeat(1_001)),
            format!("func f() {{ {}{} }}", times("{"), times("}")),
            format!("func f() {{ {}{{}} }}", times("if true {} else ")),
        ] {
            assert!(messages(&program).iter().any(|message| message.1.contains("deeper than the limit")));
        }
    });
}

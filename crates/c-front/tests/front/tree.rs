//! What lowering and cgo are given: explicit nodes, static data, linkage, and the meanings of names.

use crate::{accepted, source};
use gallop_c_front::tree::*;
use gallop_c_front::types::Type;
use gallop_c_front::{Config, Meaning, Preamble};

fn global<'a>(unit: &'a Unit, name: &str) -> &'a Global {
    unit.globals.values().find(|global| global.name.as_str() == name).unwrap()
}

fn function<'a>(unit: &'a Unit, name: &str) -> &'a Function {
    let Definition::Function(function) = &global(unit, name).definition else { panic!("{name} has no body") };
    function
}

fn print(unit: &Unit, expr: ExprId) -> String {
    let (Expr { kind, ty, .. }, show) = (unit.exprs[expr], |expr| print(unit, expr));
    let list = |args: List<ExprId>| Vec::from_iter(unit.args[args].iter().map(|&arg| show(arg))).join(", ");
    match kind {
        ExprKind::Local(local) => format!("{:_<1}", unit.locals[local].name),
        ExprKind::Global(id) => unit.globals[id].name.to_string(),
        ExprKind::Int(value) => value.get().to_string(),
        ExprKind::Load(place) => {
            format!("{}{}", if unit.exprs[place].ty.is_atomic() { "atomic " } else { "" }, show(place))
        }
        ExprKind::Deref(x) => format!("*{}", show(x)),
        ExprKind::Address(x) => format!("&{}", show(x)),
        ExprKind::Member(x, offset) => format!("{}.{offset}", show(x)),
        ExprKind::BitField(x, offset, bits) => format!("{}.{offset}:{}:{}", show(x), bits.shift, bits.width),
        ExprKind::Convert(_, x) => format!("({}){}", unit.types.show(ty), show(x)),
        ExprKind::Offset(x, y) => format!("Offset({}, {})", show(x), show(y)),
        ExprKind::Binary(op, x, y) => format!("{op:?}({}, {})", show(x), show(y)),
        ExprKind::Compare(op, x, y) => format!("{op:?}({}, {})", show(x), show(y)),
        ExprKind::And(x, y) => format!("({} && {})", show(x), show(y)),
        ExprKind::Comma(x, y) => format!("({}, {})", show(x), show(y)),
        ExprKind::Assign(x, y) => format!("{} = {}", show(x), show(y)),
        ExprKind::Update { place, operand, result, gives_old } => {
            format!(
                "{}({}, {}, {})",
                if gives_old { "Post" } else { "Update" },
                show(place),
                show(operand),
                show(result)
            )
        }
        ExprKind::Call { callee, args, .. } => format!("{}({})", show(callee), list(args)),
        ExprKind::Intrinsic(intrinsic, args) => format!("{intrinsic:?}({})", list(args)),
        other => format!("{other:?}"),
    }
}

#[test]
fn nothing_is_implicit() {
    let declarations = "char c; unsigned u; long l; float x; int *p, a[4], v(int, ...); _Bool b; _Atomic int n; \
        char *list; struct { int i; unsigned f : 3, g : 9; struct { short h[2]; }; } s, *q;";
    for (expr, tree) in [
        ("c + u", "Add((unsigned int)(int)c, u)"),
        ("c << l", "Shl((int)c, l)"),
        ("p[c]", "*Offset(p, Mul((long)(int)c, 4))"),
        ("a[1]", "*Offset(&a, 4)"),
        ("p - a", "Div(Sub((long)p, (long)&a), 4)"),
        ("&s.h[1]", "Offset(&s, 8)"),
        ("q->g - 1", "Sub((int)*q.4:3:9, 1)"),
        ("b = p", "b = Ne(p, 0)"),
        ("u < 2 && p", "(int)(Lt(u, 2) && Ne(p, 0))"),
        ("c += x", "Update(c, x, (char)Add((float)(int)Old, Operand))"),
        ("s.f /= -1", "Update(s.4:0:3, -1, (unsigned int)Div((int)Old, -1))"),
        ("p--", "Post(p, 1, Offset(Old, -4))"),
        ("v(l, c, x)", "&v((int)l, (int)c, (double)x)"),
        ("n", "atomic n"),
        ("__atomic_fetch_add(p, 2, 5)", "Post(*(_Atomic int *)p, 2, Add(Old, 2))"),
        ("__builtin_va_arg(list, int)", "*(int *)Post(list, 8, Offset(Old, 8))"),
        ("__builtin_add_overflow(l, 1, &l)", "(_ = l, (*&l = Add(_, 1), Overflows(Add)(_, 1)))"),
        ("__builtin_memcpy(p, a, u)", "&memcpy((void *)p, &a, (unsigned long)u)"),
    ] {
        let unit = accepted(format!("{declarations} void f(void) {{ {expr}; }}"));
        let [Stmt { kind: StmtKind::Eval(value), .. }] = unit.stmts[function(&unit, "f").body] else {
            panic!("{expr}")
        };
        assert_eq!(print(&unit, value), tree, "{expr}");
    }
}

#[test]
fn static_data() {
    for (declaration, wanted) in [
        ("short a[] = {1, [3] = -2, 3}", "10: 01 00 00 00 00 00 fe ff 03"),
        ("char a[2][3] = {\"abc\", {\"d\"}}", "6: 61 62 63 64"),
        ("char a[] = {[0 ... 3] = 7, [1] = 0, 8}", "4: 07 00 08 07"),
        ("struct { char x, y; } a[2] = {[1].y = 5, [0 ... 1].x = 1}", "4: 01 00 01 05"),
        ("struct { char x[2], y; } a[] = {1, 2, 3, 4, [0].x = {9}}", "6: 09 00 03 04"),
        ("union { int i; char c; } a = {.i = -1, .c = 1}", "4: 01"),
        ("struct { char x; struct { char y, z; }; char w; } a = {.y = 1, 2, 3}", "4: 00 01 02 03"),
        ("struct { int x : 3, : 2, y : 5; } a = {-1, 17}", "4: 27 02"),
        ("struct { char n, rest[]; } a = {1, {2, 3}}", "3: 01 02 03"),
        ("unsigned short a[] = u\"é\" \"😀\"", "8: e9 00 3d d8 00 de"),
        ("float a = 1 / 2.0", "4: 00 00 00 3f"),
        ("const int k = 2; char a[] = {k + 1, \"xy\"[1]}", "2: 03 79"),
        ("struct s { char x, y; } a = (struct s){.y = 2}", "2: 00 02"),
        ("int t[3]; void *a[] = {&t[2] - 1, [0] = t + 2, \"s\" + 1}", "16: 0=t+8 8=\"s\\0\"+1"),
        ("int t(void); long a = (long)t + 3", "8: 0=t+3"),
        ("int a[]", "4:"),
    ] {
        let unit = accepted(format!("{declaration};"));
        let Definition::Data(data) = &global(&unit, "a").definition else { panic!("{declaration}") };
        let used = data.bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        let bytes = String::from_iter(data.bytes[..used].iter().map(|byte| format!(" {byte:02x}")));
        let relocations = String::from_iter(data.relocations.iter().map(|it| match it.target {
            Target::Global(id) => format!(" {}={}+{}", it.offset, unit.globals[id].name, it.addend),
            Target::String(text) => format!(" {}={text:?}+{}", it.offset, it.addend),
        }));
        assert_eq!(format!("{}:{bytes}{relocations}", data.size), wanted, "{declaration}");
    }
}

#[test]
fn automatic_initialisers_are_flat() {
    let unit = accepted("void f(int n) { struct { char s[4]; long x[3]; } a = {\"ab\", {[1 ... 2] = n}}; }");
    let [Stmt { kind: StmtKind::Init(_, stores), .. }] = unit.stmts[function(&unit, "f").body] else { panic!() };
    let stores = unit.stores[stores].iter().map(|store| match store.kind {
        StoreKind::Value(value) => format!("{} {}", store.offset, print(&unit, value)),
        other => format!("{} {other:?}", store.offset),
    });
    assert_eq!(Vec::from_iter(stores), ["0 Zero(32)", "0 Bytes(\"ab\\0\", 3)", "16 (_ = (long)n, _)", "24 _"]);
}

#[test]
fn linkage_and_marks() {
    let unit = accepted(
        "#include <setjmp.h>
        static int own(void); int own(void) { return 0; } extern int elsewhere;
        inline int kept(void) { return 1; } inline int given(void) { return 2; } extern int given(void);
        int other(void) __attribute__((weak, alias(\"own\"))); int renamed(void) __asm__(\"real\");
        int main·main(c) char c; { int x, y, *p = &x; jmp_buf env; static int count; return setjmp(env); }
        void arrays(int n) { int a[n]; { int b[n]; } int c[n]; goto *&&end; end:; }",
    );
    let linkages = ["own", "elsewhere", "kept", "given", "count", "real"].map(|name| global(&unit, name).linkage);
    use Linkage::{External, Inline, Internal};
    assert_eq!(linkages, [Internal, External, Inline, External, Linkage::None, External]);
    assert!(matches!(global(&unit, "elsewhere").definition, Definition::None));
    let other = global(&unit, "other");
    assert!(other.weak && matches!(other.definition, Definition::Alias(id) if unit.globals[id].name.as_str() == "own"));

    let (main, arrays) = (function(&unit, "main·main"), function(&unit, "arrays"));
    assert!(main.calls_setjmp && !main.allocates && arrays.allocates && !arrays.calls_setjmp);
    assert_eq!(unit.locals[main.params[0]].ty, Type::INT);
    let taken = unit.locals.values().filter(|local| local.address_taken).map(|local| local.name.as_str());
    assert_eq!(Vec::from_iter(taken), ["x", "env"]);
    let after = unit.stmts[arrays.body].iter().filter_map(|stmt| match stmt.kind {
        StmtKind::Allocate { after, .. } => Some(after.map(|local| unit.locals[local].name.as_str())),
        _ => None,
    });
    assert_eq!(Vec::from_iter(after), [None, Some("a"), Some("a")]);
    assert_eq!(arrays.label_table.len(), 1);
}

#[test]
fn cases_are_sorted_and_converted() {
    let unit = accepted(
        "void f(unsigned u) { switch (u) { case -1: case 3 ... 5: break; case 0: do { case 9:; } while (u); } }",
    );
    let StmtKind::Switch { cases, .. } = unit.stmts[function(&unit, "f").body][0].kind else { panic!() };
    let cases = &unit.cases[cases];
    assert_eq!(
        Vec::from_iter(cases.iter().map(|it| (it.low.get(), it.high.get()))),
        [(0, 0), (3, 5), (9, 9), (0xffff_ffff, 0xffff_ffff)]
    );
    assert!(cases[1].label == cases[3].label && cases[0].label != cases[2].label);
}

#[test]
fn meanings_for_cgo() {
    let text = "#include <stdio.h>\n#define HALF (1 / 2.0f)\n#define NAME \"a\" \"b\"\n#define NEXT (n + 1L)\n\
        #define WORD unsigned short\nenum { SIX = 6 }; struct point { int x, y; }; int n;";
    let mut preamble = Preamble::new(source(text), &Config::default()).unwrap();
    assert_eq!(preamble.meaning("nothing"), Err("'nothing' is not declared".into()));
    for (name, meaning) in [
        ("size_t", Meaning::Type(Type::ULONG)),
        ("WORD", Meaning::Type(Type::USHORT)),
        ("EOF", Meaning::Int(-1, Type::INT)),
        ("SIX", Meaning::Int(6, Type::INT)),
        ("sizeof(struct point)", Meaning::Int(8, Type::ULONG)),
        ("HALF", Meaning::Float(0.5, Type::FLOAT)),
        ("NAME", Meaning::String(b"ab".to_vec())),
        ("NEXT", Meaning::Value(Type::LONG)),
    ] {
        assert_eq!(preamble.meaning(name), Ok(meaning));
    }
    let Ok(Meaning::Function(puts)) = preamble.meaning("puts") else { panic!() };
    assert_eq!(preamble.types().show(preamble.global(puts).ty), "int (const char *)");
    assert!(matches!(preamble.meaning("stdout"), Ok(Meaning::Variable(_))));
}

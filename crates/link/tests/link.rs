use gallop_base::Name;
use gallop_link::{Config, Reach};
use gallop_object::RelocKind::*;
use gallop_object::{Contents, Fact, FuncInfo, PcTable, Reloc, RelocKind, Section, Sym, Symbol};
use std::path::Path;
use std::process::Command;

const FIELDS: &str = "pcHeader funcnametab cutab filetab pctab pclntable ftab findfunctab minpc maxpc text etext noptrdata \
    enoptrdata data edata bss ebss noptrbss enoptrbss covctrs ecovctrs end gcdata gcbss types etypes rodata gofunc \
    epclntab typelinks itablinks inittasks hasmain";

fn field(name: &str) -> Option<u64> {
    FIELDS.split(' ').position(|field| field == name).map(|index| 24 * index as u64)
}

fn symbol(name: &str, section: Section, bytes: &[u8], relocs: &[(u32, RelocKind, Sym)]) -> Symbol {
    let relocs = relocs.iter().map(|&(offset, kind, target)| Reloc { offset, kind, target, addend: 0 }).collect();
    Symbol { relocs, ..Symbol::new(Sym::plain(name), section, bytes.to_vec()) }
}

fn nosplit(name: &str, frame_size: u32, code: &[u8], relocs: &[(u32, RelocKind, Sym)]) -> Symbol {
    let sp_delta = PcTable::new(frame_size as i32).finish(code.len() as u32);
    let func = Some(Box::new(FuncInfo { nosplit: true, frame_size, sp_delta, ..FuncInfo::default() }));
    Symbol { func, ..symbol(name, Section::Text, code, relocs) }
}

fn calls(name: &str, frame_size: u32, callee: &str) -> Symbol {
    nosplit(name, frame_size, &[0xe8, 0, 0, 0, 0], &[(1, Call, Sym::plain(callee))])
}

fn link(symbols: impl IntoIterator<Item = Symbol>, path: &Path) -> Result<(), String> {
    let (mut reach, entry, [unreachable]) = (Reach::default(), Sym::plain("start"), gallop_link::roots());
    for symbol in symbols.into_iter().chain([Symbol { sym: unreachable, ..nosplit("", 0, &[0xcc], &[]) }]) {
        reach.define(gallop_base::leak(symbol), &mut Vec::new());
    }
    [entry, unreachable].into_iter().for_each(|root| reach.need(root, &mut Vec::new()));
    let config = Config {
        build_id: "",
        file_name: &|name| name,
        entry,
        moduledata_size: 1024,
        moduledata_field: &field,
        abi_constant: &|name| (name == "FuncIDWrapper").then_some(1),
        init_tasks: &[],
        version: "go1.26.0",
        modinfo: b"",
        strip: false,
        dwarf: true,
    };
    gallop_link::write(&reach, &config, path).map_err(|errors| errors[0].message.clone())
}

/// A program that prints the first `length` bytes at each of some syms.
fn printer(parts: &[(Sym, u32)]) -> Symbol {
    let (mut code, mut relocs) = (Vec::new(), Vec::new());
    for &(sym, length) in parts {
        relocs.push((code.len() as u32 + 3, PcRel, sym));
        // lea rsi, [sym]; mov edx, length; mov eax, 1; mov edi, eax; syscall
        code.extend([0x48, 0x8d, 0x35, 0, 0, 0, 0, 0xba].into_iter().chain(length.to_le_bytes()));
        code.extend([0xb8, 1, 0, 0, 0, 0x89, 0xc7, 0x0f, 0x05]);
    }
    // mov eax, 60; xor edi, edi; syscall
    code.extend([0xb8, 60, 0, 0, 0, 0x31, 0xff, 0x0f, 0x05]);
    nosplit("start", 0, &code, &relocs)
}

#[test]
fn a_program_runs_and_is_the_same_in_any_order() {
    let dir = tempfile::tempdir().unwrap();
    let [first, second, embedded] = ["a", "b", "日本 e"].map(|name| dir.path().join(name));
    std::fs::write(&embedded, "file").unwrap();
    let [absent, table] = ["absent", "table"].map(Sym::plain);
    let parts = [
        (Sym::bytes(b"hi "), 3),
        (Sym::plain("file"), 4),
        (Sym::plain("data"), 2),
        (Sym::plain("bss"), 1),
        (table, 12),
    ];
    let symbols = [
        printer(&parts),
        Symbol { size: 4, contents: Contents::File(embedded), ..symbol("file", Section::ReadOnly, b"", &[]) },
        Symbol { size: 1 << 20, ..symbol("data", Section::Data, b"!", &[]) },
        Symbol { size: 1 << 30, ..symbol("bss", Section::Data, b"", &[]) },
        symbol(
            "table",
            Section::Type,
            &[9; 12],
            &[(0, MethodOff, absent), (4, WeakTypeOff, absent), (8, TypeOff, table)],
        ),
        calls("unused", 0, "undefined"),
    ];
    link(symbols.clone(), &first).unwrap();
    link(symbols.into_iter().rev(), &second).unwrap();
    let image = std::fs::read(&first).unwrap();
    assert!(image == std::fs::read(&second).unwrap() && image.len() < 2 << 20);
    assert_eq!(Command::new(&first).output().unwrap().stdout, b"hi file!\0\0\xff\xff\xff\xff\0\0\0\0\x08\0\0\0");
    let version = Command::new("go").arg("version").arg(&first).output().unwrap().stdout;
    assert!(version.ends_with(b": go1.26.0\n"));
}

#[test]
fn errors_name_their_cause_and_leave_no_file() {
    let dir = tempfile::tempdir().unwrap();
    let error = |symbols: &[Symbol]| link(symbols.to_vec(), &dir.path().join("a")).unwrap_err();
    assert_eq!(error(&[calls("start", 0, "f")]), "start: relocation target f not defined");
    assert_eq!(
        error(&[calls("start", 400, "f"), nosplit("f", 392, &[0xc3], &[])]),
        "start: nosplit stack over 792 byte limit\n\tstart needs 800 bytes\n\tf needs 392 bytes"
    );
    assert!(error(&[calls("start", 0, "f"), calls("f", 0, "start")]).ends_with("infinite cycle"));
    let data = symbol("d", Section::Data, b"", &[]);
    let start = printer(&[(data.sym, 1)]);
    assert!(error(&[start.clone(), Symbol { size: 1 << 40, ..data.clone() }]).starts_with("too much data"));
    assert!(
        error(&[start, Symbol { contents: Contents::File(dir.path().join("gone")), ..data }]).contains("embedding")
    );
    assert_eq!(dir.path().read_dir().unwrap().count(), 0);
}

#[test]
fn methods_are_kept_by_the_same_rules_in_any_order() {
    let [t, pointer, signature] = ["T", "*T", "func()"].map(Sym::plain);
    let method = |ty: &str, name: &str| {
        let (entry, exported) = (Sym::plain(&format!("{ty}.{name}")), name.starts_with(char::is_uppercase));
        Fact::Method { name: Name::new(name), exported, signature, interface_entry: entry, direct_entry: entry }
    };
    let ty = |name: &str, relocs: &[_]| Symbol {
        facts: ["A", "B", "c"].map(|m| method(name, m)).into(),
        ..symbol(name, Section::Type, &[0; 8], relocs)
    };
    let call = |name: &str, signature| Fact::CallsMethod { name: Name::new(name), signature };
    for (fact, expected) in [
        (call("c", signature), "*T.c T.c func()"),
        (call("c", t), ""),
        (Fact::ReflectsMethod(Name::new("B")), "*T.B T.B func()"),
        (Fact::ReflectsAllMethods, "*T.A *T.B T.A T.B func()"),
    ] {
        let root = symbol("root", Section::Data, &[], &[(0, Keep, Sym::plain("user")), (0, Keep, Sym::plain("U"))]);
        let mut symbols = [
            Symbol { facts: vec![Fact::UsedInInterface(t)], ..root },
            Symbol { facts: vec![fact], ..symbol("user", Section::Data, &[], &[]) },
            ty("T", &[(0, WeakTypeOff, pointer)]),
            ty("*T", &[(0, Addr, t)]),
            ty("U", &[(0, WeakTypeOff, Sym::plain("*U"))]),
        ];
        for turn in 0..25 {
            symbols.swap(turn % 5, turn * 7 / 3 % 5);
            let (mut reach, mut missing) = (Reach::default(), Vec::new());
            reach.need(Sym::plain("root"), &mut missing);
            symbols.iter().for_each(|symbol| reach.define(gallop_base::leak(symbol.clone()), &mut missing));
            let mut names =
                Vec::from_iter(missing.iter().filter(|&&sym| !reach.is_defined(sym)).map(|s| s.name().as_str()));
            names.sort();
            assert_eq!(names.join(" "), expected);
        }
    }
}

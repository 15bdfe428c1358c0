//! Type descriptors and itabs, laid out as `internal/abi` declares them.

use crate::context::Item;
use crate::data::Data;
use crate::{Context, layout, runtime, runtime_var};
use gallop_base::{Name, name};
use gallop_go_ir::{TypeExt, names};
use gallop_go_types::{Basic, ChanDir, Field, MethodKey, Package, Type, TypeKind};
use gallop_object::{Class, Fact, PointerMask, RelocKind, Section, Sym, Symbol};

const PTR_BYTES: u64 = 8;
pub const HASH: u64 = 16;
const FLAGS: u64 = 20;
const EQUAL: u64 = 24;
const GC_DATA: u64 = 32;
const STRING: u64 = 40;
const POINTER_TO_THIS: u64 = 44;
const HEADER: u64 = 48;

pub const ITAB_TYPE: i64 = 8;
const ITAB_HASH: u64 = 16;
pub const ITAB_METHODS: u64 = 24;

const KIND_STRUCT: u8 = 25;
/// A larger pointer mask is left for the runtime to build.
const MAX_MASK_WORDS: u64 = 16384;
/// A map holds pointers to keys and elements that are larger than this.
pub const MAX_MAP_INLINE: u64 = 128;

fn kind(ty: Type) -> u8 {
    match ty.under().kind() {
        TypeKind::Basic(Basic::String) => 24,
        TypeKind::Basic(Basic::UnsafePointer) => 26,
        TypeKind::Basic(basic) => *basic as u8 + 1,
        TypeKind::Array(..) => 17,
        TypeKind::Chan(..) => 18,
        TypeKind::Func(_) => 19,
        TypeKind::Interface(_) => 20,
        TypeKind::Map(..) => 21,
        TypeKind::Pointer(_) => 22,
        TypeKind::Slice(_) => 23,
        _ => KIND_STRUCT,
    }
}

/// The hash in a descriptor: FNV-1a of its symbol's name, mixed so that its low bits serve as an index.
pub fn hash(descriptor: Sym) -> u32 {
    let hash = descriptor
        .name()
        .as_bytes()
        .iter()
        .fold(0x811c_9dc5u32, |hash, &byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    hash ^ hash >> 15
}

fn encode_name(flags: u8, texts: &[&[u8]]) -> Vec<u8> {
    let mut bytes = vec![flags];
    for text in texts {
        let mut length = text.len();
        while length >= 0x80 {
            bytes.push(length as u8 | 0x80);
            length >>= 7;
        }
        bytes.push(length as u8);
        bytes.extend_from_slice(text);
    }
    bytes
}

fn plain_name(text: &[u8]) -> Sym {
    Sym::bytes(&encode_name(0, &[text]))
}

fn field_name(field: &Field) -> Sym {
    let tagged = field.tag != Name::EMPTY;
    let flags = u8::from(field.package.is_none()) | u8::from(tagged) << 1 | u8::from(field.embedded) << 3;
    Sym::bytes(&encode_name(flags, &[field.name.as_bytes(), field.tag.as_bytes()][..1 + usize::from(tagged)]))
}

/// The struct that holds eight entries of a map.
pub fn map_group(cx: &Context, map: Type) -> Type {
    let field = |name, ty| Field { name, package: Some(cx.program.runtime), ty, embedded: false, tag: Name::EMPTY };
    let inline = |ty: Type| if ty.size() > MAX_MAP_INLINE { Type::pointer(ty) } else { ty };
    let TypeKind::Map(key, element) = *map.under().kind() else { unreachable!("{map} is not a map") };
    let slot = Type::structure([field(name!("key"), inline(key)), field(name!("elem"), inline(element))]);
    Type::structure([field(name!("ctrl"), Type::basic(Basic::Uint64)), field(name!("slots"), Type::array(slot, 8))])
}

pub fn shape(sym: Sym, size: u64, pointers: &PointerMask) -> Symbol {
    let mut data = Data::new(sym, Section::ReadOnly, HEADER + 32);
    let align = 1 << (size | 8).trailing_zeros();
    data.word(0, size);
    data.word(PTR_BYTES, pointers.words() * 8);
    data.bytes(FLAGS, &[0, align, align, KIND_STRUCT]);
    data.address(GC_DATA, Sym::words(pointers.as_bytes()));
    data.reloc(STRING, RelocKind::TypeOff, plain_name(b"struct { ... }"), 0);
    data.finish()
}

pub fn itab(cx: &Context, sym: Sym, ty: Type, interface: Type) -> Symbol {
    let mut data = Data::new(sym, Section::Itab, 0);
    data.address(0, cx.descriptor(interface));
    data.address(ITAB_TYPE as u64, cx.descriptor(ty));
    data.int(ITAB_HASH, 4, hash(cx.descriptor(ty)).into());
    for (offset, method) in (ITAB_METHODS..).step_by(8).zip(interface.methods()) {
        data.reloc(offset, RelocKind::MethodAddr, interface_entry(cx, ty, method.key), 0);
    }
    data.finish()
}

/// The function for a method that takes an interface's data word as its receiver.
fn interface_entry(cx: &Context, ty: Type, key: MethodKey) -> Sym {
    cx.entry(cx.program.method(if ty.is_direct() { ty } else { Type::pointer(ty) }, key))
}

pub fn assert_cache(cx: &Context, sym: Sym, interface: Type, may_fail: bool) -> Symbol {
    let mut data = Data::new(sym, Section::Data, 24);
    data.symbol.pointers.set(0);
    data.address(0, runtime_var!("emptyTypeAssertCache"));
    data.address(8, cx.descriptor(interface));
    data.int(16, 1, may_fail.into());
    data.finish()
}

pub fn descriptor(cx: &Context, sym: Sym, ty: Type) -> Symbol {
    let mut writer = Writer { cx, ty, data: Data::new(sym, Section::Type, 0), foreign_names: Vec::new() };
    let has_methods = !ty.is_interface() && !ty.methods().is_empty();
    let uncommon = has_methods || writer.is_named();
    writer.header(uncommon);
    let fixed_end = writer.kind_specific_size() + HEADER;
    let tail = fixed_end + if uncommon { 16 } else { 0 };
    let mut end = writer.kind_specific(tail);
    if uncommon {
        end = writer.uncommon(fixed_end, end, has_methods);
    }
    writer.finish(end)
}

struct Writer<'a> {
    cx: &'a Context,
    ty: Type,
    data: Data,
    /// Names that carry a package of their own, and the offsets that refer to them. They end the symbol.
    foreign_names: Vec<(u64, MethodKey)>,
}

impl Writer<'_> {
    fn is_named(&self) -> bool {
        matches!(self.ty.kind(), TypeKind::Named(_) | TypeKind::Basic(_))
    }

    /// The package of the type, or of the named type that it points to.
    fn package(&self) -> Option<&'static Package> {
        let base = if let TypeKind::Pointer(target) = *self.ty.kind() { target } else { self.ty };
        if base == Type::UNSAFE_POINTER { Some(Package::unsafe_package()) } else { base.as_named()?.decl.package }
    }

    fn link(&mut self, offset: u64, ty: Type) {
        self.data.address(offset, self.cx.descriptor(ty));
    }

    fn header(&mut self, uncommon: bool) {
        let (ty, sym) = (self.ty, self.data.symbol.sym);
        let on_demand = ty.ptr_bytes() / 8 > MAX_MASK_WORDS;
        let flags = [uncommon, false, self.is_named(), layout::is_plain_memory(ty), on_demand, ty.is_direct()];
        let flags = flags.iter().rev().fold(0, |flags, &flag| flags << 1 | u8::from(flag));
        self.data.word(0, ty.size());
        self.data.word(PTR_BYTES, ty.ptr_bytes());
        self.data.int(HASH, 4, hash(sym).into());
        self.data.bytes(FLAGS, &[flags, ty.align() as u8, ty.align() as u8, kind(ty)]);
        if ty.comparable() {
            self.data.address(EQUAL, self.equal());
        }
        let mask = match on_demand {
            true => self.cx.name(&format!("{}.mask", sym.name()), Class::Plain, Item::Zeroes(8)),
            false => Sym::words(layout::pointers(ty).as_bytes()),
        };
        self.data.address(GC_DATA, mask);
        let string = names::type_string(ty);
        let base = if let TypeKind::Pointer(target) = *ty.kind() { target } else { ty };
        let exported = base.as_named().is_some_and(|named| gallop_go_types::is_exported(named.decl.name));
        self.data.reloc(STRING, RelocKind::TypeOff, Sym::bytes(&encode_name(exported.into(), &[string.as_bytes()])), 0);
        if self.is_named() || ty.as_struct().is_some() && !Type::pointer(ty).methods().is_empty() {
            self.data.reloc(POINTER_TO_THIS, RelocKind::WeakTypeOff, self.cx.descriptor(Type::pointer(ty)), 0);
        }
        if !self.is_named() && !ty.is_interface() {
            self.data.symbol.facts.push(Fact::TypeLink(Name::new(&string)));
        }
    }

    /// The func value that compares two values.
    fn equal(&self) -> Sym {
        let code = match (layout::is_plain_memory(self.ty), self.ty.size()) {
            (_, 0) => runtime!("memequal0"),
            (true, 1) => runtime!("memequal8"),
            (true, 2) => runtime!("memequal16"),
            (true, 4) => runtime!("memequal32"),
            (true, 8) => runtime!("memequal64"),
            (true, 16) => runtime!("memequal128"),
            (true, size) => return self.sized("eq", runtime!("memequal_varlen"), size),
            _ => self.cx.equal_function(self.ty),
        };
        self.cx.func_value(code)
    }

    fn sized(&self, what: &str, code: Sym, size: u64) -> Sym {
        self.cx.name(&format!("type:.{what}func{size}"), Class::Plain, Item::SizedValue(code, size))
    }

    fn kind_specific_size(&self) -> u64 {
        match self.ty.under().kind() {
            TypeKind::Pointer(_) | TypeKind::Slice(_) | TypeKind::Func(_) => 8,
            TypeKind::Chan(..) => 16,
            TypeKind::Array(..) => 24,
            TypeKind::Struct(_) | TypeKind::Interface(_) => 32,
            TypeKind::Map(..) => 64,
            _ => 0,
        }
    }

    /// Writes the part after the header, and its list at `tail`. Returns the end of the list.
    fn kind_specific(&mut self, tail: u64) -> u64 {
        let sym = self.data.symbol.sym;
        let mut end = tail;
        match self.ty.under().kind() {
            TypeKind::Pointer(element) | TypeKind::Slice(element) => self.link(HEADER, *element),
            TypeKind::Chan(element, direction) => {
                self.link(HEADER, *element);
                let (receives, sends) = (*direction != ChanDir::Send, *direction != ChanDir::Recv);
                self.data.word(HEADER + 8, u64::from(receives) | u64::from(sends) << 1);
            }
            TypeKind::Array(element, length) => {
                self.link(HEADER, *element);
                self.link(HEADER + 8, Type::slice(*element));
                self.data.word(HEADER + 16, *length);
            }
            TypeKind::Map(key, element) => self.map(*key, *element),
            TypeKind::Func(signature) => {
                self.data.int(HEADER, 2, signature.params.len() as u64);
                self.data.int(HEADER + 2, 2, signature.results.len() as u64 | u64::from(signature.variadic) << 15);
                for &ty in signature.params.iter().chain(&signature.results) {
                    self.link(end, ty);
                    end += 8;
                }
            }
            TypeKind::Struct(fields) => {
                self.package_path(fields.iter().find_map(|field| field.package));
                self.data.slice(HEADER + 8, sym, tail, fields.len() as u64);
                for (field, &offset) in fields.iter().zip(self.ty.field_offsets()) {
                    self.data.address(end, field_name(field));
                    self.link(end + 8, field.ty);
                    self.data.word(end + 16, offset);
                    end += 24;
                }
            }
            TypeKind::Interface(interface) => {
                self.package_path(self.package());
                self.data.slice(HEADER + 8, sym, tail, interface.methods.len() as u64);
                for &(key, signature) in &interface.methods {
                    self.method_name(end, key);
                    self.data.reloc(end + 4, RelocKind::TypeOff, self.cx.descriptor(signature), 0);
                    end += 8;
                }
            }
            _ => {}
        }
        end
    }

    fn package_path(&mut self, package: Option<&Package>) {
        if let Some(package) = package {
            self.data.address(HEADER, plain_name(package.path.as_bytes()));
        }
    }

    fn map(&mut self, key: Type, element: Type) {
        let group = map_group(self.cx, self.ty);
        let slot = group.fields()[1].ty.element();
        self.link(HEADER, key);
        self.link(HEADER + 8, element);
        self.data.address(HEADER + 16, self.cx.shape(group));
        let hasher = match self.cx.hash_function(key) {
            Some(code) => self.cx.func_value(code),
            None => self.sized("hash", runtime!("memhash_varlen"), key.size()),
        };
        self.data.address(HEADER + 24, hasher);
        self.data.word(HEADER + 32, group.size());
        self.data.word(HEADER + 40, slot.size());
        self.data.word(HEADER + 48, slot.field_offsets()[1]);
        let (equality, large) = (layout::equality(key), |ty: Type| ty.size() > MAX_MAP_INLINE);
        let flags = [equality.varies, equality.may_panic, large(key), large(element)];
        self.data.word(HEADER + 56, flags.iter().rev().fold(0, |flags, &flag| flags << 1 | u64::from(flag)));
        if self.is_named() {
            // `reflect.MapOf` must find this hash function rather than make another.
            let target = self.cx.descriptor(self.ty.under());
            self.data.symbol.relocs.push(gallop_object::Reloc { offset: 0, kind: RelocKind::Keep, target, addend: 0 });
        }
    }

    fn method_name(&mut self, offset: u64, key: MethodKey) {
        if key.package().is_some() && key.package() != self.package() {
            return self.foreign_names.push((offset, key));
        }
        let name = Sym::bytes(&encode_name(key.package().is_none().into(), &[key.name().as_bytes()]));
        self.data.reloc(offset, RelocKind::TypeOff, name, 0);
    }

    /// Writes the record at `at` and the method table at `table`, and returns the table's end.
    fn uncommon(&mut self, at: u64, table: u64, has_methods: bool) -> u64 {
        if let Some(package) = self.package() {
            self.data.reloc(at, RelocKind::TypeOff, plain_name(package.path.as_bytes()), 0);
        }
        let methods = if has_methods { self.ty.methods() } else { &[] };
        self.data.int(at + 4, 2, methods.len() as u64);
        self.data.int(at + 6, 2, methods.iter().filter(|method| method.key.package().is_none()).count() as u64);
        self.data.int(at + 8, 4, table - at);
        for (offset, method) in (table..).step_by(16).zip(methods) {
            let (key, signature) = (method.key, self.cx.descriptor(method.signature));
            let interface_entry = interface_entry(self.cx, self.ty, key);
            let direct_entry = self.cx.entry(self.cx.program.method(self.ty, key));
            self.method_name(offset, key);
            for (field, target) in [(4, signature), (8, interface_entry), (12, direct_entry)] {
                self.data.reloc(offset + field, RelocKind::MethodOff, target, 0);
            }
            let (name, exported) = (key.name(), key.package().is_none());
            self.data.symbol.facts.push(Fact::Method { name, exported, signature, interface_entry, direct_entry });
        }
        table + 16 * methods.len() as u64
    }

    fn finish(mut self, mut end: u64) -> Symbol {
        const HAS_PACKAGE: u8 = 4;
        for (offset, key) in self.foreign_names {
            let name = encode_name(HAS_PACKAGE, &[key.name().as_bytes()]);
            self.data.reloc(offset, RelocKind::TypeOff, self.data.symbol.sym, end as i64);
            self.data.bytes(end, &name);
            end += name.len() as u64;
            let path = key.package().map_or(Name::EMPTY, |package| package.path);
            self.data.reloc(end, RelocKind::TypeOff, plain_name(path.as_bytes()), 0);
            end += 4;
        }
        self.data.symbol.size = end;
        self.data.finish()
    }
}

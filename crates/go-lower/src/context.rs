//! The symbols of a program: naming each thing, and defining it when its name is asked for.

use crate::data::Data;
use crate::resolve::{Assembled, Index};
use crate::{body, descriptor, helpers, init, layout, statics};
use gallop_base::timing::{Phase, time};
use gallop_base::{Diagnostic, Memo, Name};
use gallop_go_ir::{Origins, Program, Source, Unit, names};
use gallop_go_types::{FuncRef, Object, Package, Type, Var};
use gallop_object::{Class, Fact, PointerMask, Section, Sym, Symbol};
use rustc_hash::FxHashMap;
use std::fmt::Write;

/// Past this many bytes of pointers, a type's own descriptor stands in for its shape.
const MAX_SHAPE: u64 = 4096;
/// Ends the name of the closure record of a function that captures nothing.
const FUNC_VALUE: &str = "·f";

/// What a symbol that gallop has named stands for.
#[derive(Clone)]
pub(crate) enum Item {
    Function(&'static Unit),
    InitTask(&'static Package),
    /// A closure record that holds the size of the memory to compare or hash.
    SizedValue(Sym, u64),
    Descriptor(Type),
    Shape(u64, PointerMask),
    /// A concrete type's methods for an interface.
    Itab(Type, Type),
    Equal(Type),
    Hash(Type),
    /// The runtime's cache for assertions to an interface, and whether they may fail.
    AssertCache(Type, bool),
    /// Zeroed memory: a block of this size, or a word that the runtime fills in.
    Zeroes(u64),
}

/// A function that is ready for the optimiser.
pub struct Lowered {
    pub func: gallop_ssa::Func,
    pub facts: Vec<Fact>,
    pub arg_info: Vec<u8>,
    pub pos: gallop_base::Pos,
    /// Marked `//go:nowritebarrier`.
    pub forbids_barriers: bool,
}

/// The programs in which a definition holds, unless it has a [shared name](Context::shared_name).
#[derive(Default)]
pub enum Validity {
    /// There is none: the symbol is not Go's, or nothing that refers to it has been lowered in this context.
    #[default]
    Unknown,
    ThisProgram,
    /// Any that has these packages.
    With(Origins),
}

/// A symbol, with those that only it refers to.
#[derive(Default)]
pub struct Definition {
    pub validity: Validity,
    pub funcs: Vec<Lowered>,
    pub data: Vec<Symbol>,
    pub errors: Vec<Diagnostic>,
}

pub struct Context {
    pub(crate) program: &'static Program,
    pub(crate) index: Index,
    pub(crate) quiet_packages: Memo<&'static Package, bool>,
    items: Memo<Sym, Item>,
    functions: Memo<Source, Sym>,
    variables: Memo<&'static Var, Sym>,
    descriptors: Memo<Type, Sym>,
    shapes: Memo<Type, Sym>,
    itabs: Memo<(Type, Type), Sym>,
}

impl Context {
    /// `packages` is the whole program in a fixed order, and `assembly` every symbol that its assembly defines.
    pub fn new(
        program: &'static Program,
        packages: &[&'static Package],
        assembly: FxHashMap<Sym, Assembled>,
    ) -> Context {
        let index = Index::new(packages, assembly);
        Context {
            program,
            index,
            quiet_packages: Memo::new(),
            items: Memo::new(),
            functions: Memo::new(),
            variables: Memo::new(),
            descriptors: Memo::new(),
            shapes: Memo::new(),
            itabs: Memo::new(),
        }
    }

    /// Defines a symbol. The definition is empty if neither Go code nor assembly has one.
    pub fn define(&self, sym: Sym) -> Definition {
        let mut out = Definition::default();
        time(Phase::Lower, || {
            out.errors.extend(self.redefinition(sym));
            match (self.assembled(sym), self.items.get(&sym)) {
                (Some(symbol), _) => (out.validity, out.data) = (Validity::ThisProgram, vec![symbol]),
                (_, Some(item)) => self.define_item(sym, item, &mut out),
                _ => self.define_by_name(sym, &mut out),
            }
        });
        match self.program.refusal() {
            Some(error) => {
                Definition { validity: Validity::ThisProgram, errors: vec![error.clone()], ..Definition::default() }
            }
            None => out,
        }
    }

    fn define_item(&self, sym: Sym, item: Item, out: &mut Definition) {
        out.validity = Validity::With(match item {
            Item::Function(unit) => unit.origins(),
            Item::InitTask(package) => Origins::of_package(package),
            Item::Descriptor(ty) | Item::Equal(ty) | Item::Hash(ty) | Item::AssertCache(ty, _) => {
                Origins::of_types(&[ty])
            }
            Item::Itab(ty, interface) => Origins::of_types(&[ty, interface]),
            Item::SizedValue(..) | Item::Shape(..) | Item::Zeroes(_) => Origins::default(),
        });
        let symbol = match item {
            Item::Function(unit) => return body::lower(self, unit, sym, out),
            Item::Equal(ty) => return out.funcs.push(helpers::equal(self, sym, ty)),
            Item::Hash(ty) => return out.funcs.push(helpers::hash(self, sym, ty)),
            Item::InitTask(package) => init::task(self, sym, package),
            Item::SizedValue(code, size) => closure_record(sym, code, Some(size)),
            Item::Descriptor(ty) if !self.program.admits(ty, gallop_base::Pos::NONE) => return,
            Item::Descriptor(ty) => descriptor::descriptor(self, sym, ty),
            Item::Shape(size, pointers) => descriptor::shape(sym, size, &pointers),
            Item::Itab(ty, interface) => descriptor::itab(self, sym, ty, interface),
            Item::AssertCache(interface, may_fail) => descriptor::assert_cache(self, sym, interface, may_fail),
            Item::Zeroes(size) => Data::new(sym, Section::Data, size).finish(),
        };
        out.data.push(symbol);
    }

    fn define_by_name(&self, sym: Sym, out: &mut Definition) {
        let in_assembly = |class| self.index.in_assembly(Sym::new(sym.name(), class));
        out.validity = Validity::ThisProgram;
        if let Some(code) = sym.name().as_str().strip_suffix(FUNC_VALUE) {
            return out.data.push(closure_record(sym, Sym::internal(code), None));
        }
        match (self.index.find(sym.name()), sym.class()) {
            (Some(Object::Var(var)), Class::Plain) => {
                out.validity = Validity::With(Origins::of_package(var.package));
                statics::variable(self, sym, var, out);
            }
            (Some(Object::Func(func)), class) => {
                let func = FuncRef::new(func, &[]);
                match (class, func.func().has_body) {
                    (Class::Internal, true) => self.define_item(sym, Item::Function(self.program.declared(func)), out),
                    (Class::Internal, false) if !in_assembly(Class::Plain) => {}
                    (Class::Plain, false) if !in_assembly(Class::Internal) => {}
                    _ => {
                        out.validity = Validity::With(Origins::of_package(func.func().package));
                        out.funcs.push(helpers::abi_wrapper(self, sym, func.signature()));
                    }
                }
            }
            _ => out.validity = Validity::Unknown,
        }
    }

    /// The record that lists a package's initialisation functions. It is 8 bytes long if there are none.
    pub fn init_task(&self, package: &'static Package) -> Sym {
        self.name(&(names::prefix(package) + "..inittask"), Class::Plain, Item::InitTask(package))
    }

    pub(crate) fn name(&self, name: &str, class: Class, item: Item) -> Sym {
        let sym = Sym::new(Name::new(name), class);
        self.items.insert(sym, item);
        sym
    }

    /// The symbol to call for a function: its own package's assembly, if that takes arguments on the stack.
    pub(crate) fn callee(&self, unit: &'static Unit) -> Sym {
        self.functions.get_or_insert_with(unit.source, || {
            let declaration = unit.declaration();
            let renamed = declaration.and_then(|func| self.index.linkname(Object::Func(func)));
            let name = renamed.unwrap_or_else(|| unit.name());
            let (internal, plain) = (Sym::new(name, Class::Internal), Sym::new(name, Class::Plain));
            if declaration.is_none_or(|func| func.has_body) {
                self.items.insert(internal, Item::Function(unit));
            } else if name == unit.name() && self.index.in_assembly(plain) && !self.index.in_assembly(internal) {
                return plain;
            }
            internal
        })
    }

    /// The entry of a function that takes arguments in registers.
    pub(crate) fn entry(&self, unit: &'static Unit) -> Sym {
        Sym::new(self.callee(unit).name(), Class::Internal)
    }

    pub fn func_value(&self, code: Sym) -> Sym {
        Sym::plain(&(code.name().as_str().to_owned() + FUNC_VALUE))
    }

    pub fn variable(&self, var: &'static Var) -> Sym {
        self.variables.get_or_insert_with(var, || {
            let name = self.index.linkname(Object::Var(var)).unwrap_or_else(|| names::qualified(var.package, var.name));
            Sym::new(name, Class::Plain)
        })
    }

    pub(crate) fn descriptor(&self, ty: Type) -> Sym {
        let name = || self.name(&("type:".to_owned() + &names::type_identity(ty)), Class::Plain, Item::Descriptor(ty));
        self.descriptors.get_or_insert_with(ty, name)
    }

    /// A descriptor that gives only the size and the pointers of a type, which is all that allocating and copying need.
    /// Few shapes serve all types, and they refer to no other types.
    pub(crate) fn shape(&self, ty: Type) -> Sym {
        self.shapes.get_or_insert_with(ty, || match ty.ptr_bytes() {
            ..=MAX_SHAPE => self.shape_of(ty.size(), layout::pointers(ty)),
            _ => self.descriptor(ty),
        })
    }

    pub(crate) fn shape_of(&self, size: u64, pointers: PointerMask) -> Sym {
        let mut name = format!("type:.shape.{size}.");
        pointers.as_bytes().iter().for_each(|byte| write!(name, "{byte:02x}").expect("a string takes any text"));
        self.name(&name, Class::Plain, Item::Shape(size, pointers))
    }

    pub(crate) fn itab(&self, ty: Type, interface: Type) -> Sym {
        self.itabs.get_or_insert_with((ty, interface), || {
            let name = format!("go:itab.{},{}", names::type_identity(ty), names::type_identity(interface));
            self.name(&name, Class::Plain, Item::Itab(ty, interface))
        })
    }

    /// The first word of an interface that holds a `ty`.
    pub(crate) fn interface_word(&self, ty: Type, interface: Type) -> Sym {
        if interface.methods().is_empty() { self.descriptor(ty) } else { self.itab(ty, interface) }
    }

    /// A type that the runtime declares.
    pub fn runtime_type(&self, package: &str, name: &str) -> Type {
        match self.index.package(package).and_then(|package| package.lookup(Name::new(name))) {
            Some(Object::Type(decl)) => decl.ty(),
            _ => panic!("this Go release has no type {package}.{name}"),
        }
    }
}

fn closure_record(sym: Sym, code: Sym, size: Option<u64>) -> Symbol {
    let mut data = Data::new(sym, Section::ReadOnly, if size.is_some() { 16 } else { 8 });
    data.address(0, code);
    data.word(8, size.unwrap_or(0));
    data.finish()
}

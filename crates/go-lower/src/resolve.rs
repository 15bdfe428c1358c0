//! Finds the declaration behind a symbol's name, for the references that assembly and `//go:linkname` make by name.

use crate::abi::{Abi, Convention};
use crate::{Context, layout};
use gallop_base::{Name, name};
use gallop_go_ir::{Origins, names};
use gallop_go_types::{Func, FuncRef, MethodKey, MethodTarget, Object, Package, Type};
use gallop_object::{Class, Section, Sym, Symbol};
use rustc_hash::FxHashMap;

/// Nothing here needs the declarations of a package until a name in it is looked for.
pub struct Index {
    by_prefix: FxHashMap<String, &'static Package>,
    renamed: FxHashMap<(&'static Package, Name), Name>,
    /// The declarations that a linkname gives each name, in package order.
    aliases: FxHashMap<Name, Vec<(&'static Package, Name)>>,
    assembly: FxHashMap<Sym, Assembled>,
}

/// A symbol from an assembly file of this package.
pub type Assembled = (&'static Package, &'static Symbol);

impl Index {
    pub fn new(packages: &[&'static Package], assembly: FxHashMap<Sym, Assembled>) -> Index {
        let mut index = Index {
            by_prefix: packages.iter().map(|&package| (names::prefix(package), package)).collect(),
            renamed: FxHashMap::default(),
            aliases: FxHashMap::default(),
            assembly,
        };
        for &package in packages {
            for linkname in package.files.iter().flat_map(|file| file.linknames) {
                if let Some(remote) = linkname.target {
                    index.renamed.insert((package, linkname.local), remote);
                    index.aliases.entry(remote).or_default().push((package, linkname.local));
                }
            }
        }
        index
    }

    pub fn package(&self, prefix: &str) -> Option<&'static Package> {
        self.by_prefix.get(prefix).copied()
    }

    pub fn linkname(&self, object: Object) -> Option<Name> {
        let (package, name) = (object.package()?, object.name());
        self.renamed.get(&(package, name)).copied().filter(|_| package.lookup(name) == Some(object))
    }

    pub fn in_assembly(&self, sym: Sym) -> bool {
        self.assembly.contains_key(&sym)
    }

    /// What assembly defines under this name, for either calling convention.
    pub fn assembled(&self, name: Name) -> [Option<Assembled>; 2] {
        [Class::Plain, Class::Internal].map(|class| self.assembly.get(&Sym::new(name, class)).copied())
    }

    /// Whether assembly or a linkname has a part in this name.
    pub fn is_shared(&self, name: Name) -> bool {
        self.aliases.contains_key(&name) || self.assembled(name).iter().any(Option::is_some)
    }

    /// The functions and variables that have this name in symbols.
    pub fn declarations(&self, name: Name) -> impl DoubleEndedIterator<Item = Object> {
        let own = self.declared_as(name.as_str()).filter(|&object| self.linkname(object).is_none());
        let aliases = self.aliases.get(&name).into_iter().flatten().filter_map(|&(package, name)| package.lookup(name));
        own.into_iter().chain(aliases).filter(|object| matches!(object, Object::Func(_) | Object::Var(_)))
    }

    /// Of the declarations that share a name, the one with a body or an initialiser, else the largest, else the first.
    pub fn find(&self, name: Name) -> Option<Object> {
        self.declarations(name).rev().max_by_key(|object| match object {
            Object::Func(func) => (func.has_body, u64::MAX),
            Object::Var(var) => (var.initializer().is_some(), var.ty().size()),
            _ => (false, 0),
        })
    }

    /// The package that a name starts with, and what follows the dot.
    fn split<'a>(&self, name: &'a str) -> Option<(&'static Package, &'a str)> {
        let last = name.rfind('/').unwrap_or(0);
        let (prefix, rest) = name.split_at(last + name[last..].find('.')?);
        Some((self.package(prefix)?, &rest[1..]))
    }

    /// Takes apart `path.Name`, `path.T.M` and `path.(*T).M`.
    fn declared_as(&self, name: &str) -> Option<Object> {
        let (package, rest) = self.split(name)?;
        let Some((receiver, method)) = rest.split_once('.') else {
            let object = package.lookup(Name::new(rest))?;
            return (!matches!(object, Object::Func(func) if !func.type_params().is_empty())).then_some(object);
        };
        let pointee = receiver.strip_prefix("(*").and_then(|rest| rest.strip_suffix(')'));
        let Object::Type(decl) = package.lookup(Name::new(pointee.unwrap_or(receiver)))? else { return None };
        let receiver = if pointee.is_some() { Type::pointer(decl.ty()) } else { decl.ty() };
        match receiver.method(MethodKey::new(Name::new(method), package))?.target {
            MethodTarget::Concrete(func) if func.receiver() == Some(receiver) && !decl.is_generic() => {
                Some(Object::Func(func.func()))
            }
            _ => None,
        }
    }
}

impl Context {
    /// The symbols of all that a package declares, but for what is generic or blank.
    pub fn declared_symbols(&self, package: &'static Package) -> Vec<Sym> {
        let compiled = |func: &&'static Func| func.has_body && func.type_params().is_empty() && func.name != name!("_");
        let funcs =
            package.funcs().filter(compiled).map(|func| self.entry(self.program.declared(FuncRef::new(func, &[]))));
        let mut syms: Vec<Sym> = funcs.chain([self.init_task(package)]).collect();
        for object in package.objects() {
            match object {
                Object::Var(var) if var.embeds.is_empty() => syms.push(self.variable(var)),
                Object::Type(decl) if !decl.is_generic() && !decl.ty().is_interface() => {
                    for ty in [decl.ty(), Type::pointer(decl.ty())] {
                        syms.push(self.descriptor(ty));
                        syms.extend(ty.methods().iter().map(|method| self.entry(self.program.method(ty, method.key))));
                    }
                }
                _ => {}
            }
        }
        syms
    }

    /// The variable that `-X path.name` means.
    pub fn find_variable(&self, path: &str, name: &str) -> Option<&'static gallop_go_types::Var> {
        let package = self.index.by_prefix.values().find(|package| package.path.as_str() == path)?;
        if let Object::Var(var) = package.lookup(Name::new(name))? { Some(var) } else { None }
    }

    /// The name under which a symbol's definition holds in other programs. If assembly or a linkname has a part in the
    /// symbol, that is not its own: it tells which packages do, and those are the definition's origins.
    pub fn shared_name(&self, sym: Sym) -> Option<(Sym, Origins)> {
        if !self.index.is_shared(sym.name()) {
            return None;
        }
        let aliases = self.index.aliases.get(&sym.name()).map_or(&[][..], Vec::as_slice);
        let own = self.index.split(sym.name().as_str()).map(|own| own.0);
        let packages = self.index.assembled(sym.name()).into_iter().map(|it| it.map(|it| it.0)).chain([own]);
        let (mut name, mut origins) = (sym.name().to_string(), Origins::default());
        for package in packages.chain(aliases.iter().map(|alias| Some(alias.0))) {
            name.extend(["\0", package.map_or("", |package| package.path.as_str())]);
            origins.add(package);
        }
        Some((Sym::new(Name::new(&name), sym.class()), origins))
    }

    /// A symbol from assembly, with what only its Go declaration knows: where the pointers are. A variable gives way to
    /// contents from Go.
    pub(crate) fn assembled(&self, sym: Sym) -> Option<Symbol> {
        let (mut symbol, declared) = (self.index.assembly.get(&sym)?.1.clone(), self.index.find(sym.name()));
        match (declared, &mut symbol.func) {
            (Some(var @ Object::Var(_)), None) if self.has_contents(sym, var) => return None,
            (Some(Object::Func(func)), Some(info))
                if info.args_maps.is_empty() && symbol.sym.class() == Class::Plain =>
            {
                let abi = Abi::of(FuncRef::new(func, &[]).signature(), Convention::Stack);
                (info.args_maps, info.arg_info) = (abi.stack_maps().into(), abi.arg_info().into());
            }
            (Some(Object::Var(var)), None) => {
                symbol.size = symbol.size.max(var.ty().size());
                if symbol.section == Section::Data {
                    symbol.pointers = layout::pointers(var.ty());
                }
            }
            _ => {}
        }
        Some(symbol)
    }
}

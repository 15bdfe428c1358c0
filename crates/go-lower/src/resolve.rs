//! Finds the declaration behind a symbol's name, for the references that assembly and `//go:linkname` make by name.

use crate::abi::{Abi, Convention};
use crate::{Context, layout};
use gallop_base::{Name, name};
use gallop_go_ir::names;
use gallop_go_types::{Func, FuncRef, MethodKey, MethodTarget, Object, Package, Type};
use gallop_object::{Class, Section, Sym, Symbol};
use rustc_hash::{FxHashMap, FxHashSet};

pub struct Index {
    by_prefix: FxHashMap<String, &'static Package>,
    renamed: FxHashMap<Object, Name>,
    /// The declarations that a linkname gives each name, in package order.
    aliases: FxHashMap<Name, Vec<Object>>,
    assembly: FxHashSet<Sym>,
}

impl Index {
    pub fn new(packages: &[&'static Package], assembly: impl Iterator<Item = Sym>) -> Index {
        let mut index = Index {
            by_prefix: packages.iter().map(|&package| (names::prefix(package), package)).collect(),
            renamed: FxHashMap::default(),
            aliases: FxHashMap::default(),
            assembly: assembly.collect(),
        };
        for linkname in packages.iter().flat_map(|package| package.linknames()) {
            if let Some(remote) = linkname.remote {
                index.renamed.insert(linkname.local, remote);
                index.aliases.entry(remote).or_default().push(linkname.local);
            }
        }
        index
    }

    pub fn package(&self, prefix: &str) -> Option<&'static Package> {
        self.by_prefix.get(prefix).copied()
    }

    pub fn linkname(&self, object: Object) -> Option<Name> {
        self.renamed.get(&object).copied()
    }

    pub fn has_aliases(&self, name: Name) -> bool {
        self.aliases.contains_key(&name)
    }

    pub fn in_assembly(&self, sym: Sym) -> bool {
        self.assembly.contains(&sym)
    }

    /// Of the declarations that share a name, the one with a body or an initialiser, else the largest, else the first.
    pub fn find(&self, name: Name) -> Option<Object> {
        let own = self.declared_as(name.as_str()).filter(|&object| self.linkname(object).is_none());
        let all = own.into_iter().chain(self.aliases.get(&name).into_iter().flatten().copied());
        all.rev().max_by_key(|object| match object {
            Object::Func(func) => (func.has_body, u64::MAX),
            Object::Var(var) => (var.initializer().is_some(), var.ty().size()),
            _ => (false, 0),
        })
    }

    /// Takes apart `path.Name`, `path.T.M` and `path.(*T).M`.
    fn declared_as(&self, name: &str) -> Option<Object> {
        let last = name.rfind('/').unwrap_or(0);
        let (prefix, rest) = name.split_at(last + name[last..].find('.')?);
        let package = self.package(prefix)?;
        let Some((receiver, method)) = rest[1..].split_once('.') else {
            let object = package.lookup(Name::new(&rest[1..]))?;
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

    /// Gives a symbol from assembly what only its Go declaration knows: where the pointers are.
    pub fn complete_assembly(&self, symbol: &mut Symbol) {
        match (self.index.find(symbol.sym.name()), &mut symbol.func) {
            (Some(Object::Func(func)), Some(info))
                if info.args_maps.is_empty() && symbol.sym.class() == Class::Plain =>
            {
                let abi = Abi::of(FuncRef::new(func, &[]).signature(), Convention::Stack);
                (info.args_maps, info.arg_info) = (abi.stack_maps(), abi.arg_info());
            }
            (Some(Object::Var(var)), None) => {
                symbol.size = symbol.size.max(var.ty().size());
                if symbol.section == Section::Data {
                    symbol.pointers = layout::pointers(var.ty());
                }
            }
            _ => {}
        }
    }
}

//! What names mean: in blocks, then the package, the file's imports and the universe.

use super::{Checker, blank};
use crate::package::Import;
use crate::tree::Local;
use crate::universe::{Predeclared, UNIVERSE};
use crate::{Object, Package, Type, Value};
use cranelift_entity::EntityRef;
use gallop_base::{Name, Pos, name};
use gallop_go_syntax::ast::Ident;
use gallop_go_syntax::is_exported;
use rustc_hash::FxHashMap;
use std::sync::atomic::Ordering;

#[derive(Clone, Copy)]
pub(super) enum Meaning {
    Local(Local),
    /// A local constant.
    Const(Type, Value),
    TypeParam(Type),
    /// A package-level object, or a local type.
    Object(Object),
    Import(&'static Import),
    Predeclared(Predeclared),
    /// Its declaration has an error.
    Broken,
}

struct Binding {
    ident: Ident,
    meaning: Meaning,
    hides: Option<u32>,
}

/// The names declared in the blocks that are open.
#[derive(Default)]
pub(super) struct Scopes {
    bindings: Vec<Binding>,
    visible: FxHashMap<Name, u32>,
    /// The first binding of the innermost block.
    block: u32,
}

impl Scopes {
    #[inline]
    pub fn get(&self, name: Name) -> Option<(Meaning, Pos)> {
        let binding = &self.bindings[*self.visible.get(&name)? as usize];
        Some((binding.meaning, binding.ident.pos))
    }

    pub fn in_this_block(&self, name: Name) -> Option<(Meaning, Pos)> {
        self.visible.get(&name).filter(|&&index| index >= self.block).and_then(|_| self.get(name))
    }

    /// Declares a name without asking whether the block has it already.
    pub fn bind(&mut self, ident: Ident, meaning: Meaning) {
        if ident.name != blank() {
            let hides = self.visible.insert(ident.name, self.bindings.len() as u32);
            self.bindings.push(Binding { ident, meaning, hides });
        }
    }
}

pub(super) fn redeclared(name: Name, other: Pos) -> String {
    format!("{name} redeclared in this block\n\t{}: other declaration of {name}", other.position())
}

impl Package {
    /// What a name means as a member of this package, exported or not.
    pub(super) fn member(&'static self, name: Name) -> Option<Meaning> {
        match self.lookup(name) {
            None if self == Package::unsafe_package() => {
                UNIVERSE.unsafe_names.get(&name).copied().map(Meaning::Predeclared)
            }
            found => found.map(Meaning::Object),
        }
    }
}

impl Checker<'_> {
    /// Does `work` in a new block.
    #[inline]
    pub(super) fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.scopes.block, self.scopes.bindings.len() as u32);
        let result = work(self);
        let scopes = &mut self.scopes;
        for binding in scopes.bindings.drain(scopes.block as usize..).rev() {
            match binding.hides {
                Some(hidden) => scopes.visible.insert(binding.ident.name, hidden),
                None => scopes.visible.remove(&binding.ident.name),
            };
        }
        scopes.block = outer;
        result
    }

    /// Tells whether the name was new to the block.
    pub(super) fn declare(&mut self, ident: Ident, meaning: Meaning) -> bool {
        let other = self.scopes.in_this_block(ident.name);
        match other {
            Some((_, pos)) => self.error(ident, redeclared(ident.name, pos)),
            None => self.scopes.bind(ident, meaning),
        }
        other.is_none()
    }

    /// Declares a variable that must be used.
    pub(super) fn declare_var(&mut self, ident: Ident, ty: Type) -> Local {
        let local = self.new_local(ident.name, ty, ident.pos);
        let is_new = self.declare(ident, Meaning::Local(local));
        self.unused[local.index()] = is_new && ident.name != blank();
        local
    }

    #[inline]
    pub(super) fn lookup(&self, name: Name) -> Option<Meaning> {
        if let Some((meaning, _)) = self.scopes.get(name) {
            return Some(meaning);
        }
        if let Some(object) = self.package.lookup(name) {
            let imported = self.file.has_clash.load(Ordering::Relaxed).then(|| self.dot_imported(name));
            return imported.flatten().or(Some(Meaning::Object(object)));
        }
        if let Some(import) = self.file.imports.iter().find(|import| import.name == name) {
            return Some(Meaning::Import(import)).filter(|_| name != blank());
        }
        UNIVERSE.names.get(&name).copied().map(Meaning::Predeclared).or_else(|| self.dot_imported(name))
    }

    fn dot_imported(&self, name: Name) -> Option<Meaning> {
        let mut imports = self.file.imports.iter().filter(|import| import.name == name!(".") && is_exported(name));
        imports.find_map(|import| {
            let meaning = import.package.map_or(Some(Meaning::Broken), |package| package.member(name))?;
            import.used.store(true, Ordering::Relaxed);
            Some(meaning)
        })
    }

    #[inline]
    pub(super) fn resolve(&mut self, ident: Ident) -> Option<Meaning> {
        self.lookup(ident.name).or_else(|| match ident.name {
            name if name == blank() => self.fail(ident, "cannot use _ as value or type"),
            name => self.fail(ident, format!("undefined: {name}")),
        })
    }

    /// The meaning of `import.member`.
    pub(super) fn resolve_qualified(&mut self, import: &'static Import, member: Ident) -> Option<Meaning> {
        import.used.store(true, Ordering::Relaxed);
        let (package, name) = (import.package?, member.name);
        let alike = |other: &Name| is_exported(*other) && other.as_bytes().eq_ignore_ascii_case(name.as_bytes());
        let lookalike = || package.objects().map(Object::name).find(alike);
        // gc knows an unexported name only if exported declarations lead to it, as they tend to for these.
        let is_known = |meaning: &Meaning| {
            is_exported(name) || matches!(meaning, Meaning::Object(Object::Type(_))) || lookalike().is_some()
        };
        let Some(meaning) = package.member(name).filter(is_known) else {
            let hint = lookalike().map_or(String::new(), |other| format!(" (but have {other})"));
            return self.fail(member, format!("undefined: {}.{name}{hint}", import.name));
        };
        if !is_exported(name) {
            self.error(member, format!("name {name} not exported by package {}", package.name));
        }
        Some(meaning)
    }

    /// Each of `idents` that repeats an earlier name other than `_`, with the place of that one.
    pub(super) fn repeats(&self, idents: impl Iterator<Item = Ident>) -> Vec<(Ident, Pos)> {
        if self.package.config.trusted {
            return Vec::new();
        }
        let mut firsts = FxHashMap::default();
        let with_first = |ident: Ident| (ident, *firsts.entry(ident.name).or_insert(ident.pos));
        idents
            .filter(|ident| ident.name != blank())
            .map(with_first)
            .filter(|(ident, first)| ident.pos != *first)
            .collect()
    }
}

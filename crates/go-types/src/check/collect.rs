//! Making a package's objects from its files. This looks at names only, and resolves nothing.

use super::scope::redeclared;
use super::{Config, blank, decl};
use crate::lazy::Lazy;
use crate::package::{FileScope, Import, InitSpec, Scope};
use crate::{Const, Func, LATEST_VERSION, Linkname, MethodKey, Object, Package, TypeName, Var};
use gallop_base::timing::{Phase, time};
use gallop_base::{Diagnostic, Name, Pos, leak, name};
use gallop_go_syntax::ast::{self, Decl, ExprKind, Ident, UnaryOp};
use gallop_go_syntax::is_exported;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;
use std::sync::OnceLock;
use std::sync::atomic::Ordering;

/// Collects a package's declarations and, unless it is trusted, checks them and the initialisers of its variables.
/// `import` gives the package for a path as it is written, or `None` if there is none.
pub fn check_package(
    path: Name,
    files: Vec<&'static ast::File>,
    config: Config,
    import: &dyn Fn(Name) -> Option<&'static Package>,
) -> (&'static Package, Vec<Diagnostic>) {
    time(Phase::Check, || {
        let package = Package::unchecked(path, files, config, import);
        let (scope, mut errors) = collect(package);
        package.scope.get_or_init(|| scope);
        if !config.trusted {
            decl::check_declarations(package);
            errors.append(&mut package.errors.lock());
        }
        package.failed.fetch_or(!errors.is_empty(), Ordering::Relaxed);
        Diagnostic::sort(&mut errors);
        (package, errors)
    })
}

pub(crate) fn collect(package: &'static Package) -> (Scope, Vec<Diagnostic>) {
    if package.files.iter().skip(1).any(|file| file.parsed.get().is_none()) && rayon::current_thread_index().is_some() {
        // Idle threads parse from the other end. This one never waits for their task, as it may hold a lock.
        rayon::spawn(|| package.files.par_iter().rev().for_each(|file| _ = file.decls()));
    }
    let mut collector = Collector { package, scope: Scope::default(), errors: Vec::new(), inits: 0 };
    time(Phase::Check, || collector.collect());
    (collector.scope, collector.errors)
}

struct Collector {
    package: &'static Package,
    scope: Scope,
    errors: Vec<Diagnostic>,
    /// How many functions called `init` there have been.
    inits: u32,
}

/// The parts of a receiver's type `*T[P, Q]`: `T`, whether there is a `*`, and `P, Q`.
pub(super) fn split_receiver<'a>(ty: &'a ast::Expr<'a>) -> (&'a ast::Expr<'a>, bool, ast::Exprs<'a>) {
    let (base, pointer) = match ty.unparen().kind {
        ExprKind::Unary(UnaryOp::Star, base) => (base.unparen(), true),
        _ => (ty.unparen(), false),
    };
    match base.kind {
        ExprKind::Index(base, params) => (base.unparen(), pointer, params),
        _ => (base, pointer, &[]),
    }
}

/// The defined type of this package that a receiver names, perhaps through aliases, and whether it is a pointer.
fn owner(
    mut ty: &'static ast::Expr<'static>,
    types: &FxHashMap<Name, &'static TypeName>,
) -> Option<(&'static TypeName, bool)> {
    let mut stars = 0;
    for step in 0..=types.len() {
        let (base, pointer, params) = split_receiver(ty);
        stars += u32::from(pointer);
        let decl = *types.get(&base.ident()?.name)?;
        let syntax = decl.source?.1;
        if !syntax.alias {
            let plain = step == 0 || params.is_empty() && syntax.type_params.is_empty();
            return (stars <= 1 && plain).then_some((decl, stars == 1));
        }
        if !params.is_empty() {
            break;
        }
        ty = &syntax.ty;
    }
    None
}

/// The error if a declaration does not have a value for each name.
fn arity(names: &[Ident], values: ast::Exprs<'_>, inherited: bool) -> Option<Diagnostic> {
    if let Some(name) = names.get(values.len()) {
        return Some(Diagnostic::new(name.pos, format!("missing init expr for {}", name.name)));
    }
    let extra = values.get(names.len())?;
    Some(match inherited {
        true => Diagnostic::new(names[0].pos, format!("extra init expr at {}", extra.start().position())),
        false => Diagnostic::new(extra.start(), format!("extra init expr {extra}")),
    })
}

pub(super) fn const_arity(decl: &ast::ConstDecl<'_>) -> Option<Diagnostic> {
    arity(decl.names, decl.values, decl.inherited)
}

/// A lone value may stand for several.
pub(super) fn var_arity(decl: &ast::VarDecl<'_>) -> Option<Diagnostic> {
    (decl.values.len() > 1).then(|| arity(decl.names, decl.values, false))?
}

impl Collector {
    fn error(&mut self, pos: Pos, message: impl Into<String>) {
        self.errors.push(Diagnostic::new(pos, message));
    }

    fn collect(&mut self) {
        let package = self.package;
        let imported = FxHashMap::from_iter(package.imported.iter().copied());
        let import = &|path| imported.get(&path).copied();
        let files: Vec<_> = package.files.iter().filter_map(|syntax| self.file(syntax, import)).collect();
        let decls = || files.iter().flat_map(|&file| file.syntax.decls().iter().map(move |decl| (file, decl)));
        self.scope.names.reserve(files.iter().map(|file| file.syntax.decls().len()).sum());

        // Types come first, because a method may come before its type.
        let type_name = |(file, decl): (&'static FileScope, &'static Decl<'static>)| {
            let Decl::Type(syntax) = *decl else { return None };
            let decl = TypeName::new(syntax.name.name, Some(package), syntax.name.pos, syntax.alias);
            Some(leak(TypeName { source: Some((file, syntax)), ..decl }))
        };
        let types: Vec<_> = decls().filter_map(type_name).collect();
        let by_name = types.iter().rev().filter(|decl| decl.name != blank()).map(|&decl| (decl.name, decl)).collect();
        let mut types = types.into_iter();
        for (file, decl) in decls() {
            match *decl {
                Decl::Const(decl) => self.constants(file, decl),
                Decl::Var(decl) => self.variables(file, decl),
                Decl::Func(decl) => self.function(file, decl, &by_name),
                Decl::Type(_) => types.next().into_iter().for_each(|decl| self.declare(Object::Type(decl))),
            }
        }
        self.attach_methods();
        for file in &files {
            self.linknames(file);
            if !package.config.trusted {
                self.import_clashes(file);
            }
        }
        self.scope.files = files;
    }

    fn file(
        &mut self,
        syntax: &'static ast::File,
        import: &dyn Fn(Name) -> Option<&'static Package>,
    ) -> Option<&'static FileScope> {
        let (package, clause) = (self.package, syntax.package);
        if clause.name != package.name {
            self.error(clause.pos, format!("package {}; expected package {}", clause.name, package.name));
            return None;
        }
        if clause.name == blank() {
            self.error(clause.pos, "invalid package name _");
        }
        for &(pos, message) in syntax.privileged.iter().filter(|_| !package.config.std) {
            self.error(pos, message.as_str());
        }
        // A build constraint cannot go below the release that gave it this meaning.
        let version = syntax.go_version.map_or(package.config.version, |version| version.max(21));
        if version > LATEST_VERSION {
            let what = if syntax.go_version.is_some() { "file" } else { "package" };
            let built = format!("application built with go1.{LATEST_VERSION}");
            self.error(clause.pos, format!("{what} requires newer Go version go1.{version} ({built})"));
        }
        let imports = syntax.imports.iter().map(|spec| self.import(spec, import)).collect();
        Some(leak(FileScope { package, syntax, version, imports, has_clash: false.into(), spellings: OnceLock::new() }))
    }

    fn import(&mut self, syntax: &'static ast::Import, import: &dyn Fn(Name) -> Option<&'static Package>) -> Import {
        let path = syntax.path;
        let package = import(path);
        match package {
            Some(_) => {}
            None if path == Name::EMPTY => self.error(syntax.path_pos, "invalid import path (empty string)"),
            None => self.error(syntax.path_pos, format!("could not import {path}")),
        }
        let last_element = || Name::new(path.as_str().rsplit('/').next().unwrap_or_default());
        let name = syntax.name.map(|ident| ident.name).or(package.map(|p| p.name)).unwrap_or_else(last_element);
        let is_init = name == name!("init");
        let import = Import { name, syntax, package, used: (package.is_none() || name == blank() || is_init).into() };
        if is_init {
            self.error(import.pos(), "cannot import package as init - init must be a func");
        }
        import
    }

    /// Reports the names that imports bring into a file more than once, or that the package declares.
    fn import_clashes(&mut self, file: &'static FileScope) {
        let mut firsts = FxHashMap::default();
        for import in file.imports.iter().filter(|import| import.name != blank()) {
            let Some(package) = import.package else { continue };
            let (how, names) = match import.name == name!(".") {
                true => ("dot-import", package.objects().map(Object::name).filter(|&name| is_exported(name)).collect()),
                false => ("import", vec![import.name]),
            };
            for name in names {
                if let Some(first) = firsts.insert(name, import.pos()) {
                    self.error(import.pos(), redeclared(name, first));
                } else if let Some(object) = self.scope.names.get(&name) {
                    file.has_clash.store(true, Ordering::Relaxed);
                    let other = format!("{}: other declaration of {name}", import.pos().position());
                    let source = format!("package {} ({:?})", package.name, package.path);
                    self.error(object.pos(), format!("{name} already declared through {how} of {source}\n\t{other}"));
                }
            }
        }
    }

    fn declare(&mut self, object: Object) {
        let (name, pos) = (object.name(), object.pos());
        self.scope.declared.push(object);
        let is_main = name == name!("main") && self.package.name == name;
        if name == name!("init") || is_main && !matches!(object, Object::Func(_)) {
            self.error(pos, format!("cannot declare {name} - must be func"));
        } else if name != blank() {
            match self.scope.names.entry(name) {
                Entry::Vacant(entry) => drop(entry.insert(object)),
                Entry::Occupied(other) => self.errors.push(Diagnostic::new(pos, redeclared(name, other.get().pos()))),
            }
        }
    }

    fn constants(&mut self, file: &'static FileScope, decl: &'static ast::ConstDecl<'static>) {
        self.errors.extend(const_arity(decl));
        for (index, &Ident { name, pos }) in decl.names.iter().enumerate() {
            self.declare(Object::Const(leak(Const { name, pos, file, decl, index, resolved: Lazy::default() })));
        }
    }

    fn variables(&mut self, file: &'static FileScope, decl: &'static ast::VarDecl<'static>) {
        let (first, values) = (self.scope.inits.len(), decl.values.len());
        let shared = values == 1;
        self.errors.extend(var_arity(decl));
        for (index, &Ident { name, pos }) in decl.names.iter().enumerate() {
            let init = if shared { Some((first, index)) } else { (index < values).then_some((first + index, 0)) };
            let (package, embeds, declared_type) = (self.package, decl.embeds, decl.ty);
            let order = self.scope.declared.len();
            let var = leak(Var { name, package, pos, embeds, file, order, declared_type, init, ty: Lazy::default() });
            self.declare(Object::Var(var));
            match init {
                Some((_, 0)) => self.scope.inits.push(InitSpec {
                    vars: vec![var],
                    value: &decl.values[index],
                    checked: Lazy::default(),
                }),
                Some(_) => self.scope.inits[first].vars.push(var),
                None => {}
            }
        }
    }

    fn function(
        &mut self,
        file: &'static FileScope,
        decl: &'static ast::FuncDecl<'static>,
        types: &FxHashMap<Name, &'static TypeName>,
    ) {
        let is_init = decl.receiver.is_none() && decl.name.name == name!("init");
        let func = leak(Func {
            name: decl.name.name,
            package: self.package,
            pos: decl.pos,
            pragmas: decl.pragmas,
            has_body: decl.body.is_some(),
            init_ordinal: is_init.then_some(self.inits),
            file,
            decl,
            owner: decl.receiver.and_then(|receiver| owner(receiver.ty, types)),
            own_params: OnceLock::new(),
            signature: Lazy::default(),
            plain: OnceLock::new(),
            checked: OnceLock::new(),
        });
        self.inits += u32::from(is_init);
        if is_init || decl.receiver.is_some() {
            self.scope.declared.push(Object::Func(func));
        } else {
            self.declare(Object::Func(func));
        }
    }

    fn attach_methods(&mut self) {
        let mut by_owner: FxHashMap<&'static TypeName, Vec<(MethodKey, &'static Func)>> = FxHashMap::default();
        for object in &self.scope.declared {
            if let Object::Func(func @ Func { owner: Some((owner, _)), .. }) = *object
                && func.name != blank()
            {
                by_owner.entry(owner).or_default().push((MethodKey::new(func.name, self.package), func));
            }
        }
        for (owner, mut methods) in by_owner {
            methods.sort_by_key(|method| method.0.name().index());
            methods.dedup_by(|(key, again), (first_key, first)| {
                if key == first_key {
                    let (name, first) = (again.name, first.decl.name.pos.position());
                    self.error(
                        again.decl.name.pos,
                        format!("method {}.{name} already declared at {first}", owner.name),
                    );
                }
                key == first_key
            });
            owner.methods.get_or_init(|| methods.into());
        }
    }

    fn linknames(&mut self, file: &'static FileScope) {
        for directive in file.syntax.linknames {
            match self.scope.names.get(&directive.local) {
                _ if [Some(directive.local), directive.target]
                    .iter()
                    .flatten()
                    .any(|name| name.as_bytes().contains(&b'[')) =>
                {
                    self.error(directive.pos, "//go:linkname reference of an instantiation is not allowed")
                }
                Some(&local)
                    if !self.package.config.trusted && self.scope.linknames.iter().any(|link| link.local == local) =>
                {
                    self.error(directive.pos, format!("duplicate //go:linkname for {}", directive.local))
                }
                Some(&local @ (Object::Func(_) | Object::Var(_))) => {
                    self.scope.linknames.push(Linkname { local, remote: directive.target })
                }
                _ if self.package.config.version < 18 => {}
                _ => self.error(directive.pos, "//go:linkname must refer to declared function or variable"),
            }
        }
    }
}

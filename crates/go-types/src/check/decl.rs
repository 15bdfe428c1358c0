//! Declarations: the facts about package-level ones that objects ask for, and local ones.

use super::assign::Target;
use super::collect::{const_arity, split_receiver, var_arity};
use super::operand::Mode;
use super::scope::{Meaning, redeclared};
use super::sketch::{initialized_types, sketched};
use super::{Checked, Checker, blank, count};
use crate::basic::Class;
use crate::package::InitSpec;
use crate::tree::{FuncData, NodeId, Op, Tree};
use crate::{Const, Func, Object, Package, Pragmas, Type, TypeKind, TypeName, TypeParam, Value, Var};
use cranelift_entity::EntityRef;
use gallop_base::timing::{Phase, time};
use gallop_base::{Diagnostic, Pos, leak, name};
use gallop_go_syntax::ast::{self, Decl, ExprKind, Ident, UnaryOp};
use gallop_go_syntax::{Arena, parse_body, stops_checking};
use std::cell::Cell;
use std::mem::take;

thread_local! {
/// Trees are built here and then copied, so that those that are kept have no spare room.
static WORKBENCH: Cell<Tree> = Cell::default();
}

/// Resolves every declaration of a package, and runs the tests that had to wait.
pub(super) fn check_declarations(package: &'static Package) {
    for &object in &package.scope().declared {
        match object {
            Object::Const(constant) => drop(constant.get()),
            Object::Var(var) => drop(var.ty()),
            Object::Func(func) => Checker::run(func.file, |checker| checker.validate_func(func)),
            Object::Type(decl) => decl.source.into_iter().for_each(|(file, syntax)| {
                Checker::run(file, |checker| checker.validate_type(decl, syntax));
            }),
        }
    }
    for spec in &package.scope().inits {
        package.report(spec.checked().into_iter().flat_map(|checked| checked.0.errors.clone()));
    }
    while let Some(deferred) = { package.deferred.lock().pop() } {
        Checker::run(deferred.file, |checker| {
            checker.settled = true;
            (deferred.test)(checker)
        });
    }
}

pub(crate) fn resolve_const(constant: &'static Const) -> Option<(Type, Value)> {
    Checker::run(constant.file, |checker| checker.constant(constant.decl, constant.index))
}

pub(crate) fn resolve_var(var: &'static Var) -> Type {
    let inferred = || Some(initialized_types(var.init_spec()?)[var.init?.1]);
    match var.declared_type {
        Some(ty) => sketched(var.file, move |checker| checker.value_type(ty)),
        None => inferred().unwrap_or(Type::INVALID),
    }
}

pub(crate) fn resolve_signature(func: &'static Func) -> Type {
    sketched(func.file, move |checker| {
        checker.enter_func(func);
        checker.func_type(&func.decl.ty)
    })
}

pub(crate) fn resolve_type(decl: &'static TypeName) -> Type {
    let Some((file, syntax)) = decl.source else { return Type::INVALID };
    sketched(file, move |checker| {
        checker.bind_type_params(decl.params());
        checker.definition(decl, syntax)
    })
}

pub(crate) fn resolve_bound(param: &'static TypeParam, owner: Object) -> Type {
    let (file, params, fields) = match owner {
        Object::Func(func) => (func.file, func.type_params(), func.decl.type_params),
        Object::Type(decl @ TypeName { source: Some((file, syntax)), .. }) => {
            (*file, decl.params(), syntax.type_params)
        }
        _ => return Type::INVALID,
    };
    sketched(file, move |checker| {
        checker.bind_type_params(params);
        checker.constraint(fields[param.index].ty)
    })
}

pub(crate) fn check_body(func: &'static Func) -> Checked {
    let (decl, arena) = (func.decl, Arena::with_capacity(func.source_len() as usize * 8));
    let empty = ast::Block { stmts: &[], lbrace: func.pos, rbrace: func.pos };
    let (mut block, errors) = decl.body.as_ref().map(|body| parse_body(body, &arena)).unzip();
    time(Phase::Check, || {
        Checker::run(func.file, |checker| {
            checker.settled = true;
            checker.params = decl.ty.params;
            checker.body.tree = WORKBENCH.take();
            checker.enter_func(func);
            checker.errors = errors.unwrap_or_default();
            if checker.errors.iter().any(stops_checking) {
                block = None;
                // There is no telling which imports the body uses.
                func.file.imports.iter().for_each(|import| checker.mark_used(Meaning::Import(import)));
            }
            let receiver = decl.receiver.as_ref().map(|field| (field, func.receiver().unwrap_or(Type::INVALID)));
            let (id, terminates) =
                checker.func(receiver, &decl.ty, func.signature(), block.unwrap_or(&empty), decl.keyword);
            if block.is_some() {
                checker.require_return(id, terminates);
            }
            checker.take_checked(func.pos)
        })
    })
}

pub(crate) fn check_initializer(spec: &'static InitSpec) -> (Checked, Vec<Type>) {
    Checker::run(spec.vars[0].file, |checker| initializer(checker, spec))
}

pub(super) fn initializer(checker: &mut Checker<'_>, spec: &'static InitSpec) -> (Checked, Vec<Type>) {
    let first = spec.vars[0];
    time(Phase::Check, || {
        checker.body.tree = WORKBENCH.take();
        let (pos, body) = (first.pos, checker.nop(first.pos));
        let top = checker.body.funcs.push(FuncData { params: Vec::new(), results: Vec::new(), body, pos, end: pos });
        let target = |&var: &&'static Var| Target::Global(var, var.declared_type.map(|_| var.ty()));
        let targets: Vec<_> = spec.vars.iter().map(target).collect();
        let values = checker.initial_values(targets.len(), std::slice::from_ref(spec.value));
        let context =
            if first.declared_type.is_some() || targets.len() == 1 { "variable declaration" } else { "assignment" };
        let assign = checker.assignment(&targets, &values, pos, context);
        checker.body.funcs[top].body = assign;
        let tree = &checker.body.tree;
        let types = tree.kids(assign)[..targets.len()].iter().map(|&target| tree[target].ty).collect();
        (checker.take_checked(pos), types)
    })
}

fn param_ident(param: Type) -> Option<Ident> {
    param.as_param().map(|param| Ident { name: param.name, pos: param.pos })
}

impl<'a> Checker<'a> {
    fn take_checked(&mut self, pos: Pos) -> Checked {
        for local in self.body.locals.iter().filter(|local| self.unused[local.0.index()]).map(|local| local.1) {
            self.errors.push(Diagnostic::new(local.pos, format!("declared and not used: {}", local.name)));
        }
        if self.incomplete && self.package.config.trusted {
            // Nobody else reports the errors in a trusted package's declarations.
            self.errors.extend(self.package.errors.lock().iter().cloned());
            if self.errors.is_empty() {
                self.errors.push(Diagnostic::new(pos, super::finish::INCOMPLETE));
            }
        }
        Diagnostic::sort(&mut self.errors);
        let exact = self.body.tree.clone();
        let mut spare = std::mem::replace(&mut self.body.tree, exact);
        spare.clear();
        WORKBENCH.set(spare);
        Checked {
            body: take(&mut self.body),
            errors: take(&mut self.errors),
            mentions: take(&mut self.mentions),
            incomplete: self.incomplete,
            local_types: take(&mut self.local_types),
        }
    }

    fn bind_type_params(&mut self, params: &[Type]) {
        for &param in params {
            param_ident(param).into_iter().for_each(|ident| self.scopes.bind(ident, Meaning::TypeParam(param)));
        }
    }

    /// Brings a function's type parameters into scope, or those of a method's receiver by the names that it gives them.
    fn enter_func(&mut self, func: &'static Func) {
        self.type_params = func.type_params();
        let Some(receiver) = func.decl.receiver else { return self.bind_type_params(self.type_params) };
        let names = split_receiver(receiver.ty).2;
        crate::display::rename(self.type_params, names);
        for (index, name) in names.iter().enumerate() {
            let meaning = self.type_params.get(index).map_or(Meaning::Broken, |&param| Meaning::TypeParam(param));
            name.ident().into_iter().for_each(|ident| self.scopes.bind(ident, meaning));
        }
    }

    /// If they are `refused` anyway, the language version does not matter.
    fn validate_type_params(&mut self, params: &[Type], refused: bool) {
        if let Some(first) = params.first().filter(|_| !refused).and_then(|&param| param_ident(param)) {
            self.require(18, first, "type parameter");
        }
        for (ident, first) in self.repeats(params.iter().filter_map(|&param| param_ident(param))) {
            self.error(ident, redeclared(ident.name, first));
        }
        params.iter().filter_map(|param| param.as_param()).for_each(|param| _ = param.bound());
    }

    fn validate_func(&mut self, func: &'static Func) {
        let (decl, name) = (func.decl, func.name);
        func.signature();
        let mut names: Vec<Ident> = decl.type_params.iter().filter_map(|field| field.name).collect();
        match decl.receiver {
            Some(receiver) => {
                self.validate_receiver(func, receiver.ty);
                names.extend(split_receiver(receiver.ty).2.iter().filter_map(ast::Expr::ident).chain(receiver.name));
            }
            None => self.validate_type_params(func.type_params(), func.init_ordinal.is_some()),
        }
        names.extend(decl.ty.params.iter().chain(decl.ty.results).filter_map(|field| field.name));
        for (ident, first) in self.repeats(names.into_iter()) {
            self.error(ident, redeclared(ident.name, first));
        }
        let is_main = decl.receiver.is_none() && name == name!("main") && self.package.name == name;
        if func.init_ordinal.is_some() || is_main {
            if let Some(param) = decl.type_params.first() {
                self.error(param.pos, format!("func {name} must have no type parameters"));
            }
            if decl.ty.params.len() + decl.ty.results.len() > 0 {
                self.error(decl.name, format!("func {name} must have no arguments and no return values"));
            }
        }
        match func.has_body {
            true if func.pragmas.has(Pragmas::NOESCAPE) => {
                self.error(func.pos, "can only use //go:noescape with external func implementations")
            }
            false if func.init_ordinal.is_some() => self.error(decl.name, "func init must have a body"),
            false if !decl.type_params.is_empty() => self.error(func.pos, "generic function is missing function body"),
            _ => {}
        }
    }

    fn validate_receiver(&mut self, func: &'static Func, syntax: &'a ast::Expr<'a>) {
        let (base, _, params) = split_receiver(syntax);
        for param in params.iter().filter(|param| param.ident().is_none()) {
            self.error(param, format!("receiver type parameter {param} must be an identifier"));
        }
        if !params.is_empty() {
            self.require(18, base, "type instantiation");
        }
        let Some((owner, _)) = func.owner else { return self.explain_receiver(base, !params.is_empty()) };
        let (ty, wanted) = (owner.ty(), owner.params().len());
        if wanted == 0 && !params.is_empty() {
            self.error(base, format!("{base} is not a generic type"));
        } else if wanted > 0 && params.is_empty() {
            self.error(base, format!("cannot use generic type {} without instantiation", owner.generic_text()));
        } else if wanted != params.len() {
            let declared = count(params.len(), "type parameter");
            self.error(base, format!("receiver declares {declared}, but receiver base type declares {wanted}"));
        } else if ty.pointee().is_some() || ty.is_interface() {
            self.error(base, format!("invalid receiver type {ty} (pointer or interface type)"));
        } else if ty.under() == Type::UNSAFE_POINTER {
            self.error(base, format!("invalid receiver type {ty} (unsafe.Pointer)"));
        }
    }

    /// Says why `base` is not a type that methods can be declared on.
    fn explain_receiver(&mut self, base: &'a ast::Expr<'a>, has_params: bool) {
        let Some(x) = self.type_or_generic(base) else { return };
        let message = match (x.mode, x.ty.strip_pointer().0.kind()) {
            (Mode::Type, _) if !has_params && !x.ty.is_broken() && self.aliased_instance(base).is_some() => {
                let instance = self.aliased_instance(base).unwrap_or(base);
                format!("cannot define new methods on instantiated type {instance}")
            }
            (Mode::GenericType(decl), _) if decl.is_alias => {
                format!("cannot define new methods on generic alias type {}", decl.generic_text())
            }
            (Mode::Type, _) if has_params => format!("{base} is not a generic type"),
            (_, TypeKind::Named(named)) if named.decl.package != Some(self.package) => {
                format!("cannot define new methods on non-local type {}", x.ty)
            }
            (_, TypeKind::Basic(_)) => format!("cannot define new methods on non-local type {}", x.ty),
            _ => format!("invalid receiver type {base}"),
        };
        self.error(x, message);
    }

    /// The instance of a generic type of this package that a chain of aliases, which has no cycle, leads to.
    fn aliased_instance(&self, name: &ast::Expr<'_>) -> Option<&'static ast::Expr<'static>> {
        let Object::Type(decl) = self.package.lookup(name.ident()?.name)? else { return None };
        let target = decl.source.filter(|_| decl.is_alias)?.1.ty.unparen();
        let target = if let ExprKind::Unary(UnaryOp::Star, base) = target.kind { base.unparen() } else { target };
        match target.kind {
            ExprKind::Index(base, _) => base.ident().map(|_| target),
            _ => self.aliased_instance(target),
        }
    }

    fn validate_type(&mut self, decl: &'static TypeName, syntax: &ast::TypeDecl<'_>) {
        self.validate_type_params(&decl.params()[decl.implicit_params..], decl.is_alias);
        decl.definition();
        if decl.is_alias {
            let (version, what) =
                if syntax.type_params.is_empty() { (9, "type alias") } else { (23, "generic type alias") };
            self.require(version, decl.pos, what);
            return;
        }
        decl.held_params();

        for (key, method) in decl.methods().iter().filter(|method| decl.ty().field_index(method.0).is_some()) {
            self.error(method.decl.name, format!("field and method with the same name {}", key.name()));
        }
    }

    /// The underlying type of a defined type, or the target of an alias.
    fn definition(&mut self, decl: &'static TypeName, syntax: &'a ast::TypeDecl<'a>) -> Type {
        let ty = self.ty(&syntax.ty);
        match ty.as_param() {
            Some(param) if !decl.is_alias || param.owner == Some(Object::Type(decl)) => {
                let what = match decl.is_alias {
                    true => "type parameter declared in alias declaration as RHS",
                    false => "a type parameter as RHS in type declaration",
                };
                self.error(&syntax.ty, format!("cannot use {what}"));
                Type::INVALID
            }
            _ if decl.is_alias => ty,
            _ => decl.written.get_or_init(|| ty).under(),
        }
    }

    fn constant(&mut self, decl: &'a ast::ConstDecl<'a>, index: usize) -> Option<(Type, Value)> {
        let outer = (self.iota.replace(decl.iota), self.error_pos);
        self.error_pos = if decl.inherited { Some(decl.names[index].pos) } else { self.error_pos };
        let mut evaluate = || {
            let ty = decl.ty.map(|syntax| (syntax, self.ty(syntax)));
            if let Some((syntax, ty)) = ty.filter(|(_, ty)| !ty.is(Class::CONSTANT)) {
                return self.fail(
                    syntax,
                    format!("invalid constant type {}", if ty.is_broken() { Type::INVALID } else { ty }),
                );
            }
            let x = self.value(decl.values.get(index)?)?;
            if x.constant().is_none() {
                return self.fail(x, format!("{} is not constant", self.aliased(x)));
            }
            let x = ty.map_or(Some(x), |(_, ty)| self.assignable(x, ty, &"constant declaration"))?;
            Some((x.ty, x.constant()?))
        };
        let result = evaluate();
        (self.iota, self.error_pos) = outer;
        result
    }

    /// Checks a declaration in a function, and pushes its statements.
    pub(super) fn local_decl(&mut self, decl: &'a Decl<'a>) {
        match *decl {
            Decl::Const(decl) => {
                self.errors.extend(const_arity(decl));
                let values: Vec<_> = (0..decl.names.len()).map(|index| self.constant(decl, index)).collect();
                for (&name, value) in decl.names.iter().zip(values) {
                    self.declare(name, value.map_or(Meaning::Broken, |(ty, value)| Meaning::Const(ty, value)));
                }
            }
            Decl::Var(decl) => self.local_vars(decl),
            Decl::Type(decl) => self.local_type(decl),
            Decl::Func(decl) => self.error(decl.pos, "a function cannot be declared inside another"),
        }
    }

    fn local_vars(&mut self, decl: &'a ast::VarDecl<'a>) {
        let ty = decl.ty.map(|ty| self.value_type(ty));
        let pos = decl.names[0].pos;
        self.typed_vars.extend(decl.ty.map(|_| decl));
        self.function.last_var = Some(decl.names[0]);
        if decl.values.is_empty() {
            for &name in decl.names {
                let local = self.declare_var(name, ty.unwrap_or(Type::INVALID));
                let node: NodeId = if name.name == blank() {
                    self.add(Op::Nop, Type::void(), pos, &[])
                } else {
                    self.declare_node(local)
                };
                self.kids.push(node);
            }
            return;
        }
        let targets: Vec<_> = decl.names.iter().map(|&name| Target::New(name, ty)).collect();
        self.errors.extend(var_arity(decl));
        let values = self.initial_values(targets.len(), decl.values);
        let context = if targets.len() == decl.values.len() { "variable declaration" } else { "assignment" };
        let node = self.assignment(&targets, &values, pos, context);
        self.kids.push(node);
    }

    fn local_type(&mut self, syntax: &'a ast::TypeDecl<'a>) {
        let decl = TypeName::new(syntax.name.name, Some(self.package), syntax.name.pos, syntax.alias);
        let decl = leak(TypeName { is_local: true, implicit_params: self.type_params.len(), ..decl });
        let object = Object::Type(decl);
        self.local_types.extend((!decl.is_alias).then_some(decl.pos));
        let params = decl.params.get_or_init(|| TypeParam::list(self.type_params, syntax.type_params, object));
        self.declare(syntax.name, Meaning::Object(object));
        let settled = std::mem::replace(&mut self.settled, false);
        self.scoped(|this| {
            let own = &params[decl.implicit_params..];
            this.bind_type_params(own);
            // The definition is in progress meanwhile, so that a constraint that needs it is seen to be a cycle.
            let mut has_gaps = false;
            decl.definition.force(object, || {
                for (param, field) in own.iter().filter_map(|param| param.as_param()).zip(syntax.type_params) {
                    param.bound.force(object, || this.constraint(field.ty));
                }
                let definition;
                (definition, has_gaps) = this.sketch(|this| this.definition(decl, syntax));
                definition
            });
            if has_gaps {
                this.definition(decl, syntax);
            }
        });
        self.validate_type(decl, syntax);
        self.settled = settled;
        if settled {
            take(&mut self.deferred).into_iter().for_each(|deferred| (deferred.test)(self));
        }
    }
}

//! Declarations: what each name is bound to, how declarations of one thing merge, and linkage.
//!
//! Tentative definitions, inline definitions and aliases can be settled only at the end of the unit, in `finish`.

use super::declarator::{Declarator, Naming};
use super::specifier::Specifiers;
use super::*;

const REGISTER_VARIABLE: &str = "inline assembly is not supported: a variable cannot be given a register";

/// What the declarations of a global have said, beyond what lowering needs.
#[derive(Clone, Copy, Default)]
pub struct History {
    pub origin: Origin,
    /// It has an initialiser or a body.
    pub defined: bool,
    /// The value of a `const` scalar, which gcc lets static initialisers use.
    pub constant: Option<ExprId>,
    tentative: bool,
    /// Some declaration makes the function's body an external definition.
    emitted: bool,
    gnu_inline: bool,
    alias: Option<Name>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Origin {
    #[default]
    Declared,
    /// By a call, as `int f()`.
    Implicit,
    /// By a call, with the type that the C library gives it.
    Library,
}

impl Checker {
    pub(super) fn translation_unit(&mut self) {
        while self.kind() != Kind::Eof {
            self.recovering(|this| {
                while this.eat(Kind::Extension) {}
                this.operators = 0;
                match this.kind() {
                    Kind::Semi => this.expect(Kind::Semi),
                    Kind::Asm => this.refuse(this.token().loc, "inline assembly is not supported"),
                    Kind::Ident | Kind::Star | Kind::LParen | Kind::StaticAssert => this.declaration(),
                    kind if kind.is_specifier() => this.declaration(),
                    _ => this.expected("a declaration"),
                }
            });
        }
        self.finish();
    }

    pub(super) fn static_assert(&mut self) -> Parsed<()> {
        let loc = self.advance().loc;
        self.expect(Kind::LParen)?;
        let value = self.integer_constant()?;
        let message = if self.eat(Kind::Comma) { format!(": {}", self.string_text()?) } else { String::new() };
        if value == Some(0) {
            self.error(loc, format!("static assertion failed{message}"));
        }
        self.expect(Kind::RParen)?;
        self.expect(Kind::Semi)
    }

    /// A declaration, or the definition of a function.
    pub(super) fn declaration(&mut self) -> Parsed<()> {
        if self.kind() == Kind::StaticAssert {
            return self.static_assert();
        }
        let (first_local, lengths) = (self.unit.locals.len() as u32, self.lengths.len());
        let specs = self.specifiers()?;
        while self.kind() != Kind::Semi {
            let it = self.declarator(&specs, Naming::Required)?;
            let name = it.name.expect("a name is required");
            let old_style = it.params.as_ref().is_some_and(|params| !params.names.is_empty());
            if it.params.is_some() && (self.kind() == Kind::LBrace || old_style && self.starts_type(self.token())) {
                self.lengths.truncate(lengths);
                return self.function_definition(&specs, it, first_local);
            }
            self.evaluate_lengths(lengths);
            self.declare(&specs, it, name)?;
            if !self.eat(Kind::Comma) {
                break;
            } else if self.kind() == Kind::Semi {
                return self.expected("a name");
            }
        }
        self.evaluate_lengths(lengths);
        self.expect(Kind::Semi)
    }

    fn evaluate_lengths(&mut self, from: usize) {
        for length in self.lengths.split_off(from) {
            self.emit(StmtKind::Eval(length), self.loc(length));
        }
    }

    fn declare(&mut self, specs: &Specifiers, mut it: Declarator, name: Token) -> Parsed<()> {
        let is_function = self.types.signature(it.ty).is_some();
        let is_static = self.body.is_none() || matches!(specs.storage, Some(Kind::Static | Kind::Extern));
        let may_vary = self.body.is_some() && specs.storage != Some(Kind::Extern);
        if is_static && self.types.has_variable_size(it.ty) || !may_vary && self.types.is_variably_modified(it.ty) {
            self.error(it.loc, format!("the size of '{}' must be constant", self.show(name)));
            it.ty = Type::ERROR;
        }
        let initialized = self.eat(Kind::Assign);
        if initialized
            && (is_function
                || specs.storage == Some(Kind::Typedef)
                || self.body.is_some() && specs.storage == Some(Kind::Extern))
        {
            return self.refuse(it.loc, format!("'{}' cannot have an initialiser", self.show(name)));
        } else if specs.inferred && (is_static || !initialized) {
            return self.refuse(it.loc, "__auto_type is only for an automatic variable with an initialiser");
        }
        if specs.storage == Some(Kind::Typedef) {
            let ty = if it.attributes.align == 0 { it.ty } else { it.ty.aligned(it.attributes.align) };
            match self.scopes.find_here(Space::Ordinary, name.word) {
                Some(Entity::Type(old)) if self.types.compatible(old, ty) => {}
                _ => self.bind_new(name, Entity::Type(ty)),
            }
        } else if is_function || is_static {
            let id = self.declare_global(specs, &it, name);
            if initialized {
                self.mark_defined(id, name);
                self.initialize_global(id)?;
            } else if !is_function && specs.storage != Some(Kind::Extern) {
                self.history[id].tentative = true;
            }
        } else {
            self.declare_automatic(specs, &it, initialized)?;
        }
        Ok(())
    }

    fn declare_automatic(&mut self, specs: &Specifiers, it: &Declarator, initialized: bool) -> Parsed<()> {
        if specs.thread_local {
            self.error(it.loc, "a thread-local variable in a function must be static or extern");
        } else if it.attributes.symbol.is_some() {
            self.error(it.loc, REGISTER_VARIABLE);
        }
        if specs.inferred {
            let value = self.assignment()?;
            let value = self.value(value);
            let local = self.declare_local(specs, it, self.ty(value).with(it.ty.qualifiers()));
            self.require_complete(self.ty(value), it.loc);
            let stores = self.single_store(value);
            self.emit(StmtKind::Init(local, stores), it.loc);
            return Ok(());
        }
        let local = self.declare_local(specs, it, it.ty);
        if initialized {
            let stores = self.initialize_local(local, it.loc)?;
            self.emit(StmtKind::Init(local, stores), it.loc);
        } else if self.types.has_variable_size(it.ty) {
            self.here = it.loc;
            let (size, at) = (self.size_of(it.ty), self.at);
            let after = self.body().open_array(local, at);
            self.emit(StmtKind::Allocate { local, size, after }, it.loc);
        } else if !self.require_complete(it.ty, it.loc) {
            self.unit.locals[local].ty = Type::ERROR;
        }
        Ok(())
    }

    pub(super) fn require_complete(&mut self, ty: Type, loc: Loc) -> bool {
        let complete = self.types.is_complete(ty);
        if !complete {
            self.error(loc, format!("type '{}' is incomplete", self.types.show(ty)));
        }
        complete
    }

    /// Binds an ordinary name that the current scope must not have yet.
    pub(super) fn bind_new(&mut self, name: Token, entity: Entity) {
        let old = self.scopes.find_here(Space::Ordinary, name.word);
        if old == Some(entity) {
            return;
        } else if old.is_some_and(|old| !matches!(old, Entity::Constant(it) if self.ty(it).is_error())) {
            self.error(name.loc, format!("'{}' is already declared in this scope", self.show(name)));
        }
        self.scopes.bind(Space::Ordinary, name.word, entity);
    }

    pub(super) fn new_local(&mut self, name: Name, loc: Loc, ty: Type, class: LocalClass) -> LocalId {
        self.unit.locals.push(Local {
            name,
            pos: loc.pos,
            ty,
            align: self.types.align(ty),
            address_taken: false,
            class,
        })
    }

    pub(super) fn declare_local(&mut self, specs: &Specifiers, it: &Declarator, ty: Type) -> LocalId {
        let class = if specs.storage == Some(Kind::Register) { LocalClass::Register } else { LocalClass::Auto };
        let local = self.new_local(it.name.map_or(Name::EMPTY, |name| self.name(name)), it.loc, ty, class);
        self.unit.locals[local].align = self.types.align(ty).max(it.attributes.align);
        if let Some(name) = it.name {
            self.bind_new(name, Entity::Local(local));
        }
        local
    }

    pub(super) fn new_global(&mut self, name: Name, loc: Loc, ty: Type, linkage: Linkage) -> GlobalId {
        self.history.push(History::default());
        self.unit.globals.push(Global {
            name,
            pos: loc.pos,
            ty,
            linkage,
            definition: Definition::None,
            align: 1,
            thread_local: false,
            weak: false,
            noreturn: false,
            returns_twice: matches!(name.as_bytes(), b"setjmp" | b"_setjmp" | b"sigsetjmp"),
            inlining: Inlining::Unspecified,
            constructor: None,
            destructor: None,
        })
    }

    pub(super) fn declare_global(&mut self, specs: &Specifiers, it: &Declarator, name: Token) -> GlobalId {
        let (is_static, is_function) = (specs.storage == Some(Kind::Static), self.types.signature(it.ty).is_some());
        let at_file_scope = self.scopes.at_file_scope();
        if specs.storage == Some(Kind::Auto) && is_function {
            self.error(it.loc, "nested functions are not supported");
        } else if specs.storage == Some(Kind::Register) && it.attributes.symbol.is_some() {
            self.error(it.loc, REGISTER_VARIABLE);
        } else if matches!(specs.storage, Some(Kind::Auto | Kind::Register))
            || is_static && is_function && !at_file_scope
        {
            self.error(it.loc, format!("invalid storage class for '{}'", self.show(name)));
        }
        let id = if is_static && !at_file_scope {
            self.new_global(self.name(name), it.loc, it.ty, Linkage::None)
        } else {
            self.link(specs, it.ty, name)
        };
        self.bind_new(name, Entity::Global(id));
        let (global, history, attributes) = (&mut self.unit.globals[id], &mut self.history[id], it.attributes);
        global.name = attributes.symbol.unwrap_or(global.name);
        global.align = global.align.max(attributes.align);
        global.thread_local |= specs.thread_local;
        global.weak |= attributes.weak;
        global.noreturn |= attributes.noreturn;
        global.returns_twice |= attributes.returns_twice;
        global.inlining = global.inlining.max(attributes.inlining);
        if specs.inline {
            global.inlining = global.inlining.max(Inlining::Hinted);
        }
        global.constructor = global.constructor.or(attributes.constructor);
        global.destructor = global.destructor.or(attributes.destructor);
        history.alias = history.alias.or(attributes.alias);
        history.gnu_inline |= attributes.gnu_inline;
        let is_extern = specs.storage == Some(Kind::Extern);
        if history.gnu_inline {
            // Only `extern inline` keeps the body to this unit, and another definition may then replace it.
            let defines = it.params.is_some() && !matches!(self.tokens[self.at].kind, Kind::Semi | Kind::Comma);
            if defines {
                history.defined &= history.emitted;
                history.emitted = !(specs.inline && is_extern);
            }
        } else {
            history.emitted |= at_file_scope && (!specs.inline || is_extern);
        }
        id
    }

    /// The global that a declaration with linkage refers to, with the declaration's type merged into it.
    fn link(&mut self, specs: &Specifiers, mut ty: Type, name: Token) -> GlobalId {
        let (is_static, signature) = (specs.storage == Some(Kind::Static), self.types.signature(ty));
        // Variable arguments are passed in their own way, so `int printf();` must not hide them.
        if signature.is_some_and(|signature| !signature.prototyped)
            && !is_static
            && self.kind() != Kind::LBrace
            && let Some(known) = self.library_type(self.text(name))
            && self.types.signature(known).is_some_and(|known| known.variadic)
        {
            ty = known;
        }
        let old = self.linked.get(&name.word).copied();
        let replaces = |id: GlobalId| self.history[id].origin == Origin::Library && (is_static || signature.is_none());
        let Some(id) = old.filter(|&id| !replaces(id)) else {
            let id = self.new_global(
                self.name(name),
                name.loc,
                ty,
                if is_static { Linkage::Internal } else { Linkage::External },
            );
            self.linked.insert(name.word, id);
            return id;
        };
        let Global { ty: old, linkage, pos, .. } = self.unit.globals[id];
        let origin = std::mem::take(&mut self.history[id].origin);
        let mut complaint = None;
        if self.types.compatible(old, ty) && !ty.is_error() {
            self.unit.globals[id].ty = self.types.composite(old, ty);
        } else if origin == Origin::Library
            || origin == Origin::Implicit && signature.is_some_and(|it| it.result == Type::VOID)
        {
            self.unit.globals[id].ty = ty;
        } else if !ty.is_error() {
            let (new, old) = (self.types.show(ty), self.types.show(old));
            complaint = Some(format!("conflicting types for '{}': '{new}' and '{old}'", self.show(name)));
        }
        let is_external = specs.storage.is_none() && signature.is_none();
        if is_static && linkage == Linkage::External && !self.history[id].gnu_inline
            || is_external && linkage == Linkage::Internal
        {
            complaint = Some(format!("'{}' is declared both static and not static", self.show(name)));
        } else if is_static {
            self.unit.globals[id].linkage = Linkage::Internal;
        }
        if let Some(complaint) = complaint {
            let how = if origin == Origin::Implicit { "implicit" } else { "other" };
            self.error(name.loc, format!("{complaint}\n\t{}: {how} declaration", pos.position()));
        }
        id
    }

    pub(super) fn mark_defined(&mut self, id: GlobalId, name: Token) {
        let earlier = std::mem::replace(&mut self.unit.globals[id].pos, name.loc.pos);
        if std::mem::replace(&mut self.history[id].defined, true) {
            self.error(
                name.loc,
                format!("redefinition of '{}'\n\t{}: other definition", self.show(name), earlier.position()),
            );
        }
    }

    fn finish(&mut self) {
        for word in std::mem::take(&mut self.input.weak) {
            if let Some(&id) = self.linked.get(&word) {
                self.unit.globals[id].weak = true;
            }
        }
        let mut aliases = Vec::new();
        for id in self.unit.globals.keys() {
            let history = self.history[id];
            let Global { mut ty, pos, .. } = self.unit.globals[id];
            if history.alias.is_some() {
                aliases.push(id);
            } else if history.tentative && !history.defined {
                if let TypeKind::Array(element, Length::Unknown) = self.types.kind(ty) {
                    ty = self.types.array(element, Length::Fixed(1));
                }
                self.require_complete(ty, Loc { pos, from: 0 });
                self.unit.globals[id].definition =
                    Definition::Data(Data { size: self.types.size(ty).unwrap_or(0), ..Data::default() });
            }
            let global = &mut self.unit.globals[id];
            (global.ty, global.align) = (ty, global.align.max(self.types.align(ty)));
            if matches!(global.definition, Definition::Function(_))
                && global.linkage == Linkage::External
                && !history.emitted
            {
                global.linkage = Linkage::Inline;
            }
        }
        if !aliases.is_empty() {
            self.resolve_aliases(&aliases);
        }
    }

    fn resolve_aliases(&mut self, aliases: &[GlobalId]) {
        let linked = self.unit.globals.iter().filter(|(_, global)| global.linkage != Linkage::None);
        let by_name = FxHashMap::from_iter(linked.map(|(id, global)| (global.name, id)));
        for &id in aliases {
            let chain = std::iter::successors(Some(id), |&link| by_name.get(&self.history[link].alias?).copied());
            let end = chain.take(limits::NESTING as usize).find(|&link| self.history[link].alias.is_none());
            let global = &self.unit.globals[id];
            match end.filter(|&end| !matches!(self.unit.globals[end].definition, Definition::None)) {
                Some(end) if !self.history[id].defined => self.unit.globals[id].definition = Definition::Alias(end),
                _ => {
                    let message =
                        format!("'{}' must be an alias of something else that this file defines", global.name);
                    self.error(Loc { pos: global.pos, from: 0 }, message);
                }
            }
        }
    }
}

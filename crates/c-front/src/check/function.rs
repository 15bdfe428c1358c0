//! Function definitions, old-style ones included, and what is kept while a body is read: labels and variable arrays.

use super::declarator::{Declarator, Naming, Params};
use super::specifier::Specifiers;
use super::stmt::Switch;
use super::*;

#[derive(Default)]
pub struct Label {
    /// Where it was first jumped to.
    used: Option<Token>,
    pub defined: bool,
    /// The innermost variable array in whose scope it is.
    pub array: Option<usize>,
    /// Its address as a constant, or 0.
    address: usize,
}

/// A variable array, and the tokens that its scope covers.
pub struct Array {
    local: LocalId,
    scope: std::ops::Range<usize>,
    outer: Option<usize>,
}

/// Where a `break` or `continue` goes. The label is made when the first one needs it.
#[derive(Clone, Copy, Default)]
pub struct Exit(pub Option<LabelId>);

#[derive(Default)]
pub struct Body {
    pub name: Name,
    pub result: Option<Type>,
    pub variadic: bool,
    pub calls_setjmp: bool,
    pub allocates: bool,
    pub labels: PrimaryMap<LabelId, Label>,
    named: FxHashMap<Word, LabelId>,
    label_table: Vec<LabelId>,
    /// The index of the name in each `goto`.
    pub gotos: Vec<(usize, LabelId)>,
    pub on_break: Option<Exit>,
    pub on_continue: Option<Exit>,
    pub switch: Option<Switch>,
    arrays: Vec<Array>,
    /// The innermost of `arrays` that is in scope.
    pub array: Option<usize>,
}

impl Body {
    pub fn new_label(&mut self) -> LabelId {
        self.labels.push(Label::default())
    }

    /// Gives the last array that is still in scope.
    pub fn open_array(&mut self, local: LocalId, at: usize) -> Option<LocalId> {
        let outer = self.array.replace(self.arrays.len());
        self.arrays.push(Array { local, scope: at..usize::MAX, outer });
        self.allocates = true;
        outer.map(|outer| self.arrays[outer].local)
    }

    pub fn close_arrays(&mut self, down_to: Option<usize>, at: usize) {
        while let Some(array) = self.array.filter(|_| self.array != down_to) {
            self.arrays[array].scope.end = at;
            self.array = self.arrays[array].outer;
        }
    }
}

impl Checker {
    /// Only for what is known to be in a function.
    pub(super) fn body(&mut self) -> &mut Body {
        self.body.as_mut().expect("a function is being read")
    }

    pub(super) fn label(&mut self, name: Token) -> LabelId {
        let local = self.scopes.find(Space::Label, name.word);
        let body = self.body();
        let label = match local {
            Some(Entity::Label(label)) => label,
            _ => *body.named.entry(name.word).or_insert_with(|| body.labels.push(Label::default())),
        };
        body.labels[label].used.get_or_insert(name);
        label
    }

    /// `&&name`.
    pub(super) fn label_address(&mut self, name: Token) -> ExprId {
        if self.body.is_none() {
            return self.invalid(&[], "the address of a label can be taken only in a function");
        }
        let label = self.label(name);
        let body = self.body();
        if body.labels[label].address == 0 {
            body.label_table.push(label);
            body.labels[label].address = body.label_table.len();
        }
        let address = body.labels[label].address;
        self.int(address as i128, Type::VOID_POINTER)
    }

    pub(super) fn function_definition(
        &mut self,
        specs: &Specifiers,
        mut it: Declarator,
        first_local: u32,
    ) -> Parsed<()> {
        let name = it.name.expect("a name is required");
        if !self.scopes.at_file_scope() {
            self.input.stop(it.loc, "nested functions are not supported");
            return Err(Stop);
        } else if specs.storage == Some(Kind::Typedef) {
            return self.refuse(it.loc, "a typedef cannot have a body");
        }
        let own = self.types.signature(it.ty).expect("the declarator is that of a function");
        let earlier = self.linked.get(&name.word).and_then(|&id| self.types.signature(self.unit.globals[id].ty));
        // An earlier prototype says how the arguments of an old-style definition arrive.
        let earlier = earlier.filter(|earlier| earlier.prototyped && !own.prototyped);
        let names = it.params.as_ref().map_or(0, |params| params.names.len());
        let arriving = earlier.map(|earlier| self.types.params[earlier.params].to_vec()).filter(|it| it.len() == names);
        let variadic = own.variadic || earlier.is_some_and(|earlier| earlier.variadic);
        if let Some(arriving) = &arriving {
            it.ty = self.types.function(own.result, Some(arriving), variadic);
        }
        let id = self.declare_global(specs, &it, name);
        self.mark_defined(id, name);
        if own.result != Type::VOID {
            self.require_complete(own.result, it.loc);
        }
        let mut params = it.params.expect("the declarator is that of a function");
        self.open.clear();
        self.body = Some(Body { name: self.name(name), result: Some(own.result), variadic, ..Body::default() });
        let read = self.scoped(|this| {
            for binding in &params.bindings {
                this.scopes.bind(binding.space, binding.word, binding.entity);
            }
            if !params.prototyped {
                this.old_style_params(&mut params, arriving)?;
            }
            for &param in &params.locals {
                let Local { ty, pos, .. } = this.unit.locals[param];
                this.require_complete(ty, Loc { pos, from: 0 });
            }
            for &length in &params.lengths {
                this.emit(StmtKind::Eval(length), it.loc);
            }
            this.block_items().map(drop)
        });
        let body = self.body.take().expect("a function is being read");
        read?;
        self.check_jumps(&body);
        self.here = self.tokens[self.at - 1].loc;
        if self.text(name) == b"main" && own.result == Type::INT {
            let zero = self.int(0, Type::INT);
            self.emit(StmtKind::Return(Some(zero)), self.here);
        }
        self.unit.globals[id].definition = Definition::Function(Box::new(Function {
            params: params.locals,
            locals: first_local..self.unit.locals.len() as u32,
            body: self.close_list(0),
            labels: body.labels.len() as u32,
            label_table: body.label_table,
            calls_setjmp: body.calls_setjmp,
            allocates: body.allocates,
            end: self.here.pos,
        }));
        Ok(())
    }

    /// Reads the declarations before the body, and converts each argument that arrives in another type than its own.
    fn old_style_params(&mut self, params: &mut Params, arriving: Option<Vec<Type>>) -> Parsed<()> {
        let (lengths, names) =
            (self.lengths.len(), rustc_hash::FxHashSet::from_iter(params.names.iter().map(|name| name.word)));
        while self.starts_type(self.token()) {
            let specs = self.specifiers()?;
            loop {
                let it = self.declarator(&specs, Naming::Required)?;
                if let Some(name) = it.name.filter(|name| !names.contains(&name.word)) {
                    self.error(it.loc, format!("'{}' is not a parameter", self.show(name)));
                }
                self.declare_param(&specs, &it);
                if !self.eat(Kind::Comma) {
                    break;
                }
            }
            self.expect(Kind::Semi)?;
        }
        params.lengths = self.lengths.split_off(lengths);
        if names.len() < params.names.len() {
            self.error(params.names[0].loc, "two parameters have the same name");
        }
        for (index, &name) in params.names.iter().enumerate() {
            self.here = name.loc;
            let declared = match self.scopes.find_here(Space::Ordinary, name.word) {
                Some(Entity::Local(local)) => local,
                _ => self.new_local(self.name(name), name.loc, Type::INT, LocalClass::Auto),
            };
            self.bind_new(name, Entity::Local(declared));
            let ty = self.unit.locals[declared].ty;
            let passed = arriving.as_ref().map_or(self.types.argument(ty), |types| types[index]);
            if self.types.compatible(passed, ty.plain()) {
                params.locals.push(declared);
                continue;
            }
            let incoming = self.temporary(passed);
            params.locals.push(incoming);
            let place = self.node(ExprKind::Local(incoming), passed);
            let value = self.assigned(place, ty, "parameter");
            let stores = self.single_store(value);
            self.emit(StmtKind::Init(declared, stores), name.loc);
        }
        Ok(())
    }

    fn check_jumps(&mut self, body: &Body) {
        for name in body.labels.values().filter(|label| !label.defined).filter_map(|label| label.used) {
            self.error(name.loc, format!("label '{}' is not defined", self.show(name)));
        }
        for &(at, label) in &body.gotos {
            if body.labels[label].array.is_some_and(|array| !body.arrays[array].scope.contains(&at)) {
                self.error(self.tokens[at].loc, "this jumps into the scope of a variable-length array");
            }
        }
    }
}

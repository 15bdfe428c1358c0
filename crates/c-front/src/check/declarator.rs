//! Declarators and type names.
//!
//! A declarator is read once, into a list of steps from the name outwards, which are then applied to the base type in
//! reverse. The length of a variable array goes to a hidden local, whose assignment is left in `Checker::lengths`.

use super::attribute::Attributes;
use super::scope::Binding;
use super::specifier::{Specifiers, qualifier};
use super::*;
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq)]
pub enum Naming {
    Required,
    Optional,
    Abstract,
}

/// A list of parameters, with what a definition needs to open its scope again.
#[derive(Default)]
pub struct Params {
    pub locals: Vec<LocalId>,
    /// Of an old-style definition.
    pub names: Vec<Token>,
    pub bindings: Vec<Binding>,
    pub lengths: Vec<ExprId>,
    pub prototyped: bool,
    variadic: bool,
}

enum Step {
    Pointer(u32),
    Array { length: Option<ExprId>, qualifiers: u32 },
    Function(Box<Params>),
}

pub struct Declarator {
    pub name: Option<Token>,
    /// Of the name, or of where it would be.
    pub loc: Loc,
    pub ty: Type,
    /// Those of the specifiers too.
    pub attributes: Attributes,
    /// If the name is directly that of a function.
    pub params: Option<Box<Params>>,
    /// Those in the outermost brackets of an array.
    qualifiers: u32,
}

type Steps = SmallVec<[Step; 4]>;

impl Checker {
    pub(super) fn type_name(&mut self) -> Parsed<Type> {
        if !self.starts_type(self.token()) {
            return self.expected("a type");
        }
        let specs = self.specifiers()?;
        let Declarator { ty, attributes, loc, .. } = self.declarator(&specs, Naming::Abstract)?;
        if specs.storage.is_some() {
            self.error(loc, "a type name cannot have a storage class");
        }
        Ok(if attributes.align == 0 { ty } else { ty.aligned(attributes.align) })
    }

    pub(super) fn declarator(&mut self, specs: &Specifiers, naming: Naming) -> Parsed<Declarator> {
        let (loc, attributes) = (self.token().loc, specs.attributes);
        let mut it = Declarator { name: None, loc, ty: specs.ty, attributes, params: None, qualifiers: 0 };
        let mut steps = Steps::new();
        self.steps(naming, &mut it, &mut steps)?;
        if naming == Naming::Required && self.eat(Kind::Asm) {
            it.attributes.symbol = Some(self.parenthesized(Self::string_text)?);
        }
        self.attributes(&mut it.attributes)?;
        if let Some(bytes) = it.attributes.mode {
            it.ty = match self.types.kind(it.ty) {
                TypeKind::Int { signed, .. } => Type::integer(bytes.into(), signed).with(it.ty.qualifiers()),
                TypeKind::Float { .. } => if bytes == 4 { Type::FLOAT } else { Type::DOUBLE }.with(it.ty.qualifiers()),
                _ => it.ty,
            };
        }
        for step in steps.into_iter().rev() {
            (it.params, it.qualifiers) = (None, 0);
            it.ty = match step {
                Step::Pointer(qualifiers) => self.types.pointer(it.ty).with(qualifiers),
                Step::Array { length, qualifiers } => {
                    it.qualifiers = qualifiers;
                    self.array_of(it.ty, length, it.loc)
                }
                Step::Function(params) => {
                    if matches!(self.types.kind(it.ty), TypeKind::Array(..) | TypeKind::Function(_)) {
                        self.error(it.loc, format!("a function cannot return '{}'", self.types.show(it.ty)));
                        it.ty = Type::ERROR;
                    }
                    let types: SmallVec<[Type; 8]> =
                        params.locals.iter().map(|&it| self.unit.locals[it].ty.plain()).collect();
                    let ty = self.types.function(it.ty, params.prototyped.then_some(&types[..]), params.variadic);
                    it.params = Some(params);
                    ty
                }
            };
            self.check_type_limits(it.ty)?;
        }
        Ok(it)
    }

    pub(super) fn check_type_limits(&mut self, ty: Type) -> Parsed<()> {
        if self.types.parts(ty) > limits::TYPE_PARTS {
            self.give_up(format!("the type has more than {} parts", limits::TYPE_PARTS))
        } else if self.types.count() > limits::TYPES {
            self.give_up(format!("more than {} types", limits::TYPES))
        } else {
            Ok(())
        }
    }

    fn qualifier_list(&mut self, attributes: &mut Attributes) -> Parsed<u32> {
        let mut qualifiers = 0;
        loop {
            self.attributes(attributes)?;
            let Some(more) = qualifier(self.kind()) else { return Ok(qualifiers) };
            qualifiers |= more;
            self.advance();
        }
    }

    fn steps(&mut self, naming: Naming, it: &mut Declarator, steps: &mut Steps) -> Parsed<()> {
        let mut pointers = SmallVec::<[u32; 4]>::new();
        self.attributes(&mut it.attributes)?;
        while self.eat(Kind::Star) {
            pointers.push(self.qualifier_list(&mut it.attributes)?);
        }
        if self.kind() == Kind::Ident && naming != Naming::Abstract {
            it.loc = self.token().loc;
            it.name = Some(self.advance());
        } else if self.kind() == Kind::LParen && (naming == Naming::Required || !self.at_params()) {
            self.parenthesized(|this| this.steps(naming, it, steps))?;
        } else if self.kind() == Kind::Amp {
            return self.refuse(self.token().loc, "C++ is not supported: found a reference");
        } else if naming == Naming::Required {
            return self.expected("a name");
        }
        loop {
            if self.kind() == Kind::LParen {
                steps.push(Step::Function(self.parenthesized(|this| this.scoped(Self::params))?));
            } else if self.eat(Kind::LBracket) {
                self.eat(Kind::Static);
                let qualifiers = self.qualifier_list(&mut Attributes::default())?;
                self.eat(Kind::Static);
                let length = match (self.kind(), self.ahead(1).kind) {
                    (Kind::RBracket, _) => None,
                    (Kind::Star, Kind::RBracket) if naming == Naming::Optional => {
                        self.here = self.advance().loc;
                        let unknown = self.temporary(Type::ULONG);
                        Some(self.node(ExprKind::Local(unknown), Type::ULONG))
                    }
                    _ => Some(self.nested(Self::assignment)?),
                };
                self.expect(Kind::RBracket)?;
                steps.push(Step::Array { length, qualifiers });
            } else {
                steps.extend(pointers.into_iter().rev().map(Step::Pointer));
                return Ok(());
            }
        }
    }

    /// At a parenthesis where a name may be left out: whether it opens parameters.
    fn at_params(&self) -> bool {
        let next = self.tokens[self.after_attributes(self.at + 1)];
        next.kind == Kind::RParen || self.starts_type(next)
    }

    fn array_of(&mut self, element: Type, length: Option<ExprId>, loc: Loc) -> Type {
        if !self.types.is_complete(element) {
            self.error(loc, format!("an array cannot have elements of incomplete type '{}'", self.types.show(element)));
            return Type::ERROR;
        }
        let Some(length) = length else { return self.types.array(element, Length::Unknown) };
        let length = self.value(length);
        self.here = self.loc(length);
        if !self.types.is_integer(self.ty(length)) {
            self.invalid(&[length], "the length of an array must be an integer, not {}");
            return Type::ERROR;
        }
        let Some(count) = self.as_int(length) else {
            let (local, length) = (self.temporary(Type::ULONG), self.convert(length, Type::ULONG));
            let place = self.node(ExprKind::Local(local), Type::ULONG);
            let assign = self.node(ExprKind::Assign(place, length), Type::ULONG);
            self.lengths.push(assign);
            return self.types.array(element, Length::Variable(local));
        };
        let bytes = count.saturating_mul(self.types.size(element).unwrap_or(1).max(1).into());
        if count < 0 || bytes > limits::OBJECT_BYTES.into() {
            self.error(
                self.here,
                if count < 0 { "the length of an array is negative" } else { "the array is too large" },
            );
            return Type::ERROR;
        }
        self.types.array(element, Length::Fixed(count as u64))
    }

    fn params(&mut self) -> Parsed<Box<Params>> {
        let mut params = Box::<Params>::default();
        if self.kind() == Kind::RParen {
            return Ok(params);
        } else if self.kind() == Kind::Ident && !self.starts_type(self.token()) && !self.at_unknown_type() {
            loop {
                params.names.push(self.identifier()?);
                if !self.eat(Kind::Comma) {
                    return Ok(params);
                }
            }
        }
        params.prototyped = true;
        let lengths = self.lengths.len();
        loop {
            if !params.locals.is_empty() && self.eat(Kind::Ellipsis) {
                params.variadic = true;
                break;
            } else if !self.starts_type(self.token()) && !self.at_unknown_type() {
                return self.expected("the type of a parameter");
            }
            let specs = self.specifiers()?;
            let it = self.declarator(&specs, Naming::Optional)?;
            if it.ty == Type::VOID && it.name.is_none() && params.locals.is_empty() && self.kind() == Kind::RParen {
                break;
            }
            params.locals.push(self.declare_param(&specs, &it));
            if !self.eat(Kind::Comma) {
                break;
            }
        }
        params.bindings = self.scopes.current().to_vec();
        params.lengths = self.lengths.split_off(lengths);
        Ok(params)
    }

    pub(super) fn declare_param(&mut self, specs: &Specifiers, it: &Declarator) -> LocalId {
        if !matches!(specs.storage, None | Some(Kind::Register)) {
            self.error(it.loc, "a parameter can have no storage class but 'register'");
        }
        let ty = match self.types.kind(it.ty) {
            TypeKind::Array(element, _) => self.types.pointer(element).with(it.qualifiers),
            TypeKind::Function(_) => self.types.pointer(it.ty),
            TypeKind::Void => {
                self.error(it.loc, "a parameter cannot have type 'void'");
                Type::ERROR
            }
            _ => it.ty,
        };
        self.declare_local(specs, it, ty)
    }
}

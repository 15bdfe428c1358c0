//! Structs, unions and enumerations: their tags and their bodies.

use super::attribute::Attributes;
use super::declarator::Naming;
use super::*;
use crate::layout::{self, Member, Rules};

impl Checker {
    /// After `struct`, `union` or `enum`.
    pub(super) fn tagged_type(&mut self, keyword: Token) -> Parsed<Type> {
        let mut attributes = Attributes::default();
        self.attributes(&mut attributes)?;
        let tag = if self.kind() == Kind::LBrace { None } else { Some(self.identifier()?) };
        let defines = self.kind() == Kind::LBrace;
        let known = tag.and_then(|tag| match defines || self.kind() == Kind::Semi {
            true => self.scopes.find_here(Space::Tag, tag.word),
            false => self.scopes.find(Space::Tag, tag.word),
        });
        let mut ty = None;
        if let (Some(tag), Some(Entity::Type(known))) = (tag, known) {
            let (kind, defined) = match self.types.record(known) {
                Some(record) => (if record.is_union { Kind::Union } else { Kind::Struct }, record.defined),
                None => (Kind::Enum, self.types.enumerations[&known].defined),
            };
            if kind != keyword.kind {
                self.error(tag.loc, format!("'{}' is the tag of '{}'", self.show(tag), self.types.show(known)));
            } else if defines && defined {
                self.error(tag.loc, format!("redefinition of '{}'", self.types.show(known)));
            } else {
                ty = Some(known);
            }
        }
        let ty = ty.unwrap_or_else(|| {
            let name = tag.map_or(Name::EMPTY, |tag| self.name(tag));
            let ty = match keyword.kind {
                Kind::Enum => self.types.new_enumeration(name),
                kind => self.types.new_record(name, kind == Kind::Union),
            };
            if let (Some(tag), None) = (tag, known) {
                self.scopes.bind(Space::Tag, tag.word, Entity::Type(ty));
            }
            ty
        });
        self.check_type_limits(ty)?;
        if self.eat(Kind::LBrace) {
            match self.types.kind(ty) {
                TypeKind::Record(record) => self.record_body(record, attributes, keyword.loc)?,
                _ => self.enumerators(ty, attributes)?,
            }
        }
        Ok(ty)
    }

    fn record_body(&mut self, id: RecordId, mut attributes: Attributes, loc: Loc) -> Parsed<()> {
        self.types.records[id].defined = true;
        let (mut members, mut locs) = (Vec::new(), Vec::new());
        while !matches!(self.kind(), Kind::RBrace | Kind::Eof) {
            self.recovering(|this| this.member_declaration(&mut members, &mut locs));
        }
        let packs = &self.input.packs;
        let pack = packs[packs.partition_point(|pack| pack.0 <= self.at) - 1].1;
        self.expect(Kind::RBrace)?;
        self.attributes(&mut attributes)?;

        let is_union = self.types.records[id].is_union;
        let (mut by_name, mut index) = (FxHashMap::default(), 0);
        for (at, (member, &loc)) in members.iter().zip(&locs).enumerate() {
            if self.types.size(member.ty).is_none() && (is_union || at + 1 < members.len()) {
                self.error(loc, "a flexible array must be the last member of a struct");
            }
            if member.name == Name::EMPTY && member.width.is_some() {
                continue;
            }
            let inner = self.types.record(member.ty).filter(|_| member.name == Name::EMPTY);
            let names =
                inner.into_iter().flat_map(|inner| inner.by_name.keys()).chain(inner.is_none().then_some(&member.name));
            let repeated =
                names.filter(|&&name| by_name.insert(name, index).is_some()).min_by_key(|name| name.as_bytes());
            if let Some(name) = repeated {
                self.error(loc, format!("duplicate member '{name}'"));
            }
            index += 1;
        }
        let rules = Rules { is_union, packed: attributes.packed, align: attributes.align, pack };
        let (fields, size, align) = layout::lay_out(&self.types, &members, rules);
        if size > limits::OBJECT_BYTES.into() {
            return self.give_up(format!("the type that starts at {} is too large", loc.pos.position()));
        }
        let has_const = fields.iter().any(|field| self.types.has_const(field.ty));
        let record = &mut self.types.records[id];
        (record.fields, record.by_name, record.has_const) = (fields, by_name, has_const);
        (record.size, record.align, record.complete) = (size as u64, align, true);
        Ok(())
    }

    fn member_declaration(&mut self, members: &mut Vec<Member>, locs: &mut Vec<Loc>) -> Parsed<()> {
        while self.eat(Kind::Extension) {}
        let first = self.token();
        if self.eat(Kind::Semi) {
            return Ok(());
        } else if first.kind == Kind::StaticAssert {
            return self.static_assert();
        } else if !self.starts_type(first) && !self.at_unknown_type() {
            return self.expected("the type of a member");
        }
        let specs = self.specifiers()?;
        if specs.storage.is_some() {
            self.error(first.loc, "a member cannot have a storage class");
        }
        if self.eat(Kind::Semi) {
            if first.kind != Kind::Ident && self.types.record(specs.ty).is_some_and(|record| record.tag == Name::EMPTY)
            {
                let Attributes { align, packed, .. } = specs.attributes;
                members.push(Member { name: Name::EMPTY, ty: specs.ty, width: None, align, packed });
                locs.push(first.loc);
            }
            return Ok(());
        }
        loop {
            let naming = if self.kind() == Kind::Colon { Naming::Abstract } else { Naming::Required };
            let mut it = self.declarator(&specs, naming)?;
            let name = it.name.map_or(Name::EMPTY, |name| self.name(name));
            let width = if self.eat(Kind::Colon) { Some(self.bit_width(it.ty, name, it.loc)?) } else { None };
            self.attributes(&mut it.attributes)?;
            let flexible = matches!(self.types.kind(it.ty), TypeKind::Array(element, Length::Unknown) if self.types.size(element).is_some());
            if self.types.size(it.ty).is_none() && !flexible {
                let message = match self.types.has_variable_size(it.ty) {
                    true => "members of variable size are not supported".into(),
                    false => format!("member '{name}' has incomplete type '{}'", self.types.show(it.ty)),
                };
                self.error(it.loc, message);
                it.ty = Type::ERROR;
            }
            let ty = if width.is_some() && !self.types.is_integer(it.ty) { Type::ERROR } else { it.ty };
            members.push(Member { name, ty, width, align: it.attributes.align, packed: it.attributes.packed });
            locs.push(it.loc);
            if !self.eat(Kind::Comma) {
                return if self.kind() == Kind::RBrace { Ok(()) } else { self.expect(Kind::Semi) };
            }
        }
    }

    fn bit_width(&mut self, ty: Type, name: Name, loc: Loc) -> Parsed<u8> {
        let width = self.integer_constant()?.unwrap_or(1);
        let least = i128::from(name != Name::EMPTY);
        let most = if ty.plain() == Type::BOOL { 1 } else { 8 * i128::from(self.types.size(ty).unwrap_or(1)) };
        if ty.is_error() {
            return Ok(1);
        } else if !self.types.is_integer(ty) || ty.is_atomic() {
            self.error(loc, format!("a bit-field cannot have type '{}'", self.types.show(ty)));
        } else if !(least..=most).contains(&width) {
            self.error(loc, format!("the width of this bit-field must be from {least} to {most}, not {width}"));
        } else {
            return Ok(width as u8);
        }
        Ok(1)
    }

    fn enumerators(&mut self, ty: Type, mut attributes: Attributes) -> Parsed<()> {
        let (mut next, mut low, mut high, mut wide) = (0i128, 0i128, 0i128, Vec::new());
        loop {
            let name = self.identifier()?;
            self.attributes(&mut Attributes::default())?;
            if self.eat(Kind::Assign) {
                next = self.integer_constant()?.unwrap_or(next);
            }
            if !(i128::from(i64::MIN)..=i128::from(u64::MAX)).contains(&next) {
                self.error(name.loc, "the value of an enumerator must fit in 64 bits");
                next = 0;
            }
            let fitting = [Type::INT, Type::UINT, Type::LONG].into_iter().find(|&ty| self.types.wrap(ty, next) == next);
            self.here = name.loc;
            let constant = self.int(next, fitting.unwrap_or(Type::ULONG));
            wide.extend((fitting != Some(Type::INT)).then_some(constant));
            self.bind_new(name, Entity::Constant(constant));
            (low, high, next) = (low.min(next), high.max(next), next + 1);
            if !self.eat(Kind::Comma) || self.kind() == Kind::RBrace {
                break;
            }
        }
        self.expect(Kind::RBrace)?;
        self.attributes(&mut attributes)?;
        let least = attributes.mode.unwrap_or(if attributes.packed { 1 } else { 4 });
        let mut choices =
            [1, 2, 4, 8].into_iter().filter(|&bytes| bytes >= least).map(|bytes| Type::integer(bytes.into(), low < 0));
        let underlying = choices.find(|&ty| [low, high].iter().all(|&end| self.types.wrap(ty, end) == end));
        self.types.define_enumeration(ty, underlying.unwrap_or(Type::LONG));
        for constant in wide {
            let converted = self.convert(constant, ty);
            self.unit.exprs[constant] = self.unit.exprs[converted];
        }
        Ok(())
    }
}

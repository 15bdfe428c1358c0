//! Initialisers, flattened to a list of stores.
//!
//! Within one pair of braces, a *cursor* is the path from their object down to the part that the next value is for.
//! A designator sets it, a value of another type than that part deepens it, and each value moves it on.

use super::*;
use crate::types::Bits;

#[derive(Clone, Copy)]
struct Part {
    ty: Type,
    offset: u64,
    bits: Option<Bits>,
}

/// A step of a cursor: an aggregate, and its current element or field.
#[derive(Clone, Copy)]
struct Level {
    whole: Part,
    index: u64,
}

#[derive(Default)]
struct Initializer {
    stores: Vec<Store>,
    /// The end of what has been initialised. A part before it may have earlier values to clear.
    end: u64,
    /// The member that each union was last given.
    unions: FxHashMap<(u64, RecordId), u64>,
    /// The number of elements in the outermost array.
    length: u64,
}

impl Checker {
    pub(super) fn initialize_local(&mut self, local: LocalId, loc: Loc) -> Parsed<List<Store>> {
        let (ty, list) = self.initializer(self.unit.locals[local].ty, loc)?;
        self.unit.locals[local].ty = ty;
        if self.types.size(ty).is_some_and(|size| list.end > size) && !ty.is_error() {
            self.error(loc, "only a static object can have values for its flexible array");
        }
        Ok(self.unit.stores.add(list.stores))
    }

    pub(super) fn initialize_global(&mut self, id: GlobalId) -> Parsed<()> {
        let Global { ty, pos, .. } = self.unit.globals[id];
        let outer = std::mem::replace(&mut self.in_static_initializer, true);
        let read = self.initializer(ty, Loc { pos, from: 0 });
        self.in_static_initializer = outer;
        let (ty, list) = read?;
        let data = self.evaluate_data(&list.stores, list.end.max(self.types.size(ty).unwrap_or(0)))?;
        if let [Store { kind: StoreKind::Value(value), .. }] = list.stores[..]
            && self.types.is_scalar(ty)
            && ty.qualifiers() == crate::types::CONST
        {
            self.history[id].constant = Some(value);
        }
        let global = &mut self.unit.globals[id];
        (global.ty, global.definition) = (ty, Definition::Data(data));
        Ok(())
    }

    /// At the brace.
    pub(super) fn compound_literal(&mut self, ty: Type, loc: Loc) -> Parsed<ExprId> {
        let (kind, ty) = if self.body.is_none() || self.in_static_initializer {
            let id = self.new_global(Name::EMPTY, loc, ty, Linkage::None);
            self.history[id].defined = true;
            self.initialize_global(id)?;
            (ExprKind::Global(id), self.unit.globals[id].ty)
        } else {
            let local = self.new_local(Name::EMPTY, loc, ty, LocalClass::Auto);
            (ExprKind::Literal(local, self.initialize_local(local, loc)?), self.unit.locals[local].ty)
        };
        self.here = loc;
        Ok(self.node(kind, ty))
    }

    /// Also gives the type, which it completes if that is an array of unknown length.
    fn initializer(&mut self, mut ty: Type, loc: Loc) -> Parsed<(Type, Initializer)> {
        let open_array =
            if let TypeKind::Array(element, Length::Unknown) = self.types.kind(ty) { Some(element) } else { None };
        if self.types.has_variable_size(open_array.unwrap_or(ty)) {
            self.error(loc, "a variable-length array cannot have an initialiser");
            ty = Type::ERROR;
        } else if !self.require_complete(open_array.unwrap_or(ty), loc) {
            ty = Type::ERROR;
        }
        let (whole, mut list, braced) =
            (Part { ty, offset: 0, bits: None }, Initializer::default(), self.kind() == Kind::LBrace);
        if braced {
            list.length = self.braces(whole, &mut list)?;
        } else {
            let value = self.assignment()?;
            list.length = self.store(whole, value, &mut list);
        }
        if let Some(element) = open_array.filter(|_| !ty.is_error()) {
            let complete = self.types.array(element, Length::Fixed(list.length));
            ty = if self.types.align(ty) == self.types.align(element) {
                complete
            } else {
                complete.aligned(self.types.align(ty))
            };
        }
        let is_whole =
            matches!(list.stores[..], [Store { kind: StoreKind::Value(value), .. }] if self.ty(value) == ty.plain());
        if !is_whole {
            list.stores.insert(0, Store { offset: 0, kind: StoreKind::Zero(self.types.size(ty).unwrap_or(0)) });
        }
        Ok((ty, list))
    }

    /// The part that a level is at, unless it is past the end.
    fn part(&self, Level { whole, index }: Level) -> Option<Part> {
        match self.types.kind(whole.ty) {
            TypeKind::Array(_, Length::Fixed(length)) if index >= length => None,
            TypeKind::Array(ty, _) => {
                let size = self.types.size(ty)?;
                let end = index.checked_add(1)?.checked_mul(size)?.checked_add(whole.offset)?;
                (end <= limits::OBJECT_BYTES).then(|| Part { ty, offset: end - size, bits: None })
            }
            TypeKind::Record(record) => {
                let field = self.types.records[record].fields.get(usize::try_from(index).ok()?)?;
                Some(Part { ty: field.ty, offset: whole.offset + field.offset, bits: field.bits })
            }
            TypeKind::Error => Some(whole),
            _ => (index == 0).then_some(whole),
        }
    }

    fn move_on(&self, cursor: &mut Vec<Level>) {
        while let Some(level) = cursor.last_mut() {
            let is_union = self.types.record(level.whole.ty).is_some_and(|record| record.is_union);
            level.index = if is_union { u64::MAX } else { level.index.saturating_add(1) };
            let level = *level;
            if cursor.len() == 1 || self.part(level).is_some() {
                return;
            }
            cursor.pop();
        }
    }

    /// Drops what an aggregate was given before.
    fn clear(&self, part: Part, list: &mut Initializer) {
        if part.offset < list.end && self.types.is_aggregate(part.ty) {
            let size = self.types.size(part.ty).unwrap_or(list.end - part.offset);
            list.stores.push(Store { offset: part.offset, kind: StoreKind::Zero(size) });
        }
    }

    /// Notes that a value goes to where a level is, which for a union drops that of another member.
    fn visit(&self, level: Level, list: &mut Initializer) {
        if let TypeKind::Record(record) = self.types.kind(level.whole.ty)
            && self.types.records[record].is_union
            && self.part(level).is_some()
            && list.unions.insert((level.whole.offset, record), level.index).is_some_and(|old| old != level.index)
        {
            self.clear(level.whole, list);
        }
    }

    /// Reads a list in braces, and gives the number of elements that it reaches.
    fn braces(&mut self, whole: Part, list: &mut Initializer) -> Parsed<u64> {
        self.expect(Kind::LBrace)?;
        self.clear(whole, list);
        let (mut cursor, mut length) = (vec![Level { whole, index: 0 }], 0u64);
        while self.kind() != Kind::RBrace {
            if self.open_expressions == 0 {
                self.operators = 0;
            }
            length = length.max(self.nested(|this| this.element(&mut cursor, list))?);
            self.move_on(&mut cursor);
            if !self.eat(Kind::Comma) {
                break;
            }
        }
        self.expect(Kind::RBrace).map(|()| length)
    }

    /// Reads one value with its designators, and gives the number of elements that the list then reaches.
    fn element(&mut self, cursor: &mut Vec<Level>, list: &mut Initializer) -> Parsed<u64> {
        let (start, ranges) = (self.at, self.designators(cursor)?);
        let is_first = self.at == start && cursor.len() == 1 && cursor[0].index == 0;
        cursor.iter().for_each(|&level| self.visit(level, list));
        let (first_store, mut part) = (list.stores.len(), self.part(cursor[cursor.len() - 1]));
        if self.kind() == Kind::LBrace {
            // As with gcc, a value for which there is no room is dropped.
            match part {
                Some(part) => self.braces(part, list)?,
                None => self.braces(Part { ty: Type::ERROR, offset: 0, bits: None }, &mut Initializer::default())?,
            };
        } else {
            let value = self.assignment()?;
            if is_first && self.is_string_for(cursor[0].whole.ty, value) {
                cursor[0].index = u64::MAX;
                return Ok(self.store(cursor[0].whole, value, list));
            }
            while let Some(whole) = part.filter(|part| self.types.is_aggregate(part.ty))
                && !self.is_string_for(whole.ty, value)
                && (whole.ty.plain() != self.ty(value).plain() || self.types.record(whole.ty).is_none())
            {
                let level = Level { whole, index: 0 };
                cursor.push(level);
                self.visit(level, list);
                part = self.part(level);
            }
            if let Some(part) = part {
                self.store(part, value, list);
            }
        }
        for &(depth, last) in ranges.iter().rev() {
            self.repeat(&mut cursor[depth..], last, first_store, list)?;
        }
        Ok(if self.part(cursor[0]).is_some() { cursor[0].index.saturating_add(1) } else { 0 })
    }

    /// Moves the cursor as any designators say. Gives the depth and the last index of each that is a range.
    fn designators(&mut self, cursor: &mut Vec<Level>) -> Parsed<Vec<(usize, u64)>> {
        let (mut ranges, mut whole) = (Vec::new(), cursor[0].whole);
        let old_style = self.kind() == Kind::Ident && self.ahead(1).kind == Kind::Colon;
        if !old_style && !matches!(self.kind(), Kind::Dot | Kind::LBracket) {
            return Ok(ranges);
        }
        let (top, mut path) = (cursor[0], Vec::new());
        loop {
            if old_style || self.eat(Kind::Dot) {
                let name = self.identifier()?;
                let fields = self.find_member(whole.ty, name);
                if fields.is_none() {
                    whole.ty = Type::ERROR;
                }
                for (index, _) in fields.unwrap_or_default() {
                    path.push(Level { whole, index: index.into() });
                    whole = self.part(path[path.len() - 1]).expect("the field exists");
                }
            } else if self.eat(Kind::LBracket) {
                let (loc, first) = (self.token().loc, self.integer_constant()?.unwrap_or(0));
                let last = if self.eat(Kind::Ellipsis) { self.integer_constant()?.unwrap_or(first) } else { first };
                self.expect(Kind::RBracket)?;
                let [low, high] =
                    [first, last].map(|index| Level { whole, index: index.try_into().unwrap_or(u64::MAX) });
                let is_array = matches!(self.types.kind(whole.ty), TypeKind::Array(..));
                match self.part(high).and(self.part(low)).filter(|_| is_array && first <= last) {
                    Some(part) => {
                        ranges.extend((first < last).then_some((path.len(), high.index)));
                        path.push(low);
                        whole = part;
                    }
                    None if whole.ty.is_error() => {}
                    None => {
                        self.error(loc, format!("'{}' has no element {last}", self.types.show(whole.ty)));
                        whole.ty = Type::ERROR;
                    }
                }
            } else {
                break;
            }
            if old_style {
                break;
            }
        }
        self.eat(if old_style { Kind::Colon } else { Kind::Assign });
        if whole.ty.is_error() {
            (path, ranges) = (vec![top, Level { whole, index: 0 }], Vec::new());
        }
        *cursor = path;
        Ok(ranges)
    }

    /// Copies the stores from `first` on, which were for the element that `levels` start at, up to element `last`.
    fn repeat(&mut self, levels: &mut [Level], last: u64, first: usize, list: &mut Initializer) -> Parsed<()> {
        let (count, element) = (last - levels[0].index, self.part(levels[0]).expect("the range is within the array"));
        let stride = self.types.size(element.ty).unwrap_or(0);
        self.range_values =
            self.range_values.saturating_add(count.saturating_mul((list.stores.len() - first + 1) as u64));
        if self.range_values > limits::RANGE_VALUES {
            return self.give_up(format!("ranges in initialisers stand for more than {} values", limits::RANGE_VALUES));
        }
        let mut copies = list.stores[first..].to_vec();
        for (original, copy) in list.stores[first..].iter_mut().zip(&mut copies) {
            // A value is computed once.
            if let (
                StoreKind::Value(value) | StoreKind::BitField(value, _),
                StoreKind::Value(again) | StoreKind::BitField(again, _),
            ) = (&mut original.kind, &mut copy.kind)
                && !self.in_static_initializer
            {
                let mut effects = Vec::new();
                *again = self.reusable(*value, &mut effects);
                *value = self.after(&effects, *again);
            }
        }
        let (earlier_end, is_whole) = (list.end, levels.len() == 1);
        for shift in (1..=count).map(|step| step * stride) {
            if is_whole && element.offset + shift < earlier_end {
                self.clear(Part { offset: element.offset + shift, ..element }, list);
            }
            list.stores.extend(copies.iter().map(|store| Store { offset: store.offset + shift, ..*store }));
        }
        list.end = list.end.max(element.offset + (count + 1) * stride);
        levels[0].index = last;
        levels[1..].iter_mut().for_each(|level| level.whole.offset += count * stride);
        Ok(())
    }

    fn is_string_for(&self, ty: Type, value: ExprId) -> bool {
        match (self.form(value), self.types.kind(ty), self.types.kind(self.ty(value))) {
            (ExprKind::String(_), TypeKind::Array(element, _), TypeKind::Array(own, _)) => {
                self.types.is_integer(element) && self.types.size(element) == self.types.size(own)
            }
            _ => false,
        }
    }

    /// Gives a part one value. If that is a string for an array, gives its number of elements.
    fn store(&mut self, part: Part, value: ExprId, list: &mut Initializer) -> u64 {
        let (mut size, mut length) = (self.types.size(part.ty), 0);
        let kind = match self.form(value) {
            ExprKind::String(text) if self.is_string_for(part.ty, value) => {
                self.clear(part, list);
                let bytes = text.as_bytes().len() as u64;
                length = bytes / self.types.size(self.types.innermost(part.ty)).unwrap_or(1);
                StoreKind::Bytes(text, bytes.min(*size.get_or_insert(bytes)))
            }
            _ => {
                let value = self.assigned(value, part.ty, "initialiser");
                size = part.bits.map(|bits| u64::from(bits.shift + bits.width).div_ceil(8)).or(size);
                part.bits.map_or(StoreKind::Value(value), |bits| StoreKind::BitField(value, bits))
            }
        };
        list.stores.push(Store { offset: part.offset, kind });
        list.end = list.end.max(part.offset + size.unwrap_or(0));
        length
    }
}

//! Runs the stores of a static initialiser, to get bytes and relocations.

use super::*;
use std::collections::BTreeMap;

#[derive(Default)]
struct Image {
    bytes: Vec<u8>,
    relocations: BTreeMap<u64, (Target, i64)>,
    /// How long `bytes` may grow, and whether it would have had to grow more.
    room: u64,
    overflowed: bool,
}

impl Image {
    fn clear(&mut self, offset: u64, size: u64) {
        let [start, end] = [offset, offset + size].map(|at| at.min(self.bytes.len() as u64) as usize);
        self.bytes[start..end].fill(0);
        while let Some((&at, _)) =
            self.relocations.range(offset.saturating_sub(7)..offset + size).next().filter(|_| size > 0)
        {
            self.relocations.remove(&at);
        }
    }

    /// Overwrites `size` bytes with `bytes` and then zeros.
    fn write(&mut self, offset: u64, size: u64, bytes: &[u8]) {
        self.clear(offset, size);
        let bytes = &bytes[..bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)];
        if let Some(target) = self.reach(offset, bytes.len()) {
            target.copy_from_slice(bytes);
        }
    }

    fn reach(&mut self, offset: u64, length: usize) -> Option<&mut [u8]> {
        let end = offset + length as u64;
        self.overflowed |= length > 0 && end > self.room;
        (length > 0 && !self.overflowed).then(|| {
            self.bytes.resize(self.bytes.len().max(end as usize), 0);
            &mut self.bytes[offset as usize..end as usize]
        })
    }

    fn relocate(&mut self, offset: u64, target: Target, addend: i64) {
        self.clear(offset, 8);
        self.reach(offset, 8);
        self.relocations.insert(offset, (target, addend));
    }
}

impl Checker {
    pub(super) fn evaluate_data(&mut self, stores: &[Store], size: u64) -> Parsed<Data> {
        let mut image = Image { room: limits::DATA_BYTES - self.data_bytes, ..Image::default() };
        for &store in stores {
            if let Err(value) = self.perform(store, &mut image)
                && !self.ty(value).is_error()
            {
                self.error(self.loc(value), "the initialiser of a static object must be constant");
            }
        }
        if image.overflowed {
            return self.give_up(format!("more than {} bytes of static data", limits::DATA_BYTES));
        }
        self.data_bytes += image.bytes.len() as u64;
        let relocations =
            image.relocations.into_iter().map(|(offset, (target, addend))| Relocation { offset, target, addend });
        Ok(Data { size, bytes: image.bytes, relocations: relocations.collect() })
    }

    /// Fails with the value that is not constant.
    fn perform(&self, Store { offset, kind }: Store, image: &mut Image) -> Result<(), ExprId> {
        match kind {
            StoreKind::Zero(size) => image.clear(offset, size),
            StoreKind::Bytes(text, size) => image.write(offset, size, &text.as_bytes()[..size as usize]),
            StoreKind::BitField(value, bits) => {
                let number = self.as_int(value).ok_or(value)?;
                if let Some(bytes) = image.reach(offset, usize::from(bits.shift + bits.width).div_ceil(8)) {
                    for bit in 0..bits.width {
                        let (byte, shift) = (&mut bytes[usize::from(bits.shift + bit) / 8], (bits.shift + bit) % 8);
                        *byte = *byte & !(1 << shift) | ((number >> bit) as u8 & 1) << shift;
                    }
                }
            }
            StoreKind::Value(value) => {
                let size = self.types.size(self.ty(value)).unwrap_or(0);
                match self.form(value) {
                    ExprKind::Int(number) => image.write(offset, size, &number.get().to_le_bytes()[..size as usize]),
                    ExprKind::Float(number) if size == 4 => image.write(offset, size, &(number as f32).to_le_bytes()),
                    ExprKind::Float(number) => image.write(offset, size, &number.to_le_bytes()),
                    ExprKind::Load(place) => self.copy_constant(place, offset, size, image).ok_or(value)?,
                    _ => {
                        let (target, addend) = self.as_address(value).ok_or(value)?;
                        image.relocate(offset, target, addend);
                    }
                }
            }
        }
        Ok(())
    }

    /// As gcc does, reads a compound literal, a `const` object or a string at compile time.
    fn copy_constant(&self, place: ExprId, to: u64, size: u64, image: &mut Image) -> Option<()> {
        let (root, member) =
            if let ExprKind::Member(root, offset) = self.form(place) { (root, offset) } else { (place, 0) };
        let (target, start) = match self.form(root) {
            ExprKind::Global(id) => (Target::Global(id), 0),
            ExprKind::Deref(address) => self.as_address(address)?,
            ExprKind::Literal(_, stores) if root == place => {
                image.clear(to, size);
                let moved = |store: &Store| Store { offset: to + store.offset, ..*store };
                return self.unit.stores[stores].iter().try_for_each(|store| self.perform(moved(store), image).ok());
            }
            _ => return None,
        };
        let (bytes, relocations, whole) = match target {
            Target::String(text) => (text.as_bytes(), &[][..], text.as_bytes().len() as u64),
            Target::Global(id) => {
                let global = &self.unit.globals[id];
                let fixed =
                    global.name == Name::EMPTY || self.types.innermost(global.ty).qualifiers() == crate::types::CONST;
                match &global.definition {
                    Definition::Data(data) if fixed && !global.weak => {
                        (&data.bytes[..], &data.relocations[..], data.size)
                    }
                    _ => return None,
                }
            }
        };
        let start = u64::try_from(start).ok()?.checked_add(member)?;
        let end = start.checked_add(size).filter(|&end| end <= whole)?;
        let [from, until] = [start, end].map(|at| at.min(bytes.len() as u64) as usize);
        image.write(to, size, &bytes[from..until]);
        let first = relocations.partition_point(|relocation| relocation.offset + 8 <= start);
        for relocation in relocations[first..].iter().take_while(|relocation| relocation.offset < end) {
            let within = relocation.offset.checked_sub(start).filter(|within| within + 8 <= size)?;
            image.relocate(to + within, relocation.target, relocation.addend);
        }
        Some(())
    }
}

//! The tables that tell the runtime about each instruction, and the inline tree.

use super::NOP;
use super::assembler::{Assembler, Mark, Offsets};
use cranelift_entity::EntityRef;
use gallop_object::{FuncInfo, InlinedCall, PcTable};
use gallop_ssa::{Func, Inline, Loc, Location};

#[derive(Clone, Copy)]
pub enum Table {
    SpDelta,
    UnsafePoint,
    StackMap,
    PanicBounds,
    LiveArgs,
}

/// Collects changes as the code is written.
pub struct Tables {
    changes: Vec<(Mark, Table, i32)>,
    values: [i32; 5],
    positions: Vec<(Mark, Loc)>,
}

impl Tables {
    const INITIAL: [i32; 5] = [0, -1, -1, -1, crate::live_args::UNSURE];

    pub fn new(instructions: usize) -> Tables {
        let mut positions = Vec::with_capacity(instructions + 4);
        positions.push((Mark::default(), Loc::START));
        Tables { changes: Vec::with_capacity(instructions / 2 + 12), values: Tables::INITIAL, positions }
    }

    #[inline]
    pub fn set(&mut self, mark: Mark, table: Table, value: i32) {
        if std::mem::replace(&mut self.values[table as usize], value) != value {
            self.changes.push((mark, table, value));
        }
    }

    pub fn get(&self, table: Table) -> i32 {
        self.values[table as usize]
    }

    #[inline]
    pub fn set_position(&mut self, mark: Mark, loc: Loc) {
        match self.positions.last_mut() {
            Some(last) if last.1 == loc => {}
            Some(last) if last.0 == mark => last.1 = loc,
            _ => self.positions.push((mark, loc)),
        }
    }

    /// Each inlined call that left code needs an instruction at its own position, for the runtime to learn the caller's
    /// line from. Appends one that never runs where there is none, and returns the calls with those instructions.
    pub fn mark_inlined_calls(&mut self, func: &Func, asm: &mut Assembler) -> Vec<(Inline, Mark)> {
        let mut calls = Vec::new();
        if func.inlines.is_empty() {
            return calls;
        }
        let mut first_mark = vec![None; func.locations.len()];
        for &(mark, loc) in self.positions.iter().rev().filter(|&&(mark, _)| mark != asm.mark()) {
            first_mark[loc.index()] = Some(mark);
        }
        let mut listed = vec![false; func.inlines.len()];
        for i in 0..self.positions.len() {
            let mut loc = self.positions[i].1;
            while let Some(inline) =
                func.locations[loc].inline.filter(|inline| !std::mem::replace(&mut listed[inline.index()], true))
            {
                loc = func.inlines[inline].call_site;
                let mark = *first_mark[loc.index()].get_or_insert_with(|| {
                    let mark = asm.mark();
                    self.positions.push((mark, loc));
                    asm.raw(&[NOP]);
                    mark
                });
                calls.push((inline, mark));
            }
        }
        calls
    }

    pub fn finish(self, func: &Func, calls: &[(Inline, Mark)], offsets: &Offsets, size: u32, info: &mut FuncInfo) {
        let mut tables = Tables::INITIAL.map(PcTable::new);
        for &(mark, table, value) in &self.changes {
            tables[table as usize].set(offsets.of(mark), value);
            if let Table::SpDelta = table {
                info.frame_size = info.frame_size.max(value as u32);
            }
        }
        [info.sp_delta, info.unsafe_point, info.stack_map_index, info.panic_bounds, info.live_args_index] =
            tables.map(|table| table.finish(size));

        let mut numbers = vec![-1; func.inlines.len()];
        for (&(inline, mark), number) in calls.iter().zip(0..) {
            numbers[inline.index()] = number;
            let gallop_ssa::InlineData { name, wrapper, start_line, .. } = func.inlines[inline];
            info.inlined.push(InlinedCall { name, wrapper, start_line, parent_pc: offsets.of(mark) });
        }
        let [mut files, mut lines, mut inlines] = [-1; 3].map(PcTable::new);
        for &(mark, loc) in &self.positions {
            let (pc, Location { file, line, inline }) = (offsets.of(mark), func.locations[loc]);
            let known = info.files.iter().position(|&other| other == file);
            files.set(pc, known.unwrap_or(info.files.len()) as i32);
            info.files.extend(known.is_none().then_some(file));
            lines.set(pc, line as i32);
            inlines.set(pc, inline.map_or(-1, |inline| numbers[inline.index()]));
        }
        [info.file, info.line, info.inline_index] = [files, lines, inlines].map(|table| table.finish(size));
    }
}

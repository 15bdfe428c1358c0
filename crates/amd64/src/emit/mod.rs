//! Writes the machine code: the blocks in their final order, then what was put out of line.

mod assembler;
mod instruction;
mod moves;
mod runtime;
mod tables;

use crate::frame::{Frame, Position};
use crate::mir::*;
use crate::reg::*;
use crate::regalloc::{Allocation, Move, Storage};
use assembler::{Assembler, Label, Mark, Rm};
use cranelift_entity::EntityRef;
use gallop_base::Name;
use gallop_object::{Class, FuncInfo, Reloc, RelocKind, Section, Sym, Symbol};
use gallop_ssa::{Func, Loc};
use tables::{Table, Tables};

const NOP: u8 = 0x90;
const TRAP: u8 = 0xcc;
const ALIGNMENT: u32 = 32;
/// With more bounds checks than this, saving RBP once is worth the time for the space that it saves.
const FRAMELESS_CHECKS: usize = 4;
/// The most instructions in a block that is repeated rather than jumped to, and in a loop that is aligned.
const REPEATED: usize = 3;
const SHORT_LOOP: usize = 32;

/// Code that goes after the blocks.
enum Aside<'a> {
    Edge { moves: &'a [Move], target: u32, loc: Loc },
    Bounds(&'a Inst),
    Barrier { inst: &'a Inst, resume: Label },
}

struct Emitter<'a> {
    func: &'a Func,
    code: &'a Code,
    allocation: &'a Allocation,
    frame: Frame,
    asm: Assembler,
    tables: Tables,
    /// Whether RBP is saved on entry. If not, code out of line saves it before it calls.
    framed: bool,
    /// How far RSP is below the return address in the body, and at present.
    body_delta: i32,
    delta: i32,
    /// For each block, where a jump to it may go instead.
    destinations: Vec<u32>,
    /// For each block, the one that is written next.
    following: Vec<Option<u32>>,
    alignment: u32,
    asides: Vec<(Label, Aside<'a>)>,
    jump_tables: Vec<(Sym, Vec<Label>)>,
    /// The end of the latest call.
    return_address: Option<Mark>,
    deferreturn: Option<Mark>,
}

pub fn emit(func: &Func, code: &Code, allocation: &Allocation, frame: Frame) -> Vec<Symbol> {
    let calls = code.blocks.iter().any(|block| block.calls);
    let checks = code.insts.iter().filter(|inst| matches!(inst.op, Op::Bounds { .. }));
    let framed = calls || frame.size > 0 || checks.count() > FRAMELESS_CHECKS;
    let mut emitter = Emitter {
        func,
        code,
        allocation,
        asm: Assembler::new(code.blocks.len(), code.insts.len()),
        tables: Tables::new(code.insts.len()),
        framed,
        body_delta: if framed { frame.size as i32 + 8 } else { 0 },
        delta: 0,
        frame,
        destinations: Vec::new(),
        following: vec![None; code.blocks.len()],
        alignment: ALIGNMENT,
        asides: Vec::new(),
        jump_tables: Vec::new(),
        return_address: None,
        deferreturn: None,
    };
    let growth = emitter.prologue(calls);
    let order = emitter.final_order();
    order.windows(2).for_each(|pair| emitter.following[pair[0] as usize] = Some(pair[1]));
    let short_loop = |block| emitter.short_loop(block);
    let runs: Vec<_> =
        order.chunk_by(|&a, &b| short_loop(a) == short_loop(b)).map(|run| (short_loop(run[0]), run)).collect();
    for (header, run) in runs {
        let end = header.map(|_| emitter.asm.new_label());
        if let Some(end) = end {
            emitter.alignment = assembler::LINE;
            emitter.asm.start_loop(end);
        }
        for &block in run {
            emitter.asm.bind(Label(block));
            emitter.block(block, emitter.following[block as usize], true);
        }
        end.into_iter().for_each(|end| emitter.asm.bind(end));
    }
    for (label, aside) in std::mem::take(&mut emitter.asides) {
        emitter.aside(label, aside);
    }
    if let Some(labels) = growth {
        emitter.grow_stack(labels);
    }
    emitter.finish(growth.is_none())
}

impl<'a> Emitter<'a> {
    /// Leaves out the blocks that would only jump, moves a loop's test to its end, to save a jump in each round, and moves
    /// the unlikely blocks behind the others.
    fn final_order(&mut self) -> Vec<u32> {
        let blocks = &self.code.blocks;
        self.destinations = (0..blocks.len() as u32).collect();
        for (number, block) in blocks.iter().enumerate().skip(1).rev() {
            if let [succ] = block.succs[..]
                && block.insts.len() == 1
                && self.code.insts[block.insts.start as usize].op == Op::Jump
                && !self.has_moves(self.edge_moves(number as u32, succ))
                && block.phis.iter().all(|phi| self.allocation.storage[phi.value.index()] != Storage::AtDefinition)
                // Going backwards only to a block that stays keeps an empty loop from vanishing.
                && (succ as usize > number || blocks[succ as usize].insts.len() > 1)
            {
                self.destinations[number] = self.destinations[succ as usize];
            }
        }
        let mut order = Vec::with_capacity(blocks.len());
        let mut delayed: Vec<(u32, u32)> = Vec::new();
        for (block, number) in blocks.iter().zip(0..) {
            let exits =
                |end: u32| block.succs.iter().any(|&succ| succ >= end && !blocks[succ as usize].cold || succ < number);
            match block.loop_end {
                Some(end) if end > number + 1 && blocks[end as usize - 1].succs[..] == [number] && exits(end) => {
                    delayed.push((number, end));
                }
                _ if self.destinations[number as usize] == number => order.push(number),
                _ => {}
            }
            order.extend(delayed.pop_if(|&mut (_, end)| end == number + 1).map(|(header, _)| header));
        }
        order.sort_by_key(|&number| (blocks[number as usize].cold, blocks[number as usize].unlikely));
        order
    }

    /// The header of the loop that a likely block is in, if that is short, makes no call and holds no other.
    fn short_loop(&self, block: u32) -> Option<u32> {
        let blocks = &self.code.blocks;
        self.code.loop_of(block).filter(|&header| {
            let members = &blocks[header as usize..blocks[header as usize].loop_end.unwrap_or(header) as usize];
            !blocks[block as usize].unlikely
                && self.code.loop_insts(header).len() <= SHORT_LOOP
                && members.iter().all(|member| !member.calls || member.unlikely)
                && members[1..].iter().all(|member| member.loop_end.is_none())
        })
    }

    /// Whether writing a block of a loop out again, before `next`, saves a jump.
    fn is_worth_repeating(&self, block: u32, next: Option<u32>) -> bool {
        let data = &self.code.blocks[block as usize];
        let leads_to = |next| data.succs.iter().any(|&succ| Some(self.destinations[succ as usize]) == next);
        let insts = &self.code.insts[data.insts.start as usize..data.insts.end as usize];
        insts.len() <= REPEATED
            && self.code.loop_of(block).is_some()
            && !insts.iter().any(|inst| inst.effect == Effect::Fence || matches!(inst.op, Op::Table | Op::Barrier))
            && (leads_to(next) || data.succs.len() == 1 && !leads_to(self.following[block as usize]))
    }

    fn edge_moves(&self, from: u32, to: u32) -> &'a [Move] {
        let edges = &self.allocation.edges[from as usize];
        let found = edges.binary_search_by_key(&to, |(succ, _)| *succ).map(|i| &edges[i].1);
        found.map_or(&[], |range| &self.allocation.moves[range.start as usize..range.end as usize])
    }

    /// A block that is not the `original` repeats no other.
    fn block(&mut self, block: u32, next: Option<u32>, original: bool) {
        let (code, allocation) = (self.code, self.allocation);
        let data = &code.blocks[block as usize];
        self.set_delta(self.body_delta);
        self.set_position(code.insts[data.insts.start as usize].loc);
        for phi in &data.phis {
            if let Some(reg) = allocation.phi_regs[phi.value.index()] {
                self.store_definition(phi.value, reg);
            }
        }
        let is_recovery = block != 0 && data.preds.is_empty();
        for place in data.insts.clone() {
            let inst = &code.insts[place as usize];
            let start = place.checked_sub(1).map_or(0, |previous| allocation.moves_end[previous as usize]);
            let moves = &allocation.moves[start as usize..allocation.moves_end[place as usize] as usize];
            self.set_position(inst.loc);
            match inst.op {
                Op::Call(_) | Op::Return => self.move_all(moves),
                op => self.move_each(moves, code.chains_carries || matches!(op, Op::Choose(_) | Op::Set(_))),
            }
            match inst.op {
                Op::Call(callee) => {
                    if is_recovery {
                        self.deferreturn.get_or_insert(self.asm.mark());
                    }
                    self.call(callee, self.frame.maps.at(place), self.frame.live_args.at(place));
                }
                Op::Jump => self.follow_edge(block, data.succs[0], next, original && !data.cold && !data.unlikely),
                Op::Branch(flags) => self.branch(block, flags, next, inst),
                Op::Table => self.jump_table(block, inst),
                _ => self.instruction(inst),
            }
            code.results(inst).iter().for_each(|result| self.store_definition(result.value, result.reg));
        }
    }

    fn follow_edge(&mut self, from: u32, to: u32, next: Option<u32>, may_repeat: bool) {
        self.move_all(self.edge_moves(from, to));
        let destination = self.destinations[to as usize];
        if Some(destination) == next {
        } else if may_repeat && destination != from && self.is_worth_repeating(destination, next) {
            self.block(destination, next, false);
        } else {
            self.asm.jump(Label(destination), None);
        }
    }

    /// A label that leads along an edge.
    fn edge_label(&mut self, from: u32, to: u32, loc: Loc) -> Label {
        let (moves, target) = (self.edge_moves(from, to), self.destinations[to as usize]);
        if self.has_moves(moves) { self.put_aside(Aside::Edge { moves, target, loc }) } else { Label(target) }
    }

    fn branch(&mut self, block: u32, flags: Flags, next: Option<u32>, inst: &Inst) {
        let succs = &self.code.blocks[block as usize].succs;
        // The cost of making an edge the one that the branch takes: its jumps, and those of the other edge.
        let [first, second] = [succs[0], succs[1]].map(|succ| {
            let data = &self.code.blocks[succ as usize];
            let edge = data.preds.iter().take(8).find(|&&(pred, _)| pred == block);
            let frequency =
                edge.map_or(self.code.blocks[block as usize].frequency.min(data.frequency) / 2.0, |edge| edge.1);
            let taken = if self.has_moves(self.edge_moves(block, succ)) { 2.0 } else { 1.0 };
            let passed = if Some(self.destinations[succ as usize]) == next { 0.0 } else { 1.1 };
            frequency * (taken - passed)
        });
        let (flags, taken, passed) =
            if first <= second { (flags, succs[0], succs[1]) } else { (flags.negated(), succs[1], succs[0]) };
        let label = self.edge_label(block, taken, inst.loc);
        let unordered = (inst.imm == 1).then(|| if flags == Flags::EQUAL { self.asm.new_label() } else { label });
        unordered.into_iter().for_each(|unordered| self.asm.jump(unordered, Some(Flags::PARITY)));
        self.asm.jump(label, Some(flags));
        unordered.into_iter().filter(|&unordered| unordered != label).for_each(|unordered| self.asm.bind(unordered));
        self.follow_edge(block, passed, next, false);
    }

    fn jump_table(&mut self, block: u32, inst: &Inst) {
        let succs = &self.code.blocks[block as usize].succs;
        let labels: Vec<_> = succs.iter().map(|&succ| self.edge_label(block, succ, inst.loc)).collect();
        let suffix = format!(".jump{}", self.jump_tables.len());
        let sym = Sym::new(
            Name::from_bytes(&[self.func.header.sym.name().as_bytes(), suffix.as_bytes()].concat()),
            Class::Plain,
        );
        self.jump_tables
            .push((sym, self.func.tables[inst.imm as usize].iter().map(|&succ| labels[succ as usize]).collect()));
        self.asm.op(Opcode::new(0, 0xff), Reg(4), Rm::Sym(sym, Some((self.code.uses(inst)[0].reg, 3)), 0));
    }

    fn put_aside(&mut self, aside: Aside<'a>) -> Label {
        let label = self.asm.new_label();
        self.asides.push((label, aside));
        label
    }

    fn aside(&mut self, label: Label, aside: Aside) {
        self.set_delta(self.body_delta);
        self.asm.bind(label);
        match aside {
            Aside::Edge { moves, target, loc } => {
                self.set_position(loc);
                self.move_all(moves);
                self.asm.jump(Label(target), None);
            }
            Aside::Bounds(inst) => self.panic_bounds(inst),
            Aside::Barrier { inst, resume } => self.barrier(inst, resume),
        }
    }

    #[inline]
    fn set_position(&mut self, loc: Loc) {
        // The entry's address must name this function, not one that was inlined into it.
        if self.asm.mark() == Mark::default() && self.func.locations[loc].inline.is_some() {
            self.tables.set_position(Mark::default(), Loc::START);
            self.asm.raw(&[NOP]);
        }
        self.tables.set_position(self.asm.mark(), loc);
    }

    #[inline]
    fn set(&mut self, table: Table, value: i32) {
        self.tables.set(self.asm.mark(), table, value);
    }

    /// From here on, RSP is this far below the return address.
    fn set_delta(&mut self, delta: i32) {
        // The unwinder looks the distance up at a return address, even that of a call which does not return.
        if delta != self.delta && self.return_address == Some(self.asm.mark()) {
            self.asm.raw(&[TRAP]);
        }
        self.delta = delta;
        self.set(Table::SpDelta, delta);
    }

    fn at(&self, position: Position) -> Rm {
        match position {
            Position::Local(depth) => Rm::at(RSP, self.delta - 8 - depth as i32),
            Position::Incoming(offset) => Rm::at(RSP, self.delta + 8 + offset as i32),
        }
    }

    /// An address that needs no base register.
    fn fixed_address(&self, base: Base, offset: i32) -> Rm {
        match base {
            Base::Sym(sym) => Rm::Sym(sym, None, offset),
            Base::Slot(slot) => self.at(self.frame.slots[slot.index()]).plus(offset),
            Base::Incoming => self.at(Position::Incoming(0)).plus(offset),
            Base::Outgoing => Rm::at(RSP, self.delta - self.body_delta + offset),
            Base::Goroutine => Rm::at(G, offset),
            Base::Register => unreachable!("a register is no fixed base"),
        }
    }

    fn finish(mut self, nosplit: bool) -> Vec<Symbol> {
        let header = &self.func.header;
        let inlined = self.tables.mark_inlined_calls(self.func, &mut self.asm);
        // The runtime steps one byte past return addresses and inline marks, and must still be in this function.
        self.asm.raw(&[TRAP]);
        let (bytes, relocs, offsets) = self.asm.finish();
        let mut info = FuncInfo {
            args_size: Some(header.args_size),
            start_line: header.start_line,
            deferreturn: self.deferreturn.map_or(0, |mark| offsets.of(mark)),
            open_defers: self.func.defer_slot.map(|slot| match self.frame.slots[slot.index()] {
                Position::Local(depth) => depth,
                Position::Incoming(_) => unreachable!("defers are kept in a local slot"),
            }),
            wrapper: header.wrapper,
            nosplit,
            calls_indirectly: self
                .code
                .insts
                .iter()
                .any(|inst| matches!(inst.op, Op::Call(Callee::Closure | Callee::Indirect))),
            live_args: self.frame.live_args.table.into(),
            args_maps: self.frame.maps.args.into(),
            locals_maps: self.frame.maps.locals.into(),
            stack_objects: self.frame.objects,
            ..FuncInfo::default()
        };
        self.tables.finish(self.func, &inlined, &offsets, bytes.len() as u32, &mut info);
        if info.live_args.is_empty() {
            info.live_args_index = Default::default();
        }
        let function = Symbol {
            align: self.alignment,
            relocs,
            func: Some(Box::new(info)),
            ..Symbol::new(header.sym, Section::Text, bytes)
        };
        let tables = self.jump_tables.iter().map(|(sym, labels)| {
            let entry = |(&label, i): (&Label, u32)| Reloc {
                offset: i * 8,
                kind: RelocKind::Addr,
                target: header.sym,
                addend: offsets.of_label(label).into(),
            };
            Symbol {
                relocs: labels.iter().zip(0..).map(entry).collect(),
                ..Symbol::new(*sym, Section::ReadOnly, vec![0; labels.len() * 8])
            }
        });
        std::iter::once(function).chain(tables).collect()
    }
}

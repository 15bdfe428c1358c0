//! Assigns registers, in one greedy walk over the blocks.
//!
//! A live value is in one register, in its own stack slot, or in both. When no register is free, the value whose next
//! use is furthest away gives way; a call takes them all. Each eviction of a value that is not yet in its slot is noted
//! as a *possible* store, with how often it would run. At the end each value is stored either at all those places, or
//! once where it is defined, whichever runs less often. So a call on a cold path costs the hot path nothing.
//!
//! How a block's first state is chosen, and reached along each edge, is in [`edges`].

mod edges;

use crate::liveness::Liveness;
use crate::mir::*;
use crate::reg::*;
use smallvec::SmallVec;
use std::ops::Range;

/// Integer registers in the order of preference. Those that calls, shifts and divisions need come last.
const PREFERENCE: [RegSet; 4] = [
    RegSet::of(&[RDX, RSI, RDI]),
    RegSet::of(&[Reg(8), Reg(9), Reg(10), R12, R13, Reg(15)]),
    RegSet::of(&[RBX, RAX]),
    RegSet::of(&[RCX]),
];
/// Added to the distance of a use for each loop that must end first.
const LOOP_EXIT: u64 = 1 << 32;
/// Limits how much time may be traded for fewer stores in the code.
const COUNTED_EVICTIONS: u16 = 8;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Place {
    Reg(Reg),
    /// The value's slot or, for a constant, the constant.
    Home(Virtual),
}

#[derive(Clone, Copy, Debug)]
pub struct Move {
    pub to: Place,
    pub from: Place,
    /// A store that is left out if the value is stored at its definition.
    pub optional: bool,
}

impl Move {
    fn new(to: Place, from: Place) -> Move {
        Move { to, from, optional: false }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    /// Never leaves its registers.
    None,
    AtDefinition,
    AtEvictions,
}

/// A successor, and a run of [`Allocation::moves`].
type Edge = (u32, Range<u32>);

pub struct Allocation {
    pub moves: Vec<Move>,
    /// For each instruction, the end of the moves that come before it. Those of a call or a return happen all at once,
    /// and the others in order.
    pub moves_end: Vec<u32>,
    /// For each block, the moves that happen all at once on the edges to some of its successors.
    pub edges: Vec<SmallVec<[Edge; 1]>>,
    /// For each virtual register.
    pub storage: Vec<Storage>,
    /// For each virtual register that is a phi, the register that it starts in.
    pub phi_regs: Vec<Option<Reg>>,
}

/// What the registers hold.
#[derive(Clone)]
struct State {
    values: [Virtual; 32],
    taken: RegSet,
    /// Those whose value is in its slot too.
    stored: RegSet,
}

impl State {
    const EMPTY: State = State { values: [Virtual::NONE; 32], taken: RegSet::EMPTY, stored: RegSet::EMPTY };

    fn find(&self, value: Virtual) -> Option<Reg> {
        self.taken.iter().find(|reg| self.values[reg.index()] == value)
    }
}

#[derive(Clone, Copy)]
struct Tracked {
    reg: Option<Reg>,
    /// Where a later instruction or a phi wants it.
    wish: Option<Reg>,
    /// The phi or result that would like to take over its register.
    heir: Virtual,
    /// How often its possible stores would run.
    eviction_cost: f32,
    evictions: u16,
    /// One more than the latest block at whose start it was found live.
    live_at: u32,
}

struct Allocator<'a> {
    code: &'a mut Code,
    liveness: &'a Liveness,
    out: Allocation,
    values: Vec<Tracked>,
    state: State,
    /// The states at the start and the end of each block so far.
    entries: Vec<State>,
    exits: Vec<State>,
    block: u32,
    place: u32,
    /// Registers that the current loop's next round starts with, and so are best left alone.
    avoided: RegSet,
    /// For each block, an instruction by which every likely path has made a call.
    call_ahead: Vec<u32>,
}

/// Fills in the operands' registers.
pub fn allocate(code: &mut Code, liveness: &Liveness) -> Allocation {
    let untracked =
        Tracked { reg: None, wish: None, heir: Virtual::NONE, eviction_cost: 0.0, evictions: 0, live_at: 0 };
    let out = Allocation {
        moves: Vec::with_capacity(code.insts.len() * 2),
        moves_end: Vec::with_capacity(code.insts.len()),
        edges: vec![Default::default(); code.blocks.len()],
        phi_regs: vec![None; code.types.len()],
        storage: Vec::new(),
    };
    let mut allocator = Allocator {
        values: vec![untracked; code.types.len()],
        entries: Vec::with_capacity(code.blocks.len()),
        exits: Vec::with_capacity(code.blocks.len()),
        call_ahead: edges::find_calls_ahead(code),
        code,
        liveness,
        out,
        state: State::EMPTY,
        block: 0,
        place: 0,
        avoided: RegSet::EMPTY,
    };
    allocator.gather_wishes();
    for block in 0..allocator.code.blocks.len() {
        allocator.enter(block as u32);
        for place in allocator.code.blocks[block].insts.clone() {
            allocator.place = place;
            allocator.instruction();
            allocator.out.moves_end.push(allocator.out.moves.len() as u32);
        }
        allocator.exits.push(allocator.state.clone());
    }
    allocator.connect_edges();
    allocator.out.storage = (0..allocator.values.len() as u32).map(|value| allocator.storage(value)).collect();
    allocator.out
}

impl Allocator<'_> {
    fn gather_wishes(&mut self) {
        for inst in self.code.insts.iter().rev() {
            let uses = self.code.uses(inst);
            for operand in uses.iter().filter(|operand| operand.value.is_register()) {
                if let Some(reg) = operand.allowed.only() {
                    self.values[operand.value.index()].wish = Some(reg);
                }
            }
            if inst.op.prefers_first_use() && uses[0].dies {
                self.values[uses[0].value.index()].heir = self.code.results(inst)[0].value;
            }
        }
        for phi in self.code.blocks.iter().flat_map(|block| &block.phis) {
            phi.args.iter().filter(|arg| arg.is_register()).for_each(|arg| self.values[arg.index()].heir = phi.value);
        }
    }

    fn storage(&self, value: u32) -> Storage {
        let Tracked { eviction_cost: cost, evictions, .. } = self.values[value as usize];
        if cost == 0.0 {
            return Storage::None;
        }
        // A single store makes for less code, which is worth a little.
        let definition = self.code.blocks[self.liveness.mentions.get(value)[0].block as usize].frequency;
        if definition <= cost * (1.0 + 0.25 * f32::from(evictions)) {
            Storage::AtDefinition
        } else {
            Storage::AtEvictions
        }
    }

    fn wish(&self, mut value: Virtual) -> Option<Reg> {
        for _ in 0..6 {
            let tracked = self.values.get(value.index())?;
            if tracked.wish.is_some() {
                return tracked.wish;
            }
            value = tracked.heir;
        }
        None
    }

    /// The first instruction from `place` on, in the order of the code, that mentions a value.
    fn next_use(&self, value: Virtual, place: u32) -> Option<u32> {
        let uses = &self.liveness.mentions.get(value.0)[1..];
        uses.get(uses.partition_point(|mention| mention.point < place * 2)).map(|mention| mention.point / 2)
    }

    /// How soon a live value is needed again, counting the next round of the loops around this place.
    fn distance(&self, value: Virtual) -> u64 {
        let next = self.next_use(value, self.place);
        let defined = self.liveness.mentions.get(value.0)[0].point;
        let (mut around, mut penalty) = (self.code.loop_of(self.block), 0);
        while let Some(header) = around {
            let insts = self.code.loop_insts(header);
            if next.is_some_and(|next| next < insts.end) {
                break;
            }
            if let Some(again) =
                self.next_use(value, insts.start).filter(|&again| again < insts.end && defined < insts.start * 2)
            {
                return penalty + u64::from(insts.end - self.place + again - insts.start);
            }
            (around, penalty) = (self.code.blocks[header as usize].enclosing, penalty + LOOP_EXIT);
        }
        next.map_or(u64::MAX, |next| penalty + u64::from(next - self.place))
    }

    #[inline]
    fn assign(&mut self, reg: Reg, value: Virtual, stored: bool) {
        self.state.values[reg.index()] = value;
        self.state.taken |= reg;
        self.state.stored = if stored { self.state.stored | reg } else { self.state.stored - reg };
        self.values[value.index()].reg = Some(reg);
    }

    /// Forgets what a register holds.
    #[inline]
    fn release(&mut self, reg: Reg) -> Virtual {
        let value = self.state.values[reg.index()];
        self.state.taken = self.state.taken - reg;
        self.values[value.index()].reg = None;
        value
    }

    fn store(&mut self, reg: Reg, value: Virtual, frequency: f32) {
        let tracked = &mut self.values[value.index()];
        tracked.eviction_cost += frequency.max(f32::MIN_POSITIVE);
        tracked.evictions = (tracked.evictions + 1).min(COUNTED_EVICTIONS);
        self.out.moves.push(Move { to: Place::Home(value), from: Place::Reg(reg), optional: true });
    }

    fn evict(&mut self, reg: Reg) {
        let value = self.release(reg);
        if !self.state.stored.contains(reg) {
            self.store(reg, value, self.code.blocks[self.block as usize].frequency);
        }
    }

    /// Empties a register, keeping its value in one outside `busy` if one is free.
    fn vacate(&mut self, reg: Reg, busy: RegSet) {
        let value = self.state.values[reg.index()];
        let Some(refuge) = self.free_register(RegSet::class(reg.is_float()) - busy, value) else {
            return self.evict(reg);
        };
        self.release(reg);
        self.assign(refuge, value, self.state.stored.contains(reg));
        self.out.moves.push(Move::new(Place::Reg(refuge), Place::Reg(reg)));
    }

    fn free_register(&self, allowed: RegSet, value: Virtual) -> Option<Reg> {
        let free = allowed - self.state.taken;
        if let Some(wish) = self.wish(value).filter(|&wish| free.contains(wish)) {
            return Some(wish);
        }
        let free = if free - self.avoided == RegSet::EMPTY { free } else { free - self.avoided };
        PREFERENCE.iter().find_map(|&tier| (free & tier).first()).or(free.first())
    }

    fn furthest(&self, regs: RegSet) -> Option<Reg> {
        regs.iter().max_by_key(|reg| self.distance(self.state.values[reg.index()]))
    }

    /// An empty register among `allowed`. What is moved aside for it stays out of `busy`.
    fn take_register(&mut self, allowed: RegSet, busy: RegSet, value: Virtual) -> Reg {
        self.free_register(allowed, value).unwrap_or_else(|| {
            let victim =
                allowed.only().or_else(|| self.furthest(allowed)).expect("an instruction leaves some register");
            self.vacate(victim, busy);
            victim
        })
    }

    fn place_of(&self, value: Virtual) -> Place {
        self.values.get(value.index()).and_then(|tracked| tracked.reg).map_or(Place::Home(value), Place::Reg)
    }

    fn instruction(&mut self) {
        let inst = self.code.insts[self.place as usize];
        if matches!(inst.op, Op::Call(_) | Op::Return) {
            self.pass_arguments(&inst);
            return self.place_results(&inst, RegSet::EMPTY);
        }
        let fixed = self.code.results(&inst).iter().filter_map(|result| result.allowed.only());
        let clobbers = fixed.fold(inst.clobbers, |set, reg| set | reg);
        let read = self.place_uses(&inst, clobbers);
        self.release_dying(&inst);
        for reg in (clobbers & self.state.taken).iter() {
            self.vacate(reg, read | clobbers);
        }
        if matches!(inst.op, Op::Barrier | Op::BulkBarrier(_)) {
            self.code.insts[self.place as usize].clobbers = self.state.taken;
        }
        self.place_results(&inst, read);
    }

    fn release_dying(&mut self, inst: &Inst) {
        for operand in inst.use_range() {
            if let Operand { value, dies: true, .. } = self.code.operands[operand]
                && let Some(reg) = self.values[value.index()].reg
            {
                self.release(reg);
            }
        }
    }

    fn pass_arguments(&mut self, inst: &Inst) {
        for operand in inst.use_range() {
            let Operand { value, allowed, .. } = self.code.operands[operand];
            let reg = allowed.first().expect("an argument has its register");
            self.code.operands[operand].reg = reg;
            if self.place_of(value) != Place::Reg(reg) {
                self.out.moves.push(Move::new(Place::Reg(reg), self.place_of(value)));
            }
        }
        self.release_dying(inst);
        self.state.taken.iter().for_each(|reg| self.evict(reg));
    }

    /// Brings the uses into registers, and returns those.
    fn place_uses(&mut self, inst: &Inst, clobbers: RegSet) -> RegSet {
        let mut read = RegSet::EMPTY;
        // First the uses that have no choice, then those that are in place already, then the rest.
        let mut waiting = 0u32;
        for (i, operand) in inst.use_range().enumerate() {
            match self.code.operands[operand].allowed {
                RegSet::EMPTY => {}
                allowed if allowed.only().is_some() => read |= self.place_use(operand, read, clobbers),
                _ => waiting |= 1 << i,
            }
        }
        for (i, operand) in inst.use_range().enumerate() {
            let Operand { value, allowed, .. } = self.code.operands[operand];
            if let Place::Reg(reg) = self.place_of(value)
                && waiting >> i & 1 != 0
                && allowed.contains(reg)
            {
                self.code.operands[operand].reg = reg;
                (read, waiting) = (read | reg, waiting & !(1 << i));
            }
        }
        while waiting != 0 {
            read |= self.place_use(inst.use_range().start + waiting.trailing_zeros() as usize, read, clobbers);
            waiting &= waiting - 1;
        }
        read
    }

    fn place_use(&mut self, operand: usize, read: RegSet, clobbers: RegSet) -> Reg {
        let Operand { value, allowed, .. } = self.code.operands[operand];
        let reg = match self.place_of(value) {
            Place::Reg(reg) if allowed.contains(reg) => reg,
            from => {
                let reg = self.take_register(allowed - read, read | clobbers, value);
                self.out.moves.push(Move::new(Place::Reg(reg), from));
                // A second copy lasts for this instruction only, and so does a constant.
                if from == Place::Home(value) && value.is_register() {
                    self.assign(reg, value, true);
                }
                reg
            }
        };
        self.code.operands[operand].reg = reg;
        reg
    }

    fn place_results(&mut self, inst: &Inst, read: RegSet) {
        for operand in inst.result_range() {
            let Operand { value, allowed, .. } = self.code.operands[operand];
            let reg = allowed.only().unwrap_or_else(|| self.result_register(inst, value, allowed, read));
            self.code.operands[operand].reg = reg;
            self.assign(reg, value, false);
            // The other inputs of a phi should go where the first one went.
            let heir = self.values[value.index()].heir;
            if let Some(heir) = self.values.get_mut(heir.index())
                && heir.wish.is_none()
                && heir.heir == Virtual::NONE
            {
                heir.wish = Some(reg);
            }
        }
        for operand in inst.result_range() {
            if self.code.operands[operand].dies {
                self.release(self.code.operands[operand].reg);
            }
        }
    }

    fn result_register(&mut self, inst: &Inst, value: Virtual, allowed: RegSet, read: RegSet) -> Reg {
        if !inst.op.prefers_first_use() {
            return self.take_register(allowed, read, value);
        }
        let heritable = self.code.uses(inst).iter().take(1 + usize::from(inst.op.commutes()));
        let heritable = heritable.fold(RegSet::EMPTY, |set, operand| set | operand.reg) & allowed;
        let free = heritable - self.state.taken;
        let allowed = if inst.op.is_destructive() { allowed - (read - heritable) } else { allowed };
        let wish = self
            .wish(value)
            .filter(|&wish| if inst.op.is_destructive() { free } else { allowed - self.state.taken }.contains(wish));
        wish.or((free - self.avoided).first())
            .or(free.first())
            .unwrap_or_else(|| self.take_register(allowed, read, value))
    }
}

//! Turns the instructions of a `TEXT` into a symbol: adds the stack check, the frame and the epilogues, follows the
//! stack pointer, and makes the runtime's tables. The runtime's own assembly relies on the exact shape of the frame.

use crate::encode::{Encoded, Encoder, Suffixes};
use crate::flag;
use crate::jumps::{self, Code};
use crate::mnemonic::{self, Meaning};
use crate::operand::{Base, Memory, Operand, Operands};
use crate::register::Reg;
use gallop_base::{Diagnostic, Name, Pos, name};
use gallop_object::{Bytes, Class, FuncInfo, PcTable, Reloc, RelocKind, Section, Sym, Symbol};
use iced_x86::{Mnemonic, Register};
use rustc_hash::FxHashMap;

/// A frame of up to this size fits in the guard area, and one beyond the second might make the address wrap around.
const SMALL_FRAME: i32 = 128;
const BIG_FRAME: i32 = 4096;
/// Of `stackguard0` in a goroutine.
const STACK_GUARD: i64 = 16;
const FUNC_ALIGN: u32 = 32;

const JUMP: (&[u8], &[u8]) = (&[0xeb], &[0xe9]);
const CALL: (&[u8], &[u8]) = (&[], &[0xe8]);
const JUMP_IF_BELOW: (&[u8], &[u8]) = (&[0x72], &[0x0f, 0x82]);
const JUMP_UNLESS_ABOVE: (&[u8], &[u8]) = (&[0x76], &[0x0f, 0x86]);

pub struct Statement {
    pub name: Name,
    pub meaning: &'static Meaning,
    pub suffixes: Suffixes,
    pub operands: Operands,
    pub pos: Pos,
}

pub struct Function {
    pub sym: Sym,
    pub pos: Pos,
    pub flags: i64,
    pub locals_size: i32,
    pub args_size: Option<u32>,
    pub statements: Vec<Statement>,
    /// Indices into `statements`.
    pub labels: FxHashMap<Name, usize>,
}

/// A `FUNCDATA` whose contents are a variable of the file.
pub struct DataUse {
    pub field: fn(&mut FuncInfo) -> &mut Bytes,
    pub variable: Sym,
    pub pos: Pos,
}

/// What holds at a piece of code.
#[derive(Clone, Copy)]
struct State {
    pos: Pos,
    sp_delta: i32,
    /// By the numbers of `PCDATA`.
    pcdata: [i32; 2],
}

struct Builder<'a> {
    function: &'a Function,
    encoder: &'a mut Encoder,
    /// The locals and the saved frame pointer.
    frame_size: i32,
    saved_bp_size: i32,
    state: State,
    /// Until they are laid out, branches have the index of a statement as their target. After the last statement's come
    /// the two indices of the call to `morestack` and of the entry.
    pieces: Vec<Code>,
    states: Vec<State>,
    /// With the indices of their pieces.
    relocs: Vec<(usize, Reloc)>,
    info: FuncInfo,
    data_uses: Vec<DataUse>,
}

impl Function {
    pub fn assemble(&self, encoder: &mut Encoder, errors: &mut Vec<Diagnostic>) -> (Symbol, Vec<DataUse>) {
        let calls = self.statements.iter().any(|statement| matches!(statement.meaning, Meaning::Call));
        let saved_bp_size = if self.flags & flag::NOFRAME == 0 && (self.locals_size > 0 || calls) { 8 } else { 0 };
        let frame_size = self.locals_size + saved_bp_size;
        let info = FuncInfo {
            args_size: self.args_size,
            start_line: self.pos.position().line,
            wrapper: self.flags & (flag::WRAPPER | flag::ABIWRAPPER) != 0,
            top_frame: self.flags & flag::TOPFRAME != 0,
            assembly: true,
            nosplit: self.flags & flag::NOSPLIT != 0 || frame_size < SMALL_FRAME && !calls,
            ..FuncInfo::default()
        };
        let entry = State { pos: self.pos, sp_delta: 0, pcdata: [-1; 2] };
        let (pieces, states, relocs, data_uses) = Default::default();
        let mut builder = Builder {
            function: self,
            encoder,
            frame_size,
            saved_bp_size,
            state: entry,
            pieces,
            states,
            relocs,
            info,
            data_uses,
        };

        builder.prologue();
        let mut starts = Vec::with_capacity(self.statements.len() + 3);
        for (index, statement) in self.statements.iter().enumerate() {
            starts.push(builder.pieces.len());
            builder.state.pos = statement.pos;
            errors.extend(
                builder.statement(index, statement).map_err(|message| Diagnostic::new(statement.pos, message)).err(),
            );
        }
        starts.push(builder.pieces.len());
        // A function has an address of its own, and a return address lies inside it.
        if self.statements.last().is_none_or(|last| matches!(last.meaning, Meaning::Call)) {
            builder.bytes(&[0xcc]);
        }
        starts.extend([builder.pieces.len(), 0]);
        builder.state = entry;
        builder.grow_stack();
        for piece in &mut builder.pieces {
            if let Code::Branch { target, .. } = piece {
                *target = starts[*target];
            }
        }
        builder.finish()
    }
}

impl Builder<'_> {
    fn push(&mut self, code: Code) {
        self.pieces.push(code);
        self.states.push(self.state);
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.push(Code::Bytes(bytes.into()));
    }

    fn encoded(&mut self, Encoded { bytes, reloc }: Encoded) {
        self.relocs.extend(reloc.map(|reloc| (self.pieces.len(), reloc)));
        self.push(Code::Bytes(bytes));
    }

    fn branch(&mut self, (short, long): (&'static [u8], &'static [u8]), target: usize) {
        self.push(Code::Branch { short, long, target });
    }

    fn branch_to_symbol(&mut self, (_, long): (&[u8], &[u8]), target: Sym, addend: i64) {
        let reloc = Some(Reloc { offset: long.len() as u32, kind: RelocKind::Call, target, addend });
        self.encoded(Encoded { bytes: [long, &[0; 4]].concat().into(), reloc });
    }

    /// Adds an instruction of the assembler's own.
    fn emit(&mut self, name: Name, operands: &[Operand]) {
        self.instruction(name, Suffixes::default(), operands).expect("the assembler's own instructions are valid");
    }

    fn prologue(&mut self) {
        let [sp, bp, g, scratch] = [Reg::SP, Reg::BP, Reg::G, Reg::R12].map(Operand::Reg);
        let at = |reg, offset| Operand::Memory(Memory::at(Base::Reg(reg), offset));
        if !self.info.nosplit {
            let (excess, grow) = (i64::from(self.frame_size - SMALL_FRAME), self.function.statements.len() + 1);
            self.emit(name!("MOVQ"), &[at(Reg::Tls, 0), g]);
            if self.frame_size > BIG_FRAME {
                self.emit(name!("MOVQ"), &[sp, scratch]);
                self.emit(name!("SUBQ"), &[Operand::Int(excess), scratch]);
                self.branch(JUMP_IF_BELOW, grow);
            } else if excess > 0 {
                self.emit(name!("LEAQ"), &[at(Reg::SP, -excess), scratch]);
            }
            self.emit(name!("CMPQ"), &[if excess > 0 { scratch } else { sp }, at(Reg::G, STACK_GUARD)]);
            self.branch(JUMP_UNLESS_ABOVE, grow);
        }
        if self.saved_bp_size > 0 {
            self.emit(name!("PUSHQ"), &[bp]);
            self.emit(name!("MOVQ"), &[sp, bp]);
        }
        self.adjust_sp(self.function.locals_size);
    }

    fn grow_stack(&mut self) {
        if !self.info.nosplit {
            let morestack = match self.function.flags & flag::NEEDCTXT {
                0 => name!("runtime.morestack_noctxt"),
                _ => name!("runtime.morestack"),
            };
            self.branch_to_symbol(CALL, Sym::new(morestack, Class::Plain), 0);
            self.branch(JUMP, self.function.statements.len() + 2);
        }
    }

    /// Moves the stack pointer down.
    fn adjust_sp(&mut self, size: i32) {
        // 128 fits in a byte only when it is negated.
        let (name, amount) =
            if (size < 0) != (size.abs() == 128) { (name!("ADDQ"), -size) } else { (name!("SUBQ"), size) };
        if size != 0 {
            self.emit(name, &[Operand::Int(amount.into()), Operand::Reg(Reg::SP)]);
            self.state.sp_delta = self.state.sp_delta.wrapping_add(size);
        }
    }

    fn statement(&mut self, index: usize, statement: &Statement) -> Result<(), String> {
        let Statement { name, meaning, suffixes, ref operands, .. } = *statement;
        match (meaning, &operands[..]) {
            (Meaning::Forms(forms), _) => {
                let only_reads = matches!(forms[0].mnemonic(), Mnemonic::Cmp | Mnemonic::Push | Mnemonic::Pop);
                self.info.writes_sp |= operands.last() == Some(&Operand::Reg(Reg::SP)) && !only_reads;
                self.instruction(name, suffixes, operands).ok_or_else(|| invalid(name))?;
            }
            _ if suffixes != Suffixes::default() => return Err(invalid(name)),
            (Meaning::Nothing, _) => {}
            (Meaning::Bytes(bytes), []) => self.bytes(bytes),
            (&Meaning::Literal(size), [Operand::Int(value)]) => self.bytes(&value.to_le_bytes()[..size]),
            (Meaning::Branch { short, long }, [target]) => self.branch((short, long), self.target(index, target)?),
            (Meaning::Jump, [target]) => self.transfer(index, target, false)?,
            (Meaning::Call, [target]) => self.transfer(index, target, true)?,
            (Meaning::Return, [] | [_]) => self.epilogue(index, operands.first())?,
            (Meaning::AdjustSp, &[Operand::Int(size)]) if size.unsigned_abs() < 1 << 31 => self.adjust_sp(size as i32),
            (Meaning::Align, &[Operand::Int(align @ 8..=2048)]) if align.count_ones() == 1 => {
                self.push(Code::Align(align as u32))
            }
            (Meaning::Align, _) => return Err("alignment must be a power of two from 8 to 2048".into()),
            (Meaning::PcData, &[Operand::Int(table @ 0..2), Operand::Int(value)]) => {
                self.state.pcdata[table as usize] = value as i32
            }
            (Meaning::FuncData, &[Operand::Int(table), Operand::Memory(Memory { base: Base::Sym(variable), .. })]) => {
                self.funcdata(table, variable)?;
            }
            _ => return Err(invalid(name)),
        }
        Ok(())
    }

    fn funcdata(&mut self, table: i64, variable: Sym) -> Result<(), String> {
        let field: fn(&mut FuncInfo) -> &mut Bytes = match table {
            0 => |info| &mut info.args_maps,
            1 => |info| &mut info.locals_maps,
            5 => |info| &mut info.arg_info,
            _ => return Err(format!("FUNCDATA ${table} is not supported in assembly")),
        };
        match variable.name().as_bytes() {
            b"go_args_stackmap" => {}
            // Two bitmaps, of no bits.
            b"no_pointers_stackmap" => *field(&mut self.info) = Bytes::Borrowed(&[2, 0, 0, 0, 0, 0, 0, 0]),
            _ => self.data_uses.push(DataUse { field, variable, pos: self.state.pos }),
        }
        Ok(())
    }

    /// The index of the statement that the one at `index` branches to.
    fn target(&self, index: usize, operand: &Operand) -> Result<usize, String> {
        match *operand {
            Operand::Label(label) => {
                self.function.labels.get(&label).copied().ok_or_else(|| format!("undefined label {label}"))
            }
            Operand::Relative(count) => match (index as i64).saturating_add(count) {
                -1 => Ok(self.function.statements.len() + 2),
                target if (0..=self.function.statements.len() as i64).contains(&target) => Ok(target as usize),
                _ => Err(format!("branch to {count}(PC) leaves the function")),
            },
            _ => Err("a conditional branch must go to a label".into()),
        }
    }

    fn transfer(&mut self, index: usize, target: &Operand, is_call: bool) -> Result<(), String> {
        let opcodes = if is_call { CALL } else { JUMP };
        let indirect = match *target {
            Operand::Label(_) | Operand::Relative(_) => {
                self.branch(opcodes, self.target(index, target)?);
                return Ok(());
            }
            Operand::Memory(Memory { base: Base::Sym(sym), offset, index: None }) => {
                self.branch_to_symbol(opcodes, sym, offset);
                return Ok(());
            }
            Operand::Memory(memory) | Operand::Through(memory) => Operand::Memory(self.in_frame(memory)),
            other => other,
        };
        self.info.calls_indirectly |= is_call;
        let encoded = self.encoder.encode(&[mnemonic::indirect_form(is_call)], Suffixes::default(), &[indirect]);
        self.encoded(encoded.ok_or("invalid target of a jump or call")?);
        Ok(())
    }

    fn epilogue(&mut self, index: usize, tail_call: Option<&Operand>) -> Result<(), String> {
        if self.state.sp_delta != self.frame_size {
            return Err(format!("{}: unbalanced PUSH/POP", self.function.sym.name()));
        }
        self.adjust_sp(-self.function.locals_size);
        if self.saved_bp_size > 0 {
            self.emit(name!("POPQ"), &[Operand::Reg(Reg::BP)]);
        }
        match tail_call {
            Some(target) => self.transfer(index, target, false)?,
            None => self.bytes(&[0xc3]),
        }
        self.state.sp_delta = self.frame_size;
        Ok(())
    }

    /// Makes arguments and locals relative to the hardware's stack pointer.
    fn in_frame(&self, memory: Memory) -> Memory {
        let start = i64::from(self.state.sp_delta)
            + match memory.base {
                Base::Args => 8,
                Base::Locals => -i64::from(self.saved_bp_size),
                _ => return memory,
            };
        Memory { base: Base::Reg(Reg::SP), offset: memory.offset.saturating_add(start), ..memory }
    }

    /// Adds a machine instruction, if it is valid.
    fn instruction(&mut self, mut name: Name, suffixes: Suffixes, operands: &[Operand]) -> Option<()> {
        let mut operands = Operands::from_slice(operands);
        let is_movq = name == name!("MOVQ") || name == name!("MOVD");
        match operands[..] {
            [Operand::Reg(Reg::Tls), Operand::Reg(Reg::General(_))] if is_movq => return Some(()),
            // Smaller constants keep their long form, by which debuggers recognise the return from a signal handler.
            [Operand::Int(0x8000_0000..=0xffff_ffff), Operand::Reg(Reg::General(_))] if is_movq => name = name!("MOVL"),
            [Operand::Address(memory), _] if is_movq || name == name!("MOVL") => {
                (name, operands[0]) = (if is_movq { name!("LEAQ") } else { name!("LEAL") }, Operand::Memory(memory));
            }
            // Reading a segment register clears the upper bits.
            [Operand::Reg(from), Operand::Reg(_)] if name == name!("MOVW") && from.among(Register::ES, 6).is_some() => {
                name = name!("MOVL");
            }
            [Operand::Float(value), _] => {
                let constant = match name.as_bytes() {
                    [.., b'S', b'S'] | [b'F', .., b'F'] | b"FCOMFP" => Sym::words(&(value as f32).to_le_bytes()),
                    [.., b'S', b'D'] | [b'F', .., b'D'] | b"FCOMDP" => Sym::words(&value.to_le_bytes()),
                    _ => return None,
                };
                operands[0] = Operand::Memory(Memory::at(Base::Sym(constant), 0));
            }
            _ => {}
        }
        for operand in &mut operands {
            if let Operand::Memory(memory) = operand {
                *memory = self.in_frame(*memory);
            }
        }
        let Meaning::Forms(forms) = mnemonic::meaning(name)? else { return None };
        let encoded = self.encoder.encode(forms, suffixes, &operands)?;
        self.encoded(encoded);
        let size = forms[0].operand_size() as i32 / 8;
        self.state.sp_delta = self.state.sp_delta.wrapping_add(match forms[0].mnemonic() {
            Mnemonic::Push | Mnemonic::Pushf | Mnemonic::Pushfq => size,
            Mnemonic::Pop | Mnemonic::Popf | Mnemonic::Popfq => -size,
            _ => 0,
        });
        Some(())
    }

    fn finish(mut self) -> (Symbol, Vec<DataUse>) {
        let (code, offsets) = jumps::lay_out(&mut self.pieces);
        let mut info = self.info;
        let mut tables: [_; 5] = std::array::from_fn(|_| PcTable::new(-1));
        let (mut same_line, mut file, mut line) = (Pos::NONE..Pos::NONE, 0, 0);
        for (state, &offset) in self.states.iter().zip(&offsets) {
            if !same_line.contains(&state.pos) {
                let position;
                (position, same_line) = state.pos.position_and_extent();
                if !info.files.contains(&position.file) {
                    info.files.push(position.file);
                }
                (file, line) = (info.files.iter().take_while(|&&file| file != position.file).count(), position.line);
            }
            let values = [state.sp_delta, file as i32, line as i32, state.pcdata[0], state.pcdata[1]];
            tables.iter_mut().zip(values).for_each(|(table, value)| table.set(offset, value));
            info.frame_size = info.frame_size.max(state.sp_delta.max(0) as u32);
        }
        [info.sp_delta, info.file, info.line, info.unsafe_point, info.stack_map_index] =
            tables.map(|table| table.finish(code.len() as u32));

        let aligns =
            self.pieces.iter().filter_map(|piece| if let Code::Align(align) = *piece { Some(align) } else { None });
        let relocs = self.relocs.iter().map(|&(piece, reloc)| Reloc { offset: offsets[piece] + reloc.offset, ..reloc });
        let symbol = Symbol {
            align: aligns.fold(FUNC_ALIGN, u32::max),
            relocs: relocs.collect(),
            facts: flag::facts(self.function.flags),
            func: Some(Box::new(info)),
            ..Symbol::new(self.function.sym, Section::Text, code)
        };
        (symbol, self.data_uses)
    }
}

fn invalid(name: Name) -> String {
    format!("invalid instruction: {name} does not take these operands")
}

//! The statements of a file: labels, instructions, and the directives `TEXT`, `DATA` and `GLOBL`.

use crate::encode::{Encoder, Suffixes};
use crate::function::{DataUse, Function, Statement};
use crate::lexer::Token;
use crate::operand::{Base, Cursor, Memory, Operand};
use crate::preprocess::Preprocessor;
use crate::{Config, flag, mnemonic};
use gallop_base::{Diagnostic, Name, Pos};
use gallop_object::{Class, Reloc, RelocKind, Section, Sym, Symbol};
use rustc_hash::{FxHashMap, FxHashSet};

const MAX_ERRORS: usize = 20;
/// Of a frame, and of the initialised part of a variable.
const MAX_SIZE: i64 = 1 << 30;
const MAX_DATA_ALIGN: u64 = 32;

/// What the `DATA` of a variable has said.
#[derive(Default)]
struct Data {
    bytes: Vec<u8>,
    relocs: Vec<Reloc>,
}

struct Variable {
    sym: Sym,
    flags: i64,
    size: u64,
    pos: Pos,
}

struct Assembler {
    encoder: Encoder,
    current: Option<Function>,
    functions: Vec<(Symbol, Vec<DataUse>)>,
    variables: Vec<Variable>,
    data: FxHashMap<Sym, Data>,
    defined: FxHashSet<Sym>,
    errors: Vec<Diagnostic>,
}

pub fn assemble(path: &str, config: &Config) -> Result<Vec<Symbol>, Vec<Diagnostic>> {
    let mut input = Preprocessor::new(path, config).map_err(|error| vec![error])?;
    let local_prefix = format!("{}.{}<>", config.package_prefix, path.rsplit('/').next().unwrap_or(path));
    let (current, functions, variables, data, defined, errors) = Default::default();
    let mut assembler = Assembler { encoder: Encoder::new(), current, functions, variables, data, defined, errors };
    let mut tokens = Vec::new();
    while assembler.errors.len() < MAX_ERRORS {
        match input.statement(&mut tokens) {
            Ok(Some(pos)) => {
                let result = assembler.statement(&mut Cursor::new(&tokens, config, &local_prefix), pos);
                assembler.errors.extend(result.err().map(|message| Diagnostic::new(pos, message)));
            }
            Ok(None) => return assembler.finish(),
            Err(error) => {
                assembler.errors.push(error);
                break;
            }
        }
    }
    Diagnostic::sort(&mut assembler.errors);
    Err(assembler.errors)
}

/// Reads `name+offset(SB)`.
fn symbol(cursor: &mut Cursor) -> Result<(Sym, i64), String> {
    match cursor.memory()? {
        Memory { base: Base::Sym(sym), offset, index: None } => Ok((sym, offset)),
        _ => Err("expected a symbol, as name(SB)".into()),
    }
}

impl Assembler {
    fn statement(&mut self, cursor: &mut Cursor, pos: Pos) -> Result<(), String> {
        while let [Token::Name(label), Token::Punct(b':'), rest @ ..] = cursor.tokens {
            let function = self.function()?;
            if function.labels.insert(*label, function.statements.len()).is_some() {
                return Err(format!("label \"{label}\" multiply defined"));
            }
            cursor.tokens = rest;
        }
        if cursor.tokens.is_empty() {
            return Ok(());
        }
        let name = cursor.name()?;
        match name.as_bytes() {
            b"TEXT" => self.text(cursor, pos)?,
            b"DATA" => self.data(cursor)?,
            b"GLOBL" => {
                let (sym, flags) = self.definition(cursor)?;
                let size = cursor.expr()?.try_into().map_err(|_| "negative size")?;
                self.variables.push(Variable { sym, flags, size, pos });
            }
            _ => self.instruction(name, cursor, pos)?,
        }
        cursor.expect_end()
    }

    fn function(&mut self) -> Result<&mut Function, &'static str> {
        self.current.as_mut().ok_or("missing TEXT before this statement")
    }

    fn instruction(&mut self, name: Name, cursor: &mut Cursor, pos: Pos) -> Result<(), String> {
        let meaning = mnemonic::meaning(name).ok_or_else(|| format!("unrecognized instruction \"{name}\""))?;
        let mut suffixes = Suffixes::default();
        while cursor.eat(b'.') {
            suffixes.add(cursor.name()?.as_str())?;
        }
        let operands = cursor.operands()?;
        self.function()?.statements.push(Statement { name, meaning, suffixes, operands, pos });
        Ok(())
    }

    /// Reads `name(SB), flags, $`, where the flags may be missing.
    fn definition(&mut self, cursor: &mut Cursor) -> Result<(Sym, i64), String> {
        let (sym, 0) = symbol(cursor)? else { return Err("a definition cannot have an offset".into()) };
        cursor.expect(b',')?;
        let flags = if cursor.at(b'$') { 0 } else { (cursor.expr()?, cursor.expect(b',')?).0 };
        cursor.expect(b'$')?;
        if self.defined.insert(sym) { Ok((sym, flags)) } else { Err(format!("symbol {} redeclared", sym.name())) }
    }

    fn end_function(&mut self) {
        self.functions
            .extend(self.current.take().map(|function| function.assemble(&mut self.encoder, &mut self.errors)));
    }

    fn text(&mut self, cursor: &mut Cursor, pos: Pos) -> Result<(), String> {
        self.end_function();
        // Even after an error, the instructions that follow are in a function.
        let (statements, labels) = Default::default();
        let sym = Sym::plain("");
        self.current = Some(Function { sym, pos, flags: 0, locals_size: 0, args_size: None, statements, labels });
        let (sym, flags) = self.definition(cursor)?;
        let locals_size = cursor.factor()?.max(0);
        let args_size = cursor.eat(b'-').then(|| cursor.factor()).transpose()?;
        if locals_size > MAX_SIZE || args_size.is_some_and(|size| !(0..MAX_SIZE).contains(&size)) {
            return Err("stack frame too large".into());
        } else if locals_size % 8 != 0 {
            return Err(format!("unaligned stack size {locals_size}"));
        } else if sym.class() == Class::Internal && flags & flag::NOSPLIT == 0 {
            return Err(format!("TEXT \"{}\": ABIInternal requires NOSPLIT", sym.name()));
        }
        let function = self.function()?;
        (function.sym, function.flags) = (sym, flags);
        (function.locals_size, function.args_size) = (locals_size as i32, args_size.map(|size| size as u32));
        Ok(())
    }

    fn data(&mut self, cursor: &mut Cursor) -> Result<(), String> {
        let (sym, offset) = symbol(cursor)?;
        let (_, width, _) = (cursor.expect(b'/')?, cursor.factor()?, cursor.expect(b',')?);
        if !(0..MAX_SIZE).contains(&offset) || !(0..MAX_SIZE - offset).contains(&width) {
            return Err(format!("DATA for {} is out of range", sym.name()));
        }
        let (Data { bytes, relocs }, offset, width) =
            (self.data.entry(sym).or_default(), offset as usize, width as usize);
        if offset < bytes.len() {
            return Err(format!("out of order DATA entry for {}", sym.name()));
        }
        bytes.resize(offset, 0);
        match (cursor.operand()?, width) {
            (Operand::Int(value), 1 | 2 | 4 | 8) => bytes.extend(&value.to_le_bytes()[..width]),
            (Operand::Float(value), 4) => bytes.extend((value as f32).to_le_bytes()),
            (Operand::Float(value), 8) => bytes.extend(value.to_le_bytes()),
            (Operand::String(text), _) if text.as_bytes().len() <= width => bytes.extend(text.as_bytes()),
            (Operand::Address(Memory { base: Base::Sym(target), offset: addend, index: None }), 8) => {
                relocs.push(Reloc { offset: offset as u32, kind: RelocKind::Addr, target, addend });
            }
            _ => return Err(format!("DATA value must be a constant or an address that fits {width} bytes")),
        }
        bytes.resize(offset + width, 0);
        Ok(())
    }

    fn finish(mut self) -> Result<Vec<Symbol>, Vec<Diagnostic>> {
        self.end_function();
        let mut symbols = Vec::new();
        for (mut symbol, uses) in self.functions {
            for DataUse { field, variable, pos } in uses {
                match (self.data.get(&variable), &mut symbol.func) {
                    (Some(data), Some(info)) => *field(info) = data.bytes.clone().into(),
                    _ => self.errors.push(Diagnostic::new(pos, "FUNCDATA must name a variable with DATA in this file")),
                }
            }
            symbols.push(symbol);
        }
        for Variable { sym, flags, size, pos } in self.variables {
            let Data { bytes, relocs } = self.data.remove(&sym).unwrap_or_default();
            if bytes.len() as u64 > size {
                self.errors.push(Diagnostic::new(pos, format!("DATA for {} goes beyond its size", sym.name())));
            }
            let section = if flags & flag::RODATA != 0 { Section::ReadOnly } else { Section::Data };
            // Vector loads count on this: a variable is aligned to the greatest power of two that it can hold.
            let align = 1 << size.clamp(1, MAX_DATA_ALIGN).ilog2();
            symbols.push(Symbol { align, size, relocs, facts: flag::facts(flags), ..Symbol::new(sym, section, bytes) });
        }
        Diagnostic::sort(&mut self.errors);
        self.errors.truncate(MAX_ERRORS);
        if self.errors.is_empty() { Ok(symbols) } else { Err(self.errors) }
    }
}

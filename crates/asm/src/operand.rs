//! Operands, and the constant expressions in them.

use crate::Config;
use crate::lexer::Token;
use crate::register::Reg;
use gallop_base::Name;
use gallop_object::{Class, Sym};
use smallvec::SmallVec;

const MAX_NESTING: u32 = 1000;

pub type Operands = SmallVec<[Operand; 3]>;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Operand {
    Reg(Reg),
    /// `[Z0-Z3]`, by its first register.
    Quad(Reg),
    Int(i64),
    Float(f64),
    String(Name),
    Memory(Memory),
    /// `$memory`
    Address(Memory),
    /// `*memory`, which differs from `memory` only as the target of a jump to a symbol.
    Through(Memory),
    Label(Name),
    /// `n(PC)`, which counts instructions.
    Relative(i64),
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Base {
    None,
    Reg(Reg),
    /// `name(SB)`
    Sym(Sym),
    /// `name(FP)`, from the start of the arguments.
    Args,
    /// `name(SP)`, from the end of the locals.
    Locals,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Memory {
    pub base: Base,
    pub offset: i64,
    pub index: Option<(Reg, u8)>,
}

impl Memory {
    pub fn at(base: Base, offset: i64) -> Memory {
        Memory { base, offset, index: None }
    }
}

/// Reads the rest of a statement.
pub struct Cursor<'a> {
    pub tokens: &'a [Token],
    config: &'a Config<'a>,
    /// What the names of the file's own symbols start with.
    local_prefix: &'a str,
    nesting: u32,
}

/// gc's object files refer to these symbols of the runtime by number, so they are found even when written with `<>`.
const NEVER_LOCAL: [&str; 7] =
    ["morestack", "morestackc", "morestack_noctxt", "writeBarrier", "x86HasFMA", "x86HasPOPCNT", "x86HasSSE41"];

type Parsed<T> = Result<T, String>;

fn register_of(token: Option<&Token>) -> Option<Reg> {
    if let Some(&Token::Name(name)) = token { Reg::named(name) } else { None }
}

impl<'a> Cursor<'a> {
    pub fn new(tokens: &'a [Token], config: &'a Config, local_prefix: &'a str) -> Cursor<'a> {
        Cursor { tokens, config, local_prefix, nesting: 0 }
    }

    fn next(&mut self) -> Option<Token> {
        self.tokens.split_off_first().copied()
    }

    pub fn at(&self, punct: u8) -> bool {
        matches!(self.tokens.first(), Some(&Token::Punct(found)) if found == punct)
    }

    pub fn eat(&mut self, punct: u8) -> bool {
        self.at(punct) && self.next().is_some()
    }

    fn expected<T>(&self, what: &str) -> Parsed<T> {
        let found = self.tokens.first().map_or("end of statement".into(), Token::to_string);
        Err(format!("expected {what}, found {found}"))
    }

    pub fn expect(&mut self, punct: u8) -> Parsed<()> {
        if self.eat(punct) { Ok(()) } else { self.expected(&format!("'{}'", punct as char)) }
    }

    pub fn expect_end(&self) -> Parsed<()> {
        if self.tokens.is_empty() { Ok(()) } else { self.expected("end of statement") }
    }

    pub fn name(&mut self) -> Parsed<Name> {
        let Some(&Token::Name(name)) = self.tokens.first() else { return self.expected("a name") };
        self.next();
        Ok(name)
    }

    fn register(&mut self) -> Parsed<Reg> {
        let Some(reg) = register_of(self.tokens.first()) else { return self.expected("a register") };
        self.next();
        Ok(reg)
    }

    /// Reads all that is left.
    pub fn operands(&mut self) -> Parsed<Operands> {
        let mut operands = Operands::new();
        while !self.tokens.is_empty() {
            if !operands.is_empty() {
                self.expect(b',')?;
            }
            let operand = self.operand()?;
            // In a double shift, `high:low` is `low, high`.
            if self.eat(b':') {
                operands.push(Operand::Reg(self.register()?));
            }
            operands.push(operand);
        }
        Ok(operands)
    }

    pub fn operand(&mut self) -> Parsed<Operand> {
        if self.eat(b'$') {
            return self.immediate();
        }
        if self.eat(b'[') {
            let (first, _, last, _) = (self.register()?, self.expect(b'-')?, self.register()?, self.expect(b']')?);
            return match (first, last) {
                (Reg::Exact(low), Reg::Exact(high)) if low as u32 + 3 == high as u32 => Ok(Operand::Quad(first)),
                _ => Err("a register range must have four registers".into()),
            };
        }
        let starred = self.eat(b'*');
        if let Some(reg) = register_of(self.tokens.first()) {
            self.next();
            return Ok(Operand::Reg(reg));
        }
        if let [Token::Name(_)] | [Token::Name(_), Token::Punct(b','), ..] = self.tokens {
            return self.name().map(Operand::Label);
        }
        Ok(match self.memory()? {
            Memory { base: Base::Reg(Reg::Pc), offset, index: None } => Operand::Relative(offset),
            memory if starred => Operand::Through(memory),
            memory => Operand::Memory(memory),
        })
    }

    fn immediate(&mut self) -> Parsed<Operand> {
        // A float stands alone, but for signs and parentheses.
        let lead = self.tokens.iter().take_while(|token| matches!(token, Token::Punct(b'(' | b'+' | b'-'))).count();
        let count = |punct| self.tokens[..lead].iter().filter(|&&token| token == Token::Punct(punct)).count();
        match self.tokens.get(lead) {
            Some(&Token::Float(value)) => {
                let (negative, open) = (count(b'-') % 2 == 1, count(b'('));
                self.tokens = &self.tokens[lead + 1..];
                (0..open).try_for_each(|_| self.expect(b')'))?;
                Ok(Operand::Float(if negative { -value } else { value }))
            }
            Some(&Token::String(text)) if lead == 0 => {
                self.next();
                Ok(Operand::String(text))
            }
            _ => Ok(match self.memory()? {
                Memory { base: Base::None, offset, index: None } => Operand::Int(offset),
                memory => Operand::Address(memory),
            }),
        }
    }

    fn at_parenthesized_register(&self) -> bool {
        self.at(b'(') && register_of(self.tokens.get(1)).is_some()
    }

    /// Reads `name+offset(base)(index*scale)`, of which any part may be missing.
    pub fn memory(&mut self) -> Parsed<Memory> {
        let mut memory = Memory::at(Base::None, 0);
        if let Some(Token::Name(_)) = self.tokens.first() {
            memory = self.named_memory()?;
        } else if !self.at_parenthesized_register() {
            memory.offset = self.expr()?;
        }
        while memory.index.is_none() && self.eat(b'(') {
            let reg = self.register()?;
            if self.eat(b'*') {
                let Some(Token::Int(scale @ (1 | 2 | 4 | 8))) = self.next() else { return Err("bad scale".into()) };
                memory.index = Some((reg, scale as u8));
            } else if matches!(reg, Reg::Fp | Reg::Sb) {
                return Err("cannot reference FP or SB without a symbol".into());
            } else if memory.base == Base::None {
                memory.base = Base::Reg(reg);
            } else {
                return Err("an index needs a scale".into());
            }
            self.expect(b')')?;
        }
        Ok(memory)
    }

    fn named_memory(&mut self) -> Parsed<Memory> {
        let name = self.name()?;
        let (mut class, mut is_local) = (Class::Plain, false);
        if self.eat(b'<') {
            is_local = self.at(b'>');
            if !is_local {
                class = match self.name()?.as_bytes() {
                    _ if !self.config.allow_abi => {
                        return Err(format!(
                            "ABI selector only permitted when compiling runtime, reference was to \"{name}\""
                        ));
                    }
                    b"ABIInternal" => Class::Internal,
                    b"ABI0" => Class::Plain,
                    _ => return Err(format!("malformed ABI selector in reference to \"{name}\"")),
                };
            }
            self.expect(b'>')?;
        }
        let offset = if self.at(b'+') || self.at(b'-') { self.expr()? } else { 0 };
        let base = match self.eat(b'(').then(|| self.register()).transpose()? {
            Some(Reg::Sb) => Base::Sym(Sym::new(self.symbol_name(name, is_local), class)),
            Some(Reg::Fp) => Base::Args,
            Some(Reg::SP) => Base::Locals,
            _ => return Err(format!("{name} is not defined, or lacks (SB), (FP) or (SP)")),
        };
        self.expect(b')')?;
        Ok(Memory::at(base, offset))
    }

    fn symbol_name(&self, written: Name, is_local: bool) -> Name {
        let written = written.as_str();
        let is_local = is_local && !written.strip_prefix("runtime·").is_some_and(|name| NEVER_LOCAL.contains(&name));
        let mut name = String::from(if is_local { self.local_prefix } else { "" });
        if written.starts_with('·') {
            name += self.config.package_prefix;
        }
        name.extend(written.chars().map(|c| match c {
            '·' => '.',
            '∕' => '/',
            _ => c,
        }));
        Name::new(&name)
    }

    /// Reads an expression. The operators have Go's precedence, and work on 64 bits.
    pub fn expr(&mut self) -> Parsed<i64> {
        let mut value = self.term()?;
        while let Some(&Token::Punct(op @ (b'+' | b'-' | b'|' | b'^'))) = self.tokens.first() {
            self.next();
            let term = self.term()?;
            value = match op {
                b'+' => value.wrapping_add(term),
                b'-' => value.wrapping_sub(term),
                b'|' => value | term,
                _ => value ^ term,
            };
        }
        Ok(value)
    }

    fn term(&mut self) -> Parsed<i64> {
        use Token::*;
        let mut value = self.factor()?;
        while let Some(&op @ (Punct(b'*' | b'/' | b'%' | b'&') | ShiftLeft | ShiftRight)) = self.tokens.first() {
            self.next();
            let factor = self.factor()?;
            let count = || u64::try_from(factor).map(|count| count.min(64) as u32).map_err(|_| "negative shift count");
            value = match op {
                Punct(b'*') => value.wrapping_mul(factor),
                Punct(b'&') => value & factor,
                ShiftLeft => value.unbounded_shl(count()?),
                _ if value < 0 => return Err(format!("{op} of a value with its high bit set")),
                ShiftRight => value.unbounded_shr(count()?),
                _ if factor == 0 => return Err("division by zero".into()),
                Punct(b'/') => (value as u64 / factor as u64) as i64,
                _ => (value as u64 % factor as u64) as i64,
            };
        }
        Ok(value)
    }

    pub fn factor(&mut self) -> Parsed<i64> {
        let op = match self.tokens.first() {
            Some(&Token::Int(value)) => {
                self.next();
                return Ok(value as i64);
            }
            Some(&Token::Punct(op @ (b'+' | b'-' | b'~' | b'('))) => op,
            _ => return self.expected("a constant"),
        };
        self.next();
        self.nesting += 1;
        if self.nesting > MAX_NESTING {
            return Err(format!("nesting is deeper than the limit of {MAX_NESTING}"));
        }
        let value = match op {
            b'+' => self.factor()?,
            b'-' => self.factor()?.wrapping_neg(),
            b'~' => !self.factor()?,
            _ => (self.expr()?, self.expect(b')')?).0,
        };
        self.nesting -= 1;
        Ok(value)
    }
}

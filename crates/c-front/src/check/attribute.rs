//! GNU attributes. One that is only a hint, or is not known, is skipped; one whose meaning we lack is an error.

use super::*;

#[derive(Clone, Copy, Default)]
pub struct Attributes {
    /// 0 if none was given.
    pub align: u32,
    pub packed: bool,
    pub noreturn: bool,
    pub weak: bool,
    pub returns_twice: bool,
    pub gnu_inline: bool,
    pub inlining: Inlining,
    pub constructor: Option<u16>,
    pub destructor: Option<u16>,
    pub alias: Option<Name>,
    /// From `asm("name")`.
    pub symbol: Option<Name>,
    /// The size in bytes that `mode` asks for.
    pub mode: Option<u8>,
}

const KNOWN: &str = "alias aligned always_inline cold const constructor deprecated destructor fallthrough format \
    gnu_inline hot malloc may_alias mode noinline nonnull noreturn packed pure returns_twice unused used visibility \
    warn_unused_result weak";

fn bare(name: &str) -> &str {
    name.strip_prefix("__").and_then(|name| name.strip_suffix("__")).unwrap_or(name)
}

pub fn has_attribute(name: &str) -> bool {
    KNOWN.split(' ').any(|known| known == bare(name))
}

impl Checker {
    /// Reads any number of `__attribute__((...))`.
    #[inline]
    pub(super) fn attributes(&mut self, into: &mut Attributes) -> Parsed<()> {
        while self.eat(Kind::Attribute) {
            self.parenthesized(|this| this.parenthesized(|this| this.attribute_list(into)))?;
        }
        Ok(())
    }

    /// The index of the first token from `at` on that is in no attribute.
    pub(super) fn after_attributes(&self, mut at: usize) -> usize {
        while self.tokens[at].kind == Kind::Attribute {
            at = self.after_parens(at + 1);
        }
        at
    }

    fn attribute_list(&mut self, into: &mut Attributes) -> Parsed<()> {
        loop {
            if self.token().word != Word::NONE {
                self.attribute(into)?;
            }
            if !self.eat(Kind::Comma) {
                return Ok(());
            }
        }
    }

    fn attribute(&mut self, into: &mut Attributes) -> Parsed<()> {
        let token = self.advance();
        let has_operand = self.kind() == Kind::LParen && self.ahead(1).kind != Kind::RParen;
        match bare(&self.show(token)) {
            "aligned" => {
                let align = if has_operand { self.parenthesized(Self::alignment)? } else { 16 };
                into.align = into.align.max(align);
            }
            "packed" => into.packed = true,
            "noreturn" => into.noreturn = true,
            "weak" => into.weak = true,
            "returns_twice" => into.returns_twice = true,
            "gnu_inline" => into.gnu_inline = true,
            "always_inline" => into.inlining = into.inlining.max(Inlining::Always),
            "noinline" | "noipa" => into.inlining = Inlining::Never,
            "alias" => into.alias = Some(self.parenthesized(Self::string_text)?),
            name @ ("constructor" | "destructor") => {
                let given = if has_operand { self.parenthesized(Self::integer_constant)? } else { None };
                let priority = Some(given.and_then(|given| u16::try_from(given).ok()).unwrap_or(u16::MAX));
                if name == "constructor" { into.constructor = priority } else { into.destructor = priority }
            }
            "mode" => {
                let mode = self.parenthesized(Self::identifier)?;
                match bare(&self.show(mode)) {
                    "QI" | "byte" => into.mode = Some(1),
                    "HI" => into.mode = Some(2),
                    "SI" | "SF" => into.mode = Some(4),
                    "DI" | "DF" | "word" | "pointer" => into.mode = Some(8),
                    "TI" => into.mode = Some(16),
                    other => self.error(mode.loc, format!("mode {other} is not supported")),
                }
            }
            "vector_size" | "ext_vector_type" => self.input.stop(token.loc, "SIMD vector types are not supported"),
            name @ ("cleanup" | "ifunc" | "weakref" | "ms_struct" | "scalar_storage_order" | "transparent_union") => {
                self.error(token.loc, format!("attribute {name} is not supported"));
            }
            _ => {}
        }
        self.at = self.after_parens(self.at);
        Ok(())
    }

    /// A constant that is an alignment, or 0.
    pub(super) fn alignment(&mut self) -> Parsed<u32> {
        let loc = self.token().loc;
        let value = self.integer_constant()?.unwrap_or(0);
        let align = u32::try_from(value).ok().filter(|align| align.count_ones() <= 1 && *align <= 1 << 28);
        if align.is_none() {
            self.error(loc, format!("alignment {value} is not a power of two up to 2^28"));
        }
        Ok(align.unwrap_or(0))
    }
}

//! The contents of `//go:embed` variables.

use crate::data::Data;
use crate::{Context, layout, runtime_var};
use gallop_base::Name;
use gallop_go_ir::TypeExt;
use gallop_go_types::Var;
use gallop_object::{Contents, Section, Sym, Symbol};
use std::path::PathBuf;

/// The size of an entry of an `embed.FS`: its name, its data and a hash that nothing reads.
const ENTRY: u64 = 48;

pub struct Embedded {
    pub name: String,
    /// The path and the size of a file. A directory has none.
    pub file: Option<(PathBuf, u64)>,
}

impl Context {
    /// Defines a `string` or `[]byte` of one file, or an `embed.FS` of entries that are in its order.
    pub fn embed(&self, var: &'static Var, entries: &[Embedded]) -> Vec<Symbol> {
        let (sym, ty) = (self.variable(var), var.ty());
        let mut symbols = Vec::new();
        let mut contents = |index: usize, section| match &entries[index].file {
            Some((path, size @ 1..)) => {
                let file = Symbol::new(Sym::plain(&format!("{}..file{index}", sym.name())), section, Vec::new());
                symbols.push(Symbol { size: *size, contents: Contents::File(path.clone()), ..file });
                (symbols[symbols.len() - 1].sym, *size)
            }
            _ => (runtime_var!("zerobase"), 0),
        };
        let string = |data: &mut Data, at, (target, size)| {
            data.address(at, target);
            data.word(at + 8, size);
        };
        let mut variable = Data::new(sym, Section::Data, ty.size());
        variable.symbol.pointers = layout::pointers(ty);
        if ty.as_struct().is_some() {
            let count = entries.len() as u64;
            let mut table =
                Data::new(Sym::plain(&format!("{}..files", sym.name())), Section::ReadOnly, 24 + count * ENTRY);
            table.slice(0, table.symbol.sym, 24, count);
            for (index, entry) in entries.iter().enumerate() {
                let at = 24 + index as u64 * ENTRY;
                table.string(at, Name::new(&entry.name));
                string(&mut table, at + 16, contents(index, Section::ReadOnly));
            }
            variable.address(0, table.symbol.sym);
            symbols.push(table.finish());
        } else if ty.is_string() {
            string(&mut variable, 0, contents(0, Section::ReadOnly));
        } else {
            let (target, size) = contents(0, Section::Data);
            variable.slice(0, target, 0, size);
        }
        symbols.push(variable.finish());
        symbols
    }
}

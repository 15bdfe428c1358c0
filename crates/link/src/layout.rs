//! Gives every symbol an address.
//!
//! Symbols are first ordered and placed within their regions. The runtime's tables are made from those offsets where
//! they can be, so that their sizes are known when the regions are given addresses, one after the other.

use crate::pclntab::Pclntab;
use crate::{Config, Reach, Table, dwarf, fips, is_constant, runtime};
use gallop_object::{Class, Contents, Section, Sym, Symbol};
use rayon::prelude::*;
use std::ops::{Index, IndexMut, Range};

/// The address of the start of the file; everything else follows at its file offset.
pub const BASE: u64 = 0x40_0000;
pub const PAGE: u64 = 0x1000;
/// Relocations have 32 bits, signed.
const ADDRESS_LIMIT: u64 = 1 << 31;
/// The runtime's table for finding a function by address needs this much.
const MIN_FUNC_ALIGN: u64 = 16;

/// The parts of the image, in the order of their addresses. Each becomes a section.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Part {
    Text,
    Rodata,
    Typelinks,
    Itablinks,
    InitTasks,
    GcPrograms,
    Pclntab,
    BuildInfo,
    FipsInfo,
    Module,
    NoptrData,
    Data,
    Bss,
    NoptrBss,
}

impl Part {
    pub const ALL: [Part; 14] = {
        use Part::*;
        [
            Text, Rodata, Typelinks, Itablinks, InitTasks, GcPrograms, Pclntab, BuildInfo, FipsInfo, Module, NoptrData,
            Data, Bss, NoptrBss,
        ]
    };

    /// The first and last part of the executable, the read-only and the writable segment.
    pub const SEGMENTS: [(Part, Part); 3] =
        [(Part::Text, Part::Text), (Part::Rodata, Part::Pclntab), (Part::BuildInfo, Part::NoptrBss)];

    pub fn is_in_file(self) -> bool {
        !matches!(self, Part::Bss | Part::NoptrBss)
    }

    fn of(symbol: &Symbol) -> Part {
        let is_zero = || {
            symbol.relocs.is_empty()
                && matches!(&symbol.contents, Contents::Bytes(bytes) if bytes.iter().all(|&byte| byte == 0))
        };
        match symbol.section {
            Section::Text => Part::Text,
            Section::ReadOnly | Section::Type | Section::Itab => Part::Rodata,
            Section::Data => match (symbol.pointers.is_empty(), is_zero()) {
                (true, false) => Part::NoptrData,
                (false, false) => Part::Data,
                (false, true) => Part::Bss,
                (true, true) => Part::NoptrBss,
            },
        }
    }
}

#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub symbol: &'a Symbol,
    /// From the start of the region.
    pub offset: u64,
}

#[derive(Default)]
pub struct Region<'a> {
    pub address: u64,
    pub size: u64,
    pub align: u64,
    pub members: Vec<Member<'a>>,
    /// The first this many members are those of the FIPS 140 module.
    pub fips_members: usize,
    /// The bytes that the linker makes itself, which end the region.
    pub table: Vec<u8>,
}

impl Region<'_> {
    pub fn end(&self) -> u64 {
        self.address + self.size
    }

    pub fn table_address(&self) -> u64 {
        self.end() - self.table.len() as u64
    }

    /// The addresses of a run of members, with the padding after each.
    pub fn extent(&self, members: Range<usize>) -> Range<u64> {
        let start = |index: usize| self.members.get(index).map_or(self.table_address(), |m| self.address + m.offset);
        start(members.start)..start(members.end)
    }

    fn set_table(&mut self, table: Vec<u8>) {
        self.size += table.len() as u64;
        self.table = table;
    }

    /// Orders the members, and gives them offsets.
    fn arrange(&mut self, part: Part) {
        let zerobase = Sym::plain("runtime.zerobase");
        // Descriptors stay together, and embedded files out of the way.
        self.members.par_sort_by_cached_key(|Member { symbol, .. }| {
            let is_file = matches!(symbol.contents, Contents::File(_));
            // As with gc, variables of size zero share the address that `new` gives for that size.
            let rank = (part == Part::NoptrBss).then(|| (symbol.size > 0, symbol.sym != zerobase));
            (!fips::covers(symbol), rank, is_file, symbol.section as u8, symbol.sym.sort_key())
        });
        self.fips_members = self.members.iter().take_while(|member| fips::covers(member.symbol)).count();
        // To the runtime, the offset 0 from the type data means none.
        self.size = if part == Part::Rodata { 8 } else { 0 };
        self.align = 32;
        for member in &mut self.members {
            let Symbol { align, size, .. } = *member.symbol;
            let (align, size) = match part {
                Part::Text => (u64::from(align).max(MIN_FUNC_ALIGN), size.max(1)),
                Part::Data | Part::Bss => (u64::from(align).max(8), size),
                _ => (u64::from(align).max(1), size),
            };
            member.offset = self.size.next_multiple_of(align);
            self.size = member.offset + size.min(ADDRESS_LIMIT);
            self.align = self.align.max(align);
        }
        self.size = self.size.next_multiple_of(8);
    }
}

pub struct Layout<'a> {
    regions: [Region<'a>; Part::ALL.len()],
    /// By [`Sym::index`]; 0 for a symbol that is not linked.
    addresses: Vec<u32>,
    /// The sections of DWARF, by name.
    pub dwarf: Vec<(&'static str, Vec<u8>)>,
}

impl<'a> Index<Part> for Layout<'a> {
    type Output = Region<'a>;

    fn index(&self, part: Part) -> &Region<'a> {
        &self.regions[part as usize]
    }
}

impl IndexMut<Part> for Layout<'_> {
    fn index_mut(&mut self, part: Part) -> &mut Self::Output {
        &mut self.regions[part as usize]
    }
}

impl<'a> Layout<'a> {
    pub fn new(reach: &'a Reach, config: &Config) -> Result<Layout<'a>, String> {
        let mut layout = Layout { regions: Default::default(), addresses: Vec::new(), dwarf: Vec::new() };
        for symbol in reach.linked() {
            layout[Part::of(symbol)].members.push(Member { symbol, offset: 0 });
        }
        layout.regions.par_iter_mut().zip(Part::ALL).for_each(|(region, part)| region.arrange(part));
        layout.place(Part::Text)?;
        layout.place(Part::Rodata)?;
        layout.place_constants();

        let typelinks = runtime::typelinks(&layout[Part::Rodata]);
        layout.place_table(Part::Typelinks, typelinks)?;
        let itablinks = runtime::itablinks(&layout[Part::Rodata]);
        layout.place_table(Part::Itablinks, itablinks)?;
        layout.place_table(Part::InitTasks, vec![0; 8 * config.init_tasks.len()])?;
        let gc_programs = [Part::Data, Part::Bss].map(|part| runtime::gc_program(&layout[part]));
        layout.place_table(Part::GcPrograms, gc_programs.concat())?;
        layout.place(Part::Pclntab)?;
        let from_rodata = layout[Part::Pclntab].address - layout[Part::Rodata].address;
        // The runtime's table is one thread's work, so the others are free for DWARF.
        let (built, dwarf) = rayon::join(
            || Pclntab::build(&layout[Part::Text], from_rodata as u32, config),
            || config.dwarf.then(|| dwarf::sections(&layout[Part::Text], config.file_name)),
        );
        let (table, pclntab) = built?;
        layout.dwarf = dwarf.unwrap_or_default();
        layout[Part::Pclntab].set_table(table);
        layout.place_table(Part::BuildInfo, runtime::build_info(config))?;
        layout.place_table(Part::FipsInfo, vec![0; fips::INFO_SIZE])?;
        layout.place_table(Part::Module, vec![0; runtime::MODULEDATA_OFFSET + config.moduledata_size as usize])?;
        for part in [Part::NoptrData, Part::Data, Part::Bss, Part::NoptrBss] {
            layout.place(part)?;
        }

        for (sym, _, address) in runtime::provided_symbols(&layout) {
            layout.set_address(sym, address);
        }
        layout[Part::InitTasks].table =
            config.init_tasks.iter().flat_map(|&task| layout.address(task).unwrap_or(0).to_le_bytes()).collect();
        layout[Part::Module].table = runtime::module(&layout, &pclntab, gc_programs[0].len() as u64, config)?;
        layout[Part::FipsInfo].table = fips::info(&layout).map_err(|cause| cause.to_string())?;
        Ok(layout)
    }

    #[inline]
    pub fn address(&self, sym: Sym) -> Option<u64> {
        self.addresses.get(sym.index()).filter(|&&address| address != 0).map(|&address| address.into())
    }

    fn set_address(&mut self, sym: Sym, address: u64) {
        if self.addresses.len() <= sym.index() {
            self.addresses.resize((sym.index() + 1).next_power_of_two(), 0);
        }
        self.addresses[sym.index()] = address as u32;
    }

    /// Puts a region after the one before it.
    fn place(&mut self, part: Part) -> Result<(), String> {
        let start = self.regions[..part as usize].last().map_or(BASE + PAGE, Region::end);
        let starts_segment = Part::SEGMENTS.iter().any(|segment| segment.0 == part);
        let address = start.next_multiple_of(self[part].align.max(if starts_segment { PAGE } else { 1 }));
        self[part].address = address;
        if self[part].end() >= ADDRESS_LIMIT {
            let members = self.regions.iter().flat_map(|region| &region.members);
            let largest = members.map(|member| (member.symbol.size, member.symbol.sym.name().as_bytes())).max();
            let (size, name) = largest.unwrap_or_default();
            let name = String::from_utf8_lossy(name);
            return Err(format!("too much data: a program must fit in 2 GiB, and {name} takes {size} bytes"));
        }
        for index in 0..self[part].members.len() {
            let Member { symbol, offset } = self[part].members[index];
            self.set_address(symbol.sym, address + offset);
        }
        Ok(())
    }

    fn place_table(&mut self, part: Part, table: Vec<u8>) -> Result<(), String> {
        self[part].set_table(table);
        self.place(part)
    }

    /// Appends the constants to the read-only data, in the order of their first use.
    fn place_constants(&mut self) {
        let symbols: Vec<_> = self.regions.iter().flat_map(|region| &region.members).map(|m| m.symbol).collect();
        let start = self[Part::Rodata].end();
        let (mut words, mut strings) = (Vec::new(), Vec::new());
        for reloc in symbols.iter().flat_map(|symbol| &symbol.relocs) {
            if is_constant(reloc.target) && self.address(reloc.target).is_none() {
                self.set_address(reloc.target, start);
                if reloc.target.class() == Class::Words { &mut words } else { &mut strings }.push(reloc.target);
            }
        }
        let mut table = Vec::new();
        for sym in words.into_iter().chain(strings) {
            self.set_address(sym, start + table.len() as u64);
            table.extend_from_slice(sym.name().as_bytes());
            if sym.class() == Class::Words {
                table.align(8);
            }
        }
        // Even an empty constant lies inside the region.
        table.push(0);
        self[Part::Rodata].set_table(table);
    }
}

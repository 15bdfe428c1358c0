//! Gives every symbol an address.
//!
//! Symbols are first ordered and placed within their regions. The runtime's tables are made from those offsets where
//! they can be, so that their sizes are known when the regions are given addresses, one after the other.

use crate::pclntab::Gathered;
use crate::{Config, Reach, Table, dwarf, fips, is_constant, join, runtime};
use gallop_base::timing::{Phase, time};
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
        match symbol.section {
            Section::Text => Part::Text,
            Section::ReadOnly | Section::Type | Section::Itab => Part::Rodata,
            Section::Data => match (symbol.pointers.is_empty(), symbol.is_zero()) {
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
    /// The bytes that the linker makes itself, in pieces. They end the region.
    pub table: Vec<Vec<u8>>,
}

impl<'a> Region<'a> {
    pub fn end(&self) -> u64 {
        self.address + self.size
    }

    pub fn table_address(&self) -> u64 {
        self.end() - self.table.iter().map(|piece| piece.len() as u64).sum::<u64>()
    }

    /// The addresses of a run of members, with the padding after each.
    pub fn extent(&self, members: Range<usize>) -> Range<u64> {
        let start = |index: usize| self.members.get(index).map_or(self.table_address(), |m| self.address + m.offset);
        start(members.start)..start(members.end)
    }

    fn add_table(&mut self, piece: Vec<u8>) {
        self.size += piece.len() as u64;
        self.table.push(piece);
    }

    /// Orders the members, and gives them offsets.
    fn arrange(&mut self, part: Part) {
        let zerobase = Sym::plain("runtime.zerobase");
        // Descriptors stay together, and embedded files out of the way.
        let key = |member: &Member<'a>| {
            let Member { symbol, .. } = *member;
            let is_file = matches!(symbol.contents, Contents::File(_));
            // As with gc, variables of size zero share the address that `new` gives for that size.
            let rank = (part == Part::NoptrBss).then(|| (symbol.size > 0, symbol.sym != zerobase));
            // Nothing is gained from having descriptors in order, and their names are long and alike.
            let is_descriptor = matches!(symbol.section, Section::Type | Section::Itab);
            let hash = if is_descriptor { symbol.sym.name().stable_hash() } else { 0 };
            let group = (is_descriptor || !fips::covers(symbol), rank, is_file, symbol.section as u8, hash);
            ((group, symbol.sym.sort_key()), symbol.align, symbol.size, *member)
        };
        let mut keyed: Vec<_> = self.members.par_iter().map(key).collect();
        keyed.par_sort_unstable_by(|a, b| a.0.cmp(&b.0));
        self.fips_members = keyed.iter().take_while(|(((outside, ..), _), ..)| !outside).count();
        // To the runtime, the offset 0 from the type data means none.
        self.size = if part == Part::Rodata { 8 } else { 0 };
        self.align = 32;
        for (member, (_, align, size, sorted)) in self.members.iter_mut().zip(keyed) {
            let (align, size) = match part {
                Part::Text => (u64::from(align).max(MIN_FUNC_ALIGN), size.max(1)),
                Part::Data | Part::Bss => (u64::from(align).max(8), size),
                _ => (u64::from(align).max(1), size),
            };
            *member = Member { offset: self.size.next_multiple_of(align), ..sorted };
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
        let mut layout =
            Layout { regions: Default::default(), addresses: vec![0; reach.sym_limit()], dwarf: Vec::new() };
        let linked = reach.symbols().par_iter().filter(|symbol| reach.is_needed(symbol.sym));
        for (part, symbol) in linked.map(|&symbol| (Part::of(symbol), symbol)).collect_vec_list().into_iter().flatten()
        {
            layout[part].members.push(Member { symbol, offset: 0 });
        }
        let regions = layout.regions.par_iter_mut().with_max_len(1).zip(Part::ALL);
        regions.for_each(|(region, part)| time(Phase::Link, || region.arrange(part)));
        layout.place(Part::Text)?;
        layout.place(Part::Rodata)?;

        let Layout { regions, addresses, .. } = &mut layout;
        let [text, rodata] = [Part::Text, Part::Rodata].map(|part| &regions[part as usize]);
        let (gathered, (constants, typelinks)) = join(
            || Gathered::new(text, config),
            || join(|| place_constants(regions, addresses), || runtime::typelinks(rodata)),
        );
        layout[Part::Rodata].add_table(constants);
        layout.place_table(Part::Typelinks, typelinks)?;
        let itablinks = runtime::itablinks(&layout[Part::Rodata]);
        layout.place_table(Part::Itablinks, itablinks)?;
        layout.place_table(Part::InitTasks, vec![0; 8 * config.init_tasks.len()])?;
        let gc_programs = [Part::Data, Part::Bss].map(|part| runtime::gc_program(&layout[part]));
        layout.place_table(Part::GcPrograms, gc_programs.concat())?;
        layout.place(Part::Pclntab)?;
        let from_rodata = layout[Part::Pclntab].address - layout[Part::Rodata].address;
        let (gathered, text) = (gathered?, &layout[Part::Text]);
        let ((table, pclntab), dwarf) = join(
            || gathered.finish(text, from_rodata as u32),
            || config.dwarf.then(|| dwarf::sections(text, config.file_name)),
        );
        layout.dwarf = dwarf.unwrap_or_default();
        table.into_iter().for_each(|piece| layout[Part::Pclntab].add_table(piece));
        layout.place_table(Part::BuildInfo, runtime::build_info(config))?;
        layout.place_table(Part::FipsInfo, vec![0; fips::INFO_SIZE])?;
        layout.place_table(Part::Module, vec![0; runtime::MODULEDATA_OFFSET + config.moduledata_size as usize])?;
        for part in [Part::NoptrData, Part::Data, Part::Bss, Part::NoptrBss] {
            layout.place(part)?;
        }

        for (sym, _, address) in runtime::provided_symbols(&layout) {
            set_address(&mut layout.addresses, sym, address);
        }
        layout[Part::InitTasks].table[0] =
            config.init_tasks.iter().flat_map(|&task| layout.address(task).unwrap_or(0).to_le_bytes()).collect();
        layout[Part::Module].table[0] = runtime::module(&layout, &pclntab, gc_programs[0].len() as u64, config)?;
        layout[Part::FipsInfo].table[0] = fips::info(&layout).map_err(|cause| cause.to_string())?;
        Ok(layout)
    }

    #[inline]
    pub fn address(&self, sym: Sym) -> Option<u64> {
        self.addresses.get(sym.index()).filter(|&&address| address != 0).map(|&address| address.into())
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
        for member in &self.regions[part as usize].members {
            set_address(&mut self.addresses, member.symbol.sym, address + member.offset);
        }
        Ok(())
    }

    fn place_table(&mut self, part: Part, table: Vec<u8>) -> Result<(), String> {
        self[part].add_table(table);
        self.place(part)
    }
}

fn set_address(addresses: &mut Vec<u32>, sym: Sym, address: u64) {
    if addresses.len() <= sym.index() {
        addresses.resize(sym.index() + 1, 0);
    }
    addresses[sym.index()] = address as u32;
}

/// Gives the constants addresses after the read-only data, in the order of their first use, and returns their bytes.
fn place_constants(regions: &[Region], addresses: &mut Vec<u32>) -> Vec<u8> {
    let start = regions[Part::Rodata as usize].end();
    let (mut words, mut strings) = (Vec::new(), Vec::new());
    for region in regions {
        let targets = region.members.par_iter().flat_map_iter(|member| &member.symbol.relocs).map(|reloc| reloc.target);
        for sym in targets.filter(|&sym| is_constant(sym)).collect_vec_list().into_iter().flatten() {
            if addresses.get(sym.index()).is_none_or(|&address| address == 0) {
                set_address(addresses, sym, start);
                if sym.class() == Class::Words { &mut words } else { &mut strings }.push(sym);
            }
        }
    }
    let mut table = Vec::new();
    for sym in words.into_iter().chain(strings) {
        set_address(addresses, sym, start + table.len() as u64);
        table.extend_from_slice(sym.name().as_bytes());
        if sym.class() == Class::Words {
            table.align(8);
        }
    }
    // Even an empty constant lies inside the region.
    table.push(0);
    table
}

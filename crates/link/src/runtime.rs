//! What the runtime expects the linker to define: `firstmoduledata`, and the smaller tables that it points to.

use crate::layout::{Layout, Member, Part, Region};
use crate::pclntab::Pclntab;
use crate::{Config, Table};
use gallop_object::{Fact, Section, Sym};
use rayon::prelude::*;
use std::ops::Range;
use std::sync::LazyLock;

/// [`Part::Module`] holds `lastmoduledatap`, then `firstmoduledata`.
pub const MODULEDATA_OFFSET: usize = 8;

/// For each, `runtime.x` and `runtime.ex` are symbols, and `x` and `ex` are fields of `moduledata`.
const BOUNDED: [(&str, Part); 6] = [
    ("text", Part::Text),
    ("types", Part::Rodata),
    ("noptrdata", Part::NoptrData),
    ("data", Part::Data),
    ("bss", Part::Bss),
    ("noptrbss", Part::NoptrBss),
];

#[derive(Clone, Copy)]
enum Place {
    At(Part, u64),
    End(Part),
}

static PROVIDED: LazyLock<Vec<(Sym, Place)>> = LazyLock::new(|| {
    let bounds = BOUNDED.into_iter().chain([("rodata", Part::Rodata), ("pclntab", Part::Pclntab)]);
    let bounds = bounds.flat_map(|(name, part)| {
        [(format!("runtime.{name}"), Place::At(part, 0)), (format!("runtime.e{name}"), Place::End(part))]
    });
    let others = [
        ("runtime.end", Place::End(Part::NoptrBss)),
        ("runtime.lastmoduledatap", Place::At(Part::Module, 0)),
        ("runtime.firstmoduledata", Place::At(Part::Module, MODULEDATA_OFFSET as u64)),
        ("go:fipsinfo", Place::At(Part::FipsInfo, 0)),
    ];
    let others = others.map(|(name, place)| (Sym::plain(name), place));
    bounds.map(|(name, place)| (Sym::plain(&name), place)).chain(others).collect()
});

/// Whether the linker defines `sym` itself. Any other definition of it is ignored.
pub fn provides(sym: Sym) -> bool {
    PROVIDED.iter().any(|provided| provided.0 == sym)
}

/// The symbols that the linker defines, with their parts and addresses.
pub fn provided_symbols(layout: &Layout) -> Vec<(Sym, Part, u64)> {
    let locate = |&(sym, place)| match place {
        Place::At(part, offset) => (sym, part, layout[part].address + offset),
        Place::End(part) => (sym, part, layout[part].end()),
    };
    PROVIDED.iter().map(locate).collect()
}

/// The offsets of the unnamed composite types, by their strings, for `reflect`.
pub fn typelinks(rodata: &Region) -> Vec<u8> {
    let link = |&Member { symbol, offset }: &Member| {
        let string =
            symbol.facts.iter().find_map(|fact| if let Fact::TypeLink(name) = fact { Some(name) } else { None });
        Some((string?.as_bytes(), offset as u32))
    };
    let mut links: Vec<_> = rodata.members.par_iter().filter_map(link).collect();
    links.par_sort_unstable();
    links.iter().flat_map(|link| link.1.to_le_bytes()).collect()
}

pub fn itablinks(rodata: &Region) -> Vec<u8> {
    let itabs = rodata.members.iter().filter(|member| member.symbol.section == Section::Itab);
    itabs.flat_map(|itab| (rodata.address + itab.offset).to_le_bytes()).collect()
}

/// The program from which the collector makes a region's pointer bitmap: literal runs, and repeats for long gaps.
pub fn gc_program(region: &Region) -> Vec<u8> {
    const RUN: usize = 15;
    let words = (region.size / 8) as usize;
    let mut bitmap = vec![0u8; words.div_ceil(8)];
    for member in &region.members {
        for word in member.symbol.pointers.iter().map(|word| (member.offset / 8 + word) as usize) {
            bitmap[word / 8] |= 1 << (word % 8);
        }
    }
    let (mut program, mut done) = (Vec::new(), 0);
    while done < bitmap.len() {
        // Whole bytes that are the same as the one before. The last may not be whole.
        let same =
            bitmap[done..bitmap.len() - 1].iter().take_while(|&&byte| done > 0 && byte == bitmap[done - 1]).count();
        if same > RUN {
            program.push(0x80 | 8);
            program.put_varint(same);
            done += same;
        } else {
            program.push((words - 8 * done).min(8 * RUN) as u8);
            program.extend(bitmap[done..].iter().take(RUN));
            done += RUN;
        }
    }
    program.push(0);
    program
}

/// What `go version` and `debug/buildinfo` read.
pub fn build_info(config: &Config) -> Vec<u8> {
    // The size of a pointer, and the flag for strings that follow inline.
    let mut table = b"\xff Go buildinf:\x08\x02".to_vec();
    table.align(32);
    for string in [config.version.as_bytes(), config.modinfo] {
        table.put_varint(string.len());
        table.extend_from_slice(string);
    }
    table.align(16);
    table
}

/// The contents of [`Part::Module`]. The program for `bss` is `gcbss_offset` bytes after that for `data`.
pub fn module(layout: &Layout, pclntab: &Pclntab, gcbss_offset: u64, config: &Config) -> Result<Vec<u8>, String> {
    let module = &layout[Part::Module];
    let mut table = vec![0; module.size as usize];
    table[..8].copy_from_slice(&(module.address + MODULEDATA_OFFSET as u64).to_le_bytes());
    let mut set = |field: &str, bytes: &[u8]| {
        let offset = (config.moduledata_field)(field).map(|offset| MODULEDATA_OFFSET + offset as usize);
        let place = offset.and_then(|offset| table.get_mut(offset..offset + bytes.len()));
        place.map(|place| place.copy_from_slice(bytes)).ok_or(format!("runtime.moduledata has no field {field}"))
    };

    let (text, pcln, end) = (&layout[Part::Text], &layout[Part::Pclntab], layout[Part::NoptrBss].end());
    for (field, part) in BOUNDED {
        set(field, &layout[part].address.to_le_bytes())?;
        set(&format!("e{field}"), &layout[part].end().to_le_bytes())?;
    }
    for (field, address) in [
        ("pcHeader", pcln.address),
        ("findfunctab", pcln.address + pclntab.buckets),
        ("gofunc", pcln.address + pclntab.funcdata),
        ("epclntab", pcln.end()),
        ("minpc", text.address),
        ("maxpc", text.end()),
        ("rodata", layout[Part::Rodata].address),
        ("gcdata", layout[Part::GcPrograms].address),
        ("gcbss", layout[Part::GcPrograms].address + gcbss_offset),
        ("covctrs", end),
        ("ecovctrs", end),
        ("end", end),
    ] {
        set(field, &address.to_le_bytes())?;
    }
    let in_pclntab =
        |range: &Range<u64>, item_size: u64| (pcln.address + range.start, (range.end - range.start) / item_size);
    let whole = |part: Part, item_size: u64| (layout[part].address, layout[part].size / item_size);
    for (field, (address, length)) in [
        ("funcnametab", in_pclntab(&pclntab.names, 1)),
        ("cutab", in_pclntab(&pclntab.units, 4)),
        ("filetab", in_pclntab(&pclntab.files, 1)),
        ("pctab", in_pclntab(&pclntab.pc_tables, 1)),
        ("pclntable", in_pclntab(&pclntab.funcs, 1)),
        ("ftab", (pcln.address + pclntab.funcs.start, text.members.len() as u64 + 1)),
        ("typelinks", whole(Part::Typelinks, 4)),
        ("itablinks", whole(Part::Itablinks, 8)),
        ("inittasks", whole(Part::InitTasks, 8)),
    ] {
        set(field, [address, length, length].map(u64::to_le_bytes).as_flattened())?;
    }
    set("hasmain", &[1])?;
    Ok(table)
}

#[cfg(test)]
mod tests {
    use super::*;
    use gallop_object::Symbol;

    #[test]
    fn a_gc_program_has_literal_runs_and_repeats() {
        let mut symbol = Symbol::new(Sym::plain("v"), Section::Data, Vec::new());
        [0, 8001].into_iter().for_each(|word| symbol.pointers.set(word));
        let region =
            Region { size: 8 * 8003, members: vec![Member { symbol: &symbol, offset: 8 }], ..Region::default() };
        // 120 bits; then the last 8 of them 985 times; then 3 more.
        let expected = [&[120, 2][..], &[0; 14], &[0x88, 0xd9, 0x07], &[3, 0b100, 0]].concat();
        assert_eq!(gc_program(&region), expected);
        assert_eq!(gc_program(&Region::default()), [0]);
    }
}

//! What makes the image an ELF file: the headers before it, and the symbol and section tables after it.

use crate::layout::{BASE, Layout, Member, PAGE, Part};
use crate::{Config, Table, dwarf, runtime};
use gallop_object::{Class, Section, Sym};
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

const FILE_HEADER_SIZE: u16 = 64;
const PROGRAM_HEADER_SIZE: u16 = 56;
const SECTION_HEADER_SIZE: u16 = 64;
const SYMBOL_SIZE: usize = 24;

/// After the program headers, in the page before the text.
const NOTE_OFFSET: u64 = 512;

const PT_LOAD: u32 = 1;
const PT_NOTE: u32 = 4;
const PT_GNU_STACK: u32 = 0x6474_e551;
const PF_X: u32 = 1;
const PF_W: u32 = 2;
const PF_R: u32 = 4;
const SHT_PROGBITS: u32 = 1;
const SHT_SYMTAB: u32 = 2;
const SHT_STRTAB: u32 = 3;
const SHT_NOTE: u32 = 7;
const SHT_NOBITS: u32 = 8;
const SHF_WRITE: u64 = 1;
const SHF_ALLOC: u64 = 2;
const SHF_EXECINSTR: u64 = 4;
const GLOBAL_OBJECT: u8 = 0x11;
const GLOBAL_FUNC: u8 = 0x12;

/// By [`Part`]. Go's tools look for most of these names.
const SECTION_NAMES: [&str; Part::ALL.len()] = [
    ".text",
    ".rodata",
    ".typelink",
    ".itablink",
    ".go.inittasks",
    ".go.gcprog",
    ".gopclntab",
    ".go.buildinfo",
    ".go.fipsinfo",
    ".go.module",
    ".noptrdata",
    ".data",
    ".bss",
    ".noptrbss",
];

#[derive(Default)]
struct SectionHeader {
    name: &'static str,
    kind: u32,
    flags: u64,
    address: u64,
    offset: u64,
    size: u64,
    align: u64,
}

pub fn write(layout: &Layout, config: &Config, file: &File) -> io::Result<()> {
    let mut sections = vec![SectionHeader::default()];
    sections.extend(Part::ALL.map(|part| image_section(layout, part)));
    let note = build_id_note(config.build_id)?;
    if !note.is_empty() {
        file.write_all_at(&note, NOTE_OFFSET)?;
        let (address, offset, size) = (BASE + NOTE_OFFSET, NOTE_OFFSET, note.len() as u64);
        sections.push(SectionHeader {
            name: ".note.go.buildid",
            kind: SHT_NOTE,
            flags: SHF_ALLOC,
            address,
            offset,
            size,
            align: 4,
        });
    }
    let mut end = layout[Part::Data].end() - BASE;
    let mut append = |bytes: &[u8]| {
        let offset = end.next_multiple_of(8);
        end = offset + bytes.len() as u64;
        file.write_all_at(bytes, offset).map(|()| offset)
    };
    let mut unloaded = |name, kind, bytes: &[u8]| {
        let (offset, size) = (append(bytes)?, bytes.len() as u64);
        io::Result::Ok(SectionHeader { name, kind, offset, size, align: 8, ..Default::default() })
    };
    let mut frames_segment = None;
    for (name, bytes) in &layout.dwarf {
        let section = unloaded(name, SHT_PROGBITS, bytes)?;
        if *name != dwarf::FRAMES {
            sections.push(section);
            continue;
        }
        // A segment of its own, after the program's, which nothing reads while it runs.
        let (offset, size) = (section.offset, section.size);
        let address = layout[Part::NoptrBss].end().next_multiple_of(PAGE) + offset % PAGE;
        let index = unloaded(".eh_frame_hdr", SHT_PROGBITS, &dwarf::frames_index(bytes, address + size))?;
        frames_segment = Some([offset, address, address, size + index.size, size + index.size, PAGE]);
        sections.push(SectionHeader { flags: SHF_ALLOC, address, ..section });
        sections.push(SectionHeader { flags: SHF_ALLOC, address: address + size, ..index });
    }
    if !config.strip {
        let (symbols, names) = symbol_table(layout);
        sections.extend([unloaded(".symtab", SHT_SYMTAB, &symbols)?, unloaded(".strtab", SHT_STRTAB, &names)?]);
    }
    let names = sections.iter().map(|section| section.name).chain([".shstrtab"]);
    let names = String::from_iter(names.flat_map(|name| [name, "\0"]));
    sections.push(unloaded(".shstrtab", SHT_STRTAB, names.as_bytes())?);
    let sections_offset = append(&section_table(&sections))?;

    let segments = program_headers(layout, note.len() as u64, frames_segment);
    // 64 bits, little-endian, version 1; then an executable, for x86-64, of version 1.
    let mut header = b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0\x02\0\x3e\0\x01\0\0\0".to_vec();
    header.put64(layout.address(config.entry).unwrap_or(0));
    header.put64(FILE_HEADER_SIZE.into());
    header.put64(sections_offset);
    header.put32(0);
    let (segment_count, section_count) = (segments.len() as u16 / PROGRAM_HEADER_SIZE, sections.len() as u16);
    let sizes =
        [FILE_HEADER_SIZE, PROGRAM_HEADER_SIZE, segment_count, SECTION_HEADER_SIZE, section_count, section_count - 1];
    header.extend(sizes.into_iter().flat_map(u16::to_le_bytes).chain(segments));
    file.write_all_at(&header, 0)
}

fn image_section(layout: &Layout, part: Part) -> SectionHeader {
    let region = &layout[part];
    let access = match part {
        Part::Text => SHF_EXECINSTR,
        _ if part as u8 >= Part::SEGMENTS[2].0 as u8 => SHF_WRITE,
        _ => 0,
    };
    SectionHeader {
        name: SECTION_NAMES[part as usize],
        kind: if part.is_in_file() { SHT_PROGBITS } else { SHT_NOBITS },
        flags: SHF_ALLOC | access,
        address: region.address,
        offset: region.address - BASE,
        size: region.size,
        align: region.align,
    }
}

fn section_table(sections: &[SectionHeader]) -> Vec<u8> {
    let (mut table, mut name_offset) = (Vec::new(), 0);
    for (index, section) in sections.iter().enumerate() {
        table.put32(name_offset);
        name_offset += section.name.len() as u32 + 1;
        table.put32(section.kind);
        [section.flags, section.address, section.offset, section.size].into_iter().for_each(|word| table.put64(word));
        // The symbol table's names are in the next section, and only its first entry is local.
        let (link, info, entry_size) = if section.kind == SHT_SYMTAB { (index + 1, 1, SYMBOL_SIZE) } else { (0, 0, 0) };
        table.put32(link as u32);
        table.put32(info);
        table.put64(section.align);
        table.put64(entry_size as u64);
    }
    table
}

fn build_id_note(id: &str) -> io::Result<Vec<u8>> {
    const GO_BUILD_ID: u32 = 4;
    let mut note = Vec::new();
    if !id.is_empty() {
        [4, id.len() as u32, GO_BUILD_ID].into_iter().for_each(|word| note.put32(word));
        note.extend([b"Go\0\0", id.as_bytes()].concat());
        note.align(4);
    }
    if NOTE_OFFSET + note.len() as u64 > PAGE { Err(io::Error::other("the build ID is too long")) } else { Ok(note) }
}

fn program_headers(layout: &Layout, note_size: u64, frames_segment: Option<[u64; 6]>) -> Vec<u8> {
    let mut table = Vec::new();
    let mut add = |kind: u32, access: u32, words: [u64; 6]| {
        table.put32(kind);
        table.put32(PF_R | access);
        words.into_iter().for_each(|word| table.put64(word));
    };
    for ((first, last), access) in Part::SEGMENTS.into_iter().zip([PF_X, 0, PF_W]) {
        // The headers are loaded with the text.
        let start = if first == Part::Text { BASE } else { layout[first].address };
        let file_end = layout[if last.is_in_file() { last } else { Part::Data }].end();
        add(PT_LOAD, access, [start - BASE, start, start, file_end - start, layout[last].end() - start, PAGE]);
    }
    frames_segment.into_iter().for_each(|words| add(PT_LOAD, 0, words));
    if note_size > 0 {
        add(PT_NOTE, 0, [NOTE_OFFSET, BASE + NOTE_OFFSET, BASE + NOTE_OFFSET, note_size, note_size, 4]);
    }
    add(PT_GNU_STACK, PF_W, [0, 0, 0, 0, 0, 8]);
    table
}

/// The functions and variables, and their names. As with gc, an ABI0 function that has a twin ends in `.abi0`.
fn symbol_table(layout: &Layout) -> (Vec<u8>, Vec<u8>) {
    let (mut table, mut names) = (vec![0; SYMBOL_SIZE], vec![0]);
    let mut add = |sym: Sym, part: Part, address: u64, size: u64| {
        table.put32(names.len() as u32);
        names.extend_from_slice(sym.name().as_bytes());
        if sym.class() == Class::Plain && layout.address(Sym::new(sym.name(), Class::Internal)).is_some() {
            names.extend_from_slice(b".abi0");
        }
        names.push(0);
        table.extend([if part == Part::Text { GLOBAL_FUNC } else { GLOBAL_OBJECT }, 0, part as u8 + 1, 0]);
        table.put64(address);
        table.put64(size);
    };
    for (sym, part, address) in runtime::provided_symbols(layout) {
        add(sym, part, address, 0);
    }
    for part in Part::ALL {
        for &Member { symbol, offset } in &layout[part].members {
            if !matches!(symbol.section, Section::Type | Section::Itab) {
                add(symbol.sym, part, layout[part].address + offset, symbol.size);
            }
        }
    }
    (table, names)
}

//! Relocates symbols and writes the file, in pieces that threads handle on their own.

use crate::layout::{BASE, Layout, Member, Part};
use crate::{Config, elf, unreachable_method};
use gallop_base::timing::{Phase, time};
use gallop_object::{Contents, Reloc, RelocKind};
use rayon::prelude::*;
use rustix::fs::FallocateFlags;
use std::fs::{self, File, Permissions};
use std::io::{self, Read, Seek};
use std::ops::Range;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::Path;

const PIECE_SIZE: u64 = 256 << 10;
/// `INT3`, between functions.
const TEXT_PADDING: u8 = 0xcc;

enum Piece<'a> {
    /// ELF's own tables.
    Headers,
    Members(Part, Range<usize>),
    Table(&'a [u8], u64),
    File {
        path: &'a Path,
        address: u64,
        size: u64,
    },
}

pub fn write(layout: &Layout, config: &Config, path: &Path) -> io::Result<()> {
    // A device or a pipe, such as /dev/null, must be written to and not replaced.
    let is_special = fs::metadata(path).is_ok_and(|existing| !existing.is_file());
    let dir = if is_special { std::env::temp_dir() } else { std::path::absolute(path)?.with_file_name("") };
    let mut builder = tempfile::Builder::new();
    let mut temporary = builder.prefix(".gallop").permissions(Permissions::from_mode(0o777)).tempfile_in(dir)?;
    let file = temporary.as_file();
    // Writing is quicker into space that is reserved, and renaming need not wait for it to be found.
    _ = rustix::fs::fallocate(file, FallocateFlags::empty(), 0, layout[Part::Data].end() - BASE);
    let write_piece = |piece| match piece {
        Piece::Headers => elf::write(layout, config, file),
        Piece::Table(bytes, address) => file.write_all_at(bytes, address - BASE),
        Piece::Members(part, members) => {
            let start = layout[part].extent(members.clone()).start;
            file.write_all_at(&render(layout, part, members)?, start - BASE)
        }
        Piece::File { path, address, size } => stream(path, size, temporary.reopen()?, address - BASE)
            .map_err(|cause| io::Error::other(format!("embedding {}: {cause}", path.display()))),
    };
    pieces(layout).into_par_iter().with_max_len(1).try_for_each(|piece| time(Phase::Link, || write_piece(piece)))?;
    if is_special {
        io::copy(&mut temporary, &mut File::create(path)?)?;
    } else {
        temporary.persist(path)?;
    }
    Ok(())
}

fn pieces<'a>(layout: &'a Layout) -> Vec<Piece<'a>> {
    let mut pieces = vec![Piece::Headers];
    for part in Part::ALL.into_iter().filter(|part| part.is_in_file()) {
        let region = &layout[part];
        let mut first = 0;
        for (index, &Member { symbol, offset }) in region.members.iter().enumerate() {
            if let Contents::File(path) = &symbol.contents {
                pieces.push(Piece::Members(part, first..index));
                pieces.push(Piece::File { path, address: region.address + offset, size: symbol.size });
                first = index + 1;
            } else if offset - region.members[first].offset >= PIECE_SIZE {
                pieces.push(Piece::Members(part, first..index));
                first = index;
            }
        }
        pieces.push(Piece::Members(part, first..region.members.len()));
        let mut address = region.table_address();
        for bytes in region.table.iter().flat_map(|piece| piece.chunks(PIECE_SIZE as usize)) {
            pieces.push(Piece::Table(bytes, address));
            address += bytes.len() as u64;
        }
    }
    pieces
}

fn stream(path: &Path, size: u64, mut output: File, offset: u64) -> io::Result<()> {
    let mut input = File::open(path)?;
    output.seek(io::SeekFrom::Start(offset))?;
    let copied = io::copy(&mut (&mut input).take(size), &mut output)?;
    if copied == size && input.metadata()?.len() == size {
        Ok(())
    } else {
        Err(io::Error::other("its size changed during the build"))
    }
}

/// The final bytes of a run of members, none of which is a file.
pub fn render(layout: &Layout, part: Part, members: Range<usize>) -> io::Result<Vec<u8>> {
    let region = &layout[part];
    let extent = region.extent(members.clone());
    let mut image = vec![if part == Part::Text { TEXT_PADDING } else { 0 }; (extent.end - extent.start) as usize];
    for &Member { symbol, offset } in &region.members[members] {
        let address = region.address + offset;
        let bytes = &mut image[(address - extent.start) as usize..][..symbol.size as usize];
        if let Contents::Bytes(contents) = &symbol.contents {
            bytes[..contents.len()].copy_from_slice(contents);
        }
        for reloc in &symbol.relocs {
            relocate(layout, reloc, address, bytes).ok_or_else(|| {
                io::Error::other(format!("{}: relocation to {:?} is out of range", symbol.sym.name(), reloc.target))
            })?;
        }
    }
    Ok(image)
}

/// Applies a relocation to the `bytes` of the symbol at `address`.
#[inline]
fn relocate(layout: &Layout, reloc: &Reloc, address: u64, bytes: &mut [u8]) -> Option<()> {
    let target = layout.address(reloc.target).map(|target| (target as i64).wrapping_add(reloc.addend));
    let (text, types) = (layout[Part::Text].address as i64, layout[Part::Rodata].address as i64);
    let value = match reloc.kind {
        RelocKind::Keep => return Some(()),
        RelocKind::Addr | RelocKind::Addr32 => target?,
        RelocKind::MethodAddr => target.or_else(|| Some(layout.address(unreachable_method())? as i64))?,
        RelocKind::PcRel | RelocKind::Call => target? - (address as i64 + i64::from(reloc.offset) + 4),
        RelocKind::TypeOff => target? - types,
        RelocKind::WeakTypeOff => target.map_or(0, |target| target - types),
        RelocKind::MethodOff => target.map_or(-1, |target| target - if target < types { text } else { types }),
    };
    let place = bytes.get_mut(reloc.offset as usize..)?;
    match reloc.kind {
        RelocKind::Addr | RelocKind::MethodAddr => *place.first_chunk_mut()? = value.to_le_bytes(),
        _ => *place.first_chunk_mut()? = i32::try_from(value).ok()?.to_le_bytes(),
    }
    Some(())
}

//! `go:fipsinfo`, by which the FIPS 140 module checks its own code and data at start-up when `GODEBUG=fips140` is on.

use crate::layout::{Layout, Part};
use crate::{Table, output};
use gallop_object::{Contents, Section, Symbol};
use hmac::{Hmac, Mac};
use sha2::Sha256;
use std::io;

const MAGIC: &[u8; 16] = b"\xff Go fipsinfo \xff\x00";
const PARTS: [Part; 4] = [Part::Text, Part::Rodata, Part::NoptrData, Part::Data];
pub const INFO_SIZE: usize = MAGIC.len() + 32 + 8 + 16 * PARTS.len();

/// Whether the checksum covers a symbol. It leaves out what the runtime writes to before the check.
pub fn covers(symbol: &Symbol) -> bool {
    let Some(rest @ [b'.' | b'/', ..]) = symbol.sym.name().as_bytes().strip_prefix(b"crypto/internal/fips140") else {
        return false;
    };
    let is_cache = || symbol.relocs.iter().any(|reloc| reloc.target.name().as_bytes().starts_with(b"runtime.empty"));
    let changes = symbol.section == Section::Data && (rest.ends_with(b"..inittask") || is_cache());
    !changes && matches!(symbol.contents, Contents::Bytes(_))
}

pub fn info(layout: &Layout) -> io::Result<Vec<u8>> {
    let mut sum = Hmac::<Sha256>::new(&Default::default());
    sum.update(b"go fips object v1\n");
    let mut addresses = Vec::new();
    addresses.put64(layout[Part::FipsInfo].address);
    for part in PARTS {
        let members = 0..layout[part].fips_members;
        let extent = layout[part].extent(members.clone());
        addresses.put64(extent.start);
        addresses.put64(extent.end);
        sum.update(&(extent.end - extent.start).to_be_bytes());
        sum.update(&output::render(layout, part, members)?);
    }
    Ok([MAGIC, &sum.finalize().into_bytes()[..], &addresses].concat())
}

//! The linker: finds what a program reaches while it is being compiled ([`Reach`]), then writes a static ELF executable
//! with the tables that Go's runtime needs ([`write`]).
//!
//! The output depends only on the set of reached symbols: their order comes from their names.

mod dwarf;
mod elf;
mod fips;
mod layout;
mod nosplit;
mod output;
mod pclntab;
mod reach;
mod runtime;

use gallop_base::timing::{Phase, time};
use gallop_base::{Diagnostic, Name, Pos, name};
use gallop_object::{Class, Sym};
use layout::Layout;
pub use reach::Reach;
pub use runtime::provides;
use std::path::Path;

/// Looks up a number in the checked source of the runtime.
pub type Lookup<'a> = &'a (dyn Fn(&str) -> Option<u64> + Sync);

pub struct Config<'a> {
    pub entry: Sym,
    /// The size of `runtime.moduledata`, and the offset of its field of a given name.
    pub moduledata_size: u64,
    pub moduledata_field: Lookup<'a>,
    /// The constant of `internal/abi` of a given name, such as `FuncID_goexit`; asked for names that do not exist, too.
    pub abi_constant: Lookup<'a>,
    /// For `moduledata.inittasks`, in order.
    pub init_tasks: &'a [Sym],
    /// For `.go.buildinfo`: the values of `runtime.buildVersion` and `runtime.modinfo`, the latter with its markers.
    pub version: &'a str,
    pub modinfo: &'a [u8],
    /// Leaves out the ELF symbol table.
    pub strip: bool,
    /// Whether to write DWARF.
    pub dwarf: bool,
    /// What `go tool buildid` prints; empty for none.
    pub build_id: &'a str,
    /// The name to record for a source file.
    pub file_name: &'a (dyn Fn(Name) -> Name + Sync),
}

/// What the linker itself refers to. The caller must [`Reach::need`] these, the entry and the init tasks.
pub fn roots() -> [Sym; 1] {
    [unreachable_method()]
}

fn unreachable_method() -> Sym {
    Sym::new(name!("runtime.unreachableMethod"), Class::Internal)
}

/// Writes the executable, on the current thread pool. After an error, whatever was at `path` is still there.
pub fn write(reach: &Reach, config: &Config, path: &Path) -> Result<(), Vec<Diagnostic>> {
    let link = || {
        let all_roots = roots().into_iter().chain([config.entry]).chain(config.init_tasks.iter().copied());
        reach.check_defined(all_roots)?;
        let (layout, overflows) = join(|| Layout::new(reach, config), || nosplit::check(reach));
        overflows?;
        output::write(&layout.map_err(|message| vec![message])?, config, path)
            .map_err(|cause| vec![format!("writing {}: {cause}", path.display())])
    };
    time(Phase::Link, link).map_err(|messages| messages.into_iter().map(|m| Diagnostic::new(Pos::NONE, m)).collect())
}

/// Does two parts of linking side by side.
fn join<A: Send, B: Send>(a: impl FnOnce() -> A + Send, b: impl FnOnce() -> B + Send) -> (A, B) {
    rayon::join(|| time(Phase::Link, a), || time(Phase::Link, b))
}

/// Appends little-endian numbers to a table.
trait Table {
    fn put32(&mut self, value: u32);
    fn put64(&mut self, value: u64);
    /// Seven bits to a byte, lowest first.
    fn put_varint(&mut self, value: usize);
    /// Pads with zeros to a multiple of `align`, and gives the length.
    fn align(&mut self, align: usize) -> u32;
}

impl Table for Vec<u8> {
    fn put32(&mut self, value: u32) {
        self.extend_from_slice(&value.to_le_bytes());
    }

    fn put64(&mut self, value: u64) {
        self.extend_from_slice(&value.to_le_bytes());
    }

    #[inline]
    fn put_varint(&mut self, mut value: usize) {
        while value >= 0x80 {
            self.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.push(value as u8);
    }

    fn align(&mut self, align: usize) -> u32 {
        self.resize(self.len().next_multiple_of(align), 0);
        self.len() as u32
    }
}

/// Whether the symbol is its own contents, so that nobody defines it.
fn is_constant(sym: Sym) -> bool {
    matches!(sym.class(), Class::Bytes | Class::Words)
}

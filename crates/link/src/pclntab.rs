//! The runtime's table of functions: their names, frames, lines, stack maps and inlined calls, by address.
//!
//! The formats are those of `runtime/symtab.go`. Equal tables are stored once. The pc tables, the names and the funcdata
//! are gathered side by side, and none of them needs an address.

use crate::layout::{Member, Region};
use crate::{Config, Table};
use gallop_base::Name;
use gallop_object::{FuncInfo, Sym};
use hashbrown::HashTable;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;
use std::ops::Range;

const MAGIC: u32 = 0xffff_fff1;
const HEADER_SIZE: usize = 72;
const BUCKET: u64 = 4096;
const SUBBUCKET: u64 = BUCKET / 16;
const UNKNOWN_ARGS_SIZE: u32 = 0x8000_0000;
const NO_FUNCDATA: u32 = u32::MAX;

/// Functions that tracebacks and `recover` treat as wrappers, by name.
const WRAPPERS: [&[u8]; 4] =
    [b"runtime.deferreturn", b"runtime.reflectcall", b"reflect.callReflect", b"reflect.callMethod"];

/// Where each table is, from the start of the whole.
pub struct Pclntab {
    pub names: Range<u64>,
    pub units: Range<u64>,
    pub files: Range<u64>,
    pub pc_tables: Range<u64>,
    /// The index by address, then the records.
    pub funcs: Range<u64>,
    pub funcdata: u64,
    pub buckets: u64,
}

/// Byte strings laid end to end, each once.
#[derive(Default)]
struct Pool {
    bytes: Vec<u8>,
    /// Half of the hash, the offset and the length.
    items: HashTable<[u32; 3]>,
}

impl Pool {
    fn for_about(items: usize) -> Pool {
        Pool { bytes: Vec::with_capacity(32 * items), items: HashTable::with_capacity(items) }
    }

    /// The offset of `item`, or `None` if it is empty.
    fn add(&mut self, item: &[u8], align: usize) -> Option<u32> {
        let hash = FxBuildHasher.hash_one(Some(item).filter(|item| !item.is_empty())?) as u32;
        let spread = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
        let is_same =
            |&[other, at, length]: &[u32; 3]| other == hash && self.bytes[at as usize..][..length as usize] == *item;
        let entry = self.items.entry(spread(hash), is_same, |item| spread(item[0])).or_insert_with(|| {
            let offset = self.bytes.align(align);
            self.bytes.extend_from_slice(item);
            [hash, offset, item.len() as u32]
        });
        Some(entry.get()[1])
    }
}

fn push_name(table: &mut Vec<u8>, name: Name) -> u32 {
    let offset = table.len() as u32;
    table.extend_from_slice(name.as_bytes());
    table.push(0);
    offset
}

/// All that mentions a function or a file by name.
struct Names<'a> {
    config: &'a Config<'a>,
    wrapper_id: u8,
    /// Zero-terminated, with each one's offset and function ID.
    funcs: Vec<u8>,
    func_offsets: FxHashMap<Name, (u32, u8)>,
    files: Vec<u8>,
    file_offsets: FxHashMap<Name, u32>,
    /// Each function's list of files is a compilation unit.
    units: Pool,
    inline_trees: Pool,
    scratch: Vec<u8>,
}

/// A function's share of [`Names`].
struct Named {
    name: u32,
    id: u8,
    unit: u32,
    inline_tree: Option<u32>,
}

#[derive(Default)]
struct Funcdata {
    maps: Pool,
    /// Lists whose masks are at offsets in `maps`, until that has an address.
    stack_objects: Pool,
}

/// The pieces of the table, and what each function has in them.
pub struct Gathered<'a> {
    pc_tables: (Pool, Vec<[u32; 8]>),
    names: (Names<'a>, Vec<Named>),
    funcdata: (Funcdata, Vec<[Option<u32>; 7]>),
    /// The words of each record that are in no table.
    plain: Vec<[u32; 4]>,
}

/// Where these are among a function's funcdata, as `internal/abi` says.
const STACK_OBJECTS: usize = 2;
const INLINE_TREE: usize = 3;

impl<'a> Gathered<'a> {
    pub fn new(text: &Region<'a>, config: &'a Config<'a>) -> Result<Gathered<'a>, String> {
        let info = |&Member { symbol, .. }: &Member<'a>| match &symbol.func {
            Some(func) => Ok((symbol.sym, &**func)),
            None => Err(format!("{}: text without a function table", symbol.sym.name())),
        };
        let funcs: Vec<(Sym, &FuncInfo)> = text.members.par_iter().map(info).collect::<Result<_, _>>()?;
        let mut names = Names::new(config, funcs.len())?;
        let gather_names = || {
            let named = funcs.iter().map(|&(sym, func)| names.add(sym, func)).collect();
            (names, named)
        };
        let gather_pc_tables = || {
            let mut pool = Pool::for_about(4 * funcs.len());
            // Offset 0 means none.
            pool.bytes.push(0);
            let offsets =
                funcs.iter().map(|(_, func)| pc_tables(func).map(|table| pool.add(table, 1).unwrap_or(0))).collect();
            (pool, offsets)
        };
        let gather_funcdata = || {
            let mut data = Funcdata { maps: Pool::for_about(funcs.len()), ..Funcdata::default() };
            let (offsets, plain) = funcs.iter().map(|(_, func)| (data.add(func), plain_words(func))).unzip();
            ((data, offsets), plain)
        };
        let (names, (pc_tables, (funcdata, plain))) =
            crate::join(gather_names, || crate::join(gather_pc_tables, gather_funcdata));
        Ok(Gathered { pc_tables, names, funcdata, plain })
    }

    /// Makes the table, which will be `from_rodata` bytes after the start of the read-only data. Its parts go end to end.
    pub fn finish(self, text: &Region, from_rodata: u32) -> (Vec<Vec<u8>>, Pclntab) {
        let Funcdata { mut maps, mut stack_objects } = self.funcdata.0;
        let (mut names, named) = self.names;
        for &[_, at, length] in &stack_objects.items {
            for object in stack_objects.bytes[at as usize..][8..length as usize].as_chunks_mut::<16>().0 {
                let mask = object.last_chunk_mut().expect("it ends in the offset of its mask");
                *mask = (from_rodata + HEADER_SIZE as u32 + u32::from_le_bytes(*mask)).to_le_bytes();
            }
        }
        let objects_start = maps.bytes.align(8);
        let trees_start = objects_start + stack_objects.bytes.align(8);
        names.inline_trees.bytes.align(8);

        let index_size = 8 * (text.members.len() + 1);
        let (mut index, mut records) = (Vec::with_capacity(index_size), Vec::with_capacity(12 * index_size));
        for (at, (member, named)) in text.members.iter().zip(named).enumerate() {
            index.put32(member.offset as u32);
            index.put32(index_size as u32 + records.align(8));
            let ([args_size, deferreturn, start_line, flags], mut funcdata) = (self.plain[at], self.funcdata.1[at]);
            funcdata[STACK_OBJECTS] = funcdata[STACK_OBJECTS].map(|offset| objects_start + offset);
            funcdata[INLINE_TREE] = named.inline_tree.map(|offset| trees_start + offset);
            let [sp_delta, file, line, ref pcdata @ ..] = self.pc_tables.1[at];
            let (pcdata, funcdata) = (trimmed(pcdata, 0), trimmed(&funcdata, None));
            // A `runtime._func`, then its lists.
            let kind = u32::from_le_bytes([named.id, flags as u8, 0, funcdata.len() as u8]);
            let (entry, tables) = (member.offset as u32, pcdata.len() as u32);
            let words =
                [entry, named.name, args_size, deferreturn, sp_delta, file, line, tables, named.unit, start_line, kind];
            records.extend_from_slice(words.map(u32::to_le_bytes).as_flattened());
            pcdata.iter().for_each(|&offset| records.put32(offset));
            funcdata.iter().for_each(|offset| records.put32(offset.unwrap_or(NO_FUNCDATA)));
        }
        index.put64(text.size);

        // The funcdata comes first, since the masks in it are found by their distance from the read-only data.
        let (mut table, mut end) = (vec![Vec::new()], HEADER_SIZE as u64);
        let mut append = |pieces: Vec<Vec<u8>>| {
            let start = end.next_multiple_of(8);
            table.push(vec![0; (start - end) as usize]);
            end = start + pieces.iter().map(|piece| piece.len() as u64).sum::<u64>();
            table.extend(pieces);
            start..end
        };
        let parts = Pclntab {
            funcdata: append(vec![maps.bytes, stack_objects.bytes, names.inline_trees.bytes]).start,
            names: append(vec![names.funcs]),
            units: append(vec![names.units.bytes]),
            files: append(vec![names.files]),
            pc_tables: append(vec![self.pc_tables.0.bytes]),
            funcs: append(vec![index, records]),
            buckets: append(vec![buckets(text)]).start,
        };
        let header = &mut table[0];
        header.put32(MAGIC);
        header.extend([0, 0, 1, 8]);
        let starts = [&parts.names, &parts.units, &parts.files, &parts.pc_tables, &parts.funcs].map(|part| part.start);
        for word in [text.members.len() as u64, names.file_offsets.len() as u64, 0].into_iter().chain(starts) {
            header.put64(word);
        }
        (table, parts)
    }
}

/// The three that every function has, then the pcdata, each at the index that `internal/abi` gives it.
fn pc_tables(func: &FuncInfo) -> [&[u8]; 8] {
    let FuncInfo { sp_delta, file, line, unsafe_point, stack_map_index, inline_index, .. } = func;
    [sp_delta, file, line, unsafe_point, stack_map_index, inline_index, &func.live_args_index, &func.panic_bounds]
}

fn plain_words(func: &FuncInfo) -> [u32; 4] {
    let flags = u32::from(func.top_frame) | u32::from(func.writes_sp) << 1 | u32::from(func.assembly) << 2;
    [func.args_size.unwrap_or(UNKNOWN_ARGS_SIZE), func.deferreturn, func.start_line, flags]
}

/// For each stretch of text, the index of the function that holds its first byte.
fn buckets(text: &Region) -> Vec<u8> {
    let (mut table, mut func, mut base) = (Vec::new(), 0, 0);
    for offset in (0..text.size.next_multiple_of(BUCKET)).step_by(SUBBUCKET as usize) {
        func += text.members[func + 1..].iter().take_while(|next| next.offset <= offset).count();
        if offset % BUCKET == 0 {
            base = func;
            table.put32(base as u32);
        }
        table.push((func - base) as u8);
    }
    table
}

/// A function that is local to an assembly file goes by the name that is written there. The runtime knows some by it.
pub fn shown_name(sym: Sym, func: &FuncInfo) -> Name {
    let local = func.assembly.then(|| sym.name().as_str().rsplit_once("<>")).flatten();
    local.map_or(sym.name(), |(_, written)| Name::new(written))
}

/// `items` up to the last that is present.
fn trimmed<T: PartialEq>(items: &[T], absent: T) -> &[T] {
    &items[..items.iter().rposition(|item| *item != absent).map_or(0, |last| last + 1)]
}

impl<'a> Names<'a> {
    fn new(config: &'a Config<'a>, funcs: usize) -> Result<Names<'a>, String> {
        Ok(Names {
            config,
            wrapper_id: (config.abi_constant)("FuncIDWrapper").ok_or("internal/abi has no FuncIDWrapper")? as u8,
            // Offset 0 means none.
            funcs: vec![0],
            func_offsets: FxHashMap::with_capacity_and_hasher(funcs * 3 / 2, FxBuildHasher),
            files: Vec::new(),
            file_offsets: FxHashMap::default(),
            units: Pool::default(),
            inline_trees: Pool::for_about(funcs / 2),
            scratch: Vec::new(),
        })
    }

    /// The offset of a function's name, and its ID.
    fn func(&mut self, name: Name, wrapper: bool) -> (u32, u8) {
        let &mut (offset, id) = self.func_offsets.entry(name).or_insert_with(|| {
            let id = match name.as_bytes().strip_prefix(b"runtime.") {
                _ if WRAPPERS.contains(&name.as_bytes()) => Some(self.wrapper_id.into()),
                Some(b"main") => (self.config.abi_constant)("FuncID_runtime_main"),
                Some(short) => (self.config.abi_constant)(&format!("FuncID_{}", String::from_utf8_lossy(short))),
                None => None,
            };
            (push_name(&mut self.funcs, name), id.unwrap_or(0) as u8)
        });
        (offset, if wrapper { self.wrapper_id } else { id })
    }

    fn add(&mut self, sym: Sym, func: &FuncInfo) -> Named {
        let (mut offset, id) = self.func(sym.name(), func.wrapper);
        if func.assembly {
            offset = self.func(shown_name(sym, func), false).0;
        }
        self.scratch.clear();
        for &file in &func.files {
            let add = || push_name(&mut self.files, (self.config.file_name)(file));
            self.scratch.put32(*self.file_offsets.entry(file).or_insert_with(add));
        }
        let unit = self.units.add(&self.scratch, 4).unwrap_or(0) / 4;
        self.scratch.clear();
        for call in &func.inlined {
            let (name, id) = self.func(call.name, call.wrapper);
            let words = [id.into(), name, call.parent_pc, call.start_line];
            self.scratch.extend_from_slice(words.map(u32::to_le_bytes).as_flattened());
        }
        Named { name: offset, id, unit, inline_tree: self.inline_trees.add(&self.scratch, 8) }
    }
}

impl Funcdata {
    /// The offsets of a function's funcdata, but for its inline tree.
    fn add(&mut self, func: &FuncInfo) -> [Option<u32>; 7] {
        let (mut objects, mut open_defers) = (Vec::new(), Vec::new());
        if !func.stack_objects.is_empty() {
            objects.put64(func.stack_objects.len() as u64);
        }
        for object in &func.stack_objects {
            let mask = self.maps.add(object.pointers.as_bytes(), 8).unwrap_or(0);
            let words = [object.offset as u32, object.size, 8 * object.pointers.words() as u32, mask];
            objects.extend_from_slice(words.map(u32::to_le_bytes).as_flattened());
        }
        for depth in func.open_defers.iter().flat_map(|&depth| [depth, depth - 8]) {
            open_defers.put_varint(depth as usize);
        }
        let tables: [&[u8]; _] =
            [&func.args_maps, &func.locals_maps, &[], &[], &open_defers, &func.arg_info, &func.live_args];
        let mut offsets = tables.map(|table| self.maps.add(table, 8));
        offsets[STACK_OBJECTS] = self.stack_objects.add(&objects, 8);
        offsets
    }
}

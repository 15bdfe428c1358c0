//! The runtime's table of functions: their names, frames, lines, stack maps and inlined calls, by address.
//!
//! The formats are those of `runtime/symtab.go`. Equal tables are stored once.

use crate::layout::{Member, Region};
use crate::{Config, Lookup, Table};
use gallop_base::Name;
use gallop_object::{FuncInfo, Sym};
use rustc_hash::FxHashMap;
use std::borrow::Cow;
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
struct Pool<'a> {
    bytes: Vec<u8>,
    offsets: FxHashMap<Cow<'a, [u8]>, u32>,
}

impl<'a> Pool<'a> {
    /// The offset of `item`, or `None` if it is empty.
    fn add(&mut self, item: impl Into<Cow<'a, [u8]>>, align: usize) -> Option<u32> {
        let item = Some(item.into()).filter(|item| !item.is_empty())?;
        Some(*self.offsets.entry(item).or_insert_with_key(|item| {
            let offset = self.bytes.align(align);
            self.bytes.extend_from_slice(item);
            offset
        }))
    }
}

/// Zero-terminated names, each once.
#[derive(Default)]
struct Names {
    bytes: Vec<u8>,
    offsets: FxHashMap<Name, u32>,
}

impl Names {
    fn add(&mut self, name: Name) -> u32 {
        self.add_as(name, |name| name)
    }

    fn add_as(&mut self, name: Name, shown: impl FnOnce(Name) -> Name) -> u32 {
        *self.offsets.entry(name).or_insert_with(|| {
            let offset = self.bytes.len() as u32;
            self.bytes.extend_from_slice(shown(name).as_bytes());
            self.bytes.push(0);
            offset
        })
    }
}

struct Builder<'a> {
    abi_constant: Lookup<'a>,
    file_name: &'a dyn Fn(Name) -> Name,
    wrapper_id: u8,
    ids: FxHashMap<Name, u8>,
    /// How far the funcdata is from the start of the read-only data.
    funcdata_from_rodata: u32,
    names: Names,
    files: Names,
    /// Each function's list of files is a compilation unit.
    units: Pool<'a>,
    pc_tables: Pool<'a>,
    funcdata: Pool<'a>,
    records: Vec<u8>,
}

impl Pclntab {
    /// Makes the table, which will be `from_rodata` bytes after the start of the read-only data.
    pub fn build(text: &Region, from_rodata: u32, config: &Config) -> Result<(Vec<u8>, Pclntab), String> {
        let abi_constant = config.abi_constant;
        let mut builder = Builder {
            abi_constant,
            file_name: config.file_name,
            wrapper_id: abi_constant("FuncIDWrapper").ok_or("internal/abi has no FuncIDWrapper")? as u8,
            ids: FxHashMap::default(),
            funcdata_from_rodata: from_rodata + HEADER_SIZE as u32,
            names: Names::default(),
            files: Names::default(),
            units: Pool::default(),
            pc_tables: Pool::default(),
            funcdata: Pool::default(),
            records: Vec::new(),
        };
        // In these two, offset 0 means none.
        builder.names.add(Name::EMPTY);
        builder.pc_tables.bytes.push(0);
        let index_size = 8 * (text.members.len() + 1);
        let mut funcs = Vec::with_capacity(index_size);
        for member in &text.members {
            funcs.put32(member.offset as u32);
            funcs.put32(index_size as u32 + builder.records.align(8));
            builder.record(member)?;
        }
        funcs.put64(text.size);
        funcs.extend_from_slice(&builder.records);

        // The funcdata comes first, since the masks in it are found by their distance from the read-only data.
        let mut table = vec![0; HEADER_SIZE];
        let mut append = |bytes: &[u8]| {
            let start = u64::from(table.align(8));
            table.extend_from_slice(bytes);
            start..table.len() as u64
        };
        let parts = Pclntab {
            funcdata: append(&builder.funcdata.bytes).start,
            names: append(&builder.names.bytes),
            units: append(&builder.units.bytes),
            files: append(&builder.files.bytes),
            pc_tables: append(&builder.pc_tables.bytes),
            funcs: append(&funcs),
            buckets: append(&buckets(text)).start,
        };
        let mut header = Vec::new();
        header.put32(MAGIC);
        header.extend([0, 0, 1, 8]);
        let starts = [&parts.names, &parts.units, &parts.files, &parts.pc_tables, &parts.funcs].map(|part| part.start);
        for word in [text.members.len() as u64, builder.files.offsets.len() as u64, 0].into_iter().chain(starts) {
            header.put64(word);
        }
        table[..HEADER_SIZE].copy_from_slice(&header);
        Ok((table, parts))
    }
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
fn trimmed(items: &[Option<u32>]) -> &[Option<u32>] {
    &items[..items.iter().rposition(Option::is_some).map_or(0, |last| last + 1)]
}

impl<'a> Builder<'a> {
    fn func_id(&mut self, name: Name, wrapper: bool) -> u8 {
        if wrapper || WRAPPERS.contains(&name.as_bytes()) {
            return self.wrapper_id;
        }
        let Some(short) = name.as_bytes().strip_prefix(b"runtime.") else { return 0 };
        *self.ids.entry(name).or_insert_with(|| {
            let short = if short == b"main" { "runtime_main".into() } else { String::from_utf8_lossy(short) };
            (self.abi_constant)(&format!("FuncID_{short}")).unwrap_or(0) as u8
        })
    }

    /// Appends a `runtime._func`, and its lists of pcdata and funcdata.
    fn record(&mut self, member: &Member<'a>) -> Result<(), String> {
        let name = member.symbol.sym.name();
        let func = member.symbol.func.as_deref().ok_or_else(|| format!("{name}: text without a function table"))?;
        let unit =
            Vec::from_iter(func.files.iter().flat_map(|&file| self.files.add_as(file, self.file_name).to_le_bytes()));
        let [sp_delta, file, line] =
            [&func.sp_delta, &func.file, &func.line].map(|table| self.pc_tables.add(table, 1).unwrap_or(0));
        // Each is at the index that `internal/abi` gives it.
        let pcdata = [
            &func.unsafe_point[..],
            &func.stack_map_index,
            &func.inline_index,
            &func.live_args_index,
            &func.panic_bounds,
        ]
        .map(|table| self.pc_tables.add(table, 1));
        let (stack_objects, inline_tree) = (self.stack_objects(func), self.inline_tree(func));
        let mut open_defers = Vec::new();
        func.open_defers
            .iter()
            .flat_map(|&depth| [depth, depth - 8])
            .for_each(|depth| open_defers.put_varint(depth as usize));
        let funcdata: [Cow<[u8]>; 7] = [
            (&func.args_maps).into(),
            (&func.locals_maps).into(),
            stack_objects.into(),
            inline_tree.into(),
            open_defers.into(),
            (&func.arg_info).into(),
            (&func.live_args).into(),
        ];
        let funcdata = funcdata.map(|data| self.funcdata.add(data, 8));
        let (pcdata, funcdata) = (trimmed(&pcdata), trimmed(&funcdata));

        let flags = u8::from(func.top_frame) | u8::from(func.writes_sp) << 1 | u8::from(func.assembly) << 2;
        let words = [
            member.offset as u32,
            self.names.add(shown_name(member.symbol.sym, func)),
            func.args_size.unwrap_or(UNKNOWN_ARGS_SIZE),
            func.deferreturn,
            sp_delta,
            file,
            line,
            pcdata.len() as u32,
            self.units.add(unit, 4).unwrap_or(0) / 4,
            func.start_line,
            u32::from_le_bytes([self.func_id(name, func.wrapper), flags, 0, funcdata.len() as u8]),
        ];
        let pcdata = pcdata.iter().map(|offset| offset.unwrap_or(0));
        let funcdata = funcdata.iter().map(|offset| offset.unwrap_or(NO_FUNCDATA));
        words.into_iter().chain(pcdata).chain(funcdata).for_each(|word| self.records.put32(word));
        Ok(())
    }

    fn stack_objects(&mut self, func: &'a FuncInfo) -> Vec<u8> {
        let mut table = Vec::new();
        if !func.stack_objects.is_empty() {
            table.put64(func.stack_objects.len() as u64);
        }
        for object in &func.stack_objects {
            let mask = self.funcdata.add(object.pointers.as_bytes(), 8).unwrap_or(0);
            table.put32(object.offset as u32);
            table.put32(object.size);
            table.put32(8 * object.pointers.words() as u32);
            table.put32(self.funcdata_from_rodata + mask);
        }
        table
    }

    fn inline_tree(&mut self, func: &FuncInfo) -> Vec<u8> {
        let mut table = Vec::with_capacity(16 * func.inlined.len());
        for call in &func.inlined {
            table.put32(self.func_id(call.name, call.wrapper).into());
            table.put32(self.names.add(call.name));
            table.put32(call.parent_pc);
            table.put32(call.start_line);
        }
        table
    }
}

//! Links symbols into memory and runs them, with stand-ins for the runtime's routines.
//!
//! Every stand-in is a stub that saves the integer registers, calls [`serve`], and destroys the SSE registers. `collect`
//! and `morestack` move the heap: they walk the stack by the functions' own tables, insist that each word which a map
//! marks points into the heap, and spoil the old copy, so that a pointer which a map leaves out shows up too.

use crate::decode::{look_up, marked_words};
use crate::program::*;
use gallop_object::{Class, Contents, FuncInfo, RelocKind, Sym, Symbol};
use std::collections::{BTreeSet, HashMap};

const IMAGE_BYTES: usize = 4 << 20;
/// The layout of the image.
const G: usize = 0;
const BARRIER_FLAG: usize = 64;
const RECORDS: usize = 128;
const GLOBAL_CELLS: usize = 256;
const BARRIER_BUFFER: usize = 512;
const GLOBALS: usize = 1024;
const HEAPS: [usize; 3] = [4096, 8192, 12288];
const CODE: usize = 16384;
const ROUTINES: [&str; 4] = ["collect", "runtime.morestack_noctxt", "runtime.panicBounds", "runtime.wbMove"];

std::arch::global_asm!(
    // (entry, g, heap, input): g's first word keeps the stack pointer.
    ".global enter_go, leave_go, enter_host",
    "enter_go:",
    ".irp r, rbx, rbp, r12, r13, r14, r15\n push \\r\n .endr",
    "mov r14, rsi\n mov [r14], rsp\n mov rax, rdx\n mov rbx, rcx\n xorps xmm15, xmm15",
    "sub rsp, 16\n call rdi",
    "leave_go:",
    "mov rsp, [r14]",
    ".irp r, r15, r14, r13, r12, rbp, rbx\n pop \\r\n .endr",
    "ret",
    // Entered with the routine's number pushed.
    "enter_host:",
    ".irp r, r15, r14, r13, r12, r11, r10, r9, r8, rdi, rsi, rbp, rsp, rbx, rdx, rcx, rax\n push \\r\n .endr",
    "mov rbx, rsp\n mov rdi, rsp\n movq rsi, xmm15\n and rsp, -16\n call {serve}\n mov rsp, rbx",
    ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14\n pcmpeqb xmm\\n, xmm\\n\n .endr",
    "xorps xmm15, xmm15",
    ".irp r, rax, rcx, rdx, rbx, rbp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15\n pop \\r\n .endr",
    "add rsp, 8\n ret",
    serve = sym serve,
);

unsafe extern "C" {
    fn enter_go(entry: usize, g: usize, heap: usize, input: u64) -> u64;
    fn leave_go();
    fn enter_host();
    fn mmap(addr: usize, size: usize, protection: i32, flags: i32, fd: i32, offset: i64) -> usize;
}

#[repr(C)]
struct Saved {
    regs: [usize; 16],
    routine: usize,
    return_address: usize,
}

pub struct Machine {
    image: usize,
    /// Each function's addresses and tables.
    functions: Vec<(std::ops::Range<usize>, FuncInfo)>,
    heap: usize,
    end: Option<End>,
    marked: BTreeSet<u64>,
}

fn bytes(addr: usize, size: usize) -> &'static mut [u8] {
    // SAFETY: the address is in the image or in a frame of the code under test, and the slice is used at once.
    unsafe { std::slice::from_raw_parts_mut(addr as *mut u8, size) }
}

fn read(addr: usize) -> usize {
    usize::from_le_bytes(bytes(addr, 8).try_into().unwrap())
}

fn write(addr: usize, value: usize) {
    bytes(addr, 8).copy_from_slice(&value.to_le_bytes());
}

extern "C" fn serve(saved: &mut Saved, zero_register: u64) {
    assert_eq!(zero_register, 0);
    // SAFETY: `run` put the machine's address in g, and does not touch the machine until the program ends.
    let machine = unsafe { &mut *(read(saved.regs[14] + 8) as *mut Machine) };
    let guard = machine.image + G + 16;
    match saved.routine {
        0 | 1 => {
            machine.collect(saved);
            // Have the next stack check fail, unless this was one.
            write(guard, if saved.routine == 0 { usize::MAX } else { 0 });
        }
        2 => {
            let (info, offset) = machine.function_at(saved.return_address);
            let code = look_up(&info.panic_bounds, offset - 1);
            let (kind, c) = (code % 9, code as usize / 9);
            let x = if c & 1 != 0 { saved.regs[c >> 3 & 15] } else { c >> 2 & 31 };
            let y = if c & 2 != 0 { saved.regs[c >> 7] } else { c >> 7 };
            machine.collect(saved);
            machine.end = Some(End::OutOfBounds(kind, x as u64, y as u64));
            saved.return_address = leave_go as *const () as usize;
        }
        routine => {
            let (info, offset) = machine.function_at(saved.return_address);
            assert_eq!(look_up(&info.unsafe_point, offset), -2);
            machine.drain_buffer();
            if routine > 3 {
                saved.regs[11] = machine.image + BARRIER_BUFFER + 64 - (routine - 3) * 8;
                return;
            }
            let cells =
                [saved.regs[3], saved.regs[1]].into_iter().flat_map(|start| (0..CELLS).map(move |i| start + i * 8));
            machine.marked.extend(cells.map(|cell| read(cell) as u64 & 0xfff));
            bytes(&raw const saved.return_address as usize + 8, 24).fill(0xbb);
        }
    }
    (0..16).filter(|reg| ![5, 14].contains(reg)).for_each(|reg| saved.regs[reg] = 0xdead_0000_dead_0000);
}

impl Machine {
    pub fn new() -> Machine {
        // SAFETY: a fresh anonymous mapping, readable, writable and executable, below 2 GiB.
        let image = unsafe { mmap(0, IMAGE_BYTES, 7, 0x62, -1, 0) };
        assert_ne!(image, usize::MAX);
        Machine { image, functions: Vec::new(), heap: 0, end: None, marked: BTreeSet::new() }
    }

    pub fn load(&mut self, symbols: Vec<Symbol>) {
        let mut next = self.image + CODE;
        let mut place = |contents: &[u8]| {
            let start = next;
            next += contents.len().next_multiple_of(32);
            assert!(next < self.image + IMAGE_BYTES);
            bytes(start, contents.len()).copy_from_slice(contents);
            start
        };
        let data = [
            ("globals", GLOBALS),
            ("cells", GLOBAL_CELLS),
            ("records", RECORDS),
            ("runtime.writeBarrier", BARRIER_FLAG),
        ];
        let mut addresses: HashMap<_, _> = data.map(|(name, offset)| (Sym::plain(name), self.image + offset)).into();
        let names =
            ROUTINES.map(String::from).into_iter().chain((1..=8).map(|words| format!("runtime.gcWriteBarrier{words}")));
        for (name, routine) in names.zip(0..) {
            // push routine; jmp [rip]
            let stub = [[0x6a, routine, 0xff, 0x25, 0, 0, 0, 0], (enter_host as *const () as usize).to_le_bytes()];
            addresses.insert(
                if routine == 1 { Sym::plain(&name) } else { Sym::internal(&name) },
                place(stub.as_flattened()),
            );
        }
        for symbol in &symbols {
            let Contents::Bytes(contents) = &symbol.contents else { unreachable!() };
            addresses.insert(symbol.sym, place(contents));
        }
        self.functions.clear();
        for symbol in symbols {
            let start = addresses[&symbol.sym];
            for reloc in &symbol.relocs {
                let is_constant = reloc.target.class() == Class::Words;
                let target = if is_constant { place(reloc.target.name().as_bytes()) } else { addresses[&reloc.target] };
                let (at, target) = (start + reloc.offset as usize, target as i64 + reloc.addend);
                let value = if matches!(reloc.kind, RelocKind::PcRel | RelocKind::Call) {
                    target - (at as i64 + 4)
                } else {
                    target
                };
                bytes(at, 4).copy_from_slice(&i32::try_from(value).unwrap().to_le_bytes());
            }
            if let Some(info) = symbol.func {
                write(self.image + RECORDS + self.functions.len() * 8, start);
                self.functions.push((start..start + symbol.size as usize, *info));
            }
        }
    }

    pub fn run(&mut self, input: u64, barriers: bool) -> Outcome {
        let image = self.image;
        self.heap = image + HEAPS[0];
        bytes(self.heap, BYTES).copy_from_slice(&initial_bytes(input));
        bytes(image + GLOBALS, BYTES).copy_from_slice(&initial_bytes(!input));
        (0..CELLS).for_each(|i| write(image + GLOBAL_CELLS + i * 8, self.heap));
        write(image + BARRIER_FLAG, barriers.into());
        let (entry, heap) = (self.functions[0].0.start, self.heap);
        write(image + G + 8, self as *mut Machine as usize);
        write(image + G + 16, 0);
        // SAFETY: this is the code under test; it gets the registers and the routines that it expects.
        let result = unsafe { enter_go(entry, image + G, heap, input) };
        self.drain_buffer();
        Outcome {
            end: self.end.take().unwrap_or(End::Returned(result)),
            heap: bytes(self.heap, BYTES).to_vec(),
            globals: bytes(image + GLOBALS, BYTES).to_vec(),
            cells: std::array::from_fn(|i| read(image + GLOBAL_CELLS + i * 8).wrapping_sub(self.heap) as u64),
            marked: std::mem::take(&mut self.marked),
        }
    }

    fn function_at(&self, pc: usize) -> (&FuncInfo, usize) {
        let (range, info) =
            self.functions.iter().find(|(range, _)| range.contains(&pc)).expect("a return address is in a function");
        (info, pc - range.start)
    }

    fn drain_buffer(&mut self) {
        let entries = (0..8).map(|i| read(self.image + BARRIER_BUFFER + i * 8) as u64);
        self.marked.extend(entries.filter(|&entry| entry != 0).map(|entry| entry & 0xfff));
        bytes(self.image + BARRIER_BUFFER, 64).fill(0);
    }

    fn collect(&mut self, saved: &Saved) {
        let mut roots: BTreeSet<_> = (0..CELLS).map(|i| self.image + GLOBAL_CELLS + i * 8).collect();
        let (mut sp, mut frame_pointer) = (&raw const saved.return_address as usize + 8, saved.regs[5]);
        let mut argument =
            (saved.routine == 0).then_some(saved.regs[0]).filter(|&cells| cells != self.image + GLOBAL_CELLS);
        while read(sp - 8) != leave_go as *const () as usize {
            let (info, offset) = self.function_at(read(sp - 8));
            let index = look_up(&info.stack_map_index, offset - 1).max(0);
            let args = sp + look_up(&info.sp_delta, offset) as usize + 8;
            roots.extend(marked_words(&info.args_maps, index).1.into_iter().map(|word| args + word * 8));
            if args > sp + 8 {
                assert_eq!(frame_pointer, args - 16);
                let (words, marked) = marked_words(&info.locals_maps, index);
                roots.extend(marked.into_iter().map(|word| frame_pointer - (words - word) * 8));
                if let Some(cells) = argument.take() {
                    let object = info
                        .stack_objects
                        .iter()
                        .find(|object| frame_pointer.wrapping_add(object.offset as usize) == cells);
                    roots.extend(
                        object.expect("it is a stack object").pointers.iter().map(|word| cells + word as usize * 8),
                    );
                }
                // As when a stack is copied, the other objects are adjusted whether they are live or not.
                for object in &info.stack_objects {
                    let words = object
                        .pointers
                        .iter()
                        .map(|word| frame_pointer.wrapping_add(object.offset as usize) + word as usize * 8);
                    roots.extend(words.filter(|&word| read(word).wrapping_sub(self.heap) < 256));
                }
                frame_pointer = read(frame_pointer);
            }
            sp = args;
        }
        let old = self.heap;
        self.heap = self.image + HEAPS[(old - self.image) / HEAPS[0] % HEAPS.len()];
        bytes(self.heap, BYTES).copy_from_slice(bytes(old, BYTES));
        bytes(old, BYTES).fill(0xaa);
        for root in roots {
            assert!(read(root).wrapping_sub(old) < BYTES, "a word that is marked holds {:#x}", read(root));
            write(root, read(root) - old + self.heap);
        }
    }
}

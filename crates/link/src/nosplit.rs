//! Checks that no chain of functions without a stack check can outrun the guard area. Nothing does so at run time.

use crate::Reach;
use gallop_base::name;
use gallop_object::{FuncInfo, RelocKind, Symbol};
use std::fmt::Write;

const RETURN_ADDRESS: u32 = 8;
/// What a function that has checked its stack leaves for its callee.
const LIMIT: u32 = 800 - RETURN_ADDRESS;
const ENDLESS: u32 = u32::MAX;
const MAX_REPORTS: usize = 5;

/// The most stack that a function uses below its return address before any check, and the callee on that path.
#[derive(Clone, Copy)]
struct Use {
    bytes: u32,
    callee: Option<usize>,
}

struct Chains<'a> {
    reach: &'a Reach,
    uses: Vec<Option<Use>>,
}

pub fn check(reach: &Reach) -> Result<(), Vec<String>> {
    let symbols = reach.symbols();
    let mut chains = Chains { reach, uses: vec![None; symbols.len()] };
    let is_root =
        |symbol: &Symbol| reach.is_needed(symbol.sym) && symbol.func.as_ref().is_some_and(|func| func.nosplit);
    let mut roots: Vec<_> = (0..symbols.len()).filter(|&index| is_root(symbols[index])).collect();
    roots.retain(|&index| chains.measure(index) > LIMIT);
    if roots.is_empty() {
        return Ok(());
    }
    // Where a cycle is entered decides the chain that is shown, so measure again in a fixed order.
    roots.sort_by_key(|&index| symbols[index].sym.sort_key());
    chains.uses.fill(None);
    let mut roots = Vec::from_iter(roots.into_iter().map(|index| (index, chains.measure(index))));
    roots.sort_by_key(|&(_, bytes)| std::cmp::Reverse(bytes));
    Err(roots.iter().take(MAX_REPORTS).map(|&(index, _)| chains.describe(index)).collect())
}

impl Chains<'_> {
    fn measure(&mut self, index: usize) -> u32 {
        if let Some(known) = self.uses[index] {
            return known.bytes;
        }
        let symbol = &self.reach.symbols()[index];
        let func = match &symbol.func {
            // It switches to another stack.
            _ if symbol.sym.name() == name!("runtime.morestack") => return 0,
            Some(func) if func.nosplit => func,
            // It may call `morestack`.
            _ => return RETURN_ADDRESS,
        };
        self.uses[index] = Some(Use { bytes: ENDLESS, callee: None });
        let indirect = if func.calls_indirectly { 2 * RETURN_ADDRESS } else { 0 };
        let mut deepest = Use { bytes: func.frame_size + indirect, callee: None };
        for reloc in symbol.relocs.iter().filter(|reloc| reloc.kind == RelocKind::Call) {
            let callee = self.reach.index_of(reloc.target);
            let below = callee.map_or(0, |callee| self.measure(callee));
            let bytes = below.saturating_add(frame_at(func, reloc.offset) + RETURN_ADDRESS);
            if bytes > deepest.bytes {
                deepest = Use { bytes, callee };
            }
        }
        self.uses[index] = Some(deepest);
        deepest.bytes
    }

    fn describe(&self, root: usize) -> String {
        let symbols = self.reach.symbols();
        let mut text = format!("{}: nosplit stack over {LIMIT} byte limit", symbols[root].sym.name());
        let (mut next, mut shown) = (Some(root), Vec::new());
        while let Some(index) = next {
            _ = write!(text, "\n\t{}", symbols[index].sym.name());
            if shown.contains(&index) {
                return text + ": infinite cycle";
            }
            shown.push(index);
            let Some(Use { bytes, callee }) = self.uses[index] else { break };
            if bytes != ENDLESS {
                _ = write!(text, " needs {bytes} bytes");
            }
            next = callee;
        }
        text
    }
}

/// How far the stack pointer is below its value on entry, at `pc`.
fn frame_at(func: &FuncInfo, pc: u32) -> u32 {
    let mut varints = func
        .sp_delta
        .split_inclusive(|&byte| byte < 0x80)
        .map(|varint| varint.iter().rev().fold(0u32, |sum, byte| sum << 7 | u32::from(byte & 0x7f)));
    let (mut value, mut end) = (-1i32, 0);
    while end <= pc
        && let (Some(delta), Some(length)) = (varints.next(), varints.next())
    {
        value += (delta >> 1) as i32 ^ -((delta & 1) as i32);
        end += length;
    }
    value.max(0) as u32
}

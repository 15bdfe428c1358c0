//! Switches for finding a miscompile, read from the environment.
//!
//! - `GALLOP_VERIFY=1` checks every function after every pass.
//! - `GALLOP_DUMP=name` prints the function of that name after every pass.
//! - `GALLOP_BISECT=0110` optimises only the functions whose name's hash ends in those bits, and prints their names.
//!   Lengthen the pattern while the fault stays. `GALLOP_BISECT=none` optimises nothing.

use crate::ir::Func;
use std::hash::BuildHasher;
use std::sync::LazyLock;

struct Switches {
    verify: bool,
    dump: Option<String>,
    bisect: Option<String>,
}

static SWITCHES: LazyLock<Switches> = LazyLock::new(|| {
    let read = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let verify = read("GALLOP_VERIFY").is_some_and(|value| value != "0");
    Switches { verify, dump: read("GALLOP_DUMP"), bisect: read("GALLOP_BISECT") }
});

/// Whether `GALLOP_DUMP` names this function.
pub fn is_dumped(func: &Func) -> bool {
    SWITCHES.dump.as_ref().is_some_and(|name| name.as_bytes() == func.header.sym.name().as_bytes())
}

pub(crate) fn is_optimized(func: &Func) -> bool {
    let Some(pattern) = &SWITCHES.bisect else { return true };
    let name = func.header.sym.name();
    let chosen = format!("{:064b}", rustc_hash::FxBuildHasher.hash_one(name.as_bytes())).ends_with(pattern);
    if chosen {
        eprintln!("bisect: {name}");
    }
    chosen
}

pub(crate) fn after_pass(pass: &str, func: &mut Func) {
    let dumped = is_dumped(func);
    if dumped || SWITCHES.verify {
        func.resolve_all();
    }
    if dumped {
        eprintln!("=== after {pass}\n{func}");
    }
    if SWITCHES.verify
        && let Err(fault) = crate::verify(func)
    {
        panic!("invalid SSA after {pass}: {fault}\n{func}");
    }
}

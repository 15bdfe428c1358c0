//! Time spent in each phase, summed over threads. Phases interleave, and nest: time counts for the innermost.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Load,
    Parse,
    Check,
    Assemble,
    Inline,
    Escape,
    Lower,
    Optimize,
    Codegen,
    Link,
    Cache,
}

use Phase::*;
const PHASES: [Phase; 11] = [Load, Parse, Check, Assemble, Inline, Escape, Lower, Optimize, Codegen, Link, Cache];

static ENABLED: AtomicBool = AtomicBool::new(false);
static NANOS: [AtomicU64; PHASES.len()] = [const { AtomicU64::new(0) }; PHASES.len()];

thread_local! {
    static CURRENT: Cell<Option<(Phase, Instant)>> = const { Cell::new(None) };
}

pub fn enable() {
    ENABLED.store(true, Relaxed);
}

/// Runs `work` and charges its time to `phase`.
pub fn time<T>(phase: Phase, work: impl FnOnce() -> T) -> T {
    let enabled = ENABLED.load(Relaxed);
    let outer = if enabled { switch(Some(phase)) } else { None };
    let result = work();
    if enabled {
        switch(outer);
    }
    result
}

fn switch(next: Option<Phase>) -> Option<Phase> {
    let now = Instant::now();
    let (phase, since) = CURRENT.replace(next.map(|phase| (phase, now)))?;
    NANOS[phase as usize].fetch_add((now - since).as_nanos() as u64, Relaxed);
    Some(phase)
}

pub fn totals() -> impl Iterator<Item = (Phase, Duration)> {
    PHASES.into_iter().map(|phase| (phase, Duration::from_nanos(NANOS[phase as usize].load(Relaxed))))
}

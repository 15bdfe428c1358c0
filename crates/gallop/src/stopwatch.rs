//! What `-time` prints.

use gallop_base::timing;
use rustix::time::{ClockId, clock_gettime};
use std::time::{Duration, Instant};

#[derive(Clone, Copy)]
pub struct Stopwatch {
    wall: Instant,
    work: Duration,
}

/// The processor time of all threads.
fn work() -> Duration {
    clock_gettime(ClockId::ProcessCPUTime).try_into().unwrap_or_default()
}

impl Stopwatch {
    pub fn start() -> Stopwatch {
        timing::enable();
        Stopwatch { wall: Instant::now(), work: work() }
    }

    /// `serial` is the part of the work that one thread must have done alone, if all shared the rest evenly.
    pub fn report(&self, threads: usize) {
        let (wall, work) = (self.wall.elapsed(), work() - self.work);
        let line = |name: &str, time: Duration| format!("{name:<9}{:>8.1} ms", time.as_secs_f64() * 1e3);
        timing::totals().for_each(|(phase, time)| eprintln!("{}", line(&format!("{phase:?}").to_lowercase(), time)));
        let idle = (wall * threads as u32).saturating_sub(work);
        let serial = idle.checked_div(threads as u32 - 1).map_or(work, |serial| serial.min(work));
        eprintln!("{}", line("work", work));
        eprintln!("{}, {:.1}% of the work", line("serial", serial), 100.0 * serial.div_duration_f64(work));
        eprintln!("{} on {threads} threads", line("wall", wall));
    }
}

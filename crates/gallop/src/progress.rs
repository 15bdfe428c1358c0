//! One line on a terminal that shows how far a long build has come. A short build prints nothing.

use crate::report;
use std::io::IsTerminal;
use std::sync::Mutex;
use std::time::{Duration, Instant};

const DELAY: Duration = Duration::from_secs(1);
const INTERVAL: Duration = Duration::from_millis(100);
const ERASE: &str = "\r\x1b[K";

/// `None` if nothing is to be shown.
pub struct Progress(Mutex<Option<State>>);

struct State {
    due: Instant,
    shown: bool,
    packages: usize,
    checked: usize,
    compiled: usize,
}

impl Progress {
    pub fn new(start: Instant, packages: usize) -> Progress {
        let wanted = std::io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb");
        let state = State { due: start + DELAY, shown: false, packages, checked: 0, compiled: 0 };
        Progress(Mutex::new(wanted.then_some(state)))
    }

    fn state(&self) -> std::sync::MutexGuard<'_, Option<State>> {
        self.0.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    pub fn advance(&self, packages: usize, functions: usize) {
        let Some(state) = &mut *self.state() else { return };
        state.checked += packages;
        state.compiled += functions;
        let now = Instant::now();
        if now >= state.due {
            (state.due, state.shown) = (now + INTERVAL, true);
            report::note(&match state.compiled {
                0 => format!("{ERASE}gallop: checked {} of {} packages", state.checked, state.packages),
                count => format!("{ERASE}gallop: compiled {count} functions"),
            });
        }
    }

    /// Takes the line away while `print` writes.
    pub fn hide(&self, print: impl FnOnce()) {
        let mut state = self.state();
        if state.as_mut().is_some_and(|state| std::mem::take(&mut state.shown)) {
            report::note(ERASE);
        }
        print();
    }

    /// Leaves the terminal to others for good.
    pub fn stop(&self) {
        if self.state().take().is_some_and(|state| state.shown) {
            report::note(ERASE);
        }
    }
}

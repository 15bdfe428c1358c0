//! What each thread is working on, so that a crash can say.

use crate::Name;
use std::cell::Cell;

thread_local! {
    static CURRENT: Cell<Option<Name>> = const { Cell::new(None) };
}

/// Runs `work`, which concerns the function or other symbol of this name.
pub fn working_on<T>(name: Name, work: impl FnOnce() -> T) -> T {
    let outer = CURRENT.replace(Some(name));
    let result = work();
    CURRENT.set(outer);
    result
}

pub fn current() -> Option<Name> {
    CURRENT.get()
}

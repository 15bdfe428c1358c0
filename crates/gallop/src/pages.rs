//! Keeps huge pages for builds that compile a lot.
//!
//! They save such a build about a seventh of its time. But they double the memory that a small one touches, and in a
//! virtual machine, memory that has been idle is slow to touch.

use rustix::thread::{disable_transparent_huge_pages, transparent_huge_pages_are_disabled};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// A build that compiles this many packages is not small.
const MANY_PACKAGES: usize = 12;

/// How many more packages may be compiled with small pages; 0 if the setting is as the process found it.
static ALLOWANCE: AtomicUsize = AtomicUsize::new(0);

pub fn start_small() {
    if transparent_huge_pages_are_disabled() == Ok(false) && disable_transparent_huge_pages(true).is_ok() {
        ALLOWANCE.store(MANY_PACKAGES, Relaxed);
    }
}

pub fn count_package() {
    if ALLOWANCE.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)) == Ok(1) {
        _ = disable_transparent_huge_pages(false);
    }
}

/// Must come before the user's program is started, since that inherits the setting.
pub fn restore() {
    if ALLOWANCE.swap(0, Relaxed) > 0 {
        _ = disable_transparent_huge_pages(false);
    }
}

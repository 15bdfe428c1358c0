//! The reader of a main module's `go.mod`.
#![no_main]

use gallop_modules::{ModuleConfig, Modules};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let dir = gallop_fuzz::folder_with("go.mod", text);
    if let Ok(modules) = Modules::open(&ModuleConfig::default(), &dir, "go1.26.0") {
        assert_eq!(modules.mains().count(), 1);
        _ = (modules.tools(), modules.godebug_version(), modules.godebug_lines());
    }
});

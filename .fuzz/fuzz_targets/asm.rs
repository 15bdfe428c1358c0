//! The assembler and its preprocessor.
#![no_main]

use gallop_asm::{Config, assemble};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let path = gallop_fuzz::folder_with("a.s", text) + "/a.s";
    let defines = &["NOSPLIT=4", "RODATA=8", "NOPTR=16", "NOFRAME=512"];
    let config = Config { package_prefix: "p", include_dirs: &[], defines, allow_abi: true, go_macro: &|_| None };
    if let Err(errors) = assemble(&path, &config) {
        assert!(errors.iter().any(|error| !error.to_string().is_empty()));
    }
});

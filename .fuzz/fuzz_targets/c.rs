//! The C front end: preprocessor, parser and checker.
#![no_main]

use gallop_base::SourceFile;
use gallop_c_front::{Config, compile};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let path = gallop_fuzz::folder_with("a.c", text) + "/a.c";
    let file = SourceFile::new(&path, text.to_vec()).unwrap();
    if let Err(errors) = compile(file, &Config::default()) {
        assert!(errors.iter().any(|error| !error.to_string().is_empty()));
    }
});

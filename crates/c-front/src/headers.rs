//! The headers of our C library, from `include/`. They declare ISO C11 and a part of POSIX, for linux/amd64.
//!
//! Constants and structs that reach a system call have the kernel's values and layout. `__gallop/predefined.h` is read
//! before every unit. Each header is registered and prepared for lexing once in a process.

use crate::lexer::Lexer;
use gallop_base::SourceFile;
use std::sync::OnceLock;

macro_rules! headers {
    ($($name:literal)*) => {
        &[$(($name, include_bytes!(concat!("../include/", $name)))),*]
    };
}

const HEADERS: &[(&str, &[u8])] = headers! {
    "__gallop/predefined.h" "__gallop/types.h" "alloca.h" "assert.h" "ctype.h" "dlfcn.h" "errno.h" "fcntl.h" "fenv.h"
    "float.h" "inttypes.h" "iso646.h" "limits.h" "locale.h" "math.h" "memory.h" "pthread.h" "sched.h" "setjmp.h"
    "signal.h" "stdalign.h" "stdarg.h" "stdatomic.h" "stdbool.h" "stddef.h" "stdint.h" "stdio.h" "stdlib.h"
    "stdnoreturn.h" "string.h" "strings.h" "sys/ioctl.h" "sys/mman.h" "sys/stat.h" "sys/time.h" "sys/types.h"
    "sys/wait.h" "time.h" "uchar.h" "unistd.h" "utime.h" "wchar.h" "wctype.h"
};

pub fn find(name: &str) -> Option<Lexer> {
    static LEXERS: [OnceLock<Option<Lexer>>; HEADERS.len()] = [const { OnceLock::new() }; HEADERS.len()];
    let index = HEADERS.iter().position(|header| header.0 == name)?;
    *LEXERS[index]
        .get_or_init(|| SourceFile::new(&format!("<libc>/{name}"), HEADERS[index].1.to_vec()).ok().map(Lexer::new))
}

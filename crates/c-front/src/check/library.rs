//! The types of the library functions that gcc knows without a header: `__builtin_memcpy`, or an undeclared `printf`.

use super::*;

/// A result and parameters, a letter each, and the functions that have them. See [`Checker::library_type`].
const FUNCTIONS: &[(&str, &str)] = &[
    ("v", "abort"),
    ("vi", "exit _exit _Exit"),
    ("vp", "free"),
    ("pz", "malloc"),
    ("pzz", "calloc aligned_alloc"),
    ("ppz", "realloc"),
    ("ppPz", "memcpy memmove mempcpy"),
    ("ppiz", "memset"),
    ("pPiz", "memchr"),
    ("iPPz", "memcmp bcmp"),
    ("vpz", "bzero"),
    ("vPpz", "bcopy"),
    ("zS", "strlen"),
    ("zSz", "strnlen"),
    ("zSS", "strspn strcspn"),
    ("sS", "strdup"),
    ("sSz", "strndup"),
    ("ssS", "strcpy stpcpy strcat"),
    ("ssSz", "strncpy stpncpy strncat"),
    ("sSi", "strchr strrchr"),
    ("sSS", "strstr strpbrk"),
    ("iSS", "strcmp strcasecmp"),
    ("iSSz", "strncmp strncasecmp"),
    ("iS", "puts"),
    ("iS.", "printf scanf"),
    ("isS.", "sprintf"),
    ("iszS.", "snprintf"),
    ("ipS.", "fprintf fscanf"),
    ("iSS.", "sscanf"),
    ("iSs", "vprintf"),
    ("isSs", "vsprintf"),
    ("iszSs", "vsnprintf"),
    ("ii", "abs putchar tolower toupper isalnum isalpha isdigit islower isprint isspace isupper isxdigit"),
    ("ll", "labs imaxabs"),
    ("qq", "llabs"),
    ("ip", "setjmp"),
    ("vpi", "longjmp"),
];

/// These have forms for `float` and `long double` too, and `r` is the type of each.
const MATH: &[(&str, &str)] = &[
    ("rr", "acos asin atan cbrt ceil cos cosh exp exp2 expm1 fabs floor log log10 log1p log2 nearbyint rint round"),
    ("rr", "sin sinh sqrt tan tanh trunc"),
    ("rrr", "atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder"),
    ("rrrr", "fma"),
    ("rri", "ldexp scalbn"),
    ("rrp", "frexp modf"),
    ("lr", "lrint lround"),
    ("qr", "llrint llround"),
];

/// The letters of a function's type, and what `r` stands for.
pub fn find(name: &[u8]) -> Option<(&'static str, Type)> {
    let search = |table: &[(&'static str, &str)], name: &[u8]| {
        table.iter().find(|row| row.1.split(' ').any(|known| known.as_bytes() == name)).map(|row| row.0)
    };
    match (search(FUNCTIONS, name).or_else(|| search(MATH, name)), name) {
        (Some(letters), _) => Some((letters, Type::DOUBLE)),
        (_, [stem @ .., b'f']) => Some((search(MATH, stem)?, Type::FLOAT)),
        (_, [stem @ .., b'l']) => Some((search(MATH, stem)?, Type::LDOUBLE)),
        _ => None,
    }
}

impl Checker {
    pub(super) fn library_type(&mut self, name: &[u8]) -> Option<Type> {
        let (letters, real) = find(name)?;
        let types = Vec::from_iter(letters.trim_end_matches('.').bytes().map(|letter| match letter {
            b'v' => Type::VOID,
            b'i' => Type::INT,
            b'l' => Type::LONG,
            b'q' => Type::LLONG,
            b'z' => Type::ULONG,
            b'p' => Type::VOID_POINTER,
            b's' => Type::CHAR_POINTER,
            b'P' => self.types.pointer(Type::VOID.with(crate::types::CONST)),
            b'S' => self.types.pointer(Type::CHAR.with(crate::types::CONST)),
            _ => real,
        }));
        Some(self.types.function(types[0], Some(&types[1..]), letters.ends_with('.')))
    }
}

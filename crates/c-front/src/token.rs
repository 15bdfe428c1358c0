//! Tokens, of 16 bytes each, and the table of their spellings.
//!
//! A spelling is hashed once, by the lexer. Its [`Word`] is dense within the unit, so macros and scopes are arrays.

use gallop_base::{Name, Pos};
use rustc_hash::FxHashMap;
use std::borrow::Cow;

macro_rules! kinds {
    ($($mark:ident $text:literal)* ; $($keyword:ident $($spelling:literal)+)*) => {
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub enum Kind {
            /// Also ends a list of tokens that is expanded on its own.
            Eof,
            Ident,
            Number,
            Char,
            String,
            /// A byte that starts no token, or a quote that is not closed.
            Stray,
            /// In a macro's body. The word is the parameter's number.
            Param,
            /// Follows an expansion that is being read. The word is the macro's number.
            EndMacro,
            $($mark,)*
            $($keyword,)*
        }

        impl Kind {
            /// The usual spelling of a punctuator or keyword.
            pub fn text(self) -> &'static str {
                match self {
                    $(Kind::$mark => $text,)*
                    $(Kind::$keyword => [$($spelling),+][0],)*
                    _ => "",
                }
            }
        }

        const KEYWORDS: &[(&str, Kind)] = &[$($(($spelling, Kind::$keyword),)+)*];
    };
}

kinds! {
    LParen "(" RParen ")" LBracket "[" RBracket "]" LBrace "{" RBrace "}" Dot "." Arrow "->" Ellipsis "..."
    Inc "++" Dec "--" Amp "&" Star "*" Plus "+" Minus "-" Tilde "~" Bang "!" Slash "/" Percent "%" Shl "<<" Shr ">>"
    Lt "<" Gt ">" Le "<=" Ge ">=" Eq "==" Ne "!=" Caret "^" Pipe "|" AndAnd "&&" OrOr "||" Question "?" Colon ":"
    Semi ";" Comma "," Hash "#" HashHash "##" Assign "=" StarAssign "*=" SlashAssign "/=" PercentAssign "%="
    PlusAssign "+=" MinusAssign "-=" ShlAssign "<<=" ShrAssign ">>=" AmpAssign "&=" CaretAssign "^=" PipeAssign "|="
    ;
    Break "break" Case "case" Continue "continue" Default "default" Do "do" Else "else" For "for" Goto "goto" If "if"
    Return "return" Switch "switch" While "while" Sizeof "sizeof" Alignof "_Alignof" "__alignof__" "__alignof"
    Generic "_Generic" StaticAssert "_Static_assert" Asm "asm" "__asm__" "__asm" Extension "__extension__"
    Label "__label__" ComplexPart "__real__" "__real" "__imag__" "__imag"
    // Those from here on start a declaration.
    Typedef "typedef" Extern "extern" Static "static" Auto "auto" Register "register"
    ThreadLocal "_Thread_local" "__thread" Inline "inline" "__inline__" "__inline" Noreturn "_Noreturn"
    Alignas "_Alignas" Attribute "__attribute__" "__attribute" Const "const" "__const__" "__const"
    Volatile "volatile" "__volatile__" "__volatile" Restrict "restrict" "__restrict__" "__restrict" Atomic "_Atomic"
    Void "void" Bool "_Bool" CharType "char" Short "short" Int "int" Long "long" Int128 "__int128"
    Float "float" "_Float32" Double "double" "_Float64" "_Float32x" Signed "signed" "__signed__" "__signed"
    Unsigned "unsigned" Complex "_Complex" "__complex__" "__complex" "_Imaginary"
    OtherFloat "_Float16" "_Float64x" "_Float128" "__float80" "__float128" "_Decimal32" "_Decimal64" "_Decimal128"
    Struct "struct" Union "union" Enum "enum" Typeof "typeof" "__typeof__" "__typeof" AutoType "__auto_type"
}

impl Kind {
    pub fn is_specifier(self) -> bool {
        self as u8 >= Kind::Typedef as u8
    }

    /// How tightly a binary operator binds, from 1 to 10. Other tokens have 0.
    pub fn precedence(self) -> u8 {
        use Kind::*;
        match self {
            Star | Slash | Percent => 10,
            Plus | Minus => 9,
            Shl | Shr => 8,
            Lt | Gt | Le | Ge => 7,
            Eq | Ne => 6,
            Amp => 5,
            Caret => 4,
            Pipe => 3,
            AndAnd => 2,
            OrOr => 1,
            _ => 0,
        }
    }
}

/// White space comes before the token.
pub const SPACE: u8 = 1;
pub const LINE_START: u8 = 2;
/// The name was met within the expansion of its own macro, and is never expanded.
pub const PAINTED: u8 = 4;
/// In a macro's body: `##` follows.
pub const PASTE: u8 = 8;
/// In a macro's body: `#` comes before.
pub const STRINGIZE: u8 = 16;

/// Where a token was written or, if it comes from a macro's body, where the outermost macro was used.
#[derive(Clone, Copy, Default, Debug)]
pub struct Loc {
    pub pos: Pos,
    /// The number of the macro whose body holds the token, or 0.
    pub(crate) from: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    pub flags: u8,
    pub word: Word,
    pub loc: Loc,
}

impl Token {
    pub fn new(kind: Kind, word: Word, loc: Loc) -> Token {
        Token { kind, flags: 0, word, loc }
    }

    #[inline]
    pub fn has(self, flags: u8) -> bool {
        self.flags & flags != 0
    }
}

/// The spelling of a name or a literal.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Word(pub u32);

impl Word {
    pub const NONE: Word = Word(0);
    pub const PRAGMA: Word = Word(KEYWORDS.len() as u32 + 1);

    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    #[inline]
    pub fn keyword(self) -> Option<Kind> {
        KEYWORDS.get(self.index().wrapping_sub(1)).map(|keyword| keyword.1)
    }
}

pub struct Words {
    numbers: FxHashMap<&'static [u8], Word>,
    texts: Vec<&'static [u8]>,
    /// For each word, the number of the macro that it names now, or 0.
    pub macros: Vec<u32>,
}

impl Words {
    pub fn new() -> Words {
        let numbers = FxHashMap::with_capacity_and_hasher(2048, Default::default());
        let mut words = Words { numbers, texts: Vec::new(), macros: Vec::new() };
        for text in [""].into_iter().chain(KEYWORDS.iter().map(|keyword| keyword.0)).chain(["_Pragma"]) {
            words.intern(text.as_bytes());
        }
        words
    }

    #[inline]
    pub fn intern(&mut self, text: &'static [u8]) -> Word {
        *self.numbers.entry(text).or_insert_with(|| {
            self.texts.push(text);
            self.macros.push(0);
            Word(self.texts.len() as u32 - 1)
        })
    }

    /// Interns text that is in no file.
    pub fn intern_copy(&mut self, text: &[u8]) -> Word {
        self.intern(Name::from_bytes(text).as_bytes())
    }

    #[inline]
    pub fn text(&self, word: Word) -> &'static [u8] {
        self.texts[word.index()]
    }

    pub fn spelling(&self, token: Token) -> &'static [u8] {
        if token.word == Word::NONE { token.kind.text().as_bytes() } else { self.text(token.word) }
    }

    pub fn show(&self, token: Token) -> Cow<'static, str> {
        String::from_utf8_lossy(self.spelling(token))
    }

    /// The tokens as they were written, with one space for any white space between them.
    pub fn join(&self, tokens: &[Token]) -> String {
        let mut text = String::new();
        for &token in tokens {
            if token.has(SPACE) && !text.is_empty() {
                text.push(' ');
            }
            text += &self.show(token);
        }
        text
    }
}

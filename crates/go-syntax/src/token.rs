//! The kinds of token.

use crate::ast::{BinaryOp, LitKind};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Token {
    Eof,
    Name,
    Lit(LitKind),
    Op(BinaryOp),
    /// `op=`
    OpAssign(BinaryOp),
    /// `++` or `--`
    Step(BinaryOp),
    Not,
    Tilde,
    Arrow,
    Assign,
    Define,
    LParen,
    RParen,
    LBracket,
    RBracket,
    LBrace,
    RBrace,
    Comma,
    /// Written, or inserted at the end of a line.
    Semi,
    Colon,
    Dot,
    Dots,
    Break,
    Case,
    Chan,
    Const,
    Continue,
    Default,
    Defer,
    Else,
    Fallthrough,
    For,
    Func,
    Go,
    Goto,
    If,
    Import,
    Interface,
    Map,
    Package,
    Range,
    Return,
    Select,
    Struct,
    Switch,
    Type,
    Var,
}

impl Token {
    pub const STAR: Token = Token::Op(BinaryOp::Mul);

    /// A keyword, or else `Name`.
    #[inline]
    pub fn of_word(word: &[u8]) -> Token {
        use Token::*;
        match word {
            b"break" => Break,
            b"case" => Case,
            b"chan" => Chan,
            b"const" => Const,
            b"continue" => Continue,
            b"default" => Default,
            b"defer" => Defer,
            b"else" => Else,
            b"fallthrough" => Fallthrough,
            b"for" => For,
            b"func" => Func,
            b"go" => Go,
            b"goto" => Goto,
            b"if" => If,
            b"import" => Import,
            b"interface" => Interface,
            b"map" => Map,
            b"package" => Package,
            b"range" => Range,
            b"return" => Return,
            b"select" => Select,
            b"struct" => Struct,
            b"switch" => Switch,
            b"type" => Type,
            b"var" => Var,
            _ => Name,
        }
    }

    /// Whether a newline after this token is a semicolon.
    #[inline]
    pub fn may_end_line(self) -> bool {
        use Token::*;
        matches!(self, Name | Lit(_) | Step(_) | RParen | RBracket | RBrace | Break | Continue | Fallthrough | Return)
    }

    /// Whether this is a keyword that only a statement starts with.
    pub fn is_statement_keyword(self) -> bool {
        use Token::*;
        matches!(self, Break | Continue | Fallthrough | Goto | Return | Defer | Go)
            || matches!(self, For | If | Select | Switch | Const | Type | Var)
    }

    /// How messages name punctuation that was expected.
    pub fn expected_text(self) -> &'static str {
        match self {
            Token::LParen => "(",
            Token::RParen => ")",
            Token::LBracket => "[",
            Token::RBracket => "]",
            Token::LBrace => "{",
            Token::RBrace => "}",
            Token::Colon => ":",
            Token::Comma => "comma",
            Token::Semi => "semicolon or newline",
            _ => "another token",
        }
    }
}

//! The syntax tree. Nodes are plain `Copy` data in an arena: a file's live as long as the process, and those of a
//! body that is parsed later live in the caller's arena.
//!
//! Types are expressions. A node's `pos` is where gc puts it: the operator, the dot, the opening parenthesis, bracket
//! or brace of a suffix, or else the first token. [`Expr::start`] gives the first token.

use gallop_base::{Name, Pos, SourceFile};
use std::sync::OnceLock;

pub type ExprRef<'a> = &'a Expr<'a>;
pub type Exprs<'a> = &'a [Expr<'a>];
pub type StmtRef<'a> = &'a Stmt<'a>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ident {
    pub name: Name,
    pub pos: Pos,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LitKind {
    Int,
    Float,
    Imag,
    Rune,
    String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Plus,
    Neg,
    Not,
    Complement,
    AddrOf,
    /// An indirection or a pointer type.
    Star,
    Recv,
    Tilde,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    /// Also a union of types.
    Or,
    Xor,
    AndNot,
    Shl,
    Shr,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    AndAnd,
    OrOr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ChanDir {
    Both,
    Send,
    Recv,
}

#[derive(Clone, Copy, Debug)]
pub struct Expr<'a> {
    pub kind: ExprKind<'a>,
    pub pos: Pos,
}

#[derive(Clone, Copy, Debug)]
pub enum ExprKind<'a> {
    /// Stands where there was a syntax error, which has been reported.
    Bad,
    Name(Name),
    /// A well-formed literal as it is written; see [`crate::string_value`] and [`crate::rune_value`].
    Lit(LitKind, &'a [u8]),
    Composite(&'a Composite<'a>),
    /// Only as an element of a composite literal.
    KeyValue(ExprRef<'a>, ExprRef<'a>),
    FuncLit(&'a FuncType<'a>, &'a Block<'a>),
    Paren(ExprRef<'a>),
    Selector(ExprRef<'a>, Ident),
    /// An index or an instantiation, with at least one operand in the brackets.
    Index(ExprRef<'a>, Exprs<'a>),
    Slice(&'a Slice<'a>),
    /// `x.(T)`
    Assert(ExprRef<'a>, ExprRef<'a>),
    Call(&'a Call<'a>),
    Unary(UnaryOp, ExprRef<'a>),
    Binary(BinaryOp, ExprRef<'a>, ExprRef<'a>),

    /// The length, which is `None` for `[...]T`, and the element.
    ArrayType(Option<ExprRef<'a>>, ExprRef<'a>),
    SliceType(ExprRef<'a>),
    /// `...T`, which the parser accepts for any parameter or result.
    DotsType(ExprRef<'a>),
    MapType(ExprRef<'a>, ExprRef<'a>),
    ChanType(ChanDir, ExprRef<'a>),
    FuncType(&'a FuncType<'a>),
    StructType(&'a [Field<'a>]),
    /// A method has a name and a `FuncType`; an embedded element has no name.
    InterfaceType(&'a [Field<'a>]),
}

#[derive(Clone, Copy, Debug)]
pub struct Composite<'a> {
    pub ty: Option<ExprRef<'a>>,
    pub elements: Exprs<'a>,
    pub rbrace: Pos,
}

#[derive(Clone, Copy, Debug)]
pub struct Slice<'a> {
    pub x: ExprRef<'a>,
    pub low: Option<ExprRef<'a>>,
    /// Present if `max` is.
    pub high: Option<ExprRef<'a>>,
    pub max: Option<ExprRef<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    pub callee: Expr<'a>,
    pub args: Exprs<'a>,
    /// The `...` after the last argument.
    pub dots: Option<Pos>,
    pub rparen: Pos,
}

#[derive(Clone, Copy, Debug)]
pub struct FuncType<'a> {
    pub params: &'a [Field<'a>],
    pub results: &'a [Field<'a>],
}

/// One parameter, result, type parameter, struct field or interface element. The fields of `a, b T` share their `ty`,
/// which `std::ptr::eq` tells.
#[derive(Clone, Copy, Debug)]
pub struct Field<'a> {
    pub name: Option<Ident>,
    pub ty: ExprRef<'a>,
    /// A struct field's tag, decoded.
    pub tag: Name,
    pub pos: Pos,
}

#[derive(Clone, Copy, Debug)]
pub struct Block<'a> {
    pub stmts: &'a [Stmt<'a>],
    pub lbrace: Pos,
    pub rbrace: Pos,
}

#[derive(Clone, Copy, Debug)]
pub struct Stmt<'a> {
    pub kind: StmtKind<'a>,
    pub pos: Pos,
}

/// The parser does not check labels, nor the places of `break`, `continue` and `fallthrough`, nor that there is only
/// one `default`.
#[derive(Clone, Copy, Debug)]
pub enum StmtKind<'a> {
    /// Only after a label: lists of statements leave empty ones out.
    Empty,
    Decl(&'a [Decl<'a>]),
    Labeled(Ident, StmtRef<'a>),
    Block(&'a Block<'a>),
    Expr(ExprRef<'a>),
    /// The channel and the value.
    Send(ExprRef<'a>, ExprRef<'a>),
    Assign(Exprs<'a>, Exprs<'a>),
    /// `:=`. The left side need not be names.
    Define(Exprs<'a>, Exprs<'a>),
    /// `x op= y`, or `x++` and `x--` without a value.
    Update(BinaryOp, ExprRef<'a>, Option<ExprRef<'a>>),
    /// The operand need not be a call, but is not in parentheses.
    Go(ExprRef<'a>),
    Defer(ExprRef<'a>),
    Return(Exprs<'a>),
    Break(Option<Ident>),
    Continue(Option<Ident>),
    Goto(Ident),
    Fallthrough,
    If(&'a If<'a>),
    For(&'a For<'a>),
    Range(&'a Range<'a>),
    Switch(&'a Switch<'a>),
    TypeSwitch(&'a TypeSwitch<'a>),
    /// The clauses and the closing brace.
    Select(&'a [CommClause<'a>], Pos),
}

#[derive(Clone, Copy, Debug)]
pub struct If<'a> {
    pub init: Option<StmtRef<'a>>,
    pub cond: Expr<'a>,
    pub then: Block<'a>,
    /// An `If` or a `Block`.
    pub otherwise: Option<StmtRef<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub struct For<'a> {
    pub init: Option<StmtRef<'a>>,
    pub cond: Option<ExprRef<'a>>,
    pub post: Option<StmtRef<'a>>,
    pub body: Block<'a>,
}

#[derive(Clone, Copy, Debug)]
pub struct Range<'a> {
    /// Any number of them: the checker refuses more than two.
    pub targets: Exprs<'a>,
    pub define: bool,
    /// The keyword `range`.
    pub pos: Pos,
    pub x: Expr<'a>,
    pub body: Block<'a>,
}

#[derive(Clone, Copy, Debug)]
pub struct Switch<'a> {
    pub init: Option<StmtRef<'a>>,
    pub tag: Option<ExprRef<'a>>,
    pub clauses: &'a [CaseClause<'a>],
    pub rbrace: Pos,
}

/// `x.(type)` anywhere else is a syntax error.
#[derive(Clone, Copy, Debug)]
pub struct TypeSwitch<'a> {
    pub init: Option<StmtRef<'a>>,
    pub name: Option<Ident>,
    pub x: ExprRef<'a>,
    /// The dot of `x.(type)`.
    pub pos: Pos,
    pub clauses: &'a [CaseClause<'a>],
    pub rbrace: Pos,
}

#[derive(Clone, Copy, Debug)]
pub struct CaseClause<'a> {
    /// Empty for `default`.
    pub values: Exprs<'a>,
    pub body: &'a [Stmt<'a>],
    pub pos: Pos,
    pub colon: Pos,
}

#[derive(Clone, Copy, Debug)]
pub struct CommClause<'a> {
    /// Any simple statement, or `None` for `default`.
    pub comm: Option<StmtRef<'a>>,
    pub body: &'a [Stmt<'a>],
    pub pos: Pos,
    pub colon: Pos,
}

/// One specification: a group in parentheses gives several.
#[derive(Clone, Copy, Debug)]
pub enum Decl<'a> {
    Const(&'a ConstDecl<'a>),
    Var(&'a VarDecl<'a>),
    Type(&'a TypeDecl<'a>),
    Func(&'a FuncDecl<'a>),
}

#[derive(Clone, Copy, Debug)]
pub struct ConstDecl<'a> {
    pub names: &'a [Ident],
    pub ty: Option<ExprRef<'a>>,
    pub values: Exprs<'a>,
    pub iota: u32,
    /// `ty` and `values` are not written here, but are those of an earlier line of the group.
    pub inherited: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct VarDecl<'a> {
    pub names: &'a [Ident],
    pub ty: Option<ExprRef<'a>>,
    pub values: Exprs<'a>,
    /// The patterns of `//go:embed`. If there are any, this is one package-level variable with a type and no value,
    /// in a file that imports `embed`.
    pub embeds: &'a [EmbedPattern],
}

#[derive(Clone, Copy, Debug)]
pub struct EmbedPattern {
    pub pattern: Name,
    pub pos: Pos,
}

#[derive(Clone, Copy, Debug)]
pub struct TypeDecl<'a> {
    pub name: Ident,
    pub type_params: &'a [Field<'a>],
    pub alias: bool,
    pub ty: Expr<'a>,
}

#[derive(Clone, Copy, Debug)]
pub struct FuncDecl<'a> {
    pub receiver: Option<Field<'a>>,
    pub name: Ident,
    pub type_params: &'a [Field<'a>],
    pub ty: FuncType<'a>,
    pub body: Option<Body>,
    pub pragmas: Pragmas,
    /// The keyword `func`.
    pub keyword: Pos,
    /// The token after `func`, which is where gc puts the declaration.
    pub pos: Pos,
}

/// The body of a declared function, for [`crate::parse_body`].
#[derive(Clone, Copy, Debug)]
pub struct Body {
    pub lbrace: Pos,
    pub rbrace: Pos,
    /// Present if the file was parsed with [`crate::Bodies::Parse`].
    pub parsed: Option<&'static Block<'static>>,
}

/// The `//go:` directives before a function, with those that they imply for gc.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pragmas(pub(crate) u16);

impl Pragmas {
    pub const NOESCAPE: Pragmas = Pragmas(1 << 1);
    pub const NORACE: Pragmas = Pragmas(1 << 2);
    pub const NOSPLIT: Pragmas = Pragmas(1 << 3);
    pub const NOINLINE: Pragmas = Pragmas(1 << 4);
    pub const NOCHECKPTR: Pragmas = Pragmas(1 << 5);
    pub const SYSTEMSTACK: Pragmas = Pragmas(1 << 6);
    pub const NOWRITEBARRIER: Pragmas = Pragmas(1 << 7);
    pub const NOWRITEBARRIERREC: Pragmas = Pragmas(1 << 8);
    pub const YESWRITEBARRIERREC: Pragmas = Pragmas(1 << 9);
    pub const CGO_UNSAFE_ARGS: Pragmas = Pragmas(1 << 10);
    pub const UINTPTR_KEEPALIVE: Pragmas = Pragmas(1 << 11);
    pub const UINTPTR_ESCAPES: Pragmas = Pragmas(1 << 12);
    pub const REGISTER_PARAMS: Pragmas = Pragmas(1 << 13);

    /// Whether any of `flags` is set.
    pub fn has(self, flags: Pragmas) -> bool {
        self.0 & flags.0 != 0
    }
}

impl std::ops::BitOr for Pragmas {
    type Output = Pragmas;

    fn bitor(self, other: Pragmas) -> Pragmas {
        Pragmas(self.0 | other.0)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Import {
    /// A name, `_` or `.`.
    pub name: Option<Ident>,
    /// Decoded, and valid UTF-8.
    pub path: Name,
    pub path_pos: Pos,
}

/// `//go:linkname local [target]`, in a file that imports `unsafe`. Nothing says that `local` is declared.
#[derive(Clone, Copy, Debug)]
pub struct Linkname {
    pub local: Name,
    pub target: Option<Name>,
    pub pos: Pos,
}

/// `//go:debug setting`, before the package clause.
#[derive(Clone, Copy, Debug)]
pub struct DebugSetting {
    pub text: Name,
    pub pos: Pos,
}

#[derive(Clone)]
pub struct File {
    pub source: &'static SourceFile,
    pub package: Ident,
    /// The `N` of the least `go1.N` that the file's `//go:build` line implies.
    pub go_version: Option<u32>,
    pub imports: &'static [Import],
    /// Empty until [`File::decls`] is asked, if only the header has been parsed or recalled.
    pub parsed: OnceLock<&'static [Decl<'static>]>,
    pub linknames: &'static [Linkname],
    /// The directives that only the standard library may use, each with the error for any other package.
    pub privileged: &'static [(Pos, Name)],
    pub debug_settings: &'static [DebugSetting],
}

impl File {
    /// The declarations. If they are parsed only now, their errors are not reported.
    pub fn decls(&self) -> &'static [Decl<'static>] {
        self.parsed.get_or_init(|| crate::parse_file(self.source, crate::Bodies::Skip).0.decls())
    }
}

impl<'a> Expr<'a> {
    /// The position of the first token.
    pub fn start(&self) -> Pos {
        let mut expr = self;
        loop {
            expr = match expr.kind {
                ExprKind::Composite(Composite { ty: Some(x), .. }) | ExprKind::Slice(Slice { x, .. }) => x,
                ExprKind::KeyValue(x, _)
                | ExprKind::Selector(x, _)
                | ExprKind::Index(x, _)
                | ExprKind::Assert(x, _)
                | ExprKind::Binary(_, x, _) => x,
                ExprKind::Call(call) => &call.callee,
                _ => return expr.pos,
            }
        }
    }

    /// The expression inside any parentheses.
    pub fn unparen(&self) -> &Expr<'a> {
        let mut expr = self;
        while let ExprKind::Paren(inner) = expr.kind {
            expr = inner;
        }
        expr
    }

    /// The name that this expression is, if it is one.
    pub fn ident(&self) -> Option<Ident> {
        match self.kind {
            ExprKind::Name(name) => Some(Ident { name, pos: self.pos }),
            _ => None,
        }
    }
}

impl Stmt<'_> {
    /// The position of the first token.
    pub fn start(&self) -> Pos {
        match self.kind {
            StmtKind::Expr(x) | StmtKind::Send(x, _) | StmtKind::Update(_, x, _) => x.start(),
            StmtKind::Assign([x, ..], _) | StmtKind::Define([x, ..], _) => x.start(),
            StmtKind::Labeled(label, _) => label.pos,
            _ => self.pos,
        }
    }
}

impl UnaryOp {
    pub fn text(self) -> &'static str {
        ["+", "-", "!", "^", "&", "*", "<-", "~"][self as usize]
    }
}

impl BinaryOp {
    pub fn text(self) -> &'static str {
        ["+", "-", "*", "/", "%", "&", "|", "^", "&^", "<<", ">>", "==", "!=", "<", "<=", ">", ">=", "&&", "||"]
            [self as usize]
    }

    /// From 1, for `||`, to 5, for `*`.
    pub fn precedence(self) -> u8 {
        use BinaryOp::*;
        match self {
            OrOr => 1,
            AndAnd => 2,
            Eq | Ne | Lt | Le | Gt | Ge => 3,
            Add | Sub | Or | Xor => 4,
            Mul | Div | Rem | And | AndNot | Shl | Shr => 5,
        }
    }
}

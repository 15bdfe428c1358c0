//! A small language with variables and gotos, and the world that its programs run in.

use gallop_ssa::{Atomic, Binary, Bounds, Cond, Ty, Unary};
use std::collections::BTreeSet;

/// The size of the heap, of the global bytes and of each slot of bytes. Pointers point into the heap's first 256 bytes.
pub const BYTES: usize = 2304;
pub const SLOTS: usize = 3;
/// The number of pointers among the globals, and in each slot of pointers.
pub const CELLS: usize = 6;
/// How many jumps backwards a call of a function may take.
pub const FUEL: i64 = 12;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Region {
    /// Through the pointer in this variable.
    Heap(usize),
    Global,
    Slot(usize),
}

#[derive(Clone, Debug)]
pub struct Place {
    pub region: Region,
    pub offset: i64,
    /// Its low three bits, shifted left by this much, are added.
    pub index: Option<(Box<Expr>, i64)>,
}

/// An array of pointers: the global one, or a slot.
pub type Cells = Option<usize>;

#[derive(Clone, Debug)]
pub enum Expr {
    Const(Ty, i64),
    Var(usize),
    /// Divisors are made non-zero, and counts are masked.
    Binary(Binary, Box<Expr>, Box<Expr>),
    Unary(Unary, Box<Expr>),
    /// Any conversion between numbers; whether the integer is signed. Floats are brought into range first.
    Convert(Ty, bool, Box<Expr>),
    Compare(Cond, Box<Expr>, Box<Expr>),
    Select(Box<Expr>, Box<Expr>, Box<Expr>),
    Load(Ty, Place),
    /// Byte by byte; whether big-endian.
    Assemble(Ty, Place, bool),
    /// The heap's start plus the low byte of this.
    Pointer(Box<Expr>),
    LoadCell(Cells, usize),
}

#[derive(Clone, Copy, Debug)]
pub enum Wide {
    Add,
    Sub,
    Mul,
    Div,
}

#[derive(Clone, Debug)]
pub enum Stmt {
    Assign(usize, Expr),
    Store(Place, Expr),
    Scatter(Place, Expr, bool),
    Copy(Place, Place, u64),
    Zero(Place, u64),
    /// Clears a slot of bytes and one of pointers, whose old contents are dead.
    Reset(usize),
    StoreCell(Cells, usize, Expr),
    CopyCells(Cells, Cells),
    Atomic(Atomic, Option<usize>, Place, Expr),
    CompareAndSwap(usize, Place, Expr, Expr),
    /// Takes three variables, and assigns to two. A chain of additions passes the carry on.
    Wide(Wide, Vec<[usize; 2]>, usize),
    Check(Bounds, Expr, Expr),
    /// The callee, whether through a func value, the arguments, and the variables for the results.
    Call(usize, bool, Vec<Expr>, Vec<usize>),
    /// Moves the heap. It is passed the address of this slot of pointers.
    Collect(Option<usize>),
    /// `for v := start; v cond limit; v += step`, with the operands swapped for a negative step.
    Count(usize, Expr, Cond, Expr, i64, Vec<Stmt>),
    /// Whether it is cold.
    If(Expr, bool, Vec<Stmt>, Vec<Stmt>),
}

#[derive(Clone, Debug)]
pub enum Exit {
    Jump(usize),
    Branch(Expr, usize, usize),
    Switch(Expr, Vec<(i64, usize)>, usize),
}

/// Variable 0 points at the heap's start. The block after the last returns, and so does running out of fuel.
#[derive(Clone, Debug)]
pub struct Function {
    pub vars: Vec<Ty>,
    /// The first variables are the parameters.
    pub params: usize,
    pub results: Vec<usize>,
    /// How many slots of each kind are in use.
    pub slots: usize,
    pub blocks: Vec<(Vec<Stmt>, Exit)>,
}

#[derive(PartialEq, Debug)]
pub enum End {
    Returned(u64),
    OutOfBounds(i32, u64, u64),
}

/// Pointers are given as offsets into the heap.
#[derive(PartialEq)]
pub struct Outcome {
    pub end: End,
    pub heap: Vec<u8>,
    pub globals: Vec<u8>,
    pub cells: [u64; CELLS],
    /// What the write barriers were told of.
    pub marked: BTreeSet<u64>,
}

pub fn initial_bytes(input: u64) -> Vec<u8> {
    (0..BYTES as u64)
        .map(|i| (((i + 1).wrapping_mul(input | 1).wrapping_mul(0x2545_f491_4f6c_dd1d)) >> 56) as u8)
        .collect()
}

impl Function {
    pub fn ty(&self, expr: &Expr) -> Ty {
        match expr {
            Expr::Const(ty, _) | Expr::Convert(ty, ..) | Expr::Load(ty, _) | Expr::Assemble(ty, ..) => *ty,
            Expr::Var(var) => self.vars[*var],
            Expr::Binary(_, x, _) | Expr::Unary(_, x) | Expr::Select(_, x, _) => self.ty(x),
            Expr::Compare(..) => Ty::I8,
            Expr::Pointer(_) | Expr::LoadCell(..) => Ty::Ptr,
        }
    }
}

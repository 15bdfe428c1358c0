//! Functions of the standard library whose calls become instructions.

use gallop_go_types::Func;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Atomic {
    Load,
    Store,
    Swap,
    /// Yields the new value.
    Add,
    CompareAndSwap,
    And,
    Or,
}

/// The width of an operation is that of its operands.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Intrinsic {
    GetG,
    CallerPc,
    CallerSp,
    ClosurePtr,
    FuncPcAbi0,
    FuncPcInternal,
    KeepAlive,
    EscapeNonString,
    /// The argument's bits, as the result's type.
    SameBits,
    Select,
    Prefetch,
    Atomic(Atomic),
    TrailingZeros,
    BitLength,
    SwapBytes,
    RotateLeft,
    OnesCount,
    /// Yields the high and the low word.
    WideMul,
    /// Yields the low word, and whether the product overflowed.
    MulOverflow,
    /// Yields the quotient and the remainder.
    WideDiv,
    AddCarry,
    SubBorrow,
    /// No code: stores become visible in order.
    PublicationBarrier,
    MulAdd,
    Sqrt,
    Abs,
    Floor,
    Ceil,
    Trunc,
    RoundToEven,
}

impl Intrinsic {
    pub(crate) fn of(func: &Func) -> Option<Intrinsic> {
        use Intrinsic::*;
        if !func.package.config.std || func.receiver().is_some() {
            return None;
        }
        let name = func.name.as_str();
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        Some(match (func.package.path.as_str(), stem) {
            ("runtime", "getg") => GetG,
            ("runtime", "KeepAlive") => KeepAlive,
            ("runtime", "publicationBarrier") => PublicationBarrier,
            ("sync", "runtime_LoadAcquintptr") => Atomic(self::Atomic::Load),
            ("sync", "runtime_StoreReluintptr") => Atomic(self::Atomic::Store),
            ("internal/abi", "FuncPCABI") => FuncPcAbi0,
            ("internal/abi", "FuncPCABIInternal") => FuncPcInternal,
            ("internal/abi", "EscapeNonString") => EscapeNonString,
            ("internal/runtime/sys", "GetCallerPC") => CallerPc,
            ("internal/runtime/sys", "GetCallerSP") => CallerSp,
            ("internal/runtime/sys", "GetClosurePtr") => ClosurePtr,
            ("internal/runtime/sys", "Prefetch") => Prefetch,
            ("internal/runtime/sys", "Bswap") | ("math/bits", "ReverseBytes") => SwapBytes,
            ("internal/runtime/sys" | "math/bits", "TrailingZeros") => TrailingZeros,
            ("internal/runtime/sys" | "math/bits", "Len") => BitLength,
            ("internal/runtime/sys" | "math/bits", "OnesCount") => OnesCount,
            ("math/bits", "RotateLeft") => RotateLeft,
            ("internal/runtime/math" | "math/bits", _) => match name {
                "Mul" | "Mul64" => WideMul,
                "Div" | "Div64" => WideDiv,
                "Add" | "Add64" => AddCarry,
                "Sub" | "Sub64" => SubBorrow,
                "MulUintptr" => MulOverflow,
                _ => return None,
            },
            ("math", _) => match name {
                "sqrt" => Sqrt,
                "FMA" => MulAdd,
                "Abs" => Abs,
                "Floor" => Floor,
                "Ceil" => Ceil,
                "Trunc" => Trunc,
                "RoundToEven" => RoundToEven,
                "Float32bits" | "Float64bits" | "Float32frombits" | "Float64frombits" => SameBits,
                _ => return None,
            },
            ("crypto/internal/constanttime", "boolToUint") => SameBits,
            ("crypto/internal/constanttime", "Select") => Select,
            ("internal/runtime/atomic", _) => Atomic(runtime_atomic(stem)?),
            ("sync/atomic", _) => Atomic(sync_atomic(stem)?),
            _ => return None,
        })
    }
}

fn runtime_atomic(stem: &str) -> Option<Atomic> {
    Some(match stem.trim_end_matches("uintptr").trim_end_matches("uint").trim_end_matches("int") {
        "Load" | "Loadp" | "LoadAcq" => Atomic::Load,
        "Store" | "StoreRel" | "StorepNoWB" => Atomic::Store,
        "Xchg" => Atomic::Swap,
        "Xadd" => Atomic::Add,
        "Cas" | "Casp" | "CasRel" => Atomic::CompareAndSwap,
        "And" => Atomic::And,
        "Or" => Atomic::Or,
        _ => return None,
    })
}

/// The forms that write a pointer are left to the runtime, which adds the write barrier.
fn sync_atomic(stem: &str) -> Option<Atomic> {
    Some(match stem.trim_end_matches("Uintptr").trim_end_matches("Uint").trim_end_matches("Int") {
        "Load" | "LoadPointer" => Atomic::Load,
        "Store" => Atomic::Store,
        "Swap" => Atomic::Swap,
        "Add" => Atomic::Add,
        "CompareAndSwap" => Atomic::CompareAndSwap,
        "And" => Atomic::And,
        "Or" => Atomic::Or,
        _ => return None,
    })
}

//! The target-neutral intermediate form, its builder and its optimiser. Knows no source language.
//!
//! A front end drives a [`Builder`], calls [`optimize`] and hands the [`Func`] to a back end. Three environment
//! variables help to find a miscompile: see [`debug`].

mod builder;
mod cfg;
pub mod debug;
mod dump;
mod eval;
mod fold;
mod groups;
mod ir;
mod passes;
mod variables;
mod verify;

pub use builder::{Builder, Callee};
pub use cfg::{Cfg, Loops};
pub use groups::Groups;
pub use ir::*;
pub use passes::optimize;
pub use verify::verify;

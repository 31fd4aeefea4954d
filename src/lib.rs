//! Predicts the cycles of machine code, and bisects a cycle regression down to one LLVM transform.
#![allow(dead_code, unused_imports)]

mod analysis;
mod bisect;
mod calibrate;
#[doc(hidden)]
pub mod cli;
mod error;
mod flow;
mod input;
mod ir;
mod isa;
mod jobs;
mod model;
mod passes;
mod program;
mod report;
mod timing;
mod toolchain;

pub use error::{Error, Result};

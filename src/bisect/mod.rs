//! Bisects a cycle regression down to one pass and one transform.

mod outcome;

pub use outcome::*;

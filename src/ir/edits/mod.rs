//! The difference between two versions of a function, as edits that can be shown and replayed.
//!
//! `matching` pairs instructions, `delta` lays the versions over each other, `split` groups the
//! differences into edits, `mix` makes some of them, and `change` and `naming` describe them.

mod change;
mod delta;
mod frontend;
mod matching;
mod mix;
mod names;
mod naming;
mod replay;
mod split;

pub use change::{Change, DiffLine, Sign, change, change_of_operations};
pub use frontend::frontend_differences;
pub(super) use naming::tally;
pub use replay::Replay;

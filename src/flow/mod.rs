//! The control-flow graph, its loops, and the walk that finds the path of one call.
//!
//! The walk interprets machine code on values that are known or unknown. Nothing is executed.

mod coverage;
mod effort;
mod footprint;
mod graph;
mod infer;
mod input;
mod library;
mod machine;
mod plan;
mod profile;
mod replay;
mod step;
mod trace;
mod walk;

pub use effort::Effort;
pub use footprint::{Footprint, Written};
pub use graph::{Callees, Code, Routine, Target, Transfer};
pub use infer::{settle, settle_globals, walk};
pub use input::Input;
pub use plan::{Plan, Role};
pub use profile::{LoopPath, Stream};
pub use replay::Walked;
pub use step::Step;
pub use trace::{Ending, Scope, Shortfall, Unseen, Walk};

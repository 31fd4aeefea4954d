//! A function's cost and its explanation, and the comparison of two.

mod argument;
mod assumptions;
mod basis;
mod callee;
mod code_hash;
mod comparison;
mod contents;
mod cost;
mod difference;
mod early_exit;
mod elements;
mod fingerprint;
mod function;
mod gaps;
mod integer;
mod listing;
mod loops;
mod obstacle;
mod pace;
mod path_timings;
mod reasons;
mod side;
mod signature;
mod subject;
mod summary;
mod survey;
mod unreached;
mod unseen;
mod verdict;
mod work;
mod workload;

pub use crate::timing::Branches;
pub use argument::Argument;
pub use assumptions::Assumption;
pub use basis::{Basis, Doubt};
pub use comparison::{Comparison, compare, compare_on};
pub use cost::{Cost, price};
pub use difference::{CallCosts, Difference, Terms};
pub use early_exit::EarlyExit;
pub use fingerprint::{Fingerprint, reachable};
pub use function::{FunctionAnalysis, analyze, analyze_region};
pub use gaps::Gap;
pub use listing::{CodeBlock, CodeLine, mnemonic};
pub use loops::{LoopAnalysis, LoopRole};
pub use obstacle::Obstacle;
pub use pace::{Figures, Operation, PaceCause, Resource};
pub use reasons::{LoopChange, Reason};
pub use side::Side;
pub use subject::Subject;
pub use summary::{
    Breakdown, CallSummary, InstructionSummary, LoopSummary, Summary, round, used_pipes,
};
pub use survey::{OtherSizes, Survey, survey};
pub use unreached::Lines;
pub use verdict::Verdict;
pub use work::Work;
pub use workload::{Choice, Precedent, Setting, Settings, Value, Workload, workloads};

use subject::Decoded;

#[cfg(test)]
mod extrapolation_tests;

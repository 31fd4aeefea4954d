//! Predicts the cycles of machine code, and bisects a cycle regression down to one LLVM transform.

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
/// What the library shares with the plug-in, which is otherwise a crate of its own.
mod plugin {
    pub mod mappings;
    pub mod protocol;
}
mod profile;
mod program;
mod report;
mod timing;
mod toolchain;
mod trace;

pub use analysis::{Basis, Branches};
pub use error::{Error, Result};
pub use input::CargoTarget;
pub use jobs::bisect::{Bisection, bisect};
pub use jobs::{Build, Options, Run, analyze, bisect_suite, compare};
pub use report::analyze::{
    AnalyzeReport, Bound, FunctionReport, InstructionReport, LoopReport, WorkloadCost,
    WorkloadReport,
};
pub use report::bisect::{
    Avoidance, BisectReport, BisectVerdict, BisectedRun, CandidateCommit, Culprit, CurvePoint,
    FunctionBisection, History, PassRun, Reduced, SkippedTrials, Stage, Transform, TransformKind,
};
pub use report::common::{Provenance, Shard, Skipped, SourceLocation};
pub use report::compare::{
    CompareReport, EditedLine, FunctionChange, FunctionComparison, Gate, LineChange, MixChange,
    PossibleRename, RunComparison, Unchecked, Unpaired, UnpricedEdit, Verdict, WorkloadComparison,
};
pub use report::run::{
    BuildTime, CallNode, Causes, Measurement, RunCost, RunFunctionReport, RunInstruction, RunLine,
    RunLoop, RunReport,
};
pub use report::suite::{
    Group, Member, Remedy, RemedyEffect, Status, SuiteCulprit, SuiteFunction, SuiteReport,
};
pub use toolchain::{Event, Observer};

/// A pattern that is compiled once.
macro_rules! pattern {
    ($pattern:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("a valid pattern"));
        &*PATTERN
    }};
}
use pattern;

#[cfg(test)]
#[path = "../tests/support/tools.rs"]
mod tools;
#[cfg(test)]
use tools::lacks;

/// Settings for a property test that tries the same `cases` on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(550),
        failure_persistence: None,
        ..Default::default()
    }
}

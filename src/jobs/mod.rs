//! The library's entry points: each takes options and returns a report.

mod analyze;
mod baseline;
mod benchmarks;
pub mod bisect;
mod bug_report;
mod build;
mod checkout;
mod compare;
mod compare_runs;
mod edited_lines;
mod item;
mod job;
mod listings;
mod loaded;
pub mod merge;
mod options;
mod pairing;
mod pass_traces;
pub mod passes;
mod passes_of_run;
mod profile;
mod revision;
mod run;
mod run_report;
mod suite;
mod unpaired;
mod unpriced_edits;
mod versions;

pub use analyze::analyze;
pub(crate) use baseline::is_json;
pub use build::Build;
pub use compare::compare;
pub use options::Options;
pub use revision::compare_with_revision;
pub use run::Run;
pub use suite::bisect_suite;

//! The library's entry points: each takes options and returns a report.

pub mod bisect;
mod options;
pub mod passes;

pub use options::Options;

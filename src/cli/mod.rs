//! The command line: one file for each subcommand.

use std::process::ExitCode;

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    todo!()
}

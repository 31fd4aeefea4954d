//! `cyclesect passes`.

use std::process::ExitCode;

use crate::Result;

/// List the passes that changed a function, with their diffs and cycles
#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> Result<ExitCode> {
    todo!()
}

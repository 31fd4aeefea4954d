//! `cyclesect bisect`.

use std::process::ExitCode;

use crate::Result;

/// Find the pass and the transform behind a regression
#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> Result<ExitCode> {
    todo!()
}

//! `cyclesect blocks`.

use std::process::ExitCode;

use crate::Result;

/// Predict the cycles of machine code given as hex in a CSV file
#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> Result<ExitCode> {
    todo!()
}

//! `cyclesect model`.

use std::process::ExitCode;

use crate::Result;

/// List, show, import, measure and check scheduling models
#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> Result<ExitCode> {
    todo!()
}

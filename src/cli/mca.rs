//! `cyclesect mca`, and the binary under the name llvm-mca.

use std::ffi::OsString;
use std::process::ExitCode;

use crate::Result;

pub fn run(_words: Vec<OsString>) -> Result<ExitCode> {
    todo!()
}

//! x86-64.

use super::Instruction;
use crate::Result;

pub fn decode(_bytes: &[u8], _address: u64) -> Result<Instruction> {
    todo!()
}

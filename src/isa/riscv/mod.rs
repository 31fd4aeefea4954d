//! RV64GC with Zba, Zbb, Zbs and Zicond.

use super::Instruction;
use crate::Result;

#[derive(Debug, Clone, Copy)]
pub struct Decoded;

pub fn decode(_bytes: &[u8], _address: u64) -> Result<Instruction> {
    todo!()
}

//! Applies the relocations of one section. Each architecture's kinds are in a file of their own.
//!
//! The thread pointer is taken to be zero, so a thread-local variable has an ordinary address.

mod padding;
mod riscv;
mod x86;

use object::{Relocation, Section, SymbolIndex};

pub(super) use padding::Cuts;

use super::container::DAMAGED;
use crate::isa::Arch;
use crate::{Error, Result};

/// What relocations ask of the linker.
pub(super) trait Resolver {
    fn symbol(&mut self, index: SymbolIndex, is_called: bool) -> Result<u64>;
    /// The relocation's symbol plus its explicit addend.
    fn target(&mut self, relocation: &Relocation, is_called: bool) -> Result<u64>;
    /// The address of an entry of the global offset table that holds `target`.
    fn table_slot(&mut self, target: u64) -> u64;
    fn table_start(&self) -> u64;

    /// The table's entry for the relocation's symbol, plus the addend.
    fn slot_for(&mut self, relocation: &Relocation) -> Result<u64> {
        let symbol = self
            .target(relocation, false)?
            .wrapping_sub(relocation.addend().cast_unsigned());
        Ok(self
            .table_slot(symbol)
            .wrapping_add_signed(relocation.addend()))
    }
}

/// Relocates `bytes`, the content of `section` without its `cuts`, for the address `start`.
pub(super) fn apply(
    arch: Arch,
    section: &Section,
    bytes: &mut [u8],
    start: u64,
    cuts: &Cuts,
    resolver: &mut impl Resolver,
) -> Result<()> {
    let relocations = object::ObjectSection::relocations(section)
        .map(|(offset, relocation)| (start.wrapping_add(cuts.shrink(offset)), relocation));
    let mut memory = Memory { bytes, start };
    match arch {
        Arch::X86_64 => x86::apply(relocations, &mut memory, resolver),
        Arch::Riscv64 => riscv::apply(relocations, &mut memory, resolver),
    }
}

/// The pointer that a stub jumps through, if `code`, which lies at `address`, is one.
pub(super) fn stub_slot(arch: Arch, code: &[u8], address: u64) -> Option<u64> {
    match arch {
        Arch::X86_64 => x86::stub_slot(code, address),
        Arch::Riscv64 => riscv::stub_slot(code, address),
    }
}

/// A section's bytes, by address.
struct Memory<'a> {
    bytes: &'a mut [u8],
    start: u64,
}

impl Memory<'_> {
    /// Replaces the little-endian number of `width` bytes at `place`.
    fn update(&mut self, place: u64, width: usize, change: impl FnOnce(u64) -> u64) -> Result<()> {
        let offset = place.wrapping_sub(self.start) as usize;
        let field = self
            .bytes
            .get_mut(offset..)
            .and_then(|rest| rest.get_mut(..width))
            .filter(|_| width <= 8);
        let field = field.ok_or_else(|| {
            Error::input(format!("{DAMAGED}: a relocation lies outside its section"))
        })?;
        let mut word = [0; 8];
        word[..width].copy_from_slice(field);
        field.copy_from_slice(&change(u64::from_le_bytes(word)).to_le_bytes()[..width]);
        Ok(())
    }
}

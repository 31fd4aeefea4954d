//! Takes out the alignment padding that a RISC-V assembler leaves for the linker to trim.
//!
//! With relaxation on, the assembler emits the most `nop`s that could be needed. Left in, they
//! would be priced although no linked program runs them.

use std::ops::Range;

use object::{
    Architecture, File, Object, ObjectSection, RelocationFlags, Section, SectionKind, elf,
};

const NOP: [u8; 4] = 0x0000_0013_u32.to_le_bytes();
const SHORT_NOP: [u8; 2] = 0x0001_u16.to_le_bytes();

#[derive(Debug)]
struct Cut {
    padding: Range<u64>,
    kept: u64,
    /// By this cut and all before it.
    removed: u64,
}

/// The bytes to leave out of a section, in order.
#[derive(Debug, Default)]
pub struct Cuts(Vec<Cut>);

impl Cuts {
    pub fn of(file: &File, section: &Section) -> Self {
        if file.architecture() != Architecture::Riscv64 || section.kind() != SectionKind::Text {
            return Self::default();
        }
        let size = section.data().map_or(0, <[u8]>::len) as u64;
        let mut paddings: Vec<Range<u64>> = section
            .relocations()
            .filter(|(_, relocation)| {
                relocation.flags()
                    == RelocationFlags::Elf {
                        r_type: elf::R_RISCV_ALIGN,
                    }
            })
            .filter_map(|(offset, relocation)| {
                Some(offset..offset.checked_add_signed(relocation.addend())?)
            })
            .filter(|padding| !padding.is_empty() && padding.end <= size)
            .collect();
        paddings.sort_by_key(|padding| padding.start);
        paddings.dedup_by(|later, earlier| later.start < earlier.end);
        let mut removed = 0;
        let cuts = paddings.into_iter().map(|padding| {
            let length = padding.end - padding.start;
            let start = padding.start - removed;
            let kept =
                (start.next_multiple_of((length + 1).next_power_of_two()) - start).min(length);
            removed += length - kept;
            Cut {
                padding,
                kept,
                removed,
            }
        });
        Self(cuts.collect())
    }

    /// Where an offset into the section is once the cuts are made.
    pub fn shrink(&self, offset: u64) -> u64 {
        let passed = self.0.partition_point(|cut| cut.padding.end <= offset);
        offset - self.0[..passed].last().map_or(0, |cut| cut.removed)
    }

    pub fn apply(&self, section: &[u8]) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(section.len());
        let mut copied = 0;
        for cut in &self.0 {
            bytes.extend_from_slice(&section[copied..cut.padding.start as usize]);
            bytes.extend(NOP.iter().cycle().take((cut.kept & !3) as usize));
            bytes.extend(SHORT_NOP.iter().cycle().take((cut.kept & 3) as usize));
            copied = cut.padding.end as usize;
        }
        bytes.extend_from_slice(&section[copied..]);
        bytes
    }
}

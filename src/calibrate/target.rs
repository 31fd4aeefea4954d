//! What the import needs to know of each architecture.

use crate::isa::{Arch, Instruction, riscv, x86};

pub(super) struct Target {
    pub arch: Arch,
    pub flags: &'static [&'static str],
    /// Stands between samples. No sample holds its number.
    pub separator: &'static str,
    /// For each kind of access, its name in a model, and the forms of a plain load and store.
    pub accesses: &'static [(&'static str, &'static str, &'static str)],
    /// llvm-mca does not print the penalty, so this stands in until a correction gives it.
    pub mispredict_penalty: u16,
}

pub(super) const SEPARATOR_NUMBER: &str = "1913";

pub(super) const TARGETS: [Target; 2] = [
    Target {
        arch: Arch::X86_64,
        flags: &["-mtriple=x86_64"],
        separator: "addl $1913, %ebx",
        accesses: &[
            ("narrow", "movzx r32, m8", "mov m8, r8"),
            ("integer", "mov r64, m64", "mov m64, r64"),
            ("vector", "movups xmm, m128", "movups m128, xmm"),
            ("vector256", "vmovups ymm, m256", "vmovups m256, ymm"),
        ],
        mispredict_penalty: 14,
    },
    Target {
        arch: Arch::Riscv64,
        flags: &[
            "-mtriple=riscv64",
            "-mattr=+m,+a,+f,+d,+zba,+zbb,+zbs,+zicond",
        ],
        separator: "addi t6, t6, 1913",
        accesses: &[
            ("narrow", "lbu", "sb"),
            ("integer", "ld", "sd"),
            ("vector", "fld", "fsd"),
        ],
        mispredict_penalty: 9,
    },
];

pub(super) struct Sample {
    pub instruction: Instruction,
    /// The same opcode with a register in place of its memory operand.
    pub twin: Option<Instruction>,
}

impl Target {
    /// At least one instruction of every form that the decoder knows.
    pub fn samples(&self) -> Vec<Sample> {
        let encodings = match self.arch {
            Arch::X86_64 => x86::samples::samples(),
            Arch::Riscv64 => riscv::samples()
                .iter()
                .map(|bytes| (bytes.to_vec(), None))
                .collect(),
        };
        let decode = |bytes: Vec<u8>| self.arch.decode(&bytes, 0).ok();
        let sample = |(bytes, twin): (_, Option<_>)| {
            Some(Sample {
                instruction: decode(bytes)?,
                twin: twin.and_then(decode),
            })
        };
        encodings.into_iter().filter_map(sample).collect()
    }
}

//! AArch64 with NEON, SVE and SVE2.

mod address;
mod aliases;
mod assembly;
mod conventions;
mod decode;
mod form;
mod kinds;
mod lift;
mod linux;
mod operand;
mod operands;
mod relocations;
mod table;
mod text;

pub use decode::{Decoded, decode};
pub use form::Form;
pub use lift::lift;

use super::architecture::{Architecture, Sampling, Tools};

const EXTENSIONS: &str = "-march=armv8.6-a+sve2+sve2-bitperm+fp16fml+aes+sha3+sm4+memtag";

pub(super) static TABLE: Architecture = Architecture {
    name: "aarch64",
    object: object::Architecture::Aarch64,
    // It runs every extension that the decoder knows.
    default_cpu: "neoverse-v2",
    decode,
    cpu_for_code: |_| None,
    conventions: conventions::CONVENTIONS,
    relocations: relocations::RELOCATIONS,
    assembly: assembly::ASSEMBLY,
    tools: Tools {
        machines: &["aarch64", "arm64"],
        rust_machine: "aarch64",
        apple_triple: Some("arm64-apple-macos11"),
        windows_triple: Some("aarch64-pc-windows-gnu"),
        back_end: "aarch64",
        c_cpu_flag: "-mcpu=",
        rust_cpu_flag: Some("-Ctarget-cpu="),
        llc_flags: "-mtriple=aarch64-linux-gnu",
        llvm_mc_flags: &["-mattr=+v8.6a,+sve2,+sve2-bitperm,+fp16fml,+aes,+sha3,+sm4,+mte"],
        clang_assembler_flags: &[EXTENSIONS],
        gnu_assembler_flags: &[EXTENSIONS],
    },
    sampling: Sampling {
        samples: || {
            form::samples()
                .iter()
                .map(|it| (it.to_vec(), None))
                .collect()
        },
        // LLVM leaves out the cryptography that makers of a core may choose to add.
        flags: &["-mtriple=aarch64", "-mattr=+aes,+sha2,+sha3"],
        // Only a trap may follow any `movprfx`.
        separators: &["brk #0x1913", "add x28, x28, #1913"],
        timed_alike: &[("ldr", "ldur"), ("str", "stur")],
        accesses: &[
            ("narrow", "ldrb w, [b]", "strb w, [b]"),
            ("integer", "ldr x, [b]", "str x, [b]"),
            ("vector", "ldr d, [b]", "str d, [b]"),
        ],
        accesses_only_move: true,
        mispredict_penalty: 11,
    },
    linux: &linux::LINUX,
};

#[cfg(test)]
mod against_llvm;

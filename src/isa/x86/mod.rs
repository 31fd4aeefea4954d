//! x86-64, through iced-x86.

pub mod assembly;
mod conventions;
mod decode;
mod form;
pub mod harness;
pub(super) mod lift;
mod linux;
mod names;
pub mod probes;
pub mod registers;
mod relocations;
pub mod samples;
mod traits;

pub use decode::decode;
pub(super) use form::Form;
pub(super) use names::{mnemonic, text};

use super::architecture::{Architecture, Sampling, Tools};

pub(super) static TABLE: Architecture = Architecture {
    name: "x86-64",
    object: object::Architecture::X86_64,
    // It runs every extension that compilers use, and is the one held against timed loops.
    default_cpu: "znver4",
    decode,
    cpu_for_code: |_| None,
    conventions: conventions::CONVENTIONS,
    relocations: relocations::RELOCATIONS,
    assembly: assembly::ASSEMBLY,
    tools: Tools {
        machines: &["x86_64", "x86-64", "amd64"],
        rust_machine: "x86_64",
        apple_triple: Some("x86_64-apple-macos11"),
        windows_triple: Some("x86_64-pc-windows-gnu"),
        back_end: "x86",
        c_cpu_flag: "-march=",
        rust_cpu_flag: Some("-Ctarget-cpu="),
        llc_flags: "",
        llvm_mc_flags: &[],
        clang_assembler_flags: &[],
        gnu_assembler_flags: &["--64"],
    },
    sampling: Sampling {
        samples: samples::samples,
        flags: &["-mtriple=x86_64"],
        separators: &["addl $1913, %ebx"],
        timed_alike: &[],
        accesses: &[
            ("narrow", "movzx r32, m8", "mov m8, r8"),
            ("integer", "mov r64, m64", "mov m64, r64"),
            ("vector", "movups xmm, m128", "movups m128, xmm"),
            ("vector256", "vmovups ymm, m256", "vmovups m256, ymm"),
        ],
        accesses_only_move: false,
        mispredict_penalty: 14,
    },
    linux: &linux::LINUX,
};

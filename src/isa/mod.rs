//! Bytes to instructions: what each reads, writes and computes.
//!
//! Each architecture has a folder, and is seen from outside only through its [`Architecture`].

mod aarch64;
pub mod architecture;
pub mod assembly;
mod convention;
pub mod effect;
mod instruction;
mod linux;
pub mod passing;
pub mod relocation;
mod riscv;
pub mod x86;

pub use convention::{Abi, Convention, ConventionKind, Location, slot_set};
pub use instruction::*;
pub use linux::Linux;
pub use passing::Parameter;
pub use riscv::vector::{
    VectorHint, VectorSetting, VectorState, VectorType, VectorWork, type_block, type_function,
};

use std::fmt::{self, Display, Formatter};

use crate::Result;
use architecture::Architecture;
use effect::Effect;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Arch {
    X86_64,
    Riscv64,
    Aarch64,
}

impl Arch {
    pub const ALL: &[Self] = &[Self::X86_64, Self::Riscv64, Self::Aarch64];

    pub fn table(self) -> &'static Architecture {
        match self {
            Self::X86_64 => &x86::TABLE,
            Self::Riscv64 => &riscv::TABLE,
            Self::Aarch64 => &aarch64::TABLE,
        }
    }

    pub fn find(is_wanted: impl Fn(&Architecture) -> bool) -> Option<Self> {
        Self::ALL
            .iter()
            .copied()
            .find(|arch| is_wanted(arch.table()))
    }

    /// Of a triple, or of its first part.
    pub fn of_triple(triple: &str) -> Option<Self> {
        let is_start = |machine: &&str| triple.starts_with(machine);
        Self::find(|table| table.tools.machines.iter().any(is_start))
    }

    pub fn name(self) -> &'static str {
        self.table().name
    }

    /// The first part of its triples.
    pub fn machine(self) -> &'static str {
        self.table().tools.machines[0]
    }

    pub fn linux(self) -> &'static Linux {
        self.table().linux
    }

    pub fn convention(self, abi: Abi) -> &'static Convention {
        (self.table().conventions.of)(abi)
    }

    /// Decodes the instruction at the start of `bytes`, which lie at `address`.
    pub fn decode(self, bytes: &[u8], address: u64) -> Result<Instruction> {
        (self.table().decode)(bytes, address)
    }

    /// Decodes all of `bytes`, which lie at `address`.
    pub fn decode_all(self, bytes: &[u8], address: u64) -> Result<Vec<Instruction>> {
        let mut instructions = Vec::with_capacity(bytes.len() / 4 + 1);
        let mut offset = 0;
        while offset < bytes.len() {
            let instruction = self.decode(&bytes[offset..], address + offset as u64)?;
            offset += usize::from(instruction.length);
            instructions.push(instruction);
        }
        Ok(instructions)
    }
}

/// The architecture's own record of an instruction.
#[derive(Debug, Clone, Copy)]
enum Native {
    X86(iced_x86::Instruction),
    Riscv(riscv::Decoded),
    RiscvVector(riscv::vector::Decoded),
    Aarch64(aarch64::Decoded),
}

impl Instruction {
    /// What the instruction computes.
    pub fn effects(&self) -> Vec<Effect> {
        match &self.native {
            Native::X86(native) => x86::lift::lift(native),
            Native::Aarch64(native) => aarch64::lift(native, self.address),
            Native::RiscvVector(native) => riscv::vector::lift(native),
            Native::Riscv(native) => riscv::lift(
                native,
                self.address,
                self.address.wrapping_add(self.length.into()),
            ),
        }
    }

    /// The instruction on a core whose scalable vectors have this length, if that makes it another.
    /// Decoding takes the shortest.
    pub fn with_vector_bytes(&self, bytes: u16) -> Option<Self> {
        match self.native {
            Native::Aarch64(native) => native.with_vector_bytes(bytes, self.address),
            Native::RiscvVector(native) => native.with_vector_bytes(bytes, self.address),
            _ => None,
        }
    }

    /// The instruction as assembly.
    pub fn text(&self) -> String {
        self.text_in(Syntax::default())
    }

    pub fn text_in(&self, syntax: Syntax) -> String {
        match &self.native {
            Native::X86(native) => x86::text(native, syntax),
            Native::Riscv(native) => native.text(self.address),
            Native::RiscvVector(native) => native.text(),
            Native::Aarch64(native) => native.text(self.address),
        }
    }

    /// The operation's name, without a size suffix and never an alias.
    pub fn mnemonic(&self) -> String {
        match &self.native {
            Native::X86(native) => x86::mnemonic(native.mnemonic()),
            Native::Riscv(native) => native.mnemonic().to_string(),
            Native::RiscvVector(native) => native.mnemonic().to_string(),
            Native::Aarch64(native) => native.mnemonic().to_string(),
        }
    }

    /// The name under which a scheduling model lists this instruction.
    pub fn form(&self) -> String {
        self.form_key().to_string()
    }

    pub fn form_key(&self) -> FormKey {
        FormKey(match &self.native {
            Native::X86(native) => NativeForm::X86(x86::Form::of(native)),
            Native::Riscv(native) => NativeForm::Riscv(native.mnemonic()),
            Native::RiscvVector(native) => NativeForm::RiscvVector(native.form()),
            Native::Aarch64(native) => NativeForm::Aarch64(native.form()),
        })
    }
}

/// A form as a small value, which is quick to make and compare. It displays as the form's name.
/// Several keys can have one name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct FormKey(NativeForm);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum NativeForm {
    X86(x86::Form),
    Riscv(&'static str),
    RiscvVector(riscv::vector::Form),
    Aarch64(aarch64::Form),
}

impl Display for FormKey {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match &self.0 {
            NativeForm::X86(form) => form.fmt(f),
            NativeForm::Riscv(form) => form.fmt(f),
            NativeForm::RiscvVector(form) => form.fmt(f),
            NativeForm::Aarch64(form) => form.fmt(f),
        }
    }
}

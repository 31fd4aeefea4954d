//! A decoded instruction, as the rest of the program sees it on any architecture.

use smallvec::SmallVec;

/// A register that carries dependences, as a dense index below [`Reg::COUNT`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Reg(pub u8);

impl Reg {
    pub const COUNT: usize = 128;
}

/// Where execution goes after an instruction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Control {
    Next,
    Branch(u64),
    Jump(u64),
    IndirectJump,
    Call(u64),
    IndirectCall,
    Return,
    Trap,
}

/// An instruction's use of memory: `base + index * scale + displacement`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Access {
    pub base: Option<Reg>,
    pub index: Option<Reg>,
    pub scale: u8,
    pub displacement: i64,
    pub bytes: u16,
}

/// The architecture's own record of an instruction.
#[derive(Debug, Clone, Copy)]
pub(super) enum Native {
    X86(iced_x86::Instruction),
    Riscv(super::riscv::Decoded),
}

#[derive(Debug, Clone)]
pub struct Instruction {
    pub address: u64,
    pub length: u8,
    pub control: Control,
    /// Registers read as data; those of an address are in `load` and `store`.
    pub reads: SmallVec<[Reg; 8]>,
    pub writes: SmallVec<[Reg; 8]>,
    pub load: Option<Access>,
    pub store: Option<Access>,
    pub(super) native: Native,
}

impl Instruction {
    pub fn end(&self) -> u64 {
        self.address + u64::from(self.length)
    }

    /// The instruction as assembly.
    pub fn text(&self) -> String {
        todo!()
    }

    pub fn mnemonic(&self) -> String {
        todo!()
    }

    /// The name under which a scheduling model lists this instruction.
    pub fn form(&self) -> String {
        todo!()
    }
}

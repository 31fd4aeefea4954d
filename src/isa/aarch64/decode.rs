//! Bytes to an instruction: what it reads, writes and accesses.

use smallvec::SmallVec;

use super::address::{data, extent};
use super::kinds::Kinds;
use super::operand::{
    Bank, FLAGS, Indexing, Memory, NZCV, Operand, Operands, Register, Role, STACK_POINTER,
};
use super::operands::{self, implicit};
use super::table::{Encoding, TABLE};
use crate::isa::{
    Access, Control, Fusion, Idiom, Instruction, Native, Reg, SHORTEST_VECTOR, Traits,
};
use crate::{Error, Result};

/// What `dc zva` clears on every core that has a model.
pub(super) const ZEROED_BLOCK: u16 = 64;

#[derive(Debug, Clone, Copy)]
pub struct Decoded {
    pub(super) encoding: &'static Encoding,
    pub(super) word: u32,
    pub(super) vector_bytes: u16,
    pub(super) kinds: Kinds,
}

/// An instruction's use of memory.
#[derive(Clone, Copy)]
pub(super) struct Transfer {
    /// With an offset in bytes.
    pub memory: Memory,
    pub data: Register,
    pub bytes: u16,
    pub loads: bool,
    pub stores: bool,
}

pub fn decode(bytes: &[u8], address: u64) -> Result<Instruction> {
    let Some(&bytes) = bytes.first_chunk() else {
        return Err(Error::input(format!(
            "the instruction at {address:#x} is cut off"
        )));
    };
    let word = u32::from_le_bytes(bytes);
    let found = TABLE.candidates(word).find_map(|encoding| {
        let operands = operands::read(encoding, word, address)?;
        let decoded = Decoded {
            encoding,
            word,
            vector_bytes: SHORTEST_VECTOR,
            kinds: Kinds::of(&operands),
        };
        Some(decoded.instruction(address, &operands))
    });
    found.ok_or_else(|| {
        Error::input(format!(
            "the word at {address:#x} ({word:08x}) is no AArch64 instruction that cyclesect knows; \
             if it is from SME or from Armv8.7 or later, compile for -march=armv9-a or a subset of it"
        ))
    })
}

impl Decoded {
    pub fn mnemonic(&self) -> &'static str {
        &self.encoding.mnemonic
    }

    pub(super) fn operands(&self, address: u64) -> Operands {
        operands::read(self.encoding, self.word, address).unwrap_or_default()
    }

    pub fn with_vector_bytes(self, vector_bytes: u16, address: u64) -> Option<Instruction> {
        const SVE: u32 = 0b0010;
        let changes = vector_bytes != self.vector_bytes && self.word >> 25 & 15 == SVE;
        changes.then(|| {
            Self {
                vector_bytes,
                ..self
            }
            .instruction(address, &self.operands(address))
        })
    }

    /// The registers that assembly does not show, each with whether it is written.
    pub(super) fn implicit(&self) -> impl Iterator<Item = (Reg, bool)> {
        let layout = self.encoding.layout();
        let sets_flags = self.word & layout.bits(b'z') != 0;
        let listed = layout.operands.iter().filter_map(|token| implicit(token));
        listed.chain(sets_flags.then_some((FLAGS, true)))
    }

    pub(super) fn transfer(&self, operands: &[Operand]) -> Option<Transfer> {
        let mnemonic = self.mnemonic();
        let &Operand::Memory(mut memory) = operands.last()? else {
            return None;
        };
        let loads = memory.atomic || mnemonic.starts_with("ld");
        let stores = memory.atomic || mnemonic.starts_with("st");
        let data = data(mnemonic, operands).filter(|_| loads || stores)?;
        let mut bytes = extent(mnemonic, data, memory.is_gather(), self.vector_bytes);
        if memory.indexing == Indexing::VectorLengths {
            memory.offset *= i64::from(bytes / u16::from(data.listed.max(1)));
        }
        let is_pair = match memory.atomic {
            true => mnemonic.starts_with("casp"),
            false => mnemonic.trim_end_matches("sw").ends_with('p'),
        };
        bytes <<= u8::from(is_pair);
        Some(Transfer {
            memory,
            data,
            bytes,
            loads,
            stores,
        })
    }

    fn instruction(self, address: u64, operands: &[Operand]) -> Instruction {
        let mut instruction = Instruction {
            address,
            length: 4,
            control: self.control(operands),
            reads: SmallVec::new(),
            writes: SmallVec::new(),
            load: None,
            store: None,
            traits: Traits {
                idiom: self.idiom(operands),
                fusion: self.fusion(operands),
                sum: self.sum(operands),
                ..Traits::default()
            },
            native: Native::Aarch64(self),
        };
        self.add_registers(&mut instruction, operands);
        match (self.transfer(operands), operands) {
            (Some(transfer), _) => add_transfer(&mut instruction, transfer),
            // Prefetches and `adr` compute an address, and nothing waits for memory.
            (_, [.., Operand::Memory(memory)]) => {
                let parts = [Some(memory.base), memory.index].into_iter().flatten();
                instruction.reads.extend(parts.filter_map(Register::reg));
            }
            (_, [Operand::Word("zva" | "gzva"), Operand::Register(base)]) => {
                instruction.store = Some(Access {
                    bytes: ZEROED_BLOCK,
                    ..sum(base.reg(), None, 0)
                });
            }
            _ => {}
        }
        instruction
    }

    fn add_registers(&self, instruction: &mut Instruction, operands: &[Operand]) {
        let Instruction {
            reads,
            writes,
            traits,
            ..
        } = instruction;
        let mut read = |reg| {
            let is_new = !reads.contains(&reg);
            reads.extend(is_new.then_some(reg));
            is_new
        };
        let mut accumulator = None;
        for operand in operands {
            match *operand {
                Operand::Register(register) => {
                    traits.vector |= register.bank != Bank::General;
                    if register.is_written() {
                        writes.extend(register.regs());
                    }
                    match register.role {
                        Role::Written => {}
                        Role::Accumulator { .. } => accumulator = register.reg(),
                        Role::Read | Role::Both => register.regs().for_each(|reg| _ = read(reg)),
                    }
                }
                Operand::Condition(_) => _ = read(FLAGS),
                Operand::System(NZCV) if self.mnemonic() == "mrs" => _ = read(FLAGS),
                Operand::System(NZCV) => writes.push(FLAGS),
                _ => {}
            }
        }
        traits.late_source = accumulator.filter(|&reg| read(reg));
        for (reg, is_written) in self.implicit() {
            if is_written {
                writes.push(reg);
            } else {
                read(reg);
            }
        }
    }

    fn control(&self, operands: &[Operand]) -> Control {
        match (self.mnemonic(), operands) {
            ("b", [Operand::Target(to)])
            | ("b.cond", [Operand::Condition(14..), Operand::Target(to)]) => Control::Jump(*to),
            ("bl", [Operand::Target(to)]) => Control::Call(*to),
            ("adr" | "adrp", _) => Control::Next,
            (_, [.., Operand::Target(to)]) => Control::Branch(*to),
            ("br" | "braa" | "brab" | "braaz" | "brabz", _) => Control::IndirectJump,
            ("blr" | "blraa" | "blrab" | "blraaz" | "blrabz", _) => Control::IndirectCall,
            ("ret" | "retaa" | "retab", _) => Control::Return,
            ("brk" | "hlt" | "udf", _) => Control::Trap,
            _ => Control::Next,
        }
    }

    pub(super) fn idiom(&self, operands: &[Operand]) -> Option<Idiom> {
        use Operand::{ByteMask, Modifier, Register, Signed};
        match (self.mnemonic(), operands) {
            ("movi", [_, Signed(0), Modifier(shift)]) if shift.name == "msl" => None,
            ("nop" | "bti" | "hint", _) => Some(Idiom::Nop),
            ("movz", [_, Signed(0), _]) | ("movi", [_, ByteMask(0) | Signed(0), ..]) => {
                Some(Idiom::Zero)
            }
            ("orr", [Register(to), zero, from, Modifier(shift)])
                if zero.is_zero_register() && shift.is_idle() =>
            {
                let is_whole = to.bytes() == 8;
                if from.is_zero_register() {
                    Some(Idiom::Zero)
                } else {
                    is_whole.then_some(Idiom::Move)
                }
            }
            ("orr", [_, Register(a), Register(b)]) if a == b && a.bytes() == 16 => {
                Some(Idiom::VectorMove)
            }
            _ => None,
        }
    }

    fn fusion(&self, operands: &[Operand]) -> Option<Fusion> {
        match (self.mnemonic(), operands) {
            ("b.cond", [Operand::Condition(0 | 1 | 10..14), _]) => Some(Fusion::SignedBranch),
            ("b.cond", [Operand::Condition(2 | 3 | 8 | 9), _]) => Some(Fusion::UnsignedBranch),
            ("b.cond", _) => Some(Fusion::OtherBranch),
            (_, [.., Operand::Register(_), Operand::Modifier(shift)]) if !shift.is_idle() => None,
            (_, [Operand::Register(first), ..]) if first.bank != Bank::General => None,
            ("adds" | "subs", _) => Some(Fusion::Arithmetic),
            ("ands" | "bics", _) => Some(Fusion::Test),
            _ => None,
        }
    }

    fn sum(&self, operands: &[Operand]) -> Option<Access> {
        let [_, Operand::Register(base), added, Operand::Modifier(shift)] = *operands else {
            return None;
        };
        let amount = shift.amount;
        match (self.mnemonic(), added) {
            ("add" | "adds", Operand::Signed(number)) => {
                Some(sum(base.reg(), None, number << amount))
            }
            ("sub" | "subs", Operand::Signed(number)) => {
                Some(sum(base.reg(), None, -number << amount))
            }
            ("add" | "adds", Operand::Register(index)) if shift.name == "lsl" && amount < 8 => {
                Some(Access {
                    scale: 1 << amount,
                    ..sum(base.reg(), index.reg(), 0)
                })
            }
            _ => None,
        }
    }
}

fn sum(base: Option<Reg>, index: Option<Reg>, displacement: i64) -> Access {
    Access {
        base,
        index,
        scale: 1,
        displacement,
        bytes: 0,
    }
}

fn add_transfer(instruction: &mut Instruction, transfer: Transfer) {
    let Transfer { memory, bytes, .. } = transfer;
    let base = memory
        .base
        .reg()
        .filter(|_| memory.indexing != Indexing::Literal);
    let moved = Access {
        scale: 1 << memory.modifier.amount,
        ..sum(base, memory.index.and_then(Register::reg), memory.offset)
    };
    let place = if memory.indexing == Indexing::Post {
        sum(base, None, 0)
    } else {
        moved
    };
    instruction.load = transfer.loads.then_some(Access { bytes, ..place });
    instruction.store = transfer.stores.then_some(Access { bytes, ..place });
    if memory.writes_back() {
        instruction.writes.push(base.unwrap_or(Reg(STACK_POINTER)));
        instruction.traits.writeback = Some(moved);
    }
}

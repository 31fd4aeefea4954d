//! Reading and writing an x86 instruction's operands.

use iced_x86::{OpKind, Register};

use super::{Lifter, xmm};
use crate::isa::effect::{Address, Effect, Operand, Operation, Slot};

pub fn slot(register: Register) -> Option<Slot> {
    let number = u8::try_from(register.full_register().number()).ok()?;
    if register.is_gpr() {
        (number < 16).then_some(number)
    } else {
        register.is_vector_register().then(|| xmm(number))
    }
}

fn is_high_byte(register: Register) -> bool {
    matches!(
        register,
        Register::AH | Register::BH | Register::CH | Register::DH
    )
}

impl Lifter<'_> {
    pub fn is_memory(&self, index: u32) -> bool {
        self.instruction.op_kind(index) == OpKind::Memory
    }

    pub fn register(&self, index: u32) -> Option<Register> {
        let is_register = self.instruction.op_kind(index) == OpKind::Register;
        is_register.then(|| self.instruction.op_register(index))
    }

    /// Whether two operands are one register.
    pub fn same(&self, a: u32, b: u32) -> bool {
        self.register(a).is_some() && self.register(a) == self.register(b)
    }

    /// The size of a register or memory operand.
    pub fn bytes(&self, index: u32) -> Option<u8> {
        let in_memory = self.instruction.memory_size().size();
        let bytes = self.register(index).map_or(in_memory, Register::size);
        u8::try_from(bytes)
            .ok()
            .filter(|bytes| bytes.is_power_of_two())
    }

    pub fn address(&mut self) -> Address {
        let instruction = self.instruction;
        if instruction.is_ip_rel_memory_operand() {
            return Address::at(Operand::Relative(instruction.ip_rel_memory_address()), 0);
        }
        let mut base = slot(instruction.memory_base()).map_or(Operand::Constant(0), Operand::Slot);
        if matches!(instruction.memory_segment(), Register::FS | Register::GS) {
            // With the thread pointer at zero, a thread's variables are ordinary symbols.
            base = self
                .effects
                .value(Operation::Add, 8, base, Operand::Relative(0));
        }
        let index = if instruction.memory_index().is_vector_register() {
            let lane = self.effects.temporary();
            self.effects.push(Effect::Forget(lane));
            self.effects.push(Effect::Extend {
                to: lane,
                from: Operand::Slot(lane),
                bytes: 2,
                signed: false,
            });
            Some(lane)
        } else {
            slot(instruction.memory_index())
        };
        Address {
            base,
            index,
            scale: instruction.memory_index_scale() as u8,
            displacement: instruction.memory_displacement64().cast_signed(),
        }
    }

    /// An operand's value. Bits above its size are not cleared.
    pub fn read(&mut self, index: u32) -> Option<Operand> {
        if let Some(register) = self.register(index) {
            let whole = Operand::Slot(slot(register)?);
            return Some(if is_high_byte(register) {
                self.effects
                    .value(Operation::ShiftRight, 2, whole, Operand::Constant(8))
            } else {
                whole
            });
        }
        if !self.is_memory(index) {
            return self
                .instruction
                .try_immediate(index)
                .ok()
                .map(Operand::Constant);
        }
        let (address, bytes) = (self.address(), self.bytes(index)?);
        let to = self.effects.temporary();
        if bytes > 8 {
            self.effects.temporary();
        }
        self.effects.push(Effect::Load {
            to,
            address,
            bytes: bytes.into(),
        });
        Some(Operand::Slot(to))
    }

    /// Writes a general register or memory.
    pub fn write(&mut self, index: u32, from: Operand) -> Option<()> {
        let bytes = self.bytes(index)?;
        match self.register(index) {
            Some(register) if is_high_byte(register) => {
                self.effects.push(Effect::Insert {
                    to: slot(register)?,
                    from,
                    offset: 1,
                    bytes,
                });
            }
            Some(register) => self.write_slot(slot(register)?, bytes, from),
            None => {
                let address = self.address();
                self.effects.push(Effect::Store {
                    from,
                    address,
                    bytes: bytes.into(),
                });
            }
        }
        Some(())
    }

    /// Writes the low bytes of a general register: 4 clear the rest, fewer keep it.
    pub fn write_slot(&mut self, to: Slot, bytes: u8, from: Operand) {
        self.effects.push(match bytes {
            8 => Effect::Copy { to, from },
            4 => Effect::Extend {
                to,
                from,
                bytes,
                signed: false,
            },
            _ => Effect::Insert {
                to,
                from,
                offset: 0,
                bytes,
            },
        });
    }

    /// Writes an operand with the zero-extended result of one effect.
    pub fn produce(&mut self, index: u32, effect: impl FnOnce(Slot) -> Effect) -> Option<()> {
        let whole = self
            .register(index)
            .filter(|register| register.size() >= 4)
            .and_then(slot);
        let to = whole.unwrap_or_else(|| self.effects.temporary());
        self.effects.push(effect(to));
        if whole.is_none() {
            self.write(index, Operand::Slot(to))?;
        }
        Some(())
    }
}

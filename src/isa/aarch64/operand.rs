//! The operands of an instruction.

use crate::isa::Reg;

/// The numbers of general registers beyond x30.
pub const STACK_POINTER: u8 = 31;
pub const ZERO: u8 = 32;
pub const LINK: u8 = 30;

const FIRST_VECTOR: u8 = 32;
const FIRST_PREDICATE: u8 = 64;
pub const FLAGS: Reg = Reg(80);
pub const FIRST_FAULT: Reg = Reg(81);

/// The pattern that chooses a whole scalable vector.
pub const ALL_ELEMENTS: u8 = 31;

/// The numbers of system registers.
pub const NZCV: u16 = 0x5a10;
pub const THREAD_POINTER: u16 = 0x5e82;

/// By the logarithm of their bytes.
pub const SIZE_LETTERS: &str = "bhsdq";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Bank {
    General,
    /// The low element of a vector register.
    Scalar,
    Vector,
    Scalable,
    Predicate,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Read,
    Written,
    Both,
    /// Read only by the last step, and written if it is the destination.
    Accumulator {
        written: bool,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Register {
    pub bank: Bank,
    pub number: u8,
    /// The logarithm of an element's bytes.
    pub size: Option<u8>,
    /// Of a NEON arrangement; otherwise 0.
    pub lanes: u8,
    pub index: Option<u8>,
    /// The registers in braces; 0 without braces.
    pub listed: u8,
    /// Whether a governing predicate merges or zeroes.
    pub merges: Option<bool>,
    pub role: Role,
}

impl Register {
    pub fn new(bank: Bank, number: u8, size: Option<u8>) -> Self {
        Self {
            bank,
            number,
            size,
            lanes: 0,
            index: None,
            listed: 0,
            merges: None,
            role: Role::Read,
        }
    }

    /// `thirty_one` is what that number stands for.
    pub fn general(number: u32, wide: bool, thirty_one: u8) -> Self {
        let number = if number == 31 {
            thirty_one
        } else {
            number as u8
        };
        Self::new(Bank::General, number, Some(2 + u8::from(wide)))
    }

    pub fn is_general(&self, number: u8) -> bool {
        self.bank == Bank::General && self.number == number
    }

    pub fn element_bytes(&self) -> u8 {
        1 << self.size.unwrap_or(0)
    }

    /// Of a general or NEON register, as far as it is named.
    pub fn bytes(&self) -> u8 {
        self.element_bytes() * self.lanes.max(1)
    }

    pub fn numbers(self) -> impl Iterator<Item = u8> {
        (0..self.listed.max(1)).map(move |step| match step {
            0 => self.number,
            _ => (self.number + step) % 32,
        })
    }

    pub fn regs(self) -> impl Iterator<Item = Reg> {
        self.numbers().filter_map(move |number| match self.bank {
            Bank::General => (number != ZERO).then_some(Reg(number)),
            Bank::Predicate => Some(Reg(FIRST_PREDICATE + number)),
            _ => Some(Reg(FIRST_VECTOR + number)),
        })
    }

    pub fn reg(self) -> Option<Reg> {
        self.regs().next()
    }

    pub fn is_written(&self) -> bool {
        !matches!(self.role, Role::Read | Role::Accumulator { written: false })
    }
}

/// A shift or an extension of the operand before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Modifier {
    pub name: &'static str,
    pub amount: u8,
    /// Whether assembly spells out an amount of 0.
    pub explicit: bool,
}

impl Modifier {
    pub fn new(name: &'static str, amount: u32) -> Self {
        Self {
            name,
            amount: amount as u8,
            explicit: !name.contains("xt") && name != "lsl",
        }
    }

    pub fn is_idle(&self) -> bool {
        self.name == "lsl" && self.amount == 0 && !self.explicit
    }

    /// The bytes that an extension keeps, and whether it is signed.
    pub fn extension(&self) -> Option<(u8, bool)> {
        let (sign, size) = self.name.split_once("xt")?;
        Some((1 << "bhwx".find(size)?, sign == "s"))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Indexing {
    Offset,
    /// The offset counts what one register holds of memory.
    VectorLengths,
    Pre,
    Post,
    /// There is no base, and the offset is the address.
    Literal,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Memory {
    pub base: Register,
    pub index: Option<Register>,
    pub modifier: Modifier,
    pub offset: i64,
    pub indexing: Indexing,
    pub atomic: bool,
}

impl Memory {
    pub fn is_gather(&self) -> bool {
        self.base.bank == Bank::Scalable || self.index.is_some_and(|it| it.bank == Bank::Scalable)
    }

    pub fn writes_back(&self) -> bool {
        matches!(self.indexing, Indexing::Pre | Indexing::Post)
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Operand {
    Register(Register),
    Memory(Memory),
    /// A number that assembly shows in hexadecimal, with its sign.
    Signed(i64),
    /// The same without a sign.
    Bits(u64),
    Decimal(i64),
    /// A constant of `movi` whose bytes are all 0 or 0xff.
    ByteMask(u64),
    Float(f64),
    Modifier(Modifier),
    Condition(u8),
    Target(u64),
    /// Which elements of a vector count.
    Pattern(u8),
    /// A multiple of that count.
    Times(u8),
    System(u16),
    Word(&'static str),
}

impl Operand {
    pub fn register(&self) -> Option<Register> {
        match *self {
            Self::Register(register) => Some(register),
            _ => None,
        }
    }

    pub fn number(&self) -> Option<u64> {
        match *self {
            Self::Signed(number) | Self::Decimal(number) => Some(number.cast_unsigned()),
            Self::Bits(bits) | Self::ByteMask(bits) => Some(bits),
            _ => None,
        }
    }

    pub fn is_zero_register(&self) -> bool {
        self.register().is_some_and(|it| it.is_general(ZERO))
    }
}

pub type Operands = smallvec::SmallVec<[Operand; 5]>;

/// The lowest `count` bits, from 1 to 64 of them.
pub fn ones(count: u32) -> u64 {
    u64::MAX >> (64 - count)
}

/// An element of `bits` bits, repeated to fill 64.
pub fn replicated(element: u64, bits: u32) -> u64 {
    (element & ones(bits)).wrapping_mul(u64::MAX / ones(bits))
}

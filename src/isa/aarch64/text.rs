//! An instruction as llvm-objdump prints it.

use std::fmt::{self, Display, Formatter};

use super::aliases::preferred;
use super::decode::Decoded;
use super::operand::{
    ALL_ELEMENTS, Bank, Indexing, Memory, Modifier, NZCV, Operand, Register, SIZE_LETTERS,
    STACK_POINTER, THREAD_POINTER, ZERO,
};

const CONDITIONS: [&str; 16] = [
    "eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le", "al", "nv",
];
const SYSTEM_REGISTERS: [(u16, &str); 11] = [
    (0x4000, "MIDR_EL1"),
    (0x5801, "CTR_EL0"),
    (0x5807, "DCZID_EL0"),
    (NZCV, "NZCV"),
    (0x5a20, "FPCR"),
    (0x5a21, "FPSR"),
    (THREAD_POINTER, "TPIDR_EL0"),
    (0x5e83, "TPIDRRO_EL0"),
    (0x5e85, "TPIDR2_EL0"),
    (0x5f00, "CNTFRQ_EL0"),
    (0x5f02, "CNTVCT_EL0"),
];

impl Decoded {
    pub fn text(&self, address: u64) -> String {
        let (mut text, operands) = preferred(self.mnemonic(), self.operands(address));
        let mut separator = " ";
        for operand in operands.iter().map(Operand::to_string) {
            if !operand.is_empty() {
                text.extend([separator, &operand]);
                separator = ", ";
            }
        }
        text
    }
}

fn size_letter(size: Option<u8>) -> &'static str {
    size.map_or("", |size| &SIZE_LETTERS[size.into()..][..1])
}

struct Hex(i64);

impl Display for Hex {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let sign = if self.0 < 0 { "-" } else { "" };
        write!(f, "#{sign}{:#x}", self.0.unsigned_abs())
    }
}

impl Display for Operand {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match *self {
            Self::Register(register) => register.fmt(f),
            Self::Memory(memory) => memory.fmt(f),
            Self::Signed(number) => Hex(number).fmt(f),
            Self::Bits(bits) => write!(f, "#{bits:#x}"),
            Self::Decimal(number) => write!(f, "#{number}"),
            Self::ByteMask(0) => write!(f, "#{:016}", 0),
            Self::ByteMask(bits) => write!(f, "#{bits:#016x}"),
            Self::Float(number) => write!(f, "#{number:.8}"),
            Self::Modifier(modifier) => modifier.fmt(f),
            Self::Condition(code) => f.write_str(CONDITIONS[usize::from(code)]),
            Self::Target(address) => write!(f, "{address:#x}"),
            Self::Pattern(0) => f.write_str("pow2"),
            Self::Pattern(count @ 1..=8) => write!(f, "vl{count}"),
            Self::Pattern(code @ 9..=13) => write!(f, "vl{}", 16 << (code - 9)),
            Self::Pattern(code @ (29 | 30)) => write!(f, "mul{}", 33 - code),
            Self::Pattern(ALL_ELEMENTS) => f.write_str("all"),
            Self::Pattern(code) => Hex(code.into()).fmt(f),
            Self::Times(count) => write!(f, "mul {}", Hex(count.into())),
            Self::System(code) => match SYSTEM_REGISTERS.iter().find(|it| it.0 == code) {
                Some((_, name)) => f.write_str(name),
                None => {
                    let [a, b, c, d] = [code >> 11 & 7, code >> 7 & 15, code >> 3 & 15, code & 7];
                    write!(f, "S{}_{a}_C{b}_C{c}_{d}", 2 + (code >> 14))
                }
            },
            Self::Word(word) => f.write_str(word),
        }
    }
}

impl Display for Modifier {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.amount {
            _ if self.is_idle() => Ok(()),
            0 if !self.explicit => f.write_str(self.name),
            amount => write!(f, "{} #{amount}", self.name),
        }
    }
}

impl Register {
    fn name(&self, number: u8) -> String {
        let (letter, wide) = (size_letter(self.size), self.size == Some(3));
        let dot = if letter.is_empty() { "" } else { "." };
        let width = if wide { "x" } else { "w" };
        match (self.bank, number) {
            (Bank::General, STACK_POINTER) => if wide { "sp" } else { "wsp" }.into(),
            (Bank::General, ZERO) => format!("{width}zr"),
            (Bank::General, _) => format!("{width}{number}"),
            (Bank::Scalar, _) => format!("{letter}{number}"),
            (Bank::Vector, _) if self.lanes == 0 => format!("v{number}.{letter}"),
            (Bank::Vector, _) => format!("v{number}.{}{letter}", self.lanes),
            (Bank::Scalable, _) => format!("z{number}{dot}{letter}"),
            (Bank::Predicate, _) => format!("p{number}{dot}{letter}"),
        }
    }
}

impl Display for Register {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let names: Vec<String> = self.numbers().map(|number| self.name(number)).collect();
        let is_range = self.bank == Bank::Scalable && self.number + self.listed <= 32;
        match &names[..] {
            [only] if self.listed == 0 => f.write_str(only)?,
            [first, _, .., last] if is_range => write!(f, "{{ {first} - {last} }}")?,
            _ => write!(f, "{{ {} }}", names.join(", "))?,
        }
        match (self.index, self.merges) {
            (Some(index), _) => write!(f, "[{index}]"),
            (_, Some(merges)) => f.write_str(if merges { "/m" } else { "/z" }),
            _ => Ok(()),
        }
    }
}

impl Display for Memory {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (base, offset, modifier) = (self.base, Hex(self.offset), self.modifier);
        match (self.indexing, self.index) {
            (Indexing::Literal, _) => write!(f, "{:#x}", self.offset),
            (Indexing::Post, Some(index)) => write!(f, "[{base}], {index}"),
            (Indexing::Post, None) => write!(f, "[{base}], {offset}"),
            (Indexing::Pre, _) => write!(f, "[{base}, {offset}]!"),
            (_, Some(index)) if modifier.is_idle() => write!(f, "[{base}, {index}]"),
            (_, Some(index)) => write!(f, "[{base}, {index}, {modifier}]"),
            _ if self.offset == 0 => write!(f, "[{base}]"),
            (Indexing::VectorLengths, _) => write!(f, "[{base}, {offset}, mul vl]"),
            (Indexing::Offset, _) => write!(f, "[{base}, {offset}]"),
        }
    }
}

//! What a form says of an instruction's operands, as in `x, x, w, ext`.

use std::fmt::{self, Display, Formatter, Write};

use super::operand::{Bank, Indexing, Memory, Operand, Register, SIZE_LETTERS};

/// Several cores add as quickly after a left shift by this much as without it.
const SHORT_SHIFT: u8 = 4;

/// It displays with a space in front, unless it is empty.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Kinds([Option<Kind>; 5]);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Register {
        bank: Bank,
        /// For its size, or for a predicate that merges; 0 if it has none.
        letter: u8,
        lanes: u8,
        listed: u8,
        is_lane: bool,
    },
    Extension,
    ShiftedExtension,
    ShortShift,
    Shift,
    Target,
    Immediate,
    Literal,
    PreIndexed,
    PostIndexed,
    PostIndexedByRegister,
    VectorBase,
    Base,
    Indexed {
        by_vector: bool,
        is_scaled: bool,
    },
}

impl Kinds {
    pub fn of(operands: &[Operand]) -> Self {
        let mut follows_register = false;
        let named = operands.iter().filter_map(|operand| {
            let kind = kind(operand, follows_register);
            follows_register = matches!(operand, Operand::Register(_));
            kind
        });
        let mut kinds = Self::default();
        for (place, kind) in kinds.0.iter_mut().zip(named) {
            *place = Some(kind);
        }
        kinds
    }
}

fn kind(operand: &Operand, follows_register: bool) -> Option<Kind> {
    Some(match operand {
        Operand::Register(register) => register_kind(register),
        Operand::Memory(memory) => address_kind(memory),
        Operand::Modifier(modifier) if !follows_register || modifier.is_idle() => return None,
        Operand::Modifier(modifier) => match (modifier.extension(), modifier.amount) {
            (Some(_), 0) => Kind::Extension,
            (Some(_), _) => Kind::ShiftedExtension,
            (_, ..=SHORT_SHIFT) if modifier.name == "lsl" => Kind::ShortShift,
            _ => Kind::Shift,
        },
        Operand::Target(_) => Kind::Target,
        Operand::Word(word) if !word.starts_with('#') => return None,
        Operand::Condition(_) | Operand::Pattern(_) | Operand::Times(_) | Operand::System(_) => {
            return None;
        }
        _ => Kind::Immediate,
    })
}

fn register_kind(register: &Register) -> Kind {
    let size = (register.size).map_or(0, |size| SIZE_LETTERS.as_bytes()[usize::from(size)]);
    Kind::Register {
        bank: register.bank,
        letter: match register.bank {
            Bank::General if size == b'd' => b'x',
            Bank::General => b'w',
            Bank::Predicate if register.merges == Some(true) => b'm',
            _ => size,
        },
        lanes: register.lanes,
        listed: register.listed,
        is_lane: register.index.is_some(),
    }
}

fn address_kind(memory: &Memory) -> Kind {
    match (memory.indexing, memory.index) {
        (Indexing::Literal, _) => Kind::Literal,
        (Indexing::Pre, _) => Kind::PreIndexed,
        (Indexing::Post, None) => Kind::PostIndexed,
        (Indexing::Post, Some(_)) => Kind::PostIndexedByRegister,
        _ if memory.base.bank == Bank::Scalable => Kind::VectorBase,
        (_, None) => Kind::Base,
        _ => Kind::Indexed {
            by_vector: memory.is_gather(),
            is_scaled: memory.modifier.amount > 0,
        },
    }
}

impl Display for Kinds {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for (position, kind) in self.0.iter().flatten().enumerate() {
            f.write_str(if position == 0 { " " } else { ", " })?;
            kind.fmt(f)?;
        }
        Ok(())
    }
}

impl Display for Kind {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let last = match *self {
            Self::Register {
                bank,
                letter,
                lanes,
                listed,
                is_lane,
            } => {
                if listed > 1 {
                    write!(f, "{listed}x")?;
                }
                match bank {
                    Bank::Vector if lanes > 0 => lanes.fmt(f)?,
                    Bank::Scalable => f.write_char('z')?,
                    Bank::Predicate => f.write_char('p')?,
                    _ => {}
                }
                if letter != 0 {
                    f.write_char(letter.into())?;
                }
                if is_lane { "[]" } else { "" }
            }
            Self::Extension => "ext",
            Self::ShiftedExtension => "ext+lsl",
            Self::ShortShift => "lsl",
            Self::Shift => "shift",
            Self::Target => "rel",
            Self::Immediate => "imm",
            Self::Literal => "[pc]",
            Self::PreIndexed => "[b]!",
            Self::PostIndexed => "[b]+",
            Self::PostIndexedByRegister => "[b]+i",
            Self::VectorBase => "[z]",
            Self::Base => "[b]",
            Self::Indexed {
                by_vector,
                is_scaled,
            } => match (by_vector, is_scaled) {
                (false, false) => "[b+i]",
                (false, true) => "[b+is]",
                (true, false) => "[b+z]",
                (true, true) => "[b+zs]",
            },
        };
        f.write_str(last)
    }
}

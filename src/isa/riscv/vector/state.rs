//! The vector type and length, and what `vsetvli` does to them.

use std::fmt;
use std::num::NonZeroU8;

/// The widest element.
const LONGEST_ELEMENT: u16 = 8;
/// LMUL in eighths of a register, by its field in `vtype`.
const EIGHTHS: [u16; 8] = [8, 16, 32, 64, 0, 1, 2, 4];
/// No legal type has this bit, which is set to make an `Option` of a state no larger than the state.
const SPARE: u8 = 0x20;
const TAIL_AGNOSTIC: u8 = 0x40;
const MASK_AGNOSTIC: u8 = 0x80;

/// A legal value of `vtype`: the width of an element (SEW), the registers in a group (LMUL), and
/// whether elements that an instruction leaves out keep their values.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct VectorType(NonZeroU8);

impl VectorType {
    pub fn new(bits: u64) -> Option<Self> {
        let bits = u8::try_from(bits).ok().filter(|bits| bits & SPARE == 0)?;
        let vtype = Self(NonZeroU8::new(bits | SPARE)?);
        (vtype.element_bytes() <= vtype.eighths().min(LONGEST_ELEMENT)).then_some(vtype)
    }

    /// Every width and LMUL, with nothing kept.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..32).filter_map(|bits| Self::new((bits | TAIL_AGNOSTIC | MASK_AGNOSTIC).into()))
    }

    pub fn element_bytes(self) -> u16 {
        1 << (self.0.get() >> 3 & 3)
    }

    /// LMUL, in eighths of a register.
    pub fn eighths(self) -> u16 {
        EIGHTHS[usize::from(self.0.get() & 7)]
    }

    /// As assembly spells it: `m2`, `mf4`.
    pub fn lmul(self) -> String {
        lmul_name(self.eighths())
    }

    pub fn keeps_tail(self) -> bool {
        self.0.get() & TAIL_AGNOSTIC == 0
    }

    pub fn keeps_masked_off(self) -> bool {
        self.0.get() & MASK_AGNOSTIC == 0
    }

    /// VLMAX, where a register has this many bytes.
    pub fn most_elements(self, vector_bytes: u16) -> u16 {
        vector_bytes * self.eighths() / 8 / self.element_bytes()
    }
}

pub(super) fn lmul_name(eighths: u16) -> String {
    match eighths {
        8.. => format!("m{}", eighths / 8),
        _ => format!("mf{}", 8 / eighths.max(1)),
    }
}

/// As the operands of `vsetvli`.
impl fmt::Display for VectorType {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let policy = |keeps| if keeps { 'u' } else { 'a' };
        write!(
            out,
            "e{}, {}, t{}, m{}",
            8 * self.element_bytes(),
            self.lmul(),
            policy(self.keeps_tail()),
            policy(self.keeps_masked_off())
        )
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct VectorState {
    pub vtype: VectorType,
    /// `vl`. Any number above the most elements of the type stands for that most.
    pub length: u16,
}

impl VectorState {
    pub const FULL: u16 = u16::MAX;

    pub fn full(vtype: VectorType) -> Self {
        Self {
            vtype,
            length: Self::FULL,
        }
    }
}

/// What the encoding of a `vsetvli` or one of its relatives shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct VectorSetting {
    /// `None` if it is in a register, or illegal.
    pub vtype: Option<VectorType>,
    /// `None` if the length stays. One in a register is taken to be [`VectorState::FULL`].
    pub length: Option<u16>,
}

impl VectorSetting {
    /// One setting that does what it and then `next` do.
    pub fn then(self, next: Self) -> Self {
        let kept = self.vtype.map_or(Some(VectorState::FULL), |_| self.length);
        Self {
            length: next.length.or(kept),
            ..next
        }
    }

    #[inline]
    pub fn after(self, before: Option<VectorState>) -> Option<VectorState> {
        let kept = before.map_or(VectorState::FULL, |state| state.length);
        Some(VectorState {
            vtype: self.vtype?,
            length: self.length.unwrap_or(kept),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_settings_as_one_leave_the_same_state() {
        let types = [None, VectorType::new(0), VectorType::new(9)];
        let with_type =
            |vtype| [None, Some(3), Some(5)].map(|length| VectorSetting { vtype, length });
        let settings = types.map(with_type).concat();
        for before in settings.iter().map(|it| it.after(None)) {
            for first in &settings {
                for &second in &settings {
                    let in_turn = second.after(first.after(before));
                    assert_eq!(first.then(second).after(before), in_turn);
                }
            }
        }
    }
}

//! The names under which scheduling models list instructions, and a sample of each.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use super::aliases::preferred;
use super::decode::{Decoded, decode};
use super::kinds::Kinds;
use super::operand::Operand;
use super::table::{Encoding, TABLE, deposit};

/// The aliases that some cores time differently from the instruction behind them.
const TIMED_APART: [&str; 8] = [
    "mov", "mul", "mneg", "smull", "umull", "smnegl", "umnegl", "ror",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Form {
    mnemonic: &'static str,
    kinds: Kinds,
}

impl Display for Form {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(self.mnemonic)?;
        self.kinds.fmt(f)
    }
}

impl Decoded {
    pub fn form(&self) -> Form {
        self.alias_timed_apart().unwrap_or(Form {
            mnemonic: self.mnemonic(),
            kinds: self.kinds,
        })
    }

    fn alias_timed_apart(&self) -> Option<Form> {
        let operands = match self.mnemonic() {
            "orr" => {
                Some(self.operands(0)).filter(|all| all.iter().all(|it| it.number().is_none()))
            }
            "extr" => Some(self.operands(0)),
            "madd" | "msub" | "smaddl" | "umaddl" | "smsubl" | "umsubl" => Some(self.operands(0))
                .filter(|all| all.last().is_some_and(Operand::is_zero_register)),
            _ => None,
        };
        let (alias, operands) = preferred(self.mnemonic(), operands?);
        Some(Form {
            mnemonic: TIMED_APART.into_iter().find(|it| *it == alias)?,
            kinds: Kinds::of(&operands),
        })
    }
}

/// One encoding of every form, with distinct registers where the form allows.
pub fn samples() -> Vec<[u8; 4]> {
    let mut rng = fastrand::Rng::with_seed(0);
    let mut by_form = BTreeMap::new();
    // Registers for the fields `a`, `n` and `m`: the later ones make aliases and other modes.
    for registers in [
        [8, 4, 6],
        [31, 4, 6],
        [8, 31, 6],
        [8, 1, 1],
        [8, 4, 31],
        [8, 4, 0],
    ] {
        for encoding in &TABLE.encodings {
            for word in variants(encoding, registers, &mut rng) {
                if let Ok(instruction) = decode(&word.to_le_bytes(), 0) {
                    by_form
                        .entry(instruction.form())
                        .or_insert(word.to_le_bytes());
                }
            }
        }
    }
    by_form.into_values().collect()
}

/// Words with these registers. The other fields are all ones, random, small, and last zero, which
/// is often an idiom.
fn variants(encoding: &Encoding, [a, n, m]: [u32; 3], rng: &mut fastrand::Rng) -> Vec<u32> {
    let layout = encoding.layout();
    let (mut fixed, mut free) = (encoding.pattern, !encoding.mask);
    for (field, number) in b"anmdteg".iter().zip([a, n, m, 2, 10, 12, 1]) {
        fixed |= deposit(number, layout.bits(*field));
        free &= !layout.bits(*field);
    }
    let count = free.count_ones();
    if count <= 5 {
        return (0..1 << count)
            .rev()
            .map(|value| fixed | deposit(value, free))
            .collect();
    }
    let number = layout.bits(b'i') | layout.bits(b'j');
    let mut words = Vec::new();
    for kept in [u32::MAX, !number | deposit(1, layout.bits(b'i')), !number] {
        words.extend((0..64).map(|_| fixed | rng.u32(..) & free & kept));
    }
    words
}

//! Patterns of forms: `*` is any text, `?` any character, and `{a,b}` either. Braces do not nest.

use std::ops::Range;

use crate::{Error, Result};

/// A bit for each place in a form. No instruction's form is half as long as there are bits.
type Places = u128;

/// Many patterns, each with the number of its owner.
#[derive(Debug, Default)]
pub(super) struct Patterns {
    /// One after another.
    text: String,
    patterns: Vec<Pattern>,
}

#[derive(Debug)]
struct Pattern {
    /// The bytes that a form may start with. They rule out nearly every form.
    start: Start,
    span: Range<usize>,
    owner: usize,
}

/// For each value of a byte's low four bits, a bit for each of the first eight places that has it.
type Start = u128;

fn start_with(byte: u8, places: Places) -> Start {
    (places & 0xff) << (byte % 16 * 8)
}

impl Patterns {
    pub fn of(pattern: &str) -> Result<Self> {
        let mut patterns = Self::default();
        patterns.add(pattern, 0)?;
        Ok(patterns)
    }

    pub fn add(&mut self, pattern: &str, owner: usize) -> Result<()> {
        if pattern.rfind('{') > pattern.rfind('}') {
            return Err(Error::input(format!(
                "the pattern `{pattern}` lacks a `}}`"
            )));
        }
        let mut start = 0;
        follow(pattern, |byte, places| {
            start |= match byte {
                b'*' | b'?' => Start::from_ne_bytes([places as u8; 16]),
                _ => start_with(byte, places),
            };
            places & 0xff
        });
        let from = self.text.len();
        self.text.push_str(pattern);
        let span = from..self.text.len();
        self.patterns.push(Pattern { start, span, owner });
        Ok(())
    }

    /// The owners of the patterns that match, each once, in the order in which they were added.
    pub fn owners<'a>(&'a self, form: &'a str) -> impl Iterator<Item = usize> + 'a {
        let first_bytes = form.bytes().zip(0..8);
        let start = first_bytes.fold(0, |all, (byte, place)| all | start_with(byte, 1 << place));
        let mut last = None;
        (self.patterns.iter())
            .filter(move |it| start & !it.start == 0)
            .filter(|it| matches(&self.text[it.span.clone()], form.as_bytes()))
            .map(|it| it.owner)
            .filter(move |&owner| last.replace(owner) != Some(owner))
    }

    pub fn matches(&self, form: &str) -> bool {
        self.owners(form).next().is_some()
    }
}

fn matches(pattern: &str, form: &[u8]) -> bool {
    let Some(end) = Places::checked_shl(1, form.len() as u32) else {
        return false;
    };
    let ends = follow(pattern, |byte, places| match byte {
        b'*' | b'?' => places & (end | (end - 1)),
        _ => {
            let (mut left, mut fitting) = (places, 0);
            while let Some(&found) = form.get(left.trailing_zeros() as usize) {
                let lowest = left & left.wrapping_neg();
                fitting |= if found == byte { lowest } else { 0 };
                left ^= lowest;
            }
            fitting
        }
    });
    ends & end != 0
}

/// The places at which a pattern can end. All its choices are followed at once, so the time is
/// linear. `fitting` keeps those places at which a byte of the pattern can stand.
fn follow(pattern: &str, mut fitting: impl FnMut(u8, Places) -> Places) -> Places {
    let mut places: Places = 1;
    // The places before the open brace, and after its earlier choices.
    let mut braces: Option<(Places, Places)> = None;
    for byte in pattern.bytes() {
        match (byte, braces) {
            (_, None) if places == 0 => break,
            (b'{', None) => braces = Some((places, 0)),
            (b',', Some((before, after))) => {
                (places, braces) = (before, Some((before, after | places)))
            }
            (b'}', Some((_, after))) => (places, braces) = (after | places, None),
            _ if places == 0 => {}
            (b'*', _) => places = fitting(byte, places | places.wrapping_neg()),
            _ => places = fitting(byte, places) << 1,
        }
    }
    places
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use wildmatch::WildMatch;

    use super::*;

    #[test]
    fn owners_come_once_each_and_in_order() {
        let mut patterns = Patterns::default();
        let written = [
            ("{v,}addp{s,d} *", 0),
            ("vadd*", 0),
            ("vaddps ymm, ymm, ymm", 1),
            ("vaddps y?m, m*", 2),
            ("*ymm", 3),
        ];
        for (pattern, owner) in written {
            patterns.add(pattern, owner).unwrap();
        }
        let owners = |form| patterns.owners(form).collect::<Vec<_>>();
        assert_eq!(owners("vaddps ymm, ymm, ymm"), [0, 1, 3]);
        assert_eq!(owners("addpd xmm, xmm"), [0]);
        assert!(owners("add").is_empty());
        assert!(Patterns::of("{a,b}{c").is_err());
    }

    proptest! {
        #![proptest_config(crate::seeded(2000))]

        #[test]
        fn a_pattern_matches_what_one_of_its_spellings_does(
            [first, one, other, last] in proptest::array::uniform4("[aaab*?]{0,4}"),
            form in "[aaab]{0,12}",
        ) {
            let matches = |choice| WildMatch::new(&format!("{first}{choice}{last}")).matches(&form);
            let pattern = Patterns::of(&format!("{first}{{{one},{other}}}{last}")).unwrap();
            prop_assert_eq!(pattern.matches(&form), matches(&one) || matches(&other));
        }
    }
}

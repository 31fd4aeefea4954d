//! Finds the rows of a mnemonic in the sorted text of a model's table.
//!
//! A run needs few of the thousands of rows, so the text is bisected as it is, without an index.

use std::borrow::Cow;

use crate::{Error, Result};

#[derive(Debug)]
pub(super) struct Table(pub Cow<'static, str>);

impl Table {
    /// Without their indentation.
    pub fn rows(&self) -> impl Iterator<Item = &str> {
        self.rows_from(0)
    }

    pub fn rows_of(&self, mnemonic: &str) -> impl Iterator<Item = &str> {
        let text = self.0.as_bytes();
        // Both start a line. Rows above `low` sort before the mnemonic, and none from `high` on does.
        let (mut low, mut high) = (0, text.len());
        while low < high {
            let middle = low.midpoint(high);
            let line = memchr::memrchr(b'\n', &text[low..middle]).map_or(low, |end| low + end + 1);
            match self.rows_from(line).next() {
                Some(row) if first_word(row) < mnemonic => {
                    low = row.as_bytes().as_ptr_range().end.addr() - text.as_ptr().addr();
                }
                _ => high = line,
            }
        }
        (self.rows_from(low)).take_while(move |row| first_word(row) == mnemonic)
    }

    /// `rows_of` misses rows unless this holds.
    pub fn check_order(&self) -> Result<()> {
        let mnemonics = || self.rows().map(first_word);
        let mut neighbours = mnemonics().zip(mnemonics().skip(1));
        match neighbours.find(|(above, below)| above > below) {
            Some((above, below)) => Err(Error::input(format!(
                "the table's row for `{below}` must come before that for `{above}`"
            ))),
            None => Ok(()),
        }
    }

    fn rows_from(&self, start: usize) -> impl Iterator<Item = &str> {
        let mut rest = &self.0[start..];
        let lines = std::iter::from_fn(move || {
            let end = memchr::memchr(b'\n', rest.as_bytes()).map_or(rest.len(), |end| end + 1);
            let line;
            (line, rest) = rest.split_at(end);
            (end > 0).then_some(line.trim_ascii_start())
        });
        lines.filter(|row| !row.is_empty() && !row.starts_with('#'))
    }
}

pub(super) fn first_word(text: &str) -> &str {
    let is_end = |byte: u8| byte.is_ascii_whitespace() || byte == b';';
    &text[..text.bytes().position(is_end).unwrap_or(text.len())]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_mnemonic_gets_all_its_rows_between_comments_and_empty_lines() {
        let name = |number: usize| format!("opcode{number:03}");
        // Some mnemonics have very many rows, and some have none.
        let count = |number: usize| if number % 50 == 7 { 400 } else { number % 5 };
        let row = |number| format!("# é\n\n  {} ; 1 ; 1 ; P0 ;\r\n", name(number));
        let text: String = (0..300).map(|it| row(it).repeat(count(it))).collect();
        for text in [text.trim_end().to_owned(), text + "\n# é"] {
            let table = Table(text.into());
            for number in 0..=300 {
                let name = name(number);
                let found: Vec<&str> = table.rows_of(&name).map(first_word).collect();
                assert_eq!(found, vec![&name; count(number)]);
            }
        }
    }
}

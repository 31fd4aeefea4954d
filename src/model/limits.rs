//! The ranges of a model's figures.

use std::fmt::Display;

use crate::{Error, Result};

/// The most cycles that any one figure may be. It bounds the simulator's memory.
pub(super) const MAX_CYCLES: u16 = 4000;
pub(super) const MAX_WIDTH: u16 = 64;
pub(super) const MAX_ENTRIES: u16 = 2048;

pub(super) fn within<T: Copy + Ord + Display>(
    name: &str,
    value: Option<T>,
    least: T,
    most: T,
) -> Result<()> {
    match value {
        Some(value) if !(least..=most).contains(&value) => Err(Error::input(format!(
            "{name} is {value}, and must be from {least} to {most}"
        ))),
        _ => Ok(()),
    }
}

/// A count of cycles or uops in a row of the table.
pub(super) fn figure(text: &str) -> Result<u16> {
    let value = text.parse().ok().filter(|value| *value <= MAX_CYCLES);
    value.ok_or_else(|| Error::input(format!("`{text}` is not a number from 0 to {MAX_CYCLES}")))
}

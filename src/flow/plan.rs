//! What a call is given: a role for each argument, and for each field behind a pointer.
//!
//! Inputs have labels that do not depend on the build: `#2` is the second integer argument,
//! `#f1` the first float one, `#1[8]` what lies 8 bytes behind `#1`, and `table[0]` a global.

use std::collections::BTreeMap;

use super::Effort;

#[derive(Debug, Clone, PartialEq)]
pub enum Role {
    /// An integer with the plan's size as its value.
    Size,
    /// Twice that.
    DoubleSize,
    /// A value that the walk chose.
    Chosen(u64),
    /// A value that the user gave.
    Given(u64),
    /// No field after all, but the first element of an array.
    Data,
    /// The start of a region of its own.
    Pointer,
    /// The same, for a region whose contents bound loops and so must be small.
    Lengths,
    /// The end of as many elements as the plan's size.
    End {
        begin: String,
        element_bytes: Option<u64>,
    },
    Alias {
        of: String,
        offset: i64,
    },
}

impl Role {
    pub fn is_pointer(&self) -> bool {
        matches!(
            self,
            Self::Pointer | Self::Lengths | Self::End { .. } | Self::Alias { .. }
        )
    }

    /// Whether its value follows the plan's size.
    pub fn scales(&self) -> bool {
        matches!(self, Self::Size | Self::DoubleSize | Self::End { .. })
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Plan {
    pub size: u64,
    /// An argument without a role is a size until it is used as a pointer; a field is unknown.
    pub roles: BTreeMap<String, Role>,
    /// The size of what a pointer points to, where its type is known.
    pub element_bytes: BTreeMap<String, u64>,
    pub effort: Effort,
}

impl Plan {
    pub fn integer_label(position: usize) -> String {
        format!("#{position}")
    }

    pub fn float_label(position: usize) -> String {
        format!("#f{position}")
    }

    pub fn field_label(pointer: &str, offset: i64) -> String {
        format!("{pointer}[{offset}]")
    }
}

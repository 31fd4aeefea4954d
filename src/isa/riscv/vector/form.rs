//! A vector instruction as a model sees it: its form, and the amount of its work.

use std::fmt::{self, Display, Formatter};

use super::decode::Decoded;
use super::state::{VectorState, VectorType, lmul_name};
use super::table::{
    Addressing, DESTINATION, Encoding, FIRST, Field, Kind, SECOND, TABLE, UNMASKED,
};

/// The sizes on which the cost of a vector instruction can depend. For a load or store they are
/// those of its data, and for the others those of the vector type.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct VectorWork {
    pub length: u16,
    pub most_elements: u16,
    pub element_bytes: u16,
    /// Registers in a group.
    pub lmul: f64,
    /// Those of a segment; else 1.
    pub fields: u16,
    pub is_masked: bool,
    /// Whether it loads or stores each field of `length` elements, and nothing else.
    pub accesses_each_element: bool,
    /// Whether it loads or stores one range of bytes.
    pub is_unit_stride: bool,
}

/// Such as `vadd.vv e32m2`. The width of an index is left out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Form {
    mnemonic: &'static str,
    is_indexed: bool,
    follows_type: bool,
    layout: Option<(u16, u16)>,
}

impl Display for Form {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.mnemonic.split_once("ei") {
            Some((start, _)) if self.is_indexed => write!(f, "{start}ei.v")?,
            _ => f.write_str(self.mnemonic)?,
        }
        match self.layout {
            _ if !self.follows_type => Ok(()),
            Some((bytes, eighths)) => write!(f, " e{}{}", 8 * bytes, lmul_name(eighths)),
            None => f.write_str(" of an unknown vector type"),
        }
    }
}

impl Decoded {
    /// The bytes of an element and the eighths of a group, as [`VectorWork`] counts them.
    fn priced_layout(&self) -> Option<(u16, u16)> {
        match self.encoding.destination {
            data @ (Field::Sized(_) | Field::Whole(_)) => self.layout(data),
            _ => self.layout(Field::Scaled(0)),
        }
    }

    fn is_indexed(&self) -> bool {
        matches!(
            self.encoding.kind,
            Kind::Access {
                addressing: Addressing::Indexed,
                ..
            }
        )
    }

    pub fn form(&self) -> Form {
        Form {
            mnemonic: self.mnemonic(),
            is_indexed: self.is_indexed(),
            follows_type: self.follows_type(),
            layout: self.priced_layout(),
        }
    }

    pub fn work(&self) -> Option<VectorWork> {
        let (element_bytes, eighths) = self.priced_layout().filter(|_| self.is_vector_work())?;
        let most_elements = self.vector_bytes / 8 * (eighths / element_bytes);
        Some(VectorWork {
            length: (self.length().filter(|_| self.follows_type())).unwrap_or(most_elements),
            most_elements,
            element_bytes,
            lmul: f64::from(eighths) / 8.0,
            fields: self.segment_fields(),
            is_masked: self.is_masked(),
            accesses_each_element: self.access_bytes().is_some()
                && matches!(
                    self.encoding.destination,
                    Field::Sized(_) | Field::Scaled(_)
                )
                && !self.is_masked(),
            is_unit_stride: matches!(
                self.encoding.kind,
                Kind::Access { addressing, .. }
                    if !matches!(addressing, Addressing::Strided | Addressing::Indexed)
            ),
        })
    }

    /// The types that give it each of its forms. llvm-mca mistakes the type of an access that names
    /// another width than the type's, so those are left to the encodings that do not.
    pub fn sample_states(self) -> impl Iterator<Item = VectorState> {
        VectorType::all().map(VectorState::full).filter(move |&state| {
            let has_other_width = |(field, _)| matches!(field, Field::Sized(bytes) if bytes != state.vtype.element_bytes());
            let is_mistaken = self.access_bytes().is_some() && self.fields().into_iter().any(has_other_width);
            Self { state: Some(state), ..self }.is_legal() && !is_mistaken
        })
    }

    /// Whether its elements and groups have sizes that exist.
    pub(super) fn is_legal(&self) -> bool {
        let name = self.mnemonic();
        let element_bytes = self.state.map_or(0, |state| state.vtype.element_bytes());
        let is_float = name.starts_with("vf") && name != "vfirst.m" || name.starts_with("vmf");
        let has_integer_bytes = name.starts_with("vfwcvt.f.x")
            || name.starts_with("vfncvt") && name.ends_with(".f.w") && name.contains(".x");
        let fits = |(field, lowest_bit): (Field, u32)| {
            let groups = if lowest_bit == DESTINATION {
                self.segment_fields()
            } else {
                1
            };
            self.layout(field).is_none_or(|(bytes, eighths)| {
                (1..=8).contains(&bytes) && eighths.max(8) * groups <= 64
            })
        };
        self.fields().into_iter().all(fits)
            && !(is_float && element_bytes == 1 && !has_integer_bytes)
            && !(name.contains("wred") && element_bytes == 8)
    }
}

/// An encoding with v8 or x8 as its destination, and 16 and 24 in its other fields.
pub(super) fn sample_word(row: &Encoding) -> u32 {
    const OPERANDS: u32 = UNMASKED | 16 << SECOND | 24 << FIRST | 8 << DESTINATION;
    let operands = match row.kind {
        // e32, m1, tu, mu
        Kind::Configure => OPERANDS & !UNMASKED,
        _ => OPERANDS,
    };
    row.pattern | operands & !row.mask
}

/// One word of every encoding.
pub fn samples() -> impl Iterator<Item = [u8; 4]> {
    TABLE
        .iter()
        .flatten()
        .map(sample_word)
        .map(u32::to_le_bytes)
}

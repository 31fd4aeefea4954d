//! The vector extension, RVV 1.0, with Zvbb, Zvbc, Zvfh and the bfloat16 conversions.
//!
//! What such an instruction reads, writes and costs depends on the last `vsetvli`. It is decoded
//! without that [`VectorState`], and whoever knows the path gives it one.

mod decode;
mod form;
mod instruction;
mod lift;
mod reaching;
mod state;
mod table;
mod text;

pub use decode::{Decoded, decode, has_vectors};
pub use form::{Form, VectorWork, samples};
pub use lift::lift;
pub use reaching::{VectorHint, type_block, type_function};
pub use state::{VectorSetting, VectorState, VectorType};

#[cfg(test)]
mod against_tools;

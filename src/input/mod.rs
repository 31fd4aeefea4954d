//! A user's input, in whatever form, to a program.

mod text;

pub use text::{decode_text, display_name, read_bytes, read_text};

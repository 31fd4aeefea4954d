//! Textual LLVM IR, and the edits between two versions of a function.

mod dump;
mod function;
mod instruction;
mod lexer;
mod metadata;
mod module;
mod signature;
mod transplant;
mod vocabulary;

pub use dump::{Dump, When, dumps};
pub use function::Function;
pub use module::Module;

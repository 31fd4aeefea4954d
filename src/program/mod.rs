//! Objects and binaries to functions: symbols, relocations, constants and source lines.
//!
//! A program is one flat image below 2^31 (an executable keeps its own addresses), with its
//! relocations applied, so that code is decoded from plain bytes.

use std::ops::Range;

use crate::Result;
use crate::isa::Arch;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Abi {
    SystemV,
    Windows,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ParameterKind {
    Integer { bytes: u8 },
    Bool,
    Float { bytes: u8 },
    /// `element_bytes` is the size of what it points to, where that is known.
    Pointer { element_bytes: Option<u64> },
    /// A part of a value whose type does not say how it is used.
    Opaque,
}

/// One argument as the machine passes it: a Rust slice is two, `data` and `data.len`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Parameter {
    pub name: String,
    pub kind: ParameterKind,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Function {
    /// Demangled, without a Rust hash: the same in two builds.
    pub name: String,
    pub symbol: String,
    pub address: u64,
    pub size: u64,
    /// Parts that the compiler moved away, such as `f.cold`.
    pub cold_parts: Vec<Range<u64>>,
    pub parameters: Option<Vec<Parameter>>,
}

/// Code that the user marked, to be timed as a block.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Region {
    pub name: String,
    pub addresses: Range<u64>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SourceLine {
    pub file: String,
    pub line: u32,
}

/// A named place in the image. Code or data that the input only refers to has an address too.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Symbol {
    pub name: String,
    pub address: u64,
    pub size: u64,
    /// Not defined in the input; a PLT stub counts as the function that it leads to.
    pub external: bool,
}

#[derive(Debug)]
pub struct Program {
    pub arch: Arch,
    pub abi: Abi,
    /// The CPU that the command or the file names.
    pub target_cpu: Option<String>,
    /// In address order.
    pub functions: Vec<Function>,
    pub regions: Vec<Region>,
}

impl Program {
    pub fn parse(_bytes: &[u8]) -> Result<Self> {
        todo!()
    }

    /// The bytes from `address` to the end of its section, where they never change at run time:
    /// code, constants, jump tables and the global offset table.
    pub fn constant_bytes(&self, _address: u64) -> Option<&[u8]> {
        todo!()
    }

    /// The symbol that covers `address`.
    pub fn symbol_at(&self, _address: u64) -> Option<&Symbol> {
        todo!()
    }

    /// The function that covers `address`, its cold parts included.
    pub fn function_at(&self, _address: u64) -> Option<&Function> {
        todo!()
    }

    pub fn line_at(&self, _address: u64) -> Option<SourceLine> {
        todo!()
    }

    /// The functions that a mangled name, a demangled name or a pattern picks; at least one.
    pub fn select(&self, _pattern: &str) -> Result<Vec<&Function>> {
        todo!()
    }
}

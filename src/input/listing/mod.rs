//! Turns a disassembler's listing back into assembly: addresses become labels and names.

mod references;
mod rows;

use rustc_hash::FxHashSet;

pub(super) use rows::is_listing;

use super::assembly::Syntax;
use super::assembly::statement::{Kind, Statement};
use crate::error::Context;
use crate::isa::Arch;
use crate::program::unsupported;
use crate::{Error, Result};
use references::Places;
use rows::Row;

const PAGE: u64 = 4096;

pub(super) struct Listing {
    pub syntax: Syntax,
    pub statements: Vec<Statement>,
    pub first_address: Option<u64>,
    pub notes: Vec<String>,
}

pub(super) fn read(name: &str, lines: &[&str], hint: Option<Arch>) -> Result<Listing> {
    let mut rows = rows::read(lines);

    if lines
        .iter()
        .take(10)
        .any(|line| line.contains("file format elf32-littleriscv"))
    {
        return Err(unsupported("32-bit RISC-V")).context(name);
    }
    let syntax = Syntax::of(rows.iter().map(|row| &row.operation), hint).context(name)?;
    let places = Places::of(&rows);
    let mut found = references::Findings::default();
    for index in 0..rows.len() {
        let length = length(&rows, index);
        if syntax != Syntax::Riscv {
            keep_length_of_nop(&mut rows[index], length);
        }
        references::restore(&mut rows[index..], length, syntax, &places, &mut found)
            .map_err(|why| Error::input(format!("{name}:{}: {why}", rows[index].line)))?;
    }
    let mut notes = Vec::new();
    if found.loads_data {
        notes.push(format!("{name} is a listing, without the constants and jump tables that its code loads; they count as unknown"));
    }
    if found.lacks_callees {
        notes.push(format!(
            "{name} does not say which functions it calls; list an object with objdump -dr"
        ));
    }
    Ok(Listing {
        syntax,
        first_address: rows.first().map(|row| row.address),
        statements: statements(rows, &found.targets),
        notes,
    })
}

/// From the bytes, or else from the next address.
fn length(rows: &[Row], index: usize) -> Option<u64> {
    let row = &rows[index];
    let to_next = || {
        rows.get(index + 1)?
            .address
            .checked_sub(row.address)
            .filter(|length| (1..=15).contains(length))
    };
    Some(row.operation.encoding.len() as u64)
        .filter(|&length| length > 0)
        .or_else(to_next)
}

/// Assemblers refuse or shorten the long `nop`s that disassemblers print.
fn keep_length_of_nop(row: &mut Row, length: Option<u64>) {
    const NOPS: [&[u8]; 8] = [
        b"\x90",
        b"\x66\x90",
        b"\x0f\x1f\0",
        b"\x0f\x1f\x40\0",
        b"\x0f\x1f\x44\0\0",
        b"\x66\x0f\x1f\x44\0\0",
        b"\x0f\x1f\x80\0\0\0\0",
        b"\x0f\x1f\x84\0\0\0\0\0",
    ];
    let operation = &mut row.operation;
    let is_nop = operation.mnemonic.starts_with("nop")
        || operation.mnemonic == "xchg"
            && matches!(operation.operands.as_str(), "%ax,%ax" | "ax,ax");
    if is_nop && operation.encoding.is_empty() {
        let length = length.unwrap_or(1) as usize;
        let nop = NOPS[length.min(NOPS.len()) - 1];
        operation.encoding = [&vec![0x66; length - nop.len()], nop].concat();
    }
}

fn statements(rows: Vec<Row>, targets: &FxHashSet<(usize, u64)>) -> Vec<Statement> {
    let mut statements = Vec::new();
    let mut names = FxHashSet::default();
    let mut labelled = FxHashSet::default();
    let mut section = None;
    let has_return = rows
        .iter()
        .any(|row| row.operation.mnemonic.starts_with("ret"));
    for row in rows {
        let mut add = |kind| {
            statements.push(Statement {
                line: row.line,
                kind,
            })
        };
        // The code keeps its place within a page, and so its alignment.
        if section.replace(row.section) != Some(row.section) {
            add(Kind::directive(
                ".section",
                format!(".text.{},\"ax\"", row.section),
            ));
            add(Kind::directive(
                ".balign",
                if row.address == 0 { 64 } else { PAGE }.to_string(),
            ));
            add(Kind::directive(".skip", (row.address % PAGE).to_string()));
        }
        if let Some(symbol) = row
            .symbols
            .iter()
            .find(|symbol| !symbol.starts_with(['.', '$']))
        {
            let name = if names.insert(symbol.clone()) {
                symbol.clone()
            } else {
                format!("{symbol}.{}", row.line)
            };
            let name = references::quoted(&name);
            add(Kind::directive(".globl", &name));
            if has_return {
                add(Kind::directive(".type", format!("{name}, @function")));
            }
            add(Kind::Label(name));
        }
        let place = (row.section, row.address);
        if targets.contains(&place) && labelled.insert(place) {
            add(Kind::Label(references::label(place)));
        }
        add(Kind::Instruction(row.operation));
    }
    statements
}

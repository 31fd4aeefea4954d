//! Reads the lines of objdump, llvm-objdump, gdb, lldb and `perf annotate --stdio`.

use crate::input::assembly::statement::{Operation, first_word};
use crate::input::pattern;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Row {
    /// In the user's text, from 1.
    pub line: usize,
    /// Sections of an object all start at zero, so an address means something only with this.
    pub section: usize,
    pub address: u64,
    /// Without the annotation and the comment.
    pub operation: Operation,
    /// What the disassembler wrote in angle brackets about the target.
    pub annotation: Option<String>,
    /// The address in the comment.
    pub commented_address: Option<u64>,
    pub relocation: Option<Relocation>,
    /// The symbols that are at this address.
    pub symbols: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Relocation {
    pub address: u64,
    pub kind: String,
    /// With its addend.
    pub symbol: String,
}

/// The address, any `<f+4>` behind it, and the rest of a line that lists an instruction.
fn instruction_line(line: &str) -> Option<(u64, Option<&str>, &str)> {
    let listed = pattern!(
        r"^\s*(?:(?:\d+[.,]\d+\s+|\d+\s+)+[:│]|=>|->)?\s*(?:0[xX])?([0-9a-fA-F]{1,16})(?: <(.*?)>)?:\s+(\S.*)$"
    );
    let found = listed.captures(line)?;
    Some((
        hexadecimal(&found[1])?,
        found.get(2).map(|place| place.as_str()),
        found.get(3)?.as_str(),
    ))
}

pub fn hexadecimal(text: &str) -> Option<u64> {
    u64::from_str_radix(text.strip_prefix("0x").unwrap_or(text), 16).ok()
}

/// The name in a line that starts a function.
fn heading(line: &str) -> Option<&str> {
    let heading = pattern!(
        r"^[\s:│]*(?:\d+\s+)?[0-9a-fA-F]{8,16} <(.*)>:\s*$|^Dump of assembler code for function (.*):\s*$|^\S+`(.*):\s*$"
    );
    let found = heading.captures(line)?;
    found
        .iter()
        .skip(1)
        .flatten()
        .next()
        .map(|name| name.as_str())
}

/// Numbered labels look like addresses, so a listing needs more than one such line, rising by the
/// lengths of instructions, and more of them than other code.
pub fn is_listing(text: &str) -> bool {
    let lines = || text.lines().take(5000);
    let addresses: Vec<u64> = lines()
        .filter_map(instruction_line)
        .map(|(address, _, _)| address)
        .collect();
    if lines().any(|line| heading(line).is_some()) {
        return !addresses.is_empty();
    }
    let steps = addresses
        .windows(2)
        .filter(|pair| (1..=15).contains(&pair[1].wrapping_sub(pair[0])))
        .count();
    let filled = lines()
        .filter(|line| !line.trim().is_empty() && !line.starts_with("```"))
        .count();
    let is_surely_an_address = addresses.iter().any(|&address| address > 0xff);
    steps > 0 && (addresses.len() == filled || is_surely_an_address && 4 * addresses.len() > filled)
        || filled == 1 && is_surely_an_address
}

/// The instructions, without the source lines and headings around them.
pub fn read(lines: &[&str]) -> Vec<Row> {
    let mut rows: Vec<Row> = Vec::new();
    let mut symbols = Vec::new();
    let mut section = 0;
    for (line, text) in (1..).zip(lines) {
        if let Some(name) = heading(text) {
            symbols.push(name.to_owned());
        } else if text.contains("Disassembly of section") || text.contains("file format") {
            section += 1;
        } else if let Some((address, place, rest)) = instruction_line(text) {
            // gdb's `x/i` names the function on each line.
            symbols.extend(
                place
                    .filter(|place| !place.contains('+') && symbols.is_empty())
                    .map(str::to_owned),
            );
            let (kind, symbol) = first_word(rest);
            if ["R_", "IMAGE_REL_", "X86_64_RELOC_"]
                .iter()
                .any(|start| kind.starts_with(start))
            {
                if let Some(row) = rows
                    .last_mut()
                    .filter(|_| !kind.ends_with("RELAX") && !kind.ends_with("ALIGN"))
                {
                    row.relocation.get_or_insert(Relocation {
                        address,
                        kind: kind.to_owned(),
                        symbol: symbol.trim().to_owned(),
                    });
                }
                continue;
            }
            let (encoding, rest) =
                leading_bytes(rest.trim_start_matches([
                    '|', '/', '\\', '-', '>', '+', ',', '\'', '`', ' ', '\t',
                ]));
            if rest.is_empty() {
                // objdump continues the bytes of a long instruction on the next line.
                rows.last_mut()
                    .into_iter()
                    .for_each(|row| row.operation.encoding.extend(&encoding));
            } else if rest.starts_with(|c: char| c.is_ascii_alphabetic() || "(<.{".contains(c)) {
                let mut row = Row {
                    line,
                    section,
                    address,
                    symbols: std::mem::take(&mut symbols),
                    ..instruction(rest)
                };
                row.operation.encoding = encoding;
                rows.push(row);
            }
        }
    }
    rows
}

/// Bytes come singly, or for RISC-V as one little-endian number.
fn leading_bytes(mut text: &str) -> (Vec<u8>, &str) {
    let mut bytes = Vec::new();
    loop {
        let (word, rest) = first_word(text);
        // `fadd` is the one mnemonic that reads as a number.
        let is_number = word.len() == 2
            || bytes.is_empty()
                && matches!(word.len(), 4 | 8)
                && !word.eq_ignore_ascii_case("fadd");
        match hex::decode(word).ok().filter(|_| is_number) {
            Some(group) => bytes.extend(group.iter().rev()),
            None => return (bytes, text),
        }
        text = rest;
    }
}

fn instruction(text: &str) -> Row {
    let text = text.split(" // ").next().unwrap_or(text);
    let (code, comment) = pattern!(r"\s[#;] ").find(text).map_or((text, ""), |start| {
        (&text[..start.start()], &text[start.end()..])
    });
    let annotated = |text: &'_ str| {
        let (before, inside) = text.trim_end().strip_suffix('>')?.split_once(" <")?;
        Some((before.to_owned(), inside.to_owned()))
    };
    let (code, annotation) = annotated(code).map_or_else(
        || {
            (
                code.to_owned(),
                annotated(comment).map(|(_, inside)| inside),
            )
        },
        |(code, inside)| (code, Some(inside)),
    );
    Row {
        operation: Operation::parse(&code.replace(char::is_whitespace, " ")),
        annotation,
        commented_address: hexadecimal(first_word(comment.trim()).0),
        ..Row::default()
    }
}

//! Gives a listed instruction back the labels and symbols that its addresses stand for.

use rustc_hash::{FxHashMap, FxHashSet};

use super::rows::{Row, hexadecimal};
use crate::input::assembly::Syntax;
use crate::input::assembly::dialect::Flow;
use crate::input::assembly::statement::Operation;
use crate::input::pattern;

/// All that a linked listing loads by address lies in one made-up array, at its listed offset.
const LISTED_DATA: &str = "listed_data";
const DATA_SPAN: u64 = 1 << 24;

/// A section and an address in it.
type Place = (usize, u64);

pub fn label((section, address): Place) -> String {
    format!(".Lat{section}_{address:x}")
}

/// What the listing holds.
pub struct Places {
    instructions: FxHashSet<Place>,
    by_address: FxHashMap<u64, Place>,
    symbols: FxHashMap<String, Place>,
}

impl Places {
    pub fn of(rows: &[Row]) -> Self {
        let place = |row: &Row| (row.section, row.address);
        Self {
            instructions: rows.iter().map(place).collect(),
            by_address: rows.iter().map(|row| (row.address, place(row))).collect(),
            symbols: rows
                .iter()
                .flat_map(|row| {
                    row.symbols
                        .iter()
                        .map(|symbol| (symbol.clone(), place(row)))
                })
                .collect(),
        }
    }

    fn find(&self, section: usize, address: u64) -> Option<Place> {
        self.instructions
            .get(&(section, address))
            .or_else(|| self.by_address.get(&address))
            .copied()
    }
}

#[derive(Default)]
pub struct Findings {
    /// The instructions that need a label.
    pub targets: FxHashSet<Place>,
    pub loads_data: bool,
    pub lacks_callees: bool,
}

impl Findings {
    fn label(&mut self, place: Place) -> String {
        self.targets.insert(place);
        label(place)
    }

    fn unknown_callee(&mut self, row: &Row) -> String {
        self.lacks_callees = true;
        format!("function_called_at_{:x}", row.address)
    }
}

/// Rewrites the first of `rows`, and the second where the two are one call.
pub fn restore(
    rows: &mut [Row],
    length: Option<u64>,
    syntax: Syntax,
    places: &Places,
    found: &mut Findings,
) -> Result<(), &'static str> {
    let [row, later @ ..] = rows else {
        return Ok(());
    };
    if let Some(listed) = row.operation.target(syntax).and_then(hexadecimal) {
        let target = jump_target(row, listed, length, syntax, places, found)?;
        row.operation.set_target(syntax, &target);
        row.operation.encoding.clear();
    } else if syntax != Syntax::Riscv {
        restore_rip_relative(row, length, syntax, found);
    } else if row.operation.mnemonic == "auipc" {
        restore_upper_half(row, later.first_mut(), places, found);
    }
    Ok(())
}

fn jump_target(
    row: &Row,
    listed: u64,
    length: Option<u64>,
    syntax: Syntax,
    places: &Places,
    found: &mut Findings,
) -> Result<String, &'static str> {
    let flow = row.operation.flow(syntax);
    if let Some(relocation) = &row.relocation {
        let (symbol, addend) = split_addend(&relocation.symbol);
        let is_whole = addend == 0 || addend == -4;
        return Ok(match places.symbols.get(symbol) {
            Some(&place) if is_whole => found.label(place),
            _ if symbol.starts_with(".L") => places
                .find(row.section, listed)
                .filter(|_| listed != row.address)
                .map(|place| found.label(place))
                .ok_or(UNRESOLVED)?,
            _ if symbol.starts_with('.') && flow != Flow::Call => label((usize::MAX, row.address)),
            _ => quoted(symbol),
        });
    }
    // Where the linker has yet to fill it in, the distance is zero.
    let is_unresolved = match syntax {
        Syntax::Riscv => listed == row.address,
        _ => {
            listed.wrapping_sub(row.address) >= 5
                && listed.wrapping_sub(row.address) == length.unwrap_or(5)
        }
    };
    let named = row
        .annotation
        .as_deref()
        .map(|name| name.trim_end_matches("@plt"))
        .filter(|name| split_addend(name).1 == 0);
    let is_stub = row
        .annotation
        .as_ref()
        .is_some_and(|name| name.ends_with("@plt"));
    Ok(match (places.find(row.section, listed), named) {
        _ if is_unresolved && syntax == Syntax::Riscv && flow != Flow::Call => {
            return Err(UNRESOLVED);
        }
        _ if is_unresolved && flow == Flow::Branch => label((usize::MAX, row.address)),
        _ if is_unresolved => found.unknown_callee(row),
        (_, Some(name)) if is_stub => quoted(name),
        (Some(place), _) => found.label(place),
        (None, Some(name))
            if flow != Flow::Branch && !name.starts_with('.') && !name.ends_with(".cold") =>
        {
            quoted(name)
        }
        (None, _) if flow == Flow::Call => format!("function_at_{listed:x}"),
        (None, _) => label((row.section, listed)),
    })
}

const UNRESOLVED: &str = "this branch has its target only in a relocation, which the listing does not resolve; \
    give the object itself, or list a linked file or an object built with -mno-relax";

pub fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', ""))
}

/// A decimal or hexadecimal number with any sign.
fn signed(text: &str) -> Option<i64> {
    let text = text.trim();
    let digits = text.trim_start_matches(['+', '-', ' ']);
    let magnitude = digits
        .strip_prefix("0x")
        .map_or_else(|| digits.parse().ok(), hexadecimal)?
        .cast_signed();
    Some(if text.starts_with('-') {
        magnitude.wrapping_neg()
    } else {
        magnitude
    })
}

/// `("f", -4)` for `f-0x4`.
fn split_addend(text: &str) -> (&str, i64) {
    let split = || {
        let (symbol, addend) = text.split_at(text.rfind(['+', '-'])?);
        Some((symbol, signed(addend)?))
    };
    split().unwrap_or((text, 0))
}

fn restore_rip_relative(row: &mut Row, length: Option<u64>, syntax: Syntax, found: &mut Findings) {
    if !row.operation.operands.contains("rip") {
        return;
    }
    let operand = pattern!(r"(-?(?:0x)?[0-9a-f]+)?\(%rip\)|\[rip\s*([-+]\s*(?:0x)?[0-9a-f]+)?\]");
    let Some(parts) = operand.captures(&row.operation.operands) else {
        return;
    };
    let displacement = parts
        .get(1)
        .or(parts.get(2))
        .and_then(|written| signed(written.as_str()))
        .unwrap_or(0);
    let end = row.address.wrapping_add(length.unwrap_or(0));
    let symbol = match &row.relocation {
        Some(relocation) if relocation.kind.contains("GOT") => {
            format!("{}@GOTPCREL", quoted(split_addend(&relocation.symbol).0))
        }
        Some(relocation) => {
            let (symbol, addend) = split_addend(&relocation.symbol);
            // An ELF addend counts from the field, and the operand from the instruction's end.
            let to_end = if relocation.kind.starts_with("R_") && length.is_some() {
                end.wrapping_sub(relocation.address).cast_signed()
            } else {
                0
            };
            format!("{}+{}", quoted(symbol), addend.wrapping_add(to_end).max(0))
        }
        None if displacement == 0 => format!("data_used_at_{:x}", row.address),
        None => format!(
            "{LISTED_DATA}+{}",
            row.commented_address
                .unwrap_or(end.wrapping_add_signed(displacement))
                % DATA_SPAN
        ),
    };
    let replacement = if syntax == Syntax::Intel {
        format!("[rip + {symbol}]")
    } else {
        format!("{symbol}(%rip)")
    };
    row.operation.operands = operand
        .replace(&row.operation.operands, regex::NoExpand(&replacement))
        .into_owned();
    row.operation.encoding.clear();
    found.loads_data = true;
}

/// An `auipc` starts a call or the address of data.
fn restore_upper_half(
    row: &mut Row,
    next: Option<&mut Row>,
    places: &Places,
    found: &mut Findings,
) {
    let Some((register, upper)) = row.operation.operands.split_once(',') else {
        return;
    };
    let upper = (signed(upper).unwrap_or(0) << 44) >> 32;
    let page = row.address.wrapping_add_signed(upper);
    let register = register.trim().to_owned();
    let Some(jump) = next.filter(|next| matches!(next.operation.mnemonic.as_str(), "jalr" | "jr"))
    else {
        let data = match &row.relocation {
            Some(relocation) => quoted(split_addend(&relocation.symbol).0),
            None if upper == 0 => format!("data_used_at_{:x}", row.address),
            None => LISTED_DATA.to_owned(),
        };
        let offset = if upper == 0 { 4096 } else { page % DATA_SPAN };
        row.operation = Operation::parse(&format!("auipc {register}, %pcrel_hi({data}+{offset})"));
        found.loads_data = true;
        return;
    };
    let lower = pattern!(r"(-?(?:0x[0-9a-f]+|\d+))\(").captures(&jump.operation.operands);
    let lower = lower.and_then(|lower| signed(&lower[1])).unwrap_or(0);
    let address = page.wrapping_add_signed(lower);
    let named = row.relocation.as_ref().map(|relocation| &relocation.symbol);
    let callee = match (named, places.find(row.section, address)) {
        (Some(symbol), _) => places
            .symbols
            .get(symbol)
            .map_or_else(|| quoted(symbol), |&place| found.label(place)),
        _ if address == row.address => found.unknown_callee(row),
        (None, Some(place)) => found.label(place),
        (None, None) => jump.annotation.as_ref().map_or_else(
            || format!("function_at_{address:x}"),
            |name| quoted(name.trim_end_matches("@plt")),
        ),
    };
    let mnemonic = if jump.operation.flow(Syntax::Riscv) == Flow::Call {
        "call"
    } else {
        "tail"
    };
    row.operation = Operation::parse(&format!("{mnemonic} {callee}"));
    jump.operation = Operation::default();
}

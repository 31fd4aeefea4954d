//! The regions between LLVM-MCA and OSACA comments.

use super::statement::{Kind, Statement};
use crate::program::{Program, Region};
use crate::toolchain::Runner;
use crate::{Error, Result};

/// Regions that may be open at once.
const DEEPEST: usize = 64;

struct Open<'a> {
    name: &'a str,
    line: usize,
    /// Its place among the regions.
    index: usize,
    /// That of its first instruction, behind any padding.
    start: Option<u64>,
}

/// In the order in which they open. A region without a name has an empty one.
pub fn regions(
    name: &str,
    statements: &[Statement],
    addresses: &[Option<u64>],
    program: &Program,
    runner: &Runner,
) -> Result<Vec<Region>> {
    let mut regions: Vec<Region> = Vec::new();
    let mut open: Vec<Open> = Vec::new();
    let close = |region: Open, end: Option<u64>, regions: &mut Vec<Region>| {
        let addresses = region.start.zip(end).map(|(start, end)| start..end);
        match addresses
            .filter(|addresses| !addresses.is_empty() && program.bytes_of(addresses).is_some())
        {
            Some(addresses) => regions[region.index].addresses = addresses,
            None => runner.note(format!(
                "{name}:{}: this region has no code, or ends in another section",
                region.line
            )),
        }
    };
    for (statement, &address) in statements.iter().zip(addresses) {
        let line = statement.line;
        match &statement.kind {
            Kind::Marker {
                opens: true,
                name: own,
            } if open.iter().any(|region| region.name == own) => {
                runner.note(format!(
                    "{name}:{line}: this region is open already, so the marker is ignored"
                ));
            }
            Kind::Marker { opens: true, .. } if open.len() == DEEPEST => {
                return Err(Error::input(format!(
                    "{name}:{line}: regions nest more than {DEEPEST} deep, which is the limit"
                )));
            }
            Kind::Marker {
                opens: true,
                name: own,
            } => {
                open.push(Open {
                    name: own,
                    line,
                    index: regions.len(),
                    start: None,
                });
                regions.push(Region {
                    name: own.clone(),
                    addresses: 0..0,
                });
            }
            Kind::Marker {
                opens: false,
                name: own,
            } => {
                let named = open.iter().position(|region| region.name == own);
                match named.or_else(|| open.len().checked_sub(1).filter(|_| own.is_empty())) {
                    Some(position) => close(open.remove(position), address, &mut regions),
                    None => runner.note(format!("{name}:{line}: this marker ends no open region, and is ignored; the optimiser may have copied it")),
                }
            }
            _ => open
                .iter_mut()
                .for_each(|region| region.start = region.start.or(address)),
        }
    }
    for region in open {
        let function_end = region
            .start
            .and_then(|start| Some(program.function_at(start)?.addresses().end));
        close(region, function_end, &mut regions);
    }
    let marked = regions.len();
    regions.retain(|region| !region.addresses.is_empty());
    if marked > 0 && regions.is_empty() {
        return Err(Error::input(format!(
            "{name} has markers, and no instruction between them"
        )));
    }
    Ok(regions)
}

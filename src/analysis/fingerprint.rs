//! A hash of a function's machine code and that of its callees, which stays the same when they
//! are renamed or placed elsewhere. Paths to a panic are left out, since they hold line numbers.

use std::fmt;

use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::code_hash::{CodeHash, digest};
use crate::program::Program;
use crate::timing::Alignment;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Fingerprint {
    /// Of all the code that a call can run.
    whole: u64,
    /// Of the function's own operations, without their order and operands.
    operations: u64,
}

impl Fingerprint {
    /// For the functions at `entries`, in their order.
    pub fn of_all(program: &Program, entries: &[u64], alignment: Alignment) -> Vec<Self> {
        let own = hash_reachable(program, entries, alignment);
        let mut calls = DiGraphMap::<u64, ()>::new();
        for (&entry, code) in &own {
            calls.add_node(entry);
            calls.extend(code.callees.iter().map(|&callee| (entry, callee)));
        }
        let mut whole = FxHashMap::<u64, u64>::default();
        // Callees come first. Functions that call each other share the hash of their group.
        for group in kosaraju_scc(&calls) {
            let with_callees = |entry: &u64| {
                let callees = own[entry].callees.iter();
                let callees = callees.map(|callee| whole.get(callee).unwrap_or(&own[callee].code));
                digest([own[entry].code].into_iter().chain(callees.copied()))
            };
            let members: Vec<u64> = group.iter().map(with_callees).collect();
            let mut sorted = members.clone();
            sorted.sort_unstable();
            let shared = digest(sorted);
            let hashes = members.into_iter().map(|member| digest([member, shared]));
            whole.extend(group.into_iter().zip(hashes));
        }
        let fingerprint = |entry| Self {
            whole: whole[entry],
            operations: own[entry].operations,
        };
        entries.iter().map(fingerprint).collect()
    }

    /// Reads what `Display` wrote.
    pub fn parse(text: &str) -> Option<Self> {
        let (whole, operations) = text.split_once('-')?;
        Some(Self {
            whole: u64::from_str_radix(whole, 16).ok()?,
            operations: u64::from_str_radix(operations, 16).ok()?,
        })
    }

    pub(super) fn has_other_operations(self, other: Self) -> bool {
        self.operations != other.operations
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:016x}-{:016x}", self.whole, self.operations)
    }
}

/// The entries of the functions that those at `entries` call or point to, directly or not.
pub fn reachable(program: &Program, entries: &[u64]) -> impl Iterator<Item = u64> {
    hash_reachable(program, entries, Alignment::default()).into_keys()
}

fn hash_reachable(
    program: &Program,
    entries: &[u64],
    alignment: Alignment,
) -> FxHashMap<u64, CodeHash> {
    let mut known = FxHashMap::default();
    let mut pending = entries.to_vec();
    while !pending.is_empty() {
        pending.sort_unstable();
        pending.dedup();
        let hash = |entry| (entry, CodeHash::new(program, entry, alignment));
        let found: Vec<_> = pending.into_par_iter().map(hash).collect();
        pending = found
            .iter()
            .flat_map(|(_, code)| code.callees.clone())
            .collect();
        known.extend(found);
        pending.retain(|callee| !known.contains_key(callee));
    }
    known
}

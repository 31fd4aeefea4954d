//! Replays any subset of the edits between two versions of a function.

use std::collections::BTreeSet;
use std::ops::Range;

use super::change::{Change, show};
use super::delta::Delta;
use super::mix::{Flaw, Mix, surely_stands};

use super::split::{Group, split};
use crate::ir::graph::Graph;
use crate::ir::lexer::{self, Kind, unescape};
use crate::ir::module::Module;
use crate::{Error, Result};

/// A mix of edits is an experiment: it is valid IR, but not proven to compute the same.
#[derive(Debug)]
pub struct Replay {
    /// The module before, with all that the function after refers to.
    host: Module,
    symbol: String,
    delta: Delta,
    groups: Vec<Group>,
}

impl Replay {
    /// The two modules must be in one dialect of IR.
    pub fn between(before: &Module, after: &Module, symbol: &str) -> Result<Self> {
        let refuse =
            |why: &str| Error::input(format!("the edits of {symbol} cannot be replayed: {why}"));
        let old = before
            .function(symbol)
            .ok_or_else(|| refuse("the IR does not define it"))?;
        let (host, new) = before.prepared_for(after, symbol)?;
        if takes_address_of_numbered_block(before, old.symbol()) {
            return Err(refuse("a table holds the addresses of its unnamed blocks"));
        }
        let delta = Delta::new(Graph::new(&host, old), Graph::new(&host, &new));
        if delta.before.signature != delta.after.signature {
            return Err(refuse("its signature changed"));
        }
        let groups = merge_inseparable(with_needs(&delta, split(&delta)));
        Ok(Self {
            host,
            symbol: old.symbol().to_owned(),
            delta,
            groups,
        })
    }

    /// The numbers of the edits: the parts of the difference that can be made or left out.
    pub fn edits(&self) -> Range<usize> {
        0..self.groups.len()
    }

    /// These edits and all that they need, sorted.
    pub fn closure(&self, edits: &[usize]) -> Vec<usize> {
        closure(&self.groups, edits).into_iter().collect()
    }

    /// All edits but these and those that need them.
    pub fn without(&self, edits: &[usize]) -> Vec<usize> {
        let stands = |edit: &usize| {
            !closure(&self.groups, &[*edit])
                .iter()
                .any(|needed| edits.contains(needed))
        };
        self.edits().filter(stands).collect()
    }

    /// The whole module with these edits and all that they need, unless that cannot be valid IR.
    pub fn apply(&self, edits: &[usize]) -> Option<String> {
        let mix = Mix::new(
            &self.delta,
            self.closure(edits)
                .into_iter()
                .map(|edit| &self.groups[edit]),
        );
        mix.check().ok()?;
        Some(self.host.text_with(&self.symbol, &mix.text()))
    }

    /// The lines that these edits change, and what they do in words.
    pub fn show(&self, edits: &[usize]) -> Change {
        show(
            &self.delta,
            &edits
                .iter()
                .filter_map(|&edit| self.groups.get(edit))
                .collect::<Vec<_>>(),
        )
    }
}

/// A mix renames numbered blocks, which only the function itself may then refer to.
fn takes_address_of_numbered_block(module: &Module, symbol: &str) -> bool {
    module
        .lines()
        .filter(|line| line.contains("blockaddress("))
        .any(|line| {
            let tokens: Vec<_> = lexer::tokens(line).collect();
            tokens.windows(3).any(|three| {
                let is_ours = three[0].kind == Kind::Global && unescape(three[0].name()) == symbol;
                is_ours && three[2].kind == Kind::Local && three[2].name().parse::<u32>().is_ok()
            })
        })
}

fn closure(groups: &[Group], edits: &[usize]) -> BTreeSet<usize> {
    let mut all = BTreeSet::new();
    let mut pending = edits.to_vec();
    while let Some(edit) = pending.pop() {
        if let Some(group) = groups.get(edit).filter(|_| all.insert(edit)) {
            pending.extend(&group.needs);
        }
    }
    all
}

/// Tries each edit alone, and makes it need others until the result is valid.
fn with_needs(delta: &Delta, mut groups: Vec<Group>) -> Vec<Group> {
    for edit in 0..groups.len() {
        while !surely_stands(delta, &groups[edit]) {
            let made = closure(&groups, &[edit]);
            let Err(flaw) = Mix::new(delta, made.iter().map(|&edit| &groups[edit])).check() else {
                break;
            };
            let Some(helpers) = helpers(&groups, &made, &flaw) else {
                break;
            };
            groups[edit].needs.extend(helpers);
        }
    }
    groups
}

/// The edits that might mend a flaw: those at its place, else those of control flow, else all.
fn helpers(groups: &[Group], made: &BTreeSet<usize>, flaw: &Flaw) -> Option<Vec<usize>> {
    let at_units = |group: &Group| flaw.units.iter().any(|unit| group.units.contains(unit));
    let at_blocks = |group: &Group| flaw.blocks.iter().any(|block| group.blocks.contains(block));
    let circles: [&dyn Fn(&Group) -> bool; 4] = [
        &at_units,
        &at_blocks,
        &|group| !group.blocks.is_empty(),
        &|_| true,
    ];
    let within = |circle: &dyn Fn(&Group) -> bool| -> Vec<usize> {
        (0..groups.len())
            .filter(|edit| !made.contains(edit) && circle(&groups[*edit]))
            .collect()
    };
    circles
        .into_iter()
        .map(within)
        .find(|found| !found.is_empty())
}

/// Makes one edit of those that need each other.
fn merge_inseparable(groups: Vec<Group>) -> Vec<Group> {
    let closures: Vec<_> = (0..groups.len())
        .map(|edit| closure(&groups, &[edit]))
        .collect();
    let mut merged_index: Vec<usize> = Vec::new();
    let mut members: Vec<Vec<&Group>> = Vec::new();
    for (edit, needed) in closures.iter().enumerate() {
        let earlier = needed
            .range(..edit)
            .find(|&&other| closures[other].contains(&edit));
        let index = earlier.map_or(members.len(), |&other| merged_index[other]);
        members.resize_with(members.len().max(index + 1), Vec::new);
        members[index].push(&groups[edit]);
        merged_index.push(index);
    }
    let merge = |(index, members): (usize, Vec<&Group>)| {
        let group = Group::union(members);
        let needs: BTreeSet<usize> = group.needs.iter().map(|&need| merged_index[need]).collect();
        Group {
            needs: needs.into_iter().filter(|&need| need != index).collect(),
            ..group
        }
    };
    members.into_iter().enumerate().map(merge).collect()
}

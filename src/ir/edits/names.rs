//! One set of names for the values and blocks of both versions of a function.

use rustc_hash::{FxHashMap, FxHashSet};

use super::delta::{Delta, Side};
use crate::ir::graph::{Node, Value, is_numbered};

pub struct Names<'a> {
    delta: &'a Delta,
    parameters: &'a [String],
    given: FxHashMap<Value, String>,
    taken: FxHashSet<String>,
    invented: usize,
}

impl<'a> Names<'a> {
    /// Names that LLVM accepts in any mix of the versions. Numbers would have to be in sequence.
    pub fn for_mixing(delta: &'a Delta, header: Side) -> Self {
        let mut names = Self::new(delta, header);
        names.name_all(0..delta.units.len(), "v");
        names
    }

    /// Names for a reader: the old ones, with a nameless new value taking that of the one that it
    /// replaces, so that their users read the same on both sides.
    pub fn for_showing(delta: &'a Delta, shown: &[usize]) -> Self {
        let mut names = Self::new(delta, Side::Before);
        for unit in 0..delta.before.nodes.len() {
            let name = delta.any_node(unit).instruction.result();
            name.into_iter()
                .for_each(|name| names.give(Value::Node(unit), name.to_owned()));
        }
        for (index, block) in delta.before.blocks.iter().enumerate() {
            names.give(Value::Block(index), block.label.clone());
        }
        names.inherit(shown);
        names.name_all(shown.iter().copied().chain(0..delta.units.len()), "new");
        names
    }

    fn new(delta: &'a Delta, header: Side) -> Self {
        let parameters = &delta.graph(header).parameters;
        Self {
            delta,
            parameters,
            given: FxHashMap::default(),
            taken: parameters.iter().cloned().collect(),
            invented: 0,
        }
    }

    fn give(&mut self, value: Value, name: String) {
        self.taken.insert(name.clone());
        self.given.insert(value, name);
    }

    fn inherit(&mut self, shown: &[usize]) {
        let delta = self.delta;
        let mut bequeathed = FxHashSet::default();
        let mut bequeath = |old: usize, heir: usize| {
            let heir = delta.unit_of(Side::After, heir);
            let name = delta.any_node(old).instruction.result().unwrap_or_default();
            let fits = delta
                .any_node(heir)
                .own_name()
                .is_none_or(|own| own == name);
            let is_gone = delta.units[old].versions.after.is_none();
            if fits
                && is_gone
                && !self.given.contains_key(&Value::Node(heir))
                && bequeathed.insert(old)
            {
                self.given.insert(Value::Node(heir), name.to_owned());
            }
        };
        for &unit in shown {
            match (
                delta.node(Side::Before, unit),
                delta.node(Side::After, unit),
            ) {
                (Some(was), Some(is)) => {
                    let pairs = delta.matching.input_pairs(was, is).into_iter();
                    pairs
                        .filter_map(|(old, new)| old.node().zip(new.node()))
                        .for_each(|(old, new)| bequeath(old, new));
                }
                (Some(was), None) => {
                    let namesake = was
                        .own_name()
                        .and_then(|name| delta.after.value_named(name).node());
                    namesake.into_iter().for_each(|new| bequeath(unit, new));
                }
                _ => {}
            }
        }
    }

    fn name_all(&mut self, units: impl Iterator<Item = usize>, stem: &str) {
        let delta = self.delta;
        let values = units.filter_map(|unit| {
            Some((
                Value::Node(unit),
                delta.any_node(unit).instruction.result()?,
            ))
        });
        let labels = delta
            .blocks
            .iter()
            .enumerate()
            .filter_map(|(index, versions)| {
                let side = versions.only().unwrap_or(Side::Before);
                Some((
                    Value::Block(index),
                    &*delta.graph(side).blocks[versions.on(side)?].label,
                ))
            });
        for (value, own) in values.chain(labels) {
            if self.given.contains_key(&value) {
                continue;
            }
            let mut name = own.to_owned();
            while is_numbered(&name) || self.taken.contains(&name) {
                self.invented += 1;
                name = format!("%{stem}{}", self.invented);
            }
            self.give(value, name);
        }
    }

    fn of(&self, value: &Value) -> String {
        let name = match value {
            Value::Parameter(index) => {
                self.parameters
                    .get(*index)
                    .or(self.delta.after.parameters.get(*index))
            }
            Value::Constant(text) => Some(text),
            _ => self.given.get(value),
        };
        name.cloned().unwrap_or_default()
    }

    /// The line that starts a block.
    pub fn label(&self, block: usize) -> String {
        format!("{}:", self.of(&Value::Block(block)).trim_start_matches('%'))
    }

    /// One version of a unit, without its metadata.
    pub fn line(&self, unit: usize, side: Side, node: &Node) -> String {
        let code = node.code_with(|value| self.of(&self.delta.shared(side, value)));
        match node.instruction.result() {
            Some(_) => format!("{} = {code}", self.of(&Value::Node(unit))),
            None => code,
        }
    }
}

//! Groups the differences between two versions into edits that make sense on their own.

use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::delta::{Delta, Side};
use crate::ir::graph::{Node, Value};
use crate::ir::vocabulary::is_commutative;

/// The differences that make up one edit.
#[derive(Debug, Clone, Default)]
pub struct Group {
    pub units: Vec<usize>,
    /// The blocks that come, go, or have other edges.
    pub blocks: Vec<usize>,
    /// The function's own attributes change.
    pub header: bool,
    /// Other groups without which it makes no sense.
    pub needs: Vec<usize>,
}

impl Group {
    pub fn union<'a>(groups: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut all = Self::default();
        for group in groups {
            all.units.extend(&group.units);
            all.blocks.extend(&group.blocks);
            all.header |= group.header;
            all.needs.extend(&group.needs);
        }
        all
    }

    /// Whether it changes more than flags, attributes and metadata.
    pub fn reshapes(&self, delta: &Delta) -> bool {
        let mut units = self.units.iter().map(|&unit| delta.units[unit]);
        units.any(|unit| unit.versions.only().is_some() || unit.rewritten || unit.moved)
    }
}

pub fn split(delta: &Delta) -> Vec<Group> {
    let size = delta.units.len() + 2 * delta.blocks.len();
    let mut links = Links {
        delta,
        sets: UnionFind::new(size),
        touched: vec![false; size],
        tests: Vec::new(),
    };
    for (index, unit) in delta.units.iter().enumerate() {
        links.touched[index] = unit.changed() || unit.rehinted;
    }
    links.join_edges();
    for unit in (0..delta.units.len()).filter(|&unit| delta.units[unit].changed()) {
        links.join_inputs(unit);
        links.join_block(unit);
    }
    links.join_effects();
    links.join_writers();
    links.join_reassociations();
    links.join_hints();
    let needs = links.settle_exit_tests();
    let mut groups = links.into_groups(&needs);
    if delta.before.attributes != delta.after.attributes
        || delta.before.signature != delta.after.signature
    {
        groups.push(Group {
            header: true,
            ..Group::default()
        });
    }
    groups
}

fn reassociates(node: &Node) -> bool {
    match node.opcode() {
        "fadd" | "fsub" | "fmul" | "fneg" => node
            .qualifiers
            .iter()
            .any(|flag| flag == "fast" || flag == "reassoc"),
        opcode => opcode == "sub" || is_commutative(opcode),
    }
}

/// Sets over the units, then each block's way in, then each block's way out.
struct Links<'a> {
    delta: &'a Delta,
    sets: UnionFind<usize>,
    touched: Vec<bool>,
    /// Exit tests, each with a changed loop counter that it reads.
    tests: Vec<(usize, usize)>,
}

impl Links<'_> {
    fn way_in(&self, block: usize) -> usize {
        self.delta.units.len() + block
    }

    fn way_out(&self, block: usize) -> usize {
        self.way_in(block) + self.delta.blocks.len()
    }

    fn join(&mut self, first: usize, second: usize) {
        (self.touched[first], self.touched[second]) = (true, true);
        self.sets.union(first, second);
    }

    /// An edge that comes or goes ties its two ends, and a block that comes or goes all its edges.
    fn join_edges(&mut self) {
        for (block, versions) in self.delta.blocks.iter().enumerate() {
            let [were, are] =
                [Side::Before, Side::After].map(|side| self.delta.successors(side, block));
            let count = |targets: &[usize], target| {
                targets.partition_point(|&t| t <= target) - targets.partition_point(|&t| t < target)
            };
            for &target in were
                .iter()
                .chain(&are)
                .filter(|&&t| count(&were, t) != count(&are, t))
            {
                self.join(self.way_out(block), self.way_in(target));
            }
            if versions.only().is_some() {
                self.join(self.way_in(block), self.way_out(block));
            }
        }
    }

    fn join_block(&mut self, unit: usize) {
        let delta = self.delta;
        for (side, node) in delta.nodes(unit) {
            let block = delta.block_of(side, node.block);
            let comes_or_goes = delta.units[unit].versions.only().is_some();
            let follows_edges = comes_or_goes || delta.units[unit].rewritten;
            let instruction = &node.instruction;
            let way = if delta.blocks[block].only().is_some()
                || (follows_edges && (instruction.is_phi() || instruction.is_exception_pad()))
            {
                self.way_in(block)
            } else if instruction.is_terminator() || (node.has_effect && comes_or_goes) {
                self.way_out(block)
            } else {
                continue;
            };
            if self.touched[way] {
                self.join(unit, way);
            }
        }
    }

    fn join_inputs(&mut self, unit: usize) {
        let delta = self.delta;
        let own = delta.units[unit];
        let computes_anew = own.versions.only().is_some() || own.rewritten;
        for (side, node) in delta.nodes(unit) {
            for input in node.input_nodes().map(|input| delta.unit_of(side, input)) {
                let other = delta.units[input];
                let comes_or_goes = other.versions.only().is_some();
                if comes_or_goes && self.is_exit_test(side, node) && self.is_counter(side, input) {
                    self.tests.push((unit, input));
                } else if comes_or_goes
                    || (computes_anew && self.may_have_another_value(input))
                    || (computes_anew && side == Side::After && self.lost_a_flag(input))
                    || (own.moved && other.moved && self.route(unit) == self.route(input))
                {
                    self.join(unit, input);
                }
            }
        }
    }

    fn is_exit_test(&self, side: Side, node: &Node) -> bool {
        let graph = self.delta.graph(side);
        let leaves = |user: &Node| {
            user.instruction.true_successor().is_some() && graph.exits_loop(user.block)
        };
        node.instruction.predicate().is_some()
            && node.users.iter().any(|&user| leaves(&graph.nodes[user]))
    }

    /// Whether a unit is a loop's phi or the next value of one.
    fn is_counter(&self, side: Side, unit: usize) -> bool {
        let graph = self.delta.graph(side);
        let is_next = |node: &Node| {
            node.users
                .iter()
                .any(|&user| graph.is_carried(&graph.nodes[user]))
        };
        self.delta
            .node(side, unit)
            .is_some_and(|node| graph.is_carried(node) || is_next(node))
    }

    /// A rewritten instruction computes what it did if some user was left as it was. Otherwise
    /// its users may have been changed to make up for it.
    fn may_have_another_value(&self, unit: usize) -> bool {
        let units = &self.delta.units;
        let node = self.delta.any_node(unit);
        let is_untouched =
            |&user: &usize| units[user].versions.after.is_some() && !units[user].rewritten;
        units[unit].rewritten && !node.users.iter().any(is_untouched)
    }

    /// A flag such as `nsw` is dropped when a new user could not bear the poison.
    fn lost_a_flag(&self, unit: usize) -> bool {
        let versions = self
            .delta
            .node(Side::Before, unit)
            .zip(self.delta.node(Side::After, unit));
        versions
            .filter(|_| self.delta.units[unit].requalified)
            .is_some_and(|(was, is)| {
                was.instruction
                    .flags()
                    .iter()
                    .any(|flag| !is.instruction.flags().contains(flag))
            })
    }

    fn route(&self, unit: usize) -> Vec<usize> {
        self.delta
            .nodes(unit)
            .map(|(side, node)| self.delta.block_of(side, node.block))
            .collect()
    }

    /// Memory ties what no value does. In one block, the effects that come and go stand for each
    /// other, and so does a new order; so do all changed accesses of an address whose stores changed.
    fn join_effects(&mut self) {
        let delta = self.delta;
        let mut accesses: FxHashMap<Value, (bool, Vec<usize>)> = FxHashMap::default();
        for (block, places) in delta.places.iter().enumerate() {
            let (mut effects, mut reordered) = (Vec::new(), Vec::new());
            for (unit, side) in places
                .iter()
                .filter_map(|place| Some((place.unit, place.only?)))
            {
                let Some(node) = delta.node(side, unit) else {
                    continue;
                };
                if delta.units[unit].moved && self.route(unit) == [block, block] {
                    reordered.push(unit);
                } else if node.has_effect {
                    effects.push(unit);
                }
                if let Some(pointer) = node
                    .instruction
                    .pointer()
                    .filter(|_| node.opcode() != "getelementptr")
                {
                    let address = delta.shared(side, &delta.graph(side).value_named(pointer));
                    let (stored, units) = accesses.entry(address).or_default();
                    *stored |= node.instruction.stored_value().is_some();
                    units.push(unit);
                }
            }
            self.join_all(&effects);
            self.join_all(&reordered);
        }
        for (_, units) in accesses.into_values().filter(|(stored, _)| *stored) {
            self.join_all(&units);
        }
    }

    /// Wherever they stand, the effects that come and go on one object, or through one callee, stand
    /// for each other: the stores of a loop for a `memset` before it, say.
    fn join_writers(&mut self) {
        let delta = self.delta;
        let mut writers: FxHashMap<Value, Vec<usize>> = FxHashMap::default();
        for unit in 0..delta.units.len() {
            let node = delta.any_node(unit);
            let instruction = &node.instruction;
            let Some(side) = delta.units[unit]
                .versions
                .only()
                .filter(|_| node.has_effect)
            else {
                continue;
            };
            let is_pointer = |name: &str| name.starts_with("ptr") || name.ends_with('*');
            let operands = instruction.operands();
            let passed = operands
                .iter()
                .filter(|operand| instruction.callee().is_some() && is_pointer(operand.type_name));
            let callee = instruction
                .callee()
                .filter(|callee| !callee.starts_with("@llvm."));
            for name in passed
                .map(|operand| operand.value)
                .chain(callee)
                .chain(instruction.pointer())
            {
                let object = delta.graph(side).object_of(name);
                writers
                    .entry(delta.shared(side, &object))
                    .or_default()
                    .push(unit);
            }
        }
        writers.values().for_each(|units| self.join_all(units));
    }

    /// Reassociation moves terms and factors between the branches of one expression, so that no
    /// rewritten part of it computes what it did.
    fn join_reassociations(&mut self) {
        let delta = self.delta;
        let nodes = &delta.before.nodes;
        let mut expressions: FxHashMap<usize, Vec<usize>> = FxHashMap::default();
        for unit in (0..nodes.len())
            .filter(|&unit| delta.units[unit].rewritten && self.may_be_reassociated(unit))
        {
            let parent = |&node: &usize| match nodes[node].users[..] {
                [user] if user > node && reassociates(&nodes[user]) => Some(user),
                _ => None,
            };
            let root = std::iter::successors(Some(unit), parent)
                .last()
                .unwrap_or(unit);
            expressions.entry(root).or_default().push(unit);
        }
        expressions.values().for_each(|units| self.join_all(units));
    }

    /// Integer folds are common and stand alone, unless one old value took the place of another.
    fn may_be_reassociated(&self, unit: usize) -> bool {
        let delta = self.delta;
        let Some((was, is)) = delta
            .node(Side::Before, unit)
            .zip(delta.node(Side::After, unit))
        else {
            return false;
        };
        let stays = |side, value: &Value| {
            delta
                .shared(side, value)
                .node()
                .is_none_or(|input| delta.units[input].versions.only().is_none())
        };
        let is_exchange = |(old, new): &(&Value, &Value)| {
            !delta.matching.corresponds(old, new)
                && stays(Side::Before, old)
                && stays(Side::After, new)
        };
        reassociates(was)
            && (was.opcode().starts_with('f')
                || delta.matching.input_pairs(was, is).iter().any(is_exchange))
    }

    fn join_hints(&mut self) {
        let units = &self.delta.units;
        let rehinted: Vec<usize> = (0..units.len())
            .filter(|&u| units[u].rehinted && !units[u].changed())
            .collect();
        self.join_all(&rehinted);
    }

    fn join_all(&mut self, units: &[usize]) {
        units
            .windows(2)
            .for_each(|pair| self.join(pair[0], pair[1]));
    }

    /// A counter that came or went for an exit test alone belongs to it. One that serves others
    /// too is an edit of its own, which a test that reads it needs.
    fn settle_exit_tests(&mut self) -> Vec<(usize, usize)> {
        let delta = self.delta;
        let is_anchor = |&unit: &usize| {
            let own = delta.units[unit];
            own.changed() && (own.versions.only().is_none() || delta.any_node(unit).has_effect)
        };
        let anchored: FxHashSet<usize> = (0..delta.units.len())
            .filter(is_anchor)
            .map(|u| self.sets.find(u))
            .collect();
        let tests = std::mem::take(&mut self.tests).into_iter();
        let (mut shared, own): (Vec<_>, Vec<_>) =
            tests.partition(|&(_, counter)| anchored.contains(&self.sets.find(counter)));
        own.into_iter()
            .for_each(|(test, counter)| self.join(test, counter));
        shared.retain(|&(_, counter)| delta.units[counter].versions.before.is_none());
        shared
    }

    fn into_groups(self, needs: &[(usize, usize)]) -> Vec<Group> {
        let mut groups: Vec<Group> = Vec::new();
        let mut index_of = FxHashMap::default();
        for element in (0..self.touched.len()).filter(|&element| self.touched[element]) {
            let index = *index_of
                .entry(self.sets.find(element))
                .or_insert(groups.len());
            groups.resize_with(groups.len().max(index + 1), Group::default);
            match element.checked_sub(self.delta.units.len()) {
                None => groups[index].units.push(element),
                Some(way) => groups[index].blocks.push(way % self.delta.blocks.len()),
            }
        }
        for &(test, counter) in needs {
            let [test, counter] = [test, counter].map(|unit| index_of[&self.sets.find(unit)]);
            groups[test]
                .needs
                .extend((test != counter).then_some(counter));
        }
        groups
    }
}

//! Finds which instructions and blocks of two versions of a function are the same ones.
//!
//! Sure pairs come first: computations that occur once on each side, and equal names. They vote on
//! the blocks. Within a pair of blocks the rest is aligned, and each pair vouches for its inputs.

use std::hash::{BuildHasher, Hash};

use rustc_hash::{FxBuildHasher, FxHashMap};
use similar::{Algorithm, DiffOp, capture_diff_slices};

use crate::ir::graph::{Graph, Node, Value, is_numbered};
use crate::ir::vocabulary::is_commutative;

/// How many levels of inputs the deepest hash of a node covers.
const DEEPEST: usize = 5;

/// A one-to-one relation between indices before and after.
#[derive(Debug)]
pub struct Pairing {
    pub forward: Vec<Option<usize>>,
    pub backward: Vec<Option<usize>>,
}

#[derive(Debug)]
pub struct Matching {
    pub nodes: Pairing,
    pub blocks: Pairing,
}

impl Pairing {
    fn new(before: usize, after: usize) -> Self {
        Self {
            forward: vec![None; before],
            backward: vec![None; after],
        }
    }

    fn join(&mut self, old: usize, new: usize) -> bool {
        let free = self.forward[old].is_none() && self.backward[new].is_none();
        if free {
            (self.forward[old], self.backward[new]) = (Some(new), Some(old));
        }
        free
    }

    fn part(&mut self, old: usize, new: usize) {
        (self.forward[old], self.backward[new]) = (None, None);
    }

    pub fn pairs(&self) -> Vec<(usize, usize)> {
        self.forward
            .iter()
            .enumerate()
            .filter_map(|(old, new)| Some((old, (*new)?)))
            .collect()
    }
}

impl Matching {
    pub fn between(before: &Graph, after: &Graph) -> Self {
        let found = Self {
            nodes: Pairing::new(before.nodes.len(), after.nodes.len()),
            blocks: Pairing::new(before.blocks.len(), after.blocks.len()),
        };
        let mut search = Search {
            before,
            after,
            old_hashes: hashes(before),
            new_hashes: hashes(after),
            found,
        };
        search.pair_unique(DEEPEST);
        search.pair_names();
        search.pair_unique(3);
        search.pair_unique(2);
        search.pair_blocks();
        for depth in [DEEPEST, 2, 1, 0] {
            search.align_blocks(depth);
            search.pair_inputs();
            search.pair_equal_computations();
        }
        search.part_doubtful();
        search.found
    }

    pub fn corresponds(&self, old: &Value, new: &Value) -> bool {
        match (old, new) {
            (Value::Node(old), Value::Node(new)) => self.nodes.forward[*old] == Some(*new),
            (Value::Block(old), Value::Block(new)) => self.blocks.forward[*old] == Some(*new),
            _ => old == new,
        }
    }

    /// The inputs that play the same part in two versions of a node; a phi's go by their blocks.
    pub fn input_pairs<'a>(&self, old: &'a Node, new: &'a Node) -> Vec<(&'a Value, &'a Value)> {
        if !old.instruction.is_phi() {
            return old
                .inputs
                .iter()
                .zip(&new.inputs)
                .filter(|_| old.shape == new.shape)
                .collect();
        }
        let partner = |from: &Value| {
            new.inputs
                .chunks_exact(2)
                .find(|pair| self.corresponds(from, &pair[1]))
        };
        old.inputs
            .chunks_exact(2)
            .filter_map(|pair| Some((&pair[0], &partner(&pair[1])?[0])))
            .collect()
    }

    /// Whether two nodes do the same to the same inputs.
    pub fn computes_alike(&self, old: &Node, new: &Node) -> bool {
        let pairs = self.input_pairs(old, new);
        let expected = old.inputs.len() / if old.instruction.is_phi() { 2 } else { 1 };
        old.shape == new.shape
            && old.inputs.len() == new.inputs.len()
            && pairs.len() == expected
            && pairs.iter().all(|(old, new)| self.corresponds(old, new))
    }
}

/// For each depth, a hash of each node's shape and that many levels of its inputs.
fn hashes(graph: &Graph) -> Vec<Vec<u64>> {
    let mut levels = vec![
        graph
            .nodes
            .iter()
            .map(|node| FxBuildHasher.hash_one(&node.shape))
            .collect::<Vec<_>>(),
    ];
    for depth in 0..DEEPEST {
        let hash_of = |(node, shape): (&Node, &u64)| {
            let values = node.inputs.iter().filter(|input| input.block().is_none());
            let mut inputs: Vec<u64> = values
                .map(|input| match graph.behind_copy(input) {
                    Value::Node(input) => levels[depth][*input],
                    other => FxBuildHasher.hash_one(other),
                })
                .collect();
            if node.instruction.is_phi() || is_commutative(node.opcode()) {
                inputs.sort_unstable();
            }
            FxBuildHasher.hash_one((shape, inputs))
        };
        let next = graph.nodes.iter().zip(&levels[0]).map(hash_of).collect();
        levels.push(next);
    }
    levels
}

/// The pairs of indices whose key occurs exactly once on each side, in the order before.
fn unique_pairs<K: Hash + Eq>(
    before: impl Iterator<Item = (usize, K)>,
    after: impl Iterator<Item = (usize, K)>,
) -> Vec<(usize, usize)> {
    let mut sides: FxHashMap<K, (Vec<usize>, Vec<usize>)> = FxHashMap::default();
    before.for_each(|(index, key)| sides.entry(key).or_default().0.push(index));
    after.for_each(|(index, key)| sides.entry(key).or_default().1.push(index));
    let single = |(old, new): (Vec<usize>, Vec<usize>)| {
        (old.len() == 1 && new.len() == 1).then(|| (old[0], new[0]))
    };
    let mut pairs: Vec<_> = sides.into_values().filter_map(single).collect();
    pairs.sort_unstable();
    pairs
}

/// The positions of a longest run of items that two lists have in the same order.
pub fn common_positions<T: Hash + Ord>(before: &[T], after: &[T]) -> Vec<(usize, usize)> {
    let runs = capture_diff_slices(Algorithm::Myers, before, after).into_iter();
    let equal = runs.filter(|run| matches!(run, DiffOp::Equal { .. }));
    equal
        .flat_map(|run| run.old_range().zip(run.new_range()))
        .collect()
}

struct Search<'a> {
    before: &'a Graph,
    after: &'a Graph,
    old_hashes: Vec<Vec<u64>>,
    new_hashes: Vec<Vec<u64>>,
    found: Matching,
}

impl Search<'_> {
    /// Terminators are left to follow their blocks.
    fn pair(&mut self, old: usize, new: usize) -> bool {
        let node = &self.before.nodes[old];
        node.shape == self.after.nodes[new].shape
            && !node.instruction.is_terminator()
            && self.found.nodes.join(old, new)
    }

    fn unique_at(&self, depth: usize) -> Vec<(usize, usize)> {
        unique_pairs(
            self.old_hashes[depth].iter().enumerate(),
            self.new_hashes[depth].iter().enumerate(),
        )
    }

    fn pair_unique(&mut self, depth: usize) {
        for (old, new) in self.unique_at(depth) {
            self.pair(old, new);
        }
    }

    fn pair_names(&mut self) {
        fn named(graph: &Graph) -> impl Iterator<Item = (usize, &str)> {
            graph
                .nodes
                .iter()
                .enumerate()
                .filter_map(|(index, node)| Some((index, node.own_name()?)))
        }
        for (old, new) in unique_pairs(named(self.before), named(self.after)) {
            self.pair(old, new);
        }
    }

    fn pair_blocks(&mut self) {
        if self.keeps_its_edges() {
            (0..self.before.blocks.len())
                .for_each(|block| _ = self.found.blocks.join(block, block));
        } else if !self.before.blocks.is_empty() && !self.after.blocks.is_empty() {
            self.found.blocks.join(0, 0);
            self.pair_blocks_by_votes();
            self.pair_neighbouring_blocks();
        }
        for (old, new) in self.found.blocks.pairs() {
            let Some((old, new)) = self.before.terminator(old).zip(self.after.terminator(new))
            else {
                continue;
            };
            let (was, is) = (&self.before.nodes[old], &self.after.nodes[new]);
            if was.shape == is.shape
                || was
                    .instruction
                    .result()
                    .or(is.instruction.result())
                    .is_none()
            {
                self.found.nodes.join(old, new);
            }
        }
    }

    fn keeps_its_edges(&self) -> bool {
        let edges = |graph: &Graph| {
            let mut successors = graph.control.successors.clone();
            successors
                .iter_mut()
                .for_each(|targets| targets.sort_unstable());
            successors
        };
        edges(self.before) == edges(self.after)
    }

    fn pair_blocks_by_votes(&mut self) {
        let (before, after) = (self.before, self.after);
        let mut votes: FxHashMap<(usize, usize), usize> = FxHashMap::default();
        let terminators = self
            .unique_at(2)
            .into_iter()
            .filter(|&(old, _)| before.nodes[old].instruction.is_terminator());
        for (old, new) in self.found.nodes.pairs().into_iter().chain(terminators) {
            let (was, is) = (&before.nodes[old], &after.nodes[new]);
            // Other instructions are often hoisted or sunk.
            let stays_put = was.has_effect || was.instruction.is_phi();
            if stays_put || before.depth_of(was) == after.depth_of(is) {
                *votes.entry((was.block, is.block)).or_default() += if stays_put { 3 } else { 1 };
            }
        }
        fn labels(graph: &Graph) -> impl Iterator<Item = (usize, &str)> {
            graph
                .blocks
                .iter()
                .map(|block| &*block.label)
                .enumerate()
                .filter(|(_, label)| !is_numbered(label))
        }
        for pair in unique_pairs(labels(before), labels(after)) {
            *votes.entry(pair).or_default() += 8;
        }
        let mut ranked: Vec<_> = votes.into_iter().collect();
        ranked.sort_unstable_by_key(|&(pair, votes)| (std::cmp::Reverse(votes), pair));
        for ((old, new), _) in ranked {
            self.found.blocks.join(old, new);
        }
    }

    /// Pairs the blocks that are left over beside a pair, where there are as many on each side.
    fn pair_neighbouring_blocks(&mut self) {
        let (before, after) = (&self.before.control, &self.after.control);
        let mut pending = self.found.blocks.pairs();
        while let Some((old, new)) = pending.pop() {
            let neighbours = [
                (&before.successors[old], &after.successors[new]),
                (&before.predecessors[old], &after.predecessors[new]),
            ];
            for (were, are) in neighbours {
                let blocks = &mut self.found.blocks;
                let were: Vec<usize> = were
                    .iter()
                    .copied()
                    .filter(|&b| blocks.forward[b].is_none())
                    .collect();
                let are: Vec<usize> = are
                    .iter()
                    .copied()
                    .filter(|&b| blocks.backward[b].is_none())
                    .collect();
                if were.len() == are.len() {
                    pending.extend(
                        were.into_iter()
                            .zip(are)
                            .filter(|&(old, new)| blocks.join(old, new)),
                    );
                }
            }
        }
    }

    fn align_blocks(&mut self, depth: usize) {
        for (old, new) in self.found.blocks.pairs() {
            let nodes = &self.found.nodes;
            // Stack slots all look alike, so at first only their users can tell them apart.
            let ready = |node: &Node| depth == 0 || node.opcode() != "alloca";
            let were = self.before.blocks[old].nodes.clone();
            let were: Vec<usize> = were
                .filter(|&n| nodes.forward[n].is_none() && ready(&self.before.nodes[n]))
                .collect();
            let are: Vec<usize> = self.after.blocks[new]
                .nodes
                .clone()
                .filter(|&n| nodes.backward[n].is_none())
                .collect();
            let keys = |nodes: &[usize], hashes: &[u64]| {
                nodes.iter().map(|&n| hashes[n]).collect::<Vec<_>>()
            };
            for (old, new) in common_positions(
                &keys(&were, &self.old_hashes[depth]),
                &keys(&are, &self.new_hashes[depth]),
            ) {
                self.pair(were[old], are[new]);
            }
        }
    }

    fn pair_inputs(&mut self) {
        let (before, after) = (self.before, self.after);
        let mut pending = self.found.nodes.pairs();
        while let Some((old, new)) = pending.pop() {
            for (was, is) in self
                .found
                .input_pairs(&before.nodes[old], &after.nodes[new])
            {
                for (was, is) in [(was, is), (before.behind_copy(was), after.behind_copy(is))] {
                    pending.extend(
                        was.node()
                            .zip(is.node())
                            .filter(|&(old, new)| self.pair(old, new)),
                    );
                }
            }
        }
    }

    /// Pairs the users of a pair that compute the same, wherever they stand.
    fn pair_equal_computations(&mut self) {
        const MOST_USERS: usize = 32;
        let (before, after) = (self.before, self.after);
        for (old, node) in before
            .nodes
            .iter()
            .enumerate()
            .filter(|(_, node)| !node.has_effect)
        {
            let Some(input) = node
                .input_nodes()
                .find_map(|input| self.found.nodes.forward[input])
            else {
                continue;
            };
            let is_alike = |&&new: &&usize| {
                self.found.nodes.backward[new].is_none()
                    && self.found.computes_alike(node, &after.nodes[new])
            };
            if let Some(&new) = after.nodes[input]
                .users
                .iter()
                .take(MOST_USERS)
                .find(is_alike)
            {
                self.pair(old, new);
            }
        }
    }

    /// Parts the pairs that differ and that no user treats as one value: they only look alike.
    fn part_doubtful(&mut self) {
        let (before, after) = (self.before, self.after);
        let mut pending = self.found.nodes.pairs();
        while let Some((old, new)) = pending.pop() {
            let (was, is) = (&before.nodes[old], &after.nodes[new]);
            let moved = self.found.blocks.forward[was.block] != Some(is.block);
            let differs =
                !self.found.computes_alike(was, is) || (moved && was.qualifiers != is.qualifiers);
            let is_paired = self.found.nodes.forward[old] == Some(new);
            let is_doubtful = if was.instruction.is_phi() && moved {
                true
            } else {
                differs && !was.has_effect && !self.keeps_a_user(was, new)
            };
            if is_paired && is_doubtful {
                self.found.nodes.part(old, new);
                let neighbours = was.input_nodes().chain(was.users.iter().copied());
                pending.extend(
                    neighbours.filter_map(|node| Some((node, self.found.nodes.forward[node]?))),
                );
            }
        }
    }

    fn keeps_a_user(&self, was: &Node, new: usize) -> bool {
        let mut users = was
            .users
            .iter()
            .filter_map(|&user| self.found.nodes.forward[user]);
        let is_it =
            |input: &Value| [input, self.after.behind_copy(input)].contains(&&Value::Node(new));
        users.any(|user| self.after.nodes[user].inputs.iter().any(is_it))
    }
}

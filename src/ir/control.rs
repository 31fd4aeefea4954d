//! Dominators and natural loops of a function's blocks, of which the first is the entry.

use petgraph::algo::dominators::{Dominators, simple_fast};
use petgraph::graph::{DiGraph, NodeIndex};

#[derive(Debug)]
pub struct Control {
    pub successors: Vec<Vec<usize>>,
    pub predecessors: Vec<Vec<usize>>,
    dominators: Dominators<NodeIndex>,
}

#[derive(Debug)]
pub struct Loop {
    pub header: usize,
    /// Sorted, with the header and those of inner loops.
    pub blocks: Vec<usize>,
}

impl Loop {
    pub fn contains(&self, block: usize) -> bool {
        self.blocks.binary_search(&block).is_ok()
    }
}

impl Control {
    pub fn new(successors: Vec<Vec<usize>>) -> Self {
        let mut graph = DiGraph::<(), ()>::new();
        let nodes: Vec<NodeIndex> = (0..=successors.len()).map(|_| graph.add_node(())).collect();
        let mut predecessors = vec![Vec::new(); successors.len()];
        for (from, targets) in successors.iter().enumerate() {
            for &to in targets {
                graph.add_edge(nodes[from], nodes[to], ());
                predecessors[to].push(from);
            }
        }
        Self {
            dominators: simple_fast(&graph, nodes[0]),
            successors,
            predecessors,
        }
    }

    pub fn is_reachable(&self, block: usize) -> bool {
        self.dominators.dominators(NodeIndex::new(block)).is_some()
    }

    /// As in LLVM, everything dominates a block that cannot be reached.
    pub fn dominates(&self, above: usize, below: usize) -> bool {
        let chain = self.dominators.dominators(NodeIndex::new(below));
        chain.is_none_or(|mut chain| chain.any(|node| node.index() == above))
    }

    pub fn loops(&self) -> Vec<Loop> {
        (0..self.successors.len())
            .filter_map(|header| self.loop_at(header))
            .collect()
    }

    fn loop_at(&self, header: usize) -> Option<Loop> {
        let is_latch = |&block: &usize| self.is_reachable(block) && self.dominates(header, block);
        let mut pending: Vec<usize> = self.predecessors[header]
            .iter()
            .copied()
            .filter(is_latch)
            .collect();
        pending.first()?;
        let mut blocks = std::collections::BTreeSet::from([header]);
        while let Some(block) = pending.pop() {
            if self.is_reachable(block) && blocks.insert(block) {
                pending.extend(&self.predecessors[block]);
            }
        }
        Some(Loop {
            header,
            blocks: blocks.into_iter().collect(),
        })
    }
}

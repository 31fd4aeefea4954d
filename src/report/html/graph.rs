//! The control-flow graph as a drawing: blocks in address order, with jumps forward on their
//! right and jumps back on their left.

use std::ops::RangeInclusive;

use askama::Template;

use super::share;
use crate::report::analyze::Detail;
use crate::report::number::{cycles, quantity};
use crate::report::text::shorten;

const MOST_BLOCKS: usize = 300;
const LINES_SHOWN: usize = 6;
const BOX_WIDTH: usize = 340;
const LINE_HEIGHT: usize = 15;
const GAP: usize = 20;
const LANE: usize = 12;

#[derive(Template)]
#[template(path = "graph.html")]
pub struct Graph {
    left: usize,
    width: usize,
    height: usize,
    blocks: Vec<Block>,
    edges: Vec<Edge>,
}

struct Block {
    top: usize,
    height: usize,
    lines: Vec<String>,
    heat: String,
    is_cold: bool,
}

struct Edge {
    path: String,
    times: String,
    weight: f64,
    is_cold: bool,
}

impl Graph {
    /// The drawing, unless the function has too few or too many blocks for one.
    pub fn of(detail: &Detail) -> Option<Self> {
        if !(2..=MOST_BLOCKS).contains(&detail.blocks.len()) {
            return None;
        }
        let blocks = stack_blocks(detail);
        let mut jumps: Vec<(usize, usize, f64)> = (detail.blocks.iter().enumerate())
            .flat_map(|(from, block)| {
                block
                    .successors
                    .iter()
                    .map(move |&(to, times)| (from, to, times))
            })
            .filter(|&(_, to, _)| to < blocks.len())
            .collect();
        // Short jumps take the inner lanes.
        jumps.sort_by_key(|&(from, to, _)| from.abs_diff(to));

        let (mut back, mut forward) = (Lanes::default(), Lanes::default());
        let mut edges: Vec<Edge> = Vec::new();
        for (from, to, times) in jumps {
            let (bottom, top) = (blocks[from].top + blocks[from].height, blocks[to].top);
            let path = if to == from + 1 {
                format!("M{} {bottom}V{top}", BOX_WIDTH / 2)
            } else if to > from {
                format!(
                    "M{BOX_WIDTH} {}h{}V{}H{BOX_WIDTH}",
                    bottom - 6,
                    forward.take(from..=to),
                    top + 6
                )
            } else {
                format!("M0 {}h-{}V{}H0", bottom - 6, back.take(to..=from), top + 6)
            };
            edges.push(Edge {
                path,
                times: cycles(times),
                weight: 1.0 + 2.0 * detail.heat(times),
                is_cold: times == 0.0,
            });
        }
        edges.sort_by_key(|edge| !edge.is_cold);
        let height = blocks
            .last()
            .map_or(0, |block| block.top + block.height + 2);
        Some(Self {
            left: back.width(),
            width: back.width() + BOX_WIDTH + forward.width(),
            height,
            blocks,
            edges,
        })
    }
}

fn stack_blocks(detail: &Detail) -> Vec<Block> {
    let mut top = 2;
    let stacked = detail.blocks.iter().map(|block| {
        let code = detail.lines_of(block);
        let address = code.first().map_or(0, |line| line.address);
        let is_cold = block.executions == 0.0;
        let runs = if is_cold {
            "not run".to_owned()
        } else {
            format!("run {}", quantity(block.executions, "time"))
        };
        let mut lines = vec![format!(
            "{address:x}: {}, {runs}",
            quantity(code.len() as f64, "instruction")
        )];
        let shown = if is_cold { 0 } else { LINES_SHOWN };
        lines.extend(code.iter().take(shown).map(|line| shorten(&line.text, 48)));
        if !is_cold && code.len() > shown {
            lines.push("...".to_owned());
        }
        let height = lines.len() * LINE_HEIGHT + 8;
        top += height + GAP;
        Block {
            top: top - height - GAP,
            height,
            lines,
            heat: share(detail.heat(block.executions), 3.0),
            is_cold,
        }
    });
    stacked.collect()
}

/// The tracks on one side of the blocks, each with the stretches in which it is taken.
#[derive(Default)]
struct Lanes(Vec<Vec<RangeInclusive<usize>>>);

impl Lanes {
    /// Takes the nearest lane that is free along `blocks`, and gives its distance from them.
    fn take(&mut self, blocks: RangeInclusive<usize>) -> usize {
        let is_free = |lane: &Vec<RangeInclusive<usize>>| {
            lane.iter()
                .all(|taken| taken.end() < blocks.start() || blocks.end() < taken.start())
        };
        let lane = self.0.iter().position(is_free).unwrap_or(self.0.len());
        self.0.resize_with(self.0.len().max(lane + 1), Vec::new);
        self.0[lane].push(blocks);
        (lane + 2) * LANE
    }

    fn width(&self) -> usize {
        (self.0.len() + 2) * LANE
    }
}

//! Builds the function in which some edits are made and the others not, and checks that it is whole.

use super::delta::{Delta, Side};
use super::names::Names;
use super::split::Group;
use crate::ir::control::Control;
use crate::ir::graph::{Node, Value};

pub struct Mix<'a> {
    delta: &'a Delta,
    header: Side,
    /// The side whose order the blocks have.
    order: Side,
    /// The version of each unit that is used; none for one that is left out.
    sides: Vec<Option<Side>>,
    /// The units of each block; none for a block that is left out.
    blocks: Vec<Option<Vec<usize>>>,
}

/// Why a mix is not valid IR: the units and blocks whose edits might put it right.
#[derive(Debug, Default)]
pub struct Flaw {
    pub units: Vec<usize>,
    pub blocks: Vec<usize>,
}

/// Whether an edit is valid alone by a look at its own lines, which spares most of them a mix of the
/// whole function: it moves nothing, and all that it uses is in reach in the function before.
pub fn surely_stands(delta: &Delta, group: &Group) -> bool {
    let in_reach = |input: &Value, block: Option<usize>| {
        let Some(node) = input.node() else {
            return true;
        };
        let unit = delta.unit_of(Side::After, node);
        let is_there = if delta.units[unit].versions.before.is_some() {
            !delta.units[unit].moved
        } else {
            group.units.contains(&unit)
        };
        let home = delta.matching.blocks.backward[delta.after.nodes[node].block];
        let user = block.and_then(|block| delta.matching.blocks.backward[block]);
        is_there
            && home
                .zip(user)
                .is_some_and(|(home, user)| delta.before.control.dominates(home, user))
    };
    let stands = |&unit: &usize| match delta.node(Side::After, unit) {
        None => true,
        Some(_) if delta.units[unit].moved => false,
        Some(node) if node.instruction.is_phi() => node
            .inputs
            .chunks_exact(2)
            .all(|pair| in_reach(&pair[0], pair[1].block())),
        Some(node) => node
            .inputs
            .iter()
            .all(|input| in_reach(input, Some(node.block))),
    };
    !group.reshapes(delta) || (group.blocks.is_empty() && group.units.iter().all(stands))
}

impl<'a> Mix<'a> {
    pub fn new<'g>(delta: &'a Delta, made: impl IntoIterator<Item = &'g Group>) -> Self {
        let mut unit_sides = vec![Side::Before; delta.units.len()];
        let mut block_sides = vec![Side::Before; delta.blocks.len()];
        let mut header = Side::Before;
        for group in made {
            group
                .units
                .iter()
                .for_each(|&unit| unit_sides[unit] = Side::After);
            group
                .blocks
                .iter()
                .for_each(|&block| block_sides[block] = Side::After);
            header = if group.header { Side::After } else { header };
        }
        let sides = delta
            .units
            .iter()
            .zip(unit_sides)
            .map(|(unit, side)| unit.versions.on(side).map(|_| side));
        let order = if block_sides.contains(&Side::After) {
            Side::After
        } else {
            Side::Before
        };
        let mut mix = Self {
            delta,
            header,
            order,
            sides: sides.collect(),
            blocks: Vec::new(),
        };
        mix.keep_what_is_used();
        let units_in = |block: usize| {
            let places = delta.places[block].iter();
            let used = places.filter(|place| {
                mix.sides[place.unit].is_some_and(|side| place.only.is_none_or(|only| only == side))
            });
            delta.blocks[block]
                .on(block_sides[block])
                .map(|_| used.map(|place| place.unit).collect())
        };
        mix.blocks = (0..delta.blocks.len()).map(units_in).collect();
        mix
    }

    /// An instruction that an edit removes stays while another still uses it, and likewise one that
    /// an edit would add comes early for a user that is there.
    fn keep_what_is_used(&mut self) {
        let mut pending: Vec<usize> = (0..self.sides.len()).collect();
        while let Some(unit) = pending.pop() {
            let Some((side, node)) = self.version(unit) else {
                continue;
            };
            for input in node
                .input_nodes()
                .map(|input| self.delta.unit_of(side, input))
            {
                if self.sides[input].is_none() {
                    self.sides[input] = Some(side);
                    pending.push(input);
                }
            }
        }
    }

    fn version(&self, unit: usize) -> Option<(Side, &'a Node)> {
        let side = self.sides[unit]?;
        Some((side, self.delta.node(side, unit)?))
    }

    /// The rules of LLVM's verifier that mixing can break: whole blocks, a phi input for each edge,
    /// and definitions that dominate their uses.
    pub fn check(&self) -> Result<(), Flaw> {
        let control = Control::new(
            (0..self.blocks.len())
                .map(|block| self.successors(block))
                .collect::<Result<_, _>>()?,
        );
        let mut positions = vec![None; self.sides.len()];
        let placed = || {
            let blocks = self.blocks.iter().enumerate();
            blocks.flat_map(|(block, units)| {
                units
                    .iter()
                    .flatten()
                    .enumerate()
                    .map(move |(at, &unit)| (unit, (block, at)))
            })
        };
        placed().for_each(|(unit, position)| positions[unit] = Some(position));
        let reaches = |input: usize, (block, at): (usize, usize)| {
            positions[input].is_some_and(|(home, place)| {
                if home == block {
                    place < at || !control.is_reachable(block)
                } else {
                    control.dominates(home, block)
                }
            })
        };
        for (unit, position) in placed() {
            let Some((side, node)) = self.version(unit) else {
                continue;
            };
            let shared = |value: &Value| self.delta.shared(side, value);
            let mut uses: Vec<(usize, (usize, usize))> = Vec::new();
            if node.instruction.is_phi() {
                let mut sources = Vec::new();
                for pair in node.inputs.chunks_exact(2) {
                    let source = shared(&pair[1]).block();
                    sources.extend(source);
                    uses.extend(
                        shared(&pair[0])
                            .node()
                            .zip(source.map(|block| (block, usize::MAX))),
                    );
                }
                sources.sort_unstable();
                if sources != control.predecessors[position.0] {
                    return Err(Flaw {
                        units: vec![unit],
                        blocks: vec![position.0],
                    });
                }
            } else {
                uses.extend(
                    node.input_nodes()
                        .map(|input| (self.delta.unit_of(side, input), position)),
                );
            }
            if let Some(&(input, _)) = uses.iter().find(|&&(input, at)| !reaches(input, at)) {
                return Err(Flaw {
                    units: vec![unit, input],
                    blocks: Vec::new(),
                });
            }
        }
        Ok(())
    }

    fn successors(&self, block: usize) -> Result<Vec<usize>, Flaw> {
        let Some(units) = &self.blocks[block] else {
            return Ok(Vec::new());
        };
        let versions = units.iter().rev().filter_map(|&unit| self.version(unit));
        let ends: Vec<_> = versions
            .take_while(|(_, node)| node.instruction.is_terminator())
            .collect();
        let [(side, end)] = ends[..] else {
            let places = self.delta.places[block].iter().rev().take(2);
            return Err(Flaw {
                units: places.map(|place| place.unit).collect(),
                blocks: vec![block],
            });
        };
        let targets: Vec<usize> = end
            .inputs
            .iter()
            .filter_map(|input| self.delta.shared(side, input).block())
            .collect();
        match targets
            .iter()
            .find(|&&target| self.blocks[target].is_none())
        {
            Some(&missing) => Err(Flaw {
                units: Vec::new(),
                blocks: vec![block, missing],
            }),
            None => Ok(targets),
        }
    }

    /// The function's definition. Debug records are left out; source locations stay.
    pub fn text(&self) -> String {
        let names = Names::for_mixing(self.delta, self.header);
        let mut text = self.delta.graph(self.header).header.clone();
        for block in self.delta.block_order(self.order) {
            let Some(units) = &self.blocks[block] else {
                continue;
            };
            text.extend([&names.label(block), "\n"]);
            for (unit, (side, node)) in units
                .iter()
                .filter_map(|&unit| Some((unit, self.version(unit)?)))
            {
                text.extend([
                    "  ",
                    &names.line(unit, side, node),
                    node.instruction.attachment_text(),
                    "\n",
                ]);
            }
        }
        text + "}\n"
    }
}

//! The functions that a walk enters, each decoded once.

mod discover;
mod loops;
mod routine;

use std::rc::Rc;

use rustc_hash::FxHashMap;

pub use routine::{Routine, Target, Transfer};

use crate::Result;
use crate::isa::Instruction;
use crate::isa::effect::Convention;
use crate::program::{Abi, Function, Program};

/// What lies on one side of a branch and not on the other.
#[derive(Debug, Clone, Copy, Default)]
pub struct Side {
    pub has_loop: bool,
    pub instructions: usize,
}

/// A function and its callees. Their instructions are numbered together, as sites.
pub struct Code<'p> {
    pub program: &'p Program,
    /// The function itself comes first.
    routines: Vec<Rc<Routine>>,
    by_entry: FxHashMap<u64, Option<usize>>,
    sides: FxHashMap<usize, [Side; 2]>,
}

impl<'p> Code<'p> {
    pub fn new(program: &'p Program, function: &Function) -> Result<Self> {
        let root = Routine::new(program, Some(function), function.address, 0)?;
        Ok(Self {
            program,
            routines: vec![Rc::new(root)],
            by_entry: FxHashMap::from_iter([(function.address, Some(0))]),
            sides: FxHashMap::default(),
        })
    }

    pub fn root(&self) -> &Rc<Routine> {
        &self.routines[0]
    }

    pub fn convention(&self) -> &'static Convention {
        self.program
            .arch
            .convention(self.program.abi == Abi::Windows)
    }

    pub fn sites(&self) -> usize {
        self.routines
            .last()
            .map_or(0, |last| last.first_site + last.instructions.len())
    }

    pub fn instruction(&self, site: usize) -> &Instruction {
        let after = self
            .routines
            .partition_point(|routine| routine.first_site <= site);
        let routine = &self.routines[after - 1];
        &routine.instructions[site - routine.first_site]
    }

    /// The code that a call to `entry` runs, if the program holds it and it can be decoded.
    pub(super) fn routine_at(&mut self, entry: u64) -> Option<Rc<Routine>> {
        if !self.by_entry.contains_key(&entry) {
            let function = self.program.function_at(entry);
            let routine = Routine::new(self.program, function, entry, self.sites()).ok();
            let routine = routine.filter(|routine| !routine.instructions.is_empty());
            self.by_entry
                .insert(entry, routine.is_some().then_some(self.routines.len()));
            self.routines.extend(routine.map(Rc::new));
        }
        self.by_entry[&entry].map(|index| Rc::clone(&self.routines[index]))
    }

    /// The two sides of the branch at `index`: not taken, then taken.
    pub(super) fn sides(&mut self, routine: &Routine, index: usize) -> [Side; 2] {
        let site = routine.first_site + index;
        if let Some(sides) = self.sides.get(&site) {
            return *sides;
        }
        let [fallen, taken] = [false, true].map(|taken| routine.reach(index, taken));
        let mut sides = [(&fallen, &taken), (&taken, &fallen)].map(|(own, other)| {
            let mut side = Side::default();
            for block in own.difference(other).map(|&block| &routine.blocks[block]) {
                side.instructions += block.instructions.len();
                side.has_loop |= block.in_loop != routine.block(index).in_loop
                    || block
                        .instructions
                        .clone()
                        .any(|call| self.calls_loop(routine, call));
            }
            side
        });
        sides[1].has_loop |= self.calls_loop(routine, index);
        self.sides.insert(site, sides);
        sides
    }

    /// So that a loop weighs the same inlined or not, and as a loop or a call to `memcpy`.
    fn calls_loop(&mut self, routine: &Routine, index: usize) -> bool {
        routine.transfers[index].callee().is_some_and(|callee| {
            super::library::at(self.program, callee).is_some_and(|known| known.is_bulk())
                || self
                    .routine_at(callee)
                    .is_some_and(|callee| !callee.loops.is_empty())
        })
    }
}

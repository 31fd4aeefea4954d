//! The cycles of a recorded run.
//!
//! Blocks go through the branch predictor and accesses through the caches ([`core`]), all but those
//! that the recording of a long run skims.
//! The pipeline is too slow for that, and runs on windows ([`sampling`], [`window`]) in a thread of
//! its own ([`timer`], [`replay`]). What a block costs there is then scaled by how often it really
//! ran, mispredicted and missed ([`estimate`]).

mod code;
mod core;
mod estimate;
mod replay;
mod sampling;
mod tally;
#[cfg(test)]
mod tests;
mod timer;
mod window;

use std::thread::Scope;

use rustc_hash::FxHashMap;

pub use estimate::{Call, End, Estimate, InstructionCost};

use self::code::BlockCode;
use self::core::Core;
use self::tally::{Block, Details, Ending, Events, Tallies};
use self::timer::Timer;
use super::Alignment;
use crate::isa::Control;
use crate::model::Model;
use crate::trace::calls::{CallTree, Place};
use crate::trace::recorded;

const PAGE: u64 = 4096;
const LONGEST_INSTRUCTION: u64 = 16;

/// Each thread is simulated on a core of its own.
pub struct Run<'m> {
    tallies: Tallies<'m>,
    cores: Vec<Option<Box<Core<'m>>>>,
    timer: Timer<'m>,
    /// The predictor's number for each branch and target, by its address.
    numbers: FxHashMap<u64, u32>,
}

impl<'m> Run<'m> {
    pub fn new(scope: &'m Scope<'m, '_>, model: &'m Model, alignment: Alignment) -> Self {
        Self {
            tallies: Tallies {
                model,
                blocks: Vec::new(),
                details: Vec::new(),
                callees: Vec::new(),
                calls: CallTree::default(),
                contexts: vec![Events::default()],
                instructions: 0,
                schedules: Default::default(),
                new_pages: [0; 2],
                ends: Default::default(),
            },
            cores: Vec::new(),
            timer: Timer::start(scope, model, alignment),
            numbers: FxHashMap::default(),
        }
    }

    pub fn describe(&mut self, block: &recorded::Block, place: Place) {
        let bytes: usize = block.code.iter().map(|bytes| bytes.len()).sum();
        let last = block.code.last().copied().unwrap_or_default();
        let last_address = block.address + (bytes - last.len()) as u64;
        let decoded = self.tallies.model.arch.decode(last, last_address);
        // qemu leaves an instruction that crosses a page to the next block, but still lists its start.
        let is_at_page_end = last_address % PAGE > PAGE - LONGEST_INSTRUCTION;
        if decoded.is_err() && is_at_page_end && block.code.len() > 1 {
            let mut whole = block.clone();
            whole.code.pop();
            return self.describe(&whole, place);
        }
        let mut details = Details {
            last_offset: last_address - block.address,
            ..Details::default()
        };
        if let Ok(last) = &decoded {
            details.vector_setting = last.vector_setting();
            details.element_bytes = last.traits.element_bytes;
            details.accesses_an_element = last.load.iter().chain(&last.store).count() as u8;
        }
        let ending = decoded.map_or(Ending::Plain, |last| match last.control {
            Control::Branch(_) => Ending::Branch,
            Control::Jump(_) => Ending::Jump,
            Control::IndirectJump => Ending::IndirectJump,
            Control::Call(_) => Ending::Call,
            Control::IndirectCall => Ending::IndirectCall,
            Control::Return => Ending::Return,
            Control::Next if last.traits.element_bytes > 0 => Ending::Repeat,
            Control::Next if details.vector_setting.is_some() => Ending::SetsVectorType,
            Control::Next | Control::Trap => Ending::Plain,
        });
        let mut number = |address| {
            let next = self.numbers.len() as u32;
            *self.numbers.entry(address).or_insert(next)
        };
        self.tallies.blocks.push(Block {
            address: block.address,
            bytes: bytes as u16,
            instructions: block.code.len() as u16,
            ending,
            start: number(block.address),
            branch: number(last_address),
            place,
            ..Block::default()
        });
        self.tallies.details.push(details);
        self.tallies.callees.push(None);
        self.timer.describe(BlockCode::of(block));
    }

    pub fn follow(&mut self, thread: usize, words: &[u64]) {
        if self.cores.len() <= thread {
            self.cores.resize_with(thread + 1, || None);
        }
        let new = || Box::new(Core::new(self.tallies.model));
        let core = self.cores[thread].get_or_insert_with(new);
        core.predictor.expect(self.numbers.len());
        core.follow(&mut self.tallies, words);
        self.timer.time(thread, &mut core.closed_windows);
    }

    pub fn end(&mut self, thread: usize) {
        if let Some(mut core) = self.cores.get_mut(thread).and_then(Option::take) {
            core.finish(&mut self.tallies);
            self.timer.time(thread, &mut core.closed_windows);
            self.timer.end(thread);
        }
    }

    pub fn instructions(&self) -> u64 {
        self.tallies.instructions
    }

    pub fn finish(mut self) -> Estimate {
        (0..self.cores.len()).for_each(|thread| self.end(thread));
        estimate::of(self.tallies, self.timer.finish())
    }
}

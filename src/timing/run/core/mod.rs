//! Takes every word of one thread through the caches, the predictor and the call stack.

mod skim;

use std::slice;

use super::sampling::OVERDUE_WEIGHT;
use super::tally::{Block, Ending, Events, Tallies};
use super::window::{Finished, Notes, Window};
use crate::model::Model;
use crate::timing::caches::{Hierarchy, Miss};
use crate::timing::misses::Prices;
use crate::timing::predictor::Predictor;
use crate::timing::target_buffer::{Reach, TargetBuffer};
use crate::timing::uop_cache::UopCache;
use crate::timing::{Guess, Stall};
use crate::trace::LINE;
use crate::trace::calls::CallStack;
use crate::trace::recorded::{Phase, Word};

/// The number of the running block before the first one starts.
const NONE: usize = usize::MAX;
const MOST_ENDS: usize = 256;
/// Only windows need the uop cache, so it is followed for just this many instructions before one.
const UOP_WARM_UP: i64 = 30_000;

pub(super) struct Core<'m> {
    caches: Hierarchy<'m>,
    uops: Option<UopCache>,
    pub predictor: Predictor,
    target_buffer: Option<TargetBuffer>,
    prices: Prices<'m>,
    stack: CallStack,
    window: Window,
    /// They wait to be timed.
    pub closed_windows: Vec<Notes>,
    phase: Phase,
    /// The number of the skimmed phase, and the blocks for which the predictor is still followed.
    skims: u16,
    training: u32,
    block: usize,
    is_inside: bool,
    /// Whether the running block's last instruction is going round again.
    is_repeating: bool,
    /// The bytes of its string so far.
    string_bytes: f64,
    /// The accesses since a block last started.
    accesses: u32,
    /// [`Tallies::instructions`] as this core last added to its context's.
    uncounted: u64,
    /// The pages that it was first to use, outside the chosen functions and inside them.
    new_pages: [usize; 2],
}

impl<'m> Core<'m> {
    pub fn new(model: &'m Model) -> Self {
        Self {
            caches: Hierarchy::new(&model.caches),
            uops: model.caches.uops.map(UopCache::new),
            predictor: Predictor::new(model.predictor),
            target_buffer: model.predictor.target_buffer.map(TargetBuffer::new),
            prices: Prices::new(model),
            stack: CallStack::default(),
            window: Window::new(),
            closed_windows: Vec::new(),
            phase: Phase::Measured(1),
            skims: 0,
            training: 0,
            block: NONE,
            is_inside: false,
            is_repeating: false,
            string_bytes: 0.0,
            accesses: 0,
            uncounted: 0,
            new_pages: [0; 2],
        }
    }

    pub fn follow(&mut self, tallies: &mut Tallies, words: &[u64]) {
        self.uncounted = tallies.instructions;
        let mut words = words.iter();
        while let Some(next) = match self.phase {
            Phase::Skimmed => self.skim(tallies, &mut words),
            _ => self.follow_closely(tallies, &mut words),
        } {
            self.close_window(tallies);
            self.phase = next;
            self.skims = (self.skims).wrapping_add(u16::from(next == Phase::Skimmed));
        }
        self.count_context(tallies);
    }

    /// Goes up to the next phase, if one starts.
    fn follow_closely(
        &mut self,
        tallies: &mut Tallies,
        words: &mut slice::Iter<u64>,
    ) -> Option<Phase> {
        for &word in words {
            match word.into() {
                Word::Access { position, address } => self.access(tallies, position, address),
                Word::Block(next) if next < tallies.blocks.len() => self.go_to(tallies, next),
                // The program shares its memory with the plug-in, and can spoil a word.
                Word::Block(_) => {}
                Word::Phase(next) => return Some(next),
            }
        }
        None
    }

    /// The times that an event counts now.
    #[inline]
    fn weight(&self) -> u8 {
        match self.phase {
            Phase::Measured(weight) => weight,
            Phase::Skimmed | Phase::WarmUp => 0,
        }
    }

    fn close_window(&mut self, tallies: &mut Tallies) {
        if self.window.is_open() {
            self.leave(tallies, false, Guess::Right);
        }
        if self.window.is_open() {
            self.closed_windows.push(self.window.close());
        }
    }

    pub fn finish(&mut self, tallies: &mut Tallies) {
        self.close_window(tallies);
        for (most, own) in tallies.new_pages.iter_mut().zip(self.new_pages) {
            *most = own.max(*most);
        }
        if self.block != NONE {
            tallies.ends.truncate(MOST_ENDS - 1);
            tallies.ends.push_front((self.block, self.stack.context));
        }
    }

    #[inline]
    fn access(&mut self, tallies: &mut Tallies, position: usize, address: u64) {
        self.accesses += 1;
        let miss = self.caches.access(address, || {
            self.block.wrapping_mul(37).wrapping_add(position)
        });
        if let Some(miss) = miss {
            self.count_miss(tallies, miss);
        }
        if self.window.is_open() && !self.is_repeating {
            self.window.access(position, address, miss);
        }
    }

    fn count_miss(&mut self, tallies: &mut Tallies, miss: Miss) {
        if miss.level != Stall::Tlb {
            self.count_event(tallies, miss.level, self.prices.of(miss));
        }
        if miss.tlb_cycles > 0 {
            self.count_event(tallies, Stall::Tlb, miss.tlb_cycles.into());
        }
    }

    #[inline]
    fn count_event(&self, tallies: &mut Tallies, cause: Stall, cycles: f64) {
        self.count_weighted(tallies, cause, cycles, self.weight());
    }

    #[inline]
    fn count_weighted(&self, tallies: &mut Tallies, cause: Stall, cycles: f64, weight: u8) {
        let counts = weight > 0 || self.window.is_open();
        let Some(details) = tallies.details.get_mut(self.block).filter(|_| counts) else {
            return;
        };
        let tally = &mut details.tallies[usize::from(self.is_inside)];
        tally.events.add(cause, cycles, weight);
        tallies.contexts[self.stack.context].add(cause, cycles, weight);
        if let Some(weight) = self.window.weight() {
            tally.sampled().events[cause] += weight * cycles;
        }
    }

    fn count_context(&mut self, tallies: &mut Tallies) {
        let context = &mut tallies.calls.contexts[self.stack.context];
        context.instructions += tallies.instructions - self.uncounted;
        self.uncounted = tallies.instructions;
        let side = usize::from(self.is_inside);
        self.new_pages[side] = self.caches.pages() - self.new_pages[1 - side];
    }

    #[inline(always)]
    fn go_to(&mut self, tallies: &mut Tallies, next: usize) {
        let to = &tallies.blocks[next];
        let Some(from) = tallies.blocks.get(self.block) else {
            self.change_context(tallies, next);
            return self.start(tallies, next, true);
        };
        let is_local = from.place.function == to.place.function;
        let (taken, mut guess, is_local) = match from.ending {
            Ending::Branch => {
                let taken = to.address != from.end();
                let guess = self.predictor.conditional(from.branch, taken);
                self.predictor.take_if(taken, from.branch);
                (taken, guess, is_local)
            }
            Ending::Repeat => return self.repeat(tallies, next),
            Ending::Plain | Ending::SetsVectorType => (false, Guess::Right, is_local),
            Ending::Jump => {
                self.predictor.take(from.branch);
                (true, Guess::Right, is_local)
            }
            Ending::IndirectJump => (true, self.predict_far(from, to), is_local),
            Ending::Call | Ending::IndirectCall | Ending::Return => {
                (true, self.predict_far(from, to), false)
            }
        };
        if let Some(buffer) = self.target_buffer.as_mut().filter(|_| taken) {
            let reach = match from.ending {
                Ending::Return => Reach::Return,
                _ if is_local => Reach::Near,
                _ => Reach::Far,
            };
            guess = guess.max(buffer.take(from.branch, reach));
        }
        if guess == Guess::Wrong {
            let penalty = tallies.model.mispredict_penalty.max(1);
            self.count_event(tallies, Stall::Mispredicts, penalty.into());
        }
        if self.window.is_open() {
            self.leave(tallies, taken, guess);
        }
        if !is_local {
            self.change_context(tallies, next);
        }
        self.start(tallies, next, taken);
    }

    /// For a call, a return or an indirect jump.
    fn predict_far(&mut self, from: &Block, to: &Block) -> Guess {
        if matches!(from.ending, Ending::Call | Ending::IndirectCall) {
            self.predictor.call(from.end());
        }
        let guess = match from.ending {
            Ending::Call => Guess::Right,
            Ending::Return => Guess::wrong_if(self.predictor.return_to(to.address)),
            _ => self.predictor.indirect(from.branch, to.start),
        };
        self.predictor.take(from.branch ^ to.start << 12);
        guess
    }

    /// qemu runs a string instruction as a block for each element. The core moves whole lines.
    #[cold]
    fn repeat(&mut self, tallies: &mut Tallies, next: usize) {
        let (from, details) = (&tallies.blocks[self.block], &tallies.details[self.block]);
        let streams = f64::from(details.accesses_an_element.max(1));
        let elements = match self.phase {
            Phase::Skimmed => 1.0,
            _ => f64::from(std::mem::take(&mut self.accesses)) / streams,
        };
        let (strings, before) = (tallies.model.memory.long_strings, self.string_bytes);
        self.string_bytes += elements * f64::from(details.element_bytes);
        let added = strings.cycles(self.string_bytes) - strings.cycles(before);
        self.is_repeating = tallies.blocks[next].address == from.address + details.last_offset;
        self.count_weighted(tallies, Stall::Ports, added, 1);
        if self.is_repeating {
            return;
        }
        self.string_bytes = 0.0;
        if self.window.is_open() {
            self.leave(tallies, false, Guess::Right);
        }
        self.change_context(tallies, next);
        self.start(tallies, next, false);
    }

    #[inline(never)]
    fn leave(&mut self, tallies: &mut Tallies, taken: bool, guess: Guess) {
        let block = &tallies.blocks[self.block];
        let finished = Finished {
            block: self.block as u32,
            is_inside: self.is_inside,
            taken,
            guess,
            is_decoded: self.uops.as_ref().is_some_and(|it| it.has_missed),
            is_dynamic: block.ending == Ending::Branch
                && self.predictor.has_gone_both_ways(block.branch),
        };
        if let Some(weight) = self.window.weight() {
            let tally = &mut tallies.details[self.block].tallies[usize::from(self.is_inside)];
            tally.sampled().executions += weight;
        }
        if (self.window).finish_block(finished, block.instructions) {
            self.closed_windows.push(self.window.close());
        }
    }

    #[inline(never)]
    fn change_context(&mut self, tallies: &mut Tallies, next: usize) {
        self.count_context(tallies);
        let (calls, to) = (&mut tallies.calls, &tallies.blocks[next]);
        match tallies
            .blocks
            .get(self.block)
            .map(|from| (from.ending, from.end()))
        {
            Some((Ending::Call | Ending::IndirectCall, end)) => {
                self.stack.call(calls, end, to.place)
            }
            Some((Ending::Return, _)) => self.stack.return_to(calls, to.address, to.place),
            _ => self.stack.jump(calls, to.place),
        }
        self.is_inside = calls.contexts[self.stack.context].is_inside;
        if tallies.contexts.len() < calls.contexts.len() {
            tallies
                .contexts
                .resize(calls.contexts.len(), Events::default());
        }
        if let Some(callee) = (tallies.callees.get_mut(self.block)).filter(|_| to.place.is_entry) {
            *callee = Some(to.place.function);
        }
    }

    #[inline]
    fn count_block(&mut self, tallies: &mut Tallies, next: usize) {
        if (tallies.blocks.get(self.block)).is_some_and(|it| it.ending == Ending::SetsVectorType)
            && let Some(setting) = tallies.details[self.block].vector_setting
        {
            self.window.set_vector_type(setting);
        }
        self.block = next;
        let block = &mut tallies.blocks[next];
        block.executions[usize::from(self.is_inside)].count += 1;
        tallies.instructions += u64::from(block.instructions);
    }

    #[inline(always)]
    fn start(&mut self, tallies: &mut Tallies, next: usize, is_target: bool) {
        let is_due = tallies.blocks[next].falls_due(self.is_inside);
        self.count_block(tallies, next);
        self.accesses = 0;
        let (block, side) = (&mut tallies.blocks[next], usize::from(self.is_inside));
        block.executions[side].measured += u64::from(self.weight());
        if !self.window.is_open() && self.weight() > 0 {
            let schedule = &mut tallies.schedules[side];
            schedule.gap -= i64::from(block.instructions) * i64::from(self.weight());
            if schedule.gap < 0 {
                self.window.open(schedule.open(self.weight()));
            }
        }
        if is_due && tallies.details[next].tallies[side].sampled.is_none() && !self.window.is_open()
        {
            self.window.open(OVERDUE_WEIGHT);
        }
        let is_near_window = match self.phase {
            _ if self.window.is_open() => true,
            Phase::Measured(weight) => {
                tallies.schedules[side].gap < UOP_WARM_UP * i64::from(weight)
            }
            phase => phase == Phase::WarmUp,
        };
        if let Some(uops) = self.uops.as_mut().filter(|_| is_near_window) {
            // Most conditional branches are fused with the instruction before them.
            let fused = block.ending == Ending::Branch && block.instructions > 1;
            let slots = block.instructions - u16::from(fused);
            uops.fetch(block.address..block.end(), slots.into(), is_target);
        }
        let (first, last) = (block.address / LINE, block.end().saturating_sub(1) / LINE);
        for line in first..last + 1 {
            if let Some(miss) = self.caches.fetch(line) {
                self.count_fetch_miss(tallies, miss);
            }
        }
    }

    #[cold]
    fn count_fetch_miss(&mut self, tallies: &mut Tallies, miss: Miss) {
        self.count_event(tallies, Stall::InstructionCache, self.prices.of_code(miss));
        self.window.miss_code(miss);
    }
}

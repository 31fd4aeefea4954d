//! The pipeline simulator: dispatch, execution and retirement.

mod dispatch;
mod execution;

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use self::dispatch::{Dispatched, VectorSlots};
use super::buffer::{Buffer, DEFAULT_ENTRIES};
use super::front_end::{Alignment, FrontEnd};
use super::load_store::LoadStoreUnit;
use super::misses::Misses;
use super::op::Op;
use super::ordering::OrderPredictor;
use super::passage::{Guess, Outcome, Passage};
use super::queues::{Banks, IntegerQueues, VectorQueues};
use super::registers::RegisterFile;
use super::renaming::RenamePredictor;
use super::reservations::Reservations;
use super::shape::{
    ANY, BANKS, INTEGER_QUEUES, LOAD, MOVE, SCHEDULERS, STORE, Shape, UNUSUAL, VECTOR_QUEUES, has,
};
use super::vector_unit::VectorUnit;
use crate::model::{Model, STEERING_UNIT};
use crate::trace::Execution;

/// A core that starts empty and is given executed instructions in program order.
pub(super) struct Pipeline<'m> {
    model: &'m Model,
    front_end: FrontEnd<'m>,
    pipes: Reservations,
    integer_queues: Option<IntegerQueues>,
    banks: Option<Banks>,
    vector_queues: Option<VectorQueues>,
    vector_slots: VectorSlots,
    /// The cycle for which dispatch has been planned, and how many of its instructions are left.
    planned: (u64, u16),
    registers: RegisterFile,
    memory: LoadStoreUnit<'m>,
    vector_unit: VectorUnit,
    reorder_buffer: Buffer,
    /// The time up to which steering is busy, in parts of a cycle.
    steered: u64,
    retired: u64,
    /// Retirement slots that are taken in the cycle `retired`.
    retired_slots: u16,
    retire_width: u16,
    executed: u64,
    /// When the last instruction was ready and issued, if the next is a branch that it fuses with.
    fused: Option<(u64, u64)>,
    /// The number of the last instruction that a move has become part of.
    with_move: u64,
}

/// The shape of a branch whose work the instruction before it has done.
const FUSED: Shape = 0;

/// How many of the next instructions can have a say in the timing of one.
pub(super) const LOOKAHEAD: usize = 16;

/// The instructions after one, each with whether it is a taken branch. The list may end early.
pub(super) trait Upcoming<'a>: Iterator<Item = (&'a Op, bool)> + Clone {}

impl<'a, T: Iterator<Item = (&'a Op, bool)> + Clone> Upcoming<'a> for T {}

impl<'m> Pipeline<'m> {
    pub fn new(model: &'m Model, alignment: Alignment) -> Self {
        Self {
            model,
            front_end: FrontEnd::new(model, alignment),
            pipes: Reservations::new(model),
            integer_queues: (model.queues.integer.as_ref())
                .map(|it| IntegerQueues::new(it, model.memory.address_pipes())),
            vector_queues: (model.queues.vector.as_ref())
                .map(|it| VectorQueues::new(it, model.core.dispatch_width)),
            banks: model.queues.banks.map(Banks::new),
            vector_slots: VectorSlots::default(),
            planned: (u64::MAX, 0),
            registers: RegisterFile::new(),
            memory: LoadStoreUnit::new(model),
            vector_unit: VectorUnit::new(model),
            reorder_buffer: Buffer::new(model.core.reorder_buffer),
            steered: 0,
            retired: 0,
            retired_slots: 0,
            retire_width: model.core.retire_width.unwrap_or(DEFAULT_ENTRIES),
            executed: 0,
            fused: None,
            with_move: u64::MAX,
        }
    }

    /// A core for whole programs, whose accesses can miss.
    pub fn for_run(model: &'m Model, alignment: Alignment) -> Self {
        let mut pipeline = Self::new(model, alignment);
        pipeline.memory.misses = Some(Box::new(Misses::new(model)));
        pipeline.memory.renaming = model.predictor.renaming.map(RenamePredictor::new);
        pipeline.memory.ordering = model.predictor.ordering.map(OrderPredictor::new);
        pipeline.front_end.scatter_targets();
        pipeline
    }

    /// `keep` picks the parts of the passage that the caller needs, and only those are worked out.
    #[inline(always)]
    pub fn run<'a, T>(
        &mut self,
        op: &'a Op,
        events: (&Execution, &Outcome),
        upcoming: impl Upcoming<'a>,
        keep: impl FnOnce(Passage) -> T,
    ) -> T {
        macro_rules! by_shape {
            ($($shape:expr),*) => {
                match op.shape {
                    _ if self.fused.is_some() => self.run_as::<FUSED, _>(op, events, upcoming, keep),
                    $(shape if shape == $shape => self.run_as::<{ $shape }, _>(op, events, upcoming, keep),)*
                    MOVE if upcoming.clone().next().is_some_and(|(next, _)| op.joins(next)) => {
                        self.run_as::<MOVE, _>(op, events, upcoming, keep)
                    }
                    MOVE if self.integer_queues.is_none() => self.run_as::<{ BANKS | SCHEDULERS }, _>(op, events, upcoming, keep),
                    _ => self.run_as::<ANY, _>(op, events, upcoming, keep),
                }
            };
        }
        by_shape!(
            SCHEDULERS,
            SCHEDULERS | LOAD,
            SCHEDULERS | STORE,
            BANKS | SCHEDULERS,
            BANKS | SCHEDULERS | LOAD,
            BANKS | SCHEDULERS | STORE,
            BANKS | SCHEDULERS | VECTOR_QUEUES,
            BANKS | SCHEDULERS | VECTOR_QUEUES | LOAD,
            INTEGER_QUEUES,
            INTEGER_QUEUES | LOAD,
            INTEGER_QUEUES | STORE,
            INTEGER_QUEUES | VECTOR_QUEUES,
            INTEGER_QUEUES | VECTOR_QUEUES | LOAD,
            INTEGER_QUEUES | VECTOR_QUEUES | STORE
        )
    }

    #[inline(never)]
    fn run_as<'a, const S: Shape, T>(
        &mut self,
        op: &'a Op,
        (execution, outcome): (&Execution, &Outcome),
        mut upcoming: impl Upcoming<'a>,
        keep: impl FnOnce(Passage) -> T,
    ) -> T {
        let now = self.pipes.now();
        if outcome.is_decoded || outcome.fetch.is_some() {
            self.miss_code(outcome);
        }
        let is_free = S == FUSED || S == MOVE;
        let delivered = self.front_end.deliver(op, op.address, is_free, now);
        let passage = if S == FUSED {
            let pair = self.fused.take().unwrap_or_default();
            self.pass_fused(pair)
        } else if S == MOVE {
            self.pass_move(op, delivered)
        } else {
            let has_move = has(S, BANKS) && self.with_move == self.executed;
            let it = Dispatched::new(op, execution.taken, has_move, &mut upcoming);
            let hold = self.dispatch::<S>(it, delivered, upcoming);
            self.execute::<S>(it, execution, outcome, hold)
        };
        if outcome.is_dynamic {
            self.front_end.predict_direction();
        }
        if execution.taken {
            self.front_end.take_branch(op);
            self.front_end.rewind_loop_buffer(self.pipes.now());
            self.steered += u64::from(self.model.steering.taken_branch);
        }
        if has(S, LOAD) && passage.load.restarts {
            self.front_end.restart(passage.load.result);
        }
        match outcome.guess {
            Guess::Right => {}
            Guess::Late => (self.front_end).delay_prediction(self.model.predictor.late_bubbles),
            Guess::Wrong => {
                let penalty = u64::from(self.model.mispredict_penalty);
                self.front_end.restart(passage.operated + penalty);
            }
        }
        self.executed += 1;
        keep(passage)
    }

    #[inline(never)]
    fn miss_code(&mut self, outcome: &Outcome) {
        if let (Some(miss), Some(misses)) = (outcome.fetch, &mut self.memory.misses) {
            let asked = self.front_end.next_request(self.pipes.now());
            self.front_end.hold_until(misses.fetch(miss, asked));
        }
        if let Some(uops) = self.model.caches.uops.filter(|_| outcome.is_decoded) {
            self.front_end.narrow(uops.decoded);
        }
    }

    #[inline(always)]
    fn vector_queues<const S: Shape>(&mut self, op: &Op) -> Option<&mut VectorQueues> {
        let is_needed =
            has(S, VECTOR_QUEUES) && (!has(S, UNUSUAL) || op.vector_entries[0].exists());
        self.vector_queues.as_mut().filter(|_| is_needed)
    }

    /// Spends `cycles` on code that is not seen, once all earlier instructions have retired.
    pub fn stall(&mut self, cycles: u64) {
        self.retired += cycles;
        self.executed += 1;
        self.fused = None;
        self.pipes.wait_until::<ANY>(self.retired);
    }

    /// Lets the front end fill its queue before the first dispatch.
    pub fn let_fetch_lead(&mut self) {
        self.stall(self.front_end.lead());
    }

    /// Cycles from the start to the last retirement so far.
    pub fn cycles(&self) -> u64 {
        if self.executed == 0 {
            0
        } else {
            self.retired + 1
        }
    }

    /// The cycle by which all work so far is done, the writing of stores included.
    pub(super) fn finished(&self) -> u64 {
        self.retired.max(self.memory.stores.last_written())
    }

    /// How many stores have been confined to the model's `crowded_store_pipes`.
    pub(super) fn crowded_stores(&self) -> u64 {
        self.memory.crowded_stores
    }

    /// A hash of how full the core is. A loop that meets the same one again is steady.
    pub(super) fn fingerprint(&self) -> u64 {
        let now = self.pipes.now();
        FxBuildHasher.hash_one((
            (self.retired - now, self.finished() - now),
            (self.pipes.slots, self.retired_slots, self.memory.crowding),
            self.steered.saturating_sub(now * STEERING_UNIT),
            now.wrapping_sub(self.front_end.cycle()),
            self.front_end.phase(),
            self.pipes.schedulers.loads(),
            (self.integer_queues.as_ref()).map(|it| (it.phase(), self.planned.1)),
            self.banks.as_ref().map(Banks::phase),
            self.vector_queues.as_ref().map(|it| it.phase(now)),
        ))
    }
}

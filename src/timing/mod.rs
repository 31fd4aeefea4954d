//! The bounds and the pipeline simulator. Pure: no files, no processes.
//!
//! The simulator makes one pass in program order: each instruction gets its cycles from tables of
//! what older ones have reserved. That is exact for a core that issues its oldest ready uops first.

mod access;
mod buffer;
mod cache_writer;
mod caches;
mod calendar;
mod cause;
mod chains;
mod critical_path;
mod entry_fetch;
mod explain;
mod follow;
mod front_end;
mod load_history;
mod load_store;
mod misses;
mod op;
mod open_lines;
mod ordering;
mod passage;
mod pipeline;
mod predictor;
mod pressure;
mod queues;
mod registers;
mod renaming;
mod reservations;
pub mod run;
mod schedulers;
mod sets;
mod shape;
mod simulator;
mod span;
mod stall;
mod steady;
mod stores;
mod target_buffer;
#[cfg(test)]
mod tests;
mod tlb;
mod uop_cache;
mod vector_op;
mod vector_unit;
mod what_if;

pub use cause::{Bottleneck, Cause, ChainLink, LimitKind, Operand, PipeUser};
pub use explain::EXPLAINED;
pub use follow::{BULK_START_CYCLES, Timed, UNSEEN_CALL_CYCLES, follow};
pub use front_end::Alignment;
pub use passage::Stamps;
pub use simulator::Simulator;
pub use stall::{Stall, Stalls};

use std::borrow::Cow;

use self::passage::{Guess, Outcome};
use self::steady::Loop;
use crate::isa::Instruction;
use crate::model::{Model, PipeSet, Uop};
use crate::trace::{LoopStep, block_steps};

/// How branches on unknown data behave.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Branches {
    /// The core always guesses right.
    #[default]
    Predictable,
    /// It guesses wrong half the time.
    Random,
}

impl Branches {
    pub(crate) fn other(self) -> Self {
        match self {
            Self::Predictable => Self::Random,
            Self::Random => Self::Predictable,
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct InstructionTiming {
    pub uops: u32,
    pub latency: f64,
    pub reciprocal_throughput: f64,
    /// Busy cycles an iteration on each of the model's pipes.
    pub pressure: Vec<f64>,
    /// Whether it is on the longest loop-carried chain.
    pub critical: bool,
    pub guessed: bool,
}

/// A loop in its steady state.
#[derive(Debug, Clone, PartialEq)]
pub struct LoopTiming {
    /// Wherever the code lies.
    pub cycles_per_iteration: f64,
    /// What the code's present place adds to that, and why.
    pub alignment: Option<Bottleneck>,
    pub reciprocal_throughput: f64,
    pub latency: f64,
    /// Every bound, the tightest first.
    pub bounds: Vec<Bottleneck>,
    /// What would limit the loop without the tightest bound.
    pub next_limit: Option<Bottleneck>,
    /// The cycles an iteration that it would save if no load waited for a store that cannot be forwarded.
    pub failed_forwarding: f64,
    /// The same for one iteration alone, from an empty pipeline.
    pub failed_forwarding_once: f64,
    pub instructions: Vec<InstructionTiming>,
    /// The first few iterations from an empty pipeline: a row for each executed instruction.
    pub timeline: Vec<Stamps>,
}

/// The cycles of bare code at its own address, without the explanation.
#[derive(Debug, Clone, PartialEq)]
pub struct Prediction {
    pub cycles: f64,
    pub bottleneck: LimitKind,
    /// Forms that the model lacks.
    pub unmodelled: Vec<String>,
}

/// Times a loop whose path and addresses are known.
pub fn time_loop(model: &Model, body: &[LoopStep]) -> LoopTiming {
    let body = Loop::new(model, body);
    LoopTiming {
        timeline: explain::timeline(&body),
        ..explain::timing(&body)
    }
}

/// The same in less time, with an empty timeline.
pub fn time_loop_briefly(model: &Model, body: &[LoopStep]) -> LoopTiming {
    explain::timing(&Loop::new(model, body))
}

/// Times bare code: a loop where it ends in a branch to its start, else repeated back to back.
pub fn time_block(model: &Model, block: &[Instruction]) -> LoopTiming {
    time_loop(model, &block_steps(&for_model(model, block)))
}

/// The figure of [`time_block`] with what the code's place adds, in less time.
pub fn predict_block(model: &Model, block: &[Instruction]) -> Prediction {
    explain::prediction(&Loop::new(model, &block_steps(&for_model(model, block))))
}

/// The code with its scalable vectors at the model's length.
pub fn for_model<'a>(model: &Model, block: &'a [Instruction]) -> Cow<'a, [Instruction]> {
    let mut scaled = Cow::Borrowed(block);
    for (position, instruction) in block.iter().enumerate() {
        if let Some(other) = instruction.with_vector_bytes(model.vector_bytes) {
            scaled.to_mut()[position] = other;
        }
    }
    scaled
}

/// The pipes that limit how often these uops can run, and their cycles each time.
pub fn busiest_pipes(uops: &[Uop]) -> Option<(PipeSet, f64)> {
    pressure::Demand::of(uops).tightest(PipeSet::default())
}

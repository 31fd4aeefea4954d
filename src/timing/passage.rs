//! How one execution went through the core.

use std::num::NonZeroU16;

use super::caches::Miss;
use super::misses::Wait;

/// How a branch was predicted, from best to worst.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Guess {
    #[default]
    Right,
    /// Right, but only by a slow part of the predictor, which overruled the quick one.
    Late,
    Wrong,
}

impl Guess {
    pub fn wrong_if(is_wrong: bool) -> Self {
        if is_wrong { Self::Wrong } else { Self::Right }
    }
}

/// How the predictor and the caches fared with it.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Outcome {
    pub guess: Guess,
    /// Whether it was missing from the uop cache.
    pub is_decoded: bool,
    /// Whether it is a conditional branch that has gone both ways.
    pub is_dynamic: bool,
    pub fetch: Option<Miss>,
    pub load: Option<Miss>,
    pub store: Option<Miss>,
}

/// The cycles in which one execution passed each stage.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Stamps {
    pub dispatched: u64,
    pub ready: u64,
    pub issued: u64,
    pub completed: u64,
    pub retired: u64,
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Passage {
    pub stamps: Stamps,
    pub hold: Hold,
    pub load: Loading,
    /// The cycles in which its operation, apart from its load and store, was ready and issued.
    pub operands: u64,
    pub operated: u64,
    /// Whether it is a branch that became one uop with the instruction before it.
    pub is_fused: bool,
    /// Whether its result took a cycle longer, because its queue was so full.
    pub is_slow: bool,
}

/// What its dispatch waited for last.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Hold {
    /// Only for the instructions before it.
    #[default]
    Width,
    FrontEnd,
    /// For room in the reorder buffer or the load queue.
    Retirement,
    StoreQueue,
    Scheduler,
    /// The two for which an in-order core waits.
    Operands,
    Pipe,
}

/// How its load went, if it has one.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Loading {
    pub ready: u64,
    pub issued: u64,
    pub wait: Option<Wait>,
    /// When its result would come if no store were in its way.
    pub from_cache: u64,
    pub result: u64,
    pub forwarded: Option<Forwarded>,
    /// How many instructions before it the store ran whose address it waited for.
    pub awaited: Option<NonZeroU16>,
    /// Whether the core had to start again from it, after a wrong guess at its store.
    pub restarts: bool,
}

/// A load's dependence on a store.
#[derive(Debug, Clone, Copy)]
pub(super) struct Forwarded {
    /// How many instructions before the load the store ran.
    pub distance: u64,
    pub latency: u16,
    pub failed: bool,
    /// Whether it took the stored register, and did not wait for the cache.
    pub is_renamed: bool,
}

//! Scales what the windows showed up to the whole run.
//!
//! Executions are counted exactly, and so are mispredicts and misses unless the run is long. The windows only tell what one of each
//! costs in each block, which varies far less than how many of them a window happens to catch.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::PAGE;
use super::replay::BlockCycles;
use super::tally::{Block, Ending, Events, Tallies, Tally};
use super::timer::Timed;
use crate::timing::{Stall, Stalls};
use crate::trace::calls::{Context, Place};

/// With this many measured executions, a block's own events count as much as the run's usual ones.
const TRUSTED: f64 = 100.0;
/// Where the windows caught only a few of a block's events, their cost may be a freak. It is taken
/// for at most this many times as many, and the rest cost what they usually do.
const MOST_SCALED: f64 = 4.0;

/// One instruction of a block, either outside the chosen functions or inside them.
#[derive(Debug, Clone, Copy)]
pub struct InstructionCost {
    pub block: usize,
    pub offset: u64,
    pub is_inside: bool,
    pub executions: u64,
    pub mispredicts: u64,
    pub cycles: Stalls,
}

/// A context without its callees.
#[derive(Debug, Clone, Copy)]
pub struct ContextCost {
    pub context: Context,
    pub mispredicts: u64,
    pub cycles: Stalls,
}

/// The last instruction of a block, and a function that it entered.
#[derive(Debug, Clone, Copy)]
pub struct Call {
    pub block: usize,
    pub offset: u64,
    pub callee: u32,
    pub executions: u64,
}

/// The last instruction of the block in which a thread ended.
#[derive(Debug, Clone, Copy)]
pub struct End {
    pub block: usize,
    pub offset: u64,
    pub context: usize,
}

#[derive(Debug)]
pub struct Estimate {
    pub calls: Vec<Call>,
    /// Whether there were too many chains of callers to tell them all apart.
    pub has_simplified_calls: bool,
    /// Of the last threads, the latest first.
    pub ends: Vec<End>,
    pub instructions: Vec<InstructionCost>,
    /// A parent comes before its children, and the root first.
    pub contexts: Vec<ContextCost>,
    /// The bytes of the pages that were first used outside the chosen functions, and inside them.
    pub new_bytes: [u64; 2],
    /// Forms that the model lacks, and the bytes of instructions that the decoder does not know.
    pub unmodelled: BTreeSet<String>,
}

/// The amount of something to which its cycles of one cause are proportional.
fn exposure(cause: Stall, instructions: f64, events: &Stalls) -> f64 {
    if cause.is_event() {
        events[cause]
    } else {
        instructions
    }
}

/// For each cause, the cycles of a unit of [`exposure`] in all windows.
fn usual_rates(tallies: &Tallies, timed: &BlockCycles, side: usize) -> Stalls {
    let (mut cycles, mut events, mut instructions) = (Stalls::default(), Stalls::default(), 0.0);
    for ((block, details), timed) in tallies.blocks.iter().zip(&tallies.details).zip(timed) {
        if let Some(sampled) = &details.tallies[side].sampled
            && block.ending != Ending::Repeat
        {
            cycles += timed[side].iter().copied().sum();
            events += sampled.events;
            instructions += sampled.executions * f64::from(block.instructions);
        }
    }
    Stalls::from_fn(|cause| match exposure(cause, instructions, &events) {
        0.0 => f64::from(cause.is_event()),
        exposure => cycles[cause] / exposure,
    })
}

/// The cycles of each instruction in `count` executions of a block, from those in the windows.
fn scaled(
    block: &Block,
    count: u64,
    tally: &Tally,
    mut cycles: Vec<Stalls>,
    rates: &Stalls,
) -> Vec<Stalls> {
    let (events, length) = (&tally.events.cycles, usize::from(block.instructions));
    let sampled = tally.sampled.as_deref().filter(|it| it.executions > 0.0);
    cycles.resize(length, Stalls::default());
    for cause in Stall::ALL {
        let seen_events = sampled.map_or(0.0, |it| it.events[cause]);
        let (factor, unseen) = match sampled {
            _ if block.ending == Ending::Repeat && cause.is_event() => (0.0, events[cause]),
            Some(_) if cause.is_event() && seen_events > 0.0 => {
                let vouched = events[cause].min(MOST_SCALED * seen_events);
                let rest = events[cause] - vouched;
                (vouched / seen_events, rest * rates[cause])
            }
            Some(sampled) => (
                count as f64 / sampled.executions,
                exposure(cause, 0.0, events) * rates[cause],
            ),
            None => {
                let instructions = count as f64 * length as f64;
                (0.0, exposure(cause, instructions, events) * rates[cause])
            }
        };
        let is_at_end = cause == Stall::Mispredicts || block.ending == Ending::Repeat;
        let sharing = if is_at_end {
            length.saturating_sub(1)..length
        } else {
            0..length
        };
        cycles.iter_mut().for_each(|cycles| cycles[cause] *= factor);
        for position in sharing.clone() {
            cycles[position][cause] += unseen / sharing.len() as f64;
        }
    }
    // The elements of a string instruction never go through the pipeline.
    if let Some(last) = cycles.last_mut() {
        last[Stall::Ports] += events[Stall::Ports];
    }
    cycles
}

/// Scales the events of the measured phases to each block's real executions. The fewer of those
/// were measured, the more the rest get the run's usual events: a first execution misses every cache.
fn fill_in_blocks(tallies: &mut Tallies) {
    let (mut whole, mut instructions) = (Events::default(), 0);
    let blocks = || tallies.blocks.iter().enumerate();
    let blocks = || blocks().filter(|(_, block)| block.ending != Ending::Repeat);
    for (number, block) in blocks() {
        let events = &tallies.details[number].tallies[0].events;
        instructions += block.executions[0].measured * u64::from(block.instructions);
        whole.mispredicts += events.mispredicts;
        whole.cycles += events.cycles;
    }
    for (number, block) in blocks() {
        let (executions, events) = (
            block.executions[0],
            &mut tallies.details[number].tallies[0].events,
        );
        let (count, measured) = (executions.count as f64, executions.measured as f64);
        let doubtful = (count - measured).max(0.0) * TRUSTED / (TRUSTED + measured);
        let own = (count - doubtful) / measured.max(1.0);
        let usual = doubtful * f64::from(block.instructions) / instructions.max(1) as f64;
        let mispredicts = events.mispredicts as f64 * own + whole.mispredicts as f64 * usual;
        events.mispredicts = mispredicts.round() as u64;
        events.cycles = Stalls::from_fn(|it| events.cycles[it] * own + whole.cycles[it] * usual);
    }
}

fn mispredicts_by_function(tallies: &Tallies) -> FxHashMap<u32, u64> {
    let mut sums = FxHashMap::default();
    for (block, details) in tallies.blocks.iter().zip(&tallies.details) {
        *sums.entry(block.place.function).or_default() += details.tallies[0].events.mispredicts;
    }
    sums
}

/// Fills in the blocks, and scales each context's mispredicts as those of its function's blocks.
fn fill_in_skimmed(tallies: &mut Tallies) {
    let sampled = mispredicts_by_function(tallies);
    fill_in_blocks(tallies);
    let scaled = mispredicts_by_function(tallies);
    for (context, events) in tallies.calls.contexts.iter().zip(&mut tallies.contexts) {
        if let Some(&seen @ 1..) = sampled.get(&context.function) {
            let factor = scaled[&context.function] as f64 / seen as f64;
            events.mispredicts = (events.mispredicts as f64 * factor).round() as u64;
        }
    }
}

pub(super) fn of(mut tallies: Tallies, timed: Timed) -> Estimate {
    fill_in_skimmed(&mut tallies);
    let rates = [0, 1].map(|side| usual_rates(&tallies, &timed.cycles, side));
    let mut instructions = Vec::new();
    let mut of_functions: FxHashMap<(u32, bool), Stalls> = FxHashMap::default();
    for (number, (block, cycles)) in tallies.blocks.iter().zip(timed.cycles).enumerate() {
        for (side, cycles) in cycles.into_iter().enumerate() {
            let (count, tally) = (
                block.executions[side].count,
                &tallies.details[number].tallies[side],
            );
            if count == 0 {
                continue;
            }
            let cycles = scaled(block, count, tally, cycles, &rates[side]);
            *of_functions
                .entry((block.place.function, side == 1))
                .or_default() += cycles.iter().copied().sum();
            for ((offset, bytes), cycles) in timed.code.blocks[number].instructions().zip(cycles) {
                let is_last = offset + bytes.len() as u64 == u64::from(block.bytes);
                instructions.push(InstructionCost {
                    block: number,
                    offset,
                    is_inside: side == 1,
                    executions: count,
                    mispredicts: if is_last { tally.events.mispredicts } else { 0 },
                    cycles,
                });
            }
        }
    }
    let call = |(number, block): (usize, &Block)| {
        Some(Call {
            block: number,
            offset: tallies.details[number].last_offset,
            callee: tallies.callees[number].filter(|_| block.ending != Ending::Return)?,
            executions: block.executions.iter().map(|it| it.count).sum(),
        })
    };
    let end = |&(block, context): &(usize, usize)| End {
        block,
        offset: tallies.details[block].last_offset,
        context,
    };
    Estimate {
        calls: tallies.blocks.iter().enumerate().filter_map(call).collect(),
        has_simplified_calls: tallies.calls.is_simplified(),
        ends: tallies.ends.iter().map(end).collect(),
        instructions,
        contexts: share_among_contexts(&tallies.calls.contexts, &tallies.contexts, &of_functions),
        new_bytes: tallies.new_pages.map(|pages| pages as u64 * PAGE),
        unmodelled: timed.code.unmodelled,
    }
}

/// Splits each function's cycles by what it executed, mispredicted and missed in each context.
/// The cycles of stubs are split in the same way among all contexts.
fn share_among_contexts(
    contexts: &[Context],
    events: &[Events],
    of_functions: &FxHashMap<(u32, bool), Stalls>,
) -> Vec<ContextCost> {
    let keys =
        |context: &Context| [context.function, Place::STUB].map(|it| (it, context.is_inside));
    let mut wholes: FxHashMap<(u32, bool), (u64, Stalls)> = FxHashMap::default();
    for (context, events) in contexts.iter().zip(events).skip(1) {
        for key in keys(context) {
            let (instructions, all_events) = wholes.entry(key).or_default();
            *instructions += context.instructions;
            *all_events += events.cycles;
        }
    }
    let cost = |(context, events): (&Context, &Events)| {
        let part = |key: (u32, bool)| {
            let (cycles, &(instructions, all_events)) =
                (of_functions.get(&key)?, wholes.get(&key)?);
            let by_count = context.instructions as f64 / instructions.max(1) as f64;
            Some(Stalls::from_fn(|cause| match all_events[cause] {
                all if all > 0.0 && cause.is_event() => cycles[cause] * events.cycles[cause] / all,
                _ => cycles[cause] * by_count,
            }))
        };
        ContextCost {
            context: *context,
            mispredicts: events.mispredicts,
            cycles: keys(context).into_iter().filter_map(part).sum(),
        }
    };
    contexts.iter().zip(events).map(cost).collect()
}

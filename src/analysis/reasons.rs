//! Why the cost moved between two builds.

use super::pace::{self, Figures, PaceCause, significant};
use super::summary::{Breakdown, CallSummary, LoopSummary};
use super::{Branches, LoopRole, Side};
use crate::timing::LimitKind;

/// A cause with a smaller share of the change is left out.
const LEAST_SHARE: f64 = 0.2;

/// Counts that differ by less than this factor are the same work, split up in another way.
const SAME_COUNT: f64 = 1.1;

/// Indices into the two sides' loops of a loop that does the same job on both.
pub type LoopPair = (Option<usize>, Option<usize>);

#[derive(Debug, Clone, PartialEq)]
pub enum Reason {
    /// The cycles of a call that mispredicted branches take.
    Mispredictions(Figures),
    /// The same for failed store forwardings, where neither side has a loop.
    FailedForwarding(Figures),
    /// About the loop at this index in that side's loops.
    Loop(Side, usize, LoopChange),
    /// Neither side has a loop.
    WholeCall {
        cycles: Figures,
        instructions: Figures,
    },
    /// The cycles that do not overlap with a loop.
    OutsideLoops(Figures),
    /// Functions without code that only this side calls.
    UnseenCalls(Side, Vec<String>),
}

#[derive(Debug, Clone, PartialEq)]
pub enum LoopChange {
    /// The other side runs no such loop.
    Unpaired {
        iterations: f64,
        cycles: f64,
    },
    /// The cycles of a call that an outer loop takes outside its inner ones.
    OwnCycles(Figures),
    Iterations(Figures),
    /// The cycles of a call, where neither the iterations nor their pace account for them.
    Overlap(Figures),
    Pace {
        cycles: Figures,
        /// Whether the cycles are those of an element, not of an iteration.
        per_element: bool,
        cause: Option<PaceCause>,
        /// A function that only the slower side calls in it.
        call: Option<(Side, String)>,
    },
    /// Its bottleneck on this side is part of the story.
    Limit,
}

pub fn list(
    calls: [&CallSummary; 2],
    sides: [&Breakdown; 2],
    loop_pairs: &[LoopPair],
) -> Vec<Reason> {
    let [good, bad] = sides;
    let change = calls[1].cost.cycles - calls[0].cost.cycles;
    let mut causes: Vec<(f64, Vec<Reason>)> = Vec::new();
    for &(before, after) in loop_pairs {
        let cycles = |side: &Breakdown, index: Option<usize>| {
            index.map_or(0.0, |index| side.loops[index].cycles)
        };
        causes.push((
            cycles(bad, after) - cycles(good, before),
            of_loops(sides, (before, after)),
        ));
    }
    let rest = [0, 1].map(|side| {
        let in_loops: f64 = sides[side].loops.iter().map(|each| each.cycles).sum();
        calls[side].cost.cycles - in_loops
    });
    let of_the_rest = if loop_pairs.is_empty() {
        Reason::WholeCall {
            cycles: rest.map(significant),
            instructions: calls.map(|call| significant(call.cost.instructions)),
        }
    } else {
        Reason::OutsideLoops(rest.map(significant))
    };
    causes.push((rest[1] - rest[0], vec![of_the_rest]));
    causes.retain(|(cycles, _)| cycles / change >= LEAST_SHARE);
    causes.sort_by(|a, b| (b.0 / change).total_cmp(&(a.0 / change)));
    of_mispredictions(calls, change)
        .into_iter()
        .chain(of_forwarding(sides, change))
        .chain(causes.into_iter().flat_map(|(_, reasons)| reasons))
        .chain(of_calls(Side::Good, good, bad))
        .chain(of_calls(Side::Bad, bad, good))
        .collect()
}

fn of_loops([good, bad]: [&Breakdown; 2], pair: LoopPair) -> Vec<Reason> {
    let alone = |side, index, each: &LoopSummary| {
        let change = LoopChange::Unpaired {
            iterations: significant(each.iterations),
            cycles: significant(each.cycles),
        };
        vec![Reason::Loop(side, index, change)]
    };
    match pair {
        (Some(before), Some(after)) => {
            let loops = [&good.loops[before], &bad.loops[after]];
            let changes = changes(loops);
            let has_new_pace = matches!(changes.last(), Some(LoopChange::Pace { .. }));
            let limits = loops.map(pace::limit);
            // The words for stalls are the same for any loop.
            let limits_tell = !limits.contains(&None) && limits != [Some(LimitKind::Scheduling); 2];
            let limits = [(Side::Good, before), (Side::Bad, after)]
                .into_iter()
                .filter(|_| has_new_pace && limits_tell)
                .map(|(side, index)| Reason::Loop(side, index, LoopChange::Limit));
            changes
                .into_iter()
                .map(|change| Reason::Loop(Side::Bad, after, change))
                .chain(limits)
                .collect()
        }
        (Some(index), None) => alone(Side::Good, index, &good.loops[index]),
        (None, Some(index)) => alone(Side::Bad, index, &bad.loops[index]),
        (None, None) => Vec::new(),
    }
}

fn changes(loops: [&LoopSummary; 2]) -> Vec<LoopChange> {
    let [good, bad] = loops;
    let cycles = loops.map(|each| significant(each.cycles));
    if bad.role == LoopRole::Outer {
        return vec![LoopChange::OwnCycles(cycles)];
    }
    let (per_element, widths) = match loops.map(|each| each.elements_per_iteration) {
        [Some(before), Some(after)] if before != after => (true, [before, after]),
        _ => (false, [1.0; 2]),
    };
    let goes_along = |[before, after]: Figures| (after - before) * (bad.cycles - good.cycles) > 0.0;
    let counts = [0, 1].map(|side| loops[side].iterations * widths[side]);
    let counts_differ = counts[0].max(counts[1]) > SAME_COUNT * counts[0].min(counts[1]);
    let paces = [0, 1].map(|side| significant(loops[side].cycles_per_iteration / widths[side]));
    let mut changes = Vec::new();
    if counts_differ {
        changes.push(LoopChange::Iterations(
            loops.map(|each| significant(each.iterations)),
        ));
    }
    if goes_along(paces) {
        changes.push(LoopChange::Pace {
            cycles: paces,
            per_element,
            cause: pace::cause(loops, widths),
            call: pace::extra_call(loops, usize::from(paces[1] > paces[0])),
        });
    } else if !(counts_differ && goes_along(counts)) {
        changes.push(LoopChange::Overlap(cycles));
    }
    changes
}

fn of_mispredictions(calls: [&CallSummary; 2], change: f64) -> Option<Reason> {
    let lost = calls.map(|call| {
        call.cycles_with_other_branches
            .map_or(0.0, |predicted| call.cost.cycles - predicted)
    });
    (calls[1].branches == Branches::Random && (lost[1] - lost[0]) / change >= LEAST_SHARE)
        .then(|| Reason::Mispredictions(lost.map(significant)))
}

fn of_forwarding([good, bad]: [&Breakdown; 2], change: f64) -> Option<Reason> {
    let lost = [good.failed_forwarding?, bad.failed_forwarding?];
    ((lost[1] - lost[0]) / change >= LEAST_SHARE)
        .then(|| Reason::FailedForwarding(lost.map(significant)))
}

fn of_calls(side: Side, own: &Breakdown, other: &Breakdown) -> Option<Reason> {
    let names: Vec<String> = own.unseen?.difference(other.unseen?).cloned().collect();
    (!names.is_empty()).then_some(Reason::UnseenCalls(side, names))
}

//! Why two builds of a loop go at different paces.
//!
//! A cause is named only if it lies on the bound that sets the slower loop's pace, and if that loop
//! would win most of the difference back without it.

use std::collections::BTreeMap;

use super::Side;
use super::summary::{InstructionSummary, LoopSummary};
use crate::timing::{EXPLAINED, LimitKind};

/// The share of the difference that a cause must account for.
const MOST: f64 = 0.6;
/// Pipes whose loads are this close share their work.
const AS_BUSY: f64 = 0.98;
/// An instruction with fewer busy cycles on some pipes can run elsewhere.
const WHOLE_UOP: f64 = 0.9;

/// A figure on the good side and on the bad, with only the digits that matter.
pub type Figures = [f64; 2];

#[derive(Debug, Clone, PartialEq)]
pub enum PaceCause {
    /// On the slower side, or more often there.
    FailedForwarding { on: Side },
    /// Likewise, of code that has a fixed price.
    UnseenCalls { on: Side },
    /// The elements of an iteration.
    Width(Figures),
    /// The instructions to dispatch.
    Instructions(Figures),
    /// What only the bad side has on a resource, and what only the good side has; the costliest first.
    Operations {
        resource: Resource,
        came: Vec<Operation>,
        went: Vec<Operation>,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub struct Operation {
    pub mnemonic: String,
    /// In an iteration of the wider loop.
    pub count: usize,
    /// Where all of this mnemonic have the same.
    pub latency: Option<f64>,
}

/// What the instructions of a loop compete for.
#[derive(Debug, Clone, PartialEq)]
pub enum Resource {
    Chain,
    Pipes(Vec<String>),
}

/// Two figures that agree this far count as the same.
pub(super) fn significant(value: f64) -> f64 {
    let decimals = match value {
        100.0.. => 0,
        10.0.. => 1,
        0.1.. => 2,
        _ => 3,
    };
    let scale = 10_f64.powi(decimals);
    // Adding zero turns -0 into 0.
    (value * scale).round() / scale + 0.0
}

/// A loop's tightest bound, unless the loop goes at quite another pace.
pub(super) fn limit(each: &LoopSummary) -> Option<LimitKind> {
    let (kind, cycles) = each.limit?;
    let pace = each.cycles_per_iteration;
    (pace.max(cycles) <= EXPLAINED * pace.min(cycles)).then_some(kind)
}

/// The two loops, each scaled to as many elements as the wider handles in an iteration.
struct Scaled<'a> {
    loops: [&'a LoopSummary<'a>; 2],
    scales: [f64; 2],
    slow: usize,
    fast: usize,
}

/// `widths` are the elements of an iteration, or ones where those are equal or unknown.
pub(super) fn cause(loops: [&LoopSummary; 2], widths: [f64; 2]) -> Option<PaceCause> {
    let scales = widths.map(|width| widths[0].max(widths[1]) / width);
    let pace = |side: usize| loops[side].cycles_per_iteration * scales[side];
    let slow = usize::from(pace(1) > pace(0));
    let pair = Scaled {
        loops,
        scales,
        slow,
        fast: 1 - slow,
    };
    let on = [Side::Good, Side::Bad][slow];
    if pair.accounts_for(pair.excess(|each| each.failed_forwarding)) {
        return Some(PaceCause::FailedForwarding { on });
    }
    // Calls add to the other bounds, and the faster loop may have some too.
    if let Some((LimitKind::Calls, cycles)) = loops[slow].limit
        && pair.accounts_for(cycles * scales[slow] - pace(pair.fast))
    {
        return Some(PaceCause::UnseenCalls { on });
    }
    let kind = limit(loops[slow])?;
    let pipes = busiest_pipes(loops[slow]);
    let weight = |instruction: &InstructionSummary| match kind {
        LimitKind::Latency => f64::from(instruction.critical) * instruction.latency,
        LimitKind::Pipes => match instruction.pressure_on(&pipes) {
            busy @ WHOLE_UOP.. => busy / pipes.len() as f64,
            _ => 0.0,
        },
        _ => 1.0,
    };
    let users = |each: &LoopSummary| each.body.iter().filter(|it| weight(it) > 0.0).count() as f64;
    // Each instruction of the faster loop must do the work of more elements. Unrolling a chain does not.
    let fewer_users = pair.scaled(slow, users) / pair.scaled(pair.fast, users).max(1.0);
    let by_width = fewer_users.min(scales[slow]).ln() / (pace(slow) / pace(pair.fast)).ln();
    // A longer chain for fewer elements does other work, which is then the cause.
    let is_longer_chain =
        kind == LimitKind::Latency && users(loops[slow]) > users(loops[pair.fast]);
    match kind {
        LimitKind::Memory | LimitKind::Calls | LimitKind::Branches | LimitKind::Alignment => None,
        _ if by_width >= MOST && !is_longer_chain => {
            Some(PaceCause::Width(widths.map(significant)))
        }
        LimitKind::Dispatch => {
            let share = pair.excess(users) / pair.scaled(slow, users);
            let counts = [0, 1].map(|side| significant(users(loops[side]) / widths[side]));
            (pair.accounts_for(share * pace(slow))).then_some(PaceCause::Instructions(counts))
        }
        LimitKind::Latency => {
            let [came, went] = pair.operations(|it| it.critical, weight);
            let is_longer = pair.accounts_for(pair.excess(|each| each.latency));
            (is_longer && ![&went, &came][slow].is_empty()).then_some(PaceCause::Operations {
                resource: Resource::Chain,
                came,
                went,
            })
        }
        LimitKind::Pipes => {
            // Work that can go elsewhere changes pipes from build to build, so the whole bodies count.
            let [came, went] = pair.operations(|_| true, weight);
            let cycles = |it: &Operation| it.count as f64 * mean(loops[slow], &it.mnemonic, weight);
            let added: f64 = [&went, &came][slow].iter().map(cycles).sum();
            pair.accounts_for(added).then(|| PaceCause::Operations {
                resource: Resource::Pipes(pipes.iter().map(|&pipe| pipe.to_owned()).collect()),
                came,
                went,
            })
        }
        LimitKind::FrontEnd | LimitKind::Scheduling => None,
    }
}

/// The first function that only the `slow` loop calls. A callee with a new name is no extra one.
pub(super) fn extra_call(loops: [&LoopSummary; 2], slow: usize) -> Option<(Side, String)> {
    let (own, other) = (loops[slow].calls?, loops[1 - slow].calls?);
    let name = own.iter().find(|name| !other.contains(name))?;
    (own.len() > other.len()).then(|| ([Side::Good, Side::Bad][slow], name.clone()))
}

impl Scaled<'_> {
    fn scaled(&self, side: usize, figure: impl Fn(&LoopSummary) -> f64) -> f64 {
        figure(self.loops[side]) * self.scales[side]
    }

    /// How much more the slower loop has of something.
    fn excess(&self, figure: impl Fn(&LoopSummary) -> f64) -> f64 {
        self.scaled(self.slow, &figure) - self.scaled(self.fast, &figure)
    }

    fn accounts_for(&self, cycles: f64) -> bool {
        cycles >= MOST * self.excess(|each| each.cycles_per_iteration)
    }

    /// Of the instructions that count and have a weight: those that the bad side has more of, and the good side.
    fn operations(
        &self,
        counts: impl Fn(&InstructionSummary) -> bool,
        weight: impl Fn(&InstructionSummary) -> f64 + Copy,
    ) -> [Vec<Operation>; 2] {
        let mut times: BTreeMap<&str, [f64; 2]> = BTreeMap::new();
        for side in [0, 1] {
            for instruction in self.loops[side].body.iter().filter(|it| counts(it)) {
                times.entry(instruction.mnemonic()).or_default()[side] += self.scales[side];
            }
        }
        [1, 0].map(|side| {
            let own = self.loops[side];
            let operation = |(&mnemonic, times): (&&str, &[f64; 2])| {
                let count = (times[side] - times[1 - side]).round();
                let cycles = count * mean(own, mnemonic, weight);
                let mut latencies = named(own, mnemonic).map(|it| it.latency);
                let operation = Operation {
                    mnemonic: mnemonic.to_owned(),
                    count: count as usize,
                    latency: latencies
                        .next()
                        .filter(|first| latencies.all(|it| it == *first)),
                };
                (cycles > 0.0).then_some((cycles, operation))
            };
            let mut found: Vec<_> = times.iter().filter_map(operation).collect();
            found.sort_by(|a, b| b.0.total_cmp(&a.0));
            found.into_iter().map(|(_, operation)| operation).collect()
        })
    }
}

fn named<'a>(
    each: &'a LoopSummary,
    mnemonic: &'a str,
) -> impl Iterator<Item = &'a InstructionSummary<'a>> {
    each.body.iter().filter(move |it| it.mnemonic() == mnemonic)
}

fn mean(each: &LoopSummary, mnemonic: &str, weight: impl Fn(&InstructionSummary) -> f64) -> f64 {
    let count = named(each, mnemonic).count().max(1);
    named(each, mnemonic).map(weight).sum::<f64>() / count as f64
}

fn busiest_pipes<'a>(each: &LoopSummary<'a>) -> Vec<&'a str> {
    let mut loads: BTreeMap<&str, f64> = BTreeMap::new();
    for &(pipe, busy) in each.body.iter().flat_map(|it| &it.pressure) {
        *loads.entry(pipe).or_default() += busy;
    }
    let most = loads.values().copied().fold(0.0, f64::max);
    loads.retain(|_, load| *load >= AS_BUSY * most);
    loads.into_keys().collect()
}

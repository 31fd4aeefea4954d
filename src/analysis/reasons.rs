//! Why the cost moved between two builds, in a few sentences.

use std::collections::BTreeMap;

use super::listing::mnemonic;
use super::{Branches, Comparison, FunctionAnalysis, LoopAnalysis, LoopRole};
use crate::model::{Model, PipeSet};
use crate::timing::Bottleneck;

/// A cause with a smaller share of the change is left out.
const LEAST_SHARE: f64 = 0.2;

pub fn list(comparison: &Comparison, model: &Model) -> Vec<String> {
    let Comparison { good, bad, .. } = comparison;
    let change = bad.cost.cycles - good.cost.cycles;
    let mut causes: Vec<(f64, Vec<String>)> = Vec::new();
    for &(before, after) in &comparison.loop_pairs {
        let (before, after) = (
            before.map(|index| &good.loops[index]),
            after.map(|index| &bad.loops[index]),
        );
        let cycles = |side: Option<&LoopAnalysis>| side.map_or(0.0, |each| each.cycles);
        causes.push((
            cycles(after) - cycles(before),
            of_loops(before, after, model),
        ));
    }
    let [before, after] = [good, bad]
        .map(|side| side.cost.cycles - side.loops.iter().map(|each| each.cycles).sum::<f64>());
    causes.push((after - before, of_the_rest(comparison, before, after)));
    causes.retain(|(cycles, _)| cycles / change >= LEAST_SHARE);
    causes.sort_by(|a, b| (b.0 / change).total_cmp(&(a.0 / change)));
    let sentences = causes.into_iter().flat_map(|(_, sentences)| sentences);
    of_mispredictions(good, bad)
        .into_iter()
        .chain(sentences)
        .chain(of_calls(good, bad))
        .collect()
}

fn number(value: f64) -> String {
    let decimals = if value >= 100.0 {
        0
    } else if value >= 10.0 {
        1
    } else if value >= 0.1 {
        2
    } else {
        3
    };
    let scale = 10_f64.powi(decimals);
    ((value * scale).round() / scale).to_string()
}

fn name(each: &LoopAnalysis) -> String {
    let kind = match each.role {
        LoopRole::Remainder => "remainder loop",
        LoopRole::Outer => "outer loop",
        LoopRole::Main | LoopRole::NotReached => "loop",
    };
    match (&each.source, &each.callee) {
        (Some(source), _) => format!("{kind} at line {}", source.line),
        (None, Some(callee)) => format!("{kind} in {callee}"),
        (None, None) => kind.to_string(),
    }
}

fn of_loops(good: Option<&LoopAnalysis>, bad: Option<&LoopAnalysis>, model: &Model) -> Vec<String> {
    let alone = |side, each: &LoopAnalysis| {
        let (iterations, cycles) = (number(each.iterations), number(each.cycles));
        vec![format!(
            "only the {side} side runs the {}: {iterations} iterations in {cycles} cycles",
            name(each)
        )]
    };
    match (good, bad) {
        (Some(good), Some(bad)) => of_paired_loops(good, bad, model),
        (Some(good), None) => alone("good", good),
        (None, Some(bad)) => alone("bad", bad),
        (None, None) => Vec::new(),
    }
}

fn of_paired_loops(good: &LoopAnalysis, bad: &LoopAnalysis, model: &Model) -> Vec<String> {
    let name = name(bad);
    let figures = |figure: &dyn Fn(&LoopAnalysis) -> f64| {
        format!("{} -> {}", number(figure(good)), number(figure(bad)))
    };
    if bad.role == LoopRole::Outer {
        return vec![format!(
            "the {name} takes {} cycles a call outside its inner loops",
            figures(&|each| each.cycles)
        )];
    }
    let mut sentences = Vec::new();
    if bad.role == LoopRole::Remainder && good.iterations != bad.iterations {
        sentences.push(format!(
            "the {name} runs {} iterations",
            figures(&|each| each.iterations)
        ));
    }
    let widths = good.elements_per_iteration.zip(bad.elements_per_iteration);
    let widths = widths.filter(|(before, after)| before != after);
    let width = |each: &LoopAnalysis| widths.and(each.elements_per_iteration).unwrap_or(1.0);
    let pace = |each: &LoopAnalysis| each.cycles_per_iteration / width(each);
    if number(pace(good)) == number(pace(bad)) {
        sentences.push(format!(
            "the {name} keeps its pace, but takes {} cycles in a call",
            figures(&|each| each.cycles)
        ));
        return sentences;
    }
    let unit = if widths.is_some() {
        "an element"
    } else {
        "an iteration"
    };
    let (slower, faster) = if pace(bad) > pace(good) {
        (bad, good)
    } else {
        (good, bad)
    };
    let cause = match widths {
        Some(_) if width(slower) < width(faster) => Some(format!(
            "it handles {} elements an iteration",
            figures(&width)
        )),
        _ => replacement(good, bad, slower, &width, model),
    };
    let because = cause
        .map(|cause| format!(", because {cause}"))
        .unwrap_or_default();
    sentences.push(format!(
        "the {name} takes {} cycles {unit}{because}",
        figures(&pace)
    ));
    if let (Some(before), Some(after)) = (limit(good), limit(bad)) {
        sentences.push(format!("the limit was: {}", before.description));
        sentences.push(format!("the limit is now: {}", after.description));
    }
    sentences
}

fn limit(each: &LoopAnalysis) -> Option<&Bottleneck> {
    each.timing.bounds.first()
}

/// What the instructions of one mnemonic add to a limit.
#[derive(Default)]
struct Share {
    /// On the good side and on the bad.
    weights: [f64; 2],
    latency: f64,
}

impl Share {
    fn change(&self) -> f64 {
        self.weights[1] - self.weights[0]
    }
}

/// The instructions that came and went on whatever limits the slower loop.
fn replacement(
    good: &LoopAnalysis,
    bad: &LoopAnalysis,
    slower: &LoopAnalysis,
    width: &dyn Fn(&LoopAnalysis) -> f64,
    model: &Model,
) -> Option<String> {
    let kind = limit(slower)?.kind;
    let load = |pipe: usize| {
        slower
            .timing
            .instructions
            .iter()
            .map(|each| each.pressure[pipe])
            .sum::<f64>()
    };
    let pipe = (0..model.pipes.len()).max_by(|&a, &b| load(a).total_cmp(&load(b)))?;
    let mut shares: BTreeMap<&str, Share> = BTreeMap::new();
    for (side, each) in [good, bad].into_iter().enumerate() {
        for (line, timing) in each.body.iter().zip(&each.timing.instructions) {
            let weight = match kind {
                "latency" => f64::from(timing.critical) * timing.latency,
                "pipes" => timing.pressure[pipe],
                _ => f64::from(timing.uops),
            };
            if weight > 0.0 {
                let share = shares.entry(mnemonic(&line.text)).or_default();
                share.weights[side] += weight / width(each);
                share.latency = share.latency.max(timing.latency);
            }
        }
    }
    let largest = shares
        .values()
        .map(|share| share.change().abs())
        .fold(0.0, f64::max);
    let most = |sign: f64| {
        let notable = shares
            .iter()
            .filter(|(_, share)| share.change() * sign > (largest * LEAST_SHARE).max(1e-6));
        notable
            .max_by(|a, b| (a.1.change() * sign).total_cmp(&(b.1.change() * sign)))
            .map(|(mnemonic, share)| (*mnemonic, number(share.latency)))
    };
    let place = match kind {
        "latency" => "the loop-carried chain".to_string(),
        "pipes" => model.describe(PipeSet::only(pipe)),
        _ => {
            let [before, after] =
                [good, bad].map(|each| number(each.body.len() as f64 / width(each)));
            return (before != after)
                .then(|| format!("that takes {before} -> {after} instructions"));
        }
    };
    match (most(1.0), most(-1.0)) {
        (Some((came, latency)), Some((went, old))) => Some(format!(
            "{came} (latency {latency}) replaced {went} ({old}) on {place}"
        )),
        (Some((came, latency)), None) => Some(format!(
            "there is more {came} (latency {latency}) on {place}"
        )),
        (None, Some((went, latency))) => Some(format!(
            "there is less {went} (latency {latency}) on {place}"
        )),
        (None, None) => None,
    }
}

fn of_the_rest(comparison: &Comparison, before: f64, after: f64) -> Vec<String> {
    let Comparison { good, bad, .. } = comparison;
    let (cycles, loop_free) = (
        format!("{} -> {}", number(before), number(after)),
        comparison.loop_pairs.is_empty(),
    );
    if loop_free {
        let [before, after] = [good, bad].map(|side| number(side.cost.instructions));
        return vec![format!(
            "the call takes {cycles} cycles, in {before} -> {after} instructions"
        )];
    }
    vec![format!(
        "the code outside the loops adds {cycles} cycles that do not overlap with them"
    )]
}

fn of_mispredictions(good: &FunctionAnalysis, bad: &FunctionAnalysis) -> Option<String> {
    let lost = |side: &FunctionAnalysis| {
        side.cycles_with_other_branches
            .map_or(0.0, |predicted| side.cost.cycles - predicted)
    };
    let share = (lost(bad) - lost(good)) / (bad.cost.cycles - good.cost.cycles);
    (bad.workload.branches == Branches::Random && share >= LEAST_SHARE).then(|| {
        format!(
            "mispredicted branches on the data cost {} -> {} cycles a call",
            number(lost(good)),
            number(lost(bad))
        )
    })
}

fn of_calls(good: &FunctionAnalysis, bad: &FunctionAnalysis) -> Vec<String> {
    let only = |(name, side, other): (&str, &FunctionAnalysis, &FunctionAnalysis)| {
        let calls: Vec<&str> = side
            .unseen
            .difference(&other.unseen)
            .map(String::as_str)
            .collect();
        (!calls.is_empty()).then(|| {
            format!(
                "only the {name} side calls {}, whose cost is assumed",
                calls.join(", ")
            )
        })
    };
    [("good", good, bad), ("bad", bad, good)]
        .into_iter()
        .filter_map(only)
        .collect()
}

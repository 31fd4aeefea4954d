//! Two builds of a function, priced on the same calls.

use std::collections::BTreeSet;

use super::{
    Cost, Decoded, FunctionAnalysis, LoopAnalysis, Settings, Subject, Verdict, Workload,
    WorkloadFigures, cost, function, judge, reasons, workload,
};
use crate::Result;
use crate::model::Model;

#[derive(Debug, Clone)]
pub struct WorkloadCosts {
    pub workload: Workload,
    pub good: Cost,
    pub bad: Cost,
    pub ratio: Option<f64>,
}

impl WorkloadCosts {
    fn new(workload: Workload, good: Cost, bad: Cost) -> Self {
        let ratio = good
            .incomparable_with(&bad)
            .is_none()
            .then(|| bad.cycles / good.cycles);
        Self {
            workload,
            good,
            bad,
            ratio,
        }
    }
}

#[derive(Debug, Clone)]
pub struct Comparison {
    /// Both sides on the headline workload.
    pub good: FunctionAnalysis,
    pub bad: FunctionAnalysis,
    pub ratio: Option<f64>,
    pub verdict: Verdict,
    pub workloads: Vec<WorkloadCosts>,
    /// Indices into the two sides' `loops` that do the same job, costliest first.
    pub loop_pairs: Vec<(Option<usize>, Option<usize>)>,
    /// Mnemonics with their executions a call on each side, largest change first.
    pub mix: Vec<(String, f64, f64)>,
    /// Short sentences on why the cost moved, the main cause first.
    pub reasons: Vec<String>,
}

pub fn compare(
    good: Subject,
    bad: Subject,
    model: &Model,
    settings: &Settings,
) -> Result<Comparison> {
    let (mut good, mut bad) = (good.decode()?, bad.decode()?);
    let (workloads, _) = workload::for_builds(&mut [&mut good, &mut bad], settings)?;
    let mut comparison = explain([&mut good, &mut bad], model, &workloads[0]);
    let mut rows = std::mem::take(&mut comparison.workloads);
    for workload in workloads.into_iter().skip(1) {
        let [good, bad] =
            [&mut good, &mut bad].map(|build| cost::of_call(&mut build.code, model, &workload));
        rows.push(WorkloadCosts::new(workload, good, bad));
    }
    if let (index @ 1.., _) = headline(&rows) {
        comparison = explain([&mut good, &mut bad], model, &rows[index].workload);
    }
    let sides = [&comparison.good, &comparison.bad];
    if settings.branches.is_none() && sides.iter().any(|side| side.cost.branches_on_data) {
        let [good, bad] = sides.map(FunctionAnalysis::cost_with_other_branches);
        rows.push(WorkloadCosts::new(
            comparison.bad.workload.with_other_branches(),
            good,
            bad,
        ));
    }
    Ok(Comparison {
        verdict: headline(&rows).1,
        workloads: rows,
        ..comparison
    })
}

/// Explains two builds on one workload.
pub fn compare_on(
    good: Subject,
    bad: Subject,
    model: &Model,
    workload: &Workload,
) -> Result<Comparison> {
    Ok(explain(
        [&mut good.decode()?, &mut bad.decode()?],
        model,
        workload,
    ))
}

fn explain(builds: [&mut Decoded; 2], model: &Model, workload: &Workload) -> Comparison {
    let [good, bad] = builds.map(|build| function::of_call(build, model, workload));
    let workloads = vec![WorkloadCosts::new(
        workload.clone(),
        good.cost.clone(),
        bad.cost.clone(),
    )];
    let mut comparison = Comparison {
        ratio: workloads[0].ratio,
        verdict: headline(&workloads).1,
        workloads,
        loop_pairs: pair_loops(&good.loops, &bad.loops),
        mix: mix(&good, &bad),
        reasons: Vec::new(),
        good,
        bad,
    };
    if matches!(
        comparison.verdict,
        Verdict::Regression | Verdict::Improvement
    ) {
        comparison.reasons = reasons::list(&comparison, model);
    }
    comparison
}

/// Different work on any call means that the builds are not of the same function.
fn headline(rows: &[WorkloadCosts]) -> (usize, Verdict) {
    let obstacle = |(index, row): (usize, &WorkloadCosts)| {
        Some((
            index,
            Verdict::Incomparable(row.good.incomparable_with(&row.bad)?),
        ))
    };
    let figures = |row: &WorkloadCosts| WorkloadFigures {
        size: row.workload.size,
        branches: row.workload.branches,
        good: row.good.cycles,
        bad: row.bad.cycles,
    };
    rows.iter()
        .enumerate()
        .find_map(obstacle)
        .unwrap_or_else(|| judge(&rows.iter().map(figures).collect::<Vec<_>>()))
}

/// Loops that run are paired by role and source line, and what is left by role alone.
fn pair_loops(good: &[LoopAnalysis], bad: &[LoopAnalysis]) -> Vec<(Option<usize>, Option<usize>)> {
    let running = |loops: &[LoopAnalysis]| -> Vec<usize> {
        (0..loops.len())
            .filter(|&index| loops[index].iterations > 0.0)
            .collect()
    };
    let mut pairs: Vec<_> = running(good)
        .into_iter()
        .map(|index| (Some(index), None))
        .collect();
    let mut unpaired = running(bad);
    for by_source in [true, false] {
        for (left, right) in pairs.iter_mut().filter(|(_, right)| right.is_none()) {
            let Some(own) = left.map(|index| &good[index]) else {
                continue;
            };
            let fits = |&index: &usize| {
                bad[index].role == own.role && (!by_source || bad[index].source == own.source)
            };
            *right = unpaired
                .iter()
                .position(fits)
                .map(|position| unpaired.remove(position));
        }
    }
    pairs.extend(unpaired.into_iter().map(|index| (None, Some(index))));
    let cycles = |loops: &[LoopAnalysis], index: Option<usize>| {
        index.map_or(0.0, |index| loops[index].cycles)
    };
    let weight =
        |pair: &(Option<usize>, Option<usize>)| cycles(good, pair.0).max(cycles(bad, pair.1));
    pairs.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
    pairs
}

fn mix(good: &FunctionAnalysis, bad: &FunctionAnalysis) -> Vec<(String, f64, f64)> {
    let mnemonics: BTreeSet<&String> = good.mix.keys().chain(bad.mix.keys()).collect();
    let count = |side: &FunctionAnalysis, mnemonic| side.mix.get(mnemonic).copied().unwrap_or(0.0);
    let mut mix: Vec<_> = mnemonics
        .into_iter()
        .map(|mnemonic| {
            (
                mnemonic.clone(),
                count(good, mnemonic),
                count(bad, mnemonic),
            )
        })
        .collect();
    mix.retain(|(_, good, bad)| (good - bad).abs() >= 0.5);
    mix.sort_by(|a, b| (b.1 - b.2).abs().total_cmp(&(a.1 - a.2).abs()));
    mix
}

//! All that a comparison knows of one side. An analysis gives it, and so does a saved report.

use std::collections::{BTreeMap, BTreeSet};

use super::listing::mnemonic;
use super::{Branches, Cost, Fingerprint, FunctionAnalysis, LoopAnalysis, LoopRole, Workload};
use crate::model::Model;
use crate::program::SourceLine;
use crate::timing::LimitKind;

#[derive(Debug, Clone)]
pub struct Summary<'a> {
    /// Whether it is marked code, whose figures are those of one iteration.
    pub is_region: bool,
    pub fingerprint: Option<Fingerprint>,
    /// One for each size, the default first. Never empty.
    pub calls: Vec<CallSummary<'a>>,
}

#[derive(Debug, Clone)]
pub struct CallSummary<'a> {
    pub size: u64,
    pub branches: Branches,
    pub cost: Cost,
    pub cycles_with_other_branches: Option<f64>,
    pub breakdown: Option<Breakdown<'a>>,
}

/// Where the cycles of a call go. `None` stands for what a saved report does not say.
#[derive(Debug, Clone)]
pub struct Breakdown<'a> {
    pub loops: Vec<LoopSummary<'a>>,
    /// The executions of each mnemonic.
    pub mix: Option<&'a BTreeMap<String, f64>>,
    /// The functions that it calls and whose code is not seen.
    pub unseen: Option<&'a BTreeSet<String>>,
    /// In a call without loops, the cycles that go to loads whose store forwarding fails.
    pub failed_forwarding: Option<f64>,
}

#[derive(Debug, Clone)]
pub struct LoopSummary<'a> {
    pub role: LoopRole,
    pub source: Option<SourceLine>,
    pub iterations: f64,
    pub cycles: f64,
    pub cycles_per_iteration: f64,
    pub elements_per_iteration: Option<f64>,
    /// The functions that its usual path calls.
    pub calls: Option<&'a [String]>,
    /// The tightest bound, and its cycles.
    pub limit: Option<(LimitKind, f64)>,
    /// The bound from the longest loop-carried chain.
    pub latency: f64,
    /// The cycles of an iteration that go to loads whose store forwarding fails.
    pub failed_forwarding: f64,
    pub body: Vec<InstructionSummary<'a>>,
}

#[derive(Debug, Clone)]
pub struct InstructionSummary<'a> {
    pub text: &'a str,
    pub latency: f64,
    pub critical: bool,
    /// Busy cycles an iteration, by the name of the pipe.
    pub pressure: Vec<(&'a str, f64)>,
}

/// A figure without the noise in its last digits, so that saved reports diff cleanly. Summaries
/// are rounded as reports are, so that saving one changes no comparison.
pub fn round(value: f64) -> f64 {
    if value.abs() < 1e11 {
        (value * 1e4).round() / 1e4
    } else {
        value
    }
}

/// The pipes that an instruction uses noticeably, each with its busy cycles.
pub fn used_pipes<'a>(pressure: &[f64], model: &'a Model) -> Vec<(&'a str, f64)> {
    let pipes = model.pipes.iter().zip(pressure);
    pipes
        .filter(|(_, busy)| **busy >= 0.005)
        .map(|(pipe, &busy)| (pipe.as_str(), round(busy)))
        .collect()
}

impl<'a> CallSummary<'a> {
    pub(super) fn of_cost(workload: &Workload, cost: &Cost) -> Self {
        Self {
            size: workload.size,
            branches: workload.branches,
            cost: Cost {
                cycles: round(cost.cycles),
                instructions: round(cost.instructions),
                ..cost.clone()
            },
            cycles_with_other_branches: None,
            breakdown: None,
        }
    }

    pub(super) fn of_analysis(analysis: &'a FunctionAnalysis, model: &'a Model) -> Self {
        let loops = analysis.loops.iter();
        Self {
            cycles_with_other_branches: analysis.cycles_with_other_branches.map(round),
            breakdown: Some(Breakdown {
                loops: loops.map(|each| LoopSummary::new(each, model)).collect(),
                mix: Some(&analysis.mix),
                unseen: Some(&analysis.unseen),
                failed_forwarding: (analysis.straight_line.as_ref())
                    .map(|(_, timing)| round(timing.failed_forwarding_once)),
            }),
            ..Self::of_cost(&analysis.workload, &analysis.cost)
        }
    }
}

impl<'a> LoopSummary<'a> {
    fn new(analysis: &'a LoopAnalysis, model: &'a Model) -> Self {
        let instructions = analysis.body.iter().zip(&analysis.timing.instructions);
        let body = instructions.map(|(line, timing)| InstructionSummary {
            text: &line.text,
            latency: round(timing.latency),
            critical: timing.critical,
            pressure: used_pipes(&timing.pressure, model),
        });
        Self {
            role: analysis.role,
            source: analysis.source.clone(),
            iterations: round(analysis.iterations),
            cycles: round(analysis.cycles),
            cycles_per_iteration: round(analysis.cycles_per_iteration),
            elements_per_iteration: analysis.elements_per_iteration.map(round),
            calls: Some(&analysis.calls),
            limit: (analysis.timing.bounds.first()).map(|bound| (bound.kind, round(bound.cycles))),
            latency: round(analysis.timing.latency),
            failed_forwarding: round(analysis.timing.failed_forwarding),
            body: body.collect(),
        }
    }
}

impl<'a> InstructionSummary<'a> {
    pub(super) fn mnemonic(&self) -> &'a str {
        mnemonic(self.text)
    }

    pub(super) fn pressure_on(&self, pipes: &[&str]) -> f64 {
        let own = self
            .pressure
            .iter()
            .filter(|(pipe, _)| pipes.contains(pipe));
        own.map(|(_, busy)| busy).sum()
    }
}

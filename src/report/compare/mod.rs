//! The answer of `compare`.

mod formats;
pub mod loops;
pub mod text;

use std::fmt;

use serde::{Deserialize, Serialize};

use super::analyze::{FunctionReport, LoopReport, WorkloadReport};
use super::common::{self, Provenance, Skipped, round};
use crate::analysis::{self, Comparison};
use crate::model::Model;

/// Two builds, function by function.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct CompareReport {
    /// The version of the JSON format.
    pub schema: u32,
    /// The CPU; where there are several, the first.
    pub cpu: String,
    /// The file or folder, where both sides are builds of one.
    pub input: Option<String>,
    /// The good side: its command, and its file unless that is `input`.
    pub good: String,
    /// The bad side, likewise.
    pub bad: String,
    /// How the figures were made.
    #[serde(flatten)]
    pub provenance: Provenance,
    /// Of all the ratios.
    pub geometric_mean: Option<f64>,
    /// The limit on the ratios, where one was set.
    pub gate: Option<Gate>,
    /// The functions that both sides have, costliest first.
    pub functions: Vec<FunctionComparison>,
    /// The functions that only one side has.
    pub unpaired: Vec<Unpaired>,
    /// The files and functions that got no figure.
    pub skipped: Vec<Skipped>,
}

/// A limit on how much slower any function may get.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Gate {
    /// The limit, in percent.
    pub fail_over: f64,
    /// The functions that are over it.
    pub failed: Vec<String>,
}

/// What a comparison of one function comes to. In JSON it is one string.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
#[non_exhaustive]
pub enum Verdict {
    /// The bad side is slower.
    Regression,
    /// The bad side is faster.
    Improvement,
    /// The difference is too small to count.
    #[default]
    Same,
    /// Predictable and random branches disagree about the winner.
    DependsOnData,
    /// There is no ratio, for this reason.
    Incomparable(String),
}

/// Two builds of one function.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct FunctionComparison {
    /// The demangled name.
    pub name: String,
    /// Its file within the folder, where folders were compared.
    pub file: Option<String>,
    /// The CPU whose model priced it.
    pub cpu: String,
    /// Cycles of one call on the good side.
    pub good_cycles: f64,
    /// Cycles of the same call on the bad side.
    pub bad_cycles: f64,
    /// Bad over good, unless the two cannot be compared.
    pub ratio: Option<f64>,
    /// What the ratio comes to.
    pub verdict: Verdict,
    /// The call that these figures are for: the default, unless only another one regresses.
    pub workload: WorkloadReport,
    /// Every call that was tried.
    pub workloads: Vec<WorkloadComparison>,
    /// Why the cost moved, the main cause first.
    pub reasons: Vec<String>,
    /// The instructions that came and went, the largest change first.
    pub mix: Vec<MixChange>,
    /// The places in the two sides' `loops` of loops that do the same job, costliest first.
    pub loop_pairs: Vec<(Option<usize>, Option<usize>)>,
    /// The good side in full; among many functions, without its loops unless it changed.
    pub good: FunctionReport,
    /// The bad side, likewise.
    pub bad: FunctionReport,
}

/// One call on both sides.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct WorkloadComparison {
    /// The call.
    #[serde(flatten)]
    pub workload: WorkloadReport,
    /// Its cycles on the good side.
    pub good_cycles: f64,
    /// Its cycles on the bad side.
    pub bad_cycles: f64,
    /// Bad over good, unless the two cannot be compared.
    pub ratio: Option<f64>,
}

/// How often one kind of instruction is executed in a call.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct MixChange {
    /// The instruction's name.
    pub mnemonic: String,
    /// Executions on the good side.
    pub good: f64,
    /// Executions on the bad side.
    pub bad: f64,
}

/// A function that only one side has.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Unpaired {
    /// `good` or `bad`: the side that has it.
    pub side: String,
    /// Its file within the folder, where folders were compared.
    pub file: Option<String>,
    /// The demangled name.
    pub name: String,
}

const INCOMPARABLE: &str = "not comparable: ";

impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Regression => out.write_str("regression"),
            Self::Improvement => out.write_str("improvement"),
            Self::Same => out.write_str("same"),
            Self::DependsOnData => out.write_str("depends on the data"),
            Self::Incomparable(reason) => write!(out, "{INCOMPARABLE}{reason}"),
        }
    }
}

impl From<Verdict> for String {
    fn from(verdict: Verdict) -> Self {
        verdict.to_string()
    }
}

impl From<String> for Verdict {
    fn from(text: String) -> Self {
        let plain = [
            Self::Regression,
            Self::Improvement,
            Self::Same,
            Self::DependsOnData,
        ];
        let known = plain
            .into_iter()
            .find(|verdict| verdict.to_string() == text);
        known
            .unwrap_or_else(|| Self::Incomparable(text.trim_start_matches(INCOMPARABLE).to_owned()))
    }
}

impl Verdict {
    pub(crate) fn new(verdict: &analysis::Verdict) -> Self {
        match verdict {
            analysis::Verdict::Regression => Self::Regression,
            analysis::Verdict::Improvement => Self::Improvement,
            analysis::Verdict::Same => Self::Same,
            analysis::Verdict::DependsOnData => Self::DependsOnData,
            analysis::Verdict::Incomparable(reason) => Self::Incomparable(reason.clone()),
        }
    }
}

impl FunctionComparison {
    pub(crate) fn new(comparison: &Comparison, model: &Model) -> Self {
        let workloads = comparison.workloads.iter().map(|costs| WorkloadComparison {
            workload: WorkloadReport::new(&costs.workload),
            good_cycles: round(costs.good.cycles),
            bad_cycles: round(costs.bad.cycles),
            ratio: costs.ratio.map(round),
        });
        let mix = comparison
            .mix
            .iter()
            .map(|(mnemonic, good, bad)| MixChange {
                mnemonic: mnemonic.clone(),
                good: round(*good),
                bad: round(*bad),
            });
        let [good, bad] =
            [&comparison.good, &comparison.bad].map(|side| FunctionReport::new(side, model));
        Self {
            ratio: comparison.ratio.map(round),
            verdict: Verdict::new(&comparison.verdict),
            workloads: workloads.collect(),
            reasons: comparison.reasons.clone(),
            mix: mix.filter(|change| change.good != change.bad).collect(),
            loop_pairs: comparison.loop_pairs.clone(),
            ..Self::of_sides(good, bad)
        }
    }

    /// The two sides next to each other, not yet judged.
    pub(crate) fn of_sides(good: FunctionReport, bad: FunctionReport) -> Self {
        Self {
            name: bad.name.clone(),
            cpu: bad.cpu.clone(),
            good_cycles: good.cycles_per_call,
            bad_cycles: bad.cycles_per_call,
            workload: bad.workload.clone(),
            good,
            bad,
            ..Self::default()
        }
    }

    /// The name, after its file where there are several.
    pub(crate) fn label(&self) -> String {
        common::label(self.file.as_deref(), &self.name)
    }

    /// Keeps the figures and frees the rest, for one unchanged function among thousands.
    pub(crate) fn drop_evidence(&mut self) {
        self.loop_pairs = Vec::new();
        for side in [&mut self.good, &mut self.bad] {
            side.drop_detail();
            (side.loops, side.straight_line) = (Vec::new(), None);
        }
    }

    /// The few changes of the mix that are not dwarfed by the largest.
    pub(crate) fn telling_mix(&self) -> Vec<&MixChange> {
        let size = |change: &MixChange| (change.bad - change.good).abs();
        let largest = self.mix.first().map_or(0.0, size);
        self.mix
            .iter()
            .filter(|change| size(change) >= largest / 20.0)
            .take(8)
            .collect()
    }

    /// The few pairs of bodies that account for the change, the largest part first.
    pub(crate) fn telling_pairs(&self) -> Vec<[Option<&LoopReport>; 2]> {
        if self.good.loops.is_empty() && self.bad.loops.is_empty() {
            let paths = [&self.good, &self.bad].map(|side| side.straight_line.as_ref());
            return Vec::from_iter(paths.iter().any(Option::is_some).then_some(paths));
        }
        let mut pairs: Vec<[Option<&LoopReport>; 2]> = self
            .loop_pairs
            .iter()
            .map(|&(good, bad)| {
                [(&self.good, good), (&self.bad, bad)].map(|(side, index)| side.loops.get(index?))
            })
            .collect();
        let moved = |pair: &[Option<&LoopReport>; 2]| {
            let [good, bad] = pair.map(|body| body.map_or(0.0, |body| body.cycles));
            (bad - good).abs()
        };
        if self.verdict == Verdict::Same {
            pairs.truncate(1);
        }
        pairs.sort_by(|a, b| moved(b).total_cmp(&moved(a)));
        let largest = pairs.first().map_or(0.0, moved);
        pairs.retain(|pair| moved(pair) >= largest / 4.0);
        pairs.truncate(3);
        pairs
    }
}

impl CompareReport {
    /// Adds the functions of another part of the same comparison.
    pub(crate) fn absorb(&mut self, part: Self) {
        self.functions.extend(part.functions);
        self.unpaired.extend(part.unpaired);
        self.skipped.extend(part.skipped);
    }

    /// Puts the functions in order, and works out their mean.
    pub(crate) fn rank(&mut self) {
        let cpus = &mut self.provenance.cpus;
        common::add_new(cpus, self.functions.iter().map(|function| &function.cpu));
        self.cpu = cpus.first().cloned().unwrap_or_default();
        let turn = |function: &FunctionComparison| cpus.iter().position(|cpu| *cpu == function.cpu);
        let cost = |function: &FunctionComparison| function.good_cycles.max(function.bad_cycles);
        self.functions.sort_by(|a, b| {
            let by_cost = cost(b).total_cmp(&cost(a));
            turn(a)
                .cmp(&turn(b))
                .then(by_cost)
                .then_with(|| (&a.file, &a.name).cmp(&(&b.file, &b.name)))
        });
        self.unpaired.sort();

        let ratios = self
            .functions
            .iter()
            .filter_map(|function| function.ratio.filter(|&ratio| ratio > 0.0));
        let logarithms: Vec<f64> = ratios.map(f64::ln).collect();
        let mean = logarithms.iter().sum::<f64>() / logarithms.len() as f64;
        self.geometric_mean = (!logarithms.is_empty()).then(|| round(mean.exp()));
    }

    /// Holds each function against a limit in percent, at every size, and records those over it.
    /// Returns whether all are within it.
    pub fn apply_gate(&mut self, fail_over: f64) -> bool {
        let mut gate = Gate {
            fail_over,
            failed: Vec::new(),
        };
        let over = self
            .functions
            .iter()
            .filter(|function| gate.breach(function).is_some());
        gate.failed = over.map(|function| self.label_of(function)).collect();
        self.gate.insert(gate).failed.is_empty()
    }

    /// A function's name, with its file and its CPU where there are several.
    pub(crate) fn label_of(&self, function: &FunctionComparison) -> String {
        match self.provenance.cpus.len() {
            0 | 1 => function.label(),
            _ => format!("{} on {}", function.label(), function.cpu),
        }
    }

    /// Whether the function is over the gate's limit.
    pub(crate) fn stops(&self, function: &FunctionComparison) -> bool {
        self.gate
            .as_ref()
            .is_some_and(|gate| gate.breach(function).is_some())
    }

    fn has_changed(&self, function: &FunctionComparison) -> bool {
        function.verdict != Verdict::Same || self.stops(function)
    }

    /// The functions worth a look: the worst regression first, the best improvement last.
    pub(crate) fn changed(&self) -> Vec<&FunctionComparison> {
        let mut changed: Vec<_> = self
            .functions
            .iter()
            .filter(|function| self.has_changed(function))
            .collect();
        changed.sort_by(|a, b| b.ratio.unwrap_or(0.0).total_cmp(&a.ratio.unwrap_or(0.0)));
        changed
    }

    pub(crate) fn unchanged(&self) -> Vec<&FunctionComparison> {
        self.functions
            .iter()
            .filter(|function| !self.has_changed(function))
            .collect()
    }
}

impl Gate {
    /// The call on which the function is furthest over the limit, if it is over it on any. The
    /// other kind of branches does not count, since the data may never be like that.
    pub(crate) fn breach<'a>(
        &self,
        function: &'a FunctionComparison,
    ) -> Option<&'a WorkloadComparison> {
        let limit = function
            .ratio
            .map(|_| round(1.0 + self.fail_over / 100.0))?;
        let calls = function
            .workloads
            .iter()
            .filter(|call| call.workload.branches == function.workload.branches);
        let over = calls.filter(|call| call.ratio.is_some_and(|ratio| ratio > limit));
        over.max_by(|a, b| a.ratio.unwrap_or(0.0).total_cmp(&b.ratio.unwrap_or(0.0)))
    }
}

impl Unpaired {
    pub(crate) fn label(&self) -> String {
        common::label(self.file.as_deref(), &self.name)
    }
}

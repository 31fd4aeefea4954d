//! One loop of a function, with its bounds and its instructions.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::analysis::{CodeLine, LoopAnalysis, LoopRole, used_pipes};
use crate::model::Model;
use crate::report::bottleneck::{describe, kind_name};
use crate::report::common::{SourceLocation, round};
use crate::timing::{Bottleneck, InstructionTiming, LimitKind, LoopTiming, Stamps};

/// A loop in its steady state.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct LoopReport {
    /// The address of its first instruction.
    pub address: u64,
    /// Its place in the source.
    pub source: Option<SourceLocation>,
    /// The called function that holds it, where that is not the one analysed.
    pub callee: Option<String>,
    /// `main`, `remainder`, `outer`, `not-reached` or `straight-line`.
    pub role: String,
    /// Its depth of nesting.
    pub depth: usize,
    /// Iterations in one call.
    pub iterations: f64,
    /// Cycles of one call spent in it, without its inner loops.
    pub cycles: f64,
    /// For an outer loop this includes its inner loops.
    pub cycles_per_iteration: f64,
    /// Iterations of the source loop that one iteration of the machine loop does.
    pub elements_per_iteration: Option<f64>,
    /// `cycles_per_iteration` over `elements_per_iteration`.
    pub cycles_per_element: Option<f64>,
    /// The functions that its usual path calls. A report of an earlier release does not say.
    pub calls: Option<Vec<String>>,
    /// The bound from the CPU's resources.
    pub reciprocal_throughput: f64,
    /// The bound from loop-carried dependences.
    pub latency: f64,
    /// What limits it, in words.
    pub bottleneck: String,
    /// Every bound, the tightest first.
    pub bounds: Vec<Bound>,
    /// The bound that would be left if the bottleneck were gone, which may be another chain.
    pub what_if: Option<Bound>,
    /// The cycles of an iteration that go to loads whose store forwarding fails.
    pub failed_forwarding: f64,
    /// The pipe with the most busy cycles.
    pub busiest_pipe: Option<String>,
    /// What the code's present place in memory adds.
    pub alignment: Option<Bound>,
    /// The usual path through one iteration.
    pub instructions: Vec<InstructionReport>,
    #[serde(skip)]
    pub(crate) timeline: Vec<Stamps>,
}

/// One limit on a loop's speed.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Bound {
    /// One word, such as `pipes` or `latency`.
    pub kind: String,
    /// The limit in words.
    pub description: String,
    /// The cycles an iteration that it allows.
    pub cycles: f64,
}

/// One instruction of a loop.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct InstructionReport {
    /// Its address.
    pub address: u64,
    /// The instruction as assembly.
    pub text: String,
    /// Its place in the source.
    pub source: Option<SourceLocation>,
    /// Micro-operations.
    pub uops: u32,
    /// Cycles until its result can be used.
    pub latency: f64,
    /// Cycles between independent copies of it.
    pub reciprocal_throughput: f64,
    /// Busy cycles an iteration on each pipe that it uses.
    pub pressure: BTreeMap<String, f64>,
    /// Whether it is on the longest loop-carried chain.
    pub critical: bool,
    /// Whether the model lacks it, so that its price is a guess.
    pub guessed: bool,
}

const STRAIGHT_LINE: &str = "straight-line";
const REMAINDER: &str = "remainder";
const OUTER: &str = "outer";
const NOT_REACHED: &str = "not-reached";

impl LoopReport {
    pub(super) fn new(analysis: &LoopAnalysis, model: &Model) -> Self {
        let role = match analysis.role {
            LoopRole::Main => "main",
            LoopRole::Remainder => REMAINDER,
            LoopRole::Outer => OUTER,
            LoopRole::NotReached => NOT_REACHED,
        };
        let own = Self::of_body(&analysis.body, &analysis.timing, model);
        let elements = analysis
            .elements_per_iteration
            .filter(|&elements| elements > 0.0);
        Self {
            address: analysis.address,
            source: analysis.source.as_ref().map(SourceLocation::new),
            callee: analysis.callee.clone(),
            role: role.into(),
            depth: analysis.depth,
            iterations: round(analysis.iterations),
            cycles: round(analysis.cycles),
            cycles_per_iteration: round(analysis.cycles_per_iteration),
            elements_per_iteration: elements.map(round),
            cycles_per_element: elements
                .map(|elements| round(analysis.cycles_per_iteration / elements)),
            calls: Some(analysis.calls.clone()),
            busiest_pipe: analysis.busiest_pipe(model).map(str::to_owned),
            // An outer loop's bounds leave out its inner loops, and so promise nothing.
            what_if: own.what_if.filter(|_| role != OUTER),
            ..own
        }
    }

    /// The path of a call without loops. Calls get fresh arguments, so no chain runs between them.
    pub(super) fn of_path(
        body: &[CodeLine],
        timing: &LoopTiming,
        cycles: f64,
        model: &Model,
    ) -> Self {
        let mut timing = timing.clone();
        timing
            .bounds
            .retain(|bound| !matches!(bound.kind, LimitKind::Latency | LimitKind::Scheduling));
        timing
            .instructions
            .iter_mut()
            .for_each(|instruction| instruction.critical = false);
        timing
            .bounds
            .retain(|bound| bound.cycles <= timing.reciprocal_throughput);
        timing.failed_forwarding = timing.failed_forwarding_once;
        timing.next_limit = timing.bounds.get(1).cloned();
        timing.timeline.truncate(body.len());
        (timing.cycles_per_iteration, timing.latency) = (timing.reciprocal_throughput, 0.0);
        Self {
            role: STRAIGHT_LINE.into(),
            iterations: 1.0,
            cycles: round(cycles),
            ..Self::of_body(body, &timing, model)
        }
    }

    fn of_body(body: &[CodeLine], timing: &LoopTiming, model: &Model) -> Self {
        let bound = |bottleneck| Bound::new(bottleneck, model);
        let bounds: Vec<Bound> = timing.bounds.iter().map(bound).collect();
        let instructions = body.iter().zip(&timing.instructions);
        Self {
            address: body.first().map_or(0, |line| line.address),
            cycles_per_iteration: round(timing.cycles_per_iteration),
            reciprocal_throughput: round(timing.reciprocal_throughput),
            latency: round(timing.latency),
            bottleneck: bounds
                .first()
                .map(|bound| bound.description.clone())
                .unwrap_or_default(),
            what_if: timing.next_limit.as_ref().map(bound),
            failed_forwarding: round(timing.failed_forwarding),
            bounds,
            alignment: timing.alignment.as_ref().map(bound),
            instructions: instructions
                .map(|(line, timing)| InstructionReport::new(line, timing, model))
                .collect(),
            timeline: timing.timeline.clone(),
            ..Self::default()
        }
    }

    pub(crate) fn loop_role(&self) -> LoopRole {
        match self.role.as_str() {
            REMAINDER => LoopRole::Remainder,
            OUTER => LoopRole::Outer,
            NOT_REACHED => LoopRole::NotReached,
            _ => LoopRole::Main,
        }
    }

    pub(crate) fn is_loop(&self) -> bool {
        self.role != STRAIGHT_LINE
    }

    pub(crate) fn is_outer(&self) -> bool {
        self.role == OUTER
    }

    pub(crate) fn is_reached(&self) -> bool {
        self.role != NOT_REACHED
    }

    /// Such as `kernel.c:5`, or the address where there are no source lines.
    pub(crate) fn place(&self) -> String {
        let place = self
            .source
            .as_ref()
            .map_or(format!("{:#x}", self.address), SourceLocation::short);
        self.callee
            .as_ref()
            .map_or(place.clone(), |callee| format!("{place} in {callee}"))
    }

    /// Such as `Remainder loop at kernel.c:5`.
    pub(crate) fn title(&self) -> String {
        let kind = match self.role.as_str() {
            STRAIGHT_LINE => return "The path of a call".into(),
            REMAINDER => "Remainder loop",
            OUTER => "Outer loop",
            NOT_REACHED => "Loop that this call does not reach,",
            _ => "Loop",
        };
        format!("{kind} at {}", self.place())
    }

    /// The bottleneck in one word.
    pub(crate) fn limit(&self) -> &str {
        self.bounds.first().map_or("", |bound| &bound.kind)
    }

    /// The pipes that it uses, in the order of their names, each with its busy cycles.
    pub(crate) fn pipe_loads(&self) -> Vec<(&str, f64)> {
        let mut loads = BTreeMap::new();
        for (pipe, busy) in self
            .instructions
            .iter()
            .flat_map(|instruction| &instruction.pressure)
        {
            // So that p10 follows p9.
            let order = (
                pipe.trim_end_matches(|c: char| c.is_ascii_digit()),
                pipe.len(),
                pipe.as_str(),
            );
            *loads.entry(order).or_insert(0.0) += busy;
        }
        loads
            .into_iter()
            .map(|((.., pipe), busy)| (pipe, busy))
            .collect()
    }
}

impl Bound {
    fn new(bound: &Bottleneck, model: &Model) -> Self {
        Self {
            kind: kind_name(bound.kind).into(),
            description: describe(bound, model),
            cycles: round(bound.cycles),
        }
    }
}

impl InstructionReport {
    fn new(line: &CodeLine, timing: &InstructionTiming, model: &Model) -> Self {
        let used = used_pipes(&timing.pressure, model).into_iter();
        Self {
            address: line.address,
            text: line.text.clone(),
            source: line.source.as_ref().map(SourceLocation::new),
            uops: timing.uops,
            latency: round(timing.latency),
            reciprocal_throughput: round(timing.reciprocal_throughput),
            pressure: used.map(|(pipe, busy)| (pipe.to_owned(), busy)).collect(),
            critical: timing.critical,
            guessed: timing.guessed,
        }
    }

    pub(crate) fn pressure_on(&self, pipe: &str) -> f64 {
        self.pressure.get(pipe).copied().unwrap_or(0.0)
    }

    pub(crate) fn mnemonic(&self) -> &str {
        self.text.split_whitespace().next().unwrap_or_default()
    }
}

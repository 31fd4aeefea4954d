//! The answer of `analyze`. Its JSON is also the format of a baseline.
//!
//! Every field has a default, so that a file saved by an earlier release still opens.

mod detail;
mod formats;
pub mod graph;
pub mod instructions;
pub mod text;
pub mod timeline;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::common::{Provenance, Skipped, SourceLocation, branches_name, round};
use crate::analysis::{CodeLine, FunctionAnalysis, LoopAnalysis, LoopRole, Workload};
use crate::model::Model;
use crate::timing::{Bottleneck, InstructionTiming, LoopTiming, Stamps};
pub use detail::{Detail, Listing, ListingLine};

/// The cycles of each function and loop of one build.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct AnalyzeReport {
    /// The version of the JSON format.
    pub schema: u32,
    /// The CPU; where there are several, the first.
    pub cpu: String,
    /// The file or folder that was analysed.
    pub input: String,
    /// The command that compiled it.
    pub command: Option<String>,
    /// How the figures were made.
    #[serde(flatten)]
    pub provenance: Provenance,
    /// Costliest first. With several CPUs, each CPU's functions in turn.
    pub functions: Vec<FunctionReport>,
    /// The files and functions that got no figure.
    pub skipped: Vec<Skipped>,
}

/// One call of one function on one CPU.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct FunctionReport {
    /// The demangled name.
    pub name: String,
    /// The name in the object.
    pub symbol: String,
    /// Its file within the folder, where a folder was analysed.
    pub file: Option<String>,
    /// The CPU whose model priced it.
    pub cpu: String,
    /// From an empty pipeline to the last retirement. For a region, one iteration.
    pub cycles_per_call: f64,
    /// Instructions executed in that call.
    pub instructions_per_call: f64,
    /// True where the walk reached a limit, so that the figures cover only a part of the call.
    pub partial: bool,
    /// True for marked code, which is timed as one loop.
    pub region: bool,
    /// The call that was priced.
    pub workload: WorkloadReport,
    /// The cost of other calls: other sizes, and the other kind of branches.
    pub other_workloads: Vec<WorkloadCost>,
    /// Every guess that the figures rest on.
    pub assumptions: Vec<String>,
    /// Instruction forms that the model lacks, whose price is a guess.
    pub unmodelled: Vec<String>,
    /// Costliest first.
    pub loops: Vec<LoopReport>,
    /// For a function without loops: its path, with the bounds on independent calls.
    pub straight_line: Option<LoopReport>,
    #[serde(skip)]
    pub(crate) detail: Detail,
}

/// Which call of a function is meant.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct WorkloadReport {
    /// Such as `n = 1000`.
    pub description: String,
    /// The value of the sizes that were not set.
    pub size: u64,
    /// `predictable` or `random`.
    pub branches: String,
}

/// The cost of one more call.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct WorkloadCost {
    /// The call.
    #[serde(flatten)]
    pub workload: WorkloadReport,
    /// Its cycles.
    pub cycles: f64,
    /// True where the figure covers only a part of the call.
    pub partial: bool,
}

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
    /// The bound from the CPU's resources.
    pub reciprocal_throughput: f64,
    /// The bound from loop-carried dependences.
    pub latency: f64,
    /// What limits it, in words.
    pub bottleneck: String,
    /// Every bound, the tightest first.
    pub bounds: Vec<Bound>,
    /// The bound that would be left if the bottleneck were gone.
    pub what_if: Option<Bound>,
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
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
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

impl FunctionReport {
    pub(crate) fn new(analysis: &FunctionAnalysis, model: &Model) -> Self {
        let path = analysis.straight_line.as_ref();
        let straight_line = path
            .map(|(body, timing)| LoopReport::of_path(body, timing, analysis.cost.cycles, model));
        Self {
            name: analysis.name.clone(),
            symbol: analysis.symbol.clone(),
            cpu: model.name.clone(),
            cycles_per_call: round(analysis.cost.cycles),
            instructions_per_call: round(analysis.cost.instructions),
            partial: !analysis.cost.complete,
            workload: WorkloadReport::new(&analysis.workload),
            assumptions: analysis.assumptions.clone(),
            unmodelled: analysis.unmodelled.clone(),
            loops: analysis
                .loops
                .iter()
                .map(|found| LoopReport::new(found, model))
                .collect(),
            straight_line,
            detail: Detail::new(analysis),
            ..Self::default()
        }
    }

    /// The name, after its file where there are several.
    pub(crate) fn label(&self) -> String {
        super::common::label(self.file.as_deref(), &self.name)
    }

    /// The loops, or the path of a function that has none.
    pub(crate) fn bodies(&self) -> impl Iterator<Item = &LoopReport> {
        self.loops.iter().chain(&self.straight_line)
    }

    /// The part of a call that is spent in `body`.
    pub(crate) fn share_of(&self, body: &LoopReport) -> f64 {
        if self.cycles_per_call > 0.0 {
            (body.cycles / self.cycles_per_call).min(1.0)
        } else {
            0.0
        }
    }

    /// The few bodies that are worth showing instruction by instruction.
    pub(crate) fn hot_bodies(&self) -> impl Iterator<Item = &LoopReport> {
        let is_hot = |(rank, body): &(usize, &LoopReport)| *rank == 0 || self.share_of(body) >= 0.1;
        self.bodies()
            .enumerate()
            .filter(is_hot)
            .map(|(_, body)| body)
            .take(4)
    }

    /// Counts addresses from `origin`, as a disassembler does for an object.
    pub(crate) fn rebase(&mut self, origin: u64) {
        let shift = |address: &mut u64, text: &mut String| {
            *address = address.saturating_sub(origin);
            // Only the target of a jump or a call is a bare hexadecimal number.
            if let Some((head, digits)) = text.rsplit_once(" 0x")
                && let Some(target) = u64::from_str_radix(digits, 16)
                    .ok()
                    .and_then(|target| target.checked_sub(origin))
            {
                *text = format!("{head} {target:#x}");
            }
        };
        for body in self.loops.iter_mut().chain(&mut self.straight_line) {
            body.address = body.address.saturating_sub(origin);
            body.instructions
                .iter_mut()
                .for_each(|line| shift(&mut line.address, &mut line.text));
        }
        self.detail
            .code
            .iter_mut()
            .for_each(|line| shift(&mut line.address, &mut line.text));
    }

    /// Frees what only the drawings need.
    pub(crate) fn drop_detail(&mut self) {
        self.detail = Detail::default();
        for body in self.loops.iter_mut().chain(&mut self.straight_line) {
            body.timeline = Vec::new();
        }
    }
}

impl WorkloadReport {
    pub(crate) fn new(workload: &Workload) -> Self {
        let branches = branches_name(workload.branches).to_owned();
        Self {
            description: workload.describe(),
            size: workload.size,
            branches,
        }
    }

    pub(crate) fn is_same_call(&self, other: &Self) -> bool {
        self.size == other.size && self.branches == other.branches
    }
}

impl WorkloadCost {
    pub(crate) fn new(workload: &Workload, cycles: f64, complete: bool) -> Self {
        Self {
            workload: WorkloadReport::new(workload),
            cycles: round(cycles),
            partial: !complete,
        }
    }
}

const STRAIGHT_LINE: &str = "straight-line";
const OUTER: &str = "outer";
const NOT_REACHED: &str = "not-reached";

impl LoopReport {
    fn new(analysis: &LoopAnalysis, model: &Model) -> Self {
        let role = match analysis.role {
            LoopRole::Main => "main",
            LoopRole::Remainder => "remainder",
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
            // An outer loop's bounds leave out its inner loops, and so promise nothing.
            what_if: own.what_if.filter(|_| role != OUTER),
            ..own
        }
    }

    /// The path of a call without loops. Calls get fresh arguments, so no chain runs between them.
    fn of_path(body: &[CodeLine], timing: &LoopTiming, cycles: f64, model: &Model) -> Self {
        let mut timing = timing.clone();
        timing
            .bounds
            .retain(|bound| !["latency", "scheduling"].contains(&bound.kind));
        timing
            .instructions
            .iter_mut()
            .for_each(|instruction| instruction.critical = false);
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
        let bounds: Vec<Bound> = timing.bounds.iter().map(Bound::new).collect();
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
            what_if: bounds.get(1).cloned(),
            bounds,
            alignment: timing.alignment.as_ref().map(Bound::new),
            instructions: instructions
                .map(|(line, timing)| InstructionReport::new(line, timing, model))
                .collect(),
            timeline: timing.timeline.clone(),
            ..Self::default()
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
            "remainder" => "Remainder loop",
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
    fn new(bound: &Bottleneck) -> Self {
        Self {
            kind: bound.kind.into(),
            description: bound.description.clone(),
            cycles: round(bound.cycles),
        }
    }
}

impl InstructionReport {
    fn new(line: &CodeLine, timing: &InstructionTiming, model: &Model) -> Self {
        let used = model
            .pipes
            .iter()
            .zip(&timing.pressure)
            .filter(|(_, busy)| **busy >= 0.005);
        Self {
            address: line.address,
            text: line.text.clone(),
            source: line.source.as_ref().map(SourceLocation::new),
            uops: timing.uops,
            latency: round(timing.latency),
            reciprocal_throughput: round(timing.reciprocal_throughput),
            pressure: used
                .map(|(pipe, &busy)| (pipe.clone(), round(busy)))
                .collect(),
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

impl AnalyzeReport {
    /// Puts the functions in order, each CPU's costliest first.
    pub(crate) fn rank(&mut self) {
        let mut cpus = self.provenance.cpus.clone();
        super::common::add_new(
            &mut cpus,
            self.functions.iter().map(|function| &function.cpu),
        );
        let turn = |function: &FunctionReport| cpus.iter().position(|cpu| *cpu == function.cpu);
        self.functions.sort_by(|a, b| {
            let by_cost = b.cycles_per_call.total_cmp(&a.cycles_per_call);
            turn(a)
                .cmp(&turn(b))
                .then(by_cost)
                .then_with(|| (&a.file, &a.name).cmp(&(&b.file, &b.name)))
        });
        self.cpu = cpus.first().cloned().unwrap_or_default();
        self.provenance.cpus = cpus;
    }
}

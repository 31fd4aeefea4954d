//! A function's cost and its explanation, and the comparison of two.

use std::ops::Range;
use std::str::FromStr;

use crate::model::Model;
use crate::program::{Function, Program, Region, SourceLine};
use crate::timing::{Alignment, LoopTiming};
use crate::{Error, Result};

/// One `--arg NAME=VALUE`.
#[derive(Debug, Clone, PartialEq)]
pub struct Argument;

impl FromStr for Argument {
    type Err = Error;
    fn from_str(_text: &str) -> Result<Self> {
        todo!()
    }
}

/// How branches on unknown data behave.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Branches {
    #[default]
    Predictable,
    Random,
}

/// What the user said about the work to price.
#[derive(Debug, Clone, Default)]
pub struct Settings {
    pub arguments: Vec<Argument>,
    pub branches: Option<Branches>,
    pub alignment: Alignment,
}

/// One call to price: the settings, with everything that they left open decided.
#[derive(Debug, Clone)]
pub struct Workload {
    /// The value of sizes that the user did not set.
    pub size: u64,
    pub branches: Branches,
}

impl Workload {
    /// Such as "n = 1000".
    pub fn describe(&self) -> String {
        todo!()
    }
}

/// A function in its program.
#[derive(Debug, Clone, Copy)]
pub struct Subject<'a> {
    pub program: &'a Program,
    pub function: &'a Function,
}

#[derive(Debug, Clone)]
pub struct Cost {
    pub cycles: f64,
    pub instructions: f64,
    /// False where the walk reached a limit, so that the figures cover only a part of the call.
    pub complete: bool,
}

impl Cost {
    /// Why this call and `other` cannot be compared: other work, or an unfinished walk.
    pub fn incomparable_with(&self, _other: &Self) -> Option<String> {
        todo!()
    }
}

/// One instruction of a function.
#[derive(Debug, Clone)]
pub struct CodeLine {
    pub address: u64,
    pub text: String,
    pub source: Option<SourceLine>,
    /// Times executed in one call.
    pub executions: f64,
}

#[derive(Debug, Clone)]
pub struct CodeBlock {
    /// Indices into [`FunctionAnalysis::code`].
    pub lines: Range<usize>,
    pub executions: f64,
    /// Indices into [`FunctionAnalysis::blocks`], each with the times that the edge was taken.
    pub successors: Vec<(usize, f64)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LoopRole {
    Main,
    /// Finishes the elements that a wider loop left over.
    Remainder,
    /// Holds other loops.
    Outer,
    /// Not entered on this workload.
    NotReached,
}

#[derive(Debug, Clone)]
pub struct LoopAnalysis {
    pub address: u64,
    /// The called function that holds the loop, where it is not the one analysed.
    pub callee: Option<String>,
    pub source: Option<SourceLine>,
    pub depth: usize,
    pub role: LoopRole,
    /// Iterations in one call.
    pub iterations: f64,
    /// Cycles of one call spent in it, without its inner loops.
    pub cycles: f64,
    /// For an outer loop this includes its inner loops.
    pub cycles_per_iteration: f64,
    pub elements_per_iteration: Option<f64>,
    /// The usual path through one iteration, in step with `timing.instructions`.
    pub body: Vec<CodeLine>,
    pub timing: LoopTiming,
}

#[derive(Debug, Clone)]
pub struct FunctionAnalysis {
    pub name: String,
    pub symbol: String,
    pub workload: Workload,
    pub cost: Cost,
    /// The cycles with the other kind of `Branches`, where a branch depends on unknown data.
    pub cycles_with_other_branches: Option<f64>,
    pub assumptions: Vec<String>,
    /// Forms that the model lacks.
    pub unmodelled: Vec<String>,
    /// Costliest first.
    pub loops: Vec<LoopAnalysis>,
    /// For a function without loops: the path of the call, timed as if repeated.
    pub straight_line: Option<(Vec<CodeLine>, LoopTiming)>,
    pub code: Vec<CodeLine>,
    pub blocks: Vec<CodeBlock>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Verdict {
    Regression,
    Improvement,
    Same,
    /// Predictable and random branches disagree about the winner.
    DependsOnData,
    Incomparable(String),
}

#[derive(Debug, Clone)]
pub struct WorkloadCosts {
    pub workload: Workload,
    pub good: Cost,
    pub bad: Cost,
    pub ratio: Option<f64>,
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

/// The calls on which builds of this function are compared, the default first.
pub fn workloads(_subject: Subject, _settings: &Settings) -> Result<Vec<Workload>> {
    todo!()
}

/// The cost alone: the oracle of a bisection. A workload made for one build fits any other.
pub fn price(_subject: Subject, _model: &Model, _workload: &Workload) -> Result<Cost> {
    todo!()
}

pub fn analyze(
    _subject: Subject,
    _model: &Model,
    _workload: &Workload,
) -> Result<FunctionAnalysis> {
    todo!()
}

/// Times marked code as one loop.
pub fn analyze_region(
    _program: &Program,
    _region: &Region,
    _model: &Model,
) -> Result<FunctionAnalysis> {
    todo!()
}

pub fn compare(
    _good: Subject,
    _bad: Subject,
    _model: &Model,
    _settings: &Settings,
) -> Result<Comparison> {
    todo!()
}

/// Explains two builds on one workload.
pub fn compare_on(
    _good: Subject,
    _bad: Subject,
    _model: &Model,
    _workload: &Workload,
) -> Result<Comparison> {
    todo!()
}

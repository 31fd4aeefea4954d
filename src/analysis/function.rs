//! Everything that is reported of one function, or of one marked region.

use std::collections::{BTreeMap, BTreeSet};

use super::cost::{self, Cost};
use super::listing::{CodeBlock, CodeLine, Counts, mnemonic};
use super::loops::{self, Call, LoopAnalysis, LoopRole};
use super::path_timings::{MOST_BODY_STEPS, PathTimings};
use super::{Assumption, Decoded, Lines, Subject, Workload, assumptions, unreached};
use crate::flow::{self, Code, LoopPath, Plan, Walk};
use crate::isa::Instruction;
use crate::model::Model;
use crate::program::{Program, Region};
use crate::timing::{self, LoopTiming};
use crate::{Error, Result};

/// Among very many functions, a longer path without loops gets its cost but no table.
const BRIEF_PATH_STEPS: usize = 100;

#[derive(Debug, Clone)]
pub struct FunctionAnalysis {
    pub name: String,
    pub symbol: String,
    /// The [`Program::origin`] of its addresses.
    pub origin: u64,
    pub is_in_intel_syntax: bool,
    pub workload: Workload,
    pub cost: Cost,
    /// The cycles with the other kind of `Branches`, where a branch depends on unknown data.
    pub cycles_with_other_branches: Option<f64>,
    pub assumptions: Vec<Assumption>,
    pub unreached: Vec<Lines>,
    /// Forms that the model lacks.
    pub unmodelled: Vec<String>,
    /// Costliest first.
    pub loops: Vec<LoopAnalysis>,
    /// For a function without loops: the path of the call, timed as if repeated.
    pub straight_line: Option<(Vec<CodeLine>, LoopTiming)>,
    pub code: Vec<CodeLine>,
    pub blocks: Vec<CodeBlock>,
    /// The executions of each mnemonic in a call.
    pub mix: BTreeMap<String, f64>,
    /// The functions that it calls and whose code is not seen.
    pub unseen: BTreeSet<String>,
}

pub fn analyze(subject: Subject, model: &Model, workload: &Workload) -> Result<FunctionAnalysis> {
    Ok(of_call(
        &mut subject.decode(model.vector_bytes)?,
        model,
        workload,
    ))
}

pub(super) fn of_call(build: &mut Decoded, model: &Model, workload: &Workload) -> FunctionAnalysis {
    let mut plan = workload.plan();
    let walk = flow::walk(&mut build.code, &mut plan);
    of_walk(build, model, workload, &plan, &walk, true)
}

/// Without `with_code`, its `code` and its `blocks` stay empty.
pub(super) fn of_walk(
    build: &mut Decoded,
    model: &Model,
    workload: &Workload,
    plan: &Plan,
    walk: &Walk,
    with_code: bool,
) -> FunctionAnalysis {
    let Decoded {
        function,
        code,
        timings,
    } = build;
    let time = |branches| cost::time(code, walk, model, branches, workload.alignment);
    let timed = time(workload.branches);
    let cost = Cost::new(code, walk, &timed, workload);
    let cycles_with_other_branches =
        (cost.branches_on_data && cost.complete).then(|| time(workload.branches.other()).cycles);
    let counts = Counts::new(code, walk);
    let loops = loops::analyze(
        code,
        model,
        &Call {
            walk,
            plan,
            timed: &timed,
            counts: &counts,
            workload,
            timings,
        },
    );
    let mut unmodelled = timed.unmodelled;
    for each in &loops {
        let guessed = each
            .body
            .iter()
            .zip(&each.timing.instructions)
            .filter(|(_, timing)| timing.guessed);
        let instructions = guessed.filter_map(|(line, _)| code.root().index_of(line.address));
        unmodelled.extend(instructions.map(|site| code.instruction(site).form()));
    }
    let (lines, blocks) = if with_code {
        (counts.lines(code), counts.blocks(code))
    } else {
        Default::default()
    };
    let mut unseen = BTreeSet::new();
    unseen.extend(walk.unseen.iter().map(|(_, unseen)| unseen.name()));
    FunctionAnalysis {
        name: function.name.clone(),
        symbol: function.symbol.clone(),
        origin: code.program.origin,
        is_in_intel_syntax: code.program.is_in_intel_syntax(),
        workload: workload.clone(),
        cost,
        cycles_with_other_branches,
        assumptions: assumptions::list(code, walk, workload),
        unreached: unreached::find(code, &counts, !workload.is_brief()),
        unmodelled: unmodelled.into_iter().collect(),
        straight_line: straight_line(code, model, walk, &counts, workload, timings),
        loops,
        code: lines,
        blocks,
        mix: counts.mix(code),
        unseen: unseen.into_iter().map(str::to_owned).collect(),
    }
}

fn straight_line(
    code: &Code,
    model: &Model,
    walk: &Walk,
    counts: &Counts,
    workload: &Workload,
    timings: &PathTimings,
) -> Option<(Vec<CodeLine>, LoopTiming)> {
    let longest = if workload.is_brief() {
        BRIEF_PATH_STEPS
    } else {
        MOST_BODY_STEPS
    };
    if !walk.scopes.is_empty() || !(1..=longest).contains(&walk.steps.len()) {
        return None;
    }
    let path = LoopPath {
        steps: walk.steps.clone(),
        strides: vec![[0; 2]; walk.steps.len()],
    };
    let (sites, timing) = timings.of_path(code, model, &path);
    Some((
        sites
            .into_iter()
            .map(|site| counts.line(code, site))
            .collect(),
        timing,
    ))
}

/// Times marked code as one loop.
pub fn analyze_region(
    program: &Program,
    region: &Region,
    model: &Model,
) -> Result<FunctionAnalysis> {
    let failure =
        |problem: &dyn std::fmt::Display| Error::input(format!("{}: {problem}", region.name));
    let bytes = program
        .bytes_of(&region.addresses)
        .filter(|bytes| !bytes.is_empty());
    let bytes = bytes.ok_or_else(|| failure(&"the region holds no instructions"))?;
    let instructions = (program.arch.decode_all(bytes, region.addresses.start))
        .and_then(|block| program.with_vector_types(block))
        .map_err(|error| failure(&error))?;
    let timing = timing::time_block(model, &instructions);
    let body: Vec<CodeLine> = instructions
        .iter()
        .map(|each| CodeLine::new(program, each.address, each.text_in(program.syntax), 1.0))
        .collect();
    let guessed = instructions
        .iter()
        .zip(&timing.instructions)
        .filter(|(_, timing)| timing.guessed);
    let unmodelled: BTreeSet<String> = guessed
        .map(|(instruction, _)| Instruction::form(instruction))
        .collect();
    let mut mix = BTreeMap::new();
    for line in &body {
        *mix.entry(mnemonic(&line.text).to_owned()).or_default() += 1.0;
    }
    let cycles = timing.cycles_per_iteration;
    Ok(FunctionAnalysis {
        name: region.name.clone(),
        symbol: region.name.clone(),
        origin: program.origin,
        is_in_intel_syntax: program.is_in_intel_syntax(),
        workload: Workload::default(),
        cost: Cost::of_block(cycles, body.len()),
        cycles_with_other_branches: None,
        assumptions: vec![Assumption::RegionRepeats],
        unmodelled: unmodelled.into_iter().collect(),
        unreached: Vec::new(),
        straight_line: None,
        code: body.clone(),
        blocks: vec![CodeBlock {
            lines: 0..body.len(),
            executions: 1.0,
            successors: vec![(0, 1.0)],
        }],
        loops: vec![LoopAnalysis {
            address: region.addresses.start,
            callee: None,
            source: body.iter().find_map(|line| line.source.clone()),
            depth: 1,
            role: LoopRole::Main,
            iterations: 1.0,
            cycles,
            cycles_per_iteration: cycles,
            elements_per_iteration: None,
            calls: Vec::new(),
            body,
            timing,
        }],
        mix,
        unseen: BTreeSet::new(),
    })
}

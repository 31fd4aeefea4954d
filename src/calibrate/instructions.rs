//! Times instruction forms on this machine, and writes where they differ from a model.

use std::collections::{BTreeMap, BTreeSet};

use super::draft::Draft;
use super::host::{Job, time_patiently};
use super::quoted;
use crate::isa::Arch;
use crate::isa::x86::samples::{self, Benchmark};
use crate::model::{Model, PipeSet, Timing, Uop};
use crate::toolchain::Runner;
use crate::{Error, Result, timing};

/// A timing within this share of a figure agrees with it.
const TOLERANCE: f64 = 0.12;
/// Instructions in the loop of a latency benchmark, and rounds of registers in a throughput one.
const CHAIN_LINKS: usize = 8;
const ROUNDS: usize = 2;

/// How many forms had which result.
pub struct Tally {
    pub timed: usize,
    pub corrected: usize,
    /// Forms that this machine lacks, or whose latency or throughput gave no steady figure.
    pub untimed: usize,
}

/// What is to change in one form.
#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Change {
    latency: Option<u16>,
    pipes: Option<String>,
}

/// One benchmark of one form.
struct Trial<'a> {
    benchmark: &'a Benchmark,
    is_latency: bool,
    job: Job,
    instructions: f64,
    /// The model's cycles for one instruction.
    predicted: f64,
}

/// Times the forms that match `patterns`, or all that can be, and corrects them in the draft.
pub(super) fn measure(
    draft: &mut Draft,
    patterns: &[String],
    source: &str,
    runner: &Runner,
) -> Result<Tally> {
    let model = &draft.model;
    let wanted = if patterns.is_empty() {
        model.forms()
    } else {
        model.forms_matching(patterns)?
    };
    let wanted: BTreeSet<String> = wanted.into_iter().collect();
    let mut benchmarks = samples::benchmarks();
    benchmarks.retain(|benchmark| wanted.contains(&benchmark.form));
    let trials: Vec<Trial> = benchmarks.iter().flat_map(|it| trials(model, it)).collect();
    if trials.is_empty() {
        return Err(Error::input(
            "none of these forms can be timed: only operations on registers can",
        ));
    }
    let figures = figures(&trials, runner)?;
    let sets = pipe_sets(model);
    let (mut changes, mut untimed) = (BTreeMap::<&str, Change>::new(), BTreeSet::new());
    let mut remarks = Vec::new();
    for (trial, cycles) in trials.iter().zip(figures) {
        let form = trial.benchmark.form.as_str();
        let Some(cycles) = cycles else {
            untimed.insert(form);
            continue;
        };
        let Some(timing) = &model
            .timing(form)
            .filter(|_| !agree(cycles, trial.predicted))
        else {
            continue;
        };
        if trial.is_latency && agree(cycles, cycles.round()) {
            changes.entry(form).or_default().latency = Some(latency(timing, trial, cycles));
        } else if let Some(uops) =
            with_throughput(timing, cycles, &sets).filter(|_| !trial.is_latency)
        {
            changes.entry(form).or_default().pipes = Some(model.spell(&uops));
        } else {
            let what = if trial.is_latency {
                "latency"
            } else {
                "reciprocal throughput"
            };
            remarks.push(format!(
                "{form}: {what} {cycles:.2}, modelled as {:.2}\n",
                trial.predicted
            ));
        }
    }
    let tried: BTreeSet<&str> = trials
        .iter()
        .map(|trial| trial.benchmark.form.as_str())
        .collect();
    let mut corrected = 0;
    for (change, forms) in alike(model, &benchmarks, &changes) {
        if draft.consider(&change.correction(&forms, source))? {
            corrected += forms.iter().filter(|it| changes.contains_key(*it)).count();
        }
    }
    if !remarks.is_empty() {
        draft.remark(format!(
            "These differ too, by figures that no whole number of cycles or pipes gives:\n{}",
            remarks.concat()
        ));
    }
    Ok(Tally {
        timed: tried.len() - untimed.len(),
        corrected,
        untimed: untimed.len(),
    })
}

fn agree(measured: f64, figure: f64) -> bool {
    (measured - figure).abs() <= TOLERANCE * figure.min(4.0).max(figure / 2.0)
}

fn trials<'a>(model: &Model, benchmark: &'a Benchmark) -> impl Iterator<Item = Trial<'a>> {
    let kinds = [
        (true, &benchmark.chain, CHAIN_LINKS),
        (false, &benchmark.independent, ROUNDS),
    ];
    kinds
        .into_iter()
        .filter_map(move |(is_latency, bytes, copies)| {
            let bytes = bytes.as_ref()?;
            let code = Arch::X86_64.decode_all(bytes, 0).ok()?;
            let instructions = code.len() as f64;
            let predicted = timing::time_block(model, &code).cycles_per_iteration / instructions;
            let job = Job::for_body(bytes, copies).ok()?;
            Some(Trial {
                benchmark,
                is_latency,
                job,
                instructions,
                predicted,
            })
        })
}

/// Each trial's cycles for one instruction, where the stopwatch gave a figure.
fn figures(trials: &[Trial], runner: &Runner) -> Result<Vec<Option<f64>>> {
    let jobs: Vec<Job> = trials.iter().map(|trial| trial.job.clone()).collect();
    let timed = time_patiently(&jobs, runner)?.into_iter().zip(trials);
    Ok(timed
        .map(|(cycles, trial)| Some(cycles? / trial.instructions))
        .collect())
}

/// The chain may run through a result that comes before the last, so the difference is applied.
fn latency(timing: &Timing, trial: &Trial, cycles: f64) -> u16 {
    let own = f64::from(timing.latency);
    let is_early = trial.predicted < own;
    (if is_early {
        own + cycles - trial.predicted
    } else {
        cycles
    })
    .round()
    .max(1.0) as u16
}

/// Every set of pipes that some form uses.
fn pipe_sets(model: &Model) -> BTreeSet<PipeSet> {
    let forms = model.forms();
    let uops = forms
        .iter()
        .filter_map(|form| model.timing(form))
        .flat_map(|it| it.pipes);
    uops.map(|uop| uop.pipes).collect()
}

/// The form's uops, changed as little as gives this reciprocal throughput. Timing cannot tell
/// which pipes run them, so the busiest keep their pipes, or get a set inside or around those.
fn with_throughput(timing: &Timing, cycles: f64, sets: &BTreeSet<PipeSet>) -> Option<Vec<Uop>> {
    let (busiest, _) = timing::busiest_pipes(&timing.pipes)?;
    let related = sets
        .iter()
        .copied()
        .filter(|set| set.is_within(busiest) || busiest.is_within(*set));
    let mut candidates: Vec<PipeSet> = related.chain([busiest]).collect();
    // One uop on more or fewer pipes is likelier than several where the model has one.
    let work = |pipes: PipeSet| (cycles * f64::from(pipes.len())).round() as u16;
    candidates.sort_by_key(|&pipes| {
        (
            work(pipes) != 1,
            pipes != busiest,
            pipes.len().abs_diff(busiest.len()),
        )
    });
    candidates
        .into_iter()
        .filter(|&pipes| work(pipes) > 0)
        .find_map(|pipes| {
            let others = timing
                .pipes
                .iter()
                .copied()
                .filter(|uop| !uop.pipes.is_within(busiest));
            let uops: Vec<Uop> = others
                .chain([Uop {
                    pipes,
                    cycles: work(pipes),
                }])
                .collect();
            agree(cycles, timing::busiest_pipes(&uops)?.1).then_some(uops)
        })
}

/// The forms that get each change. One on memory follows its twin on registers.
fn alike<'a>(
    model: &Model,
    benchmarks: &'a [Benchmark],
    changes: &'a BTreeMap<&str, Change>,
) -> BTreeMap<&'a Change, Vec<&'a str>> {
    let mut groups: BTreeMap<&Change, Vec<&str>> = BTreeMap::new();
    for benchmark in benchmarks {
        let Some(change) = changes.get(benchmark.form.as_str()) else {
            continue;
        };
        let is_alike = |form: &&str| model.timing(form) == model.timing(&benchmark.form);
        let in_memory = benchmark.memory_form.as_deref().filter(is_alike);
        groups
            .entry(change)
            .or_default()
            .extend([benchmark.form.as_str()].into_iter().chain(in_memory));
    }
    groups
}

impl Change {
    fn correction(&self, forms: &[&str], source: &str) -> String {
        let forms = toml::Value::from(forms.to_vec());
        let mut text = format!(
            "[[corrections]]\nsource = {}\nforms = {forms}\n",
            quoted(source)
        );
        text.extend(self.latency.map(|latency| format!("latency = {latency}\n")));
        text.extend((self.pipes.as_deref()).map(|pipes| format!("pipes = {}\n", quoted(pipes))));
        text
    }
}

//! Two runs of one program: the verdict, and the functions and lines that gained or lost.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{FunctionComparison, Unpaired, Verdict, WorkloadComparison};
use crate::analysis::{self, Basis};
use crate::profile::{Gain, Gains, JointFrame, Reference, source_name};
use crate::report::common::{SourceLocation, label, round};
use crate::report::number::{change, count};
use crate::report::run::{
    Measurement, RunCost, RunFunctionReport, RunReport, cost, largest, mismatch_words, output_name,
};
use crate::timing::Stall;

const MOST_CHANGES: usize = 200;
/// A cause or a callee is named where it has this part of a function's change.
const TELLING: f64 = 0.25;

/// Two runs on one CPU. Where functions were chosen, the figures are for their calls.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct RunComparison {
    /// The CPU whose model priced them.
    pub cpu: String,
    /// The program and its arguments.
    pub run: String,
    /// The benchmark, where the program has a known harness.
    pub benchmark: Option<String>,
    /// That benchmark's iterations on the good and the bad side. The costs are for all of them.
    pub iterations: Option<[u64; 2]>,
    /// The good build's cost.
    pub good: RunCost,
    /// The bad build's.
    pub bad: RunCost,
    /// Their times on this machine, if that was asked for.
    pub measured: Option<Measurement>,
    /// What the figures leave out or rest on.
    pub remarks: Vec<String>,
    /// The largest change first. Empty where the two did different work.
    pub functions: Vec<FunctionChange>,
    /// Likewise.
    pub lines: Vec<LineChange>,
    #[serde(skip)]
    pub(crate) tree: Vec<JointFrame>,
}

/// A function in two runs, with the callees that only one build inlined into it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct FunctionChange {
    /// The demangled name.
    pub name: String,
    /// On the good side.
    pub good: RunCost,
    /// On the bad side.
    pub bad: RunCost,
    /// Why it moved, the main cause first.
    pub reasons: Vec<String>,
}

/// A source line in two runs. It is known by its text, so that it may have moved.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct LineChange {
    /// Its place on the bad side, if it has one there.
    #[serde(flatten)]
    pub source: SourceLocation,
    /// What it says.
    pub text: Option<String>,
    /// The function in whose source it lies, which may have been inlined.
    pub function: Option<String>,
    /// On the good side.
    pub good_cycles: f64,
    /// On the bad side.
    pub bad_cycles: f64,
}

/// One that holds for only one of the builds says for which.
fn joint_remarks(good: &[String], bad: &[String]) -> Vec<String> {
    let common = bad.iter().filter(|remark| good.contains(remark));
    let own = |name: &str, own: &[String], other: &[String]| -> Vec<String> {
        let own = own.iter().filter(|remark| !other.contains(remark));
        own.map(|remark| format!("{name} build: {remark}"))
            .collect()
    };
    [
        common.cloned().collect(),
        own("Good", good, bad),
        own("Bad", bad, good),
    ]
    .concat()
}

impl RunComparison {
    pub(crate) fn new(runs: [&RunReport; 2], reference: &Reference) -> Self {
        let [good, bad] = runs;
        let mut comparison = Self {
            cpu: bad.cpu.clone(),
            run: bad.command(),
            benchmark: bad.benchmark.clone(),
            iterations: good.iterations.zip(bad.iterations).map(Into::into),
            good: good.cost,
            bad: bad.cost,
            remarks: joint_remarks(&good.remarks, &bad.remarks),
            ..Self::default()
        };
        let unchecked = reference.unchecked().into_iter();
        comparison.remarks.extend(unchecked.map(|name| {
            format!(
                "The {} differs from run to run, so it was not compared.",
                output_name(&name)
            )
        }));
        if reference.mismatch.is_none() && good.iterations == bad.iterations {
            let gains = Gains::between([&good.frames(), &bad.frames()]);
            let changes = gains
                .functions
                .iter()
                .map(|(name, gain)| FunctionChange::new(name, gain));
            comparison.functions = largest(changes, MOST_CHANGES, |it| it.cycles_lost().abs());
            let shifted = shifted_files(runs);
            comparison.lines = line_changes(runs);
            (comparison.lines).retain(|line| !shifted.contains(line.source.file.as_str()));
            comparison.remarks.extend(shifted.iter().map(|file| {
                let file = file.rsplit('/').next().unwrap_or_default();
                format!(
                    "The lines of {file} are not compared, since it was edited between the two \
                     builds. --against keeps both versions."
                )
            }));
            comparison.tree = gains.tree;
        }
        comparison
    }

    /// Whether the verdict is one on these runs.
    pub(super) fn has(&self, verdict: &FunctionComparison) -> bool {
        verdict.cpu == self.cpu && (self.benchmark.iter()).all(|name| *name == verdict.name)
    }

    /// The whole program or else each chosen function, and the chosen ones that only one side calls.
    pub(crate) fn verdicts(
        runs: [&RunReport; 2],
        reference: &Reference,
    ) -> (Vec<FunctionComparison>, Vec<Unpaired>) {
        let [good, bad] = runs.map(subjects);
        let alone = |side: &str, own: &Subjects, others: &Subjects| {
            let names = own.iter().filter(|(key, _)| !others.contains_key(*key));
            let unpaired = |(_, function): (_, &RunFunctionReport)| Unpaired {
                side: side.to_owned(),
                name: function.name.clone(),
                ..Unpaired::default()
            };
            names.map(unpaired).collect::<Vec<_>>()
        };
        let paired = bad.iter().filter_map(|(key, function)| {
            Some(verdict(runs, [good.get(key)?, function], reference))
        });
        (
            paired.collect(),
            [alone("good", &good, &bad), alone("bad", &bad, &good)].concat(),
        )
    }
}

/// By the name that both sides share; the whole program has none.
type Subjects<'a> = BTreeMap<&'a str, RunFunctionReport>;

fn subjects(run: &RunReport) -> Subjects<'_> {
    let mut subjects = Subjects::new();
    for function in run.chosen() {
        let name = source_name(&function.name);
        let sum = subjects.entry(name).or_default();
        (sum.name, sum.symbol) = (name.to_owned(), function.symbol.clone());
        sum.calls = sum.calls.saturating_add(function.calls);
        sum.cycles_with_callees += function.cycles_with_callees;
        sum.instructions_with_callees = sum
            .instructions_with_callees
            .saturating_add(function.instructions_with_callees);
    }
    if subjects.is_empty() {
        subjects.insert("", run.whole());
    }
    subjects
}

fn verdict(
    runs: [&RunReport; 2],
    functions: [&RunFunctionReport; 2],
    reference: &Reference,
) -> FunctionComparison {
    let [good, bad] = [0, 1].map(|side| runs[side].mean_call(functions[side]));
    let calls = functions.map(|function| count(function.calls as f64));
    let obstacle = reference.mismatch.as_ref().map(mismatch_words).or_else(|| {
        (calls[0] != calls[1] && runs[0].benchmark.is_none()).then(|| format!(
            "the good build calls it {} times and the bad one {}, perhaps because of inlining; choose its caller",
            calls[0], calls[1]
        ))
    });
    let (good_cycles, bad_cycles) = (good.cycles_per_call, bad.cycles_per_call);
    let ratio = obstacle.is_none().then(|| round(bad_cycles / good_cycles));
    FunctionComparison {
        name: bad.name.clone(),
        cpu: bad.cpu.clone(),
        good_cycles,
        bad_cycles,
        ratio,
        unchecked: (good.partial || bad.partial)
            .then(|| "the run was recorded only in part".to_owned()),
        basis: ratio.map_or(Basis::Unknown, |_| Basis::Recorded),
        verdict: obstacle.map_or_else(
            || Verdict::new(&analysis::Verdict::of_ratio(bad_cycles / good_cycles)),
            Verdict::Incomparable,
        ),
        workload: bad.workload.clone(),
        workloads: vec![WorkloadComparison {
            workload: bad.workload.clone(),
            good_cycles,
            bad_cycles,
            ratio,
        }],
        good,
        bad,
        ..FunctionComparison::default()
    }
}

/// Such as `+1,200`.
pub(super) fn signed(value: f64) -> String {
    format!("{}{}", if value >= 0.5 { "+" } else { "" }, count(value))
}

impl FunctionChange {
    pub(crate) fn new(name: &str, gain: &Gain) -> Self {
        let [good, bad] = gain.costs;
        let moved = bad.cycles.minus(&good.cycles);
        let is_telling = |cycles: f64| cycles / moved.total() >= TELLING;
        let causes = largest(Stall::ALL, 2, |&cause| moved[cause] * moved.total());
        let of_cause = |cause: Stall| match cause {
            Stall::Mispredicts => format!(
                "{} cycles of mispredicts ({} of them, from {})",
                signed(moved[cause]),
                count(bad.mispredicts as f64),
                count(good.mispredicts as f64)
            ),
            _ => format!("{} cycles of {}", signed(moved[cause]), cost::name(cause)),
        };
        let mut reasons: Vec<String> = causes
            .into_iter()
            .filter(|&cause| is_telling(moved[cause]))
            .map(of_cause)
            .collect();
        let executed = bad.instructions as f64 / good.instructions as f64;
        if executed.is_finite() && (executed - 1.0).abs() >= 0.02 {
            reasons.push(format!("{} instructions", change(executed)));
        }
        let folded = largest(&gain.folded, 3, |(_, [good, bad])| {
            (bad.cycles - good.cycles).abs()
        });
        for (callee, [good, bad]) in folded {
            if (bad.cycles - good.cycles).abs() >= TELLING / 2.0 * moved.total().abs()
                && good.calls != bad.calls
            {
                let [good, bad] = [good, bad].map(|side| {
                    if side.calls == 0 {
                        "none".to_owned()
                    } else {
                        count(side.calls as f64)
                    }
                });
                reasons.push(format!(
                    "includes the calls of {}: {good} in the good build, {bad} in the bad one",
                    label(None, callee)
                ));
            }
        }
        Self {
            name: name.to_owned(),
            good: good.into(),
            bad: bad.into(),
            reasons,
        }
    }

    pub(super) fn cycles_lost(&self) -> f64 {
        self.bad.cycles - self.good.cycles
    }
}

/// The files that were edited after only one of the builds, and whose last line of code has moved.
fn shifted_files(runs: [&RunReport; 2]) -> BTreeSet<&str> {
    let [good, bad] = runs.map(|run| {
        let mut files: BTreeMap<&str, (bool, u32)> = BTreeMap::new();
        for line in &run.lines {
            let (is_outdated, last) = files.entry(&line.source.file).or_default();
            *is_outdated = line.is_outdated;
            *last = line.source.line.max(*last);
        }
        files
    });
    let shifted = good.iter().filter(|(file, own)| {
        (bad.get(*file)).is_some_and(|other| own.0 != other.0 && own.1 != other.1)
    });
    shifted.map(|(file, _)| *file).collect()
}

/// Lines go by their text where both sides have it, and else by their number.
fn line_changes(runs: [&RunReport; 2]) -> Vec<LineChange> {
    let file = |source: &SourceLocation| {
        source
            .file
            .rsplit('/')
            .next()
            .unwrap_or_default()
            .to_owned()
    };
    let [good_files, bad_files] = runs.map(|run| {
        run.lines
            .iter()
            .map(|line| file(&line.source))
            .collect::<BTreeSet<_>>()
    });
    if good_files.is_disjoint(&bad_files) {
        return Vec::new();
    }
    let lines = || runs.iter().flat_map(|run| &run.lines);
    let unread: BTreeSet<String> = lines()
        .filter(|line| line.text.is_none())
        .map(|line| file(&line.source))
        .collect();
    let mut changes: BTreeMap<(String, String), LineChange> = BTreeMap::new();
    for (side, run) in runs.iter().enumerate() {
        // The costliest of the lines with one text comes last, and gives its place.
        for line in run.lines.iter().rev() {
            let text = line
                .text
                .clone()
                .filter(|_| !unread.contains(&file(&line.source)));
            let found = changes
                .entry((
                    file(&line.source),
                    text.unwrap_or(line.source.line.to_string()),
                ))
                .or_default();
            found.function.clone_from(&line.function);
            (found.source, found.text) = (line.source.clone(), line.text.clone());
            *[&mut found.good_cycles, &mut found.bad_cycles][side] += line.cost.cycles;
        }
    }
    largest(changes.into_values(), MOST_CHANGES, |line| {
        (line.bad_cycles - line.good_cycles).abs()
    })
}

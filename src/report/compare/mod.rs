//! The answer of `compare`.

mod csv;
mod function;
mod gate;
pub mod loops;
mod markdown;
mod reasons;
mod renames;
mod run_outline;
mod runs;
pub mod text;
mod verdict;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::common::{self, Provenance, Skipped, round};
pub use function::{EditedLine, FunctionComparison, MixChange, WorkloadComparison};
pub use gate::{Gate, Unchecked};
pub use renames::{PossibleRename, Unpaired};
pub use runs::{FunctionChange, LineChange, RunComparison};
pub use verdict::{Verdict, obstacle_words};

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
    /// Of the ratios at the usual size.
    pub geometric_mean: Option<f64>,
    /// The limit on the ratios, where one was set.
    pub gate: Option<Gate>,
    /// The functions that both sides have, costliest first.
    pub functions: Vec<FunctionComparison>,
    /// With a run: where the cycles moved, on each CPU.
    pub runs: Vec<RunComparison>,
    /// The functions that only one side has.
    pub unpaired: Vec<Unpaired>,
    /// The pairs of those that may be one function, renamed and changed.
    pub possible_renames: Vec<PossibleRename>,
    /// The Rust functions and crates for which the bad side has no machine code.
    pub left_out: Vec<Unchecked>,
    /// Against a revision: the edits that have no machine code here, but will in users' code.
    pub unpriced_edits: Vec<UnpricedEdit>,
    /// The files and functions that got no figure.
    pub skipped: Vec<Skipped>,
    /// Each folder that a side was built in, with the user's folder of which it is a copy.
    #[serde(skip)]
    pub(crate) copies: Vec<[PathBuf; 2]>,
}

/// An edited function, macro, constant or type that only uncompiled code uses, such as a generic.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct UnpricedEdit {
    /// Its name, after that of its type if it is a member.
    pub name: String,
    /// Its first edited line.
    #[serde(flatten)]
    pub line: EditedLine,
}

impl CompareReport {
    /// Adds the functions of another part of the same comparison.
    pub(crate) fn absorb(&mut self, part: Self) {
        self.functions.extend(part.functions);
        self.unpaired.extend(part.unpaired);
        self.possible_renames.extend(part.possible_renames);
        self.left_out.extend(part.left_out);
        self.skipped.extend(part.skipped);
        // One part with code for an edit is enough.
        (self.unpriced_edits).retain(|edit| part.unpriced_edits.contains(edit));
    }

    /// Puts the functions in order, and works out their mean.
    pub(crate) fn rank(&mut self) {
        let cpus = &mut self.provenance.cpus;
        common::add_new(cpus, self.functions.iter().map(|function| &function.cpu));
        self.cpu = cpus.first().cloned().unwrap_or_default();
        let turn = |function: &FunctionComparison| cpus.iter().position(|cpu| *cpu == function.cpu);
        let cost = |function: &FunctionComparison| match function.workloads.first() {
            Some(usual) => usual.good_cycles.max(usual.bad_cycles),
            None => function.good_cycles.max(function.bad_cycles),
        };
        self.functions.sort_by(|a, b| {
            let by_cost = cost(b).total_cmp(&cost(a));
            turn(a)
                .cmp(&turn(b))
                .then(by_cost)
                .then_with(|| (&a.file, &a.name).cmp(&(&b.file, &b.name)))
        });
        let labelled = self
            .functions
            .iter()
            .map(|it| (it.label() + &it.cpu, it.bad.symbol.as_str()));
        let marks = common::namesake_marks(&labelled.collect::<Vec<_>>());
        (self.functions.iter_mut().zip(marks))
            .for_each(|(function, mark)| function.bad.mark = mark);
        self.unpaired.sort();
        (self.possible_renames).sort_by_cached_key(|it| {
            (
                it.file.clone(),
                [&it.bad, &it.good, &it.cpu].map(String::clone),
            )
        });
        self.left_out.sort();
        self.left_out.dedup();

        let ratios = self
            .functions
            .iter()
            .filter_map(|function| function.usual_ratio().filter(|&ratio| ratio > 0.0));
        let logarithms: Vec<f64> = ratios.map(f64::ln).collect();
        let mean = logarithms.iter().sum::<f64>() / logarithms.len() as f64;
        self.geometric_mean = (!logarithms.is_empty()).then(|| round(mean.exp()));
    }

    /// A function's name, with its file and its CPU where there are several.
    pub(crate) fn label_of(&self, function: &FunctionComparison) -> String {
        match self.provenance.cpus.len() {
            0 | 1 => function.label(),
            _ => format!("{} on {}", function.label(), function.cpu),
        }
    }

    fn has_changed(&self, function: &FunctionComparison) -> bool {
        function.verdict != Verdict::Same || self.stops(function)
    }

    /// The functions worth a look: the worst regression at the usual size first, then those that
    /// only another size shows, and the best improvement last.
    pub(crate) fn changed(&self) -> Vec<&FunctionComparison> {
        let mut changed: Vec<_> = self
            .functions
            .iter()
            .filter(|function| self.has_changed(function))
            .collect();
        changed.sort_by(|a, b| b.ratio.unwrap_or(0.0).total_cmp(&a.ratio.unwrap_or(0.0)));
        changed.sort_by_key(|function| {
            (
                function.verdict != Verdict::Regression,
                function.is_of_other_size(),
            )
        });
        changed
    }

    /// The edited lines of the functions that are or may be slower, each with the worst that has it.
    pub(crate) fn edited_lines(&self) -> Vec<(&EditedLine, &FunctionComparison)> {
        let mut lines: Vec<(&EditedLine, &FunctionComparison)> = Vec::new();
        let unpriced = self.functions.iter().filter(|it| it.unchecked.is_some());
        let suspects = self.changed().into_iter().chain(unpriced);
        for function in suspects.filter(|it| it.verdict != Verdict::Improvement) {
            for line in &function.edited_lines {
                if lines.iter().all(|(known, _)| known.source != line.source) {
                    lines.push((line, function));
                }
            }
        }
        lines
    }

    pub(crate) fn unchecked_edits(&self) -> impl Iterator<Item = Unchecked> {
        self.unpriced_edits.iter().map(|edit| Unchecked {
            name: edit.name.clone(),
            reason: format!(
                "the edit at {} is in no machine code, being generic, inline or configured out",
                edit.line.source.short()
            ),
        })
    }

    pub(crate) fn unchanged(&self) -> Vec<&FunctionComparison> {
        self.functions
            .iter()
            .filter(|function| !self.has_changed(function))
            .collect()
    }
}

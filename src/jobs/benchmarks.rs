//! `analyze` and `compare` for a program of Criterion, Divan or Google Benchmark: a figure for each
//! of its benchmarks.

use std::sync::Arc;

use rayon::prelude::*;

use super::job::Job;
use super::run_report::report_on;
use crate::input::Executable;
use crate::model::Model;
use crate::profile::{Benchmark, Harness, Pace, Recorder, Reference, Suite};
use crate::report::analyze::AnalyzeReport;
use crate::report::common::Skipped;
use crate::report::compare::{CompareReport, RunComparison, Unpaired};
use crate::report::run::RunReport;
use crate::{Error, Result};

/// One side of a comparison.
pub(super) enum Side<'a> {
    Fresh(Suite<'a>),
    Saved(Vec<&'a RunReport>),
}

/// Prices benchmarks on one CPU.
pub(super) struct Bench<'a> {
    pub recorder: &'a Recorder<'a>,
    pub model: &'a Model,
    pub job: &'a Job<'a>,
}

impl<'a> Bench<'a> {
    /// The program's harness, unless the user has chosen functions to price.
    pub fn suite<'e>(&self, executable: &'e Executable) -> Option<Suite<'e>> {
        let settings = &self.recorder.settings;
        let harness = (settings.functions.is_empty())
            .then(|| Harness::of(executable, &settings.arguments))??;
        if self.job.options.run.as_ref().is_some_and(|run| run.measure) {
            let note = "--measure does not time benchmarks; their harness does that itself";
            self.job.runner.note(note);
        }
        Some(Suite {
            executable,
            harness: Arc::new(harness),
        })
    }

    /// Nothing for a build or a baseline that has no benchmarks.
    pub fn side(
        &self,
        executable: Option<&'a Executable>,
        baseline: Option<&'a AnalyzeReport>,
    ) -> Option<Side<'a>> {
        let Some(baseline) = baseline else {
            return self.suite(executable?).map(Side::Fresh);
        };
        let runs = baseline.runs.iter();
        let runs: Vec<_> = runs
            .filter(|run| run.benchmark.is_some() && run.cpu == self.model.name)
            .collect();
        (!runs.is_empty()).then_some(Side::Saved(runs))
    }

    pub fn profile(&self, suite: &Suite) -> Result<(Vec<RunReport>, Vec<Skipped>)> {
        let names = self.recorder.benchmarks(suite)?;
        each(&names, |name| {
            Ok(self.report(suite, name, &self.recorder.benchmark(suite, name, None)?))
        })
    }

    pub fn compare(&self, sides: &[Side; 2], report: &mut CompareReport) -> Result<()> {
        let names = [self.names(&sides[0])?, self.names(&sides[1])?];
        report.unpaired.clear();
        for (own, side) in ["good", "bad"].into_iter().enumerate() {
            let alone = names[own].iter().filter(|it| !names[1 - own].contains(it));
            report.unpaired.extend(alone.map(|name| Unpaired {
                side: side.to_owned(),
                name: name.clone(),
                ..Unpaired::default()
            }));
        }
        let [good, mut shared] = names;
        shared.retain(|name| good.contains(name));
        let (pairs, skipped) = each(&shared, |name| self.pair(sides, name))?;
        let reference = Reference::default();
        for pair in &pairs {
            let (verdicts, _) = RunComparison::verdicts(pair.each_ref(), &reference);
            report.functions.extend(verdicts);
            (report.runs).push(RunComparison::new(pair.each_ref(), &reference));
        }
        report.skipped.extend(skipped);
        Ok(())
    }

    fn names(&self, side: &Side) -> Result<Vec<String>> {
        match side {
            Side::Fresh(suite) => self.recorder.benchmarks(suite),
            Side::Saved(runs) => Ok(runs
                .iter()
                .filter_map(|run| run.benchmark.clone())
                .collect()),
        }
    }

    fn pair(&self, sides: &[Side; 2], name: &str) -> Result<[RunReport; 2]> {
        if let [Side::Fresh(good), Side::Fresh(bad)] = sides {
            let [first, second] = self.recorder.benchmark_pair([good, bad], name)?;
            return Ok([
                self.report(good, name, &first),
                self.report(bad, name, &second),
            ]);
        }
        let saved = sides.each_ref().map(|side| match side {
            Side::Saved(runs) => {
                (runs.iter().copied()).find(|run| run.benchmark.as_deref() == Some(name))
            }
            Side::Fresh(_) => None,
        });
        let pace = saved.iter().flatten().next().map(|run| Pace {
            iterations: run.iterations.unwrap_or(1),
            readings: run.work.restore(run.status).readings.unwrap_or_default(),
            instructions: None,
        });
        let report = |side: usize| -> Result<RunReport> {
            match &sides[side] {
                Side::Fresh(suite) => {
                    let benchmark = self.recorder.benchmark(suite, name, pace.as_ref())?;
                    Ok(self.report(suite, name, &benchmark))
                }
                Side::Saved(_) => Ok(saved[side].cloned().unwrap_or_default()),
            }
        };
        Ok([report(0)?, report(1)?])
    }

    fn report(&self, suite: &Suite, name: &str, benchmark: &Benchmark) -> RunReport {
        let (recording, executable) = (&benchmark.recording, suite.executable);
        report_on(recording, executable, self.recorder, self.model, self.job).of_benchmark(
            name,
            benchmark.iterations,
            suite.harness.counts_setup,
        )
    }
}

/// One benchmark that fails does not stop the others. It is an error if all do.
fn each<T: Send>(
    names: &[String],
    price: impl Fn(&str) -> Result<T> + Sync,
) -> Result<(Vec<T>, Vec<Skipped>)> {
    let outcomes: Vec<_> = names
        .par_iter()
        .with_max_len(1)
        .map(|it| price(it))
        .collect();
    let (mut priced, mut skipped) = (Vec::new(), Vec::new());
    for (name, outcome) in names.iter().zip(outcomes) {
        match outcome {
            Ok(figures) => priced.push(figures),
            Err(Error::Interrupted) => return Err(Error::Interrupted),
            Err(error) => skipped.push(Skipped::new(None, Some(name), &error)),
        }
    }
    match skipped.first() {
        Some(first) if priced.is_empty() => Err(first.to_error()),
        _ => Ok((priced, skipped)),
    }
}

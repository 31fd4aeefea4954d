//! Two pipelines of stock tools on one input, and what a reducer is given and returns.

use std::time::Duration;

use super::judge::{Cycles, Judge, Pair};
use crate::bisect::reproducer::Pipeline;
use crate::program::Program;
use crate::toolchain::llvm::Job;
use crate::toolchain::{CompileCommand, Language, Runner};

#[derive(Debug, Clone)]
pub struct Experiment {
    pub input: String,
    pub language: Language,
    /// With the culprit, and without it.
    pub with: Pipeline,
    pub without: Pipeline,
}

/// What a reducer leaves of the input.
#[derive(Debug, Clone)]
pub struct Reduction {
    /// Each name with its text. At least one.
    pub files: Vec<(String, String)>,
    /// Lines of shell that write `with.s` and `without.s` from them.
    pub commands: String,
    /// The lines of the input before it was reduced.
    pub lines_before: usize,
    /// Whether the reducer ran to its end.
    pub is_finished: bool,
    /// Where there is one input and no link, which is what a regression test needs.
    pub experiment: Option<Experiment>,
}

impl Reduction {
    pub(super) fn of(experiment: Experiment, lines_before: usize, is_finished: bool) -> Self {
        let file = match experiment.language {
            Language::C => "reduced.i",
            Language::Cpp => "reduced.ii",
            Language::Ir | Language::Rust => "reduced.ll",
        };
        Self {
            files: vec![(file.to_owned(), experiment.input.clone())],
            commands: experiment.with.shell(file, "with.s")
                + &experiment.without.shell(file, "without.s"),
            lines_before,
            is_finished,
            experiment: Some(experiment),
        }
    }
}

/// Runs stock tools in the folder of the user's command.
#[derive(Clone, Copy)]
pub(super) struct Tools<'a> {
    pub runner: &'a Runner,
    pub command: &'a CompileCommand,
}

impl Tools<'_> {
    /// What some jobs make of a text.
    pub fn text(&self, jobs: &[Job], input: &str) -> Option<String> {
        jobs.iter().try_fold(input.to_owned(), |text, job| {
            job.text(self.runner, self.command, text)
        })
    }

    fn program(&self, pipeline: &Pipeline, input: &str) -> Option<Program> {
        let jobs = pipeline.jobs();
        let (last, earlier) = jobs.split_last()?;
        let object = last.object(self.runner, self.command, self.text(earlier, input)?)?;
        Program::parse(&object).ok()
    }

    /// What each of two pipelines makes of its input.
    pub fn programs(
        &self,
        with: (&Pipeline, &str),
        without: (&Pipeline, &str),
    ) -> Option<Pair<Program>> {
        Some(Pair {
            with: self.program(with.0, with.1)?,
            without: self.program(without.0, without.1)?,
        })
    }

    /// What an experiment makes of another input in place of its own.
    pub fn builds(&self, experiment: &Experiment, input: &str) -> Option<Pair<Program>> {
        self.programs((&experiment.with, input), (&experiment.without, input))
    }
}

pub(super) struct Reducer<'a> {
    pub tools: Tools<'a>,
    pub judge: Judge<'a>,
    pub limit: Duration,
}

impl Reducer<'_> {
    /// The first of some experiments that shows the culprit's loss.
    pub fn first_to_show(
        &self,
        experiments: impl IntoIterator<Item = Experiment>,
    ) -> Option<(Experiment, Cycles)> {
        experiments.into_iter().find_map(|experiment| {
            let builds = self.tools.builds(&experiment, &experiment.input)?;
            Some((experiment, self.judge.loss_in(&builds)?))
        })
    }

    /// The reduction of an experiment, with the two builds of its input.
    pub fn finish(
        &self,
        experiment: Experiment,
        lines_before: usize,
        is_finished: bool,
    ) -> Option<(Reduction, Pair<Program>)> {
        let builds = self.tools.builds(&experiment, &experiment.input)?;
        Some((Reduction::of(experiment, lines_before, is_finished), builds))
    }
}

//! Compares the two versions of one file: chooses the CPUs, pairs the functions and prices them.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, PoisonError};

use rayon::iter::Either;
use rayon::prelude::*;

use super::build::dealt_to;
use super::edited_lines::edited_lines;
use super::item::{Item, Selection, contained, has_same_code};
use super::job::{DETAILED, Job, MOST_IN_FULL};
use super::loaded::Loaded;
use super::options::{check_arch, note_borrowing};
use super::pairing::{Names, pair};
use super::unpaired::{self, SIDES};
use crate::analysis::{self, OtherSizes, Subject, Terms};
use crate::model::Model;
use crate::report::analyze::FunctionReport;
use crate::report::common::{Skipped, add_new};
use crate::report::compare::{
    CompareReport, FunctionComparison, PossibleRename, Unpaired, Verdict,
};
use crate::{Error, Result};

/// One file on one side.
pub(super) enum Version<'a> {
    Code(Box<Loaded>),
    Saved(Vec<&'a FunctionReport>),
}

impl Version<'_> {
    fn code(&self) -> Option<&Loaded> {
        match self {
            Self::Code(loaded) => Some(loaded),
            Self::Saved(_) => None,
        }
    }

    fn saved(&self) -> &[&FunctionReport] {
        match self {
            Self::Code(_) => &[],
            Self::Saved(functions) => functions,
        }
    }

    /// What the user's patterns pick; of saved figures, those for `cpu`.
    fn select(&self, cpu: &str, job: &Job) -> Selection<'_> {
        match self {
            Self::Code(loaded) => Selection::of_code(loaded, job).fingerprinted(job),
            Self::Saved(functions) => Selection::of_saved(
                functions
                    .iter()
                    .copied()
                    .filter(|function| function.cpu == cpu),
                job,
            ),
        }
    }
}

/// The functions of one file, in all shards.
#[derive(Clone, Copy)]
struct Counts {
    all: usize,
    /// The pairs whose code differs.
    changed: usize,
}

/// The functions that were compared so far, where one may be linked into several files.
#[derive(Default)]
pub(super) struct Compared(Mutex<HashSet<String>>);

/// One file, as the two sides have it.
pub(super) struct Versions<'a> {
    pub sides: [Version<'a>; 2],
    /// Its name within the folder, where folders are compared.
    pub file: Option<&'a str>,
    /// The two files' names without their extensions.
    pub stems: [&'a str; 2],
    pub compared: Option<&'a Compared>,
    pub job: &'a Job<'a>,
}

impl Versions<'_> {
    /// Whether no function of this name and this code was listed before. `about` tells lists apart.
    fn is_new(&self, items: &[Item], about: &str) -> bool {
        let code = items
            .iter()
            .map(|item| Some((item.name(), item.fingerprint()?)));
        let Some((compared, code)) = self.compared.zip(code.collect::<Option<Vec<_>>>()) else {
            return true;
        };
        let mut known = compared.0.lock().unwrap_or_else(PoisonError::into_inner);
        known.insert(format!("{about} {code:?}"))
    }

    pub fn compare(&self) -> Result<CompareReport> {
        if let Some(([_, working_tree], loaded)) = self.job.checkouts.zip(self.sides[1].code())
            && self.job.options.functions.is_empty()
        {
            working_tree.coverage.add(loaded);
        }
        let mut report = CompareReport::default();
        for model in self.models()? {
            report.absorb(self.compare_on(&model)?);
        }
        report.unpaired.sort();
        report.unpaired.dedup();
        let left_out = self.sides[1]
            .code()
            .into_iter()
            .flat_map(|loaded| &loaded.left_out);
        report.left_out = left_out.map(|item| item.in_file(self.file)).collect();
        Ok(report)
    }

    /// The CPUs asked for, else those of the saved figures, else the one that the code is for.
    fn models(&self) -> Result<Vec<Arc<Model>>> {
        let programs: Vec<_> = self
            .sides
            .iter()
            .filter_map(Version::code)
            .map(Loaded::program)
            .collect();
        if let [good, bad] = programs[..]
            && good.arch != bad.arch
        {
            let [good, bad] = [good, bad].map(|program| program.arch.name());
            return Err(Error::input(format!(
                "the good side is {good} code and the bad side {bad}, and no CPU runs both; use `cyclesect analyze` on each"
            )));
        }
        let saved_cpus = self.sides.each_ref().map(|side| {
            let mut cpus = Vec::new();
            add_new(&mut cpus, side.saved().iter().map(|function| &function.cpu));
            cpus
        });
        let models = match (
            saved_cpus.iter().find(|cpus| !cpus.is_empty()),
            programs.last(),
        ) {
            (None, Some(program)) => self.job.models_for(program.arch, self.named_cpu())?,
            (Some(cpus), _) if self.job.chosen_models().is_empty() => cpus
                .iter()
                .map(|cpu| self.job.model_named(cpu))
                .collect::<Result<_>>()?,
            _ => self.job.chosen_models().to_vec(),
        };
        for model in &models {
            programs
                .iter()
                .try_for_each(|program| check_arch(model, program.arch))?;
            note_borrowing(model, &self.job.runner);
            if let Some(cpus) = saved_cpus
                .iter()
                .find(|cpus| !cpus.is_empty() && !cpus.contains(&model.name))
            {
                return Err(Error::input(format!(
                    "the baseline has cycles for {}, not for {}; save both sides for the same CPU",
                    cpus.join(", "),
                    model.name
                )));
            }
        }
        Ok(models)
    }

    /// The CPU that the bad side is built for, else that of the good side.
    fn named_cpu(&self) -> Option<&str> {
        let [good, bad] = self
            .sides
            .each_ref()
            .map(|side| side.code()?.program().suited_cpu());
        if let (Some(good), Some(bad)) = (good, bad)
            && good != bad
            && self.job.chosen_models().is_empty()
        {
            self.job.runner.note(format!("the sides are built for {good} and {bad}; both are priced for {bad}, unless --cpu says otherwise"));
        }
        bad.or(good)
    }

    fn compare_on(&self, model: &Model) -> Result<CompareReport> {
        let selections = self
            .sides
            .each_ref()
            .map(|side| side.select(&model.name, self.job));
        let is_alone = self.file.is_none();
        if is_alone {
            let [good, bad] = &selections;
            if let Some(miss) = good
                .misses
                .iter()
                .zip(&bad.misses)
                .find_map(|(good, bad)| good.as_ref().and(bad.clone()))
            {
                return Err(miss);
            }
            self.job
                .check_arguments(&bad.subjects().chain(good.subjects()).collect::<Vec<_>>())?;
        }
        let names = selections.each_ref().map(|selection| {
            selection
                .items
                .iter()
                .map(|item| Names {
                    name: item.name(),
                    symbol: item.symbol(),
                    fingerprint: item.fingerprint(),
                })
                .collect::<Vec<_>>()
        });
        let pairing = pair([&names[0], &names[1]], self.stems);
        let shard = self.job.options.shard.filter(|_| is_alone);

        let pairs = pairing.pairs.iter();
        let pairs = pairs.map(|pair| [0, 1].map(|side| selections[side].items[pair[side]]));
        let pairs: Vec<_> = pairs
            .filter(|pair| self.is_new(pair, &model.name))
            .collect();
        let changed = pairs.iter().filter(|pair| !has_same_code(pair)).count();
        let all = names[0].len().max(names[1].len());
        let counts = Counts { all, changed };
        let unpaired = [0, 1].map(|side| {
            let items = pairing.unpaired[side].iter();
            let items = items.map(|&item| selections[side].items[item]);
            let items = items.filter(|item| self.is_new(&[*item], SIDES[side]));
            unpaired::describe(items.collect(), side, self.file, &pairs)
        });
        let mut report = self.compare_pairs(&dealt_to(shard, pairs), counts, model);
        let candidates = dealt_to(shard, unpaired::possible_renames(&unpaired));
        let compare = |[(good, old), (bad, new)]: [&(Item, Unpaired); 2]| {
            let comparison = contained(|| self.compare_pair([*good, *bad], counts, model));
            PossibleRename::new([old, new], &model.name, comparison.ok().as_ref())
        };
        report.possible_renames = candidates.into_par_iter().map(compare).collect();
        for side in unpaired {
            let own = dealt_to(shard, side).into_iter();
            report.unpaired.extend(own.map(|(_, function)| function));
        }
        Ok(report)
    }

    fn compare_pairs(&self, pairs: &[[Item; 2]], counts: Counts, model: &Model) -> CompareReport {
        let are_many = pairs.len() > DETAILED;
        let outcomes = pairs.par_iter().with_max_len(1).map(|&pair| {
            let same_code = has_same_code(&pair);
            let mut comparison = contained(|| self.compare_pair(pair, counts, model));
            comparison
                .iter_mut()
                .filter(|comparison| are_many && comparison.verdict == Verdict::Same)
                .for_each(FunctionComparison::drop_evidence);
            self.job.count_function();
            comparison.map_err(|error| Skipped {
                same_code,
                ..Skipped::new(self.file, Some(pair[1].name()), &error)
            })
        });
        let (mut functions, skipped): (Vec<FunctionComparison>, _) =
            outcomes.partition_map(|outcome| outcome.map_or_else(Either::Right, Either::Left));

        functions.sort_by(|a, b| b.ratio.unwrap_or(1.0).total_cmp(&a.ratio.unwrap_or(1.0)));
        functions.sort_by_key(|function| function.same_code);
        let listings = self
            .sides
            .each_ref()
            .map(|side| side.code().map(|loaded| self.job.listings(loaded)));
        for function in functions.iter_mut().take(DETAILED) {
            for (listings, side) in listings.iter().zip([&mut function.good, &mut function.bad]) {
                listings.iter().for_each(|listings| listings.attach(side));
            }
            if !function.same_code {
                function.edited_lines = edited_lines(&function.good, &function.bad);
            }
        }
        CompareReport {
            functions,
            skipped,
            ..CompareReport::default()
        }
    }

    fn compare_pair(
        &self,
        pair: [Item; 2],
        counts: Counts,
        model: &Model,
    ) -> Result<FunctionComparison> {
        self.job.runner.check()?;
        let subjects: Vec<Subject> = pair.iter().filter_map(Item::subject).collect();
        let mut settings = self.job.settings_for(&subjects, counts.all);
        let comparison = if let [good, bad] = subjects[..] {
            // Most of a project is unchanged, and needs no exact figures.
            settings.brief |= self.compared.is_some() && self.job.options.functions.is_empty();
            let are_too_many = counts.changed > MOST_IN_FULL && !self.job.options.walks_all_changes;
            settings.brief &= has_same_code(&pair) || are_too_many;
            let fingerprints = pair.map(|item| item.fingerprint());
            let comparison = analysis::compare(good, bad, model, &settings, fingerprints)?;
            let mut comparison = FunctionComparison::new(&comparison, model);
            [comparison.good.fingerprint, comparison.bad.fingerprint] =
                fingerprints.map(|found| found.map(|code| code.to_string()));
            comparison
        } else {
            if let Some(saved) = pair.iter().find_map(Item::saved) {
                settings.brief = self.was_brief(saved);
                settings.precedent = saved.precedent();
            }
            let mut terms = Terms::of(&settings);
            terms.has_arguments |= subjects.is_empty() && !self.job.options.arguments.is_empty();
            let [good, bad] = pair.map(|item| item.price(model, OtherSizes::Analysed, &settings));
            FunctionComparison::of_reports([good?, bad?], terms, model)
        };
        Ok(FunctionComparison {
            file: self.file.map(str::to_owned),
            ..comparison
        })
    }

    fn was_brief(&self, saved: &FunctionReport) -> bool {
        let by_count = || {
            let functions = self.sides.iter().flat_map(Version::saved);
            let on_same_cpu = functions.filter(|other| other.cpu == saved.cpu);
            self.job.options.functions.is_empty() && on_same_cpu.count() > MOST_IN_FULL
        };
        saved.plan.as_ref().map_or_else(by_count, |plan| plan.brief)
    }
}

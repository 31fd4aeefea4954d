//! One thing to price: a function, a marked region, or a function's saved figures.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;

use wildmatch::WildMatch;

use super::job::{Choice, Job};
use super::loaded::{Loaded, Part};
use crate::analysis::{self, Fingerprint, OtherSizes, Settings, Subject};
use crate::error::did_you_mean;
use crate::model::Model;
use crate::program::{Program, Region, is_named, not_found};
use crate::report::analyze::FunctionReport;
use crate::{Error, Result};

#[derive(Debug, Clone, Copy)]
pub(super) enum Item<'a> {
    /// With its fingerprint, where the job needs one.
    Function(Subject<'a>, Option<Fingerprint>),
    Region(&'a Program, &'a Region),
    Saved(&'a FunctionReport),
}

/// The items that the user's patterns pick from one file.
pub(super) struct Selection<'a> {
    pub items: Vec<Item<'a>>,
    /// For each pattern, why it picked nothing, if so.
    pub misses: Vec<Option<Error>>,
}

impl<'a> Item<'a> {
    pub fn name(&self) -> &'a str {
        match self {
            Self::Function(subject, _) => &subject.function.name,
            Self::Region(_, region) => &region.name,
            Self::Saved(report) => &report.name,
        }
    }

    pub fn symbol(&self) -> &'a str {
        match self {
            Self::Function(subject, _) => &subject.function.symbol,
            Self::Region(_, region) => &region.name,
            Self::Saved(report) => &report.symbol,
        }
    }

    pub fn subject(&self) -> Option<Subject<'a>> {
        match self {
            Self::Function(subject, _) => Some(*subject),
            _ => None,
        }
    }

    pub fn saved(&self) -> Option<&'a FunctionReport> {
        match self {
            Self::Saved(report) => Some(report),
            _ => None,
        }
    }

    pub fn fingerprint(&self) -> Option<Fingerprint> {
        match self {
            Self::Function(_, fingerprint) => *fingerprint,
            Self::Region(..) => None,
            Self::Saved(report) => Fingerprint::parse(report.fingerprint.as_deref()?),
        }
    }

    /// What tells it from another of the same name in its file.
    fn identity(&self) -> (&'a str, &'a str, u64) {
        let place = match self {
            Self::Function(subject, _) => subject.function.address,
            Self::Region(_, region) => region.addresses.start,
            Self::Saved(report) => ptr::from_ref(*report).addr() as u64,
        };
        (self.name(), self.symbol(), place)
    }

    fn answers_to(&self, pattern: &str) -> bool {
        let names = [self.name(), self.symbol()];
        is_named(self.name(), pattern)
            || names
                .iter()
                .any(|name| WildMatch::new(pattern).matches(name))
    }

    pub fn price(
        &self,
        model: &Model,
        other_sizes: OtherSizes,
        settings: &Settings,
    ) -> Result<FunctionReport> {
        match *self {
            Self::Saved(report) => Ok(report.clone()),
            Self::Region(program, region) => Ok(FunctionReport {
                region: true,
                ..FunctionReport::new(&analysis::analyze_region(program, region, model)?, model)
            }),
            Self::Function(subject, fingerprint) => {
                let survey = analysis::survey(subject, model, settings, other_sizes)?;
                Ok(FunctionReport {
                    fingerprint: fingerprint.as_ref().map(Fingerprint::to_string),
                    ..FunctionReport::of_survey(&survey, model)
                })
            }
        }
    }
}

pub(super) fn has_same_code([good, bad]: &[Item; 2]) -> bool {
    good.fingerprint().is_some() && good.fingerprint() == bad.fingerprint()
}

/// What a pattern picks in any part; else where it was inlined, or the nearest names.
fn named_in<'a>(parts: &'a [Part], pattern: &str, job: &Job) -> Result<Vec<Subject<'a>>> {
    let found = parts
        .iter()
        .flat_map(|part| part.subjects(part.program.select(pattern).unwrap_or_default()));
    let found: Vec<Subject> = found.collect();
    if !found.is_empty() {
        return Ok(found);
    }
    let has_inlined = |part: &&Part| !part.program.inliners_of(pattern).is_empty();
    let inliner = parts.iter().find(has_inlined);
    let Part { input, program, .. } = inliner.unwrap_or(&parts[0]);
    match input.select(program, pattern) {
        Ok(functions) => Ok((functions.into_iter())
            .map(|function| Subject { program, function })
            .collect()),
        Err(place) if inliner.is_some() => {
            job.note_inlined(pattern, &place);
            Err(place)
        }
        Err(error) if program.select(pattern).err().as_ref() == Some(&error) => {
            let functions = parts.iter().flat_map(|part| &part.program.functions);
            Err(not_found(pattern, functions.map(|it| it.name.as_str())))
        }
        Err(explanation) => Err(explanation),
    }
}

/// Runs `work` on one function of many, so that not even a fault of ours stops the rest.
pub(super) fn contained<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
        Err(Error::input(
            "cyclesect has a fault that this function brings out; please report it",
        ))
    })
}

impl<'a> Selection<'a> {
    /// A program's marked regions if it has any, else its functions.
    pub fn of_code(loaded: &'a Loaded, job: &Job) -> Self {
        let program = loaded.program();
        let function = |subject| Item::Function(subject, None);
        let regions: Vec<Item> = program
            .regions
            .iter()
            .map(|region| Item::Region(program, region))
            .collect();
        let all = if regions.is_empty() {
            let parts = loaded.parts.iter();
            let subjects = parts.flat_map(|part| part.subjects(&part.program.functions));
            subjects.map(function).collect()
        } else {
            regions.clone()
        };
        let has_ranges = !job.options.lines.is_empty() || !job.options.addresses.is_empty();
        Self::pick(all, job, |pattern| {
            let named: Vec<Item> = regions
                .iter()
                .filter(|region| has_ranges || region.answers_to(pattern))
                .copied()
                .collect();
            if named.is_empty() {
                Ok(named_in(&loaded.parts, pattern, job)?
                    .into_iter()
                    .map(function)
                    .collect())
            } else {
                Ok(named)
            }
        })
    }

    pub fn of_saved(reports: impl Iterator<Item = &'a FunctionReport>, job: &Job) -> Self {
        let all: Vec<Item> = reports.map(Item::Saved).collect();
        Self::pick(all.clone(), job, |pattern| {
            let named: Vec<Item> = all
                .iter()
                .filter(|item| item.answers_to(pattern))
                .copied()
                .collect();
            let near = || did_you_mean(pattern, all.iter().map(Item::name));
            if named.is_empty() {
                Err(Error::input(format!(
                    "the baseline has no function `{pattern}`{}",
                    near()
                )))
            } else {
                Ok(named)
            }
        })
    }

    fn pick(
        all: Vec<Item<'a>>,
        job: &Job,
        matching: impl Fn(&str) -> Result<Vec<Item<'a>>>,
    ) -> Self {
        let patterns = &job.options.functions;
        job.note_names(all.iter().map(Item::name));
        let mut items = if patterns.is_empty() { all } else { Vec::new() };
        let mut misses = Vec::new();
        for (index, pattern) in patterns.iter().enumerate() {
            let found = matching(pattern).inspect(|_| job.mark_used(Choice::Pattern(index)));
            misses.push(found.map(|found| items.extend(found)).err());
        }
        items.sort_by_key(Item::identity);
        items.dedup_by_key(|item| item.identity());
        Self { items, misses }
    }

    /// Gives each function its fingerprint.
    pub fn fingerprinted(mut self, job: &Job) -> Self {
        let mut by_program = HashMap::<_, (&Program, Vec<u64>)>::new();
        for Subject { program, function } in self.subjects() {
            let group = by_program.entry(ptr::from_ref(program));
            group
                .or_insert((program, Vec::new()))
                .1
                .push(function.address);
        }
        let fingerprints = |(key, (program, entries)): (_, (_, Vec<u64>))| {
            (
                key,
                Fingerprint::of_all(program, &entries, job.alignment()).into_iter(),
            )
        };
        let mut found: HashMap<_, _> = by_program.into_iter().map(fingerprints).collect();
        for item in &mut self.items {
            if let Item::Function(subject, fingerprint) = item {
                let of_program = found.get_mut(&ptr::from_ref(subject.program));
                *fingerprint = of_program.and_then(Iterator::next);
            }
        }
        self
    }

    pub fn subjects(&self) -> impl Iterator<Item = Subject<'a>> {
        self.items.iter().filter_map(Item::subject)
    }
}

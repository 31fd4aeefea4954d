//! Prices every function of a file or a folder, on all cores.

use std::path::Path;

use rayon::prelude::*;

use super::build::{Build, Corpus, dealt_to};
use super::item::{Item, Selection, contained};
use super::job::{DETAILED, Job};
use super::loaded::Loaded;
use super::options::Options;
use crate::analysis::{OtherSizes, Settings};
use crate::input::display_names;
use crate::model::Model;
use crate::report::SCHEMA;
use crate::report::analyze::{AnalyzeReport, FunctionReport};
use crate::report::common::Skipped;
use crate::{Error, Result};

/// The cycles of each function and loop of a build, and what limits them.
///
/// ```
/// use cyclesect::{Build, Options};
///
/// let mut options = Options::default();
/// options.cpu = Some("skylake".into());
/// options.arguments = vec!["n=1000".into()];
/// let report = cyclesect::analyze(&Build::new("corpora/kernels/dot_f64.c").with("cc -O2"), &options)?;
///
/// // Each addition waits 4 cycles for the one before it.
/// let function = &report.functions[0];
/// assert!((4000.0..4100.0).contains(&function.cycles_per_call));
/// println!("{} is limited by {}", function.name, function.loops[0].bottleneck);
/// # Ok::<(), cyclesect::Error>(())
/// ```
///
/// # Errors
///
/// [`Error::Compiler`] where the compiler fails, and [`Error::Input`] for bad input or options.
/// One function of several, or one file of a folder, is no error: it is listed in
/// [`AnalyzeReport::skipped`].
pub fn analyze(build: &Build, options: &Options) -> Result<AnalyzeReport> {
    let job = Job::new(options)?;
    if let Some(run) = &options.run {
        return super::profile::profile(build, run, &job);
    }
    let outcomes = match build.corpus()? {
        Some(corpus) => analyze_folder(&corpus, build, &job),
        None => analyze_file(build, &job)?,
    };
    let mut report = AnalyzeReport {
        schema: SCHEMA,
        input: display_names(&build.paths),
        command: build.command.clone(),
        provenance: job.provenance(),
        ..AnalyzeReport::default()
    };
    for outcome in outcomes {
        match outcome {
            Ok(function) => report.functions.push(function),
            Err(skipped) => report.skipped.push(skipped),
        }
    }
    if let (Some(first), true) = (
        report.skipped.first(),
        report.functions.is_empty() && options.shard.is_none(),
    ) {
        return Err(first.to_error());
    }
    if build.path().is_dir()
        && report.skipped.is_empty()
        && report.functions.iter().all(|function| !function.region)
    {
        job.check_all_used()?;
    }
    report.rank();
    Ok(report)
}

type Outcome = std::result::Result<FunctionReport, Skipped>;

fn analyze_file(build: &Build, job: &Job) -> Result<Vec<Outcome>> {
    let loaded = job.load(job.open(build)?, build.command.as_deref())?;
    let selection = select(&loaded, job);
    if let Some(miss) = selection.misses.iter().flatten().next() {
        return Err(miss.clone());
    }
    if selection.items.is_empty() {
        return Err(no_functions(&loaded.input.name));
    }
    job.check_arguments(&selection.subjects().collect::<Vec<_>>())?;
    let among = selection.items.len();
    price_all(
        &dealt_to(job.options.shard, selection.items),
        among,
        &loaded,
        None,
        job,
    )
}

/// Only a baseline needs fingerprints.
fn select<'a>(loaded: &'a Loaded, job: &Job) -> Selection<'a> {
    let selection = Selection::of_code(loaded, job);
    if job.options.shown_only {
        selection
    } else {
        selection.fingerprinted(job)
    }
}

pub(super) fn no_functions(input: &str) -> Error {
    Error::input(format!(
        "{input} gave no functions; a static or inline function, a template or a generic has no \
         code until an exported function calls it"
    ))
}

fn analyze_folder(corpus: &Corpus, build: &Build, job: &Job) -> Vec<Outcome> {
    let analyze_one = |name: &str, path: &Path| {
        let Some(loaded) = job.load_from_folder(path, build.command.as_deref())? else {
            return Ok(Vec::new());
        };
        let items = select(&loaded, job).items;
        price_all(&items, items.len(), &loaded, Some(name), job)
    };
    let files = dealt_to(job.options.shard, corpus).into_par_iter();
    files
        .flat_map_iter(|(name, path)| {
            analyze_one(name, path)
                .unwrap_or_else(|error| vec![Err(Skipped::new(Some(name), None, &error))])
        })
        .collect()
}

/// `among` counts the functions of all shards.
fn price_all(
    items: &[Item],
    among: usize,
    loaded: &Loaded,
    file: Option<&str>,
    job: &Job,
) -> Result<Vec<Outcome>> {
    let are_many = items.len() > DETAILED;
    let other_sizes = match (job.options.shown_only, are_many) {
        (true, true) => OtherSizes::Skipped,
        (true, false) => OtherSizes::Priced,
        (false, _) => OtherSizes::Analysed,
    };
    let price = |item: &Item, model: &Model| {
        let settings = Settings {
            omits_detail: are_many && !job.options.with_detail,
            ..job.settings_for(item.subject().as_slice(), among)
        };
        let report = contained(|| item.price(model, other_sizes, &settings));
        job.count_function();
        let mut report = report.map_err(|error| Skipped::new(file, Some(item.name()), &error))?;
        if settings.omits_detail {
            report.drop_detail();
        }
        Ok(FunctionReport {
            file: file.map(str::to_owned),
            ..report
        })
    };
    let listings = job.listings(loaded);
    let mut outcomes = Vec::new();
    for model in job.models_for(loaded.program().arch, loaded.program().suited_cpu())? {
        // One function can take a thousand times as long as the next, so each is a task of its own.
        let mut priced: Vec<Outcome> = items
            .par_iter()
            .with_max_len(1)
            .map(|item| price(item, &model))
            .collect();
        let mut reports: Vec<&mut FunctionReport> = priced.iter_mut().flatten().collect();
        reports.sort_by(|a, b| b.cycles_per_call.total_cmp(&a.cycles_per_call));
        reports
            .into_iter()
            .take(DETAILED)
            .for_each(|report| listings.attach(report));
        outcomes.extend(priced);
    }
    Ok(outcomes)
}

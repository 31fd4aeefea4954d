//! Finds the simplest runs of opt and llc that show a culprit on one module.

use super::experiment::{Experiment, Tools};
use crate::bisect::reproducer::{Builds, Pipeline};
use crate::bisect::{Culprit, Removal, Stage, TransformKind};
use crate::toolchain::llvm::Job;
use crate::toolchain::{Driver, Language};

type Simplification = fn(&[Job]) -> Vec<Job>;

/// The simplest first. The last ones are the search's own two trials.
pub(super) fn candidates(tools: Tools, culprit: &Culprit) -> Vec<Experiment> {
    let builds = culprit.reproducer.as_ref().map(|it| it.builds.clone());
    // The bad compiler has no part in two trials of the good one.
    let is_of_good_build = matches!(culprit.confirmed_by.removal, Removal::GoodPassKept { .. })
        || tools.command.driver == Driver::Gcc;
    let Some(Builds::Replayed(sides)) =
        builds.filter(|_| culprit.stage != Stage::Frontend && !is_of_good_build)
    else {
        return Vec::new();
    };
    let [(slow_input, mut with), (fast_input, mut without)] = *sides;
    // With the pass's other edits made already, leaving it out takes only the culprit away.
    let mut inputs = vec![fast_input.text().to_owned(), slow_input.text().to_owned()];
    inputs.dedup();
    while let ([input], [first, ..]) = (&mut inputs[..], &with.pass[..])
        && without.pass.first() == Some(first)
        && first.is_run_of("opt")
        && let Some(later) = tools.text(&with.pass[..1], input)
    {
        *input = later;
        with.pass.remove(0);
        without.pass.remove(0);
    }
    let kind = culprit
        .transform
        .as_ref()
        .map_or(TransformKind::Harmful, |it| it.kind);
    let mut pairs = Vec::new();
    if culprit.stage == Stage::Backend {
        pairs.extend(whole_back_ends(culprit, kind, &with, &without));
    }
    // The bad build's own run of a pass that it lost is among the later ones.
    let finishes: &[Simplification] = match kind {
        TransformKind::Lost => &[with_llc, <[Job]>::to_vec],
        _ => &[only_llc, with_llc, <[Job]>::to_vec],
    };
    for finish in finishes {
        let [with, without] = [&with, &without].map(|it| Pipeline {
            pass: it.pass.clone(),
            finish: finish(&it.finish),
        });
        match kind {
            TransformKind::Harmful => {
                pairs.push([with.clone(), Pipeline::of(without.finish.clone())])
            }
            TransformKind::Lost => pairs.push([Pipeline::of(with.finish.clone()), without.clone()]),
            TransformKind::Changed => {}
        }
        pairs.push([with, without]);
    }
    let mut experiments: Vec<Experiment> = Vec::new();
    for ([with, without], input) in pairs
        .iter()
        .flat_map(|pair| inputs.iter().map(move |input| (pair, input)))
    {
        let repeats =
            |it: &Experiment| (&it.with, &it.without, &it.input) == (with, without, input);
        if with != without && !input.starts_with("--- |") && !experiments.iter().any(repeats) {
            experiments.push(Experiment {
                input: input.clone(),
                language: Language::Ir,
                with: with.clone(),
                without: without.clone(),
            });
        }
    }
    experiments
}

/// One run of llc on each side: with and without the flags that avoid the culprit, or of each version.
fn whole_back_ends(
    culprit: &Culprit,
    kind: TransformKind,
    with: &Pipeline,
    without: &Pipeline,
) -> Vec<[Pipeline; 2]> {
    let own = if kind == TransformKind::Lost {
        &with.finish
    } else {
        &with.pass
    };
    let Some(bad) = own.last().map(whole_llc) else {
        return Vec::new();
    };
    let avoiding = culprit.avoid.as_ref().and_then(|avoid| {
        let flags = shlex::split(&avoid.flags)?
            .into_iter()
            .filter(|word| word != "-mllvm");
        let mut avoiding = bad.clone();
        avoiding.words.extend(flags);
        Some(avoiding)
    });
    let good = without.pass.last().map(whole_llc);
    let others = match kind {
        TransformKind::Harmful => [avoiding, good],
        _ => [good, avoiding],
    };
    let pair = |other| [bad.clone(), other].map(|job| Pipeline::of(vec![job]));
    others.into_iter().flatten().map(pair).collect()
}

fn whole_llc(job: &Job) -> Job {
    let is_start_or_stop = |word: &String| {
        ["-start-", "-stop-", "-x=mir", "-simplify-mir"]
            .iter()
            .any(|flag| word.starts_with(flag))
    };
    let mut llc = as_llc(job);
    llc.words.retain(|word| !is_start_or_stop(word));
    llc.unwraps_ir = false;
    llc
}

fn only_llc(jobs: &[Job]) -> Vec<Job> {
    jobs.iter()
        .filter(|job| !job.is_run_of("opt"))
        .map(as_llc)
        .collect()
}

fn with_llc(jobs: &[Job]) -> Vec<Job> {
    jobs.iter().map(as_llc).collect()
}

/// llc in place of a clang that only generates code. The IR itself names the target and the CPU.
fn as_llc(job: &Job) -> Job {
    let Some(llc) = job.sibling("llc").filter(|_| job.is_run_of("clang")) else {
        return job.clone();
    };
    let words = job.words.iter().map(String::as_str);
    let level = words
        .clone()
        .rfind(|word| word.starts_with("-O"))
        .filter(|it| *it == "-O3");
    let passed_on = words
        .clone()
        .zip(words.skip(1))
        .filter(|(flag, _)| *flag == "-mllvm");
    let own = [&*llc, level.unwrap_or("-O2"), "-relocation-model=pic"];
    Job::new(own.into_iter().chain(passed_on.map(|(_, flag)| flag)))
}

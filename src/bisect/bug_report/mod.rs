//! Makes a culprit into a small case for the compiler's maintainers.
//!
//! [`ir`] and [`source`] each look for two builds with stock tools that show the loss, and then
//! shrink their input for as long as the [`judge`] agrees. [`check`] finds what a regression test can
//! look for in the two outputs.

mod check;
mod declarations;
mod experiment;
mod ir;
mod judge;
mod pipelines;
mod source;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

pub use check::Check;
pub use judge::Proof;

use self::experiment::{Experiment, Reducer, Reduction, Tools};
use self::judge::{Cycles, Judge, Pair, SameCode, Walk};
use super::reproducer::Builds;
use super::{Culprit, Effect, FunctionOutcome, TransformKind};
use crate::Result;
use crate::analysis::{Difference, LoopChange, PaceCause, Reason, Settings, mnemonic};
use crate::isa::Control;
use crate::model::Model;
use crate::program::Program;
use crate::toolchain::llvm::Job;
use crate::toolchain::{Driver, Prefix, Runner, Source};

/// An input that still shows the loss.
#[derive(Debug, Clone)]
pub struct ReducedCase {
    pub reduction: Reduction,
    pub proof: Proof,
    pub bad_driver: Driver,
    pub bad_program: String,
    /// The jobs whose output a test reads, and what it must find there.
    pub test: Option<(Vec<Job>, Check)>,
}

/// Nothing if no two builds with stock tools show the loss.
pub fn reduce(
    function: &FunctionOutcome,
    model: &Model,
    settings: &Settings,
    limit: Duration,
    runner: &Runner,
) -> Result<Option<ReducedCase>> {
    let (Some(culprit), Some(compile)) = (function.culprits.first(), &function.compile) else {
        return Ok(None);
    };
    let Some(reproducer) = &culprit.reproducer else {
        return Ok(None);
    };
    runner.step("reducing the input");
    let tools = Tools {
        runner,
        command: &compile.bad,
    };
    let cycles = Cycles {
        with: reproducer.cycles_with,
        without: culprit.cycles_without,
    };
    let slowed = slowed_in_run(culprit);
    let (symbol, expected) = slowed.unwrap_or((&reproducer.symbol, cycles));
    let mut judge = Judge::Walk(Box::new(Walk {
        model,
        settings,
        symbol,
        workload: (function.workload.clone().map(Into::into)).unwrap_or_default(),
        expected,
    }));
    // A run or a benchmark may have seen what no walk can.
    if function.workload.is_none()
        && let Some(measured) = rebuilt(&reproducer.builds, &compile.source, tools)
        && judge.loss_in(&measured).is_none()
        && let Some(same_code) = SameCode::new(&measured, cycles, slowed)
    {
        judge = Judge::SameCode(same_code);
    }

    let reducer = Reducer {
        tools,
        judge,
        limit,
    };
    let reduced = (reducer.reduce_module(culprit)?)
        .or_else(|| reducer.reduce_source(culprit, compile))
        .or_else(|| match &reproducer.builds {
            Builds::Replayed(sides) => reducer.reduce_modules(sides),
            Builds::Commands(_) => None,
        });
    Ok(reduced.and_then(|(reduction, builds)| {
        let proof = reducer.judge.proof(&builds)?;
        let experiment = reduction.experiment.as_ref();
        Some(ReducedCase {
            test: experiment.and_then(|it| test(tools, it, culprit, &proof, &builds)),
            reduction,
            proof,
            bad_driver: compile.bad.driver,
            bad_program: compile.bad.tool.program.clone(),
        })
    }))
}

/// The symbol of the function that lost most to the culprit, and its cycles.
fn slowed_in_run(culprit: &Culprit) -> Option<(&str, Cycles)> {
    let loss = culprit.effect.as_ref().and_then(Effect::loss)?;
    let [without, with] = loss.gain.costs.map(|cost| cost.cycles.total());
    Some((loss.symbol.as_ref()?, Cycles { with, without }))
}

/// The code of the two builds that the search priced.
fn rebuilt(builds: &Builds, source: &Source, tools: Tools) -> Option<Pair<Program>> {
    match builds {
        Builds::Replayed(sides) => {
            let [(slow, with), (fast, without)] = &**sides;
            tools.programs((with, slow.text()), (without, fast.text()))
        }
        Builds::Commands(commands) => {
            let build = |command| Program::parse(&tools.runner.compile(command, source).ok()?).ok();
            Some(Pair {
                with: build(&commands[0])?,
                without: build(&commands[1])?,
            })
        }
    }
}

/// On the IR just after the pass where that shows the transform, and else on the assembly.
fn test(
    tools: Tools,
    experiment: &Experiment,
    culprit: &Culprit,
    proof: &Proof,
    builds: &Pair<Program>,
) -> Option<(Vec<Job>, Check)> {
    let Experiment {
        input,
        with,
        without,
        ..
    } = experiment;
    let outputs = |with: &[Job], without: &[Job]| {
        Some([tools.text(with, input)?, tools.text(without, input)?])
    };
    let on_ir = || {
        let transform = culprit.transform.as_ref()?;
        let is_opt = |job: &Job| job.is_run_of("opt");
        let is_own_work = transform.kind != TransformKind::Lost && !with.pass.is_empty();
        (is_own_work && with.pass.iter().all(is_opt)).then_some(())?;
        let check = Check::on_ir(&outputs(&with.pass, &without.pass)?, &transform.change)?;
        Some((with.pass.clone(), check))
    };
    let on_assembly = || {
        let outputs = outputs(&with.jobs(), &without.jobs())?;
        let mnemonics = match proof {
            Proof::Walk(comparison) => telling_mnemonics(&comparison.difference),
            Proof::SameCode(..) => vec![changed_mnemonics(builds)],
        };
        let check = Check::on_assembly(&outputs, &mnemonics)?;
        Some((with.jobs(), check))
    };
    let (jobs, check) = on_ir().or_else(on_assembly)?;
    // A compiler's test suite has neither the user's wrappers nor the user's variables.
    let plain = jobs.iter().map(|job| Job {
        prefix: Some(Prefix::default()),
        ..job.clone()
    });
    let plain = Vec::from_iter(plain);
    let has_prefix = jobs
        .iter()
        .zip(&plain)
        .any(|(own, plain)| own.shell() != plain.shell());
    (!has_prefix || tools.text(&plain, input) == tools.text(&jobs, input)).then_some((plain, check))
}

/// Those that set the slower loop's pace, and then all whose executions changed.
fn telling_mnemonics(difference: &Difference) -> Vec<Vec<String>> {
    let causes = difference.reasons.iter().flat_map(|reason| match reason {
        Reason::Loop(
            _,
            _,
            LoopChange::Pace {
                cause: Some(PaceCause::Operations { came, .. }),
                ..
            },
        ) => &came[..],
        _ => &[],
    });
    vec![
        causes.map(|operation| operation.mnemonic.clone()).collect(),
        (difference.mix.iter().map(|(mnemonic, _)| mnemonic.clone())).collect(),
    ]
}

/// Those that the culprit took away most, as far as the code tells. Branches come and go with the
/// order of the blocks.
fn changed_mnemonics(builds: &Pair<Program>) -> Vec<String> {
    let mut lost = BTreeMap::<String, i64>::new();
    for (program, sign) in [(&builds.without, 1), (&builds.with, -1)] {
        let code = (program.functions.iter()).flat_map(|function| program.instructions(function));
        for instruction in
            code.filter(|it| !matches!(it.control, Control::Branch(_) | Control::Jump(_)))
        {
            let spelled = mnemonic(&instruction.text()).to_owned();
            *lost.entry(spelled).or_default() += sign;
        }
    }
    let mut changed = Vec::from_iter(lost.into_iter().filter(|(_, count)| *count != 0));
    changed.sort_by_key(|(_, count)| Reverse(*count));
    changed.into_iter().map(|(mnemonic, _)| mnemonic).collect()
}

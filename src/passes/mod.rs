//! Follows one function through a pipeline, and two pipelines side by side.

mod alignment;
mod undoing;

use rayon::prelude::*;

pub use alignment::{Alignment, align};

use crate::ir::{self, Change, Module};
use crate::toolchain::llvm::{Attempt, Code, Fault, Level, Staged, Step, Tweak};
use crate::{Error, Result};

/// The cycles of the function in an object, where they can be told.
pub type Pricer<'a> = &'a (dyn Fn(&[u8]) -> Option<f64> + Sync);

/// One function's way through one compile.
#[derive(Debug)]
pub struct Trace {
    symbol: String,
    steps: Vec<Step>,
    start: Code,
    /// With no pass of the middle end.
    pub start_cycles: Option<f64>,
    /// With the whole middle end, and none of the back end's optional passes.
    pub backend_start_cycles: Option<f64>,
    pub visits: Vec<Visit>,
    /// The passes after which the code could not be had, so that the next visit includes their work.
    pub unseen: Vec<String>,
}

/// A run of a pass that changed the function.
#[derive(Debug)]
pub struct Visit {
    step: usize,
    code: Code,
    pub pass: String,
    /// Counts this pass's places in the pipeline, from 1.
    pub run: usize,
    pub level: Level,
    pub change: Change,
    /// If compilation were finished from here: after a pass of the middle end, by the whole back
    /// end, and after one of the back end, by only the passes that it cannot do without.
    pub cycles: Option<f64>,
    /// The earlier visits whose changes this one takes back.
    pub undoes: Vec<usize>,
}

impl Trace {
    /// How many passes the pipeline has.
    pub fn length(&self) -> usize {
        self.steps.len()
    }
}

pub fn trace(staged: &Staged, symbol: &str, price: Pricer) -> Result<Trace> {
    let start = smallest_start(staged, symbol)?;
    let candidates = staged.changed_steps(&start, symbol)?;
    let codes: Vec<_> = candidates
        .par_iter()
        .map(|&step| unless_fatal(staged.run(&start, 0..step + 1, &Tweak::NONE)))
        .collect::<Result<_>>()?;

    let mut unseen = Vec::new();
    let mut seen = vec![(0, start.clone())];
    for (step, code) in candidates.into_iter().zip(codes) {
        match code {
            Some(code) => seen.push((step, code)),
            None => unseen.push(staged.steps()[step].name.clone()),
        }
    }
    let visits = seen
        .par_windows(2)
        .map(|pair| visit(staged, symbol, &pair[0].1, &pair[1], price));
    let mut visits: Vec<Visit> = visits
        .filter_map(Result::transpose)
        .collect::<Result<_>>()?;
    undoing::mark(&mut visits);

    let optimised = staged.run(&start, 0..staged.backend(), &Tweak::NONE)?;
    Ok(Trace {
        symbol: symbol.to_owned(),
        steps: staged.steps().to_vec(),
        start_cycles: cycles(staged.object(&start, staged.backend(), &Tweak::NONE), price)?,
        backend_start_cycles: cycles(barely_finished(staged, &optimised, staged.backend()), price)?,
        start,
        visits,
        unseen,
    })
}

/// The front end's IR without the functions that make no difference to this one.
fn smallest_start(staged: &Staged, symbol: &str) -> Result<Code> {
    let whole = staged.start();
    let part = staged.start_of(symbol).ok_or_else(|| {
        Error::input(format!("the front end's IR has no function {symbol}, so a pass made it; choose the one that it came from"))
    })?;
    let optimised = |code: &Code| {
        let result = unless_fatal(staged.run(code, 0..staged.backend(), &Tweak::NONE))?;
        Ok(result.and_then(|code| Module::parse(code.text()).fingerprint(symbol)))
    };
    let (from_part, from_whole): (Result<_>, Result<_>) =
        rayon::join(|| optimised(&part), || optimised(&whole));
    Ok(if from_part? == from_whole? {
        part
    } else {
        whole
    })
}

fn visit(
    staged: &Staged,
    symbol: &str,
    before: &Code,
    (step, code): &(usize, Code),
    price: Pricer,
) -> Result<Option<Visit>> {
    let Some(change) = change(before, code, symbol) else {
        return Ok(None);
    };
    let Step { name, level, .. } = &staged.steps()[*step];
    let object = if level.is_backend() {
        barely_finished(staged, code, step + 1)
    } else {
        staged.object(code, staged.backend(), &Tweak::NONE)
    };
    Ok(Some(Visit {
        step: *step,
        code: code.clone(),
        pass: name.clone(),
        run: staged.steps()[..=*step]
            .iter()
            .filter(|earlier| earlier.name == *name)
            .count(),
        level: *level,
        change,
        cycles: cycles(object, price)?,
        undoes: Vec::new(),
    }))
}

fn change(before: &Code, after: &Code, symbol: &str) -> Option<Change> {
    match (before.is_machine(), after.is_machine()) {
        (false, false) => ir::change(
            &Module::parse(before.text()),
            &Module::parse(after.text()),
            symbol,
        ),
        (true, true) => ir::machine_change(before.text(), after.text(), symbol),
        _ => {
            let selected = ir::machine_change("", after.text(), symbol)?;
            Some(Change {
                summary: "machine instructions selected".to_owned(),
                ..selected
            })
        }
    }
}

/// The object when, from a step of the back end on, only the passes that must run do.
fn barely_finished(staged: &Staged, code: &Code, from: usize) -> Attempt<Vec<u8>> {
    let optional = staged
        .steps()
        .iter()
        .enumerate()
        .skip(from)
        .filter(|(_, step)| step.optional);
    staged.object(
        code,
        from,
        &Tweak::skipping(optional.map(|(index, _)| index)),
    )
}

fn cycles(object: Attempt<Vec<u8>>, price: Pricer) -> Result<Option<f64>> {
    Ok(unless_fatal(object)?.and_then(|object| price(&object)))
}

/// A stretch that fails leaves a gap; only a missing tool or Ctrl-C ends the job.
fn unless_fatal<T>(attempt: Attempt<T>) -> Result<Option<T>> {
    match attempt {
        Err(Fault::Fatal(error)) => Err(error),
        other => Ok(other.ok()),
    }
}

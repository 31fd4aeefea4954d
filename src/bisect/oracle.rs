//! Prices the object of a trial, and keeps count of the trials that gave no price.

use std::sync::{Mutex, PoisonError};

use rustc_hash::{FxHashMap, FxHashSet};

use super::Skipped;
use super::benchmark::Benchmark;
use crate::analysis::{self, Comparison, Cost, Subject, Workload};
use crate::model::Model;
use crate::program::Program;
use crate::toolchain::Runner;
use crate::toolchain::llvm::{Attempt, Fault};
use crate::{Error, Result};

/// After this many hangs the search gives up, since each takes a whole time-out.
const MOST_HANGS: usize = 4;

#[derive(Debug, Default)]
struct Counts {
    skipped: Skipped,
    /// The trials that were counted, since the search may ask for one twice.
    seen: FxHashSet<blake3::Hash>,
    fatal: Option<Error>,
}

/// The failures of a whole bisection.
#[derive(Debug, Default)]
pub(super) struct Tally(Mutex<Counts>);

impl Tally {
    fn with<T>(&self, work: impl FnOnce(&mut Counts) -> T) -> T {
        work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Makes an attempt, unless the search is over. `identity` tells the trial from others.
    pub fn attempt<T>(
        &self,
        identity: impl FnOnce() -> String,
        work: impl FnOnce() -> Attempt<T>,
    ) -> Option<T> {
        if self.gave_up() || self.check().is_err() {
            return None;
        }
        let fault = match work() {
            Ok(value) => return Some(value),
            Err(fault) => fault,
        };
        self.with(|counts| {
            let fresh = usize::from(counts.seen.insert(blake3::hash(identity().as_bytes())));
            match fault {
                Fault::Crashed => counts.skipped.crashed += fresh,
                Fault::Hung => counts.skipped.hung += fresh,
                Fault::Invalid(_) => counts.skipped.invalid += fresh,
                Fault::Unsupported => {}
                Fault::Fatal(error) => counts.fatal = Some(error),
            }
        });
        None
    }

    pub fn gave_up(&self) -> bool {
        self.skipped().hung >= MOST_HANGS
    }

    /// The error that ended the search, such as Ctrl-C.
    pub fn check(&self) -> Result<()> {
        self.with(|counts| counts.fatal.clone()).map_or(Ok(()), Err)
    }

    pub fn skipped(&self) -> Skipped {
        self.with(|counts| counts.skipped)
    }
}

/// The cost of one function on one workload, in any object.
pub(super) struct Oracle<'a> {
    /// The bad build, whose work every trial must do.
    original: Subject<'a>,
    original_cost: Cost,
    model: &'a Model,
    workload: &'a Workload,
    benchmark: Option<(&'a Benchmark, &'a Runner)>,
    pub tally: &'a Tally,
    known: Mutex<FxHashMap<blake3::Hash, Option<f64>>>,
}

impl<'a> Oracle<'a> {
    pub fn new(
        original: Subject<'a>,
        model: &'a Model,
        workload: &'a Workload,
        benchmark: Option<(&'a Benchmark, &'a Runner)>,
        tally: &'a Tally,
    ) -> Result<Self> {
        let original_cost = analysis::price(original, model, workload)?;
        Ok(Self {
            original,
            original_cost,
            model,
            workload,
            benchmark,
            tally,
            known: Mutex::default(),
        })
    }

    /// What the model says of the bad build.
    pub fn predicted(&self) -> &Cost {
        &self.original_cost
    }

    /// Nothing where the object lacks the function, or the function does other work.
    pub fn cost(&self, object: &[u8]) -> Option<f64> {
        let key = blake3::hash(object);
        let known = || self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(cost) = known().get(&key) {
            return *cost;
        }
        let cost = self.fresh_cost(object, key);
        known().insert(key, cost);
        cost
    }

    fn fresh_cost(&self, object: &[u8], key: blake3::Hash) -> Option<f64> {
        let program = self.load(object);
        let subject = program.as_ref().and_then(|program| self.subject(program));
        let predicted =
            subject.and_then(|subject| analysis::price(subject, self.model, self.workload).ok());
        // A benchmark is for code that the model may not be able to follow.
        let unchecked = self.benchmark.is_some() && !self.original_cost.complete;
        let same_work = predicted
            .filter(|cost| unchecked || cost.incomparable_with(&self.original_cost).is_none());
        let Some(predicted) = same_work else {
            self.tally
                .with(|counts| counts.skipped.other_work += usize::from(counts.seen.insert(key)));
            return None;
        };
        let Some((benchmark, runner)) = self.benchmark else {
            return Some(predicted.cycles);
        };
        let measure = || {
            benchmark
                .measure(object, runner)
                .map_err(|error| match error {
                    Error::Interrupted => Fault::Fatal(error),
                    _ => Fault::Crashed,
                })
        };
        self.tally.attempt(|| key.to_string(), measure)
    }

    /// The machine code of two trials side by side.
    pub fn compare(&self, fast: &[u8], slow: &[u8]) -> Option<Comparison> {
        let (fast, slow) = (self.load(fast)?, self.load(slow)?);
        analysis::compare_on(
            self.subject(&fast)?,
            self.subject(&slow)?,
            self.model,
            self.workload,
        )
        .ok()
    }

    fn load(&self, object: &[u8]) -> Option<Program> {
        let mut program = Program::parse(object).ok()?;
        program.adopt_parameters(self.original.program);
        Some(program)
    }

    fn subject<'p>(&self, program: &'p Program) -> Option<Subject<'p>> {
        let wanted = self.original.function;
        let mut functions = program.functions.iter();
        let function = functions
            .clone()
            .find(|function| function.symbol == wanted.symbol);
        let function =
            function.or_else(|| functions.find(|function| function.name == wanted.name))?;
        Some(Subject { program, function })
    }
}

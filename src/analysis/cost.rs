//! The cycles of one call: the walked path, run through the pipeline.

use super::basis::SMALL_PART;
use super::callee::Callee;
use super::{Basis, Branches, Doubt, Subject, Work, Workload, assumptions};
use crate::Result;
use crate::flow::{self, Code, Walk, Walked};
use crate::model::Model;
use crate::timing::{self, Alignment, Timed, UNSEEN_CALL_CYCLES};

#[derive(Debug, Clone)]
pub struct Cost {
    pub cycles: f64,
    pub instructions: f64,
    pub basis: Basis,
    /// False where the walk gave up or left early, so that the figures cover only a part of the call.
    pub complete: bool,
    /// Whether a branch on unknown data makes the cost depend on [`Branches`].
    pub branches_on_data: bool,
    /// A region has none, and a saved report may not.
    pub work: Option<Work>,
}

impl Cost {
    pub(super) fn new(code: &Code, walk: &Walk, timed: &Timed, workload: &Workload) -> Self {
        let work = Work::new(code, walk, workload);
        let mut cost = Self {
            cycles: timed.cycles,
            instructions: timed.instructions,
            basis: Basis::Exact,
            complete: walk.is_finished() && work.early_exit.is_none(),
            branches_on_data: walk.steps.iter().any(flow::Step::on_data),
            work: Some(work),
        };
        if cost.doubt().is_some() {
            cost.basis = Basis::Unknown;
        } else if assumptions::decide_the_path(walk, workload) {
            cost.basis = Basis::Assumed;
        }
        cost
    }

    pub fn doubt(&self) -> Option<Doubt> {
        let work = self.work.as_ref();
        if !self.complete {
            return Some(match work.and_then(|work| work.early_exit.clone()) {
                Some(exit) => Doubt::LeftEarly(exit),
                None => Doubt::GaveUp(work.and_then(Work::shortfall)),
            });
        }
        let calls = work?.unseen_calls.iter();
        let weighty = calls.filter(|(name, _)| Callee::named(name) != Callee::Short);
        let count: f64 = weighty.clone().map(|(_, count)| count).sum();
        (count * UNSEEN_CALL_CYCLES as f64 > SMALL_PART * self.cycles)
            .then(|| Doubt::UnseenCalls(weighty.map(|(name, _)| name.clone()).collect()))
    }

    /// Of code that is no call.
    pub(super) fn of_block(cycles: f64, instructions: usize) -> Self {
        Self {
            cycles,
            instructions: instructions as f64,
            basis: Basis::Exact,
            complete: true,
            branches_on_data: false,
            work: None,
        }
    }
}

pub(super) fn time(
    code: &Code,
    walk: &Walk,
    model: &Model,
    branches: Branches,
    alignment: Alignment,
) -> Timed {
    timing::follow(model, &Walked { code, walk }, alignment, branches)
}

/// The cost alone: the oracle of a bisection. A workload made for one build fits any other.
pub fn price(subject: Subject, model: &Model, workload: &Workload) -> Result<Cost> {
    Ok(of_call(
        &mut subject.decode(model.vector_bytes)?.code,
        model,
        workload,
    ))
}

pub(super) fn of_call(code: &mut Code, model: &Model, workload: &Workload) -> Cost {
    let walk = flow::walk(code, &mut workload.plan());
    let timed = time(code, &walk, model, workload.branches, workload.alignment);
    Cost::new(code, &walk, &timed, workload)
}

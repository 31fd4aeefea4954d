//! Times paths as loops, each only once: calls of other sizes mostly take the same ones.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use crate::flow::{Code, LoopPath};
use crate::model::Model;
use crate::timing::{self, LoopTiming};
use crate::trace::{LoopStep, Strided, block_steps};

/// A longer iteration, as of a loop around many calls, is shown and bounded up to here.
pub const MOST_BODY_STEPS: usize = 20_000;

/// For one function on one model.
#[derive(Default)]
pub struct PathTimings {
    pub omits_timelines: bool,
    walked: RefCell<FxHashMap<LoopPath, LoopTiming>>,
    bare: RefCell<FxHashMap<Vec<usize>, LoopTiming>>,
}

impl PathTimings {
    /// The sites of a path that a walk took, and its timing.
    pub fn of_path(&self, code: &Code, model: &Model, path: &LoopPath) -> (Vec<usize>, LoopTiming) {
        let sites = path
            .steps
            .iter()
            .take(MOST_BODY_STEPS)
            .map(|step| step.site());
        let mut walked = self.walked.borrow_mut();
        let timing = walked
            .entry(path.clone())
            .or_insert_with(|| self.time_path(code, model, path));
        (sites.collect(), timing.clone())
    }

    /// Of instructions whose addresses no walk has shown.
    pub fn of_sites(&self, code: &Code, model: &Model, sites: &[usize]) -> LoopTiming {
        let time = || {
            let body: Vec<_> = sites
                .iter()
                .map(|&site| code.instruction(site).clone())
                .collect();
            self.time(model, &block_steps(&timing::for_model(model, &body)))
        };
        let mut bare = self.bare.borrow_mut();
        bare.entry(sites.to_vec()).or_insert_with(time).clone()
    }

    fn time(&self, model: &Model, body: &[LoopStep]) -> LoopTiming {
        if self.omits_timelines {
            timing::time_loop_briefly(model, body)
        } else {
            timing::time_loop(model, body)
        }
    }

    fn time_path(&self, code: &Code, model: &Model, path: &LoopPath) -> LoopTiming {
        let steps = path.steps.iter().zip(&path.strides).take(MOST_BODY_STEPS);
        let strided =
            |address: Option<u64>, stride| address.map(|address| Strided { address, stride });
        let executed: Vec<_> = steps.clone().map(|(step, _)| code.executed(step)).collect();
        let body: Vec<LoopStep> = (steps.zip(&executed))
            .map(|((step, &[load, store]), instruction)| LoopStep {
                instruction,
                load: strided(step.load(), load),
                store: strided(step.store(), store),
                taken: step.taken(),
            })
            .collect();
        self.time(model, &body)
    }
}

//! The cycles of one call: the walked path, run through the pipeline.

use std::collections::BTreeSet;

use super::signature::Signature;
use super::{Branches, Subject, Workload};
use crate::Result;
use crate::flow::{self, Code, Ending, Footprint, Unseen, Walk};
use crate::model::Model;
use crate::timing::{Alignment, Execution, Op, Pipeline};

/// The price of a function whose code is not in the input.
pub const UNSEEN_CALL_CYCLES: u64 = 25;
/// What `memcpy` and its kind take before their first byte.
pub const BULK_START_CYCLES: u64 = 15;

#[derive(Debug, Clone)]
pub struct Cost {
    pub cycles: f64,
    pub instructions: f64,
    /// False where the walk reached a limit, so that the figures cover only a part of the call.
    pub complete: bool,
    ending: Ending,
    /// Whether it loops or writes to memory.
    busy: bool,
    /// Whether a branch on unknown data makes the cost depend on [`Branches`].
    pub(super) branches_on_data: bool,
    footprint: Footprint,
    signature: Signature,
}

impl Cost {
    pub(super) fn new(walk: &Walk, timed: &Timed, workload: &Workload) -> Self {
        let mut footprint = walk.footprint.clone();
        // The padding of a returned structure is written by some builds only.
        if let Some((_, label)) = workload.signature.find("return") {
            footprint.ignore(label);
        }
        Self {
            cycles: timed.cycles,
            instructions: timed.instructions,
            complete: walk.is_finished(),
            ending: walk.ending.clone(),
            busy: !walk.scopes.is_empty() || !walk.footprint.is_empty(),
            branches_on_data: walk.steps.iter().any(flow::Step::on_data),
            footprint,
            signature: workload.signature.clone(),
        }
    }

    /// Of code that is no call.
    pub(super) fn of_block(cycles: f64, instructions: usize) -> Self {
        Self {
            cycles,
            instructions: instructions as f64,
            complete: true,
            ending: Ending::Returned,
            busy: true,
            branches_on_data: false,
            footprint: Footprint::default(),
            signature: Signature::default(),
        }
    }

    /// Why this call, on the good side, and `bad` cannot be compared.
    pub fn incomparable_with(&self, bad: &Self) -> Option<String> {
        for (name, side, other) in [("good", self, bad), ("bad", bad, self)] {
            if let Ending::Unfinished(reason) = &side.ending {
                return Some(format!("the walk of the {name} side gave up: {reason}"));
            }
            if side.instructions == 0.0 || side.instructions <= 1.0 && !side.busy && other.busy {
                return Some(format!("the {name} side is empty"));
            }
            if side.ending == Ending::Trapped && other.ending == Ending::Returned {
                return Some(format!(
                    "the {name} side ends in a trap, and the other returns"
                ));
            }
        }
        let (place, [good, bad]) = self.footprint.difference(&bad.footprint)?;
        let place = self.signature.name(place);
        Some(format!(
            "they do different work: of {place}, the good side writes {good} and the bad side {bad}"
        ))
    }
}

#[derive(Debug, Default)]
pub struct Timed {
    pub cycles: f64,
    pub instructions: f64,
    /// The cycles of each of the walk's loops, without its inner ones.
    pub loop_cycles: Vec<f64>,
    /// Forms that the model lacks.
    pub unmodelled: BTreeSet<String>,
}

pub fn time(
    code: &Code,
    walk: &Walk,
    model: &Model,
    branches: Branches,
    alignment: Alignment,
) -> Timed {
    let mut timed = Timed {
        loop_cycles: vec![0.0; walk.scopes.len()],
        ..Timed::default()
    };
    let mut pipeline = Pipeline::new(model, alignment);
    let mut ops: Vec<Option<Box<Op>>> = vec![None; code.sites()];
    // Each branch is wrong every other time; so is a run of branches that each execute once.
    let mut wrong_last: Vec<Option<bool>> = vec![None; code.sites()];
    let mut wrong_first = false;
    let mut unseen = walk.unseen.iter().peekable();
    let mut counted = 0;
    for (stretch, times) in walk.stretches() {
        timed.instructions += stretch.len() as f64 * times;
        for (index, step) in stretch.clone().zip(&walk.steps[stretch]) {
            let op = ops[step.site()].get_or_insert_with(|| {
                let instruction = code.instruction(step.site());
                let op = Op::new(model, instruction);
                timed
                    .unmodelled
                    .extend(op.is_guessed().then(|| instruction.form()));
                Box::new(op)
            });
            let mispredicted = branches == Branches::Random && step.on_data() && {
                let wrong = wrong_last[step.site()].get_or_insert_with(|| {
                    wrong_first = !wrong_first;
                    !wrong_first
                });
                *wrong = !*wrong;
                *wrong
            };
            pipeline.run(
                op,
                Execution {
                    load: step.load(),
                    store: step.store(),
                    taken: step.taken(),
                    mispredicted,
                },
            );
            while let Some((_, work)) = unseen.next_if(|(after, _)| *after == index) {
                pipeline.stall(match work {
                    Unseen::Call(_) => UNSEEN_CALL_CYCLES,
                    Unseen::Bulk(_, bytes) => {
                        BULK_START_CYCLES + bytes / code.convention().copy_bytes_per_cycle
                    }
                });
            }
            let cycles = (pipeline.cycles() - counted) as f64 * times;
            counted = pipeline.cycles();
            timed.cycles += cycles;
            if let Some(scope) = step.scope() {
                timed.loop_cycles[scope] += cycles;
            }
        }
    }
    timed
}

/// The cost alone: the oracle of a bisection. A workload made for one build fits any other.
pub fn price(subject: Subject, model: &Model, workload: &Workload) -> Result<Cost> {
    Ok(of_call(&mut subject.decode()?.code, model, workload))
}

pub(super) fn of_call(code: &mut Code, model: &Model, workload: &Workload) -> Cost {
    let walk = flow::walk(code, &mut workload.plan());
    let timed = time(code, &walk, model, workload.branches, workload.alignment);
    Cost::new(&walk, &timed, workload)
}

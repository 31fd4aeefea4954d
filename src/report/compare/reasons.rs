//! Why the cost moved, in words.

use crate::analysis::{
    Figures, LoopChange, LoopRole, Operation, PaceCause, Reason, Resource, Side,
};
use crate::model::{Model, PipeSet};
use crate::report::analyze::{FunctionReport, LoopReport};
use crate::report::bottleneck::tally;
use crate::report::sheet::optional;
use crate::report::text::shorten_name;

pub(super) fn side_name(side: Side) -> &'static str {
    match side {
        Side::Good => "good",
        Side::Bad => "bad",
    }
}

pub(super) fn sentence(
    reason: &Reason,
    [good, bad]: [&FunctionReport; 2],
    model: &Model,
) -> String {
    match reason {
        Reason::Mispredictions(cycles) => format!(
            "mispredicted branches on the data cost {} cycles a call",
            moved(cycles)
        ),
        Reason::FailedForwarding(cycles) => format!(
            "loads whose store forwarding fails cost {} cycles a call",
            moved(cycles)
        ),
        Reason::Loop(side, index, change) => {
            let function = if *side == Side::Good { good } else { bad };
            of_loop(*side, &function.loops[*index], change, model)
        }
        Reason::WholeCall {
            cycles,
            instructions,
        } => format!(
            "the call takes {} cycles, in {} instructions",
            moved(cycles),
            moved(instructions)
        ),
        Reason::OutsideLoops(cycles) => format!(
            "the code outside the loops adds {} cycles that do not overlap with them",
            moved(cycles)
        ),
        Reason::UnseenCalls(side, names) => format!(
            "only the {} side calls {}, whose cost is assumed",
            side_name(*side),
            names.join(", ")
        ),
    }
}

fn moved([good, bad]: &Figures) -> String {
    format!("{good} -> {bad}")
}

fn loop_name(body: &LoopReport) -> String {
    let kind = match body.loop_role() {
        LoopRole::Remainder => "remainder loop",
        LoopRole::Outer => "outer loop",
        LoopRole::Main | LoopRole::NotReached => "loop",
    };
    match (&body.source, &body.callee) {
        (Some(source), _) => format!("{kind} at line {}", source.line),
        (None, Some(callee)) => format!("{kind} in {callee}"),
        (None, None) => kind.to_owned(),
    }
}

fn of_loop(side: Side, body: &LoopReport, change: &LoopChange, model: &Model) -> String {
    let name = loop_name(body);
    match change {
        LoopChange::Unpaired { iterations, cycles } => format!(
            "only the {} side runs the {name}: {iterations} iterations in {cycles} cycles",
            side_name(side)
        ),
        LoopChange::OwnCycles(cycles) => format!(
            "the {name} takes {} cycles a call outside its inner loops",
            moved(cycles)
        ),
        LoopChange::Iterations(iterations) => {
            format!("the {name} runs {} iterations", moved(iterations))
        }
        LoopChange::Overlap(cycles) => format!(
            "the {name} adds {} cycles to a call: not by its pace, but by how it starts, ends and overlaps with other code",
            moved(cycles)
        ),
        LoopChange::Pace {
            cycles,
            per_element,
            cause,
            call,
        } => {
            let unit = if *per_element { "element" } else { "iteration" };
            format!(
                "the {name} takes {} cycles an {unit}{}",
                moved(cycles),
                because(cause.as_ref(), call.as_ref(), model)
            )
        }
        LoopChange::Limit => match side {
            Side::Good => format!("the limit was: {}", body.bottleneck),
            Side::Bad => format!("the limit is now: {}", body.bottleneck),
        },
    }
}

fn because(cause: Option<&PaceCause>, call: Option<&(Side, String)>, model: &Model) -> String {
    let call = call.map(|(side, name)| {
        let name = shorten_name(name, 60);
        format!("only the {} side calls {name} in it", side_name(*side))
    });
    match (cause, call) {
        // A loop with a call is neither vectorised nor, as a rule, unrolled.
        (Some(cause @ (PaceCause::Width(_) | PaceCause::Instructions(_))), Some(call)) => {
            format!(", because {call}, so {}", of_pace(cause, model))
        }
        (Some(cause @ PaceCause::UnseenCalls { .. }), _) | (Some(cause), None) => {
            format!(", because {}", of_pace(cause, model))
        }
        (Some(cause), Some(call)) => format!(", because {}; {call}", of_pace(cause, model)),
        (None, call) => optional(call.map(|call| format!("; {call}"))),
    }
}

fn of_pace(cause: &PaceCause, model: &Model) -> String {
    match cause {
        PaceCause::FailedForwarding { on } => format!(
            "store forwarding fails on the {} side: a load overlaps a recent store only in part",
            side_name(*on)
        ),
        PaceCause::UnseenCalls { on } => {
            format!(
                "on the {} side it calls code whose cost is assumed",
                side_name(*on)
            )
        }
        PaceCause::Width(elements) => {
            format!("it handles {} elements an iteration", moved(elements))
        }
        PaceCause::Instructions(counts) => format!("that takes {} instructions", moved(counts)),
        PaceCause::Operations {
            resource,
            came,
            went,
        } => of_operations(resource, came, went, model),
    }
}

fn of_operations(
    resource: &Resource,
    came: &[Operation],
    went: &[Operation],
    model: &Model,
) -> String {
    let place = resource_name(resource, model);
    let listed = |operations: &[Operation]| {
        tally(
            operations
                .iter()
                .map(|it| (it.mnemonic.clone(), it.count))
                .collect(),
        )
        .0
    };
    match (came, went) {
        ([new], [old]) if new.count == old.count => {
            let (name, other) = (&new.mnemonic, &old.mnemonic);
            // An instruction's latency includes its load, which need not be on a chain.
            match new
                .latency
                .zip(old.latency)
                .filter(|_| *resource != Resource::Chain)
            {
                Some((now, was)) => {
                    format!("{name} (latency {now}) replaced {other} ({was}) on {place}")
                }
                None => format!("{name} replaced {other} on {place}"),
            }
        }
        (_, []) => format!("{place} gained {}", listed(came)),
        ([], _) => format!("{place} lost {}", listed(went)),
        _ => format!("{place} gained {}, and lost {}", listed(came), listed(went)),
    }
}

fn resource_name(resource: &Resource, model: &Model) -> String {
    let Resource::Pipes(names) = resource else {
        return "the loop-carried chain".to_owned();
    };
    let add = |set: PipeSet, name: &String| {
        let pipe = model.pipes.iter().position(|pipe| pipe == name)?;
        Some(set.union(PipeSet::only(pipe)))
    };
    // A baseline may name a pipe that the model no longer has.
    let known = names.iter().try_fold(PipeSet::default(), add);
    known.map_or_else(|| names.join(", "), |pipes| model.describe(pipes))
}

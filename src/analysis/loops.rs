//! The figures of each loop: those that the call runs, and those that it does not reach.

use std::collections::BTreeSet;

use super::elements::{Width, widths};
use super::listing::{CodeLine, Counts};
use super::path_timings::{MOST_BODY_STEPS, PathTimings};
use super::{Branches, Workload};
use crate::flow::{self, Code, LoopPath, Plan, Role, Routine, Walk};
use crate::model::Model;
use crate::program::SourceLine;
use crate::timing::{Bottleneck, Cause, EXPLAINED, LimitKind, LoopTiming, Timed};

/// A path that fewer iterations take does not speak for the loop.
const USUAL_SHARE: f64 = 0.9;
/// With fewer trips, the last iteration alone may be what differs.
const MANY_TRIPS: u64 = 10;
/// A loop's steady pace may differ from its average by this share, and by the cycles in which
/// the pipeline fills.
const DRIFT: f64 = 0.02;
const FILLING_CYCLES: f64 = 64.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LoopRole {
    Main,
    /// Finishes the elements that a wider loop left over.
    Remainder,
    /// Holds other loops.
    Outer,
    /// Not entered on this workload.
    NotReached,
}

#[derive(Debug, Clone)]
pub struct LoopAnalysis {
    pub address: u64,
    /// The called function that holds the loop, where it is not the one analysed.
    pub callee: Option<String>,
    pub source: Option<SourceLine>,
    pub depth: usize,
    pub role: LoopRole,
    /// Iterations in one call.
    pub iterations: f64,
    /// Cycles of one call spent in it, without its inner loops.
    pub cycles: f64,
    /// For an outer loop this includes its inner loops.
    pub cycles_per_iteration: f64,
    pub elements_per_iteration: Option<f64>,
    /// The functions that its usual path calls, directly or not.
    pub calls: Vec<String>,
    /// The usual path through one iteration, in step with `timing.instructions`.
    pub body: Vec<CodeLine>,
    pub timing: LoopTiming,
}

impl LoopAnalysis {
    /// Of several that are as busy, the first.
    pub fn busiest_pipe<'a>(&self, model: &'a Model) -> Option<&'a str> {
        /// The shares of the pipes are only approached.
        const AS_BUSY: f64 = 0.999;
        let instructions = &self.timing.instructions;
        let load =
            |pipe: usize| -> f64 { instructions.iter().map(|each| each.pressure[pipe]).sum() };
        let loads: Vec<f64> = (0..model.pipes.len()).map(load).collect();
        let most = loads.iter().copied().fold(0.0, f64::max);
        let pipe = loads.iter().position(|&load| load > AS_BUSY * most)?;
        Some(&model.pipes[pipe])
    }
}

/// A walk, with what it shows of each of its loops.
struct Survey<'a> {
    walk: &'a Walk,
    paths: Vec<LoopPath>,
    widths: Vec<Width>,
}

impl<'a> Survey<'a> {
    fn new(code: &Code, walk: &'a Walk, plan: &Plan) -> Self {
        let paths = walk.loop_paths();
        Self {
            walk,
            widths: widths(code, walk, plan, &paths),
            paths,
        }
    }

    fn find(&self, routine: &Routine, index: usize) -> Option<usize> {
        self.walk.scopes.iter().position(|scope| {
            (scope.routine.first_site, scope.index) == (routine.first_site, index)
        })
    }
}

/// What the loops' figures are made from.
pub struct Call<'a> {
    pub walk: &'a Walk,
    pub plan: &'a Plan,
    pub timed: &'a Timed,
    pub counts: &'a Counts,
    pub workload: &'a Workload,
    pub timings: &'a PathTimings,
}

/// Costliest first.
pub fn analyze(code: &mut Code, model: &Model, call: &Call) -> Vec<LoopAnalysis> {
    let actual = Survey::new(code, call.walk, call.plan);
    let all_reached =
        (0..code.root().loops.len()).all(|index| actual.find(code.root(), index).is_some());
    let has_wide_loop = actual.widths.iter().any(|width| width.elements > Some(1.0));
    let telling = all_reached && call.walk.scopes.iter().all(|scope| scope.most_trips > 2);
    let mut ragged_plan = ragged(call);
    let ragged_walk = (has_wide_loop
        && !telling
        && call.walk.is_finished()
        && call.walk.steps.len() <= call.plan.effort.steps_for_all_sizes
        || call.plan.size < 1000)
        .then(|| flow::walk(code, &mut ragged_plan));
    let ragged = ragged_walk
        .as_ref()
        .map(|walk| Survey::new(code, walk, &ragged_plan));

    let loops = Loops {
        code,
        model,
        call,
        actual,
        ragged,
    };
    let root = code.root();
    // Among very many functions, a callee's minor loops are left to its own entry.
    let matters = |&scope: &usize| {
        let is_own = call.walk.scopes[scope].routine.first_site == 0;
        is_own
            || !call.workload.is_brief()
            || 4.0 * call.timed.loop_cycles[scope] >= call.timed.cycles
    };
    let idle = (0..root.loops.len()).filter(|&index| loops.actual.find(root, index).is_none());
    let mut list: Vec<LoopAnalysis> = (0..call.walk.scopes.len())
        .filter(matters)
        .map(|scope| loops.reached(scope))
        .chain(idle.map(|index| loops.idle(index)))
        .collect();
    let rank = |each: &LoopAnalysis| {
        (
            each.cycles,
            each.role != LoopRole::NotReached,
            each.cycles_per_iteration,
        )
    };
    list.sort_by(|a, b| {
        rank(b)
            .partial_cmp(&rank(a))
            .unwrap_or(std::cmp::Ordering::Equal)
    });
    list
}

/// The same call with sizes that leave work for every remainder loop.
fn ragged(call: &Call) -> Plan {
    const LOW_BITS: u64 = 1023;
    let mut plan = Plan {
        size: LOW_BITS,
        ..call.plan.clone()
    };
    for input in call
        .walk
        .inputs
        .iter()
        .filter(|input| input.counts && input.value > 1)
    {
        if let Some(Role::Given(size)) = plan.roles.get_mut(&input.label) {
            *size |= LOW_BITS;
        }
    }
    plan
}

struct Loops<'a> {
    code: &'a Code<'a>,
    model: &'a Model,
    call: &'a Call<'a>,
    actual: Survey<'a>,
    ragged: Option<Survey<'a>>,
}

impl Loops<'_> {
    fn reached(&self, scope: usize) -> LoopAnalysis {
        let Call {
            walk,
            timed,
            counts,
            workload,
            ..
        } = self.call;
        let own = &walk.scopes[scope];
        let (path, width) = self
            .best_view(&own.routine, own.index)
            .unwrap_or((&self.actual.paths[scope], self.actual.widths[scope]));
        let inside = |other: &usize| {
            std::iter::successors(Some(*other), |&inner| walk.scopes[inner].parent)
                .any(|around| around == scope)
        };
        let nest: Vec<usize> = (0..walk.scopes.len()).filter(inside).collect();
        let role = match width.remainder_of {
            _ if nest.len() > 1 => LoopRole::Outer,
            Some(_) => LoopRole::Remainder,
            None => LoopRole::Main,
        };
        let mut steady = self.describe(&own.routine, own.index, Some((path, width)), role);
        // One path, repeated, says nothing of other paths, mispredictions, calls or inner loops.
        let iterations = counts.iterations[scope];
        let is_rare = |step: &flow::Step| {
            counts.executions.get(step.site()).copied().unwrap_or(0.0) < USUAL_SHARE * iterations
        };
        let unseen = walk.unseen.iter();
        let calls: BTreeSet<&str> = unseen
            .filter(|(after, _)| walk.steps[*after].scope() == Some(scope))
            .map(|(_, unseen)| unseen.name())
            .collect();
        let other_paths = own.most_trips >= MANY_TRIPS && path.steps.iter().any(is_rare);
        let mispredicts =
            workload.branches == Branches::Random && path.steps.iter().any(flow::Step::on_data);
        let irregular = other_paths
            || mispredicts
            || role == LoopRole::Outer
            || path.steps.len() > MOST_BODY_STEPS
            || !calls.is_empty();
        let in_calls = timed.loop_call_cycles[scope] / iterations.max(1.0);
        if !calls.is_empty() {
            let names: Vec<_> = calls.into_iter().map(str::to_owned).collect();
            steady.calls.extend_from_slice(&names);
            let cause = Cause::UnseenCalls { names };
            add_bound(&mut steady.timing, LimitKind::Calls, cause, in_calls);
        }
        let average = nest
            .iter()
            .map(|&inner| timed.loop_cycles[inner])
            .sum::<f64>()
            / iterations.max(1.0);
        let is_unexplained = average - in_calls > EXPLAINED * steady.cycles_per_iteration;
        if (other_paths || mispredicts) && role != LoopRole::Outer && is_unexplained {
            let cause = Cause::Branches {
                mispredicts,
                other_paths,
            };
            add_bound(&mut steady.timing, LimitKind::Branches, cause, average);
        }
        // A long loop can settle at another pace than a short simulation of it finds.
        let slack = DRIFT * average + FILLING_CYCLES / own.most_trips as f64;
        let has_drifted =
            own.most_trips >= MANY_TRIPS && (average - steady.cycles_per_iteration).abs() > slack;
        LoopAnalysis {
            depth: own.depth,
            iterations,
            cycles: timed.loop_cycles[scope],
            cycles_per_iteration: if irregular || has_drifted {
                average
            } else {
                steady.cycles_per_iteration
            },
            ..steady
        }
    }

    fn idle(&self, index: usize) -> LoopAnalysis {
        let view = self.best_view(self.code.root(), index);
        let is_remainder = view.is_some_and(|(_, width)| width.remainder_of.is_some());
        self.describe(
            self.code.root(),
            index,
            view,
            if is_remainder {
                LoopRole::Remainder
            } else {
                LoopRole::NotReached
            },
        )
    }

    /// From the walk in which the loop ran longest.
    fn best_view(&self, routine: &Routine, index: usize) -> Option<(&LoopPath, Width)> {
        let surveys = self.ragged.iter().chain([&self.actual]);
        let views = surveys.filter_map(|survey| Some((survey, survey.find(routine, index)?)));
        let (survey, scope) =
            views.max_by_key(|(survey, scope)| survey.walk.scopes[*scope].most_trips)?;
        Some((&survey.paths[scope], survey.widths[scope]))
    }

    fn describe(
        &self,
        routine: &Routine,
        index: usize,
        view: Option<(&LoopPath, Width)>,
        role: LoopRole,
    ) -> LoopAnalysis {
        let (code, timings) = (self.code, self.call.timings);
        let (sites, timing) = match view.filter(|(path, _)| !path.steps.is_empty()) {
            Some((path, _)) => timings.of_path(code, self.model, path),
            None => {
                let path = routine.some_iteration(index).into_iter();
                let sites: Vec<usize> = path.map(|at| routine.first_site + at).collect();
                let timing = timings.of_sites(code, self.model, &sites);
                (sites, timing)
            }
        };
        let body: Vec<CodeLine> = sites
            .iter()
            .map(|&site| self.call.counts.line(code, site))
            .collect();
        let own_lines = sites.iter().zip(&body).rev().filter(|(site, _)| {
            (routine.first_site..routine.first_site + routine.instructions.len()).contains(site)
        });
        let callees = code.routines().iter().filter(|other| {
            let own = other.first_site..other.first_site + other.instructions.len();
            other.first_site != routine.first_site && sites.iter().any(|site| own.contains(site))
        });
        LoopAnalysis {
            calls: callees.map(|callee| callee.name.clone()).collect(),
            address: routine.header_address(index),
            callee: (routine.first_site != 0).then(|| routine.name.clone()),
            // The closing branch belongs to the loop's own statement.
            source: own_lines
                .into_iter()
                .find_map(|(_, line)| line.source.clone()),
            depth: routine.loops[index].depth,
            role,
            iterations: 0.0,
            cycles: 0.0,
            cycles_per_iteration: timing.cycles_per_iteration,
            elements_per_iteration: view.and_then(|(_, width)| width.elements),
            body,
            timing,
        }
    }
}

/// Adds a bound that one path of the loop does not show.
fn add_bound(timing: &mut LoopTiming, kind: LimitKind, cause: Cause, cycles: f64) {
    let bound = Bottleneck {
        kind,
        cause,
        cycles,
    };
    let place = timing
        .bounds
        .partition_point(|other| other.cycles >= cycles);
    if place == 0 {
        timing.next_limit = timing.bounds.first().cloned();
    } else if timing
        .next_limit
        .as_ref()
        .is_none_or(|next| next.cycles < cycles)
    {
        timing.next_limit = Some(bound.clone());
    }
    timing.bounds.insert(place, bound);
}

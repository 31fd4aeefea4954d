//! Finds what limits a loop.

use super::cause::{Bottleneck, Cause, ChainLink, LimitKind, Operand, PipeUser};
use super::front_end::Path;
use super::op::Op;
use super::pressure::Demand;
use super::simulator::Simulator;
use super::steady::{Delivery, Loop};
use super::what_if::{without_chain, without_failed_forwarding};
use super::{Alignment, InstructionTiming, LoopTiming, Prediction, Stamps};
use crate::model::{PipeSet, Uop};

/// The simulation may exceed the tightest bound by this factor and still be put down to it.
pub const EXPLAINED: f64 = 1.15;
/// Differences below this many cycles are rounding.
const NEGLIGIBLE: f64 = 0.005;
const TIMELINE_ITERATIONS: usize = 10;
/// A long loop's timeline stops after the iteration that passes this many rows.
const TIMELINE_ROWS: usize = 1000;

#[derive(Debug, Clone, Copy)]
enum Limit {
    Chain,
    Pipes(PipeSet),
    Dispatch,
    VectorDispatch,
    Steering,
    FrontEnd,
    FailedForwarding,
    Stores,
    /// The simulation is slower than any one bound.
    Overlap,
    /// The same, but not once its failed forwardings are gone.
    WaitForStores,
}

#[derive(Debug, Clone, Copy)]
struct Bound {
    limit: Limit,
    cycles: f64,
}

impl Limit {
    fn kind(self) -> LimitKind {
        match self {
            Self::Chain => LimitKind::Latency,
            Self::Pipes(_) => LimitKind::Pipes,
            Self::Dispatch | Self::VectorDispatch | Self::Steering => LimitKind::Dispatch,
            Self::FrontEnd => LimitKind::FrontEnd,
            Self::FailedForwarding | Self::WaitForStores | Self::Stores => LimitKind::Memory,
            Self::Overlap => LimitKind::Scheduling,
        }
    }
}

impl From<Delivery> for Bound {
    fn from(delivery: Delivery) -> Self {
        Self {
            limit: Limit::FrontEnd,
            cycles: delivery.cycles,
        }
    }
}

pub(super) fn prediction(body: &Loop) -> Prediction {
    let (cycles, bounds) = bounds(body);
    let placed = Bound::from(body.delivery(Alignment::AsPlaced));
    let bound = if placed.cycles > cycles + NEGLIGIBLE {
        placed
    } else {
        bounds[0]
    };
    let guessed = body
        .ops
        .iter()
        .zip(body.steps)
        .filter(|(op, _)| op.is_guessed());
    let mut unmodelled: Vec<String> = guessed.map(|(_, step)| step.instruction.form()).collect();
    unmodelled.sort();
    unmodelled.dedup();
    Prediction {
        cycles: cycles.max(placed.cycles),
        bottleneck: bound.limit.kind(),
        unmodelled,
    }
}

/// Its `timeline` is empty.
pub(super) fn timing(body: &Loop) -> LoopTiming {
    let (cycles, mut bounds) = bounds(body);
    let is_resource = |bound: &&Bound| {
        !matches!(
            bound.limit,
            Limit::Chain | Limit::Overlap | Limit::WaitForStores
        )
    };
    let reciprocal_throughput = bounds
        .iter()
        .find(is_resource)
        .map_or(0.0, |bound| bound.cycles);
    add_next_busiest_pipes(body, &mut bounds);
    let if_forwarded = body.blocked_loads().next().map(|_| {
        without_failed_forwarding(body, |other| {
            (tightest(other), (once(body) - once(other)).max(0.0))
        })
    });
    let (if_forwarded, saved_once) = if_forwarded.unzip();
    let saved = if_forwarded
        .as_ref()
        .map_or(0.0, |limit| cycles - limit.cycles);
    let next_limit = match bounds[0].limit {
        Limit::Chain => Some(without_chain(body, tightest)),
        Limit::FailedForwarding | Limit::WaitForStores => if_forwarded,
        _ => bounds.get(1).map(|bound| explained(body, bound)),
    };
    LoopTiming {
        cycles_per_iteration: cycles,
        alignment: alignment(body, cycles),
        reciprocal_throughput,
        latency: body.chain.cycles,
        bounds: bounds.iter().map(|bound| explained(body, bound)).collect(),
        next_limit,
        failed_forwarding: saved.max(0.0),
        failed_forwarding_once: saved_once.unwrap_or(0.0),
        instructions: instructions(body),
        timeline: Vec::new(),
    }
}

fn explained(body: &Loop, bound: &Bound) -> Bottleneck {
    Bottleneck {
        kind: bound.limit.kind(),
        cause: cause(body, bound.limit),
        cycles: bound.cycles,
    }
}

/// The cycles of one iteration from an empty pipeline.
fn once(body: &Loop) -> f64 {
    let rows = Simulator::with_ops(body.model, body.ops.clone()).timeline(body.steps, 1);
    rows.last().map_or(0.0, |row| row.retired as f64)
}

fn tightest(body: &Loop) -> Bottleneck {
    explained(body, &bounds(body).1[0])
}

/// The cycles an iteration wherever the code lies, and the bounds, the tightest first.
fn bounds(body: &Loop) -> (f64, Vec<Bound>) {
    let pipes = body.demand.tightest(PipeSet::default());
    let dispatch = f64::from(body.total_slots()) / f64::from(body.model.core.dispatch_width);
    let mut bounds = vec![Bound {
        limit: Limit::Chain,
        cycles: body.chain.cycles,
    }];
    bounds.extend(pipes.map(|(pipes, cycles)| Bound {
        limit: Limit::Pipes(pipes),
        cycles,
    }));
    bounds.push(Bound {
        limit: Limit::Dispatch,
        cycles: dispatch,
    });
    bounds.extend(body.model.core.vector_slots.map(|width| Bound {
        limit: Limit::VectorDispatch,
        cycles: f64::from(body.vector_slots()) / f64::from(width),
    }));
    bounds.push(Bound {
        limit: Limit::Steering,
        cycles: body.steering_cycles(),
    });
    bounds.push(body.delivery(Alignment::Ignored).into());
    let gap = f64::from(body.model.memory.failed_forwarding_gap);
    bounds.push(Bound {
        limit: Limit::FailedForwarding,
        cycles: gap * body.blocked_loads().count() as f64,
    });
    bounds.push(Bound {
        limit: Limit::Stores,
        cycles: body.store_cycles(),
    });
    bounds.retain(|bound| bound.cycles > 0.0 || matches!(bound.limit, Limit::Dispatch));
    sort(&mut bounds);
    let cycles = body.simulated.max(bounds[0].cycles);
    if cycles > bounds[0].cycles * EXPLAINED {
        let waits_for_stores = body.blocked_loads().next().is_some()
            && cycles > without_failed_forwarding(body, |other| other.simulated) * EXPLAINED;
        let limit = if waits_for_stores {
            Limit::WaitForStores
        } else {
            Limit::Overlap
        };
        bounds.insert(0, Bound { limit, cycles });
    }
    (cycles, bounds)
}

fn sort(bounds: &mut [Bound]) {
    bounds.sort_by(|a, b| b.cycles.total_cmp(&a.cycles));
}

/// If the busiest pipes were relieved, others might be the next limit.
fn add_next_busiest_pipes(body: &Loop, bounds: &mut Vec<Bound>) {
    let busiest = body.demand.tightest(PipeSet::default());
    if let Some((pipes, cycles)) = busiest.and_then(|(pipes, _)| body.demand.tightest(pipes)) {
        bounds.push(Bound {
            limit: Limit::Pipes(pipes),
            cycles,
        });
        sort(bounds);
    }
}

fn alignment(body: &Loop, cycles: f64) -> Option<Bottleneck> {
    let placed = body.delivery(Alignment::AsPlaced);
    let cause = match placed.path {
        Path::Decoders if body.is_unrolled() => Cause::OutgrowsUopCache,
        Path::Decoders => Cause::JumpOnBoundary,
        Path::Fetch | Path::LoopBuffer => Cause::CrossesFetchWindow {
            bytes: body.model.front_end.window.unwrap_or_default(),
        },
    };
    (placed.cycles > cycles + NEGLIGIBLE).then_some(Bottleneck {
        kind: LimitKind::Alignment,
        cause,
        cycles: placed.cycles - cycles,
    })
}

fn cause(body: &Loop, limit: Limit) -> Cause {
    match limit {
        Limit::Chain => chain(body),
        Limit::Pipes(pipes) => Cause::Pipes {
            pipes,
            users: users(body, pipes),
        },
        Limit::Dispatch => Cause::Dispatch {
            uops: body.total_slots(),
            width: body.model.core.dispatch_width,
        },
        Limit::VectorDispatch => Cause::VectorDispatch {
            uops: body.vector_slots(),
            width: body.model.core.vector_slots.unwrap_or_default(),
        },
        Limit::Steering => Cause::Steering {
            uops: body.total_slots(),
        },
        Limit::FailedForwarding | Limit::WaitForStores => Cause::FailedForwarding {
            loads: body
                .blocked_loads()
                .map(|step| step.instruction.mnemonic())
                .collect(),
        },
        Limit::Stores => Cause::Stores {
            block_bytes: body.model.memory.store_block.unwrap_or_default(),
        },
        Limit::FrontEnd => Cause::Fetch {
            taken_branches: body.taken_branches(),
        },
        Limit::Overlap => Cause::Stalls {
            in_order: body.model.core.in_order,
        },
    }
}

fn chain(body: &Loop) -> Cause {
    let links = &body.chain.links;
    let explained = links.iter().map(|link| ChainLink {
        mnemonic: body.steps[link.to].instruction.mnemonic(),
        cycles: link.cycles,
        operand: match link.memory {
            None => Operand::Register,
            Some(memory) if memory.failed => Operand::BlockedStore,
            Some(_) => Operand::ForwardedStore,
        },
    });
    Cause::Chain {
        links: explained.collect(),
        iterations: links.iter().map(|link| link.iterations).sum(),
    }
}

fn users(body: &Loop, pipes: PipeSet) -> Vec<PipeUser> {
    let is_held = |uop: &Uop| uop.pipes.is_within(pipes) && uop.cycles > 2;
    let user = |(position, op): (usize, &Op)| {
        let mut demand = Demand::default();
        body.add_demand(position, &mut demand);
        let cycles = demand.on(pipes);
        (cycles > 0.0).then(|| PipeUser {
            mnemonic: body.steps[position].instruction.mnemonic(),
            cycles,
            unpipelined_latency: op.uops.iter().any(is_held).then_some(op.latency),
        })
    };
    body.ops.iter().enumerate().filter_map(user).collect()
}

fn instructions(body: &Loop) -> Vec<InstructionTiming> {
    let shares = body.demand.balance();
    let timing = |(position, op): (usize, &Op)| {
        let mut demand = Demand::default();
        body.add_demand(position, &mut demand);
        let alone = Demand::of(op.all_uops()).tightest(PipeSet::default());
        let dispatch = f64::from(op.slots) / f64::from(body.model.core.dispatch_width);
        let access = op
            .load
            .as_ref()
            .map_or(op.store.is_some().into(), |load| load.latency);
        InstructionTiming {
            uops: body.slots(position),
            latency: f64::from(access + op.operand_latency()),
            reciprocal_throughput: alone.map_or(dispatch, |(_, cycles)| cycles.max(dispatch)),
            pressure: shares.pressure(&demand, body.model.pipes.len()),
            critical: false,
            guessed: op.is_guessed(),
        }
    };
    let mut timings: Vec<InstructionTiming> = body.ops.iter().enumerate().map(timing).collect();
    body.chain
        .links
        .iter()
        .for_each(|link| timings[link.to].critical = true);
    timings
}

pub(super) fn timeline(body: &Loop) -> Vec<Stamps> {
    let iterations = TIMELINE_ROWS
        .div_ceil(body.ops.len().max(1))
        .min(TIMELINE_ITERATIONS);
    let simulator = Simulator::with_ops(body.model, body.ops.clone());
    let mut rows = simulator.timeline(body.steps, iterations);
    for row in (1..rows.len()).filter(|row| body.fused[row % body.ops.len()]) {
        rows[row - 1] = rows[row];
    }
    rows
}

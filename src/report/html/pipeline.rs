//! One loop in the pipeline: its bounds, pipe pressure, critical chain and timeline.

use askama::Template;

use super::share;
use crate::report::analyze::instructions::pressure;
use crate::report::analyze::timeline::{self, Row};
use crate::report::analyze::{InstructionReport, LoopReport};
use crate::report::number::cycles;

#[derive(Template)]
#[template(path = "pipeline.html")]
pub struct Pipeline<'a> {
    body: &'a LoopReport,
    pipes: Vec<(&'a str, f64)>,
    chain: Vec<&'a InstructionReport>,
    rows: Vec<Row<'a>>,
    /// The cycles that the timeline spans.
    span: u64,
}

impl<'a> Pipeline<'a> {
    pub fn of(body: &'a LoopReport) -> Self {
        let rows = timeline::rows(body);
        Self {
            body,
            pipes: body.pipe_loads(),
            chain: body
                .instructions
                .iter()
                .filter(|instruction| instruction.critical)
                .collect(),
            span: timeline::span(&rows),
            rows,
        }
    }

    /// A part of an iteration, as a width or a shade.
    fn of_iteration(&self, busy: &f64) -> String {
        let tightest = self.body.bounds.first().map_or(0.0, |bound| bound.cycles);
        share(
            *busy,
            if tightest > 0.0 {
                tightest
            } else {
                self.body.cycles_per_iteration
            },
        )
    }

    /// One instruction's pressure on each pipe, with its shade.
    fn cells(&self, instruction: &InstructionReport) -> Vec<(String, String)> {
        let heaviest = self
            .body
            .instructions
            .iter()
            .flat_map(|other| other.pressure.values())
            .fold(1.0, |most, &busy| busy.max(most));
        let cell = |busy: f64| (pressure(busy), share(busy.sqrt(), heaviest.sqrt() * 1.5));
        self.pipes
            .iter()
            .map(|(pipe, _)| cell(instruction.pressure_on(pipe)))
            .collect()
    }

    /// The class, the left edge and the width of each of a row's bars.
    fn bars(&self, row: &Row) -> Vec<(&'static str, String, String)> {
        let across = |cycles: u64| share(cycles as f64, self.span as f64);
        let phases = ["waiting", "executing", "done"]
            .into_iter()
            .zip(row.phases());
        let shown = phases.filter(|(_, phase)| !phase.is_empty());
        shown
            .map(|(class, phase)| (class, across(phase.start), across(phase.end - phase.start)))
            .collect()
    }
}

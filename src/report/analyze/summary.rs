//! Reads a function's report back into the summary that a comparison works on.

use super::{FunctionReport, InstructionReport, LoopReport, WorkloadCost};
use crate::analysis::{
    Breakdown, CallSummary, Cost, Fingerprint, InstructionSummary, LoopSummary, Summary,
};
use crate::program::SourceLine;
use crate::report::bottleneck::kind_named;
use crate::report::common::branches_named;

impl FunctionReport {
    pub(crate) fn summary(&self) -> Summary<'_> {
        let others = self.other_sizes().map(|other| match &other.analysis {
            Some(analysis) => analysis.call_summary(),
            None => self.bare_call(other),
        });
        Summary {
            is_region: self.region,
            fingerprint: self.fingerprint.as_deref().and_then(Fingerprint::parse),
            calls: [self.call_summary()].into_iter().chain(others).collect(),
        }
    }

    fn call_summary(&self) -> CallSummary<'_> {
        CallSummary {
            size: self.workload.size,
            branches: branches_named(&self.workload.branches),
            cost: Cost {
                cycles: self.cycles_per_call,
                instructions: self.instructions_per_call,
                basis: self.basis,
                complete: !self.partial,
                branches_on_data: self.other_branches().is_some(),
                work: self.work.as_ref().and_then(|work| work.to_work()),
            },
            cycles_with_other_branches: self.other_branches().map(|other| other.cycles),
            breakdown: Some(Breakdown {
                loops: self.loops.iter().map(LoopReport::summary).collect(),
                mix: self.executions.as_ref(),
                unseen: self.unseen_calls.as_ref(),
                failed_forwarding: self.straight_line.as_ref().map(|it| it.failed_forwarding),
            }),
        }
    }

    /// A call of which only the cycles were saved.
    fn bare_call(&self, call: &WorkloadCost) -> CallSummary<'_> {
        CallSummary {
            size: call.workload.size,
            branches: branches_named(&call.workload.branches),
            cost: Cost {
                cycles: call.cycles,
                instructions: 0.0,
                basis: self.basis,
                complete: !call.partial,
                branches_on_data: self.other_branches().is_some(),
                work: None,
            },
            cycles_with_other_branches: None,
            breakdown: None,
        }
    }
}

impl LoopReport {
    fn summary(&self) -> LoopSummary<'_> {
        LoopSummary {
            role: self.loop_role(),
            source: self.source.as_ref().map(|place| SourceLine {
                file: place.file.clone(),
                line: place.line,
            }),
            iterations: self.iterations,
            cycles: self.cycles,
            cycles_per_iteration: self.cycles_per_iteration,
            elements_per_iteration: self.elements_per_iteration,
            calls: self.calls.as_deref(),
            limit: (self.bounds.first()).and_then(|it| Some((kind_named(&it.kind)?, it.cycles))),
            latency: self.latency,
            failed_forwarding: self.failed_forwarding,
            body: self
                .instructions
                .iter()
                .map(InstructionReport::summary)
                .collect(),
        }
    }
}

impl InstructionReport {
    fn summary(&self) -> InstructionSummary<'_> {
        let pressure = self.pressure.iter();
        InstructionSummary {
            text: &self.text,
            latency: self.latency,
            critical: self.critical,
            pressure: pressure
                .map(|(pipe, &busy)| (pipe.as_str(), busy))
                .collect(),
        }
    }
}

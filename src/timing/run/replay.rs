//! Runs the windows of one thread through the pipeline.

use std::ops::Range;

use super::code::Code;
use super::window::{Accessed, Finished, Note, Notes};
use crate::isa::VectorState;
use crate::model::Model;
use crate::timing::caches::Miss;
use crate::timing::critical_path::{self, Executed, REACH};
use crate::timing::op::Op;
use crate::timing::pipeline::Pipeline;
use crate::timing::{Alignment, Outcome, Stalls};
use crate::trace::Execution;

/// For each block, outside the chosen functions and inside them: the cycles of each instruction in
/// the windows, weighted by the part of the run that these stand for. Empty where there are none.
pub(super) type BlockCycles = Vec<[Vec<Stalls>; 2]>;

/// An [`Executed`] before it has gone through the pipeline.
struct Waiting {
    op: u32,
    owner: u32,
    position: u16,
    execution: Execution,
    outcome: Outcome,
}

impl Waiting {
    #[inline]
    fn note_accesses(&mut self, op: &Op, accessed: &Accessed) {
        let (loads, stores) = (op.load.is_some(), op.store.is_some());
        self.execution.load = loads.then_some(accessed.first);
        self.execution.store = Some(if loads { accessed.last } else { accessed.first });
        if let Some(mut miss) = accessed.slowest {
            if op.vector.is_some() {
                miss.further_lines = accessed.misses.saturating_sub(1);
            }
            self.outcome.load = loads.then_some(miss);
            self.outcome.store = (stores && !loads).then_some(miss);
        }
    }
}

pub(super) struct Replay<'m> {
    model: &'m Model,
    pipeline: Pipeline<'m>,
    executed: Vec<Executed>,
    /// They go through the pipeline together, since it looks ahead.
    waiting: Vec<Waiting>,
    /// Of the running block, as the next two are.
    accessed: Vec<Accessed>,
    fetch_miss: Option<Miss>,
    vector: Option<VectorState>,
}

impl<'m> Replay<'m> {
    pub fn new(model: &'m Model, alignment: Alignment) -> Self {
        Self {
            model,
            pipeline: Pipeline::for_run(model, alignment),
            executed: Vec::new(),
            waiting: Vec::new(),
            accessed: Vec::new(),
            fetch_miss: None,
            vector: None,
        }
    }

    pub fn time(&mut self, window: &Notes, code: &mut Code, cycles: &mut BlockCycles) {
        (self.executed).drain(..self.executed.len().saturating_sub(REACH));
        let mut start = 0;
        for note in &window.notes {
            match *note {
                Note::Gap => self.executed.clear(),
                Note::Measure => {
                    self.simulate(&code.ops);
                    start = self.pipeline.cycles().saturating_sub(1);
                }
                Note::Vector(setting) => self.vector = setting.after(self.vector),
                Note::FetchMiss(miss) => self.fetch_miss = Some(miss),
                Note::Accessed(accessed) => self.accessed.push(accessed),
                Note::Block(finished) => self.add_block(code, finished),
            }
        }
        self.simulate(&code.ops);
        let Some(weight) = window.weight else { return };
        critical_path::share_out(
            &self.executed,
            &code.ops,
            start,
            |executed, cause, spent| {
                let (owner, position) = (executed.owner as usize, usize::from(executed.position));
                let of_block = &mut cycles[owner >> 1][owner & 1];
                if of_block.len() <= position {
                    let length = code.blocks[owner >> 1].instructions().count();
                    of_block.resize(length, Stalls::default());
                }
                of_block[position][cause] += weight * spent as f64;
            },
        );
    }

    /// The places of a block's ops. qemu shows no registers, so the vector length is told from the
    /// number of elements that the block has accessed.
    fn bind(&mut self, code: &mut Code, block: usize) -> Range<usize> {
        let ops = code.bind(self.model, block, self.vector);
        let (Some(state), true) = (&mut self.vector, code.follows_vector_type(block)) else {
            return ops;
        };
        let mut lengths = self.accessed.iter().filter_map(|accessed| {
            let op = code.ops[ops.clone()].get(usize::from(accessed.position))?;
            accessed.count.checked_div(op.vector?.accesses_an_element)
        });
        state.length = lengths.find(|&length| length > 0).unwrap_or(state.length);
        code.bind(self.model, block, self.vector)
    }

    fn add_block(&mut self, code: &mut Code, finished: Finished) {
        let places = self.bind(code, finished.block as usize);
        let (first, ops) = (places.start, &code.ops[places]);
        let start = self.waiting.len();
        // Most have nothing to tell, so the rest is filled in where they lie.
        self.waiting.extend((0..ops.len()).map(|position| Waiting {
            op: (first + position) as u32,
            position: position as u16,
            owner: finished.block << 1 | u32::from(finished.is_inside),
            execution: Execution::default(),
            outcome: Outcome {
                is_decoded: finished.is_decoded,
                ..Outcome::default()
            },
        }));
        let added = &mut self.waiting[start..];
        for accessed in &self.accessed {
            let position = usize::from(accessed.position);
            if let Some(it) = added.get_mut(position) {
                it.note_accesses(&ops[position], accessed);
            }
        }
        if let Some(it) = added.first_mut() {
            it.outcome.fetch = self.fetch_miss.take();
        }
        if let Some(it) = added.last_mut() {
            (it.execution.taken, it.outcome.guess) = (finished.taken, finished.guess);
            it.outcome.is_dynamic = finished.is_dynamic;
        }
        self.accessed.clear();
    }

    fn simulate(&mut self, ops: &[Op]) {
        let mut rest = self.waiting.iter();
        while let Some(it) = rest.next() {
            let upcoming =
                (rest.clone()).map(|next| (&ops[next.op as usize], next.execution.taken));
            let (op, events) = (&ops[it.op as usize], (&it.execution, &it.outcome));
            self.pipeline.run(op, events, upcoming, |passage| {
                self.executed.push(Executed {
                    op: it.op,
                    owner: it.owner,
                    position: it.position,
                    outcome: it.outcome,
                    passage,
                });
            });
        }
        self.waiting.clear();
    }
}

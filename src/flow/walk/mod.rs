//! One walk of a call, from its entry to its return.

mod branch;
mod call;
mod excursion;
mod extrapolate;
mod running;
mod sample;
mod unseen;
mod vectors;

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::{Code, Routine, Target, Transfer};
use super::machine::{DATA, Machine, Need, Now, Origins, Outcome, members};
use super::plan::{Plan, Role};
use super::step::{NO_SCOPE, Step};
use super::trace::{Ending, Guesses, Repeat, Scope, Shortfall, Unseen, Walk};
use call::Frame;
use excursion::Excursion;
use running::Running;
use vectors::TypedEffects;

/// How far a walk goes on after it has found a role, to find the other pointers as well.
const STEPS_AFTER_FINDING: usize = 300;

/// The next instruction of the current routine, or the end of the walk.
type Next = Result<usize, Ending>;

/// A loop, by its routine's first site and its index there.
pub type LoopKey = (usize, usize);

/// What a walk has learnt. It must be made again with this.
#[derive(Debug, Default)]
pub struct Lessons {
    pub roles: Vec<(String, Role)>,
    /// A loop whose skipped iterations computed something that the path depends on.
    pub needed_loop: Option<LoopKey>,
    /// An imported function that is better left unseen.
    pub unfollowed: Option<u64>,
}

pub struct Walker<'a, 'p> {
    code: &'a mut Code<'p>,
    machine: Machine<'a>,
    routine: Rc<Routine>,
    callers: Vec<Frame>,
    excursion: Option<Excursion>,
    unfollowed: Option<u64>,
    recursive_calls: usize,
    allocations: u64,
    /// Innermost last, those of callers included.
    running: Vec<Running>,
    steps: Vec<Step>,
    step_limit: usize,
    repeats: Vec<Repeat>,
    skipped_instructions: f64,
    unseen: Vec<(usize, Unseen)>,
    scopes: Vec<Scope>,
    scope_numbers: FxHashMap<LoopKey, u16>,
    /// The loops of which no iteration may be skipped.
    needed_loops: &'a [LoopKey],
    needed_loop: Option<LoopKey>,
    /// The step and the scope of each skip.
    skips: Vec<(u32, u16)>,
    /// By site: the difference between the two values that it last compared.
    gaps: Vec<u64>,
    deciding: Origins,
    /// By site.
    deciders: Vec<Origins>,
    /// The steps that read data whose placeholders have let a loop run.
    fitting_data: FxHashSet<u32>,
    typed_effects: TypedEffects,
    guesses: Guesses,
    /// Why the result covers only a part of the call, though the walk went on.
    shortfall: Option<Shortfall>,
}

impl<'a, 'p> Walker<'a, 'p> {
    pub fn new(
        code: &'a mut Code<'p>,
        plan: &'a Plan,
        step_limit: usize,
        needed_loops: &'a [LoopKey],
    ) -> Self {
        let mut walker = Self {
            machine: Machine::new(code.program, &code.arguments, plan),
            routine: Rc::clone(code.root()),
            code,
            callers: Vec::new(),
            excursion: None,
            unfollowed: None,
            recursive_calls: 0,
            allocations: 0,
            running: Vec::new(),
            steps: Vec::new(),
            step_limit,
            repeats: Vec::new(),
            skipped_instructions: 0.0,
            unseen: Vec::new(),
            scopes: Vec::new(),
            scope_numbers: FxHashMap::default(),
            needed_loops,
            needed_loop: None,
            skips: Vec::new(),
            gaps: Vec::new(),
            deciding: 0,
            deciders: Vec::new(),
            fitting_data: FxHashSet::default(),
            typed_effects: TypedEffects::default(),
            guesses: Guesses::default(),
            shortfall: None,
        };
        walker.cover_all_sites();
        walker
    }

    /// With `stop_on_finding`, a role that it finds cuts it short.
    pub fn run(mut self, stop_on_finding: bool) -> (Walk, Lessons) {
        let empty = self.routine.instructions.is_empty();
        let mut next = if empty {
            Err(Ending::Trapped)
        } else {
            Ok(self.routine.entry)
        };
        let ending = loop {
            if stop_on_finding && !self.machine.inputs.found.is_empty() {
                self.step_limit = self.step_limit.min(self.steps.len() + STEPS_AFTER_FINDING);
            }
            match next {
                Ok(_) if self.steps.len() >= self.step_limit => {
                    let limit = Shortfall::InstructionLimit(self.step_limit);
                    break Ending::Unfinished(self.recursion().unwrap_or(limit));
                }
                Ok(index) => next = self.run_block(index),
                Err(ending) => break ending,
            }
        };
        // A walk that was stopped early, or that ran out of steps, says nothing against a library.
        if !matches!(ending, Ending::Unfinished(Shortfall::InstructionLimit(_))) {
            self.abandon_excursion();
        }
        self.finish(ending)
    }

    /// Walks from `index` to the next transfer of control or the end of its block.
    fn run_block(&mut self, start: usize) -> Next {
        let routine = Rc::clone(&self.routine);
        let block = routine.block(start).instructions.clone();
        let begins_iteration = block.start == start && self.enter_block(&routine, start)?;
        for index in start..block.end {
            let mut outcome = Outcome::default();
            self.execute(
                &routine,
                index,
                begins_iteration && index == start,
                &mut outcome,
            );
            if index + 1 == block.end {
                self.note_deciders(routine.transfers[index], &outcome);
            }
            match routine.transfers[index] {
                Transfer::Next => outcome
                    .decision
                    .iter()
                    .for_each(|decision| self.note_test(decision)),
                Transfer::Branch(target) => {
                    if let Some(decision) = &outcome.decision
                        && self.branch(&routine, index, decision)
                    {
                        return self.jump(target);
                    }
                }
                Transfer::Jump(target) => return self.jump(target),
                Transfer::IndirectJump => return self.jump_through(outcome.target),
                Transfer::Call(callee) => return self.call(index, callee, outcome.target),
                Transfer::Return => {
                    self.mark(Step::TAKEN, true);
                    return self.return_to_caller();
                }
                Transfer::Fatal => return Err(Ending::Trapped),
            }
        }
        // Hand-written code may simply end.
        routine
            .after(block.end - 1)
            .map_or_else(|| self.return_to_caller(), Ok)
    }

    fn execute(
        &mut self,
        routine: &Routine,
        index: usize,
        begins_iteration: bool,
        outcome: &mut Outcome,
    ) {
        let site = routine.first_site + index;
        let traits = &routine.instructions[index].traits;
        self.machine.now = Now {
            site,
            step: self.steps.len() as u32 + 1,
            in_loop: !self.running.is_empty(),
            vector: traits.vector,
        };
        let state = self.machine.vector.filter(|_| traits.follows_vector_type);
        if let Some(state) = state {
            self.apply_in_state(routine, index, state, outcome);
        } else {
            for effect in routine.effects(index) {
                self.machine.apply(effect, outcome);
            }
        }
        if let Some(slot) = outcome.vector_length {
            self.note_vector_length(self.machine.slots[usize::from(slot)]);
        }
        if let Some((bytes, count)) = outcome.bulk {
            self.note_byte_count(count);
            let name = format!("rep {}", routine.instructions[index].mnemonic());
            self.unseen
                .push((self.steps.len(), Unseen::Bulk(name.into(), bytes)));
        }
        let scope = self
            .running
            .last()
            .map_or(NO_SCOPE, |running| running.scope);
        let mut step = Step::new(site, scope, outcome.load, outcome.store);
        step.vector = state;
        step.mark(Step::BEGINS_ITERATION, begins_iteration);
        self.steps.push(step);
    }

    fn note_deciders(&mut self, transfer: Transfer, outcome: &Outcome) {
        let (origins, known) = match (transfer, &outcome.decision, &outcome.target) {
            (Transfer::Branch(_), Some(decision), _) => (decision.origins, decision.known),
            (Transfer::IndirectJump, _, Some(target)) => (target.origins, target.is_known()),
            _ => return,
        };
        self.deciders[self.machine.now.site] |= origins | if known { 0 } else { DATA };
    }

    /// Tells the proofs under way what the latest condition decides.
    fn require(&mut self, need: Need) {
        if let Some(running) = self.running.last() {
            self.machine
                .require(need, running.position(self.running.len()));
        }
    }

    fn mark(&mut self, mark: u8, applies: bool) {
        if let Some(step) = self.steps.last_mut() {
            step.mark(mark, applies);
        }
    }

    fn jump(&mut self, target: Target) -> Next {
        self.mark(Step::TAKEN, true);
        match target {
            Target::Inside(index) => Ok(index),
            Target::Outside(callee) => self.tail_call(Some(callee)),
            Target::Fatal => Err(Ending::Trapped),
        }
    }

    fn cover_all_sites(&mut self) {
        let sites = self.code.sites();
        self.machine.history.cover(sites);
        self.gaps.resize(sites, 0);
        self.deciders.resize(sites, 0);
    }

    /// Executed instructions so far, the skipped ones included.
    fn instructions(&self) -> f64 {
        self.steps.len() as f64 + self.skipped_instructions
    }

    fn finish(mut self, ending: Ending) -> (Walk, Lessons) {
        self.leave_loops(|_| true);
        let footprint = self
            .machine
            .writes
            .footprint(|address| self.machine.place(address));
        let mut inputs = self.machine.inputs.list;
        members(self.deciding).for_each(|index| inputs[index].decides = true);
        members(self.machine.counting).for_each(|index| inputs[index].counts = true);
        self.guesses.took_lock = self.machine.took_lock;
        let walk = Walk {
            steps: self.steps,
            repeats: self.repeats,
            unseen: self.unseen,
            scopes: self.scopes,
            ending: self.shortfall.map_or(ending, Ending::Unfinished),
            inputs,
            guesses: self.guesses,
            deciders: self.deciders,
            footprint,
        };
        let lessons = Lessons {
            roles: self.machine.inputs.found,
            needed_loop: self.needed_loop,
            unfollowed: self.unfollowed,
        };
        (walk, lessons)
    }
}

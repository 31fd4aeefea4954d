//! The state of the walk, and what one instruction's effects do to it.

mod access;
mod bulk;
mod condition;
mod contents;
mod float;
mod history;
mod inputs;
mod integer;
pub mod layout;
mod memory;
mod nzcv;
mod packed;
mod proof;
mod value;
mod vector_length;

use std::ops::Range;

use rustc_hash::FxHashMap;

pub use condition::{Comparison, Decision};
pub use proof::{Conclusion, FOREVER, Need, Position, Snapshot};
pub use value::{DATA, LOST, Origins, Value, members, scramble, signed};

use super::footprint::Writes;
use super::plan::Plan;
use crate::isa::effect::{
    Condition, Effect, FlagTest, Flags, FloatOperation, Operand, Operation, Predicate, Relation,
    SLOTS, Slot,
};
use crate::isa::{Convention, Location, VectorState};
use crate::program::Program;
use condition::{FlagSource, Setter};
use history::Histories;
use inputs::Inputs;
use memory::Memory;
use nzcv::Guard;
use proof::Induction;

/// The instruction being walked.
#[derive(Debug, Clone, Copy, Default)]
pub struct Now {
    pub site: usize,
    pub step: u32,
    pub in_loop: bool,
    pub vector: bool,
}

/// What an instruction did that matters beyond the machine.
#[derive(Debug, Default)]
pub struct Outcome {
    pub load: Option<u64>,
    pub store: Option<u64>,
    /// Of a branch, a select or a set.
    pub decision: Option<Decision>,
    pub target: Option<Value>,
    /// Of a block that it fills or copies: the bytes, and the slot that counted them.
    pub bulk: Option<(u64, Slot)>,
    /// The slot of the vector length, if it set that.
    pub vector_length: Option<Slot>,
}

pub struct Machine<'a> {
    program: &'a Program,
    pub convention: &'static Convention,
    pub slots: [Value; SLOTS],
    flags: FlagSource,
    /// What set the carry flag, if that was before the others.
    carry: Option<FlagSource>,
    /// The condition of the last conditional comparison, and of the one that is under way.
    guard: Option<Guard>,
    next_guard: Option<Guard>,
    branched_on: Predicate,
    /// `None` until the code sets it.
    pub vector: Option<VectorState>,
    pub memory: Memory,
    pub inputs: Inputs<'a>,
    fields: FxHashMap<u64, Value>,
    stack_arguments: u64,
    pub writes: Writes,
    pub history: Histories,
    pub storing_sites: Vec<usize>,
    /// By the step that read some data: how far the first address made from it lay into its line.
    misalignments: [(u32, u8); 512],
    /// The origins of every count of iterations or of bytes.
    pub counting: Origins,
    /// Objects that were written where the walk cannot tell, so that their arrays are data.
    clouded: Vec<Range<u64>>,
    /// The bytes that have been copied or scanned a value at a time.
    handled_bytes: u64,
    /// Whether an atomic update has yet to make its test.
    is_reserved: bool,
    /// Whether such a test was taken to pass, though made-up data says that it fails.
    pub took_lock: bool,
    /// Those under way, the innermost loop's last.
    proofs: Vec<Induction>,
    pub now: Now,
}

impl<'a> Machine<'a> {
    /// The machine at the entry of a call.
    pub fn new(program: &'a Program, arguments: &[(String, Location)], plan: &'a Plan) -> Self {
        let convention = program.arch.convention(program.abi);
        let stack = layout::start_of(layout::STACK) - convention.return_address_bytes;
        let mut machine = Self {
            program,
            convention,
            slots: std::array::from_fn(|slot| Value::data(scramble(slot as u64), 0)),
            flags: FlagSource::unknown(Value::data(0, 0)),
            carry: None,
            guard: None,
            next_guard: None,
            branched_on: Predicate::Flag(FlagTest::Zero),
            vector: None,
            memory: Memory::default(),
            inputs: Inputs::new(plan),
            fields: FxHashMap::default(),
            stack_arguments: stack + convention.stack_arguments,
            writes: Writes::default(),
            history: Histories::new(),
            storing_sites: Vec::new(),
            misalignments: [(u32::MAX, 0); 512],
            counting: 0,
            clouded: Vec::new(),
            handled_bytes: 0,
            is_reserved: false,
            took_lock: false,
            proofs: Vec::new(),
            now: Now::default(),
        };
        machine.set(convention.stack_pointer, Value::address(stack));
        // Any but an integer is unknown, unless the user gave it.
        let is_input = |label: &str| {
            label[1..].starts_with(char::is_numeric) || plan.roles.contains_key(label)
        };
        for (label, location) in arguments.iter().filter(|(label, _)| is_input(label)) {
            match (machine.inputs.value(label), *location) {
                (Some(value), Location::Register(slot)) => machine.set(slot, value),
                (Some(value), Location::Stack(offset)) => {
                    machine.fields.insert(stack.wrapping_add(offset), value);
                }
                (None, _) => {}
            }
        }
        machine.place_given();
        machine
    }

    pub fn read(&self, operand: Operand) -> Value {
        match operand {
            Operand::Slot(slot) => self.slots[usize::from(slot)],
            Operand::Constant(bits) => Value::known(bits),
            Operand::Relative(bits) => Value::address(bits),
        }
    }

    pub fn set(&mut self, slot: Slot, value: Value) {
        self.slots[usize::from(slot)] = value;
    }

    /// A new value of which nothing is known.
    pub fn fresh(&self, salt: Slot) -> Value {
        Value::data(
            scramble(u64::from(self.now.step) << 8 | u64::from(salt)),
            self.now.step,
        )
    }

    #[inline]
    pub fn apply(&mut self, effect: &Effect, outcome: &mut Outcome) {
        if self.proofs.is_empty() {
            self.perform(effect, outcome);
        } else {
            self.apply_in_proofs(effect, outcome);
        }
    }

    fn perform(&mut self, effect: &Effect, outcome: &mut Outcome) {
        match *effect {
            Effect::Copy { to, from } => self.set(to, self.read(from)),
            Effect::Compute {
                operation,
                bytes,
                to,
                a,
                b,
                flags,
            } => {
                let (a, b) = (self.narrowed(a, bytes), self.narrowed(b, bytes));
                let result = self.compute_with_flags(operation, bytes, a, b, flags);
                self.set(to, result);
            }
            Effect::Extend {
                to,
                from,
                bytes,
                signed,
            } => {
                let value = self.narrowed(from, bytes);
                self.set(
                    to,
                    if signed {
                        value.sign_extended(bytes)
                    } else {
                        value
                    },
                );
            }
            Effect::Insert {
                to,
                from,
                offset,
                bytes,
            } => {
                self.set(
                    to,
                    self.read(Operand::Slot(to))
                        .with_part(self.read(from), offset, bytes),
                );
            }
            Effect::Locate { to, ref address } => {
                let address = self.locate(address);
                self.set(to, address);
            }
            Effect::Load {
                to,
                ref address,
                bytes,
            } => {
                let address = self.locate(address);
                outcome.load = Some(self.timed(&address));
                self.load(to, &address, bytes);
            }
            Effect::Store {
                from,
                ref address,
                bytes,
            } => {
                let address = self.locate(address);
                outcome.store = Some(self.timed(&address));
                self.store(from, &address, bytes);
            }
            Effect::MaybeStore { ref address, bytes } => {
                let address = self.locate(address);
                outcome.store = Some(self.timed(&address));
                self.maybe_store(&address, bytes);
            }
            Effect::Bulk { to, from, bytes } => {
                outcome.bulk = Some((self.bulk(to, from, bytes), bytes));
            }
            Effect::Packed {
                operation,
                to,
                a,
                b,
            } => {
                let [low, high] = self.compute_packed(operation, [a[0], a[1], b[0], b[1]]);
                self.set(to, low);
                self.set(to + 1, high);
            }
            Effect::SetVectorLength {
                to,
                wanted,
                vector_type,
                vector_bytes,
            } => {
                let length =
                    self.set_vector_length(self.read(wanted), self.read(vector_type), vector_bytes);
                self.set(to, length);
                outcome.vector_length = Some(to);
            }
            Effect::Reserve => self.is_reserved = true,
            Effect::Float {
                operation,
                bytes,
                to,
                a,
                b,
            } => {
                let result = self.compute_float(operation, bytes, a, b);
                self.set(to, result);
            }
            Effect::CompareFloats { bytes, a, b } => {
                let result = self.compute_float(FloatOperation::Less, bytes, a, b);
                let (a, b) = (self.read(a).truncated(bytes), self.read(b).truncated(bytes));
                (self.flags, self.carry) = (
                    FlagSource {
                        setter: Setter::Floats,
                        bytes,
                        a,
                        b,
                        result,
                    },
                    None,
                );
            }
            Effect::ReadFlagsAs { tested, guarded } => {
                self.flags.setter = Setter::As(tested, guarded);
                self.guard = self.next_guard.take();
                // Either of the two comparisons may be that of a loop's counter.
                if guarded && outcome.decision.is_some_and(|guard| !guard.known) {
                    outcome.decision = Some(self.flags.decide(FlagTest::Zero, None));
                }
            }
            Effect::Guard {
                condition,
                otherwise,
            } => {
                let decision = *outcome.decision.insert(self.decide(condition));
                self.next_guard = Some(Guard {
                    decision,
                    otherwise,
                });
            }
            Effect::OtherHalf => self.history[self.now.site].swap_halves(),
            Effect::Set { to, condition } => {
                let decision = outcome.decision.insert(self.decide(condition));
                self.set(to, decision.value());
            }
            Effect::Select {
                to,
                condition,
                chosen,
                otherwise,
            } => {
                let decision = outcome.decision.insert(self.decide(condition));
                self.set(
                    to,
                    select(decision, self.read(chosen), self.read(otherwise)),
                );
            }
            Effect::Forget(slot) => self.set(slot, self.fresh(slot)),
            Effect::ForgetFlags => {
                (self.flags, self.carry) = (FlagSource::unknown(self.fresh(0)), None)
            }
            Effect::Branch(condition) => {
                outcome.decision = Some(self.decide(condition));
                self.branched_on = condition.predicate;
            }
            Effect::Target(target) => outcome.target = Some(self.read(target)),
        }
    }

    fn narrowed(&mut self, operand: Operand, bytes: u8) -> Value {
        let value = self.read(operand);
        if bytes == 4 {
            self.inputs.scaled |= value.bases;
        }
        value.truncated(bytes)
    }

    #[inline(always)]
    fn compute(&mut self, operation: Operation, bytes: u8, a: &Value, b: &Value) -> Value {
        let mut result = integer::compute(operation, bytes, a, b, 0);
        match operation {
            Operation::Sub if self.inputs.note_difference(a.bases, b.bases) => result.bases = 0,
            Operation::Mul | Operation::ShiftLeft => self.inputs.scaled |= a.bases | b.bases,
            _ => {}
        }
        result
    }

    #[inline(always)]
    fn compute_with_flags(
        &mut self,
        operation: Operation,
        bytes: u8,
        a: Value,
        b: Value,
        mut flags: Flags,
    ) -> Value {
        let (result, carry) = if integer::takes_carry(operation) {
            let carry = self.decide_flag(FlagTest::Carry).value();
            let result = integer::compute(operation, bytes, &a, &b, carry.bits);
            let unknown = if carry.is_known() {
                result.unknown
            } else {
                value::mask(bytes)
            };
            (
                Value::from_both(result.bits, unknown, &result, &carry),
                carry.bits,
            )
        } else {
            (self.compute(operation, bytes, &a, &b), 0)
        };
        if integer::keeps_flags(operation, bytes, b.bits | b.unknown) {
            flags = Flags::Kept;
        }
        let setter = match flags {
            Flags::Kept => return result,
            Flags::FromResult => Setter::Result,
            Flags::All | Flags::AllButCarry => Setter::Operation(operation, carry),
        };
        if flags != Flags::AllButCarry {
            self.carry = None;
        } else if self.carry.is_none() {
            self.carry = Some(self.flags);
        }
        self.flags = FlagSource {
            setter,
            bytes,
            a,
            b,
            result,
        };
        result
    }

    fn compute_float(&self, operation: FloatOperation, bytes: u8, a: Operand, b: Operand) -> Value {
        let c = match operation {
            FloatOperation::MulAdd(addend) => self.read(Operand::Slot(addend)),
            _ => Value::known(0),
        };
        let result = float::compute(operation, bytes, [&self.read(a), &self.read(b), &c]);
        if result.is_known() || result.is_lost() {
            return result;
        }
        // Placeholders say nothing of when a loop on floats converges, so each result is new data.
        Value {
            origins: result.origins | DATA,
            read_at: self.now.step,
            ..result
        }
    }

    /// The condition under which the flags were set, if there was one.
    fn active_guard(&self) -> Option<&Guard> {
        (self.guard.as_ref()).filter(|_| matches!(self.flags.setter, Setter::As(_, true)))
    }

    #[inline(always)]
    fn decide_flag(&self, test: FlagTest) -> Decision {
        let decision = self.flags.decide(test, self.carry.as_ref());
        (self.active_guard()).map_or(decision, |guard| guard.decide(test, decision))
    }

    #[inline(always)]
    fn decide(&mut self, condition: Condition) -> Decision {
        let mut decision = match condition.predicate {
            Predicate::Compare(relation, a, b) => {
                Decision::compare(relation, 8, &self.read(a), &self.read(b))
            }
            Predicate::Flag(test) => self.decide_flag(test),
        };
        let is_equality = (decision.comparison).is_some_and(|it| it.relation == Relation::Equal);
        if std::mem::take(&mut self.is_reserved) && is_equality && !decision.known {
            self.took_lock |= !decision.holds;
            (decision.holds, decision.known, decision.origins) = (true, true, 0);
        }
        self.inputs.note_decision(&decision);
        decision.negated_if(condition.negated)
    }
}

/// A choice between known values stays known, as it would after a branch. Two truth values are
/// the exception: they only carry the condition on.
fn select(decision: &Decision, chosen: Value, otherwise: Value) -> Value {
    let mut value = if decision.holds { chosen } else { otherwise };
    // The bounds of a search may come down to 0 and 1 too, but data has chosen those before.
    let truth_values =
        chosen.bits | otherwise.bits == 1 && (chosen.origins | otherwise.origins) & DATA == 0;
    let keeps_known = chosen.is_known() && otherwise.is_known() && !truth_values;
    if !decision.known && (!keeps_known || decision.origins & (LOST | DATA) == LOST) {
        value.unknown = chosen.unknown | otherwise.unknown | (chosen.bits ^ otherwise.bits);
    }
    value.origins |= decision.origins;
    if !value.is_known() {
        value.read_at = value.read_at.max(decision.read_at);
    }
    value
}

#[cfg(test)]
mod against_hardware;

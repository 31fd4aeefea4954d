//! An instruction bound to a model.

use super::access::{Load, Store, has_two_registers, load, store};
use super::queues::{IntegerEntries, Share, VectorEntry};
use super::registers::{Address, Results, Sources};
use super::schedulers::{Counters, counted_pipes};
use super::shape::{self, Shape};
use super::span::Span;
use super::vector_op::{ADMITTED, Sequencer, VectorOp};
use crate::isa::{Control, Fusion, Idiom, Instruction, Reg, Traits, VectorWork};
use crate::model::{Drain, FusionRule, Model, PipeSet, Timing, Uop, Uops};

/// Cycles from the base register of an access that moves it on to its new value.
pub(super) const WRITEBACK_LATENCY: u16 = 1;

/// An instruction bound to a model: prepared once, run many times.
#[derive(Debug, Clone, Default)]
pub struct Op {
    pub(super) address: u64,
    pub(super) length: u8,
    pub(super) traits: Traits,
    pub(super) is_jump: bool,
    pub(super) is_direct_jump: bool,
    pub(super) is_call_or_return: bool,
    pub(super) is_direct_call: bool,
    /// Slots in dispatch and in the reorder buffer.
    pub(super) slots: u16,
    /// The same for it and a branch that it fuses with.
    pub(super) fused_slots: u16,
    /// Slots in the decoders and the uop cache, before an indexed address splits any.
    pub(super) decoded_slots: u16,
    /// Those in which it needs room.
    pub(super) schedulers: Counters,
    /// What it needs of the integer queues: alone, and fused with a branch.
    pub(super) integer_entries: [IntegerEntries; 2],
    pub(super) vector_entries: [VectorEntry; 2],
    /// It needs no other parts of the pipeline than these.
    pub(super) shape: Shape,
    /// What it takes of a cycle's fetch: slots or bytes.
    pub(super) fetch_cost: u16,
    /// The parts of a cycle that it takes to hand its uops to them.
    pub(super) steering: u32,
    /// Whether it must be the first that is dispatched in its cycle.
    pub(super) is_microcoded: bool,
    /// As the first of a fused pair, a bit for each kind of branch that it fuses with.
    pub(super) fuses_with: u8,
    /// Where such a pair runs.
    pub(super) fused_pipes: PipeSet,
    /// As a branch, the bit of its kind.
    pub(super) branch_kind: u8,
    /// The register and the bytes of the copy that it makes, or changes, in a pair with a move.
    pub(super) makes_copy: Option<(Reg, u8)>,
    pub(super) changes_copy: Option<(Reg, u8)>,
    /// Whether it cannot take a cycle's last slot.
    pub(super) avoids_last_slot: bool,
    /// What it takes of the model's `vector_slots`.
    pub(super) vector_slots: u16,
    /// Whether its only uop waits in one of the model's banks.
    pub(super) is_banked: bool,
    pub(super) reads: Sources,
    pub(super) writes: Results,
    /// The same, as a bit for each register, without the base of a `writeback`.
    pub(super) written: u128,
    /// The base register that it moves on, and any register by which it does.
    pub(super) writeback: Option<(Reg, Option<Reg>)>,
    pub(super) latency: u16,
    pub(super) late_read: i16,
    pub(super) drain: Option<Drain>,
    /// The cycles by which its result comes earlier to another operation with a bypass.
    pub(super) bypass: u8,
    /// A source that is not in `reads`, and the latency from it.
    pub(super) late_source: Option<(Reg, u16)>,
    /// The register of which its result is only another name.
    pub(super) renamed: Option<Reg>,
    /// Whether it only moves a value from memory to a register.
    pub(super) is_plain_load: bool,
    pub(super) uops: Uops,
    /// The same, if it has just one.
    pub(super) only_uop: Option<Uop>,
    /// The uop that brings its result back.
    pub(super) result_uop: Option<Uop>,
    pub(super) load: Option<Load>,
    pub(super) store: Option<Store>,
    pub(super) vector: Option<VectorOp>,
    guessed: bool,
}

impl Op {
    pub fn new(model: &Model, instruction: &Instruction) -> Self {
        let scaled = instruction.with_vector_bytes(model.vector_bytes);
        let instruction = scaled.as_ref().unwrap_or(instruction);
        let traits = instruction.traits;
        let eliminated = traits
            .idiom
            .is_some_and(|idiom| is_eliminated(model, idiom));
        let (free, guess) = (
            Timing::default(),
            Timing {
                latency: 1,
                uops: 1,
                ..Timing::default()
            },
        );
        let listed = if eliminated {
            Some(&free)
        } else {
            model.timing_of(instruction)
        };
        let work = instruction.vector_work();
        let worked_out = listed
            .zip(work)
            .map(|(timing, work)| timing.for_work(&work));
        let timing = worked_out.as_ref().or(listed).unwrap_or(&guess);
        let (decoded_slots, slots) = slots(model, instruction, timing);
        let mut op = Self {
            address: instruction.address,
            length: instruction.length,
            traits,
            is_jump: instruction.control != Control::Next,
            is_direct_jump: matches!(instruction.control, Control::Branch(_) | Control::Jump(_)),
            is_direct_call: matches!(instruction.control, Control::Call(_)),
            is_call_or_return: matches!(
                instruction.control,
                Control::Call(_) | Control::IndirectCall | Control::Return
            ),
            slots,
            fused_slots: slots,
            decoded_slots,
            schedulers: Counters::default(),
            integer_entries: Default::default(),
            vector_entries: Default::default(),
            shape: shape::ANY,
            fetch_cost: 0,
            steering: 0,
            is_microcoded: (model.core.microcode_slots).is_some_and(|least| timing.uops >= least),
            fuses_with: 0,
            fused_pipes: PipeSet::default(),
            branch_kind: 0,
            makes_copy: None,
            changes_copy: None,
            avoids_last_slot: model.core.simple_last_slot
                && (slots > 1 || instruction.load.or(instruction.store).is_some()),
            vector_slots: slots * u16::from(traits.vector && model.core.vector_slots.is_some()),
            is_banked: false,
            reads: instruction.reads.iter().copied().collect(),
            writes: instruction.writes.iter().copied().collect(),
            written: 0,
            writeback: match (traits.unwinds, instruction.load) {
                (Some(pointer), Some(frame)) => Some((pointer, frame.base)),
                _ => (traits.writeback).and_then(|sum| Some((sum.base?, sum.index))),
            },
            latency: timing.latency,
            late_read: timing.late_read.min(timing.latency.cast_signed()),
            drain: timing.drain,
            bypass: timing.bypass_latency.map_or(0, |latency| {
                u8::try_from(timing.latency.saturating_sub(latency.max(1))).unwrap_or(u8::MAX)
            }),
            late_source: traits.late_source.zip(timing.late_source_latency),
            renamed: None,
            is_plain_load: false,
            uops: Uops::from_slice(&timing.pipes),
            only_uop: None,
            result_uop: Uop::on(timing.result_pipes),
            load: (instruction.load)
                .map(|access| load(model, instruction, (timing, slots), access)),
            store: instruction
                .store
                .map(|access| store(model, instruction, timing, access)),
            vector: None,
            guessed: listed.is_none(),
        };
        if let Some(work) = work {
            op.move_to_vector_unit(model, &work);
        }
        if traits.reads_high_byte && model.rename.slow_high_bytes && !op.uops.is_empty() {
            op.latency += 1;
        }
        op.only_uop = op.uops.first().copied().filter(|_| op.uops.len() == 1);
        op.set_dependences(model, timing);
        op.set_fusion(model);
        op.set_schedulers(model);
        op.set_entries(model);
        op.set_fetch_cost(model);
        op.shape = op.shape(model);
        op
    }

    /// For bytes that the decoder does not know.
    pub(super) fn unknown(model: &Model, address: u64, length: u8) -> Self {
        let mut op = Self {
            address,
            length,
            slots: 1,
            fused_slots: 1,
            decoded_slots: 1,
            shape: shape::ANY,
            guessed: true,
            ..Self::default()
        };
        op.set_entries(model);
        op.set_fetch_cost(model);
        op
    }

    /// Whether the model lacks the instruction, so that its price is a guess to be reported.
    pub fn is_guessed(&self) -> bool {
        self.guessed
    }

    #[inline(always)]
    pub(super) fn load<const S: Shape>(&self) -> Option<&Load> {
        self.load.as_ref().filter(|_| shape::has(S, shape::LOAD))
    }

    #[inline(always)]
    pub(super) fn store<const S: Shape>(&self) -> Option<&Store> {
        self.store.as_ref().filter(|_| shape::has(S, shape::STORE))
    }

    /// Whether it and the branch right after it become one uop.
    pub(super) fn fuses(&self, next: &Self) -> bool {
        self.fuses_with & next.branch_kind != 0
    }

    /// Whether it is a move that becomes part of the operation right after it.
    #[inline]
    pub(super) fn joins(&self, next: &Self) -> bool {
        self.makes_copy.is_some() && self.makes_copy == next.changes_copy
    }

    /// The registers of its load's address and of its store's.
    pub(super) fn addresses(&self) -> impl Iterator<Item = &Address> {
        let loaded = self.load.iter().map(|load| &load.address);
        loaded.chain(self.store.iter().map(|store| &store.address))
    }

    /// The uops of its load, its operation and its store.
    pub(super) fn all_uops(&self) -> impl Iterator<Item = &Uop> {
        self.uop_lists().into_iter().flatten()
    }

    fn uop_lists(&self) -> [&[Uop]; 6] {
        let (load, store) = (self.load.as_ref(), self.store.as_ref());
        [
            load.map_or(&[], |load| &load.uops),
            &self.uops,
            self.result_uop.as_slice(),
            store.map_or(&[], |store| store.idle_uop.as_slice()),
            store.map_or(&[], |store| &store.address_uops),
            store.map_or(&[], |store| &store.uops),
        ]
    }

    /// The cycles from the reading of its operands to its result.
    pub(super) fn operand_latency(&self) -> u16 {
        self.latency.saturating_sub_signed(self.late_read)
    }

    /// The cycles by which `reg` is ready before the instruction's last result.
    pub(super) fn lead(&self, reg: Reg) -> u16 {
        let early = self.traits.high_half.is_some_and(|high| high != reg);
        u16::from(early && self.latency > 1)
    }

    /// The figures of a vector load or store are those of the access itself.
    fn move_to_vector_unit(&mut self, model: &Model, work: &VectorWork) {
        let mut vector = VectorOp {
            sequencer: Sequencer::Arithmetic,
            busy: self.uops.iter().map(|uop| uop.cycles).max().unwrap_or(1),
            drain: 0,
            is_unit_stride: work.is_unit_stride,
            is_queued: model.core.in_order && model.core.vector_queue.is_some(),
            accesses_an_element: work.fields * u16::from(work.accesses_each_element),
        };
        self.reads.extend([ADMITTED]);
        self.late_read = 0;
        if let Some(load) = &mut self.load {
            vector.sequencer = Sequencer::Load;
            load.address.extend(self.reads.iter());
            load.uops = std::mem::take(&mut self.uops);
            load.latency = std::mem::take(&mut self.latency).max(1);
            load.is_chained = true;
            load.block = model.memory.vector_block.unwrap_or(load.block);
        } else if let Some(store) = &mut self.store {
            vector.sequencer = Sequencer::Store;
            vector.drain =
                std::mem::take(&mut self.latency) * u16::from(model.core.vector_loads_wait);
            store.uops = std::mem::take(&mut self.uops);
            store.address_uops.clear();
        }
        self.vector = Some(vector);
    }

    /// The further work of a unit-stride vector store, if `address` is not aligned.
    pub(super) fn misaligned_store(&self, model: &Model, address: u64) -> Option<Uop> {
        self.vector.filter(|it| it.is_unit_stride)?;
        let (store, memory) = (self.store.as_ref()?, &model.memory);
        let span = Span {
            address,
            bytes: store.bytes,
        };
        let is_split = (memory.vector_block).is_some_and(|block| span.splits(block.into()));
        let partial = (memory.partial_vector_store)
            .filter(|it| !address.is_multiple_of(it.word_bytes.into()))
            .map_or(0, |it| it.cycles);
        let cycles = u16::from(is_split) + u16::from(partial);
        (cycles > 0).then_some(Uop {
            cycles,
            ..*store.uops.first()?
        })
    }

    /// Leaves out the dependences that the core breaks, and adds its false ones.
    fn set_dependences(&mut self, model: &Model, timing: &Timing) {
        let (traits, destination) = (self.traits, self.writes.iter().next());
        if let Some((late, latency)) = &mut self.late_source {
            self.reads.remove(|reg| reg == *late);
            *latency = self.latency.min(*latency);
        }
        if let Some(condition) = traits.condition.zip(timing.condition_latency) {
            self.reads.remove(|reg| reg == condition.0);
            self.late_source = Some(condition);
        }
        if timing.ignores_late_source {
            self.reads.remove(|reg| Some(reg) == traits.late_source);
            self.late_source = None;
        }
        if traits.idiom == Some(Idiom::Borrow) && model.rename.borrow_ignores_register {
            self.reads.remove(|reg| Some(reg) == destination);
        }
        if timing.false_dependence {
            self.reads.extend(destination);
        }
        if let (Some((pointer, _)), true) = (traits.stack_step, model.rename.stack_engine) {
            self.reads.remove(|reg| reg == pointer);
            self.writes.remove(|reg| reg == pointer);
        }
        match traits.restack {
            Some(it) if it.swapped > 0 => (self.reads, self.writes) = Default::default(),
            Some(it) if it.pops < 0 => {
                self.writes.remove(|reg| reg == it.top);
                self.writes.extend([it.bottom()]);
            }
            _ => {}
        }
        self.written = self.writes.bits() & !self.writeback.map_or(0, |(base, _)| 1 << base.0);
        let is_free = self.latency == 0 && self.uops.is_empty() && self.load.is_none();
        self.renamed = self.reads.iter().next().filter(|_| is_free);
        self.is_plain_load = self.load.is_some()
            && (self.uops.is_empty() || self.writeback.is_some() && self.latency == 0);
    }

    fn set_fusion(&mut self, model: &Model) {
        const SIGNED: u8 = 1;
        const UNSIGNED: u8 = 2;
        const OTHER: u8 = 4;
        let copy = (self.writes.iter().next())
            .map(|reg| (reg, self.traits.move_fusion_bytes))
            .filter(|&(_, bytes)| bytes > 0 && model.rename.fuses_moves);
        self.makes_copy = copy.filter(|_| self.renamed.is_some());
        self.changes_copy = copy.filter(|&(reg, _)| self.reads.contains(reg));
        let has_both = self.load.is_some() && self.traits.has_immediate;
        match (self.traits.fusion, model.rename.fusion) {
            (None, _) | (_, FusionRule::None) => {}
            (Some(Fusion::SignedBranch), _) => self.branch_kind = SIGNED,
            (Some(Fusion::UnsignedBranch), _) => self.branch_kind = UNSIGNED,
            (Some(Fusion::OtherBranch), _) => self.branch_kind = OTHER,
            _ if has_both && !model.rename.fuses_memory_with_immediate => {}
            _ if self.uops.len() != 1 || self.uops[0].cycles != 1 => {}
            (Some(Fusion::Test), _) | (_, FusionRule::All) => {
                self.fuses_with = SIGNED | UNSIGNED | OTHER;
            }
            (Some(Fusion::Arithmetic), _) => self.fuses_with = SIGNED | UNSIGNED,
            (Some(Fusion::Count), _) => self.fuses_with = SIGNED,
            (Some(Fusion::Logic), _) => {}
        }
        if self.fuses_with != 0 {
            self.fused_pipes = if self.traits.sets_only_flags {
                model.fused_test_pipes
            } else {
                model.fused_pipes
            };
            if model.rename.splits_integer_access && self.load.is_some() {
                self.fused_slots = self.slots.max(2);
            }
        }
    }

    fn set_schedulers(&mut self, model: &Model) {
        let (mut pipes, mut steering) = (PipeSet::default(), 0);
        for uop in self.all_uops() {
            pipes = pipes.union(uop.pipes);
            steering += model.steering.share(uop);
        }
        (self.schedulers, self.steering) = (Counters::of(model, pipes), steering);
    }

    fn set_entries(&mut self, model: &Model) {
        if self.is_microcoded {
            self.integer_entries = [IntegerEntries::none(Share::WHOLE); 2];
            return;
        }
        let idle = self.store.as_ref().and_then(|it| it.idle_uop.as_ref());
        let uops = || self.uops.iter().chain(idle).map(|uop| uop.pipes);
        if let Some(queues) = &model.queues.integer {
            let loaded = self.load.iter().map(|load| &load.uops);
            let mut addresses = loaded.chain(self.store.iter().map(|store| &store.address_uops));
            let address = addresses.find_map(|uops| Some(uops.first()?.pipes));
            let address = address.unwrap_or_default();
            self.integer_entries[0] = IntegerEntries::new(queues, uops(), address, self.slots);
            if self.fuses_with != 0 {
                let pair = std::iter::once(self.fused_pipes);
                self.integer_entries[1] =
                    IntegerEntries::new(queues, pair, address, self.fused_slots);
            }
        }
        if let (Some(banks), Some(uop)) = (model.queues.banks, self.only_uop) {
            self.is_banked = banks.pipes.iter().any(|it| it.overlaps(uop.pipes));
        }
        if let Some(queues) = &model.queues.vector {
            let stored = self.store.iter().flat_map(|store| &store.uops);
            let is_counted = |uop: &Uop| uop.pipes.overlaps(counted_pipes(model));
            let is_vector = self.traits.vector
                && (self.store.is_some() || !self.uops.is_empty())
                && !self.uops.iter().chain(stored).any(is_counted);
            self.vector_entries = VectorEntry::all(queues, uops(), self.slots, is_vector);
        }
    }

    fn set_fetch_cost(&mut self, model: &Model) {
        self.fetch_cost = match model.front_end.fetch_slots {
            Some(_) if self.is_microcoded => 1,
            Some(_) => self.decoded_slots,
            None => self.length.into(),
        };
    }

    fn shape(&self, model: &Model) -> Shape {
        if self.makes_copy.is_some() {
            return shape::MOVE;
        }
        let has_access = self.load.is_some() || self.store.is_some();
        let has_rules =
            self.avoids_last_slot || self.vector_slots > 0 || self.changes_copy.is_some();
        let is_usual = !model.core.in_order
            && !self.is_microcoded
            && self.uops.len() <= 1
            && self.reads.is_short()
            && self.writes.is_short()
            && self.addresses().all(Address::is_short)
            && (self.bypass, self.late_read, self.drain) == (0, 0, None)
            && self.late_source.is_none()
            && self.result_uop.is_none()
            && self.writeback.is_none()
            && self.traits.high_half.is_none()
            && self.traits.restack.is_none()
            && self.vector.is_none()
            && !self.vector_entries[1].exists()
            && (has_access || !self.integer_entries.iter().any(IntegerEntries::has_second));
        let part = |part, is_needed| if is_needed { part } else { 0 };
        part(shape::LOAD, self.load.is_some())
            | part(shape::STORE, self.store.is_some())
            | part(shape::SCHEDULERS, !counted_pipes(model).is_empty())
            | part(shape::INTEGER_QUEUES, model.queues.integer.is_some())
            | part(shape::BANKS, model.queues.banks.is_some() || has_rules)
            | part(shape::VECTOR_QUEUES, self.vector_entries[0].exists())
            | part(shape::UNUSUAL, !is_usual)
    }
}

/// The uop with the pipes that are left to it if it is that of a taken branch.
#[inline]
pub(super) fn as_run(model: &Model, mut uop: Uop, taken: bool) -> Uop {
    if taken {
        uop.avoid(model.untaken_pipes);
    }
    uop
}

fn is_eliminated(model: &Model, idiom: Idiom) -> bool {
    let rename = &model.rename;
    match idiom {
        Idiom::Zero => rename.eliminates_zeroing,
        Idiom::Move => rename.eliminates_moves,
        Idiom::ByteMove => rename.eliminates_byte_moves,
        Idiom::VectorMove => rename.eliminates_vector_moves,
        Idiom::Borrow => false,
        Idiom::Nop => rename.eliminates_nops,
    }
}

/// The slots that an instruction takes when decoded, and when dispatched.
fn slots(model: &Model, instruction: &Instruction, timing: &Timing) -> (u16, u16) {
    let (traits, stores) = (&instruction.traits, instruction.store.is_some());
    let operated_load = instruction.load.filter(|_| timing.uops > 0);
    let splits = model.rename.splits_indexed;
    let is_apart = timing.separate_load || splits && traits.immediate_and_relative;
    let decoded = timing.uops
        + u16::from(stores && model.core.store_takes_slot)
        + u16::from(is_apart && (operated_load.is_some() || stores));
    if model.rename.splits_integer_access && !traits.vector && decoded < 2 {
        let mut accesses = operated_load.into_iter().chain(instruction.store);
        if accesses.any(has_two_registers) || stores && instruction.load.is_some() {
            return (2, 2);
        }
    }
    let is_indexed = operated_load.is_some_and(|access| access.index.is_some());
    let is_split = splits && is_indexed && !is_apart && (stores || !traits.destructive);
    (decoded.max(1), decoded.max(1) + u16::from(is_split))
}

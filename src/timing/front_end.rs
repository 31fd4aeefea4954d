//! The cycle in which each instruction leaves the front end: from the loop buffer, the uop cache
//! or the decoders.

use std::hash::Hash;

use super::entry_fetch::EntryFetch;
use super::op::Op;
use crate::model::{self, Decoders, Model};
use crate::trace::LINE;

/// Bytes that the predecoder looks at in a cycle.
const PREDECODE_BYTES: u64 = 16;
/// Predecoded instructions that can wait for the decoders, in cycles of decoding.
const PREDECODE_LEAD: u64 = 6;
/// Jumps that touch a multiple of this stay out of Skylake's uop cache.
const ERRATUM_BYTES: u64 = 32;
/// An instruction with more slots than this comes from microcode.
const DECODER_SLOTS: u16 = 4;
/// Cycles lost on the way to microcode and back.
const MICROCODE_SWITCH: u64 = 2;
/// A core without a limit still sees only this many slots in a cycle.
const UNLIMITED: u16 = u16::MAX;

/// Whether the place of the code in memory counts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Alignment {
    #[default]
    Ignored,
    AsPlaced,
}

/// What delivers instructions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Path {
    Fetch,
    LoopBuffer,
    Decoders,
}

pub(super) struct FrontEnd<'m> {
    settings: &'m model::FrontEnd,
    placed: bool,
    follows_erratum: bool,
    path: Path,
    cycle: u64,
    /// What has been delivered in this cycle, of `capacity`: slots or bytes, or decoded instructions.
    used: u32,
    capacity: u32,
    /// The capacity at the start of a window.
    full_capacity: u32,
    /// Cycles by which it can run ahead of dispatch.
    lead: u64,
    /// The bytes from the end of the last instruction to that of its window.
    window_left: i64,
    window_bytes: i64,
    /// The cycle in which fetch came to that window.
    window_cycle: u64,
    /// The cycle in which the predictor last lost time, and the windows since.
    predicted: u64,
    windows: u64,
    /// The predictor's last cycle with a branch that has gone both ways.
    direction_cycle: u64,
    entries: Option<EntryFetch>,
    predecoder: Predecoder,
    /// The line that the jump erratum last kept out of the uop cache.
    uncached_line: Option<u64>,
    /// The start of the last instruction, or of the fused pair that it ends.
    pair_start: u64,
    /// The taken branch that may close a loop, with the slots and taken branches since.
    loop_end: u64,
    loop_slots: u64,
    loop_branches: u32,
    /// The taken branches in a turn of the last loop.
    live_branches: u32,
    /// The slots of one turn of that loop, and those since the loop buffer went back to its start.
    turn_slots: u64,
    replayed_slots: u64,
    last_taken: u64,
    after_taken: bool,
    /// Whether the last two taken branches were the same one.
    is_in_tight_loop: bool,
    /// Where the code's place is ignored: a fraction of a line, and the step to the next target's.
    scatter: u64,
    scatter_step: u64,
}

#[derive(Default)]
struct Predecoder {
    cycle: u64,
    chunk: u64,
    marked: u16,
}

impl<'m> FrontEnd<'m> {
    pub fn new(model: &'m Model, alignment: Alignment) -> Self {
        let settings = &model.front_end;
        let limit = settings.fetch_slots.or(settings.fetch_bytes);
        let capacity = limit.unwrap_or(UNLIMITED).into();
        let placed = alignment == Alignment::AsPlaced;
        Self {
            settings,
            placed,
            follows_erratum: placed && settings.decoders.is_some_and(|it| it.jump_erratum),
            path: Path::Fetch,
            cycle: 0,
            used: 0,
            capacity,
            full_capacity: capacity,
            lead: (settings.queue / model.core.dispatch_width).into(),
            window_left: 0,
            window_cycle: 0,
            window_bytes: 1 << settings.window.map_or(i64::BITS - 2, u16::ilog2),
            predicted: 0,
            windows: 0,
            direction_cycle: u64::MAX,
            entries: settings.fetch_entries.map(EntryFetch::new),
            predecoder: Predecoder::default(),
            uncached_line: None,
            pair_start: 0,
            loop_end: 0,
            loop_slots: 0,
            loop_branches: 0,
            live_branches: 0,
            turn_slots: 0,
            replayed_slots: 0,
            last_taken: u64::MAX,
            after_taken: true,
            is_in_tight_loop: true,
            scatter: 0,
            scatter_step: 0,
        }
    }

    /// Where the code's place is ignored, targets start a line. From now on only those of tight
    /// loops do, and the others take all places in turn, which costs what an average layout does.
    pub fn scatter_targets(&mut self) {
        // The golden ratio spreads any few targets in a row evenly.
        self.scatter_step = 0x9e37_79b9_7f4a_7c15;
    }

    pub fn cycle(&self) -> u64 {
        self.cycle
    }

    /// How many more taken branches it can have followed by `now`.
    #[inline]
    pub fn branches_by(&self, now: u64) -> u64 {
        match self.settings.taken_branch {
            0 => u64::MAX,
            1 => now.saturating_sub(self.cycle),
            cycles => now.saturating_sub(self.cycle) / u64::from(cycles),
        }
    }

    pub fn lead(&self) -> u64 {
        self.lead
    }

    pub fn path(&self) -> Path {
        self.path
    }

    /// Its place within the cycle, for telling whether a loop has come back to the same state.
    pub fn phase(&self) -> impl Hash {
        let entries = self.entries.as_ref().map(EntryFetch::phase);
        (self.used, self.replayed_slots, entries)
    }

    /// From now on, and until a taken branch, the code is not in the uop cache.
    pub fn miss_cache(&mut self) {
        if self.settings.decoders.is_some() {
            self.path = Path::Decoders;
            (self.after_taken, self.window_left) = (false, self.window_bytes);
        }
    }

    /// Fetches at most so much a cycle, up to the end of the window.
    pub fn narrow(&mut self, capacity: u16) {
        self.capacity = self.capacity.min(capacity.into());
    }

    /// Delivers nothing before `cycle`.
    #[inline]
    pub fn hold_until(&mut self, cycle: u64) {
        if cycle > self.cycle {
            (self.cycle, self.used) = (cycle, 0);
        }
    }

    /// Starts again at `cycle`, after a mispredict.
    pub fn restart(&mut self, cycle: u64) {
        self.hold_until(cycle);
        (self.predicted, self.windows) = (self.cycle, 0);
    }

    /// Notes that the instruction just delivered is a branch that has gone both ways.
    #[inline]
    pub fn predict_direction(&mut self) {
        self.direction_cycle = self.predictor_cycle();
    }

    /// The cycle in which the predictor named the last window, if nothing has held it up.
    #[inline]
    fn predictor_cycle(&self) -> u64 {
        let pairs = u64::from(self.settings.predicts_pairs);
        self.predicted + ((self.windows + pairs) >> pairs)
    }

    /// The predictor loses `bubbles` before the next window, which shows only as far as it was not
    /// ahead of fetch.
    pub fn delay_prediction(&mut self, bubbles: u8) {
        if bubbles > 0 {
            let latest = self.predictor_cycle().min(self.window_cycle);
            self.windows = 0;
            let earliest = (self.cycle).saturating_sub(self.settings.predictor_lead.into());
            self.predicted = latest.max(earliest) + u64::from(bubbles);
            self.hold_until(self.predicted + 1);
        }
    }

    /// The cycle in which the next window is asked for, while dispatch is at `now`. The predictor
    /// asks as soon as it gets there, which hides a miss as far as it is ahead.
    pub fn next_request(&self, now: u64) -> u64 {
        let needed = self.cycle.max(now.saturating_sub(self.lead));
        let earliest = needed.saturating_sub(self.settings.predictor_lead.into());
        self.predictor_cycle().clamp(earliest, needed)
    }

    /// The cycle in which `op`, lying at `address`, is delivered while dispatch is at `now`.
    #[inline(always)]
    pub fn deliver(&mut self, op: &Op, address: u64, fused: bool, now: u64) -> u64 {
        if now > self.cycle + self.lead {
            (self.cycle, self.used) = (now - self.lead, 0);
        }
        if !fused {
            self.loop_slots += u64::from(op.slots);
        }
        if self.follows_erratum {
            self.follow_erratum(op, address, fused);
        }
        if self.entries.is_some() {
            self.read_entries(op, address, fused);
        } else {
            self.window_left -= i64::from(op.length);
            if self.window_left < 0 {
                self.enter_window(address);
            }
        }
        match self.path {
            Path::Fetch if !fused => self.fetch(op),
            Path::Decoders => self.decode(op, address, fused),
            Path::Fetch | Path::LoopBuffer => {}
        }
        self.cycle
    }

    /// Notes that the instruction just delivered was a taken branch.
    #[inline]
    pub fn take_branch(&mut self, op: &Op) {
        let settings = self.settings;
        let was_buffered = self.path == Path::LoopBuffer;
        self.follow_loop(op.address);
        let is_slow = settings
            .fast_branches
            .is_some_and(|fast| self.live_branches > fast.into());
        let cycles = match () {
            () if self.entries.is_some() => 0,
            () if is_slow => settings.slow_taken_branch,
            () if was_buffered => settings.taken_branch.min(1),
            () => settings.taken_branch,
        };
        self.hold_until(self.cycle + u64::from(cycles));
        if let Some(entries) = &mut self.entries {
            entries.take_branch(op.is_direct_jump);
        }
        if !op.is_direct_jump {
            let waits = settings.predicts_pairs
                && !op.is_direct_call
                && self.direction_cycle == self.predictor_cycle();
            self.windows += self.windows & u64::from(settings.predicts_pairs);
            let bubbles = settings.call_bubbles * u8::from(op.is_call_or_return);
            self.delay_prediction(bubbles.saturating_add(waits.into()));
        }
        (self.after_taken, self.window_left) = (true, 0);
    }

    /// After a taken branch that was dispatched at `now`: the last copy of a loop in the loop buffer
    /// ends that cycle's dispatch.
    #[inline]
    pub fn rewind_loop_buffer(&mut self, now: u64) {
        let (Path::LoopBuffer, Some(unroll)) = (self.path, self.settings.loop_buffer_unroll) else {
            return;
        };
        if self.loop_branches == 0 {
            self.replayed_slots += self.turn_slots;
        }
        if self.replayed_slots >= unroll.into() {
            self.replayed_slots = 0;
            self.hold_until(now + 1);
        }
    }

    /// Finds loops as a core does: by a taken branch that comes round again.
    fn follow_loop(&mut self, address: u64) {
        const LONGEST_TURN: u32 = 256;
        let fits = self.loop_slots <= self.settings.queue.into();
        self.loop_branches += 1;
        if address == self.loop_end {
            let buffered = self.settings.loop_buffer && fits && self.uncached_line.is_none();
            if self.path != Path::Decoders {
                self.path = if buffered {
                    Path::LoopBuffer
                } else {
                    Path::Fetch
                };
            }
            (self.live_branches, self.turn_slots) = (self.loop_branches, self.loop_slots);
        } else if !fits && self.path == Path::LoopBuffer {
            self.path = Path::Fetch;
        }
        // Watching a branch for twice as long each time finds a turn of any length.
        self.is_in_tight_loop = std::mem::replace(&mut self.last_taken, address) == address;
        let patience = if self.is_in_tight_loop {
            1
        } else {
            (2 * self.live_branches).clamp(2, LONGEST_TURN)
        };
        if address == self.loop_end || self.loop_branches >= patience {
            self.live_branches = self.live_branches.max(self.loop_branches.min(patience));
            (self.loop_end, self.loop_slots, self.loop_branches) = (address, 0, 0);
        }
    }

    #[inline(always)]
    fn fetch(&mut self, op: &Op) {
        self.used += u32::from(op.fetch_cost);
        while self.used > self.capacity {
            self.used = self.used.saturating_sub(self.capacity);
            self.cycle += 1;
        }
    }

    /// Sends the line of a jump that touches a 32-byte boundary through the decoders.
    #[inline(never)]
    fn follow_erratum(&mut self, op: &Op, address: u64, fused: bool) {
        let start = if fused { self.pair_start } else { address };
        let end = address.wrapping_add(op.length.into());
        if op.is_jump && start / ERRATUM_BYTES != end / ERRATUM_BYTES {
            self.uncached_line = Some(start / LINE);
        }
        if self.uncached_line == Some(address / LINE) {
            self.path = Path::Decoders;
        } else if self.after_taken && self.path == Path::Decoders {
            self.path = Path::Fetch;
        }
        self.pair_start = address;
    }

    /// An address that lies in its line as the target at `address` is taken to.
    #[inline(always)]
    fn place_of_target(&mut self, address: u64) -> u64 {
        self.scatter = self.scatter.wrapping_add(self.scatter_step);
        match (self.is_in_tight_loop, self.placed) {
            (true, false) => 0,
            (false, false) => self.scatter >> (u64::BITS - LINE.ilog2()),
            (_, true) => address,
        }
    }

    /// An entry belongs to the window in which it starts, and can end in the next.
    #[inline(always)]
    fn read_entries(&mut self, op: &Op, address: u64, fused: bool) {
        if self.window_left == 0 {
            self.look_up_window(address);
        }
        if let Some(entries) = &mut self.entries {
            let cycle = entries.deliver(op.traits.constants, fused, self.cycle);
            self.hold_until(cycle);
        }
        self.window_left -= i64::from(op.length);
        while self.window_left < 0 {
            self.look_up_window(address);
        }
    }

    fn look_up_window(&mut self, address: u64) {
        if std::mem::take(&mut self.after_taken) {
            let start = self.place_of_target(address).cast_signed();
            self.window_left = -(start & (self.window_bytes - 1));
        }
        self.window_left += self.window_bytes;
        if let Some(entries) = &mut self.entries {
            let cycle = entries.enter_window(self.cycle);
            self.hold_until(cycle);
        }
        self.windows += 1;
        (self.capacity, self.window_cycle) = (self.full_capacity, self.cycle);
    }

    /// Ends a cycle's fetch at a window's edge.
    #[inline(always)]
    fn enter_window(&mut self, address: u64) {
        if std::mem::take(&mut self.after_taken) {
            let start = self.place_of_target(address);
            self.window_left = self.window_left.wrapping_sub_unsigned(start);
            self.predecoder.chunk = (address / PREDECODE_BYTES).wrapping_sub(1);
        } else if self.path == Path::Fetch
            && (self.placed || self.live_branches + self.loop_branches > 0)
        {
            let packs = self.settings.packs_windows;
            self.hold_until(if packs { self.window_cycle } else { self.cycle } + 1);
        }
        self.window_left &= self.window_bytes - 1;
        self.windows += 1;
        (self.capacity, self.window_cycle) = (self.full_capacity, self.cycle);
    }

    /// Only the first decoder takes an instruction of several slots.
    #[inline(never)]
    fn decode(&mut self, op: &Op, address: u64, fused: bool) {
        let Some(decoders) = &self.settings.decoders else {
            return;
        };
        self.predecoder.cycle = self
            .predecoder
            .cycle
            .max(self.cycle.saturating_sub(PREDECODE_LEAD));
        let marked = self.predecoder.mark(decoders, op, address);
        self.hold_until(marked);
        if fused {
            return;
        }
        let is_deferred = decoders.last_defers_fusible && op.fuses_with != 0;
        let is_full = self.used + u32::from(is_deferred) >= decoders.width.into();
        if self.used > 0 && (is_full || op.decoded_slots > 1) {
            self.hold_until(self.cycle + 1);
        }
        self.used += 1;
        if op.decoded_slots > DECODER_SLOTS {
            let cycles = u64::from(op.decoded_slots.div_ceil(DECODER_SLOTS));
            self.hold_until(self.cycle + cycles + MICROCODE_SWITCH - 1);
            self.used = decoders.width.into();
        } else if op.decoded_slots > 2 {
            self.used += u32::from(op.decoded_slots - 2);
        }
    }
}

impl Predecoder {
    /// The cycle in which it finds the end of `op`.
    fn mark(&mut self, decoders: &Decoders, op: &Op, address: u64) -> u64 {
        let chunk = address.wrapping_add(u64::from(op.length) - 1) / PREDECODE_BYTES;
        let opcode_chunk = address.wrapping_add(op.traits.prefix_bytes.into()) / PREDECODE_BYTES;
        let is_full = self.marked == decoders.predecode_width;
        if chunk != self.chunk {
            // An opcode that is left over in a chunk needs a place in that chunk's cycles too.
            let left_over = is_full && opcode_chunk == self.chunk;
            let chunks = chunk.wrapping_sub(self.chunk).min(2);
            self.cycle += chunks + u64::from(left_over);
            (self.chunk, self.marked) = (chunk, 0);
        } else if is_full {
            self.cycle += 1;
            self.marked = 0;
        }
        self.marked += 1;
        if op.traits.length_changing_prefix {
            self.cycle += u64::from(decoders.length_changing_prefix);
        }
        self.cycle
    }
}

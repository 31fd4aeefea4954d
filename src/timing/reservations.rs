//! Which pipe is taken in which cycle, and how full the schedulers and this cycle's dispatch are.

use crate::model::{MAX_PIPES, Model, PipeChoice, PipeSet, Uop};

/// Cycles in one word of a pipe's bitmap.
const WORD: u64 = 64;
const FIRST_WORDS: usize = 4;
/// The lead in waiting uops at which the second least loaded pipe loses its turn.
const CLEAR_LEAD: u32 = 3;
/// What one waiting uop adds to a pipe's load. The bits below it tell the pipes apart.
const WAITING: u32 = MAX_PIPES as u32;
/// A pipe that no model with `one_result` has. Results are booked on it.
const RESULTS: usize = MAX_PIPES - 1;
const COUNTER_BITS: usize = 16;
const TOP_BIT: usize = COUNTER_BITS - 1;

/// A counter of 16 bits for each scheduler, so that one addition serves all of them.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Schedulers(u128);

impl Schedulers {
    /// 1 for each scheduler that serves some of `pipes`.
    pub fn of(model: &Model, pipes: PipeSet) -> Self {
        Self::counting(model, |position| {
            let scheduler = &model.schedulers[position];
            u16::from(scheduler.pipes.overlaps(pipes) && !scheduler.is_split)
        })
    }

    /// Counters whose top bits are set once they have counted up to their limits.
    fn up_to(model: &Model, limit: impl Fn(usize) -> Option<u16>) -> Self {
        Self::counting(model, |position| {
            limit(position).map_or(0, |limit| (1 << TOP_BIT) - limit)
        })
    }

    fn counting(model: &Model, count: impl Fn(usize) -> u16) -> Self {
        let counts = (0..model.schedulers.len()).rev().map(count);
        Self(counts.fold(0, |all, count| all << COUNTER_BITS | u128::from(count)))
    }

    /// Whether one of `wanted` is at its limit.
    #[inline]
    fn is_exhausted(self, wanted: Self) -> bool {
        self.0 >> TOP_BIT & wanted.0 != 0
    }
}

/// Where and when a uop runs.
#[derive(Debug, Clone, Copy, Default)]
struct Booking {
    pipe: usize,
    cycle: u64,
}

/// `busy` and `leaving` are rings that start at `now`, and grow when a booking lies beyond them.
pub(super) struct Reservations {
    now: u64,
    /// Dispatch slots that are taken in this cycle, of `width`.
    pub slots: u16,
    width: u16,
    /// For each run of [`WORD`] cycles and each pipe, a bit for each cycle that is taken.
    busy: Vec<[u64; MAX_PIPES]>,
    /// For each cycle, the pipes to which a uop leaves its scheduler.
    leaving: Vec<PipeSet>,
    /// The uops that wait for each pipe. Among equals, the last in the model's list is the lowest.
    loads: [u32; MAX_PIPES],
    /// How many of those were dispatched in this cycle.
    fresh: [u8; MAX_PIPES],
    choice: [PipeChoice; MAX_PIPES],
    scheduler_of: [Schedulers; MAX_PIPES],
    /// The pipes whose uops are counted here. On a core with split schedulers, those count.
    counted: PipeSet,
    /// The pipe that gives one result a cycle.
    one_result: PipeSet,
    occupancy: Schedulers,
    /// The instructions that have entered in this cycle.
    entered: Schedulers,
    none_entered: Schedulers,
}

impl Reservations {
    pub fn new(model: &Model) -> Self {
        let mut scheduler_of = [Schedulers::default(); MAX_PIPES];
        let mut choice = [model.core.pipe_choice; MAX_PIPES];
        for (position, scheduler) in model.schedulers.iter().enumerate() {
            for pipe in scheduler.pipes.iter() {
                scheduler_of[pipe] = Schedulers(1 << (COUNTER_BITS * position));
                choice[pipe] = scheduler.pipe_choice;
            }
        }
        let whole = model.schedulers.iter().filter(|it| !it.is_split);
        let counted = match model.schedulers.iter().any(|it| it.is_split) {
            true => whole.fold(PipeSet::default(), |all, it| all.union(it.pipes)),
            false => PipeSet(u32::MAX),
        };
        let one_result = model.queues.integer.as_ref().map(|it| it.one_result);
        let none_entered = Schedulers::up_to(model, |position| model.schedulers[position].width);
        Self {
            now: 0,
            slots: 0,
            width: model.core.dispatch_width,
            busy: vec![[0; MAX_PIPES]; FIRST_WORDS],
            leaving: vec![PipeSet::default(); FIRST_WORDS * WORD as usize],
            loads: std::array::from_fn(|pipe| (MAX_PIPES - 1 - pipe) as u32),
            fresh: [0; MAX_PIPES],
            choice,
            scheduler_of,
            counted,
            one_result: one_result.unwrap_or_default(),
            occupancy: Schedulers::up_to(model, |position| Some(model.schedulers[position].size)),
            entered: none_entered,
            none_entered,
        }
    }

    /// The cycle in which instructions are being dispatched.
    #[inline]
    pub fn now(&self) -> u64 {
        self.now
    }

    pub fn loads(&self) -> &[u32] {
        &self.loads[..(u32::BITS - self.counted.0.leading_zeros()) as usize]
    }

    /// Moves on to a cycle that can dispatch an instruction to `schedulers`.
    #[inline(always)]
    pub fn wait_for_slot(&mut self, schedulers: Schedulers, must_be_first: bool) {
        while self.slots >= self.width {
            let left = self.slots - self.width;
            self.advance(self.now + 1);
            self.slots = left;
        }
        if (must_be_first || self.entered.is_exhausted(schedulers)) && self.slots > 0 {
            self.advance(self.now + 1);
        }
    }

    /// Moves on until none of `schedulers` is full, and says whether that took any time.
    #[inline(always)]
    pub fn wait_for_room(&mut self, schedulers: Schedulers) -> bool {
        let start = self.now;
        while self.occupancy.is_exhausted(schedulers) {
            self.advance(self.now + 1);
        }
        self.now > start
    }

    /// Says whether that took any time.
    #[inline(always)]
    pub fn wait_until(&mut self, cycle: u64) -> bool {
        let waits = cycle > self.now;
        if waits {
            self.advance(cycle);
        }
        waits
    }

    #[inline(always)]
    pub fn enter(&mut self, schedulers: Schedulers) {
        self.entered.0 += schedulers.0;
    }

    /// Moves on to a later cycle. Uops that issue up to it leave their schedulers.
    #[inline(always)]
    fn advance(&mut self, cycle: u64) {
        if self.counted.is_empty() && cycle / WORD == self.now / WORD {
            (self.now, self.slots) = (cycle, 0);
        } else {
            self.advance_counts(cycle);
        }
    }

    #[inline(never)]
    fn advance_counts(&mut self, cycle: u64) {
        // After one turn of the ring nothing is left in it.
        let last = cycle.min(self.now + self.leaving.len() as u64 + WORD);
        let mut occupancy = self.occupancy.0;
        for now in self.now + 1..last + 1 {
            let slot = self.slot(now);
            for pipe in std::mem::take(&mut self.leaving[slot]).iter() {
                self.loads[pipe] -= WAITING;
                occupancy -= self.scheduler_of[pipe].0;
            }
            if now.is_multiple_of(WORD) {
                let past = self.word(now - 1);
                self.busy[past] = [0; MAX_PIPES];
            }
        }
        (self.now, self.slots, self.occupancy.0) = (cycle, 0, occupancy);
        (self.fresh, self.entered) = ([0; MAX_PIPES], self.none_entered);
    }

    /// Books the uops of one dispatch slot, on `open` pipes where they can, and returns the cycle
    /// of the last.
    #[inline(always)]
    pub fn book_all(&mut self, uops: &[Uop], open: PipeSet, ready: u64) -> u64 {
        let confined = uops.iter().map(|uop| uop.confined(open));
        (confined.map(|uop| self.book(uop, ready, self.slots))).fold(ready, u64::max)
    }

    /// Books the uop of an operation whose result comes after `latency`.
    #[inline(always)]
    pub fn book_operation(&mut self, uop: Uop, ready: u64, latency: u16) -> u64 {
        let ready = if uop.pipes == self.one_result {
            self.wait_for_result(ready, latency.max(1).into())
        } else {
            ready
        };
        self.book(uop, ready, self.slots)
    }

    /// Books a uop that is dispatched in `slot` of this cycle, for `ready` or later.
    #[inline(always)]
    pub fn book(&mut self, uop: Uop, ready: u64, slot: u16) -> u64 {
        let booking = match uop.pipes {
            pipes if pipes.overlaps(self.counted) => self.book_cycle(pipes, ready, slot),
            pipes if pipes.0.is_power_of_two() => {
                let pipe = pipes.0.trailing_zeros() as usize;
                let cycle = self.take(pipe, ready);
                Booking { pipe, cycle }
            }
            pipes => self.take_any(pipes, ready),
        };
        match uop.cycles {
            ..=1 => booking.cycle,
            cycles => self.prolong(booking, cycles),
        }
    }

    /// Books a result of the pipe that gives one a cycle, and returns when its uop can issue.
    #[inline(never)]
    fn wait_for_result(&mut self, ready: u64, latency: u64) -> u64 {
        let mut cycle = self.next_free(self.one_result, ready);
        if latency > 1 {
            // A slow uop does not wait. A quick one that had its place issues again later.
            let result = self.take(RESULTS, cycle + latency);
            if result > cycle + latency {
                self.take(self.one_result.0.trailing_zeros() as usize, result - 1);
            }
            return cycle;
        }
        loop {
            let result = self.next_free(PipeSet::only(RESULTS), cycle + 1);
            if result == cycle + 1 {
                self.take(RESULTS, result);
                return cycle;
            }
            cycle = self.next_free(self.one_result, result - 1);
        }
    }

    #[inline(never)]
    fn take_any(&mut self, pipes: PipeSet, ready: u64) -> Booking {
        let mut cycle = ready;
        loop {
            let (busy, bit) = (self.busy_around(cycle), 1 << (cycle % WORD));
            if let Some(pipe) = pipes.iter().find(|&pipe| busy[pipe] & bit == 0) {
                busy[pipe] |= bit;
                return Booking { pipe, cycle };
            }
            cycle = self.next_free(pipes, cycle);
        }
    }

    #[inline(never)]
    fn book_cycle(&mut self, pipes: PipeSet, ready: u64, slot: u16) -> Booking {
        let first = pipes.0.trailing_zeros() as usize % MAX_PIPES;
        let pipe = match self.choice[first] {
            _ if pipes.0.is_power_of_two() => first,
            PipeChoice::FirstFree => self.first_free(pipes, ready),
            PipeChoice::LeastLoaded => self.lowest(pipes, |_| 0).0,
            PipeChoice::Spreading => self.lowest(pipes, |pipe| self.fresh[pipe].into()).0,
            PipeChoice::Alternating => self.alternating(pipes, slot),
        } % MAX_PIPES;
        let cycle = self.take(pipe, ready);
        let leaves = self.slot(cycle);
        self.leaving[leaves].0 |= 1 << pipe;
        self.loads[pipe] += WAITING;
        self.fresh[pipe] = self.fresh[pipe].wrapping_add(1);
        self.occupancy.0 += self.scheduler_of[pipe].0;
        Booking { pipe, cycle }
    }

    /// A uop of several cycles may fill gaps between older bookings. A core would let it run in
    /// one piece and delay the older uops instead, which leaves the pipe as busy. Its cycle is
    /// that of a run in one piece with the same end.
    #[inline(never)]
    fn prolong(&mut self, Booking { pipe, cycle }: Booking, cycles: u16) -> u64 {
        let last = (1..cycles).fold(cycle, |cycle, _| self.take(pipe, cycle + 1));
        last + 1 - u64::from(cycles)
    }

    /// The first cycle from `ready` on in which one of `pipes` is free.
    #[inline]
    pub fn next_free(&mut self, pipes: PipeSet, ready: u64) -> u64 {
        let mut cycle = ready;
        loop {
            let busy = self.busy_around(cycle);
            let all_taken = pipes
                .iter()
                .fold(u64::MAX, |taken, pipe| taken & busy[pipe]);
            let free = !all_taken >> (cycle % WORD);
            if free != 0 {
                return cycle + u64::from(free.trailing_zeros());
            }
            cycle += WORD - cycle % WORD;
        }
    }

    #[inline(always)]
    fn take(&mut self, pipe: usize, ready: u64) -> u64 {
        let mut cycle = ready;
        loop {
            let taken = &mut self.busy_around(cycle)[pipe];
            let free = !*taken >> (cycle % WORD);
            if free != 0 {
                cycle += u64::from(free.trailing_zeros());
                *taken |= 1 << (cycle % WORD);
                return cycle;
            }
            cycle += WORD - cycle % WORD;
        }
    }

    /// The pipe with the lowest `cost` and that cost; among equals, the least loaded.
    #[inline(always)]
    fn lowest(&self, pipes: PipeSet, cost: impl Fn(usize) -> u32) -> (usize, u32) {
        let rank = |pipe| u64::from(cost(pipe)) << u32::BITS | u64::from(self.loads[pipe]);
        let lowest = pipes.iter().map(rank).fold(u64::MAX, u64::min);
        (pipe_with(lowest as u32), (lowest >> u32::BITS) as u32)
    }

    #[inline(always)]
    fn first_free(&mut self, pipes: PipeSet, ready: u64) -> usize {
        let mut cycle = ready;
        loop {
            self.reach(cycle);
            let busy = &self.busy[self.word(cycle)];
            let delay = |pipe: usize| (!busy[pipe] >> (cycle % WORD)).trailing_zeros();
            match self.lowest(pipes, delay) {
                (pipe, ..u64::BITS) => return pipe,
                _ => cycle += WORD - cycle % WORD,
            }
        }
    }

    /// Intel's rule, as Abel and Reineke found it (ICS 2022).
    #[inline(always)]
    fn alternating(&self, pipes: PipeSet, slot: u16) -> usize {
        let (mut least, mut second) = (u32::MAX, u32::MAX);
        for pipe in pipes.iter() {
            let load = self.loads[pipe] - WAITING * u32::from(self.fresh[pipe]);
            second = second.min(least.max(load));
            least = least.min(load);
        }
        let takes_second = slot % 2 == 1 && second / WAITING - least / WAITING < CLEAR_LEAD;
        pipe_with(if takes_second { second } else { least })
    }

    #[inline]
    fn slot(&self, cycle: u64) -> usize {
        cycle as usize & (self.leaving.len() - 1)
    }

    #[inline]
    fn word(&self, cycle: u64) -> usize {
        (cycle / WORD) as usize & (self.busy.len() - 1)
    }

    #[inline(always)]
    fn busy_around(&mut self, cycle: u64) -> &mut [u64; MAX_PIPES] {
        self.reach(cycle);
        let word = self.word(cycle);
        &mut self.busy[word]
    }

    #[inline(always)]
    fn reach(&mut self, cycle: u64) {
        if cycle / WORD - self.now / WORD >= self.busy.len() as u64 {
            self.grow(cycle);
        }
    }

    #[cold]
    fn grow(&mut self, cycle: u64) {
        let words = (cycle / WORD - self.now / WORD + 1).next_power_of_two();
        self.busy = resized(&self.busy, self.now / WORD, words);
        self.leaving = resized(&self.leaving, self.now / WORD * WORD, words * WORD);
    }
}

/// The pipe that one of [`Reservations::loads`] belongs to.
#[inline]
fn pipe_with(load: u32) -> usize {
    MAX_PIPES - 1 - load as usize % MAX_PIPES
}

/// A larger ring, whose entries from position `start` on are those of `ring`.
fn resized<T: Copy + Default>(ring: &[T], start: u64, size: u64) -> Vec<T> {
    let mut larger = vec![T::default(); size as usize];
    for position in (start as usize..).take(ring.len()) {
        larger[position & (size as usize - 1)] = ring[position & (ring.len() - 1)];
    }
    larger
}

//! The integer queues: which instructions are dispatched together, when, and to which queues.

use super::assignment::{QUEUE_BITS, assign};
use super::departures::Departures;
use super::entries::{Entries, Placement};
use super::group::Entry;
use crate::model::{self, MAX_INTEGER_QUEUES as QUEUES, PipeSet};

/// Cycles from a uop's issue until dispatch can use its entry again.
const RETURN_CYCLES: u64 = 6;
/// Dispatch stops unless every queue has room for the most that it can get in a cycle.
const RESERVE: u8 = 2;
/// The last queue's second port needs this much room.
const SECOND_PORT_RESERVE: u8 = 5;

/// The entries in use, a byte for each queue.
type Counts = u32;

pub struct IntegerQueues {
    queues: u32,
    /// Added to the counts, it sets the top bit of those that stop dispatch.
    headroom: Counts,
    size: u8,
    /// The pipes of each queue for each [`kind`] of entry.
    pipes: [[PipeSet; 4]; QUEUES],
    departures: Departures,
    used: Counts,
    /// What was in use at the start of this cycle and of the two before it. Queues are ranked by
    /// the oldest of these, so several cycles in a row pile onto the same one.
    history: [Counts; 3],
    /// The queues of the entries that are still to come in this cycle, the next in the low bits.
    places: u32,
    /// What each entry of the last instruction added to `used`.
    last: [Counts; 2],
}

impl IntegerQueues {
    pub fn new(queues: &model::IntegerQueues, address_pipes: PipeSet) -> Self {
        let by_work = |all: PipeSet| {
            let operations = all.without(address_pipes);
            [PipeSet::default(), operations, all.without(operations), all]
        };
        Self {
            queues: queues.count(),
            headroom: Counts::from_le_bytes([i8::MAX as u8 - (queues.size - RESERVE); _]),
            size: queues.size,
            pipes: queues.pipes.map(by_work),
            departures: Departures::new(),
            used: 0,
            history: [0; _],
            places: 0,
            last: [0; _],
        }
    }

    /// For telling whether a loop has come back to the same state.
    pub fn phase(&self) -> (Counts, [Counts; 3], u32) {
        (self.used, self.history, self.places)
    }

    /// Takes as many of `next` as can be dispatched together with `first`. Returns how many that
    /// are, and their cycle, which is `now` or later.
    #[inline(always)]
    pub fn plan<'a>(
        &mut self,
        mut now: u64,
        first: &Entries,
        next: impl Iterator<Item = &'a Entries> + Clone,
    ) -> (u16, u64) {
        self.advance(now);
        loop {
            let in_last = (self.used >> (u8::BITS * (self.queues - 1))) as u8;
            let has_second_port = in_last + SECOND_PORT_RESERVE <= self.size;
            let (mut group, mut count) = (first.group, 0);
            for entries in next.clone() {
                let larger = group.and(&entries.group);
                if !larger.fits(has_second_port) {
                    break;
                }
                (group, count) = (larger, count + 1);
            }
            if group.is_empty() {
                return (count, now);
            }
            if !self.is_full() {
                self.places = assign(&group, self.history[2].to_le_bytes(), self.queues);
                return (count, now);
            }
            while self.is_full() {
                now += 1;
                self.advance(now);
            }
        }
    }

    /// Puts the next planned instruction's entries into their queues.
    #[inline(always)]
    pub fn enter(&mut self, entries: &Entries) -> Placement {
        let [first, second] = entries.integer;
        let mut pipes = |at: usize, entry: Entry| {
            let queue = self.places as usize % QUEUES;
            self.places >>= QUEUE_BITS;
            self.last[at] = 1 << (u8::BITS as usize * queue);
            self.used += self.last[at];
            self.pipes[queue][kind(entry)]
        };
        if first.queues == 0 {
            return Placement::default();
        }
        let own = pipes(0, first);
        let later = if second.queues == 0 {
            own
        } else {
            pipes(1, second)
        };
        Placement {
            first: if first.has_operation {
                own
            } else {
                own.union(later)
            },
            later,
        }
    }

    /// Notes when the last instruction is done with its operation and with its address.
    #[inline(always)]
    pub fn leave(&mut self, entries: &Entries, operated: u64, addressed: u64) {
        let [first, second] = entries.integer;
        if first.queues != 0 {
            let issued = match (first.has_operation, first.has_address) {
                (true, true) => operated.max(addressed),
                (true, false) => operated,
                (false, _) => addressed,
            };
            self.departures
                .add(issued + RETURN_CYCLES, self.last[0].into());
        }
        if second.queues != 0 {
            self.departures
                .add(operated + RETURN_CYCLES, self.last[1].into());
        }
    }

    #[inline]
    fn is_full(&self) -> bool {
        (self.used + self.headroom) & Counts::from_le_bytes([1 << 7; _]) != 0
    }

    #[inline(always)]
    fn advance(&mut self, now: u64) {
        if now > self.departures.cycle() + 3 {
            self.used -= self.departures.take_until(now - 3) as Counts;
        }
        while self.departures.cycle() < now {
            self.used -= self.departures.take_next() as Counts;
            self.history = [self.used, self.history[0], self.history[1]];
        }
    }
}

#[inline]
fn kind(entry: Entry) -> usize {
    usize::from(entry.has_operation) | usize::from(entry.has_address) << 1
}

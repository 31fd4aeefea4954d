//! The two vector queues, and the line of uops that wait for room in them.

use super::departures::Departures;
use super::entries::{Entries, Placement};
use crate::model::{self, MAX_PIPES, PipeSet};
use crate::timing::buffer::Buffer;

/// Cycles from a uop's entry to its first chance to issue. The vector side starts later than the
/// integer side, which is also why a load takes longer to get there.
const ISSUE_CYCLES: u64 = 4;
/// Cycles from a uop's issue until its entry can be used again.
const RETURN_CYCLES: u64 = 2;
/// The two pipes of a queue take turns, unless this many more uops wait for one of them. The queues
/// do the same. Both figures are fitted to timed loops.
const PIPE_LEAD: u8 = 7;
const QUEUE_LEAD: u8 = 12;

pub struct VectorQueues {
    pipes: [PipeSet; 2],
    size: u8,
    width: u16,
    /// Holds the cycle in which the latest uop entered a queue.
    departures: Departures,
    /// The uops that wait, a byte for each queue and then one for each pipe.
    waiting: u64,
    /// The same at the start of the cycle.
    seen: u64,
    byte_of_pipe: [u8; MAX_PIPES],
    /// How many have entered in this cycle.
    entered: u16,
    /// For each queue, whether it is the turn of its last pipe.
    turns: [bool; 2],
    pub overflow: Buffer,
    /// What each entry of the last instruction added to `waiting`.
    last: [u64; 2],
}

impl VectorQueues {
    pub fn new(queues: &model::VectorQueues, width: u16) -> Self {
        let mut byte_of_pipe = [0; _];
        for (byte, pipe) in (2..).zip(queues.pipes[0].union(queues.pipes[1]).iter()) {
            byte_of_pipe[pipe] = byte;
        }
        Self {
            pipes: queues.pipes,
            size: queues.size,
            width,
            departures: Departures::new(),
            waiting: 0,
            seen: 0,
            byte_of_pipe,
            entered: 0,
            turns: [false; _],
            overflow: Buffer::new(Some(queues.overflow)),
            last: [0; _],
        }
    }

    /// For telling whether a loop has come back to the same state.
    pub fn phase(&self, now: u64) -> (u64, u64, [bool; 2]) {
        (
            self.waiting,
            self.departures.cycle().saturating_sub(now),
            self.turns,
        )
    }

    /// Puts the entries of an instruction that is dispatched at `now` into their queues. Returns
    /// the first cycle in which it can issue.
    #[inline]
    pub fn enter(&mut self, entries: &Entries, now: u64, placement: &mut Placement) -> u64 {
        let [first, second] = entries.vector;
        let (own, counts) = self.enter_one(first, now);
        let (later, more) = if second.is_empty() {
            (own, 0)
        } else {
            self.enter_one(second, now)
        };
        self.last = [counts, more];
        placement.first = placement.first.union(own);
        placement.later = placement.later.union(later);
        self.departures.cycle() + ISSUE_CYCLES
    }

    /// Notes when the last instruction's first uop and its last one issue.
    #[inline]
    pub fn leave(&mut self, issued: [u64; 2]) {
        let [first, last] = issued.map(|it| it.max(self.departures.cycle()) + RETURN_CYCLES);
        match self.last {
            [counts, 0] => self.departures.add(last, counts),
            [counts, more] => {
                self.departures.add(first, counts);
                self.departures.add(last, more);
            }
        }
    }

    /// Returns the pipes that are left to the instruction, and what it has added to `waiting`.
    #[inline(always)]
    fn enter_one(&mut self, pipes: PipeSet, now: u64) -> (PipeSet, u64) {
        if now > self.departures.cycle() || self.entered >= self.width {
            self.advance(now.max(self.departures.cycle() + 1));
        }
        let queue = loop {
            let queue = self.next_queue(pipes);
            if byte(self.waiting, queue as u8) < self.size {
                break queue;
            }
            self.advance(self.departures.cycle() + 1);
        };
        let (mut left, mut counts) = (self.pipes[queue], 1 << (8 * queue));
        let open = PipeSet(pipes.0 & left.0);
        if !open.is_empty() {
            let pipe = self.choose(open, queue);
            left = left.without(open).union(PipeSet::only(pipe));
            counts += 1 << (8 * self.byte_of_pipe[pipe]);
        }
        self.waiting += counts;
        self.entered += 1;
        self.overflow.push(self.departures.cycle());
        (left, counts)
    }

    /// The queues take turns within a cycle, and the emptier starts.
    #[inline(always)]
    fn next_queue(&self, pipes: PipeSet) -> usize {
        let emptier = usize::from(byte(self.seen, 0) > byte(self.seen, 1));
        let turn = emptier ^ usize::from(self.entered & 1);
        let least_waiting = |queue: usize| {
            let open = PipeSet(pipes.0 & self.pipes[queue].0).iter();
            let waiting = open.map(|pipe| byte(self.seen, self.byte_of_pipe[pipe]));
            waiting.fold(u8::MAX, u8::min)
        };
        let lead = least_waiting(turn).saturating_sub(least_waiting(turn ^ 1));
        turn ^ usize::from(lead >= QUEUE_LEAD)
    }

    #[inline(always)]
    fn choose(&mut self, open: PipeSet, queue: usize) -> usize {
        let (first, last) = (
            open.0.trailing_zeros() as usize % MAX_PIPES,
            open.0.ilog2() as usize,
        );
        if first == last {
            return first;
        }
        let [for_first, for_last] = [first, last].map(|it| byte(self.seen, self.byte_of_pipe[it]));
        let turn = self.turns[queue];
        self.turns[queue] = !turn;
        let takes_last = if for_first.abs_diff(for_last) < PIPE_LEAD {
            turn
        } else {
            for_last < for_first
        };
        if takes_last { last } else { first }
    }

    #[inline]
    fn advance(&mut self, cycle: u64) {
        self.waiting -= self.departures.take_until(cycle);
        (self.seen, self.entered) = (self.waiting, 0);
    }
}

#[inline]
fn byte(counts: u64, position: u8) -> u8 {
    (counts >> (8 * position)) as u8
}

//! Which entries of the integer queues can be dispatched in one cycle.

use crate::model::MAX_INTEGER_QUEUES as QUEUES;

pub(super) const MOST_ENTRIES: usize = 6;
const MOST_ADDRESSES: u64 = 4;
/// The limit on addresses that only two queues can take, as those of vector loads.
const MOST_CONFINED: u8 = 3;
const COUNTER_BITS: usize = 4;
const ENTRY_BITS: usize = QUEUES + 2;
/// The top bit of each counter.
pub(super) const FULL: u64 = 0x8888_8888_8888_8888;

/// For each set of queues, 1 in the counter of each set that contains it.
const WITHIN: [u64; 1 << QUEUES] = {
    let (mut table, mut pair) = ([0; _], 0);
    while pair < 1 << (2 * QUEUES) {
        let (set, larger) = (pair >> QUEUES, pair % (1 << QUEUES));
        if set != 0 && set & !larger == 0 {
            table[set] |= 1 << (COUNTER_BITS * larger);
        }
        pair += 1;
    }
    table
};

/// Counters that are full once a set of queues has more entries than members, and than `least`.
pub(super) const fn counters(least: u32) -> u64 {
    let (mut counters, mut set) = (0, 1usize);
    while set < 1 << QUEUES {
        let most = if set.count_ones() < least {
            least
        } else {
            set.count_ones()
        };
        counters |= (7 - most as u64) << (COUNTER_BITS * set);
        set += 1;
    }
    counters
}

/// What an entry that only `queues` can take adds to the counters.
pub(super) fn within(queues: u8) -> u64 {
    WITHIN[usize::from(queues) % WITHIN.len()]
}

/// The limits on a cycle's operations. The counter of the empty set counts its addresses.
const LIMITS: u64 = counters(2) | (7 - MOST_ADDRESSES);

/// One entry in an integer queue: an operation, an address, or both.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Entry {
    /// A bit for each queue that can take it; none if there is no such entry.
    pub queues: u8,
    pub has_operation: bool,
    pub has_address: bool,
}

impl Entry {
    /// The last queue has a second port, for an operation that it and only some others can run.
    pub fn fits_second_port(self, queues: u32) -> bool {
        self.queues >> (queues - 1) == 1 && self.queues.count_ones() < queues && !self.has_address
    }

    fn counts(self) -> u64 {
        u64::from(self.has_operation) * within(self.queues) + u64::from(self.has_address)
    }

    fn pack(self) -> u64 {
        u64::from(self.queues << 2 | u8::from(self.has_operation) << 1 | u8::from(self.has_address))
    }

    fn unpack(bits: u64) -> Self {
        Self {
            queues: (bits >> 2) as u8 % (1 << QUEUES),
            has_operation: bits & 2 != 0,
            has_address: bits & 1 != 0,
        }
    }
}

/// The entries of some instructions in a row.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Group {
    /// The last is in the lowest bits.
    packed: u64,
    counts: u64,
    /// The counts of the first that fits the second port.
    spared: u64,
    confined: u8,
    bits: u8,
}

impl Group {
    pub const BITS: usize = MOST_ENTRIES * ENTRY_BITS;

    /// `queues` is how many the core has.
    pub fn of(entries: [Entry; 2], queues: u32) -> Self {
        let alone = |entry: Entry| Self {
            packed: entry.pack(),
            counts: entry.counts(),
            spared: u64::from(entry.fits_second_port(queues)) * entry.counts(),
            confined: u8::from(!entry.has_operation && entry.queues.count_ones() == 2),
            bits: u8::from(entry.queues != 0) * ENTRY_BITS as u8,
        };
        alone(entries[0]).and(&alone(entries[1]))
    }

    #[inline(always)]
    pub fn and(&self, next: &Self) -> Self {
        Self {
            packed: self.packed << next.bits | next.packed,
            counts: self.counts + next.counts,
            spared: if self.spared == 0 {
                next.spared
            } else {
                self.spared
            },
            confined: self.confined + next.confined,
            bits: self.bits + next.bits,
        }
    }

    #[inline(always)]
    pub fn fits(&self, has_second_port: bool) -> bool {
        let counts = self.counts - if has_second_port { self.spared } else { 0 };
        (LIMITS + counts) & FULL == 0
            && self.confined <= MOST_CONFINED
            && usize::from(self.bits) <= Self::BITS
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.bits == 0
    }

    /// A number below 2 to the power of [`Self::BITS`] that only equal groups share.
    #[inline]
    pub fn key(&self) -> u64 {
        self.packed
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry> + Clone {
        let shifts = (0..self.bits).step_by(ENTRY_BITS).rev();
        shifts.map(|shift| Entry::unpack(self.packed >> shift))
    }
}

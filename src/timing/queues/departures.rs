//! The entries that will leave some queues in each of the coming cycles.

const FIRST_CYCLES: usize = 128;

/// A ring of counters, several to a word. It grows when a cycle lies beyond it.
pub(super) struct Departures {
    ring: Vec<u64>,
    /// The last cycle that has been taken out.
    cycle: u64,
}

impl Departures {
    pub fn new() -> Self {
        Self {
            ring: vec![0; FIRST_CYCLES],
            cycle: 0,
        }
    }

    #[inline]
    pub fn cycle(&self) -> u64 {
        self.cycle
    }

    /// `cycle` must be a later one than [`Self::cycle`].
    #[inline]
    pub fn add(&mut self, cycle: u64, counts: u64) {
        if cycle - self.cycle > self.ring.len() as u64 {
            self.grow(cycle);
        }
        *self.at(cycle) += counts;
    }

    /// Moves on a cycle, and takes out what leaves in that.
    #[inline]
    pub fn take_next(&mut self) -> u64 {
        self.cycle += 1;
        std::mem::take(self.at(self.cycle))
    }

    /// Takes out all up to `cycle`, and returns their sum.
    #[inline]
    pub fn take_until(&mut self, cycle: u64) -> u64 {
        let (mut sum, end) = (0, cycle.min(self.cycle + self.ring.len() as u64));
        while self.cycle < end {
            sum += self.take_next();
        }
        self.cycle = cycle;
        sum
    }

    #[inline]
    fn at(&mut self, cycle: u64) -> &mut u64 {
        let mask = self.ring.len() - 1;
        &mut self.ring[cycle as usize & mask]
    }

    #[cold]
    fn grow(&mut self, cycle: u64) {
        let mut larger = vec![0; (cycle - self.cycle).next_power_of_two() as usize];
        let mask = larger.len() - 1;
        for cycle in (self.cycle + 1..).take(self.ring.len()) {
            larger[cycle as usize & mask] = *self.at(cycle);
        }
        self.ring = larger;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_leaves_once_however_far_ahead_it_lies() {
        let mut departures = Departures::new();
        departures.take_until(100);
        for (cycle, count) in [(101, 1), (228, 2), (229, 4), (5000, 8)] {
            departures.add(cycle, count);
        }
        let taken = [227, 228, 4999, 1 << 40, 1 << 41].map(|it| departures.take_until(it));
        assert_eq!(taken, [1, 2, 4, 8, 0]);
    }
}

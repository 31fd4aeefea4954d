//! The sets of a cache, each of which replaces its least recently used way.

/// It is small, since a large program's run is limited by the host's own caches.
#[derive(Clone, Copy, Default)]
struct Way {
    /// The bits of the key that its set does not imply, with the highest one set.
    tag: u32,
    last_used: u32,
}

pub(super) struct Sets {
    ways: Vec<Way>,
    /// By a key's low bits, the way of its set where it was last seen. This spares most hits a search.
    hints: Vec<u8>,
    sets: u64,
    set_bits: u32,
    width: usize,
    clock: u32,
}

impl Sets {
    /// `width` is 256 at most.
    pub fn new(entries: usize, width: usize) -> Self {
        let sets = entries.div_ceil(width);
        Self {
            ways: vec![Way::default(); sets * width],
            hints: vec![0; (8 * entries).next_power_of_two().min(1 << 18)],
            sets: sets as u64,
            set_bits: sets.ilog2(),
            width,
            clock: 0,
        }
    }

    /// Whether it had `key`, as it does afterwards.
    #[inline(always)]
    pub fn touch(&mut self, key: u64) -> bool {
        let set = if self.sets & (self.sets - 1) == 0 {
            key & (self.sets - 1)
        } else {
            key % self.sets
        };
        self.touch_in(set as usize, key as usize, (key >> self.set_bits) as u32)
    }

    /// The same for a key whose low bits say nothing, as it is no address.
    #[inline(always)]
    pub fn touch_scattered(&mut self, key: u32) -> bool {
        let set = (u64::from(key.wrapping_mul(0x9e37_79b9)) * self.sets) >> u32::BITS;
        self.touch_in(set as usize, key as usize, key)
    }

    #[inline(always)]
    fn touch_in(&mut self, set: usize, key: usize, tag: u32) -> bool {
        self.clock = self.clock.wrapping_add(1);
        let (first, hint, tag) = (
            set * self.width,
            key & (self.hints.len() - 1),
            tag | 1 << 31,
        );
        let way = &mut self.ways[first + usize::from(self.hints[hint])];
        if way.tag == tag {
            way.last_used = self.clock;
            return true;
        }
        self.search(first, hint, tag)
    }

    #[inline(never)]
    fn search(&mut self, first: usize, hint: usize, tag: u32) -> bool {
        // The way with the tag ranks highest, and else the oldest.
        let rank = |(number, way): (usize, &Way)| {
            let age = self.clock.wrapping_sub(way.last_used);
            u64::from(if way.tag == tag { u32::MAX } else { age }) << 8 | number as u64
        };
        let ways = &mut self.ways[first..first + self.width];
        let number = ways.iter().enumerate().map(rank).fold(0, u64::max) as u8;
        self.hints[hint] = number;
        let last_used = self.clock;
        std::mem::replace(&mut ways[usize::from(number)], Way { tag, last_used }).tag == tag
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::timing::tlb::Tlb;

    /// Whether the list had `key`, which it moves to its front.
    fn touch_list(list: &mut Vec<u64>, most: usize, key: u64) -> bool {
        let was_there = list.contains(&key);
        list.retain(|&other| other != key);
        list.insert(0, key);
        list.truncate(most);
        was_there
    }

    proptest! {
        #![proptest_config(crate::seeded(300))]

        #[test]
        fn each_set_keeps_its_latest_keys(
            sets in 1_usize..7,
            ways in 1_usize..20,
            keys in prop::collection::vec(0_u64..60, 0..600),
        ) {
            let (mut cache, mut lists) = (Sets::new(sets * ways, ways), vec![vec![]; sets]);
            for key in keys {
                let list = &mut lists[key as usize % sets];
                prop_assert_eq!(cache.touch(key), touch_list(list, ways, key));
            }
        }

        #[test]
        fn so_does_a_tlb(
            entries in 1_usize..40,
            pages in prop::collection::vec((0_u64..20, 0_u64..3), 0..600),
        ) {
            let (mut tlb, mut list) = (Tlb::new(entries), vec![]);
            // Pages that lie far apart share their hints.
            for page in pages.into_iter().map(|(low, high)| high << 20 | low) {
                prop_assert_eq!(tlb.touch(page), touch_list(&mut list, entries, page));
            }
        }
    }
}

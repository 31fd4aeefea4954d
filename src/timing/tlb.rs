//! The first-level TLB: any entry can hold any page, and the least recently used is replaced.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

const HINTS: usize = 1024;

#[derive(Clone, Copy)]
struct Entry {
    page: u64,
    last_used: u64,
}

pub(super) struct Tlb {
    entries: Vec<Entry>,
    entry_of: FxHashMap<u64, u16>,
    /// By a page's low bits, the entry where it was last seen. This spares most hits a lookup.
    hints: [u16; HINTS],
    /// The entries with their last uses when they were last sorted, the oldest at the end.
    victims: Vec<(u64, u16)>,
    clock: u64,
}

impl Tlb {
    pub fn new(entries: usize) -> Self {
        let empty = Entry {
            page: u64::MAX,
            last_used: 0,
        };
        Self {
            entries: vec![empty; entries],
            entry_of: FxHashMap::default(),
            hints: [0; HINTS],
            victims: Vec::new(),
            clock: 0,
        }
    }

    /// Whether it had `page`, as it does afterwards.
    #[inline]
    pub fn touch(&mut self, page: u64) -> bool {
        self.clock += 1;
        let entry = &mut self.entries[usize::from(self.hints[page as usize % HINTS])];
        if entry.page == page {
            entry.last_used = self.clock;
            return true;
        }
        self.look_up(page)
    }

    #[inline(never)]
    fn look_up(&mut self, page: u64) -> bool {
        let known = self.entry_of.get(&page).copied();
        let number = known.unwrap_or_else(|| {
            let oldest = self.oldest();
            self.entry_of
                .remove(&self.entries[usize::from(oldest)].page);
            self.entry_of.insert(page, oldest);
            oldest
        });
        self.entries[usize::from(number)] = Entry {
            page,
            last_used: self.clock,
        };
        self.hints[page as usize % HINTS] = number;
        known.is_some()
    }

    fn oldest(&mut self) -> u16 {
        loop {
            while let Some((last_used, number)) = self.victims.pop() {
                if self.entries[usize::from(number)].last_used == last_used {
                    return number;
                }
            }
            let uses = self.entries.iter().map(|entry| entry.last_used);
            self.victims.extend(uses.zip(0..=u16::MAX));
            self.victims.sort_unstable_by_key(|it| Reverse(it.0));
        }
    }
}

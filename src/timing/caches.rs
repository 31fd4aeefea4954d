//! Which level of the caches has each line, and whether a prefetcher saw the access coming.
//! What that costs in cycles is in `misses.rs`.

use rustc_hash::FxHashMap;

use super::Stall;
use super::sets::Sets;
use super::tlb::Tlb;
use crate::model::Caches;
use crate::trace::LINE;

const PAGE_LINES: u64 = 64;
const SECOND_TLB_WAYS: usize = 16;
const CODE_TLB_WAYS: usize = 8;
/// Recent misses among which the prefetcher looks for neighbours.
const RECENT_MISSES: usize = 128;
/// Instructions whose strides it follows.
const STRIDES: usize = 256;
const KNOWN_PAGES: usize = 4096;

/// An access that the first level of the caches or of the TLBs could not serve.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Miss {
    /// The level that has the line; [`Stall::Tlb`] if that is the first.
    pub level: Stall,
    pub prefetched: bool,
    /// What the translation of its address adds.
    pub tlb_cycles: u16,
    /// The other lines that the same vector access misses.
    pub further_lines: u8,
}

#[derive(Clone, Copy, Default)]
struct Stride {
    last: u64,
    stride: i64,
}

/// One core's caches.
pub(super) struct Hierarchy<'m> {
    settings: &'m Caches,
    instructions: Sets,
    l1: Sets,
    l2: Sets,
    l3: Option<Sets>,
    tlb: Tlb,
    second_tlb: Sets,
    code_tlb: Option<Sets>,
    /// Pages are given frames in the order of their first use, so that it does not matter where
    /// the system happened to map them.
    frames: FxHashMap<u64, u64>,
    known_frames: Vec<(u64, u64)>,
    recent_misses: [u64; RECENT_MISSES],
    strides: [Stride; STRIDES],
}

impl<'m> Hierarchy<'m> {
    pub fn new(settings: &'m Caches) -> Self {
        let Caches {
            instructions,
            l1,
            l2,
            l3,
            tlb,
            ..
        } = *settings;
        Self {
            settings,
            instructions: Sets::new(instructions.lines(), instructions.ways.into()),
            l1: Sets::new(l1.lines(), l1.ways.into()),
            l2: Sets::new(l2.lines(), l2.ways.into()),
            l3: (l3.kib > 0).then(|| Sets::new(l3.lines(), l3.ways.into())),
            tlb: Tlb::new(tlb.entries.into()),
            second_tlb: Sets::new(tlb.second_entries.into(), SECOND_TLB_WAYS),
            code_tlb: (settings.code_pages).map(|pages| Sets::new(pages.into(), CODE_TLB_WAYS)),
            frames: FxHashMap::default(),
            known_frames: vec![(u64::MAX, 0); KNOWN_PAGES],
            recent_misses: [u64::MAX; RECENT_MISSES],
            strides: [Stride::default(); STRIDES],
        }
    }

    /// `site` is a number for the instruction that loads or stores.
    #[inline]
    pub fn access(&mut self, address: u64, site: impl FnOnce() -> usize) -> Option<Miss> {
        let line = address / LINE;
        let (has_line, has_page) = (self.l1.touch(line), self.tlb.touch(line / PAGE_LINES));
        (!(has_line & has_page)).then(|| self.miss(address, site(), has_line, has_page))
    }

    /// The pages of code and data that have been used so far.
    pub fn pages(&self) -> usize {
        self.frames.len()
    }

    /// Keeps the outer levels up to date with an access that is not timed.
    pub fn warm(&mut self, address: u64) {
        let line = self.physical(address / LINE);
        self.second_tlb.touch(line / PAGE_LINES);
        self.level_with(line);
    }

    #[inline]
    pub fn fetch(&mut self, line: u64) -> Option<Miss> {
        (!self.instructions.touch(line)).then(|| self.fetch_miss(line))
    }

    #[inline(never)]
    fn miss(&mut self, address: u64, site: usize, has_line: bool, has_page: bool) -> Miss {
        let line = self.physical(address / LINE);
        let (frame, tlb) = (line / PAGE_LINES, self.settings.tlb);
        let tlb_cycles = match () {
            () if has_page => 0,
            () if self.second_tlb.touch(frame) => tlb.second_latency,
            () => tlb.walk_latency,
        };
        Miss {
            level: if has_line {
                Stall::Tlb
            } else {
                self.level_with(line)
            },
            prefetched: !has_line && self.continues_stream(line) | self.keeps_stride(address, site),
            tlb_cycles,
            further_lines: 0,
        }
    }

    #[inline(never)]
    fn fetch_miss(&mut self, line: u64) -> Miss {
        let line = self.physical(line);
        let walks = (self.code_tlb.as_mut()).is_some_and(|tlb| !tlb.touch(line / PAGE_LINES));
        Miss {
            level: self.level_with(line),
            prefetched: self.continues_stream(line),
            tlb_cycles: u16::from(walks) * self.settings.tlb.walk_latency,
            further_lines: 0,
        }
    }

    fn level_with(&mut self, line: u64) -> Stall {
        if self.l2.touch(line) {
            Stall::L2
        } else if self.l3.as_mut().is_some_and(|l3| l3.touch(line)) {
            Stall::L3
        } else {
            Stall::Memory
        }
    }

    #[inline]
    fn physical(&mut self, line: u64) -> u64 {
        let page = line / PAGE_LINES;
        let slot = page as usize % KNOWN_PAGES;
        if self.known_frames[slot].0 != page {
            self.known_frames[slot] = (page, self.frame(page));
        }
        self.known_frames[slot].1 * PAGE_LINES + line % PAGE_LINES
    }

    /// The kernel clears or fills a page just before its first use, which leaves it in the caches.
    fn frame(&mut self, page: u64) -> u64 {
        let next = self.frames.len() as u64 + 1;
        let frame = *self.frames.entry(page).or_insert(next);
        if frame == next {
            for line in frame * PAGE_LINES..(frame + 1) * PAGE_LINES {
                self.level_with(line);
            }
        }
        frame
    }

    /// Whether the two lines before it, or the two after it, have just missed.
    fn continues_stream(&mut self, line: u64) -> bool {
        let slot = |line: u64| (line + line / PAGE_LINES * 5) as usize % RECENT_MISSES;
        let missed = |line: u64| self.recent_misses[slot(line)] == line;
        let continues = missed(line - 1) & missed(line - 2) | missed(line + 1) & missed(line + 2);
        self.recent_misses[slot(line)] = line;
        continues & (self.settings.prefetch_stride > 0)
    }

    fn keeps_stride(&mut self, address: u64, site: usize) -> bool {
        let seen = &mut self.strides[site % STRIDES];
        let stride = address.wrapping_sub(seen.last).cast_signed();
        let repeats = stride == seen.stride;
        *seen = Stride {
            last: address,
            stride,
        };
        repeats & (1..=self.settings.prefetch_stride.into()).contains(&stride.unsigned_abs())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The misses of a second pass over these lines.
    fn second_pass(lines: impl Iterator<Item = u64> + Clone) -> Vec<Miss> {
        let settings = Caches::default();
        let mut caches = Hierarchy::new(&settings);
        let mut pass = || -> Vec<Miss> {
            let accesses = lines.clone().map(|line| caches.access(line * LINE, || 0));
            accesses.flatten().collect()
        };
        pass();
        pass()
    }

    #[test]
    fn each_level_serves_what_fits_it() {
        assert_eq!(second_pass(0..512), []);
        for (kib, level) in [(64, Stall::L2), (2048, Stall::L3), (32_768, Stall::Memory)] {
            let misses = second_pass(0..kib * 16);
            assert_eq!(misses.len() as u64, kib * 16);
            assert!(misses.iter().all(|miss| miss.level == level), "{kib}");
        }
    }

    #[test]
    fn lines_of_many_pages_miss_only_the_tlb() {
        assert_eq!(second_pass((0..60).map(|page| page * 65)), []);
        let misses = second_pass((0..200).map(|page| page * 65));
        assert_eq!(misses.len(), 200);
        assert!((misses.iter()).all(|it| (it.level, it.tlb_cycles) == (Stall::Tlb, 7)));
    }

    #[test]
    fn streams_and_short_strides_are_prefetched() {
        let share = |misses: Vec<Miss>| {
            misses.iter().filter(|miss| miss.prefetched).count() * 100 / misses.len()
        };
        assert_eq!(share(second_pass((0..4096).rev())), 99);
        assert_eq!(share(second_pass((0..4096).map(|step| step * 25))), 99);
        assert_eq!(share(second_pass((0..4096).map(|step| step * 64))), 0);
        assert_eq!(
            share(second_pass((0..4096).map(|step| step * step % 65_521))),
            0
        );
    }
}

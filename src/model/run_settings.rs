//! The parts of a core that only a recorded run brings into play: caches and the branch predictor.
//!
//! A model that lacks them gets those of a middling core, and reports say so.

use serde::Deserialize;

use super::limits::{MAX_CYCLES, MAX_WIDTH, within};
use crate::{Error, Result};

const LINES_PER_KIB: u32 = 16;
const MOST_KIB: u32 = 1 << 18;
const MOST_WAYS: u16 = 128;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Caches {
    pub instructions: FirstLevel,
    pub l1: FirstLevel,
    pub l2: OuterLevel,
    /// A size of 0 means that there is none.
    pub l3: OuterLevel,
    pub memory: Supply,
    /// Lines that can be on their way to the first level at one time.
    pub misses: u16,
    /// Those of them that can be bound for one set.
    pub misses_per_set: u16,
    /// What a store takes whose line has been pushed out again by the stores behind it.
    pub refetch_cycles: u8,
    /// The longest stride that the prefetcher follows, in bytes; 0 if there is no prefetcher.
    pub prefetch_stride: u16,
    pub tlb: Tlb,
    /// The pages of code whose translations are kept; without it, all.
    pub code_pages: Option<u16>,
    pub uops: Option<UopCache>,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FirstLevel {
    pub kib: u32,
    pub ways: u16,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OuterLevel {
    pub kib: u32,
    pub ways: u16,
    pub latency: u16,
    pub line_cycles: f32,
}

/// How quickly a level gives lines.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Supply {
    /// Of a whole integer load.
    pub latency: u16,
    /// From one line of a stream to the next.
    pub line_cycles: f32,
}

/// For data, in pages of 4 KiB.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tlb {
    pub entries: u16,
    pub second_entries: u16,
    /// What a hit in the second level adds, and what a miss there does.
    pub second_latency: u16,
    pub walk_latency: u16,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UopCache {
    pub entries: u16,
    pub ways: u16,
    /// The slots of an entry.
    pub slots: u16,
    /// The slots that the decoders deliver in a cycle.
    pub decoded: u16,
}

impl UopCache {
    fn check_ranges(self) -> Result<()> {
        within("caches.uops.ways", Some(self.ways), 1, MAX_WIDTH)?;
        within("caches.uops.slots", Some(self.slots), 1, MAX_WIDTH)?;
        within("caches.uops.decoded", Some(self.decoded), 1, MAX_WIDTH)?;
        if !self.entries.div_ceil(self.ways).is_power_of_two() {
            return Err(Error::input(
                "`caches.uops.entries` must be `ways` times a power of two",
            ));
        }
        Ok(())
    }
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Predictor {
    /// Pairs of a branch and a history whose direction it can remember.
    pub entries: u32,
    /// The most taken branches that it looks back over.
    pub history: u16,
    /// The same pairs for the targets of indirect branches.
    pub indirect_entries: u32,
    pub return_stack: u16,
    /// The cycles that it loses when only the history shows the target of an indirect branch.
    pub late_bubbles: u8,
    /// After a change of target, so many more executions of the branch count as such cases.
    pub late_repeats: u16,
    /// How many recent such cases it remembers, which then lose nothing.
    pub quick_entries: u16,
    /// Without it, no taken branch is ever forgotten.
    pub target_buffer: Option<TargetBuffer>,
    /// Without it, every load that could take a stored register does.
    pub renaming: Option<RenamePredictor>,
    /// Without it, a load waits for a store's address just when that store is its own.
    pub ordering: Option<OrderPredictor>,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OrderPredictor {
    pub loads: u16,
    /// How often a load waits after it has overtaken its store.
    pub waits: u8,
    /// What the overtaking itself costs.
    pub penalty: u8,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RenamePredictor {
    pub loads: u16,
    /// A load is renamed from this score on. It gets a point each time that it meets a store.
    pub training: u8,
    /// Without this, a load that meets none loses all its points, and no time.
    pub miss: Option<RenameMiss>,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RenameMiss {
    /// The points that it loses, of at most `top_score`.
    pub setback: u8,
    pub top_score: u8,
    /// The cycles until the core has started again, if the load was renamed.
    pub penalty: u8,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TargetBuffer {
    /// Those that are found without a bubble, and all of them.
    pub quick_entries: u32,
    pub entries: u32,
}

impl Default for Caches {
    fn default() -> Self {
        Self {
            instructions: FirstLevel { kib: 32, ways: 8 },
            l1: FirstLevel { kib: 32, ways: 8 },
            l2: OuterLevel {
                kib: 512,
                ways: 8,
                latency: 14,
                line_cycles: 2.0,
            },
            l3: OuterLevel {
                kib: 8192,
                ways: 16,
                latency: 45,
                line_cycles: 5.0,
            },
            memory: Supply {
                latency: 300,
                line_cycles: 12.0,
            },
            misses: 12,
            misses_per_set: 2,
            refetch_cycles: 0,
            prefetch_stride: 2048,
            uops: None,
            code_pages: None,
            tlb: Tlb {
                entries: 64,
                second_entries: 1536,
                second_latency: 7,
                walk_latency: 30,
            },
        }
    }
}

impl Default for Predictor {
    fn default() -> Self {
        Self {
            entries: 12_288,
            history: 96,
            indirect_entries: 1536,
            return_stack: 16,
            late_bubbles: 0,
            late_repeats: 0,
            quick_entries: 0,
            target_buffer: None,
            renaming: None,
            ordering: None,
        }
    }
}

impl FirstLevel {
    pub fn lines(self) -> usize {
        (self.kib * LINES_PER_KIB) as usize
    }
}

impl OuterLevel {
    pub fn lines(self) -> usize {
        (self.kib * LINES_PER_KIB) as usize
    }

    pub fn supply(self) -> Supply {
        Supply {
            latency: self.latency,
            line_cycles: self.line_cycles,
        }
    }
}

impl Caches {
    pub(super) fn check_ranges(&self) -> Result<()> {
        let (l2, l3, tlb) = (self.l2, self.l3, self.tlb);
        for (name, kib, least, ways) in [
            (
                "instructions",
                self.instructions.kib,
                1,
                self.instructions.ways,
            ),
            ("l1", self.l1.kib, 1, self.l1.ways),
            ("l2", l2.kib, 1, l2.ways),
            ("l3", l3.kib, 0, l3.ways),
        ] {
            within(&format!("caches.{name}.kib"), Some(kib), least, MOST_KIB)?;
            within(&format!("caches.{name}.ways"), Some(ways), 1, MOST_WAYS)?;
        }
        for (name, supply) in [
            ("l2", l2.supply()),
            ("l3", l3.supply()),
            ("memory", self.memory),
        ] {
            within(
                &format!("caches.{name}.latency"),
                Some(supply.latency),
                1,
                MAX_CYCLES,
            )?;
            if !(0.1..=f32::from(MAX_CYCLES)).contains(&supply.line_cycles) {
                return Err(Error::input(format!(
                    "caches.{name}.line_cycles must be from 0.1 to {MAX_CYCLES}"
                )));
            }
        }
        self.uops.map_or(Ok(()), UopCache::check_ranges)?;
        within("caches.code_pages", self.code_pages, 1, u16::MAX)?;
        within("caches.misses", Some(self.misses), 1, 512)?;
        within("caches.misses_per_set", Some(self.misses_per_set), 1, 512)?;
        within("caches.tlb.entries", Some(tlb.entries), 1, 512)?;
        within(
            "caches.tlb.second_entries",
            Some(tlb.second_entries),
            1,
            u16::MAX,
        )?;
        within(
            "caches.tlb.second_latency",
            Some(tlb.second_latency),
            0,
            MAX_CYCLES,
        )?;
        within(
            "caches.tlb.walk_latency",
            Some(tlb.walk_latency),
            0,
            MAX_CYCLES,
        )
    }
}

impl Predictor {
    pub const LONGEST_HISTORY: u16 = 1022;

    pub(super) fn check_ranges(self) -> Result<()> {
        within("predictor.entries", Some(self.entries), 16, 1 << 20)?;
        within(
            "predictor.history",
            Some(self.history),
            1,
            Self::LONGEST_HISTORY,
        )?;
        within(
            "predictor.indirect_entries",
            Some(self.indirect_entries),
            16,
            1 << 20,
        )?;
        for entries in (self.target_buffer.iter()).flat_map(|it| [it.quick_entries, it.entries]) {
            within("predictor.target_buffer", Some(entries), 16, 1 << 20)?;
        }
        let renamed = self.renaming.map(|it| it.loads);
        within("predictor.renaming.loads", renamed, 1, 1024)?;
        let ordered = self.ordering.map(|it| it.loads);
        within("predictor.ordering.loads", ordered, 1, 1024)?;
        within("predictor.return_stack", Some(self.return_stack), 1, 1024)
    }
}

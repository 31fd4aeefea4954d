//! The settings of a model as its files write them.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::limits::{MAX_CYCLES, MAX_ENTRIES, MAX_WIDTH, within};
use super::run_settings::{Caches, Predictor};
use super::schedulers::{self, PipeChoice};
use super::steering;
use crate::isa::Arch;
use crate::{Error, Result};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Settings {
    pub name: String,
    #[serde(default)]
    pub description: String,
    #[serde(default)]
    pub validation: String,
    #[serde(default)]
    pub rests_on: RestsOn,
    pub borrows: Option<String>,
    pub arch: ArchName,
    pub pipes: Vec<String>,
    #[serde(default)]
    pub groups: BTreeMap<String, String>,
    #[serde(default)]
    pub describe: BTreeMap<String, String>,
    pub core: Core,
    #[serde(default)]
    pub schedulers: Vec<schedulers::Written>,
    #[serde(default)]
    pub steering: steering::Written,
    #[serde(default)]
    pub rename: Rename,
    #[serde(default)]
    pub front_end: FrontEnd,
    pub memory: Memory,
    pub caches: Option<Caches>,
    pub predictor: Option<Predictor>,
    #[serde(default)]
    pub typical_caches: bool,
    pub vector_bytes: Option<u16>,
    #[serde(default)]
    pub emulated_features: Vec<String>,
    #[serde(default)]
    pub corrections: Vec<Correction>,
    #[serde(default)]
    pub table: Cow<'static, str>,
}

/// The best source of a model's figures.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum RestsOn {
    Timings,
    PublishedFigures,
    #[default]
    LlvmTables,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct ArchName(pub Arch);

impl TryFrom<String> for ArchName {
    type Error = String;

    fn try_from(name: String) -> std::result::Result<Self, String> {
        let known: Vec<&str> = Arch::ALL.iter().map(|arch| arch.name()).collect();
        let arch = Arch::find(|table| table.name == name).map(Self);
        arch.ok_or_else(|| {
            format!(
                "unknown architecture `{name}`, expected {}",
                known.join(" or ")
            )
        })
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Core {
    #[serde(default)]
    pub in_order: bool,
    pub dispatch_width: u16,
    pub retire_width: Option<u16>,
    pub reorder_buffer: Option<u16>,
    pub load_queue: Option<u16>,
    pub store_queue: Option<u16>,
    /// Instructions that can wait for an in-order core's vector unit without holding the core up.
    pub vector_queue: Option<u16>,
    /// Whether a vector load waits out the latency of the vector store before it.
    #[serde(default)]
    pub vector_loads_wait: bool,
    pub mispredict_penalty: u16,
    #[serde(default)]
    pub pipe_choice: PipeChoice,
    /// Whether a store takes a dispatch slot beside that of the operation that feeds it.
    #[serde(default)]
    pub store_takes_slot: bool,
    /// Whether a cycle's last slot takes no load, no store and no part of a longer instruction.
    #[serde(default)]
    pub simple_last_slot: bool,
    /// The slots that vector instructions can take in a cycle.
    pub vector_slots: Option<u16>,
    /// An instruction with this many slots or more comes from microcode, and starts a cycle.
    pub microcode_slots: Option<u16>,
    #[serde(default)]
    pub(super) untaken_pipes: String,
}

/// What the core does to instructions before they reach a scheduler.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Rename {
    pub eliminates_zeroing: bool,
    pub eliminates_nops: bool,
    pub eliminates_moves: bool,
    pub eliminates_byte_moves: bool,
    pub eliminates_vector_moves: bool,
    /// Whether pushes, pops, calls and returns move the stack pointer for free.
    pub stack_engine: bool,
    /// Whether `sbb` of a register from itself waits only for the carry.
    pub borrow_ignores_register: bool,
    /// Whether an indexed address splits a load from its operation.
    pub splits_indexed: bool,
    /// Whether an integer operation or store with two address registers takes a second slot, as
    /// does one that changes memory in place, or that loads and fuses with a branch.
    pub splits_integer_access: bool,
    /// Whether an operation on `ah` and its kin takes a cycle longer.
    pub slow_high_bytes: bool,
    /// Whether a move and an operation on its copy right after it become one instruction.
    pub fuses_moves: bool,
    pub fusion: FusionRule,
    /// Whether a comparison of memory with an immediate fuses with a branch too.
    pub fuses_memory_with_immediate: bool,
    pub(super) fused_pipes: String,
    pub(super) fused_test_pipes: String,
}

/// Which operations fuse with the conditional branch after them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FusionRule {
    #[default]
    None,
    /// Tests with any branch, arithmetic with branches on order, counts with signed ones.
    ByCondition,
    All,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct FrontEnd {
    /// Slots that the uop cache delivers in a cycle.
    pub fetch_slots: Option<u16>,
    /// Instead, the entries that it delivers.
    pub fetch_entries: Option<FetchEntries>,
    /// Bytes fetched in a cycle, on a core without a uop cache.
    pub fetch_bytes: Option<u16>,
    /// One cycle's fetch stays inside an aligned window of this many bytes.
    pub window: Option<u16>,
    /// Whether a window that takes several cycles shares the last of them with the next window.
    pub packs_windows: bool,
    /// Slots by which fetch can run ahead of dispatch.
    pub queue: u16,
    /// Whether a loop that fits the queue is replayed from it.
    pub loop_buffer: bool,
    /// The queue takes copies of a loop until they fill this many slots. The last ends a cycle's dispatch.
    pub loop_buffer_unroll: Option<u16>,
    /// Cycles from the fetch of a taken branch to that of its target.
    pub taken_branch: u16,
    /// The cycles that the branch predictor loses at a call or a return.
    pub call_bubbles: u8,
    /// Whether it names two windows in a cycle. An indirect jump, a call or a return ends the pair.
    /// All but a direct call lose a cycle if that has a branch that has gone both ways.
    pub predicts_pairs: bool,
    /// The most cycles by which it runs ahead of fetch.
    pub predictor_lead: u8,
    /// How many taken branches the fastest predictor holds, and what one costs beyond them.
    pub fast_branches: Option<u16>,
    pub slow_taken_branch: u16,
    pub decoders: Option<Decoders>,
}

/// The entries of a uop cache that is read as Zen 5's is.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FetchEntries {
    pub per_cycle: u16,
    /// What one holds at most.
    pub instructions: u16,
    pub constants: u16,
}

/// The path of code that is not in the uop cache.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Decoders {
    /// Instructions that the predecoder marks in a cycle, within an aligned 16 bytes.
    pub predecode_width: u16,
    pub length_changing_prefix: u16,
    pub width: u16,
    /// Whether the last decoder leaves an operation that may fuse to the next cycle.
    #[serde(default)]
    pub last_defers_fusible: bool,
    /// Whether a jump that crosses or ends on a 32-byte boundary stays out of the uop cache.
    #[serde(default)]
    pub jump_erratum: bool,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Memory {
    #[serde(default)]
    pub failed_forwarding_gap: u16,
    #[serde(default)]
    pub failed_forwarding_wait: u16,
    #[serde(default)]
    pub store_address_wait: u8,
    #[serde(default)]
    pub renames_stores: bool,
    pub renamed_stores: Option<u16>,
    #[serde(default)]
    pub renames_operands: bool,
    #[serde(default)]
    pub in_place_bonus: u8,
    #[serde(default)]
    pub offset_forwarding_pipes: String,
    #[serde(default)]
    pub crowded_store_pipes: String,
    #[serde(default)]
    pub crowded_stores: u8,
    pub store_block: Option<u16>,
    pub store_ports: Option<u16>,
    pub narrow_store_cycles: Option<u16>,
    pub open_lines: Option<OpenLines>,
    #[serde(default)]
    pub merges_stores: bool,
    #[serde(default)]
    pub shares_address: bool,
    #[serde(default)]
    pub pointer_chase_bonus: u8,
    #[serde(default)]
    pub simple_address_bonus: u8,
    #[serde(default)]
    pub store_operation_pipes: String,
    #[serde(default)]
    pub constant_store_delay: u8,
    #[serde(default)]
    pub split_load_latency: u8,
    pub long_strings: Option<LongStrings>,
    pub vector_block: Option<u16>,
    pub partial_vector_store: Option<PartialStore>,
    #[serde(default)]
    pub unindexed_pipes: String,
    pub narrow: AccessSettings,
    pub integer: AccessSettings,
    pub vector: AccessSettings,
    pub vector256: Option<AccessSettings>,
    pub vector512: Option<AccessSettings>,
}

/// Stores go to a few open lines, and one more can be opened in a cycle.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OpenLines {
    pub lines: u16,
    /// After so many stores in a row, a line that is left with gaps takes one more write.
    pub streak: u16,
}

/// What the length of its string adds to the time of a `rep` instruction.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LongStrings {
    /// A shorter one adds nothing.
    pub least_bytes: u16,
    pub start: u16,
    pub bytes_per_cycle: u16,
}

impl LongStrings {
    pub fn cycles(self, bytes: f64) -> f64 {
        if bytes < self.least_bytes.into() {
            return 0.0;
        }
        f64::from(self.start) + bytes / f64::from(self.bytes_per_cycle)
    }
}

/// A store that starts inside one of the cache's words has to read that word first.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PartialStore {
    pub word_bytes: u16,
    pub cycles: u8,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct AccessSettings {
    pub load_latency: u16,
    pub load: String,
    #[serde(default)]
    pub store_address: String,
    pub store: String,
    pub forwarding: Option<u16>,
    #[serde(default)]
    pub failed_forwarding: u16,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Correction {
    pub source: String,
    pub forms: Vec<String>,
    pub latency: Option<u16>,
    pub late_read: Option<i16>,
    pub late_source_latency: Option<u16>,
    pub condition_latency: Option<u16>,
    pub drain: Option<Drain>,
    pub bypass_latency: Option<u16>,
    pub uops: Option<u16>,
    pub pipes: Option<String>,
    pub vector_latency: Option<String>,
    pub vector_pipes: Option<BTreeMap<String, String>>,
    pub closed_pipes: Option<String>,
    pub result_pipes: Option<String>,
    pub false_dependence: Option<bool>,
    pub ignores_late_source: Option<bool>,
    pub separate_load: Option<bool>,
}

/// The least cycles until a locked instruction or a fence retires.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Drain {
    /// From the retirement of the instruction before it.
    pub retired: u8,
    /// From the arrival of the last store in the cache.
    pub stored: u8,
}

impl Settings {
    /// Refuses figures with which the simulator would hang or outgrow memory.
    pub fn check_ranges(&self) -> Result<()> {
        let (core, front, memory) = (&self.core, &self.front_end, &self.memory);
        let (decoders, entries) = (front.decoders.as_ref(), front.fetch_entries);
        let open_lines = memory.open_lines;
        let widths = [
            ("core.dispatch_width", Some(core.dispatch_width)),
            ("core.retire_width", core.retire_width),
            ("core.vector_slots", core.vector_slots),
            ("front_end.fetch_slots", front.fetch_slots),
            ("core.microcode_slots", core.microcode_slots),
            (
                "front_end.fetch_entries.per_cycle",
                entries.map(|it| it.per_cycle),
            ),
            (
                "front_end.fetch_entries.instructions",
                entries.map(|it| it.instructions),
            ),
            (
                "front_end.fetch_entries.constants",
                entries.map(|it| it.constants),
            ),
            ("front_end.fetch_bytes", front.fetch_bytes),
            ("front_end.decoders.width", decoders.map(|it| it.width)),
            (
                "front_end.decoders.predecode_width",
                decoders.map(|it| it.predecode_width),
            ),
            ("memory.store_block", memory.store_block),
            ("memory.store_ports", memory.store_ports),
            ("memory.narrow_store_cycles", memory.narrow_store_cycles),
            ("memory.open_lines.lines", open_lines.map(|it| it.lines)),
            ("memory.open_lines.streak", open_lines.map(|it| it.streak)),
        ];
        let sizes = [
            ("core.reorder_buffer", core.reorder_buffer),
            ("core.load_queue", core.load_queue),
            ("core.store_queue", core.store_queue),
            ("core.vector_queue", core.vector_queue),
            ("memory.renamed_stores", memory.renamed_stores),
            (
                "memory.long_strings.bytes_per_cycle",
                memory.long_strings.map(|it| it.bytes_per_cycle),
            ),
            ("front_end.window", front.window),
            ("front_end.fast_branches", front.fast_branches),
        ];
        let accesses = [&memory.narrow, &memory.integer, &memory.vector].into_iter();
        for (name, value) in widths {
            within(name, value, 1, MAX_WIDTH)?;
        }
        for (name, bytes) in [
            ("front_end.window", front.window),
            ("memory.store_block", memory.store_block),
            ("memory.vector_block", memory.vector_block),
            (
                "memory.partial_vector_store.word_bytes",
                memory.partial_vector_store.map(|it| it.word_bytes),
            ),
        ] {
            if bytes.is_some_and(|bytes| !bytes.is_power_of_two()) {
                return Err(Error::input(format!("{name} must be a power of two")));
            }
        }
        for (name, value) in sizes {
            within(name, value, 1, MAX_ENTRIES)?;
        }
        within(
            "memory.failed_forwarding_gap",
            Some(memory.failed_forwarding_gap),
            0,
            MAX_CYCLES,
        )?;
        within("memory.crowded_stores", Some(memory.crowded_stores), 0, 8)?;
        let wait = Some(memory.failed_forwarding_wait);
        within("memory.failed_forwarding_wait", wait, 0, MAX_CYCLES)?;
        for access in accesses.chain(&memory.vector256).chain(&memory.vector512) {
            within("load_latency", Some(access.load_latency), 1, MAX_CYCLES)?;
            within(
                "failed_forwarding",
                Some(access.failed_forwarding),
                0,
                MAX_CYCLES,
            )?;
            within("forwarding", access.forwarding, 0, MAX_CYCLES)?;
        }
        for correction in &self.corrections {
            within("a correction's latency", correction.latency, 0, MAX_CYCLES)?;
            within("a correction's uops", correction.uops, 0, MAX_CYCLES)?;
            let early = correction.late_read.filter(|&cycles| cycles < 0);
            within("a negative late_read", early, -MAX_CYCLES.cast_signed(), -1)?;
        }
        self.caches.as_ref().map_or(Ok(()), Caches::check_ranges)?;
        self.predictor.map_or(Ok(()), Predictor::check_ranges)
    }
}

//! What all the threads of a run add their counts to.

use std::collections::VecDeque;

use super::sampling::{OVERDUE, Schedule};
use crate::isa::VectorSetting;
use crate::model::Model;
use crate::timing::{Stall, Stalls};
use crate::trace::calls::{CallTree, Place};

/// How a block's last instruction passes control on. Those that need more than a count come last.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Ending {
    #[default]
    Plain,
    Branch,
    Jump,
    IndirectJump,
    Call,
    IndirectCall,
    Return,
    /// qemu ends a block wherever the vector type is set.
    SetsVectorType,
    /// It runs again for each element of a string.
    Repeat,
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Executions {
    pub count: u64,
    /// Those that its measured ones stand for, as its [`Events`] do.
    pub measured: u64,
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Events {
    pub mispredicts: u64,
    /// What the mispredicts and misses would cost if nothing hid them.
    pub cycles: Stalls,
}

/// What the windows caught of a block, each weighted by the part of the run that it stands for.
#[derive(Debug, Default)]
pub(super) struct Sampled {
    pub executions: f64,
    pub events: Stalls,
}

#[derive(Debug, Default)]
pub(super) struct Tally {
    pub events: Events,
    pub sampled: Option<Box<Sampled>>,
}

/// What each execution of a block needs. It fills one line of the host's cache.
#[derive(Debug, Default)]
#[repr(align(64))]
pub(super) struct Block {
    pub address: u64,
    pub bytes: u16,
    pub instructions: u16,
    pub ending: Ending,
    /// The number of the last skimmed phase in which it ran.
    pub last_skim: u16,
    /// The predictor's numbers for its first and its last instruction.
    pub start: u32,
    pub branch: u32,
    pub place: Place,
    /// Outside the chosen functions, and inside them.
    pub executions: [Executions; 2],
}

const _: () = assert!(size_of::<Block>() == 64);

/// The rest of what is known of a block.
#[derive(Debug, Default)]
pub(super) struct Details {
    /// The offset of its last instruction, of which the next three tell.
    pub last_offset: u64,
    pub vector_setting: Option<VectorSetting>,
    /// The bytes of an element of its string, and the accesses that it makes for one.
    pub element_bytes: u8,
    pub accesses_an_element: u8,
    /// Outside the chosen functions, and inside them.
    pub tallies: [Tally; 2],
}

pub(super) struct Tallies<'m> {
    pub model: &'m Model,
    pub blocks: Vec<Block>,
    /// In step with `blocks`, as the next is.
    pub details: Vec<Details>,
    /// The function that each block last called or jumped to.
    pub callees: Vec<Option<u32>>,
    pub calls: CallTree,
    /// In step with the contexts of `calls`.
    pub contexts: Vec<Events>,
    pub instructions: u64,
    /// Outside the chosen functions, and inside them, so that a small one gets its windows too.
    pub schedules: [Schedule; 2],
    /// The most that one thread used first, in the same two parts. Threads share pages.
    pub new_pages: [usize; 2],
    /// The block and the context in which each of the last threads ended.
    pub ends: VecDeque<(usize, usize)>,
}

impl Ending {
    pub fn changes_frame(self) -> bool {
        matches!(self, Self::Call | Self::IndirectCall | Self::Return)
    }
}

impl Block {
    pub fn end(&self) -> u64 {
        self.address + u64::from(self.bytes)
    }

    /// Whether it leaves the call stack and the vector type as they are.
    pub fn is_plain(&self) -> bool {
        self.ending < Ending::Call
    }

    /// Whether its next execution takes it past [`OVERDUE`] instructions.
    #[inline]
    pub fn falls_due(&self, is_inside: bool) -> bool {
        let length = u64::from(self.instructions);
        OVERDUE.wrapping_sub(self.executions[usize::from(is_inside)].count * length) < length
    }
}

impl Tally {
    pub fn sampled(&mut self) -> &mut Sampled {
        self.sampled.get_or_insert_default()
    }
}

impl Events {
    #[inline]
    pub fn add(&mut self, cause: Stall, cycles: f64, weight: u8) {
        self.cycles[cause] += cycles * f64::from(weight);
        self.mispredicts += u64::from(cause == Stall::Mispredicts) * u64::from(weight);
    }
}

//! Between the bursts of a long run: counts blocks and calls, and keeps the large caches warm.
//!
//! While the code keeps changing, the predictor and the instruction cache follow it too, because a
//! burst's warm-up is too short for a program with many branches.

use std::slice;

use super::Core;
use crate::timing::run::tally::{Ending, Tallies};
use crate::trace::recorded::{Phase, Word};

/// Each block that is new to a skimmed phase has the predictor followed for this many more.
const TRAINING: u32 = 60;

impl Core<'_> {
    /// Goes up to the next phase, if one starts.
    pub(super) fn skim(
        &mut self,
        tallies: &mut Tallies,
        words: &mut slice::Iter<u64>,
    ) -> Option<Phase> {
        loop {
            if self.training == 0 && !self.window.is_open() {
                self.count_familiar(tallies, words);
            }
            let next = match Word::from(*words.next()?) {
                Word::Block(next) => next,
                Word::Access { address, .. } => {
                    self.caches.warm(address);
                    continue;
                }
                Word::Phase(next) => return Some(next),
            };
            let Some(to) = tallies.blocks.get_mut(next) else {
                continue;
            };
            if std::mem::replace(&mut to.last_skim, self.skims) != self.skims {
                self.training = self.training.saturating_add(TRAINING);
            }
            let function = to.place.function;
            let only_counts =
                self.training == 0 && !self.window.is_open() && !to.falls_due(self.is_inside);
            match tallies.blocks.get(self.block) {
                Some(from) if only_counts && from.ending != Ending::Repeat => {
                    if from.ending.changes_frame() || from.place.function != function {
                        self.change_context(tallies, next);
                    }
                    self.count_block(tallies, next);
                }
                _ => {
                    self.training = self.training.saturating_sub(1);
                    self.go_to(tallies, next);
                }
            }
        }
    }

    /// Counts blocks of the running function for as long as they need nothing else.
    #[inline]
    fn count_familiar(&mut self, tallies: &mut Tallies, words: &mut slice::Iter<u64>) {
        let Some(from) = tallies.blocks.get(self.block) else {
            return;
        };
        let (function, mut is_plain) = (from.place.function, from.is_plain());
        let (blocks, side) = (&mut tallies.blocks[..], usize::from(self.is_inside));
        let (mut number, mut instructions) = (self.block, tallies.instructions);
        // Any other word than a block's number is too large to be one.
        while is_plain
            && let Some(&next) = words.as_slice().first()
            && let Some(to) = blocks.get_mut(next as usize)
            && (to.place.function, to.last_skim) == (function, self.skims)
            && !to.falls_due(self.is_inside)
        {
            to.executions[side].count += 1;
            instructions += u64::from(to.instructions);
            (number, is_plain) = (next as usize, to.is_plain());
            words.next();
        }
        (self.block, tallies.instructions) = (number, instructions);
    }
}

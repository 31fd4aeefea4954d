//! The values that the walk has stored.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::value::Value;

/// A stored value within an aligned 8-byte word. Neighbours are kept apart, so that a counter
/// does not take on the origins of the data beside it.
#[derive(Debug, Clone, Copy)]
struct Piece {
    offset: u8,
    bytes: u8,
    value: Value,
}

impl Piece {
    /// The part of it between two offsets of its word.
    fn within(&self, start: u8, end: u8) -> Option<Self> {
        let (start, end) = (start.max(self.offset), end.min(self.offset + self.bytes));
        let bytes = end.checked_sub(start).filter(|&bytes| bytes > 0)?;
        Some(Self {
            offset: start,
            bytes,
            value: self.value.part(start - self.offset, bytes),
        })
    }
}

/// The values in the one or two words that a load touches.
pub struct Loaded<'a> {
    words: [&'a [Piece]; 2],
    address: u64,
    bytes: u8,
}

impl Loaded<'_> {
    /// The value, if all of its bytes were stored.
    #[inline(always)]
    pub fn whole(&self) -> Option<Value> {
        let (value, covered) = self.lay_over(Value::known(0));
        (covered == self.bytes).then_some(value)
    }

    /// The value, given what the bytes held before the call.
    pub fn over(&self, before: Value) -> Value {
        self.lay_over(before).0
    }

    /// Also counts the bytes that were stored.
    #[inline(always)]
    fn lay_over(&self, before: Value) -> (Value, u8) {
        let (mut value, mut covered) = (before.truncated(self.bytes), 0);
        for ((_, start, end, skipped), pieces) in spans(self.address, self.bytes).zip(self.words) {
            for part in pieces.iter().filter_map(|piece| piece.within(start, end)) {
                value = value.with_part(part.value, part.offset - start + skipped, part.bytes);
                covered += part.bytes;
            }
        }
        (value, covered)
    }
}

/// What a whole range of memory holds, where no value was stored since.
#[derive(Debug, Clone, PartialEq)]
pub enum Fill {
    Data,
    /// Written by the iterations that were skipped at this step.
    Lost(u32),
    Byte(u8),
    /// Bytes that the user gave, and the address of the first.
    Given(Arc<[u8]>, u64),
}

#[derive(Debug, Default)]
pub struct Memory {
    words: FxHashMap<u64, SmallVec<[Piece; 2]>>,
    /// By its start, each with its end. No two overlap.
    fills: BTreeMap<u64, (u64, Fill)>,
}

/// The one or two words that an access touches: each with the offsets in it, and the bytes of
/// the access before it.
fn spans(address: u64, bytes: u8) -> impl Iterator<Item = (u64, u8, u8, u8)> {
    let offset = (address & 7) as u8;
    let end = offset + bytes;
    let second = (end > 8).then(|| ((address >> 3) + 1, 0, end - 8, 8 - offset));
    [(address >> 3, offset, end.min(8), 0)]
        .into_iter()
        .chain(second)
}

impl Memory {
    /// What was stored in up to 8 bytes.
    pub fn load(&self, address: u64, bytes: u8) -> Loaded<'_> {
        let mut words: [&[Piece]; 2] = [&[]; 2];
        for (pieces, (word, ..)) in words.iter_mut().zip(spans(address, bytes)) {
            *pieces = self.words.get(&word).map_or(&[], |stored| stored);
        }
        Loaded {
            words,
            address,
            bytes,
        }
    }

    /// Up to 8 bytes; `None` uncovers what lies beneath.
    pub fn store(&mut self, address: u64, bytes: u8, value: Option<Value>) {
        for (word, start, end, before) in spans(address, bytes) {
            let pieces = match (self.words.get_mut(&word), value) {
                (Some(pieces), _) => pieces,
                (None, Some(_)) => self.words.entry(word).or_default(),
                (None, None) => continue,
            };
            let piece = value.map(|value| Piece {
                offset: start,
                bytes: end - start,
                value: value.part(before, end - start),
            });
            let same_place = pieces
                .iter_mut()
                .find(|old| (old.offset, old.bytes) == (start, end - start));
            if let (Some(old), Some(piece)) = (same_place, piece) {
                *old = piece;
                continue;
            }
            let around = pieces
                .iter()
                .flat_map(|old| [old.within(0, start), old.within(end, 8)]);
            *pieces = around.flatten().chain(piece).collect();
        }
    }

    /// The fills that overlap `range`, the last one first.
    pub fn fills(&self, range: Range<u64>) -> impl Iterator<Item = (Range<u64>, &Fill)> {
        let before_end = self.fills.range(..range.end).rev();
        let fills = before_end.map(|(&start, (end, fill))| (start..*end, fill));
        fills.take_while(move |(filled, _)| filled.end > range.start)
    }

    pub fn fill_at(&self, address: u64) -> Option<(Range<u64>, &Fill)> {
        self.fills(address..address.saturating_add(1)).next()
    }

    pub fn fill(&mut self, range: Range<u64>, fill: Fill) {
        if !range.is_empty() {
            self.forget(range.clone());
            self.fill_beneath(range, fill);
        }
    }

    /// The same, but the values that were stored in it stay.
    pub fn fill_beneath(&mut self, range: Range<u64>, fill: Fill) {
        let around = range.start.saturating_sub(1)..range.end.saturating_add(1);
        let touched = self.fills(around).map(|(old, fill)| (old, fill.clone()));
        let mut whole = range.clone();
        for (old, old_fill) in touched.collect::<SmallVec<[_; 2]>>() {
            self.fills.remove(&old.start);
            if old_fill == fill {
                whole = whole.start.min(old.start)..whole.end.max(old.end);
                continue;
            }
            for rest in [old.start..range.start, range.end..old.end] {
                if !rest.is_empty() {
                    self.fills.insert(rest.start, (rest.end, old_fill.clone()));
                }
            }
        }
        self.fills.insert(whole.start, (whole.end, fill));
    }

    fn forget(&mut self, range: Range<u64>) {
        let whole = range.start.div_ceil(8)..range.end >> 3;
        if whole.end.saturating_sub(whole.start) > self.words.len() as u64 {
            self.words.retain(|word, _| !whole.contains(word));
        } else {
            whole
                .clone()
                .for_each(|word| drop(self.words.remove(&word)));
        }
        let head = range.start..range.end.min(whole.start.saturating_mul(8));
        for edge in [head, range.start.max(whole.end << 3)..range.end] {
            if !edge.is_empty() {
                self.store(edge.start, (edge.end - edge.start).min(8) as u8, None);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(2_000))]

        #[test]
        fn overlapping_accesses_behave_as_on_an_array_of_bytes(
            stores in prop::collection::vec((0_usize..24, 1_usize..9, any::<u64>()), 0..12),
            forgotten in (0_usize..24, 0_usize..12),
            address in 0_usize..24,
        ) {
            let (mut memory, mut array) = (Memory::default(), [0_u8; 40]);
            for (at, bytes, bits) in stores {
                memory.store(at as u64, bytes as u8, Some(Value::known(bits)));
                array[at..at + bytes].copy_from_slice(&bits.to_le_bytes()[..bytes]);
            }
            let (start, end) = (forgotten.0, forgotten.0 + forgotten.1);
            memory.forget(start as u64..end as u64);
            array[start..end].fill(0);
            let loaded = memory.load(address as u64, 8).over(Value::known(0));
            prop_assert_eq!(&loaded.bits.to_le_bytes(), &array[address..address + 8]);
        }
    }
}

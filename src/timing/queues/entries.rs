//! What an instruction needs of the queues, and the pipes that it is left with.

use super::group::{Entry, Group};
use crate::model::{Model, PipeSet};

/// An instruction has at most two entries of each kind. Longer ones come from microcode.
#[derive(Debug, Clone, Copy, Default)]
pub struct Entries {
    pub(super) integer: [Entry; 2],
    /// The same, as a cycle's dispatch counts them.
    pub(super) group: Group,
    /// The pipes that each vector entry's uop may use.
    pub(super) vector: [PipeSet; 2],
}

impl Entries {
    /// For an instruction of `slots`, by the pipes of its uops and of any address. `is_vector` is
    /// whether it computes or stores a vector.
    pub fn new(
        model: &Model,
        uops: impl Iterator<Item = PipeSet> + Clone,
        address: PipeSet,
        (slots, is_vector): (u16, bool),
    ) -> Self {
        let (mut entries, slots) = (Self::default(), usize::from(slots).min(2));
        if let Some(queues) = &model.queues.integer {
            let with = |pipes: PipeSet| {
                let each = queues.pipes.iter().rev();
                each.fold(0, |bits, it| bits << 1 | u8::from(it.overlaps(pipes)))
            };
            let operations = uops.clone().map(with).filter(|&queues| queues != 0);
            let is_apart = !address.is_empty() && operations.clone().count() < slots;
            let places = entries.integer[..slots].iter_mut().skip(is_apart.into());
            for (entry, queues) in places.zip(operations) {
                (entry.queues, entry.has_operation) = (queues, true);
            }
            let (first, addresses) = (&mut entries.integer[0], with(address));
            if addresses != 0 {
                let both = first.queues & addresses;
                (first.queues, first.has_address) =
                    (if both == 0 { addresses } else { both }, true);
            }
            entries.group = Group::of(entries.integer, queues.count());
        }
        if let Some(queues) = &model.queues.vector {
            let all = queues.pipes[0].union(queues.pipes[1]);
            // What runs on none of their pipes, as a store does, can wait in either.
            let either = std::iter::repeat(PipeSet(!all.0)).take_while(|_| is_vector);
            let own = uops.filter(|pipes| pipes.overlaps(all)).chain(either);
            for (entry, pipes) in entries.vector[..slots].iter_mut().zip(own) {
                *entry = pipes;
            }
        }
        entries
    }

    #[inline]
    pub fn has_vector(&self) -> bool {
        !self.vector[0].is_empty()
    }
}

/// The pipes of the queues that an instruction's entries got.
#[derive(Debug, Clone, Copy, Default)]
pub struct Placement {
    /// For its addresses and its first uop.
    pub first: PipeSet,
    /// For its other uops.
    pub later: PipeSet,
}

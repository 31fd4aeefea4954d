//! The code of a run's blocks, which is decoded when a window first needs it.

use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::isa::VectorState;
use crate::model::Model;
use crate::timing::op::Op;
use crate::trace::recorded;

pub(super) struct BlockCode {
    address: u64,
    /// Each instruction's length in one byte before its bytes.
    bytes: Box<[u8]>,
    /// Where its instructions are in [`Code::ops`], unless they follow the vector type.
    ops: Option<Range<usize>>,
}

impl BlockCode {
    pub fn of(block: &recorded::Block) -> Self {
        let mut bytes = Vec::new();
        for instruction in &block.code {
            bytes.push(instruction.len() as u8);
            bytes.extend(*instruction);
        }
        Self {
            address: block.address,
            bytes: bytes.into(),
            ops: None,
        }
    }

    /// Each with its offset in the block.
    pub fn instructions(&self) -> impl Iterator<Item = (u64, &[u8])> {
        let (mut rest, mut end) = (&self.bytes[..], 0);
        std::iter::from_fn(move || {
            let (&length, after) = rest.split_first()?;
            let bytes;
            (bytes, rest) = after.split_at_checked(length.into())?;
            end += u64::from(length);
            Some((end - u64::from(length), bytes))
        })
    }
}

#[derive(Default)]
pub(super) struct Code {
    pub blocks: Vec<BlockCode>,
    pub ops: Vec<Op>,
    /// [`BlockCode::ops`] for the blocks that do follow the vector type.
    typed_ops: FxHashMap<(usize, Option<VectorState>), Range<usize>>,
    pub unmodelled: BTreeSet<String>,
}

impl Code {
    /// It is known once the block has been bound.
    pub fn follows_vector_type(&self, number: usize) -> bool {
        self.blocks[number].ops.is_none()
    }

    /// The places in [`Self::ops`] of a block's instructions.
    pub fn bind(
        &mut self,
        model: &Model,
        number: usize,
        state: Option<VectorState>,
    ) -> Range<usize> {
        let block = &mut self.blocks[number];
        let typed = || self.typed_ops.get(&(number, state));
        if let Some(ops) = block.ops.as_ref().or_else(typed) {
            return ops.clone();
        }
        let first = self.ops.len();
        for (offset, bytes) in block.instructions() {
            let address = block.address + offset;
            let decoded = model.arch.decode(bytes, address).ok();
            let decoded = decoded.map(|it| {
                state
                    .and_then(|state| it.with_vector_state(state))
                    .unwrap_or(it)
            });
            let op = decoded.as_ref().map_or_else(
                || Op::unknown(model, address, bytes.len() as u8),
                |instruction| Op::new(model, instruction),
            );
            if op.is_guessed() {
                let form = decoded.map_or_else(|| hex::encode(bytes), |it| it.form());
                self.unmodelled.insert(form);
            }
            self.ops.push(op);
        }
        let ops = first..self.ops.len();
        if (self.ops[first..].iter()).any(|op| op.traits.follows_vector_type) {
            self.typed_ops.insert((number, state), ops.clone());
        } else {
            block.ops = Some(ops.clone());
        }
        ops
    }
}

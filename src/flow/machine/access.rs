//! Loads and stores: where they go, and which values they keep.

use super::history::Stored;
use super::memory::Fill;
use super::value::{DATA, Value, scramble};
use super::{Machine, layout};
use crate::isa::effect::{Address, Operand, Operation, Slot};

/// Addresses below this are null pointers and small offsets, wherever the program lies.
const LOWEST_GLOBAL: u64 = 0x1_0000;

impl Machine<'_> {
    #[inline(always)]
    pub(super) fn locate(&mut self, address: &Address) -> Value {
        let mut value = self.read(address.base);
        if let Some(index) = address.index {
            let mut index = self.read(Operand::Slot(index));
            if address.scale > 1 {
                let shift = Value::known(address.scale.trailing_zeros().into());
                index = self.compute(Operation::ShiftLeft, 8, &index, &shift);
            }
            value = self.compute(Operation::Add, 8, &value, &index);
        }
        value.bits = value.bits.wrapping_add_signed(address.displacement);
        value.unknown |= value.unknown.wrapping_neg();
        value
    }

    pub(in crate::flow) fn note_address(&mut self, address: &Value) {
        let program = self.program;
        self.inputs.note_address(address, |start| {
            start >= LOWEST_GLOBAL
                && (program.symbol_at(start).is_some() || program.constant_bytes(start).is_some())
        });
    }

    /// The address to time an access at. Unknown addresses meet only where they were computed
    /// from the same data, and the first access through such data is aligned.
    pub(super) fn timed(&mut self, address: &Value) -> u64 {
        self.note_address(address);
        if address.is_known() {
            return address.bits;
        }
        let slot = address.read_at as usize % self.misalignments.len();
        let entry = &mut self.misalignments[slot];
        if entry.0 != address.read_at {
            *entry = (address.read_at, address.bits as u8 & 63);
        }
        address
            .bits
            .wrapping_sub(entry.1.into())
            .wrapping_add(scramble(address.read_at.into()) << 12)
    }

    pub(super) fn load(&mut self, to: Slot, address: &Value, bytes: u16) {
        let last = self.history[self.now.site].last_load.replace(address.bits);
        // Reading the same place again brings nothing new.
        let read_at = if last == Some(address.bits) {
            address.read_at
        } else {
            self.now.step
        };
        let moved_from = last.filter(|&last| last != address.bits && self.now.in_loop);
        if let Some(last) = moved_from {
            self.note_move(last, address.bits);
        }
        let is_field = (last.is_none() || !self.now.in_loop)
            && if self.now.vector {
                bytes == 16 && !self.now.in_loop
            } else {
                bytes > 1
            };
        for (lane, offset) in (to..).zip((0..bytes.min(16)).step_by(8)) {
            let at = Value {
                bits: address.bits.wrapping_add(offset.into()),
                ..*address
            };
            let bytes = (bytes - offset).min(8) as u8;
            let mut value = self.load_word(&at, bytes, read_at, is_field);
            if moved_from.is_some() && value.is_known() && self.is_clouded(at.bits, bytes) {
                // On the stack it may yet be a register that a callee saved.
                value = match layout::region_of(at.bits) {
                    layout::STACK => Value {
                        origins: value.origins | DATA,
                        ..value
                    },
                    _ => self.made_up(&at, read_at).truncated(bytes),
                };
            }
            self.slots[usize::from(lane)] = value;
        }
    }

    fn is_clouded(&self, address: u64, bytes: u8) -> bool {
        self.clouded.iter().any(|object| object.contains(&address))
            && self.memory.load(address, bytes).whole().is_some()
    }

    fn note_move(&mut self, from: u64, to: u64) {
        let first = !std::mem::replace(&mut self.history[self.now.site].has_moved, true);
        let region = layout::region_of(from);
        if first
            && region == layout::region_of(to)
            && region != layout::STACK
            && let Some(field) = self.fields.get(&from)
        {
            self.inputs.note_element(field);
        }
    }

    #[inline(always)]
    pub(super) fn load_word(
        &mut self,
        address: &Value,
        bytes: u8,
        read_at: u32,
        is_field: bool,
    ) -> Value {
        if let Some(bits) = self.constant(address.bits, bytes) {
            let unknown = if address.is_known() { 0 } else { u64::MAX };
            return Value {
                unknown,
                origins: address.origins,
                read_at: address.read_at,
                ..Value::address(bits)
            }
            .truncated(bytes);
        }
        if address.is_lost() && !self.holds_data(address.bits) {
            return Value::address(address.bits)
                .lost(address.read_at)
                .truncated(bytes);
        }
        if !address.is_known() {
            return self.made_up(address, read_at).truncated(bytes);
        }
        let whole = self.memory.load(address.bits, bytes).whole();
        let mut value = whole.unwrap_or_else(|| {
            let before = self.beneath(address, bytes, read_at, is_field);
            self.memory.load(address.bits, bytes).over(before)
        });
        value.origins |= address.origins & DATA;
        value
    }

    pub(super) fn store(&mut self, from: Operand, address: &Value, bytes: u16) {
        let Some(last) = self.note_store(address, bytes.into()) else {
            return;
        };
        // An array that a loop fills with data stays data, as it would if the loop were vectorised.
        let is_array = self.now.in_loop
            && last.is_some_and(|last| last.address != address.bits)
            && layout::region_of(address.bits) != layout::STACK;
        for offset in (0..bytes).step_by(8) {
            let (at, bytes) = (
                address.bits.wrapping_add(offset.into()),
                (bytes - offset).min(8) as u8,
            );
            let value = match (from, offset) {
                (_, 0) => Some(self.read(from).truncated(bytes)),
                (Operand::Slot(low), 8) => Some(self.read(Operand::Slot(low + 1)).truncated(bytes)),
                _ => None,
            };
            let kept = value.filter(|value| !is_array || value.is_certain() || value.is_lost());
            if kept.is_none() && self.is_known_beneath(at) {
                self.memory
                    .fill(at..at.saturating_add(bytes.into()), Fill::Data);
            } else {
                self.memory.store(at, bytes, kept);
            }
        }
    }

    /// Returns the instruction's store before this one, or `None` if the address is unknown.
    pub(super) fn note_store(&mut self, address: &Value, bytes: u64) -> Option<Option<Stored>> {
        let on_stack = layout::region_of(address.bits) == layout::STACK;
        self.writes.vague |= !on_stack && (address.origins & DATA != 0 || !address.is_known());
        if !address.is_known() {
            self.store_blindly(address);
            return None;
        }
        if !on_stack {
            self.writes
                .add(address.bits..address.bits.saturating_add(bytes));
        }
        let stored = Stored {
            address: address.bits,
            bytes,
            step: self.now.step,
        };
        let last = self.history[self.now.site].last_store.replace(stored);
        if last.is_none() {
            self.storing_sites.push(self.now.site);
        }
        Some(last)
    }

    /// The placeholder of an unknown address shows which object is written, but not where.
    fn store_blindly(&mut self, address: &Value) {
        if !address.is_lost() {
            return self.cloud(address.bits, true);
        }
        if !matches!(self.memory.fill_at(address.bits), Some((_, Fill::Lost(_)))) {
            let object = self.object_at(address.bits);
            self.memory.fill(object, Fill::Lost(address.read_at));
        }
    }

    /// Notes that the array at `address` may have been written unseen.
    pub(in crate::flow) fn cloud(&mut self, address: u64, is_sure: bool) {
        if let Some((range, Fill::Byte(_))) = self.memory.fill_at(address) {
            self.memory.fill(range, Fill::Data);
        } else if is_sure
            && layout::region_of(address) != layout::STACK
            && self.is_known_beneath(address)
        {
            self.memory
                .fill_beneath(self.object_at(address), Fill::Data);
        }
        let stored = self.memory.load(address, 1).whole();
        if stored.is_some_and(|value| value.is_known())
            && (is_sure || layout::region_of(address) != layout::STACK)
            && !self.clouded.iter().any(|object| object.contains(&address))
        {
            self.clouded.push(self.object_at(address));
        }
    }

    pub(super) fn maybe_store(&mut self, address: &Value, bytes: u16) {
        self.writes.vague = true;
        if address.is_known() {
            let end = address.bits.saturating_add(bytes.into());
            self.memory.fill(address.bits..end, Fill::Data);
        } else {
            self.store_blindly(address);
        }
    }
}

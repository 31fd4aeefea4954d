//! Loads and stores: where they go, and what memory held before the call.

use super::value::{DATA, Value, scramble};
use super::{Machine, layout};
use crate::flow::plan::{Plan, Role};
use crate::isa::effect::{Address, Operand, Operation, Slot};

/// Addresses below this are null pointers and small offsets, wherever the program lies.
const LOWEST_GLOBAL: u64 = 0x1_0000;
/// Copies up to this size move structures, and keep their values.
const LARGEST_STRUCTURE: u64 = 256;

/// What one instruction did the last time.
#[derive(Debug, Clone, Copy, Default)]
pub struct History {
    last_load: Option<u64>,
    has_moved: bool,
    pub last_store: Option<Stored>,
}

#[derive(Debug, Clone, Copy)]
pub struct Stored {
    pub address: u64,
    pub bytes: u64,
    pub step: u32,
}

impl Machine<'_> {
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
        if let Some(last) = last.filter(|&last| last != address.bits && self.now.in_loop) {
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
            self.slots[usize::from(lane)] =
                self.load_word(&at, (bytes - offset).min(8) as u8, read_at, is_field);
        }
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

    fn load_word(&mut self, address: &Value, bytes: u8, read_at: u32, is_field: bool) -> Value {
        let origins = DATA | self.inputs.pointers_among(address.bases);
        let constant = self.constant(address.bits, bytes);
        if let Some(bits) = constant {
            let unknown = if address.is_known() { 0 } else { u64::MAX };
            return Value {
                unknown,
                origins: address.origins,
                read_at: address.read_at,
                ..Value::address(bits)
            }
            .truncated(bytes);
        }
        if !address.is_known() {
            return Value {
                origins,
                ..Value::data(self.stand_in(address.bits), read_at)
            }
            .truncated(bytes);
        }
        let stored = self.memory.load(address.bits, bytes);
        stored.whole().unwrap_or_else(|| {
            stored.over(match self.field(address.bits, is_field) {
                Some(field) if field.is_known() => field,
                Some(field) => Value { read_at, ..field },
                None => Value {
                    origins,
                    ..Value::data(self.stand_in(address.bits), read_at)
                },
            })
        })
    }

    fn constant(&self, address: u64, bytes: u8) -> Option<u64> {
        if layout::region_of(address) != layout::PROGRAM {
            return None;
        }
        let source = self
            .program
            .constant_bytes(address)?
            .get(..usize::from(bytes))?;
        Some(
            source
                .iter()
                .rev()
                .fold(0, |bits, &byte| bits << 8 | u64::from(byte)),
        )
    }

    /// Made-up contents that are the same for loads of any width.
    fn stand_in(&self, address: u64) -> u64 {
        if let Some(start) = self.lengths_at(address) {
            return 4 * start.abs_diff(address) + 16;
        }
        let (word, shift) = (address >> 3, 8 * (address & 7));
        let next = if shift == 0 {
            0
        } else {
            scramble(word + 1) << (64 - shift)
        };
        scramble(word) >> shift | next
    }

    /// The start of the table of lengths that `address` lies in, if it does.
    fn lengths_at(&self, address: u64) -> Option<u64> {
        let owner = self.inputs.owner(address)?;
        (owner.role == Some(Role::Lengths)).then_some(owner.value)
    }

    /// The input at `address`: an argument on the stack, a field behind a pointer, or a global.
    fn field(&mut self, address: u64, may_be_new: bool) -> Option<Value> {
        if let Some(field) = self.fields.get(&address) {
            return Some(*field);
        }
        let label = match layout::region_of(address) {
            layout::STACK => {
                let offset = address
                    .checked_sub(self.stack_arguments)
                    .filter(|offset| offset % 8 == 0)?;
                Plan::integer_label(
                    self.convention.integer_arguments.len() + 1 + offset as usize / 8,
                )
            }
            _ if !may_be_new || self.lengths_at(address).is_some() => return None,
            _ => {
                let (holder, offset) = self.place(address)?;
                Plan::field_label(holder, offset)
            }
        };
        let field = self.inputs.value(&label)?;
        self.fields.insert(address, field);
        Some(field)
    }

    /// The pointer or the global variable that `address` lies behind, and how far.
    pub(in crate::flow) fn place(&self, address: u64) -> Option<(&str, i64)> {
        let (name, start) = match self.inputs.owner(address) {
            Some(owner) => (&owner.label, owner.value),
            None => self
                .program
                .symbol_at(address)
                .map(|symbol| (&symbol.name, symbol.address))?,
        };
        Some((name, address.wrapping_sub(start).cast_signed()))
    }

    pub(super) fn store(&mut self, from: Operand, address: &Value, bytes: u16) {
        let Some(last) = self.note_store(address, bytes.into()) else {
            return;
        };
        // An array that a loop fills stays data, as it would if the loop were vectorised.
        let moves = self.now.in_loop && last.is_some_and(|last| last.address != address.bits);
        let kept = !moves || layout::region_of(address.bits) == layout::STACK;
        for offset in (0..bytes).step_by(8) {
            let value = match (from, offset) {
                (_, 0) => Some(self.read(from)),
                (Operand::Slot(low), 8) => Some(self.read(Operand::Slot(low + 1))),
                _ => None,
            };
            self.memory.store(
                address.bits.wrapping_add(offset.into()),
                (bytes - offset).min(8) as u8,
                value.filter(|_| kept),
            );
        }
    }

    /// Returns the instruction's store before this one, or `None` if the address is unknown.
    fn note_store(&mut self, address: &Value, bytes: u64) -> Option<Option<Stored>> {
        let on_stack = layout::region_of(address.bits) == layout::STACK;
        self.writes.vague |= !on_stack && (address.origins & DATA != 0 || !address.is_known());
        if !address.is_known() {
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

    pub(super) fn maybe_store(&mut self, address: &Value, bytes: u16) {
        self.writes.vague = true;
        if address.is_known() {
            self.memory
                .forget(address.bits..address.bits.saturating_add(bytes.into()));
        }
    }

    /// Fills or copies memory, and returns the number of bytes.
    pub(in crate::flow) fn bulk(&mut self, to: &Value, from: Option<&Value>, bytes: &Value) -> u64 {
        self.note_address(to);
        from.inspect(|from| self.note_address(from));
        let count = self.byte_count(bytes);
        self.writes.vague |= !bytes.is_known();
        if count == 0 || self.note_store(to, count).is_none() {
            return count;
        }
        let from = from.filter(|_| count <= LARGEST_STRUCTURE);
        let Some(from) = from else {
            self.memory.forget(to.bits..to.bits.saturating_add(count));
            return count;
        };
        for offset in (0..count).step_by(8) {
            let (at, bytes) = (
                Value {
                    bits: from.bits.wrapping_add(offset),
                    ..*from
                },
                (count - offset).min(8) as u8,
            );
            let value = self.load_word(&at, bytes, self.now.step, !self.now.in_loop);
            self.memory
                .store(to.bits.wrapping_add(offset), bytes, Some(value));
        }
        count
    }

    /// A number of bytes to copy, fill or read; the plan's size where it is data.
    pub(in crate::flow) fn byte_count(&mut self, bytes: &Value) -> u64 {
        self.inputs.note_count(bytes.origins, bytes.bits);
        self.counting |= bytes.origins;
        let plausible = bytes.bits < if bytes.is_known() { 1 << 38 } else { 1 << 20 };
        if plausible {
            bytes.bits
        } else {
            self.inputs.plan.size
        }
    }
}

//! Notes down what one thread does in a window, for the pipeline.

use super::sampling::{MEASURED, WARM_UP};
use crate::isa::VectorSetting;
use crate::timing::caches::Miss;
use crate::timing::{Guess, Stall};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Phase {
    Closed,
    WarmingUp,
    Measuring,
}

/// A block that has run.
#[derive(Debug, Clone, Copy)]
pub(super) struct Finished {
    pub block: u32,
    pub is_inside: bool,
    pub taken: bool,
    pub guess: Guess,
    pub is_decoded: bool,
    /// Whether it ends in a conditional branch that has gone both ways.
    pub is_dynamic: bool,
}

/// All accesses of one execution. A vector or a string can make thousands.
#[derive(Debug, Clone, Copy)]
pub(super) struct Accessed {
    /// That of the instruction in its block.
    pub position: u16,
    pub first: u64,
    pub last: u64,
    pub slowest: Option<Miss>,
    pub count: u16,
    pub misses: u8,
}

fn lacks_line(miss: Miss) -> bool {
    miss.level != Stall::Tlb
}

impl Accessed {
    fn add(&mut self, next: Self) {
        self.last = next.last;
        self.count = self.count.saturating_add(next.count);
        self.misses = self.misses.saturating_add(next.misses);
        let slowness = |miss: Miss| (lacks_line(miss), !miss.prefetched, miss.level);
        if next.slowest.map(slowness) > self.slowest.map(slowness) {
            self.slowest = next.slowest;
        }
    }
}

/// What comes before a block is about that block.
#[derive(Debug, Clone, Copy)]
pub(super) enum Note {
    /// The window does not go on where the last one ended.
    Gap,
    Measure,
    Vector(VectorSetting),
    FetchMiss(Miss),
    Accessed(Accessed),
    Block(Finished),
}

/// A window that has been closed.
pub(super) struct Notes {
    pub notes: Vec<Note>,
    /// None if it was closed in its warm-up.
    pub weight: Option<f64>,
}

pub(super) struct Window {
    phase: Phase,
    /// Instructions until the phase ends.
    left: i64,
    weight: f64,
    notes: Vec<Note>,
    /// All settings since the last block of a window, as one.
    vector_setting: Option<VectorSetting>,
}

impl Window {
    pub fn new() -> Self {
        Self {
            phase: Phase::Closed,
            left: 0,
            weight: 0.0,
            notes: Vec::new(),
            vector_setting: None,
        }
    }

    #[inline]
    pub fn is_open(&self) -> bool {
        self.phase != Phase::Closed
    }

    /// The weight of what happens now, if it is measured.
    #[inline]
    pub fn weight(&self) -> Option<f64> {
        (self.phase == Phase::Measuring).then_some(self.weight)
    }

    /// Opens it as a block starts. One that stands only for itself needs no warm-up.
    pub fn open(&mut self, weight: f64) {
        self.weight = weight;
        self.notes.reserve(MEASURED as usize);
        if weight > 1.0 {
            self.notes.push(Note::Gap);
            (self.phase, self.left) = (Phase::WarmingUp, WARM_UP);
        } else {
            self.start_measuring();
        }
    }

    fn start_measuring(&mut self) {
        self.notes.push(Note::Measure);
        (self.phase, self.left) = (Phase::Measuring, MEASURED);
    }

    /// It must be open.
    #[inline(never)]
    pub fn access(&mut self, position: usize, address: u64, miss: Option<Miss>) {
        let next = Accessed {
            position: position as u16,
            first: address,
            last: address,
            slowest: miss,
            count: 1,
            misses: miss.is_some_and(lacks_line).into(),
        };
        match self.notes.last_mut() {
            Some(Note::Accessed(it)) if it.position == next.position => it.add(next),
            _ => self.notes.push(Note::Accessed(next)),
        }
    }

    pub fn miss_code(&mut self, miss: Miss) {
        if self.is_open() {
            self.notes.push(Note::FetchMiss(miss));
        }
    }

    /// It must be told of these whether it is open or not.
    pub fn set_vector_type(&mut self, next: VectorSetting) {
        self.vector_setting = Some(self.vector_setting.map_or(next, |it| it.then(next)));
    }

    /// Says whether the window is now full.
    #[inline]
    pub fn finish_block(&mut self, finished: Finished, instructions: u16) -> bool {
        (self.notes).extend(self.vector_setting.take().map(Note::Vector));
        self.notes.push(Note::Block(finished));
        self.left -= i64::from(instructions);
        if self.left <= 0 && self.phase == Phase::WarmingUp {
            self.start_measuring();
        }
        self.left <= 0
    }

    pub fn close(&mut self) -> Notes {
        let weight = self.weight();
        self.phase = Phase::Closed;
        Notes {
            notes: std::mem::take(&mut self.notes),
            weight,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_instruction_takes_one_note_however_much_it_accesses() {
        let mut window = Window::new();
        window.open(1.0);
        (0..100_000).for_each(|address| window.access(3, address, None));
        let notes = window.close().notes;
        let [Note::Measure, Note::Accessed(accessed)] = notes[..] else {
            panic!("{} notes", notes.len());
        };
        assert_eq!((accessed.first, accessed.last), (0, 99_999));
    }
}

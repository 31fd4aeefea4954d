//! What each instruction's load and store did the last time.

use std::ops::{Index, IndexMut};

#[derive(Debug, Clone, Copy, Default)]
pub struct History {
    pub(super) last_load: Option<u64>,
    pub has_moved: bool,
    pub last_store: Option<Stored>,
    /// The same three, for the other access of an instruction that makes two.
    other_half: (Option<u64>, bool, Option<Stored>),
}

impl History {
    pub(super) fn swap_halves(&mut self) {
        let own = (self.last_load, self.has_moved, self.last_store);
        (self.last_load, self.has_moved, self.last_store) =
            std::mem::replace(&mut self.other_half, own);
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Stored {
    pub address: u64,
    pub bytes: u64,
    pub step: u32,
}

/// By site. Most sites of a large callee never run, and so take up no history.
pub struct Histories {
    /// For each site its place in `histories`, whose first stays empty.
    places: Vec<u32>,
    histories: Vec<History>,
}

impl Histories {
    pub fn new() -> Self {
        Self {
            places: Vec::new(),
            histories: vec![History::default()],
        }
    }

    pub fn cover(&mut self, sites: usize) {
        self.places.resize(sites, 0);
    }
}

impl Index<usize> for Histories {
    type Output = History;

    fn index(&self, site: usize) -> &History {
        &self.histories[self.places[site] as usize]
    }
}

impl IndexMut<usize> for Histories {
    #[inline]
    fn index_mut(&mut self, site: usize) -> &mut History {
        if self.places[site] == 0 {
            self.places[site] = self.histories.len() as u32;
            self.histories.push(History::default());
        }
        &mut self.histories[self.places[site] as usize]
    }
}

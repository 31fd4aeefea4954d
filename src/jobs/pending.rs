//! Stand-ins for what `analysis` is about to offer.

use crate::analysis::{Argument, Branches, Verdict};
use crate::program::Function;

pub trait Fits {
    fn fits(&self, _function: &Function) -> bool {
        true
    }
}

impl Fits for Argument {}

pub struct WorkloadFigures {
    pub size: u64,
    pub branches: Branches,
    pub good: f64,
    pub bad: f64,
}

pub fn judge(_rows: &[WorkloadFigures]) -> (usize, Verdict) {
    todo!()
}

//! Writes models: the import from llvm-mca's tables, and measurement on the host.

mod import;
mod llvm_mca;
mod target;

pub use import::import;

use std::collections::BTreeSet;

use crate::model::Model;

/// How a model's forms compare with those that the decoder knows.
#[derive(Debug)]
pub struct Coverage {
    pub known: usize,
    /// Forms that the decoder knows and the model lacks.
    pub missing: Vec<String>,
    /// Forms in the model that no instruction has.
    pub unknown: Vec<String>,
}

pub fn coverage(model: &Model) -> Coverage {
    let targets = target::TARGETS
        .iter()
        .filter(|target| target.arch == model.arch);
    let samples = targets.flat_map(target::Target::samples);
    let known: BTreeSet<String> = samples.map(|sample| sample.instruction.form()).collect();
    let listed: BTreeSet<String> = model.forms().into_iter().collect();
    Coverage {
        known: known.len(),
        missing: known.difference(&listed).cloned().collect(),
        unknown: listed.difference(&known).cloned().collect(),
    }
}
